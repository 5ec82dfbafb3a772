"""Lays a term out as a formula: where its signs, brackets and fraction bars go.

SymPy's printers assume that a formula has been simplified: they drop brackets from one that has
not, and simplify parts of it. So terms are laid out here, as they were written.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, Self

import sympy
from flint import fmpz
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from theory.notation import formula as shapes
from theory.notation.formula import Binding, Formula, bound, called, fenced, row, scripts, separated
from theory.notation.symbols import SUBSCRIPTS, Prime, as_prime, lowered, spelled
from theory.proof.terms import Call, Element, ForAll

_LONG = 10**60
_LONGEST_LOWERED = 5
_WAYS = ((sympy.Lt, sympy.Le), (sympy.Gt, sympy.Ge))
_RELATIONS = {"==": " = ", "!=": " ≠ ", "<=": " ≤ ", ">=": " ≥ ", "<": " < ", ">": " > "}
_CONNECTIVES = {
    sympy.And: shapes.words(" and "),
    sympy.Or: shapes.words(" or "),
    sympy.Implies: " ⇒ ",
    sympy.Equivalent: " ⇔ ",
}
_BRACKETS = {sympy.Abs: "||", sympy.floor: "⌊⌋", sympy.ceiling: "⌈⌉"}
_CONSTANTS = {sympy.E: shapes.variable("e"), sympy.oo: row("∞")}
_CONSTANTS[-sympy.oo] = row("-", "∞", binding=Binding.SUM)


class Glyph(sympy.Dummy):  # type: ignore[misc]
    """A term that is written already. It stands last in a product, as in γ·P v."""

    formula: Formula
    is_applied: bool

    def __new__(cls, formula: Formula) -> Self:
        glyph: Self = super().__new__(cls, str(formula))
        glyph.formula, glyph.is_applied = formula, formula.binding is Binding.APPLIED
        return glyph

    @classmethod
    def class_key(cls) -> tuple[int, int, str]:
        return 4, 0, cls.__name__  # Glyphs are sorted after symbols.


class Chain(sympy.Basic):  # type: ignore[misc]
    """Inequalities that each begin where the last one ends, as in 0 ≤ γ < 1."""


def chained(formulas: Iterable[sympy.Basic]) -> list[sympy.Basic]:
    """The formulas, with each run of inequalities that go the same way as one `Chain`."""
    runs: list[list[sympy.Basic]] = []
    for formula in formulas:
        last = runs[-1][-1] if runs else None
        same_way = any(isinstance(last, way) and isinstance(formula, way) for way in _WAYS)
        if same_way and runs[-1][-1].rhs == formula.lhs:
            runs[-1].append(formula)
        else:
            runs.append([formula])
    return [Chain(*run) if len(run) > 1 else run[0] for run in runs]


@dataclass(frozen=True)
class Layout:
    """A formula `about_mdps` is ordered as r + γ·P v − v is. The `taken` names are of symbols."""

    about_mdps: bool
    taken: Collection[str]

    def formula(self, term: Any) -> Formula:
        term = as_prime(term) or term
        parts = map(self.formula, term.args)
        match term:
            case Glyph():
                return term.formula
            case sympy.Symbol():
                return spelled(term.name)
            case sympy.Integer() if term.p >= 0 and _as_power(term) is None:
                return shapes.number(str(fmpz(term.p)))
            case sympy.Add():
                return self._sum(term)
            case sympy.Pow(exp=sympy.S.Half):
                return shapes.root(next(parts))
            case sympy.Pow() if not _divides(term):
                base, exponent = parts
                text = f"{bound(base, Binding.ATOM)}^{bound(exponent, Binding.ATOM)}"
                return row(scripts(base, [exponent]), binding=Binding.POWER).in_text(text)
            case sympy.Rational() | sympy.Mul() | sympy.Pow():
                size = self._size(term)
                return _signed([("-", size)]) if _is_subtracted(term) else size
            case Relational():
                sides = (bound(side, Binding.SUM) for side in parts)
                return separated(sides, _RELATIONS[term.rel_op], Binding.RELATION)
            case Chain():
                later = (row(_RELATIONS[x.rel_op], self.formula(x.rhs)) for x in term.args[1:])
                return row(next(parts), *later, binding=Binding.RELATION)
            case sympy.Not():
                return row(shapes.words("not "), fenced(*parts), binding=Binding.CONNECTIVE)
            case _ if type(term) in _CONNECTIVES:
                # In plain brackets, as a line can break within those.
                inner = (row("(", x, ")") if x.binding < Binding.RELATION else x for x in parts)
                return separated(inner, _CONNECTIVES[type(term)], Binding.CONNECTIVE)
            case ForAll():
                index, fact = parts
                quantifier = shapes.words("for all integers "), index, shapes.words(": ")
                return row("(", *quantifier, fact, ")")
            case Call():
                return self._defined(term, "")
            case Prime():
                return self._defined(term.args[0], "′")
            case Element():
                return self._element(*parts)
            case sympy.Sum():
                return self._series(term)
            case sympy.Limit():
                return self._limit(*term.args)
            case sympy.Derivative():
                d = shapes.variable("d")
                by = (row(shapes.fraction(d, row(d, spelled(x.name))), " ") for x in term.variables)
                return row(*by, bound(next(parts), Binding.SCRIPTED), binding=Binding.QUOTIENT)
            case AppliedUndef():
                return called(spelled(term.name), *parts)
        if not term.args:
            return _CONSTANTS.get(term) or shapes.operator(str(term))
        return self._function(term)

    def _sum(self, total: Any) -> Formula:
        terms = sympy.Add(*_summands(total), evaluate=False).as_ordered_terms()
        if self.about_mdps:
            terms.sort(key=lambda x: (_is_subtracted(x), x.is_Number, len(_factors(x))))
        sizes = [("-" if _is_subtracted(term) else "+", self._size(term)) for term in terms]
        # A page has the added terms first: e − 1, and not −1 + e.
        return _signed(sorted(sizes, key=lambda size: size[0])).in_text(_signed(sizes))

    def _size(self, term: Any) -> Formula:
        """The term without its leading minus sign."""
        if not (term.is_Mul or term.is_Rational or _divides(term)):
            return self.formula(term)
        factors, above, below = _factors(term), [], []
        if factors[0].is_Rational:
            coefficient = factors.pop(0)
            above = [sympy.Integer(abs(coefficient.p))] if abs(coefficient.p) != 1 else []
            below = [sympy.Integer(coefficient.q)] if coefficient.q != 1 else []
        for factor in factors:
            if not _divides(factor):
                above.append(factor)
            elif factor.exp == -1:
                below.append(factor.base)
            else:
                below.append(sympy.Pow(factor.base, -factor.exp, evaluate=False))
        top = self._product(above or [sympy.S.One])
        return shapes.fraction(top, self._product(below)) if below else top

    def _product(self, factors: list[Any]) -> Formula:
        if len(factors) == 1:
            return self.formula(factors[0])
        written = [bound(self.formula(factor), Binding.POWER) for factor in factors]
        typeset: list[str] = []
        for place, (factor, formula) in enumerate(zip(factors, written, strict=True)):
            # Side by side, 2 and 3 would be 23, and bars would pair up in two ways.
            if place and (formula[0].isdigit() or "Abs(" in formula + written[place - 1]):
                typeset.append("·")
            # On a page, a sum would seem to take in the factors after it.
            is_open = isinstance(factor, sympy.Sum) and place < len(factors) - 1
            typeset.append(fenced(formula) if is_open else formula)
        times = "·" if self.about_mdps else "*"
        return row(*typeset, binding=Binding.PRODUCT).in_text(times.join(written))

    def _function(self, term: Any) -> Formula:
        name, is_unordered = type(term).__name__, isinstance(term, sympy.Max | sympy.Min)
        ordered = sorted(term.args, key=sympy.default_sort_key) if is_unordered else term.args
        parts = list(map(self.formula, ordered))
        typeset = called(shapes.operator(name.lower()), *parts)
        if type(term) in _BRACKETS:
            typeset = fenced(parts[0], _BRACKETS[type(term)])
        return typeset.in_text(f"{name}({', '.join(parts)})")

    def _defined(self, call: Call, prime: str) -> Formula:
        given = [separated(map(self.formula, call.arguments))] if call.arguments else []
        given += (separated(map(self.formula, change), " := ") for change in call.replaced.items())
        name = row(spelled(call.definition.name), prime)
        return called(name, separated(given, "; ")) if given else name

    def _element(self, name: Formula, index: Formula) -> Formula:
        """rₖ₊₁, or r[T] where text has no such subscript or it could be misread."""
        text, low = f"{name}[{index}]", lowered(index.replace(" ", ""))
        is_plain = name.isalpha() and SUBSCRIPTS.isdisjoint(name)
        if is_plain and low and len(low) <= _LONGEST_LOWERED and name + low not in self.taken:
            text = name + low
        return row(scripts(name, below=[index])).in_text(text)

    def _series(self, total: Any) -> Formula:
        summand = self.formula(total.function)
        ranges = [list(map(self.formula, limits)) for limits in total.limits]
        signs = (
            scripts(row("∑"), [last], [row(index, "=", first)], stacked=True)
            for index, first, last in reversed(ranges)
        )
        text = f"Sum({summand}, {', '.join(fenced(separated(limits)) for limits in ranges)})"
        return row(*signs, bound(summand, Binding.QUOTIENT), binding=Binding.POWER).in_text(text)

    def _limit(self, term: Any, variable: Any, point: Any, sides: Any) -> Formula:
        inside, end = self.formula(term), self.formula(point)
        if not point.is_infinite and sides.name in ("+", "-"):
            text = bound(end, Binding.ATOM) + ("⁺" if sides.name == "+" else "⁻")
            end = scripts(end, [sides.name]).in_text(text)
        approach = row(self.formula(variable), " → ", end)
        sign = scripts(shapes.operator("lim"), below=[approach], stacked=True)
        typeset = row(sign, " ", bound(inside, Binding.QUOTIENT), binding=Binding.QUOTIENT)
        return typeset.in_text(f"lim({inside}, {approach})")


def _signed(sizes: list[tuple[str, Formula]]) -> Formula:
    """The sum of these terms, each with its sign."""
    parts: list[str] = []
    for sign, size in sizes:
        parts += (f" {sign} " if parts else sign.strip("+"), bound(size, Binding.QUOTIENT))
    return row(*parts, binding=Binding.SUM)


def _is_subtracted(term: Any) -> bool:
    """Whether the term is printed with a minus sign in front."""
    first = _factors(term)[0]
    return bool(first.is_Rational and first.p < 0)


def _divides(term: Any) -> bool:
    return bool(term.is_Pow and term.exp.is_Rational and term.exp.p < 0)


def _as_power(number: Any) -> Any:
    """The size of a long fraction as a power, such as (999/1000)^2000, if it is one."""
    found = max(abs(number.p), number.q) >= _LONG and sympy.perfect_power(abs(number))
    return sympy.Pow(*found, evaluate=False) if found else None


def _summands(term: Any) -> list[Any]:
    return [x for part in term.args for x in _summands(part)] if term.is_Add else [term]


def _factors(term: Any) -> list[Any]:
    """The factors, with numbers first, and those in the order in which they were written."""
    if term.is_Rational and (power := _as_power(term)) is not None:
        return [sympy.sign(term), power]
    if not term.is_Mul:
        return [term]
    factors = [factor for part in term.args for factor in _factors(part)]
    others = sorted((f for f in factors if not f.is_Rational), key=sympy.default_sort_key)
    others.sort(key=lambda x: (x.has(Glyph), type(x) is Glyph and x.is_applied))
    return [factor for factor in factors if factor.is_Rational] + others
