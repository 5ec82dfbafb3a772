"""Points suggested by z3. It sees powers and logarithms as unknowns, so many are spurious."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

import sympy
import z3
from flint import fmpq
from sympy import Expr, Rational
from sympy.logic.boolalg import Boolean

from theory.proof.evaluate import Point
from theory.proof.knowledge import Z3_LOCK, Formula, polynomial
from theory.proof.language import ProofError
from theory.search.counterexamples.probe import Probe, simplified_at
from theory.search.proofs.position import Draft, value_in

_MAX_UNROLLED = 24
_MAX_ROUNDINGS = 8
_CONTRADICTION_EFFORT = 1.0


class _Hopeful(Draft):
    """Assumes that each term is defined, where the checker would have to show it."""

    def require(self, goal: Formula, what: str, *terms: object) -> None:
        self.add(goal)


def solutions(probe: Probe, wanted: Boolean, fixed: Point, *, effort: float) -> Iterator[Point]:
    """Points that seem to meet the hypotheses and `wanted`, given some variables' values."""
    formulas = [_specialised(formula, fixed) for formula in (*probe.given, wanted)]
    if sympy.false in formulas:
        return
    free = [variable for variable in probe.variables if variable not in fixed]
    with Z3_LOCK:
        model = _model(_Hopeful(probe.budget), formulas, free, fixed)
    if model is None:
        return
    options = [
        [sympy.ceiling(value), sympy.floor(value)] if variable.is_integer else [value]
        for variable, value in model.items()
    ]
    for values in islice(product(*options), _MAX_ROUNDINGS):
        yield {**fixed, **dict(zip(free, values, strict=True))}


def _model(
    checker: Draft, formulas: list[Boolean], free: list[sympy.Symbol], fixed: Point
) -> Point | None:
    scope = {variable: checker.unknown("x", integer=bool(variable.is_integer)) for variable in free}
    for formula in formulas:
        with suppress(ProofError):  # what cannot be read is left to evaluation
            checker.assume(formula, {**scope, **fixed})
    answer, solver = checker.solver.solve(
        [fact for fact, _ in checker.facts.values()], checker.effort
    )
    if answer != z3.sat:
        return None
    return {
        variable: _number(value_in(solver.model(), polynomial(scope[variable])))
        for variable in free
    }


def _specialised(formula: Boolean, fixed: Point) -> Boolean:
    """With the integers known, powers and short sums become polynomials."""
    special = simplified_at(formula, fixed) if fixed else None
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
        fraction = fmpq(value.as_string())  # `int` would refuse a long one
        return Rational(int(fraction.p), int(fraction.q))
    coefficients = [_number(coefficient) for coefficient in reversed(value.poly())]
    roots = sympy.Poly(coefficients, sympy.Symbol("x")).real_roots()
    near = _number(value.approx(40))
    return min(roots, key=lambda root: abs(root.evalf(45) - near))
