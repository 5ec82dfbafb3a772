"""One call of a researcher's `train`: the environment that it gets, and the Q that it returns."""

from __future__ import annotations

import copy
import random
import reprlib
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.mdp.model.sparse import Flags, Floats
from theory.witness.cases import Case, Run

try:
    import gymnasium
except ImportError:
    raise InputError(
        "`check_learner` needs Gymnasium: in Farsighted's folder, pip install '.[gym]'"
    ) from None

Train = Callable[[Any, float, int], object]

_ENDLESS = 1_000_000  # steps past the budget in one episode


class CaseEnv(gymnasium.Env[int, int]):
    """A case as an environment, with its table in `P`. It records every pair that is tried."""

    _farsighted_table = True  # `load_model` reads `P`, so exploring is not taken for training.

    def __init__(self, case: Case, steps: int, seed: int) -> None:
        actions = case.shape[1]
        self.observation_space = gymnasium.spaces.Discrete(case.observations, seed=seed)  # type: ignore[assignment]
        self.action_space = gymnasium.spaces.Discrete(actions, seed=seed)  # type: ignore[assignment]
        self.P: dict[int, dict[int, list[tuple[float, int, float, bool]]]] = {
            state: {action: [(1.0, state, 0.0, True)] for action in range(actions)}
            for state in range(case.observations)
        }
        for (state, action), moves in case.pairs():
            chance = 1 / len(moves)
            self.P[state][action] = [
                (chance, to, float(r + case.shift), ends) for to, r, ends in moves
            ]
        self.initial_state_distrib = np.zeros(case.observations)
        self.initial_state_distrib[list(case.starts)] = 1 / len(case.starts)
        self.tried = bytearray()
        self._starts, self._actions, self._longest = case.starts, actions, steps + _ENDLESS
        self._seed, self._random = seed, random.Random(seed)
        self._state: int | None = None
        self._elapsed = 0

    def __deepcopy__(self, memo: dict[int, Any]) -> CaseEnv:
        """A copy adds to the same record of tries, and does not repeat the original's luck."""
        clone = copy.copy(self)
        clone.P = copy.deepcopy(self.P, memo)
        return clone

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=seed)
            # A learner that always gives one seed still gets fresh luck in each run.
            self._random.seed(f"{self._seed} {seed}")
        self._state = self._starts[int(self._random.random() * len(self._starts))]
        self._elapsed = 0
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self._state is None:
            raise RuntimeError("call env.reset() first, and again after an episode terminates")
        if (outcomes := self.P[self._state].get(chosen := int(action))) is None or chosen != action:
            raise ValueError(f"the actions are 0 to {self._actions - 1}, not {action!r}")
        self._elapsed += 1
        if self._elapsed > self._longest:
            raise RuntimeError("this episode never terminates: reset when it is truncated")
        self.tried.append(self._state * self._actions + chosen)
        _, to, reward, ends = outcomes[int(self._random.random() * len(outcomes))]
        self._state = None if ends else to
        return to, reward, ends, False, {}


def run(train: Train, case: Case, steps: int, seed: int) -> Run:
    env = CaseEnv(case, steps, seed)
    states, actions = case.shape
    shape = case.observations, actions
    call = f"train(env, {case.gamma}, {steps})"
    try:
        returned = train(gymnasium.wrappers.TimeLimit(env, case.time_limit), case.gamma, steps)
    except (Exception, SystemExit) as error:  # This runs the researcher's own code.
        frames = traceback.extract_tb(error.__traceback__)[1:]
        own = [frame for frame in frames if frame.filename == frames[0].filename]
        place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
        raise InputError(f"{call} raised {type(error).__name__}: {error}{place}") from error
    if isinstance(returned, Mapping):
        q, given = _from_dict(returned, shape, call)
    else:
        q, given = _from_array(returned, shape, call), np.ones(shape, bool)
    q, given = q[:states], given[:states]
    tried = np.frombuffer(bytes(env.tried), np.uint8)
    visits, late_visits = (
        np.bincount(pairs, minlength=q.size).reshape(q.shape).astype(float)
        for pairs in (tried, tried[tried.size // 2 :])
    )
    # An average over no visits may be NaN.
    broken = given & ~np.isfinite(q) & ((visits > 0) | (tried.size == 0))
    if broken.any():
        state, action = np.argwhere(broken)[0]
        raise InputError(
            f"{call} returned {q[state, action]} for state {state}, action {action}: "
            "Q must be finite"
        )
    return Run(steps, tried.size, q, late_visits)


def _from_array(returned: Any, shape: tuple[int, int], call: str) -> Floats:
    wanted = f"{call} must return Q as a dict or an array of shape (states, actions), here {shape}"
    kind = type(returned).__name__
    try:
        table = np.asarray(returned)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{wanted}, but its {kind} is no such array") from error
    if table.dtype.kind not in "fiu":
        found = f"a {kind} of {table.dtype}" if table.ndim else reprlib.repr(returned)
        raise InputError(f"{wanted}, not {found}")
    if table.shape != shape:
        advice = ": transpose it" if table.shape == shape[::-1] else ""
        raise InputError(f"{wanted}, not {table.shape}{advice}")
    return table.astype(float)


def _from_dict(rows: Mapping[Any, Any], shape: tuple[int, int], call: str) -> tuple[Floats, Flags]:
    """Q from `rows[state][action]` or `rows[state, action]`, and which entries were given."""
    q, given = np.full(shape, np.nan), np.zeros(shape, bool)
    pairs = {pair: pair for pair in np.ndindex(shape)}
    for key, row in rows.items():
        try:
            if isinstance(key, tuple):
                entries = {key: row}
            else:
                by_action = row.items() if isinstance(row, Mapping) else enumerate(row)
                entries = {(key, action): value for action, value in by_action}
            for entry, value in entries.items():
                pair = pairs[entry]
                q[pair], given[pair] = float(value), True
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{call} returned a dict with {key!r}: {reprlib.repr(row)}. It must map states, "
                f"0 to {shape[0] - 1}, to a number for each action, 0 to {shape[1] - 1}"
            ) from None
    return q, given
