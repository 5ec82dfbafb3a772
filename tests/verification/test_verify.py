"""The gate: it shows what it found, and a wrong formula or a wrong proof step turns it red."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from theory import claim, ledger, verify
from theory.claims.verdict import Outcome
from theory.cli import app
from theory.ledger.lin2022 import DOMAIN, LET, region, rule_of_thumb
from theory.proof.language import Derive
from theory.syntax.printer import as_text


def run(*arguments):
    return CliRunner().invoke(app, list(arguments))


def gate(monkeypatch, one):
    monkeypatch.setattr(ledger, "find", lambda prefix: (one,))
    result = run("verify", "--json")
    return result.exit_code, json.loads(result.stdout)["claims"][0]


def copy(original, *, first=(), **changes):
    """A claim of the ledger again, with these changes and with `first` before its steps."""
    lemma = original.check().theorems[0].lemma
    given, then = map(as_text, lemma.statement.given), as_text(lemma.statement.then)
    written = {"given": given, "then": then, "proof": (*first, *lemma.steps)} | changes
    return claim("copy", let=LET, example=lemma.example, **written)


@pytest.mark.parametrize(
    ("original", "changes"),
    [
        (region.EQ07, {"then": "gamma**n*R - Sum(gamma**j, (j, 0, n - 1)) == G(gamma, n=n + 1)"}),
        (region.EQ11, {"given": [DOMAIN, "0 <= A <= 1"]}),
        (rule_of_thumb.EQ35, {"given": "n >= 1 and R >= n + 1"}),
        (region.EQ21, {"first": [Derive("gamma**n < gamma")]}),
        (region.F_INCREASES, {"proof": ()}),
        (region.EQ14, {"then": "F(gamma) > 0"}),
    ],
    ids=["formula", "any action", "weak hypothesis", "wrong step", "missing step", "false"],
)
def test_the_gate_bites(monkeypatch, original, changes):
    assert gate(monkeypatch, copy(original))[0] == 0
    status, found = gate(monkeypatch, copy(original, **changes))
    assert (status, found["outcome"], found["evidence"]) == (3, "undecided", None)


def test_an_erratum_that_holds_fails_the_gate(monkeypatch):
    assert gate(monkeypatch, copy(region.EQ19, expected="refuted"))[0] == 1


def test_a_check_that_raises_did_not_run(monkeypatch):
    status, found = gate(monkeypatch, claim("raises", statement="Raises.", check=lambda: 1 / 0))
    assert (status, found["outcome"]) == (3, "not-run")
    assert "ZeroDivisionError" in found["summary"]


def test_an_erratum_comes_with_its_counterexample_and_correction():
    result = run("verify", "lin2022/eq30", "--json")
    printed, corrected = json.loads(result.stdout)["claims"]
    assert result.exit_code == 0
    assert (printed["outcome"], printed["expected"]) == ("refuted", "refuted")
    assert printed["counterexample"] == {"R": "20", "gamma": "4/5", "n": "4"}
    assert (corrected["id"], corrected["evidence"]) == (printed["correction"], "proved")


def test_unknown_id():
    result = run("verify", "eq22")
    assert result.exit_code == 2
    assert "Did you mean lin2022/eq22" in result.stderr


def test_ids_are_unique_and_every_erratum_is_corrected():
    assert len({claim.id for claim in ledger.find()}) == len(ledger.find())
    # Data can refute a claim without showing what is true instead, and a pitfall is no erratum.
    errata = [
        c
        for c in ledger.find()
        if c.expected is Outcome.REFUTED and c.id != "wan2019/low-exploration"
    ]
    assert all(c.correction is not None or c.kind == "pitfall" for c in errata)


def test_a_prefix_imports_only_its_section_and_runs_no_check():
    code = """
import sys
from theory import ledger
from theory.proof import checker

ledger.find("lin2022/eq2")
print(*[section for section in ledger.SECTIONS if f"theory.ledger.{section}" in sys.modules])
ledger.find()
print(len(checker._checked), "sim" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["lin2022", "0", "False"]


def test_a_new_paper_is_one_folder_and_one_line(tmp_path, monkeypatch):
    (tmp_path / "new2030").mkdir()
    (tmp_path / "new2030" / "__init__.py").write_text("")
    (tmp_path / "new2030" / "bounds.py").write_text("""
from sympy import Symbol
from theory import Use, claim

x = Symbol("x", real=True)
SQUARE = claim("square", then=x**2 > x - 1, proof=[], example={x: 0})
EQ1 = claim("new2030/eq1", then=x**2 > x - 2, proof=[Use(SQUARE)], example={x: 0})
""")
    monkeypatch.setattr(ledger, "__path__", [*ledger.__path__, str(tmp_path)])
    monkeypatch.setattr(ledger, "SECTIONS", (*ledger.SECTIONS, "new2030"))
    (result,) = verify("new2030").results
    assert (result.claim.id, result.verdict.evidence) == ("new2030/eq1", "proved")


def test_a_named_function_keeps_its_name():
    shown = " ".join(run("verify", "lin2022/eq22").stdout.split())
    assert "then F′(γ) > 0" in shown
    assert "where F(γ) = " in shown


def test_axioms_are_printable():
    base = json.loads(run("axioms", "--json").stdout)
    assert len(base["rules"]) == 23
    assert (
        base["axioms"]["log-of-power"] == "for all reals b, x: if b > 0, then log(b^x) = x*log(b)"
    )
