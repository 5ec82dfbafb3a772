"""Proves an inequality by walking away from a point where it is tight, along a derivative."""

from contextlib import suppress

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from theory.proof.derivative import require_continuous
from theory.proof.language import Increasing, ProofError, Steps, Suppose
from theory.search.proofs import terms as t
from theory.search.proofs.close import by_bounds
from theory.search.proofs.position import Position


def by_derivative(position: Position, goal: Boolean, depth: int = 3) -> Steps | None:
    """The sign of the slope may in turn be shown so, up to the derivative of order `depth`."""
    if not (depth and t.is_inequality(goal)):
        return None
    gap = t.slack(goal)
    numerator, denominator = sympy.fraction(sympy.together(gap))
    signs = [sign for sign in (1, -1) if position.shows(sign * denominator > 0)]
    for function in dict.fromkeys([gap, *(sign * numerator for sign in signs)]):
        for x in sorted(sympy.Tuple(*t.special_terms(function)).free_symbols, key=str):
            for zero in _zeros(position, function, x):
                with suppress(ProofError, TypeError):
                    if steps := _both_sides(position, goal, function, x, zero, depth):
                        return steps
    return None


def _zeros(position: Position, function: Expr, x: Symbol) -> list[Expr]:
    """Among 0, 1, the other variables and the variable's own bounds."""
    gaps = map(t.slack, filter(t.is_inequality, position.assumed))
    bounds = [bound for gap in gaps for bound in (x - gap, x + gap) if not bound.has(x)]
    others = sorted(function.free_symbols - {x}, key=str)
    points = dict.fromkeys([sympy.S.Zero, sympy.S.One, *others, *bounds])
    return [point for point in points if sympy.expand(function.subs(x, point)) == 0]


def _both_sides(
    position: Position, goal: Boolean, function: Expr, x: Symbol, zero: Expr, depth: int
) -> Steps | None:
    way, strict = position.fresh(goal, integer=False), t.is_strict(goal)
    moving = function.subs(x, way)
    require_continuous(moving, way)
    steps: Steps = ()
    for case, start, end, rising in ((x >= zero, zero, x, moving), (x < zero, x, zero, -moving)):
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
            if not side.take(increasing) or (rest := by_bounds(side, goal)) is None:
                return None
        if position.shows(case):
            return increasing, *rest
        steps += (Suppose(case, goal, (increasing, *rest)),)
    return steps
