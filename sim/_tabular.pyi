import numpy as np
from numpy.typing import NDArray

from sim.world import World

class Model:
    def __init__(self, world: World, exploring_starts: bool) -> None: ...

class Learner:
    q: NDArray[np.float64]
    visits: NDArray[np.int64]
    steps: int
    episodes: int
    def __init__(
        self,
        model: Model,
        *,
        alpha: float,
        explore_below: int,
        random_ties: bool,
        in_episodes: bool,
        initial_q: NDArray[np.float64],
    ) -> None: ...
    def begin(self, gamma: float, seed: int) -> None: ...
    def advance(self, budget: int, most_updates: int) -> int: ...
