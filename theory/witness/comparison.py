"""The learner held against the closed forms of the treasure models, for as long as theory asks.

The learner starts from Q = 0 and updates one of the P pairs, drawn uniformly, at each step. As
V* ≥ 0, its state values never pass V*, so a pair's shortfall obeys a linear recursion along the
optimal policy. After T steps, with λ = αT/P, the expected error of every pair is at most

    M·exp(−λ(1 − γ))              always, and
    M·exp(−(λ − n)²/(2λ))         when no value depends on more than n + 1 updates in order,

where M = 1 + max Q*. The second is Chernoff's bound on the chance that a Binomial(T, α/P) count
is at most n. Markov's inequality, summed over the pairs, turns either into a bound that fails with
probability at most `FAILURE_PROBABILITY`.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.errors import InputError, require_whole
from theory.learner import refusals, sim
from theory.strategies import TreasureCase
from theory.treasure import models
from theory.treasure.models import DOWN, RIGHT, ActionValues

MAX_RUNS = 1024
MAX_RARITY = 2**20
ALPHA = 0.5
FAILURE_PROBABILITY = 1e-12
# Values on a loop settle in a time that grows as 1/(1 − γ). Past this, one lap is learned.
MAX_LOOP_STEPS = 400_000

# An update rounds by less than 8 parts in 2⁵³ of the values in it, and its effect lasts 1/α visits.
_ROUNDING = 8 * 2.0**-53 / ALPHA


@dataclass(frozen=True, kw_only=True)
class Budget:
    """After `steps` steps every Q is within `error_bound` of Q*.

    The greedy path is then the optimal one, provided that the gain (7) is further than `margin`
    from zero. `one_lap` says that the loop's values have no time to settle from zero. The path is
    right all the same, and `error_bound` is for a run that starts with the optimal actions at Q*.
    """

    steps: int
    error_bound: float
    margin: float
    one_lap: bool


def budget(
    n: int, r_max: Fraction, gamma: Fraction, q_star: ActionValues, *, loops: bool
) -> Budget:
    """The budget for the model whose optimal values are `q_star`. `loops` means it continues."""
    pairs = 2 * len(q_star)
    size = 1 + max(float(value) for row in q_star for value in row)
    horizon = float(1 / (1 - gamma))
    # The rounding that can reach the start state. Training until the rest of the error is as small.
    tolerance = _ROUNDING * (n + 1) * (1 + float(gamma**n * r_max))
    exponent = math.log(pairs / FAILURE_PROBABILITY) + math.log(size) - math.log(tolerance)
    settled = exponent * horizon * pairs / ALPHA
    in_order = _mean_for(n, exponent) * pairs / ALPHA

    later_laps = float(q_star[0][DOWN])
    one_lap = later_laps > 0 and settled > max(MAX_LOOP_STEPS, in_order)
    steps = settled if later_laps > 0 and not one_lap else min(settled, in_order)
    # A start with the optimal actions at Q* and the others at most M below has V = V* throughout,
    # so no value waits for another. And no rounding outlasts the horizon, or the run.
    lasting = min(horizon, ALPHA * steps if loops else n + 1)
    return Budget(
        steps=math.ceil(steps),
        error_bound=tolerance + _ROUNDING * size * lasting,
        margin=2 * tolerance,
        one_lap=one_lap,
    )


def episodes_budget(n: int, q_star: ActionValues, epsilon: float) -> Budget:
    """The budget for whole ε-greedy episodes from the start of the episodic model, from Q = 0.

    Whatever Q is, an episode takes a given action d moves from the start with a chance of at least
    (ε/2)ᵈ⁺¹. The run is cut into a phase for each d, from n down to 0, in which all such pairs get
    k visits. No error ever exceeds M, so k visits bring a pair within M(1 − α)ᵏ more than the pairs
    after it, and it stays there.
    """
    size = 1 + max(float(value) for row in q_star for value in row)
    visits = math.ceil(math.log(_ROUNDING) / math.log(1 - ALPHA))
    exponent = math.log(2 * len(q_star) / FAILURE_PROBABILITY)
    mean = _mean_for(visits, exponent)
    episodes = sum(math.ceil(mean * (2 / epsilon) ** (depth + 1)) for depth in range(n + 1))
    bound = (n + 1) * size * ((1 - ALPHA) ** visits + _ROUNDING)
    return Budget(steps=episodes * (n + 1), error_bound=bound, margin=2 * bound, one_lap=False)


def _mean_for(count: int, exponent: float) -> float:
    """A mean at which, by Chernoff's bound, fewer than `count` has a chance ≤ exp(−exponent)."""
    return count + exponent + math.sqrt(exponent**2 + 2 * count * exponent)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """Runs of the learner against the closed form. `error` is the largest |Q − Q*| in any.

    Where the runs differ in `reaches_treasure`, it tells of one that goes against theory.
    """

    case: TreasureCase
    budget: Budget
    error: float
    reaches_treasure: bool

    @property
    def too_close(self) -> bool:
        """γ is so near γ₀ that rounding could decide the greedy path."""
        return abs(self.case.gain) <= self.budget.margin

    @property
    def agrees(self) -> bool:
        """Q is within its bound and, unless too close to call, the path is as theory says."""
        path_agrees = self.too_close or self.reaches_treasure == self.case.feasible
        return self.error <= self.budget.error_bound and path_agrees

    def __bool__(self) -> bool:
        return self.agrees


