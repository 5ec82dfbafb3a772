"""The user's own objects: finding those within a value, comparing them, and restoring them."""

import copy
import gc
import io
import pickle
import random
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable
from contextlib import ExitStack, suppress
from enum import Enum
from functools import partial
from itertools import chain
from types import FunctionType, GeneratorType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from theory.formats.environment.branches import Branches
from theory.formats.environment.draws import GENERATORS, Draws, PythonDraws, Uniform
from theory.formats.environment.names import space_kind
from theory.formats.environment.stand_ins import Count, Unusable

CODE = (type, FunctionType, ModuleType, Enum, np.ufunc)
_STAND_INS = (Unusable, Draws, PythonDraws, Branches)
_SCALARS = (int, float, str, bytes, type(None), np.generic, np.dtype)
# What the standard library's other objects hold, such as a logger or a thread, is their own affair.
_CLOSED = sys.stdlib_module_names - {"__main__", "builtins", "collections", "functools", "types"}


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
