"""Sources that invite a misreading: each is read as it was meant, or refused by its cause."""

from fractions import Fraction as F
from math import comb
from pathlib import Path

import numpy as np
import pytest

from theory import InputError, load_model, when
from theory.formats import builder
from theory.mdp.model.names import find_action, find_states
from theory.mdp.solvers.exact import solve

H = "state,action,next_state,probability,reward"
DATA = Path(__file__).parents[1] / "data" / "released"
GRID = "farsighted grid 1\nG: exit 1\nmap:\n"
P = np.array([[[0.5, 0.5], [0.8, 0.2]], [[0, 1], [0.1, 0.9]]])
R = np.array([[5, 10], [-1, 2]])


@pytest.fixture
def load(tmp_path):
    def load(*lines, **options):
        path = tmp_path / "model.txt"
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")
        return load_model(path, **options)

    return load


def chances(model, state=0, action=0):
    return [outcome.probability for outcome in model.transitions[state][action]]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["a,farm,a,1,1", H, "z,go,end,1,5"], "line 1: this looks like a row"),
        (["Title", "#a,farm,a,1,1", H, "z,go,end,1,5"], "line 2: this looks like a row"),
        (["a,farm,a,1,1"] * 200 + [H], "if the file was sorted"),
        ([H + ",done", "a,go,b,1,0,", "#3,go,,1,9,true"], "line 3: this may be a comment"),
        ([H + ",comment", 'c,leave,w,1,5,"now', "c,farm,c,1,1,hack"], "line 2: .* not closed"),
        ([H + ",comment", 'c,leave,w,1,5,"now', 'c,farm,c,1,1,"x"'], "line 2: .* not closed"),
        (["note," + H, '"now,c,leave,w,1,5', '"x",c,farm,c,1,1'], "line 2: .* not closed"),
        ([H, '# a,b,c,d,e,"f', "c,farm,c,1,1"], "line 2: .* not closed"),
        ([H + ",comment", "a,big,end,1,1,500", "a,small,end,1,20,"], "line 2: 1,500 is ambiguous"),
        ([H + ",note", "a,big,end,1,2,5"], "line 2: 2,5 is ambiguous"),
        ([H + ",id", "a,big,end,1,1,500", "a,small,end,1,20"], "line 2: 1,500 is ambiguous"),
        ([H + ",done", "a,go,,1,1,false"], "line 2: the next_state is missing"),
        ([H + ",done", "a,go,b,1,1,0.5"], "line 2: terminated must be"),
        ([H + ",terminal", "a,go,b,1,1,true"], "the column terminal has no meaning"),
        (["episode,obs,action,reward,next_obs", "1,a,go,1,b"], "`log=True` estimates"),
        ([H, "a,go,a,0,0"], "every state is terminal"),
        ([H + ",start", "a,go,b,1,1,1", "a,run,b,1,1,0"], "line 3: .* another start on line 2"),
        ([H + ",start", "a,go,b,1,1,0.5"], "the start: the probabilities sum to 0.5"),
        ([H + ",start", "a,go,b,1,1,"], "marks no state"),
        ([GRID + "S.G", "#x."], "line 5: the symbol 'x'"),
        ([GRID + "S . G", "# x ."], "line 5: the symbol 'x'"),
        ([GRID + "S.G", "#.xy"], "line 5: this row has 4 cells"),
    ],
)
def test_refused_by_cause(load, lines, message):
    with pytest.raises(InputError, match=message):
        load(*lines)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(0,1)", "(0, 1)"),
        ("(0, 1)", "[0, 1]"),
        ("(0, 1)", "(0.0, 1.0)"),
        ("(0, 1)", "(np.int64(0), np.int64(1))"),
        ("02", "2"),
        ("+2", "2"),
        ("0.5", ".50"),
        ("0.3", "0.30000000000000004"),
        ("-1", "−1"),
        ("'b'", "b"),
        ("room 1", "room_1"),
        ("goal", "go\u200bal"),
        ("goal", "\ufeffgoal"),
    ],
)
def test_one_state_in_two_spellings_is_refused(load, one, other):
    with pytest.raises(InputError, match=r"line \d: the state .* looks like"):
        load(H, f'7,go,"{one}",1,0', f'"{other}",go,9,1,1')


@pytest.mark.parametrize("names", [("s", "s'"), ("1 23", "12 3"), ("-1", "1"), ("a1", "a+1")])
def test_different_names_stay_apart(load, names):
    assert load(H, "{},go,{},1,1".format(*names)).states == names


def test_bit_strings_that_are_each_defined_stay_apart(load):
    assert len(load(H, "1,go,01,1,0", "01,go,1,1,1").states) == 2


def test_harmless_titles_comments_and_indices_are_read(load):
    clean = load(H, "a,go,b,1,1", "a,run,b,1,2")
    assert load("Run 3, 2024", H, "a,go,b,1,1", "# so, it, goes, on, still", "a,run,b,1,2") == clean
    assert load(H + ",comment", 'a,go,b,1,1,"two,', 'lines"', "a,run,b,1,2,3 times") == clean
    assert load(H + ",id", "a,go,b,1,1,500", "a,run,b,1,2,501") == clean


