"""A user's policy beside optimal play: its figures, its loss, and the states that it gets wrong."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.exact.numbers import format_fraction
from theory.mdp.play.behaviours import Policy, behaviours
from theory.mdp.play.figures import Bounds, Range, as_range
from theory.mdp.play.outlook import Outlook
from theory.mdp.play.requirements import best_among
from theory.mdp.rational import TooMuchWork, Unsettled
from theory.mdp.solvers.method import solve
from theory.mdp.solvers.one_discount import NoTotal, Optimum, optimum
from theory.questions import wording
from theory.questions.solve.returns import Returns, difference, loss_text
from theory.questions.solve.values import DIGITS, Value, action_values, certain_digits, short, whole
from theory.questions.wording import range_strings

_MISTAKES_SHOWN = 10


class Mistake(NamedTuple):
    """The policy may take `actions` in `state`, with these chances, and not all are optimal.

    `cost` is the start's value that is lost there, with ties broken at random. The costs add up to
    the whole loss of value. One is None at γ = 1 if the policy may never end.
    """

    state: str
    actions: dict[str, float]
    optimal: list[str]
    cost: Range | None


@dataclass(frozen=True, eq=False)
class Judgement:
    """A policy's `start_value` at γ, its undiscounted `returns`, and where it is `not_optimal`.

    What it returns less than the best policy is split into `lost_to_gamma`, which optimal play
    loses too, and `lost_to_learning`. Only the part `regained_at_best_gamma` is blamed on γ.
    Of saved runs, the `seed` with the least return is judged.
    """

    policies: Mapping[int | None, Policy] = field(repr=False)
    _found: Optimum = field(repr=False)
    _optimum: Returns = field(repr=False)

    @cached_property
    def _per_step(self) -> bool:
        return self._optimum.measure == "per step"

    @cached_property
    def seed(self) -> int | None:
        def least(seed: int | None) -> float:
            returns = self.policies[seed].play.returns(self._per_step)
            return returns.low if returns else -math.inf

        return min(self.policies, key=least)

    @property
    def policy(self) -> Policy:
        return self.policies[self.seed]

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.policy.play)

    @cached_property
    def start_values(self) -> tuple[Value, Value] | None:
        """The least and the greatest, as ties are broken. None where γ = 1 gives no total."""
        model, gamma = self.policy.play.model, self._found.errors.gamma
        try:
            ends = [optimum(model, gamma).start_value] * 2
            if len(model.sparse.state) > len(self.policy.chances):
                negated = replace(model.sparse, paid=-model.sparse.paid)
                centre, error = optimum(replace(model, transitions=negated), gamma).start_value
                ends[0] = -centre, error
        except (NoTotal, Unsettled):
            return None
        least, greatest = (certain_digits(*end) if end[1] else end[0] for end in ends)
        return least, greatest

    @property
    def start_value(self) -> Value | None:
        """With the worst way to break ties."""
        return self.start_values and self.start_values[0]

    @cached_property
    def returns(self) -> Range | None:
        return self.policy.play.returns(self._per_step)

    @property
    def lost_to_gamma(self) -> Range | None:
        return self._optimum.loss

    @cached_property
    def regained_at_best_gamma(self) -> Range | None:
        """`lost_to_gamma`, less what only watching the clock gains. None unless that is quick."""
        if not (self.policy.model.time_limit and self.lost_to_gamma and self.lost_to_gamma.high):
            return self.lost_to_gamma
        try:
            best = best_among(behaviours(solve(self.policy.model, only_if_quick=True)))
        except TooMuchWork:
            return None
        reached = self._optimum.bounds if self.mistakes else self.policy.play.extremes()
        return difference([Bounds(best.low, best.high)] * 2, reached, at_least_0=True)

    @cached_property
    def lost_to_learning(self) -> Range | None:
        """Optimal play's return less the policy's. It is negative where the policy returns more."""
        if self._found.errors.gamma < 1 and not (self.mistakes or self.undecided):
            return Range(0.0, 0.0)
        own = self.policy.play.extremes(self._per_step)
        return self.returns and difference(self._optimum.bounds, own)

    @property
    def undecided(self) -> list[str]:
        """The states that it reaches, and in which a tie is too much work to settle."""
        states = sorted(self._found.undecided & self.policy.chances.keys())
        return [self.policy.model.states[state] for state in states]

    @cached_property
    def wrong_states(self) -> list[int]:
        optimal = self._found.optimal
        return sorted(s for s, taken in self.policy.chances.items() if taken.keys() - optimal[s])

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """The costliest first. A cost is the discounted visits times what one visit loses."""
        found, model, ranked = self._found, self.policy.model, []
        visits, doubt = self.outlook.occupancy(found.errors.gamma)
        q = action_values(found)
        for state in self.wrong_states:
            chances = self.policy.chances[state]
            gap, error = (Fraction(part) for part in found.bounded_values[state])
            for action, chance in chances.items():
                worth, margin = (Fraction(x) for x in q[model.sparse.pair(state, action)])
                gap, error = gap - chance * worth, error + chance * margin
            often, cost = Fraction(visits[state]), None
            if doubt < math.inf:
                low = max(often - Fraction(doubt), Fraction(0)) * max(gap - error, Fraction(0))
                bounds = Bounds(low, (often + Fraction(doubt)) * (gap + error))
                cost = as_range(bounds, bounds)
            taken = {model.actions[action]: float(chances[action]) for action in sorted(chances)}
            best = wording.action_names(model, found.optimal[state])
            mistake = Mistake(model.states[state], taken, best, cost)
            ranked.append((gap * often if cost else gap, mistake))
        return [mistake for _, mistake in sorted(ranked, key=lambda entry: -entry[0])]

    @property
    def not_optimal(self) -> list[str]:
        return [mistake.state for mistake in self.mistakes]

    def finding(self) -> str:
        gamma = f"γ = {format_fraction(self._found.errors.gamma)}"
        discount, learning = self.regained_at_best_gamma, self.lost_to_learning
        if discount is None and self.lost_to_gamma is not None:
            gamma, discount = f"{gamma} or the time limit", self.lost_to_gamma
        if learning is None and (gain := self.policy.play.reward_per_step) and gain.low < 0:
            learning = Range(math.inf if gain.high < 0 else -math.inf, math.inf)  # an endless loss
        if discount is None or learning is None:
            count = wording.counted(len(self.mistakes), "state")
            return f"At {gamma} the policy is not optimal in {count}. Its loss cannot be split."
        if self.returns == (self._optimum.best,) * 2:
            return "The policy returns as much as any policy can."
        if discount.high <= 0 and learning.high <= 0:
            return "The policy returns as much as optimal play at any γ."
        if discount.high <= 0 and learning.low <= 0:
            return f"The policy may fall short because of its training, but not because of {gamma}."
        if learning.high <= 0:
            return f"The policy falls short because of {gamma}, not because of its training."
        if discount.high <= 0:
            return f"The policy falls short because of its training, not because of {gamma}."
        if learning.low > discount.high:
            return f"The policy falls short more because of its training than of {gamma}."
        if discount.low > learning.high:
            return f"The policy falls short more because of {gamma} than of its training."
        return f"Both {gamma} and the training may be to blame, depending on how ties are broken."

    def parts(self, optimal_value: Value, *, everything: bool) -> list[Part]:
        model, returns, figure = self.policy.model, self._optimum, wording.figure_text
        values = self.start_values
        value = wording.range_text(*map(short, values)) if values else wording.NOT_DETERMINED
        own = figure(self.returns, DIGITS)
        if self.returns is None and not self.policy.play.has_total:
            own = f"{figure(self.policy.play.reward_per_step, DIGITS)} a step, for ever"
        rows = (
            ("the policy", value, own),
            ("optimal play", short(optimal_value), figure(returns.optimal, DIGITS)),
            ("the best policy", "", returns.best_text(model)),
        )
        regained = loss_text(self.regained_at_best_gamma, returns.best)
        clock = [f"{'  of which another γ would regain:':<38}{regained}"]
        parts: list[Part] = [
            Table("", ("", "start value", returns.title(model).lower()), rows),
            "",
            f"Lost to γ, even if learnt perfectly:  {loss_text(self.lost_to_gamma, returns.best)}",
            *(clock if model.time_limit and returns.loss and returns.loss.high else []),
            f"{'Lost to learning:':<38}{loss_text(self.lost_to_learning, returns.best)}",
            "",
        ]
        if not self.mistakes:
            but = f", but is undecided in {wording.counted(len(self.undecided), 'state')}"
            return [*parts, f"It is optimal wherever it goes{but if self.undecided else ''}."]
        shown = self.mistakes[: None if everything else _MISTAKES_SHOWN]
        wrong = tuple(
            (m.state, self._takes(m), "/".join(m.optimal), figure(m.cost, 3)) for m in shown
        )
        count = wording.counted(len(self.mistakes), "state")
        costliest = f"; the costliest {len(shown)}" if len(shown) < len(self.mistakes) else ""
        return [
            *parts,
            f"It is not optimal in {count} that it reaches{costliest}:",
            Table("", ("state", "takes", "optimal", "start value lost"), wrong),
        ]

    def _takes(self, mistake: Mistake) -> str:
        if self.policy.greedy or len(mistake.actions) == 1:
            return "/".join(mistake.actions)
        likeliest = sorted(mistake.actions.items(), key=lambda taken: -taken[1])
        return wording.first_few([f"{name} {chance:.2g}" for name, chance in likeliest], 2, ", ")

    def notes(self) -> list[str]:
        worst = f"this is seed {self.seed}, whose return is the least of {len(self.policies)}"
        notes = [worst] if len(self.policies) > 1 else []
        if self.policy.greedy and any(len(tied) > 1 for tied in self.policy.chances.values()):
            notes.append("the Q-table has ties: a range covers every way to break them")
        elif any(len(drawn) > 1 for drawn in self.policy.chances.values()):
            notes.append("the policy draws its actions at random: a map shows the likeliest")
        return notes

    def to_dict(self) -> dict[str, Any]:
        low, high = map(whole, self.start_values) if self.start_values else (None, None)
        return {
            "seed": self.seed,
            "start_value": low,
            "start_value_range": low and {"low": low, "high": high},
            "return": range_strings(self.returns),
            "lost_to_gamma": range_strings(self.lost_to_gamma),
            "regained_at_best_gamma": range_strings(self.regained_at_best_gamma),
            "lost_to_learning": range_strings(self.lost_to_learning),
            "not_optimal": self.not_optimal,
            "mistakes": [m._asdict() | {"cost": range_strings(m.cost)} for m in self.mistakes],
            "undecided": self.undecided,
            **wording.outlook_json(self.outlook, range_strings),
        }
