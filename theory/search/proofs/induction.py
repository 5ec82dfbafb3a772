"""Proofs along one variable: by induction for an integer, and by a derivative for a real.

No rule about sums is needed beyond `Unfold`: closed forms, shifting, splitting, linearity and
termwise comparison are all inductions on the length.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import sympy
from sympy import And, Expr, Implies, Sum, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, up_to
from theory.proof.derivative import require_continuous
from theory.proof.language import Increasing, Induction, ProofError, Steps, Suppose
from theory.proof.terms import Element, at_most, equal, rebuilt
from theory.search.proofs import sums
from theory.search.proofs import terms as t
from theory.search.proofs.close import by_any_lemma, by_bounds, by_identities, powers_in
from theory.search.proofs.position import Position, Tactic, first_of, in_turn
from theory.search.proofs.sums import Guess

_MAX_SEPARATE_CASES = 4


def induct(position: Position, guess: Guess, prove: Tactic) -> Induction | None:
    index, fact, start, end = guess.index, guess.fact, guess.start, guess.end
    if not position.shows(at_most(start, end)):
        return None
    with suppress(ProofError, TypeError):  # SymPy raises TypeError on comparing 1/0.
        with position.supposing(new=index) as inside:  # so that no inner step takes its name
            if (base := prove(inside, put(fact, {index: start}))) is None:
                return None
        with position.supposing(index >= start, index < end, fact, new=index) as inside:
            step = prove(inside, put(fact, {index: index + 1}))
        return None if step is None else Induction(index, start, end, fact, base, step)
    return None


def _taken(position: Position, guess: Guess, prove: Tactic) -> tuple[Steps, Position]:
    """The induction and the position that knows its fact; or no steps, and the same position."""
    if (step := induct(position, guess, prove)) is not None:
        with suppress(ProofError):
            return (step,), position.knowing(put(guess.fact, {guess.index: guess.end}))
    return (), position


def _through(
    position: Position, goal: Boolean, guesses: Iterable[Guess], prove: Tactic
) -> Steps | None:
    """Proves a guess, and then the goal from it."""
    for guess in guesses:
        with position.supposing():
            first, knowing = _taken(position, guess, prove)
            if first and (rest := prove(knowing, goal)) is not None:
                return first + rest
    return None


def closed_forms(position: Position, goal: Boolean) -> tuple[Steps, Position]:
    """Proves and adds the closed form that is guessed for each sum that has one."""
    steps: Steps = ()
    for total in t.finite_sums(goal, *position.assumed):
        index, (first, last) = position.fresh(goal), t.ends(total)
        partial = up_to(total, index)
        if total.has(Element) or (closed := sympy.together(sums.closed_form(partial))).has(Sum):
            continue
        # Multiplied through, the identity also holds where the ratio is 1.
        factor = sympy.denom(closed).as_independent(index, as_Add=False)[0]
        fact = equal(partial * factor, closed * factor)
        for start in (first - 1, first):
            found, position = _taken(position, Guess(index, fact, start, last), by_any_lemma)
            steps += found
            if found:
                break
    return steps, position


def by_multiples(position: Position, goal: Boolean, finish: Tactic = by_identities) -> Steps | None:
    index = position.fresh(goal)
    steps: Steps = ()
    related = set()
    for guess in sums.multiples([goal, *position.assumed], index):
        pair = frozenset(up_to(total, index) for total in t.finite_sums(guess.fact))
        if pair not in related:
            found, position = _taken(position, guess, by_identities)
            steps += found
            related |= {pair} if found else set()
    rest = finish(position, goal) if steps else None
    return None if rest is None else steps + rest


def by_estimates(position: Position, goal: Boolean) -> Steps | None:
    if not (t.general_facts(position.assumed) and t.finite_sums(goal)):
        return None
    if len(sides := t.sides_of_abs(goal)) > 1:
        return in_turn(position, sides, by_estimates)
    return _through(position, goal, sums.estimates(position, goal, position.fresh(goal)), by_bounds)


def by_recurrences(position: Position, goal: Boolean) -> Steps | None:
    guesses = sums.solved_recurrences(position, goal, position.fresh(goal))
    return _through(position, goal, guesses, by_any_lemma)


def by_induction(position: Position, goal: Boolean, finish: Tactic) -> Steps | None:
    def prove(inside: Position, fact: Boolean) -> Steps | None:
        return first_of(inside, fact, finish, by_multiples)

    moving = sympy.Tuple(*t.special_terms(goal), *t.elements(goal)).free_symbols
    integers = sorted((x for x in moving if x.is_integer), key=str)
    lengths = [t.length(total) for total in t.finite_sums(goal)]
    integers.sort(key=lambda n: -sum(bool(size.coeff(n).is_positive) for size in lengths))
    guesses = (
        guess
        for n in integers
        for fact in _invariants(position, goal, n)
        for guess in inductions(position, fact, n)
    )
    return _through(position, goal, chain(guesses, _compounding(position, goal)), prove)


def _compounding(position: Position, goal: Boolean) -> Iterator[Guess]:
    """A bound on a power like (1 + x/n)ⁿ, whose base stays put while the exponent climbs."""
    index = position.fresh(goal)
    for base, exponent in powers_in(goal):
        if exponent.is_integer and base.has(*exponent.free_symbols):
            gain = index * (base - 1)
            yield Guess(index, at_most(base**index, 1 + gain + gain**2), sympy.S.Zero, exponent)


def by_late_induction(position: Position, goal: Boolean) -> Steps | None:
    """Takes the first few values one by one, where the inductive step works only after them."""
    index = position.fresh(goal)
    integers = sorted((x for x in goal.free_symbols if x.is_integer), key=str)
    least = {n: start for n in integers for start in starts(position, n)[-1:]}
    for n, start in least.items():
        fact = put(goal, {n: index})
        cases: Steps = ()
        for value in (start + offset for offset in range(_MAX_SEPARATE_CASES)):
            # An induction that starts where it ends puts the value in the variable's place.
            single = _in_case(position, equal(n, value), goal, Guess(index, fact, value, n))
            if single is None:
                break
            cases += (single,)
            rest = _in_case(position, n > value, goal, Guess(index, fact, value + 1, n))
            if rest is not None:
                return *cases, rest
    return None


def _in_case(position: Position, case: Boolean, goal: Boolean, guess: Guess) -> Suppose | None:
    with position.supposing(case) as inside:
        steps = () if inside.shows(goal) else _through(inside, goal, [guess], by_bounds)
    return None if steps is None else Suppose(case, goal, steps)


def _invariants(position: Position, goal: Boolean, n: Symbol) -> Iterator[Boolean]:
    """The goal itself, the goal under its hypotheses, and then stronger facts that may imply it."""
    yield goal
    conditions = [fact for fact in position.assumed if fact.has(n) and t.special_terms(fact)]
    if conditions:
        yield Implies(And(*conditions), goal)
    if not t.is_inequality(goal):
        return
    for power in (x for x in t.special_terms(goal) if x.is_Pow and not position.shows(x.base >= 0)):
        yield from (at_most(rebuilt(sympy.Abs, [power]), size) for size in (abs(power.base), 1))
    for total in t.finite_sums(goal):
        if total.has(n) and not total.has(Element):
            last = t.term_at(total, t.ends(total)[1])
            yield from (at_most(spare, t.slack(goal)) for spare in (last, n * last, 1 / (n + 1)))


def inductions(position: Position, fact: Boolean, n: Symbol) -> Iterator[Guess]:
    """The fact for each value of an integer: up from a lower bound, or down from an upper one."""
    index = position.fresh(fact)
    for start in starts(position, n):
        yield Guess(index, put(fact, {n: index}), start, n)
    for gap in _whole_gaps(position):
        if not (gap + n).has(n):
            yield Guess(index, put(fact, {n: n + gap - index}), sympy.S.Zero, gap)


def starts(position: Position, n: Symbol) -> list[Expr]:
    """Lower bounds of the integer, the most specific first."""
    bounds = [n - gap for gap in _whole_gaps(position) if not (n - gap).has(n)]
    constants = [bound for bound in bounds if bound.is_number]
    constants = constants or [sympy.Integer(c) for c in (1, 0) if position.shows(n >= c)]
    return [bound for bound in bounds if not bound.is_number] + sorted(constants)[-1:]


def _whole_gaps(position: Position) -> list[Expr]:
    """The integers that a hypothesis says are not negative."""
    inequalities = filter(t.is_inequality, position.assumed)
    gaps = (t.slack(fact) - int(t.is_strict(fact)) for fact in inequalities)
    return [gap for gap in gaps if gap.is_integer]


def by_derivative(position: Position, goal: Boolean, depth: int = 3) -> Steps | None:
    """Walks away from a tight point or from a bound, by derivatives up to the order `depth`."""
    if not (depth and t.is_inequality(goal)):
        return None
    gap = t.slack(goal)
    numerator, denominator = sympy.fraction(sympy.together(gap))
    signs = [sign for sign in (1, -1) if position.shows(sign * denominator > 0)]
    for function in dict.fromkeys([gap, *(sign * numerator for sign in signs)]):
        for x in sorted(sympy.Tuple(*t.special_terms(function)).free_symbols, key=str):
            for anchor in _anchors(position, function, x):
                with suppress(ProofError, TypeError):
                    if steps := _both_sides(position, goal, function, x, anchor, depth):
                        return steps
    return None


def _anchors(position: Position, function: Expr, x: Symbol) -> list[Expr]:
    """Its zeros among 0, 1, the other variables and the variable's own bounds; or those bounds."""
    gaps = map(t.slack, filter(t.is_inequality, position.assumed))
    bounds = [bound for gap in gaps for bound in (x - gap, x + gap) if not bound.has(x)]
    others = sorted(function.free_symbols - {x}, key=str)
    points = dict.fromkeys([sympy.S.Zero, sympy.S.One, *others, *bounds])
    zeros = [point for point in points if sympy.expand(function.subs(x, point)) == 0]
    return zeros or [point for point in bounds if position.defines(function.subs(x, point))]


