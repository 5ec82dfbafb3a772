"""The estimate of the learning time against the compiled learner's median."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display.exhibits import Table
from theory.draws import drawn
from theory.learner import sim
from theory.ledger.learner import learner_claim
from theory.seeds import median_rank
from theory.treasure.formulas import R, at
from theory.treasure.learning_time import VALIDATED, LearningTime, condition, learning_time
from theory.treasure.threshold import threshold

TOLERANCE = 0.05
DRAWS = 6
# A case gets more seeds until its interval decides it. Each interval misses with chance `MISS`.
LOOKS = (128, 512, 2048, 8192)
MISS = 1e-4


class Median(NamedTuple):
    """The learner's median episodes, within `low` to `high` but for a chance of `MISS`."""

    low: float
    median: float
    high: float
    seeds: int


def measure(case: LearningTime, marks: Sequence[int], seeds: int) -> Median:
    """Look at each run after the episodes in `marks`. Past the last, a time counts as infinite.

    Q([0,0], right) turns positive last and stays so, which dates the learning between two marks.
    The interval is that of the order statistics, widened to marks.
    """
    assert case.gamma is not None
    snapshots = sim.learn(
        sim.treasure.episodic(case.n, float(at(case.n, case.r_max)[R])),
        gammas=[float(case.gamma)],
        seeds=seeds,
        episodes=marks[-1],
        checkpoints=marks,
        alpha=float(case.alpha),
        epsilon=float(case.epsilon),
    ).snapshots[0]
    passed = np.sort((snapshots[:, :, 0, sim.treasure.RIGHT] <= 0).sum(axis=1))
    edges = np.array([0, *marks, math.inf])
    after, by = edges[passed], edges[passed + 1]
    rank = median_rank(seeds, MISS)
    return Median(float(after[rank - 1]), float(np.median(after + by) / 2), float(by[-rank]), seeds)


def judge(case: LearningTime) -> tuple[Outcome, Median]:
    """Whether the estimate is within `TOLERANCE` of the true median, sampling error and all."""
    assert case.episodes is not None
    least, most = case.episodes / (1 + TOLERANCE), case.episodes / (1 - TOLERANCE)
    marks = [math.ceil(least + (most - least) * step / 20) for step in range(20)]
    marks = sorted({math.floor(least), *marks, math.floor(most), math.ceil(most)})
    for seeds in LOOKS:
        found = measure(case, marks, seeds)
        if least <= found.low and found.high <= most:
            return Outcome.HOLDS, found
        if found.high <= least or found.low >= most:
            return Outcome.REFUTED, found
    return Outcome.UNDECIDED, found


@st.composite
def _case(draw: st.DrawFn, n: int) -> LearningTime:
    """The estimate at a point of `VALIDATED`, often at one of its ends."""
    shares = st.integers(1, 99) | st.sampled_from([0, 100])
    _, *ranges = VALIDATED.values()
    ratio, margin, alpha, epsilon = (a + (b - a) * draw(shares) / 100 for a, b in ranges)
    gamma = 1 - (1 - margin) * (1 - Fraction(threshold(n, n * ratio, digits=6).upper or 0))
    return learning_time(n, n * ratio, gamma, alpha=alpha, epsilon=epsilon)


def _cases() -> st.SearchStrategy[tuple[LearningTime, ...]]:
    """One case for each n, so that none is left out by chance."""
    least, most = map(int, VALIDATED["n"])
    return st.tuples(*map(_case, range(least, most + 1)))


def _check() -> Verdict:
    cases = [
        learning_time(4, 20, "0.8"),
        # The corners where the fewest visits to the treasure suffice, so that chance matters most.
        learning_time(4, 20, 1),
        learning_time(1, 5, 1),
        *(case for one_of_each_size in drawn(_cases(), DRAWS) for case in one_of_each_size),
    ]
    judged = {case: judge(case) for case in dict.fromkeys(cases)}
    header = ("n", "R_max", "γ", "α", "ε", "Estimate", "Median", "Interval", "Seeds")
    rows = {case: _row(case, found) for case, (_, found) in judged.items()}
    exhibits = (Table("Episodes to learn the policy", header, tuple(sorted(rows.values()))),)
    with_outcome = {outcome: case for case, (outcome, _) in judged.items()}
    if Outcome.REFUTED in with_outcome:
        summary = f"An estimate is further than {TOLERANCE:.0%} from the median."
        point = dict(zip(header, rows[with_outcome[Outcome.REFUTED]], strict=True))
        return Verdict(Outcome.REFUTED, Evidence.MEASURED, summary, point, exhibits)
    if Outcome.UNDECIDED in with_outcome:
        summary = f"{LOOKS[-1]:,} seeds could not decide a case."
        return Verdict(Outcome.UNDECIDED, Evidence.MEASURED, summary, exhibits=exhibits)
    worst = max(abs((case.episodes or 0) / found.median - 1) for case, (_, found) in judged.items())
    summary = (
        f"In {len(judged)} cases the estimate is within {TOLERANCE:.0%} of every point of the "
        f"median's {1 - MISS:.2%} confidence interval, and at most {worst:.1%} from the sample's "
        f"median. A case that is further off passes with probability below {len(LOOKS) * MISS:g}."
    )
    return Verdict(Outcome.HOLDS, Evidence.MEASURED, summary, exhibits=exhibits)


def _row(case: LearningTime, found: Median) -> tuple[str, ...]:
    return (
        str(case.n),
        str(case.r_max),
        *(f"{float(value or 0):.6g}" for value in (case.gamma, case.alpha, case.epsilon)),
        f"{case.episodes:,.0f}",
        f"{found.median:,.0f}",
        f"{found.low:,.0f} to {found.high:,.0f}",
        f"{found.seeds:,}",
    )


CLAIMS = (
    learner_claim(
        "learner/learning-time",
        title="The estimate of the learning time",
        statement=f"In the episodic model the estimated learning time is within {TOLERANCE:.0%} of "
        "the median episodes until the compiled learner's greedy path finds the treasure, for "
        f"{', '.join(map(condition, VALIDATED))}.",
        check=_check,
    ),
)
