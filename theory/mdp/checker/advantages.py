"""A policy's advantages Q − V as functions of γ: exact polynomials, and quick rigorous bounds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpz, fmpz_poly
from numpy.typing import NDArray

from theory.mdp.model import Model

Integers = NDArray[Any]  # Of objects, so that nothing overflows.

_TAIL = 1 - fmpq(1, 2**14)  # Beyond it floats are not tried.
_GRID = 2**20
_TAYLOR_TERMS = 17
_UNIT = 2**100
_RANK_ONE_STEPS = 20  # More of them cost more than a fresh determinant.


class Row(NamedTuple):
    """An action in integers: scale · Q = reward + γ · Σ weights[t] · V[t]."""

    state: int
    scale: int
    reward: int
    weights: dict[int, int]


def integer_rows(model: Model, states: Sequence[int]) -> dict[tuple[int, int], Row]:
    """Rows number the `states` by their places. All rewards get one positive factor."""
    place = {state: index for index, state in enumerate(states)}
    rows, rewards = {}, {}
    for state in states:
        for action, outcomes in model.transitions[state].items():
            scale = lcm(*(o.probability.denominator for o in outcomes))
            weights = Counter({place[state]: 0})  # `reduceat` cannot sum an empty row.
            for o in outcomes:
                if o.next_state is not None and o.next_state in place:
                    weights[place[o.next_state]] += int(o.probability * scale)
            rows[state, action] = Row(place[state], scale, 0, weights)
            rewards[state, action] = Fraction(
                scale * sum(o.probability * o.reward for o in outcomes)
            )
    factor = lcm(*(reward.denominator for reward in rewards.values()))
    return {pair: row._replace(reward=int(rewards[pair] * factor)) for pair, row in rows.items()}


class _Sparse:
    def __init__(self, rows: Sequence[Row], integer: type = int) -> None:
        self.states = np.array([row.state for row in rows])
        self.scales = np.fromiter((integer(row.scale) for row in rows), object)
        self.rewards = np.fromiter((integer(row.reward) for row in rows), object)
        self._weights = np.fromiter((integer(w) for r in rows for w in r.weights.values()), object)
        self._targets = np.array([target for row in rows for target in row.weights])
        self._starts = np.cumsum([0, *(len(row.weights) for row in rows[:-1])])

    def __matmul__(self, vector: Integers) -> Integers:
        return np.add.reduceat(self._weights * vector[self._targets], self._starts)


class Advantages:
    """With M = diag(scale) − γ · weights over the policy's rows, M · V = reward.

    M is strictly diagonally dominant for 0 ≤ γ < 1, so its determinant is positive there.
    """

    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows, self._all = rows, _Sparse(rows)
        self._policy: list[int] = []

    def follow(self, policy: list[int]) -> None:
        """Take up the policy that plays the row `policy[s]` in state s."""
        size = len(policy)
        switched = [s for s, old in enumerate(self._policy) if old != policy[s]]
        if not self._policy or len(switched) > _RANK_ONE_STEPS:
            self._policy, switched = list(policy), []
            chances, self._determinant = fmpq_mat(size, size), fmpz_poly([1])
            for row in (self._rows[index] for index in policy):
                self._determinant *= row.scale
                for target, weight in row.weights.items():
                    chances[row.state, target] = fmpq(weight, row.scale)
            reverse = chances.charpoly()
            self._determinant *= fmpz_poly(reverse.numer().coeffs()[::-1])
            self._determinant //= reverse.denom()
        for state in switched:
            # Expand the new determinant along the new row, whose cofactors are the old ones.
            self._solve(np.array([int(s == state) for s in range(size)], object))
            self._determinant = self._apply(self._rows[policy[state]])
            self._policy[state] = policy[state]
        self._solve(self._all.rewards[policy])

    def exact(self, index: int) -> fmpz_poly:
        """A row's advantage, times something that is positive for 0 ≤ γ < 1."""
        return self._determinant * self._rows[index].reward - self._apply(self._rows[index])

    def _solve(self, right: Integers) -> None:
        """Find the polynomials N with M · N = determinant · right, one power of γ at a time."""
        matrix = _Sparse([self._rows[index] for index in self._policy], fmpz)
        terms, carried = [], right * 0
        for power in range(len(right) + 1):
            total = carried + right * np.array([self._determinant[power]], object)
            terms.append(total // matrix.scales)
            if np.any(terms[-1] * matrix.scales != total):
                raise ArithmeticError("the determinant does not clear the denominators")
            if power >= self._determinant.degree() and not terms[-1].any():
                self._terms, self._numerators = terms, dict[int, fmpz_poly]()
                return
            carried = matrix @ terms[-1]
        raise ArithmeticError("the numerators are not polynomials")

    def _apply(self, row: Row) -> fmpz_poly:
        """scale · N[state] − γ · Σ weights[t] · N[t]"""
        onward = fmpz_poly()
        for target, weight in row.weights.items():
            if target not in self._numerators:
                self._numerators[target] = fmpz_poly([term[target] for term in self._terms])
            onward += self._numerators[target] * weight
        return self._numerators[row.state] * row.scale - onward.left_shift(1)

    def suspects(self, low: fmpq, high: fmpq) -> dict[int, tuple[fmpq, fmpq]]:
        """For rows, a span outside which the advantage is negative on [low, high].

        The advantage of a row that is left out is negative throughout.
        """
        spans: dict[int, tuple[fmpq, fmpq]] = {}
        for start, end in _cells(low, high):
            unsettled = range(len(self._rows)) if end == 1 else self._unsettled(start, end)
            for index in unsettled:
                spans[index] = spans.get(index, (start, end))[0], end
        return spans

    def _unsettled(self, start: fmpq, end: fmpq) -> list[int]:
        """Floats only propose W ≈ V; the bound that follows holds for any W.

        With γ = (centre + radius · t) / grid and |t| ≤ 1, W is a polynomial in t. If ρ is the
        policy's Bellman residual under W, then |V − W| ≤ max |ρ| / (1 − end), and an advantage
        computed from W is off by at most twice that.
        """
        rows, grid = self._all, 2 * _GRID
        centre, radius = int((start + end) * _GRID), int((end - start) * _GRID)
        largest = max(abs(rows.rewards) // rows.scales) + 1
        policy = [self._rows[index] for index in self._policy]
        chances = np.zeros((len(policy), len(policy)))
        for row in policy:
            chances[row.state, list(row.weights)] = [w / row.scale for w in row.weights.values()]
        inverse = np.linalg.inv(np.eye(len(policy)) - centre / grid * chances)
        guess = inverse @ [row.reward / (row.scale * largest) for row in policy]

        # The advantages under W, times grid · _UNIT · scale, one power of t at a time.
        terms, carried = [], rows.rewards * (grid * _UNIT)
        for _ in range(_TAYLOR_TERMS):
            values = np.array([int(value * _UNIT) * largest for value in guess.tolist()], object)
            onward = rows @ values
            terms.append(carried + centre * onward - grid * rows.scales * values[rows.states])
            carried = radius * onward
            guess = inverse @ (chances @ guess) * (radius / grid)
        spread = sum(map(abs, terms[1:]), abs(carried))
        residual = max(((abs(terms[0]) + spread) // rows.scales)[self._policy]) + 1
        error = int((residual / (1 - end)).ceil())
        return list(map(int, np.flatnonzero(terms[0] + spread + 2 * error * rows.scales >= 0)))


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
