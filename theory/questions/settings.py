"""What a user gives the learner. γ, α and ε are a number, a schedule, or the text of either."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.formats.load import ModelOptions
from theory.learner import load_sim, refusals
from theory.mdp.model import Model
from theory.questions.options import Number, read_unit
from theory.witness import to_world

if TYPE_CHECKING:
    from sim import World
    from sim.schedules import Schedule

Unit = Literal["steps", "episodes"]

_FLOAT_RANGE = 10**280  # leaves room in a float for a sum of many, or a share of one
_SCHEDULE = re.compile(r"([^*@]+?)\.\.([^.*@][^*@]*|\.[0-9]+)(?:\*([^*@]+))?@([^*@]+)")


class LearnOptions(ModelOptions, total=False):
    """The keywords of `learn` and `advise` that set the learner's budget and its ways."""

    steps: Number | None
    episodes: Number | None
    alpha: Number | Schedule | None
    epsilon: Number | Schedule
    ties: Literal["random", "first"]
    exploring_starts: bool
    initial_q: ArrayLike
    threads: int | None


def read_budget(options: LearnOptions) -> tuple[Unit, int | None]:
    steps, episodes = options.get("steps"), options.get("episodes")
    if episodes is None:
        return "steps", None if steps is None else parse_count(steps, name="`steps`")
    if steps is not None:
        raise InputError("give exactly one budget: `steps` or `episodes`")
    return "episodes", parse_count(episodes, name="`episodes`")


def read_learner(options: LearnOptions, usual_alpha: float = 0.01) -> dict[str, Any]:
    """The keywords for `sim.learn` that say how it learns."""
    alpha = options.get("alpha")
    return {
        "alpha": read_schedule(usual_alpha if alpha is None else alpha, name="`alpha`"),
        "epsilon": read_schedule(options.get("epsilon", 0.5), name="`epsilon`"),
        "ties": options.get("ties", "random"),
        "exploring_starts": bool(options.get("exploring_starts")),
        "initial_q": options.get("initial_q", 0.0),
    }


def read_schedule(value: Number | Schedule, *, name: str) -> Schedule:
    """Reads what `str(schedule)` writes: `0.9`, `0.1..0.99@200000` or `0.5..0.99*0.98@1000`."""
    load_sim()
    from sim import schedules

    if isinstance(value, schedules.Schedule):
        return value
    if not isinstance(value, str) or (".." not in value and "@" not in value):
        return schedules.Constant(_unit(value, name))
    if "..." in value or not (parts := _SCHEDULE.fullmatch(value)):
        raise InputError(
            f"{name} must be a number, START..END@STEPS or START..END*FACTOR@EVERY, not {value!r}"
        )
    start, end = _unit(parts[1], name), _unit(parts[2], name)
    steps = parse_count(parts[4], name=f"the steps of {name}'s schedule")
    with refusals(f"{name} {value}"):
        if parts[3] is None:
            return schedules.Linear(start=start, end=end, steps=steps)
        factor = _unit(parts[3], f"the factor of {name}'s schedule")
        return schedules.Geometric(start=start, end=end, factor=factor, every=steps)


def read_gammas(gammas: Number | Schedule | Iterable[Number | Schedule]) -> tuple[Schedule, ...]:
    """One discount or several. In text, commas part them."""
    if isinstance(gammas, str):
        gammas = gammas.split(",")
    given = gammas if isinstance(gammas, Iterable) else [gammas]
    if not (schedules := tuple(read_schedule(gamma, name="`gamma`") for gamma in given)):
        raise InputError("`gamma` is empty")
    return schedules


def world_of(model: Model) -> World:
    largest = model.sparse.largest_reward()
    if largest and not 1 <= largest * _FLOAT_RANGE <= _FLOAT_RANGE**2:
        raise InputError(
            "the learner works in floats, so the largest reward must be from 1e-280 to 1e+280 in "
            "size: scale the rewards"
        )
    return to_world(model)


def _unit(value: Number, name: str) -> float:
    number = read_unit(value, name)
    if number < 1 and float(number) == 1:
        raise InputError(f"{name} {value} would round to 1 in the learner's 64-bit floats")
    return float(number)
