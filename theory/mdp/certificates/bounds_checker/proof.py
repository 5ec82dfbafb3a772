"""What proposed values prove about a range of γ. All rounding is accounted for here.

The proposal is Ṽ(γ) = h(γ) + K(γ)/(1 − γ) on [a, b], with 0 ≤ a ≤ b < 1. The floats that are the
Bernstein coefficients of h and K count as exact. K is 0 unless the table is endless. For a pair p
of state s, the residual

    A_p = r_p + γ P_p Ṽ − Ṽ_s = r_p + γ P_p h − h_s − K

is a polynomial, and so lies between its least and its largest Bernstein coefficient.

Say that W ≥ 0 *covers* d if W_s ≥ d_p + b P_p W for every pair. Bellman operators are monotone
contractions, so throughout [a, b]:

1. If W covers A_p, the operator of optimal play does not raise Ṽ + W. So V* ≤ Ṽ + W.
2. If L covers −A_p on some pairs, the operator of any policy among them does not lower Ṽ − L.
   So its value is at least Ṽ − L, and it loses at most W + L.
3. If B is such an L for one policy, then V* ≥ Ṽ − B, and the advantage of p is
   Q*_p − V*_s ≤ A_p + b P_p W + B_s. Where that is negative, p is not optimal.

Rounding. Let u = 2⁻⁵³, ε the table's relative error, n the number of p's outcomes, M_s the largest
|coefficient| of h_s, and size_p = |r_p| + P_p M + M_s + max |K|. A coefficient of γh, or of h + K
raised by one degree, is a sum of two products with weights that add up to at most 1 and were
rounded at most twice. So it errs by at most 4u of its part of the size. The product with P_p adds
nu + ε of its part, in any order of summation, fused or not; the zeros of a dense row add nothing.
Two sums finish the coefficient, and a third adds the allowance: 3u of the size. That makes
((n + 7)u + ε) size_p to first order, beside the reward's own error. The factor 1.01 pays for the
higher orders and for computing the allowance, as long as (n + 8)u + ε ≤ 10⁻³.

The test of a W has n + 4 roundings, and the table's error, on b P_p W.

An operation that underflows loses at most 2⁻¹⁰²², even if it is flushed to zero, and no later
factor exceeds 1 or the largest M. A floor pays for those. After an overflow a bound is infinite
or NaN, and nothing is proved. Rounding is monotone, so a rounded sum that is strictly below a
float was below it before rounding.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from theory.mdp.model import Model
from theory.mdp.model.sparse import END, ROUNDING, SMALLEST_NORMAL, Flags, Floats, Indices

_MAX_SLACK = 1e-3
_DENSE_FROM = 0.1  # the share of nonzero chances at which a dense product is faster

# Gets a demand d, and by how much W may be too large. It returns a W that should cover d.
Proposer = Callable[[Floats, float], Floats]


class Unproved(Exception):
    """The proposal was not good enough. That says nothing about any statement."""


class Table:
    """The reachable states that have an action, and one pair for each class of exact twins.

    Both are numbered afresh. In an `endless` table each pair's exact chances sum to 1. For each
    pair, `slack` is the relative error of a sum over its outcomes, and `floor` is for underflow.
    """

    def __init__(self, model: Model) -> None:
        source = model.sparse
        live = _reachable(model) & (np.diff(source.first_pair) > 0)
        offered = np.flatnonzero(live[source.state])
        kept = np.unique(source.twin[offered])
        self.names = [model.states[state] for state in np.flatnonzero(live).tolist()]
        place, pairs = np.cumsum(live) - 1, np.searchsorted(kept, source.twin[offered])
        self.state: Indices = place[source.state[kept]]
        self.class_size = np.bincount(pairs)
        self._model, self._action = model, source.action[kept]
        self._state_number = {name: number for number, name in enumerate(self.names)}
        self._action_number = {name: number for number, name in enumerate(model.actions)}
        # One more than each pair's number. The last row and column are for unknown names.
        entries = pairs + 1, (place[source.state[offered]], source.action[offered])
        self._pair = csr_array(entries, (len(self.names) + 1, len(model.actions) + 1))
        self.reward, self.reward_error = source.reward[kept], source.reward_error[kept]
        self._rows, self._row = source.chances[kept][:, np.flatnonzero(live)], np.arange(len(kept))
        roundings = np.diff(self._rows.indptr) + 8.0
        self.slack: Floats = 1.01 * (roundings * ROUNDING + source.relative_error)
        self.floor: Floats = 8 * roundings * SMALLEST_NORMAL
        self.usable = bool((self.slack <= _MAX_SLACK).all())
        ends = (source.next_state == END) | ~live[source.next_state]
        self.endless = not live[source.state[source.outcome_pair[ends]]].any()
        self.dense = self._rows.nnz > _DENSE_FROM * len(kept) * len(self.names)
        if self.dense:
            # Many actions of such a model often lead to the same place.
            seen: dict[bytes, int] = {}
            rows = self._rows.toarray()
            same = [seen.setdefault(row.tobytes(), pair) for pair, row in enumerate(rows)]
            distinct, self._row = np.unique(same, return_inverse=True)
            self._rows = rows[distinct]

    def find(self, named: Sequence[tuple[str, str]]) -> Indices:
        """The pairs of these states and actions, with −1 where no play can choose one."""
        states = np.array([self._state_number.get(state, -1) for state, _ in named], np.intp)
        actions = np.array([self._action_number.get(action, -1) for _, action in named], np.intp)
        return np.asarray(self._pair[states, actions] - 1) if named else states

    def named(self, pair: int) -> str:
        action = self._model.actions[self._action[pair]]
        return f"action {action!r} in state {self.names[self.state[pair]]!r}"

    def expected(self, values: Floats) -> Floats:
        """For each pair, the expectation of the next state's value: for each row, if several."""
        if self.dense:
            return np.asarray((values @ self._rows.T).take(self._row, axis=-1))
        if values.ndim == 1:
            return np.asarray(self._rows @ values)
        return np.stack([self._rows @ row for row in values])

    def count(self, chosen: Flags) -> Indices:
        """For each state, how many of its pairs are chosen."""
        return np.bincount(self.state[chosen], minlength=len(self.names))


