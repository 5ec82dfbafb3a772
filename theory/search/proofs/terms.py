"""Takes apart and builds the terms of a goal."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import And, Basic, Expr, Sum
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put
from theory.proof.language import Use
from theory.proof.terms import (
    Abbreviation,
    Element,
    ForAll,
    at_most,
    is_series,
    outermost,
    rebuilt,
    unfold,
)


def within(term: Expr, bound: Expr) -> Boolean:
    """|term| ≤ bound, as two inequalities."""
    return rebuilt(And, [at_most(sign * term, bound) for sign in (1, -1)])


def is_inequality(formula: Basic) -> bool:
    return isinstance(formula, Relational) and formula.rel_op not in ("==", "!=")


def is_strict(relation: Relational) -> bool:
    return relation.rel_op in ("<", ">")


def slack(relation: Relational) -> Expr:
    """What the relation compares with zero: an inequality says that it is not negative."""
    return relation.gts - relation.lts if is_inequality(relation) else relation.lhs - relation.rhs


def conjuncts(formula: Boolean) -> list[Boolean]:
    """In a fixed order, which SymPy's `make_args` does not have."""
    if isinstance(formula, And):
        return [fact for part in formula.args for fact in conjuncts(part)]
    return [formula]


def used(step: Use) -> Boolean:
    """What the step concludes."""
    values = {x: sympy.S(value) for x, value in step.values.items()}
    return put(step.source.statement.then, values)


def subterms(term: Basic) -> Iterator[Basic]:
    """Every part of a term, also those behind a notation."""
    seen, waiting = {term}, [term]
    while waiting:
        yield (part := waiting.pop())
        inner = (part.unfolded(),) if isinstance(part, Abbreviation) else part.args
        waiting += [child for child in reversed(inner) if child not in seen]
        seen.update(inner)


def unbound(term: Basic) -> Iterator[Basic]:
    """The parts that lie within no sum, limit or for_all."""
    yield term
    if not isinstance(term, Sum | sympy.Limit | ForAll):
        for part in term.args:
            yield from unbound(part)


def special_terms(*formulas: Basic) -> list[Expr]:
    """The powers, logarithms and finite sums."""
    return [
        term
        for term in dict.fromkeys(unbound(sympy.Tuple(*formulas)))
        if term is sympy.E or isinstance(term, sympy.Pow | sympy.exp | sympy.log | Sum)
        if not (is_series(term) or (term.is_Pow and term.exp.is_Integer))
    ]


def as_power(term: Expr) -> tuple[Expr, Expr]:
    """The base and the exponent of a power, an exponential or e."""
    if term is sympy.E:
        return term, sympy.S.One
    return (sympy.E, term.args[0]) if isinstance(term, sympy.exp) else term.args


def finite_sums(*formulas: Basic) -> list[Sum]:
    return [term for term in special_terms(*formulas) if isinstance(term, Sum)]


def term_at(whole: Sum, place: Expr) -> Expr:
    summand, index, _, _ = outermost(whole)
    return put(summand, {index: place})


def ends(whole: Sum) -> tuple[Expr, Expr]:
    return outermost(whole)[2:]


def length(whole: Sum) -> Expr:
    first, last = ends(whole)
    return sympy.expand(last - first + 1)


def elements(*formulas: Basic) -> list[Element]:
    return list(dict.fromkeys(p for p in unbound(sympy.Tuple(*formulas)) if isinstance(p, Element)))


def general_facts(assumed: Sequence[Boolean]) -> list[ForAll]:
    return [part for fact in assumed for part in conjuncts(fact) if isinstance(part, ForAll)]


def matches(general: ForAll, element: Element) -> Iterator[Expr]:
    """The values of the index at which the for_all speaks of the element."""
    index, fact = general.args
    for pattern in elements(unfold(fact)):
        slope = sympy.expand(pattern.args[1]).coeff(index)
        if pattern.args[0] == element.args[0] and slope != 0:
            place = sympy.expand(index + (element.args[1] - pattern.args[1]) / slope)
            if place.is_integer:
                yield place


def sides_of_abs(goal: Boolean) -> list[Boolean]:
    """The inequalities without |x| that together say what |x| ≤ y does; or else just the goal."""
    factors = sympy.Mul.make_args(goal.lts) if is_inequality(goal) else ()
    for size in (factor for factor in factors if isinstance(factor, sympy.Abs)):
        rest = sympy.Mul(*(factor for factor in factors if factor is not size))
        below = sympy.Lt if is_strict(goal) else sympy.Le
        return [rebuilt(below, (sign * rest * size.args[0], goal.gts)) for sign in (1, -1)]
    return [goal]


def is_infinite(term: Basic) -> bool:
    """Whether the term holds a series or a limit."""
    return bool(term.has(sympy.oo, sympy.Limit))
