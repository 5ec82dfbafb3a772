"""`advise`: reads the request, finds the set, and holds the race."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.formats.load import ModelSource
from theory.learner import refusals, sim
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model
from theory.mdp.play.discounts import best_chances
from theory.questions import learn
from theory.questions import options as asking
from theory.questions.advise.goal import find_goal, has_chance, implied_terms
from theory.questions.advise.race import HABITS, Entrant, Race, central, constant, spread
from theory.questions.advise.result import TUNED, Advice, model_arguments
from theory.questions.migrations import store_names
from theory.questions.options import Number, WhenOptions, read_unit
from theory.questions.regions import analyse
from theory.sweeps import Sweep

if TYPE_CHECKING:
    from distributed import Client

    from sim.schedules import Schedule

MAX_SEEDS = 10_000
MAX_CANDIDATES = 100


class AdviseOptions(WhenOptions, learn.LearnOptions, total=False):
    """The keywords of `advise` that other questions take too."""


@one_blas_thread()
def advise(
    model: ModelSource,
    *,
    gamma: Number | Schedule | Iterable[Number | Schedule] | None = None,
    tolerance: Number | None = None,
    seeds: int | str | range = 24,
    scheduler: str | Client | None = None,
    store: str | Path | None = None,
    progress: Callable[[str, float], None] | None = None,
    before_race: Callable[[Advice], object] | None = None,
    **options: Unpack[AdviseOptions],
) -> Advice:
    """Recommends a γ: one that is proved to give the wanted behaviour, and is quick to learn with.

    The behaviours are those of `when`. With none, play may lose `tolerance`, 0.05 by default, of
    the best return. The learner's settings are those of `learn`; any of `alpha`, `epsilon` and
    `initial_q` that is not given is chosen by trial, and so is the budget. `gamma` replaces the
    candidates. `seeds` is their number, or a range of them. With a `store`, a stopped race resumes.
    `progress` is given a stage and the share done, and `before_race` the advice as far as proved.
    """
    (unit, budget), method = learn.read_budget(options), asking.read_method(options)
    racing, report = _seeds(seeds), progress or (lambda stage, share: None)
    slack = None if tolerance is None else asking.read_share(tolerance, "`tolerance`")
    entrants = None if gamma is None else _entrants(learn.read_gammas(gamma))
    of_model = asking.model_options(options)

    loaded = asking.load(model, options, AdviseOptions, advise=True)
    requirements, row = asking.read_requirements(loaded, options), _treasure_row(loaded)
    if seeks_treasure := not requirements and _can_walk(loaded, row):
        requirements = asking.read_requirements(loaded, {"take": [f"{s}:right" for s in row]})
    if tolerance is not None and requirements:
        aim = "the treasure" if seeks_treasure else "the behaviour that you name"
        raise InputError(f"`tolerance` is for the best return, and the aim here is {aim}")
    # The paper's α on its models. Elsewhere chance must be averaged out, or there is none to.
    usual_alpha = 0.01 if row else 0.003 if has_chance(loaded) else 0.1
    world, learner = learn.world_of(loaded), learn.read_learner(options, usual_alpha)
    with refusals():  # An empty run has the learner check its settings before the long work.
        ends = [racing[0], racing[-1] + len(racing)]
        sim.learn(world, gammas=[0], seeds=ends, **{unit: 0, **learner})

    solving = partial(report, "Solving")
    regions, goal = find_goal(analyse(model, loaded, solving, method), requirements, slack, solving)
    kind = "treasure" if seeks_treasure else goal.kind
    goal = replace(goal, kind=kind, within_given=options.get("within") is not None)
    advice = Advice(
        loaded,
        name=regions.name,
        regions=regions,
        goal=goal,
        recommended=central(goal.spans),
        basis="not-raced",
        learner=learner,
        seeds=racing,
        unit=unit,
        model_arguments=model_arguments(model, of_model),
    )
    if advice.recommended is None:
        advice = replace(advice, basis="undecided" if goal.undecided else "impossible")
        return replace(advice, best_chances=best_chances(regions.sample, requirements))
    if entrants is None:
        usual = [*HABITS, *([Fraction(len(row) - 1, len(row))] if row else [])]
        entrants = list(map(constant, spread(goal.spans, usual)))
    names, suffix = ({}, "") if store is None else store_names(store, advice, model, of_model)
    with Sweep(names, store=store, threads=options.get("threads"), scheduler=scheduler) as sweep:
        if before_race is not None:
            before_race(advice)
        fixed = TUNED if row else [name for name in TUNED if options.get(name) is not None]
        race = Race(advice, world, sweep, implied_terms(loaded, goal) + suffix, report)
        return race.hold(entrants, budget, fixed, with_schedule=gamma is None)


def _seeds(seeds: int | str | range) -> tuple[int, ...]:
    chosen = seeds if isinstance(seeds, range) else range(parse_count(seeds, name="`seeds`"))
    # A stored piece is named by its first seed and its last.
    if not chosen or chosen[MAX_SEEDS:] or chosen.step != 1:
        raise InputError(f"`seeds` must be in a row, and at most {MAX_SEEDS:,}, not {seeds}")
    return tuple(chosen)


def _entrants(gammas: Iterable[Schedule]) -> list[Entrant]:
    schedules = list(dict.fromkeys(gammas))
    if len(schedules) > MAX_CANDIDATES:
        raise InputError(f"`gamma` takes 1 to {MAX_CANDIDATES} discounts, not {len(schedules)}")
    return [Entrant(read_unit(gamma.end, "`gamma`", strictly=True), gamma) for gamma in schedules]


def _treasure_row(model: Model) -> list[str]:
    """The states on the way to the treasure, if the model is one of the paper's two."""
    if model.family == "treasure":
        return [state for state in model.states if state.endswith(",0]")]
    return list(model.states) if model.family == "treasure-loop" else []


def _can_walk(model: Model, treasure_row: list[str]) -> bool:
    """Whether episodes begin at the head of the row, and last long enough to get to its end."""
    from_head = [model.states[state] for state in model.start] == treasure_row[:1]
    return from_head and (model.time_limit is None or model.time_limit >= len(treasure_row))
