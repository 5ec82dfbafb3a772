"""What a user asks with: the keywords that questions share, the model, and names of its parts."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from theory.context import bound
from theory.errors import InputError
from theory.exact.numbers import format_fraction, parse_count, parse_fraction
from theory.formats.load import ModelOptions, ModelSource, check_keywords, load_model
from theory.formats.progress import StateCheck, before_exploring
from theory.mdp.floats.graph import visited
from theory.mdp.model import Model
from theory.mdp.model.names import find, find_action, find_states
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import check_steps
from theory.mdp.solvers.bonus import Target
from theory.questions.answer import ModelAnswer

Number = float | Fraction | Decimal | str
Names = str | int | Iterable[str | int]

EVERY_STEP = "step"
EVERY_STATE = "*"
_COARSEST = Fraction(1, 10)


class RegionsOptions(ModelOptions, total=False):
    """The keywords of `regions`, `when` and `advise` that say how to solve, and for which γ."""

    exact: bool
    low: Number | None
    high: Number | None
    precision: Number | None


class WhenOptions(RegionsOptions, total=False):
    """The keywords of `when` and `advise` that say what optimal play must do."""

    take: Names
    reach: Names
    at_least: Number | None
    avoid: Names
    ends: bool
    within: int | str | None
    loses_at_most: Number | None


def load(source: ModelSource, options: Mapping[str, Any], known: type, **exact_only: Any) -> Model:
    """The model of a question whose `options` are those of the `TypedDict` `known`.

    An estimate is refused if any of `exact_only` is given. Refusals come before the long work.
    """
    check_keywords(options, known)
    exact_only |= {name: options.get(name) or None for name in ("exact", "precision")}
    needs_exact = [name for name, value in exact_only.items() if value is not None]
    if not (needs_exact and (options.get("sample") is not None or options.get("log"))):
        checks: Callable[..., None] = partial(_check_names, {**options, **exact_only})
        with bound(before_exploring, checks):
            model = load_model(source, **model_options(options))
        if not (needs_exact and model.counts):
            return model
    raise InputError(f"`{needs_exact[0]}` needs a known model, and this one is an estimate")


def model_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in ModelOptions.__annotations__}


def _check_names(
    options: Mapping[str, Any], actions: Sequence[str], positional: bool, check_state: StateCheck
) -> None:
    """Refuses what is plainly mistyped, before an environment is explored."""
    targets = [text for text in _listed(options.get("bonus")) if text.strip() != EVERY_STEP]
    for text in (*_listed(options.get("take")), *targets):
        state, _, action = text.partition(":")
        # Unless the states' form is known, a colon may be part of a state's name.
        known = state.strip() == EVERY_STATE or check_state(state)
        if action and (known or text not in targets) and ":" not in action + "".join(actions):
            find(actions, action, what="action", positional=positional)
    for name in ("reach", "avoid", "start"):
        for state in _listed(options.get(name)):
            check_state(state)


def name_of(source: ModelSource) -> str:
    """What the text and the plots of an answer call the model."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.name if isinstance(source, ModelAnswer) else "model"


def read_unit(given: Number, name: str, *, strictly: bool = False) -> Fraction:
    """A number from 0 to 1, such as a discount."""
    number = parse_fraction(given, name=name)
    if not (0 < number < 1 if strictly else 0 <= number <= 1):
        where = "strictly between 0 and 1" if strictly else "from 0 to 1"
        raise InputError(f"{name} must be {where}, not {given}")
    return number


def read_share(given: Number, name: str = "`loses_at_most`") -> Fraction:
    """A number from 0 to 1, which may be a percentage."""
    if isinstance(given, str) and given.strip().endswith("%"):
        percent = parse_fraction(given.strip().removesuffix("%"), name=name)
        given = format_fraction(percent / 100)
    return read_unit(given, name)


class Method(NamedTuple):
    """The `RegionsOptions`, read. The range of γ is `limited` if either end was given."""

    exact: bool
    low: Fraction
    high: Fraction
    precision: Fraction | None
    limited: bool


def read_method(options: RegionsOptions) -> Method:
    ends = options.get("low"), options.get("high")
    low = Fraction(0) if ends[0] is None else read_unit(ends[0], "`low`")
    high = Fraction(1) if ends[1] is None else read_unit(ends[1], "`high`")
    if low >= high:
        raise InputError(f"`low` must be below `high`, not {float(low)} and {float(high)}")
    given = options.get("precision")
    precision = None if given is None else parse_fraction(given, name="`precision`")
    if precision is not None and not 0 <= precision <= _COARSEST:
        raise InputError(f"`precision` must be from 0 to {float(_COARSEST)}, not {given}")
    return Method(bool(options.get("exact")), low, high, precision, ends != (None, None))


