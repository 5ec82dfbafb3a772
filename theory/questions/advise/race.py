"""The race: every candidate on the same seeds and budget, timed until it gets good and stays so.

Before it, the trial of learners: longer and longer rounds on a few seeds, each with fewer entrants.
No setting of a learner rests on the model's solution.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.exact.algebraic import Algebraic
from theory.learner import refusals, sim
from theory.mdp.floats.graph import acting
from theory.mdp.floats.policy_iteration import optimal
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, Floats
from theory.mdp.regions import Span
from theory.questions.advise.goal import Goal, has_chance
from theory.questions.advise.result import NEAR_FASTEST, Advice, Candidate, Timing, choose
from theory.questions.figures import log_horizon
from theory.questions.learn import read_schedule
from theory.seeds import good_from
from theory.sweeps import Sweep
from theory.sweeps.sweep import stop_if_abandoned

if TYPE_CHECKING:
    from sim import World
    from sim.schedules import Schedule

HABITS = (Fraction(9, 10), Fraction(99, 100))
BUDGETS: tuple[int, ...] = (125_000, 1_000_000, 8_000_000, 64_000_000)
CHEAP_BUDGET = 1_000_000
TRIAL, RACE, CHECK = "Trying learners", "Racing", "Checking on fresh seeds"
PIECE_SEEDS = 8  # the learner's batch
RESOLUTION = 1.02  # the ratio of neighbouring checkpoints
VALUE_TOLERANCE = 0.01
# Shares of a span's length in log horizon. The first bin holds the paper's "smallest feasible γ".
_BINS = (0, 0.05, 0.3, 0.65, 1)
_MAX_SPANS = 2
_LONGEST_HORIZON = 200  # where a span that runs to 1 is cut, unless it starts near there
_MYOPIC = 0.1  # where the rising schedule starts
_TRIAL_PREFIX = "trial of "
_CHUNK = 24  # checkpoints judged at once
_SMALL_PAIRS = 100  # a model of no more pairs than this stops one budget earlier
_AFTER_A_FINISH = 8  # entrants that go on, once the leader finishes on most seeds
_FINALISTS = 3  # entrants that are run on every seed before one is believed
_ROOM = {1_000_000: 12, 8_000_000: 4}  # entrants in a round that is longer than this
# Chance has to be averaged out, which a falling rate does soonest. Without chance, nothing does.
_ALPHAS_WITH_CHANCE = ("0.1..0.003@{fall}", "0.5..0.01@{fall}", "0.1")
_FALLS_FOR = 8  # α falls for an eighth of a round's budget
# ε, unless it is the usual one, and whether Q starts high. A small ε needs optimism to explore.
_EXPLORATIONS = ((None, False), (None, True), ("0.1", True), ("0.01", True))
_LARGEST_Q = 1e280  # that the learner takes


def strictly_inside(gamma: Fraction, spans: Sequence[Span]) -> bool:
    return any(span.start < gamma and span.end > gamma for span in spans)


def _gamma(logarithm: float) -> Fraction:
    whole, rest = divmod(logarithm / math.log(2), 1)
    return 1 - Fraction(0.5**rest) / (1 << int(whole))


def _widest_first(spans: Sequence[Span]) -> list[tuple[Span, float, float]]:
    """Each, with the natural logarithms of 1/(1 − γ) at its two ends."""
    measured = []
    for span in (span for span in spans if not span.is_point):
        low = log_horizon(span.start)
        cut = max(math.log(_LONGEST_HORIZON), low + math.log(10))
        measured.append((span, low, min(log_horizon(span.end), cut)))
    return sorted(measured, key=lambda measure: measure[1] - measure[2])


def _short_decimal(span: Span, low: float, high: float) -> Fraction:
    start = max(span.start, Algebraic.rational(_gamma(low)))
    end = min(span.end, Algebraic.rational(_gamma(high)))
    return (Span(start, end) if start < end else span).short_decimal(_gamma((low + high) / 2))


def central(spans: Sequence[Span]) -> Fraction | None:
    """A short decimal well inside the widest span, for when no race can choose."""
    if not (wide := _widest_first(spans)):
        return None
    span, low, high = wide[0]
    return _short_decimal(span, (3 * low + high) / 4, (low + 3 * high) / 4)


def spread(spans: Sequence[Span], usual: Sequence[Fraction]) -> list[Fraction]:
    """`usual`, and a decimal for each stretch of the set that has none of them."""
    chosen = set(usual)
    for span, low, high in _widest_first(spans)[:_MAX_SPANS]:
        for first, last in pairwise(low + share * (high - low) for share in _BINS):
            if not any(_gamma(first) < g <= _gamma(last) for g in filter(is_decimal, usual)):
                gamma = _short_decimal(span, first, last)
                # The learner works in floats, and must still be inside the set.
                if strictly_inside(Fraction(float(gamma)), [span]):
                    chosen.add(gamma)
    return sorted(chosen)


def is_decimal(number: Fraction) -> bool:
    return pow(10, number.denominator.bit_length(), number.denominator) == 0


class Recipe(NamedTuple):
    """Changes to the usual learner, to be filled in for a discount and the budget `tuned_for`."""

    alpha: str | None = None
    epsilon: str | None = None
    optimistic: bool = False
    tuned_for: int = 0

    def changes(self, model: Model, gamma: Fraction) -> dict[str, Any]:
        rates, fall = {"alpha": self.alpha, "epsilon": self.epsilon}, self.tuned_for // _FALLS_FOR
        texts = {name: text.format(fall=max(1, fall)) for name, text in rates.items() if text}
        changes: dict[str, Any] = {name: read_schedule(texts[name], name=name) for name in texts}
        return changes | ({"initial_q": optimistic_value(model, gamma)} if self.optimistic else {})


def recipes(model: Model, fixed: Collection[str]) -> list[Recipe]:
    """The usual learner first, then the likeliest. None changes a setting that is `fixed`."""
    can_hope = "initial_q" not in fixed and optimistic_value(model, Fraction(0)) > 0
    others = [
        Recipe(
            alpha=None if "alpha" in fixed else alpha,
            epsilon=None if "epsilon" in fixed else epsilon,
            optimistic=optimistic and can_hope,
        )
        for alpha in (_ALPHAS_WITH_CHANCE if has_chance(model) else ("1",))
        for epsilon, optimistic in _EXPLORATIONS
    ]
    return list(dict.fromkeys([Recipe(), *others]))


def optimistic_value(model: Model, gamma: Fraction) -> float:
    """The value of getting the largest reward at every step, and the largest final one too."""
    table = model.sparse
    rewards, terminal = table.outcome_rewards(), np.diff(table.first_pair) == 0
    ends = (table.next_state == END) | terminal[table.next_state]
    each_step, last = (float(rewards[among].max(initial=0)) for among in (~ends, ends))
    return float(f"{min(each_step / float(1 - gamma) + last, _LARGEST_Q):.6g}")


class Entrant(NamedTuple):
    """An exact γ, the `schedule` that the learner is given for it, and its `recipe`."""

    gamma: Fraction
    schedule: Schedule
    recipe: Recipe = Recipe()


def constant(gamma: Fraction) -> Entrant:
    return Entrant(gamma, sim.schedules.Constant(float(gamma)))


@dataclass(frozen=True)
class Piece:
    """A few seeds of one entrant, with the `settings` for `sim.learn`. It travels to a worker."""

    model: Model
    world: World
    goal: Goal
    q_star: Floats
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Race:
    """Runs entrants as the pieces of a sweep, for the `advice` as far as it is proved."""

    advice: Advice
    world: World
    sweep: Sweep
    terms: str  # how play is judged, beyond what the sweep's settings say
    progress: Callable[[str, float], None]

    def hold(
        self, entrants: list[Entrant], most: int | None, fixed: Collection[str], with_schedule: bool
    ) -> Advice:
        """Chooses the learner, then γ, and then times that choice on seeds that had no say in it.

        `most` is the budget, if one is given. The trial changes no setting that is `fixed`.
        """
        advice, model, centre = self.advice, self.advice.model, self.advice.recommended
        assert centre is not None
        budgets = BUDGETS[:-1] if self.world.available.sum() <= _SMALL_PAIRS else BUDGETS
        if most is not None:
            budgets = (*(budget for budget in BUDGETS if budget < most), most)
        tried, recipe = recipes(model, fixed), Recipe()
        feasible = [e for e in entrants if any(e.gamma in span for span in advice.goal.spans)]
        if tried[1:] and self._began_without_trial():
            note = "the store's race began with these settings. A new store would try others"
            advice = replace(advice, notes=(note,))
        elif tried[1:] and feasible:
            recipe = self._trial(tried, feasible, budgets)
        raced, budget = self._until_settled(
            [entrant._replace(recipe=recipe) for entrant in entrants],
            [size for size in budgets if size >= (most or recipe.tuned_for)],
            # With chance they may never settle, nor with the little exploration a trial may pick.
            waits_for_values=not (recipe.tuned_for or has_chance(model)),
        )
        winner, basis = choose(raced, centre)
        gamma = centre if winner is None else winner.gamma
        chosen, check = constant(gamma)._replace(recipe=recipe), None
        if winner is not None and (recipe.tuned_for or entrants[1:]):
            (check,) = self._run([chosen], budget, advice.fresh_seeds, CHECK)
            basis = "unfinished" if check.steps_to_policy.median is None else basis
        if with_schedule and _MYOPIC < float(gamma) < 1:
            # It rises for half the time that the constant needs, or the post's fifth of the run.
            needed = None if winner is None else winner.steps_to_policy.median
            rise = max(1, budget // 5 if needed is None else needed // 2)
            rising = sim.schedules.Linear(start=_MYOPIC, end=float(gamma), steps=rise)
            raced += self._run([chosen._replace(schedule=rising)], budget, advice.seeds)
        return replace(
            advice,
            recommended=gamma,
            basis=basis,
            candidates=tuple(raced),
            check=check,
            learner={**advice.learner, **recipe.changes(model, gamma)},
            learners_tried=len(tried) if recipe.tuned_for else 1,
            budget=budget,
        )

    def _began_without_trial(self) -> bool:
        """Whether the store holds a race of the usual learner alone, which is then carried on."""
        names = self.sweep.stored()
        raced = any(name.endswith(self.advice.unit + self.terms) for name in names)
        return raced and not any(name.startswith(_TRIAL_PREFIX) for name in names)

    def _trial(
        self, recipes: Sequence[Recipe], entrants: Sequence[Entrant], budgets: Sequence[int]
    ) -> Recipe:
        """The best recipe, tuned for the round that it won.

        Each is tried at two discounts: the most patient, and one from the upper middle.
        """
        ordered = sorted(entrants, key=lambda entrant: entrant.gamma)
        probes = dict.fromkeys([ordered[(len(ordered) - 1) * 2 // 3], ordered[-1]])
        field = [probe._replace(recipe=recipe) for recipe in recipes for probe in probes]

        def ranked(field: list[Entrant], seeds: tuple[int, ...]) -> tuple[list[Entrant], Timing]:
            """From best to worst, with the leader's steps to a good policy."""
            field = [e._replace(recipe=e.recipe._replace(tuned_for=budget)) for e in field]
            found = dict(zip(field, self._run(field, budget, seeds, TRIAL), strict=True))
            field.sort(key=lambda entrant: _standing(found[entrant]))
            return field, found[field[0]].steps_to_policy

        for budget in budgets:
            room = min((room for most, room in _ROOM.items() if budget > most), default=None)
            field, leader = ranked(field[:room], self.advice.seeds[:PIECE_SEEDS])
            if leader.median is not None:
                field = field[:_AFTER_A_FINISH]
            # A short run hides a learner that flickers, and on few seeds the leader was lucky.
            if leader.steady and budget >= min(CHEAP_BUDGET, budgets[-1]):
                field[:_FINALISTS], leader = ranked(field[:_FINALISTS], self.advice.seeds)
                if leader.steady:
                    break
        return field[0].recipe

    def _until_settled(
        self, entrants: Sequence[Entrant], budgets: Sequence[int], *, waits_for_values: bool
    ) -> tuple[list[Candidate], int]:
        """Starts again with the next budget while a candidate that could win is unresolved."""
        for budget in budgets:
            raced = self._run(entrants, budget, self.advice.seeds)
            watched = [candidate for candidate in raced if candidate.feasible]
            policies = [candidate.steps_to_policy for candidate in watched]
            if budget < CHEAP_BUDGET:
                times = policies + [candidate.steps_to_values for candidate in watched or raced]
            else:
                times = sorted(policies, key=lambda timing: timing.rank)[:1]
                near = NEAR_FASTEST * times[0].rank if times and waits_for_values else -1
                times += [c.steps_to_values for c in watched if c.steps_to_policy.rank <= near]
            if all(4 * timing.unfinished <= len(timing.runs) for timing in times):
                break
        return raced, budget

    def _run(
        self, entrants: Sequence[Entrant], budget: int, seeds: tuple[int, ...], stage: str = RACE
    ) -> list[Candidate]:
        model, goal, unit = self.advice.model, self.advice.goal, self.advice.unit
        q_star = {end: optimal_q(model, end) for end in {e.schedule.end for e in entrants}}
        prefix = _TRIAL_PREFIX if stage == TRIAL else ""
        pieces, entries = {}, []
        for gamma, schedule, recipe in entrants:
            changes, names = recipe.changes(model, gamma), []
            learner = {**self.advice.learner, **changes}
            suffix = self.terms + "".join(f", {name} {value}" for name, value in changes.items())
            for group in (seeds[i : i + PIECE_SEEDS] for i in range(0, len(seeds), PIECE_SEEDS)):
                size = f"seeds {group[0]} to {group[-1]}, {budget} {unit}"
                names.append(name := f"{prefix}gamma {schedule}, {size}{suffix}")
                settings = learner | {"gammas": [schedule], "seeds": group, unit: budget}
                settings["checkpoints"] = checkpoints(budget)
                pieces[name] = Piece(model, self.world, goal, q_star[schedule.end], settings)
            entries.append((gamma, schedule, learner, names))
        done, stage = count(1), f"{stage} for {budget:,} {unit}"
        self.progress(stage, 0)
        results = self.sweep.run(
            run_piece, pieces, progress=lambda: self.progress(stage, next(done) / len(pieces))
        )
        raced = []
        for gamma, schedule, learner, names in entries:
            is_constant = isinstance(schedule, sim.schedules.Constant)
            inside = is_decimal(gamma) and strictly_inside(gamma, goal.spans)
            undecided = any(gamma in span for span in goal.undecided)
            candidate = Candidate(
                gamma=gamma,
                schedule=None if is_constant else str(schedule),
                feasible=None if undecided else any(gamma in span for span in goal.spans),
                eligible=is_constant and inside,
                steps_to_policy=Timing.of([t for name in names for t in results[name]["policy"]]),
                steps_to_values=Timing.of([t for name in names for t in results[name]["values"]]),
                learner=learner,
                lately_good=sum(results[name].get("lately_good", 0) for name in names),
            )
            raced.append(candidate)
        return raced


