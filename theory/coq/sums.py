"""Reads sums and series, and proves the steps about them.

A series is read from its first place on, so two that differ by a shift of the index are one atom.
"""

from collections.abc import Callable
from dataclasses import replace

from theory.coq.calculus import Approach, X
from theory.coq.knowledge import NotShown
from theory.coq.printing import RELATIONS, function
from theory.coq.reading import Proved, Reader
from theory.coq.terms import ZERO, Term, Variable, between
from theory.coq.translation import WHOLE, WORDS, Scope, binder, translate
from theory.proof.language import Unfold
from theory.proof.series import Dominate, Split, Telescope, Termwise
from theory.proof.terms import outermost


def _read_sum(reader: Reader, total: Term) -> None:
    low, high = (reader.term(reader.read(end)) for end in total.parts[1:])
    with reader.any_number(lambda k: between(low, k, high), bound=True) as (index, for_all):
        summand = reader.term(reader.read(total.at(index)))
        each = for_all(reader.equal(total.at(index), summand))
    normal = Term("Sum", (summand, low, high), index.label)
    same = function(total), function(normal), *map(reader.equal, total.parts[1:], (low, high))
    proof = reader.cite("same_Sum", *same, WHOLE(low), WHOLE(high), each)
    reader.rewrite(total, reader.term(reader.atom(normal)), proof)


def _from_zero(reader: Reader, total: Term) -> Proved:
    """The series in normal form, and a proof that it converges and adds up as this one does."""
    low = total.parts[1]
    with reader.any_number(ZERO.__le__, bound=True) as (offset, for_all):
        summand = reader.term(reader.read(total.at(low + offset)))
        each = for_all(reader.equal(total.at(low + offset), summand))
    normal = Term(total.head, (summand, ZERO), offset.label)
    return normal, reader.cite("same_Series", function(total), function(normal), low, each)


def _read_series(reader: Reader, total: Term) -> None:
    normal, same = _from_zero(reader, total)
    reader.rewrite(total, reader.term(reader.atom(normal)), f"(proj2 {same})")


def _read_summable(reader: Reader, formula: Term) -> Proved:
    normal, same = _from_zero(reader, formula)
    return normal, f"(proj1 {same})"


def _summable(total: Term) -> Term:
    return replace(total, head="summable")


def unfold(reader: Reader, total: Term) -> None:
    """An empty sum is 0, and any other is its last term plus the sum of the rest."""
    summand, low, high = total.parts
    reader.read(total)
    empty = reader.cite("Sum_empty", function(total), low, high)
    reader.know((high < low).implies(total.equals(0)), empty)
    if not reader.is_plain(high < low):
        reader.is_plain(low <= high)  # If so, what follows is known outright.
        split = total.equals(total.with_parts(summand, low, high - 1) + total.at(high))
        last = reader.cite("Sum_last", function(total), WHOLE(low), WHOLE(high))
        reader.know((low <= high).implies(split), last)


def _each_term(
    reader: Reader, step: Telescope | Dominate, scope: Scope, fact: Callable[[Term], Term]
) -> str:
    """A proof of the fact at every index of the step's series."""
    _, symbol, first, _ = outermost(step.total)
    with reader.any_number(ZERO.__le__) as (offset, for_all):
        index = translate(first, scope) + offset
        reader.run(step.steps, {**scope, symbol: reader.term(reader.read(index))})
        return for_all(reader.show(fact(index)))


def _telescope(reader: Reader, step: Telescope, scope: Scope) -> None:
    total = translate(step.total, scope)
    tail, low = binder("function", outermost(step.total)[1], step.tail, scope), total.parts[1]
    falls = _each_term(
        reader, step, scope, lambda k: total.at(k).equals(tail.at(k) - tail.at(k + 1))
    )
    end, tends = Approach(reader, WORDS["integers_to_infinity"](), low).limit(tail.at(X))
    proof = reader.cite("rule_telescope", function(total), low, WHOLE(low), tends, falls)
    reader.know(_summable(total) & total.equals(tail.at(low) - end), proof)


def _dominate(reader: Reader, step: Dominate, scope: Scope) -> None:
    total = translate(step.total, scope)
    bound, low = binder("function", outermost(step.total)[1], step.bound, scope), total.parts[1]
    larger = Term("Series", (*bound.parts, low), bound.label)
    below = _each_term(
        reader, step, scope, lambda k: between(-bound.at(k), total.at(k), bound.at(k))
    )
    proof = reader.cite("rule_dominate", function(total), bound, low, _summable(larger), below)
    reader.know(_summable(total) & between(-larger, total, larger), proof)


def _split(reader: Reader, step: Split, scope: Scope) -> None:
    total, at = translate(step.total, scope), translate(step.at, scope)
    summand, low = total.parts
    rest, head = total.with_parts(summand, at), Term("Sum", (summand, low, at - 1), total.label)
    given = WHOLE(low), WHOLE(at), low <= at, _summable(total) | _summable(rest)
    fact = (_summable(total) & _summable(rest)) & total.equals(head + rest)
    reader.know(fact, reader.cite("rule_split", function(total), low, at, *given))
    if reader.read(at - low).constant == 1:
        unfold(reader, head)
        unfold(reader, head.with_parts(summand, low, low - 1))


def _terms_of(reader: Reader, side: Term, offset: Term) -> Proved:
    """One term of a sum of multiples of series, and a proof that those terms add up to it."""
    parts = side.parts
    if side.head == "Series":
        return side.at(parts[1] + offset), reader.cite("adds_up_Series", _summable(side))
    if side == ZERO:
        return ZERO, "adds_up_zero"
    if side.head in ("+", "opposite"):
        terms, proofs = zip(*(_terms_of(reader, part, offset) for part in parts), strict=True)
        lemma = "adds_up_plus" if side.head == "+" else "adds_up_opposite"
        return side.with_parts(*terms), reader.cite(lemma, *proofs)
    if side.head != "*":
        raise NotShown(f"{reader.task} has a side that is no multiple of a series")
    if any(part.head == "Series" for part in parts[0].walk()):
        term, proof = _terms_of(reader, parts[0], offset)
        return term * parts[1], reader.cite("adds_up_right", parts[1], proof)
    term, proof = _terms_of(reader, parts[1], offset)
    return parts[0] * term, reader.cite("adds_up_left", parts[0], proof)


def _termwise(reader: Reader, step: Termwise, scope: Scope) -> None:
    fact, place = translate(step.fact, scope), Variable("offset").term
    terms, sums = zip(*(_terms_of(reader, side, place) for side in fact.parts), strict=True)
    with reader.any_number(ZERO.__le__) as (offset, for_all):
        reader.run(step.steps, {**scope, step.offset: offset})
        each = for_all(reader.show(fact.with_parts(*terms).substituted({"offset": offset})))
    reader.know(fact, reader.cite(f"termwise_{RELATIONS[fact.head]}", *sums, each))


READERS = {"Sum": _read_sum, "Series": _read_series, "summable": _read_summable}
RULES = {
    Unfold: lambda reader, step, scope: unfold(reader, translate(step.total, scope)),
    Telescope: _telescope,
    Dominate: _dominate,
    Split: _split,
    Termwise: _termwise,
}
