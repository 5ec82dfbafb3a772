"""What the seeds of one discount have in common, and how their play compares with the optimum."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.mdp.play.behaviours import Play
from theory.mdp.play.figures import Range
from theory.mdp.rational import Unsettled
from theory.mdp.solvers.one_discount import NoTotal, optimum
from theory.questions.solve.values import certain_digits, short
from theory.questions.wording import certain_path

if TYPE_CHECKING:
    from sim import Runs, World
    from theory.mdp.model import Model

_MOST_SEEDS = 100  # that are compared with the optimum


@dataclass(frozen=True)
class Spread:
    """The median over seeds, with the least and the greatest."""

    median: float
    min: float
    max: float

    @classmethod
    def of(cls, values: ArrayLike) -> Spread:
        return cls(*np.quantile(np.asarray(values, float), (0.5, 0, 1)).tolist())

    def text(self, style: str) -> str:
        median, least, greatest = (format(value, style) for value in vars(self).values())
        return median if least == greatest else f"{median} ({least} to {greatest})"


@dataclass(frozen=True, kw_only=True)
class Summary:
    """One discount's runs. All of it is measured, in floats.

    `start_value` is the learned max Q, averaged over the starts. `agreeing` seeds share the
    commonest greedy policy, compared on the states that it reaches. `greedy_path` is that policy's
    moves for as long as they are certain; tied actions are joined by "/". If they repeat for ever,
    it is from place `loops_from`. `training_reward` is undiscounted, exploration included, over the
    last tenth of the budget.
    """

    gamma: str
    start_value: Spread
    agreeing: int
    greedy_path: tuple[str, ...]
    path_ends: bool
    loops_from: int | None
    training_reward: Spread
    last_change: Spread


@dataclass(frozen=True)
class Comparison:
    """Optimal play's `start_value` and `returns`, which may be `per_step`, and the first `seeds`'.

    So many of those are `optimal`. `greedy_return` takes the worst way to break ties, for the
    seeds whose return is settled. The others are `without_return`.
    """

    start_value: str
    returns: Range | None
    per_step: bool
    seeds: int
    optimal: int
    greedy_return: Spread | None
    without_return: int


def last_tenth(runs: Runs, totals: NDArray[np.generic]) -> NDArray[np.float64]:
    """How much a cumulative curve grew in the last tenth of the budget, for each run."""
    marks = np.array(runs.checkpoints)
    earlier = np.flatnonzero(marks <= marks[-1] - max(1, marks[-1] // 10))
    curve = totals.astype(np.float64)
    return np.asarray(curve[..., -1] - (curve[..., earlier[-1]] if earlier.size else 0))


def summarise(
    model: Model, world: World, runs: Runs, gammas: tuple[str, ...], *, per_episode: bool
) -> tuple[Summary, ...]:
    counts = runs.curve.episodes if per_episode else runs.curve.steps
    rewards = last_tenth(runs, runs.curve.reward) / last_tenth(runs, counts)
    starts = np.flatnonzero(world.start)
    summaries = []
    for index, gamma in enumerate(gammas):
        q = runs.q[index]
        ((commonest, agreeing),) = _greedy_plays(model, q).most_common(1)
        path = certain_path(model, commonest.actions, whole_ties=True)
        summaries.append(
            Summary(
                gamma=gamma,
                start_value=Spread.of(q.max(axis=2)[:, starts] @ world.start[starts]),
                agreeing=agreeing,
                greedy_path=path.moves,
                path_ends=path.ends,
                loops_from=path.loops_from,
                training_reward=Spread.of(rewards[index]),
                last_change=Spread.of(runs.last_change[index]),
            )
        )
    return tuple(summaries)


def compare(model: Model, gamma: float, q: NDArray[np.float64]) -> Comparison | None:
    """`q` has a table for each seed. None if the optimum is unknown, as for an estimate."""
    if model.counts is not None:
        return None
    try:
        found = optimum(model, Fraction(repr(gamma)))
        centre, error = found.start_value
    except (NoTotal, Unsettled):
        return None
    best = Play.of(model, found.optimal, found.undecided)
    plays = _greedy_plays(model, q[:_MOST_SEEDS])
    per_step, returns, optimal = not best.has_total, [], 0
    for play, seeds in plays.items():
        if found.undecided.isdisjoint(play.states) and np.isin(play.pairs, best.pairs).all():
            optimal += seeds
        if (own := play.returns(per_step)) and own.settled:
            returns += [own.low] * seeds
    return Comparison(
        start_value=short(certain_digits(centre, error) if error else centre),
        returns=best.returns(per_step),
        per_step=per_step,
        seeds=plays.total(),
        optimal=optimal,
        greedy_return=Spread.of(returns) if returns else None,
        without_return=plays.total() - len(returns),
    )


def _greedy_plays(model: Model, q: NDArray[np.float64]) -> Counter[Play]:
    """How many seeds play in each way. Two ways differ in a state that they reach."""
    pairs = model.sparse.state, model.sparse.action
    masks = Counter((run == run.max(axis=1, keepdims=True))[pairs].tobytes() for run in q)
    distinct, plays = dict[bytes, Play](), Counter[Play]()
    for mask, seeds in masks.items():
        play = Play.of_pairs(model, np.frombuffer(mask, np.bool_))
        plays[distinct.setdefault(play.packed, play)] += seeds
    return plays
