"""Models found by exploring `step()`, against tables, closed forms and environments that cheat."""

import os
import random
import time
from collections import Counter
from fractions import Fraction as F

import numpy as np
import pytest

from theory import InputError, load_model
from theory.formats import progress
from theory.mdp.model.names import find_states

gymnasium = pytest.importorskip("gymnasium")
from gymnasium import spaces  # noqa: E402
from gymnasium.wrappers import TimeLimit, TransformReward  # noqa: E402

from theory.formats.environment import play, search  # noqa: E402
from theory.formats.environment.branches import Branches  # noqa: E402
from theory.formats.environment.draws import Draws  # noqa: E402


@pytest.fixture(autouse=True)
def smaller_budgets(monkeypatch):
    monkeypatch.setattr(search, "COMPARING_CALLS", 1500)
    monkeypatch.setattr(play, "CHECKING_STEPS", 2000)


def laws(model):
    found = {}
    for row in model.to_dict()["transitions"]:
        law = found.setdefault((row["state"], row["action"]), Counter())
        law[row["next_state"], F(row["reward"]), row["terminated"]] += F(row["probability"])
    return found


class Walk(gymnasium.Env):
    """Cells 0 to 4, of which the last is the exit. Each hook is a function of the environment."""

    def __init__(self, pay=None, cut=None, see=None, begin=None):
        self.action_space, self.observation_space = spaces.Discrete(2), spaces.Discrete(5)
        self.pay, self.cut, self.see, self.begin = pay, cut, see, begin

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0
        if self.begin:
            self.begin(self)
        return self.see(self) if self.see else self.x, {}

    def step(self, action):
        self.action = action
        self.x = max(0, self.x + (1 if action == 1 else -1))
        reward = self.pay(self) if self.pay else 0
        cut = bool(self.cut and self.cut(self))
        return self.see(self) if self.see else self.x, reward, self.x == 4, cut, {}


class Timed(Walk):
    def reset(self, **given):
        self.t = self.streak = 0
        return super().reset(**given)

    def step(self, action):
        self.t += 1
        self.streak = self.streak + 1 if action == 0 else 0
        return super().step(action)


@pytest.mark.parametrize(
    ("env_id", "kw"),
    [
        ("FrozenLake-v1", {"success_rate": 0.7, "reward_schedule": (10, -3, 0.1)}),
        ("FrozenLake-v1", {"desc": ["SFS", "HFG"]}),
        ("CliffWalking-v1", {"is_slippery": True}),
        pytest.param("Taxi-v4", {}, marks=pytest.mark.deep),
    ],
)
def test_exploring_finds_the_published_table(env_id, kw):
    table = load_model(f"gym:{env_id}", kw=kw)
    found = load_model(gymnasium.Wrapper(gymnasium.make(env_id, **kw)))
    assert laws(found).items() <= laws(table).items()
    assert (found.actions, found.time_limit) == (table.actions, table.time_limit)
    assert found.to_dict()["start"] == table.to_dict()["start"]


def shuffled(rng):
    items = [0, 1, 2]
    rng.shuffle(items)
    return items[0]


def thirds(rng):
    u = rng.random()
    return 0 if u < 0.2 else 1 if u <= 0.7 else 2


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (thirds, [F(1, 5), F(1, 2), F(3, 10)]),
        (lambda rng: rng.uniform(-1, 3) > 0, [F(1, 4), F(3, 4)]),
        (lambda rng: 1 - rng.random() * 100 < -29, [F(3, 10), F(7, 10)]),
        (lambda rng: int(rng.random() * 2.5), [F(2, 5), F(2, 5), F(1, 5)]),
        (lambda rng: rng.random() < 1e-15, [1 - F(1, 10**15), F(1, 10**15)]),
        (lambda rng: np.float32(0.1) > rng.random(), [F(9, 10), F(1, 10)]),
        (lambda rng: (rng.random(2) < 0.5).sum(), [F(1, 4), F(1, 2), F(1, 4)]),
        (lambda rng: np.searchsorted([0.25, 1], rng.random()), [F(1, 4), F(3, 4)]),
        (lambda rng: rng.integers(0, 1, size=2, endpoint=True).max(), [F(1, 4), F(3, 4)]),
        (lambda rng: rng.choice([1, 0, 1], p=[0.1, 0.7, 0.2]), [F(7, 10), F(3, 10)]),
        (lambda rng: rng.choice(3, 2, replace=False).min(), [F(2, 3), F(1, 3)]),
        (lambda rng: rng.choice([(0, 5), (1, 5)])[0], [F(1, 2), F(1, 2)]),
        (lambda rng: rng.binomial(2, 1 / 3), [F(4, 9), F(4, 9), F(1, 9)]),
        (shuffled, [F(1, 3)] * 3),
    ],
)
def test_draws_have_their_exact_chances_and_numpys(draw, law):
    draws = Draws(Branches(repr))
    found = draws.branches.chances(lambda: int(draw(draws)))
    assert found == dict(enumerate(law))
    rng = np.random.default_rng(0)
    real = Counter(int(draw(rng)) for _ in range(2000))
    assert all(abs(real[value] / 2000 - chance) < 0.07 for value, chance in found.items())


