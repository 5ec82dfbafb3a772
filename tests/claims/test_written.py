"""A claim is about the formulas that were written, not what Python and SymPy left of them."""

import json
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import pytest
from sympy import And, Derivative, Or, S, Symbol
from typer.testing import CliRunner

import theory
from theory import InputError, claim
from theory.bellman import MDP, Values, norm
from theory.cli import app
from theory.proof.evaluate import truth
from theory.verification.targets import collect

HEAD = """\
from sympy import *
from theory import claim
g, x, z, lam = symbols("g x z lam", real=True)
k, n = Symbol("k", integer=True, positive=True), Symbol("n", integer=True, nonnegative=True)
i, half = Symbol("i", integer=True), Rational(1, 2)
"""
FOLDED = "Or(g == 1, And(g > 0, g < 1))"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(body, name="claims.py"):
    Path(name).write_text(HEAD + body, encoding="utf-8")
    return name


def script(name):
    try:
        return runpy.run_path(name, run_name="__main__")["c"]
    finally:
        sys.modules.pop("neighbour", None)


STANDARD = """
from copy import copy, deepcopy
from dataclasses import asdict, make_dataclass
from functools import reduce
from operator import mul
Box = make_dataclass("Box", ["held"])
"""


def made(arguments):
    (one,) = collect(write(f"claim('c', {arguments})"))
    return one


@pytest.mark.parametrize(
    ("arguments", "outcome"),
    [
        (f"given=[{FOLDED}], then=g**2 < g", "refuted"),
        ("given=[And(g >= 0, g < 1, g != 0)], then=g**2 < g", "holds"),
        ("given=[g >= 0, g < 1, g != 0], then=g**2 < g", "holds"),
        ("given=[(g == 1) | ((g > 0) & (g < 1))], then=g**2 < g", "refuted"),
        ("given=[g == 1 or And(g > 0, g < 1)], then=g**2 < g", "refuted"),
        ("given=[Or(g in (1, 2), And(g > 0, g < 1))], then=g**2 < g", "refuted"),
        ("given=[And(g >= 0, g <= 1, g not in [0, 1])], then=g**2 < g", "holds"),
        ("given=[And(g >= 0, g < 1, not g == 0)], then=g**2 < g", "holds"),
        ("then=Implies(g == 1, g > 2) & (g**2 + x > x - 1)", "refuted"),
        ("then=And(Sum(k, (k, 1, n)) > 0, 2**n > n)", "refuted"),
        ("given=[Or(g == 1, g > 1)], then=g > 1", "refuted"),
        ("then=binomial(4, 2) + x**2 > factorial(2)", "holds"),
        ("then=x + x == 2 * x", "holds"),
        ("given=[x > 0], then=x / x > half", "holds"),
        ("given=[g > 0, g < 1], then=(1 - g) * (1 / (1 - g)) > g", "holds"),
    ],
)
def test_a_folded_claim_gets_the_verdict_of_the_written_one(arguments, outcome):
    assert made(arguments).check().outcome == outcome