def _both_sides(
    position: Position, goal: Boolean, function: Expr, x: Symbol, anchor: Expr, depth: int
) -> Steps | None:
    way, strict = position.fresh(goal, integer=False), t.is_strict(goal)
    moving = function.subs(x, way)
    require_continuous(moving, way)
    steps: Steps = ()
    holds_there = rebuilt(sympy.Gt if strict else sympy.Ge, (function.subs(x, anchor), 0))
    sides = (x >= anchor, anchor, x, moving), (x < anchor, x, anchor, -moving)
    for case, start, end, rising in sides:
        if position.shows(~case):
            continue
        slope = sympy.diff(rising, way)
        positive = slope > 0 if strict else slope >= 0
        with position.supposing(case) as side:
            with side.supposing(way > start, way < end, new=way) as inside:
                inner = by_bounds(inside, positive)
                if inner is None and (inner := by_derivative(inside, positive, depth - 1)) is None:
                    return None
            increasing = Increasing(way, start, end, rising, inner, strict)
            if not side.take(increasing):
                return None
            rest = () if side.shows(goal) else by_bounds(side, holds_there)
            if rest is None or not (side.take(*rest) and side.shows(goal)):
                return None
        if position.shows(case):
            return increasing, *rest
        steps += (Suppose(case, goal, (increasing, *rest)),)
    return steps
