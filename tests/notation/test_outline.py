"""Proofs and names print as on paper, and what a proof prints is true."""

import pytest
from sympy import Derivative, Limit, Sum, Symbol, Tuple, oo, symbols
from sympy.core.cache import clear_cache

from tests.notation.printed import steps_of
from theory import axioms, define
from theory.notation.outline import long_terms
from theory.notation.plain import formula_text, names_of
from theory.notation.substitution import instance, put
from theory.notation.symbols import symbol_text
from theory.proof.language import (
    Derive,
    Induction,
    Instance,
    Lemma,
    Statement,
    Suppose,
    Unfold,
)
from theory.proof.terms import unfold
from theory.syntax.parser import parse

g, x, y, z = symbols("gamma x y z", real=True)
k, n = symbols("k n", integer=True)


def told(given, then, *steps):
    lines = steps_of(Lemma("test", Statement(given, then), {}, steps))
    return ["".join(line.spans) for line in lines]


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("lambda_1", "λ₁"),
        ("gamma0", "γ₀"),
        ("eps", "ϵ"),
        ("R_max", "Rₘₐₓ"),
        ("V_pi", "V_π"),
        ("x_big", "x_big"),
        ("x1", "x1"),
        ("gamma'", "γ′"),
        ("λ′", "λ′"),
        ("pi'", "π′"),
        ("v''_1", "v″₁"),
        ("M_hat", "M̂"),
        ("pi_bar_2", "π̄₂"),
        ("loss_hat", "lossₕₐₜ"),
    ],
)
def test_a_name_prints_with_its_greek_letter_and_subscript(name, printed):
    assert symbol_text(name) == printed


def test_a_derivative_and_a_name_are_written_out():
    square = define("S", x, x**2)
    (line,) = told((x > 0,), Derivative(square(x), x) > 0)[1:]
    assert line == "Taking 2·(1) gives S′(x) > 0, that is, 2*x > 0."


def test_a_step_shows_its_weights_and_leaves_out_the_other_hypotheses():
    assert told((g >= 0, g < 1, z >= 7, x <= y + g * x, y <= 3), x <= 3 / (1 - g)) == [
        "(1) By hypothesis, x ≤ γ*x + y.",
        "(2) By hypothesis, y ≤ 3.",
        "Adding (1) + (2), and dividing by 1 - γ, gives x ≤ 3/(1 - γ).",
    ]


def test_a_step_with_no_certificate_says_that_z3_decided_it():
    assert told((), x**2 >= x - 1) == ["Hence x^2 ≥ x - 1. z3 decided this step, from the above."]


def test_a_fact_in_force_is_not_said_again():
    fact = x**2 >= x - 1
    assert len(told((), fact, Derive(fact), Derive(fact))) == 1


def test_what_a_case_assumes_or_shows_is_not_used_after_it():
    assert told((y >= 0,), x + y >= 1, Suppose(x >= 1, x + y >= 1)) == [
        "(1) By hypothesis, y ≥ 0.",
        "(2) Suppose that x ≥ 1.",
        "Adding (1) + (2) gives x + y ≥ 1.",
        "Hence x + y ≥ 1. z3 decided this step, from the above.",
    ]


def test_an_induction_uses_its_assumption_and_ends_with_its_conclusion():
    step = Induction(k, 0, n, g**k >= 1 + k * (g - 1))
    assert told((g >= 0, n >= 0), g**n >= 1 + n * (g - 1), step)[-3:] == [
        "(1) Assume that γ^k ≥ k*(γ - 1) + 1. For k + 1:",
        "Adding γ·(1) + (γ - 1)^2·(0 ≤ k) gives γ^(k + 1) ≥ (γ - 1)*(k + 1) + 1.",
        "So γ^n ≥ n*(γ - 1) + 1.",
    ]


def test_a_sum_that_may_be_empty_is_unfolded_only_where_it_is_not():
    total = Sum(k, (k, 1, n))
    first = told((n >= 0,), total >= 0, Unfold(total))[0]
    assert first.startswith("If n ≥ 1, then ")
    assert first.endswith("; if not, the sum is 0.")


def test_an_instance_simplifies_indices_and_nothing_else():
    term = parse("k*(k*x**(k + 1)) + x", "x: real; k: integer")
    for _ in range(20):  # What SymPy knows of a term may differ from one try to the next.
        clear_cache()
        assert formula_text(instance(term, {k: 0})) == "0*0*x^1 + x"


def shortened(formulas, statement):
    names = names_of(statement)
    equations = list(long_terms(Tuple(*formulas), statement, names))
    return equations, list(map(names.formula, formulas))


def test_a_named_sum_takes_its_last_index():
    sums = [Sum(g**k * (k + 1), (k, 0, last)) for last in (n, n, n + 1, n - 1, 3)]
    assert shortened([total > 0 for total in sums], Statement((), g > 0)) == (
        ["A(m) = Sum(γ^k*(k + 1), (k, 0, m))"],
        ["A(n) > 0", "A(n) > 0", "A(n + 1) > 0", "A(n - 1) > 0", "A(3) > 0"],
    )


def test_a_name_hides_no_symbol_that_the_proof_lets_vary():
    total = Sum(g ** (n - k) * (k + 1), (k, 0, 3))
    assert shortened([total > 0] * 4, Statement((), g > 0))[0] == []


def test_a_named_sum_keeps_the_names_that_its_author_gave():
    named = parse("Sum(d(k), (k, 0, n)) > 0", "x: real; k, n: integer; d(k) = x**k/(1 + x**2)")
    equations, _ = shortened([unfold(named)] * 4, Statement((), named))
    assert equations == ["A(m) = Sum(d(k), (k, 0, m))"]


def test_a_new_name_is_none_of_the_statements():
    long = g**2 / (1 - g) + x / (1 + g)
    assert shortened([long > 0] * 4, Statement((), long > Symbol("A")))[1][0] == "B > 0"


def test_an_index_is_not_put_where_a_limit_binds_it():
    assert put(Limit(g**n, n, oo) + n, {n: k}).has(Limit(g**n, n, oo), k)


def test_an_axiom_is_a_list_that_keeps_its_conditions():
    shown = str(axioms())
    assert "    - if b > 0, then b^x > 0\n" in shown
    assert "  log-of-power: if b > 0, then log(b^x) = x*log(b)\n" in shown


def test_a_primed_letter_needs_no_quotes():
    assert formula_text(Symbol("gamma'") ** 2) == "γ′^2"
    assert formula_text(Symbol("v'") + Symbol("v' + 1")) == 'v′ + "v\' + 1"'


def test_facts_that_are_joined_by_and_are_cited_one_by_one():
    let = "a, b: Sequence[real]; n: integer"
    general = parse("for_all(k, a[k] <= 1 and b[k] <= 2)", let)
    lines = told((general,), parse("a[n] + 3*b[n] <= 7", let), Instance(general, n))
    assert lines[1:] == [
        "(2) From (1), with n for k, aₙ ≤ 1.",
        "(3) Also, bₙ ≤ 2.",
        "Adding (2) + 3·(3) gives aₙ + 3*bₙ ≤ 7.",
    ]
