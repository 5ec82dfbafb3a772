"""The runs of one call, which threads make by driving the compiled loop in short slices."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim._tabular import BLOCK, LANES, Lanes
from sim.packing import MAX_MASKED, Packed, fresh_rows
from sim.schedules import Constant, Schedule, as_schedule

USE_AVX2 = True  # where the processor has it

# Python looks at whether to stop after this much work a lane: some hundredths of a second. A step
# counts as four, or as an eighth of the actions that it may have to scan.
_SLICE = 2**20
_FLUSH_STEPS = 2**31  # the loop counts visits in 32 bits
_LANES_BYTES = 2**28
_FILL_FROM, _FILL_BYTES = 5, 2**16
_PROGRESS_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Curve:
    """Undiscounted running totals at each checkpoint, as (gammas, seeds, checkpoints)."""

    reward: NDArray[np.float64]
    steps: NDArray[np.int64]
    episodes: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Runs:
    """What was learned. The first two axes of every array are (gammas, seeds).

    `q` and `visits` go on with (states, actions), and `snapshots` with (checkpoints, states,
    actions). An unavailable action's Q is -inf. `episodes` counts those that ended or timed out.
    `last_change` is the last step that changed some state's set of greedy actions, or 0.
    """

    gammas: tuple[float | Schedule, ...]
    seeds: tuple[int, ...]
    checkpoints: tuple[int, ...]
    q: NDArray[np.float64]
    visits: NDArray[np.int64]
    steps: NDArray[np.int64]
    episodes: NDArray[np.int64]
    last_change: NDArray[np.int64]
    snapshots: NDArray[np.float64]
    curve: Curve


@dataclass(frozen=True, kw_only=True)
class Job:
    packed: Packed
    runs: Runs
    budget: int
    in_episodes: bool
    alpha: Schedule
    epsilon: Schedule
    random_ties: bool
    exploring_starts: bool


def most_lanes(table_bytes: int, actions: int) -> int:
    if actions > MAX_MASKED:  # Side by side, such tables push each other out of the cache.
        return 1
    return max(1, min(LANES, _LANES_BYTES // table_bytes))


def fill(job: Job, threads: int, progress: Callable[[int, int], object] | None) -> None:
    """Makes every run, while the caller's thread reports progress and waits for Ctrl-C."""
    count = job.runs.steps.size
    threads = min(threads, count)
    size = min(most_lanes(job.packed.first_rows.nbytes, job.packed.actions), -(-count // threads))
    waiting = iter(range(0, count, size))  # shared, so each thread takes the next batch
    stop, done = threading.Event(), [0] * threads

    def work(thread: int) -> None:
        for first in waiting:
            before = done[thread]
            for spent in _Batch(job, range(first, min(first + size, count))).slices():
                done[thread] = before + spent
                if stop.is_set():
                    return

    with ThreadPoolExecutor(threads) as pool:
        try:
            working = {pool.submit(work, thread) for thread in range(threads)}
            while working:
                finished, working = wait(working, _PROGRESS_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if progress is not None:
                    progress(sum(done), job.budget * count)
        finally:
            stop.set()


class _Batch:
    """Runs in lockstep. One that has spent its episodes keeps stepping, but is no longer read."""

    def __init__(self, job: Job, numbers: Sequence[int]) -> None:
        self.job, runs = job, job.runs
        self.places = [divmod(number, len(runs.seeds)) for number in numbers]
        self.gammas = [as_schedule("gamma", runs.gammas[g]) for g, _ in self.places]
        seeds = [runs.seeds[s] for _, s in self.places]
        # A full batch is the faster loop by so much that idle lanes can pay for themselves.
        if len(seeds) >= _FILL_FROM and job.packed.first_rows.nbytes <= _FILL_BYTES:
            seeds += [0] * (LANES - len(seeds))
        rows = fresh_rows(job.packed, len(seeds))
        table = rows[1:].T
        self.q = table["q"][..., : job.packed.actions]
        self.visits = table["visits"][..., : job.packed.actions]
        self.lanes = Lanes(
            job.packed,
            rows,
            seeds,
            random_ties=job.random_ties,
            exploring_starts=job.exploring_starts,
            curves=bool(runs.checkpoints),
            avx2=USE_AVX2,
        )
        self.marks = (*runs.checkpoints, job.budget)
        self.next_mark = dict.fromkeys(range(len(numbers)), 0)  # of each lane that is still read

    def slices(self) -> Iterator[int]:
        """Yields the budget spent so far, over all lanes."""
        job, lanes = self.job, self.lanes
        slice_steps = max(1, _SLICE // max(4, job.packed.actions // 8))
        slice_end = flushed = 0
        while self._record():
            if lanes.step == slice_end:
                first_block, slice_end = lanes.step // BLOCK, lanes.step + slice_steps
                settings = self._settings(first_block, slice_end // BLOCK + 1)
                if slice_end - flushed > _FLUSH_STEPS:
                    flushed = lanes.step
                    for lane in self.next_mark:
                        self._flush(lane)
            mark = slice_end if job.in_episodes else self.marks[self.next_mark[0]]
            lanes.advance(min(mark, slice_end), settings, first_block)
            yield sum(min(job.budget, self._spent(lane)) for lane in range(len(self.places)))
        yield job.budget * len(self.places)

    def _spent(self, lane: int) -> int:
        return self.lanes.episodes(lane) if self.job.in_episodes else self.lanes.step

    def _settings(self, first_block: int, end_block: int) -> NDArray[np.float64]:
        schedules = [self.job.alpha, self.job.epsilon, *self.gammas]
        if all(isinstance(schedule, Constant) for schedule in schedules):
            end_block = first_block + 1
        steps = np.arange(first_block, end_block) * BLOCK
        values = {schedule: schedule.at(steps) for schedule in set(schedules)}
        settings = np.zeros((len(steps), 2 + LANES))
        for column, schedule in enumerate(schedules):
            settings[:, column] = values[schedule]
        settings[:, 1] = np.rint(settings[:, 1] * 2**32)
        return settings

    def _flush(self, lane: int) -> None:
        self.job.runs.visits[self.places[lane]] += self.visits[lane]
        self.visits[lane] = 0

    def _record(self) -> bool:
        """Copies out what each lane has reached. Returns whether any has further to go."""
        for lane, mark in list(self.next_mark.items()):
            while mark < len(self.marks) and self.marks[mark] == self._spent(lane):
                self._keep(lane, mark)
                mark += 1
            self.next_mark[lane] = mark
            if mark == len(self.marks):
                del self.next_mark[lane]
            elif self.job.in_episodes:
                self.lanes.stop_at(lane, self.marks[mark])
        return bool(self.next_mark)

    def _keep(self, lane: int, mark: int) -> None:
        runs, lanes, place = self.job.runs, self.lanes, self.places[lane]
        if mark < len(runs.checkpoints):
            at = (*place, mark)
            runs.curve.reward[at], runs.curve.steps[at] = lanes.reward(lane), lanes.step
            runs.curve.episodes[at] = lanes.episodes(lane)
            if runs.snapshots.size:
                runs.snapshots[at] = self.q[lane]
            return
        runs.q[place] = self.q[lane]
        runs.steps[place], runs.episodes[place] = lanes.step, lanes.episodes(lane)
        runs.last_change[place] = lanes.last_change(lane)
        self._flush(lane)
