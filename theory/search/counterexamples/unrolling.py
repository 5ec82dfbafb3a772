"""Asks z3 for sequences, once every number has a value. Its answer is only a proposal."""

import operator
from collections.abc import Sequence as Several
from functools import reduce
from typing import Any

import sympy
import z3
from flint import arb, fmpq
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory.proof.evaluate import COMPARISONS, Point, enclose
from theory.proof.knowledge import Z3_LOCK
from theory.proof.precision import working_precision
from theory.proof.terms import (
    PLACE,
    PRECISIONS,
    TERMS,
    Element,
    ForAll,
    Listing,
    Unsettled,
    kind_of,
    outermost,
)
from theory.search.budget import Budget

_WORK = 200_000
_MAX_TERMS = 64
_SERIES_TERMS = 12
_FAR = 40


def solved(
    formulas: Several[Boolean],
    numbers: Point,
    sequences: Several[Symbol],
    tail: tuple[Expr, ...],
    budget: Budget,
) -> Point | None:
    """A point at which the formulas seem true. Beyond its listed terms, each sequence is a constant
    plus multiples of the functions in `tail`."""
    with Z3_LOCK, working_precision(PRECISIONS[-1]):
        try:
            return _Unrolling(numbers, sequences, tail, budget).solved(formulas)
        except (ArithmeticError, z3.Z3Exception):
            return None


