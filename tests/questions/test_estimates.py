"""Answers about estimated models, against models whose truth is known."""

import json
import re
from collections import Counter

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr
from typer.testing import CliRunner

import theory
from theory.cli.commands import app
from theory.mdp.estimates import _greatest

pytest.importorskip("gymnasium")
from tests.oracles.calibration import Drawn, judge

# Waiting is worth 10γ, and taking 6 at once.
OFFER = {"home,take,6,sold,true": 1, "home,wait,0,road,false": 1}
OFFER |= {"road,take,10,sold,true": 1, "road,wait,0,sold,true": 1}


@pytest.fixture
def counted(tmp_path):
    def write(rows, times=1):
        lines = [f"{row},{count * times}" for row, count in rows.items()]
        path = tmp_path / "log.csv"
        path.write_text("\n".join(["state,action,reward,next_state,done,count", *lines]))
        return path

    return write


def run(command, path, options):
    return CliRunner().invoke(app, [command, str(path), *options.split()])


@pytest.mark.parametrize("chance", [0, 0.001, 0.3, 0.9])
@pytest.mark.parametrize("radius", [1e-4, 0.01, 1])
def test_the_bound_on_a_mean_holds_the_divergence_ball_and_little_more(chance, radius):
    def excess(q):
        return rel_entr(chance, q) + rel_entr(1 - chance, 1 - q) - radius

    truth = brentq(excess, chance, 1 - 1e-15)
    arrays = map(np.array, ([0.0, 1.0], [1 - chance, chance], [0], [radius]))
    assert truth <= _greatest(*arrays, 1.0)[0] <= chance + 1.3 * (truth - chance)


def test_calibration():
    tally = Counter()
    for seed in range(18):
        env = Drawn(seed)
        tally.update(judge(env, theory.load_model(env, sample=(100, 4000)[seed % 2], seed=seed)))
    assert tally["missed"] <= 1
    assert tally["False passes"] + tally["True fails"] <= 1
    assert tally["True passes"]
    assert tally["False fails"]
    assert not tally["false_alarms"]


def test_an_outcome_never_seen_keeps_a_chance(counted):
    rows = {"a,go,1,goal,true": 100, "b,go,0,pit,true": 1}
    ask = {"log": True, "start": "a", "gamma": 0.9}
    assert theory.solve(counted(rows), **ask).start_value_interval.low < 0.05 ** (1 / 100)
    assert theory.when(counted(rows), **ask, reach="goal", at_least=0.8)
    for wanted in ({"reach": "goal"}, {"reach": "goal", "at_least": 0.98}, {"avoid": "pit"}):
        assert theory.when(counted(rows), **ask, **wanted).gate.verdict is None
    assert not theory.when(counted(rows), **ask | {"start": "b"}, avoid="pit").gate


@pytest.mark.parametrize(
    ("times", "gamma", "status"), [(5000, 0.9, 0), (5000, 0.3, 1), (5000, 0.6, 3), (5, 0.9, 3)]
)
def test_a_gate_passes_or_fails_only_if_the_data_settle_it(counted, times, gamma, status):
    result = run("when", counted(OFFER, times), f"--log --take home:wait --gamma {gamma} --json")
    gate = json.loads(result.stdout)["gate"]
    assert result.exit_code == status
    assert gate["passed"] == (status == 0)
    assert bool(gate["needs_data"]) == (status == 3)


def test_an_untried_pair_may_pay_anything(counted):
    rows = {row: 10**6 for row in OFFER if not row.startswith("road,wait")}
    for take in ("home:take", "road:wait"):
        gate = theory.when(counted(rows), log=True, gamma=0.3, take=take).gate
        assert gate.verdict is None
        assert gate.needs_data[0] == ("road", "wait", 0)


def test_a_state_with_no_rows_is_unknown_and_no_end(counted):
    path = counted({"a,go,1,b,false": 10**6})
    found = theory.solve(path, 0.9, log=True)
    assert "b" not in found.values
    assert found.value_intervals["a"].high > 9.9
    assert not theory.when(path, log=True, gamma=0.9, ends=True, at_least=0.5)


def test_a_break_point_has_an_interval(counted):
    found = theory.regions(counted(OFFER, 20_000), log=True)
    (switch,) = found.breakpoints
    assert switch[:3] == ("home", "take", "wait")
    assert switch.settled
    assert 0.57 <= switch.lower < 0.6 < switch.upper <= 0.63
    assert not theory.regions(counted(OFFER, 3), log=True).breakpoints[0].settled
    gates = [theory.when(found, take="home:wait", gamma=g).gate.verdict for g in (0.55, 0.6, 0.65)]
    assert gates == [False, None, True]


def test_no_gate_is_settled_where_the_state_is_not_markov(tmp_path):
    rows = "a,x,0,c,0\nc,x,1,end,1\nb,x,0,c,0\nc,x,0,end,1\n" * 200
    (path := tmp_path / "log.csv").write_text("state,action,reward,next_state,done\n" + rows)
    result = run("when", path, "--log --gamma 0.9 --ends --at-least 0.1")
    assert result.exit_code == 3
    assert "NOT MARKOV: in state c" in result.stdout


