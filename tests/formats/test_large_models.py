"""The same numbers give the same model, from every format and at every size."""

import gc
import pickle
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import theory
from theory.errors import InputError
from theory.formats.builder import Row, build_model
from theory.formats.columns import _may_move, as_singles
from theory.formats.reading import Reading, is_widened, read_float, read_single
from theory.mdp.certificates.files import table_digest
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model.sparse import Numbers, SparseTable, expected_reward
from theory.witness import to_world

TITLES = ["state", "action", "next_state", "probability", "reward"]
REWARDS = [0, 0, 1, -1, 0.1 + 0.2, 1 - 0.99, 1e300, -1e300, 1e-320, np.pi, float(np.float32(0.1))]


def awkward_row(rng, size):
    row = rng.random(size) * (rng.random(size) < 0.7)
    row[rng.integers(size)] = 1
    match rng.integers(11):
        case 0:
            row = np.ceil(row * 3)
        case 1:
            row = row ** rng.choice([40, 300])
        case 2:
            return (np.ceil(row * 3) / np.ceil(row * 3).sum()).astype(np.float32)
        case 3:
            return np.round(row / row.sum(), 6)
        case 4:
            return rng.permutation([0.7, 0.3, rng.choice([1, -1]) * (1 - 0.7 - 0.3), 0, 0])
        case 5:
            return rng.permutation([1 - 1e-16, 1e-16, 0, 0, 0])
        case 6:
            return rng.permutation([1 / 3, (1 - 1 / 3) / 2, 1 / 3, 0, 0])
        case 7:
            return rng.permutation([0.7, 0.3, 5.9604645e-08, 0, 0])
        case 8:
            return rng.permutation([0.33333334, 0.33333334, 0.33333334, 0, 0])
    return row / row.sum()


def awkward_arrays(seed):
    rng = np.random.default_rng(seed)
    chances = np.array([[awkward_row(rng, 5) for _ in range(3)] for _ in range(5)], float)
    rewards = rng.choice(REWARDS, (5, 3, 5) if seed % 2 else (5, 3))
    chances[0, 2], rewards[0, 2] = chances[0, 0], rewards[0, 0]
    if seed % 3 == 0:
        chances[4], rewards[4] = np.eye(5)[4], 0
    if seed % 5 == 0:
        chances[3] = 0
    if seed % 4 == 0:
        rewards[1, 1] = -np.inf
    if seed % 7 == 0:
        broken = rng.choice([np.nan, -0.5, 0.77, np.inf, 1e38, 0])
        chances[2, rng.integers(3), rng.integers(5) if broken else slice(None)] = broken
    if seed % 23 == 0:
        rewards[2] = np.nan
    arrays = {"P": chances.astype(np.float32) if seed % 11 == 0 else chances, "R": rewards}
    return arrays | ({"start": [0.5, 0, 0, 0, 0.5]} if seed % 6 == 0 else {})


def awkward_rows(seed):
    """The rows of a table that is right, by pair."""
    rng = np.random.default_rng(seed)
    rewards = [reward for reward in REWARDS if abs(reward) < 1e16]  # Typed whole numbers stay.
    return {
        (state, action): [
            (state, action, to, float(chance), float(rng.choice(rewards)))
            for to, chance in enumerate(awkward_row(rng, 5))
            if chance
        ]
        for state in range(5)
        for action in range(3)
    }


def read_in_fractions(rows):
    """One pair by the rules themselves, with none of the shortcuts of arrays."""
    reading = Reading()
    numbers = reading.distribution([reading.probability(row[3]) for row in rows])
    total = sum(number.meant for number in numbers)
    return tuple(
        (number.meant / total, row[2], reading.reward(row[4]).meant, None)
        for number, row in zip(numbers, rows, strict=True)
        if number.meant
    )


def sources(rows, folder):
    frame = pd.DataFrame(rows, columns=TITLES)
    frame.to_csv(folder / "m.csv", index=False)
    frame.to_csv(folder / "m.txt", sep=";", decimal=",")
    frame.to_csv(folder / "long.csv", float_format="%.18e")
    nested, (chances, rewards) = {}, np.zeros((2, 5, 3, 5))
    for state, action, to, chance, reward in rows:
        nested.setdefault(state, {}).setdefault(action, []).append((chance, to, reward, False))
        chances[state, action, to], rewards[state, action, to] = chance, reward
    built = build_model([Row(*row) for row in rows], states="01234", actions="012")
    files = (folder / name for name in ("m.csv", "m.txt", "long.csv"))
    return [
        *files,
        frame,
        pl.DataFrame(rows, TITLES, orient="row"),
        nested,
        (chances, rewards),
        built,
    ]


