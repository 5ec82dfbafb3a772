"""Every γ at which the optimal actions change, and what play does in between."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from fractions import Fraction
from typing import Any, TypedDict, Unpack

from theory.display.shown import Answer
from theory.errors import InputError
from theory.exact.numbers import format_fraction, parse_fraction
from theory.formats.load import ModelOptions, ModelSource, load_model
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Known, behaviours
from theory.mdp.play.discounts import Discounts, discounts_meeting, outside, with_best
from theory.mdp.play.requirements import NearBest, Requirement
from theory.mdp.play.sub_mdp import check_steps
from theory.mdp.regions import USUAL_PRECISION, ActionSets, Interrupted, Regions
from theory.mdp.solvers import one_discount
from theory.mdp.solvers.certified import refine
from theory.mdp.solvers.method import solve, suits_exact
from theory.questions.estimated.regions import estimated_regions
from theory.questions.estimated.result import Estimate
from theory.questions.options import Number, only, read_unit, refuse_unknown
from theory.questions.regions.result import Analysis

_COARSEST = Fraction(1, 10)


class Stopped(Interrupted):
    """Ctrl-C stopped the solver. `answer` holds as far as `certain` goes."""

    certain: Analysis

    def __init__(self, certain: Analysis, answer: Answer) -> None:
        super().__init__(certain)
        self.answer = answer


class MethodOptions(TypedDict, total=False):
    """The keywords of `regions`, `when` and `advise` that say how to solve, and for which γ."""

    exact: bool
    low: Number | None
    high: Number | None
    precision: Number | None


class RegionsOptions(ModelOptions, MethodOptions, total=False):
    """The keywords of `regions` that other questions take too."""


@one_blas_thread()
def regions(
    model: ModelSource,
    *,
    gamma: Number | None = None,
    progress: Callable[[float], None] | None = None,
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
    refuse_unknown("regions", options, RegionsOptions)
    method, marked = read_method(options), read_gamma(gamma)
    if marked is not None and not method["low"] < marked < method["high"]:
        raise InputError(f"`gamma` must be strictly between `low` and `high`, not {gamma}")
    loaded = load_model(model, **only(ModelOptions, options))
    check_steps(loaded.time_limit)
    if loaded.counts is not None:
        return estimated_regions(name_of(model), loaded, method, marked, progress)
    solved = analyse(model, loaded, progress, method)
    return solved if marked is None else replace(solved, gamma=marked)


def name_of(source: ModelSource) -> str:
    """What the text and the plots of an answer call the model."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return source.name if isinstance(source, Analysis | Estimate) else "model"


def read_method(options: Mapping[str, Any]) -> dict[str, Any]:
    """The `MethodOptions` among `options`, as `analyse` takes them."""
    low, high = (
        parse_fraction(usual if options.get(name) is None else options[name], name=f"`{name}`")
        for name, usual in (("low", 0), ("high", 1))
    )
    if not 0 <= low < high <= 1:
        ends = " and ".join(map(format_fraction, (low, high)))
        raise InputError(f"`low` must be below `high`, and both from 0 to 1, not {ends}")
    exact, given = bool(options.get("exact")), options.get("precision")
    precision = None if given is None else parse_fraction(given, name="`precision`")
    if precision is not None and not 0 <= precision <= _COARSEST:
        raise InputError(f"`precision` must be from 0 to {float(_COARSEST)}, not {given}")
    limited = options.get("low") is not None or options.get("high") is not None
    return {"exact": exact, "precision": precision, "low": low, "high": high, "limited": limited}


def read_gamma(gamma: Number | None) -> Fraction | None:
    return None if gamma is None else read_unit(gamma, "`gamma`", strictly=True)


def optimal_actions(
    model: Model, gamma: Fraction, solved: Regions | None
) -> tuple[ActionSets, frozenset[int]]:
    """The optimal actions at any γ, and the states whose sets may hold others too."""
    if solved is not None and solved.method == "exact" and solved.covers(gamma):
        return solved.optimal_at(gamma), frozenset()
    found = one_discount.optimum(model, gamma)
    return found.optimal, found.undecided


def meeting(
    solved: Analysis,
    requirements: Sequence[Requirement],
    progress: Callable[[float], None] | None = None,
) -> tuple[Analysis, Discounts]:
    """The last and sharpest of the `meetings`."""
    return deque(meetings(solved, requirements, progress), maxlen=1)[0]


def meetings(
    solved: Analysis, requirements: Sequence[Requirement], progress: Callable[[float], None] | None
) -> Iterator[tuple[Analysis, Discounts]]:
    """`discounts_meeting` on regions that are refined, time after time, where that sharpens it.

    It only bounds the best return outside the solved range. Where exact regions were limited by
    choice, the other discounts are solved for it too.
    """
    compares = any(isinstance(wanted, NearBest) for wanted in requirements)
    if compares and solved.complete and solved.method == "exact" and any(outside(solved)):
        whole = solve(solved.model) if suits_exact(solved.model) else solved
        requirements = with_best(whole, behaviours(whole), requirements)
    known: Known = {}
    while True:
        found = discounts_meeting(solved, requirements, known)
        yield solved, found
        if not (found.blurred and solved.complete):
            return
        finer = refine(solved, found.blurred, progress)
        solved = replace(solved, breakpoints=finer.breakpoints, intervals=finer.intervals)


def analyse(
    source: ModelSource,
    model: Model,
    progress: Callable[[float], None] | None,
    method: Mapping[str, Any],
    *,
    only_if_quick: bool = False,
) -> Analysis:
    """Solves `model`, which was loaded from `source`, unless `source` holds the solution.

    That is used over its own range of γ if no other is asked for.
    """
    exact, low, high, precision = (method[name] for name in ("exact", "low", "high", "precision"))

    def named(solved: Regions) -> Analysis:
        found = {field.name: getattr(solved, field.name) for field in fields(Regions)}
        return replace(Analysis(**found), model=model, name=name_of(source))

    if isinstance(source, Analysis) and source.complete and (source.method == "exact" or not exact):
        first, last = source.intervals[0].start, source.intervals[-1].end
        fine_enough = precision is None or source.precision <= precision
        if fine_enough and (not method["limited"] or (first == low and last == high)):
            if model is source.model and source.gamma is None:
                return source
            # The time limit may differ, since it plays no part in the solution.
            if (model.transitions, model.start) == (source.model.transitions, source.model.start):
                return named(source)
    settings = only(MethodOptions, method)
    settings["precision"] = USUAL_PRECISION if precision is None else precision
    try:
        return named(solve(model, **settings, only_if_quick=only_if_quick, progress=progress))
    except Interrupted as stopped:
        if stopped.certain is None:
            raise
        certain = replace(named(stopped.certain), complete=False)
        raise Stopped(certain, certain) from None
