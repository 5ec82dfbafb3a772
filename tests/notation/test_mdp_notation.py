"""Statements and proofs about MDPs print as on paper, and different terms never print alike."""

from itertools import product

import pytest
from sympy import Sum, Symbol, Tuple

from tests.notation.printed import mathml, steps_of
from theory import Average, Bellman, Extremum, Use
from theory.bellman import (
    MDP,
    ActionValues,
    Distribution,
    Policy,
    Values,
    greedy,
    mean,
    norm,
    span,
    sup,
    tv,
    under,
)
from theory.claims.document import proof
from theory.display.text import as_text
from theory.notation.legend import legend
from theory.notation.plain import formula_text, names_of, statement_text
from theory.proof.checker import check
from theory.proof.language import Lemma, Statement
from theory.proof.mdp_terms import Largest

g, h, n = Symbol("gamma", real=True), Symbol("gamma_1", real=True), Symbol("n", integer=True)
M, N, E = MDP("M"), MDP("N"), MDP("E", episodic=True)
v, q, pi, mu = Values("v"), ActionValues("q"), Policy("pi"), Distribution("mu")


@pytest.mark.parametrize(
    ("term", "printed"),
    [
        (M.V(g) - M.V(g, pi), "V* - V^π"),
        (M.Q(g) + M.A(g, pi), "A^π + Q*"),
        (M.r + g * M.P(v) - v, "r + γ·P v - v"),
        (M.T(g, v + 1, pi), "T^π(v + 1)"),
        (norm(M.T(g, v, times=n)), "‖Tⁿ v‖"),
        (M.T(g, v, pi, times=n + 1), "(T^π)^{n + 1} v"),
        (mean(mu, under(pi, q)), "𝔼_μ[𝔼_π[q]]"),
        (under(greedy(q), q), "max_a q"),
        (M.V(g, M.optimal(h)), "V^{π*_γ₁}_γ"),
        (M.V(g, pi) ** 2, "(V^π)^2"),
        (tv(M, N) * span(N.V(g)), "TV(P_M, P_N)·span(V*_N)"),
        (M.r + M.P(v) + Symbol("r", real=True), "r + P v + r_M"),
    ],
)
def test_terms(term, printed):
    assert formula_text(term) == printed


def test_a_statement_says_where_it_holds():
    then = M.V(g) - M.V(g, M.greedy(g, v)) <= norm(v)
    assert statement_text(Statement((g < 1, M.r >= 0, M.r <= 1), then)) == (
        "for all finite MDPs M with a real discount γ and functions v of states: if γ < 1, "
        "for every state and action, r ≥ 0 and r ≤ 1, then in every state, V* - V^π ≤ ‖v‖, "
        "where π = greedy(r + γ·P v)"
    )


def test_a_name_does_not_hide_an_index():
    k = Symbol("k", integer=True)
    total = Sum(M.V(g, M.greedy(g, k * v)), (k, 0, n))
    assert "where" not in statement_text(Statement((), total >= 0))


def test_different_terms_never_print_alike():
    mdps = [M, N, E, M.but(r=N.r), M.but(r=q), E.but(r=q), M.restarting(h, mu)]
    policies = [None, pi, greedy(q), M.greedy(g, v), M.optimal(g), M.optimal(h), N.optimal(g)]
    terms = {one for mdp in mdps for one in (mdp.r, mdp.P(v))}
    for mdp, discount, policy in [*product(mdps, [g], policies), *product(mdps, [h], [None])]:
        terms |= {mdp.V(discount, policy), mdp.Q(discount, policy), mdp.T(discount, v, policy)}
    names = names_of(Statement(tuple(term >= 0 for term in terms), g >= 0))
    shown = [names.formula(term) for term in terms]
    assert len(set(shown)) == len({formula.html() for formula in shown}) == len(terms)


def test_an_mdps_name_stays_text():
    assert "<script>" not in mathml(MDP("<script>").V(g) - M.V(g))


