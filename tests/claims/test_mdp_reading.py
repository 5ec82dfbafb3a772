"""Claims about MDPs are read as they were written, and mixed-up kinds get a clear message."""

import re

import pytest
from sympy import Derivative, Eq, Gt, Sum, Symbol

from theory import Bellman, InputError, Use, bellman, claim, define
from theory.bellman import MDP, Policy, Values, norm, tv
from theory.proof.terms import text, unfold
from theory.syntax.printer import as_text

g, k = Symbol("gamma", real=True), Symbol("k", integer=True)
M, N, v, pi = MDP("M"), MDP("N"), Values("v"), Policy("pi")


def then(made):
    return made.formal[0].then


def test_pythons_equality_is_an_equation():
    made = claim("a", then=M.V(g) == M.V(g, pi))
    assert then(made) == Eq(M.V(g), M.V(g, pi))


def test_an_mdp_is_followed_through_variables_and_keywords():
    shaped = bellman.MDP("M").but(r=M.r + g * M.P(v) - v)
    made = claim("a", given=tv(M, N) != 0, then=shaped.V(g, pi=pi) == M.V(g, pi) - v)
    assert (
        as_text(then(made)) == "M.but(r=M.r + gamma*M.P(v) - v).V(gamma, pi) == M.V(gamma, pi) - v"
    )


def test_a_cancelled_value_keeps_its_discount():
    made = claim("a", then=M.V(g) - M.V(g) + g**2 >= 0)
    assert then(made).has(M.V(g))


def test_a_fold_in_a_reward_is_kept():
    other = M.but(r=M.r / M.r)
    made = claim("a", then=norm(other.V(g)) <= 1 / (1 - g))
    assert then(made).has(1 / M.r)


def test_a_definition_takes_a_policy():
    loss = define("loss", pi, M.V(g) - M.V(g, pi))
    made = claim("a", then=loss(M.optimal(g)) <= 0)
    assert unfold(then(made)).has(unfold(M.V(g, M.optimal(g))))


def test_steps_are_read():
    first = claim("a", then=M.V(g, pi) <= M.V(g))
    hints = [Bellman(M.V(g)), Use(first, {pi: M.optimal(g)}), v <= norm(v)]
    assert claim("b", then=M.V(g) >= v, hints=hints).using == (first,)


MIXED_UP = {
    "pi is a policy, but stands where a number or a function": lambda: pi + M.V(g) >= 0,
    "`g`: r_M is a function of states and actions, but": lambda: M.V(M.r) >= 0,
    "M is an MDP, but stands where a term is needed": lambda: M + v >= 0,
    "N is an MDP, but stands where a term is needed": lambda: norm(N) >= 0,
    "`v`: M.Q(gamma, pi) is a function of states and actions": lambda: M.P(M.Q(g, pi)) >= 0,
    "M.greedy(gamma, v) is a policy": lambda: Gt(M.greedy(g, v), 0),
    "v is a function of states, but the index or bound": lambda: Sum(g**k, (k, 0, v)) >= 0,
    "but the variable of a derivative must be a number": lambda: Derivative(v**2, v) >= 0,
}


@pytest.mark.parametrize("message", MIXED_UP)
def test_mixed_up_kinds(message):
    with pytest.raises(InputError, match=re.escape(message)):
        claim("a", then=MIXED_UP[message]())


def test_a_hint_of_mixed_kinds():
    with pytest.raises(InputError, match="pi is a policy"):
        claim("a", then=v >= 0, hints=[pi >= 0])


def test_messages_write_terms_as_users_do():
    assert (
        text(M.but(r=v).T(g, norm(v), pi, times=k)) == "M.but(r=v).T(gamma, norm(v), pi, times=k)"
    )