def check_floats(model):
    table, first = model.sparse, {}
    relative, chances = Fraction(table.relative_error), table.chances.toarray()
    for pair, (state, action) in enumerate(zip(table.state, table.action, strict=True)):
        outcomes = model.transitions[state][action]
        floats = table.probability[table.first_outcome[pair] : table.first_outcome[pair + 1]]
        onward = [
            sum(each.probability for each in outcomes if each.next_state == to)
            for to in range(len(model.states))
        ]
        exact = [*(each.probability for each in outcomes), *onward]
        for near, number in zip([*floats, *chances[pair]], exact, strict=True):
            assert abs(Fraction(near) - number) <= relative * number
        reward = expected_reward(outcomes)
        assert abs(Fraction(table.reward[pair]) - reward) <= Fraction(table.reward_error[pair])
        assert table.twin[pair] == first.setdefault((state, reward, *onward), pair)


@pytest.mark.parametrize("seed", range(20))
def test_every_format_gives_the_same_model(seed, tmp_path):
    pairs = awkward_rows(seed)
    expected = tuple({a: read_in_fractions(pairs[s, a]) for a in range(3)} for s in range(5))
    for source in sources([row for rows in pairs.values() for row in rows], tmp_path):
        assert tuple(map(dict, theory.load_model(source).transitions)) == expected, source


def test_rows_are_read_alike_in_a_large_table():
    """Each of 600 small tables is a part of the large one."""
    pairs = {
        (5 * seed + state, action): [
            (5 * seed + s, a, 5 * seed + to, p, r) for s, a, to, p, r in rows
        ]
        for seed in range(600)
        for (state, action), rows in awkward_rows(seed).items()
    }
    frame = pd.DataFrame([row for rows in pairs.values() for row in rows], columns=TITLES)
    assert len(frame) > 25_000
    model = theory.load_model(frame)
    for (state, action), rows in list(pairs.items())[::7]:
        assert model.transitions[state][action] == read_in_fractions(rows)


def test_the_floats_of_awkward_arrays_are_within_their_bounds():
    read = 0
    for seed in range(100):
        try:
            model = theory.load_model(awkward_arrays(seed), minimize=seed % 10 == 1)
        except InputError:
            assert seed % 7 == 0 or seed % 23 == 0 or seed % 11 == 0
            continue
        check_floats(model)
        written = replace(model, transitions=tuple(map(dict, model.transitions)))
        check_floats(written)
        assert written == model
        read += 1
    assert read > 75


def test_no_float_that_reading_moves_is_passed_over():
    rng = np.random.default_rng(0)
    scale = 10.0 ** rng.integers(-12, 9, 1500)
    simple = np.concatenate(
        [
            rng.integers(1, 30_000, 1500) / rng.integers(1, 10_001, 1500),
            rng.integers(1, 10**6, 1500) / rng.integers(1, 300, 1500),
            np.round(rng.random(1500), 8) * scale,
            rng.integers(1, 100, 1500) * 1e-8,
        ]
    )
    noisy = simple + rng.uniform(-1e-15, 1e-15, len(simple)) * np.maximum(
        simple, rng.integers(2, size=len(simple))
    )
    values = np.concatenate([noisy, (rng.random(1500) * scale).astype(np.float32)])
    moved = np.array([read_float(v)[1] or is_widened(read_float(v)[0]) for v in values.tolist()])
    assert moved.sum() > 4000
    assert _may_move(values)[moved].all()
    assert _may_move(rng.random(5000)).sum() < 5


def test_no_float32_that_reading_moves_is_passed_over():
    rng = np.random.default_rng(0)
    simple = np.concatenate(
        [
            rng.integers(1, 300, 1500) / rng.integers(1, 33, 1500),
            rng.integers(1, 10_000, 1500) * 10.0 ** rng.integers(-12, 6, 1500),
            rng.integers(1, 5_000, 500) * 2.0 ** rng.integers(-40, 9, 500),
        ]
    )
    noise = rng.uniform(-2e-7, 2e-7, len(simple)) * rng.integers(2, size=len(simple))
    singles = (simple + noise * np.maximum(simple, rng.integers(2, size=len(simple)))).astype("f")
    decimals, doubtful = as_singles(singles)
    meant = [read_single(float(each), printed=str(each)) for each in singles]
    moved = np.array(meant) != [Fraction(repr(each)) for each in decimals.tolist()]
    assert moved.sum() > 500
    assert doubtful[moved].all()


