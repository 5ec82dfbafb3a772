"""Formulas and statements as spans of a document: plain text, which pages and LaTeX typeset."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import sympy
from sympy import Basic, Symbol

from theory.display.document import Line, Marked
from theory.notation.formula import Formula
from theory.notation.layout import Layout, chained
from theory.notation.mdp_notation import Names, Words
from theory.notation.symbols import symbol_text
from theory.proof import mdp_terms as terms
from theory.proof.language import Axiom, Lemma, Statement
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.terms import Definition, definitions, unfold
from theory.proof.terms import Sequence as SequenceVariable

TRUSTED = "trusted"  # the target of a span that names an axiom or a rule

_REMARKS = {terms.EpisodicKernel: " (episodic)", terms.KernelSequence: " (a sequence)"}
_EVERYWHERE = {Sort.STATES: "in every state, ", Sort.PAIRS: "for every state and action, "}
_KINDS = {
    Sort.POLICY: "policies {}",
    Sort.DISTRIBUTION: "distributions {}",
    Sort.STATES: "functions {} of states",
    Sort.PAIRS: "functions {} of states and actions",
}
_SEQUENCES = {sort: "sequences {} of " + kind.replace(" {}", "") for sort, kind in _KINDS.items()}
_NUMBERS = _REALS, _INTEGERS, _REAL_SEQUENCES = "reals {}", "integers {}", "real sequences {}"


def joined(items: Iterable[Words], joint: str) -> Words:
    return tuple(part for item in items for part in (joint, *item))[1:]


def listing(items: Sequence[Words]) -> Words:
    """a, b and c."""
    if len(items) < 2:
        return joined(items, "")
    return (*joined(items[:-1], ", "), " and ", *items[-1])


def everywhere(formula: Basic) -> str:
    """The words before a hypothesis or a conclusion that say where it holds."""
    return _EVERYWHERE.get(sort_of(formula), "")


def formula_text(formula: Basic | int) -> Formula:
    term = sympy.sympify(formula, strict=True)
    if terms.about_mdps(term):
        return Names(term).formula(term)
    return Layout(False, {symbol_text(symbol.name) for symbol in term.atoms(Symbol)}).formula(term)


def spans(words: Words, names: Names | None = None) -> list[str]:
    """Words, formulas and citations, as a line of a document holds them."""

    def span(part: str | Basic | Axiom | Lemma) -> str:
        if isinstance(part, Axiom | Lemma):
            return Marked(part.name, "name", part if isinstance(part, Lemma) else TRUSTED)
        if isinstance(part, str):
            return part
        return formula_text(part) if names is None else names.formula(sympy.S(part))

    return list(map(span, words))


def names_of(statement: Statement) -> Names:
    """The notation of a statement, with the names that it gives."""
    names = Names(*statement.given, statement.then)
    statement_line(statement, names=names)
    return names


def statement_text(statement: Statement) -> str:
    return "".join(statement_line(statement).spans)


def statement_line(statement: Statement, lead: str = "", names: Names | None = None) -> Line:
    """Each quantifier comes before what it governs."""
    names = names or Names(*statement.given, statement.then)
    subject = spans(_subject(statement.variables, names), names)
    given = spans(_hypotheses(statement.given), names)
    then = [everywhere(statement.then), names.formula(statement.then)]
    if (witness := statement.exists) is not None:
        kind = "integer" if witness.is_integer else "real"
        then[:0] = f"for some {kind} ", names.formula(witness), ", "
    defined = definitions(*statement.given, statement.then)
    where: list[Words] = [(names.formula(equation(definition)),) for definition in defined]
    limits = unfold(sympy.Tuple(*statement.given, statement.then)).atoms(sympy.Limit)
    for index in sympy.ordered({limit.args[1] for limit in limits if limit.args[1].is_integer}):
        where.append(("a limit in ", names.formula(index), " is over the integers"))
    where += names.clauses()

    sentence = ["for all ", *subject, ": "] if subject else []
    sentence += ["if ", *given, ", then ", *then] if given else then
    sentence += [", where ", *listing(where)] if where else ()
    rows = [("For all", subject), ("Given", given), ("Then" if given else "It holds that", then)]
    rows += (("and" if place else "Where", list(clause)) for place, clause in enumerate(where))
    return Line(sentence, lead, rows=[(label, row) for label, row in rows if row])


def _subject(variables: Sequence[Symbol], names: Names) -> Words:
    """What follows "for all": "finite MDPs M with a real discount γ and policies π"."""
    items: list[Words] = []
    others = [x for x in variables if x not in (*names.kernels, *names.rewards)]
    if names.kernels:
        mdps = {Symbol(x.name[2:]): _REMARKS.get(type(x), "") for x in names.kernels}
        discount: Words = ()
        if names.discount in others and not names.discount.is_integer:
            others.remove(names.discount)
            discount = (" with a real discount ", names.discount)
        elif names.discount is not None:
            discount = (" with the discount ", names.discount)
        items.append(("finite MDPs ", *joined(mdps.items(), ", "), *discount))
    elif any(isinstance(x, terms.Variable) for x in variables):
        items.append(("finite sets of states and actions",))
    for kind in (*_KINDS.values(), *_SEQUENCES.values(), *_NUMBERS):
        if found := [(x,) for x in others if _kind(x) == kind]:
            before, after = kind.split("{}")
            items.append((before, *joined(found, ", "), after))
    return listing(items)


def _kind(variable: Symbol) -> str:
    is_sequence = isinstance(variable, SequenceVariable)
    if isinstance(variable, terms.Variable):
        return (_SEQUENCES if is_sequence else _KINDS)[variable.sort]
    return _REAL_SEQUENCES if is_sequence else _INTEGERS if variable.is_integer else _REALS


def _hypotheses(given: Iterable[Basic]) -> Words:
    items: list[Words] = []
    for scope, run in groupby(given, everywhere):
        hypotheses = list(run)
        shown: list[Words] = [(formula,) for formula in chained(hypotheses)]
        if scope and all(hypothesis.is_Relational for hypothesis in hypotheses):
            shown = [listing(shown)]
        items += [(scope, *words) for words in shown]
    return joined(items, ", ")


def equation(definition: Definition) -> Basic:
    """H(γ) = 1/(1 - γ), for a definition of H."""
    return sympy.Eq(definition(*definition.parameters), definition.body, evaluate=False)
