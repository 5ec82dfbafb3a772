"""Section 3 of the paper: the feasible discounts are an interval (γ₀, 1)."""

from theory import Derive, Increasing, Induction, Root, Squeeze, Suppose, Unfold, Use, claim
from theory.ledger.lin2022 import DOMAIN, EXAMPLE, PAPER, ROOT_OF_F, equation, lemma
from theory.search.library import BERNOULLI, POWER_ORDER

GEOMETRIC_SUM = lemma(
    "geometric-sum",
    title="The geometric sum",
    statement="The first T powers of γ add up to (1−γᵀ)/(1−γ).",
    given="T >= 0 and 0 < gamma < 1",
    then="Sum(gamma**j, (j, 0, T - 1)) == (1 - gamma**T)/(1 - gamma)",
    proof=[
        Induction(
            "k",
            0,
            "T",
            "Sum(gamma**j, (j, 0, k - 1)) == (1 - gamma**k)/(1 - gamma)",
            base=(Unfold("Sum(gamma**j, (j, 0, k - 1))"),),
            step=(Unfold("Sum(gamma**j, (j, 0, k))"),),
        )
    ],
)

COST_ABOVE_LAST_TERM = lemma(
    "cost-above-last-term",
    title="The cost against the treasure's discount",
    statement="The discounted cost of n moves is above nγⁿ.",
    given=DOMAIN,
    then="n*gamma**n*(1 - gamma) < 1 - gamma**n",
    proof=[Induction("k", 1, "n", "k*gamma**k*(1 - gamma) < 1 - gamma**k")],
)

EQ07 = equation(
    "lin2022/eq07",
    title="Equation (7): the gain of the treasure path",
    statement="The treasure path gains G = γⁿR − (1−γⁿ)/(1−γ).",
    given=DOMAIN,
    then="gamma**n*R - Sum(gamma**j, (j, 0, n - 1)) == G(gamma)",
    proof=[Use(GEOMETRIC_SUM, {"T": "n"})],
)


EQ11 = equation(
    "lin2022/eq11",
    title="Equation (11): resting gains nothing",
    statement="Resting, A = 1, at each of the n + 1 steps gains 0.",
    given=[DOMAIN, "A == 1"],
    then="Sum(gamma**j*r(A), (j, 0, n)) == 0",
    proof=[
        Induction(
            "k",
            -1,
            "n",
            "Sum(gamma**j*r(A), (j, 0, k)) == 0",
            base=(Unfold("Sum(gamma**j*r(A), (j, 0, k))"),),
            step=(Unfold("Sum(gamma**j*r(A), (j, 0, k + 1))"),),
        )
    ],
    example=EXAMPLE | {"A": 1},
    note="r gives the rewards of (8): −1 for a move right, A = 0, and 0 for a move down.",
)

EQ12 = equation(
    "lin2022/eq12",
    title="Equation (12): the treasure must exceed the cost",
    statement="A feasible γ needs R > n.",
    given=[DOMAIN, "G(gamma) > 0"],
    then="n < R",
    proof=[Use(COST_ABOVE_LAST_TERM)],
    example=EXAMPLE | {"R": 3},
    note="The paper asks for R ≫ n. R > n is the exact condition: see lemma/feasible-iff.",
)

EQ14 = equation(
    "lin2022/eq14",
    title="Equations (13) and (14): when γ is feasible",
    statement="γ is feasible, G > 0, exactly when F(γ) > 0.",
    given=[DOMAIN, "R > 0"],
    then="Equivalent(G(gamma) > 0, F(gamma) > 0) and Equivalent(G(gamma) < 0, F(gamma) < 0)",
    proof=[],
)

EQ16 = equation(
    "lin2022/eq16",
    title="Equation (16): the derivative of F",
    statement="F′(γ) = γⁿ⁻¹J(γ)/(1−γⁿ)².",
    given=[DOMAIN, "R > 0"],
    then="Derivative(F(gamma), gamma) == gamma**(n - 1)*J(gamma)/(1 - gamma**n)**2",
    proof=[],
)

EQ18 = equation(
    "lin2022/eq18",
    title="Equation (18): the derivative of J",
    statement="J′(γ) = (1+n)γⁿ − (1+n).",
    given=DOMAIN,
    then="Derivative(J(gamma), gamma) == (1 + n)*gamma**n - (1 + n)",
    proof=[],
)

EQ19 = equation(
    "lin2022/eq19",
    title="Equation (19): powers of γ lie between 0 and 1",
    statement="0 < γⁿ < 1.",
    given=DOMAIN,
    then="0 < gamma**n < 1",
    proof=[],
)

EQ20 = equation(
    "lin2022/eq20",
    title="Equation (20): J is decreasing",
    statement="J′(γ) < 0 on (0,1).",
    given=DOMAIN,
    then="Derivative(J(gamma), gamma) < 0",
    proof=[Use(EQ18), Use(EQ19)],
)

EQ21 = equation(
    "lin2022/eq21",
    title="Equation (21): J is positive",
    statement="J(γ) > 0 on (0,1).",
    given=DOMAIN,
    then="J(gamma) > 0",
    proof=[Increasing("t", "gamma", 1, "-J(t)", (Use(EQ20, {"gamma": "t"}),))],
)

