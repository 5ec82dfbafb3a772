"""The γ at which optimal play meets some requirements, and how near it comes elsewhere."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from typing import NamedTuple, cast

from theory.exact.algebraic import Algebraic
from theory.mdp.play.behaviours import Behaviour, Known, Play, behaviours, spanned
from theory.mdp.play.figures import Range
from theory.mdp.play.requirements import (
    Avoid,
    NearBest,
    Reach,
    Requirement,
    Take,
    all_of,
    best_among,
    best_at_any_discount,
)
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.mdp.regions import Interval, Regions, Span, merged


class Discounts(NamedTuple):
    """The γ at which the `requirements` are surely `met`. They fail but for the `undecided` ones.

    Each requirement about the best return has that filled in. Narrower sets of actions on the
    `blurred` intervals might make the answer sharper.
    """

    met: tuple[Span, ...]
    undecided: tuple[Span, ...]
    requirements: tuple[Requirement, ...]
    blurred: tuple[Interval, ...]


class Chance(NamedTuple):
    """The chance of a requirement's event. If no start is named, from the worst: `start`."""

    range: Range
    start: int | None


class BestChance(NamedTuple):
    """The nearest that any γ comes to meeting `requirement`, as at `gamma`.

    `range` holds the chance under the worst optimal policy. The requirement is `met` there only if
    that is proved.
    """

    requirement: Reach | Avoid
    range: Range
    gamma: Fraction
    met: bool

    @property
    def chance(self) -> float | None:
        """None if it is not determined."""
        return self.range.low if self.range.settled else None


def outside(regions: Regions) -> tuple[list[Span], list[Span]]:
    """The γ below and above those that `regions` cover."""
    low, high = regions.intervals[0].start, regions.intervals[-1].end
    return (
        [] if low == 0 else [Span(Algebraic.rational(0), low, end_included=True)],
        [] if high == 1 else [Span(high, Algebraic.rational(1), start_included=True)],
    )


def with_best(
    regions: Regions, plays: Sequence[Play], requirements: Sequence[Requirement]
) -> tuple[Requirement, ...]:
    """The requirements, with the best return filled in from the `plays` of `regions`."""

    def filled(wanted: Requirement) -> Requirement:
        if not isinstance(wanted, NearBest) or wanted.best is not None:
            return wanted
        best = best_among(plays)
        if any(outside(regions)) and not wanted.in_range:
            best = best_at_any_discount(regions.model, best)
        return replace(wanted, best=best)

    return tuple(map(filled, requirements))


def discounts_meeting(
    regions: Regions, requirements: Sequence[Requirement], known: Known | None = None
) -> Discounts:
    """Where every optimal policy meets all the requirements, and where that is undecided."""
    model, exact = regions.model, regions.method == "exact"
    of_actions = [wanted for wanted in requirements if isinstance(wanted, Take)]
    plays = behaviours(regions, known) if len(of_actions) < len(requirements) else ()
    requirements = with_best(regions, plays, requirements)
    below, above = outside(regions)

    others = [wanted for wanted in requirements if not isinstance(wanted, Take)]
    bests = [(w.share, w.best) for w in others if isinstance(w, NearBest) and w.best is not None]

    def judged(wanted: Reach | Avoid | NearBest, play: Play) -> bool | None:
        if wanted not in play.known:
            play.known[wanted] = wanted.verdict(play)
        return cast(bool | None, play.known[wanted])

    def is_blurred(verdict: bool | None, place: int) -> bool:
        if any(best.may_narrow(plays[place]) for _, best in bests):
            return True
        if verdict is not None or len(bests) < len(requirements):
            return verdict is None
        return any(best.may_tell(share, plays[place]) for share, best in bests)

    spans: dict[bool | None, list[Span]] = {True: [], False: [], None: below}
    blurred, place = [], 0
    for piece, span in spanned(regions):
        decided = exact or (isinstance(piece, Interval) and piece.decided)
        verdict = all_of(take.verdict(model, piece.optimal, decided=decided) for take in of_actions)
        if verdict is not False:
            verdict = all_of(chain([verdict], (judged(wanted, plays[place]) for wanted in others)))
        spans[verdict].append(span)
        if isinstance(piece, Interval) and not piece.resolved and is_blurred(verdict, place):
            blurred.append(piece)
        if plays and span.end is plays[place].span.end:
            place += span.end_included == plays[place].span.end_included
    undecided = merged(spans[None] + above)
    return Discounts(merged(spans[True]), undecided, requirements, tuple(blurred))


def chance(requirement: Reach | Avoid, play: Play) -> Chance:
    sub_mdp = requirement.sub_mdp(play)
    if not starts_anywhere(play.model):
        return Chance(sub_mdp.chance_range(), None)
    sign = 1 if isinstance(requirement, Avoid) else -1
    for exactly in (False, True):
        found = sub_mdp.bounds(sign, exactly=exactly)
        worst = max(found, key=lambda bounds: bounds.high if sign > 0 else -bounds.low)
        if worst.narrow():  # So no other start is much worse.
            break
    place = found.index(worst)
    return Chance(sub_mdp.chance_range(place), sub_mdp.starts[place])


def best_chances(
    found: Iterable[Behaviour], requirements: Iterable[Requirement]
) -> tuple[BestChance, ...]:
    """For each requirement about an event, alone. A γ is judged by its worst optimal policy."""
    # A break point allows all that its neighbours do, so it is never better than they are.
    plays = [play for play in found if not play.brief]

    def best(requirement: Reach | Avoid) -> BestChance:
        ranges = [chance(requirement, play).range for play in plays]
        worst = [-r.high if isinstance(requirement, Avoid) else r.low for r in ranges]
        place = worst.index(max(worst))
        play, shown = plays[place], ranges[place]
        if not play.decided and shown.low < shown.high:  # The worst choice may not be optimal.
            shown = shown.as_bounds()
        elif shown.settled:
            shown = Range(abs(worst[place]), abs(worst[place]))
        gamma = play.span.short_decimal(Fraction(1))
        return BestChance(requirement, shown, gamma, bool(requirement.verdict(play)))

    return tuple(best(wanted) for wanted in requirements if isinstance(wanted, Reach | Avoid))
