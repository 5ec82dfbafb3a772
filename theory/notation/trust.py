"""The checker's rules and axioms, listed from the objects that it really uses."""

import inspect
from collections.abc import Iterable, Iterator

import sympy

from theory.notation.mdp_notation import Words
from theory.notation.plain import listing, statement_text
from theory.proof import axioms
from theory.proof import mdp_terms as terms
from theory.proof.checker import RULES, Theorem
from theory.proof.language import Lemma, Statement, Step, Steps, field_types


def rules() -> dict[str, str]:
    return {rule.__name__: _meaning(rule) for rule in RULES}


def arguments() -> dict[str, list[str]]:
    """Those of each rule, of which its meaning speaks."""
    return {rule.__name__: list(inspect.signature(rule).parameters) for rule in RULES}


def beneath(theorems: Iterable[Theorem]) -> list[Theorem]:
    """These theorems and every one that they cite, at any remove, each after those it cites."""
    found: dict[Lemma, Theorem] = {}

    def add(theorem: Theorem) -> None:
        if theorem.lemma not in found:
            for use in theorem.uses:
                add(use)
            found[theorem.lemma] = theorem

    for theorem in theorems:
        add(theorem)
    return list(found.values())


def rules_beneath(*theorems: Theorem) -> list[str]:
    """The rules in the theorems' proofs and in every proof that those cite."""
    used = {type(step) for theorem in beneath(theorems) for step in every_step(theorem.lemma.steps)}
    return [rule.__name__ for rule in RULES if rule in used]


def every_step(steps: Iterable[object]) -> Iterator[object]:
    """These steps or hints, and the steps within them at any depth."""
    for step in steps:
        yield step
        for inner in inner_steps(step).values():
            yield from every_step(inner)


def inner_steps(step: object) -> dict[str, Steps]:
    kinds = field_types(step) if isinstance(step, Step) else {}
    return {name: getattr(step, name) for name, kind in kinds.items() if kind == Steps}


def mdp_terms() -> dict[str, str]:
    """What each term about MDPs means. The notation is defined from these."""
    kinds = (kind for kind in vars(terms).values() if isinstance(kind, type))
    public = (kind for kind in kinds if not kind.__name__.startswith("_"))
    roots = (terms.Variable, terms.Operation)
    operations = (kind for kind in public if issubclass(kind, roots) and kind not in roots)
    return {kind.__name__: _meaning(kind) for kind in operations}


def _meaning(kind: type) -> str:
    """The first paragraph of its docstring."""
    return " ".join((inspect.getdoc(kind) or "").partition("\n\n")[0].split())


def axiom_statements() -> dict[str, Statement]:
    """The axioms of terms, each with its own term in place, and then the others."""
    with sympy.evaluate(False):
        of_terms = {
            axiom.name: Statement((), axiom.fact.xreplace({axioms.value: axiom.term}))
            for axiom in axioms.TERM_AXIOMS.values()
        }
    return of_terms | {axiom.name: axiom.statement for axiom in axioms.AXIOMS}


def axiom_clauses() -> dict[str, list[Words]]:
    """Each axiom as a list of the things that it says."""
    return {
        name: list(_clauses(axiom.given, axiom.then)) for name, axiom in axiom_statements().items()
    }


def _clauses(given: tuple[sympy.Basic, ...], fact: sympy.Basic) -> Iterator[Words]:
    if isinstance(fact, sympy.And):
        for part in fact.args:
            yield from _clauses(given, part)
    elif isinstance(fact, sympy.Implies):
        yield from _clauses((*given, fact.args[0]), fact.args[1])
    elif given:
        yield "if ", *listing([(condition,) for condition in given]), ", then ", fact
    else:
        yield (fact,)


def trusted_base() -> dict[str, dict[str, str]]:
    statements = {name: statement_text(axiom) for name, axiom in axiom_statements().items()}
    return {"rules": rules(), "terms": mdp_terms(), "axioms": statements}
