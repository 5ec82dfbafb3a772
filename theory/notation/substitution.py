"""Substitution that captures no variable, and never lets SymPy fold a relation to True."""

from collections.abc import Mapping
from functools import reduce

import sympy
from sympy import Basic, Expr, Sum, Symbol

from theory.notation.symbols import as_prime
from theory.proof.derivative import derivative
from theory.proof.terms import ForAll, outermost, rebuilt, unfold, with_parts


def put(term: Basic, values: Mapping[Symbol, Expr]) -> Basic:
    """Substitutes without capture. Only arithmetic on indices is simplified."""
    if isinstance(term, Symbol):
        return values.get(term, term)
    if not term.has(*values):
        return term
    if isinstance(term, Sum):
        summand, index, first, last = outermost(term)
        index, summand = _put_under(index, summand, values)
        return sum_over(summand, index, put(first, values), put(last, values))
    if isinstance(term, ForAll):
        return ForAll(*_put_under(term.args[0], term.args[1], values))
    if isinstance(term, sympy.Limit):
        function, variable, point, sides = term.args
        variable, function = _put_under(variable, function, values)
        return sympy.Limit(function, variable, put(point, values), sides)
    parts = [put(part, values) for part in term.args]
    if (term.is_Add or term.is_Mul) and all(map(_is_index, parts)):
        return term.func(*parts)
    return with_parts(term, parts)


def _is_index(term: Basic) -> bool:
    """By its form: SymPy's `is_integer` tries its rules in random order, and may differ by run."""
    if term.is_Add or term.is_Mul:
        return all(map(_is_index, term.args))
    return bool(term.is_Atom and term.is_integer)


def _put_under(index: Symbol, body: Basic, values: Mapping[Symbol, Expr]) -> tuple[Symbol, Basic]:
    values = {x: value for x, value in values.items() if x != index}
    renamed, whole = index, sympy.Tuple(body, *values.values())
    if any(value.has(index) for value in values.values()):
        while whole.has(renamed):
            renamed = Symbol(renamed.name + "_1", **index.assumptions0)
    return renamed, put(body, {**values, index: renamed})


def sum_over(summand: Expr, index: Symbol, first: Expr, last: Expr) -> Sum:
    return rebuilt(Sum, (summand, sympy.Tuple(index, first, last)))


def up_to(whole: Sum, last: Expr) -> Sum:
    return sum_over(*outermost(whole)[:3], last)


def differentiated(term: sympy.Derivative) -> Expr:
    return reduce(derivative, term.variables, unfold(term.expr))


def instance(formula: Basic, values: Mapping[Symbol, Expr | int]) -> Basic:
    """Each derivative is first worked out, or written as F′(x), so that x can be given a value."""
    if isinstance(formula, sympy.Derivative):
        formula = as_prime(formula) or differentiated(formula)
    elif formula.has(sympy.Derivative):
        formula = with_parts(formula, [instance(part, {}) for part in formula.args])
    return put(formula, {symbol: sympy.S(value) for symbol, value in values.items()})
