"""What counts as good play, the γ at which optimal play is good, and how a store names that."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from theory.mdp.certificates.files import table_digest
from theory.mdp.floats.graph import components
from theory.mdp.floats.linear import Equations
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import Floats
from theory.mdp.play.behaviours import Play, behaviours
from theory.mdp.play.discounts import Discounts, outside
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Requirement, verdicts
from theory.mdp.play.sub_mdp import backward, starts_anywhere
from theory.mdp.regions import ActionSets, Regions, Span, merged
from theory.questions.regions import Analysis, Progress, meeting
from theory.sweeps import JSON

Greedy = NDArray[np.bool_]  # (tables, states, actions): which actions each Q table ranks first

USUAL_TOLERANCE = Fraction(1, 20)
_ROUNDING = 1e-10  # well above what 10,000 steps in floats lose
_FADING = 2.0**-33
_ENDLESS_ERROR = 1e-5  # above what rounding costs at that discount, and its own bias in 10⁴ steps
_METHOD_VERSION = 2  # of what a stored piece means


@dataclass(frozen=True, kw_only=True)
class Goal:
    """Optimal play is as wanted on `spans`, and elsewhere is not, but for the `undecided` ones.

    A learner's play is good if it meets the `requirements`; or else, if its return is `near_best`;
    or else, if it keeps to the `blackwell` actions.
    """

    kind: Literal["treasure", "requirements", "return", "blackwell"]
    spans: tuple[Span, ...]
    undecided: tuple[Span, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    near_best: NearBest | None = None
    blackwell: ActionSets = ()
    within_given: bool = False  # whether the requirements' deadline is the user's own

    def judge(self, model: Model) -> Callable[[Greedy], NDArray[np.bool_]]:
        """Scores greedy policies on the model itself, never by sampling episodes."""
        known: dict[bytes, bool] = {}  # A run keeps one policy for long, and others come to it too.

        def judged(greedy: Greedy) -> NDArray[np.bool_]:
            keys = [np.packbits(policy).tobytes() for policy in greedy]
            if new := {key: place for place, key in enumerate(keys) if key not in known}:
                known.update(zip(new, self._met(model, greedy[list(new.values())]), strict=True))
            return np.array([known[key] for key in keys])

        return judged

    def _met(self, model: Model, greedy: Greedy) -> Iterable[bool]:
        if self.near_best is not None:
            return _near_best(model, self.near_best, greedy)
        policies = (tuple(frozenset(np.flatnonzero(row).tolist()) for row in q) for q in greedy)
        if self.requirements:
            return (all(verdicts(self.requirements, model, sets)) for sets in policies)
        return (_keeps_to(self.blackwell, model, sets) for sets in policies)


def find_goal(
    regions: Analysis, aims: Sequence[Requirement], tolerance: Fraction | None, progress: Progress
) -> tuple[Analysis, Goal]:
    """The regions, refined as far as the goal needs, and the goal.

    With no `aims`, the aim is to lose at most `tolerance` of the best return.
    """
    share = USUAL_TOLERANCE if tolerance is None else tolerance
    regions, found = meeting(regions, aims or [NearBest(share)], progress)
    if not (found.met or aims or regions.method == "exact"):
        # The best at any γ is too loosely bounded to aim at. The advice names this lesser aim.
        regions, found = meeting(regions, [NearBest(share, in_range=True)], progress)
    return regions, _goal(regions, found, asked=bool(aims) or tolerance is not None)


def _goal(regions: Regions, found: Discounts, *, asked: bool) -> Goal:
    met, undecided, wanted, _ = found
    aim, *others = wanted
    if others or not isinstance(aim, NearBest) or regions.method != "exact":
        return Goal(kind="requirements", spans=met, undecided=undecided, requirements=wanted)
    goal = Goal(kind="return", spans=met, undecided=undecided, near_best=aim)
    if asked or regions.model.time_limit is not None or regions.blackwell is None:
        return goal
    # A return without a time limit cannot tell a short way from a long one. Blackwell-optimality
    # can, and is the aim where it asks for no other γ, or where returns cannot be compared.
    blackwell = regions.intervals[-1].optimal
    plays = behaviours(regions)
    spans = merged(play.span for play in plays if _keeps_to(blackwell, regions.model, play.actions))
    below, _ = outside(regions)
    # One endless run cannot learn the states that it leaves for good, and they cost it nothing.
    endless = aim.best is not None and aim.best.per_step
    if met and (_inner(met) != _inner(spans) or (endless and not _recurrent(regions, blackwell))):
        return goal
    return Goal(kind="blackwell", spans=spans, undecided=tuple(below), blackwell=blackwell)


def _recurrent(regions: Regions, actions: ActionSets) -> bool:
    """Whether play with `actions` keeps coming back to every state that it visits."""
    play = Play.of(regions.model, actions)
    table = Table(play.model, play.pairs)
    return len(set(components(table, ~table.is_stop)[list(play.states)])) == 1


def _inner(spans: Sequence[Span]) -> list[tuple[object, object]]:
    return [(span.start, span.end) for span in spans if not span.is_point]


def _near_best(model: Model, aim: NearBest, greedy: Greedy) -> NDArray[np.bool_]:
    assert aim.best is not None
    # Rounding grows with the size of the rewards that a policy meets, in any unit.
    both = np.column_stack([model.sparse.reward, abs(model.sparse.reward)])
    floor = float(aim.best.floor(aim.share).high)
    earned, sizes = policy_returns(model, greedy, both).T
    if model.time_limit is not None:
        return np.asarray(earned + _ROUNDING * sizes >= floor)
    if aim.best.per_step:
        return np.asarray((earned + _ENDLESS_ERROR * sizes) * _FADING >= floor)
    has_total = sizes * _FADING <= _ENDLESS_ERROR * both.max()
    return np.asarray(has_total & (earned + _ENDLESS_ERROR * sizes >= floor))


def policy_returns(model: Model, greedy: Greedy, rewards: Floats) -> Floats:
    """What each policy earns, in floats, for each column of `rewards`, which has a row per pair.

    Policy i takes one of `greedy[i, state]` at random. With no time limit the discount is
    1 − `_FADING`: that gives all but the total or, times `_FADING`, all but the reward per step.
    """
    table, (count, states, _) = model.sparse, greedy.shape
    policy, pair = np.nonzero(greedy[:, table.state, table.action])
    shares = 1 / greedy.sum(axis=2)[policy, table.state[pair]]
    rows = policy * states + table.state[pair]
    policies = csr_array((shares, (rows, pair)), (count * states, len(table.state)))
    moves = (policies @ table.chances).tocoo()
    # One block on the diagonal for each policy, so that all advance in one product.
    columns = moves.col + moves.row // states * states
    step = csr_array((moves.data, (moves.row, columns)), (count * states,) * 2)
    earned = policies @ rewards
    if model.time_limit is None:
        values = Equations(step, 1 - _FADING, "sparse").solve(earned)
    else:
        values = backward(lambda later: earned + step @ later, 0 * earned, model.time_limit)
    start = np.array([float(chance) for chance in model.start.values()])
    return np.asarray(start @ values.reshape(count, states, -1)[:, list(model.start)], float)


def _keeps_to(allowed: ActionSets, model: Model, taken: ActionSets) -> bool:
    return all(taken[state] <= allowed[state] for state in Play.of(model, taken).states)


def has_chance(model: Model) -> bool:
    if len(model.sparse.next_state) == len(model.sparse.state):
        return False
    rows = (row for offered in model.transitions for row in offered.values())
    return any(len({outcome[1:] for outcome in row}) > 1 for row in rows)


# From here on, the names of a race. They must stay, or its stored pieces would be run again.
def implied_terms(model: Model, goal: Goal) -> str:
    """What the model adds to the behaviours that were named: its time limit, and every start."""
    if goal.near_best is not None and model.time_limit is None:
        return f", losing at most {goal.near_best.share}"
    of_play = [aim for aim in goal.requirements if isinstance(aim, Reach | Avoid)]
    chances = [aim.at_least for aim in of_play if isinstance(aim, Reach)]
    limit = None if goal.within_given or not of_play else model.time_limit
    # What can happen at all can do so in a step for each state. Only chance can take longer.
    timed = limit is not None and (limit < len(model.states) or (chances and has_chance(model)))
    # Only for a chance below 1 does "from every start" ask more than "on average" does.
    by_start = starts_anywhere(model) and min(chances, default=1) < 1
    return (", within the time limit" if timed else "") + (", from every start" if by_start else "")


def store_settings(regions: Regions, goal: Goal, learner: Mapping[str, Any]) -> dict[str, JSON]:
    """What was asked. The terms that the model adds to it stand in the names of the pieces."""
    model, first_q = regions.model, np.asarray(learner["initial_q"])
    # Mere bounds on the best return follow from the method, and may be tighter in a later release.
    asked = tuple(
        replace(wanted, best=None) if isinstance(wanted, NearBest) else wanted
        for wanted in goal.requirements
    )
    settings: dict[str, JSON] = {
        "command": "advise",
        "method": _METHOD_VERSION,
        "model": model_name(model),
        "time limit": model.time_limit,
        **behaviour_name(model, replace(goal, requirements=asked)),
        **{name: str(value) for name, value in learner.items()},
        # A table's text leaves out entries.
        **({"initial_q": store_digest(first_q.tolist())} if first_q.ndim else {}),
    }
    if any(isinstance(wanted, NearBest) and wanted.in_range for wanted in asked):
        low, high = regions.intervals[0].start.lower, regions.intervals[-1].end.lower
        settings["best return"] = f"for γ from {low} to {high}"
    return settings


def model_name(model: Model, digest: Callable[[Model], str] = table_digest) -> str:
    huge = len(model.sparse.arrives) > 10**6  # So many fractions take too long to write out.
    table = digest(model).removeprefix("sha256:") if huge else tuple(model.transitions)
    return store_digest(table, sorted(model.start.items()), len(model.actions))


def behaviour_name(model: Model, goal: Goal) -> dict[str, JSON]:
    requirements = []
    for aim in goal.requirements:
        fields = {**vars(aim), "states": sorted(vars(aim).get("states") or ())}
        if "within" in fields and not goal.within_given:
            fields["within"] = None
        requirements.append((type(aim).__name__, fields))
    kind = "wishes" if goal.kind == "requirements" else goal.kind
    tolerance = 0.0
    if goal.near_best is not None and model.time_limit is None:
        kind = "blackwell"  # One store serves both aims of a model without a time limit.
    elif goal.near_best is not None:
        tolerance = float(goal.near_best.share)
    return {"behaviour": f"{kind} {store_digest(requirements)}", "tolerance": tolerance}


def store_digest(*things: object) -> str:
    return hashlib.sha256(repr(things).encode()).hexdigest()[:16]
