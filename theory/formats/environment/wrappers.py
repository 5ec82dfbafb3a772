"""What is known of Gymnasium's own wrappers and environments, and the tables that some publish.

`P[s][a]` lists (probability, next state, reward, terminated). Termination belongs to the
transition, not to the state: Taxi enters some states both with it and without.
"""

import inspect
import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from theory.errors import InputError
from theory.formats.builder import Row, build_model, check_size
from theory.mdp.model import Model

# The environments whose step() is known to draw from the table, and their actions.
_TOY_TEXT = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
}
_IDLE = ("HumanRendering", "OrderEnforcing", "PassiveEnvChecker", "RecordVideo", "RenderCollection")
# Within another wrapper these still act: it may read `truncated` or the statistics, or play on.
READABLE = ("TimeLimit", "RecordEpisodeStatistics", "Autoreset")


def layers_of(env: Any) -> list[Any]:
    """The wrappers from the outermost in, and then the environment."""
    if hasattr(env, "num_envs") and hasattr(env, "single_action_space"):
        raise InputError("this is a vector of environments: give one of them")
    layers = [env]
    while layers[-1] is not env.unwrapped:
        if not hasattr(layers[-1], "env"):
            raise InputError(f"{type(layers[-1]).__name__} is no Gymnasium environment or wrapper")
        layers.append(layers[-1].env)
    return layers


def is_harmless(layer: object) -> bool:
    """Whether `layer` is a wrapper that only limits, restarts, checks, records or renders."""
    kind = type(layer)
    return kind.__name__ in _IDLE + READABLE and kind.__module__.startswith(("gymnasium.", "gym."))


def time_limit(harmless: Sequence[Any]) -> int | None:
    """The tightest limit among harmless wrappers."""
    limits = (int(w._max_episode_steps) for w in harmless if type(w).__name__ == "TimeLimit")
    return min(limits, default=None)


def _toy_text(core: object) -> Any:
    """The class FrozenLakeEnv, CliffWalkingEnv or TaxiEnv, if `core` is one. Otherwise `object`."""
    for kind in type(core).__mro__:
        if kind.__name__ in _TOY_TEXT and kind.__module__.startswith("gymnasium.envs.toy_text."):
            return kind
    return object


def toy_actions(core: object) -> tuple[str, ...]:
    return _TOY_TEXT.get(_toy_text(core).__name__, ())


def draws_from_table(core: Any) -> bool:
    """Whether all of `core` that acts is Gymnasium's code or ours, which only draws from `P`."""
    if vars(type(core)).get("_farsighted_table"):  # an environment of `check_learner`
        return True
    if (toy := _toy_text(core)) is object or getattr(core, "fickle_passenger", False):
        return False
    added = [vars(core), *(vars(kind) for kind in type(core).__mro__ if kind not in toy.__mro__)]
    return len(set(map(inspect.getmodule, (toy, toy.step, toy.reset)))) == 1 and not any(
        (callable(value) or isinstance(value, property)) and name not in ("__init__", "render")
        for attributes in added
        for name, value in attributes.items()
    )


def from_table(core: Any, limit: int | None) -> Model:
    try:
        states, actions = range(core.observation_space.n), range(core.action_space.n)
        check_size(len(states), len(states) * len(actions))
        start = dict(enumerate(core.initial_state_distrib))
        rows = [
            Row(state, action, operator.index(to), chance, reward, bool(ends))
            for state in states
            for action in actions
            for chance, to, reward, ends in core.P[state][action]
        ]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"cannot read the environment's table P: {error}") from None
    names = toy_actions(core)
    model = build_model(
        rows,
        states=list(map(str, states)),
        actions=names if len(names) == len(actions) else list(map(str, actions)),
        start=start,
        time_limit=limit,
        marks_ends=True,
    )
    if (toy := _toy_text(core).__name__) == "FrozenLakeEnv":
        return replace(model, map=tuple(r.tobytes().decode().replace("F", ".") for r in core.desc))
    if toy == "CliffWalkingEnv":
        drawn = ["".join("C" if falls else "." for falls in row) for row in core._cliff]
        cliff = frozenset(state for state, falls in enumerate(core._cliff.flat) if falls)
        return replace(model, passed_through=cliff, map=(*drawn[:-1], f"S{drawn[-1][1:-1]}G"))
    return model
