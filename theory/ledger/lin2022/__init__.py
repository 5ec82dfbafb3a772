"""Lin, Xing and Liu (2022), "Choice of discount rate in reinforcement learning with long-delay
rewards"."""

from functools import partial

from theory import Source, claim
from theory.ledger import pictures

NOTATION = {
    "γ": "The discount, with 0 < γ < 1.",
    "n": "The number of moves right, each costing 1, before the move that reaches the treasure.",
    "R, R_max": "The treasure's reward.",
    "G": "The gain of the treasure path: G(γ) = γⁿR − (1−γⁿ)/(1−γ).",
    "feasible": "γ is feasible if G(γ) > 0: the treasure path gains more than resting.",
    "F": "F(γ) = γⁿ(1−γ)/(1−γⁿ) − 1/R, which has the sign of the treasure path's gain.",
    "f": "f(γ) = γⁿ(1−γ) − 1/R, a simpler function that lies below F.",
    "J": "J(γ) = γⁿ⁺¹ − (n+1)γ + n, the factor that gives the derivative in the paper its sign.",
    "γ₀": "The threshold: the root of F in (0,1).",
    "Aₖ₋₁": "The action of move k: 0 for right, and 1 for down, which is a rest.",
    "T": "The number of moves right before the agent gives up and moves down.",
    "G₀": "The gain of giving up after T moves, again and again, in the continuing model.",
    "Q": "The action values that Q-learning holds.",
    "Q*": "The optimal action values.",
    "α": "The step size of Q-learning.",
}
_EQUATIONS = {
    "(4), (8)": "The rewards: −1 for a move right, 0 for a move down, and for the last move R if "
    "it reaches the treasure and otherwise 0.",
    "(13)": "The treasure path gains more than resting: G(γ) > 0.",
    "(39)": "The gain v of fetching the treasure for ever: v = −(1+…+γⁿ⁻¹) + γⁿR + γⁿ⁺¹v.",
}
CAPTION = "The treasure model at n = 4. Only moving right throughout, in green, earns R."

PAPER = Source(
    "lin2022",
    title="Lin, Xing and Liu (2022): long-delay rewards",
    citation="Xiangyang Lin, Qinghua Xing and Fuxian Liu (2022), “Choice of discount rate in "
    "reinforcement learning with long-delay rewards”, Journal of Systems Engineering and "
    "Electronics, pages 381–392, doi:10.23919/JSEE.2022.000040",
    setting="An agent either moves right, which costs 1, or rests by moving down, which is free. "
    "If it moves right n times and then once more, that last move earns a treasure R. The paper "
    "asks for which discounts the treasure is worth the wait. It derives a threshold γ₀ and the "
    "rule of thumb γ = n/(n+1), and tests both with Q-learning. In its episodic model an episode "
    "lasts n + 1 moves. In its continuing model a rest, or the treasure, leads back to the start. "
    "We read the paper as extracted text, without its figures, so a misprint may be the "
    "extraction's and not the authors'.",
    main=["lin2022/eq26", "lin2022/eq35"],
    notation=NOTATION | _EQUATIONS,
    picture=pictures.treasure,
    caption=CAPTION,
)

LET = """
    gamma, gamma_0, gamma_1, R, t: real; n, k, T, A: integer
    G(gamma) = gamma**n*R - (1 - gamma**n)/(1 - gamma)  # (7)
    F(gamma) = gamma**n*(1 - gamma)/(1 - gamma**n) - 1/R  # (15)
    J(gamma) = gamma**(n + 1) - (1 + n)*gamma + n  # (17)
    f(gamma) = gamma**n*(1 - gamma) - 1/R  # (28)
    r(A) = A - 1  # (8)
"""
DOMAIN = "n >= 1 and 0 < gamma < 1"
ROOT_OF_F = "n >= 1 and R > n and 0 < gamma_0 < 1 and F(gamma_0) == 0"

EXAMPLE: dict[str, int | str] = {"n": 1, "T": 1, "R": 2, "gamma": "1/2", "gamma_0": "1/2"}

# Claims with a written proof: the paper's own, and the supporting lemmas.
lemma = partial(claim, let=LET, example=EXAMPLE)
equation = partial(lemma, source=PAPER)
computed = partial(claim, source=PAPER)
