"""Rows in, a checked exact model out. Every reader ends here, so all share one set of rules."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from theory.errors import InputError
from theory.formats.columns import Column, cleaned_distributions, furthest_sum, read_column
from theory.formats.reading import Number, Reading, current_reading
from theory.mdp.model import Model, abridged
from theory.mdp.model.sparse import END, Flags, Indices, Numbers, SparseTable, exact_sum

MAX_STATES = 1_000_000
MAX_PAIRS = 20_000_000
MAX_OUTCOMES = 10_000_000

Where = Callable[[int], str]  # How errors name the place of a row, from its number.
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
    where: Where | None = None,
    marks_ends: bool = False,
    loops_may_end: bool = True,
) -> Model:
    """The checked model of `rows`. Without `start`, any state but a terminal one may be first.

    A state is terminal if it has no rows, only rows of probability 0, or, where `loops_may_end`,
    only loops of reward 0. With `marks_ends` the source says itself which outcomes end an episode,
    and such a loop is terminal only if every way into it does.

    Outcomes of probability 0 are dropped. Duplicates stay apart, since their rewards may differ.
    """
    columns = rows if isinstance(rows, Columns) else _columns(rows, states, actions)
    check_size(len(states), outcomes=len(columns.state))
    reading, remarks = current_reading.get(), list(notes)
    builder = _Builder(columns, states, actions, where)

    def remark(what: str, chosen: Flags) -> None:
        if chosen.any():
            names = [states[state] for state in np.flatnonzero(chosen).tolist()]
            remarks.append(f"{what}: {abridged(names)}")

    weight, paid = builder.read(reading)
    live = builder.among(columns.state[builder.rows])
    remark("terminal, since all their probabilities are 0", builder.among(columns.state) & ~live)
    first = {} if start is None else builder.read_start(start, reading)
    check_start(first, states, live)
    begun_in = builder.among(np.array(list(first), np.int64))
    loops, unmarked = builder.loops(paid)
    loops &= loops_may_end
    ending = reading.ending_loops(loops, unmarked & marks_ends, begun_in & marks_ends)
    remark("play stays for ever, with reward 0 and no end marked, in", loops & ~ending)
    if start is None:
        anywhere = np.flatnonzero(live & ~ending).tolist() or np.flatnonzero(live).tolist()
        first = dict.fromkeys(anywhere, Fraction(1, len(anywhere)))
        begun_in[anywhere] = True
    table = builder.table(weight, paid, ending, begun_in)
    remarks += builder.notes()
    remark("terminal, since every action stays put with reward 0", ending)
    names = tuple(states), tuple(actions)
    return Model(*names, table, first, time_limit, tuple(remarks), start_named=start is not None)


def check_start(start: Iterable[int], states: Sequence[str], has_actions: Any) -> None:
    for state in start:
        if not 0 <= state < len(states):
            raise InputError(f"the start state {state} does not exist")
        if not has_actions[state]:
            raise InputError(
                f"the start state {states[state]} is terminal: it has no action to take"
            )


def _columns(rows: Iterable[Row[int]], states: Sequence[str], actions: Sequence[str]) -> Columns:
    listed = list(islice(rows, MAX_OUTCOMES + 1))
    for state, action, to, *_ in listed:
        if not (0 <= state < len(states) and 0 <= action < len(actions)):
            raise InputError(f"the model has no state {state} with an action {action}")
        if to is not None and not 0 <= to < len(states):
            place = f"state {states[state]}, action {actions[action]}"
            raise InputError(f"{place}: the next state {to} does not exist")
    onward = np.array([END if row.next_state is None else row.next_state for row in listed], int)
    return Columns(
        np.array([row.state for row in listed], np.int64),
        np.array([row.action for row in listed], np.int64),
        onward,
        Column.of([row.probability for row in listed]),
        Column.of([row.reward for row in listed]),
        np.array([row.ends for row in listed], bool) | (onward == END),
    )


class _Builder:
    """`rows` are the numbers of the rows that are still kept, in the order of their pairs."""

    def __init__(
        self, columns: Columns, states: Sequence[str], actions: Sequence[str], where: Where | None
    ) -> None:
        self._columns, self._states, self._actions, self._where = columns, states, actions, where
        self._pair = columns.state * len(actions) + columns.action
        self._changed: list[Number] = []
        self._scaled: list[tuple[Fraction, str]] = []
        self.rows = np.argsort(self._pair, kind="stable")

    def among(self, states: NDArray[Any]) -> Flags:
        """For each state, whether it is one of these."""
        return np.bincount(states[states != END], minlength=len(self._states)) > 0

    def read(self, reading: Reading) -> tuple[Numbers, Numbers]:
        """Keeps the outcomes that may happen, and returns their weights and rewards."""
        given, state = self._columns.probability.at(self.rows), self._columns.state[self.rows]
        weight, changed = read_column(given, reading.probability, self._refusal, signed=False)
        live = self.among(state[~weight.is_zero()])[state]
        if not live.any():
            raise InputError("the model has no transitions: every state is terminal")
        self.rows, weight = self.rows[live], weight.at(live)
        weight = cleaned_distributions(weight, changed, self._firsts(), reading, self._refusal)
        used = np.bincount(weight.code, minlength=len(weight.nearest))
        possible = ~weight.is_zero()
        self.rows, weight = self.rows[possible], weight.at(possible)
        given = self._columns.reward.at(self.rows)
        paid, changed_rewards = read_column(given, reading.reward, self._refusal, signed=True)
        self._changed += [number for code, number in changed.items() if used[code]]
        self._changed += changed_rewards.values()
        return weight, paid

    def read_start(self, given: Mapping[int, object], reading: Reading) -> dict[int, Fraction]:
        try:
            column = Column.of(list(given.values())).mapped(reading.probability)
            numbers = reading.distribution(column.entries())
        except InputError as error:
            raise InputError(f"the start: {error}") from None
        self._changed += [number for number in numbers if number.meant != number.printed]
        if (total := exact_sum([number.meant for number in numbers])) != 1:
            self._scaled.append((abs(total - 1), "the start"))
        return {state: n.meant / total for state, n in zip(given, numbers, strict=True) if n.meant}

    def loops(self, paid: Numbers) -> tuple[Flags, Flags]:
        """The states that only stay put with reward 0, and not always to end the episode.

        Also the states that no other leads to, or that one leads to with no end marked.
        """
        columns, among = self._columns, self.among
        state, to, ends = (a[self.rows] for a in (columns.state, columns.next_state, columns.ends))
        stays = to == state
        loops = among(state[stays & ~ends]) & ~among(state[~(stays & paid.is_zero())])
        return loops, among(to[~stays & ~ends]) | ~among(to[~stays])

    def table(self, weight: Numbers, paid: Numbers, ending: Flags, begun_in: Flags) -> SparseTable:
        """The table in which the loops that are `ending` have no actions.

        An episode cannot start in a terminal state. So one that play may have `begun_in` keeps its
        actions, and every outcome that leads to it ends the episode, like a hole in FrozenLake.
        """
        columns = self._columns
        kept = ~(ending & ~begun_in)[columns.state[self.rows]]
        self.rows, weight, paid = self.rows[kept], weight.at(kept), paid.at(kept)
        firsts, arrives = self._firsts(), columns.next_state[self.rows]
        if furthest := furthest_sum(weight, firsts):
            self._scaled.append((furthest[1], self._name(firsts[furthest[0]])))
        pairs = self.rows[firsts[:-1]]
        return SparseTable(
            np.searchsorted(columns.state[pairs], np.arange(len(self._states) + 1)),
            columns.action[pairs],
            firsts,
            arrives,
            columns.ends[self.rows] | (ending & begun_in)[arrives],
            weight,
            paid,
            scaled=furthest is not None,
        )

    def notes(self) -> Iterable[str]:
        """Says which numbers were read as simpler ones, and whether any were scaled."""
        if changed := list(dict.fromkeys(self._changed)):
            shown = [
                f"{'float32 ' if single else ''}{float(printed)!r} as {meant}"
                for printed, meant, single in changed[:2]
            ]
            more = f", and {len(changed) - 2:,} more" if len(changed) > 2 else ""
            yield f"read {', '.join(shown)}{more}"
        miss, place = max(self._scaled, default=(0, ""))
        if miss:
            size = f"about {float(miss):.2g}" if miss > 1e-300 else "under 1e-300"
            yield (
                f"scaled the distributions to sum to 1; the furthest was off by {size} ({place})"
            )

    def _firsts(self) -> Indices:
        """Where each pair begins among `rows`, and where the last one stops."""
        return np.flatnonzero(np.diff(self._pair[self.rows], prepend=-1, append=-1))

    def _name(self, entry: int) -> str:
        state, action = (
            self._columns.state[self.rows[entry]],
            self._columns.action[self.rows[entry]],
        )
        return f"state {self._states[state]}, action {self._actions[action]}"

    def _refusal(self, entry: int, error: InputError) -> InputError:
        place = f"{self._where(int(self.rows[entry]))}: " if self._where else ""
        return InputError(f"{place}{self._name(entry)}: {error}")
