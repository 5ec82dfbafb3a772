"""`advise`: reads the request, finds the set, and holds the race."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.formats.load import ModelOptions, ModelSource
from theory.learner import load_sim, refusals
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model
from theory.mdp.play.discounts import best_chances
from theory.questions import options as asking
from theory.questions import settings
from theory.questions.advise import candidates
from theory.questions.advise.goal import find_goal
from theory.questions.advise.race import CHECK, Entrant, Race, Recipe, has_chance, recipes
from theory.questions.advise.result import Advice, model_arguments
from theory.questions.advise.storing import implied_terms, store_settings
from theory.questions.migrations import first_store
from theory.questions.options import Number, WhenOptions, read_unit
from theory.questions.regions import analyse
from theory.sweeps import JSON, Sweep
from theory.sweeps.store import stored_settings

if TYPE_CHECKING:
    from distributed import Client

    from sim.schedules import Schedule

MAX_SEEDS = 10_000
MAX_CANDIDATES = 100
_MYOPIC = 0.1  # where the rising schedule starts


class AdviseOptions(WhenOptions, settings.LearnOptions, total=False):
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
    (unit, budget), method = settings.read_budget(options), asking.read_method(options)
    racing, report = _seeds(seeds), progress or (lambda stage, share: None)
    slack = None if tolerance is None else read_unit(tolerance, "`tolerance`")
    entrants = None if gamma is None else _entrants(settings.read_gammas(gamma))
    of_model = {
        name: value for name, value in options.items() if name in ModelOptions.__annotations__
    }

    loaded = asking.load(model, options, AdviseOptions, advise=True)
    requirements, row = asking.read_requirements(loaded, options), _treasure_row(loaded)
    if seeks_treasure := not requirements and _can_walk(loaded, row):
        requirements = asking.read_requirements(loaded, {"take": [f"{s}:right" for s in row]})
    if tolerance is not None and requirements:
        aim = "the treasure" if seeks_treasure else "the behaviour that you name"
        raise InputError(f"`tolerance` is for the best return, and the aim here is {aim}")
    # The paper's α on its models. Elsewhere chance must be averaged out, or there is none to.
    usual_alpha = 0.01 if row else 0.003 if has_chance(loaded) else 0.1
    world, learner = settings.world_of(loaded), settings.read_learner(options, usual_alpha)
    with refusals():  # An empty run has the learner check its settings before the long work.
        ends = [racing[0], racing[-1] + len(racing)]
        load_sim().learn(world, gammas=[0], seeds=ends, **{unit: 0, **learner})

    solving = partial(report, "Solving")
    regions, goal = find_goal(analyse(model, loaded, solving, method), requirements, slack, solving)
    kind = "treasure" if seeks_treasure else goal.kind
    goal = replace(goal, kind=kind, within_given=options.get("within") is not None)
    advice = Advice(
        loaded,
        name=regions.name,
        regions=regions,
        goal=goal,
        recommended=candidates.central(goal.spans),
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
        usual = [*candidates.HABITS, *([Fraction(len(row) - 1, len(row))] if row else [])]
        entrants = list(map(_constant, candidates.spread(goal.spans, usual)))
    names, suffix = dict[str, JSON](), ""
    if store is not None:
        stored, asked = stored_settings(store), store_settings(regions, goal, learner)
        names, suffix = first_store(stored, asked, regions, goal, model, of_model)
    with Sweep(names, store=store, threads=options.get("threads"), scheduler=scheduler) as sweep:
        race = Race(advice, world, sweep, implied_terms(loaded, goal) + suffix, report)
        if before_race is not None:
            before_race(advice)
        fixed = [name for name in candidates.TUNED if options.get(name) is not None]
        tried = [] if row else recipes(loaded, fixed)
        if tried[1:] and race.began_without_trial():
            note = "the store's race began with these settings. A new store would try others"
            tried, race = [], replace(race, advice=replace(advice, notes=(note,)))
        return _raced(race, tried, entrants, budget, with_schedule=gamma is None)


def _raced(
    race: Race,
    tried: Sequence[Recipe],
    entrants: list[Entrant],
    budget: int | None,
    with_schedule: bool,
) -> Advice:
    """Chooses the learner, then γ, and then times that choice on seeds that had no say in it."""
    advice, centre, budgets = race.advice, race.advice.recommended, race.budgets(budget)
    assert centre is not None
    feasible = [e for e in entrants if any(e.gamma in span for span in advice.goal.spans)]
    recipe = race.trial(tried, feasible, budgets) if tried[1:] and feasible else Recipe()
    raced, budget = race.until_settled(
        [entrant._replace(recipe=recipe) for entrant in entrants],
        [size for size in budgets if size >= (budget or recipe.tuned_for)],
        # With chance they may never settle, nor with the little exploration that a trial may pick.
        waits_for_values=not (recipe.tuned_for or has_chance(advice.model)),
    )
    winner, basis = candidates.choose(raced, centre)
    recommended, check = centre if winner is None else winner.gamma, None
    chosen = _constant(recommended)._replace(recipe=recipe)
    if winner is not None and (recipe.tuned_for or entrants[1:]):
        (check,) = race.run([chosen], budget, advice.fresh_seeds, CHECK)
        basis = "unfinished" if check.steps_to_policy.median is None else basis
    if with_schedule and _MYOPIC < float(recommended) < 1:
        # It rises for half the time that the constant needs, or the post's fifth of the run.
        needed = None if winner is None else winner.steps_to_policy.median
        rise = max(1, budget // 5 if needed is None else needed // 2)
        rising = load_sim().schedules.Linear(start=_MYOPIC, end=float(recommended), steps=rise)
        raced += race.run([chosen._replace(schedule=rising)], budget, advice.seeds)
    return replace(
        advice,
        recommended=recommended,
        basis=basis,
        candidates=tuple(raced),
        check=check,
        learner={**advice.learner, **recipe.changes(advice.model, recommended)},
        learners_tried=len(tried) if recipe.tuned_for else 1,
        budget=budget,
    )


def _constant(gamma: Fraction) -> Entrant:
    return Entrant(gamma, load_sim().schedules.Constant(float(gamma)))


def _seeds(seeds: int | str | range) -> tuple[int, ...]:
    chosen = seeds if isinstance(seeds, range) else range(parse_count(seeds, name="`seeds`"))
    # A stored piece is named by its first seed and its last.
    if not chosen or chosen[MAX_SEEDS:] or chosen.step != 1:
        raise InputError(
            f"`seeds` must be one or more in a row, at most {MAX_SEEDS:,}: not {seeds}"
        )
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
