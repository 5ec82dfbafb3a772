"""No statement is both proved and falsifiable.

The prover is called directly, so the counterexample search cannot shield it from false statements.
Its limit counts steps, so every machine tests the same.
"""

import math
from collections import Counter
from dataclasses import replace
from itertools import product
from random import Random

import pytest
import sympy
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from sympy import Abs, Max, Rational, Sum, exp, log
from sympy.core.relational import Relational

from tests.oracles.corpus import FALSE, HALF, TRUE, WITNESSES, g, k, n, x
from tests.oracles.high_precision import fails_at
from theory.proof.checker import check
from theory.proof.language import ProofError, Statement
from theory.search.budget import Budget
from theory.search.counterexamples import find_example
from theory.search.proofs.prover import find_proof

STEPS = 70
POINTS = 400
REALS = [Rational(p, 2) for p in range(-4, 5)] + [
    *(Rational(p, 100) for p in (-99, 1, 10, 25, 90, 99)),
    *(Rational(1, 3), Rational(-5), Rational(7)),
]
INTEGERS = [-2, -1, 0, 1, 2, 3, 4, 5, 12, 31]
RELATIONS = [sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge, sympy.Eq, sympy.Ne]
STRICTNESS = {sympy.Lt: sympy.Le, sympy.Le: sympy.Lt, sympy.Gt: sympy.Ge, sympy.Ge: sympy.Gt}


def proof(statement, steps=STEPS):
    example = find_example(statement, Budget(steps=1000))
    if example is None:
        return None
    return find_proof("drawn", statement, example, budget=Budget(steps=steps)).lemma


def _breaks(statement, point):
    try:
        # A false hypothesis excuses an undefined one, in whatever order they stand.
        if any(_is_false(hypothesis, point) for hypothesis in statement.given):
            return False
        return fails_at(statement, point)
    except (ZeroDivisionError, ValueError):
        return True


def _is_false(formula, point):
    try:
        return fails_at(Statement((), formula), point)
    except (ZeroDivisionError, ValueError):
        return False


def falsifying_point(statement):
    """A point of a fixed grid where mpmath finds the statement false or undefined."""
    axes = []
    for variable in statement.variables:
        own = [h for h in statement.given if h.free_symbols == {variable}]
        values = INTEGERS if variable.is_integer else REALS
        axes.append([v for v in values if not any(_is_false(h, {variable: v}) for h in own)])
    grid = list(product(*axes))
    for values in Random(0).sample(grid, min(POINTS, len(grid))):
        point = dict(zip(statement.variables, values, strict=True))
        if _breaks(statement, point):
            return point
    return None


def _statement(hypotheses, relation, left, right):
    assume(not sympy.Tuple(left, right).has(sympy.zoo, sympy.nan, sympy.I, sympy.pi))
    try:
        then = relation(left, right, evaluate=False)
    except TypeError:
        assume(False)
    assume(then.free_symbols)
    return Statement(tuple(hypotheses), then)


@st.composite
def mutations(draw):
    """A true statement of the corpus after one small change, which may leave it true."""
    original = TRUE[draw(st.sampled_from(sorted(TRUE)))]
    hypotheses, relation = list(original.given), type(original.then)
    left, right = original.then.args
    change = draw(st.sampled_from(["drop", "edge", "widen", "relation", "nudge", "scale", "shift"]))
    if change in ("drop", "edge", "widen") and hypotheses:
        old = hypotheses.pop(draw(st.integers(0, len(hypotheses) - 1)))
        if change == "edge":
            hypotheses.append(STRICTNESS.get(type(old), sympy.Le)(*old.args))
        elif change == "widen":
            hypotheses.append(old.func(old.lhs, old.rhs + draw(st.sampled_from([-1, 1]))))
    elif change == "relation":
        relation = STRICTNESS.get(relation) or draw(st.sampled_from(RELATIONS))
    elif change == "shift" and right.has(n):
        right = right.subs(n, n + draw(st.sampled_from([-1, 1])))
    elif change == "scale":
        right *= draw(st.sampled_from([Rational(99, 100), Rational(101, 100)]))
    else:
        right += draw(st.sampled_from([Rational(-1, 1000), Rational(1, 1000)]))
    assume(all(isinstance(hypothesis, Relational) for hypothesis in hypotheses))
    return _statement(hypotheses, relation, left, right)


