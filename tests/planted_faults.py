"""Plants faults in a copy of the compiled loop, and sees `pytest -m theory` turn red on each.

The copy is built once, with each fault behind a switch. With none on, the claims must pass.
Run it with `make test-faults`.
"""

# ruff: noqa: T201

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent


class Fault(NamedTuple):
    """`wrong` replaces each `right`. In it, `{on}` is the switch and `{right}` the old text."""

    name: str
    claim: str  # the one that must be refuted
    right: str
    wrong: str


EXPLORE_BELOW = "<uint64_t>settings[1]"
GAMMA = "settings[2 + i]"
FIRST_TIES = "not random_ties"
FAULTS = (
    Fault(
        "a time-out taken for an end",
        "continuing",
        "lane.gamma * future",
        "{right} * (not ({on} and core.step - lane.episode_start == core.time_limit))",
    ),
    Fault(
        "ε ignored: it never explores", "epsilon-greedy", EXPLORE_BELOW, "(0 if {on} else {right})"
    ),
    Fault(
        "ε ignored: it always explores",
        "visits",
        EXPLORE_BELOW,
        "(0x100000000ULL if {on} else {right})",
    ),
    Fault("ties go to the first action", "visits", FIRST_TIES, "({on} or {right})"),
    Fault(
        "ties go to the first action, in wide rows only",
        "visits",
        FIRST_TIES,
        "(({on} and core.width == WIDE) or {right})",
    ),
    Fault(
        "a wrong table of shared outcomes",
        "stochastic",
        "core.cuts[0]",
        "(core.cuts[1] if {on} else {right})",
    ),
    Fault(
        "a wrong outcome of four",
        "stochastic",
        "0x8000800080008000ULL",
        "(0x8000800080000000ULL if {on} else {right})",
    ),
    Fault(
        "a wrong outcome of many",
        "stochastic",
        "first[half - 1].upto",
        "(first[half].upto if {on} else {right})",
    ),
    Fault(
        "γ off by a billionth, in one lane only",
        "episodic",
        GAMMA,
        "({right} - 1e-9 * ({on} and i == 6))",
    ),
    Fault(
        "γ off by a billionth, in a single run only",
        "continuing",
        GAMMA,
        "({right} - 1e-9 * ({on} and core.lanes == 1))",
    ),
    Fault(
        "every lane takes the first γ", "break-point", GAMMA, "(settings[2] if {on} else {right})"
    ),
)
FIRST_INCLUDE = 'include "_tabular_layout.pxi"'
SWITCH = 'import os\ncdef int PLANTED = int(os.environ["PLANTED"])\n'


def plant(folder):
    paths = [*folder.glob("*.pyx"), *folder.glob("*.pxi")]
    sources = {path: path.read_text("utf-8") for path in paths}
    edits = [
        (fault.right, fault.wrong.format(on=f"(PLANTED == {number})", right=fault.right))
        for number, fault in enumerate(FAULTS, 1)
    ]
    for right, wrong in [*edits, (FIRST_INCLUDE, SWITCH + FIRST_INCLUDE)]:
        if not any(right in text for text in sources.values()):
            sys.exit(f"The loop no longer has the text {right!r}: update {Path(__file__).name}.")
        sources = {path: text.replace(right, wrong) for path, text in sources.items()}
    for path, text in sources.items():
        path.write_text(text, "utf-8")


def build(copy):
    for name in ("sim", "theory"):
        built = shutil.ignore_patterns("_tabular*.so", "*.c", "__pycache__")
        shutil.copytree(ROOT / name, copy / name, ignore=built)
    shutil.copy(ROOT / "pyproject.toml", copy)
    shutil.copy(ROOT / "tests" / "ledger" / "test_ledger.py", copy)
    plant(copy / "sim")
    subprocess.run([sys.executable, "-m", "cython", "sim/_tabular.pyx"], cwd=copy, check=True)
    flags = ["-O1", "-ffp-contract=off", "-DINLINED=", "-shared", "-fPIC"]
    files = ["-I", sysconfig.get_path("include"), "sim/_tabular.c", "-o", "sim/_tabular.so"]
    subprocess.run(["cc", *flags, *files], cwd=copy, check=True)


def run_claims(copy, number, claims):
    chosen = " or ".join(f"learner/{claim}" for claim in claims)
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-m", "theory", "-k", chosen, "test_ledger.py"],
        cwd=copy,
        env={**os.environ, "PLANTED": str(number)},
        capture_output=True,
        text=True,
        check=False,
    )


def main():
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(3) as pool:
        copy = Path(folder)
        build(copy)
        runs = [pool.submit(run_claims, copy, i, [f.claim]) for i, f in enumerate(FAULTS, 1)]
        control = run_claims(copy, 0, {fault.claim for fault in FAULTS})
        if control.returncode:
            sys.exit(f"The claims fail with no fault:\n{control.stdout}{control.stderr}")
        print("green   no fault", flush=True)
        missed = 0
        for fault, run in zip(FAULTS, runs, strict=True):
            done = run.result()
            # A crash is red too, but it is not the claim that caught the fault.
            caught = done.returncode == 1 and "refuted" in done.stdout
            print(f"{'red   ' if caught else 'MISSED'}  {fault.name} (learner/{fault.claim})")
            print("" if caught else done.stdout + done.stderr, end="", flush=True)
            missed += not caught
    sys.exit(missed > 0)


if __name__ == "__main__":
    main()
