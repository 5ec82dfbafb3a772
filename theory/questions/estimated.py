"""The answers about an estimated model. Each has intervals, and none is a proof."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import compress
from typing import NamedTuple

import numpy as np

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.mdp.estimates import Confidence, EstimatedOptimum, Interval
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Indices
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.questions import wording
from theory.questions.answer import ALL, ROWS_SHOWN, Gate, ModelAnswer
from theory.questions.figures import between, counted
from theory.questions.options import Method

_DIGITS = 4
_ROUNDING = 1e-9  # A chance must clear its threshold by this much.
_STEPS_AHEAD = 50


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedSolution(ModelAnswer):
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
        worth = f"about {self.start_value:.4g}: {between(self.start_value_interval, _DIGITS)}"
        return f"At γ = {format_fraction(self.gamma)} the start is worth {worth}."

    def _body(self, everything: bool) -> Iterator[Part]:
        def cells(state: str) -> tuple[str, ...]:
            estimate = f"{self.values[state]:.4g}" if state in self.values else "unknown"
            actions = "/".join(self.optimal.get(state, ())), "/".join(self.candidates[state])
            return state, estimate, between(self.value_intervals[state], _DIGITS), *actions

        yield from (self.headline(), *wording.mean_lines(self.model))
        header = ("state", "estimate", "value", "looks best", "may be optimal")
        yield from self._by_state(header, self.candidates, cells, everything)


def _confidence(model: Model, discounts: int) -> Confidence:
    if not (data := Confidence(model, discounts)).paid.any():
        raise InputError("every reward that was seen is 0, which bounds no value: give more steps")
    return data


def estimated_solution(name: str, model: Model, gamma: Fraction) -> EstimatedSolution:
    data = _confidence(model, 1)
    found = EstimatedOptimum(data, float(gamma))
    live = {model.states[state]: state for state in np.flatnonzero(data.live).tolist()}
    tried = {state: place for state, place in live.items() if found.best[place].any()}

    def named(marked: Flags, states: Mapping[str, int]) -> dict[str, list[str]]:
        return {state: list(compress(model.actions, marked[at])) for state, at in states.items()}

    values = {state: found.values.item(at) for state, at in tried.items()}
    intervals = {s: Interval(found.low.item(at), found.high.item(at)) for s, at in live.items()}
    actions = named(found.best, tried), named(found.candidates, live)
    start = found.start_value, found.start_interval
    return EstimatedSolution(model, gamma, *start, values, intervals, *actions, name=name)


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

    def cells(self) -> tuple[str, ...]:
        ends = f"{self.lower:.6g} and {self.upper:.6g}"
        settled = "yes" if self.settled else "no, there may be none"
        change = f"in {self.state}: {self.below} → {self.above}"
        return f"{self.estimate:.4g}", ends, settled, change


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedRegions(ModelAnswer):
    """What `regions` gives for an estimated model: `breakpoints`, the settled ones first."""

    breakpoints: tuple[Switch, ...]

    def headline(self) -> str:
        settled = sum(switch.settled for switch in self.breakpoints)
        return (
            f"{counted(len(self.breakpoints), 'estimated break point')}, of which the data settle "
            f"{settled:,}. Others may lie unseen, as between the γ that were tried."
        )

    def _body(self, everything: bool) -> Iterator[Part]:
        if shown := self.breakpoints[: None if everything else ROWS_SHOWN]:
            header = ("γ about", "between", "settled", "change")
            yield Table("", header, tuple(switch.cells() for switch in shown))
        if left_out := len(self.breakpoints) - len(shown):
            yield f"… and {left_out:,} more: {ALL} lists them."
        yield self.headline()


def estimated_regions(
    name: str, model: Model, method: Method, progress: Callable[[float], None] | None
) -> EstimatedRegions:
    """It tries 99 γ in the range of `method`, and two more if that ends at 1."""
    near_one = [Fraction(995, 1000), Fraction(999, 1000)] if method.high == 1 else []
    shares = [*(Fraction(step, 100) for step in range(1, 100)), *near_one]
    gammas = [float(method.low + (method.high - method.low) * share) for share in shares]
    data, best, alone = _confidence(model, len(gammas)), [], []
    for gamma in gammas:
        optimum = EstimatedOptimum(data, gamma)
        best.append(optimum.best)
        candidates = optimum.candidates
        alone.append(np.where(candidates.sum(axis=1) == 1, candidates.argmax(axis=1), -1))
        if progress is not None:
            progress(gamma)
    found = _switches(data, gammas, _chosen(best), np.array(alone))
    switches = sorted(found, key=lambda switch: (not switch.settled, switch.estimate))
    return EstimatedRegions(model, tuple(switches), name=name)


def _chosen(best: Sequence[Flags]) -> Indices:
    """One best action for each γ and state. Rounding makes ties at small γ, which are no switch."""
    states, chosen = np.arange(len(best[0])), [best[-1].argmax(axis=1)]
    for marked in best[-2::-1]:
        chosen.append(np.where(marked[states, chosen[-1]], chosen[-1], marked.argmax(axis=1)))
    return np.array(chosen[::-1])


def _switches(
    data: Confidence, gammas: Sequence[float], best: Indices, alone: Indices
) -> Iterator[Switch]:
    """By γ and state, `best` is the action that looks best, and `alone` the only candidate."""
    for place, state in np.argwhere(best[1:] != best[:-1]).tolist():
        below, above = best[place : place + 2, state]
        before = np.flatnonzero(alone[: place + 1, state] == below)
        after = place + 1 + np.flatnonzero(alone[place + 1 :, state] == above)
        yield Switch(
            data.model.states[state],
            data.model.actions[below],
            data.model.actions[above],
            estimate=round((gammas[place] + gammas[place + 1]) / 2, 12),
            lower=gammas[before[-1]] if len(before) else 0.0,
            upper=gammas[after[0]] if len(after) else 1.0,
            settled=bool(len(before) and len(after)) and data.counts.markov is not False,
        )


def estimated_gate(model: Model, requirements: tuple[Requirement, ...], gamma: Fraction) -> Gate:
    """Whether the data settle that optimal play does what is wanted."""
    aims = [aim for aim in requirements if not isinstance(aim, NearBest)]  # It was refused.
    steps = sum(aim.within or 1 for aim in aims if not isinstance(aim, Take))
    # The values get half of the chance of error, and the steps of all chances share the rest.
    values, data = Confidence(model, 2), Confidence(model, 2 * (steps or 1))
    if data.counts.markov is False:
        return Gate(gamma, requirements, remarks=("No data settle it unless the state is Markov.",))
    candidates = EstimatedOptimum(values, float(gamma)).candidates
    found: dict[bool | None, dict[Requirement, str]] = {False: {}, None: {}, True: {}}
    sources: set[int] = set()
    for aim in aims:
        if isinstance(aim, Take):
            verdict, text = _takes(data, candidates, aim)
        else:
            verdict, text = _reaches(data, candidates, aim)
        found[verdict][aim] = text
        if verdict is None:
            sources.update((aim.states if isinstance(aim, Take) else ()) or data.start_states)
    failed, undecided, met = found.values()
    failures, remarks = tuple((aim, None) for aim in failed), (*undecided.values(), *met.values())
    if failed or not undecided:
        return Gate(gamma, tuple(undecided), failures, tuple(failed.values()), remarks)
    needed = _least_known(data, candidates, sources)
    tries = (f"  {state}:{action}, tried {counted(n, 'time')}" for state, action, n in needed)
    remarks += ("More data are needed, most of all for", *tries)
    return Gate(gamma, tuple(undecided), remarks=remarks, needs_data=needed)


def _takes(data: Confidence, candidates: Flags, wanted: Take) -> tuple[bool | None, str]:
    model, action = data.model, data.model.actions[wanted.action]
    if not wanted.states:
        return None, f"State {wanted.name} was never seen."
    states = [state for state in wanted.states if data.live[state]]
    if not states or not data.offered[states, wanted.action].all():
        raise InputError(f"`take`: state {wanted.name} is terminal, or has no action {action}")
    possible = candidates[states]
    if not possible[:, wanted.action].all():
        return False, f"The data rule out {action} in {wanted.name}."
    if others := set(np.flatnonzero(possible.any(axis=0)).tolist()) - {wanted.action}:
        return None, f"In {wanted.name}, the data do not rule out {wording.tie(model, others)}."
    return True, f"In {wanted.name}, the data rule out all but {action}."


def _reaches(data: Confidence, candidates: Flags, wanted: Reach | Avoid) -> tuple[bool | None, str]:
    low, high = (data.chances(candidates, wanted.states, wanted.within, side) for side in (-1, 1))
    chance = data.at_start(low, high, Interval(0, 1))
    if starts_anywhere(data.model):
        worst = np.min if isinstance(wanted, Reach) else np.max
        chance = Interval(float(worst(low[data.live])), float(worst(high[data.live])))
    text = f"The agent {wording.event_text(wanted)} with a chance {between(chance, _DIGITS)}."
    if isinstance(wanted, Avoid):
        if chance.low > _ROUNDING:
            return False, text
        return None, f"{text} No data show a chance of 0: ask where it gets to, with --at-least."
    if chance.high < wanted.at_least - _ROUNDING:
        return False, text
    if wanted.at_least == 1:
        return None, f"{text} No data show a chance of 1: ask for less with --at-least."
    return (True if chance.low > wanted.at_least + _ROUNDING else None), text


def _least_known(
    data: Confidence, candidates: Flags, sources: set[int]
) -> tuple[tuple[str, str, int], ...]:
    """The untried pairs, then those that play from `sources` uses most for their precision."""
    table, model = data.table, data.model
    policy = candidates / np.maximum(candidates.sum(axis=1, keepdims=True), 1)
    here = np.bincount(list(sources), minlength=len(policy)).astype(float)
    used = np.zeros(policy.shape)
    for _ in range(_STEPS_AHEAD):
        flow = here[:, None] * policy
        used += flow
        here = flow[table.state, table.action] @ table.chances
    need = np.where(data.untried, _STEPS_AHEAD * len(sources) + used, used)
    need /= np.sqrt(np.maximum(data.tries, 1))
    order = np.argsort(-need, axis=None, kind="stable")[:ROWS_SHOWN]
    pairs = [divmod(place, len(model.actions)) for place in order.tolist() if need.flat[place]]
    return tuple((model.states[s], model.actions[a], data.tries.item(s, a)) for s, a in pairs)
