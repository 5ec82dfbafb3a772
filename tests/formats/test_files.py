from fractions import Fraction as F

import pytest

from theory import InputError, load_model
from theory.formats.load import EXAMPLES
from theory.mdp.model import Transition
from theory.mdp.model.names import find_states

HEADER = "state,action,next_state,probability,reward\n"
CLEAN = HEADER + "a,go,a,0.25,1.5\na,go,end,0.75,-2\n"
GRID = "farsighted grid 1\nstep: -1\nk: item 5\nc: reward 2\nG: exit 10\nmap:\nSkG\nc#.\n"


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        path = tmp_path / "model.txt"
        path.write_bytes(text.encode())
        return load_model(path, **options)

    return load


def test_a_clean_table(load):
    model = load(CLEAN)
    assert (model.states, model.actions, model.start) == (("a", "end"), ("go",), {0: 1})
    outcomes = (Transition(F(1, 4), 0, F(3, 2)), Transition(F(3, 4), 1, F(-2)))
    assert model.transitions == ({0: outcomes}, {})
    assert model.notes == ("terminal, having no rows: end",)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "My model, by state and action\n\n" + CLEAN.replace("\n", "\n,,,,\n\n# remark\n"),
        CLEAN.replace(HEADER, "State,ACTION,Next State,Probability,Reward\n"),
        CLEAN.replace("0.25", "25%").replace("0.75", "3/4").replace("-2", "−2"),
        HEADER + 'a,go,a,"0,25","1,5"\na,go,end,"0,75",-2',
        ",reward,probability,idstateto,idaction,idstatefrom\n0,1.5,.25,a,go,a\n1,-2,.75,end,go,a",
    ],
)
def test_saved_another_way(load, text):
    assert load(text) == load(CLEAN)


@pytest.mark.parametrize(
    ("cell", "value", "noted"),
    [
        ("0.009999999999999787", F(1, 100), True),
        ("3.000000000000000444e-01", F(3, 10), True),
        ("0.33333333333333337", F(1, 3), True),
        ("0.333333", F(333333, 10**6), False),
        ("1.00000000000000000001", 1 + F(1, 10**20), False),
        ("9007199254740993", 2**53 + 1, False),
        ("2e-10", F(2, 10**10), False),
    ],
)
def test_only_float_noise_is_cleaned(load, cell, value, noted):
    model = load(f"{HEADER}a,go,a,1,{cell}")
    assert (model.transitions[0][0][0].reward, bool(model.notes)) == (value, noted)


def test_a_row_that_sums_to_one_as_typed_is_kept(load):
    model = load(f"{HEADER}a,go,a,0.9999999999999999,0\na,go,a,1e-16,1")
    assert (model.transitions[0][0][1].probability, model.notes) == (F(1, 10**16), ())


def test_numbered_states_flags_and_costs(load):
    text = "state,action,next_state,probability,cost,done\n10,0,2.0,1,3,TRUE\n2,0,10,1,0,false"
    model = load(text, minimize=True)
    assert model.states == ("2", "10")
    assert model.transitions[1][0] == (Transition(F(1), None, F(-3), 0),)
    with pytest.raises(InputError, match="needs `minimize`"):
        load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "b,go,a,0.5,0", "line 4: state b, action go: the probabilities sum to 0.5"),
        (CLEAN + "b,go,a,1,1e999999999", "line 4: the reward is out of range"),
        (CLEAN + "b,go,a,-1,0", "line 4: the probability -1 is negative"),
        (CLEAN + "b,go,a,1,0,5", "line 4: more cells"),
        (CLEAN + "b,go,a,1", "line 4: the reward is missing"),
        (CLEAN + "b,go,A,1,0", "line 4: the state 'A' looks like 'a'"),
        (CLEAN + 'b,go,a,1,"0,5"', "line 4: 0,5 has a decimal comma"),
        (HEADER + 'a,go,a,1,"1,500"', "line 2: 1,500 is ambiguous"),
        (HEADER.replace(",", ";") + "a;go;a;1;1.500", "line 2: 1.500 is ambiguous"),
        (CLEAN.replace("reward", "reward,final"), "line 1: the column 'final' is unknown"),
        ("", "no line is a header"),
        (GRID.replace("grid 1", "grid 2"), "line 1: a grid begins with"),
        (GRID.replace("step: -1", "slip: 2"), "line 2: slip is a probability"),
        (GRID.replace("step", "stop"), "line 2: there is no setting"),
        (GRID + "..", "line 9: this row has 2 cells"),
        (GRID + "..x", "line 9: the symbol 'x'"),
        (GRID + "kkk\n" * 9, "the model is past the limit .* each item doubles"),
    ],
)
def test_errors_name_file_line_and_cause(load, text, message):
    with pytest.raises(InputError, match=rf"model\.txt: {message}"):
        load(text)


def test_an_item_pays_once_and_a_reward_on_every_entry(load):
    model = load(GRID)
    (state,) = model.start
    walked = []
    for move in ("right", "left", "down", "down", "up", "down", "up", "right", "right"):
        (outcome,) = model.transitions[state][model.actions.index(move)]
        state = outcome.next_state
        walked.append(outcome.reward)
    assert walked == [4, -1, 1, -1, -1, 1, -1, -1, 9]
    assert (state, {outcome.arrives}) == (None, find_states(model, "G"))


def test_cells_and_symbols_name_states(load):
    model = load(GRID)
    assert {model.states[s] for s in find_states(model, "r1c0")} == {"r1c0", "r1c0+k"}
    assert find_states(model, "c") == find_states(model, "r1c0")
    assert find_states(model, "r1c0+k") == {model.states.index("r1c0+k")}
    assert load(GRID, start="r1c0").start == {model.states.index("r1c0"): 1}
    with pytest.raises(InputError, match="no state 'r1c1'"):
        find_states(model, "r1c1")


def test_russell_and_norvig_published_utilities():
    model = load_model("example:russell-norvig")
    value = [0.0] * len(model.states)
    for _ in range(200):
        value = [
            max(
                sum(p * (r + (0 if to is None else value[to])) for p, to, r, _ in outcomes)
                for outcomes in moves.values()
            )
            for moves in model.transitions
        ]
    book = [0.812, 0.868, 0.918, 1, 0.762, 0.660, -1, 0.705, 0.655, 0.611, 0.388]
    assert value == pytest.approx(book, abs=5e-4)


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.iterdir()))
def test_every_example_can_be_learned(name):
    from theory.questions.learn import learn

    result = learn(f"example:{name}", gamma="0.9", seeds=1, steps=200, minimize=True)
    assert result.details.q.shape[2] == len(result.model.states)
    assert "minimizing" in result.model.notes[-1]


def test_costs_are_negated_once_however_often_minimize_is_said(load):
    model = load(CLEAN, minimize=True)
    assert model.transitions[0][0][0].reward == F(-3, 2)
    assert load_model(model, minimize=True) == model == load_model(model)
