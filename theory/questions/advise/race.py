"""The race: every candidate on the same seeds and budget, timed until it gets good and stays so.

Before it, the trial of learners: longer and longer rounds on a few seeds, each with fewer entrants.
No setting of a learner rests on the model's solution.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.learner import load_sim, refusals
from theory.mdp.floats.graph import acting
from theory.mdp.floats.policy_iteration import optimal
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, Floats
from theory.questions.advise import candidates
from theory.questions.advise.candidates import NEAR_FASTEST, Candidate, Timing
from theory.questions.advise.goal import Goal
from theory.questions.advise.result import Advice
from theory.questions.settings import read_schedule
from theory.seeds import good_from
from theory.sweeps import Sweep
from theory.sweeps.workers import stop_if_abandoned

if TYPE_CHECKING:
    from sim import World
    from sim.schedules import Schedule

BUDGETS = (125_000, 1_000_000, 8_000_000, 64_000_000)
CHEAP_BUDGET = 1_000_000
TRIAL, RACE, CHECK = "Trying learners", "Racing", "Checking on fresh seeds"
PIECE_SEEDS = 8  # the learner's batch
RESOLUTION = 1.02  # the ratio of neighbouring checkpoints
VALUE_TOLERANCE = 0.01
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


def has_chance(model: Model) -> bool:
    if len(model.sparse.next_state) == len(model.sparse.state):
        return False
    rows = (row for offered in model.transitions for row in offered.values())
    return any(len({outcome[1:] for outcome in row}) > 1 for row in rows)


class Entrant(NamedTuple):
    """An exact γ, the `schedule` that the learner is given for it, and its `recipe`."""

    gamma: Fraction
    schedule: Schedule
    recipe: Recipe = Recipe()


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

    def budgets(self, given: int | None) -> list[int]:
        """The budgets of successive rounds, up to that which is `given`."""
        if given is not None:
            return [*(budget for budget in BUDGETS if budget < given), given]
        return list(BUDGETS[:-1] if self.world.available.sum() <= _SMALL_PAIRS else BUDGETS)

    def began_without_trial(self) -> bool:
        """Whether the store holds a race of the usual learner alone, which is then carried on."""
        names = self.sweep.stored()
        raced = any(name.endswith(self.advice.unit + self.terms) for name in names)
        return raced and not any(name.startswith(_TRIAL_PREFIX) for name in names)

    def trial(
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
            found = dict(zip(field, self.run(field, budget, seeds, TRIAL), strict=True))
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

    def until_settled(
        self, entrants: Sequence[Entrant], budgets: Sequence[int], *, waits_for_values: bool
    ) -> tuple[list[Candidate], int]:
        """Starts again with the next budget while a candidate that could win is unresolved."""
        for budget in budgets:
            raced = self.run(entrants, budget, self.advice.seeds)
            watched = [candidate for candidate in raced if candidate.feasible]
            policies = [candidate.steps_to_policy for candidate in watched]
            if budget < CHEAP_BUDGET:
                times = policies + [candidate.steps_to_values for candidate in watched or raced]
            else:
                times = sorted(policies, key=lambda timing: timing.rank)[:1]
                near = [
                    c for c in watched if c.steps_to_policy.rank <= NEAR_FASTEST * times[0].rank
                ]
                times += [candidate.steps_to_values for candidate in near if waits_for_values]
            if all(4 * timing.unfinished <= len(timing.runs) for timing in times):
                break
        return raced, budget

    def run(
        self, entrants: Sequence[Entrant], budget: int, seeds: tuple[int, ...], stage: str = RACE
    ) -> list[Candidate]:
        model, goal, unit = self.advice.model, self.advice.goal, self.advice.unit
        q_star = {end: optimal_q(model, end) for end in {e.schedule.end for e in entrants}}
        prefix, pieces, entries = _TRIAL_PREFIX if stage == TRIAL else "", {}, []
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
            constant = isinstance(schedule, load_sim().schedules.Constant)
            inside = candidates.is_decimal(gamma) and candidates.strictly_inside(gamma, goal.spans)
            undecided = any(gamma in span for span in goal.undecided)
            candidate = Candidate(
                gamma=gamma,
                schedule=None if constant else str(schedule),
                feasible=None if undecided else any(gamma in span for span in goal.spans),
                eligible=constant and inside,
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
        runs = load_sim().learn(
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
