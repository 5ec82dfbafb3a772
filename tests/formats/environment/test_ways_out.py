"""Each refusal names a way out. Here it is taken, and gives the right value."""

import random
import time
from fractions import Fraction as F

import numpy as np
import pytest

import theory
from theory import InputError, load_model

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces, wrappers  # noqa: E402

from theory.formats.environment import branches, play, search  # noqa: E402


@pytest.fixture(autouse=True)
def smaller_budgets(monkeypatch):
    monkeypatch.setattr(search, "COMPARING_CALLS", 300)
    monkeypatch.setattr(search, "MAX_STATES", 300)
    monkeypatch.setattr(branches, "MAX_BRANCHES", 300)
    monkeypatch.setattr(play, "CHECKING_STEPS", 200)


class Hall(gymnasium.Env):
    """Action 1 goes on, and action 0 waits. The exit, two cells away, pays `pay(env)`."""

    observation_space = spaces.Discrete(3)

    def __init__(self, pay=lambda env: 1, **changes):
        self.pay, self.action_space, self.episodes = pay, spaces.Discrete(2), 0
        self.begin = self.moved = self.cut = self.over = lambda env: False
        self.see = lambda env: env.x
        vars(self).update(changes)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.t = 0
        self.episodes += 1
        self.begin(self)
        return self.see(self), {}

    def step(self, action):
        self.x, self.t = self.x + int(action), self.t + 1
        self.moved(self)
        reward = self.pay(self) if self.x == 2 else 0
        return self.see(self), reward, self.x == 2 or self.over(self), self.cut(self), {}


def sets(name, make):
    return lambda env: setattr(env, name, make(env))


def given(env, state):
    return {"spec": env, "state": state}


class Seeded(gymnasium.Wrapper):
    def reset(self, **_):
        return self.env.reset(seed=0)


class Barred(Hall):
    def step(self, action):
        assert not self.cut(self), "the episode is over"
        return super().step(action)


def counting_tries(env):
    for _ in range(1000):
        if roll := env.np_random.integers(3):
            return roll


def only_real(generator):
    if not isinstance(generator, np.random.Generator):
        raise TypeError(f"{generator!r} is no generator")


def never_fits(env, sides=2):
    while (roll := random.randrange(sides)) < 2:
        pass
    return roll


def layout(env):
    return 1 + 0 * int(env.np_random.integers(9, size=9).sum())


def visit(env):
    env.visits[env.x] += 1


SHARED = [0, 0, 0]
CARD = {"begin": sets("card", lambda env: env.np_random.integers(2)), "pay": lambda env: env.card}
VISITS = {"begin": sets("visits", lambda env: [0, 0, 0]), "moved": visit}
LATE = {"pay": lambda env: 1 - env.t / 10}
LATE_EXIT = wrappers.TimeLimit(Hall(lambda env: int(env.t < 9)), 5)
CONTINUOUS = {"action_space": spaces.Box(0, 1, ())}
TWO_REWARDS = {"pay": lambda env: np.array([1, 2])}