SLOPE_OF_F = lemma(
    "slope-of-F",
    title="The slope of F",
    statement="F′ is positive on (0,1).",
    given=[DOMAIN, "R > 0"],
    then="Derivative(F(gamma), gamma) > 0",
    proof=[Use(EQ16), Use(EQ21)],
)

F_INCREASES = lemma(
    "F-increases",
    title="F increases",
    statement="F is strictly increasing on (0,1).",
    given=[DOMAIN, "R > 0 and gamma < gamma_1 < 1"],
    then="F(gamma_1) > F(gamma)",
    proof=[Increasing("t", "gamma", "gamma_1", "F(t)", (Use(SLOPE_OF_F, {"gamma": "t"}),))],
    example=EXAMPLE | {"gamma_1": "3/4"},
)

EQ22 = claim(
    "lin2022/eq22",
    title="Equation (22): F is increasing",
    statement="F′(γ) > 0, so F is strictly increasing on (0,1).",
    parts=[SLOPE_OF_F, F_INCREASES],
    source=PAPER,
)

_F_NEAR_ZERO = lemma(
    "F-near-zero",
    title="F near 0",
    statement="F(γ) is above −1/R, by at most γ.",
    given=[DOMAIN, "R > 0"],
    then="F(gamma) + 1/R > 0 and F(gamma) + 1/R <= gamma",
    proof=[Derive("gamma**(n - 1) <= 1")],
)

EQ23 = equation(
    "lin2022/eq23",
    title="Equation (23): the limit of F at 0",
    statement="F tends to −1/R as γ → 0.",
    given="n >= 1 and R > 0",
    then="Limit(F(gamma), gamma, 0, '+') == -1/R",
    proof=[Squeeze("Limit(F(gamma), gamma, 0, '+')", "-1/R", "gamma", steps=(Use(_F_NEAR_ZERO),))],
)

_F_NEAR_ONE = lemma(
    "F-near-one",
    title="F near 1",
    statement="F(γ) is below 1/n − 1/R, by at most 1 − γ.",
    given=[DOMAIN, "R > 0"],
    then="1/n - 1/R > F(gamma) and 1/n - 1/R - (1 - gamma) <= F(gamma)",
    proof=[Use(COST_ABOVE_LAST_TERM), Use(BERNOULLI, {"b": "gamma", "k": "n"})],
)

EQ24 = equation(
    "lin2022/eq24",
    title="Equation (24): the limit of F at 1",
    statement="F tends to 1/n − 1/R as γ → 1.",
    given="n >= 1 and R > 0",
    then="Limit(F(gamma), gamma, 1, '-') == 1/n - 1/R",
    proof=[
        Squeeze(
            "Limit(F(gamma), gamma, 1, '-')", "1/n - 1/R", "1 - gamma", steps=(Use(_F_NEAR_ONE),)
        )
    ],
    note="The limit is positive only for R > n. F(1) itself is 0/0.",
)

EQ25 = equation(
    "lin2022/eq25",
    title="Equation (25): F has a root",
    statement="For R > n, F has a root γ₀ in (0,1).",
    given="n >= 1 and R > n",
    then="0 < gamma_0 < 1 and F(gamma_0) == 0",
    exists="gamma_0",
    witness="t",
    proof=[
        Use(_F_NEAR_ZERO, {"gamma": "1/(2*R)"}),
        Use(_F_NEAR_ONE, {"gamma": "1 - (1/n - 1/R)/2"}),
        Root("t", "1/(2*R)", "1 - (1/n - 1/R)/2", "F(t)"),
    ],
)

SIGN_OF_GAIN = lemma(
    "sign-of-gain",
    title="The sign of the gain",
    statement="G is negative below γ₀ and positive above it.",
    given=[ROOT_OF_F, "0 < gamma < 1"],
    then="Equivalent(G(gamma) > 0, gamma > gamma_0) and "
    "Equivalent(G(gamma) < 0, gamma < gamma_0) and "
    "Equivalent(F(gamma) == 0, gamma == gamma_0)",
    proof=[
        Suppose(
            "gamma > gamma_0",
            "F(gamma) > 0",
            (Use(F_INCREASES, {"gamma": "gamma_0", "gamma_1": "gamma"}),),
        ),
        Suppose("gamma < gamma_0", "F(gamma) < 0", (Use(F_INCREASES, {"gamma_1": "gamma_0"}),)),
        Suppose(
            "gamma == gamma_0",
            "F(gamma) == 0",
            (Use(POWER_ORDER, {"a": "gamma", "b": "gamma_0", "x": "n"}),),
        ),
        Use(EQ14),
    ],
)

EQ26 = claim(
    "lin2022/eq26",
    title="Equation (26): the feasible region",
    statement="For R > n, F has one root γ₀, and the feasible region is (γ₀, 1).",
    parts=[EQ25, SIGN_OF_GAIN],
    note="At γ₀ itself the two paths tie.",
    source=PAPER,
)
