"""A finite world in flat float arrays, checked once so that the compiled loop can trust it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from sim.errors import MAX_BUDGET, MAX_VALUE, SimError, real, whole

END = -1
MAX_PAIRS = 20_000_000
SUM_TOLERANCE = 1e-9

Outcome = tuple[SupportsFloat, int | None, SupportsFloat]
Table = Sequence[Mapping[int, Iterable[Outcome]]]


@dataclass(frozen=True, eq=False, kw_only=True)
class World:
    """States, actions and outcomes, in compressed rows. Build one with `World.from_table`.

    The outcomes of action a in state s are entries `offsets[p]` to `offsets[p + 1]` of
    `probability`, `next_state` and `reward`, where p = s·actions + a. An action without outcomes is
    unavailable, and a state without actions is terminal. A `next_state` of `END` ends the episode.
    `start` holds each state's probability of coming first. An episode is cut short after
    `time_limit` steps, and its last update still bootstraps.
    """

    states: int
    actions: int
    offsets: NDArray[np.int64] = field(repr=False)
    probability: NDArray[np.float64] = field(repr=False)
    next_state: NDArray[np.int64] = field(repr=False)
    reward: NDArray[np.float64] = field(repr=False)
    start: NDArray[np.float64] = field(repr=False)
    time_limit: int | None = None

    @classmethod
    def from_table(
        cls,
        table: Table,
        *,
        start: Mapping[int, SupportsFloat],
        actions: int,
        time_limit: int | None = None,
    ) -> "World":
        """`table[s]` maps each available action to its (probability, next state, reward) outcomes.

        A next state of None ends the episode. Outcomes of probability zero are dropped.
        """
        states, actions = _checked_size(len(table), actions)
        counts = np.zeros(states * actions + 1, np.int64)
        outcomes: list[tuple[float, int, float]] = []
        for state in range(states):
            try:
                for action, row in sorted(table[state].items()):
                    possible = _possible(row, states)
                    pair = state * actions + whole("an action", action, 0, actions - 1)
                    counts[pair + 1] = len(possible)
                    outcomes += possible
            except SimError as error:
                raise SimError(f"state {state}: {error}") from None
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise SimError(
                    f"state {state} must map actions to lists of (probability, next state, reward)"
                ) from error
        if not isinstance(start, Mapping):
            raise SimError("start must map states to probabilities, such as {0: 1}")
        first = np.zeros(states)
        for state, chance in start.items():
            first[whole("a start state", state, 0, states - 1)] = _chance(chance)
        return cls(
            states=states,
            actions=actions,
            offsets=counts.cumsum(),
            probability=np.array([outcome[0] for outcome in outcomes], np.float64),
            next_state=np.array([outcome[1] for outcome in outcomes], np.int64),
            reward=np.array([outcome[2] for outcome in outcomes], np.float64),
            start=first,
            time_limit=time_limit,
        )

    @cached_property
    def available(self) -> NDArray[np.bool_]:
        """Which actions each state offers, as a (states, actions) mask."""
        return read_only((np.diff(self.offsets) > 0).reshape(self.states, self.actions))

    @cached_property
    def terminal(self) -> NDArray[np.bool_]:
        """Which states offer no action."""
        return read_only(~self.available.any(axis=1))

    def outcomes(self, state: int, action: int) -> list[tuple[float, int | None, float]]:
        """One entry of the table, as `from_table` takes it. Empty for an unavailable action."""
        pair = whole("state", state, 0, self.states - 1) * self.actions
        pair += whole("action", action, 0, self.actions - 1)
        return [
            (
                float(self.probability[i]),
                None if self.next_state[i] == END else int(self.next_state[i]),
                float(self.reward[i]),
            )
            for i in range(self.offsets[pair], self.offsets[pair + 1])
        ]

    def __post_init__(self) -> None:
        states, actions = _checked_size(self.states, self.actions)
        object.__setattr__(self, "states", states)
        object.__setattr__(self, "actions", actions)
        if self.time_limit is not None:
            whole("time_limit", self.time_limit, 1, MAX_BUDGET)
        self._freeze("offsets", np.int64, states * actions + 1)
        if self.offsets[0] != 0 or self.offsets.min() < 0 or (np.diff(self.offsets) < 0).any():
            raise SimError("offsets must start at 0 and never fall")
        self._freeze("probability", np.float64, self.offsets[-1])
        self._freeze("next_state", np.int64, self.offsets[-1])
        self._freeze("reward", np.float64, self.offsets[-1])
        self._freeze("start", np.float64, states)
        self._check_outcomes()
        self._check_start()

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy is checked and read-only too.
        return partial(World, **{item.name: getattr(self, item.name) for item in fields(self)}), ()

    def _freeze(self, name: str, dtype: type[np.generic], length: int) -> None:
        given = np.asarray(getattr(self, name))
        if given.shape != (length,) or not np.can_cast(given.dtype, dtype):
            raise SimError(f"{name} must be an array of {length} {dtype.__name__} values")
        object.__setattr__(self, name, read_only(given, dtype))

    def _check_outcomes(self) -> None:
        if not ((self.next_state >= END) & (self.next_state < self.states)).all():
            raise SimError(f"next_state must hold states below {self.states}, or {END} for an end")
        if not (np.abs(self.reward) <= MAX_VALUE).all():
            raise SimError(f"reward must hold numbers of size at most {MAX_VALUE:g}")
        if not (self.probability > 0).all():
            raise SimError("probability must hold positive numbers")
        pairs = np.flatnonzero(self.available)
        sums = np.add.reduceat(self.probability, self.offsets[pairs])
        wrong = np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)
        if wrong.size:
            state, action = divmod(pairs[wrong[0]], self.actions)
            raise SimError(
                f"state {state}, action {action}: the probabilities sum to {sums[wrong[0]]}, not 1"
            )

    def _check_start(self) -> None:
        if not (self.start >= 0).all():
            raise SimError("start must hold probabilities")
        if abs(self.start.sum() - 1) > SUM_TOLERANCE:
            raise SimError(f"the start probabilities sum to {self.start.sum()}, not 1")
        stuck = np.flatnonzero((self.start > 0) & self.terminal)
        if stuck.size:
            raise SimError(f"start state {stuck[0]} is terminal: it has no action to take")


def read_only(values: Any, dtype: type[np.generic] | None = None) -> NDArray[Any]:
    """A copy that cannot be written to."""
    array = np.array(values, dtype)
    array.flags.writeable = False
    return array


def _checked_size(states: int, actions: int) -> tuple[int, int]:
    states = whole("the number of states", states, 1, MAX_PAIRS)
    actions = whole("actions", actions, 1, MAX_PAIRS)
    if states * actions > MAX_PAIRS:
        raise SimError(
            f"{states:,} states × {actions:,} actions is past the limit of {MAX_PAIRS:,} pairs"
        )
    return states, actions


def _chance(value: SupportsFloat) -> float:
    return real("a probability", value, 0, 1 + SUM_TOLERANCE)


def _possible(outcomes: Iterable[Outcome], states: int) -> list[tuple[float, int, float]]:
    read = [
        (
            _chance(chance),
            END if to is None else whole("a next state", to, 0, states - 1),
            real("a reward", reward, -MAX_VALUE, MAX_VALUE),
        )
        for chance, to, reward in outcomes
    ]
    if possible := [outcome for outcome in read if outcome[0] > 0]:
        return possible
    raise SimError("an action has no outcome of positive probability")


def endless_state(world: World, *, explores: bool, starts_anywhere: bool) -> int | None:
    """A reachable state from which an episode may go on for ever, or None if there is none.

    An agent that explores takes every action sooner or later, so one action that may lead on
    towards an end is enough. A purely greedy agent may keep to any one action, so all must.
    """
    if world.time_limit is not None:
        return None
    ends = _ending_states(world, explores)
    offsets, next_state = world.offsets[:: world.actions].tolist(), world.next_state.tolist()
    frontier: list[int] = np.flatnonzero(
        ~world.terminal if starts_anywhere else world.start
    ).tolist()
    seen = {END, *frontier}
    for state in frontier:
        if state not in ends:
            return state
        for to in next_state[offsets[state] : offsets[state + 1]]:
            if to not in seen:
                seen.add(to)
                frontier.append(to)
    return None


def _ending_states(world: World, explores: bool) -> set[int]:
    """The states from which an end has positive probability, found backwards from the ends."""
    pairs = np.repeat(np.arange(world.states * world.actions), np.diff(world.offsets))
    leading_to: dict[int, list[int]] = {}
    for pair, to in zip(pairs.tolist(), world.next_state.tolist(), strict=True):
        leading_to.setdefault(to, []).append(pair)
    needed = (~world.terminal if explores else world.available.sum(axis=1)).astype(int).tolist()
    ending: list[int] = [END, *np.flatnonzero(world.terminal).tolist()]
    counted = set()
    for to in ending:
        for pair in leading_to.get(to, ()):
            if pair not in counted:
                counted.add(pair)
                state = pair // world.actions
                needed[state] -= 1
                if needed[state] == 0:
                    ending.append(state)
    return set(ending)
