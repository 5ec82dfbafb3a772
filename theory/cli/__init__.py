"""The `farsighted` command. Each subcommand is one module, and imports its work when it runs."""

from typing import Annotated

import typer

from theory.cli import (
    advise,
    axioms,
    learn,
    recheck,
    regions,
    report,
    study,
    threshold,
    verify,
    when,
)
from theory.cli.common import NEGATIVE_ARGUMENTS, guarded, stdout

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(guarded(verify.verify))
app.command()(guarded(report.report))
app.command()(guarded(axioms.axioms))
app.command(context_settings=NEGATIVE_ARGUMENTS)(guarded(threshold.threshold))
app.command()(guarded(regions.regions))
app.command()(guarded(recheck.recheck))
app.command()(guarded(when.when))
app.command()(guarded(advise.advise))
app.command()(guarded(learn.learn))
app.command()(guarded(study.study))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        stdout.print(f"farsighted {version('farsighted')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Machine-checked claims about the discount factor in reinforcement learning.

    Exit status: 0 as expected, 1 a claim fails, 2 bad input, 3 undecided.
    """


def main() -> None:
    app(prog_name="farsighted")
