"""Every study by name, and its results, run or recorded: arm against baseline, and the post's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from theory.display.document import Line, Marked, Part
from theory.display.exhibits import Curve, Plot, Table
from theory.display.shown import Answer
from theory.errors import InputError
from theory.studies import dqn, ppo, rules_dqn, rules_ppo
from theory.studies.statistics import (
    CONFIDENCE,
    Judgement,
    bootstrap_interval,
    iqm,
    probability_of_improvement,
)
from theory.studies.study import Preset, Record, SeedResult, Study, read_record, run_study

if TYPE_CHECKING:
    from distributed import Client

    from theory.display.plots import Figure

STUDIES = {study.name: study for study in (*dqn.STUDIES, *ppo.STUDIES)}

RULES: dict[str, Callable[[Sequence[SeedResult]], Judgement]] = {
    "low-exploration": rules_dqn.low_exploration,
    "fixed-gamma-dense": rules_dqn.dense_high_gamma,
    "fixed-gamma-unscaled": partial(rules_dqn.dense_high_gamma, scale=dqn.POST_SCALE),
    "myopia-dense": rules_dqn.myopia_helps,
    "myopia-unscaled": partial(rules_dqn.myopia_helps, scale=dqn.POST_SCALE),
    "myopia-sparse": rules_dqn.myopia_harmless,
    "myopia-or-exploration": rules_dqn.not_exploration,
    "exploration-unscaled": partial(rules_dqn.not_exploration, scale=dqn.POST_SCALE),
    "gae-schedule": rules_ppo.gae_schedule,
}
RECORDED = Path(__file__).parent / "recorded"

# From the logs of the post's author: training returns at the end of its longer runs, on its maps.
# Those of DQN are means of three seeds.
_POST_SCORES = {
    "dense, γ 0.2": "2864",
    "dense, γ 0.5": "3586",
    "dense, γ 0.8": "3987",
    "dense, γ 0.99": "3097",
    "dense, γ 0.99, myopia 0.2": "3705",
    "dense, γ 0.99, myopia 0.5": "3910",
    "dense, γ 0.99, myopia 0.8": "3634",
    "dense, γ 0.99, myopia 1": "3697",
    "dense, γ 0.99, exploration 0.5": "3314",
    "sparse, γ 0.2": "88",
    "sparse, γ 0.5": "137",
    "sparse, γ 0.8": "199",
    "sparse, γ 0.99": "199",
    "sparse, γ 0.99, myopia 0.2": "199",
    ppo.BASELINE: "about 1570",
}
_POST_SCORES |= {f"{arm}, rewards × 1": score for arm, score in _POST_SCORES.items()}
# What the one run that the post shows for each arm of the corridor would earn.
_POST_GREEDY = {
    "corridor, γ 0.2, exploration 0.5": "700",
    "corridor, γ 0.99, exploration 0.5": "10000",
    "corridor, γ 0.2, exploration 0.01": "700",
    "corridor, γ 0.99, exploration 0.01": "0",
}


def find(name: str) -> Study:
    if name not in STUDIES:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(STUDIES)}")
    return STUDIES[name]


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
        return find(self.record.study).question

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
        baselines = find(self.record.study).baselines or dict.fromkeys(others, first)
        arms = []
        for arm, own in scores.items():
            low, high = bootstrap_interval(own) if len(own) > 1 else (None, None)
            baseline = baselines.get(arm)
            chance = probability_of_improvement(own, scores[baseline]) if baseline else None
            arms.append(ArmResult(arm, len(own), iqm(own), low, high, baseline, chance))
        return tuple(arms)

    def _parts(self) -> Iterator[Part]:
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
    chosen = find(name)
    where = {"store": store, "threads": threads, "scheduler": scheduler}
    if not recorded:
        return StudyResult(run_study(chosen, preset, progress, **where), recorded)
    if preset != "reduced":
        raise InputError(f"only the reduced `preset` is recorded, not {preset!r}")
    for option, value in where.items():
        if value is not None:
            raise InputError(f"recorded results need no training, and so no `{option}`")
    return StudyResult(read_record(RECORDED / f"{name}.json"), recorded)


def studies_parts(results: Sequence[StudyResult]) -> Iterator[Part]:
    for result in results:
        yield Line([Marked(result.title, "name"), ": ", result.question])
        yield from tables(result)
        yield ""
    arms = [arm for result in results for arm in result.arms]
    key = ["IQM: interquartile mean. Chance to beat: how often a run beats one of that arm."]
    if any(arm.arm in _POST_SCORES | _POST_GREEDY for arm in arms):
        key.append("Post: its own runs, at full size and on its own maps.")
    if any(1 < arm.seeds < 10 for arm in arms):
        key.append("With fewer than 10 seeds, a bootstrap interval is too narrow.")
    yield from (Line([line], style="aside") for line in key)


def with_scale(result: StudyResult) -> str:
    """What ends a caption: the scale of the rewards, if all arms share one."""
    agents = (piece["settings"].get("agent", {}) for piece in result.record.pieces)
    scale, *others = {agent.get("reward_scale") for agent in agents}
    return "" if others or scale is None else f", with rewards × {scale:g}"


def tables(result: StudyResult) -> list[Table]:
    """Training returns, and also greedy returns where the post shows final policies."""
    scale = with_scale(result)
    found = [_table(f"Training return over the last tenth{scale}", result.arms, _POST_SCORES)]
    if any(arm.arm in _POST_GREEDY for arm in result.arms):
        arms = result.arms_by(lambda run: run.extras["greedy"])
        found.append(_table(f"Return of the final greedy policy{scale}", arms, _POST_GREEDY))
    return found


def _table(title: str, arms: Sequence[ArmResult], post: Mapping[str, str]) -> Table:
    numbers = {arm.arm: f"#{number}" for number, arm in enumerate(arms, 1)}
    form = ".0f" if any(abs(arm.iqm) >= 1000 for arm in arms) else ".1f"
    header = ("Arm", "Seeds", "IQM", f"{CONFIDENCE:.0%} interval", "Chance to beat", "Post")
    rows = [
        (
            f"{numbers[arm.arm]} {arm.arm}",
            str(arm.seeds),
            f"{arm.iqm:{form}}",
            "none" if arm.low is None else f"{arm.low:{form}} to {arm.high:{form}}",
            f"{numbers[arm.baseline]}: {arm.improvement:.0%}" if arm.baseline else "",
            post.get(arm.arm, ""),
        )
        for arm in arms
    ]
    width = None if any(row[-1] for row in rows) else -1
    return Table(title, header[:width], tuple(row[:width] for row in rows))


def short_names(family: Sequence[ArmResult]) -> tuple[list[str], list[str]]:
    """The traits that these arms share, and a name for each arm from its other traits."""
    labels = [arm.arm.split(", ") for arm in family]
    shared = [part for part in labels[0] if all(part in label for label in labels)]
    own = (", ".join(part for part in label if part not in shared) for label in labels)
    return shared, [name or "fixed γ" for name in own]


def plots(result: StudyResult) -> list[Plot]:
    found = []
    for family in result.families():
        shared, names = short_names(family)
        curves = []
        for arm, name in zip(family, names, strict=True):
            steps, middle, *_ = result.curve(arm.arm).tolist()
            curves.append(Curve(name, tuple(steps), tuple(middle)))
        title = ", ".join(["Learning curves", *shared])
        title += "" if "rewards ×" in title else with_scale(result)
        found.append(Plot(title, "Steps", "Training return (IQM)", tuple(curves)))
    return found
