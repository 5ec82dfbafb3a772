"""No figure is shown without a bound, and no answer depends on the model's size."""

import json
import random
from dataclasses import replace
from fractions import Fraction as F
from pathlib import Path

import pytest

import theory
from tests.mdp.small_models import drawn, mirrored, model_of
from theory.mdp import rational
from theory.mdp.certificates.files import write_certificate
from theory.mdp.play.behaviours import Play
from theory.mdp.solvers import certified
from theory.questions import solve as solving
from theory.questions.regions import Analysis

ROOM = Path(__file__).parents[1] / "data" / "room.grid"


def well(depth, pull=F(11, 20)):
    """A walk that is drawn to the middle, and pays 1 at its right end: half, by symmetry."""
    rows = []
    for place in range(-depth, depth + 1):
        right = F(1, 2) if not place else pull if place < 0 else 1 - pull
        after = [None if abs(to) > depth else to + depth for to in (place - 1, place + 1)]
        rows.append([[(1 - right, after[0], 0), (right, after[1], int(place == depth))]])
    return replace(model_of(rows), start={depth: F(1)})


@pytest.mark.parametrize(
    "shape", [(25, F(9, 10)), pytest.param((250,), marks=pytest.mark.deep)], ids=["steep", "wide"]
)
def test_a_return_that_floats_lose_comes_from_fractions(shape):
    model = well(*shape)
    returns = theory.solve(model, 0.99).returns
    assert (returns.optimal, returns.best, returns.loss) == ((0.5, 0.5), 0.5, (0, 0))
    (behaviour,) = theory.regions(model).behaviours
    assert (behaviour.total_reward, behaviour.chance_of_ending) == ((0.5, 0.5), (1, 1))
    assert "best return (0.5)" in str(theory.when(model, loses_at_most=0, gamma=0.99))


def test_a_return_that_fractions_cannot_afford_is_given_as_bounds(monkeypatch):
    monkeypatch.setattr(rational, "MAX_ELIMINATION", 0)
    solved, regions = theory.solve(model := well(25, F(9, 10)), 0.99), theory.regions(model)
    for shown in (solved.to_dict()["return"], regions.to_dict()["behaviours"][0]["return"]):
        assert float(shown["low"]) < 0.5 < float(shown["high"])
        assert shown["settled"] is False
    assert solved.to_dict()["best_return"] is None
    assert "between 0 and" in str(solved)
    assert "between 0 and" in str(regions)
    assert regions.plot().legends[0].get_texts()[0].get_text() == "not determined"


@pytest.mark.deep
def test_a_coin_in_the_middle_of_a_room():
    returns = theory.solve(ROOM, 0.99).returns
    assert returns.optimal == pytest.approx((5.19e22, 5.19e22), rel=1e-3)
    answer = theory.when(ROOM, reach="G", at_least=0.99, gamma=0.99)
    ((_, chance),) = answer.gate.failures
    assert chance.range.settled
    assert answer.regions is None


def patient(states):
    """`quick` pays 1 and wanders off. `safe` pays 10 after 10⁸ steps, so only near γ = 1."""
    draw, rare = random.Random(0), F(1, 10**8)
    rows = [[[(1, 2, 1)], [(1, 1, 0)]], [[(1 - rare, 1, 0), (rare, None, 10)]]]
    for _ in range(states):
        weights = [draw.getrandbits(56) + 1 for _ in range(4)]
        onward = [*(2 + draw.randrange(states) for _ in range(3)), None]
        rows.append([[(F(w, sum(weights)), to, 0) for w, to in zip(weights, onward, strict=True)]])
    return model_of(rows)


@pytest.mark.parametrize("high", [None, 0.95])
@pytest.mark.parametrize(("states", "method"), [(20, "exact"), (300, "certified")])
def test_the_best_return_is_that_of_any_discount(states, method, high):
    answer = theory.when(patient(states), loses_at_most="5%", gamma=0.9, high=high)
    assert answer.regions.method == method
    assert answer.gate.failures
    assert "best return (10)" in str(answer)


