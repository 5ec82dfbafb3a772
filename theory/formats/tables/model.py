"""From a table's cells to the model. Each row is an outcome or, in a log, an observed step."""

import csv
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats.builder import Columns, build_model, check_size
from theory.formats.columns import Column
from theory.formats.reading import DeniedEnd, Reading, current_reading, read_as
from theory.formats.steps import Steps, estimated_model
from theory.formats.tables import cells
from theory.formats.tables.records import NAMES, Records, Schema, title_key
from theory.mdp.model import Model, abridged
from theory.mdp.model.csv_text import COLUMNS, HEADING, cell_of, number_cell, parse_heading
from theory.mdp.model.sparse import END, Flags, Indices

_FIELDS = {title_key(field): field for field in (*COLUMNS, "terminated", "start", "count", HEADING)}
_FIELDS |= {"idstatefrom": "state", "idaction": "action", "idstateto": "next_state"}
_FIELDS |= {"prob": "probability", "done": "terminated", "startprobability": "start"}
_LOG_FIELDS = {
    **dict.fromkeys(("obs", "observation"), "state"),
    **dict.fromkeys(("nextobs", "nextobservation"), "next_state"),
    **dict.fromkeys(("truncated", "timeout"), "truncated"),
    **dict.fromkeys(("episode", "episodeid"), "episode"),
    **dict.fromkeys(("t", "step", "timestep"), "step"),
    "terminal": "terminated",
}
_OF_A_STEP = (*NAMES, "reward")
# Time-outs that are not marked break the chain of rows, but far less often than shuffling does.
_MOST_BREAKS = 0.2


def schema_of(*, log: bool = False, minimize: bool = False) -> Schema:
    """`minimize` only permits a column named cost: the caller changes the signs."""
    of_logs = _LOG_FIELDS if log else {key: key for key in _LOG_FIELDS}  # Those are refused later.
    fields = _FIELDS | of_logs | ({"cost": "reward"} if minimize else {})
    return Schema(fields, _OF_A_STEP if log else COLUMNS)


def from_records(records: Records, *, log: bool = False, keys: bool = False) -> Model:
    """The model of a table's rows. With `keys` the names were a dict's, so none is shorthand."""
    fields = records.columns
    headings = [cell for cell in fields[HEADING].values if cell] if HEADING in fields else None
    saved = {} if headings is None else parse_heading(headings)
    log = log or "counts" in saved
    _check_fields(records, log, saved)
    flags = cells.read_flags(records, "terminated")
    ends = flags.where(bool)
    for field in filter(fields.__contains__, COLUMNS):
        if (missing := fields[field].holds("") & ~(ends & (field == "next_state"))).any():
            cause = f"the {field} is missing: an empty cell does not repeat the one above it"
            raise records.refusal(missing, field, cause)
    if not (keys or saved):
        cells.check_shorthand(records)
    states, (state, onward) = _named(
        records, ("state", "next_state"), "action", saved.get("states")
    )
    actions, (action,) = _named(records, ("action",), "state", saved.get("actions"))
    check_size(len(states))
    numbers = cells.read_numbers(records)
    settings = {key: saved[key] for key in saved.keys() - {"states", "actions", "counts"}}
    if log:
        times = cells.read_counts(records) if "count" in fields else np.ones_like(state)
        steps = Steps(state, action, onward, numbers["reward"], ends, times, np.zeros_like(ends))
        if saved:
            return replace(_restored(estimated_model(steps, states, actions), saved), **settings)
        return _from_log(records, steps, states, actions)
    rowless = np.flatnonzero(np.bincount(state, minlength=len(states)) == 0).tolist()
    terminal = [states[place] for place in rowless if place >= len(saved.get("states", ()))]
    notes = [f"terminal, having no rows: {abridged(terminal)}"] if terminal else []
    model = build_model(
        Columns(state, action, onward, numbers["probability"], numbers["reward"], ends),
        states=states,
        actions=actions,
        start=_start(records, state, numbers["start"]) if "start" in numbers else None,
        notes=[*settings.pop("notes", ()), *records.notes, *notes],
        where=records.where,
        marks_ends="terminated" in fields,
        loops_may_end=not saved,
    )
    _check_ends(records, model, onward, denied=flags.where(lambda flag: flag is False))
    return replace(model, **settings) if saved else replace(model, positional=False)


def _check_fields(records: Records, log: bool, saved: Mapping[str, Any]) -> None:
    fields = records.columns
    needed = (*_OF_A_STEP, "count") if "counts" in saved else _OF_A_STEP if log else COLUMNS
    hint = "" if log else ". If the rows are observed steps, `log=True` estimates a model"
    if missing := [field for field in needed if field not in fields]:
        raise InputError(f"the header has no column {', '.join(missing)}{hint}")
    for field in ("probability", "start") if log else ("count", *_LOG_FIELDS):
        if field in fields and any(fields[field].values):
            kind = "an estimate" if log else "a table with probabilities"
            raise InputError(f"the column {field} has no meaning in {kind}: remove it")
    if not len(fields["state"].code):
        raise InputError("the table has no rows below its header")


def _named(
    records: Records, fields: Sequence[str], partner: str, saved: Sequence[str] | None
) -> tuple[list[str], list[Indices]]:
    """The names in some `fields`, and each cell's place. An edit may add some to those `saved`."""
    columns = [records.columns[field] for field in fields]
    texts = [cell for column in columns for cell in column.values]
    if saved is None:
        names, place_of = cells.number_names(texts)
    else:
        place_of = {cell_of(name): place for place, name in enumerate(saved)}
        names = [*saved, *(cell for cell in dict.fromkeys(texts) if cell and cell not in place_of)]
        place_of |= {names[place]: place for place in range(len(saved), len(names))}
    places = [
        np.array([place_of.get(cell, END) for cell in values], np.int64)[code]
        for code, values in columns
    ]
    if len(names) > len(saved or ()):
        cells.check_spellings(records, fields, place_of, (places[0], records.columns[partner].code))
    return names, places


