"""Checks a request for DQN, and feeds the compiled loop one period of the target network at a time.

Between periods Python is in charge: it reads the schedules, draws each seed's random numbers,
reports progress and answers Ctrl-C.
"""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from sim.deep import dqn
from sim.errors import SimError, real, whole
from sim.mazes import Maze, State
from sim.schedules import Linear, Schedule, as_schedule
from sim.tabular import MAX_SEED

MAX_STEPS = 10**9
MAX_SEEDS = 1000
MAX_BYTES = 8 * 2**30
# Replay's bias is corrected by this power at first, and in full by the last step.
FIRST_CORRECTION = 0.4

Layers = list[tuple[NDArray[np.float32], NDArray[np.float32]]]


@dataclass(frozen=True, kw_only=True)
class Agent:
    """The learner's settings.

    No update is made in a period that starts within `warm_up` steps. The learner sees each reward
    times `reward_scale`, which by default makes the largest one 1.
    """

    hidden: Sequence[int] = (64, 64)
    learning_rate: float = 5e-4
    batch: int = 32
    capacity: int = 50_000
    update_every: int = 4
    target_sync: int = 500
    warm_up: int = 1000
    reward_scale: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, Sequence):
            raise SimError("hidden must list the layers' widths, such as (64, 64)")
        widths = tuple(whole("a hidden layer's width", width, 1, 4096) for width in self.hidden)
        object.__setattr__(self, "hidden", widths)
        real("learning_rate", self.learning_rate, 0, 1)
        if self.reward_scale is not None:
            real("reward_scale", self.reward_scale, 1e-9, 1e9)
        whole("batch", self.batch, 1, 4096)
        whole("target_sync", self.target_sync, 1, 100_000)
        whole("update_every", self.update_every, 1, self.target_sync)
        whole("capacity", self.capacity, self.update_every, MAX_STEPS)
        whole("warm_up", self.warm_up, 0, MAX_STEPS)
        if self.target_sync % self.update_every:
            raise SimError("target_sync must be a multiple of update_every")


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """What one seed did. Returns and Q values are in the maze's own units, whatever the scale.

    `returns` holds each training episode's undiscounted return, and `ends` the step it ended on.
    """

    maze: Maze
    seed: int
    returns: NDArray[np.float64]
    ends: NDArray[np.int64]
    network: Layers
    reward_scale: float

    def q(self, state: State) -> NDArray[np.float64]:
        scaled = _q_values(self.network, self.maze.observe(state))
        return np.asarray(scaled, np.float64) / self.reward_scale

    def greedy_return(self) -> int:
        """The return of one episode without exploration. Every such episode is the same."""
        state, earned, ended = self.maze.start, 0, False
        while not ended and state.time < self.maze.time_limit:
            state, reward, ended = self.maze.step(state, int(self.q(state).argmax()))
            earned += reward
        return earned


_q_values = jax.jit(dqn.q_values)


