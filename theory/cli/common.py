"""What every command shares: options, streams that take any text, progress and exit statuses."""

import codecs
import io
import json
import os
import re
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.segment import Segment

from theory.context import bound
from theory.display.shown import Shown
from theory.formats.progress import listener

_CONTROL_CODES = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) not in "\t\n"
}


JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]


def option(name: str, metavar: str | None, help: str, group: str | None = None) -> Any:
    """`group` is the heading that it stands under in the help."""
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=group)


class ExitStatus(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    CRASHED = 4
    INTERRUPTED = 130
    BROKEN_PIPE = 141


class _PlainConsole(Console):
    """Prints strings as they are; styling goes through `rich.text.Text`."""

    def __init__(self, *, stderr: bool) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def _render_buffer(self, buffer: Iterable[Segment]) -> str:
        # All text passes here, still apart from Rich's own codes. A terminal would obey an escape
        # code in a state's name, so it is shown instead.
        return super()._render_buffer(
            part if part.control else part._replace(text=part.text.translate(_CONTROL_CODES))
            for part in buffer
        )

    def on_broken_pipe(self) -> None:
        # Rich would exit with status 1, which here means that a claim failed.
        raise BrokenPipeError


stdout = _PlainConsole(stderr=False)
stderr = _PlainConsole(stderr=True)


def print_json(document: Mapping[str, object]) -> None:
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")


def show(result: Shown, *, as_json: bool, everything: bool = False) -> None:
    if as_json:
        print_json(result.to_dict())
    else:
        text = result.full_text() if everything and hasattr(result, "full_text") else str(result)
        stdout.print(text, soft_wrap=True)


@contextmanager
def progress(description: str = "Starting") -> Iterator[Callable[..., None]]:
    """Shows a bar on standard error if that is a terminal.

    Yields `report(stage, share=None)`, with the share of the work that is done, if it is known.
    """
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
        disable=not stderr.is_terminal,
    ) as bar:
        task = bar.add_task(description, total=None)

        def report(stage: str | None, share: float | None = None) -> None:
            bar.update(task, description=stage or description)
            if share is not None:
                bar.update(task, total=1, completed=min(share, 0.99))  # A full bar stops its clock.

        with bound(listener, report):
            yield report


_SPELL_OUT = "farsighted.spell_out"
_SIGNS = {
    "−": "-",
    "–": "-",
    "—": "-",
    "·": "*",
    "×": "x",
    "÷": "/",
    "±": "+/-",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "≈": "~",
    "→": "->",
    "←": "<-",
    "↑": "^",
    "↓": "v",
    **dict(zip("░▒▓", ":+%", strict=True)),
    "⇒": "=>",
    "⇔": "<=>",
    "∞": "inf",
    "…": "...",
    "′": "'",
    "’": "'",
}


def prepare_streams() -> None:
    """Where the encoding lacks γ or ≥, they become `gamma` and `>=`. A closed stream discards."""
    codecs.register_error(_SPELL_OUT, _spell_out)
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8", errors=_SPELL_OUT))  # noqa: SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_SPELL_OUT)
    warnings.showwarning = _show_warning


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


def _spelled(character: str) -> str:
    match unicodedata.name(character, "").lower().replace("lamda", "lambda").split():
        case ["greek", "small", "letter", letter]:
            return letter
        case ["greek", "capital", "letter", letter]:
            return letter.capitalize()
        case ["subscript", _] if (digit := unicodedata.digit(character, None)) is not None:
            return str(digit)
    return _SIGNS.get(character) or character.encode("ascii", "backslashreplace").decode()


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    # Through the console, because a library's warning can quote the user's text.
    text = re.sub(r"\x1b\[[\d;]*m", "", str(message)).removeprefix("WARN: ")  # Gymnasium's colour.
    stderr.print(f"Warning: {text}", soft_wrap=True)
