"""What iterated algorithms reach after n steps, and in the limit."""

from functools import partial

from theory.ledger.classics import (
    AJKS,
    DISCOUNT,
    NO_TEXT,
    SZEPESVARI,
    UNIT_REWARDS,
    ZHAO,
    classic,
)

RUNS = """
    M: MDP; pi: Sequence[Policy]; v, w: Sequence[Values]; q: Sequence[ActionValues]
    gamma, alpha, epsilon: real; n, H: integer
"""
POLICY_ITERATION = (
    "for_all(k, Implies(k >= 0, "
    "M.T(gamma, M.V(gamma, pi[k]), pi[k + 1]) == M.T(gamma, M.V(gamma, pi[k]))))"
)
NEARLY_GREEDY = (
    "for_all(k, Implies(0 <= k < n, "
    "norm(M.T(gamma, M.V(gamma, pi[k])) - M.T(gamma, M.V(gamma, pi[k]), pi[k + 1])) <= epsilon))"
)
EXPECTED_UPDATE = (
    "for_all(k, Implies(k >= 0, q[k + 1] == (1 - alpha)*q[k] + alpha*M.T(gamma, q[k])))"
)
LOSS = "norm(M.V(gamma) - M.V(gamma, pi[n]))"

VALUE_ITERATION_LIMIT = classic(
    "classics/value-iteration-limit",
    title="Value iteration converges",
    statement="From any v, value iteration tends to V*.",
    given=DISCOUNT,
    then="Limit(norm(M.T(gamma, v, times=n) - M.V(gamma)), n, oo) == 0",
    note=f"{SZEPESVARI} 2, Proposition (Fixed-point iteration).",
)
about_runs = partial(classic, let=RUNS)

Q_ITERATION = about_runs(
    "classics/q-iteration-steps",
    title="The steps that Q-iteration needs",
    statement="With rewards in [0, 1], after log(2/((1−γ)²ε))/(1−γ) steps of Q-iteration from 0, "
    "the greedy policy loses at most ε.",
    given=[
        DISCOUNT,
        UNIT_REWARDS,
        "epsilon > 0 and n >= 0 and n >= log(2/((1 - gamma)**2*epsilon))/(1 - gamma)",
        "q[0] == 0 and for_all(k, Implies(k >= 0, q[k + 1] == M.T(gamma, q[k])))",
    ],
    then="M.V(gamma, greedy(q[n])) >= M.V(gamma) - epsilon",
    note=f"{AJKS}, Theorem 1.12.",
)

POLICY_ITERATION_ERROR = about_runs(
    "classics/policy-iteration-error",
    title="The loss after n steps of policy iteration",
    statement="n steps of policy iteration shrink the largest loss by the factor γⁿ.",
    given=[DISCOUNT, "n >= 0", POLICY_ITERATION],
    then=f"{LOSS} <= gamma**n*norm(M.V(gamma) - M.V(gamma, pi[0]))",
    note=f"{SZEPESVARI} 4, Corollary (Geometric convergence).",
)

POLICY_ITERATION_LIMIT = about_runs(
    "classics/policy-iteration-limit",
    title="Policy iteration converges",
    statement="The values of the policies of policy iteration tend to V*.",
    given=[DISCOUNT, POLICY_ITERATION],
    then=f"Limit({LOSS}, n, oo) == 0",
    note=f"{ZHAO}, Theorem 4.1, first sentence.",
)

POLICY_ITERATION_STEPS = about_runs(
    "classics/policy-iteration-steps",
    title="The steps that policy iteration needs",
    statement="With rewards in [0, 1], after log(1/((1−γ)ε))/(1−γ) steps of policy iteration the "
    "action values are within ε of Q*.",
    given=[
        DISCOUNT,
        UNIT_REWARDS,
        "epsilon > 0 and n >= 0 and n >= log(1/((1 - gamma)*epsilon))/(1 - gamma)",
        POLICY_ITERATION,
    ],
    then="M.Q(gamma, pi[n]) >= M.Q(gamma) - epsilon",
    note=f"{AJKS}, Theorem 1.14.",
)

APPROXIMATE_IMPROVEMENT = classic(
    "classics/approximate-improvement",
    title="One step of approximate policy iteration",
    statement="A policy that is within e of greedy for the values of π loses at most γ times what "
    "π loses, plus e/(1−γ).",
    given=DISCOUNT,
    then="norm(M.V(gamma) - M.V(gamma, pi_new)) <= gamma*norm(M.V(gamma) - M.V(gamma, pi)) + "
    "norm(M.T(gamma, M.V(gamma, pi)) - M.T(gamma, M.V(gamma, pi), pi_new))/(1 - gamma)",
    note=f"{SZEPESVARI} 8, Lemma (Geometric progress lemma with approximate policy improvement).",
)

