"""A proof as indented sentences of words and formulas, for the terminal and the pages alike."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

import sympy
from sympy import Basic, Expr, S, Symbol

from theory.notation.arithmetic_outline import argued
from theory.notation.lines import Goal, Line, Part, Role
from theory.notation.mdp_notation import Words, alike, everywhere
from theory.notation.mdp_outline import Telling
from theory.notation.naming import shortened
from theory.notation.plain import equation, formula_text, is_about_mdps, names_of
from theory.notation.substitution import instance, put, up_to
from theory.proof.derivative import derivative
from theory.proof.language import (
    Axiom,
    Derive,
    Evaluate,
    Generalize,
    Increasing,
    Induction,
    Instance,
    Lemma,
    Root,
    Statement,
    Steps,
    Substitute,
    Suppose,
    Unfold,
    Use,
)
from theory.proof.mdp_rules import MDPStep
from theory.proof.mdp_terms import Sup
from theory.proof.series import Dominate, SeriesStep, Split, Squeeze, Telescope, Termwise
from theory.proof.terms import definitions, outermost, rebuilt, unfold


@dataclass(eq=False)
class _Untold(Line):
    """A step about MDPs, which is told together with its neighbours."""

    step: MDPStep


@lru_cache(maxsize=512)  # A report prints each proof on a page and in LaTeX.
def outline(lemma: Lemma) -> list[Line]:
    """Its lines. One that is cited opens with its number, and no part is a `Line` any more."""
    statement, goal = lemma.statement, lemma.statement.then
    lines = [
        Line(0, ("By hypothesis, ", everywhere(fact), fact, "."), fact=fact, role=Role.HYPOTHESIS)
        for fact in statement.given
    ]
    lines += _lines(lemma.steps, 0, {})
    last = Goal(0, (), fact=goal, closes=True)
    if lemma.witness is not None:
        lines.append(_line(0, "Take ", _equals(statement.exists, lemma.witness), "."))
        last.instance = put(goal, {statement.exists: lemma.witness})
    about_mdps = is_about_mdps(statement) or any(isinstance(line, _Untold) for line in lines)
    telling = Telling(statement)
    lines = argued([*(_told(lines, telling) if about_mdps else lines), last])
    stated = definitions(*statement.given, goal)
    used = definitions(*_formulas(lines))
    names = [definition.name for definition in {*stated, *used}]
    if len(set(names)) < len(names):  # A cited lemma has its own meaning for a name.
        _replace_formulas(lines, map(unfold, _formulas(lines)))
        used = []
    equations = [equation(definition) for definition in used if definition not in stated]
    if not about_mdps:
        new, formulas = shortened(_formulas(lines), statement)
        equations += new
        _replace_formulas(lines, formulas)
    lines[:0] = [_line(0, "Write ", defined, ".") for defined in equations]
    return _numbered(_in_notation(lines, telling, statement) if about_mdps else lines)


def _formulas(lines: list[Line]) -> list[Basic]:
    return [part for line in lines for part in line.parts if isinstance(part, Basic)]


def _replace_formulas(lines: list[Line], formulas: Iterable[Basic]) -> None:
    new = iter(formulas)
    for line in lines:
        line.parts = tuple(next(new) if isinstance(x, Basic) else x for x in line.parts)


def _numbered(lines: list[Line]) -> list[Line]:
    cited = {part for line in lines for part in line.parts if isinstance(part, Line)}
    numbers = {line: f"({n})" for n, line in enumerate((x for x in lines if x in cited), 1)}
    for line in lines:
        parts = (numbers[part] if isinstance(part, Line) else part for part in line.parts)
        line.parts = (f"{numbers[line]} ", *parts) if line in cited else tuple(parts)
        line.depth += line.is_inset
    return lines


def _told(lines: list[Line], telling: Telling) -> Iterator[Line]:
    later = [line.step for line in lines if isinstance(line, _Untold)]
    for (untold, depth), run in groupby(lines, lambda x: (isinstance(x, _Untold), x.depth)):
        telling.move_to(depth)
        if untold:
            steps = [line.step for line in run if isinstance(line, _Untold)]
            later = later[len(steps) :]
            yield from telling.tell(steps, later)
            continue
        for line in run:
            if line.fact is not None and not (isinstance(line, Goal) and line.closes):
                telling.know(line.fact)
            yield line


def _in_notation(lines: list[Line], telling: Telling, statement: Statement) -> list[Line]:
    """Each line in the statement's notation. A new name is defined before the block that has it."""
    names, unnamed = names_of(statement), Telling(statement)
    for place in telling.places:
        names.place(place)
    result: list[Line] = []
    block = 0
    for line in lines:
        spelled: list[Words] = []  # the new sums, with each Bellman operator written out
        largest = [line.place] if line.place is not None and line.role is Role.HEADING else []
        for sup in (*largest, *sympy.ordered(sympy.Tuple(*_formulas([line])).atoms(Sup))):
            term = telling.sums.get(alike(sup.args[0]))
            if term is not None and not names.is_named(term):
                short, long = names.shown(term), names.shown(unnamed.linear(term))
                names.abbreviate(term)
                if names.is_named(term) and formula_text(short) != formula_text(long):
                    spelled.append(("That is, ", _equals(names.shown(term), long), "."))
        _replace_formulas([line], map(names.shown, _formulas([line])))
        block = block if line.is_inset else len(result)
        defined = [("Write " if x[1] == " = " else "Here ", *x, ".") for x in names.clauses()]
        for words in (*defined, *spelled):
            result.insert(block, Line(line.depth, words))
            block += 1
        result.append(line)
    return result


