import json
from dataclasses import replace
from fractions import Fraction

import pytest
from typer.testing import CliRunner

import theory
from theory.cli import app
from theory.formats.builder import Row, build_model
from theory.mdp.regions import Interrupted, Regions

TREASURE = "treasure:n=4,r_max=1845/256"  # the gain is exactly 0 at γ = 4/5


def farsighted(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def streams(*choices):
    """Action i at the start earns the rewards `choices[i]`, one a step, and then play ends."""
    rows, size = [], 1
    for action, rewards in enumerate(choices):
        states = [0, *range(size, size + len(rewards) - 1), None]
        size += len(rewards) - 1
        rows += [
            Row(states[step], 0 if step else action, states[step + 1], 1, reward)
            for step, reward in enumerate(rewards)
        ]
    names = [f"s{state}" for state in range(size)]
    return build_model(rows, states=names, actions=[f"a{i}" for i in range(99)], start={0: 1})


def ends(spans):
    return [float(end) for span in spans for end in (span.start, span.end)]


def intervals(result):
    return [each for each in result.behaviours if not each.span.is_point]


@pytest.fixture
def lake():
    pytest.importorskip("gymnasium")
    return "gym:FrozenLake-v1"


@pytest.mark.parametrize(
    ("limit", "chances"),
    [("none", [0.45070, 0.78049, 0.82353]), (None, [0.44660, 0.72977, 0.74016])],
)
def test_frozen_lake_reaches_the_goal(lake, limit, chances):
    found = intervals(theory.regions(lake, time_limit=limit))
    assert [each.total_reward.high for each in found] == pytest.approx(chances, abs=5e-6)
    assert ends(b.span for b in found)[1:5:2] == pytest.approx([0.808783, 0.978316], abs=1e-6)


def test_the_time_limit_counts_unless_it_is_removed(lake):
    eventually = theory.when(lake, reach=15, at_least=0.75, time_limit="none")
    assert ends(eventually.intervals) == pytest.approx([0.808783, 1], abs=1e-6)
    assert theory.when(lake, reach=15, at_least=0.75).intervals == ()
    timed = theory.when(lake, reach=15, at_least=0.735)
    assert ends(timed.intervals) == pytest.approx([0.978316, 1], abs=1e-6)


def test_when_takes_a_time_limit_as_other_commands_do():
    arguments = "when", "example:reward-hacking", "--ends", "--json"
    plain, cut, within = (
        json.loads(farsighted(*arguments, *more).stdout)
        for more in ([], ["--time-limit", "1"], ["--within", "1"])
    )
    assert (cut["time_limit"], within["time_limit"]) == (1, plain["time_limit"])
    assert plain["intervals"] != cut["intervals"] == within["intervals"] == cut["within_time_limit"]


def test_a_symbol_on_one_cell_can_be_the_start():
    assert theory.load_model("example:key-detour", start="S") == theory.load_model(
        "example:key-detour"
    )
    with pytest.raises(theory.InputError, match="several states"):
        theory.load_model("example:key-detour", start=".")


def test_a_chance_is_compared_exactly(lake):
    lake = theory.load_model(lake, time_limit="none")
    assert theory.when(lake, reach=15, at_least="14/17").intervals
    above = theory.when(lake, reach=15, at_least=Fraction(14, 17) + Fraction(1, 10**30), gamma=0.99)
    assert (above.intervals, above.gate.passed, above.gate.suggestion) == ((), False, None)


def test_the_blackwell_policy_is_not_the_best_within_a_time_limit(lake):
    result = theory.regions(lake, kw={"map_name": "8x8"}, time_limit=200)
    best = theory.when(result, loses_at_most=0)
    assert "within 200 steps (0.89357)" in str(best)
    assert ends(best.intervals) == pytest.approx([0.993502, 0.995737], abs=1e-6)
    assert result.behaviours[-1].total_reward.high == pytest.approx(0.88565, abs=5e-6)


def test_a_reward_for_staying_alive(lake):
    options = ["--kw", "is_slippery=False", "--kw", "reward_schedule=(10,0,1)", "--ends", "--json"]
    result = farsighted("when", lake, *options, "--gamma", "0.99")
    document = json.loads(result.stdout)
    (span,) = document["intervals"]
    assert (span["from"], Fraction(span["to"]), span["to_included"]) == (
        "0",
        Fraction(9, 10),
        False,
    )
    assert (result.exit_code, document["gate"]["suggestion"]) == (1, "0.8")
    assert [farsighted("when", lake, *options, "--gamma", g).exit_code for g in (0.8, 0.9)] == [
        0,
        1,
    ]


def test_a_policy_comes_back():
    result = theory.when(streams((1, 0, 8), (0, 6)), take="s0:a0", gamma="0.45")
    assert ends(result.intervals) == [0, 0.25, 0.5, 1]
    assert result.gate.suggestion == Fraction(3, 5)
    assert "The agent takes a1 in s0." in str(result)


def test_a_touch_splits_the_answer_and_makes_a_range():
    model = streams((1, 0, 4), (0, 4))
    result = theory.when(model, take="s0:a0")
    assert ends(result.intervals) == [0, 0.5, 0.5, 1]
    assert not any(Fraction(1, 2) in span for span in result.intervals)
    assert "4 to 5" in str(theory.regions(model))
    assert ends(theory.when(model, time_limit=3, loses_at_most=0).intervals)[1] == 0.5


@pytest.mark.parametrize(
    ("low", "width"),
    [(Fraction(1, 3), Fraction(1, 10**12)), (1 - Fraction(1, 7 * 10**40), Fraction(1, 10**45))],
)
def test_narrow_windows_are_printed_faithfully(low, width):
    high = low + width
    model = streams((low * high, 0, 1), (0, low + high))
    result = theory.when(model, take="s0:a1", gamma="0.5")
    assert low < result.gate.suggestion < high
    assert theory.when(model, take="s0:a1", gamma=result.gate.suggestion).gate.passed
    analysis = theory.regions(model)
    (line,) = (
        line for line in str(result).splitlines() if line.startswith("  ") and "< γ <" in line
    )
    in_json = [point["gamma"] for point in analysis.to_dict()["breakpoints"]]
    for printed in (line.split("< γ <"), in_json):
        first, second = map(Fraction, printed)
        assert max(abs(first - low), abs(second - high)) < width / 50
    assert analysis.plot().axes[0].get_xlim()[1] >= 2


def test_many_break_points_stay_short():
    result = theory.regions(streams(*((-i * i, 160 * i) for i in range(80))))
    assert len(result.breakpoints) == 79
    assert len(str(result).splitlines()) < 25
    assert result.full_text().count("switch, on the path") == 79


def test_a_sample_of_many_large_behaviours_has_the_ends_and_the_marked_one(monkeypatch):
    monkeypatch.setattr("theory.questions.regions._SAMPLE", 4)
    monkeypatch.setattr("theory.mdp.play.behaviours.Play.large", True)
    result = theory.regions(streams(*((-i * i, 60 * i) for i in range(30))), gamma=0.27)
    assert (result.sample[0].span.start, result.sample[-1].span.end) == (0, 1)
    assert any(Fraction("0.27") in behaviour.span for behaviour in result.sample)
    assert result.to_dict()["behaviours_left_out"] == 59 - len(result.sample) >= 50
    assert f"among a sample of {len(result.sample)}" in str(result)


def test_a_break_point_is_given_with_its_polynomial():
    assert "root of 2γ^2 − 1\n" in theory.regions(streams((1,), (0, 0, 2))).full_text()
    assert "root of γ^2 + γ − 1\n" in theory.regions(streams((1,), (0, 1, 1))).full_text()


def test_json_rebuilds_every_action_set():
    result = theory.regions(TREASURE)
    document, model = json.loads(farsighted("regions", TREASURE, "--json").stdout), result.model

    def named(optimal):
        sets = zip(model.states, optimal, strict=True)
        return {state: [model.actions[a] for a in sorted(each)] for state, each in sets if each}

    current = {}
    for place, interval in enumerate(document["intervals"]):
        current |= interval["optimal"]
        assert current == named(result.intervals[place].optimal)
        for point in document["breakpoints"][place : place + 1]:
            assert current | point["optimal"] == named(result.breakpoints[place].optimal)
    last = document["breakpoints"][-1]
    assert document["blackwell"] == last["gamma"] == "0.8" + "0" * 29
    assert Fraction(last["lower"]) <= Fraction(4, 5) <= Fraction(last["upper"])
    assert (last["kind"], last["on_path"]) == ("switch", True)


def test_endless_rewards_are_given_per_step():
    resting, looping = intervals(theory.regions("treasure-loop:n=4,r_max=20"))
    assert (resting.total_reward, resting.reward_per_step) == ((0, 0), None)
    assert (looping.total_reward, looping.reward_per_step) == (None, (3.2, 3.2))


def test_avoid_counts_steps():
    model = streams((0, 0, 0, 1))
    assert [bool(theory.when(model, avoid="s2", within=t).intervals) for t in (1, 2)] == [
        True,
        False,
    ]
    assert theory.when(model, avoid="s0").intervals == ()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "say what is wanted"),
        (["--take", "right"], "STATE:ACTION"),
        (["--take", "[0,0]:up"], "no action 'up'"),
        (["--take", "[0,0]:right", "--start", "[1,0]"], "no policy ever acts"),
        (["--reach", "[9,9]"], "no state"),
        (["--avoid", "[4,0]", "--at-least", "0.5"], "--reach"),
        (["--reach", "[4,0]", "--at-least", "80"], "from 0 to 1"),
        (["--reach", "[4,0]", "--at-least", "0"], "above 0"),
        (["--ends", "--gamma", "1"], "strictly between"),
        (["--ends", "--within", "1e9"], "100,000 steps"),
    ],
)
def test_bad_questions(arguments, cause):
    result = farsighted("when", TREASURE, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_an_output_never_replaces_the_model(tmp_path):
    path, table = tmp_path / "m.csv", "state,action,next_state,probability,reward\na,go,b,1,1\n"
    path.write_text(table)
    assert farsighted("regions", path, "--certificate", path).exit_code == 2
    assert path.read_text() == table


@pytest.mark.parametrize("command", [["regions"], ["when", "--avoid", "[4,0]"]])
def test_interruption_says_what_is_certain(monkeypatch, command):
    whole = theory.regions(TREASURE)
    part = Regions(whole.model, whole.breakpoints[:-1], whole.intervals[:-1])

    def interrupted(model, **_):
        raise Interrupted(replace(part, model=model))

    monkeypatch.setattr("theory.questions.regions.solve", interrupted)
    result = farsighted(*command, TREASURE)
    assert result.exit_code == 130
    assert "Certain for 0 < γ < 0.8 only" in result.stdout
    assert "Blackwell" not in result.stdout
    assert json.loads(farsighted(*command, TREASURE, "--json").stdout)["complete"] is False
