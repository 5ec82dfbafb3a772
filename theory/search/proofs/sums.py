"""Guesses about sums: closed forms, that one is a multiple of another, and termwise bounds."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, permutations, product

import sympy
from sympy import Add, Basic, Expr, Implies, Mul, Sum, Symbol, oo
from sympy.concrete.gosper import gosper_term
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, sum_over, up_to
from theory.proof.terms import Element, at_most, equal, outermost, rebuilt
from theory.search.proofs import terms as t
from theory.search.proofs.position import Position

_MAX_ELIMINATIONS = 4


@dataclass(frozen=True)
class Guess:
    """`fact` may hold for each value of `index` from `start` to `end`, by induction."""

    index: Symbol
    fact: Boolean
    start: Expr
    end: Expr


def closed_form(total: Sum) -> Expr:
    """A guess at the value of a sum or a series, or else the sum itself."""
    summand, index, first, last = outermost(total)
    if (tail := tail_sum(summand, index)) is None:
        return total
    return tail.subs(index, first) - (0 if last is oo else tail.subs(index, last + 1))


def tail_sum(summand: Expr, index: Symbol) -> Expr | None:
    """A guess at the sum from `index` on. Powers stay as written, so that a base may be 0."""
    groups: dict[tuple[Expr, ...], Expr] = {}
    for powers, factor in _expanded(summand, index):
        groups[powers] = groups.get(powers, 0) + factor
    tails = []
    for powers, factor in groups.items():
        slopes = [(b, sympy.expand(e).diff(index)) for b, e in (t.as_power(p) for p in powers)]
        ratio = Mul(*(base**slope for base, slope in slopes))
        moving = any(element.has(index) for element in factor.atoms(Element))
        if moving or ratio.has(index) or not factor.is_rational_function(index):
            return None
        if (rest := _antidifference(factor, ratio, index)) is None:
            return None
        # SymPy would turn (1/2)ᵏ into 2⁻ᵏ, which is another atom to the checker.
        kept = any(power.is_Pow and power.base.is_Rational for power in powers)
        factors = [piece for piece in (rest, *powers) if piece != 1]
        tails.append(rebuilt(Mul, factors) if kept else Mul(*factors))
    return rebuilt(Add, tails)


def _expanded(term: Expr, index: Symbol) -> list[tuple[tuple[Expr, ...], Expr]]:
    """The term as a sum of products: the powers with the index in their exponent, and the rest."""
    if (term.is_Pow or term.func is sympy.exp) and t.as_power(term)[1].has(index):
        return [((term,), sympy.S.One)]
    parts = [_expanded(part, index) for part in term.args] if term.is_Add or term.is_Mul else []
    if term.is_Pow and term.exp.is_Integer and 0 < term.exp < 5:
        parts = [_expanded(term.base, index)] * int(term.exp)
    if not any(powers for part in parts for powers, _ in part):
        return [((), term)]
    if term.is_Add:
        return [term for part in parts for term in part]
    products = (zip(*choice, strict=True) for choice in product(*parts))
    return [(tuple(sympy.ordered(chain(*powers))), Mul(*rest)) for powers, rest in products]


def _antidifference(factor: Expr, ratio: Expr, index: Symbol) -> Expr | None:
    """A rational T with factor(k) = T(k) − ratio·T(k + 1)."""
    if factor == 0:
        return factor
    if ratio != 1 and factor.is_polynomial(index):
        rest, weight = sympy.S.Zero, 1 / (1 - ratio)
        while factor != 0:
            rest += factor * weight
            factor = sympy.expand(factor.subs(index, index + 1) - factor)
            weight *= ratio / (1 - ratio)
        return rest
    x = sympy.Dummy(positive=True)
    with suppress(Exception):  # SymPy only proposes, and fails in many ways.
        times = gosper_term(factor * (1 if ratio == 1 else x**index), index)
        if times is not None:
            rest = sympy.cancel(-times * factor).subs(x, ratio)
            whole, remainder = sympy.div(*rest.as_numer_denom(), index)
            constant = ratio == 1 and not whole.has(index)
            return sympy.factor(remainder / sympy.denom(rest) if constant else rest)
    return None


def _shortest(sums: Sequence[Sum]) -> Sum | None:
    """None unless their lengths differ by fixed numbers."""
    extra = {total: t.length(total) - t.length(sums[0]) for total in sums}
    return min(sums, key=extra.__getitem__) if all(e.is_Integer for e in extra.values()) else None


def multiples(formulas: Sequence[Boolean], index: Symbol) -> Iterator[Guess]:
    """For pairs of sums, how the terms of one are a multiple of the other's: in the same order,
    after a first term, or in reverse. Failing that, their difference, if it is simpler."""
    sums = [total for total in t.finite_sums(*formulas) if not t.length(total).is_number]
    for total, other in permutations(sums, 2):
        extra = t.length(total) - t.length(other)
        if up_to(total, index) == up_to(other, index) or not extra.is_Integer:
            continue
        (start, end), (first, last) = t.ends(total), t.ends(other)
        guesses, summand = [], t.term_at(other, index)
        for skipped in (0, 1):
            there = sympy.expand(index - first + start + skipped)
            if (ratio := constant_ratio(t.term_at(total, there), summand, index)) is not None:
                right = skipped * t.term_at(total, start) + ratio * up_to(other, index)
                fact = equal(up_to(total, there), right)
                guesses.append(Guess(index, fact, first - 1, last + min(extra - skipped, 0)))
        there = sympy.expand(start + last - index)
        ratio = constant_ratio(summand, t.term_at(total, there), index) if extra == 0 else None
        if ratio is not None:
            left = up_to(other, index) + ratio * up_to(total, sympy.expand(end + first - index - 1))
            guesses.append(Guess(index, equal(left, ratio * total), first - 1, last))
        if not guesses and start == first and extra > 0:
            place = total.limits[-1][0]
            change = _simplified(t.term_at(total, index) - summand)
            if change.free_symbols < total.function.free_symbols - {place} | {index}:
                added = sum_over(put(change, {index: place}), place, first, index)
                fact = equal(up_to(total, index), up_to(other, index) + added)
                guesses.append(Guess(index, fact, first - 1, last))
        yield from guesses


def constant_ratio(above: Expr, below: Expr, index: Symbol) -> Expr | None:
    """Their ratio, if it is the same for each index and divides by nothing."""
    ratio = _simplified(above / below)
    divides = any(p.is_Pow and p.exp.could_extract_minus_sign() for p in t.unbound(ratio))
    return None if ratio.has(index, sympy.nan, sympy.zoo) or divides else ratio


def estimates(position: Position, goal: Boolean, index: Symbol) -> Iterator[Guess]:
    """Bounds or values for the goal's sums, which hold no sum over a sequence."""
    sums = [total for total in t.finite_sums(goal) if total.has(Element)]
    if not (sums and isinstance(goal, Relational)) or (shortest := _shortest(sums)) is None:
        return
    weights = {total: _slope(t.slack(goal), total) for total in sums}
    _, place, first, last = outermost(shortest)
    places = {total: sympy.expand(index + t.ends(total)[0] - first) for total in sums}
    summand = Add(*(weights[total] * t.term_at(total, places[total]) for total in sums))
    left = Add(*(weights[total] * up_to(total, places[total]) for total in sums))
    with position.supposing(index >= first, index <= last, new=index) as inside:
        found = next(_estimates(inside, summand, index, goal.is_Equality), None)
    if found is not None:
        potential, rest = found
        fall = put(potential, {index: first}) - put(potential, {index: index + 1})
        total = sum_over(put(rest, {index: place}), place, first, index) if rest != 0 else rest
        relate = equal if goal.is_Equality else at_most
        for bound in dict.fromkeys([closed_form(total) if rest != 0 else rest, total]):
            yield Guess(index, relate(fall + bound, left), first - 1, last)


