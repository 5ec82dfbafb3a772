"""General lemmas on powers, exp and log. The checker proves each from the axioms."""

from sympy import And, E, Eq, Equivalent, Expr, Implies, Ne, Pow, Symbol, exp, log
from sympy.logic.boolalg import Boolean

from theory.proof import language
from theory.proof.axioms import LOG_OF_E, LOG_OF_POWER, LOG_OF_PRODUCT, a, b, k, x, y
from theory.proof.language import Increasing, Induction, Lemma, Statement, Step, Suppose, Use

t = Symbol("t", real=True)
i, j = Symbol("i", integer=True), Symbol("j", integer=True)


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

EXPONENT_ORDER = _lemma(
    "exponent-order",
    [b > 0],
    _same_order((b - 1) * x, (b - 1) * y, b**x, b**y),
    language.Derive(b ** (x - y) > 0),
)

POWER_BY_LOGS = _lemma(
    "power-by-logs",
    [b > 0, y > 0],
    _same_order(b**x, y, x * log(b), log(y)),
    Use(LOG_OF_POWER),
    Use(LOG_ORDER, {x: b**x}),
)

POWERS_BY_LOGS = _lemma(
    "powers-by-logs",
    [a > 0, b > 0],
    _same_order(b**x, a**y, x * log(b), y * log(a)),
    Use(LOG_OF_POWER, {b: a, x: y}),
    Use(POWER_BY_LOGS, {y: a**y}),
)

POWER_STEEP_TANGENT = _lemma(
    "power-tangent-through-zero",
    [b > 0],
    b**x >= E * x * log(b),
    Use(LOG_OF_POWER),
    Use(LOG_OF_E),
    Use(LOG_OF_PRODUCT, {x: b**x / E, y: E}),
    Use(LOG_TANGENT, {x: b**x / E}),
)

HORIZON = _lemma(
    "horizon",
    [b >= 0, y > 0, k >= 0, k * (1 - b) >= log(y)],
    b**k * y <= 1,
    Suppose(
        b > 0,
        b**k * y <= 1,
        (Use(LOG_TANGENT, {x: b}), Use(LOG_OF_POWER, {x: k}), Use(LOG_OF_PRODUCT, {x: b**k})),
    ),
)

_LINE = 1 + k * (b - 1)
BERNOULLI = _lemma(
    "bernoulli",
    [b >= 0, k >= 0],
    b**k >= _LINE,
    Induction(j, 0, k, (b**k >= _LINE).subs(k, j)),
)

_REVERSED = b**k * (1 + k * (1 - b))
REVERSE_BERNOULLI = _lemma(
    "reverse-bernoulli",
    [b >= 0, k >= 0],
    And(_REVERSED <= 1, Implies(And(k >= 1, Ne(b, 1)), _REVERSED < 1)),
    Induction(j, 0, k, (_REVERSED <= 1).subs(k, j)),
    Suppose(
        And(k >= 1, Ne(b, 1)), _REVERSED < 1, (Induction(j, 1, k, (_REVERSED < 1).subs(k, j)),)
    ),
)

_CONVEXITY = x * (x - 1) * (b**x - 1 - x * (b - 1))
_CURVE, _SLOPE_SIGN = _CONVEXITY.subs(b, t), (language.Derive(t ** (x - 1) > 0),)
REAL_BERNOULLI = _lemma(
    "real-bernoulli",
    [b > 0],
    _CONVEXITY >= 0,
    Suppose(b >= 1, _CONVEXITY >= 0, (Increasing(t, 1, b, _CURVE, _SLOPE_SIGN, False),)),
    Suppose(b < 1, _CONVEXITY >= 0, (Increasing(t, b, 1, -_CURVE, _SLOPE_SIGN, False),)),
)

WHOLE_POWER_ORDER = _lemma(
    "whole-power-order", [a >= 0, a <= b, k >= 0], a**k <= b**k, Induction(j, 0, k, a**j <= b**j)
)

EXPONENT_SUM = _lemma(
    "exponent-sum", [i >= 0, k >= 0], Eq(b ** (i + k), b**i * b**k, evaluate=False)
)

POWER_GAP = _lemma(
    "power-gap",
    [a >= 0, a <= b, k >= 0],
    And(
        k * a**k * (b - a) <= a * (b**k - a**k),
        b * (b**k - a**k) <= k * b**k * (b - a),
        a**k <= b**k,
    ),
    Induction(j, 0, k, And(a**j <= b**j, j * a**j * (b - a) <= a * (b**j - a**j))),
    Induction(j, 0, k, And(a**j <= b**j, b * (b**j - a**j) <= j * b**j * (b - a))),
)

GENERAL_LEMMAS = tuple(value for value in list(globals().values()) if isinstance(value, Lemma))

# Each lemma's title and its statement in words, for its page.
DESCRIPTIONS = {
    "log-order": ("The logarithm keeps order", "A larger number has a larger logarithm."),
    "log-of-exp": ("The logarithm undoes exp", "The logarithm of eˣ is x."),
    "log-tangent": ("The logarithm lies below its tangent", "log x is at most x − 1."),
    "log-lower-bound": ("A lower bound on the logarithm", "log x is at least 1 − 1/x."),
    "exp-tangent": ("The exponential lies above its tangent", "eˣ is at least 1 + x."),
    "power-of-product": ("The power of a product", "It is the product of the powers."),
    "power-of-power": ("The power of a power", "The exponents multiply."),
    "power-order": ("Powers keep order", "A positive power of a larger base is larger."),
    "root-order": ("Roots keep order", "An inequality survives taking a root of both sides."),
    "exponent-order": ("Powers by their exponents", "bˣ rises if b > 1, and falls if b < 1."),
    "power-by-logs": ("A power by its logarithm", "bˣ compares with y as their logarithms do."),
    "powers-by-logs": ("Two powers by their logarithms", "They compare as their logarithms do."),
    "power-tangent-through-zero": ("The tangent through 0", "bˣ is at least e·x·log b."),
    "horizon": ("The effective horizon", "After log(y)/(1 − b) steps, bᵏ is at most 1/y."),
    "bernoulli": ("Bernoulli's inequality", "bᵏ is at least 1 + k(b − 1)."),
    "reverse-bernoulli": ("Bernoulli's inequality, reversed", "bᵏ(1 + k(1 − b)) is at most 1."),
    "real-bernoulli": ("Bernoulli for a real exponent", "It is reversed for x between 0 and 1."),
    "whole-power-order": ("Whole powers keep order", "A larger base has no smaller a power."),
    "exponent-sum": ("A sum of exponents", "Multiplying powers of b adds their exponents."),
    "power-gap": ("The gap between two powers", "The slopes at a and at b bound bᵏ − aᵏ."),
}
