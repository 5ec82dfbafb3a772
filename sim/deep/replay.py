"""Proportional prioritised replay (Schaul et al. 2016), on a sum tree.

The tree is wide and shallow, because a compiled loop pays for each operation more than for its
size. Sums are recomputed from the children, never adjusted, so rounding errors do not build up.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

WIDTH = 16

# The levels from the top down, each of shape (nodes, WIDTH). The last holds the priorities.
Tree = tuple[Array, ...]


class Transition(NamedTuple):
    seen: Array
    action: Array
    reward: Array
    seen_next: Array
    ended: Array


class Replay(NamedTuple):
    transitions: Transition
    tree: Tree
    highest: Array


def empty(capacity: int, features: int) -> Replay:
    tree: Tree = ()
    nodes = capacity
    while not tree or nodes > 1:
        nodes = -(-nodes // WIDTH)
        tree = (jnp.zeros((nodes, WIDTH), jnp.float32), *tree)
    transitions = Transition(
        seen=jnp.zeros((capacity, features), bool),
        action=jnp.zeros(capacity, jnp.int32),
        reward=jnp.zeros(capacity, jnp.float32),
        seen_next=jnp.zeros((capacity, features), bool),
        ended=jnp.zeros(capacity, bool),
    )
    return Replay(transitions, tree, jnp.float32(1))


def add(replay: Replay, slots: Array, new: Transition) -> Replay:
    """New transitions get the highest priority so far, so that each is soon replayed."""
    transitions = jax.tree.map(lambda old, rows: old.at[slots].set(rows), replay.transitions, new)
    priorities = jnp.full(slots.shape, replay.highest)
    return prioritise(replay._replace(transitions=transitions), slots, priorities)


def prioritise(replay: Replay, slots: Array, priorities: Array) -> Replay:
    tree: Tree = ()
    nodes, sums = slots, priorities
    for level in reversed(replay.tree):
        nodes, children = nodes // WIDTH, nodes % WIDTH
        tree = (level.at[nodes, children].set(sums), *tree)
        sums = tree[0][nodes].sum(axis=1)
    return Replay(replay.transitions, tree, jnp.maximum(replay.highest, priorities.max()))


def sample(replay: Replay, uniform: Array) -> tuple[Array, Array]:
    """One slot from each of `len(uniform)` equal shares of the priority, and the priorities."""
    size = len(uniform)
    mass = (jnp.arange(size) + uniform) / size * replay.tree[0].sum()
    nodes = jnp.zeros(size, jnp.int32)
    earlier = jnp.triu(jnp.ones((WIDTH, WIDTH), jnp.float32), 1)
    for level in replay.tree:
        sums = level[nodes]
        before = sums @ earlier
        # The last child that starts at or below the mass. Rounding must never pick an empty one.
        child = jnp.where((before <= mass[:, None]) & (sums > 0), jnp.arange(WIDTH), 0).max(axis=1)
        mass -= before[jnp.arange(size), child]
        nodes = nodes * WIDTH + child
    return nodes, sums[jnp.arange(size), child]
