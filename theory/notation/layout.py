"""Lays a formula out in boxes: where its signs, brackets and fraction bars go.

SymPy's printers assume that a formula has been simplified: they drop brackets from one that has
not, and simplify parts of it. So terms are laid out here, as they were written.
"""

from collections.abc import Iterable
from typing import Any

import sympy
from flint import fmpz
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

from theory.notation.boxes import (
    Box,
    Either,
    Fenced,
    Fraction,
    Root,
    Scripts,
    Token,
    box_text,
    separated,
)
from theory.notation.symbols import (
    STAR,
    SUBSCRIPTS,
    Applied,
    At,
    Bars,
    Called,
    Expected,
    Glyph,
    Letter,
    Operator,
    Prime,
    as_prime,
    lowered,
    spelling,
    symbol_text,
)
from theory.proof.terms import Call, Element, ForAll

_LONG = 10**60
_LONGEST_LOWERED = 5
_RAISED = {"n": "ⁿ", "k": "ᵏ", "0": "⁰", "-1": "⁻¹"}
_WAYS = ((sympy.Lt, sympy.Le), (sympy.Gt, sympy.Ge))
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_CONNECTIVES: dict[type, Box] = {
    sympy.And: Token("words", " and "),
    sympy.Or: Token("words", " or "),
    sympy.Implies: " ⇒ ",
    sympy.Equivalent: " ⇔ ",
}
_BRACKETS = {sympy.Abs: "||", sympy.floor: "⌊⌋", sympy.ceiling: "⌈⌉"}
_E = Token("variable", "e")
_CONSTANTS: dict[Any, Box] = {sympy.E: _E, sympy.oo: "∞", -sympy.oo: ("-", "∞")}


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


