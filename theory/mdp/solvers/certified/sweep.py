"""Chooses the pieces of a range of γ, and has each one proved.

`by_switches` ends a piece where another action starts to gain. The cost of `sweep` does not follow
the switches: a piece is as wide as it can be while play within its sets loses at most the share
`precision` of the largest value, and few states are undecided that a narrower piece would decide.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from theory.mdp.floats.series import (
    MOST_DEGREE,
    NEAR_ZERO,
    Centre,
    Follower,
    Series,
    binomials,
    cover,
    optimal_at,
)
from theory.mdp.floats.table import Table
from theory.mdp.model.sparse import Flags, Floats, Indices
from theory.mdp.solvers.certified.check import MARGIN, Advantages, Parts, Proof, Unproved

# How much may be trimmed from each end of a piece, where two actions are too close to tell apart.
_TRIMS = 4e-10 * 16.0 ** np.arange(5)
_MIDDLE_CELLS = 2
_LEAST_STEP = 1e-15
_FAR_SIGHTED = 0.9999  # Past this γ, play often ends long before 1/(1 − γ) steps.
_GRID = np.linspace(0, 1, 33)
_SPARE = 1.0  # the share by which a W may be too large

_ROOM = 1.1  # for a checker whose W⁺ and L are not quite ours
_ROUNDING_ROOM = 3
_TOLERANT_SPARE = 0.1
_ENOUGH = 0.98  # of the loss that is allowed, since it is rounded up when it is stated
_AIM, _STEADY = 0.7, 0.88  # the strain to aim at after a failure, and long after one
_UNDECIDED = 4  # times the precision: the share of undecided states to aim at
_MYOPIC = 3 / 32  # Below this γ, deciding a state far from any reward takes very narrow pieces.
_FINEST = 1e-7  # Finer pieces would outnumber the switches.
_MOST_FAILURES = 12
_MOST_ALIKE = 24  # narrow pieces in a row with the same sets


@dataclass(frozen=True)
class Stretch:
    """A closed span of γ, and the pairs that may be optimal in it. An `edge` is part of a gap.

    There, no policy of those pairs loses more than the largest of their `losses`, which may be one
    number for all. On an edge, that holds for any set of pairs. If it is merged with others, the
    loss that is stated for them all should be at most `allowed`. Unless it is `resolved`, cutting
    it finer may make its sets smaller.
    """

    start: float
    end: float
    possible: Flags
    losses: Floats | float
    edge: bool = False
    allowed: float = math.inf
    resolved: bool = True

    def joined(self, after: "Stretch") -> "Stretch":
        possible, losses = self.possible | after.possible, np.maximum(self.losses, after.losses)
        return Stretch(self.start, after.end, possible, losses, self.edge)


def widths(advantages: Advantages, at: Centre, spare: float) -> tuple[Floats, Floats]:
    """Proposals for W⁺ and W⁻."""
    end, own = advantages.guess.end, advantages.own_shortfall
    return cover(at, advantages.upper, end, spare), cover(at, own, end, spare)


def by_switches(table: Table, start: float, high: float, policy: Indices) -> Iterator[Stretch]:
    """Stretches that cover the range from `start` to `high`, each beginning where the last ends."""
    width, stalls = 0.01, 0
    while start < high:
        with np.errstate(all="ignore"):
            at = optimal_at(table, policy, start)
            furthest = min(high, start + 0.4 * (1 - start))
            if start < NEAR_ZERO:
                furthest = min(furthest, NEAR_ZERO)
            width = min(width, furthest - start)
            series = Series(at, width)
            width *= series.reach
            # Should noise pass for one switch after another, ever longer steps get past it.
            least = min(furthest, start + _LEAST_STEP * 2.0 ** min(max(0, stalls - 30), 60))
            reach = furthest if start + width > furthest - _TRIMS[1] else max(start + width, least)
            switch = end = reach
            try:
                switch, policy = _next_switch(series, reach)
                end = max(switch, least)
                stretches = _prove(series, end)
            except Unproved:
                stretches = [Stretch(start, end, np.ones(len(table.pairs), np.bool_), math.inf)]
        yield from stretches
        if stretches[-1].end < end:
            policy = at.policy
        step = stretches[-1].end - start
        stalls = stalls + 1 if step < 1e-5 * (1 - start) else 0
        if switch < reach:
            width = min(2 * width, 0.6 * width + 1.2 * step)
        else:
            width *= 1.05 if series.reach < 1 else 2
        width = max(width, 1e-6 * (1 - start))
        start = stretches[-1].end


def _next_switch(series: Series, end: float) -> tuple[float, Indices]:
    """The first γ at which a pair gains more than noise, or `end`, and a policy for there."""
    at, table = series.at, series.at.table
    advantages = Advantages(table, series.guess(at.gamma, end), keep=True)
    coefficients, noise = advantages.coefficients, at.noise[table.state]
    gains = advantages.top > noise
    gains[at.policy] = False
    rivals = np.flatnonzero(gains)
    if not len(rivals):
        return end, at.policy
    # The policy's own advantages would be 0 but for the errors that all in a state share.
    curves = coefficients[:, rivals] - coefficients[:, at.policy[table.state[rivals]]]
    place = _first_root(curves - noise[rivals])
    advantage = np.zeros(len(noise))
    advantage[rivals] = _evaluate(curves, np.array([place]))[0]
    return (at.gamma + place * (end - at.gamma) if place < 1 else end), at.improved(advantage)


def _first_root(curves: Floats) -> float:
    """About the first x at which one of these Bernstein polynomials is positive, or 1."""
    low, high = 0.0, 1.0
    for _ in range(5):
        places = low + (high - low) * _GRID
        heights = _evaluate(curves, places)
        positive = (heights[1:] > 0).any(axis=1)
        if not positive.any():
            return high
        cell = int(positive.argmax())
        low, high = float(places[cell]), float(places[cell + 1])
        crossing = heights[cell + 1] > 0
        curves, before, after = curves[:, crossing], *heights[cell : cell + 2, crossing]
    before = np.minimum(before, 0)
    return low + (high - low) * float((before / (before - after)).min())


def _evaluate(curves: Floats, places: Floats) -> Floats:
    power, x = np.arange(len(curves)), places[:, None]
    return np.asarray((binomials(len(curves))[-1] * x**power * (1 - x) ** power[::-1]) @ curves)


def _prove(series: Series, end: float) -> list[Stretch]:
    """The stretches up to `end`, or of a first part if one set for it all would lose much."""
    at, table, start = series.at, series.at.table, series.at.gamma
    while True:
        advantages = Advantages(table, series.guess(start, end), keep=True)
        may_shorten = end - start > 1e-7 * (1 - start)
        # Near a touch, inner coefficients overshoot the advantage, and W⁺ would pay for that.
        ends = np.maximum(advantages.coefficients[[0, -1]].max(axis=0), 0)
        noise = at.noise[table.state] + advantages.error
        if may_shorten and (advantages.top - ends > 8 * noise).any():
            end = start + (end - start) / 3
            continue
        proof = Proof(advantages, *widths(advantages, at, _SPARE), MARGIN)
        trims = _TRIMS[_TRIMS <= (end - start) / 8]
        if not len(trims):
            parts = Parts(proof, np.array([start, end]))
            return [_stretch(at, parts, 0, 1, edge=bool(parts.in_cell.size) or end - start < 1e-12)]
        middle = np.linspace(start, end, _MIDDLE_CELLS + 1)[1:-1]
        cuts = np.concatenate([[start], start + trims, middle, end - trims[::-1], [end]])
        parts, cells = Parts(proof, cuts), slice(len(trims), -len(trims))
        loose = parts.possible(cells) & (parts.shortfall(cells) > 1e5 * MARGIN * proof.slack)
        if start < NEAR_ZERO or not may_shorten or not loose.any():
            return _trimmed(at, parts, len(trims))
        end = start + (end - start) / 3


def _trimmed(at: Centre, parts: Parts, trims: int) -> list[Stretch]:
    """The widest stretch that needs no more pairs than the middle does, and the edges beside it."""
    cells = len(parts.in_cell)
    wider = np.flatnonzero((parts.in_cell & ~parts.in_cell[trims:-trims].any(axis=0)).any(axis=1))
    first = int(wider[wider < trims].max(initial=-1)) + 1
    last = int(wider[wider >= trims].min(initial=cells))
    spans = (0, first, True), (first, last, False), (last, cells, True)
    return [_stretch(at, parts, start, end, edge=edge) for start, end, edge in spans if start < end]


def _stretch(at: Centre, parts: Parts, first: int, last: int, *, edge: bool) -> Stretch:
    cells, start, end = slice(first, last), float(parts.cuts[first]), float(parts.cuts[last])
    possible, losses, table = parts.possible(cells), parts.losses(cells), at.table
    if end > _FAR_SIGHTED and not (edge or table.endless or possible.sum() == table.size):
        demand = np.where(possible, parts.shortfall(cells), -np.inf)
        width = cover(at, demand, parts.proof.advantages.guess.end, _SPARE)
        with suppress(Unproved):
            losses = np.minimum(losses, parts.proof.loss(demand, width))
    return Stretch(start, end, possible, MARGIN * losses, edge)


def sweep(
    table: Table, start: float, high: float, precision: float, widest: float = 1.0
) -> Iterator[Stretch]:
    """Stretches that cover the range from `start` to `high`, each beginning where the last ends.

    With a `precision` of 0 they resolve every switch, as they do where nothing less will serve.
    """
    follower = Follower(table)
    if precision < _FINEST:
        yield from by_switches(table, start, high, follower.policy)
        return
    width = widest if widest < 1 else 2 * precision * (1 - start)
    growth, aim, handed_over = 2.0, _AIM, 0.0
    failures, alike, possible = 0, 0, np.empty(0, bool)
    while start < high:
        width = min(width, widest, 0.4 * (1 - start))
        stop = _MYOPIC if start < _MYOPIC < high else high
        grain = 2.0 ** (math.frexp(width)[1] - 6)  # Round ends are short to write.
        end = stop if start + 1.1 * width >= stop else round((start + width) / grain) * grain
        narrowest = max(_FINEST * (1 - start), 1e-15)
        creeping = alike > _MOST_ALIKE or (end < stop and width < narrowest)
        if failures > _MOST_FAILURES or creeping:  # Each time in a row, more is handed over.
            handed_over = width = max(4 * handed_over, width, 10 * narrowest)
            end, failures, alike = min(high, start + handed_over), 0, 0
            yield from by_switches(table, start, end, follower.policy)
            start = end
            continue
        with np.errstate(all="ignore"):
            stretch, strain = _attempt(table, follower, start, end, precision)
        if stretch is None:
            failures = failures + 1 if strain else _MOST_FAILURES + 1
            width = (end - start) * min(0.8, max(0.8 / strain, 0.6**failures)) if strain else width
            if failures % 3 == 0:
                follower.forget()
            continue
        yield stretch
        if not np.array_equal(stretch.possible, possible):
            alike, handed_over, possible = 0, handed_over / 2, stretch.possible
        alike += width < min(widest, 0.02 * (1 - start))
        growth = 1.05 if failures else min(2.0, growth**1.6)
        # With many states the strain varies little from piece to piece, and may come nearer to 1.
        aim = _AIM if failures else min(_STEADY, aim + 0.01)
        width *= min(growth, (aim / max(strain, 0.01)) ** 0.4)
        start, failures = end, 0


def _attempt(
    table: Table, follower: Follower, start: float, end: float, precision: float
) -> tuple[Stretch | None, float]:
    """The stretch if it is good enough, and about how many times too wide the piece is.

    That is 0 if a narrower piece would do no better.
    """
    series = follower.series(start, end, precision)
    try:
        advantages = Advantages(table, series.guess(start, end), room=_ROUNDING_ROOM)
        errors = float(series.at.precision.min())  # A checker's guess may have as many.
        proof = Proof(advantages, *widths(advantages, series.at, _TOLERANT_SPARE), _ROOM, errors)
        loss, allowed = 0.0, precision * proof.largest_value()
        if np.count_nonzero(proof.possible) > table.size:
            demand = np.where(proof.possible, advantages.shortfall, -np.inf)
            width = cover(series.at, demand, end, _TOLERANT_SPARE, _TOLERANT_SPARE * allowed)
            loss = _ROOM * proof.loss(demand, width) + errors
    except Unproved:
        follower.forget()
        return None, math.inf
    strain = loss / allowed if allowed else math.inf if loss else 0.0
    if series.reach == 1 and _is_steady(proof):
        if strain > _ENOUGH:
            policy = advantages.guess.policy
            if (advantages.shortfall[policy] > 2 * advantages.error[policy]).any():
                return None, 0.0
            return Stretch(start, end, proof.possible, loss), 0.5  # Floats can do no better.
        strain = 0.0
    # Deciding more states is worth no piece narrower than this.
    narrowest = precision * (10 if start < _MYOPIC else start / 2)
    wanted = max(_avoidable(proof, errors) / (_UNDECIDED * precision), series.reach**-2 - 1)
    wanted = min(wanted, (end - start) / narrowest)
    if not strain <= _ENOUGH or wanted > 3:
        return None, max(strain, wanted)
    stretch = Stretch(start, end, proof.possible, loss, allowed=allowed, resolved=False)
    is_long = len(advantages.guess.level) >= MOST_DEGREE and end - start > narrowest
    return stretch, max(strain, wanted, _STEADY if is_long else 0.0)


def _is_steady(proof: Proof) -> bool:
    """Whether the errors of the guess outweigh all that changes within the piece."""
    advantages, errors = proof.advantages, 4 * proof.below.max()
    if proof.above.max() > errors:
        return False
    return bool((advantages.top - advantages.bottom)[proof.possible].max() <= errors)


def _avoidable(proof: Proof, errors: float) -> float:
    """The share of states that are undecided, and not for what looks like a tie."""
    advantages, table = proof.advantages, proof.advantages.table
    rivals = proof.possible.copy()
    rivals[advantages.guess.policy] = False
    pairs = np.flatnonzero(rivals)
    states = table.state[pairs]
    size = np.maximum(advantages.top[pairs], -advantages.bottom[pairs])
    return len(np.unique(states[size > 2 * (proof.below[states] + errors)])) / table.size
