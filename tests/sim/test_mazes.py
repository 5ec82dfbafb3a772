import warnings
from fractions import Fraction

import numpy as np
import pytest

import sim
from sim.mazes import CORRIDOR, DENSE, SPARSE, Maze, tabulate


def play(maze, actions):
    state, outcomes = maze.start, []
    for action in actions.split():
        state, reward, ended = maze.step(state, maze.actions.index(action))
        outcomes.append((reward, ended))
    return state, outcomes


def best_return(maze, gamma, steps):
    rows = tabulate(maze).table
    values = [0] * len(rows)
    for _ in range(steps):
        values = [
            max(r + (0 if to is None else gamma * values[to]) for ((_, to, r),) in row.values())
            for row in rows
        ]
    return values[0]


def test_the_maps_fit_the_posts_description():
    assert DENSE.grid.shape == SPARSE.grid.shape == (10, 20)
    assert [DENSE.text.count(symbol) for symbol in "$@ab"] == [41, 12, 1, 1]
    assert [SPARSE.text.count(symbol) for symbol in "$@ab"] == [2, 1, 0, 0]
    assert CORRIDOR.grid.shape == (1, 30)
    assert CORRIDOR.actions == ("left", "right", "stay")
    assert list(CORRIDOR.item_cells - CORRIDOR.start.cell) == [*range(-15, -2, 2), 14]
    assert (CORRIDOR.time_limit, SPARSE.time_limit, DENSE.time_limit) == (49, 199, 199)


def test_the_sparse_mazes_best_route_takes_19_steps():
    assert [best_return(SPARSE, 1, steps) for steps in (18, 19)] == [100, 200]


def test_every_coin_of_the_dense_maze_can_be_had_in_time_without_poison():
    state, earned, ended = DENSE.start, 0, False
    while not ended:  # To the nearest coin, again and again.
        queue, seen, reward = [state], set(), 0
        for here in queue:
            for action in range(5):
                state, reward, ended = DENSE.step(here, action)
                if reward > 0:
                    break
                if reward == 0 and not ended and state not in seen:
                    seen.add(state)
                    queue.append(state)
            if reward > 0:
                break
        earned += reward
    assert earned == 4100


@pytest.mark.parametrize(
    ("gamma", "coins", "diamond_at"),
    [("0.6988", 7, None), ("0.6989", 0, 14), ("0.9975", 0, 14), ("0.9976", 6, 40)],
)
def test_the_corridors_table_is_exact_on_both_sides_of_its_switches(gamma, coins, diamond_at):
    gamma = Fraction(gamma)
    by_hand = sum(100 * gamma ** (2 + 2 * coin) for coin in range(coins))
    by_hand += 10_000 * gamma ** (diamond_at - 1) if diamond_at else 0
    assert best_return(CORRIDOR, gamma, 45) == by_hand


def test_the_tabular_learner_takes_a_table():
    world = tabulate(Maze("$P.*", coin=1, diamond=8)).world()
    runs = sim.learn(world, gammas=[0.5], seeds=1, steps=5000, alpha=1)
    assert list(runs.q[0, 0, 0]) == [1, 4, 2]


def test_a_table_refuses_patrollers_and_too_many_states(monkeypatch):
    with pytest.raises(sim.SimError, match="without patrollers"):
        tabulate(DENSE)
    monkeypatch.setattr("sim.mazes.maze.MAX_STATES", 50)
    with pytest.raises(sim.SimError, match="limit of 50 states"):
        tabulate(CORRIDOR)


def test_an_item_pays_once_and_the_last_of_a_kind_ends_the_episode():
    maze = Maze("@P$$")
    assert play(maze, "right left right right")[1] == [(100, 0), (0, 0), (0, 0), (100, 1)]
    assert play(maze, "left")[1] == [(-100, True)]


def test_walls_and_edges_block():
    maze = Maze("P#\n.$")
    assert play(maze, "up left right")[0].cell == maze.start.cell


def test_patrollers_move_on_even_steps_and_turn_at_walls():
    assert list(Maze("#.a.#P$").patrols[:10, 0]) == [2, 2, 3, 3, 2, 2, 1, 1, 2, 2]
    assert list(Maze(".b.#P$").patrols[:6, 0]) == [1, 1, 0, 0, 1, 1]
    assert set(Maze("#a#P$").patrols[:, 0]) == {1}


def test_a_patroller_catches_before_the_player_moves():
    assert play(Maze("aP$"), "stay right")[1] == [(0, False), (0, True)]
    assert play(Maze("aP$"), "left stay")[1] == [(0, False), (0, False)]


def test_the_observation_decides_the_patrollers_future():
    futures = {}
    for time in range(DENSE.time_limit - 10):
        future = DENSE.patrols[time : time + 10].tolist()
        seen = DENSE.observe(DENSE.start._replace(time=time)).tobytes()
        assert futures.setdefault(seen, future) == future


def test_a_map_loads_as_editors_save_it(tmp_path):
    path = tmp_path / "map.txt"
    path.write_bytes(("\ufeff" + DENSE.text + "\n\n").replace("\n", "\r\n").encode())
    assert Maze.load(path) == DENSE
    assert DENSE.draw(DENSE.start) == DENSE.text
    path.write_text(DENSE.text, encoding="utf-16")
    with pytest.raises(sim.SimError, match="UTF-8"):
        Maze.load(path)
    with pytest.raises(sim.SimError, match=r"missing\.txt"):
        Maze.load(tmp_path / "missing.txt")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "one player"),
        ("PP$", "has 2"),
        ("P..", "needs an item"),
        ("P$\n.x", "row 2, column 2: 'x'"),
        ("P$.\n.", "row 2 has 1 cells"),
        ("P" + "$" * 200, "limit of 200"),
        ("P$" + "a" * 21, "20 patrollers"),
        (None, "must be text"),
    ],
)
def test_a_bad_map_names_the_cause(text, cause):
    with pytest.raises(sim.SimError, match=cause):
        Maze(text)


@pytest.fixture
def gymnasium():
    return pytest.importorskip("gymnasium", reason="needs the gym extra")


@pytest.mark.parametrize("name", ["Corridor", "SparseMaze", "DenseMaze"])
def test_the_environments_pass_gymnasiums_checker(gymnasium, name):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make(f"sim.mazes.environment:farsighted/{name}-v0").unwrapped)


def test_an_environment_truncates_at_the_time_limit(gymnasium):
    env = gymnasium.make("sim.mazes.environment:farsighted/Maze-v0", maze=Maze("P$", time_limit=2))
    env.reset()
    assert [env.step(np.array(2))[1:4] for _ in range(2)] == [(0, False, False), (0, False, True)]
    env.reset()
    assert env.step(1)[1:4] == (100, True, False)