def solved_recurrences(position: Position, goal: Boolean, index: Symbol) -> Iterator[Guess]:
    """From x(k + 1) ≤ a·x(k) + c, or with another relation, x(n) in terms of x(0) or x(1)."""
    for general in t.general_facts(position.assumed):
        place, fact = general.args
        places = (at for element in t.elements(goal) for at in t.matches(general, element))
        ends = dict.fromkeys(at for at in places if not at.is_number)
        for known in _conclusions(fact):
            sizes = [part for part in t.unbound(known) if isinstance(part, sympy.Abs)]
            for now in [*sizes, *t.elements(known)]:
                later, gap = _simplified(put(now, {place: place + 1})), _simplified(t.slack(known))
                sign = _slope(gap, later)
                rate = -sign * _slope(gap, _simplified(now))
                constant = -sign * gap.xreplace({later: 0, _simplified(now): 0})
                if sign not in (1, -1) or sympy.Tuple(rate, constant).has(place):
                    continue
                relation = sympy.Eq if known.is_Equality else sympy.Ge if sign == 1 else sympy.Le
                for end, start in product(ends, map(sympy.Integer, (0, 1))):
                    decay = rate ** (index - start)
                    count = index - start if rate == 1 else (1 - decay) / (1 - rate)
                    solution = decay * put(now, {place: start}) + constant * count
                    solved = rebuilt(relation, (put(now, {place: index}), solution))
                    yield Guess(index, solved, start, end)


