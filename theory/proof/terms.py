"""The terms about numbers and sequences, and how to build a term with nothing simplified."""

from collections import abc
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, Self

import sympy
from flint import fmpq
from sympy import Add, And, Basic, Expr, Mul, Or, Pow, Symbol, Tuple
from sympy.core.function import Application
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean
from sympy.printing.str import StrPrinter

from theory.errors import InputError, ProofError
from theory.proof.functions import Undefined

PLACE = Symbol("k", integer=True)  # the index in the formulas of a `Listing`
_EVALUATING = (Add, Mul, Pow, sympy.Derivative, Relational, Application)


def rebuilt(head: Any, parts: abc.Sequence[Any]) -> Basic:
    """`head(*parts)`, with nothing simplified."""
    parts = [sympy.sympify(part, strict=True) for part in parts]
    if head is sympy.Sum:  # Its constructor multiplies the summand by 1, which simplifies it.
        total = Expr.__new__(head, *parts)
        total.is_commutative = True
        return total
    if head in (And, Or):
        flat = {operand for part in parts for operand in head.make_args(part)} - {head.identity}
        return _connective(head, list(sympy.ordered(flat))) if len(flat) > 1 else head(*flat)
    if head is sympy.Equivalent:
        return _connective(head, list(sympy.ordered(parts)))
    return head(*parts, evaluate=False) if issubclass(head, _EVALUATING) else head(*parts)


def _connective(head: Any, parts: abc.Sequence[Basic]) -> Basic:
    """These constructors ignore `evaluate`."""
    formula = Basic.__new__(head, *parts)
    # An equivalence keeps both sides, even if they are the same.
    formula._argset = tuple(parts) if head is sympy.Equivalent else frozenset(parts)
    return formula


def negated(term: Expr) -> Expr:
    return rebuilt(Mul, (-1, term))


def difference(left: Expr | int, right: Expr) -> Expr:
    return rebuilt(Add, (left, negated(right)))


def equal(left: Expr | int, right: Expr | int) -> Boolean:
    return rebuilt(sympy.Eq, (left, right))


def at_most(low: Expr | int, high: Expr | int) -> Boolean:
    return rebuilt(sympy.Le, (low, high))


def with_parts(term: Basic, parts: abc.Sequence[Basic]) -> Basic:
    """The term with these in place of its `args`."""
    return term if tuple(parts) == term.args else rebuilt(term.func, parts)


def with_values(term: Basic, values: Mapping[Symbol, Expr]) -> Basic:
    """A term without derivatives, with a value for each of its free symbols.

    A sum's index is renamed where it would capture a symbol of a value.
    """
    if isinstance(term, Symbol):
        return values[term]
    if isinstance(term, sympy.Limit):
        function, variable, point, sides = term.args
        renamed = Symbol(_unused(variable.name, *values.values()), **variable.assumptions0)
        function = with_values(function, {**values, variable: renamed})
        return sympy.Limit(function, renamed, with_values(point, values), sides)
    if not isinstance(term, sympy.Sum):
        return with_parts(term, [with_values(part, values) for part in term.args])
    limits = []
    for index, *ends in reversed(term.limits):
        renamed = Symbol(_unused(index.name, *values.values()), integer=True)
        limits.append((renamed, *(with_values(end, values) for end in ends)))
        values = {**values, index: renamed}
    return rebuilt(sympy.Sum, (with_values(term.function, values), *reversed(limits)))


def _unused(stem: str, *terms: Basic) -> str:
    taken = {symbol.name for symbol in Tuple(*terms).atoms(Symbol)}
    name, count = stem, 0
    while name in taken:
        count += 1
        name = f"{stem}_{count}"
    return name


def outermost(total: sympy.Sum) -> tuple[Expr, Symbol, Expr, Expr]:
    """The summand, index and ends of the outermost sum. SymPy keeps nested sums as one object."""
    *inner, (index, first, last) = total.limits
    summand = rebuilt(sympy.Sum, (total.function, *inner)) if inner else total.function
    return summand, index, first, last


