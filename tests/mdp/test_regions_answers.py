"""The solver against stored answers, and against QuantEcon either side of each break point."""

import json
from fractions import Fraction
from functools import cache
from itertools import pairwise

import pytest

from tests.mdp.small_models import MODELS
from tests.oracles.quantecon_form import discrete_dp
from theory import load_model
from theory.exact.algebraic import between
from theory.mdp.regions import Interrupted
from theory.mdp.solvers.exact import solve

ANSWERS = json.loads((MODELS / "answers.json").read_text())
SLOW = ("lake16", "sparse_500")


@cache
def solved(name):
    return solve(load_model(MODELS / f"{name}.csv"))


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=pytest.mark.deep) if name in SLOW else name for name in ANSWERS],
)
def test_stored_answers(name):
    points = solved(name).breakpoints
    assert [point.kind for point in points] == [answer["kind"] for answer in ANSWERS[name]]
    for point, answer in zip(points, ANSWERS[name], strict=True):
        last_place = Fraction(1, 10 ** (len(answer["gamma"]) - 2))
        assert abs(Fraction(point.gamma.decimal(32)) - Fraction(answer["gamma"])) <= 2 * last_place
        assert point.lower <= point.gamma <= point.upper <= point.lower + Fraction(1, 10**9)
    assert all(a.upper < b.lower for a, b in pairwise(points))


@pytest.mark.parametrize(
    ("name", "kw", "count", "blackwell"),
    [
        ("FrozenLake-v1", {}, 2, "0.97831645914332193811"),
        ("FrozenLake8x8-v1", {}, 25, "0.99991960067730357803"),
        ("CliffWalking-v1", {}, 0, "0"),
        ("Taxi-v4", {}, 0, "0"),
        pytest.param(
            "Taxi-v4", {"is_rainy": True}, 3, "0.90617208363446189390", marks=pytest.mark.deep
        ),
    ],
)
def test_gymnasium(name, kw, count, blackwell):
    regions = solve(load_model(f"gym:{name}", kw=kw))
    assert len(regions.breakpoints) == count
    assert Fraction(regions.blackwell.decimal(20)) == Fraction(blackwell)


@pytest.mark.parametrize("name", ["forest3", "frozenlake4", "russell_norvig_4x3", "sparse_200"])
def test_quantecon_changes_its_policy_at_each_break_point(name):
    regions = solved(name)
    problem = discrete_dp(regions.model, 0.5)
    for place, point in enumerate(regions.breakpoints):
        left, right = regions.intervals[place : place + 2]
        for side, other, shift in ((left, right, -1e-6), (right, left, 1e-6)):
            problem.beta = float(point.gamma) + shift
            policy = problem.solve(method="policy_iteration").sigma
            assert all(policy[state] in best for state, best in enumerate(side.optimal) if best)
            assert any(policy[state] not in other.optimal[state] for state in point.states)


def test_a_switch_that_play_never_meets_is_off_the_path():
    model = load_model(MODELS / "unreachable_switch.csv", start="s")
    assert [(p.gamma, p.on_path) for p in solve(model).breakpoints] == [
        (Fraction(1, 2), True),
        (Fraction(9, 10), False),
    ]


def test_ctrl_c_keeps_what_is_certain():
    def interrupt(gamma):
        if gamma > 0.8:
            raise KeyboardInterrupt

    whole = solved("frozenlake8")
    with pytest.raises(Interrupted) as stopped:
        solve(whole.model, progress=interrupt)
    certain = stopped.value.certain
    end = certain.intervals[-1].end
    assert Fraction(3, 4) < end < Fraction(9, 10)
    assert [p.gamma for p in certain.breakpoints] == [
        p.gamma for p in whole.breakpoints if p.gamma < end
    ]
    last = certain.intervals[-1]
    assert last.optimal == whole.optimal_at(between(last.start, end))
