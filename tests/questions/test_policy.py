"""A user's policy in every form, against linear algebra that shares no code with the product."""

import itertools
import json
import random
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from typer.testing import CliRunner

import theory
from tests.mdp.small_models import drawn, policies
from theory.cli import app
from theory.errors import InputError

gymnasium = pytest.importorskip("gymnasium")

LAKE = "gym:FrozenLake-v1"
AGENT = [1, 3, 1, 3, 0, 0, 1, 0, 3, 2, 0, 0, 0, 2, 1, 0]
MOVES = ("left", "down", "right", "up")
COUNTER = itertools.count()
ONE_HOT = np.eye(4)[AGENT]
LONG = "state,action\n" + "".join(f"{state},{action}\n" for state, action in enumerate(AGENT))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def assert_is_the_agent(result):
    judged = result.policy
    assert judged.returns == pytest.approx((0.227133,) * 2, abs=1e-6)
    assert float(judged.start_value) == pytest.approx(0.092669, abs=1e-6)
    assert judged.not_optimal == ["9", "0", "6", "2"]


def test_one_command_blames_the_training_and_draws_where(tmp_path):
    (file := tmp_path / "agent.csv").write_text(LONG)
    command = "solve", LAKE, "--gamma", "0.95", "--policy", file
    done = run(*command, "--plot", tmp_path / "map.svg")
    assert done.exit_code == 0
    assert "more because of its training than of γ = 0.95" in done.stdout.split("\n")[2]
    assert done.stdout.count("↓!") + done.stdout.count("→!") == 4
    assert done.stdout.strip().split("\n")[-1].startswith("note:")
    assert "not optimal" in (tmp_path / "map.svg").read_text()
    gated = run(*command, "--loses-at-most", "69%", "--json")
    document = json.loads(gated.stdout)
    judged = document["policy"]
    assert (gated.exit_code, document["gate"]["passed"]) == (1, False)
    assert float(Fraction(document["start_value"])) == pytest.approx(0.180472, abs=1e-6)
    assert float(judged["return"]["low"]) == pytest.approx(0.227133, abs=1e-6)
    assert float(judged["lost_to_learning"]["low"]) == pytest.approx(0.729766 - 0.227133, abs=2e-6)
    assert sorted(judged["not_optimal"]) == ["0", "2", "6", "9"]
    assert run(*command, "--loses-at-most", "70%").exit_code == 0


def test_perfect_learning_at_a_short_horizon_blames_gamma():
    perfect = theory.solve(LAKE, 0.5)
    result = theory.solve(LAKE, 0.5, q=perfect.q)
    assert "because of γ = 0.5, not because of its training" in str(result)
    assert result.policy.lost_to_learning == (0, 0)
    assert not theory.solve(LAKE, 0.5, loses_at_most=0.05)


class Agent:
    def predict(self, observation, state=None, deterministic=False):
        return np.array(AGENT[observation] if deterministic else 0), None


@pytest.mark.parametrize(
    "given",
    [
        {"policy": AGENT},
        {"policy": np.array(AGENT, float)},
        {"policy": ONE_HOT.astype(np.float32)},
        {"policy": {state: MOVES[action] for state, action in enumerate(AGENT)}},
        {"policy": {str(state): {action: 1.0} for state, action in enumerate(AGENT)}},
        {"policy": AGENT.__getitem__},
        {"policy": Agent()},
        {"q": ONE_HOT - 3},
        {"q": ONE_HOT.__getitem__},
        {"q": dict(np.ndenumerate(ONE_HOT))},
        {"q": defaultdict(float, dict.fromkeys(enumerate(AGENT), 0.5))},
        {"q": defaultdict(lambda: ONE_HOT[0], enumerate(ONE_HOT[1:], 1))},
        {"q": {state: dict(zip(MOVES, row, strict=True)) for state, row in enumerate(ONE_HOT)}},
    ],
)
def test_every_form_in_python(given):
    assert_is_the_agent(theory.solve(LAKE, 0.95, **given))


