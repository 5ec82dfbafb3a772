"""Environments as people write them: with curricula, logs, random layouts and mistakes."""

import random
import sys
from collections import deque
from fractions import Fraction

import pytest

import theory
from theory.errors import InputError

gymnasium = pytest.importorskip("gymnasium")
from theory.formats.environment import search  # noqa: E402


@pytest.fixture(autouse=True)
def smaller_budget(monkeypatch):
    monkeypatch.setattr(search, "COMPARING_CALLS", 1500)


class Corridor(gymnasium.Env):
    def __init__(self):
        self.observation_space = gymnasium.spaces.Discrete(4)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.episodes = self.total = 0
        self.broken = False

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = self.steps = 0
        self.begin()
        return self.cell, {}

    def begin(self):
        pass

    def reward(self):
        return int(self.cell == 3)

    def step(self, action):
        self.cell = max(0, self.cell + 2 * action - 1)
        self.steps += 1
        return self.cell, self.reward(), self.cell == 3, self.steps >= 8, {}


def corridor(**methods):
    return type("Changed", (Corridor,), methods)


class Curriculum(Corridor):
    def begin(self):
        self.episodes += 1

    def reward(self):
        return self.cell * (self.episodes < 50_000)


class Schedule(Corridor):
    def reward(self):
        self.total += 1
        return self.cell * (self.total < 1_000_000)


class Fragile(Corridor):
    def reward(self):
        if self.cell == 3 and self.np_random.random() < 1e-7:
            self.broken = True
        return int(self.cell == 1 and not self.broken)


@pytest.mark.parametrize(
    ("kind", "culprit"), [(Curriculum, "episodes"), (Schedule, "total"), (Fragile, "broken")]
)
def test_a_change_in_a_late_episode_is_refused(kind, culprit):
    with pytest.raises(
        InputError, match=rf"(later episode. The two differ in|keeps changing) {culprit}[ ,]"
    ):
        theory.load_model(kind)


def test_a_count_that_only_logs_is_accepted():
    logged, plain = map(theory.load_model, (corridor(begin=Curriculum.begin), Corridor))
    assert logged.transitions == plain.transitions
    assert "every reachable setting" in logged.notes[0]


@pytest.mark.parametrize(
    ("draw", "noted"),
    [
        (lambda env: env.np_random.integers(3), True),
        (lambda env: random.randrange(3), True),
        (lambda env: env.np_random, False),
        (lambda env: (env.reset(seed=1), env.np_random.integers(3)), False),
    ],
)
def test_a_draw_in_the_constructor_is_noted(draw, noted):
    def make():
        env = Corridor()
        draw(env)
        return env

    assert any("while it was made" in note for note in theory.load_model(make).notes) == noted


def shuffled(env):
    cards = deque([0, 1, 1])
    env.np_random.shuffle(cards)
    return cards[0]


@pytest.mark.parametrize(
    ("reward", "chances"),
    [
        (shuffled, {0: "1/3", 1: "2/3"}),
        (
            lambda env: env.np_random.multinomial(2, [0.2, 0.3, 0.5])[1],
            {0: "49/100", 1: "42/100", 2: "9/100"},
        ),
    ],
)
def test_draws_have_their_exact_chances(reward, chances):
    outcomes = theory.load_model(corridor(reward=reward)).transitions[0][0]
    assert {each.reward: each.probability for each in outcomes} == {
        value: Fraction(chance) for value, chance in chances.items()
    }


def test_autoreset_is_not_mistaken_for_a_step_after_the_time_limit():
    wrappers = gymnasium.wrappers
    model = theory.load_model(wrappers.Autoreset(wrappers.TimeLimit(Corridor(), 2)))
    assert model.time_limit == 2
    assert model.transitions == theory.load_model(Corridor).transitions


def test_what_step_returns_after_a_time_out_is_no_law():
    def step(self, action):
        if self.steps >= 2:
            return self.cell, 0, True, True, {}
        return *Corridor.step(self, action)[:3], self.steps >= 2, {}

    with pytest.raises(InputError, match="state 2 only as it truncates"):
        theory.load_model(corridor(step=step))


def test_an_ending_may_have_no_observation():
    def step(self, action):
        cell, *rest = Corridor.step(self, action)
        return None if cell == 3 else cell, *rest

    assert sorted(theory.load_model(corridor(step=step)).states) == ["0", "1", "2", "None"]


@pytest.mark.parametrize(
    "names", [lambda self: ["back", "on"], {0: "back", 1: "on"}, {"on": 1, "back": 0}]
)
def test_action_names_may_be_a_method_or_a_dict(names):
    assert theory.load_model(corridor(action_names=names)).actions == ("back", "on")


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"reward": lambda self: sys.exit(1)}, r"step\(0\) failed: SystemExit"),
        ({"__init__": lambda self: sys.exit(1)}, "cannot make Changed: SystemExit"),
        ({"action_names": 3}, "cannot list Changed's action names"),
        ({"get_action_meanings": lambda self: 1 / 0}, "action names: ZeroDivisionError"),
        ({"reward": lambda self: self.np_random.poisson(1)}, "Cap a count"),
        (
            {"reward": lambda self: self.np_random.choice(3, 2, False, shuffle=False)[0]},
            "shuffle=False",
        ),
    ],
)
def test_mistakes_are_named(methods, message):
    with pytest.raises(InputError, match=message):
        theory.load_model(corridor(**methods))
