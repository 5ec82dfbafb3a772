"""What is worth racing: short decimals spread over the exact set, and the learner's settings.

No setting rests on the model's solution.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from theory.exact.algebraic import Algebraic
from theory.mdp.model import Model
from theory.mdp.model.sparse import END
from theory.mdp.regions import Span
from theory.questions.labels import log_horizon
from theory.questions.learn.settings import read_schedule

HABITS = (Fraction(9, 10), Fraction(99, 100))

# Shares of a span's length in log horizon. The first bin holds the paper's "smallest feasible γ".
_BINS = (0, 0.05, 0.3, 0.65, 1)
_MAX_SPANS = 2
_LONGEST_HORIZON = 200  # where a span that runs to 1 is cut, unless it starts near there

TUNED = ("alpha", "epsilon", "initial_q")

# Chance has to be averaged out, which a falling rate does soonest. Without chance, nothing does.
_ALPHAS_WITH_CHANCE = ("0.1..0.003@{fall}", "0.5..0.01@{fall}", "0.1")
_ALPHAS_WITHOUT = ("1",)
_FALLS_FOR = 8  # α falls for an eighth of a round's budget
# ε, and whether Q starts high. A small ε needs optimism to explore for it.
_EXPLORATIONS = (("0.5", False), ("0.5", True), ("0.1", True), ("0.01", True))
_LARGEST_Q = 1e280  # that the learner takes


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
class Recipe:
    """Changes to the usual learner, to be filled in for a discount and a budget."""

    alpha: str | None = None
    epsilon: str | None = None
    optimistic: bool = False

    def settings(self, model: Model, gamma: Fraction, budget: int) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        if self.alpha is not None:
            alpha = self.alpha.format(fall=max(1, budget // _FALLS_FOR))
            changes["alpha"] = read_schedule(alpha, name="`alpha`")
        if self.epsilon is not None:
            changes["epsilon"] = read_schedule(self.epsilon, name="`epsilon`")
        if self.optimistic:
            changes["initial_q"] = optimistic_value(model, gamma)
        return changes


def recipes(model: Model, fixed: Collection[str]) -> list[Recipe]:
    """The usual learner first, then the likeliest. None changes a setting that is `fixed`."""
    can_hope = "initial_q" not in fixed and optimistic_value(model, Fraction(0)) > 0
    others = [
        Recipe(
            alpha=None if "alpha" in fixed else alpha,
            epsilon=None if "epsilon" in fixed or epsilon == "0.5" else epsilon,
            optimistic=optimistic and can_hope,
        )
        for alpha in (_ALPHAS_WITH_CHANCE if has_chance(model) else _ALPHAS_WITHOUT)
        for epsilon, optimistic in _EXPLORATIONS
    ]
    return list(dict.fromkeys([Recipe(), *others]))


def optimistic_value(model: Model, gamma: Fraction) -> float:
    """The value of getting the largest reward at every step, and the largest final one too."""
    table = model.sparse
    rewards, terminal = table.outcome_rewards(), np.diff(table.first_pair) == 0
    ends = (table.next_state == END) | terminal[table.next_state]
    each_step, last = (float(rewards[among].max(initial=0)) for among in (~ends, ends))
    return float(f"{min(each_step / float(1 - gamma) + last, _LARGEST_Q):.6g}")


def usual_alpha(model: Model, *, treasure: bool) -> float:
    """The paper's on its models. Elsewhere chance must be averaged out, or there is none to."""
    if treasure:
        return 0.01
    return 0.003 if has_chance(model) else 0.1


def has_chance(model: Model) -> bool:
    if len(model.sparse.next_state) == len(model.sparse.state):
        return False
    rows = (row for offered in model.transitions for row in offered.values())
    return any(len({outcome[1:] for outcome in row}) > 1 for row in rows)
