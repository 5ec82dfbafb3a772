"""Where derivatives and sums have a value, and that claims about them are shown as written."""

from fractions import Fraction

import pytest
from sympy import (
    Derivative,
    Eq,
    Equivalent,
    Implies,
    Mul,
    Not,
    Pow,
    Rational,
    Sum,
    log,
    sqrt,
    symbols,
)

from theory import claim
from theory.claims.run import run_claims
from theory.claims.verdict import Outcome
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.notation.plain import formula_text
from theory.notation.substitution import instance
from theory.proof.checker import check
from theory.proof.evaluate import Undefined, truth
from theory.proof.language import Lemma, ProofError, Statement
from theory.proof.terms import free_symbols
from theory.verification.pages.render import render

g, z, p = symbols("g z p", real=True)
n, i, j = symbols("n i j", integer=True)
HALF = Rational(1, 2)
CANCELLING = Mul(z**i, Pow(1 / z, i, evaluate=False), evaluate=False)
ROOTED = Pow(sqrt(z), 2 * i, evaluate=False)


def equals(term, number, **point):
    at = {symbol: Rational(point[symbol.name]) for symbol in free_symbols(term)}
    return truth(Eq(term, number, evaluate=False), at)


@pytest.mark.parametrize("power", range(5))
@pytest.mark.parametrize("at", [0, HALF, -2])
def test_derivatives_of_whole_powers_are_those_of_the_polynomials(power, at):
    for function in (g**n, (g**2 + 3 * g) ** n * (1 - g), Sum(g**i, (i, 0, n))):
        polynomial = function.subs(n, power).doit().expand()
        for order in (1, 2):
            slope = polynomial.diff(g, order).subs(g, at)
            assert equals(Derivative(function, (g, order)), slope, g=at, n=power)


@pytest.mark.parametrize(
    ("function", "power"), [(g**p, -1), (g**p, HALF), (Pow(g**2, p, evaluate=False), HALF)]
)
def test_a_pole_or_a_corner_has_no_derivative(function, power):
    with pytest.raises(Undefined):
        equals(Derivative(function, g), 0, g=0, p=power)


def lemma(given, then):
    return Lemma("slope", Statement((g >= 0, g < 1, given), then), {g: HALF, n: 2, p: 2}, ())


def test_the_checker_differentiates_a_whole_power_at_zero():
    check(lemma(n >= 2, Derivative(g**n, g) >= 0))
    check(lemma(n >= 1, Eq(Derivative(g**n, g), n * g ** (n - 1))))


@pytest.mark.parametrize(
    ("given", "then", "gap"),
    [
        (n >= 2, Derivative(g**n, g) > 0, "cannot show"),
        (n >= 1, Eq(g * Derivative(g**n, g), Derivative(g**n, g)), "cannot show"),
        (n >= -1, Derivative(g**n, g) ** 2 >= -1, "is defined"),
        (p > 0, Derivative(g**p, g) ** 2 >= -1, "is differentiable"),
        (n >= 1, Derivative((g + 1) ** n * g**g, g) ** 2 >= -1, "defined|differentiable"),
    ],
)
def test_the_checker_grants_no_more_at_zero(given, then, gap):
    with pytest.raises(ProofError, match=gap):
        check(lemma(given, then), effort=1)


@pytest.mark.parametrize(("summand", "bad"), [(CANCELLING, 0), (ROOTED, -1)])
@pytest.mark.parametrize("limits", [[(i, 1, n)], [(i, 1, j), (j, 1, n)]])
def test_a_summand_is_never_simplified(summand, bad, limits):
    total = Sum(summand, *limits)
    statement = Statement((n >= 1,), total**2 >= -1)
    assert statement.variables == (n, z)
    assert equals(total, 1, n=1, z=1)
    with pytest.raises(Undefined):
        equals(total, 1, n=1, z=bad)
    with pytest.raises(ProofError, match=r"is defined|is not zero"):
        check(Lemma("sum", statement, {n: 1, z: 1}, ()), effort=1)


def test_an_instance_does_not_collapse_to_a_number_equal_to_itself():
    law = Eq(g**p, z)
    shown = formula_text(instance(law, {p: log(HALF) / log(g), z: HALF}))
    assert shown == "g^(-log(2)/log(g)) = 1/2"


def test_symbols_that_would_print_alike_are_refused():
    spelt, greek = symbols("gamma γ", real=True)
    with pytest.raises(InputError, match="two different symbols are called γ"):
        claim("alike", then=spelt < greek)


def test_long_numbers_and_negations_get_a_verdict_and_a_page():
    long = Rational(999, 1000) ** 2000
    verification = run_claims(
        [
            claim("long", given=[g < long], then=g < Rational(1, 7)),
            claim("edge", given=[Eq(g, long)], then=g < long),
            claim("differ", given=[g > 0, g < 1], then=Not(Equivalent(g > 0, g > 2))),
            claim("fails", given=[g > 0, g < 1], then=Not(Implies(g > 0, g > 2))),
        ]
    )
    outcomes = [result.verdict.outcome for result in verification.results]
    assert outcomes == [Outcome.HOLDS, Outcome.REFUTED, Outcome.HOLDS, Outcome.HOLDS]
    assert verification["edge"].verdict.counterexample["g"].endswith("/1" + "0" * 6000)
    pages = {page.title: page.body for page in render(verification).pages}
    assert "<mn>2000</mn>" in pages["long"]
    assert "<mtext>not" in pages["differ"]


def test_a_fraction_of_any_length_is_formatted():
    assert format_fraction(Fraction(10**5000 + 1, 3)) == "1" + "0" * 4999 + "1/3"
    assert format_fraction(Fraction(10**5000 + 1)) == "1" + "0" * 4999 + "1"
