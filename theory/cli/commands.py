"""The table of commands, and the guard that turns whatever stops one into a message and a status.

Python and Typer end a crash with status 1, which here means only that a claim or a behaviour fails.
"""

import io
import os
import re
import sys
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Annotated, Any, TextIO

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from theory.cli import verify
from theory.cli.common import ExitStatus, stderr, stdout
from theory.cli.questions import advise, learn, recheck, regions, solve, study, threshold, when
from theory.errors import FarsightedError, MachineError

# Typer does not export this class, which is Click's in some versions and its own in others.
_UsageError: Any = typer.BadParameter.__base__


class GuardedGroup(TyperGroup):
    """The group of all commands. Its guard also covers --help, --version and usage errors."""

    def make_context(self, *args: Any, **kwargs: Any) -> Any:
        with failures_as_statuses():
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: Any) -> None:
        def flags() -> dict[str, str]:
            command = self.commands.get(ctx.invoked_subcommand)
            params = command.params if command else ()
            return {str(p.name): p.opts[0] for p in params if p.param_type_name == "option"}

        with failures_as_statuses(flags):
            raise typer.Exit(int(super().invoke(ctx) or ExitStatus.OK))


@contextmanager
def failures_as_statuses(flags: Callable[[], Mapping[str, str]] = dict) -> Iterator[None]:
    """Only `typer.Exit` leaves this block. `flags` gives the option for each Python argument."""
    try:
        try:
            yield
        except typer.Exit:
            sys.stdout.flush()  # a full disk may show only now
            raise
    except typer.Exit:
        raise
    except BaseException as error:
        status, message = _explained(error)
        if isinstance(error, FarsightedError):
            message = _with_flags(message, flags())
        if status is ExitStatus.CRASHED and sys.flags.dev_mode:
            message = "".join(traceback.format_exception(error)) + message
        if message:
            with suppress(OSError):  # standard error may be what failed
                stderr.print(message, soft_wrap=True)
        _flush_or_discard(sys.stdout)
        _flush_or_discard(sys.stderr)
        raise typer.Exit(int(status)) from error


def _with_flags(message: str, flags: Mapping[str, str]) -> str:
    """`at_least` becomes --at-least, `minimize=True` --minimize, and `layout="x"` --layout x."""

    def flag(found: re.Match[str]) -> str:
        name, value = found.groups()
        if name not in flags:
            return found[0]
        return flags[name] if value in (None, "True") else f"{flags[name]} " + value.strip("'\"")

    return re.sub(r"`(\w+)(?:=([^`]+))?`", flag, message)


def _explained(error: BaseException) -> tuple[ExitStatus, str]:
    if isinstance(error, _UsageError):
        usage = io.StringIO()
        error.show(usage)
        return ExitStatus.BAD_INPUT, usage.getvalue().rstrip()
    if isinstance(error, KeyboardInterrupt):
        return ExitStatus.INTERRUPTED, "Interrupted."
    if isinstance(error, BrokenPipeError):
        return ExitStatus.BROKEN_PIPE, ""
    if isinstance(error, MemoryError):
        return ExitStatus.CRASHED, "Error: out of memory"
    if isinstance(error, MachineError | OSError):
        return ExitStatus.CRASHED, f"Error: {error}"
    if isinstance(error, FarsightedError):
        return ExitStatus.BAD_INPUT, f"Error: {error}"
    what = "".join(traceback.format_exception_only(error)).strip()
    where = traceback.extract_tb(error.__traceback__)[-1]
    return ExitStatus.CRASHED, (
        f"Error: Farsighted crashed at {where.filename}:{where.lineno}: {what}\n"
        "To see the calls that led there, run it again with PYTHONDEVMODE=1."
    )


def _flush_or_discard(stream: TextIO) -> None:
    """Python flushes again at exit, and if that failed it would complain and change the status."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class NoSilentRepeats(TyperCommand):
    """An option may repeat only if it collects its values, or is a flag and has none."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        for option, times in Counter(given).items():
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and times > 1:
                ctx.fail(f"{option.opts[0]} is given {times} times, but takes one value.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for param in self.get_params(ctx):
            usual = "Arguments" if param.param_type_name == "argument" else "Options"
            if record := param.get_help_record(ctx):
                group = getattr(param, "rich_help_panel", None) or usual
                groups.setdefault(group, []).append(record)
        for group, records in groups.items():
            if records:
                with formatter.section(group):
                    formatter.write_dl(records)


app = typer.Typer(
    cls=GuardedGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_ON_CLAIMS: tuple[Any, ...] = verify.verify, verify.report, verify.coq, verify.axioms
for _command in (*_ON_CLAIMS, solve, regions, recheck, when, advise, learn, threshold, study):
    app.command(
        cls=NoSilentRepeats,
        short_help=_command.__doc__,  # or the list of commands cuts each summary off at one line
        context_settings={"ignore_unknown_options": _command is threshold},  # as `-3` is
    )(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from theory import __version__

        stdout.print(f"farsighted {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Machine-checked claims about the discount factor in reinforcement learning.

    Exit status: 0 as expected, 1 a claim or a wanted behaviour fails, 2 bad input, 3 undecided,
    4 a crash, a full disk or no memory.
    """
