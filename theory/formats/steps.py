"""From sampled or logged steps to the estimated model that keeps their counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from typing import NamedTuple

import numpy as np

from theory.formats.builder import Columns, build_model, check_size
from theory.formats.columns import Column
from theory.mdp.model import Counts, Model
from theory.mdp.model.sparse import Flags, Floats, Indices

FALSE_ALARM = 1e-3  # of the test of the Markov property. Half is for ends that keep time.


class Steps(NamedTuple):
    """Each row was seen so many `times`. It `follows` if it is the step after the row above."""

    state: Indices
    action: Indices
    next_state: Indices
    reward: Column
    ends: Flags
    times: Indices
    follows: Flags


def estimated_model(
    steps: Steps,
    states: Sequence[str],
    actions: Sequence[str],
    starts: Mapping[int, int] = {},
    notes: Sequence[str] = (),
    offered: Sequence[Sequence[int]] | None = None,
) -> Model:
    """The model whose chances are the frequencies of `steps`, and of the counts in `starts`.

    Each state has the actions that are `offered`: by default all, wherever play goes on.
    """
    pair = steps.state * len(actions) + steps.action
    kinds = _joined(_joined(pair, steps.next_state + 1), 2 * steps.reward.code + steps.ends)
    rows = np.unique(kinds, return_index=True)[1]
    pairs, owner = np.unique(pair[rows], return_inverse=True)
    seen = np.bincount(kinds, steps.times).astype(np.int64)
    tries = np.bincount(owner, seen).astype(np.int64)
    ratios = Column.of(list(zip(seen.tolist(), tries[owner].tolist(), strict=True)))
    chances = Column(ratios.code, [Fraction(*ratio) for ratio in ratios.values])
    places = steps.state[rows], steps.action[rows], steps.next_state[rows]
    columns = Columns(*places, chances, steps.reward.at(rows), steps.ends[rows])
    model = build_model(columns, states=states, actions=actions, notes=notes, loops_may_end=False)

    live = np.union1d(steps.state, steps.next_state[~steps.ends]).tolist()
    check_size(len(states), len(live) * len(actions) if offered is None else 0)
    tried = {divmod(number, len(actions)) for number in pairs.tolist()}
    untried = tuple(
        (state, action)
        for state in sorted({*live, *starts})
        for action in (range(len(actions)) if offered is None else offered[state])
        if (state, action) not in tried
    )
    markov, finding = _markov_test(steps, pair, model)
    episodes = sum(starts.values())
    return replace(
        model,
        start={state: Fraction(starts[state], episodes) for state in sorted(starts)} or model.start,
        start_named=bool(starts),
        notes=(*model.notes, *finding),
        counts=Counts(tuple(tries.tolist()), episodes, untried, markov),
    )


def _joined(first: Indices, second: Indices) -> Indices:
    """Numbers the distinct pairs of two columns of natural numbers, in order."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _markov_test(steps: Steps, pair: Indices, model: Model) -> tuple[bool | None, list[str]]:
    """G-tests of whether a pair's outcome depends on the past, with Bonferroni's correction."""
    if not steps.follows.any():
        return None, []
    pair, row = np.unique(pair, return_inverse=True)[1], np.arange(len(pair))
    time = row - np.maximum.accumulate(np.where(steps.follows, 0, row))
    longest = time == time.max()
    ending = (np.bincount(pair, steps.ends) / np.bincount(pair))[pair[longest]]
    if steps.ends[longest].all() and ending.prod() * (time.max() + 1) < FALSE_ALARM / 2:
        return False, [
            f"the state is NOT MARKOV: every episode that lasts {time.max() + 1:,} steps ends "
            "there, so no gate is settled. If that is a time-out, mark it truncated, and not as "
            "an end. Otherwise put the time in the state"
        ]
    paid = [float(getattr(value, "meant", value)) for value in steps.reward.values]
    reward = np.array(paid)[steps.reward.code]

    def above_mean(values: Floats | Indices) -> Indices:
        means = np.bincount(pair, values) / np.bincount(pair)
        return np.asarray(values > means[pair], np.int64)

    pasts = {
        "the step before": np.where(steps.follows, 1 + np.roll(pair, 1), 0),
        "the reward before": np.where(steps.follows, 1 + np.roll(above_mean(reward), 1), 0),
        "the time": above_mean(time),
    }
    futures = {"next state": 2 * (steps.next_state + 1) + steps.ends, "reward": above_mean(reward)}
    tests = {
        (past, future): _evidence(pair, pasts[past], futures[future])
        for past, future in product(pasts, futures)
    }
    (past, future), (evidence, at, _) = max(tests.items(), key=lambda test: test[1][0])
    if evidence <= np.log(4 * sum(cells for *_, cells in tests.values()) / FALSE_ALARM):
        return True, ["a test found no sign that the state is not Markov"]
    return False, [
        f"the state is NOT MARKOV: in state {model.states[steps.state[at]]}, the {future} after "
        f"action {model.actions[steps.action[at]]} depends on {past}. So the figures depend on how "
        "the data were gathered, and no gate is settled. Put what is missing in the state"
    ]


def _evidence(pair: Indices, past: Indices, future: Indices) -> tuple[float, int, int]:
    """The largest log likelihood ratio of a 2×2 table, a row that shows it, and how many there are.

    A table splits one pair's steps by whether they had one past, and whether they had one future.
    """
    with_past, with_future = _joined(pair, past), _joined(pair, future)
    _, rows, both = np.unique(_joined(with_past, future), return_index=True, return_counts=True)
    total, pasts, futures = (np.bincount(key)[key[rows]] for key in (pair, with_past, with_future))

    def summed(*counts: Indices) -> Floats:
        return np.asarray(sum(count * np.log(np.maximum(count, 1)) for count in counts))

    cells = summed(both, pasts - both, futures - both, total - pasts - futures + both)
    ratio = cells + summed(total) - summed(pasts, total - pasts, futures, total - futures)
    return float(ratio.max()), int(rows[ratio.argmax()]), len(rows)
