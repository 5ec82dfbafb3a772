"""Where a source marks its own ends, a loop that it does not mark is no end."""

import pytest

import theory
from theory.errors import InputError

HEADER = "state,action,next_state,probability,reward,done"
GRID = ("farsighted grid 1", "G: exit 1", "map:")


@pytest.fixture
def load(tmp_path):
    def loaded(*lines):
        path = tmp_path / "model.txt"
        path.write_text("\n".join(lines) + "\n")
        return theory.load_model(path)

    return loaded


def test_a_trap_in_an_environment_is_no_end():
    gym = pytest.importorskip("gymnasium")
    env = gym.make("FrozenLake-v1", desc=["SHG"], is_slippery=False, reward_schedule=(0, 1, 0))
    table = env.unwrapped.P
    table[0][2] = [(1.0, 1, 1, False)]
    table[1] = {action: [(1.0, 1, 0, False)] for action in range(4)}
    env.reset(seed=0)
    assert not any(env.step(2)[2] for _ in range(100))
    assert theory.when(env, take="0:right", gamma=0.9)
    assert not theory.when(env, ends=True, gamma=0.9)


def test_a_table_with_done_is_taken_at_its_word(load):
    trapped = load(HEADER, "a,go,b,1,1,false", "a,quit,out,1,0,true", "b,stay,b,1,0,false")
    assert not theory.when(trapped, ends=True, gamma=0.9)
    assert "no end marked, in: b" in trapped.notes[-1]
    ended = load(HEADER, "a,go,b,1,1,true", "b,stay,b,1,0,false")
    assert theory.when(ended, ends=True, gamma=0.9)


@pytest.mark.parametrize("rows_of_b", [[], ["b,go,a,0,0,false"]])
def test_a_state_with_no_outcomes_is_no_end_where_done_denies_it(load, rows_of_b):
    with pytest.raises(InputError, match=r"line 2: the episode does not end here.* b has no out"):
        load(HEADER, "a,left,b,1,1,false", "a,right,goal,1,0,true", *rows_of_b)
    silent = load(HEADER, "a,left,b,1,1,", "a,right,goal,1,0,true", *rows_of_b)
    assert theory.when(silent, ends=True, gamma=0.9)


def test_a_start_in_a_loop_that_is_marked_as_no_end_never_ends(load):
    model = load(HEADER + ",start", "a,go,b,1,1,true,1", "b,stay,b,1,0,false,1")
    assert not theory.when(model, ends=True, gamma=0.9)


@pytest.mark.parametrize("row", ["S#SG", ".#.G"])
def test_a_walled_in_start_never_ends(load, row):
    assert not theory.when(load(*GRID, row), ends=True, gamma=0.9)


@pytest.mark.parametrize("row", ["# . . Gx", "# . . G top exit", "#abc"])
def test_a_mistyped_row_is_not_dropped_as_a_comment(load, row):
    with pytest.raises(InputError, match="line 5: this may be a comment or a row"):
        load(*GRID, "S . . G", row, ". . . .")
    assert len(load(*GRID, "S . . G", "# G is the goal").states) == 4


def test_avoiding_a_cliff_that_no_move_enters_is_refused():
    pytest.importorskip("gymnasium")
    # Minimizing, the agent jumps off the cliff on every step.
    with pytest.raises(InputError, match="state 37 leads elsewhere"):
        theory.when("gym:CliffWalking-v1", avoid=37, minimize=True, gamma=0.9)
    assert theory.when("gym:CliffWalking-v1", avoid=0, gamma=0.9)
