"""The set of γ, or of bonuses at one γ, with which every optimal policy does what is required."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import count
from typing import Any, Unpack, overload

from theory.display.document import Part
from theory.errors import InputError
from theory.exact.algebraic import Algebraic
from theory.exact.numbers import format_fraction
from theory.formats.load import ModelSource
from theory.mdp.floats.linear import one_blas_thread
from theory.mdp.model.sparse import nearest_float
from theory.mdp.play.behaviours import Play
from theory.mdp.play.discounts import BestChance, Chance, best_chances, chance
from theory.mdp.play.requirements import (
    Avoid,
    Conflict,
    NearBest,
    Reach,
    Requirement,
    Take,
    find_conflict,
    verdicts,
)
from theory.mdp.rational import TooMuchWork, Unsettled
from theory.mdp.regions import ActionSets, Span, suggest
from theory.mdp.solvers.bonus import BonusSpan, Target, bonuses_meeting
from theory.mdp.solvers.method import suits_exact
from theory.mdp.solvers.one_discount import optimum
from theory.questions import figures, wording
from theory.questions import options as asking
from theory.questions.answer import Gate, ModelAnswer, attributes
from theory.questions.estimated import estimated_gate
from theory.questions.figures import Labels, first_few, interval_facts
from theory.questions.options import Number, WhenOptions
from theory.questions.regions import Analysis, Progress, Stopped, analyse, meeting


@dataclass(frozen=True, eq=False, repr=False)
class When(ModelAnswer):
    """`intervals` has the γ at which every optimal policy is proved to meet the `requirements`.

    At every other γ some optimal policy does not, but for the `undecided` spans.
    `gate` is the verdict at the γ that was asked about. The result is false unless that passes or,
    without a gate, some γ works. `best_chances` then says how near any γ comes, and a `conflict`
    holds requirements that no policy at all meets.
    A gate on a large model does not wait for the `regions`, which are then None.
    """

    requirements: tuple[Requirement, ...]
    undecided: tuple[Span, ...] = (Span(Algebraic.rational(0), Algebraic.rational(1)),)
    intervals: tuple[Span, ...] = ()
    regions: Analysis | None = None
    gate: Gate | None = None
    best_chances: tuple[BestChance, ...] = ()
    conflict: Conflict | None = None

    def __bool__(self) -> bool:
        return bool(self.intervals) if self.gate is None else self.gate.passed

    @property
    def verdict(self) -> bool | None:
        return True if self.gate is None else self.gate.verdict

    @property
    def within_time_limit(self) -> tuple[Span, ...] | None:
        """`intervals`, if it is the model's time limit that play was judged within."""
        limit, aims = self.model.time_limit, self.requirements
        steps = {getattr(aim, "within", limit) for aim in aims if not isinstance(aim, Take)}
        return self.intervals if limit is not None and steps == {limit} else None

    @cached_property
    def _labels(self) -> Labels | None:
        marks = () if self.gate is None else (self.gate.gamma, self.gate.suggestion)
        return None if self.regions is None else Labels(self.regions, marks)

    def headline(self) -> str:
        verdict = "" if self.gate is None else self.gate.lines()[0]
        if self._labels is None:
            return verdict
        spans = self._labels.spans(self.intervals, 3) or "no γ"
        spans += " (undecided at some others)" if self.undecided else ""
        return f"{verdict} Wanted play for {spans}" if verdict else spans

    def _body(self, everything: bool) -> Iterator[Part]:
        model, gate, labels = self.model, self.gate, self._labels
        wanted = wording.wanted_text(model, *self.requirements)
        if labels is None:
            yield f"Wanted: every optimal policy {wanted}."
        else:
            yield f"Every optimal policy {wanted} for"
            yield from labels.set_lines(self.intervals, self.undecided)
            if self.regions and not self.regions.complete:
                yield f"Certain for {labels.span(labels.covered)} only."
        if gate is not None:
            yield from ("", *gate.lines())
        if model.counts is not None:
            return
        yield from wording.best_chance_lines(model, self.best_chances)
        yield from wording.conflict_lines(model, self.conflict) or self._ways_out()
        alone = "Only this γ was tried. For all γ, which takes longer, drop --gamma."
        yield from ("", *(labels.method_lines() if labels else [alone]))

    def _ways_out(self) -> Iterator[str]:
        """Another γ that would pass the gate, and the option that finds a reward that works."""
        gate = self.gate
        if gate is not None and gate.suggestion is not None:
            yield f"γ = {format_fraction(gate.suggestion)} would work."
        failed = not self.intervals if gate is None else bool(gate.failures)
        if failed and not any(isinstance(wanted, NearBest) for wanted in self.requirements):
            how = "a γ work, add --gamma G" if gate is None else "this γ work, add"
            yield f"To find a reward that makes {how} --bonus STATE, STATE:ACTION or step."

    def _facts(self) -> dict[str, object]:
        method = "exact" if self.model.counts is None else "estimated"
        sets: dict[str, object] = {"method": method, "range": None, "loss": 0.0, "intervals": []}
        sets["undecided"] = [interval_facts("0", "1")]
        if self._labels is not None:
            sets = self._labels.facts(intervals=self.intervals, undecided=self.undecided)
        return sets | {
            "complete": self.regions is None or self.regions.complete,
            "wanted": self.requirements,
            "conflict": self.conflict.aims if self.conflict else [],
            "within_time_limit": None if self.within_time_limit is None else sets["intervals"],
            **attributes(self, "best_chances", "gate"),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Bonus(ModelAnswer):
    """`bonus` holds exactly the x that, added to the reward of `target`, give the wanted play.

    With such an x, every policy that is optimal at `gamma` meets all the `requirements`. With any
    other, some optimal policy does not. `x in result` tells which, and the result is false if no
    x works. The optimal actions change at so many `break_points` in x. A `conflict` holds
    requirements that no policy at all meets.
    """

    requirements: tuple[Requirement, ...]
    gamma: Fraction
    target: Target
    bonus: tuple[BonusSpan, ...]
    break_points: int
    conflict: Conflict | None = None

    @property
    def verdict(self) -> bool:
        return bool(self.bonus)

    def __contains__(self, x: Fraction | float) -> bool:
        return any(x in span for span in self.bonus)

    @property
    def suggestion(self) -> Fraction | None:
        """A short decimal that works, as near to 0 as such decimals get."""
        inside = (span.short_decimal() for span in self.bonus)
        return min(inside, key=lambda x: (figures.decimal_places(x), abs(x)), default=None)

    @cached_property
    def out_of_reach(self) -> tuple[tuple[Requirement, float | None], ...]:
        """Each aim to reach something that no policy meets, with the best chance, if settled."""
        alone = [find_conflict(self.model, [aim]) for aim in self.requirements if self.conflict]
        missed = [(aims[0], best) for aims, best in filter(None, alone) if best is not None]
        return tuple((aim, best.low if best.settled else None) for aim, best in missed)

    def headline(self) -> str:
        return f"Wanted play at γ = {format_fraction(self.gamma)} for {self._spans(3, '; ')}"

    def _ends(self) -> set[Fraction]:
        return {end for span in self.bonus for end in (span.low, span.high) if end is not None}

    def _spans(self, most: int, separator: str) -> str:
        ends = self._ends()
        digits = next(d for d in count(6) if len({figures.short(x, d) for x in ends}) == len(ends))
        shown, texts = {end: figures.with_fraction(end, digits) for end in ends}, []
        for span in self.bonus:
            if span.high is None:
                texts.append("every x" if span.low is None else f"x > {shown[span.low]}")
            else:
                above = "" if span.low is None else f"{shown[span.low]} < "
                texts.append(f"{above}x < {shown[span.high]}")
        return first_few(texts, most, separator) or "no x"

    def _body(self, everything: bool) -> Iterator[Part]:
        yield f"Add x to the reward of {self._paid_for()}."
        yield f"Every optimal policy {wording.wanted_text(self.model, *self.requirements)} for"
        yield from ("  " + self._spans(figures.SPANS_SHOWN, "\n  "), "")
        if self.suggestion is None:
            advice = "No such bonus would work. Try another target, or another γ."
            yield from wording.conflict_lines(self.model, self.conflict) or [advice]
        elif 0 in self:
            yield "x = 0 works: the rewards need no change."
        else:
            yield f"x = 0 fails. x = {format_fraction(self.suggestion)} would work."
        yield f"Method: exact, for every real x, at γ = {format_fraction(self.gamma)}."

    def _paid_for(self) -> str:
        if self.target.states is None:
            return "every step but the one out of an exit" if self.target.unpaid else "every step"
        if self.target.moves is not None:
            return f"{self.target.name}, in its line of the grid's file"
        if self.target.action is None:
            return f"each step that arrives in {self.target.name}"
        return f"taking {self.model.actions[self.target.action]} in {self.target.name}"

    def _facts(self) -> dict[str, object]:
        ends: dict[Fraction | None, str] = {end: figures.ratio(end) for end in self._ends()}
        return attributes(self, "gamma", "suggestion", "break_points") | {
            "method": "exact",
            "wanted": self.requirements,
            "conflict": self.conflict.aims if self.conflict else [],
            "target": self._paid_for(),
            "bonus": [interval_facts(ends.get(x.low), ends.get(x.high)) for x in self.bonus],
            "zero_works": 0 in self,
            "out_of_reach": [{"wanted": aim, "chance": best} for aim, best in self.out_of_reach],
        }


class _Options(WhenOptions, total=False):
    gamma: Number | None
    progress: Progress


@overload
def when(model: ModelSource, *, bonus: None = None, **options: Unpack[_Options]) -> When: ...
@overload
def when(model: ModelSource, *, bonus: str | int, **options: Unpack[_Options]) -> Bonus: ...
@one_blas_thread()
def when(model: ModelSource, *, bonus: str | int | None = None, **options: Unpack[_Options]) -> Any:
    """The set of γ for which every optimal policy does all that is asked.

    `take` is "STATE:ACTION"; `reach` and `avoid` name a state or a group. Each may be a list.
    `at_least` is the chance for `reach` and `ends`, 1 by default. Play is judged within the
    model's time limit, or `within` fewer steps, and from every state if no start is named.
    `loses_at_most` is the share of the best return at any γ that play may forgo: 0.05, or "5%".
    With `gamma`, the result's `gate` judges that discount. `model`, the other options and
    `progress` are as in `regions`. An estimated model has only a gate.

    With `gamma` and `bonus`, the result is instead a `Bonus`: the exact set of x that give the
    wanted play at that γ, if x is added to the reward of each arrival in "STATE", each use of
    "STATE:ACTION" or "*:ACTION", or every "step". `progress` is then given the x reached so far.
    """
    given, share = options.get("gamma"), options.get("loses_at_most")
    method, progress = asking.read_method(options), options.get("progress")
    gamma = None if given is None else asking.read_unit(given, "`gamma`", strictly=True)
    of_range = method.limited or method.exact or method.precision or share is not None
    if bonus is not None and (gamma is None or of_range):
        raise InputError(
            "`bonus` is exact, and for one discount: give `gamma`, and none of `low`, `high`, "
            "`exact`, `precision` and `loses_at_most`"
        )
    loaded = asking.load(model, options, _Options, bonus=bonus, loses_at_most=share)
    if not (requirements := asking.read_requirements(loaded, options)):
        raise InputError("say what is wanted: `take`, `reach`, `avoid`, `ends` or `loses_at_most`")
    result = When(loaded, requirements, name=asking.name_of(model))
    if loaded.counts is not None:
        if gamma is None:
            raise InputError("an estimate is judged at one discount: give `gamma`")
        return replace(result, gate=estimated_gate(loaded, requirements, gamma))
    if loaded.time_limit and all(isinstance(wanted, Take) for wanted in requirements):
        note = "the time limit plays no part in --take: add --reach S to ask if play gets there"
        result = replace(result, notes=(note,))
    if bonus is not None and gamma is not None:
        return _bonus(result, gamma, asking.read_target(loaded, str(bonus)), progress)
    # A gate comes with the answer for all γ only if that is at hand, needed or quick.
    optional = gamma is not None and share is None and not isinstance(model, Analysis)
    try:
        with suppress(TooMuchWork):
            if not optional or suits_exact(loaded):
                result = _over(result, analyse(model, loaded, progress, method, optional), progress)
    except Stopped as stopped:
        stopped.answer = _over(result, stopped.certain, None)
        raise
    gate = None if gamma is None else _gate(result, gamma)
    failed = [] if gate is None else [requirement for requirement, _ in gate.failures]
    failed = failed if result.intervals else list(result.requirements)
    nearest = best_chances(result.regions.sample, failed) if result.regions and failed else ()
    conflict = None if result.intervals or gate else find_conflict(loaded, requirements)
    return replace(result, gate=gate, best_chances=nearest, conflict=conflict)


def _over(known: When, solved: Analysis, progress: Progress) -> When:
    """The answer for the range of γ that is `solved`."""
    finer, (met, undecided, filled, _) = meeting(solved, known.requirements, progress)
    return replace(known, requirements=filled, regions=finer, intervals=met, undecided=undecided)


def _gate(known: When, gamma: Fraction) -> Gate:
    """The verdict at `gamma`, from its optimal actions and what is `known` for a range of γ."""
    model, aims, solved = known.model, known.requirements, known.regions
    proved = any(gamma in span for span in known.intervals)
    suggestion = None if proved else suggest(known.intervals, gamma)
    if solved is not None and solved.method == "exact" and solved.covers(gamma):
        optimal, open_states = solved.optimal_at(gamma), frozenset[int]()
    else:
        try:
            found = optimum(model, gamma)
        except Unsettled as error:
            why = f"The optimal actions there are unknown: {error}."
            return Gate(gamma, () if proved else aims, remarks=(why,), suggestion=suggestion)
        optimal, open_states = found.optimal, found.undecided
    play = Play.of(model, optimal, open_states)
    judged = list(zip(aims, verdicts(aims, model, optimal, open_states), strict=True))
    undecided = () if proved else tuple(aim for aim, verdict in judged if verdict is None)
    failures = tuple(
        (aim, chance(aim, play) if isinstance(aim, Reach | Avoid) else None)
        for aim, verdict in judged
        if verdict is False
    )
    if not (failures or undecided):
        return Gate(gamma, (), optimal=optimal)
    instead = tuple(_instead(play, optimal, *failure) for failure in failures)
    open_aims = (wording.wanted_text(model, aim) for aim in undecided)
    remarks = [f"The bounds cannot tell whether the agent {text}." for text in open_aims]
    remarks.append(f"Optimal play: {wording.opening(model, optimal)}")
    return Gate(gamma, undecided, failures, instead, tuple(remarks), optimal, suggestion)


def _instead(play: Play, optimal: ActionSets, aim: Requirement, chance: Chance | None) -> str:
    model, visited = play.model, play.states
    if isinstance(aim, Take):
        texts = [
            f"{wording.tie(model, optimal[state], whole=True)} in {model.states[state]}"
            + (" (a tie)" if len(optimal[state]) > 1 else "")
            + ("" if state in visited else ", if it is put there")
            for state in sorted(aim.states)
            if optimal[state] != {aim.action}
        ]
        return f"The agent takes {first_few(texts, 3)}."
    if isinstance(aim, NearBest):
        per_step = aim.best is not None and aim.best.per_step
        if play.has_total == per_step:
            return f"The agent {'stops earning' if per_step else 'may lose for ever'}."
        earned = figures.figure_text(play.returns(per_step))
        return f"The agent's {wording.measure_text(model, per_step)} is {earned}."
    assert chance is not None
    shown = wording.missed_text(aim, chance.range)
    agent = "The agent" if chance.start is None else f"From {model.states[chance.start]}, the agent"
    return f"{agent} {wording.event_text(aim)} with chance {shown}."


def _bonus(asked: When, gamma: Fraction, target: Target, progress: Progress) -> Bonus:
    model, notes = asked.model, list(asked.notes)
    aims = tuple(aim for aim in asked.requirements if not isinstance(aim, NearBest))
    report = None if progress is None else lambda x: progress(nearest_float(x))
    found = bonuses_meeting(model, gamma, target, aims, report)
    if model.from_costs:
        notes.append("x is a reward: a positive x lowers the cost by x")
    if target.states is not None and target.action is None and found.earned_by_staying:
        notes.append(f"a step that stays in {target.name} arrives there again, and earns x too")
    if not found.break_points:
        notes.append("this bonus changes no optimal action, whatever its size")
    conflict = None if found.spans else find_conflict(model, aims)
    answer = Bonus(model, aims, gamma, target, found.spans, found.break_points, conflict)
    return replace(answer, name=asked.name, notes=tuple(notes))
