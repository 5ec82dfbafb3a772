"""True statements, one for each tactic of the search."""

from sympy import Abs, E, Eq, Rational, Sum, exp, log, sqrt, symbols

g, x, eps = symbols("gamma x epsilon", real=True)
n, k = symbols("n k", integer=True)
OPEN, CLOSED = [g > 0, g < 1], [g >= 0, g <= 1]
TRUE = {
    "zero base": ([*CLOSED, n >= 1], n * g ** (n - 1) * (1 - g) <= 1),
    "negative base": ([g > -1, g < 1, n >= 1], Abs(g**n) < 1),
    "one side of a negative base": ([g > -1, g < 1, n >= 1], g**n > -1),
    "ratio of bases": ([n >= 1], (1 + 1 / n) ** n < (1 + 1 / (n + 1)) ** (n + 1)),
    "base that moves with n": ([n >= 1], (n / (n + 1)) ** n > 1 / E),
    "several bases": ([n >= 2], 2**n + 3**n < 4**n),
    "doubling": ([n >= 0], 2 ** (n + 1) > n**2),
    "late induction": ([n >= 0], 3**n >= n**3),
    "late peak": ([n >= 0], n * Rational(3, 4) ** n <= Rational(81, 64)),
    "compounding": ([n >= 1, x >= 0, x <= 1], (1 + x / n) ** n <= 1 + x + x**2),
    "stronger invariant": ([n >= 1], Sum(1 / k**2, (k, 1, n)) < 2),
    "harmonic sum": ([n >= 1], Sum(1 / k, (k, 1, n)) >= log(n + 1)),
    "closed form": ([*OPEN, n >= 0], Sum(k * g**k, (k, 0, n)) <= g / (1 - g) ** 2),
    "ratio that may be 1": (
        [*CLOSED, n >= 1],
        Eq((1 - g) * Sum(g ** (k - 1), (k, 1, n - 1)) + g ** (n - 1), 1),
    ),
    "horizon": (
        [*OPEN, eps > 0, eps < 1, n >= log(1 / (eps * (1 - g))) / (1 - g)],
        g**n / (1 - g) <= eps,
    ),
    "horizon of a base that may be 0": (
        [g >= 0, g < 1, eps > 0, eps < 1, n >= log(1 / eps) / (1 - g)],
        g**n <= eps,
    ),
    "real exponent": ([*OPEN, x >= 1], g**x >= 1 - x * (1 - g)),
    "tangent through 0": ([x > 0], log(x) <= x / E),
    "tangent at e": ([x >= 4], x > 2 * log(x) + 1),
    "peak": ([*OPEN, x > 0], x * g**x <= 1 / (E * log(1 / g))),
    "root of its own degree": ([n >= 1], n ** (1 / n) <= 2),
    "derivative from a bound": ([x >= 10], 2**x >= 100 * x),
    "numeric horizon": ([n >= 459], Rational(99, 100) ** n < Rational(1, 100)),
    "derivative": ([x > 0], log(1 + x) > 2 * x / (2 + x)),
    "derivative of a root": ([x >= 1], log(x) <= (x - 1) / sqrt(x)),
    "third derivative": ([x >= 0], exp(x) >= 1 + x + x**2 / 2 + x**3 / 6),
}