class Layout:
    """The boxes of one formula. One that is `about_mdps` is ordered as r + γ·P v − v is."""

    def __init__(self, formula: sympy.Basic, about_mdps: bool) -> None:
        self._about_mdps = about_mdps
        self._symbols = {symbol_text(symbol.name) for symbol in formula.atoms(sympy.Symbol)}
        self._boxes: dict[Any, Box] = {}

    def box(self, term: Any) -> Box:
        if term not in self._boxes:  # Text and pages ask for the same parts.
            self._boxes[term] = self._laid_out(as_prime(term) or term)
        return self._boxes[term]

    def _laid_out(self, term: Any) -> Box:
        parts = term.args
        match term:
            case Operator():
                return Token("function", term.name)
            case sympy.Symbol():
                return "*" if term == STAR else _name(term.name)
            case sympy.Integer() if term.p >= 0 and _as_power(term) is None:
                return Token("number", str(fmpz(term.p)))
            case sympy.Add():
                return self._sum_of_terms(term)
            case sympy.Pow() if not _divides(term):
                return self._power(*parts)
            case sympy.Rational() | sympy.Mul() | sympy.Pow():
                return "-" if _is_subtracted(term) else "", self._size(term)
            case Relational():
                formulas = Relational | BooleanFunction
                sides = (self._fenced(side, isinstance(side, formulas)) for side in parts)
                return separated(sides, f" {_RELATIONS.get(term.rel_op, term.rel_op)} ")
            case Chain():
                links = (
                    (f" {_RELATIONS.get(x.rel_op, x.rel_op)} ", self.box(x.rhs)) for x in parts
                )
                return self.box(parts[0].lhs), *(box for link in links for box in link)
            case sympy.Not():
                return Token("words", "not "), Fenced(self.box(*parts))
            case _ if type(term) in _CONNECTIVES:
                return separated(map(self._connected, parts), _CONNECTIVES[type(term)])
            case ForAll():
                index, fact = map(self.box, parts)
                quantifier = Token("words", "for all integers "), index, Token("words", ": ")
                return "(", quantifier, fact, ")"
            case Call():
                return self._defined(term, "")
            case Prime():
                return self._defined(parts[0], "′")
            case Element():
                return self._element(*map(self.box, parts))
            case sympy.Sum():
                return self._series(term)
            case sympy.Limit():
                return self._limit(*parts)
            case sympy.Derivative():
                d = Token("variable", "d")
                by = ((Fraction(d, (d, self.box(x))), " ") for x in term.variables)
                return *by, self._fenced(term.expr, not _is_closed(term.expr))
            case Glyph():
                return self._glyph(term)
            case AppliedUndef():
                return _name(term.name), self._arguments(parts)
        if not parts:
            return _CONSTANTS.get(term) or Token("function", str(term))
        return self._function(term)

    def _fenced(self, term: Any, needed: bool) -> Box:
        return Fenced(self.box(term)) if needed else self.box(term)

    def _arguments(self, terms: Iterable[Any]) -> Box:
        return Fenced(separated(map(self.box, terms)))

    def _connected(self, part: Any) -> Box:
        """In plain brackets, as a line can break within those."""
        return ("(", self.box(part), ")") if isinstance(part, BooleanFunction) else self.box(part)

    def _sum_of_terms(self, total: Any) -> Box:
        terms = sympy.Add(*_summands(total), evaluate=False).as_ordered_terms()
        if self._about_mdps:
            terms.sort(key=lambda x: (_is_subtracted(x), x.is_Number, len(_factors(x))))
        # A page has the added terms first: e − 1, and not −1 + e.
        return Either(self._signed(terms), self._signed(sorted(terms, key=_is_subtracted)))

    def _signed(self, terms: list[Any]) -> Box:
        row: list[Box] = []
        for term in terms:
            plus, minus = (" + ", " - ") if row else ("", "-")
            row += [minus if _is_subtracted(term) else plus, self._size(term)]
        return tuple(row)

    def _size(self, term: Any) -> Box:
        """The term without its leading minus sign."""
        if not (term.is_Mul or term.is_Rational or _divides(term)):
            return self.box(term)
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
        above = above or [sympy.S.One]
        if not below:
            return self._product(above)
        top, bottom = self._product(above), self._product(below)
        return Fraction(
            Either(top, self.box(*above)) if len(above) == 1 else top,
            Either(bottom, self.box(*below)) if len(below) == 1 else Either(Fenced(bottom), bottom),
        )

    def _product(self, factors: list[Any]) -> Box:
        row: list[Box] = []
        for place, factor in enumerate(factors):
            box = self._fenced(factor, not _is_factor(factor))
            if isinstance(factor, sympy.Sum | sympy.Derivative):
                # On a page it would seem to take in the factors after it.
                typeset = self._fenced(factor, place < len(factors) - 1)
                box = Either(self.box(factor) if isinstance(factor, sympy.Sum) else box, typeset)
            if place > 0:
                # Side by side, 2 and 3 would be 23, and bars would pair up in two ways.
                bars = factor.has(sympy.Abs) or factors[place - 1].has(sympy.Abs)
                dot = "·" if bars or box_text(box)[0].isdigit() else ""
                row.append(Either("·" if self._about_mdps else "*", dot))
            row.append(box)
        return tuple(row)

    def _power(self, base: Any, exponent: Any) -> Box:
        if exponent is sympy.S.Half:
            return Root(self.box(base))
        bottom = self._fenced(base, not _is_base(base))
        if isinstance(base, sympy.exp):  # On a page it is a power itself.
            bottom = Either(bottom, Fenced(bottom))
        top = Either(self._fenced(exponent, not _is_base(exponent)), self.box(exponent))
        return Scripts(bottom, top)

    def _function(self, term: Any) -> Box:
        name, parts = type(term).__name__, term.args
        if isinstance(term, sympy.Max | sympy.Min):
            parts = sorted(parts, key=sympy.default_sort_key)
        arguments = self._arguments(parts)
        typeset: Box = Token("function", name.lower()), arguments
        if type(term) in _BRACKETS:
            typeset = Fenced(self.box(*parts), _BRACKETS[type(term)])
        elif isinstance(term, sympy.exp):
            typeset = Scripts(_E, self.box(*parts))
        return Either((Token("function", name), arguments), typeset)

    def _defined(self, call: Call, prime: str) -> Box:
        given = [separated(map(self.box, call.arguments))] if call.arguments else []
        given += ((self.box(x), " := ", self.box(new)) for x, new in call.replaced.items())
        name = Either(symbol_text(call.definition.name), _name(call.definition.name))
        return name, prime, Fenced(separated(given, "; ")) if given else ""

    def _element(self, sequence: Box, index: Box) -> Box:
        """rₖ₊₁, or r[T] where text has no such subscript or it could be misread."""
        name, low = box_text(sequence), lowered(box_text(index).replace(" ", ""))
        in_text: Box = sequence, Fenced(index, "[]")
        is_plain = name.isalpha() and SUBSCRIPTS.isdisjoint(name)
        if is_plain and low and len(low) <= _LONGEST_LOWERED and name + low not in self._symbols:
            in_text = name + low
        return Either(in_text, Scripts(sequence, below=index))

    def _series(self, total: Any) -> Box:
        signs = (
            Scripts("∑", self.box(last), (self.box(index), "=", self.box(first)), stacked=True)
            for index, first, last in reversed(total.limits)
        )
        ranges = separated(map(self._arguments, total.limits))
        in_text = "Sum", Fenced((self.box(total.function), ", ", ranges))
        return Either(in_text, (*signs, self._governed(total.function)))

    def _limit(self, term: Any, variable: Any, point: Any, sides: Any) -> Box:
        end = self.box(point)
        if not point.is_infinite and sides.name in ("+", "-"):
            raised = Scripts(self._fenced(point, not _is_closed(point)), sides.name)
            end = Either((end, "⁺" if sides.name == "+" else "⁻"), raised)
        approach = self.box(variable), " → ", end
        sign = Scripts(Token("function", "lim"), below=approach, stacked=True)
        in_text = "lim", Fenced((self.box(term), ", ", approach))
        return Either(in_text, (sign, " ", self._governed(term)))

    def _governed(self, term: Any) -> Box:
        """What follows ∑ or lim."""
        return self._fenced(term, term.is_Add or _is_subtracted(term))

    def _glyph(self, glyph: Glyph) -> Box:
        first, *rest = glyph.args
        match glyph:
            case Applied():
                bare = _is_operand(*rest) and not rest[0].is_Number
                return self.box(first), " " if bare else "", self._fenced(rest[0], not bare)
            case Called():
                return self._fenced(first, not _is_operand(first)), self._arguments(rest)
            case Expected():
                return self.box(first), Fenced(self.box(*rest), "[]")
            case Bars():
                return Fenced(self.box(first), "‖‖")
        base = self._fenced(first, _has_scripts(first) or first.is_Add)
        above, below = (separated(map(self.box, script), ",") for script in rest)
        if not (above or below):
            return base
        raised, low = box_text(above), box_text(below)
        if raised in _RAISED and not low:
            raised = _RAISED[raised]
        elif raised not in ("", "*"):
            raised = f"^{_braced(raised, followed=bool(low))}"
        return Either(
            (base, raised, f"_{_braced(low)}" if low else ""), Scripts(base, above, below)
        )


