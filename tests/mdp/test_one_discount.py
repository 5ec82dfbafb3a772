"""The solver for one γ, against the exact regions, enumeration and QuantEcon."""

import itertools
from fractions import Fraction as F

import numpy as np
import pytest

from tests.mdp.small_models import drawn, mirrored, model_of
from theory.mdp import rational
from theory.mdp.solvers import exact as solver
from theory.mdp.solvers.one_discount import NoTotal, optimum


def optimal_actions(model, gamma):
    found = optimum(model, gamma)
    assert not found.undecided
    return found.optimal


@pytest.fixture(params=["fractions", "lifting"])
def path(request, monkeypatch):
    if request.param == "lifting":
        monkeypatch.setattr(rational, "MAX_BITS", -1)


@pytest.fixture(scope="module")
def known():
    cases = []
    for seed in range(120):
        regions = solver.solve(drawn(seed))
        near = (F(p.gamma.decimal(20)).limit_denominator(1000) for p in regions.breakpoints)
        breaks = [g for g, p in zip(near, regions.breakpoints, strict=True) if p.gamma == g]
        beside = [g + F(side, 10**30) for g in breaks for side in (-1, 1)]
        for gamma in ((F(9, 10), 1 - F(1, 10**9))[seed % 2], *breaks, *beside):
            cases.append((regions.model, gamma, regions.optimal_at(gamma)))
    assert len(cases) > 150  # so that break points are among them
    return cases


def test_actions_are_those_of_the_exact_regions(known, path):
    for model, gamma, expected in known:
        assert optimal_actions(model, gamma) == expected


def backed_up(model, values, gamma):
    return [
        {
            action: sum(p * (r + (0 if to is None else gamma * values[to])) for p, to, r, _ in row)
            for action, row in moves.items()
        }
        for moves in model.transitions
    ]


AWKWARD = {
    "huge": (0, 10**400, -(10**400), 1),
    "tiny": (0, F(1, 10**400), F(2, 10**400)),
    "nearly equal": (1, 1 + F(1, 10**25), 1 - F(1, 10**16)),
    "mixed": (0, 10**15, F(1, 10**15), -(10**15)),
}


@pytest.mark.parametrize("rewards", AWKWARD)
@pytest.mark.parametrize("gamma", [F(0), F(1, 10**320), F(1, 2), 1 - F(1, 10**12)], ids=range(4))
def test_awkward_numbers_satisfy_the_bellman_equation(rewards, gamma, monkeypatch):
    for seed in range(4):
        model = drawn(seed, AWKWARD[rewards])
        found = optimum(model, gamma, everywhere=True)
        values = found.exact_values()
        for value, actions, worth in zip(
            values, found.optimal, backed_up(model, values, gamma), strict=True
        ):
            assert value == max(worth.values())
            assert actions == {action for action in worth if worth[action] == value}
        for value, (centre, error) in zip(values, found.bounded_values, strict=True):
            assert abs(value - F(centre)) <= error <= max(map(abs, values)) / 10**10
        with monkeypatch.context() as patch:
            patch.setattr(rational, "MAX_BITS", -1)
            assert optimum(model, gamma, everywhere=True).optimal == found.optimal


def test_the_rounding_bound_holds_in_fractions():
    for seed, gamma in itertools.product(range(20), (F(1, 3), 1 - F(1, 10**7))):
        model = drawn(seed, (F(1, 10), F(10**9, 7), F(-1, 3), 0))
        found = optimum(model, gamma, everywhere=True)
        floats, values = found.errors, found.exact_values()
        worth = backed_up(model, values, gamma)
        for pair, source in enumerate(floats.table.pairs):
            state, action = model.sparse.state[source], model.sparse.action[source]
            error = abs(
                worth[state][action] - values[state] - F(floats.evaluation.advantages[pair])
            )
            assert error <= floats.of_advantages[pair]


def test_a_discount_that_floats_take_for_1():
    model, gamma = drawn(3), 1 - F(1, 10**30)
    assert optimal_actions(model, gamma) == solver.solve(model).optimal_at(gamma)


def test_a_chance_too_small_for_a_float_decides(path):
    rare = F(1, 10**400)
    model = model_of([[[(1, None, 0)], [(rare, 1, 0), (1 - rare, None, 0)]], [[(1, None, 1)]]])
    assert optimal_actions(model, F(1, 2))[0] == {1}


