"""What `sim.learn` returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sim.schedules import Schedule


@dataclass(frozen=True, eq=False)
class Curve:
    """Undiscounted running totals at each checkpoint, as (gammas, seeds, checkpoints)."""

    reward: NDArray[np.float64]
    steps: NDArray[np.int64]
    episodes: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Runs:
    """What was learned. The first two axes of every array are (gammas, seeds).

    `q` and `visits` go on with (states, actions), and `snapshots` with (checkpoints, states,
    actions). An unavailable action's Q is -inf. `episodes` counts those that ended or timed out.
    `last_change` is the last step that changed some state's set of greedy actions, or 0.
    """

    gammas: tuple[float | Schedule, ...]
    seeds: tuple[int, ...]
    checkpoints: tuple[int, ...]
    q: NDArray[np.float64]
    visits: NDArray[np.int64]
    steps: NDArray[np.int64]
    episodes: NDArray[np.int64]
    last_change: NDArray[np.int64]
    snapshots: NDArray[np.float64]
    curve: Curve
