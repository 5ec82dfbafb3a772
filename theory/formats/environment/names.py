"""From observations to states, from a space to actions, and what users call both."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from enum import Enum, EnumMeta
from functools import cache
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.mdp.model.names import name_parts

END = "end"
MAX_ACTIONS = 10_000
_LONGEST_NAME = 60
_MOST_NUMBERS = 32


class Outcome(NamedTuple):
    """What the model records of one step."""

    state: Hashable
    reward: Any
    terminated: bool


class _Record(NamedTuple):
    """The parts of a dict or of a named tuple."""

    parts: tuple[tuple[str, Hashable], ...]


@cache
def space_kind(kind: type) -> str | None:
    """The class of Gymnasium's spaces, or of the old Gym's, from which `kind` derives, if any."""
    for ancestor in kind.__mro__:
        if str(ancestor.__module__).startswith(("gymnasium.spaces.", "gym.spaces.")):
            return ancestor.__name__
    return None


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
