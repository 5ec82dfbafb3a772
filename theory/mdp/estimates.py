"""Bounds on the true model's values and chances, which all hold but for the chance `ERROR`.

Fix a pair, and a function f of its outcome that is at most B. Let p be the frequencies of the
pair's first n outcomes, however play came to them. Betting against the true mean of f with the
universal portfolio (Cover and Ordentlich), and Ville's inequality, give but for the chance δ, and
for all n at once: that mean is at most the greatest q·f with n·KL(p‖q) ≤ log(2√(n + 1)/δ).
Here q may put weight on B, which stands for the outcomes never seen.

Take f = reward + γ·V*(next state). It is unknown, but a backup is monotone: one that maximises
over q turns an upper bound on V* into another (extended value iteration, as in KL-UCRL). So
iteration may stop at any time. Lower bounds, and chances, go the same way.

Actions are ruled out in a second way too. Let π be the policy that looks best, V its values and P
its moves, all by the frequencies. Let ε be the error of each pair's mean of f, and g ≥ 0 what π's
action truly forgoes. Then V* − V = (I − γP)⁻¹(ε + g), as in the simulation lemma. So an action's
true advantage over π's is linear in ε and g, whose weights are differences of discounted visits.
Those vanish once the two actions' paths have met, however long play then goes on.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from theory.errors import InputError
from theory.mdp.floats.policy_iteration import optimal
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, Flags, Floats, Indices

ERROR = 0.05
# The number of pairs depends on the data. So the jth to be tried gets the share 1/(18j) of the
# error, and those add up to less than 1 for as many pairs as a model may have.
_HARMONIC = 18
_MOST_WORK = 3e8  # outcomes, summed over the backups of one iteration
_SETTLED = 1e-6  # the share of the range of values by which iteration would still move


class Interval(NamedTuple):
    """From `low` to `high`."""

    low: float
    high: float


class Confidence:
    """The bounds of one answer, which rests on so many `functions` f, each bounded on both sides.

    An array for the pairs has a row for each state, and a column for each action.
    """

    def __init__(self, model: Model, functions: int = 1) -> None:
        assert model.counts is not None
        self.model, self.counts, self.table = model, model.counts, model.sparse
        self.tries = np.zeros((len(model.states), len(model.actions)), np.int64)
        self.tries[self.table.state, self.table.action] = self.counts.tries
        self.untried = np.zeros(self.tries.shape, bool)
        self.untried[tuple(np.array(self.counts.untried, np.int64).reshape(-1, 2).T)] = True
        self.offered = self.untried | (self.tries > 0)
        self.live: Flags = np.asarray(self.offered.any(axis=1))
        self.paid = self.table.outcome_rewards()
        final, onward = self.paid[self.table.ends], np.append(self.paid[~self.table.ends], 0)
        self._pay_of_ends = np.array([final.min(), final.max()]) if len(final) else final
        self._pay_of_others = np.array([onward.min(), onward.max()])
        self.start_states = list(model.start)
        self.start_chances = np.array([float(chance) for chance in model.start.values()])
        self._tests = 2 * functions * _HARMONIC * (len(self.counts.tries) + 1)
        self._radii = self._radius(np.array(self.counts.tries))

    def _radius(self, tries: Floats) -> Floats:
        return np.asarray(np.log(2 * np.sqrt(tries + 1) * self._tests / ERROR) / tries)

    def value_range(self, gamma: float) -> Interval:
        """Of any state, if a step pays within the range of those seen that end, or that go on."""
        final, onward = self._pay_of_ends, self._pay_of_others
        if gamma == 1 and onward.any():
            raise InputError(
                "no data bound the values at γ = 1 where a step that does not end the episode has "
                "a reward, since a loop never seen could repeat it for ever: give a `gamma` below 1"
            )
        extremes = np.append(final, onward / (1 - gamma) if gamma < 1 else 0)
        if not np.abs(extremes).max() < 1e150:
            raise InputError("the rewards are too large to estimate with: scale them down")
        return Interval(float(extremes.min()), float(extremes.max()))

    def _backup(self, worth: Floats, side: int, extreme: float) -> Floats:
        """For each pair, the bound on the mean `worth` of its outcomes: upper if `side` is 1."""
        table, bounds = self.table, np.full(self.tries.shape, extreme)
        starts = table.first_outcome[:-1]
        means = _greatest(side * worth, table.probability, starts, self._radii, side * extreme)
        bounds[table.state, table.action] = side * means
        return bounds

    def _iterated(self, step: Callable[[Floats], Floats], values: Floats, small: float) -> Floats:
        for _ in range(int(_MOST_WORK / (len(self.paid) + self.tries.size + 3000)) + 1):
            before, values = values, step(values)
            if np.abs(values - before).max() <= small:
                break
        return values

    def _worth(self, values: Floats, gamma: float) -> Floats:
        return np.asarray(self.paid + gamma * np.append(values, 0)[self.table.next_state])

    def action_values(self, values: Floats, gamma: float, side: int) -> Floats:
        """A bound on Q*, from one on the same `side` of V*."""
        bounds = self._backup(self._worth(values, gamma), side, self.value_range(gamma)[side > 0])
        return np.where(self.offered, bounds, -np.inf)

    def values(self, gamma: float, side: int) -> Floats:
        """A bound on V* at one γ. Both sides rest on one function."""
        extremes, tighter = self.value_range(gamma), np.minimum if side > 0 else np.maximum

        def step(values: Floats) -> Floats:
            best = self.action_values(values, gamma, side).max(axis=1)
            return np.asarray(tighter(values, np.where(self.live, best, 0)))

        small = _SETTLED * (extremes.high - extremes.low) * (1 - gamma)
        return self._iterated(step, np.where(self.live, extremes[side > 0], 0), small) + 0.0

    def error(self, low: Floats, high: Floats, gamma: float, side: int) -> Floats:
        """For each tried pair, how far Q* may be to one `side` of the mean of f that was seen.

        The middle of `low` and `high` stands in for V*, which matters only as far as q and p differ
        in their next states.
        """
        table, middle = self.table, (low + high) / 2
        bounds = self.action_values(middle, gamma, side)[table.state, table.action]
        weighted = table.probability * self._worth(middle, gamma)
        means = np.add.reduceat(weighted, table.first_outcome[:-1])
        drift = self._distances * gamma * (high - middle).max()
        return np.asarray(side * (bounds - means) + drift)

    @cached_property
    def _distances(self) -> Floats:
        """Bounds on that L1 distance: Pinsker's, or Hellinger's if one next state is near sure."""
        chances, radii = self.table.chances, self._radii
        likeliest = np.maximum(chances.max(axis=1).toarray().ravel(), 1 - chances.sum(axis=1))
        hellinger = 4 * np.sqrt(radii * np.abs(1 - likeliest)) + 2 * radii
        return np.asarray(np.minimum(np.sqrt(2 * radii), hellinger))

    @cached_property
    def undecidable(self) -> Flags:
        """An untried pair may pay anything, so no action is ruled out on the way to one."""
        table, unknown = self.table, np.flatnonzero(self.untried.any(axis=1))
        pairs, onward = table.chances.nonzero()
        size = len(self.live)
        backward = csr_array((np.ones(len(pairs)), (onward, table.state[pairs])), (size, size))
        steps = dijkstra(backward, indices=unknown, min_only=True)
        return np.asarray(self.offered & np.isfinite(steps)[:, None])

    def at_start(self, low: Floats, high: Floats, extremes: Interval) -> Interval:
        """Bounds on the mean over the start, whose chances may be estimates too."""
        chances, ends = self.start_chances, []
        for side, values, extreme in ((-1, low, extremes.low), (1, high, extremes.high)):
            worth = side * values[self.start_states]
            mean = chances @ worth
            if self.counts.starts:
                radius = self._radius(np.array([self.counts.starts]))
                (mean,) = _greatest(worth, chances, np.array([0]), radius, side * extreme)
            ends.append(side * float(mean) + 0.0)
        return Interval(*ends)

    def chances(
        self, allowed: Flags, goal: frozenset[int] | None, steps: int | None, side: int
    ) -> Floats:
        """From each state, a bound on the chance of the `goal`, or else the end, within `steps`.

        It holds for all play with the `allowed` pairs, and rests on one function for each step.
        """
        table, reached = self.table, np.isin(np.arange(END, len(self.live)), list(goal or ()))
        hits = table.ends if goal is None else reached[table.arrives + 1]

        def step(values: Floats) -> Floats:
            worth = np.where(hits, 1, np.append(values, 0)[table.next_state])
            bounds = side * self._backup(worth, side, float(side > 0))
            return np.where(self.live, side * np.where(allowed, bounds, -1).max(axis=1), 0)

        values = np.zeros(len(self.live))
        if steps is None:
            values = self._iterated(step, values + (side > 0), _SETTLED)
        for _ in range(steps or 0):
            before, values = values, step(values)
            if np.array_equal(before, values):
                break
        return np.where(reached[1:], 1.0, values)


def _greatest(worth: Floats, chance: Floats, starts: Indices, radius: Floats, top: float) -> Floats:
    """For each run of outcomes, a bound on q·worth, where KL(chance‖q) ≤ radius and worth ≤ top.

    By duality every ν > top gives the bound ν − exp(chance·log(ν − worth) − radius). This ν is
    the best one where the radius is small, and where the outcomes are all alike.
    """
    lengths = np.diff(starts, append=len(worth))
    margin = 1e-12 * max(abs(top), float(np.abs(worth).max())) or math.ulp(0)  # for rounding
    mean = np.add.reduceat(chance * worth, starts)
    variance = np.add.reduceat(chance * (worth - np.repeat(mean, lengths)) ** 2, starts)
    dual = np.maximum(mean + np.sqrt((top - mean) ** 2 + variance / (2 * radius)), top) + margin
    logs = np.add.reduceat(chance * np.log(np.repeat(dual, lengths) - worth), starts)
    return np.asarray(np.minimum(dual - np.exp(logs - radius) + margin, top))


_NEARLY_ONE = 1 - 1e-9  # At γ = 1 only ends pay, so this changes no digit that is shown.
_ROUNDING = 1e-8  # of the range of values. It covers `_NEARLY_ONE` too.
_TIE = 1e-10
_MOST_WEIGHTS = 10**7  # pairs times states
_ROUNDS = 30


class EstimatedOptimum:
    """The true optimal values lie between `low` and `high`, and `values` estimates them.

    That uses tried pairs only, and gives a state with none the middle of the range of values.
    """

    def __init__(self, data: Confidence, gamma: float) -> None:
        self._data, self._gamma, self._range = data, gamma, data.value_range(gamma)
        table = Table(data.model, np.arange(len(data.table.action)))
        unknown = table.is_stop & data.live[table.state]
        table.reward = np.where(unknown, np.mean(self._range), table.reward)
        self._found = optimal(table, table.best(table.reward), min(gamma, _NEARLY_ONE))
        self.values = self._found.values
        self.low, self.high = (data.values(gamma, side) for side in (-1, 1))
        self.start_value = float(data.start_chances @ self.values[data.start_states])
        self.start_interval = data.at_start(self.low, self.high, self._range)

    @cached_property
    def best(self) -> Flags:
        """By state and action, those that look best, or tie with that up to rounding."""
        found, whole = self._found, self._data.table
        tied = found.advantages >= -_TIE * np.abs(self.values).max()
        tied[found.policy] = True
        best = np.zeros(self._data.tries.shape, bool)
        best[whole.state, whole.action] = tied[~found.table.is_stop]
        return best

    @cached_property
    def candidates(self) -> Flags:
        """By state and action, those that may be optimal."""
        data, whole = self._data, self._data.table
        possible = data.action_values(self.high, self._gamma, 1) >= self.low[:, None]
        contested = possible & ~self.best & ~data.undecidable
        if contested.any() and possible.size * len(possible) <= _MOST_WEIGHTS:
            beaten = self._beaten()
            possible[whole.state[beaten], whole.action[beaten]] = False
        return possible | data.undecidable

    def _beaten(self) -> Indices:
        """The pairs whose true advantage over π's is negative."""
        data, found, table = self._data, self._found, self._found.table
        policy, moves = found.policy, found.gamma * table.chances.toarray()
        margin = _ROUNDING * np.ptp(self._range) + np.abs(found.advantages[policy]).max()
        below, above = (
            np.append(data.error(self.low, self.high, self._gamma, side), 0)[table.pairs] + margin
            for side in (-1, 1)
        )
        identity = np.eye(table.size)
        visits = (moves - moves[policy[table.state]]) @ np.linalg.inv(identity - moves[policy])
        weights = visits - identity[table.state]
        most = found.advantages + above
        most += weights.clip(min=0) @ above[policy] - weights.clip(max=0) @ below[policy]
        most[policy] = 0
        # Each bound on g gives one on the advantages, and so a better one on g.
        gains, forgone = visits.clip(min=0), np.full(table.size, np.ptp(self._range))
        for _ in range(_ROUNDS):
            advantages = most + gains @ forgone
            forgone = np.minimum(forgone, np.maximum.reduceat(advantages, table.first_pair[:-1]))
        return np.extract((advantages < 0) & ~table.is_stop, table.pairs)
