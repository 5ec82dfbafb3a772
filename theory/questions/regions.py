"""Every γ at which the optimal actions change, and what play does in between."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, Unpack

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.formats.load import ModelSource
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Known, behaviours
from theory.mdp.play.discounts import Discounts, discounts_meeting, outside, with_best
from theory.mdp.play.requirements import NearBest, Requirement
from theory.mdp.play.sub_mdp import check_steps
from theory.mdp.regions import USUAL_PRECISION, Interrupted, Regions
from theory.mdp.solvers.certified import refine
from theory.mdp.solvers.method import solve, suits_exact
from theory.questions.analysis import Analysis
from theory.questions.answer import ModelAnswer
from theory.questions.estimated import estimated_regions
from theory.questions.options import Method, Number, RegionsOptions, load, name_of, read_method

Progress = Callable[[float], None] | None


class Stopped(Interrupted):
    """Ctrl-C stopped the solver. `answer` holds as far as `certain` goes."""

    certain: Analysis

    def __init__(self, solved: Analysis) -> None:
        super().__init__(replace(solved, complete=False))
        self.answer: ModelAnswer = self.certain


@one_blas_thread()
def regions(
    model: ModelSource,
    *,
    gamma: Number | None = None,
    progress: Progress = None,
    **options: Unpack[RegionsOptions],
) -> Analysis | Any:  # As in `solve`.
    """Every γ in (0, 1) at which the optimal actions change, and what play then does.

    The result's `method` is "exact" or, for a large model, "certified"; `exact` insists. `low` and
    `high` limit the range of γ, and `gamma` is marked in the table and the plot. Certified regions
    lose at most the share `precision` of the largest value, by default 0.001; with 0 they resolve
    every switch.
    `model` and its options are those of `load_model`. `progress` is given the γ reached so far.
    An estimated model gives an `EstimatedRegions`.
    """
    method = read_method(options)
    marked = None if gamma is None else parse_fraction(gamma, name="`gamma`")
    if marked is not None and not method.low < marked < method.high:
        raise InputError(f"`gamma` must be strictly between `low` and `high`, not {gamma}")
    loaded = load(model, options, RegionsOptions, gamma=marked)
    check_steps(loaded.time_limit)
    if loaded.counts is not None:
        return estimated_regions(name_of(model), loaded, method, progress)
    solved = analyse(model, loaded, progress, method)
    return solved if marked is None else replace(solved, gamma=marked)


def meeting(
    solved: Analysis, requirements: Sequence[Requirement], progress: Progress = None
) -> tuple[Analysis, Discounts]:
    """`discounts_meeting` on regions that are refined, time after time, where that sharpens it.

    It only bounds the best return outside the solved range. Where exact regions were limited by
    choice, the other discounts are solved for it too.
    """
    compares = any(isinstance(wanted, NearBest) for wanted in requirements)
    if compares and solved.complete and solved.method == "exact" and any(outside(solved)):
        whole = solve(solved.model) if suits_exact(solved.model) else solved
        requirements = with_best(whole, behaviours(whole), requirements)
    known: Known = {}
    while (found := discounts_meeting(solved, requirements, known)).blurred and solved.complete:
        try:
            finer = refine(solved, found.blurred, progress)
        except KeyboardInterrupt:
            raise Stopped(solved) from None
        solved = replace(solved, breakpoints=finer.breakpoints, intervals=finer.intervals)
    return solved, found


def analyse(
    source: ModelSource, model: Model, progress: Progress, method: Method, quick: bool = False
) -> Analysis:
    """Solves `model`, which was loaded from `source`, unless `source` holds the solution.

    That is used over its own range of γ if no other is asked for. For `quick`, see `solve`.
    """
    exact, low, high, precision, limited = method

    def named(solved: Regions) -> Analysis:
        found = {field.name: getattr(solved, field.name) for field in fields(Regions)}
        return replace(Analysis(**found), model=model, name=name_of(source))

    if isinstance(source, Analysis) and source.complete and (source.method == "exact" or not exact):
        first, last = source.intervals[0].start, source.intervals[-1].end
        fine_enough = precision is None or source.precision <= precision
        if fine_enough and (not limited or (first == low and last == high)):
            if model is source.model and source.gamma is None:
                return source
            # The time limit may differ, since it plays no part in the solution.
            if (model.transitions, model.start) == (source.model.transitions, source.model.start):
                return named(source)
    settings: dict[str, Any] = {"exact": exact, "low": low, "high": high, "only_if_quick": quick}
    settings["precision"] = USUAL_PRECISION if precision is None else precision
    try:
        return named(solve(model, **settings, progress=progress))
    except Interrupted as stopped:
        if stopped.certain is None:
            raise
        raise Stopped(named(stopped.certain)) from None
