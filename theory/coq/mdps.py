"""Reads a mean, which is linear, and proves the rules about MDPs from the prelude's lemmas.

Each rule adds the checker's own `conclusion`, so Coq would find a mistake in one.
"""

from theory.coq.printing import argument, arguments, averaged_function, row, written
from theory.coq.quotients import Quotient
from theory.coq.reading import RELATIONS, Reader, Reading, chained, term_for
from theory.coq.terms import ONE, PAIRS, STATES, ZERO, Term, between, mean
from theory.coq.translation import WORDS, Scope, averaged
from theory.proof.mdp_rules import Average, Bellman, Coupling, Define, Extremum, Jensen, Mixing
from theory.proof.mdp_terms import Distance


def read_mean(reader: Reader, term: Term) -> Reading:
    with reader.everywhere():
        normal, same = reader.with_normal_parts(term, [term.parts[0].kind])
        by, inside = normal.parts
        source = reader.unknowns[reader.read(by).value.unknowns[0]][0]
        if source.operator == "next_state":
            kernel, start, policy = source.parts
            proof = f"(mean_next_state {arguments(source)} {averaged_function(by, inside)})"
            later = mean(start, mean(policy, mean(kernel, inside)))
            return reader.through(chained(same, proof), later)
        if source.operator not in ("restarting", "mix", "mix_policy"):
            return _linear(reader, by, inside, same)
        usual, chance, other = source.parts
        within = reader.show(between(ZERO, chance, ONE))
        parts = f"{row(usual)} {row(other)} {averaged_function(by, inside)}"
        mixed = (ONE - chance) * mean(usual, inside) + chance * mean(other, inside)
        return reader.through(chained(same, f"(mean_mixture {parts} {within})"), mixed)


def _linear(reader: Reader, by: Term, inside: Term, same: str | None) -> Reading:
    """The mean is pushed through sums, and past the factors that it does not average over."""
    drawn, read = by.kind.drawn, reader.read(inside)
    moving = [x for x in read.value.unknowns if drawn in reader.unknowns[x][0].free]
    groups = read.value.grouped(moving)
    total = groups.pop(Quotient(1), Quotient(0))
    linear = shape = total.text
    proof, divisors = f"(mean_constant {row(by)} {total.text})", list(total.divisors)
    for monomial, factor in groups.items():
        atom = reader.atom(mean(by, reader.term(monomial)))
        total, divisors = total + factor * atom, divisors + factor.divisors
        linear = f"({factor.text} * {monomial.text} + {linear})"
        shape = f"({factor.text} * {atom.text} + {shape})"
        proof = f"(mean_linear {row(by)} {factor.text} (fun {drawn} => {monomial.text}) {proof})"
    each = chained(read.proof, reader.identity(read.shape, linear, read.divisors))
    functions = f"{averaged_function(by, inside)} (fun {drawn} => {linear})"
    rewritten = f"(eq_trans (mean_eq {row(by)} {functions} (fun {drawn} => {each})) {proof})"
    return Reading(total, shape, chained(same, rewritten), tuple(map(str, divisors)))


def _average(reader: Reader, step: Average, scope: Scope) -> None:
    with reader.everywhere():
        fact = term_for(step.fact, scope)
        proof, sides = reader.show(fact), fact.parts
        for by in (by for over in step.over for by in averaged(term_for(over, scope))):
            functions = " ".join(averaged_function(by, side) for side in sides)
            each = f"(fun {by.kind.drawn} => {proof})"
            proof = f"(mean_{RELATIONS[fact.head]} {row(by)} {functions} {each})"
            sides = tuple(mean(by, side) for side in sides)
        reader.know(term_for(step.conclusion, scope), proof)


def _extremum(reader: Reader, step: Extremum, scope: Scope) -> None:
    function = argument(PAIRS, term_for(step.term, scope), typed=True)
    for part in term_for(step.conclusion, scope).parts:
        proof = f"(sup_attained {function})" if part.head == "=" else f"(sup_ge {function} s a)"
        reader.know(part, proof)


