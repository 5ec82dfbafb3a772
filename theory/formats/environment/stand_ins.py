"""Stand-ins for attributes that take ever new values, so that one call covers all those values.

A `Count` is a step counter. It acts as its true value does, and records up to which step the call
would have gone the same way. A `Tally` is a number that is only added to, or a list that is only
appended to. It holds no value, so a call that returns cannot have depended on one.
"""

import math
import operator
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

from theory.formats.environment.refusals import Interruption

FOREVER = 10**15  # Steps. Up to here a float counts exactly.
NUMBERS = (int, float, np.int64, np.float64)
TALLIED = (*NUMBERS, np.int32, np.float32)
LOGS = (list, deque)

_COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
_UNARY: dict[str, Callable[..., Any]] = {
    **{call.__name__: call for call in (int, float, str, repr, format, hash, abs, round, divmod)},
    **{call.__name__: call for call in (math.floor, math.ceil, math.trunc)},
    **{call.__name__: call for call in (operator.index, operator.invert, operator.pos)},
    "getattr": getattr,
}
_OF_CONTAINERS = "bool len iter next reversed contains getitem setitem delitem call neg".split()  # noqa: SIM905


class Revised(Interruption):
    """The choice of stand-ins has changed, so the search must begin again."""


@dataclass
class Time:
    """A call is made after `now` steps. It goes the same way after any number up to `until`."""

    now: int
    until: int = FOREVER


class Count:
    """`value(t)` after t steps, where `value` is monotone, as rounded sums and products are.

    `origin` is known while it is its step counter plus a whole number: it is then `value(0)`.
    Where it is kept for a later step, the copy holds `unknown` in its place.
    """

    def __init__(
        self, time: Time, value: Callable[[int], Any], origin: Any, unknown: "Unusable"
    ) -> None:
        self._time, self._value, self.origin, self.unknown = time, value, origin, unknown

    @property  # type: ignore[misc]
    def __class__(self) -> type:  # For `isinstance`.
        return type(self._value(self._time.now))

    def pinned(self) -> Any:
        """The true value. What follows from it holds at this step alone."""
        self._time.until = self._time.now
        return self._value(self._time.now)

    def counts(self, origin: Any, way: int) -> bool:
        """Whether it is exactly `origin + way * t`."""
        return bool(self.origin == origin and self._value(1) == origin + way)

    def _compared(self, relation: Callable[[Any, Any], Any], other: Any) -> Any:
        if type(other) not in (*NUMBERS, bool):
            return relation(self.pinned(), other)
        time, value = self._time, self._value
        present = value(time.now)
        side = present < other, present > other

        def has_crossed(steps: int) -> bool:
            return (value(steps) < other, value(steps) > other) != side

        if has_crossed(time.until):
            time.until = bisect_left(range(time.until), True, time.now, key=has_crossed) - 1
        return relation(present, other)

    def _combined(self, name: str, reflected: bool, other: Any) -> Any:
        if type(other) is Tally:
            return NotImplemented
        operation, value = getattr(operator, f"__{name}__"), self._value

        def applied(number: Any) -> Any:
            return operation(other, number) if reflected else operation(number, other)

        divides = name in ("truediv", "floordiv") and not reflected
        plain = type(other) in (int, float, bool, np.float64) and math.isfinite(other)
        scales = name == "mul" and self.__class__ is not np.int64  # That would wrap around.
        if not (plain and (divides or scales or name in ("add", "sub"))):
            return applied(self.pinned())
        if other == 0 and name not in ("add", "sub"):
            return applied(value(self._time.now))
        shifts = (name == "add" or (name == "sub" and not reflected)) and other % 1 == 0
        origin = applied(self.origin) if shifts and self.origin is not None else None
        return Count(self._time, lambda steps: applied(value(steps)), origin, self.unknown)

    def __bool__(self) -> bool:
        return bool(self._compared(operator.ne, 0))

    def __neg__(self) -> Any:
        return self._combined("mul", False, -1)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.pinned(), dtype)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self.__class__, (self.pinned(),)


class Unusable:
    """Stands for something that a copy does not hold. Any use of it raises `make(*args)`."""

    __array_ufunc__ = None  # NumPy then leaves its arithmetic to the methods here.

    def __init__(self, make: Callable[..., Interruption], *args: Any) -> None:
        vars(self)["_refusal"] = partial(make, *args)

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise vars(self)["_refusal"]()

    def _unchanged(self, *_: object) -> "Unusable":
        return self

    __class__ = property(refuse)
    __setattr__ = __reduce_ex__ = refuse


class Tally(Unusable):
    """An unknown number, list or deque. What cannot fail leaves it unknown."""

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = Unusable._unchanged
    __neg__ = __abs__ = __round__ = copy = Unusable._unchanged

    def append(self, *_: object) -> None:
        pass

    clear = append

    def extend(self, entries: Any) -> Unusable:
        if type(entries) is not Tally and issubclass(type(entries), Iterator):
            list(entries)  # A generator's code may have effects.
        return self

    __iadd__ = extend

    def __truediv__(self, other: Any) -> Unusable:
        return self if other != 0 else self.refuse()


class Tries(Tally):
    """An unknown whole number, which is known to be under a limit of infinity."""

    def __lt__(self, other: Any) -> bool:
        return bool(other == math.inf) or self.refuse()

    def __gt__(self, other: Any) -> bool:
        return not self < other

    __le__, __ge__ = __lt__, __gt__


def _define(name: str, method: Callable[..., Any], *fixed: Any) -> None:
    setattr(Count, f"__{name}__", lambda self, *others: method(self, *fixed, *others))
    setattr(Unusable, f"__{name}__", Unusable.refuse)


for _name in _COMPARISONS:
    _define(_name, Count._compared, getattr(operator, _name))
for _name in _BINARY:
    _define(_name, Count._combined, _name, False)
    _define(f"r{_name}", Count._combined, _name, True)
for _name, _use in _UNARY.items():
    _define(_name, lambda count, use, *others: use(count.pinned(), *others), _use)
for _name in _OF_CONTAINERS:
    setattr(Unusable, f"__{_name}__", Unusable.refuse)
