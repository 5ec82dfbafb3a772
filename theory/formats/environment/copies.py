"""Saving an environment's attributes as bytes, and putting them back into the same objects.

A second object would not do: `TransformReward(env, lambda r: r - env.unwrapped.x)` reads the first,
and `copy.deepcopy` of an `EzPickle` environment forgets its state.

An attribute that varies within a state is tried as a `Count`, then as a `Tally`. If neither fits,
its values are told apart as any other's are. Any choice is safe: a stand-in says when it fails.
"""

import io
import pickle
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from theory.formats.environment.draws import GENERATORS, SEEDED, Generators, Uniform
from theory.formats.environment.outside import (
    CODE,
    Outside,
    contents,
    parts_of,
    patch,
    pickled,
    space_kind,
)
from theory.formats.environment.stand_ins import (
    LOGS,
    NUMBERS,
    TALLIED,
    Count,
    Refusal,
    Revised,
    Tally,
    Time,
    Unusable,
    not_followed,
)

_PLAIN = {int, float, bool, type(None), bytes, tuple, list, dict, set, np.ndarray}
_KEPT_DRAW = Unusable(not_followed, "keeps a continuous draw for a later step")
_DUPLICATE = Unusable(Refusal, "uses two generators with one seed", "Draw from one")

Attribute = tuple[int, str]  # The number of a wrapper, or of the environment, and a name.
Differences = dict[Attribute, tuple[Any, Any]]


def _reduced(value: Any) -> Any:
    """Pickle alone would part a view from its array, and make an `EzPickle` object anew."""
    if type(value) is np.ndarray:
        base = value.base
        if type(base) is np.ndarray and base.flags.c_contiguous and not base.dtype.hasobject:
            offset = value.ctypes.data - base.ctypes.data
            return np.ndarray, (value.shape, value.dtype, base, offset, value.strides)
    elif "_ezpickle_args" in getattr(value, "__dict__", ()):
        return object.__new__, (type(value),), vars(value), None, None, _fill
    return NotImplemented


def _fill(value: Any, attributes: dict[str, Any]) -> None:
    vars(value).update(attributes)


class _Loader(pickle.Unpickler):
    persistent_load: Callable[[int], Any]


