"""Decides whether every statement in a certificate is exactly true of a model.

Take an interval that begins at a confirmed break point, or at 0, and a policy from its stated
sets. Its stated actions must have the advantage 0 for all γ. Let β be the first root after the
beginning of any other advantage, or 1. If those others are negative at one point before β, they are
so up to β: the policy is optimal there, the sets are exact, and no break point lies between. At β
it is still optimal, and the actions that vanish there join the sets: β is the next break point.
"""

import reprlib
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import pairwise
from math import ceil

from flint import fmpq

from theory.errors import FarsightedError, InputError
from theory.mdp.certificate import Certificate, Changes, Enclosure, StatedPoint, model_digest
from theory.mdp.checker.advantages import Advantages, integer_rows
from theory.mdp.checker.roots import Root, compare, rational, roots
from theory.mdp.model import Model

MAX_STATES = 5000
MAX_WIDTH = Fraction(1, 10**9)
_LIMIT_GRID = 2**40

Pairs = frozenset[tuple[int, int]]  # Of a state and an action.


class Invalid(FarsightedError):
    """The message names a statement that is false."""


def check(model: Model, certificate: Certificate, advance: Callable[[int, int], None]) -> None:
    """Raises `Invalid`, or returns. `advance` gets the intervals done and their number."""
    points, count = certificate.breakpoints, len(certificate.intervals)
    if certificate.digest != model_digest(model):
        raise Invalid("it is for another model: a name, a number or the start differs")
    if count != len(points) + 1:
        raise Invalid(f"{len(points)} break points make {len(points) + 1} intervals, not {count}")
    if any(a.enclosure.upper >= b.enclosure.lower for a, b in pairwise(points)):
        raise Invalid("the enclosures are not ascending and disjoint")

    walk = _Walk(model)
    left = walk.changed(frozenset(), certificate.intervals[0], "interval 1")
    begin = rational(fmpq(0))
    for number, point in enumerate(points, 1):
        advance(number - 1, count)
        where = f"break point {number}"
        end, joining = walk.cross(left, begin, point.enclosure.upper, f"interval {number}")
        if not joining or not _encloses(point.enclosure, end):
            found = f"it is near {_shown(end)}" if joining else "no action changes there"
            raise Invalid(f"{where} is not in its enclosure of at most 1e-9: {found}")
        at = walk.changed(left, point.changes, where)
        if wrong := at ^ (left | joining):
            truth = "not" if min(wrong) in at else "also"
            raise Invalid(f"at {where}, {walk.named(min(wrong))} is {truth} optimal")
        right = walk.changed(left, certificate.intervals[number], f"interval {number + 1}")
        _check_labels(model, point, left, at, right, where)
        begin, left = end, right
    advance(count - 1, count)
    end, joining = walk.cross(left, begin, Fraction(1), f"interval {count}")
    if joining:
        raise Invalid(f"a break point near {_shown(end)} is missing")
    if not _encloses(certificate.blackwell, begin):
        raise Invalid("the Blackwell factor is not in its enclosure of at most 1e-9")
    advance(count, count)


class _Walk:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._states = sorted(s for s in _reached(model, None) if model.transitions[s])
        if len(self._states) > MAX_STATES:
            raise InputError(
                f"recheck takes {MAX_STATES} reachable states, not {len(self._states)}"
            )
        rows = integer_rows(model, self._states)
        self._pairs = list(rows)
        self._advantages = Advantages(list(rows.values())) if rows else None
        self._by_name: Mapping[tuple[str, str], tuple[int, int]] = {
            (model.states[s], model.actions[a]): (s, a) for s, a in rows
        }

    def named(self, pair: tuple[int, int]) -> str:
        return f"action {self._model.actions[pair[1]]!r} in state {self._model.states[pair[0]]!r}"

    def changed(self, before: Pairs, changes: Changes, where: str) -> Pairs:
        pairs = {pair for pair in before if self._model.states[pair[0]] not in changes}
        for state, actions in changes.items():
            found = [self._by_name.get((state, action)) for action in actions]
            if not found or None in found:
                stated = f"{reprlib.repr(sorted(actions))} in state {reprlib.repr(state)}"
                raise Invalid(f"{where} states {stated}, which no play can choose")
            pairs.update(filter(None, found))
        return frozenset(pairs)

    def cross(self, stated: Pairs, begin: Root, limit: Fraction, where: str) -> tuple[Root, Pairs]:
        """Confirm the sets from `begin` on. Returns where they end, and the actions that join.

        None joins if they hold all the way to `limit`, or to 1.
        """
        # Rounded up, since telling a root from a limit of thousands of digits is slow.
        end = rational(fmpq(min(ceil(limit * _LIMIT_GRID), _LIMIT_GRID), _LIMIT_GRID))
        joining: set[tuple[int, int]] = set()
        if self._advantages is None or compare(begin, end) >= 0:
            return end, frozenset()
        chosen = {pair[0]: index for index, pair in enumerate(self._pairs) if pair in stated}
        if idle := set(self._states) - chosen.keys():
            raise Invalid(f"{where} gives no action for state {self._model.states[min(idle)]!r}")
        self._advantages.follow([chosen[state] for state in self._states])
        spans = self._advantages.suspects(begin.low, end.high)
        rivals = {}
        for index, pair in enumerate(self._pairs):
            advantage = self._advantages.exact(index) if index in spans else None
            tied = advantage is not None and advantage.is_zero()
            if tied != (pair in stated):
                fault = "omits the tied" if tied else "has a false tie with"
                raise Invalid(f"{where} {fault} {self.named(pair)}")
            if advantage is None or tied:
                continue
            rivals[pair] = advantage
            for root in roots(advantage, *spans[index]):
                if root.low < 1 and compare(begin, root) < 0 and (side := compare(root, end)) <= 0:
                    end, joining = root, (joining if side == 0 else set()) | {pair}
        compare(begin, end)  # Leaves a gap between their intervals.
        for pair, advantage in rivals.items():
            if advantage((begin.high + end.low) / 2) >= 0:
                raise Invalid(f"in {where}, {self.named(pair)} beats the stated ones")
        return end, frozenset(joining)


def _check_labels(
    model: Model, point: StatedPoint, left: Pairs, at: Pairs, right: Pairs, where: str
) -> None:
    kind = "touch" if left == right else "switch"
    if point.kind != kind:
        raise Invalid(f"by its actions {where} is a {kind}, not {reprlib.repr(point.kind)}")
    changing = {state for state, _ in (left ^ at) | (at ^ right)}
    on_path = bool(changing & (_reached(model, left) | _reached(model, right)))
    if point.on_path != on_path:
        raise Invalid(f"by its actions {where} is {'on' if on_path else 'off'} the path")


def _reached(model: Model, allowed: Pairs | None) -> set[int]:
    seen, frontier = set[int](), {state for state, chance in model.start.items() if chance}
    while frontier:
        seen |= frontier
        frontier = {
            outcome.next_state
            for state in frontier
            for action, outcomes in model.transitions[state].items()
            if allowed is None or (state, action) in allowed
            for outcome in outcomes
            if outcome.probability and outcome.next_state is not None
        } - seen
    return seen


def _encloses(enclosure: Enclosure, root: Root) -> bool:
    lower, upper = enclosure.lower, enclosure.upper
    inside = root.side_of(_exact(lower)) >= 0 >= root.side_of(_exact(upper))
    return inside and upper - lower <= MAX_WIDTH


def _exact(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _shown(root: Root) -> str:
    while root.high - root.low > fmpq(1, 10**16):
        root.halve()
    return f"{int(root.low.p) / int(root.low.q):.15g}"
