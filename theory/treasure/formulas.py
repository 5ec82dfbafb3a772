"""The paper's formulas and their values. Numbers in brackets are its equation numbers.

The agent pays 1 for each of n steps to the right, and a last step right earns R (the paper's
R_max). Resting earns 0. So the treasure is worth the wait exactly when `GAIN` is positive.
"""

from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from functools import cache
from typing import Any

from flint import arb
from sympy import E, Expr, Rational, Symbol, lambdify

from theory.exact.numbers import ExactReal
from theory.proof.evaluate import enclose
from theory.proof.functions import Unsettled
from theory.proof.precision import working_precision

Point = Mapping[Symbol, Expr]

n = Symbol("n", integer=True)
R = Symbol("R", real=True)
gamma = Symbol("gamma", real=True)

GAIN = gamma**n * R - (1 - gamma**n) / (1 - gamma)  # (7)
F = gamma**n * (1 - gamma) / (1 - gamma**n) - 1 / R  # (15)
SMALL_F = gamma**n * (1 - gamma) - 1 / R  # (28)
LOOP_GAIN = GAIN / (1 - gamma ** (n + 1))  # (40)

SIMPLE_GAMMA = n / (n + 1)  # the paper's rule of thumb
PAPER_BOUND = (n + 1) * E  # (35): R at least this makes SIMPLE_GAMMA feasible
SHARP_BOUND = (n + 1) * ((1 + 1 / n) ** n - 1)  # SIMPLE_GAMMA is feasible iff R is above this
LINEAR_BOUND = (E - 1) * n + E / 2 - 1  # R at least this suffices too
CLOSED_FORM_GAMMA = (n / R) ** (1 / (n + 1))  # feasible whenever R > n

GAMMA0_LOWER_BOUNDS = ((n / R) ** (2 / (n + 1)), R ** (-1 / n))
GAMMA0_UPPER_BOUND = ((n + 1) / (2 * R - n + 1)) ** (1 / n)


def at(steps: int, r_max: ExactReal, discount: Fraction | int = 0) -> Point:
    """The point at which n, R and γ have these values."""
    reward = Rational(r_max.coefficient) * (E if r_max.times_e else 1)
    return {n: Rational(steps), R: reward, gamma: Rational(discount)}


def exactly(formula: Expr, *values: int | Fraction) -> Fraction:
    """A rational formula at n, R and γ. The gain's length grows with n; `gain_sign` stays cheap."""
    return Fraction(function(formula)(*map(Fraction, values)))


@cache
def function(formula: Expr) -> Any:
    """Of n, R and γ, in the arithmetic of the numbers that it is given."""
    return lambdify((n, R, gamma), formula, "math")


def approximate(formula: Expr, point: Point, *, bits: int) -> Fraction:
    """The formula's value with `bits` certain leading bits. The value must not be zero."""
    precision = bits + 64
    while True:
        with working_precision(precision), suppress(Unsettled):
            ball = arb(enclose(formula, point))
            if ball.is_finite() and ball.rel_accuracy_bits() >= bits:
                mantissa, exponent = ball.mid().man_exp()
                return int(mantissa) * Fraction(2) ** int(exponent)
        precision *= 2


def excess_sign(bound: Expr, point: Point) -> int:
    """The sign of R − bound, for a bound that is a polynomial in n and e."""
    # As e is transcendental, the expanded difference is zero only if it is written as 0.
    difference = (R - bound).xreplace(point).expand()
    return 0 if difference == 0 else _sign(approximate(difference, {}, bits=8))


def gain_sign(steps: int, r_max: ExactReal, discount: Fraction) -> int:
    """The sign of G, with certainty, for 0 < γ < 1."""
    # At γ = p/q the gain is zero only if R = Σ (q/p)ᵏ, a fraction whose numerator in lowest
    # terms is at least qⁿ. So wherever a tie is possible, exact arithmetic is cheap.
    power_bits = steps * (discount.denominator.bit_length() - 1)
    if not r_max.times_e and power_bits <= r_max.coefficient.numerator.bit_length():
        return _sign(exactly(GAIN, steps, r_max.coefficient, discount))
    return _sign(approximate(GAIN, at(steps, r_max, discount), bits=8))


def _sign(value: Fraction) -> int:
    return (value > 0) - (value < 0)
