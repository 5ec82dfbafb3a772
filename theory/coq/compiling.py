"""Runs Coq on a project, and holds the axioms beneath its theorems against the standard ones."""

import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import shorten
from typing import Literal, NamedTuple

from theory.claims.workers import cores
from theory.coq.project import AUDIT, LIBRARY, Project, audit, prelude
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


class Failure(NamedTuple):
    """Coq objects to a module, or else it did not get to the end."""

    status: Literal["rejected", "not-run"]
    reason: str


@dataclass(frozen=True)
class Compiled:
    """Each exported module is accepted, unless it is one of the `failures`."""

    version: str
    failures: Mapping[str, Failure]
    axioms: tuple[str, ...]


def compiled(project: Project, report: Callable[[str, float], None]) -> Compiled | None:
    """None without Coq. It works on a fresh copy, so that no earlier result can be believed."""
    if (program := shutil.which("coqc")) is None:
        return None
    with TemporaryDirectory(prefix="farsighted-coq-") as name:
        coq = _Coq(str(Path(program).absolute()), Path(name))
        for file, content in project.files().items():
            (coq.folder / file).write_bytes(content)
        version = coq.version()
        failures = _compile_all(coq, project.needs if project.exported else {}, report)
        if broken := [module for module in prelude() if module in failures]:
            raise MachineError(
                f"Coq {version} does not accept the prelude, which is written for Coq 8.16: "
                + failures[broken[0]].reason
            )
        report("Listing the axioms", 1)
        accepted = [module for module in project.exported if module not in failures]
        axioms = coq.axioms(accepted)
        for module in accepted if set(axioms) - set(STANDARD_AXIOMS) else ():
            if others := [x for x in coq.axioms([module]) if x not in STANDARD_AXIOMS]:
                failures[module] = Failure("rejected", f"{module}.v assumes {', '.join(others)}")
    return Compiled(version, failures, tuple(x for x in STANDARD_AXIOMS if x in axioms))


class _Coq:
    def __init__(self, program: str, folder: Path) -> None:
        self.program, self.folder = program, folder
        self._started: list[subprocess.Popen[str]] = []
        self._is_stopped = False

    def run(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        command = [self.program, "-q", "-noglob", "-Q", ".", LIBRARY, *arguments]
        with subprocess.Popen(
            [*_WITH_CPU_LIMIT, str(MAX_SECONDS), *command],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            self._started.append(process)
            try:
                output = ("", "") if self._is_stopped else process.communicate()
            finally:
                process.kill()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    def stop(self) -> None:
        """Ends the runs of other threads, which Ctrl-C does not reach."""
        self._is_stopped = True
        for process in self._started:
            process.kill()

    def version(self) -> str:
        done = self.run("-print-version")
        if done.returncode or not done.stdout.split():
            raise MachineError(f"cannot run {self.program}: {_complaint(done)}")
        return done.stdout.split()[0]

    def failure(self, module: str) -> Failure | None:
        done = self.run(f"{module}.v")
        if done.returncode == 0 and (self.folder / f"{module}.vo").is_file():
            return None
        if done.returncode < 0:
            return Failure("not-run", f"{module}.v: {_complaint(done)}")
        return Failure("rejected", _complaint(done))

    def axioms(self, modules: Sequence[str]) -> list[str]:
        """What `Print Assumptions` lists. Each entry starts a line, and its type is indented."""
        (self.folder / f"{AUDIT}.v").write_text(audit(modules), encoding="utf-8")
        done = self.run(f"{AUDIT}.v")
        heading, _, entries = done.stdout.strip().partition("\n")
        if done.returncode or heading not in ("Axioms:", "Closed under the global context"):
            raise MachineError(f"Coq did not list the axioms: {_complaint(done)}")
        return re.findall(r"^\S+", entries, re.MULTILINE)


def _complaint(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode == -signal.SIGXCPU:
        return f"Coq was stopped after {MAX_SECONDS} s of CPU time"
    if done.returncode < 0:
        return "Coq died, perhaps for lack of memory"
    return shorten(done.stderr or done.stdout, 400, placeholder=" …") or "Coq gave no answer"


def _compile_all(
    coq: _Coq, needs: Mapping[str, Sequence[str]], report: Callable[[str, float], None]
) -> dict[str, Failure]:
    """Each module that fails, with its own failure or that of one which it needs."""
    order = TopologicalSorter(needs)
    order.prepare()
    failures: dict[str, Failure] = {}
    running: dict[Future[Failure | None], str] = {}

    def attempt(module: str) -> Failure | None:
        inherited = (failures[needed] for needed in needs[module] if needed in failures)
        return next(inherited, None) or coq.failure(module)

    threads, finished = ThreadPoolExecutor(cores()), 0
    try:
        while order.is_active():
            running |= {threads.submit(attempt, module): module for module in order.get_ready()}
            # It keeps waking, since with some signal handlers Ctrl-C ends no wait.
            for future in wait(running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                module, finished = running.pop(future), finished + 1
                if failure := future.result():
                    failures[module] = failure
                order.done(module)
                report(f"Coq has read {module}.v", finished / len(needs))
    except BaseException:
        coq.stop()
        raise
    finally:
        threads.shutdown(cancel_futures=True)
    return failures