@pytest.mark.parametrize(
    "then",
    [
        "x / x + g**2 > 0",
        "1 / (1 / x) < x + 1",
        "x**3 / x >= 0",
        "x.__truediv__(x) > 0",
        "sqrt(z) ** 2 < z + 1",
        "exp(log(x)) < x + 1",
        "0 * log(x) + g**2 >= 0",
        "log(x) - log(x) + g**2 >= 0",
        "(1 / x) ** 0 + g**2 > 0",
        "sum([1 / x, g**2, -1 / x]) >= 0",
        "Or(log(x) > 0, log(x) <= 0)",
        "Equivalent(log(x) > 0, log(x) > 0)",
        "Sum(sqrt(z) ** (2 * i), (i, 1, 2)) >= -1",
        "Sum(z**i * (1 / z) ** i, (i, 1, 2)) > 0",
        "Or(log(Symbol('y')) > 0, log(Symbol('y')) <= 0)",
        "Sum(z / z, (i, 1, 2)) > 0",
    ],
)
def test_a_term_that_folds_away_must_still_be_defined(then):
    verdict = made(f"then={then}").check()
    assert verdict.ill_posed
    assert "undefined" in verdict.summary


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("then=And(Sum(k, (k, 0, n)) > 0, 2**n > n)", "assumptions may fail"),
        ("given=[Sum(k, (k, 0, n)) > 0], then=n > 0", "assumptions may fail"),
        ("then=And(x > 0, g < 1).subs(x, Sum(k, (k, 0, n)))", "assumptions may fail"),
        ("then=Sum(int(i == 0) + g**i, (i, 0, n)) > 1", "given to int"),
        ("given=[Or(any(g == end for end in (0, 1)), g > 2)], then=g > 1", "given to any"),
        ("then=max(k + 0 / x, 0) > 0", "given to max"),
        ("then=(g > 0) == (x > 0)", "a relation such as"),
        ("then=Eq(g > 0, x > 0)", "write Equivalent"),
        ("given=0 < g < 1, then=g > 0", "write And"),
        ("given=0 < k < n, then=g > 0", "cannot be followed"),
        ("given=Or(g == x == 1, g > 2), then=g > 1", "cannot be followed"),
        ("then=Sum(g * x**i, (i, 0, n)).subs(g, i) > 1", "i is bound"),
        ("then=g < Rational(1 / 3)", "is inexact"),
        ("then=Or((g, x) == (1, 2), g > 2)", "cannot be followed"),
        ("then=(g, x) == (1, 2) or g > 2", "cannot be followed"),
        ("then=sympify('Or(y == 1, y > 2)')", "cannot be followed"),
        ("given=g == 1 or [g > 2], then=g > 1", "would drop"),
        ("then=Max(g) >= 0", "sup\\(x\\)"),
    ],
)
def test_what_cannot_be_read_is_refused_at_its_line(arguments, cause):
    with pytest.raises(InputError, match=f"claims.py, line 6: .*{cause}"):
        made(arguments)


def test_sympys_evaluation_switch_is_honoured():
    body = "with evaluate(False):\n    then = x / x + (g + g) > 0\nclaim('c', then=then)"
    (one,) = collect(write(body))
    assert "g + g" in one.statement
    assert "x/x" in one.statement


def test_an_episodic_mdp_and_an_unknown_function_are_read():
    body = "from theory.bellman import MDP\nM = MDP('M', episodic=True)\n"
    body += "c = claim('c', then=M.V(g) >= M.r + Function('f')(x))"
    assert script(write(body)).formal == collect("claims.py")[0].formal


def test_an_equivalence_keeps_both_sides():
    one = made("then=Equivalent(x > 0, x > 0)")
    assert (one.statement, one.check().outcome) == ("for all reals x: x > 0 ⇔ x > 0", "holds")


def test_a_power_keeps_its_logarithms():
    then = "Eq(lam ** (log(half) / log(lam)), half, evaluate=False)"
    assert "log(lam)" in made(f"given=[lam > 0, lam < 1], then={then}").statement


MODEL = """\
class Model:
    def __init__(self, g):
        self.g, self.end = g, g == 1
    def closed(self):
        return Or(self.g == 1, self.g > 0)
    @property
    def inside(self):
        return Or(self.end, self.g > 0)
"""
RECORD = "from typing import NamedTuple\nclass Record(NamedTuple):\n    h: object\n"
CLAIM = "c = claim('c', given=[h], then=g**2 < g)\n"


