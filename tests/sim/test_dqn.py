"""DQN against the NumPy rules, against exact Q*, and against a plain cumulative sum."""

import numpy as np
import pytest

from sim import SimError
from sim.mazes import CORRIDOR, DENSE, SPARSE, Maze, tabulate
from sim.schedules import Linear

jax = pytest.importorskip("jax", reason="needs the deep extra")

from sim.deep import Agent, dqn, replay, train  # noqa: E402

# So short a limit cuts many episodes off: treating that as an end would miss Q*.
SMALL = Maze("$$P..*", time_limit=6, coin=2, diamond=10)
AGENT = Agent(hidden=(32, 32), learning_rate=1e-4, capacity=2000, target_sync=200, warm_up=0)


@pytest.mark.parametrize("maze", [CORRIDOR, SPARSE, DENSE, Maze("a.P$*\n@$.b$", time_limit=9)])
def test_the_compiled_rules_are_the_numpy_rules(maze):
    rng = np.random.default_rng(0)
    floor = np.flatnonzero(maze.grid != "#")
    states, actions = [], rng.integers(len(maze.actions), size=3000)
    for _ in actions:
        left = rng.random(len(maze.item_cells)) < rng.random() ** 3
        for kind in set(maze.item_kinds):
            left[rng.choice(np.flatnonzero(maze.item_kinds == kind))] = True
        states.append(
            type(maze.start)(rng.choice(floor), tuple(left), rng.integers(maze.time_limit))
        )

    def stacked(states):
        return dqn.State(*map(np.array, zip(*states, strict=True)))

    after, rewards, ends = zip(*map(maze.step, states, actions), strict=True)
    assert any(ends)
    compiled = jax.jit(jax.vmap(lambda *given: dqn.step(maze, *given)))(stacked(states), actions)
    np.testing.assert_equal(jax.device_get(compiled), (stacked(after), rewards, ends))
    seen = jax.jit(jax.vmap(lambda state: dqn.observe(maze, state)))(compiled[0])
    np.testing.assert_array_equal(seen, [maze.observe(state) for state in after])
    np.testing.assert_equal(jax.device_get(dqn.start(maze)), maze.start)


@pytest.mark.parametrize("capacity", [1, 16, 17, 700])
def test_replay_samples_by_priority(capacity):
    rng = np.random.default_rng(capacity)
    priorities = rng.integers(0, 4, capacity).astype(np.float32)
    priorities[0] = 1
    memory = jax.jit(replay.prioritise)(replay.empty(capacity, 1), np.arange(capacity), priorities)
    slots, found = jax.jit(replay.sample)(memory, np.full(256, 0.5, np.float32))
    mass = (np.arange(256) + 0.5) / 256 * priorities.sum()
    np.testing.assert_array_equal(slots, np.searchsorted(priorities.cumsum(), mass, side="right"))
    np.testing.assert_array_equal(found, priorities[np.asarray(slots)])
    _, at_the_edge = jax.jit(replay.sample)(memory, np.ones(256, np.float32))
    assert at_the_edge.min() > 0


@pytest.mark.parametrize(
    ("gamma", "last", "greedy"),
    [(0.3, 0.3, 4), (Linear(start=0.1, end=0.7, steps=10_000), 0.7, 10)],
)
def test_dqn_reaches_q_star(gamma, last, greedy):
    model = tabulate(SMALL)
    exact = np.zeros((len(model.states), 3))
    for _ in range(200):
        for state, row in enumerate(model.table):
            for action, ((_, to, reward),) in row.items():
                exact[state, action] = reward + (0 if to is None else last * exact[to].max())
    for training in train(SMALL, gamma=gamma, epsilon=1, seeds=2, steps=80_000, agent=AGENT):
        learned = [training.q(state) for state in model.states]
        np.testing.assert_allclose(learned, exact, atol=0.02 * exact.max())
        assert training.greedy_return() == greedy


def test_a_seed_fixes_its_run_wherever_it_stands():
    calls = []
    options = {"gamma": 0.9, "steps": 600, "agent": AGENT}
    one, other = train(SMALL, seeds=[5, 6], progress=lambda *call: calls.append(call), **options)
    _, again = train(SMALL, seeds=[7, 5], **options)
    np.testing.assert_equal((one.returns, one.ends), (again.returns, again.ends))
    assert not np.array_equal(one.ends, other.ends)
    assert np.diff(one.ends).max() == SMALL.time_limit
    assert set(one.returns) <= {0, 2, 4, 10, 12}
    assert calls == [(200, 600), (400, 600), (600, 600)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"steps": 750}, "multiple of target_sync"),
        ({"gamma": 1.5}, "gamma"),
        ({"seeds": []}, "number of seeds"),
        ({"seeds": [-1]}, "a seed"),
        ({"agent": Agent(capacity=10**9)}, "GiB"),
    ],
)
def test_a_bad_request_names_the_cause(options, cause):
    with pytest.raises(SimError, match=cause):
        train(SMALL, **{"gamma": 0.9, "seeds": 1, "steps": 500} | options)
