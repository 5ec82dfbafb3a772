"""The printed statement says what is decided, with its quantifiers and kinds first."""

import pytest
from sympy import Eq, Limit, Or, Symbol, oo

from theory import claim, verify
from theory.bellman import MDP, ActionValues, Policy, sup
from theory.notation.plain import statement_text
from theory.proof.language import Statement
from theory.proof.terms import Element, ForAll, Sequence

g, x, n = Symbol("gamma", real=True), Symbol("x", real=True), Symbol("n", integer=True)
M, pi, rho, r = MDP("M"), Policy("pi"), Policy("rho"), Sequence("r")


@pytest.mark.parametrize(
    ("statement", "printed"),
    [
        (Statement((n > 0,), n >= 1), "for all integers n: if n > 0, then n ≥ 1"),
        (Statement((x > 0,), x >= 1), "for all reals x: if x > 0, then x ≥ 1"),
        (Statement((), n > x, n), "for all reals x: for some integer n, n > x"),
        (
            Statement((ForAll(n, Element(r, n) > 0),), Element(r, 0) > 0),
            "for all real sequences r: if (for all integers n: rₙ > 0), then r₀ > 0",
        ),
        (
            Statement((), Eq(Limit(g**n, n, oo), 0, evaluate=False)),
            "for all reals γ: lim(γ^n, n → ∞) = 0, where a limit in n is over the integers",
        ),
        (
            Statement((), Or(M.V(g, pi) >= x, M.V(g, rho) >= x)),
            "for all finite MDPs M with a real discount γ, policies π, ρ and reals x: "
            "in every state, V^π ≥ x or V^ρ ≥ x",
        ),
        (
            Statement((), sup(ActionValues("r_new")) >= sup(M.V(1 - x))),
            "for all finite MDPs M with the discount 1 - x, functions r_new of states and actions "
            "and reals x: sup(r_new) ≥ sup(V*)",
        ),
    ],
)
def test_quantifiers_and_kinds_come_first(statement, printed):
    assert statement_text(statement) == printed


def test_words_never_hide_the_formula():
    formula = "for all integers n: if n > 0, then n ≥ 1"
    worded = claim("worded", statement="Positive is at least one.", given=n > 0, then=n >= 1)
    found = verify(worded, claim("bare", given=n > 0, then=n >= 1))
    assert [result["formula"] for result in found.to_dict()["claims"]] == [formula] * 2
    assert found, str(found)
    assert str(found).count(formula) == 2
    assert formula in str(found["worded"])


def test_the_side_of_a_limit_belongs_to_its_whole_end():
    stated = claim("c", let="x, y: real", then="Limit(x, x, y + 1, '-') > 0").statement
    assert "x → (y + 1)⁻" in stated
