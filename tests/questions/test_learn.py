import json
from fractions import Fraction

import numpy as np
import pytest
from typer.testing import CliRunner

import sim
import theory
from sim.schedules import Constant, Geometric, Linear
from theory.cli import app
from theory.formats.builder import Row, build_model
from theory.questions.learn import read_schedule
from theory.treasure import models

TREASURE = "treasure:n=4,r_max=20"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(options):
    return CliRunner().invoke(app, ["learn", TREASURE, *options.split()])


def test_the_summary_agrees_with_the_closed_form():
    result = theory.learn(TREASURE, gamma=[0.5, 0.9], seeds=3, episodes=5e4, alpha=0.5)
    for summary, first in zip(result.summaries, ("down", "right"), strict=True):
        best = max(models.episodic_q(4, Fraction(20), Fraction(summary.gamma))[0])
        assert summary.start_value.median == pytest.approx(float(best))
        assert summary.greedy_path == (first,) * 5
        assert (summary.agreeing, summary.path_ends) == (3, True)
    assert (result.runs, result.updates) == (6, 6 * 5 * 50_000)


def test_training_reward_is_that_of_the_epsilon_greedy_policy():
    rows = [Row(0, 0, None, 1, 0), Row(0, 1, None, 1, 8)]
    bandit = build_model(rows, states=["s"], actions=["poor", "rich"])
    (summary,) = theory.learn(bandit, gamma=0.9, seeds=5, steps=1e5, epsilon=0.5).summaries
    assert summary.training_reward.median == pytest.approx(6, abs=0.15)


def test_seeds_agree_whatever_they_do_where_they_never_go():
    rows = [Row(0, 0, None, 1, 100), Row(0, 1, 1, 1, 0)]
    rows += [Row(1, action, None, 0.5, reward) for action in (0, 1) for reward in (0, 1)]
    model = build_model(rows, states="ab", actions="xy", start={0: 1})
    aside = theory.learn(model, gamma=0.9, seeds=20, steps=2000)
    inside = theory.learn(model, gamma=0.9, seeds=20, steps=2000, start="b")
    assert set(aside.q[0, :, 1].argmax(axis=1)) == {0, 1}
    assert aside.summaries[0].agreeing == 20
    assert inside.summaries[0].agreeing == np.bincount(inside.q[0, :, 1].argmax(axis=1)).max() < 20


def test_a_task_without_episodes_is_measured_per_step():
    assert (
        theory.learn("treasure-loop:n=2,r_max=5", gamma=0.9, seeds=1, steps=1).reward_per == "step"
    )


@pytest.mark.parametrize(
    "schedule",
    [
        Constant(1e-05),
        Linear(start=1, end=1e-05, steps=200_000),
        Geometric(start=0, end=0.99, factor=0.98, every=10),
    ],
    ids=str,
)
def test_schedules_read_back(schedule):
    assert read_schedule(str(schedule), name="gamma") == schedule


def test_the_saved_file_holds_the_learners_own_result(tmp_path):
    options = "--gamma 0.5,0.1..0.9@500 --seeds 3 --steps 1e3 --epsilon 1..0.2@800 --ties first"
    for _ in range(2):  # Saved runs may be replaced.
        done = run(f"{options} --initial-q -1 --exploring-starts --save q.npz --plot q.svg --json")
        assert done.exit_code == 0, done.output
    document = json.loads(done.stdout)
    assert (document["runs"], document["updates"]) == (6, 6000)
    expected = sim.learn(
        sim.treasure.episodic(4, 20),
        gammas=[0.5, Linear(start=0.1, end=0.9, steps=500)],
        seeds=3,
        steps=1000,
        epsilon=Linear(start=1, end=0.2, steps=800),
        ties="first",
        initial_q=-1,
        exploring_starts=True,
    )
    with np.load("q.npz", allow_pickle=False) as file:
        saved = dict(file)
    assert np.array_equal(saved["q"], expected.q)
    assert saved["actions"].tolist() == ["right", "down"]
    assert json.loads(str(saved["settings"])) == document["settings"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["q.npz", "q.svg"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--save model.csv", "end the name in .npz"),
        ("--save model.npz", "other than saved runs"),
        ("--save missing/q.npz", "no folder"),
        ("--plot model.csv", ".png"),
        ("--episodes 5", "exactly one budget"),
        ("--gamma 1.5", "from 0 to 1"),
        ("--gamma 0.99999999999999999999", "round to 1"),
        ("--alpha 0.5..0.1", "START..END@STEPS"),
        ("--start nowhere", "no state 'nowhere'"),
        ("--time-limit 0", "at least 1"),
    ],
)
def test_bad_input_is_refused_before_training(options, message, tmp_path, monkeypatch):
    monkeypatch.setattr(sim, "learn", lambda *_, **__: pytest.fail("training began"))
    (tmp_path / "model.csv").write_text("mine")
    np.savez("model.npz", P=[1])
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = run(f"--gamma 0.9 --seeds 1 --steps 10 {options}")
    assert done.exit_code == 2
    assert message in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(("first_q", "optimal"), [([2, 0], 0), ([0, 2], 1)])
def test_a_seed_that_idles_for_ever_at_gamma_1_is_not_optimal(first_q, optimal):
    table = {"a": {"stay": [(1, "a", 0)], "go": [(1, "b", 1)]}}
    runs = theory.learn(table, gamma=1, seeds=1, steps=1, epsilon=0, initial_q=[first_q, [0, 0]])
    assert runs.comparisons[0].optimal == optimal
