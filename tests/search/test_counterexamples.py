"""The search for points, held against mpmath. Its limits count steps, never time."""

import pytest
import sympy
from sympy import Abs, Eq, Implies, Ne, Rational, Sum, exp, log, sin, sqrt

from tests.oracles.corpus import FALSE, HALF, TINY, TRUE, WITNESSES, G, g, k, m, n, x, y
from tests.oracles.high_precision import fails_at
from theory.proof.evaluate import truth
from theory.proof.language import Statement
from theory.search.budget import Budget
from theory.search.counterexamples import find_counterexample, find_example
from theory.search.counterexamples.probe import Probe
from theory.search.counterexamples.space import Space, samples
from theory.search.proofs.prover import find_contradiction

FEW = 250  # steps: the first grid, the sweeps and the boundaries of a small statement


def meets(given, point):
    return fails_at(Statement(given, sympy.false), point)


@pytest.mark.deep
@pytest.mark.parametrize("name", FALSE)
def test_a_false_statement_fails_at_its_witness_and_at_the_point_found(name):
    assert fails_at(FALSE[name], WITNESSES[name])
    found = find_counterexample(FALSE[name], Budget())
    assert found.undefined is None
    assert found.shrunk
    assert fails_at(FALSE[name], found.point)


@pytest.mark.deep
@pytest.mark.parametrize("name", TRUE)
def test_a_true_statement_has_an_example_and_no_counterexample(name):
    statement = TRUE[name]
    example = find_example(statement, Budget())
    assert meets(statement.given, example)
    assert not fails_at(statement, example)
    assert find_counterexample(statement, Budget(steps=FEW)) is None


@pytest.mark.parametrize("name", ["weight-stays-large", "compound-limit", "delay-peak"])
def test_n_is_the_least_that_fails(name):
    least = find_counterexample(FALSE[name], Budget()).point[n]
    assert least > 1000
    assert not any(fails_at(FALSE[name], {n: count}) for count in range(1, least))


@pytest.mark.parametrize("centre", [Rational(31, 100), Rational(577, 1000), Rational(-271, 100)])
def test_the_fraction_has_the_least_denominator(centre):
    width = Rational(1, 5000)
    found = find_counterexample(Statement((), Abs(x - centre) > width), Budget()).point[x]
    nearest = (Rational(round(centre * q), q) for q in range(1, 1001))
    assert found == next(value for value in nearest if abs(value - centre) <= width)


def test_a_dip_that_needs_three_variables_to_move():
    a, b, c = g - Rational(37, 100), x - Rational(61, 100), y - Rational(23, 100)
    statement = Statement(G, a**2 + b**2 + exp(c**2) >= Rational(10001, 10000))
    assert fails_at(statement, find_counterexample(statement, Budget()).point)


def test_shrinking_steps_over_the_even_powers_of_a_negative_base():
    statement = Statement((n >= 1,), Rational(-101, 100) ** n > -1000)
    least = next(count for count in range(1, 1000) if fails_at(statement, {n: count}))
    assert find_counterexample(statement, Budget()).point == {n: least}


@pytest.mark.parametrize(
    ("given", "then", "point", "reason"),
    [
        (G, 1 / (3 * g - 1) ** 2 > 0, {g: Rational(1, 3)}, "division"),
        (G, 1 / (977 * g - 355) ** 2 > 0, {g: Rational(355, 977)}, "division"),
        (G, 1 / (2 * g**2 - 1) ** 2 > 0, {g: sqrt(2) / 2}, "division"),
        ((x > 0,), 1 / (exp(x) - 2) ** 2 > 0, {x: log(2)}, "division"),
        ((n >= 1,), 1 / (n - 1234) <= 1, {n: 1234}, "division"),
        ((n >= 1,), 1 / (2**n - 2**77) <= 1, {n: 77}, "division"),
        ((*G, 1 / (7 * g - 2) < 0), g < 1, {g: Rational(2, 7)}, "division"),
        ((g >= 0, g < 1), log(g) < 0, {g: 0}, "logarithm"),
        ((n >= 1,), Sum(1 / (k - 40) ** 2, (k, 1, n)) > 0, {n: 40}, "division"),
    ],
)
def test_hidden_poles(given, then, point, reason):
    found = find_counterexample(Statement(given, then), Budget())
    assert found.point == point
    assert reason in found.undefined


@pytest.mark.parametrize(
    "statement",
    [
        Statement((1 / x > 0, Ne(x, 0)), x > 0),
        Statement((), Implies(Ne(x**2, 2), 1 / (x**2 - 2) ** 2 > 0)),
        Statement((n >= 0,), Sum(g**k, (k, 0, n)) ** 2 >= 0),
        Statement(G, Eq(x, g), exists=x),
    ],
)
def test_a_guarded_term_is_not_a_fault(statement):
    assert find_counterexample(statement, Budget(steps=4 * FEW)) is None


def test_a_term_that_nothing_can_read_leaves_the_rest_to_be_searched():
    assert find_counterexample(Statement(G, sin(g) < 1), Budget(steps=4 * FEW)) is None
    partly = Statement(G, sympy.And(sin(g) < 1, g < Rational(9, 10)))
    assert find_counterexample(partly, Budget()).point == {g: Rational(9, 10)}


@pytest.mark.parametrize(
    "given",
    [
        (Eq(x**2, 2), x < 0),
        (*G, Eq(g**5 + g, 1)),
        (*G, n >= 3, Eq(g**n, HALF)),
        (Eq(x**2 + y**2, 1), Eq(y, x**3), x > 0),
        (Eq(x + y, 17), Eq(x - 3 * y, HALF)),
        (Eq(3 * n, 7 * m + 1), m > 100),
        (*G, Eq(exp(-x), g)),
        (*G, Eq(Sum(g**k, (k, 0, n)), Rational(57, 49)), n >= 2),
        (Abs(exp(x) - 3) < TINY,),
        (x > 0, x < Rational(1, 10**30)),
        (g > Rational(999, 1000), g < 1, g**n < TINY),
    ],
)
def test_examples_of_awkward_hypotheses(given):
    statement = Statement(given, sympy.true)
    assert meets(given, find_example(statement, Budget()))
    assert find_contradiction(statement, Budget()) is None


@pytest.mark.parametrize("given", [(*G, g > 2), (n > 0, n < 1), (*G, n >= 1, g**n > 1)])
def test_contradictory_hypotheses(given):
    statement = Statement(given, x > 0)
    assert find_contradiction(statement, Budget()) is not None
    assert find_example(statement, Budget(steps=FEW)) is None


def test_sampling_repeats_and_reaches_between_the_trial_values():
    statement = Statement(G, (g - Rational(42, 100)) ** 2 > Rational(1, 5000))
    space = Space(Probe(statement, (g,), Budget()))
    assert not any(fails_at(statement, {g: value}) for value in space.trial_values[g])
    drawn = list(samples(space))
    assert any(fails_at(statement, point) for point in drawn)
    assert list(samples(space)) == drawn


@pytest.mark.deep
def test_the_few_steps_that_true_statements_get_refute_most_false_ones():
    found = [find_counterexample(one, Budget(steps=FEW)) for one in FALSE.values()]
    assert found.count(None) < len(FALSE) / 2


def test_the_floor_of_an_astronomical_number_is_left_unsettled():
    statement = Statement((n >= 1,), sympy.floor(2**2**n / 2) <= 2**2**n)
    assert find_counterexample(statement, Budget(steps=4 * FEW)) is None
    assert truth(statement.then, {n: sympy.Integer(40)}) is None