def compare_learner(
    case: TreasureCase,
    *,
    continuing: bool = False,
    charge_last_step: bool = True,
    epsilon: float | None = None,
    seed: int = 0,
    runs: int = 8,
) -> Comparison:
    """Train the compiled learner on `sim`'s own treasure world for as long as theory asks.

    The `runs` take the seeds from `seed` up. With a right learner and right formulas, each `agrees`
    but for a chance of 1e-12. Each step updates a uniformly drawn pair. With `epsilon`, the learner
    plays whole ε-greedy episodes from the start instead, whose number grows as (2/ε)ⁿ. That and
    `charge_last_step` are for the episodic world only.
    """
    n, r_max, gamma = case.n, case.r_max, case.gamma
    require_whole("`runs`", runs, 1, MAX_RUNS)
    if epsilon is not None:
        _check_epsilon(epsilon, n, continuing=continuing)
    if continuing:
        q_star = models.continuing_q(n, r_max, gamma)
        world = sim.treasure.continuing(n, r_max)
        top_row = list(range(n + 1))
    else:
        q_star = models.episodic_q(n, r_max, gamma, charge_last_step=charge_last_step)
        world = sim.treasure.episodic(n, r_max, charge_last_step=charge_last_step)
        top_row = [sim.treasure.cell_index(n, x, 0) for x in range(n + 1)]
    if epsilon is None:
        plan = budget(n, r_max, gamma, q_star, loops=continuing)
        # One-step episodes from exploring starts draw the pairs uniformly, as the budget assumes.
        world = replace(world, time_limit=1)
    else:
        plan = episodes_budget(n, q_star, epsilon)

    def learned(initial_q: ArrayLike) -> NDArray[np.float64]:
        with refusals():
            return sim.learn(
                world,
                gammas=[float(gamma)],
                seeds=range(seed, seed + runs),
                steps=plan.steps,
                alpha=ALPHA,
                epsilon=epsilon or 0,
                exploring_starts=epsilon is None,
                initial_q=initial_q,
                threads=1,  # More would split eight runs, and pass by the loop that takes eight.
            ).q.reshape(runs, -1, 2)

    exact, q = np.array(q_star, dtype=float), learned(0)
    reach = (q[:, top_row, RIGHT] > q[:, top_row, DOWN]).all(axis=1)
    if plan.one_lap:
        q = learned(np.column_stack([exact[:, RIGHT], np.full(n + 1, -1)]))
    return Comparison(
        case=case,
        budget=plan,
        error=float(np.abs(q - exact).max()),
        reaches_treasure=bool(reach.all() if case.feasible else reach.any()),
    )


def _check_epsilon(epsilon: float, n: int, *, continuing: bool) -> None:
    if continuing:
        raise InputError("`epsilon` is for the episodic world: the continuing one has no episodes")
    if not isinstance(epsilon, Real) or not 0 < epsilon <= 1:
        raise InputError(f"`epsilon` must be above 0 and at most 1, not {epsilon!r}")
    if (epsilon / 2) ** (n + 1) < 1 / MAX_RARITY:
        raise InputError(
            f"with `epsilon` = {epsilon} and n = {n}, exploring finds the treasure in fewer than "
            f"one episode in {MAX_RARITY:,}, which is the limit"
        )
