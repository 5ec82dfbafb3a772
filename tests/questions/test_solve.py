"""`solve`: what it reports, and how."""

import json
from decimal import Decimal
from fractions import Fraction as F

import pytest
from typer.testing import CliRunner

import theory
from tests.mdp.small_models import drawn, mirrored, model_of
from theory.cli.commands import app
from theory.mdp.solvers import one_discount


def test_frozen_lake_loses_to_a_policy_that_watches_the_clock():
    found = theory.solve("gym:FrozenLake-v1", 0.99).to_dict()
    assert float(F(found["start_value"])) == pytest.approx(0.542026, abs=1e-6)
    assert found["optimal"]["6"] == ["left", "right"]
    assert float(found["return"]["low"]) == pytest.approx(0.740165, abs=1e-6)
    assert float(found["best_return"]) == pytest.approx(0.744190, abs=1e-6)


def test_at_1_an_optimal_action_may_only_keep_the_value():
    found = theory.solve("gym:FrozenLake-v1", 1, time_limit="none")
    assert found.start_value == F(14, 17)
    assert (found.idle_loop, len(found.optimal["0"])) == ("0", 4)
    assert "loop for ever through state 0" in str(found)


def test_at_1_loops_that_cost_are_avoided():
    found = theory.solve("gym:CliffWalking-v1", 1)
    assert (found.start_value, found.optimal["36"], found.idle_loop) == (-13, ["up"], None)


def test_at_0_only_the_next_reward_counts():
    found = theory.solve(model_of([[[(1, None, 1)], [(1, 1, 0)]], [[(1, None, 5)]]]), 0)
    assert (found.values, found.optimal["s0"]) == ({"s0": 1, "s1": 5}, ["a0"])
    assert (found.returns.measure, found.returns.best, found.returns.loss) == ("total", 5, (4, 4))


@pytest.mark.parametrize(("each_step", "best"), [(-1, 5), (0, 5), (1, None)])
def test_the_best_total_beside_a_state_that_cannot_be_left(each_step, best):
    start = [[(1, None, 1)], [(1, 1, 0)], [(1, 2, 0)]]
    found = theory.solve(model_of([start, [[(1, None, 5)]], [[(1, 2, each_step)]]]), 0.1)
    assert (found.returns.optimal, found.returns.best) == ((1, 1), best)


def test_play_that_never_ends_is_measured_per_step():
    found = theory.solve(model_of([[[(1, 0, 1)], [(1, 1, 0)]], [[(1, 1, 2)]]]), "1/2").returns
    assert (found.measure, found.optimal, found.best) == ("per step", (1, 2), 2)


def test_a_loop_that_the_start_cannot_reach_is_left_out():
    found = theory.solve(model_of([[[(1, None, 1)]], [[(1, 1, 1)]]]), 1)
    assert found.values == {"s0": 1}
    assert "state s1" in found.notes[0]


@pytest.mark.parametrize("gamma", [F(1, 2), 1 - F(1, 10**10)])
def test_every_decimal_is_correctly_rounded(gamma, monkeypatch):
    for model in (mirrored(20), *map(drawn, range(5)), drawn(1, (10**400, 0, 1))):
        exact = theory.solve(model, gamma)
        assert exact.value_error == 0
        with monkeypatch.context() as patch:
            patch.setattr(one_discount, "MAX_EXACT_STATES", 0)
            found = theory.solve(model, gamma)
            assert found.value_error > 0
        pairs = zip(found.values.values(), exact.values.values(), strict=True)
        for shown, value in (*pairs, (found.start_value, exact.start_value)):
            half_a_digit = F(10) ** shown.as_tuple().exponent / 2
            assert abs(F(shown) - value) <= min(half_a_digit, F(found.value_error))
        assert F(found.value_error) <= max(1, *map(abs, exact.values.values())) / 10**7
        assert Decimal(found.to_dict()["start_value"]) == found.start_value


def test_a_value_too_small_for_floats_is_not_called_0(monkeypatch):
    monkeypatch.setattr(one_discount, "MAX_EXACT_STATES", 0)
    chain = model_of([[[(1, 1, 0)]], [[(1, 2, 1)]], [[(1, 2, 0)]]])
    found = theory.solve(chain, F(1, 10**400))
    assert "worth 0 ± 5e-" in found.headline()
    assert found.to_dict()["values"]["s2"] == "0"


def test_the_command():
    def run(*words):
        return CliRunner().invoke(app, ["solve", "treasure:n=9,r_max=20", *words])

    assert "more: --all (in Python, full_text()) lists them" in run("--gamma", "0.9").stdout
    assert "[9,0]" in run("--gamma", "0.9", "--all").stdout
    expected = theory.solve("treasure:n=9,r_max=20", "9/10").to_dict()
    assert json.loads(run("--gamma", "0.9", "--json").stdout) == expected
    refused = run("--gamma", "1.5")
    assert refused.exit_code == 2
    assert "--gamma must be from 0 to 1, not 1.5" in refused.stderr