@pytest.mark.parametrize("form", ["", "--json"])
@pytest.mark.parametrize(
    "line",
    [
        "solve --gamma 1 --all",
        "regions --all",
        "when --reach road --at-least 0.5 --gamma 0.9 --start home",
        "when --take home:wait --gamma 0.9",
        "learn --gamma 0.9 --seeds 2 --steps 100",
    ],
)
def test_every_answer_about_a_saved_estimate_says_that_it_is_one(counted, monkeypatch, line, form):
    monkeypatch.chdir(counted(OFFER).parent)
    theory.load_model(counted(OFFER, 5000), log=True).to_csv("saved.csv")
    command, options = line.split(" ", 1)
    result = run(command, "saved.csv", f"{options} {form}")
    assert result.exit_code == 0
    assert not re.search("exact|prove", result.stdout, re.IGNORECASE)
    assert json.loads(result.stdout)["estimated"] if form else "estimated from" in result.stdout


@pytest.mark.parametrize(
    ("rows", "line", "message"),
    [
        (OFFER, "advise", "`advise` needs a known model"),
        (OFFER, "regions --exact", "--exact needs a known model"),
        (OFFER, "regions --certificate out.json", "a certificate is for a known model"),
        (OFFER, "when --gamma 0.9 --ends --bonus step", "--bonus needs a known model"),
        (OFFER, "when --loses-at-most 5%", "--loses-at-most needs a known model"),
        (OFFER, "when --take sold:wait --gamma 0.9", "terminal"),
        (OFFER, "when --take home:wait", "give --gamma"),
        (OFFER, "regions --gamma 0.9", "--gamma needs a known model"),
        (OFFER, "regions --plot plot.svg", "nothing to plot"),
        ({"a,x,1,b,false": 9}, "learn --gamma 0.9 --seeds 1 --steps 9", "never tried in state b"),
        ({"a,x,1,a,false": 9}, "solve --gamma 1", "below 1"),
        ({"a,x,0,a,false": 9}, "solve --gamma 0.9", "every reward that was seen is 0"),
        ({"a,x,1,a,false": 0}, "solve --gamma 0.9", "line 2: the count must be"),
    ],
)
def test_what_an_estimate_cannot_answer_is_refused(counted, monkeypatch, rows, line, message):
    monkeypatch.chdir(counted(rows).parent)
    command, _, options = line.partition(" ")
    result = run(command, "log.csv", f"--log {options}")
    assert result.exit_code == 2
    assert message in result.stderr


def test_no_certificate_is_rechecked_against_an_estimate(counted, tmp_path):
    run("regions", "example:reward-hacking", f"--certificate {tmp_path}/out.json")
    with pytest.raises(theory.InputError, match="needs a known model"):
        theory.recheck(counted(OFFER), tmp_path / "out.json", log=True)


@pytest.mark.deep
def test_blackjack():
    found = theory.solve("gym:Blackjack-v1", 1, sample=300_000)
    low, high = found.start_value_interval
    assert low < -0.043113 < high < low + 0.5
    assert found.model.counts.markov is False  # A natural 21 wins more often than a drawn one.


def test_a_declared_state_that_was_never_seen_may_be_reached():
    for wanted in ({"reach": 63, "at_least": 0.5}, {"take": "62:right"}):
        found = theory.when("gym:FrozenLake8x8-v1", sample=50, gamma=0.9, **wanted)
        assert found.gate.verdict is None


def test_a_tie_by_rounding_is_no_break_point(counted):
    rows = {f"{at},stop,0,out,true": 9 for at in range(12)}
    rows |= {f"{at},go,{int(at == 11)},{at + 1},{at == 11}": 9 for at in range(12)}
    assert not theory.regions(counted(rows), log=True).breakpoints


def test_a_shared_future_does_not_hide_the_better_action(counted):
    """Both paths meet after a step, in a state whose value is far less certain than their gap."""
    rows = {"fork,left,0,l,false": 20, "fork,right,0,r,false": 20}
    for action in ("left", "right"):
        rows |= {f"l,{action},1,hub,false": 20, f"r,{action},0.7,hub,false": 20}
        rows |= {f"hub,{action},{pay},hub,false": 1 for pay in (0, 1)}
    found = theory.solve(counted(rows, 1000), 0.95, log=True)
    assert found.value_intervals["l"].low < found.value_intervals["r"].high - 1
    assert found.candidates["fork"] == ["left"]
    assert found.candidates["hub"] == ["left", "right"]


@pytest.mark.parametrize("tries", [10**3, 10**5, 10**7])
def test_no_optimal_action_is_ruled_out(counted, tries):
    ruled_out = 0
    for seed in range(0, 60, 3):
        env, draw = Drawn(seed), np.random.default_rng(seed)
        env.chance[::2, 1], env.mean[::2, 1] = env.chance[::2, 0], env.mean[::2, 0]  # true ties
        rows = {
            f"{state},{action},{env.mean[state, action]},{after},{after == env.size}": seen
            for state, action in np.ndindex(env.mean.shape)
            for after, seen in enumerate(draw.multinomial(tries, env.chance[state, action]))
            if seen
        }
        found = theory.solve(counted(rows), 0.9, log=True)
        for state, values in enumerate(env.q(0.9)):
            optimal = np.flatnonzero(values > values.max() - 1e-12)
            assert set(map(str, optimal)) <= set(found.candidates[str(state)])
            ruled_out += len(values) - len(found.candidates[str(state)])
    assert ruled_out


def test_a_start_that_is_not_named_is_said_to_be_a_mean(counted):
    assert "as no start is named" in theory.solve(counted(OFFER), 0.9, log=True).full_text()
