import numpy as np
import pytest

from theory.studies import dqn
from theory.studies import rules_dqn as rules
from theory.studies.dqn import FRACTIONS, Arm
from theory.studies.study import SeedResult

STUDIES = {study.name: study for study in dqn.STUDIES}
UNSCALED = [study for study in dqn.STUDIES if study.name.endswith("-unscaled")]
EARLIER = [study for study in dqn.STUDIES if study not in UNSCALED]


def pieces(studies):
    return [piece for study in studies for piece in study.presets["reduced"]]


def results(study, centre, spread=5, seeds=10):
    """Made-up scores for the study's real arms, so that a rule must find them by their names."""
    return [
        SeedResult(piece.arm, seed, score, (), 1, {"greedy": score})
        for piece in STUDIES[study].presets["reduced"]
        for seed, score in enumerate(centre(piece.arm) + np.linspace(-spread, spread, seeds))
    ]


def scoring(default, special):
    named = {str(arm): score for arm, score in special.items()}
    return lambda arm: named.get(arm, default)


def test_arms_have_ten_seeds_of_their_own_unless_their_settings_are_the_same():
    settings = {}
    for study in dqn.STUDIES:
        for piece in study.presets["reduced"]:
            assert len(piece.seeds) >= rules.MIN_SEEDS
            for seed in piece.seeds:
                assert settings.setdefault(seed, piece.settings) == piece.settings
    for studies in (UNSCALED, EARLIER):
        shared = pieces(studies)
        assert len({one.seeds for one in shared}) == len({str(one.settings) for one in shared})


def test_the_unscaled_studies_have_twenty_seeds_that_no_other_study_has():
    used = {
        seed
        for study in EARLIER
        for preset in study.presets.values()
        for piece in preset
        for seed in piece.seeds
    }
    assert len({piece.seeds for piece in pieces(UNSCALED)}) == 8
    for piece in pieces(UNSCALED):
        assert len(set(piece.seeds) - used) == 20
        assert piece.settings["agent"]["reward_scale"] == 1


def test_a_smoke_piece_runs():
    pytest.importorskip("jax", reason="needs the deep extra")
    piece = STUDIES["myopia-dense"].presets["smoke"][1]
    assert piece.settings["gamma"] == {"start": 0.1, "end": 0.99, "steps": 400}
    found = dqn.run(piece)
    assert tuple(result.seed for result in found) == piece.seeds
    for result in found:
        assert len(result.curve) == dqn.BINS
        assert np.nanmin(result.curve[-5:]) <= result.score <= np.nanmax(result.curve[-5:])


HIGH = Arm("dense", 0.99)
MYOPIC = Arm("dense", 0.99, 0.2)
EXPLORER = Arm("dense", 0.99, exploration=0.5)
DIAMOND = {Arm("corridor", 0.99, exploration=0.5): 10_000}
PATIENT = Arm("corridor", 0.99, exploration=0.01)
STUDY_OF = {
    rules.low_exploration: "low-exploration",
    rules.dense_high_gamma: "fixed-gamma-dense",
    rules.myopia_helps: "myopia-dense",
    rules.myopia_harmless: "myopia-sparse",
    rules.not_exploration: "myopia-or-exploration",
}


@pytest.mark.parametrize(
    ("rule", "default", "special", "decision"),
    [
        (rules.low_exploration, 700, DIAMOND | {PATIENT: 0}, "holds"),
        (rules.low_exploration, 700, DIAMOND | {PATIENT: 10_000}, "refuted"),
        (rules.low_exploration, 700, DIAMOND, "undecided"),
        (rules.low_exploration, 700, {PATIENT: 0}, "undecided"),
        (rules.low_exploration, 300, DIAMOND | {PATIENT: 0}, "undecided"),
        (rules.dense_high_gamma, 3000, {HIGH: 2000}, "holds"),
        (rules.dense_high_gamma, 3000, {HIGH: 2000, Arm("dense", 0.5): 1000}, "refuted"),
        (rules.dense_high_gamma, 3000, {Arm("dense", 0.8): 4000}, "undecided"),
        (rules.myopia_helps, 3000, {HIGH: 2000}, "holds"),
        (rules.myopia_helps, 3000, {HIGH: 2000, MYOPIC: 1000}, "refuted"),
        (rules.myopia_helps, 3000, {HIGH: 2000, MYOPIC: 2000}, "undecided"),
        (rules.myopia_harmless, 195, {Arm("sparse", 0.8, f): 185 for f in FRACTIONS}, "holds"),
        (rules.myopia_harmless, 195, {Arm("sparse", 0.8, 1): 100}, "refuted"),
        (rules.myopia_harmless, 195, {Arm("sparse", 0.8, 1): 175}, "undecided"),
        (rules.myopia_harmless, 100, {}, "undecided"),
        (rules.not_exploration, 2000, {MYOPIC: 3000}, "holds"),
        (rules.not_exploration, 2000, {MYOPIC: 3000, EXPLORER: 4000}, "refuted"),
        (rules.not_exploration, 2000, {MYOPIC: 3000, EXPLORER: 3000}, "undecided"),
        (rules.not_exploration, 2000, {EXPLORER: 1000}, "undecided"),
    ],
)
def test_decisions(rule, default, special, decision):
    centre = scoring(default, special)
    assert rule(results(STUDY_OF[rule], centre)).outcome == decision
    assert rule(results(STUDY_OF[rule], centre, seeds=9) * 2).outcome == "undecided"


def test_a_missing_score_decides_nothing():
    centre = scoring(3000, {HIGH: np.nan})
    assert rules.myopia_helps(results("myopia-dense", centre)).outcome == "undecided"
