"""Closes a goal with small steps: it adds whichever one z3's latest countermodel violates.

The steps unfold its sums, and take instances of its for_all hypotheses and of the general lemmas.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import combinations, combinations_with_replacement, islice, permutations, product
from typing import Any

import sympy
import z3
from flint import arb
from sympy import Basic, E, Expr, Rational, Sum, exp, log
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, up_to
from theory.proof import language
from theory.proof.axioms import LOG_OF_E, LOG_OF_POWER, LOG_OF_PRODUCT, POWER_STEP, a, b, k, x, y
from theory.proof.evaluate import enclose
from theory.proof.knowledge import Formula, normal
from theory.proof.language import Evaluate, Instance, ProofError, Step, Steps, Unfold, Use
from theory.proof.precision import working_precision
from theory.proof.terms import Element, unfold
from theory.search import library
from theory.search.proofs import terms as t
from theory.search.proofs.citing import cited
from theory.search.proofs.position import Position, value_in

Candidate = tuple[Step, list[Formula]]  # a step, and the facts that it adds

_EFFORT = 0.25
_MAX_STALLS = 3
Power = tuple[Expr, Expr]  # base and exponent
Group = tuple[Callable[["Sight"], Iterable[Step]], ...]

_MAX_UNFOLDED = 12
_MAX_SUBSTITUTIONS = 24


def close(position: Position, goal: Boolean, groups: Iterable[Group]) -> Steps | None:
    """The fewest steps found after which real arithmetic shows the goal."""
    checker = position.checker
    with position.supposing():
        try:
            denial = z3.Not(checker.formula(goal, position.scope))
        except ProofError:
            return None
        known = [*checker.known(), denial]
        answer, solver = checker.solver.solve(known, 4 * _EFFORT)
        if answer == z3.unsat:
            return ()
        model, sight = solver.model() if answer == z3.sat else None, Sight(position, goal)
        for group in groups:
            steps = (step for family in group for step in family(sight))
            if (found := _refined(position, known, model, steps)) is not None:
                return found
    return None


def _added(position: Position, step: Step) -> list[Formula]:
    inherited = len(position.checker.facts)
    with position.supposing():
        return position.checker.known()[inherited:] if position.take(step) else []


def _refined(
    position: Position, known: list[Formula], model: Any, steps: Iterable[Step]
) -> Steps | None:
    def solve(candidates: list[Candidate]) -> tuple[Any, Any]:
        added = (fact for _, facts in candidates for fact in facts)
        return position.checker.solver.solve([*known, *added], _EFFORT)

    def is_violated(candidate: Candidate) -> bool:
        return model is None or not z3.is_true(value_in(model, z3.And(candidate[1])))

    chosen: list[Candidate] = []
    unused: list[Candidate] = []
    stalls = 0
    for step in steps:
        if not (facts := _added(position, step)):
            continue
        unused.append((step, facts))
        candidate = next(filter(is_violated, unused[-1:]), None)
        while candidate is not None:
            unused = [other for other in unused if other is not candidate]
            answer, solver = solve([*chosen, candidate])
            if answer == z3.unsat:
                for dropped in chosen:
                    others = [other for other in chosen if other is not dropped]
                    chosen = others if solve([*others, candidate])[0] == z3.unsat else chosen
                return tuple(step for step, _ in (*chosen, candidate))
            if answer == z3.sat:
                chosen, model = [*chosen, candidate], solver.model()
            elif (stalls := stalls + 1) == _MAX_STALLS:
                return None
            candidate = next(filter(is_violated, unused), None)
    return None


def unfoldings(position: Position, goal: Boolean) -> tuple[list[Unfold], list[Basic]]:
    """Unfolds a sum to its end if it is short, down to a shorter one like it, or else once if it
    is the goal's own. Also gives the formulas with the terms that come to light.
    """
    seen = [goal, *position.assumed[::-1]]
    sums, known = t.finite_sums(*seen), t.finite_sums(*position.assumed)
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
    return list(steps), [unfold(formula) for formula in seen]


def instances(position: Position, seen: list[Basic]) -> dict[Instance, Boolean]:
    """Those of the for_alls that speak of a term in sight, or of one that these bring in."""
    found: dict[Instance, Boolean] = {}
    for _ in range(2):
        elements = t.elements(*seen, *map(unfold, found.values()))
        for general in t.general_facts(position.assumed):
            index, fact = general.args
            places = [place for element in elements for place in t.matches(general, element)]
            if not t.elements(unfold(fact)):
                places = [symbol for symbol in position.scope if symbol.is_integer]
            found |= {Instance(general, at): put(fact, {index: at}) for at in dict.fromkeys(places)}
    return found


def powers_in(*formulas: Basic) -> list[Power]:
    found = (term for term in t.special_terms(*formulas) if not isinstance(term, log | Sum))
    pairs = map(t.as_power, found)
    return list(dict.fromkeys((base, sympy.expand(exponent)) for base, exponent in pairs))


def power_laws(powers: list[Power]) -> Iterator[Use]:
    """The checker splits an exponent by itself only if it sees that the base is not zero."""
    powers = [(base, exponent) for base, exponent in powers if exponent.is_integer]
    for (base, low), (other, high) in permutations(powers, 2):
        if base == other and (gap := high - low).is_Integer and gap <= _MAX_UNFOLDED:
            yield from (Use(POWER_STEP, {b: base, k: low + up}) for up in range(gap))
    for (base, first), (other, second) in combinations_with_replacement(powers, 2):
        if base == other and (base, sympy.expand(first + second)) in powers:
            yield Use(library.EXPONENT_SUM, {b: base, k: first, library.i: second})


class Sight:
    """What is in sight at a goal. `powers` also has the parts that the checker splits them into."""

    def __init__(self, position: Position, goal: Boolean) -> None:
        self.position, self.goal = position, goal
        self.unfolds, self.seen = unfoldings(position, goal)
        self.instances = instances(position, self.seen)
        self.seen += map(unfold, self.instances.values())
        self.special, written = t.special_terms(*self.seen), powers_in(*self.seen)
        parts = [
            (base, unit)
            for base, exponent in written
            for part in sympy.Add.make_args(exponent)
            if (unit := part.as_coeff_Mul()[1]) != 1
        ]
        self.powers = list(dict.fromkeys(written + parts))
        self.plain_powers = [(base, exponent) for base, exponent in self.powers if base is not E]
        self.log_arguments = [term.args[0] for term in self.special if isinstance(term, log)]


def _same(first: Expr, second: Expr) -> bool:
    return bool(normal(first - second) == 0)


def _enclosures(constant: Expr) -> Iterator[Step]:
    try:
        with working_precision(256):
            value = arb(enclose(constant, {}))
            lows = {scale: (value * scale).floor().unique_fmpz() for scale in (10**3, 10**30)}
    except ArithmeticError:
        return
    for scale, low in lows.items():
        if low is not None:
            yield Evaluate(sympy.Ge(constant, Rational(int(low), scale), evaluate=False))
            yield Evaluate(sympy.Lt(constant, Rational(int(low) + 1, scale), evaluate=False))


def _identities(sight: Sight) -> Iterator[Step]:
    yield from (*sight.unfolds, *sight.instances)
    yield from cited(sight.position, sight.goal)
    yield from power_laws(powers := sight.plain_powers)
    for base, exponent in powers:
        if base.is_Pow:
            yield Use(library.POWER_OF_POWER, {b: base.base, x: base.exp, y: exponent})
    for (first, exponent), (second, other) in combinations_with_replacement(powers, 2):
        results = [1, *(base for base, power in powers if power == exponent)]
        if exponent == other and any(_same(first * second, result) for result in results):
            yield Use(library.POWER_OF_PRODUCT, {a: first, b: second, x: exponent})
    yield from islice(_substitutions(sight), _MAX_SUBSTITUTIONS)


def _substitutions(sight: Sight) -> Iterator[Step]:
    """Terms of a sequence whose indices are written differently, and may yet be equal."""
    for first, second in combinations(t.elements(*sight.seen), 2):
        (sequence, here), (other, there) = first.args, second.args
        if sequence == other and not sympy.expand(here - there).is_number:
            index = sight.position.fresh(sight.goal)
            yield language.Substitute(index, here, there, Element(sequence, index))


def _comparisons(sight: Sight) -> Iterator[Step]:
    for term in sight.special:
        if not term.free_symbols and not isinstance(term, Sum):
            yield from _enclosures(term)
    for (first, exponent), (second, other) in combinations(sight.powers, 2):
        if first == second and not (exponent - other).is_number:
            yield Use(library.EXPONENT_ORDER, {b: first, x: exponent, y: other})
        if exponent == other:
            yield Use(library.POWER_ORDER, {a: first, b: second, x: exponent})
            for low, high in permutations((first, second)):
                yield Use(library.WHOLE_POWER_ORDER, {a: low, b: high, k: exponent})
    for base, exponent in sight.plain_powers:
        if not exponent.is_number:
            yield Use(library.EXPONENT_ORDER, {b: base, x: exponent, y: 1})
    for first, second in combinations(sight.log_arguments, 2):
        yield Use(library.LOG_ORDER, {x: first, y: second})


def _tangents(sight: Sight) -> Iterator[Step]:
    for base, exponent in sight.plain_powers:
        if exponent.is_integer:
            for lemma in (library.BERNOULLI, library.REVERSE_BERNOULLI):
                yield Use(lemma, {b: base, k: exponent})
        else:
            yield Use(library.REAL_BERNOULLI, {b: base, x: exponent})
    for base, exponent in sight.powers:
        if base is E and exponent != 1:
            for at in (exponent, -exponent, exponent - 1):
                yield Use(library.EXP_TANGENT, {x: at})
    for argument in sight.log_arguments:
        yield from _log_bounds(argument)


def _log_bounds(argument: Expr) -> Iterator[Step]:
    if argument is E:
        yield Use(LOG_OF_E)
    elif argument.is_number:
        yield from _enclosures(log(argument, evaluate=False))
    else:
        yield from (Use(lemma, {x: argument}) for lemma in (library.LOG_TANGENT, library.LOG_ABOVE))


def _expanded_log(argument: Expr) -> Iterator[Step]:
    """Steps that write the logarithm of a product or power by those of its parts."""
    if argument.is_Mul:
        first, rest = argument.as_two_terms()
        yield Use(LOG_OF_PRODUCT, {x: first, y: rest})
        yield from (*_expanded_log(first), *_expanded_log(rest))
    elif argument.is_Pow or isinstance(argument, exp):
        base, exponent = t.as_power(argument)
        yield Use(LOG_OF_POWER, {b: base, x: exponent})
        yield from _expanded_log(base)
    elif argument is E:
        yield Use(LOG_OF_E)


def _log_identities(sight: Sight) -> Iterator[Step]:
    for argument in sight.log_arguments:
        yield from _expanded_log(argument)
    yield from _enclosures(E)
    for first, second in permutations([*sight.log_arguments, E, 1 / E], 2):
        if (second / first).free_symbols:
            yield Use(LOG_OF_PRODUCT, {x: first, y: second / first})
            yield from (*_expanded_log(first), *_log_bounds(second / first))


def _logarithms(sight: Sight) -> Iterator[Step]:
    """Compares powers through their logarithms."""
    for base in dict.fromkeys(base for base, _ in sight.powers):
        yield from _log_bounds(base)
    for (base, exponent), sign in product(sight.plain_powers, (1, -1)):
        yield Use(library.POWER_STEEP_TANGENT, {b: base, x: sign * exponent})
    for (first, power), (second, other) in combinations(sight.powers, 2):
        for sign in (1, -1) if first != second else ():
            yield Use(library.POWERS_BY_LOGS, {b: first, x: power, a: second, y: sign * other})
    for (base, exponent), argument in product(sight.powers, sight.log_arguments):
        for sign in (1, -1) if argument != base else ():
            yield Use(library.POWER_BY_LOGS, {b: base, x: sign * exponent, y: argument})
        if _same(base * argument, 1):
            yield Use(LOG_OF_PRODUCT, {x: base, y: argument})


def _thresholds(sight: Sight) -> Iterator[Step]:
    """Where a relation in the goal is linear in a power, compares it with what is left."""
    unknown = sympy.Dummy()
    for relation, term in product(sympy.ordered(sight.goal.atoms(Relational)), sight.special):
        gap = t.slack(relation).xreplace({term: unknown})
        if term.is_Pow and (slope := gap.diff(unknown)) != 0 and not slope.has(unknown):
            threshold = sympy.factor(-gap.xreplace({unknown: 0}) / slope)
            yield from (*_expanded_log(threshold), *_log_bounds(threshold))
            yield Use(library.POWER_BY_LOGS, {b: term.base, x: term.exp, y: threshold})


def _gaps(sight: Sight) -> Iterator[Step]:
    for (first, exponent), (second, other) in permutations(sight.plain_powers, 2):
        if exponent == other:
            yield Use(library.POWER_GAP, {a: first, b: second, k: exponent})


# A group's families accumulate. The groups stay apart, because each new unknown slows z3 down.
BOUNDS: Group = (_identities, _comparisons, _tangents)
_LOGS: Group = (_identities, _logarithms, _comparisons, _log_identities, _tangents, _thresholds)
_GAPS: Group = (_identities, _gaps, _comparisons, _tangents)

by_identities = partial(close, groups=[(_identities,)])
by_bounds = partial(close, groups=[BOUNDS])
by_logarithms = partial(close, groups=[_LOGS, _GAPS])
by_any_lemma = partial(close, groups=[BOUNDS, _LOGS, _GAPS])
