"""The statement of a theorem, in the author's own names. It says what the verdict "proved" says:

- wherever the hypotheses hold, every term is defined and the conclusion is true;
- some values meet the hypotheses.

The author's names and words enter a Coq file here and nowhere else: a name only as letters, digits,
underscores and primes, and words only in a comment that they cannot end.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby
from textwrap import indent

from theory.coq.printing import AND, ANY, NOT, OR, written
from theory.coq.terms import PLACES, ZERO, Term, conjunction, everywhere
from theory.coq.translation import EULER, WHOLE, WORDS, Scope, meaning, translate, variable_for
from theory.proof.language import Statement
from theory.proof.mdp_terms import about_mdps
from theory.syntax.printer import claim_arguments

MDP_SETS, TIES = "(St Ac : finite)", "(greedy : greedy_rule St Ac)"
_WIDTH = 92
_BREAKS = (("->", "<->", ":="), ("/\\", "\\/"), ("<", ">", "= "), ("+", "- "), ("* ", "/ "))
_BEFORE_A_DEFINITION = re.compile("; (?=[^;]* = )")
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_'À-ÖØ-öø-ÿΑ-ΡΣ-Ωα-ωϑϕϖϱϵℓ₀-₉]")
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
    parts = term.parts
    if (unfolded := meaning(term)) is not None:
        return conditions(unfolded)
    if term.head == "implies":
        inner = conditions(parts[1])
        found = conditions(parts[0]) + ([parts[0].implies(conjunction(inner))] if inner else [])
    elif term.binds:
        found = [x for part in parts[1:] for x in conditions(part)] + list(_binder_conditions(term))
    else:
        found = [x for part in parts for x in conditions(part)]
        found = [*(map(everywhere, found) if term.is_operation else found), *requirements(term)]
    return [condition for condition in dict.fromkeys(found) if not _is_evident(condition)]


def requirements(term: Term) -> Sequence[Term]:
    """Where a term is defined, if its parts are."""
    if term.head == "word":
        return list(term.label.requires(*term.parts))
    if term.head == "inverse":
        return [term.parts[0].differs(0)]
    return [WHOLE(term.parts[1])] if term.head == "element" else []


def _binder_conditions(term: Term) -> Iterator[Term]:
    body, *rest = term.parts
    index, inner = term.label.term, conditions(body)
    if term.head == "Derivative":
        yield from conditions(term.at(rest[0]))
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
        return first != ZERO and (first.head == "number" or first == EULER)
    return all(
        part.head in ("number", "+", "*", "^", "opposite")
        or (part.head == "variable" and part.label.condition == "whole")
        for part in first.walk()
    )


class Translated:
    """A statement, with our own name for each variable.

    `then` is the conclusion, and `defined` the conditions of it and of the hypotheses. Both may
    mention the variable `exists`, of which the claim says that some value will do. `sets` names
    what the statement binds before its variables: a rule for ties only if it speaks of one.
    """

    def __init__(self, source: Statement) -> None:
        self.source = source
        self.about_mdps = any(map(about_mdps, (*source.given, source.then)))
        self.variables = {
            x: variable_for(x, f"variable{i}") for i, x in enumerate(source.variables)
        }
        self.scope: Scope = {symbol: variable.term for symbol, variable in self.variables.items()}
        self.given = [translate(hypothesis, self.scope) for hypothesis in source.given]
        self.exists = None if source.exists is None else variable_for(source.exists, "witness")
        some = {source.exists: self.exists.term} if self.exists else {}
        self.then = translate(source.then, {**self.scope, **some})
        found = (everywhere(x) for part in (*self.given, self.then) for x in conditions(part))
        self.defined = list(dict.fromkeys(found))
        self.sets = ["St", "Ac"] if self.about_mdps else []
        whole = conjunction([*self.given, *self.defined, self.then])
        if any(part.operator == "greedy" for part in whole.walk()):
            self.sets.append("greedy")

    def text(self, name: str) -> str:
        """The module `Claim`, after the claim as its author would write it."""
        stated = claim_arguments(self.source.given, self.source.then)
        lines = [name, *(f"let    {x}" for x in _BEFORE_A_DEFINITION.split(stated["let"]) if x)]
        lines += [f"given  {hypothesis}" for hypothesis in stated["given"]]
        some = "" if self.source.exists is None else f"for some {self.source.exists}: "
        words = comment("\n".join([*lines, f"then   {some}{stated['then']}"]))
        return f"{words}\nModule Claim.\n{indent(self._definitions(), '  ')}\nEnd Claim."

    def _definitions(self) -> str:
        variables = list(self.variables.values())
        names = {place: place for place in PLACES if self.about_mdps}
        for variable in filter(None, (*variables, self.exists)):
            names[variable.name] = _fresh(variable.shown, names)

        def line(formula: Term, room: int, end: str) -> str:
            return _wrapped(written(_shown(formula, names), room) + end)

        def last(formula: Term) -> str:
            """The end of a conjunction, where a quantifier needs no brackets."""
            return line(formula, ANY if formula.head == "everywhere" else AND, ".")

        bound = [MDP_SETS] if self.about_mdps else []
        if "greedy" in self.sets:
            bound.append(TIES)
        for kind, same in groupby(variables, key=lambda variable: variable.kind.type):
            bound.append(f"({' '.join(names[variable.name] for variable in same)} : {kind})")
        given = [Term(x.condition, (x.term,)) for x in variables if x.condition]
        given += map(everywhere, self.given)

        holds = [_wrapped(f"forall {' '.join(bound)},")] if bound else []
        holds += [line(hypothesis, OR, " ->") for hypothesis in given]
        if self.exists:
            name = names[self.exists.name]
            holds.append(
                f"exists {name} : real," + (f" whole {name} /\\" if self.exists.condition else "")
            )
        if self.defined:
            defined = line(conjunction(self.defined), NOT, " /\\")
            holds += ["(* every term is defined, *)", defined, "(* and the conclusion is true *)"]
        holds.append(last(everywhere(self.then)))

        met = [_wrapped(f"exists {' '.join(bound)},")] if bound else []
        met += [line(hypothesis, NOT, " /\\") for hypothesis in given[:-1]]
        met.append(last(given[-1]) if given else "True.")
        first, second = (indent("\n".join(lines), "  ") for lines in (holds, met))
        return f"Definition holds : Prop :=\n{first}\n\nDefinition can_be_met : Prop :=\n{second}"


def _fresh(wanted: str, names: dict[str, str]) -> str:
    """A name that hides nothing in scope."""
    name = _NOT_IN_A_NAME.sub("_", wanted)[:60]
    name = name if name[:1].isalpha() else f"x{name}"
    while name in _RESERVED or name in names.values():
        name += "'"
    return name


def _shown(term: Term, names: dict[str, str]) -> Term:
    """With the author's `names` in place of ours."""
    if term.head == "variable":
        return Term("variable", label=replace(term.label, name=names[term.label.name]))
    label, inner = term.label, names
    if term.binds:
        label = replace(term.label, name=_fresh(term.label.shown, names))
        inner = {**names, term.label.name: label.name}
    parts = (_shown(part, names if i else inner) for i, part in enumerate(term.parts))
    return Term(term.head, tuple(parts), label)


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
