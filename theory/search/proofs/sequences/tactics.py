"""The tactics for a goal about sequences, from cheap to costly.

No rule about sums is needed beyond `Unfold`: shifting, splitting, linearity and termwise
comparison are all inductions on the length.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import sympy
from sympy import And, Implies, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, up_to
from theory.proof.language import Generalize, ProofError, Steps
from theory.proof.terms import Element, ForAll, rebuilt
from theory.search.proofs.goals import (
    Guess,
    Tactic,
    after,
    by_parts,
    conjuncts,
    in_turn,
    induct,
    margin,
    starts,
)
from theory.search.proofs.induction import closed_forms
from theory.search.proofs.position import Position
from theory.search.proofs.sequences import sums
from theory.search.proofs.sequences import terms as t
from theory.search.proofs.sequences.closing import finish

_thoroughly = partial(finish, thorough=True)


def by_sequences(position: Position, goal: Boolean) -> Steps | None:
    """A proof of a goal about sequences or finite sums, if one is found."""
    if not (t.finite_sums(goal) or sympy.Tuple(goal, *position.assumed).has(Element, ForAll)):
        return None
    if isinstance(goal, ForAll):
        return generalized(position, goal, by_sequences, _thoroughly)
    if isinstance(goal, Implies):
        return by_parts(position, goal, by_sequences)
    tactics = (
        *(finish, _by_estimates, _in_step, by_multiples),
        *(_by_induction, _by_sides, _by_recurrences, _thoroughly),
    )
    for tactic in tactics:
        with suppress(ProofError), position.supposing():
            if (steps := tactic(position, goal)) is not None:
                return steps
    return None


def generalized(position: Position, goal: ForAll, *tactics: Tactic) -> Steps | None:
    """By the first tactic that proves the fact for any index."""
    head, fact = goal.args
    index = position.fresh(goal, integer=True) if head in position.scope else head
    fact = put(fact, {head: index})
    with suppress(ProofError), position.supposing(new=index) as inside:
        for tactic in tactics:
            if (steps := tactic(inside, fact)) is not None:
                return (Generalize(ForAll(index, fact), steps),)
    return None


def _by_sides(position: Position, goal: Boolean) -> Steps | None:
    parts = goal.args if isinstance(goal, And) else t.sides_of_abs(goal)
    return in_turn(position, parts, by_sequences) if len(parts) > 1 else None


def _first(
    position: Position, index: Symbol, guesses: Iterable[Guess], prove: Tactic
) -> Steps | None:
    """An induction for the first guess that has one. Each guess ends as the goal itself."""
    found = (induct(position, index, guess, prove) for guess in guesses)
    return next(((step,) for step in found if step is not None), None)


def _in_step(position: Position, goal: Boolean) -> Steps | None:
    index = position.fresh(goal, integer=True)
    return _first(position, index, sums.in_step(goal, index), finish)


def by_multiples(position: Position, goal: Boolean, close: Tactic = finish) -> Steps | None:
    index = position.fresh(goal, integer=True)
    steps: Steps = ()
    related = set()
    with position.supposing():
        for guesses in sums.multiples([goal, *position.assumed], index):
            for guess in guesses:
                pair = frozenset(up_to(total, index) for total in t.finite_sums(guess.fact))
                step = None if pair in related else induct(position, index, guess, finish)
                if step is not None and (knowing := after(position, step)) is not None:
                    steps, position = (*steps, step), knowing
                    related.add(pair)
        rest = close(position, goal) if steps else None
    return None if rest is None else steps + rest


def _by_estimates(position: Position, goal: Boolean) -> Steps | None:
    if not t.general_facts(position.assumed):
        return None
    index = position.fresh(goal, integer=True)
    parts = [
        next(sums.estimates(position, side, index), None)
        for part in conjuncts(goal)
        for side in t.sides_of_abs(part)
    ]
    found = [guess for guess in parts if guess is not None]
    if len(found) < len(parts) or len({(guess.start, guess.end) for guess in found}) > 1:
        return None
    together = replace(found[0], fact=rebuilt(And, [guess.fact for guess in found]))
    return _through(position, goal, index, [together])


def _by_recurrences(position: Position, goal: Boolean) -> Steps | None:
    index = position.fresh(goal, integer=True)
    return _through(position, goal, index, sums.solved_recurrences(position, goal, index))


def _through(
    position: Position, goal: Boolean, index: Symbol, guesses: Iterable[Guess]
) -> Steps | None:
    """Proves a guess, and then the goal from it and from the closed forms of sums."""
    for guess in guesses:
        with position.supposing():
            step = induct(position, index, guess, finish)
            if step is not None and (knowing := after(position, step)) is not None:
                closed, knowing = closed_forms(knowing, goal, finish)
                rest = _thoroughly(knowing, goal)
                rest = _by_induction(knowing, goal) if rest is None and not closed else rest
                if rest is not None:
                    return (step, *closed, *rest)
    return None


def _step(position: Position, goal: Boolean) -> Steps | None:
    for tactic in (finish, by_multiples, _in_step):
        if (steps := tactic(position, goal)) is not None:
            return steps
    return None


def _by_induction(position: Position, goal: Boolean) -> Steps | None:
    index = position.fresh(goal, integer=True)
    integers = sorted((x for x in goal.free_symbols if x.is_integer), key=str)
    lengths = [t.length(total) for total in t.finite_sums(goal)]
    integers.sort(key=lambda n: -sum(bool(size.coeff(n).is_positive) for size in lengths))
    return _first(position, index, inductions(position, goal, index, integers), _step)


def inductions(
    position: Position, goal: Boolean, index: Symbol, integers: list[Symbol]
) -> Iterator[Guess]:
    """The goal for each value of an integer: up from a lower bound, or down from an upper one."""
    for n in integers:
        for start in starts(position, n):
            yield Guess(put(goal, {n: index}), start, n)
    for n in integers:
        for hypothesis in position.assumed:
            gap = margin(hypothesis)
            if gap is not None and gap.is_integer and not (gap + n).has(n):
                gap -= int(hypothesis.rel_op in ("<", ">"))
                yield Guess(put(goal, {n: n + gap - index}), sympy.S.Zero, gap)
