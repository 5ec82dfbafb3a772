"""A place in a proof under construction, and the ways to take a goal apart there.

A *tactic* gives the steps that prove a goal at a position, or None if it finds none.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import Any

import sympy
import z3
from sympy import And, Equivalent, Expr, Implies, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put
from theory.proof.arithmetic import nearby
from theory.proof.checker import Checker
from theory.proof.knowledge import Formula, Scope
from theory.proof.language import Derive, Generalize, Lemma, ProofError, Step, Steps, Suppose
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.series import Squeeze
from theory.proof.terms import ForAll, at_most, equal, free_symbols, rebuilt
from theory.search.budget import Budget
from theory.search.proofs.terms import conjuncts, within

_EFFORT = 1.0


class Draft(Checker):
    """The checker, for a search. It takes cited lemmas as true: the final check replays them."""

    def __init__(self, budget: Budget) -> None:
        super().__init__(_EFFORT, budget.step)
        self.budget = budget
        # A subgoal that would have been enough and was not proved, with what was supposed there.
        self.missing: tuple[Boolean, tuple[Boolean, ...]] | None = None

    def cite(self, lemma: Lemma) -> None:
        pass

    def known(self) -> list[Formula]:
        return [fact for fact, _ in self.facts.values()]

    @cached_property
    def linear_context(self) -> z3.Context:
        """For the linear problems of one search. A context is slow to make."""
        return z3.Context()


def value_in(model: Any, term: Any) -> Any:
    """A term's value in the model of a solver that `Solver.solve` returned."""
    return model.eval(term.translate(model.ctx), model_completion=True)


@dataclass(frozen=True)
class Position:
    """`assumed` repeats the hypotheses in force as SymPy formulas: tactics take cues from them."""

    checker: Draft
    scope: Scope
    assumed: tuple[Boolean, ...]
    lemmas: tuple[Lemma, ...] = ()  # the author's
    classics: tuple[Lemma, ...] = ()
    case: tuple[Boolean, ...] = ()  # what is supposed here, and not proved

    def shows(self, fact: Boolean) -> bool:
        try:
            return self.checker.shows(self.checker.formula(fact, self.scope))
        except ProofError:
            return False

    def defines(self, term: Expr) -> bool:
        try:
            self.checker.value(term, self.scope, sort_of(term))
        except ProofError:
            return False
        return True

    def lacks(self, fact: Boolean) -> None:
        """Notes that the fact would have been enough. The first such is told to the author."""
        self.checker.missing = self.checker.missing or (fact, self.case)

    def take(self, *steps: Step) -> bool:
        """Adds the steps' facts, if the checker accepts them."""
        self.checker.budget.step()
        try:
            self.checker.run(steps, self.scope)
        except ProofError:
            return False
        return True

    def accepts(self, *steps: Step) -> bool:
        """Like `take`, but nothing is added."""
        with self.supposing():
            return self.take(*steps)

    def noting(self, *facts: Boolean) -> "Position":
        """With cues for facts that the checker knows already."""
        return replace(self, assumed=(*self.assumed, *facts))

    def knowing(self, *facts: Boolean) -> "Position":
        """Adds facts whose steps were found to work, without replaying those."""
        for fact in facts:
            self.checker.assume(fact, self.scope)
        return self.noting(*facts)

    @contextmanager
    def supposing(self, *facts: Boolean, new: Symbol | None = None) -> Iterator["Position"]:
        """A position with more hypotheses. Raises `ProofError` if one may be undefined."""
        self.checker.budget.step()
        scope = self.scope if new is None else self.checker.declare(new, self.scope)
        with self.checker.assuming():
            yield replace(self, scope=scope, case=(*self.case, *facts)).knowing(*facts)

    def under(self, bound: Symbol, scope: Scope) -> "Position":
        """Inside a sum or a limit, where no hypothesis speaks of its variable."""
        outer = tuple(fact for fact in self.assumed if bound not in free_symbols(fact))
        return replace(self, scope=scope, assumed=outer)

    def fresh(self, goal: Boolean, *, integer: bool = True) -> Symbol:
        taken = {s.name for s in (*self.scope, *sympy.Tuple(goal, *self.assumed).atoms(Symbol))}
        letters = "kimp" if integer else "tsuw"
        names = (
            f"{letter}_{round}" if round else letter for round in count() for letter in letters
        )
        name = next(name for name in names if name not in taken)
        return Symbol(name, integer=True) if integer else Symbol(name, real=True)


Tactic = Callable[[Position, Boolean], Steps | None]


def first_of(position: Position, goal: Boolean, *tactics: Tactic) -> Steps | None:
    """The steps of the first tactic that succeeds. What it told the checker is forgotten."""
    for tactic in tactics:
        with suppress(ProofError), position.supposing():
            if (steps := tactic(position, goal)) is not None:
                return steps
    return None


def by_parts(position: Position, goal: Boolean, prove: Tactic) -> Steps | None:
    """For an implication, a conjunction, an equivalence or a for_all."""
    # What is supposed of one state cannot be averaged, so such an implication stays whole.
    if isinstance(goal, Implies) and sort_of(goal.args[0]) is Sort.NUMBER:
        case, fact = goal.args
        with position.supposing(*conjuncts(case)) as inside:
            steps = prove(inside, fact)
        return None if steps is None else (Suppose(case, fact, steps),)
    if isinstance(goal, Equivalent):
        pairs = zip(goal.args, (*goal.args[1:], goal.args[0]), strict=True)
        return in_turn(position, [rebuilt(Implies, pair) for pair in pairs], prove)
    if isinstance(goal, ForAll):
        head, fact = goal.args
        index = position.fresh(goal) if head in position.scope else head
        fact = put(fact, {head: index})
        with position.supposing(new=index) as inside:
            steps = prove(inside, fact)
        return None if steps is None else (Generalize(ForAll(index, fact), steps),)
    return in_turn(position, goal.args, prove) if isinstance(goal, And) else None


def in_turn(position: Position, facts: Sequence[Boolean], prove: Tactic) -> Steps | None:
    """Proves each fact, knowing those that are proved already."""
    steps: Steps = ()
    waiting = list(facts)
    with position.supposing():
        for fact in waiting:
            if (found := first_of(position, fact, prove)) is not None:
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


def squeezed(position: Position, guess: Squeeze, prove: Tactic) -> Squeeze | None:
    """The step, with a proof that its term is within its bound of what it is like."""
    term, variable, point, _ = guess.limit.args
    fact = equal(term, guess.like) if guess.bound == 0 else within(term - guess.like, guess.bound)
    with (
        suppress(ProofError),
        nearby(position.checker, guess.limit, guess.near, position.scope) as way,
    ):
        inside = position.under(variable, way.scope)
        inside = inside.noting(at_most(guess.near, variable)) if point is sympy.oo else inside
        if (steps := prove(inside, fact)) is not None:
            return replace(guess, steps=steps)
    return None
