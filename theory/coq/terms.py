"""Terms and formulas as Coq will see them: plain trees, which nothing simplifies.

A term about MDPs is written at the state `s` and the action `a`. A mean or an operation binds those
anew, so Coq's own scoping keeps a fact about one state from being used in all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

from theory.errors import FarsightedError

PLACES = ("s", "a")


class NotExported(FarsightedError):
    """A term or a step has no translation, or no certificate was found for it."""


@dataclass(frozen=True)
class Kind:
    """A Coq type. A function of `places` is written at them. A thing to average over gives the
    distribution of the place `drawn` at its `row`. A sequence has terms of the kind `element`."""

    type: str
    places: tuple[str, ...] = ()
    row: tuple[str, ...] = ()
    drawn: str = ""
    element: Kind | None = None


NUMBER = Kind("real")
PROPOSITION = Kind("Prop")
PAIRS = Kind("St -> Ac -> real", places=PLACES)


@dataclass(frozen=True)
class Variable:
    """`name` is ours, and `shown` the author's. `condition` is what its type does not say of it."""

    name: str
    kind: Kind = NUMBER
    condition: str = ""
    shown: str = ""

    @property
    def term(self) -> Term:
        return Term("variable", label=self)


@dataclass(frozen=True, eq=False)
class Word:
    """A function of the prelude. It translates the class `source`, given arguments that fit.

    A `pointwise` word takes numbers at the current place, and any other takes whole functions.
    `requires` gives the conditions under which it is defined. A word that abbreviates another
    term has that `meaning`: by definition, or else by the lemma `by`. The lemma `NAME_range` says
    the formula `range` of a term with this word, and `NAME_symmetric` swaps its arguments.
    """

    name: str
    source: type | None
    takes: tuple[Kind, ...]
    result: Kind = NUMBER
    pointwise: bool = False
    requires: Callable[..., Sequence[Term]] = lambda *_: ()
    meaning: Callable[..., Term] | None = None
    by: str = ""
    range: Callable[[Term], Term] | None = None
    symmetric: bool = False

    def __call__(self, *parts: Term) -> Term:
        return Term("word", parts, self)


def _infix(head: str) -> Callable[[Term, Term | int], Term]:
    return lambda left, right: Term(head, (left, _as_term(right)))


@dataclass(frozen=True)
class Term:
    """A term or a formula. If `label` is a `Variable` and there are `parts`, the first binds it.

    The operators build terms and relations; `equals` builds an equation. As in Coq, x − y is by
    definition x + (−y), and x/y is x times the inverse of y.
    """

    head: str
    parts: tuple[Term, ...] = ()
    label: Any = None

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self.head, self.parts, self.label))

    @property
    def binds(self) -> bool:
        return bool(self.parts) and isinstance(self.label, Variable)

    @property
    def operator(self) -> str:
        """Its head, or the name of its word."""
        return str(self.label.name) if self.head == "word" else self.head

    @property
    def is_operation(self) -> bool:
        """Whether it looks at its parts in other states or at other actions."""
        return self.head == "mean" or (self.head == "word" and not self.label.pointwise)

    @property
    def kind(self) -> Kind:
        """What it is, before it is written at a place."""
        if self.head == "element":
            return self.parts[0].kind.element or NUMBER
        if self.head == "word":
            result: Kind = self.label.result
            return result
        return self.label.kind if self.head in ("variable", "value") else NUMBER

    @cached_property
    def free(self) -> frozenset[str]:
        """The names of the variables and places that it depends on."""
        if self.head == "value":
            return frozenset(self.label.free)
        names = [part.free for part in self.parts]
        if self.head == "variable":
            names = [frozenset({self.label.name})]
        elif self.binds:
            names[0] -= {self.label.name}
        elif self.head == "mean":
            by = self.parts[0].kind
            names[1] = names[1] - {by.drawn} | set(by.row)
        elif self.head == "everywhere" or self.is_operation:
            names = [inner - set(PLACES) for inner in names]
        return frozenset(self.kind.places).union(*names)

    @property
    def places(self) -> tuple[str, ...]:
        return tuple(place for place in PLACES if place in self.free)

    def walk(self) -> Iterator[Term]:
        """Every part at any depth, each before the whole."""
        for part in self.parts:
            yield from part.walk()
        yield self

    def substituted(self, values: Mapping[str, Term]) -> Term:
        """With a term for each named variable. Names are chosen so that none can be captured."""
        if self.free.isdisjoint(values):
            return self
        if self.head == "variable":
            return values[self.label.name]
        inner = {x: values[x] for x in values if not (self.binds and x == self.label.name)}
        parts = [part.substituted(values if i else inner) for i, part in enumerate(self.parts)]
        return self.with_parts(*parts)

    def at(self, point: Term) -> Term:
        """A binder's body, at this value of its variable."""
        return self.parts[0].substituted({self.label.name: point})

    def with_parts(self, *parts: Term) -> Term:
        return replace(self, parts=parts)

    __add__ = _infix("+")
    __mul__ = _infix("*")
    __lt__ = _infix("<")
    __le__ = _infix("<=")
    equals = _infix("=")
    differs = _infix("<>")
    __and__ = _infix("and")
    __or__ = _infix("or")
    implies = _infix("implies")

    def __neg__(self) -> Term:
        return Term("opposite", (self,))

    def __sub__(self, other: Term | int) -> Term:
        return self + -_as_term(other)

    def __truediv__(self, other: Term | int) -> Term:
        return self * inverse(_as_term(other))

    def __pow__(self, degree: int) -> Term:
        return Term("^", (self,), degree)


def number(above: int, below: int = 1) -> Term:
    if below != 1:
        return number(above) / below
    return Term("number", label=above) if above >= 0 else -number(-above)


def _as_term(value: Term | int) -> Term:
    return number(value) if isinstance(value, int) else value


ZERO, ONE, TRUE, FALSE = number(0), number(1), Term("True"), Term("False")


def inverse(term: Term) -> Term:
    return Term("inverse", (term,))


def mean(by: Term, term: Term) -> Term:
    return Term("mean", (by, term))


def between(low: Term, term: Term, high: Term) -> Term:
    return (low <= term) & (term <= high)


def conjunction(formulas: Sequence[Term]) -> Term:
    return reduce(lambda rest, first: first & rest, reversed(formulas)) if formulas else TRUE


def everywhere(formula: Term) -> Term:
    """The formula in every state and for every action."""
    return Term("everywhere", (formula,)) if formula.places else formula
