"""Writes terms in Coq's syntax, with no more brackets than it needs."""

from functools import lru_cache

from theory.arithmetic.formulas import SIGNS, Formula
from theory.coq.terms import NUMBER, PAIRS, PLACES, ZERO, Kind, Term

# Coq's levels of precedence: the lower, the tighter.
ATOM, APPLIED, POWER, SIGN, PRODUCT, SUM, RELATION, NOT, AND, OR, ARROW, ANY = (
    *(0, 10, 30, 35, 40, 50, 70, 75, 80, 85, 99, 200),
)
CONNECTIVES = {"and": "/\\", "or": "\\/", "implies": "->", "iff": "<->"}
RELATIONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq"}  # as lemmas name them
PLACE_TYPES = {"s": "St", "a": "Ac"}
_SPELLED = {**CONNECTIVES, "power": "**", "terminal": "terminal St", "euler": "exp 1"}
_UNDONE_BY = {("+", "opposite"): "-", ("*", "inverse"): "/"}
# For each operator: its level, and the loosest that its left and its right side may be.
_INFIX = {
    **dict.fromkeys("+-", (SUM, SUM, PRODUCT)),
    **dict.fromkeys("*/", (PRODUCT, PRODUCT, POWER)),
    "power": (POWER, APPLIED, APPLIED),
    **dict.fromkeys(("<", "<=", ">", ">=", "=", "<>"), (RELATION, SUM, SUM)),
    "and": (AND, NOT, AND),
    "or": (OR, NOT, NOT),
    "implies": (ARROW, AND, NOT),
    "iff": (ARROW, NOT, NOT),
}


@lru_cache(maxsize=50_000)
def written(term: Term, room: int = ATOM) -> str:
    """The term, in brackets if it binds less tightly than `room` allows."""
    level, text = _text(term)
    return f"({text})" if level > room else text


def stated(formula: Formula) -> str:
    """A formula in normal form."""
    head, polynomial, parts = formula
    if head in SIGNS:
        return f"({polynomial} = 0)" if head == "=" else f"(0 <{head[1:]} {polynomial})"
    if head == "not":
        return f"(~ {stated(parts[0])})"
    return f"({stated(parts[0])} {CONNECTIVES[head]} {stated(parts[1])})"


def function(binder: Term) -> str:
    return f"(fun {binder.label.name} => {written(binder.parts[0], ANY)})"


def argument(kind: Kind, term: Term, typed: bool = False) -> str:
    """The term as a whole function of its kind's places. `typed` names the sets that it ignores."""
    if not kind.places:
        return written(term)
    if term.kind == kind:
        return _bracketed(_unapplied(term))
    unused = {place: f"(_ : {PLACE_TYPES[place]})" if typed else "_" for place in kind.places}
    places = (place if place in term.free else unused[place] for place in kind.places)
    return f"(fun {' '.join(places)} => {written(term, ANY)})"


def arguments(term: Term) -> str:
    """Those of a word."""
    typed = term.label.takes == (PAIRS,)  # Nothing else would tell Coq the sets.
    kinds = zip(term.label.takes, term.parts, strict=True)
    return " ".join(argument(kind, part, typed) for kind, part in kinds)


def row(by: Term) -> str:
    """The distribution that a mean is over, at the current place."""
    return _bracketed(" ".join([written(by, APPLIED), *by.kind.row]))


def averaged_function(by: Term, term: Term) -> str:
    drawn = by.kind.drawn
    if term.kind.places == (drawn,):
        return _bracketed(_unapplied(term))
    return f"(fun {drawn} => {written(term, ANY)})"


def _bracketed(text: str) -> str:
    return f"({text})" if " " in text else text


def _unapplied(term: Term) -> str:
    """A variable, a word or a sequence's term, before it is applied to its places."""
    if term.head == "variable":
        return str(term.label.name)
    if term.head == "element":
        return " ".join(map(written, term.parts))
    return _SPELLED.get(term.operator) or f"{term.operator} {arguments(term)}"


def _text(term: Term) -> tuple[int, str]:
    head, parts = term.head, term.parts
    if head == "and" and _is_chain(*parts):
        last = parts[1]
        return RELATION, f"{written(parts[0], RELATION)} {last.head} {written(last.parts[1], SUM)}"
    if (sign := term.operator) in _INFIX:
        first, second = parts
        if (sign, second.head) in _UNDONE_BY:
            sign, second = _UNDONE_BY[sign, second.head], second.parts[0]
        level, left, right = _INFIX[sign]
        return level, f"{written(first, left)} {_SPELLED.get(sign, sign)} {written(second, right)}"
    match head:
        case "number":
            return ATOM, str(term.label)
        case "value":
            return ATOM, term.label.text
        case "variable" | "word" | "element":
            text = " ".join([_unapplied(term).strip(), *term.kind.places])
            return APPLIED if " " in text else ATOM, text
        case "opposite":  # Coq would read - 0 as the numeral 0.
            is_zero = written(parts[0]) == written(ZERO)
            return SIGN, "- (0)" if is_zero else f"- {written(parts[0], POWER)}"
        case "inverse":
            return SIGN, f"/ {written(parts[0], APPLIED)}"
        case "^":
            return POWER, f"{written(parts[0], APPLIED)} ^ {term.label}"
        case "not":
            return NOT, f"~ {written(parts[0], APPLIED)}"
        case "mean":
            return APPLIED, f"mean {row(parts[0])} {averaged_function(*parts)}"
        case "everywhere":
            places = (f"({x} : {PLACE_TYPES[x]})" for x in PLACES if x in parts[0].free)
            return ANY, f"forall {' '.join(places)}, {written(parts[0], ANY)}"
        case "for_all":
            index = term.label.name
            return ANY, f"forall {index} : {NUMBER.type}, whole {index} -> {written(parts[0], ANY)}"
        case "exists":
            return ANY, f"exists {term.label.name} : {NUMBER.type}, {written(parts[0], ANY)}"
        case "function":
            return ATOM, function(term)
        case "Limit" | "has_limit":
            return APPLIED, f"{head} {written(parts[1])} {function(term)}"
        case "in_the_end":
            return APPLIED, f"{written(parts[1], APPLIED)} {function(term)}"
    if term.binds:
        return APPLIED, " ".join([head, function(term), *map(written, parts[1:])])
    return APPLIED if parts else ATOM, " ".join([head, *map(written, parts)])


def _is_chain(first: Term, second: Term) -> bool:
    return {first.head, second.head} <= {"<", "<="} and first.parts[1] == second.parts[0]