def test_every_form_of_file(tmp_path):
    pandas = pytest.importorskip("pandas")
    wide = pandas.DataFrame(ONE_HOT * 1.5 - 0.25, columns=MOVES).rename_axis("state")
    np.save(tmp_path / "a.npy", AGENT)
    np.savez(tmp_path / "b.npz", Q=ONE_HOT)
    wide.to_csv(tmp_path / "c.csv", sep=";", decimal=",")
    wide.to_excel(tmp_path / "d.xlsx")
    wide.reset_index().melt("state", var_name="Action").to_csv(tmp_path / "e.csv")
    (tmp_path / "f.csv").write_text("My agent\n\n" + LONG.upper().replace(",", "\t"))
    np.savetxt(tmp_path / "g.csv", [*enumerate(AGENT)], delimiter=",", header="state,action")
    for name in ("a.npy", "f.csv", "g.csv"):
        assert_is_the_agent(theory.solve(LAKE, 0.95, policy=tmp_path / name))
    for name in ("b.npz", "c.csv", "d.xlsx", "e.csv"):
        assert_is_the_agent(theory.solve(LAKE, 0.95, q=tmp_path / name))
    for frame in (wide, pandas.DataFrame(ONE_HOT).rename_axis("state")):
        assert_is_the_agent(theory.solve(LAKE, 0.95, q=frame))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"policy": AGENT * 4}, r"shape is \(64,\), and this model needs \(16, 4\) or \(16,\)"),
        ({"q": ONE_HOT.T}, r"shape is \(4, 16\)"),
        ({"policy": {0: "jump"}}, "state 0: the model has no action 'jump'"),
        ({"policy": {0: 3, 1: 3, 2: 3}}, "state 3: the policy can get there, and has no action"),
        ({"policy": {99: 0}}, "no state '99'"),
        ({"policy": ONE_HOT / 2}, "sum to 0.5, not 1. For action values, give `q`"),
        ({"q": ONE_HOT * np.nan}, "no value for left"),
        ({"q": ONE_HOT, "minimize": True}, "costs or rewards"),
        ({"policy": lambda seen: 1 / seen}, "failed on 0: ZeroDivisionError"),
        ({"policy": lambda _: next(COUNTER) % 4}, "draws at random"),
        ({"policy": AGENT, "q": ONE_HOT}, "not both"),
        ({"policy": "absent.csv"}, "there is no file"),
    ],
)
def test_a_faulty_policy_is_named(given, message):
    with pytest.raises(InputError, match=message):
        theory.solve(LAKE, 0.9, **given)


def test_faulty_files(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([{}]))
    np.savez(tmp_path / "pickled.npz", policy=np.array([{}]))
    (tmp_path / "twice.csv").write_text(LONG + "0,2\n")
    for name, message in (
        ("pickled.npy", "pickle"),
        ("pickled.npz", "pickled"),
        ("twice.csv", "line 18: state 0 has another entry"),
    ):
        with pytest.raises(InputError, match=message):
            theory.solve(LAKE, 0.9, policy=tmp_path / name)


def test_an_accidental_order_is_not_guessed(tmp_path):
    file = tmp_path / "fork.csv"
    file.write_text("state,action,next_state,probability,reward\na,x,b,1,1\na,y,b,1,0\n")
    with pytest.raises(InputError, match="order of this model's states is an accident"):
        theory.solve(file, 0.9, q=[[0, 1], [0, 0]])
    assert theory.solve(theory.load_model(file), 0.9, q=[[0, 1], [0, 0]]).policy.start_value == 0


def test_states_that_are_numbered_from_1_need_the_loaded_model():
    table = {1: {0: [(1, 2, 0)], 1: [(1, 2, 5)]}, 2: {0: [(1, 3, 0)], 1: [(1, 3, 1)]}}
    with pytest.raises(InputError, match="order of this model's states is an accident"):
        theory.solve(table, 0.5, policy=[1, 0, 0], start=1)
    assert (
        theory.solve(theory.load_model(table, start=1), 0.5, policy=[1, 0, 0]).policy.start_value
        == 5
    )
    assert theory.solve(table, 0.5, policy=[0, 1, 0, 0], start=1).policy.start_value == 5


class Corridor(gymnasium.Env):
    """Its observation is one array, changed in place, and its actions begin at −1."""

    observation_space = gymnasium.spaces.Box(0, 3, (1,), np.float32)
    action_space = gymnasium.spaces.Discrete(3, start=-1)

    def reset(self, *, seed=None, options=None):
        self.place = np.zeros(1, np.float32)
        return self.place, {}

    def step(self, action):
        self.place[0] = max(0, self.place[0] + action)
        return self.place, float(self.place[0] == 3), bool(self.place[0] == 3), False, {}


