"""The compiled learner equals the plain Python one, bit for bit."""

import dataclasses
from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import sim
from sim.endings import endless_state
from sim.reference import learn_one

# Few distinct values, so that ties are common.
VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0]) | st.floats(-100, 100)
UNIT = st.sampled_from([0.0, 0.5, 1.0]) | st.floats(0, 1)


@st.composite
def distributions(draw, size):
    weights = draw(st.lists(st.integers(0, 5), min_size=size, max_size=size))
    weights[draw(st.integers(0, size - 1))] += 1
    return [weight / sum(weights) for weight in weights]


@st.composite
def worlds(draw):
    states, actions = draw(st.integers(1, 5)), draw(st.integers(1, 5))
    most_outcomes = draw(st.sampled_from([1, 2, 6]))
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


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(world=worlds(), data=st.data())
def test_every_option_gives_the_reference_bits(world, data):
    draw = data.draw
    row = st.lists(VALUES, min_size=world.actions, max_size=world.actions)
    options = {
        "alpha": draw(st.floats(0.001, 1)),
        "epsilon": draw(UNIT),
        "ties": draw(st.sampled_from(["random", "first"])),
        "exploring_starts": draw(st.booleans()),
        "initial_q": draw(VALUES | st.lists(row, min_size=world.states, max_size=world.states)),
    }
    unit, budget = draw(st.sampled_from([("steps", 150), ("episodes", 20)]))
    if unit == "episodes" and (
        endless_state(world, explores=False, starts_anywhere=True) is not None
    ):
        world = dataclasses.replace(world, time_limit=12)

    with mock.patch("sim.tabular._SLICE", draw(st.sampled_from([1, 37, 2**22]))):
        runs = sim.learn(
            world,
            gammas=draw(st.lists(UNIT, min_size=1, max_size=2)),
            seeds=draw(st.lists(st.integers(0, 2**64 - 1), min_size=1, max_size=2)),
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
        for mark, snapshot in zip(runs.checkpoints, runs.snapshots[g, s], strict=True):
            assert bits(snapshot) == bits(learn_one(world, **{unit: mark}, **one).q)
