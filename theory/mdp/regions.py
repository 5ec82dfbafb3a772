"""Discount regions: how the optimal actions of a finite MDP depend on γ in (0, 1).

A *break point* is a γ at which some state's set of optimal actions differs left of it, at it, or
right of it. It is a *switch* if left and right differ, and a *touch* otherwise. Only states that
some policy can reach from the start count. The Blackwell factor is the largest break point, or 0.

Regions are *exact* or *certified*. Certified ones have intervals with rational ends, and a closed
gap in the place of each break point. Their sets of actions contain all the optimal ones, throughout
the interval or the gap, and may hold more. With a `precision`, an interval may hold many switches,
and a gap may be just the point at which two intervals meet.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import count
from typing import Any, Literal

import numpy as np

from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.mdp.floats.graph import visited
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Indices

# For each state of the model, its optimal actions. Empty for one that is terminal or unreachable.
ActionSets = tuple[frozenset[int], ...]
Changes = Mapping[int, frozenset[int]]
Progress = Callable[[float], None]  # It is told the γ reached.
Kind = Literal["switch", "touch", "undecided"]
Method = Literal["exact", "certified"]

CERTIFIED_HIGH = 1 - Fraction(1, 10**6)  # where certified regions end
USUAL_PRECISION = Fraction(1, 1000)


def action_sets(model: Model, pairs: Indices, before: ActionSets | None = None) -> ActionSets:
    """The actions of these pairs of `model.sparse`, by state; or `before` with them flipped."""
    table, sets = model.sparse, list(before or [frozenset[int]()] * len(model.states))
    flip = cache(lambda actions, action: actions ^ {action})  # Equal sets are shared.
    states, actions = table.state[pairs].tolist(), table.action[pairs].tolist()
    for state, action in zip(states, actions, strict=True):
        sets[state] = flip(sets[state], action)
    return tuple(sets)


class History:
    """For each interval, the pairs that enter or leave the sets there."""

    def __init__(self, model: Model) -> None:
        self.model, self.flips = model, list[Indices]()
        self._recent: tuple[int, ActionSets] = -1, (frozenset(),) * len(model.states)

    def on(self, interval: int) -> ActionSets:
        """Readers go to a neighbour of the one that they last read, so this starts there."""
        known, sets = self._recent
        first, last = sorted((known, interval))
        if first < last:
            sets = action_sets(self.model, np.concatenate(self.flips[first + 1 : last + 1]), sets)
            self._recent = interval, sets
        return sets


@dataclass(frozen=True, eq=False)
class Piece:
    """Its sets are those of the interval at the place `left`, but for the pairs `flipped`."""

    history: History = field(repr=False)
    left: int = field(repr=False)
    flipped: Indices = field(repr=False)

    @property
    def optimal(self) -> ActionSets:
        """Each state's optimal actions."""
        sets = self.history.on(self.left)
        return action_sets(self.history.model, self.flipped, sets) if len(self.flipped) else sets

    @cached_property
    def changes(self) -> Changes:
        """Those of the states at which they differ from the interval before."""
        sets, states = self.optimal, self.history.model.sparse.state[self.flipped]
        return {state: sets[state] for state in states.tolist()}


@dataclass(frozen=True, eq=False)
class Interval(Piece):
    """The open interval between two neighbouring break points, 0 or 1, and what is optimal on it.

    A `Span` is a bare set of γ, with no actions. No policy within the `optimal` sets loses more
    than `loss` in any state. They are `decided` if they hold the optimal actions and no others.
    Unless the interval is `resolved`, cutting it finer may make them smaller.
    """

    start: Algebraic
    end: Algebraic
    loss: Fraction = Fraction(0)
    decided: bool = True
    resolved: bool = True


