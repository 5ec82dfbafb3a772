"""`check_learner` passes right learners, refutes wrong ones, and never refutes a slow one."""

import copy
import math
import random
import subprocess
import sys
from collections import Counter, defaultdict, deque
from functools import partial

import numpy as np
import pytest

import sim
from theory import InputError, claim, load_model, verify
from theory.witness import check_learner, to_world

pytest.importorskip("gymnasium")

# The least budget, to keep these tests quick.
check = partial(check_learner, max_steps=32_000)


def right_target(reward, gamma, later, terminated, truncated):
    return reward + gamma * max(later) * (not terminated)


def learner(
    target=right_target,
    *,
    alpha=lambda visits, step: 0.3,
    epsilon=lambda step: 0.5,
    first=lambda rng: 0.0,
    replay=False,
    drops_time_outs=False,
    blanks_ends=False,
    waits=0,
    syncs_every=None,
    late_rewards=False,
    sarsa=False,
    seed=0,
):
    def train(env, gamma, steps):
        rng = random.Random(seed)
        states, actions = int(env.observation_space.n), int(env.action_space.n)
        q = [[first(rng) for _ in range(actions)] for _ in range(states)]
        visits = [[0] * actions for _ in range(states)]
        memory = deque(maxlen=200)
        lagged = [row[:] for row in q] if syncs_every else q

        def choose(state, step):
            if rng.random() < epsilon(step):
                return int(rng.random() * actions)
            return q[state].index(max(q[state]))

        state, owed = env.reset()[0], 0
        action = choose(state, 1)
        for step in range(1, steps + 1):
            after, reward, terminated, truncated, _ = env.step(action)
            if late_rewards:
                reward, owed = owed, reward
            following = choose(after, step)
            memory.append((state, action, reward, after, terminated, truncated))
            if step > waits and not (drops_time_outs and truncated):
                s, a, r, to, *flags = rng.choice(memory) if replay else memory[-1]
                visits[s][a] += 1
                later = [q[to][following]] if sarsa else lagged[to]
                q[s][a] += alpha(visits[s][a], step) * (target(r, gamma, later, *flags) - q[s][a])
            if syncs_every and step % syncs_every == 0:
                lagged = [row[:] for row in q]
            if blanks_ends and terminated:
                q[after] = [0.0] * actions
            state, action = after, following
            if terminated or truncated:
                state, owed = env.reset()[0], 0
                action = choose(state, step)
        return q

    return train


