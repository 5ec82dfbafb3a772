"""Rows in, a checked exact model out. Every reader ends here, so all share one set of rules."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats.floats import read_float
from theory.mdp.model import Model, Transition

MAX_STATES = 1_000_000
MAX_PAIRS = 20_000_000
MAX_OUTCOMES = 10_000_000
SUM_TOLERANCE = Fraction(1, 10**5)


class Row(NamedTuple):
    """One outcome, by the numbers of its states and action.

    The probability and the reward are floats, exact numbers or text. With `ends`, the episode ends
    on arriving in `next_state`; a `next_state` of None ends it nowhere in particular.
    """

    state: int
    action: int
    next_state: int | None
    probability: object
    reward: object
    ends: bool = False


def check_size(states: int, actions: int, outcomes: int = 0) -> None:
    """A reader that knows the size early calls this before it does the work."""
    for count, limit, what in (
        (states, MAX_STATES, "states"),
        (states * actions, MAX_PAIRS, "pairs of a state and an action"),
        (outcomes, MAX_OUTCOMES, "outcomes"),
    ):
        if count > limit:
            raise InputError(f"the model is past the limit of {limit:,} {what}")


def build_model(
    rows: Iterable[Row],
    *,
    states: Sequence[str],
    actions: Sequence[str],
    start: Mapping[int, object] | None = None,
    time_limit: int | None = None,
    notes: Sequence[str] = (),
    lines: Mapping[tuple[int, int], int] | None = None,
) -> Model:
    """A state with no rows is terminal. Without `start`, any other is equally likely to be first.

    Outcomes of probability 0 are dropped. Duplicates stay apart, since their rewards may differ.
    `lines` says, for errors, where in a file each pair of a state and an action begins.
    """
    check_size(len(states), len(actions))
    reader = _Reader()
    table: list[dict[int, list[Transition]]] = [{} for _ in states]

    def place(state: int, action: int) -> str:
        return f"state {states[state]}, action {actions[action]}"

    def refusal(state: int, action: int, error: InputError) -> InputError:
        line = f"line {lines[state, action]}: " if lines else ""
        return InputError(f"{line}{place(state, action)}: {error}")

    for count, row in enumerate(rows, 1):
        if count > MAX_OUTCOMES:
            check_size(len(states), len(actions), count)
        if not (0 <= row.state < len(states) and 0 <= row.action < len(actions)):
            raise InputError(f"the model has no state {row.state} with an action {row.action}")
        outcomes = table[row.state].setdefault(row.action, [])
        try:
            if row.next_state is not None and not 0 <= row.next_state < len(states):
                raise InputError(f"the next state {row.next_state} does not exist")
            if probability := reader.probability(row.probability):
                reward = reader.number(row.reward, "the reward")
                outcomes.append(
                    Transition(probability, None, reward, row.next_state)
                    if row.ends
                    else Transition(probability, row.next_state, reward)
                )
        except InputError as error:
            raise refusal(row.state, row.action, error) from None

    def scaled(state: int, action: int) -> tuple[Transition, ...]:
        outcomes = table[state][action]
        try:
            total = reader.total((each.probability for each in outcomes), place(state, action))
        except InputError as error:
            raise refusal(state, action, error) from None
        if total == 1:
            return tuple(outcomes)
        return tuple(each._replace(probability=each.probability / total) for each in outcomes)

    transitions = tuple(
        {action: scaled(state, action) for action in sorted(moves)}
        for state, moves in enumerate(table)
    )
    live = [state for state, moves in enumerate(table) if moves]
    if not live:
        raise InputError("the model has no transitions")
    first = dict.fromkeys(live, Fraction(1, len(live))) if start is None else reader.start(start)
    model = Model(
        tuple(states), tuple(actions), transitions, first, time_limit, (*notes, *reader.notes())
    )
    check_start(model)
    return model


def check_start(model: Model) -> None:
    for state in model.start:
        if not 0 <= state < len(model.states):
            raise InputError(f"the start state {state} does not exist")
        if not model.transitions[state]:
            raise InputError(
                f"the start state {model.states[state]} is terminal: it has no action to take"
            )


def cleaning_note(cleaned: Mapping[str, Fraction]) -> list[str]:
    """Says which numbers, if any, were read as simpler ones."""
    shown = [f"{text} as {number}" for text, number in islice(cleaned.items(), 2)]
    more = f", and {len(cleaned) - 2:,} more" if len(cleaned) > 2 else ""
    return [f"read {', '.join(shown)}{more}"] if cleaned else []


class _Reader:
    """Reads numbers, and remembers what it changed."""

    def __init__(self) -> None:
        self._cleaned: dict[float, Fraction] = {}
        self._scaled: list[tuple[Fraction, str]] = []

    def number(self, value: object, name: str) -> Fraction:
        if (
            type(value) is Fraction
            and value.numerator.bit_length() + value.denominator.bit_length() < 999
        ):
            return value
        if not isinstance(value, float):
            return parse_fraction(value, name=name)
        if not math.isfinite(value):
            raise InputError(f"{name} must be a finite number, not {value}")
        number, cleaned = read_float(float(value))
        if cleaned:
            self._cleaned[float(value)] = number
        return number

    def probability(self, value: object) -> Fraction:
        number = self.number(value, "the probability")
        if number.numerator < 0:
            raise InputError(f"the probability {reprlib.repr(value)} is negative")
        return number

    def total(self, probabilities: Iterable[Fraction], place: str) -> Fraction:
        total = sum(probabilities, Fraction(0))
        if total != 1:
            if abs(total - 1) >= SUM_TOLERANCE:
                shown = f"{float(total):.10g}" if total < 10**300 else "over 1e300"
                raise InputError(f"the probabilities sum to {shown}, not 1")
            self._scaled.append((abs(total - 1), place))
        return total

    def start(self, given: Mapping[int, object]) -> dict[int, Fraction]:
        try:
            chances = {state: self.probability(chance) for state, chance in given.items()}
            total = self.total(chances.values(), "the start")
        except InputError as error:
            raise InputError(f"the start: {error}") from None
        return {state: chance / total for state, chance in chances.items() if chance}

    def notes(self) -> Iterable[str]:
        yield from cleaning_note({repr(value): number for value, number in self._cleaned.items()})
        if self._scaled:
            miss, place = max(self._scaled)
            yield (
                f"scaled {len(self._scaled):,} of the distributions to sum to 1; "
                f"the furthest was off by {float(miss):.2g} ({place})"
            )
