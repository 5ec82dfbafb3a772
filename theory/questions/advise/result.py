"""What `advise` returns: the times of each candidate, which one wins, its text, JSON and rows."""

import math
import os
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.exact.numbers import format_fraction
from theory.mdp.play.discounts import BestChance
from theory.mdp.play.requirements import Reach, find_conflict
from theory.questions import wording
from theory.questions.advise.goal import Goal
from theory.questions.answer import ModelAnswer, attributes
from theory.questions.figures import Labels, counted, decimal_places
from theory.questions.regions import Analysis, meeting
from theory.seeds import median_rank, sign_test

# Why the recommendation is what it is.
Basis = Literal["policy", "values", "tie", "unfinished", "not-raced", "impossible", "undecided"]

TUNED = ("alpha", "epsilon", "initial_q")
CONFIDENCE = 0.95
SIGNIFICANCE = 0.01
NEAR_FASTEST = 1.5  # a median within this many times the quickest is nearly as quick
LEAST_RATIO = 1.05  # pairing can show a difference that is too small to matter
_REASONS = {
    "policy": "Of the steadiest in the set, it was the first to the policy.",
    "values": "Of those within 1.5 times the quickest to the policy, it was first to the values.",
    "tie": "The race cannot tell it from {tied}.",
    "not-raced": "It lies well inside the set. No candidate that was raced does.",
    "unfinished": "No feasible candidate finished, or the winner did not on fresh seeds, so this "
    "rests on the set alone. Try more --steps, another --alpha, or --exploring-starts.",
    "undecided": "No interval of γ is proved to do this, and some discounts are undecided.",
    "impossible": "No interval of γ can help: the rewards or the model must change. To find the "
    "reward that makes your γ work, run `farsighted when … --gamma G --bonus TARGET` on this model "
    "and behaviour.",
}
_WIDTH = 100


@dataclass(frozen=True)
class Timing:
    """Steps, by seed. None stands for an unfinished run, or a figure that lies among those.

    An unfinished run is slower than any other. `low` and `high` are a distribution-free 95%
    confidence interval for the median.
    """

    runs: tuple[int | None, ...]
    median: int | None
    low: int | None
    high: int | None
    unfinished: int

    @classmethod
    def of(cls, runs: Sequence[int | None]) -> "Timing":
        times = _censored(runs)
        ordered, rank = np.sort(times), median_rank(len(runs), 1 - CONFIDENCE)
        ends = (ordered[rank - 1], ordered[-rank]) if rank else (math.nan, math.nan)
        median, low, high = (round(x) if x < math.inf else None for x in (np.median(times), *ends))
        return cls(tuple(runs), median, low, high, runs.count(None))

    def __str__(self) -> str:
        interval = "" if self.low is None else f" ({steps_text(self.low)}, {steps_text(self.high)})"
        return "—" if self.median is None else steps_text(self.median) + interval

    @property
    def steady(self) -> bool:
        """Whether at least seven runs in eight finished."""
        return 8 * self.unfinished <= len(self.runs)

    @property
    def rank(self) -> float:
        return math.inf if self.median is None else self.median

    def beats(self, other: "Timing") -> bool:
        """Clearly sooner: by a two-sided sign test over the seeds, and by enough to matter."""
        ours, theirs = _censored(self.runs), _censored(other.runs)
        wins, losses = int((ours < theirs).sum()), int((ours > theirs).sum())
        if wins <= losses or self.rank * LEAST_RATIO >= other.rank:
            return False
        return 2 * sign_test(wins, wins + losses) < SIGNIFICANCE


def _censored(runs: Sequence[int | None]) -> NDArray[np.float64]:
    return np.array([math.inf if steps is None else steps for steps in runs], float)


def steps_text(steps: int | None) -> str:
    """Three digits, since the race resolves about 2%."""
    if steps is None:
        return "—"
    rounded = float(f"{steps:.3g}")
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if rounded >= size:
            return f"{rounded / size:g}{letter}"
    return str(steps)


@dataclass(frozen=True)
class Candidate:
    """`gamma` is a constant discount or, with `schedule`, where that schedule ends.

    It is `feasible` if optimal play at `gamma` is proved as wanted, which is None if undecided. It
    is `eligible` if it is also a constant decimal strictly inside the set.
    """

    gamma: Fraction
    schedule: str | None
    feasible: bool | None
    eligible: bool
    steps_to_policy: Timing
    steps_to_values: Timing
    learner: Mapping[str, object] = field(default_factory=dict, compare=False)
    lately_good: int = 0  # good policies at the last checkpoints, to rank runs that never finish

    def __str__(self) -> str:
        return self.schedule or format_fraction(self.gamma)

    @property
    def times(self) -> dict[str, Timing]:
        return {"policy": self.steps_to_policy, "values": self.steps_to_values}

    def cells(self) -> tuple[str, ...]:
        times, in_set = self.times.values(), {True: "yes", False: "no", None: "undecided"}
        unfinished = ", ".join(str(timing.unfinished) for timing in times)
        return str(self), in_set[self.feasible], *map(str, times), unfinished

    def apart_from(self, other: "Candidate") -> bool:
        pairs = zip(self.times.values(), other.times.values(), strict=True)
        return any(ours.beats(theirs) or theirs.beats(ours) for ours, theirs in pairs)


