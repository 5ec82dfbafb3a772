"""The rules of `sim.mazes.Maze` without branches, so that JAX can compile them."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from sim.mazes import Maze


class State(NamedTuple):
    cell: Array
    left: Array
    time: Array


def start(maze: Maze) -> State:
    return State(jnp.int32(maze.start.cell), jnp.array(maze.start.left), jnp.int32(0))


def step(maze: Maze, state: State, action: Array) -> tuple[State, Array, Array]:
    """The next state, the reward, and whether the episode ends."""
    time = state.time + 1
    caught = (time % 2 == 0) & (jnp.asarray(maze.patrols)[time] == state.cell).any()
    cell = jnp.where(caught, state.cell, jnp.asarray(maze.moves, jnp.int32)[state.cell, action])
    taken = state.left & (cell == maze.item_cells) & ~caught
    left = state.left & ~taken
    kinds = maze.item_kinds == jnp.array(sorted(set(maze.item_kinds)))[:, None]
    used_up = ~(kinds & left).any(axis=1).all()
    reward = (taken * maze.item_rewards).sum().astype(jnp.float32)
    return State(cell, left, time), reward, caught | used_up


def observe(maze: Maze, state: State) -> Array:
    place = jnp.asarray(maze.place_features)[state.cell]
    return jnp.concatenate([place, state.left, jnp.asarray(maze.patrol_features)[state.time]])
