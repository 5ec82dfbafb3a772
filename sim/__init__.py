"""What learners really do: compiled Q-learning on finite worlds, with no theory in it."""

from sim import mazes, schedules, treasure
from sim.batches import Runs
from sim.errors import SimError
from sim.tabular import learn
from sim.world import World

__all__ = ["Runs", "SimError", "World", "learn", "mazes", "schedules", "treasure"]
