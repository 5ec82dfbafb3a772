"""What the exported statements say, and what the command does where Coq is not installed."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from sympy import Symbol

import theory
from tests import warm
from theory.coq import compiling, theorem
from theory.coq.project import prelude
from theory.coq.statement import Translated, comment
from theory.coq.translation import WORDS
from theory.proof.checker import RULES
from theory.proof.language import Statement, Use
from theory.syntax.parser import parse

LET = """x, y, γ: real; n, k: integer; r: Sequence[real]; M: MDP; D: EpisodicMDP; v: Values
pi: Policy; mu: Distribution; H(g) = 1/(1 - g)"""


def stated(then, *given, let=LET):
    statement = Statement(tuple(parse(text, let) for text in given), parse(then, let))
    return Translated(statement).text("name")


def holds(then, *given, **more):
    """The body of `holds` after its quantifiers, on one line and without comments."""
    body = stated(then, *given, **more).partition("holds : Prop :=")[2].partition("Definition")[0]
    return " ".join(re.sub(r"\(\*.*?\*\)", "", body).split()).partition(", ")[2]


def test_the_greedy_loss_bound_reads_as_the_manual_shows_it():
    then = "M.V(γ) - M.V(γ, M.greedy(γ, v)) <= 2*γ*norm(v - M.V(γ))/(1 - γ)"
    manual = (Path(__file__).parents[2] / "docs" / "how-to" / "coq.md").read_text(encoding="utf-8")
    module = stated(then, "0 <= γ", "γ < 1").partition("Module Claim.")[2]
    assert " ".join(module.split()) in " ".join(manual.split())


@pytest.mark.parametrize(
    ("then", "expected"),
    [
        ("x - (y - 1) - -2*x > 0", "x - (y - 1) - - 2 * x > 0."),
        ("(-x)**2 >= -x**2", "(- x) ^ 2 >= - x ^ 2."),
        ("x/(2*y) == 0.5", "2 * y <> 0 /\\ x / (2 * y) = 1 / 2."),
        ("0*(1/x) == 0", "x <> 0 /\\ 0 / x = 0."),
        ("x**-2 > 0", "x ^ 2 <> 0 /\\ 1 / x ^ 2 > 0."),
        ("H(x) > 0", "1 - x <> 0 /\\ 1 / (1 - x) > 0."),
        ("log(x) < sqrt(y)", "(0 < x /\\ power_defined y (1 / 2)) /\\ ln x < y ** (1 / 2)."),
        ("Implies(x > 0, 1/x > 0)", "(x > 0 -> x <> 0) /\\ (x > 0 -> 1 / x > 0)."),
        ("Derivative(x**2, x) > 0", "differentiable (fun x' => x' ^ 2) x /\\ Derivative"),
        ("Sum(1/k, (k, 1, n)) > 0", "whole k -> 1 <= k <= n -> k <> 0) /\\ 1 <= n + 1)"),
        ("Sum(r[k], (k, 0, oo)) > 0", "summable (fun k => r k) 0 /\\ Series (fun k => r k) 0 > 0."),
        (
            "Limit(1/y, y, x, '-') > 0",
            "(from_below x (fun y => y <> 0) /\\ has_limit (from_below x)",
        ),
        ("M.V(γ) >= 0", "0 <= γ < 1 /\\ forall (s : St), optimal_value P_M r_M γ s >= 0."),
        (
            "Implies(v > 1, sup(1/v) > 0)",
            "(forall (s : St), v s > 1 -> (forall (s : St), v s <> 0))",
        ),
        ("M.T(γ, v, times=n) >= 0", "whole n -> 0 <= n /\\"),
        ("M.restarting(x, mu).P(v) >= 0", "0 <= x <= 1 /\\"),
        ("D.P(v) >= 0", "episodic P_D -> forall (s : St) (a : Ac), mean (P_D s a) v >= 0."),
    ],
)
def test_a_statement_says_the_formula_and_that_each_term_is_defined(then, expected):
    assert expected in holds(then)


def test_a_hypothesis_must_be_defined_too_and_some_values_must_meet_it():
    assert holds("x > 0", "1/x > 1") == "1 / x > 1 -> x <> 0 /\\ x > 0."
    example = " ".join(stated("x > 0", "1/x > 1", "n > x").split()).partition("can_be_met")[2]
    assert "exists (n x : real), whole n /\\ 1 / x > 1 /\\ n > x." in example


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ("x > 1 or x < 0", "(x > 1 \\/ x < 0)"),
        ("Implies(x > 1, x < 0)", "(x > 1 -> x < 0)"),
        ("Equivalent(x > 1, x > 2)", "(x > 1 <-> x > 2)"),
    ],
)
def test_the_last_hypothesis_does_not_swallow_the_others(last, expected):
    assert f"y > 0 /\\ {expected}." in " ".join(stated("x > y", "y > 0", last).split())


def test_no_name_hides_another():
    """R is Coq's own name for the reals, and the limit's n is not the claim's."""
    let = "R, mean, fun: real; n: integer"
    assert holds("Limit(R*n, n, oo) < mean + fun + n", let=let).endswith(
        "Limit integers_to_infinity (fun n' => R * n') < mean' + fun' + n."
    )


