"""A policy's values to any number of bits: floats propose each, and integers keep the residual.

Scale each pair's equation to integers, M_p V = b_p, and let X / 2^k stand for V. The residual
2^k b_p − M_p X stays short, and the policy's own residuals bound the error of X. A pair whose
residual is beyond that bound has an advantage of the same sign. An advantage times its scale and
the policy's determinant is an integer, so one that is proved smaller than that allows is 0.
The determinant is at most the product of the diagonal, since the matrix is an M-matrix.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from theory.mdp.floats.bounds import Errors
from theory.mdp.floats.table import UNDERFLOW
from theory.mdp.model.sparse import Flags, Floats, Indices
from theory.mdp.rational import ExactMatrix, Unsettled, Work

_BITS_A_ROUND = 44
_FEWEST_BITS_A_ROUND = 16  # With less room than this in 64 bits, long integers are quicker.
_TRIAL_ROUNDS = 100
_ROOM = 60
_MARGIN = 0.1  # bits, for the rounding of logarithms


class IterativeRefinement:
    """Refines the values of the states `among`, and with them the advantages of `pairs`.

    The policy and the pairs leave those states only for states that are worth 0. `signs` keeps
    `ceilings` up to date: for each of the pairs, a float that its advantage does not exceed.
    """

    def __init__(self, errors: Errors, among: Flags, pairs: Indices, task: str) -> None:
        table, gamma = errors.table, errors.gamma
        self._errors, self._task = errors, task
        if not math.isfinite(errors.horizon):
            raise self._out_of_reach()
        self.states = np.flatnonzero(among)
        self._own = len(self.states)
        everyone = np.append(errors.policy[self.states], pairs)
        rows = [table.row(pair) for pair in everyone.tolist()]
        scales = [row.scale * gamma.denominator for row in rows]
        paid = [row.reward * scale for row, scale in zip(rows, scales, strict=True)]
        self._unit = math.lcm(*{reward.denominator for reward in paid})
        self._residual: NDArray[Any] = np.array([int(r * self._unit) for r in paid], object)
        self._scales = np.array(scales, object)
        self._log_scales = _log2(self._scales)

        self._exact = exact = ExactMatrix(
            [
                ((state, *row.states), (scale, *(-gamma.numerator * w for w in row.weights)))
                for state, scale, row in zip(table.state[everyone], scales, rows, strict=True)
            ]
        )

        self._log_horizon = math.log2(errors.horizon)
        room = _ROOM - max(scales).bit_length() - math.ceil(self._log_horizon) - 3
        self._matrix = None
        self._gain = _BITS_A_ROUND
        if room >= _FEWEST_BITS_A_ROUND:
            self._gain = min(room, _BITS_A_ROUND)
            self._short_scales = self._scales.astype(float)
            short = exact.entries.astype(np.int64), exact.columns, exact.starts
            self._matrix = csr_array(short, (len(rows), table.size))
        limbs = 1 + max(scales).bit_length() // 256
        solving = 20 * (table.size + int(np.diff(table.chances.indptr)[errors.policy].sum()))
        per_entry = 50 * limbs if self._matrix is None else 2
        self._cost = 10_000 + solving + len(exact.entries) * per_entry
        self._bits = 0
        self.ceilings = np.full(len(pairs), np.inf)
        self._measure()

    def signs(self, work: Work, most_bits: float) -> Floats:
        """The sign of each pair's advantage, or NaN where it is still open.

        That is after `most_bits`, or some time after a pair has proved better than the policy.
        """
        own = self._own
        signs = np.full(len(self._scales) - own, np.nan)
        tie_bits = self._log_scales[:own].sum() + self._log_scales[own:] + 3
        first_accuracy, rounds = self._accuracy, 0
        if most_bits == math.inf:
            work.afford(min(tie_bits.min(), 2000) / self._gain * self._cost, self._task)
        while True:
            beyond = self._sizes[own:] > self._largest + self._log_horizon + 1 + _MARGIN
            signs[beyond] = np.where(self._residual[own:][beyond] > 0, 1, -1)
            self._residual[own:][beyond] = 0
            # If values err by E, an advantage that is beyond exceeds E/8, and no other 8E.
            error = np.exp2(-self._accuracy - math.log2(self._unit))
            self.ceilings[beyond & (signs < 0)] = -error / 8
            self.ceilings[np.isnan(signs)] = 8 * error + UNDERFLOW
            signs[np.isnan(signs) & (self._accuracy > tie_bits)] = 0
            settled = ~np.isnan(signs)
            if (signs > 0).any():
                most_bits = min(most_bits, max(2 * self._bits, 2048))
            if settled.all() or self._bits > most_bits:
                return signs
            if most_bits == math.inf and (self._bits > 4096 or rounds > _TRIAL_ROUNDS):
                # It is a tie, most likely. Near γ = 1, a round gains far fewer bits than it asks.
                left = tie_bits[~settled].max() - self._accuracy
                pace = (self._accuracy - first_accuracy) / max(rounds, 1) or self._gain
                work.afford(left / pace * self._cost, self._task)
            self._refine(work, settled)
            rounds += 1

    def values(self, work: Work, bits: int) -> tuple[list[Fraction], Fraction]:
        """The values of `states`, with so many bits of the largest right, and their error."""
        total = np.zeros(self._own, object)
        while self._largest + self._log_horizon > _log2(total).max() - bits:
            shift, correction = self._refine(work)
            correction = correction[self.states].astype(object)
            total = (total << max(shift, 0)) + (correction << max(-shift, 0))
        scale = self._unit << self._bits
        error = Fraction(0)
        if self._largest > -math.inf:
            error = Fraction(2) ** math.ceil(self._largest + self._log_horizon + _MARGIN) / scale
        return [Fraction(value, scale) for value in total], error

    @property
    def _accuracy(self) -> float:
        """Minus the logarithm of the error of X / 2^k."""
        return self._bits - self._largest - self._log_horizon

    def _measure(self) -> None:
        self._sizes = _log2(self._residual) - self._log_scales
        self._largest = float(self._sizes[: self._own].max(initial=-np.inf))

    def _refine(self, work: Work, settled: Flags | None = None) -> tuple[int, Indices]:
        """One round. X becomes 2^shift X + correction, or X + 2^−shift correction if shift < 0."""
        work.spend(self._cost, self._task)
        before, own, size = self._accuracy, self._own, math.ceil(self._largest)
        known = np.zeros(self._errors.table.size)
        if self._residual.dtype == object:
            scaled = self._residual[:own] << max(-size, 0)
            known[self.states] = scaled / (self._scales[:own] << max(size, 0))
        else:
            known[self.states] = np.ldexp(self._residual[:own] / self._short_scales[:own], -size)
        proposal = np.zeros_like(known)
        proposal[self.states] = self._errors.solve(known)[self.states]
        if not np.isfinite(proposal).all():
            raise self._out_of_reach()
        stretch = self._gain - math.frexp(np.abs(proposal).max())[1]
        correction = np.rint(np.ldexp(proposal, stretch)).astype(np.int64)
        shift = stretch - size
        self._residual = self._subtract(correction, shift)
        if settled is not None:
            self._residual[own:][settled] = 0
        self._bits += max(shift, 0)
        self._measure()
        if not self._accuracy > before + 1:
            raise self._out_of_reach()
        return shift, correction

    def _subtract(self, correction: Indices, shift: int) -> NDArray[Any]:
        if self._matrix is None:
            product = self._exact @ correction.astype(object)
        else:
            product = self._matrix @ correction
            if shift >= 0 and int(np.abs(self._residual).max()).bit_length() + shift <= _ROOM:
                return np.asarray((self._residual.astype(np.int64) << shift) - product)
        kept = self._residual.astype(object) << max(shift, 0)
        return np.asarray(kept - (product.astype(object) << max(-shift, 0)))

    def _out_of_reach(self) -> Unsettled:
        return Unsettled(
            f"cannot {self._task}: the model is too large for fractions, and play lasts too "
            "long for floats. Try a smaller `gamma`"
        )


def _log2(integers: NDArray[Any]) -> Floats:
    """The logarithm of each one's size, which is −∞ for 0."""
    if integers.dtype == object:
        return np.array([math.log2(abs(n)) if n else -math.inf for n in integers])
    return np.asarray(np.log2(np.abs(integers)))
