"""Instances of the author's claims and of the classics, found by matching terms with the goal's."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import sympy
from sympy import Basic, Expr, Symbol
from sympy.logic.boolalg import Boolean

from theory.proof import mdp_terms as terms
from theory.proof import terms as sequence_terms
from theory.proof.language import Lemma, Steps, Use
from theory.proof.terms import Element, ForAll
from theory.search.proofs.goals import used
from theory.search.proofs.mdp.averaging import LEVELS, Level, by_averaging
from theory.search.proofs.mdp.problem import Known, subterms
from theory.search.proofs.position import Position

Binding = dict[Symbol, Expr]

_MAX_BINDINGS = 200
_MAX_TRIED = 24
_MAX_INSTANCES = 6


def by_rules(position: Position, goal: Boolean, levels: int = len(LEVELS)) -> Steps | None:
    """Averaging at so many levels, with the help of the lemmas that may be cited."""
    cited, classics = list(instances(position, goal)), list(_classics(position, goal))
    quick, rest = LEVELS[:levels][:2], LEVELS[2:levels]
    ways: list[tuple[Sequence[Known], Sequence[Level]]] = [(cited, LEVELS[:2])] if cited else []
    if classics and goal.has(Element):  # One step of an algorithm is plainest by its lemma.
        ways += [(classics, quick[:1])]
    ways += [((), quick), (classics, quick), ((), rest)] if classics else [((), LEVELS[:levels])]
    ways += [(cited, LEVELS[2:])] if cited and rest else []
    found = (by_averaging(position, goal, known, tried) for known, tried in ways if tried)
    return next((steps for steps in found if steps is not None), None)


def _matched(pattern: Basic, target: Basic, binding: Binding) -> Binding | None:
    if isinstance(pattern, Symbol):
        fits = terms.sort_of(target).fits(terms.sort_of(pattern))
        fits &= not isinstance(pattern, sequence_terms.Sequence) or type(pattern) is type(target)
        if not fits or binding.get(pattern, target) != target:
            return None
        return {**binding, pattern: target}
    if pattern.func != target.func or len(pattern.args) != len(target.args):
        return None
    if not pattern.args:
        return binding if pattern == target else None
    found: Binding | None = binding
    for part, other in zip(pattern.args, target.args, strict=True):
        found = None if found is None else _matched(part, other, found)
    return found


def _shapes(formula: Basic) -> list[Basic]:
    kinds = (terms.Value, terms.Iterate, terms.Greedy, terms.Backup, terms.Distance, terms.Norm)
    return [part for part in subterms(formula) if isinstance(part, kinds)]


def _bindings(lemma: Lemma, whole: Basic) -> Iterator[Binding]:
    """Those under which most of the lemma's terms occur in `whole` come first."""
    targets = _shapes(whole)
    scored: list[tuple[int, Binding]] = [(0, {})]
    for pattern in _shapes(sympy.Tuple(lemma.statement.then, *lemma.statement.given)):
        longer = [
            (score + 1, found)
            for (score, binding), target in product(scored, targets)
            if (found := _matched(pattern, target, binding)) is not None
        ]
        scored = sorted(longer + scored, key=lambda entry: -entry[0])[:_MAX_BINDINGS]
    others = [x for x in subterms(whole) if isinstance(x, Symbol | terms.Value | terms.Greedy)]
    for _, binding in scored:
        missing = [x for x in lemma.statement.variables if x not in binding]
        options = [
            sorted(
                (y for y in others if terms.sort_of(y) is terms.sort_of(x)), key=lambda y: y != x
            )
            for x in missing
        ]
        for choice in islice(product(*options), _MAX_INSTANCES):
            yield {**binding, **dict(zip(missing, choice, strict=True))}


def _in_sight(position: Position, goal: Boolean) -> Basic:
    return sympy.Tuple(goal, *(fact for fact in position.assumed if not fact.has(ForAll)))


def _instance(position: Position, lemma: Lemma, binding: Binding) -> Known | None:
    step = Use(lemma, {x: binding[x] for x in lemma.statement.variables})
    with position.supposing():
        accepted = position.take((step,))
    return Known(used(step), (step,)) if accepted else None


def _classics(position: Position, goal: Boolean) -> Iterator[Known]:
    """The instances whose terms are all in sight. What one brings in, the later ones can use."""
    targets = _shapes(_in_sight(position, goal))
    for lemma in position.classics:
        shapes = _shapes(lemma.statement.then)
        patterns = [x for x in shapes if isinstance(x, terms.Value | terms.Iterate | terms.Backup)]
        # V* alone need not be in sight, since most bounds bring it in.
        patterns = [x for x in patterns if len(x.args) > 3] or patterns
        bindings: list[Binding] = [{}]
        for pattern in patterns:
            matches = (_matched(pattern, x, binding) for binding, x in product(bindings, targets))
            bindings = [found for found in matches if found is not None]
        for binding in bindings[:_MAX_INSTANCES]:
            if (known := _instance(position, lemma, binding)) is not None:
                targets = list(dict.fromkeys([*targets, *_shapes(known.formula)]))
                yield known


def instances(position: Position, goal: Boolean) -> Iterator[Known]:
    """Those whose hypotheses follow from what is known."""
    whole = _in_sight(position, goal)
    for lemma in position.lemmas:
        if not terms.about_mdps(lemma.statement.then):
            continue
        distinct = dict.fromkeys(frozenset(x.items()) for x in islice(_bindings(lemma, whole), 99))
        found = 0
        for pairs in islice(distinct, _MAX_TRIED):
            if (known := _instance(position, lemma, dict(pairs))) is not None:
                yield known
                if (found := found + 1) == _MAX_INSTANCES:
                    break
