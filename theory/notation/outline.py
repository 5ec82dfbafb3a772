"""A proof as indented, numbered sentences, for the terminal and the pages alike."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, groupby

import sympy
from sympy import Basic, Sum, Symbol, Tuple, preorder_traversal

from theory.display import document
from theory.notation.facts import Line
from theory.notation.formula import Formula, row
from theory.notation.legend import legend
from theory.notation.mdp_notation import Names, Words, alike, bound_symbols
from theory.notation.plain import equation, listing, names_of, spans
from theory.notation.steps import Proof, linear
from theory.notation.substitution import up_to
from theory.proof.knowledge import Z3_LOCK
from theory.proof.language import Lemma, Statement
from theory.proof.mdp_terms import Largest, Mean, Sort, Sup, about_mdps, sort_of
from theory.proof.terms import definitions, free_symbols, outermost, unfold

_END = row(" ", "∎").in_text("")
_SAME_STEPS = "The same steps"
_LETTERS = "ABCDHKLNSUW"
_LONG = 16  # characters in a term that is worth a name
_WORTH = 40  # characters in a term's repeats

Sentence = tuple[int, list[str]]  # its depth and its spans


@lru_cache(maxsize=512)  # A report prints each proof on a page and in LaTeX.
def outline(lemma: Lemma) -> list[document.Line]:
    """What the symbols of the statement and its proof mean, and the proof."""
    names = names_of(lemma.statement)
    with Z3_LOCK:
        proof = Proof(lemma, names)
    kept = set(proof.used)
    for line in reversed(proof.lines):
        kept.update(line.cited if line in kept else ())
    lines = _without_symmetric_cases([x for x in proof.lines if x in kept and x.parts])
    defined = _definitions(lines, lemma.statement, names)
    told = [(0, spans(("Write ", formula, "."), names)) for formula in defined]
    told += _sentences(lines, names, proof.sums)
    told[-1][1].append(_END)
    steps = [document.Line(words, style="step", depth=depth) for depth, words in told]
    return [*legend(names.used), document.Line([], "Proof"), *steps]


def _without_symmetric_cases(lines: list[Line]) -> list[Line]:
    """The facts at a place are left out if the other sign of its term took the same rules."""
    rules: dict[Basic, list[str]] = {}
    for place in dict.fromkeys(x.place for x in lines if x.rule and x.place is not None):
        facts = [line for line in lines if line.rule and line.place == place]
        rules[alike(place)] = sorted(line.rule for line in facts)
        if rules[alike(place)] != rules.get(alike(Largest(-place.args[0]))):
            continue
        sums = [line for line in lines if any(x in facts for x in line.cited)]
        for line in sums:
            given = [(x,) for x in line.cited if x not in facts]
            others = (", with ", *listing(given), ",") if given else ()
            said = max(at for at, part in enumerate(line.parts) if part is line.fact)
            line.parts = (_SAME_STEPS, *others, " give ", *line.parts[said:])
        if not any(line.place == place for line in sums):
            facts.pop().parts = (_SAME_STEPS, " apply.")
        lines = [line for line in lines if line not in facts]
    return lines


def _formulas(*lines: Line) -> Tuple:
    return Tuple(*(part for line in lines for part in line.parts if isinstance(part, Basic)))


def _definitions(lines: list[Line], statement: Statement, names: Names) -> Iterator[Basic | str]:
    """The equations of the names that cited lemmas use, and of those for long terms."""
    stated, used = definitions(*statement.given, statement.then), definitions(_formulas(*lines))
    if len({x.name for x in (*stated, *used)}) < len({*stated, *used}):
        used = []  # A cited lemma has its own meaning for a name.
        for line in lines:
            line.parts = tuple(unfold(x) if isinstance(x, Basic) else x for x in line.parts)
    yield from (equation(x) for x in used if x not in stated)
    yield from long_terms(_formulas(*lines), statement, names)


def long_terms(formulas: Tuple, statement: Statement, names: Names) -> Iterator[Formula]:
    """Names the long terms that recur. The name of a finite sum takes its last index."""
    whole = Tuple(formulas, *statement.given, statement.then)
    if about_mdps(whole):
        return
    defined = definitions(whole)
    taken = {x.name for x in (*defined, *Tuple(whole, *(x.body for x in defined)).atoms(Symbol))}
    letters = [letter for letter in _LETTERS if letter not in taken]
    last = Symbol(next(name for name in ("m" + "'" * n for n in count()) if name not in taken))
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


def _sentences(lines: list[Line], names: Names, sums: Mapping[Basic, Basic]) -> Iterator[Sentence]:
    """A new name is defined before the block that has it."""
    cited = {x for line in lines for x in line.cited}
    numbers = {line: f"({n})" for n, line in enumerate((x for x in lines if x in cited), 1)}
    for _, run in groupby(lines, lambda x: x if x.place is None else (x.place, x.depth)):
        block = list(run)
        place, depth = block[0].place, block[0].depth
        maxima = (place, *sympy.ordered(_formulas(*block).atoms(Sup)))
        totals = (sums.get(alike(x.args[0])) for x in maxima if x is not None)
        meanings = [x for total in totals if total is not None for x in _naming(total, names)]
        told = [] if place is None else [(depth, spans(_heading(place, block, names), names))]
        for line in block:
            words = tuple(numbers[x] if isinstance(x, Line) else x for x in line.parts)
            number = [f"{numbers[line]} "] if line in cited else []
            told.append((depth + (place is not None), number + spans(words, names)))
        yield from ((depth, spans(words)) for words in (*meanings, *_meanings(names)))
        yield from told


def _meanings(names: Names) -> list[Words]:
    return [("Write " if x[1] == " = " else "Here ", *x, ".") for x in names.clauses()]


def _naming(total: Basic, names: Names) -> Iterator[Words]:
    """Names a sum that has no name yet, and writes out each Bellman operator in it."""
    if names.refolded(total).is_Add:
        long, short = names.formula(linear(total)), names.formula(total)
        names.abbreviate(total)
        yield from _meanings(names)
        if short != long:
            yield "That is, ", row(names.formula(total), " = ", long), "."


def _heading(place: Basic, block: Sequence[Line], names: Names) -> Words:
    (term,), is_new = place.args, alike(place) not in names.places
    there = (x.args[1] for x in _formulas(*block).atoms(Mean) if isinstance(x.args[0], Largest))
    state, action = names.place(place)
    which: Words = ("the state ", state)
    if Sort.PAIRS in map(sort_of, (term, *there)):
        which += (" and action ", action)
    if not is_new:
        return "Again in ", *which, ":"
    if any(line.parts[0] == _SAME_STEPS for line in block):
        return "Likewise in ", *which, " where ", term, " is largest."
    return "Take ", *which, " where ", term, " is largest. There:"
