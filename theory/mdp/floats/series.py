"""Guesses values as polynomials in γ, and widths around them, for a check to prove or refuse.

Nothing here is trusted: a bad guess costs precision, never truth.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from theory.mdp.floats.policy_iteration import Evaluation, optimise
from theory.mdp.floats.table import UNDERFLOW, Table
from theory.mdp.model.sparse import ROUNDING, Flags, Floats, Indices

# Below this γ, values far from any reward change too fast to follow to all their digits.
NEAR_ZERO = 2.0**-10
MOST_DEGREE = 18
_MOST_IMPROVEMENTS = 40
_FLOOR = 1e-280
_ERROR_SHARE = 0.05  # of the loss that is allowed, for the errors of a rough guess
_PLAIN_ROUNDS = 12
_PATCHES = 5
_ROUNDS = 30


@dataclass(frozen=True)
class Guess:
    """The values H + K/(1 − γ) of a `policy`, by Bernstein coefficients on [`start`, `end`].

    `values` is H, with a row for each state, and `level` is K.
    """

    start: float
    end: float
    policy: Indices
    values: Floats
    level: Floats


class Centre(Evaluation):
    """The evaluation at which a series begins, with the `precision` that its terms should have.

    An iteration for them may stop at `tolerance`. The `noise` is wide enough for their errors.
    """

    def _evaluate(self) -> tuple[Floats, float]:
        table, reward = self.table, self.table.reward[self.policy]
        size = noise = np.full(table.size, np.inf)
        uniform = table.method == "iterative" or self.gamma < NEAR_ZERO
        if not uniform:
            size = self.equations.solve(np.abs(reward)) + _FLOOR
            noise = np.maximum(3e-14 * size, 4 * ROUNDING * self.equations.solve(size))
        self.anchor = int(size.argmin()) if table.endless else None
        values, level = self.solve(reward)
        if uniform or table.endless:
            overall = np.abs(table.reward).max() + np.abs(values).max() + _FLOOR
            size, noise = np.minimum(size, overall), np.minimum(noise, 5e-14 * overall)
        self.precision, self.noise = 1e-15 * size, noise
        self.tolerance = float(self.precision.min())
        return values, level

    @property
    def largest(self) -> float:
        """The size of the largest value."""
        return float(np.abs(self.values + self.level / (1 - self.gamma)).max())


def optimal_at(table: Table, policy: Indices, gamma: float) -> Centre:
    return optimise(lambda policy: Centre(table, policy, gamma), policy, _MOST_IMPROVEMENTS)


class RoughCentre(Centre):
    """One that is just precise enough to bound losses by a `share` of the largest value.

    Where factors give each value to its own digits, small values get that share too. `near` is
    a first guess at the values and the level.
    """

    def __init__(
        self, table: Table, policy: Indices, gamma: float, share: float, near: tuple[Floats, float]
    ) -> None:
        self._share, self._near = max(_ERROR_SHARE * share, 1e-15), near
        super().__init__(table, policy, gamma)

    def _evaluate(self) -> tuple[Floats, float]:
        table, equations, gamma = self.table, self.equations, self.gamma
        reward, (values, level) = table.reward[self.policy], self._near
        horizon = 1 / (1 - gamma)
        if not table.endless:
            horizon = float(equations.solve(np.ones(table.size), 0.01).max())
        # An error in the values may be taken for an advantage at every step.
        largest = float(np.abs(values + level / (1 - gamma)).max())
        enough = self._share * min(largest / horizon, 4 * table.usual_spread)
        enough = max(enough, 1e-15 * float(np.abs(values).max())) + _FLOOR
        if equations.method == "iterative":
            self.anchor = 0 if table.endless else None
            self.precision, self.tolerance = np.array([enough]), enough / horizon
            rest = reward - level + gamma * (equations.chances @ values) - values
            more, higher = self.solve(rest, self.tolerance)
            return values + more, level + higher
        size = equations.solve(np.abs(reward)) + _FLOOR
        self.anchor = int(size.argmin()) if table.endless else None
        values, level = self.solve(reward)
        self.precision, self.tolerance = np.minimum(self._share * size, enough), 0.0
        return values, level


class Series:
    """The Taylor series of a policy's values, meant to go `step` from its centre, up or down.

    It is precise for the share `reach` of that step.
    """

    def __init__(self, at: Centre, step: float) -> None:
        self.at, self._step = at, step
        terms, levels = [at.values], [at.level]
        while True:
            term, level = at.solve(step * (at.equations.chances @ terms[-1]), at.tolerance)
            terms.append(term)
            levels.append(level)
            rest = float(((np.abs(term) + abs(level)) / at.precision).max())
            if not rest > 1 or len(terms) > MOST_DEGREE:
                break
        self.reach = max(0.9 * rest ** (-1 / MOST_DEGREE), 0.01) if 1 < rest < math.inf else 1.0
        self._terms, self._levels = np.array(terms).T, np.array(levels)

    def guess(self, start: float, end: float) -> Guess:
        at, power = self.at, np.arange(len(self._levels))
        near, far = (start, end) if self._step > 0 else (end, start)
        offset, width = (near - at.gamma) / self._step, (far - near) / self._step
        shifted = binomials(len(power)) * offset ** np.abs(power[:, None] - power) * width**power
        change = shifted @ (binomials(len(power)).T / binomials(len(power))[-1][:, None])
        change = change if self._step > 0 else change[:, ::-1].copy()
        return Guess(start, end, at.policy, self._terms @ change, self._levels @ change)

    def nearest(self, gamma: float) -> tuple[float, Floats, float]:
        """The γ nearest to this at which the series is of use, with its values and level there."""
        place = float(np.clip((gamma - self.at.gamma) / self._step, -self.reach, self.reach))
        powers = place ** np.arange(len(self._levels))
        there = self.at.gamma + place * self._step
        return there, self._terms @ powers, float(self._levels @ powers)


@cache
def binomials(terms: int) -> Floats:
    """Pascal's triangle."""
    return np.array([[math.comb(n, k) for k in range(terms)] for n in range(terms)], np.float64)


