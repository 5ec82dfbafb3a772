"""`farsighted verify`, `report`, `coq` and `axioms`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import theory
from theory.cli.common import ExitStatus, JsonOption, option, print_json, progress, show, stdout
from theory.files import check_replaceable
from theory.run_options import MAX_EXAMPLES

if TYPE_CHECKING:
    from theory.claims.run import Verification
    from theory.coq.result import CoqCheck

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ID-PREFIX | FILE.py[::ID]]...",
        help="The claims to check; all of the ledger by default. One id shows its detail.",
        show_default=False,
    ),
]
SecondsOption = Annotated[
    float | None,
    option("--seconds", None, "The time limit for each claim, in place of its own."),
]
ExamplesOption = Annotated[
    int | None,
    option(
        "--examples", "N", f"How many cases each claim that samples draws, up to {MAX_EXAMPLES:,}."
    ),
]
SeedOption = Annotated[
    int | None,
    option("--seed", "S", "The seed of the claims that sample; 0 by default."),
]


@contextmanager
def _verifying() -> Iterator[None]:
    """Standard error gets a bar, and what a claims file prints, also from C or a subprocess."""
    sys.stdout.flush()
    real_stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with progress("Verifying"), redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(real_stdout, 1)
        os.close(real_stdout)


def exit_status(verification: "Verification") -> ExitStatus:
    if any(result.failed for result in verification.results):
        return ExitStatus.FAILED
    return ExitStatus.OK if verification.passed else ExitStatus.UNDECIDED


def verify(
    targets: Targets = None,
    as_json: JsonOption = False,
    junit: Annotated[
        Path | None,
        typer.Option("--junit", metavar="FILE", dir_okay=False, help="Also write JUnit XML here."),
    ] = None,
    seconds: SecondsOption = None,
    examples: ExamplesOption = None,
    seed: SeedOption = None,
    counterexamples: Annotated[
        Path | None,
        typer.Option(
            "--counterexamples",
            metavar="DIR",
            file_okay=False,
            help="Save each MDP that refutes a claim here, as a CSV file.",
        ),
    ] = None,
    fresh: Annotated[
        bool, option("--fresh", None, "Search anew, and replay no stored proof or counterexample.")
    ] = False,
) -> ExitStatus:
    """Check claims, and fail if an outcome is not the expected one."""
    if junit is not None:
        check_replaceable(junit, "JUnit XML", lambda file: b"<testsuite" in file.read(1024))
    with _verifying():
        verification = theory.verify(
            *targets or (), seconds=seconds, examples=examples, seed=seed, fresh=fresh
        )
    from theory.verification.outputs import save_counterexamples, write_junit

    if junit is not None:
        write_junit(verification, junit)
    if as_json:
        print_json(verification.to_dict())
    else:
        stdout.print(verification, crop=False)
    if counterexamples is not None:
        saved = [f"Saved {path}" for path in save_counterexamples(verification, counterexamples)]
        typer.echo("\n".join(saved) or "No MDP refutes a claim, so none was saved.", err=True)
    return exit_status(verification)


def report(
    out: Annotated[Path, option("--out", "DIR", "The folder for the pages.")],
    targets: Targets = None,
    as_json: JsonOption = False,
    seconds: SecondsOption = None,
    examples: ExamplesOption = None,
    seed: SeedOption = None,
    coq: Annotated[
        bool, option("--coq", None, "Have Coq check each proof again, and show what it says.")
    ] = False,
) -> ExitStatus:
    """Check claims, and write their verdicts, proofs and data as web pages."""
    from theory.claims.document import surprise
    from theory.verification.folders import PAGES, write_report

    PAGES.require_room(out)  # before the checks, which can take long
    with _verifying():
        verification = theory.verify(*targets or (), seconds=seconds, examples=examples, seed=seed)
    with progress("Writing pages"):
        written = write_report(verification, out, coq=coq)
    if as_json:
        paths = {"index": str(written.index), "files": [str(path) for path in written.files]}
        in_coq = {} if written.coq is None else {"coq": written.coq.to_dict()}
        print_json(verification.to_dict() | paths | in_coq)
    else:
        stdout.print(verification.headline())
        replays = [f"Replay: {result.replay}" for result in verification if result.replay]
        surprises = [f"{result.claim.id}: {surprise(result)}" for result in verification.surprises]
        said = [] if written.coq is None else [written.coq.headline(), *written.coq.problems]
        for line in (*surprises, *verification.notes, *replays, *said):
            stdout.print(line, soft_wrap=True)
        stdout.print(f"Open {written.index}", soft_wrap=True)
    in_coq_status = ExitStatus.OK if written.coq is None else _coq_status(written.coq)
    statuses = exit_status(verification), in_coq_status
    return ExitStatus.FAILED if ExitStatus.FAILED in statuses else max(statuses)


def coq(
    out: Annotated[Path, option("--out", "DIR", "The folder for the Coq project.")],
    targets: Targets = None,
    as_json: JsonOption = False,
    seconds: SecondsOption = None,
) -> ExitStatus:
    """Write the proved claims as a Coq project, and have Coq check it."""
    with _verifying():
        check = theory.check_in_coq(*targets or (), out=out, seconds=seconds)
    show(check, as_json=as_json)
    return _coq_status(check)


def _coq_status(check: "CoqCheck") -> ExitStatus:
    if any(claim.status == "rejected" for claim in check.claims):
        return ExitStatus.FAILED
    return ExitStatus.OK if check.accepted else ExitStatus.UNDECIDED


def axioms(as_json: JsonOption = False) -> None:
    """List the rules and axioms that every proof rests on."""
    show(theory.axioms(), as_json=as_json)
