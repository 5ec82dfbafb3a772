"""The mazes of Wan's post on initial myopia, and your own. Only `environment` needs Gymnasium."""

from sim.mazes.maps import CORRIDOR, DENSE, MAZES, SPARSE
from sim.mazes.maze import Maze, State
from sim.mazes.table import MazeTable, tabulate

__all__ = ["CORRIDOR", "DENSE", "MAZES", "SPARSE", "Maze", "MazeTable", "State", "tabulate"]
