"""The set of γ at which every optimal policy does what is required."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, Unpack, overload

from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.formats.load import ModelSource
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.play.behaviours import Play
from theory.mdp.play.discounts import best_chances, chance
from theory.mdp.play.requirements import (
    Avoid,
    NearBest,
    Reach,
    Requirement,
    find_conflict,
    verdicts,
)
from theory.mdp.rational import TooMuchWork, Unsettled
from theory.mdp.regions import Span, suggest
from theory.mdp.solvers.method import suits_exact
from theory.questions.estimated.when import EstimatedWhen, estimated_when
from theory.questions.options import Number, refuse_unknown
from theory.questions.regions.answer import (
    RegionsOptions,
    Stopped,
    analyse,
    meetings,
    name_of,
    optimal_actions,
    read_gamma,
    read_method,
)
from theory.questions.regions.result import Analysis
from theory.questions.requirements import BehaviourOptions, load_with_requirements
from theory.questions.when.bonus import Bonus, check_options, find_bonus
from theory.questions.when.result import Gate, When

_EVERY_GAMMA = Span(Algebraic.rational(0), Algebraic.rational(1))


class WhenOptions(RegionsOptions, BehaviourOptions, total=False):
    """The keywords of `when` that other questions take too."""


@overload
def when(
    model: ModelSource,
    *,
    gamma: Number | None = None,
    bonus: None = None,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[WhenOptions],
) -> When | Any: ...  # As in `solve`.
@overload
def when(
    model: ModelSource,
    *,
    gamma: Number | None,
    bonus: str | int,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[WhenOptions],
) -> Bonus: ...
@one_blas_thread()
def when(
    model: ModelSource,
    *,
    gamma: Number | None = None,
    bonus: str | int | None = None,
    progress: Callable[[float], None] | None = None,
    **options: Unpack[WhenOptions],
) -> When | Bonus | EstimatedWhen:
    """The set of γ for which every optimal policy does all that is asked.

    `take` is "STATE:ACTION"; `reach` and `avoid` name a state or a group. Each may be a list.
    `at_least` is the chance for `reach` and `ends`, 1 by default. Play is judged within the
    model's time limit, or `within` fewer steps, and from every state if no start is named.
    `loses_at_most` is the share of the best return at any γ that play may forgo: 0.05, or "5%".
    With `gamma`, the result's `gate` judges that discount. `model`, the other options and
    `progress` are as in `regions`. An estimated model gives an `EstimatedWhen`.

    With `gamma` and `bonus`, the result is instead a `Bonus`: the exact set of x that give the
    wanted play at that γ, if x is added to the reward of each arrival in "STATE", each use of
    "STATE:ACTION" or "*:ACTION", or every "step". `progress` is then given the x reached so far.
    """
    refuse_unknown("when", options, WhenOptions)
    method, asked = read_method(options), read_gamma(gamma)
    if bonus is not None:
        check_options(asked, options)
    loaded, requirements = load_with_requirements(model, options, bonus)
    if not requirements:
        raise InputError("say what is wanted: `take`, `reach`, `avoid`, `ends` or `loses_at_most`")
    if loaded.counts is not None:
        if bonus is not None:
            raise InputError(
                "`bonus` is not for an estimated model: change the reward at its source, and ask "
                "again with `gamma` alone"
            )
        return estimated_when(name_of(model), loaded, requirements, method, asked, progress)
    if bonus is not None and asked is not None:
        return find_bonus(loaded, name_of(model), requirements, asked, bonus, progress)
    # A gate comes with the answer for all γ only if that is at hand, needed or quick.
    compares = any(isinstance(wanted, NearBest) for wanted in requirements)
    optional = asked is not None and not (compares or isinstance(model, Analysis))
    solved = None
    try:
        with suppress(TooMuchWork):
            if not optional or suits_exact(loaded):
                solved = analyse(model, loaded, progress, method, only_if_quick=optional)
    except Stopped as stopped:
        stopped.answer = _over(stopped.certain, requirements)
        raise
    result = When(name_of(model), loaded, requirements, undecided=(_EVERY_GAMMA,))
    result = result if solved is None else _over(solved, requirements, progress)
    gate = None if asked is None else _gate(result, asked)
    failed = [] if gate is None else [requirement for requirement, _ in gate.failures]
    failed = failed if result.intervals else list(result.requirements)
    nearest = best_chances(result.regions.sample, failed) if result.regions and failed else ()
    conflict = None if result.intervals or gate else find_conflict(loaded, requirements)
    return replace(result, gate=gate, best_chances=nearest, conflict=conflict)


def _over(
    solved: Analysis,
    requirements: Sequence[Requirement],
    progress: Callable[[float], None] | None = None,
) -> When:
    result = None
    try:
        for finer, (met, undecided, filled, _) in meetings(solved, requirements, progress):
            result = When(solved.name, solved.model, filled, undecided, met, finer)
    except KeyboardInterrupt:
        if result is None or result.regions is None:
            raise
        certain = replace(result.regions, complete=False)
        raise Stopped(certain, replace(result, regions=certain)) from None
    assert result is not None
    return result


def _gate(known: When, gamma: Fraction) -> Gate:
    """The verdict at `gamma`, from its optimal actions and what is `known` for a range of γ."""
    model, wanted = known.model, known.requirements
    proved = any(gamma in span for span in known.intervals)
    try:
        optimal, open_states = optimal_actions(model, gamma, known.regions)
    except Unsettled as error:
        gate = Gate(gamma, () if proved else wanted, unsettled=str(error))
    else:
        play = Play.of(model, optimal, open_states)
        found = list(zip(wanted, verdicts(wanted, model, optimal, open_states), strict=True))
        failures = tuple(
            (aim, chance(aim, play) if isinstance(aim, Reach | Avoid) else None)
            for aim, verdict in found
            if verdict is False
        )
        undecided = () if proved else tuple(aim for aim, verdict in found if verdict is None)
        gate = Gate(gamma, undecided, failures, optimal, play)
    return gate if gate else replace(gate, suggestion=suggest(known.intervals, gamma))
