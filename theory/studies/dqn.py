"""Wan's experiments with DQN: fixed discounts, initial myopia, exploration, and reward scale."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from theory.learner import refusals, sim
from theory.studies.statistics import score_and_curve
from theory.studies.study import Piece, Preset, SeedResult, Study
from theory.sweeps import JSON
from theory.sweeps.sweep import stop_if_abandoned

GAMMAS = (0.2, 0.5, 0.8, 0.99)
MYOPIA_GAMMAS = (0.99, 0.8)
FRACTIONS = (0.2, 0.5, 0.8, 1)
FIRST_GAMMA = 0.1
LAST_EPSILON = 0.02
# The share of the steps over which ε falls.
USUAL_EXPLORATION, LONG_EXPLORATION, LOW_EXPLORATION = 0.2, 0.5, 0.01
POST_SCALE = 1
BINS = 50


@dataclass(frozen=True)
class Arm:
    """γ rises to `gamma` over the share `myopia` of the steps. `scale` overrides the preset's."""

    maze: str
    gamma: float
    myopia: float = 0
    exploration: float = USUAL_EXPLORATION
    scale: float | None = None

    def __str__(self) -> str:
        parts = [self.maze, f"γ {self.gamma:g}"]
        if self.myopia:
            parts.append(f"myopia {self.myopia:g}")
        if self.exploration != USUAL_EXPLORATION:
            parts.append(f"exploration {self.exploration:g}")
        if self.scale is not None:
            parts.append(f"rewards × {self.scale:g}")
        return ", ".join(parts)


@dataclass(frozen=True, kw_only=True)
class Training:
    """How one preset trains in one maze. `agent` holds options of `sim.deep.Agent`.

    The first `used_seeds` of an arm's seeds are passed over.
    """

    steps: int
    seeds: int
    scale: float
    agent: Mapping[str, JSON]
    used_seeds: int = 0


_POST: dict[str, JSON] = {
    "hidden": [128, 128],
    "learning_rate": 1e-4,
    "batch": 32,
    "capacity": 150_000,
    "update_every": 1,
    "target_sync": 500,
    "warm_up": 1000,
}
_SMALL: dict[str, JSON] = {**_POST, "hidden": [64, 64], "capacity": 50_000, "update_every": 4}
_QUICK: dict[str, JSON] = {**_SMALL, "learning_rate": 5e-4}

Sizes = Mapping[Preset, Mapping[str, Training]]

SIZES: Sizes = {
    "full": dict.fromkeys(
        sim.mazes.MAZES, Training(steps=1_500_000, seeds=3, scale=1, agent=_POST)
    ),
    "reduced": {
        "corridor": Training(steps=100_000, seeds=20, scale=0.001, agent=_QUICK),
        "sparse": Training(steps=750_000, seeds=10, scale=0.01, agent=_SMALL),
        "dense": Training(steps=300_000, seeds=10, scale=0.01, agent=_QUICK),
    },
    "smoke": dict.fromkeys(
        sim.mazes.MAZES, Training(steps=2000, seeds=2, scale=0.01, agent={**_QUICK, "warm_up": 0})
    ),
}
# The control `reward-scale` had run three arms at the post's scale, and was seen, before these
# sizes were chosen. Its seeds would not be a fair test, so they are left out.
_DENSE = SIZES["reduced"]["dense"]
_FRESH_SIZES: Sizes = {
    **SIZES,
    "reduced": {"dense": replace(_DENSE, seeds=20, used_seeds=_DENSE.seeds)},
}


def run(piece: Piece) -> list[SeedResult]:
    """The extra `greedy` is the return of the final network without exploration."""
    stop_if_abandoned()
    from sim.deep import Agent, train

    settings: Mapping[str, Any] = piece.settings
    steps = settings["steps"]
    with refusals():
        trainings = train(
            sim.mazes.Maze(**settings["maze"]),
            gamma=sim.schedules.Linear(**settings["gamma"]),
            epsilon=sim.schedules.Linear(**settings["epsilon"]),
            seeds=piece.seeds,
            steps=steps,
            agent=Agent(**settings["agent"]),
            progress=lambda done, total: stop_if_abandoned(),
        )
    results = []
    for done in trainings:
        score, curve = score_and_curve(done.ends, done.returns, steps=steps, bins=BINS, places=1)
        extras = {"greedy": float(done.greedy_return())}
        results.append(SeedResult(piece.arm, done.seed, score, curve, steps, extras))
    return results


