"""A formula in print: as a line of text, as MathML and as LaTeX.

Each shape is built here in all three at once. A bare `str` among the parts of a shape is a sign,
with the spaces that it has in text: " - " subtracts, and "-" negates. Users' names are never signs.

TeX never breaks a fraction, a group in braces or a pair of stretching brackets. So where one of
these is long, it is written in a form that does break.
"""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from html import escape
from typing import Self

from theory.display.document import Typeset
from theory.display.latex import latex_text

# How tightly a formula holds together, from "a or b" to a name or a call.
Binding = IntEnum("Binding", "CONNECTIVE RELATION SUM QUOTIENT PRODUCT POWER APPLIED SCRIPTED ATOM")

_TALL = re.compile("<m(frac|sqrt|under)")
_LONG = 40  # characters: about half a line of a paper with one column
_MATHS = re.compile(r"\{\\ensuremath\{([^_^'].*)\}\}")
_COMMANDS = "leq geq neq Rightarrow Leftrightarrow cdot infty to sum ast lfloor rfloor lceil rceil"
_TEX = {
    **{sign: f"\\{name} " for sign, name in zip("≤≥≠⇒⇔·∞→∑*⌊⌋⌈⌉", _COMMANDS.split(), strict=True)},
    **{"′": "'", "″": "''", "‴": "'''", "‖": r"\|", "∎": r"\blacksquare ", ",": r",\penalty900 "},
}
_ACCENTS = {"hat": "ˆ", "bar": "ˉ", "tilde": "˜"}
_RAISED = {"n": "ⁿ", "k": "ᵏ", "0": "⁰", "-1": "⁻¹", "*": "*", "": ""}


class Formula(Typeset):
    """Its text, with the same in MathML and in TeX."""

    binding: Binding

    def __new__(
        cls, text: str, mathml: str = "", tex: str = "", binding: Binding = Binding.ATOM
    ) -> Self:
        formula = super().__new__(cls, text)
        formula.mathml, formula.tex, formula.binding = mathml, tex, binding
        return formula

    def in_text(self, text: str) -> "Formula":
        """For what one line of text writes otherwise than a page does: Abs(x) and |x|."""
        return Formula(text, self.mathml, self.tex, self.binding)


def _sign(sign: str) -> Formula:
    if sign == " ":
        return Formula(sign, '<mspace width="0.17em"></mspace>', r"\,")
    shown = escape(sign.strip()).replace("-", "−").replace("*", "∗")
    if sign in "∞′″‴":  # A font's prime is raised already, so it is no script.
        mathml = f'<mi mathvariant="normal">{shown}</mi>'
    elif sign[0] == sign[-1] == " ":
        mathml = f'{Typeset.BREAK}<mo stretchy="false" form="infix">{shown}</mo>'
    else:
        form = ' form="prefix"' if sign == "-" else ""
        mathml = f'<mo stretchy="false"{form}>{shown}</mo>'
    return Formula(sign, mathml, _TEX.get(sign.strip(), sign.strip()))


def row(*parts: str, binding: Binding = Binding.ATOM) -> Formula:
    """The parts side by side."""
    formulas = [part if isinstance(part, Formula) else _sign(part) for part in parts if part]
    mathml, tex = "".join(x.mathml for x in formulas), "".join(x.tex for x in formulas)
    return Formula("".join(formulas), mathml, tex, binding)


def separated(parts: Iterable[str], sign: str = ", ", binding: Binding = Binding.ATOM) -> Formula:
    return row(*[x for part in parts for x in (sign, part)][1:], binding=binding)


def _group(formula: Formula) -> str:
    return f"<mrow>{formula.mathml.replace(Typeset.BREAK, '')}</mrow>"


def number(digits: str) -> Formula:
    pieces = re.findall(".{1,10}", digits) if len(digits) > _LONG else [digits]
    return Formula(digits, f"<mn>{digits}</mn>", r"\allowbreak ".join(pieces))


def words(text: str) -> Formula:
    mathml = f"{Typeset.BREAK}<mtext>{escape(text).replace(' ', chr(0xA0))}</mtext>"
    return Formula(text, mathml, rf"\text{{{latex_text(text)}}}\allowbreak ")


def phrase(*parts: str) -> Formula:
    """Words and formulas as one span, for a title."""
    return row(*(part if isinstance(part, Formula) else words(part) for part in parts))


def operator(name: str) -> Formula:
    """A word that is set upright, such as sup."""
    tex = rf"\mathop{{\text{{{latex_text(name)}}}}}\nolimits "
    return Formula(name, variable(name).mathml, tex)


