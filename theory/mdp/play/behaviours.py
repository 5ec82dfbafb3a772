"""Play from the start and what it earns: on each span of γ, or with a given policy."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np

from theory.mdp.floats.graph import visited
from theory.mdp.floats.table import outcomes_of
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Indices, Numbers
from theory.mdp.play.figures import Bounds, Range, as_range, narrowed
from theory.mdp.play.sub_mdp import Event, SubMDP
from theory.mdp.regions import ActionSets, BreakPoint, Interval, Regions, Span, action_sets

_EFFORT = 0.25  # the share of the limit on work that one figure in fractions may take
_LEAST_EFFORT = 0.001
_MANY_OUTCOMES = 1000
_NARROW_GAP = Fraction(1, 10**5)
_SLIVER = Fraction(1, 10**6)  # of the range covered, and of the distance to 1

Known = dict[bytes, dict[object, Any]]  # for each play of one model, what has been worked out


@dataclass(frozen=True, eq=False)
class Play:
    """Every way to play from the start with some `actions`. Figures are worked out on first use.

    The actions hold all that are optimal, and no others if they are `decided`.
    """

    model: Model = field(repr=False)
    packed: bytes = field(repr=False)  # a bit for each pair, since there may be thousands of plays
    decided: bool = True
    effort: float = field(default=_EFFORT, repr=False)
    known: dict[object, Any] = field(default_factory=dict, repr=False)  # what is worked out

    @classmethod
    def of(
        cls,
        model: Model,
        allowed: ActionSets | None = None,
        undecided: frozenset[int] = frozenset(),
    ) -> "Play":
        """With the `allowed` actions, or with any. In `undecided` states, not all are optimal."""
        table = model.sparse
        taken = np.ones(len(table.state), bool)
        if allowed is not None:
            pairs = zip(table.state.tolist(), table.action.tolist(), strict=True)
            taken[:] = [action in allowed[state] for state, action in pairs]
        return cls.of_pairs(model, taken, undecided)

    @classmethod
    def of_pairs(
        cls, model: Model, taken: Flags, undecided: frozenset[int] = frozenset()
    ) -> "Play":
        seen = visited(model, taken)
        packed = np.packbits(taken & seen[model.sparse.state]).tobytes()
        return cls(model, packed, not seen[list(undecided)].any())

    @property
    def pairs(self) -> Indices:
        return np.flatnonzero(np.unpackbits(np.frombuffer(self.packed, np.uint8)))

    @property
    def actions(self) -> ActionSets:
        """They are empty for a state that play never visits."""
        return action_sets(self.model, self.pairs)

    @property
    def states(self) -> frozenset[int]:
        """Those in which play acts."""
        return frozenset(self.model.sparse.state[self.pairs].tolist())

    @property
    def large(self) -> bool:
        """Whether its figures are slow enough to be left out where they are not needed."""
        return bool(np.diff(self.model.sparse.first_outcome)[self.pairs].sum() > _MANY_OUTCOMES)

    def sub_mdp(
        self, steps: int | None, event: Event | None = None, *, each_start: bool = False
    ) -> SubMDP:
        return SubMDP(
            self.model, self.pairs, steps, event, each_start=each_start, effort=self.effort
        )

    @property
    def has_total(self) -> bool:
        """Whether there is a time limit, or else every policy stops earning."""
        if "has_total" not in self.known:
            self.known["has_total"] = self.model.time_limit is not None or earning(self).has_total
        return bool(self.known["has_total"])

    def earned(self, sign: int, per_step: bool, exactly: bool) -> Bounds:
        """Bounds on the return of the worst policy if `sign` is −1, and otherwise of the best."""
        if (key := (sign, per_step, exactly)) not in self.known:
            (self.known[key],) = earning(self).bounds(sign, exactly=exactly, per_step=per_step)
        return Bounds(*self.known[key])

    def extremes(self, per_step: bool = False) -> list[Bounds]:
        """Those two, narrow if they can be. Without `has_total` they are always per step."""
        per_step = per_step or not self.has_total
        return narrowed(*(partial(self.earned, sign, per_step) for sign in (-1, 1)))

    def returns(self, per_step: bool) -> Range | None:
        """None if a total is wanted and there is none, or if it is not determined."""
        return as_range(*self.extremes(per_step)) if per_step or self.has_total else None

    @cached_property
    def total_reward(self) -> Range | None:
        """The expected undiscounted return, within the time limit if there is one.

        None if rewards may never stop (see `reward_per_step`), or if it is not determined.
        """
        return self.returns(per_step=False)

    @cached_property
    def reward_per_step(self) -> Range | None:
        """The long-run average, if rewards may never stop and it is determined."""
        return None if self.has_total else as_range(*self.extremes())

    @cached_property
    def chance_of_ending(self) -> Range:
        """The chance that an episode ends, within the time limit if any. A time-out is no end."""
        return self.sub_mdp(self.model.time_limit, "end").chance_range()


@lru_cache(maxsize=1)
def earning(play: Play) -> SubMDP:
    """A play's figures are asked for in a row, and the tables of all would fill the memory."""
    return play.sub_mdp(play.model.time_limit)


