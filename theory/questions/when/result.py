"""What `when` returns, with its text and its JSON."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any

from theory.display.document import Part
from theory.display.shown import Answer
from theory.exact.numbers import format_fraction
from theory.mdp.model import Model
from theory.mdp.play.behaviours import Play
from theory.mdp.play.discounts import BestChance, Chance
from theory.mdp.play.requirements import Avoid, Conflict, NearBest, Reach, Requirement, Take
from theory.mdp.regions import ActionSets, Span
from theory.questions import wording
from theory.questions.labels import Labels
from theory.questions.regions.result import Analysis


@dataclass(frozen=True)
class Gate:
    """The verdict at one γ, where the `optimal` actions are taken in its `play`.

    `failures` holds each requirement that is not met, with the chance of its event if it has one.
    `suggestion` is then a short decimal at which all are met, if there is any such γ.
    `undecided` holds those that were neither shown nor refuted. Only a gate that passes is true.
    If even bounds on the optimal actions are out of reach, `unsettled` says why.
    """

    gamma: Fraction
    undecided: tuple[Requirement, ...]
    failures: tuple[tuple[Requirement, Chance | None], ...] = ()
    optimal: ActionSets = field(default=(), repr=False)
    play: Play | None = field(default=None, repr=False)
    suggestion: Fraction | None = None
    unsettled: str | None = None

    @property
    def passed(self) -> bool:
        return not self.failures and not self.undecided

    def __bool__(self) -> bool:
        return self.passed

    @property
    def verdict(self) -> str:
        verdict = "passes" if self else "fails" if self.failures else "is undecided"
        return f"γ = {format_fraction(self.gamma)} {verdict}."


@dataclass(frozen=True, repr=False)
class When(Answer):
    """`intervals` has the γ at which every optimal policy is proved to meet the `requirements`.

    At every other γ some optimal policy does not, but for the `undecided` spans.
    `gate` is the verdict at the γ that was asked about. The result is false unless that passes or,
    without a gate, some γ works. `best_chances` then says how near any γ comes, and a `conflict`
    holds requirements that no policy at all meets.
    A gate on a large model does not wait for the `regions`, which are then None.
    """

    name: str
    model: Model
    requirements: tuple[Requirement, ...]
    undecided: tuple[Span, ...]
    intervals: tuple[Span, ...] = ()
    regions: Analysis | None = None
    gate: Gate | None = None
    best_chances: tuple[BestChance, ...] = ()
    conflict: Conflict | None = None

    def __bool__(self) -> bool:
        return bool(self.intervals) if self.gate is None else self.gate.passed

    @property
    def within_time_limit(self) -> tuple[Span, ...] | None:
        """`intervals`, if it is the model's time limit that play was judged within."""
        limit = self.model.time_limit
        steps = {wanted.within for wanted in self.requirements if isinstance(wanted, Reach | Avoid)}
        steps |= {limit for wanted in self.requirements if isinstance(wanted, NearBest)}
        return self.intervals if limit is not None and steps == {limit} else None

    @property
    def _complete(self) -> bool:
        return self.regions is None or self.regions.complete

    @cached_property
    def _labels(self) -> Labels | None:
        marks = () if self.gate is None else (self.gate.gamma, self.gate.suggestion)
        return None if self.regions is None else Labels(self.regions, marks)

    def headline(self) -> str:
        verdict = "" if self.gate is None else self.gate.verdict
        if self._labels is None:
            return verdict
        spans = "; ".join(self._labels.spans(self.intervals, 3)) or "no γ"
        spans += " (undecided at some others)" if self.undecided else ""
        return f"{verdict} Wanted play for {spans}" if verdict else spans

    def _parts(self) -> Sequence[Part]:
        model, gate, labels = self.model, self.gate, self._labels
        lines = wording.heading(self.name, model)
        wanted = wording.all_wanted_text(model, self.requirements)
        if labels is None:
            lines.append(f"Wanted: every optimal policy {wanted}.")
            alone = "Only this γ was solved, exactly. For all γ, which takes longer, drop --gamma."
            method = [] if gate is None or gate.unsettled else [alone]
        else:
            lines.append(f"Every optimal policy {wanted} for")
            lines += labels.set_lines(self.intervals, self.undecided)
            if not self._complete:
                lines.append(f"Certain for γ < {labels.short(labels.covered.end)} only.")
            method = labels.method_lines()
        lines += [] if gate is None else ["", gate.verdict, *_gate_lines(model, gate)]
        lines += wording.best_chance_lines(model, self.best_chances, among_all=not self.undecided)
        lines += wording.conflict_lines(model, self.conflict) or self._ways_out()
        notes = wording.notes(model, *wording.unused_limit(model, self.requirements))
        return [*lines, "", *method, *notes]

    def _ways_out(self) -> list[str]:
        """Another γ that would pass the gate, and the option that finds a reward that works."""
        gate, lines = self.gate, []
        if self.regions is not None and gate is not None and not gate:
            if gate.suggestion is not None:
                lines.append(f"γ = {format_fraction(gate.suggestion)} would work.")
            elif self.undecided:
                lines.append("No γ is proved to work.")
            else:
                lines.append("No γ would work: the rewards or the model must change.")
        failed = not self.intervals if gate is None else bool(gate.failures)
        compares = any(isinstance(wanted, NearBest) for wanted in self.requirements)
        if failed and self._complete and not compares:
            how = "a γ work, add --gamma G" if gate is None else "this γ work, add"
            lines.append(f"To find a reward that makes {how} --bonus STATE, STATE:ACTION or step.")
        return lines

    def to_dict(self) -> dict[str, Any]:
        model, gate, labels = self.model, self.gate, self._labels
        everywhere = {"from": "0", "to": "1", "from_included": False, "to_included": False}
        sets: dict[str, object] = {"method": "exact", "range": None, "loss": 0.0, "intervals": []}
        sets = labels.set_json(self.intervals, self.undecided) if labels else sets
        return {
            **wording.common_json(model, *wording.unused_limit(model, self.requirements)),
            "complete": self._complete,
            **wording.aims_json(model, self.requirements, self.conflict),
            "undecided": [everywhere],  # unless it is among the sets
            **sets,
            "within_time_limit": None if self.within_time_limit is None else sets["intervals"],
            "best_chances": [wording.best_chance_json(model, best) for best in self.best_chances],
            "gate": None if gate is None else _gate_json(model, gate),
        }


