"""Play with numbers that floats cannot hold gets right verdicts, and figures JSON can."""

import json
from fractions import Fraction

import numpy as np
import pytest

import theory
from theory.mdp.model import Model, Transition
from theory.mdp.solvers import certified
from theory.questions.regions import Analysis

ONE = Fraction(1)


def model_of(*states):
    """Each state is a list of actions, and each action a list of (chance, next state, reward)."""
    table = tuple(
        {
            action: tuple(Transition(p, to, Fraction(reward)) for p, to, reward in outcomes)
            for action, outcomes in enumerate(actions)
        }
        for actions in states
    )
    return Model(tuple(f"s{n}" for n in range(len(states))), ("a", "b"), table, {0: ONE})


def certify(model):
    found = certified.solve(model)
    return Analysis(model, found.breakpoints, found.intervals, method="certified")


def test_a_reward_below_the_range_of_floats_still_counts():
    tiny = Fraction(1, 10**330)
    model = model_of([[(ONE, None, tiny)], [(ONE, 1, 0)]], [[(ONE, None, 2 * tiny)]])
    failed = theory.when(model, loses_at_most="5%", gamma="0.25")
    assert failed.gate.failures
    assert "for ever" not in str(failed)
    assert theory.when(model, loses_at_most="5%", gamma="0.75").gate.passed
    assert not theory.when(certify(model), loses_at_most="5%", gamma="0.25").gate.passed


def test_fair_bets_for_ever_leave_a_total(tmp_path):
    # Take 1 now, or 2 a step later and then bet a fair coin for ever.
    chances, rewards = np.zeros((5, 2, 5)), np.zeros((5, 2, 5))
    chances[0, 0, 4] = chances[0, 1, 1] = chances[1, :, 2] = 1
    rewards[0, 0, 4], rewards[1, :, 2] = 1, 2
    chances[2:4, :, 2:4], rewards[2:4, :, 2:4] = 0.5, [1, -1]
    np.savez(tmp_path / "bets.npz", P=chances, R=rewards, start=np.eye(5)[0])
    solved = theory.regions(tmp_path / "bets.npz")
    assert theory.when(solved, loses_at_most="5%", gamma="0.25").gate.failures
    assert theory.when(solved, loses_at_most="5%", gamma="0.75").gate.passed
    assert solved.behaviours[-1].total_reward == pytest.approx((2, 2))


def test_a_way_out_that_floats_lose_gives_no_nan():
    rare = Fraction(1, 10**18)
    leaking = [(1 - 2 * rare, 0, 0), (rare, 1, 3), (rare, 2, 0)]
    solved = certify(model_of([leaking], [], [[(ONE, 2, 0)]]))
    (shown,) = json.loads(solved.to_json())["behaviours"]
    assert shown["return"] == pytest.approx({"low": 1.5, "high": 1.5})
    assert shown["chance_of_ending"] == pytest.approx({"low": 0.5, "high": 0.5})
    (best,) = json.loads(theory.when(solved, reach="s1").to_json())["best_chances"]
    assert best["chance"] == pytest.approx(0.5)


def test_a_loss_beyond_floats_is_null_in_json():
    solved = certify(model_of([[(ONE, 0, 10**315)], [(ONE, 0, -(10**315))]]))
    assert json.loads(solved.to_json())["loss"] is None
    assert json.loads(theory.when(solved, take="s0:a").to_json())["loss"] is None
