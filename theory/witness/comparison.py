"""The learner held against the closed forms."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.errors import InputError, require_whole
from theory.learner import refusals, sim
from theory.strategies import TreasureCase
from theory.treasure import models
from theory.treasure.budget import ALPHA, Budget, budget, episodes_budget

MAX_RUNS = 1024
MAX_RARITY = 2**20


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
    reach = (q[:, top_row, models.RIGHT] > q[:, top_row, models.DOWN]).all(axis=1)
    if plan.one_lap:
        q = learned(np.column_stack([exact[:, models.RIGHT], np.full(n + 1, -1)]))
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
