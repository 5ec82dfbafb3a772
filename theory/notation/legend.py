"""What the usual symbols about MDPs mean, for a page that uses them."""

from theory.display.document import Line
from theory.notation.formula import Formula, applied, called, fenced, operator, row, scripts
from theory.notation.mdp_notation import resolvent
from theory.notation.symbols import spelled

_X, _PI, _NEW, _MU, _ALPHA, _GAMMA, _A = map(spelled, ("x", "π", "π′", "μ", "α", "γ", "a"))


def _letter(key: str) -> Formula:
    return scripts(spelled(key[0]), [_PI if mark == "π" else mark for mark in key[1:]])


_MAX, _MEAN = scripts(operator("max"), (), [_A]), scripts(_letter("𝔼"), (), [_PI])
_RESOLVENT = resolvent(_GAMMA, _letter("Pπ"))
# By a letter and what is above it, which is nothing, a star or a policy; or else by a word.
_MEANINGS = {
    "r": (_letter("r"), "the reward for a state and an action"),
    "rπ": (_letter("rπ"), "the mean reward under π"),
    "P": (applied(_letter("P"), _X), "the mean of x over the next state, after an action"),
    "Pπ": (applied(_letter("Pπ"), _X), "the mean of x over the next state, under π"),
    "V*": (_letter("V*"), "the optimal value of a state"),
    "Vπ": (_letter("Vπ"), "the mean discounted return under π"),
    "Q*": (_letter("Q*"), "the optimal value of an action, r + γ·P V"),
    "Qπ": (_letter("Qπ"), "the value of an action followed by π, r + γ·P V"),
    "A*": (_letter("A*"), "the optimal advantage, Q − V"),
    "Aπ": (_letter("Aπ"), "the advantage under π, Q − V"),
    "T": (applied(_letter("T"), _X), "the largest r + γ·P x over the actions"),
    "Tπ": (applied(_letter("Tπ"), _X), "the mean of r + γ·P x under π"),
    "𝒯": (applied(_letter("𝒯"), _X), "r + γ·P of the largest x over the next actions"),
    "𝒯π": (applied(_letter("𝒯π"), _X), "r + γ·P of the mean of x under π"),
    "max": (applied(_MAX, _X), "the largest value of x over the actions"),
    "⁻¹": (applied(_RESOLVENT, _X), "the mean discounted sum of x along play under π"),
    "π*": (_letter("π*"), "an optimal policy"),
    "greedy": (called(operator("greedy"), _X), "a policy that takes actions where x is largest"),
    "𝔼": (row(_MEAN, fenced(_X, "[]")), "the mean of x under π, or a distribution"),
    "‖": (fenced(_X, "‖‖"), "the largest absolute value of x"),
    "sup": (called(operator("sup"), _X), "the largest value of x"),
    "inf": (called(operator("inf"), _X), "the smallest value of x"),
    "span": (called(operator("span"), _X), "the largest value of x less the smallest"),
    "mix": (called(operator("mix"), _ALPHA, _PI, _NEW), "the mixture (1 − α)·π + α·π′"),
    "tilt": (called(operator("tilt"), _PI, _X), "π with its chances reweighted in proportion to x"),
    "step": (called(operator("step"), _MU, _PI), "the distribution after one step of π from μ"),
    "dπ": (scripts(_letter("d"), [_PI], [_MU]), "π's normalised discounted occupancy, from μ"),
    "Dob": (operator("Dob"), "the largest total variation between two rows of a kernel"),
    "TV": (operator("TV"), "the largest total variation between corresponding rows"),
}


def legend(used: set[str]) -> list[Line]:
    """One line for the symbols that `Names` has used, or none."""
    if not used.isdisjoint(("Q*", "Qπ", "T", "Tπ", "𝒯", "𝒯π")):  # Their meanings have these.
        used = {*used, "r", "P"}
    rows = [(symbol, [meaning]) for key, (symbol, meaning) in _MEANINGS.items() if key in used]
    sentence = [span for symbol, meaning in rows for span in ("; ", symbol, " is ", *meaning)]
    return [Line([*sentence[1:], "."], "Notation", "aside", rows=rows)] if rows else []
