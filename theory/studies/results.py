"""A study's results, from a run or from the records in the package, arm against baseline."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from theory.display.document import Part
from theory.display.shown import Answer
from theory.errors import InputError
from theory.studies import registry
from theory.studies.statistics import bootstrap_interval, iqm, probability_of_improvement
from theory.studies.study import Preset, Record, SeedResult, read_record, run_study

if TYPE_CHECKING:
    from distributed import Client

    from theory.display.plots import Figure

RECORDED = Path(__file__).parent / "recorded"


@dataclass(frozen=True)
class ArmResult:
    """An arm's interquartile mean, with its bootstrap interval unless there is only one seed.

    `improvement` is the probability that a run of it beats one of its `baseline`.
    """

    arm: str
    seeds: int
    iqm: float
    low: float | None
    high: float | None
    baseline: str | None
    improvement: float | None


@dataclass(frozen=True, repr=False)
class StudyResult(Answer):
    """What one study found, arm by arm.

    `record` holds each seed's score and curve, with the settings and package versions.
    """

    record: Record
    recorded: bool

    _wrapped = True

    @property
    def question(self) -> str:
        return registry.find(self.record.study).question

    @cached_property
    def arms(self) -> tuple[ArmResult, ...]:
        return self.arms_by(lambda run: run.score)

    @property
    def title(self) -> str:
        recorded = ", recorded" if self.recorded else ""
        return f"{self.record.study} ({self.record.preset}{recorded})"

    def headline(self) -> str:
        return f"{self.title}, {len(self.arms)} arms, {len(self.record.results)} runs"

    def arms_by(self, measure: Callable[[SeedResult], float]) -> tuple[ArmResult, ...]:
        """The arms, compared by this measure of a run."""
        scores: dict[str, list[float]] = {}
        for run in self.record.results:
            scores.setdefault(run.arm, []).append(measure(run))
        first, *others = scores
        baselines = registry.find(self.record.study).baselines or dict.fromkeys(others, first)
        arms = []
        for arm, own in scores.items():
            low, high = bootstrap_interval(own) if len(own) > 1 else (None, None)
            baseline = baselines.get(arm)
            chance = probability_of_improvement(own, scores[baseline]) if baseline else None
            arms.append(ArmResult(arm, len(own), iqm(own), low, high, baseline, chance))
        return tuple(arms)

    def _parts(self) -> Iterator[Part]:
        from theory.studies.exhibits import studies_parts

        return studies_parts([self])

    def to_dict(self) -> dict[str, Any]:
        """The record and the arms' summaries: one entry of the command's list `studies`."""
        arms = [asdict(arm) for arm in self.arms]
        return {**self.record.to_dict(), "recorded": self.recorded, "arms": arms}

    def plot(self, path: str | Path | None = None) -> "Figure":
        """Learning curves and final scores, also saved if a `path` is given."""
        from theory.display.plots import saved
        from theory.studies.plot import draw_studies

        return saved(draw_studies([self]), path)

    def rows(self) -> list[Mapping[str, Any]]:
        """One row for each run, as `--csv` writes them."""
        about = {"study": self.record.study, "preset": self.record.preset}
        return [
            {**about, "arm": run.arm, "seed": run.seed, "steps": run.steps, "score": run.score}
            | dict(run.extras)
            for run in self.record.results
        ]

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
        width = runs[0].steps / len(bins)
        points = [
            ((index + 0.5) * width, iqm(ended), *np.quantile(ended, (0.25, 0.75)))
            for index, returns in enumerate(bins)
            if (ended := returns[np.isfinite(returns)].tolist())
        ]
        return np.array(points).reshape(-1, 4).T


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
    where = {"store": store, "threads": threads, "scheduler": scheduler}
    if not recorded:
        return StudyResult(run_study(chosen, preset, progress, **where), recorded)
    if preset != "reduced":
        raise InputError(f"only the reduced `preset` is recorded, not {preset!r}")
    for option, value in where.items():
        if value is not None:
            raise InputError(f"recorded results need no training, and so no `{option}`")
    return StudyResult(read_record(RECORDED / f"{name}.json"), recorded)
