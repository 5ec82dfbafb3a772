"""Looks at one statement at one point at a time."""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy
from flint import fmpq
from sympy import Expr, Symbol

from theory.proof.checker import failure_at
from theory.proof.evaluate import MAX_SUM_TERMS, Point, enclose
from theory.proof.language import Statement
from theory.proof.precision import working_precision
from theory.proof.terms import ForAll, Sequence
from theory.search.budget import Budget, OutOfTime

PRECISION = 192
_SECONDS_PER_TERM = 3e-5  # a generous guess at one term of a sum
_MAX_SYMBOLIC_EXPONENT = 2000


@dataclass(frozen=True)
class Counterexample:
    """A point at which the statement fails, or is `undefined` for the reason given.

    `shrunk` is false when time ran out before the point was as simple as it could be made.
    """

    point: Point
    undefined: str | None = None
    shrunk: bool = True


class Probe:
    """With `defined_only`, a point where a term has no value is of no interest."""

    def __init__(
        self,
        statement: Statement,
        variables: tuple[Symbol, ...],
        budget: Budget,
        *,
        defined_only: bool = False,
    ) -> None:
        self.statement, self.given, self.then = statement, statement.given, statement.then
        self.variables = variables
        self.defined_only = defined_only
        self.budget = budget
        self.max_terms = MAX_SUM_TERMS
        self.formulas = sympy.Tuple(*self.given, self.then)
        self._sums = self.formulas.atoms(sympy.Sum)

    def affordable(self, point: Point) -> bool:
        """Whether the sums at this point are short enough to add up."""
        self.budget.step()
        longest = max((_terms(total, point) for total in self._sums), default=0)
        if longest > self.max_terms:
            return False
        if longest * _SECONDS_PER_TERM > self.budget.left():
            raise OutOfTime  # to skip the point would let the clock choose the counterexample
        return True

    def refutation(self, point: Point) -> Counterexample | None:
        return self.confirm(point) if self.affordable(point) else None

    def first_refutation(self, points: Iterable[Point]) -> Counterexample | None:
        return next(filter(None, map(self.refutation, points)), None)

    def confirm(self, point: Point) -> Counterexample | None:
        point = {variable: point[variable] for variable in self.variables}
        failure = failure_at(self.statement, point)
        if failure is None or (self.defined_only and failure.undefined is not None):
            return None
        return Counterexample(point, failure.undefined)


def _terms(total: sympy.Sum, point: Point) -> int:
    """About how many terms the sum has, those of sums inside it included."""
    count, point = 1, dict(point)
    for index, *limits in reversed(total.limits):
        if any(limit.free_symbols - point.keys() for limit in limits):
            return 0  # it lies inside another sum, and is counted with that one
        ends = [exactly(limit, point) for limit in limits]
        if None in ends:
            return 0  # evaluation will give up at once
        count *= int(max(ends) - min(ends)) + 1  # type: ignore[type-var,operator]
        point[index] = max(ends, key=lambda end: abs(end or 0))
    inner = total.function.atoms(sympy.Sum)
    return count * max([1, *(_terms(part, point) for part in inner)])


def exactly(term: Expr, point: Point) -> sympy.Rational | None:
    """The term's value, if that is a fraction which evaluation reaches."""
    try:
        with working_precision(PRECISION):
            number = enclose(term, point)
    except ArithmeticError:
        return None
    return sympy.Rational(int(number.p), int(number.q)) if isinstance(number, fmpq) else None


def simplified_at(term: sympy.Basic, point: Point) -> sympy.Basic | None:
    """The term as SymPy simplifies it at the point; None where that is huge or has no value."""
    try:
        for part in sympy.postorder_traversal(term):
            if part.is_Pow:
                count = part.exp.xreplace(point).as_coeff_Add()[0].as_coeff_Mul()[0]
                if max(abs(count), count.q if count.is_Rational else 0) > _MAX_SYMBOLIC_EXPONENT:
                    return None
        result = term.xreplace(point)
    except (TypeError, ValueError):  # SymPy refuses to compare what is not real
        return None
    return None if result.has(sympy.zoo, sympy.nan, sympy.I) else result


def about_sequences(*formulas: sympy.Basic) -> bool:
    return bool(sympy.Tuple(*formulas).has(Sequence, ForAll))
