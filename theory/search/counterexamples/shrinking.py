"""Makes a counterexample readable: integers nearest to zero, then the simplest fractions.

The result is a local minimum. Every step is confirmed, and keeps the kind of failure.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import sympy
from sympy import Expr, Integer, Rational, Symbol

from theory.proof.evaluate import MAX_SUM_TERMS
from theory.search.budget import OutOfTime
from theory.search.counterexamples.probe import Counterexample
from theory.search.counterexamples.space import PLAIN_REALS, Space, fraction_near

_SMALL_INTEGERS = 12
_MAX_CONVERGENTS = 80
_MAX_PASSES = 6


def shrink(space: Space, found: Counterexample) -> Counterexample:
    space.probe.max_terms = MAX_SUM_TERMS
    shrinker = _Shrinker(space, found)
    try:
        shrinker.run()
    except OutOfTime:
        return replace(shrinker.best, shrunk=False)
    return shrinker.best


def _complexity(value: Expr) -> tuple[float, ...]:
    return (value.q, abs(value.p), value.p < 0) if value.is_Rational else (float("inf"),)


class _Shrinker:
    def __init__(self, space: Space, found: Counterexample) -> None:
        self.space, self.best = space, found

    def run(self) -> None:
        for _ in range(_MAX_PASSES):
            before = self.best.point
            for variable in sorted(self.space.free, key=lambda symbol: not symbol.is_integer):
                (self._integer if variable.is_integer else self._real)(variable)
            if self.best.point == before or len(self.space.free) == 1:
                return

    def _move(self, variable: Symbol, value: Expr) -> bool:
        point = self.space.complete({**self.best.point, variable: value})
        found = None if point is None else self.space.probe.refutation(point)
        if found is None or (found.undefined is None) != (self.best.undefined is None):
            return False
        self.best = found
        return True

    def _integer(self, variable: Symbol) -> None:
        value = self.best.point[variable]
        for size in range(min(_SMALL_INTEGERS, abs(value))):
            if self._move(variable, Integer(size)) or self._move(variable, Integer(-size)):
                return
        side = Integer(1 if value > 0 else -1)
        # Where a negative base is at fault, only every second integer fails.
        for stride in (1, 2):
            size = int(abs(self.best.point[variable]))
            count, rest = divmod(size, stride)
            if size < _SMALL_INTEGERS or not self._move(variable, side * (size - stride)):
                continue
            _least(count - 1, lambda i: self._move(variable, side * (stride * i + rest)))  # noqa: B023

    def _real(self, variable: Symbol) -> None:
        value = self.best.point[variable]
        for plain in sorted(PLAIN_REALS, key=_complexity):
            if _complexity(plain) < _complexity(value) and self._move(variable, plain):
                break
        # Down the Stern–Brocot tree towards the value, a run of equal turns at a time.
        value = fraction_near(self.best.point[variable])
        side = 1 if value > 0 else -1
        (p0, q0), (p1, q1) = (0, 1), (1, 0)
        for turns in islice(sympy.continued_fraction_iterator(abs(value)), _MAX_CONVERGENTS):

            def move(i: int) -> bool:
                fraction = Rational(side * (p0 + i * p1), q0 + i * q1)  # noqa: B023
                return self._move(variable, fraction)

            if move(int(turns)):
                _least(int(turns), move)
                return
            (p0, q0), (p1, q1) = (p1, q1), (p0 + turns * p1, q0 + turns * q1)


def _least(works: int, attempt: Callable[[int], bool]) -> None:
    """Bisects down from a count that works. The last attempt that succeeds is the least."""
    bisect_left(range(works), True, lo=1, key=attempt)