def test_a_closure_reads_the_state_that_is_explored_and_the_instance_is_left_alone():
    env = Walk()
    env.reset(seed=3)
    env.step(1)
    before = dict(vars(env))
    model = load_model(TransformReward(env, lambda reward: env.x / 10))
    assert laws(model)["2", "1"] == {("3", F(3, 10), False): 1}
    assert vars(env) == before
    assert "every reachable setting" in model.notes[0]
    assert find_states(model, "end") == find_states(model, "4")


def test_real_play_uses_the_users_own_objects_and_leaves_them_as_they_were():
    env = Walk(pay=lambda env: env.log.append(env.x) or env.board.fill(env.x) or 0)
    log, board = env.log, env.board = ["old"], np.full(2, 7)
    positions = env.np_random.bit_generator.state, random.getstate()
    load_model(env)
    assert env.log is log
    assert env.board is board
    assert (log, list(board)) == (["old"], [7, 7])
    assert (env.np_random.bit_generator.state, random.getstate()) == positions

    env = Walk(pay=lambda env: id(env.tile) == env.address)
    env.tile = ["only the original pays"]
    env.address = id(env.tile)
    with pytest.raises(InputError, match="in a real run"):
        load_model(env)


def test_what_cannot_be_copied_does_no_harm_unless_it_is_used():
    assert laws(load_model(Walk(begin=open_feed))) == laws(load_model(Walk()))


def test_a_captured_generator_and_a_view_of_an_array_are_followed():
    env = Walk(pay=lambda env: env.view[0] * (env.rng.random() < 0.25))
    env.rng, env.whole = env.np_random, np.zeros((2, 2))
    env.view, env.begin = env.whole[1], lambda env: env.whole.fill(3)
    assert laws(load_model(env))["0", "0"] == {("0", 3, False): F(1, 4), ("0", 0, False): F(3, 4)}


VISITS = Counter()


def count_visits(env):
    VISITS[env.x] += 1
    return 0


def own_generator(env):
    env.rng = np.random.default_rng(1)


def count_episodes(env):
    env.episodes = getattr(env, "episodes", 0) + 1


def open_feed(env):
    env.feed = (price for price in range(10))


def hidden_coin(env):
    env.coin = env.np_random.random() < 1e-6


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (Timed(pay=lambda env: -env.t), r"hidden state.* t \("),
        (Timed(pay=lambda env: env.x == 4 and env.t > 50_000), r"hidden state: in state 3"),
        (TimeLimit(Timed(pay=lambda env: env.x == 4 and env.t > 990), 1000), "hidden state"),
        (Timed(pay=lambda env: env.streak == 40), r"hidden state.*streak \(\d+ and 39\)"),
        (Walk(begin=hidden_coin, pay=lambda env: env.coin and env.x == 4), r"hidden state.*coin"),
        (Walk(see=lambda env: env.x // 2), r"hidden state.* x \(0 and 1\)"),
        (Walk(begin=count_episodes, pay=lambda env: env.episodes > 20), "a later episode"),
        (Walk(pay=count_visits), "changes the global VISITS"),
        (Walk(cut=lambda env: env.x == 3), "not after a fixed number of steps"),
        (Walk(pay=lambda env: os.urandom(1) == b""), "from the system"),
        (Walk(pay=lambda env: time.time() < 0), "reads the time"),
        (
            Walk(begin=own_generator, pay=lambda env: env.rng.random() < 1e-9),
            "seeds with a fixed number",
        ),
        (Walk(pay=lambda env: env.np_random.normal()), r"np_random\.normal"),
        (Walk(pay=lambda env: 2 * env.np_random.random()), "continuous draw"),
        (Walk(pay=lambda env: np.exp(env.np_random.random())), "continuous draw"),
        (Walk(pay=lambda env: np.array([1.0, 2.0])), "no finite number. Weigh"),
        (Walk(pay=lambda env: float("nan")), "no finite number"),
        (Walk(pay=lambda env: 1 / (3 - env.x)), r"step\(1\) failed: ZeroDivisionError.*line"),
        (Walk(see=lambda env: object()), "cannot hold"),
        (Walk(begin=open_feed, pay=lambda env: next(env.feed)), "feed, which cannot be copied"),
    ],
)
def test_a_wrong_model_does_not_pass(env, message):
    with pytest.raises(InputError, match=message):
        load_model(env)


def test_a_closure_over_an_attribute_does_not_go_stale():
    env = Walk(pay=lambda env: env.where.fill(env.x) or 0)
    where = env.where = np.zeros(1)
    with pytest.raises(InputError, match="changes the variable where"):
        load_model(TransformReward(env, lambda reward: where[0]))