def free_symbols(term: Basic) -> set[Symbol]:
    """The symbols that the term needs values for. SymPy would first simplify each summand."""
    if isinstance(term, sympy.Sum):
        summand, index, first, last = outermost(term)
        return free_symbols(summand) - {index} | free_symbols(first) | free_symbols(last)
    if isinstance(term, ForAll):
        return free_symbols(term.args[1]) - {term.args[0]}
    if isinstance(term, sympy.Limit):
        return free_symbols(term.args[0]) - {term.args[1]} | free_symbols(term.args[2])
    if not term.has(sympy.Sum) or hasattr(term, "bound_symbols"):
        return set(term.free_symbols)
    return set().union(*map(free_symbols, term.args))


def is_series(term: Basic) -> bool:
    return isinstance(term, sympy.Sum) and term.limits[-1][2] is sympy.oo


def require_plain(variable: Symbol, *, integer: bool) -> None:
    """For a bound variable. SymPy would simplify by whatever else it assumes."""
    kind = "integer" if integer else "real"
    if type(variable) is not Symbol or variable != Symbol(variable.name, **{kind: True}):
        raise ProofError(f"{text(variable)} must be declared as {kind}, and nothing else")


class _LongNumberPrinter(StrPrinter):  # type: ignore[misc]
    def _print_Rational(self, number: Any) -> str:
        return str(fmpq(number.p, number.q))

    _print_Integer = _print_Rational


def text(term: object) -> str:
    """What `str` gives, however long the numbers: Python refuses an integer past 4300 digits."""
    return str(_LongNumberPrinter().doprint(term))


def as_expression(written: object, role: str, needed: object = "a term") -> Expr:
    """An argument that a user gave. SymPy reads no string here."""
    with suppress(sympy.SympifyError):
        if isinstance(term := sympy.sympify(written, strict=True), Expr):
            return term
    raise InputError(f"{role} must be {needed!s}, not {written!r}")


class Compound(Expr):  # type: ignore[misc]
    """A term of our own, which SymPy leaves as it is."""

    is_commutative = True
    is_number = False

    def __new__(cls, *parts: Any, evaluate: bool = False) -> Self:
        made: Self = Expr.__new__(cls, *(sympy.sympify(part, strict=True) for part in parts))
        return made


class Abbreviation(Compound):
    """A term that prints by name, and means `unfolded()`. Its `args` hold all its variables."""

    def unfolded(self) -> Expr:
        """What it stands for, with nothing simplified. That may hold other abbreviations."""
        raise NotImplementedError


@lru_cache(maxsize=4096)
def unfold(term: Basic) -> Basic:
    """The term or formula with no abbreviation left in it."""
    if isinstance(term, Abbreviation):
        return unfold(term.unfolded())
    return with_parts(term, [unfold(part) for part in term.args])


class Definition(sympy.Atom):  # type: ignore[misc]
    """A named function, made by `define`. `others` are the body's other free symbols."""

    name: str
    parameters: Tuple
    others: Tuple
    body: Expr

    def __new__(cls, name: str, parameters: Tuple, others: Tuple, body: Expr) -> Self:
        made: Self = sympy.Atom.__new__(cls)
        made.name, made.parameters, made.others, made.body = name, parameters, others, body
        return made

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, self.parameters, self.others, self.body

    __getnewargs__ = _hashable_content

    def _sympystr(self, printer: object) -> str:
        return self.name

    def __call__(self, *arguments: Expr | int) -> Expr:
        usage = f"{self.name}({', '.join(map(str, self.parameters))})"
        if len(arguments) != len(self.parameters):
            raise InputError(f"{usage} is called with {len(arguments)} arguments")
        terms = (as_expression(argument, f"an argument of {usage}") for argument in arguments)
        return Call(self, *terms, *self.others)


class Call(Abbreviation):
    """A definition, its arguments, and then a value for each of its other symbols.

    Those values start as the symbols themselves, so a substitution reaches them like any variable.
    """

    @property
    def definition(self) -> Definition:
        definition: Definition = self.args[0]
        return definition

    @property
    def arguments(self) -> tuple[Expr, ...]:
        return tuple(self.args[1 : 1 + len(self.definition.parameters)])

    @property
    def values(self) -> dict[Symbol, Expr]:
        """What each free symbol of the body stands for here."""
        symbols = (*self.definition.parameters, *self.definition.others)
        return dict(zip(symbols, self.args[1:], strict=True))

    @property
    def replaced(self) -> dict[Symbol, Expr]:
        """The other symbols that no longer stand for themselves."""
        others = ((symbol, self.values[symbol]) for symbol in self.definition.others)
        return {x: value for x, value in others if not (value.is_Symbol and value.name == x.name)}

    def unfolded(self) -> Expr:
        return with_values(self.definition.body, self.values)

    def _sympystr(self, printer: Any) -> str:
        changes = (f"; {x} := {printer.doprint(value)}" for x, value in self.replaced.items())
        arguments = ", ".join(map(printer.doprint, self.arguments))
        inside = (arguments + "".join(changes)).removeprefix("; ")
        return f"{self.definition.name}({inside})" if inside else self.definition.name


