"""Shows that the series and limits in a goal converge, and finds their values or bounds."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, permutations, product

import sympy
from sympy import Abs, Add, And, Basic, Eq, Expr, Ge, Implies, Le, Limit, Mul, Sum, Symbol, oo
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof.language import Instance, ProofError, Step, Steps
from theory.proof.limits import nearby
from theory.proof.series import (
    Dominate,
    Split,
    Squeeze,
    Telescope,
    Termwise,
    any_offset,
    series_atom,
    within,
)
from theory.proof.terms import (
    Element,
    ForAll,
    free_symbols,
    is_infinite,
    is_series,
    outermost,
    rebuilt,
)
from theory.search.proofs.closed_forms import closed_form, tail_sum
from theory.search.proofs.goals import Tactic, conjuncts
from theory.search.proofs.position import Position

_MAX_SPLIT_SERIES = 3


def series_and_limits(position: Position, goal: Boolean, finish: Tactic) -> tuple[Steps, Position]:
    """Takes the steps that make each series and limit defined, and those that relate series."""
    if not is_infinite(sympy.Tuple(goal, *position.assumed)):
        return (), position
    search = _ConvergenceSearch(position, finish)
    for term in dict.fromkeys(_outer_terms(goal)):
        search.settle(term)
    search.relate(goal)
    return search.steps, search.position


def _outer_terms(term: Basic) -> Iterator[Expr]:
    """The series and limits that stand under no sum or limit, with those in their ends first."""
    if is_series(term) or isinstance(term, Limit):
        yield from (
            inner
            for inner in _outer_terms(term.args[0])
            if not inner.has(*term.args[1].atoms(Symbol))
        )
        yield term
    elif not isinstance(term, ForAll):
        for part in term.args:
            yield from _outer_terms(part)


def _relation(kind: type, left: Expr, right: Expr | int) -> Boolean:
    return rebuilt(kind, (left, right))


def _series(summand: Expr, index: Symbol, first: Expr) -> Sum:
    return rebuilt(Sum, (summand, sympy.Tuple(index, first, oo)))


class _ConvergenceSearch:
    def __init__(self, position: Position, finish: Tactic) -> None:
        self.position, self.finish = position, finish
        self.steps: Steps = ()
        self.open: list[Sum] = []  # series that converge, but have no closed form

    def take(self, step: Step, *cues: Boolean) -> bool:
        if not self.position.take((step,)):
            return False
        self.steps += (step,)
        self.position = replace(self.position, assumed=(*self.position.assumed, *cues))
        return True

    def defined(self, term: Expr) -> bool:
        try:
            self.position.checker.value(term, self.position.scope)
        except ProofError:
            return False
        return True

    def settle(self, term: Expr) -> bool:
        if self.defined(term):
            if is_series(term) and not any(h.args[:1] == (term,) for h in self.position.assumed):
                self.open.append(term)
            return True
        if isinstance(term, Limit):
            return self._limit(term)
        return self._telescope(term) or self._dominate(term)

    def _for_each_term(
        self, total: Sum, fact: Boolean, offset: Symbol | None = None
    ) -> Steps | None:
        """Steps that show the fact for every index of the series, or else for every offset."""
        _, index, first, _ = outermost(total)
        checker, scope = self.position.checker, self.position.scope
        with suppress(ProofError), any_offset(checker) as j:
            inner = within(checker, total, j, scope) if offset is None else {**scope, offset: j}
            start = _relation(Ge, index, first) if offset is None else offset >= 0
            return self._inside(inner, start, fact)
        return None

    def _inside(self, scope: object, where: Boolean, fact: Boolean) -> Steps | None:
        bound = where.args[0]
        kept = (h for h in self.position.assumed if bound not in free_symbols(h))
        inside = replace(self.position, scope=scope, assumed=(*kept, where))  # type: ignore[arg-type]
        steps = tuple(step for step in _instances(inside, fact) if inside.take((step,)))
        first, inside = series_and_limits(inside, fact, self.finish)
        rest = self.finish(inside, fact)
        return None if rest is None else (*steps, *first, *rest)

    def _telescope(self, total: Sum) -> bool:
        summand, index, first, _ = outermost(total)
        tail = tail_sum(summand, index)
        if tail is None:
            return False
        cue = _relation(Eq, total, tail.subs(index, first))
        if self.take(Telescope(total, tail), cue):
            return True
        fall = _relation(Eq, summand, tail - tail.subs(index, index + 1))
        steps = self._for_each_term(total, fall)
        return bool(steps) and self.take(Telescope(total, tail, steps or ()), cue)

    def _dominate(self, total: Sum) -> bool:
        summand, index, first, _ = outermost(total)
        with suppress(ProofError):
            series_atom(self.position.checker, total, self.position.scope)
            for bound in dict.fromkeys(self._bounds(summand, index, first)):
                larger = _series(bound, index, first)
                if not (self.defined(larger) or self._telescope(larger)):
                    continue
                bounded = rebuilt(
                    And, (_relation(Le, summand, bound), _relation(Ge, summand, -bound))
                )
                steps = self._for_each_term(total, bounded)
                if steps is not None and self.take(Dominate(total, bound, steps)):
                    self.open.append(total)
                    self._compare_ends(total)
                    return True
        return False

    def _bounds(self, term: Expr, index: Symbol, first: Expr) -> Iterator[Expr]:
        """Guesses at a summand that has a closed sum and is at least as large in size."""
        if (size := self._size(term, index)) is not None:
            yield size
        if term.is_rational_function(index) or size is None:
            j = index - first + 1
            for times in (1, 2, 4, 16):
                yield times / (j * (j + 1))

    def _size(self, term: Expr, index: Symbol) -> Expr | None:
        if not term.has(index) and not isinstance(term, Element):
            return term if self.position.shows(_relation(Ge, term, 0)) else Abs(term)
        if isinstance(term, Element):
            low, high = _range(self.position, term)
            if low is None or high is None:
                return None
            return high if self.position.shows(_relation(Le, -low, high)) else Abs(low) + Abs(high)
        if term == index or term.func is sympy.exp:
            return term
        if term.is_Pow and not term.base.has(index) and not term.base.has(Element):
            return self._size(term.base, index) ** term.exp
        if term.is_Pow and term.exp.is_negative and not term.has(Element):
            return sympy.S.One
        if not (term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, Abs)):
            return None
        parts = [self._size(part, index) for part in term.args]
        if None in parts:
            return None
        return parts[0] if isinstance(term, Abs) else term.func(*parts)

    def _compare_ends(self, total: Sum) -> None:
        """Compares the series with those that have its sequence at its least and its largest."""
        summand, index, first, _ = outermost(total)
        elements = list(summand.atoms(Element))
        ends = _range(self.position, elements[0]) if len(elements) == 1 else ()
        if ends and ends[0] == -ends[1]:  # type: ignore[operator]
            return
        for end, kind in zip(ends, (Ge, Le), strict=False):
            other = summand.xreplace({elements[0]: end})
            series = sympy.S.Zero if other == 0 else _series(other, index, first)
            if self.defined(series) or self._telescope(series):
                self._termwise(_relation(kind, total, series))

    def _termwise(self, fact: Boolean) -> bool:
        offset = self.position.fresh(fact, integer=True)
        series = [term for term in _outer_terms(fact) if is_series(term)]
        terms = {}
        for total in series:
            summand, index, first, _ = outermost(total)
            terms[total] = summand.subs(index, first + offset)
        general = _relation(fact.func, *(side.xreplace(terms) for side in fact.args))
        if self.take(Termwise(fact, offset)):
            return True
        if isinstance(fact, Eq) and not any(
            h.has(ForAll) and h.has(Eq) for h in self.position.assumed
        ):
            return False
        steps = self._for_each_term(series[0], general, offset)
        return bool(steps) and self.take(Termwise(fact, offset, steps or ()))

    def relate(self, goal: Boolean) -> None:
        """Splits the series so that their terms line up, and compares them term by term."""
        if not (self.open and isinstance(goal, Relational)) or self.position.shows(goal):
            return
        series = [term for term in dict.fromkeys(_outer_terms(goal)) if is_series(term)]
        if not all(map(self.defined, series)):
            return
        for total, other in combinations(series, 2):
            for whole, part in ((total, other), (other, total)):
                if whole.function == part.function:
                    self.take(Split(whole, outermost(part)[2]))
        for total, head in product(series, goal.atoms(Sum)):
            if not is_series(head) and head.function == total.function:
                at = outermost(head)[3] + 1
                if self.take(Split(total, at)) and not isinstance(goal, Eq):
                    self._dominate(_series(total.function, total.variables[-1], at))
        if self.position.shows(goal):
            return
        pieces = dict.fromkeys(piece for total in series for piece in self._pieces(total))
        for total, other in permutations(pieces, 2):
            self._shift(total, other)
        if self.position.shows(goal):
            return
        gap = _linear(goal.lhs - goal.rhs, series)
        if not gap:
            return self._through_sizes(series)
        lengths = [
            0,
            1,
            *(outermost(h)[3] - outermost(h)[2] + 1 for h in goal.atoms(Sum) if not is_series(h)),
        ]
        kinds = {"==": [Eq], "!=": [Eq]}.get(goal.rel_op, [Eq, goal.func])
        choices = (
            product(lengths, repeat=len(gap))
            if len(gap) <= _MAX_SPLIT_SERIES
            else [(0,) * len(gap)]
        )
        for heads, kind in product(choices, kinds):
            if all(heads) and len(set(heads)) == 1 and goal.rel_op == "==":
                continue
            steps, position = self.steps, self.position
            with position.supposing():
                done = (
                    self._line_up(gap, heads, kind) and self.finish(self.position, goal) is not None
                )
                found = self.steps[len(steps) :]
            self.steps, self.position = steps, position
            if done and all(map(self.take, found)):
                return
        self._through_sizes(series)

    def _pieces(self, total: Sum) -> list[Sum]:
        """Writes the series as a sum of multiples of plainer ones, and returns those."""
        summand, index, first, _ = outermost(total)
        terms = Add.make_args(sympy.expand_mul(summand))
        parts = [term.as_independent(index, as_Add=False) for term in terms]
        pieces = [_series(rest, index, first) for _, rest in parts]
        if total not in self.open or pieces == [total] or not all(map(self.settle, pieces)):
            return [total]
        multiples = [factor * piece for (factor, _), piece in zip(parts, pieces, strict=True)]
        return pieces if self._termwise(_relation(Eq, total, Add(*multiples))) else [total]

    def _shift(self, total: Sum, later: Sum) -> None:
        """Relates two series if the second reads a sequence one place further on."""
        offset = sympy.Dummy(integer=True)
        terms = []
        for series, skipped in ((total, 1), (later, 0)):
            summand, index, first, _ = outermost(series)
            terms.append(summand.subs(index, first + offset + skipped))
        factor = sympy.powsimp(sympy.cancel(terms[0] / terms[1]))
        summand, index, first, _ = outermost(total)
        if summand.has(Element) and not factor.has(offset) and self.take(Split(total, first + 1)):
            self._termwise(_relation(Eq, _series(summand, index, first + 1), factor * later))

    def _line_up(self, gap: dict[Sum, Expr], heads: tuple[Expr, ...], kind: type) -> bool:
        sides: tuple[list[Expr], list[Expr]] = [], []
        for (total, factor), head in zip(gap.items(), heads, strict=True):
            summand, index, first, _ = outermost(total)
            if head != 0 and not self.take(Split(total, first + head)):
                return False
            rest, right = _series(summand, index, first + head), factor.could_extract_minus_sign()
            factor = -factor if right else factor
            sides[right].append(rest if factor == 1 else rebuilt(Mul, (factor, rest)))
        return self._termwise(_relation(kind, *(rebuilt(Add, side) for side in sides)))

    def _through_sizes(self, series: list[Sum]) -> None:
        """Bounds one series by another, or a difference of two by what bounds their terms' gap."""
        for total, larger in product(series, repeat=2):
            if total != larger and total.limits == larger.limits:
                summand, bound = total.function, larger.function
                bounded = _relation(Le, Abs(summand), bound)
                if (steps := self._for_each_term(total, bounded)) is not None:
                    self.take(Dominate(total, bound, steps))
        for total, other in combinations(series, 2):
            if total.limits == other.limits:
                gap = _series(sympy.factor(total.function - other.function), *total.limits[0][:2])
                if self._dominate(gap):
                    self._termwise(
                        _relation(Eq, gap, rebuilt(Add, (total, rebuilt(Mul, (-1, other)))))
                    )

    def _limit(self, limit: Limit) -> bool:
        term, variable, point, _ = limit.args
        if point is oo:  # Partial sums tend to their series.
            for total in sympy.ordered(term.atoms(Sum)):
                summand, index, first, last = outermost(total)
                if last.has(variable) and not sympy.Tuple(summand, first).has(variable):
                    self.settle(_series(summand, index, first))
        stretches = list(_stretches(limit, self.position))
        # What the term is at the point may be a sum whose closed form is needed.
        cues = () if point is oo or not term.has(Sum) else _at_point(limit)
        if any(self.take(Squeeze(limit, term, 0, near), *cues) for near in stretches):
            return True
        checker, scope = self.position.checker, self.position.scope
        for near, (like, bound) in product(stretches, self._likenesses(term, variable, point)):
            fact = _relation(Eq, term, like)
            if bound != 0:
                sides = (_relation(Le, term, like + bound), _relation(Ge, term, like - bound))
                fact = rebuilt(And, sides)
            steps = None
            with suppress(ProofError), nearby(checker, limit, near, scope) as way:
                checker.value(like, way.scope)
                way.limit(like)
                where = _relation(
                    Ge if point is oo else sympy.Ne, variable, near if point is oo else point
                )
                steps = self._inside(way.scope, where, fact)
            if steps is not None and self.take(Squeeze(limit, like, bound, near, steps)):
                return True
        return False

    def _likenesses(self, term: Expr, x: Symbol, point: Expr) -> Iterator[tuple[Expr, Expr]]:
        """Guesses at a term with a visible limit, and at a vanishing bound on the difference."""
        zero = sympy.S.Zero
        closed = term.replace(lambda part: isinstance(part, Sum), closed_form)
        for like in dict.fromkeys(
            [closed, sympy.cancel(closed), sympy.expand(closed), sympy.factor(closed)]
        ):
            if like != term:
                yield like, zero
        if closed.has(Element):
            size = (
                self._size(term, x)
                if not is_series(term)
                else self._size(term.function, term.variables[-1])
            )
            if size is not None and is_series(term):
                size = closed_form(_series(size, *term.limits[-1][:2]))
            if size is not None:
                yield zero, size
            return
        if closed.has(Sum) or closed.atoms(sympy.Function) - closed.atoms(*_ELEMENTARY):
            return
        with suppress(Exception):  # SymPy only proposes, and fails in many ways.
            end = sympy.limit(closed, x, point)
            if end.is_finite is not False and not end.has(Limit, oo, sympy.AccumBounds):
                small = 1 / x if point is oo else Abs(x - point)
                yield from ((end, bound) for bound in (small, 2 * sympy.sqrt(small)))


