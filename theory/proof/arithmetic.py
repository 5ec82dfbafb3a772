"""Reads the terms about numbers as values, and proves that each is defined.

A power or a logarithm becomes an atom, and its axiom (see `axioms`) is added to what is known.
Exponents are split by b^(x+y) = b^x·b^y where that is valid, so γⁿ, γⁿ⁺¹ and γ²ⁿ share one atom.
0⁰ is 1.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy
import z3
from sympy import Expr

from theory.errors import ProofError
from theory.proof import axioms
from theory.proof.derivative import derivative, moving_parts
from theory.proof.knowledge import Scope, conjunction, is_whole, normal
from theory.proof.mdp_terms import Mix, Operation
from theory.proof.terms import TERMS, kind_of, text, unfold

if TYPE_CHECKING:
    from theory.proof.checker import Checker

MAX_DEGREE = 64  # a higher power stays one atom
MAX_ROOT = 12


def read_function(checker: Checker, term: Expr, scope: Scope) -> Expr:
    """Any other entry of `TERMS`, such as a logarithm."""
    kind = kind_of(term)
    if kind.value is None or (kind.positive_argument and len(term.args) != 1):
        raise ProofError(f"the checker does not know the term {text(term)}")
    parts = [checker.value(part, scope) for part in term.args]
    if kind.positive_argument:
        checker.require(checker.compare(parts[0], ">", 0), "that {} is defined", term)
    return applied(checker, type(term), *parts)


def read_derivative(checker: Checker, term: sympy.Derivative, scope: Scope) -> Expr:
    if term.derivative_count != 1:
        raise ProofError("the checker knows first derivatives only")
    function, (x,) = unfold(term.expr), term.variables
    moving = moving_parts(function, x, along_mixtures=True)
    checker.value(function, scope)
    for part in moving:
        if isinstance(part, Operation) and any(mix.has(x) for mix in part.atoms(Mix)):
            inside = checker.between(sympy.S.Zero, "<", scope[x], "<", sympy.S.One)
            checker.require(inside, "that 0 < {} < 1, as a derivative along a mixture needs", x)
        # A whole power is smooth wherever it is defined.
        if part.is_Pow and (part.exp.has(x) or not is_whole(checker.value(part.exp, scope))):
            relation = ">" if part.exp.has(x) else "!="
            smooth = checker.compare(checker.value(part.base, scope), relation, 0)
            checker.require(smooth, "that {} is differentiable", part)
    return checker.value(derivative(function, x), scope)


def applied(checker: Checker, function: type, *arguments: Expr) -> Expr:
    """The atom for a function of these values, of which its axiom is then known."""
    arguments = tuple(map(normal, arguments))
    sort = checker.sort(sympy.Tuple(*arguments))
    atom = checker.atom(function, *arguments, sort=sort, integer=TERMS[function].whole)
    if function in axioms.TERM_AXIOMS:
        _add_axiom(checker, function, arguments, atom)
    return atom


def _add_axiom(checker: Checker, function: type, arguments: tuple[Expr, ...], value: Expr) -> None:
    key = _add_axiom, function, arguments, value
    if key in checker.remembered and checker.remembered[key].get_id() in checker.facts:
        return
    axiom = axioms.TERM_AXIOMS[function]
    scope = {**dict(zip(axiom.term.args, arguments, strict=True)), axioms.value: value}
    checker.remembered[key] = checker.solver.simplified(checker.formula(axiom.fact, scope))
    checker.add(checker.remembered[key])
    checker.axioms_used.add(axiom.name)


def power(checker: Checker, base: Expr, exponent: Expr, term: Expr) -> Expr:
    """One value to the power of another. Messages name `term`."""
    compare, exponent = checker.compare, normal(exponent)
    if exponent.is_Integer and abs(exponent) <= MAX_DEGREE:
        if exponent < 0:
            checker.require(compare(base, "!=", 0), "that {} is not zero", term.base)
            if normal(base) == 0:
                return sympy.S.Zero  # what is known here is contradictory: any value will do
        return base**exponent
    base = normal(base)
    positive = compare(base, ">", 0)
    defined = [positive, conjunction(compare(base, "==", 0), compare(exponent, ">", 0))]
    if is_whole(exponent):
        defined += [compare(base, "!=", 0), compare(exponent, ">=", 0)]
    if not checker.plainly_shows(positive):
        checker.require(z3.Or(*defined), "that {} is defined", term)
    if base == 1:
        return base
    parts = [part.as_coeff_Mul() for part in sympy.Add.make_args(sympy.expand(exponent))]
    if not (exponent.is_Rational or _may_split(checker, base, parts)):
        return applied(checker, sympy.Pow, base, exponent)
    product = sympy.Mul(*(_power_part(checker, base, count, unit) for count, unit in parts))
    _add_axiom(checker, sympy.Pow, (base, exponent), product)
    return product


def _may_split(checker: Checker, base: Expr, parts: list[tuple[Expr, Expr]]) -> bool:
    def plainly(value: Expr, relation: str) -> bool:
        return checker.plainly_shows(checker.compare(value, relation, 0))

    if plainly(base, ">"):
        return True
    if not all(count.is_Integer and is_whole(unit) for count, unit in parts):
        return False
    return plainly(base, "!=") or all(count > 0 and plainly(unit, ">=") for count, unit in parts)


def _power_part(checker: Checker, base: Expr, count: sympy.Rational, unit: Expr) -> Expr:
    """base^(count·unit), as a whole power of base^unit or of one of its roots."""
    if abs(count.p) > MAX_DEGREE or count.q > MAX_ROOT:
        return applied(checker, sympy.Pow, base, count * unit)
    whole = base if unit == 1 else applied(checker, sympy.Pow, base, unit)
    if count.q == 1:
        return whole**count.p
    root = applied(checker, sympy.Pow, base, unit / count.q)
    checker.add(checker.compare(root**count.q, "==", whole))
    return root**count.p
