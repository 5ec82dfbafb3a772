"""CSV files with one outcome on each line."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from theory.errors import InputError
from theory.formats.builder import MAX_OUTCOMES, Row, build_model, check_size, cleaning_note
from theory.formats.cells import Number, read_numbers
from theory.mdp.model import Model
from theory.mdp.names import listed

_REQUIRED = ("state", "action", "next_state", "probability", "reward")
_COLUMNS = {
    spelling: column
    for column, spellings in {
        "state": "state idstatefrom",
        "action": "action idaction",
        "next_state": "nextstate idstateto",
        "probability": "probability prob",
        "reward": "reward cost",
        "terminated": "terminated done",
    }.items()
    for spelling in spellings.split()
}
# Any other column might change what a row means, so it is refused.
_IGNORED = re.compile(r"|notes?|comments?|remarks?|description|id|index|row|unnamed\d+")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}
_HEADER_WITHIN = 100
_WHOLE_AS_FLOAT = re.compile(r"-?\d{1,15}\.0+|-?\d\.\d{6,18}e\+0\d")
_WHOLE = re.compile(r"-?\d{1,18}")


class _Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]


class _Record(NamedTuple):
    line: int
    state: str
    action: str
    next_state: str
    probability: str
    reward: str
    ends: bool


def from_csv(text: str, *, minimize: bool = False) -> Model:
    """`minimize` only permits a column named cost: the caller changes the signs."""
    header = _find_header(text)
    records = list(_records(text, header, _columns(header, minimize)))
    states, state_of = _number([r.state for r in records] + [r.next_state for r in records])
    actions, action_of = _number(r.action for r in records)
    numbers = read_numbers(
        {r.probability: r.line for r in reversed(records)},
        {r.reward: r.line for r in reversed(records)},
        delimiter=header.delimiter,
    )
    pairs: dict[tuple[int, int], list[_Record]] = {}
    for record in records:
        pairs.setdefault((state_of[record.state], action_of[record.action]), []).append(record)
    _check_names({s: r.line for r in records for s in (r.state, r.next_state)}, state_of, "state")
    _check_names({r.action: r.line for r in records}, action_of, "action")
    live = {state for state, _ in pairs}
    terminal = [name for state, name in enumerate(states) if state not in live]
    notes = [f"terminal, having no rows: {listed(terminal)}"] if terminal else []
    noisy = {cell for cell, number in numbers.items() if number.typed != number.meant}
    cleaned: dict[str, Fraction] = {}

    def value(cell: str, *, as_typed: bool = False) -> Fraction:
        if as_typed:
            return numbers[cell].typed
        if cell in noisy:
            cleaned[cell] = numbers[cell].meant
        return numbers[cell].meant

    rows = []
    for pair, group in pairs.items():
        as_typed = any(r.probability in noisy for r in group) and _right_only_as_typed(
            [numbers[r.probability] for r in group]
        )
        for r in group:
            chance = value(r.probability, as_typed=as_typed)
            rows.append(Row(*pair, state_of[r.next_state], chance, value(r.reward), r.ends))
    return build_model(
        rows,
        states=states,
        actions=actions,
        notes=[*notes, *cleaning_note(cleaned)],
        lines={pair: group[0].line for pair, group in pairs.items()},
    )


def _right_only_as_typed(chances: list[Number]) -> bool:
    """Beside 1e-16, the probability 0.9999999999999999 is no noisy 1."""
    return sum(each.meant for each in chances) != 1 and sum(each.typed for each in chances) == 1


def _key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()


def _find_header(text: str) -> _Header:
    """The line, and the delimiter, that name the most columns. What stands above is a title."""
    best, most = None, 1
    for number, line in enumerate(text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            known = len({_COLUMNS[key] for key in map(_key, cells) if key in _COLUMNS})
            if known > most or (known == most >= len(_REQUIRED)):
                best, most = _Header(number, delimiter, cells), known
        if most >= len(_REQUIRED) and not line.startswith("#"):
            break
    if best is None:
        raise InputError(f"no line is a header such as {','.join(_REQUIRED)}")
    return best


def _columns(header: _Header, minimize: bool) -> dict[str, int]:
    places: dict[str, int] = {}
    unknown = []
    for place, cell in enumerate(header.cells):
        key = _key(cell)
        if key == "cost" and not minimize:
            raise InputError(f"line {header.line}: a column of costs needs --minimize")
        if key in _COLUMNS:
            if places.setdefault(_COLUMNS[key], place) != place:
                raise InputError(f"line {header.line}: two columns give the {_COLUMNS[key]}")
        elif not _IGNORED.fullmatch(key):
            unknown.append(repr(cell.strip()))
    if missing := [column for column in _REQUIRED if column not in places]:
        raise InputError(f"line {header.line}: the header has no column {', '.join(missing)}")
    if unknown:
        raise InputError(
            f"line {header.line}: the column {unknown[0]} is unknown, and might change what a row "
            "means: remove it, or name it comment"
        )
    return places


def _records(text: str, header: _Header, places: dict[str, int]) -> Iterator[_Record]:
    lines = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True)
    wanted = [places[column] for column in _REQUIRED]
    titles = [cell.strip() for cell in header.cells]
    width = max(place for place, title in enumerate(titles) if title) + 1
    count, line = 0, header.line
    try:
        for raw in reader:
            line, last = line + 1, header.line + reader.line_num
            if last > line and any("\n" in raw[place] for place in wanted if place < len(raw)):
                raise InputError("a cell holds a line break, or a quotation mark is not closed")
            line = last
            cells = [cell.strip() for cell in raw]
            if not any(cells) or cells == titles:
                continue
            if any(cells[width:]) and not cells[0].startswith("#"):
                raise InputError(
                    f"more cells than the header's {width}: "
                    f"a cell that holds {header.delimiter!r} needs quotation marks"
                )
            cells += [""] * (width - len(cells))
            values = [cells[place] for place in wanted]
            if cells[0].startswith("#"):
                if all(values):
                    raise InputError("this may be a comment or a row: remove it, or its #")
                continue
            if not all(values):
                raise InputError(f"the {_REQUIRED[values.index('')]} is missing")
            flag = cells[places["terminated"]] if "terminated" in places else ""
            if (ends := _FLAGS.get(flag.lower())) is None:
                raise InputError(f"terminated must be true or false, not {flag!r}")
            if (count := count + 1) > MAX_OUTCOMES:
                check_size(0, 0, count)
            state, action, next_state, probability, reward = values
            yield _Record(line, state, action, next_state, probability, reward, ends)
    except (InputError, csv.Error) as error:
        raise InputError(f"line {line}: {error}") from None


def _number(cells: Iterable[str]) -> tuple[list[str], dict[str, int]]:
    """The names, and each cell's place among them: by value if all are whole, else as they come."""
    name_of = {cell: cell for cell in cells}
    plain = {
        cell: str(int(float(cell)))
        if _WHOLE_AS_FLOAT.fullmatch(cell) and float(cell).is_integer()
        else cell
        for cell in name_of
    }
    names = list(name_of)
    if all(map(_WHOLE.fullmatch, plain.values())):
        name_of, names = plain, sorted(dict.fromkeys(plain.values()), key=int)
    place = {name: number for number, name in enumerate(names)}
    return names, {cell: place[name] for cell, name in name_of.items()}


def _check_names(lines: dict[str, int], place: dict[str, int], what: str) -> None:
    """A name spelt in two ways would quietly be two states, one of them perhaps terminal."""
    seen: dict[str, str] = {}
    for name, line in lines.items():
        if any(unicodedata.category(letter) == "Cc" for letter in name):
            raise InputError(f"line {line}: the {what} {name!r} holds a control character")
        loose = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
        other = seen.setdefault(re.sub(r"(?<=\w)\.0?$", "", loose), name)
        if place[other] != place[name]:
            raise InputError(
                f"line {line}: the {what} {name!r} looks like {other!r} (line {lines[other]}): "
                "spell them alike, or more differently"
            )
