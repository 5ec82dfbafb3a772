"""Where a policy spends its time, what a small step of it gains, and how far returns spread."""

from functools import partial

from theory import Use
from theory.ledger.classics import (
    AJKS,
    DISCOUNT,
    LET,
    NO_TEXT,
    SZEPESVARI,
    UNIT_REWARDS,
    ZHAO,
    classic,
)

STEPS = LET + "nu: Distribution; eta: real"
SHARE = "0 <= alpha <= 1"
OLD_STATES = "M.occupancy(gamma, mu, pi)"
MIXED = "mix(alpha, pi, pi_new)"
GAIN = "under(pi_new, M.A(gamma, pi))"
MIXED_GAIN = f"mean(mu, M.V(gamma, {MIXED}) - M.V(gamma, pi))"
about_steps = partial(classic, let=STEPS)

STATIONARY = about_steps(
    "classics/stationary-value",
    title="Values under the stationary distribution",
    statement="Under a policy's stationary distribution, its mean reward is 1 − γ times its mean "
    "value.",
    given=[DISCOUNT, "tv(mu, M.step(mu, pi)) == 0"],
    then="mean(mu, under(pi, M.r)) == (1 - gamma)*mean(mu, M.V(gamma, pi))",
    note=f"{ZHAO}, Lemma 9.1.",
)

NEAR_OCCUPANCIES = about_steps(
    "classics/mixture-occupancy",
    title="A small step moves the occupancy little",
    statement="Mixing in the share α of another policy moves the occupancy by at most αγ/(1−γ) in "
    "total variation.",
    given=[DISCOUNT, SHARE],
    then=f"tv(M.occupancy(gamma, mu, {MIXED}), {OLD_STATES}) <= alpha*gamma/(1 - gamma)",
    note=f"{AJKS}, Lemma 14.1. Its L¹ distance is twice the total variation.",
)

CONSERVATIVE_STEP = about_steps(
    "classics/conservative-step",
    title="What a conservative step gains",
    statement="With rewards in [0, 1], mixing in the share α of another policy gains at least "
    "α/(1−γ) times its mean advantage in the old policy's states, less 2α²γ/(1−γ)³.",
    given=[DISCOUNT, UNIT_REWARDS, SHARE],
    then=f"{MIXED_GAIN} >= "
    f"alpha/(1 - gamma)*(mean({OLD_STATES}, {GAIN}) - 2*alpha*gamma/(1 - gamma)**2)",
    note=f"{AJKS}, Theorem 14.2, first inequality. They adapt Kakade and Langford (2002).",
)

COVERAGE = about_steps(
    "classics/conservative-optimality",
    title="From a local optimum to a global one",
    statement="If play starts with the share c of an optimal policy's occupancy, and the largest "
    "advantage has a mean of at most ε in the policy's own states, it loses at most ε/(c(1−γ)²).",
    given=[
        DISCOUNT,
        "0 < c <= 1",
        "mean(M.occupancy(gamma, mix(c, nu, M.occupancy(gamma, mu, M.optimal(gamma))), pi), "
        "best(M.A(gamma, pi))) <= epsilon",
    ],
    then="mean(mu, M.V(gamma) - M.V(gamma, pi)) <= epsilon/(c*(1 - gamma)**2)",
    note=f"{AJKS}, Theorem 14.4, after Kakade and Langford (2002). Our ε is their 2ε + ε_Π, which "
    "their algorithm ensures when it stops, and 1/c bounds their density ratio.",
)

POLICY_GRADIENT = about_steps(
    "classics/policy-gradient",
    title="The policy gradient, towards another policy",
    statement="The slope of the mean value towards another policy is 1/(1−γ) times that policy's "
    "mean advantage in the old policy's states.",
    given=DISCOUNT,
    then=f"Limit({MIXED_GAIN}/alpha, alpha, 0, '+') == mean({OLD_STATES}, {GAIN})/(1 - gamma)",
    note=f"{ZHAO}, Theorem 9.2, in the case that the parameter is the share of a mixture.",
)

WEIGHTS = "exp(eta*M.A(gamma, pi)/(1 - gamma))"
SOFTMAX_STEP = about_steps(
    "classics/softmax-step",
    title="What a natural gradient step gains",
    statement="Reweighting a policy by exp(ηA/(1−γ)) gains at least (1−γ)/η times the mean "
    "logarithm of the weights' mean, which is not negative.",
    given=[DISCOUNT, "eta > 0"],
    then=f"mean(mu, M.V(gamma, tilt(pi, {WEIGHTS})) - M.V(gamma, pi)) >= "
    f"(1 - gamma)/eta*mean(mu, log(under(pi, {WEIGHTS}))) >= 0",
    note=f"{AJKS}, Lemma 12.8.",
)

