"""The user's own objects: finding, comparing and restoring them, and watching those that an
environment may use but a copy of its attributes does not hold.
"""

import copy
import gc
import io
import os
import pickle
import random
import sys
import time
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from enum import Enum, EnumMeta
from functools import _lru_cache_wrapper, partial, wraps
from itertools import chain
from types import (
    BuiltinFunctionType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any, TypeVar

import numpy as np

from theory.formats.environment.branches import Branches
from theory.formats.environment.draws import GENERATORS, Draws, Generators, PythonDraws, Uniform
from theory.formats.environment.stand_ins import (
    USE_NP_RANDOM,
    Count,
    Refusal,
    Unusable,
    raise_pending,
)

CODE = (type, FunctionType, ModuleType, Enum, np.ufunc)
_STAND_INS = (Unusable, Draws, PythonDraws, Branches)
_SCALARS = (int, float, str, bytes, type(None), np.generic, np.dtype)
# What the standard library's other objects hold, such as a logger or a thread, is their own affair.
_CLOSED = sys.stdlib_module_names - {"__main__", "builtins", "collections", "functools", "types"}
BYTES_A_CHECK = 10_000  # A value of n times this size is compared after every n-th call.
_TRACED_CALLS = 50  # These, and a sample of the later ones, are watched for calls to the system.
_LIBRARIES = {
    *sys.stdlib_module_names - {"__main__"},
    *("gym", "gymnasium", "numpy", "scipy", "pandas", "torch", "theory"),
    *("pygame", "matplotlib", "seaborn", "PIL", "cv2", "IPython"),
    *("pytest", "_pytest"),  # An `assert` in a test file refers to them, and so to the whole run.
}
_CLOCKS = ("time", "perf_counter", "monotonic", "process_time")
_SYSTEM_CALLS = {os.urandom, *(getattr(time, c + unit) for c in _CLOCKS for unit in ("", "_ns"))}
_DATES = ("datetime.now", "datetime.utcnow", "date.today")
_SYSTEM_NAMES = {call.__name__ for call in _SYSTEM_CALLS} | {"now", "utcnow", "today", "uuid4"}
_SYSTEM_NAMES |= {"SystemRandom", "SeedSequence", "PCG64", "MT19937", "secrets"}
_ONLY_RECORD = ("logging", "gymnasium.wrappers.common", "importlib")
# Python itself, or `Copies.assignments`, adds these to a module or a class.
_INCIDENTAL = {"__warningregistry__", "__slotnames__", "__getattribute__", "__setattr__"}
_DESCRIPTORS = ("property", "staticmethod", "classmethod", "member_descriptor", "_abc_data")
_IN_ATTRIBUTES = "Keep what changes in attributes of the environment that reset() makes anew"
T = TypeVar("T")


def space_kind(kind: type) -> str | None:
    """The class of Gymnasium's spaces, or of the old Gym's, from which `kind` derives, if any."""
    for ancestor in kind.__mro__:
        if str(ancestor.__module__).startswith(("gymnasium.spaces.", "gym.spaces.")):
            return ancestor.__name__
    return None


def _held_by(value: Any) -> list[Any]:
    if str(type(value).__module__).partition(".")[0] in _CLOSED:
        return []
    return [getattr(value, "__dict__", None), *gc.get_referents(value)]


def parts_of(value: Any, leave_out: Container[int] = ()) -> list[Any]:
    """`value` and the objects within it that could change, but not what code holds, or some ids."""
    found: dict[int, Any] = {}
    waiting = [value]
    while waiting:
        kind = type(part := waiting.pop())
        if id(part) in found or id(part) in leave_out or issubclass(kind, _SCALARS + _STAND_INS):
            continue
        found[id(part)] = part
        if isinstance(part, np.ndarray):
            waiting += [part.base, *(part.flat if part.dtype == object else ())]
        elif not isinstance(part, CODE + GENERATORS):
            waiting += _held_by(part)
    return [part for part in found.values() if not isinstance(part, tuple | frozenset)]


class _Pickler(pickle.Pickler):
    """Unlike its base, it takes its hooks as attributes."""


def pickled(value: Any, **hooks: Callable[[Any], Any]) -> bytes:
    """With a `reducer_override` or a `persistent_id`. The bytes stay in memory."""
    pickler = _Pickler(file := io.BytesIO(), protocol=4)
    for name, hook in hooks.items():
        setattr(pickler, name, hook)
    pickler.dump(value)
    return file.getvalue()


def contents(value: Any, by_identity: Iterable[Any] = ()) -> bytes:
    """Bytes that differ where the contents do, even of what cannot be pickled."""
    known = set(map(id, by_identity))

    def described(part: Any) -> list[Any]:
        kind = type(part)
        if issubclass(kind, (np.ndarray, np.generic)) and not part.dtype.hasobject:
            return [part.dtype.char, part.shape, part.tobytes()]
        if kind is Count and part.origin is not None:  # Its value would tie it to a step.
            return [part.unknown, part.origin]
        if id(part) in known or issubclass(kind, CODE + _STAND_INS) or space_kind(kind):
            return [id(part)]
        if kind not in (MethodType, Uniform):
            with suppress(Exception):  # An object's own way to pickle may raise anything.
                if not isinstance(reduced := part.__reduce_ex__(4), str):
                    items = [list(entries or ()) for entries in reduced[3:5]]
                    return [getattr(part, "__dict__", None), *reduced[:3], *items]
        frame = part.gi_frame if kind is GeneratorType else None
        return [frame and frame.f_lasti, *(_held_by(part) or [id(part)])]

    def as_list(part: Any) -> Any:
        return NotImplemented if part is list else (list, (), None, iter(described(part)))

    return pickled(value, reducer_override=as_list)


def restore_later(parts: Iterable[Any], undo: ExitStack) -> None:
    """When `undo` closes, these very objects get back what they hold now."""
    generator, old_generator, python_generator = GENERATORS
    for part in parts:
        if isinstance(part, generator):
            undo.callback(setattr, part.bit_generator, "state", part.bit_generator.state)
        elif isinstance(part, old_generator):
            undo.callback(part.set_state, part.get_state(legacy=False))
        elif type(part) is python_generator:
            undo.callback(part.setstate, part.getstate())
        elif isinstance(part, np.ndarray) and part.flags.writeable:
            undo.callback(np.copyto, part, copy.copy(part))
        elif isinstance(part, dict | set | list | deque | bytearray):
            undo.callback(_refill, part, _entries(part))
        elif not isinstance(part, CODE) and _held_by(part):
            for kind in type(part).__mro__:
                for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
                    if isinstance(slot, MemberDescriptorType) and hasattr(part, name):
                        undo.callback(slot.__set__, part, getattr(part, name))


def _entries(container: Any) -> list[Any]:
    return list(chain(*container.items()) if isinstance(container, dict) else container)


def _refill(container: Any, entries: list[Any]) -> None:
    if list(map(id, _entries(container))) == list(map(id, entries)):
        return
    container.clear()
    if isinstance(container, dict):
        container.update(dict(zip(entries[::2], entries[1::2], strict=True)))
    else:
        (container.update if isinstance(container, set) else container.extend)(entries)


def patch(changes: Iterable[tuple[Any, str, Any]], undo: ExitStack) -> None:
    """Until `undo` closes, each of these classes, modules or objects has such an attribute."""
    for owner, name, value in list(changes):
        if name in vars(owner):
            undo.callback(setattr, owner, name, vars(owner)[name])
        else:
            undo.callback(delattr, owner, name)
        setattr(owner, name, value)


def seed_all(parts: Iterable[Any], seed: int) -> None:
    """Seeds `random`, `np.random`, and the generators and spaces among the `parts`."""
    seeds = random.Random(seed)
    random.seed(seeds.getrandbits(32))
    np.random.seed(seeds.getrandbits(32))
    # Generators that stand at the same place are not independent, and must not become so here.
    seed_of: defaultdict[bytes, int] = defaultdict(partial(seeds.getrandbits, 32))
    for part in parts:
        if space_kind(type(part)):
            part._np_random = np.random.default_rng(seeds.getrandbits(32))
        elif isinstance(part, np.random.Generator):
            bits = part.bit_generator
            bits.state = type(bits)(seed_of[pickle.dumps(bits.state)]).state
        elif type(part) in GENERATORS:
            part.seed(seed_of[pickle.dumps(part)])


def shared_positions() -> object:
    """Where the generators of `random` and `np.random` stand, and PyTorch's if it is in use."""
    torch = sys.modules.get("torch")
    of_torch = torch and torch.get_rng_state().tolist()
    return random.getstate(), pickle.dumps([np.random.get_state(), of_torch])


def drew_unseeded(value: object) -> bool:
    """Whether it is a generator that the system seeded, and that has been drawn from."""
    bits: Any = value.bit_generator if isinstance(value, np.random.Generator) else None
    entropy = bits and getattr(bits.seed_seq, "entropy", None)  # The system gives 128 bits.
    unseeded = isinstance(entropy, int) and entropy >= 2**64
    return unseeded and pickle.dumps(bits.state) != pickle.dumps(type(bits)(bits.seed_seq).state)


class Outside:
    """Code, and the globals, class attributes and closures that it names. None of it may change.

    All of it is `shared` among the copies, so it keeps its identity. Its generators get stand-ins.
    """

    def __init__(self, layers: Sequence[Any], generators: Generators, undo: ExitStack) -> None:
        self._layers, self._generators, self._undo = layers, generators, undo
        self.shared: list[Any] = [*layers, generators.numpy, generators.python]
        self.places = {id(value): place for place, value in enumerate(self.shared)}
        self.replaced: list[Any] = []  # The generators, methods and spaces that have stand-ins.
        self.calls = 0
        self._names_system = False  # Whether the user's code names a clock or the system's draws.
        self._unread: list[Any] = []  # Code is read in turn, since it may nest deeply.
        self._variables: set[tuple[int, str]] = set()
        # A name, how to get its value, that value, its contents, and how often to compare those.
        self._watched: list[tuple[str, Callable[[], Any], Any, bytes, int]] = []
        self._positions = shared_positions()
        patch(generators.in_libraries(), undo)
        # A module that is first imported meanwhile may keep some stand-ins.
        undo.callback(setattr, generators, "thread", None)

    def share(self, value: Any) -> int:
        """Its place among the `shared`. Code is watched from the next `read_code` on."""
        place = self.places.setdefault(id(value), len(self.shared))
        if place == len(self.shared):
            self.shared.append(value)
            if issubclass(type(value), CODE) or space_kind(type(value)):
                self._unread.append(value)
        return place

    def watch(self, name: str, get: Callable[[], Any], put: Any = None) -> None:
        """Watches what `get` gives. For a generator or a cache, `put` is given a stand-in."""
        value = get()
        if put:
            self._undo.callback(lambda real: get() is real or put(real), value)
            if (stand_in := self._generators.stand_in(value)) is not None:
                self.replaced.append(value)
                put(value := stand_in)
            elif type(value) is _lru_cache_wrapper and _is_users(value.__module__):
                put(value := self._checked_cache(value))
        restore_later(parts := parts_of(value, self.places), self._undo)
        for part in parts:  # An attribute may hold this very object, or one within it.
            self.share(part)
            self._names_system |= type(part) is BuiltinFunctionType and part in _SYSTEM_CALLS
        held = contents(value, self._layers)
        mutable = not all(isinstance(part, CODE) for part in parts)
        mutable &= type(value).__name__ not in _DESCRIPTORS
        self._watched.append(
            (name, get, value, held, 1 + len(held) // BYTES_A_CHECK if mutable else 0)
        )

    def _checked_cache(self, cached: Any) -> Any:
        """A cache keeps things between calls, so it must give what its function gives afresh."""
        name, within = f"what the cache of {cached.__name__} holds", list[object]()
        self.share(cached.__wrapped__)
        if not cached.cache_info().currsize:
            self._undo.callback(cached.cache_clear)

        @wraps(cached, ("cache_clear", "cache_info", "__name__"), ())
        def checked(*args: Any, **kw: Any) -> Any:
            if within:  # A recursion may need its cache.
                return cached(*args, **kw)
            within.append(args)
            try:
                fresh, kept = cached.__wrapped__(*args, **kw), cached(*args, **kw)
            finally:
                within.pop()
            if contents(fresh, self._layers) != contents(kept, self._layers):
                raise Refusal(f"depends on {name}", f"{_IN_ATTRIBUTES}, or drop the cache")
            if parts_of(kept, self.places):
                self.watch(name, lambda: kept)
            return kept

        return checked

    def read_code(self) -> None:
        """Watches what the shared classes, modules and functions name, unless it is a library's."""
        while self._unread:
            code = self._unread.pop()
            if space_kind(type(code)):  # Its sample() draws from a generator of its own.
                spaces = [part for part in parts_of(code) if space_kind(type(part))]
                self.replaced += spaces
                patch([(x, "_np_random", self._generators.numpy) for x in spaces], self._undo)
            elif isinstance(code, type):
                for kind in filter(lambda kind: _is_users(kind.__module__), code.__mro__):
                    self._watch_names(kind, list(vars(kind)))
            elif isinstance(code, ModuleType) and _is_users(code.__name__):
                if "-packages" not in str(vars(code).get("__file__")):  # That may be vast.
                    self._watch_names(code, list(vars(code)))
            elif isinstance(code, FunctionType) and _is_users(code.__module__):
                self._read_function(code)

    def _read_function(self, code: FunctionType) -> None:
        names, found = sorted(set(_names(code.__code__))), code.__globals__
        timed = "time" in found or "time" in code.__code__.co_varnames  # Not `pygame.time`.
        self._names_system |= any(n != "time" or timed for n in _SYSTEM_NAMES.intersection(names))
        self._watch_names(found, names)
        for module in map(found.get, names):
            if type(module) is ModuleType and _is_users(module.__name__):
                self._watch_names(module, names)
        for name, cell in zip(code.__code__.co_freevars, code.__closure__ or (), strict=True):
            with suppress(ValueError):  # It is not assigned yet.
                access = (partial(call, cell, "cell_contents") for call in (getattr, setattr))
                self.watch(f"the variable {name}", *access)
        if defaults := (*(code.__defaults__ or ()), *(code.__kwdefaults__ or {}).values()):
            self.watch(f"a default argument of {code.__name__}", lambda: defaults)
        self._watch_names(code, list(vars(code)))

    def _watch_names(self, owner: Any, names: list[str]) -> None:
        """`owner` is a class, a module, a function, or a function's globals."""
        are_globals = type(owner) is dict
        held, put = (owner, dict.__setitem__) if are_globals else (vars(owner), setattr)
        prefix = "the global " if are_globals else f"{owner.__name__}."
        for name in ("", *filter(held.__contains__, names)):
            if (id(owner), name) in self._variables or name in _INCIDENTAL:
                continue
            self._variables.add((id(owner), name))
            is_data = not name.startswith("__") and not isinstance(owner, EnumMeta)
            if not name:  # A name may be added too.
                self.watch("a global" if are_globals else f"{prefix}__dict__", partial(_size, held))
            elif is_data or type(held[name]) in (FunctionType, property):
                self.watch(prefix + name, partial(held.get, name), partial(put, owner, name))

    def guarded(self, call: Callable[[], T]) -> T:
        """Makes a call of the environment, which must neither change nor ask for anything here."""
        self.calls += 1
        traced = self._names_system or self.calls <= _TRACED_CALLS or self.calls % 37 == 0
        result = _without_system_calls(call) if traced else call()
        raise_pending()
        self.check(self.calls)
        return result

    def check(self, calls: int = 0) -> None:
        """Compares what is due after so many calls, or else everything."""
        for name, get, value, held, every in self._watched:
            due = get() is not value or (every and calls % every == 0)
            if due and contents(get(), self._layers) != held:
                raise Refusal(f"changes {name}, which no copy of it holds", _IN_ATTRIBUTES)
        if calls.bit_count() <= 1 and shared_positions() != self._positions:
            raise Refusal("draws through a library, which cannot be followed", USE_NP_RANDOM)


def _size(names: Any) -> int:
    return len(names) - sum(map(names.__contains__, _INCIDENTAL))


def _is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _without_system_calls(call: Callable[[], T]) -> T:
    """Refuses a call that asks the system for the time or for entropy. It runs slower."""

    def notice(frame: FrameType, event: str, called: Any) -> None:
        asks = event == "c_call" and (called in _SYSTEM_CALLS or called.__qualname__ in _DATES)
        if asks and not frame.f_globals.get("__name__", "").startswith(_ONLY_RECORD):
            what = "takes randomness from the system" if called is os.urandom else "reads the time"
            way_out = f"{USE_NP_RANDOM}; count steps, not seconds"
            raise Refusal(f"{what}, so no run can be repeated", way_out)

    previous = sys.getprofile()
    sys.setprofile(notice)
    try:
        return call()
    finally:
        sys.setprofile(previous if callable(previous) else None)
