"""The arrays of pymdptoolbox and QuantEcon, dense or sparse, in memory or in an .npz file.

Every layout is first brought to one form: a matrix with a row for each pair of a state and an
action, and a column for each next state.
"""

import math
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from scipy import sparse

from theory.errors import InputError
from theory.formats.builder import Columns, build_model, check_size
from theory.formats.columns import Column
from theory.mdp.model import Model, abridged
from theory.mdp.model.sparse import END

MAX_BYTES = 2_000_000_000
_CSR_PARTS = ("data", "indices", "indptr", "shape")
_DAMAGED = (BadZipFile, ValueError, LookupError, TypeError, EOFError, RuntimeError, zlib.error)
ACTION_FIRST, STATE_FIRST = "pymdptoolbox", "quantecon"
_LAYOUTS = f"`layout` {ACTION_FIRST} for (A,S,S), or `layout` {STATE_FIRST} for (S,A,S)"
_NAMES = {
    **dict.fromkeys(("p", "q", "t", "transitions", "arr_0"), "transitions"),
    **dict.fromkeys(("r", "reward", "rewards", "arr_1"), "rewards"),
    **dict.fromkeys(("beta", "gamma", "discount"), "discount"),
    **{name: name for name in ("s_indices", "a_indices", "start")},
}
_SEPSIS = {"tx_mat": "P", "r_mat": "R", "d_0": "start"}


def read_npz(path: Path) -> dict[str, Any]:
    """The members NAME_data, NAME_indices, NAME_indptr and NAME_shape make one CSR matrix."""
    try:
        with ZipFile(path) as packed, path.open("rb") as file, NpzFile(file) as archive:
            if sum(member.file_size for member in packed.infolist()) > MAX_BYTES:
                raise MemoryError
            arrays = dict(archive)
        for name in [name.removesuffix("_indptr") for name in arrays if name.endswith("_indptr")]:
            data, indices, indptr, shape = (arrays.pop(f"{name}_{part}") for part in _CSR_PARTS)
            matrix = sparse.csr_array((data, indices, indptr), shape=tuple(shape.tolist()))
            matrix.check_format(full_check=True)
            if arrays.setdefault(name, matrix) is not matrix:
                raise ValueError(f"{name} is given twice")
    except MemoryError:
        raise InputError(f"the arrays are past the limit of {MAX_BYTES:,} bytes unpacked") from None
    except _DAMAGED as error:
        raise InputError(
            f"this is no readable .npz file ({error!r}). Nothing pickled is loaded: save numbers, "
            f"or a CSR matrix as {', '.join(f'NAME_{part}' for part in _CSR_PARTS)}"
        ) from None
    return arrays


class _Pairs(NamedTuple):
    """Row i of `matrix` belongs to `state[i]` and `action[i]`. Listed pairs have no `shape`."""

    matrix: Any
    state: Any
    action: Any
    shape: tuple[int, int, int] | None


def from_arrays(source: Any, *, layout: str | None = None, minimize: bool = False) -> Model:
    """The model of (P, R), named arrays or their file, a `DiscreteDP` or a pymdptoolbox solver.

    `minimize` only makes +inf the mark of an unavailable action: the caller changes the signs.
    """
    notes: list[str] = []
    arrays, own = _named(read_npz(source) if isinstance(source, Path) else source, notes)
    if (layout := str(layout).lower() if layout else own) != (own or layout):
        raise InputError(f"these arrays have the layout {own}, not {layout}")
    given, marked = _without_none(arrays["transitions"], 0)
    pairs = _pairs(_array(given, "the transitions"), arrays, layout)
    states, actions = pairs.matrix.shape[1], int(pairs.action.max()) + 1
    filled = pairs.matrix.nnz if sparse.issparse(pairs.matrix) else np.count_nonzero(pairs.matrix)
    check_size(states, max(actions, len(pairs.state)), int(filled))
    rewards = _rewards(_array(_without_none(arrays["rewards"], None)[0], "the rewards"), pairs)
    unavailable = math.inf if minimize else -math.inf
    available = rewards != unavailable if rewards.ndim == 1 else np.ones(len(pairs.state), bool)
    if len(idle := np.setdiff1d(np.arange(states), pairs.state[available])):
        raise InputError(f"state {idle[0]} has no available action")
    if "is_sepsis" in arrays and _ends_in_sink(pairs, rewards):
        available &= pairs.state < states - 3
        notes.append(
            f"as in ICU-Sepsis, state {states - 3} (death) or {states - 2} (survival) ends"
        )
    columns = _columns(pairs, rewards, available, marked, notes)
    del pairs, rewards  # The builder needs the memory of these copies.
    return build_model(
        columns,
        states=[str(state) for state in range(states)],
        actions=[str(action) for action in range(actions)],
        start=_start(arrays["start"], states) if "start" in arrays else None,
        time_limit=arrays.get("horizon"),
        notes=notes,
    )


