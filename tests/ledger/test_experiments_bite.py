"""A wrong learner, formula or printed number turns the claim that depends on it to refuted."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np
import pytest

import sim
from theory import InputError, draws
from theory.claims.verdict import Outcome
from theory.ledger.learner import agreement, stochastic
from theory.ledger.lin2022 import experiments, instances, printed
from theory.strategies import TreasureCase
from theory.treasure import formulas
from theory.witness import compare_learner

CLAIMS = {
    claim.id.removeprefix("lin2022/"): claim
    for module in (agreement, experiments, instances, stochastic)
    for claim in module.CLAIMS
}
LEARNER_CLAIMS = ["learner/episodic", "learner/continuing", "learner/epsilon-greedy"]
learn, smallest_failure = sim.learn, draws.smallest_failure


@pytest.fixture(autouse=True)
def no_shrinking(monkeypatch):
    """The first failure settles a verdict. One test below puts shrinking back."""
    monkeypatch.setattr(draws, "smallest_failure", partial(smallest_failure, shrink_calls=0))


def discounts_twice(world, *, gammas, **options):
    return learn(world, gammas=[gamma**2 for gamma in gammas], **options)


def rounds_gamma_to_single_precision(world, *, gammas, **options):
    return learn(world, gammas=[float(np.float32(gamma)) for gamma in gammas], **options)


def discounts_the_first_reward(world, *, gammas, **options):
    """Scales every value by γ, so that the greedy path stays right."""
    return learn(replace(world, reward=world.reward * gammas[0]), gammas=gammas, **options)


def doubles_the_step_size(world, *, alpha, **options):
    return learn(world, alpha=2 * alpha, **options)


def steps_a_little_short(world, *, alpha=0.01, **options):
    return learn(world, alpha=alpha * (1 - 1e-6), **options)


def learns_nothing(world, *, alpha, **options):
    return learn(world, alpha=1e-300, **options)


def ignores_time_limits(world, **options):
    return learn(replace(world, time_limit=world.time_limit + 1), **options)


def explores_too_much(world, *, epsilon, **options):
    return learn(world, epsilon=min(1, epsilon + 0.05), **options)


def takes_the_first_of_ties(world, *, ties, **options):
    return learn(world, ties="first", **options)


def evens_the_chances(world, **options):
    counts = np.diff(world.offsets)
    return learn(replace(world, probability=1 / np.repeat(counts, counts)), **options)


def assert_refuted(name):
    verdict = CLAIMS[name].check()
    assert verdict.outcome is Outcome.REFUTED
    assert verdict.counterexample


@pytest.mark.parametrize("name", LEARNER_CLAIMS)
@pytest.mark.parametrize(
    "learner", [discounts_twice, rounds_gamma_to_single_precision, discounts_the_first_reward]
)
def test_a_wrong_learner_is_refuted(monkeypatch, learner, name):
    monkeypatch.setattr(sim, "learn", learner)
    assert_refuted(name)


@pytest.mark.parametrize(
    ("name", "learner"),
    [
        ("stochastic", discounts_twice),
        ("stochastic", evens_the_chances),
        ("stochastic", learns_nothing),
        ("break-point", discounts_twice),
        ("break-point", learns_nothing),
        ("visits", evens_the_chances),
        ("visits", explores_too_much),
        ("visits", ignores_time_limits),
        ("visits", steps_a_little_short),
        ("visits", takes_the_first_of_ties),
    ],
)
def test_a_wrong_learner_is_refuted_on_drawn_models(monkeypatch, name, learner):
    monkeypatch.setattr(sim, "learn", learner)
    assert_refuted(f"learner/{name}")


def test_a_failure_shrinks_to_the_simplest_case(monkeypatch):
    def wrong_from_n_of_3(world, **options):
        return (discounts_twice if world.states > 3 else learn)(world, **options)

    monkeypatch.setattr(draws, "smallest_failure", smallest_failure)
    monkeypatch.setattr(sim, "learn", wrong_from_n_of_3)
    found = CLAIMS["learner/continuing"].check().counterexample
    assert (found["n"], found["r_max"], found["gamma"]) == ("3", "4.0", "0.5")


@pytest.mark.parametrize("learner", [learns_nothing, rounds_gamma_to_single_precision])
def test_the_bound_is_tight_where_the_loop_cannot_settle(monkeypatch, learner):
    case = TreasureCase(10, Fraction(200), Fraction(0.9999))
    right = compare_learner(case, continuing=True)
    assert right.agrees
    assert right.budget.one_lap
    assert right.budget.error_bound < 1e-5
    monkeypatch.setattr(sim, "learn", learner)
    assert compare_learner(case, continuing=True).error > right.budget.error_bound


@pytest.mark.parametrize(
    "options",
    [{"runs": 0}, {"epsilon": 0}, {"epsilon": 0.01}, {"epsilon": 0.5, "continuing": True}],
)
def test_a_comparison_that_cannot_be_made_is_refused(options):
    with pytest.raises(InputError, match=f"`{next(iter(options))}`"):
        compare_learner(TreasureCase(4, Fraction(20), Fraction(1, 2)), **options)


@pytest.mark.parametrize(
    ("name", "learner"),
    [
        ("table1", doubles_the_step_size),
        ("table2", doubles_the_step_size),
        ("table3", discounts_twice),
        ("table4", discounts_twice),
    ],
)
def test_a_wrong_learner_does_not_reproduce_the_tables(monkeypatch, name, learner):
    monkeypatch.setattr(sim, "learn", learner)
    monkeypatch.setattr(experiments, "TABLE_3_SEEDS", 2)
    assert_refuted(name)


def test_a_wrong_learner_does_not_reproduce_figure_5(monkeypatch):
    monkeypatch.setattr(sim, "learn", discounts_twice)
    assert CLAIMS["fig5"].check().outcome is not Outcome.HOLDS


@pytest.mark.parametrize(
    ("name", "formula", "wrong"),
    [
        ("learner/episodic", "GAIN", formulas.GAIN - formulas.gamma**formulas.n),
        ("learner/continuing", "GAIN", formulas.GAIN - formulas.gamma**formulas.n),
        ("learner/continuing", "LOOP_GAIN", formulas.GAIN / (1 - formulas.gamma**formulas.n)),
        ("fig3", "F", formulas.F.subs(formulas.n, formulas.n + 1)),
    ],
)
def test_a_wrong_closed_form_is_refuted(monkeypatch, name, formula, wrong):
    monkeypatch.setattr(formulas, formula, wrong)
    assert_refuted(name)


def test_a_wrong_printed_value_refutes_the_correction(monkeypatch):
    monkeypatch.setattr(printed, "TABLE_4", ("0.417", *printed.TABLE_4[1:]))
    verdict = CLAIMS["eq04-vs-table4"].correction.check()
    assert list(verdict.counterexample) == ["Q([0,0], ·)"]


@pytest.mark.parametrize("loops", [False, True])
def test_an_exact_tie_is_too_close_to_call(loops):
    run = compare_learner(TreasureCase(4, Fraction(1845, 256), Fraction(4, 5)), continuing=loops)
    assert run.too_close
    assert run.agrees


def test_too_many_close_calls_leave_the_claim_undecided(monkeypatch):
    from hypothesis import strategies as st

    ties = st.integers(1, 8).map(lambda n: TreasureCase(n, 2 ** (n + 1) - 2, Fraction(1, 2)))
    monkeypatch.setattr(agreement, "treasure_cases", lambda max_n: ties)
    monkeypatch.setattr(agreement, "CONTINUING_CASES", 8)
    assert CLAIMS["learner/continuing"].check().outcome is Outcome.UNDECIDED
