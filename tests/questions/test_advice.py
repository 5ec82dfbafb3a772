"""`advise`: its exact half against known sets, its measures against plain recomputation."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

import sim
import theory
from tests.oracles.quantecon_form import discrete_dp
from theory import InputError, advise, load_model
from theory.cli import app
from theory.exact.algebraic import Algebraic
from theory.mdp.play.behaviours import Play
from theory.mdp.regions import Span
from theory.questions.advise.goal import find_goal
from theory.questions.advise.race import HABITS, checkpoints, optimal_q, settled_at, spread
from theory.questions.advise.result import Candidate, Timing, choose
from theory.treasure import models

LOOP = "treasure-loop:n=4,r_max=20"
QUICK = {"seeds": 12, "steps": 150_000}


def run(*arguments):
    return CliRunner().invoke(app, ["advise", *map(str, arguments)])


def test_the_papers_continuing_model_shows_both_sides_of_the_trade():
    advice = advise(LOOP)
    by_gamma = {str(float(each.gamma)): each for each in advice.candidates if not each.schedule}
    assert {"0.6", "0.8", "0.9", "0.99"} <= set(by_gamma)
    assert max(by_gamma, key=lambda g: by_gamma[g].steps_to_policy.rank) == "0.6"
    assert max(by_gamma, key=lambda g: by_gamma[g].steps_to_values.rank) == "0.99"
    assert (advice.recommended, advice.basis) == (Fraction(4, 5), "values")
    assert advice.candidates[-1].schedule.startswith("0.1..0.8@")


def test_times_equal_those_read_off_a_plain_run():
    (found,) = advise(LOOP, gamma=0.8, seeds=3, steps=150_000).candidates
    marks = checkpoints(150_000)
    world = sim.treasure.continuing(4, 20)
    runs = sim.learn(world, gammas=[0.8], seeds=3, steps=150_000, checkpoints=marks)
    q_star = np.array(models.continuing_q(4, Fraction(20), Fraction(4, 5)), float)
    for seed, q in enumerate(runs.snapshots[0]):
        good_policy = (q[..., 0] > q[..., 1]).all(axis=1)
        good_values = abs(q - q_star).max(axis=(1, 2)) <= 0.01 * abs(q_star).max()
        assert found.steps_to_policy.runs[seed] == marks[np.flatnonzero(~good_policy)[-1] + 1]
        assert found.steps_to_values.runs[seed] == marks[np.flatnonzero(~good_values)[-1] + 1]


def test_checkpoints_are_two_percent_apart():
    marks = np.array(checkpoints(10**6))
    assert marks[-1] == 10**6
    assert (np.diff(marks) <= 0.02 * marks[:-1] + 1.1).all()


@pytest.mark.parametrize(
    ("good", "expected"),
    [
        ([1] * 60, 1),
        ([0] * 9 + [1] * 51, 10),
        ([1] * 20 + [0] + [1] * 39, 22),
        ([0] * 40 + [1] * 20, None),
        ([1] * 59 + [0], None),
    ],
)
def test_a_run_must_stay_good_for_half_its_budget(good, expected):
    assert settled_at(list(range(1, 61)), np.array(good, bool), lambda flags: flags) == expected


def test_returns_and_q_star_on_frozen_lake():
    model = load_model("gym:FrozenLake-v1")
    regions = theory.regions(model)
    _, goal = find_goal(regions, (), Fraction(1, 100), None)
    (span,) = goal.spans
    assert (float(span.start), float(goal.near_best.best.low)) == pytest.approx(
        (0.978316, 0.74016), abs=1e-5
    )
    greedy = np.zeros((3, 16, 4), bool)
    for table, interval in zip(greedy, regions.intervals, strict=True):
        for state, actions in enumerate(interval.optimal):
            table[state, min(actions, default=0)] = True
        sets = tuple(frozenset(np.flatnonzero(row).tolist()) for row in table)
        worst, _ = Play.of(model, sets).total_reward
        assert goal.judge(model)(table[None]).tolist() == [worst >= 0.99 * 0.74016]
    assert goal.judge(model)(greedy).tolist() == [False, False, True]
    q = optimal_q(model, 0.99)
    assert q[0].max() == pytest.approx(discrete_dp(model, 0.99).solve().v[0])


def test_without_a_time_limit_the_aim_is_blackwell_play():
    advice = advise("example:sutton-barto", start="top", **QUICK)
    (span,) = advice.goal.spans
    assert (advice.goal.kind, span.start, span.end) == ("blackwell", Fraction(1, 2), 1)
    assert advice.recommended in span


def test_a_named_behaviour_can_ask_for_a_small_discount():
    advice = advise("example:sutton-barto", start="top", take="top:left", **QUICK)
    assert 0 < advice.recommended < Fraction(1, 2)
    habits = [each for each in advice.candidates if each.gamma >= Fraction(9, 10)]
    assert [(each.feasible, each.steps_to_policy.unfinished) for each in habits] == [
        (False, 12)
    ] * 2


def test_unfinished_runs_are_censored_and_not_dropped():
    timing = Timing.of([*range(1, 14), *[None] * 11])
    assert (timing.median, timing.low, timing.high, timing.unfinished) == (12, 7, None, 11)
    assert Timing.of([1, 2, None, None, None]).median is None
    assert stats.binom.cdf(6, 24, 0.5) <= 0.025 < stats.binom.cdf(7, 24, 0.5)


def entrant(gamma, policy, values):
    times = (Timing.of([t and t + seed for seed in range(16)]) for t in (policy, values))
    return Candidate(Fraction(gamma), None, True, True, *times)


@pytest.mark.parametrize(
    ("field", "gamma", "basis"),
    [
        ([("0.6", 2000, 100), ("0.9", 1000, 9000)], "0.9", "policy"),
        ([("0.6", 1400, 2000), ("0.9", 1000, 9000)], "0.6", "values"),
        ([("0.985", 1000, None), ("0.98", 1010, None), ("0.99", 1020, None)], "0.99", "tie"),
        ([("0.6", 1000, 2000), ("0.9", 1010, 9000)], "0.6", "values"),
        ([("0.6", None, 100)], None, "unfinished"),
    ],
)
def test_the_rule(field, gamma, basis):
    winner, found = choose([entrant(*each) for each in field], Fraction(993, 1000))
    assert (winner and winner.gamma, found) == (gamma and Fraction(gamma), basis)


def test_a_candidate_that_another_beats_to_the_values_is_not_chosen():
    unsettled, sure = entrant("0.9", 1000, None), entrant("0.99", 1000, 7400)
    erratic = replace(
        entrant("0.96", 1000, None), steps_to_values=Timing.of([7000] * 7 + [None] * 2)
    )
    unsettled = replace(unsettled, steps_to_values=Timing.of([None] * 9))
    sure = replace(sure, steps_to_values=Timing.of([7100] * 9))
    assert not unsettled.apart_from(erratic)
    assert choose([unsettled, erratic, sure], Fraction(9, 10))[0] is not unsettled


def test_a_candidate_that_often_fails_loses_to_a_steady_one():
    erratic = replace(entrant("0.9", 100, None), steps_to_policy=Timing.of([100] * 13 + [None] * 3))
    assert choose([erratic, entrant("0.99", 1000, None)], Fraction(9, 10))[0] is not erratic


def test_a_candidate_that_never_finished_is_not_tied():
    advice = advise(LOOP, gamma="0.57,0.8,0.9", seeds=2, steps=60_000)
    assert advice.candidates[0].steps_to_policy.median is None
    assert [each is advice.candidates[0] for each in advice.tied] == [False]


@pytest.mark.parametrize(
    ("model", "wanted", "hinted"),
    [
        ("example:reward-hacking", [], True),
        ("example:reward-hacking", ["--ends"], False),
        ("example:forest", [], False),
    ],
)
def test_a_farmed_reward_is_pointed_out(model, wanted, hinted):
    result = run(model, *wanted, "--seeds", 2, "--steps", 100, "--json")
    assert ("add --ends" in json.loads(result.stdout)["reason"]) == hinted


def test_a_small_tolerance_is_not_shown_as_none():
    result = run("example:reward-hacking", "--tolerance", "0.001", "--seeds", 2, "--steps", 100)
    assert "at most 0.1% of" in " ".join(result.stdout.split())


def test_candidates_stay_inside_a_narrow_window():
    low = Fraction(5, 7)
    span = Span(Algebraic.rational(low), Algebraic.rational(low + Fraction(1, 10**12)))
    inside = set(spread([span], HABITS)) - set(HABITS)
    assert inside
    assert all(Fraction(float(gamma)) in span for gamma in inside)


def test_a_set_that_holds_no_float_gets_an_exact_answer_only(tmp_path):
    model = tmp_path / "annuity.csv"
    model.write_text(
        "state,action,next_state,probability,reward\ns,cash,end,1,1\ns,wait,s,1,1e-20\n"
    )
    advice = advise(model, seeds=2, steps=100)
    assert (advice.basis, advice.recommended > 1 - Fraction(1, 10**20)) == ("not-raced", True)


def test_no_gamma_can_help():
    result = run("treasure:n=4,r_max=4", "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["recommended"], document["candidates"]) == (1, None, [])
    assert "No interval of γ can help" in document["reason"]
    assert "--gamma G --bonus TARGET" in document["reason"]


def test_none_finished(tmp_path):
    result = run(LOOP, "--steps", 100, "--json", "--plot", tmp_path / "race.svg")
    document = json.loads(result.stdout)
    assert result.exit_code == 3
    assert 0.5674 < float(document["recommended"]) < 1
    assert "No feasible candidate finished" in document["reason"]
    assert {each["steps_to_policy"]["unfinished"] for each in document["candidates"]} == {24}
    assert (tmp_path / "race.svg").read_text().count("<path") > 10


def test_a_budget_in_episodes_still_counts_steps():
    by_episodes, by_steps = (
        advise("treasure:n=2,r_max=9", gamma=0.8, seeds=8, **budget).candidates[0].steps_to_policy
        for budget in ({"episodes": 20_000}, {"steps": 60_000})
    )
    assert by_episodes.median == pytest.approx(by_steps.median, rel=0.03)


def test_the_csv_holds_every_run(tmp_path):
    table = tmp_path / "runs.csv"
    result = run(
        LOOP, "--gamma", "0.5,0.8", "--seeds", 4, "--steps", "1e5", "--csv", table, "--json"
    )
    rows = list(csv.DictReader(table.read_text(encoding="utf-8-sig").splitlines()))
    assert [row["policy_censored"] for row in rows] == ["1"] * 4 + ["0"] * 8
    assert [row["seed"] for row in rows if row["fresh"] == "1"] == ["4", "5", "6", "7"]
    assert {(row["alpha"], row["epsilon"], row["initial_q"]) for row in rows} == {
        ("0.01", "0.5", "0.0")
    }
    raced = json.loads(result.stdout)["candidates"][1]["steps_to_policy"]["runs"]
    assert [int(row["steps_to_policy"]) for row in rows[4:8]] == raced


def test_a_store_resumes_and_refuses_other_settings(tmp_path, monkeypatch):
    store = tmp_path / "race.sqlite"
    first = advise(LOOP, store=store, **QUICK).to_dict()
    monkeypatch.setattr(
        "theory.questions.advise.race.run_piece", lambda piece: pytest.fail("ran again")
    )
    assert advise(LOOP, store=store, **QUICK).to_dict() == first
    with pytest.raises(InputError, match="alpha"):
        advise(LOOP, store=store, alpha=0.1, **QUICK)
    with pytest.raises(InputError, match="model"):
        advise("treasure-loop:n=4,r_max=21", store=store, **QUICK)


@pytest.mark.deep
def test_dask_gives_the_same_advice():
    from distributed import LocalCluster

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster:
        result = run(
            LOOP,
            "--seeds",
            12,
            "--steps",
            150_000,
            "--json",
            "--scheduler",
            cluster.scheduler_address,
        )
    here = advise(LOOP, threads=1, **QUICK).to_dict()
    assert json.loads(result.stdout) == json.loads(json.dumps(here))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--gamma", "1"], "strictly between"),
        (["--steps", "5", "--episodes", "5"], "one budget"),
        (["--seeds", "1e9"], "at most"),
        (["--alpha", "0"], "alpha"),
        (["--tolerance", "2"], "tolerance"),
        (["--plot", "race.txt"], ".png"),
        (["--store", "same", "--csv", "same"], "store too"),
        (["--reach", "nowhere"], "no state"),
        (["--within", "5"], "none is given"),
    ],
)
def test_bad_input(arguments, cause):
    result = run(LOOP, *arguments)
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


INTERRUPTED_RACE = f"""
import os, signal, threading, sim, theory

def learn(*arguments, real=sim.learn, **options):
    if options["steps"] and options["seeds"][0] == 8:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    return real(*arguments, **options)

signal.signal(signal.SIGINT, signal.default_int_handler)
sim.learn = learn
theory.advise({LOOP!r}, gamma=0.9, seeds=16, steps=10**15, threads=2)
"""


def test_ctrl_c_ends_the_pieces_under_way():
    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED_RACE], capture_output=True, timeout=120, check=False
    )
    assert ended.stderr.strip().endswith(b"KeyboardInterrupt")
