"""The behaviours whose figures are worth working out, and the few that differ in what matters."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.mdp.play.behaviours import Behaviour
from theory.mdp.play.outlook import Outlook
from theory.mdp.regions import Span

USUAL = tuple(map(Fraction, ("0.9", "0.99", "0.5", "0.999")))
_SAMPLE = 40  # this many by rank, and as many by horizon
_SAMPLED_OUTCOMES = 4_000_000  # A model with more than its share of these gets fewer.
_ROWS = 13


class Row(NamedTuple):
    """The behaviours from place `first` to `last`, on all of `span`. One is `shown` for them."""

    first: int
    last: int
    span: Span
    shown: Behaviour

    def example(self, marked: Fraction | None) -> str:
        """If it joins several behaviours, a γ of the one that is shown."""
        span = self.shown.span
        if self.first == self.last:
            return ""
        return format_fraction(
            marked if marked and marked in span else span.short_decimal(Fraction(1))
        )


def main_rows(
    found: Sequence[Behaviour], sample: Sequence[Behaviour], marked: Fraction | None
) -> list[Row]:
    """Of many, neighbours with one route and like endings are joined, and ties are left out.

    If that is not enough it overlooks routes, and then keeps the first, last, best, worst, marked
    and widest rows.
    """
    if len(found) <= _ROWS:
        return every_row(found)
    at_mark, known = holding(found, [] if marked is None else [marked]), set(sample)
    by_route, by_endings = list[list[int]](), list[list[int]]()
    leaders: dict[bool, Outlook] = {}
    for place, behaviour in enumerate(found):
        if behaviour in known and (place in at_mark or not behaviour.brief):
            outlook = Outlook(behaviour)
            for any_route, runs in ((False, by_route), (True, by_endings)):
                first = leaders.get(any_route)
                if not (
                    first
                    and first.resembles(outlook)
                    and (any_route or first.route == outlook.route)
                ):
                    runs.append([])
                    leaders[any_route] = outlook
                runs[-1].append(place)

    def worth(row: Row) -> float:
        value = row.shown.total_reward or row.shown.reward_per_step
        return 0.0 if value is None else value.low

    rows = []
    for run in by_route if len(by_route) <= _ROWS else by_endings:
        shown = max(run, key=lambda place: (place in at_mark, found[place].span.width))
        rows.append(
            Row(run[0], run[-1], found[run[0]].span.through(found[run[-1]].span), found[shown])
        )
    if len(rows) <= _ROWS:
        return rows
    ranked = [rows[0], rows[-1], max(rows, key=worth), min(rows, key=worth)]
    for place in (*at_mark, *(holding(found, USUAL) if len(sample) < len(found) else ())):
        ranked += [row for row in rows if row.first <= place <= row.last]
    ranked += sorted(rows, key=lambda row: row.span.width, reverse=True)
    return sorted(list({row.first: row for row in ranked}.values())[: _ROWS * 2 // 3])


def every_row(found: Sequence[Behaviour]) -> list[Row]:
    return [Row(place, place, behaviour.span, behaviour) for place, behaviour in enumerate(found)]


def sampled(found: Sequence[Behaviour], marked: Fraction | None) -> tuple[Behaviour, ...]:
    """All of them or, of many large ones, some spread over the range, and that at `marked`."""
    wide = [behaviour for behaviour in found if not behaviour.brief]
    count = max(2, min(_SAMPLE, _SAMPLED_OUTCOMES // max(1, len(found[0].model.sparse.arrives))))
    if len(wide) <= count or not any(behaviour.large for behaviour in wide):
        return tuple(found)
    horizons = (1 / (1 - behaviour.span.end.lower) for behaviour in wide[:-1])
    ends = [math.log(horizon.numerator) - math.log(horizon.denominator) for horizon in horizons]
    by_horizon = (bisect_left(ends, place) for place in np.linspace(ends[0], ends[-1], count))
    by_rank = np.linspace(0, len(wide) - 1, count).round().astype(int).tolist()
    chosen = {wide[place] for place in (*by_horizon, *by_rank)}
    asked = [*USUAL, *([] if marked is None else [marked])]
    chosen |= {found[place] for place in holding(found, asked)}
    return tuple(behaviour for behaviour in found if behaviour in chosen)


def holding(found: Sequence[Behaviour], gammas: Sequence[Fraction]) -> list[int]:
    """The places of the behaviours at those of the `gammas` that are in their range."""
    places = []
    for gamma in gammas:
        first = bisect_left(
            found, Algebraic.rational(gamma), key=lambda behaviour: behaviour.span.end
        )
        places += [p for p in range(first, min(first + 2, len(found))) if gamma in found[p].span]
    return places
