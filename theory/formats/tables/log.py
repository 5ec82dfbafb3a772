"""Tables with one observed step in each row, and the counts that `to_csv` saves of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats.columns import Column
from theory.formats.steps import Steps, estimated_model
from theory.formats.tables.cells import read_counts, read_flags
from theory.formats.tables.records import Records
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Indices

# Time-outs that are not marked break the chain of rows, but far less often than shuffling does.
_MOST_BREAKS = 0.2


def from_log(
    records: Records,
    names: tuple[Sequence[str], Sequence[str]],
    columns: tuple[Indices, Indices, Indices, Column, Flags],
    saved: Mapping[str, Any],
) -> Model:
    """`columns` are the first five of `Steps`. `saved` is the heading that `to_csv` wrote."""
    state, _, onward, _, ends = columns
    if "start" in records.columns and any(records.columns["start"].values):
        raise InputError("an estimate's column start must be empty: name a state with `start`")
    counted = "count" in records.columns
    count = read_counts(records) if counted else np.ones_like(state)
    timed_out = read_flags(records, "truncated").where(bool)
    if timed_out.any() and ends[timed_out].all() and not _ends_anyway(onward, ends, timed_out):
        raise records.refusal(
            timed_out,
            "truncated",
            "every time-out is also marked as an end: unmark those at which the task could have "
            "gone on or, if there are none, remove the column of time-outs",
        )
    first = np.append(True, (ends | timed_out)[:-1])
    resumed = np.zeros_like(first)  # An episode's number comes back, as it does after shuffling.
    if "episode" in records.columns:
        episode = records.columns["episode"].code
        resumed = np.diff(episode, prepend=episode[0]) != 0
        first |= resumed
        resumed[np.unique(episode, return_index=True)[1]] = False
    follows = ~first & (state == np.roll(onward, 1))
    # The chance that a row of a shuffled log would not begin where the row above led.
    going_on = np.bincount(onward[~ends], minlength=len(names[0])) / max((~ends).sum(), 1)
    unlike, chained = 1 - going_on[state].mean(), ~first | resumed
    ordered = not counted and (chained & ~follows).sum() <= _MOST_BREAKS * unlike * chained.sum()
    steps = Steps(*columns, count, follows & ordered)
    if saved:
        return _restored(estimated_model(steps, *names, {}, ()), saved)
    notes = list(records.notes)
    if not ordered:
        notes.append(
            "the rows are not in the order of play, so they tell neither the start nor whether "
            "the state is Markov"
        )
    starts = Counter(state[first & ordered].tolist())
    return replace(estimated_model(steps, *names, starts, notes), positional=False)


def _ends_anyway(onward: Indices, ends: Flags, timed_out: Flags) -> bool:
    """Whether the time-outs came only in states that ended the episode on every other arrival."""
    ended, went_on = onward[ends & ~timed_out], onward[~ends]
    return bool(np.isin(onward[timed_out], np.setdiff1d(ended, went_on)).all())


def _restored(model: Model, saved: Mapping[str, Any]) -> Model:
    """With what the rows do not tell. A pair is untried if the heading offers it, and no row."""
    if "counts" not in saved or model.counts is None:
        raise InputError("the heading is that of a table with the column probability")
    start, episodes, offered, markov = saved["counts"]
    untried = tuple((s, a) for s, a in offered if a not in model.transitions[s])
    known = {state for state, _ in offered}
    untried += tuple(pair for pair in model.counts.untried if pair[0] not in known)
    counts = model.counts._replace(starts=episodes, untried=tuple(sorted(untried)), markov=markov)
    settings = {key: saved[key] for key in saved.keys() - {"states", "actions", "counts"}}
    return replace(model, **settings, start=start, counts=counts)
