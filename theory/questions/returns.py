"""What optimal play at one γ earns beside the best policy, and what a user's policy loses where."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.exact.numbers import format_fraction
from theory.mdp.floats.table import UNDERFLOW
from theory.mdp.play.behaviours import Play, Policy, behaviours, earning
from theory.mdp.play.figures import Bounds, Range, as_range, narrowed
from theory.mdp.play.outlook import Outlook
from theory.mdp.play.requirements import best_among
from theory.mdp.rational import TooMuchWork, Unsettled
from theory.mdp.solvers.method import solve
from theory.mdp.solvers.one_discount import NoTotal, Optimum, optimum
from theory.questions import figures
from theory.questions.answer import attributes
from theory.questions.figures import DIGITS, Value, counted, figure_text
from theory.questions.wording import action_names

Measure = Literal["within the time limit", "total", "per step"]
Bounded = tuple[Fraction | float, Fraction | float]  # a number, and a bound on its error

_BEYOND = "floats cannot hold the rewards or cannot settle the figure, and fractions do not help"
_MISTAKES_SHOWN = 10


@dataclass(frozen=True)
class Returns:
    """Expected undiscounted returns from the start, by one `measure`.

    `optimal` runs from the worst optimal policy to the best, `best` is that of any policy, and
    `loss` is the difference. Where one is None, `missing` says why.
    """

    measure: Measure
    optimal: Range | None
    best: float | None = None
    loss: Range | None = None
    missing: str | None = None
    bounds: Sequence[Bounds] = field(default=(), repr=False, compare=False)  # on `optimal`'s ends

    def loss_text(self, loss: Range | None) -> str:
        if loss is None or not (loss.settled and any(loss) and self.best):
            return "none" if loss == (0, 0) else figure_text(loss, DIGITS)
        if loss.high < 0:
            return f"none: it returns {figure_text(Range(-loss.high, -loss.low), DIGITS)} more"
        size = abs(self.best)
        shares = (f"{100 * end / size:.{3 if end < size else 6}g}%" for end in loss)
        return f"{figure_text(loss, DIGITS)} ({figures.range_text(*shares)})"


def returns_of(found: Optimum) -> Returns:
    model = found.errors.table.model
    measure: Measure = "total" if model.time_limit is None else "within the time limit"
    if found.errors.gamma == 1 and model.time_limit is None:
        centre, error = found.start_value
        least = greatest = best = Bounds(centre - error, centre + error)
    else:
        play, anything = Play.of(model, found.optimal, found.undecided), Play.of(model)
        least, greatest = play.extremes()
        measure = measure if play.has_total else "per step"
        may_gain = play.has_total and earning(anything).may_gain
        if may_gain and anything.earned(1, per_step=True, exactly=False).low > 0:
            why, bounds = "some loop earns more and more for ever", (least, greatest)
            return Returns(measure, as_range(*bounds), missing=why, bounds=bounds)
        (best,) = narrowed(partial(anything.earned, 1, not play.has_total))
        best = Bounds(max(best.low, greatest.low), best.high)
    optimal, shown = as_range(least, greatest), as_range(best, best)
    if optimal is None or shown is None:
        return Returns(measure, optimal, missing=_BEYOND, bounds=(least, greatest))
    loss = _difference((best, best), (least, greatest), at_least_0=True)
    top = max(shown.low, optimal.low) if shown.settled else None
    missing = None if shown.settled else f"it lies {figure_text(shown, DIGITS)}"
    return Returns(measure, optimal, top, loss, missing, (least, greatest))


def _difference(
    first: Sequence[Bounds], second: Sequence[Bounds], at_least_0: bool = False
) -> Range | None:
    """One return less another. Each is given by bounds on its least and on its greatest."""
    if not all(bounds.finite for bounds in (*first, *second)):
        return None
    ends = [
        Bounds(Fraction(a.low) - Fraction(b.high), Fraction(a.high) - Fraction(b.low))
        for a, b in zip(first, reversed(second), strict=True)
    ]
    if at_least_0:
        ends = [Bounds(max(end.low, 0), max(end.high, 0)) for end in ends]
    # Two figures' errors add up in their difference.
    return as_range(*ends, size=2 * max(bounds.least_size for bounds in (*first, *second)))


@np.errstate(all="ignore")
def action_values(found: Optimum) -> dict[int, Bounded]:
    """Q* = r + γPV*, for each pair of the model whose state is solved."""
    table, gamma, bounded = found.errors.table, found.errors.gamma, found.bounded_values

    def in_fractions(pair: int) -> Bounded:
        reward, scale, weights, states = table.row(pair)
        centre, error = (
            sum(w * Fraction(bounded[s][part]) for w, s in zip(weights, states, strict=True))
            for part in (0, 1)
        )
        return reward + gamma * centre / scale, gamma * error / scale

    worth: list[Bounded] = []
    if isinstance(bounded[0][0], float):
        values, errors = np.array(bounded).T
        centre = table.reward + float(gamma) * table.expected(values)
        error = table.slack * (np.abs(table.reward) + table.expected(np.abs(values)))
        error += table.expected(errors) + 2 * table.reward_error
        error += UNDERFLOW * (1 + abs(values).max())
        error *= 1.01 * (table.pays | table.may_enter((values != 0) | (errors != 0)))
        if np.isfinite(centre + error).all():
            worth = list(zip(centre.tolist(), error.tolist(), strict=True))
    worth = worth or list(map(in_fractions, range(len(table.pairs))))
    of_pair = dict(zip(table.pairs.tolist(), worth, strict=True))
    twins = enumerate(table.model.sparse.twin.tolist())
    return {pair: of_pair[twin] for pair, twin in twins if twin in of_pair}


class Mistake(NamedTuple):
    """The policy may take `actions` in `state`, and not all are `optimal`.

    `cost` is the start's value that is lost there, with ties broken at random. The costs add up to
    the whole loss of value. One is None at γ = 1 if the policy may never end.
    """

    state: str
    actions: list[str]
    optimal: list[str]
    cost: Range | None


class Judgement:
    """A policy's `start_value` at γ, its undiscounted `returns`, and where it is `not_optimal`.

    The value is that of the worst way to break ties, and `start_values` adds that of the best.
    What it returns less than the best policy is split into `lost_to_gamma`, which optimal play
    loses too, and `lost_to_learning`. Only the part `regained_at_best_gamma` is blamed on γ.
    Of saved runs, the `seed` with the least return is judged. In the `undecided` states that it
    reaches, a tie is too much work to settle.
    """

    def __init__(self, policies: Mapping[int | None, Policy], found: Optimum, best: Returns):
        self._found, self._optimum, self._gamma = found, best, found.errors.gamma
        per_step = best.measure == "per step"
        returns = {seed: policy.play.returns(per_step) for seed, policy in policies.items()}
        self.seed = min(returns, key=lambda seed: returns[seed] or (-math.inf,))
        self.policy, self.returns = policies[self.seed], returns[self.seed]
        self.outlook, chances = Outlook(self.policy.play), self.policy.chances
        self.undecided = [self.policy.model.states[s] for s in sorted(found.undecided & {*chances})]
        self.wrong_states = sorted(s for s in chances if chances[s].keys() - found.optimal[s])
        self.mistakes = self._mistakes()
        self.not_optimal = [mistake.state for mistake in self.mistakes]
        self.start_values = self._start_values()
        self.start_value = self.start_values and self.start_values[0]
        self.lost_to_gamma = best.loss
        self.lost_to_learning: Range | None = Range(0.0, 0.0)  # negative if the policy returns more
        if self._gamma == 1 or self.mistakes or self.undecided:
            own = self.policy.play.extremes(per_step)
            self.lost_to_learning = self.returns and _difference(best.bounds, own)

    def _start_values(self) -> tuple[Value, Value] | None:
        """None where γ = 1 gives no total."""
        model = self.policy.play.model
        try:
            ends = [optimum(model, self._gamma).start_value] * 2
            if len(model.sparse.state) > len(self.policy.chances):
                negated = replace(model, transitions=replace(model.sparse, paid=-model.sparse.paid))
                centre, error = optimum(negated, self._gamma).start_value
                ends[0] = -centre, error
        except (NoTotal, Unsettled):
            return None
        least, greatest = (figures.certain_digits(*end) if end[1] else end[0] for end in ends)
        return least, greatest

    def _mistakes(self) -> list[Mistake]:
        """The costliest first. A cost is the discounted visits times what one visit loses."""
        found, model, ranked = self._found, self.policy.model, []
        (visits, doubt), q = self.outlook.occupancy(self._gamma), action_values(found)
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
            taken, best = action_names(model, chances), action_names(model, found.optimal[state])
            mistake = Mistake(model.states[state], taken, best, cost)
            ranked.append((gap * often if cost else gap, mistake))
        return [mistake for _, mistake in sorted(ranked, key=lambda entry: -entry[0])]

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
        return _difference([Bounds(best.low, best.high)] * 2, reached, at_least_0=True)

    def finding(self) -> str:
        gamma = f"γ = {format_fraction(self._gamma)}"
        discount, learning = self.regained_at_best_gamma, self.lost_to_learning
        if discount is None:
            gamma, discount = f"{gamma} or the time limit", self.lost_to_gamma
        if learning is None and (gain := self.policy.play.reward_per_step) and gain.low < 0:
            learning = Range(math.inf if gain.high < 0 else -math.inf, math.inf)  # an endless loss
        if discount is None or learning is None:
            return "The policy's loss cannot be split between γ and its training."
        if self.returns == (self._optimum.best,) * 2:
            return "The policy returns as much as any policy can."
        if discount.high <= 0 and learning.high <= 0:
            return "The policy returns as much as optimal play at any γ."
        if learning.high <= 0:
            return f"The policy falls short because of {gamma}, not because of its training."
        if discount.high <= 0:
            falls = "falls" if learning.low > 0 else "may fall"
            return f"The policy {falls} short because of its training, not because of {gamma}."
        if learning.low > discount.high:
            return f"The policy falls short more because of its training than of {gamma}."
        if discount.low > learning.high:
            return f"The policy falls short more because of {gamma} than of its training."
        return f"Both {gamma} and the training may be to blame, depending on how ties are broken."

    def row(self) -> tuple[str, str, str]:
        """Its start value and its return, for the table that has those of optimal play."""
        values, play, own = self.start_values, self.policy.play, figure_text(self.returns, DIGITS)
        if self.returns is None and not play.has_total:
            own = f"{figure_text(play.reward_per_step, DIGITS)} a step, for ever"
        value = figures.range_text(*map(figures.short, values)) if values else figure_text(None)
        return "the policy", value, own

    def parts(self, *, everything: bool) -> Iterator[Part]:
        loss_text = self._optimum.loss_text
        if self.regained_at_best_gamma != self.lost_to_gamma:
            yield f"  of which another γ would regain:    {loss_text(self.regained_at_best_gamma)}"
        yield from (f"Lost to learning:                     {loss_text(self.lost_to_learning)}", "")
        if self.seed is not None:
            yield f"Of the saved runs, seed {self.seed} has the least return."
        if not self.mistakes:
            but = f", but is undecided in {counted(len(self.undecided), 'state')}"
            yield f"Its actions are optimal wherever it goes{but if self.undecided else ''}."
            return
        rows = tuple(
            (state, "/".join(taken), "/".join(best), figure_text(cost, 3))
            for state, taken, best, cost in self.mistakes[: None if everything else _MISTAKES_SHOWN]
        )
        few = f"; the costliest {len(rows)}" if len(rows) < len(self.mistakes) else ""
        yield f"It is not optimal in {counted(len(self.mistakes), 'state')} that it reaches{few}:"
        yield Table("", ("state", "takes", "optimal", "start value lost"), rows)

    def _facts(self) -> dict[str, object]:
        values = self.start_values
        return {
            **attributes(self, "seed", "start_value", "not_optimal", "mistakes", "undecided"),
            **attributes(self, "lost_to_gamma", "regained_at_best_gamma", "lost_to_learning"),
            "start_value_range": values and {"low": values[0], "high": values[1]},
            "return": self.returns,
            "endings": self.outlook.endings(),
        }
