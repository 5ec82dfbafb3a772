"""Coq accepts what is true, and nothing else. `make docs` runs it on the whole ledger."""

import json
import random
import subprocess
from dataclasses import replace
from itertools import pairwise

import pytest
from sympy import Eq, Rational, Tuple, floor, true

import theory
from tests import programs, warm
from tests.coq.contradictions import CONTRADICTIONS, script_for
from tests.coq.steps import CLAIMS
from theory.coq import project
from theory.coq.printing import stated
from theory.coq.theorem import coq_file
from theory.proof import axioms, mdp_rules, mdp_terms
from theory.proof.checker import check
from theory.proof.evaluate import at_each_pair, enclose
from theory.proof.language import Lemma, Statement
from theory.proof.mdp_rules import Extremum
from theory.proof.precision import working_precision
from theory.syntax.parser import parse

pytestmark = pytest.mark.deep

HEADLINES = ["lin2022/eq22", "lin2022/eq35", "lin2022/eq44", "classics/greedy-loss"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project of the headline results, which the command has checked and `make` has built."""
    programs.require("coqc", "coqchk", "make")
    folder = tmp_path_factory.mktemp("coq")
    done = warm.run("farsighted", "coq", *HEADLINES, "--out", str(folder), "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    assert {x["id"]: x["status"] for x in json.loads(done.stdout)["claims"]} == dict.fromkeys(
        HEADLINES, "accepted"
    )
    made = subprocess.run(["make", "-j2"], cwd=folder, capture_output=True, text=True)
    assert made.returncode == 0, made.stderr
    assert "Classical_Prop.classic" in made.stdout
    return folder


def coqc(folder, text, name="Tried"):
    """Coq's objection to a file, which is empty if it has none."""
    (folder / f"{name}.v").write_text(text, encoding="utf-8")
    command = ["coqc", "-q", "-noglob", "-Q", ".", "Farsighted", f"{name}.v"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return (done.stderr or "failed") if done.returncode else ""


def test_coqchk_accepts_the_prelude_and_the_theorems(built):
    done = subprocess.run(["make", "coqchk"], cwd=built, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("module", "true_text", "false_text"),
    [
        ("classics_greedy_loss", "2 * gamma * norm", "199 / 100 * gamma * norm"),
        ("classics_greedy_loss", "gamma < 1 ->", "gamma <= 1 ->"),
        ("classics_greedy_loss", "1 - gamma <> 0", "gamma <> 0"),
        ("lin2022_eq35", "(n + 1) * exp 1 ->", "(n + 1) * 2 ->"),
        ("lin2022_eq35", "n >= 1 /\\", "n >= 1 /\\ n < 1 /\\"),
    ],
)
def test_a_falsified_statement_is_rejected(built, module, true_text, false_text):
    text = (built / f"Theorem_{module}.v").read_text(encoding="utf-8")
    assert true_text in text.partition("Module Claim.")[2].partition("End Claim.")[0]
    assert "Error" in coqc(built, text.replace(true_text, false_text))


@pytest.mark.parametrize("known", CONTRADICTIONS.values(), ids=CONTRADICTIONS)
def test_a_certificate_is_accepted_for_its_facts_and_rejected_without_the_last(built, known):
    def objection(statements):
        given = "".join(f" (H{i} : {statement})" for i, statement in enumerate(statements))
        lemma = f"Lemma tried (x0 x1 x2 : real){given} : False.\nProof. {script_for(known)} Qed."
        return coqc(built, f"From Farsighted Require Import Rules.\n{lemma}\n")

    assert objection(map(stated, known)) == ""
    assert "Error" in objection([*map(stated, known[:-1]), "0 < 1"])


def test_every_rule_exports(built):
    verification = theory.verify(CLAIMS)
    assert verification, str(verification)
    theorems = [theorem for result in verification for theorem in result.verdict.theorems]
    exported = project.export(theorems, lambda stage, share: None)
    assert not exported.obstacles
    for name, file in exported.exported.items():
        if not (built / f"{name}.vo").exists():
            assert coqc(built, file.text, name) == ""


LET = """M, N: MDP; D: EpisodicMDP; v: Values; q: ActionValues; pi, new: Policy
mu, nu: Distribution; γ: real; n: integer"""
TERMS = [
    "M.V(γ, pi) + M.V(γ)",
    "M.Q(γ, pi) + M.A(γ)",
    "M.A(γ, pi) + M.V(γ, M.greedy(γ, v))",
    "M.T(γ, v, times=n) + M.T(γ, v, pi, times=n)",
    "norm(q) + 2*span(v) + 4*inf(q) + 8*sup(v)",
    "tv(M, N) + 3*tv(pi, new) + 9*tv(mu, nu)",
    "M.restarting(1/3, mu).P(v)",
    "D.V(γ, pi)",
    "best(q) + M.T(γ, q, pi) + 3*M.T(γ, q) + dobrushin(M)",
    "under(mix(1/3, pi, new), q) + 3*under(tilt(pi, q**2 + 1), q)",
    "mean(mix(1/3, mu, nu), v) + 3*mean(tilt(nu, v**2 + 1), v) + 9*mean(M.step(nu, pi), v)",
    "mean(M.occupancy(γ, nu, pi), v)",
]


@pytest.mark.parametrize("text", TERMS)
def test_coqs_definitions_give_the_values_that_our_evaluation_gives(built, text):
    """The hypothesis says that the term has our value in a random MDP, and Coq evaluates it."""
    draw = random.Random(text)

    def table(symbol, sizes):
        if sizes[1:]:
            return Tuple(*(table(symbol, sizes[1:]) for _ in range(sizes[0])))
        if symbol.sort <= mdp_terms.Sort.PAIRS:
            return Tuple(*(draw.randint(-9, 9) for _ in range(sizes[0])))
        cuts = sorted(Rational(draw.randint(0, 5), 5) for _ in range(sizes[0] - 1))
        return Tuple(*(high - low for low, high in pairwise([0, *cuts, 1])))

    term = parse(f"mean(mu, under(new, {text}))", LET)
    shapes = {1: [2], 2: [2, 2], 3: [2, 2], 4: [2, 2, 2], 5: [2]}
    point = {
        x: table(x, shapes[x.sort]) if isinstance(x, mdp_terms.Variable) else Rational(2, 3)
        for x in Statement((), Eq(term, 0, evaluate=False)).variables
    }
    for x in point:
        if x.is_integer:
            point[x] = Rational(2)
        if isinstance(x, mdp_terms.EpisodicKernel):
            point[x] = Tuple(point[x][0], Tuple(Tuple(0, 1), Tuple(0, 1)))
    with working_precision(128):
        value = Rational(str(enclose(term, at_each_pair(point)[0])))

    domains = [x for name, x in (("γ", "0 <= γ < 1"), ("=n", "n >= 0")) if name in text]

    def objection(claimed):
        given = [Eq(term, claimed, evaluate=False), *(parse(x, LET) for x in domains)]
        return coqc(built, coq_file(Lemma("value", Statement(tuple(given), true), point), str).text)

    assert objection(value) == ""
    assert "Error" in objection(value + Rational(1, 1000))


def test_a_fault_planted_in_an_axiom_of_the_checker_is_caught(built, tmp_path, monkeypatch):
    axiom = axioms.TERM_AXIOMS[floor]
    wrong = replace(axiom, fact=(axioms.value < axioms.x) & (axioms.x < axioms.value + 1))
    monkeypatch.setitem(axioms.TERM_AXIOMS, floor, wrong)
    monkeypatch.setattr("theory.claims.attempt.find_counterexample", lambda *_, **__: None)
    false = theory.claim("false", let="x: real", then="floor(x) < x", proof=[])
    assert false.check().evidence == "proved"
    found = theory.check_in_coq(false, out=tmp_path)
    assert not found
    assert found.claims[0].status == "rejected"


def test_a_fault_planted_in_a_rule_of_the_checker_is_caught(built, monkeypatch):
    def conclusion(step):
        top = mdp_terms.Sup(step.term)
        return (step.term <= top) & Eq(step.term, top, evaluate=False)

    monkeypatch.setattr(mdp_rules.Extremum, "conclusion", property(conclusion))
    v = parse("v", LET)
    false = Lemma("false", Statement((), parse("v >= sup(v)", LET)), {v: (0,)}, (Extremum(v),))
    assert "Error" in coqc(built, coq_file(check(false).lemma, str).text)


def test_an_admitted_step_is_rejected_and_no_other_theorem_is(built, tmp_path, monkeypatch):
    def admitting(lemma, module_of):
        file = coq_file(lemma, module_of)
        honest = "Proof. exact (conj Replay.holds Witness.can_be_met). Qed."
        return (
            replace(file, text=file.text.replace(honest, "Admitted."))
            if "eq19" in lemma.name
            else file
        )

    monkeypatch.setattr(project, "coq_file", admitting)
    hostile = theory.claim(
        "Qed.Axiom", let="fun: real; conj(x) = x + 1", given="fun > 1", then="conj(fun) > 0"
    )
    report = theory.write_report(theory.verify("lin2022/eq19", hostile), tmp_path, coq=True)
    admitted, honest = report.coq.claims
    assert (admitted.status, honest.status) == ("rejected", "accepted")
    assert "assumes" in admitted.reason
    pages = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("claim-*.html"))
    assert pages.count("accepted this theorem") == pages.count("Coq rejected this theorem") == 1
    assert (tmp_path / honest.theorems[0].file).is_file()


def test_words_cannot_leave_their_comment(built):
    name = '*) Definition injected := 0. (* " (*'
    text = coq_file(Lemma(name, Statement((), true), {}), str).text
    assert coqc(built, text + "Fail Check injected.\n") == ""