def told(then, *steps):
    lines = steps_of(Lemma("test", Statement((g >= 0, g < 1), then), {}, steps))
    return ["  " * line.depth + "".join(line.spans) for line in lines]


def test_a_proof_reads_as_on_paper():
    gap, bound = M.V(g, pi) - v, sup(M.T(g, v, pi) - v) / (1 - g)
    residual, there = M.T(g, v, pi) - v, Largest(gap)
    unused = Bellman(M.V(g))
    steps = *at_the_largest(gap), Extremum(residual), Average(residual <= sup(residual), (there,))
    assert told(gap <= bound, unused, *steps) == [
        "Write f = V^π - v.",
        "Write h = T^π v - v.",
        "That is, h = r^π + γ·P^π v - v.",
        "Take the state s₁ where f is largest. There:",
        "  (1) By the Bellman equation, V^π(s₁) = r^π(s₁) + γ·P^π V^π(s₁).",
        "  (2) No value or mean exceeds the maximum, so P^π f(s₁) ≤ sup(f).",
        "  (3) No value or mean exceeds the maximum, so h(s₁) ≤ sup(h).",
        "  (4) Adding (1) + γ·(2) + (3), and using f(s₁) = sup(f), gives (1 - γ)·sup(f) ≤ sup(h).",
        "Taking (4), using f ≤ sup(f), and dividing by 1 - γ, gives f ≤ sup(h)/(1 - γ)"
        " in every state.",
    ]


def test_an_equation_that_is_also_used_itself_is_kept():
    equation = Bellman(M.V(g, pi))
    lines = told(equation.conclusion, equation, Average(equation.conclusion, (mu,)))
    assert lines[0] == "(1) By the Bellman equation, V^π = r^π + γ·P^π V^π."


def test_a_theorem_lists_the_rules_of_the_proofs_that_it_cites():
    cited = Lemma("cited", Statement((), v <= sup(v)), {v: Tuple(1)}, (Extremum(v),))
    citing = Lemma("citing", cited.statement, cited.example, (Use(cited),))
    assert as_text(proof(check(citing))).endswith("\nRules: Use, Extremum\nAxioms: none")


def test_a_reward_that_stops_at_the_end_says_so():
    assert "χ_end" in statement_text(Statement((), E.but(r=M.r).V(g) <= M.V(g)))
    assert "χ_end" in statement_text(Statement((), E.r <= 1))
    assert "χ_end" not in statement_text(Statement((), E.r <= E.V(g)))


def at_the_largest(term):
    bound = next(part for part in Extremum(term).conclusion.args if not part.is_Equality)
    equation, there = Bellman(M.V(g, pi)), Largest(term)
    averages = Average(equation.conclusion, (there,)), Average(bound, (M.kernel, pi, there))
    return equation, Extremum(term), *averages


def test_the_other_sign_is_likewise_only_if_it_takes_the_same_rules():
    gap = M.V(g, pi) - v
    first, other = at_the_largest(gap), at_the_largest(-gap)
    assert "Likewise in the state s₂ where -f is largest." in told(norm(gap) <= 0, *first, *other)
    assert "Likewise" not in "".join(told(norm(gap) <= 0, *first, *other[:-1]))


def test_a_sum_along_a_policy_is_a_resolvent_and_no_new_mdp():
    printed = statement_text(Statement((), M.but(r=q).V(g, pi) >= M.V(g, pi)))
    assert printed.endswith("U ≥ V^π, where U = (I - γ·P^π)⁻¹ 𝔼_π[q]")


def test_a_new_name_is_none_of_the_authors():
    printed = statement_text(Statement((), M.V(g, greedy(q)) >= M.V(g, Policy("π′")) + M.V(g, pi)))
    assert printed.endswith("where π″ = greedy(q)")


def test_the_legend_has_just_the_symbols_that_are_used():
    (line,) = legend(names_of(Statement((), M.A(g, pi) <= norm(M.P(v)))).used)
    assert [symbol for symbol, _ in line.rows] == ["P x", "A^π", "‖x‖"]
    assert legend(names_of(Statement((), g >= 0)).used) == []
