"""Results on the treasure model that Lin, Xing and Liu do not state."""

from functools import partial

from theory import Derive, Increasing, Induction, Source, Use, claim
from theory.ledger import pictures
from theory.ledger.lin2022 import CAPTION, DOMAIN, EXAMPLE, LET, NOTATION, ROOT_OF_F
from theory.ledger.lin2022.region import COST_ABOVE_LAST_TERM, EQ12, SIGN_OF_GAIN
from theory.ledger.lin2022.rule_of_thumb import RECIPROCAL_POWERS
from theory.proof.axioms import LOG_OF_E, LOG_OF_POWER, LOG_OF_PRODUCT
from theory.search.library import BERNOULLI, LOG_ORDER, POWER_OF_POWER, POWER_OF_PRODUCT, ROOT_ORDER

LEMMAS = Source(
    "lemma",
    title="Further results on the treasure model",
    setting="These results are our own, about the model of Lin, Xing and Liu: an agent pays 1 for "
    "each of n moves and then earns R, or rests and earns nothing. They say exactly when a "
    "feasible γ exists and when the paper's rule of thumb is feasible, give a feasible γ in closed "
    "form, and bound the threshold γ₀.",
    main=["lemma/sharp-bound"],
    notation={term: NOTATION[term] for term in ("γ", "n", "R, R_max", "G", "feasible", "F", "γ₀")}
    | {"rule of thumb": "The paper's choice γ = n/(n+1)."},
    picture=pictures.treasure,
    caption=CAPTION,
)


# F with the reward R₁ in place of R, and F and G with m steps in place of n.
FURTHER = f"""{LET}
    R_1, s, x: real; m: integer
    F_1(gamma) = gamma**n*(1 - gamma)/(1 - gamma**n) - 1/R_1
    F_m(gamma) = gamma**m*(1 - gamma)/(1 - gamma**m) - 1/R
    G_m(gamma) = gamma**m*R - (1 - gamma**m)/(1 - gamma)
"""
lemma = partial(claim, let=FURTHER, example=EXAMPLE)
result = partial(lemma, source=LEMMAS)

_COVERS_COST = lemma(
    "covers-undiscounted-cost",
    title="A discounted treasure above n suffices",
    statement="If γⁿR > n, then γ is feasible.",
    given=[DOMAIN, "R*gamma**n > n"],
    then="G(gamma) > 0",
    proof=[Use(BERNOULLI, {"b": "gamma", "k": "n"})],
    example=EXAMPLE | {"R": 3},
)

CLOSED_FORM = result(
    "lemma/closed-form-gamma",
    title="A feasible γ in closed form",
    statement="For R > n, γ = (n/R)^(1/(n+1)) is feasible.",
    given="n >= 1 and R > n",
    then="0 < (n/R)**(1/(n + 1)) < 1 and G((n/R)**(1/(n + 1))) > 0",
    proof=[
        Use(POWER_OF_POWER, {"b": "n/R", "x": "1/(n + 1)", "y": "n + 1"}),
        Use(POWER_OF_POWER, {"b": "n/R", "x": "1/(n + 1)", "y": "n"}),
        Use(_COVERS_COST, {"gamma": "(n/R)**(1/(n + 1))"}),
    ],
    note="So nobody needs to solve F(γ) = 0 just to find a feasible γ.",
)

_SOME_FEASIBLE = lemma(
    "R-above-n-suffices",
    title="A treasure above n suffices",
    statement="If R > n, then some γ is feasible.",
    given="n >= 1 and R > n",
    then="0 < gamma < 1 and G(gamma) > 0",
    exists="gamma",
    witness="(n/R)**(1/(n + 1))",
    proof=[Use(CLOSED_FORM), Use(POWER_OF_POWER, {"b": "n/R", "x": "1/(n + 1)", "y": "n"})],
)

FEASIBLE_IFF = claim(
    "lemma/feasible-iff",
    title="When some γ is feasible",
    source=LEMMAS,
    statement="Some γ is feasible exactly when R > n.",
    parts=[EQ12, _SOME_FEASIBLE],
)

