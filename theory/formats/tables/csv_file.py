"""A CSV file's rows. The `csv` module splits them, and each distinct cell is looked at once."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, islice, product, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats.builder import check_size
from theory.formats.columns import Column
from theory.formats.tables.records import (
    COMMENT,
    HEADER_WITHIN,
    NUMBERS,
    NUMERIC,
    Records,
    Schema,
    check_titles,
    looks_like_row,
    title_key,
)
from theory.mdp.model.sparse import Flags

MAX_TEXT_BYTES = 500_000_000
_LAST_DIGITS = re.compile(r"\d+(\.\d+)?([eE][+-]?\d+)?%?")
_BATCH = 1_000  # rows, which are few enough to stay in the processor's cache


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"the file is past the limit of {MAX_TEXT_BYTES:,} bytes")
    try:
        if "\0" not in (text := path.read_text(encoding="utf-8-sig")):
            return unicodedata.normalize("NFC", text)
    except UnicodeDecodeError:
        pass
    raise InputError("this is not UTF-8 text: save the file as UTF-8")


def read_csv(text: str, schema: Schema) -> Records:
    """The header is the first line that, with some delimiter, is most like one."""
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # A StringIO is four times as big.
    top = list(islice(lines, HEADER_WITHIN)) or [""]

    def likeness(header: tuple[int, str]) -> tuple[int, bool]:
        return schema.likeness(_split(top[header[0]], header[1])), top[header[0]][:1] != "#"

    above, delimiter = header = max(product(range(len(top)), ",;\t|"), key=likeness)
    if likeness(header)[0] < 2:
        raise InputError(
            f"no line is a header such as {','.join(schema.usual)}. It must be among the first "
            f"{HEADER_WITHIN}: if the file was sorted, move it back to the top"
        )
    titles = _split(top[above], delimiter)
    while not titles[-1]:
        titles.pop()
    places = schema.places(titles, f"line {above + 1}: ")
    check_titles({f"line {n + 1}": _split(top[n], delimiter) for n in range(above)}, places)
    usual_limit = csv.field_size_limit(len(text))  # A saved model lists its states in one cell.
    try:
        below = chain(top[above + 1 :], lines)
        columns = _columns(csv.reader(below, delimiter=delimiter, skipinitialspace=True), titles)
    finally:
        csv.field_size_limit(usual_limit)
    length, swallows = _line_breaks(columns, delimiter, places)
    line = above + 2 + np.cumsum(length) - length
    *cells, surplus = (column.mapped(str.strip) for column in columns)
    records = Records(
        {field: cells[place] for field, place in places.items()},
        lambda row, *_: f"line {line[row]}",
        any_locale=delimiter == ";",
    )
    comments = cells[0].where(lambda cell: cell.startswith("#"))
    hidden = comments.copy()
    for row in np.flatnonzero(comments):
        hidden[row] = looks_like_row([values[code[row]] for code, values in cells], places)
    faults = {
        "a cell holds a line break, or a quotation mark is not closed": swallows,
        "this may be a comment or a row: remove it, or its #": hidden,
        f"more cells than the header's {len(titles)}: a cell that holds {delimiter!r} needs "
        "quotation marks": ~surplus.holds("") & ~comments,
    }
    for cause, rows in faults.items():
        if rows.any():
            raise records.refusal(rows, "", cause)
    repeated = records.holding({field: titles[place] for field, place in places.items()})
    kept = ~(np.all([column.holds("") for column in cells], axis=0) | repeated | comments)
    check_size(0, outcomes=int(kept.sum()))
    # An ignored column after a number would take the 500 of 1,500. Not so one that every row
    # fills, such as an index: there the row would have a cell too many.
    after = {places[field] + 1 for field in NUMBERS if field in places and delimiter == ","}
    for place in after - {*places.values(), len(titles)}:
        number, rest = cells[place - 1 : place + 1]
        if rest.holds("")[kept].any() or COMMENT.fullmatch(title_key(titles[place])):
            split = rest.where(_LAST_DIGITS.fullmatch) & number.where(lambda cell: "." not in cell)
            if (split := split & kept).any():
                shown = ",".join(column.at(split).entries()[0] for column in (number, rest))
                cause = (
                    "is ambiguous: write a number with no comma, and begin a comment with a word"
                )
                raise records.refusal(split, "", f"{shown} {cause}")
    return records.only(kept)


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _columns(reader: Iterable[list[str]], titles: Sequence[str]) -> list[Column]:
    """The cells under each title, and last whatever a row holds beyond them."""
    width = len(titles)
    codes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(width + 1)]
    parts: list[list[Any]] = [[np.zeros(0, np.int32)] for _ in codes]
    while rows := list(islice(reader, _BATCH)):
        cells: list[Iterable[str]] = list(zip_longest(*rows, fillvalue=""))
        if len(cells) > width:
            cells[width:] = [map("".join, zip(*cells[width:], strict=True))]
        cells += [[""] * len(rows)] * (width + 1 - len(cells))
        for code, part, column in zip(codes, parts, cells, strict=True):
            part.append(np.fromiter(map(code.__getitem__, column), np.int32, len(rows)))
    return [
        Column(np.concatenate(part), list(code)) for code, part in zip(codes, parts, strict=True)
    ]


def _line_breaks(
    columns: Sequence[Column], delimiter: str, places: Mapping[str, int]
) -> tuple[Any, Flags]:
    """Each row's lines, and whether a quote swallowed a row. Only a comment may span lines."""

    def holds_row(cell: str) -> bool:
        lines = ([part.strip() for part in line.split(delimiter)] for line in cell.split("\n"))
        enough = min(len(places), 4)
        return any(len(parts) >= enough and any(map(NUMERIC.fullmatch, parts)) for parts in lines)

    length, wrong = np.ones(len(columns[0].code), np.int64), np.zeros(len(columns[0].code), bool)
    for place, column in enumerate(columns):
        if "\n" in "".join(column.values):
            breaks = np.array([cell.count("\n") for cell in column.values])[column.code]
            length += breaks
            wrong |= (breaks > 0) & (place in places.values() or column.where(holds_row))
    return length, wrong
