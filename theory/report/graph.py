"""Lays out a dependency graph in columns, with what is cited to the left of what cites it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import pairwise
from statistics import fmean

BOX_HEIGHT = 22
_CHARACTER = 6.7  # the width of one, in the 11 px monospace of the labels
_LONGEST_LABEL = 32
_GAP = 34
_ROW, _LANE = 30, 8  # the height that a box takes, and that a passing edge takes
_SWEEPS = 6


@dataclass(frozen=True)
class Node:
    label: str
    href: str
    kind: str


@dataclass(frozen=True)
class Box:
    node: Node
    text: str
    x: int
    y: int
    width: int


@dataclass(frozen=True)
class Drawing:
    width: int
    height: int
    boxes: tuple[Box, ...]
    edges: tuple[str, ...]  # SVG path data


# An edge that skips columns keeps a lane in each, so that it never runs behind a box.
_Slot = Node | tuple[Node, int]


def layout(cites: Mapping[Node, Sequence[Node]]) -> Drawing:
    column = _columns(cites)
    columns: list[list[_Slot]] = [[] for _ in range(max(column.values()) + 1)]
    for node, index in column.items():
        columns[index].append(node)
    links: dict[tuple[_Slot, _Slot], None] = {}
    for node, sources in cites.items():
        for source in sources:
            lanes = [(source, index) for index in range(column[source] + 1, column[node])]
            for lane in lanes:
                if lane not in columns[lane[1]]:
                    columns[lane[1]].append(lane)
            route: list[_Slot] = [source, *lanes, node]
            links.update(dict.fromkeys(pairwise(route)))
    height = max(sum(map(_height, slots)) for slots in columns)
    y = _untangle(columns, list(links), height)

    boxes, edges, spans, x = [], [], {}, 1
    for slots in columns:
        texts = {slot: _shortened(slot.label) for slot in slots if isinstance(slot, Node)}
        width = round(max(map(len, texts.values())) * _CHARACTER) + 14
        boxes += [Box(node, text, x, y[node], width) for node, text in texts.items()]
        spans.update(dict.fromkeys(slots, (x, x + width)))
        x += width + _GAP
    for left, right in links:
        start, (end, beyond) = spans[left][1], spans[right]
        middle = (start + end) // 2
        tip = "l-5 -3m5 3l-5 3" if isinstance(right, Node) else f"H{beyond}"
        curve = f"C{middle} {y[left]} {middle} {y[right]} {end - 6} {y[right]}H{end}"
        edges.append(f"M{start} {y[left]}{curve}{tip}")
    return Drawing(x - _GAP + 1, height, tuple(boxes), tuple(edges))


def components(cites: Mapping[Node, Sequence[Node]]) -> list[dict[Node, Sequence[Node]]]:
    """The connected parts that have an edge, largest first."""
    groups: list[set[Node]] = []
    for node, sources in cites.items():
        if sources:
            joined = {node, *sources}
            apart = [group for group in groups if group.isdisjoint(joined)]
            groups = [*apart, joined.union(*(group for group in groups if group & joined))]
    groups.sort(key=len, reverse=True)
    return [{node: cites[node] for node in cites if node in group} for group in groups]


def _columns(cites: Mapping[Node, Sequence[Node]]) -> dict[Node, int]:
    column: dict[Node, int] = {}
    for node in TopologicalSorter(cites).static_order():
        column[node] = max((column[source] + 1 for source in cites.get(node, ())), default=0)
    citers = defaultdict(list)
    for node, sources in cites.items():
        for source in sources:
            citers[source].append(node)
    for node in reversed(column):  # Shortens edges: each node moves up to its first citer.
        column[node] = min((column[citer] - 1 for citer in citers[node]), default=column[node])
    return column


def _untangle(
    columns: list[list[_Slot]], links: list[tuple[_Slot, _Slot]], height: int
) -> dict[_Slot, int]:
    """Sorts each column by the mean height of its neighbours, which removes most crossings."""
    neighbours = defaultdict(list)
    for left, right in links:
        neighbours[left].append(right)
        neighbours[right].append(left)
    y: dict[_Slot, int] = {}

    def stack(slots: list[_Slot]) -> None:
        top = (height - sum(map(_height, slots))) // 2
        for slot in slots:
            y[slot] = top + _height(slot) // 2
            top += _height(slot)

    for slots in columns:
        stack(slots)
    for slots in [*columns, *reversed(columns)] * _SWEEPS:
        slots.sort(key=lambda slot: fmean([y[other] for other in neighbours[slot]] or [y[slot]]))
        stack(slots)
    return y


def _height(slot: _Slot) -> int:
    return _ROW if isinstance(slot, Node) else _LANE


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"