class _Unrolling:
    def __init__(
        self, numbers: Point, sequences: Several[Symbol], tail: tuple[Expr, ...], budget: Budget
    ) -> None:
        self.numbers, self.sequences, self.budget = numbers, sequences, budget
        self.tail = (sympy.S.One, *tail)
        self.context = z3.Context()
        self.unknowns: dict[tuple[Symbol, str, int], Any] = {}
        self.listed: range | None = None  # Until it is fixed, every term that is read is listed.

    def solved(self, formulas: Several[Boolean]) -> Point | None:
        solver = z3.SimpleSolver(ctx=self.context)
        solver.set(rlimit=_WORK, ctrl_c=False)
        values = {x: enclose(number, {}) for x, number in self.numbers.items()}
        solver.add([self.formula(fact, values) for fact in formulas if not fact.has(ForAll)])
        places = [0, 1, *(place for _, _, place in self.unknowns)]
        self.listed = range(min(places), max(places) + 1)
        if len(self.listed) > 2 * _MAX_TERMS:
            return None
        solver.add([self.formula(fact, values) for fact in formulas if fact.has(ForAll)])
        if solver.check() != z3.sat:
            return None
        model = solver.model()
        settled: list[Any] = []
        for key in sorted(
            self.unknowns, key=lambda key: (key[1] == "listed", -key[2], key[0].name)
        ):
            for simple in (0, 1, -1):
                self.budget.step()
                if solver.check(*settled, wish := self.unknowns[key] == simple) == z3.sat:
                    model, settled = solver.model(), [*settled, wish]
                    break
        return {**self.numbers, **{x: self._listing(x, model) for x in self.sequences}}

    def _listing(self, sequence: Symbol, model: Any) -> Listing:
        def number(part: str, place: int) -> Expr:
            value = model.eval(self._unknown(sequence, part, place), model_completion=True)
            if not z3.is_rational_value(value):
                raise Unsettled
            return sympy.Rational(value.as_fraction())

        before, after = (
            sympy.Add(*(number(part, n) * shape for n, shape in enumerate(self.tail)))
            for part in ("before", "after")
        )
        listed = self.listed or range(0)
        values = [number("listed", place) for place in listed]
        while values and values[-1] == after.subs(PLACE, listed.start + len(values) - 1):
            values.pop()
        return Listing(listed.start, values, before, after)

    def _unknown(self, *key: Any) -> Any:
        if key not in self.unknowns:
            self.unknowns[key] = z3.Real(f"x{len(self.unknowns)}", self.context)
        return self.unknowns[key]

    def _z3(self, value: Any) -> Any:
        if isinstance(value, arb):
            mantissa, exponent = value.mid().man_exp()
            value = fmpq(mantissa) * fmpq(2) ** exponent
        return z3.RealVal(str(value), self.context) if isinstance(value, fmpq) else value

    def formula(self, claim: Basic, values: dict[Symbol, Any]) -> Any:
        if isinstance(claim, BooleanAtom):
            return z3.BoolVal(bool(claim), self.context)
        if isinstance(claim, Relational):
            sides = [self.value(side, values) for side in claim.args]
            if not any(map(z3.is_expr, sides)):
                return z3.BoolVal(bool(COMPARISONS[claim.rel_op](*sides)), self.context)
            return COMPARISONS[claim.rel_op](*map(self._z3, sides))
        if isinstance(claim, ForAll):
            self.budget.step()
            index, fact = claim.args
            listed = self.listed or range(0)
            near = range(listed.start - 3, listed.stop + 3)
            places = (listed.start - _FAR, *near, listed.stop + _FAR)
            return z3.And([self.formula(fact, {**values, index: fmpq(at)}) for at in places])
        parts = [self.formula(claim.args[0], values)]
        if isinstance(claim, sympy.Implies) and z3.is_false(z3.simplify(parts[0])):
            return z3.BoolVal(True, self.context)
        parts += [self.formula(part, values) for part in claim.args[1:]]
        if isinstance(claim, sympy.Equivalent):
            return z3.And([parts[0] == part for part in parts[1:]])
        return getattr(z3, type(claim).__name__)(*parts)

    def value(self, term: Basic, values: dict[Symbol, Any]) -> Any:
        """A number, or a z3 term if it depends on a sequence."""
        if isinstance(term, Symbol):
            return values[term]
        if term.is_Rational:
            return fmpq(term.p, term.q)
        if isinstance(term, Element):
            return self._element(term.args[0], self._whole(term.args[1], values))
        if isinstance(term, sympy.Sum):
            self.budget.step()
            summand, index, first, last = outermost(term)
            low = self._whole(first, values)
            high = low + _SERIES_TERMS if last is sympy.oo else self._whole(last, values)
            if high - low > _MAX_TERMS:
                raise Unsettled
            places = map(fmpq, range(low, high + 1))
            parts = [self.value(summand, {**values, index: place}) for place in places]
            return self._applied(sympy.Add, [fmpq(0), *parts])
        if kind_of(term).value is None:
            raise Unsettled
        return self._applied(type(term), [self.value(part, values) for part in term.args])

    def _applied(self, head: Any, parts: list[Any]) -> Any:
        if not any(map(z3.is_expr, parts)):
            return TERMS[head].value(*parts)  # type: ignore[misc]
        if head is sympy.Pow and isinstance(parts[1], fmpq) and parts[1].q == 1:
            power = reduce(operator.mul, [parts[0]] * abs(int(parts[1].p)), self._z3(fmpq(1)))
            return power if parts[1] >= 0 else 1 / power
        parts = [self._z3(part) for part in parts]
        if head in (sympy.Add, sympy.Mul):
            return reduce(operator.add if head is sympy.Add else operator.mul, parts)
        if head not in (sympy.Abs, sympy.Max, sympy.Min):
            raise Unsettled
        better = operator.le if head is sympy.Min else operator.ge
        if head is sympy.Abs:
            parts.append(-parts[0])
        return reduce(lambda a, b: z3.If(better(a, b), a, b), parts)

    def _whole(self, term: Basic, values: dict[Symbol, Any]) -> int:
        if not (isinstance(number := self.value(term, values), fmpq) and number.q == 1):
            raise Unsettled
        return int(number.p)

    def _element(self, sequence: Symbol, place: int) -> Any:
        if self.listed is None or place in self.listed:
            return self._unknown(sequence, "listed", place)
        part = "before" if place < self.listed.start else "after"
        sizes = (self._z3(self.value(shape, {PLACE: fmpq(place)})) for shape in self.tail[1:])
        others = (size * self._unknown(sequence, part, n) for n, size in enumerate(sizes, 1))
        return reduce(operator.add, others, self._unknown(sequence, part, 0))
