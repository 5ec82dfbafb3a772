"""Tabular ε-greedy Q-learning, for many discounts and seeds at once.

Each step makes one update, Q(s,a) += α·(r + γ·max Q(s′,·) − Q(s,a)), where the max is zero after
an end. This module checks the request; `sim.batches` drives the compiled loop.
"""

import itertools
import numbers
import os
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim.batches import Curve, Job, Runs, fill, most_lanes
from sim.errors import MAX_BUDGET, MAX_VALUE, SimError, real, whole
from sim.packing import pack, row_type
from sim.schedules import Schedule, as_schedule
from sim.world import World, endless_state

MAX_SEED = 2**64 - 1
MAX_THREADS = 1024


def learn(
    world: World,
    *,
    gammas: Sequence[float | Schedule],
    seeds: int | Sequence[int],
    steps: int | None = None,
    episodes: int | None = None,
    alpha: float | Schedule = 0.01,
    epsilon: float | Schedule = 0.5,
    ties: Literal["random", "first"] = "random",
    exploring_starts: bool = False,
    initial_q: ArrayLike = 0.0,
    checkpoints: Sequence[int] = (),
    snapshots: bool = True,
    threads: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Runs:
    """Run Q-learning once for each discount and seed, for `steps` steps or `episodes` episodes.

    `seeds=k` means the seeds 0 to k − 1. A run depends on its seed and settings alone, and the
    discounts of one seed draw the same random numbers. With `exploring_starts`, each episode opens
    with a uniform non-terminal state and a uniform action. `checkpoints` are the budgets at which
    to record the learning curve and, with `snapshots`, Q. A schedule is read every 64 steps.
    `progress(done, total)` is called in the caller's thread, with the budget spent over all runs.
    """
    if not isinstance(world, World):
        raise SimError(f"world must be a sim.World, not a {type(world).__name__}")
    if (steps is None) == (episodes is None):
        raise SimError("give exactly one budget: steps or episodes")
    if episodes is None:
        budget = whole("steps", steps, 0, MAX_BUDGET)
    else:
        budget = whole("episodes", episodes, 0, MAX_BUDGET)
    alpha, epsilon = as_schedule("alpha", alpha), as_schedule("epsilon", epsilon)
    if alpha.end == 0 == alpha.at(0):
        raise SimError("alpha must be above 0, or nothing is learned")
    if ties not in ("random", "first"):
        raise SimError(f"ties must be 'random' or 'first', not {ties!r}")
    threads = _cores() if threads is None else whole("threads", threads, 1, MAX_THREADS)
    first_q = _first_q(world, initial_q)
    if isinstance(seeds, numbers.Integral):
        seeds = range(whole("seeds", seeds, 1, MAX_BUDGET))
    runs = _empty_runs(world, gammas, seeds, checkpoints, snapshots, budget, threads)
    if episodes is not None:
        explores = round(epsilon.end * 2**32) > 0
        state = endless_state(world, explores=explores, starts_anywhere=exploring_starts)
        if state is not None:
            raise SimError(
                f"an episode that reaches state {state} may never end: "
                "give a budget in steps, or give the world a time limit"
            )

    job = Job(
        packed=pack(world, first_q, exploring_starts=exploring_starts),
        runs=runs,
        budget=budget,
        in_episodes=episodes is not None,
        alpha=alpha,
        epsilon=epsilon,
        random_ties=ties == "random",
        exploring_starts=exploring_starts,
    )
    fill(job, threads, progress)
    return runs


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _first_q(world: World, initial_q: ArrayLike) -> NDArray[np.float64]:
    shape = world.available.shape
    try:
        given = np.asarray(initial_q, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise SimError(f"initial_q must hold numbers: {error}") from None
    if given.shape not in ((), shape):
        raise SimError(f"initial_q must be one number or have shape {shape}, not {given.shape}")
    # Adding zero turns -0.0 into 0.0, so that the largest value of a row has one bit pattern.
    q = np.where(world.available, given + 0.0, -np.inf)
    if not (np.abs(q[world.available]) <= MAX_VALUE).all():
        raise SimError(f"initial_q must hold numbers of size at most {MAX_VALUE:g}")
    return q


def _count(name: str, values: Any, least: int) -> int:
    try:
        count = len(values)
    except (TypeError, OverflowError):
        raise SimError(f"{name} must be a list of numbers, not {values!r}") from None
    if count < least:
        raise SimError(f"{name} is empty")
    return count


def _empty_runs(
    world: World,
    gammas: Sequence[float | Schedule],
    seeds: Any,
    checkpoints: Sequence[int],
    snapshots: bool,
    budget: int,
    threads: int,
) -> Runs:
    batch = _count("gammas", gammas, 1), _count("seeds", seeds, 1)
    kept = _count("checkpoints", checkpoints, 0)
    count, table = batch[0] * batch[1], world.available.shape
    copies = kept if snapshots else 0
    rows = (world.states + 1) * row_type(world.actions).itemsize
    lanes = min(count, threads * most_lanes(rows, world.actions))
    working = rows * (2 + lanes) + 48 * len(world.reward)
    needed = working + count * (8 * (2 + copies) * world.available.size + 24 * kept + 64)
    allowed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    if needed > allowed:
        raise SimError(
            f"the results would take {needed / 2**30:,.1f} GiB, and the limit is half of this "
            f"machine's memory, {allowed / 2**30:,.1f} GiB: ask for fewer runs or checkpoints"
        )
    marks = tuple(whole("a checkpoint", mark, 0, budget) for mark in checkpoints)
    if any(later < earlier for earlier, later in itertools.pairwise(marks)):
        raise SimError("checkpoints must be in ascending order")
    return Runs(
        gammas=tuple(g if isinstance(g, Schedule) else real("gamma", g, 0, 1) for g in gammas),
        seeds=tuple(whole("a seed", seed, 0, MAX_SEED) for seed in seeds),
        checkpoints=marks,
        q=np.empty((*batch, *table)),
        visits=np.zeros((*batch, *table), np.int64),
        steps=np.empty(batch, np.int64),
        episodes=np.empty(batch, np.int64),
        last_change=np.empty(batch, np.int64),
        snapshots=np.empty((*batch, copies, *table)),
        curve=Curve(
            reward=np.empty((*batch, kept)),
            steps=np.empty((*batch, kept), np.int64),
            episodes=np.empty((*batch, kept), np.int64),
        ),
    )