@pytest.mark.parametrize(
    "body",
    [
        f"h = {FOLDED}\n{CLAIM}",
        f"one = g == 1\nh = g > 5\nh = Or(one, And(g > 0, g < 1)); {CLAIM}",
        f"def closed(g: Symbol) -> Or:\n    return {FOLDED}\nh = closed(g)\n{CLAIM}",
        f"closed = lambda g: {FOLDED}\nh = closed(g)\n{CLAIM}",
        f"hs = [And(g > 0, g < 1)]\nhs.append(g == 1)\nh = Or(*hs)\n{CLAIM}",
        f"h = And(g > 0, g < 1)\nfor end in [1]:\n    h |= g == end\n{CLAIM}",
        f"for name, h in dict(c={FOLDED}).items():\n    c = claim(name, given=h, then=g**2 < g)",
        f"def make(**kw):\n    return claim('c', then=g**2 < g, **kw)\nc = make(given={FOLDED})",
        f"def main():\n    if hash(1):\n        h = {FOLDED}\n        return {CLAIM[4:]}c = main()",
        f"import os\nwith open(os.devnull) as f:\n    h = {FOLDED}\n    {CLAIM}",
        f"def add(hs):\n    hs.append(g == 1)\nhs = [g > 0]\nadd(hs)\nh = Or(*hs)\n{CLAIM}",
        "hs = [g == 1]\n" + "hs.append(g > 0)\n" * 300 + f"h = Or(*hs)\n{CLAIM}",
        f"h = {FOLDED}\nif hash(0):\n    h = g > 0\n{CLAIM}",
        f"def one():\n    return Or(g == e, g > 0)\nfor e in [1]:\n    h = one()\n    {CLAIM}",
        f"{MODEL}h = Model(g).closed()\n{CLAIM}",
        f"{MODEL}model = Model(g)\nh = model.inside\n{CLAIM}",
        f"{MODEL}model = Model(x)\nmodel.h = {FOLDED}\nh = model.h\n{CLAIM}",
        f"{RECORD}record = Record({FOLDED})\nh = record.h\n{CLAIM}",
        f"from neighbour import h\n{CLAIM}",
        f"from neighbour import *\n{CLAIM}",
        f"import neighbour\nh = neighbour.closed(g)\n{CLAIM}",
    ],
    ids=lambda body: body[:40],
)
def test_wherever_the_formula_was_built(body, monkeypatch):
    write(f"def closed(g):\n    return {FOLDED}\nh = closed(g)", "neighbour.py")
    (in_file,) = collect(write(body))
    monkeypatch.syspath_prepend(Path.cwd())
    assert "g = 1" in in_file.statement
    with suppress(InputError):
        assert script("claims.py").statement == in_file.statement


def test_in_a_test_and_on_threads():
    def statement(end):
        g = Symbol("g", real=True)
        return claim("c", given=[Or(g == end, And(g > 0, g < 1))], then=g**2 < g).statement

    assert "g = 1" in statement(1)
    with ThreadPoolExecutor(4) as pool:
        assert all(f"g = {end}" in text for end, text in enumerate(pool.map(statement, range(8))))


def test_in_a_notebook():
    shell = pytest.importorskip("IPython").InteractiveShell()
    for cell in (HEAD, "h = g > Rational(0.1)", f"h = {FOLDED}", HEAD, CLAIM):
        shell.run_cell(cell, store_history=True).raise_error()
    assert "g = 1" in shell.user_ns["c"].statement
    shell.run_cell("1 / 0\nh = And(g > 0, g < 1)", store_history=True)
    assert isinstance(shell.run_cell(CLAIM, store_history=True).error_in_exec, InputError)


def test_ordinary_code_is_left_alone_and_runs_once(capsys):
    body = """
calls = []
class Count:
    seen = 0
    def more(self):
        Count.seen += 1; calls.append(0); calls.pop()
        return 0
count = Count()
def term(power):
    print("ran"); calls.append(power); open("log", "a").write("x")
    return simplify(diff(g**power, g).subs(x, 1) + x + x) if power == 3 or g == 1 else g / 2
for power in iter([2, 3]):
    claim(f"c{power}", then=term(power) > count.more())
assert (calls, Count.seen) == ([2, 3], 2)
"""
    assert [one.statement for one in collect(write(body))] == [
        "for all reals g: g/2 > 0",
        "for all reals g, x: 3*g^2 + 2*x > 0",
    ]
    assert (capsys.readouterr().out, Path("log").read_text()) == ("ran\nran\n", "xx")


def test_every_refused_claim_is_listed_at_its_own_line():
    write("def make(id, then):\n    return claim(id, then=then)", "helper.py")
    body = "from helper import make\na = make('a', g < 0.5)\nclaim('b', then=Max(g) < 1)\n"
    with pytest.raises(InputError) as refusal:
        collect(write(body + "claim('c', then=g < 1, using=[a])\nmake('d', g)"))
    places = [line.partition(":")[0] for line in str(refusal.value).splitlines()]
    assert places == [f"claims.py, line {line}" for line in (7, 8, 10)]


@pytest.mark.parametrize("given", ["[g >= 0, g < 1]", "[g > 1, g < 0]"])
def test_an_undefined_or_vacuous_claim_fails_whatever_it_expects(given):
    write(f"claim('c', given={given}, then=log(g) < 1, expected='undecided')")
    done = CliRunner().invoke(app, ["verify", "claims.py", "--json", "--junit", "out.xml"])
    document = json.loads(done.stdout)
    assert (done.exit_code, document["passed"]) == (1, False)
    assert document["claims"][0]["ill_posed"]
    assert '<failure message="undefined or vacuous' in Path("out.xml").read_text()


