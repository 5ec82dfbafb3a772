"""Shows that the series and limits in a goal converge, and finds their values or bounds."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations, product

import sympy
from sympy import Abs, Add, Basic, Eq, Expr, Limit, Sum, Symbol, oo
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, sum_over
from theory.proof import series
from theory.proof.language import ProofError, Step, Steps
from theory.proof.series import Dominate, Split, Squeeze, Telescope, Termwise
from theory.proof.terms import Element, ForAll, at_most, equal, is_series, outermost, rebuilt
from theory.search.proofs import terms as t
from theory.search.proofs.close import by_any_lemma
from theory.search.proofs.induction import closed_forms
from theory.search.proofs.position import Position, squeezed
from theory.search.proofs.sums import closed_form, constant_ratio, lower_bound, tail_sum
from theory.search.proofs.terms import is_infinite


def evaluate_sums(position: Position, goal: Boolean) -> tuple[Steps, Position]:
    """Takes the steps that make each series and limit defined, those that relate series, and those
    that give finite sums a closed form."""
    search = _Convergence(position)
    if is_infinite(sympy.Tuple(goal, *position.assumed)):
        for term in _outer_terms(goal):
            search.settle(term)
        for part in t.conjuncts(goal):
            search.relate(part)
    steps, position = closed_forms(search.position, goal)
    return search.steps + steps, position


def _finish(position: Position, goal: Boolean) -> Steps | None:
    first, position = evaluate_sums(position, goal)
    rest = by_any_lemma(position, goal)
    return None if rest is None else first + rest


def _outer_terms(term: Basic) -> Iterator[Expr]:
    """The series and limits that do not depend on a bound variable, the inner ones first."""
    if is_series(term) or isinstance(term, Limit):
        bound = term.args[1].atoms(Symbol)
        yield from (inner for inner in _outer_terms(term.args[0]) if not inner.has(*bound))
        yield term
    elif not isinstance(term, ForAll):
        for part in term.args:
            yield from _outer_terms(part)


def _series_in(formula: Basic) -> list[Sum]:
    return [term for term in dict.fromkeys(_outer_terms(formula)) if is_series(term)]


def _like(total: Sum, summand: Expr | None = None, first: Expr | None = None) -> Sum:
    """The infinite series with another summand or first index."""
    own, index, start, _ = outermost(total)
    return sum_over(
        own if summand is None else summand, index, start if first is None else first, oo
    )


class _Convergence:
    def __init__(self, position: Position) -> None:
        self.position = position
        self.steps: Steps = ()

    def take(self, step: Step | None, *cues: Boolean) -> bool:
        if step is None or not self.position.take(step):
            return False
        self.steps, self.position = (*self.steps, step), self.position.noting(*cues)
        return True

    def settle(self, term: Expr) -> bool:
        if self.position.defines(term):
            return True
        if isinstance(term, Limit):
            return self._limit(term)
        return self._telescope(term) or self._dominate(term)

    def _for_each_term(self, total: Sum, fact: Boolean) -> Steps | None:
        checker, (_, index, first, _) = self.position.checker, outermost(total)
        with suppress(ProofError), series.any_offset(checker) as offset:
            scope = series.within(checker, total, offset, self.position.scope)
            return _finish(self.position.under(index, scope).noting(at_most(first, index)), fact)
        return None

    def _telescope(self, total: Sum) -> bool:
        summand, index, first, _ = outermost(total)
        if (tail := tail_sum(summand, index)) is None:
            return False
        cue = equal(total, tail.subs(index, first))
        if self.take(Telescope(total, tail), cue):
            return True
        steps = self._for_each_term(total, equal(summand, tail - tail.subs(index, index + 1)))
        return self.take(Telescope(total, tail, steps) if steps else None, cue)

    def _dominate(self, total: Sum, *bounds: Expr) -> bool:
        """By one of these summands, or else by one that has a closed sum."""
        summand, index, first, _ = outermost(total)
        count, size = index - first + 1, self._size(summand, index)
        guesses = [] if size is None else [size]
        if summand.is_rational_function(index) or size is None:
            guesses += [times / (count * (count + 1)) for times in (1, 2, 4, 16)]
        for bound in bounds or guesses:
            larger = _like(total, bound)
            if self.position.defines(larger) or self._telescope(larger):
                steps = self._for_each_term(total, t.within(summand, bound))
                if steps is not None and self.take(Dominate(total, bound, steps)):
                    return True
        return False

    def _size(self, term: Expr, index: Symbol) -> Expr | None:
        """A guess at a simpler term that is at least as large in size."""
        if isinstance(term, Element):
            low, below = (lower_bound(self.position, x, index) for x in (term, -term))
            if low is None or below is None:
                return None
            return -below if self.position.shows(at_most(below, low)) else Abs(low) + Abs(below)
        if not term.has(index):
            return term if self.position.shows(at_most(0, term)) else Abs(term)
        if term == index or term.func is sympy.exp:
            return term
        if term.is_Pow and not term.base.has(index):
            return self._size(term.base, index) ** term.exp
        if term.is_Pow and term.exp.is_negative and not term.has(Element):
            return sympy.S.One
        if not isinstance(term, Add | sympy.Mul | sympy.Pow | Abs):
            return None
        parts = [self._size(part, index) for part in term.args]
        return None if None in parts else parts[0] if isinstance(term, Abs) else term.func(*parts)

    def _termwise(self, fact: Boolean) -> bool:
        offset = self.position.fresh(fact)
        if self.take(Termwise(fact, offset)):
            return True
        terms = {x: t.term_at(x, t.ends(x)[0] + offset) for x in _series_in(fact)}
        general = rebuilt(fact.func, [side.xreplace(terms) for side in fact.args])
        steps = None
        with suppress(ProofError), self.position.supposing(offset >= 0, new=offset) as inside:
            steps = by_any_lemma(inside, general)
        return self.take(Termwise(fact, offset, steps) if steps else None)

    def relate(self, goal: Boolean) -> None:
        """For series without a closed form: lines them up, and compares them term by term."""
        sums = _series_in(goal)
        if not (t.is_inequality(goal) or isinstance(goal, Eq)) or not sums:
            return
        if all(map(self.position.defines, sums)) and not self.position.shows(goal):
            for _ in self._relations(goal, sums):
                if self.position.shows(goal):
                    return

    def _relations(self, goal: Boolean, sums: list[Sum]) -> Iterator[bool]:
        """Takes each step that may help, and pauses after it."""
        rests = []
        for total, head in product(sums, t.finite_sums(goal)):
            rest = _like(total, first=t.ends(head)[1] + 1)
            if head.function == total.function and self.take(Split(total, t.ends(rest)[0])):
                rests.append(rest)
                yield isinstance(goal, Eq) or self._dominate(rest)
        pieces = dict.fromkeys(piece for total in sums for piece in self._pieces(total))
        for total, later in permutations(pieces, 2):
            yield self._shift(total, later)
        yield self._termwise(goal)
        signs = (1, -1) if t.is_inequality(goal) else ()
        for total, sign, skipped in product(rests + sums, signs, (0, 1)):
            first = t.ends(total)[0]
            low = self._below_each_term(total, sign) if total.has(Element) else sympy.S.Zero
            if low is not None and (not skipped or self.take(Split(total, first + 1))):
                rest = _like(total, first=first + skipped)
                other = sympy.S.Zero if low == 0 else _like(rest, sign * low)
                if self.settle(other):
                    yield self._termwise(at_most(*(other, rest)[::sign]))
        for total, larger in permutations(sums, 2):
            yield total.limits == larger.limits and self._dominate(total, larger.function)

    def _below_each_term(self, total: Sum, sign: int) -> Expr | None:
        """A lower bound on the summand times the sign. The index must be in scope for that."""
        _, index, first, _ = outermost(total)
        place = self.position.fresh(total)
        with self.position.supposing(place >= first, new=place) as inside:
            low = lower_bound(inside, sign * t.term_at(total, place), place)
        return None if low is None else put(low, {place: index})

    def _pieces(self, total: Sum) -> list[Sum]:
        """Writes a series over sequences as a sum of multiples of plainer ones, and gives those."""
        summand, index, _, _ = outermost(total)
        terms = Add.make_args(sympy.expand_mul(summand))
        parts = [term.as_independent(index, as_Add=False) for term in terms]
        pieces = [_like(total, rest) for _, rest in parts]
        if not summand.has(Element) or pieces == [total] or not all(map(self.settle, pieces)):
            return [total]
        multiples = [factor * piece for (factor, _), piece in zip(parts, pieces, strict=True)]
        return pieces if self._termwise(equal(total, Add(*multiples))) else [total]

    def _shift(self, total: Sum, later: Sum) -> bool:
        """Relates two series if the second is a multiple of the first without its first terms."""
        offset, first = sympy.Dummy(integer=True), t.ends(total)[0]
        here, there = (t.term_at(x, t.ends(x)[0] + offset) for x in (total, later))
        gaps = [y.args[1] - x.args[1] for x, y in product(t.elements(here), t.elements(there))]
        skipped = sympy.expand(gaps[0] if gaps else t.ends(later)[0] - first)
        factor = constant_ratio(here.subs(offset, offset + skipped), there, offset)
        if skipped == 0 or factor is None or not self.take(Split(total, first + skipped)):
            return False
        return self._termwise(equal(_like(total, first=first + skipped), factor * later))

    def _limit(self, limit: Limit) -> bool:
        term, variable, point, _ = limit.args
        for total in sympy.ordered(term.atoms(Sum)) if point is oo else ():
            summand, _, first, last = outermost(total)
            if last.has(variable) and not sympy.Tuple(summand, first).has(variable):
                self.settle(_like(total))  # Partial sums tend to their series.
        stretches = list(_stretches(limit, self.position))
        # What the term is at the point may be a sum whose closed form is needed.
        there = term.subs(variable, point) if point is not oo and term.has(Sum) else oo
        cues = () if there.has(sympy.zoo, sympy.nan, oo) else (equal(limit, there),)
        if any(self.take(Squeeze(limit, term, 0, near), *cues) for near in stretches):
            return True
        likenesses = product(stretches, self._likenesses(term, variable, point))
        guesses = (Squeeze(limit, like, bound, near) for near, (like, bound) in likenesses)
        return any(self.take(squeezed(self.position, guess, _finish)) for guess in guesses)

    def _likenesses(self, term: Expr, x: Symbol, point: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Guesses at a term with a visible limit, and at a vanishing bound on the difference."""
        closed = term.replace(lambda part: isinstance(part, Sum), closed_form)
        forms = [closed, sympy.cancel(closed), sympy.expand(closed), sympy.factor(closed)]
        yield from ((like, sympy.S.Zero) for like in dict.fromkeys(forms) if like != term)
        if closed.has(Element):
            size = self._size(*outermost(term)[:2]) if is_series(term) else self._size(term, x)
            if size is not None:
                yield sympy.S.Zero, closed_form(_like(term, size)) if is_series(term) else size
        elif not closed.has(Sum):
            with suppress(Exception):  # SymPy only proposes, and fails in many ways.
                end, small = sympy.limit(closed, x, point), 1 / x if point is oo else Abs(x - point)
                yield from ((end, bound) for bound in (small, 2 * sympy.sqrt(small)))


def _stretches(limit: Limit, position: Position) -> Iterator[Expr]:
    """Guesses at how near the variable must be for the term to be defined."""
    term, variable, point, _ = limit.args
    others = sorted(term.free_symbols - {variable}, key=str)
    sizes = [Abs(x) for x in others if type(x) is Symbol and x in position.scope]
    if point is oo:
        yield from (sympy.S.One, 2 + Add(*sizes), 1000 + Add(*sizes))
    else:
        yield from (sympy.S.One, sympy.S.Half, sympy.Rational(1, 1000))
        yield from (Abs(point - end) for end in (1, 0) if not point.is_number)
