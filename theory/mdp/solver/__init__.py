"""Finds every break point of a finite MDP, exactly.

The method is parametric policy iteration (Smallwood 1966; Hordijk, Dekker and Kallenberg 1985).
A policy's advantages are rational functions of γ, so it stays optimal up to the next root of one
of their numerators. Floats only propose: every sign is settled in integers or rigorous balls.
"""

import heapq
from collections.abc import Callable
from fractions import Fraction
from itertools import groupby, pairwise

from theory.exact.algebraic import Algebraic
from theory.mdp.model import Model
from theory.mdp.regions import ActionSets, BreakPoint, Interrupted, Interval, Regions, reached
from theory.mdp.solver.part import split
from theory.mdp.solver.sweep import sweep

ENCLOSURE = Fraction(1, 10**9)

_Change = tuple[Algebraic, ActionSets, ActionSets]  # a point, the sets at it, and those after it


def solve(model: Model, *, progress: Callable[[float], None] | None = None) -> Regions:
    """`progress` is told the γ reached so far. Ctrl-C raises `Interrupted`."""
    changes: list[_Change] = []
    reach = Algebraic.rational(0)
    try:
        before: ActionSets = (frozenset(),) * len(model.states)
        stops = heapq.merge(*map(sweep, split(model)), key=lambda stop: stop.gamma)
        for gamma, together in groupby(stops, key=lambda stop: stop.gamma):
            reach, at, after = gamma, list(before), list(before)
            for stop in together:
                for state in stop.at:
                    at[state], after[state] = stop.at[state], stop.after[state]
            if not before == tuple(at) == tuple(after):
                before = tuple(after)
                changes.append((gamma, tuple(at), before))
            if progress is not None:
                progress(float(gamma.lower))
    except KeyboardInterrupt:
        certain = [change for change in changes if change[0] < reach]
        raise Interrupted(_regions(model, certain, reach) if certain else None) from None
    return _regions(model, changes, Algebraic.rational(1))


def _regions(model: Model, changes: list[_Change], end: Algebraic) -> Regions:
    ends = [*(gamma.narrow(ENCLOSURE) for gamma, _, _ in changes), end]
    for first, second in pairwise(ends):
        while first.upper >= second.lower:
            first.halve()
            second.halve()
    intervals = [
        Interval(start, stop, after)
        for (start, stop), (_, _, after) in zip(pairwise(ends), changes, strict=True)
    ]
    played = [reached(model, interval.optimal) for interval in intervals]
    points = []
    for place, (gamma, at, right) in enumerate(changes[1:]):
        left = intervals[place].optimal
        states = [state for state, here in enumerate(at) if not left[state] == here == right[state]]
        point = BreakPoint(
            gamma=gamma,
            lower=gamma.lower,
            upper=gamma.upper,
            kind="touch" if left == right else "switch",
            on_path=not (played[place] | played[place + 1]).isdisjoint(states),
            states=tuple(states),
            optimal=at,
        )
        points.append(point)
    return Regions(model, tuple(points), tuple(intervals))
