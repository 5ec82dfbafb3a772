"""Closes a goal by unfolding its sums and taking instances of the for_all hypotheses."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, combinations_with_replacement, islice, permutations

import sympy
from sympy import Basic, Eq, Expr, Implies, Le, Sum
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, up_to
from theory.proof.axioms import POWER_STEP, a, b, k
from theory.proof.language import Instance, Step, Steps, Substitute, Suppose, Unfold, Use
from theory.proof.terms import Element, ForAll, rebuilt, unfold
from theory.search import library
from theory.search.proofs.close import close
from theory.search.proofs.goals import Tactic, conjuncts, used
from theory.search.proofs.instances import EVERYDAY, Family, Terms
from theory.search.proofs.position import Position
from theory.search.proofs.sequences import terms as t

_MAX_UNFOLDED = 8
_MAX_INSTANCES = 24
_ROUNDS = 4


def finish(position: Position, goal: Boolean, *, thorough: bool = False) -> Steps | None:
    """`thorough` also follows a recurrence for several steps, and tries the standard bounds."""
    unfolds, seen = _unfoldings(goal, position.assumed[::-1], thorough)
    generals = t.general_facts(position.assumed)
    near = _instances(position, generals, seen, {})
    bounds = [
        general
        for general in generals
        if len({x.args[1] for x in t.elements(general.args[1])}) == 1
    ]
    near |= _instances(position, bounds, list(near.values()), near)
    seen += near.values()
    cited, identities, *standard = EVERYDAY[0]
    powers = _powers(seen)

    def of_other_bases(terms: Terms) -> Iterator[Step]:
        if len({base for base, _ in powers}) > 1:
            yield from identities(replace(terms, all=[], powers=powers))
        for (low, exponent), (high, other) in permutations(powers, 2):
            if exponent == other and exponent.is_integer:
                yield Use(library.WHOLE_POWER_ORDER, {a: low, b: high, k: exponent})

    def further(_: Terms) -> Iterator[Step]:
        taken = dict(near)
        for _round in range(_ROUNDS):
            taken |= _instances(position, generals, list(taken.values()), taken)
        yield from islice((step for step in taken if step not in near), _MAX_INSTANCES)

    families: list[Family] = [
        lambda _: iter([*unfolds, *near]),
        lambda _: _power_laws(powers),
        *(of_other_bases, cited),
        lambda _: _substitutions(position, goal, seen),
    ]
    families += [further, *standard] if thorough else []
    return close(position, goal, [families])


def with_instances(position: Position, goal: Boolean, prove: Tactic) -> Steps | None:
    """For a tactic that must be told the facts: those of the for_alls and sums that are in sight.

    The first try leaves out each instance that brings in another index, as most proofs can.
    """
    unfolds, seen = _unfoldings(goal, position.assumed[::-1], thorough=False)
    generals, seen = t.general_facts(position.assumed), [unfold(term) for term in seen]
    indices = {sympy.expand(element.args[1]) for element in t.elements(*seen)}
    every = _instances(position, generals, seen, {})
    every |= _instances(position, generals, [*map(unfold, every.values())], every)
    in_goal = t.elements(unfold(goal))
    near: list[tuple[Step, list[Boolean]]] = []  # each with what it says
    wider: list[tuple[Step, list[Boolean]]] = []
    for instance, fact in every.items():
        elements = t.elements(unfold(fact))
        is_near = {sympy.expand(element.args[1]) for element in elements} <= indices
        if (is_near or set(elements) & set(in_goal)) and (facts := _asserted(position, fact)):
            (near if is_near else wider).append(_plainest(position, instance, facts))
    near += [(step, facts) for step in unfolds if (facts := _unfolded(position, step.total))]
    laws = _power_laws(_powers(seen))
    near += [(law, [used(law)]) for law in laws if not position.shows(used(law))]
    for told in (near, near + wider) if wider else (near,):
        with position.supposing():
            taken = [(step, facts) for step, facts in told if position.take((step,))]
            known = (fact for _, facts in taken for fact in facts)
            steps = prove(replace(position, assumed=(*position.assumed, *known)), goal)
        if steps is not None:
            return _needed(position, goal, [step for step, _ in taken], steps)
    return None


def _asserted(position: Position, fact: Boolean) -> list[Boolean]:
    """The parts of a fact whose conditions on the index are met."""
    if isinstance(fact, Implies) and not fact.args[0].has(Element):
        return _asserted(position, fact.args[1]) if position.shows(fact.args[0]) else []
    parts = conjuncts(fact)
    return parts if len(parts) == 1 else [x for part in parts for x in _asserted(position, part)]


def _plainest(position: Position, step: Step, facts: list[Boolean]) -> tuple[Step, list[Boolean]]:
    """Past a schedule's corner, only its last value matters. Its formula would slow z3 down."""
    if len(facts) == 1 and isinstance(facts[0], Eq) and facts[0].has(sympy.Min, sympy.Max):
        term, formula = facts[0].args
        for last in sorted((x for x in formula.free_symbols if type(x) is sympy.Symbol), key=str):
            plain = Suppose(sympy.true, rebuilt(Eq, (term, last)), (step,))
            with position.supposing():
                if position.take((plain,)):
                    return plain, [plain.fact]
    return step, facts


