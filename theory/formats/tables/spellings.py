"""The names in a table's cells. One spelt in two ways would quietly be two states or actions."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from theory.errors import InputError
from theory.formats.builder import Where
from theory.formats.columns import Column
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

    def doubt(field: str, name: str, cause: str) -> None:
        error = records.refusal(records.columns[field].holds(name), field, cause)
        current_reading.get().shorthand(error)

    for field in NAMES:
        for mark in set(_DITTO).intersection(records.columns[field].values):
            doubt(field, mark, f"a ditto mark does not repeat the {field}: write it out")
    suspects = [("state", name) for name in filter(TOTAL.fullmatch, state.values[1:])]
    suspects += [("state", name) for name in filter(_DASH.fullmatch, state.values[1:])]
    if not any(set(name) == {"+"} for name in action.values):
        suspects += [("action", name) for name in filter(_DASH.fullmatch, action.values[1:])]
    for field, name in suspects:
        if field == "action" or not (to.holds(name) & ~state.holds(name)).any():
            cause = (
                f"may be a ditto mark, which does not repeat the {field} above: write it out, or "
                f"give this {field} a name"
                if _DASH.fullmatch(name)
                else "looks like a row of totals, as no other state leads to it: remove the row, "
                "or rename the state"
            )
            doubt(field, name, f"the {field} {name} {cause}")


def check_spellings(
    what: str,
    places: Mapping[str, int],
    columns: Iterable[Column],
    pairs: tuple[Indices, Indices],
    where: Where,
) -> None:
    """Refuses two of the names in `columns` that look alike.

    `pairs` gives each row's state and action, or the reverse. Names such as 01 and 1 pass if they
    have a partner in common there, since the table then defines each of them in full.
    """
    if all(map(_PLAIN.fullmatch, places)):
        return

    def found(name: str) -> str:
        return where(int(np.any([column.holds(name) for column in columns], axis=0).argmax()))

    partners = defaultdict(set)
    for owner, partner in zip(*(column.tolist() for column in pairs), strict=True):
        partners[owner].add(partner)
    by_look: dict[str, str] = {}
    by_value: dict[str, str] = {}
    for name, place in places.items():
        if not name.isprintable() and any(unicodedata.category(char) == "Cc" for char in name):
            raise InputError(f"{found(name)}: the {what} {name!r} holds a control character")
        look = _look(name)
        other = by_look.setdefault(look, name)
        if places[other] == place:
            other = by_value.setdefault(_value(look), name)
            if partners[place] & partners[places[other]]:
                continue
        if places[other] != place:
            raise InputError(
                f"{found(name)}: the {what} {name!r} looks like {other!r} "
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
    return sign + ((text.lstrip("0") or "0") if text.isdecimal() else f"{float(text):.15g}")
