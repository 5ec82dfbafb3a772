"""Excel workbooks: finding the table among the sheets, and among the notes around it."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter

from theory.errors import InputError
from theory.formats.tables.records import (
    HEADER_WITHIN,
    NAMES,
    NUMERIC,
    TOTAL,
    Records,
    Schema,
    check_titles,
    records_of,
    text_of,
    title_key,
)
from theory.mdp.model import abridged

MAX_UNPACKED = 300_000_000
_LIKE_A_HEADER = 3  # So many known titles: a table with a misspelt one is still a table.
_EXACT_DIGITS = 15
_ENDS_OR_STARTS = re.compile(
    r"(is)?(termin(al|ated?|ates|ation)|truncated|dones?|end(s|ed)?|final|absorbing"
    r"|start(s|ing)?|initial)(state|prob(ability)?|flag)?"
)
_Texts = defaultdict[int, dict[int, str]]  # the cells that are filled, by row and column


def read_workbook(path: Path, schema: Schema, wanted: object = None) -> Records:
    """The table on the `wanted` sheet, or else on the one visible sheet that holds one."""
    with path.open("rb") as file:
        book = _open(file)
    texts = {sheet.title: _texts(sheet) for sheet in book.worksheets}
    filled = [name for name in texts if texts[name]]
    if wanted is None:
        tried = [name for name in texts if book[name].sheet_state == "visible"]
    else:
        tried = [name for name in texts if name.casefold() == str(wanted).casefold()]
    headers = {}
    for name in tried:
        likeness = [schema.likeness(texts[name][n].values()) for n in range(HEADER_WITHIN + 1)]
        if max(likeness) >= min(_LIKE_A_HEADER, len(schema.usual)):
            headers[name] = likeness.index(max(likeness))
    if len(headers) != 1:
        raise InputError(
            f"{'several sheets hold' if headers else 'no sheet that was tried holds'} a table, "
            f"with a header such as {', '.join(schema.usual)} among its first {HEADER_WITHIN} "
            f"rows: choose one of {abridged(list(headers or texts))} with `kw` sheet=NAME"
        )
    ((name, header),) = headers.items()
    records = _records(book[name], texts[name], header, schema)
    if others := [other for other in filled if other != name]:
        note = f"read the sheet {name}, and not: {abridged(others)}"
        return records._replace(notes=[note, *records.notes])
    return records


def _open(file: Any) -> Any:
    """The workbook's values. Only a formula that was never calculated keeps the type "f".

    A program that writes one stores no value, or stores 0 and asks for a calculation on opening.
    """
    try:
        with zipfile.ZipFile(file) as archive, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                raise InputError(
                    f"the workbook is past the limit of {MAX_UNPACKED:,} bytes once unpacked: "
                    "save the table as .csv"
                )
            # openpyxl reads this attribute as true where it is absent.
            stale = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml"))
            book = openpyxl.load_workbook(file, keep_links=False)
            cells = (cell for sheet in book.worksheets for cell in _cells(sheet))
            formulas = [(c.parent.title, c.coordinate) for c in cells if c.data_type == "f"]
            if formulas:
                book = openpyxl.load_workbook(file, keep_links=False, data_only=True)
    except InputError:
        raise
    except Exception as error:  # A damaged part may fail in any of the parsers.
        raise InputError(
            "this is no .xlsx workbook, or it is damaged or has a password: save it again as .xlsx"
        ) from error
    for title, address in formulas:
        cell = book[title][address]
        if (cell.value is None and cell.data_type != "str") or (stale and not cell.value):
            cell.value = "=?"
    return book


def _cells(sheet: Any) -> Any:
    """The public iterators would make every cell up to the last one that has a format."""
    return sheet._cells.values()


def _texts(sheet: Any) -> _Texts:
    for merged in sheet.merged_cells.ranges:  # One down a column belongs to each of its rows.
        if merged.size["columns"] == 1 and merged.start_cell.value is not None:
            sheet._cells.update(dict.fromkeys(merged.cells, merged.start_cell))
    texts: _Texts = defaultdict(dict)
    for (row, column), cell in sheet._cells.items():
        if text := text_of(cell.value):
            texts[row][column] = text
    return texts


def _records(sheet: Any, texts: _Texts, header: int, schema: Schema) -> Records:
    def address(row: int, column: int | None) -> str:
        place = f"cell {get_column_letter(column)}{row}" if column else f"row {row}"
        return f"sheet {sheet.title}: {place}"

    titles = texts[header]
    usual = [
        n for n, title in titles.items() if schema.fields.get(title_key(title)) in schema.usual
    ]
    first, last = min(usual or titles), max(usual or titles)
    while first - 1 in titles:  # A title that adjoins the table is part of it.
        first -= 1
    while last + 1 in titles:
        last += 1
    own = {column: title for column, title in titles.items() if first <= column <= last}
    spanned = [own.get(column, "") for column in range(last + 1)]
    places = schema.places(spanned, f"{address(header, None)}: ")
    above = {n: [texts[n].get(c, "") for c in range(last + 1)] for n in range(header)}
    check_titles({address(n, None): cells for n, cells in above.items()}, places)
    rows = {
        n: {field: texts[n][column] for field, column in places.items() if column in texts[n]}
        for n in sorted(texts)
        if n >= header
    }
    remarks = _remarks(rows, len(schema.usual))
    body = [n for n in rows if rows[n] and rows[n] != rows[header] and n not in remarks]
    unread = {
        (n, column): text
        for n in rows
        for column, text in sorted(texts[n].items())
        if column not in own or n in remarks
    }
    if doubt := _doubt(unread, header, set(body), titles, len(schema.usual)):
        raise InputError(f"{address(*doubt[0])} {doubt[1]}")
    values: dict[str, list[object]] = {field: [] for field in places}
    for n in body:
        for field, column in places.items():
            cell = sheet.cell(n, column)
            if field in rows[n] and (fault := _fault(cell, field, leads=column == min(own))):
                raise InputError(f"{address(n, column)} {fault}")
            values[field].append(cell.value)
    hidden = {n for n, dimension in sheet.row_dimensions.items() if dimension.hidden}
    listed = {
        "not read, being outside the table": [f"{get_column_letter(c)}{n}" for n, c in unread],
        "hidden rows are read too": [str(n) for n in body if n in hidden],
    }
    records = records_of(values, lambda row, field="": address(body[row], places.get(field)))
    notes = [f"{what}: {abridged(names)}" for what, names in listed.items() if names]
    return records._replace(any_locale=True, notes=notes)


def _remarks(rows: Mapping[int, Mapping[str, str]], width: int) -> set[int]:
    """Rows of totals, headings, and below the table a label with its value."""
    whole = [number for number, row in rows.items() if len(row) >= width][1:]
    states = {rows[n].get(field) for n in whole for field in ("state", "next_state")} - {None}
    actions = {rows[n].get("action") for n in whole} - {None}

    def is_remark(number: int, row: Mapping[str, str]) -> bool:
        if {row.get("state"), row.get("next_state")} & states or row.get("action") in actions:
            return False
        labels, first = [row[field] for field in NAMES if field in row], next(iter(row.values()))
        is_value = NUMERIC.fullmatch(first) or first.lower() in ("true", "false")
        return (len(labels) == 1 and bool(TOTAL.fullmatch(labels[0]))) or (
            len(row) <= (2 if whole and number > whole[-1] else 1)
            and not (is_value or NUMERIC.fullmatch(row.get("probability", "")))
        )

    return {n for n, row in rows.items() if 0 < len(row) < width and is_remark(n, row)}


def _doubt(
    unread: Mapping[tuple[int, int], str],
    header: int,
    body: Collection[int],
    titled: Collection[int],
    width: int,
) -> tuple[tuple[int, int], str] | None:
    """A cell outside the table that may be meant as a row or a column of it, and why."""
    beside = [(place, text.lower()) for place, text in unread.items() if place[0] in body]
    wordy = {place[1] for place, text in beside if text not in ("true", "false", "yes", "no")}
    for (row, column), text in unread.items():
        is_flag = row in body and text.lower() in ("true", "yes") and column not in wordy
        if (row == header and _ENDS_OR_STARTS.fullmatch(title_key(text))) or (
            is_flag and column not in titled
        ):
            return (row, column), (
                "may belong to a column of the table, or to a note: put the column next to the "
                "others as terminated or start, or give it the title comment"
            )
        run = [unread.get((row, column + step), "") for step in range(width)]
        for parts in (run, *(text.split(mark) for mark in ",;\t|")):
            numbers = sum(bool(NUMERIC.fullmatch(part.strip())) for part in parts)
            if len(parts) >= width and all(parts) and numbers >= 2:
                return (row, column), (
                    "begins what looks like a row of the table: put each of its values under its "
                    "title, or move it to another sheet"
                )
    return None


def _fault(cell: Any, field: str, *, leads: bool) -> str | None:
    """Why the spreadsheet may have lost what was typed in a cell of the table, or meant by it."""
    if cell.data_type == "f":
        return "holds a formula that was never calculated: recalculate the workbook, and save it"
    if cell.data_type == "e":
        return f"holds the error {cell.value}"
    if cell.data_type == "d":
        return (
            f"holds a date or time ({cell.value}), as a spreadsheet makes of 1/3 or 1-2: set its "
            "format to General, and type it again as =1/3, or as text after an apostrophe"
        )
    if cell.data_type == "n" and field in NAMES and abs(cell.value) >= 10**_EXACT_DIGITS:
        return f"has over {_EXACT_DIGITS} digits, which a spreadsheet rounds: store it as text"
    if (cell.has_style and cell.font.strike) or (leads and str(cell.value).startswith("#")):
        return "is struck through or behind a #, and may not be meant: delete it, or that mark"
    return None
