"""The columns that a table may have, and its cells, whatever file or object held them."""

import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.formats.builder import Where, check_size
from theory.formats.columns import Column
from theory.mdp.model.csv_text import COLUMNS, HEADING
from theory.mdp.model.sparse import Flags

reading_log = ContextVar("reading_log", default=False)  # Then each row is an observed step.
# While a policy is read, the column that each title names.
policy_titles = ContextVar[Mapping[str, str] | None]("policy_titles", default=None)
OF_A_STEP = tuple(column for column in COLUMNS if column != "probability")
NAMES = ("state", "action", "next_state")
NUMBERS = ("probability", "start", "reward")
_COLUMNS = {
    spelling: column
    for column, spellings in {
        "state": "state idstatefrom",
        "action": "action idaction",
        "next_state": "nextstate idstateto",
        "probability": "probability prob",
        "reward": "reward cost",
        "terminated": "terminated done",
        "start": "start startprobability",
        HEADING: HEADING.replace("_", ""),
    }.items()
    for spelling in spellings.split()
}
_LOG_COLUMNS = {
    **{key: column for key, column in _COLUMNS.items() if column not in ("start", HEADING)},
    **dict.fromkeys(("obs", "observation"), "state"),
    **dict.fromkeys(("nextobs", "nextobservation"), "next_state"),
    **dict.fromkeys(("truncated", "timeout"), "truncated"),
    **dict.fromkeys(("episode", "episodeid"), "episode"),
    **dict.fromkeys(("t", "step", "timestep"), "step"),
    "terminal": "terminated",
    "count": "count",
}
# Any other column might change what a row means, so it is refused.
COMMENT = re.compile(r"notes?|comments?|remarks?|description")
_IGNORED = re.compile(rf"|{COMMENT.pattern}|id|index|row|unnamed\d+")
NUMERIC = re.compile(r"""["']?[+−-]?[.,]?\d[\d.,/eE+\s%-]*["']?""")
TOTAL = re.compile(r"(grand |sub)?(total|sum)s?:?", re.IGNORECASE)
HEADER_WITHIN = 100


class Records(NamedTuple):
    """The rows of a table, by the columns that it has. A cell is text, or a float among `NUMBERS`.

    `where` names a row, and `cell` one of its cells, if that can be more exact.
    With `any_locale`, the text 1.500 may hold a thousands separator.
    """

    columns: Mapping[str, Column]
    where: Where
    cell: Callable[[int, str], str] | None = None
    any_locale: bool = False
    notes: Sequence[str] = ()

    def refusal(self, rows: Flags, field: str, cause: object) -> InputError:
        """The error about the first of these rows."""
        row = int(rows.argmax())
        return InputError(f"{self.cell(row, field) if self.cell else self.where(row)}: {cause}")


def only(column: Column, rows: Flags) -> Column:
    """The column with just these rows, and just their values, in the order of first rows."""
    if rows.all():
        return column
    used, first, code = np.unique(column.code[rows], return_index=True, return_inverse=True)
    order = np.argsort(first)
    return Column(np.argsort(order)[code], [column.values[old] for old in used[order].tolist()])


def title_key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()


def required() -> tuple[str, ...]:
    if policy_titles.get():
        return "state", "action"
    return OF_A_STEP if reading_log.get() else COLUMNS


def _spellings(keys: Sequence[str]) -> Mapping[str, str]:
    """The column that each title names, in a header with these titles."""
    if of_policy := policy_titles.get():
        return of_policy
    if "count" in keys and title_key(HEADING) in keys:  # `to_csv` saved an estimate.
        return _COLUMNS | {"count": "count"}
    return _LOG_COLUMNS if reading_log.get() else _COLUMNS


def named_columns(cells: Sequence[str]) -> set[str]:
    """The columns of a table that these cells would name as its header."""
    keys = list(map(title_key, cells))
    spellings = _spellings(keys)
    return {spellings[key] for key in keys if key in spellings}


