"""Decides whether every statement in a certificate is exactly true of a model.

Take an interval that begins at a confirmed break point, or where the range does, and a policy from
its sets. Its stated actions must have the advantage 0 for all γ. Let β be the first root after the
beginning of any other advantage, or 1. If those others are negative at one point before β, they are
so up to β: the policy is optimal there, the sets are exact, and no break point lies between. At β
it is still optimal, and the actions that vanish there join the sets: β is the next break point.

A policy's values are proposed as ratios of polynomials. If each denominator is positive and the
policy's own advantages under them are 0, they solve its equations, and so are its values. Rows
whose advantage is the same polynomial form one *contest*, which is judged once, and then again only
past its root. A switch alters only the advantages that read a value which has changed.
"""

import reprlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import ceil
from operator import itemgetter

import numpy as np
from flint import fmpq, fmpq_poly, fmpz_poly

from theory.errors import FarsightedError, InputError
from theory.mdp.certificates.exact_checker.roots import Root, between, compare, rational, roots
from theory.mdp.certificates.exact_checker.rows import Screen, integer_rows
from theory.mdp.certificates.files import Certificate, Changes, Ends
from theory.mdp.floats.graph import acting, is_deterministic
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.symbolic import Determinants, Paths

Sets = Mapping[int, frozenset[int]]  # For states, some of their rows.

MAX_WIDTH = Fraction(1, 10**9)
MAX_STATES = 5000  # Of a model with chance.
MAX_STEPS = 5000
GRID = 2**40  # Roots are sorted roughly, by the multiple of 1 / GRID below them.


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


@dataclass(frozen=True, eq=False)
class _Value:
    """`above` / `below`, as proposed."""

    above: fmpz_poly
    below: fmpz_poly


@dataclass(frozen=True, eq=False)
class _Contest:
    """Its advantage is negative up to its next `root`, which is at least `due` / GRID."""

    root: Root | None
    due: int


_TIED, _BEHIND, _AHEAD = (_Contest(None, GRID + 1) for _ in range(3))


