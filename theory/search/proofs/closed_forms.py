"""Guesses at the closed form of a sum or a series, for the checker to confirm."""

from contextlib import suppress
from itertools import product

import sympy
from sympy import Add, Expr, Mul, Sum, Symbol, oo
from sympy.concrete.gosper import gosper_term

from theory.proof.terms import Element, outermost, rebuilt


def closed_form(total: Sum) -> Expr:
    summand, index, first, last = outermost(total)
    if (tail := tail_sum(summand, index)) is None:
        return total
    return tail.subs(index, first) - (0 if last is oo else tail.subs(index, last + 1))


def tail_sum(summand: Expr, index: Symbol) -> Expr | None:
    """A guess at the sum from `index` on. Powers stay as written, so that a base may be 0."""
    groups: dict[tuple[Expr, ...], Expr] = {}
    for powers, factor in _expanded(summand, index):
        groups[powers] = groups.get(powers, 0) + factor
    tails = []
    for powers, factor in groups.items():
        slopes = [(b, sympy.expand(e).diff(index)) for b, e in (_as_power(p) for p in powers)]
        ratio = Mul(*(base**slope for base, slope in slopes))
        if (
            ratio.has(index)
            or not factor.is_rational_function(index)
            or (
                factor.has(Element) and any(element.has(index) for element in factor.atoms(Element))
            )
        ):
            return None
        if (rest := _antidifference(factor, ratio, index)) is None:
            return None
        # SymPy would turn (1/2)ᵏ into 2⁻ᵏ, which is another atom to the checker.
        kept = any(power.is_Pow and power.base.is_Rational for power in powers)
        factors = [piece for piece in (rest, *powers) if piece != 1]
        tails.append(rebuilt(Mul, factors) if kept else Mul(*factors))
    return rebuilt(Add, tails)


def _as_power(power: Expr) -> tuple[Expr, Expr]:
    return (sympy.E, power.args[0]) if power.func is sympy.exp else power.args


def _expanded(term: Expr, index: Symbol) -> list[tuple[tuple[Expr, ...], Expr]]:
    """The term as a sum of products: the powers with the index in their exponent, and the rest."""
    if (term.is_Pow or term.func is sympy.exp) and _as_power(term)[1].has(index):
        return [((term,), sympy.S.One)]
    parts = [_expanded(part, index) for part in term.args] if term.is_Add or term.is_Mul else []
    if term.is_Pow and term.exp.is_Integer and 0 < term.exp < 5:
        parts = [_expanded(term.base, index)] * int(term.exp)
    if not any(powers for part in parts for powers, _ in part):
        return [((), term)]
    if term.is_Add:
        return [term for part in parts for term in part]
    return [
        (
            tuple(sympy.ordered(p for ps, _ in choice for p in ps)),
            Mul(*(rest for _, rest in choice)),
        )
        for choice in product(*parts)
    ]


def _antidifference(factor: Expr, ratio: Expr, index: Symbol) -> Expr | None:
    """A rational T with factor(k) = T(k) − ratio·T(k + 1)."""
    if factor == 0:
        return factor
    if ratio != 1 and factor.is_polynomial(index):
        rest, weight = sympy.S.Zero, 1 / (1 - ratio)
        while factor != 0:
            rest += factor * weight
            factor = sympy.expand(factor.subs(index, index + 1) - factor)
            weight *= ratio / (1 - ratio)
        return rest
    x = sympy.Dummy(positive=True)
    with suppress(Exception):  # SymPy only proposes, and fails in many ways.
        times = gosper_term(factor * (1 if ratio == 1 else x**index), index)
        if times is not None:
            rest = sympy.cancel(-times * factor).subs(x, ratio)
            whole, remainder = sympy.div(*rest.as_numer_denom(), index)
            constant = ratio == 1 and not whole.has(index)
            return sympy.factor(remainder / sympy.denom(rest) if constant else rest)
    return None
