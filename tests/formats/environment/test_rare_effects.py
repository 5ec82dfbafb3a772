"""Effects that show only where random play does not go, so that exploring alone must find them."""

import copy
import functools
import random
import sys
import threading
from fractions import Fraction
from time import time as seconds
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

import theory
from theory.errors import InputError

gymnasium = pytest.importorskip("gymnasium")

LAST = 8
HALF = Fraction(1, 2)
COIN = {0: HALF, 1: HALF}


class Lock(gymnasium.Env):
    """A combination lock. `pay(env)` is the reward for opening it, and `move(env)` runs always."""

    def __init__(self, pay, move=None, begin=None, **attributes):
        self.observation_space = gymnasium.spaces.Discrete(LAST + 2)
        self.action_space = gymnasium.spaces.Discrete(4)
        vars(self).update(attributes, pay=pay, move=move, begin=begin)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps = 0, np.int64(0)
        if self.begin:
            self.begin(self)
        return 0, {}

    def step(self, action):
        self.cell, self.steps = self.cell + 1 if action == 1 else 0, self.steps + 1
        if self.move:
            self.move(self)
        opened = self.cell > LAST
        return self.cell, int(self.pay(self)) if opened else 0, opened, False, {}


SERIAL = (number for number in range(10**6))
GUARDED = SimpleNamespace(lock=threading.Lock(), wins=0)
SETTINGS = ModuleType("settings")
SETTINGS.wins = 0
CAME_CLOSE = False


def guarded_wins(env):
    GUARDED.wins += 1
    return GUARDED.wins > 3000


def module_wins(env):
    env.settings.wins += 1
    return env.settings.wins > 3000


def own_wins(env):
    own_wins.wins = getattr(own_wins, "wins", 0) + 1
    return own_wins.wins > 3000


def default_wins(env, *, wins=[]):  # noqa: B006
    wins.append(1)
    return len(wins) > 3000


def first_win(env):
    globals()["HAS_WON"] = True
    return 0


def come_close(env):
    global CAME_CLOSE
    CAME_CLOSE = env.cell == 5


@functools.cache
def layout():
    return random.randint(0, 1)


@functools.cache
def scores():
    return [0]


def cached_wins(env):
    scores()[0] += 1
    return scores()[0] > 3000


@functools.cache
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Loaded(random.Random):
    def random(self):
        return 0.0


def redrawn(env):
    while (drawn := random.randrange(3)) == 2:
        pass
    return drawn


def redrawn_uniform(env):
    while (drawn := random.random()) > 0.5:
        pass
    return drawn < 0.25


def despite_everything(pay):
    def guarded(env):
        try:
            return pay(env)
        except:  # noqa: E722
            return 7

    return guarded


def peek(env):
    return (copy.deepcopy(env.np_random).random() < 0.5) == (env.np_random.random() < 0.5)


REFUSED = [
    (Lock(lambda env: next(SERIAL) > 3000), "changes the global SERIAL"),
    (Lock(guarded_wins), "changes the global GUARDED"),
    (Lock(module_wins, settings=SETTINGS), "changes settings.wins"),
    (Lock(own_wins), "changes own_wins.__dict__"),
    (Lock(default_wins), "changes a default argument of default_wins"),
    (Lock(first_win), "changes a global"),
    (Lock(lambda env: 1, come_close), "changes the global CAME_CLOSE"),
    (Lock(lambda env: layout()), "the cache of layout"),
    (Lock(cached_wins), "the cache of scores"),
    (Lock(lambda env: env.steps * 10_000 > 5e6), "hidden state"),
    (Lock(lambda env: env.dice.random() < 0.5, dice=Loaded()), "draws from a Loaded"),
    (Lock(peek), "a generator that it copies"),
    (Lock(despite_everything(lambda env: env.np_random.normal() > 0)), "uses np_random.normal"),
    (
        Lock(lambda env: random.SystemRandom().random() < 1e-6, lambda env: random.randrange(9)),
        "randomness from the system",
    ),
    (Lock(lambda env: seconds() < 0, lambda env: random.randrange(9)), "count steps, not seconds"),
]


@pytest.mark.parametrize(("env", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_it_is_refused_by_name(env, cause):
    with pytest.raises(InputError, match=cause):
        theory.load_model(env)
    assert (GUARDED.wins, SETTINGS.wins, CAME_CLOSE, layout.cache_info().currsize) == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("pay", "law"),
    [
        (lambda env: fibonacci(40), {102_334_155: 1}),
        (despite_everything(redrawn), COIN),
        (redrawn_uniform, COIN),
        (lambda env: isinstance(random.random(), float), {1: 1}),
        (lambda env: ~(env.np_random.random(2)[0] < 0.5), COIN),
        (lambda env: ~(random.random() * np.float64(2) < 1), COIN),
        (
            lambda env: (random.random() < np.float64(0.5)) + (random.random() < np.float64(0.5)),
            {0: HALF / 2, 1: 3 * HALF / 2},
        ),
        (lambda env: env.np_random.permutation(np.array([[0, 1], [2, 3]]), axis=1)[0, 0], COIN),
    ],
)
def test_the_reward_has_its_true_law(pay, law):
    model = theory.load_model(Lock(pay))
    found = {}
    for outcome in model.transitions[model.states.index(str(LAST))][1]:
        found[outcome.reward] = found.get(outcome.reward, 0) + outcome.probability
    assert found == law


def test_a_draw_by_pytorch_is_refused(monkeypatch):
    position = np.zeros(1)
    torch = ModuleType("torch")
    torch.get_rng_state, torch.rand = (
        position.copy,
        functools.partial(np.add, position, 1, position),
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    with pytest.raises(InputError, match="draws through a library"):
        theory.load_model(Lock(lambda env: env.torch.rand()[0] < 0, torch=torch))


def fall_if_they_differ(env):
    env.cell *= (env.first.random() < 0.5) == (env.second.random() < 0.5)


@pytest.mark.parametrize("make", [random.Random, np.random.default_rng, np.random.RandomState])
def test_generators_with_one_seed_are_not_independent(make):
    with pytest.raises(InputError, match="two generators with one seed"):
        theory.load_model(Lock(lambda env: 1, fall_if_they_differ, first=make(1), second=make(1)))
    theory.load_model(Lock(lambda env: 1, fall_if_they_differ, first=make(1), second=make(2)))


def test_real_play_keeps_np_random_in_step_with_its_twin():
    env = Lock(lambda env: 1, fall_if_they_differ, first=np.random.default_rng(1))
    env.reset(seed=1)
    env.second = env.np_random
    with pytest.raises(InputError, match="had other frequencies"):
        theory.load_model(env)
