"""Reads sums and series, and proves the steps about them.

A series is read from its first place on, so two that differ by a shift of the index are one atom.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from theory.arithmetic.formulas import Formula
from theory.coq.knowledge import NotShown
from theory.coq.limits import Approach, Stretch
from theory.coq.printing import function, written
from theory.coq.reading import RELATIONS, Reader, Reading, term_for
from theory.coq.terms import ZERO, Term, Variable, between, inverse
from theory.coq.translation import WORDS, Scope, binder, inlined
from theory.proof.language import Unfold
from theory.proof.series import Dominate, Split, Telescope, Termwise
from theory.proof.terms import outermost


def _general_term(
    reader: Reader, within: Callable[[Term], Term], term: Callable[[Term], Term]
) -> tuple[Term, str]:
    """The value of the term as a function of an index, and a proof of that where it is within."""
    with reader.inside():
        index, names = reader.index()
        names += f" {reader.assume(within(index))}"
        value, same = reader.normal(term(index))
    proof = f"(fun {names} => {same or f'eq_refl {value.text}'})"
    return Term("function", (reader.term(value),), index.label), proof


def _read_sum(reader: Reader, total: Term) -> Reading:
    readings = [reader.normal(end) for end in total.parts[1:]]
    low, high = (reader.term(value) for value, _ in readings)
    general, each = _general_term(reader, lambda k: between(low, k, high), total.at)
    ends = [same or f"(eq_refl {value.text})" for value, same in readings]
    parts = " ".join([function(total), function(general), *ends, *map(reader.whole, (low, high))])
    atom = reader.atom(Term("Sum", (*general.parts, low, high), general.label))
    return Reading.of(atom, f"(same_Sum {parts} {each})")


def _from_zero(reader: Reader, total: Term) -> tuple[Term, str]:
    """The series in normal form, and a proof that it converges and adds up as this one does."""
    low = total.parts[1]
    general, each = _general_term(reader, lambda j: ZERO <= j, lambda j: total.at(low + j))
    proof = f"(same_Series {function(total)} {function(general)} {written(low)} {each})"
    return Term(total.head, (*general.parts, ZERO), general.label), proof


def _read_series(reader: Reader, total: Term) -> Reading:
    normal, same = _from_zero(reader, total)
    return Reading.of(reader.atom(normal), f"(proj2 {same})")


def _read_summable(reader: Reader, formula: Term) -> tuple[Formula, str]:
    normal, same = _from_zero(reader, formula)
    mark, proof = reader.opaque(normal, f"(proj1 {same})")
    reader.marks.append(mark)
    return mark, proof


def _summable(total: Term) -> Term:
    return replace(total, head="summable")


def unfold(reader: Reader, total: Term) -> None:
    """An empty sum is 0, and any other is its last term plus the sum of the rest."""
    summand, low, high = total.parts
    reader.read(total)
    empty = f"(Sum_empty {function(total)} {written(low)} {written(high)})"
    reader.know((high < low).implies(total.equals(0)), empty)
    if not reader.plain(high < low):
        reader.plain(low <= high)  # If so, what follows is known outright.
        split = total.equals(total.with_parts(summand, low, high - 1) + total.at(high))
        last = f"(Sum_last {function(total)} {reader.whole(low)} {reader.whole(high)})"
        reader.know((low <= high).implies(split), last)


def _each_term(reader: Reader, step: Any, scope: Scope, fact: Callable[[Term], Term]) -> str:
    """A proof of the fact at every index of the step's series."""
    _, symbol, first, _ = outermost(step.total)
    with reader.inside():
        offset, names = reader.variable(True)
        names += f" {reader.assume(ZERO <= offset)}"
        index = term_for(first, scope) + offset
        reader.run(step.steps, {**scope, symbol: reader.term(reader.read(index).value)})
        return f"(fun {names} => {reader.show(fact(index))})"


