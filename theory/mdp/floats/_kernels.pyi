import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from theory.mdp.model.sparse import Flags, Floats, Indices

Places = NDArray[np.int32]

class Rows:
    def __init__(self, matrix: csr_array) -> None: ...
    def chosen(self, rows: Indices) -> tuple[Floats, Places, Places]: ...
    def system(
        self, gamma: float, order: Places, place: Places
    ) -> tuple[Floats, Places, Places]: ...
    def relax(
        self,
        gamma: float,
        right: Floats,
        leak: Floats,
        constant: float,
        steps: int,
        bias: Floats,
        spare: Floats,
    ) -> tuple[float, float, float]: ...
    def backup(
        self,
        first_pair: Indices,
        demand: Floats,
        values: Floats,
        gamma: float,
        padding: float,
        tiny: float,
        least: float,
        hopeless: float,
        out: Floats,
        best: Indices,
    ) -> None: ...
    def enclose(
        self,
        first_pair: Indices,
        reward: Floats,
        onward: Floats,
        onward_sizes: Floats,
        values: Floats,
        level: Floats,
        start: float,
        end: float,
        out: Floats,
        coefficients: Floats | None,
    ) -> None: ...

def visit(
    first_pair: Indices,
    first_outcome: Indices,
    next_state: Indices,
    allowed: Flags,
    seen: Flags,
    goal: Flags | None = None,
) -> None: ...
