"""A table as Gymnasium nests it: `P[s][a]` lists (probability, next state, reward, terminated).

Courses also leave out `terminated`, or keep the probabilities and the rewards in two nested dicts.
"""

import reprlib
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats.builder import check_size
from theory.formats.tables.model import from_records
from theory.formats.tables.records import records_of, text_of
from theory.mdp.model import Model, abridged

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
    return len(first) == 4 and _is_flag(first[3]) and not _is_flag(first[0])


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def from_nested(table: Any) -> Model:
    """Either level may be a dict or a list."""
    unpaid: list[str] = []
    if _is_two_dicts(table):
        table = _joined(table[0], table[1], unpaid)
    check_size(len(table))
    states = _entries(table, "P")
    name_of = {key: name for name, (key, _) in states.items()}
    rows: list[tuple[object, ...]] = []
    paths: list[tuple[object, ...]] = []
    idle, lacking = [], []
    widths: tuple[int, ...] = (3, 4)
    for state, (key, moves) in states.items():
        before, empty = len(rows), []
        for action, (move, outcomes) in _entries(moves, _path(key)).items():
            outcomes = () if outcomes is None else outcomes
            if not isinstance(outcomes, list | tuple) or not all(
                isinstance(outcome, list | tuple) and len(outcome) == len(outcomes[0]) in widths
                for outcome in outcomes
            ):
                raise InputError(
                    f"{_path(key, move)} must list {_OUTCOME}, with or without the last "
                    f"throughout, not {reprlib.repr(outcomes)}"
                )
            if not outcomes:
                empty.append(_path(key, move))
            check_size(0, outcomes=len(rows) + len(outcomes))
            for place, (chance, to, *rest) in enumerate(outcomes):
                widths = (2 + len(rest),)
                rows.append((state, action, chance, _name(to, name_of), *rest))
                paths.append((key, move, place))
        if len(rows) == before:
            idle.append(state)
        else:
            lacking += empty
    if not rows:
        raise InputError(f"P has no outcomes: P[state][action] must list {_OUTCOME}")
    values = dict(zip(_FIELDS, zip(*rows, strict=True), strict=False))
    notes = [f"not available, having no outcomes: {abridged(lacking)}"] if lacking else []
    if unpaid:
        notes.append(f"the reward is 0 where R has no entry: {abridged(unpaid)}")
    entered = set(values["next_state"])
    if unused := [state for state in idle if state not in entered]:
        notes.append(f"left out, having no outcomes and no way in: {abridged(unused)}")
    records = records_of(values, lambda row, *_: _path(*paths[row]))
    return from_records(records._replace(notes=notes), keys=True)


def _is_two_dicts(table: Any) -> bool:
    """Whether it is (P, R). In a list of two states' dicts, an action holds a list."""
    pair = isinstance(table, list | tuple) and len(table) == 2 and isinstance(table[0], Mapping)
    return pair and any(isinstance(moves, Mapping) for moves in table[0].values())


def _joined(chances: Any, rewards: Any, unpaid: list[str]) -> dict[Hashable, Any]:
    """`P[s][a][next]` as lists of outcomes. A number in `R` holds for all that is below it."""

    def joined(level: Any, paid: Any, *keys: Hashable) -> Any:
        if not isinstance(level, Mapping):
            raise InputError(f"{_path(*keys)} must be a dict, not {reprlib.repr(level)}")
        below = dict.fromkeys(level, paid)
        if isinstance(paid, Mapping):
            if unknown := [key for key in paid if key not in level]:
                raise InputError(f"R has an entry for {_path(*keys, unknown[0])}, but P has none")
            unpaid.extend(f"R{_path(*keys, key)[1:]}" for key in level if key not in paid)
            below = {key: paid.get(key, 0) for key in level}
        if len(keys) == 2:
            return [(chance, to, below[to]) for to, chance in level.items()]
        return {key: joined(part or {}, below[key], *keys, key) for key, part in level.items()}

    return dict(joined(chances, rewards))


def _name(state: object, name_of: Mapping[Hashable, str]) -> str:
    """Keys that Python takes for equal, such as an IntEnum's member and its number, are one."""
    try:
        return name_of[state]
    except (KeyError, TypeError):
        return text_of(state)


def _entries(level: object, path: str) -> dict[str, tuple[Hashable, Any]]:
    """Each key and its value, by the key's name."""
    if not isinstance(level, Mapping | list | tuple):
        raise InputError(f"{path} must be a dict or a list of actions, not {reprlib.repr(level)}")
    entries: dict[str, tuple[Hashable, Any]] = {}
    for key, value in level.items() if isinstance(level, Mapping) else enumerate(level):
        if not (name := text_of(key)):
            raise InputError(f"{path} has the key {key!r}, which is no name")
        if name in entries:
            raise InputError(f"{path} has the keys {entries[name][0]!r} and {key!r}: rename one")
        entries[name] = key, value
    return entries


def _path(*keys: object) -> str:
    return "P" + "".join(f"[{key!r}]" if type(key) is str else f"[{text_of(key)}]" for key in keys)
