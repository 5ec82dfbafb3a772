"""True and false statements about every sequence, each as its hypotheses and its conclusion."""

from sympy import Abs, And, Eq, Implies, IndexedBase, Rational, Sum, symbols

from theory import define, for_all

g, lam, a, c, R, eps = symbols("gamma lambda alpha c R epsilon", real=True)
j, k, m, n, t, T = symbols("j k m n t T", integer=True)
r, s, x, e, V, Phi = (IndexedBase(name, real=True) for name in ("r", "s", "x", "d", "V", "Phi"))

discount = [g >= 0, g < 1]
both = [g > 0, g < 1, lam > 0, lam < 1]
rate = [a > 0, a <= 1]


def discounted(term, length=T):
    return Sum(g**k * term, (k, 0, length - 1))


G = define("G", t, Sum(g ** (k - t) * r[k], (k, t, T - 1)))
delta = define("delta", k, r[k] + g * V[k + 1] - V[k])
A = define("A", j, Sum(g**k * delta(k), (k, 0, j - 1)))
GAE = Sum((g * lam) ** k * delta(k), (k, 0, T - 1))
shaped = discounted(r[k] + g * Phi[k + 1] - Phi[k])
bounded = for_all(k, Abs(r[k]) <= R)
contracts = for_all(k, Implies(k >= 0, e[k + 1] <= g * e[k]))
noisy = for_all(k, Implies(k >= 0, e[k + 1] <= g * e[k] + eps))
affine = for_all(k, Eq(x[k + 1], g * x[k] + c))
average = for_all(k, Implies(k >= 1, Eq(x[k], x[k - 1] + a * (r[k] - x[k - 1]))))
backward = for_all(k, Implies(And(k >= 0, k < T), Eq(x[k], r[k] + g * x[k + 1])))
weighted = Sum(a * (1 - a) ** (n - k) * r[k], (k, 1, n))

