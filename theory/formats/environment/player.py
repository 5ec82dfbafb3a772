"""Calling an environment's `reset()` and `step()`, and naming its states and actions."""

import copy
import hashlib
import inspect
import math
import re
from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from enum import Enum, EnumMeta
from fractions import Fraction
from functools import reduce
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.formats.environment.outside import space_kind
from theory.formats.environment.source import failing_as, failure
from theory.formats.environment.stand_ins import not_followed
from theory.mdp.model.names import name_parts

END = "end"
MAX_ACTIONS = 10_000
_LONGEST_NAME = 60
_MOST_NUMBERS = 32
_OBSERVATION_BYTES = 2 * 10**8
StateFunction = Callable[..., object]


class Outcome(NamedTuple):
    """What the model records of one step."""

    state: Hashable
    reward: Any
    terminated: bool


class _Record(NamedTuple):
    """The parts of a dict or of a named tuple."""

    parts: tuple[tuple[str, Hashable], ...]


def frozen(value: Any) -> Hashable:
    """A value that later steps cannot alter, and that is equal where the contents are."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, np.ndarray):
        if value.size <= _MOST_NUMBERS or value.dtype.hasobject:
            return tuple(map(frozen, value)) if value.ndim else frozen(value[()])
        return hashlib.blake2b(repr(value.shape).encode() + value.tobytes()).digest()
    if isinstance(value, float | np.floating):
        number = float(value if isinstance(value, float) else str(value))  # A float32 stays short.
        return "nan" if number != number else int(number) if number.is_integer() else number
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    if value is None or isinstance(value, str | bytes):
        return value
    if is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        parts = ((_text(frozen(name)), frozen(part)) for name, part in value.items())
        return _Record(tuple(sorted(parts, key=lambda part: part[0])))
    if isinstance(value, set | frozenset):
        return tuple(sorted(map(frozen, value), key=repr))
    if isinstance(value, Sequence):
        return tuple(map(frozen, value))
    raise InputError(
        f"a state cannot hold a {type(value).__name__}: give `state` a function that returns "
        "numbers, text, or tuples, dicts or arrays of those"
    )


def _text(state: Hashable, *, inner: bool = False) -> str:
    if isinstance(state, _Record):
        text = ",".join(f"{name}={_text(part, inner=True)}" for name, part in state.parts)
    elif isinstance(state, tuple):
        text = ",".join(_text(part, inner=True) for part in state)
    else:
        return f"#{state.hex()[:6]}" if isinstance(state, bytes) else str(state)
    return f"[{text}]" if inner or not text else text


def shown(state: Hashable) -> str:
    """A state or an outcome for a message, before all states are known."""
    if isinstance(state, Outcome):
        ending = ", terminated" if state.terminated else ""
        return f"(state {shown(state.state)}, reward {state.reward!s}{ending})"
    text = _text(state)
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "…"


def state_names(
    states: Sequence[Hashable], live: Container[Hashable]
) -> tuple[list[str], dict[str, frozenset[int]]]:
    """A name for each state, and groups: each value of a dict's part, and what is not `live`."""
    groups: defaultdict[str, set[int]] = defaultdict(set)
    for place, state in enumerate(states):
        for part in state.parts if isinstance(state, _Record) else ():
            groups[_text(_Record((part,)))].add(place)
    constant = {name for name, members in groups.items() if len(members) == len(states) > 1}

    def name(state: Hashable) -> str:
        if isinstance(state, _Record):
            state = _Record(tuple(p for p in state.parts if _text(_Record((p,))) not in constant))
        return _text(state)

    names = [name(state) for state in states]
    unreadable = (len(n) > _LONGEST_NAME or n.startswith("#") or not n.strip() for n in names)
    if len(set(names)) < len(names) or any(unreadable):
        names = [f"s{place}" for place in range(len(states))]
    if ends := {place for place, state in enumerate(states) if state not in live}:
        groups[END] = ends
    useless = constant | set(names)
    return names, {
        name: frozenset(members)
        for name, members in groups.items()
        if name not in useless and "#" not in name and len(name) <= _LONGEST_NAME
    }


def check_state_name(space: Any, name: str) -> bool:
    """Refuses a name that no observation of `space` has. False if their form is not known."""
    kind, name = space_kind(type(space)), name.replace(" ", "")
    if re.fullmatch(rf"{END}|s\d+", name):
        return True
    keys = {part.partition("=")[0] for part in name_parts(name)}
    if kind == "Dict" and not keys <= set(map(str, space.spaces)):
        parts = ",".join(f"{part}=…" for part in space.spaces)
        raise InputError(f"the model has no state {name!r}; its states are named as {parts}")
    if kind == "Discrete" and not re.fullmatch(r"-?\d+", name):
        raise InputError(f"the model has no state {name!r}; its states are numbers")
    return kind in ("Dict", "Discrete")


