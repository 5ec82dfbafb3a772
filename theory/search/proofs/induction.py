"""Proofs by induction: closed forms of sums, and the search for an invariant."""

from collections.abc import Iterator
from contextlib import suppress

import sympy
from sympy import And, Eq, Implies, Sum, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put
from theory.proof.language import Induction, ProofError, Steps, Suppose
from theory.proof.terms import Element, outermost
from theory.search.proofs.closed_forms import closed_form
from theory.search.proofs.goals import Guess, Tactic, after, induct, margin, starts, supposed
from theory.search.proofs.instances import last_term, special_terms
from theory.search.proofs.position import Position

_MAX_SEPARATE_CASES = 4


def _unless_false(
    position: Position, index: Symbol, guess: Guess, finish: Tactic
) -> Induction | None:
    """The induction, which is not looked for if a few simple points refute its fact."""
    with suppress(ProofError, TypeError):
        with position.supposing(index >= guess.start, index <= guess.end, new=index) as inside:
            if inside.looks_false(guess.fact):
                return None
        return induct(position, index, guess, finish)
    return None


def closed_forms(position: Position, goal: Boolean, finish: Tactic) -> tuple[Steps, Position]:
    """Proves and adds the closed form that is guessed for each sum that has one."""
    steps: Steps = ()
    for total in special_terms(sympy.Tuple(goal, *position.assumed)):
        if not isinstance(total, Sum) or total.has(Element):
            continue
        summand, place, first, last = outermost(total)
        index = position.fresh(goal, integer=True)
        partial = Sum(summand, (place, first, index))
        closed = closed_form(partial)
        if closed.has(Sum):
            continue
        # Multiplied through, the identity also holds where the ratio is 1.
        denominator = sympy.Mul(
            *(
                f
                for f in sympy.Mul.make_args(sympy.denom(sympy.together(closed)))
                if not f.has(index)
            )
        )
        fact = Eq(partial * denominator, sympy.together(closed) * denominator, evaluate=False)
        for start in (first - 1, first):
            found = _unless_false(position, index, Guess(fact, start, last), finish)
            if found is not None and (knowing := after(position, found)) is not None:
                steps, position = (*steps, found), knowing
                break
    return steps, position


def _invariants(position: Position, goal: Boolean, n: Symbol, index: Symbol) -> Iterator[Boolean]:
    """The goal itself, the goal under its hypotheses, and then the goal with room to spare."""
    fact = put(goal, {n: index})
    yield fact
    conditions = [put(h, {n: index}) for h in position.assumed if h.has(n) and special_terms(h)]
    if conditions:
        yield Implies(And(*conditions), fact)
    gap = margin(fact)
    if gap is None:
        return
    for term in special_terms(fact):
        if isinstance(term, Sum) and term.has(index):
            for spare in (last_term(term), index * last_term(term), 1 / (index + 1)):
                yield sympy.Ge(gap, spare, evaluate=False)
        elif term.is_Pow and term.exp.has(index) and term.base.has(index):
            # The base stays at n while the exponent climbs to it.
            rate = term.base.subs(index, n) - 1
            yield (1 + rate) ** index <= 1 + index * rate + index**2 * rate**2


def by_induction(position: Position, goal: Boolean, finish: Tactic) -> Steps | None:
    moving = sympy.Tuple(*special_terms(goal)).free_symbols
    index = position.fresh(goal, integer=True)
    for n in sorted((symbol for symbol in moving if symbol.is_integer), key=str):
        for start in starts(position, n):
            for fact in _invariants(position, goal, n, index):
                found = _unless_false(position, index, Guess(fact, start, n), finish)
                with position.supposing():
                    if found is not None and position.take((found,)):
                        rest = finish(position, goal)
                        if rest is not None:
                            return (found, *rest)
    return None


def by_late_induction(position: Position, goal: Boolean, finish: Tactic) -> Steps | None:
    """Takes the first few values one by one, where the inductive step works only after them."""
    index = position.fresh(goal, integer=True)
    for n in sorted((symbol for symbol in goal.free_symbols if symbol.is_integer), key=str):
        fact = put(goal, {n: index})
        for start in starts(position, n)[-1:]:
            cases: Steps = ()
            for value in (start + offset for offset in range(_MAX_SEPARATE_CASES)):
                # An induction that starts where it ends puts the value in the variable's place.
                single = _case(position, Eq(n, value), goal, index, Guess(fact, value, n), finish)
                if single is None:
                    break
                cases += (single,)
                rest = _case(position, n > value, goal, index, Guess(fact, value + 1, n), finish)
                if rest is not None:
                    return (*cases, rest)
    return None


def _case(
    position: Position, case: Boolean, goal: Boolean, index: Symbol, guess: Guess, finish: Tactic
) -> Suppose | None:
    def prove(inside: Position, goal: Boolean) -> Steps | None:
        if inside.shows(goal):
            return ()
        found = _unless_false(inside, index, guess, finish)
        return None if found is None else (found,)

    return supposed(position, case, goal, prove)
