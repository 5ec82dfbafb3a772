"""The threshold γ₀: the treasure is worth the wait exactly when γ₀ < γ < 1.

mpmath only proposes digits. They are returned once the gain is certainly not positive at the
lower end of their rounding interval and not negative at the upper end. The gain changes sign
once on (0, 1), by the paper's (26), so γ₀ lies between.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

import mpmath
from sympy import Expr, Integer

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Answer
from theory.errors import InputError
from theory.exact.numbers import ExactReal, parse_fraction, parse_real
from theory.treasure import formulas
from theory.treasure.formulas import approximate, at, excess_sign, function, gain_sign

MAX_N = 10**18
MAX_R = 10**300
MAX_DIGITS = 100_000

_GUARD_DIGITS = 20
# Shortening the recommended γ may change 1 − γ, and so the horizon, by this share.
_ROUNDING_SHARE = Fraction(1, 20)
_LAST_DOUBLE = Decimal(repr(math.nextafter(1, 0)))

# The R at which the gain is zero, Σ γ⁻ᵏ.
_BREAK_EVEN = -formulas.GAIN.subs(formulas.R, 0) / formulas.GAIN.coeff(formulas.R)
_LOG_SLOPE = formulas.gamma * _BREAK_EVEN.diff(formulas.gamma) / _BREAK_EVEN


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A rule of thumb: where `condition` is met, `gamma` is feasible.

    `bound` is the condition's right side to 15 digits; `applies` is decided exactly.
    """

    name: str
    condition: str
    bound: Decimal
    gamma: str
    applies: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class Threshold(Answer):
    """The discount γ₀ above which the treasure is worth the wait, and a γ to use.

    The numbers are None where no γ works. `reason` explains that, or the recommendation.

    `gamma0` is correctly rounded, `lower` ≤ γ₀ ≤ `upper`, and `exact` says that `gamma0` is γ₀
    itself. `recommended_fits_double` says that `float(recommended)` is feasible too.
    """

    n: int
    r_max: ExactReal
    rules: tuple[Rule, ...]
    reason: str
    gamma0: Decimal | None = None
    lower: Decimal | None = None
    upper: Decimal | None = None
    exact: bool = False
    recommended: Decimal | None = None
    recommended_fits_double: bool = False

    def headline(self) -> str:
        if self.gamma0 is None:
            return f"no γ works for {self._inputs()}"
        # Six digits of γ₀, or of 1 − γ₀ where γ₀ would read as 1.
        gap = 1 - self.gamma0
        value = f"{self.gamma0:.6g}" if gap > Decimal("1e-4") else f"1 − {gap:.6g}"
        return f"γ₀ ≈ {value} for {self._inputs()}"

    def _parts(self) -> Iterator[Part]:
        yield from (self._inputs(), "")
        if self.gamma0 is None:
            yield self.reason
            return
        facts = [
            ("γ₀", f"{_text(self.gamma0)} ({'exact' if self.exact else 'certified'})"),
            ("feasible", "γ₀ < γ < 1"),
            ("recommended", f"{_text(self.recommended)} ({self.reason})"),
        ]
        if not self.recommended_fits_double:
            facts.append(("warning", "no 64-bit float lies between γ₀ and 1"))
        yield from (Table("", ("", ""), tuple(facts)), "")
        rows = tuple(
            (r.name, "yes" if r.applies else "no", r.gamma, f"{r.condition} ≈ {float(r.bound):.6g}")
            for r in self.rules
        )
        yield Table("", ("rule", "applies", "feasible γ", "condition"), rows)

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": 1,
            "n": str(self.n),
            "r_max": str(self.r_max),
            **{name: _text(getattr(self, name)) for name in ("gamma0", "lower", "upper")},
            "exact": self.exact,
            "recommended": _text(self.recommended),
            "recommended_fits_double": self.recommended_fits_double,
            "reason": self.reason,
            "rules": [asdict(rule) | {"bound": _text(rule.bound)} for rule in self.rules],
        }

    def _inputs(self) -> str:
        return f"n = {self.n}, R_max = {self.r_max}"


