"""The functions of the language, and the value of each in exact fractions or in Arb's balls.

A new function is one entry in `TERMS`. The checker then reads it as an unknown that depends on its
arguments; what more it may assume goes in `theory.proof.axioms`.
"""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import sympy
from flint import arb, ctx, fmpq
from sympy import Add, Basic, Mul, Pow

Number = Any  # fmpq when exact, arb when enclosed; the two mix in arithmetic

PRECISIONS = (128, 1024, 8192)
MAX_EXACT_BITS = 1_000_000


class Undefined(ArithmeticError):
    """A term has no real value at the point. The message says why."""


class Unsettled(ArithmeticError):
    """This precision is too low, or the term is unknown."""


def power(base: Number, exponent: Number) -> Number:
    if exponent == 0:
        return fmpq(1)
    if base == 0:
        if exponent < 0:
            raise Undefined("division by zero")
        if exponent > 0:
            return fmpq(0)
        raise Unsettled
    if base == 1:
        return fmpq(1)
    if isinstance(exponent, fmpq) and exponent.q == 1:
        # Huge fractions are slow, so they wait until a ball of lower precision has failed.
        exact_bits = MAX_EXACT_BITS * min(ctx.prec, PRECISIONS[-1]) // PRECISIONS[-1]
        if isinstance(base, fmpq) and abs(exponent) * base.height_bits() <= exact_bits:
            return base ** int(exponent.p)
        if exponent < 0 and not (base > 0 or base < 0):
            raise Unsettled
        if exponent.height_bits() > ctx.prec:
            raise Unsettled
        return arb(base) ** exponent.p
    if base < 0 and isinstance(exponent, fmpq):
        raise Undefined("a fractional power of a negative number")
    if not base > 0:
        raise Unsettled
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q <= base.height_bits():
        degree = int(exponent.q)
        root = fmpq(base.p.root(degree), base.q.root(degree))
        if root**degree == base:
            return power(root, fmpq(exponent.p))
    return (arb(base).log() * exponent).exp()


def _log(number: Number) -> Number:
    if number <= 0:
        raise Undefined("the logarithm of a number that is not positive")
    if not number > 0:
        raise Unsettled
    return fmpq(0) if number == 1 else arb(number).log()


def _floor(number: Number) -> Number:
    if isinstance(number, arb) and not abs(number) < arb(2) ** MAX_EXACT_BITS:
        raise Unsettled  # writing out that integer could exhaust the memory
    whole = number.floor() if isinstance(number, fmpq) else number.floor().unique_fmpz()
    if whole is None:
        raise Unsettled
    return fmpq(whole)


def _larger(first: Number, second: Number) -> Number:
    if first >= second:
        return first
    return second if second >= first else arb(first).max(arb(second))


def largest(*numbers: Number) -> Number:
    return reduce(_larger, numbers)


@dataclass(frozen=True)
class Term:
    """One kind of term.

    `value` gives its number from those of its arguments. A term that binds a variable has none:
    the evaluator and the checker each have a method for it.
    """

    value: Callable[..., Number] | None
    positive_argument: bool = False  # it has one argument, and is defined where that is positive
    smooth: bool = False  # it may stand under a derivative
    whole: bool = False  # its value is an integer


TERMS: Mapping[type, Term] = {
    Add: Term(lambda *parts: reduce(operator.add, parts), smooth=True),
    Mul: Term(lambda *parts: reduce(operator.mul, parts), smooth=True),
    Pow: Term(power, smooth=True),
    type(sympy.E): Term(lambda: arb(1).exp(), smooth=True),
    sympy.exp: Term(lambda x: fmpq(1) if x == 0 else arb(x).exp(), smooth=True),
    sympy.log: Term(_log, positive_argument=True, smooth=True),
    sympy.Abs: Term(abs),
    sympy.Max: Term(largest),
    sympy.Min: Term(lambda *parts: -largest(*(-part for part in parts))),
    sympy.floor: Term(_floor, whole=True),
    sympy.ceiling: Term(lambda x: -_floor(-x), whole=True),
    sympy.Sum: Term(None),
    sympy.Derivative: Term(None),
    sympy.Limit: Term(None),
}
UNKNOWN = Term(None)


def kind_of(term: Basic) -> Term:
    """The entry for a term that is no symbol or rational number, or else `UNKNOWN`."""
    return TERMS.get(type(term), UNKNOWN)
