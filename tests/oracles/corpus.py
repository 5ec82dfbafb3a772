"""Statements from the mathematics of discounting, as a researcher would write them.

`TRUE` and `FALSE` are model-labelled. Each false one has a point in `WITNESSES`, which the tests
confirm with mpmath and never show to the search.
"""

from sympy import Abs, Eq, Max, Min, Ne, Rational, Sum, ceiling, exp, floor, log, sqrt, symbols

from theory.proof.language import Statement

g, h, lam, eps, r, x, y, u, v, p = symbols("gamma h lambda epsilon r x y u v p", real=True)
alpha = symbols("alpha", real=True)
n, m, k = symbols("n m k", integer=True)

G = (g > 0, g < 1)
GN = (*G, n >= 1)
GN0 = (*G, n >= 0)
LAMBDA = (lam >= 0, lam <= 1)
EPSILON = (eps > 0, eps < 1)
STEP = (alpha > 0, alpha < 1)
HALF = Rational(1, 2)
TINY = Rational(1, 10**15)


def _first(count, term):
    return Sum(term, (k, 0, count - 1))


_TRUE = {
    # Horizons and truncation
    "horizon-exceeds-one": (G, 1 / (1 - g) > 1),
    "horizon-monotone": ((*G, h > g, h < 1), 1 / (1 - g) < 1 / (1 - h)),
    "horizon-linear": (GN, 1 - g**n <= n * (1 - g)),
    "horizon-log": ((*GN, *EPSILON, n >= log(1 / eps) / (1 - g)), g**n <= eps),
    "horizon-exact-log": ((*GN, *EPSILON, n >= log(eps) / log(g)), g**n <= eps),
    "horizon-ceiling": ((*G, *EPSILON), g ** ceiling(log(1 / eps) / (1 - g)) <= eps),
    "horizon-for-values": (
        (*GN, *EPSILON, n >= log(1 / (eps * (1 - g))) / (1 - g)),
        g**n / (1 - g) <= eps,
    ),
    "weight-at-horizon": ((n >= 2,), (1 - 1 / n) ** n <= exp(-1)),
    "truncation-error": (GN0, Eq(1 / (1 - g) - _first(n, g**k), g**n / (1 - g))),
    "truncation-shrinks": ((*GN0, r > 0), r * g ** (n + 1) / (1 - g) < r * g**n / (1 - g)),
    "truncated-below-length": (GN, (1 - g**n) / (1 - g) <= n),
    "truncated-above-last": (GN, (1 - g**n) / (1 - g) >= n * g ** (n - 1)),
    "power-below-one": (GN, g**n < 1),
    "later-is-less": ((*GN0, m > n), g**m < g**n),
    "patient-is-more": ((*GN, h > g), g**n < h**n),
    "delay-times-weight": (GN0, n * g**n <= 1 / (1 - g)),
    # Bernoulli
    "bernoulli": ((x >= -1, n >= 1), (1 + x) ** n >= 1 + n * x),
    "bernoulli-strict": ((x > 0, n >= 2), (1 + x) ** n > 1 + n * x),
    "bernoulli-second-order": (
        (x >= 0, n >= 0),
        (1 + x) ** n >= 1 + n * x + n * (n - 1) * x**2 / 2,
    ),
    "bernoulli-reversed": ((*STEP, n >= 0), (1 - alpha) ** n <= 1 / (1 + n * alpha)),
    "union-bound": ((p >= 0, p <= 1, n >= 1), 1 - (1 - p) ** n <= n * p),
    # Sums
    "geometric-sum": ((Ne(g, 1), n >= 1), Eq(_first(n, g**k), (1 - g**n) / (1 - g))),
    "geometric-bound": (GN0, Sum(g**k, (k, 0, n)) < 1 / (1 - g)),
    "geometric-below-length": (GN, _first(n, g**k) <= n),
    "geometric-tail": ((*GN0, m >= n), Sum(g**k, (k, n, m)) <= g**n / (1 - g)),
    "return-bound": ((*GN, r >= 0), _first(n, r * g**k) <= r / (1 - g)),
    "arithmetico-geometric": (
        GN,
        Eq(Sum(k * g**k, (k, 1, n)), g * (1 - (n + 1) * g**n + n * g ** (n + 1)) / (1 - g) ** 2),
    ),
    "mean-delay-bound": (GN, _first(n, k * g**k) <= g / (1 - g) ** 2),
    "variance-sum": (GN, _first(n, g ** (2 * k)) <= 1 / (1 - g**2)),
    "halving-sum": ((n >= 1,), Eq(Sum(HALF**k, (k, 1, n)), 1 - HALF**n)),
    # λ-returns and GAE
    "lambda-weights": (
        (lam > 0, lam < 1, n >= 1),
        Eq((1 - lam) * _first(n, lam**k) + lam**n, 1),
    ),
    "gae-weight": ((*GN, *LAMBDA), (g * lam) ** n <= g**n),
    "gae-horizon": ((*G, *LAMBDA), 1 / (1 - g * lam) <= 1 / (1 - g)),
    "gae-sum": ((*GN, lam > 0, lam <= 1), _first(n, (g * lam) ** k) <= 1 / (1 - g * lam)),
    "gae-factors": ((*GN, lam > 0), Eq((g * lam) ** n, g**n * lam**n)),
    "td-lambda-modulus": ((*G, *LAMBDA), g * (1 - lam) / (1 - g * lam) <= g),
    # Value iteration and simulation
    "residual-bound": ((*G, x >= 0, x <= eps + g * x), x <= eps / (1 - g)),
    "stopping-rule": (
        (*G, eps > 0, x >= 0, x < eps * (1 - g) / (2 * g)),
        2 * g * x / (1 - g) < eps,
    ),
    "bellman-fixed-point": ((*G, Eq(v, r + g * v)), Eq(v, r / (1 - g))),
    "simulation-lemma": (
        (*G, *EPSILON),
        1 / (1 - g) - 1 / (1 - g * (1 - eps)) <= g * eps / (1 - g) ** 2,
    ),
    "discount-mismatch": ((*G, h >= g, h < 1), 1 / (1 - g) >= 1 / (1 - h) - (h - g) / (1 - h) ** 2),
    "power-lipschitz": ((*GN, h >= g, h <= 1), h**n - g**n <= n * (h - g)),
    "max-contracts": ((), Abs(Max(x, y) - Max(u, v)) <= Max(Abs(x - u), Abs(y - v))),
    "backup-contracts": (G, Abs(Max(r + g * x, u) - Max(r + g * y, u)) <= g * Abs(x - y)),
    "backup-stays-bounded": (
        (*G, Abs(r) <= 1, Abs(v) <= 1 / (1 - g)),
        Abs(r + g * v) <= 1 / (1 - g),
    ),
    "double-q-is-lower": ((p >= 0, p <= 1), Min(x, y) <= p * x + (1 - p) * y),
    # Several bases
    "doubling-beats-length": ((n >= 0,), 2**n >= n + 1),
    "doubling-beats-square": ((n >= 4,), 2**n >= n**2),
    "ratio-power-below-half": ((n >= 1,), (n / (n + 1)) ** n <= HALF),
    "ratio-power-above-limit": ((n >= 1,), (n / (n + 1)) ** n > exp(-1)),
    "doubling-reward-wins": ((g > HALF, g < 1, n >= 1), 2**n * g**n > 1),
    "even-power": ((n >= 1,), x ** (2 * n) >= 0),
    # exp and log
    "power-below-exp": (GN0, g**n <= exp(-n * (1 - g))),
    "rate-above-gap": (G, log(1 / g) >= 1 - g),
    "rate-below-odds": (G, -log(g) <= (1 - g) / g),
    "exp-tangent": ((), exp(-x) >= 1 - x),
    "exp-quadratic": ((x >= 0,), exp(-x) <= 1 - x + x**2 / 2),
    "log-one-plus": ((x > -1,), log(1 + x) >= x / (1 + x)),
    "soft-max-above-max": ((), log(exp(x) + exp(y)) >= Max(x, y)),
    # Hyperbolic discounting and step sizes
    "hyperbolic-above-exponential": ((h > 0, x >= 0), 1 / (1 + h * x) >= exp(-h * x)),
    "hyperbolic-grows-patient": (
        (h > 0, n >= 0),
        (1 + h * n) / (1 + h * (n + 1)) < (1 + h * (n + 1)) / (1 + h * (n + 2)),
    ),
    "recency-weights": (
        (*STEP, n >= 1),
        Eq((1 - alpha) ** n + _first(n, alpha * (1 - alpha) ** k), 1),
    ),
    "relaxed-contraction": ((*GN, *STEP), (1 - alpha * (1 - g)) ** n < 1),
    "squared-steps": ((n >= 1,), Sum(1 / k**2, (k, 1, n)) <= 2 - 1 / n),
    "root-discount": (G, 1 / (1 - sqrt(g)) <= 2 / (1 - g)),
}

