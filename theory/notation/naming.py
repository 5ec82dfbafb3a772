"""Short names for the long terms that recur in a proof."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import sympy
from sympy import Basic, Expr, Symbol, Tuple
from sympy.core.function import AppliedUndef

from theory.notation.mdp_notation import alike
from theory.notation.plain import formula_text
from theory.notation.substitution import put
from theory.proof.language import Statement
from theory.proof.terms import Definition, ForAll, definitions, free_symbols, rebuilt, with_parts

_LETTERS = "ABCDHKLNSUW"
_ARITHMETIC = (sympy.Add, sympy.Mul, sympy.Pow)
_LONG = 16  # characters
_WORTH = 40  # characters in a term's repeats


@dataclass(frozen=True)
class _Name:
    """`body` as a function of the indices and other symbols that the proof lets vary."""

    letter: str
    parameters: tuple[Symbol, ...]
    body: Expr
    definition: Definition | None = None  # the author's own name for it

    def at(self, *arguments: Expr) -> Expr:
        if self.definition is not None:
            return self.definition(*arguments)
        return sympy.Function(self.letter)(*arguments) if arguments else Symbol(self.letter)

    def within(self, term: Basic) -> Basic:
        """The term, with the name wherever the body is."""
        if term == self.body:
            return self.at(*self.parameters)
        by_index = self.parameters and all(x.is_integer for x in self.parameters)
        if by_index and _shape(term) == _shape(self.body):
            for values in product(_indices(term), repeat=len(self.parameters)):
                if put(self.body, dict(zip(self.parameters, values, strict=True))) == term:
                    return self.at(*values)
        return with_parts(term, [self.within(part) for part in term.args])


def shortened(formulas: Sequence[Basic], statement: Statement) -> tuple[list[Basic], list[Basic]]:
    """The equation of each new name, each after those that it uses, and the formulas with them."""
    whole = Tuple(*formulas, *statement.given, statement.then)
    named = definitions(whole)
    symbols = Tuple(whole, *(definition.body for definition in named)).atoms(Symbol)
    taken = {term.name for term in (*symbols, *named)}
    fixed = set(statement.variables) - set(_bound(whole))
    equations: list[Basic] = []
    unused = definitions(*statement.given, statement.then)
    letters = [letter for letter in _LETTERS if letter not in taken]
    while letters and (name := _next_name(letters[0], formulas, fixed)):
        if own := next((x for x in unused if _defines(x, name)), None):
            unused.remove(own)
            name = replace(name, definition=own)
        else:
            equations.append(rebuilt(sympy.Eq, (name.at(*name.parameters), name.body)))
            fixed.add(Symbol(letters.pop(0)))
        formulas = [name.within(formula) for formula in formulas]
    return equations, list(formulas)


def _defines(definition: Definition, name: _Name) -> bool:
    fits = len(definition.parameters) == len(name.parameters)
    return fits and alike(definition(*name.parameters)) == alike(name.body)


def _next_name(letter: str, formulas: Sequence[Basic], fixed: Collection[Symbol]) -> _Name | None:
    """For the shortest term that is worth one, so that longer terms are made of it."""
    counts = Counter(
        part
        for part in sympy.preorder_traversal(Tuple(*formulas))
        if isinstance(part, sympy.Sum)
        or (isinstance(part, _ARITHMETIC) and not part.has(sympy.Sum, AppliedUndef))
    )
    lengths = {term: len(formula_text(term)) for term in counts if counts[term] > 1}
    for term in sorted(lengths, key=lengths.__getitem__):
        if lengths[term] < _LONG * (2 if term.is_Mul else 1):
            continue
        if not term.has(sympy.Sum, sympy.Limit) and term.doit().is_Rational:
            continue  # A name would hide that it cancels.
        parameters = sorted((x for x in free_symbols(term) if x not in fixed), key=str)
        if len(parameters) > _most_parameters(term):
            continue
        name = _Name(letter, tuple(parameters), term)
        uses = sum(
            counts[other]
            for other in counts
            if _shape(other) == _shape(term) and _is_named(name.within(other), letter)
        )
        if (uses - 1) * lengths[term] >= _WORTH:
            return name
    return None


def _most_parameters(term: Basic) -> int:
    """With more, the name would be harder to read than the term."""
    return 2 if isinstance(term, sympy.Sum) else 1 if term.is_Add else 0


def _shape(term: Basic) -> tuple[type, set[Symbol]]:
    """What stays the same when an index is given a value."""
    return type(term), {x for x in term.atoms(Symbol) if not x.is_integer}


def _is_named(term: Basic, letter: str) -> bool:
    return isinstance(term, Symbol | AppliedUndef) and term.name == letter


def _bound(formula: Basic) -> Iterator[Symbol]:
    for part in sympy.preorder_traversal(formula):
        if isinstance(part, sympy.Sum | sympy.Derivative):
            yield from part.variables
        elif isinstance(part, sympy.Limit):
            yield part.args[1]
        elif isinstance(part, ForAll):
            yield part.args[0]


def _indices(term: Basic) -> list[Expr]:
    """The values that an index may have been given to make the term."""
    free = free_symbols(term)
    whole = {
        part
        for part in sympy.preorder_traversal(term)
        if (part.is_Atom or part.is_Add) and part.is_integer and part.free_symbols <= free
    }
    return list(sympy.ordered({part + shift for part in whole for shift in (0, 1, -1)}))