def _line(depth: int, *parts: "Part | int", fact: Basic | None = None) -> Line:
    numbered = tuple(sympy.Integer(p) if isinstance(p, int) else p for p in parts)
    return Line(depth, numbered, fact=fact)


def _equals(left: Expr | int, right: Expr | int) -> Basic:
    return sympy.Eq(left, right, evaluate=False)


def _lines(steps: Steps, depth: int, least: Mapping[Symbol, Expr]) -> Iterator[Line]:
    """`least` has the lowest value of the variable of each induction around the steps."""
    for step in steps:
        match step:
            case Derive(fact):
                yield Goal(depth, (), fact=fact)
            case Evaluate(fact):
                yield _line(depth, "By rigorous evaluation, ", fact, ".", fact=fact)
            case Use(Axiom() | Lemma() as source, values):
                fact = instance(source.statement.then, values)
                yield _line(depth, "By ", source, ", ", fact, ".", fact=fact)
            case Suppose(sympy.true, fact, inner):
                yield from _lines(inner, depth, least)
                yield Goal(depth, (), fact=fact)
            case Suppose(assumption, fact, inner):
                supposed = ("Suppose that ", assumption, ".")
                yield Line(depth, supposed, fact=assumption, is_assumed=True)
                yield from _showing(fact, inner, depth + 1, least)
                yield Line(depth, (), fact=rebuilt(sympy.Implies, (assumption, fact)))
            case Induction():
                yield from _induction(step, depth, least)
            case Increasing():
                yield from _increasing(step, depth, least)
            case Root(variable, start, end, function):
                yield _line(
                    depth,
                    *("By the intermediate value theorem, some ", variable, " between ", start),
                    *(" and ", end, " has ", _equals(function, 0), "."),
                )
            case _ if isinstance(step, SeriesStep):
                yield _line(depth, *_series_sentence(step))
                yield from _lines(getattr(step, "steps", ()), depth + 1, least)
            case Instance(general, at):
                index, fact = general.args
                place = () if at == index else ("with ", S(at), " for ", index, ", ")
                fact = put(fact, {index: S(at)})
                yield Line(
                    depth, ("From the above, ", *place, fact, "."), fact=fact, source=general
                )
            case Generalize(general, inner):
                yield _line(depth, "Let ", general.args[0], " be any integer.")
                yield from _showing(general.args[1], inner, depth + 1, least)
                yield _line(depth, "So ", general, ".", fact=general)
            case Substitute(variable, first, second, term):
                same = _equals(*(put(term, {variable: S(value)}) for value in (first, second)))
                yield _line(depth, "If ", _equals(first, second), ", then ", same, ".")
            case _ if isinstance(step, MDPStep):
                yield _Untold(depth, (), step)
            case Unfold(total):
                words, fact = _unfolding(total, least)
                yield _line(depth, *words, fact=fact)


def _showing(goal: Basic, steps: Steps, depth: int, least: Mapping[Symbol, Expr]) -> Iterator[Line]:
    yield from _lines(steps, depth, least)
    yield Goal(depth, (), fact=goal, closes=True)