TRUE = {
    "return": ([*discount, t < T], Eq(G(t), r[t] + g * G(t + 1))),
    "return-from-0": (
        [t < T],
        Eq(discounted(r[t + k], T - t), r[t] + g * discounted(r[t + 1 + k], T - t - 1)),
    ),
    "shaping": ([T >= 0], Eq(shaped, discounted(r[k]) + g**T * Phi[T] - Phi[0])),
    "td-errors": ([n >= 0], Eq(A(n), discounted(r[k], n) + g**n * V[n] - V[0])),
    "n-step": (
        [*discount, n >= 0, t + n <= T],
        Eq(G(t), discounted(r[t + k], n) + g**n * G(t + n)),
    ),
    "gae": (
        [*both, T >= 1],
        Eq((1 - lam) * Sum(lam ** (j - 1) * A(j), (j, 1, T - 1)) + lam ** (T - 1) * A(T), GAE),
    ),
    "bounded": ([*discount, T >= 0, bounded], Abs(discounted(r[k])) <= R / (1 - g)),
    "bounded-tight": ([*discount, T >= 0, bounded], discounted(r[k]) <= R * (1 - g**T) / (1 - g)),
    "bounded-tail": (
        [*discount, n >= 0, n <= T, bounded],
        Abs(discounted(r[k]) - discounted(r[k], n)) <= R * g**n / (1 - g),
    ),
    "close": (
        [*discount, T >= 0, for_all(k, Abs(r[k] - s[k]) <= eps)],
        Abs(discounted(r[k]) - discounted(s[k])) <= eps / (1 - g),
    ),
    "monotone": ([g >= 0, T >= 0, for_all(k, r[k] <= s[k])], discounted(r[k]) <= discounted(s[k])),
    "monotone-in-discount": (
        [g >= 0, g <= lam, T >= 0, for_all(k, r[k] >= 0)],
        discounted(r[k]) <= Sum(lam**k * r[k], (k, 0, T - 1)),
    ),
    "longer": (
        [g >= 0, n >= 0, n <= T, for_all(k, r[k] >= 0)],
        discounted(r[k], n) <= discounted(r[k]),
    ),
    "linear": ([T >= 0], Eq(discounted(c * r[k] + s[k]), c * discounted(r[k]) + discounted(s[k]))),
    "constant": (
        [*discount, T >= 0],
        Eq(discounted(r[k] + c), discounted(r[k]) + c * (1 - g**T) / (1 - g)),
    ),
    "triangle": ([g >= 0, T >= 0], Abs(discounted(r[k])) <= discounted(Abs(r[k]))),
    "reversed": ([n >= 0], Eq(Sum(r[k], (k, 0, n)), Sum(r[n - k], (k, 0, n)))),
    "contraction": ([g >= 0, n >= 0, contracts], e[n] <= g**n * e[0]),
    "contraction-always": ([g >= 0, contracts], for_all(k, Implies(k >= 0, e[k] <= g**k * e[0]))),
    "contraction-reaches": ([g > 0, n >= 0, contracts, g**n * e[0] <= eps], e[n] <= eps),
    "contraction-slowly": ([*discount, n >= 1, contracts, e[0] >= 0], n * e[n] <= e[0] / (1 - g)),
    "noisy": ([*discount, n >= 0, eps >= 0, noisy], e[n] <= g**n * e[0] + eps / (1 - g)),
    "noisy-reaches": (
        [*discount, n >= 0, eps >= 0, noisy, g**n * e[0] <= eps],
        e[n] <= eps + eps / (1 - g),
    ),
    "affine": ([*discount, n >= 0, affine], Eq(x[n], g**n * x[0] + c * (1 - g**n) / (1 - g))),
    "weights": ([*rate, n >= 0], Eq((1 - a) ** n + Sum(a * (1 - a) ** (n - k), (k, 1, n)), 1)),
    "average": ([*rate, n >= 0, average], Eq(x[n], (1 - a) ** n * x[0] + weighted)),
    "average-bounded": ([*rate, n >= 0, average, bounded, Abs(x[0]) <= R], Abs(x[n]) <= R),
    "sample-mean": (
        [n >= 1, for_all(k, Implies(k >= 1, Eq(x[k + 1], x[k] + (r[k] - x[k]) / k)))],
        Eq(x[n + 1], Sum(r[k], (k, 1, n)) / n),
    ),
    "backward": ([T >= 0, backward, Eq(x[T], 0)], Eq(x[0], discounted(r[k]))),
    "backward-from-t": ([g > 0, t >= 0, t <= T, backward, Eq(x[T], 0)], Eq(x[t], G(t))),
    "swapped": (
        [n >= 0],
        Eq(Sum(Sum(r[k], (k, 0, j)), (j, 0, n)), Sum((n - k + 1) * r[k], (k, 0, n))),
    ),
    "equal-indices": ([m <= n, n <= m], Eq(r[m], r[n])),
}

FALSE = {
    "return": ([*discount, t < T], Eq(G(t), r[t + 1] + g * G(t + 1))),
    "shaping": ([*both, T >= 0], Eq(shaped, discounted(r[k]) - Phi[0])),
    "gae": ([*both, T >= 1], Eq((1 - lam) * Sum(lam ** (j - 1) * A(j), (j, 1, T)), GAE)),
    "bounded": (
        [*discount, T >= 0, bounded],
        Abs(discounted(r[k])) <= Rational(999, 1000) * R / (1 - g),
    ),
    "bounded-for-every-discount": (
        [*discount, T >= 0, for_all(k, Abs(r[k]) <= 1)],
        discounted(r[k]) <= 10,
    ),
    "one-sided": ([*discount, T >= 0, for_all(k, r[k] <= R)], discounted(r[k]) <= R / (1 - g)),
    "monotone-in-discount": (
        [g >= 0, g <= lam, T >= 0],
        discounted(r[k]) <= Sum(lam**k * r[k], (k, 0, T - 1)),
    ),
    "contraction": ([g > 0, g < 1, n >= 0, contracts], e[n] <= g ** (n + 1) * e[0]),
    "contraction-always": ([g > 0, contracts], for_all(k, e[k] <= g**k * e[0])),
    "noisy": ([*discount, n >= 0, eps >= 0, noisy], e[n] <= g**n * e[0] + eps),
    "affine": ([g > 0, g < 1, n >= 0, affine], Eq(x[n], c * (1 - g**n) / (1 - g))),
    "average": ([*rate, n >= 0, average], Eq(x[n], weighted)),
    "backward": ([T >= 0, backward], Eq(x[0], discounted(r[k]))),
}
