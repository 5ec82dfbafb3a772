"""Which terms are smooth, and their derivatives.

SymPy would write the derivative of xⁿ as n·xⁿ/x, which has no value at 0. Here it is n·xⁿ⁻¹.
"""

import sympy
from sympy import Add, Basic, Expr, Mul, Symbol

from theory.errors import ProofError
from theory.proof.functions import kind_of
from theory.proof.mdp_terms import ActionValue, Mean, Mix, Operation, Value
from theory.proof.terms import rebuilt, text, unfold


def derivative(term: Expr, x: Symbol) -> Expr:
    """Right wherever each part is differentiable. A part with no rule stays a `Derivative`."""
    if term == x or not term.has(x):
        return sympy.S.One if term == x else sympy.S.Zero
    parts = term.args
    match term:
        case Add():
            return Add(*(derivative(part, x) for part in parts))
        case Mul():
            places = range(len(parts))
            return Add(*(Mul(*parts[:i], derivative(parts[i], x), *parts[i + 1 :]) for i in places))
        case sympy.Pow(args=[base, exponent]) if not exponent.has(x):
            return exponent * base ** (exponent - 1) * derivative(base, x)
        case sympy.Pow(args=[base, exponent]):
            logarithm = rebuilt(sympy.log, [base])
            return term * derivative(rebuilt(Mul, (exponent, logarithm)), x)
        case sympy.exp():
            return term * derivative(parts[0], x)
        case sympy.log(args=[argument]):
            return derivative(argument, x) / argument
        case sympy.Sum() if not sympy.Tuple(*term.limits).has(x, sympy.oo):
            return rebuilt(sympy.Sum, (derivative(term.function, x), *term.limits))
        case Mean(args=[by, inside]) if is_rational_in(term, x):
            return Mean(by, derivative(inside, x)) + (_gain(by, inside) if by.has(x) else 0)
        case Value(args=[kernel, _, discount, mixture]) if is_rational_in(term, x):
            # the policy gradient theorem
            return Value(kernel, _gain(mixture, unfold(ActionValue(*parts))), discount, mixture)
    return rebuilt(sympy.Derivative, (term, x))


def _gain(mixture: Expr, term: Expr) -> Expr:
    return Mean(mixture.args[2], term) - Mean(mixture.args[0], term)


def moving_parts(term: Basic, x: Symbol, *, along_mixtures: bool = False) -> list[Expr]:
    """The parts that depend on x. Raises `ProofError` unless each is one of the building blocks
    that are continuous wherever they are defined."""
    if x.is_integer:
        raise ProofError(f"{x} is an integer, so nothing is continuous in it")
    if term == x or not term.has(x):
        return []
    if along_mixtures and isinstance(term, Operation) and is_rational_in(term, x):
        return [term]
    if not kind_of(term).smooth:
        raise ProofError(f"{text(term)} is not known to be smooth in {x}")
    inner = (moving_parts(part, x, along_mixtures=along_mixtures) for part in term.args)
    return [term, *(part for parts in inner for part in parts)]


def require_continuous(function: Expr, x: Symbol) -> None:
    moving_parts(unfold(function), x)


def is_rational_in(term: Basic, x: Symbol) -> bool:
    """Whether it is made by sums, products and means of x and of values under mixtures with the
    chance x. Such a term is a rational function of x, with no pole in [0, 1]."""

    def is_mixture(by: Basic) -> bool:
        return isinstance(by, Mix) and by.args[1] == x and by.count(x) == 1

    if isinstance(term, Value) and term.has(x):
        return is_mixture(term.args[-1]) and term.count(x) == 1
    if isinstance(term, Mean):
        by, inside = term.args
        return (is_mixture(by) or not by.has(x)) and is_rational_in(inside, x)
    if term.is_Add or term.is_Mul:
        return all(is_rational_in(part, x) for part in term.args)
    return term == x or not term.has(x)


def above_and_below(term: Expr) -> tuple[Expr, Expr]:
    """The numerator and the denominator of a product as it is written."""
    if term.is_Pow and term.exp == -1:
        return sympy.S.One, term.base
    if not term.is_Mul:
        return term, sympy.S.One
    above, below = zip(*map(above_and_below, term.args), strict=True)
    return rebuilt(Mul, above), rebuilt(Mul, below)
