"""What a user may require of every optimal policy, and whether some play meets it.

A verdict is True if every policy within the sets of actions meets the requirement, and False if
an optimal one surely does not. Otherwise it is None: undecided.

The *return* is the sum within the time limit, or else the total. If play at some γ gains for ever,
or at none has a total, it is the reward per step in the long run. A γ is judged by its worst
optimal policy.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from theory.mdp.floats.graph import may_take
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Play, earning
from theory.mdp.play.figures import (
    ANY_CHANCE,
    UNKNOWN,
    Bound,
    Bounds,
    Range,
    as_range,
    is_at_least,
    narrowed,
)
from theory.mdp.play.sub_mdp import Event, SubMDP, starts_anywhere
from theory.mdp.regions import ActionSets, action_sets


@dataclass(frozen=True)
class Best:
    """The best return lies from `low` to `high`."""

    low: Bound
    high: Bound
    per_step: bool

    def floor(self, share: Fraction) -> Bounds:
        """The least return that loses at most `share` of the best."""
        low, high = (
            end if abs(end) == math.inf else Fraction(end) - share * abs(Fraction(end))
            for end in (self.low, self.high)
        )
        return Bounds(low, high)

    def within(self, share: Fraction, play: Play) -> bool | None:
        """Whether every optimal policy loses at most `share` of it. None if undecided."""
        floor = self.floor(share)
        if is_at_least(partial(_return, play, -1, self.per_step), floor.high):
            return True
        at_best = partial(_return, play, -1 if play.decided else 1, self.per_step)
        return False if is_at_least(at_best, floor.low) is False else None

    def may_tell(self, share: Fraction, play: Play) -> bool:
        """Whether `within` might give a verdict on some part of this play."""
        floor, worst = self.floor(share), _of_worst_optimal(play, self.per_step, False)
        return worst.low < floor.low or worst.high >= floor.high

    def may_narrow(self, play: Play) -> bool:
        """Whether deciding this play might narrow these bounds."""
        if play.decided or Bounds(self.low, self.high).narrow():
            return False
        return _of_worst_optimal(play, self.per_step, False).high > self.low


def _return(play: Play, sign: int, per_step: bool, exactly: bool) -> Bounds:
    if per_step or play.has_total:
        return play.earned(sign, per_step, exactly)
    return Bounds(-math.inf, -math.inf) if _loses_for_ever(play, sign) else UNKNOWN


def _loses_for_ever(play: Play, sign: int) -> bool:
    return is_at_least(partial(play.earned, sign, True), 0) is False


def _of_worst_optimal(play: Play, per_step: bool, exactly: bool) -> Bounds:
    worst = _return(play, -1, per_step, exactly)
    return Bounds(worst.low, (worst if play.decided else _return(play, 1, per_step, exactly)).high)


def best_among(plays: Sequence[Play]) -> Best:
    """The best return at the γ of these plays."""

    def best(among: Sequence[Play], per_step: bool) -> Best:
        rough = [_of_worst_optimal(play, per_step, False) for play in among]
        surely = max(bounds.low for bounds in rough)
        lows, highs = zip(
            *(
                _of_worst_optimal(play, per_step, play.decided or not bounds.finite)
                for play, bounds in zip(among, rough, strict=True)
                if bounds.high >= surely
            ),
            strict=True,
        )
        return Best(max(lows), max(highs), per_step)

    for play in plays:
        _of_worst_optimal(play, not play.has_total, False)  # while its table is at hand
    if endless := [play for play in plays if not play.has_total]:
        gain = best(endless, per_step=True)
        plays = [p for p in plays if p.has_total or not (p.decided or _loses_for_ever(p, 1))]
        if gain.low > 0 or not plays:
            return gain
        if gain.high > 0:
            return Best(*UNKNOWN, per_step=False)
    return best(plays, per_step=False)


def _best_policy(anything: Play, per_step: bool) -> Bounds:
    rough = anything.earned(1, per_step, False)
    return rough if rough.narrow() and anything.large else anything.earned(1, per_step, True)


def best_of_any_policy(model: Model) -> Best:
    if model.time_limit is None:
        return best_at_any_discount(model, Best(*UNKNOWN, per_step=False))
    return Best(*_best_policy(Play.of(model), False), per_step=False)


def best_at_any_discount(model: Model, in_range: Best) -> Best:
    """From the best in a range of γ, and the best of any policy, which no γ exceeds.

    With no time limit the two are the same near γ = 1: optimal play there has the greatest reward
    per step and then, unless gains and losses can cancel for ever, the greatest total.
    """
    anything = Play.of(model)
    if model.time_limit is not None:
        return Best(in_range.low, _best_policy(anything, False).high, per_step=False)
    may_gain = earning(anything).may_gain
    # If no loop gains and some play has a total, the greatest reward per step is 0.
    gain = _best_policy(anything, True) if may_gain or in_range.per_step else Bounds(0, 0)
    if gain.low > 0 or gain.high < 0:
        low = max(gain.low, in_range.low) if in_range.per_step else gain.low
        return Best(low, gain.high, per_step=True)
    if gain.high > 0:
        return Best(*UNKNOWN, per_step=False)
    total, reached = _best_policy(anything, False), -math.inf if in_range.per_step else in_range.low
    return Best(reached if may_gain else max(reached, total.low), total.high, per_step=False)


@dataclass(frozen=True)
class Take:
    """`action` alone is optimal in each of `states`, even if optimal play is never there."""

    name: str
    states: frozenset[int]
    action: int

    def verdict(self, model: Model, sets: ActionSets, *, decided: bool) -> bool | None:
        if all(sets[state] == {self.action} for state in self.states):
            return True
        if decided or any(self.action not in sets[state] for state in self.states):
            return False
        table = model.sparse

        def has_twin(state: int) -> bool:
            twins = table.twin[table.first_pair[state] : table.first_pair[state + 1]]
            return bool((twins == table.twin[table.pair(state, self.action)]).sum() > 1)

        return False if any(map(has_twin, self.states)) else None


@dataclass(frozen=True)
class Reach:
    """Play gets to one of `states` with a chance of `at_least`; with no `states`, it ends.

    If the model names no start, it does so from every state.
    """

    name: str
    states: frozenset[int] | None
    at_least: Fraction
    within: int | None

    def sub_mdp(self, play: Play) -> SubMDP:
        event: Event = "end" if self.states is None else self.states
        return play.sub_mdp(self.within, event, each_start=starts_anywhere(play.model))

    def verdict(self, play: Play) -> bool | None:
        sub_mdp = self.sub_mdp(play)
        worst = self.enough(sub_mdp, -1)
        if worst or play.decided:
            return worst
        return False if self.enough(sub_mdp, 1) is False else None

    def enough(self, sub_mdp: SubMDP, sign: int) -> bool | None:
        """Whether the worst policy has the chance that is asked for; the best if `sign` is 1."""
        if self.at_least == 1:
            return not sub_mdp.may_miss(every=sign > 0)
        return is_at_least(partial(from_worst_start, sub_mdp, sign), self.at_least)


def from_worst_start(sub_mdp: SubMDP, sign: int, exactly: bool) -> Bounds:
    lows, highs = zip(*sub_mdp.bounds(sign, exactly=exactly), strict=True)
    return Bounds(min(lows), min(highs))


@dataclass(frozen=True)
class Avoid:
    """Play has no chance at all of getting to any of `states`."""

    name: str
    states: frozenset[int]
    within: int | None

    def sub_mdp(self, play: Play) -> SubMDP:
        return play.sub_mdp(self.within, self.states, each_start=starts_anywhere(play.model))

    def verdict(self, play: Play) -> bool | None:
        sub_mdp = self.sub_mdp(play)
        if not sub_mdp.may_hit(every=False):
            return True
        return False if play.decided or sub_mdp.may_hit(every=True) else None


@dataclass(frozen=True)
class NearBest:
    """The return is short of the `best` that any γ gives by at most `share` of its size.

    `best` is None until the model is solved. With `in_range` it is only the best of the solved γ.
    """

    share: Fraction
    best: Best | None = None
    in_range: bool = False

    def verdict(self, play: Play) -> bool | None:
        return None if self.best is None else self.best.within(self.share, play)


Requirement = Take | Reach | Avoid | NearBest


def verdicts(
    requirements: Sequence[Requirement],
    model: Model,
    sets: ActionSets,
    undecided: frozenset[int] = frozenset(),
) -> Iterator[bool | None]:
    """One for each requirement. The sets are the optimal ones, but in the `undecided` states."""
    play = cache(partial(Play.of, model, sets, undecided))
    for requirement in requirements:
        if isinstance(requirement, Take):
            yield requirement.verdict(model, sets, decided=undecided.isdisjoint(requirement.states))
        else:
            yield requirement.verdict(play())


def all_of(verdicts: Iterable[bool | None]) -> bool | None:
    result: bool | None = True
    for verdict in verdicts:
        if verdict is False:
            return False
        result = result and verdict
    return result


class Conflict(NamedTuple):
    """If the one aim is to reach something, `best` is the greatest chance of that."""

    aims: tuple[Requirement, ...]
    best: Range | None = None


def find_conflict(model: Model, requirements: Sequence[Requirement]) -> Conflict | None:
    """Some requirements that no policy meets, without those that play no part in it."""
    aims = tuple(requirements)
    if not _impossible(model, aims):
        return None
    for aim in requirements:
        if _impossible(model, others := tuple(other for other in aims if other is not aim)):
            aims = others
    if len(aims) > 1 or not isinstance(aims[0], Reach):
        return Conflict(aims)
    (best,) = narrowed(partial(from_worst_start, aims[0].sub_mdp(Play.of(model)), 1))
    return Conflict(aims, as_range(best, best) or ANY_CHANCE)


def _impossible(model: Model, aims: Sequence[Requirement]) -> bool:
    """Each test is sufficient. A conflict between chances may go unnoticed."""
    whole = model.sparse
    allowed = np.ones(len(whole.state), bool)
    for take in (aim for aim in aims if isinstance(aim, Take)):
        allowed &= ~np.isin(whole.state, list(take.states)) | (whole.action == take.action)
    if len(np.unique(whole.state[allowed])) < len(np.unique(whole.state)):
        return True
    play = Play.of(model, action_sets(model, np.flatnonzero(allowed)))
    if hazards := [aim for aim in aims if isinstance(aim, Avoid)]:
        steps = hazards[0].within  # All aims are judged on the same number of steps.
        avoiding = play.sub_mdp(steps, frozenset().union(*(aim.states for aim in hazards)))
        if avoiding.may_hit(every=True):
            return True
        table = avoiding.table
        risky = table.pays
        if steps is None:
            risky = risky | table.may_enter(may_take(table, risky, every=True, steps=None))
        allowed[table.pairs[risky]] = False
        play = Play.of(model, action_sets(model, np.flatnonzero(allowed)))
    goals = [aim for aim in aims if isinstance(aim, Reach)]
    if any(goal.enough(goal.sub_mdp(play), 1) is False for goal in goals):
        return True
    # An episode ends in one place only.
    passed = {*model.start, *np.intersect1d(whole.next_state, whole.state).tolist()}
    exits = [(aim.states, aim.at_least) for aim in goals if aim.states and not aim.states & passed]
    return any(not a & b and p + q > 1 for (a, p), (b, q) in combinations(exits, 2))
