"""General lemmas on powers, exp and log. The checker proves each from the axioms."""

from sympy import And, E, Eq, Equivalent, Expr, Implies, Ne, Pow, Symbol, exp, log
from sympy.logic.boolalg import Boolean

from theory.proof.axioms import LOG_OF_E, LOG_OF_POWER, LOG_OF_PRODUCT, a, b, k, x, y
from theory.proof.language import Increasing, Induction, Lemma, Statement, Step, Suppose, Use

t = Symbol("t", real=True)
j = Symbol("j", integer=True)


def _lemma(name: str, given: list[Boolean], then: Boolean, *steps: Step) -> Lemma:
    statement = Statement(tuple(given), then)
    return Lemma(name, statement, dict.fromkeys(statement.variables, 1), steps)


def _same_order(first: Expr, second: Expr, first_image: Expr, second_image: Expr) -> Boolean:
    return And(
        Equivalent(first < second, first_image < second_image),
        Equivalent(first > second, first_image > second_image),
    )


LOG_ORDER = _lemma(
    "log-order",
    [x > 0, y > 0],
    _same_order(x, y, log(x), log(y)),
    Use(LOG_OF_PRODUCT, {x: x, y: y / x}),
)

LOG_OF_EXP = _lemma(
    "log-of-exp",
    [],
    Eq(log(exp(x), evaluate=False), x, evaluate=False),
    Use(LOG_OF_POWER, {b: E}),
    Use(LOG_OF_E),
)

LOG_TANGENT = _lemma(
    "log-tangent",
    [x > 0],
    And(log(x) <= x - 1, Implies(Ne(x, 1), log(x) < x - 1)),
    Suppose(x > 1, log(x) < x - 1, (Increasing(t, 1, x, t - log(t)),)),
    Suppose(x < 1, log(x) < x - 1, (Increasing(t, x, 1, log(t) - t),)),
)

LOG_ABOVE = _lemma(
    "log-lower-bound",
    [x > 0],
    And(log(x) >= 1 - 1 / x, Implies(Ne(x, 1), log(x) > 1 - 1 / x)),
    Use(LOG_TANGENT, {x: 1 / x}),
    Use(LOG_OF_PRODUCT, {y: 1 / x}),
)

EXP_TANGENT = _lemma(
    "exp-tangent",
    [],
    And(exp(x) >= 1 + x, Implies(Ne(x, 0), exp(x) > 1 + x)),
    Use(LOG_TANGENT, {x: exp(x)}),
    Use(LOG_OF_EXP),
)

POWER_OF_PRODUCT = _lemma(
    "power-of-product",
    [a > 0, b > 0],
    Eq((a * b) ** x, a**x * b**x),
    Use(LOG_OF_POWER, {b: a}),
    Use(LOG_OF_POWER),
    Use(LOG_OF_POWER, {b: a * b}),
    Use(LOG_OF_PRODUCT, {x: a, y: b}),
    Use(LOG_OF_PRODUCT, {x: a**x, y: b**x}),
    Use(LOG_ORDER, {x: (a * b) ** x, y: a**x * b**x}),
)

_NESTED = Pow(b**x, y, evaluate=False)
POWER_OF_POWER = _lemma(
    "power-of-power",
    [b > 0],
    Eq(_NESTED, b ** (x * y)),
    Use(LOG_OF_POWER),
    Use(LOG_OF_POWER, {b: b**x, x: y}),
    Use(LOG_OF_POWER, {x: x * y}),
    Use(LOG_ORDER, {x: _NESTED, y: b ** (x * y)}),
)

POWER_ORDER = _lemma(
    "power-order",
    [a > 0, b > 0, x > 0],
    _same_order(a, b, a**x, b**x),
    Use(POWER_OF_PRODUCT, {b: b / a}),
)

ROOT_ORDER = _lemma(
    "root-order",
    [a > 0, b > 0, x > 0],
    _same_order(a, b ** (1 / x), a**x, b),
    Use(POWER_OF_POWER, {x: 1 / x, y: x}),
    Use(POWER_ORDER, {b: b ** (1 / x)}),
)

BERNOULLI = _lemma(
    "bernoulli",
    [b >= 0, k >= 0],
    b**k >= 1 + k * (b - 1),
    Induction(j, 0, k, b**j >= 1 + j * (b - 1)),
)

GENERAL_LEMMAS = (
    LOG_ORDER,
    LOG_OF_EXP,
    LOG_TANGENT,
    LOG_ABOVE,
    EXP_TANGENT,
    POWER_OF_PRODUCT,
    POWER_OF_POWER,
    POWER_ORDER,
    ROOT_ORDER,
    BERNOULLI,
)
