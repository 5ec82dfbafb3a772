"""Whether the data settle that optimal play does what is wanted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from theory.display.document import Part
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.mdp.estimates import Confidence, EstimatedOptimum, Interval
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.questions import wording
from theory.questions.estimated.result import ROWS_SHOWN, Estimate, discounts, interval_text

_ROUNDING = 1e-9  # A chance must clear its threshold by this much.
_STEPS_AHEAD = 50


class EstimatedGate(NamedTuple):
    """The verdict at one γ: what the data say of each requirement that fails, is open or is met.

    Only a gate that passes is true. `needs_data` has (state, action, tries), the most useful first.
    """

    gamma: Fraction
    failures: tuple[str, ...]
    undecided: tuple[str, ...]
    met: tuple[str, ...]
    needs_data: tuple[tuple[str, str, int], ...]

    @property
    def passed(self) -> bool:
        return not self.failures and not self.undecided

    @property
    def verdict(self) -> str:
        return "passes" if self.passed else "fails" if self.failures else "is undecided"

    def __bool__(self) -> bool:
        return self.passed


@dataclass(frozen=True, eq=False, repr=False)
class EstimatedWhen(Estimate):
    """What `when` gives for an estimated model: the `gate`, or else `gates` at a grid of γ."""

    requirements: tuple[Requirement, ...]
    gate: EstimatedGate | None
    gates: tuple[EstimatedGate, ...]

    def __bool__(self) -> bool:
        return any(self.gates)

    def headline(self) -> str:
        texts = []
        for verdict, run in groupby(self.gates, lambda gate: gate.verdict):
            gammas = [format_fraction(gate.gamma) for gate in run]
            texts.append(f"γ = {wording.range_text(gammas[0], gammas[-1])} {verdict}.")
        return " ".join(texts)

    def _parts(self) -> Sequence[Part]:
        wanted, gate = wording.all_wanted_text(self.model, self.requirements), self.gate
        body = [f"Wanted: every optimal policy {wanted}.", "", self.headline()]
        if gate is None:
            body.append(f"Only {len(self.gates)} γ were tried. For one, and why, add --gamma G.")
            return self._document(body)
        body += [f"  {text}" for text in (*gate.failures, *gate.undecided, *gate.met)]
        if gate.needs_data:
            body.append("More data are needed, most of all for")
            body += [
                f"  {s}:{a}, tried {wording.counted(n, 'time')}" for s, a, n in gate.needs_data
            ]
        return self._document(body)

    def to_dict(self) -> dict[str, Any]:
        gates = [
            {
                "gamma": format_fraction(gate.gamma),
                "passed": gate.passed,
                "instead": list(gate.failures),
                "undecided": list(gate.undecided),
                "needs_data": [
                    {"state": s, "action": a, "tries": n} for s, a, n in gate.needs_data
                ],
            }
            for gate in self.gates
        ]
        wanted = [wording.wanted_text(self.model, wanted) for wanted in self.requirements]
        gate = None if self.gate is None else gates[0]
        return self._json({"method": "estimated", "wanted": wanted, "gate": gate, "gates": gates})


def estimated_when(
    name: str,
    model: Model,
    requirements: Sequence[Requirement],
    method: Mapping[str, Any],
    asked: Fraction | None,
    progress: Callable[[float], None] | None,
) -> EstimatedWhen:
    judged = [wanted for wanted in requirements if not isinstance(wanted, NearBest)]
    if len(judged) < len(requirements):
        raise InputError(
            "`loses_at_most` is not for an estimated model: ask with `take`, `reach` or `ends`"
        )
    tried = discounts(method)
    tried = tried if asked is None else [asked]
    steps = sum(wanted.within or 1 for wanted in judged if not isinstance(wanted, Take))
    # The values get half of the chance of error, and the steps of all chances share the rest.
    values, chances = (Confidence(model, 2 * len(tried) * count) for count in (1, steps or 1))
    gates = []
    for gamma in tried:
        candidates = EstimatedOptimum(values, float(gamma)).candidates
        gates.append(_gate(chances, candidates, judged, gamma))
        if progress is not None:
            progress(float(gamma))
    gate = None if asked is None else gates[0]
    return EstimatedWhen(name, model, tuple(requirements), gate, tuple(gates))


def _gate(
    data: Confidence,
    candidates: Flags,
    requirements: Sequence[Take | Reach | Avoid],
    gamma: Fraction,
) -> EstimatedGate:
    if data.counts.markov is False:
        return EstimatedGate(
            gamma, (), ("No data settle a gate unless the state is Markov.",), (), ()
        )
    texts: dict[bool | None, list[str]] = {False: [], None: [], True: []}
    sources: set[int] = set()
    for wanted in requirements:
        if isinstance(wanted, Take):
            verdict, text = _takes(data, candidates, wanted)
        else:
            verdict, text = _reaches(data, candidates, wanted)
        texts[verdict].append(text)
        if verdict is None:
            asked_of = wanted.states if isinstance(wanted, Take) else ()
            sources.update(asked_of or data.start_states)
    needed = _least_known(data, candidates, sources) if sources and not texts[False] else ()
    return EstimatedGate(gamma, tuple(texts[False]), tuple(texts[None]), tuple(texts[True]), needed)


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
    others = set(np.flatnonzero(possible.any(axis=0)).tolist()) - {wanted.action}
    if others:
        return None, f"In {wanted.name}, the data do not rule out {wording.tie(model, others)}."
    return True, f"In {wanted.name}, the data rule out all but {action}."


def _reaches(data: Confidence, candidates: Flags, wanted: Reach | Avoid) -> tuple[bool | None, str]:
    low, high = (data.chances(candidates, wanted.states, wanted.within, side) for side in (-1, 1))
    chance = data.at_start(low, high, Interval(0, 1))
    if starts_anywhere(data.model):
        worst = np.min if isinstance(wanted, Reach) else np.max
        chance = Interval(float(worst(low[data.live])), float(worst(high[data.live])))
    text = f"The agent {wording.event_text(wanted)} with a chance between {interval_text(chance)}."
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