def _gate_json(model: Model, gate: Gate) -> dict[str, object]:
    return {
        "gamma": format_fraction(gate.gamma),
        "passed": gate.passed,
        "instead": [_instead(model, gate, *failure) for failure in gate.failures],
        "undecided": [wording.wanted_text(model, wanted) for wanted in gate.undecided],
        "suggestion": gate.suggestion and format_fraction(gate.suggestion),
    }


def _gate_lines(model: Model, gate: Gate) -> list[str]:
    if gate:
        return []
    if gate.unsettled:
        return [f"  The optimal actions there are unknown: {gate.unsettled}."]
    lines = [f"  {_instead(model, gate, *failure)}" for failure in gate.failures]
    lines += [
        f"  The bounds cannot tell whether the agent {wording.wanted_text(model, requirement)}."
        for requirement in gate.undecided
    ]
    return [*lines, f"  Optimal play: {wording.opening(model, gate.optimal)}"]


def _instead(model: Model, gate: Gate, requirement: Requirement, chance: Chance | None) -> str:
    assert gate.play is not None
    if isinstance(requirement, Take):
        visited = gate.play.states
        texts = [
            f"{wording.tie(model, gate.optimal[state], whole=True)} in {model.states[state]}"
            + (" (a tie)" if len(gate.optimal[state]) > 1 else "")
            + ("" if state in visited else ", if it is put there")
            for state in sorted(requirement.states)
            if gate.optimal[state] != {requirement.action}
        ]
        return f"The agent takes {wording.first_few(texts, 3)}."
    if isinstance(requirement, NearBest):
        per_step = requirement.best is not None and requirement.best.per_step
        earned = gate.play.reward_per_step if per_step else gate.play.total_reward
        if gate.play.has_total == per_step:
            return f"The agent {'stops earning' if per_step else 'may lose for ever'}."
        shown = "too low" if earned is None else wording.figure_text(earned)
        return f"The agent's {wording.measure_text(model, requirement.best)} is {shown}."
    assert chance is not None
    shown = wording.missed_text(requirement, chance.range)
    agent = "The agent" if chance.start is None else f"From {model.states[chance.start]}, the agent"
    return f"{agent} {wording.event_text(requirement)} with chance {shown}."
