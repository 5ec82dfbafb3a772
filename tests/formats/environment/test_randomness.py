"""Draws from any generator, and drawing again until a value fits, against chances by hand."""

import math
import random
import sys
from collections import Counter
from fractions import Fraction as F
from random import choice

import numpy as np
import pytest
from numpy.random import default_rng, rand

from theory import InputError, load_model

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces  # noqa: E402

from theory.formats.environment import play  # noqa: E402


@pytest.fixture(autouse=True)
def fewer_real_steps(monkeypatch):
    monkeypatch.setattr(play, "CHECKING_STEPS", 100)


GENERATOR = np.random.default_rng(0)


class Toss(gymnasium.Env):
    """One step, which pays what `draw` gives."""

    shared = random.Random(0)

    def __init__(self, draw):
        self.action_space, self.draw = spaces.Discrete(1), draw
        self.dice = spaces.Dict(red=spaces.Discrete(3), pair=spaces.MultiDiscrete([2, 2]))
        self.own = {"new": np.random.default_rng(1), "old": np.random.RandomState(1)}
        self.roll = random.Random(1).randint

    def reset(self, *, seed=None, options=None):
        self.anew = np.random.RandomState(seed)
        return 0, {}

    def step(self, action):
        return 0, int(self.draw(self)), True, False, {}


def chances(draw):
    found = Counter()
    for outcome in load_model(Toss(draw)).transitions[0][0]:
        found[outcome.reward] += outcome.probability
    return [found[value] for value in range(int(max(found)) + 1)]


def shuffled(env):
    cards = [0, 1, 1]
    random.shuffle(cards)
    return cards[0]


THIRD = [F(2, 3), F(1, 3)]


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (lambda env: random.random() < 1e-9, [1 - F(1, 10**9), F(1, 10**9)]),
        (lambda env: random.uniform(1, 4) > 3, THIRD),
        (lambda env: random.randrange(0, 6, 2) == 4, THIRD),
        (lambda env: random.choices([0, 1], [0.2, 0.1])[0], THIRD),
        (lambda env: min(random.sample(range(3), 2)), THIRD),
        (lambda env: min(random.sample(range(30), 2)) == 0, [F(14, 15), F(1, 15)]),
        (shuffled, THIRD[::-1]),
        (lambda env: choice([0, 0, 1]), THIRD),
        (lambda env: rand() < 1 / 3, THIRD),
        (lambda env: np.random.randint(3) == 0, THIRD),
        (lambda env: np.random.choice(2, p=[2 / 3, 1 / 3]), THIRD),
        (lambda env: np.random.sample() < 1 / 3, THIRD),
        (lambda env: GENERATOR.integers(3) == 0, THIRD),
        (lambda env: default_rng().integers(3) == 0, THIRD),
        (lambda env: random.Random().randint(0, 2) == 0, THIRD),
        (lambda env: env.own["new"].integers(3) == 0, THIRD),
        (lambda env: env.own["old"].randint(3) == 0, THIRD),
        (lambda env: env.anew.randint(3) == 0, THIRD),
        (lambda env: env.roll(0, 2) == 0, THIRD),
        (lambda env: env.shared.getrandbits(2) == 0, [F(3, 4), F(1, 4)]),
        (lambda env: env.dice.sample()["red"] == 0, THIRD),
        (lambda env: env.dice["pair"].sample().sum(), [F(1, 4), F(1, 2), F(1, 4)]),
    ],
)
def test_any_generator_is_followed_and_left_as_it_was(draw, law):
    def positions():
        numpys = np.random.get_state()[1].tobytes(), np.random.get_state()[2]
        return random.getstate(), numpys, GENERATOR.bit_generator.state, Toss.shared.getstate()

    before = positions(), random.random, np.random.rand, np.random.RandomState, choice, GENERATOR
    assert chances(draw) == law
    assert (
        positions(),
        random.random,
        np.random.rand,
        np.random.RandomState,
        choice,
        GENERATOR,
    ) == before


def test_scipy_draws_through_the_stand_in():
    coin = pytest.importorskip("scipy.stats").bernoulli
    assert chances(lambda env: coin.rvs(1 / 3, random_state=env.np_random)) == THIRD


def test_a_function_that_was_imported_meanwhile_is_real_afterwards(tmp_path, monkeypatch):
    (tmp_path / "late_dice.py").write_text("from random import randrange")
    monkeypatch.syspath_prepend(tmp_path)
    assert chances(lambda env: __import__("late_dice").randrange(3) == 0) == THIRD
    assert {sys.modules["late_dice"].randrange(3) for _ in range(200)} == {0, 1, 2}
    del sys.modules["late_dice"]


def until_it_differs(env):
    first = second = env.np_random.choice(3, p=[0.5, 0.25, 0.25])
    while second == first:
        second = env.np_random.choice(3, p=[0.5, 0.25, 0.25])
    return second


def kept_in_an_attribute(env):
    env.cell = 4
    while env.cell > 1:
        env.cell = random.randrange(5)
    return env.cell


def counting_tries(env, most=math.inf):
    tries = 0
    while True:
        if tries > most:
            return 2
        tries += 1
        cell = (random.randrange(2), random.randrange(2))
        if cell[0]:
            continue
        return cell[1]


def gamblers_ruin(env):
    purse = 1
    while 0 < purse < 3:
        purse += 1 if random.random() < 1 / 3 else -1
    return purse == 3


def twice_in_a_for_loop(env):
    total = 0
    for _ in [None, None]:
        while (roll := random.randrange(3)) == 2:
            pass
        total += roll
    return total


def remembering_the_last_try(env):
    last, roll = 0, 2
    while roll >= 2:
        last, roll = roll, random.randrange(4)
    return last == 3


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (until_it_differs, [F(1, 3)] * 3),
        (kept_in_an_attribute, [F(1, 2)] * 2),
        (counting_tries, [F(1, 2)] * 2),
        (lambda env: counting_tries(env, 4), [F(31, 64), F(31, 64), F(1, 32)]),
        (gamblers_ruin, [F(6, 7), F(1, 7)]),
        (twice_in_a_for_loop, [F(1, 4), F(1, 2), F(1, 4)]),
        (remembering_the_last_try, [F(3, 4), F(1, 4)]),
    ],
)
def test_drawing_again_has_its_exact_chances(draw, law):
    assert chances(draw) == law


def paying_for_tries(env):
    tries = 0
    while random.random() < 0.5:
        tries += 1
    return tries


def nothing_fits(env):
    while random.randrange(2) < 2:
        pass


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (paying_for_tries, "over 200 draws"),
        (nothing_fits, "for ever"),
        (lambda env: random.gauss(0, 1), "continuous draw"),
        (lambda env: np.random.randn(), "randn, so its outcomes cannot be listed"),
        (lambda env: np.random.seed(0), "fixed number"),
        (lambda env: random.seed(0), "fixed number"),
    ],
)
def test_what_has_no_finite_list_of_outcomes_is_refused(draw, message):
    before = random.random
    with pytest.raises(InputError, match=message):
        chances(draw)
    assert random.random is before
