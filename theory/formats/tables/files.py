"""The one way to a table's cells, and what version 1 of `to_csv` saved."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats.reading import Reading
from theory.formats.tables.csv_file import read_csv, read_text
from theory.formats.tables.frames import read_frame
from theory.formats.tables.records import Records, Schema
from theory.mdp.model.csv_text import COLUMNS, number_cell

WORKBOOKS = (".xlsx", ".xlsm")


def read_table(source: Any, schema: Schema, sheet: object = None) -> Records:
    """`source` is a path or a data frame."""
    if not isinstance(source, Path):
        return read_frame(source, schema)
    if source.suffix.lower() not in WORKBOOKS:
        return read_csv(read_text(source), schema)
    from theory.formats.tables.workbook import read_workbook  # It brings openpyxl.

    return read_workbook(source, schema, sheet)


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


class FirstSavedTable(Reading):
    """Version 1 of `to_csv` wrote False for each outcome that only arrives in a terminal state."""

    def denied_end(self, refusal: InputError) -> None:
        pass


def is_first_saved(text: str) -> bool:
    """Whether every byte is as version 1 of `to_csv` would have written it.

    That version left no mark of its own. But it had one header, order and spelling, no byte-order
    mark, and a column `terminated` only if some outcome was.
    """
    header, rewritten = [*COLUMNS, "terminated"], io.StringIO()
    try:
        titles, *rows = csv.reader(io.StringIO(text))
        csv.writer(rewritten, lineterminator="\n").writerows([titles, *rows])
        states, actions, _, chances, rewards, flags, *starts = zip(*rows, strict=True)
        numbers = filter(None, {*chances, *rewards, *chain(*starts)})
        spelt_so = all(cell == number_cell(parse_fraction(cell, name="it")) for cell in numbers)
    except (csv.Error, ValueError):
        return False
    pairs = zip(states, actions, strict=True)
    runs = [key for column in (states, pairs) for key, _ in groupby(column)]
    return (
        titles in (header, [*header, "start"])
        and rewritten.getvalue() == text
        and spelt_so
        and set(flags) == {"True", "False"}
        and len(set(runs)) == len(runs)
        and not any(any(row[6:]) and row[0] == above[0] for above, row in pairwise(rows))
    )
