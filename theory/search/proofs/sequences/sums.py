"""Guesses facts about sums: that one is a multiple of another, and bounds from the hypotheses.

Each guess is a fact for every length, to be proved by induction.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations, product

import sympy
from sympy import Eq, Expr, Ge, Sum, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, sum_over, up_to
from theory.proof.terms import Element, ForAll, rebuilt, with_parts
from theory.search.proofs.goals import Guess
from theory.search.proofs.position import Position
from theory.search.proofs.sequences import terms as t

_MAX_ELIMINATIONS = 4


def in_step(goal: Boolean, index: Symbol) -> Iterator[Guess]:
    """The goal with its sums all cut short by the same number of terms."""
    sums = [total for total in t.finite_sums(goal) if not t.length(total).is_number]
    if len(sums) > 1 and (shortest := _shortest(sums)) is not None:
        first, last = t.ends(shortest)
        cut = {total: up_to(total, sympy.expand(index + t.ends(total)[1] - last)) for total in sums}
        yield Guess(_replaced(goal, cut), first - 1, last)


def _shortest(sums: Sequence[Sum]) -> Sum | None:
    """None unless their lengths differ by fixed numbers."""
    extra = {total: t.length(total) - t.length(sums[0]) for total in sums}
    return min(sums, key=extra.__getitem__) if all(e.is_Integer for e in extra.values()) else None


def _replaced(term: sympy.Basic, sums: dict[Sum, Expr]) -> sympy.Basic:
    if isinstance(term, Sum | ForAll):
        return sums.get(term, term)
    return with_parts(term, [_replaced(part, sums) for part in term.args])


def multiples(formulas: Sequence[Boolean], index: Symbol) -> Iterator[list[Guess]]:
    """For pairs of sums, how the terms of one are a multiple of the other's: in the same order,
    after a first term, or in reverse. Failing that, their difference, if it is simpler."""
    sums = [total for total in t.finite_sums(*formulas) if not t.length(total).is_number]
    for total, other in permutations(sums, 2):
        extra = t.length(total) - t.length(other)
        if up_to(total, index) == up_to(other, index) or not extra.is_Integer:
            continue
        (start, end), (first, last) = t.ends(total), t.ends(other)
        guesses = []
        for skipped in (0, 1):
            there = sympy.expand(index - first + start + skipped)
            if (
                ratio := _ratio(t.term_at(total, there), t.term_at(other, index), index)
            ) is not None:
                right = skipped * t.term_at(total, start) + ratio * up_to(other, index)
                fact = rebuilt(Eq, (up_to(total, there), right))
                guesses.append(Guess(fact, first - 1, last + min(extra - skipped, 0)))
        there = sympy.expand(start + last - index)
        ratio = _ratio(t.term_at(other, index), t.term_at(total, there), index)
        if extra == 0 and ratio is not None:
            left = up_to(other, index) + ratio * up_to(total, sympy.expand(end + first - index - 1))
            guesses.append(Guess(rebuilt(Eq, (left, ratio * total)), first - 1, last))
        if not guesses and start == first and extra > 0:
            place = total.limits[-1][0]
            change = t.simplified(t.term_at(total, index) - t.term_at(other, index))
            if change.free_symbols < total.function.free_symbols - {place} | {index}:
                added = sum_over(put(change, {index: place}), place, first, index)
                fact = rebuilt(Eq, (up_to(total, index), up_to(other, index) + added))
                guesses.append(Guess(fact, first - 1, last))
        yield guesses


def _ratio(above: Expr, below: Expr, index: Symbol) -> Expr | None:
    """Their ratio, if it is the same for each index and divides by nothing."""
    ratio = t.simplified(above / below)
    divides = any(p.is_Pow and p.exp.could_extract_minus_sign() for p in t.unbound(ratio))
    return None if ratio.has(index, sympy.nan, sympy.zoo) or divides else ratio


def estimates(position: Position, goal: Boolean, index: Symbol) -> Iterator[Guess]:
    """Bounds for the goal's sums that hold no sum over a sequence, and that would help."""
    sums = [total for total in t.finite_sums(goal) if total.has(Element)]
    if not (sums and isinstance(goal, Relational)) or (shortest := _shortest(sums)) is None:
        return
    gap = _gap(goal)
    names = {total: sympy.Dummy() for total in sums}
    weights = {total: _replaced(gap, names).diff(name) for total, name in names.items()}
    if any(weight.has(*names.values()) for weight in weights.values()):
        return
    first, last = t.ends(shortest)
    places = {total: sympy.expand(index + t.ends(total)[0] - first) for total in sums}
    summand = sympy.Add(*(weights[total] * t.term_at(total, places[total]) for total in sums))
    left = sympy.Add(*(weights[total] * up_to(total, places[total]) for total in sums))
    exact = isinstance(goal, Eq)
    with position.supposing(index >= first, index <= last, new=index) as inside:
        found = next(_estimates(inside, summand, index, exact, _MAX_ELIMINATIONS), None)
    if found is not None:
        potential, rest = found
        right = put(potential, {index: first}) - put(potential, {index: index + 1})
        ratio = None if rest == 0 else _ratio(put(rest, {index: index + 1}), rest, index)
        if ratio is not None and position.shows(rebuilt(sympy.Ne, (ratio, 1))):
            right += (put(rest, {index: first}) - put(rest, {index: index + 1})) / (1 - ratio)
        elif rest != 0:
            place = shortest.limits[-1][0]
            right += sum_over(put(rest, {index: place}), place, first, index)
        yield Guess(rebuilt(Eq if exact else Ge, (left, right)), first - 1, last)


