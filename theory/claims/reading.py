"""Turns a researcher's formulas into a statement over plain real and integer symbols.

What a symbol assumes becomes a hypothesis. Formulas are rebuilt unevaluated, so that SymPy
simplifies nothing that it had not simplified when they were written.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sympy
from sympy import Basic, Eq, Ne, Symbol, floor
from sympy.logic.boolalg import Boolean, BooleanAtom, BooleanFunction

from theory.errors import InputError
from theory.notation.symbols import symbol_text
from theory.proof.language import Statement
from theory.proof.mdp_terms import Sort, Variable, sort_of
from theory.proof.terms import (
    PLACE,
    Call,
    Definition,
    Element,
    ForAll,
    Sequence,
    definitions,
    free_symbols,
    rebuilt,
    text,
    unfold,
    with_parts,
    with_values,
)
from theory.syntax.parser import Names, declared, parse_formula, parse_hypotheses
from theory.syntax.vocabulary import is_formula, require_no_capture

_NO_NAMES = declared("")
# Each row: an assumption, and the hypothesis that says it. The first of a group that applies wins.
_Rows = tuple[tuple[str, bool, Callable[[Symbol], Boolean]], ...]
_SIGNS: _Rows = (
    ("zero", True, lambda x: Eq(x, 0)),
    ("positive", True, lambda x: x >= 1 if x.is_integer else x > 0),
    ("negative", True, lambda x: x <= -1 if x.is_integer else x < 0),
    ("negative", False, lambda x: x >= 0),
    ("positive", False, lambda x: x <= 0),
    ("zero", False, lambda x: Ne(x, 0)),
)
_PARITIES: _Rows = (
    ("even", True, lambda n: Eq(n, 2 * floor(n / 2), evaluate=False)),
    ("odd", True, lambda n: Eq(n, 2 * floor(n / 2) + 1, evaluate=False)),
)


@contextmanager
def within(argument: str) -> Iterator[None]:
    """A refusal in the block names this argument of the claim."""
    try:
        yield
    except InputError as error:
        raise InputError(f"in {argument}, {error}") from None


def read_statement(given: Iterable[object], then: object, names: Names = _NO_NAMES) -> Statement:
    hypotheses: list[Boolean] = []
    for place, written in enumerate(given):
        with within(f"given[{place}]"):
            if isinstance(written, str):
                hypotheses += map(read_formula, parse_hypotheses(written, names))
            else:
                hypotheses.append(_not_folded(read_formula(written)))
    with within("then"):
        conclusion = _not_folded(read_formula(then, names))
    everything = sympy.Tuple(*hypotheses, conclusion)
    require_unambiguous(everything)
    assumed = [fact for x in sorted(free_symbols(everything), key=str) for fact in _assumed(x)]
    stated = [plain(hypothesis) for hypothesis in hypotheses]
    return Statement(tuple(dict.fromkeys([*assumed, *stated])), plain(conclusion))


def read_formula(written: object, names: Names = _NO_NAMES) -> Boolean:
    formula = parse_formula(written, names) if isinstance(written, str) else written
    return _read(_relation(formula))


def read_term(written: object) -> sympy.Expr:
    try:
        term = sympy.sympify(written, strict=True)
    except sympy.SympifyError:
        term = None
    if not isinstance(term, sympy.Expr):
        raise InputError(f"a term such as x + 1 is needed, not {written!r}")
    return _read(term)


def _relation(formula: Any) -> Boolean:
    if isinstance(formula, InputError):  # See `or_refusal`.
        raise formula
    if not is_formula(formula):
        raise InputError(
            f"a relation such as x < 1 is needed, not {formula!r}. "
            "Write Eq(a, b) for a == b and Ne(a, b) for a != b, and join relations with And(...)"
        )
    return formula


def _not_folded(formula: Boolean) -> Boolean:
    if isinstance(formula, BooleanAtom):
        raise InputError(
            f"a relation is needed, not {formula}. If SymPy folded one to that, write the claim as "
            "text, or keep the relation as in Ge(a, b, evaluate=False)"
        )
    return formula


def _read(term: Basic) -> Basic:
    for number in term.atoms(sympy.Float):
        fraction = sympy.nsimplify(number, rational=True)
        fix = fraction if fraction.is_Integer else f"Rational({fraction.p}, {fraction.q})"
        raise InputError(
            f"the float {float(number):.15g} is inexact. Write {fix}, or write the claim as text"
        )
    if term.has(sympy.zoo, sympy.nan):
        raise InputError("a term has no value, as after a division by zero")
    _require_sorts(term)
    return _in_our_terms(term)


def _require_sorts(formula: Basic) -> None:
    """A policy is no value, and what counts or varies is a number."""
    for part in sympy.preorder_traversal(unfold(formula)):
        numbers: Iterable[Basic] = ()
        if isinstance(part, sympy.Sum):
            numbers, role = sympy.flatten(part.limits), "index or bound of a sum"
        elif isinstance(part, sympy.Derivative):
            numbers, role = part.variables, "variable of a derivative"
        elif isinstance(part, sympy.Limit):
            numbers, role = part.args[1:3], "variable or end of a limit"
        elif isinstance(part, sympy.Indexed):
            numbers, role = part.indices, "index of a sequence"
        for number in numbers:
            if (sort := sort_of(number)) is not Sort.NUMBER:
                raise InputError(f"{text(number)} is {sort!s}, but the {role} must be a number")
    sort_of(formula)


def _in_our_terms(term: Basic) -> Basic:
    """Each r[k] becomes an `Element`, and a for_all keeps to what its index assumes."""
    if isinstance(term, sympy.Indexed) and term.rank == 1 and term.base.shape is None:
        sequence = Sequence(term.base.name, **term.base.assumptions0)
        return Element(sequence, _in_our_terms(term.indices[0]))
    if isinstance(term, sympy.Indexed | sympy.IndexedBase | sympy.Idx):
        raise InputError(
            f"{text(term)} is no term of a sequence. Write r[k], with one index that is an "
            "integer Symbol and no Idx, for an IndexedBase r that has no shape"
        )
    parts = [_in_our_terms(part) for part in term.args]
    if isinstance(term, ForAll):
        return _ranged(parts[0], _not_folded(_relation(parts[1])))
    if isinstance(term, Eq | Ne) and any(map(is_formula, parts)):
        raise InputError("write Equivalent(a, b) to say that two relations agree")
    if isinstance(term, BooleanFunction):
        return rebuilt(term.func, [_relation(part) for part in parts])
    return with_parts(term, parts)


def _ranged(index: Symbol, fact: Boolean) -> ForAll:
    if not index.is_integer and index != Symbol(index.name):
        raise InputError(
            "a for_all runs over the integers. "
            f"Write its index as Symbol({index.name!r}, integer=True)"
        )
    if not (assumed := _assumed(index)):
        return ForAll(index, fact)
    bounds = with_values(rebuilt(sympy.And, assumed), {Symbol(index.name, integer=True): index})
    return ForAll(index, rebuilt(sympy.Implies, (bounds, fact)))


def require_unambiguous(formula: Basic) -> None:
    """Each name must mean one thing, and no symbol may assume what is false of its values."""
    for things, what in (formula.atoms(Symbol), "symbols"), (definitions(formula), "definitions"):
        names = sorted(symbol_text(thing.name) for thing in things)
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"two different {what} are called {twice[0]}. Rename one, or make it only once"
            )
    for part in sympy.preorder_traversal(formula):
        for symbol, facts in _bound_symbols(part):
            # SymPy may already have simplified the term by what the symbol assumes.
            if not (isinstance(symbol, Symbol) and symbol.assumptions0.items() <= facts):
                raise InputError(
                    f"in {text(part)}, {symbol} takes values where its assumptions may fail. "
                    "Use a symbol that assumes only to be real, or in a sum to be an integer"
                )
    require_no_capture(formula)


def _bound_symbols(term: Basic) -> Iterator[tuple[Symbol, set[tuple[str, bool]]]]:
    """Each symbol that the term gives values, with the assumptions that all of those meet."""
    if isinstance(term, Call):
        for symbol, value in term.values.items():
            known = {(name, getattr(value, f"is_{name}")) for name in symbol.assumptions0}
            yield symbol, known | _facts(real=True)
    elif isinstance(term, sympy.Sum):
        for index, first, last in term.limits:
            signs = _facts(positive=first.is_positive, nonnegative=first.is_nonnegative)
            signs |= _facts(negative=last.is_negative, nonpositive=last.is_nonpositive)
            yield index, signs | _facts(integer=True)
    elif isinstance(term, sympy.Limit):
        _, variable, point, sides = term.args
        above = point.is_extended_positive or (point.is_zero and sides.name == "+")
        yield variable, _facts(real=True, positive=above, integer=point.is_infinite)


def _facts(**kinds: bool | None) -> set[tuple[str, bool]]:
    """All that follows for a number of the kinds that are given as true."""
    certain = {kind: True for kind, holds in kinds.items() if holds}
    return set(Symbol("x", **certain).assumptions0.items())


def plain(term: Basic, indices: frozenset[Symbol] = frozenset()) -> Basic:
    """The same term over symbols that assume only to be real or integer. An index is an integer."""
    if isinstance(term, Variable):
        return term
    if isinstance(term, Definition):
        return Definition(term.name, *map(plain, (term.parameters, term.others, term.body)))
    if isinstance(term, Sequence):
        return Sequence(term.name, real=True)
    if isinstance(term, ForAll):
        return with_parts(term, [plain(part, indices | {term.args[0]}) for part in term.args])
    if isinstance(term, sympy.Limit):
        function, variable, point, sides = term.args
        inner = indices - {variable}
        return sympy.Limit(plain(function, inner), plain(variable), plain(point, indices), sides)
    if isinstance(term, Symbol):
        whole = term.is_integer or term in indices
        return Symbol(term.name, integer=True) if whole else Symbol(term.name, real=True)
    if isinstance(term, sympy.Sum):
        limits = []
        for index, *ends in reversed(term.limits):
            limits.append((plain(index, frozenset({index})), *(plain(e, indices) for e in ends)))
            indices |= {index}
        return rebuilt(sympy.Sum, (plain(term.function, indices), *reversed(limits)))
    return with_parts(term, [plain(part, indices) for part in term.args])


def _assumed(symbol: Symbol) -> list[Boolean]:
    """The hypotheses that say all that the symbol assumes."""
    assumed = symbol.assumptions0
    if isinstance(symbol, Variable):
        return []
    if isinstance(symbol, Sequence):
        if symbol.is_integer:
            raise InputError(f"the sequence {symbol} may be real and have a sign, but not be whole")
        term, index = Symbol(symbol.name, **assumed), PLACE
        as_element = {plain(term): Element(plain(symbol), index)}
        return [ForAll(index, fact.xreplace(as_element)) for fact in _assumed(term)]
    said = {"integer": True} if symbol.is_integer else {"real": True}
    hypotheses = []
    for group in (_SIGNS, _PARITIES):
        for name, value, hypothesis in group:
            if assumed.get(name) is value:
                said[name] = value
                hypotheses.append(hypothesis(plain(symbol)))
                break
    wider_than_real = not symbol.is_real and (symbol.is_complex or symbol.is_extended_real)
    if wider_than_real or not assumed.items() <= Symbol("x", **said).assumptions0.items():
        raise InputError(
            f"the assumptions of {sympy.srepr(symbol)} cannot be expressed. A symbol may be real "
            "or integer, have a sign, and be nonzero, even or odd; put the rest in `given`"
        )
    return hypotheses
