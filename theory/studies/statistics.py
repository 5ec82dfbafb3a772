"""Summaries of scores over seeds, after Agarwal et al. 2021, and what a decision rule returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from theory.claims.verdict import Outcome
from theory.display.exhibits import Table

CONFIDENCE = 0.95
RESAMPLES = 10_000


def score_and_curve(
    ends: ArrayLike, returns: ArrayLike, *, steps: int, bins: int, places: int
) -> tuple[float, tuple[float, ...]]:
    """The mean return of the episodes that end in the last tenth of the steps, and in each bin."""
    bin_of = (np.asarray(ends) * bins - 1) // steps

    def mean(chosen: np.ndarray) -> float:
        return round(float(np.asarray(returns)[chosen].mean()), places) if chosen.any() else np.nan

    return mean(bin_of >= bins - bins // 10), tuple(mean(bin_of == index) for index in range(bins))


def iqm(scores: Sequence[float]) -> float:
    """The mean without the lowest and the highest quarter, each rounded down to whole seeds."""
    return float(stats.trim_mean(scores, 0.25))


def bootstrap_interval(
    scores: Sequence[float],
    baseline: Sequence[float] | None = None,
    *,
    confidence: float = CONFIDENCE,
) -> tuple[float, float]:
    """A percentile interval for the IQM, or for its excess over the baseline's.

    The same scores always give the same interval. Below about ten seeds it is too narrow.
    """

    def statistic(*samples: np.ndarray, axis: int) -> object:
        first, *others = (stats.trim_mean(sample, 0.25, axis=axis) for sample in samples)
        return first - sum(others)

    low, high = stats.bootstrap(
        [np.sort(sample) for sample in (scores, baseline) if sample is not None],
        statistic,
        n_resamples=RESAMPLES,
        confidence_level=confidence,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    return float(low), float(high)


def probability_of_improvement(scores: Sequence[float], baseline: Sequence[float]) -> float:
    """How often a run beats a run of the baseline. A tie counts half."""
    wins = stats.mannwhitneyu(scores, baseline, method="asymptotic").statistic
    return float(wins) / (len(scores) * len(baseline))


@dataclass(frozen=True)
class Sample:
    """An arm's scores, one a seed. A sample that is not `usable` decides nothing."""

    arm: str
    scores: Sequence[float]
    usable: bool = True

    def __str__(self) -> str:
        return f"IQM {iqm(self.scores):.0f} ({self.arm})"


@dataclass(frozen=True)
class Comparison:
    """Two arms, of which the claim says that `favoured` is the better."""

    favoured: Sample
    other: Sample

    @property
    def usable(self) -> bool:
        return self.favoured.usable and self.other.usable

    @cached_property
    def interval(self) -> tuple[float, float]:
        return bootstrap_interval(self.favoured.scores, self.other.scores)


@dataclass(frozen=True)
class Judgement:
    outcome: Outcome
    comparisons: Sequence[Comparison]
    measure: str = "training return"

    def table(self, setting: str) -> Table:
        rows = tuple(
            (
                pair.favoured.arm,
                pair.other.arm,
                f"{iqm(pair.favoured.scores) - iqm(pair.other.scores):z.0f}",
                "{:z.0f} to {:z.0f}".format(*pair.interval),
            )
            for pair in self.comparisons
        )
        title = f"The arms that the rule compares, by the IQM of the {self.measure}{setting}"
        return Table(title, ("Arm", "Minus", "Difference", f"{CONFIDENCE:.0%} interval"), rows)

    def counterexample(self) -> dict[str, str] | None:
        """The comparison that speaks most against a refuted claim."""
        if self.outcome is not Outcome.REFUTED:
            return None
        usable = (pair for pair in self.comparisons if pair.usable)
        worst = min(usable, key=lambda pair: pair.interval[1])
        return {"lower": str(worst.favoured), "higher": str(worst.other)}