def double_q_by_episodes(env, gamma, steps):
    """In float32, seeded once, with NaN in the rows where it never acts."""
    rng = random.Random(0)
    q = np.zeros((2, env.observation_space.n, env.action_space.n), np.float32)
    env.reset(seed=0)
    acted = set()
    for _ in range(steps // 4):
        state, over = env.reset()[0], False
        while not over:
            acted.add(state)
            action, side = rng.randrange(env.action_space.n), rng.randrange(2)
            after, reward, terminated, truncated, _ = env.step(action)
            later = 0 if terminated else q[1 - side, after, q[side, after].argmax()]
            q[side, state, action] += 0.5 * (reward + gamma * later - q[side, state, action])
            state, over = after, terminated or truncated
    return [row if s in acted else row * np.nan for s, row in enumerate(q.mean(axis=0))]


def our_own(env, gamma, steps):
    world = to_world(load_model(env))
    return sim.learn(world, gammas=[gamma], seeds=1, steps=steps, alpha=0.2).q[0, 0]


def one_over_n(visits, step):
    return 1 / visits


RIGHT = {
    "plain": learner(),
    "step sizes 1/n^0.7": learner(alpha=lambda visits, _: visits**-0.7),
    "step size 1": learner(alpha=lambda *_: 1),
    "optimistic and greedy": learner(
        alpha=lambda *_: 1, first=lambda _: 100.0, epsilon=lambda _: 0.1
    ),
    "random start, replay": learner(first=lambda rng: rng.uniform(-9, 9), replay=True),
    "drops time-outs, blanks ends": learner(drops_time_outs=True, blanks_ends=True),
    "double Q by episodes": double_q_by_episodes,
    "our own": our_own,
    "a dict of rows, on a copy": lambda env, *rest: dict(
        enumerate(learner()(copy.deepcopy(env), *rest))
    ),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_learner_holds(name):
    verdict = check(RIGHT[name])
    assert verdict
    assert verdict.evidence == "sampled"


SLOW = {
    "tiny steps": (learner(alpha=lambda *_: 1e-6), "raise `max_steps`"),
    "steps of 0.01/t": (learner(alpha=lambda _, step: 0.01 / step), "raise `max_steps`"),
    "1/n from far below": (learner(alpha=one_over_n, first=lambda _: -1e4), "raise `max_steps`"),
    "long warm-up": (learner(waits=50_000), "leaves Q at 0"),
    "rare target updates": (learner(syncs_every=50_000), "never bootstraps"),
    "never explores": (learner(epsilon=lambda _: 0), "only 0 times"),
    "stops exploring": (learner(epsilon=lambda step: 0.9**step), "explore more"),
    "ignores the budget": (lambda env, gamma, _: learner()(env, gamma, 9), "took 9 steps"),
    "SARSA that explores less and less": (
        learner(sarsa=True, alpha=lambda *_: 0.01, epsilon=lambda step: step**-0.3),
        "",
    ),
}


@pytest.mark.deep
@pytest.mark.parametrize("name", SLOW)
def test_a_slow_learner_is_undecided_and_told_why(name):
    train, why = SLOW[name]
    verdict = check(train)
    assert verdict.outcome == "undecided"
    assert not verdict
    assert why in repr(verdict)


@pytest.mark.parametrize(
    ("waiting", "why"),
    [({"waits": 50_000}, "still warming up"), ({"syncs_every": 50_000}, "target table")],
)
def test_a_learner_that_waits_is_undecided_from_any_start(waiting, why):
    verdict = check(learner(first=lambda rng: rng.uniform(-90, 90), **waiting))
    assert verdict.outcome == "undecided"
    assert why in verdict.summary


def planner(weigh):
    """Value iteration on the outcomes that it saw, weighted by `weigh` of their counts."""

    def train(env, gamma, steps):
        rng, seen = random.Random(0), defaultdict(Counter)
        q = np.zeros((env.observation_space.n, env.action_space.n))
        state = env.reset()[0]
        for _ in range(steps // 4):
            action = rng.randrange(q.shape[1])
            after, reward, terminated, truncated, _ = env.step(action)
            seen[state, action][reward, after, terminated] += 1
            state = env.reset()[0] if terminated or truncated else after
        for _ in range(12):
            for pair, counts in seen.items():
                targets = [right_target(r, gamma, q[to], ends, False) for r, to, ends in counts]
                q[pair] = weigh(targets, list(counts.values()))
        return q

    return train


def test_outcomes_weighted_by_their_counts_hold_and_it_says_what_was_checked():
    verdict = check(planner(lambda targets, counts: np.dot(targets, counts) / sum(counts)))
    assert verdict
    assert "right on average over 32 runs" in verdict.summary
    assert "settles under chance was not checked" in verdict.summary


@pytest.mark.parametrize(
    "weigh", [lambda t, _: max(t), lambda t, _: sum(t) / len(t), lambda t, n: t[n.index(max(n))]]
)
def test_wrongly_weighted_outcomes_do_not_hold(weigh):
    verdict = check(planner(weigh))
    assert verdict.outcome == "undecided"
    assert "weights the outcomes wrongly" in verdict.summary


def test_importing_theory_is_enough():
    subprocess.run(
        [sys.executable, "-c", "import theory; theory.witness.check_learner"], check=True
    )


def time_out_as_end(r, g, later, ends, cut):
    return r + g * max(later) * (not (ends or cut))


def past_the_end(r, g, later, ends, cut):
    return r + g * max(later)


def twice(r, g, later, ends, cut):
    return right_target(r, g * g, later, ends, cut)


def with_reward(change):
    return learner(lambda r, g, *rest: right_target(change(r, g), g, *rest))


def with_value(value):
    return learner(lambda r, g, later, *flags: right_target(r, g, [value(later)], *flags))


WRONG = [
    ("takes a time-out for an end", learner(time_out_as_end)),
    ("bootstraps past a real end", learner(past_the_end)),
    ("discounts twice", learner(twice)),
    ("takes a time-out for an end", learner(time_out_as_end, alpha=one_over_n)),
    ("discounts twice", learner(twice, alpha=one_over_n)),
    ("uses 0.99", learner(lambda r, _, *rest: right_target(r, 0.99, *rest))),
    ("clips rewards", with_reward(lambda r, _: max(-1, min(1, r)))),
    ("discounts the reward too", with_reward(lambda r, g: g * r)),
    ("whole numbers", with_reward(lambda r, _: int(r))),
    ("the step after it", learner(late_rewards=True)),
    ("worst next action", with_value(min)),
    ("maximum over next actions at 0", with_value(lambda later: max(0, *later))),
    ("sum of double Q", lambda *given: 2 * np.array(learner()(*given))),
]


@pytest.mark.parametrize(("mistake", "train"), WRONG, ids=[mistake for mistake, _ in WRONG])
def test_a_wrong_learner_is_refuted_and_its_mistake_named(mistake, train):
    verdict = check(train)
    assert verdict.outcome == "refuted"
    assert mistake in repr(verdict)
    environment, values = verdict.exhibits
    assert {row[0] for row in environment.rows} <= {"0", "1"}
    assert values.header[2:5] == ("Q*", "Yours, 8,000 steps", "Yours, 32,000 steps")


@pytest.mark.parametrize(
    ("mistake", "train"),
    [
        ("bootstraps past a real end", learner(past_the_end, alpha=one_over_n)),
        ("as SARSA does", learner(sarsa=True, alpha=lambda *_: 0.1, epsilon=lambda _: 0.1)),
    ],
)
def test_a_wrong_learner_that_never_stops_fails_and_its_mistake_is_named(mistake, train):
    verdict = check(train)
    assert not verdict
    assert "Q resembles a learner that" in repr(verdict)
    assert mistake in repr(verdict)


def test_it_says_when_a_mistake_matters():
    assert (
        "only where an episode ends in a state whose Q is not 0"
        in check(learner(past_the_end)).summary
    )
    assert "leaves the greedy policy" in check(with_reward(lambda r, g: g * r)).summary
    assert "matters" not in check(learner(twice)).summary


def test_no_end_of_taxi_is_acted_in_so_bootstrapping_past_it_is_harmless_from_zero():
    import gymnasium

    taxi = gymnasium.make("Taxi-v4").unwrapped
    acted_in, ends = set(), set()
    waiting = set(np.flatnonzero(taxi.initial_state_distrib))
    while waiting:
        acted_in.add(state := waiting.pop())
        for ((_, after, _, terminated),) in taxi.P[state].values():
            (ends if terminated else waiting).add(after)
        waiting -= acted_in
    assert ends
    assert not ends & acted_in


AS_DICT = {
    "rows": lambda q: dict(enumerate(np.array(q))),
    "dicts": lambda q: {np.int64(s): dict(enumerate(row)) for s, row in enumerate(q)},
    "pairs": lambda q: dict(np.ndenumerate(q)),
}


@pytest.mark.parametrize("form", AS_DICT)
def test_a_dict_gets_the_verdict_of_the_array(form):
    train = learner(twice)
    assert check(lambda *given: AS_DICT[form](train(*given))) == check(train)


def test_an_entry_that_a_dict_leaves_out_is_never_taken_for_zero():
    verdict = check(lambda *given: dict(list(enumerate(learner()(*given)))[1:]))
    assert verdict.outcome == "undecided"
    assert "Q[0, 0] is nan" in verdict.summary


def test_a_learner_that_copies_its_environment_is_judged_by_the_copy():
    def on_a_copy(train):
        return lambda env, *rest: train(copy.deepcopy(env), *rest)

    wrong = learner(time_out_as_end)
    assert check(on_a_copy(wrong)).outcome == "refuted"
    assert check(on_a_copy(wrong)) == check(wrong)


def test_a_mistake_that_only_a_drawn_environment_shows_is_shrunk():
    verdict = check(with_reward(lambda r, _: min(r, 10)))
    assert verdict.outcome == "refuted"
    assert "no known mistake" in verdict.summary
    environment, _ = verdict.exhibits
    assert {row[0] for row in environment.rows} <= {"0", "1"}
    assert "20" in [row[4] for row in environment.rows]


def test_q_star_and_the_environment_agree_with_value_iteration_on_its_table():
    from gymnasium.utils.env_checker import check_env

    from theory.draws import drawn
    from theory.witness.cases import LOTTERY, PROBES, cases
    from theory.witness.training import CaseEnv

    for case in (*PROBES, LOTTERY, *drawn(cases(), 10)):
        env = CaseEnv(case, 1, 0)
        q = np.zeros((case.observations, case.shape[1]))
        for _ in range(60):
            for s, a in np.ndindex(q.shape):
                targets = (
                    p * right_target(r, case.gamma, q[to], ends, False)
                    for p, to, r, ends in env.P[s][a]
                )
                q[s, a] = sum(targets)
        assert case.q_star == pytest.approx(q[: case.shape[0]])
    check_env(CaseEnv(PROBES[0], 1, 0), skip_render_check=True)


def steps_past_the_end(env, gamma, steps):
    env.reset()
    while True:
        env.step(0)


@pytest.mark.parametrize(
    ("train", "message"),
    [
        (None, "`train` must be a function"),
        (lambda env: None, "takes 1 positional argument"),
        (lambda *_: None, r"shape \(states, actions\), here \(3, 2\), not None"),
        (lambda *_: {"0": [1, 2]}, "a dict with '0'.* must map states, 0 to 2"),
        (lambda *_: {-1: [1, 2]}, "a dict with -1"),
        (lambda *_: {0: [1, 2, 3]}, "for each action, 0 to 1"),
        (lambda *_: {(0, 1, 2): 1.5}, r"a dict with \(0, 1, 2\).* must map states"),
        (lambda *_: {(0, 7): 1.5}, r"a dict with \(0, 7\): 1\.5\. It must map states"),
        (lambda *_: {0: 1.5}, "a dict with 0: 1.5"),
        (lambda *_: {0: [math.inf, 2]}, "returned inf"),
        (lambda *_: (np.zeros((3, 2)), [1.0]), "its tuple is no such array"),
        (lambda *_: np.zeros((2, 3)), "transpose it"),
        (lambda *_: np.zeros(3), r"not \(3,\)"),
        (learner(lambda *_: math.nan, epsilon=lambda _: 1), "returned nan for state 0, action 0"),
        (steps_past_the_end, r"call env.reset\(\)"),
        (lambda env, *_: (env.reset(), env.step(2)), "the actions are 0 to 1, not 2"),
    ],
)
def test_a_broken_learner_gets_a_clear_message(train, message):
    with pytest.raises(InputError, match=message):
        check(train)


def test_an_exception_in_a_drawn_environment_keeps_its_traceback():
    def train(env, gamma, steps):
        if env.action_space.n == 3:
            raise KeyError("mine")
        return learner()(env, gamma, steps)

    with pytest.raises(InputError, match=r"KeyError: 'mine' \(.*test_check_learner.py, line") as e:
        check(train)
    assert isinstance(e.value.__cause__, KeyError)


@pytest.mark.parametrize("max_steps", [100, 1e5, 10**9])
def test_a_bad_budget_is_refused(max_steps):
    with pytest.raises(InputError, match="`max_steps` must be a whole number from 32,000"):
        check_learner(learner(), max_steps=max_steps)


def test_it_is_a_claims_check():
    mine = claim("mine", statement="It finds Q*.", check=lambda: check(learner(twice)))
    assert verify(mine)["mine"].verdict.outcome == "refuted"


def test_without_gymnasium_it_says_what_to_install():
    code = (
        "import sys, theory.witness as w; sys.modules['gymnasium'] = None; w.check_learner(print)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "InputError: `check_learner` needs Gymnasium" in done.stderr
