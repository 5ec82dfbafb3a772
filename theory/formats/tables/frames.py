"""The data frames of pandas and Polars. Neither library is imported here."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats.builder import MAX_OUTCOMES
from theory.formats.tables.records import Records, Schema, records_of, text_of


def is_frame(source: object) -> bool:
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