def train(
    maze: Maze,
    *,
    gamma: float | Schedule,
    seeds: int | Sequence[int],
    steps: int,
    epsilon: float | Schedule | None = None,
    agent: Agent | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> list[Training]:
    """Train one DQN for each seed, side by side. `seeds=k` means the seeds 0 to k − 1.

    By default ε falls from 1 to 0.02 over the first fifth of the steps. `progress` is called
    with the steps done and the steps in all.
    """
    agent = agent or Agent()
    if not isinstance(maze, Maze):
        raise SimError("maze must be a Maze, such as sim.mazes.DENSE or Maze.load(path)")
    if whole("steps", steps, 1, MAX_STEPS) % agent.target_sync:
        raise SimError(f"steps must be a multiple of target_sync, {agent.target_sync}, not {steps}")
    if epsilon is None:
        epsilon = Linear(start=1, end=0.02, steps=max(1, steps // 5))
    gamma, epsilon = as_schedule("gamma", gamma), as_schedule("epsilon", epsilon)
    seeds = _checked_seeds(seeds)
    widths = [len(maze.observe(maze.start)), *agent.hidden, 1 + len(maze.actions)]
    _check_memory(agent, widths, len(seeds))

    reward_scale = agent.reward_scale or 1 / max(1, int(np.abs(maze.item_rewards).max()))
    agent = replace(agent, reward_scale=reward_scale)
    streams = [np.random.default_rng(seed) for seed in seeds]
    networks = [_new_network(widths, stream) for stream in streams]
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *networks)
    learners = dqn.begin(maze, agent.capacity, stacked)
    finished = []
    for first in range(0, steps, agent.target_sync):
        times = np.arange(first, first + agent.target_sync).reshape(-1, agent.update_every)
        plan = _plan(maze, agent, gamma, epsilon, times, steps, streams)
        learners, returns = dqn.run_period(maze, first >= agent.warm_up, learners, plan)
        returns = np.asarray(returns).reshape(len(seeds), -1)
        who, when = np.nonzero(~np.isnan(returns))
        finished.append((who, first + when + 1, returns[who, when]))
        if progress:
            progress(first + agent.target_sync, steps)

    who, ends, returns = map(np.concatenate, zip(*finished, strict=True))
    learned = jax.device_get(learners.network)
    if not all(np.isfinite(array).all() for array in jax.tree.leaves(learned)):
        raise SimError("the network diverged: lower learning_rate or reward_scale")
    return [
        Training(
            maze=maze,
            seed=seed,
            returns=returns[who == index].astype(np.float64),
            ends=ends[who == index],
            network=[(weights[index], bias[index]) for weights, bias in learned],
            reward_scale=reward_scale,
        )
        for index, seed in enumerate(seeds)
    ]


def _plan(
    maze: Maze,
    agent: Agent,
    gamma: Schedule,
    epsilon: Schedule,
    times: NDArray[np.int64],
    steps: int,
    streams: Sequence[np.random.Generator],
) -> dqn.Plan:
    """One period's plan, with the axes (seeds, rounds). `times` has a row of steps a round."""
    rounds, updates = len(times), times[:, -1]
    shape = (len(streams), rounds)
    correction = Linear(start=FIRST_CORRECTION, end=1, steps=steps)
    return dqn.Plan(
        explore=np.stack([rng.random(times.shape) for rng in streams]) < epsilon.at(times),
        random_action=np.stack(
            [rng.integers(len(maze.actions), size=times.shape, dtype=np.int32) for rng in streams]
        ),
        slot=np.full((len(streams), *times.shape), times % agent.capacity, np.int32),
        uniform=np.stack([rng.random((rounds, agent.batch), np.float32) for rng in streams]),
        gamma=np.full(shape, gamma.at(updates), np.float32),
        correction=np.full(shape, correction.at(updates), np.float32),
        learning_rate=np.full(shape, agent.learning_rate, np.float32),
        reward_scale=np.full(shape, agent.reward_scale, np.float32),
    )


def _new_network(widths: Sequence[int], stream: np.random.Generator) -> Layers:
    """Glorot's uniform weights, and biases of zero."""
    layers = []
    for inputs, outputs in itertools.pairwise(widths):
        weights = stream.uniform(-1, 1, (inputs, outputs)) * np.sqrt(6 / (inputs + outputs))
        layers.append((weights.astype(np.float32), np.zeros(outputs, np.float32)))
    return layers


def _checked_seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, Sequence | np.ndarray):
        return list(range(whole("seeds", seeds, 1, MAX_SEEDS)))
    whole("the number of seeds", len(seeds), 1, MAX_SEEDS)
    return [whole("a seed", seed, 0, MAX_SEED) for seed in seeds]


def _check_memory(agent: Agent, widths: Sequence[int], seeds: int) -> None:
    replay = agent.capacity * (2 * widths[0] + 14)
    # Five copies in single precision: network, target, gradient and Adam's two moments.
    network = 20 * sum(inputs * outputs for inputs, outputs in itertools.pairwise(widths))
    needed = seeds * (replay + network)
    if needed > MAX_BYTES:
        raise SimError(
            f"{seeds} seeds need {needed / 2**30:.1f} GiB, past the limit of {MAX_BYTES >> 30} GiB:"
            " train fewer at once, or lower capacity"
        )
