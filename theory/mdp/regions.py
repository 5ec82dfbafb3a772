"""Discount regions: how the optimal actions of a finite MDP depend on γ in (0, 1).

A *break point* is a γ at which some state's set of optimal actions differs left of it, at it, or
right of it. It is a *switch* if left and right differ, and a *touch* otherwise. Only states that
some policy can reach from the start count. The Blackwell factor is the largest break point, or 0.

Regions are *exact* or *certified*. Certified ones have intervals with rational ends, and a closed
gap in the place of each break point. Their sets of actions contain all the optimal ones, throughout
the interval or the gap, and may hold more. With a `precision`, an interval may hold many switches,
and a gap may be just the point at which two intervals meet.

Sets of discounts, as ascending lists of spans with exact ends.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import count, pairwise
from typing import TYPE_CHECKING, Literal

import numpy as np

from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.mdp.model import Model

if TYPE_CHECKING:
    from theory.mdp.floats.table import Indices, Mask

# For each state of the model, its optimal actions. Empty for one that is terminal or unreachable.
ActionSets = tuple[frozenset[int], ...]
# The optimal actions of those states at which they differ from the interval before.
Changes = Mapping[int, frozenset[int]]
Method = Literal["exact", "certified"]

CERTIFIED_HIGH = 1 - Fraction(1, 10**6)  # where certified regions end
USUAL_PRECISION = Fraction(1, 1000)


class PairChanges(Changes):
    """The changes between two masks of the model's pairs. Sets are made only if they are read.

    The pairs that are `flipped` belong to the `states`, which now have the `pairs`.
    """

    def __init__(self, model: Model, before: "Mask", after: "Mask") -> None:
        self._table = table = model.sparse
        self.flipped = np.flatnonzero(before != after)
        self.states = np.unique(table.state[self.flipped])
        firsts = table.first_pair[self.states]
        counts = table.first_pair[self.states + 1] - firsts
        offered = np.repeat(firsts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        self.pairs = offered[after[offered]]

    @cached_property
    def _sets(self) -> Changes:
        actions = self._table.action[self.pairs].tolist()
        ends = np.searchsorted(self._table.state[self.pairs], self.states, "right").tolist()
        shared = cache(frozenset[int])
        sets = (shared(tuple(actions[first:last])) for first, last in pairwise([0, *ends]))
        return dict(zip(self, sets, strict=True))

    def __getitem__(self, state: int) -> frozenset[int]:
        return self._sets[state]

    def __iter__(self) -> Iterator[int]:
        yield from self.states.tolist()

    def __len__(self) -> int:
        return len(self.states)


def allow(model: Model, allowed: "Mask", changes: Changes) -> None:
    """Makes the changes in a mask of the model's pairs, which holds the sets before them."""
    if isinstance(changes, PairChanges):
        allowed[changes.flipped] ^= True
        return
    table = model.sparse
    for state, actions in changes.items():
        for pair in range(table.first_pair.item(state), table.first_pair.item(state + 1)):
            allowed[pair] = table.action.item(pair) in actions


class ActionHistory:
    """The optimal actions on each interval, stored as changes and put together when asked for."""

    def __init__(self, states: int, changes: Sequence[Changes]) -> None:
        self.changes = changes
        self._nothing: ActionSets = (frozenset(),) * states
        self._recent: tuple[tuple[int, ActionSets], ...] = ()

    def on(self, interval: int) -> ActionSets:
        # Readers go from γ = 0 up and compare neighbours, so the last few answers save most work.
        earlier = (answer for answer in self._recent if answer[0] <= interval)
        known, sets = max(earlier, key=lambda answer: answer[0], default=(-1, self._nothing))
        if known < interval:
            sets = _changed(sets, *self.changes[known + 1 : interval + 1])
            self._recent = (*self._recent[-2:], (interval, sets))
        return sets


def _changed(sets: ActionSets, *steps: Changes) -> ActionSets:
    result = list(sets)
    for changes in steps:
        for state, actions in changes.items():
            result[state] = actions
    return tuple(result)


@dataclass(frozen=True, eq=False)
class Interval:
    """The open interval between two neighbouring break points, 0 or 1, and what is optimal on it.

    A `Span` is a bare set of γ, with no actions. No policy within the `optimal` sets loses more
    than `loss` in any state. They are `decided` if they hold the optimal actions and no others.
    Unless the interval is `resolved`, cutting it finer may make them smaller.
    """

    start: Algebraic
    end: Algebraic
    _history: ActionHistory = field(repr=False)
    _place: int = field(repr=False)
    loss: Fraction = Fraction(0)
    decided: bool = True
    resolved: bool = True

    @property
    def changes(self) -> Changes:
        return self._history.changes[self._place]

    @property
    def optimal(self) -> ActionSets:
        """Each state's optimal actions."""
        return self._history.on(self._place)


@dataclass(frozen=True, eq=False)
class BreakPoint:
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
    kind: Literal["switch", "touch", "undecided"]
    on_path: bool
    states: tuple[int, ...]
    changes: Changes = field(repr=False)
    _left: Interval = field(repr=False)

    @property
    def optimal(self) -> ActionSets:
        """Each state's optimal actions at the point itself."""
        return _changed(self._left.optimal, self.changes)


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


def action_sets(model: Model, pairs: "Indices") -> ActionSets:
    """The actions of these pairs of `model.sparse`, by state."""
    table, sets = model.sparse, [frozenset[int]()] * len(model.states)
    with_action = cache(lambda actions, action: actions | {action})  # Equal sets are shared.
    for state, action in zip(
        table.state[pairs].tolist(), table.action[pairs].tolist(), strict=True
    ):
        sets[state] = with_action(sets[state], action)
    return tuple(sets)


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
            first = math.floor(self.start.narrow(unit).lower / unit)
            last = math.ceil(self.end.narrow(unit).upper / unit)
            while self.start >= first * unit:
                first += 1
            while self.end <= last * unit:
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
