"""True, false and undefined claims about series and limits: hypotheses, and conclusion."""

LET = "γ, λ: real; n: integer; r: Sequence[real]"
BOUNDED = "0 <= γ < 1 and for_all(k, Abs(r[k]) <= 1)"
RETURN = "Sum(γ**k*r[k], (k, 0, oo))"
IN_UNIT_RANGE = "0 <= γ < 1 and for_all(k, 0 <= r[k] <= 1)"

TRUE = {
    "second-moment": ("0 <= γ < 1", "Sum(k**2*γ**k, (k, 0, oo)) == γ*(1 + γ)/(1 - γ)**3"),
    "weights": ("0 <= λ < 1", "(1 - λ)*Sum(λ**(k - 1), (k, 1, oo)) == 1"),
    "halves": ([], "Sum((1/2)**k, (k, 0, oo)) == 2"),
    "telescoping": ("n >= 1", "Sum(1/(k*(k + 1)), (k, n, oo)) == 1/n"),
    "tail": ([BOUNDED, "n >= 0"], "Abs(Sum(γ**k*r[k], (k, n, oo))) <= γ**n/(1 - γ)"),
    "return": (
        BOUNDED,
        "Sum(γ**k*r[n + k], (k, 0, oo)) == r[n] + γ*Sum(γ**k*r[n + 1 + k], (k, 0, oo))",
    ),
    "shaping": (BOUNDED, "Sum(γ**k*(γ*r[k + 1] - r[k]), (k, 0, oo)) == -r[0]"),
    "largest-reward": ("0 <= γ < 1 and for_all(k, 0 <= r[k] <= λ)", f"{RETURN} <= λ/(1 - γ)"),
    "first-reward": (IN_UNIT_RANGE, f"{RETURN} >= r[0]"),
    "first-rewards": ([IN_UNIT_RANGE, "n >= 0"], f"{RETURN} >= Sum(γ**k*r[k], (k, 0, n - 1))"),
    "first-term": ("0 <= γ < 1", "Sum(γ**k/(k + 1), (k, 0, oo)) >= 1"),
    "partial-sums": ("0 <= γ < 1", "Limit(Sum(γ**k, (k, 0, n - 1)), n, oo) == 1/(1 - γ)"),
    "abel": ([], "Limit((1 - γ)*Sum(γ**k, (k, 0, oo)), γ, 1, '-') == 1"),
    "compound": ([], "Limit((1 + 1/n)**n, n, oo) == E"),
}
FALSE = {
    "slip": ("0 <= γ < 1", "Sum(k*γ**k, (k, 0, oo)) == 1/(1 - γ)**2"),
    "too-tight": (BOUNDED, "Sum(γ**k*r[k], (k, 0, oo)) <= 0.999/(1 - γ)"),
    "first-reward": (BOUNDED, f"{RETURN} >= r[0]"),
    "at-one": ("0 <= γ <= 1", "Limit(γ**n, n, oo) == 0"),
    "horizon": ("n >= 1", "Limit((1 - γ**n)/(1 - γ), γ, 1, '-') == n - 1"),
}
UNDEFINED = {
    "formal": ("γ > 1", "Sum(γ**k, (k, 0, oo)) == 1/(1 - γ)"),
    "harmonic": ("γ > 0", "Sum(γ/k, (k, 1, oo)) > 0"),
    "cancelled": ("γ > 1", "Sum(γ**k, (k, 0, oo)) - Sum(γ**k, (k, 0, oo)) == 0"),
    "swinging": ([], "Limit((-1)**n, n, oo) <= 1"),
    "two-sides": ([], "Limit(Abs(γ)/γ, γ, 0, '+-') == 1"),
    "times-zero": ("γ > 0", "0*Sum(γ**k, (k, 0, oo)) == 0"),
}