def test_a_name_keeps_its_prime():
    assert holds('γ < "γ\'"', let='γ, "γ\'": real') == "γ < γ'."


def test_a_rule_for_ties_is_bound_only_where_the_statement_speaks_of_one():
    assert "greedy" not in stated("M.V(γ) >= M.V(γ, pi)")
    assert stated("M.V(γ) >= M.V(γ, M.optimal(γ))").count("(greedy : greedy_rule St Ac)") == 2


def test_the_claim_stands_above_as_it_was_written_with_a_line_for_each_definition():
    lines = [line.strip() for line in stated("D.V(γ, pi) <= H(γ)").splitlines()]
    assert lines[2:4] == ["let    H(g) = 1/(1 - g)", "then   D.V(γ, pi) <= H(γ) *)"]


HOSTILE = ["*) Axiom x : False. (*", '" *) Admitted. (* "', "(*)", "a.\nQed.", "\u202e\x00 (* *"]


@pytest.mark.parametrize("words", HOSTILE)
def test_words_stay_in_their_comment_and_names_stay_names(words):
    inside = comment(words)[2:-2]
    assert not re.search(r'\(\*|\*\)|"|[\x00\u202e]', inside)
    same_letters = Symbol(words, real=True), Symbol(words.replace(" ", "-") + "-", real=True)
    text = Translated(Statement((), same_letters[0] > same_letters[1])).text(words)
    first, second = re.search(r"forall \((\S+) (\S+) : real\)", text).groups()
    assert first != second
    assert re.fullmatch(r"[\w']+", first + second)
    assert text.count("(*") == text.count("*)") == 1


def test_every_rule_has_a_translation_and_every_word_a_definition():
    assert set(RULES) == {*theorem.RULES, Use}
    defined = set(re.findall(r"(?:Definition|Record) (\w+)", "".join(prelude().values())))
    assert set(WORDS) - defined == {"euler", "exp", "ln", "Rabs", "Rmax", "Rmin", "greedy"}


def test_the_definitions_are_as_short_as_the_manual_says():
    assert len(prelude()["Definitions"].splitlines()) < 200


def test_the_prelude_assumes_nothing():
    assumes = r"\b(Axiom|Parameter|Conjecture|Admitted|admit|Unset)\b"
    assert not re.search(assumes, "".join(prelude().values()))


CLAIMS = """from theory import claim
claim("a/b", let="x: real", given="x > 1", then="x**2 > x")
claim("A.B", let="x: real", given="x > 1", then="x**3 > x")
claim("wrong", let="x: real", then="x**2 > x", expected="refuted")
"""


def without_coq(folder, *arguments, **variables):
    (folder / "claims.py").write_text(CLAIMS)
    environment = os.environ | {"PATH": sysconfig.get_path("scripts")} | variables
    return warm.run("farsighted", *arguments, cwd=folder, env=environment)


def test_without_coq_the_project_is_written_and_nothing_is_called_accepted(tmp_path):
    done = without_coq(tmp_path, "coq", "claims.py", "--out", "project", "--json")
    document = json.loads(done.stdout)
    assert done.returncode == 3
    assert [(x["id"], x["status"]) for x in document["claims"]] == [
        ("a/b", "not-run"),
        ("A.B", "not-run"),
    ]
    assert document["not_proved"] == ["wrong"]
    assert "apt-get install" in document["notes"][0]
    written = {path.name for path in (tmp_path / "project").iterdir()}
    assert written >= {"Makefile", "Definitions.v", "Theorem_a_b.v", "Theorem_A_B_2.v"}


