"""The exact set of bonuses x with which every optimal policy meets some requirements, at one γ.

The optimal actions are the same from one break point in x to the next. At a break point they
include those of both sides, so it can meet a requirement only if both sides do. The set is
therefore made of open intervals, and two of them may share an end at which a tie fails.

The method is parametric policy iteration in x, in fractions. Pair p pays r_p + x c_p, where c_p is
its chance of earning the bonus. So each advantage is linear in x: level + x · slope. The policy
stays optimal until an advantage rises to 0, at a break point. There, policy iteration on the slopes
of the tied pairs gives a policy that is optimal just beyond it.

A switch at x₀ among tied pairs adds (x − x₀) w to the values, where w is the new policy's value if
each switched pair pays its slope and no other pays. So a switch costs one evaluation, of only the
states that lead to it. Floats, with a bound on their rounding, rule out the pairs that cannot tie
before the next break point, and only the others get exact advantages.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq

from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.mdp.floats.graph import leading_to
from theory.mdp.floats.table import UNDERFLOW, Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, ROUNDING, Flags, Floats, Indices, nearest_float
from theory.mdp.play.requirements import Avoid, Reach, Take, all_of, verdicts
from theory.mdp.rational import (
    RationalValues,
    Unsettled,
    Work,
    to_fmpq,
    to_fraction,
)
from theory.mdp.regions import Span, action_sets
from theory.mdp.solvers.one_discount import optimum

MAX_OUTCOMES = 100_000
_TASK = "follow the optimal actions through every bonus"


@dataclass(frozen=True)
class Target:
    """Taking `action` in one of `states`; without it, arriving there; without either, any step.

    A step arrives where it lands, even if it began there or the episode ends there.
    A grid's symbol or `step` stands for the number in its line of the file. So only the symbol's
    `moves` earn the bonus, and no step out of an exit in `unpaid` does.
    """

    name: str
    states: frozenset[int] | None = None
    action: int | None = None
    moves: frozenset[tuple[int, int | None]] | None = None
    unpaid: frozenset[int] = frozenset()

    def outcomes(self, model: Model) -> Flags:
        """Which outcomes of `model.sparse` earn the bonus."""
        table = model.sparse
        sources = table.state[table.outcome_pair]
        if self.states is None:
            return ~np.isin(sources, list(self.unpaid))
        if self.moves is not None:
            paid = {(at, END if to is None else to) for at, to in self.moves}
            made = zip(sources.tolist(), table.arrives.tolist(), strict=True)
            return np.array([move in paid for move in made], bool)
        if self.action is None:
            return np.isin(table.arrives, list(self.states))
        taken: Flags = table.action[table.outcome_pair] == self.action
        return taken & np.isin(sources, list(self.states))


@dataclass(frozen=True)
class BonusSpan:
    """The open interval `low` < x < `high`. An end is None where there is no bound."""

    low: Fraction | None
    high: Fraction | None

    def __contains__(self, x: Fraction | float) -> bool:
        return (self.low is None or self.low < x) and (self.high is None or x < self.high)

    def short_decimal(self) -> Fraction:
        """The decimal inside with the fewest places, and of those the nearest to 0."""
        if 0 in self:
            return Fraction(0)
        low = (self.high or Fraction(0)) - 1 if self.low is None else self.low
        high = low + 1 if self.high is None else self.high
        return Span(Algebraic.rational(low), Algebraic.rational(high)).short_decimal(Fraction(0))


class Bonuses(NamedTuple):
    """The ascending `spans` of x that work, and how many break points the optimal actions have.

    The bonus is `earned` if some policy can get it, and `earned_by_staying` if a step that stays
    in its state does.
    """

    spans: tuple[BonusSpan, ...]
    break_points: int
    earned: bool
    earned_by_staying: bool


def bonuses_meeting(
    model: Model,
    gamma: Fraction,
    target: Target,
    requirements: Sequence[Take | Reach | Avoid],
    progress: Callable[[Fraction], None] | None = None,
) -> Bonuses:
    """Solves for every real x, with 0 < `gamma` < 1. `progress` is given each x that is reached.

    Raises `Unsettled` if that is too much work: nothing is guessed.
    """
    sparse = model.sparse
    if len(sparse.next_state) > MAX_OUTCOMES:
        raise InputError(
            f"`bonus` is solved in fractions, for up to {MAX_OUTCOMES:,} outcomes, and the model "
            f"has {len(sparse.next_state):,}"
        )
    solved = optimum(model, gamma)
    if solved.undecided:
        state = model.states[min(solved.undecided)]
        raise Unsettled(f"`bonus` needs exact ties, and that in state {state} is too much work")
    # Twins are kept, since the bonus may tell them apart.
    table = Table(model, np.flatnonzero(solved.solved[sparse.state]))
    chosen = solved.errors.table.pairs[solved.errors.policy]
    policy = np.flatnonzero(table.pairs == chosen[table.state])
    earning = Table(model, table.pairs[~table.is_stop], hits=target.outcomes(model))
    chances = [earning.row(pair).reward for pair in range(len(table.pairs))]

    def meets(pairs: set[int]) -> bool:
        sources = table.pairs[[pair for pair in pairs if not table.is_stop[pair]]]
        verdict = all_of(verdicts(requirements, model, action_sets(model, sources)))
        if verdict is None:
            raise Unsettled(
                "with some bonus the chance is too near `at_least` for floats, and play is too "
                "large for fractions. Try a slightly different `at_least`"
            )
        return verdict

    work, break_points, met_at, intervals = Work(), set(), set(), []
    for sign in (-1, 1):
        sweep = _Sweep(table, policy, gamma, [sign * chance for chance in chances], work)
        for start, at, beyond in sweep.pieces():
            x, met = sign * start, meets(beyond)
            if progress is not None:
                progress(x)
            if at != beyond:
                break_points.add(x)
            if met and meets(at):
                met_at.add(x)
            intervals.append((x, sign, met))
    ends = sorted({x for x, _, _ in intervals})
    spans: list[BonusSpan] = []
    for low, high, (_, _, met) in zip([None, *ends], [*ends, None], sorted(intervals), strict=True):
        if met:
            spans.append(BonusSpan(spans.pop().low if low in met_at else low, high))
    sources = sparse.state[sparse.outcome_pair]
    staying = target.outcomes(model) & solved.solved[sources] & (sparse.arrives == sources)
    return Bonuses(tuple(spans), len(break_points), any(chances), bool(staying.any()))


class _Advantages:
    """The levels or the slopes: a policy's advantages if the pairs pay `rewards`."""

    def __init__(self, table: Table, gamma: Fraction, rewards: list[Fraction], work: Work) -> None:
        self._table, self._gamma, self._rewards, self._work = table, to_fmpq(gamma), rewards, work
        self._values, self._float_values = [fmpq(0)] * table.size, np.zeros(table.size)
        self._float_rewards = np.array([nearest_float(reward) for reward in rewards])
        self._known: dict[int, fmpq] = {}

    def add(self, unit: fmpq, changes: Mapping[int, fmpq], touched: Flags) -> None:
        """Adds `unit` times its change to each state's value."""
        for state, change in changes.items():
            value = self._values[state] = self._values[state] + unit * change
            self._float_values[state] = nearest_float(value)
            self._work.spend(3 * _cost(value), _TASK)
        self._known = {pair: value for pair, value in self._known.items() if not touched[pair]}

    def __getitem__(self, pair: int) -> fmpq:
        if pair not in self._known:
            _, scale, weights, states = self._table.row(pair)
            own = self._values[self._table.state[pair]]
            self._work.spend((len(states) + 3) * _cost(own), _TASK)
            onward = sum(w * self._values[s] for w, s in zip(weights, states, strict=True))
            self._known[pair] = to_fmpq(self._rewards[pair]) + self._gamma * onward / scale - own
        return self._known[pair]

    def bounds(self) -> tuple[Floats, Floats]:
        """A lower and an upper bound for each pair. Where floats overflow, they prove nothing."""
        table, values, discount = self._table, self._float_values, nearest_float(self._gamma)
        rewards, sizes = self._float_rewards, np.abs(values)
        near = rewards + discount * (table.chances @ values) - values[table.state]
        terms = np.abs(rewards) + discount * (table.chances @ sizes) + sizes[table.state]
        error = table.slack * terms + UNDERFLOW * (1 + sizes.max())
        return near - error, near + error


