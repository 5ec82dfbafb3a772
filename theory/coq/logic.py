"""Proves the steps about numbers and sequences."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from theory.arithmetic.formulas import Formula
from theory.coq.calculus import Approach, X, slope
from theory.coq.printing import argument, function, written
from theory.coq.reading import Proved, Reader, for_each
from theory.coq.statement import conditions
from theory.coq.terms import ZERO, Term, between, everywhere
from theory.coq.translation import WHOLE, WORDS, Scope, binder, translate, variable_for
from theory.proof import language as steps
from theory.proof.series import Squeeze


def _derive(reader: Reader, step: steps.Derive, scope: Scope) -> None:
    reader.show(translate(step.fact, scope))


def _suppose(reader: Reader, step: steps.Suppose, scope: Scope) -> None:
    def says_what_converges(fact: Formula) -> bool:
        truths = (
            atom.parts[0] for atom in reader.atoms(fact.text).values() if atom.head == "truth"
        )
        return any(truth.head in ("summable", "has_limit", "in_the_end") for truth in truths)

    assumption, fact = translate(step.assumption, scope), translate(step.fact, scope)
    premise, same = reader.formula(assumption)
    with reader.assuming(premise, keep=says_what_converges) as name:
        reader.run(step.steps, scope)
        proof = f"(suppose {same} (fun {name} => {reader.show(fact)}))"
    reader.know(assumption.implies(fact), proof)
    # Without the assumption, the fact's powers may be read as other atoms. Cases join on those.
    with reader.trying():
        reader.know(Term("not", (assumption,)) | fact, f"(by_implies {proof})")


def _interval(reader: Reader, step: Any, body: Any, scope: Scope) -> tuple[Term, Term, Term, str]:
    """The body as a function of the step's variable, the ends, and a proof of their order."""
    low, high = reader.settled(step.start, scope), reader.settled(step.end, scope)
    return binder("function", step.variable, body, scope), low, high, reader.show(low <= high)


def _induction(reader: Reader, step: steps.Induction, scope: Scope) -> None:
    fact, low, high, order = _interval(reader, step, step.fact, scope)
    places = () if reader.at_one_place else fact.places
    with reader.inside():
        reader.run(step.base, {**scope, step.variable: low})
        base = for_each(places, reader.show(fact.at(low)))
    with reader.any_number(lambda k: (low <= k) & (k < high)) as (k, for_all):
        before = reader.assume(fact.at(k), places)
        reader.run(step.step, {**scope, step.variable: k})
        later = for_all(for_each((before, *places), reader.show(fact.at(k + 1))))
    invariant = fact.with_parts(everywhere(fact.parts[0])) if places else fact
    given = WHOLE(low), WHOLE(high), order, base, later
    proof = reader.cite("rule_induction", invariant, low, high, *given, *places)
    reader.know(fact.at(high), reader.lemma(written(fact.at(high)), proof))


def _continuous(reader: Reader, f: Term, low: Term, high: Term) -> str:
    with reader.any_number(lambda x: between(low, x, high), whole=False) as (point, for_all):
        _, proof = Approach(reader, WORDS["around"](point)).continuous(f.at(X))
    return reader.lemma(reader.cite("continuous_on", f, low, high), for_all(proof))


def _increasing(reader: Reader, step: steps.Increasing, scope: Scope) -> None:
    f, low, high, order = _interval(reader, step, step.function, scope)
    with reader.any_number(lambda x: (low < x) & (x < high), whole=False) as (point, for_all):
        reader.run(step.steps, {**scope, step.variable: point})
        result, proof = slope(reader, f.at(X), point)
        sign = reader.show(ZERO < result if step.strict else ZERO <= result)
    rises = for_all(f"ex_intro _ {written(result)} (conj {proof} {sign})")
    first, last = f.at(low), f.at(high)
    fact = (first <= last) & low.equals(high).implies(first.equals(last))
    if step.strict:
        fact &= (low < high).implies(first < last)
    rule = "rule_increasing" if step.strict else "rule_nondecreasing"
    proof = reader.cite(rule, f, order, _continuous(reader, f, low, high), rises)
    reader.know(fact, reader.lemma(written(fact), proof))


