"""The columns that a table may have, and its cells, whatever file or object held them."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.formats.builder import MAX_OUTCOMES, check_size
from theory.formats.columns import Column
from theory.mdp.model.csv_text import COLUMNS
from theory.mdp.model.sparse import Flags

NAMES = ("state", "action", "next_state")
NUMBERS = ("probability", "start", "reward")
# Any other column might change what a row means, so it is refused.
COMMENT = re.compile(r"notes?|comments?|remarks?|description")
_IGNORED = re.compile(rf"|{COMMENT.pattern}|id|index|row|unnamed\d+")
NUMERIC = re.compile(r"""["']?[+−-]?[.,]?\d[\d.,/eE+\s%-]*["']?""")
TOTAL = re.compile(r"(grand |sub)?(total|sum)s?:?", re.IGNORECASE)
HEADER_WITHIN = 100


def title_key(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()


class Schema(NamedTuple):
    """A kind of table: the field that each `title_key` names, and the fields of a usual header."""

    fields: Mapping[str, str]
    usual: tuple[str, ...]

    def likeness(self, cells: Iterable[str]) -> int:
        """How many fields these cells would name as a header, up to the usual number."""
        named = {self.fields.get(title_key(cell)) for cell in cells} - {None}
        return min(len(named), len(self.usual))

    def places(self, titles: Sequence[str], at: str = "") -> dict[str, int]:
        """Where each field stands among `titles`. Errors begin with `at`."""
        places: dict[str, int] = {}
        for place, title in enumerate(titles):
            if field := self.fields.get(key := title_key(title)):
                if places.setdefault(field, place) != place:
                    raise InputError(f"{at}two columns give the {field}")
            elif key == "cost":
                raise InputError(f"{at}a column of costs needs `minimize`")
            elif not _IGNORED.fullmatch(key):
                raise InputError(
                    f"{at}the column {title.strip()!r} is unknown, and might change what a row "
                    f"means: remove it, or name it comment. A header is like {','.join(self.usual)}"
                )
        return places


class Records(NamedTuple):
    """The rows of a table, by the fields that it has. A cell is text, or a float among `NUMBERS`.

    `where` names a row or, given a field, its cell if that is more exact.
    With `any_locale`, the text 1.500 may hold a thousands separator.
    """

    columns: Mapping[str, Column]
    where: Callable[..., str]
    any_locale: bool = False
    notes: Sequence[str] = ()

    def refusal(self, rows: Flags, field: str, cause: object) -> InputError:
        """The error about the first of these rows."""
        return InputError(f"{self.where(int(rows.argmax()), field)}: {cause}")

    def only(self, rows: Flags) -> "Records":
        """With just these rows, and just their values, in the order of first rows."""
        if rows.all():
            return self
        columns, kept = {}, np.flatnonzero(rows)
        for field, (code, values) in self.columns.items():
            used, first, code = np.unique(code[rows], return_index=True, return_inverse=True)
            order = np.argsort(first)
            columns[field] = Column(np.argsort(order)[code], [values[old] for old in used[order]])
        where = self.where
        return self._replace(columns=columns, where=lambda row, *field: where(kept[row], *field))

    def holding(self, cells: Mapping[str, str]) -> Flags:
        """Which rows have these cells, and are empty in the other fields."""
        matches = [column.holds(cells.get(field, "")) for field, column in self.columns.items()]
        return np.asarray(np.all(matches, axis=0))


def looks_like_row(cells: Sequence[str], places: Mapping[str, int]) -> bool:
    """Whether most of the required cells are filled, and one of the numbers is a number."""
    texts = {field: cells[place].strip() for field, place in places.items() if place < len(cells)}
    numeric = any(NUMERIC.fullmatch(texts.get(field, "")) for field in ("probability", "reward"))
    return numeric and sum(bool(texts.get(field)) for field in COLUMNS) >= 3


def check_titles(above: Mapping[str, Sequence[str]], places: Mapping[str, int]) -> None:
    """What stands `above` the header, by its place, is skipped. So it must be no row."""
    for where, cells in above.items():
        if looks_like_row(cells, places):
            raise InputError(
                f"{where}: this looks like a row, but the header is below it, as after sorting: "
                "move the header to the top, or remove this"
            )


def text_of(value: object) -> str:
    """A value as a name. The float 1.0 is 1, a list is a tuple, and None or NaN is empty."""
    if isinstance(value, bytes):  # as HDF5 and numpy store text
        value = value.decode(errors="backslashreplace")
    if isinstance(value, Enum):
        return value.name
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


def records_of(values: Mapping[str, Sequence[object]], where: Callable[..., str]) -> Records:
    """The records of the columns `values`, without the rows that are empty."""
    check_size(0, outcomes=max(map(len, values.values()), default=0))
    columns = {
        field: Column.of(column).mapped(_number_cell if field in NUMBERS else text_of)
        for field, column in values.items()
    }
    records = Records(columns, where)
    return records.only(~records.holding({})) if columns else records


def is_frame(source: object) -> bool:
    """Whether it is one of pandas or Polars. Neither library is imported here."""
    kinds = (kind for kind in type(source).__mro__ if kind.__name__ in ("DataFrame", "LazyFrame"))
    return any(kind.__module__.partition(".")[0] in ("pandas", "polars") for kind in kinds)


def read_frame(frame: Any, schema: Schema) -> Records:
    """The named levels of an index count as columns, and a `LazyFrame` is collected."""
    if hasattr(type(frame), "lazy"):
        try:
            frame = frame.lazy().head(MAX_OUTCOMES + 1).collect()
        except Exception as error:  # The query is the user's own, and may raise anything.
            raise InputError(f"cannot collect the frame: {error!r}") from error
        columns, read = [(column.name, column) for column in frame], _polars_values
    else:
        columns, read = list(frame.items()), _pandas_values
        for level, name in enumerate(frame.index.names):
            index = frame.index.get_level_values(level)
            repeated = any(title == name and index.equals(type(index)(c)) for title, c in columns)
            if name is not None and not repeated:
                columns.append((name, index))
    places = schema.places([text_of(title) for title, _ in columns])
    values = {field: read(columns[place][1]) for field, place in places.items()}
    return records_of(values, lambda row, *_: f"row {row}")


def _polars_values(column: Any) -> Sequence[object]:
    return list(column.to_numpy() if str(column.dtype) == "Float32" else column.to_list())


def _pandas_values(column: Any) -> Sequence[object]:
    present = np.flatnonzero(~np.asarray(column.isna()))
    array = column.take(present).to_numpy()
    values: list[object] = [None] * len(column)
    # tolist() would widen a float32, and turn a date into a count of nanoseconds.
    keep = array.dtype == np.float32 or array.dtype.kind in "mM"
    for row, value in zip(present.tolist(), array if keep else array.tolist(), strict=True):
        values[row] = value
    return values
