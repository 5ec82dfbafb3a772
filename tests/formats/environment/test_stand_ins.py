"""Attributes that keep changing: followed by a stand-in, vouched for, or refused by name."""

import json
import random
from collections import Counter, deque
from types import SimpleNamespace

import numpy as np
import pytest

import theory
from theory.errors import InputError

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import wrappers  # noqa: E402

from theory.formats.environment import play, search  # noqa: E402


@pytest.fixture(autouse=True)
def smaller_budgets(monkeypatch):
    monkeypatch.setattr(search, "COMPARING_CALLS", 400)
    monkeypatch.setattr(play, "CHECKING_STEPS", 100)


class Keeper(gymnasium.Env):
    """A corridor that keeps something. `update(kept, cell)` returns it anew, with a figure."""

    def __init__(self, make, update, pays, *, forgets=True, slip=0):
        self.observation_space = gymnasium.spaces.Discrete(4)
        self.action_space = gymnasium.spaces.Discrete(2)
        self.make, self.update, self.pays = make, update, pays
        self.kept, self.forgets, self.slip = make(), forgets, slip

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        if self.forgets:
            self.kept = self.make()
        return 0, {}

    def step(self, action):
        if self.np_random.random() >= self.slip:
            self.cell = max(0, self.cell + 2 * action - 1)
        self.kept, figure = self.update(self.kept, self.cell)
        return self.cell, self.pays(figure, self.cell), self.cell == 3, False, {}


def count(kept, cell):
    kept[cell] += 1
    return kept, kept[1]


def append(kept, cell):
    kept.append(cell)
    return kept, len(kept)


def nested(kept, cell):
    return kept, count(kept["stats"].visits, cell)[1]


def keyed(kept, cell):
    kept[len(kept), "cell"] = cell
    return kept, len(kept)


KINDS = {
    "array": (lambda: np.zeros(4), count),
    "counter": (Counter, count),
    "nested": (lambda: {"stats": SimpleNamespace(visits=[0] * 4)}, nested),
    "list": (list, append),
    "deque": (deque, append),
    "keyed": (dict, keyed),
    "text": (str, lambda kept, cell: (kept + str(cell), len(kept))),
    "sum": (float, lambda kept, cell: (kept + 0.3 * cell, kept)),
    "decay": (lambda: 1.0, lambda kept, cell: (kept * 0.9999, 1 / kept)),
}


def nothing(figure, cell):
    return 0


def observed(env, observation):
    return observation


PLAIN = (int, lambda kept, cell: (0, 0), nothing)


