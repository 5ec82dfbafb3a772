"""Points suggested by z3. It sees powers and logarithms as unknowns, so many are spurious."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

import sympy
import z3
from sympy import Expr, Rational
from sympy.logic.boolalg import Boolean

from theory.proof.checker import Replay
from theory.proof.counterexamples.probe import OutOfTime, Point, Probe, substituted
from theory.proof.knowledge import Formula, polynomial, solve
from theory.proof.language import ProofError, Statement

_MAX_UNROLLED = 24
_MAX_ROUNDINGS = 8


class _TimedReplay(Replay):
    def __init__(self, seconds: float) -> None:
        super().__init__(seconds / 2)
        self.deadline = time.monotonic() + seconds

    def plainly_shows(self, goal: Formula) -> bool:
        self.patience = (self.deadline - time.monotonic()) / 2
        if self.patience <= 0:
            raise OutOfTime
        return super().plainly_shows(goal)


class _HopefulReplay(_TimedReplay):
    """Assumes that each term is defined, where the checker would have to show it."""

    def require(self, goal: Formula, what: str) -> None:
        self.add(goal)

    def plainly_shows(self, goal: Formula) -> bool:
        return self.deadline > time.monotonic() and super().plainly_shows(goal)


def contradictory(statement: Statement, *, seconds: float) -> bool:
    """Whether z3 shows that no point meets the hypotheses. False means only that it did not."""
    replay = _TimedReplay(seconds)
    try:
        replay.open(statement)
        return replay.shows(z3.BoolVal(False))
    except (OutOfTime, ProofError):
        return False


def solutions(probe: Probe, wanted: Boolean, fixed: Point, *, seconds: float) -> Iterator[Point]:
    """Points that seem to meet the hypotheses and `wanted`, given some variables' values."""
    formulas = [_specialised(formula, fixed) for formula in (*probe.given, wanted)]
    if sympy.false in formulas:
        return
    replay = _HopefulReplay(min(seconds, probe.time_left()))
    scope = {
        variable: sympy.Dummy("x", integer=variable.is_integer, real=True)
        for variable in probe.variables
        if variable not in fixed
    }
    for formula in formulas:
        with suppress(ProofError, OutOfTime):  # what cannot be read is left to evaluation
            replay.add(replay.formula(formula, {**scope, **fixed}))
    facts = [fact for fact, _ in replay.facts.values()]
    answer, solver = solve(facts, min(seconds, probe.time_left()) / 2)
    if answer != z3.sat:
        return
    options = []
    for variable, unknown in scope.items():
        value = _number(solver.model().eval(polynomial(unknown), model_completion=True))
        options.append(
            [sympy.ceiling(value), sympy.floor(value)] if variable.is_integer else [value]
        )
    for values in islice(product(*options), _MAX_ROUNDINGS):
        yield {**fixed, **dict(zip(scope, values, strict=True))}


def _specialised(formula: Boolean, fixed: Point) -> Boolean:
    """With the integers known, powers and short sums become polynomials."""
    special = substituted(formula, fixed) if fixed else None
    if special is None:
        return formula
    try:
        return special.replace(lambda part: isinstance(part, sympy.Sum), _unrolled)
    except TypeError:  # a term of the sum has no value
        return formula


def _unrolled(total: sympy.Sum) -> Expr:
    (index, first, last), *outer = total.limits
    if outer or not (first.is_Integer and last.is_Integer and last - first < _MAX_UNROLLED):
        return total
    return sympy.Add(*(total.function.subs(index, place) for place in range(first, last + 1)))


def _number(value: Any) -> Expr:
    if z3.is_rational_value(value):
        return Rational(value.numerator_as_long(), value.denominator_as_long())
    coefficients = [_number(coefficient) for coefficient in reversed(value.poly())]
    roots = sympy.Poly(coefficients, sympy.Symbol("x")).real_roots()
    near = _number(value.approx(40))
    return min(roots, key=lambda root: abs(root.evalf(45) - near))
