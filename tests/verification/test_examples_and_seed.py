"""`--examples` and `--seed`, in the command, in Python and in pytest."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from sympy import Symbol
from typer.testing import CliRunner

import theory
from theory.claims import attempt
from theory.claims.run import run_claims
from theory.claims.verdict import Outcome
from theory.cli import app
from theory.verification.targets import collect

PLUGIN = "theory.verification.pytest_plugin"
FILE = "my claims/it's a rather long name for a file of claims, wider than a terminal is.py"
CLAIMS = """
from theory import Verdict, claim
from theory.draws import integers, smallest_failure

def check():
    found = smallest_failure(integers(0, 9999), 3, lambda n: n % 100 == 99 and n > 5000)
    if found is None:
        return Verdict("holds", "sampled", "None fails.")
    return Verdict("refuted", "sampled", "One fails.", {"n": str(found)})

rare = claim("rare", statement="No large n ends in 99.", check=check)
"""
DEEP = ["--examples", "2000", "--seed", "3"]


@pytest.fixture(autouse=True)
def claims_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(FILE).parent.mkdir()
    Path(FILE).write_text(CLAIMS)


def run(*arguments):
    return CliRunner().invoke(app, arguments)


def test_a_deeper_run_fails_and_its_command_replays_it():
    usual = run("verify", FILE)
    assert (usual.exit_code, "Replay" in usual.stdout) == (0, False)
    assert "Drawn with examples = 3, seed = 0." in usual.stdout

    deep = run("verify", FILE, *DEEP, "--json", "--junit", "out.xml")
    [found] = json.loads(deep.stdout)["claims"]
    assert (deep.exit_code, found["examples"], found["seed"]) == (1, 2000, 3)
    assert shlex.split(found["replay"]) == ["farsighted", "verify", f"{FILE}::rare", *DEEP]
    assert found["replay"] in ElementTree.parse("out.xml").findtext(".//failure")

    again = run(*shlex.split(found["replay"])[1:]).stdout.splitlines()
    assert f"Replay: {found['replay']}" in again
    assert f"Counterexample: n = {found['counterexample']['n']}" in again


def test_a_long_run_tells_its_progress():
    told = []
    run_claims(collect(FILE), lambda stage, share: told.append(stage))
    assert told == ["rare", *(f"rare: case {done} of 3" for done in (1, 2, 3))]


def test_the_seed_reaches_the_papers_tables_and_leaves_a_proof_alone():
    ids = "lin2022/table2", "lin2022/eq21"
    usual, fresh = theory.verify(*ids), theory.verify(*ids, seed=1, examples=9)
    table, proof = (fresh[id].verdict for id in ids)
    assert (table.seed, table.examples) == (1, None)
    assert table.exhibits != usual[ids[0]].verdict.exhibits
    assert proof == usual[ids[1]].verdict
    assert fresh.notes == ("The examples had nothing to act on: no claim drew cases.",)
    assert "The seed had nothing to act on" in run("verify", ids[1], "--seed", "1").stdout


def test_an_undecided_statement_is_searched_at_random_points(monkeypatch):
    monkeypatch.setattr(attempt, "find_counterexample", lambda *_, **__: None)
    monkeypatch.setattr(attempt.Attempt, "_proof", lambda *_: "No proof.")
    g = Symbol("g", positive=True)
    false = theory.claim("false", given=[g < 1], then=g**2 > g)
    true = theory.claim("true", given=[g < 1], then=g**2 < g)
    assert theory.verify(false)["false"].verdict.outcome is Outcome.UNDECIDED
    for _ in ("decided", "remembered"):
        refuted, open_ = (one.verdict for one in theory.verify(false, true, examples=50, seed=2))
        assert (refuted.outcome, refuted.examples, refuted.seed) == (Outcome.REFUTED, 50, 2)
        assert "The search of 50 random points finished." in open_.summary


@pytest.mark.parametrize(
    "option", [("--examples", "0"), ("--examples", "100001"), ("--seed", "-1")]
)
def test_bad_values(option):
    command = [sys.executable, "-c", "from theory.cli import main; main()", "verify", *option]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert f"{option[0]} must be a whole number from" in done.stderr


@pytest.mark.deep
def test_pytest_has_the_options_where_the_plugin_is_named():
    def run_pytest(*arguments):
        command = [sys.executable, "-P", "-m", "pytest", "-q", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    Path("test_it.py").write_text(f"import theory\ntest_it = theory.claim_tests({FILE!r})\n")
    assert "unrecognized arguments" in run_pytest("--seed=3").stderr
    Path("conftest.py").write_text(f"pytest_plugins = [{PLUGIN!r}]")
    lines = run_pytest("-m", "theory", *DEEP).stdout.splitlines()
    assert f"Replay: {shlex.join(['farsighted', 'verify', f'{FILE}::rare', *DEEP])}" in lines
    [replay] = (line for line in lines if line.startswith("pytest -p"))
    assert "1 failed" in run_pytest(*shlex.split(replay)[1:]).stdout
    idle = run_pytest("-m", "theory", "--seed=3", "-k", "nothing").stdout
    assert ["had nothing to act on" in text for text in (idle, "".join(lines))] == [True, False]
