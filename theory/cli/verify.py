"""`farsighted verify`."""

from typing import TYPE_CHECKING, Annotated

import typer

from theory.cli.common import ExitStatus, JsonOption, print_json, progress, stdout

if TYPE_CHECKING:
    from theory.claims.run import Verification

Targets = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[ID-PREFIX]...",
        help="The claims to check; all of the ledger by default. One id shows its detail.",
        show_default=False,
    ),
]


def run_targets(targets: list[str] | None) -> "Verification":
    from theory.claims.ledger import select
    from theory.claims.run import run_claims

    claims = select(*targets or ())
    with progress("Verifying", total=len(claims)) as advance:
        return run_claims(claims, on_start=lambda claim: advance(description=claim.id))


def exit_status(verification: "Verification") -> ExitStatus:
    from theory.claims.verdict import Outcome

    outcomes = {result.verdict.outcome for result in verification.surprises}
    if outcomes & {Outcome.HOLDS, Outcome.REFUTED}:
        return ExitStatus.FAILED
    return ExitStatus.UNDECIDED if outcomes else ExitStatus.OK


def verify(targets: Targets = None, as_json: JsonOption = False) -> ExitStatus:
    """Check claims, and fail if an outcome is not the expected one."""
    from theory.report import verdicts

    verification = run_targets(targets)
    first, *others = (result.claim for result in verification.results)
    if as_json:
        print_json(verdicts.as_json(verification))
    elif others in ([], [first.correction]):
        for result in verification.results:
            stdout.print(verdicts.detail(result))
        stdout.print(verdicts.tally(verification))
    else:
        stdout.print(verdicts.overview(verification))
    return exit_status(verification)