RARE_MISTAKES = classic(
    "classics/rare-mistakes",
    title="The loss from rare bad actions",
    statement="A policy whose actions are within ε of the best, except with a chance of at most "
    "α, loses at most (ε + 2α‖Q*‖)/(1−γ).",
    let=STEPS + "; b: ActionValues",
    given=[
        *(DISCOUNT, SHARE, "epsilon >= 0", "under(pi, b) <= alpha"),
        "b == 1 or (b == 0 and M.Q(gamma) >= M.V(gamma) - epsilon)",
    ],
    then="M.V(gamma) - M.V(gamma, pi) <= (epsilon + 2*alpha*norm(M.Q(gamma)))/(1 - gamma)",
    note=f"{SZEPESVARI} 6, Lemma (Policy error bound II). Here b is 1 for the other actions.",
)

TELESCOPING_REWARDS = classic(
    "classics/telescoping-rewards",
    title="Rewards that telescope",
    statement="If rewards are at most c + γPv − b, where b is not negative and its mean under π is "
    "at least v, then no action value of π exceeds c/(1−γ).",
    let=LET + "b: ActionValues",
    given=[DISCOUNT, "q <= c + gamma*M.P(v) - b", "b >= 0", "v <= under(pi, b)"],
    then="M.but(r=q).Q(gamma, pi) <= c/(1 - gamma)",
    hints=["M.but(r=q).V(gamma, pi) + v <= c/(1 - gamma)"],
    note=NO_TEXT,
)

V, Q, H = "M.V(gamma, pi)", "M.Q(gamma, pi)", "(1/(1 - gamma))"
VARIANCE = f"M.P({V}**2) - M.P({V})**2"
TOTAL_VARIANCE = classic(
    "classics/total-variance",
    title="The discounted sum of the variances",
    statement="With rewards in [0, 1], the variances of the next state's value have a discounted "
    "sum of at most 2/(1−γ)².",
    let=LET + "b: ActionValues",
    given=[DISCOUNT, UNIT_REWARDS],
    then=f"M.but(r={VARIANCE}).Q(gamma, pi) <= 2*{H}**2",
    hints=[
        *(f"0 <= {V} <= {H}", f"0 <= M.P({V}) <= {H}", f"M.P({V}**2) <= {H}*M.P({V})"),
        f"{Q}**2 <= (1 + gamma*M.P({V}))**2",
        f"(gamma - (1 - gamma**2)*M.P({V}))**2 >= 0",
        f"(1 - gamma**2)*({Q}**2 - M.P({V})**2) <= 1",
        f"{Q}**2 - M.P({V})**2 <= {H}",
        f"{VARIANCE} <= 2*{H} + gamma*M.P({V}**2) - {Q}**2",
        *(f"{V} == under(pi, {Q})", f"under(pi, {Q})**2 <= under(pi, {Q}**2)"),
        f"{V}**2 <= under(pi, {Q}**2)",
        Use(TELESCOPING_REWARDS, {"q": VARIANCE, "b": f"{Q}**2", "v": f"{V}**2", "c": f"2*{H}"}),
    ],
    note=f"It is a step towards Lemma 2.12 of {AJKS}. We cite no text that states it alone.",
)

DEVIATIONS = f"M.but(r=sqrt({VARIANCE}))"
TOTAL_DEVIATION = classic(
    "classics/total-deviation",
    title="The discounted sum of the deviations",
    statement="With rewards in [0, 1], the standard deviations of the next state's value have a "
    "discounted sum of at most √(2/(1−γ)³).",
    given=[DISCOUNT, UNIT_REWARDS],
    then=f"norm({DEVIATIONS}.Q(gamma, pi)) <= sqrt(2/(1 - gamma)**3)",
    hints=[
        f"0 <= sqrt({VARIANCE})",
        f"2*sqrt(2*{H})*sqrt({VARIANCE}) <= {VARIANCE} + 2*{H}",
        f"2*sqrt(2*{H})*{DEVIATIONS}.V(gamma, pi) <= M.but(r={VARIANCE}).V(gamma, pi) + 2*{H}**2",
        f"M.but(r={VARIANCE}).Q(gamma, pi) <= 2*{H}**2",
        f"0 <= {DEVIATIONS}.Q(gamma, pi) <= {H}*sqrt(2*{H})",
    ],
    using=TOTAL_VARIANCE,
    note=f"{AJKS}, Lemma 2.12; and {SZEPESVARI} 18, Lemma (total discounted variance bound).",
)
