"""Statements about distributions and policies are decided with no hint, and none wrongly."""

import pytest

from tests.search.distributions import FALSE, LET, TRUE
from theory import claim
from theory.syntax.parser import parse
from theory.syntax.printer import as_text, declarations

SLOW = {"a chain of five", "a chain of eight"}


def cases(table):
    return [pytest.param(name, marks=[pytest.mark.deep] if name in SLOW else []) for name in table]


def verdict(given, then):
    return claim("statement", let=LET, given=given, then=then).check()


@pytest.mark.deep
@pytest.mark.parametrize("name", TRUE)
def test_a_true_statement_is_proved_and_printed_in_known_symbols(name):
    found = verdict(*TRUE[name])
    assert found.outcome == "holds"
    for raw in ("Mean(", "Mix(", "Tilt(", "Occupancy(", "NextState(", "Exceed", "M.V("):
        assert raw not in str(found)


@pytest.mark.deep
@pytest.mark.parametrize("name", cases(FALSE))
def test_a_false_statement_is_refuted(name):
    assert verdict(*FALSE[name]).outcome == "refuted"


@pytest.mark.parametrize(
    "then",
    [
        "under(mix(α, pi, new), q) <= best(q)",
        "under(tilt(pi, b), q) <= best(q)",
        "mean(M.occupancy(γ, mu, pi), v) <= sup(v)",
        "Derivative(under(mix(α**2/(1 + α**2), pi, new), q)/α, α) == 0",
    ],
)
def test_a_term_outside_its_domain_is_ill_posed(then):
    found = verdict([], then)
    assert found.ill_posed
    assert repr(found) == "<Verdict: undecided (ill-posed)>"


def test_a_derivative_at_the_end_of_a_mixture_is_ill_posed():
    assert verdict("α == 0", "Derivative(under(mix(α, pi, new), q), α) <= span(q)").ill_posed


@pytest.mark.parametrize("table", [TRUE, FALSE], ids=["true", "false"])
def test_each_statement_is_read_back_from_its_text(table):
    for _, then in table.values():
        formula = parse(then, LET)
        assert parse(as_text(formula), declarations(formula)) == formula


@pytest.mark.parametrize(
    ("then", "printed", "defined"),
    [
        ("M.T(γ, q) <= best(q)", "𝒯 q ≤ max_a q", "𝒯 x is r + γ·P of the largest x"),
        ("tv(pi, mix(α, pi, new)) <= 1", "mix(α, π, new)", "mix(α, π, π′) is the mixture"),
        ("tv(pi, tilt(pi, exp(q))) <= 1", "tilt(π, exp(q))", "tilt(π, x) is π with"),
        ("tv(mu, M.step(mu, pi)) <= 1", "step(μ, π)", "step(μ, π) is the distribution"),
        ("tv(mu, M.occupancy(γ, mu, pi)) <= 1", "d^π_μ", "d^π_μ is π's normalised"),
        ("dobrushin(M) <= 1", "Dob(P) ≤ 1", "Dob is the largest total variation"),
    ],
)
def test_a_term_is_printed_as_on_paper_and_its_symbol_is_defined(then, printed, defined):
    then = f"Implies({then}, {then})"
    text = " ".join(str(verdict(["0 <= γ < 1", "0 <= α <= 1"], then)).split())
    assert printed in text
    assert defined in text
