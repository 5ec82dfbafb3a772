"""What the sampled claims about the learner share: a trial of each case, and the verdict on all.

Their small stochastic models are drawn so as to take every compiled copy of the learner's loop.
"""

import math
import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from statistics import median
from typing import NamedTuple, TypeVar

import numpy as np
from hypothesis import strategies as st
from numpy.typing import ArrayLike

from theory import draws
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.mdp.model import Model, Transition
from theory.mdp.model.sparse import Floats
from theory.run_options import current_seed
from theory.witness.comparison import FAILURE_PROBABILITY

Case = TypeVar("Case", bound=Hashable)

# Eight runs, one run and a few runs each take a compiled loop of their own.
RUNS = (8, 8, 8, 8, 8, 1, 1, 3)
MAX_TOO_CLOSE = 0.25


@dataclass(frozen=True, kw_only=True)
class Trial:
    """What the runs of one case showed. `error_ratio` is the largest error over its bound.

    `report` tells of the case and its runs, should it be the counterexample. A right learner
    fails with a chance of at most `FAILURE_PROBABILITY` for each run.
    """

    runs: int
    error_ratio: float
    report: Mapping[str, object]
    wrong_policy: bool = False
    too_close: bool = False
    one_lap: bool = False


def seeds_for(case: Hashable, count: int) -> range:
    first = zlib.crc32(repr((current_seed(), case)).encode())
    return range(first, first + count)


def deviation(variance: ArrayLike, largest: ArrayLike, events: int) -> Floats:
    """Bernstein's bound on a sum of independent terms of mean 0, each at most `largest` in size.

    That any of `events` such sums exceeds it in size has at most half of `FAILURE_PROBABILITY`.
    """
    exponent = math.log(4 * events / FAILURE_PROBABILITY)
    skew = np.asarray(largest) * exponent / 3
    return np.asarray(skew + np.sqrt(skew**2 + 2 * np.asarray(variance) * exponent))


def judge(
    cases: st.SearchStrategy[Case],
    count: int,
    attempt: Callable[[Case], Trial],
    *,
    against: str,
    always: Sequence[Case] = (),
) -> Verdict:
    """Try the drawn cases, then those to try `always`. `against` names what the learner meets."""
    trials: dict[Case, Trial] = {}

    def fails(case: Case) -> bool:
        if case not in trials:
            trials[case] = attempt(case)
        return trials[case].wrong_policy or not trials[case].error_ratio <= 1

    failure = draws.smallest_failure(cases, count, fails)
    if failure is None:
        failure = next(filter(fails, always), None)
    if failure is not None:
        summary = f"The learner and {against} disagree."
        found = {name: str(value) for name, value in trials[failure].report.items()}
        return Verdict(Outcome.REFUTED, Evidence.SAMPLED, summary, found)
    return _summarise(list(trials.values()), against)


def _summarise(trials: Sequence[Trial], against: str) -> Verdict:
    runs, too_close = sum(t.runs for t in trials), sum(t.too_close for t in trials)
    ratios = [trial.error_ratio for trial in trials]
    summary = (
        f"The learner agrees with {against} in {runs:,} runs on {len(trials):,} cases. A right "
        f"learner fails with probability at most {runs * FAILURE_PROBABILITY:.1e}. The error is "
        f"{median(ratios):.2g} of its bound in the median case, and {max(ratios):.2g} at most."
    )
    if laps := sum(trial.one_lap for trial in trials):
        summary += f" Only one lap is learned in {laps:,} of the cases."
    if too_close:
        summary += (
            f" The policy is too close to call in {too_close:,} of the cases, and there only the "
            f"values are compared (up to {MAX_TOO_CLOSE:.0%} may be)."
        )
    outcome = Outcome.HOLDS if too_close <= MAX_TOO_CLOSE * len(trials) else Outcome.UNDECIDED
    return Verdict(outcome, Evidence.SAMPLED, summary)


# The loop differs for rows of up to 2, 4, 6, 8 and more actions, and for up to 4 and more outcomes.
_ACTIONS = (1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9, 12)
_OUTCOMES = (1, 2, 2, 3, 3, 4, 5, 7)
_MAX_STATES = 4


class Shape(NamedTuple):
    """A model's sizes, which shrink, and the `variant` that seeds its numbers.

    With `shared` chances all pairs split their outcomes alike, as on a slippery grid.
    """

    actions: int
    states: int
    outcomes: int
    shared: bool
    variant: int

    def model(self, rewards: Sequence[int], *, ends: bool = True, steady: bool = False) -> Model:
        """The model with rewards among these. A `steady` pair pays the same on each outcome."""
        random = Random(repr(self))
        targets = [*range(self.states), None] if ends else range(self.states)

        def chances(count: int) -> list[Fraction]:
            weights = random.choices((1, 2, 3, 5, 20), k=count)
            return [Fraction(weight, sum(weights)) for weight in weights]

        common = chances(self.outcomes)

        def outcomes() -> tuple[Transition, ...]:
            count = random.choice([self.outcomes, random.randint(1, self.outcomes)])
            paid = [random.choice(rewards)] if steady else rewards
            return tuple(
                Transition(chance, random.choice(targets), Fraction(random.choice(paid)))
                for chance in (common if self.shared else chances(count))
            )

        def offered(state: int) -> list[int]:
            count = random.randint(1, self.actions) if state else self.actions
            return sorted(random.sample(range(self.actions), count))

        return Model(
            states=tuple(f"s{state}" for state in range(self.states)),
            actions=tuple(f"a{action}" for action in range(self.actions)),
            transitions=tuple({a: outcomes() for a in offered(s)} for s in range(self.states)),
            start=dict(enumerate(chances(random.randint(1, self.states)))),
        )


@st.composite
def shapes(draw: st.DrawFn, *, max_pairs: int) -> Shape:
    actions = draw(st.sampled_from([count for count in _ACTIONS if count <= max_pairs]))
    states = draw(st.integers(1, min(_MAX_STATES, max_pairs // actions)))
    outcomes, shared = draw(st.sampled_from(_OUTCOMES)), draw(st.booleans())
    return Shape(actions, states, outcomes, shared, variant=draw(st.integers(0, 255)))


def described(model: Model) -> dict[str, str]:
    """The whole model, as lines of a counterexample."""

    def outcome(chance: Fraction, after: int | None, reward: Fraction) -> str:
        return f"{chance} to {'the end' if after is None else model.states[after]} for {reward}"

    return {
        f"{name}, {model.actions[action]}": "; ".join(outcome(*move[:3]) for move in outcomes)
        for name, row in zip(model.states, model.transitions, strict=True)
        for action, outcomes in row.items()
    }
