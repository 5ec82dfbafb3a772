"""The two treasure worlds of Lin, Xing and Liu (2022), built from the paper's description.

A move right costs 1 and a move down is free. Only n + 1 right moves in a row find the treasure,
and the last of them pays `r_max` instead of costing 1.
"""

from typing import SupportsFloat

from sim.errors import MAX_VALUE, real, whole
from sim.world import Outcome, World

RIGHT, DOWN = 0, 1
MAX_EPISODIC_N = 1_000
MAX_CONTINUING_N = 500_000


def cell_index(n: int, x: int, y: int) -> int:
    """The episodic state after x moves right and y down, in the order of the paper's Table 2."""
    n = whole("n", n, 1, MAX_EPISODIC_N)
    x = whole("x", x, 0, n)
    return _column_start(n, x) + whole("y", y, 0, n - x)


def episodic(n: int, r_max: SupportsFloat, *, charge_last_step: bool = True) -> World:
    """Section 3: the cells with x + y ≤ n of a grid. Every episode takes n + 1 moves.

    A last move right that misses the treasure costs 1 in the paper's tables, and nothing in its
    equation (4). `charge_last_step` chooses the tables' reading.
    """
    n = whole("n", n, 1, MAX_EPISODIC_N)
    treasure = real("r_max", r_max, -MAX_VALUE, MAX_VALUE)
    miss = -1.0 if charge_last_step else 0.0
    table: list[dict[int, list[Outcome]]] = []
    for x in range(n + 1):
        here, right = _column_start(n, x), _column_start(n, x + 1)
        for y in range(n - x):
            table.append({RIGHT: [(1.0, right + y, -1.0)], DOWN: [(1.0, here + y + 1, 0.0)]})
        table.append({RIGHT: [(1.0, None, treasure if x == n else miss)], DOWN: [(1.0, None, 0.0)]})
    return World.from_table(table, start={0: 1.0}, actions=2)


def continuing(n: int, r_max: SupportsFloat) -> World:
    """Section 6.1: states 0 to n in a row. A move down, or the treasure, leads back to 0."""
    n = whole("n", n, 1, MAX_CONTINUING_N)
    treasure = real("r_max", r_max, -MAX_VALUE, MAX_VALUE)
    table: list[dict[int, list[Outcome]]] = [
        {RIGHT: [(1.0, x + 1, -1.0) if x < n else (1.0, 0, treasure)], DOWN: [(1.0, 0, 0.0)]}
        for x in range(n + 1)
    ]
    return World.from_table(table, start={0: 1.0}, actions=2)


def _column_start(n: int, x: int) -> int:
    """The number of cells left of column x: (n + 1) + n + … over x columns."""
    return x * (n + 1) - x * (x - 1) // 2
