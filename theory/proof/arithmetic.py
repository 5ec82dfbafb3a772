"""Reads the terms about numbers as values, and proves that each is defined.

A power or a logarithm becomes an atom, and its axiom (see `axioms`) is added to what is known.
Exponents are split by b^(x+y) = b^x·b^y where that is valid, so γⁿ, γⁿ⁺¹ and γ²ⁿ share one atom.
0⁰ is 1. A limit is an atom too, and `Approach` works out those that are *visible* from their form.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy
import z3
from sympy import Add, Expr, Mul, Symbol, oo

from theory.errors import ProofError
from theory.proof import axioms, terms
from theory.proof.derivative import above_and_below, derivative, moving_parts
from theory.proof.functions import TERMS, kind_of
from theory.proof.knowledge import Scope, conjunction, is_whole, normal
from theory.proof.mdp_terms import Mix, Operation, Sort
from theory.proof.terms import free_symbols, outermost, rebuilt, text, unfold

if TYPE_CHECKING:
    from theory.proof.checker import Checker

MAX_DEGREE = 64  # a higher power stays one atom
MAX_ROOT = 12


def read_function(checker: Checker, term: Expr, scope: Scope) -> Expr:
    """Any other entry of `TERMS`, such as a logarithm."""
    kind = kind_of(term)
    if kind.value is None or (kind.positive_argument and len(term.args) != 1):
        raise ProofError(f"the checker does not know the term {text(term)}")
    parts = [checker.value(part, scope) for part in term.args]
    if kind.positive_argument:
        checker.require(checker.compare(parts[0], ">", 0), "that {} is defined", term)
    return applied(checker, type(term), *parts)


def read_derivative(checker: Checker, term: sympy.Derivative, scope: Scope) -> Expr:
    if term.derivative_count != 1:
        raise ProofError("the checker knows first derivatives only")
    function, (x,) = unfold(term.expr), term.variables
    moving = moving_parts(function, x, along_mixtures=True)
    checker.value(function, scope)
    for part in moving:
        if isinstance(part, Operation) and any(mix.has(x) for mix in part.atoms(Mix)):
            inside = checker.between(sympy.S.Zero, "<", scope[x], "<", sympy.S.One)
            checker.require(inside, "that 0 < {} < 1, as a derivative along a mixture needs", x)
        # A whole power is smooth wherever it is defined.
        if part.is_Pow and (part.exp.has(x) or not is_whole(checker.value(part.exp, scope))):
            relation = ">" if part.exp.has(x) else "!="
            smooth = checker.compare(checker.value(part.base, scope), relation, 0)
            checker.require(smooth, "that {} is differentiable", part)
    return checker.value(derivative(function, x), scope)


def applied(checker: Checker, function: type, *arguments: Expr) -> Expr:
    """The atom for a function of these values, of which its axiom is then known."""
    arguments = tuple(map(normal, arguments))
    sort = checker.sort(sympy.Tuple(*arguments))
    atom = checker.atom(function, *arguments, sort=sort, integer=TERMS[function].whole)
    if function in axioms.TERM_AXIOMS:
        _add_axiom(checker, function, arguments, atom)
    return atom


def _add_axiom(checker: Checker, function: type, arguments: tuple[Expr, ...], value: Expr) -> None:
    key = _add_axiom, function, arguments, value
    if key in checker.remembered and checker.remembered[key].get_id() in checker.facts:
        return
    axiom = axioms.TERM_AXIOMS[function]
    scope = {**dict(zip(axiom.term.args, arguments, strict=True)), axioms.value: value}
    checker.remembered[key] = checker.solver.simplified(checker.formula(axiom.fact, scope))
    checker.add(checker.remembered[key])
    checker.axioms_used.add(axiom.name)


def power(checker: Checker, base: Expr, exponent: Expr, term: Expr) -> Expr:
    """One value to the power of another. Messages name `term`."""
    compare, exponent = checker.compare, normal(exponent)
    if exponent.is_Integer and abs(exponent) <= MAX_DEGREE:
        if exponent < 0:
            checker.require(compare(base, "!=", 0), "that {} is not zero", term.base)
            if normal(base) == 0:
                return sympy.S.Zero  # what is known here is contradictory: any value will do
        return base**exponent
    base = normal(base)
    positive = compare(base, ">", 0)
    defined = [positive, conjunction(compare(base, "==", 0), compare(exponent, ">", 0))]
    if is_whole(exponent):
        defined += [compare(base, "!=", 0), compare(exponent, ">=", 0)]
    if not checker.plainly_shows(positive):
        checker.require(z3.Or(*defined), "that {} is defined", term)
    if base == 1:
        return base
    parts = [part.as_coeff_Mul() for part in sympy.Add.make_args(sympy.expand(exponent))]
    if not (exponent.is_Rational or _may_split(checker, base, parts)):
        return applied(checker, sympy.Pow, base, exponent)
    product = sympy.Mul(*(_power_part(checker, base, count, unit) for count, unit in parts))
    _add_axiom(checker, sympy.Pow, (base, exponent), product)
    return product


def _may_split(checker: Checker, base: Expr, parts: list[tuple[Expr, Expr]]) -> bool:
    def plainly(value: Expr, relation: str) -> bool:
        return checker.plainly_shows(checker.compare(value, relation, 0))

    if plainly(base, ">"):
        return True
    if not all(count.is_Integer and is_whole(unit) for count, unit in parts):
        return False
    return plainly(base, "!=") or all(count > 0 and plainly(unit, ">=") for count, unit in parts)


def _power_part(checker: Checker, base: Expr, count: sympy.Rational, unit: Expr) -> Expr:
    """base^(count·unit), as a whole power of base^unit or of one of its roots."""
    if abs(count.p) > MAX_DEGREE or count.q > MAX_ROOT:
        return applied(checker, sympy.Pow, base, count * unit)
    whole = base if unit == 1 else applied(checker, sympy.Pow, base, unit)
    if count.q == 1:
        return whole**count.p
    root = applied(checker, sympy.Pow, base, unit / count.q)
    checker.add(checker.compare(root**count.q, "==", whole))
    return root**count.p


@contextmanager
def nearby(
    checker: Checker, limit: sympy.Limit, near: Expr | int, scope: Scope
) -> Iterator[Approach]:
    """The variable is at least `near`, or within `near` of a finite point but not on it."""
    _, variable, point, sides = limit.args
    terms.require_plain(variable, integer=point is oo and bool(variable.is_integer))
    x, reach = checker.unknown("x", integer=bool(variable.is_integer)), checker.number(near, scope)
    if point is oo:
        stretch = checker.compare(x, ">=", reach)
    else:
        point = checker.number(point, scope)
        checker.require(checker.compare(reach, ">", 0), "that {} > 0", near)
        gaps = [x - point if side == "+" else point - x for side in sides.name]
        stretch = z3.Or(*(checker.between(sympy.S.Zero, "<", gap, "<", reach) for gap in gaps))
    with checker.assuming(stretch):
        yield Approach(checker, variable, point, {**scope, variable: x})


def limit_atom(checker: Checker, limit: sympy.Limit, scope: Scope) -> Expr:
    limit = unfold(limit)
    symbols = sorted(free_symbols(limit), key=sympy.srepr)
    values = [normal(scope[x] if x in scope else checker.value(x, scope)) for x in symbols]
    return checker.atom(limit, *values, sort=Sort.NUMBER)


@dataclass(frozen=True)
class Approach:
    """`variable` tends to the value `point`, or to oo. `scope` gives the other variables."""

    checker: Checker
    variable: Symbol
    point: Expr
    scope: Scope

    def moves(self, term: Expr) -> bool:
        return self.variable in free_symbols(term)

    def at(self, value: Expr | int) -> Scope:
        return {**self.scope, self.variable: sympy.S(value)}

    def _require(self, value: Expr, relation: str, number: int) -> None:
        """A condition of one way to see a limit. If it fails, `limit` tries the next way."""
        self.checker.require(self.checker.compare(value, relation, number), "a condition")

    def limit(self, term: Expr) -> Expr:
        """The limit of a term that is known to be defined on the last stretch of the way."""
        term = unfold(term)
        if not self.moves(term):
            return self.checker.value(term, self.scope)
        ends = (self._rational, self._geometric, self._partial_sum, self._falling_power)
        rules = ends if self.point is oo else (self._continuous_at, self._slopes)
        for rule in (*rules, self._of_parts, self._compound):
            with suppress(ProofError):
                if (limit := rule(term)) is not None:
                    return limit
        raise ProofError(f"cannot see the limit of {text(term)}")

    def _of_parts(self, term: Expr) -> Expr | None:
        """A function that is continuous at the limits of its arguments."""
        if kind_of(term).value is None or kind_of(term).whole:
            return None
        parts = {sympy.Dummy(): self.limit(part) for part in term.args}
        if term.is_Pow and self.moves(term.exp):
            self._require(next(iter(parts.values())), ">", 0)
        return self.checker.value(rebuilt(term.func, list(parts)), parts)

    def _compound(self, term: Expr) -> Expr | None:
        """Where b tends to 1, bˣ has the limit of e^((b − 1)·x)."""
        if not term.is_Pow:
            return None
        self._require(self.limit(term.base), "==", 1)
        rate = rebuilt(Mul, (rebuilt(Add, (term.base, -1)), term.exp))
        return self.limit(rebuilt(sympy.exp, (rate,)))

    def _continuous_at(self, term: Expr) -> Expr | None:
        return self.checker.value(term, self.at(self.point)) if _is_continuous(term, self) else None

    def _slopes(self, term: Expr) -> Expr | None:
        """A quotient of two functions that vanish at the point tends to that of their slopes."""
        sides = above_and_below(term)
        if not self.moves(sides[1]):
            return None
        slopes, there = [], self.at(self.point)
        for side in sides:
            self._require(self.checker.value(side, there), "==", 0)
            slopes.append(self.checker.value(sympy.Derivative(side, self.variable), there))
        return self._quotient(*slopes)

    def _quotient(self, above: Expr, below: Expr) -> Expr:
        self._require(below, "!=", 0)
        return sympy.S.Zero if normal(below) == 0 else above / below  # 0 only in a contradiction

    def _fraction(self, term: Expr) -> tuple[sympy.Poly, sympy.Poly]:
        """The term as a quotient of polynomials in the variable."""
        x = self.checker.unknown("x")

        def read(part: Expr) -> Expr:
            if part == self.variable or not self.moves(part):
                return self.checker.value(part, self.at(x))
            if part.is_Add or part.is_Mul:
                return part.func(*map(read, part.args))
            if part.is_Pow and part.exp.is_Integer and normal(base := read(part.base)) != 0:
                return base**part.exp
            raise ProofError(f"{text(part)} is not a rational function")

        above, below = normal(read(term)).as_numer_denom()
        return sympy.Poly(above, x), sympy.Poly(below, x)

    def _rational(self, term: Expr) -> Expr | None:
        above, below = self._fraction(term)
        if above.degree() > below.degree():
            return None
        return self._quotient(above.nth(below.degree()), below.LC())

    def _geometric(self, term: Expr) -> Expr | None:
        """A rational function times xⁿ tends to 0 if |x| < 1."""
        ratio = sympy.S.One
        for factor in _factors(term):
            base, exponent = (sympy.E, *factor.args) if factor.func is sympy.exp else (factor, 1)
            base, exponent = factor.args if factor.is_Pow else (base, sympy.S(exponent))
            if self.moves(base) or not self.moves(exponent):
                self._fraction(factor)
                continue
            above, below = self._fraction(exponent)
            if above.degree() > 1 or below.degree() > 0:
                return None
            slope = self._quotient(above.nth(1), below.LC())
            ratio *= power(self.checker, self.checker.value(base, self.scope), slope, factor)
        for relation, end in (("<", 1), (">", -1)):
            self._require(ratio, relation, end)
        return sympy.S.Zero

    def _falling_power(self, term: Expr) -> Expr | None:
        """A negative power of what grows without bound tends to 0."""
        if not term.is_Pow or self.moves(term.exp):
            return None
        self._require(self.checker.value(term.exp, self.scope), "<", 0)
        above, below = self._fraction(term.base)
        self._require(above.LC(), "!=", 0)
        return sympy.S.Zero if above.degree() > below.degree() else None

    def _partial_sum(self, term: Expr) -> Expr | None:
        if not (isinstance(term, sympy.Sum) and self.variable.is_integer):
            return None
        summand, index, first, last = outermost(term)
        series = rebuilt(sympy.Sum, (summand, sympy.Tuple(index, first, oo)))
        if self.moves(series) or last is oo or not (last - self.variable).is_Integer:
            return None
        return self.checker.value(series, self.scope)


def _factors(term: Expr) -> list[Expr]:
    return [factor for part in term.args for factor in _factors(part)] if term.is_Mul else [term]


def _is_continuous(term: Expr, way: Approach) -> bool:
    """Whether the term is continuous wherever it is defined. 0ˣ is not."""
    if term.is_Symbol or not way.moves(term):
        return True
    if isinstance(term, sympy.Sum):
        fixed = not any(way.moves(limit) or limit.has(oo) for limit in term.limits)
        return fixed and _is_continuous(term.function, way)
    if kind_of(term).value is None or kind_of(term).whole or (term.is_Pow and way.moves(term.exp)):
        return False
    return all(_is_continuous(part, way) for part in term.args)