def choose(candidates: Sequence[Candidate], centre: Fraction) -> tuple[Candidate | None, Basis]:
    """Of those nearly as quick to the policy as the quickest, the first to get the values.

    Where the race cannot tell them apart, the shortest decimal wins, and then the one whose horizon
    is nearest to that of `centre`.
    """
    near = nearly_quickest(candidates)
    if not near:
        return None, "unfinished" if any(rival.eligible for rival in candidates) else "not-raced"
    best = min(near, key=lambda rival: (rival.steps_to_values.rank, rival.steps_to_policy.rank))
    alike = [
        rival
        for rival in near
        if not rival.apart_from(best)
        and not any(other.steps_to_values.beats(rival.steps_to_values) for other in near)
    ]
    if len(alike) > 1:
        return min(alike, key=lambda rival: _plainness(rival.gamma, centre)), "tie"
    others = (rival.steps_to_policy for rival in near if rival is not best)
    return best, "policy" if all(map(best.steps_to_policy.beats, others)) else "values"


def nearly_quickest(candidates: Sequence[Candidate]) -> list[Candidate]:
    finished = [e for e in candidates if e.eligible and e.steps_to_policy.median is not None]
    finished = [rival for rival in finished if rival.steps_to_policy.steady] or finished
    quickest = min((rival.steps_to_policy.rank for rival in finished), default=0)
    return [rival for rival in finished if rival.steps_to_policy.rank <= NEAR_FASTEST * quickest]


