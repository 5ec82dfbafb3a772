"""Claims files through the command, from Python, and in a researcher's own pytest."""

import json
import py_compile
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

import theory
from theory.cli import app
from theory.verification.targets import collect

HEAD = "from sympy import Symbol\nfrom theory import claim\ng = Symbol('g', positive=True)\n"
TRUE = "true = claim('true', given=[g < 1], then=g**2 < g)\n"
FALSE = "false = claim('false', given=[g < 1], then=g**2 > g)\n"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(body, name="claims.py"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(HEAD + body, encoding="utf-8")


def run(*arguments):
    return CliRunner().invoke(app, ["verify", *arguments])


def python(*arguments):
    return subprocess.run([sys.executable, "-P", *arguments], capture_output=True, text=True)


def ids(*targets):
    return [claim.id for claim in collect(*targets)]


def test_files_ids_and_prefixes_mix():
    write(TRUE + FALSE)
    assert ids("claims.py::false", "lin2022/eq21", "claims.py") == ["false", "lin2022/eq21", "true"]
    verification = theory.verify(Path("claims.py"))
    assert [result.claim.id for result in verification.surprises] == ["false"]
    assert verification["true"].claim.file == Path("claims.py").resolve()
    assert run("claims.py::true").exit_code == 0
    assert "Did you mean true" in run("claims.py::ture").stderr


def test_no_claim_is_skipped():
    write("held = {'k': [(claim('c', then=g > 1),)]}\nloop = [held]; loop.append(loop)", "other.py")
    write("from other import loop\nx = claim('a', then=g > 1)\nx = claim('b', then=g > 1)\n")
    assert ids("claims.py") == ids("claims.py", "other.py") == ["a", "b", "c"]


def test_each_folder_has_its_own_neighbours():
    for folder in "ab":
        write(f"NAME = {folder!r}", f"{folder}/common.py")
        write("from common import NAME\nc = claim(NAME, then=g > 1)", f"{folder}/claims.py")
    assert ids("a/claims.py", "b/claims.py") == ["a", "b"]


def test_a_module_of_a_package_is_run_once():
    write("c = claim('c', then=g > 1)", "notes/lemmas.py")
    write("from notes.lemmas import c")
    assert ids("claims.py", "notes/lemmas.py") == ["c"]


def test_a_file_may_have_the_name_of_a_module_of_pythons():
    write("from fractions import Fraction\nclaim('c', then=g > Fraction(1, 2))", "fractions.py")
    assert ids("fractions.py") == ["c"]


def test_a_claim_that_is_made_through_exec_is_the_files():
    write(f"{TRUE}exec(\"claim('executed', then='2 < 1')\")")
    assert ids("claims.py") == ["true", "executed"]


def test_cached_bytecode_hides_no_edit():
    Path("text.py").write_text("import theory\ntheory.claim('a', then='1 < 2')")
    py_compile.compile("text.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    Path("text.py").write_text("import theory\ntheory.claim('b', then='1 < 2')")
    assert ids("text.py") == ["b"]


def test_a_file_with_a_byte_order_mark_and_crlf():
    Path("claims.py").write_text(HEAD + TRUE, encoding="utf-8-sig", newline="\r\n")
    assert ids("claims.py") == ["true"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (None, "claims.py: No such file"),
        ("", "claims.py: no claims"),
        (TRUE + TRUE, "claims.py, line 5: duplicate id 'true', also used in claims.py, line 4"),
        ("x = (", "claims.py, line 4: SyntaxError"),
        (TRUE + "1 / 0", "claims.py, line 5: ZeroDivisionError"),
        (TRUE + "import sys; sys.exit(0)", "claims.py, line 5: the file called sys.exit(0)"),
        ("claim('f', then=g < 0.5)", "claims.py, line 4: claim 'f': in then, the float 0.5"),
        ("claim('c', then=g > 1 if g > 2 else g > 0)", "Python cannot test a relation"),
    ],
)
def test_bad_file(body, message):
    if body is not None:
        write(body)
    result = run("claims.py", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_prints_and_namesakes_do_no_harm():
    Path("sim.py").write_text("MINE = 1")
    Path("theory.py").write_text("raise RuntimeError")
    write(
        "import os, sys\nfrom sim import MINE\nprint('one'); os.write(1, b'two')\n"
        "print('three', file=sys.__stdout__)\n"
        "c = claim('c', given=[g < MINE], then=g**2 < g, using=['lin2022/eq21'])"
    )
    done = python("-m", "theory.cli", "verify", "claims.py", "lin2022/eq21", "--json")
    assert [claim["evidence"] for claim in json.loads(done.stdout)["claims"]] == ["proved"] * 2
    assert all(word in done.stderr for word in ("one", "two", "three"))


def test_junit():
    write(TRUE + FALSE + "import sympy\nclaim('open', then=sympy.sin(g) < g, statement='<\\x1b&')")
    assert run("claims.py", "--junit", "out/claims.xml").exit_code == 1
    suite = ElementTree.parse("out/claims.xml").find("testsuite")
    assert [suite.get(count) for count in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert "g = 1/2" in suite.find("testcase[@name='false']/failure").text
    assert run("--junit", "claims.py").exit_code == 2
    assert Path("claims.py").read_text().startswith(HEAD)


def test_seconds():
    write(TRUE)
    assert run("claims.py", "--seconds", "1e-9").exit_code == 3
    assert run("claims.py", "--seconds", "-1").exit_code == 2


def test_two_lines_in_pytest():
    write(TRUE + FALSE, "notes/claims.py")
    test = "from theory import claim_tests\ntest_claims = claim_tests('claims.py')\n"
    Path("notes/test_claims.py").write_text(test)
    done = python("-m", "pytest", "-m", "theory", "--strict-markers", "-W", "error", "-q")
    assert "1 failed, 1 passed" in done.stdout
    assert "test_claims[false]" in done.stdout
    assert "Counterexample: g = 1/2" in done.stdout
