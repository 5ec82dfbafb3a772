"""Which numbers are worth a look.

Most lie where things change: at the edges of hypotheses, at ties of the conclusion, and at poles.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, pairwise, product
from random import Random

import sympy
from sympy import Expr, Integer, Rational, Symbol
from sympy.core.relational import Relational
from sympy.solvers.solveset import invert_real

from theory.proof.evaluate import Point, Undefined, all_true, enclose, truth
from theory.proof.precision import working_precision
from theory.search.counterexamples.probe import PRECISION, Probe, exactly, simplified_at

_EXPONENTS = (1, 2, 3, 4, 6, 9, 12, 16, 20, 30)
PLAIN_REALS = [Rational(x) for x in ("1/2", 1, 0, 2, "9/10", "1/10", -1, "-1/2", -2, "1/3", "2/3")]
PLAIN_REALS += [Rational(x) for x in ("3/2", 3, -3, "1/4", "3/4", "99/100", "-9/10", 5, -5)]
_COUNTS = (*range(11), 13, 16, 25, 50, 100, 200, 500, 1000, 2000, 5000, 10**4, 3 * 10**4)
_LARGE_COUNTS = tuple(10**exponent for exponent in (5, 6, 7, 9, 12, 18))
_POINTS_SEARCHED_FOR_STARTS = 300
DRAWS = 400
_PASSES = 3
_MAX_PARTS = 1000
_FINEST = Rational(1, 10**22)


class Space:
    """A variable that an equality among the hypotheses determines is computed, not chosen."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.determined = _solve_equalities(probe)
        self.free = [variable for variable in probe.variables if variable not in self.determined]
        self.trial_values = {variable: self._values_to_try(variable) for variable in self.free}

    def complete(self, point: Point) -> Point | None:
        self.probe.budget.step()
        point = dict(point)
        for variable, term in self.determined.items():
            value = exactly(term, point)
            point[variable] = simplified_at(term, point) if value is None else value
            if point[variable] is None or not point[variable].is_real:
                return None
        return point

    def grid(self) -> Iterator[Point]:
        """Every combination of the trial values, the simplest first."""
        choices = by_rank(list(self.trial_values.values()))
        points = (dict(zip(self.free, values, strict=True)) for values in choices)
        return (point for point in map(self.complete, points) if point is not None)

    def starts(self, count: int) -> list[Point]:
        """Simple points that meet the hypotheses, or failing that any simple points."""
        points = islice(self.grid(), _POINTS_SEARCHED_FOR_STARTS)
        inside = (p for p in points if self.probe.affordable(p) and all_true(self.probe.given, p))
        return list(islice(inside, count)) or list(islice(self.grid(), count))

    def _moved(self, start: Point, variable: Symbol, values: Iterable[Expr]) -> Iterator[Point]:
        return filter(None, (self.complete({**start, variable: value}) for value in values))

    def sweeps(self, starts: list[Point]) -> Iterator[Point]:
        """One variable at a time through all its trial values."""
        for start, variable in product(starts, self.free):
            yield from self._moved(start, variable, self.trial_values[variable])

    def boundaries(self, starts: list[Point]) -> Iterator[Point]:
        """One variable at a time moved exactly onto a pole, an edge or a tie."""
        terms = [*singularities(self.probe.formulas), *_edges(self.probe.formulas)]
        for start, term, variable in product(starts, terms, self.free):
            self.probe.budget.step()
            yield from self._moved(start, variable, _zeros(term, variable, start))

    def turns(self, starts: list[Point]) -> Iterator[Point]:
        """One variable at a time moved to where a comparison is tightest, as another is swept."""
        for start, term, variable in product(starts, _edges(self.probe.formulas), self.free):
            others = (x for x in self.free if x != variable and term.has(x))
            swept = [{**start, x: value} for x in others for value in self.trial_values[x][::4]]
            for point in (start, *swept) if term.has(variable) else ():
                yield from self._moved(point, variable, _turns(self, term, variable, point))

    def descents(self, starts: list[Point]) -> Iterator[Point]:
        """Each variable in turn moved to where the conclusion is tightest, and left there."""
        for start, term in product(starts, _edges(self.probe.then)):
            point = start
            for variable in _PASSES * [x for x in self.free if term.has(x)]:
                moved = list(self._moved(point, variable, _turns(self, term, variable, point)))
                yield from moved
                point = moved[-1] if moved else point

    def _values_to_try(self, variable: Symbol) -> list[Expr]:
        own = [h for h in self.probe.given if h.free_symbols == {variable} and not h.has(sympy.Sum)]
        ends = [
            fraction_near(zero)
            for hypothesis in own
            for edge in _edges(hypothesis)
            for zero in _zeros(edge, variable, {})
        ]
        values = _integers(ends) if variable.is_integer else _reals(sorted(set(ends)))
        self.probe.budget.step()
        return [v for v in dict.fromkeys(values) if not rules_out(own, {variable: v})]