def _piece(arm: Arm, size: Training) -> Piece:
    def ramp(start: float, end: float, share: float) -> JSON:
        return {"start": start, "end": end, "steps": max(1, round(share * size.steps))}

    scale = size.scale if arm.scale is None else arm.scale
    # Seeds follow from the arm's name, so that arms are independent samples. An arm that only
    # spells out the preset's scale is the same arm, and is run once.
    plain = replace(arm, scale=None) if scale == size.scale else arm
    first_seed = 100 * zlib.crc32(str(plain).encode()) + size.used_seeds
    settings: dict[str, JSON] = {
        "maze": asdict(sim.mazes.MAZES[arm.maze]),
        "steps": size.steps,
        "gamma": ramp(FIRST_GAMMA if arm.myopia else arm.gamma, arm.gamma, arm.myopia),
        "epsilon": ramp(1, LAST_EPSILON, arm.exploration),
        "agent": {**size.agent, "reward_scale": float(scale)},
    }
    return Piece(str(arm), tuple(range(first_seed, first_seed + size.seeds)), settings)


def _study(
    name: str, question: str, arms: list[Arm], baseline: Callable[[Arm], Arm], sizes: Sizes = SIZES
) -> Study:
    """An arm that is its own `baseline` has none."""
    return Study(
        name=name,
        question=question,
        presets={
            preset: tuple(_piece(arm, by_maze[arm.maze]) for arm in arms)
            for preset, by_maze in sizes.items()
        },
        run=run,
        extra="deep",
        packages=("jax", "jaxlib", "optax", "numpy"),
        stored_as="theory.studies.dqn.run",
        baselines={str(arm): str(baseline(arm)) for arm in arms if baseline(arm) != arm},
    )


def _unscaled(name: str, question: str, arms: list[Arm]) -> Study:
    arms = [replace(arm, scale=POST_SCALE) for arm in arms]
    baseline = Arm("dense", 0.99, scale=POST_SCALE)
    question = f"With the post's unscaled rewards, {question}"
    return _study(f"{name}-unscaled", question, arms, lambda _: baseline, _FRESH_SIZES)


def _myopia_and_exploration(gamma: float) -> list[Arm]:
    plain = Arm("dense", gamma)
    return [plain, replace(plain, myopia=0.2), replace(plain, exploration=LONG_EXPLORATION)]


STUDIES = (
    _study(
        "low-exploration",
        "With little exploration, does γ = 0.99 earn less in the corridor than γ = 0.2?",
        [
            Arm("corridor", gamma, exploration=exploration)
            for exploration in (LONG_EXPLORATION, LOW_EXPLORATION)
            for gamma in (0.2, 0.99)
        ],
        lambda arm: replace(arm, gamma=0.2),
    ),
    *(
        _study(
            f"fixed-gamma-{maze}",
            f"Which fixed γ learns best in the {maze} maze?",
            [Arm(maze, gamma) for gamma in GAMMAS],
            lambda arm: replace(arm, gamma=0.99),
        )
        for maze in ("dense", "sparse")
    ),
    *(
        _study(
            f"myopia-{maze}",
            f"Does raising γ from 0.1 help or harm in the {maze} maze?",
            [Arm(maze, gamma, myopia) for gamma in MYOPIA_GAMMAS for myopia in (0, *FRACTIONS)],
            lambda arm: replace(arm, myopia=0),
        )
        for maze in ("dense", "sparse")
    ),
    _study(
        "myopia-or-exploration",
        "Does exploring for longer help in the dense maze as much as initial myopia does?",
        [arm for gamma in MYOPIA_GAMMAS for arm in _myopia_and_exploration(gamma)],
        lambda arm: Arm(arm.maze, arm.gamma),
    ),
    _study(
        "reward-scale",
        "In the dense maze, does the scale of the rewards matter more than the schedule of γ?",
        [
            Arm("dense", gamma, myopia, scale=scale)
            for scale in (0.01, 1)
            for gamma, myopia in ((0.8, 0), (0.99, 0), (0.99, 0.2))
        ],
        lambda arm: replace(arm, scale=0.01) if arm.scale == 1 else Arm("dense", 0.99, scale=0.01),
    ),
    _unscaled(
        "fixed-gamma",
        "which fixed γ learns best in the dense maze?",
        [Arm("dense", gamma) for gamma in (0.5, 0.8, 0.99)],
    ),
    _unscaled(
        "myopia",
        "does raising γ from 0.1 help in the dense maze?",
        [Arm("dense", 0.99, myopia) for myopia in (0, *FRACTIONS)],
    ),
    _unscaled(
        "exploration",
        "does exploring for longer help as much as initial myopia does?",
        _myopia_and_exploration(0.99),
    ),
)