class _Walk:
    """Holds the sets of the last interval crossed. States are places, and actions are rows."""

    def __init__(self, model: Model) -> None:
        by_pair = integer_rows(model)
        self._rows = rows = list(by_pair.values())
        self._names = [(model.states[state], model.actions[action]) for state, action in by_pair]
        self._by_name = {name: index for index, name in enumerate(self._names)}
        self._starts = {row.state for (state, _), row in by_pair.items() if model.start.get(state)}
        self._sets: dict[int, frozenset[int]] = {}
        size = len({row.state for row in rows})
        self._screen = None if is_deterministic(model) else Screen(rows)
        if self._screen and size > MAX_STATES:
            limit = f"{MAX_STATES} reachable states, not {size}"
            raise InputError(f"unless a model is deterministic, recheck takes {limit}")
        table = Table.on(model, np.arange(len(model.sparse.state)), acting(model))
        self._proposer = Determinants(table) if self._screen else Paths(table)
        self._units = self._proposer.gamma_unit, self._proposer.reward_unit
        assert min(self._units) > 0
        self._policy, self._values = [-1] * size, [_Value(fmpz_poly(), fmpz_poly([1]))] * size
        self._proposed: dict[int, _Value] = {}

        # A row's advantage rests on its numbers, and on the values that it reads.
        self._numbers = [(row.scale, row.reward, *row.weights.values()) for row in rows]
        self._reads = [itemgetter(row.state, *row.weights) for row in rows]
        self._readers: list[list[int]] = [[] for _ in range(size)]
        for index, row in enumerate(rows):
            for state in (row.state, *row.weights):
                self._readers[state].append(index)
        self._known: dict[Hashable, _Contest] = {}
        self._contests, self._due = [_BEHIND] * len(rows), np.full(len(rows), _BEHIND.due)
        self._joining: set[int] = set()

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

    def meets(self, rows: Iterable[int]) -> bool:
        """Whether play within the sets can reach the state of one of these rows."""
        wanted = {self._rows[index].state for index in rows}
        seen, frontier = set[int](), self._starts
        while frontier and frontier.isdisjoint(wanted):
            seen |= frontier
            played = (self._rows[index] for state in frontier for index in self._sets[state])
            frontier = {target for row in played for target in row.weights} - seen
        return bool(frontier)

    def cross(
        self, changes: Sets, begin: Root, upto: Fraction, where: str
    ) -> tuple[Root, set[int]]:
        """Confirms the sets, with these changes, from `begin` on, where the last call ended.

        Returns where they end, and the rows that join them there. None joins if they hold all the
        way `upto` a limit, or to 1.
        """
        self._sets.update(changes)
        if len(self._sets) < len(self._policy):
            idle = next(i for i, row in enumerate(self._rows) if row.state not in self._sets)
            raise Invalid(f"{where} gives no action for state {self._names[idle][0]!r}")
        # Rounded up, since telling a root from a limit of thousands of digits is slow.
        limit = rational(fmpq(min(ceil(upto * GRID), GRID), GRID))
        if compare(begin, limit) >= 0:
            return limit, set()
        if self._screen:  # All is judged afresh, and only as far as the limit.
            self._known, self._proposed = {}, {}
        changed = self._follow(changes)
        touched: Iterable[int] = range(len(self._rows))
        if self._screen:
            spans, last = self._screen.suspects(self._policy, begin.low, limit.high), limit
        else:
            touched = self._joining.union(*(self._readers[state] for state in {*changed, *changes}))
            spans, last = dict.fromkeys(touched, (fmpq(0), fmpq(1))), rational(fmpq(1))
        if fault := self._fault(touched, spans, begin, last):
            if not all(self._advantage(index).is_zero() for index in self._policy):
                raise ArithmeticError("the proposed values are not the policy's")
            raise Invalid(f"{where} {fault}")

        nearby = defaultdict(list)
        for index in np.flatnonzero(self._due <= _below(limit.high)).tolist():
            nearby[self._contests[index]].append(index)
        end, self._joining = limit, set()
        for contest, members in nearby.items():
            assert contest.root is not None
            if compare(contest.root, limit) <= 0 and (side := compare(contest.root, end)) <= 0:
                tied = self._joining if side == 0 else set()
                end, self._joining = contest.root, tied.union(members)
            self._due[members] = _below(contest.root.low)
        return end, self._joining

    def _follow(self, changes: Sets) -> list[int]:
        """Takes up a policy within the sets. Returns the states that get another value."""
        policy, proposer = self._policy, self._proposer
        switches = {s: min(rows) for s, rows in changes.items() if policy[s] not in rows}
        for state, index in switches.items():
            policy[state] = index
        touched = {self._rows[i].state for i in proposer.follow(list(switches.values())).tolist()}
        changed, positive = [], fmpz_poly([1])  # the last denominator that was proved positive
        for state in sorted(touched, key=proposer.number.__getitem__):
            if (number := proposer.number[state]) not in self._proposed:
                value = self._proposed[number] = _Value(*proposer.value(state))
                if value.above.degree() > MAX_STEPS:
                    raise InputError(f"recheck takes optimal paths of at most {MAX_STEPS:,} steps")
                if value.below != positive and not _is_positive(self._in_gamma(value.below)):
                    raise ArithmeticError("a proposed denominator may vanish")
                positive = value.below
            if self._values[state] is not self._proposed[number]:
                self._values[state] = self._proposed[number]
                changed.append(state)
        return changed

    def _fault(
        self, rows: Iterable[int], spans: Mapping[int, tuple[fmpq, fmpq]], begin: Root, end: Root
    ) -> str | None:
        """None if just the stated rows tie, and the others are behind after `begin`."""
        known, passed, values = self._known, _below(begin.high), self._values

        def stands(key: Hashable) -> bool:
            if (contest := known.get(key)) is None:
                return False
            return contest.root is None or contest.due > passed or compare(begin, contest.root) < 0

        for index in rows:
            contest = _BEHIND
            if index in spans:
                if not stands(key := (self._numbers[index], self._reads[index](values))):
                    advantage = self._advantage(index)
                    if not stands(text := str(advantage)):
                        known[text] = _contest(advantage, spans[index], begin, end)
                    known[key] = known[text]
                contest = known[key]
            if contest is _AHEAD:
                return f"is wrong: {self.named(index)} beats the stated ones"
            if (tied := contest is _TIED) != self.holds(index):
                return f"{'omits the tied' if tied else 'has a false tie with'} {self.named(index)}"
            self._contests[index], self._due[index] = contest, contest.due
        return None

    def _advantage(self, index: int) -> fmpz_poly:
        """Under the proposed values, times something that is positive for 0 < γ < 1."""
        (state, scale, reward, weights), (gamma_unit, reward_unit) = self._rows[index], self._units
        below = self._values[state].below
        above = reward * reward_unit * below - scale * self._values[state].above
        for target, weight in weights.items():
            value = self._values[target]
            term = (weight * gamma_unit * value.above).left_shift(1)
            if value.below == below:
                above += term
            else:
                above, below = above * value.below + term * below, below * value.below
        if above.is_zero():
            return above
        in_gamma = self._in_gamma(above // above.gcd(fmpz_poly([1]).left_shift(len(above))))
        return in_gamma // in_gamma.content()

    def _in_gamma(self, proposed: fmpz_poly) -> fmpz_poly:
        """A positive multiple of it, with γ/`gamma_unit` for its variable."""
        return fmpq_poly(proposed)(fmpq_poly([0, 1], self._units[0])).numer()


def _contest(advantage: fmpz_poly, span: tuple[fmpq, fmpq], begin: Root, end: Root) -> _Contest:
    """By the advantage's sign from `begin` to its next root, or else to `end`."""
    if advantage.is_zero():
        return _TIED
    first = None
    for root in roots(advantage, *span):
        if root.low < 1 and compare(begin, root) < 0 and compare(root, end) <= 0:
            first = end = root
    if advantage(between(begin, end)) >= 0:
        return _AHEAD
    return _Contest(first, _below(first.low)) if first else _BEHIND


def _is_positive(polynomial: fmpz_poly) -> bool:
    """Carried from (0, 1) to (0, ∞), it has coefficients, and none of them is negative."""
    on_ray = fmpz_poly(polynomial.coeffs()[::-1])(fmpz_poly([1, 1]))
    return min(on_ray.coeffs(), default=-1) >= 0


def _below(number: fmpq) -> int:
    return int((number * GRID).floor())


def _encloses(ends: Ends, root: Root) -> bool:
    inside = root.side_of(_exact(ends.lower)) >= 0 >= root.side_of(_exact(ends.upper))
    return inside and ends.upper - ends.lower <= MAX_WIDTH


def _exact(value: Fraction) -> fmpq:
    return fmpq(value.numerator, value.denominator)


def _shown(root: Root) -> str:
    while root.high - root.low > fmpq(1, 10**16):
        root.halve()
    return f"{int(root.low.p) / int(root.low.q):.15g}"
