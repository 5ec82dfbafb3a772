"""Value iteration whose k-th step uses the discount gₖ, which rises to γ."""

from functools import partial

from theory.ledger.classics import DISCOUNT, NO_TEXT, classic

SCHEDULES = "M: MDP; v: Sequence[Values]; g: Sequence[real]; gamma, c: real; m, n: integer"
ITERATION = "for_all(k, Implies(k >= 0, v[k + 1] == M.T(g[k], v[k])))"
BELOW = "for_all(k, Implies(k >= 0, 0 <= g[k] <= gamma))"
ERROR = "norm(v[n] - M.V(gamma))"
USUAL_BOUND = "gamma**n*norm(v[0] - M.V(gamma))"
# The search needs no hint, but this one makes the proofs shorter.
ONE_STEP = (
    "for_all(k, Implies(0 <= k < n, norm(v[k + 1] - M.V(gamma)) <= "
    "gamma*norm(v[k] - M.V(gamma)) + (gamma - g[k])*norm(M.V(gamma))))"
)
EXACT_BACKUPS = "The post trains a DQN on samples, and this is about exact backups."
about_schedules = partial(classic, let=SCHEDULES)

LIMIT = about_schedules(
    "classics/rising-discount-limit",
    title="A schedule of discounts keeps the limit",
    statement="If the discount is γ from the step m on, value iteration tends to V* at γ, whatever "
    "the discounts before.",
    given=[DISCOUNT, "m >= 0", "for_all(k, Implies(k >= m, g[k] == gamma))", ITERATION],
    then=f"Limit({ERROR}, n, oo) == 0",
    note=f"Wan's (2019) initial myopia is such a schedule. {EXACT_BACKUPS} {NO_TEXT}",
)

LAG = about_schedules(
    "classics/rising-discount-lag",
    title="The lag under any schedule of lower discounts",
    statement="A step with the discount gₖ ≤ γ adds at most (γ − gₖ)‖V*‖ to the error of value "
    "iteration, and each later step shrinks that by the factor γ.",
    given=[DISCOUNT, "n >= 0", BELOW, ITERATION],
    then=f"{ERROR} <= {USUAL_BOUND} + "
    "norm(M.V(gamma))*Sum(gamma**(n - 1 - k)*(gamma - g[k]), (k, 0, n - 1))",
    hints=ONE_STEP,
    note=NO_TEXT,
)

LINEAR_LAG = about_schedules(
    "classics/rising-discount-linear-lag",
    title="The lag under a linear schedule",
    statement="If the discount rises by c at each step and reaches γ at the step m, the error at a "
    "step n ≤ m is at most the usual bound plus c‖V*‖((m − n)/(1−γ) + 1/(1−γ)²).",
    given=[
        DISCOUNT,
        "c >= 0 and 0 <= n <= m",
        "for_all(k, Implies(0 <= k < m, 0 <= g[k] and g[k] == gamma - c*(m - k)))",
        ITERATION,
    ],
    then=f"{ERROR} <= {USUAL_BOUND} + c*norm(M.V(gamma))*((m - n)/(1 - gamma) + 1/(1 - gamma)**2)",
    hints=ONE_STEP,
    note="Wan's (2019) initial myopia has c = (γ − 0.1)/m. When it ends, the lag is at most "
    f"c‖V*‖/(1−γ)², and from there the usual rate γ applies. {EXACT_BACKUPS} {NO_TEXT}",
)

NO_LAG = about_schedules(
    "classics/pitfall-rising-discount",
    title="Does a lower discount at first keep the rate?",
    statement="With discounts gₖ ≤ γ, n steps of value iteration still shrink the distance to V* "
    "by the factor γⁿ.",
    given=[DISCOUNT, "n >= 0", BELOW, ITERATION],
    then=f"{ERROR} <= {USUAL_BOUND}",
    expected="refuted",
    kind="pitfall",
    correction=LAG,
    note="A step with a lower discount contracts faster, but towards other values.",
)
