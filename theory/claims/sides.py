"""The values that a conclusion compares at a counterexample."""

from collections.abc import Iterator
from contextlib import suppress

import sympy
from flint import arb, fmpq
from sympy.core.relational import Relational

from theory.claims.verdict import Sides
from theory.notation.plain import names_of
from theory.notation.substitution import put
from theory.proof.evaluate import MAX_PLACE, Point, enclose, sign, truth
from theory.proof.language import Statement
from theory.proof.precision import working_precision
from theory.proof.terms import PRECISIONS, ForAll, Unsettled

_DIGITS = (6, 12, 24, 48)
_SHORT_BITS = 40  # a fraction with a longer numerator or denominator is shown in digits


def sides(statement: Statement, point: Point) -> tuple[Sides, ...]:
    """Both sides of each relation that makes the conclusion false at the point."""
    found, names = [], names_of(statement)
    for relation in _deciding(statement.then, point):
        with suppress(ArithmeticError):  # A side may lie in a branch that does not count here.
            is_tie = truth(sympy.Eq(*relation.args, evaluate=False), point)
            for digits in _DIGITS:  # as many as tell the sides apart
                if is_tie or len({_digits(side, point, digits) for side in relation.args}) > 1:
                    break
            left, right = (_number(side, point, digits) for side in relation.args)
            found.append(Sides(names.formula(relation), left, right))
    return tuple(found)


def _deciding(formula: sympy.Basic, point: Point) -> Iterator[Relational]:
    if isinstance(formula, Relational):
        yield formula
    elif isinstance(formula, ForAll):
        index, fact = formula.args
        for place in sorted(range(-MAX_PLACE, MAX_PLACE + 1), key=abs):
            if truth(fact, {**point, index: sympy.Integer(place)}) is False:
                yield from _deciding(put(fact, {index: sympy.Integer(place)}), point)
                break
    elif isinstance(formula, sympy.Implies) and truth(formula, point) is False:
        yield from _deciding(formula.args[1], point)
    elif isinstance(formula, sympy.Implies) and not truth(formula.args[0], point):
        yield from _deciding(formula.args[0], point)
    else:
        failing = isinstance(formula, sympy.And) and truth(formula, point) is False
        for part in formula.args:
            if not failing or truth(part, point) is False:
                yield from _deciding(part, point)


def _number(term: sympy.Expr, point: Point, digits: int) -> str:
    with working_precision(PRECISIONS[0]), suppress(Unsettled):
        number = enclose(term, point)
        if isinstance(number, fmpq) and number.height_bits() <= _SHORT_BITS:
            return str(number)
    return "0" if sign(term, point) == 0 else f"about {_digits(term, point, digits)}"


def _digits(term: sympy.Expr, point: Point, digits: int) -> str:
    """Leading digits from an enclosure: the last is off by at most one."""
    for precision in PRECISIONS:
        with working_precision(precision), suppress(Unsettled):
            ball = arb(enclose(term, point))
            if ball.rel_accuracy_bits() > 4 * digits:
                return str(ball.str(digits, radius=False))
    if sign(term, point) == 0:
        return "0"
    raise Unsettled
