"""`pytest -m theory`, and `claim_tests`."""

import os
import subprocess
import sys
from pathlib import Path

from tests import warm
from theory import ledger

ROOT = Path(__file__).parents[2]

# The second claim's worker must be running for the first one's to end.
OVERLAPPING = """
import os, select
from theory import Claim, Verdict, claim_tests
from theory.claims import workers
from theory.claims.decide import computed

workers.cores = lambda: 2
receiving, sending = os.pipe()

def in_a_worker(id, work):
    def check():
        return Verdict("holds" if work() else "refuted", "exact", id)

    return Claim(id=id, statement="Made up.", check=lambda: computed(check), portable=True)

test = claim_tests(
    in_a_worker("waits", lambda: select.select([receiving], [], [], 20)[0]),
    in_a_worker("signals", lambda: os.write(sending, b".")),
    in_a_worker("unwanted", lambda: open("ran", "w").close()),
)
"""


def test_the_selected_claims_are_decided_in_parallel_and_no_others(tmp_path):
    (tmp_path / "test_it.py").write_text(OVERLAPPING)
    done = warm.run("pytest", "-q", "-k", "not unwanted", cwd=tmp_path)
    assert "2 passed, 1 deselected" in done.stdout
    assert not (tmp_path / "ran").exists()


def test_the_mark_collects_only_the_ledger_and_needs_no_extra(tmp_path):
    for package in ("nbformat", "openpyxl", "pandas", "gymnasium", "dask", "xdist"):
        (tmp_path / f"{package}.py").write_text("raise ImportError")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-m", "theory", "--collect-only", "-q"]
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, text=True)
    assert f"\n{len(ledger.find())} tests collected" in printed
