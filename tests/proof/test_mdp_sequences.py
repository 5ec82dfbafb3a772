"""Sequences of functions, policies and MDPs: steps that must be refused, and drawn points."""

import random
from fractions import Fraction
from itertools import product

import pytest
import sympy
from sympy import Rational, Tuple

from tests.oracles.drawn_runs import drawn_table, nested
from tests.oracles.fraction_mdps import World
from theory.claims.arguments import read_names, read_step
from theory.claims.reading import read_statement
from theory.notation.substitution import put
from theory.proof.checker import EFFORT, Checker, is_proper
from theory.proof.evaluate import truth
from theory.proof.language import (
    Generalize,
    Induction,
    Instance,
    Lemma,
    ProofError,
    Substitute,
    Suppose,
    Use,
)
from theory.proof.mdp_rules import Average, Extremum
from theory.proof.mdp_terms import Sort, term_variable
from theory.proof.terms import PLACE, Element, ForAll, Listing
from theory.syntax.parser import parse

LET = """M: MDP; S: Sequence[MDP]; v, w: Sequence[Values]; q: Sequence[ActionValues]; u: Values
pi: Sequence[Policy]; g: Sequence[real]; i, k, m, n: integer"""
NAMES = read_names(LET)


class Trusting(Checker):
    def cite(self, lemma):
        pass


def accepted(given, then, *steps):
    checker, statement = Trusting(EFFORT), read_statement(given, then, NAMES)
    try:
        scope, _ = checker.open(statement)
        checker.run(tuple(read_step(step, NAMES) for step in steps), scope)
        checker.show(statement.then, scope)
    except ProofError:
        return False
    return True


POSITIVE = "for_all(k, v[k] >= 0)"
AVERAGED = Instance(POSITIVE, "n"), Average("v[n] >= 0", "M")
RUN = "for_all(k, v[k + 1] == M.P(v[k]))"
STAYS = Induction("i", 0, "n", "v[i] >= 0", (), (Instance(RUN, "i"), Average("v[i] >= 0", "M")))
EVERYWHERE = "for_all(k, M.P(v[k]) >= 0)"
GENERALIZED = Generalize(EVERYWHERE, (Instance(POSITIVE, "k"), Average("v[k] >= 0", "M")))
# The fact is true everywhere where it is given, and at one state where it is supposed.
AT_ONE_STATE = {
    "an instance": ([], POSITIVE, "M.P(v[n]) >= 0", AVERAGED),
    "an induction's hypothesis": ([RUN, "n >= 0"], "v[0] >= 0", "v[n] >= 0", [STAYS]),
    "a new index": ([], POSITIVE, EVERYWHERE, [GENERALIZED]),
}


@pytest.mark.parametrize("name", AT_ONE_STATE)
def test_what_holds_at_one_state_is_not_averaged(name):
    given, fact, then, steps = AT_ONE_STATE[name]
    assert accepted([*given, fact], then, *steps)
    assert not accepted(given, f"Implies({fact}, {then})", Suppose(fact, then, tuple(steps)))


@pytest.mark.parametrize(
    ("given", "then", "steps"),
    [
        ([], "M.P(v[n]) == v[n]", []),
        ([], "under(pi[n], q[n]) == q[n]", []),
        ([], "sup(v[n]) == v[n]", [Extremum("v[n]")]),
        ([], "under(pi[n], q[n]) == under(pi[n + 1], q[n])", []),
        ([], "S[n].P(u) == S[m].P(u)", [Substitute("k", "n", "m", "S[k].P(u)")]),
        ([], "v[n] == w[n]", []),
        (["v[k] >= 0"], "for_all(k, v[k] >= 0)", [Generalize(POSITIVE)]),
        (["for_all(k, v[k] <= w[k])"], "v[n] <= w[k]", [Instance("for_all(i, v[i] <= w[k])", "n")]),
        ([POSITIVE], "v[n/2] >= 0", [Instance(POSITIVE, "n/2")]),
        ([POSITIVE], "u <= u", [Instance(POSITIVE, "floor(u)")]),
        (["0 <= g[0] < 1"], "M.V(g[n]) == M.V(g[n])", []),
        ([f"{POSITIVE} or u > 0", "n >= 0"], "M.P(v[n]) >= 0", AVERAGED),
    ],
)
def test_a_false_step_is_refused(given, then, steps):
    assert not accepted(given, then, *steps)


