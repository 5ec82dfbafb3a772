"""A gate passes only if real episodes would behave so, and no option is lost on the way."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import theory
from theory.cli import app

LAKE = "gym:FrozenLake-v1"
HEADER = "state,action,next_state,probability,reward\n"
# From `start` quitting is always best, and from the three other states the goal is sure.
QUITTER = "start,quit,out,1,1\nstart,go,a,1,-5\na,go,b,1,0\nb,go,c,1,0\nc,go,goal,1,2\n"


def farsighted(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def gymnasium():
    return pytest.importorskip("gymnasium")


@pytest.fixture
def quitter(tmp_path):
    path = tmp_path / "quitter.csv"
    path.write_text(HEADER + QUITTER)
    return path


@pytest.mark.parametrize(("limit", "episodes"), [(100, 1500), (20, 1500), (3, 50)])
def test_chances_are_those_of_real_episodes(gymnasium, limit, episodes):
    answer = theory.when(LAKE, reach=15, ends=True, gamma=0.99, time_limit=limit)
    env = gymnasium.make("FrozenLake-v1", max_episode_steps=limit)
    env.reset(seed=0)
    outcomes = []
    for _ in range(episodes):
        state, ended, cut = env.reset()[0], False, False
        while not (ended or cut):
            state, _, ended, cut, _ = env.step(min(answer.gate.optimal[state]))
        outcomes.append((state == 15, ended))
    for (_, chance), seen in zip(answer.gate.failures, np.mean(outcomes, axis=0), strict=True):
        low, high = chance.range
        error = 4 * (low * (1 - low) / episodes) ** 0.5
        assert low - error <= seen <= high + error


@pytest.mark.usefixtures("gymnasium")
@pytest.mark.parametrize(
    ("limit", "status", "best"),
    [([], 1, [0.74016]), (["--time-limit", 3], 1, [0]), (["--time-limit", "none"], 0, [])],
)
def test_behaviours_are_judged_within_the_time_limit(limit, status, best):
    wanted = LAKE, "--reach", 15, "--at-least", 0.8, *limit, "--json"
    gate = farsighted("when", *wanted, "--gamma", 0.99)
    advice = farsighted("advise", *wanted, "--seeds", 1, "--steps", 10)
    assert (gate.exit_code, advice.exit_code == 1) == (status, status == 1)
    for result in (gate, advice):
        chances = [each["chance"] for each in json.loads(result.stdout)["best_chances"]]
        assert chances == pytest.approx(best, abs=5e-6)


@pytest.mark.usefixtures("gymnasium")
def test_at_least_serves_ends():
    assert not theory.when(LAKE, ends=True, gamma=0.99)
    assert theory.when(LAKE, ends=True, at_least=0.85, gamma=0.99)
    failed = theory.when(LAKE, ends=True, at_least=0.95, gamma=0.99)
    assert not failed
    (best,) = failed.best_chances
    assert theory.when(LAKE, ends=True, at_least=best.chance - 1e-9, gamma=best.gamma)
    assert not theory.when(LAKE, ends=True, at_least=best.chance + 1e-9)


def test_a_hazard_past_the_time_limit_is_avoided(quitter):
    verdicts = [theory.when(quitter, start="a", avoid="goal", time_limit=t) for t in (2, 3)]
    assert [bool(each) for each in verdicts] == [True, False]


def test_a_sure_end_needs_no_arithmetic_under_a_long_limit(tmp_path):
    path = tmp_path / "coin.csv"
    path.write_text(HEADER + "a,flip,a,0.5,0\na,flip,end,0.5,1\n")
    answer = theory.when(path, ends=True, time_limit=50_000, gamma=0.9)
    assert not answer
    assert "within 50,000 steps with chance just under 1" in str(answer)


@pytest.mark.parametrize("limit", [None, 9])
def test_with_no_start_every_state_counts(quitter, limit):
    wanted = {"reach": "goal", "at_least": 0.7, "gamma": 0.9, "time_limit": limit}
    answer = theory.when(quitter, **wanted)
    assert (bool(answer), answer.intervals, answer.best_chances[0].chance) == (False, (), 0)
    assert "From start, the agent reaches goal" in str(answer)
    assert theory.when(quitter, start="a", **wanted)
    assert theory.advise(quitter, **wanted).basis == "impossible"


def test_a_map_with_no_start_counts_every_cell(tmp_path):
    path = tmp_path / "row.grid"
    path.write_text("farsighted grid 1\nG: exit 1\nmap:\nG...\n")
    assert theory.when(path, ends=True, at_least=0.6, within=3)
    assert not theory.when(path, ends=True, at_least=0.6, within=2)
    path.write_text("farsighted grid 1\nG: exit 1\nmap:\nGSSS\n")
    assert theory.when(path, ends=True, at_least=0.6, within=2)


def test_a_named_start_distribution_is_averaged_even_if_it_is_uniform(tmp_path):
    path = tmp_path / "toss.csv"
    path.write_text(HEADER.strip() + ",start\na,go,win,1,1,0.5\nb,go,lose,1,1,0.5\n")
    assert theory.when(path, reach="win", at_least=0.5)
    assert not theory.when(path, reach="win", at_least=0.51)


def test_a_mean_over_states_is_labelled(quitter):
    label = "4 states, as no start is named"

    def outputs(**start):
        analysis = theory.regions(quitter, **start)
        advice = theory.advise(quitter, time_limit=9, seeds=1, steps=10, **start)
        return (
            str(analysis),
            str(analysis.to_dict()["mean_over"]),
            str(theory.learn(quitter, gamma=0.9, seeds=1, steps=10, **start)),
            advice.to_dict()["wanted"],
        )

    assert all(label in text for text in outputs())
    assert not any("mean over" in text or label in text for text in outputs(start="a"))


def test_a_failed_result_is_false():
    passed, failed = (
        theory.when("treasure:n=4,r_max=20", reach="[4,0]", gamma=g) for g in (0.9, 0.5)
    )
    assert [bool(each) for each in (passed, passed.gate, failed, failed.gate)] == [1, 1, 0, 0]
    assert failed.to_dict()["gate"]["passed"] is False
    assert not theory.advise("treasure:n=4,r_max=4")
    assert not theory.advise("treasure:n=4,r_max=20", seeds=1, steps=10)
    assert theory.advise("treasure:n=1,r_max=20", gamma=0.9, seeds=2, steps=20_000)


def single_valued_options():
    return [
        (name, option.opts[0])
        for name, command in get_command(app).commands.items()
        for option in command.params
        if option.param_type_name == "option" and not (option.multiple or option.is_flag)
    ]


def test_no_command_lets_the_last_of_a_repeated_option_win():
    options = single_valued_options()
    assert {("when", "--gamma"), ("when", "--at-least"), ("verify", "--seconds")} < set(options)
    for command, option in options:
        result = farsighted(command, option, 1, f"{option}=2")
        assert (result.exit_code, f"{option} is given 2 times" in result.stderr) == (2, True)


def test_an_option_that_collects_may_repeat():
    budget = "--seeds", 1, "--steps", 10, "--json", "--json"
    result = farsighted("learn", "example:forest", "--gamma", 0.5, "--gamma", 0.9, *budget)
    assert json.loads(result.stdout)["settings"]["gamma"] == ["0.5", "0.9"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["advise", "example:reward-hacking", "--ends", "--tolerance", 0.01], "that you name"),
        (["advise", "treasure:n=4,r_max=20", "--tolerance", 0.01], "the treasure"),
        (["when", "example:forest", "--ends", "--time-limit", 5, "--within", 6], "past the time"),
        (["advise", "example:forest", "--threads", 1, "--scheduler", ""], "no effect"),
        (["study", "--threads", 1], "name a study"),
        (["study", "--preset", "reduced"], "name a study"),
        (["when", "example:forest", "--avoid", "old", "--at-least", 0.5], "neither is given"),
    ],
)
def test_an_option_with_no_effect_is_refused(arguments, cause):
    result = farsighted(*arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


def test_what_is_left_unused_is_said(tmp_path):
    result = farsighted("advise", "treasure:n=4,r_max=4", "--csv", tmp_path / "runs.csv")
    assert "nothing is written to" in result.stderr
    result = farsighted("when", "treasure:n=4,r_max=20", "--take", "[0,0]:right", "--time-limit", 2)
    assert "the time limit plays no part in --take" in result.stdout


@pytest.mark.parametrize("spec", ["treasure:n=4,r_max=20", "treasure-loop:n=4,r_max=20"])
def test_a_loaded_model_gets_the_advice_of_its_name(spec):
    named, loaded = (
        theory.advise(model, seeds=2, steps=1000) for model in (spec, theory.load_model(spec))
    )
    assert loaded.goal.kind == "treasure"
    assert loaded.to_dict() | {"command": named.command} == named.to_dict()


def test_a_treasure_past_the_time_limit_is_not_the_aim():
    advices = [theory.advise("treasure:n=4,r_max=20", time_limit=t, steps=1) for t in (4, 5)]
    assert [each.goal.kind for each in advices] == ["return", "treasure"]
    assert advices[0].recommended < 0.567


def scaled(model, factor):
    table = tuple(
        {a: tuple(o._replace(reward=o.reward * factor) for o in row) for a, row in moves.items()}
        for moves in model.transitions
    )
    return replace(model, transitions=table)


@pytest.mark.usefixtures("gymnasium")
@pytest.mark.parametrize("power", [-200, -40, 60])
def test_scaling_the_rewards_changes_no_answer(power):
    # A power of two scales floats without rounding, so even the learner's runs are the same.
    def answers(factor):
        model = scaled(theory.load_model(LAKE), factor)
        analysis = theory.regions(model)
        advice = theory.advise(model, gamma=0.99, seeds=2, steps=150_000, alpha=0.02, tolerance=0.3)
        learning = theory.learn(model, gamma=0.9, seeds=2, steps=20_000)
        (summary,) = learning.summaries
        assert advice.candidates[0].steps_to_policy.median > 1000
        # A return is given as the shortest decimal within its bounds, whose last digits differ.
        return [each.total_reward.low / float(factor) for each in analysis.behaviours], (
            analysis.to_dict()["breakpoints"],
            theory.when(model, reach=15, at_least=0.73, gamma=0.9).to_dict(),
            advice.to_dict() | {"wanted": None},
            (learning.q / float(factor)).tolist(),
            (summary.agreeing, summary.greedy_path, summary.last_change),
        )

    (returns, rest), (unscaled, expected) = answers(Fraction(2) ** power), answers(1)
    assert returns == pytest.approx(unscaled, rel=1e-10)
    assert rest == expected


@pytest.mark.usefixtures("gymnasium")
@pytest.mark.parametrize("reward", [1e-10, 1e-20])
def test_a_tiny_reward_is_not_learnt_in_one_step(reward):
    advice = theory.advise(LAKE, kw={"reward_schedule": (reward, 0, 0)}, seeds=2, steps=1000)
    assert advice.basis == "unfinished"
    assert float(advice.goal.spans[0].start) == pytest.approx(0.808783, abs=1e-6)


def test_rewards_too_small_for_floats_are_not_taken_for_zero(quitter):
    model = scaled(theory.load_model(quitter), Fraction(1, 10**400))
    assert "between 0 and 1e-300" in str(theory.regions(model))
    with pytest.raises(theory.InputError, match="scale the rewards"):
        theory.learn(model, gamma=0.9, seeds=1, steps=10)
    with pytest.raises(theory.InputError, match="scale the rewards"):
        theory.advise(model)


def test_a_store_keeps_races_judged_on_other_terms_apart(tmp_path, quitter):
    store = tmp_path / "race.sqlite"
    wanted = {"ends": True, "at_least": 0.5, "time_limit": 4}
    theory.advise(quitter, gamma=0.9, seeds=1, steps=10, store=store, **wanted)
    assert b"10 steps, within the time limit, from every start" in store.read_bytes()


def test_a_failed_gate_shows_the_choices_after_a_start_that_offers_none():
    pump = {
        "good": {"run": [(0.9, "good", 10, False), (0.1, "worn", 10, False)]},
        "worn": {"scrap": [(1, "sold", 20, True)], "service": [(1, "good", -15, False)]},
    }
    answer = theory.when(pump, start="good", avoid="sold", gamma="1/2")
    assert "  Optimal play: in worn: scrap" in str(answer).splitlines()
