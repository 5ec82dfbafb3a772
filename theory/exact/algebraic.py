"""Real algebraic numbers: isolating the roots of integer polynomials, and comparing them."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, total_ordering
from itertools import accumulate, pairwise, repeat

from flint import arb, arb_poly, fmpq, fmpz, fmpz_poly

from theory.proof.precision import working_precision

_PLAIN_DEGREE = 24  # up to here, exact evaluation is quicker than a ball
_FACTOR_DEGREE = 100
_SHIFT = fmpz_poly([1, 1])


def sign_at(polynomial: fmpz_poly, point: Fraction) -> int:
    value = polynomial(fmpq(point.numerator, point.denominator))
    return (value > 0) - (value < 0)


@total_ordering
class Algebraic:
    """An exact real number that is a root of an integer polynomial.

    It is the one root of `polynomial` strictly between `lower` and `upper`, where its sign changes.
    A number known to be rational has `lower == upper`. The enclosure narrows as the number is
    used. It compares exactly with other algebraic numbers, fractions and integers.
    """

    def __init__(self, polynomial: fmpz_poly, lower: Fraction, upper: Fraction) -> None:
        self.polynomial, self.lower, self.upper = polynomial, lower, upper
        if polynomial.degree() == 1:
            self.lower = self.upper = Fraction(-int(polynomial[0]), int(polynomial[1]))

    @classmethod
    def rational(cls, value: Fraction | int) -> Algebraic:
        value = Fraction(value)
        return cls(fmpz_poly([-value.numerator, value.denominator]), value, value)

    @cached_property
    def _balls(self) -> arb_poly:
        with working_precision(self.polynomial.height_bits() + 2):
            return arb_poly(self.polynomial)

    @cached_property
    def _sign_below(self) -> int:
        return self._sign(self.lower)

    def _sign(self, point: Fraction) -> int:
        if self.polynomial.degree() > _PLAIN_DEGREE:
            for spare in (128, 2 * self.polynomial.degree() + 256):
                with working_precision(point.denominator.bit_length() + spare):
                    value = self._balls(arb(fmpq(point.numerator, point.denominator)))
                if value > 0 or value < 0:
                    return 1 if value > 0 else -1
        return sign_at(self.polynomial, point)

    def _cut(self, point: Fraction) -> None:
        """Keeps the side of `point` that holds the number."""
        if self.lower < point < self.upper:
            below, here = self._sign_below, self._sign(point)
            if here == 0:
                self.lower = self.upper = point
            elif here == below:
                self.lower = point
            else:
                self.upper = point

    def halve(self) -> None:
        self._cut((self.lower + self.upper) / 2)

    def narrow(self, width: Fraction) -> Algebraic:
        while self.upper - self.lower > width:
            self.halve()
        return self

    def floor(self, unit: Fraction) -> int:
        """The most units that the number is not below."""
        below = math.floor(self.narrow(unit).lower / unit)
        return below + 1 if self >= (below + 1) * unit else below

    def compare(self, other: Algebraic | Fraction | int) -> int:
        if not isinstance(other, Algebraic):
            self._cut(Fraction(other))
            return (self.upper > other) - (self.lower < other)
        common_root_ruled_out = False
        while self is not other:
            for first, second in ((self, other), (other, self)):
                if first.lower == first.upper:
                    second._cut(first.lower)
            if self.lower == self.upper == other.lower == other.upper:
                break
            if self.upper <= other.lower or other.upper <= self.lower:
                return -1 if self.upper <= other.lower else 1
            if not common_root_ruled_out and self._nearly(other):
                common = self.polynomial.gcd(other.polynomial)
                overlap = max(self.lower, other.lower), min(self.upper, other.upper)
                if sign_at(common, overlap[0]) != sign_at(common, overlap[1]):
                    break
                common_root_ruled_out = True
            max(self, other, key=lambda number: number.upper - number.lower).halve()
        return 0

    def _nearly(self, other: Algebraic) -> bool:
        """Bisection is cheaper than a gcd, and usually parts two numbers first."""
        if self.polynomial in (other.polynomial, -other.polynomial):
            return True
        return max(self.upper - self.lower, other.upper - other.lower) < Fraction(1, 2**24)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Algebraic | Fraction | int):
            return NotImplemented
        return self.compare(other) == 0

    def __lt__(self, other: Algebraic | Fraction | int) -> bool:
        return self.compare(other) < 0

    def __hash__(self) -> int:
        """A fraction's own hash if the number is rational, and else that of its first 40 bits."""
        if self.lower < self.upper:
            for factor, _ in self.polynomial.factor()[1]:
                if factor.degree() == 1:
                    self._cut(Fraction(-int(factor[0]), int(factor[1])))
        return hash(self.lower if self.lower == self.upper else self.floor(Fraction(1, 2**40)))

    def __format__(self, spec: str) -> str:
        """As for a float, but `.50f` and `.50%` give the number's own digits."""
        if places := re.search(r"\.(\d+)[fF%]$", spec):
            return format(self.decimal(int(places[1]) + 30), spec)
        return format(float(self), spec) if spec else str(self)

    def __float__(self) -> float:
        return float(self.decimal(18))

    def __repr__(self) -> str:
        return f"Algebraic({self.decimal(12)})"

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuilt, ([int(c) for c in self.polynomial.coeffs()], self.lower, self.upper)

    def decimal(self, digits: int = 30) -> Decimal:
        """The number, correctly rounded to `digits` places. Between 0 and 1, a leading run of nines
        or zeros is not counted beyond its first few, so the result never looks like 0 or 1."""
        places = digits
        if self > 0 and self < 1:
            while min(self.lower, 1 - self.upper) < self.upper - self.lower:
                self.halve()
            gap = min(self.lower, 1 - self.upper)
            run = math.floor(math.log10(gap.denominator) - math.log10(gap.numerator))
            places += run if run >= digits - 3 else 0
        nearest = (self.floor(Fraction(1, 2 * 10**places)) + 1) // 2
        return Decimal((int(nearest < 0), Decimal(abs(nearest)).as_tuple().digits, -places))

    def as_fraction(self) -> Fraction | None:
        """The number itself if it is known to be rational, or is a fraction of modest size."""
        # The denominator of a rational root divides the leading coefficient.
        lead = abs(int(self.polynomial.leading_coefficient()))
        if lead <= 10**14:
            self.floor(Fraction(1, lead))  # It cuts the enclosure at the one such fraction in it.
        else:
            middle = (self.narrow(Fraction(1, 10**30)).lower + self.upper) / 2
            self._cut(middle.limit_denominator(10**14))
        return self.lower if self.lower == self.upper else None

    def minimal_polynomial(self) -> tuple[int, ...] | None:
        """Its coefficients from the constant up, or None where the degree makes factoring slow."""
        if self.lower == self.upper:
            return -self.lower.numerator, self.lower.denominator
        if self.polynomial.degree() > _FACTOR_DEGREE:
            return None
        factors = (factor for factor, _ in self.polynomial.factor()[1])
        factor = next(f for f in factors if sign_at(f, self.lower) != sign_at(f, self.upper))
        return tuple(int(coefficient) for coefficient in factor.coeffs())


