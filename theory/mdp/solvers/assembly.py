"""What the two exact engines share: a count of their work, and `Regions` made of their stops."""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, pairwise
from typing import Literal

import numpy as np
from flint import fmpz_poly

from theory.exact.algebraic import Algebraic
from theory.mdp.floats.graph import visited
from theory.mdp.model import Model
from theory.mdp.rational import TooMuchWork
from theory.mdp.regions import ActionHistory, BreakPoint, Interrupted, Interval, Regions, allow

ENCLOSURE_BITS = 30  # 2⁻³⁰ is just below 10⁻⁹
_ROOT_WORK = 5_000  # for each polynomial, however short

Progress = Callable[[float], None]
Sets = dict[int, frozenset[int]]


@dataclass
class Allowance:
    """How much work is left, counted in binary digits of the polynomials and tables examined."""

    left: float = math.inf

    def spend(self, work: int) -> None:
        self.left -= work
        if self.left < 0:
            raise TooMuchWork

    def spend_on(self, polynomial: fmpz_poly) -> None:
        """Finding roots shifts the polynomial, which adds a digit for each degree."""
        length = polynomial.length()
        self.spend(_ROOT_WORK + length * (length + polynomial.height_bits()))


@dataclass(frozen=True)
class Stop:
    """The optimal actions at `gamma`, and from there to the sweep's next stop.

    A state whose actions are those of just before `gamma` may be left out.
    """

    gamma: Algebraic
    at: Sets
    after: Sets


def assemble(
    model: Model, sweeps: Iterable[Iterator[Stop]], high: Fraction, progress: Progress | None
) -> Regions:
    """The regions up to `high`. Each sweep has its own states, and all start at the same γ."""
    changes: list[Stop] = []
    reach = Algebraic.rational(0)
    try:
        before: Sets = {}
        stops = heapq.merge(*sweeps, key=lambda stop: stop.gamma)
        for gamma, together in groupby(stops, key=lambda stop: stop.gamma):
            reach, at, after = gamma, Sets(), Sets()
            for stop in together:
                at |= {state: new for state, new in stop.at.items() if new != before.get(state)}
                after |= {s: new for s, new in stop.after.items() if new != before.get(s)}
            if at or after:
                before |= after
                _cell(gamma, ENCLOSURE_BITS)  # Narrowed now, it leaves little to do after Ctrl-C.
                changes.append(Stop(gamma, at, after))
            if progress is not None:
                progress(float(gamma.lower))
    except KeyboardInterrupt:
        certain = [change for change in changes if change.gamma < reach]
        raise Interrupted(_regions(model, certain, reach) if certain else None) from None
    return _regions(model, changes, Algebraic.rational(high))


def _regions(model: Model, changes: list[Stop], end: Algebraic) -> Regions:
    ends = [*(change.gamma for change in changes), end]
    history = ActionHistory(len(model.states), [change.after for change in changes])
    intervals = [Interval(*both, history, place) for place, both in enumerate(pairwise(ends))]
    points = []
    facts = changes[1:], intervals, _enclosures(ends)[1:], _on_path(model, changes)
    for change, left, enclosure, on_path in zip(*facts, strict=False):
        states = tuple(sorted({*change.at, *change.after}))
        kind: Literal["switch", "touch"] = "switch" if change.after else "touch"
        points.append(BreakPoint(change.gamma, *enclosure, kind, on_path, states, change.at, left))
    return Regions(model, tuple(points), tuple(intervals))


def _enclosures(ends: Sequence[Algebraic]) -> list[tuple[Fraction, Fraction]]:
    """Disjoint enclosures that depend on the numbers, and not on how they were found."""
    bits = [ENCLOSURE_BITS] * len(ends)
    cells = [_cell(end, ENCLOSURE_BITS) for end in ends]
    for first, second in pairwise(range(len(ends))):
        while cells[first][1] >= cells[second][0]:
            wider = min(bits[first], bits[second])
            for place in (first, second):
                bits[place] = max(bits[place], wider + 1)
                cells[place] = _cell(ends[place], bits[place])
    return cells


def _cell(number: Algebraic, bits: int) -> tuple[Fraction, Fraction]:
    """The number itself if it is a fraction, and else its neighbours among multiples of 2^−bits."""
    unit = Fraction(1, 2**bits)
    below = math.floor(number.narrow(unit).lower / unit) * unit
    below += unit * (number >= below + unit)
    exact = number.as_fraction()
    return (below, below + unit) if exact is None else (exact, exact)


def _on_path(model: Model, changes: Sequence[Stop]) -> Iterator[bool]:
    """For each break point, whether optimal play on either side reaches a state that changes."""
    allowed = np.zeros(len(model.sparse.action), bool)
    for left, change in pairwise(changes):
        allow(model, allowed, left.after)
        # Play that meets no change on the left is the same on the right.
        yield bool(visited(model, allowed)[[*change.at, *change.after]].any())