def _bellman(reader: Reader, step: Bellman, scope: Scope) -> None:
    term, conclusion = term_for(step.term, scope), term_for(step.conclusion, scope)
    if term.head == "mean":
        kernel, values = term.parts
        stays = f"episodic_{written(kernel)}"
        reader.know(conclusion, f"(rule_episodic {stays} {argument(STATES, values)} s a)")
    elif term.operator == "greedy":
        reader.know(conclusion, f"(rule_greedy {arguments(term)} s a)")
    elif term.operator.endswith("value"):
        with reader.everywhere():
            discount = reader.show(*term.label.requires(*term.parts))
        model, policy = arguments(WORDS["optimal_value"](*term.parts[:3])), term.parts[3:]
        parts = " ".join([model, discount, *map(written, policy)])
        reader.know(conclusion, f"(rule_{term.operator} {parts} s)")
    else:
        both = f"(rule_{term.operator} {arguments(term)} s {reader.whole(term.parts[4])})"
        for part in conclusion.parts:
            reader.know(part, f"(proj{1 if part.parts[0].head == '=' else 2} {both})")


def _coupling(reader: Reader, step: Coupling, scope: Scope) -> None:
    first, second, term = (term_for(part, scope) for part in (step.first, step.second, step.term))
    distance = term_for(Distance(step.first, step.second), scope).operator
    parts = f"{written(first)} {written(second)} {averaged_function(first, term)}"
    reader.know(term_for(step.conclusion, scope), f"(rule_{distance} {parts} s a)")


def _define(reader: Reader, step: Define, scope: Scope) -> None:
    term, conclusion = term_for(step.term, scope), term_for(step.conclusion, scope)
    if term.head != "mean":
        return reader.know(conclusion, f"(@{term.operator}_reached St Ac {arguments(term)})")
    by, inside = term.parts
    if by.operator == "occupancy":
        with reader.everywhere():
            condition = reader.show(*by.label.requires(*by.parts))
        proof = f"(rule_occupancy {arguments(by)} {averaged_function(by, inside)} {condition})"
        return reader.know(conclusion, proof)
    before, weight = by.parts
    with reader.everywhere():
        positive = f"(fun {by.kind.drawn} => {reader.show(ZERO < weight)})"
    functions = " ".join(averaged_function(by, x) for x in (weight, inside))
    fact = (mean(before, weight) * term).equals(mean(before, weight * inside))
    reader.know(fact, f"(rule_tilt {row(before)} {functions} {positive})")
    reader.show(conclusion)


def _mixing(reader: Reader, step: Mixing, scope: Scope) -> None:
    kernel, term = term_for(step.kernel, scope), term_for(step.term, scope)
    proof = f"(rule_mixing {written(kernel)} {argument(STATES, term)})"
    reader.know(term_for(step.conclusion, scope), proof)


def _jensen(reader: Reader, step: Jensen, scope: Scope) -> None:
    by, term = term_for(step.over, scope), term_for(step.term, scope)
    inside = term.parts[0]
    name, sign = _JENSEN[term.operator]
    with reader.everywhere():
        given = f"(fun {by.kind.drawn} => {reader.show(sign(inside))})" if sign else ""
    proof = f"(jensen_{name} {row(by)} {averaged_function(by, inside)} {given})"
    reader.know(term_for(step.conclusion, scope), proof)


_JENSEN = {
    "^": ("square", None),
    "exp": ("exp", None),
    "ln": ("ln", ZERO.__lt__),
    "**": ("root", ZERO.__le__),
}
TERMS = {"mean": read_mean}
RULES = {Average: _average, Extremum: _extremum, Bellman: _bellman, Coupling: _coupling}
RULES |= {Define: _define, Mixing: _mixing, Jensen: _jensen}