_AT_HALF = {g: HALF, n: 1}
_NEAR_ONE = Rational(999, 1000)
_ODD_PLACE = Rational(7310585786300049, 10**16)

_FALSE = {
    # Only at n = 1
    "horizon-strict": (GN, 1 - g**n < n * (1 - g), _AT_HALF),
    "bernoulli-strict-from-one": ((x > 0, n >= 1), (1 + x) ** n > 1 + n * x, {x: 1, n: 1}),
    "ratio-power-strict": ((n >= 1,), (n / (n + 1)) ** n < HALF, {n: 1}),
    "sum-exceeds-first-term": (GN, _first(n, g**k) > 1, _AT_HALF),
    "power-below-base": (GN, g**n < g, _AT_HALF),
    "squared-steps-strict": ((n >= 1,), Sum(1 / k**2, (k, 1, n)) < 2 - 1 / n, {n: 1}),
    # Only at another small n
    "doubling-beats-square-always": ((n >= 1,), 2**n >= n**2, {n: 3}),
    "power-below-one-from-zero": (GN0, g**n < 1, {g: HALF, n: 0}),
    "cube-beats-doubling": ((n >= 2,), n**3 > 2**n, {n: 10}),
    # Only for n in the thousands
    "weight-stays-large": ((n >= 1,), _NEAR_ONE**n > Rational(1, 100), {n: 5000}),
    "growth-stays-linear": ((n >= 1,), Rational(1001, 1000) ** n < 1 + n, {n: 10000}),
    "ratio-power-limit": ((n >= 1,), (n / (n + 1)) ** n > Rational(36792, 10**5), {n: 9000}),
    "compound-limit": ((n >= 1,), (1 + 1 / n) ** n < Rational(2718, 1000), {n: 5000}),
    "harmonic-steps-bounded": ((n >= 1,), Sum(1 / k, (k, 1, n)) < 9, {n: 5000}),
    "return-stays-small": ((n >= 1,), _first(n, _NEAR_ONE**k) < 950, {n: 3000}),
    "delay-peak": ((n >= 1,), n * Rational(2999, 3000) ** n < Rational(110345, 100), {n: 2999}),
    "exponential-above-hyperbolic": (
        (g >= _NEAR_ONE, g < 1, n >= 1),
        g**n >= 1 / (1 + n),
        {g: _NEAR_ONE, n: 10000},
    ),
    # Only on a boundary
    "horizon-exceeds-one-at-zero": ((g >= 0, g < 1), 1 / (1 - g) > 1, {g: 0}),
    "power-falls-at-one": ((g > 0, g <= 1, n >= 1), g ** (n + 1) < g**n, {g: 1, n: 1}),
    "gae-weight-strict": ((*GN, *LAMBDA), (g * lam) ** n < g**n, {**_AT_HALF, lam: 1}),
    "td-lambda-strict": ((*G, *LAMBDA), g * (1 - lam) / (1 - g * lam) < g, {g: HALF, lam: 0}),
    "rate-strict": ((g > 0, g <= 1), log(1 / g) > 1 - g, {g: 1}),
    "exp-tangent-strict": ((), exp(x) > 1 + x, {x: 0}),
    "residual-strict": (
        (*G, eps > 0, x <= eps + g * x),
        x < eps / (1 - g),
        {g: HALF, eps: 1, x: 2},
    ),
    "horizon-hundred": ((g > 0, g <= Rational(99, 100)), 1 / (1 - g) < 100, {g: Rational(99, 100)}),
    "treasure-tie": (
        (g >= Rational(4, 5), g < 1, n >= 4, n <= 4),
        Rational(625, 256) * g**n > 1,
        {g: Rational(4, 5), n: 4},
    ),
    "golden-tie": (G, Ne(g + g**2, 1), {g: (sqrt(5) - 1) / 2}),
    # Only in a window about 1e-15 wide
    "window-square": (G, (g - _ODD_PLACE) ** 2 > TINY**2 / 4, {g: _ODD_PLACE}),
    "window-variance": (G, g * (1 - g) < Rational(1, 4) - TINY**2 / 4, {g: HALF}),
    "window-near-one": (G, 1 / (1 - g) < 10**15, {g: 1 - TINY / 2}),
    "window-irrational": (G, Abs(g**2 - HALF) > TINY, {g: Rational(7071067811865475, 10**16)}),
    "window-entropy": (
        G,
        -g * log(g) < exp(-1) - TINY**2 / 3,
        {g: Rational(36787944117144232, 10**17)},
    ),
    "window-exp": (
        (x > 0,),
        Abs(exp(-x) - HALF) > TINY / 4,
        {x: Rational(6931471805599453, 10**16)},
    ),
    "window-power": (
        (*G, n >= 100, n <= 100),
        Abs(g**n - HALF) > 25 * TINY,
        {g: Rational(9930924954370359, 10**16), n: 100},
    ),
    # Only for a negative base
    "bernoulli-any-base": ((n >= 1,), (1 + x) ** n >= 1 + n * x, {x: -5, n: 3}),
    "power-not-negative": ((Abs(g) < 1, n >= 1), g**n >= 0, {g: -HALF, n: 1}),
    "power-falls-any-sign": ((g > -1, g < 1, n >= 1), g ** (n + 1) <= g**n, {g: -HALF, n: 1}),
    "sum-bound-any-sign": (
        (g > -1, g < 1, n >= 1),
        _first(n, g**k) <= 1 / (1 - g),
        {g: -HALF, n: 1},
    ),
    "monotone-any-sign": ((x < y, n >= 1), x**n < y**n, {x: -1, y: 0, n: 2}),
    "large-step-converges": (
        (alpha > 0, alpha < 2, n >= 1),
        (1 - alpha) ** n >= 0,
        {alpha: 3 * HALF, n: 1},
    ),
    # Off by one, a lost factor, a turned sign
    "geometric-off-by-one": (GN, Eq(Sum(g**k, (k, 0, n)), (1 - g**n) / (1 - g)), _AT_HALF),
    "truncation-off-by-one": (
        GN,
        1 / (1 - g) - _first(n, g**k) <= g ** (n + 1) / (1 - g),
        _AT_HALF,
    ),
    "lambda-weights-no-tail": (
        (lam > 0, lam < 1, n >= 1),
        Eq((1 - lam) * _first(n, lam**k), 1),
        {lam: HALF, n: 1},
    ),
    "mean-delay-one-horizon": (GN, _first(n, k * g**k) <= g / (1 - g), {g: HALF, n: 5}),
    "horizon-floor": (
        (*G, *EPSILON),
        g ** floor(log(eps) / log(g)) <= eps,
        {g: HALF, eps: Rational(1, 3)},
    ),
    "horizon-for-values-short": (
        (*GN, *EPSILON, n >= log(1 / eps) / (1 - g)),
        g**n / (1 - g) <= eps,
        {g: Rational(9, 10), eps: HALF, n: 7},
    ),
    "simulation-one-horizon": (
        (*G, *EPSILON),
        1 / (1 - g) - 1 / (1 - g * (1 - eps)) <= g * eps / (1 - g),
        {g: Rational(9, 10), eps: HALF},
    ),
    "return-bound-any-reward": (GN, _first(n, r * g**k) <= r / (1 - g), {**_AT_HALF, r: -1}),
    "max-contracts-to-min": (
        (),
        Abs(Max(x, y) - Max(u, v)) <= Min(Abs(x - u), Abs(y - v)),
        {x: 1, y: 0, u: 0, v: 0},
    ),
    "fixed-point-above-reward": ((*G, Eq(v, r + g * v)), v >= r, {g: HALF, r: -1, v: -2}),
    "power-above-exp": (GN, g**n >= exp(-n * (1 - g)), _AT_HALF),
    "exp-quadratic-any-sign": ((), exp(x) >= 1 + x + x**2 / 2, {x: -1}),
    "rate-within-twice-gap": (G, -log(g) <= 2 * (1 - g), {g: Rational(1, 10)}),
    "soft-max-close": ((), log(exp(x) + exp(y)) <= Max(x, y) + Rational(69, 100), {x: 0, y: 0}),
    "delay-times-weight-small": (GN, n * g**n <= 100, {g: _NEAR_ONE, n: 1000}),
    "later-is-less-any-base": ((g > 0, n >= 0, m > n), g**m <= g**n, {g: 2, n: 0, m: 1}),
    "weight-at-horizon-third": ((n >= 2,), (1 - 1 / n) ** n <= Rational(36, 100), {n: 30}),
    "long-horizon-suffices": (
        (*G, g <= Rational(99, 100), n >= 458),
        g**n <= Rational(1, 100),
        {g: Rational(99, 100), n: 458},
    ),
}

TRUE = {name: Statement(given, then) for name, (given, then) in _TRUE.items()}
FALSE = {name: Statement(given, then) for name, (given, then, _) in _FALSE.items()}
WITNESSES = {name: witness for name, (_, _, witness) in _FALSE.items()}
