"""Decides whether every statement in a certificate is exactly true of a model.

Take an interval that begins at a confirmed break point, or where the range does, and a policy from
its sets. Its stated actions must have the advantage 0 for all γ. Let β be the first root after the
beginning of any other advantage, or 1. If those others are negative at one point before β, they are
so up to β: the policy is optimal there, the sets are exact, and no break point lies between. At β
it is still optimal, and the actions that vanish there join the sets: β is the next break point.
"""

import reprlib
from collections.abc import Callable, Iterable
from fractions import Fraction
from itertools import pairwise
from math import ceil

from flint import fmpq

from theory.errors import FarsightedError
from theory.mdp.certificates.exact_checker.intervals import GRID, Intervals, Misstated, Sets
from theory.mdp.certificates.exact_checker.roots import Root, compare, rational
from theory.mdp.certificates.exact_checker.rows import integer_rows
from theory.mdp.certificates.files import Certificate, Changes, Ends
from theory.mdp.model import Model

MAX_WIDTH = Fraction(1, 10**9)


class Invalid(FarsightedError):
    """The message names a statement that is false."""


def check(model: Model, certificate: Certificate, advance: Callable[[int, int], None]) -> None:
    """Raises `Invalid`, or returns. `advance` gets the intervals done and their number."""
    points, count = certificate.breakpoints, len(certificate.intervals)
    if count != len(points) + 1:
        raise Invalid(f"{len(points)} break points make {len(points) + 1} intervals, not {count}")
    if any(a.upper >= b.lower for a, b in pairwise(points)):
        raise Invalid("the enclosures are not ascending and disjoint")
    if not 0 <= certificate.low < certificate.high <= 1:
        raise Invalid("its range is empty, or goes beyond 1")

    high, walk = _exact(certificate.high), _Walk(model)
    changes = walk.read(certificate.intervals[0], "interval 1")
    begin = rational(_exact(certificate.low))
    for number, point in enumerate(points, 1):
        advance(number - 1, count)
        where = f"break point {number}"
        end, joining = walk.cross(changes, begin, point.upper, f"interval {number}")
        if not joining or not _encloses(point, end):
            found = f"it is near {_shown(end)}" if joining else "no action changes there"
            raise Invalid(f"{where} is not in its enclosure of at most 1e-9: {found}")
        if end.side_of(high) >= 0:
            raise Invalid(f"{where} is outside the range")
        at = walk.read(point.changes, where)
        if wrong := walk.differing(at) ^ joining:
            truth = "also" if min(wrong) in joining or walk.holds(min(wrong)) else "not"
            raise Invalid(f"at {where}, {walk.named(min(wrong))} is {truth} optimal")
        changes = walk.read(certificate.intervals[number], f"interval {number + 1}")
        switching = walk.differing(changes)
        if point.kind != (kind := "switch" if switching else "touch"):
            raise Invalid(f"by its actions {where} is a {kind}, not {reprlib.repr(point.kind)}")
        # Up to the first state that changes, play is the same on both sides.
        if point.on_path != walk.meets(joining | switching):
            raise Invalid(f"by its actions {where} is {'off' if point.on_path else 'on'} the path")
        begin = end
    advance(count - 1, count)
    end, joining = walk.cross(changes, begin, certificate.high, f"interval {count}")
    if joining and end.side_of(high) < 0:
        raise Invalid(f"a break point near {_shown(end)} is missing")
    if certificate.blackwell is not None and not _encloses(certificate.blackwell, begin):
        raise Invalid("the Blackwell factor is not in its enclosure of at most 1e-9")
    advance(count, count)


class _Walk:
    """Holds the sets of the last interval crossed. States are places, and actions are rows."""

    def __init__(self, model: Model) -> None:
        states = sorted(s for s in _reachable(model) if model.transitions[s])
        rows = integer_rows(model, states)
        self._rows = list(rows.values())
        self._names = [(model.states[state], model.actions[action]) for state, action in rows]
        self._by_name = {name: index for index, name in enumerate(self._names)}
        self._starts = {place for place, state in enumerate(states) if model.start.get(state)}
        self._intervals, self._size = Intervals(model, self._rows, len(states)), len(states)
        self._sets = self._intervals.sets

    def named(self, index: int) -> str:
        return "action {1!r} in state {0!r}".format(*self._names[index])

    def holds(self, index: int) -> bool:
        return index in self._sets[self._rows[index].state]

    def read(self, changes: Changes, where: str) -> Sets:
        sets = {}
        for state, actions in changes.items():
            found = frozenset(self._by_name.get((state, action), -1) for action in actions)
            if not found or -1 in found:
                stated = f"{reprlib.repr(sorted(actions))} in state {reprlib.repr(state)}"
                raise Invalid(f"{where} states {stated}, which no play can choose")
            sets[self._rows[min(found)].state] = found
        return sets

    def differing(self, changes: Sets) -> set[int]:
        """The rows that the changes add or take away."""
        return {index for state, rows in changes.items() for index in rows ^ self._sets[state]}

    def cross(
        self, changes: Sets, begin: Root, limit: Fraction, where: str
    ) -> tuple[Root, set[int]]:
        """As `Intervals.cross`."""
        self._sets.update(changes)
        if len(self._sets) < self._size:
            idle = next(i for i, row in enumerate(self._rows) if row.state not in self._sets)
            raise Invalid(f"{where} gives no action for state {self._names[idle][0]!r}")
        # Rounded up, since telling a root from a limit of thousands of digits is slow.
        end = rational(fmpq(min(ceil(limit * GRID), GRID), GRID))
        if compare(begin, end) >= 0:
            return end, set()
        try:
            return self._intervals.cross(changes, begin, end)
        except Misstated as error:
            raise Invalid(f"{where} {error.fault.format(self.named(error.index))}") from None

    def meets(self, rows: Iterable[int]) -> bool:
        """Whether play within the sets can reach the state of one of these rows."""
        wanted = {self._rows[index].state for index in rows}
        seen, frontier = set[int](), self._starts
        while frontier and frontier.isdisjoint(wanted):
            seen |= frontier
            played = (self._rows[index] for state in frontier for index in self._sets[state])
            frontier = {target for row in played for target in row.weights} - seen
        return bool(frontier)


def _reachable(model: Model) -> set[int]:
    seen, frontier = set[int](), {state for state, chance in model.start.items() if chance}
    while frontier:
        seen |= frontier
        frontier = {
            outcome.next_state
            for state in frontier
            for outcomes in model.transitions[state].values()
            for outcome in outcomes
            if outcome.probability and outcome.next_state is not None
        } - seen
    return seen


def _encloses(ends: Ends, root: Root) -> bool:
    inside = root.side_of(_exact(ends.lower)) >= 0 >= root.side_of(_exact(ends.upper))
    return inside and ends.upper - ends.lower <= MAX_WIDTH


def _exact(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _shown(root: Root) -> str:
    while root.high - root.low > fmpq(1, 10**16):
        root.halve()
    return f"{int(root.low.p) / int(root.low.q):.15g}"
