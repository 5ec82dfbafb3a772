"""Sections 4 and 5.2 of the paper: when γ = n/(n+1) is feasible, and one printed root."""

from sympy import Rational

from theory import Derive, Squeeze, Use, claim
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.ledger.lin2022 import DOMAIN, EXAMPLE, LET, PAPER, equation, lemma
from theory.ledger.lin2022.printed import MISPRINT
from theory.ledger.lin2022.region import EQ14
from theory.proof.axioms import LOG_OF_E, LOG_OF_POWER
from theory.proof.evaluate import all_true
from theory.search.library import LOG_ABOVE, LOG_ORDER, LOG_TANGENT, POWER_OF_PRODUCT
from theory.treasure import formulas
from theory.treasure.formulas import R, gamma, n

EQ27 = equation(
    "lin2022/eq27",
    title="Equation (27): powers of γ vanish",
    statement="For a fixed γ, γⁿ tends to 0 as n grows.",
    given="0 < gamma < 1",
    then="Limit(gamma**n, n, oo) == 0",
    proof=[Squeeze("Limit(gamma**n, n, oo)", "gamma**n")],
    note="This fails for γ = n/(n+1), where γⁿ tends to 1/e. Equation (29) does not need it.",
)

EQ29 = equation(
    "lin2022/eq29",
    title="Equation (29): f lies below F",
    statement="f(γ) < F(γ) on (0,1).",
    given=[DOMAIN, "R > 0"],
    then="f(gamma) < F(gamma)",
    proof=[],
)

EQ30_CORRECTED = equation(
    "lin2022/eq30-corrected",
    title="Equation (30), corrected: the derivative of f",
    statement="f′(γ) = nγⁿ⁻¹ − (n+1)γⁿ.",
    given=[DOMAIN, "R > 0"],
    then="Derivative(f(gamma), gamma) == n*gamma**(n - 1) - (n + 1)*gamma**n",
    proof=[],
)

EQ30 = claim(
    "lin2022/eq30",
    title="Equation (30): the derivative of f",
    statement="f′(γ) = nγⁿ⁻¹ − (n−1)γⁿ.",
    let=LET,
    given=[DOMAIN, "R > 0"],
    then="Derivative(f(gamma), gamma) == n*gamma**(n - 1) - (n - 1)*gamma**n",
    expected="refuted",
    kind="misprint",
    counterexample={"n": 4, "R": 20, "gamma": "4/5"},
    correction=EQ30_CORRECTED,
    note=f"{MISPRINT} Equation (31) follows from the correct form.",
    source=PAPER,
)

EQ31 = equation(
    "lin2022/eq31",
    title="Equation (31): where f peaks",
    statement="f rises up to n/(n+1) and falls after it.",
    given=[DOMAIN, "R > 0"],
    then="Equivalent(Derivative(f(gamma), gamma) > 0, gamma < n/(n + 1)) and "
    "Equivalent(Derivative(f(gamma), gamma) < 0, gamma > n/(n + 1))",
    proof=[Use(EQ30_CORRECTED)],
)

RECIPROCAL_POWERS = lemma(
    "reciprocal-powers",
    title="Two reciprocal powers",
    statement="(n/(n+1))ⁿ is the reciprocal of (1+1/n)ⁿ.",
    given="n >= 1",
    then="(n/(n + 1))**n*(1 + 1/n)**n == 1",
    proof=[Use(POWER_OF_PRODUCT, {"a": "n/(n + 1)", "b": "1 + 1/n", "x": "n"})],
)

EQ32 = equation(
    "lin2022/eq32",
    title="Equation (32): the peak value of f",
    statement="The peak of f is 1/((n+1)(1+1/n)ⁿ) − 1/R.",
    given="n >= 1 and R > 0",
    then="f(n/(n + 1)) == 1/((1 + 1/n)**n*(n + 1)) - 1/R",
    proof=[Use(RECIPROCAL_POWERS)],
)