def dimensions(space: Any) -> list[Sequence[Any]]:
    """The values that each dimension of a finite space takes."""
    kind, start = space_kind(type(space)), getattr(space, "start", 0)
    if kind in ("Discrete", "MultiDiscrete"):
        sizes = space.n if kind == "Discrete" else space.nvec
        return [range(first, first + size) for first, size in np.broadcast(start, sizes)]
    if kind == "MultiBinary":
        return [range(2)] * prod(space.shape)
    if kind == "Tuple":
        return [actions_of(part) for part in space]
    raise InputError(
        f"the actions must be Discrete, MultiDiscrete, MultiBinary or a Tuple of those, not "
        f"{space}: set its action_space, or choose finitely many with an ActionWrapper"
    )


def actions_of(space: Any) -> list[Any]:
    """Every element of a finite space."""
    kind, ranges = space_kind(type(space)), dimensions(space)
    if prod(map(len, ranges)) > MAX_ACTIONS:
        raise InputError(f"the environment is past the limit of {MAX_ACTIONS:,} actions")
    if kind in ("Discrete", "Tuple"):
        return list(ranges[0] if kind == "Discrete" else product(*ranges))
    return [np.array(values, space.dtype).reshape(space.shape) for values in product(*ranges)]


def action_names(layers: Sequence[Any], actions: Sequence[Any], known: Sequence[str]) -> list[str]:
    """The names that the outermost layer with names gives, else those `known`, else numbers."""
    numbers = [_text(frozen(action)) for action in actions]
    for layer in layers:
        listed = getattr(layer, "actions", None)
        if hasattr(layer, "action_names"):
            known = layer.action_names() if callable(layer.action_names) else layer.action_names
        elif hasattr(layer, "get_action_meanings"):
            known = layer.get_action_meanings()
        elif isinstance(listed, EnumMeta):
            every: list[Enum] = list(listed)
            members = {str(member.value): member.name for member in every}
            known = [members[number] for number in numbers if number in members]
        elif any(kind.__name__ == "ActionWrapper" for kind in type(layer).__mro__):
            return numbers  # The names further in may mean other actions.
        else:
            continue
        break
    if isinstance(known, Mapping):  # From actions to names, or from names to actions.
        table = {_text(frozen(a)): b for pair in known.items() for a, b in (pair, pair[::-1])}
        known = [table[number] for number in numbers if number in table]
    names = [str(name) for name in known]
    return names if len(set(names)) == len(names) == len(numbers) else numbers


class Result(NamedTuple):
    """One call's outcome, and the places of the actions that may follow it."""

    outcome: Outcome
    truncated: bool
    allowed: tuple[int, ...]


class _Attributes:
    """What a state function is given: the attributes of every wrapper and of the environment."""

    def __init__(self, layers: Sequence[Any]) -> None:
        self.__layers = layers

    def __getattr__(self, name: str) -> Any:
        *wrappers, core = self.__layers
        return getattr(next((layer for layer in wrappers if hasattr(layer, name)), core), name)


