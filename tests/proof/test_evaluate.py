import mpmath
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import Abs, CRootOf, E, Max, Min, Rational, Sum, exp, floor, log, sqrt, symbols

from tests.oracles import high_precision
from theory.proof.evaluate import Undefined, sign, truth
from theory.treasure.formulas import GAIN, R, gamma, n

x, y = symbols("x y", real=True)
k = sympy.Symbol("k", integer=True)
# Positive at x = 10000, but too small for any ball, and SymPy rounds it to a negative number.
TINY = log(1 + exp(-x)) - exp(-x) / 2


@pytest.mark.parametrize(
    ("term", "point", "expected"),
    [
        (GAIN, {n: 4, R: Rational(1845, 256), gamma: Rational(4, 5)}, 0),
        (GAIN, {n: 4, R: Rational(1845, 256), gamma: Rational(0.8)}, 1),
        (exp(x) - 1 - x, {x: Rational(1, 10**100)}, 1),
        (x**2 - 2, {x: sqrt(2)}, 0),
        (x**5 - x - 1, {x: CRootOf(y**5 - y - 1, 0)}, 0),
        (log(x) - 2 * log(y), {x: 4, y: 2}, 0),
        (x**y - 4, {x: 8, y: Rational(2, 3)}, 0),
        ((1 + 1 / x) ** x - E, {x: 10**18}, -1),
        (x**y, {x: -2, y: 10**9 + 1}, -1),
        (Sum(1 / k, (k, 1, n)) - 9, {n: 4550}, 1),
        (Sum(1 / k, (k, 1, n)) - 9, {n: 4549}, -1),
        (floor(log(x) / log(y)) - 2, {x: 4, y: 2}, None),
        (Abs(TINY) + TINY, {x: 10_000}, None),
        (Max(TINY, 0), {x: 10_000}, None),
        (Min(TINY, 0) - TINY, {x: 10_000}, None),
        (Abs(log(x)) - log(y), {x: Rational(1, 2), y: 2}, 0),
        (Max(log(x), 2 * log(y), 1) - Min(log(x), 2), {x: 4, y: 2}, 0),
        (floor(exp(y)) * log(y) - log(x), {x: 128, y: 2}, 0),
        (sympy.sin(x), {x: 1}, None),
    ],
)
def test_sign(term, point, expected):
    assert sign(term, {s: sympy.S(v) for s, v in point.items()}) == expected


@pytest.mark.parametrize("term", [1 / (x + 1), log(x + 1), sqrt(x), Sum(k, (k, 1, x))])
def test_undefined_terms_are_named_as_such(term):
    with pytest.raises(Undefined):
        truth(term > 0, {x: sympy.S(-1)})


@given(*[st.fractions("1/50", 5, max_denominator=50).map(Rational)] * 2)
def test_agrees_with_mpmath(first, second):
    term = x**y - exp(x) * log(y) - sympy.Max(x, y) + abs(x - y)
    with mpmath.workdps(60):
        point = {x: high_precision.value(first, {}), y: high_precision.value(second, {})}
        expected = high_precision.value(term, point)
    assume(abs(expected) > 1e-50)
    assert sign(term, {x: first, y: second}) == mpmath.sign(expected)
