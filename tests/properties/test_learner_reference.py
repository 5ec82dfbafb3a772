"""The compiled learner equals the plain Python one, bit for bit."""

import dataclasses
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sim
from sim._tabular import HAS_AVX2
from sim.endings import endless_state
from sim.reference import learn_one
from sim.schedules import Geometric, Linear

# Few distinct values, so that ties are common.
VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0]) | st.floats(-100, 100)
UNIT = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)
RISING = st.builds(Linear, start=UNIT, end=st.floats(0.01, 1), steps=st.integers(1, 200)) | st.just(
    Geometric(start=0.1, end=0.9, factor=0.5, every=50)
)


@st.composite
def distributions(draw, size):
    weights = draw(st.lists(st.integers(0, 5), min_size=size, max_size=size))
    weights[draw(st.integers(0, size - 1))] += 1
    return [weight / sum(weights) for weight in weights]


@st.composite
def worlds(draw):
    states, actions = draw(st.integers(1, 5)), draw(st.integers(1, 9))
    most_outcomes = draw(st.sampled_from([1, 4, 7]))
    targets = st.sampled_from([*range(states), None])
    table = [
        {
            action: [
                (chance, draw(targets), draw(VALUES))
                for chance in draw(distributions(draw(st.integers(1, most_outcomes))))
            ]
            for action in sorted(draw(st.sets(st.integers(0, actions - 1), min_size=state == 0)))
        }
        for state in range(states)
    ]
    live = [state for state in range(states) if table[state]]
    return sim.World.from_table(
        table,
        start=dict(zip(live, draw(distributions(len(live))), strict=True)),
        actions=actions,
        time_limit=draw(st.none() | st.integers(1, 8)),
    )


def bits(values):
    return np.asarray(values, float).view(np.uint64).tolist()


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(world=worlds(), data=st.data())
def test_every_option_gives_the_reference_bits(world, data):
    draw = data.draw
    row = st.lists(VALUES, min_size=world.actions, max_size=world.actions)
    options = {
        "alpha": draw(st.floats(0.001, 1) | RISING),
        "epsilon": draw(UNIT | RISING),
        "ties": draw(st.sampled_from(["random", "first"])),
        "exploring_starts": draw(st.booleans()),
        "initial_q": draw(VALUES | st.lists(row, min_size=world.states, max_size=world.states)),
    }
    unit, budget = draw(st.sampled_from([("steps", 150), ("episodes", 20)]))
    if unit == "episodes" and (
        endless_state(world, explores=False, starts_anywhere=True) is not None
    ):
        world = dataclasses.replace(world, time_limit=12)

    with mock.patch.multiple(
        "sim.batches",
        _SLICE=draw(st.sampled_from([1, 150, 2**20])),
        _FLUSH_STEPS=draw(st.sampled_from([50, 2**31])),
        USE_AVX2=draw(st.booleans()),
    ):
        runs = sim.learn(
            world,
            gammas=draw(st.lists(UNIT | RISING, min_size=1, max_size=2)),
            seeds=draw(st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=5)),
            checkpoints=sorted(draw(st.lists(st.integers(0, budget), max_size=2))),
            threads=draw(st.integers(1, 3)),
            **{unit: budget},
            **options,
        )

    for g, s in np.ndindex(runs.steps.shape):
        one = {"gamma": runs.gammas[g], "seed": runs.seeds[s], **options}
        expected = learn_one(world, **{unit: budget}, **one)
        assert bits(runs.q[g, s]) == bits(expected.q)
        assert runs.visits[g, s].tolist() == expected.visits
        assert (runs.steps[g, s], runs.episodes[g, s]) == (expected.steps, expected.episodes)
        assert runs.last_change[g, s] == expected.last_change
        for place, mark in enumerate(runs.checkpoints):
            then, at = learn_one(world, **{unit: mark}, **one), (g, s, place)
            assert bits(runs.snapshots[at]) == bits(then.q)
            curve = runs.curve.reward[at], runs.curve.steps[at], runs.curve.episodes[at]
            assert curve == (then.reward, then.steps, then.episodes)


@pytest.mark.parametrize("avx2", [False, True])
@pytest.mark.parametrize("outcomes", [1, "shared", 4, 9])
@pytest.mark.parametrize("actions", [1, 2, 3, 4, 5, 6, 7, 40])
def test_every_compiled_path_with_full_and_partial_batches(monkeypatch, actions, outcomes, avx2):
    if avx2 and not HAS_AVX2:
        pytest.skip("this processor has no AVX2")
    monkeypatch.setattr("sim.batches.USE_AVX2", avx2)
    random = np.random.default_rng(actions)

    def chances():
        if outcomes == "shared":
            return [[1], [0.5, 0.5], [0.25, 0.75], [0.25, 0.25, 0.375, 0.125]][random.integers(4)]
        return random.dirichlet(np.ones(outcomes))

    table = [
        {
            action: [
                (chance, [*range(6), None][random.integers(7)], int(random.integers(-1, 2)))
                for chance in chances()
            ]
            for action in range(actions)
        }
        for _ in range(6)
    ]
    world = sim.World.from_table(table, start={0: 0.3, 4: 0.7}, actions=actions, time_limit=9)
    runs = sim.learn(world, gammas=[0.9], seeds=13, steps=400, alpha=0.5, threads=1)
    for seed in runs.seeds:
        expected = learn_one(world, gamma=0.9, seed=seed, steps=400, alpha=0.5)
        assert bits(runs.q[0, seed]) == bits(expected.q)
        assert runs.last_change[0, seed] == expected.last_change