# The words of the way out, what is refused, what follows the advice, and what its exit pays.
WAYS_OUT = [
    ("returns all that matters", Hall(**CARD), given(Hall(**CARD), lambda e: (e.x, e.card)), "1/2"),
    (
        "returns all that matters",
        wrappers.TimeLimit(Hall(**LATE), 6),
        given(wrappers.TimeLimit(Hall(**LATE), 6), lambda env: (env.x, env.t)),
        "0.8",
    ),
    (
        "take that dependence out",
        Hall(**LATE),
        wrappers.TransformReward(wrappers.TimeLimit(Hall(**LATE), 9), lambda r: int(r > 0)),
        1,
    ),
    ("return it as truncated", Hall(over=lambda e: e.t >= 9), Hall(cut=lambda e: e.t >= 9), 1),
    ("return observation", Hall(**VISITS), given(Hall(**VISITS), lambda env, seen: seen), 1),
    ("Return terminated=True", Hall(cut=lambda e: e.x == 1), Hall(over=lambda e: e.x == 1), 0),
    (
        "an outermost TimeLimit",
        Barred(cut=lambda env: env.t >= 1, see=lambda env: env.x),
        wrappers.TimeLimit(Barred(), 1),
        1,
    ),
    (
        "within that",
        {"spec": LATE_EXIT, "time_limit": 9},
        {"spec": LATE_EXIT, "time_limit": 8},
        1,
    ),
    (
        "at one stage",
        Hall(lambda env: env.episodes < 3),
        Hall(lambda env: env.episodes < 3, begin=sets("episodes", lambda env: 0)),
        1,
    ),
    (
        "lengthen the environment's own",
        given(wrappers.TimeLimit(Hall(**LATE), 3), lambda e: (e.x, e.t)) | {"time_limit": 6},
        given(wrappers.TimeLimit(Hall(**LATE), 6), lambda e: (e.x, e.t)),
        "0.8",
    ),
    ("leave out the wrapper", wrappers.NormalizeReward(Hall()), Hall(), 1),
    (
        "without what has no effect",
        Hall(see=lambda e: (e.x, e.t)),
        given(Hall(see=lambda e: (e.x, e.t)), lambda env: env.x),
        1,
    ),
    (
        r"random\(\) < p",
        Hall(lambda e: round(e.np_random.random())),
        Hall(lambda e: e.np_random.random() < 0.5),
        "1/2",
    ),
    ("replaced by its mean", Hall(lambda env: 3 + random.gauss(0, 1)), Hall(lambda env: 3), 3),
    (
        "Cap a count",
        Hall(lambda e: e.np_random.geometric(0.5)),
        Hall(lambda e: e.np_random.choice(3, p=[0, 0.5, 0.5])),
        "3/2",
    ),
    (
        "among those that fit",
        Hall(counting_tries),
        Hall(lambda e: e.np_random.choice([1, 2])),
        "3/2",
    ),
    (r"reset\(seed=0\) in a wrapper", Hall(begin=layout), Seeded(Hall(begin=layout)), 1),
    ("some value fits", Hall(never_fits), Hall(lambda env: never_fits(env, 3)), 2),
    (
        "Seed only in the constructor",
        Hall(lambda e: e.rng.integers(2), begin=sets("rng", lambda e: np.random.default_rng(0))),
        Hall(lambda e: e.rng.integers(2), rng=np.random.default_rng(0)),
        "1/2",
    ),
    (
        r"choice\(values, p=chances\)",
        Hall(lambda e: only_real(e.np_random)),
        Hall(lambda e: e.np_random.choice([0, 4], p=[0.75, 0.25])),
        1,
    ),
    (
        "spawn.* integers or choice",
        Hall(lambda e: e.np_random.spawn(1)[0].integers(2)),
        Hall(lambda e: e.np_random.integers(2)),
        "1/2",
    ),
    (
        "Draw from self.np_random",
        Hall(lambda e: time.time_ns() % 2),
        Hall(lambda e: e.np_random.integers(2)),
        "1/2",
    ),
    (
        "one value at a time",
        Hall(lambda e: e.np_random.multinomial(1, [0.5, 0.5], 2)[:, 0].sum()),
        Hall(lambda e: sum(e.np_random.multinomial(1, [0.5, 0.5])[0] for _ in "ab")),
        1,
    ),
    (
        "shuffle=False.* integers or choice",
        Hall(lambda e: e.np_random.choice(3, 2, False, shuffle=False).sum()),
        Hall(lambda e: e.np_random.choice(3, 2, False).sum()),
        2,
    ),
    (
        "in attributes of the environment",
        Hall(moved=lambda env: SHARED.append(0)),
        Hall(begin=sets("log", lambda env: []), moved=lambda env: env.log.append(0)),
        1,
    ),
    (
        "only plain data",
        Hall(lambda e: next(e.prices), begin=sets("prices", lambda e: (p for p in [5]))),
        Hall(lambda e: e.prices[0], prices=[5]),
        5,
    ),
    (
        "Weigh several into one",
        Hall(**TWO_REWARDS),
        wrappers.TransformReward(Hall(**TWO_REWARDS), np.sum),
        3,
    ),
    (
        "ActionWrapper",
        Hall(**CONTINUOUS),
        wrappers.TransformAction(Hall(**CONTINUOUS), float, spaces.Discrete(2)),
        1,
    ),
    ("set its action_space", Hall(action_space=None), Hall(), 1),
    (
        "returns numbers, text",
        Hall(see=lambda e: object()),
        given(Hall(see=lambda e: 0), lambda env: env.x),
        1,
    ),
]


def loaded(source):
    return load_model(**source) if isinstance(source, dict) else load_model(source)


@pytest.mark.parametrize(("advice", "refused", "mended", "pays"), WAYS_OUT)
def test_the_way_out_works(advice, refused, mended, pays):
    with pytest.raises(InputError, match=advice):
        loaded(refused)
    assert F(theory.solve(loaded(mended), gamma=0.5).to_dict()["start_value"]) == F(pays) / 2


@pytest.mark.parametrize(
    ("refused", "pays"),
    [
        (Hall(**CARD), 0.5),
        (Hall(lambda env: 3 + random.gauss(0, 1)), 3),
        (Hall(counting_tries), 1.5),
        (Hall(lambda e: next(e.prices), begin=sets("prices", lambda e: (p for p in [5]))), 5),
    ],
)
def test_sampling_is_a_way_out(refused, pays):
    with pytest.raises(InputError, match="`sample="):
        load_model(refused)
    found = theory.solve(refused, gamma=0.5, sample=4000)
    low, high = found.start_value_interval
    assert low < pays / 2 < high
    assert found.start_value == pytest.approx(pays / 2, rel=0.1)