def test_within_a_time_limit_the_best_beyond_the_range_is_only_bounded():
    model = replace(model_of([[[(1, None, 1)], [(1, 1, 0)]], [[(1, None, 2)]]]), time_limit=5)
    found = certified.solve(model, high=F(2, 5))
    solved = Analysis(model, found.breakpoints, found.intervals, method="certified")
    answer = theory.when(solved, loses_at_most="5%", gamma=0.3)
    assert answer.gate.undecided
    assert "(between 1 and 2)" in str(answer)
    assert theory.when(solved, loses_at_most="60%", gamma=0.3).gate.passed


def test_a_position_is_not_taken_for_a_name():
    model = model_of([[[(1, 1, 0)]], [[(1, None, 1)]]])
    with pytest.raises(theory.InputError, match="no state '0'"):
        theory.when(model, take="0:a0")


@pytest.mark.parametrize("seed", [12, 16, 19, 22])
def test_certificates_of_huge_rewards_are_confirmed(seed, tmp_path):
    model = drawn(seed, (0, 0, 10**200, 2 * 10**200, -(10**200)))
    write_certificate(certified.solve(model), tmp_path / "huge.json")
    assert theory.recheck(model, tmp_path / "huge.json").valid


def test_a_tie_that_is_too_much_work_costs_only_its_own_state(monkeypatch):
    hard = mirrored(120)
    size = len(hard.states)
    (easy, _, _) = model_of([[[(1, size + 1, 0)], [(1, None, F(99, 100))]], [], []]).transitions
    (last,) = model_of([[[(1, None, 1)]]]).transitions
    names = *hard.states, "easy", "last"
    model = replace(hard, states=names, transitions=(*hard.transitions, easy, last))
    truth = theory.solve(model, 0.99)
    assert truth.values
    monkeypatch.setattr(rational, "MAX_ELIMINATION", 0)
    monkeypatch.setattr(rational, "MAX_WORK", 10**6)
    solved = theory.solve(model, 0.99)
    assert solved.undecided == json.loads(solved.to_json())["undecided"] == ["s0"]
    assert solved.optimal == truth.optimal
    assert solved.optimal["easy"] == ["a0", "a1"]
    assert all(
        abs(F(v) - F(truth.values[s])) <= solved.value_error for s, v in solved.values.items()
    )
    assert "Undecided in 1 state: s0" in str(solved)
    monkeypatch.setattr("theory.questions.when.suits_exact", lambda *_, **__: False)
    assert theory.when(model, take="s0:a0", gamma=0.99).gate.undecided
    assert theory.when(model, take="s1:a0", gamma=0.99).gate.passed


def test_returns_and_digits_wait_until_they_are_read(monkeypatch):
    for name in ("returns_of", "certain_digits"):
        monkeypatch.setattr(solving, name, lambda *_: pytest.fail("worked out"))
    assert theory.solve(well(600), 0.99).optimal["s0"] == ["a0"]


def awkward(seed):
    """Chances and rewards of very different sizes."""
    draw = random.Random(seed)
    size = draw.randint(2, 6)
    small = draw.choice([F(1, 3), F(1, 10**7), F(1, 10**14), F(1, 10**17), F(1, 10**330)])
    large = draw.choice([1, 10**9, 10**200, F(1, 10**310)])

    def row():
        chances = draw.choice([[1], [small, 1 - small], [small / 7, F(1, 2), F(1, 2) - small / 7]])
        places, rewards = [*range(size), *[None] * (seed % 2)], [0, 0, 0, F(1, 10), large, -large]
        return [(p, draw.choice(places), draw.choice(rewards)) for p in chances]

    model = model_of([[row() for _ in range(draw.randint(1, 2))] for _ in range(size)])
    return replace(model, start=draw.choice([{0: F(1)}, {0: small, 1: 1 - small}]))


@pytest.mark.parametrize("seed", range(40))
def test_floats_enclose_fractions_whatever_the_numbers(seed):
    play = Play.of(awkward(seed))
    figures = [(9, None, False), (9, "end", False), (None, "end", False), (None, None, True)]
    figures += [(None, frozenset({1}), False), *([(None, None, False)] if play.has_total else [])]
    for steps, event, per_step in figures:
        sub_mdp = play.sub_mdp(steps, event)
        for sign in (-1, 1):
            (rough,), (exact,) = (
                sub_mdp.bounds(sign, exactly=exactly, per_step=per_step)
                for exactly in (False, True)
            )
            assert rough.low <= exact.low == exact.high <= rough.high, (steps, event, sign)
