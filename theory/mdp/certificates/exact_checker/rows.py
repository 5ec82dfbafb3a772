"""A model's actions in integers, and a quick rigorous bound that shows most to trail a policy."""

from collections.abc import Iterator, Sequence
from itertools import islice
from math import lcm
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from scipy.sparse import csr_array

from theory.mdp.floats.linear import Equations
from theory.mdp.model import Model

Integers = NDArray[Any]  # Of objects, so that nothing overflows.

_TAIL = 1 - fmpq(1, 2**14)  # Beyond it floats are not tried.
_GRID = 2**20
_TAYLOR_TERMS = 4, 17  # A few clear most rows, and the others get more.
_UNIT = 2**100


class IntegerRow(NamedTuple):
    """An action in integers: scale · Q = reward + γ · Σ weights[t] · V[t]."""

    state: int
    scale: int
    reward: int
    weights: dict[int, int]


def integer_rows(model: Model) -> dict[tuple[int, int], IntegerRow]:
    """By state and action, for the reachable states that act. The rows number those afresh."""
    seen: set[int] = set()
    frontier = {state for state, chance in model.start.items() if chance}
    while frontier:
        seen |= frontier
        moves = [row for state in frontier for row in model.transitions[state].values()]
        frontier = {
            to for row in moves for chance, to, _, _ in row if chance and to is not None
        } - seen
    states = sorted(state for state in seen if model.transitions[state])
    place: dict[int | None, int] = {state: index for index, state in enumerate(states)}
    rows = {}
    for state in states:
        for action, outcomes in model.transitions[state].items():
            scale = lcm(*[o.probability.denominator * o.reward.denominator for o in outcomes])
            paid, weights = 0, dict[int, int]()
            for chance, onward, reward, _ in outcomes:
                weight = chance.numerator * scale // chance.denominator
                paid += weight * reward.numerator // reward.denominator
                if weight and onward in place:
                    weights[place[onward]] = weights.get(place[onward], 0) + weight
            rows[state, action] = IntegerRow(place[state], scale, paid, weights)
    return rows


class _Sparse:
    def __init__(self, rows: Sequence[IntegerRow]) -> None:
        self.states = np.array([row.state for row in rows])
        self.scales = np.array([row.scale for row in rows], object)
        self.rewards = np.array([row.reward for row in rows], object)
        entries = [row.weights or {0: 0} for row in rows]  # `reduceat` cannot sum an empty row.
        self._weights = np.array([weight for row in entries for weight in row.values()], object)
        self._targets = np.array([target for row in entries for target in row])
        self._starts = np.cumsum([0, *map(len, entries[:-1])])

    def __matmul__(self, vector: Integers) -> Integers:
        return np.add.reduceat(self._weights * vector[self._targets], self._starts)


class Screen:
    """Bounds the advantages over a policy, which plays the row `policy[s]` in state s."""

    def __init__(self, rows: Sequence[IntegerRow]) -> None:
        self._rows, self._all = rows, _Sparse(rows)
        self._largest = max(abs(row.reward) // row.scale for row in rows) + 1

    def suspects(self, policy: list[int], low: fmpq, high: fmpq) -> dict[int, tuple[fmpq, fmpq]]:
        """For rows, a span outside which the advantage is negative on [low, high].

        The advantage of a row that is left out is negative throughout.
        """
        spans: dict[int, tuple[fmpq, fmpq]] = {}
        for start, end in _cells(low, high):
            unsettled = range(len(self._rows)) if end == 1 else self._unsettled(policy, start, end)
            for index in unsettled:
                spans[index] = spans.get(index, (start, end))[0], end
        return spans

    def _unsettled(self, policy: list[int], start: fmpq, end: fmpq) -> list[int]:
        """Floats only propose W ≈ V; the bound that follows holds for any W.

        With γ = (centre + radius · t) / grid and |t| ≤ 1, W is a polynomial in t. If ρ is the
        policy's Bellman residual under W, then |V − W| ≤ max |ρ| / (1 − end), and an advantage
        computed from W is off by at most twice that.
        """
        rows, grid = self._all, 2 * _GRID
        centre, radius = int((start + end) * _GRID), int((end - start) * _GRID)
        own = [self._rows[index] for index in policy]
        guesses = _propose(own, centre / grid, radius / grid, self._largest)
        kept, proposed = np.arange(len(self._rows)), list[Integers]()
        for count in _TAYLOR_TERMS:
            proposed += islice(guesses, count - len(proposed))
            # The advantages under W, times grid · _UNIT · scale, one power of t at a time.
            terms, carried, scales = [], rows.rewards * (grid * _UNIT), grid * rows.scales
            for values in proposed:
                onward = rows @ values
                terms.append(carried + centre * onward - scales * values[rows.states])
                carried = radius * onward
            spread = sum(map(abs, terms[1:]), abs(carried))
            played = np.isin(kept, policy)
            residual = max(((abs(terms[0]) + spread) // rows.scales)[played]) + 1
            error = int((residual / (1 - end)).ceil())
            kept = kept[played | (terms[0] + spread + 2 * error * rows.scales >= 0)]
            if len(kept) == len(policy):
                break
            rows = _Sparse([self._rows[index] for index in kept])
        return list(map(int, kept))


def _propose(
    policy: Sequence[IntegerRow], centre: float, radius: float, largest: int
) -> Iterator[Integers]:
    """Guesses of the Taylor coefficients of _UNIT · V. No reward exceeds `largest`."""
    starts = np.cumsum([0, *(len(row.weights) for row in policy)])
    targets = np.array([target for row in policy for target in row.weights], int)
    shares = np.array([weight / row.scale for row in policy for weight in row.weights.values()])
    chances = csr_array((shares, targets, starts), shape=(len(policy), len(policy)))
    solve = Equations(chances, centre, "sparse").solve
    guess = solve(np.array([row.reward / (row.scale * largest) for row in policy]))
    while True:
        yield np.array([int(value * _UNIT) * largest for value in guess.tolist()], object)
        guess = solve(chances @ guess) * radius


def _cells(low: fmpq, high: fmpq) -> Iterator[tuple[fmpq, fmpq]]:
    """Cover [low, high] by cells whose ends are short multiples of 1 / _GRID."""
    start, high = min(low, _TAIL), min(high, fmpq(1))
    step = fmpq(1, min(_GRID, 256 << int(1 / (1 - start)).bit_length()))
    start, high = (start / step).floor() * step, ((high / step).floor() + 1) * step
    while start < min(high, _TAIL):
        width = fmpq(1, 4 << int(1 / (1 - start)).bit_length())
        end = min(high, ((start / width).floor() + 1) * width)
        yield start, end
        start = end
    if start < high:
        yield start, fmpq(1)
