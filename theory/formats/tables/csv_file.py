"""A CSV file's rows. The `csv` module splits them, and each distinct cell is looked at once."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.formats import builder
from theory.formats.columns import Column
from theory.formats.tables.records import (
    COMMENT,
    HEADER_WITHIN,
    NUMBERS,
    NUMERIC,
    Records,
    column_places,
    looks_like_row,
    named_columns,
    only,
    required,
    title_key,
)
from theory.mdp.model.sparse import Flags, Indices

_LAST_DIGITS = re.compile(r"\d+(\.\d+)?([eE][+-]?\d+)?%?")
_NO_ROW = re.compile(r"\n[ \t,;|]*(?![^#\n])")  # the start of an empty line or a comment
_BATCH = 1_000  # rows, which are few enough to stay in the processor's cache
_CHARACTERS = 2**20


class _Header(NamedTuple):
    line: int
    delimiter: str
    titles: list[str]


def read_csv(text: str, minimize: bool) -> Records:
    """`minimize` permits a column named cost."""
    header = _find_header(list(islice(_lines(text), HEADER_WITHIN)))
    places = column_places(header.titles, minimize, f"line {header.line}: ")
    for number, title in enumerate(islice(_lines(text), header.line - 1), 1):
        if looks_like_row(_by_field(_split(title, header.delimiter), places)):
            raise InputError(
                f"line {number}: this looks like a row, but the header is on line {header.line}, "
                "as after sorting: move the header to the top, or remove this line"
            )
    if (lines := text.count("\n") + 1 - header.line) > builder.MAX_OUTCOMES:
        builder.check_size(0, outcomes=lines - sum(1 for _ in _NO_ROW.finditer(text)))
    columns = _columns(text, header)
    line = _line_numbers(columns, header, places)

    def refusal(rows: Flags, cause: str) -> InputError:
        return InputError(f"line {line[rows.argmax()]}: {cause}")

    *columns, surplus = (column.mapped(str.strip) for column in columns)
    comments = columns[0].where(lambda cell: cell.startswith("#"))
    for row in np.flatnonzero(comments).tolist():
        if looks_like_row(_by_field([values[code[row]] for code, values in columns], places)):
            raise InputError(
                f"line {line[row]}: this may be a comment or a row: remove it, or its #"
            )
    empty = np.all([column.holds("") for column in columns], axis=0)
    repeated = np.all(list(map(Column.holds, columns, header.titles)), axis=0)
    if (too_long := ~surplus.holds("") & ~comments).any():
        raise refusal(
            too_long,
            f"more cells than the header's {len(columns)}: "
            f"a cell that holds {header.delimiter!r} needs quotation marks",
        )
    kept = ~(empty | repeated | comments)
    columns, line = [only(column, kept) for column in columns], line[kept]
    if header.delimiter == ",":
        _check_split_numbers(columns, header.titles, places, refusal)
    return Records(
        {field: columns[place] for field, place in places.items()},
        lambda row: f"line {line[row]}",
        any_locale=header.delimiter == ";",
    )


def _lines(text: str) -> Iterator[str]:
    # One StringIO would copy all of the text, at four bytes a character.
    parts = re.finditer(rf"(?s:.{{1,{_CHARACTERS}}}).*\n?", text)
    return chain.from_iterable(io.StringIO(part[0]) for part in parts)


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _by_field(cells: Sequence[str], places: Mapping[str, int]) -> dict[str, str]:
    return {field: cells[place] for field, place in places.items() if place < len(cells)}


def _find_header(lines: Sequence[str]) -> _Header:
    """The line, and the delimiter, that name the most columns. What stands above is a title."""
    best, most = None, 1
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t|":
            titles = _split(line, delimiter)
            known = len(named_columns(titles))
            if known > most or (known == most >= len(required())):
                best, most = _Header(number, delimiter, titles), known
        if most >= len(required()) and not line.startswith("#"):
            break
    if best is None:
        raise InputError(
            f"no line is a header such as {','.join(required())}. It must be among the first "
            f"{HEADER_WITHIN}: if the file was sorted, move it back to the top"
        )
    while not best.titles[-1]:
        best.titles.pop()
    return best


def _columns(text: str, header: _Header) -> list[Column]:
    """The cells under each title, and last whatever a row holds beyond them."""
    width = len(header.titles)
    below = islice(_lines(text), header.line, None)
    reader = csv.reader(below, delimiter=header.delimiter, skipinitialspace=True)
    codes: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(width + 1)]
    parts: list[list[Any]] = [[np.zeros(0, np.int32)] for _ in codes]
    usual_limit = csv.field_size_limit(len(text))  # A saved model lists its states in one cell.
    try:
        while rows := list(islice(reader, _BATCH)):
            if set(map(len, rows)) == {width}:
                cells = list(zip(*rows, strict=True))
                parts[width].append(np.full(len(rows), codes[width][""], np.int32))
            else:
                padded = (row + [""] * width for row in rows)
                whole = ([*row[:width], "".join(row[width:])] for row in padded)
                cells = list(zip(*whole, strict=True))
            for column, code, part in zip(cells, codes, parts, strict=False):
                part.append(np.fromiter(map(code.__getitem__, column), np.int32, len(rows)))
    finally:
        csv.field_size_limit(usual_limit)
    return [
        Column(np.concatenate(part), list(code)) for code, part in zip(codes, parts, strict=True)
    ]


def _line_numbers(columns: Sequence[Column], header: _Header, places: Mapping[str, int]) -> Indices:
    """Where each row begins. A comment may span lines, unless a quote has swallowed a row in it."""

    def holds_row(cell: str) -> bool:
        lines = (line.split(header.delimiter) for line in cell.split("\n"))
        return any(
            len(parts) >= len(required()) and any(NUMERIC.fullmatch(part.strip()) for part in parts)
            for parts in lines
        )

    length, wrong = np.ones(len(columns[0].code), np.int64), np.zeros(len(columns[0].code), bool)
    for place, column in enumerate(columns):
        if "\n" in "".join(column.values):
            breaks = np.array([cell.count("\n") for cell in column.values])[column.code]
            length += breaks
            wrong |= (breaks > 0) & (place in places.values() or column.where(holds_row))
    line = header.line + 1 + np.cumsum(length) - length
    if wrong.any():
        raise InputError(
            f"line {line[wrong.argmax()]}: a cell holds a line break, or a quotation mark is not "
            "closed"
        )
    return line


def _check_split_numbers(
    columns: Sequence[Column],
    titles: Sequence[str],
    places: Mapping[str, int],
    refusal: Callable[[Flags, str], InputError],
) -> None:
    """An ignored column after a number would take the 500 of 1,500.

    Not so one that every row fills, such as an index: there the row would have a cell too many.
    """
    after = {places[field] + 1 for field in NUMBERS if field in places}
    for place in sorted(after - {*places.values(), len(columns)}):
        number, rest = columns[place - 1 : place + 1]
        if "" in rest.values or COMMENT.fullmatch(title_key(titles[place])):
            split = rest.where(_LAST_DIGITS.fullmatch) & number.where(lambda cell: "." not in cell)
            if split.any():
                shown = ",".join(column.at(split).entries()[0] for column in (number, rest))
                raise refusal(
                    split,
                    f"{shown} is ambiguous: it may be one number, or a number and its "
                    f"{titles[place] or 'neighbour'}. "
                    "Write a number with no comma, and begin a comment with a word",
                )