SHARP = result(
    "lemma/sharp-bound",
    title="The exact condition for the rule of thumb",
    statement="γ = n/(n+1) is feasible exactly when R > (n+1)((1+1/n)ⁿ − 1).",
    given="n >= 1",
    then="Equivalent(G(n/(n + 1)) > 0, R > (n + 1)*((1 + 1/n)**n - 1))",
    proof=[Use(RECIPROCAL_POWERS)],
)

_GAP_POSITIVE = lemma(
    "log-gap",
    title="A gap between two logarithms",
    statement="For x > 0, (x+1)·log(1+x) is below x + x·log(1+x/2).",
    given="x > 0",
    then="x + x*log(1 + x/2) - (1 + x)*log(1 + x) > 0",
    proof=[
        Increasing(
            "t",
            0,
            "x",
            "t + t*log(1 + t/2) - (1 + t)*log(1 + t)",
            (Increasing("s", 0, "t", "s/(2 + s) + log(1 + s/2) - log(1 + s)"),),
        )
    ],
    example={"x": 1},
)

_BELOW_MIDPOINT = lemma(
    "compound-growth-below-midpoint",
    title="How far compound growth exceeds e",
    statement="(1+1/n)ⁿ⁺¹ is below e·(1 + 1/(2n)).",
    given="n >= 1",
    then="(1 + 1/n)**(n + 1) < E*(1 + 1/(2*n))",
    proof=[
        Use(_GAP_POSITIVE, {"x": "1/n"}),
        Use(LOG_OF_POWER, {"b": "1 + 1/n", "x": "n + 1"}),
        Use(LOG_OF_PRODUCT, {"x": "E", "y": "1 + 1/(2*n)"}),
        Use(LOG_OF_E),
        Use(LOG_ORDER, {"x": "(1 + 1/n)**(n + 1)", "y": "E*(1 + 1/(2*n))"}),
    ],
)

LINEAR = result(
    "lemma/linear-bound",
    title="A linear condition for the rule of thumb",
    statement="R ≥ (e−1)n + e/2 − 1 makes γ = n/(n+1) feasible.",
    given="n >= 1 and R >= (E - 1)*n + E/2 - 1",
    then="G(n/(n + 1)) > 0",
    proof=[Use(_BELOW_MIDPOINT), Derive("R > (n + 1)*((1 + 1/n)**n - 1)"), Use(SHARP)],
    example=EXAMPLE | {"R": 3},
)

_FALLS_IN_R = lemma(
    "threshold-falls-in-R",
    title="The threshold falls as the treasure grows",
    statement="A larger R has a smaller γ₀.",
    given=[ROOT_OF_F, "R_1 > R and 0 < gamma_1 < 1 and F_1(gamma_1) == 0"],
    then="gamma_1 < gamma_0",
    proof=[Derive("G(gamma_1) < 0"), Use(SIGN_OF_GAIN, {"gamma": "gamma_1"})],
    example=EXAMPLE | {"R_1": 4, "gamma_1": "1/4"},
)

_LONGER_WAIT = lemma(
    "longer-wait-gains-less",
    title="A longer wait gains less",
    statement="The same treasure gains less behind more moves.",
    given=[DOMAIN, "R > 0 and m > n"],
    then="G_m(gamma) < G(gamma)",
    proof=[Derive("gamma**(m - n) < 1")],
    example=EXAMPLE | {"m": 2},
)

_RISES_IN_N = lemma(
    "threshold-rises-in-n",
    title="The threshold rises with the delay",
    statement="A larger n has a larger γ₀.",
    given=[ROOT_OF_F, "m > n and 0 < gamma_1 < 1 and F_m(gamma_1) == 0"],
    then="gamma_1 > gamma_0",
    proof=[
        Use(_LONGER_WAIT, {"gamma": "gamma_1"}),
        Derive("G(gamma_1) > 0"),
        Use(SIGN_OF_GAIN, {"gamma": "gamma_1"}),
    ],
    example=EXAMPLE | {"m": 2, "R": 6, "gamma_0": "1/6", "gamma_1": "1/2"},
)

