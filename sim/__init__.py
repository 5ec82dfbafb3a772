"""What learners really do: compiled Q-learning on finite worlds, with no theory in it."""

from sim import schedules, treasure
from sim.errors import SimError
from sim.runs import Runs
from sim.tabular import learn
from sim.world import World

__all__ = ["Runs", "SimError", "World", "learn", "schedules", "treasure"]
