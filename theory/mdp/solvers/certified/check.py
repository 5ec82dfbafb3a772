"""Proves, from any guess at the values on a piece a ≤ γ ≤ b < 1, which actions cannot be optimal.

The guess is Ṽ = H, or Ṽ = H + K/(1 − γ) in a table that never ends. H (one for each state) and K
are polynomials in γ, given by Bernstein coefficients on [a, b], which count as exact. For a pair p
of state s, the guess's advantage r_p + γP_pṼ − Ṽ_s is the polynomial

    A_p = r_p + γP_pH − H_s − K,

and it lies between its least and its largest Bernstein coefficient: l_p ≤ A_p ≤ u_p.

**Theorem.** Say that W ≥ 0 *covers* d on some pairs if W_s ≥ d_p + b·P_pW for each of them. Let W⁺
cover u on all pairs, and W⁻ cover −l on those of one policy. Then throughout the piece:

1. Ṽ − W⁻ ≤ V* ≤ Ṽ + W⁺.
2. If A_p + b·P_pW⁺ + W⁻_s < 0, then p is not optimal.
3. If L covers −l on some pairs, no policy among them loses more than W⁺_s + L_s in s. The constant
   max(0, −l)/(1 − b), over those pairs, is always such an L.

*Proof.* Backups are monotone contractions, and γ ≤ b. No backup raises Ṽ + W⁺, so V* is below it.
The policy's backup does not lower Ṽ − W⁻, so its value is above that, and V* too. Then
Q*_p − V*_s ≤ r_p + γP_p(Ṽ + W⁺) − Ṽ_s + W⁻_s, which gives 2. L is to 3 what W⁻ is to 1. ∎

W⁺ pays for the switches inside the piece, and W⁻ only for the errors of the guess.

**Rounding.** Let ε = 2⁻⁵³, let p have n outcomes, and let δ be the table's relative error. A
coefficient of A_p is a sum of terms, of which each passes through at most n + 6 roundings, in
whatever order the sums are taken: n in P_pH, two in a weight of the product with γ, two in that
product (which mixes two coefficients; adding 0 is exact), and two in the last sums. With |·| for
the largest coefficient once every term is made positive, it is therefore off by at most

    e_p = ρ_p·(|r_p| + |P_pH| + |H_s| + |K|) + 1.01·(the error of r_p) + 10⁻³⁰⁰·(1 + max |H|),

where ρ_p = 1.01·((n + 8)ε + δ). One more rounding adds e_p. The factor 1.01 pays for terms of
second order and for rounding in e_p itself, since nε and δ are below 10⁻⁶. The last term pays for
underflow, in products and in the chances. `Table.needed` pads the test of a W in the same way.
Nothing overflows, since a guess or a W is refused unless it is below 10²⁹⁰, which refuses NaN too.

The coefficients on a part of the piece come from de Casteljau's rule. For degree m and coefficients
up to M in size, its 2m steps each add at most 4εM. Each end of the part is placed to within 8ε of
the piece's width, which moves a coefficient by at most 16mεM. So 48(m + 1)εM covers it all.
Near an end of the piece, l may instead come from the value at that end and the slope, which is at
most m times the spread of the coefficients; m + 1 pays for rounding.
"""

import numpy as np

from theory.mdp.floats.series import Guess
from theory.mdp.floats.table import UNDERFLOW, Table
from theory.mdp.model.sparse import ROUNDING, Flags, Floats

# Claims leave this much room for rounding, so that a checker with another guess can prove them.
MARGIN = 16
HUGE = 1e290


class Unproved(Exception):
    """The guess, or a W, is of no use."""


class Advantages:
    """Each pair's A_p. Its coefficients, from `bottom` to `top`, are off by at most `error`.

    That bound is made `room` times as large as it need be. With `keep`, each pair has a column of
    `coefficients`.
    """

    def __init__(self, table: Table, guess: Guess, *, room: float = 1, keep: bool = False) -> None:
        self.table, self.guess, pairs = table, guess, len(table.pairs)
        values, level = guess.values, guess.level
        size = float(np.maximum(values.max(), -values.min()))
        if not (
            0 <= guess.start <= guess.end < 1
            and size + np.abs(level).max() + table.largest_reward < HUGE
            and (table.endless or not level.any())
            and np.array_equal(table.state[guess.policy], np.arange(table.size))
        ):
            raise Unproved
        rows, onward = table.factored(values)
        sizes = values if onward is values else table.factored(np.abs(values))[1]
        found, self.coefficients = np.empty((3, pairs)), np.empty((len(level) + 1, pairs * keep))
        rows.enclose(
            table.first_pair, table.reward, onward, sizes, values, level, guess.start, guess.end,
            found, self.coefficients if keep else None,
        )  # fmt: skip
        self.top, self.bottom, self.error = found
        self.error *= table.rounding
        self.error += 1.01 * table.reward_error + UNDERFLOW * (1 + size)
        self.error *= room
        self.upper = self.top + self.error  # u_p
        self.shortfall = self.error - self.bottom  # −l_p
        self.own_shortfall = np.full(pairs, -np.inf)  # −l_p, on the policy's pairs alone
        self.own_shortfall[guess.policy] = self.shortfall[guess.policy]

    def require_cover(self, demand: Floats, width: Floats) -> None:
        """Proves that W covers d, on the pairs where that is not −∞."""
        bounded = width.min() >= 0 and width.max() < HUGE and demand.max() < HUGE
        if not (bounded and (self.table.needed(demand, width, self.guess.end) <= width).all()):
            raise Unproved


