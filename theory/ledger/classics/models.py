"""What changes with the model: errors in it, shaped rewards and restarts."""

from functools import partial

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

MODELS = LET + "N: MDP; E: EpisodicMDP; Phi: Values; shaped = M.but(r=M.r + gamma*M.P(Phi) - Phi)"
BOTH = [DISCOUNT, UNIT_REWARDS, "0 <= N.r <= 1"]
NEAR_MODEL = "norm(M.Q(gamma) - N.but(r=M.r).Q(gamma)) <= epsilon"
MODEL_POLICY_LOSS = "norm(M.Q(gamma) - M.Q(gamma, N.but(r=M.r).optimal(gamma)))"
about_models = partial(classic, let=MODELS)

SIMULATION = about_models(
    "classics/simulation-lemma",
    title="The simulation lemma",
    statement="The simulation lemma: if rewards in [0, 1] are off by e and transitions by d in "
    "total variation, values are off by at most e/(1−γ) + γd/(1−γ)².",
    given=BOTH,
    then="norm(M.V(gamma, pi) - N.V(gamma, pi)) <= "
    "norm(M.r - N.r)/(1 - gamma) + gamma*tv(M, N)/(1 - gamma)**2",
    note=f"{SZEPESVARI} 17, Proposition (value estimation error). Its ‖P − P̂‖ is 2d, so our "
    "second term is half of the lecture's.",
)

TIGHT_SIMULATION = about_models(
    "classics/simulation-lemma-tight",
    title="The tight simulation lemma",
    statement="The tight simulation lemma: if rewards in [0, 1] are off by e and transitions by d "
    "in total variation, values are off by at most 1/(1−γ) − (1−e)/(1−γ(1−d)).",
    given=BOTH,
    then="norm(M.V(gamma, pi) - N.V(gamma, pi)) <= "
    "1/(1 - gamma) - (1 - norm(M.r - N.r))/(1 - gamma*(1 - tv(M, N)))",
    note="Such a bound is the subject of Lobel and Parr's An Optimal Tightness Bound for the "
    "Simulation Lemma (2024). We have read only that paper's opening, so we cite no "
    "theorem.",
)

MODEL_POLICY = about_models(
    "classics/model-policy-loss",
    title="The loss of a model's optimal policy",
    statement="If a model's optimal action values are within ε of Q*, the action values of its "
    "optimal policy are within 2γε/(1−γ) of Q*.",
    given=[DISCOUNT, NEAR_MODEL],
    then=f"{MODEL_POLICY_LOSS} <= 2*gamma*epsilon/(1 - gamma)",
    note=f"It follows from {AJKS}, Lemma 1.11, which they credit to Singh and Yee (1994).",
)

WITHOUT_TWO = about_models(
    "classics/pitfall-model-policy-loss",
    title="The loss of a model's optimal policy, without the factor 2",
    statement="With rewards in [0, 1], if a model's optimal action values are within ε ≤ 1 of Q*, "
    "the action values of its optimal policy are within ε/(1−γ) of Q*.",
    given=[DISCOUNT, UNIT_REWARDS, "epsilon <= 1", NEAR_MODEL],
    then=f"{MODEL_POLICY_LOSS} <= epsilon/(1 - gamma)",
    expected="refuted",
    kind="pitfall",
    correction=MODEL_POLICY,
    note="This stood as a remark after Corollary 2.7 in a working draft of Agarwal, Jiang, Kakade "
    "and Sun's book, of December 2020. They mended it themselves: the draft of January 2022 has "
    "the factor 2/(1−γ). Only the constant was off, and the corollary does not rest on it.",
)


SHAPING = about_models(
    "classics/potential-shaping",
    title="Potential-based shaping",
    statement="Adding γΦ(s′) − Φ(s) to the reward lowers V* by Φ, and keeps optimal policies.",
    given=DISCOUNT,
    then="shaped.V(gamma) == M.V(gamma) - Phi and "
    "M.V(gamma) - M.V(gamma, shaped.optimal(gamma)) <= 0",
    note="It is stated in the abstract of Ng, Harada and Russell's Policy Invariance under "
    "Reward Transformations (1999). We have read only that, so we cite no theorem.",
)

WITHOUT_GAMMA = about_models(
    "classics/pitfall-shaping-without-gamma",
    title="Shaping without γ",
    statement="Adding Φ(s′) − Φ(s) to the reward keeps optimal policies.",
    given=DISCOUNT,
    then="M.V(gamma) - M.V(gamma, M.but(r=M.r + M.P(Phi) - Phi).optimal(gamma)) <= 0",
    expected="refuted",
    kind="pitfall",
    correction=SHAPING,
    note="Without γ, the potentials along a path do not cancel.",
)

TERMINAL_POTENTIAL = about_models(
    "classics/pitfall-terminal-potential",
    title="Shaping that stops with the episode",
    statement="Adding γΦ(s′) − Φ(s) until an episode ends keeps optimal policies, for any Φ.",
    given=DISCOUNT,
    then="E.V(gamma) - E.V(gamma, E.but(r=E.r + gamma*E.P(Phi) - Phi).optimal(gamma)) <= 0",
    expected="refuted",
    kind="pitfall",
    correction=SHAPING,
    note="Shaping must go on in the terminal state, or Φ must be 0 there.",
)

ADD_CONSTANT = about_models(
    "classics/add-constant",
    title="Adding a constant to the rewards",
    statement="Adding c to every reward of a continuing task adds c/(1−γ) to every value.",
    given=DISCOUNT,
    then="M.but(r=M.r + c).V(gamma, pi) == M.V(gamma, pi) + c/(1 - gamma)",
    note=f"{ZHAO}, Theorem 3.6, states it for the optimal values.",
)

EPISODIC_CONSTANT = about_models(
    "classics/pitfall-episodic-constant",
    title="Adding a constant in an episodic task",
    statement="Adding c to every reward until an episode ends keeps optimal policies.",
    given=DISCOUNT,
    then="E.V(gamma) - E.V(gamma, E.but(r=E.r + c).optimal(gamma)) <= 0",
    expected="refuted",
    kind="pitfall",
    correction=ADD_CONSTANT,
    note="A longer episode collects c more often.",
)

RESTARTS = about_models(
    "classics/restarts",
    title="Restarts act as a lower discount",
    statement="A policy that is optimal under restarts with chance ε is optimal at (1−ε)γ.",
    given=[DISCOUNT, "0 <= epsilon <= 1"],
    then="M.V((1 - epsilon)*gamma) - "
    "M.V((1 - epsilon)*gamma, M.restarting(epsilon, mu).optimal(gamma)) <= 0",
    note=NO_TEXT,
)
