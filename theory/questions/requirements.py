"""Reads what a user requires of play, such as "5%" or "STATE:ACTION", and a bonus's target."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any, TypedDict, Unpack

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import parse_count, parse_fraction
from theory.formats.load import ModelOptions, ModelSource, load_model
from theory.formats.progress import StateCheck, before_exploring
from theory.mdp.floats.graph import visited
from theory.mdp.model import Model
from theory.mdp.model.names import find, find_action, find_states
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import check_steps
from theory.mdp.solvers.bonus import Target
from theory.questions.options import only

EVERY_STEP = "step"
EVERY_STATE = "*"
Names = str | int | Iterable[str | int]


class BehaviourOptions(TypedDict, total=False):
    """The keywords of `when` and `advise` that say what optimal play must do."""

    take: Names
    reach: Names
    at_least: float | Fraction | str | None
    avoid: Names
    ends: bool
    within: int | str | None
    loses_at_most: float | Fraction | str | None


def load_with_requirements(
    source: ModelSource, options: Mapping[str, Any], bonus: str | int | None = None
) -> tuple[Model, tuple[Requirement, ...]]:
    """The model and what is required of it. What is plainly mistyped fails before exploring."""

    def check_names(actions: Sequence[str], positional: bool, check_state: StateCheck) -> None:
        targets = [t for t in _listed(bonus) if t.strip() != EVERY_STEP]
        for text in (*_listed(options.get("take")), *targets):
            state, _, action = text.partition(":")
            # Unless the states' form is known, a colon may be part of a state's name.
            known = state.strip() == EVERY_STATE or check_state(state)
            if action and (known or text not in targets) and ":" not in action + "".join(actions):
                find(actions, action, what="action", positional=positional)
        for name in ("reach", "avoid", "start"):
            for state in _listed(options.get(name)):
                check_state(state)

    checking = before_exploring.set(check_names)
    try:
        model = load_model(source, **only(ModelOptions, options))
    finally:
        before_exploring.reset(checking)
    return model, read_requirements(model, **only(BehaviourOptions, options))


def read_requirements(model: Model, **options: Unpack[BehaviourOptions]) -> tuple[Requirement, ...]:
    """The requirements that a user's names stand for. There may be none."""
    goals, hazards = _listed(options.get("reach")), _listed(options.get("avoid"))
    at_least, ends, within = options.get("at_least"), options.get("ends"), options.get("within")
    if at_least is not None and not (goals or ends):
        raise InputError("`at_least` is the chance for `reach` or `ends`, and neither is given")
    least = parse_fraction(1 if at_least is None else at_least, name="`at_least`")
    if not 0 < least <= 1:
        raise InputError(f"`at_least` must be above 0 and at most 1, not {at_least}")
    steps = _steps(model, within) if goals or hazards or ends else None
    if within is not None and steps is None:
        raise InputError("`within` counts steps for `reach`, `avoid` or `ends`, and none is given")
    return (
        *(_take(model, text) for text in _listed(options.get("take"))),
        *(Reach(name, find_states(model, name), least, steps) for name in goals),
        *(_avoid(model, name, steps) for name in hazards),
        *([Reach("the end", None, least, steps)] if ends else []),
        *([] if (loss := options.get("loses_at_most")) is None else [NearBest(read_share(loss))]),
    )


def read_share(given: float | Fraction | str) -> Fraction:
    percent = isinstance(given, str) and given.strip().endswith("%")
    number = str(given).strip().removesuffix("%").strip() if percent else given
    share = parse_fraction(number, name="`loses_at_most`") / (100 if percent else 1)
    if not 0 <= share <= 1:
        raise InputError(f"`loses_at_most` must be from 0 to 1, as 0.05 or 5%, not {given}")
    return share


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


def _avoid(model: Model, name: str, steps: int | None) -> Avoid:
    states = find_states(model, name)
    if states & model.passed_through:
        raise InputError(
            f"`avoid` {name} cannot fail: a move onto that state leads elsewhere at once, so the "
            "table never shows play there. Ask about the move with `take`"
        )
    return Avoid(name, states, steps)


def _take(model: Model, text: str) -> Take:
    if ":" not in text:
        raise InputError(f"`take` needs STATE:ACTION, not {text!r}")
    splits = _splits(text)
    readings = []
    for state, move in splits:
        with suppress(InputError):
            find_states(model, state)
            find_action(model, move)
            readings.append((state, move))
    if len(readings) > 1:
        raise InputError(f"`take` {text}: more than one state and action are spelt so")
    name, action_name = (readings or splits)[-1]
    named, action = find_states(model, name), find_action(model, action_name)
    if model.counts is not None:  # An estimate's table lacks the pairs that were never tried.
        return Take(name, named, action)
    table = model.sparse
    offered = np.split(table.action, table.first_pair[1:-1])
    live = frozenset(state for state in named if len(offered[state]))
    if named and not live:
        raise InputError(f"`take` {text}: state {name} is terminal, so no action is taken there")
    reachable = visited(model)
    states = frozenset(state for state in live if reachable[state])
    if not states:
        raise InputError(
            f"`take` {text}: no policy ever acts in state {name}; use `start` to begin there"
        )
    for member in sorted(states):
        if action not in offered[member]:
            raise InputError(
                f"`take` {text}: state {model.states[member]} has no action {action_name}"
            )
    return Take(name, states, action)


def read_target(model: Model, given: str | int) -> Target:
    """The target that "step", "STATE", "STATE:ACTION" or "*:ACTION" means. "STATE:" is a state."""
    text = str(given)
    if text.strip() == EVERY_STEP:
        exits = (at for moves in model.paid_moves.values() for at, to in moves if to is None)
        return Target(EVERY_STEP, unpaid=frozenset(exits))
    spellings = [(text, ""), *_splits(text)]
    readings = []
    for state, action in spellings:
        with suppress(InputError):
            readings.append(_named(model, state, action))
    if len(readings) > 1:
        raise InputError(
            f"`bonus` {text}: more than one target is spelt so. To mean a state, end with a colon"
        )
    try:
        target = readings[0] if readings else _named(model, *spellings[-1])
    except InputError as error:
        raise InputError(f"`bonus` needs STATE, STATE:ACTION or {EVERY_STEP}: {error}") from None
    assert target.states is not None
    if target.action is None and target.states & model.passed_through:
        raise InputError(
            f"`bonus` {text}: a move onto that state leads elsewhere at once, so the table never "
            "shows an arrival there. Put the bonus on the move, as STATE:ACTION"
        )
    if target.action is not None and not target.outcomes(model).any():
        raise InputError(
            f"`bonus` {text}: state {target.name} has no action {model.actions[target.action]}"
        )
    return target


def _named(model: Model, state: str, action: str) -> Target:
    if action and state.strip() == EVERY_STATE and EVERY_STATE not in model.states:
        everywhere = frozenset(range(len(model.states)))
        return Target("every state that has it", everywhere, find_action(model, action))
    states = find_states(model, state)
    if action:
        return Target(state, states, find_action(model, action))
    return Target(state, states, moves=model.paid_moves.get(state.strip()))


def _splits(text: str) -> list[tuple[str, str]]:
    """Each way to read STATE:ACTION, since either name may itself hold a colon."""
    return [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == ":"]
