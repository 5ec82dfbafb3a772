"""Learning curves and final scores, one row for each group of arms that are compared."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter

from theory.display.plots import COLOURS, DASHES, Figure, house_style
from theory.studies.results import ArmResult, StudyResult, short_names
from theory.studies.statistics import CONFIDENCE


def draw_studies(results: Sequence[StudyResult]) -> Figure:
    rows = [(result, family) for result in results for family in result.families()]
    with house_style():
        figure = Figure(figsize=(11, 3.9 * len(rows)))
        grid = figure.subplots(len(rows), 2, squeeze=False, width_ratios=(3, 2))
        for (curves, scores), (result, family) in zip(grid, rows, strict=True):
            _draw_row(curves, scores, result, family)
    return figure


def _draw_row(curves: Axes, scores: Axes, result: StudyResult, arms: Sequence[ArmResult]) -> None:
    for place, (arm, colour, dashes) in enumerate(zip(arms, cycle(COLOURS), cycle(DASHES))):
        steps, middle, lower, upper = result.curve(arm.arm)
        curves.plot(steps, middle, color=colour, linestyle=dashes)
        curves.fill_between(steps, lower, upper, color=colour, alpha=0.15, linewidth=0)
        finals = [run.score for run in result.runs(arm.arm)]
        scores.scatter(finals, [place + 0.22] * len(finals), s=12, color=colour, alpha=0.5)
        if arm.low is not None and arm.high is not None:
            scores.hlines(place, arm.low, arm.high, color=colour, linewidth=2.5)
        scores.scatter([arm.iqm], [place], marker="D", s=36, color=colour)
    shared, names = short_names(arms)
    legend = curves.legend(
        curves.lines, names, loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize=8
    )
    for label in legend.get_texts():
        label.set_parse_math(False)
    curves.set_title(", ".join([result.title, *shared]), parse_math=False)
    curves.set(xlabel="Steps", ylabel="Training return: IQM and quartiles")
    curves.xaxis.set_major_formatter(EngFormatter(sep=""))
    scores.set_yticks(range(len(arms)), names, parse_math=False)
    scores.set_ylim(len(arms) - 0.4, -0.5)
    scores.set_xlabel(f"Final score: seeds, IQM and {CONFIDENCE:.0%} interval")
    scores.locator_params(axis="x", nbins=5)
    scores.ticklabel_format(axis="x", useOffset=False)
    scores.grid(axis="y", visible=False)
