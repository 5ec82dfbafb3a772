"""Claims about every sequence: reading, false steps, verdicts and printing."""

import pytest
from sympy import Abs, Eq, Idx, Implies, IndexedBase, Or, Rational, Sum, Symbol, floor, symbols

import theory
from tests.objects import claim
from theory import (
    Derive,
    Generalize,
    InputError,
    Instance,
    Substitute,
    Suppose,
    Use,
    for_all,
    verify,
)
from theory.bellman import Values, sup
from theory.claims.arguments import read_step
from theory.claims.reading import read_statement
from theory.notation.plain import formula_text
from theory.proof.checker import EFFORT, Checker
from theory.proof.evaluate import Undefined, truth
from theory.proof.language import ProofError
from theory.proof.terms import PLACE, Listing, Sequence
from theory.search.budget import Budget
from theory.search.proofs.prover import find_contradiction

g = Symbol("gamma", real=True)
i, j, k, m, n = symbols("i j k m n", integer=True)
r, s = IndexedBase("r", real=True), IndexedBase("s", real=True)
v = Values("v")
HALF = Rational(1, 2)
positive = for_all(k, r[k] > 0)


def verdict(made):
    (result,) = verify(made, seconds=60)
    return result.verdict


def replay(given, then, *steps):
    statement = read_statement(given, then)
    checker = Checker(EFFORT)
    scope, waiting = checker.open(statement)
    checker.run([read_step(one, {}) for one in (*steps, *map(Derive, waiting))], scope)
    checker.run([Derive(statement.then)], scope)


def test_written_steps_are_accepted():
    replay([positive], r[n + 1] > 0, Instance(positive, n + 1))
    replay([positive], for_all(j, r[j] > 0))
    shifted = for_all(j, r[j + 1] > 0)
    replay([positive], shifted, Generalize(shifted, [Instance(positive, j + 1)]))
    replay([Eq(m, n)], Eq(r[m], r[n]), Substitute(i, m, n, r[i]))


later = for_all(k, Implies(k >= 0, r[k] > 0))
above = for_all(k, r[k] >= v)
rising = for_all(k, r[k] >= r[n])
FALSE_STEPS = {
    "another index": ([positive], r[n] > r[m], Instance(positive, n), Instance(positive, m)),
    "another sequence": ([positive], s[n] > 0, Instance(positive, n)),
    "not known": ([], r[n] > 0, Instance(positive, n)),
    "only one of two known": ([Or(positive, n > 0)], r[n] > 0, Instance(positive, n)),
    "out of range": ([later], r[n] > 0, Instance(later, n)),
    "between integers": (
        [for_all(k, k**2 >= k)],
        g > g**2 + 1,
        Instance(for_all(k, k**2 >= k), HALF),
    ),
    "no for_all": ([r[n] > 0], r[m] > 0, Instance(r[n] > 0, m)),
    "a known index": ([r[k] > 0], positive, Generalize(positive)),
    "one index for all": ([r[n] > 0], positive, Generalize(positive)),
    "a range for all": ([later], positive, Generalize(positive, [Instance(later, k)])),
    "a free symbol captured": ([for_all(k, Eq(r[k], r[k], evaluate=False))], rising),
    "indices swapped": (
        [for_all(j, for_all(k, Implies(j <= k, r[j] <= r[k])))],
        for_all(k, for_all(j, Implies(j <= k, r[k] <= r[j]))),
    ),
    "an index captured by a sum": (
        [for_all(j, Sum(r[j], (k, 0, 1)) > 0)],
        for_all(j, Sum(r[k], (k, 0, 1)) + r[j] < 0),
    ),
    "unequal indices": ([m <= n], Eq(r[m], r[n]), Substitute(i, m, n, r[i])),
    "equal in one state only": (
        [],
        Implies(Eq(v, 0), Eq(sup(v), 0)),
        Suppose(Eq(v, 0), Eq(sup(v), 0), [Substitute(g, v, 0, sup(g + v - v + g * v))]),
    ),
    "true in one state only": (
        [],
        Implies(above, r[0] >= sup(v)),
        Suppose(above, r[0] >= sup(v), [Instance(above, 0)]),
    ),
    "an index that is no integer": ([], Eq(r[g], r[g], evaluate=False)),
    "undefined at one index": ([], Or(for_all(k, r[k] / k > 0), n**2 >= n - 1)),
}


