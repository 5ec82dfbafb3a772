"""The answers' figures: maps of play, play and races against the horizon, and learning curves."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import singledispatch
from typing import Any, cast

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from theory.display.plots import COLOURS, MUTED, Figure
from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.mdp.play.behaviours import Behaviour
from theory.mdp.play.figures import Range
from theory.questions.advise.result import Advice, described
from theory.questions.figures import log_horizon
from theory.questions.learn import Learning
from theory.questions.regions import Analysis
from theory.questions.solve import Solution
from theory.questions.wording import STEPS, Picture

_WIDTH = 7.4  # inches
_MOST_ARROWS = 2500  # Past so many cells, a map has only the shades and the route.
_NARROW = 0.004  # of the axis: a shorter line would vanish, so it gets a dot too
_TITLE: dict[str, Any] = {"x": 0.01, "ha": "left", "parse_math": False}
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
_ARROW: dict[str, Any] = {"width": 0.03, "head_width": 0.17, "head_length": 0.15, "lw": 0}


def _legend(figure: Any) -> None:
    """One entry for each label, however many marks have it."""
    labelled = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    marks = {label: mark for pairs in labelled for mark, label in pairs}
    if marks:
        figure.legend(marks.values(), marks, loc="outside lower center", ncols=3, fontsize=9)


@singledispatch
def draw(result: object, figure: Figure) -> None:
    raise InputError("there is nothing to plot for an estimate, or for `when`")


@draw.register
def _draw_solution(result: Solution, figure: Figure) -> None:
    if not (pictures := result.pictures()):
        raise InputError("there is nothing to plot: only a grid, a lake or a cliff has a map")
    across, height = _map_grid(pictures)
    figure.set_size_inches(_WIDTH, height + 0.5)
    _draw_maps(figure, pictures, across)
    figure.suptitle(f"{result.name}\n{result.headline()}", size=11, **_TITLE)


def _map_grid(pictures: Sequence[Picture]) -> tuple[int, float]:
    """How many maps stand side by side, and the height of them all."""
    height, length = len(pictures[0].rows), len(pictures[0].rows[0])
    across = min(len(pictures), 3 if length <= 5 else 2 if length <= max(1.5 * height, 9) else 1)
    cell = min(_WIDTH / across / (length + 1), 0.75, 6 / height)
    return across, math.ceil(len(pictures) / across) * (cell * height + 0.75) + 0.4


def _draw_maps(figure: FigureBase, pictures: Sequence[Picture], across: int) -> None:
    blues = colormaps["Blues"]
    for place, shown in enumerate(pictures, 1):
        axes = figure.add_subplot(math.ceil(len(pictures) / across), across, place)
        symbols = np.array(list(map(list, shown.rows)))
        grey = np.select([symbols == "#", np.isin(symbols, [".", "S"])], [0.35, 1.0], 0.88)
        colours = colormaps["gray"](grey)
        for cell, shade in shown.shade.items():
            colours[cell] = blues(0.04 + 0.56 * shade) if shade else colours[cell]
        axes.imshow(colours, interpolation="nearest")
        axes.plot([], [], "s", color=blues(0.5), label="darker: more visited")
        size = min(11, 300 / across / symbols.shape[1], 250 / symbols.shape[0])
        for (y, x), symbol in np.ndenumerate(symbols) if symbols.size <= _MOST_ARROWS else ():
            moves, ink = shown.moves[y, x], "black" if shown.shade.get((y, x)) else MUTED
            axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, color="#d1d5db", lw=0.5))
            if symbol not in ".#":
                shift, scale = (0.3, 0.85) if moves else (0, 1)
                axes.text(x - shift, y - shift, symbol, size=size * scale, **_CENTRED)
            back = 0.25 if len(moves) == 1 else 0  # One arrow is centred, and several radiate.
            for down, right in (STEPS[move] for move in moves):
                tail, length = (x - back * right, y - back * down), 0.15 + back
                axes.arrow(*tail, length * right, length * down, color=ink, zorder=3, **_ARROW)
        for y, x in shown.wrong:
            frame = Rectangle((x - 0.46, y - 0.46), 0.92, 0.92, fill=False, color=COLOURS[1], lw=2)
            axes.add_patch(frame).set(zorder=2, label="not optimal")
        if shown.route:
            ys, xs = zip(*shown.route, strict=True)
            width = max(1.5, size / 2)
            axes.plot(xs, ys, "-", color=COLOURS[4], lw=width, alpha=0.6, label="likeliest route")
        axes.set_title(shown.title.replace(", at", ",\nat"), size=9, parse_math=False)
        axes.locator_params(integer=True, min_n_ticks=1)
        axes.tick_params(length=0, labelsize=7, labelcolor=MUTED)
        axes.grid(False)
        axes.spines[:].set_visible(False)
    _legend(figure)


def _position(gamma: Algebraic | Fraction) -> float:
    """Where γ lies on an axis that is linear in log10 of the horizon 1/(1 − γ)."""
    return log_horizon(gamma) / math.log(10)


def _horizon_panels(figure: FigureBase, count: int, left: float, right: float) -> Sequence[Axes]:
    def tick(place: float, _: object) -> str:
        power = round(place)
        if abs(place - power) > 1e-9:  # A narrow range holds too few powers of ten.
            return f"{10**place:,.4g}\nγ = {1 - 10**-place:.{max(power, 0) + 3}f}"
        if power > 5:
            return f"$10^{{{power}}}$\nγ = 1 − $10^{{-{power}}}$"
        return f"{10**power:,}\nγ = {1 - 10**-power:g}"

    column = list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])
    column[-1].set(xlim=(left, right), xlabel="horizon 1/(1 − γ)")
    column[-1].xaxis.set(major_locator=MaxNLocator(6, integer=True), major_formatter=tick)
    return column


@draw.register
def _draw_regions(result: Analysis, figure: Figure) -> None:
    """The range covered is cut a little past the last change of play and the marked γ."""
    found, limit, marked = result.sample, result.model.time_limit, result.gamma
    left, end = _position(result.intervals[0].start), _position(result.intervals[-1].end)
    last = max(_position(result.behaviours[-1].span.start), _position(marked or Fraction(0)))
    right = min(end, max(left + 2, last * 1.1 + 0.3))
    panels: dict[str, list[Range | None]] = {
        f"return in {limit:,} steps" if limit else "return": [b.total_reward for b in found],
        "reward per step": [b.reward_per_step for b in found],
        "chance of ending": [b.chance_of_ending for b in found],
    }
    labels = [label for label in panels if any(panels[label])]
    labels = [label for label in labels if not _constant(panels[label])] or labels[:1]
    pictures, above = result.pictures(), 1.9 + 1.7 * len(labels)
    across, below = _map_grid(pictures) if pictures else (0, 0)
    figure.set_size_inches(_WIDTH, above + below)
    top = cast(Any, figure)
    if pictures:
        top, bottom = top.subfigures(2, height_ratios=(above, below))
        _draw_maps(bottom, pictures, across)
    jumps: dict[float, str] = {}  # where the main behaviours begin, as far as labels have room
    for row in result.main[1:]:
        if (place := _position(row.span.start)) >= max(jumps, default=-1) + (right - left) / 40:
            jumps[place] = f"γ = {result.labels.short(row.span.start)}"
    column = _horizon_panels(top, len(labels), left, right)
    labelled = column[0].secondary_xaxis("top")
    labelled.set_xticks(list(jumps), list(jumps.values()), size=8, rotation=40, ha="left")
    for axes, colour, label in zip(column, COLOURS, labels, strict=False):
        for behaviour, value in zip(found, panels[label], strict=True):
            if value is not None:
                _draw_figure(axes, behaviour, value, colour, right)
        axes.set_ylabel(f"{label},\nmean over starts" if len(result.model.start) > 1 else label)
        for place in jumps:
            axes.axvline(place, color=MUTED, linestyle=":", linewidth=0.8)
        if marked is not None:
            name = f"γ = {format_fraction(marked)}"
            axes.axvline(_position(marked), color=MUTED, ls="--", linewidth=1.2, label=name)
        if label == "chance of ending":
            axes.set_ylim(-0.06, 1.06)
    _legend(top)
    sampled = f", at a sample of {len(found):,} intervals" if found != result.behaviours else ""
    figure.suptitle(f"Optimal play in {result.name} ({result.method}){sampled}", **_TITLE)


def _constant(values: list[Range | None]) -> bool:
    ends = [end for value in values if value is not None for end in value]
    return all(values) and math.isclose(min(ends), max(ends), rel_tol=1e-9)


def _draw_figure(axes: Axes, behaviour: Behaviour, value: Range, colour: str, right: float) -> None:
    ends = [_position(behaviour.span.start), min(right, _position(behaviour.span.end))]
    if behaviour.brief:
        axes.vlines(ends[0], *value, color=colour, linewidth=0.7, alpha=0.6)
    elif not value.settled:
        axes.fill_between(ends, *value, fc="none", ec=colour, hatch="//", label="not determined")
    else:
        band = None if behaviour.decided else "a band covers undecided actions"
        axes.fill_between(ends, *value, color=colour, alpha=0.2, linewidth=0, label=band)
        marker = "." if ends[1] - ends[0] < _NARROW * right else ""
        for level in set(value):
            axes.plot(ends, [level] * 2, "-", color=colour, marker=marker, solid_capstyle="butt")


@draw.register
def _draw_race(advice: Advice, figure: Figure) -> None:
    """The race's two times, over the proved set. A run that did not finish counts as at the top."""
    runs = [*advice.candidates, *filter(None, [advice.check])]
    gammas = [advice.recommended or Fraction(0), *(run.gamma for run in runs)]
    right = max(2.0, *map(_position, gammas)) + 0.25
    settled = any(run.steps_to_values.median is not None for run in runs)
    measures = ("policy", "values") if settled else ("policy",)
    figure.set_size_inches(_WIDTH, 2.0 + 1.8 * len(measures))
    column = _horizon_panels(figure, len(measures), 0, right)
    for axes, measure in zip(column, measures, strict=True):
        for span in advice.goal.spans:
            ends = _position(span.start), min(right, _position(span.end))
            axes.axvspan(*ends, color=COLOURS[2], alpha=0.16, linewidth=0, label="proved set")
        finished = [steps for run in runs for steps in run.times[measure].runs if steps is not None]
        top = 2.5 * max(finished, default=advice.budget or 1)
        for run in runs:
            label, colour, marker, shift = "median, 95% interval", COLOURS[0], "o", 0.0
            if run is advice.check:
                label, colour, marker, shift = "fresh seeds", "black", "s", -0.025
            elif run.schedule:
                label, colour, marker, shift = "schedule", COLOURS[1], "D", 0.025
            at, timing = _position(run.gamma) + shift, run.times[measure]
            if timing.median is None:
                axes.plot(at, top, "^", color=colour, fillstyle="none", label="mostly unfinished")
            else:
                axes.vlines(at, timing.low or math.nan, timing.high or top, color=colour)
                axes.plot(at, timing.median, marker, color=colour, markersize=5, label=label)
        if advice.recommended is not None:
            axes.axvline(_position(advice.recommended), color=MUTED, ls=":", label="recommended")
        axes.set(yscale="log", ylabel=f"steps to good {measure}")
        axes.set_ylim(min(finished, default=top / 10) / 1.5, top * 1.3)
        axes.yaxis.set_visible(bool(runs))
    _legend(figure)
    settings = f"\nwith {described(advice.learner)}" if runs else ""
    figure.suptitle(advice.headline() + settings, **_TITLE)


