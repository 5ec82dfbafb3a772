"""Many seeds of Q-learning on a model: its settings, and how near the optimum the seeds came."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, NamedTuple, Unpack
from zipfile import ZipFile, is_zipfile

import numpy as np
from numpy.typing import ArrayLike, NDArray

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.files import atomic_write, check_replaceable
from theory.formats.load import ModelOptions, ModelSource
from theory.learner import refusals, sim
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Play
from theory.mdp.play.figures import Range
from theory.mdp.rational import Unsettled
from theory.mdp.solvers.one_discount import NoTotal, optimum
from theory.questions import figures, wording
from theory.questions.answer import ModelAnswer, attributes
from theory.questions.figures import counted
from theory.questions.options import Number, load, name_of, read_unit
from theory.witness import to_world

if TYPE_CHECKING:
    from sim import Runs, World
    from sim.schedules import Schedule

FORMAT_VERSION = 1
CURVE_POINTS = 50
_MOST_SEEDS = 100  # that are compared with the optimum
_LEGEND = (
    "Measured: median over seeds (least to greatest).",
    "The greedy return is computed, undiscounted, with no exploration and the worst of ties.",
    "The reward is undiscounted, from the last tenth of training, exploration included.",
    "Where actions are equally good, seeds may differ and a right policy may keep changing.",
)
Unit = Literal["steps", "episodes"]

_FLOAT_RANGE = 10**280  # leaves room in a float for a sum of many, or a share of one
_SCHEDULE = re.compile(r"([^*@]+?)\.\.([^.*@][^*@]*|\.[0-9]+)(?:\*([^*@]+))?@([^*@]+)")


class Spread(NamedTuple):
    """The median over seeds, with the least and the greatest."""

    median: float
    min: float
    max: float

    @classmethod
    def of(cls, values: ArrayLike) -> Spread:
        return cls(*np.quantile(np.asarray(values, float), (0.5, 0, 1)).tolist())

    def __format__(self, style: str) -> str:
        median, least, greatest = (format(value, style) for value in self)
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


class Comparison(NamedTuple):
    """Optimal play's `start_value` and `returns`, which may be `per_step`, and the first `seeds`'.

    So many of those are `optimal`. Their `greedy_return` takes the worst way to break ties, and is
    None unless that of each is settled.
    """

    start_value: str
    returns: Range | None
    per_step: bool
    seeds: int
    optimal: int
    greedy_return: Spread | None


@dataclass(frozen=True, eq=False, repr=False)
class Learning(ModelAnswer):
    """The runs of `theory.learn`, and one of the `summaries` for each discount.

    `details` is the learner's full record. `reward_per` is "episode" where every run finished one
    in the last tenth of its budget, and otherwise "step".
    """

    settings: Mapping[str, Any]
    details: Runs
    budget_unit: Unit

    _has_intervals = False

    @property
    def q(self) -> NDArray[np.float64]:
        """Shape (gammas, seeds, states, actions). An unavailable action has -inf."""
        return self.details.q

    @property
    def runs(self) -> int:
        return int(self.details.steps.size)

    @property
    def updates(self) -> int:
        return int(self.details.steps.sum())

    @property
    def reward_per(self) -> Literal["episode", "step"]:
        return "episode" if self._last_tenth(self.details.curve.episodes).all() else "step"

    def _last_tenth(self, totals: NDArray[Any]) -> NDArray[Any]:
        """How much a cumulative curve grew in the last tenth of the budget, for each run."""
        marks = np.array(self.details.checkpoints)
        earlier = np.flatnonzero(marks <= marks[-1] - max(1, marks[-1] // 10))
        return np.asarray(totals[..., -1] - (totals[..., earlier[-1]] if earlier.size else 0))

    @cached_property
    def summaries(self) -> tuple[Summary, ...]:
        return tuple(map(self._summary, range(len(self.q))))

    def _summary(self, place: int) -> Summary:
        curve, q, start = self.details.curve, self.q[place], self.model.start
        counts = self._last_tenth(curve.episodes if self.reward_per == "episode" else curve.steps)
        ((commonest, agreeing),) = _greedy_plays(self.model, q).most_common(1)
        path = wording.certain_path(self.model, commonest.actions, whole_ties=True)
        return Summary(
            gamma=self.settings["gamma"][place],
            start_value=Spread.of(q.max(axis=2)[:, list(start)] @ [*map(float, start.values())]),
            agreeing=agreeing,
            greedy_path=path.moves,
            path_ends=path.ends,
            loops_from=path.loops_from,
            training_reward=Spread.of(self._last_tenth(curve.reward)[place] / counts[place]),
            last_change=Spread.of(self.details.last_change[place]),
        )

    @property
    def _last_gammas(self) -> list[float]:
        return [read_schedule(gamma, name="gamma").end for gamma in self.settings["gamma"]]

    @cached_property
    def comparisons(self) -> list[Comparison | None]:
        """With the optimum at each γ, or where its schedule ends. They are worked out when read."""
        return [_compare(self.model, *run) for run in zip(self._last_gammas, self.q, strict=True)]

    def headline(self) -> str:
        gammas = figures.first_few(list(self.settings["gamma"]), 4, ", ")
        return f"{self.name}: {counted(self.runs, 'run')} at γ = {gammas}"

    def _body(self, everything: bool) -> Iterator[Part]:
        given, unit = self.settings, self.budget_unit
        yield f"α = {given['alpha']}, ε = {given['epsilon']}, {given[unit]:,} {unit} a run"
        yield f"runs: {self.runs:,}, updates: {self.updates:,}"
        for summary, best in zip(self.summaries, self.comparisons, strict=True):
            yield Table(f"γ = {summary.gamma}", ("", ""), tuple(self._rows(summary, best)))
        yield from ("", *_LEGEND, *wording.mean_lines(self.model))

    def _rows(self, summary: Summary, best: Comparison | None) -> Iterator[tuple[str, str]]:
        optimal = "" if best is None else f"; optimal: {best.start_value}"
        yield "value at the start", f"{summary.start_value:.5g}{optimal}"
        if best is not None:
            own = f"{best.greedy_return:.5g}" if best.greedy_return else "some seed has none"
            label = "greedy reward a step" if best.per_step else "greedy return"
            yield label, f"{own}; optimal: {figures.figure_text(best.returns)}"
            yield "optimal policy", f"{best.optimal:,} of {counted(best.seeds, 'seed')}"
        if path := str(wording.Route(summary.greedy_path, summary.path_ends, summary.loops_from)):
            yield "greedy path", path
        yield "same greedy policy", f"{summary.agreeing:,} of {self.settings['seeds']:,} seeds"
        yield f"reward per {self.reward_per}", f"{summary.training_reward:.4g}"
        yield "policy last changed", f"step {summary.last_change:,.0f}"

    def _facts(self) -> dict[str, object]:
        both = zip(self.summaries, self.comparisons, strict=True)
        summaries = [vars(summary) | {"optimum": best} for summary, best in both]
        facts = attributes(self, "runs", "updates", "settings", "reward_per")
        return facts | {"evidence": "measured", "summaries": summaries}

    def save(self, path: str | Path) -> None:
        """Writes an .npz file that loads without pickle, whole or not at all."""
        check_save_name(path)
        runs, model = self.details, self.model
        arrays: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "settings": json.dumps(self.settings),
            "notes": np.array(model.notes, str),
            "gammas": self._last_gammas,
            "seeds": np.array(runs.seeds, np.uint64),
            **attributes(model, "states", "actions"),
            **attributes(runs, "q", "visits", "steps", "episodes", "last_change", "checkpoints"),
            **{f"curve_{x}": getattr(runs.curve, x) for x in ("reward", "steps", "episodes")},
        }
        with atomic_write(path) as file:
            np.savez(file, **arrays)


def check_save_name(path: str | Path) -> None:
    """`--save model.csv` is an easy slip, and must not cost the file. Models are .npz too."""

    def holds_runs(file: BinaryIO) -> bool:
        return is_zipfile(file) and {"q.npy", "last_change.npy"} <= set(ZipFile(file).namelist())

    if Path(path).suffix.lower() != ".npz":
        raise InputError(f"cannot save the runs as {path}: end the name in .npz")
    check_replaceable(Path(path), "saved runs", holds_runs)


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


def learn(
    model: ModelSource,
    *,
    gamma: Number | Schedule | Iterable[Number | Schedule],
    seeds: int | str,
    progress: Callable[[int, int], object] | None = None,
    **options: Unpack[LearnOptions],
) -> Learning:
    """Run ε-greedy Q-learning for each discount in `gamma` and the seeds 0 to `seeds` − 1.

    `model` and its options are those of `load_model`. The budget is `steps` or `episodes`. Each
    discount, `alpha` (0.01) and `epsilon` (0.5) is a number, a `sim.schedules` object, or text such
    as "0.1..0.99@200000". `ties`, `exploring_starts`, `initial_q`, `threads` and `progress` are
    those of `sim.learn`.
    """
    unit, budget = read_budget(options)
    if budget is None:
        raise InputError("give exactly one budget: `steps` or `episodes`")
    gammas, learner = read_gammas(gamma), read_learner(options)
    learner |= {"seeds": parse_count(seeds, name="`seeds`"), unit: budget}
    loaded = load(model, options, LearnOptions)
    marks = {-(-budget * point // CURVE_POINTS) for point in range(1, CURVE_POINTS + 1)}
    with refusals():
        runs = sim.learn(
            world_of(loaded),
            gammas=gammas,
            **learner,
            checkpoints=sorted(marks),
            snapshots=False,
            threads=options.get("threads"),
            progress=progress,
        )
    start, initial_q = options.get("start"), learner["initial_q"]
    record = {
        "model": name_of(model),
        "kw": {name: repr(value) for name, value in (options.get("kw") or {}).items()},
        "start": None if start is None else str(start),
        "time_limit": loaded.time_limit,
        "layout": options.get("layout"),
        "minimize": bool(options.get("minimize")),
        "gamma": tuple(map(str, gammas)),
        **learner,
        **{rate: str(learner[rate]) for rate in ("alpha", "epsilon")},
        "initial_q": float(np.asarray(initial_q)) if np.ndim(initial_q) == 0 else "a table",
    }
    return Learning(loaded, record, runs, unit, name=name_of(model))


def _compare(model: Model, gamma: float, q: NDArray[np.float64]) -> Comparison | None:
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
        within = found.undecided.isdisjoint(play.states) and np.isin(play.pairs, best.pairs).all()
        if within and found.idle_loop(play.pairs) is None:
            optimal += seeds
        if (own := play.returns(per_step)) and own.settled:
            returns += [own.low] * seeds
    value = figures.short(figures.certain_digits(centre, error) if error else centre)
    greedy = Spread.of(returns) if len(returns) == plays.total() else None
    return Comparison(value, best.returns(per_step), per_step, plays.total(), optimal, greedy)


def _greedy_plays(model: Model, q: NDArray[np.float64]) -> Counter[Play]:
    """How many seeds play in each way. Two ways differ in a state that they reach."""
    pairs = model.sparse.state, model.sparse.action
    masks = Counter((run == run.max(axis=1, keepdims=True))[pairs].tobytes() for run in q)
    distinct, plays = dict[bytes, Play](), Counter[Play]()
    for mask, seeds in masks.items():
        play = Play.of_pairs(model, np.frombuffer(mask, np.bool_))
        plays[distinct.setdefault(play.packed, play)] += seeds
    return plays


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
    schedules = sim.schedules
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