def _start(records: Records, state: Indices, column: Column) -> dict[int, object]:
    """Each state's chance of being first. Several states marked 1 are equally likely."""
    read = current_reading.get().probability
    numbers: list[Any] = [None if value is None else read(value) for value in column.values]
    given: dict[int, tuple[int, Any]] = {}
    for row in np.flatnonzero(column.where(lambda value: value is not None)).tolist():
        number = numbers[column.code[row]]
        first, earlier = given.setdefault(int(state[row]), (row, number))
        if earlier.meant != number.meant:
            raise InputError(
                f"{records.where(row)}: this state has another start on {records.where(first)}: "
                "give it once and leave the other cells empty"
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


def _from_log(records: Records, steps: Steps, states: list[str], actions: list[str]) -> Model:
    """The order of the rows, if it is that of play, tells where episodes begin."""
    state, onward, ends = steps.state, steps.next_state, steps.ends
    timed_out = cells.read_flags(records, "truncated").where(bool)
    always_ending = np.setdiff1d(onward[ends & ~timed_out], onward[~ends])
    if ends[timed_out].all() and not np.isin(onward[timed_out], always_ending).all():
        cause = (
            "every time-out is also marked as an end: unmark those at which the task could have "
            "gone on or, if there are none, remove the column of time-outs"
        )
        raise records.refusal(timed_out, "truncated", cause)
    first = np.append(True, (ends | timed_out)[:-1])
    resumed = np.zeros_like(first)  # An episode's number comes back, as it does after shuffling.
    if "episode" in records.columns:
        episode = records.columns["episode"].code
        resumed = np.diff(episode, prepend=episode[0]) != 0
        first |= resumed
        resumed[np.unique(episode, return_index=True)[1]] = False
    follows = ~first & (state == np.roll(onward, 1))
    # The chance that a row of a shuffled log would not begin where the row above led.
    going_on = np.bincount(onward[~ends], minlength=len(states)) / max((~ends).sum(), 1)
    unlike, chained = 1 - going_on[state].mean(), ~first | resumed
    ordered = (chained & ~follows).sum() <= _MOST_BREAKS * unlike * chained.sum()
    ordered &= "count" not in records.columns
    note = "the rows are not in the order of play, so the start and the Markov property are unknown"
    notes = records.notes if ordered else [*records.notes, note]
    steps, starts = steps._replace(follows=follows & ordered), state[first & ordered].tolist()
    return replace(
        estimated_model(steps, states, actions, Counter(starts), notes), positional=False
    )


def _restored(model: Model, saved: Mapping[str, Any]) -> Model:
    """With what the rows do not tell. A pair is untried if the heading offers it, and no row."""
    if "counts" not in saved or model.counts is None:
        raise InputError("the heading is that of a table with the column probability")
    stated, weights = saved["counts"], dict(saved["counts"]["start"])
    episodes, offered, markov = stated["starts"], stated["pairs"], stated["markov"]
    total = sum(weights.values())
    start = {state: Fraction(weight, total) for state, weight in weights.items()}
    untried = tuple((s, a) for s, a in offered if a not in model.transitions[s])
    known = {state for state, _ in offered}
    untried += tuple(pair for pair in model.counts.untried if pair[0] not in known)
    counts = model.counts._replace(starts=episodes, untried=tuple(sorted(untried)), markov=markov)
    return replace(model, start=start, counts=counts)


def from_csv(records: Records, path: Path, *, log: bool) -> Model:
    """As `from_records`, but a file that version 1 of `to_csv` wrote may deny its ends."""
    try:
        return from_records(records, log=log)
    except DeniedEnd:
        if not _is_first_saved(path.read_bytes().decode()):
            raise
    with read_as(_FirstSavedTable()):
        model = from_records(records)
    note = "read as version 1 of `to_csv` wrote it, where False may lead to a terminal state"
    return replace(model, notes=(*model.notes, note))


class _FirstSavedTable(Reading):
    """Version 1 of `to_csv` wrote False for each outcome that only arrives in a terminal state."""

    def denied_end(self, refusal: InputError) -> None:
        pass


def _is_first_saved(text: str) -> bool:
    """Whether every byte is as version 1 of `to_csv` would have written it.

    That version left no mark of its own. But it had one header, order and spelling, no byte-order
    mark, and a column `terminated` only if some outcome was.
    """
    header, rewritten = [*COLUMNS, "terminated"], io.StringIO()
    try:
        titles, *rows = csv.reader(io.StringIO(text))
        csv.writer(rewritten, lineterminator="\n").writerows([titles, *rows])
        states, actions, _, chances, rewards, flags, *starts = zip(*rows, strict=True)
        numbers = filter(None, {*chances, *rewards, *chain(*starts)})
        spelt_so = all(cell == number_cell(parse_fraction(cell, name="it")) for cell in numbers)
    except (csv.Error, ValueError):
        return False
    pairs = zip(states, actions, strict=True)
    runs = [key for column in (states, pairs) for key, _ in groupby(column)]
    return (
        titles in (header, [*header, "start"])
        and rewritten.getvalue() == text
        and spelt_so
        and set(flags) == {"True", "False"}
        and len(set(runs)) == len(runs)
        and not any(any(row[6:]) and row[0] == above[0] for above, row in pairwise(rows))
    )
