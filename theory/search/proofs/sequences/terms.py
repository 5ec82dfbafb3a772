"""Takes apart and builds the terms of a goal about sequences."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import And, Basic, Expr, Implies, Sum
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put
from theory.proof.terms import Element, ForAll, outermost, rebuilt, unfold
from theory.search.proofs.goals import conjuncts


def term_at(whole: Sum, place: Expr) -> Expr:
    summand, index, _, _ = outermost(whole)
    return put(summand, {index: place})


def ends(whole: Sum) -> tuple[Expr, Expr]:
    return outermost(whole)[2:]


def length(whole: Sum) -> Expr:
    first, last = ends(whole)
    return sympy.expand(last - first + 1)


def unbound(term: Basic) -> Iterator[Basic]:
    """The parts that lie within no sum and no for_all."""
    yield term
    if not isinstance(term, Sum | ForAll):
        for part in term.args:
            yield from unbound(part)


def finite_sums(*formulas: Basic) -> list[Sum]:
    found = (part for part in unbound(sympy.Tuple(*formulas)) if isinstance(part, Sum))
    return [total for total in dict.fromkeys(found) if not length(total).has(sympy.oo, -sympy.oo)]


def elements(*formulas: Basic) -> list[Element]:
    return list(dict.fromkeys(p for p in unbound(sympy.Tuple(*formulas)) if isinstance(p, Element)))


def general_facts(assumed: Sequence[Boolean]) -> list[ForAll]:
    return [part for fact in assumed for part in conjuncts(fact) if isinstance(part, ForAll)]


def conclusions(fact: Boolean) -> Iterator[Relational]:
    """The relations that a fact asserts, whatever their conditions."""
    if isinstance(fact, Relational):
        yield fact
    elif isinstance(fact, And | Implies):
        for part in fact.args[isinstance(fact, Implies) :]:
            yield from conclusions(part)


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
    if isinstance(goal, Relational) and goal.rel_op not in ("==", "!="):
        factors = sympy.Mul.make_args(goal.lts)
        for size in (factor for factor in factors if isinstance(factor, sympy.Abs)):
            rest = sympy.Mul(*(factor for factor in factors if factor is not size))
            below = sympy.Lt if goal.rel_op in ("<", ">") else sympy.Le
            return [rebuilt(below, (sign * rest * size.args[0], goal.gts)) for sign in (1, -1)]
    return [goal]


def simplified(term: Expr) -> Expr:
    """A short form, for guessing only: it ignores where the term is defined."""
    hidden = {total: sympy.Dummy(f"d{n}") for n, total in enumerate(finite_sums(term))}
    bases = (p.base for p in unbound(term) if p.is_Pow and not (p.exp.is_Integer or p.base.is_Atom))
    named = {base: sympy.Dummy(f"b{n}") for n, base in enumerate(dict.fromkeys(bases))}

    def folded(part: Basic) -> Basic:
        if part in hidden or not part.args:
            return hidden.get(part, part)
        if isinstance(part, Element):
            return Element(part.args[0], sympy.expand(part.args[1]))
        if part.is_Pow and part.base in named and not part.exp.is_Integer:
            return named[part.base] ** folded(part.exp)
        return part.func(*map(folded, part.args))

    back = {dummy: part for part, dummy in (hidden | named).items()}
    short = sympy.powsimp(sympy.factor(sympy.expand(folded(term))), combine="exp")
    return short.xreplace(back)