def _rebuilt(coefficients: list[int], lower: Fraction, upper: Fraction) -> Algebraic:
    return Algebraic(fmpz_poly(coefficients), lower, upper)


def simplest_dyadic(low: Fraction, high: Fraction) -> Fraction:
    """The number in [low, high] with the least power of two for a denominator."""
    if low == high:
        return low
    bits = ((high - low).denominator // (high - low).numerator).bit_length()
    first, last = math.ceil(low * 2**bits), math.floor(high * 2**bits)
    spare = max(((first - 1) ^ last).bit_length() - 1, 0) if first > 0 else 0
    return Fraction(last >> spare << spare, 2**bits)


def between(first: Algebraic, second: Algebraic) -> Fraction:
    """A short fraction strictly between two numbers, of which `first` is the smaller."""
    if first >= second:
        raise ValueError(f"{first} is not below {second}")
    while first.upper >= second.lower:
        first.halve()
        second.halve()
    quarter = (second.lower - first.upper) / 4
    return simplest_dyadic(first.upper + quarter, second.lower - quarter)


def roots(polynomial: fmpz_poly, low: Fraction, high: Fraction) -> list[Algebraic]:
    """The distinct roots of a non-zero polynomial from `low` to `high` inclusive, ascending."""
    ends = []
    for end in (low, high):
        ends.append([Algebraic.rational(end)] if sign_at(polynomial, end) == 0 else [])
        while ends[-1] and sign_at(polynomial, end) == 0:
            polynomial //= ends[-1][0].polynomial
    return [*ends[0], *_inside(polynomial, low, high, squarefree=False), *ends[1]]


def _inside(
    polynomial: fmpz_poly, low: Fraction, high: Fraction, *, squarefree: bool
) -> Iterator[Algebraic]:
    """Bisection by Descartes' rule of signs. Neither end is a root."""
    waiting = [(polynomial, low, high)]
    while waiting:
        polynomial, low, high = waiting.pop()
        count = 1 if low == high else _sign_changes(polynomial, low, high)
        if count == 1:
            yield Algebraic(polynomial, low, high)
        elif count > 1 and not squarefree:
            squarefree = True
            waiting.append((polynomial // polynomial.gcd(polynomial.derivative()), low, high))
        elif count > 1:
            middle = simplest_dyadic((3 * low + 2 * high) / 5, (2 * low + 3 * high) / 5)
            hit = []
            if sign_at(polynomial, middle) == 0:
                hit = [(Algebraic.rational(middle).polynomial, middle, middle)]
                polynomial //= hit[0][0]
            waiting += [(polynomial, middle, high), *hit, (polynomial, low, middle)]


def _sign_changes(polynomial: fmpz_poly, low: Fraction, high: Fraction) -> int:
    """Bounds the number of roots in the open interval, and is exact when it is 0 or 1."""
    # The Taylor shift is the costly step, so it goes to the end with fewer digits.
    start, end = sorted((low, high), key=lambda point: point.denominator)
    widened = scale_variable(polynomial.coeffs(), Fraction(1, start.denominator))
    shifted = fmpz_poly(widened)(fmpz_poly([start.numerator, 1]))
    on_unit_interval = scale_variable(shifted.coeffs(), (end - start) * start.denominator)
    if abs(on_unit_interval[0]) > sum(abs(coefficient) for coefficient in on_unit_interval[1:]):
        return 0
    signs = [c > 0 for c in fmpz_poly(on_unit_interval[::-1])(_SHIFT).coeffs() if c != 0]
    return sum(first != second for first, second in pairwise(signs))


def scale_variable(coefficients: list[fmpz], factor: Fraction) -> list[fmpz]:
    """The coefficients of p(factor·x), times a positive number that makes them whole."""
    for base, order in ((factor.numerator, 1), (factor.denominator, -1)):
        if base != 1:
            powers = accumulate(repeat(base), operator.mul, initial=fmpz(1))
            coefficients = list(map(operator.mul, coefficients[::order], powers))[::order]
    return coefficients
