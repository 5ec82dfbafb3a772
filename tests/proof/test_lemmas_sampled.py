"""A check on the checker: every axiom and every proved lemma is sampled at 200 digits."""

import mpmath
import pytest
import sympy
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from tests.oracles.high_precision import DIGITS, holds, value
from theory import ledger
from theory.notation.trust import axiom_statements
from theory.proof.checker import check
from theory.proof.language import Statement
from theory.search import library
from theory.treasure.formulas import F, R, gamma, n

UNIT = st.integers(50, 999).map(lambda i: sympy.Rational(i, 1000))
SMALL = st.fractions(-1, 6, max_denominator=40).map(sympy.Rational)


def proved_statements():
    waiting = [check(lemma) for lemma in library.GENERAL_LEMMAS]
    # The classics need drawn MDPs and sequences, and have a test of their own.
    claims = [one for one in ledger.find() if one.formal and not one.id.startswith("classics/")]
    waiting += [theorem for claim in claims for theorem in claim.check().theorems]
    statements = {}
    while waiting:
        theorem = waiting.pop()
        statements[theorem.lemma.name] = theorem.lemma.statement.unfolded()
        waiting += theorem.uses
    return statements


def bisect(function):
    low, high = mpmath.mpf(10) ** -30, 1 - mpmath.mpf(10) ** -30
    at_high = function(high)  # Its sign is that of every later upper end.
    assume(function(low) * at_high < 0)
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if function(middle) * at_high < 0 else (low, middle)
    return mpmath.findroot(function, (low, high))


def draw_point(data, statement):
    """Draws near the paper's domain, and solves each equation among the hypotheses for its γ."""
    point = {}
    for symbol in sorted(statement.variables, key=lambda s: not s.is_integer):
        if symbol.is_integer:
            number = sympy.Integer(data.draw(st.integers(0, 40), label=symbol.name))
        elif symbol.name.startswith(("gamma", "alpha", "delta")):
            number = data.draw(UNIT, label=symbol.name)
        else:
            number = data.draw(SMALL, label=symbol.name)
        point[symbol] = value(number, {})
        if symbol.name.startswith("R") and n in point:
            point[symbol] = point[n] * (1 + abs(point[symbol]))
    equations = [(h, h.free_symbols) for h in statement.given if isinstance(h, sympy.Eq)]
    point |= {h.lhs: value(h.rhs, point) for h, _ in equations if h.lhs.is_Symbol}
    equations = [(h, symbols) for h, symbols in equations if not h.lhs.is_Symbol]
    if statement.exists is not None:
        root = sympy.Eq(F.subs(gamma, statement.exists), 0)
        equations.append((root, {statement.exists}))
    for equation, symbols in equations:
        assume(point[n] >= 1 and point[R] > 0 and all(point.get(s, 1) > 0 for s in symbols))
        (unknown,) = (symbol for symbol in symbols if symbol.name.startswith("gamma"))
        point[unknown] = bisect(lambda at: value(equation.lhs, {**point, unknown: at}))  # noqa: B023
    return point


def sample(statement):
    @settings(max_examples=30, suppress_health_check=list(HealthCheck))
    @given(st.data())
    def run(data):
        with mpmath.workdps(DIGITS):
            point = draw_point(data, statement)
            assume(all(holds(hypothesis, point) for hypothesis in statement.given))
            if statement.exists is not None and not holds(statement.then, point):
                # What exists is either the threshold itself or a discount above it.
                point[statement.exists] = (point[statement.exists] + 1) / 2
            assert holds(statement.then, point)

    run()


@pytest.mark.deep
def test_every_proved_lemma_survives_sampling(subtests):
    statements = proved_statements()
    assert {"lin2022/eq11", "lin2022/eq25", "F-increases", "log-gap"} <= set(statements)
    for name, statement in statements.items():
        with subtests.test(name):
            sample(statement)


@pytest.mark.parametrize("name", axiom_statements())
def test_axiom_survives_sampling(name):
    statement = axiom_statements()[name]
    defined = [term.args[0] > 0 for term in statement.then.atoms(sympy.log) if term.free_symbols]
    if name == "sign-of-power":
        (power,) = statement.then.atoms(sympy.Pow)
        defined = [(power.base > 0) | (sympy.Eq(power.base, 0) & (power.exp >= 0))]
    sample(Statement((*statement.given, *defined), statement.then))


def test_sampling_catches_a_false_lemma():
    with pytest.raises(AssertionError):
        sample(Statement((n >= 1, R > n), F > 0))