def _root(reader: Reader, step: steps.Root, scope: Scope) -> Scope:
    f, low, high, order = _interval(reader, step, step.function, scope)
    crossing = (f.at(low) < 0) & (ZERO < f.at(high))
    proof = reader.cite("rule_root", f, order, _continuous(reader, f, low, high), crossing)
    root = reader.term(reader.atom(Term("root", (*f.parts, low, high), f.label)))
    fact = ((low < root) & (root < high)) & f.at(root).equals(0)
    reader.know(fact, reader.lemma(written(fact), proof))
    return {**scope, step.variable: root}


def _squeeze(reader: Reader, step: Squeeze, scope: Scope) -> None:
    limit, symbol = translate(step.limit, scope), step.limit.args[1]
    approach = Approach(reader, limit.parts[1], translate(step.near, scope))

    def shown(fact: Term) -> str:
        return approach.in_the_end(fact, lambda x: reader.run(step.steps, {**scope, symbol: x}))

    like, bound = (translate(term, {**scope, symbol: X}) for term in (step.like, step.bound))
    close = shown(between(-bound, limit.at(X) - like, bound))
    (end, tends), vanishes = approach.limit(like), approach.limit_is(bound, ZERO)
    proof = f"(Limit_is (tends_squeezed {function(limit)} {tends} {vanishes} {close}))"
    reader.know(replace(limit, head="has_limit") & limit.equals(end), proof)
    for defined in (x for x in conditions(limit) if x.head == "in_the_end"):
        reader.know(defined, shown(defined.at(X)))


def _read_for_all(reader: Reader, formula: Term) -> Proved:
    with reader.any_number(bound=True) as (index, for_all):
        fact, same = reader.formula(formula.at(index))
    normal = Term("for_all", (reader.term(fact),), index.label)
    return normal, reader.cite("read_for_all", function(formula), function(normal), for_all(same))


def _instance(reader: Reader, step: steps.Instance, scope: Scope) -> None:
    general, index = translate(step.general, scope), reader.settled(step.at, scope)
    reader.know(general.at(index), reader.cite(reader.show(general), index, WHOLE(index)))


def _generalize(reader: Reader, step: steps.Generalize, scope: Scope) -> None:
    general = translate(step.general, scope)
    with reader.any_number() as (index, for_all):
        reader.run(step.steps, {**scope, step.general.args[0]: index})
        proof = for_all(reader.show(general.at(index)))
    reader.know(general, proof)


def _substitute(reader: Reader, step: steps.Substitute, scope: Scope) -> None:
    first, second = reader.settled(step.first, scope), reader.settled(step.second, scope)
    f = binder("function", step.variable, step.term, scope)
    proof = reader.cite("@f_equal real real", f, first, second)
    reader.know(first.equals(second).implies(f.at(first).equals(f.at(second))), proof)


def use(cite: Callable[[Any, str], str], reader: Reader, step: Any, scope: Scope) -> None:
    """The rule Use. `cite` proves the conclusion of an axiom or a lemma, given its arguments."""
    statement = step.source.statement
    general = {x: variable_for(x, "any") for x in statement.variables}

    def places(formula: Any) -> tuple[str, ...]:
        return translate(formula, {x: variable.term for x, variable in general.items()}).places

    with reader.everywhere():
        values = {x: reader.settled(step.values.get(x, x), scope) for x in general}
        parts = [argument(general[x].kind, value) for x, value in values.items()]
        for x, value in values.items():
            if general[x].condition == "whole":
                parts.append(reader.show(WHOLE(value)))
            elif general[x].condition:
                parts.append(f"episodic_{written(value)}")
        parts += [for_each(places(x), reader.show(translate(x, values))) for x in statement.given]
        proof = reader.cite(cite(step.source, " ".join(parts)), *places(statement.then))
        reader.know(translate(statement.then, values), proof)


READERS = {"for_all": _read_for_all}
RULES = {
    steps.Derive: _derive,
    steps.Suppose: _suppose,
    steps.Induction: _induction,
    steps.Increasing: _increasing,
    steps.Root: _root,
    Squeeze: _squeeze,
    steps.Instance: _instance,
    steps.Generalize: _generalize,
    steps.Substitute: _substitute,
}
