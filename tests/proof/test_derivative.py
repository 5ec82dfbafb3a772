"""The rules of differentiation, against mpmath's numerical derivative."""

from random import Random

import mpmath
import pytest
from sympy import Add, Mul, Pow, Rational, Sum, Tuple, exp, log, symbols

from tests.oracles.high_precision import value
from theory.proof.derivative import derivative
from theory.proof.terms import rebuilt

x, y = symbols("x y", real=True)
k = symbols("k", integer=True)


def positive_term(draw, depth):
    if depth == 0:
        return draw.choice([x, x, y, Rational(2), Rational(1, 3)])
    first, second = (positive_term(draw, draw.randrange(depth)) for _ in range(2))
    exponent = draw.choice([second, -1, 2, Rational(1, 2), Rational(-3, 2)])
    return draw.choice(
        [
            rebuilt(Add, (first, second)),
            rebuilt(Mul, (first, second, x)),
            rebuilt(Pow, (first, exponent)),
            rebuilt(exp, [rebuilt(Mul, (-1, first))]),
            rebuilt(log, [rebuilt(Add, (1, first))]),
            rebuilt(Sum, (rebuilt(Pow, (first, k)), Tuple(k, 0, 2))),
        ]
    )


def test_drawn_terms():
    draw = Random(0)
    with mpmath.workdps(40):
        at, other = mpmath.mpf(7) / 10, mpmath.mpf(13) / 10
        for term in (positive_term(draw, 3) for _ in range(150)):
            expected = mpmath.diff(lambda t, term=term: value(term, {x: t, y: other}), at)
            found = value(derivative(term, x), {x: at, y: other})
            assert float(found) == pytest.approx(float(expected), rel=1e-12, abs=1e-20), term
