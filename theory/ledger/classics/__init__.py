"""Classic results about discounting, and known pitfalls. `using=` can build on any that is proved.

No proof is written here: the searches decide each claim, as they would a researcher's.
"""

from functools import partial

from theory import Source, claim
from theory.ledger import pictures

CLASSICS = Source(
    "classics",
    title="Classic results and known pitfalls",
    setting="Standard results about discounting, stated in our own words. A note cites the text "
    "against which we compared a result, with the author whom that text credits, or says that we "
    "cite none. Results in lecture notes go by name, having no numbers. Most are about every "
    "finite MDP, and the others about any sequence of rewards or about a series. Beside them stand "
    "pitfalls: statements that look as plausible, and are false. A pitfall is ours unless its note "
    "names a text. Each page shows the proof or the counterexample. The searches found them, as "
    "they would for a claim of yours, and the checker replays each proof.",
    main=["classics/lower-discount-loss", "classics/potential-shaping"],
    notation={
        "γ": "The discount, with 0 ≤ γ < 1.",
        "γ₂": "A second discount.",
        "π": "A policy.",
        "r": "The reward for a state and an action.",
        "V*": "The optimal values of states.",
        "Q*": "The optimal values of actions.",
        "v, w": "Any function of the state, such as an estimate of the values.",
        "q": "Any function of a state and an action.",
        "Bellman operator, Tv, Tw": "Tv is the best, over the actions, of the reward plus γ times "
        "the expected v of the next state.",
        "greedy": "A greedy policy takes an action that is best by the given estimates.",
        "loses, loss": "A policy's loss is how far its values lie below V*.",
        "‖, sup norm": "‖x‖ is the largest absolute value of x.",
        "span": "The largest value less the smallest.",
        "residual": "The Bellman residual is Tv − v.",
        "advantage, advantages": "An action's value less its state's value, under a policy.",
        "‖A‖": "The largest absolute advantage under the old policy.",
        "surrogate": "The old policy's value, plus the discounted sum of the new policy's "
        "advantages in the old policy's states.",
        "total variation": "Half the sum of the absolute differences of two distributions, where "
        "that is largest.",
        "occupancy": "The distribution of the states that a policy visits, with step k weighted by "
        "(1−γ)γᵏ.",
        "Φ": "A potential: any function of the state. s is the state, and s′ the next.",
        "gₖ": "The discount that a schedule uses at the step k.",
        "α": "The step size of Q-learning.",
        "δₖ": "The temporal difference rₖ + γVₖ₊₁ − Vₖ.",
    },
    picture=pictures.two_states,
    caption="A small MDP. The claims allow any finite number of states and actions.",
)

LET = """
    M: MDP; pi, pi_new: Policy; mu: Distribution; v, w: Values; q: ActionValues
    gamma, gamma_1, gamma_2, lambda, alpha, epsilon, c, D: real; n: integer
"""
DISCOUNT = "0 <= gamma < 1"
UNIT_REWARDS = "0 <= M.r <= 1"

# The texts that the notes cite.
AJKS = (
    "Agarwal, Jiang, Kakade and Sun, Reinforcement Learning: Theory and Algorithms (draft of 2022)"
)
SZEPESVARI = "Szepesvári, RL Theory, lecture"
ZHAO = "Zhao, Mathematical Foundations of Reinforcement Learning"
NO_TEXT = "We cite no text for it."

classic = partial(claim, source=CLASSICS, let=LET)
