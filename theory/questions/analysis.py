"""What `regions` returns, with its table of the main behaviours and its JSON."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

import numpy as np

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.mdp.play.behaviours import Behaviour, behaviours
from theory.mdp.play.outlook import Outlook
from theory.mdp.regions import Changes, Regions, Span
from theory.questions import wording
from theory.questions.answer import ModelAnswer, attributes
from theory.questions.figures import Labels, counted, figure_text, first_few, rounded_up

_SAMPLE = 40  # this many behaviours by rank, and as many by horizon
_SAMPLED_OUTCOMES = 4_000_000  # A model with more than its share of these gets fewer.
_MOST_ROWS = 13
_MOST_MAPS = 6
_POLYNOMIAL_WIDTH = 90


class Row(NamedTuple):
    """A `span` of γ in the table. If it joins several behaviours, one is `shown`, as `at` a γ."""

    span: Span
    shown: Behaviour
    at: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(ModelAnswer, Regions):
    """A solved model: its `breakpoints`, `intervals`, `blackwell` factor and `behaviours`.

    Any question takes it in place of a model, and does not solve it again. It is `complete` unless
    Ctrl-C stopped the solver. `gamma` is marked in the table and the plot.
    """

    complete: bool = True
    gamma: Fraction | None = None

    @cached_property
    def behaviours(self) -> tuple[Behaviour, ...]:
        """The spans of γ on which optimal play from the start differs."""
        return behaviours(self)

    @cached_property
    def sample(self) -> tuple[Behaviour, ...]:
        """The behaviours that the summary, the plot and JSON draw on: all, unless that is slow."""
        wide = [behaviour for behaviour in self.behaviours if not behaviour.brief]
        count = max(2, min(_SAMPLE, _SAMPLED_OUTCOMES // max(1, len(self.model.sparse.arrives))))
        if len(wide) <= count or not any(behaviour.large for behaviour in wide):
            return self.behaviours
        chosen = {wide[round(rank)] for rank in np.linspace(0, len(wide) - 1, count)}
        for gamma in 1 - np.geomspace(0.9, 1e-6, count):
            end = Algebraic.rational(Fraction(gamma))
            chosen.add(wide[bisect_left(wide, end, hi=len(wide) - 1, key=lambda b: b.span.end)])
        return tuple(b for b in self.behaviours if b in chosen or self._marks(b.span))

    def _marks(self, span: Span) -> bool:
        return self.gamma is not None and self.gamma in span

    @cached_property
    def main(self) -> list[Row]:
        """The rows of the summary: the few changes of route or of how episodes end.

        Of many, neighbours with one route and like endings are joined, and ties are left out. If
        that is not enough it overlooks routes, and then keeps the first, last, best, worst, marked
        and widest rows.
        """
        if len(self.behaviours) <= _MOST_ROWS:
            return [Row(behaviour.span, behaviour) for behaviour in self.behaviours]
        rows = self._joined(lambda a, b: a.resembles(b) and a.route == b.route)
        if len(rows) > _MOST_ROWS:
            rows = self._joined(Outlook.resembles)
        if len(rows) <= _MOST_ROWS:
            return rows

        def worth(row: Row) -> float:
            return (row.shown.total_reward or row.shown.reward_per_step or [0])[0]

        ranked = [rows[0], rows[-1], max(rows, key=worth), min(rows, key=worth)]
        ranked += sorted(rows, key=lambda row: (not self._marks(row.span), -row.span.width))
        kept = list(dict.fromkeys(row.shown for row in ranked))[: _MOST_ROWS * 2 // 3]
        return [row for row in rows if row.shown in kept]

    def _joined(self, alike: Callable[[Outlook, Outlook], bool]) -> list[Row]:
        """A row for each run of behaviours that are `alike` its first."""
        runs, leader, rows = list[list[Behaviour]](), None, []
        for behaviour in (b for b in self.sample if not b.brief or self._marks(b.span)):
            outlook = Outlook(behaviour)
            if leader is None or not alike(leader, outlook):
                runs.append([])
                leader = outlook
            runs[-1].append(behaviour)
        for run in runs:
            shown = max(run, key=lambda b: (self._marks(b.span), b.span.width))
            at = self.gamma if self._marks(shown.span) else shown.span.short_decimal(Fraction(1))
            span = run[0].span.through(run[-1].span)
            rows.append(Row(span, shown, format_fraction(at) if at and run[1:] else ""))
        return rows

    @cached_property
    def labels(self) -> Labels:
        return Labels(self, [self.gamma])

    def pictures(self) -> list[wording.Picture]:
        """A map for each of the widest main behaviours, if the model has one."""
        rows = [row for row in self.main if not row.shown.brief and wording.cells_of(self.model)]
        widest = sorted(rows, key=lambda row: -row.span.width)[:_MOST_MAPS]
        return [
            wording.Picture(
                self.labels.span(span) + (at and f", at {at}"),
                Outlook(shown),
                dict(enumerate(shown.actions)),
            )
            for span, shown, at in sorted(widest, key=lambda row: row.span.start)
        ]

    def headline(self) -> str:
        return f"{self.name}: {self._finding()}"

    def _finding(self) -> str:
        points, covered = self.breakpoints, self.labels.span(self.labels.covered)
        count = counted(len(points), "break point")
        if self.precision:
            count = f"{counted(len(self.intervals), 'interval')}, in which actions may switch"
        elif self.method == "certified":
            proved = sum(point.kind == "switch" for point in points)
            count = f"{counted(len(points), 'gap')}, {proved:,} proved to hold a switch"
        elif points:
            count += f", {sum(point.on_path for point in points):,} on the path from the start"
        if self.blackwell is not None:
            return f"{count}. Blackwell factor: {self.labels.short(self.blackwell)}"
        if self.complete:
            return f"{count}, for {covered}."
        return f"Certain for {covered} only: {count}."

    def _body(self, how_to_list: str | None) -> Iterator[Part]:
        if self.precision and how_to_list == "full_text()":
            how_to_list = "regions(…, precision=0).full_text()"
        rows = self.main if how_to_list else [Row(b.span, b) for b in self.behaviours]
        yield self._table(rows, by_route=bool(how_to_list))
        yield from (*wording.map_parts(self.pictures()), "", self._finding())
        if self.gamma is not None:
            yield f"* marks γ = {format_fraction(self.gamma)}, if it is in the range."
        yield from self.labels.method_lines()
        yield "Discounts are shown rounded. Returns (undiscounted) and chances have proved bounds."
        yield "Where a/b tie, or are undecided, a range runs from the worst policy to the best."
        yield from wording.mean_lines(self.model)
        if how_to_list is None:
            yield from self._every_point()
        elif len(rows) < len(self.behaviours):
            sampled = len(self.sample) < len(self.behaviours)
            among = f", among a sample of {len(self.sample):,}" if sampled else ""
            yield f"These are the main rows{among}. Intervals that end alike may share one."
            yield f"{how_to_list} lists every interval, tie and break point."

    def _table(self, rows: Sequence[Row], *, by_route: bool) -> Table:
        limit, mean = self.model.time_limit, "mean " if wording.mean_over(self.model) else ""
        steps = f" in {limit:,} steps" if limit else ""
        lines, before = (
            [["discount", "at", f"{mean}return{steps}", "ends in", "optimal play"]],
            None,
        )
        for span, behaviour, at in rows:
            outlook = Outlook(behaviour)
            earned = figure_text(behaviour.total_reward or behaviour.reward_per_step)
            earned += " a step" if behaviour.reward_per_step else ""
            endings = wording.endings_text(outlook, 3 if len(outlook.exits) <= 3 else 2)
            words = _words(outlook, before, by_route=by_route and not behaviour.brief)
            words += "" if behaviour.decided else " (undecided)"
            label = self.labels.span(span) + (" *" if self._marks(span) else "")
            lines.append([label, at, earned, endings, words])
            before = before if behaviour.brief else outlook
        joined = any(row.at for row in rows)
        header, *body = (tuple(cells if joined else [cells[0], *cells[2:]]) for cells in lines)
        return Table("", header, tuple(body))

    def _every_point(self) -> Iterator[str]:
        model, intervals, exact = self.model, self.intervals, self.method == "exact"
        heading = "Optimal actions" if exact else "Sets that hold the optimal actions"
        first = Span(intervals[0].start, intervals[0].end)
        yield from ("", f"{heading} for {self.labels.span(first)}")
        for state, actions in self._named(intervals[0].changes).items():
            yield f"  in {state}: {'/'.join(actions)}"
        for left, point, right in zip(intervals, self.breakpoints, intervals[1:], strict=False):
            ends = self.labels.long(left.end), self.labels.long(right.start)
            place = f"γ = {ends[0]}" if exact else " ≤ γ ≤ ".join(ends)
            yield from ("", f"{place}: {point.kind}, {'on' if point.on_path else 'off'} the path")
            if exact and (equation := _equation(point.gamma)):
                yield f"  root of {equation}"
            sets = left.optimal, point.optimal, right.optimal
            for changed in point.states:
                below, at, above = (wording.tie(model, side[changed], whole=True) for side in sets)
                yield f"  in {model.states[changed]}: {below} below, {at} at, {above} above"

    def _named(self, changes: Changes) -> dict[str, list[str]]:
        model, sets = self.model, sorted(changes.items())
        return {model.states[s]: wording.action_names(model, best) for s, best in sets if best}

    def _facts(self) -> dict[str, object]:
        labels = Labels(self)
        points = [
            attributes(point, "kind", "on_path")
            | {"gamma": labels.long(left.end) if self.method == "exact" else None}
            | {"lower": str(point.lower), "upper": str(point.upper)}
            | {"optimal": self._named(point.changes)}
            for left, point in zip(self.intervals, self.breakpoints, strict=False)
        ]
        intervals = [
            labels.span_facts(Span(interval.start, interval.end))
            | {"loss": rounded_up(interval.loss), "decided": interval.decided}
            | {"optimal": self._named(interval.changes)}
            for interval in self.intervals
        ]
        sampled = [
            labels.span_facts(behaviour.span)
            | attributes(behaviour, "reward_per_step", "chance_of_ending", "decided")
            | {"return": behaviour.total_reward}
            for behaviour in self.sample
        ]
        return {
            **attributes(self, "complete", "gamma"),
            **labels.facts(),
            "blackwell": self.blackwell and labels.long(self.blackwell),
            "breakpoints": points,
            "intervals": intervals,
            "behaviours_left_out": len(self.behaviours) - len(self.sample),
            "behaviours": sampled,
        }


def _words(outlook: Outlook, before: Outlook | None, *, by_route: bool) -> str:
    """The moves if they are certain, or a new likeliest route, or else what has changed."""
    model, actions = outlook.model, outlook.play.actions
    path = wording.certain_path(model, actions)
    new_route = by_route and (before is None or outlook.route != before.route)
    if new_route and not path.whole and (route := wording.route_text(outlook)):
        return f"likeliest: {route}"
    if before is None:
        return wording.opening(model, actions)
    earlier = before.play.actions
    if path.whole and str(path) != str(wording.certain_path(model, earlier)):
        return str(path)
    changes = [
        f"in {model.states[state]}: {wording.tie(model, old)} → {wording.tie(model, new)}"
        for state, (old, new) in enumerate(zip(earlier, actions, strict=True))
        if old and new and old != new
    ]
    changed = first_few(changes, 2) or "as in the last interval shown"
    return f"same route; {changed}" if by_route and outlook.route and not new_route else changed


def _equation(number: Algebraic) -> str | None:
    """The minimal polynomial, if it is short."""
    coefficients = number.minimal_polynomial()
    if coefficients is None or max(map(abs, coefficients)) > 10**_POLYNOMIAL_WIDTH:
        return None
    text = ""
    for power, coefficient in reversed(list(enumerate(coefficients))):
        if coefficient:
            size = "" if abs(coefficient) == 1 and power else abs(coefficient)
            variable = {0: "", 1: "γ"}.get(power, f"γ^{power}")
            text += f" {'+' if coefficient > 0 else '−'} {size}{variable}"
    return text.removeprefix(" +").strip() if len(text) <= _POLYNOMIAL_WIDTH else None
