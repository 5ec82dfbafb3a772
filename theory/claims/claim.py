"""A claim: a statement, the way to check it, and the outcome that its author expects."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

from theory.claims.verdict import Outcome, Verdict

if TYPE_CHECKING:
    from theory.claims.problem import Problem
    from theory.claims.source import Source
    from theory.proof.language import Statement


class Kind(StrEnum):
    """The kind of a refuted claim. Whoever states the claim judges it; no check computes it."""

    ERROR = "error"
    MISPRINT = "misprint"
    READING = "reading"
    PITFALL = "pitfall"

    @property
    def label(self) -> str:
        return _LABELS[self].format(s="")

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]

    def counted(self, count: int) -> str:
        return f"{count} {_LABELS[self].format(s='' if count == 1 else 's')}"


_LABELS = {
    Kind.ERROR: "error{s}",
    Kind.MISPRINT: "likely misprint{s}",
    Kind.READING: "reading{s} of ours",
    Kind.PITFALL: "known pitfall{s}",
}
_MEANINGS = {
    Kind.ERROR: "The source says this, and it is false.",
    Kind.MISPRINT: "Wrong as printed, but it looks like a slip in writing or copying.",
    Kind.READING: "The wording is ours and not the source's, so this is no error of the source.",
    Kind.PITFALL: "A tempting statement that is false, and no error of any author.",
}


def counted_kinds(kinds: Iterable[Kind | None]) -> str:
    """Such as "1 error, 2 likely misprints"; empty if no kind is given."""
    counts = Counter(kinds)
    parts = [kind.counted(counts[kind]) for kind in Kind if counts[kind]]
    if parts and counts[None]:
        parts.append(f"{counts[None]} of no stated kind")
    return ", ".join(parts)


@dataclass(frozen=True, kw_only=True, eq=False)
class Claim:
    """What `theory.claim` makes. That runs nothing: `check` runs when the claim is verified.

    A claim that is expected to be refuted names its `correction`, a claim that is checked too.
    `formal` holds the parts of the statement as the proof checker reads them, where it can.
    `source` is a citation, and `origin` the `Source` that gave it, if one did.
    `kind` is what a refutation would say of its author.
    `file` and `line` say where it was made; the ledger's have none.
    `is_target` says that the command line can name it: it is the ledger's, or a claims file's.
    `portable` says that `check` runs no user's code, so that it may run in another process.
    """

    id: str
    statement: str
    check: Callable[[], Verdict]
    expected: Outcome = Outcome.HOLDS
    note: str = ""
    source: str = ""
    origin: Source | None = None
    title: str = ""
    kind: Kind | None = None
    correction: Claim | None = None
    formal: tuple[Statement, ...] = ()
    using: tuple[Claim, ...] = ()
    parts: tuple[Claim, ...] = ()
    file: Path | None = None
    line: int | None = None
    is_target: bool = False
    portable: bool = False
    problem: Problem | None = None

    @cached_property
    def formula(self) -> str | None:
        """What is decided, with the kind of each variable. A claim with `check` has none."""
        from theory.notation.plain import statement_text

        return "; ".join(map(statement_text, self.formal)) or None

    def __bool__(self) -> bool:
        raise TypeError(
            f"the claim {self.id!r} has no truth value, since making it checks nothing. "
            "Write `assert verify(claim(...))`"
        )

    def __repr__(self) -> str:
        return f"<Claim {self.id}: {shorten(self.statement, 100, placeholder=' …')}>"

    def _repr_html_(self) -> str:
        from theory.claims.document import of_claim
        from theory.display.html import as_html

        return as_html(of_claim(self))


# What `claim` makes while a claims file runs, so that one that is bound to no name is not skipped.
# For a claim that it refuses, that is the place and the cause.
made_while_loading: ContextVar[list[Claim | str] | None] = ContextVar("made", default=None)


def place_text(file: Path, line: int | None) -> str:
    return path_argument(file) + (f", line {line}" if line else "")


def claims_in(values: Iterable[object]) -> Iterator[Claim]:
    """The claims among these values, also inside lists, tuples, sets and dictionaries."""
    seen: set[int] = set()

    def within(values: Iterable[object]) -> Iterator[Claim]:
        for value in values:
            if isinstance(value, Claim):
                yield value
            elif isinstance(value, list | tuple | set | frozenset | dict) and id(value) not in seen:
                seen.add(id(value))
                yield from within(value.values() if isinstance(value, dict) else value)

    return within(values)


def path_argument(path: Path) -> str:
    here = Path.cwd()
    near = str(path.relative_to(here)) if path.is_relative_to(here) else str(path)
    return f"./{near}" if near.startswith("-") else near


def verify_command(file: Path | None, id: str, **options: float | None) -> str:
    """For a POSIX shell in the current folder."""
    target = f"{path_argument(file)}::{id}" if file else id
    given = (f" --{name} {value}" for name, value in options.items() if value is not None)
    return shlex.join(["farsighted", "verify", target]) + "".join(given)
