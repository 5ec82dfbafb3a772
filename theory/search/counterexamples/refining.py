"""Moves one number at a time: down to where a statement fails, and then to the simplest such place.

The arithmetic is far finer than a float's, so a window 1e-15 wide is an easy target.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

import sympy
from flint import arb
from sympy import Expr, Integer, Rational, Symbol
from sympy.core.relational import Relational

from theory.proof.evaluate import MAX_SUM_TERMS, Point, enclose
from theory.proof.precision import working_precision
from theory.proof.terms import Number
from theory.search.budget import OutOfTime
from theory.search.counterexamples.probe import PRECISION, Counterexample
from theory.search.counterexamples.space import PLAIN_REALS, Space, fraction_near

Score = tuple[Number, Number]  # how far the hypotheses fail, then how well the conclusion holds

_WORST: Score = (arb.pos_inf(), arb.pos_inf())
_VALLEYS = 3
_STEPS = 110  # narrows a bracket by about 1e-22
_STEPS_TO_LEAVE_AN_END = 12
_GOLDEN_CUT = Rational(3, 8)
_SMALL_INTEGERS = 12
_RESTARTED_INTEGERS = 4
_POINTS_PER_RESTART = 25
_MAX_CONVERGENTS = 80
_MAX_PASSES = 6


def descend(space: Space, start: Point, *, passes: int) -> Iterator[Point]:
    """Points worth confirming, met while minimising the margin by which the statement holds."""
    for variable in space.free * (passes if len(space.free) > 1 else 1):
        lows = _lowest(space, start, variable)
        yield from filter(None, (space.complete({**start, variable: low}) for low in lows))
        start = {**start, variable: lows[0]} if lows else start


def _lowest(space: Space, start: Point, variable: Symbol) -> list[Rational]:
    """The floors of the best valleys among the trial values, by golden sections, the best first."""

    @cache
    def score(value: Rational) -> Score:
        return _score(space, {**start, variable: value})

    values = sorted({*space.trial_values[variable], start[variable]})
    padded = [values[0], *values, values[-1]]
    valleys = [
        (low, best, high)
        for low, best, high in zip(padded, values, padded[2:], strict=False)
        if score(best) < _WORST and score(best) <= score(low) and score(best) <= score(high)
    ]
    # A valley at an end of the trial values is mostly a bound that becomes tight in the limit.
    valleys.sort(key=lambda valley: (len(set(valley)) < 3, score(valley[1])))
    floors = []
    for low, best, high in valleys[:_VALLEYS]:
        for step in range(_STEPS):
            far = low if best - low > high - best else high
            trial = best + (far - best) * _GOLDEN_CUT
            if variable.is_integer:
                trial = sympy.floor(trial) if far < best else sympy.ceiling(trial)
            is_at_an_end = step > _STEPS_TO_LEAVE_AN_END and best in (low, high)
            if score(best) < (0, 0) or is_at_an_end or trial == far:
                break
            if score(trial) < score(best):
                low, best, high = (low, trial, best) if trial < best else (best, trial, high)
            else:
                low, high = (trial, high) if trial < best else (low, trial)
        floors.append(best)
    return sorted(floors, key=score)


def _score(space: Space, choice: Point) -> Score:
    point, probe = space.complete(choice), space.probe
    if point is None or not probe.affordable(point):
        return _WORST
    try:
        with working_precision(PRECISION):
            failure = arb(0)
            for hypothesis in probe.given:
                margin = _margin(hypothesis, point)
                if margin == 0 and getattr(hypothesis, "rel_op", "") in ("<", ">", "!="):
                    return _WORST
                failure += max(-margin, arb(0))
            return failure.mid(), _margin(probe.then, point) if failure == 0 else arb(0)
    except ArithmeticError:
        return _WORST


def _margin(formula: sympy.Basic, point: Point) -> Number:
    """Positive where the formula holds and negative where it fails; zero at a tie or in doubt."""
    if isinstance(formula, Relational):
        gap = arb(enclose(formula.lhs, point) - enclose(formula.rhs, point))
        gap = gap.mid() if gap > 0 or gap < 0 else arb(0)
        return {"<": -gap, "<=": -gap, "==": -abs(gap), "!=": abs(gap)}.get(formula.rel_op, gap)
    if isinstance(formula, sympy.Not):
        return -_margin(formula.args[0], point)
    if isinstance(formula, sympy.And | sympy.Or):
        pick = min if isinstance(formula, sympy.And) else max
        return pick(_margin(part, point) for part in formula.args)
    if isinstance(formula, sympy.Implies | sympy.Equivalent | sympy.Xor):
        return _margin(formula.to_nnf(simplify=False), point)
    return arb(-1 if formula is sympy.false else 1)


def shrink(space: Space, found: Counterexample) -> Counterexample:
    """Integers nearest to zero, then the simplest fractions. The kind of failure is kept."""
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
        integers = [variable for variable in self.space.free if variable.is_integer]
        for variable in integers:
            self._restart(variable, integers[: integers.index(variable)])
        for _ in range(_MAX_PASSES):
            before = self.best.point
            for variable in sorted(self.space.free, key=lambda symbol: not symbol.is_integer):
                (self._integer if variable.is_integer else self._real)(variable)
            if self.best.point == before or len(self.space.free) == 1:
                return

    def _adopt(self, choice: Point) -> bool:
        point = self.space.complete(choice)
        found = None if point is None else self.space.probe.refutation(point)
        if found is None or (found.undefined is None) != (self.best.undefined is None):
            return False
        self.best = found
        return True

    def _move(self, variable: Symbol, value: Expr) -> bool:
        return self._adopt({**self.best.point, variable: value})

    def _restart(self, variable: Symbol, settled: list[Symbol]) -> None:
        """A smaller integer may fail only with other values of the rest."""
        kept = {symbol: self.best.point[symbol] for symbol in settled}
        for value in sorted(self.space.trial_values[variable], key=abs)[:_RESTARTED_INTEGERS]:
            if abs(value) >= abs(self.best.point[variable]):
                return
            points = islice(self.space.grid({**kept, variable: value}), _POINTS_PER_RESTART)
            if any(map(self._adopt, points)):
                return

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
    fails = 0
    while works - fails > 1:
        middle = (works + fails) // 2
        fails, works = (fails, middle) if attempt(middle) else (middle, works)
