"""Arithmetic that evaluates nothing. Only the signs and quotients of plain numbers are worked out.

A sum or product on the left is continued, so that a + b + c is one sum of three terms, unless it
was `grouped` by brackets.
"""

import sympy
from sympy import Add, Basic, Expr, Mul, Pow, S

from theory.proof.terms import rebuilt


def plus(left: Expr, right: Expr, grouped: bool = False) -> Expr:
    return rebuilt(Add, (*(left.args if left.is_Add and not grouped else [left]), right))


def times(left: Expr, right: Expr, grouped: bool = False) -> Expr:
    return rebuilt(Mul, (*(left.args if left.is_Mul and not grouped else [left]), right))


def negative(term: Expr, grouped: bool = False) -> Expr:
    if term.is_Rational or term is S.Infinity:
        return -term
    if grouped or not term.is_Mul:
        return rebuilt(Mul, (S.NegativeOne, term))
    first, *others = term.args
    if first.is_Rational and first > 0 and first != 1:
        return rebuilt(Mul, (-first, *others))
    return rebuilt(Mul, (S.NegativeOne, *term.args))


def over(left: Expr, right: Expr, grouped: bool = False) -> Expr:
    if right.is_Rational and right != 0:
        return left / right if left.is_Rational else times(left, 1 / right, grouped)
    reciprocal = rebuilt(Pow, (right, S.NegativeOne))
    return reciprocal if left is S.One else times(left, reciprocal, grouped)


def power(base: Expr, exponent: Expr) -> Expr:
    return rebuilt(sympy.exp, [exponent]) if base is sympy.E else rebuilt(Pow, (base, exponent))


def sqrt(term: Expr) -> Expr:
    return rebuilt(Pow, (term, S.Half))


def log(term: Expr, base: Expr | None = None) -> Expr:
    natural = rebuilt(sympy.log, [term])
    return natural if base is None else over(natural, log(base))


def evaluated(term: Basic) -> Basic:
    """What SymPy makes of the term. That may say something else, so no statement holds it."""
    return term.func(*map(evaluated, term.args)) if term.args and not term.is_Atom else term
