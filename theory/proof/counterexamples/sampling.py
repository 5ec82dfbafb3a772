"""Points drawn by Hypothesis, for what lies between the values that the other tactics try."""

from collections.abc import Iterator
from contextlib import suppress
from random import Random

from hypothesis import HealthCheck, Phase, Verbosity, find, settings
from hypothesis import strategies as st
from hypothesis.errors import NoSuchExample
from sympy import Expr, Integer, Rational, Symbol

from theory.proof.counterexamples.probe import OutOfTime, Point
from theory.proof.counterexamples.space import Space

_SETTINGS = settings(
    max_examples=400,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    verbosity=Verbosity.quiet,
    suppress_health_check=list(HealthCheck),
)

# Numbers are built from coin flips. To draw integers, Hypothesis would harvest constants from the
# user's modules, which makes the draws depend on those, and cache them in a .hypothesis folder.
_NATURALS = st.lists(st.booleans(), max_size=16).map(
    lambda bits: sum((1 + bit) << place for place, bit in enumerate(bits))
)


def samples(space: Space) -> Iterator[Point]:
    """The first drawn point that refutes the statement, if there is one."""
    found: list[Point | None] = []

    def finished(values: tuple[Expr, ...]) -> bool:
        if not found:
            try:
                point = space.complete(dict(zip(space.free, values, strict=True)))
                if point is not None and space.probe.refutation(point):
                    found.append(point)
            except OutOfTime:
                found.append(None)
        return bool(found)

    if all(space.ladders.values()):
        draws = st.tuples(*(_values(variable, space.ladders[variable]) for variable in space.free))
        with suppress(NoSuchExample):
            find(draws, finished, settings=_SETTINGS, random=Random(0))
    yield from (point for point in found if point is not None)


def _values(variable: Symbol, ladder: list[Expr]) -> st.SearchStrategy[Expr]:
    """A value between two of the ladder's, so mostly one that the hypotheses allow."""

    def between(numbers: tuple[int, int, int, int]) -> Expr:
        first, second, toward, away = numbers
        start, end = ladder[first % len(ladder)], ladder[second % len(ladder)]
        value = start + (end - start) * Rational(toward, toward + away + 1)
        return Integer(value) if variable.is_integer else value

    return st.tuples(_NATURALS, _NATURALS, _NATURALS, _NATURALS).map(between)