class Player:
    """Plays `layers`, the wrappers from the outermost in and then the environment.

    `toy` names the actions, if it is one of Gymnasium's toy text environments.
    """

    def __init__(
        self, layers: Sequence[Any], state: StateFunction | None, toy: Sequence[str]
    ) -> None:
        self.name = type(layers[-1]).__name__
        if len(layers) > 1:
            self.name = f"{type(layers[0]).__name__}({self.name})"
        space = getattr(layers[0], "action_space", None)
        self.actions = actions_of(space)
        with failing_as(f"cannot list {self.name}'s action names"):
            self.action_names = action_names(layers, self.actions, toy)
        self.positional = isinstance(self.actions[0], int) and self.actions[0] == 0
        self.masked = False
        self.first_seen: dict[Hashable, object] = {}  # each state's observation
        self._env, self._view = layers[0], _Attributes(layers)
        self.state_function, self.state_given = state, state is not None
        self._info_masks = not toy  # Taxi's mask is only advice.
        self._with_observation = state is not None and _required(state) > 1
        self._mask_method = hasattr(self._view, "action_masks")
        self._parts = [len(values) for values in dimensions(space)]
        self._all = tuple(range(len(self.actions)))

    def reset(self) -> Result:
        try:
            returned = self._env.reset()
            paired = isinstance(returned, tuple) and len(returned) == 2
            if not (paired and isinstance(returned[1], Mapping | None)):
                returned = returned, {}  # The old Gym gives the observation alone.
            return self._result(returned[0], 0, False, False, returned[1])
        except (Exception, SystemExit) as error:  # This runs the user's code.
            raise self._failure("reset()", error) from error

    def step(self, action: int) -> Result:
        try:
            returned = self._env.step(copy.copy(self.actions[action]))
            if isinstance(returned, tuple) and len(returned) == 4:  # The old Gym has one flag.
                observation, reward, done, info = returned
                cut = done and isinstance(info, Mapping) and info.get("TimeLimit.truncated", False)
                returned = observation, reward, done and not cut, cut, info
            observation, reward, terminated, truncated, info = returned
            return self._result(observation, reward, terminated, truncated, info)
        except (Exception, SystemExit) as error:
            raise self._failure(f"step({self.actions[action]})", error) from error

    def _failure(self, call: str, error: BaseException) -> BaseException:
        if isinstance(error, InputError):
            return error
        if isinstance(error, TypeError) and "Uniform" in str(error):
            return not_followed("uses a continuous draw as a number")
        if isinstance(error, TypeError | ValueError) and "environment.draws.Draws" in str(error):
            return not_followed("hands np_random to a library that takes only a real generator")
        return failure(f"{self.name}.{call} failed", error)

    def _result(self, observation: Any, reward: Any, ends: Any, cut: Any, info: Any) -> Result:
        state = observation
        if self.state_function is not None:
            given = (self._view, observation) if self._with_observation else (self._view,)
            state = self.state_function(*given)
        # To the search, None means that there is no state.
        state = "None" if state is None else frozen(state)
        kept = self.first_seen
        if self.state_function is None and state not in kept:
            with suppress(TypeError):  # It cannot be copied.
                fits = len(kept) * getattr(observation, "nbytes", 0) < _OBSERVATION_BYTES
                kept[state] = copy.deepcopy(observation) if fits else None
        outcome = Outcome(state, self._reward(reward), bool(ends))
        return Result(outcome, bool(cut), () if ends else self._allowed(observation, info))

    def _reward(self, reward: Any) -> Any:
        if isinstance(reward, np.ndarray | list | tuple) and np.size(reward) == 1:
            reward = np.ravel(reward)[0]
        if isinstance(reward, np.ndarray | Sequence | None) or not math.isfinite(reward):
            raise InputError(
                f"{self.name} gives the reward {reward!r}, which is no finite number. Weigh "
                "several into one with a wrapper, such as MO-Gymnasium's LinearReward"
            )
        if isinstance(reward, int | np.integer | np.bool_):
            return int(reward)
        return reward if isinstance(reward, np.float32 | Fraction) else float(reward)

    def _allowed(self, observation: Any, info: Any) -> tuple[int, ...]:
        if self._mask_method:
            mask = self._view.action_masks()
        elif isinstance(observation, Mapping) and "action_mask" in observation:
            mask = observation["action_mask"]
        elif self._info_masks and isinstance(info, Mapping) and "action_mask" in info:
            mask = info["action_mask"]
        else:
            return self._all
        if not (allowed := self._read_mask(mask)):
            raise InputError(f"{self.name}'s action mask allows nothing, but the episode goes on")
        self.masked |= allowed != self._all
        return allowed

    def _read_mask(self, mask: Any) -> tuple[int, ...]:
        """MaskablePPO's mask is one part for each dimension of an action, end to end.

        Gymnasium's is a tuple of those parts. Any other has an entry for each whole action.
        """
        in_parts = isinstance(mask, tuple) and any(map(np.ndim, mask))
        flat = np.concatenate(mask) if in_parts else np.ravel(mask)
        whole = not in_parts and len(flat) == len(self.actions)
        by_parts = len(self._parts) > 1 and len(flat) == sum(self._parts)
        if by_parts and (self._mask_method or not whole):
            parts = np.split(flat != 0, np.cumsum(self._parts)[:-1])
            flat = reduce(np.logical_and.outer, parts)
        elif by_parts or not whole:
            raise InputError(
                f"{self.name}'s action mask {mask} must have an entry for each action, or a part "
                "for each dimension. If its length fits both, give it as a tuple of parts"
            )
        return tuple(np.flatnonzero(flat).tolist())


def _required(function: StateFunction) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Built-in callables, such as attrgetter's, have no signature.
        return 1
    return sum(
        given.default is given.empty and given.kind < given.VAR_POSITIONAL for given in parameters
    )
