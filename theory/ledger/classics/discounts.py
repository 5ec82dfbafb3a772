"""What it costs to plan with a discount γ below the discount γ₂ that counts."""

from theory.ledger.classics import NO_TEXT, UNIT_REWARDS, classic

TWO = "0 <= gamma <= gamma_2 < 1"
THREE = "0 <= gamma <= gamma_1 <= gamma_2 < 1"

VALUES = classic(
    "classics/lower-discount-values",
    title="Values at a lower discount",
    statement="With rewards in [0, 1], values rise from γ to γ₂, by at most (γ₂−γ)/((1−γ₂)(1−γ)).",
    given=[TWO, UNIT_REWARDS],
    then="M.V(gamma, pi) <= M.V(gamma_2, pi) <= "
    "M.V(gamma, pi) + (gamma_2 - gamma)/((1 - gamma_2)*(1 - gamma))",
    note=NO_TEXT,
)

VALUES_RISE = classic(
    "classics/pitfall-values-rise",
    title="Do values rise with γ?",
    statement="Values rise with γ, whatever the rewards.",
    given=TWO,
    then="M.V(gamma, pi) <= M.V(gamma_2, pi)",
    expected="refuted",
    kind="pitfall",
    correction=VALUES,
    note="Costs weigh more at a larger γ, too.",
)

OPTIMAL_VALUES = classic(
    "classics/lower-discount-optimal-values",
    title="Optimal values at a lower discount",
    statement="The optimal values at γ and γ₂ differ by at most ‖r‖(γ₂−γ)/((1−γ₂)(1−γ)).",
    given=TWO,
    then="norm(M.V(gamma_2) - M.V(gamma)) <= "
    "(gamma_2 - gamma)/((1 - gamma_2)*(1 - gamma))*norm(M.r)",
    note=NO_TEXT,
)

LOSS = classic(
    "classics/lower-discount-loss",
    title="The loss from planning with a lower discount",
    statement="With rewards in [0, 1], a policy that is optimal at γ loses at most "
    "(γ₂−γ)/((1−γ₂)(1−γ)) at γ₂.",
    given=[TWO, UNIT_REWARDS],
    then="M.V(gamma_2) - M.V(gamma_2, M.optimal(gamma)) <= "
    "(gamma_2 - gamma)/((1 - gamma_2)*(1 - gamma))",
    note=NO_TEXT,
)

SIGNED_LOSS = classic(
    "classics/pitfall-lower-discount-loss",
    title="The loss from a lower discount, with signed rewards",
    statement="Whatever the rewards, a policy that is optimal at γ loses at most "
    "‖r‖(γ₂−γ)/((1−γ₂)(1−γ)) at γ₂.",
    given=TWO,
    then="M.V(gamma_2) - M.V(gamma_2, M.optimal(gamma)) <= "
    "(gamma_2 - gamma)/((1 - gamma_2)*(1 - gamma))*norm(M.r)",
    expected="refuted",
    kind="pitfall",
    correction=LOSS,
    note="Signed rewards have a range of up to 2‖r‖.",
)

EXPANSION = classic(
    "classics/discount-expansion",
    title="Values at one discount from those at another",
    statement="The values at γ₂ are those at γ, plus γ₂ − γ times the value at γ of being paid the "
    "next state's value at γ₂.",
    given="0 <= gamma < 1 and 0 <= gamma_2 < 1",
    then="M.V(gamma_2, pi) == "
    "M.V(gamma, pi) + (gamma_2 - gamma)*M.but(r=M.P(M.V(gamma_2, pi))).V(gamma, pi)",
    note=NO_TEXT,
)

INTERVAL = classic(
    "classics/pitfall-optimal-between",
    title="Is a policy optimal between two discounts?",
    statement="A policy that is optimal at two discounts is optimal between them.",
    given=[THREE, "M.V(gamma_2) - M.V(gamma_2, M.optimal(gamma)) <= 0"],
    then="M.V(gamma_1) - M.V(gamma_1, M.optimal(gamma)) <= 0",
    expected="refuted",
    kind="pitfall",
    note="`farsighted regions` finds all the intervals of a given model.",
)

DEEPER = classic(
    "classics/pitfall-larger-discount-is-better",
    title="Is a nearer discount always better?",
    statement="Planning with a discount nearer to γ₂ never gives a policy that is worse at γ₂.",
    given=THREE,
    then="M.V(gamma_2, M.optimal(gamma)) <= M.V(gamma_2, M.optimal(gamma_1))",
    expected="refuted",
    kind="pitfall",
    note="The bound on the loss falls as γ rises, but the loss itself need not.",
)
