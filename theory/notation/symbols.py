"""How a name is spelled in print, and the derivative of a named function."""

import re
import unicodedata
from typing import Any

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


def _spelling(name: str) -> tuple[str, str, str, str]:
    """`Q_hat'_1` has the stem Q, the accent "hat", a prime and the subscript 1."""
    if (numbered := re.fullmatch(r"([A-Za-z]+)([0-9]+)", name)) and numbered[1] in _GREEK:
        return _GREEK[numbered[1]], "", "", numbered[2]
    if not ((found := _NAME.fullmatch(name)) and found[1].isidentifier()):
        return name, "", "", ""
    stem, accent, primes, subscript = (_GREEK.get(part, part) for part in found.groups(""))
    if accent and len(stem) > 1:  # Only a letter takes an accent.
        accent, subscript = "", f"{accent}_{subscript}" if subscript else accent
    return stem, accent, _PRIMES[len(primes)], subscript


def lowered(text: str) -> str | None:
    """The text in Unicode's subscripts, which lack some letters."""
    return "".join(map(_LOWERED.__getitem__, text)) if set(text) <= _LOWERED.keys() else None


def symbol_text(name: str) -> str:
    """γ₁ for `gamma_1` or `gamma1`, π′ for `pi'`, and M̂ for `M_hat`."""
    stem, accent, primes, subscript = _spelling(name)
    letter = unicodedata.normalize("NFC", stem + _ACCENTS[accent]) if accent else stem
    return letter + primes + (lowered(subscript) or f"_{subscript}" if subscript else "")


def spelled(name: str) -> Formula:
    """A name in a formula. It is in quotes if it could be read as something else."""
    stem, accent, primes, low = _spelling(name)
    if name in ("e", "True", "False") or not stem.isidentifier():
        return variable(f"‘{name}’").in_text(repr(name))
    below = [number(low) if low.isascii() and low.isdigit() else variable(low)] if low else []
    letter = scripts(row(variable(stem, accent), primes), below=below)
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
