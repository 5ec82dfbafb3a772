"""The house style for figures. Nothing here needs a display or changes Matplotlib's globals."""

import io
import math
from contextlib import AbstractContextManager
from itertools import cycle
from pathlib import Path

import matplotlib.figure
import matplotlib.style
from cycler import cycler
from matplotlib.ticker import EngFormatter

from theory.display.exhibits import Plot
from theory.errors import InputError
from theory.files import write_bytes

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MUTED = "#6b7280"
FORMATS = ("png", "svg", "pdf")

# Five patterns against seven colours: curves differ in print too, and no two of 35 are alike.
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2, 2.5)))
_LEGEND_LETTERS = 56  # about as many as fit across a claim's plot

_STYLE = {
    "figure.figsize": (6.4, 4.0),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 160,
    "font.size": 10,
    "axes.prop_cycle": cycler(linestyle=["-", "--", ":"]) * cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e5e7eb",
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "svg.hashsalt": "farsighted",  # The same figure gives the same bytes.
}


class Figure(matplotlib.figure.Figure):
    """A figure that a notebook shows even if pyplot has never been imported."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        return figure_bytes(self, "png"), {"width": round(100 * self.get_figwidth())}


def house_style() -> AbstractContextManager[None]:
    """Make and draw on a `Figure` inside this block.

    Pass `parse_math=False` with any text of a user's, or Matplotlib reads `$` as mathematics.
    """
    return matplotlib.style.context(["default", _STYLE])


def figure_format(path: str | Path) -> str:
    """The format that the file's name asks for. Call it before long work, to fail early."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FORMATS:
        raise InputError(f"cannot save a figure as {path}: end the name in .png, .svg or .pdf")
    return suffix


def figure_bytes(figure: matplotlib.figure.Figure, format: str) -> bytes:
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
    buffer = io.BytesIO()
    with house_style():
        figure.savefig(buffer, format=format, metadata=undated.get(format))
    return buffer.getvalue()


def saved(figure: Figure, path: str | Path | None) -> Figure:
    """The figure. With a `path`, it is also written as a PNG, SVG or PDF, whole or not at all."""
    if path is not None:
        write_bytes(path, figure_bytes(figure, figure_format(path)))
    return figure


def draw(plot: Plot) -> Figure:
    """A claim's plot, without its title, which the page sets as a caption."""
    labels = [mark.label for mark in plot.curves] + [mark.label for mark in plot.points]
    # The legend stands above the axes, where it can cover nothing, and the figure grows to hold it.
    widest = max(map(len, labels), default=0) + 6  # with the sample line and the gap
    columns = max(1, _LEGEND_LETTERS // widest)
    with house_style():
        figure = Figure(figsize=(4.4, 2.9 + 0.22 * math.ceil(len(labels) / columns)))
        axes = figure.subplots()
        if plot.zero_line:
            axes.axhline(0, color=MUTED, linewidth=0.9)
        drawn = []
        for curve, colour, dashes in zip(plot.curves, cycle(COLOURS), cycle(DASHES)):
            marker = "o" if len(curve.x) < 12 else ""
            drawn += axes.plot(curve.x, curve.y, c=colour, ls=dashes, marker=marker, markersize=4)
        for point, shape in zip(plot.points, cycle("os^D")):
            drawn += axes.plot(point.x, point.y, f"k{shape}", fillstyle="none", ms=9, mew=1.5)
        if plot.log_y:
            axes.set_yscale("log")
        axes.locator_params(axis="x", nbins=5)
        if axes.get_xlim()[1] >= 10_000:
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.set_xlabel(plot.x_label, parse_math=False)
        axes.set_ylabel(plot.y_label, parse_math=False)
        if drawn:
            legend = figure.legend(
                drawn, labels, loc="outside upper center", ncols=columns, columnspacing=1.2
            )
            for label in legend.get_texts():
                label.set_parse_math(False)
    return figure
