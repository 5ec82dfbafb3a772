"""`advise` chooses the learner's settings too, and asks for no more patience than pays."""

import json
import shlex
from fractions import Fraction

import numpy as np
import pytest
from typer.testing import CliRunner

import sim
import theory
from theory.cli import app
from theory.mdp.play.behaviours import Play
from theory.questions.advise import race
from theory.questions.advise.goal import find_goal
from theory.witness import to_world

HEADER = "state,action,next_state,probability,reward\n"
QUICK = {"seeds": 8, "steps": 40_000}


@pytest.fixture
def river(tmp_path):
    """Swimming up pays 1 at the far end. Drifting back pays a little at once."""
    rows = ["0,back,0,1,0.005", "0,up,1,0.6,0", "0,up,0,0.4,0", "5,up,5,0.6,1", "5,up,4,0.4,0"]
    rows += [f"{s},back,{s - 1},1,0" for s in range(1, 6)]
    rows += [
        f"{s},up,{s + d},{p},0" for s in range(1, 5) for d, p in ((-1, 0.05), (0, 0.6), (1, 0.35))
    ]
    path = tmp_path / "a river.csv"
    path.write_text(HEADER + "\n".join(rows))
    return path


def test_the_trial_finds_a_learner_where_the_usual_one_fails(river):
    usual = theory.advise(river, alpha=0.003, epsilon=0.5, initial_q=0, **QUICK)
    assert (usual.basis, usual.learners_tried) == ("unfinished", 1)
    advice = theory.advise(river, **QUICK)
    assert advice
    assert advice.learner["initial_q"] == pytest.approx(1 / (1 - advice.recommended), rel=1e-5)

    # The times that it reports are those of a plain run, on seeds that chose nothing.
    marks, seeds = race.checkpoints(40_000), range(8, 16)
    settings = {"gammas": [float(advice.recommended)], "steps": 40_000, **advice.learner}
    runs = sim.learn(to_world(advice.regions.model), seeds=seeds, checkpoints=marks, **settings)
    up = advice.regions.model.actions.index("up")
    for q, reported in zip(runs.snapshots[0], advice.check.steps_to_policy.runs, strict=True):
        last_bad = np.flatnonzero(~(q[..., up] > q[..., 1 - up]).all(axis=1))[-1]
        assert reported == (marks[last_bad + 1] if marks[last_bad] < 19_600 else None)
    assert advice.to_dict()["check"]["seeds"] == list(seeds)


@pytest.mark.parametrize("fixed", [{"alpha": 0.2}, {"epsilon": 0.3}, {"initial_q": 0}])
def test_a_setting_that_is_given_is_kept(river, fixed, monkeypatch):
    ((name, value),), seen, run_piece = fixed.items(), set(), race.run_piece

    def watched(piece):
        seen.add(str(piece.settings[name]))
        return run_piece(piece)

    monkeypatch.setattr(race, "run_piece", watched)
    assert theory.advise(river, seeds=1, steps=50, **fixed).learners_tried > 1
    assert seen == {str(value)}


def test_the_treasure_models_keep_the_papers_learner():
    advice = theory.advise("treasure:n=2,r_max=9", seeds=2, steps=1000)
    assert advice.learners_tried == 1
    assert "--alpha 0.01 --epsilon 0.5 --initial-q 0 " in advice.command


def test_the_command_trains_as_advised(river):
    advice = theory.advise(river, start=0, time_limit=50, ties="first", seeds=2, steps=3000)
    _, *arguments = shlex.split(advice.command)
    settings = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["settings"]
    assert (settings["start"], settings["time_limit"]) == ("0", 50)
    assert Fraction(*settings["gamma"]) == advice.recommended
    assert {name: str(settings[name]) for name in advice.learner} == advice.to_dict()["learner"]


