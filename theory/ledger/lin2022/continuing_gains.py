"""Section 6 of the paper: the continuing model has the same feasible discounts."""

from dataclasses import replace
from fractions import Fraction

from theory import Use, claim
from theory.claims.verdict import Outcome, Verdict
from theory.ledger.lin2022 import DOMAIN, EXAMPLE, LET, PAPER, equation, lemma
from theory.ledger.lin2022.printed import MISPRINT
from theory.ledger.lin2022.region import EQ07, GEOMETRIC_SUM

# The gains of fetching the treasure for ever, and of T steps right, one rest and a new start.
LOOP = f"""{LET}
    v, alpha, B, delta, delta_1: real
    G_loop(gamma) = (gamma**n*R - (1 - gamma**n)/(1 - gamma))/(1 - gamma**(n + 1))
    G_0(gamma) = -(1 - gamma**T)/(1 - gamma)/(1 - gamma**(T + 1))
"""
_GIVING_UP = "T >= 0 and 0 < gamma < 1"

EQ40 = equation(
    "lin2022/eq40",
    title="Equation (40): the gain of the continuing model",
    statement="In the continuing model, (39) has one solution: G/(1−γⁿ⁺¹).",
    let=LOOP,
    given=DOMAIN,
    then="Equivalent(v == -Sum(gamma**j, (j, 0, n - 1)) + gamma**n*R + gamma**(n + 1)*v, "
    "v == G(gamma)/(1 - gamma**(n + 1)))",
    proof=[Use(EQ07)],
    example=EXAMPLE | {"v": 0},
)

EQ42_CORRECTED = equation(
    "lin2022/eq42-corrected",
    title="Equation (42), corrected: the gain of giving up",
    statement="With γᵀ⁺¹G₀ in the middle term, the final form is the one solution.",
    let=LOOP,
    given=_GIVING_UP,
    then="Equivalent(v == -Sum(gamma**j, (j, 0, T - 1)) + gamma**(T + 1)*v, v == G_0(gamma))",
    proof=[Use(GEOMETRIC_SUM)],
    example=EXAMPLE | {"v": 0},
)

EQ42 = claim(
    "lin2022/eq42",
    title="Equation (42): the gain of giving up",
    statement="Giving up after T steps gains G₀ = −(1+…+γᵀ⁻¹) + γᵀG₀ = −(1−γᵀ)/((1−γ)(1−γᵀ⁺¹)).",
    let=LOOP,
    given=_GIVING_UP,
    then="-Sum(gamma**j, (j, 0, T - 1)) + gamma**T*G_0(gamma) == G_0(gamma)",
    expected="refuted",
    kind="misprint",
    counterexample={"T": 1, "gamma": "1/2"},
    correction=EQ42_CORRECTED,
    note=f"{MISPRINT} The step down takes time too. The final form is right.",
    source=PAPER,
)

EQ43 = equation(
    "lin2022/eq43",
    title="Equation (43): giving up gains at most 0",
    statement="Giving up after T steps gains at most 0, and exactly 0 only for T = 0.",
    let=LOOP,
    given=_GIVING_UP,
    then="G_0(gamma) <= 0 and Equivalent(G_0(gamma) == 0, T == 0)",
    proof=[],
    note="That 0 is the value of always resting. It is not Q*(s,1), which is γV*(0).",
)

EQ44 = equation(
    "lin2022/eq44",
    title="Equation (44): both models have the same feasible γ",
    statement="(44) and (13) are equivalent, and where they hold, giving up early never wins.",
    let=LOOP,
    given=[DOMAIN, "T >= 0"],
    then="Equivalent(G_loop(gamma) > 0, G(gamma) > 0) and "
    "Implies(G(gamma) > 0, G_loop(gamma) > G_0(gamma))",
    proof=[Use(EQ43)],
    note="(13) says that the treasure path gains more than resting, G > 0. (44) says the same of "
    "fetching the treasure for ever, in the continuing model.",
)

_BOUNDED_GAIN = lemma(
    "bounded-gain",
    title="The gain is bounded",
    statement="A reward of R at every step gains less than R/(1−γ).",
    let=LOOP,
    given=[_GIVING_UP, "R > 0"],
    then="R*Sum(gamma**j, (j, 0, T - 1)) < R/(1 - gamma)",
    proof=[Use(GEOMETRIC_SUM)],
)

_UPDATE_CONTRACTS = lemma(
    "update-contracts",
    title="An update contracts",
    statement="An update shrinks the bound on its entry's error by the factor 1 − α(1−γ).",
    let=LOOP,
    given="0 < gamma < 1 and 0 < alpha <= 1 and Abs(delta) <= B and Abs(delta_1) <= B",
    then="Abs((1 - alpha)*delta + alpha*gamma*delta_1) <= (1 - alpha*(1 - gamma))*B",
    proof=[],
    example=EXAMPLE | {"alpha": "1/2", "B": 1, "delta": 0, "delta_1": 0},
)

BOUNDED = claim(
    "lin2022/sec6.2-unbounded-gain-corrected",
    title="Section 6.2, corrected: the gain is bounded",
    statement="Even a reward of R at every step gains less than R/(1−γ) however long the run, and "
    "an update shrinks its entry's error bound by the factor 1 − α(1−γ).",
    parts=[_BOUNDED_GAIN, _UPDATE_CONTRACTS],
    note="No reward exceeds R. The model is deterministic, so with a fixed α and every pair "
    "updated again and again, the second part takes Q to Q*. The checker has not seen that step.",
    source=PAPER,
)


def _check_unbounded_gain() -> Verdict:
    if not (bounded := BOUNDED.check()):
        return Verdict(Outcome.UNDECIDED, None, bounded.summary)
    case = {"n": Fraction(4), "R": Fraction(20), "gamma": Fraction(99, 100)}
    bound = case["R"] / (1 - case["gamma"])
    return replace(
        bounded,
        outcome=Outcome.REFUTED,
        summary=f"The gain is proved bounded. In the paper's own case it stays below {bound}.",
        counterexample={name: str(value) for name, value in case.items()},
    )


UNBOUNDED = claim(
    "lin2022/sec6.2-unbounded-gain",
    title="Section 6.2: a gain without bound",
    statement="In the continuing model the gain approaches infinity as the run grows, and Q "
    "may converge to a wrong value.",
    check=_check_unbounded_gain,
    expected="refuted",
    kind="error",
    correction=BOUNDED,
    note="The paper says this in passing, to explain slow learning, and its own (40) is finite. "
    "The feasible region does not rest on it. The errors at which our runs of Figure 5 level off "
    "are the size of floating-point rounding.",
    source=PAPER,
)
