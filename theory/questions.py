"""Two exact questions about a model: how optimal play depends on γ, and when it is as wanted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from theory.errors import InputError
from theory.exact.numbers import parse_fraction
from theory.loading import load_model
from theory.mdp.behaviours import Behaviour, Range, behaviours
from theory.mdp.finite_play import MAX_EXACT_STEPS, check_steps
from theory.mdp.play import Player
from theory.mdp.regions import ActionSets, Interrupted, Regions, reached
from theory.mdp.solver import solve
from theory.mdp.spans import Span, suggest
from theory.mdp.wishes import Names, Take, Wish, chance, granting, read_wishes


@dataclass(frozen=True, eq=False)
class Analysis(Regions):
    """The `breakpoints`, `intervals` and `blackwell` factor of a model, and its `behaviours`."""

    @classmethod
    def of(cls, solved: Regions) -> "Analysis":
        return cls(solved.model, solved.breakpoints, solved.intervals)

    @cached_property
    def behaviours(self) -> tuple[Behaviour, ...]:
        """The spans of γ on which optimal play from the start differs."""
        return behaviours(self)


@dataclass(frozen=True)
class Gate:
    """The verdict at one γ, where the `optimal` actions are taken in the `visited` states.

    `failures` holds each wish that is not granted, with the chance of its event if it has one.
    `suggestion` is then a short decimal at which all are granted, if there is any such γ.
    """

    gamma: Fraction
    optimal: ActionSets
    visited: frozenset[int]
    failures: tuple[tuple[Wish, Range | None], ...]
    suggestion: Fraction | None

    @property
    def passed(self) -> bool:
        return not self.failures


@dataclass(frozen=True)
class When:
    """`intervals` holds exactly the γ at which every optimal policy grants all the `wishes`.

    If they set no number of steps but the model has a time limit, `within_time_limit` answers the
    same question for that many. `gate` is the verdict at the γ that was asked about.
    """

    regions: Regions
    wishes: tuple[Wish, ...]
    intervals: tuple[Span, ...]
    within_time_limit: tuple[Span, ...] | None = None
    gate: Gate | None = None


class WhenInterrupted(Interrupted):
    """Ctrl-C stopped `when`. `answer` is exact as far as `certain` goes."""

    def __init__(self, answer: When) -> None:
        super().__init__(answer.regions)
        self.answer = answer


def regions(
    model: object,
    *,
    kw: Mapping[str, object] | None = None,
    start: str | int | None = None,
    time_limit: int | str | None = None,
    layout: str | None = None,
    minimize: bool = False,
    progress: Callable[[float], None] | None = None,
) -> Analysis:
    """Every γ in (0, 1) at which the optimal actions change, exactly, and what play then does.

    `model` and its options are those of `load_model`. `progress` is given the γ reached so far.
    """
    loaded = load_model(
        model, kw=kw, start=start, time_limit=time_limit, layout=layout, minimize=minimize
    )
    check_steps(loaded.time_limit)
    return Analysis.of(solve(loaded, progress=progress))


def when(
    model: object,
    *,
    take: Names = (),
    reach: Names = (),
    at_least: object = None,
    avoid: Names = (),
    ends: bool = False,
    within: int | str | None = None,
    gamma: object = None,
    kw: Mapping[str, object] | None = None,
    start: str | int | None = None,
    time_limit: int | str | None = None,
    layout: str | None = None,
    minimize: bool = False,
    progress: Callable[[float], None] | None = None,
) -> When:
    """The exact set of γ for which every optimal policy does all that is asked.

    `take` is "STATE:ACTION"; `reach` and `avoid` name a state or a group. Each may be a list.
    `at_least` is the chance for `reach`, 1 by default. `within` counts only that many steps.
    With `gamma`, the result's `gate` judges that discount.
    """
    loaded = load_model(
        model, kw=kw, start=start, time_limit=time_limit, layout=layout, minimize=minimize
    )
    wishes = read_wishes(
        loaded, take=take, reach=reach, at_least=at_least, avoid=avoid, ends=ends, within=within
    )
    if not wishes:
        raise InputError("say what is wanted: --take S:A, --reach S, --avoid S or --ends")
    asked = None if gamma is None else parse_fraction(gamma, name="gamma")
    if asked is not None and not 0 < asked < 1:
        raise InputError(f"gamma must be strictly between 0 and 1, not {gamma}")
    try:
        solved = solve(loaded, progress=progress)
    except Interrupted as stopped:
        if stopped.certain is None:
            raise
        answer = When(stopped.certain, wishes, granting(stopped.certain, wishes))
        raise WhenInterrupted(answer) from None

    spans, in_time = granting(solved, wishes), None
    limit = loaded.time_limit
    if within is None and limit is not None and limit <= MAX_EXACT_STEPS:
        timed = tuple(w if isinstance(w, Take) else replace(w, within=limit) for w in wishes)
        in_time = None if timed == wishes else granting(solved, timed)
    gate = None if asked is None else _gate(solved, wishes, spans, asked)
    return When(solved, wishes, spans, in_time, gate)


def _gate(
    solved: Regions, wishes: tuple[Wish, ...], spans: tuple[Span, ...], gamma: Fraction
) -> Gate:
    player, optimal = Player(solved.model), solved.optimal_at(gamma)
    failures = tuple(
        (wish, None if isinstance(wish, Take) else chance(wish, player, optimal))
        for wish in wishes
        if not wish.granted(player, optimal)
    )
    visited = frozenset(reached(solved.model, optimal))
    return Gate(gamma, optimal, visited, failures, suggest(spans, gamma) if failures else None)
