"""Values that change during training: one set for the tabular learner, DQN and Stable-Baselines3.

A schedule is a function of the absolute step, counted from 0, so a run that is resumed or
extended carries on where it was. Every schedule moves one way, within [0, 1].
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sim.errors import MAX_BUDGET, SimError, real, whole


@dataclass(frozen=True)
class Constant:
    value: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "value", real("value", self.value, 0, 1))

    @property
    def end(self) -> float:
        return self.value

    def at(self, steps: ArrayLike) -> NDArray[np.float64]:
        return np.full(np.shape(steps), self.value)

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True, kw_only=True)
class Linear:
    """From `start` to `end` over `steps` steps, then `end`. Wan's initial myopia starts at 0.1."""

    start: float
    end: float
    steps: int

    def __post_init__(self) -> None:
        _check_ends(self)
        object.__setattr__(self, "steps", whole("steps", self.steps, 1, MAX_BUDGET))

    def at(self, steps: ArrayLike) -> NDArray[np.float64]:
        return np.asarray(np.interp(np.asarray(steps), (0, self.steps), (self.start, self.end)))

    def __str__(self) -> str:
        return f"{self.start}..{self.end}@{self.steps}"


@dataclass(frozen=True, kw_only=True)
class Geometric:
    """γ ← 1 − factor·(1 − γ) once in `every` steps, up to `end` (François-Lavet et al. 2015)."""

    start: float
    end: float
    factor: float
    every: int

    def __post_init__(self) -> None:
        _check_ends(self)
        object.__setattr__(self, "factor", real("factor", self.factor, 0, 1))
        object.__setattr__(self, "every", whole("every", self.every, 1, MAX_BUDGET))
        if self.end < self.start or self.factor == 1:
            raise SimError("a geometric schedule rises: it needs start ≤ end and a factor below 1")

    def at(self, steps: ArrayLike) -> NDArray[np.float64]:
        rises = np.asarray(steps) // self.every
        risen = np.clip(1 - (1 - self.start) * self.factor**rises, self.start, self.end)
        return np.asarray(np.where(rises == 0, self.start, risen))

    def __str__(self) -> str:
        return f"{self.start}..{self.end}*{self.factor}@{self.every}"


Schedule = Constant | Linear | Geometric


def as_schedule(name: str, value: float | Schedule) -> Schedule:
    """A number stands for a constant. `name` is the setting's, for the error."""
    return value if isinstance(value, Schedule) else Constant(real(name, value, 0, 1))


def _check_ends(schedule: Linear | Geometric) -> None:
    for name in ("start", "end"):
        object.__setattr__(schedule, name, real(name, getattr(schedule, name), 0, 1))
