"""The discounts that are worth racing, their times over paired seeds, and which one wins."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.mdp.regions import Span
from theory.questions.figures import decimal_places, log_horizon
from theory.seeds import median_rank, sign_test

HABITS = (Fraction(9, 10), Fraction(99, 100))
TUNED = ("alpha", "epsilon", "initial_q")
CONFIDENCE = 0.95
SIGNIFICANCE = 0.01
NEAR_FASTEST = 1.5  # a median within this many times the quickest is nearly as quick
LEAST_RATIO = 1.05  # pairing can show a difference that is too small to matter
# Shares of a span's length in log horizon. The first bin holds the paper's "smallest feasible γ".
_BINS = (0, 0.05, 0.3, 0.65, 1)
_MAX_SPANS = 2
_LONGEST_HORIZON = 200  # where a span that runs to 1 is cut, unless it starts near there

# Why the recommendation is what it is.
Basis = Literal["policy", "values", "tie", "unfinished", "not-raced", "impossible", "undecided"]


def strictly_inside(gamma: Fraction, spans: Sequence[Span]) -> bool:
    return any(span.start < gamma and span.end > gamma for span in spans)


def _horizons(span: Span) -> tuple[float, float]:
    """The natural logarithms of 1/(1 − γ) at the two ends."""
    low = log_horizon(span.start)
    return low, min(log_horizon(span.end), max(math.log(_LONGEST_HORIZON), low + math.log(10)))


def _gamma(logarithm: float) -> Fraction:
    whole, rest = divmod(logarithm / math.log(2), 1)
    return 1 - Fraction(0.5**rest) / (1 << int(whole))


def _widest_first(spans: Sequence[Span]) -> list[tuple[Span, float, float]]:
    measured = [(span, *_horizons(span)) for span in spans if not span.is_point]
    return sorted(measured, key=lambda measure: measure[1] - measure[2])


def _short_decimal(span: Span, low: float, high: float) -> Fraction:
    start = max(span.start, Algebraic.rational(_gamma(low)))
    end = min(span.end, Algebraic.rational(_gamma(high)))
    return (Span(start, end) if start < end else span).short_decimal(_gamma((low + high) / 2))


def central(spans: Sequence[Span]) -> Fraction | None:
    """A short decimal well inside the widest span, for when no race can choose."""
    for span, low, high in _widest_first(spans):
        return _short_decimal(span, (3 * low + high) / 4, (low + 3 * high) / 4)
    return None


def spread(spans: Sequence[Span], usual: Sequence[Fraction]) -> list[Fraction]:
    """`usual`, and a decimal for each stretch of the set that has none of them."""
    chosen = set(usual)
    for span, low, high in _widest_first(spans)[:_MAX_SPANS]:
        for first, last in pairwise(low + share * (high - low) for share in _BINS):
            if not any(
                _gamma(first) < gamma <= _gamma(last) and is_decimal(gamma) for gamma in usual
            ):
                gamma = _short_decimal(span, first, last)
                # The learner works in floats, and must still be inside the set.
                if strictly_inside(Fraction(float(gamma)), [span]):
                    chosen.add(gamma)
    return sorted(chosen)


def is_decimal(number: Fraction) -> bool:
    return pow(10, number.denominator.bit_length(), number.denominator) == 0


@dataclass(frozen=True)
class Timing:
    """Steps, by seed. None stands for an unfinished run, or a figure that lies among those.

    An unfinished run is slower than any other. `low` and `high` are a distribution-free 95%
    confidence interval for the median.
    """

    runs: tuple[int | None, ...]
    median: int | None
    low: int | None
    high: int | None
    unfinished: int

    @classmethod
    def of(cls, runs: Sequence[int | None]) -> "Timing":
        times = _censored(runs)
        ordered, rank = np.sort(times), median_rank(len(runs), 1 - CONFIDENCE)
        ends = (ordered[rank - 1], ordered[-rank]) if rank else (math.nan, math.nan)
        median, low, high = (round(x) if x < math.inf else None for x in (np.median(times), *ends))
        return cls(tuple(runs), median, low, high, runs.count(None))

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({steps_text(self.low)}, {steps_text(self.high)})"
        return "—" if self.median is None else steps_text(self.median) + interval

    @property
    def steady(self) -> bool:
        """Whether at least seven runs in eight finished."""
        return 8 * self.unfinished <= len(self.runs)

    @property
    def rank(self) -> float:
        return math.inf if self.median is None else self.median

    def beats(self, other: "Timing") -> bool:
        """Clearly sooner: by a two-sided sign test over the seeds, and by enough to matter."""
        ours, theirs = _censored(self.runs), _censored(other.runs)
        wins, losses = int((ours < theirs).sum()), int((ours > theirs).sum())
        if wins <= losses or self.rank * LEAST_RATIO >= other.rank:
            return False
        return 2 * sign_test(wins, wins + losses) < SIGNIFICANCE


def _censored(runs: Sequence[int | None]) -> NDArray[np.float64]:
    return np.array([math.inf if steps is None else steps for steps in runs], float)


def steps_text(steps: int | None) -> str:
    """Three digits, since the race resolves about 2%."""
    if steps is None:
        return "—"
    rounded = float(f"{steps:.3g}")
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{letter}"
    return str(steps)


@dataclass(frozen=True)
class Candidate:
    """`gamma` is a constant discount or, with `schedule`, where that schedule ends.

    It is `feasible` if optimal play at `gamma` is proved as wanted, which is None if undecided. It
    is `eligible` if it is also a constant decimal strictly inside the set.
    """

    gamma: Fraction
    schedule: str | None
    feasible: bool | None
    eligible: bool
    steps_to_policy: Timing
    steps_to_values: Timing
    learner: Mapping[str, object] = field(default_factory=dict, compare=False)
    lately_good: int = 0  # good policies at the last checkpoints, to rank runs that never finish

    def __str__(self) -> str:
        return self.schedule or format_fraction(self.gamma)

    @property
    def times(self) -> dict[str, Timing]:
        return {"policy": self.steps_to_policy, "values": self.steps_to_values}

    def cells(self) -> tuple[str, ...]:
        times, in_set = self.times.values(), {True: "yes", False: "no", None: "undecided"}
        unfinished = ", ".join(str(timing.unfinished) for timing in times)
        return str(self), in_set[self.feasible], *map(str, times), unfinished

    def apart_from(self, other: "Candidate") -> bool:
        pairs = zip(self.times.values(), other.times.values(), strict=True)
        return any(ours.beats(theirs) or theirs.beats(ours) for ours, theirs in pairs)


def choose(candidates: Sequence[Candidate], centre: Fraction) -> tuple[Candidate | None, Basis]:
    """Of those nearly as quick to the policy as the quickest, the first to get the values.

    Where the race cannot tell them apart, the shortest decimal wins, and then the one whose horizon
    is nearest to that of `centre`.
    """
    near = nearly_quickest(candidates)
    if not near:
        return None, "unfinished" if any(rival.eligible for rival in candidates) else "not-raced"
    best = min(near, key=lambda rival: (rival.steps_to_values.rank, rival.steps_to_policy.rank))
    alike = [
        rival
        for rival in near
        if not rival.apart_from(best)
        and not any(other.steps_to_values.beats(rival.steps_to_values) for other in near)
    ]
    if len(alike) > 1:
        return min(alike, key=lambda rival: _plainness(rival.gamma, centre)), "tie"
    sooner = (
        best.steps_to_policy.beats(rival.steps_to_policy) for rival in near if rival is not best
    )
    return best, "policy" if all(sooner) else "values"


def nearly_quickest(candidates: Sequence[Candidate]) -> list[Candidate]:
    finished = [e for e in candidates if e.eligible and e.steps_to_policy.median is not None]
    finished = [rival for rival in finished if rival.steps_to_policy.steady] or finished
    quickest = min((rival.steps_to_policy.rank for rival in finished), default=0)
    return [rival for rival in finished if rival.steps_to_policy.rank <= NEAR_FASTEST * quickest]


def _plainness(decimal: Fraction, centre: Fraction) -> tuple[int, Fraction]:
    ratio = (1 - decimal) / (1 - centre)
    return decimal_places(decimal), max(ratio, 1 / ratio)
