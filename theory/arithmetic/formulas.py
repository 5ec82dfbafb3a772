"""Polynomials in the unknowns x0, x1, ..., their quotients, and formulas about their signs.

In a formula, a polynomial is held as FLINT's text of it, such as "x0^2 - 2*x1",
which can be compared and hashed.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cached_property, lru_cache
from math import prod
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

Polynomial = Any  # an fmpq_mpoly

MAX_UNKNOWNS = 400
RING: Any = fmpq_mpoly_ctx.get(("x", MAX_UNKNOWNS), "lex")
UNKNOWN = re.compile(r"\bx\d+\b")
SIGNS = (">", ">=", "=")


class Formula(NamedTuple):
    """`head` is one of `SIGNS`, and compares `polynomial` with 0; or it is "not", "and", "or",
    "implies" or "iff", and joins `parts`."""

    head: str
    polynomial: str = ""
    parts: tuple[Formula, ...] = ()

    @property
    def text(self) -> str:
        """Its polynomials, side by side."""
        return self.polynomial or " ".join([part.text for part in self.parts])


def joined(connective: str, *parts: Formula) -> Formula:
    return Formula(connective, parts=parts)


def denied(formula: Formula) -> Formula:
    return joined("not", formula)


@lru_cache(maxsize=20_000)
def unknowns(text: str) -> frozenset[int]:
    """The numbers of those that it names."""
    return frozenset(int(name[1:]) for name in UNKNOWN.findall(text))


@lru_cache(maxsize=20_000)
def parsed(polynomial: str) -> Polynomial:
    return fmpq_mpoly(polynomial, RING)


def primitive(polynomial: Polynomial) -> tuple[fmpq, Polynomial]:
    """A positive c, and the polynomial over c, whose coefficients are coprime integers."""
    content: Any = fmpq(0)
    for coefficient in polynomial.coeffs():
        content = content.gcd(coefficient)
    return (content, polynomial / content) if content != 0 else (fmpq(1), polynomial)


def coefficients(polynomial: Polynomial, x: int) -> list[Polynomial]:
    """Its coefficients as a polynomial in the unknown number x, the constant one first."""
    found: list[Polynomial] = []
    while polynomial != 0:
        found.append(polynomial.subs({x: 0}))
        polynomial = polynomial.derivative(x) / len(found)
    return found


def cases(formula: Formula) -> list[list[Formula]]:
    """What a formula with a connective says: all the formulas of one of these lists hold."""
    is_denial = formula.head == "not"
    inner = formula.parts[0] if is_denial else formula
    if inner.head in SIGNS:
        opposite = str(-parsed(inner.polynomial))
        return {
            ">": [[Formula(">=", opposite)]],
            ">=": [[Formula(">", opposite)]],
            "=": [[Formula(">", inner.polynomial)], [Formula(">", opposite)]],
        }[inner.head]
    p, q = inner.parts[0], inner.parts[-1]
    affirmed, when_denied = {
        "not": ([], [[p]]),
        "and": ([[p, q]], [[denied(p)], [denied(q)]]),
        "or": ([[p], [q]], [[denied(p), denied(q)]]),
        "implies": ([[denied(p)], [q]], [[p, denied(q)]]),
        "iff": ([[p, q], [denied(p), denied(q)]], [[p, denied(q)], [denied(p), q]]),
    }[inner.head]
    return when_denied if is_denial else affirmed


@lru_cache(maxsize=4096)
def _factored(polynomial: str) -> tuple[Any, list[Polynomial]]:
    content, factors = parsed(polynomial).factor()
    return content, [factor for factor, power in factors for _ in range(power)]


class Quotient:
    """The value of a term, in lowest terms."""

    def __init__(self, above: Polynomial, below: Polynomial = 1) -> None:
        above, below = (RING.constant(0) + part for part in (above, below))
        if not below.is_one():
            common = above.gcd(below)
            common *= (below / common).leading_coefficient()
            above, below = above / common, below / common
        self.above, self.below = above, below

    @property
    def divisors(self) -> list[Polynomial]:
        """The irreducible factors below, which are all that Coq's `field` takes well."""
        return _factored(str(self.below))[1]

    @property
    def dividend(self) -> Polynomial:
        """What stands above the product of the `divisors`."""
        return self.above / _factored(str(self.below))[0]

    @cached_property
    def text(self) -> str:
        above = str(self.dividend)
        above = above if re.fullmatch(r"x?\d+", above) else f"({above})"
        below = "".join(f" * / ({divisor})" for divisor in self.divisors)
        return f"({above}{below})" if below else above

    @cached_property
    def unknowns(self) -> list[int]:
        return sorted(unknowns(self.text))

    @property
    def constant(self) -> Any:
        """Its value as a fraction, or None if it has unknowns."""
        return None if self.unknowns else sum(self.above.coeffs())

    def grouped(self, moving: Collection[int]) -> dict[Quotient, Quotient]:
        """It as a sum of monomials in the moving unknowns, each with its coefficient."""
        degrees = self.below.degrees()
        if any(degrees[x] > 0 for x in moving):
            return {self: Quotient(1)}
        groups: dict[Quotient, Quotient] = {}
        for exponents, coefficient in self.above.terms():
            monomial = prod((RING.gen(x) ** exponents[x] for x in moving), start=RING.constant(1))
            rest = Quotient(RING.from_dict({exponents: coefficient}) / monomial, self.below)
            key = Quotient(monomial)
            groups[key] = groups[key] + rest if key in groups else rest
        return groups

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quotient) and self.text == other.text

    def __add__(self, other: Quotient) -> Quotient:
        above = self.above * other.below + other.above * self.below
        return Quotient(above, self.below * other.below)

    def __neg__(self) -> Quotient:
        return Quotient(-self.above, self.below)

    def __mul__(self, other: Quotient) -> Quotient:
        return Quotient(self.above * other.above, self.below * other.below)

    def __pow__(self, exponent: int) -> Quotient:
        return Quotient(self.above**exponent, self.below**exponent)
