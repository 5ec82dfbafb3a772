"""A claim: a statement, the way to check it, and the outcome that its author expects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from theory.claims.verdict import Outcome, Verdict

if TYPE_CHECKING:
    from theory.proof.language import Statement


@dataclass(frozen=True, kw_only=True, eq=False)
class Claim:
    """Making a claim runs nothing: `check` runs when the claim is verified.

    A claim that is expected to be refuted names its `correction`, a claim that is checked too.
    `formal` holds the parts of the statement as the proof checker reads them, where it can.
    `source` and `line` say where a researcher made the claim; the ledger's have none.
    """

    id: str
    statement: str
    check: Callable[[], Verdict]
    expected: Outcome = Outcome.HOLDS
    note: str = ""
    correction: Claim | None = None
    formal: tuple[Statement, ...] = ()
    using: tuple[Claim, ...] = ()
    source: Path | None = None
    line: int | None = None
