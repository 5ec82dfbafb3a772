"""Mazes as Gymnasium environments. Importing this module registers them under `farsighted/`."""

import os
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from sim.errors import SimError
from sim.mazes import MAZES
from sim.mazes.maze import Maze, State

Observation = NDArray[np.int8]


class MazeEnv(gymnasium.Env[Observation, Any]):
    """`maze` is a `Maze`, or the path of a map."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, maze: Maze | str | os.PathLike[str], render_mode: str | None = None) -> None:
        if render_mode not in (None, "ansi"):
            raise SimError(f"render_mode must be 'ansi' or None, not {render_mode!r}")
        self.maze = maze if isinstance(maze, Maze) else Maze.load(maze)
        self.render_mode = render_mode
        self.state: State = self.maze.start
        self.action_space = gymnasium.spaces.Discrete(len(self.maze.actions))
        self.observation_space = gymnasium.spaces.MultiBinary(len(self._observation()))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self.state = self.maze.start
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        # Agents often hand over an array without axes, which indexing turns into its number.
        action = np.asarray(action)[()]
        self.state, reward, ended = self.maze.step(self.state, action)
        timed_out = not ended and self.state.time == self.maze.time_limit
        return self._observation(), float(reward), ended, timed_out, {}

    def render(self) -> Any:
        return self.maze.draw(self.state) if self.render_mode else None

    def _observation(self) -> Observation:
        return self.maze.observe(self.state).astype(np.int8)


_ENTRY_POINT = f"{__name__}:MazeEnv"
gymnasium.register("farsighted/Maze-v0", _ENTRY_POINT)
gymnasium.register("farsighted/Corridor-v0", _ENTRY_POINT, kwargs={"maze": MAZES["corridor"]})
gymnasium.register("farsighted/SparseMaze-v0", _ENTRY_POINT, kwargs={"maze": MAZES["sparse"]})
gymnasium.register("farsighted/DenseMaze-v0", _ENTRY_POINT, kwargs={"maze": MAZES["dense"]})
