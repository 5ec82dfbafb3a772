"""Tabular ε-greedy Q-learning, for many discounts and seeds at once.

Each step makes one update, Q(s,a) += α·(r + γ·max Q(s′,·) − Q(s,a)), where the max is zero after
an end. This module checks the request and shares the runs among threads; the loop is compiled.
"""

import itertools
import numbers
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim._tabular import Learner, Model
from sim.endings import endless_state
from sim.errors import MAX_BUDGET, MAX_VALUE, SimError, real, whole
from sim.world import World

MAX_SEED = 2**64 - 1
MAX_THREADS = 1024
# A slice reads about this many Q values, some hundredths of a second's work, between two looks
# at whether to stop.
_SLICE = 2**22
_PROGRESS_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Runs:
    """What was learned. The first two axes of every array are (gammas, seeds).

    `q` and `visits` go on with (states, actions), and `snapshots` with (checkpoints, states,
    actions). An unavailable action's Q is -inf. `episodes` counts those that ended or timed out.
    """

    gammas: tuple[float, ...]
    seeds: tuple[int, ...]
    checkpoints: tuple[int, ...]
    q: NDArray[np.float64]
    visits: NDArray[np.int64]
    steps: NDArray[np.int64]
    episodes: NDArray[np.int64]
    snapshots: NDArray[np.float64]


def learn(
    world: World,
    *,
    gammas: Sequence[float],
    seeds: int | Sequence[int],
    steps: int | None = None,
    episodes: int | None = None,
    alpha: float = 0.01,
    epsilon: float = 0.5,
    ties: Literal["random", "first"] = "random",
    exploring_starts: bool = False,
    initial_q: ArrayLike = 0.0,
    checkpoints: Sequence[int] = (),
    threads: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Runs:
    """Run Q-learning once for each discount and seed, for `steps` steps or `episodes` episodes.

    `seeds=k` means the seeds 0 to k − 1. A run depends on its seed and settings alone, and the
    discounts of one seed draw the same random numbers. With `exploring_starts`, each episode opens
    with a uniform non-terminal state and a uniform action. `checkpoints` are the budgets at which
    to keep Q. `progress(done, total)` is called in the caller's thread, with the budget spent
    over all runs.
    """
    if not isinstance(world, World):
        raise SimError(f"world must be a sim.World, not a {type(world).__name__}")
    if (steps is None) == (episodes is None):
        raise SimError("give exactly one budget: steps or episodes")
    if episodes is None:
        budget = whole("steps", steps, 0, MAX_BUDGET)
    else:
        budget = whole("episodes", episodes, 0, MAX_BUDGET)
    alpha = real("alpha", alpha, 0, 1)
    if alpha == 0:
        raise SimError("alpha must be above 0, or nothing is learned")
    explore_below = round(real("epsilon", epsilon, 0, 1) * 2**32)
    if ties not in ("random", "first"):
        raise SimError(f"ties must be 'random' or 'first', not {ties!r}")
    threads = _cores() if threads is None else whole("threads", threads, 1, MAX_THREADS)
    first_q = _first_q(world, initial_q)
    if isinstance(seeds, numbers.Integral):
        seeds = range(whole("seeds", seeds, 1, MAX_BUDGET))
    runs = _empty_runs(world, gammas, seeds, checkpoints, budget, threads)
    if episodes is not None:
        state = endless_state(world, explores=explore_below > 0, starts_anywhere=exploring_starts)
        if state is not None:
            raise SimError(
                f"an episode that reaches state {state} may never end: "
                "give a budget in steps, or give the world a time limit"
            )

    model = Model(world, exploring_starts)
    learners = [
        Learner(
            model,
            alpha=alpha,
            explore_below=explore_below,
            random_ties=ties == "random",
            in_episodes=episodes is not None,
            initial_q=first_q,
        )
        for _ in range(min(threads, runs.steps.size))
    ]
    _fill(runs, learners, budget, max(1, _SLICE // world.actions), progress)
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
    gammas: Sequence[float],
    seeds: Any,
    checkpoints: Sequence[int],
    budget: int,
    threads: int,
) -> Runs:
    batch = _count("gammas", gammas, 1), _count("seeds", seeds, 1)
    kept = _count("checkpoints", checkpoints, 0)
    count, table = batch[0] * batch[1], world.available.shape
    tables = count * (2 + kept) + 3 * min(threads, count)
    needed = 8 * tables * world.available.size + 64 * (count + kept)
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
        gammas=tuple(real("gamma", gamma, 0, 1) for gamma in gammas),
        seeds=tuple(whole("a seed", seed, 0, MAX_SEED) for seed in seeds),
        checkpoints=marks,
        q=np.empty((*batch, *table)),
        visits=np.empty((*batch, *table), np.int64),
        steps=np.empty(batch, np.int64),
        episodes=np.empty(batch, np.int64),
        snapshots=np.empty((*batch, kept, *table)),
    )


def _fill(
    runs: Runs,
    learners: Sequence[Learner],
    budget: int,
    slice_updates: int,
    progress: Callable[[int, int], object] | None,
) -> None:
    """Make every run, one thread to a learner, while the caller's thread waits for Ctrl-C."""
    waiting = itertools.product(range(len(runs.gammas)), range(len(runs.seeds)))
    lock, stop = threading.Lock(), threading.Event()
    done = [0] * len(learners)

    def take() -> tuple[int, int] | None:
        with lock:
            return next(waiting, None)

    def work(thread: int) -> None:
        learner = learners[thread]
        while not stop.is_set() and (run := take()):
            learner.begin(runs.gammas[run[0]], runs.seeds[run[1]])
            spent, before = 0, done[thread]
            for mark, kept in zip(
                (*runs.checkpoints, budget),
                itertools.chain(runs.snapshots[run], [runs.q[run]]),
                strict=True,
            ):
                while spent < mark:
                    if stop.is_set():
                        return
                    spent = learner.advance(mark, slice_updates)
                    done[thread] = before + spent
                kept[...] = learner.q
            runs.visits[run] = learner.visits
            runs.steps[run], runs.episodes[run] = learner.steps, learner.episodes

    with ThreadPoolExecutor(len(learners)) as pool:
        try:
            working = {pool.submit(work, thread) for thread in range(len(learners))}
            while working:
                finished, working = wait(working, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if progress is not None:
                    progress(sum(done), budget * runs.steps.size)
        finally:
            stop.set()