def _gap(relation: Relational) -> Expr:
    """What the relation compares with zero: an inequality says that it is not negative."""
    flipped = relation.rel_op in ("<", "<=")
    return relation.rhs - relation.lhs if flipped else relation.lhs - relation.rhs


def _estimates(
    position: Position, summand: Expr, index: Symbol, exact: bool, depth: int
) -> Iterator[tuple[Expr, Expr]]:
    """Each u and f, with no sequence in f, such that the summand ≥ u(k) − u(k + 1) + f."""
    position.checker.budget.step()
    summand = t.simplified(summand)
    moving = [element for element in t.elements(summand) if element.has(index)]
    earlier = [element for element in moving if put(element, {index: index + 1}) in moving]
    potential = sympy.Add(*(_slope(summand, element) * element for element in earlier))
    rest = t.simplified(summand - potential + put(potential, {index: index + 1}))
    left = [element for element in t.elements(rest) if element.has(index)]
    if not left and not t.finite_sums(rest):
        yield potential, rest
    for element, general in product(left if depth else (), t.general_facts(position.assumed)):
        for place in t.matches(general, element):
            for known in t.conclusions(put(general.args[1], {general.args[0]: place})):
                for side in t.sides_of_abs(known):
                    gap = t.simplified(_gap(side))
                    if (slope := _slope(gap, element)) == 0 or _recurs(gap, element):
                        continue
                    weight = t.simplified(_slope(summand, element) / slope)
                    if weight.has(element) or side.rel_op == "!=":
                        continue
                    if isinstance(side, Eq) or (not exact and position.shows(weight >= 0)):
                        reduced = summand - weight * gap
                        yield from _estimates(position, reduced, index, exact, depth - 1)


def _recurs(term: Expr, element: Element) -> bool:
    """Whether solving for the element would leave its sequence in the answer."""
    others = (other for other in t.elements(term) if other != element)
    return _slope(term, element).has(element) or any(x.has(element.args[0]) for x in others)


def _slope(term: Expr, element: Element) -> Expr:
    name = sympy.Dummy(real=True)
    return term.xreplace({element: name}).diff(name).xreplace({name: element})


def solved_recurrences(position: Position, goal: Boolean, index: Symbol) -> Iterator[Guess]:
    """From x(k + 1) ≤ a·x(k) + c, or with another relation, x(n) in terms of where it started."""
    for general in t.general_facts(position.assumed):
        place, fact = general.args
        for known in t.conclusions(fact):
            sizes = [part for part in t.unbound(known) if isinstance(part, sympy.Abs)]
            for now in [*sizes, *t.elements(known)]:
                x, y = sympy.Dummy(real=True), sympy.Dummy(real=True)
                later, gap = t.simplified(put(now, {place: place + 1})), t.simplified(_gap(known))
                gap = gap.xreplace({later: y, t.simplified(now): x})
                if (slope := gap.diff(y)) not in (1, -1) or gap.has(place, Sum):
                    continue
                rate, constant = -gap.diff(x) / slope, -gap.xreplace({x: 0, y: 0}) / slope
                if rate.has(x, y):
                    continue
                places = (at for element in t.elements(goal) for at in t.matches(general, element))
                for end, start in product(dict.fromkeys(places), map(sympy.Integer, (0, 1))):
                    began, decay = put(now, {place: start}), rate ** (index - start)
                    steps = index - start if rate == 1 else (1 - decay) / (1 - rate)
                    sides = put(now, {place: index}), decay * began + constant * steps
                    relation = Eq if isinstance(known, Eq) else Ge if slope == 1 else sympy.Le
                    yield Guess(rebuilt(relation, sides), start, end)