def test_a_closure_over_a_list_within_an_attribute_does_not_go_stale():
    env = Walk(pay=lambda env: env.log["last"].__setitem__(0, env.x) or 0)
    env.log = {"last": (last := [0])}
    with pytest.raises(InputError, match="changes the variable last"):
        load_model(TransformReward(env, lambda reward: last[0]))


def test_a_time_out_that_is_returned_as_terminated_is_named():
    class Ending(Timed):
        def step(self, action):
            seen, reward, ends, *rest = super().step(action)
            return seen, reward, ends or self.t >= 30, *rest

    with pytest.raises(InputError, match="return it as truncated"):
        load_model(Ending())


def test_rollouts_notice_wrong_frequencies():
    def pay(env):
        return env.np_random.random() < (0.5 if isinstance(env.np_random, Draws) else 0.9)

    with pytest.raises(InputError, match="other frequencies"):
        load_model(Walk(pay=pay))


@pytest.mark.parametrize("limit", [7, 123_456])
def test_truncation_by_a_clock_is_the_time_limit(limit):
    model = load_model(Timed(cut=lambda env: env.t >= limit))
    assert model.time_limit == limit
    assert laws(model) == laws(load_model(Walk()))
    assert "every reachable setting" in model.notes[0]


def test_a_state_function_reveals_what_was_hidden():
    env = Timed(pay=lambda env: env.streak >= 2)
    model = load_model(env, state=lambda env, seen: {"x": seen, "lefts": min(env.streak, 1)})
    assert laws(model)["lefts=1,x=0", "0"] == {("lefts=1,x=0", 1, False): 1}
    assert laws(model)["lefts=0,x=0", "0"] == {("lefts=1,x=0", 0, False): 1}
    assert len(find_states(model, "x=1")) == 2


def test_a_state_may_show_part_of_the_time():
    env = Timed(pay=lambda env: env.t % 2 + (env.t > 3))
    model = load_model(env, state=lambda env: (env.x, min(env.t, 3), env.t % 2))
    assert laws(model)["1,3,1", "1"] == {("2,3,0", 1, False): 1}


def test_names_masks_and_float32():
    env = Walk(pay=lambda env: np.float32(0.1), see=lambda env: np.array([env.x, 0.1], np.float32))
    env.action_space = spaces.Discrete(3, start=-1)
    env.action_masks = lambda: [env.x > 0, False, True]
    model = load_model(env)
    assert model.actions == ("-1", "0", "1")
    assert {pair for pair in laws(model) if pair[0] == "0,0.1"} == {("0,0.1", "1")}
    assert laws(model)["1,0.1", "-1"] == {("0,0.1", F(1, 10), False): 1}


def test_the_limit_on_states_and_progress(monkeypatch):
    monkeypatch.setattr(search, "MAX_STATES", 400)
    told = []
    token = progress.listener.set(told.append)
    with pytest.raises(InputError, match="limit of 400 states"):
        load_model(Timed(see=lambda env: (env.x, env.t)))
    progress.listener.reset(token)
    assert told[0].startswith("Exploring")
    assert told[-1] is None


def test_ctrl_c_stops_and_restores():
    def interrupt(env):
        raise KeyboardInterrupt

    env = Walk(pay=interrupt)
    with pytest.raises(KeyboardInterrupt):
        load_model(env)
    assert not hasattr(env, "x")


FILE = """
import gymnasium
from prices import PRICE
print("loading")
class Shop(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(1)
    def __init__(self, items=1): self.items = items
    def reset(self, seed=None, options=None): return "open", {}
    def step(self, action): return "sold", PRICE * self.items, True, False, {}
def make(items=2): return Shop(items)
def count(env, seen): return seen, env.items
shop, number = Shop(3), 5
"""


def test_a_file_gives_a_class_a_function_or_an_instance(tmp_path, capsys):
    (tmp_path / "prices.py").write_text("PRICE = 10")
    (file := tmp_path / "shop.py").write_text(FILE)
    for name, kw, reward in [("Shop", {"items": 4}, 40), ("make", {}, 20), ("shop", {}, 30)]:
        model = load_model(f"{file}:{name}", kw=kw)
        assert laws(model) == {("open", "0"): {("sold", reward, True): 1}}
    assert load_model(f"{file}:shop", state="count").states == ("open,3", "sold,3")
    assert not capsys.readouterr().out
    for spec, options, message in [
        (file, {}, "NAME; it defines Shop, make, count, shop"),
        (f"{file}:number", {}, "must be a gymnasium.Env"),
        (f"{file}:shop", {"kw": {"items": 1}}, "already made"),
        (f"{file}:Shop", {"kw": {"size": 1}}, "cannot make Shop, size=1"),
        (f"{file}:Shop", {"state": "number"}, "must be a function"),
        (f"{tmp_path}/none.py:Shop", {}, "cannot read"),
        ("example:forest", {"state": len}, "`state` has no effect"),
    ]:
        with pytest.raises(InputError, match=message):
            load_model(spec, **options)
