"""A grid world: a version line, settings and a legend, then the map.

A state of its model is a cell together with the items taken so far.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from theory.errors import InputError
from theory.exact.numbers import parse_count, parse_fraction
from theory.formats.builder import Row, build_model, check_size, explore
from theory.formats.reading import errors_naming
from theory.mdp.model import Model

FIRST_LINE = "farsighted grid 1"
WALL = "#"
Cell = tuple[int, int]

_VERSION = re.compile(r"^\s?farsighted[ \t]+grid\b", re.IGNORECASE | re.MULTILINE)
_WORD = re.compile(r"\w\w")
_GLUED_COMMENT = re.compile(r"#+[^\W\d]{2,}( [^#]*)?")
_KINDS = ("exit", "item", "reward")
_MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_State = tuple[Cell, int]  # The second part has a bit for each item taken.


class Symbol(NamedTuple):
    kind: str
    reward: Fraction = Fraction(0)


_BUILT_IN = {".": Symbol("floor"), "S": Symbol("start"), WALL: Symbol("wall")}


def is_grid(text: str) -> bool:
    return bool(_VERSION.search(text[:10_000]))


def from_grid(text: str) -> Model:
    """The model of a .grid file's text."""
    settings, legend, drawn = _parse(text)
    cells = {(y, x): s for y, row in enumerate(drawn) for x, s in enumerate(row) if s != WALL}
    step, slip, on_leaving = (settings.get(key, 0) for key in ("step", "slip", "exits pay"))
    kind = {cell: legend[symbol].kind for cell, symbol in cells.items()}
    items = [cell for cell in kind if kind[cell] == "item"]
    bound = len(kind) << min(len(items), 64)
    try:
        check_size(bound, outcomes=bound * len(_MOVES) * (3 if slip else 1))
    except InputError as error:
        raise InputError(f"{error}{': each item doubles the states' if items else ''}") from None
    bit = {cell: 1 << place for place, cell in enumerate(items)}
    # A slip goes to either side, never backwards.
    turns = [(0, 1 - slip), (1, slip / 2), (-1, slip / 2)] if slip else [(0, 1)]
    ways = list(_MOVES.values())
    moves = [
        (n, ways[(n + turn) % 4], chance) for n in range(4) for turn, chance in turns if chance
    ]
    paid: defaultdict[str, list[tuple[_State, _State | None]]] = defaultdict(list)

    def successors(state: _State) -> Iterator[Row[_State]]:
        cell, taken = state
        if kind[cell] == "exit":
            if on_leaving:
                paid[cells[cell]].append((state, None))
                yield Row(state, len(_MOVES), None, 1, legend[cells[cell]].reward)
            return
        for action, (down, right), chance in moves:
            target = ahead if (ahead := (cell[0] + down, cell[1] + right)) in cells else cell
            exits = kind[target] == "exit"
            unpaid = target == cell or taken & bit.get(target, 0) or (exits and on_leaving)
            reward = step + (0 if unpaid else legend[cells[target]].reward)
            after = (target, 0 if exits else taken | bit.get(target, 0))
            if not unpaid and kind[target] in ("item", "reward"):
                paid[cells[target]].append((state, after))
            yield Row(state, action, after, chance, reward, exits and not on_leaving)

    # Every cell is a state, since `start` may name any. Moves find the states with more items.
    states, rows = explore([(cell, bit.get(cell, 0)) for cell in kind], successors)
    starts = [place for place, cell in enumerate(kind) if kind[cell] == "start"]
    # Without an S it starts anywhere, but with nothing in hand.
    starts = starts or [n for n, cell in enumerate(kind) if kind[cell] not in ("exit", "item")]
    if not starts:
        raise InputError("the map has no cell to start in")
    names, groups = _names(states, cells, items)
    model = build_model(
        rows,
        states=names,
        actions=[*_MOVES, "exit"] if on_leaving else list(_MOVES),
        start=dict.fromkeys(starts, Fraction(1, len(starts))),
        time_limit=settings.get("time limit"),
        marks_ends=True,
    )
    number = {state: place for place, state in enumerate(states)}
    paid_moves = {
        symbol: frozenset((number[at], None if to is None else number[to]) for at, to in paying)
        for symbol, paying in paid.items()
    }
    named = "start" in kind.values()
    return replace(model, groups=groups, map=drawn, start_named=named, paid_moves=paid_moves)


