"""Writes terms as text that `theory.syntax.parser` reads back as the same terms.

That holds for every term of the language over symbols that assume only their kind, as those of a
statement or a proof do. A term about MDPs is written with the words of `theory.bellman` where those
make just that term, and otherwise with the name of its class.
"""

import keyword
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any

import sympy
from sympy import Basic, Expr, S, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.errors import InputError
from theory.proof import mdp_terms as terms
from theory.proof.terms import Call, Definition, Element, ForAll, rebuilt
from theory.syntax import vocabulary
from theory.syntax.parser import parse
from theory.syntax.vocabulary import CONSTANTS, KINDS

_MAX_DECIMAL_BITS = 14_000  # Python's parser refuses a longer decimal integer, but not a hex one.


class _Binding(IntEnum):
    """How tightly a text holds together."""

    LOGIC, NOT, RELATION, SUM, PRODUCT, SIGN, POWER, ATOM = range(8)


def as_text(term: Basic) -> str:
    """The term or formula, to be read with `declarations(term)`."""
    return Printer(term).text(term)


def declarations(*formulas: Basic) -> str:
    """The `let` of these terms and formulas."""
    return Printer(*formulas).let


def claim_arguments(given: Sequence[Boolean], then: Boolean) -> dict[str, Any]:
    """`let`, `given` and `then` of the claim with these formulas."""
    printer = Printer(*given, then)
    return {"let": printer.let, "given": [*map(printer.text, given)], "then": printer.text(then)}


def _name(name: str) -> str:
    word = name.isidentifier() and not keyword.iskeyword(name)
    return name if word or name == "lambda" else repr(name)


def _declaration(symbol: Symbol) -> tuple[str, str]:
    """The name and kind that declare a symbol. Those of its MDP declare a kernel or a reward."""
    for kind, make in KINDS.items():
        mdp = make(symbol.name[2:]) if "MDP" in kind else None
        if symbol in ((mdp.kernel, mdp.r) if mdp else (make(symbol.name),)):
            return mdp.name if mdp else symbol.name, kind
    return symbol.name, "integer" if symbol.is_integer else "real"


def _named(term: Basic) -> Iterator[Symbol | Definition]:
    """The symbols and definitions in the term, each definition after those that it needs."""
    if isinstance(term, Symbol):
        yield term
    elif isinstance(term, Definition):
        yield from _named(sympy.Tuple(*term.parameters, term.body))
        yield term
    else:
        for part in term.args[:3] if isinstance(term, sympy.Limit) else term.args:
            yield from _named(part)


