"""At one point, an answer is right or withheld, also where no ball can tell a term from zero."""

from itertools import product

import pytest
import sympy
from sympy import (
    And,
    CRootOf,
    Derivative,
    Eq,
    Equivalent,
    Implies,
    Max,
    Min,
    Not,
    Or,
    Pow,
    Rational,
    Sum,
    ceiling,
    exp,
    floor,
    log,
    sin,
    symbols,
)

from theory.proof.evaluate import Undefined, all_true, sign, truth

x, y, zero, one, half, big = symbols("x y zero one half big", real=True)
j, k = symbols("j k", integer=True)
# Numbers stand behind symbols, so that SymPy works nothing out beforehand.
POINT = {
    symbol: sympy.S(number)
    for symbol, number in {x: 4, y: 2, zero: 0, one: 1, half: "1/2", big: 10_000}.items()
}
BLURRED_ZERO = log(x) - 2 * log(y)
TINY = log(1 + exp(-big)) - exp(-big) / 2  # Positive, and too small for any ball.
UNDERFLOW = exp(-exp(2 * big))  # Positive, and beyond the range of exp on balls.
ROUGH_ONE = log(1 + exp(-90)) * exp(90)  # Its first ball is wider than 1.


def power(base, exponent):
    return Pow(base, exponent, evaluate=False)


def part(value, number):
    """A formula that is true, false or beyond the evaluator; no two numbers give the same."""
    return sin(x) > Rational(1, number) if value is None else x > (-number if value else 4 + number)


@pytest.mark.parametrize(
    ("connective", "meaning"),
    [
        (And, lambda p, q: p and q),
        (Or, lambda p, q: p or q),
        (Implies, lambda p, q: q or not p),
        (Equivalent, lambda p, q: p == q),
        (lambda p, q: Not(And(p, q)), lambda p, q: not (p and q)),
    ],
)
def test_a_connective_answers_only_what_its_parts_settle(connective, meaning):
    for values in product([True, False, None], repeat=2):
        found = truth(connective(part(values[0], 2), part(values[1], 3)), POINT)
        cases = product(*([True, False] if value is None else [value] for value in values))
        possible = {meaning(*case) for case in cases}
        assert possible == {found} or (found is None and None in values), values


def test_a_false_premise_guards_an_undefined_conclusion():
    assert truth(Implies(zero > 0, log(zero) > 0), POINT) is True


@pytest.mark.parametrize(
    ("left", "right"), [(log(zero), log(zero)), (1, sympy.Mul(zero, 1 / zero, evaluate=False))]
)
def test_undefined_terms_do_not_cancel(left, right):
    with pytest.raises(Undefined):
        truth(Eq(left, right, evaluate=False), POINT)


@pytest.mark.parametrize("formula", [log(zero) < 1, sin(x) > 0, Eq(sin(x), 0), x < 0])
def test_only_certain_truth_counts_as_true(formula):
    assert not all_true((x > 0, formula), POINT)


@pytest.mark.parametrize(
    ("term", "value"),
    [
        (zero**zero, 1),
        (x**zero, 1),
        (x**one, 4),
        (zero**half, 0),
        (zero**y, 0),
        (one ** log(x), 1),
        (x**-half, "1/2"),
        (log(one), 0),
        (exp(zero), 1),
        (floor(half), 0),
        (floor(-half), -1),
        (ceiling(half), 1),
        (ceiling(-half), 0),
        (ceiling(log(x)), 2),
        (Max(one, y, half), 2),
        (Min(one, y, half), "1/2"),
        (Sum(k, (k, y, one)), 0),
        (Sum(k, (k, y, y)), 2),
        (Sum(j * k, (k, 1, j), (j, 1, y)), 7),
        (Derivative(x**3, x), 48),
    ],
    ids=str,
)
def test_a_rational_value_is_found_exactly(term, value):
    step = Rational(1, 10**50)
    signs = [sign(term - sympy.S(value) + shift, POINT) for shift in (-step, 0, step)]
    assert signs == [-1, 0, 1]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (exp(one) - 2, 1),
        (power(-log(x), -3), -1),
        (y**half - Rational(7, 5), 1),
        (y ** log(y) - Rational(8, 5), 1),
        (log(x) ** half - 1, 1),
        (Max(log(y), 0) - log(y), 0),
        (Max(ROUGH_ONE * one, half) - Rational(3, 4), 1),
        (Max(ROUGH_ONE * one, sum(half**i for i in range(2, 9))) - Rational(3, 4), 1),
        (Max(log(y), log(x), half) - log(x), 0),
        (Min(log(y), log(x), one) - log(y), 0),
    ],
    ids=str,
)
def test_the_sign_of_an_irrational_term(term, expected):
    assert sign(term, POINT) == expected


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        (TINY, 1),
        (UNDERFLOW, 1),
        (-UNDERFLOW, -1),
        (power(0, UNDERFLOW), 0),
        (log(UNDERFLOW, evaluate=False), -1),
        (Sum(TINY, (k, 1, 2)), 1),
        (Derivative(x * TINY, x), 1),
        (TINY * y ** (big / 5), 1),
        (power(0, BLURRED_ZERO), 1),
        (power(0, BLURRED_ZERO) - 1, 0),
        (Max(exp(-big), BLURRED_ZERO), 1),
        (Max(exp(-big), BLURRED_ZERO) - exp(-big), 0),
        (Max(exp(-big) / 10**200, TINY) - exp(-big) / 3, 1),
        (Min(-exp(-big) / 10**200, -TINY) + exp(-big) / 3, -1),
        (power(-1, y + BLURRED_ZERO), 1),
        (Sum(k, (k, 1 + BLURRED_ZERO, 2)), 1),
        (Sum(k, (k, 1, 2 + BLURRED_ZERO)), 1),
    ],
    ids=str,
)
def test_what_no_ball_settles_is_not_guessed(term, expected):
    assert sign(term, POINT) in (expected, None)


@pytest.mark.parametrize(
    "term",
    [
        zero**-half,
        power(0, -UNDERFLOW),
        power(0, -TINY),
        power(BLURRED_ZERO, -1),
        power(BLURRED_ZERO, -2),
        power(-TINY, half),
        log(BLURRED_ZERO),
        Derivative(log(x - 5), x),
        Sum(k, (k, half, 3)),
        Sum(k, (k, 0, half)),
        Sum(k, (k, x, y)),
        CRootOf(y**5 - y - 1, 1),
    ],
    ids=str,
)
@pytest.mark.parametrize("outer", [lambda term: term, lambda term: power(term, zero)])
def test_a_term_without_a_real_value_has_no_sign(term, outer):
    try:
        found = sign(outer(term), POINT)
    except Undefined:
        found = None
    assert found is None
