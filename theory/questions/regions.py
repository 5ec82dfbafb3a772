"""Every γ at which the optimal actions change, and what play does in between."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
from flint import fmpz_poly

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction, parse_fraction
from theory.formats.load import ModelSource
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Behaviour, Known, behaviours
from theory.mdp.play.discounts import Discounts, discounts_meeting, outside, with_best
from theory.mdp.play.outlook import Outlook
from theory.mdp.play.requirements import NearBest, Requirement
from theory.mdp.play.sub_mdp import check_steps
from theory.mdp.regions import USUAL_PRECISION, Changes, Interrupted, Regions, Span
from theory.mdp.solvers.certified import refine
from theory.mdp.solvers.method import solve, suits_exact
from theory.questions import wording
from theory.questions.answer import ALL, ModelAnswer, attributes
from theory.questions.estimated import estimated_regions
from theory.questions.figures import Labels, counted, figure_text, first_few, rounded_up
from theory.questions.options import Method, Number, RegionsOptions, load, name_of, read_method

Progress = Callable[[float], None] | None

_SAMPLE = 40  # this many behaviours by rank, and as many by horizon
_SAMPLED_OUTCOMES = 4_000_000  # A model with more than its share of these gets fewer.
_MOST_ROWS = 13
_MOST_MAPS = 6
_POLYNOMIAL_WIDTH = 110


class Row(NamedTuple):
    """A `span` of γ in the table, with its `label`. Of the behaviours there, one is `shown`."""

    span: Span
    shown: Behaviour
    label: str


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
            return [self._row([behaviour]) for behaviour in self.behaviours]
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
        runs, leader = list[list[Behaviour]](), None
        for behaviour in (b for b in self.sample if not b.brief or self._marks(b.span)):
            outlook = Outlook(behaviour)
            if leader is None or not alike(leader, outlook):
                runs.append([])
                leader = outlook
            runs[-1].append(behaviour)
        return list(map(self._row, runs))

    def _row(self, run: Sequence[Behaviour]) -> Row:
        span = run[0].span.through(run[-1].span)
        shown = max(run, key=lambda behaviour: (self._marks(behaviour.span), behaviour.span.width))
        label = self.labels.span(span) + (" *" if self._marks(span) else "")
        if run[1:]:
            at = self.gamma if self._marks(shown.span) else None
            label += f", at {format_fraction(at or shown.span.short_decimal(Fraction(1)))}"
        return Row(span, shown, label)

    @cached_property
    def labels(self) -> Labels:
        return Labels(self, [self.gamma])

    def pictures(self) -> list[wording.Picture]:
        """A map for each of the widest main behaviours, if the model has one."""
        rows = [row for row in self.main if not row.shown.brief and wording.cells_of(self.model)]
        widest = sorted(rows, key=lambda row: -row.span.width)[:_MOST_MAPS]
        return [
            wording.Picture(label, Outlook(shown), dict(enumerate(shown.actions)))
            for _, shown, label in sorted(widest, key=lambda row: row.span.start)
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

    def _body(self, everything: bool) -> Iterator[Part]:
        rows = [self._row([b]) for b in self.behaviours] if everything else self.main
        yield self._table(rows, by_route=not everything)
        yield from (*wording.map_parts(self.pictures()), "", self._finding())
        if self.gamma is not None and any(self._marks(row.span) for row in rows):
            yield f"* marks γ = {format_fraction(self.gamma)}."
        yield from self.labels.method_lines()
        yield "Discounts are shown rounded. Returns (undiscounted) and chances have proved bounds."
        yield "Where a/b tie, or are undecided, a range runs from the worst policy to the best."
        yield from wording.mean_lines(self.model)
        if everything:
            yield from self._every_point()
        elif len(rows) < len(self.behaviours):
            sampled = len(self.sample) < len(self.behaviours)
            among = f", among a sample of {len(self.sample):,}" if sampled else ""
            yield f"These are the main rows{among}. Intervals that end alike may share one."
            yield f"{ALL} lists every interval."

    def _table(self, rows: Sequence[Row], *, by_route: bool) -> Table:
        limit, mean = self.model.time_limit, "mean " if wording.mean_over(self.model) else ""
        steps = f" in {limit:,} steps" if limit else ""
        lines, before = [], None
        for _, behaviour, label in rows:
            outlook = Outlook(behaviour)
            earned = figure_text(behaviour.total_reward or behaviour.reward_per_step)
            earned += " a step" if behaviour.reward_per_step else ""
            endings = wording.endings_text(outlook, 3 if len(outlook.exits) <= 3 else 2)
            words = _words(outlook, before, by_route=by_route and not behaviour.brief)
            words += "" if behaviour.decided else " (undecided)"
            lines.append((label, earned, endings, words))
            before = before if behaviour.brief else outlook
        header = "discount", f"{mean}return{steps}", "ends in", "optimal play"
        return Table("", header, tuple(lines))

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
    if (coefficients := number.minimal_polynomial()) is None:
        return None
    text = re.sub(r"\+ \(-(\d+)\)", r"− \1", str(fmpz_poly(list(coefficients))))
    return re.sub(r"\b1\*x|\*?x", "γ", text) if len(text) <= _POLYNOMIAL_WIDTH else None


class Stopped(Interrupted):
    """Ctrl-C stopped the solver. `answer` holds as far as `certain` goes."""

    certain: Analysis

    def __init__(self, solved: Analysis) -> None:
        super().__init__(replace(solved, complete=False))
        self.answer: ModelAnswer = self.certain


@one_blas_thread()
def regions(
    model: ModelSource,
    *,
    gamma: Number | None = None,
    progress: Progress = None,
    **options: Unpack[RegionsOptions],
) -> Analysis | Any:  # As in `solve`.
    """Every γ in (0, 1) at which the optimal actions change, and what play then does.

    The result's `method` is "exact" or, for a large model, "certified"; `exact` insists. `low` and
    `high` limit the range of γ, and `gamma` is marked in the table and the plot. Certified regions
    lose at most the share `precision` of the largest value, by default 0.001; with 0 they resolve
    every switch.
    `model` and its options are those of `load_model`. `progress` is given the γ reached so far.
    An estimated model gives an `EstimatedRegions`.
    """
    method = read_method(options)
    marked = None if gamma is None else parse_fraction(gamma, name="`gamma`")
    if marked is not None and not method.low < marked < method.high:
        raise InputError(f"`gamma` must be strictly between `low` and `high`, not {gamma}")
    loaded = load(model, options, RegionsOptions, gamma=marked)
    check_steps(loaded.time_limit)
    if loaded.counts is not None:
        return estimated_regions(name_of(model), loaded, method, progress)
    solved = analyse(model, loaded, progress, method)
    return solved if marked is None else replace(solved, gamma=marked)


def meeting(
    solved: Analysis, requirements: Sequence[Requirement], progress: Progress = None
) -> tuple[Analysis, Discounts]:
    """`discounts_meeting` on regions that are refined, time after time, where that sharpens it.

    It only bounds the best return outside the solved range. Where exact regions were limited by
    choice, the other discounts are solved for it too.
    """
    compares = any(isinstance(wanted, NearBest) for wanted in requirements)
    if compares and solved.complete and solved.method == "exact" and any(outside(solved)):
        whole = solve(solved.model) if suits_exact(solved.model) else solved
        requirements = with_best(whole, behaviours(whole), requirements)
    known: Known = {}
    while (found := discounts_meeting(solved, requirements, known)).blurred and solved.complete:
        try:
            finer = refine(solved, found.blurred, progress)
        except KeyboardInterrupt:
            raise Stopped(solved) from None
        solved = replace(solved, breakpoints=finer.breakpoints, intervals=finer.intervals)
    return solved, found


def analyse(
    source: ModelSource, model: Model, progress: Progress, method: Method, quick: bool = False
) -> Analysis:
    """Solves `model`, which was loaded from `source`, unless `source` holds the solution.

    That is used over its own range of γ if no other is asked for. For `quick`, see `solve`.
    """
    exact, low, high, precision, limited = method

    def named(solved: Regions) -> Analysis:
        found = {field.name: getattr(solved, field.name) for field in fields(Regions)}
        return replace(Analysis(**found), model=model, name=name_of(source))

    if isinstance(source, Analysis) and source.complete and (source.method == "exact" or not exact):
        first, last = source.intervals[0].start, source.intervals[-1].end
        fine_enough = precision is None or source.precision <= precision
        if fine_enough and (not limited or (first == low and last == high)):
            if model is source.model and source.gamma is None:
                return source
            # The time limit may differ, since it plays no part in the solution.
            if (model.transitions, model.start) == (source.model.transitions, source.model.start):
                return named(source)
    settings: dict[str, Any] = {"exact": exact, "low": low, "high": high, "only_if_quick": quick}
    settings["precision"] = USUAL_PRECISION if precision is None else precision
    try:
        return named(solve(model, **settings, progress=progress))
    except Interrupted as stopped:
        if stopped.certain is None:
            raise
        raise Stopped(named(stopped.certain)) from None