APPROXIMATE_ITERATION = about_runs(
    "classics/approximate-policy-iteration",
    title="Approximate policy iteration",
    statement="With rewards in [0, 1], if each policy is within ε of greedy for the values of the "
    "one before, the n-th loses at most γⁿ/(1−γ) + ε/(1−γ)².",
    given=[DISCOUNT, UNIT_REWARDS, "epsilon >= 0 and n >= 0", NEARLY_GREEDY],
    then=f"{LOSS} <= gamma**n/(1 - gamma) + epsilon/(1 - gamma)**2",
    note=f"{SZEPESVARI} 8, Theorem (Approximate Policy Iteration). Our ε is any bound on the "
    "errors of the first n steps, and the lecture's is the least.",
)

ERROR_ONCE = about_runs(
    "classics/pitfall-approximate-policy-iteration",
    title="Does approximate policy iteration lose just its error?",
    statement="With rewards in [0, 1], if each policy is within ε of greedy for the values of the "
    "one before, the n-th loses at most γⁿ/(1−γ) + ε.",
    given=[DISCOUNT, UNIT_REWARDS, "epsilon >= 0 and n >= 0", NEARLY_GREEDY],
    then=f"{LOSS} <= gamma**n/(1 - gamma) + epsilon",
    expected="refuted",
    kind="pitfall",
    correction=APPROXIMATE_ITERATION,
    note="A policy makes its error again at every step of play.",
)

NOISY_ACTION_VALUES = about_runs(
    "classics/approximate-policy-iteration-q",
    title="Policy iteration with inexact action values",
    statement="With rewards in [0, 1], if each policy is greedy for action values within ε of "
    "those of the one before, the n-th loses at most γⁿ/(1−γ) + 2ε/(1−γ)².",
    given=[
        DISCOUNT,
        UNIT_REWARDS,
        "epsilon >= 0 and n >= 0",
        "for_all(k, Implies(0 <= k < n, norm(q[k] - M.Q(gamma, pi[k])) <= epsilon))",
        "for_all(k, Implies(0 <= k < n, under(pi[k + 1], q[k]) == best(q[k])))",
    ],
    then=f"{LOSS} <= gamma**n/(1 - gamma) + 2*epsilon/(1 - gamma)**2",
    note=f"{SZEPESVARI} 8, Corollary (Approximate Policy Iteration with Approximate Action-value "
    "Functions).",
)

BACKWARD_INDUCTION = classic(
    "classics/backward-induction",
    title="Backward induction",
    statement="Over H steps, with rewards and transitions that change with time, no sequence of "
    "policies has values w above the values v of backward induction.",
    let=RUNS.replace("M: MDP", "M: Sequence[MDP]"),
    given=[
        "0 <= n <= H and v[H] == 0 and w[H] == 0",
        "for_all(k, Implies(0 <= k < H, v[k] == M[k].T(1, v[k + 1])))",
        "for_all(k, Implies(0 <= k < H, w[k] == M[k].T(1, w[k + 1], pi[k])))",
    ],
    then="w[n] <= v[n]",
    note=f"{AJKS}, Theorem 1.9, in part: for values of states, and policies that see only the "
    "state and the time.",
)

BACKWARD_GREEDY = classic(
    "classics/backward-induction-greedy",
    title="The greedy policies of backward induction",
    statement="The policies that are greedy for the values v of backward induction have just "
    "those values.",
    let=RUNS.replace("M: MDP", "M: Sequence[MDP]"),
    given=[
        "0 <= n <= H and v[H] == 0 and w[H] == 0",
        "for_all(k, Implies(0 <= k < H, v[k] == M[k].T(1, v[k + 1])))",
        "for_all(k, Implies(0 <= k < H, w[k] == M[k].T(1, w[k + 1], M[k].greedy(1, v[k + 1]))))",
    ],
    then="w[n] == v[n]",
    note=f"{AJKS}, Theorem 1.9, last sentence.",
)

Q_LEARNING_RATE = about_runs(
    "classics/q-learning-rate",
    title="The rate of Q-learning's expected update",
    statement="n expected updates of Q-learning with the step size α, each at every state and "
    "action, shrink the distance to Q* by the factor (1 − α(1−γ))ⁿ.",
    given=[DISCOUNT, "0 <= alpha <= 1 and n >= 0", EXPECTED_UPDATE],
    then="norm(q[n] - M.Q(gamma)) <= (1 - alpha*(1 - gamma))**n*norm(q[0] - M.Q(gamma))",
    note="This is the update of Lin, Xing and Liu and of our learner, with the mean over the "
    "next state in place of a sample. It says nothing of the noise, or of how often a "
    f"pair is visited. {NO_TEXT}",
)

Q_LEARNING_AS_FAST = about_runs(
    "classics/pitfall-q-learning-rate",
    title="Is Q-learning's expected update as fast as value iteration?",
    statement="n expected updates of Q-learning shrink the distance to Q* by the factor γⁿ.",
    given=[DISCOUNT, "0 < alpha <= 1 and n >= 0", EXPECTED_UPDATE],
    then="norm(q[n] - M.Q(gamma)) <= gamma**n*norm(q[0] - M.Q(gamma))",
    expected="refuted",
    kind="pitfall",
    correction=Q_LEARNING_RATE,
    note="Each update keeps the share 1 − α of the old error.",
)
