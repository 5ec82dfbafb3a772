"""The compiled part of DQN: the maze, the network, one step, one update, and the loop over them.

Every function is written for one seed. All that differs between the arms of a study arrives as
data, in a `Plan`, so one compilation serves them all.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from sim.deep import replay
from sim.deep.replay import Replay, Transition
from sim.mazes import Maze

PRIORITY_EXPONENT = 0.6
PRIORITY_FLOOR = 1e-6
ADAM = optax.scale_by_adam()

Network = list[tuple[Array, Array]]


class State(NamedTuple):
    """It and the next three functions are the rules of `sim.mazes.Maze`, without branches."""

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


class Episode(NamedTuple):
    state: State
    earned: Array


class Learner(NamedTuple):
    network: Network
    moments: Any
    replay: Replay
    episode: Episode


class Plan(NamedTuple):
    """What one round needs: a few steps, then an update. The first three have an entry a step."""

    explore: Any
    random_action: Any
    slot: Any
    uniform: Any
    gamma: Any
    correction: Any
    learning_rate: Any
    reward_scale: Any


def q_values(network: Network, seen: Array) -> Array:
    """Dueling heads (Wang et al. 2016): the last layer gives a value, then the advantages."""
    signal = seen.astype(jnp.float32)
    for weights, bias in network[:-1]:
        signal = jax.nn.relu(signal @ weights + bias)
    weights, bias = network[-1]
    heads = signal @ weights + bias
    value, advantages = heads[..., :1], heads[..., 1:]
    return value + advantages - advantages.mean(axis=-1, keepdims=True)


@partial(jax.jit, static_argnums=(0, 1))
def begin(maze: Maze, capacity: int, networks: Network) -> Learner:
    """A fresh learner for each seed's network."""

    def for_seed(network: Network) -> Learner:
        memory = replay.empty(capacity, features=len(network[0][0]))
        return Learner(network, ADAM.init(network), memory, _new_episode(maze))

    return jax.vmap(for_seed)(networks)


def _new_episode(maze: Maze) -> Episode:
    return Episode(start(maze), jnp.float32(0))


def act(
    maze: Maze, network: Network, episode: Episode, explore: Array, random_action: Array
) -> tuple[Episode, tuple[Transition, Array]]:
    """One ε-greedy step. Gives the transition, and the episode's return if it is over, or NaN."""
    seen = observe(maze, episode.state)
    action = jnp.where(explore, random_action, q_values(network, seen).argmax()).astype(jnp.int32)
    state, reward, ended = step(maze, episode.state, action)
    # A time-out is not stored as an end, so its update still bootstraps.
    transition = Transition(seen, action, reward, observe(maze, state), ended)
    over = ended | (state.time == maze.time_limit)
    earned = episode.earned + reward
    episode = jax.tree.map(partial(jnp.where, over), _new_episode(maze), Episode(state, earned))
    return episode, (transition, jnp.where(over, earned, jnp.nan))


def update(learner: Learner, target: Network, plan: Plan) -> Learner:
    """One step of Adam on a prioritised batch, with today's γ whenever the batch was gathered."""
    slots, priorities = replay.sample(learner.replay, plan.uniform)
    batch = jax.tree.map(lambda column: column[slots], learner.replay.transitions)
    importance = (priorities.min() / priorities) ** plan.correction

    # Double Q (van Hasselt et al. 2016): the network picks the action, the target values it.
    best = q_values(learner.network, batch.seen_next).argmax(axis=1)
    future = jnp.where(batch.ended, 0, _of_action(q_values(target, batch.seen_next), best))
    wanted = plan.reward_scale * batch.reward + plan.gamma * future

    def loss(network: Network) -> tuple[Array, Array]:
        errors = _of_action(q_values(network, batch.seen), batch.action) - wanted
        return (importance * optax.huber_loss(errors)).mean(), errors

    gradient, errors = jax.grad(loss, has_aux=True)(learner.network)
    direction, moments = ADAM.update(gradient, learner.moments)
    network = jax.tree.map(
        lambda old, by: old - plan.learning_rate * by, learner.network, direction
    )
    priorities = (jnp.abs(errors) + PRIORITY_FLOOR) ** PRIORITY_EXPONENT
    memory = replay.prioritise(learner.replay, slots, priorities)
    return Learner(network, moments, memory, learner.episode)


def _of_action(q: Array, actions: Array) -> Array:
    return jnp.where(actions[:, None] == jnp.arange(q.shape[1]), q, 0).sum(axis=1)


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def run_period(maze: Maze, learning: bool, learners: Learner, plans: Plan) -> tuple[Learner, Array]:
    """Sync the target network, then play the rounds up to the next sync, for every seed."""

    def for_seed(learner: Learner, plans: Plan) -> tuple[Learner, Array]:
        target = learner.network

        def play_round(learner: Learner, plan: Plan) -> tuple[Learner, Array]:
            episode, played = jax.lax.scan(
                lambda episode, choice: act(maze, learner.network, episode, *choice),
                learner.episode,
                (plan.explore, plan.random_action),
            )
            transitions, returns = played
            memory = replay.add(learner.replay, plan.slot, transitions)
            learner = learner._replace(replay=memory, episode=episode)
            return update(learner, target, plan) if learning else learner, returns

        return jax.lax.scan(play_round, learner, plans)

    return jax.vmap(for_seed)(learners, plans)