def definitions(*formulas: Basic) -> list[Definition]:
    """The definitions that the formulas use, each once, and each before those in its body."""
    found: dict[Definition, None] = {}
    for part in sympy.preorder_traversal(Tuple(*formulas)):
        if isinstance(part, Definition) and part not in found:
            found |= dict.fromkeys([part, *definitions(part.body)])
    return list(found)


class Sequence(Symbol):  # type: ignore[misc]
    """A variable that has a real term at every integer, the negative ones too.

    Its subclasses in `mdp_terms` have functions, policies or kernels as their terms.
    """

    __iter__ = None  # Python would otherwise count through the indices for ever.

    def __getitem__(self, index: Expr | int) -> "Element":
        return Element(self, index)


class Element(Compound):
    """The term of a sequence at an index. It is defined where the index is an integer."""

    is_real = True

    def _sympystr(self, printer: Any) -> str:
        return "{}[{}]".format(*map(printer._print, self.args))


class ForAll(Boolean):  # type: ignore[misc]
    """`fact` is defined and true for every integer `index`, the negative ones too.

    An implication restricts the range, as in `for_all(k, Implies(k >= 0, r[k] <= 1))`.
    """

    def __new__(cls, index: Symbol, fact: Boolean | bool, evaluate: bool = False) -> Self:
        if not isinstance(index, Symbol):
            raise InputError(f"the `index` of for_all must be a symbol, not {index!r}")
        if not isinstance(fact, Boolean | bool):
            raise InputError(f"the `fact` of for_all must be a relation, not {fact!r}")
        made: Self = Basic.__new__(cls, index, sympy.sympify(fact))
        return made

    @property
    def free_symbols(self) -> set[Basic]:
        return set(self.args[1].free_symbols) - {self.args[0]}

    def _eval_subs(self, old: Basic, new: Basic) -> Basic | None:
        index, fact = self.args
        if old.has(index):
            return self
        if new.has(index):  # The index must not capture a symbol of the new term.
            renamed = Symbol(_unused(index.name, fact, new), **index.assumptions0)
            return ForAll(renamed, fact._subs(index, renamed)._subs(old, new))
        return None

    def _sympystr(self, printer: Any) -> str:
        return "for_all({}, {})".format(*map(printer._print, self.args))


for_all = ForAll


def opened(general: Basic) -> tuple[Symbol, Boolean]:
    """The index and the fact of a `ForAll`."""
    if not isinstance(general, ForAll):
        raise ProofError(f"{text(general)} is no for_all")
    index, fact = general.args
    require_plain(index, integer=True)
    return index, fact


class Listing(Basic):  # type: ignore[misc]
    """One whole sequence, as a point gives it: `values` from the index `start` on, and a formula
    in `PLACE` for all the terms `before` them and for all those `after`.

    In an MDP each of these is a table, and only the entries of a function may be formulas.
    """

    def __new__(cls, start: Any, values: Any, before: Any = 0, after: Any = 0) -> Self:
        parts = (start, Tuple(*values), before, after)
        made: Self = Basic.__new__(cls, *(sympy.sympify(part, strict=True) for part in parts))
        return made

    @property
    def free_symbols(self) -> set[Basic]:
        start, values, *ends = self.args
        return set(Tuple(start, values).free_symbols | Tuple(*ends).free_symbols - {PLACE})

    def at(self, index: int) -> Expr:
        """The term at the index, or the formula for it."""
        start, values, before, after = self.args
        place = index - int(start)
        return before if place < 0 else values[place] if place < len(values) else after


def as_listing(sequence: Symbol, value: object) -> Listing:
    if not (isinstance(value, Listing) and value.args[0].is_Integer):
        raise Undefined(f"{sequence} is given no sequence as its value")
    return value
