"""Tables with one outcome in each row: from their cells to the model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats.builder import Columns, build_model, check_size
from theory.formats.columns import Column
from theory.formats.reading import current_reading
from theory.formats.tables.cells import read_flags, read_numbers
from theory.formats.tables.csv_file import read_csv
from theory.formats.tables.log import from_log
from theory.formats.tables.records import NAMES, Records
from theory.formats.tables.spellings import check_shorthand, check_spellings, number_names
from theory.mdp.model import Model, abridged
from theory.mdp.model.csv_text import COLUMNS, HEADING, cell_of, parse_heading
from theory.mdp.model.sparse import END, Flags, Indices


def from_csv(text: str, *, minimize: bool = False) -> Model:
    """`minimize` only permits a column named cost: the caller changes the signs."""
    return from_records(read_csv(text, minimize))


def from_records(records: Records, *, keys: bool = False) -> Model:
    """The model of a table's rows, be they from a CSV file, a workbook, a frame or a dict.

    With `keys` the names were a dict's keys, so none is a table's shorthand.
    """
    state_cells, action_cells, next_cells = (records.columns[field] for field in NAMES)
    if not len(state_cells.code):
        raise InputError("the table has no rows below its header")
    marks_ends = "terminated" in records.columns
    flags = read_flags(records, "terminated")
    ends = flags.where(bool)
    _check_filled(records, ends)
    saved = _heading(records)
    if not (keys or saved):
        check_shorthand(records)
    states, state_of = _names([*state_cells.values, *next_cells.values], saved.get("states"))
    actions, action_of = _names(action_cells.values, saved.get("actions"))
    check_size(len(states))
    numbers = read_numbers(records)
    state, action = _places(state_cells, state_of), _places(action_cells, action_of)
    if len(states) > len(saved.get("states", ())):
        check_spellings(
            "state", state_of, (state_cells, next_cells), (state, action), records.where
        )
    if len(actions) > len(saved.get("actions", ())):
        check_spellings("action", action_of, (action_cells,), (action, state), records.where)
    onward = _places(next_cells, state_of)
    if "probability" not in numbers:
        columns = state, action, onward, numbers["reward"], ends
        return from_log(records, (states, actions), columns, saved)
    if "counts" in saved:
        raise InputError("the heading is that of an estimate, whose table has the column count")
    rowless = np.flatnonzero(np.bincount(state, minlength=len(states)) == 0).tolist()
    terminal = [states[place] for place in rowless if place >= len(saved.get("states", ()))]
    notes = [f"terminal, having no rows: {abridged(terminal)}"] if terminal else []
    model = build_model(
        Columns(state, action, onward, numbers["probability"], numbers["reward"], ends),
        states=states,
        actions=actions,
        start=_start(records, state, numbers["start"]) if "start" in numbers else None,
        notes=[*saved.get("notes", ()), *records.notes, *notes],
        where=records.where,
        marks_ends=marks_ends,
        loops_may_end=not saved,
    )
    _check_ends(records, model, onward, denied=flags.where(lambda flag: flag is False))
    settings = {key: saved[key] for key in saved.keys() - {"states", "actions", "notes"}}
    return replace(model, **settings) if saved else replace(model, positional=False)


def _check_filled(records: Records, ends: Flags) -> None:
    for field in filter(records.columns.__contains__, COLUMNS):
        missing = records.columns[field].holds("") & ~(ends & (field == "next_state"))
        if missing.any():
            ditto = not missing[0] and field in ("state", "action")
            hint = ": an empty cell does not repeat the one above it" if ditto else ""
            raise records.refusal(missing, field, f"the {field} is missing{hint}")


def _heading(records: Records) -> dict[str, Any]:
    """The fields of the model that `to_csv` saved beside its rows, if it wrote this table."""
    if HEADING not in records.columns:
        return {}
    return parse_heading([cell for cell in records.columns[HEADING].values if cell])


def _names(cells: Sequence[str], saved: Sequence[str] | None) -> tuple[list[str], dict[str, int]]:
    """The names, and each cell's place among them. An edit may add some to those `saved`."""
    if saved is None:
        return number_names(cells)
    places = {cell_of(name): place for place, name in enumerate(saved)}
    added = [cell for cell in dict.fromkeys(cells) if cell and cell not in places]
    return [*saved, *added], places | {cell: n for n, cell in enumerate(added, len(saved))}


def _places(column: Column, place_of: Mapping[str, int]) -> Indices:
    return np.array([place_of.get(text, END) for text in column.values], np.int64)[column.code]


def _start(records: Records, state: Indices, column: Column) -> dict[int, object]:
    """Each state's chance of being first. Several states marked 1 are equally likely."""
    read = current_reading.get().probability
    numbers = [None if value is None else read(value) for value in column.values]
    given: dict[int, tuple[int, Any]] = {}
    for row in np.flatnonzero(column.where(lambda value: value is not None)).tolist():
        number: Any = numbers[column.code[row]]
        first, earlier = given.setdefault(int(state[row]), (row, number))
        if earlier.meant != number.meant:
            codes, names = records.columns["state"]
            raise InputError(
                f"{records.where(row)}: state {names[codes[row]]} has another start on "
                f"{records.where(first)}: give it once and leave the other cells empty"
            )
    chances = {place: number for place, (_, number) in given.items() if number.meant}
    if not chances:
        raise InputError("the column start marks no state: put 1 beside the first, or remove it")
    if all(number.meant == 1 for number in chances.values()):
        return dict.fromkeys(chances, Fraction(1, len(chances)))
    return chances


def _check_ends(records: Records, model: Model, onward: Indices, *, denied: Flags) -> None:
    """A state with no rows is no end, if the table says that the episode goes on in it."""
    table = model.sparse
    entered = np.bincount(table.arrives[~table.ends], minlength=len(table)) > 0
    if (unknown := denied & (entered & (np.diff(table.first_pair) == 0))[onward]).any():
        name = model.states[onward[unknown.argmax()]]
        cause = (
            f"the episode does not end here, but the next state {name} has no outcomes, so what "
            "follows is unknown: give it some, or mark this outcome terminated"
        )
        current_reading.get().denied_end(records.refusal(unknown, "terminated", cause))
