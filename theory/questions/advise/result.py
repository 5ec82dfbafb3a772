"""What `advise` returns, with its text, its JSON and its rows for a spreadsheet."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Answer, Plotted
from theory.exact.numbers import format_fraction
from theory.mdp.play.discounts import BestChance
from theory.mdp.play.requirements import Reach, find_conflict
from theory.questions import wording
from theory.questions.advise.candidates import TUNED
from theory.questions.advise.goal import Goal
from theory.questions.advise.timing import (
    NEAR_FASTEST,
    Basis,
    Candidate,
    nearly_quickest,
    steps_text,
)
from theory.questions.labels import Labels
from theory.questions.regions.answer import meeting
from theory.questions.regions.result import Analysis

_UNSAID = {"ties": "random", "exploring_starts": False}


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice(Plotted, Answer):
    """`goal.spans` is proved; `candidates` are measured, for the `learner`'s settings alone.

    `recommended` is strictly inside the set, or None where the set has no inside.
    `best_chances` then says how near any γ comes. `learner` holds the settings that go with it,
    the best of `learners_tried`. `check` times the two again on `fresh_seeds`, if they were chosen
    among others. Advice is false if no γ helps, or if no feasible candidate finished.
    """

    regions: Analysis
    goal: Goal
    recommended: Fraction | None
    basis: Basis
    learner: Mapping[str, object]
    seeds: tuple[int, ...]
    unit: str
    budget: int = 0
    candidates: tuple[Candidate, ...] = ()
    best_chances: tuple[BestChance, ...] = ()
    check: Candidate | None = None
    learners_tried: int = 1
    learner_from_store: bool = False
    model_arguments: tuple[str, ...] | None = None

    _drawn_by = "theory.questions.advise.plot"
    _ruled = True

    def __bool__(self) -> bool:
        return self.basis not in ("impossible", "unfinished", "undecided")

    def headline(self) -> str:
        verdict = "no γ" if self.recommended is None else f"γ = {format_fraction(self.recommended)}"
        return f"{self.regions.name}: {verdict} recommended"

    def _parts(self) -> Sequence[Part]:
        return [*proved_parts(self), *raced_parts(self), *command_parts(self)]

    def to_dict(self) -> dict[str, Any]:
        model = self.regions.model
        return {
            **wording.common_json(model),
            "wanted": wanted(self).removesuffix(","),
            **Labels(self.regions).set_json(self.goal.spans, self.goal.undecided),
            "recommended": self.recommended and format_fraction(self.recommended),
            "basis": self.basis,
            "reason": " ".join([reason(self), *remarks(self)]),
            "best_chances": [wording.best_chance_json(model, best) for best in self.best_chances],
            "tied": list(map(str, self.tied)),
            "learner": {name: str(value) for name, value in self.learner.items()},
            "learners_tried": self.learners_tried,
            "command": self.command,
            "seeds": list(self.seeds),
            "budget": {self.unit: self.budget},
            "candidates": list(map(_candidate_json, self.candidates)),
            "check": self.check and _candidate_json(self.check) | {"seeds": list(self.fresh_seeds)},
        }

    def rows(self) -> list[dict[str, str | float]]:
        """One row for each run, as `--csv` writes them. An unfinished time is empty: censored."""
        rows = []
        for candidate in (*self.candidates, *filter(None, [self.check])):
            fresh = candidate is self.check
            for place, seed in enumerate(self.fresh_seeds if fresh else self.seeds):
                row: dict[str, str | float] = {
                    "gamma": float(candidate.gamma),
                    "schedule": candidate.schedule or "",
                    "feasible": "" if candidate.feasible is None else int(candidate.feasible),
                    "seed": seed,
                    f"budget_{self.unit}": self.budget,
                }
                for name, timing in candidate.times.items():
                    steps = timing.runs[place]
                    row[f"steps_to_{name}"] = "" if steps is None else steps
                    row[f"{name}_censored"] = int(steps is None)
                row |= {name: _cell(setting_text(candidate.learner[name])) for name in TUNED}
                rows.append(row | {"fresh": int(fresh)})
        return rows

    @property
    def fresh_seeds(self) -> tuple[int, ...]:
        return tuple(seed + len(self.seeds) for seed in self.seeds)

    @property
    def command(self) -> str | None:
        """How to train as advised: a command line or, if only Python can name the model, a call."""
        if self.recommended is None or not self.candidates:
            return None
        size = {"seeds": len(self.seeds), self.unit: self.budget}
        settings = {"gamma": format_fraction(self.recommended), **self.learner, **size}
        return learn_command(self.model_arguments, settings)

    @property
    def winner(self) -> Candidate | None:
        eligible = (rival for rival in self.candidates if rival.eligible)
        return next((rival for rival in eligible if rival.gamma == self.recommended), None)

    @property
    def tied(self) -> tuple[Candidate, ...]:
        """The others that are nearly as quick, and that the race cannot tell from the winner."""
        winner = self.winner
        if winner is None or self.basis == "unfinished":
            return ()
        others = (rival for rival in nearly_quickest(self.candidates) if rival is not winner)
        return tuple(rival for rival in others if not rival.apart_from(winner))

    @property
    def lingers(self) -> bool:
        """No behaviour was named, and play may never end at this γ though it must at another.

        A reward that can be farmed for ever looks so, and also earns the best return.
        """
        if self.goal.requirements or self.recommended is None:
            return False
        ends = Reach("the end", None, Fraction(1), within=None)
        ending = meeting(self.regions, [ends])[1].met
        return bool(ending) and not any(self.recommended in span for span in ending)


def wanted(advice: Advice) -> str:
    goal, model = advice.goal, advice.regions.model
    if goal.kind == "treasure":
        return "goes for the treasure"
    if goal.near_best is not None:
        over = wording.mean_over(model)
        mean = f", as a mean over {over}," if over else ""
        return wording.all_wanted_text(model, [goal.near_best]) + mean
    if goal.kind == "blackwell":
        return f"is Blackwell-optimal from {'the' if len(model.start) == 1 else 'every'} start"
    return wording.all_wanted_text(model, goal.requirements)


def reason(advice: Advice) -> str:
    winner = advice.winner
    if advice.basis == "impossible":
        model = advice.regions.model
        if conflict := find_conflict(model, advice.goal.requirements):
            return " ".join(["No γ can help.", *wording.conflict_lines(model, conflict)])
        only = "Only single values of γ do this" if advice.goal.spans else "No γ can help"
        return (
            f"{only}: the rewards or the model must change. To find the reward that makes your γ "
            "work, run `farsighted when … --gamma G --bonus TARGET` on this model and behaviour."
        )
    if advice.basis == "undecided":
        return "No interval of γ is proved to do this, and some discounts are undecided."
    method = advice.regions.method
    if advice.basis == "not-raced":
        return f"It lies well inside the {method} set. No candidate that was raced does."
    if advice.basis == "unfinished" and advice.check is not None:
        return (
            "It won the race, but most of its runs on fresh seeds did not finish, so this rests on "
            f"the {method} set alone. Try more --steps."
        )
    if advice.basis == "unfinished" or winner is None:
        return (
            f"No feasible candidate finished within the budget, so this rests on the {method} set "
            "alone. Try more --steps, another --alpha, or --exploring-starts."
        )
    timed = advice.check or winner
    policy, values = timed.steps_to_policy, timed.steps_to_values.median
    times = f"a good policy after {policy} {'step' if policy.median == 1 else 'steps'}"
    times += "" if values is None else f" and good values after {steps_text(values)}"
    if advice.check is None:
        times = f"It has {times}."
    else:
        times = f"On {wording.counted(len(advice.seeds), 'fresh seed')} it has {times}."
        times += f" Unfinished: {policy.unfinished}." if policy.unfinished else ""
    if advice.basis == "tie":
        return f"{times} The race cannot tell it from {', '.join(map(str, advice.tied))}."
    if advice.basis == "policy":
        return f"{times} Of those in the set, it was the first to the policy."
    return (
        f"{times} Of those within {NEAR_FASTEST} times the quickest to the policy, "
        "it was the first to the values."
    )


def remarks(advice: Advice) -> list[str]:
    winner = advice.winner
    model, among_all = advice.regions.model, not advice.goal.undecided
    found = wording.best_chance_lines(model, advice.best_chances, among_all=among_all)
    if advice.lingers:
        found.append("At this γ optimal play may never end the episode. If it should, add --ends.")
    if advice.learner_from_store:
        found.append("The store's race began with these settings. A new store would try others.")
    if winner is None or advice.basis == "unfinished":
        return found
    for candidate in advice.candidates:
        ours, theirs = winner.steps_to_policy, candidate.steps_to_policy
        if candidate.eligible and ours.steady and not theirs.steady and theirs.rank < ours.rank:
            found.append(f"γ = {candidate} had a lower median, but too many unfinished runs.")
        if candidate.steps_to_policy.beats(winner.steps_to_policy):
            if candidate.schedule:
                found.append(f"The schedule {candidate.schedule} reached a good policy sooner.")
            elif candidate.feasible is False:
                found.append(f"γ = {candidate} was good sooner, but its optimum is not as wanted.")
    if all(candidate.steps_to_values.median is None for candidate in advice.candidates):
        found.append("No candidate's values settled within the budget.")
    return found


def _candidate_json(candidate: Candidate) -> dict[str, object]:
    return {
        "gamma": str(candidate),
        "schedule": candidate.schedule is not None,
        "initial_q": setting_text(candidate.learner["initial_q"]),
        "feasible": candidate.feasible,
    } | {
        f"steps_to_{name}": {**vars(timing), "unfinished": timing.unfinished}
        for name, timing in candidate.times.items()
    }


def _cell(text: str) -> str | float:
    try:
        return float(text)
    except ValueError:
        return text


def _row(candidate: Candidate) -> tuple[str, ...]:
    times = candidate.times.values()
    in_set = {True: "yes", False: "no", None: "undecided"}[candidate.feasible]
    return str(candidate), in_set, *map(str, times), ", ".join(str(t.unfinished) for t in times)


def command_parts(advice: Advice) -> list[Part]:
    command = [] if advice.command is None else ["", "To train with these:", f"  {advice.command}"]
    return [*command, *wording.notes(advice.regions.model)]


def proved_parts(advice: Advice) -> list[Part]:
    """What is known before the race."""
    solved, goal = advice.regions, advice.goal
    labels = Labels(solved, [advice.recommended])
    lines: list[Part] = [*wording.heading(solved.name, solved.model)]
    lines.append(f"{solved.method.capitalize()}: every optimal policy {wanted(advice)} for")
    lines += labels.set_lines(goal.spans, goal.undecided)
    return [*lines, *(labels.method_lines() if goal.undecided else [])]


def settings_text(advice: Advice) -> str:
    """The learner of the whole race. Optimism may start each γ from a value of its own."""
    firsts = {setting_text(candidate.learner["initial_q"]) for candidate in advice.candidates}
    optimism = {"initial_q": "optimistic"} if len(firsts) > 1 else {}
    return described({**advice.learner, **optimism})


def raced_parts(advice: Advice) -> list[Part]:
    lines: list[Part] = []
    if advice.candidates:
        budget = wording.counted(advice.budget, advice.unit.removesuffix("s"))
        tried = (
            f" (the best of {advice.learners_tried} settings)" if advice.learners_tried > 1 else ""
        )
        method = (
            f"Measured, for tabular Q-learning with {settings_text(advice)}{tried}: "
            f"{wording.counted(len(advice.seeds), 'seed')} of {budget}. A good policy meets the "
            "aim above; good values are within 1% of the largest |Q*|. Medians, with 95% intervals:"
        )
        header = "γ", "In set", "Steps to policy", "Steps to values", "Unfinished"
        rows = tuple(map(_row, advice.candidates))
        lines += ["", method, "", Table("", header, rows)]
    if advice.recommended is not None:
        settings = f", with {described(advice.learner)}" if advice.candidates else ""
        lines += ["", f"Recommended: γ = {format_fraction(advice.recommended)}{settings}"]
    return [*lines, " ".join([reason(advice), *remarks(advice)])]


def setting_text(value: object) -> str:
    if isinstance(value, bool | str):
        return str(value)
    return "a table" if np.ndim(value) else str(value).removesuffix(".0")  # type: ignore[arg-type]


def described(learner: Mapping[str, object]) -> str:
    alpha, epsilon, first = (setting_text(learner[name]) for name in TUNED)
    return f"α = {alpha}, ε = {epsilon}, initial Q = {first}"


def model_arguments(source: object, options: Mapping[str, Any]) -> tuple[str, ...] | None:
    """What names the model on a command line, or None if only Python can."""
    if not isinstance(source, str | os.PathLike) or any(map(callable, options.values())):
        return None
    kw = [f"--kw={name}={value!r}" for name, value in (options.get("kw") or {}).items()]
    given = {k: v for k, v in options.items() if k != "kw" and v is not None and v is not False}
    return (os.fspath(source), *kw, *_flags(given))


def learn_command(model: tuple[str, ...] | None, settings: Mapping[str, Any]) -> str:
    said = {k: v for k, v in settings.items() if k not in _UNSAID or v != _UNSAID[k]}
    is_table = np.ndim(said["initial_q"]) > 0
    if model is not None and not is_table:
        return shlex.join(["farsighted", "learn", *model, *_flags(said)])
    texts = {name: setting_text(value) for name, value in said.items()}
    texts |= {name: repr(text) for name, text in texts.items() if "@" in text or name == "ties"}
    texts |= {"initial_q": "initial_q"} if is_table else {}
    return f"theory.learn(model, {', '.join(f'{name}={text}' for name, text in texts.items())})"


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        words.append(f"--{name.replace('_', '-')}")
        words += [] if value is True else [setting_text(value)]
    return words