def _text(value: Decimal | None) -> str | None:
    return None if value is None else f"{value:g}"


def threshold(
    n: int | float | str, r_max: int | float | str | Fraction | ExactReal, *, digits: int = 30
) -> Threshold:
    """Find γ₀ for a treasure of `r_max` behind `n` steps that cost 1 each.

    γ₀ gets `digits` significant digits. Where those would round to 1, its leading nines are
    not counted.
    """
    steps = _whole_number(n, name="`n`", limit=MAX_N)
    digits = _whole_number(digits, name="`digits`", limit=MAX_DIGITS)
    reward = parse_real(r_max, name="`r_max`")
    if excess_sign(Integer(MAX_R), at(steps, reward)) > 0:
        raise InputError(f"`r_max` must be at most {ExactReal(Fraction(MAX_R))}, not {reward}")

    rules = _rules(steps, reward)
    if excess_sign(formulas.n, at(steps, reward)) <= 0:
        reason = "No γ works, because R_max ≤ n: even undiscounted, the walk gains nothing."
        return Threshold(n=steps, r_max=reward, rules=rules, reason=reason)

    gamma0, lower, upper = _certify(steps, reward, _estimate(steps, reward, digits), digits)
    recommended, reason = _recommend(steps, reward)
    return Threshold(
        n=steps,
        r_max=reward,
        rules=rules,
        reason=reason,
        gamma0=gamma0,
        lower=lower,
        upper=upper,
        exact=gain_sign(steps, reward, Fraction(gamma0)) == 0,
        recommended=recommended,
        recommended_fits_double=feasible(steps, reward, Fraction(float(recommended))),
    )


def _whole_number(value: int | float | str, *, name: str, limit: int) -> int:
    number = parse_fraction(value, name=name)
    if number.denominator != 1 or not 1 <= number <= limit:
        raise InputError(
            f"{name} must be a whole number from 1 to {ExactReal(Fraction(limit))}, "
            f"not {ExactReal(number)}"
        )
    return int(number)


def feasible(n: int, r_max: ExactReal, gamma: Fraction) -> bool:
    return 0 < gamma < 1 and gain_sign(n, r_max, gamma) > 0


def _rules(n: int, r_max: ExactReal) -> tuple[Rule, ...]:
    def rule(name: str, condition: str, bound: Expr, applies: bool, gamma: str = "n/(n+1)") -> Rule:
        value = approximate(bound, at(n, r_max), bits=80)
        rounded = Context(prec=15).divide(value.numerator, value.denominator)
        return Rule(name=name, condition=condition, bound=rounded, gamma=gamma, applies=applies)

    paper = excess_sign(formulas.PAPER_BOUND, at(n, r_max)) >= 0
    linear = excess_sign(formulas.LINEAR_BOUND, at(n, r_max)) >= 0
    # The sharp bound is met exactly when its γ is feasible, which can be decided for any n.
    sharp = feasible(n, r_max, Fraction(n, n + 1))
    closed = excess_sign(formulas.n, at(n, r_max)) > 0
    return (
        rule("paper", "R ≥ (n+1)e", formulas.PAPER_BOUND, paper),
        rule("linear", "R ≥ (e−1)n + e/2 − 1", formulas.LINEAR_BOUND, linear),
        rule("sharp", "R > (n+1)((1+1/n)ⁿ−1)", formulas.SHARP_BOUND, sharp),
        rule("closed-form", "R > n", formulas.n, closed, gamma="(n/R)^(1/(n+1))"),
    )