def test_done_as_a_float_and_with_no_next_state(load):
    model = load(H + ",done", "a,go,a,0.5,1,0.0", "a,go,,0.5,2,1.0")
    assert model.states == ("a",)
    assert model.transitions[0][0] == ((F(1, 2), 0, 1, None), (F(1, 2), None, 2, None))


@pytest.mark.parametrize(
    "residue",
    [repr(1 - 0.7 - 0.3), repr(1 - 0.9 - 0.1), "5.55111512312578E-17", "-2.9802322e-08"],
)
def test_a_residue_is_zero(load, residue):
    model = load(H, "a,farm,a,0.7,1", "a,farm,a,0.3,0", f"a,farm,end,{residue},0")
    assert chances(model) == [F(7, 10), F(3, 10)]
    assert model.notes[-1].endswith("as 0")


@pytest.mark.parametrize(
    "rare", ["1e-16", "1e-20", "3.1234567e-17", "1e-7", "5.96046e-08", repr(2.0**-54)]
)
def test_a_rare_outcome_is_no_residue(load, rare):
    assert len(chances(load(H, "a,farm,a,1,1", f"a,farm,end,{rare},0"))) == 2


@pytest.mark.parametrize("first", [(0.7, 0.3), (0.9, 0.1), (0.6, 0.4)])
@pytest.mark.parametrize("kind", [np.float64, np.float32])
def test_a_residue_in_arrays_is_zero(first, kind):
    row = np.array([*first, 0], kind)
    row[2] = 1 - row[0] - row[1]
    assert chances(load_model(([[row] * 3], np.ones(3)))) == [F(str(p)) for p in first]


@pytest.mark.parametrize("printed", [str, lambda value: repr(float(value))])
def test_float32_in_a_table(load, printed):
    third = np.float32(1 / 3)
    rest = (np.float32(1) - third) / np.float32(2)
    rows = [
        f"a,go,{n},{printed(p)},{printed(np.float32(0.1))}" for n, p in enumerate([third, rest])
    ]
    model = load(H, *rows, rows[1])
    assert [(o.probability, o.reward) for o in model.transitions[0][0]] == [(F(1, 3), F(1, 10))] * 3


def test_a_rare_chance_that_looks_like_a_residue_stays():
    coins = load_model(DATA / "4c53a21" / "coins24.csv")
    assert float(chances(coins)[0]) == pytest.approx(2**-24, rel=1e-5)
    assert not when(coins, avoid="ruin", gamma=0.9)


@pytest.mark.parametrize("printed", ["{:g}".format, repr, np.float32, float])
@pytest.mark.parametrize("coins", [22, 24, 28, 53, 60])
def test_no_chance_of_a_binomial_is_deleted(coins, printed):
    rows = [[1 - 2.0**-coins, 2.0**-coins], [comb(coins, k) / 2**coins for k in range(coins + 1)]]
    for row in rows:
        table = {0: {0: [(printed(chance), None, k, True) for k, chance in enumerate(row)]}}
        assert len(chances(load_model(table))) == len(row)


def test_many_names_of_actions_are_few_pairs(load):
    rows = [f"{state},go{state}-{k},0,1,1" for state in range(3000) for k in range(3)]
    assert len(load(H, *rows).sparse.state) == 9000


def test_seven_deliberate_digits_stay(load):
    assert chances(load(H, "a,go,a,0.5000001,1", "a,go,b,0.4999999,1"))[0] == F("0.5000001")


def test_float32_in_gymnasium():
    pytest.importorskip("gymnasium")
    lake = load_model("gym:FrozenLake-v1", kw={"success_rate": np.float32(1 / 3)})
    assert lake.transitions == load_model("gym:FrozenLake-v1").transitions
    assert len(solve(lake).intervals) == 3


def test_a_random_lake_says_how_to_keep_its_map():
    pytest.importorskip("gymnasium")
    from theory.cli.options import parse_kw

    drawn = load_model("gym:FrozenLake-v1", kw=parse_kw(["map_name=None"]))
    kept = load_model("gym:FrozenLake-v1", kw=parse_kw([drawn.notes[0].split("'")[1]]))
    assert kept.transitions == drawn.transitions
    assert kept.notes == drawn.notes[1:]


def test_a_loop_of_reward_zero_is_terminal(load):
    rows = ["a,go,b,1,1", "b,stay,b,1,0", "c,stay,c,1,-1", "d,stay,d,1,0", "d,go,b,1,0"]
    model = load(H, *rows, "e,stay,e,0,0")
    assert [bool(moves) for moves in model.transitions] == [True, False, True, True, False]
    assert set(model.start) == {0, 2, 3}
    assert "stays put with reward 0: b" in model.notes[-1]
    corners = load_model(DATA / "corners.npz")
    assert [state for state, moves in enumerate(corners.transitions) if not moves] == [0, 15]


