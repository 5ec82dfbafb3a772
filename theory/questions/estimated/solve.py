"""An estimated model's values at one γ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from typing import Any

import numpy as np

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Abridged
from theory.exact.numbers import format_fraction
from theory.mdp.estimates import Confidence, EstimatedOptimum, Interval
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags
from theory.questions.estimated.result import ROWS_SHOWN, Estimate, interval_text, require_rewards


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedSolution(Estimate, Abridged):
    """What `solve` gives for an estimated model: `values` and `optimal` actions, as estimated.

    The true values lie in `value_intervals` and `start_value_interval`, and the truly optimal
    actions among the `candidates`. A state in which no action was tried has no estimate.
    """

    gamma: Fraction
    start_value: float
    start_value_interval: Interval
    values: Mapping[str, float]
    value_intervals: Mapping[str, Interval]
    optimal: Mapping[str, list[str]]
    candidates: Mapping[str, list[str]]

    def headline(self) -> str:
        return self._worth(self.gamma, self.start_value, self.start_value_interval)

    def _listing(self, how_to_list: str | None) -> Sequence[Part]:
        most = ROWS_SHOWN if how_to_list else None
        starts = {self.model.states[state] for state in self.model.start}
        shown = sorted(self.candidates, key=lambda state: state not in starts)[:most]
        rows = (
            (
                state,
                f"{self.values[state]:.4g}" if state in self.values else "unknown",
                interval_text(self.value_intervals[state]),
                "/".join(self.optimal.get(state, ())),
                "/".join(self.candidates[state]),
            )
            for state in shown
        )
        header = ("state", "estimate", "between", "looks best", "may be optimal")
        body: list[Part] = [self.headline(), "", Table("", header, tuple(rows))]
        if left_out := len(self.candidates) - len(shown):
            body.append(f"… and {left_out:,} more: --all lists them.")
        return self._document(body)

    def to_dict(self) -> dict[str, Any]:
        return self._json(
            {
                "gamma": format_fraction(self.gamma),
                "start_value": self.start_value,
                "start_value_interval": self.start_value_interval._asdict(),
                "values": dict(self.values),
                "value_intervals": {s: i._asdict() for s, i in self.value_intervals.items()},
                "optimal": dict(self.optimal),
                "candidates": dict(self.candidates),
            }
        )


def estimated_solution(name: str, model: Model, gamma: Fraction) -> EstimatedSolution:
    data = Confidence(model)
    require_rewards(data)
    found = EstimatedOptimum(data, float(gamma))
    low, high = found.low, found.high
    live = {model.states[state]: state for state in np.flatnonzero(data.live).tolist()}
    tried = {state: place for state, place in live.items() if found.best[place].any()}

    def named(marked: Flags, states: Mapping[str, int]) -> dict[str, list[str]]:
        return {state: list(compress(model.actions, marked[at])) for state, at in states.items()}

    return EstimatedSolution(
        name,
        model,
        gamma,
        found.start_value,
        found.start_interval,
        values={state: found.values.item(place) for state, place in tried.items()},
        value_intervals={s: Interval(low.item(at), high.item(at)) for s, at in live.items()},
        optimal=named(found.best, tried),
        candidates=named(found.candidates, live),
    )
