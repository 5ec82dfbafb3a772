import random
from fractions import Fraction as F

import mpmath
import pytest

from theory import InputError, load_model
from theory.cli.options import parse_kw
from theory.formats.builder import Row, build_model
from theory.formats.reading import read_float
from theory.mdp.model.names import find
from theory.treasure import models


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        (0.33333333333333337, F(1, 3)),
        (0.3333333333333333, F(1, 3)),
        (0.09999999999999998, F(1, 10)),
        (0.009999999999999787, F(1, 100)),
        (-1000 / 3, F(-1000, 3)),
        (2.0000000000000003e-10, F(2, 10**10)),
        (1 - 0.9999999, F(1, 10**7)),
    ],
)
def test_noise_is_read_as_the_simple_number(value, meant):
    assert read_float(value) == (meant, True)


def test_other_floats_are_left_alone():
    draw = random.Random(0)
    arbitrary = [draw.random() * 10.0 ** draw.randint(-20, 20) for _ in range(5000)]
    for value in (0.0, 2e-10, 1 - 2e-10, 0.333333, 5e-324, 1.7e308, *arbitrary):
        assert read_float(value) == (F(repr(value)), False)


def build(*rows, **options):
    return build_model([Row(*row) for row in rows], states="abc", actions=["go"], **options)


def test_duplicates_stay_and_impossible_outcomes_go():
    model = build((0, 0, 1, 0.5, 1), (0, 0, 1, "1/2", 2), (0, 0, 2, 0.0, 3), (1, 0, 2, 1, 0, True))
    assert model.transitions == (
        {0: ((F(1, 2), 1, 1, None), (F(1, 2), 1, 2, None))},
        {0: ((1, None, 0, 2),)},
        {},
    )
    assert model.start == {0: F(1, 2), 1: F(1, 2)}
    assert model.notes == ()


def test_a_near_miss_is_scaled_and_noted():
    model = build(*[(0, 0, to, "0.333333", 0) for to in range(3)])
    assert [outcome.probability for outcome in model.transitions[0][0]] == [F(1, 3)] * 3
    assert "1e-06 (state a, action go)" in model.notes[0]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((0, 0, 1, 0.9999, 0), "state a, action go: the probabilities sum to 0.9999"),
        ((0, 0, 1, 0, 0), "every state is terminal"),
        ((0, 0, 1, -1, 0), "negative"),
        ((0, 0, 1, 1, float("nan")), "reward must be a finite"),
        ((0, 0, -1, 1, 0), "no state -1"),
        ((3, 0, 1, 1, 0), "no state 3"),
    ],
)
def test_bad_rows_are_named(row, message):
    with pytest.raises(InputError, match=message):
        build(row)


def test_a_terminal_state_is_no_start():
    with pytest.raises(InputError, match="state b is terminal"):
        load_model(build((0, 0, 1, 1, 0)), start="b")


def test_numbers_name_states_only_where_they_cannot_mislead():
    assert find(("left", "down"), "1", what="action") == 1
    assert find(("1", "2"), 1, what="state") == 0
    with pytest.raises(InputError, match="no state '0'"):
        find(("1", "2"), 0, what="state")


def test_treasure_specs():
    assert load_model("treasure-loop:n=3,r_max=7.5") == models.continuing(3, F(15, 2))
    free = load_model("treasure:n=3,r_max=2,charge_last_step=false")
    assert free == models.episodic(3, F(2), charge_last_step=False)
    model = load_model("treasure-loop:n=1,r_max=5e", start=1, time_limit="1e2")
    assert (model.start, model.time_limit) == ({1: 1}, 100)
    with mpmath.workdps(60):
        assert abs(model.transitions[1][0][0].reward - F(str(5 * mpmath.e))) < 1e-29
    assert "rounded" in model.notes[0]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("treasure:n=4", "needs n and r_max"),
        ("treasure:n=4,rmax=2", "not 'rmax'"),
        ("treasure:n=4,n=5,r_max=2", "twice"),
        ("treasure:n=4.5,r_max=2", "whole number"),
        ("treasure:n=1e9,r_max=2", "from 1 to"),
        (7, "a model is"),
    ],
)
def test_bad_specs_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        load_model(spec)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("false", False),
        ("8x8", "8x8"),
        ("1/4", 0.25),
        ("(10,-1,0.5)", (10, -1, 0.5)),
        ("[SF,HG]", ["SF", "HG"]),
        ('["SF", "HG"]', ["SF", "HG"]),
        ("print(1)", "print(1)"),
    ],
)
def test_kw_values(text, value):
    assert parse_kw([f"x={text}"]) == {"x": value}


@pytest.mark.parametrize("pairs", [["x"], ["=1"], ["x=(1,"], ["x=1", "x=2"]])
def test_bad_kw(pairs):
    with pytest.raises(InputError, match="--kw"):
        parse_kw(pairs)
