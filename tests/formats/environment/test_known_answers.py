"""Small environments that are easy to misread, with answers worked out by hand."""

from fractions import Fraction as F
from pathlib import Path

import numpy as np
import pytest

import theory
from theory import InputError, load_model

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces  # noqa: E402

CASES = Path(__file__).parents[2] / "data" / "environments"


def value(spec, gamma, **options):
    return F(theory.solve(f"{CASES}/{spec}", gamma=gamma, **options).to_dict()["start_value"])


@pytest.mark.parametrize(
    ("spec", "options", "worth"),
    [
        ("tiles.py:Tiles", {}, "4.5"),
        ("lakes.py:Masked", {}, "0.81"),
        ("mask22.py:Switches", {}, "2"),
        ("clock.py:Corridor", {"state": "state"}, "0.72"),
        ("global_rng.py:Toss", {}, "1.5"),
        ("global_rng.py:Toss", {"kw": {"source": "numpy"}}, "1.5"),
        ("random_goal.py:Line", {}, "29/30"),
    ],
)
def test_start_values(spec, options, worth):
    assert value(spec, 0.9, **options) == F(worth)


def test_a_table_does_not_hide_the_environments_own_time_limit():
    lake = load_model(f"{CASES}/lakes.py:OwnLake")
    assert lake.time_limit == 100
    assert not theory.when(lake, reach=15, at_least=0.8, gamma=0.99)
    assert theory.when(lake, reach=15, at_least=0.74, gamma=0.99)


def test_an_end_after_a_year_is_refused_with_its_hour():
    with pytest.raises(InputError, match=r"hour \(0 and 8759\).*return it as truncated"):
        load_model(f"{CASES}/year.py:Year")


def test_a_time_limit_is_not_lengthened_past_what_it_hides():
    short = load_model(f"{CASES}/pit.py:short")
    assert load_model(short, time_limit=29).time_limit == 29
    for limit in (30, 50, "none"):
        for source in (short, f"{CASES}/pit.py:short"):
            with pytest.raises(InputError, match="for 29 steps only"):
                load_model(source, time_limit=limit)


def test_neither_a_trap_nor_a_time_out_is_an_end():
    assert not theory.when(f"{CASES}/pit.py:Pit", ends=True, gamma=0.9)
    timed = load_model(f"{CASES}/clock.py:Corridor", state="state")
    assert timed.time_limit == 6
    assert all(timed.transitions[timed.states.index(f"at={at},t=6")] for at in (0, 1))


def test_a_residue_of_rounding_is_no_outcome():
    table = {0: {0: [(0.7, 0, 1, True), (0.3, 1, 1, True), (1 - 0.7 - 0.3, 2, 1, True)]}}
    for source in (f"{CASES}/pit.py:Residue", table):
        assert theory.when(source, avoid=2, gamma=0.9)
        assert not theory.when(source, reach=2, at_least="1e-30", gamma=0.9)
        assert not theory.when(source, avoid=1, gamma=0.9)


def test_a_declared_state_that_play_never_reaches_may_be_asked_about(tmp_path):
    class Shallow(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(3, start=5)
        action_space = gymnasium.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            return 5, {}

        def step(self, action):
            return 6, 1, True, False, {}

    load_model(Shallow).to_csv(tmp_path / "saved.csv")
    table = {5: {0: [(1, 6, 1, True)]}, 7: {0: [(1, 6, 1, True)]}}
    for source in (Shallow, tmp_path / "saved.csv", table):
        assert theory.when(source, start=5, avoid=7, gamma=0.9)
        assert not theory.when(source, start=5, reach=7, gamma=0.9)
        assert not theory.when(source, start=5, reach=7, gamma=0.9, bonus=7)
        with pytest.raises(InputError, match="no policy ever acts in state 7"):
            theory.when(source, start=5, take="7:0")
        with pytest.raises(InputError, match="no state '8'"):
            theory.when(source, avoid=8)
    for sample in (None, 20):
        with pytest.raises(InputError, match="was not explored"):
            load_model(Shallow, start=7, sample=sample)


def test_a_position_is_not_taken_for_a_name():
    assert not theory.when(f"{CASES}/onehot.py:River", take="0:1", gamma=0.5)
    with pytest.raises(InputError, match="no state '0'"):
        theory.when(f"{CASES}/onehot.py:flat", take="0:1", gamma=0.5)


def test_an_own_step_counter_gives_an_exact_model():
    room = load_model(f"{CASES}/counter.py:Room")
    assert (room.time_limit, room.holds_for) == (50, None)
    assert "every reachable setting" in room.notes[0]
    assert value("counter.py:Room", 0.9) == 4 * F(9, 10) ** 5


class Masked(gymnasium.Env):
    def __init__(self, space, mask, by_method):
        self.action_space, self.info = space, {} if by_method else {"action_mask": mask}
        if by_method:
            self.action_masks = lambda: mask

    def reset(self, *, seed=None, options=None):
        return 0, self.info

    def step(self, action):
        return 0, 1, True, False, {}


@pytest.mark.parametrize(
    ("space", "mask", "by_method", "allowed"),
    [
        (spaces.MultiDiscrete([2, 3]), [0, 1, 1, 0, 1], True, ["1,0", "1,2"]),
        (spaces.MultiDiscrete([2, 3]), [0, 1, 0, 0, 0, 1], True, ["0,1", "1,2"]),
        (spaces.MultiBinary(2), np.array([[1, 1], [0, 1]]), True, ["0,1", "1,1"]),
        (spaces.MultiDiscrete([2, 2]), ([1, 0], [1, 1]), False, ["0,0", "0,1"]),
        (spaces.Discrete(3), np.array([[1, 0, 1]]), True, ["0", "2"]),
    ],
)
def test_masks(space, mask, by_method, allowed):
    model = load_model(Masked(space, mask, by_method))
    assert [model.actions[action] for action in model.transitions[0]] == allowed


def test_a_mask_with_two_readings_is_refused():
    with pytest.raises(InputError, match="tuple of parts"):
        load_model(Masked(spaces.MultiDiscrete([2, 2]), [1, 0, 1, 1], False))