def test_a_report_without_coq_says_so(tmp_path):
    done = without_coq(tmp_path, "report", "claims.py", "--out", "pages", "--coq")
    assert done.returncode == 3
    assert "apt-get install" in done.stdout
    pages = "".join(path.read_text() for path in (tmp_path / "pages").glob("*.html"))
    assert "has not checked this theorem" in pages
    assert "accepted this theorem" not in pages


def test_a_report_does_not_list_a_claim_without_a_formula_as_not_proved(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    counted = theory.claim(
        "counted", statement="1 is 1", check=lambda: theory.Verdict("holds", "exact", "It is.")
    )
    wrong = theory.claim("wrong", then="1 > 2", expected="refuted")
    report = theory.write_report(theory.verify(counted, wrong), tmp_path, coq=True)
    assert report.coq.not_proved == ("wrong",)


def test_a_makefile_of_the_users_is_not_replaced(tmp_path):
    (tmp_path / "Makefile").write_text("mine")
    done = without_coq(tmp_path, "coq", "claims.py", "--out", ".")
    assert done.returncode == 2
    assert "not from an earlier Coq project" in done.stderr
    assert (tmp_path / "Makefile").read_text() == "mine"


def test_a_step_without_a_certificate_is_named_and_its_file_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr("theory.coq.knowledge.refutation", lambda facts, oracle: None)
    check = theory.check_in_coq("lin2022/eq21", out=tmp_path)
    (claim,) = check.claims
    assert not check
    assert claim.status == "not-exported"
    assert re.search(r"no certificate was found for the arithmetic of (the|step)", claim.reason)
    assert not list(tmp_path.glob("Theorem*"))


@pytest.fixture
def coq_that_does(tmp_path, monkeypatch):
    """Installs a `coqc` that accepts all files but Theorem_slow.v, on which it runs a command."""

    def install(command):
        script = f"""#!/bin/sh
        for last; do :; done
        case $last in
            -print-version) echo 8.16.1;;
            Assumptions.v) echo Closed under the global context;;
            Theorem_slow.v) {command};;
            *) : >${{last}}o;;
        esac"""
        (tmp_path / "coqc").write_text(script)
        (tmp_path / "coqc").chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        return [theory.claim(id, let="x: real", then="x + 1 > x") for id in ("slow", "quick")]

    return install


@pytest.mark.deep
@pytest.mark.parametrize(
    ("command", "reason"),
    [("while :; do :; done", "stopped after 1 s of CPU time"), ("kill -9 $$", "Coq died")],
)
def test_a_file_that_coq_does_not_finish_is_neither_accepted_nor_rejected(
    coq_that_does, tmp_path, monkeypatch, command, reason
):
    monkeypatch.setattr(compiling, "MAX_SECONDS", 1)
    check = theory.check_in_coq(coq_that_does(command), out=tmp_path / "project")
    slow, quick = check.claims
    assert not check
    assert (slow.status, quick.status) == ("not-run", "accepted")
    assert reason in slow.reason


def test_an_interruption_ends_coq(coq_that_does, tmp_path):
    """As in a notebook, the signal goes to Python alone. Coq would wait for ever."""
    os.mkfifo(never := tmp_path / "never")
    claims = coq_that_does(f"echo $$ >{tmp_path}/pid; kill -INT $PPID; read line <{never}")
    with pytest.raises(KeyboardInterrupt):
        theory.check_in_coq(claims, out=tmp_path / "project")
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.deep
def test_the_files_depend_on_neither_the_process_nor_the_other_claims(tmp_path):
    def exported(seed, *others):
        out = tmp_path / seed
        command = [sys.executable, "-m", "theory.cli", "coq", *others, "classics/simulation-lemma"]
        environment = os.environ | {"PATH": "", "PYTHONHASHSEED": seed}
        subprocess.run([*command, "--out", out], env=environment, capture_output=True)
        return (out / "Theorem_classics_simulation_lemma.v").read_bytes()

    assert exported("1") == exported("2", "lin2022/eq35")


def test_an_assertion_fails_on_a_claim_that_coq_never_saw(coq_that_does, tmp_path):
    true = coq_that_does(": >Theorem_slow.vo")
    assert theory.check_in_coq(true, out=tmp_path / "project")
    false = theory.claim("false", let="x: real", then="x + 1 < x")
    check = theory.check_in_coq(true, false, out=tmp_path / "project")
    assert check.accepted
    assert not check
    refuted = theory.Verdict("refuted", "exact", "A row is wrong.")
    table = theory.claim("table", statement="The table is right.", check=lambda: refuted)
    assert not theory.check_in_coq(true, table, out=tmp_path / "project")
