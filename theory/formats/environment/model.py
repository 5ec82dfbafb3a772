"""From an environment to its model: by its table, by exploring it, or by sampling it.

A table `P[s][a]` lists (probability, next state, reward, terminated). Termination belongs to the
transition, not to the state: Taxi enters some states both with it and without.
"""

import inspect
import math
import operator
import random
from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, takewhile
from typing import Any

import numpy as np

from theory.errors import InputError
from theory.formats import progress
from theory.formats.builder import MAX_STATES, Row, build_model, check_size
from theory.formats.environment.branches import Branches
from theory.formats.environment.copies import Copies
from theory.formats.environment.draws import Generators
from theory.formats.environment.outside import (
    Outside,
    contents,
    parts_of,
    restore_later,
    seed_all,
    space_kind,
)
from theory.formats.environment.play import check_by_play, sampled
from theory.formats.environment.player import Player, StateFunction, check_state_name, state_names
from theory.formats.environment.search import Explorer
from theory.formats.environment.stand_ins import Refusal, Revised
from theory.mdp.model import Model

# The environments whose step() is known to draw from the table, and their actions.
_TOY_TEXT = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
}
_IDLE = ("HumanRendering", "OrderEnforcing", "PassiveEnvChecker", "RecordVideo", "RenderCollection")
# Within another wrapper these still act: it may read `truncated` or the statistics, or play on.
_READABLE = ("TimeLimit", "RecordEpisodeStatistics", "Autoreset")


def model_of(env: Any, state: StateFunction | None, sample: int | None, seed: int) -> Model:
    """The exact model, or with `sample` the estimate from so many steps. `env` stays as it was."""
    layers = _layers_of(env)
    outer, core = list(takewhile(_is_harmless, layers)), layers[-1]
    limits = [int(w._max_episode_steps) for w in outer if type(w).__name__ == "TimeLimit"]
    limit, plain = min(limits, default=None), state is None and len(outer) == len(layers) - 1
    if plain and sample is None and _draws_from_table(core):
        return _from_table(core, limit)
    with ExitStack() as undo:
        undo.callback(progress.listener.get(), None)
        restore_later(parts_of([layers, random._inst, np.random.mtrand._rand]), undo)
        acting = _acting(layers, outer)
        player = Player(acting, state, _toy_actions(core))
        try:
            if sample is not None:
                seed_all(parts_of(acting), seed)
                model = sampled(player, limit, sample, seed)
            else:
                model = _explored(player, acting, limit)
        except Refusal as refusal:
            cause, way_out = refusal.args
            raise InputError(
                f"{player.name} {cause}. {way_out}. Or, if the observations are finitely many, "
                "`sample=100000` estimates a model"
            ) from None
    if plain and sample is None:
        model = _with_table(core, model)
    return model if state else _with_unseen(model, acting[0])


def _acting(layers: Sequence[Any], outer: Sequence[Any]) -> list[Any]:
    """The layers that act, joined up, so that nothing is rendered or recorded."""
    acting = [
        layer
        for layer in layers[len(outer) :]
        if not _is_harmless(layer) or type(layer).__name__ in _READABLE
    ]
    for layer in outer:  # It would stand still, so let a reader of it fail.
        vars(layer).pop("_elapsed_steps", None)
    for wrapper, inner in pairwise(acting):
        wrapper.env = inner
    if vars(layers[-1]).get("render_mode") == "human":
        layers[-1].render_mode = None
    if vars(layers[-1]).get("_np_random") is None:
        vars(layers[-1])["_np_random"] = np.random.default_rng()
    return acting


def _with_unseen(model: Model, env: Any) -> Model:
    """A gate may name an observation that a `Discrete` space declares, though play never saw it."""
    space = getattr(env, "observation_space", None)
    if space is None or space_kind(type(space)) != "Discrete" or space.n > MAX_STATES:
        return model
    first = int(getattr(space, "start", 0))
    declared, seen = list(map(str, range(first, first + int(space.n)))), set(model.states)
    unseen = {name: frozenset[int]() for name in declared if name not in seen}
    named_so = seen.issubset(declared)  # Otherwise one may have been seen under another name.
    return replace(model, groups={**unseen, **model.groups}) if named_so else model


