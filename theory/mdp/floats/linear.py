"""Solves a policy's equations x = b + γPx in floats, by the method that suits the shape of P.

Nothing here is trusted. A singular system gives numbers that are not finite, and no error.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import LinAlgWarning, lu_factor
from scipy.linalg.lapack import dgetrs
from scipy.sparse import csc_array, csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, bicgstab, splu
from threadpoolctl import ThreadpoolController

from theory.mdp.floats._kernels import Rows
from theory.mdp.model.sparse import Floats

Method = Literal["dense", "sparse", "iterative"]

ALWAYS_DENSE = 100  # states
_MOST_DENSE = 3000  # states
_DENSE_SHARE = 0.03
_MOST_ITERATIONS = 160
_RESTARTS = 5
_controller = cache(ThreadpoolController)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """More would spin between small solves. The caller's own setting returns afterwards."""
    with _controller().limit(limits=1, user_api="blas"):
        yield


def method_for(links: csr_array) -> Method:
    """The cheapest method for a square matrix with these entries."""
    size = links.shape[0]
    if size <= ALWAYS_DENSE or (size <= _MOST_DENSE and links.nnz > _DENSE_SHARE * size**2):
        return "dense"
    # A few hubs, such as a start to which every state returns, cost a factorisation little.
    both_ways = csr_array(links + links.T)
    ordinary = np.flatnonzero(np.diff(both_ways.indptr) <= 10 * both_ways.nnz / size)
    graph = both_ways[ordinary][:, ordinary]
    place = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    rows, columns = graph.nonzero()
    bandwidth = int(np.abs(place[rows] - place[columns]).max(initial=0))
    # Where no narrow cut splits the graph, LU fills in. But there the chain mixes quickly.
    return "iterative" if bandwidth**2 > 50 * size else "sparse"


def topological_order(links: csr_array) -> NDArray[np.int32] | None:
    """If no path returns to a state that it has left, an order in which nothing fills in."""
    count, labels = connected_components(links, connection="strong")
    return np.argsort(labels).astype(np.int32) if count == len(labels) else None


class Equations:
    """The equations x = b + γPx of one square matrix P of chances, to be solved for many b.

    Sparse factors eliminate the states in the `order` that is given, or else find one and keep it.
    """

    def __init__(
        self,
        chances: csr_array | Floats,
        gamma: float,
        method: Method | None = None,
        order: NDArray[np.int32] | None = None,
    ) -> None:
        self.chances, self.gamma, self.order = chances, gamma, order
        self.method = method or method_for(csr_array(chances))

    def __reduce__(self) -> tuple[object, ...]:
        """Factors cannot be pickled, so a copy finds them again."""
        return Equations, (self.chances, self.gamma, self.method, self.order)

    def solve(self, right: Floats, tolerance: float = 0.0) -> Floats:
        """The solution x. An iteration may stop once it moves by less than `tolerance`."""
        if self.method == "iterative" and (found := self._iterate(right, tolerance)):
            return found[0] + found[1]
        return self._factored(right)

    def relative(self, right: Floats, anchor: int, tolerance: float = 0.0) -> tuple[Floats, float]:
        """For a chain that never ends, h and K such that x = h + K/(1 − γ), with h kept small.

        The factored methods make h zero at `anchor`.
        """
        gamma = self.gamma
        if self.method == "iterative" and (found := self._iterate(right, tolerance)):
            return found[0], found[1] * (1 - gamma)
        rough = self._factored(right)
        bias, level = rough - rough[anchor], rough[anchor] * (1 - gamma)
        # The subtraction lost digits, which one more solve brings back.
        rest = self._factored(right - level - bias + gamma * (self.chances @ bias))
        return bias + (rest - rest[anchor]), float(level + rest[anchor] * (1 - gamma))

    @cached_property
    def _factored(self) -> Callable[[Floats], Floats]:
        size = self.chances.shape[0]
        if self.method == "dense":
            chances = self.chances
            dense = chances.toarray() if isinstance(chances, csr_array) else chances
            matrix = -self.gamma * dense
            matrix.flat[:: size + 1] += 1
            # The transpose is dominant by columns, so no row is swapped and tiny values survive.
            with warnings.catch_warnings(action="ignore", category=LinAlgWarning):
                factors, pivots = lu_factor(matrix.T, overwrite_a=True, check_finite=False)
            return lambda right: dgetrs(factors, pivots, right, trans=1)[0]
        order = np.arange(size, dtype=np.int32) if self.order is None else self.order
        place = np.empty_like(order)
        place[order] = np.arange(size)
        try:
            factored = splu(
                csc_array(self._sparse_rows.system(self.gamma, order, place), (size, size)),
                "MMD_AT_PLUS_A" if self.order is None else "NATURAL",
                diag_pivot_thresh=0,
                relax=1,
                panel_size=1,
                options={"SymmetricMode": True},
            )
        except RuntimeError:
            return lambda right: np.full(size, np.nan)
        if self.order is None:
            self.order = np.argsort(factored.perm_c).astype(np.int32)
            return lambda right: factored.solve(right, "T")
        return lambda right: factored.solve(right.take(order, axis=0), "T").take(place, axis=0)

    @cached_property
    def _sparse_rows(self) -> Rows:
        chances = self.chances
        return Rows(chances if isinstance(chances, csr_array) else csr_array(chances))

    @cached_property
    def _leak(self) -> tuple[Floats, int]:
        """What each row of γP lacks to 1, and the steps to take between two shifts."""
        ending = 1 - self.chances @ np.ones(self.chances.shape[0])
        ending[ending < 1e-14] = 0
        return 1 - self.gamma + self.gamma * ending, 4 if ending.any() else 1

    def _iterate(self, right: Floats, tolerance: float) -> tuple[Floats, float] | None:
        """Relative value iteration: x as a vector plus a constant, or None if it is too slow."""
        rows, (leak, steps) = self._sparse_rows, self._leak
        right = np.ascontiguousarray(right, np.float64)
        tolerance = max(tolerance, 2e-15 * float(np.abs(right).max()))
        bias, spare, constant = right - right.mean(), np.empty_like(right), 0.0
        first = 0.0
        for _ in range(_MOST_ITERATIONS // steps):
            constant, moved, largest = rows.relax(
                self.gamma, right, leak, constant, steps, bias, spare
            )
            if not moved > max(tolerance, 1e-15 * largest):
                return bias, constant
            first = first or moved
            if moved > 2 * first:  # The shifts overshoot where play heads for a rare end.
                bias, constant = np.zeros_like(right), 0.0
                break
        # A few slow modes, as where play may either end or go on for ever, suit a Krylov method.
        size, chances, gamma = len(right), self.chances, self.gamma
        matrix = LinearOperator((size, size), lambda x: x - gamma * (chances @ x), dtype=float)
        for _ in range(_RESTARTS):
            rest = right - constant * leak - matrix @ bias
            if (most := np.abs(rest).max()) <= max(tolerance, 2e-15 * np.abs(bias).max()):
                return bias, constant
            share = max(1e-7, 0.1 * tolerance / most)
            bias += most * bicgstab(matrix, rest / most, rtol=share, maxiter=_MOST_ITERATIONS)[0]
        self.method = "sparse"
        return None
