"""An estimate of the episodes that ε-greedy Q-learning needs to find the treasure's policy.

In the episodic model, from Q = 0, a move down keeps the value 0. So only qₛ, the value of moving
right after s right moves, matters. Replacing each episode by its mean gives

    qₛ += α·wₛ·(rₛ + γ·max(qₛ₊₁, 0) − qₛ),     wₛ = p₀p₁…pₛ,

where pⱼ, the chance of moving right, is 1 − ε/2 if qⱼ > 0 and ε/2 if qⱼ < 0. The values turn
positive one by one, from the treasure backwards, and the policy is learned when q₀ does. Between
two turns the recursion is linear, so a matrix exponential crosses each stretch in one step.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy  # which loads its parts on first use
from numpy.typing import NDArray

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Answer
from theory.errors import InputError
from theory.exact.numbers import ExactReal, format_fraction, parse_fraction
from theory.treasure import formulas
from theory.treasure.formulas import approximate, at
from theory.treasure.threshold import feasible, threshold

# About six days for one run at 5 ns an update.
REACH_UPDATES = 10**14
# Past this n the floor alone is out of reach, whatever ε is, and the recursion is not solved.
MAX_SOLVED_N = 41
MIN_RATE = Fraction(1, 10**100)

# Where the claim `learner/learning-time` holds the estimate against the learner. The margin is
# (γ − γ₀)/(1 − γ₀).
VALIDATED = {
    "n": (Fraction(1), Fraction(4)),
    "R_max/n": (Fraction(3, 2), Fraction(5)),
    "(γ−γ₀)/(1−γ₀)": (Fraction(1, 20), Fraction(1)),
    "α": (Fraction(1, 200), Fraction(1, 100)),
    "ε": (Fraction(1, 2), Fraction(1)),
}

Number: TypeAlias = int | float | str | Fraction
Status: TypeAlias = Literal["within-reach", "out-of-reach", "infeasible"]


@dataclass(frozen=True, kw_only=True, repr=False)
class LearningTime(Answer):
    """An estimate of the median episodes until the greedy path finds the treasure.

    `episodes` is None where γ is infeasible or the count passes 1e300; `log10_episodes` only where
    γ is infeasible. `at_least` says that they are a lower bound, and not the recursion's answer.
    `outside` lists the conditions of the validated range that the inputs break.
    """

    n: int
    r_max: ExactReal
    gamma: Fraction | None
    alpha: Fraction
    epsilon: Fraction
    status: Status
    episodes: float | None = None
    log10_episodes: Decimal | None = None
    at_least: bool = False
    outside: tuple[str, ...] = ()

    @property
    def validated(self) -> bool:
        """There is an estimate, and it lies in the range where it is checked."""
        return self.status != "infeasible" and not self.outside

    def headline(self) -> str:
        if self.status == "infeasible":
            return "the best policy skips the treasure"
        caveat = "" if self.validated else ", outside the validated range"
        return f"{self._count()} episodes (an estimate{caveat})"

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "estimate",
            "gamma": None if self.gamma is None else format_fraction(self.gamma),
            "alpha": format_fraction(self.alpha),
            "epsilon": format_fraction(self.epsilon),
            "status": self.status,
            "episodes": self.episodes,
            "log10_episodes": None if self.log10_episodes is None else str(self.log10_episodes),
            "at_least": self.at_least,
            "validated": self.validated,
            "outside": list(self.outside),
        }

    def _parts(self) -> Iterator[Part]:
        given = {"γ": self.gamma, "α": self.alpha, "ε": self.epsilon}
        shown = (f"{name} = {format_fraction(x)}" for name, x in given.items() if x is not None)
        facts = [("learner", f"ε-greedy Q-learning, {', '.join(shown)}")]
        if self.status == "infeasible":
            cause = "no γ is feasible" if self.gamma is None else "this γ is not feasible"
            facts.append(("episodes", f"never: {cause}, so {self.headline()}"))
        else:
            facts.append(("episodes", f"{self._count()} (an estimate of the median over seeds)"))
        if self.status == "out-of-reach":
            too_long = f"out of reach: at n = {self.n} that is over {REACH_UPDATES:g} steps"
            way_out = "exploring starts or an optimistic Q₀ avoid the wait for the treasure"
            facts += [("verdict", too_long), ("", way_out)]
        if self.outside:
            facts.append(("warning", f"not validated here, only for {', '.join(self.outside)}"))
        yield Table("", ("", ""), tuple(facts))

    def _count(self) -> str:
        bound = "at least" if self.at_least else "about"
        if self.episodes is None:
            return f"{bound} 10^{int(self.log10_episodes or 0)}"
        rounded = f"{self.episodes:.3g}"
        return f"{bound} {float(rounded):,.0f}" if self.episodes < 1e12 else f"{bound} {rounded}"


def learning_time(
    n: int | float | str,
    r_max: Number | ExactReal,
    gamma: Number | None = None,
    *,
    alpha: Number = 0.01,
    epsilon: Number = 0.5,
) -> LearningTime:
    """Estimate how many episodes ε-greedy Q-learning needs, by default at the recommended γ.

    The learner starts from Q = 0, breaks ties at random, and explores over both actions.
    """
    rate, explore = _rate(alpha, "`alpha`"), _rate(epsilon, "`epsilon`")
    found = threshold(n, r_max)
    discount = None if found.recommended is None else Fraction(found.recommended)
    if gamma is not None:
        discount = parse_fraction(gamma, name="`gamma`")
        if not 0 <= discount <= 1:
            raise InputError(f"`gamma` must be from 0 to 1, not {ExactReal(discount)}")
    asked = partial(
        LearningTime, n=found.n, r_max=found.r_max, gamma=discount, alpha=rate, epsilon=explore
    )
    # Episodes end, so γ = 1 works whenever a smaller γ does.
    works = discount is not None and (discount == 1 or feasible(found.n, found.r_max, discount))
    if discount is None or found.gamma0 is None or not works:
        return asked(status="infeasible")

    reward = approximate(formulas.R, at(found.n, found.r_max), bits=4096)
    # Once the treasure is found, every move towards it still looks bad, and the last of them must
    # be made again to be corrected. That has chance (ε/2)ⁿ an episode, so the median wait is at
    # least ln 2 of the mean.
    floor = math.log(2)
    waits = 0.0
    if found.n <= MAX_SOLVED_N:
        waits = _solve(found.n, reward, discount, float(explore)) / float(rate)
    precise = Context(prec=40)
    log10_wait = precise.log10(precise.divide(2 * explore.denominator, explore.numerator))
    log10 = precise.fma(found.n, log10_wait, Decimal(math.log10(max(waits, floor))))
    gamma0 = Fraction(found.gamma0)
    place = Fraction(found.n), reward / found.n, (discount - gamma0) / (1 - gamma0), rate, explore
    too_long = log10 > math.log10(REACH_UPDATES / (found.n + 1))
    return asked(
        status="out-of-reach" if too_long else "within-reach",
        episodes=10 ** float(log10) if log10 <= 300 else None,
        log10_episodes=precise.quantize(log10, Decimal("0.0001")),
        at_least=waits < floor,
        outside=tuple(
            condition(name)
            for (name, (low, high)), value in zip(VALIDATED.items(), place, strict=True)
            if not low <= value <= high
        ),
    )


def condition(name: str) -> str:
    """One condition of the validated range, in words."""
    low, high = VALIDATED[name]
    return f"{float(low):g} ≤ {name} ≤ {float(high):g}"


def _rate(value: Number, name: str) -> Fraction:
    rate = parse_fraction(value, name=name)
    if not MIN_RATE <= rate <= 1:
        raise InputError(f"{name} must be from {float(MIN_RATE):g} to 1, not {ExactReal(rate)}")
    return rate


def _solve(n: int, r_max: Fraction, gamma: Fraction, epsilon: float) -> float:
    """The time at which q₀ turns positive, in units of (2/ε)ⁿ/α episodes.

    While qₖ is the last negative value, time runs in units of 1/(α·wₖ) episodes, so no rate
    underflows. The unknowns are the shortfalls q* − q, which keep their precision near γ₀.
    """
    against, towards = epsilon / 2, 1 - epsilon / 2
    limit, shortfalls = r_max, np.array([float(r_max)])
    total = elapsed = 0.0
    for turned in range(n):
        limit = gamma * limit - 1
        # Until now this value has only been falling from 0 towards −1.
        shortfalls = np.insert(shortfalls, 0, float(limit) - math.expm1(-elapsed))
        rates = towards ** np.arange(turned + 2)
        flow = np.diag(-rates) + np.diag(float(gamma) * rates[:-1], 1)
        duration = _time_to_turn_positive(flow, shortfalls, float(limit))
        shortfalls = scipy.linalg.expm(flow * duration) @ shortfalls
        total += duration * against**turned
        elapsed = (elapsed + duration) / against
    return total


def _time_to_turn_positive(
    flow: NDArray[np.float64], shortfalls: NDArray[np.float64], limit: float
) -> float:
    """When the first shortfall comes down to `limit`, so that its value passes zero."""

    def deficit(time: float) -> float:
        return float(scipy.linalg.expm(flow * time)[0] @ shortfalls) - limit

    # The last value before the treasure starts at zero and dips: its root at time 0 is no turn.
    early = late = 1.0
    while deficit(late) > 0:
        early, late = late, 4 * late
    while deficit(early) <= 0:
        if early < 1e-15:
            return 0.0
        early, late = early / 4, early
    return float(scipy.optimize.brentq(deficit, early, late, xtol=1e-20, rtol=1e-6))
