"""Formulas as plain text."""

from typing import Any

import sympy
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from theory.proof.language import Statement

_GREEK = {"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "lambda": "λ"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}


def symbol_text(name: str) -> str:
    stem, _, subscript = name.partition("_")
    if subscript and not subscript.isdigit():
        return name
    return _GREEK.get(stem, stem) + subscript.translate(_SUBSCRIPTS)


class _Printer(StrPrinter):  # type: ignore[misc]
    def _joined(self, formula: Any, word: str) -> str:
        compound = sympy.logic.boolalg.BooleanFunction
        parts = ((part, self._print(part)) for part in formula.args)
        return word.join(
            f"({text})" if isinstance(part, compound) else text for part, text in parts
        )

    def _print_And(self, formula: Any) -> str:
        return self._joined(formula, " and ")

    def _print_Or(self, formula: Any) -> str:
        return self._joined(formula, " or ")

    def _print_Implies(self, formula: Any) -> str:
        return self._joined(formula, " ⇒ ")

    def _print_Equivalent(self, formula: Any) -> str:
        return self._joined(formula, " ⇔ ")

    def _print_Relational(self, relation: Any) -> str:
        sign = _RELATIONS.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {sign} {self._print(relation.rhs)}"

    def _print_Symbol(self, symbol: Any) -> str:
        return symbol_text(symbol.name)

    def _print_Exp1(self, _: Any) -> str:
        return "e"

    def _print_Derivative(self, derivative: Any) -> str:
        by = " ".join(f"d/d{self._print(variable)}" for variable in derivative.variables)
        return f"{by} {self.parenthesize(derivative.expr, PRECEDENCE['Pow'])}"


def formula_text(formula: sympy.Basic | int) -> str:
    return str(_Printer().doprint(formula)).replace("**", "^")


def statement_text(statement: Statement) -> str:
    conclusion = formula_text(statement.then)
    if statement.exists is not None:
        conclusion = f"for some {formula_text(statement.exists)}, {conclusion}"
    if not statement.given:
        return conclusion
    return f"if {', '.join(map(formula_text, statement.given))}, then {conclusion}"