def test_a_function_is_shown_real_observations():
    seen = []
    result = theory.solve(Corridor, 0.5, policy=lambda observation: seen.append(observation) or 1)
    assert result.policy.start_value == Fraction(1, 4)
    assert {(item.dtype.name, item.item()) for item in seen} == {("float32", n) for n in range(3)}


class Pairs(Corridor):
    """Its states sort by `back`, which falls as `place` rises."""

    def reset(self, *, seed=None, options=None):
        return self.observed(*super().reset())

    def step(self, action):
        return self.observed(*super().step(action))

    def observed(self, place, *rest):
        return {"place": int(place[0]), "back": 3 - int(place[0])}, *rest


def test_saving_an_environment_gives_its_states_no_order(tmp_path):
    theory.load_model(Pairs).to_csv(saved := tmp_path / "saved.csv")
    for source in (Pairs, saved):
        with pytest.raises(InputError, match="order of this model's states is an accident"):
            theory.solve(source, 0.5, policy=[1, 1, 1, 0])


def test_a_default_does_not_hide_keys_that_name_no_state():
    def table(key):
        rows = {key(place): {-1: 0, 0: 0, 1: 1} for place in range(3)}
        return defaultdict(lambda: {-1: 0, 0: 0, 1: 0}, rows)

    with pytest.raises(InputError, match=r"no state '\(0, 3\)'; its states are back="):
        theory.solve(Pairs, 0.5, q=table(lambda place: (place, 3 - place)))
    named = table(lambda place: f"place={place}")
    assert theory.solve(Pairs, 0.5, q=named).policy.start_value == Fraction(1, 4)


def test_optimal_play_at_gamma_1_loses_nothing_though_its_actions_can_idle():
    asked = {"gamma": 1, "time_limit": "none", "loses_at_most": 0}
    result = theory.solve(LAKE, **asked)
    assert (result.idle_loop, result.returns.loss, result.verdict) == ("0", (0, 0), True)
    assert not theory.solve(LAKE, policy=lambda _: "up", **asked)


def evaluated(model, chances, gamma):
    size = len(model.states)
    step, reward = np.zeros((size, size)), np.zeros(size)
    for state, row in enumerate(chances):
        for action, share in row.items():
            for chance, to, paid, _ in model.transitions[state][action]:
                reward[state] += share * chance * paid
                if to is not None:
                    step[state, to] += share * chance
    within = sum(np.linalg.matrix_power(step, k) for k in range(7)) @ reward
    inverse = np.linalg.inv(np.eye(size) - gamma * step)
    return (inverse @ reward)[0], within[0], inverse[0]


@pytest.mark.parametrize("seed", range(25))
def test_a_random_policy_against_linear_algebra(seed):
    model, draw = replace(drawn(seed), time_limit=7), random.Random(seed)
    weights = [{action: draw.randint(1, 3) for action in moves} for moves in model.transitions]
    chances = [{a: Fraction(w, sum(row.values())) for a, w in row.items()} for row in weights]
    result = theory.solve(model, 0.8, policy=dict(zip(model.states, chances, strict=True)))
    judged, (value, within, visits) = result.policy, evaluated(model, chances, 0.8)
    assert float(judged.start_value) == pytest.approx(value)
    assert judged.returns == pytest.approx((within, within))
    for state, _, _, cost in judged.mistakes:
        place = model.states.index(state)
        taken = sum(p * result.q[state][model.actions[a]] for a, p in chances[place].items())
        assert cost.low == pytest.approx(visits[place] * (result.values[state] - taken))
    costs = [mistake.cost.low for mistake in judged.mistakes]
    assert costs == sorted(costs, reverse=True)
    assert sum(costs) == pytest.approx(result.start_value - judged.start_value)


@pytest.mark.parametrize("seed", range(15))
def test_ties_in_a_q_table_give_the_range_over_all_choices(seed):
    model, draw = drawn(seed), random.Random(seed)
    q = np.array([[draw.randint(0, 1) for _ in model.actions] for _ in model.states])
    tied = [
        {action for action in moves if q[state, action] == q[state, list(moves)].max()}
        for state, moves in enumerate(model.transitions)
    ]
    values = [evaluated(model, [{a: 1} for a in each], 0.8)[0] for each in policies(tied)]
    found = theory.solve(model, 0.8, q=q).policy.start_values
    assert list(map(float, found)) == pytest.approx([min(values), max(values)])


