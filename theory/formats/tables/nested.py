"""A table as Gymnasium nests it: `P[s][a]` lists (probability, next state, reward, terminated).

Courses also leave out `terminated`, or keep the probabilities and the rewards in two nested dicts.
"""

import reprlib
from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats.builder import check_size
from theory.formats.tables.model import from_records
from theory.formats.tables.records import records_of, text_of
from theory.mdp.model import Model

_FLAG = (bool, np.bool_)
_OUTCOME = "(probability, next state, reward, terminated)"
_FIELDS = ("state", "action", "probability", "next_state", "reward", "terminated")


def is_nested(source: object) -> bool:
    """Whether `source` is such a table, and not a pair or a dict of arrays."""
    if not isinstance(source, dict | list | tuple):
        return False
    may_be_arrays = isinstance(source, dict) or len(source) == 2
    if isinstance(source, dict):
        if not all(isinstance(key, str) for key in source):
            return True
        source = list(source.values())
    # A sparse matrix may be a dict too.
    if any(isinstance(moves, dict) and not hasattr(moves, "shape") for moves in source):
        return True
    first: Any = source
    for _ in ("state", "action", "outcome"):
        first = next((part for part in first if isinstance(part, list | tuple) and part), ())
    # A row of a matrix may have four entries too, but it does not end in a lone bool.
    if not may_be_arrays:
        return len(first) in (3, 4)
    return len(first) == 4 and isinstance(first[3], _FLAG) and not isinstance(first[0], _FLAG)


def from_nested(table: Any) -> Model:
    """Either level may be a dict or a list."""
    # In a list of two states' dicts, an action holds a list.
    pair = isinstance(table, list | tuple) and len(table) == 2 and isinstance(table[0], Mapping)
    if pair and any(isinstance(moves, Mapping) for moves in table[0].values()):
        table = _joined(table[0], table[1])
    states = _entries(table)
    name_of = {key: name for name, (key, _) in states.items()}
    rows: list[tuple[object, ...]] = []
    paths: list[tuple[object, ...]] = []
    for state, (key, moves) in states.items():
        for action, (move, outcomes) in _entries(moves, key).items():
            listed = outcomes if isinstance(outcomes, list | tuple | None) else [outcomes]
            for place, outcome in enumerate(listed or ()):
                widths = (len(rows[0]) - 2,) if rows else (3, 4)
                if not (isinstance(outcome, list | tuple) and len(outcome) in widths):
                    raise InputError(
                        f"{_path(key, move)} must list {_OUTCOME}, with or without the last "
                        f"throughout, not {reprlib.repr(outcomes)}"
                    )
                chance, to, *rest = outcome
                with suppress(KeyError, TypeError):  # An IntEnum's member and its number are one.
                    to = name_of[to]
                rows.append((state, action, chance, to, *rest))
                paths.append((key, move, place))
        check_size(len(states), outcomes=len(rows))
    if not rows:
        raise InputError(f"P has no outcomes: P[state][action] must list {_OUTCOME}")
    values = dict(zip(_FIELDS, zip(*rows, strict=True), strict=False))
    return from_records(records_of(values, lambda row, *_: _path(*paths[row])), keys=True)


def _joined(level: Any, paid: Any, *keys: Hashable) -> Any:
    """`P[s][a][next]` as lists of outcomes. A number in `R` holds for all that is below it."""
    if not isinstance(level, Mapping):
        raise InputError(f"{_path(*keys)} must be a dict, not {reprlib.repr(level)}")
    below = paid if isinstance(paid, Mapping) else dict.fromkeys(level, paid)
    if unknown := [key for key in below if key not in level]:
        raise InputError(f"R has an entry for {_path(*keys, unknown[0])}, but P has none")
    if len(keys) == 2:
        return [(chance, to, below.get(to, 0)) for to, chance in level.items()]
    return {key: _joined(part or {}, below.get(key, 0), *keys, key) for key, part in level.items()}


def _entries(level: object, *keys: object) -> dict[str, tuple[Hashable, Any]]:
    """Each key and its value, by the key's name."""
    if not isinstance(level, Mapping | list | tuple):
        raise InputError(f"{_path(*keys)} must be a dict or a list, not {reprlib.repr(level)}")
    entries: dict[str, tuple[Hashable, Any]] = {}
    for key, value in level.items() if isinstance(level, Mapping) else enumerate(level):
        if (name := text_of(key)) in entries:
            raise InputError(f"{_path(*keys)} has the keys {entries[name][0]!r} and {key!r}")
        entries[name] = key, value
    return entries


def _path(*keys: object) -> str:
    return "P" + "".join(f"[{key!r}]" if type(key) is str else f"[{text_of(key)}]" for key in keys)
