"""Proves an inequality by walking away from a point where it is tight, along a derivative."""

from collections.abc import Iterator
from contextlib import suppress

import sympy
from sympy import Expr, Symbol
from sympy.logic.boolalg import Boolean

from theory.proof.derivative import require_continuous
from theory.proof.language import Increasing, ProofError, Steps, Suppose
from theory.search.proofs.goals import Tactic, margin
from theory.search.proofs.instances import special_terms
from theory.search.proofs.position import Position


def by_derivative(position: Position, goal: Boolean, finish: Tactic) -> Steps | None:
    gap = margin(goal)
    if gap is None:
        return None
    for function in dict.fromkeys(_with_the_same_zeros(position, gap)):
        for variable in sorted(sympy.Tuple(*special_terms(function)).free_symbols, key=str):
            for anchor in _anchors(position, function, variable):
                with suppress(ProofError, TypeError):
                    steps = _both_sides(position, goal, function, variable, anchor, finish)
                    if steps is not None:
                        return steps
    return None


def _with_the_same_zeros(position: Position, gap: Expr) -> Iterator[Expr]:
    yield gap
    numerator, denominator = sympy.fraction(sympy.together(gap))
    if position.shows(denominator > 0):
        yield numerator
    elif position.shows(denominator < 0):
        yield -numerator


def _anchors(position: Position, function: Expr, variable: Symbol) -> list[Expr]:
    """Zeros of the function among the obvious points, and then the variable's own bounds."""
    gaps = [gap for gap in map(margin, position.assumed) if gap is not None]
    bounds = [b for gap in gaps for b in (variable - gap, variable + gap) if not b.has(variable)]
    others = sorted(function.free_symbols - {variable}, key=str)
    points = dict.fromkeys([sympy.S.Zero, sympy.S.One, *others, *bounds])
    values = {point: function.subs(variable, point) for point in points}
    finite = [p for p, v in values.items() if not v.has(sympy.nan, sympy.zoo, sympy.oo, sympy.I)]
    zeros = [point for point in finite if sympy.expand(values[point]) == 0]
    return zeros or [point for point in finite if point in bounds]


def _both_sides(
    position: Position, goal: Boolean, function: Expr, x: Symbol, anchor: Expr, finish: Tactic
) -> Steps | None:
    t = position.fresh(goal, integer=False)
    moving = function.subs(x, t)
    require_continuous(moving, t)
    strict = goal.rel_op in ("<", ">")
    steps: Steps = ()
    sides = ((x >= anchor, anchor, x, moving), (x < anchor, x, anchor, -moving))
    for condition, start, end, rising in sides:
        if position.shows(~condition):
            continue
        with position.supposing(condition) as side:
            slope = sympy.diff(rising, t)
            positive = slope > 0 if strict else slope >= 0
            with side.supposing(t > start, t < end, new=t) as inside:
                inner = None if inside.looks_false(positive) else finish(inside, positive)
            if inner is None:
                return None
            increasing = Increasing(t, start, end, rising, inner, strict)
            if not side.take((increasing,)):
                return None
            at_anchor = function.subs(x, anchor)
            rest = (
                ()
                if side.shows(goal)
                else finish(side, at_anchor > 0 if strict else at_anchor >= 0)
            )
            if rest is None or not (side.take(rest) and side.shows(goal)):
                return None
        if position.shows(condition):
            return (increasing, *rest)
        steps += (Suppose(condition, goal, (increasing, *rest)),)
    return steps
