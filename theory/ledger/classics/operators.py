"""The Bellman operator, its fixed point, and value iteration."""

from theory.ledger.classics import AJKS, DISCOUNT, NO_TEXT, SZEPESVARI, UNIT_REWARDS, ZHAO, classic

VALUE_RANGE = classic(
    "classics/value-range",
    title="The range of values",
    statement="With rewards in [0, 1], every value is in [0, 1/(1−γ)].",
    given=[DISCOUNT, UNIT_REWARDS],
    then="0 <= M.V(gamma, pi) <= 1/(1 - gamma)",
    note=f"The upper bound is a case of {AJKS}, Lemma 2.3.",
)

OPTIMAL_RANGE = classic(
    "classics/optimal-value-range",
    title="The range of optimal values",
    statement="With rewards in [0, 1], V* is in [0, 1/(1−γ)].",
    given=[DISCOUNT, UNIT_REWARDS],
    then="0 <= M.V(gamma) <= 1/(1 - gamma)",
    note=NO_TEXT,
)

CONTRACTION = classic(
    "classics/contraction",
    title="The Bellman operator contracts",
    statement="The Bellman operator is a γ-contraction in the sup norm.",
    given=DISCOUNT,
    then="norm(M.T(gamma, v) - M.T(gamma, w)) <= gamma*norm(v - w)",
    note=f"{ZHAO}, Theorem 3.2.",
)

SPAN_CONTRACTION = classic(
    "classics/span-contraction",
    title="The Bellman operator contracts in the span",
    statement="The Bellman operator is a γ-contraction in the span.",
    given=DISCOUNT,
    then="span(M.T(gamma, v) - M.T(gamma, w)) <= gamma*span(v - w)",
    note=NO_TEXT,
)

MONOTONE = classic(
    "classics/monotonicity",
    title="The Bellman operator is monotone",
    statement="The Bellman operator is monotone: v ≤ w gives Tv ≤ Tw.",
    given=[DISCOUNT, "v <= w"],
    then="M.T(gamma, v) <= M.T(gamma, w)",
    note=f"{SZEPESVARI} 2, Proposition (monotonicity of Bellman operators).",
)

OPTIMAL_DOMINATES = classic(
    "classics/optimal-dominates",
    title="The optimal values dominate",
    statement="No policy beats V* in any state.",
    given=DISCOUNT,
    then="M.V(gamma, pi) <= M.V(gamma)",
    note=f"{ZHAO}, Theorem 3.4.",
)

LINEAR_PROGRAM = classic(
    "classics/linear-program",
    title="The linear program for the optimal values",
    statement="Every v with v ≥ Tv is at least V*, which is why a linear program finds V*.",
    given=[DISCOUNT, "v >= M.T(gamma, v)"],
    then="v >= M.V(gamma)",
    note=f"{AJKS}, Section 1.3.4, gives the linear program, but no numbered result.",
)


RESIDUAL = classic(
    "classics/residual-distance",
    title="The Bellman residual bounds the error",
    statement="The Bellman residual bounds the distance to V*: ‖v − V*‖ ≤ ‖Tv − v‖/(1−γ).",
    given=DISCOUNT,
    then="norm(v - M.V(gamma)) <= norm(M.T(gamma, v) - v)/(1 - gamma)",
    note=f"{SZEPESVARI} 17, Proposition (residual bound), states it for any contraction.",
)

TWO_SIDED = classic(
    "classics/two-sided-bounds",
    title="Two-sided bounds on the optimal values",
    statement="V* − Tv lies between γ/(1−γ) times the smallest and the largest residual.",
    given=DISCOUNT,
    then="M.T(gamma, v) + gamma/(1 - gamma)*inf(M.T(gamma, v) - v) <= M.V(gamma) and "
    "M.V(gamma) <= M.T(gamma, v) + gamma/(1 - gamma)*sup(M.T(gamma, v) - v)",
    note=NO_TEXT,
)

AVERAGE_REWARD = classic(
    "classics/average-reward",
    title="Discounted values and the average reward",
    statement="(1−γ)V* is within (1−γ)·span(v) of the optimal average reward c, whose bias is v.",
    given=[DISCOUNT, "c + v == M.T(1, v)"],
    then="norm((1 - gamma)*M.V(gamma) - c) <= (1 - gamma)*span(v)",
    note=NO_TEXT,
)

VALUE_ITERATION = classic(
    "classics/value-iteration-rate",
    title="The rate of value iteration",
    statement="n steps of value iteration shrink the distance to V* by the factor γⁿ.",
    given=[DISCOUNT, "n >= 0"],
    then="norm(M.T(gamma, v, times=n) - M.V(gamma)) <= gamma**n*norm(v - M.V(gamma))",
    note=f"{SZEPESVARI} 2, Proposition (Fixed-point iteration).",
)


ITERATIONS = classic(
    "classics/value-iteration-steps",
    title="The steps that value iteration needs",
    statement="From within D of V*, log(D/ε)/(1−γ) steps of value iteration come within ε.",
    given="0 < gamma < 1 and epsilon > 0 and D > 0 and norm(v - M.V(gamma)) <= D and n >= 0 and "
    "n >= log(D/epsilon)/(1 - gamma)",
    then="norm(M.T(gamma, v, times=n) - M.V(gamma)) <= epsilon",
    hints=["gamma**n*D <= epsilon"],
    using=VALUE_ITERATION,
    note=f"{SZEPESVARI} 2, Theorem (Value Iteration), is the case of a start at 0 with rewards "
    "in [0, 1].",
)