def test_a_store_that_began_with_the_usual_learner_goes_on_with_it(river, tmp_path):
    size = {"seeds": 2, "steps": 500, "store": tmp_path / "race.sqlite"}
    first = theory.advise(river, alpha=0.003, epsilon=0.5, initial_q=0.0, **size)
    again = theory.advise(river, **size)
    assert (again.candidates, again.learners_tried) == (first.candidates, 1)
    assert "A new store would try others" in str(again)


def test_a_trial_resumes(river, tmp_path, monkeypatch):
    size = {"seeds": 2, "steps": 5000, "store": tmp_path / "race.sqlite"}
    first = theory.advise(river, **size).to_dict()
    monkeypatch.setattr(race, "run_piece", lambda piece: pytest.fail("ran again"))
    assert theory.advise(river, **size).to_dict() == first


@pytest.mark.parametrize("as_json", [False, True])
def test_the_set_is_printed_before_the_race(river, as_json, monkeypatch):
    monkeypatch.setattr(race, "run_piece", lambda piece: 1 / 0)
    result = CliRunner().invoke(app, ["advise", str(river), *["--json"] * as_json])
    assert result.exit_code == 4
    assert (result.stdout, "< γ < 1" in result.stderr) == ("", True)


@pytest.mark.parametrize("limit", [None, 10_000])
def test_a_sliver_of_return_is_not_worth_a_long_horizon(tmp_path, limit):
    model = tmp_path / "wait.csv"
    model.write_text(HEADER + "s,now,end,1,1\ns,wait,t,1,0\nt,take,end,1,1.0001\n")
    asked = {"start": "s", "time_limit": limit, "seeds": 1, "steps": 10}
    starts = [theory.advise(model, tolerance=t, **asked).goal.spans[0].start for t in (None, 0)]
    assert starts == [0, Fraction(10_000, 10_001)]


def test_an_endless_run_is_not_judged_on_states_that_it_never_meets(tmp_path):
    model = tmp_path / "wear.csv"
    rows = "new,keep,new,1,0\nnew,renew,new,1,1\nold,keep,old,1,0\nold,renew,new,1,1"
    model.write_text(HEADER + rows)
    advice = theory.advise(model, gamma=0.9, seeds=8, steps=1000)
    assert (advice.goal.kind, advice.check.steps_to_policy.unfinished) == ("return", 0)


@pytest.mark.parametrize("name", ["example:forest", "example:reward-hacking", "ending"])
def test_floats_judge_endless_play_as_fractions_do(name, tmp_path):
    if name == "ending":  # One loop breaks even, one loses, and one pays nothing.
        rows = (
            "s,a,t,1,1\nt,a,s,1,-1\ns,b,s,1,-1\nt,b,t,1,0\ns,c,end,1,5\nt,c,end,0.5,9\nt,c,s,0.5,0"
        )
        (name := tmp_path / "ending.csv").write_text(HEADER + rows)
    solved = theory.regions(name, time_limit="none")
    model, table = solved.model, solved.model.sparse
    _, goal = find_goal(solved, (), Fraction(1, 5), None)
    draws, verdicts = np.random.default_rng(0), set()
    for _ in range(60):
        greedy = np.zeros((len(model.states), len(model.actions)), bool)
        for state in np.unique(table.state):
            greedy[state, draws.choice(table.action[table.state == state])] = True
        sets = tuple(frozenset(np.flatnonzero(row).tolist()) for row in greedy)
        verdicts.add(exact := bool(goal.near_best.verdict(Play.of(model, sets))))
        assert goal.judge(model)(greedy[None]).tolist() == [exact]
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    "name", ["example:forest", "example:reward-hacking", "treasure:n=3,r_max=9"]
)
def test_the_optimistic_value_is_above_every_true_one(name):
    model = theory.load_model(name)
    highest = np.nanmax(race.optimal_q(model, 0.9))
    assert highest <= race.optimistic_value(model, Fraction(9, 10)) * (1 + 1e-5)
