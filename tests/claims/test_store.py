"""Proofs and counterexamples are found once, and nothing that is stored is believed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import warm
from theory import InputError, claim, ledger, verify
from theory.claims import attempt, store
from theory.proof import checker

LET = "γ, x, y: real; n: integer; M: MDP; v: Values; r: Sequence[real]; H(g) = 1/(1 - g)"
CLAIMS = {
    "cites the library": ("0 < γ < 1 and n >= 1", "1 - γ**n <= n*(1 - γ)"),
    "a definition": ("0 < γ < 1 and n >= 0", "Sum(γ**k, (k, 0, n)) < H(γ)"),
    "an MDP": ("0 <= γ < 1", "norm(M.T(γ, v) - M.V(γ)) <= γ*norm(v - M.V(γ))"),
    "refuted": ("0 < γ < 1", "γ**2 > γ"),
    "refuted at a root": ("x**5 + x == 3", "x < 1"),
    "refuted by an MDP": ("0 <= γ < 1", "M.V(γ) >= 0"),
    "refuted by a sequence": ("for_all(k, r[k] >= 0)", "r[0] <= r[1]"),
    "ill-posed": ("0 <= γ <= 1", "H(γ) > 0"),
}


def made(name, id="c", **more):
    given, then = CLAIMS[name]
    return claim(id, let=LET, given=given, then=then, **more)


def entries():
    return sorted(store.cache_folder().glob("*.json"))


@pytest.fixture
def searches(monkeypatch):
    """The ids of the claims that were searched for."""
    ids, search = [], attempt.Attempt.findings

    def recorded(self):
        ids.append(self.id)
        return search(self)

    monkeypatch.setattr(attempt.Attempt, "findings", recorded)
    monkeypatch.setattr(store, "SHIPPED", Path(os.devnull))
    return ids


@pytest.mark.parametrize("name", CLAIMS)
def test_the_second_run_replays_and_says_the_same(name, searches):
    first, second = made(name).check(), made(name, seconds=0.001).check()
    assert searches == ["c"]
    assert first.evidence or first.ill_posed
    assert (second.to_dict(), str(second)) == (first.to_dict(), str(first))


@pytest.mark.deep
def test_the_id_and_the_words_do_not_matter_but_the_help_does(searches):
    made("cites the library").check()
    renamed = made("cites the library", "renamed", title="Bernoulli").check()
    assert renamed.theorems[0].lemma.name == "renamed"
    assert made("cites the library", "wrong", proof=[], seconds=1).check().outcome == "undecided"
    assert searches == ["c", "wrong"]


def test_fresh_searches_anew(searches):
    again = made("refuted")
    for fresh in (False, False, True):
        assert verify(again, fresh=fresh)["c"].verdict.outcome == "refuted"
    assert searches == ["c", "c"]
    with pytest.raises(InputError, match="`fresh` must be True or False"):
        verify(again, fresh="yes")


@pytest.mark.deep
def test_a_proof_cites_the_lemma_of_this_run_and_only_if_that_is_proved(searches):
    def pair(**more):
        base = claim("base", let=LET, given="n >= 1", then="Sum(1/k**2, (k, 1, n)) < 2", **more)
        then = "Sum(1/k**2, (k, 1, n)) < 3"
        return base, claim("above", let=LET, given="n >= 1", then=then, using=base, seconds=1)

    assert pair()[1].check()
    base, above = pair()
    assert above.check().theorems[0].uses[0].lemma == base.check().theorems[0].lemma
    assert searches == ["base", "above"]
    assert pair(proof=[], seconds=1)[1].check().outcome == "undecided"


def test_only_the_cited_lemmas_are_checked_and_each_once(monkeypatch):
    proved, prove = [], checker.Checker.prove

    def recorded(self, lemma):
        proved.append(lemma.name)
        prove(self, lemma)

    monkeypatch.setattr(checker, "_checked", {})
    monkeypatch.setattr(checker.Checker, "prove", recorded)
    assert verify(made("cites the library"), fresh=True)
    assert proved == ["c", "bernoulli"]


def changed(**parts):
    return lambda text: json.dumps(json.loads(text) | parts)


DAMAGE = {
    "empty": lambda text: "",
    "cut short": lambda text: text[:-20],
    "no object": lambda text: "[1]",
    "a later version": changed(version=2),
    "no steps": changed(steps=[]),
    "an unknown rule": changed(steps=[{"rule": "Admit"}]),
    "an unknown lemma": changed(steps=[{"rule": "Use", "source": {"cites": "anything"}}]),
    "a class that is no value": changed(point=[{"value": "sympify", "of": ["1/0"]}] * 2),
    "code for a number": changed(point=["__import__('os')._exit(1)"] * 2),
    "a step of numbers": changed(steps=[{"rule": "Root", "variable": 0, "start": 0}]),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_costs_one_search(damage, searches):
    assert made("cites the library").check()
    (entry,) = entries()
    entry.write_text(DAMAGE[damage](entry.read_text()))
    assert made("cites the library").check()
    assert made("cites the library").check()
    assert searches == ["c", "c"]


def test_a_true_claims_proof_does_not_prove_a_false_one_nor_the_reverse(searches):
    def outcomes():
        both = (claim("c", let=LET, given="0 < γ < 1", then=f"γ**2 {sign} γ") for sign in "<>")
        return [each.check().outcome for each in both]

    assert outcomes() == ["holds", "refuted"]
    first, second = entries()
    texts = first.read_text(), second.read_text()
    first.write_text(texts[1])
    second.write_text(texts[0])
    assert outcomes() == ["holds", "refuted"]
    assert len(searches) == 4


@pytest.mark.parametrize(
    ("then", "value"),
    [
        ("n**2 >= n", "1/2"),
        ("x**2 >= 0", "1/0"),
        ("norm(v) >= 0", "1"),
        ("r[0]**2 >= 0", "1"),
        ("r[0]**2 >= 0", {"value": "Listing", "of": ["0", [], "0", "1/0"]}),
    ],
)
def test_an_improper_point_makes_no_claim_false_or_ill_posed(then, value):
    made = claim("c", let=LET, then=then)
    assert made.check()
    (entry,) = entries()
    entry.write_text(changed(point=[value], steps=None)(entry.read_text()))
    assert len(list(store.stored(made.problem, {}))) == 1
    assert claim("c", let=LET, then=then).check()


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch):
    (tmp_path / "file").write_text("mine")
    for folder in ("file", "file/cache"):
        monkeypatch.setenv("FARSIGHTED_CACHE", str(tmp_path / folder))
        assert made("cites the library").check()
    assert (tmp_path / "file").read_text() == "mine"


def test_a_folder_of_the_users_own_is_not_hidden_from_git(tmp_path, monkeypatch):
    monkeypatch.setenv("FARSIGHTED_CACHE", str(tmp_path))
    assert made("cites the library").check()
    assert [path.suffix for path in tmp_path.iterdir()] == [".json"]


def test_the_command_and_pytest_keep_a_cache_that_git_ignores(tmp_path, monkeypatch):
    monkeypatch.delenv("FARSIGHTED_CACHE")
    (tmp_path / "claims.py").write_text(
        "from theory import claim\n"
        "claim('a', let='x: real', then='x**2 >= 0')\n"
        "claim('b', let='x: real', then='x**2 > 0', expected='refuted')\n"
    )
    (tmp_path / "test_it.py").write_text("import theory\ntest = theory.claim_tests('claims.py')\n")
    cache = tmp_path / ".farsighted_cache"

    def rewritten_by(*command):
        for entry in cache.glob("*.json"):
            os.utime(entry, (0, 0))
        assert warm.run(*command, cwd=tmp_path).returncode == 0
        return sum(entry.stat().st_mtime > 0 for entry in cache.glob("*.json"))

    for command in (
        ("farsighted", "verify", "claims.py"),
        ("pytest", "-p", "theory.verification.pytest_plugin"),
    ):
        assert rewritten_by(*command, "--fresh") == 2
        assert rewritten_by(*command) == 0
    assert (cache / ".gitignore").read_text().splitlines()[-1] == "*"


@pytest.mark.parametrize(
    "prefix", ["classics/greedy-loss", pytest.param("", marks=pytest.mark.deep)]
)
def test_the_ledger_needs_no_search_and_a_replay_imports_none(prefix):
    code = (
        "import sys, theory\n"
        "sys.modules['theory.claims.attempt'] = None\n"
        f"claims = [claim for claim in theory.ledger.find({prefix!r}) if claim.formal]\n"
        "assert theory.verify(claims), 'run python -m tests.stored_proofs'"
    )
    subprocess.run([sys.executable, "-c", "import theory.ledger\n" + code], check=True)


def test_each_searched_claim_of_the_ledger_has_an_entry_and_each_entry_a_claim():
    problems = (claim.problem for claim in ledger.find() if claim.problem)
    searched = (x for x in problems if x.example is None and x.counterexample is None)
    assert [x.id for x in searched if not (store.SHIPPED / store.file_name(x)).exists()] == []
    ids = {json.loads(path.read_text())["claim"] for path in store.SHIPPED.iterdir()}
    assert ids <= {claim.id for claim in ledger.find()}
