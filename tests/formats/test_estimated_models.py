"""Sampling, logs, and the counts that both keep."""

import random
import re
from fractions import Fraction as F

import numpy as np
import pytest

from theory import InputError, load_model, solve

gymnasium = pytest.importorskip("gymnasium")

LOG = """state,action,reward,next_state,done
home,stay,1,home,false
home,go,0,road,false
road,go,10,shop,true
home,go,0,road,false
road,go,0,home,false
"""


class Lock(gymnasium.Env):
    """One action of each state goes on, and the other goes back to the start."""

    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, pay=lambda env: env.x == 20, see=lambda env: env.x, cut=None):
        self.pay, self.see, self.cut = pay, see, cut

    def reset(self, *, seed=None, options=None):
        self.x = self.t = self.before = 0
        return self.see(self), {}

    def step(self, action):
        self.before, self.t = self.x, self.t + 1
        self.x = self.x + 1 if action == self.x % 2 else 0
        return self.see(self), self.pay(self), self.x == 20, self.t == self.cut, {}


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "log.csv").write_text(text)
        return tmp_path / "log.csv"

    return write


def test_a_log_gives_frequencies_and_keeps_its_counts(written):
    model = load_model(written(LOG), log=True)
    assert model.states == ("home", "road", "shop")
    assert model.start == {0: 1}
    assert model.counts[:3] == ((1, 2, 2), 2, ((1, 0),))
    assert {(to, r): p for p, to, r, _ in model.transitions[1][1]} == {
        (None, 10): F(1, 2),
        (0, 0): F(1, 2),
    }
    assert solve(model, 0.9).values == pytest.approx({"home": 10, "road": 9.5})


def test_an_estimate_is_never_chosen_silently(written):
    with pytest.raises(InputError, match=r"no column probability.*`log=True`"):
        load_model(written(LOG))


@pytest.mark.parametrize(
    "changed",
    [
        LOG.replace(",", ";"),
        "My run\n\n" + LOG.replace("\n", "\n\n"),
        LOG.replace("state,action,reward,next_state,done", "Obs,Action,Reward,Next obs,Terminal"),
    ],
)
def test_a_log_as_people_save_it(written, changed):
    assert load_model(written(changed), log=True) == load_model(written(LOG), log=True)


def test_a_log_in_a_frame_or_a_workbook(written, tmp_path):
    frame = pytest.importorskip("pandas").read_csv(written(LOG))
    frame.to_excel(tmp_path / "log.xlsx", index=False)
    for source in (frame, tmp_path / "log.xlsx"):
        assert load_model(source, log=True) == load_model(written(LOG), log=True)


def test_episodes_and_time_outs_mark_starts_and_are_no_ends(written):
    rows = "1,a,x,0,b,0\n1,b,x,1,c,0\n2,b,x,1,c,1\n2,b,x,1,c,0\n"
    model = load_model(
        written("episode,state,action,reward,next_state,truncated\n" + rows), log=True
    )
    assert model.start == {0: F(1, 3), 1: F(2, 3)}
    assert model.counts.untried == ((2, 0),)


def test_shuffled_rows_name_no_start(written):
    model = load_model(
        written("state,action,reward,next_state\n" + "a,x,0,b\nc,x,1,a\n" * 9), log=True
    )
    assert not model.start_named
    assert model.counts.markov is None
    assert model.counts.starts == 0


def test_saving_keeps_the_counts(written, tmp_path):
    noisy = Lock(lambda env: random.gauss(0, 1), cut=9)
    for model in (load_model(written(LOG), log=True), load_model(noisy, sample=300)):
        model.to_csv(saved := tmp_path / "saved.csv")
        again = load_model(saved)
        assert (again.counts, again.start, again.notes) == (model.counts, model.start, model.notes)
        assert again.time_limit == model.time_limit
        assert solve(again, 0.9).start_value_interval == pytest.approx(
            solve(model, 0.9).start_value_interval
        )


def test_a_saved_estimate_cannot_pass_for_a_known_model(written, tmp_path):
    load_model(written(LOG), log=True).to_csv(saved := tmp_path / "saved.csv")
    header, first, *rows = saved.read_text().splitlines()
    with pytest.raises(InputError, match="no column count"):
        load_model(written("\n".join([header.replace("count", "probability"), first, *rows])))
    with pytest.raises(InputError, match="`log=True`"):
        load_model(written("state,action,next_state,count,reward\na,x,a,1,1"))
    with pytest.raises(InputError, match="column start has no meaning in an estimate"):
        load_model(written("\n".join([header, first, rows[0][:-1] + "1,"])))
    cut = load_model(written("\n".join([header, first, *rows[1:]])))
    assert cut.counts.untried == ((0, 1), (1, 0))


