import json
import math
import subprocess
import sys
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from typer.testing import CliRunner

from theory.cli import app
from theory.errors import InputError
from theory.studies import ppo, results, statistics
from theory.studies.rules_ppo import gae_schedule
from theory.studies.study import Piece, SeedResult, Study, read_record, run_study

RAN = []


def toy_run(piece):
    RAN.append(piece.settings["level"])
    level = piece.settings["level"]
    return [
        SeedResult(piece.arm, seed, level + seed, (math.nan, 1.0), 10, {"spare": 2.0})
        for seed in piece.seeds
    ]


def toy(name, **levels):
    pieces = tuple(Piece(arm, (0, 1, 2, 99), {"level": level}) for arm, level in levels.items())
    return Study(name, "Which?", {"reduced": pieces}, toy_run, "toy", ("numpy",), "toy")


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    studies = [toy("one", low=0, high=10), toy("two", same=10, low=5)]
    studies.append(replace(toy("heavy", low=1), packages=("not-installed-here",)))
    monkeypatch.setattr(results, "STUDIES", {study.name: study for study in studies})
    RAN.clear()
    return lambda line: CliRunner().invoke(app, ["study", *line.split()])


def test_studies_share_equal_pieces_and_no_others(command):
    document = json.loads(command("one two --json").stdout)
    arms = [[(arm["arm"], arm["iqm"]) for arm in study["arms"]] for study in document["studies"]]
    assert arms == [[("low", 1.5), ("high", 11.5)], [("same", 11.5), ("low", 6.5)]]
    assert "11.5" in command("two").stdout
    assert sorted(RAN) == [0, 5, 10]


def test_a_record_reads_back(command, tmp_path):
    assert command(f"one --record {tmp_path}/kept --csv seeds.csv").exit_code == 0
    path = tmp_path / "kept" / "one.json"
    record = read_record(path)
    assert [(piece["arm"], piece["settings"]) for piece in record.pieces] == [
        (piece.arm, piece.settings) for piece in results.find("one").presets["reduced"]
    ]
    assert [result.seed for result in record.results] == [0, 1, 2, 99] * 2
    assert [result.score for result in record.results] == [0, 1, 2, 99, 10, 11, 12, 109]
    assert math.isnan(record.results[0].curve[0])
    assert record.pieces[0]["versions"]["numpy"] == np.__version__
    assert str(tmp_path) not in path.read_text()
    assert (tmp_path / "seeds.csv").read_text().splitlines()[
        -1
    ] == "one,reduced,high,99,10,109.0,2.0"
    path.write_text(path.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="version 1"):
        read_record(path)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("three", "choose from one, two"),
        ("heavy", ".[toy]"),
        ("one --preset full", "no preset"),
        ("one --threads 0", "must be from 1"),
        ("one --store a --csv a", "it is the store too"),
        ("one --csv missing/a.csv", "cannot write"),
    ],
)
def test_bad_input_is_refused_before_training(command, line, message):
    done = command(line)
    assert (done.exit_code, RAN) == (2, [])
    assert message in done.stderr


def test_importing_studies_imports_no_learner():
    program = "import sys, theory.studies.results; print({'torch', 'jax'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_statistics_against_counting():
    assert statistics.iqm([100, 1, 2, 3, 4, 5, 6, -100]) == 3.5
    assert statistics.probability_of_improvement([1, 3, 5], [1, 4]) == 3.5 / 6
    scores = [1, 2, 4, 8, 16]
    resampled = [sum(sorted(sample)[1:4]) / 3 for sample in product(scores, repeat=5)]
    low, high = statistics.bootstrap_interval(scores)
    assert np.quantile(resampled, 0.02) <= low <= np.quantile(resampled, 0.03)
    assert np.quantile(resampled, 0.97) <= high <= np.quantile(resampled, 0.98)
    assert statistics.bootstrap_interval(scores, [1, 1]) == pytest.approx((low - 1, high - 1))


def test_an_episode_counts_in_the_bin_of_its_last_step():
    ends, returns = [1, 10, 11, 90, 91, 100], [1, 2, 4, 8, 16, 33]
    score, curve = statistics.score_and_curve(ends, returns, steps=100, bins=10, places=1)
    assert score == 24.5
    np.testing.assert_array_equal(curve, [1.5, 4, *[math.nan] * 6, 8, 24.5])


def ppo_results(rising, fixed, steps=300_000):
    arms = {"rising": rising, ppo.BASELINE: fixed}
    return [SeedResult(arm, 0, score, (), steps) for arm in arms for score in arms[arm]]


def test_the_ppo_rule_on_every_order_of_five_against_five():
    for rising in combinations(range(10), 5):
        fixed = set(range(10)) - set(rising)
        wins = sum(ours > theirs for ours, theirs in product(rising, fixed))
        expected = "holds" if wins >= 23 else "refuted" if wins <= 2 else "undecided"
        assert gae_schedule(ppo_results(rising, fixed)).outcome == expected


def test_the_ppo_rule_needs_enough_data():
    assert gae_schedule(ppo_results(range(5, 10), range(5), steps=4096)).outcome == "undecided"
    assert gae_schedule(ppo_results([5, 6, 7, 8, math.nan], range(5))).outcome == "undecided"
    assert gae_schedule(ppo_results([5, 6, 7], range(3))).outcome == "undecided"
    assert gae_schedule([]).outcome == "undecided"


def test_ppo_pieces_do_not_disturb_each_other(tmp_path, monkeypatch):
    for module in ("stable_baselines3", "mujoco"):
        pytest.importorskip(module, reason="needs the sb3 extra")
    monkeypatch.chdir(tmp_path)
    (study,) = ppo.STUDIES
    fixed, rising = study.presets["smoke"]
    same_seed = replace(rising, seeds=fixed.seeds)
    together = replace(study, presets={"smoke": (fixed, same_seed)})
    record = run_study(together, "smoke", lambda: None, threads=2)
    (alone,) = study.run(fixed)
    np.testing.assert_array_equal(record.results[0].curve, alone.curve)
    assert record.results[0].score == alone.score != record.results[1].score
    assert not list(tmp_path.iterdir())
