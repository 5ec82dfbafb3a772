"""Hypothesis strategies: cases of the treasure worlds, and small models that are rich in ties."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

from hypothesis import strategies as st

from theory.errors import require_whole
from theory.mdp.model import Model, Transition
from theory.treasure import formulas
from theory.treasure.threshold import threshold

__all__ = ["TreasureCase", "small_models", "treasure_cases"]

# Beyond this the exact gain, a fraction of about 53n bits, is slow to compute.
MAX_N = 10_000

# Built once, as building a strategy costs about as much as drawing from it.
_REWARD_PLACES = st.sampled_from(["whole", "ample", "paper", "paper", "above n", "up to n"])
_DISCOUNT_PLACES = st.sampled_from(["round", "anywhere", *["threshold"] * 4])
# Even on [0, 1). From a wide range of integers, Hypothesis would mostly draw small ones.
_SHARES = st.lists(st.integers(0, 63), min_size=3, max_size=3).map(
    lambda digits: (digits[0] + digits[1] / 64 + digits[2] / 64**2) / 64
)


@dataclass(frozen=True)
class TreasureCase:
    """A world and a discount. In drawn cases both fractions are exactly doubles."""

    n: int
    r_max: Fraction
    gamma: Fraction

    @cached_property
    def gain(self) -> Fraction:
        """The exact return of walking to the treasure."""
        return formulas.exactly(formulas.GAIN, self.n, self.r_max, self.gamma)

    @property
    def feasible(self) -> bool:
        return self.gain > 0


def treasure_cases(*, max_n: int = 100) -> st.SearchStrategy[TreasureCase]:
    """Cases with 1 ≤ n ≤ `max_n` and 0 < γ < 1, crowded where mistakes show.

    n is spread evenly on a log scale. R_max is mostly near n or (n+1)e. Where γ₀ exists, γ is
    mostly just either side of it: off by 0.1 down to 1e-6 of the distance from γ₀ to the nearer end
    of (0, 1). A case shrinks toward n = 1, a small whole R_max and γ = 1/2.
    """
    require_whole("max_n", max_n, 1, MAX_N)
    return _cases(max_n)


@st.composite
def _cases(draw: st.DrawFn, max_n: int) -> TreasureCase:
    n = math.floor((max_n + 1) ** draw(_SHARES))
    r_max = draw(_rewards(n))
    return TreasureCase(n, Fraction(r_max), Fraction(draw(_discounts(n, r_max))))


@st.composite
def _rewards(draw: st.DrawFn, n: int) -> float:
    place = draw(_REWARD_PLACES)
    if place == "whole":
        return draw(st.integers(n + 1, 20 * n))
    if place == "ample":
        return n * round(110 + 1890 * draw(_SHARES)) / 100
    if place == "paper":
        return (n + 1) * math.e * (1 + draw(_offsets(6)))
    distance = abs(draw(_offsets(3)))
    if place == "above n":
        return n * (1 + distance)
    return draw(st.sampled_from([n * (1 - distance), n]))


@st.composite
def _discounts(draw: st.DrawFn, n: int, r_max: float) -> float:
    place = draw(_DISCOUNT_PLACES)
    if place == "round":
        return draw(st.sampled_from([0.5, 0.75, 0.9, 0.99, n / (n + 1), n / (n + 1)]))
    if place == "anywhere" or r_max <= n:
        return round(1 + 998 * draw(_SHARES)) / 1000
    root = float(threshold(n, Fraction(r_max), digits=17).gamma0 or 0)
    return root + min(root, 1 - root) * draw(_offsets(6))


@cache
def _offsets(decades: int) -> st.SearchStrategy[float]:
    """Numbers of either sign, log-uniform in size from 0.1 down to 10^−decades."""
    sizes = st.integers(10, 10 * decades).map(lambda tenths: 10 ** (-tenths / 10))
    return st.builds(math.copysign, sizes, st.sampled_from([1, -1]))


@st.composite
def small_models(draw: st.DrawFn, *, max_states: int = 4, max_actions: int = 3) -> Model:
    """Models small enough to try every policy. Few distinct numbers make ties common."""
    size, width = draw(st.integers(1, max_states)), draw(st.integers(1, max_actions))
    targets = st.sampled_from([*range(size), None])
    rewards = st.integers(-2, 4).map(Fraction)
    splits = st.sampled_from([(1,), (1,), (1, 1), (1, 2), (1, 1, 1), (3, 97)])

    def outcomes() -> tuple[Transition, ...]:
        weights, reward = draw(splits), draw(rewards)
        return tuple(Transition(Fraction(w, sum(weights)), draw(targets), reward) for w in weights)

    offered = st.just(range(width)) | st.sets(st.integers(0, width - 1), min_size=1).map(sorted)
    transitions = tuple({action: outcomes() for action in draw(offered)} for _ in range(size))
    starts = range(draw(st.sampled_from([1, size])))
    return Model(
        states=tuple(f"s{state}" for state in range(size)),
        actions=tuple(f"a{action}" for action in range(width)),
        transitions=transitions,
        start=dict.fromkeys(starts, Fraction(1, len(starts))),
    )