def _named(source: Any, notes: list[str]) -> tuple[dict[str, Any], str | None]:
    """The arrays by their roles, and the layout if the source itself settles it."""
    arrays: dict[str, Any] = {}
    own, solvers = None, [kind.__name__ for kind in type(source).__mro__]
    if "FiniteHorizon" in solvers:
        if np.any(source.V[:, source.N]):
            raise InputError("FiniteHorizon's terminal reward h has no place in a model: omit it")
        arrays["horizon"] = int(source.N)
    if hasattr(source, "s_indices"):
        indices = ("s_indices", "a_indices") if np.ndim(source.R) == 1 else ()
        source, own = {n: getattr(source, n) for n in ("Q", "R", "beta", *indices)}, STATE_FIRST
    elif hasattr(source, "P"):
        # QLearning keeps the rewards as given; the others keep a vector for each action.
        rewards = source.R if "QLearning" in solvers else np.transpose(source.R)
        source, own = {"P": source.P, "R": rewards, "discount": 0}, ACTION_FIRST
    elif not isinstance(source, Mapping):
        if len(source) != 2:
            raise InputError("arrays come as a pair (transitions, rewards), or by name in a dict")
        source = {"P": source[0], "R": source[1]}
    elif "tx_mat" in source:
        if not source.keys() >= set(_SEPSIS):
            raise InputError("tx_mat, as in ICU-Sepsis, comes with r_mat and d_0")
        if others := [str(name) for name in source if name not in _SEPSIS]:
            notes.append(f"these arrays are not used: {abridged(others)}")
        source, own = {usual: source[name] for name, usual in _SEPSIS.items()}, STATE_FIRST
        arrays["is_sepsis"] = True
    for name, array in source.items():
        if (role := _NAMES.get(str(name).lower())) is None or role in arrays:
            raise InputError(
                f"the array {name!r} is unknown, or repeats another: use P or Q, R, s_indices, "
                "a_indices and start"
            )
        arrays[role] = array
    if missing := {"transitions", "rewards"} - arrays.keys():
        raise InputError(f"the {max(missing)} are missing: name the arrays P or Q, and R")
    if "discount" in arrays:
        notes.append("the source's discount is not used")
    return arrays, STATE_FIRST if "s_indices" in arrays else own


def _without_none(value: Any, filler: object) -> tuple[Any, list[int]]:
    """Lists of rows with each None made a row of `filler`, and the numbers of those rows."""
    nested = isinstance(value, list | tuple) and all(type(part) is list for part in value)
    rows = [row for part in value for row in part] if nested else []
    width = next((len(row) for row in rows if isinstance(row, list | tuple)), None)
    marked = [number for number, row in enumerate(rows) if row is None]
    if width is None or not marked:
        return value, []
    return [[[filler] * width if row is None else row for row in part] for part in value], marked


def _ends_in_sink(pairs: _Pairs, rewards: Any) -> bool:
    """Whether the last three states lead only to the last, for nothing. Then no value changes.

    ICU-Sepsis's `step` ends an episode on arrival in one of them: death, survival, and a sink.
    """
    last = pairs.state >= pairs.matrix.shape[1] - 3
    if last.all() or rewards.ndim == 1 or sparse.issparse(pairs.matrix) or sparse.issparse(rewards):
        return False
    chances = pairs.matrix[last]
    return not (chances[:, :-1].any() or (chances[:, -1] != 1).any() or rewards[last, -1].any())


def _start(given: Any, states: int) -> dict[int, object]:
    """`given` is one state's index, or a probability for each state."""
    array = _array(given, "the start's numbers")
    if isinstance(array, np.ndarray):
        if array.shape == (states,):
            return dict(enumerate(Column.of_array(array).entries()))
        if array.size == 1 and array.dtype.kind in "iuf" and float(array.item()).is_integer():
            return {int(array.item()): 1}
    raise InputError(
        f"start must be a state's index, or hold a probability for each of the {states} states"
    )


def _array(value: Any, name: str) -> Any:
    """A dense array, a CSR matrix, or a list of CSR matrices."""
    if np.ma.is_masked(value):
        raise InputError(f"{name} have masked entries: fill them")
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        value = list(value)
    if isinstance(value, list | tuple) and any(map(sparse.issparse, value)):
        return [_array(sparse.coo_array(matrix), name) for matrix in value]
    if sparse.issparse(value):
        if value.ndim != 2:
            raise InputError(f"{name}: a sparse matrix must have two axes")
        check_size(value.shape[1], value.shape[0])
        array = sparse.csr_array(value, copy=True)
        array.sum_duplicates()
    else:
        try:
            array = np.asarray(value)
            if array is not value and array.dtype == float and (np.abs(array) >= 2**53).any():
                array = np.asarray(value, object)  # Beside floats, a long integer would be rounded.
        except ValueError:
            raise InputError(f"{name} have rows of different lengths") from None
    if array.dtype.kind not in "biufO" or array.dtype == np.float16:
        raise InputError(f"{name} must be real numbers of at least 32 bits, not {array.dtype}")
    if 0 in array.shape:
        raise InputError(f"{name} are empty")
    return array


def _stacked(array: Any) -> Any:
    if not isinstance(array, list):
        return array if array.ndim == 2 else array.reshape(-1, array.shape[-1])
    if {matrix.shape for matrix in array} != {(array[0].shape[1],) * 2}:
        raise InputError("each action's matrix must have the same shape, (S,S)")
    return sparse.vstack(array, format="csr")


