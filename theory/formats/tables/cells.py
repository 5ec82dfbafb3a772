"""The numbers and flags in a table's cells, as programs and spreadsheets write them."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_count, parse_fraction
from theory.formats.columns import Column
from theory.formats.floats import read_float
from theory.formats.reading import Number, current_reading
from theory.formats.tables.records import NUMBERS, Records
from theory.mdp.model.sparse import Indices

_MOST_COUNTED = 10**9
_MARKS = {".": "point", ",": "comma"}
_GROUPED = {
    mark: re.compile(rf"[+−-]?[1-9]\d{{0,2}}([{other}'’ \xa0\u202f]\d{{3}})+([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}
_EITHER = re.compile(r"[+−-]?[1-9]\d{0,2}([.,])\d{3}")
_LAST_MARK = re.compile(r"([.,])\d*(?:[eE][+-]?\d+)?\s*%?$")
_SHORT = 13
_CHANCES = ("probability", "start")
_LONG_PRINTS = (".16g", ".17g", ".18e")
_DOUBLE = re.compile(r"-?[0-9]{1,3}\.[0-9]{11,}(?:e-[0-9]+)?")
_FLAG = re.compile(r"(true|yes|1(?:[.,]0+)?(?:e\+00)?)|false|no|0(?:[.,]0+)?(?:e\+00)?|")
_STARTS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def read_flags(records: Records, field: str) -> Column:
    """A column as True, False, or None where it is empty or absent."""
    if field not in records.columns:
        return Column(np.zeros_like(records.columns["state"].code), [None])

    def read(cell: str) -> bool | None:
        if not (found := _FLAG.fullmatch(cell.lower())):
            raise InputError(f"{field} must be true or false, not {cell!r}")
        return bool(found[1]) if cell else None

    return _read_texts(records, field, records.columns[field], read)


def read_counts(records: Records) -> Indices:
    def read(cell: str) -> int:
        if (count := parse_count(cell, name="the count")) > _MOST_COUNTED:
            raise InputError(f"the count is past the limit of {_MOST_COUNTED:,}")
        return count

    return np.array(_read_texts(records, "count", records.columns["count"], read).entries())


def read_numbers(records: Records, fields: Sequence[str] = NUMBERS) -> dict[str, Column]:
    """The columns of numbers, with a float or a `Number` for each text but the empty one."""
    mark, reading = _decimal_mark(records, fields), current_reading.get()

    def read(cell: str, field: str) -> object:
        if _DOUBLE.fullmatch(cell) and repr(value := float(cell)) == cell:
            return value  # The builder reads floats many at a time.
        if field not in _CHANCES:
            return _read(cell, mark, "the reward" if field == "reward" else "the value")
        text = _STARTS.get(cell.lower(), cell) if field == "start" else cell
        return reading.probability(_read(text, mark, "the probability")) if cell else None

    return {
        field: _read_texts(records, field, column, partial(read, field=field))
        for field, column in records.columns.items()
        if field in fields
    }


def _read_texts(
    records: Records, field: str, column: Column, read: Callable[[str], object]
) -> Column:
    values = []
    for cell in column.values:
        try:
            values.append(read(cell) if isinstance(cell, str) else cell)
        except InputError as error:
            raise records.refusal(column.holds(cell), field, error) from None
    return Column(column.code, values)


def _decimal_mark(records: Records, fields: Sequence[str]) -> str:
    """One file has one mark. A reward such as 1,500 fits both, so other cells must decide."""
    sure: dict[str, str] = {}
    unsure: dict[str, str] = {}
    for field in filter(records.columns.__contains__, fields):
        column = records.columns[field]
        for cell in (cell for cell in column.values if isinstance(cell, str)):
            if "." in sure and "," not in cell:
                continue
            if (found := _LAST_MARK.search(cell[-60:])) and cell.count(found[1]) == 1:
                seen = unsure if field not in _CHANCES and _EITHER.fullmatch(cell) else sure
                if found[1] not in seen:
                    place = records.where(int(column.holds(cell).argmax()))
                    seen[found[1]] = f"{place}: {cell[:40]}"
    if len(sure) == 2:
        raise InputError(
            f"{sure[',']} has a decimal comma, but {sure['.']} has a decimal point: use one of them"
        )
    if not sure and not records.any_locale and "," not in unsure:
        return "."
    for mark, place in unsure.items():
        if mark not in sure:
            raise InputError(
                f"{place} is ambiguous: its {_MARKS[mark]} may mark decimals or thousands. "
                "Write it with no thousands separator, or with a fourth decimal"
                if not sure
                else f"{place} is ambiguous, since the file's decimal mark is not a "
                f"{_MARKS[mark]}: write it with no thousands separator, and with that mark"
            )
    return next(iter(sure), ".")


def _read(cell: str, mark: str, name: str) -> Number:
    text = cell
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(rf"[^\d{mark}+−-]", "", text)
    if mark == "," and "." not in text:
        text = text.replace(",", ".")
    if text.endswith("%"):
        percent = _read(text[:-1].strip(), ".", name)
        return Number(percent.printed / 100, percent.meant / 100)
    typed = parse_fraction(text, name=name)
    if len(text) < _SHORT or "/" in text or typed.denominator == 1:
        return Number(typed, typed)
    value = float(text.replace("−", "-"))
    # Digits that no printed double has were typed on purpose.
    printed = 0 < abs(value) < 1e300 and (
        repr(value) == text
        or any(Fraction(format(value, form)) == typed for form in ("", *_LONG_PRINTS))
    )
    return Number(typed, read_float(value)[0] if printed else typed)
