"""Rows in, a checked exact model out. Every reader ends here, so all share one set of rules."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import compress, islice
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from theory.errors import InputError
from theory.formats.columns import Column, cleaned_distributions, furthest_sum, read_column
from theory.formats.reading import Number, Reading, current_reading
from theory.mdp.model import Model, abridged
from theory.mdp.model.sparse import END, Flags, Indices, Numbers, SparseTable, exact_sum

MAX_STATES = 1_000_000
MAX_PAIRS = 20_000_000
MAX_OUTCOMES = 10_000_000

State = TypeVar("State", bound=Hashable)


class Row(NamedTuple, Generic[State]):
    """One outcome, by the number of its action. For `build_model` its states are numbers too.

    The probability and the reward are floats, exact numbers or text. With `ends`, the episode ends
    on arriving in `next_state`; a `next_state` of None ends it nowhere in particular.
    """

    state: State
    action: int
    next_state: State | None
    probability: object
    reward: object
    ends: bool = False


class Columns(NamedTuple):
    """The fields of many `Row`s. A `next_state` of None is END, and then `ends` is true."""

    state: Indices
    action: Indices
    next_state: Indices
    probability: Column
    reward: Column
    ends: Flags


def check_size(states: int, pairs: int = 0, outcomes: int = 0) -> None:
    """Refuses a model past the limits. A reader that knows the size early calls it first."""
    for count, limit, what in (
        (states, MAX_STATES, "states"),
        (pairs, MAX_PAIRS, "pairs of a state and an action"),
        (outcomes, MAX_OUTCOMES, "outcomes"),
    ):
        if count > limit:
            raise InputError(f"the model is past the limit of {limit:,} {what}")


def explore(
    first: Iterable[State], outcomes: Callable[[State], Iterable[Row[State]]]
) -> tuple[list[State], list[Row[int]]]:
    """The states that can be reached from the `first`, breadth first, and rows for `build_model`.

    A state that is entered only as an episode ends is listed, but not asked for its outcomes.
    """
    waiting = list(dict.fromkeys(first))
    number = {state: place for place, state in enumerate(waiting)}
    entered = set(waiting)
    rows: list[Row[int]] = []
    for state in waiting:  # It grows as states are found.
        for _, action, after, probability, reward, ends in outcomes(state):
            place = None if after is None else number.setdefault(after, len(number))
            rows.append(Row(number[state], action, place, probability, reward, ends))
            if after is not None and not ends and after not in entered:
                entered.add(after)
                waiting.append(after)
        check_size(len(number), outcomes=len(rows))
    return list(number), rows


def build_model(
    rows: Iterable[Row[int]] | Columns,
    *,
    states: Sequence[str],
    actions: Sequence[str],
    start: Mapping[int, object] | None = None,
    time_limit: int | None = None,
    notes: Sequence[str] = (),
    where: Callable[[int], str] | None = None,
    marks_ends: bool = False,
    loops_may_end: bool = True,
) -> Model:
    """The checked model of `rows`. Without `start`, any state but a terminal one may be first.

    A state is terminal if it has no rows, only rows of probability 0, or, where `loops_may_end`,
    only loops of reward 0. With `marks_ends` the source says itself which outcomes end an episode,
    and such a loop is terminal only if every way into it does.

    Outcomes of probability 0 are dropped. Duplicates stay apart, since their rewards may differ.
    `where` names the place of a row in an error.
    """
    columns = rows if isinstance(rows, Columns) else _columns(rows, len(states))
    check_size(len(states), outcomes=len(columns.state))
    reading, remarks = current_reading.get(), list(notes)

    def place(row: int) -> str:
        pair = f"state {states[columns.state[row]]}, action {actions[columns.action[row]]}"
        return f"{where(row)}: {pair}" if where else pair

    def among(chosen: Indices) -> Flags:
        return np.bincount(chosen[chosen != END], minlength=len(states)) > 0

    def remark(what: str, chosen: Flags) -> None:
        if chosen.any():
            remarks.append(f"{what}: {abridged(list(compress(states, chosen)))}")

    pair = columns.state * len(actions) + columns.action
    kept, weight, paid, changed = _possible_outcomes(columns, pair, reading, place)
    state, to, ends = columns.state[kept], columns.next_state[kept], columns.ends[kept]
    live = among(state)
    remark("terminal, since all their probabilities are 0", among(columns.state) & ~live)
    begins, miss = ({}, Fraction(0)) if start is None else _start(start, reading, changed)
    check_start(begins, states, live)

    stays, begun_in = to == state, among(np.array(list(begins), np.int64))
    loops = among(state[stays & ~ends]) & ~among(state[~(stays & paid.is_zero())]) & loops_may_end
    unmarked = among(to[~stays & ~ends]) | ~among(to[~stays])
    ending = reading.ending_loops(loops, unmarked & marks_ends, begun_in & marks_ends)
    remark("play stays for ever, with reward 0 and no end marked, in", loops & ~ending)
    if start is None:
        anywhere = np.flatnonzero(live & ~ending).tolist() or np.flatnonzero(live).tolist()
        begins = dict.fromkeys(anywhere, Fraction(1, len(anywhere)))
        begun_in[anywhere] = True

    # An episode cannot start in a terminal state. So one that play may begin in keeps its actions,
    # and every outcome that leads to it ends the episode, like a hole in FrozenLake.
    acts, ends = ~(ending & ~begun_in)[state], ends | (ending & begun_in)[to]
    kept, weight, first = kept[acts], weight.at(acts), _firsts(pair[kept[acts]])
    pairs, furthest = kept[first[:-1]], furthest_sum(weight, first)
    first_pair = np.searchsorted(columns.state[pairs], np.arange(len(states) + 1))
    outcomes = first, to[acts], ends[acts], weight, paid.at(acts)
    table = SparseTable(first_pair, columns.action[pairs], *outcomes, scaled=furthest is not None)
    if furthest and furthest[1] > miss:
        remarks += _changes(changed, furthest[1], place(pairs[furthest[0]]))
    else:
        remarks += _changes(changed, miss, "the start")
    remark("terminal, since every action stays put with reward 0", ending)
    names = tuple(states), tuple(actions)
    return Model(*names, table, begins, time_limit, tuple(remarks), start_named=start is not None)


def _possible_outcomes(
    columns: Columns, pair: Indices, reading: Reading, place: Callable[[int], str]
) -> tuple[Indices, Numbers, Numbers, list[Number]]:
    """The rows that may happen, by pair, their weights and rewards, and the numbers changed."""
    kept = np.argsort(pair, kind="stable")

    def refusal(entry: int, error: InputError) -> InputError:
        return InputError(f"{place(int(kept[entry]))}: {error}")

    given, state = columns.probability.at(kept), columns.state[kept]
    weight, chances = read_column(given, reading.probability, refusal, signed=False)
    if not (live := np.isin(state, state[~weight.is_zero()], kind="table")).any():
        raise InputError("the model has no transitions: every state is terminal")
    kept = kept[live]
    weight = cleaned_distributions(weight.at(live), chances, _firsts(pair[kept]), reading, refusal)
    used, possible = np.bincount(weight.code, minlength=len(weight.nearest)), ~weight.is_zero()
    kept = kept[possible]
    paid, rewards = read_column(columns.reward.at(kept), reading.reward, refusal, signed=True)
    changed = [*(number for code, number in chances.items() if used[code]), *rewards.values()]
    return kept, weight.at(possible), paid, changed


def _firsts(pairs: Indices) -> Indices:
    """Where each run of one pair begins, and where the last one stops."""
    return np.flatnonzero(np.diff(pairs, prepend=-1, append=-1))


def check_start(start: Iterable[int], states: Sequence[str], has_actions: Any) -> None:
    for state in start:
        if not 0 <= state < len(states):
            raise InputError(f"the start state {state} does not exist")
        if not has_actions[state]:
            raise InputError(f"the start state {states[state]} is terminal: it has no action")


def _columns(rows: Iterable[Row[int]], states: int) -> Columns:
    listed = list(islice(rows, MAX_OUTCOMES + 1))
    fields: Any = ([row[n] for row in listed] for n in range(len(Row._fields)))
    state, action, to, chances, rewards, ends = fields
    if unknown := [n for n in {*state, *to} if n is not None and not 0 <= n < states]:
        raise InputError(f"the model has no state {unknown[0]}")
    onward = np.array([END if place is None else place for place in to], np.int64)
    numbers = Column.of(chances), Column.of(rewards)
    flags = np.array(ends, bool) | (onward == END)
    return Columns(np.array(state, np.int64), np.array(action, np.int64), onward, *numbers, flags)


def _start(
    given: Mapping[int, object], reading: Reading, changed: list[Number]
) -> tuple[dict[int, Fraction], Fraction]:
    """The start, and by how much its sum missed 1. Adds to the numbers that were `changed`."""
    try:
        column = Column.of(list(given.values())).mapped(reading.probability)
        numbers = reading.distribution(column.entries())
    except InputError as error:
        raise InputError(f"the start: {error}") from None
    changed += [number for number in numbers if number.meant != number.printed]
    total = exact_sum([number.meant for number in numbers])
    start = {state: n.meant / total for state, n in zip(given, numbers, strict=True) if n.meant}
    return start, abs(total - 1)


def _changes(changed: list[Number], miss: Fraction, place: str) -> Iterable[str]:
    """Says which numbers were read as simpler ones, and whether any were scaled."""
    if changed := list(dict.fromkeys(changed)):
        shown = [
            f"{'float32 ' if single else ''}{float(printed)!r} as {meant}"
            for printed, meant, single in changed[:2]
        ]
        more = f", and {len(changed) - 2:,} more" if len(changed) > 2 else ""
        yield f"read {', '.join(shown)}{more}"
    if miss:
        size = f"about {float(miss):.2g}" if miss > 1e-300 else "under 1e-300"
        yield f"scaled the distributions to sum to 1; the furthest was off by {size} ({place})"
