"""How a race is named in a store. These names must stay, or stored pieces would be run again."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from theory.mdp.certificates.files import table_digest
from theory.mdp.model import Model
from theory.mdp.play.requirements import Avoid, NearBest, Reach
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.mdp.regions import Regions
from theory.questions.advise.goal import Goal
from theory.questions.advise.race import has_chance
from theory.sweeps import JSON

_METHOD_VERSION = 2  # of what a stored piece means


def implied_terms(model: Model, goal: Goal) -> str:
    """What the model adds to the behaviours that were named: its time limit, and every start."""
    if goal.near_best is not None and model.time_limit is None:
        return f", losing at most {goal.near_best.share}"
    of_play = [
        requirement for requirement in goal.requirements if isinstance(requirement, Reach | Avoid)
    ]
    # What can happen at all can do so in a step for each state. Only chance can take longer.
    delayed = has_chance(model) and any(isinstance(requirement, Reach) for requirement in of_play)
    limit = None if goal.within_given or not of_play else model.time_limit
    timed = limit is not None and (delayed or limit < len(model.states))
    # Only for a chance below 1 does "from every start" ask more than "on average" does.
    by_start = starts_anywhere(model) and any(
        isinstance(requirement, Reach) and requirement.at_least < 1 for requirement in of_play
    )
    return (", within the time limit" if timed else "") + (", from every start" if by_start else "")


def store_settings(regions: Regions, goal: Goal, learner: Mapping[str, Any]) -> dict[str, JSON]:
    """What was asked. The terms that the model adds to it stand in the names of the pieces."""
    model, first_q = regions.model, np.asarray(learner["initial_q"])
    # Mere bounds on the best return follow from the method, and may be tighter in a later release.
    asked = tuple(
        replace(wanted, best=None) if isinstance(wanted, NearBest) else wanted
        for wanted in goal.requirements
    )
    settings: dict[str, JSON] = {
        "command": "advise",
        "method": _METHOD_VERSION,
        "model": model_name(model),
        "time limit": model.time_limit,
        **behaviour_name(model, replace(goal, requirements=asked)),
        **{name: str(value) for name, value in learner.items()},
        # A table's text leaves out entries.
        **({"initial_q": store_digest(first_q.tolist())} if first_q.ndim else {}),
    }
    if any(isinstance(wanted, NearBest) and wanted.in_range for wanted in asked):
        low, high = regions.intervals[0].start.lower, regions.intervals[-1].end.lower
        settings["best return"] = f"for γ from {low} to {high}"
    return settings


def model_name(model: Model, digest: Callable[[Model], str] = table_digest) -> str:
    huge = len(model.sparse.arrives) > 10**6  # So many fractions take too long to write out.
    table = digest(model).removeprefix("sha256:") if huge else tuple(model.transitions)
    return store_digest(table, sorted(model.start.items()), len(model.actions))


def behaviour_name(model: Model, goal: Goal) -> dict[str, JSON]:
    asked = [
        requirement
        if goal.within_given or not isinstance(requirement, Reach | Avoid)
        else replace(requirement, within=None)
        for requirement in goal.requirements
    ]
    requirements = [
        (
            type(requirement).__name__,
            {**vars(requirement), "states": sorted(vars(requirement).get("states") or ())},
        )
        for requirement in asked
    ]
    kind = "wishes" if goal.kind == "requirements" else goal.kind
    tolerance = 0.0
    if goal.near_best is not None and model.time_limit is None:
        kind = "blackwell"  # One store serves both aims of a model without a time limit.
    elif goal.near_best is not None:
        tolerance = float(goal.near_best.share)
    return {"behaviour": f"{kind} {store_digest(requirements)}", "tolerance": tolerance}


def store_digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]