def _braced(script: str, followed: bool = False) -> str:
    """A script in text, in braces unless its end is plain to see."""
    word = script.strip("*′″‴\u0302\u0303\u0304")
    return script if word.isalnum() and not (followed and len(word) > 2) else f"{{{script}}}"


def _name(name: str) -> Box:
    if (spelled := spelling(name)) is None:
        return Either(repr(name), Token("variable", f"‘{name}’"))
    letter: Box = Token("variable", spelled.stem, spelled.accent), spelled.primes
    if subscript := spelled.subscript:
        is_number = subscript.isascii() and subscript.isdigit()
        letter = Scripts(letter, below=Token("number" if is_number else "variable", subscript))
    return Either(symbol_text(name), letter)


def _is_operand(term: Any) -> bool:
    """Whether the term needs no brackets after an operator such as P."""
    return isinstance(term, Applied) or _is_closed(term)


def _is_subtracted(term: Any) -> bool:
    """Whether the term is printed with a minus sign in front."""
    first = _factors(term)[0]
    return bool(first.is_Rational and first.p < 0)


def _is_closed(term: Any) -> bool:
    """Whether the term needs no brackets anywhere: a name, a natural number or a call."""
    if term.is_Number:
        return bool(term.is_Integer and term.p >= 0 and _as_power(term) is None)
    if isinstance(term, Glyph):
        return not isinstance(term, Applied)
    is_call = term.is_Function or isinstance(term, sympy.Max | sympy.Min | Call | Prime | Element)
    return bool(term.is_Atom or is_call or as_prime(term))


def _has_scripts(term: Any) -> bool:
    return isinstance(term, Letter) and any(map(len, term.args[1:]))


def _is_base(term: Any) -> bool:
    """Whether the term needs no brackets in a power."""
    return _is_closed(term) and not _has_scripts(term)


def _is_factor(term: Any) -> bool:
    """Whether the term needs no brackets in a product."""
    return _is_operand(term) or (term.is_Pow and not _divides(term))


def _divides(term: Any) -> bool:
    return bool(term.is_Pow and term.exp.is_Rational and term.exp.p < 0)


def _as_power(number: Any) -> Any:
    """The size of a long fraction as a power, such as (999/1000)^2000, if it is one."""
    parts, exponent = [fmpz(abs(number.p)), fmpz(number.q)], 1
    if max(parts) < _LONG:
        return None
    for degree in sympy.primerange(max(parts).bit_length()):
        if not all(part.is_perfect_power() for part in parts):
            break
        while all(part.root(degree) ** degree == part for part in parts):
            parts, exponent = [part.root(degree) for part in parts], exponent * degree
    base = sympy.Rational(*map(int, parts))
    return sympy.Pow(base, exponent, evaluate=False) if exponent > 1 else None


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
    others.sort(
        key=lambda factor: 2 if isinstance(factor, Applied | At | Letter) else factor.has(Glyph)
    )
    return [factor for factor in factors if factor.is_Rational] + others
