"""Policy iteration in floats. It only proposes: a bad proposal costs precision, never truth."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from theory.mdp.floats.graph import can_end
from theory.mdp.floats.table import UNDERFLOW, Table
from theory.mdp.model.sparse import Floats, Indices

_ROUNDS = 60
_PATIENCE = 64  # steps that a myopic guess looks ahead without learning anything
_STEPS_AHEAD = 8  # more in each round


class Evaluation:
    """A policy's `values` at one γ. At γ = 1 the policy must end from every state.

    With an `anchor`, which is for a table that never ends, the policy is worth
    `values` + `level`/(1 − γ), and `values` stay small as γ nears 1.
    """

    def __init__(
        self, table: Table, policy: Indices, gamma: float, *, anchor: int | None = None
    ) -> None:
        self.table, self.policy, self.gamma, self.anchor = table, policy, gamma, anchor
        self.equations = table.equations(policy, gamma)
        self.values, self.level = self._evaluate()
        table.method = self.equations.method  # An iteration that was too slow is not tried again.

    def _evaluate(self) -> tuple[Floats, float]:
        return self.solve(self.table.reward[self.policy])

    def solve(self, reward: Floats, tolerance: float = 0.0) -> tuple[Floats, float]:
        """The values and the level if the policy earned this in each state."""
        if self.anchor is None:
            return self.equations.solve(reward, tolerance), 0.0
        return self.equations.relative(reward, self.anchor, tolerance)

    def backup(self, values: Floats) -> Floats:
        return self.table.reward - self.level + self.gamma * self.table.expected(values)

    @cached_property
    def advantages(self) -> Floats:
        return self.backup(self.values) - self.values[self.table.state]

    @cached_property
    def terms(self) -> Floats:
        """For each pair, the sum of the sizes of the terms of its advantage."""
        table, sizes = self.table, np.abs(self.values)
        own = np.abs(table.reward) + sizes[table.state] + abs(self.level)
        return np.asarray(own + self.gamma * table.expected(sizes))

    @cached_property
    def noise(self) -> Floats:
        """For each state, the gain that is too small to be real."""
        rounding = (self.table.slack * self.terms)[self.policy] / 2 + UNDERFLOW
        return np.asarray(rounding + 8 * np.abs(self.advantages[self.policy]))

    def improved(self, worth: Floats) -> Indices:
        """The policy that takes the pairs of most `worth`, where those gain more than noise."""
        best = self.table.best(worth)
        better = np.where(worth[best] - worth[self.policy] > self.noise / 8, best, self.policy)
        if self.gamma < 1 or np.array_equal(better, self.policy):
            return better
        return np.where(can_end(self.table, better), better, self.policy)


E = TypeVar("E", bound=Evaluation)


def optimise(evaluate: Callable[[Indices], E], policy: Indices, rounds: int = _ROUNDS) -> E:
    """Improves `policy` until only noise is left to gain, or for so many rounds."""
    tried = set()
    for done in range(rounds):
        found = evaluate(policy)
        tried.add(hash(policy.tobytes()))
        table, worth = found.table, found.advantages
        if not (table.largest(worth) - worth[policy] > found.noise / 2).any():
            break
        proposals = [worth]
        if done > 1:  # Looking ahead carries news further than one step a round.
            ahead = found.backup(found.values)
            for _ in range(_STEPS_AHEAD * done):
                ahead = found.backup(table.largest(ahead))
            proposals = [ahead, worth]
        policies = (found.improved(proposal) for proposal in proposals)
        policy = next((new for new in policies if hash(new.tobytes()) not in tried), policy)
        if policy is found.policy:
            break
    return found


def optimal(table: Table, policy: Indices, gamma: float) -> Evaluation:
    """`optimise` with the plain evaluation."""
    return optimise(lambda policy: Evaluation(table, policy, gamma), policy)


@np.errstate(all="ignore")
def myopic_policy(table: Table) -> Indices:
    """A guess at the optimum just above γ = 0: the best first reward, then second, and so on."""
    pairs, worth, idle = np.arange(len(table.state)), table.reward, 0
    state, first = table.state, table.first_pair[:-1]
    while len(pairs) > table.size and idle < _PATIENCE:
        best, idle = np.maximum.reduceat(worth, first), idle + 1
        if (worse := worth < (best - 1e-11 * np.abs(best))[state]).any():
            pairs, state, idle = pairs[~worse], state[~worse], 0
            first = np.flatnonzero(np.diff(state, prepend=-1))
        worth = table.expected(best / (np.abs(best).max() + UNDERFLOW))[pairs]
    return pairs[first]