def _explored(player: Player, layers: Sequence[Any], limit: int | None) -> Model:
    for layer in layers:
        name = type(layer).__name__
        matters = name == "NormalizeObservation" and not player.state_given
        if (matters or name == "NormalizeReward") and vars(layer).get("_update_running_mean", True):
            raise Refusal(f"keeps a running statistic in {name}", "So leave out the wrapper")
    space = None if player.state_given else getattr(layers[0], "observation_space", None)
    check_names = progress.before_exploring.get()
    check_names(player.action_names, player.positional, partial(check_state_name, space))
    with ExitStack() as undo:
        restore_later(parts_of(layers), undo)
        branches = Branches(lambda variables: contents([*map(vars, layers), variables], layers))
        generators = Generators(branches)
        outside = Outside(layers, generators, undo)
        outside.watch("the function of `state`", lambda: player.state_function)
        copies = Copies(layers, generators, outside)
        while True:  # until a search ends with the stand-ins that it began with
            search = Explorer(player, copies, outside, branches, limit)
            player.first_seen.clear()  # They may hold stand-ins that have been withdrawn.
            try:
                states = search.run()
                break
            except Revised:
                continue
            except InputError:  # The user's code may fail on a stand-in, as json.dumps would.
                if not copies.withdraw_all():
                    raise
    with ExitStack() as undo:
        restore_later(parts_of(outside.replaced), undo)
        seed_all(parts_of([layers, outside.replaced]), 0)
        return _model(player, search, states, check_by_play(player, search))


def _model(player: Player, search: Explorer, states: list[Any], checked: str) -> Model:
    with suppress(TypeError):  # They may not be comparable.
        states = sorted(states)
    number = {state: place for place, state in enumerate(states)}
    names, groups = state_names(states, search.laws)
    found = "every reachable setting of its attributes acts as its state says"
    if search.unsettled:
        found = (
            f"not every value of {search.unsettled} could be tried, so the model rests on your "
            "word that the state holds all that matters"
        )
    notes = {
        f"explored {player.name}.step(); {found}": True,
        checked: True,
        "the state tells the time, so nothing is earned once that has run out": search.shows_time,
        "a policy here sees the state that was given, not the observation": player.state_given,
        "an action that the action mask rules out is not available": player.masked,
    }
    model = build_model(
        (
            Row(number[state], action, number[after], chance, reward, ends)
            for state, law in search.laws.items()
            for action, outcomes in law.items()
            for (after, reward, ends), chance in outcomes.items()
        ),
        states=names,
        actions=player.action_names,
        start=dict(sorted((number[state], chance) for state, chance in search.starts.items())),
        time_limit=search.limit,
        notes=[note for note, applies in notes.items() if applies],
        marks_ends=True,
    )
    model = replace(model, observations=[player.first_seen.get(state) for state in states])
    return replace(model, groups=groups, positional=player.positional, holds_for=search.holds_for)


def _with_table(core: Any, found: Model) -> Model:
    """The model of `P`, which has the states that play never reaches too, if exploring agrees."""
    with suppress(InputError):  # There is no whole table.
        table = _from_table(core, found.time_limit)
        listed, real = _chances(table, found), _chances(found, found)
        if listed.keys() == real.keys() and all(math.isclose(listed[k], real[k]) for k in real):
            note = "its table P agrees with that, and gives the states that play never reaches"
            notes = (*found.notes[:2], note, *table.notes)
            return replace(table, notes=notes, holds_for=found.holds_for)
    return found


def _chances(model: Model, found: Model) -> dict[Hashable, float]:
    """The chance of each start, and of each outcome in the states where `found` goes on."""
    live = {name for name, moves in zip(found.states, found.transitions, strict=True) if moves}
    chances: defaultdict[Hashable, float] = defaultdict(float)
    chances.update({model.states[state]: float(chance) for state, chance in model.start.items()})
    for name, moves in zip(model.states, model.transitions, strict=True):
        for action, outcomes in moves.items() if name in live else ():
            for chance, to, reward, arrives in outcomes:
                after = [None if state is None else model.states[state] for state in (to, arrives)]
                chances[name, action, reward, *after] += float(chance)
    return chances


def _layers_of(env: Any) -> list[Any]:
    """The wrappers from the outermost in, and then the environment."""
    if hasattr(env, "num_envs") and hasattr(env, "single_action_space"):
        raise InputError("this is a vector of environments: give one of them")
    layers = [env]
    while layers[-1] is not env.unwrapped:
        if not hasattr(layers[-1], "env"):
            raise InputError(f"{type(layers[-1]).__name__} is no Gymnasium environment or wrapper")
        layers.append(layers[-1].env)
    return layers


def _is_harmless(layer: object) -> bool:
    """Whether `layer` is a wrapper that only limits, restarts, checks, records or renders."""
    kind = type(layer)
    return kind.__name__ in _IDLE + _READABLE and kind.__module__.startswith(("gymnasium.", "gym."))


def _toy_text(core: object) -> Any:
    """The class FrozenLakeEnv, CliffWalkingEnv or TaxiEnv, if `core` is one. Otherwise `object`."""
    for kind in type(core).__mro__:
        if kind.__name__ in _TOY_TEXT and kind.__module__.startswith("gymnasium.envs.toy_text."):
            return kind
    return object


def _toy_actions(core: object) -> tuple[str, ...]:
    return _TOY_TEXT.get(_toy_text(core).__name__, ())


def _draws_from_table(core: Any) -> bool:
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


def _from_table(core: Any, limit: int | None) -> Model:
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
    names = _toy_actions(core)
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