def _pairs(transitions: Any, arrays: Mapping[str, Any], layout: str | None) -> _Pairs:
    shape: Any = (
        (len(transitions), "S", "S") if isinstance(transitions, list) else transitions.shape
    )
    if "s_indices" in arrays or "a_indices" in arrays:
        if len(shape) != 2:
            raise InputError("with s_indices and a_indices, the transitions must have shape (L,S)")
        return _listed_pairs(transitions, arrays)
    axes = {ACTION_FIRST: 1, STATE_FIRST: 0}  # The one that is as long as the last.
    stacked = len(shape) == 2 and shape[0] % shape[1] == 0
    fitting = [
        name
        for name, axis in axes.items()
        if layout in (None, name) and (stacked or (len(shape) == 3 and shape[axis] == shape[2]))
    ]
    if len(fitting) != 1:
        problem = "fit both layouts" if fitting else f"do not fit {layout or 'either layout'}"
        raise InputError(f"the transitions have shape {shape}, and {problem}: give {_LAYOUTS}")
    count, states = (matrix := _stacked(transitions)).shape
    check_size(states, count)
    if fitting == [ACTION_FIRST]:
        action, state = np.divmod(np.arange(count), states)
        return _Pairs(matrix, state, action, (count // states, states, states))
    state, action = np.divmod(np.arange(count), count // states)
    return _Pairs(matrix, state, action, (states, count // states, states))


def _listed_pairs(matrix: Any, arrays: Mapping[str, Any]) -> _Pairs:
    state, action = (np.asarray(arrays.get(name)) for name in ("s_indices", "a_indices"))
    for name, index in (("s_indices", state), ("a_indices", action)):
        if index.shape != matrix.shape[:1] or index.dtype.kind not in "iu" or index.min() < 0:
            raise InputError(f"{name} must hold {matrix.shape[0]} integers, none negative")
    if state.max() >= matrix.shape[1]:
        raise InputError(f"s_indices holds {state.max()}, but there are {matrix.shape[1]} states")
    distinct, counts = np.unique(np.stack([state, action], axis=1), axis=0, return_counts=True)
    if counts.max() > 1:
        raise InputError("state {}, action {} is listed twice".format(*distinct[counts.argmax()]))
    return _Pairs(matrix, state.astype(np.int64), action.astype(np.int64), None)


def _rewards(rewards: Any, pairs: _Pairs) -> Any:
    """One reward for each pair, or a matrix like the transitions'."""
    count, states = pairs.matrix.shape
    shape = (len(rewards), *rewards[0].shape) if isinstance(rewards, list) else rewards.shape
    shapes = [(states,), (states, count // states), pairs.shape] if pairs.shape else [(count,)]
    if shape not in shapes:
        raise InputError(f"the rewards have shape {shape}, not {' or '.join(map(str, shapes))}")
    if len(shape) == 2:
        dense = rewards.toarray() if sparse.issparse(rewards) else rewards
        return dense[pairs.state, pairs.action]
    if len(shape) == 3:
        return _stacked(rewards)
    return rewards[pairs.state] if pairs.shape else rewards


def _columns(
    pairs: _Pairs, rewards: Any, available: Any, marked: list[int], notes: list[str]
) -> Columns:
    """The outcomes of the `available` pairs. The rows of those that are `marked` were None."""
    matrix, state = pairs.matrix, pairs.state
    if sparse.issparse(matrix) or matrix.dtype == object:
        row, column = matrix.nonzero()
    else:  # This is several times as quick as `nonzero`.
        row, column = np.divmod(np.flatnonzero(matrix != 0), matrix.shape[1])
    row, column = row[available[row]], column[available[row]]
    filled = np.bincount(row, minlength=len(state)) > 0
    pays = rewards != 0 if rewards.ndim == 1 else np.zeros_like(filled)
    blank = ~pays
    blank[marked] = True
    empty, goes_on = available & ~filled, np.isin(state, state[filled])
    if (missing := empty & goes_on & blank).any():
        names = [f"action {pairs.action[n]} in state {state[n]}" for n in np.flatnonzero(missing)]
        notes.append(f"not available, having no outcomes: {abridged(names)}")
    # With no next state at all, V = R: a reward there is paid once, as in the matrix equation.
    if len(last := np.unique(state[empty & ~goes_on & pays])):
        shown = abridged(list(map(str, last)))
        notes.append(f"these states pay once and end, since their probabilities are 0: {shown}")
    # The builder refuses any other row of zeros, unless all the rows of its state are so.
    zeros = np.flatnonzero(empty & ~missing)
    row, onward = np.append(zeros, row), np.append(np.full(len(zeros), END), column)
    chances = matrix[row, onward]
    chances[: len(zeros)] = np.isin(state[zeros], last).astype(int)
    paid = Column.of_array(rewards if rewards.ndim == 1 else rewards[row, onward])
    paid = paid.at(row) if rewards.ndim == 1 else paid
    return Columns(
        state[row], pairs.action[row], onward, Column.of_array(chances), paid, onward == END
    )
