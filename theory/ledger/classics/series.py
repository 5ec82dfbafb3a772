"""The series that discounting leads to."""

from theory.ledger.classics import DISCOUNT, NO_TEXT, classic

GEOMETRIC = classic(
    "classics/geometric-series",
    title="The geometric series",
    statement="The discounts 1, γ, γ², … add up to 1/(1−γ).",
    given=DISCOUNT,
    then="Sum(gamma**k, (k, 0, oo)) == 1/(1 - gamma)",
    note=NO_TEXT,
)

LAMBDA_WEIGHTS = classic(
    "classics/lambda-weights",
    title="The weights of the λ-return",
    statement="The weights (1−λ)λᵏ⁻¹ of the λ-return add up to 1.",
    given="0 < lambda < 1",
    then="(1 - lambda)*Sum(lambda**(k - 1), (k, 1, oo)) == 1",
    note=NO_TEXT,
)

WEIGHTED = classic(
    "classics/discounted-time",
    title="The discounted sum of the times",
    statement="The discounted sum of the times, Σkγᵏ, is γ/(1−γ)².",
    given=DISCOUNT,
    then="Sum(k*gamma**k, (k, 0, oo)) == gamma/(1 - gamma)**2",
    note=NO_TEXT,
)

WEIGHTED_WITHOUT_GAMMA = classic(
    "classics/pitfall-discounted-time",
    title="The discounted sum of the times, without its γ",
    statement="The discounted sum of the times, Σkγᵏ, is 1/(1−γ)².",
    given=DISCOUNT,
    then="Sum(k*gamma**k, (k, 0, oo)) == 1/(1 - gamma)**2",
    expected="refuted",
    kind="pitfall",
    correction=WEIGHTED,
    note="That is the sum of (k+1)γᵏ.",
)

TELESCOPING = classic(
    "classics/telescoping-tail",
    title="A telescoping tail",
    statement="From k = n on, the weights 1/(k(k+1)) add up to 1/n.",
    given="n >= 1",
    then="Sum(1/(k*(k + 1)), (k, n, oo)) == 1/n",
    note=NO_TEXT,
)

SEVENS = classic(
    "classics/return-of-sevens",
    title="A return of sevens",
    statement="At γ = 9/10, a reward of 2 and then 7 for ever returns 65.",
    then="2 + Sum(7*(9/10)**k, (k, 1, oo)) == 65",
    note=NO_TEXT,
)

STEP_SIZE_WEIGHTS = classic(
    "classics/step-size-weights",
    title="The weights of a constant step size",
    statement="With a constant step size α, the weights of the first estimate and of n samples add "
    "up to 1.",
    given="0 < alpha <= 1 and n >= 0",
    then="(1 - alpha)**n + Sum(alpha*(1 - alpha)**(n - k), (k, 1, n)) == 1",
    note=NO_TEXT,
)
