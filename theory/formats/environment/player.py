"""Calling an environment's `reset()` and `step()`, and reading what they return."""

import copy
import inspect
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.formats.environment import names
from theory.formats.environment.names import Outcome
from theory.formats.environment.refusals import not_followed
from theory.formats.environment.source import failing_as, failure
from theory.formats.environment.wrappers import toy_actions

_OBSERVATION_BYTES = 2 * 10**8
StateFunction = Callable[..., object]


class Result(NamedTuple):
    """One call's outcome, and the places of the actions that may follow it."""

    outcome: Outcome
    truncated: bool
    allowed: tuple[int, ...]


class _Attributes:
    """What a state function is given: the attributes of every wrapper and of the environment."""

    def __init__(self, layers: Sequence[Any]) -> None:
        self.__layers = layers

    def __getattr__(self, name: str) -> Any:
        *wrappers, core = self.__layers
        return getattr(next((layer for layer in wrappers if hasattr(layer, name)), core), name)


class Player:
    """Plays `layers`, the wrappers from the outermost in and then the environment."""

    def __init__(self, layers: Sequence[Any], state: StateFunction | None) -> None:
        self.name = type(layers[-1]).__name__
        if len(layers) > 1:
            self.name = f"{type(layers[0]).__name__}({self.name})"
        space, toy = getattr(layers[0], "action_space", None), toy_actions(layers[-1])
        self.actions = names.actions_of(space)
        with failing_as(f"cannot list {self.name}'s action names"):
            self.action_names = names.action_names(layers, self.actions, toy)
        self.positional = isinstance(self.actions[0], int) and self.actions[0] == 0
        self.masked = False
        self.first_seen: dict[Hashable, object] = {}  # each state's observation
        self._env, self._view = layers[0], _Attributes(layers)
        self.state_function, self.state_given = state, state is not None
        self._info_masks = not toy  # Taxi's mask is only advice.
        self._with_observation = state is not None and _required(state) > 1
        self._mask_method = hasattr(self._view, "action_masks")
        self._parts = [len(values) for values in names.dimensions(space)]
        self._all = tuple(range(len(self.actions)))

    def reset(self) -> Result:
        try:
            returned = self._env.reset()
            paired = isinstance(returned, tuple) and len(returned) == 2
            if not (paired and isinstance(returned[1], Mapping | None)):
                returned = returned, {}  # The old Gym gives the observation alone.
            return self._result(returned[0], 0, False, False, returned[1])
        except (Exception, SystemExit) as error:  # This runs the user's code.
            raise self._failure("reset()", error) from error

    def step(self, action: int) -> Result:
        try:
            returned = self._env.step(copy.copy(self.actions[action]))
            if isinstance(returned, tuple) and len(returned) == 4:  # The old Gym has one flag.
                observation, reward, done, info = returned
                cut = done and isinstance(info, Mapping) and info.get("TimeLimit.truncated", False)
                returned = observation, reward, done and not cut, cut, info
            if not (isinstance(returned, tuple) and len(returned) == 5):
                raise InputError(
                    f"{self.name}.step() must return "
                    "(observation, reward, terminated, truncated, info)"
                )
            return self._result(*returned)
        except (Exception, SystemExit) as error:
            raise self._failure(f"step({self.actions[action]})", error) from error

    def _failure(self, call: str, error: BaseException) -> BaseException:
        if isinstance(error, InputError):
            return InputError(str(error))
        if isinstance(error, TypeError) and "Uniform" in str(error):
            return not_followed("uses a continuous draw as a number")
        if isinstance(error, TypeError | ValueError) and "environment.draws.Draws" in str(error):
            return not_followed("hands np_random to a library that takes only a real generator")
        return failure(f"{self.name}.{call} failed", error)

    def _result(self, observation: Any, reward: Any, ends: Any, cut: Any, info: Any) -> Result:
        state = observation
        if self.state_function is not None:
            given = (self._view, observation) if self._with_observation else (self._view,)
            with failing_as("the function of `state` failed"):
                state = self.state_function(*given)
        # To the search, None means that there is no state.
        state = "None" if state is None else names.frozen(state)
        kept = self.first_seen
        if self.state_function is None and state not in kept:
            with suppress(TypeError):  # It cannot be copied.
                fits = len(kept) * getattr(observation, "nbytes", 0) < _OBSERVATION_BYTES
                kept[state] = copy.deepcopy(observation) if fits else None
        outcome = Outcome(state, self._reward(reward), bool(ends))
        return Result(outcome, bool(cut), () if ends else self._allowed(observation, info))

    def _reward(self, reward: Any) -> Any:
        if isinstance(reward, np.ndarray | list | tuple):
            if np.size(reward) != 1:
                raise InputError(
                    f"{self.name} gives a vector of {np.size(reward)} rewards. Weigh them into one "
                    "number with a wrapper, such as MO-Gymnasium's LinearReward"
                )
            reward = np.ravel(reward)[0]
        if isinstance(reward, str | None) or not math.isfinite(reward):
            raise InputError(f"{self.name} gives the reward {reward!r}, which is no finite number")
        if isinstance(reward, int | np.integer | np.bool_):
            return int(reward)
        return reward if isinstance(reward, np.float32 | Fraction) else float(reward)

    def _allowed(self, observation: Any, info: Any) -> tuple[int, ...]:
        if self._mask_method:
            mask = self._view.action_masks()
        elif isinstance(observation, Mapping) and "action_mask" in observation:
            mask = observation["action_mask"]
        elif self._info_masks and isinstance(info, Mapping) and "action_mask" in info:
            mask = info["action_mask"]
        else:
            return self._all
        allowed = self._read_mask(mask)
        if not allowed:
            raise InputError(f"{self.name}'s action mask allows nothing, but the episode goes on")
        self.masked |= allowed != self._all
        return allowed

    def _read_mask(self, mask: Any) -> tuple[int, ...]:
        """MaskablePPO's mask is one part for each dimension of an action, end to end.

        Gymnasium's is a tuple of those parts. Any other has an entry for each whole action.
        """
        in_parts = isinstance(mask, tuple) and any(map(np.ndim, mask))
        flat = np.concatenate(mask) if in_parts else np.ravel(mask)
        whole = not in_parts and len(flat) == len(self.actions)
        if len(self._parts) > 1 and len(flat) == sum(self._parts):
            if whole and not self._mask_method:
                raise InputError(
                    f"{self.name}'s action mask may have an entry for each action, or a part for "
                    "each dimension. Give it as a tuple of parts, or by action_masks()"
                )
            parts = np.split(flat != 0, np.cumsum(self._parts)[:-1])
            flat = reduce(np.logical_and.outer, parts)
        elif not whole:
            raise InputError(
                f"{self.name}'s action mask must have an entry for each of its {len(self.actions)} "
                f"actions, or a part for each of their dimensions, not {mask}"
            )
        return tuple(np.flatnonzero(flat).tolist())


def _required(function: StateFunction) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Built-in callables, such as attrgetter's, have no signature.
        return 1
    return sum(
        given.default is given.empty and given.kind < given.VAR_POSITIONAL for given in parameters
    )