class _Sweep:
    """Follows the optimal actions from x = 0 upwards. `policy` must be optimal at 0.

    `chances` has the c_p of the pairs of `table`. Their negatives make the sweep go downwards.
    """

    def __init__(
        self, table: Table, policy: Indices, gamma: Fraction, chances: list[Fraction], work: Work
    ) -> None:
        self._table, self._policy, self._gamma, self._work = table, policy.copy(), gamma, work
        self._state: list[int] = table.state.tolist()
        rewards = [table.row(pair).reward for pair in range(len(chances))]
        self._level, self._slope = map(self._advantages, (rewards, chances))

    def pieces(self) -> Iterator[tuple[Fraction, set[int], set[int]]]:
        """0 and each break point, with the optimal pairs at it, and beyond it until the next."""
        x: fmpq | None = fmpq(0)
        with np.errstate(all="ignore"):
            doubtful = self._others(~(self._level.bounds()[1] < 0))
        tied = {pair for pair in doubtful if self._level[pair] == 0}
        while x is not None:
            tied.update(self._policy.tolist())
            while better := self._steepest(tied):
                self._switch(better, x)
            own = set(self._policy.tolist())
            still_tied = {pair for pair in tied if pair in own or self._slope[pair] == 0}
            yield to_fraction(x), tied, still_tied
            x, rising = self._next_break_point()
            tied = still_tied | rising

    @np.errstate(all="ignore")
    def _next_break_point(self) -> tuple[fmpq | None, set[int]]:
        """The least x at which some advantages rise to 0, and their pairs."""
        # This also pays for listing a piece's actions, and for judging them.
        self._work.spend(10**5 + 200 * len(self._state) + 2 * self._table.chances.nnz, _TASK)
        (least_slope, slope), (_, level) = self._slope.bounds(), self._level.bounds()
        doubtful = ~(slope < 0)
        if len(rising := np.flatnonzero(least_slope > 0)):
            guess = int(rising[np.argmin(-level[rising] / slope[rising])])
            latest = nearest_float(-self._level[guess] / self._slope[guess]) + UNDERFLOW
            doubtful &= ~(latest * slope * (1 + 8 * ROUNDING) + UNDERFLOW < -level)
        ties_at = {
            pair: -self._level[pair] / self._slope[pair]
            for pair in self._others(doubtful)
            if self._slope[pair] > 0
        }
        self._work.spend(sum(map(_cost, ties_at.values())), _TASK)
        first = min(ties_at.values(), default=None)
        return first, {pair for pair, x in ties_at.items() if x == first}

    def _others(self, pairs: Flags) -> list[int]:
        """Those that the policy does not take."""
        return [int(pair) for pair in np.setdiff1d(np.flatnonzero(pairs), self._policy)]

    def _advantages(self, rewards: list[Fraction]) -> _Advantages:
        paid = {s: rewards[pair] for s, pair in enumerate(self._policy.tolist()) if rewards[pair]}
        advantages = _Advantages(self._table, self._gamma, rewards, self._work)
        advantages.add(fmpq(1), *self._evaluate(paid))
        return advantages

    def _steepest(self, tied: set[int]) -> dict[int, int]:
        """For each state that has one, the tied pair whose advantage rises fastest."""
        rising = [pair for pair in tied.difference(self._policy.tolist()) if self._slope[pair] > 0]
        return {self._state[pair]: pair for pair in sorted(rising, key=self._slope.__getitem__)}

    def _switch(self, better: Mapping[int, int], x: fmpq) -> None:
        self._policy[list(better)] = list(better.values())
        # In units of one slope, the rewards of the evaluation are mostly short.
        unit = self._slope[next(iter(better.values()))]
        changes = self._evaluate({s: to_fraction(self._slope[p] / unit) for s, p in better.items()})
        self._slope.add(unit, *changes)
        self._level.add(-x * unit, *changes)

    def _evaluate(self, rewards: Mapping[int, Fraction]) -> tuple[dict[int, fmpq], Flags]:
        """The policy's values if only these states pay, and the pairs that those values bear on."""
        table = self._table
        among = leading_to(table, self._policy, np.fromiter(rewards, np.int64))
        pairs = among[table.state] | table.may_enter(among)
        values = RationalValues(table, self._policy, self._gamma, among, rewards)
        self._work.spend(10**5 + 10 * len(pairs) + 1000 * int(among.sum()) + values.work, _TASK)
        return {state: values.value(state) for state in np.flatnonzero(among).tolist()}, pairs


def _cost(number: fmpq) -> float:
    """The work of one sum or product of such fractions, which takes a gcd."""
    return 100 + math.pow(number.height_bits(), 1.5) / 200
