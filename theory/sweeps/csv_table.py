"""Rows of results as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path

from theory.files import write_bytes

Cell = str | float | None


def write_csv(path: str | Path, rows: Sequence[Mapping[str, Cell]]) -> None:
    """One column for each key, in order of first use. Pass numbers as numbers."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_as_text, columns))
    writer.writerows([_as_text(row.get(column)) for column in columns] for row in rows)
    # Without the byte-order mark, Excel garbles γ.
    write_bytes(path, text.getvalue().encode("utf-8-sig"))


def _as_text(cell: Cell) -> Cell:
    """A spreadsheet would run `=A1`, and make a date of `1/2`."""
    return f"'{cell}" if isinstance(cell, str) and cell and not cell[0].isalpha() else cell
