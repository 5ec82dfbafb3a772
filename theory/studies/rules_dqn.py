"""The decision rules of the post's claims about DQN, fixed before the studies were run.

A comparison is the 95% bootstrap interval of a difference between interquartile means (IQM) of
scores: mean training returns over the last tenth of the steps, in the maze's own units. A claim
of several parts holds if all do, and is refuted if one is. Each rule is undecided if an arm that
it needs has fewer than ten seeds, or a missing score. To refute a claim of k comparisons, the
interval is widened to the level 1 − 0.05/k.

Short runs can hide an effect, so a claim of a gain is refuted only by a clear loss, never by a
gain that is small or absent. A verdict speaks of these mazes and this length of training alone.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from theory.studies.dqn import FRACTIONS, LONG_EXPLORATION, LOW_EXPLORATION, MYOPIA_GAMMAS, Arm
from theory.studies.statistics import CONFIDENCE, bootstrap_interval, iqm
from theory.studies.study import Decision, SeedResult

MIN_SEEDS = 10
CORRIDOR_COINS = 700
SPARSE_BEST = 200
# A tenth of the best return: a loss below this is no harm, and a return within it is optimal.
MARGIN = 0.1


def low_exploration(results: Sequence[SeedResult]) -> Decision:
    """With little exploration, γ = 0.99 earns less in the corridor than γ = 0.2.

    It reads the study `low-exploration`. The post shows final policies, so this rule compares
    greedy returns, and asks about the typical run where the post shows one. The setting must
    first be the post's: with long exploration the IQM at γ = 0.99 is above the coins' 700, and
    with low exploration the IQM at γ = 0.2 is within a tenth of 700. If not, it is undecided.
    Then the claim holds if, with low exploration, the interval of γ = 0.2 minus γ = 0.99 lies
    above zero, and is refuted if it lies below.
    """
    explorer, patient, myopic = (
        _scores(results, Arm("corridor", gamma, exploration=share), lambda r: r.extras["greedy"])
        for gamma, share in (
            (0.99, LONG_EXPLORATION),
            (0.99, LOW_EXPLORATION),
            (0.2, LOW_EXPLORATION),
        )
    )
    if not (explorer and myopic) or iqm(explorer) <= CORRIDOR_COINS:
        return "undecided"
    if abs(iqm(myopic) - CORRIDOR_COINS) > MARGIN * CORRIDOR_COINS:
        return "undecided"
    return _exceeds(myopic, patient)


def dense_high_gamma(results: Sequence[SeedResult]) -> Decision:
    """In the dense maze a fixed γ = 0.99 does worse than 0.8, and worse even than 0.5.

    It reads the study `fixed-gamma-dense`. The claim holds if the intervals of γ = 0.8 minus
    γ = 0.99 and of γ = 0.5 minus γ = 0.99 both lie above zero, and is refuted if one lies below.
    """
    high = _scores(results, Arm("dense", 0.99))
    lower = [_scores(results, Arm("dense", gamma)) for gamma in (0.5, 0.8)]
    return _all_exceed([(scores, high) for scores in lower])


def myopia_helps(results: Sequence[SeedResult]) -> Decision:
    """In the dense maze, initial myopia towards 0.99 beats a fixed 0.99, with any fraction.

    It reads the study `myopia-dense`. The claim holds if, for each of the four fractions, the
    interval of myopia minus fixed lies above zero, and is refuted if one lies below. The post
    also says that myopia reaches the optimum, which takes its full length: that is not judged.
    """
    fixed = _scores(results, Arm("dense", 0.99))
    return _all_exceed(
        [(_scores(results, Arm("dense", 0.99, share)), fixed) for share in FRACTIONS]
    )


def myopia_harmless(results: Sequence[SeedResult]) -> Decision:
    """In the sparse maze, initial myopia ends as well as a fixed γ, at 0.99 and at 0.8.

    It reads the study `myopia-sparse`. The margin is 20, a tenth of the best return. The claim
    holds if, for both discounts and all four fractions, the interval of myopia minus fixed lies
    above −20, and is refuted if one lies below −20. The post speaks of the long run, in which the
    fixed γ is optimal. So a discount whose fixed arm has an IQM under 180 leaves its four
    comparisons undecided: two learners that both fail show nothing.
    """
    margin = MARGIN * SPARSE_BEST
    pairs = []
    for gamma in MYOPIA_GAMMAS:
        fixed = _scores(results, Arm("sparse", gamma))
        if fixed and iqm(fixed) < SPARSE_BEST - margin:
            fixed = []
        pairs += [(_scores(results, Arm("sparse", gamma, share)), fixed) for share in FRACTIONS]
    return _all_exceed(pairs, by=-margin)


def not_exploration(results: Sequence[SeedResult]) -> Decision:
    """Longer exploration does not explain what initial myopia gains in the dense maze.

    It reads the study `myopia-or-exploration` at γ = 0.99, where the post finds a gain to
    explain. There must be one: unless the interval of myopia 0.2 minus the baseline lies above
    zero, the claim is undecided. Then it holds if the interval of myopia 0.2 minus exploration
    0.5 lies above zero, and is refuted if it lies below.
    """
    baseline = _scores(results, Arm("dense", 0.99))
    myopic = _scores(results, Arm("dense", 0.99, 0.2))
    explorer = _scores(results, Arm("dense", 0.99, exploration=LONG_EXPLORATION))
    return _exceeds(myopic, explorer) if _exceeds(myopic, baseline) == "holds" else "undecided"


def _scores(
    results: Iterable[SeedResult],
    arm: Arm,
    measure: Callable[[SeedResult], float] = attrgetter("score"),
) -> list[float]:
    """One score a seed, however many studies share the arm. Empty if they cannot be used."""
    by_seed = {result.seed: measure(result) for result in results if result.arm == str(arm)}
    scores = list(by_seed.values())
    return scores if len(scores) >= MIN_SEEDS and all(map(math.isfinite, scores)) else []


def _exceeds(scores: list[float], baseline: list[float]) -> Decision:
    return _all_exceed([(scores, baseline)])


def _all_exceed(pairs: Sequence[tuple[list[float], list[float]]], *, by: float = 0) -> Decision:
    """Whether the first of every pair exceeds the second by more than `by`.

    Each of several comparisons is one more chance of a false refutation, so refuting takes the
    wider interval of Bonferroni's correction. Holding needs none: every comparison must pass.
    """
    usable = [pair for pair in pairs if all(pair)]
    strict = 1 - (1 - CONFIDENCE) / len(pairs)
    if any(bootstrap_interval(*pair, confidence=strict)[1] < by for pair in usable):
        return "refuted"
    if len(usable) == len(pairs) and all(bootstrap_interval(*pair)[0] > by for pair in pairs):
        return "holds"
    return "undecided"