class Proof:
    """What W⁺ and W⁻, `above` and `below`, show on the whole piece.

    `slack` is at least e_p + b·P_pW⁺ + W⁻_s. A pair is `possible` unless it is ruled out with
    `margin` times that, and `room` ≥ 0, to spare.
    """

    def __init__(
        self, advantages: Advantages, above: Floats, below: Floats, margin: float, room: float = 0
    ) -> None:
        advantages.require_cover(advantages.upper, above)
        advantages.require_cover(advantages.own_shortfall, below)
        self.advantages, self.above, self.below = advantages, above, below
        table, guess = advantages.table, advantages.guess
        slack = guess.end * table.expected(above) + UNDERFLOW * (1 + above.max())
        self.slack = 1.01 * (slack + advantages.error + below[table.state])
        self.possible: Flags = ~(advantages.top + margin * self.slack < -room)

    def loss(self, demand: Floats, width: Floats) -> float:
        """The most that a policy loses, by this L, if `demand` is at least −l on its pairs."""
        self.advantages.require_cover(demand, width)
        return 1.01 * float((self.above + width).max())

    def largest_value(self) -> float:
        """At every γ of the piece, some state's optimal value is at least this in size."""
        guess, found = self.advantages.guess, 0.0
        levels = guess.level[:, None] / (1 - np.array([guess.start, guess.end]))
        least, most = float(levels.min()), float(levels.max())
        for state in (guess.values[:, 0].argmax(), guess.values[:, 0].argmin()):
            values = guess.values[state]
            error = 16 * ROUNDING * (np.abs(values).max() + np.abs(levels).max()) + UNDERFLOW
            positive = values.min() + least - error - 1.01 * self.below[state]
            negative = values.max() + most + error + 1.01 * self.above[state]
            found = max(found, float(positive), -float(negative))
        return found


class Parts:
    """What a proof shows on each *cell*, the closed span between two neighbouring `cuts`.

    The cuts ascend, within the piece. The proof's advantages must have kept their coefficients.
    """

    def __init__(self, proof: Proof, cuts: Floats) -> None:
        advantages, slack = proof.advantages, proof.slack
        guess, error = advantages.guess, advantages.error
        self.proof, self.cuts = proof, cuts
        # Only a pair that is possible somewhere and not everywhere needs a closer look.
        self._varies = np.flatnonzero(proof.possible & (advantages.bottom + MARGIN * slack < 0))
        whole = advantages.coefficients[:, self._varies]
        parts = on_cells(whole, (cuts - guess.start) / (guess.end - guess.start))
        cutting = 48 * len(whole) * ROUNDING * np.abs(whole).max(axis=0) + UNDERFLOW
        self.in_cell = ~(parts.max(axis=0) + MARGIN * (slack[self._varies] + cutting) < 0)
        self._cell_shortfall = error[self._varies] + cutting - parts.min(axis=0)

    def possible(self, cells: slice) -> Flags:
        """The pairs that may be optimal somewhere in these cells."""
        possible = self.proof.possible.copy()
        possible[self._varies] = self.in_cell[cells].any(axis=0)
        return possible

    def shortfall(self, cells: slice) -> Floats:
        """For each pair, a d ≥ 0 for which A_p ≥ −d in these cells."""
        advantages, guess = self.proof.advantages, self.proof.advantages.guess
        coefficients, cuts = advantages.coefficients, self.cuts
        slope = len(coefficients) * (advantages.top - advantages.bottom)
        width = guess.end - guess.start
        reach = (
            (cuts[1:][cells][-1] - guess.start) / width,
            (guess.end - cuts[:-1][cells][0]) / width,
        )
        from_start = np.maximum(-coefficients[0], 0) + slope * reach[0]
        from_end = np.maximum(-coefficients[-1], 0) + slope * reach[1]
        shortfall = np.minimum(-advantages.bottom, np.minimum(from_start, from_end))
        shortfall += advantages.error
        shortfall[self._varies] = self._cell_shortfall[cells].max(axis=0)
        return np.asarray(1.01 * np.maximum(shortfall, 0))

    def losses(self, cells: slice) -> Floats:
        """In these cells, no policy loses more than the largest of its pairs' numbers."""
        horizon = 1 / (1 - self.proof.advantages.guess.end)
        return np.asarray(1.01 * (self.proof.above.max() + self.shortfall(cells) * horizon))


def on_cells(coefficients: Floats, cuts: Floats) -> Floats:
    """Coefficients by (term, cell, polynomial), on the cells between ascending cuts in [0, 1]."""
    parts = np.repeat(coefficients[:, None, :], len(cuts) - 1, axis=1)
    if parts.size:
        end = cuts[1:, None]
        start = cuts[:-1, None] / end
        for step in range(1, len(parts)):
            parts[step:] = (1 - end) * parts[step - 1 : -1] + end * parts[step:]
        for step in range(len(parts) - 1, 0, -1):
            parts[:step] = (1 - start) * parts[:step] + start * parts[1 : step + 1]
    return parts