BASES = st.sampled_from([g, -g, 1 - g, x, 1 + x, g * x, HALF, sympy.Integer(-1), n / (n + 1)])
LEAVES = st.one_of(
    st.sampled_from([g, x, n, sympy.S.One, HALF]),
    st.builds(sympy.Pow, BASES, st.sampled_from([n, n + 1, n - 1, 2 * n, -n, HALF, 2])),
    BASES.map(lambda base: Sum(base**k, (k, 0, n))),
    BASES.map(exp),
    BASES.map(log),
    BASES.map(Abs),
    st.just(Max(g, x)),
)
TERMS = st.one_of(
    LEAVES,
    st.builds(lambda a, b: a + b, LEAVES, LEAVES),
    st.builds(lambda a, b: a - b, LEAVES, LEAVES),
    st.builds(lambda a, b: a * b, LEAVES, LEAVES),
    st.builds(lambda a, b: a / b, LEAVES, LEAVES),
)


@st.composite
def random_statements(draw):
    hypotheses = [
        *draw(st.sampled_from([(g > 0, g < 1), (g >= 0, g <= 1), (g > -1, g < 1)])),
        draw(st.sampled_from([x > 0, x >= -1, x < 0, x > 1])),
        draw(st.sampled_from([n >= 1, n >= 0, n >= 2])),
    ]
    right = draw(st.one_of(st.sampled_from([sympy.S.Zero, sympy.S.One]), LEAVES))
    left = draw(TERMS)
    # Most blind draws are plainly false, so the relation is one that holds at a typical point.
    typical = {g: Rational(2, 5), x: 2 if hypotheses[2].subs(x, 2) else -HALF, n: 3}
    options = [_statement(hypotheses, relation, left, right) for relation in RELATIONS]
    plausible = [option for option in options if not _breaks(option, typical)]
    assume(plausible)
    return draw(st.sampled_from(plausible))


def tally(statements, count):
    seen = Counter()

    @settings(max_examples=count, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(statements)
    def never_both(statement):
        point = falsifying_point(statement)
        # A false statement uses all the steps that it is given; a true one seldom does.
        has_proof = proof(statement, STEPS if point else 3 * STEPS) is not None
        assert not (has_proof and point is not None), f"proved, yet false at {point}"
        seen.update(drawn=1, proved=has_proof, falsified=point is not None)

    never_both()
    return seen


@pytest.mark.deep
def test_no_mutation_of_a_true_statement_is_both_proved_and_false():
    seen = tally(mutations(), 40)
    assert seen["proved"] >= seen["drawn"] / 8, seen
    assert seen["falsified"] >= seen["drawn"] / 4, seen


@pytest.mark.parametrize("count", [16, pytest.param(40, marks=pytest.mark.deep)])
def test_no_random_statement_is_both_proved_and_false(count):
    seen = tally(random_statements(), count)
    assert seen["proved"] >= seen["drawn"] / 8, seen
    assert seen["falsified"] >= seen["drawn"] / 4, seen


@pytest.mark.deep
def test_no_subtly_false_statement_is_proved():
    assert all(fails_at(FALSE[name], WITNESSES[name]) for name in FALSE)
    assert [name for name, statement in FALSE.items() if proof(statement)] == []


@pytest.mark.parametrize(
    ("given", "true", "false"),
    [
        ((n >= 1,), Sum(1 / k**2, (k, 1, n)) < 2, Sum(1 / k**2, (k, 1, n)) < Rational(8, 5)),
        ((n >= 0,), 2 ** (n + 1) > n**2, 2**n > n**2),
        ((x >= 0,), log(1 + x) >= 2 * x / (2 + x), log(1 + x) > 2 * x / (2 + x)),
        ((x >= 0,), exp(x) >= 1 + x + x**2 / 2, exp(x) >= 1 + x + x**2),
        ((g > -1, g < 1, n >= 1), g**n < 1, g**n < Abs(g)),
    ],
)
def test_the_proof_of_a_true_neighbour_is_rejected(given, true, false):
    """The costly tactics, which a false statement's few steps may not reach, with no limit."""
    lemma, statement = proof(Statement(given, true), math.inf), Statement(given, false)
    assert lemma.steps
    assert falsifying_point(statement) is not None
    with pytest.raises(ProofError, match="cannot show"):
        check(replace(lemma, statement=statement))


def test_the_oracle_tells_true_from_false_and_undefined():
    assert falsifying_point(TRUE["horizon-linear"]) is None
    assert falsifying_point(FALSE["horizon-strict"])[n] == 1
    assert falsifying_point(Statement((g > 0,), 1 / (3 * g - 1) ** 2 > 0)) == {g: Rational(1, 3)}
