"""A refuted claim shows the values that it compares, and an undecided one where it stuck."""

import mpmath
from sympy import And, Eq, Implies, Rational, Symbol, exp, factorial, log

from theory import claim
from theory.claims.counterexample import sides
from theory.proof.language import Statement
from theory.search.budget import Budget
from theory.search.proofs.prover import find_proof

x = Symbol("x", real=True)
HALF = {x: Rational(1, 2)}


def values(formula, point):
    return [(one.relation, one.left, one.right) for one in sides(Statement((), formula), point)]


def test_a_counterexample_shows_both_sides_in_text_and_json():
    verdict = claim("square", given=[Eq(x, Rational(1, 2))], then=x**2 > x).check()
    assert "In x^2 > x, the left side is 1/4 and the right is 1/2." in str(verdict)
    assert verdict.to_dict()["sides"] == [{"relation": "x^2 > x", "left": "1/4", "right": "1/2"}]


def test_only_the_part_that_fails_is_shown():
    assert values(And(x > 0, Implies(x < 1, x > 2)), HALF) == [("x > 2", "1/2", "2")]
    assert values(Implies(x < 0, log(-x) > 0) & (x > 1), HALF) == [("x > 1", "1/2", "1")]


def test_close_sides_get_the_digits_that_tell_them_apart():
    ((_, left, right),) = values(exp(x) <= 1 + x, {x: Rational(1, 10**4)})
    assert left == f"about {mpmath.nstr(mpmath.exp('0.0001'), 12, strip_zeros=False)}"
    assert right == "10001/10000"


def test_the_search_names_the_part_and_the_case_that_it_stuck_at():
    # The statement is false, so no prover will ever get past that part.
    statement = Statement((x > 0,), And(x > -1, Implies(x > 1, x > 2)))
    stuck = find_proof("stuck", statement, {x: 1}, budget=Budget()).stuck
    assert stuck.startswith("The search stuck at `Implies(x > 1, x > 2)`. Try a hint")


def test_the_advice_fits_the_obstacle():
    spent = find_proof("spent", Statement((), x > 2), {x: 1}, budget=Budget(steps=0))
    assert "more `seconds`" in spent.stuck
    undefined = find_proof("undefined", Statement((), 1 / x > 0), {x: 1}, budget=Budget())
    assert "Try a hypothesis" in undefined.stuck
    assert "factorial(x). Try" in claim("unknown", then=factorial(x) > 0).check().summary
