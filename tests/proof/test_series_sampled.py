"""Series and limits against mpmath: what evaluation says of them, and what each rule adds."""

import mpmath
import pytest
import sympy
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Eq, Limit, Rational, Sum, oo

from tests.oracles.high_precision import value
from theory.proof.checker import check
from theory.proof.evaluate import enclose
from theory.proof.functions import Undefined
from theory.proof.language import Lemma, ProofError, Statement
from theory.proof.precision import working_precision
from theory.proof.series import Dominate, Split, Squeeze, Telescope, Termwise

j, k = sympy.symbols("j k", integer=True)
x = sympy.Symbol("x", real=True)
# SymPy rewrites a power of 1/n in a product, and the checker would then see two atoms.
FALLING = st.sampled_from([Rational(2, 5), Rational(2, 3), Rational(3, 4)])
RATIOS = FALLING | st.sampled_from(sympy.sympify(["0", "-2/3", "1", "-1", "3/2", "-3/2"]))
SMALL = st.integers(-3, 3)
FIRST = st.integers(0, 3)
NEAR = Rational(1, 10**9)
QUICK = settings(max_examples=12, deadline=None)


def added_up(summand, first):
    """The sum by brute force, or None. Every drawn ratio that converges is at most 3/4."""
    with mpmath.workdps(40):
        terms = [value(summand, {k: mpmath.mpf(i)}) for i in range(first, first + 200)]
        return mpmath.fsum(terms) if abs(terms[-1]) + abs(terms[-2]) < 1e-15 else None


def proves(fact, *steps):
    try:
        check(Lemma("drawn", Statement((), fact), {}, steps))
    except ProofError:
        return False
    return True


def assert_agrees(term, expected, *steps):
    """The steps pin the term to the oracle's value, or are refused where it has none."""
    if expected is None:
        assert not proves(Eq(term, term, evaluate=False), *steps)
    else:
        gap = Abs(term - Rational(mpmath.nstr(expected, 20)), evaluate=False)
        assert proves(sympy.Lt(gap, NEAR, evaluate=False), *steps)


def assert_encloses(term, expected):
    with working_precision(128):
        if expected is None:
            with pytest.raises(Undefined):
                enclose(term, {})
        else:
            assert abs(arb(enclose(term, {})) - arb(mpmath.nstr(expected, 20))) < 1e-12


def geometric(ratio, first, slope=0, offset=1):
    """A series and its formal tail, whether or not it converges."""
    tail = (slope * k + offset) * ratio**k
    summand = (slope * k + offset - ratio * (slope * (k + 1) + offset)) * ratio**k
    return Telescope(Sum(summand, (k, first, oo)), tail)


@settings(max_examples=30, deadline=None)
@given(RATIOS, RATIOS, SMALL, st.integers(0, 3), st.sampled_from([1, k + 1, k**2 + 2]), FIRST)
def test_a_series_has_the_value_that_its_terms_add_up_to(a, b, factor, degree, divisor, first):
    summand = (k + 1) ** degree * a**k + factor * Abs(k - 5) * b**k / (divisor if abs(b) < 1 else 1)
    assert_encloses(Sum(summand, (k, first, oo)), added_up(summand, first))


@QUICK
@given(st.integers(1, 4), st.integers(0, 3), st.integers(1, 3))
def test_a_rational_series_is_enclosed(a, b, first):
    summand = 1 / ((k + a) * (2 * k + b))
    expected = mpmath.nsum(lambda i: 1 / ((i + a) * (2 * i + b)), [first, mpmath.inf])
    with working_precision(128):
        ball = arb(enclose(Sum(summand, (k, first, oo)), {}))
        assert ball.rad() < 0.01
        assert ball.overlaps(arb(float(expected), 1e-10))


@QUICK
@given(RATIOS, SMALL, SMALL, FIRST)
def test_a_limit_of_sums_has_the_value_that_they_approach(ratio, a, b, first):
    summand = (a * j + b) * ratio**j
    expected = added_up(summand.subs(j, k), first)
    assert_encloses(Limit(Sum(summand, (j, first, 2 * k + 1)), k, oo), expected)


@QUICK
@given(RATIOS.filter(lambda ratio: ratio != 1), SMALL, st.integers(1, 3), FIRST)
def test_telescope(ratio, slope, offset, first):
    step = geometric(ratio, first, slope, offset)
    assert_agrees(step.total, added_up(step.total.function, first), step)


@QUICK
@given(RATIOS.filter(lambda ratio: ratio != 1), FIRST)
def test_split(ratio, first):
    step = geometric(ratio, first + 1)
    whole = Sum(step.total.function, (k, first, oo))
    assert_agrees(whole, added_up(whole.function, first), step, Split(whole, first + 1))


@QUICK
@given(FALLING, SMALL, st.integers(1, 3), FIRST)
def test_dominate(ratio, factor, shift, first):
    step = geometric(ratio, first)
    bound = step.total.function
    total = Sum(factor * bound / (k + shift), (k, first, oo))
    steps = step, Dominate(total, bound)
    accepted = proves(sympy.Le(Abs(total, evaluate=False), step.total, evaluate=False), *steps)
    assert accepted == (abs(factor) <= first + shift)
    assert not accepted or abs(added_up(total.function, first)) <= added_up(bound, first)


@QUICK
@given(FALLING, FIRST, FIRST, st.integers(1, 4))
def test_termwise(ratio, first, other, factor):
    steps = [geometric(ratio, start) for start in (first, other)]
    left, right = (added_up(steps[0].total.function, start) for start in (first, other))
    fact = sympy.Le(steps[0].total, factor * steps[1].total, evaluate=False)
    accepted = proves(sympy.true, *steps, Termwise(fact, j))
    assert accepted == (left <= factor * right + 1e-12)


@QUICK
@given(RATIOS.filter(lambda ratio: ratio != 1), SMALL, SMALL, st.integers(0, 2))
def test_squeeze_at_infinity(ratio, a, b, degree):
    term = k**degree * ratio**k + (a * k**degree + b) / (k + 1)
    limit = Limit(term, k, oo)
    with mpmath.workdps(200):
        far = [value(term, {k: mpmath.mpf(10**30 + i)}) for i in (0, 1)]
    expected = (
        mpmath.chop(far[0], 1e-40) if abs(far[0]) < 1e9 and abs(far[0] - far[1]) < 1e-15 else None
    )
    assert_encloses(limit, expected)
    assert_agrees(limit, expected, Squeeze(limit, term))


@QUICK
@given(st.integers(2, 5), SMALL, st.integers(0, 1), st.sampled_from("+-"))
def test_squeeze_at_a_point(degree, a, rest, side):
    term = (x**degree + a * (x - 1) - 1 + rest) / (x**2 - 1)
    limit = Limit(term, x, 1, side)
    near = value(limit, {})
    expected = near if abs(near) < 1e9 else None
    assert_encloses(limit, expected)
    assert_agrees(limit, expected, Squeeze(limit, term))