def samples(space: Space, count: int = DRAWS, seed: int = 0) -> Iterator[Point]:
    """Of `count` draws, those that can be completed to a point."""
    random = Random(seed)
    for _ in range(count if all(space.trial_values.values()) else 0):
        drawn = {x: _drawn_value(x, space.trial_values[x], random) for x in space.free}
        if (point := space.complete(drawn)) is not None:
            yield point


def _drawn_value(variable: Symbol, choices: list[Expr], random: Random) -> Expr:
    """A value between two trial values, so mostly one that the hypotheses allow."""
    start, end, parts = (
        random.choice(choices),
        random.choice(choices),
        random.randint(1, _MAX_PARTS),
    )
    value = start + (end - start) * Rational(random.randrange(parts), parts)
    return Integer(value) if variable.is_integer else value


def _integers(ends: list[Rational]) -> list[Expr]:
    near_ends = [end + step for end in ends for step in range(-3, 4)]
    counts = [Integer(sign * count) for count in _COUNTS + _LARGE_COUNTS for sign in (1, -1)]
    values = sorted([*counts, *near_ends, *(2 * end for end in ends)], key=lambda v: (abs(v), -v))
    return [Integer(1), Integer(2), *values]


def _reals(ends: list[Rational]) -> list[Expr]:
    values = [*PLAIN_REALS[:6], *ends, *((low + high) / 2 for low, high in pairwise(ends))]
    values += PLAIN_REALS[6:]
    for exponent in _EXPONENTS:
        step = Rational(1, 10**exponent)
        values += [end + side * step for end in (*ends, 1, 0) for side in (-1, 1)]
        values += [1 / step, -1 / step]
    return values


def rules_out(hypotheses: Iterable[sympy.Basic], point: Point) -> bool:
    with suppress(Undefined):
        return any(truth(hypothesis, point) is False for hypothesis in hypotheses)
    return False


def by_rank(options: list[list[Expr]]) -> Iterator[tuple[Expr, ...]]:
    """Every choice of one of each, those from the front of the lists first."""
    for total in range(sum(map(len, options)) + 1):
        yield from _with_total_rank(options, total)


def _with_total_rank(trial_values: list[list[Expr]], total: int) -> Iterator[tuple[Expr, ...]]:
    if not trial_values:
        if total == 0:
            yield ()
        return
    first, *rest = trial_values
    least = max(0, total - sum(len(choices) - 1 for choices in rest))
    for rank in range(least, min(total + 1, len(first))):
        for values in _with_total_rank(rest, total - rank):
            yield first[rank], *values