def dense(states, seed=0):
    rng = np.random.default_rng(seed)
    chances = rng.random((states, 2, states))
    return chances / chances.sum(axis=2, keepdims=True), rng.random((states, 2))


def test_a_large_model_is_used_without_its_fractions(monkeypatch):
    monkeypatch.setattr(SparseTable, "_make", None)
    chances, rewards = dense(110)
    chances[-1], rewards[-1] = np.eye(110)[-1], 0
    model = theory.load_model((chances, rewards), start=3, minimize=True)
    assert model == theory.load_model((chances, rewards), start=3, minimize=True)
    assert model == pickle.loads(pickle.dumps(model))
    assert model.transitions != theory.load_model((chances, rewards)).transitions
    assert repr(model) == "<Model: 110 states, 2 actions, no time limit>"
    assert list(model.transitions[0]) == [0, 1]
    assert not model.transitions[-1]
    outcomes = np.array(to_world(model).outcomes(5, 1))
    assert np.allclose(outcomes.T, [chances[5, 1], range(110), [-rewards[5, 1]] * 110])
    assert gc.isenabled()


@pytest.mark.parametrize("states", [3, 110])
def test_the_digest_covers_names_start_and_last_digits(states):
    chances, rewards = dense(states)
    model = theory.load_model((chances, rewards))
    assert table_digest(model) == table_digest(theory.load_model((chances, rewards)))
    nudged = chances.copy()
    nudged[1, 1, 1] = np.nextafter(nudged[1, 1, 1], 1)
    others = [
        replace(model, actions=("0", "go")),
        replace(model, states=model.states[::-1]),
        theory.load_model(model, start=1),
        theory.load_model(model, minimize=True),
        theory.load_model((nudged, rewards)),
    ]
    assert len({table_digest(other) for other in [model, *others]}) == 6


def test_the_digest_rests_on_values_and_not_on_their_codes():
    def column(code, nearest, fractions):
        return list(Numbers(np.array(code), np.array(nearest), fractions).defining_bytes())

    third = Fraction(1, 3)
    fractions = {0: Fraction(1, 2), 1: third, 2: Fraction(1, 7), 3: third}
    plain = column([0, 1, 0, 2], [1 / 3, 0.5, 0.0], {0: third})
    assert plain == column([3, 0, 1, 4], [0.5, 1 / 3, 1 / 7, 1 / 3, -0.0], fractions)
    assert plain != column([0, 1, 0, 2], [1 / 3, 0.5, 0.0], {})
    assert plain != column([0, 1, 3, 2], [1 / 3, 0.5, 0.0, 1 / 3], {0: third})


@pytest.mark.parametrize("states", [3, 110])
def test_rows_that_differ_in_a_last_digit_stay_apart(states):
    chances, rewards = dense(states)
    chances[:2, 1], rewards[:2, 1] = chances[:2, 0], rewards[:2, 0]
    chances[0, 1, 0] = np.nextafter(chances[0, 1, 0], 1)
    assert theory.load_model((chances, rewards)).sparse.twin[:4].tolist() == [0, 1, 2, 2]


def test_icu_sepsis_arrays_return_the_chance_of_survival(tmp_path):
    chances, rewards = np.zeros((2, 4, 4, 4))
    chances[0] = [0.5, 0.125, 0.375, 0]
    chances[1:, :, 3], rewards[:, :, 2] = 1, 1
    path = tmp_path / "dynamics.npz"
    np.savez(path, tx_mat=chances, r_mat=rewards, d_0=np.eye(4)[0], sofa_scores=np.ones(4))
    model = theory.load_model(path)
    assert [bool(moves) for moves in model.transitions] == [True, False, False, False]
    assert expected_reward(model.transitions[0][0]) == Fraction(3, 8)
    assert model.notes[0] == "these arrays are not used: sofa_scores"
    with pytest.raises(InputError, match="comes with r_mat and d_0"):
        theory.load_model({"tx_mat": chances})


def test_the_callers_blas_threads_come_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with one_blas_thread(), threadpool_limits(2, "blas"):
        before = threads()
        assert one_blas_thread()(threads)() <= {1}
        assert threads() == before
