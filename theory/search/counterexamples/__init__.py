"""Looks for points, the cheap and fruitful first. `theory.proof.checker` confirms each one.

Each tactic has a fixed amount of work, so more time only lets the same sequence run further.
The search for MDPs needs NumPy, and so is imported only when it is needed.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import sympy
from sympy import Expr, Integer, Rational, Symbol

from theory.proof.evaluate import MAX_SUM_TERMS, Point
from theory.proof.language import Statement
from theory.proof.mdp_terms import Variable
from theory.proof.terms import Listing, Sequence
from theory.search.budget import Budget, OutOfTime
from theory.search.counterexamples.probe import Counterexample, Probe, about_sequences
from theory.search.counterexamples.solving import sequence_points, solutions
from theory.search.counterexamples.space import DRAWS, PLAIN_REALS, Space, fraction_near, samples

_MEDIUM_SUM, _LONG_SUM = 250, 10_001
# In each round: the most terms of a sum, the simple points, and the points to move away from.
_ROUNDS = ((30, 100, 1), (_MEDIUM_SUM, 1500, 6), (_LONG_SUM, 6000, 1))
_SEQUENCE_CHOICES = 400
_SMALL_INTEGERS = 12
_MAX_CONVERGENTS = 80
_MAX_PASSES = 6


def find_counterexample(
    statement: Statement, budget: Budget, *, quick: bool = False
) -> Counterexample | None:
    """A confirmed, shrunk point where the statement fails or is undefined.

    None shows nothing. No single point refutes a statement that something exists. A `quick`
    search for an MDP ends after its first, fixed amount of work.
    """
    if statement.exists is not None:
        return None
    return _search(Probe(statement, statement.variables, budget), quick=quick)


def usual_samples(statement: Statement) -> int:
    """How many random points the search draws for such a statement: for some kinds, none."""
    is_plain = statement.exists is None and not about_sequences(*statement.given, statement.then)
    if not (is_plain and statement.variables):
        return 0
    if any(isinstance(variable, Variable) for variable in statement.variables):
        from theory.search.counterexamples.mdp.search import USUAL_MDPS

        return USUAL_MDPS
    return DRAWS


def sample_counterexample(
    statement: Statement, budget: Budget, count: int, seed: int
) -> Counterexample | None:
    """`find_counterexample` on `count` random points alone. It may raise `OutOfTime`."""
    probe = Probe(statement, statement.variables, budget)
    if any(isinstance(variable, Variable) for variable in probe.variables):
        from theory.search.counterexamples.mdp.search import sample_mdps

        return sample_mdps(probe, count, seed)
    space = Space(probe)
    probe.max_terms = _MEDIUM_SUM
    return _shrunk(space, probe.first_refutation(samples(space, count, seed)))


def find_example(statement: Statement, budget: Budget) -> Point | None:
    """A simple point that certainly meets the hypotheses."""
    impossible = Statement(statement.given, sympy.false)
    found = _search(Probe(impossible, statement.variables, budget, defined_only=True))
    unread = (x for x in statement.variables if x not in impossible.variables)
    zeros = {x: Listing(0, []) for x in unread if type(x) is Sequence}
    return None if found is None else {**found.point, **zeros}


def _search(probe: Probe, *, quick: bool = False) -> Counterexample | None:
    with suppress(OutOfTime):
        if any(isinstance(variable, Variable) for variable in probe.variables):
            from theory.search.counterexamples.mdp.search import search_mdps
            from theory.search.counterexamples.mdp.sequences import search_mdp_sequences

            search = search_mdp_sequences if about_sequences(probe.formulas) else search_mdps
            return search(probe, quick=quick)
        if about_sequences(probe.formulas):
            return probe.first_refutation(sequence_points(probe, _SEQUENCE_CHOICES))
        space = Space(probe)
        return _shrunk(space, probe.first_refutation(_candidates(space)))
    return None


def _candidates(space: Space) -> Iterator[Point]:
    for longest, simple_points, width in _ROUNDS:
        space.probe.max_terms = longest
        yield from islice(space.grid(), simple_points)
        starts = space.starts(3 * width)
        yield from space.sweeps(starts)
        yield from space.boundaries(starts[:width])
        yield from solutions(space, assignments=width)
        yield from space.turns(starts[:width])
        yield from space.descents(starts[:width])
        yield from samples(space) if longest == _MEDIUM_SUM else ()
        space.probe.max_terms = _LONG_SUM
        yield from space.sweeps(starts[:width])
    space.probe.max_terms = MAX_SUM_TERMS
    yield from space.sweeps(starts[:1])


def _shrunk(space: Space, found: Counterexample | None) -> Counterexample | None:
    """Integers nearest to zero, then the simplest fractions: a local minimum. Every step is
    confirmed, and keeps the kind of failure."""
    if found is None:
        return None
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
    fails = 0  # The library's bisection takes no count past 2**63.
    while works - fails > 1:
        middle = (fails + works + 1) // 2
        fails, works = (fails, middle) if attempt(middle) else (middle, works)
