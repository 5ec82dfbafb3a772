"""A study's results, from a run or from the records in the package, arm against baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from theory.errors import InputError
from theory.studies import dqn, registry
from theory.studies.dqn import Arm
from theory.studies.record import Record, read_record
from theory.studies.runner import run_studies
from theory.studies.statistics import (
    ArmSummary,
    iqm,
    probability_of_improvement,
    scores_by_arm,
    summarise,
)
from theory.studies.study import Preset, SeedResult

if TYPE_CHECKING:
    from distributed import Client

RECORDED = Path(__file__).parent / "recorded"

_MAZES = ("dense", "sparse")
_SCALED = (Arm("dense", 0.8), Arm("dense", 0.99), Arm("dense", 0.99, 0.2))
# Each arm with its baseline. A study that is not listed compares every arm with its first.
_BASELINES: dict[str, Sequence[tuple[object, object]]] = {
    "low-exploration": [
        (Arm("corridor", 0.99, exploration=share), Arm("corridor", 0.2, exploration=share))
        for share in (dqn.LONG_EXPLORATION, dqn.LOW_EXPLORATION)
    ],
    **{
        f"fixed-gamma-{maze}": [(Arm(maze, gamma), Arm(maze, 0.99)) for gamma in dqn.GAMMAS[:-1]]
        for maze in _MAZES
    },
    **{
        f"myopia-{maze}": [
            (Arm(maze, gamma, share), Arm(maze, gamma))
            for gamma in dqn.MYOPIA_GAMMAS
            for share in dqn.FRACTIONS
        ]
        for maze in _MAZES
    },
    "myopia-or-exploration": [
        (arm, Arm("dense", gamma))
        for gamma in dqn.MYOPIA_GAMMAS
        for arm in (Arm("dense", gamma, 0.2), Arm("dense", gamma, 0, dqn.LONG_EXPLORATION))
    ],
    "reward-scale": [
        *((replace(arm, scale=1), replace(arm, scale=0.01)) for arm in _SCALED),
        *((replace(arm, scale=0.01), Arm("dense", 0.99, scale=0.01)) for arm in _SCALED[::2]),
    ],
}


@dataclass(frozen=True)
class ArmResult(ArmSummary):
    """`improvement` is the probability that a run of this arm beats a run of its `baseline`."""

    baseline: str | None
    improvement: float | None


@dataclass(frozen=True)
class StudyResult:
    """`record` holds each seed's score and curve, with the settings and package versions."""

    question: str
    record: Record
    arms: tuple[ArmResult, ...]
    recorded: bool

    def families(self) -> list[list[ArmResult]]:
        """The arms in groups, which no comparison with a baseline crosses."""
        baselines = {arm.arm: arm.baseline for arm in self.arms}
        groups: dict[str, list[ArmResult]] = {}
        for arm in self.arms:
            root = arm.arm
            while baseline := baselines[root]:
                root = baseline
            groups.setdefault(root, []).append(arm)
        return list(groups.values())

    def runs(self, arm: str) -> list[SeedResult]:
        return [result for result in self.record.results if result.arm == arm]

    def curve(self, arm: str) -> NDArray[np.float64]:
        """Four rows: the middle step of each bin, then the IQM and the quartiles of the seeds.

        A bin in which no seed ended an episode is left out.
        """
        runs = self.runs(arm)
        bins = np.array([run.curve for run in runs]).T
        points = [
            (
                (index + 0.5) * runs[0].steps / len(bins),
                iqm(ended),
                *np.quantile(ended, (0.25, 0.75)),
            )
            for index, returns in enumerate(bins)
            if (ended := returns[np.isfinite(returns)].tolist())
        ]
        return np.array(points).reshape(-1, 4).T


def compare(name: str, results: Sequence[SeedResult]) -> tuple[ArmResult, ...]:
    scores = scores_by_arm(results)
    first, *others = scores
    pairs = _BASELINES.get(name) or [(arm, first) for arm in others]
    baselines = {str(arm): str(baseline) for arm, baseline in pairs}
    arms = []
    for arm in summarise(results):
        baseline = baselines.get(arm.arm)
        chance = probability_of_improvement(scores[arm.arm], scores[baseline]) if baseline else None
        arms.append(ArmResult(**vars(arm), baseline=baseline, improvement=chance))
    return tuple(arms)


def result_of(record: Record, *, recorded: bool = False) -> StudyResult:
    question = registry.find(record.study).question
    return StudyResult(question, record, compare(record.study, record.results), recorded)


def is_recorded(name: str) -> bool:
    return (RECORDED / f"{name}.json").is_file()


def study(
    name: str,
    *,
    recorded: bool = False,
    preset: Preset = "reduced",
    store: str | Path | None = None,
    threads: int | None = None,
    scheduler: "str | Client | None" = None,
    progress: Callable[[], object] = lambda: None,
) -> StudyResult:
    """Run one of the post's experiments, or with `recorded` read its results from the package.

    `preset` is "full", "reduced" or "smoke". A run resumes from `store`, an SQLite file.
    """
    chosen = registry.find(name)
    if not recorded:
        (record,) = run_studies(
            [chosen],
            preset=preset,
            store=store,
            threads=threads,
            scheduler=scheduler,
            progress=progress,
        )
        return result_of(record)
    if preset != "reduced":
        raise InputError(f"only the reduced preset is recorded, not {preset!r}")
    if (store, threads, scheduler) != (None, None, None):
        raise InputError("recorded results need no training, and so no store, threads or scheduler")
    if not is_recorded(name):
        raise InputError(f"the package holds no record of the study {name}")
    return result_of(read_record(RECORDED / f"{name}.json"), recorded=True)