@draw.register
def _draw_learning(result: Learning, figure: Figure) -> None:
    """Reward in training, and the share of seeds whose greedy policy has stopped changing."""
    runs, marks = result.details, np.array(result.details.checkpoints)
    counts = runs.curve.episodes if result.reward_per == "episode" else runs.curve.steps
    rewards, counts = (np.diff(total, prepend=0) for total in (runs.curve.reward, counts))
    figure.set_size_inches(9.6, 4.0)
    reward_axes, settled_axes = figure.subplots(1, 2, sharex=True)
    for index, best in enumerate(result.comparisons):
        # A stretch in which some seed finished no episode has no reward per episode.
        known = counts[index].all(axis=0)
        rates = rewards[index][:, known] / counts[index][:, known]
        low, median, high = np.quantile(rates, (0.25, 0.5, 0.75), axis=0)
        label = f"γ = {result.summaries[index].gamma}"
        colour = reward_axes.plot(marks[known], median, label=label)[0].get_color()
        reward_axes.fill_between(marks[known], low, high, color=colour, alpha=0.18, linewidth=0)
        if best and best.returns and best.per_step == (result.reward_per == "step"):
            if best.returns.settled:
                reward_axes.axhline(best.returns.high, color=colour, linestyle="--", lw=1.1)
            if greedy := best.greedy_return:
                reward_axes.plot(marks[-1], greedy.median, "o", color=colour, clip_on=False)
        settled = runs.last_change[index][:, None] <= runs.curve.steps[index]
        # By the last checkpoint every seed has made its last change, so that one says nothing.
        settled_axes.plot(marks[:-1], settled.mean(axis=0)[:-1])
    reward_axes.plot([], [], "--", color=MUTED, lw=1.1, label="optimal play")
    reward_axes.plot([], [], "o", color=MUTED, label="greedy policy at the end, median")
    reward_axes.set_title(f"Reward per {result.reward_per} in training: median and quartiles")
    settled_axes.set(title="Seeds with no later change of greedy policy", ylim=(-0.03, 1.03))
    settled_axes.yaxis.set_major_formatter(PercentFormatter(1))
    for axes in (reward_axes, settled_axes):
        axes.set(xlabel=result.budget_unit, xlim=(0, marks[-1]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    _legend(figure)
