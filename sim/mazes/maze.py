"""A maze and its rules, in plain NumPy and as a table. Nothing in a maze is random.

On every second step the patrollers move first, and one that steps on the player ends the episode.
Then the player moves, and takes the item that lies there. Taking the last item of a kind ends the
episode too. Cells are numbered row by row, and the edge of the map is a wall.
"""

import os
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sim.errors import SimError, whole
from sim.world import World, read_only

WALL, PLAYER, FLOOR, ITEMS = "#", "P", " .", "$@*"
PATROLLERS = {"a": 1, "b": -1}  # The way each sets out: east, west.
MOVES = {"left": (0, -1), "right": (0, 1), "stay": (0, 0), "up": (-1, 0), "down": (1, 0)}
TIME_LIMIT = 199
MAX_SIDE = 200
MAX_PATROLLERS = 20
MAX_STATES = 200_000
MAX_TIME_LIMIT = 100_000
MAX_REWARD = 2**24  # Whole numbers up to here are exact in single precision.
_LEGEND = "# wall, space or . floor, P player, $ coin, @ poison, * diamond, a or b patroller"


class State(NamedTuple):
    """`left` says which items still lie in the maze, and `time` counts the steps taken."""

    cell: int
    left: tuple[bool, ...]
    time: int = 0


@dataclass(frozen=True)
class Maze:
    """A map as text, one character a cell, with the reward of each kind of item."""

    text: str
    _: KW_ONLY
    time_limit: int = TIME_LIMIT
    coin: int = 100
    poison: int = -100
    diamond: int = 10_000

    @classmethod
    def load(cls, path: str | os.PathLike[str], **options: int) -> "Maze":
        """Read the map from a UTF-8 file. The options are the constructor's."""
        try:
            return cls(Path(path).read_text(encoding="utf-8-sig"), **options)
        except UnicodeDecodeError:
            raise SimError(f"{path}: save the map as UTF-8 text") from None
        except OSError as error:
            raise SimError(f"{path}: {error.strerror}") from None
        except SimError as error:
            raise SimError(f"{path}: {error}") from None

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", "\n".join(_checked_rows(self.text)))
        whole("time_limit", self.time_limit, 1, MAX_TIME_LIMIT)
        for kind in ("coin", "poison", "diamond"):
            whole(kind, getattr(self, kind), -MAX_REWARD, MAX_REWARD)

    @cached_property
    def grid(self) -> NDArray[np.str_]:
        return read_only([list(row) for row in self.text.split("\n")])

    @property
    def actions(self) -> tuple[str, ...]:
        """Left, right and stay; then up and down, unless the map is a single row."""
        return tuple(MOVES)[: 3 if len(self.grid) == 1 else None]

    @cached_property
    def moves(self) -> NDArray[np.int64]:
        """Where each action leads from each cell, as (cells, actions)."""
        cells = np.arange(self.grid.size)
        rows, columns = np.divmod(cells, self.grid.shape[1])
        steps = np.array([MOVES[action] for action in self.actions])
        wanted = (rows[:, None] + steps[:, 0], columns[:, None] + steps[:, 1])
        to = np.ravel_multi_index(wanted, self.grid.shape, mode="clip")
        return read_only(np.where(self.grid.ravel()[to] == WALL, cells[:, None], to))

    @cached_property
    def item_cells(self) -> NDArray[np.int64]:
        return self._cells_of(ITEMS)

    @cached_property
    def item_kinds(self) -> NDArray[np.int64]:
        """0 for a coin, 1 for a poison, 2 for a diamond."""
        return read_only([ITEMS.index(self.grid.flat[cell]) for cell in self.item_cells])

    @cached_property
    def item_rewards(self) -> NDArray[np.int64]:
        return read_only(np.array([self.coin, self.poison, self.diamond])[self.item_kinds])

    @cached_property
    def patrols(self) -> NDArray[np.int64]:
        """Each patroller's cell from time 0 to two steps past the limit, as (times, patrollers)."""
        starts = self._cells_of("".join(PATROLLERS))
        cells = np.empty((self.time_limit + 3, len(starts)), np.int64)
        for patroller, cell in enumerate(starts):
            eastward = PATROLLERS[self.grid.flat[cell]] > 0
            for time in range(0, len(cells), 2):
                cells[time : time + 2, patroller] = cell
                west, east = self.moves[cell, :2]
                if cell == (east if eastward else west):
                    eastward = not eastward
                cell = east if eastward else west
        return read_only(cells)

    @cached_property
    def place_features(self) -> NDArray[np.bool_]:
        """For each cell, its row and its column, one-hot among those that hold any floor."""
        place = np.divmod(np.arange(self.grid.size), self.grid.shape[1])
        floor = self.grid.ravel() != WALL
        return read_only(np.hstack([axis[:, None] == np.unique(axis[floor]) for axis in place]))

    @cached_property
    def patrol_features(self) -> NDArray[np.bool_]:
        """For each time: who goes east next, whether they move now, and where each one is."""
        now, later = self.patrols[:-2], self.patrols[2:]
        features = [later > now]
        if now.size:
            features.append(np.arange(len(now))[:, None] % 2 == 1)
        features += [cells[:, None] == np.unique(cells) for cells in now.T]
        return read_only(np.hstack(features))

    @cached_property
    def start(self) -> State:
        return State(int(self._cells_of(PLAYER)[0]), (True,) * len(self.item_cells))

    def step(self, state: State, action: int) -> tuple[State, int, bool]:
        """The next state, the reward, and whether the episode ends. A time-out is not an end."""
        action = whole("action", action, 0, len(self.actions) - 1)
        if state.time >= self.time_limit:
            raise SimError(f"the episode reached its time limit of {self.time_limit} steps")
        cell, left, time = state.cell, state.left, state.time + 1
        if time % 2 == 0 and cell in self.patrols[time]:
            return State(cell, left, time), 0, True
        cell = int(self.moves[cell, action])
        item = self._item_at.get(cell)
        if item is None or not left[item]:
            return State(cell, left, time), 0, False
        left = (*left[:item], False, *left[item + 1 :])
        used_up = self.item_kinds[item] not in self.item_kinds[np.array(left)]
        return State(cell, left, time), int(self.item_rewards[item]), used_up

    def observe(self, state: State) -> NDArray[np.bool_]:
        """All that decides what happens next, as bits: the place, the items left, the patrols."""
        place, patrols = self.place_features[state.cell], self.patrol_features[state.time]
        return np.concatenate([place, np.array(state.left), patrols])

    def draw(self, state: State) -> str:
        """The map as it stands in this state."""
        grid = np.where(self.grid == WALL, WALL, " ")
        lying = self.item_cells[np.array(state.left)]
        grid.flat[lying] = self.grid.flat[lying]
        grid.flat[state.cell] = PLAYER
        grid.flat[self.patrols[state.time]] = self.grid.flat[self.patrols[0]]
        return "\n".join("".join(row) for row in grid)

    @cached_property
    def _item_at(self) -> dict[int, int]:
        return {int(cell): item for item, cell in enumerate(self.item_cells)}

    def _cells_of(self, symbols: str) -> NDArray[np.int64]:
        return read_only(np.flatnonzero(np.isin(self.grid, list(symbols))))