@dataclass(frozen=True, eq=False)
class BreakPoint(Piece):
    """A γ at which the optimal actions change.

    `lower` and `upper` enclose `gamma`, at most 1e-9 apart and disjoint from other enclosures.
    It is `on_path` if optimal play from the start, on either side, reaches one of the `states`
    whose actions change here.

    In certified regions it stands for the whole gap from `lower` to `upper`, and `gamma` is just a
    rational in there. A "switch" then holds at least one switch, and an "undecided" gap may.
    """

    gamma: Algebraic
    lower: Fraction
    upper: Fraction
    kind: Kind
    on_path: bool
    states: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Regions:
    """A model's optimal actions over all or part of (0, 1), in which the time limit plays no part.

    Break point i lies between intervals i and i + 1. Certified regions were made to lose at most
    the share `precision` of the largest value; with 0, they resolve every switch.
    """

    model: Model
    breakpoints: tuple[BreakPoint, ...]
    intervals: tuple[Interval, ...]
    method: Method = field(default="exact", kw_only=True)
    precision: Fraction = field(default=Fraction(0), kw_only=True)

    @property
    def blackwell(self) -> Algebraic | None:
        """None unless the regions are exact up to 1, and hold the last break point or reach 0."""
        last = self.intervals[-1]
        known = self.method == "exact" and last.end == 1 and (self.breakpoints or last.start == 0)
        return last.start if known else None

    def pieces(self) -> Iterator[Interval | BreakPoint]:
        """Intervals and break points in turn, from 0 up."""
        for interval, point in zip(self.intervals, self.breakpoints, strict=False):
            yield from (interval, point)
        yield self.intervals[-1]

    def optimal_at(self, gamma: Fraction) -> ActionSets:
        return self.piece_at(gamma).optimal

    def covers(self, gamma: Fraction) -> bool:
        return self.intervals[0].start < gamma and self.intervals[-1].end > gamma

    def piece_at(self, gamma: Fraction) -> Interval | BreakPoint:
        if not self.covers(gamma):
            low, high = (float(e.lower) for e in (self.intervals[0].start, self.intervals[-1].end))
            raise InputError(
                f"`gamma` must be strictly between {low:.10g} and {high:.10g}, not {float(gamma):g}"
            )
        place = bisect_left(self.intervals, True, key=lambda interval: interval.end > gamma)
        inside = self.intervals[place].start < gamma
        return self.intervals[place] if inside else self.breakpoints[place - 1]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the solver. `certain` is complete up to the end of its last interval."""

    def __init__(self, certain: Regions | None) -> None:
        self.certain = certain


class Assembly:
    """Puts `Regions` together from what a sweep finds, from low γ to high.

    Sets of actions are given as masks of the pairs of a table that has one of each twin.
    """

    def __init__(self, table: Table, method: Method, precision: Fraction = Fraction(0)) -> None:
        self._table, self._method, self._precision = table, method, precision
        # For each of the model's pairs, that of its twin in the table, or else one past the last.
        places = np.full(len(table.model.sparse.state), len(table.pairs))
        places[table.pairs] = np.arange(len(table.pairs))
        self._places = places[table.model.sparse.twin]
        self._history = History(table.model)
        self._points: list[BreakPoint] = []
        self.intervals: list[Interval] = []
        self.allowed = np.zeros(len(table.pairs), bool)  # on the last interval

    def continues(self, between: Flags, inside: Flags) -> bool:
        """Whether a break point and an interval with these sets would change nothing."""
        same = (np.array_equal(pairs, self.allowed) for pairs in (between, inside))
        return bool(self.intervals) and all(same)

    def extend(self, end: Algebraic, loss: Fraction = Fraction(0)) -> None:
        self.intervals[-1] = replace(self.intervals[-1], end=end, loss=loss)

    def append(
        self, start: Algebraic, end: Algebraic, between: Flags, inside: Flags, **facts: Any
    ) -> None:
        """Adds an interval with these `facts` and, unless it is the first, the point before it."""
        table, model, place = self._table, self._table.model, len(self.intervals)
        masks = self.allowed, between, inside
        before, at, after = (np.append(pairs, False)[self._places] for pairs in masks)
        flipped, flipped_at = np.flatnonzero(before != after), np.flatnonzero(before != at)
        self._history.flips.append(flipped)
        if place:
            moving = np.zeros(len(model.states), bool)
            moving[model.sparse.state[np.append(flipped, flipped_at)]] = True
            # Play that meets none of those on the left is the same on the right.
            on_path = bool((visited(model, before, until=moving) & moving).any())
            lower, upper, gamma = self.intervals[-1].end.lower, start.upper, start
            kind: Kind = "switch" if len(flipped) else "touch"
            if self._method == "certified":
                gamma = Algebraic.rational((lower + upper) / 2)
                kind = "undecided" if table.largest(self.allowed & inside).all() else "switch"
            states = tuple(np.flatnonzero(moving).tolist())
            where = self._history, place - 1, flipped_at, gamma, lower, upper
            self._points.append(BreakPoint(*where, kind, on_path, states))
        self.intervals.append(Interval(self._history, place - 1, flipped, start, end, **facts))
        self.allowed = inside

    def regions(self) -> Regions:
        """Up to the end of the last interval, even if Ctrl-C came in the middle of a step."""
        pieces = tuple(self._points[: len(self.intervals) - 1]), tuple(self.intervals)
        return Regions(self._table.model, *pieces, method=self._method, precision=self._precision)


@dataclass(frozen=True)
class Span:
    """An interval of γ. It is a single point if both ends are the same and included."""

    start: Algebraic
    end: Algebraic
    start_included: bool = False
    end_included: bool = False

    @property
    def is_point(self) -> bool:
        return self.start_included and self.end_included and self.start == self.end

    @property
    def width(self) -> Fraction:
        """Roughly: it is that between the lower bounds of the ends."""
        return self.end.lower - self.start.lower

    def __contains__(self, gamma: Fraction) -> bool:
        above = self.start <= gamma if self.start_included else self.start < gamma
        return above and (self.end >= gamma if self.end_included else self.end > gamma)

    def through(self, later: "Span") -> "Span":
        return replace(self, end=later.end, end_included=later.end_included)

    def short_decimal(self, near: Fraction) -> Fraction:
        """The decimal strictly inside with the fewest places; of several, the nearest to `near`."""
        if self.start >= self.end:
            raise ValueError("a single point has no inside")
        for places in count(1):
            unit = Fraction(1, 10**places)
            first, last = self.start.floor(unit) + 1, self.end.floor(unit)
            if self.end == last * unit:
                last -= 1
            if first <= last:
                break
        return min(max(round(near / unit), first), last) * unit


def merged(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Joins those of the ascending, disjoint `spans` that have no γ between them."""
    joined: list[Span] = []
    for span in spans:
        adjoins = joined and (joined[-1].end_included or span.start_included)
        if adjoins and joined[-1].end == span.start:
            joined[-1] = joined[-1].through(span)
        else:
            joined.append(span)
    return tuple(joined)


def suggest(spans: Sequence[Span], near: Fraction) -> Fraction | None:
    """A short decimal strictly inside one of the spans, as near to `near` as such decimals get."""
    inside = (span.short_decimal(near) for span in spans if not span.is_point)
    return min(inside, key=lambda gamma: abs(gamma - near), default=None)