def test_the_suffix_of_a_file_may_be_in_capitals():
    assert collect(write("claim('c', then=g > 1)", "CLAIMS.PY"))


@pytest.mark.parametrize(
    ("term", "error", "cause"),
    [
        ("norm(v, 2)", TypeError, r"norm\(\) takes 1 positional argument"),
        ("v[0]", InputError, "takes no index"),
        ("M.V(0)[0]", InputError, "takes no index"),
        ("v - M.V", TypeError, "'Values' and 'method'"),
    ],
)
def test_a_misused_term_of_mdps_is_refused(term, error, cause):
    with pytest.raises(error, match=cause):
        eval(term, {"norm": norm, "v": Values("v"), "M": MDP("M")})


def test_a_float_is_refused_with_the_fraction_that_it_stands_for():
    with pytest.raises(InputError, match=r"Rational\(1, 3\)"):
        made("then=g < 1 / 3")


def test_a_failed_verification_is_false():
    write("claim('true', given=[g > 1], then=g > 0)\nclaim('false', then=g > 0)")
    assert theory.verify("claims.py::true")
    assert not theory.verify("claims.py::false")


@pytest.mark.parametrize(
    "setup",
    [
        "A = []\nB = A\nB.append(F)",
        "A = [g > 0]\nB = A\nB += [F]",
        "A = [And(g > 0, g < 1)]\nB = A\nB[0] = F",
        "A = []\ndef add(): A.append(F)\nadd()",
        "A = And(g > 0, g < 1)\ndef setup():\n    global A\n    A = F\nsetup()",
        "A = []\n[A.append(F) for _ in range(1)]",
        "class C:\n    a = F\nA = C.a",
        "import types\nA = types.SimpleNamespace(a=F).a",
        "import os\nA = F if os.getcwd() else g > 0",
        "import os\nA = And(g > 0, g < 1)\nif os.getcwd():\n    A = F",
        "B = F\ndef f(a=B): return a\nB = g > 0\nA = f()",
        "ends = []\nends.append(1)\nA = Or(*(g == e for e in ends), g > 0)",
        "j = hash(1)\nA = Or(g == j, g > 3)\nj = hash(2)",
        "js = [hash(1)]\nA = Or(g == js[0], g > 3)\njs[0] = 2",
        "j = 2\nf = lambda: Or(g == j, g > 3)\nj = 1\nA = f()",
        "import functools\nA = functools.reduce(Or, [g == 1, g > 0])",
        "A = And(g > 0, g < 1)\nfor _ in 'a':\n    A = F",
    ],
)
def test_any_route_is_read_in_a_file_and_refused_in_a_script(setup):
    write(setup.replace("F", FOLDED) + "\nc = claim('c', given=A, then=g**2 < g)")
    assert "g = 1" in collect("claims.py")[0].statement
    with pytest.raises(InputError, match="cannot be followed"):
        script("claims.py")


@pytest.mark.parametrize(
    "body",
    [
        f"one = g == 1\nh = g > 5\nh = Or(one, And(g > 0, g < 1)); {CLAIM}",
        f"a, b = g == 1, g > 0\nhs = [g < 0, a]\nh = Or(*hs)\nhs = None\n{CLAIM}",
        f"h = {FOLDED}\ndef main():\n    return {CLAIM[4:]}c = main()\nh = None",
        f"def main():\n    h = {FOLDED}\n    return [{CLAIM[4:]} for _ in 'a']\n(c,) = main()",
        f"for e in [1]:\n    h = Or(g == e, g > 0)\n    {CLAIM}",
        f"import sympy as sp\nh = sp.Or(sp.Eq(g / g, 1), g == 1)\n{CLAIM}",
        f"from neighbour import h\n{CLAIM}",
        f"from neighbour import *\n{CLAIM}",
    ],
    ids=lambda body: body[:40],
)
def test_a_script_is_followed_through_plain_assignments(body, monkeypatch):
    write(f"h = {FOLDED}", "neighbour.py")
    monkeypatch.syspath_prepend(Path.cwd())
    assert "g = 1" in script(write(body)).statement