def lower_bound(position: Position, term: Expr, index: Symbol) -> Expr | None:
    """One that the for_alls give, and that holds no sequence's term at the index."""
    found = _estimates(position, term, index, exact=False)
    return next((rest for potential, rest in found if potential == 0), None)


def _estimates(
    position: Position, term: Expr, index: Symbol, exact: bool, depth: int = _MAX_ELIMINATIONS
) -> Iterator[tuple[Expr, Expr]]:
    """Each u and f, with no sequence in f, such that the term ≥ u(k) − u(k + 1) + f."""
    position.checker.budget.step()
    term = _simplified(term)
    moving = [element for element in t.elements(term) if element.has(index)]
    earlier = [element for element in moving if put(element, {index: index + 1}) in moving]
    potential = Add(*(_slope(term, element) * element for element in earlier))
    rest = _simplified(term - potential + put(potential, {index: index + 1})) if earlier else term
    moving = [element for element in t.elements(rest) if element.has(index)]
    if not moving and not t.finite_sums(rest):
        yield potential, rest
    for element, general in product(moving if depth else (), t.general_facts(position.assumed)):
        facts = (put(general.args[1], {general.args[0]: at}) for at in t.matches(general, element))
        relations = (relation for fact in facts for relation in _conclusions(fact))
        for known in chain.from_iterable(map(t.sides_of_abs, relations)):
            gap = _simplified(t.slack(known))
            others = (other for other in t.elements(gap) if other != element)
            if (slope := _slope(gap, element)) == 0 or any(x.has(element.args[0]) for x in others):
                continue
            weight = _simplified(_slope(term, element) / slope)
            if weight.has(element):
                continue
            if known.is_Equality or (not exact and position.shows(weight >= 0)):
                yield from _estimates(position, term - weight * gap, index, exact, depth - 1)


def _conclusions(fact: Boolean) -> Iterator[Relational]:
    """The equations and inequalities that a fact asserts, whatever their conditions."""
    for part in t.conjuncts(fact):
        if isinstance(part, Implies):
            yield from _conclusions(part.args[1])
        elif part.is_Equality or t.is_inequality(part):
            yield part


def _slope(term: Expr, part: Expr) -> Expr:
    name = sympy.Dummy(real=True)
    return term.xreplace({part: name}).diff(name).xreplace({name: part})


def _simplified(term: Expr) -> Expr:
    """A short form, for guessing only: it ignores where the term is defined."""
    hidden = {total: sympy.Dummy(f"d{n}") for n, total in enumerate(t.finite_sums(term))}
    bases = (p.base for p in t.special_terms(term) if p.is_Pow and not p.base.is_Atom)
    named = {base: sympy.Dummy(f"b{n}") for n, base in enumerate(dict.fromkeys(bases))}

    def folded(part: Basic) -> Basic:
        if part in hidden or not part.args:
            return hidden.get(part, part)
        if isinstance(part, Element):
            return Element(part.args[0], sympy.expand(part.args[1]))
        if part.is_Pow and part.base in named and not part.exp.is_Integer:
            return named[part.base] ** folded(part.exp)
        return part.func(*map(folded, part.args))

    back = {dummy: part for part, dummy in (hidden | named).items()}
    short = sympy.powsimp(sympy.factor(sympy.expand(folded(term))), combine="exp")
    return short.xreplace(back)
