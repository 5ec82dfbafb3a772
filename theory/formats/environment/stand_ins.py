"""Stand-ins for values that a copy does not hold, and the interruptions that they raise.

A `Count` is a step counter. It acts as its true value does, and records up to which step the call
would have gone the same way. A `Tally` is a number that is only added to, or a list that is only
appended to. It holds no value, so a call that returns cannot have depended on one.
"""

import math
import operator
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

import numpy as np

USE_NP_RANDOM = "Draw from self.np_random, and seed it only by super().reset(seed=seed)"
FOREVER = 10**15  # Steps. Up to here a float counts exactly.
NUMBERS = (int, float, np.int64, np.float64)
TALLIED = (*NUMBERS, np.int32, np.float32)
LOGS = (list, deque)


_COMPARISONS = ["lt", "le", "gt", "ge", "eq", "ne"]
_BINARY = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905
_USES: list[Callable[..., Any]] = [int, float, str, repr, format, hash, abs, round, divmod, getattr]
_USES += [math.floor, math.ceil, math.trunc, operator.index, operator.invert, operator.pos]
_OF_CONTAINERS = "bool len iter next reversed contains getitem setitem delitem call".split()  # noqa: SIM905


class Interruption(BaseException):
    """Raised within the user's code. It is kept as `pending`, since a bare `except` may hide it."""

    def __init__(self, *args: str) -> None:
        super().__init__(*args)
        pending.set(pending.get() or self)


class Refusal(Interruption):
    """(cause, way out). The cause is worded to follow the environment's name."""


pending: ContextVar[Interruption | None] = ContextVar("pending", default=None)


def raise_pending() -> None:
    if interruption := pending.get():
        raise interruption


def not_followed(what: str) -> Refusal:
    return Refusal(
        f"{what}, so its outcomes cannot be listed",
        "Draw one value at a time, by np_random.random() < p, integers or choice(values, "
        "p=chances). Cap a count, with its whole tail in the last chance; noise that only adds to "
        "the reward can be replaced by its mean",
    )


def irregular_truncation() -> Refusal:
    return Refusal(
        "truncates episodes, but not after a fixed number of steps, so that is no time limit",
        "Return terminated=True where the episode is over, and truncated=True only when the steps "
        "run out",
    )


class Revised(Interruption):
    """The choice of stand-ins has changed, so the search must begin again."""


@dataclass
class Time:
    """A call is made after `now` steps. It goes the same way after any number up to `until`."""

    now: int
    until: int = FOREVER


class Operand:
    """Its operators call these two methods. `apply(own value, other)` does the arithmetic."""

    _compared: Callable[[Callable[[Any, Any], Any], Any], Any]
    _combined: Callable[[str, Callable[[Any, Any], Any], Any], Any]

    def __neg__(self) -> Any:
        return self._combined("mul", operator.mul, -1)


class Count(Operand):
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

    def _combined(self, name: str, apply: Callable[[Any, Any], Any], other: Any) -> Any:
        if type(other) is Tally:
            return NotImplemented
        value, sums = self._value, name in ("add", "radd", "sub", "rsub")
        plain = type(other) in (int, float, bool, np.float64) and math.isfinite(other)
        scales = name in ("mul", "rmul") and self.__class__ is not np.int64  # That wraps around.
        if not (plain and (sums or scales or name in ("truediv", "floordiv"))):
            return apply(self.pinned(), other)
        if other == 0 and not sums:
            return apply(value(self._time.now), other)
        shifts = sums and name != "rsub" and other % 1 == 0 and self.origin is not None
        origin = apply(self.origin, other) if shifts else None
        return Count(self._time, lambda steps: apply(value(steps), other), origin, self.unknown)

    def _used(self, use: Callable[..., Any], *others: Any) -> Any:
        return use(self.pinned(), *others)

    def __bool__(self) -> bool:
        return bool(self._compared(operator.ne, 0))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self.pinned(), dtype)

    def __reduce_ex__(self, protocol: object) -> Any:
        return self.__class__, (self.pinned(),)


class Unusable(Operand):
    """Stands for something that a copy does not hold. Any use of it raises `make(*args)`."""

    __array_ufunc__ = None  # NumPy then leaves its arithmetic to the methods here.

    def __init__(self, make: Callable[..., Interruption], *args: Any) -> None:
        vars(self)["_refusal"] = partial(make, *args)

    def refuse(self, *_: object, **__: object) -> NoReturn:
        raise vars(self)["_refusal"]()

    def _unchanged(self, *_: object) -> "Unusable":
        return self

    __class__ = property(refuse)
    __setattr__ = __reduce_ex__ = _compared = _combined = refuse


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


def _forward(kind: type, name: str, method: str, *fixed: Any) -> None:
    setattr(kind, f"__{name}__", lambda self, *others: getattr(self, method)(*fixed, *others))


for _name in _COMPARISONS:
    _forward(Operand, _name, "_compared", getattr(operator, _name))
for _name in _BINARY:
    _apply = getattr(operator, f"__{_name}__")
    _forward(Operand, _name, "_combined", _name, _apply)
    _forward(Operand, f"r{_name}", "_combined", f"r{_name}", lambda a, b, apply=_apply: apply(b, a))
for _use in _USES:
    _forward(Count, _use.__name__, "_used", _use)
for _name in (*_OF_CONTAINERS, *(use.__name__ for use in _USES)):
    setattr(Unusable, f"__{_name}__", Unusable.refuse)
