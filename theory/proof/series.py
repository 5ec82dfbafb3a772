"""Reads sums and series as atoms, and has the five rules that show a series or a limit to converge.

A summand is read with its index at the first place plus j, for any j ≥ 0. So two series that
differ only by a shift of the index are the same atom. Below, Σₘ a sums a(k) over all k ≥ m.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import sympy
import z3
from sympy import Expr, Symbol, oo
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof.arithmetic import Approach, applied, limit_atom, nearby
from theory.proof.knowledge import Scope, normal
from theory.proof.language import ProofError, Step, Steps
from theory.proof.mdp_terms import Sort
from theory.proof.terms import PLACE, is_series, outermost, rebuilt, require_plain, text

if TYPE_CHECKING:
    from theory.proof.checker import Checker


class Telescope(Step):
    """If each term is aₖ = Tₖ − Tₖ₊₁, where the `tail` Tₖ visibly tends to L, then the series
    from m converges to Tₘ − L.

    >>> total = Sum(x**k, (k, 0, oo))
    >>> proves(Eq(total, 1 / (1 - x)), Telescope(total, x**k / (1 - x)), given=[x > 0, x < 1])
    True
    """

    total: sympy.Sum
    tail: Expr
    steps: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        total, tail = self.total, self.tail
        atom = series_atom(checker, total, scope)
        with any_offset(checker) as j:
            checker.run(self.steps, within(checker, total, j, scope))
            now = checker.number(tail, within(checker, total, j, scope))
            later = checker.number(tail, within(checker, total, j + 1, scope))
            fall = checker.compare(_term(checker, total, j, scope), "==", now - later)
            checker.require(fall, "that {} falls by each term of {}", tail, total)
        end = Approach(checker, outermost(total)[1], oo, scope).limit(sympy.S(tail))
        start = checker.number(tail, within(checker, total, 0, scope))
        checker.add(checker.converges(atom))
        checker.add(checker.compare(atom, "==", start - end))


class Dominate(Step):
    """No term of the series is larger in size than `bound`, whose own series converges. So it
    converges too, and its sum is no larger in size.

        Σₘ b converges      k ≥ m ⊢ |a(k)| ≤ b(k)
        ─────────────────────────────────────────
        Σₘ a converges, and |Σₘ a| ≤ Σₘ b

    >>> total, larger = Sum(2**-k / k, (k, 1, oo)), Sum(2**-k, (k, 1, oo))
    >>> proves(Le(total, 1, evaluate=False), Telescope(larger, 2 * 2**-k), Dominate(total, 2**-k))
    True
    """

    total: sympy.Sum
    bound: Expr
    steps: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        total = self.total
        atom = series_atom(checker, total, scope)
        larger = rebuilt(sympy.Sum, (self.bound, total.limits[-1]))
        bound = checker.value(larger, scope)
        with any_offset(checker) as j:
            checker.run(self.steps, within(checker, total, j, scope))
            smaller = checker.bounded(*(_term(checker, x, j, scope) for x in (total, larger)))
            checker.require(smaller, "that {} bounds each term of {}", self.bound, total)
        checker.add(checker.converges(atom))
        checker.add(checker.bounded(atom, bound))


class Split(Step):
    """A series is its terms before `at` plus the rest. If it or the rest converges, both do.

        ⊢ m ≤ n      ⊢ Σₘ a or Σₙ a converges
        ──────────────────────────────────────────────────────
        both converge, and Σₘ a = a(m) + … + a(n − 1) + Σₙ a

    >>> total, rest = Sum(2**-k, (k, 0, oo)), Sum(2**-k, (k, 1, oo))
    >>> proves(Eq(rest, 1), Telescope(total, 2 * 2**-k), Split(total, 1))
    True
    """

    total: sympy.Sum
    at: Expr | int

    def apply(self, checker: Checker, scope: Scope) -> None:
        whole = series_atom(checker, self.total, scope)
        summand, index, first, _ = outermost(self.total)
        rest = series_atom(checker, rebuilt(sympy.Sum, (summand, (index, self.at, oo))), scope)
        if normal(checker.whole(self.at, scope) - checker.whole(first, scope)) == 1:
            head = _term(checker, self.total, 0, scope)
        else:  # Reading this sum shows that it does not run backwards.
            last = rebuilt(sympy.Add, (self.at, -1))
            head = checker.value(rebuilt(sympy.Sum, (summand, (index, first, last))), scope)
        both = checker.converges(whole), checker.converges(rest)
        checker.require(z3.Or(*both), "that {} converges", self.total)
        checker.add(*both, checker.compare(whole, "==", head + rest))


class Termwise(Step):
    """`fact` relates sums of multiples of convergent series. It holds if it does for their terms
    at each `offset` from their first.

        each series converges      j ≥ 0 ⊢ c·a(m + j) + … ≤ d·b(n + j) + …; or with <, =, ≥ or >
        ────────────────────────────────────────────────────────────────────────────────────────
        c·Σₘ a + … ≤ d·Σₙ b + …

    >>> total, larger = Sum(2**-k / k, (k, 1, oo)), Sum(2**-k, (k, 1, oo))
    >>> converges = Telescope(larger, 2 * 2**-k), Dominate(total, 2**-k)
    >>> positive = Gt(total, 0, evaluate=False)
    >>> proves(positive, *converges, Termwise(positive, m))
    True
    """

    fact: Boolean
    offset: Symbol
    steps: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        fact = self.fact
        if not isinstance(fact, Relational) or fact.rel_op == "!=":
            raise ProofError(f"{text(fact)} cannot be summed")
        require_plain(self.offset, integer=True)
        conclusion = checker.formula(fact, scope)
        with any_offset(checker) as j:
            checker.run(self.steps, {**scope, self.offset: j})
            left, right = (_terms(checker, side, j, scope) for side in fact.args)
            checker.require(checker.compare(left, fact.rel_op, right), "{} term by term", fact)
        checker.add(conclusion)


class Squeeze(Step):
    """From `near` on, or within `near` of a finite point, the term differs from `like` by at most
    `bound`, which visibly vanishes. So it has the limit that `like` visibly has.

        x is near ⊢ |f(x) − g(x)| ≤ b(x)      b visibly tends to 0      g visibly tends to L
        ────────────────────────────────────────────────────────────────────────────────────
        f tends to L

    >>> limit = Limit(floor(x) / x, x, oo)
    >>> proves(Eq(limit, 1), Squeeze(limit, like=1, bound=1 / x))
    True
    """

    limit: sympy.Limit
    like: Expr | int
    bound: Expr | int = 0
    near: Expr | int = 1
    steps: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        if not isinstance(self.limit, sympy.Limit):
            raise ProofError(f"{text(self.limit)} is not a limit")
        f, g, b = self.limit.args[0], sympy.S(self.like), sympy.S(self.bound)
        with nearby(checker, self.limit, self.near, scope) as way:
            checker.run(self.steps, way.scope)
            gap = checker.number(f, way.scope) - checker.number(g, way.scope)
            close = checker.bounded(gap, checker.number(b, way.scope))
            checker.require(close, "that {} is within {} of {}", f, b, g)
        checker.require(checker.compare(way.limit(b), "==", 0), "that {} vanishes", b)
        atom, end = limit_atom(checker, self.limit, scope), way.limit(g)
        checker.add(checker.converges(atom))
        checker.add(checker.compare(atom, "==", end))


ABOUT_SERIES = (Telescope, Dominate, Split, Termwise, Squeeze)


def read_sum(checker: Checker, total: sympy.Sum, scope: Scope) -> Expr:
    if is_series(total):
        return checker.convergent(series_atom(checker, total, scope), total)
    summand, index, first, last = outermost(total)
    if not index.assumptions0.items() <= PLACE.assumptions0.items():  # SymPy simplifies by them
        raise ProofError(f"the index {index} may be declared as integer, and nothing more")
    low, high = checker.whole(first, scope), checker.whole(last, scope)
    checker.require(checker.compare(high, ">=", low - 1), "that {} does not run backwards", total)
    with checker.binding() as k, checker.assuming(checker.between(low, "<=", k, "<=", high)):
        general_term = checker.value(summand, {**scope, index: k})
    return applied(checker, sympy.Sum, general_term, k, low, high)


def series_atom(checker: Checker, total: sympy.Sum, scope: Scope) -> Expr:
    """Shows that each term is a number, though not that the series converges."""
    if not is_series(total):
        raise ProofError(f"{text(total)} is not a series")
    require_plain(outermost(total)[1], integer=True)
    with checker.binding() as j, checker.assuming(checker.compare(j, ">=", 0)):
        general_term = _term(checker, total, j, scope)
    return checker.atom(oo, normal(general_term), j, sort=Sort.NUMBER)


def within(checker: Checker, total: sympy.Sum, offset: Expr | int, scope: Scope) -> Scope:
    """The scope in which the index is so far past its first place."""
    _, index, first, _ = outermost(total)
    return {**scope, index: checker.whole(first, scope) + offset}


@contextmanager
def any_offset(checker: Checker) -> Iterator[Expr]:
    offset = checker.unknown("x", integer=True)
    with checker.assuming(checker.compare(offset, ">=", 0)):
        yield offset


def _term(checker: Checker, total: sympy.Sum, offset: Expr | int, scope: Scope) -> Expr:
    return checker.number(outermost(total)[0], within(checker, total, offset, scope))


def _terms(checker: Checker, side: Expr, offset: Expr, scope: Scope) -> Expr:
    """One term of a sum of multiples of series."""
    if is_series(side):
        return _term(checker, side, offset, scope)
    if side.is_Add or side is sympy.S.Zero:
        return sympy.Add(*(_terms(checker, part, offset, scope) for part in side.args))
    if not (side.is_Mul and side.has(oo)):
        raise ProofError(f"{text(side)} is not a multiple of a series")
    series, *others = sorted(side.args, key=lambda factor: not factor.has(oo))
    factors = (checker.number(factor, scope) for factor in others)
    return _terms(checker, series, offset, scope) * sympy.Mul(*factors)