def _induction(step: Induction, depth: int, least: Mapping[Symbol, Expr]) -> Iterator[Line]:
    k, start, fact = step.variable, S(step.start), step.fact
    yield _line(depth, "By induction on ", k, " from ", start, " to ", step.end, ", ", fact, ".")
    yield _line(depth + 1, "For ", _equals(k, start), ":")
    base = [
        replace(inner, total=put(inner.total, {k: start})) if isinstance(inner, Unfold) else inner
        for inner in step.base
    ]
    yield from _showing(put(fact, {k: start}), tuple(base), depth + 2, least)
    assumed = ("Assume that ", fact, ". For ", k + 1, ":")
    yield Line(depth + 1, assumed, fact=fact, is_assumed=True)
    yield from _range(depth + 2, sympy.Le, start, k, S(step.end))
    yield from _showing(put(fact, {k: k + 1}), step.step, depth + 2, {**least, k: start})
    reached = put(fact, {k: S(step.end)})
    yield _line(depth, "So ", reached, ".", fact=reached)


def _range(depth: int, low: type, start: Expr, variable: Symbol, end: Expr) -> Iterator[Line]:
    yield Line(depth, (), fact=rebuilt(low, (start, variable)))
    yield Line(depth, (), fact=rebuilt(sympy.Lt, (variable, end)))


def _increasing(step: Increasing, depth: int, least: Mapping[Symbol, Expr]) -> Iterator[Line]:
    x, start, end, function = step.variable, S(step.start), S(step.end), step.function
    trend, sign = (" rises", "positive") if step.strict else (" does not fall", "not negative")
    way = (f"{trend} as ", x, " goes from ", start, " to ", end)
    yield _line(depth, function, *way, f", because its derivative is {sign} in between:")
    slope = rebuilt(sympy.Gt if step.strict else sympy.Ge, (derivative(function, x), 0))
    yield from _range(depth + 1, sympy.Lt, start, x, end)
    yield from _showing(slope, step.steps, depth + 1, least)
    ends = [function.subs(x, point) for point in (start, end)]
    fact = rebuilt(sympy.Le, ends)
    parts: list[Part] = ["So ", fact]
    if step.strict:
        parts += [", strictly if ", apart := rebuilt(sympy.Lt, (start, end))]
        fact = rebuilt(sympy.And, (fact, rebuilt(sympy.Implies, (apart, rebuilt(sympy.Lt, ends)))))
    for term in ends:
        if term.is_Rational or unfold(term).has(sympy.Sum, sympy.Limit):
            continue
        if (value := unfold(term).doit()).is_Rational:
            parts += [". Here ", _equals(term, value)]
    yield _line(depth, *parts, ".", fact=fact)


def _series_sentence(step: SeriesStep) -> "tuple[Part | int, ...]":
    match step:
        case Telescope(total, tail):
            index, tail = total.variables[-1], S(tail)
            fall = (" converges: it telescopes, as each term is what ", tail, " loses from ", index)
            first, last = (
                put(tail, {index: total.limits[-1][1]}),
                sympy.Limit(tail, index, S.Infinity),
            )
            return total, *fall, " to ", index + 1, ". So its sum is ", first, " minus ", last, "."
        case Dominate(total, bound):
            return total, " converges by comparison: no term is larger in size than ", bound, "."
        case Split(total, at):
            return "Split ", total, " before ", _equals(total.variables[-1], at), "."
        case Termwise(fact):
            return "Term by term, ", fact, "."
        case Squeeze(limit, like, bound):
            if bound != 0:
                close = (" exists: its term is eventually within ", bound, " of ", like)
                return limit, *close, ", and that bound vanishes."
            if like != limit.args[0]:
                return limit, " is the limit of ", like, ", which its term eventually equals."
            return limit, " exists, and the rules of limits give its value."


def _unfolding(total: sympy.Sum, least: Mapping[Symbol, Expr]) -> tuple[Words, Basic | None]:
    """What `Unfold` says of a sum, and its equation where only one case can arise.

    `least` has the lowest value of each variable of an induction.
    """
    summand, index, first, last = outermost(total)
    empty = rebuilt(sympy.Eq, (total, 0))
    gap = sympy.expand(last - first)
    if gap.is_Integer and gap < 0:
        return ("As the sum is empty, ", empty, "."), empty
    parts = up_to(total, last - 1), put(summand, {index: last})
    split = rebuilt(sympy.Eq, (total, rebuilt(sympy.Add, parts)))
    rising = {x: start for x, start in least.items() if gap.diff(x).is_Integer and gap.diff(x) > 0}
    if (lowest := gap.subs(rising, simultaneous=True)).is_Integer and lowest >= 0:
        return ("Taking out the last term, ", split, "."), split
    some = rebuilt(sympy.Ge, (last, first))
    return ("If ", some, ", then ", split, "; if not, the sum is 0."), None
