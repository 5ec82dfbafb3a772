"""Everything that the checker takes on faith about functions beyond + − × ÷.

A *law* is applied to every occurrence of its term. An *axiom* applies only where a proof uses it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from sympy import (
    Abs,
    And,
    E,
    Eq,
    Equivalent,
    Expr,
    Implies,
    Max,
    Min,
    Or,
    Pow,
    Symbol,
    ceiling,
    floor,
    log,
    symbols,
)
from sympy.logic.boolalg import Boolean

from theory.proof.language import Axiom, Statement

a, b, x, y, value = symbols("a b x y value", real=True)
k = Symbol("k", integer=True)


@dataclass(frozen=True)
class Law:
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

LAWS: Mapping[type, Law] = {
    type(law.term): law
    for law in (
        Law("size-of-e", E, And(value > 2, value < 3)),
        Law("sign-of-power", Pow(b, x), _POWER_SIGN),
        Law("sign-of-log", log(x), _LOG_SIGN),
        Law("absolute-value", Abs(x), And(value >= 0, Or(Eq(value, x), Eq(value, -x)))),
        Law("maximum", Max(x, y), And(value >= x, value >= y, _ONE_OF_BOTH)),
        Law("minimum", Min(x, y), And(value <= x, value <= y, _ONE_OF_BOTH)),
        Law("floor", floor(x), And(value <= x, x < value + 1)),
        Law("ceiling", ceiling(x), And(value >= x, x > value - 1)),
    )
}

LOG_OF_E = Axiom("log-of-e", Statement((), Eq(log(E, evaluate=False), 1, evaluate=False)))
LOG_OF_PRODUCT = Axiom("log-of-product", Statement((x > 0, y > 0), Eq(log(x * y), log(x) + log(y))))
LOG_OF_POWER = Axiom("log-of-power", Statement((b > 0,), Eq(log(b**x), x * log(b))))
POWER_STEP = Axiom("power-step", Statement((k >= 0,), Eq(b ** (k + 1), b * b**k, evaluate=False)))

AXIOMS = (LOG_OF_E, LOG_OF_PRODUCT, LOG_OF_POWER, POWER_STEP)
