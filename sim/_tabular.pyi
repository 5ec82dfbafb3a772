from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sim.packing import Packed

LANES: int
BLOCK: int
WIDE: int
SHARED_CHANCES: int
FOUR_OUTCOMES: int
ANY_OUTCOMES: int
HAS_AVX2: bool

class Lanes:
    def __init__(
        self,
        packed: Packed,
        rows: NDArray[np.void],
        seeds: Sequence[int],
        *,
        random_ties: bool,
        exploring_starts: bool,
        curves: bool,
        avx2: bool,
    ) -> None: ...
    def advance(self, last_step: int, settings: NDArray[np.float64], first_block: int) -> None: ...
    def stop_at(self, lane: int, episodes: int) -> None: ...
    @property
    def step(self) -> int: ...
    def episodes(self, lane: int) -> int: ...
    def reward(self, lane: int) -> float: ...
    def last_change(self, lane: int) -> int: ...
