"""What a greedy policy loses, and what a change of policy gains."""

from theory.ledger.classics import AJKS, DISCOUNT, NO_TEXT, SZEPESVARI, ZHAO, classic

GREEDY_LOSS = classic(
    "classics/greedy-loss",
    title="The loss of a greedy policy, from state values",
    statement="A policy that is greedy for v loses at most 2γ‖v − V*‖/(1−γ).",
    given=DISCOUNT,
    then="M.V(gamma) - M.V(gamma, M.greedy(gamma, v)) <= 2*gamma*norm(v - M.V(gamma))/(1 - gamma)",
    note=f"{SZEPESVARI} 3, Theorem (Policy Error Bound), which it credits to Singh and Yee (1994).",
)

GREEDY_LOSS_Q = classic(
    "classics/greedy-loss-q",
    title="The loss of a greedy policy, from action values",
    statement="A policy that is greedy for q loses at most 2‖q − Q*‖/(1−γ).",
    given=DISCOUNT,
    then="M.V(gamma) - M.V(gamma, greedy(q)) <= 2*norm(q - M.Q(gamma))/(1 - gamma)",
    note=f"{AJKS}, Lemma 1.11, which they credit to Singh and Yee (1994).",
)

EXTRA_GAMMA = classic(
    "classics/pitfall-greedy-loss-q",
    title="The greedy loss with a γ too many",
    statement="A policy that is greedy for q loses at most 2γ‖q − Q*‖/(1−γ).",
    given=DISCOUNT,
    then="M.V(gamma) - M.V(gamma, greedy(q)) <= 2*gamma*norm(q - M.Q(gamma))/(1 - gamma)",
    expected="refuted",
    kind="pitfall",
    correction=GREEDY_LOSS_Q,
    note="The factor γ belongs to the bound for v, where the first reward is exact.",
)

GREEDY_LOSS_RESIDUAL = classic(
    "classics/greedy-loss-residual",
    title="The loss of a greedy policy, from the residual",
    statement="A policy that is greedy for v loses at most 2γ‖Tv − v‖/(1−γ).",
    given=DISCOUNT,
    then="M.V(gamma) - M.V(gamma, M.greedy(gamma, v)) <= "
    "2*gamma*norm(M.T(gamma, v) - v)/(1 - gamma)",
    note=NO_TEXT,
)

ITERATION_IMPROVES = classic(
    "classics/pitfall-value-iteration-improves",
    title="Does each step of value iteration improve the policy?",
    statement="A step of value iteration never makes the greedy policy's largest loss larger.",
    given=DISCOUNT,
    then="norm(M.V(gamma) - M.V(gamma, M.greedy(gamma, M.T(gamma, v)))) <= "
    "norm(M.V(gamma) - M.V(gamma, M.greedy(gamma, v)))",
    expected="refuted",
    kind="pitfall",
    note="The bound on the loss falls at each step, but the loss itself need not.",
)


IMPROVEMENT = classic(
    "classics/policy-improvement",
    title="Policy improvement",
    statement="A policy that is greedy for the action values of π is nowhere worse than π.",
    given=DISCOUNT,
    then="M.V(gamma, greedy(M.Q(gamma, pi))) >= M.V(gamma, pi)",
    note=f"{ZHAO}, Lemma 4.1.",
)

POLICY_ITERATION = classic(
    "classics/policy-iteration-rate",
    title="The rate of policy iteration",
    statement="A step of policy iteration shrinks the distance to Q* by the factor γ.",
    given=DISCOUNT,
    then="norm(M.Q(gamma, greedy(M.Q(gamma, pi))) - M.Q(gamma)) <= "
    "gamma*norm(M.Q(gamma, pi) - M.Q(gamma))",
    note=f"{AJKS}, Lemma 1.13.",
)

PERFORMANCE_DIFFERENCE = classic(
    "classics/performance-difference",
    title="The performance difference lemma",
    statement="The performance difference lemma: a new policy gains the discounted sum of the old "
    "policy's advantages, along its own path.",
    given=DISCOUNT,
    then="M.V(gamma, pi_new) - M.V(gamma, pi) == M.but(r=M.A(gamma, pi)).V(gamma, pi_new)",
    note=f"{AJKS}, Lemma 1.16, which they credit to Kakade and Langford (2002).",
)


OLD_STATES = classic(
    "classics/pitfall-performance-difference",
    title="Performance difference in the old policy's states",
    statement="A new policy gains the discounted sum of its advantages in the old policy's states.",
    given=DISCOUNT,
    then="M.V(gamma, pi_new) == "
    "M.V(gamma, pi) + M.but(r=under(pi_new, M.A(gamma, pi))).V(gamma, pi)",
    expected="refuted",
    kind="pitfall",
    correction=PERFORMANCE_DIFFERENCE,
    note="This is the surrogate, whose error classics/trust-region bounds.",
)

TRUST_REGION = classic(
    "classics/trust-region",
    title="The trust-region bound",
    statement="The trust-region bound: the surrogate overrates a policy at total variation d from "
    "the old one by at most 4γd²‖A‖/(1−γ)².",
    given=DISCOUNT,
    then="M.V(gamma, pi) + M.but(r=under(pi_new, M.A(gamma, pi))).V(gamma, pi) - "
    "M.V(gamma, pi_new) <= 4*norm(M.A(gamma, pi))*gamma*tv(pi, pi_new)**2/(1 - gamma)**2",
    note="It belongs to the analysis of Schulman, Levine, Moritz, Jordan and Abbeel's Trust "
    "Region Policy Optimization (2015). We have read only that paper's opening, so we "
    "cite no theorem.",
)
