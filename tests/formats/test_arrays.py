from fractions import Fraction as F
from zipfile import ZipFile

import numpy as np
import pytest
from scipy import sparse

from theory import InputError, load_model

P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0.0, 0], [0, 1], [4, 2]])
Q = P.transpose(1, 0, 2)
INDICES = {"s_indices": np.repeat(range(3), 2), "a_indices": np.tile(range(2), 3)}
PER_OUTCOME = np.repeat(R.T[:, :, None], 3, axis=2)
CSR = sparse.csr_array(Q.reshape(6, 3))
PARTS = {f"Q_{part}": getattr(CSR, part) for part in ("data", "indices", "indptr", "shape")}


def is_forest(source, **options):
    return load_model(source, **options).transitions == load_model("example:forest").transitions


@pytest.mark.parametrize(
    "source",
    [
        (P, R),
        (Q, R),
        (P.tolist(), R.tolist()),
        (P.astype("float32"), R.astype("int8")),
        (P, PER_OUTCOME),
        ([sparse.csr_matrix(p) for p in P], [sparse.coo_array(r) for r in PER_OUTCOME]),
        {"Q": CSR, "R": R.ravel(), **INDICES},
        {"Q": Q.reshape(6, 3), "R": R.ravel(), **INDICES},
    ],
)
def test_every_form_gives_the_forest(source):
    assert is_forest(source)


def test_quantecon_objects():
    markov = pytest.importorskip("quantecon.markov")
    assert is_forest(markov.DiscreteDP(R, Q, 0.9))
    assert is_forest(markov.DiscreteDP(R.ravel(), sparse.csr_matrix(CSR), 0.9, **INDICES))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_pymdptoolbox_objects(is_sparse):
    example = pytest.importorskip("mdptoolbox.example")
    assert is_forest(example.forest(is_sparse=is_sparse))
    assert is_forest(pytest.importorskip("mdptoolbox.mdp").PolicyIteration(P, R, 0.9))


def test_axes_are_never_guessed():
    source = np.array([[[1, 0], [1, 0]], [[0, 1], [0, 1]]]), np.ones((2, 2))
    with pytest.raises(InputError, match="fit both layouts"):
        load_model(source)
    assert load_model(source, layout="pymdptoolbox").transitions[0][1][0].next_state == 1
    assert load_model(source, layout="quantecon").transitions[0][1][0].next_state == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinite_loss_marks_an_unavailable_action(sign):
    model = load_model((Q, sign * np.where(R == 1, -np.inf, R)), minimize=sign < 0)
    assert [list(moves) for moves in model.transitions] == [[0, 1], [0], [0, 1]]
    assert model.transitions[2][0][0].reward == 4


def test_float32_noise():
    one = np.float32(1)
    rewards = np.array([one / 3, one - np.float32(0.99), 0.123456, 2e-10, 2**-20], "float32")
    model = load_model((np.eye(5)[None], rewards))
    read = [moves[0][0].reward for moves in model.transitions]
    assert read == [F(1, 3), F(1, 100), F("0.123456"), F("2e-10"), F(1, 2**20)]
    assert "0.33333334 as 1/3" in model.notes[0]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"P": P, "R": R.T}, r"rewards have shape \(2, 3\)"),
        ({"P": P.transpose(1, 2, 0), "R": R}, "transitions have shape"),
        ({"P": P * [[[0]], [[1]]], "R": R + 7}, "state 0, action 0: the probabilities sum to 0"),
        ({"P": P, "R": R * np.nan}, "finite"),
        ({"P": P + 0j, "R": R}, "real numbers"),
        ({"P": P}, "rewards are missing"),
        ({"P": P, "R": R, "done": R}, "'done' is unknown"),
        ({"P": np.array([CSR], object), "R": R}, "pickled"),
        ({**PARTS, "R": R.ravel(), **INDICES, "a_indices": [0] * 6}, "listed twice"),
        ({**PARTS, "Q_indices": CSR.indices + 9, "R": R}, "no readable .npz file.*indices"),
    ],
)
def test_bad_files_are_named(tmp_path, arrays, message):
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(InputError, match=rf"bad\.npz: .*{message}"):
        load_model(tmp_path / "bad.npz")


def test_files_dense_and_sparse(tmp_path):
    path = tmp_path / "forest.npz"
    np.savez_compressed(path, P=P, R=R, start=[0, 1, 0])
    assert is_forest(path)
    assert load_model(path).start == {1: 1}
    np.savez(path, **PARTS, R=R.ravel(), **INDICES)
    assert is_forest(path)
    np.savez(path, **PARTS, R=R)
    assert is_forest(path, layout="quantecon")


def test_size_is_refused_from_the_header_alone(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**5,) * 3}
    with ZipFile(tmp_path / "big.npz", "w") as archive, archive.open("P.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="past the limit"):
        load_model(tmp_path / "big.npz")


@pytest.mark.parametrize("kind", [list, lambda numbers: np.array(numbers, object)])
def test_a_long_integer_beside_floats_is_not_rounded(kind):
    model = load_model(([[[0, 1], [1, 0]]], kind([2**53 + 1, 0.1])))
    assert [str(moves[0][0].reward) for moves in model.transitions] == [str(2**53 + 1), "1/10"]


def test_a_miss_too_small_for_floats_is_not_called_zero():
    model = load_model({0: {0: [(1, 1, 0, True), ("1e-400", 2, 0, True)]}})
    assert "off by under 1e-300" in model.notes[-1]
