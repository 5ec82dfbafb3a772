"""A policy's values as fractions, one strongly connected component at a time.

States that pay and move alike share one value, worked out once. So a deterministic model costs a
closed form for each cycle and one product for each distinct stream of rewards. Work is
counted, and never timed.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from theory.errors import InputError
from theory.mdp.floats.graph import components, moves
from theory.mdp.floats.table import Row, Table
from theory.mdp.model.sparse import Flags, Indices

MAX_WORK = 4 * 10**9  # in about the cost of one multiplication in a sparse matrix
MAX_BITS = 3 * 10**8  # in all the fractions together
MAX_ELIMINATION = 10**9  # a component's states squared, times the bits of its determinant
ROW_COST = 300  # of making one outcome exact
_NOTHING = Fraction(0)


class Unsettled(InputError):
    """An exact answer is out of reach, and none is guessed."""


class TooLong(Unsettled):
    def __str__(self) -> str:
        return (
            f"the exact values are too long to work out: the limit is {MAX_BITS:,} bits in all, "
            "and a few hundred states that can reach one another"
        )


class TooMuchWork(Exception):
    """The sweep has used up its allowance."""


class Work:
    """What is left of a limit on work."""

    def __init__(self, share: float = 1) -> None:
        self._limit = self.left = share * MAX_WORK

    def afford(self, amount: float, task: str) -> None:
        if amount > self.left:
            raise Unsettled(f"cannot {task} within the limit of {self._limit:,.0f} operations")

    def spend(self, amount: float, task: str) -> None:
        self.afford(amount, task)
        self.left -= amount


def to_fmpq(number: Fraction) -> fmpq:
    return fmpq(number.numerator, number.denominator)


def to_fraction(number: fmpq) -> Fraction:
    return Fraction(int(number.p), int(number.q))


class ExactMatrix:
    """A sparse matrix of integers or fractions. Each of its `rows` is columns and their entries."""

    def __init__(self, rows: Sequence[tuple[Sequence[int], Sequence[Any]]]) -> None:
        self.rows = rows
        # `reduceat` cannot sum an empty row.
        self.columns = np.array([column for columns, _ in rows for column in columns or [0]])
        self.entries = np.array([entry for _, entries in rows for entry in entries or [0]], object)
        self.starts = np.cumsum([0, *(len(columns) or 1 for columns, _ in rows)])

    def __matmul__(self, other: NDArray[Any]) -> NDArray[Any]:
        entries = self.entries if other.ndim == 1 else self.entries[:, None]
        return np.add.reduceat(entries * other[self.columns], self.starts[:-1])


class RationalValues:
    """The values of the states `among`. The policy leaves those only for states worth 0.

    `rewards` replaces what the policy earns in each state, with 0 for a state that it leaves out.
    `work` is what the eliminations cost, in the units of `Work`.
    """

    def __init__(
        self,
        table: Table,
        policy: Indices,
        gamma: Fraction,
        among: Flags,
        rewards: Mapping[int, Fraction] | None = None,
    ) -> None:
        self.bits = self.work = 0
        self._table, self._gamma = table, to_fmpq(gamma)
        self._numbers = [fmpq(0)]
        self._place = [0] * table.size  # where each state's value is in `_numbers`
        self._known: dict[object, int] = {}
        for part in self._components(policy, np.flatnonzero(among)):
            rows = [table.row(policy.item(state)) for state in part]
            if rewards is not None:
                rows = [Row(rewards.get(s, _NOTHING), *table.row(policy.item(s))[1:]) for s in part]
            if len(part) == 1 and part[0] not in rows[0].states:
                self._place[part[0]] = self._back_up(rows[0])
            elif all(len(row.states) == 1 for row in rows):
                self._solve_cycle(dict(zip(part, rows, strict=True)))
            else:
                self._eliminate(part, rows)

    def value(self, state: int) -> fmpq:
        return self._numbers[self._place[state]]

    def sign(self, pair: int) -> int:
        """The sign of the pair's advantage."""
        mine, policys = self._back_up(self._table.row(pair)), self._place[self._table.state[pair]]
        if mine == policys or self._numbers[mine] == self._numbers[policys]:
            return 0
        return 1 if self._numbers[mine] > self._numbers[policys] else -1

    def _components(self, policy: Indices, states: Indices) -> list[list[int]]:
        """Each comes after those that it leads to."""
        sources, targets = moves(self._table, policy[states])
        label = components(self._table, policy[states])
        sizes = np.bincount(label)
        # Refuse before any fraction is made. A cycle has as many moves as states.
        inside = label[sources] == label[targets]
        distinct = np.unique((sources * len(label) + targets)[inside]) // len(label)
        tangled = np.bincount(label[distinct], minlength=len(sizes)) > sizes
        if int(sizes[tangled].max(initial=0)) ** 3 > MAX_ELIMINATION:
            raise TooLong
        members: dict[int, list[int]] = {}
        for state, part in zip(states.tolist(), label[states].tolist(), strict=True):
            members.setdefault(part, []).append(state)
        leads_to: dict[int, list[int]] = {part: [] for part in members}
        edges = label[sources[~inside]].tolist(), label[targets[~inside]].tolist()
        for source, target in zip(*edges, strict=True):
            if target in members:
                leads_to[source].append(target)
        return [members[part] for part in TopologicalSorter(leads_to).static_order()]

    def _keep(self, number: fmpq) -> int:
        self.bits += 2 * number.height_bits()
        if self.bits > MAX_BITS:
            raise TooLong
        self._numbers.append(number)
        return len(self._numbers) - 1

    def _worth(self, row: Row) -> fmpq:
        onward = sum(w * self.value(s) for w, s in zip(row.weights, row.states, strict=True))
        return to_fmpq(row.reward) + self._gamma * onward / row.scale

    def _back_up(self, row: Row) -> int:
        onward = tuple(self._place[state] for state in row.states)
        key = row.reward.as_integer_ratio(), row.scale, row.weights, onward
        if key not in self._known:
            self._known[key] = self._keep(self._worth(row))
        return self._known[key]

    def _solve_cycle(self, rows: dict[int, Row]) -> None:
        cycle = [next(iter(rows))]
        while len(cycle) < len(rows):
            cycle += rows[cycle[-1]].states
        earned, kept = fmpq(0), fmpq(1)
        for state in reversed(cycle):
            reward, scale, (weight,), _ = rows[state]
            discount = self._gamma * weight / scale
            earned, kept = to_fmpq(reward) + discount * earned, discount * kept
            if kept.height_bits() * len(cycle) > MAX_BITS:
                raise TooLong
        self._place[cycle[0]] = self._keep(earned / (1 - kept))
        for state in reversed(cycle[1:]):
            self._place[state] = self._back_up(rows[state])

    def _eliminate(self, part: list[int], rows: list[Row]) -> None:
        size, column = len(part), {state: place for place, state in enumerate(part)}
        known = [self._worth(row) for row in rows]  # The component's own values are still 0.
        bits = sum(row.scale.bit_length() + self._gamma.height_bits() for row in rows)
        cost = size**2 * (bits + max(value.height_bits() for value in known))
        if cost > MAX_ELIMINATION:
            raise TooLong
        self.work += cost // 50
        matrix = fmpq_mat(size, size)
        for place, row in enumerate(rows):
            matrix[place, place] = 1
            for weight, state in zip(row.weights, row.states, strict=True):
                if state in column:
                    matrix[place, column[state]] -= self._gamma * weight / row.scale
        values = matrix.solve(fmpq_mat(size, 1, known)).entries()
        for state, value in zip(part, values, strict=True):
            self._place[state] = self._keep(value)