class Follower:
    """Follows a nearly optimal policy along γ: each guess is made from the one before."""

    def __init__(self, table: Table) -> None:
        self._table, self.policy = table, table.best(table.reward)
        self._last: Series | None = None

    def forget(self, among: Flags | None = None) -> None:
        """Makes the next guess begin with policy iteration, from a policy `among` these pairs."""
        self._last = None
        if among is not None:
            self.policy = np.where(among[self.policy], self.policy, self._table.best(among))

    def series(self, start: float, end: float, share: float, among: Flags | None = None) -> Series:
        """A guess for a piece that is near the last. Only pairs `among` these may be optimal."""
        table, middle = self._table, (start + end) / 2
        # Factors from just above the span give widths that have a little to spare.
        top = end + 0.02 * min(end - start, 1 - end)
        if self._last is None:
            found = optimal_at(table, self.policy, middle)
            self.policy, near = found.policy, (found.values, found.level)
        else:
            middle, values, level = self._last.nearest(middle)
            self.policy, reward = self.policy.copy(), table.reward - level
            reward = reward if among is None else np.where(among, reward, -np.inf)
            for _ in range(4 if table.method == "sparse" else 1):
                rows, onward = table.factored(values)
                rows.backup(
                    table.first_pair, reward, onward, middle, 0, 0, -np.inf, -np.inf,
                    values, self.policy,
                )  # fmt: skip
            near = self._last.nearest(top)[1:]
        self._last = None  # Its memory is free for the next.
        self._last = Series(RoughCentre(table, self.policy, top, share, near), start - top)
        return self._last


def cover(
    at: Centre,
    demand: Floats,
    gamma: float,
    spare: float,
    negligible: float = 0.0,
    rounds: int = _ROUNDS,
) -> Floats:
    """A small W ≥ 0 that should have W_s ≥ d_p + γP_pW for every pair.

    W is the value of a decision problem of its own, whose best policy is seldom far from that of
    the centre. It may be too large by about the share `spare`, and by what is `negligible` in
    every state. That saves rounds.
    """
    table, equations, worst = at.table, at.equations, at.policy.copy()
    padding, width, last = table.padding, np.zeros(table.size), np.inf
    negligible = max(negligible, float(at.precision.min()))
    iterative, plain_rounds, patches = equations.method == "iterative", 0, 0
    for _ in range(rounds):
        needed = table.needed(demand, width, gamma, worst)
        lack = needed - width
        most = float(lack.max())
        if not most > 0:
            return width
        # A constant always mends the rest.
        constant = 1.01 * (most + 8 * padding * needed.max()) / (1 - gamma - 8 * padding)
        constant += 2 * UNDERFLOW * (1 + needed.max()) / (1 - gamma)
        if constant <= negligible:
            break
        if iterative and plain_rounds < _PLAIN_ROUNDS and most > (1 + 10 * spare) * lack.mean():
            width, plain_rounds = needed, plain_rounds + 1
            continue
        if iterative and table.endless:
            break
        # An iteration gets small entries no better than large ones.
        margin = 8 * padding * needed + 2 * UNDERFLOW * (1 + needed.max())
        margin += spare * most if iterative else 0
        tolerance, patches = 0.01 * spare * most, patches + 1
        if patches <= _PATCHES and (patches < 3 or most < last):
            more = (1 + spare * patches**2) * np.maximum(lack, 0) + margin
            width, last = width + np.abs(equations.solve(more, tolerance)), most
        else:
            patches = _PATCHES
            worst = np.where(needed > 0, worst, at.policy)
            gathered = np.where(needed > 0, demand[worst], 0)
            # With more to spare, the policy is chosen for other demands than it gets, and cycles.
            gathered += 0.01 * spare * np.abs(gathered) + margin
            ahead = gamma + 0.01 * spare * (1 - gamma)
            width = np.maximum(table.equations(worst, ahead).solve(gathered, tolerance), 0)
    else:
        width = np.zeros(table.size)
        constant = 1.1 * table.needed(demand, width, gamma).max() / (1 - gamma)
    return np.asarray((np.maximum(width, needed) if width.any() else width) + constant)