_ELEMENTARY = (sympy.exp, sympy.log, Abs, sympy.floor, sympy.ceiling)


def _at_point(limit: Limit) -> tuple[Boolean, ...]:
    term, variable, point, _ = limit.args
    there = term.subs(variable, point)
    return () if there.has(sympy.zoo, sympy.nan, oo) else (_relation(Eq, limit, there),)


def _stretches(limit: Limit, position: Position) -> Iterator[Expr]:
    """Guesses at how near the variable must be for the term to be defined."""
    term, variable, point, _ = limit.args
    others = sorted(free_symbols(term) - {variable}, key=str)
    sizes = [Abs(x) for x in others if type(x) is Symbol and x in position.scope]
    if point is oo:
        yield from (sympy.S.One, 2 + Add(*sizes), 1000 + Add(*sizes))
    else:
        yield from (sympy.S.One, sympy.S.Half, sympy.Rational(1, 1000))
        yield from (Abs(point - end) for end in (1, 0) if not point.is_number)


def _linear(gap: Expr, series: list[Sum]) -> dict[Sum, Expr]:
    """The factor of each series, or nothing if the term is not linear in them."""
    names = {total: sympy.Dummy(real=True) for total in series}
    plain = gap.xreplace(names)
    factors = {total: plain.diff(name) for total, name in names.items()}
    return {} if sympy.Tuple(*factors.values()).has(*names.values()) else factors


def _range(position: Position, term: Element) -> tuple[Expr | None, Expr | None]:
    """The bounds below and above that a for_all puts on the sequence's terms."""
    low = high = None
    for general in (h for h in position.assumed if isinstance(h, ForAll)):
        index, fact = general.args
        while isinstance(fact, Implies):
            fact = fact.args[1]
        own = Element(term.args[0], index)
        for part in conjuncts(fact):
            if not isinstance(part, Relational) or part.rel_op in ("==", "!="):
                continue
            if part.gts == own and not part.lts.has(index):
                low = part.lts
            elif part.lts == own and not part.gts.has(index):
                high = part.gts
            elif isinstance(part.lts, Abs) and part.lts.args[0] == own and not part.gts.has(index):
                low, high = -part.gts if low is None else low, part.gts if high is None else high
    return low, high


def _instances(position: Position, fact: Boolean) -> Iterator[Step]:
    """Each for_all, at each index at which the fact reads one of its sequences."""
    for general in (h for h in position.assumed if isinstance(h, ForAll)):
        read = (
            element
            for element in sympy.ordered(fact.atoms(Element))
            if general.has(element.args[0])
        )
        for place in dict.fromkeys(element.args[1] for element in read):
            yield Instance(general, place)