@dataclass(frozen=True, eq=False, kw_only=True)
class Behaviour(Play):
    """A `span` of γ throughout which optimal play from the start has the same `actions`.

    It is `brief` if it is just one break point, or a sliver of certified regions.
    """

    span: Span
    brief: bool


def spanned(regions: Regions) -> Iterator[tuple[Interval | BreakPoint, Span]]:
    """Intervals and break points in turn, from 0 up, each with its set of γ."""
    for place, interval in enumerate(regions.intervals):
        if place:
            gap = regions.intervals[place - 1].end, interval.start
            yield regions.breakpoints[place - 1], Span(*gap, True, True)
        yield interval, Span(interval.start, interval.end)


def allowed_pairs(regions: Regions) -> Iterator[tuple[Interval | BreakPoint, Flags]]:
    """Each piece in turn, with the model's pairs that are in its sets."""
    on_interval = np.zeros(len(regions.model.sparse.action), bool)
    for piece in regions.pieces():
        allowed = on_interval.copy()
        allowed[piece.flipped] ^= True
        on_interval = allowed if isinstance(piece, Interval) else on_interval
        yield piece, allowed


def behaviours(regions: Regions, known: Known | None = None) -> tuple[Behaviour, ...]:
    """The behaviours over all of `regions`, ascending. A tie at one γ is one of its own."""
    known = {} if known is None else known
    model, exact = regions.model, regions.method == "exact"
    table = model.sparse
    played, seen = np.zeros(len(table.action), bool), np.ones(len(model.states), bool)
    found: list[Behaviour] = []
    for (piece, allowed), (_, span) in zip(allowed_pairs(regions), spanned(regions), strict=True):
        if found and np.array_equal(allowed & seen[table.state], played):
            found[-1] = replace(found[-1], span=found[-1].span.through(span), brief=False)
            continue
        distinct = allowed
        if not exact:
            distinct = np.zeros_like(allowed)
            distinct[table.twin[allowed]] = True
        seen = visited(model, distinct)
        played = allowed & seen[table.state]
        # One action, or one with its twins, must be optimal.
        decided = exact or bool(np.diff(table.state[distinct & seen[table.state]]).all())
        brief = isinstance(piece, BreakPoint) and piece.upper - piece.lower <= _NARROW_GAP
        packed = np.packbits(played).tobytes()
        figures = known.setdefault(packed, {})
        found.append(Behaviour(model, packed, decided, known=figures, span=span, brief=brief))
    if exact:
        return tuple(found)
    sliver = _SLIVER * (found[-1].span.end.lower - found[0].span.start.lower)

    def horizons(span: Span) -> float:
        return math.log((1 - span.start.lower) / (1 - span.end.lower))

    whole_range = horizons(found[0].span.through(found[-1].span)) or 1

    def effort(span: Span) -> float:
        """There may be thousands, too many for each to have it all. The widest come first."""
        share = max(1 / len(found), horizons(span) / whole_range)
        return max(_LEAST_EFFORT, _EFFORT * min(1, 4 * share))

    def is_sliver(span: Span) -> bool:
        return span.end.lower - span.start.lower <= sliver * (1 - span.end.lower)

    return tuple(
        replace(play, brief=play.brief or is_sliver(play.span), effort=effort(play.span))
        for play in found
    )


@dataclass(frozen=True, eq=False)
class Policy:
    """The chance of each action, in each state that the policy can reach.

    If it is `greedy`, a state's actions tie, and it may choose among them in any way.
    """

    model: Model
    chances: Mapping[int, Mapping[int, Fraction]]
    greedy: bool

    @property
    def likeliest(self) -> dict[int, list[int]]:
        rows = self.chances.items()
        return {state: [a for a in row if row[a] == max(row.values())] for state, row in rows}

    @cached_property
    def play(self) -> Play:
        """Its model has only the policy's actions. Those that it draws from are mixed into one."""
        whole = self.model.sparse
        taken = sorted(
            (whole.pair(state, action), chance)
            for state, chances in self.chances.items()
            for action, chance in chances.items()
        )
        pairs = np.array([pair for pair, _ in taken])
        outcomes, owner = outcomes_of(self.model, pairs)
        weight, kept = whole.weight.at(outcomes), np.arange(len(pairs))
        if mixed := not self.greedy and len(pairs) > len(self.chances):
            weight = Numbers.of(
                chance * outcome.probability
                for pair, chance in taken
                for outcome in whole.outcomes(pair)
            )
            kept = np.unique(whole.state[pairs], return_index=True)[1]
        table = replace(
            whole,
            first_pair=np.searchsorted(whole.state[pairs[kept]], np.arange(len(whole) + 1)),
            action=whole.action[pairs[kept]],
            first_outcome=np.append(np.searchsorted(owner, kept), len(owner)),
            arrives=whole.arrives[outcomes],
            ends=whole.ends[outcomes],
            weight=weight,
            paid=whole.paid.at(outcomes),
            scaled=whole.scaled and not mixed,
        )
        return Play.of(replace(self.model, transitions=table))