@pytest.mark.parametrize("forgets", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_what_grows_and_pays_late_is_refused(kind, forgets):
    env = Keeper(*KINDS[kind], lambda n, cell: int(cell == 3 and n > 20_000), forgets=forgets)
    with pytest.raises(InputError, match="keeps changing kept,"):
        theory.load_model(env if forgets else wrappers.TimeLimit(env, 20))


@pytest.mark.parametrize("kind", ["array", "nested", "keyed", "text"])
def test_the_user_may_vouch_for_the_state(kind):
    model = theory.load_model(Keeper(*KINDS[kind], nothing), state=observed)
    assert model.transitions == theory.load_model(Keeper(*PLAIN)).transitions
    assert "not every value of kept could be tried" in model.notes[0]


@pytest.mark.parametrize("nests", [False, True])
def test_vouching_does_not_hide_the_time_limit(nests):
    class Limited(Keeper):
        def reset(self, **options):
            self.t, self.clock = 0, {"t": 0}
            return super().reset(**options)

        def step(self, action):
            if nests:
                self.clock["t"] += 1
            else:
                self.t += 1
            return *super().step(action)[:3], max(self.t, self.clock["t"]) >= 70, {}

    model = theory.load_model(Limited(*KINDS["array"], nothing), state=observed)
    assert (model.time_limit, "your word" in model.notes[0]) == (70, True)


def logged(kept, cell):
    kept.append({"cell": cell})
    kept += [cell]
    return kept, 0


@pytest.mark.parametrize("forgets", [True, False])
@pytest.mark.parametrize(
    ("make", "update"),
    [
        (list, logged),
        (deque, logged),
        (int, lambda kept, cell: (kept + 1, 0)),
        (int, lambda kept, cell: (kept + np.float32(cell), 0)),
        (int, lambda kept, cell: (kept + (cell == 1), 0)),
        (float, lambda kept, cell: (0.9 * kept + np.float64(cell) / 3, 0)),
    ],
)
def test_what_is_never_read_needs_no_vouching(make, update, forgets):
    model = theory.load_model(Keeper(make, update, nothing, forgets=forgets))
    assert model.transitions == theory.load_model(Keeper(*PLAIN)).transitions
    assert "every reachable setting" in model.notes[0]


def test_statistics_within_a_wrapper_are_followed():
    env = wrappers.RecordEpisodeStatistics(wrappers.TimeLimit(Keeper(*PLAIN), 500))
    model = theory.load_model(wrappers.TransformReward(env, lambda reward: reward - 1))
    assert (model.time_limit, model.holds_for) == (500, None)
    assert "every reachable setting" in model.notes[0]


def test_a_log_is_not_read_unnoticed_by_another_name_or_under_a_bare_except():
    class Aliased(Keeper):
        def reset(self, **options):
            begun = super().reset(**options)
            self.stats = {"log": self.kept}
            return begun

        def step(self, action):
            cell, _, *rest = super().step(action)
            try:
                late = cell == 3 and len(self.stats["log"]) > 20_000
            except:  # noqa: E722
                late = False
            return cell, int(late), *rest

    with pytest.raises(InputError, match="keeps changing kept"):
        theory.load_model(Aliased(list, logged, nothing))


def clock(kept, cell):
    return kept + 1, kept + 1


def test_code_that_fails_on_a_stand_in_gets_the_true_value():
    env = Keeper(int, clock, lambda t, cell: len(json.dumps(t)) * 0)
    assert theory.load_model(wrappers.TimeLimit(env, 9)).time_limit == 9


READINGS = [
    lambda t, k: t > k,
    lambda t, k: t == k,
    lambda t, k: 1 - 0.9 * (t / 25) < k / 25,
    lambda t, k: t * 0.1 >= k / 10,
    lambda t, k: t % k == 0,
    lambda t, k: t // 3 != k // 3,
    lambda t, k: not k - t,
    lambda t, k: t in {k, 40},
    lambda t, k: np.array([t, k]).argmax() == 0,
    lambda t, k: isinstance(t, int) and min(t, k) == k,
    lambda t, k: np.float64(k) < t,
]


@pytest.mark.parametrize("reading", READINGS)
def test_a_counter_is_refused_just_if_it_matters_at_some_step(reading):
    """Against the list of all cells and times that play can reach."""
    cases = random.Random(0)
    for _ in range(12):
        limit, k, where = cases.randint(4, 25), cases.randint(1, 25), cases.randint(0, 3)

        def pays(t, cell, k=k, where=where):
            return int(cell == where and bool(reading(t, k)))

        rewards, cells, holds_for = {}, {0}, None
        for t in range(1, 60):
            for before in cells:
                for cell in (max(0, before - 1), before + 1):
                    if rewards.setdefault((before, cell), pays(t, cell)) != pays(t, cell):
                        holds_for = holds_for or t - 1
            cells = {max(0, cell + way) for cell in cells for way in (1, -1)} - {3}
        env = wrappers.TimeLimit(Keeper(int, clock, pays), limit)
        if holds_for is not None and holds_for < limit:
            with pytest.raises(InputError, match="hidden state"):
                theory.load_model(env)
        elif holds_for is not None:
            assert theory.load_model(env).holds_for == holds_for
        else:
            assert (theory.load_model(env).holds_for or 60) >= 59


def test_a_reward_at_one_late_step_is_found_only_where_play_can_be_then():
    class Swing(Keeper):
        def step(self, action):
            return super().step(int(self.cell == 0))

    assert theory.load_model(Swing(int, clock, lambda t, cell: cell == 1 and t == 10**9)).states
    with pytest.raises(InputError, match=r"kept \(1 and 999999999\)"):
        theory.load_model(Swing(int, clock, lambda t, cell: cell == 0 and t == 10**9))


@pytest.mark.parametrize("wrapper", [wrappers.NormalizeReward, wrappers.NormalizeObservation])
def test_running_statistics_are_to_be_left_out(wrapper):
    with pytest.raises(InputError, match="leave out the wrapper") as refusal:
        theory.load_model(wrapper(Keeper(int, lambda kept, cell: (0, 0), lambda n, cell: cell)))
    assert "`state`" not in str(refusal.value)


@pytest.mark.parametrize(("limit", "shown"), [(4, "0.3125"), (200, "just under 1")])
def test_no_bonus_helps_where_no_policy_ends_in_time(limit, shown):
    env = wrappers.TimeLimit(Keeper(int, lambda kept, cell: (0, 0), nothing, slip=0.5), limit)
    result = theory.when(env, ends=True, gamma=0.9, bonus="end")
    assert f"The best chance is {shown}. Ask for less with --at-least." in str(result)
    assert theory.when(env, ends=True, at_least=0.3, gamma=0.9, bonus="end")
    useless = theory.when(env, ends=True, at_least=0.3, gamma=0.9, take="0:0", bonus="end")
    assert "These aims exclude each other" in str(useless)
