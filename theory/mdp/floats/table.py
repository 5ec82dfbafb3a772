"""A model restricted to some states and pairs: in floats and, a pair at a time, in integers."""

import math
from copy import copy
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

from theory.mdp.floats._kernels import Rows
from theory.mdp.floats.linear import ALWAYS_DENSE, Equations, Method, method_for, topological_order
from theory.mdp.model import Model
from theory.mdp.model.sparse import END, ROUNDING, Flags, Floats, Indices, expected_reward

UNDERFLOW = 1e-300  # more than all that one row can lose below the smallest normal float
_SIMILAR = 0.1  # the share of states in which two similar policies differ
_MOST_DENSE_ENTRIES = 20_000_000


class Row(NamedTuple):
    """A pair, exactly. It leads to `states[i]` with the chance `weights[i] / scale`."""

    reward: Fraction
    scale: int
    weights: tuple[int, ...]
    states: tuple[int, ...]

    @property
    def least_scale(self) -> int:
        return self.scale // math.gcd(self.scale, *self.weights)


class Table:
    """Some `pairs` of `model.sparse`, numbered afresh in the order of the table's states.

    `place` gives each of the model's states its number here, which several may share, or END if
    a move to it ends the episode. By default each keeps its own. A state that is `stopping`, or
    has none of the pairs, gains a *stop*: a pair that ends the episode with no reward. So a policy
    is one pair for each state. If `hits` marks some of the model's outcomes, a pair's reward is its
    chance of those.

    Outcome i belongs to the pair `owner[i]`, and leads to `target[i]`, which is `size` at the end.
    Its float `chance` is within `relative_error` of the exact one, or else within 2⁻¹⁰⁷⁰.
    """

    def __init__(
        self,
        model: Model,
        pairs: Indices,
        place: Indices | None = None,
        *,
        stopping: Flags | None = None,
        hits: Flags | None = None,
    ) -> None:
        whole = model.sparse
        self.model, self.hits = model, hits
        self.place = np.arange(len(model.states)) if place is None else place
        self.size = int(self.place.max()) + 1
        states = self.place[whole.state[pairs]]
        bare = np.bincount(states, minlength=self.size) == 0
        stops = np.flatnonzero(bare if stopping is None else bare | stopping)
        states = np.append(states, stops)
        order = np.argsort(states, kind="stable")
        self.state: Indices = states[order]
        self.first_pair = np.searchsorted(self.state, np.arange(self.size + 1))
        # The model's own number for each pair. A stop is one past its last.
        self.pairs: Indices = np.append(pairs, np.full(len(stops), len(whole.state)))[order]
        self.is_stop: Flags = order >= len(pairs)

        self.outcomes: Indices = np.append(np.diff(whole.first_outcome), 0)[self.pairs]
        # If some chances underflow, the others are as near as ever.
        self.relative_error = whole.relative_error if whole.relative_error < 1 else 8 * ROUNDING
        outcomes, owner = outcomes_of(model, self.pairs[~self.is_stop])
        ending = self._targets(outcomes) == self.size
        self.ends: Flags = self.is_stop.copy()
        self.ends[np.flatnonzero(~self.is_stop)[owner[ending]]] = True

        # A pair `pays` if its exact reward is not 0, which a float may hide. It `misses` if it may
        # end the episode with none of the `hits`.
        if hits is None:
            self.pays: Flags = np.append(whole.pays, False)[self.pairs]
            self.misses = self.ends
            reward = np.append(whole.reward, 0.0)[self.pairs]
            error = np.append(whole.reward_error, 0.0)[self.pairs]
        else:
            self.pays = self.summed(hits[outcomes]) > 0
            self.misses = self.summed(ending & ~hits[outcomes]) > 0
            reward = self.summed(self.chance * hits[outcomes])
            error = self.slack * reward + UNDERFLOW
        self.reward: Floats = np.where(self.pays, reward, 0.0)
        self.reward_error: Floats = np.where(self.pays, error, 0.0)
        self._ordered: tuple[Indices, Equations] | None = None
        self._rows: dict[int, Row] = {}
        self._numbers: dict[object, tuple[Fraction, int, list[int]]] = {}

    @classmethod
    def on(cls, model: Model, pairs: Indices, states: Flags, hits: Flags | None = None) -> "Table":
        """Only these states, with those of the pairs that are theirs."""
        place = np.where(states, np.cumsum(states) - 1, END)
        return cls(model, pairs[states[model.sparse.state[pairs]]], place, hits=hits)

    def only(self, pairs: Indices | Flags, *, stopping: Flags | None = None) -> "Table":
        """The same states, with some of this table's pairs."""
        moves = self.pairs[pairs][~self.is_stop[pairs]]
        return Table(self.model, moves, self.place, stopping=stopping, hits=self.hits)

    def paying(self, reward: Floats, error: Floats) -> "Table":
        """The same moves with other rewards, which only the floats know of."""
        other = copy(self)
        other.reward, other.reward_error = reward, error
        vars(other).pop("largest_reward", None)
        return other

    # Arrays with an entry for each outcome are kept only if they are asked for.
    @cached_property
    def target(self) -> Indices:
        return self._targets(self._sources())

    @cached_property
    def chance(self) -> Floats:
        return self.model.sparse.probability[self._sources()]

    def _sources(self) -> Indices:
        return outcomes_of(self.model, self.pairs[~self.is_stop])[0]

    def _targets(self, outcomes: Indices) -> Indices:
        places = np.append(np.where(self.place == END, self.size, self.place), self.size)
        return places[self.model.sparse.next_state[outcomes]]

    @cached_property
    def owner(self) -> Indices:
        return np.repeat(np.arange(len(self.state)), self.outcomes)

    @cached_property
    def slack(self) -> Floats:
        """Twice what a backup's products, sums, γ and chances can add, relative to its terms."""
        return 2 * ((self.outcomes + 16) * ROUNDING + self.relative_error)

    @cached_property
    def endless(self) -> bool:
        return not self.ends.any()

    @property
    def has_choices(self) -> bool:
        return len(self.state) > self.size

    @cached_property
    def chances(self) -> csr_array:
        """The chance of each next state, in a row for each pair."""
        outcomes = self._sources()
        target = self._targets(outcomes).astype(np.int32)
        onward = target < self.size
        firsts = np.append(0, np.cumsum(onward))[np.append(0, self.outcomes.cumsum())]
        chance = self.model.sparse.probability[outcomes[onward]]
        entries = chance, target[onward], firsts.astype(np.int32)
        chances = csr_array(entries, (len(self.state), self.size))
        chances.sum_duplicates()
        return chances

    def summed(self, of_outcomes: Floats | Flags) -> Floats:
        """For each pair, the sum over its outcomes."""
        return np.asarray(np.bincount(self.owner, of_outcomes, len(self.state)), float)

    def may_enter(self, states: Flags) -> Flags:
        """The pairs that may lead to one of the states, however small the chance."""
        return self.summed(np.append(states, False)[self.target]) > 0

    def expected(self, values: Floats) -> Floats:
        """For each pair, the expected value of the next state. `values` has a row per state."""
        if self._dense_rows is None:
            return np.asarray(self.chances @ values)
        rows, row_of_pair = self._dense_rows
        return (rows @ values)[row_of_pair]

    def factored(self, values: Floats) -> tuple[Rows, Floats]:
        """Two factors of `expected(values)`, for a kernel. Dense rows are best left to BLAS."""
        if self._dense_rows is None or self._dense_rows[0].size > 2 * self.chances.nnz:
            return self._sparse_rows, values
        return self._choice_of_row, self._dense_rows[0] @ values

    def __getstate__(self) -> dict[str, object]:
        """Cached `Rows` cannot be pickled, so a copy makes them again."""
        return {name: value for name, value in vars(self).items() if not isinstance(value, Rows)}

    @cached_property
    def _sparse_rows(self) -> Rows:
        return Rows(self.chances)

    @cached_property
    def _choice_of_row(self) -> Rows:
        assert self._dense_rows is not None
        rows, row_of_pair = self._dense_rows
        return Rows(eye_array(len(rows), format="csr")[row_of_pair])

    @cached_property
    def rounding(self) -> Floats:
        """For each pair, the relative error of a sum over its outcomes and eight more steps."""
        return np.asarray(1.01 * ((self.outcomes + 8) * ROUNDING + self.relative_error))

    @cached_property
    def padding(self) -> float:
        return float(self.rounding.max())

    @cached_property
    def largest_reward(self) -> float:
        """At least the size of each pair's reward and its error, or else NaN."""
        return float((np.abs(self.reward) + self.reward_error).max())

    @cached_property
    def usual_spread(self) -> float:
        """How far rewards typically differ, whatever a shared offset or a few outliers may be."""
        apart = np.abs(self.reward - np.median(self.reward))
        apart = apart[apart > 1e-12 * np.abs(self.reward)]  # Less may be a residue of rounding.
        return float(np.median(apart)) if len(apart) else math.inf

    def needed(
        self, demand: Floats, width: Floats, gamma: float, worst: Indices | None = None
    ) -> Floats:
        """For each state, at least 0 and its pairs' d_p + γP_pW, if W ≥ 0 and nothing is NaN.

        `worst` gets the pair that needs most. One with d_p ≤ −max W needs nothing, and is not read.
        """
        most, needed = float(width.max()), np.empty(self.size)
        tiny, rows, onward = UNDERFLOW * (1 + most), self._sparse_rows, width
        if not most or (self.endless and width.min() == most):  # Then P_pW = W: no row is read.
            tiny, gamma = tiny + gamma * (1 + self.padding) * most, 0
        else:
            rows, onward = self.factored(width)
        rows.backup(
            self.first_pair, demand, onward, gamma, self.padding, tiny, 0, -most,
            needed, np.empty(self.size, np.int64) if worst is None else worst,
        )  # fmt: skip
        return needed

    def equations(self, policy: Indices, gamma: float) -> Equations:
        if self._dense_rows is not None:
            rows, row_of_pair = self._dense_rows
            return Equations(rows[row_of_pair[policy]], gamma, self.method)
        chances = csr_array(self._sparse_rows.chosen(policy), (self.size, self.size))
        if self.method != "sparse":
            return Equations(chances, gamma, self.method)
        # Finding an order takes longer than factoring, and one serves for every similar policy.
        order = self._topological_order
        if order is None and self._ordered is not None:
            earlier, equations = self._ordered
            order = equations.order if np.mean(earlier != policy) < _SIMILAR else None
        equations = Equations(chances, gamma, self.method, order)
        if order is None:
            self._ordered = policy.copy(), equations
        return equations

    @cached_property
    def _topological_order(self) -> NDArray[np.int32] | None:
        return topological_order(self.links)

    @property
    def links(self) -> csr_array:
        """An entry for each move from one state to another, however small its chance."""
        chances, shape = self.chances, (self.size, self.size)
        entries = np.ones(chances.nnz), chances.indices.copy(), chances.indptr[self.first_pair]
        links = csr_array(entries, shape)
        links.sum_duplicates()  # SciPy's searches need each edge once.
        return links

    def largest(self, of_pairs: NDArray[Any]) -> NDArray[Any]:
        return np.maximum.reduceat(of_pairs, self.first_pair[:-1])

    def best(self, of_pairs: NDArray[Any]) -> Indices:
        """For each state, the first pair with the largest number."""
        tops = np.flatnonzero(~(of_pairs < self.largest(of_pairs)[self.state]))
        return tops[np.searchsorted(tops, self.first_pair[:-1])]

    @cached_property
    def method(self) -> Method:
        """How to solve the equations of any policy."""
        if self.size <= ALWAYS_DENSE:
            return "dense"
        # Factors of paths and cycles stay sparse.
        if np.diff(self.chances.indptr).max() <= 1:
            return "sparse"
        # A policy that differs from state to state has the links that are typical of the model.
        typical = self.first_pair[:-1] + np.arange(self.size) % np.diff(self.first_pair)
        return method_for(self.chances[typical])

    @cached_property
    def _dense_rows(self) -> tuple[Floats, Indices] | None:
        """The distinct rows of `chances`, and each pair's place among them."""
        if self.method != "dense":
            return None
        table, places = self.chances, dict[bytes, int]()
        if len(self.state) <= ALWAYS_DENSE:
            return table.toarray(), np.arange(len(self.state))
        rows = (slice(*ends) for ends in pairwise(table.indptr.tolist()))
        keys = (table.indices[row].tobytes() + table.data[row].tobytes() for row in rows)
        row_of_pair = np.array([places.setdefault(key, len(places)) for key in keys])
        if len(places) * self.size > _MOST_DENSE_ENTRIES:
            return None
        return table[np.unique(row_of_pair, return_index=True)[1]].toarray(), row_of_pair

    def row(self, pair: int) -> Row:
        if pair not in self._rows:
            stop = self.is_stop[pair]
            self._rows[pair] = Row(Fraction(0), 1, (), ()) if stop else self._exact(pair)
        return self._rows[pair]

    def _exact(self, pair: int) -> Row:
        whole, source = self.model.sparse, self.pairs.item(pair)
        span = slice(whole.first_outcome.item(source), whole.first_outcome.item(source + 1))
        # Most pairs of a large model repeat another's numbers.
        key = whole.weight.code[span].tobytes(), whole.paid.code[span].tobytes()
        if key not in self._numbers:
            outcomes = whole.outcomes(source)
            chances = [outcome.probability for outcome in outcomes]
            scale = math.lcm(*(chance.denominator for chance in chances))
            shares = [chance.numerator * (scale // chance.denominator) for chance in chances]
            self._numbers[key] = expected_reward(outcomes), scale, shares
        reward, scale, shares = self._numbers[key]
        if self.hits is not None:
            reward = Fraction(sum(shares[hit] for hit in np.flatnonzero(self.hits[span])), scale)
        weights: dict[int, int] = {}
        for share, to in zip(shares, whole.next_state[span].tolist(), strict=True):
            if to != END and (state := self.place.item(to)) != END:
                weights[state] = weights.get(state, 0) + share
        return Row(reward, scale, tuple(weights.values()), tuple(weights))


def outcomes_of(model: Model, pairs: Indices) -> tuple[Indices, Indices]:
    """The outcomes of these pairs of the model, and each one's place in `pairs`."""
    whole = model.sparse
    firsts = whole.first_outcome[pairs]
    counts = whole.first_outcome[pairs + 1] - firsts
    owner = np.repeat(np.arange(len(pairs)), counts)
    return (firsts - np.cumsum(counts) + counts)[owner] + np.arange(len(owner)), owner


def distinct_pairs(model: Model) -> Indices:
    """One pair of each set of twins."""
    twin = model.sparse.twin
    return np.flatnonzero(twin == np.arange(len(twin)))
