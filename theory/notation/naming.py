"""Short names for the long terms that recur in a proof about numbers."""

from collections import defaultdict
from collections.abc import Iterator

import sympy
from sympy import Basic, Sum, Symbol, Tuple, preorder_traversal

from theory.notation.formula import Formula, row
from theory.notation.mdp_notation import Names, alike, bound_symbols
from theory.notation.substitution import up_to
from theory.proof.language import Statement
from theory.proof.mdp_terms import about_mdps
from theory.proof.terms import definitions, free_symbols, outermost

_LETTERS = "ABCDHKLNSUW"
_LONG = 16  # characters
_WORTH = 40  # characters in a term's repeats


def long_terms(formulas: Tuple, statement: Statement, names: Names) -> Iterator[Formula]:
    """Gives the names, and says what each means. That of a finite sum takes its last index."""
    whole = Tuple(formulas, *statement.given, statement.then)
    if about_mdps(whole):
        return
    defined = definitions(whole)
    taken = {x.name for x in (*defined, *Tuple(whole, *(x.body for x in defined)).atoms(Symbol))}
    letters = [letter for letter in _LETTERS if letter not in taken]
    last = next(x for x in sympy.numbered_symbols("m_", start=1) if x.name not in taken)
    last = last if "m" in taken else Symbol("m")
    fixed = {last} | (set(statement.variables) - bound_symbols(whole))

    uses = defaultdict(list)
    for term in preorder_traversal(formulas):
        if isinstance(term, sympy.Add | sympy.Pow | Sum):
            uses[alike(up_to(term, last)) if _is_finite(term) else term].append(term)
    # The statement's sums come last, and have the author's own names in them.
    general = [up_to(term, last) for term in preorder_traversal(whole) if _is_finite(term)]
    sums = {alike(total): total for total in general}
    recurring = {sums.get(key, key): terms for key, terms in uses.items() if len(terms) > 1}
    # The shortest come first, so that longer terms are made of them.
    for body in sorted(recurring, key=lambda term: len(list(preorder_traversal(term)))):
        long = names.formula(body) if free_symbols(body) <= fixed else ""
        if not letters or len(long) < _LONG or (len(recurring[body]) - 1) * len(long) < _WORTH:
            continue
        # A name would hide that a term cancels.
        if body.has(Sum, sympy.Limit) or not body.doit().is_Rational:
            name = letters.pop(0)
            for term in (body, *recurring[body]):
                end = outermost(term)[3] if _is_finite(term) else None
                names.short[term] = Symbol(name) if end is None else sympy.Function(name)(end)
            yield row(names.formula(body), " = ", long)


def _is_finite(term: Basic) -> bool:
    return isinstance(term, Sum) and not outermost(term)[3].is_infinite