MONOTONE = claim(
    "lemma/gamma0-monotone",
    title="How the threshold moves",
    source=LEMMAS,
    statement="γ₀ falls as R grows and rises as n grows.",
    parts=[_FALLS_IN_R, _RISES_IN_N],
)

_MEANS = lemma(
    "cost-above-geometric-mean",
    title="The cost against a geometric mean",
    statement="The discounted cost of n moves is at least n times the geometric mean of its terms.",
    given=DOMAIN,
    then="1 - gamma**n >= n*gamma**((n - 1)/2)*(1 - gamma)",
    proof=[Induction("k", 1, "n", "1 - gamma**k >= k*gamma**((k - 1)/2)*(1 - gamma)")],
)

_TRAPEZOID = lemma(
    "cost-below-trapezoid",
    title="The cost against a trapezoid",
    statement="The discounted cost of n moves is at most (n + 1 + (n−1)γⁿ)/2.",
    given=DOMAIN,
    then="2*(1 - gamma**n) <= (1 - gamma)*(n + 1 + (n - 1)*gamma**n)",
    proof=[
        Induction(
            "k",
            1,
            "n",
            "2*(1 - gamma**k) <= (1 - gamma)*(k + 1 + (k - 1)*gamma**k)",
            step=(Use(COST_ABOVE_LAST_TERM, {"n": "k"}),),
        )
    ],
)

_ABOVE_MEAN_BOUND = lemma(
    "threshold-above-mean-bound",
    title="A bound on the threshold from the mean",
    statement="γ₀ is at least n/R to the power 2/(n+1).",
    given=ROOT_OF_F,
    then="gamma_0 >= (n/R)**(2/(n + 1))",
    proof=[
        Use(_MEANS, {"gamma": "gamma_0"}),
        Derive("gamma_0**((n + 1)/2) >= n/R"),
        Use(ROOT_ORDER, {"a": "gamma_0", "b": "n/R", "x": "(n + 1)/2"}),
    ],
)

_ABOVE_FIRST_STEP_BOUND = lemma(
    "threshold-above-first-step-bound",
    title="A bound on the threshold from the first move",
    statement="γ₀ⁿR is at least 1, the cost of the first move.",
    given=ROOT_OF_F,
    then="gamma_0 >= R**(-1/n)",
    proof=[
        Derive("gamma_0**(n - 1) <= 1"),
        Derive("gamma_0**n >= 1/R"),
        Use(ROOT_ORDER, {"a": "gamma_0", "b": "1/R", "x": "n"}),
        Use(POWER_OF_PRODUCT, {"a": "R", "b": "1/R", "x": "1/n"}),
    ],
)

_BELOW_TRAPEZOID_BOUND = lemma(
    "threshold-below-trapezoid-bound",
    title="A bound on the threshold from the trapezoid",
    statement="γ₀ⁿ is at most (n+1)/(2R−n+1).",
    given=ROOT_OF_F,
    then="gamma_0 <= ((n + 1)/(2*R - n + 1))**(1/n)",
    proof=[
        Use(_TRAPEZOID, {"gamma": "gamma_0"}),
        Derive("gamma_0**n <= (n + 1)/(2*R - n + 1)"),
        Use(ROOT_ORDER, {"a": "gamma_0", "b": "(n + 1)/(2*R - n + 1)", "x": "n"}),
    ],
)

BOUNDS = result(
    "lemma/gamma0-bounds",
    title="Bounds on the threshold",
    statement="max((n/R)^(2/(n+1)), R^(−1/n)) ≤ γ₀ ≤ ((n+1)/(2R−n+1))^(1/n).",
    given=ROOT_OF_F,
    then="gamma_0 >= (n/R)**(2/(n + 1)) and gamma_0 >= R**(-1/n) and "
    "gamma_0 <= ((n + 1)/(2*R - n + 1))**(1/n)",
    proof=[Use(_ABOVE_MEAN_BOUND), Use(_ABOVE_FIRST_STEP_BOUND), Use(_BELOW_TRAPEZOID_BOUND)],
)
