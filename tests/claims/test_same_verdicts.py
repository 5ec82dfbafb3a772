"""A verdict does not depend on threads, signals, hash seeds, earlier claims or waiting."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import z3

from tests.objects import claim
from tests.oracles.corpus import FALSE, TRUE
from theory import verify
from theory.proof import knowledge
from theory.proof.checker import check
from theory.search.budget import Budget, OutOfTime
from theory.search.library import GENERAL_LEMMAS
from theory.sweeps import Sweep

NAMES = ["horizon-linear", "horizon-strict", "power-below-base", "horizon-linear"]


def verdict(name):
    statement = {**TRUE, **FALSE}[name]
    found = claim(name, given=list(statement.given), then=statement.then).check()
    return found.outcome, found.counterexample, [one.axioms for one in found.theorems]


@pytest.fixture(scope="module")
def alone():
    verdicts = [verdict(name) for name in NAMES]
    assert [outcome for outcome, *_ in verdicts] == ["holds", "refuted", "refuted", "holds"]
    return verdicts


def test_on_threads_beside_the_checker(alone):
    with ThreadPoolExecutor(4) as pool:
        copies = pool.map(check, [replace(lemma) for lemma in GENERAL_LEMMAS[:6]])
        assert list(pool.map(verdict, NAMES)) == alone
    assert [one.axioms for one in copies] == [check(one).axioms for one in GENERAL_LEMMAS[:6]]


CLAIMS = """
from sympy import Symbol
from theory import claim

g, n = Symbol("g", real=True), Symbol("n", integer=True)
true = claim("true", given=[g > 0, g < 1, n >= 1], then=1 - g**n <= n * (1 - g))
false = claim("false", given=[g > 0, g < 1, n >= 1], then=1 - g**n < n * (1 - g))
"""


def test_files_verified_in_a_sweep(tmp_path):
    def outcomes(path):
        return [str(result.verdict.outcome) for result in verify(path).results]

    files = {name: tmp_path / f"{name}.py" for name in ("a", "b", "c")}
    for path in files.values():
        path.write_text(CLAIMS)
    with Sweep({}, threads=3) as sweep:
        assert sweep.run(outcomes, files) == {name: ["holds", "refuted"] for name in files}


def test_with_sigchld_ignored(alone):
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert [verdict(name) for name in NAMES[:2]] == alone[:2]
    finally:
        signal.signal(signal.SIGCHLD, before)


SEARCHES = """
import sys
from tests.search.true_statements import TRUE
from theory.search.budget import Budget
from theory.proof.language import Statement
from theory.search.counterexamples import find_example
from theory.search.proofs.prover import find_proof

for name in sys.argv[1:]:
    statement, budget = Statement(tuple(TRUE[name][0]), TRUE[name][1]), Budget(steps=10**6)
    lemma = find_proof(name, statement, find_example(statement, budget), budget=budget).lemma
    print(name, budget.steps, lemma.example, [type(step).__name__ for step in lemma.steps])
"""


@pytest.mark.deep
def test_a_search_takes_the_same_steps_in_any_order_and_with_any_hash_seed():
    def run(seed, names):
        printed = subprocess.check_output(
            [sys.executable, "-c", SEARCHES, *names],
            cwd=Path(__file__).parents[2],
            env={**os.environ, "PYTHONHASHSEED": seed},
        )
        return sorted(printed.splitlines())

    names = ["zero base", "closed form", "derivative"]
    first = run("1", names)
    assert len(first) == len(names)
    assert run("2", names[::-1]) == first


def test_a_budget_counts_steps_and_not_waiting():
    budget = Budget(0.2, steps=1)
    time.sleep(0.3)
    budget.step()
    with pytest.raises(OutOfTime):
        budget.step()


def hard_question():
    """Eleven pigeons in ten holes."""
    pigeons = z3.Reals([f"p{place}" for place in range(11)])
    return [z3.Distinct(pigeons), *(z3.Or([p == hole for hole in range(10)]) for p in pigeons)]


def test_z3_gives_up_after_the_same_work_every_time(monkeypatch):
    monkeypatch.setattr(knowledge, "_OVERRUN", 10_000)

    def work():
        answer, solver = knowledge.Solver(lambda: None).solve(hard_question(), 0.01)
        assert answer == z3.unknown
        return solver.statistics().get_key_value("rlimit count")

    assert work() == work()


def test_z3_is_stopped_where_its_count_of_work_runs_slowly(monkeypatch):
    monkeypatch.setattr(knowledge, "WORK_PER_SECOND", 10**12)
    monkeypatch.setattr(knowledge, "_OVERRUN", 0.5)
    prover = knowledge.Solver(lambda: None)
    assert prover.solve(hard_question(), 0.01)[0] == z3.unknown
    assert prover.solve([z3.Real("x") * z3.Real("x") < 0], 1)[0] == z3.unsat


def test_files_loaded_on_threads_keep_their_own_neighbours(tmp_path):
    def bound(number):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "neighbour.py").write_text(f"BOUND = {number}")
        (folder / "claims.py").write_text(
            "import time, sympy, theory\ntime.sleep(0.1)\nfrom neighbour import BOUND\n"
            "one = theory.claim('one', then=sympy.Symbol('g', real=True) < BOUND)"
        )
        return verify(folder / "claims.py").results[0].claim.formal[0].then.rhs

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(bound, [1, 2, 3])) == [1, 2, 3]
