"""The claims of Wan's post, and the recorded results beneath them."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import pytest
from scipy.optimize import brentq
from typer.testing import CliRunner

import theory
from sim.mazes import CORRIDOR, DENSE, MAZES, Maze
from theory.cli import app
from theory.display.exhibits import Plot
from theory.ledger import wan2019
from theory.studies import ppo, results
from theory.studies.dqn import FRACTIONS, Arm
from theory.studies.results import STUDIES
from theory.studies.study import Piece, Record, SeedResult, read_record, write_record
from theory.witness import from_maze

CLAIMS = {claim.id.removeprefix("wan2019/"): claim for claim in wan2019.CLAIMS}


def run(line):
    return CliRunner().invoke(app, ["study", *line.split()])


@pytest.mark.parametrize("maze", [CORRIDOR, replace(CORRIDOR, coin=1, diamond=5000)])
def test_the_corridor_switches_where_the_values_of_three_routes_cross(maze):
    def coins(gamma, count):
        return maze.coin * sum(gamma ** (2 + 2 * index) for index in range(count))

    first = brentq(lambda g: coins(g, 7) - maze.diamond * g**13, 0.1, 0.99)
    second = brentq(lambda g: coins(g, 6) + maze.diamond * (g**39 - g**13), 0.99, 1)
    found = wan2019.stretches(maze)
    assert [stretch.plays for stretch in found] == [wan2019.COINS, wan2019.DIAMOND, wan2019.BOTH]
    assert [float(stretch.end) for stretch in found] == pytest.approx([first, second, 1], abs=1e-11)


def test_exact_verdicts_follow_the_maze(monkeypatch):
    # One coin now or the diamond two steps later: the threshold is 2/3.
    for name in ("corridor", "sparse"):
        monkeypatch.setitem(MAZES, name, Maze("$P..*", coin=4, diamond=9))
    assert CLAIMS["corridor-preference"].check().outcome == "refuted"
    for name in ("corridor-blackwell", "sparse-threshold"):
        assert CLAIMS[name].check().outcome == "holds"
        assert CLAIMS[name].correction.check().outcome == "refuted"


def test_play_that_never_ends_is_named():
    maze = Maze("P.@")
    (play,) = wan2019.plays(maze, wan2019.solved(maze).optimal_at(Fraction(1, 2)))
    assert str(play) == "nothing, without end"


def test_a_maze_with_patrollers_is_no_model():
    with pytest.raises(theory.InputError, match="patrollers"):
        from_maze(DENSE)


@pytest.mark.parametrize("name", STUDIES)
def test_each_record_is_of_todays_reduced_preset(name):
    record = theory.study(name, recorded=True).record
    assert (record.study, record.preset) == (name, "reduced")
    found = [
        Piece(piece["arm"], tuple(run["seed"] for run in piece["results"]), piece["settings"])
        for piece in record.pieces
    ]
    assert tuple(found) == STUDIES[name].presets["reduced"]


def test_every_record_belongs_to_a_study():
    assert {path.stem for path in results.RECORDED.iterdir()} <= set(STUDIES)


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    shutil.copytree(results.RECORDED, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(results, "RECORDED", tmp_path)
    return tmp_path


def made_up(name, levels):
    pieces = []
    for piece in STUDIES[name].presets["reduced"]:
        scores = {seed: levels.get(piece.arm, 190) + seed % 100 / 10 for seed in piece.seeds}
        runs = tuple(
            SeedResult(piece.arm, seed, score, (0, score), 400_000, {"greedy": score}).to_dict()
            for seed, score in scores.items()
        )
        pieces.append({"arm": piece.arm, "settings": piece.settings, "results": runs})
    return Record(name, "reduced", tuple(pieces))


def swapped(record, one, other):
    names = {str(one): str(other), str(other): str(one)}
    pieces = [piece | {"arm": names.get(piece["arm"], piece["arm"])} for piece in record.pieces]
    return replace(record, pieces=tuple(pieces))


FIXED, MYOPIC = Arm("dense", 0.99, scale=1), Arm("dense", 0.99, 0.2, scale=1)
EXPLORER = Arm("dense", 0.99, exploration=0.5, scale=1)


@pytest.mark.parametrize(
    ("claim", "name", "levels", "pair"),
    [
        (
            "dense-high-gamma",
            "fixed-gamma-unscaled",
            {FIXED: 0},
            (FIXED, replace(FIXED, gamma=0.8)),
        ),
        ("myopia-helps", "myopia-unscaled", {FIXED: 0}, (FIXED, MYOPIC)),
        (
            "myopia-harmless",
            "myopia-sparse",
            {Arm("sparse", 0.8, FRACTIONS[-1]): 250},
            (Arm("sparse", 0.8, FRACTIONS[-1]), Arm("sparse", 0.8)),
        ),
        ("not-exploration", "exploration-unscaled", {FIXED: 0, EXPLORER: 99}, (MYOPIC, EXPLORER)),
        ("gae-schedule", "gae-schedule", {ppo.BASELINE: 0}, (ppo.BASELINE, "rising λ over 0.2")),
    ],
)
def test_swapping_two_arms_flips_the_verdict(shelf, claim, name, levels, pair):
    record = made_up(name, {str(arm): level for arm, level in levels.items()})
    write_record(record, shelf / f"{name}.json")
    verdict = CLAIMS[claim].check()
    assert (verdict.outcome, verdict.evidence, verdict.counterexample) == (
        "holds",
        "measured",
        None,
    )
    assert "recorded" in verdict.summary
    assert any(isinstance(exhibit, Plot) for exhibit in verdict.exhibits)
    write_record(swapped(record, *pair), shelf / f"{name}.json")
    verdict = CLAIMS[claim].check()
    assert verdict.outcome == "refuted"
    assert any(f"({arm})" in verdict.counterexample["higher"] for arm in pair)


def test_the_scaled_runs_are_judged_and_shown_but_do_not_decide(shelf):
    name, claim = "fixed-gamma-dense", CLAIMS["dense-high-gamma"]
    before = claim.check()
    write_record(made_up(name, {"dense, γ 0.99": 999}), shelf / f"{name}.json")
    after = claim.check()
    assert (after.outcome, after.counterexample) == (before.outcome, before.counterexample)
    assert before.summary.endswith("undecided.")
    assert after.summary.endswith("refuted.")
    scales = {exhibit.title.rpartition("rewards × ")[2] for exhibit in after.exhibits}
    assert scales == {"0.01", "1"}


def test_the_corridors_verdict_flips_too(shelf):
    hasty = [Arm("corridor", gamma, exploration=0.01) for gamma in (0.2, 0.99)]
    for patient, outcome in ((0, "holds"), (10_000, "refuted")):
        levels = {str(hasty[0]): 700, str(hasty[1]): patient}
        levels[str(Arm("corridor", 0.99, exploration=0.5))] = 10_000
        write_record(made_up("low-exploration", levels), shelf / "low-exploration.json")
        assert CLAIMS["low-exploration"].check().outcome == outcome


@pytest.mark.parametrize("name", STUDIES)
def test_every_arm_is_compared(name):
    for family in results.StudyResult(made_up(name, {}), recorded=False).families():
        assert sum(arm.baseline is None for arm in family) == 1 < len(family)


def test_recorded_results_are_shown_without_a_learner_or_a_store(tmp_path):
    program = (
        "import sys, theory; theory.verify('wan2019/myopia-helps').passed or sys.exit(1)\n"
        "sys.exit(bool({'jax', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
    assert not list(tmp_path.iterdir())


def test_the_command_shows_and_draws_a_record(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (shown,) = json.loads(run("fixed-gamma-dense --recorded --json --plot a.svg").stdout)["studies"]
    record = read_record(results.RECORDED / "fixed-gamma-dense.json")
    *_, ours, theirs = ([run["score"] for run in piece["results"]] for piece in record.pieces)
    wins = sum((a > b) + (a == b) / 2 for a in ours for b in theirs)
    assert (shown["arms"][2]["baseline"], shown["recorded"]) == ("dense, γ 0.99", True)
    assert shown["arms"][2]["improvement"] == wins / 100
    assert [path.name for path in tmp_path.iterdir()] == ["a.svg"]
    drawing = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "recorded), dense" in drawing
    assert "γ 0.99" in drawing


def test_no_name_lists_the_studies():
    assert all(name in run("").stdout for name in STUDIES)
    assert [one["study"] for one in json.loads(run("--json").stdout)["studies"]] == list(STUDIES)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--plot a.png", "name a study"),
        ("myopia-dense --plot a.gif", ".png"),
        ("myopia-dense --recorded --preset full", "only the reduced"),
        ("myopia-dense --recorded --threads 2", "no training"),
    ],
)
def test_bad_requests(tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    done = run(line)
    assert (done.exit_code, list(tmp_path.iterdir())) == (2, [])
    assert message in done.stderr
