"""A maze without patrollers as a finite table, in whole numbers, for the tabular tools."""

from dataclasses import dataclass

from sim.errors import SimError
from sim.mazes.maze import Maze, State
from sim.world import World

MAX_STATES = 200_000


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
