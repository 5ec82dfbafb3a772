"""The statement of a theorem, in the author's own names. It says what the verdict "proved" says:

- wherever the hypotheses hold, every term is defined and the conclusion is true;
- some values meet the hypotheses.

The author's names and words enter a Coq file here and nowhere else: a name only as letters, digits
and underscores, and words only in a comment that they cannot end.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from textwrap import indent
from typing import Any

from theory.coq.printing import AND, ANY, NOT, OR, written
from theory.coq.terms import (
    ONE,
    PLACES,
    ZERO,
    Term,
    Variable,
    conjunction,
    everywhere,
)
from theory.coq.translation import (
    EXP,
    POWER_DEFINED,
    WHOLE,
    WORDS,
    Scope,
    binder,
    meaning,
    translate,
    variable_for,
)
from theory.proof.language import Statement
from theory.proof.mdp_terms import about_mdps
from theory.proof.terms import definitions
from theory.syntax.printer import claim_arguments

_WIDTH = 92
_BREAKS = (("->", "<->", ":="), ("/\\", "\\/"), ("<", ">", "= "), ("+", "- "), ("* ", "/ "))
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_À-ÖØ-öø-ÿΑ-ΡΣ-Ωα-ωϑϕϖϱϵℓ₀-₉]")
_RESERVED = frozenset(WORDS).union(
    """
    as at by cofix else end exists exists2 fix for forall fun if IF in let match mod return then
    using where with Axiom CoFixpoint Definition Fixpoint Hypothesis Parameter Prop SProp Set
    Theorem Type Variable True False St Ac real finite policy kernel distribution greedy_rule
    episodic mean Sum Series summable Derivative differentiable Limit has_limit holds can_be_met
    """.split()  # noqa: SIM905
)


def comment(words: str) -> str:
    """Coq reads strings and nested comments inside a comment, so the words may start neither."""
    plain = "".join(x if x.isprintable() or x == "\n" else " " for x in words).replace('"', "'")
    inner = plain.replace("(*", "( *").replace("*)", "* )").replace("\n", "\n   ")
    return f"(* {inner} *)"


def conditions(term: Term) -> list[Term]:
    """Together they say that the term is defined, where the checker would call it so."""
    return [found for found in dict.fromkeys(_conditions(term)) if not _is_evident(found)]


def _conditions(term: Term) -> Iterator[Term]:
    parts = term.parts
    if (unfolded := meaning(term)) is not None:
        yield from _conditions(unfolded)
    elif term.head == "implies":
        yield from _conditions(parts[0])
        if inner := conditions(parts[1]):
            yield parts[0].implies(conjunction(inner))
    elif term.binds:
        yield from (found for part in parts[1:] for found in _conditions(part))
        yield from _binder_conditions(term)
    else:
        is_operation = term.head == "mean" or (term.head == "word" and not term.label.pointwise)
        for part in parts:
            yield from map(everywhere, _conditions(part)) if is_operation else _conditions(part)
        if term.head == "word":
            yield from term.label.requires(*parts)
        elif term.head == "/":
            yield parts[1].differs(0)
        elif term.head == "**":
            yield POWER_DEFINED(*parts)
        elif term.head == "element":
            yield WHOLE(parts[1])


def _binder_conditions(term: Term) -> Iterator[Term]:
    body, *rest = term.parts
    index, inner = term.label.term, conditions(body)
    if term.head == "Derivative":
        yield from _conditions(term.at(rest[0]))
        yield replace(term, head="differentiable")
    elif term.head == "Limit":
        if inner:
            yield Term("in_the_end", (conjunction(inner), *rest), term.label)
        yield replace(term, head="has_limit")
    else:
        yield from map(WHOLE, rest)
        ends = [rest[0] <= index, *(index <= high for high in rest[1:])] if rest else []
        if inner:
            fact = conjunction(ends).implies(conjunction(inner)) if ends else conjunction(inner)
            yield Term("for_all", (fact,), term.label)
        if term.head == "Sum":
            yield rest[0] <= rest[1] + 1
        elif term.head == "Series":
            yield replace(term, head="summable")


def _is_evident(condition: Term) -> bool:
    """Such as 2 <> 0, or whole (n + 1) for an integer n. These are left out of a statement."""
    if condition.operator not in ("whole", "power_defined", "<>"):
        return False
    first = condition.parts[0]
    if condition.operator != "whole":
        return first != ZERO and (first.head == "number" or first == EXP(ONE))
    return all(
        part.head in ("number", "+", "-", "*", "^", "opposite")
        or (part.head == "variable" and part.label.condition == "whole")
        for part in first.walk()
    )


@dataclass(frozen=True)
class Translated:
    """A statement, with our own name for each variable."""

    source: Statement

    @cached_property
    def variables(self) -> dict[Any, Variable]:
        symbols = enumerate(self.source.variables)
        return {symbol: variable_for(symbol, f"variable{i}") for i, symbol in symbols}

    @cached_property
    def scope(self) -> Scope:
        return {symbol: variable.term for symbol, variable in self.variables.items()}

    @cached_property
    def given(self) -> list[Term]:
        return [translate(hypothesis, self.scope) for hypothesis in self.source.given]

    @cached_property
    def then(self) -> Term:
        """The conclusion. For a claim that something exists, a binder."""
        if self.source.exists is None:
            return translate(self.source.then, self.scope)
        return binder("exists", self.source.exists, self.source.then, self.scope)

    @cached_property
    def defined(self) -> list[Term]:
        """The conditions of the hypotheses and of the conclusion."""
        formulas = [*self.given, self.then.parts[0] if self.source.exists else self.then]
        return list(dict.fromkeys(everywhere(x) for part in formulas for x in conditions(part)))

    @cached_property
    def about_mdps(self) -> bool:
        return any(map(about_mdps, (*self.source.given, self.source.then)))

    @cached_property
    def breaks_ties(self) -> bool:
        formulas = (*self.given, self.then, *self.defined)
        return any(part.operator == "greedy" for formula in formulas for part in formula.walk())

    def text(self, name: str) -> str:
        """The module `Claim`, after the claim as its author would write it."""
        stated = claim_arguments(self.source.given, self.source.then)
        lines = [name, f"let    {stated['let']}"] if stated["let"] else [name]
        lines += [f"given  {hypothesis}" for hypothesis in stated["given"]]
        some = "" if self.source.exists is None else f"for some {self.source.exists}: "
        words = comment("\n".join([*lines, f"then   {some}{stated['then']}"]))
        body = indent("\n\n".join(_Writer(self).paragraphs()), "  ")
        return f"{words}\nModule Claim.\n{body}\nEnd Claim."


class _Writer:
    def __init__(self, statement: Translated) -> None:
        self.statement = statement
        self.functions: dict[Any, str] = {}
        self.names: dict[str, str] = {}
        for variable in statement.variables.values():
            self.names[variable.name] = self.fresh(variable.shown, self.names)
        for definition in definitions(*statement.source.given, statement.source.then):
            if not about_mdps(definition.body):
                self.functions[definition] = self.fresh(definition.name, self.names)

    def fresh(self, wanted: str, names: dict[str, str]) -> str:
        """A name that hides nothing in scope."""
        name = _NOT_IN_A_NAME.sub("_", wanted)[:60]
        name = name if name[:1].isalpha() else f"x{name}"
        places = PLACES if self.statement.about_mdps else ()
        while name in _RESERVED or name in (*places, *names.values(), *self.functions.values()):
            name += "'"
        return name

    def shown(self, term: Term, names: dict[str, str]) -> Term:
        if term.head == "variable":
            return replace(term.label, name=names[term.label.name]).term  # type: ignore[no-any-return]
        label, inner = self.functions[term.label] if term.head == "call" else term.label, names
        if term.binds:
            label = replace(term.label, name=(name := self.fresh(term.label.shown, names)))
            inner = {**names, term.label.name: name}
        parts = (self.shown(part, names if i else inner) for i, part in enumerate(term.parts))
        return Term(term.head, tuple(parts), label)

    def line(self, formula: Term, room: int, end: str) -> str:
        return _wrapped(written(self.shown(formula, self.names), room) + end)

    def last(self, formula: Term) -> str:
        """The end of a conjunction, where a quantifier needs no brackets."""
        return self.line(formula, ANY if formula.head == "everywhere" else AND, ".")

    def paragraphs(self) -> Iterator[str]:
        done: set[Any] = set()
        for definition in self.functions:
            yield from self.definition(definition, done)
        statement = self.statement
        variables = list(statement.variables.values())
        bound = _binders(variables, self.names)
        if statement.about_mdps:
            ties = " (greedy : greedy_rule St Ac)" if statement.breaks_ties else ""
            bound = f"(St Ac : finite){ties} {bound}".strip()
        given = [Term("condition", (x.term,), x.condition) for x in variables if x.condition]
        given += map(everywhere, statement.given)
        lines = [_wrapped(f"forall {bound},")] if bound else []
        lines += [self.line(hypothesis, OR, " ->") for hypothesis in given]
        yield "Definition holds : Prop :=\n" + indent("\n".join([*lines, *self.then()]), "  ")
        lines = [_wrapped(f"exists {bound},")] if bound else []
        lines += [self.line(hypothesis, NOT, " /\\") for hypothesis in given[:-1]]
        lines.append(self.last(given[-1]) if given else "True.")
        yield "Definition can_be_met : Prop :=\n" + indent("\n".join(lines), "  ")

    def then(self) -> Iterator[str]:
        then, outer = self.statement.then, self.names
        if then.head == "exists":
            name = self.fresh(then.label.shown, outer)
            self.names = {**outer, then.label.name: name}
            yield f"exists {name} : real," + (f" whole {name} /\\" if then.label.condition else "")
            then = then.parts[0]
        if self.statement.defined:
            yield "(* every term is defined, *)"
            defined = conjunction(self.statement.defined)
            yield self.line(defined, NOT, " /\\")
            yield "(* and the conclusion is true *)"
        yield self.last(everywhere(then))
        self.names = outer

    def definition(self, definition: Any, done: set[Any]) -> Iterator[str]:
        """Its line, after those of the definitions that it uses."""
        if definition in done:
            return
        done.add(definition)
        for inner in definitions(definition.body):
            yield from self.definition(inner, done)
        symbols = (*definition.parameters, *definition.others)
        variables = [variable_for(symbol, f"parameter{i}") for i, symbol in enumerate(symbols)]
        names: dict[str, str] = {}
        for variable in variables:
            names[variable.name] = self.fresh(variable.shown, names)
        scope = {symbol: x.term for symbol, x in zip(symbols, variables, strict=True)}
        body = written(self.shown(translate(definition.body, scope), names), ANY)
        head = f"{self.functions[definition]} {_binders(variables, names)}".strip()
        yield _wrapped(f"Definition {head} : real := {body}.")


def _binders(variables: Sequence[Variable], names: dict[str, str]) -> str:
    """Such as (x y : real) (v : St -> real). Neighbours of one kind share their brackets."""
    groups: list[list[Variable]] = []
    for variable in variables:
        if not groups or groups[-1][0].kind != variable.kind:
            groups.append([])
        groups[-1].append(variable)
    return " ".join(
        f"({' '.join(names[x.name] for x in group)} : {group[0].kind.type})" for group in groups
    )


def _wrapped(line: str) -> str:
    """A long line breaks outside as many brackets as it can, and at its loosest operator."""
    depths = list(accumulate(int(x == "(") - int(x == ")") for x in line))
    spaces = [i for i, x in enumerate(line) if x == " "]

    def cost(space: int) -> tuple[int, int, int]:
        following = (
            rank for rank, signs in enumerate(_BREAKS) if line.startswith(signs, space + 1)
        )
        return depths[space], next(following, len(_BREAKS)), -space

    lines, start = [], 0
    while len(line) - start > _WIDTH:
        if not (fitting := [i for i in spaces if start + 20 < i <= start + _WIDTH]):
            break
        end = min(fitting, key=cost)
        lines.append(line[start:end])
        start = end + 1
    return "\n  ".join([*lines, line[start:]])
