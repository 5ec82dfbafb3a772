"""The search for proofs about every MDP: each kind of goal, and false neighbours that must fail."""

import pytest
from sympy import Abs, And, Eq, Implies, Max, Symbol, log

from theory import Average, Extremum, Use
from theory.bellman import MDP, Distribution, Policy, Values, mean, norm, span, tv
from theory.proof.checker import check
from theory.proof.language import Statement
from theory.proof.mdp_terms import Largest, Terminal
from theory.search.budget import Budget
from theory.search.counterexamples import find_example
from theory.search.proofs.prover import find_proof

g, c, eps = (Symbol(name, real=True) for name in ("gamma", "c", "epsilon"))
n = Symbol("n", integer=True)
M, N, E = MDP("M"), MDP("N"), MDP("E", episodic=True)
pi, mu, v, w = Policy("pi"), Distribution("mu"), Values("v"), Values("w")
DISCOUNT = (g >= 0, g < 1)
UNIT = [M.r >= 0, M.r <= 1]
LOSS, ERROR = M.V(g) - M.V(g, M.greedy(g, v)), norm(v - M.V(g))
LATER = norm(M.T(g, v, times=n) - M.V(g))
SHAPED = E.but(r=E.r + g * E.P(v) - v)


def search(given, then, **options):
    statement = Statement((*DISCOUNT, *given), then)
    example = find_example(statement.unfolded(), Budget())
    found = find_proof("test", statement, example, budget=Budget(), **options)
    if found.lemma is not None:
        check(found.lemma)
    return found


TRUE = {
    "greedy loss": ([], 2 * g * ERROR / (1 - g) >= LOSS),
    "a conjunction": (UNIT, And(M.V(g, pi) >= 0, M.V(g, pi) <= 1 / (1 - g))),
    "an equation": ([], Eq(M.but(r=M.r + c).V(g), M.V(g) + c / (1 - g))),
    "strict": ([M.r > 0], M.V(g, pi) > 0),
    "an implication": ([], Implies(norm(M.T(g, v) - v) <= eps * (1 - g), eps >= ERROR)),
    "absolute values": ([Abs(M.r) <= c], Abs(M.V(g)) <= c / (1 - g)),
    "a maximum in a norm": ([], norm(Max(v, 0) - Max(w, 0)) <= norm(v - w)),
    "a mean": ([], mean(mu, M.V(g, pi)) <= mean(mu, M.V(g))),
    "T twice": ([], norm(M.T(g, v, times=2) - M.T(g, w, times=2)) <= g**2 * norm(v - w)),
    "two kernels": ([], Abs(M.P(v) - N.P(v)) <= tv(M, N) * span(v)),
    "simulation": (UNIT, M.V(g, pi) - N.but(r=M.r).V(g, pi) <= g * tv(M, N) / (1 - g) ** 2),
    "episodic shaping": ([Eq(Terminal() * v, 0)], Eq(SHAPED.V(g), E.V(g) - v)),
    "iterates": ([n >= 0], g**n * ERROR >= LATER),
    "iterations that reach epsilon": (
        [g > 0, n >= 0, eps > 0, c > 0, c >= ERROR, n >= log(c / eps) / (1 - g)],
        eps >= LATER,
    ),
}
FALSE = {
    "a constant too small": ([], 199 * g * ERROR / (100 * (1 - g)) >= LOSS),
    "true only for a large discount": ([M.r >= 1], M.V(g) >= 2),
    "not strict": ([M.r >= 0], M.V(g, pi) > 0),
    "a potential at the end": ([], Eq(SHAPED.V(g), E.V(g) - v)),
}


@pytest.mark.deep
@pytest.mark.parametrize("name", TRUE)
def test_a_true_statement_is_proved(name):
    assert search(*TRUE[name]).lemma is not None


@pytest.mark.parametrize("name", FALSE)
def test_a_false_one_is_not(name):
    found = search(*FALSE[name])
    assert found.lemma is None
    assert "stuck at" in found.stuck


def test_an_extremum_comes_before_what_is_read_at_its_place():
    steps = search([], M.V(g, pi) <= M.V(g)).lemma.steps
    (place,) = (number for number, step in enumerate(steps) if isinstance(step, Extremum))
    there = Largest(steps[place].term)
    assert len(steps) <= 9
    assert all(isinstance(x, Average) and x.over[-1] == there for x in steps[place + 1 :])


def test_a_hint_is_averaged():
    goal = M.P(v * w) <= (M.P(v**2) + M.P(w**2)) / 2
    assert "The rules do not reach inside" in search([], goal).stuck
    assert search([], goal, hints=[2 * v * w <= v**2 + w**2]).lemma is not None


def test_a_cited_claim_is_matched_with_the_goal():
    cited = search(*TRUE["greedy loss"]).lemma
    goal = N.V(g) - N.V(g, N.greedy(g, w)) <= 2 * g * eps / (1 - g)
    (step,) = search([norm(w - N.V(g)) <= eps], goal, lemmas=[cited]).lemma.steps
    assert isinstance(step, Use)
    assert (step.values[v], step.values[M.kernel]) == (w, N.kernel)