def _telescope(reader: Reader, step: Telescope, scope: Scope) -> None:
    total = term_for(step.total, scope)
    tail, low = (
        inlined(binder("function", outermost(step.total)[1], step.tail, scope)),
        total.parts[1],
    )
    falls = _each_term(
        reader, step, scope, lambda k: total.at(k).equals(tail.at(k) - tail.at(k + 1))
    )
    stretch = Stretch(WORDS["integers_to_infinity"](), low)
    end, tends = Approach(reader, tail, stretch).limit(tail.parts[0])
    proof = f"(rule_telescope {function(total)} {written(low)} {reader.whole(low)} {tends} {falls})"
    reader.know(_summable(total) & total.equals(tail.at(low) - end), proof)


def _dominate(reader: Reader, step: Dominate, scope: Scope) -> None:
    total = term_for(step.total, scope)
    low = total.parts[1]
    larger = inlined(binder("Series", outermost(step.total)[1], step.bound, scope, low))
    below = _each_term(
        reader, step, scope, lambda k: between(-larger.at(k), total.at(k), larger.at(k))
    )
    parts = f"{function(total)} {function(larger)} {written(low)} {reader.show(_summable(larger))}"
    reader.know(
        _summable(total) & between(-larger, total, larger), f"(rule_dominate {parts} {below})"
    )


def _split(reader: Reader, step: Split, scope: Scope) -> None:
    total, at = term_for(step.total, scope), term_for(step.at, scope)
    summand, low = total.parts
    rest, head = total.with_parts(summand, at), Term("Sum", (summand, low, at - 1), total.label)
    ends = f"{written(low)} {written(at)} {reader.whole(low)} {reader.whole(at)}"
    given = f"{reader.show(low <= at)} {reader.show(_summable(total) | _summable(rest))}"
    fact = (_summable(total) & _summable(rest)) & total.equals(head + rest)
    reader.know(fact, f"(rule_split {function(total)} {ends} {given})")
    if reader.read(at - low).value.constant == 1:
        unfold(reader, head)
        unfold(reader, head.with_parts(summand, low, low - 1))


def _terms_of(reader: Reader, side: Term, offset: Term) -> tuple[Term, str]:
    """One term of a sum of multiples of series, and a proof that those terms add up to it."""
    parts = side.parts
    if side.head == "Series":
        return side.at(parts[1] + offset), f"(adds_up_Series {reader.show(_summable(side))})"
    if side == ZERO:
        return ZERO, "adds_up_zero"
    if side.head in ("-", "/"):
        same = parts[0] + -parts[1] if side.head == "-" else parts[0] * inverse(parts[1])
        return _terms_of(reader, same, offset)
    if side.head in ("+", "opposite"):
        terms, proofs = zip(*(_terms_of(reader, part, offset) for part in parts), strict=True)
        lemma = "adds_up_plus" if side.head == "+" else "adds_up_opposite"
        return side.with_parts(*terms), f"({lemma} {' '.join(proofs)})"
    if side.head != "*":
        raise NotShown(f"{reader.task} has a side that is no multiple of a series")
    if any(part.head == "Series" for part in parts[0].walk()):
        term, proof = _terms_of(reader, parts[0], offset)
        return term * parts[1], f"(adds_up_right {written(parts[1])} {proof})"
    term, proof = _terms_of(reader, parts[1], offset)
    return parts[0] * term, f"(adds_up_left {written(parts[0])} {proof})"


def _termwise(reader: Reader, step: Termwise, scope: Scope) -> None:
    fact, place = term_for(step.fact, scope), Variable("offset").term
    terms, sums = zip(*(_terms_of(reader, side, place) for side in fact.parts), strict=True)
    with reader.inside():
        offset, names = reader.variable(True)
        names += f" {reader.assume(ZERO <= offset)}"
        reader.run(step.steps, {**scope, step.offset: offset})
        each = reader.show(fact.with_parts(*terms).substituted({"offset": offset}))
    reader.know(fact, f"(termwise_{RELATIONS[fact.head]} {' '.join(sums)} (fun {names} => {each}))")


TERMS = {"Sum": _read_sum, "Series": _read_series}
FORMULAS = {"summable": _read_summable}
RULES = {
    Unfold: lambda reader, step, scope: unfold(reader, term_for(step.total, scope)),
    Telescope: _telescope,
    Dominate: _dominate,
    Split: _split,
    Termwise: _termwise,
}