def column_places(titles: Sequence[str], minimize: bool, at: str = "") -> dict[str, int]:
    """Where each column stands among `titles`. Errors begin with `at`."""
    places: dict[str, int] = {}
    unknown, spellings = [], _spellings(list(map(title_key, titles)))
    for place, cell in enumerate(titles):
        key = title_key(cell)
        if key == "cost" and not minimize:
            raise InputError(f"{at}a column of costs needs `minimize`")
        if key in spellings:
            if places.setdefault(spellings[key], place) != place:
                raise InputError(f"{at}two columns give the {spellings[key]}")
        elif not _IGNORED.fullmatch(key):
            unknown.append(repr(cell.strip()))
    of_steps = reading_log.get() or "count" in places
    if of_steps and "probability" in places:
        raise InputError(f"{at}a table with probabilities is no `log`, and has no counts")
    needed = ("state",) if policy_titles.get() else OF_A_STEP if of_steps else COLUMNS
    if missing := [title for title in needed if title not in places]:
        hint = ". If its rows are observed steps, `log=True` estimates a model from them"
        hint = hint if "probability" in missing else ""
        raise InputError(f"{at}the header has no column {', '.join(missing)}{hint}")
    if unknown:
        raise InputError(
            f"{at}the column {unknown[0]} is unknown, and might change what a row "
            "means: remove it, or name it comment"
        )
    return places


def looks_like_row(cells: Mapping[str, str]) -> bool:
    """Whether most of the required cells are filled, and one of the numbers is a number."""
    filled = {field: text for field in COLUMNS if (text := cells.get(field, "").strip())}
    numeric = any(NUMERIC.fullmatch(filled.get(field, "")) for field in NUMBERS)
    return numeric and len(filled) >= 3


def text_of(value: object) -> str:
    """A value as a name. The float 1.0 is 1, a list is a tuple, and None or NaN is empty."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, bytes):  # as HDF5 and numpy store text
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        return str(int(value)) if value.is_integer() and abs(float(value)) < 1e16 else str(value)
    if isinstance(value, tuple | list | np.ndarray):
        return str(_plain(value))
    return "" if value is None else str(value)


def _plain(value: Any) -> object:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(map(_plain, value))
    if isinstance(value, Enum):
        return value.name
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _number_cell(value: object) -> object:
    if isinstance(value, float | np.float32) and math.isfinite(value):
        return value
    return text_of(value.value if isinstance(value, Enum) else value)


def records_of_values(values: Mapping[str, Sequence[object]], where: Where) -> Records:
    """The records of the columns `values`, without the rows that are empty."""
    check_size(0, outcomes=len(values["state"]))
    given = {field: Column.of(column) for field, column in values.items()}
    if "next_state" in given:
        _check_precisions(given)
    cells = {
        field: column.mapped(_number_cell if field in NUMBERS else text_of)
        for field, column in given.items()
    }
    filled = ~np.all([column.holds("") for column in cells.values()], axis=0)
    rows = np.flatnonzero(filled)
    kept = {field: only(column, filled) for field, column in cells.items()}
    return Records(kept, lambda row: where(int(rows[row])))


def _check_precisions(columns: Mapping[str, Column]) -> None:
    """As a float32 and as a float64, 2/3 would be the names of two states."""
    for narrow, wide in (("state", "next_state"), ("next_state", "state")):
        singles = {name for name in columns[narrow].values if type(name) is np.float32}
        for name in columns[wide].values if singles else ():
            if isinstance(name, float | int) and abs(name) < 1e38:
                single = np.float32(name)
                if single in singles and text_of(single) != text_of(name):
                    raise InputError(
                        f"the column {narrow} is float32 and {wide} is not, so "
                        f"{text_of(single)} and {text_of(name)} would be two states: give both "
                        "columns one type, such as float32"
                    )