def test_the_corridor_is_learned():
    from theory.questions.learn import learn

    result = learn(DATA / "corridor.npz", gamma="0.9", seeds=1, steps=20_000, start=0)
    step = 0.8 / (1 - 0.2 * 0.9)
    assert step * 0.9 * step == pytest.approx(0.856633, abs=1e-6)
    assert result.details.q.reshape(-1, 3, 2)[0, 0].max() == pytest.approx(0.856633, abs=0.05)


def test_a_start_in_such_a_loop_ends_at_once():
    model = load_model({**np.load(DATA / "corridor.npz"), "start": [0.5, 0, 0.5]})
    assert model.start == {0: F(1, 2), 2: F(1, 2)}
    assert model.transitions[2][0] == ((1, None, 0, 2),)
    assert model.transitions[1][0][1] == (F(4, 5), None, 1, 2)


def test_rows_of_zeros_end_and_keep_their_reward():
    chain = [[[0, 1], [0, 0]]]
    assert load_model((chain, [1, 0])).transitions[1] == {}
    for rows in (chain, [[[0, 1], None]]):
        assert load_model((rows, [1, 7])).transitions[1] == {0: ((1, None, 7, None),)}


def test_unnamed_arrays_and_one_start(tmp_path):
    path = tmp_path / "model.npz"
    np.savez(path, P, R, start=1)
    model = load_model(path, layout="pymdptoolbox")
    assert model == load_model({"P": P, "R": R, "start": [0, 1]}, layout="pymdptoolbox")
    for start in (2, -1, 0.5):
        with pytest.raises(InputError, match="start"):
            load_model({"P": P, "R": R, "start": start}, layout="pymdptoolbox")
    np.savez(path, R, P)
    with pytest.raises(InputError, match="the rewards have shape"):
        load_model(path, layout="pymdptoolbox")


@pytest.mark.parametrize("solver", ["QLearning", "PolicyIteration", "ValueIteration"])
def test_every_pymdptoolbox_solver_gives_one_model(solver):
    mdp = pytest.importorskip("mdptoolbox.mdp")
    (point,) = solve(load_model(getattr(mdp, solver)(P, R, 0.9))).breakpoints
    assert point.lower <= F(30, 53) <= point.upper


def test_a_finite_horizon_is_the_time_limit():
    mdp = pytest.importorskip("mdptoolbox.mdp")
    assert load_model(mdp.FiniteHorizon(P, R, 0.9, 7)).time_limit == 7
    with pytest.raises(InputError, match="terminal reward h"):
        load_model(mdp.FiniteHorizon(P, R, 0.9, 7, h=np.ones(2)))


@pytest.mark.parametrize(
    "drawn",
    [
        "S.#\n#.G\n# G is the goal, at 1",
        "S.#\n#.G\n\n## A remark\n#todo later",
        "# the top row\nS.#  # begins here\n#.G",
        "S . # # a wall, then a comment\n# . G",
    ],
)
def test_comments_in_and_below_a_map(load, drawn):
    assert load(GRID + drawn) == load(GRID + "S.#\n#.G")


@pytest.mark.parametrize(
    ("cells", "start"),
    [
        (["1", "", ""], {0: 1}),
        (["TRUE", "true", "yes"], {0: F(1, 2), 1: F(1, 2)}),
        (["25%", "1/4", "0.75"], {0: F(1, 4), 1: F(3, 4)}),
        (["0", "0", "1.0"], {1: 1}),
    ],
)
def test_a_table_gives_its_start(load, cells, start):
    rows = ["a,go,b,1,1", "a,run,b,1,2", "b,go,c,1,1"]
    assert load(H + ",start", *map(",".join, zip(rows, cells, strict=True))).start == start


def test_only_names_select_in_a_table(load):
    for names, position in ((("s1", "s2", "s3"), "2"), (("0.5", "0.0", "1.0"), "1")):
        model = load(H, "{0},go,{1},1,1\n{1},go,{2},1,1".format(*names))
        assert find_states(model, names[1]) == {1}
        with pytest.raises(InputError, match=f"no state '{position}'"):
            find_states(model, position)
        with pytest.raises(InputError, match="no action '0'"):
            find_action(model, 0)
    assert find_states(load_model((P, R), layout="pymdptoolbox"), 1) == {1}


def test_an_oversized_table_is_refused_before_its_rows_are_read(load, monkeypatch):
    rows = [f"{state},go,0,1,unreadable," for state in range(11)]
    monkeypatch.setattr(builder, "MAX_STATES", 10)
    with pytest.raises(InputError, match="limit of 10 states"):
        load(H, *rows)
    monkeypatch.setattr(builder, "MAX_OUTCOMES", 10)
    with pytest.raises(InputError, match="limit of 10 outcomes"):
        load(H, *rows)
    assert len(chances(load(H, *["a,go,b,0.1,1", "", "# a remark"] * 10))) == 10


def test_a_treasure_model_keeps_its_family_until_its_rewards_change():
    assert load_model("treasure:n=2,r_max=5", start=1, time_limit=9).family == "treasure"
    assert load_model("treasure-loop:n=2,r_max=5").family == "treasure-loop"
    assert load_model("treasure:n=2,r_max=5", minimize=True).family is None
