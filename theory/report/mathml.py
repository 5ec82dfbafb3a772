"""Formulas as MathML, which browsers typeset with no script and no network."""

import html
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import sympy
from latex2mathml.converter import convert_to_element
from markupsafe import Markup
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import BooleanFunction
from sympy.printing.latex import LatexPrinter

from theory.proof.notation import symbol_text

_PRIVATE_USE = 0xF0000
_BREAK_BEFORE = set("=≠<>≤≥⇒⇔+−")


class _Printer(LatexPrinter):  # type: ignore[misc]
    """Writes a stand-in character for each name, so that no name is ever read as LaTeX."""

    def __init__(self) -> None:
        super().__init__()
        self.names: dict[str, str] = {}

    def _stand_in(self, name: str) -> str:
        character = chr(_PRIVATE_USE + len(self.names))
        self.names[character] = name
        return character

    def _as_ordered_terms(self, total: Any, order: str | None = None) -> list[Any]:
        """Added terms first: e − 1, and not −1 + e."""
        terms = super()._as_ordered_terms(total, order)
        return sorted(terms, key=lambda term: term.could_extract_minus_sign())

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> str:
        return self._stand_in(symbol.name)

    def _print_Function(self, call: Any, exp: str | None = None) -> str:
        if not isinstance(call, AppliedUndef):
            return str(super()._print_Function(call, exp))
        arguments = ", ".join(map(self._print, call.args))
        power = f"^{{{exp}}}" if exp else ""
        return rf"{self._stand_in(call.name)}\left({arguments}\right){power}"

    def _joined(self, formula: Any, word: str) -> str:
        return word.join(
            f"({self._print(part)})" if isinstance(part, BooleanFunction) else self._print(part)
            for part in formula.args
        )

    def _print_And(self, formula: Any) -> str:
        return self._joined(formula, r"\text{ and }")

    def _print_Or(self, formula: Any) -> str:
        return self._joined(formula, r"\text{ or }")

    def _print_Implies(self, formula: Any) -> str:
        return self._joined(formula, r"\;\Rightarrow\;")

    def _print_Equivalent(self, formula: Any) -> str:
        return self._joined(formula, r"\;\Leftrightarrow\;")


def _name(element: Element, name: str) -> None:
    stem, _, subscript = name.partition("_")
    element.attrib.clear()
    if stem and subscript:
        element.tag, element.text = "msub", None
        SubElement(element, "mi").text = symbol_text(stem)
        SubElement(element, "mn" if subscript.isdigit() else "mi").text = subscript
    else:
        element.tag, element.text = "mi", symbol_text(name) if stem else name
        if len(element.text) > 1:  # Or the product of `ab` and `c` would read as `abc`.
            element.set("class", "word")


def mathml(formula: sympy.Basic) -> Markup:
    """One `<math>` for each stretch between outer operators: browsers wrap only between them."""
    printer = _Printer()
    (row,) = convert_to_element(printer.doprint(formula))
    for element in list(row.iter()):
        if element.text:
            element.text = html.unescape(element.text)
            if element.text in printer.names:
                _name(element, printer.names[element.text])
    stretches = [Element("math")]
    previous = None
    for element in row:
        follows_operand = previous is not None and (
            previous.tag not in ("mo", "mtext") or previous.text in (")", "|")
        )
        is_operator = element.tag == "mo" and element.text in _BREAK_BEFORE
        if is_operator:
            element.set("form", "infix" if follows_operand else "prefix")
        if (is_operator and follows_operand) or element.tag == "mtext":
            stretches.append(Element("math"))
        stretches[-1].append(element)
        previous = element
    for stretch in stretches:
        stretch.set("displaystyle", "true")
    return Markup("<wbr/>".join(tostring(stretch, encoding="unicode") for stretch in stretches))
