"""Exact models as worlds for the learner."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

from theory.errors import InputError
from theory.learner import refusals, sim
from theory.mdp.model import Model, Transition


def to_world(model: Model) -> sim.World:
    """The same model with its fractions rounded to doubles, for `sim.learn`."""
    if model.counts is not None and model.counts.untried:
        state, action = model.counts.untried[0]
        raise InputError(
            f"a learner cannot play this estimate, since action {model.actions[action]} was never "
            f"tried in state {model.states[state]}: give more steps"
        )
    table, states, actions = model.sparse, len(model.states), len(model.actions)
    slot = (table.state * actions + table.action)[table.outcome_pair]
    possible = np.flatnonzero(table.probability)
    order = possible[np.argsort(slot[possible], kind="stable")]
    start = np.zeros(states)
    start[list(model.start)] = [float(chance) for chance in model.start.values()]
    with refusals("the learner cannot take this model"):
        return sim.World(
            states=states,
            actions=actions,
            offsets=np.searchsorted(slot[order], np.arange(states * actions + 1)),
            probability=table.probability[order],
            next_state=table.next_state[order],
            reward=table.outcome_rewards()[order],
            start=start,
            time_limit=model.time_limit,
        )


def from_maze(maze: sim.mazes.Maze) -> Model:
    """A maze without patrollers as an exact model.

    A state is named `[row,column]`, then a digit for each item in reading order: 1 if it is left.
    """
    with refusals():
        table = sim.mazes.tabulate(maze)
    width = maze.grid.shape[1]
    return Model(
        states=tuple(
            f"[{cell // width},{cell % width}] {''.join('01'[lies] for lies in left)}"
            for cell, left, _ in table.states
        ),
        actions=table.actions,
        transitions=tuple(
            {
                action: (Transition(Fraction(chance), after, Fraction(reward)),)
                for action, ((chance, after, reward),) in moves.items()
            }
            for moves in table.table
        ),
        start={0: Fraction(1)},
        time_limit=table.time_limit,
    )