def _plainness(decimal: Fraction, centre: Fraction) -> tuple[int, Fraction]:
    ratio = (1 - decimal) / (1 - centre)
    return decimal_places(decimal), max(ratio, 1 / ratio)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Advice(ModelAnswer):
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
    learner: Mapping[str, Any]
    seeds: tuple[int, ...]
    unit: str
    model_arguments: tuple[str, ...] | None
    budget: int = 0
    candidates: tuple[Candidate, ...] = ()
    best_chances: tuple[BestChance, ...] = ()
    check: Candidate | None = None
    learners_tried: int = 1

    @property
    def verdict(self) -> bool | None:
        return None if self.basis in ("unfinished", "undecided") else self.basis != "impossible"

    @property
    def fresh_seeds(self) -> tuple[int, ...]:
        return tuple(seed + len(self.seeds) for seed in self.seeds)

    @property
    def winner(self) -> Candidate | None:
        finished = nearly_quickest(self.candidates) if self.basis != "unfinished" else []
        return next((rival for rival in finished if rival.gamma == self.recommended), None)

    @property
    def tied(self) -> tuple[Candidate, ...]:
        """The others that are nearly as quick, and that the race cannot tell from the winner."""
        winner, near = self.winner, nearly_quickest(self.candidates)
        return tuple(c for c in near if winner and c is not winner and not c.apart_from(winner))

    @property
    def lingers(self) -> bool:
        """No behaviour was named, and play may never end at this γ though it must at another.

        A reward that can be farmed for ever looks so, and also earns the best return.
        """
        if self.goal.requirements or self.recommended is None:
            return False
        ending = meeting(self.regions, [Reach("the end", None, Fraction(1), within=None)])[1].met
        return bool(ending) and not any(self.recommended in span for span in ending)

    @property
    def command(self) -> str | None:
        """How to train as advised: a command line or, if only Python can name the model, a call."""
        if self.recommended is None or not self.candidates:
            return None
        settings = {"gamma": format_fraction(self.recommended), **self.learner}
        settings |= {"seeds": len(self.seeds), self.unit: self.budget}
        if settings["ties"] == "random":
            del settings["ties"]
        is_table = np.ndim(settings["initial_q"]) > 0
        if self.model_arguments is not None and not is_table:
            return shlex.join(["farsighted", "learn", *self.model_arguments, *_flags(settings)])
        texts = {name: setting_text(value) for name, value in settings.items()}
        texts |= {name: repr(text) for name, text in texts.items() if "@" in text or name == "ties"}
        texts |= {"initial_q": "initial_q"} if is_table else {}
        return f"theory.learn(model, {', '.join(f'{name}={text}' for name, text in texts.items())})"

    def headline(self) -> str:
        verdict = "no γ" if self.recommended is None else f"γ = {format_fraction(self.recommended)}"
        return f"{self.name}: {verdict} recommended"

    def _wanted(self) -> str:
        goal, model = self.goal, self.model
        if goal.kind == "treasure":
            return "goes for the treasure"
        if goal.kind == "blackwell":
            return f"is Blackwell-optimal from {'the' if len(model.start) == 1 else 'every'} start"
        if goal.near_best is None:
            return wording.wanted_text(model, *goal.requirements)
        over = wording.mean_over(model)
        mean = f" (a mean over {over})" if over else ""
        return wording.wanted_text(model, goal.near_best) + mean

    def _reason(self) -> str:
        texts = [_REASONS[self.basis].format(tied=", ".join(map(str, self.tied)))]
        if self.basis == "impossible":
            conflict = find_conflict(self.model, self.goal.requirements)
            texts = wording.conflict_lines(self.model, conflict) or texts
        if self.winner is not None:
            policy, values = (self.check or self.winner).times.values()
            seeds = counted(len(self.seeds), "fresh seed" if self.check else "seed")
            later = f" and good values after {steps_text(values.median)}" if values.median else ""
            missed = f" Unfinished: {policy.unfinished}." if policy.unfinished else ""
            texts.insert(0, f"On {seeds} it has a good policy after {policy} steps{later}.{missed}")
        texts += wording.best_chance_lines(self.model, self.best_chances)
        if self.lingers:
            texts.append("At this γ play may never end the episode. If it should, add --ends.")
        return " ".join(texts)

    def _body(self, everything: bool) -> Iterator[Part]:
        goal, labels = self.goal, Labels(self.regions, [self.recommended])
        yield f"{self.regions.method.capitalize()}: every optimal policy {self._wanted()} for"
        yield from labels.set_lines(goal.spans, goal.undecided)
        yield from labels.method_lines() if goal.undecided else ()
        if self.candidates:
            yield from ("", textwrap.fill(self._method(), _WIDTH), "")
            header = "γ", "In set", "Steps to policy", "Steps to values", "Unfinished"
            yield Table("", header, tuple(candidate.cells() for candidate in self.candidates))
        if self.recommended is not None:
            settings = f", with {described(self.learner)}" if self.candidates else ""
            yield from ("", f"Recommended: γ = {format_fraction(self.recommended)}{settings}")
        yield textwrap.fill(self._reason(), _WIDTH, break_on_hyphens=False)
        if self.command is not None:
            yield from ("", "To train with these:", f"  {self.command}")

    def _method(self) -> str:
        # Optimism starts each γ from a value of its own.
        firsts = {setting_text(candidate.learner["initial_q"]) for candidate in self.candidates}
        learner = {**self.learner, "initial_q": "optimistic" if len(firsts) > 1 else firsts.pop()}
        tried = f" (the best of {self.learners_tried} settings)" if self.learners_tried > 1 else ""
        return (
            f"Measured, for tabular Q-learning with {described(learner)}{tried}: "
            f"{counted(len(self.seeds), 'seed')} of {self.budget:,} {self.unit}. A good policy "
            "meets the aim above; good values are within 1% of the largest |Q*|. Medians, with 95% "
            "intervals:"
        )

    def _facts(self) -> dict[str, object]:
        def of(candidate: Candidate) -> dict[str, object]:
            return {
                "gamma": str(candidate),
                "schedule": candidate.schedule is not None,
                "initial_q": setting_text(candidate.learner["initial_q"]),
                **attributes(candidate, "feasible", "steps_to_policy", "steps_to_values"),
            }

        return {
            **Labels(self.regions).facts(intervals=self.goal.spans, undecided=self.goal.undecided),
            **attributes(self, "recommended", "basis", "best_chances", "command"),
            **attributes(self, "learners_tried", "seeds"),
            "wanted": self._wanted(),
            "reason": self._reason(),
            "tied": list(map(str, self.tied)),
            "learner": {name: str(value) for name, value in self.learner.items()},
            "budget": {self.unit: self.budget},
            "candidates": list(map(of, self.candidates)),
            "check": self.check and of(self.check) | {"seeds": self.fresh_seeds},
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
                for name in TUNED:
                    text = setting_text(candidate.learner[name])
                    row[name] = text if "@" in text or text == "a table" else float(text)
                rows.append(row | {"fresh": int(fresh)})
        return rows


def setting_text(value: Any) -> str:
    return "a table" if np.ndim(value) else str(value).removesuffix(".0")


def described(learner: Mapping[str, object]) -> str:
    alpha, epsilon, first = (setting_text(learner[name]) for name in TUNED)
    return f"α = {alpha}, ε = {epsilon}, initial Q = {first}"


def model_arguments(source: object, options: Mapping[str, Any]) -> tuple[str, ...] | None:
    """What names the model on a command line, or None if only Python can."""
    if not isinstance(source, str | os.PathLike) or any(map(callable, options.values())):
        return None
    kw = [f"--kw={name}={value!r}" for name, value in (options.get("kw") or {}).items()]
    return (os.fspath(source), *kw, *_flags({**options, "kw": None}))


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        if value is not None and value is not False:
            yield "--state-from" if name == "state" else f"--{name.replace('_', '-')}"
            if value is not True:
                yield value if isinstance(value, str) else setting_text(value)