def _estimate(n: int, r_max: ExactReal, digits: int) -> Decimal:
    """γ₀ by Newton's method, to `digits` digits past any leading nines, and a few more.

    log Σ γ⁻ᵏ is convex and falling in log γ, so from a lower bound the steps never overshoot.
    """
    gap = approximate(1 - formulas.CLOSED_FORM_GAMMA, at(n, r_max), bits=8)
    nines = max(0, math.ceil(math.log10(gap.denominator) - math.log10(gap.numerator)))
    floats = mpmath.MPContext()  # our own, as other threads may be using mpmath's global one
    accuracy, wanted, gamma = _GUARD_DIGITS, digits + _GUARD_DIGITS, None
    while True:
        # The formulas divide by 1 − γ, which costs the leading nines once more.
        floats.dps = accuracy + 2 * nines + _GUARD_DIGITS
        reward = floats.convert(r_max.coefficient) * (floats.e if r_max.times_e else 1)
        world = floats.mpf(n), reward
        gamma = gamma or max(function(bound)(*world, 0) for bound in formulas.GAMMA0_LOWER_BOUNDS)
        ratio = reward / function(_BREAK_EVEN)(*world, gamma)
        log_slope = function(_LOG_SLOPE)(*world, gamma)
        # Once it is close, first-order log and exp converge as fast, and cost far less.
        close = accuracy > _GUARD_DIGITS
        factor = 1 + (ratio - 1) / log_slope if close else ratio ** (1 / log_slope)
        gamma *= factor
        # A step doubles the correct digits.
        if abs(factor - 1) * 10 ** (accuracy // 2) < 1 - gamma:
            if accuracy == wanted:
                return Context(prec=wanted + nines).divide(int(gamma.man), 2 ** -int(gamma.exp))
            accuracy = min(2 * accuracy, wanted)


def _certify(
    n: int, r_max: ExactReal, estimate: Decimal, digits: int
) -> tuple[Decimal, Decimal, Decimal]:
    """Round the estimate, then move it until its rounding interval certainly holds γ₀."""
    if Context(prec=digits + _GUARD_DIGITS // 2).add(estimate, Decimal(f"5e-{digits + 1}")) >= 1:
        digits += -Context().subtract(1, estimate).adjusted() - 1
    rounding, wide = Context(prec=digits), Context(prec=digits + 3)
    gamma0 = rounding.plus(estimate)
    while True:
        below, above = rounding.next_minus(gamma0), rounding.next_plus(gamma0)
        lower, upper = (wide.divide(wide.add(gamma0, other), 2) for other in (below, above))
        if gain_sign(n, r_max, Fraction(lower)) > 0:
            gamma0 = below
        elif gain_sign(n, r_max, Fraction(upper)) < 0:
            gamma0 = above
        else:
            last_place = Decimal(f"1e{gamma0.adjusted() - digits + 1}")
            return rounding.quantize(gamma0, last_place), lower, upper


def _recommend(n: int, r_max: ExactReal) -> tuple[Decimal, str]:
    """A short feasible decimal, well clear of γ₀, where learning is slowest.

    The closed form is always that clear, so n/(n+1) is taken where it is larger still.
    """
    gap, source = min(
        (approximate(1 - formulas.SIMPLE_GAMMA, at(n, r_max), bits=64), "n/(n+1)"),
        (approximate(1 - formulas.CLOSED_FORM_GAMMA, at(n, r_max), bits=64), "(n/R)^(1/(n+1))"),
    )
    for places in itertools.count(1):
        scaled = round((1 - gap) * 10**places)
        gamma = Fraction(scaled, 10**places)
        if abs(1 - gamma - gap) <= gap * _ROUNDING_SHARE and feasible(n, r_max, gamma):
            break
    # Learners compute in doubles, so a γ that survives that rounding is better, if there is one.
    if not feasible(n, r_max, Fraction(float(gamma))) and all(
        feasible(n, r_max, Fraction(last)) for last in (_LAST_DOUBLE, float(_LAST_DOUBLE))
    ):
        return _LAST_DOUBLE, "the largest 64-bit float below 1"
    return Decimal(f"{scaled}e-{places}"), f"from {source}"