def _names(
    states: list[_State], cells: Mapping[Cell, str], items: list[Cell]
) -> tuple[list[str], dict[str, frozenset[int]]]:
    """The states' names, and their groups by symbol and by cell.

    An item goes by its symbol, numbered in reading order if there are several.
    """
    symbols = [cells[cell] for cell in items]
    labels = [
        symbol if symbols.count(symbol) == 1 else f"{symbol}{symbols[: n + 1].count(symbol)}"
        for n, symbol in enumerate(symbols)
    ]
    names, by_symbol, by_cell = [], defaultdict(set), defaultdict(set)
    for place, (cell, taken) in enumerate(states):
        name = "r{}c{}".format(*cell)
        names.append("+".join([name, *(label for n, label in enumerate(labels) if taken >> n & 1)]))
        by_symbol[cells[cell]].add(place)
        by_cell[name].add(place)
    return names, {name: frozenset(members) for name, members in (by_symbol | by_cell).items()}


def _parse(text: str) -> tuple[dict[str, Any], dict[str, Symbol], tuple[str, ...]]:
    """The settings, the legend and the map's rows."""
    lines = ((n, line.strip()) for n, line in enumerate(text.split("\n"), 1) if line.strip())
    head = ((n, line) for n, line in lines if not line.startswith("#"))
    number, first = next(head, (1, ""))
    if _words(first) != FIRST_LINE:
        raise InputError(f"line {number}: a grid begins with {FIRST_LINE!r}, not {first[:40]!r}")
    settings, legend = dict[str, Any](), dict(_BUILT_IN)
    for number, line in head:
        key, colon, value = (part.strip() for part in line.partition("#")[0].partition(":"))
        name = key if len(key) == 1 else _words(key.replace("_", " ").replace("-", " "))
        if name == "map" and not value:
            return settings, legend, _map(list(lines), legend)
        with errors_naming(f"line {number}"):
            if not colon:
                raise InputError(f"expected NAME: VALUE, or `map:` above a map, not {line[:40]!r}")
            if name in legend or name in settings:
                raise InputError(f"{key!r} already has a meaning")
            if len(key) == 1:
                legend[key] = _symbol(value)
            else:
                settings[name] = _setting(name, value)
    raise InputError("there is no line `map:`")


def _words(text: str) -> str:
    return " ".join(text.lower().split())


def _setting(key: str, value: str) -> object:
    if key in ("step", "slip"):
        number = parse_fraction(value, name=key)
        if key == "slip" and not 0 <= number <= 1:
            raise InputError(f"slip is a probability from 0 to 1, not {value}")
        return number
    if key == "time limit":
        return None if _words(value) == "none" else parse_count(value, name=key)
    if key != "exits pay":
        raise InputError(f"there is no setting {key!r}: use step, slip, time limit or exits pay")
    if _words(value) not in ("on entering", "on leaving"):
        raise InputError(f"exits pay on entering or on leaving, not {value!r}")
    return _words(value) == "on leaving"


def _symbol(value: str) -> Symbol:
    kind, _, reward = _words(value).partition(" ")
    if kind not in _KINDS or not reward:
        raise InputError(f"a symbol is `exit R`, `item R` or `reward R`, not {value!r}")
    return Symbol(kind, parse_fraction(reward, name="the reward"))


def _without_comment(line: str, legend: Mapping[str, Symbol]) -> str:
    """In the map # is also a wall, so it begins a comment only before a word that is no cells."""
    if _GLUED_COMMENT.fullmatch(line) and len(set(line) - legend.keys() - {" "}) > 2:
        return ""
    begins = None
    for word in re.finditer(r"\S+", line):
        if word[0] == WALL or (word.start() == 0 and not word[0].strip(WALL)):
            begins = word.start()
        elif begins is not None and _WORD.search(word[0]) and set(word[0]) - legend.keys():
            return line[:begins].strip()
    return line


def _map(lines: list[tuple[int, str]], legend: Mapping[str, Symbol]) -> tuple[str, ...]:
    """Without comments. One that may be a mistyped row, beginning with a wall, is refused."""
    kept = {number: _without_comment(line, legend).split() for number, line in lines}
    rows = tuple("".join(words) for words in kept.values() if words)
    check_size(sum(len(row) - row.count(WALL) for row in rows))
    width = len(rows[0]) if rows else 0
    for number, line in lines:
        words, row = line.split(), "".join(kept[number])
        spaced = len(words) > 3 and words[0] == WALL and set(words[1:3]) <= legend.keys()
        with errors_naming(f"line {number}"):
            if not row and (spaced or (len(words) == 1 and len(line) == width)):
                raise InputError("this may be a comment or a row: mend it, or put it above `map:`")
            if len(kept[number]) not in (1, len(row)):
                raise InputError("a space is no cell: write . for the floor")
            if row and len(row) != width:
                raise InputError(f"this row has {len(row)} cells, but the first has {width}")
            if symbol := min(set(row) - legend.keys(), default=None):
                raise InputError(f"the symbol {symbol!r} needs a line such as `{symbol}: exit 1`")
    return rows