def _standing(candidate: Candidate) -> tuple[int, float, int]:
    timing = candidate.steps_to_policy
    return 0 if timing.steady else timing.unfinished, timing.rank, -candidate.lately_good


def checkpoints(budget: int) -> list[int]:
    powers = RESOLUTION ** np.arange(math.ceil(math.log(budget, RESOLUTION)))
    return sorted({*(int(step) for step in powers if step < budget), budget})


def optimal_q(model: Model, gamma: float) -> Floats:
    """Q* as (states, actions), in floats. It is NaN for a pair that play can never try."""
    whole = model.sparse
    table = Table.on(model, np.arange(len(whole.state)), acting(model))
    found = optimal(table, table.best(table.reward), gamma)
    q = np.full((len(model.states), len(model.actions)), np.nan)
    q[whole.state[table.pairs], whole.action[table.pairs]] = found.backup(found.values)
    return q


def run_piece(piece: Piece) -> dict[str, Any]:
    """For each seed, the steps to a good policy and to good values. None is unfinished."""
    with refusals():
        runs = sim.learn(
            piece.world, threads=1, progress=lambda *_: stop_if_abandoned(), **piece.settings
        )
    judge, tried = piece.goal.judge(piece.model), ~np.isnan(piece.q_star)
    q_star = piece.q_star[tried]

    def good_policy(q: Floats) -> NDArray[np.bool_]:
        greedy = (q == q.max(axis=2, keepdims=True)) & piece.world.available
        if piece.settings["ties"] == "first":
            greedy &= greedy.cumsum(axis=2) == 1
        return judge(greedy)

    def good_values(q: Floats) -> Any:
        return abs(q[:, tried] - q_star).max(axis=1) <= VALUE_TOLERANCE * abs(q_star).max()

    each_run = list(zip(runs.curve.steps[0].tolist(), runs.snapshots[0], strict=True))
    return {
        "lately_good": sum(int(good_policy(tables[-_CHUNK:]).sum()) for _, tables in each_run),
        "policy": [settled_at(*run, good_policy) for run in each_run],
        "values": [settled_at(*run, good_values) for run in each_run],
    }


def settled_at(marks: list[int], tables: Any, good: Callable[[Any], Any]) -> int | None:
    """The first checkpoint from which all are good. To count as staying, it must lie in the first
    half of the run: a learner that flickers is often good for the last few."""
    first = start = len(marks)
    while first == start > 0:
        start = max(0, first - _CHUNK)
        first = start + int(good_from(good(tables[start:first])))
    return marks[first] if first < len(marks) and 2 * marks[first] <= marks[-1] else None
