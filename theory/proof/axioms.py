"""Everything that the checker takes on faith about functions beyond + − × ÷.

A `TermAxiom` applies at every occurrence of its term, and an `Axiom` only where a proof uses it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy
from sympy import And, E, Eq, Equivalent, Expr, Implies, Or, Symbol, log, symbols
from sympy.logic.boolalg import Boolean

from theory.proof.language import Axiom, Statement

a, b, x, y, value = symbols("a b x y value", real=True)
k = Symbol("k", integer=True)


@dataclass(frozen=True)
class TermAxiom:
    """`fact` holds with `value` standing for `term`, wherever the term is defined."""

    name: str
    term: Expr
    fact: Boolean


_ABOVE_ONE = Or(And(b > 1, x > 0), And(b < 1, x < 0))
_BELOW_ONE = Or(And(b > 1, x < 0), And(b < 1, x > 0))
_POWER_SIGN = And(
    Implies(
        b > 0, And(value > 0, Equivalent(value > 1, _ABOVE_ONE), Equivalent(value < 1, _BELOW_ONE))
    ),
    Equivalent(Eq(value, 0), And(Eq(b, 0), x > 0)),
    Implies(Eq(x, 0), Eq(value, 1)),
    Implies(Eq(x, 1), Eq(value, b)),
)
_LOG_SIGN = And(Equivalent(value > 0, x > 1), Equivalent(value < 0, x < 1))
_ONE_OF_BOTH = Or(Eq(value, x), Eq(value, y))

TERM_AXIOMS: Mapping[type, TermAxiom] = {
    type(axiom.term): axiom
    for axiom in (
        TermAxiom("size-of-e", E, And(value > 2, value < 3)),
        TermAxiom("sign-of-power", sympy.Pow(b, x), _POWER_SIGN),
        TermAxiom("sign-of-log", log(x), _LOG_SIGN),
        TermAxiom("absolute-value", sympy.Abs(x), And(value >= 0, Or(Eq(value, x), Eq(value, -x)))),
        TermAxiom("maximum", sympy.Max(x, y), And(value >= x, value >= y, _ONE_OF_BOTH)),
        TermAxiom("minimum", sympy.Min(x, y), And(value <= x, value <= y, _ONE_OF_BOTH)),
        TermAxiom("floor", sympy.floor(x), And(value <= x, x < value + 1)),
        TermAxiom("ceiling", sympy.ceiling(x), And(value >= x, x > value - 1)),
    )
}

LOG_OF_E = Axiom("log-of-e", Statement((), Eq(log(E, evaluate=False), 1, evaluate=False)))
LOG_OF_PRODUCT = Axiom("log-of-product", Statement((x > 0, y > 0), Eq(log(x * y), log(x) + log(y))))
LOG_OF_POWER = Axiom("log-of-power", Statement((b > 0,), Eq(log(b**x), x * log(b))))
POWER_STEP = Axiom("power-step", Statement((k >= 0,), Eq(b ** (k + 1), b * b**k, evaluate=False)))

AXIOMS = (LOG_OF_E, LOG_OF_PRODUCT, LOG_OF_POWER, POWER_STEP)