def variable(name: str, accent: str = "") -> Formula:
    """A word has space around it, or the product of `ab` and `c` would read as `abc`."""
    mathml = ('<mi class="word">{}</mi>' if len(name) > 1 else "<mi>{}</mi>").format(escape(name))
    if re.fullmatch("[a-zA-Z]", name):
        tex = f"{{{name}}}"
    elif len(name) == 1 and (found := _MATHS.fullmatch(latex_text(name))):
        tex = f"{{{found[1]}}}"
    else:
        parts = (latex_text(part) for part in re.findall(".{1,20}", name, re.DOTALL))
        broken = r"\allowbreak ".join(rf"\text{{\textit{{{part}}}}}" for part in parts)
        tex = rf"\mkern1.5mu{broken}\mkern1.5mu{{}}"
    if accent:
        mathml = f'<mover accent="true">{mathml}<mo>{_ACCENTS[accent]}</mo></mover>'
        tex = rf"\{accent}{{{tex}}}"
    return Formula(name, mathml, tex)


def fenced(inside: Formula, brackets: str = "()") -> Formula:
    is_tall = bool(_TALL.search(inside.mathml))
    # Chromium gives a bracket that may stretch the width of its largest form.
    form = f'stretchy="{str(is_tall).lower()}" lspace="0" rspace="0"'
    left, right = (f"<mo {form}>{bracket}</mo>" for bracket in brackets)
    opening, closing = (_TEX.get(bracket, bracket) for bracket in brackets)
    tex = rf"\mathopen{{}}\left{opening} {inside.tex} \right{closing} "
    if len(inside) > _LONG:
        size = r"\Big" if is_tall else r"\big"
        tex = rf"\penalty900 {size}l{opening} {inside.tex} {size}r{closing} "
    return Formula(inside.join(brackets), f"<mrow>{left}{_group(inside)}{right}</mrow>", tex)


def bound(formula: Formula, binding: Binding) -> Formula:
    """In brackets, unless it holds together as tightly as this."""
    return formula if formula.binding >= binding else fenced(formula)


def called(head: Formula, *arguments: Formula) -> Formula:
    return row(head, fenced(separated(arguments)))


def applied(head: Formula, argument: Formula) -> Formula:
    """An operator before its argument, as in P v."""
    is_bare = argument.binding >= Binding.APPLIED and not argument.isdigit()
    return row(head, row(" ", argument) if is_bare else fenced(argument), binding=Binding.APPLIED)


def fraction(above: Formula, below: Formula) -> Formula:
    text = f"{bound(above, Binding.PRODUCT)}/{bound(below, Binding.POWER)}"
    tex = rf"\frac{{{above.tex}}}{{{below.tex}}}"
    if max(len(above), len(below)) > _LONG:
        # In brackets of its own, or the factors after it would seem to divide.
        tex = rf"\bigl( {fenced(above).tex}\big/\allowbreak{{}}{fenced(below).tex}\bigr) "
    return Formula(text, f"<mfrac>{_group(above)}{_group(below)}</mfrac>", tex, Binding.QUOTIENT)


def root(inside: Formula) -> Formula:
    tex = fenced(inside).tex + "^{1/2}" if len(inside) > _LONG else rf"\sqrt{{{inside.tex}}}"
    return Formula(f"sqrt({inside})", f"<msqrt>{_group(inside)}</msqrt>", tex, Binding.POWER)


def scripts(
    base: Formula, above: Sequence[str] = (), below: Sequence[str] = (), *, stacked: bool = False
) -> Formula:
    """As in V^π_γ. `stacked` scripts stand right above and below the base, as those of a sum do."""
    if not (above or below):
        return base
    base, high, low = bound(base, Binding.ATOM), separated(above, ","), separated(below, ",")
    text = base + _RAISED.get(high, f"^{_braced(high, followed=bool(low))}")
    text += f"_{_braced(low)}" if low else ""
    tex = base.tex + "{}" if len(base) > _LONG else f"{{{base.tex}}}"
    tex = rf"\mathop{tex}\limits" if stacked else tex
    tag, mathml = "m", _group(base)
    if low:
        tag += "under" if stacked else "sub"
        mathml, tex = mathml + _group(low), f"{tex}_{{{low.tex}}}"
    if high:  # Without a space, browsers let a slanted V touch its script.
        tag += "over" if stacked else "sup"
        mathml += f'<mrow><mspace width="0.1em"></mspace>{_group(high)}</mrow>'
        tex += f"^{{{high.tex}}}"
    return Formula(text, f"<{tag}>{mathml}</{tag}>", tex, Binding.SCRIPTED)


def _braced(script: str, followed: bool = False) -> str:
    """A script in text, in braces unless its end is plain to see."""
    word = script.strip("*′″‴\u0302\u0303\u0304")
    return script if word.isalnum() and not (followed and len(word) > 2) else f"{{{script}}}"
