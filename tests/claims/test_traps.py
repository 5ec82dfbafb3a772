"""Claims that Python or SymPy would change or lose. The files are in tests/data/claims."""

from pathlib import Path

import pytest
from sympy import And, Eq, Limit, Max, Or, Symbol, oo
from typer.testing import CliRunner

from theory import InputError, claim, claim_tests, define, for_all, verify
from theory.bellman import MDP, ActionValues, Policy
from theory.cli import app
from theory.verification.targets import collect

FILES = Path(__file__).parents[1] / "data" / "claims"
g, k = Symbol("g", real=True), Symbol("k", integer=True)
inside = And(g > 0, g < 1)
M, pi = MDP("M"), Policy("pi")


@pytest.mark.parametrize("names", [("corollaries", "lemmas"), ("lemmas", "corollaries")])
def test_no_claim_is_dropped_in_any_order(names):
    files = [str(FILES / f"{name}.py") for name in names]
    assert CliRunner().invoke(app, ["verify", *files]).exit_code == 1
    (tested,) = (mark.args[1] for mark in claim_tests(*files).pytestmark if mark.args)
    assert sorted(made.id for made in tested) == ["cube", "false", "shrinks"]


def test_a_claim_has_no_truth_value():
    with pytest.raises(TypeError, match="assert verify"):
        assert claim("c", given=inside, then=g > 2)


GUARDED = "from theory import claim, verify\nc = claim('c', then='1 < 2')\n{}\n"
GUARD = "if __name__ == '__main__':\n    "


@pytest.mark.parametrize(
    "body",
    [
        f"{GUARD}claim('d', then='1 > 2')",
        f"def main(): return more()\ndef more(): claim('d', then='1 > 2')\n{GUARD}main()",
        f"from theory import claim as state\n{GUARD}state('d', then='1 > 2')",
        f"import helper\n{GUARD}helper.make()",
    ],
)
def test_a_claim_under_a_main_guard_is_refused(tmp_path, body):
    (tmp_path / "helper.py").write_text(
        "import theory\ndef make(): theory.claim('d', then='1 > 2')"
    )
    (tmp_path / "guarded.py").write_text(GUARDED.format(body))
    for file in (tmp_path / "guarded.py", FILES / "main_guard.py"):
        with pytest.raises(InputError, match="a claim is made under"):
            collect(file)


def test_a_main_guard_may_verify(tmp_path):
    body = f"{GUARD}print([result.claim.id for result in verify(c).results])"
    (tmp_path / "guarded.py").write_text(GUARDED.format(body))
    assert len(collect(tmp_path / "guarded.py")) == 1


@pytest.mark.parametrize("name", ["and_or", "container", "floors"])
def test_each_claim_gets_the_verdict_of_what_was_written(name):
    assert verify(FILES / f"{name}.py")


def test_a_term_that_would_fold_away_must_be_defined():
    results = verify(FILES / "undefined.py").results
    assert [result.verdict.ill_posed for result in results] == [True] * 4


def test_a_float_does_not_vanish():
    with pytest.raises(InputError, match=r"(?s)'horizon'.*the float.*'cancel'.*the float"):
        collect(FILES / "floats.py")


@pytest.fixture
def allowed():
    return Or(g == 1, inside)


@pytest.mark.parametrize("given", [Or(g == 1, inside)])
def test_a_parameter_or_a_fixture_is_refused(given, allowed):
    with pytest.raises(InputError, match="cannot be followed"):
        claim("c", given=given, then=g**2 < g)
    with pytest.raises(InputError, match="cannot be followed"):
        claim("c", given=allowed, then=g**2 < g)


@pytest.mark.parametrize("end", [0, 1])
def test_a_number_may_come_from_anywhere_also_within_an_assert(end):
    assert not verify(claim("c", given=Or(g == end, inside), then=g**2 < g))
    assert claim("c", given=Or(g == end, inside), then=g**2 < g).formula != (
        claim("c", given=Or(g == 2, inside), then=g**2 < g).formula
    )


@pytest.mark.parametrize("cell", ["%run setup_cell.py", "%%time\nh = Or(g == 1, g > 2)"])
def test_what_a_magic_command_assigned_is_refused(tmp_path, monkeypatch, cell):
    monkeypatch.chdir(tmp_path)
    head = "from sympy import *\nfrom theory import claim\ng = Symbol('g', real=True)\n"
    Path("setup_cell.py").write_text(f"{head}h = Or(g == 1, g > 2)")
    shell = pytest.importorskip("IPython").InteractiveShell()
    for source in (f"{head}h = g > 2", cell):
        shell.run_cell(source, store_history=True).raise_error()
    last = shell.run_cell("claim('c', given=h, then=g > 1)", store_history=True)
    assert isinstance(last.error_in_exec, InputError)


def test_a_users_own_sim_is_read_like_any_neighbour(tmp_path):
    head = "from sympy import *\ng = Symbol('g', real=True)\n"
    (tmp_path / "sim.py").write_text(f"{head}def allowed(): return Or(g == 1, g > 2)")
    body = "from sim import *\nfrom theory import claim\nclaim('c', given=allowed(), then=g > 1)"
    (tmp_path / "own.py").write_text(body)
    assert verify(tmp_path / "own.py")["c"].verdict.outcome == "refuted"


def test_a_max_of_one_term_is_refused():
    with pytest.raises(InputError, match=r"Write best\(q\) .* or sup\(x\)"):
        claim("c", given=inside, then=Max(M.A(g, pi)) >= 0)


def test_a_function_named_like_a_reward_is_not_that_reward():
    with pytest.raises(InputError, match="two different symbols"):
        claim("c", then=ActionValues("r_M") <= M.r)


def test_a_for_all_or_a_limit_may_not_capture_a_variable_of_a_definition():
    H = define("H", g, g + k)
    with pytest.raises(InputError, match="both the index of a for_all and a variable of H"):
        claim("c", given=[Eq(k, 1), g > 0], then=for_all(k, H(g) > 0))
    with pytest.raises(InputError, match="both the variable of a limit and a variable of H"):
        claim("c", then=Limit(1 / H(g), k, oo) > 0)


@pytest.mark.parametrize(
    ("function", "slope"),
    [("Max(x, 0)", None), ("Abs(x)", None), ("x*Abs(x)", 0), ("Min(x, 1) + Max(x**2, 0)", 1)],
)
def test_a_corner_has_no_derivative(function, slope):
    then = f"Derivative({function}, x) != {slope or 0}"
    verdict = claim("c", let="x: real", given="x == 0", then=then).check()
    assert verdict.ill_posed if slope is None else verdict.outcome == "refuted"