def test_a_policy_that_never_ends_has_no_total_and_fails():
    result = theory.solve("gym:CliffWalking-v1", 1, policy=lambda _: 0, loses_at_most=1)
    assert (result.policy.start_value, result.policy.returns, result.verdict) == (None, None, False)
    assert "-1 a step, for ever" in str(result)
    assert json.loads(result.to_json())["policy"]["mistakes"][0]["cost"] is None


def test_optimal_actions_that_idle_at_gamma_1_still_lose():
    result = theory.solve(LAKE, 1, policy=lambda _: "up", time_limit="none")
    assert result.policy.lost_to_learning == pytest.approx((14 / 17,) * 2)


def test_learning_is_compared_with_the_optimum_and_its_runs_are_judged(tmp_path):
    learnt = theory.learn(LAKE, gamma=[0.9, 0.99], seeds=4, steps=20_000)
    learnt.save(file := tmp_path / "runs.npz")
    each = [theory.solve(LAKE, 0.99, q=q).policy.returns.low for q in learnt.q[1]]
    judged = theory.solve(LAKE, 0.99, q=file).policy
    assert (judged.seed, judged.returns.low) == (np.argmin(each), min(each))
    assert learnt.comparisons[1].greedy_return.median == pytest.approx(np.median(each))
    assert "optimal: 0.74016" in str(learnt)
    levels = [line.get_ydata()[0] for line in learnt.plot().axes[0].lines if len(line.get_ydata())]
    assert any(level == pytest.approx(0.740165, abs=1e-6) for level in levels)
    with pytest.raises(InputError, match=r"γ = 0\.9, 0\.99"):
        theory.solve(LAKE, 0.5, q=file)


def test_gamma_is_not_blamed_for_what_only_watching_the_clock_gains():
    def judged(gamma):
        optimal = theory.solve(LAKE, gamma).optimal
        return theory.solve(LAKE, gamma, policy={s: best[0] for s, best in optimal.items()}).policy

    patient, hasty = judged(0.9999), judged(0.9)
    assert patient.lost_to_gamma.low > 0.004
    assert patient.regained_at_best_gamma == (0, 0)
    assert patient.finding() == "The policy returns as much as optimal play at any γ."
    assert hasty.regained_at_best_gamma.low == pytest.approx(0.740165 - 0.729766, abs=2e-6)
    assert "because of γ = 0.9, not because of its training" in hasty.finding()


def test_an_agent_that_loses_for_ever_is_blamed_on_its_training():
    stuck = theory.solve("gym:CliffWalking-v1", 0.9, policy=[0] * 48).policy
    assert "falls short because of its training, not because of γ" in stuck.finding()
    untrained = theory.solve("gym:CliffWalking-v1", 0.9, q=np.zeros((48, 4))).policy
    assert "may fall short because of its training" in untrained.finding()


@pytest.mark.parametrize("seed", range(5))
def test_an_agent_that_seldom_explores_is_not_taken_for_a_greedy_one(seed):
    rng = random.Random(seed)
    with pytest.raises(InputError, match="draws at random"):
        theory.solve(LAKE, 0.9, policy=lambda s: rng.randrange(4) if rng.random() < 0.02 else 1)


def test_what_lies_under_a_mask_is_not_read():
    masked = np.ma.masked_equal(ONE_HOT + 9 * np.eye(16, 4), 9)
    for q in (masked, lambda state: masked[state]):
        with pytest.raises(InputError, match="state 0: it has no value for left"):
            theory.solve(LAKE, 0.9, q=q)


def test_an_agent_gets_its_mask_by_dimension():
    class Switches(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.MultiDiscrete([2, 2])

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def action_masks(self):
            return [False, True, True, True]

        def step(self, action):
            return 0, [[1, 2], [30, 40]][action[0]][action[1]], True, False, {}

    class PrefersOff:
        def predict(self, observation, deterministic=False, action_masks=None):
            return np.reshape(action_masks, (2, 2)).argmax(axis=1), None

    assert theory.solve(Switches, 0.9, policy=PrefersOff()).policy.returns == (30, 30)