def test_a_refusal_gives_the_claim_as_text():
    write("def h(): return g < n\nc = claim('c', given=h(), then=Sum(g**i, (i, 0, n)) > x)")
    with pytest.raises(InputError, match="cannot be followed") as refusal:
        script("claims.py")
    arguments = str(refusal.value).partition("\n")[2]
    assert eval(f"claim('c', {arguments})").formal == collect("claims.py")[0].formal


def test_a_formula_from_code_that_was_not_rewritten_is_refused(monkeypatch):
    Path("far").mkdir()
    write("def closed(g, h):\n    return Or(g == 1, h)", "far/distant.py")
    monkeypatch.syspath_prepend(Path("far").resolve())
    with pytest.raises(InputError, match="cannot be followed"):
        collect(write(f"from distant import closed\nh = closed(g, g > 0)\n{CLAIM}"))
    del sys.modules["distant"]


def test_a_neighbour_is_rewritten_whatever_is_cached(monkeypatch):
    write(f"def closed():\n    return {FOLDED}", "neighbour.py")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    plain = import_module("neighbour")
    cached = Path(plain.__cached__).read_bytes()
    (made,) = collect(write(f"from neighbour import closed\nh = closed()\n{CLAIM}"))
    assert "g = 1" in made.statement
    assert sys.modules.pop("neighbour") is plain
    assert Path(plain.__cached__).read_bytes() == cached


def test_functions_run_as_plain_python_once_the_file_is_loaded():
    write("class Walk:\n    def step(self, t): return t + 1", "neighbour.py")
    body = "from neighbour import Walk\ndef own(t): return t + 1\n"
    body += "for id, f in zip('abc', [Walk().step, own, lambda t: t + 1]):\n"
    body += "    claim(id, statement='s', check=f)"
    for made in collect(write(body)):
        (step,) = made.check.args
        assert (step(1), step.__code__.co_names) == (2, ())


def test_a_file_is_rewritten_only_if_it_or_a_neighbour_uses_sympy():
    Path("walk.py").write_text("def step(t): return t + 1")
    head = "from theory import claim\nfrom walk import step\n"
    Path("text.py").write_text(head + "claim(f'c{len(step.__code__.co_names)}', then='1 > 0')")
    assert collect("text.py")[0].id == "c0"
    write("", "terms.py")
    Path("far.py").write_text(head + "from terms import g\nclaim('d', then=step(g) == 1)")
    assert collect("text.py", "far.py")[1].statement == "for all reals g: g + 1 = 1"


@pytest.mark.parametrize(
    "term",
    [
        "np.divide(x, x)",
        "np.sum([1 / x, -1 / x]) + 1",
        "np.dot([1 / x], [x])",
        "(np.array([x]) / x)[0]",
        "(np.array([0]) / x)[0] + 1",
        "(Matrix([x]) * Matrix([1 / x]))[0]",
        "list(accumulate([x, 1 / x], lambda a, b: a * b))[-1]",
        "np.fromiter((t for t in [x, 1 / x]), object).prod()",
        "divmod(x, x)[0]",
        "__import__('pickle').loads(__import__('pickle').dumps(x / x))",
        "sympify('x/x')",
        "eval('x/x')",
        "(x / z).subs(1 / z, 1 / x)",
    ],
)
def test_no_term_goes_where_it_could_be_folded_to_a_number(term):
    body = f"import numpy as np\nfrom itertools import accumulate\nclaim('c', then={term} == 1)"
    with pytest.raises(InputError, match=r"line 8: .*cannot be followed"):
        collect(write(body))


def test_numbers_may_go_anywhere():
    body = "import numpy as np\nsize = int(np.sum([half, S('1/2'), S('1')]))\n"
    (made,) = collect(write(body + "claim('c', then=x > max(size, 1) + min([], default=0))"))
    assert made.statement == "for all reals x: x > 2"


@pytest.mark.parametrize(
    "term", ["int(F)", "len(range(F))", "F.doit()", "simplify(F)", "(9 if F >= 9 else 8)"]
)
def test_a_floor_that_python_needs_is_the_right_one(term):
    digits = term.replace("F", "floor(log(999999999, 10))")
    assert made(f"then=x > {digits}").statement == "for all reals x: x > 8"


