"""Tables and plots as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """The rows whose indices are in `stressed` stand out. Let one of their cells say why, since
    plain text has no emphasis. A page shows its `picture`, which is SVG, beside it."""

    title: str
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    stressed: tuple[int, ...] = ()
    picture: str = ""


@dataclass(frozen=True)
class Curve:
    label: str
    x: tuple[float, ...]
    y: tuple[float, ...]


@dataclass(frozen=True)
class Point:
    """A place that a plot rings, and names in its legend."""

    label: str
    x: float
    y: float


@dataclass(frozen=True)
class Plot:
    title: str
    x_label: str
    y_label: str
    curves: tuple[Curve, ...]
    log_y: bool = False
    zero_line: bool = False
    points: tuple[Point, ...] = ()