EQ33 = equation(
    "lin2022/eq33",
    title="Equation (33): when the peak of f reaches 0",
    statement="f(n/(n+1)) ≥ 0 exactly when R ≥ (n+1)(1+1/n)ⁿ.",
    given="n >= 1 and R > 0",
    then="Equivalent(f(n/(n + 1)) >= 0, (1 + 1/n)**n*(n + 1) <= R)",
    proof=[Use(EQ32)],
)

_BELOW_E = lemma(
    "compound-growth-below-e",
    title="Compound growth stays below e",
    statement="(1+1/n)ⁿ is below e.",
    given="n >= 1",
    then="(1 + 1/n)**n < E",
    proof=[
        Use(LOG_TANGENT, {"x": "1 + 1/n"}),
        Use(LOG_OF_POWER, {"b": "1 + 1/n", "x": "n"}),
        Derive("log((1 + 1/n)**n) < 1"),
        Use(LOG_OF_E),
        Use(LOG_ORDER, {"x": "(1 + 1/n)**n", "y": "E"}),
    ],
)

_ABOVE_E = lemma(
    "compound-growth-above-e",
    title="One more factor passes e",
    statement="(1+1/n)ⁿ⁺¹ is above e.",
    given="n >= 1",
    then="(1 + 1/n)**(n + 1) > E",
    proof=[
        Use(LOG_ABOVE, {"x": "1 + 1/n"}),
        Use(LOG_OF_POWER, {"b": "1 + 1/n", "x": "n + 1"}),
        Derive("log((1 + 1/n)**(n + 1)) > 1"),
        Use(LOG_OF_E),
        Use(LOG_ORDER, {"x": "(1 + 1/n)**(n + 1)", "y": "E"}),
    ],
)

EQ34 = equation(
    "lin2022/eq34",
    title="Equation (34): the limit that gives e",
    statement="(1+1/n)ⁿ tends to e, and from below.",
    given="n >= 1",
    then="Limit((1 + 1/n)**n, n, oo) == E and (1 + 1/n)**n < E",
    proof=[
        Squeeze(
            "Limit((1 + 1/n)**n, n, oo)", "E", "E/(n + 1)", steps=(Use(_BELOW_E), Use(_ABOVE_E))
        ),
        Use(_BELOW_E),
    ],
)

EQ35 = equation(
    "lin2022/eq35",
    title="Equation (35): the rule of thumb",
    statement="R ≥ (n+1)e makes γ = n/(n+1) feasible.",
    given="n >= 1 and R >= (n + 1)*E",
    then="G(n/(n + 1)) > 0",
    proof=[
        Use(_BELOW_E),
        Use(EQ33),
        Use(EQ29, {"gamma": "n/(n + 1)"}),
        Use(EQ14, {"gamma": "n/(n + 1)"}),
    ],
    example=EXAMPLE | {"R": 6},
    note="The condition is sufficient, not necessary: see lemma/sharp-bound.",
)


def _check_root() -> Verdict:
    low, high = (
        {n: Rational(4), R: Rational(20), gamma: Rational(end)} for end in ("0.5665", "0.5675")
    )
    crosses = all_true((formulas.F < 0,), low) and all_true((formulas.F > 0,), high)
    summary = (
        f"In exact fractions, F {'changes' if crosses else 'keeps its'} sign on 0.567 ± 0.0005."
    )
    return Verdict(Outcome.HOLDS if crosses else Outcome.REFUTED, Evidence.EXACT, summary)


ROOT = claim(
    "lin2022/sec5.2-root",
    title="Section 5.2: the printed root",
    statement="For n = 4 and R = 20, the root of (25) is 0.576.",
    let=LET,
    given="n == 4 and R == 20",
    then="F(0.5755) < 0 and F(0.5765) > 0",
    expected="refuted",
    kind="misprint",
    counterexample={"n": 4, "R": 20},
    correction=claim(
        "lin2022/sec5.2-root-corrected",
        title="Section 5.2, corrected: the root",
        statement="For n = 4 and R = 20, the root of (25) is 0.567 to three places.",
        check=_check_root,
        source=PAPER,
    ),
    note=f"{MISPRINT} Section 5.3 prints 0.567. F increases, so its root rounds to 0.576 only "
    "if F changes sign on 0.576 ± 0.0005.",
    source=PAPER,
)
