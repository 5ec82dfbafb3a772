"""Exact evaluation against an independent oracle, and then the checker against exact evaluation."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Add, Derivative, Eq, Ge, Gt, Le, Mul, Pow, Rational, Symbol, Tuple, exp, log

from tests.oracles.drawn_mdps import (
    DOMAIN,
    VARIABLES,
    E,
    distributions,
    g,
    mdps,
    n,
    points,
    policies,
    terms,
    weights,
)
from tests.oracles.fraction_mdps import World
from theory import Average, Bellman, Coupling, Define, Extremum, Jensen, Mixing
from theory.bellman import MDP, dobrushin, mix, sup, tilt, tv
from theory.proof.checker import check
from theory.proof.evaluate import at_each_pair, enclose, truth
from theory.proof.functions import PRECISIONS
from theory.proof.language import Lemma, ProofError, Statement
from theory.proof.mdp_terms import Common, Greedy, Largest, Mean, Rest, Sort, SortError, sort_of
from theory.proof.precision import working_precision

HAIR, CHANCE = Rational(1, 10**30), Symbol("alpha", real=True)
POINTS = points(VARIABLES)
NUMBERS, STATES, PAIRS = (terms(sort, 1) for sort in (Sort.NUMBER, Sort.STATES, Sort.PAIRS))
KERNELS = mdps(1).map(lambda mdp: mdp.kernel)
DISTRIBUTIONS = distributions(1)


@pytest.mark.parametrize("sort", [Sort.NUMBER, Sort.STATES, Sort.PAIRS], ids=lambda s: s.name)
@settings(max_examples=100)
@given(st.data(), POINTS)
def test_exact_evaluation_agrees_with_the_oracle(sort, data, drawn):
    term = data.draw(terms(sort, 3))
    with working_precision(PRECISIONS[-1]):
        found = [enclose(term, there) for there in at_each_pair(drawn[0])]
    assert [Fraction(int(x.p), int(x.q)) for x in found] == World(*drawn).everywhere(term)


def coupled(alike):
    return st.builds(lambda part, *both: part(*both), st.sampled_from([Common, Rest]), alike, alike)


# Each thing to average over, with the terms that it can average.
MEANS = st.one_of(
    st.tuples(policies(1) | coupled(policies(1)), st.just(PAIRS | STATES)),
    st.tuples(KERNELS | coupled(KERNELS), st.just(STATES)),
    st.tuples(DISTRIBUTIONS | coupled(DISTRIBUTIONS), st.just(STATES)),
    st.tuples(st.builds(Largest, PAIRS), st.just(PAIRS)),
)


@st.composite
def averages(draw):
    """The fact is true and tight, so weights that are negative or add up wrongly would show."""
    by, fitting = draw(MEANS)
    term = draw(fitting)
    top = sup(term)
    facts = [Le(term, top, evaluate=False), Gt(top + 1, term, evaluate=False)]
    return Average(draw(st.sampled_from(facts)), (by, *draw(st.lists(policies(1), max_size=1))))


SOME_POLICY = st.none() | policies(1)
ITERATES = st.builds(MDP.T, mdps(1), NUMBERS, STATES, SOME_POLICY, st.just(n))
OCCUPANCIES = st.builds(MDP.occupancy, mdps(1), st.just(g), DISTRIBUTIONS, policies(1))
TILTED_POLICIES = st.builds(tilt, policies(1), weights(Sort.PAIRS, 1))
TILTED_DISTRIBUTIONS = st.builds(tilt, DISTRIBUTIONS, weights(Sort.STATES, 1))
ALIKE = (mdps(1), policies(1), DISTRIBUTIONS)
STEPS = {
    "values": st.builds(Bellman, st.builds(MDP.V, mdps(2), st.just(g), SOME_POLICY)),
    "iterates": st.builds(Bellman, ITERATES),
    "greedy": st.builds(Bellman, st.builds(Greedy, PAIRS | STATES)),
    "terminal": st.builds(Bellman, st.builds(E.P, STATES)),
    "average": averages(),
    "extremum": st.builds(Extremum, PAIRS | STATES | NUMBERS),
    "coupled policies": st.builds(Coupling, policies(1), policies(1), PAIRS),
    "coupled kernels": st.builds(Coupling, KERNELS, KERNELS, STATES),
    "coupled distributions": st.builds(Coupling, DISTRIBUTIONS, DISTRIBUTIONS, STATES),
    "flow": st.builds(Define, st.builds(Mean, OCCUPANCIES, STATES)),
    "tilted policies": st.builds(Define, st.builds(Mean, TILTED_POLICIES, PAIRS)),
    "tilted distributions": st.builds(Define, st.builds(Mean, TILTED_DISTRIBUTIONS, STATES)),
    "variation": st.builds(Define, st.one_of(*(st.builds(tv, x, x) for x in ALIKE))),
    "coefficient": st.builds(Define, st.builds(dobrushin, mdps(1))),
    "mixing": st.builds(Mixing, KERNELS, STATES),
}


@pytest.mark.parametrize("name", STEPS)
@settings(max_examples=30)
@given(st.data(), POINTS)
def test_each_rule_concludes_what_is_true(name, data, drawn):
    assert truth(data.draw(STEPS[name]).conclusion, drawn[0])


CURVED = {
    "square": lambda x: Pow(x, 2, evaluate=False),
    "exp": lambda x: exp(1 / (1 + x**2), evaluate=False),
    "log": lambda x: log(1 + x**2, evaluate=False),
    "root": lambda x: Pow(1 + x**2, Rational(1, 2), evaluate=False),
}


@pytest.mark.parametrize("name", CURVED)
def test_jensens_inequality_is_true_and_its_converse_is_not(name):
    strict = set()

    @settings(max_examples=25)
    @given(st.data(), MEANS.filter(lambda means: not isinstance(means[0], Largest)), POINTS)
    def run(data, means, drawn):
        low, high = Jensen(means[0], CURVED[name](data.draw(means[1]))).conclusion.args
        # No enclosure shows that equal irrational sides are in order, so they get a hair of room.
        assert truth(Le(low, plus(high, HAIR), evaluate=False), drawn[0])
        strict.add(truth(Ge(plus(low, HAIR), high, evaluate=False), drawn[0]) is False)

    run()
    assert True in strict


@settings(max_examples=40)
@given(st.data(), POINTS)
def test_a_slope_along_a_mixture_is_that_of_the_oracles_values(data, drawn):
    mdp, mixed = data.draw(mdps(1)), mix(CHANCE, data.draw(policies(1)), data.draw(policies(1)))
    value = mdp.V(g, mixed)
    term = data.draw(
        st.sampled_from([value, Mean(mixed, mdp.P(value) * CHANCE), 1 / (1 + value**2)])
    )
    point, *sizes = drawn
    at = data.draw(st.sampled_from([Rational(1, 3), Rational(9, 10)]))
    before, after = (World({**point, CHANCE: x}, *sizes).everywhere(term) for x in (at, at + HAIR))
    with working_precision(PRECISIONS[-1]):
        slopes = [enclose(Derivative(term, CHANCE), x) for x in at_each_pair({**point, CHANCE: at})]
    for slope, low, high in zip(slopes, before, after, strict=True):
        assert float(slope) == pytest.approx(float((high - low) * HAIR.q), rel=1e-12, abs=1e-12)


@settings(max_examples=50)
@given(st.data(), MEANS, POINTS)
def test_all_that_is_averaged_over_is_a_distribution(data, means, drawn):
    by, fitting = means
    square = Mean(by, Mul(*[data.draw(fitting)] * 2, evaluate=False))
    assert truth(Eq(Mean(by, 1), 1, evaluate=False), drawn[0])
    assert truth(Ge(square, 0, evaluate=False), drawn[0])


def accepted(fact, point):
    try:
        return bool(check(Lemma("drawn", Statement(DOMAIN, fact), point)))
    except ProofError:
        return False


def plus(*parts):
    return Add(*parts, evaluate=False)


def times(*parts):
    return Mul(*parts, evaluate=False)


# Ways to rewrite a mean, which are right for some sorts of x and y, and wrong for others.
REWRITES = {
    "sum": lambda by, x, y: (Mean(by, plus(x, y)), plus(Mean(by, x), Mean(by, y))),
    "factor": lambda by, x, y: (Mean(by, times(x, y)), times(x, Mean(by, y))),
    "product": lambda by, x, y: (Mean(by, times(x, y)), times(Mean(by, x), Mean(by, y))),
    "divisor": lambda by, x, y: (Mean(by, y / (1 + x**2)), Mean(by, y) / (1 + x**2)),
    "constant": lambda by, x, y: (Mean(by, x), x),
    "twice": lambda by, x, y: (Mean(by, Mean(by, x)), Mean(by, x)),
}


@pytest.mark.parametrize("name", REWRITES)
def test_what_the_checker_reads_as_equal_is_equal(name):
    verdicts = set()

    @settings(max_examples=25)
    @given(st.data(), MEANS, st.lists(POINTS, min_size=3, max_size=3))
    def run(data, means, drawn):
        by, fitting = means
        x, y = data.draw(st.one_of(NUMBERS, STATES, fitting)), data.draw(fitting)
        sides = REWRITES[name](by, x, y)
        try:
            sort_of(Tuple(*sides))
        except SortError:
            return
        fact = Eq(*sides, evaluate=False)
        verdicts.add(verdict := accepted(fact, drawn[0][0]))
        assert not verdict or all(truth(fact, point) for point, *_ in drawn)

    run()
    assert True in verdicts
    assert False in verdicts or name in ("sum", "twice")
