"""`theory.claim`: what it reads, what it refuses, and the verdicts that it reaches."""

import itertools
import re
from dataclasses import replace

import pytest
from sympy import E, Eq, Ge, Ne, Pow, Rational, Sum, Symbol, log, sin, symbols

import theory
from tests.objects import claim
from theory import Claim, Derive, Induction, InputError, Use, verify
from theory.claims import attempt
from theory.claims.decide import confirmed
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.errors import ProofError
from theory.proof.checker import Theorem
from theory.proof.evaluate import all_true
from theory.proof.language import Lemma, Statement
from theory.search.library import BERNOULLI
from theory.search.proofs.prover import SearchResult

n = Symbol("n", integer=True, positive=True)
k = Symbol("k", integer=True, nonnegative=True)
g, x = symbols("g x", real=True)
DISCOUNT = [g > 0, g < 1]


def verdict(**parts):
    return claim("c", **parts).check()


def test_a_true_claim_is_proved_by_the_checker():
    made = theory.claim("horizon", given=[n >= 1, *DISCOUNT], then=1 - g**n <= n * (1 - g))
    assert made.statement == (
        "for all reals g and integers n: if n ≥ 1, g > 0, g < 1, then 1 - g^n ≤ n*(1 - g)"
    )
    found = made.check()
    (theorem,) = found.theorems
    assert (found.outcome, found.evidence) == ("holds", "proved")
    assert isinstance(theorem, Theorem)
    assert theorem.lemma.statement is made.formal[0]


def test_a_false_claim_gets_a_small_counterexample():
    found = verdict(given=DISCOUNT, then=1 - g**n < n * (1 - g))
    assert (found.outcome, found.counterexample) == ("refuted", {"g": "1/2", "n": "1"})


@pytest.mark.parametrize(
    ("kind", "sign"),
    list(
        itertools.product(
            ["real", "integer", "even", "odd"],
            ["real", "positive", "negative", "nonnegative", "nonpositive", "nonzero"],
        )
    ),
)
def test_assumptions_become_hypotheses_that_admit_the_same_numbers(kind, sign):
    y = Symbol("y", **{kind: True, sign: True})
    (statement,) = claim("c", then=Ge(y, 7, evaluate=False)).formal
    (variable,) = statement.variables
    assert bool(variable.is_integer) == (kind != "real")
    for number in (Rational(top, 1 if variable.is_integer else 2) for top in range(-4, 5)):
        allowed = getattr(number, f"is_{kind}") and getattr(number, f"is_{sign}")
        assert all_true(statement.given, {variable: number}) == allowed


def test_nothing_is_folded_again():
    y = Symbol("y")
    made = claim("square", then=y**2 >= 0)
    assert made.statement == "for all reals y: y^2 ≥ 0"
    assert made.check().evidence == "proved"


def test_an_index_is_an_integer():
    i = Symbol("i")
    total = Sum(g**i, (i, 0, n - 1))
    assert verdict(given=DISCOUNT, then=Eq(total, (1 - g**n) / (1 - g))).evidence == "proved"


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"then": n > 0}, "in then, a relation is needed, not True"),
        ({"then": n < 0}, "in then, a relation is needed, not False"),
        ({"given": [n < 0]}, "in given[0], a relation is needed, not False"),
        ({"then": g == 1}, "Write Eq(a, b)"),
        ({"given": [g != 1]}, "Ne(a, b)"),
        ({"then": g < 0.99}, "Write Rational(99, 100)"),
        ({"hints": [g < 0.5]}, "Write Rational(1, 2)"),
        ({"then": "g < 1"}, "g is not declared"),
        ({"given": "g < 1"}, "g is not declared"),
        ({"then": g + 1}, "a relation such as"),
        ({"then": g}, "a relation such as"),
        ({"then": [g < 1, g > 0]}, "And(...)"),
        ({"given": [Symbol("g") > 0]}, "two different symbols are called g"),
        ({"then": Symbol("p", prime=True) > 3}, "cannot be expressed"),
        ({"then": Symbol("q", rational=True) > 3}, "cannot be expressed"),
        ({"then": Eq(Symbol("z", complex=True), 3)}, "cannot be expressed"),
        ({"then": Sum(abs(k), (k, -2, 1)) < g}, "k takes values where its assumptions may fail"),
        ({"then": Sum(0**n, (n, 0, 3)) < g}, "in a sum to be an integer"),
        ({"proof": [g < 1]}, "in proof[0], a step such as"),
        ({"proof": [], "hints": [g < 2]}, "not both"),
        ({"using": ["nothing"]}, "no claim 'nothing'"),
        ({"expected": "true"}, "`expected` must be"),
        ({"seconds": 0}, "`seconds` must be"),
        ({"seconds": float("nan")}, "`seconds` must be"),
    ],
)
def test_bad_input(parts, message):
    with pytest.raises(InputError, match=re.escape(message)):
        claim("c", **{"then": g < 1, **parts})


@pytest.mark.parametrize("id", ["", "two words", "../up", "a::b", "a.py", "a\n", 3, "a" * 101])
def test_bad_id(id):
    with pytest.raises(InputError, match="id"):
        claim(id, then=g < 1)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"given": [g > 1, g < 0], "then": g > 5}, "contradictory"),
        ({"given": [g > 0, g <= 1], "then": 1 / (1 - g) >= 1}, "undefined at g = 1"),
        ({"given": [g >= 0], "then": log(g) < g}, "undefined at g = 0"),
        ({"then": sin(g) <= g}, "the term sin(g)"),
    ],
)
def test_an_ill_formed_claim_is_neither_held_nor_refuted(parts, message):
    found = verdict(**parts)
    assert (found.outcome, found.counterexample) == ("undecided", None)
    assert message in found.summary
    assert found.ill_posed == ("sin" not in message)


