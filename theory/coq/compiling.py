"""Runs Coq on a project, and holds the axioms beneath its theorems against the standard ones."""

import re
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path
from subprocess import DEVNULL, PIPE, CompletedProcess, Popen, TimeoutExpired
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Any, Literal

from theory.claims.workers import cores
from theory.coq.project import AUDIT, LIBRARY, Project, audit
from theory.errors import MachineError

# Coq's real numbers rest on the first three, and its standard real analysis on the fourth.
STANDARD_AXIOMS = (
    "ClassicalDedekindReals.sig_forall_dec",
    "ClassicalDedekindReals.sig_not_dec",
    "FunctionalExtensionality.functional_extensionality_dep",
    "Classical_Prop.classic",
)
# For one file. The ledger's slowest takes a few seconds.
MAX_SECONDS = 600
# The shell sets the limit, since no Python may run in the fork of a process that has threads.
_WITH_CPU_LIMIT = ("/bin/sh", "-c", 'ulimit -c 0; ulimit -S -t "$0"; exec "$@"')


Status = Literal["rejected", "not-exported", "not-run", "accepted"]  # the worst first
# Coq objects to a module, or else it did not get to the end; and the reason.
Failure = tuple[Status, str]


def compiled(
    project: Project, report: Callable[[str, float], None]
) -> tuple[str, dict[str, Failure], list[str]] | None:
    """Coq's version, the modules that it did not accept, and the axioms beneath the others.

    None without Coq. It works on a fresh copy, so that no earlier result can be believed.
    """
    if (program := shutil.which("coqc")) is None:
        return None
    with TemporaryDirectory(prefix="farsighted-coq-") as name:
        coq = _Coq(str(Path(program).absolute()), Path(name))
        for file, content in project.files().items():
            (coq.folder / file).write_bytes(content)
        if (done := coq.run("-print-version")).returncode or not done.stdout.split():
            raise MachineError(f"cannot run {program}: {_complaint(done)}")
        version = done.stdout.split()[0]
        failures = coq.failures(project.needs if project.exported else {}, report)
        if "Rules" in failures:
            cause = f"Coq {version} does not accept the prelude, which is written for Coq 8.16"
            raise MachineError(f"{cause}: {failures['Rules'][1]}")
        report("Listing the axioms", 1)
        accepted = [module for module in project.exported if module not in failures]
        axioms = coq.axioms(accepted)
        for module in accepted if set(axioms) - set(STANDARD_AXIOMS) else ():
            if others := [x for x in coq.axioms([module]) if x not in STANDARD_AXIOMS]:
                failures[module] = "rejected", f"{module}.v assumes {', '.join(others)}"
    return version, failures, [axiom for axiom in STANDARD_AXIOMS if axiom in axioms]


class _Coq:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder
        self._is_stopped = False  # It ends the runs of other threads, which Ctrl-C does not reach.

    def run(self, *arguments: str) -> CompletedProcess[str]:
        command = [
            *_WITH_CPU_LIMIT,
            str(MAX_SECONDS),
            self.program,
            "-q",
            "-noglob",
            "-Q",
            ".",
            LIBRARY,
        ]
        streams: dict[str, Any] = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE}
        with Popen([*command, *arguments], cwd=self.folder, errors="replace", **streams) as process:
            try:
                while not self._is_stopped:
                    with suppress(TimeoutExpired):
                        output = process.communicate(timeout=0.1)
                        return CompletedProcess(command, process.returncode, *output)
            finally:
                process.kill()
        raise CancelledError

    def failures(
        self, needs: Mapping[str, list[str]], report: Callable[[str, float], None]
    ) -> dict[str, Failure]:
        """Compiles each module. One may fail by itself, or because one that it needs does."""

        def attempt(module: str) -> Failure | None:
            if inherited := next(filter(None, (runs[x].result() for x in needs[module])), None):
                return inherited
            done = self.run(f"{module}.v")
            if done.returncode < 0:
                return "not-run", f"{module}.v: {_complaint(done)}"
            is_accepted = done.returncode == 0 and (self.folder / f"{module}.vo").is_file()
            return None if is_accepted else ("rejected", _complaint(done))

        threads, runs = ThreadPoolExecutor(cores()), dict[str, Future[Failure | None]]()
        try:
            for module in TopologicalSorter(needs).static_order():
                runs[module] = threads.submit(attempt, module)
            for finished, (module, run) in enumerate(runs.items()):
                report(f"Coq is reading {module}.v", finished / len(runs))
                while not run.done():  # With some signal handlers, Ctrl-C ends no long wait.
                    wait([run], timeout=0.1)
        except BaseException:
            self._is_stopped = True
            raise
        finally:
            threads.shutdown(cancel_futures=True)
        return {module: failure for module, run in runs.items() if (failure := run.result())}

    def axioms(self, modules: Sequence[str]) -> list[str]:
        """What `Print Assumptions` lists. Each entry starts a line, and its type is indented."""
        (self.folder / f"{AUDIT}.v").write_text(audit(modules), encoding="utf-8")
        done = self.run(f"{AUDIT}.v")
        heading, _, entries = done.stdout.strip().partition("\n")
        if done.returncode or heading not in ("Axioms:", "Closed under the global context"):
            raise MachineError(f"Coq did not list the axioms: {_complaint(done)}")
        return re.findall(r"^\S+", entries, re.MULTILINE)


def _complaint(done: CompletedProcess[str]) -> str:
    if done.returncode == -signal.SIGXCPU:
        return f"Coq was stopped after {MAX_SECONDS} s of CPU time"
    if done.returncode < 0:
        return "Coq died, perhaps for lack of memory"
    return shorten(done.stderr or done.stdout, 400, placeholder=" …") or "Coq gave no answer"
