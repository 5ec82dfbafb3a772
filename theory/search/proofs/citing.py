"""Instances of the author's claims and of the classics, found by matching terms with the goal's."""

from collections.abc import Iterator
from itertools import islice, product

import sympy
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from theory.proof import mdp_terms as terms
from theory.proof.language import Lemma, Use
from theory.proof.terms import ForAll, Sequence
from theory.search.proofs.position import Position
from theory.search.proofs.terms import subterms, used

Binding = dict[Symbol, Expr]

_MAX_BINDINGS = 200
_MAX_TRIED = 24
_MAX_INSTANCES = 6
_OF_MDPS = (terms.Value, terms.Iterate, terms.Greedy, terms.Backup, terms.Distance, terms.Norm)
_OF_NUMBERS = (sympy.Pow, sympy.exp, sympy.log, sympy.Sum)


def cited(position: Position, goal: Boolean) -> Iterator[Use]:
    """Instances of the author's claims whose hypotheses follow from what is known."""
    for lemma in position.lemmas:
        distinct = dict.fromkeys(islice(_assignments(lemma, _in_sight(position, goal)), 99))
        steps = (Use(lemma, dict(pairs)) for pairs in islice(distinct, _MAX_TRIED))
        yield from islice(filter(position.accepts, steps), _MAX_INSTANCES)


def classics(position: Position, goal: Boolean) -> Iterator[Use]:
    """The instances whose terms are all in sight. What one brings in, the later ones can use."""
    targets = _in_sight(position, goal)
    for lemma in position.classics:
        kinds = (terms.Value, terms.Iterate, terms.Backup)
        patterns = [x for x in subterms(lemma.statement.then) if isinstance(x, kinds)]
        # V* alone need not be in sight, since most bounds bring it in.
        patterns = [x for x in patterns if len(x.args) > 3] or patterns
        whole = (found for score, found in _bindings(patterns, targets) if score == len(patterns))
        for binding in islice(whole, _MAX_INSTANCES):
            if position.accepts(step := Use(lemma, binding)):
                targets = list(dict.fromkeys([*targets, *subterms(used(step))]))
                yield step


def _in_sight(position: Position, goal: Boolean) -> list[Basic]:
    return list(subterms(sympy.Tuple(goal, *(x for x in position.assumed if not x.has(ForAll)))))


def _fits(term: Basic, variable: Symbol) -> bool:
    if isinstance(term, Sequence) or isinstance(variable, Sequence):
        return type(term) is type(variable)
    is_whole_enough = bool(term.is_integer or not variable.is_integer)
    return is_whole_enough and terms.sort_of(term).fits(terms.sort_of(variable))


def _matched(pattern: Basic, target: Basic, binding: Binding) -> Binding | None:
    if isinstance(pattern, Symbol):
        agrees = binding.get(pattern, target) == target
        return {**binding, pattern: target} if agrees and _fits(target, pattern) else None
    if pattern.func != target.func or len(pattern.args) != len(target.args):
        return None
    if not pattern.args:
        return binding if pattern == target else None
    found: Binding | None = binding
    for part, other in zip(pattern.args, target.args, strict=True):
        found = None if found is None else _matched(part, other, found)
    return found


def _bindings(patterns: list[Basic], targets: list[Basic]) -> list[tuple[int, Binding]]:
    """Each with the number of patterns that it matches, the most first."""
    scored: list[tuple[int, Binding]] = [(0, {})]
    for pattern in patterns:
        alike = [target for target in targets if target.func == pattern.func]
        longer = [
            (score + 1, found)
            for (score, binding), target in product(scored, alike)
            if (found := _matched(pattern, target, binding)) is not None
        ]
        scored = sorted(longer + scored, key=lambda entry: -entry[0])[:_MAX_BINDINGS]
    return scored


def _assignments(lemma: Lemma, targets: list[Basic]) -> Iterator[tuple[tuple[Symbol, Expr], ...]]:
    """A variable that no match settles takes each simple term of its sort, its namesake first."""
    statement, variables = lemma.statement, lemma.statement.variables
    kinds = _OF_MDPS if terms.about_mdps(statement.then) else _OF_NUMBERS
    parts = subterms(sympy.Tuple(statement.then, *statement.given))
    simple = [x for x in targets if isinstance(x, Symbol | terms.Value | terms.Greedy)]

    def options(variable: Symbol) -> list[Expr]:
        alike = (x for x in simple if terms.sort_of(x) is terms.sort_of(variable))
        return sorted((x for x in alike if _fits(x, variable)), key=lambda x: x != variable)

    for _, binding in _bindings([x for x in parts if isinstance(x, kinds)], targets):
        choices = product(*([binding[x]] if x in binding else options(x) for x in variables))
        for choice in islice(choices, _MAX_INSTANCES):
            yield tuple(zip(variables, choice, strict=True))
