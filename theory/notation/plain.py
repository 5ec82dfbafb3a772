"""Formulas and statements as spans of a document: plain text, which pages and LaTeX typeset."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

import sympy
from sympy import Basic

from theory.display.document import Line, Marked, Typeset
from theory.notation.boxes import Box, Either, Token, box_text
from theory.notation.latex import latex
from theory.notation.layout import Layout, chained
from theory.notation.mathml import mathml
from theory.notation.mdp_notation import Names, Words, everywhere, joined, listing
from theory.notation.symbols import Glyph
from theory.proof.language import Axiom, Lemma, Statement
from theory.proof.mdp_terms import about_mdps
from theory.proof.terms import Definition, definitions, unfold


class Formula(Typeset):
    """A formula's text, with the boxes from which it is typeset."""

    box: Box

    def __new__(cls, box: Box) -> Self:
        formula = super().__new__(cls, box_text(box))
        formula.box = box
        return formula

    def __getnewargs__(self) -> tuple[Any]:
        return (self.box,)

    def html(self) -> str:
        return mathml(self.box)

    def latex(self) -> str:
        return latex(self.box)


END_OF_PROOF = Formula(Either("", (" ", "∎")))


def formula_text(formula: Basic | int, within: Statement | None = None) -> Formula:
    """The formula, in the notation of the statement that it is `within`."""
    term = sympy.sympify(formula, strict=True)
    if within is None or not is_about_mdps(within):
        return _formula(term, about=False)
    return _formula(names_of(within).shown(term), about=True)


def _formula(term: Basic, about: bool) -> Formula:
    """It is `about` MDPs if it has their terms, or else if the caller says."""
    if not term.has(Glyph) and about_mdps(term):
        term = Names(term).shown(term)
    return Formula(Layout(term, about or term.has(Glyph)).box(term))


def spans(parts: Iterable[str | Basic | Axiom | Lemma], *, about: bool = False) -> list[str]:
    """Words, formulas and citations, as a line of a document holds them."""

    def span(part: str | Basic | Axiom | Lemma) -> str:
        if isinstance(part, Axiom | Lemma):
            return Marked(part.name, "name", part)
        return part if isinstance(part, str) else _formula(part, about)

    return list(map(span, parts))


def phrase(words: Words) -> Formula:
    """Words and formulas about MDPs as one span, for a title."""
    parts = spans(words, about=True)
    return Formula(tuple(x.box if isinstance(x, Formula) else Token("words", x) for x in parts))


def is_about_mdps(statement: Statement) -> bool:
    return any(map(about_mdps, (*statement.given, statement.then)))


@dataclass(frozen=True)
class Worded:
    """The parts of a statement, ready to print. Each quantifier comes before what it governs."""

    subject: Words  # what follows "for all"
    given: list[Words]
    then: Words
    where: list[Words]

    def sentence(self) -> Words:
        words: Words = ("for all ", *self.subject, ": ") if self.subject else ()
        if self.given:
            words += ("if ", *joined(self.given, ", "), ", then ")
        words += self.then
        return (*words, ", where ", *listing(self.where)) if self.where else words


def worded(statement: Statement, names: Names | None = None) -> Worded:
    names = names or Names(*statement.given, statement.then)
    subject = names.subject(statement.variables)
    given: list[Words] = []
    for place, run in groupby(statement.given, everywhere):
        hypotheses = list(run)
        shown: list[Words] = [(formula,) for formula in chained(map(names.shown, hypotheses))]
        if place and all(hypothesis.is_Relational for hypothesis in hypotheses):
            shown = [listing(shown)]
        given += [(place, *words) for words in shown]
    then: Words = (everywhere(statement.then), names.shown(statement.then))
    if (witness := statement.exists) is not None:
        then = (f"for some {'integer' if witness.is_integer else 'real'} ", witness, ", ", *then)
    clauses: list[Words] = [(names.shown(defined),) for defined in where(statement)]
    limits = unfold(sympy.Tuple(*statement.given, statement.then)).atoms(sympy.Limit)
    for index in sympy.ordered({limit.args[1] for limit in limits if limit.args[1].is_integer}):
        clauses.append(("a limit in ", index, " is over the integers"))
    return Worded(subject, given, then, [*clauses, *names.clauses()])


def names_of(statement: Statement) -> Names:
    """The notation of a statement, with the names that it gives."""
    names = Names(*statement.given, statement.then)
    worded(statement, names)
    return names


def equation(definition: Definition) -> sympy.Basic:
    """H(γ) = 1/(1 - γ), for a definition of H."""
    return sympy.Eq(definition(*definition.parameters), definition.body, evaluate=False)


def where(statement: Statement) -> list[sympy.Basic]:
    """The equation of each definition that the statement uses."""
    return list(map(equation, definitions(*statement.given, statement.then)))


def statement_text(statement: Statement) -> str:
    return "".join(spans(worded(statement).sentence(), about=is_about_mdps(statement)))


def statement_line(statement: Statement, lead: str) -> Line:
    words, about = worded(statement), is_about_mdps(statement)
    rows = [("For all", words.subject), ("Given", joined(words.given, ", "))]
    rows.append(("Then" if words.given else "It holds that", words.then))
    rows += (("and" if place else "Where", clause) for place, clause in enumerate(words.where))
    shown = [(label, spans(row, about=about)) for label, row in rows if row]
    return Line(spans(words.sentence(), about=about), lead, rows=shown)
