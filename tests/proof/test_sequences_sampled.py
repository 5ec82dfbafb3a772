"""The rules about sequences, and the exact evaluation of for_all, on drawn sequences."""

from contextlib import suppress
from fractions import Fraction

import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Implies, Rational, Sum, symbols

from theory.proof.checker import EFFORT, Checker
from theory.proof.evaluate import all_true, truth
from theory.proof.language import Derive, Generalize, Instance, ProofError, Statement, Substitute
from theory.proof.terms import PLACE, Element, ForAll, Listing, Sequence

i, k, m, n = symbols("i k m n", integer=True)
r = Sequence("r", real=True)
small = st.integers(-2, 2)
relations = st.sampled_from([sympy.Le, sympy.Lt, sympy.Eq, sympy.Ne])
tails = st.tuples(small, small, small, st.sampled_from([Fraction(1, 2), Fraction(9, 10), 2]))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(small, max_size=4), tails, tails, small, small, st.integers(-9, 9), relations)
def test_for_all_agrees_with_brute_force(values, before, after, shift, weight, bound, relation):
    def term(index):
        if 0 <= index < len(values):
            return values[index]
        a, b, c, q = before if index < 0 else after
        return a + b * index + c * Fraction(q) ** index

    formulas = (a + b * PLACE + c * Rational(q) ** PLACE for a, b, c, q in (before, after))
    left = sympy.Abs(Element(r, k + shift), evaluate=False) + weight * Element(r, k)
    found = truth(
        ForAll(k, relation(left, bound, evaluate=False)), {r: Listing(0, values, *formulas)}
    )
    lefts = (abs(term(at + shift)) + weight * term(at) for at in range(-150, 150))
    assert found == all(relation(Rational(one), bound) for one in lefts)


def terms(*indices):
    places = st.builds(sympy.Add, st.sampled_from(indices), st.integers(0, 1))
    single = st.builds(Element, st.just(r), places)
    return single | st.builds(lambda at: Sum(Element(r, at + i), (i, 0, 1)), places) | st.just(0)


def facts(*indices):
    sides = terms(*indices)
    return st.builds(lambda head, a, b: head(a, b, evaluate=False), relations, sides, sides)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(facts(k, n), st.booleans(), st.sampled_from([m, n, m + 1]), terms(k), st.data())
def test_whatever_the_rules_give_is_true(fact, ranged, at, term, data):
    general = ForAll(k, Implies(k >= 0, fact, evaluate=False) if ranged else fact)
    shifted = ForAll(k, fact.subs(k, k + 1) if fact.lhs != fact.rhs else fact)
    term = sympy.S(term)
    goals = {
        sympy.Eq(term.subs(k, m), term.subs(k, n), evaluate=False): Substitute(k, m, n, term),
        fact.func(*(side.subs(k, at) for side in fact.args), evaluate=False): Instance(general, at),
        shifted: Generalize(shifted, (Instance(general, k + 1),)),
    }
    hypotheses = (general, data.draw(st.sampled_from([m <= n, sympy.Eq(m, n), m >= 0])))
    shown = []
    for goal, step in goals.items():
        replay = Checker(EFFORT)
        scope, _ = replay.open(Statement(hypotheses, Element(r, m) >= Element(r, n)))
        with suppress(ProofError):
            replay.run((step, Derive(goal)), scope)
            shown.append(goal)
    assert ranged or len(shown) >= 2
    listings = st.builds(Listing, small, st.lists(small, max_size=3), small, small)
    for listing, first, second in data.draw(
        st.lists(st.tuples(listings, small, small), min_size=6)
    ):
        point = {r: listing, m: sympy.Integer(first), n: sympy.Integer(second)}
        if all_true(hypotheses, point):
            assert all_true(tuple(shown), point)
