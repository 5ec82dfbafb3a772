"""Where an estimated model's optimal actions change with γ."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Abridged
from theory.exact.numbers import format_fraction
from theory.mdp.estimates import Confidence, EstimatedOptimum, Interval
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Indices
from theory.questions.estimated.result import ROWS_SHOWN, Estimate, discounts, require_rewards
from theory.questions.wording import counted

if TYPE_CHECKING:
    from theory.display.plots import Figure


class Switch(NamedTuple):
    """Near `estimate`, the best action in `state` seems to change from `below` to `above`.

    `below` alone is optimal at `lower`, unless that is 0, and `above` at `upper`, unless that is 1.
    If both are, the switch is `settled`: the true model has a break point between them.
    """

    state: str
    below: str
    above: str
    estimate: float
    lower: float
    upper: float
    settled: bool


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedRegions(Estimate, Abridged):
    """What `regions` gives for an estimated model: `breakpoints`, the settled ones first.

    `start_values` has the start's estimated value, and its interval, at each γ that was tried.
    """

    breakpoints: tuple[Switch, ...]
    start_values: Mapping[Fraction, tuple[float, Interval]]
    gamma: Fraction | None

    def headline(self) -> str:
        settled = sum(switch.settled for switch in self.breakpoints)
        return (
            f"{counted(len(self.breakpoints), 'estimated break point')}, of which the data settle "
            f"{settled:,}. Others may lie unseen, as between the {len(self.start_values)} γ tried."
        )

    def _listing(self, how_to_list: str | None) -> Sequence[Part]:
        most = ROWS_SHOWN if how_to_list else None
        rows = tuple(
            (
                f"{switch.estimate:.4g}",
                f"{switch.lower:.6g} and {switch.upper:.6g}",
                "yes" if switch.settled else "no, there may be none",
                f"in {switch.state}: {switch.below} → {switch.above}",
            )
            for switch in self.breakpoints[:most]
        )
        header = ("γ about", "between", "settled", "change")
        body: list[Part] = [Table("", header, rows)] if rows else []
        if left_out := len(self.breakpoints) - len(rows):
            body.append(f"… and {left_out:,} more: --all lists them.")
        body.append(self.headline())
        if self.gamma is not None:
            body.append(self._worth(self.gamma, *self.start_values[self.gamma]))
        return self._document(body)

    def to_dict(self) -> dict[str, Any]:
        values = [
            {"gamma": format_fraction(gamma), "estimate": value, **interval._asdict()}
            for gamma, (value, interval) in self.start_values.items()
        ]
        points = [switch._asdict() for switch in self.breakpoints]
        return self._json({"method": "estimated", "breakpoints": points, "start_values": values})

    def plot(self, path: str | Path | None = None) -> Figure:
        """The start's value against γ. With `path`, also as a PNG, SVG or PDF file."""
        from theory.display.plots import COLOURS, Figure, house_style, saved

        gammas = np.array(list(self.start_values), float)
        figures = [(value, *interval) for value, interval in self.start_values.values()]
        value, low, high = (1 - gammas) * np.array(figures).T
        spans = {(switch.lower, switch.upper) for switch in self.breakpoints if switch.settled}
        with house_style():
            figure = Figure()
            axes = figure.subplots()
            axes.plot(gammas, value, label="estimate")
            axes.fill_between(gammas, low, high, alpha=0.25, label="its interval")
            for place, span in enumerate(spans):
                label = None if place else "holds a break point"
                axes.axvspan(*span, color=COLOURS[1], alpha=0.2, label=label)
            axes.set(xlabel="discount γ", ylabel="(1 − γ) × value of the start")
            axes.set_title(f"{self.name}, estimated", parse_math=False)
            figure.legend(loc="outside lower center", ncols=3)
        return saved(figure, path)


def estimated_regions(
    name: str,
    model: Model,
    method: Mapping[str, Any],
    marked: Fraction | None,
    progress: Callable[[float], None] | None,
) -> EstimatedRegions:
    tried = discounts(method)
    tried = sorted({*tried, marked or tried[0]})
    gammas, data = list(map(float, tried)), Confidence(model, len(tried))
    require_rewards(data)
    start_values, best, alone = {}, [], []
    for given, gamma in zip(tried, gammas, strict=True):
        optimum = EstimatedOptimum(data, gamma)
        start_values[given] = optimum.start_value, optimum.start_interval
        best.append(optimum.best)
        candidates = optimum.candidates
        alone.append(np.where(candidates.sum(axis=1) == 1, candidates.argmax(axis=1), -1))
        if progress is not None:
            progress(gamma)
    found = _switches(model, gammas, _chosen(best), np.array(alone))
    switches = sorted(found, key=lambda switch: (not switch.settled, switch.estimate))
    return EstimatedRegions(name, model, tuple(switches), start_values, marked)


def _chosen(best: Sequence[Flags]) -> Indices:
    """One best action for each γ and state. Rounding makes ties at small γ, which are no switch."""
    states, chosen = np.arange(len(best[0])), [best[-1].argmax(axis=1)]
    for marked in best[-2::-1]:
        chosen.append(np.where(marked[states, chosen[-1]], chosen[-1], marked.argmax(axis=1)))
    return np.array(chosen[::-1])


def _switches(
    model: Model, gammas: Sequence[float], best: Indices, alone: Indices
) -> Iterator[Switch]:
    """By γ and state, `best` is the action that looks best, and `alone` the only candidate."""
    markov = model.counts is not None and model.counts.markov is not False
    for place, state in np.argwhere(best[1:] != best[:-1]).tolist():
        below, above = best[place : place + 2, state]
        before = np.flatnonzero(alone[: place + 1, state] == below)
        after = place + 1 + np.flatnonzero(alone[place + 1 :, state] == above)
        yield Switch(
            model.states[state],
            model.actions[below],
            model.actions[above],
            estimate=round((gammas[place] + gammas[place + 1]) / 2, 12),
            lower=gammas[before[-1]] if len(before) else 0.0,
            upper=gammas[after[0]] if len(after) else 1.0,
            settled=bool(len(before) and len(after)) and markov,
        )