def _solve_equalities(probe: Probe) -> dict[Symbol, Expr]:
    solved: dict[Symbol, Expr] = {}
    for hypothesis in probe.given:
        if not isinstance(hypothesis, sympy.Eq) or hypothesis.has(sympy.Sum, sympy.Derivative):
            continue
        term = (hypothesis.lhs - hypothesis.rhs).xreplace(solved)
        # A variable that stands alone on the left is being defined.
        for variable in sorted(probe.variables, key=lambda symbol: symbol != hypothesis.lhs):
            slope = term.diff(variable)
            if variable.is_integer and not all(symbol.is_integer for symbol in term.free_symbols):
                continue
            if slope != 0 and not slope.has(variable):
                value = -term.xreplace({variable: sympy.S.Zero}) / slope
                solved = {known: v.xreplace({variable: value}) for known, v in solved.items()}
                solved[variable] = value
                break
    return solved


def _edges(formula: sympy.Basic) -> list[Expr]:
    """Terms that are zero where one of the formula's comparisons is a tie."""
    return [part.lhs - part.rhs for part in sympy.ordered(formula.atoms(Relational))]


def singularities(formula: sympy.Basic) -> list[Expr]:
    """Terms that are zero where a division, a root or a logarithm may lose its value."""
    bases = {x.base for x in formula.atoms(sympy.Pow) if not (x.exp.is_Integer and x.exp >= 0)}
    arguments = {logarithm.args[0] for logarithm in formula.atoms(sympy.log)}
    return [term for term in sympy.ordered(bases | arguments) if term.free_symbols]


def _zeros(term: Expr, variable: Symbol, point: Point) -> list[Expr]:
    """Values of one variable that make the term zero; for an integer, the nearest ones."""
    others = {symbol: value for symbol, value in point.items() if symbol != variable}
    if term.has(sympy.Sum, sympy.Limit, sympy.Derivative) or not term.has(variable):
        return []
    line = simplified_at(term, others)
    if line is None or line.free_symbols != {variable}:
        return []
    roots = [root for root in _roots(line.as_numer_denom()[0], variable) if root.is_real]
    if not variable.is_integer:
        return roots
    sizes = [root.evalf(40) for root in roots]
    nearest = [sympy.Integer(size.round()) for size in sizes if size.is_Number and abs(size) < 1e30]
    return [whole + step for whole in nearest for step in (0, 1, -1)]


def _roots(term: Expr, variable: Symbol) -> list[Expr]:
    """Those that undoing each operation gives. Those of other polynomials are left to z3."""
    if term.count(variable) != 1:
        return []
    unknown = sympy.Dummy(real=True)
    try:
        solved, values = invert_real(term.xreplace({variable: unknown}), 0, unknown)
    except (ValueError, TypeError, NotImplementedError):
        return []
    if solved != unknown:
        return []
    finite = sympy.ordered(values.atoms(sympy.FiniteSet))
    return [value for found in finite for value in found.args if value.is_number]


def fraction_near(number: Expr) -> Rational:
    return number if number.is_Rational else Rational(number.evalf(60))


def _turns(space: Space, term: Expr, variable: Symbol, point: Point) -> Iterator[Expr]:
    """Where the term turns between two trial values, by bisection. The arithmetic is far finer
    than a float's, so a window 1e-15 wide is an easy target."""
    step = Integer(1) if variable.is_integer else _FINEST

    def rises(value: Expr) -> bool | None:
        here, there = (space.complete({**point, variable: x}) for x in (value, value + step))
        with suppress(ArithmeticError), working_precision(PRECISION):
            if here and there and space.probe.affordable(there):
                change = enclose(term, there) - enclose(term, here)
                return True if change > 0 else False if change < 0 else None
        return None

    slopes = ((value, rises(value)) for value in sorted(space.trial_values[variable]))
    for (low, before), (high, after) in pairwise(x for x in slopes if x[1] is not None):
        if before != after:
            while high - low > step:
                middle = (low + high) // 2 if variable.is_integer else (low + high) / 2
                low, high = (middle, high) if rises(middle) == before else (low, middle)
            yield high