def test_a_written_proof_is_checked_and_not_repaired():
    assert verdict(then=2**n > n, proof=[Induction(k, 0, n, 2**k >= k + 1)]).evidence == "proved"
    found = verdict(then=2**n > n, proof=[], seconds=2)
    assert found.outcome == "undecided"
    assert "rejected" in found.summary


def test_a_proof_comes_back_unsimplified():
    fact = Ge(Pow(g, 2, evaluate=False), 0, evaluate=False)
    (theorem,) = verdict(then=g**2 + g + 1 > 0, proof=[Derive(fact)]).theorems
    assert theorem.lemma.steps == (Derive(fact),)


def test_a_false_hint_proves_nothing(monkeypatch):
    monkeypatch.setattr(attempt, "find_counterexample", lambda *_: None)
    found = verdict(given=DISCOUNT, then=g**2 > g, hints=[g > 1])
    assert found.outcome == "undecided"
    assert "the hint g > 1, which was not proved" in found.summary


def test_a_proof_cites_another_claim():
    doubling = claim("doubling", then=2**n > n)
    found = verdict(then=2 ** (n + 1) > n + 1, proof=[Use(doubling, {n: n + 1})])
    assert found.theorems[0].uses[0].lemma == doubling.check().theorems[0].lemma


def test_a_proof_from_the_search_cites_the_library_itself():
    (theorem,) = verdict(given=DISCOUNT, then=1 - g**n <= n * (1 - g)).theorems
    assert [use.lemma for use in theorem.uses] == [BERNOULLI]


def test_a_claim_may_rest_on_the_ledger():
    found = verdict(given=DISCOUNT, then=g ** (n + 1) - (n + 1) * g + n > 0, using="lin2022/eq21")
    assert found.evidence == "proved"


def test_a_claim_that_rests_on_an_unproved_one_is_not_proved():
    sampled = Verdict(Outcome.HOLDS, Evidence.SAMPLED, "")
    for weak in claim("weak", then=x > 0), Claim(id="weak", statement="", check=lambda: sampled):
        found = verdict(given=DISCOUNT, then=g**2 < g, using=[weak], seconds=2)
        assert found.outcome == "undecided"
        assert "rests on weak, which is not proved" in found.summary


def test_a_proof_of_something_else_is_not_believed(monkeypatch):
    other = Lemma("other", Statement((g > 1,), g > 0), {g: 2})
    found = replace(SearchResult(None, ()), lemma=other)
    monkeypatch.setattr(attempt, "find_proof", lambda *_, **__: found)
    monkeypatch.setattr(attempt, "find_counterexample", lambda *_, **__: None)
    assert verdict(then=g > 0).outcome == "undecided"


def test_a_doubted_claim_gets_the_thorough_search_before_any_proof(monkeypatch, tmp_path):
    search, sought = attempt.find_counterexample, tmp_path / "a proof was sought"
    monkeypatch.setattr(
        attempt, "find_counterexample", lambda *what, quick: None if quick else search(*what)
    )
    monkeypatch.setattr(attempt, "find_example", lambda *_: sought.touch())
    assert verdict(given=DISCOUNT, then=g**2 > g, expected="refuted").outcome == "refuted"
    assert not sought.exists()


def test_a_doubted_claim_that_is_true_is_still_proved():
    assert verdict(given=DISCOUNT, then=g**2 < g, expected="refuted").evidence == "proved"


def test_a_search_that_hangs_is_stopped(monkeypatch):
    monkeypatch.setattr(attempt, "find_proof", lambda *_, **__: sum(itertools.repeat(0)))
    found = verdict(given=DISCOUNT, then=g**2 < g, seconds=0.6)
    assert found.outcome == "undecided"
    assert "The proof ran out of time" in found.summary


def test_an_index_may_assume_what_its_range_shows():
    (statement,) = claim("c", then=Sum(g**k, (k, 0, n)) < x).formal
    assert [variable.name for variable in statement.variables] == ["g", "n", "x"]


def test_an_unevaluated_power_of_e_keeps_its_exponent():
    # False only at an irrational root, which no search for a counterexample finds.
    power = Pow(E, x**7 + x + log(3), evaluate=False)
    found = verdict(then=Ne(power, 1, evaluate=False), proof=[], seconds=2)
    assert "The checker rejected the proof" in found.summary


def test_a_fraction_is_no_counterexample_for_an_integer():
    m = Symbol("m", integer=True)
    with pytest.raises(ProofError):
        confirmed(Statement((m > 0,), m >= 1), {m: Rational(1, 2)})


def test_a_verdict_is_true_only_if_the_claim_holds():
    x = Symbol("x", real=True)
    assert claim("square", then=x**2 + 1 > x).check()
    assert not claim("cube", then=x**3 + 1 > x).check()


def test_a_written_proof_is_tried_again_once_its_support_has_had_time():
    weak = claim("weak", given=DISCOUNT, then=g**2 < g)
    half = {g: Rational(1, 2)}
    built = claim("built", given=DISCOUNT, then=g**2 < 1, proof=[Use(weak)], example=half)
    assert verify(built, seconds=1e-9)["built"].verdict.outcome is Outcome.UNDECIDED
    assert verify(built, seconds=60)["built"].verdict.evidence is Evidence.PROVED