class Printer:
    """Writes several terms over one `let`.

    Of two variables with one name, the later is declared where it stands, as in `real('k')`.
    """

    def __init__(self, *formulas: Basic) -> None:
        whole = sympy.Tuple(*formulas)
        found = list(dict.fromkeys(_named(whole)))
        self._definitions: dict[str, Definition] = {}
        for named in found:
            defined = isinstance(named, Definition)
            if defined and self._definitions.setdefault(named.name, named) != named:
                raise InputError(f"two different definitions are called {named.name}")
        # An index must have its name, and a kernel knows better than a reward what its MDP is.
        bodies = sympy.Tuple(whole, *(named.body for named in self._definitions.values()))
        indices = {index.name for total in bodies.atoms(sympy.Sum) for index in total.variables}
        indices |= {general.args[0].name for general in bodies.atoms(ForAll)}
        self._kinds = dict.fromkeys(sorted(indices), "integer")
        symbols = (symbol for symbol in found if isinstance(symbol, Symbol))
        for symbol in sorted(symbols, key=lambda symbol: isinstance(symbol, terms.Reward)):
            name, kind = _declaration(symbol)
            if name not in self._definitions:
                self._kinds.setdefault(name, kind)
        self._names = {name: KINDS[kind](name) for name, kind in self._kinds.items()}
        self._names |= self._definitions

    @property
    def let(self) -> str:
        items = []
        for kind in KINDS:
            if names := sorted(name for name, own in self._kinds.items() if own == kind):
                items.append(f"{', '.join(map(_name, names))}: {kind}")
        for name, named in self._definitions.items():
            head = self._call(_name(name), *named.parameters) if named.parameters else _name(name)
            items.append(f"{head} = {self.text(named.body)}")
        return "; ".join(items)

    def text(self, term: Any, within: _Binding = _Binding.LOGIC) -> str:
        text, binding = self._written(sympy.Integer(term) if type(term) is int else term)
        return text if binding >= within else f"({text})"

    def _written(self, term: Any) -> tuple[str, _Binding]:
        if isinstance(term, Relational):
            left, right = (self.text(side, _Binding.SUM) for side in term.args)
            return f"{left} {term.rel_op} {right}", _Binding.RELATION
        if isinstance(term, sympy.And | sympy.Or):
            word = type(term).__name__.lower()
            return f" {word} ".join(self.text(x, _Binding.NOT) for x in term.args), _Binding.LOGIC
        if isinstance(term, sympy.Not):
            return f"not {self.text(term.args[0], _Binding.SUM)}", _Binding.NOT
        if isinstance(term, sympy.Rational):
            parts = (term.p,) if term.is_Integer else (term.p, term.q)
            digits = "/".join(
                hex(n) if n.bit_length() > _MAX_DECIMAL_BITS else str(n) for n in parts
            )
            whole = _Binding.SIGN if term < 0 else _Binding.ATOM
            return digits, whole if term.is_Integer else _Binding.PRODUCT
        if term is S.NegativeInfinity:
            return f"-{self._atom(S.Infinity)}", _Binding.SIGN
        if isinstance(term, sympy.Add):
            return self._sum(*term.args), _Binding.SUM
        if isinstance(term, sympy.Mul):
            return self._product(*term.args), _Binding.PRODUCT
        if _is_reciprocal(term):
            return f"1/{self.text(term.base, _Binding.SIGN)}", _Binding.PRODUCT
        if type(term) is sympy.Pow and term.exp != S.Half and term.base is not sympy.E:
            base, exponent = self.text(term.base, _Binding.ATOM), self.text(term.exp, _Binding.SIGN)
            return f"{base}**{exponent}", _Binding.POWER
        return self._atom(term), _Binding.ATOM

    def _sum(self, first: Expr, *others: Expr) -> str:
        text = self.text(first, _Binding.PRODUCT)
        for term in others:
            size = _without_sign(term)
            if size is not None and vocabulary.negative(size) == term:
                text += f" - {self.text(size, _Binding.PRODUCT)}"
            else:
                text += f" + {self.text(term, _Binding.PRODUCT)}"
        return text

    def _product(self, first: Expr, *others: Expr) -> str:
        text = f"({self.text(first)})" if first.is_Mul else self.text(first, _Binding.PRODUCT)
        for place, factor in enumerate(others):
            after_number = place == 0 and first.is_Rational
            if _is_reciprocal(factor) and not (after_number and first == 1):
                text += f"/{self.text(factor.base, _Binding.SIGN)}"
            elif factor.is_Rational and factor.p == 1 and factor.q > 1 and not after_number:
                text += f"/{self.text(factor.q)}"
            elif after_number and first == -1 and not factor.is_Number:
                text = f"-{self.text(factor, _Binding.POWER)}"
            else:
                text += f"*{self.text(factor, _Binding.POWER)}"
        return text

    def _call(self, name: str, /, *parts: Any, **named: Any) -> str:
        keywords = (f"{key}={self.text(value)}" for key, value in named.items())
        return f"{name}({', '.join([*map(self.text, parts), *keywords])})"

    def _variable(self, symbol: Symbol, index: str = "") -> str:
        name, kind = _declaration(symbol)
        text = (_name(name) if self._kinds.get(name) == kind else f"{kind}({name!r})") + index
        if isinstance(symbol, terms.Kernel | terms.Reward):
            return f"{text}.kernel" if isinstance(symbol, terms.Kernel) else f"{text}.r"
        return text

    def _atom(self, term: Any) -> str:
        for name, constant in CONSTANTS.items():
            if term is constant:
                return f"{name}()" if name in self._names else name
        match term:
            case terms.UntilEnd(args=[terms.Reward(name=name)]) if self._is_episodic(name[2:]):
                return f"{_name(name[2:])}.r"
            case Symbol():
                return self._variable(term)
            case Element(args=[sequence, index]):
                return self._variable(sequence, f"[{self.text(index)}]")
            case Call():
                return self._instance(term)
            case sympy.Tuple():
                return self._call("", *term)
            case sympy.Pow(exp=S.Half):
                return self._call("sqrt", term.base)
            case sympy.Limit(args=[*parts, side]):
                text = self._call("Limit", *parts)
                return text if parts[2].is_infinite else f"{text[:-1]}, {side.name!r})"
            case sympy.Derivative():
                return self._call("Derivative", term.expr, *term.variables)
            case ForAll():
                return self._call("for_all", *term.args)
            case terms.Operation() | terms.Notation():
                with suppress(InputError):
                    if parse(usual := terms.written(term, self.text), self._names) == term:
                        return usual
                return self._call(type(term).__name__, *term.args)
        return self._call(type(term).__name__, *term.args) if term.args else str(term)

    def _instance(self, call: Call) -> str:
        name, values = _name(call.definition.name), call.values
        others = {x.name: values[x] for x in call.definition.others if values[x] != x}
        if any(_name(key) != key for key in others):  # These cannot be keywords.
            return self.text(call.unfolded(), _Binding.ATOM)
        return self._call(name, *call.arguments, **others) if call.arguments or others else name

    def _is_episodic(self, name: str) -> bool:
        return self._kinds.get(name) == "EpisodicMDP"


def _is_reciprocal(term: Any) -> bool:
    """1/2 is a number, so 2**-1 is not written in that way."""
    if type(term) is not sympy.Pow or term.exp != -1:
        return False
    return not term.base.is_Rational or term.base == 0


def _without_sign(term: Expr) -> Expr | None:
    first, *others = term.args if term.is_Mul else [term]
    if not (first.is_Rational and first < 0):
        return None
    factors = others if first == -1 and others else [-first, *others]
    return rebuilt(sympy.Mul, factors) if len(factors) > 1 else factors[0]