@pytest.mark.parametrize("name", FALSE_STEPS)
def test_false_steps_are_rejected(name):
    with pytest.raises(ProofError):
        replay(*FALSE_STEPS[name])


def at(formula, listing):
    return truth(read_statement([], formula).then, {Sequence("r", real=True): listing})


def test_a_for_all_is_settled_at_every_index():
    assert at(for_all(k, Eq(r[k + 1], r[k] / 2)), Listing(0, [], HALF**PLACE, HALF**PLACE))
    assert at(for_all(k, r[k] < 500), Listing(0, [], 0, PLACE)) is False
    assert at(for_all(k, r[k] < 10**9), Listing(0, [], 0, PLACE)) is not True
    assert at(for_all(k, r[k] <= 1), Listing(0, [0] * 300 + [2])) is False
    assert at(for_all(k, r[k] <= 1), Listing(0, [], 2, 0)) is False
    assert at(for_all(k, r[k] >= (-1) ** k), Listing(0, [], 1, 1)) is None
    with pytest.raises(Undefined):
        at(for_all(k, r[k] / (k - 40) <= 1), Listing(0, []))


def test_a_counterexample_lists_the_sequence():
    found = verdict(
        claim("first", given=n >= 1, then=Eq(Sum(r[k], (k, 1, n)), Sum(r[k], (k, 0, n))))
    )
    assert found.counterexample == {"n": "1", "r": "1, 0, 0, …"}
    made = claim("given", then=r[2] <= r[0], counterexample={r: [1, 7]})
    assert verdict(made).counterexample == {"r": "1, 7, 7, … (1 for k < 0)"}


def test_assumptions_become_hypotheses_and_nothing_is_folded():
    p, t = IndexedBase("p", positive=True), Symbol("t", integer=True, nonnegative=True)
    made = theory.claim("assumed", given=for_all(t, r[t + 1] == p[t]), then=for_all(k, p[k] > 0))
    assert made.statement == (
        "for all real sequences p, r: if (for all integers k: pₖ > 0), "
        "(for all integers t: t ≥ 0 ⇒ rₜ₊₁ = pₜ), then (for all integers k: pₖ > 0)"
    )


def test_subscripts_cannot_be_misread():
    then = read_statement([], r[0] + r[Symbol("T", integer=True)] > Symbol("r_0")).then
    assert formula_text(then) == "r[0] + r[T] > r₀"


@pytest.mark.parametrize(
    ("then", "message"),
    [
        (r[j, k] > 0, "one index"),
        (IndexedBase("z", integer=True)[k] > 0, "not be whole"),
        (r[floor(v)] > 0, "must be a number"),
        (r[Idx("q")] > 0, "Idx"),
        (for_all(g, r[0] > g), "runs over the integers"),
        (r[k] > Symbol("r"), "two different symbols"),
    ],
)
def test_what_cannot_be_read_is_refused(then, message):
    with pytest.raises(InputError, match=message):
        claim("refused", then=then)


def test_a_claim_builds_on_one_about_another_sequence():
    given, then = [n >= 0, for_all(k, Abs(r[k]) <= 1)], Sum(r[k], (k, 1, n)) <= n
    base = claim("base", given=given, then=then)
    given, then = [m >= 0, for_all(j, Abs(s[j]) <= 1)], Sum(s[j], (j, 1, m)) <= m + 1
    for how in ({"proof": [Use(base, {r: s, n: m})]}, {"using": base}):
        assert verdict(claim("built", given=given, then=then, **how)).evidence == "proved"
    unmet = claim(
        "unmet", given=m >= 0, then=then, proof=[Use(base, {r: s, n: m})], example={m: 0, s: [0]}
    )
    assert verdict(unmet).outcome == "undecided"


def test_hypotheses_that_no_sequence_meets_are_reported():
    assert find_contradiction(read_statement([positive, r[3] < 0], r[0] > 1), Budget()) is not None
    assert find_contradiction(read_statement([later, r[-3] < 0], r[0] > 1), Budget()) is None
