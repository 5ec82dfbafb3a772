"""Proves the steps of plain logic, and the conditions which say that a term is defined."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from theory.arithmetic.formulas import Formula, joined
from theory.coq.arithmetic import stated
from theory.coq.calculus import interval, slope
from theory.coq.knowledge import NotShown
from theory.coq.limits import same_limit, stretches
from theory.coq.printing import argument, function, written
from theory.coq.reading import Reader, for_each, term_for
from theory.coq.terms import Term, everywhere
from theory.coq.translation import Scope, binder, inlined, variable_for
from theory.proof.language import Derive, Generalize, Induction, Instance, Substitute, Suppose, Use


def established(reader: Reader, formula: Term) -> str:
    """A proof that goes by the formula's structure, where `show` leaves it all to arithmetic."""
    parts = formula.parts
    match formula.head:
        case "and":
            return f"(conj {established(reader, parts[0])} {established(reader, parts[1])})"
        case "implies":
            premise, same = reader.formula(parts[0])
            with reader.assuming(premise) as name:
                proof = established(reader, parts[1])
            return _supposing(premise, name, same, proof)
        case "everywhere":
            with reader.everywhere():
                return for_each(parts[0].places, established(reader, parts[0]))
        case "for_all":
            with reader.inside():
                index, names = reader.variable(True)
                return f"(fun {names} => {established(reader, formula.at(index))})"
        case "differentiable":
            return f"(ex_intro _ _ {slope(reader, formula, parts[1])[1]})"
        case "has_limit":
            return f"(proj1 {same_limit(reader, replace(formula, head='Limit'))[1]})"
        case "in_the_end":
            for _, stretch in stretches(reader, formula):
                with reader.trying():
                    return stretch.show(reader, formula, lambda fact: established(reader, fact))
            raise NotShown("the term under a limit is not shown to be defined")
    return reader.show(formula)


def _supposing(premise: Formula, name: str, same: str, proof: str) -> str:
    """Turns a proof from the premise in normal form into one from the premise as written."""
    return f"(fun premise => (fun {name} : {stated(premise)} => {proof}) (proj1 {same} premise))"


def _derive(reader: Reader, step: Derive, scope: Scope) -> None:
    reader.show(term_for(step.fact, scope))


def _suppose(reader: Reader, step: Suppose, scope: Scope) -> None:
    assumption, fact = term_for(step.assumption, scope), term_for(step.fact, scope)
    premise, same = reader.formula(assumption)
    with reader.assuming(premise) as name:
        reader.run(step.steps, scope)
        proof = _supposing(premise, name, same, reader.show(fact))
        marks = {mark: reader.known(mark) for mark in reader.marks}
    for mark, converges in marks.items():
        if converges:
            reader.add(joined("implies", premise, mark), f"(fun {name} => {converges})")
    follows = reader.lemma(written(assumption.implies(fact)), proof)
    reader.know(assumption.implies(fact), follows)
    # Without the assumption, the fact's powers may be read as other atoms. Cases join on those.
    with reader.trying():
        normal, outside = reader.formula(fact)
        proof = f"(fun {name} => proj1 {outside} ({follows} (proj2 {same} {name})))"
        reader.add(joined("implies", premise, normal), proof)


def _induction(reader: Reader, step: Induction, scope: Scope) -> None:
    fact, low, high, order = interval(reader, step, step.fact, scope)
    places = () if reader.at_one_place else fact.places
    with reader.inside():
        reader.run(step.base, {**scope, step.variable: low})
        base = for_each(places, reader.show(fact.at(low)))
    with reader.inside():
        k, names = reader.variable(True)
        names += f" {reader.assume((low <= k) & (k < high))} {reader.assume(fact.at(k), places)}"
        reader.run(step.step, {**scope, step.variable: k})
        later = f"(fun {names} => {for_each(places, reader.show(fact.at(k + 1)))})"
    invariant = function(fact.with_parts(everywhere(fact.parts[0])) if places else fact)
    ends = f"{written(low)} {written(high)} {reader.whole(low)} {reader.whole(high)} {order}"
    proof = f"(rule_induction {invariant} {ends} {base} {later} {' '.join(places)})"
    reader.know(fact.at(high), reader.lemma(written(fact.at(high)), proof))


def _read_for_all(reader: Reader, formula: Term) -> tuple[Formula, str]:
    """An unknown truth that depends on the normal form of its fact."""
    with reader.inside():
        index, names = reader.index()
        normal, same = reader.formula(formula.at(index))
    general = Term("for_all", (reader.proposition(normal),), index.label)
    functions = f"{function(formula)} {function(general)}"
    return reader.opaque(general, f"(read_for_all {functions} (fun {names} => {same}))")


def _instance(reader: Reader, step: Instance, scope: Scope) -> None:
    general, index = term_for(step.general, scope), reader.settled(step.at, scope)
    proof = f"({reader.show(general)} {written(index)} {reader.whole(index)})"
    reader.know(general.at(index), proof)


def _generalize(reader: Reader, step: Generalize, scope: Scope) -> None:
    general = term_for(step.general, scope)
    with reader.inside():
        index, names = reader.variable(True)
        reader.run(step.steps, {**scope, step.general.args[0]: index})
        proof = reader.show(general.at(index))
    reader.know(general, f"(fun {names} => {proof})")


def _substitute(reader: Reader, step: Substitute, scope: Scope) -> None:
    first, second = reader.settled(step.first, scope), reader.settled(step.second, scope)
    f = inlined(binder("function", step.variable, step.term, scope))
    proof = f"(@f_equal real real {function(f)} {written(first)} {written(second)})"
    reader.know(first.equals(second).implies(f.at(first).equals(f.at(second))), proof)


def use(cite: Callable[[Any, str], str]) -> Callable[[Reader, Use, Scope], None]:
    """The rule Use. `cite` proves the conclusion of an axiom or a lemma, given its arguments."""

    def rule(reader: Reader, step: Use, scope: Scope) -> None:
        statement = step.source.statement
        with reader.everywhere():
            values = {x: reader.settled(step.values.get(x, x), scope) for x in statement.variables}
            kinds = [(variable_for(x, ""), value) for x, value in values.items()]
            parts = [argument(variable.kind, value) for variable, value in kinds]
            for variable, value in kinds:
                if variable.condition:
                    is_whole = variable.condition == "whole"
                    parts.append(reader.whole(value) if is_whole else f"episodic_{written(value)}")
            general = {x: variable_for(x, "any").term for x in statement.variables}
            for given in statement.given:
                shown = reader.show(term_for(given, values))
                parts.append(for_each(term_for(given, general).places, shown))
            places = " ".join(term_for(statement.then, general).places)
            reader.know(
                term_for(statement.then, values), f"({cite(step.source, ' '.join(parts))} {places})"
            )

    return rule


FORMULAS = {"for_all": _read_for_all}
RULES = {
    Derive: _derive,
    Suppose: _suppose,
    Induction: _induction,
    Instance: _instance,
    Generalize: _generalize,
    Substitute: _substitute,
}
