"""DQN on mazes, in JAX. It needs the `deep` extra."""

from sim.deep.train import Agent, Training, train

__all__ = ["Agent", "Training", "train"]
