"""The numbers, flags and names in a table's cells, as programs and spreadsheets write them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_count, parse_fraction
from theory.formats.columns import Column
from theory.formats.reading import Number, current_reading, read_float, to_single
from theory.formats.tables.records import NAMES, NUMBERS, TOTAL, Records
from theory.mdp.model.sparse import Indices

_MOST_COUNTED = 10**9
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
_WHOLE_AS_FLOAT = re.compile(r"-?\d{1,15}\.0+|-?\d\.\d{6,18}e\+0\d")
_WHOLE = re.compile(r"-?\d{1,18}")
_PLAIN = re.compile(r"0|-?[1-9][0-9]*")
_NUMBER = re.compile(r"\+?(\d*\.\d+|\d+\.?)(e[+-]?\d{1,2}\b)?")
_NUMPY_SCALAR = re.compile(r"np\.[a-z]+\d*_?\(([^()]*)\)")
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1""")
_ALIKE = str.maketrans("[]{}−–‐_’", "()()--- '")
_DASH = re.compile(r"[-–—−]+")
_DITTO = ('"', "''", "“", "”", "〃", "″")


def read_flags(records: Records, field: str) -> Column:
    """A column as True, False, or None where it is empty or absent."""
    if field not in records.columns:
        return Column(np.zeros_like(records.columns["state"].code), [None])

    def read(cell: str) -> bool | None:
        if not (found := _FLAG.fullmatch(cell.lower())):
            raise InputError(f"{field} must be true or false, not {cell!r}")
        return bool(found[1]) if cell else None

    return _read_texts(records, field, read)


def read_counts(records: Records) -> Indices:
    def read(cell: str) -> int:
        if (count := parse_count(cell, name="the count")) > _MOST_COUNTED:
            raise InputError(f"the count is past the limit of {_MOST_COUNTED:,}")
        return count

    return np.array(_read_texts(records, "count", read).entries())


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

    present = filter(fields.__contains__, records.columns)
    return {field: _read_texts(records, field, partial(read, field=field)) for field in present}


def _read_texts(records: Records, field: str, read: Callable[[str], object]) -> Column:
    column, values = records.columns[field], []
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
        for cell in column.values:
            if not isinstance(cell, str) or ("." in sure and "," not in cell):
                continue
            if (found := _LAST_MARK.search(cell[-60:])) and cell.count(found[1]) == 1:
                seen = unsure if field not in _CHANCES and _EITHER.fullmatch(cell) else sure
                if found[1] not in seen:
                    seen[found[1]] = f"{records.where(column.holds(cell).argmax())}: {cell[:40]}"
    if len(sure) == 2:
        raise InputError(f"{sure[',']} has a decimal comma, but {sure['.']} a point: use one mark")
    known = sure.keys() or (set() if records.any_locale else {"."})
    if doubted := unsure.keys() - known:
        raise InputError(
            f"{unsure[min(doubted)]} is ambiguous, with a mark for decimals or for thousands: "
            "write no thousands separator, and add a fourth decimal"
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


def number_names(cells: Iterable[str]) -> tuple[list[str], dict[str, int]]:
    """The names, and each cell's place among them: by value if all are whole, else as they come."""
    names = list(dict.fromkeys(filter(None, cells)))
    if not all(_WHOLE.fullmatch(name) or _is_whole_float(name) for name in names):
        return names, {name: place for place, name in enumerate(names)}
    plain = {name: str(int(float(name))) if "." in name else name for name in names}
    names = sorted(dict.fromkeys(plain.values()), key=int)
    places = {name: place for place, name in enumerate(names)}
    return names, {cell: places[name] for cell, name in plain.items()}


def _is_whole_float(cell: str) -> bool:
    return bool(_WHOLE_AS_FLOAT.fullmatch(cell)) and float(cell).is_integer()


def check_shorthand(records: Records) -> None:
    """Refuses a mark that may repeat the cell above, and a row of totals with every cell filled.

    A dash or a total is a real name in the first row, for a state that is entered, and - beside +.
    """
    state, action, to = (records.columns[field] for field in NAMES)
    suspects = [
        ("state", name)
        for name in state.values[1:]
        if (TOTAL.fullmatch(name) or _DASH.fullmatch(name))
        and not (to.holds(name) & ~state.holds(name)).any()
    ]
    if not any(set(name) == {"+"} for name in action.values):
        suspects += [("action", name) for name in filter(_DASH.fullmatch, action.values[1:])]
    suspects += [(f, mark) for f in NAMES for mark in _DITTO if mark in records.columns[f].values]
    for field, name in suspects:
        cause = (
            f"the {field} {name} may be a ditto mark or a row of totals, which are not read: write "
            f"the {field} out, remove the row, or give it another name"
        )
        error = records.refusal(records.columns[field].holds(name), field, cause)
        current_reading.get().shorthand(error)


def check_spellings(
    records: Records,
    fields: Sequence[str],
    places: Mapping[str, int],
    pairs: tuple[Indices, Indices],
) -> None:
    """Refuses two of the names in these `fields` that look alike.

    `pairs` gives each row's state and action, or the reverse. Names such as 01 and 1 pass if they
    have a partner in common there, since the table then defines each of them in full.
    """
    if all(map(_PLAIN.fullmatch, places)):
        return

    def found(name: str) -> str:
        rows = np.any([records.columns[field].holds(name) for field in fields], axis=0)
        return records.where(int(rows.argmax()))

    partners = defaultdict(set)
    for owner, partner in zip(*(column.tolist() for column in pairs), strict=True):
        partners[owner].add(partner)
    by_look: dict[str, str] = {}
    by_value: dict[str, str] = {}
    for name, place in places.items():
        if not name.isprintable() and any(unicodedata.category(char) == "Cc" for char in name):
            raise InputError(f"{found(name)}: the {fields[0]} {name!r} holds a control character")
        look = _look(name)
        other = by_look.setdefault(look, name)
        if places[other] == place:
            other = by_value.setdefault(_value(look), name)
            if partners[place] & partners[places[other]]:
                continue
        if places[other] != place:
            raise InputError(
                f"{found(name)}: the {fields[0]} {name!r} looks like {other!r} "
                f"({found(other)}): spell them alike, or more differently"
            )


def _look(name: str) -> str:
    """What is left without case, invisible characters, spare spaces and a final full stop."""
    if not name.isascii():
        visible = "".join(char for char in name if unicodedata.category(char) != "Cf")
        name = unicodedata.normalize("NFKC", visible)
    words = " ".join(name.casefold().split())
    return re.sub(r"(?<=\w)\.0?$| (?=[,;:)\]}])|(?<=[,;:(\[{]) ", "", words)


def _value(look: str) -> str:
    """What is left without the ways in which programs print numbers, tuples and strings."""
    text = _QUOTED.sub(r"\2", _NUMPY_SCALAR.sub(r"\1", look)).translate(_ALIKE)
    return re.sub(r"(?<!\d) | (?!\d)", "", _NUMBER.sub(_plain_number, text))


def _plain_number(found: re.Match[str]) -> str:
    # A + inside a name, as in a+1, is no sign.
    sign = "+" if found[0][0] == "+" and found.start() else ""
    text = found[0].lstrip("+")
    if text.isdecimal():
        return sign + (text.lstrip("0") or "0")
    # 2/3 as a float32 and as a double must not be two states.
    return f"{sign}{number if (number := float(text)).is_integer() else to_single(number):.15g}"