def _reachable(model: Model) -> Flags:
    """By a search from one more node, which leads to every start and also stands for the end."""
    source, extra = model.sparse, len(model.states)
    starts = [state for state, chance in model.start.items() if chance]
    onward = np.append(np.where(source.next_state == END, extra, source.next_state), starts)
    firsts = np.append(source.first_outcome[source.first_pair], len(onward))
    edges = np.ones(len(onward)), onward.astype(np.int32), firsts.astype(np.int32)
    seen = np.zeros(extra + 1, bool)
    seen[breadth_first_order(csr_array(edges, (extra + 1, extra + 1)), extra, True, False)] = True
    return seen[:extra]


def residual_bounds(
    table: Table, low: float, high: float, values: Floats, gain: Floats
) -> tuple[Floats, Floats]:
    """Bounds on each A_p, from below and above. Row k of `values` is coefficient k of h."""
    terms = len(values)
    if not (table.usable and 0 <= low <= high < 1 and (table.endless or not gain.any())):
        raise Unproved
    rising = (np.arange(1, terms + 1) / terms)[:, None]
    falling = rising[::-1]
    peak = np.abs(values).max(axis=0)
    onward = np.zeros((terms + 2, values.shape[1]))
    onward[:terms] = low * falling * values
    onward[1:-1] += high * rising * values
    onward[-1] = peak
    whole = values + gain[:, None]
    here = np.zeros((terms + 1, values.shape[1]))
    here[:-1] = falling * whole
    here[1:] += rising * whole

    expected = table.expected(onward)
    coefficients = expected[:-1]
    coefficients -= here.take(table.state, axis=1)
    size = np.abs(table.reward) + expected[-1] + peak[table.state] + np.abs(gain).max()
    error = table.slack * size + 1.01 * table.reward_error + table.floor * (1 + peak.max())
    lower = coefficients.min(axis=0) + table.reward - error
    upper = coefficients.max(axis=0) + table.reward + error
    if not (np.isfinite(lower).all() and np.isfinite(upper).all()):
        raise Unproved
    return lower, upper


class Proof:
    """Bounds that hold for every γ from `low` to `high`, whatever was proposed.

    `advantage` bounds each pair's Q* − V* from above.
    """

    def __init__(
        self,
        table: Table,
        low: float,
        high: float,
        values: Floats,
        gain: Floats,
        policy: Indices,
        propose: Proposer,
    ) -> None:
        self._table, self._high, self._propose = table, high, propose
        state = table.state
        if not np.array_equal(state[policy], np.arange(len(table.names))):
            raise Unproved
        self._lower, upper = residual_bounds(table, low, high, values, gain)
        self._above, ahead = self._cover(upper)
        demand = np.full(len(state), -np.inf)
        demand[policy] = -self._lower[policy]
        below, _ = self._cover(demand)
        self.advantage: Floats = _up(upper + _up(ahead + below[state]))

    def loss(self, allowed: Flags, negligible: float = 0.0) -> float:
        """A bound on what any policy of the allowed pairs loses in any state."""
        below, _ = self._cover(np.where(allowed, -self._lower, -np.inf), negligible)
        return float(_up(self._above + below).max())

    def _cover(self, demand: Floats, negligible: float = 0.0) -> tuple[Floats, Floats]:
        """A W that covers the demand, and bounds from above on each b P_p W."""
        table, width = self._table, self._propose(demand, negligible)
        if not (np.isfinite(width).all() and (width >= 0).all()):
            raise Unproved
        ahead = self._high * table.expected(width) * (1 + table.slack)
        ahead += table.floor * (1 + width.max())
        if not (demand + ahead < width[table.state]).all():
            raise Unproved
        return width, ahead


def _up(rounded: Floats) -> Floats:
    """At least the exact sum that was rounded to this. A sum in the subnormal range is exact."""
    return rounded + np.abs(rounded) * (4 * ROUNDING)
