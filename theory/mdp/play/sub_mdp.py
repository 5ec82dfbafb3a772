"""The MDP restricted to the allowed actions: the one evaluator of play, at every size.

A policy is optimal exactly when it takes only optimal actions. It may break a tie at random, or
differently on each visit, so "every optimal policy" means every way through a `SubMDP`.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from theory.errors import InputError
from theory.mdp.floats import graph
from theory.mdp.floats.table import UNDERFLOW, Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, ROUNDING, Flags, Floats, Indices
from theory.mdp.play import endless_play
from theory.mdp.play.figures import ANY_CHANCE, Bounds, Figure, Range, as_range, narrowed
from theory.mdp.rational import ROW_COST, ExactMatrix, Unsettled, Work, to_fraction

MAX_STEPS = 100_000
# Starting in one of some states, entering it or ending there; or the end, which a time-out is not;
# or some of the model's outcomes that end the episode.
Event = frozenset[int] | Literal["end"] | Flags


def starts_anywhere(model: Model) -> bool:
    """Whether the model names no start, so that play may begin in any of several states."""
    return not model.start_named and len(model.start) > 1


class SubMDP:
    """Play from the start with some `pairs` of the model, for so many `steps` or for ever.

    It earns the model's rewards or, with an `event`, 1 when that happens. A figure is the mean over
    the starts or, with `each_start`, one for each. `sign` is −1 for the least over all policies,
    and 1 for the greatest. Fractions may take the share `effort` of the limit on work.
    """

    def __init__(
        self,
        model: Model,
        pairs: Indices,
        steps: int | None,
        event: Event | None = None,
        *,
        each_start: bool = False,
        effort: float = 1,
    ) -> None:
        whole = model.sparse
        self.steps, self._each_start, self._effort = steps, each_start, effort
        goal, hits = np.zeros(len(model.states) + 1, bool), None  # The last place serves END.
        if isinstance(event, frozenset):
            goal[list(event)] = True
            pairs, hits = pairs[~goal[whole.state[pairs]]], goal[whole.arrives]
        elif isinstance(event, np.ndarray):
            hits = event
        else:  # Twins may end the episode in different states, and are otherwise one choice.
            pairs = np.unique(whole.twin[pairs])
        if isinstance(event, str):
            goal = np.append(np.diff(whole.first_pair) == 0, True)
            hits = goal[whole.next_state]
        self.table = Table.on(model, pairs, graph.acting(model, pairs) & ~goal[:-1], hits)
        self.starts = [state for state, chance in model.start.items() if chance]
        self._places, self._hit_at_once = self.table.place[self.starts], goal[self.starts]
        self._known: dict[tuple[int, bool, bool], list[Bounds]] = {}

    @cached_property
    def _looping(self) -> Flags:
        return graph.end_components(self.table, ~self.table.ends)[0]

    @cached_property
    def has_total(self) -> bool:
        """Whether no policy can take a paying pair again and again for ever."""
        if self.steps is not None or self.table.ends[self.table.pays].all():
            return True
        return not self.table.pays[self._looping].any()

    @property
    def may_gain(self) -> bool:
        """Whether a pair that can be taken again and again for ever may have a positive reward."""
        table = self.table
        positive = table.reward + table.reward_error > 0
        return not self.has_total and bool(positive[self._looping].any())

    def may_hit(self, *, every: bool) -> bool:
        """Whether some policy, or `every` one, has a chance of the event."""
        table = self.table
        if self._hit_at_once.any() or (self.steps is None and not every):
            return bool(self._hit_at_once.any() or table.pays.any())
        return self._from_a_start(graph.may_take(table, table.pays, every=every, steps=self.steps))

    def may_miss(self, *, every: bool) -> bool:
        """Whether some policy, or `every` one, has a chance of going without the event."""
        table, steps = self.table, self.steps
        if ((self._places == END) & ~self._hit_at_once).any():
            return True
        if steps is not None:
            missing = graph.may_take(table, table.misses, every=every, steps=steps, or_last=True)
            return self._from_a_start(missing)
        if not every:
            return bool(table.misses.any() or self._looping.any())
        return self._from_a_start(~table.largest(graph.surely_ending(table, ~table.misses)))

    def _from_a_start(self, states: Flags) -> bool:
        return bool(np.append(states, False)[self._places].any())

    def bounds(self, sign: int, *, exactly: bool, per_step: bool = False) -> list[Bounds]:
        """On the total, or the reward `per_step`. Where fractions are too much work, from floats.

        Without `has_total`, the total is the extreme among the policies that have one.
        """
        key = sign if self.table.has_choices else 1, exactly, per_step
        if key not in self._known:
            with np.errstate(all="ignore"):  # An overflow gives infinite bounds.
                self._known[key] = self._bounds(*key)
        return self._known[key]

    def figure(self, sign: int, start: int = 0) -> Figure:
        """The total from the start at this place in `starts`, or the mean over them."""
        return lambda exactly: self.bounds(sign, exactly=exactly)[start]

    def chance_range(self, start: int = 0) -> Range:
        return as_range(*narrowed(self.figure(-1, start), self.figure(1, start))) or ANY_CHANCE

    def _bounds(self, sign: int, exactly: bool, per_step: bool) -> list[Bounds]:
        table, is_chance = self.table, self.table.hits is not None
        if not table.pays.any() or (per_step and self.has_total):
            return self._from_fractions([Fraction(0)] * len(self.starts))
        if is_chance and self.steps is None and not self.may_miss(every=False):
            return self._from_fractions([Fraction(1)] * len(self.starts))
        if exactly:
            try:
                return self._from_fractions(self._in_fractions(sign, per_step))
            except Unsettled:
                return self.bounds(sign, exactly=False, per_step=per_step)
        low, high = self._in_floats(sign, per_step)
        low, high = self._at_starts(low, -np.inf), self._at_starts(high, np.inf)
        if not self._each_start and len(self.starts) > 1:
            low, high = self._mean(low, -1), self._mean(high, 1)
        if is_chance:
            low, high = np.maximum(low, 0), np.minimum(high, 1)
        return list(map(Bounds, low.tolist(), high.tolist()))

    def _at_starts(self, values: Floats, unknown: float) -> Floats:
        known = np.where(np.isfinite(values), values, unknown)
        return np.asarray(np.append(known, 0.0)[self._places] + self._hit_at_once)

    def _in_floats(self, sign: int, per_step: bool) -> tuple[Floats, Floats]:
        if self.steps is not None:
            least, greatest, error = self._within
            values = greatest if sign > 0 else least
            return values - error, values + error
        find = endless_play.per_step_bounds if per_step else endless_play.total_bounds
        low, high = find(self.table, sign)
        return (low, high) if sign > 0 else (-high, -low)

    @cached_property
    def _within(self) -> tuple[Floats, Floats, Floats]:
        table, steps = self.table, self.steps or 0
        least, greatest, error = _finite_in_floats(table, steps)
        if self._from_a_start((least == 0) & (greatest == 0)):  # The graph tells 0 from tiny.
            error = np.where(graph.may_take(table, table.pays, every=False, steps=steps), error, 0)
        return least, greatest, error

    def _in_fractions(self, sign: int, per_step: bool) -> list[Fraction]:
        table, work = self.table, Work(self._effort)
        if self.steps is not None:
            values = _finite_in_fractions(table, self.steps, sign, work)
        else:
            find = endless_play.exact_per_step if per_step else endless_play.exact_total
            values = find(table, sign, work)
        found = np.append(values, 0)[self._places]  # The last place serves END.
        if any(value is None for value in found):
            raise Unsettled("no policy has a total")
        return [sign * to_fraction(value) if value else Fraction(0) for value in found]

    def _from_fractions(self, values: list[Fraction]) -> list[Bounds]:
        for place in np.flatnonzero(self._hit_at_once):
            values[place] = Fraction(1)
        if not self._each_start:
            chances = (self.table.model.start[state] for state in self.starts)
            values = [sum((p * v for p, v in zip(chances, values, strict=True) if v), Fraction(0))]
        return [Bounds(value, value) for value in values]

    def _mean(self, values: Floats, side: int) -> Floats:
        """Over the starts, rounded down if `side` is −1 and otherwise up."""
        chances = np.array([float(self.table.model.start[state]) for state in self.starts])
        sizes = np.abs(values)
        error = 2 * (len(values) + 4) * ROUNDING * (chances @ sizes)
        error += UNDERFLOW * (1 + sizes.max()) if sizes.any() else 0
        mean = chances @ values + side * error
        return np.array([side * np.inf if np.isnan(mean) else mean])


def check_steps(steps: int | None) -> None:
    if steps is not None and steps > MAX_STEPS:
        raise InputError(
            f"cannot follow play for more than {MAX_STEPS:,} steps: shorten or remove `time_limit`"
        )


def backward(backup: Callable[[Floats], Floats], values: Floats, steps: int) -> Floats:
    for done in range(steps):
        before, values = values, backup(values)
        if done % 64 == 63 and np.array_equal(values, before):
            break
    return values


def _finite_in_floats(table: Table, steps: int) -> tuple[Floats, Floats, Floats]:
    """For each state, the least, the greatest, and a bound on the error of both.

    A step errs by at most its slack times the rewards' sizes that are still to come. Earlier errors
    do not grow, since a step only averages and picks among values. So the error is itself at most a
    greatest return, and the least is minus the greatest of the negated rewards: one pass finds all.
    """
    check_steps(steps)
    sizes = np.abs(table.reward)
    errors = 2 * (steps * table.slack.max() * sizes + table.reward_error)
    rewards = np.column_stack([-table.reward, table.reward, errors])

    def backup(values: Floats) -> Floats:
        worth = rewards + table.expected(values)
        return table.largest(worth) if table.has_choices else worth

    least, greatest, error = backward(backup, np.zeros((table.size, 3)), steps).T
    return -least, greatest, error + steps * UNDERFLOW * (1 + steps * sizes.max())


def _finite_in_fractions(table: Table, steps: int, sign: int, work: Work) -> NDArray[Any]:
    """For each state, the greatest of the rewards times `sign`: in integers, until the end."""
    work.spend(ROW_COST * len(table.target), endless_play.TASK)
    rows = [table.row(pair) for pair in range(len(table.state))]
    base = math.lcm(*{row.scale for row in rows})
    unit = math.lcm(*{row.reward.denominator for row in rows})
    bits = base.bit_length()
    work.spend(
        steps * len(table.target) * (8 + steps * bits * (1 + bits / 30) / 400), endless_play.TASK
    )
    rewards = np.array([int(sign * row.reward * unit) for row in rows], object)
    weights = [(row.states, [w * base // row.scale for w in row.weights]) for row in rows]
    moves = ExactMatrix(weights)
    values, power = np.zeros(table.size, object), 1
    for _ in range(steps):
        power *= base
        values = table.largest(rewards * power + moves @ values)
    return np.array([fmpq(value, unit * power) for value in values], object)