def test_values_at_1_are_the_limits_of_those_below(path):
    solved = 0
    for seed in range(60):
        model = drawn(seed, ((0, 0, 0, 1), (0, -1, -2), (0, 1, -3))[seed // 20], most_states=4)
        try:
            found = optimum(model, F(1), everywhere=True)
        except NoTotal:
            continue
        solved += 1
        close = optimum(model, 1 - F(1, 10**9), everywhere=True).bounded_values
        values = [F(float(v)).limit_denominator(10**4) for v, _ in found.bounded_values]
        assert values == pytest.approx([float(v) for v, _ in close], abs=1e-5)
        for value, actions, worth in zip(
            values, found.optimal, backed_up(model, values, 1), strict=True
        ):
            assert actions == {action for action in worth if worth[action] == value}
    assert solved > 25


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ([[[(1, 1, 0)]], [[(1, 1, 1)], [(1, None, 5)]]], "through state s1 earns more and more"),
        ([[[(1, 1, 0)], [(1, None, 0)]], [[(1, 1, -1)]]], "from state s1, no policy ever ends"),
        ([[[(1, 1, 1)], [(1, None, 0)]], [[(1, 0, -1)]]], "cancel on a loop through state s0"),
        ([[[(1, 0, F(1, 10**400))], [(1, None, 5)]]], "through state s0 earns more and more"),
    ],
)
def test_no_total_names_a_state_on_the_loop(rows, why):
    with pytest.raises(NoTotal, match=why):
        optimum(model_of(rows), F(1))


@pytest.mark.parametrize(
    ("nudge", "expected"), [(0, {0, 1}), (F(1, 10**200), {1}), (-F(1, 10**200), {0})]
)
def test_lifting_tells_a_tie_from_a_near_tie(nudge, expected, monkeypatch):
    monkeypatch.setattr(rational, "MAX_ELIMINATION", 0)
    assert optimal_actions(mirrored(120, nudge), F(99, 100))[0] == expected


def test_a_tie_past_the_limit_is_undecided(monkeypatch):
    monkeypatch.setattr(rational, "MAX_ELIMINATION", 0)
    monkeypatch.setattr(rational, "MAX_WORK", 3 * 10**5)
    model, gamma = mirrored(120, F(1, 10**200)), F(99, 100)
    found = optimum(model, gamma)
    assert (found.undecided, found.optimal[0]) == ({0}, {0, 1})
    monkeypatch.undo()
    value, error = found.bounded_values[0]
    assert abs(F(value) - optimum(model, gamma).exact_values()[0]) <= error


def test_values_agree_with_quantecon():
    quantecon = pytest.importorskip("quantecon")
    draw = np.random.default_rng(0)
    rewards, onward = draw.integers(0, 99, (150, 3)), draw.integers(0, 150, (150, 3, 4))
    chances = np.zeros((150, 3, 150))
    np.add.at(chances, (*np.indices(onward.shape)[:2], onward), 0.25)
    model = model_of(
        [
            [[(F(1, 4), to, int(rewards[s, a])) for to in onward[s, a].tolist()] for a in range(3)]
            for s in range(150)
        ]
    )
    peer = quantecon.markov.DiscreteDP(rewards.astype(float), chances, 0.95)
    found = optimum(model, F(95, 100), everywhere=True)
    policy = np.array([min(actions) for actions in found.optimal])
    values = peer.evaluate_policy(policy)
    assert [float(v) for v, _ in found.bounded_values] == pytest.approx(values, rel=1e-12)
    assert (rewards + 0.95 * chances @ values).max(axis=1) == pytest.approx(values, rel=1e-12)


def test_a_slow_tie_is_left_before_the_work_is_spent(monkeypatch):
    spent, spend = [], rational.Work.spend
    monkeypatch.setattr(rational.Work, "spend", lambda *a: (spent.append(a[1]), spend(*a)))
    monkeypatch.setattr(rational, "MAX_ELIMINATION", 0)
    monkeypatch.setattr(rational, "MAX_WORK", 4 * 10**7)
    assert optimum(mirrored(120), 1 - F(1, 10**13)).undecided == {0}
    assert sum(spent) < rational.MAX_WORK / 3
