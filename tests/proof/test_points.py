"""A claim is called ill-posed only where trusted code shows it."""

import pytest
from sympy import Derivative, Rational, S, sqrt, symbols

from theory import claim
from theory.claims import attempt
from theory.proof.checker import Checker, Failure, failure_at
from theory.proof.language import ProofError, Statement
from theory.search.counterexamples.probe import Counterexample
from theory.syntax.parser import parse

x, y = symbols("x y", real=True)


@pytest.mark.parametrize(
    "function",
    [x * sqrt(x**2 + y**2), sqrt(x**4 + y**2), (x**2 + y**2) ** Rational(3, 4), x * sqrt(y)],
)
def test_a_derivative_that_exists_is_not_undefined_where_the_chain_rule_fails(function):
    statement = Statement((), Derivative(function, x) >= 0)
    assert failure_at(statement, {x: S.Zero, y: S.Zero}) is None


@pytest.mark.parametrize("function", [sqrt(x), sqrt(y - x), x * sqrt(x + y)])
def test_a_derivative_is_undefined_where_its_function_ends(function):
    statement = Statement((), Derivative(function, x) >= 0)
    assert "derivative" in failure_at(statement, {x: S.Zero, y: S.Zero}).undefined


@pytest.mark.parametrize(
    ("function", "slope"),
    [
        ("Max(0, x**3)**(1/3) - Max(0, -x**3)**(1/3)", 1),
        ("sqrt(Max(0, x**2)) - Abs(x)", 0),
        ("x*ceiling(Max(0, x**2))", 1),
        ("x*0**Max(0, x**2)", 0),
    ],
)
def test_branches_with_the_same_slope_are_not_confused_under_a_root_or_a_jump(function, slope):
    statement = Statement((), parse(f"Derivative({function}, x) == {slope}", "x: real"))
    assert failure_at(statement, {x: S.Zero}) is None


@pytest.mark.parametrize("function", ["Max(0, x)**2", "x*Abs(x)/(1 + Abs(x))"])
def test_a_slope_is_found_where_corners_are_smoothed(function):
    statement = Statement((), parse(f"Derivative({function}, x) != 0", "x: real"))
    assert failure_at(statement, {x: S.Zero}) == Failure(undefined=None)


def test_a_true_claim_about_a_slope_is_not_ill_posed():
    then = "Derivative(x*sqrt(x**2 + y**2), x) >= 0"
    found = claim("slope", let="x, y: real", then=then, seconds=1).check()
    assert not found.ill_posed
    assert found.outcome != "refuted"


def test_the_word_of_a_search_makes_no_claim_ill_posed(monkeypatch):
    false_alarm = Counterexample({x: S.One}, "division by zero")
    monkeypatch.setattr(attempt, "find_counterexample", lambda *_, **__: false_alarm)
    assert claim("c", let="x: real", given="x > 0", then="1/x > 0").check().evidence == "proved"
    monkeypatch.setattr(attempt, "find_example", lambda *_: None)
    monkeypatch.setattr(attempt, "find_contradiction", lambda *_: ())
    assert not claim("c", let="x: real", given="x > 0", then="2/x > 0").check().ill_posed


def test_a_limit_is_undefined_from_the_side_where_its_term_is():
    below, above = (parse(f"Limit(sqrt(x**3), x, 0, '{side}') == 0", "x: real") for side in "-+")
    assert failure_at(Statement((), below), {}).undefined
    assert failure_at(Statement((), above), {}) is None


def test_an_operator_that_is_applied_no_times_must_still_be_defined():
    let, then = "M: MDP; v: Values; γ: real", "M.T(1/γ, v, times=0) == v"
    checker, statement = Checker(1), Statement((), parse(then, let))
    with pytest.raises(ProofError, match="not zero"):
        checker.show(statement.then, checker.open(statement)[0])
    assert claim("c", let=let, given="γ > 0", then=then).check().evidence == "proved"
