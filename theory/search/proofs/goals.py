"""The ways to take a goal apart that every kind of proof shares: by its parts, and by induction.

Each is given the tactic that proves the pieces.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy
from sympy import And, Equivalent, Expr, Implies, Le, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put
from theory.proof.language import Derive, Induction, ProofError, Step, Steps, Suppose, Use
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.terms import rebuilt
from theory.search.proofs.position import Position

Tactic = Callable[[Position, Boolean], Steps | None]


@dataclass(frozen=True)
class Guess:
    """`fact` may hold for each value of the induction's index from `start` to `end`."""

    fact: Boolean
    start: Expr
    end: Expr


def induct(position: Position, index: Symbol, guess: Guess, prove: Tactic) -> Induction | None:
    fact, start, end = guess.fact, guess.start, guess.end
    if not position.shows(rebuilt(Le, (start, end))):
        return None
    with suppress(ProofError, TypeError):  # SymPy raises TypeError on comparing 1/0.
        with position.supposing(new=index) as inside:  # so that no inner step takes its name
            if (base := prove(inside, put(fact, {index: start}))) is None:
                return None
        with position.supposing(index >= start, index < end, fact, new=index) as inside:
            step = prove(inside, put(fact, {index: index + 1}))
        return None if step is None else Induction(index, start, end, fact, base, step)
    return None


def after(position: Position, induction: Induction | None) -> Position | None:
    """The position that knows the induction's fact, if the checker accepts it."""
    if induction is None or not position.take((induction,)):
        return None
    fact = put(induction.fact, {induction.variable: induction.end})
    return replace(position, assumed=(*position.assumed, fact))


def used(step: Use) -> Boolean:
    """What the step concludes."""
    values = {x: sympy.S(value) for x, value in step.values.items()}
    return put(step.source.statement.then, values)  # type: ignore[union-attr]


def starts(position: Position, variable: Symbol) -> list[Expr]:
    """Lower bounds of the variable, the most specific first."""
    bounds = []
    for hypothesis in position.assumed:
        gap = margin(hypothesis)
        if gap is not None and not (variable - gap).has(variable) and (variable - gap).is_integer:
            bounds.append(variable - gap + int(hypothesis.rel_op in ("<", ">")))
    constants = [bound for bound in bounds if bound.is_number]
    constants = constants or [sympy.Integer(c) for c in (1, 0) if position.shows(variable >= c)]
    return [bound for bound in bounds if not bound.is_number] + sorted(constants)[-1:]


def conjuncts(formula: Boolean) -> list[Boolean]:
    """In a fixed order, which SymPy's `make_args` does not have."""
    if isinstance(formula, And):
        return [fact for part in formula.args for fact in conjuncts(part)]
    return [formula]


def margin(goal: Boolean) -> Expr | None:
    """By how much an inequality holds."""
    if isinstance(goal, Relational) and goal.rel_op not in ("==", "!="):
        return goal.gts - goal.lts
    return None


def by_parts(position: Position, goal: Boolean, prove: Tactic) -> Steps | None:
    """For an implication, a conjunction or an equivalence."""
    # What is supposed of one state cannot be averaged, so such an implication stays whole.
    if isinstance(goal, Implies) and sort_of(goal.args[0]) is Sort.NUMBER:
        step = supposed(position, goal.args[0], goal.args[1], prove)
        return None if step is None else (step,)
    if isinstance(goal, Equivalent):
        pairs = zip(goal.args, (*goal.args[1:], goal.args[0]), strict=True)
        return in_turn(position, [rebuilt(Implies, pair) for pair in pairs], prove)
    return in_turn(position, goal.args, prove) if isinstance(goal, And) else None


def supposed(position: Position, case: Boolean, fact: Boolean, prove: Tactic) -> Suppose | None:
    with suppress(ProofError), position.supposing(*conjuncts(case)) as inside:
        steps = prove(inside, fact)
        return None if steps is None else Suppose(case, fact, steps)
    return None


def in_turn(position: Position, facts: Sequence[Boolean], prove: Tactic) -> Steps | None:
    """Proves each fact, knowing those that are proved already."""
    steps: Steps = ()
    waiting = list(facts)
    with position.supposing():
        for fact in waiting:
            with position.supposing():
                found = prove(position, fact)
            if found is not None:
                steps += (established(fact, found),)
                with suppress(ProofError):  # It may be defined only after its own steps.
                    position = position.knowing(fact)
            elif waiting.count(fact) == 1 and fact != waiting[-1]:
                waiting.append(fact)  # It may follow from the later ones.
            else:
                return None
    return steps


def established(fact: Boolean, steps: Steps) -> Step:
    """One step, after which only the fact is known. What led to it would slow z3 down."""
    match steps:
        case ():
            return Derive(fact)
        case (Suppose(case, then) as step,) if fact == rebuilt(Implies, (case, then)):
            return step
    return Suppose(sympy.true, fact, steps)