def test_equal_indices_give_equal_kernels():
    assert accepted(["n == m"], "S[n].P(u) == S[m].P(u)", Substitute("k", "n", "m", "S[k].P(u)"))


@pytest.mark.parametrize(("own", "other"), list(product("gvq", repeat=2)))
def test_a_lemma_takes_only_a_sequence_of_its_own_kind(own, other):
    # It is true of numbers, and the checker is not asked.
    lemma = Lemma("constant", read_statement([], f"sup({own}[0]) == {own}[0]", NAMES), {})
    step = Use(lemma, {own: other})
    assert accepted([], f"sup({other}[0]) == {other}[0]", step) == (own == other)


def by_the_oracle(term, point, size):
    """Its values at all pairs, with a variable of its own for each term of a sequence."""
    names = {x: term_variable(x.args[0], str(x)) for x in term.atoms(Element)}
    tables = {name: point[x.args[0]].at(int(x.args[1])) for x, name in names.items()}
    return World(tables, *size).everywhere(term.xreplace(names))


TERMS = [
    "S[k].T(g[k], v[k + 1]) - v[k]",
    "S[k - 1].V(g[k], pi[2*k]) - under(pi[-k], q[k])",
    "norm(q[k] - S[0].Q(g[k + 2])) - S[k].P(v[3 - k])",
]


@pytest.mark.parametrize("text", TERMS)
@pytest.mark.parametrize("seed", range(4))
def test_for_all_agrees_with_the_oracle_at_its_tightest(text, seed):
    draw, term, k = random.Random(seed), parse(text, LET), NAMES["k"]
    size = [(2, 2), (2, 1), (1, 2), (1, 1)][seed]

    def listing(sequence):
        sort = getattr(sequence, "sort", Sort.NUMBER)
        before, after, *values = (drawn_table(draw, sort, *size) for _ in range(4))
        return Listing(draw.randint(-6, 6), values, before, after)

    point = {x: listing(x) for x in sorted(term.free_symbols - {k}, key=str)}
    columns = (by_the_oracle(put(term, {k: sympy.S(at)}), point, size) for at in range(-13, 14))
    top = Rational(max(max(column) for column in columns))
    assert truth(ForAll(k, sympy.Le(term, top, evaluate=False)), point) is True
    assert truth(ForAll(k, sympy.Lt(term, top, evaluate=False)), point) is False


@pytest.mark.parametrize("rate", [Fraction(1, 2), Fraction(1, 3)], ids=str)
def test_a_run_that_never_stops_is_settled_only_with_one_pair(rate):
    run = parse("for_all(k, Implies(k >= 9, v[k + 1] == M.T(1/2, v[k])))", LET)
    M, v, entry = NAMES["M"], NAMES["v"], 2 + Rational(rate) ** PLACE
    one = {M.kernel: nested([[[1]]]), M.r: nested([[1]]), v: Listing(0, [], (0,), (entry,))}
    assert truth(run, one) is (rate == Fraction(1, 2))
    two = {M.kernel: nested([[[1, 0]]] * 2), M.r: nested([[1]] * 2)}
    assert truth(run, {**two, v: Listing(0, [], (0, 0), (entry, entry))}) is not True


@pytest.mark.parametrize(
    ("name", "listing"),
    [
        ("pi", Listing(0, [], ((1,),), ((2,),))),
        ("pi", Listing(0, [((1,),)] * 9 + [((-1,),)], ((1,),), ((1,),))),
        ("pi", Listing(0, [], ((1,),), ((PLACE,),))),
        ("pi", Tuple((1,))),
        ("v", Listing(0, [], (0,), (0, 0))),
        ("v", Listing(0, [], (0,), (1 / (PLACE - 20),))),
        ("v", Listing(0, [(PLACE,)], (0,), (0,))),
        ("v", Listing(0, [], 0, 0)),
    ],
)
def test_every_term_of_a_sequence_must_be_proper(name, listing):
    statement = read_statement([], "under(pi[0], v[0]) >= 0", NAMES)
    proper = {NAMES["pi"]: Listing(0, [], ((1,),), ((1,),)), NAMES["v"]: Listing(0, [], (0,), (0,))}
    assert is_proper(statement, proper)
    assert not is_proper(statement, {**proper, NAMES[name]: listing})
