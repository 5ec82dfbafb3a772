"""Discount regions of large models: floats propose, and a check with bounded rounding proves.

`check` holds the mathematics. What the sweeps propose is never taken on trust.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Literal

import numpy as np

from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.mdp.floats.graph import reachable_table, visited
from theory.mdp.floats.table import Mask, Table
from theory.mdp.model import Model
from theory.mdp.play.behaviours import allowed_pairs
from theory.mdp.regions import (
    CERTIFIED_HIGH,
    ActionHistory,
    BreakPoint,
    Interrupted,
    Interval,
    PairChanges,
    Regions,
)
from theory.mdp.solvers.certified.check import MARGIN
from theory.mdp.solvers.certified.sweep import Stretch, sweep

_LAST_POSSIBLE = 1 - Fraction(1, 10**12)
_FEW_STATES = 12  # undecided ones: resolving their switches costs less than cutting the interval
_CUTS = 8
_NARROWEST = 1e-8


def solve(
    model: Model,
    *,
    low: Fraction = Fraction(0),
    high: Fraction = CERTIFIED_HIGH,
    precision: Fraction = Fraction(0),
    progress: Callable[[float], None] | None = None,
) -> Regions:
    """The model's certified regions from `low` to `high`. A `high` of 1 means `CERTIFIED_HIGH`.

    Play within their sets loses at most the share `precision` of the largest value, and with 0 they
    resolve every switch. `progress` is told the γ reached. Ctrl-C raises `Interrupted`.
    """
    high = CERTIFIED_HIGH if high == 1 else high
    if not 0 <= low < high <= _LAST_POSSIBLE:
        raise InputError(
            "certified regions need a range of γ that lies between 0 and 1 − 1e-12, and ends at "
            f"1 − 1e-6 unless told otherwise, not from {float(low):.15g} to {float(high):.15g}"
        )
    assembly = None
    try:
        table = reachable_table(model)
        if table.size:
            assembly = Assembly(table, low, high, precision)
            for stretch in sweep(table, _towards(low, 0), _towards(high, 1), float(precision)):
                assembly.add(stretch)
                if progress is not None:
                    progress(stretch.end)
            assembly.close()
        regions = assembly.regions() if assembly else None
    except KeyboardInterrupt:
        raise Interrupted(assembly.regions() if assembly else None) from None
    if regions is None:  # Every start is terminal.
        ends = Algebraic.rational(low), Algebraic.rational(high)
        only = Interval(*ends, ActionHistory(len(model.states), [{}]), 0)
        return Regions(model, (), (only,), method="certified")
    return regions


def refine(
    regions: Regions, chosen: Sequence[Interval], progress: Callable[[float], None] | None = None
) -> Regions:
    """The same regions, with the `chosen` intervals cut finer or resolved into their switches."""
    table, wanted = reachable_table(regions.model), set(chosen)
    low, high = regions.intervals[0].start.lower, regions.intervals[-1].end.lower
    assembly = Assembly(table, low, high, regions.precision)

    def stretches(piece: Interval | BreakPoint, possible: Mask) -> Iterator[Stretch]:
        if isinstance(piece, BreakPoint):
            if piece.lower < piece.upper:
                yield Stretch(float(piece.lower), float(piece.upper), possible, math.inf, edge=True)
            return
        start, end = _towards(piece.start.lower, 0), _towards(piece.end.lower, 1)
        if piece not in wanted:
            loss = float(piece.loss) if piece.loss < 1e300 else math.inf
            yield Stretch(start, end, possible, loss, allowed=loss, resolved=piece.resolved)
            return
        undecided = np.count_nonzero(possible) - table.size
        finer = sweep(table, start, end, float(regions.precision), (end - start) / _CUTS)
        parts = list(finer) if undecided > _FEW_STATES and end - start > _NARROWEST else []
        # Ties stay undecided however fine the cuts.
        if not parts or all(2 * (part.possible.sum() - table.size) > undecided for part in parts):
            yield from sweep(table, start, end, 0)
        else:
            yield from parts

    for piece, allowed in allowed_pairs(regions):
        for stretch in stretches(piece, allowed[table.pairs]):
            assembly.add(stretch)
            if progress is not None and piece in wanted:
                progress(stretch.end)
    assembly.close()
    return assembly.regions() or regions


def _towards(number: Fraction, side: int) -> float:
    """The nearest float to a number in [0, 1], on the side of 0 or of 1."""
    near = float(number)
    return near if (near >= number if side else near <= number) else math.nextafter(near, side)


@dataclass(frozen=True)
class _Entry:
    """An interval, with the gap before it. Both sets of changes are from the interval before."""

    start: float
    end: float
    changes: PairChanges
    loss: Fraction
    allowed: float
    decided: bool
    resolved: bool
    gap_changes: PairChanges
    switch: bool
    on_path: bool


class Assembly:
    """Takes stretches in ascending order. It keeps changes only, and merges equal neighbours."""

    def __init__(self, table: Table, low: Fraction, high: Fraction, precision: Fraction) -> None:
        self._table, self._low, self._high, self._precision = table, low, high, precision
        # For each of the model's pairs, that of its twin in the table, or else one past the last.
        places = np.full(len(table.model.sparse.state), len(table.pairs))
        places[table.pairs] = np.arange(len(table.pairs))
        self._places = places[table.model.sparse.twin]
        self._entries: list[_Entry] = []
        self._gap: Stretch | None = None
        self._allowed = np.zeros(len(places), np.bool_)

    def add(self, stretch: Stretch) -> None:
        if stretch.edge:
            self._gap = self._gap.joined(stretch) if self._gap else stretch
            return
        if not self._entries:
            self.close()
        self._add_interval(stretch)

    def close(self) -> None:
        """Makes an interval of a waiting gap, since regions neither begin nor end with one."""
        gap, self._gap = self._gap, None
        if gap is not None:
            self._add_interval(gap)

    def regions(self) -> Regions | None:
        """The regions up to the end of the last interval."""
        entries, model = self._entries, self._table.model
        if not entries:
            return None
        history = ActionHistory(len(model.states), [entry.changes for entry in entries])
        intervals = [
            Interval(
                Algebraic.rational(max(Fraction(entry.start), self._low)),
                Algebraic.rational(min(Fraction(entry.end), self._high)),
                history,
                place,
                entry.loss,
                entry.decided,
                entry.resolved,
            )
            for place, entry in enumerate(entries)
        ]
        points = []
        for left, entry in zip(intervals, entries[1:], strict=False):
            lower, upper = left.end.lower, Fraction(entry.start)
            kind: Literal["switch", "undecided"] = "switch" if entry.switch else "undecided"
            states = tuple(np.union1d(entry.changes.states, entry.gap_changes.states).tolist())
            gamma = Algebraic.rational((lower + upper) / 2)
            points.append(
                BreakPoint(
                    gamma, lower, upper, kind, entry.on_path, states, entry.gap_changes, left
                )
            )
        pieces = tuple(points), tuple(intervals)
        return Regions(model, *pieces, method="certified", precision=self._precision)

    def _add_interval(self, stretch: Stretch) -> None:
        table, gap, before = self._table, self._gap, self._allowed
        model, self._gap = table.model, None
        now = np.append(stretch.possible, False)[self._places]
        # Stretches are closed, so where two meet the sets of the first hold.
        between = before
        if gap is not None:
            between = before | now | np.append(gap.possible, False)[self._places]
        decided = np.count_nonzero(stretch.possible) == table.size
        loss = Fraction(0) if decided else self._loss(stretch)
        resolved = bool(decided) or stretch.resolved
        if np.array_equal(now, before) and np.array_equal(between, before):
            last = self._entries[-1]
            whole, allowed = max(last.loss, loss), min(last.allowed, stretch.allowed)
            if gap is not None and not decided:
                whole = max(whole, self._loss(replace(gap, possible=stretch.possible)))
            if whole <= allowed and resolved == last.resolved:
                self._entries[-1] = replace(last, end=stretch.end, loss=whole, allowed=allowed)
                return
        changes, gap_changes = (PairChanges(model, before, after) for after in (now, between))
        kept = model.sparse.state[changes.pairs[before[changes.pairs]]]
        moving = np.zeros(len(model.states), np.bool_)
        moving[changes.states] = moving[gap_changes.states] = True
        # Play that meets none of those on the left is the same on the right.
        entry = _Entry(
            stretch.start,
            stretch.end,
            changes,
            loss,
            stretch.allowed,
            bool(decided),
            resolved,
            gap_changes,
            switch=len(np.unique(kept)) < len(changes),
            on_path=bool((visited(model, before, until=moving) & moving).any()),
        )
        self._entries.append(entry)
        self._allowed = now

    def _loss(self, stretch: Stretch) -> Fraction:
        losses = stretch.losses
        loss = losses if isinstance(losses, float) else float(losses[stretch.possible].max())
        if math.isfinite(loss):  # Eight binary digits are short to write.
            digits, power = math.frexp(loss)
            return math.ceil(digits * 2**8) * Fraction(2) ** (power - 8)
        return MARGIN * 2 * self._table.model.sparse.largest_reward() / (1 - Fraction(stretch.end))
