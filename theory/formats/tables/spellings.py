"""The names in a table's cells. One spelt in two ways would quietly be two states or actions."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from theory.errors import InputError
from theory.formats.floats import to_single
from theory.formats.reading import current_reading
from theory.formats.tables.records import NAMES, TOTAL, Records
from theory.mdp.model.sparse import Indices

_WHOLE_AS_FLOAT = re.compile(r"-?\d{1,15}\.0+|-?\d\.\d{6,18}e\+0\d")
_WHOLE = re.compile(r"-?\d{1,18}")
_PLAIN = re.compile(r"0|-?[1-9][0-9]*")
_NUMBER = re.compile(r"\+?(\d*\.\d+|\d+\.?)(e[+-]?\d{1,2}\b)?")
_NUMPY_SCALAR = re.compile(r"np\.[a-z]+\d*_?\(([^()]*)\)")
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)\1""")
_ALIKE = str.maketrans("[]{}−–‐_’", "()()--- '")
_DASH = re.compile(r"[-–—−]+")
_DITTO = ('"', "''", "“", "”", "〃", "″")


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