def test_steering_opens_a_lock_that_random_play_would_not():
    model = load_model(Lock(), sample=20_000)
    assert len(model.states) == 21
    assert min(model.counts.tries) >= 50


def test_sampling_is_seeded_and_leaves_all_as_it_was():
    env = Lock(lambda env: random.random() + np.random.rand())
    before = dict(vars(env)), random.getstate(), np.random.get_state()[1].tolist()
    first, again, other = (load_model(env, sample=200, seed=seed) for seed in (1, 1, 2))
    assert first == again
    assert first.transitions != other.transitions
    assert (vars(env), random.getstate(), np.random.get_state()[1].tolist()) == before


def test_the_time_limit_is_the_environments():
    assert load_model(Lock(cut=5), sample=200).time_limit == 5
    assert load_model(gymnasium.wrappers.TimeLimit(Lock(), 7), sample=200).time_limit == 7


@pytest.mark.parametrize(
    ("env", "cause"),
    [
        (Lock(see=lambda env: min(env.x, 2), pay=lambda env: env.before == 2), "the step before"),
        (Lock(see=lambda env: 0, pay=lambda env: env.t > 25, cut=50), "before|the time"),
        (Lock(pay=lambda env: random.random() < env.t / 50, cut=50), "the time"),
    ],
)
def test_hidden_state_is_found(env, cause):
    model = load_model(env, sample=5000)
    assert model.counts.markov is False
    assert re.search(f"NOT MARKOV.*({cause})", model.notes[-1])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("gym:CartPole-v1", {"sample": 500}, "hardly ever repeat"),
        ("gym:FrozenLake-v1", {"sample": 0}, "at least 1"),
        ("gym:FrozenLake-v1", {"sample": 10**9}, "past the limit"),
        ("gym:FrozenLake-v1", {"seed": 1}, "`sample`, which is not given"),
        ("gym:FrozenLake-v1", {"sample": 9, "seed": -1}, "at least 0"),
        ("gym:FrozenLake-v1", {"log": True}, "`log` has no effect"),
        ("example:reward-hacking", {"sample": 9}, "`sample` has no effect"),
    ],
)
def test_refusals(source, options, message):
    with pytest.raises(InputError, match=message):
        load_model(source, **options)


@pytest.fixture(scope="module")
def lake_log():
    """Random play on the lake, which stops after 10 steps."""
    env, rows, episode = gymnasium.make("FrozenLake-v1", max_episode_steps=10), [], 0
    state, _ = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(4, size=2000).tolist():
        after, reward, terminated, truncated, _ = env.step(action)
        rows.append((episode, state, action, reward, after, terminated, truncated))
        episode += terminated or truncated
        state = env.reset()[0] if terminated or truncated else after
    titles = ["episode", "state", "action", "reward", "next_state", "terminated", "truncated"]
    return pytest.importorskip("pandas").DataFrame(rows, columns=titles)


def test_a_time_out_is_not_taken_for_an_end(lake_log):
    assert load_model(lake_log, log=True).counts.markov
    done = lake_log.assign(terminated=lake_log.terminated | lake_log.truncated)
    with pytest.raises(InputError, match="every time-out is also marked as an end"):
        load_model(done, log=True)
    model = load_model(done.drop(columns="truncated"), log=True)
    assert model.counts.markov is False
    assert "every episode that lasts 10 steps ends there" in model.notes[-1]


def test_a_real_end_may_come_at_the_time_limit(written):
    rows = "a,x,0,a,0,0\na,x,1,goal,1,1\na,x,1,goal,1,0\n"
    log = written("state,action,reward,next_state,terminated,truncated\n" + rows)
    assert load_model(log, log=True).counts.tries == (3,)


@pytest.mark.parametrize(
    "episodes",
    [
        # Shuffled, no two neighbours belong to one episode.
        [["a,x,0,b,0", "b,x,1,end,1"]] * 40,
        # Most rows stay in b, so most begin where the row above led in any order.
        [["a,x,0,b,0", *["b,x,0,b,0"] * 20, "b,x,1,end,1"]] * 40,
    ],
)
@pytest.mark.parametrize("title", ["episode", "t"])
def test_a_shuffled_log_gives_no_wrong_start(written, episodes, title):
    rows = [f"{number},{row}" for number, steps in enumerate(episodes) for row in steps]
    header = f"{title},state,action,reward,next_state,done"
    assert load_model(written("\n".join([header, *rows])), log=True).start == {0: 1}
    for seed in range(8):
        random.Random(seed).shuffle(rows)
        assert not load_model(written("\n".join([header, *rows])), log=True).start_named
