"""A whole model as the CSV file that `load_model` reads.

The rows hold the outcomes, the ends and the start. All else is the *heading*, a JSON object in one
cell of its own column, so the file stays a rectangle that may be sorted or opened as a frame.
An estimate has the column count in place of probability, so it is never taken for a known model.
Version 1 had no heading.
"""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

from msgspec import Meta, ValidationError, convert

from theory.errors import InputError

if TYPE_CHECKING:
    from theory.mdp.model import Counts, Model

VERSION = 2
COLUMNS = ("state", "action", "next_state", "probability", "reward")
HEADING = "farsighted_model"
# A spreadsheet would run the first kind, and a reader would skip or trim the others.
_UNSAFE_NAME = re.compile(r"(?![+-]?[\d.]+$)[=+@-].*|[#\s].*|.*\s|", re.DOTALL)
# What a heading may leave out.
_USUAL: dict[str, object] = {
    "time_limit": None,
    "holds_for": None,
    "groups": {},
    "paid_moves": {},
    "passed_through": frozenset(),
    "start_named": True,
    "positional": True,
    "from_costs": False,
    "notes": (),
    "map": (),
}


def csv_text(model: "Model") -> str:
    states, actions = (list(map(cell_of, names)) for names in (model.states, model.actions))
    if len(set(states)) < len(states) or len(set(actions)) < len(actions):
        raise InputError("two states or two actions would have one name in a CSV file: rename one")
    unusual = {key: value for key in _USUAL if (value := getattr(model, key)) != _USUAL[key]}
    fields = {"version": VERSION, "states": model.states, "actions": model.actions, **unusual}
    if model.counts is not None:
        fields["counts"] = _counts_field(model, model.counts)
    heading = json.dumps(fields, default=lambda members: sorted(members, key=str))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    titles = ["count" if model.counts and title == "probability" else title for title in COLUMNS]
    writer.writerow([*titles, "terminated", "start", HEADING])
    tries = iter(model.counts.tries if model.counts else ())
    live = list(map(bool, model.transitions))
    for state, moves in enumerate(model.transitions):
        begins = state in model.start and model.counts is None  # An estimate's heading says it.
        start = number_cell(model.start[state]) if begins else ""
        for action, outcomes in moves.items():
            scale = next(tries, 1)
            for chance, onward, reward, arrives in outcomes:
                to = arrives if onward is None else onward
                names = states[state], actions[action], "" if to is None else states[to]
                # On the way to a terminal state, False would deny that the episode ends there.
                ends = True if onward is None else False if live[onward] else ""
                numbers = number_cell(chance * scale), number_cell(reward)
                writer.writerow([*names, *numbers, ends, start, heading])
                start = heading = ""
    return text.getvalue()


def _counts_field(model: "Model", counts: "Counts") -> dict[str, object]:
    """An estimate may start in a state that has no rows, and has pairs that have none."""
    scale = math.lcm(*(chance.denominator for chance in model.start.values()))
    tried = zip(model.sparse.state.tolist(), model.sparse.action.tolist(), strict=True)
    return {
        "start": [(state, int(chance * scale)) for state, chance in model.start.items()],
        "starts": counts.starts,
        "pairs": [*tried, *counts.untried],
        "markov": counts.markov,
    }


def cell_of(name: str) -> str:
    """A name as it is saved: quoted as in Python, if it would not stay as it is."""
    plain = name.isprintable() and unicodedata.is_normalized("NFC", name)
    return name if plain and not _UNSAFE_NAME.fullmatch(name) else ascii(name)


def number_cell(number: Fraction) -> str:
    """A short decimal where that is exact, since a spreadsheet makes a date of 1/2."""
    if number.denominator == 1 or 1000 % number.denominator or abs(number) > 1000:
        return str(number)
    return str(Decimal(int(number * 1000)).scaleb(-3)).rstrip("0")


def parse_heading(cells: Sequence[str]) -> dict[str, Any]:
    """The fields of `Model` that the one filled cell of the column `HEADING` gives."""
    try:
        (cell,) = cells
        fields = json.loads(cell)
        if (version := fields.pop("version")) == VERSION:
            kinds = _field_types(len(fields["states"]), len(fields["actions"]))
            return {key: convert(value, kinds[key]) for key, value in fields.items()}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, ValidationError):
        raise InputError(
            f"the column {HEADING} must have one filled cell, as `to_csv` wrote it: restore that, "
            "or remove the column and so lose the time limit and the groups"
        ) from None
    raise InputError(f"the table has version {version!r}, not {VERSION}: upgrade Farsighted")


def _field_types(states: int, actions: int) -> dict[str, Any]:
    State = Annotated[int, Meta(ge=0, lt=states)]
    Positive = Annotated[int, Meta(gt=0)]

    class Counted(TypedDict):
        start: Annotated[list[tuple[State, Positive]], Meta(min_length=1)]
        starts: Annotated[int, Meta(ge=0, lt=2**53)]
        pairs: set[tuple[State, Annotated[int, Meta(ge=0, lt=actions)]]]
        markov: bool | None

    return {
        "counts": Counted,
        **dict.fromkeys(("states", "actions", "notes", "map"), tuple[str, ...]),
        **dict.fromkeys(("time_limit", "holds_for"), Positive),
        **dict.fromkeys(("start_named", "positional", "from_costs"), bool),
        "passed_through": frozenset[State],
        "groups": dict[str, frozenset[State]],
        "paid_moves": dict[str, frozenset[tuple[State, State | None]]],
    }