def _unfolded(position: Position, total: Sum) -> list[Boolean]:
    first, last = t.ends(total)
    if position.shows(rebuilt(Le, (first, last))):
        return [rebuilt(Eq, (total, up_to(total, last - 1) + t.term_at(total, last)))]
    return [rebuilt(Eq, (total, 0))] if position.shows(rebuilt(sympy.Lt, (last, first))) else []


def _needed(position: Position, goal: Boolean, first: list[Step], steps: Steps) -> Steps:
    """The steps, after those of the first ones that they cannot do without."""
    for step in first[::-1] if len(first) > 1 else ():
        others = [other for other in first if other != step]
        with position.supposing():
            if position.take((*others, *steps)) and position.shows(goal):
                first = others
    return *first, *steps


def _unfoldings(
    goal: Boolean, assumed: tuple[Boolean, ...], thorough: bool
) -> tuple[list[Unfold], list[Basic]]:
    """Unfolds a sum to its end if it is short, down to a shorter one like it, or else once if it
    is the goal's own. Also gives the formulas with the terms that come to light.
    """
    sums, seen = t.finite_sums(goal, *assumed), [goal, *assumed]
    known = [] if thorough else t.finite_sums(*assumed)
    steps: dict[Unfold, None] = {}
    for whole in sums:  # The list grows by the inner sums.
        last = t.ends(whole)[1]
        alike = (total for total in sums if up_to(total, last) == up_to(whole, last))
        gaps = [t.length(whole) + 1, *(sympy.expand(last - t.ends(total)[1]) for total in alike)]
        least = int(whole not in known or goal.has(whole))
        depth = max([least, *(int(gap) for gap in gaps if gap.is_Integer and gap <= _MAX_UNFOLDED)])
        for back in range(depth):
            steps[Unfold(up_to(whole, last - back))] = None
            if t.length(whole) != back:
                seen.append(t.term_at(whole, last - back))
                sums += [total for total in t.finite_sums(seen[-1]) if total not in sums]
    return list(steps), seen


def _instances(
    position: Position, generals: list[ForAll], seen: list[Basic], taken: dict[Instance, Basic]
) -> dict[Instance, Basic]:
    """The new instances that speak of a term in sight, and what each says."""
    found = {}
    for general in generals:
        index, fact = general.args
        places = [place for element in t.elements(*seen) for place in t.matches(general, element)]
        if not t.elements(unfold(fact)):
            places = [symbol for symbol in position.scope if symbol.is_integer]
        for step in (Instance(general, place) for place in places):
            if step not in taken and step not in found:
                found[step] = put(fact, {index: step.at})
    return found


def _powers(seen: list[Basic]) -> list[tuple[Expr, Expr]]:
    found = (p.args for p in t.unbound(sympy.Tuple(*seen)) if p.is_Pow and not p.exp.is_Integer)
    return list(dict.fromkeys((base, sympy.expand(exponent)) for base, exponent in found))


def _power_laws(powers: list[tuple[Expr, Expr]]) -> Iterator[Use]:
    """The checker splits an exponent by itself only if it sees that the base is not zero."""
    powers = [(base, exponent) for base, exponent in powers if exponent.is_integer]
    for (base, low), (other, high) in permutations(powers, 2):
        if base == other and (gap := high - low).is_Integer and gap <= _MAX_UNFOLDED:
            yield from (Use(POWER_STEP, {b: base, k: low + up}) for up in range(gap))
    for (base, first), (other, second) in combinations_with_replacement(powers, 2):
        if base == other and (base, sympy.expand(first + second)) in powers:
            yield Use(library.EXPONENT_SUM, {b: base, k: first, library.i: second})


def _substitutions(position: Position, goal: Boolean, seen: list[Basic]) -> Iterator[Step]:
    """Terms whose indices are written differently, and may yet be equal."""
    index = position.fresh(goal, integer=True)
    pairs = combinations([*t.elements(*seen), *t.finite_sums(*seen)], 2)
    steps = []
    for pair in pairs:
        (shape, first), (other, second) = (_opened(term, index) for term in pair)
        if shape == other and not sympy.expand(first - second).is_number:
            steps.append(Substitute(index, first, second, shape))
    return islice(steps, _MAX_INSTANCES)


def _opened(term: Element | Sum, index: Expr) -> tuple[Expr, Expr]:
    if isinstance(term, Element):
        return Element(term.args[0], index), term.args[1]
    return up_to(term, index), t.ends(term)[1]
