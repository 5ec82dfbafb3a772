"""The solver against every policy of a small model, worked out by SymPy and mpmath alone."""

import itertools
import math
from fractions import Fraction
from unittest import mock

import mpmath
import sympy
from flint import fmpz_poly
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.polys.matrices import DomainMatrix

from tests.mdp.small_models import reached
from theory.exact.algebraic import Algebraic, roots
from theory.mdp.model import Model, Transition
from theory.mdp.solvers.exact import solve
from theory.strategies import small_models

g = sympy.Symbol("g")
FIELD = sympy.QQ[g].get_field()
TIE = mpmath.mpf(10) ** -60
FRACTIONS = st.fractions(0, 1, max_denominator=8)


def real(fraction):
    return mpmath.mpf(fraction.numerator) / fraction.denominator


def q_value(outcomes, gamma, values, number):
    return sum(
        number(one.probability)
        * (number(one.reward) + (0 if one.next_state is None else gamma * values[one.next_state]))
        for one in outcomes
    )


def all_values(model):
    """Each policy's values, as rational functions of γ."""
    size, gamma = len(model.states), FIELD(g)
    for policy in itertools.product(*(offered.values() for offered in model.transitions)):
        system = [[FIELD(int(i == j)) for j in range(size)] for i in range(size)]
        for state, outcomes in enumerate(policy):
            for one in outcomes:
                if one.next_state is not None:
                    system[state][one.next_state] -= gamma * exact(one.probability)
        rewards = [[q_value(outcomes, gamma, [0] * size, exact)] for outcomes in policy]
        solution = DomainMatrix(system, (size, size), FIELD).lu_solve(
            DomainMatrix(rewards, (size, 1), FIELD)
        )
        yield solution.to_list_flat()


def exact(fraction):
    return FIELD(sympy.Rational(fraction))


def evaluate(function, gamma):
    top, bottom = (
        mpmath.polyval([real(Fraction(str(c))) for c in part.to_dense()] or [0], gamma)
        for part in (function.numer, function.denom)
    )
    return top / bottom


def brute_force(model):
    """(γ, the sets left of it, at it, right of it) wherever any advantage of any policy is 0."""
    values, factors = list(all_values(model)), set()
    for value, (state, offered) in itertools.product(values, enumerate(model.transitions)):
        for outcomes in offered.values():
            advantage = q_value(outcomes, FIELD(g), value, exact) - value[state]
            factors |= {f.monic().as_expr() for f, _ in advantage.numer.factor_list()[1]}
    found = (root for f in factors for root in sympy.Poly(f, g).real_roots())
    points = sorted(mpmath.mpf(str(root.evalf(100))) for root in found if 0 < root < 1)
    live = reached(model)

    def optimal(gamma):
        best = [max(evaluate(value[s], gamma) for value in values) for s in range(len(values[0]))]
        return tuple(
            frozenset(
                action
                for action, outcomes in offered.items()
                if state in live and q_value(outcomes, gamma, best, real) > best[state] - TIE
            )
            for state, offered in enumerate(model.transitions)
        )

    inside = [optimal((a + b) / mpmath.mpf(2)) for a, b in itertools.pairwise([0, *points, 1])]
    rows = zip(points, inside, map(optimal, points), inside[1:], strict=False)
    return inside[0], [row for row in rows if not row[1] == row[2] == row[3]]


def solved(model, screen_from):
    """As if the model had chance, unless `screen_from` is None."""
    if screen_from is None:
        return solve(model)
    general = {"SCREEN_FROM": screen_from, "is_deterministic": lambda model: False}
    with mock.patch.multiple("theory.mdp.solvers.exact", **general):
        return solve(model)


@settings(max_examples=60)
@given(small_models(max_states=3) | small_models(max_states=4, max_actions=2))
def test_small_models_with_and_without_the_screen(model):
    with mpmath.workdps(100):
        first, expected = brute_force(model)
        for screen_from in (0, math.inf, None):
            regions = solved(model, screen_from)
            assert regions.intervals[0].optimal == first
            assert len(regions.breakpoints) == len(expected)
            pieces = zip(regions.breakpoints, regions.intervals[1:], expected, strict=True)
            for point, after, (gamma, left, at, right) in pieces:
                assert real(point.lower) - TIE <= gamma <= real(point.upper) + TIE
                assert (point.optimal, after.optimal) == (at, right)
                assert point.kind == ("touch" if left == right else "switch")


@st.composite
def planted(draw):
    """A polynomial with chosen roots and multiplicities, some of them 1e-15 apart."""
    chosen = draw(st.dictionaries(FRACTIONS, st.integers(1, 3), min_size=1, max_size=3))
    if draw(st.booleans()):
        chosen[min(chosen) + Fraction(1, 10**15)] = draw(st.integers(1, 2))
    factors = (fmpz_poly([-root.numerator, root.denominator]) ** k for root, k in chosen.items())
    return math.prod(factors, start=fmpz_poly([draw(st.sampled_from([-1, 1]))])), chosen


@settings(max_examples=40)
@given(planted(), st.sampled_from([0, math.inf, None]))
def test_a_reward_stream_with_planted_roots(case, screen_from):
    polynomial, chosen = case
    stream = [Fraction(int(c)) for c in polynomial.coeffs()]
    steps = [{0: (Transition(Fraction(1), t + 1, reward),)} for t, reward in enumerate(stream)]
    steps[0][1] = (Transition(Fraction(1), None, Fraction(0)),)
    names = tuple(map(str, range(len(stream) + 1)))
    regions = solved(Model(names, ("go", "stop"), (*steps, {}), {0: Fraction(1)}), screen_from)
    assert [(point.gamma, point.kind) for point in regions.breakpoints] == [
        (root, "switch" if k % 2 else "touch") for root, k in sorted(chosen.items()) if 0 < root < 1
    ]


@given(planted(), st.integers(2, 7))
def test_roots_are_isolated_and_compared_exactly(case, radicand):
    polynomial, chosen = case
    surd = fmpz_poly([-1, 0, 8 * radicand + 3])
    (irrational,) = roots(surd, Fraction(0), Fraction(1))
    expected = sorted([irrational, *(Algebraic.rational(root) for root in chosen if root <= 1)])
    found = roots(polynomial * surd**2, Fraction(0), Fraction(1))
    assert found == expected
    assert found[expected.index(irrational)].minimal_polynomial() == (-1, 0, 8 * radicand + 3)
    assert str(irrational.decimal(25)) == f"{sympy.N(1 / sympy.sqrt(8 * radicand + 3), 50):.25f}"
    assert {root.as_fraction() for root in found} >= {r for r in chosen if r.denominator < 9}