class Copies:
    """Saves and restores `layers`: the wrappers from the outermost in, then the environment."""

    def __init__(self, layers: Sequence[Any], generators: Generators, outside: Outside) -> None:
        self._layers, self._outside, self._places = layers, outside, outside.places
        self._dicts: list[dict[str, Any]] = [vars(layer) for layer in layers]
        self._equal: dict[Hashable, int] = {}  # By value, so that equal copies give equal bytes.
        self._uncopied: dict[Attribute, Unusable] = {}
        self.counters: dict[Attribute, tuple[Any, int]] = {}  # Its origin, and 1 or -1 a step.
        self._unread: dict[Attribute, Tally] = {}
        self._tried: set[tuple[Attribute, type]] | None = set()
        parts, positions = parts_of(layers), dict[bytes, Any]()
        # Gymnasium's generators are often seeded alike, and then most are never drawn from.
        given = {id(part.get("_np_random")) for part in parts if type(part) is dict}
        for part in parts:
            if isinstance(part, GENERATORS):  # Whatever holds it gets the stand-in.
                first = part if id(part) in given else positions.setdefault(contents(part), part)
                stand_in = generators.stand_in(part) if first is part else _DUPLICATE
                self._places[id(part)] = outside.share(stand_in)
            elif isinstance(part, CODE) or space_kind(type(part)):
                outside.share(part)
        self._dicts[-1]["_np_random"] = generators.numpy
        if (table := self._dicts[-1].get("P")) is not None:  # Too large to copy at each step.
            outside.watch("its table P", lambda: table)
        outside.read_code()
        self.unstarted = self._saved({})

    def _place_of(self, value: Any) -> int | None:
        """Where `value` is among the shared objects, or None if it is to be copied."""
        place, kind = self._places.get(id(value)), type(value)
        if place is not None or kind in _PLAIN:
            return place
        if kind is str or issubclass(kind, np.dtype | np.number | np.bool_):
            key: Any = (kind, value.tobytes() if issubclass(kind, np.generic) else value)
            if key not in self._equal:
                self._equal[key] = self._outside.share(value)
            return self._equal[key]
        if kind is Uniform or issubclass(kind, GENERATORS):
            return self._outside.share(_KEPT_DRAW if kind is Uniform else SEEDED)
        if issubclass(kind, (Count, Unusable, EnvSpec, *CODE)) or space_kind(kind):
            return self._outside.share(value.unknown if kind is Count else value)
        return None

    def _dumped(self, value: Any) -> bytes:
        return pickled(value, persistent_id=self._place_of, reducer_override=_reduced)

    def _attributes(self) -> dict[Attribute, Any]:
        return {(n, name): held[name] for n, held in enumerate(self._dicts) for name in held}

    def _saved(self, replaced: Mapping[int, Unusable]) -> bytes:
        """All attributes. An object whose id is `replaced` is replaced wherever it is held."""
        places = {key: self._outside.share(replaced[key]) for key in replaced.keys() - self._places}
        self._places.update(places)
        try:
            return self._dumped(self._dicts)
        except Exception:  # An object's own way to pickle may raise anything.
            for (number, name), value in self._attributes().items():
                try:
                    self._dumped(value)
                except Exception as error:
                    cause = f"uses {name}, which cannot be copied ({error})"
                    new = Unusable(Refusal, cause, "Let reset() and step() use only plain data")
                    self._dicts[number][name] = self._uncopied.setdefault((number, name), new)
            return self._dumped(self._dicts)
        finally:
            for key in places:
                del self._places[key]
            self._outside.read_code()

    def save(self, steps: int | None) -> bytes:
        """The environment as it is after so many `steps`, or once it has terminated."""
        for (number, name), (origin, way) in self.counters.items():
            value = self._dicts[number].get(name)
            if type(value) is Count and steps:
                counts = value.counts(origin + way, way) or value.pinned() == origin + way * steps
            else:
                counts = steps == 0 and type(value) in NUMBERS and value == origin
            if not counts and steps is not None:
                raise self._withdraw((number, name))
        logs = {}
        for (number, name), stand_in in self._unread.items():
            value = self._dicts[number].get(name)
            if type(value) in LOGS:
                logs[id(value)] = stand_in
            elif type(value) in (*TALLIED, Count, Tally):
                self._dicts[number][name] = stand_in
        return self._saved(logs)

    def restore(self, saved: bytes, time: Time | None = None) -> None:
        """Without a `time`, a counter is an unknown number, which is what reset() should find."""
        loader = _Loader(io.BytesIO(saved))
        loader.persistent_load = self._outside.shared.__getitem__
        for attributes, loaded in zip(self._dicts, loader.load(), strict=True):
            attributes.clear()
            attributes.update(loaded)
        if time:
            for (number, name), (origin, way) in self.counters.items():
                value, unknown = partial(_counted, origin, way), self._unread[number, name]
                self._dicts[number][name] = Count(time, value, origin, unknown)

    def without(self, names: Container[Attribute]) -> bytes:
        """Bytes that differ where the other attributes now do."""
        return self._dumped(
            [(*n, value) for n, value in self._attributes().items() if n not in names]
        )

    def differences(self, *copies: tuple[bytes, int]) -> Differences:
        """The attributes in which two copies differ, each after so many steps."""
        found = []
        for saved, steps in copies:
            self.restore(saved)
            counted = {name: _counted(*counter, steps) for name, counter in self.counters.items()}
            found.append(self._attributes() | counted)
        before, after = found
        pairs = {name: (before.get(name), after.get(name)) for name in before | after}
        return {
            name: (a, b)
            for name, (a, b) in pairs.items()
            if a is not b and contents(a, self._layers) != contents(b, self._layers)
        }

    def assignments(self, undo: ExitStack) -> dict[Attribute, bool]:
        """Until `undo` closes, records whether each attribute is assigned before it is read."""
        numbers = {id(layer): number for number, layer in enumerate(self._layers)}
        assigned_first: dict[Attribute, bool] = {}

        def recording(method: Callable[..., Any], assigns: bool) -> Callable[..., Any]:
            def recorded(layer: Any, name: str, *value: Any) -> Any:
                if (number := numbers.get(id(layer))) is not None:
                    for used in self._dicts[number] if name == "__dict__" else [name]:
                        assigned_first.setdefault((number, used), assigns)
                return method(layer, name, *value)

            return recorded

        for name, assigns in (("__getattribute__", False), ("__setattr__", True)):
            kinds = set(map(type, self._layers))
            patch([(kind, name, recording(getattr(kind, name), assigns)) for kind in kinds], undo)
        return assigned_first

    def propose(self, differences: Differences, steps: tuple[int, int]) -> None:
        """Tries stand-ins for what differs in two copies of a state, after so many `steps`."""
        if (tried := self._tried) is None:
            return
        before = len(tried)
        for name, (first, second) in differences.items():
            way = 0
            if type(first) in NUMBERS and type(second) in NUMBERS and steps[0] != steps[1]:
                way = (second - first) / (steps[1] - steps[0]) if first % 1 == 0 else 0
            kind = Count if way in (1, -1) and (name, Count) not in tried else Tally
            untried = name not in self._unread and (name, kind) not in tried
            if untried and type(second) in TALLIED + LOGS:
                tried.add((name, kind))
                self._unread[name] = Tally(self._withdraw, name)
                if kind is Count:
                    self.counters[name] = (first - int(way) * steps[0], int(way))
        if len(tried) > before:
            raise Revised

    def _withdraw(self, name: Attribute) -> Revised:
        self.counters.pop(name, None)
        self._unread.pop(name, None)
        return Revised()

    def withdraw_all(self) -> bool:
        """Does without stand-ins from now on. Returns whether there were any."""
        had_some = bool(self._unread)
        self.counters, self._unread, self._tried = {}, {}, None
        return had_some


def _counted(origin: Any, way: int, steps: int) -> Any:
    return origin + way * steps