def read_requirements(model: Model, options: WhenOptions) -> tuple[Requirement, ...]:
    """The requirements that a user's names stand for. There may be none."""
    goals, hazards = _listed(options.get("reach")), _listed(options.get("avoid"))
    at_least, ends, within = options.get("at_least"), options.get("ends"), options.get("within")
    if at_least is not None and not (goals or ends):
        raise InputError("`at_least` is the chance for `reach` or `ends`, and neither is given")
    if (least := read_share(1 if at_least is None else at_least, "`at_least`")) == 0:
        raise InputError("`at_least` must be above 0")
    steps = _steps(model, within) if goals or hazards or ends else None
    if within is not None and steps is None:
        raise InputError("`within` counts steps for `reach`, `avoid` or `ends`, and none is given")
    return (
        *(_take(model, text) for text in _listed(options.get("take"))),
        *(Reach(name, find_states(model, name), least, steps) for name in goals),
        *(Avoid(name, _arrivals(model, name), steps) for name in hazards),
        *([Reach("the end", None, least, steps)] if ends else []),
        *([] if (loss := options.get("loses_at_most")) is None else [NearBest(read_share(loss))]),
    )


def _steps(model: Model, within: int | str | None) -> int | None:
    limit = model.time_limit
    steps = limit if within is None else parse_count(within, name="`within`")
    if steps is not None and limit is not None and steps > limit:
        raise InputError(
            f"`within` {steps} is past the time limit, which ends every episode after {limit:,} "
            "steps: raise it with `time_limit`"
        )
    check_steps(steps)
    return steps


def _listed(names: Names | None) -> list[str]:
    if isinstance(names, Iterable) and not isinstance(names, str):
        return [str(name) for name in names]
    return [] if names is None else [str(names)]


def _arrivals(model: Model, name: str) -> frozenset[int]:
    """The states of this name, for a question about arriving there."""
    states = find_states(model, name)
    if states & model.passed_through:
        raise InputError(
            f"a move onto state {name} leads elsewhere at once, so the table never shows an "
            "arrival there. Ask about the move, as STATE:ACTION for `take` or `bonus`"
        )
    return states


def _take(model: Model, text: str) -> Take:
    target = _one_target(model, "take", text)
    name, named, action = target.name, target.states, target.action
    if named is None or action is None:
        raise InputError(f"`take` needs STATE:ACTION, not {text!r}")
    if model.counts is not None:  # An estimate's table lacks the pairs that were never tried.
        return Take(name, named, action)
    table = model.sparse
    acting = visited(model) & (np.diff(table.first_pair) > 0)
    if not (states := frozenset(state for state in named if acting[state])):
        raise InputError(
            f"`take` {text}: no policy ever acts in state {name}. Unless it is terminal, use "
            "`start` to begin there"
        )
    if lacking := states - set(table.state[table.action == action].tolist()):
        raise InputError(
            f"`take` {text}: state {model.states[min(lacking)]} has no action "
            f"{model.actions[action]}"
        )
    return Take(name, states, action)


def read_target(model: Model, text: str) -> Target:
    """The target that "step", "STATE", "STATE:ACTION" or "*:ACTION" means. "STATE:" is a state."""
    if text.strip() == EVERY_STEP:
        exits = (at for moves in model.paid_moves.values() for at, to in moves if to is None)
        return Target(EVERY_STEP, unpaid=frozenset(exits))
    target = _one_target(model, "bonus", text)
    if target.action is not None and not target.outcomes(model).any():
        raise InputError(
            f"`bonus` {text}: state {target.name} has no action {model.actions[target.action]}"
        )
    return target


def _one_target(model: Model, option: str, text: str) -> Target:
    """The one way to read STATE:ACTION, or a bonus's STATE. Either name may hold a colon."""
    spellings = [(text, "")] if option == "bonus" else []
    spellings += [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == ":"]
    readings, fault = [], "it needs STATE:ACTION"
    for state, action in spellings:
        try:
            readings.append(_target(model, state, action))
        except InputError as error:
            fault = str(error)
    if len(readings) > 1:
        fault = "more than one target is spelt so. To mean a state, end with a colon"
    if len(readings) != 1:
        raise InputError(f"`{option}` {text}: {fault}")
    return readings[0]


def _target(model: Model, state: str, action: str) -> Target:
    if not action:
        return Target(state, _arrivals(model, state), moves=model.paid_moves.get(state.strip()))
    if state.strip() == EVERY_STATE and EVERY_STATE not in model.states:
        everywhere = frozenset(range(len(model.states)))
        return Target("every state that has it", everywhere, find_action(model, action))
    return Target(state, find_states(model, state), find_action(model, action))
