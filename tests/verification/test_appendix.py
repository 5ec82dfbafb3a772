"""The LaTeX fragment, as pdfLaTeX compiles it and as the PDF then reads."""

import re
import subprocess

import pytest
from pylatexenc.latexencode import get_builtin_uni2latex_dict
from sympy import Abs, Function, Integer, Rational, Symbol, log, sqrt, symbols

from tests.notation.printed import latex_formula
from tests.programs import require
from theory import verify, write_report
from theory.claims.claim import Claim
from theory.claims.run import run_claims
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display.exhibits import Table
from theory.display.latex import PREAMBLE, latex_table, latex_text
from theory.notation.trust import beneath
from theory.proof.language import Statement
from theory.proof.terms import Element, Sequence
from theory.syntax.parser import parse

AWKWARD = r"\typeout{OBEYED}}%$#&_~^^5cbye[*]--|<>" + "\"`'"


def compiled(folder, fragment=None, runs=1):
    """The text of the PDF, with no white space, and the log."""
    require("pdflatex", "pdftotext")
    if fragment is not None:
        (folder / "appendix.tex").write_text(fragment, encoding="ascii")
    (folder / "paper.tex").write_text(
        rf"\documentclass{{article}}{PREAMBLE}\pagestyle{{empty}}"
        r"\begin{document}\section{Proofs}\input{appendix}\end{document}"
    )
    options = {"cwd": folder, "capture_output": True, "encoding": "utf-8", "errors": "replace"}
    for _ in range(runs):
        command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper"]
        done = subprocess.run(command, **options)
        assert done.returncode == 0, done.stdout
    text = subprocess.run(["pdftotext", "-raw", "paper.pdf", "-"], check=True, **options).stdout
    return "".join(text.split()), (folder / "paper.log").read_text(errors="replace")


def overhang(log):
    """The most points by which a line runs into the margin."""
    return max(map(float, re.findall(r"Overfull \\hbox \(([\d.]+)pt", log)), default=0)


@pytest.mark.deep
def test_statements_proofs_and_counterexamples_compile(tmp_path):
    verification = verify("lin2022/eq25", "lin2022/eq30", "classics/pitfall-values-rise")
    write_report(verification, tmp_path)
    text, log = compiled(tmp_path, runs=2)
    assert "undefined" not in log
    assert "multiply" not in log
    assert overhang(log) < 10
    assert "γ=4/5" in text
    theorems = beneath(one for result in verification for one in result.verdict.theorems)
    assert text.count("Proof:") == len(theorems) > 3
    (mdp, *_) = (result.verdict.mdp for result in verification if result.verdict.mdp)
    assert "".join(map(str, mdp.tables[0].rows[0])) in text


def test_text_stays_text(tmp_path):
    odd = "\x00\x1b\x7f\n\nЖ字😀\u202e\ud800é"
    said = AWKWARD + odd
    verdict = Verdict(Outcome.REFUTED, Evidence.EXACT, said, {said: said})
    formal = (Statement((), Function(AWKWARD)(Symbol(said)) > Symbol("x_" + said) + Symbol("ж_ж")),)
    fields = dict.fromkeys(("id", "statement", "note", "source"), said)
    write_report(run_claims([Claim(check=lambda: verdict, formal=formal, **fields)]), tmp_path)
    text, log = compiled(tmp_path)
    assert not re.search("^OBEYED", log, re.MULTILINE)
    assert text.count("OBEYED") >= 10
    assert text.count("[U+0000][U+001B][U+007F][U+0416][U+5B57][U+1F600][U+202E][U+D800]é") >= 9
    assert text.count(r"\typeout{OBEYED}}%$#&_~^^5cbye[*]--|<>" + '"`') >= 5


def test_each_variable_is_introduced_as_what_it_is(tmp_path):
    formal = (Statement((), Element(Sequence("r"), Symbol("k", integer=True)) > Symbol("x")),)
    verdict = Verdict(Outcome.UNDECIDED, None, "")
    claim = Claim(id="a", statement="A.", check=lambda: verdict, formal=formal)
    write_report(run_claims([claim]), tmp_path)
    assert "forallrealsx,integerskandrealsequencesr:rk>x" in compiled(tmp_path)[0]


def test_every_kind_of_box_compiles(tmp_path):
    let = "x_hat, y_bar_1, z_tilde: real; k, n: integer; r: Sequence[real]"
    terms = "floor(x_hat) + ceiling(y_bar_1)*Abs(z_tilde) + Max(exp(x_hat)**2, log(2), sqrt(3))"
    terms += " + Sum(r[k], (k, 0, oo)) + Limit(x_hat, x_hat, 1, '-') + Derivative(x_hat**2, x_hat)"
    formula = parse(f"Implies(not n != 1, for_all(k, {terms} <= r[k]))", let)
    text, log = compiled(tmp_path, latex_formula(formula) + latex_formula(Symbol("pi''") ** 2))
    assert "U+" not in compiled(tmp_path, latex_text("x̄ and π̂"))[0]
    assert "Missing character" not in log
    assert all(word in text for word in ("forallintegers", "lim", "max", "⌊"))


def test_every_character_that_is_translated_compiles(tmp_path):
    characters = map(chr, {*range(0x250), *range(0x1D2C, 0x1D6B), *get_builtin_uni2latex_dict()})
    _, log = compiled(tmp_path, "\n".join(f"a{latex_text(x)}b" for x in sorted(characters)))
    assert "Missing character" not in log


def test_long_things_stay_on_the_page(tmp_path):
    total = sum(symbols("x_0:60"))
    formulas = [
        total / (1 + total) > 0,
        sqrt(total),
        log(total),
        Abs(total) ** 3,
    ]
    formulas += [Integer(7**400 + 2), Rational(7**200, 3**300 + 1), Symbol("w" * 200) ** 2]
    wide = Table("Wide", ("a" * 20,) * 12, (("[1]", "*", *["b" * 40] * 10),) * 60)
    parts = [*map(latex_formula, formulas), latex_text("9" * 500), latex_table(wide)]
    text, notes = compiled(tmp_path, r"\raggedright " + "\n\n".join(parts))
    assert overhang(notes) < 1
    assert r"Overfull \vbox" not in notes
    assert str(7**400 + 2) in text
    assert text.count("[1]") == 60


@pytest.mark.parametrize("terms", [2, 40])
def test_a_fraction_keeps_its_meaning_however_it_is_written(terms):
    above = sum(symbols(f"x_0:{terms}"))
    written = latex_formula(above / (Symbol("gamma") + 1))
    bare = re.sub(r"\\(big[lr]?|left|right|mathopen|allowbreak|penalty900)|[{} $_]", "", written)
    top = "+".join(str(term).replace("_", "") for term in above.as_ordered_terms())
    expected = rf"\frac{top}\gamma+1" if terms == 2 else rf"(({top})/(\gamma+1))"
    assert bare == r"\displaystyle" + expected