def _checked_rows(text: str) -> list[str]:
    if not isinstance(text, str):
        raise SimError("a map must be text; Maze.load reads one from a file")
    rows = "\n".join(text.splitlines()).strip("\n").split("\n")
    width = len(rows[0])
    if max(len(rows), width) > MAX_SIDE:
        raise SimError(f"the map is {len(rows)} × {width}, past the limit of {MAX_SIDE} a side")
    known = {WALL, PLAYER, *FLOOR, *ITEMS, *PATROLLERS}
    for number, row in enumerate(rows, 1):
        for column, symbol in enumerate(row, 1):
            if symbol not in known:
                raise SimError(f"row {number}, column {column}: {symbol!r} is none of {_LEGEND}")
        if len(row) != width:
            raise SimError(
                f"row {number} has {len(row)} cells, but row 1 has {width}. "
                "Spaces count as floor; write . where an editor would strip them"
            )
    if text.count(PLAYER) != 1:
        raise SimError(f"the map needs one player {PLAYER}, and has {text.count(PLAYER)}")
    if not any(item in text for item in ITEMS):
        raise SimError("the map needs an item: $ coin, @ poison or * diamond")
    if sum(map(text.count, PATROLLERS)) > MAX_PATROLLERS:
        raise SimError(f"the map is past the limit of {MAX_PATROLLERS} patrollers")
    return rows


@dataclass(frozen=True, kw_only=True)
class MazeTable:
    """`table[s][a]` holds one outcome, (1, next state, reward); the next state is None at an end.

    `states` are those that can be reached without a time limit. The first is the start.
    """

    states: tuple[State, ...]
    actions: tuple[str, ...]
    table: tuple[dict[int, tuple[tuple[int, int | None, int]]], ...]
    time_limit: int

    def world(self) -> World:
        return World.from_table(
            self.table, start={0: 1}, actions=len(self.actions), time_limit=self.time_limit
        )


def tabulate(maze: Maze) -> MazeTable:
    """Enumerate the pairs of a position and the items left, breadth first."""
    if maze.patrols.size:
        raise SimError("only a maze without patrollers can be made into a table")
    states = [maze.start]
    numbers = {maze.start: 0}
    table = []
    for state in states:
        row: dict[int, tuple[tuple[int, int | None, int]]] = {}
        for action in range(len(maze.actions)):
            after, reward, ended = maze.step(state, action)
            after = after._replace(time=0)
            if not ended and after not in numbers:
                numbers[after] = len(states)
                states.append(after)
            row[action] = ((1, None if ended else numbers[after], reward),)
        table.append(row)
        if len(states) > MAX_STATES:
            raise SimError(
                f"with {len(state.left)} items the maze is past the limit of {MAX_STATES:,} states"
            )
    return MazeTable(
        states=tuple(states), actions=maze.actions, table=tuple(table), time_limit=maze.time_limit
    )
