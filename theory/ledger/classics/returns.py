"""Returns, shaping and advantage estimates along any sequence of rewards."""

from functools import partial

from theory.ledger.classics import DISCOUNT, NO_TEXT, classic

PATH = """
    r, Phi, V: Sequence[real]; gamma, lambda: real; j, k, t, T, H: integer
    delta(k) = r[k] + gamma*V[k + 1] - V[k]
"""
INSIDE = "0 < gamma < 1"
about_paths = partial(classic, let=PATH)

RECURSION = about_paths(
    "classics/return-recursion",
    title="The recursion of returns",
    statement="A finite return is its first reward plus γ times the next return.",
    given=[INSIDE, "0 <= t < T"],
    then="Sum(gamma**(k - t)*r[k], (k, t, T - 1)) == "
    "r[t] + gamma*Sum(gamma**(k - (t + 1))*r[k], (k, t + 1, T - 1))",
    note=NO_TEXT,
)


SHAPED_RETURN = about_paths(
    "classics/shaped-return",
    title="The shaped return",
    statement="Over T steps, potential shaping adds γᵀΦ_T − Φ₀ to the return.",
    given=[INSIDE, "T >= 0"],
    then="Sum(gamma**k*(r[k] + gamma*Phi[k + 1] - Phi[k]), (k, 0, T - 1)) == "
    "Sum(gamma**k*r[k], (k, 0, T - 1)) + gamma**T*Phi[T] - Phi[0]",
    note=NO_TEXT,
)

WITHOUT_LAST_POTENTIAL = about_paths(
    "classics/pitfall-shaped-return",
    title="The shaped return without its last potential",
    statement="Over T steps, potential shaping only takes Φ₀ from the return.",
    given=[INSIDE, "T >= 1"],
    then="Sum(gamma**k*(r[k] + gamma*Phi[k + 1] - Phi[k]), (k, 0, T - 1)) == "
    "Sum(gamma**k*r[k], (k, 0, T - 1)) - Phi[0]",
    expected="refuted",
    kind="pitfall",
    correction=SHAPED_RETURN,
    note="The last potential stays, unless it is 0.",
)

TRUNCATION = about_paths(
    "classics/truncation-error",
    title="The error of a truncated return",
    statement="With rewards in [−1, 1], cutting a return off at H changes it by at most γᴴ/(1−γ).",
    given=[DISCOUNT, "H >= 0 and for_all(k, Abs(r[k]) <= 1)"],
    then="Abs(Sum(gamma**k*r[k], (k, H, oo))) <= gamma**H/(1 - gamma)",
    note=NO_TEXT,
)


GAE = about_paths(
    "classics/finite-gae",
    title="Generalised advantage estimation over a finite horizon",
    statement="Generalised advantage estimation over T steps, Σ(γλ)ᵏδₖ, is the λ-weighted mean of "
    "the j-step advantages, in which the last gets all the weight that is left.",
    given=[INSIDE, "0 < lambda < 1 and T >= 1"],
    then="(1 - lambda)*Sum(lambda**(j - 1)*Sum(gamma**k*delta(k), (k, 0, j - 1)), (j, 1, T - 1)) "
    "+ lambda**(T - 1)*Sum(gamma**k*delta(k), (k, 0, T - 1)) "
    "== Sum((gamma*lambda)**k*delta(k), (k, 0, T - 1))",
    note=NO_TEXT,
)

GAE_CUT_OFF = about_paths(
    "classics/pitfall-finite-gae",
    title="Advantage estimation without the last weight",
    statement="Generalised advantage estimation over T steps, Σ(γλ)ᵏδₖ, gives each j-step "
    "advantage the weight (1−λ)λʲ⁻¹.",
    given=[INSIDE, "0 < lambda < 1 and T >= 1"],
    then="(1 - lambda)*Sum(lambda**(j - 1)*Sum(gamma**k*delta(k), (k, 0, j - 1)), (j, 1, T)) "
    "== Sum((gamma*lambda)**k*delta(k), (k, 0, T - 1))",
    expected="refuted",
    kind="pitfall",
    correction=GAE,
    note="These weights add up to 1 − λᵀ.",
)
