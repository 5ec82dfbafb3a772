"""A check on the checker: each classic that holds is sampled, and no mutant is proved and refuted.

Nothing here decides a classic. That each one is proved is the ledger's own test.
"""

from collections import Counter
from contextlib import suppress
from itertools import islice
from random import Random

import pytest
import sympy
from sympy import Add, Eq, Mul, Rational, Tuple

from tests.oracles.drawn_mdps import points
from tests.oracles.drawn_runs import is_about_a_run, sampled_run
from tests.oracles.fraction_mdps import World
from theory import ledger
from theory.bellman import MDP
from theory.claims.decide import confirmed
from theory.claims.workers import limited
from theory.draws import drawn
from theory.proof.checker import check
from theory.proof.evaluate import all_true, truth
from theory.proof.language import Statement
from theory.proof.mdp_terms import Kernel, Mix, Policy, Values
from theory.proof.terms import rebuilt, with_parts
from theory.search.budget import Budget, OutOfTime
from theory.search.counterexamples import find_counterexample, find_example
from theory.search.proofs.prover import find_proof

M, new = MDP("M"), Policy("pi_new")
TRUE = [claim for claim in ledger.find("classics/") if claim.expected == "holds"]
RUNS = [
    claim for claim in TRUE if is_about_a_run(*claim.formal) and not claim.formal[0].then.has(Mix)
]


def with_equations_met(statement, point, states, actions):
    """No draw would meet an equation with T on its right, so the rewards take up the gap."""
    for equation in (given for given in statement.given if isinstance(given, Eq)):
        world = World(point, states, actions)
        paid = M.r + equation.lhs - equation.rhs
        rows = ([Rational(world.at(paid, s, a)) for a in world.A] for s in world.S)
        point = point | {M.r: Tuple(*(Tuple(*row) for row in rows))}
    return point


def sample(statement, draws=60):
    """How many drawn points met the hypotheses."""
    # Under `@given` the points would depend on which modules other tests have imported.
    hashable = points(statement.variables).map(lambda case: (tuple(case[0].items()), *case[1:]))
    met = 0
    for values, states, actions in drawn(hashable, draws):
        point = with_equations_met(statement, dict(values), states, actions)
        if all_true(statement.given, point):
            # No enclosure settles a tie between irrational sides, so such a point does not count.
            holds = truth(statement.then, point)
            assert holds is not False
            met += holds is True
    return met


@pytest.mark.parametrize("claim", RUNS, ids=lambda claim: claim.id)
def test_a_classic_holds_along_drawn_runs(claim):
    found = (sampled_run(*claim.formal, Random(seed)) for seed in range(200))
    assert list(islice((holds for holds in found if holds is not None), 3)) == [True] * 3


@pytest.mark.parametrize("name", ["q-learning-rate", "rising-discount"])
def test_drawn_runs_catch_a_pitfall(name):
    (statement,) = ledger.find(f"classics/pitfall-{name}")[0].formal
    assert any(sampled_run(statement, Random(seed)) is False for seed in range(200))


@pytest.mark.deep
@pytest.mark.parametrize("claim", [x for x in TRUE if x not in RUNS], ids=lambda claim: claim.id)
def test_a_classic_survives_sampling(claim):
    assert any(sample(*claim.formal, draws) >= 3 for draws in (60, 300))


@pytest.mark.parametrize("name", ["performance-difference", "shaped-return", "values-rise"])
def test_sampling_catches_a_pitfall(name):
    with pytest.raises(AssertionError):
        sample(*ledger.find(f"classics/pitfall-{name}")[0].formal)


def changed(term, others):
    """Each term that one small change makes of this one. `others` are the statement's variables."""
    if term.is_Rational:
        yield from (term + 1, term - 1)
    elif type(term) in (sympy.Symbol, Values, Kernel) and not term.is_integer:
        yield from (x for x in others if type(x) is type(term) and x != term and not x.is_integer)
    elif type(term) is Policy:
        yield from (x for x in {*others, new} if type(x) is Policy and x != term)
    if term.is_Relational:
        yield from (rebuilt(kind, term.args) for kind in (sympy.Le, sympy.Lt, sympy.Ge, Eq))
    for place, part in enumerate(term.args):
        options = [] if isinstance(part, Tuple) else list(changed(part, others))
        if term.is_Relational or isinstance(term, Add):
            options += [rebuilt(Mul, (Rational(by), part)) for by in ("-1", "99/100", "2")]
        for option in options:
            yield with_parts(term, [*term.args[:place], option, *term.args[place + 1 :]])


def mutant(statement, random):
    given, then = list(statement.given), statement.then
    if given and random.random() < 0.2:
        del given[random.randrange(len(given))]
    else:
        then = random.choice(sorted(set(changed(then, statement.variables)) - {then}, key=str))
    return Statement(tuple(given), then)


def is_proved(statement, seconds):
    example = find_example(statement.unfolded(), Budget(seconds))
    lemma = (
        example is not None and find_proof("m", statement, example, budget=Budget(seconds)).lemma
    )
    return bool(lemma and check(lemma))


def is_refuted(statement, seconds):
    """A statement that is undefined somewhere is not true either."""
    found = find_counterexample(statement.unfolded(), Budget(seconds / 2))
    return bool(found and (found.undefined or confirmed(statement, found.point).counterexample))


def answer(search, statement, seconds):
    with suppress(OutOfTime):
        return limited(lambda: search(statement, seconds), 3 * seconds)
    return False


def survey(count, seed, seconds):
    """How many mutants have each pair of answers. Neither search knows what the other found."""
    random, answers = Random(seed), Counter()
    for _ in range(count):
        statement = mutant(*random.choice(TRUE).formal, random)
        found = tuple(answer(search, statement, seconds) for search in (is_proved, is_refuted))
        assert not all(found), statement
        answers[found] += 1
    return answers


@pytest.mark.deep
def test_no_mutant_is_both_proved_and_refuted():
    answers = survey(30, seed=0, seconds=0.6)
    assert {(True, False), (False, True)} <= set(answers)
