"""Terms and proof steps as plain JSON data. Reading runs no text, and builds only known terms.

Each term is one row of a table, and is named elsewhere by the number of its row:

    "9/10"                      a rational number
    ["Symbol", "n", "integer"]  a variable: its class, its name, and what it assumes
    ["Pow", 0, 1]               any other term: its class, and the rows of its parts

A step is an object with its `rule` and its fields. It `cites` an axiom, a general lemma or a
classic by name, and a lemma of the claim's own by its place in their list.
"""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import Any

import sympy
from flint import fmpq
from sympy import Basic, Symbol

from theory.claims import classics
from theory.claims.claim import Claim
from theory.proof.axioms import AXIOMS
from theory.proof.checker import RULES
from theory.proof.language import Axiom, Lemma, Statement, Step
from theory.proof.terms import TERMS, Definition, rebuilt, text

_RULES = {rule.__name__: rule for rule in RULES}
_ASSUMPTIONS: dict[str, dict[str, bool]] = {
    "real": {"real": True},
    "integer": {"integer": True},
    "nothing": {},
}
_SYMPY_CLASSES = (
    *TERMS,
    *(sympy.Eq, sympy.Ne, sympy.Lt, sympy.Le, sympy.Gt, sympy.Ge),
    *(sympy.And, sympy.Or, sympy.Not, sympy.Implies, sympy.Equivalent),
    *(Symbol, sympy.Tuple, sympy.CRootOf),
    *map(type, (sympy.true, sympy.false, sympy.oo)),
)


class Unwritable(Exception):
    """The value holds a term that has no form as data."""


@cache
def _classes() -> dict[str, type]:
    """By name: SymPy's terms that the checker knows, and all that `theory.proof` defines."""
    found, waiting = set(_SYMPY_CLASSES), [Basic]
    while waiting:
        subclasses = waiting.pop().__subclasses__()
        found |= {kind for kind in subclasses if str(kind.__module__).startswith("theory.proof.")}
        waiting += subclasses
    return {kind.__name__: kind for kind in found}


class Writer:
    """Turns values into data, and gathers their `terms`. `citable` are the claim's own lemmas."""

    def __init__(self, citable: Sequence[Axiom | Lemma] = ()) -> None:
        self.terms: list[Any] = []
        self._citable = citable
        self._rows: dict[Basic, int] = {}

    def data(self, value: Any) -> Any:
        match value:
            case bool() | None:
                return value
            case int():
                return self._row(sympy.Integer(value))
            case Basic():
                return self._row(value)
            case tuple() | list():
                return [self.data(part) for part in value]
            case Mapping():
                return {"pairs": self.data(sorted(value.items(), key=lambda pair: pair[0].name))}
            case Statement():
                return self.data((value.given, value.then, value.exists))
            case Claim():
                return self.data(value.formal)
            case Axiom() | Lemma():
                own = value in self._citable
                return {"cites": self._citable.index(value) if own else value.name}
            case _ if isinstance(value, Step):
                parts = {part.name: self.data(getattr(value, part.name)) for part in fields(value)}
                return {"rule": type(value).__name__, **parts}
        raise Unwritable

    def _row(self, term: Basic) -> int:
        if term not in self._rows:
            self.terms.append(self._written(term))
            self._rows[term] = len(self.terms) - 1
        return self._rows[term]

    def _written(self, term: Basic) -> Any:
        if term.is_Rational:
            return text(term)
        kind = type(term)
        if _classes().get(kind.__name__) is not kind:
            raise Unwritable
        if isinstance(term, Definition):
            return [kind.__name__, term.name, *self.data(term.__getnewargs__()[1:])]
        if not isinstance(term, Symbol):
            return [kind.__name__, *self.data(term.args)]
        for word, assumptions in _ASSUMPTIONS.items():
            if term == kind(term.name, **assumptions):
                return [kind.__name__, term.name, word]
        raise Unwritable


class Reader:
    """The reverse of `Writer`. Data that no `Writer` made may raise any error."""

    def __init__(self, terms: Sequence[Any], citable: Sequence[Axiom | Lemma] = ()) -> None:
        self._citable = citable
        self._terms: list[Basic] = []
        for row in terms:
            self._terms.append(self._term(row))

    def value(self, data: Any) -> Any:
        match data:
            case bool() | None:
                return data
            case int():
                return self._terms[data]
            case list():
                return tuple(map(self.value, data))
            case {"pairs": pairs}:
                return dict(self.value(pairs))
            case {"cites": int(place)}:
                return self._citable[place]
            case {"cites": str(name)}:
                return _general(name)
            case {"rule": rule, **parts}:
                return _RULES[rule](**{str(name): self.value(part) for name, part in parts.items()})
        raise ValueError(f"{data!r} is no part of a proof")

    def _term(self, row: Any) -> Basic:
        if isinstance(row, str):
            fraction = fmpq(row)
            return sympy.Rational(int(fraction.p), int(fraction.q))
        kind, parts = _classes()[row[0]], row[1:]
        if issubclass(kind, Symbol):
            return kind(str(parts[0]), **_ASSUMPTIONS[parts[1]])
        if kind is Definition:
            return Definition(str(parts[0]), *(self._terms[part] for part in parts[1:]))
        return rebuilt(kind, [self._terms[part] for part in parts])


def _general(name: str) -> Axiom | Lemma:
    if name in classics.CITED:
        return classics.proved(name)
    for axiom in AXIOMS:
        if axiom.name == name:
            return axiom
    from theory.search.library import GENERAL_LEMMAS  # slow to build, and often not needed

    return {lemma.name: lemma for lemma in GENERAL_LEMMAS}[name]