def test_a_script_gets_the_right_floor_through_an_assignment():
    write("digits = int(floor(log(999999999, 10)))\nc = claim('c', then=x > digits)")
    assert script("claims.py").statement == "for all reals x: x > 8"


@pytest.mark.parametrize(
    "term",
    ["copy(x / x)", "deepcopy(x / x)", "deepcopy(Box([x / x])).held[0]", "reduce(mul, [x, 1 / x])"],
)
def test_the_standard_library_folds_no_term(term):
    (found,) = collect(write(f"{STANDARD}claim('c', then={term} > 0)"))
    assert found.statement == "for all reals x: x/x > 0"


def test_the_fields_of_a_dataclass_are_not_copied():
    with pytest.raises(InputError, match="given to asdict"):
        collect(write(f"{STANDARD}claim('c', then=asdict(Box(x / x))['held'] > 0)"))


def test_python_that_makes_no_claim_keeps_its_meaning():
    body = """
assert not g == 1 and x / x == 1 and g != x and sqrt(2) < 2 and k > 0 and g not in (1, 2)
assert sum(r == 1 for r in (half, 2 * half)) == len(range(ceiling(log(2, 2)))) == int(2 * half)
assert Poly((g + 1) ** 2 - 1, g).all_coeffs() == [1, 2, 0] and 1 < 2 < (three := 3) == three
assert ([] or "a") + (None and 1 / 0 or "b") == "ab" and f"{float(E / 2):.1f}" == "1.4"
assert list(filter(lambda t: t > half, [half, E])) == [E] and sum([[1], [2]], []) == [1, 2]
known = lambda t: t in (g, x) and not t == g
assert list(filter(known, [g, x, x / x])) == [x] and int(half == half) == 1
assert max(t for t in (half, sqrt(2))) == sqrt(2) and x - 1 in [g, x - 1] and x is not None
assert x - 1 in {x - 1: 0} and x + x in {2 * x} and floor(log(999, 10)) in range(3) and 1 not in []
assert pow(2, 3, 5) == 3 and not any(1 / t > 0 for t in [-1]) and any(1 / t for t in [1, 0])
class Base:
    def more(self): return 1
class Later(Base):
    size: int | None = 1
    limit = size and 0 < size < 2 or 5
    def more(self): return self.limit and super().more()
alias = calls = []
match -1:
    case -1 if Later().more():
        calls += [1]
assert alias == [1]
claim("c", then=g > 0)
"""
    assert collect(write(body))


def test_claims_that_fold_alike_are_told_apart_without_their_ids():
    body = "ids = iter('pq')\nfor j in (1, 2):\n"
    body += "    claim(next(ids), given=Or(g == j, g > 3), then=g > 1)"
    assert [one.statement for one in collect(write(body))] == [
        f"for all reals g: if g = {j} or g > 3, then g > 1" for j in (1, 2)
    ]


@pytest.mark.parametrize(
    "term",
    [
        "(x / x).subs(x, z)",
        "(x / z).subs(z, x)",
        "(x / z).xreplace({z: x})",
        "(x / z).replace(z, x)",
    ],
)
def test_a_substitution_keeps_the_conditions_for_being_defined(term):
    assert made(f"then={term} + g**2 > 0").check().outcome == "undecided"
    assert made(f"given=[x > 0, z > 0], then={term} + g**2 > 0").check().outcome == "holds"


@pytest.mark.parametrize(
    ("term", "plain"),
    [
        ("(g**2 / (1 + g)).subs(g, n / (n + 1))", "(n / (n + 1)) ** 2 / (1 + n / (n + 1))"),
        ("(x / (1 - g)).subs(g, half)", "2 * x"),
        ("(log(g) / g).xreplace({g: x})", "log(x) / x"),
        ("Sum(g**i, (i, 0, n)).subs(n, n + 1)", "Sum(g**i, (i, 0, n + 1))"),
    ],
)
def test_an_ordinary_substitution_stands_for_its_result(term, plain):
    assert made(f"then={term} > z").statement == made(f"then={plain} > z").statement


def test_the_derivative_of_a_power_of_zero_is_not_called_undefined():
    x, z = Symbol("x", real=True), Symbol("z", real=True)
    assert truth(Derivative(z**x, x) >= 0, {z: S.Zero, x: S.One}) in (True, None)
