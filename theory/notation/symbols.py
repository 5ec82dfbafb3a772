"""How a name is spelled in print, and the derivative of a named function."""

import re
import unicodedata
from typing import Any, NamedTuple

import sympy
from sympy import Expr

from theory.notation.formula import Formula, number, row, scripts, variable
from theory.proof.terms import Abbreviation, Call, unfold

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon eps zeta eta theta iota kappa lambda lamda mu nu xi pi rho "
    "sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεϵζηθικλλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
_LOWERED = dict(zip("0123456789+-aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True))
SUBSCRIPTS = frozenset(_LOWERED.values())
_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_NAME = re.compile(r"([^_'′]+)(?:_(hat|bar|tilde))?(['′]{0,3})(?:_(\w+))?")
_PRIMES = ("", "′", "″", "‴")


class Spelling(NamedTuple):
    """`Q_hat_1` is the stem Q with the accent "hat" and the subscript 1."""

    stem: str
    accent: str = ""
    primes: str = ""
    subscript: str = ""


def _spelling(name: str) -> Spelling | None:
    """None if the bare name could be read as a constant, a number or a formula."""
    if name in ("e", "True", "False"):
        return None
    if (numbered := re.fullmatch(r"([A-Za-z]+)([0-9]+)", name)) and numbered[1] in _GREEK:
        return Spelling(_GREEK[numbered[1]], subscript=numbered[2])
    if not ((found := _NAME.fullmatch(name)) and found[1].isidentifier()):
        return Spelling(name) if name.isidentifier() else None
    stem, accent, primes, subscript = (_GREEK.get(part, part) for part in found.groups(""))
    if accent and len(stem) > 1:  # Only a letter takes an accent.
        accent, subscript = "", f"{accent}_{subscript}" if subscript else accent
    return Spelling(stem, accent, _PRIMES[len(primes)], subscript)


def lowered(text: str) -> str | None:
    """The text in Unicode's subscripts, which lack some letters."""
    return "".join(map(_LOWERED.__getitem__, text)) if set(text) <= _LOWERED.keys() else None


def symbol_text(name: str) -> str:
    """γ₁ for `gamma_1` or `gamma1`, π′ for `pi'`, and M̂ for `M_hat`."""
    stem, accent, primes, subscript = _spelling(name) or Spelling(name)
    letter = unicodedata.normalize("NFC", stem + _ACCENTS[accent]) if accent else stem
    return letter + primes + (lowered(subscript) or f"_{subscript}" if subscript else "")


def spelled(name: str) -> Formula:
    """A name in a formula. It is in quotes if it could be read as something else."""
    if (parts := _spelling(name)) is None:
        return variable(f"‘{name}’").in_text(repr(name))
    letter = row(variable(parts.stem, parts.accent), parts.primes)
    if low := parts.subscript:
        is_number = low.isascii() and low.isdigit()
        letter = scripts(letter, below=[number(low) if is_number else variable(low)])
    return row(letter).in_text(symbol_text(name))


class Prime(Abbreviation):
    """F′(x), the derivative of a defined function at a point."""

    def unfolded(self) -> Expr:
        definition, point, *others = self.args[0].args
        x = sympy.Dummy(real=True)
        return unfold(Call(definition, x, *others)).diff(x).subs(x, point)


def as_prime(term: Any) -> Prime | None:
    """The term as a `Prime`, if it is the derivative of F(x) by x and nothing else holds x."""
    if not (isinstance(term, sympy.Derivative) and isinstance(call := term.expr, Call)):
        return None
    if term.derivative_count != 1 or call.arguments != tuple(term.variables):
        return None
    return None if any(other.has(*term.variables) for other in call.args[2:]) else Prime(call)
