"""Discount regions of large models: floats propose, and a check with bounded rounding proves.

`check` holds the mathematics. What the sweeps propose is never taken on trust.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from theory.exact.algebraic import Algebraic
from theory.mdp.floats.graph import reachable_table
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags
from theory.mdp.play.behaviours import allowed_pairs
from theory.mdp.regions import (
    CERTIFIED_HIGH,
    Assembly,
    BreakPoint,
    Interrupted,
    Interval,
    Progress,
    Regions,
)
from theory.mdp.solvers.certified.check import MARGIN
from theory.mdp.solvers.certified.sweep import Stretch, sweep

_FEW_STATES = 12  # undecided ones: resolving their switches costs less than cutting the interval
_CUTS = 8
_NARROWEST = 1e-8


def solve(
    model: Model,
    *,
    low: Fraction = Fraction(0),
    high: Fraction = CERTIFIED_HIGH,
    precision: Fraction = Fraction(0),
    progress: Progress | None = None,
) -> Regions:
    """The certified regions from `low` to `high` < 1, of a model in which some start can act.

    Play within their sets loses at most the share `precision` of the largest value, and with 0 they
    resolve every switch. `progress` is told the γ reached. Ctrl-C raises `Interrupted`.
    """
    table = reachable_table(model)
    assembly = _Stretches(table, low, high, precision)
    stretches = sweep(table, _towards(low, 0), _towards(high, 1), float(precision))
    try:
        return assembly.regions_of(_reported(stretches, progress))
    except KeyboardInterrupt:
        raise Interrupted(assembly.regions() if assembly.intervals else None) from None


def refine(
    regions: Regions, chosen: Sequence[Interval], progress: Progress | None = None
) -> Regions:
    """The same regions, with the `chosen` intervals cut finer or resolved into their switches."""
    table, wanted = reachable_table(regions.model), set(chosen)

    def finer(start: float, end: float, possible: Flags) -> Iterable[Stretch]:
        undecided = np.count_nonzero(possible) - table.size
        if undecided > _FEW_STATES and end - start > _NARROWEST:
            parts = list(sweep(table, start, end, float(regions.precision), (end - start) / _CUTS))
            # Ties stay undecided however fine the cuts.
            if any(2 * (part.possible.sum() - table.size) <= undecided for part in parts):
                return parts
        return sweep(table, start, end, 0)

    def stretches() -> Iterator[Stretch]:
        for piece, allowed in allowed_pairs(regions):
            possible = allowed[table.pairs]
            if isinstance(piece, BreakPoint):
                if piece.lower < piece.upper:
                    yield Stretch(float(piece.lower), float(piece.upper), possible, math.inf, True)
                continue
            start, end = _towards(piece.start.lower, 0), _towards(piece.end.lower, 1)
            if piece in wanted:
                yield from _reported(finer(start, end, possible), progress)
            else:
                loss = float(piece.loss) if piece.loss < 1e300 else math.inf
                yield Stretch(start, end, possible, loss, allowed=loss, resolved=piece.resolved)

    low, high = regions.intervals[0].start.lower, regions.intervals[-1].end.lower
    return _Stretches(table, low, high, regions.precision).regions_of(stretches())


def _reported(stretches: Iterable[Stretch], progress: Progress | None) -> Iterator[Stretch]:
    for stretch in stretches:
        yield stretch
        if progress is not None:
            progress(stretch.end)


def _towards(number: Fraction, side: int) -> float:
    """The nearest float to a number in [0, 1], on the side of 0 or of 1."""
    near = float(number)
    return near if (near >= number if side else near <= number) else math.nextafter(near, side)


class _Stretches(Assembly):
    """Makes intervals and gaps of stretches, and merges equal neighbours."""

    def __init__(self, table: Table, low: Fraction, high: Fraction, precision: Fraction) -> None:
        super().__init__(table, "certified", precision)
        self._low, self._high = low, high
        self._allowed_loss = math.inf  # on the last interval

    def regions_of(self, stretches: Iterable[Stretch]) -> Regions:
        """A gap at either end of the range becomes an interval."""
        gap = None
        for stretch in stretches:
            if stretch.edge:
                gap = gap.joined(stretch) if gap else stretch
                continue
            if gap and not self.intervals:
                self._add(gap)
                gap = None
            self._add(stretch, gap)
            gap = None
        if gap:
            self._add(gap)
        return self.regions()

    def _add(self, stretch: Stretch, gap: Stretch | None = None) -> None:
        inside = stretch.possible
        # Stretches are closed, so where two meet the sets of the first hold.
        between = self.allowed | gap.possible | inside if gap else self.allowed
        decided = bool(np.count_nonzero(inside) == self._table.size)
        loss = Fraction(0) if decided else self._loss(stretch, inside)
        resolved = decided or stretch.resolved
        start = Algebraic.rational(max(Fraction(stretch.start), self._low))
        end = Algebraic.rational(min(Fraction(stretch.end), self._high))
        if self.continues(between, inside) and resolved == self.intervals[-1].resolved:
            in_gap = self._loss(gap, inside) if gap and not decided else loss
            whole = max(self.intervals[-1].loss, in_gap, loss)
            self._allowed_loss = min(self._allowed_loss, stretch.allowed)
            if whole <= self._allowed_loss:
                self.extend(end, whole)
                return
        self.append(start, end, between, inside, loss=loss, decided=decided, resolved=resolved)
        self._allowed_loss = stretch.allowed

    def _loss(self, stretch: Stretch, pairs: Flags) -> Fraction:
        losses = stretch.losses
        loss = losses if isinstance(losses, float) else float(losses[pairs].max())
        if math.isfinite(loss):  # Eight binary digits are short to write.
            digits, power = math.frexp(loss)
            return math.ceil(digits * 2**8) * Fraction(2) ** (power - 8)
        return MARGIN * 2 * self._table.model.sparse.largest_reward() / (1 - Fraction(stretch.end))
