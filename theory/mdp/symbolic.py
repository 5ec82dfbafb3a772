"""A policy's values as ratios of integer polynomials, kept up to date as the policy changes.

The exact solver rests on these. To the checker of certificates they are only proposals.

`Paths` and `Determinants` have the same methods. Their polynomials are in u = γ/`gamma_unit`, with
rewards multiplied by `reward_unit`. States with one `number` have the same value.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import count, pairwise
from typing import Any

import numpy as np
from flint import fmpz, fmpz_mat, fmpz_poly, nmod_mat
from numpy.typing import NDArray

from theory.exact.algebraic import scale_variable
from theory.mdp.floats.graph import components, parts
from theory.mdp.floats.table import Table
from theory.mdp.model.sparse import Indices
from theory.mdp.rational import ExactMatrix

Integers = NDArray[Any]  # of exact integers, as objects
Ratio = tuple[fmpz_poly, fmpz_poly]

_UNKNOWN = -1
_DENSE_SHARE = 8  # a matrix with one entry in this many is multiplied by FLINT
_STATES_PER_STEP = 40  # a new determinant costs about one rank-one step for this many states


class Paths:
    """The values of a deterministic table, with work that follows the changes.

    Each state earns one *stream* of rewards, which ends in a cycle. Many states share a stream, and
    many pairs the same comparison of two streams. Stream 0 pays nothing.
    """

    gamma_unit = 1

    def __init__(self, table: Table) -> None:
        whole = table.model.sparse
        self._state: list[int] = table.state.tolist()
        self._target: list[int] = table.target[table.outcomes.cumsum() - 1].tolist()
        self._leaving = [range(*ends) for ends in pairwise(table.first_pair.tolist())]
        self._entering: list[list[int]] = [[] for _ in range(table.size + 1)]
        for pair, target in enumerate(self._target):
            self._entering[target].append(pair)
        rewards = whole.paid.exact(whole.paid.code[whole.first_outcome[table.pairs]].tolist())
        for pair in np.flatnonzero(table.outcomes > 1).tolist():
            rewards[pair] = table.row(pair).reward
        self.reward_unit = unit = math.lcm(*{reward.denominator for reward in rewards})
        self._reward = [reward.numerator * (unit // reward.denominator) for reward in rewards]

        self._policy = [_UNKNOWN] * table.size
        self.number = [*self._policy, 0]  # The last is for the episode's end.
        self._steps = [(0, 0)]  # each stream's first reward, and the stream that then goes on
        self._streams = {(0, 0): 0}
        self._cycles: dict[tuple[int, ...], int] = {(0,): 0}
        self._values: dict[int, Ratio] = {0: (fmpz_poly(), fmpz_poly([1]))}
        self._differences: dict[tuple[int, int], fmpz_poly] = {}

    def follow(self, pairs: Sequence[int]) -> Indices:
        """Makes the policy take these pairs. Returns those whose advantage may have changed."""
        policy, number, state_of = self._policy, self.number, self._state
        for pair in pairs:
            policy[state_of[pair]], number[state_of[pair]] = pair, _UNKNOWN
        upstream = list({state_of[pair] for pair in pairs})
        touched = set[int]()
        for state in upstream:  # The list grows as it is read.
            touched.update(self._leaving[state], self._entering[state])
            for pair in self._entering[state]:
                if policy[earlier := state_of[pair]] == pair and number[earlier] != _UNKNOWN:
                    number[earlier] = _UNKNOWN
                    upstream.append(earlier)
        for state in upstream:  # Play until a known stream or a cycle is met.
            path: dict[int, int] = {}
            while number[state] == _UNKNOWN and state not in path:
                path[state] = self._reward[policy[state]]
                state = self._target[policy[state]]
            stream = number[state]
            if stream == _UNKNOWN:
                stream = self._repeating(tuple(path.values())[list(path).index(state) :])
            for passed, reward in reversed(path.items()):
                stream = number[passed] = self._prefixed(reward, stream)
        return np.fromiter(touched, np.int64)

    def value(self, state: int) -> Ratio:
        """Its denominator is positive for 0 < γ < 1."""
        return self._value(self.number[state])

    def keys(self, pairs: list[int]) -> list[tuple[int, int, int]]:
        """Pairs with equal keys have the same advantage."""
        number, reward, target, state = self.number, self._reward, self._target, self._state
        return [(reward[pair], number[target[pair]], number[state[pair]]) for pair in pairs]

    def advantage(self, pair: int) -> fmpz_poly:
        """A polynomial in γ itself, with the sign of the pair's advantage throughout (0, 1)."""
        ((reward, onward, own),) = self.keys([pair])
        streams, passed = (self._prefixed(reward, onward), own), set()
        if streams[0] == own:
            return fmpz_poly()
        while streams not in self._differences:
            passed.add(streams)
            rewards, rest = zip(self._steps[streams[0]], self._steps[streams[1]], strict=True)
            if rewards[0] == rewards[1] and rest not in passed:
                streams = rest  # Equal first rewards only multiply the difference by γ.
                continue
            (top, bottom), (own_top, own_bottom) = map(self._value, streams)
            gain = top - own_top if bottom == own_bottom else top * own_bottom - own_top * bottom
            self._differences[streams] = gain // (gain.content() or 1)
        self._differences.update(dict.fromkeys(passed, self._differences[streams]))
        return self._differences[streams]

    def _prefixed(self, reward: int, stream: int) -> int:
        """The stream that pays the reward, and then goes on as this one."""
        number = self._streams.setdefault((reward, stream), len(self._steps))
        if number == len(self._steps):
            self._steps.append((reward, stream))
        return number

    def _repeating(self, rewards: tuple[int, ...]) -> int:
        """The stream that pays these rewards again and again."""
        if len(set(rewards)) == 1:
            rewards = rewards[:1]
        if rewards not in self._cycles:
            first = self._cycles[rewards] = len(self._steps)
            for place, reward in enumerate(rewards, 1):
                self._prefixed(reward, first + place % len(rewards))
            lap = fmpz_poly([1]).left_shift(len(rewards))
            self._values[first] = fmpz_poly(list(rewards)), 1 - lap
        return self._cycles[rewards]

    def _value(self, stream: int) -> Ratio:
        lead, rest = [], stream
        while rest not in self._values:
            reward, rest = self._steps[rest]
            lead.append(reward)
        top, bottom = self._values[rest]
        self._values[stream] = fmpz_poly(lead) * bottom + top.left_shift(len(lead)), bottom
        return self._values[stream]


class Determinants:
    """The values of any table, by Cramer's rule on each part that no transition joins to another.

    `rows[p]` has the next states of pair p, by their places in its part, and their weights. A
    chance is its weight over gamma_unit·divisor[p], and the pair earns reward[p] / divisor[p].
    Where one small denominator serves every pair it is `gamma_unit`, and the divisors are 1.
    """

    def __init__(self, table: Table) -> None:
        self.table, self._pairs = table, parts(table)
        self._states = [np.unique(table.state[pairs]) for pairs in self._pairs]
        self._part, self.place = np.zeros((2, table.size), np.int64)
        for part, states in enumerate(self._states):
            self._part[states], self.place[states] = part, np.arange(len(states))
        exact = [table.row(pair) for pair in range(len(table.state))]
        scales = [row.least_scale for row in exact]
        self.gamma_unit = math.lcm(*scales)
        if self.gamma_unit <= 64 * max(scales):
            scales = [self.gamma_unit] * len(scales)
        else:
            self.gamma_unit = 1
        self.rows = [
            (self.place[list(row.states)].tolist(), [w * scale // row.scale for w in row.weights])
            for row, scale in zip(exact, scales, strict=True)
        ]
        self.divisor: Integers = np.array(scales, object) // self.gamma_unit
        rewards = self.divisor * np.array([row.reward for row in exact], object)
        self.reward_unit = math.lcm(*(reward.denominator for reward in rewards))
        self.reward: Integers = np.array([int(r * self.reward_unit) for r in rewards], object)

        self._policy = np.zeros(table.size, np.int64)
        self.number = list(range(table.size))
        self._systems: dict[int, _System] = {}

    def follow(self, pairs: Sequence[int]) -> Indices:
        switched = self.table.state[list(pairs)]
        self._policy[switched] = pairs
        touched = [switched[:0]]
        for part in np.unique(self._part[switched]).tolist():
            states, before = self._states[part], self._systems.get(part)
            self._systems[part] = _System(self, self._policy[states], before)
            for state in states.tolist():
                self.number[state] += self.table.size
            touched.append(self._pairs[part])
        return np.concatenate(touched)

    def value(self, state: int) -> Ratio:
        system = self._systems[self._part[state]]
        return system.numerator(self.place.item(state)), system.determinant

    def keys(self, pairs: list[int]) -> list[tuple[int, int]]:
        return [(pair, self.number[self.table.state[pair]]) for pair in pairs]

    def advantage(self, pair: int) -> fmpz_poly:
        state = self.table.state[pair]
        if pair == self._policy[state]:
            return fmpz_poly()
        system = self._systems[self._part[state]]
        in_u = self.reward[pair] * system.determinant - self.row_times(pair, system.numerator)
        coefficients = in_u.coeffs()
        zeros = next((power for power, term in enumerate(coefficients) if term != 0), 0)
        in_gamma = fmpz_poly(scale_variable(coefficients[zeros:], Fraction(1, self.gamma_unit)))
        return in_gamma // (in_gamma.content() or 1)

    def row_times(self, pair: int, column: Callable[[int], fmpz_poly]) -> fmpz_poly:
        """The pair's row, as it would stand in the M of `_System`, times a column."""
        terms = (weight * column(place) for place, weight in zip(*self.rows[pair], strict=True))
        own = int(self.divisor[pair]) * column(self.place.item(self.table.state[pair]))
        return own - sum(terms, fmpz_poly()).left_shift(1)


class _System:
    """M·V = r for a policy on one part, where M = diag(divisor) − u·P has integer entries.

    So V = N/D with D = det M, which is positive on (0, 1), and N = adj(M)·r. Comparing powers of u
    in M·N = D·r gives N by a sparse recurrence, and a switch changes D by a rank-one step. Nothing
    is computed until it is asked for.
    """

    def __init__(self, owner: Determinants, policy: Indices, before: "_System | None") -> None:
        self._owner, self._policy = owner, policy
        # The latest policy whose determinant is known, and that determinant.
        self._known: tuple[Indices, fmpz_poly] | None = before._known if before else None
        self._numerators: dict[int, fmpz_poly] = {}

    def numerator(self, place: int) -> fmpz_poly:
        if place not in self._numerators:
            self._numerators[place] = fmpz_poly(self._coefficients[:, place].tolist())
        return self._numerators[place]

    @cached_property
    def _coefficients(self) -> Integers:
        reward = self._owner.reward[self._policy]
        return np.array(list(self._adjugate_times(self._policy, self.determinant, reward)))

    @cached_property
    def determinant(self) -> fmpz_poly:
        table = self._owner.table
        labels = components(table, self._policy)[table.state[self._policy]]
        policy, determinant = self._known or (self._policy, fmpz_poly([1]))
        switched = np.flatnonzero(policy != self._policy)
        if self._known and len(switched) * _STATES_PER_STEP <= np.bincount(labels).max():
            for place in switched.tolist():
                determinant = self._after_switch(policy, determinant, place)
                policy = np.where(np.arange(len(policy)) == place, self._policy, policy)
        else:
            blocks = (np.flatnonzero(labels == label).tolist() for label in np.unique(labels))
            determinant = math.prod(map(self._block_determinant, blocks), start=fmpz_poly([1]))
        self._known = self._policy, determinant
        return determinant

    def _adjugate_times(
        self, policy: Indices, determinant: fmpz_poly, vector: Integers
    ) -> Iterator[Integers]:
        """The coefficients of adj(M)·vector, from the constant up."""
        size, divisor = len(policy), self._owner.divisor[policy]
        rows = ExactMatrix([self._owner.rows[pair] for pair in policy])
        multiply: Callable[[Integers], Integers] = rows.__matmul__
        if len(rows.columns) * _DENSE_SHARE > size**2 > 100:
            dense = np.zeros((size, size), object)
            dense[np.repeat(np.arange(size), np.diff(rows.starts)), rows.columns] = rows.entries
            matrix = fmpz_mat(dense.tolist())

            def multiply(column: Integers) -> Integers:
                return np.array((matrix * fmpz_mat(size, 1, column.tolist())).entries(), object)

        support, divides = np.flatnonzero(vector), (divisor != 1).any()
        power: Integers = np.zeros(size, object)
        for degree in range(size):
            power = multiply(power)
            power[support] += vector[support] * np.array(int(determinant[degree]), object)
            if divides:
                power //= divisor
            yield power
            if degree >= determinant.degree() and not power.any():
                return

    def _after_switch(self, policy: Indices, determinant: fmpz_poly, place: int) -> fmpz_poly:
        """Expands the new determinant along the row that changes, whose cofactors stay the same."""
        unit = np.eye(1, len(policy), place, object)[0]
        cofactors = np.array(list(self._adjugate_times(policy, determinant, unit)))
        pair = self._policy.item(place)
        return self._owner.row_times(pair, lambda at: fmpz_poly(cofactors[:, at].tolist()))

    def _block_determinant(self, block: list[int]) -> fmpz_poly:
        """det M on one strongly connected block, from characteristic polynomials modulo primes."""
        owner, pairs = self._owner, self._policy[block]
        column = {place: index for index, place in enumerate(block)}
        entries = [
            (row, column[place], weight)
            for row, pair in enumerate(pairs)
            for place, weight in zip(*owner.rows[pair], strict=True)
            if place in column
        ]
        product = math.prod(owner.divisor[pairs])
        if len(block) == 1:
            return fmpz_poly([product, -sum(weight for _, _, weight in entries)])
        # No coefficient exceeds the product of the rows' absolute sums.
        bound = 2 * product * (1 + owner.gamma_unit) ** len(block)
        found, modulus = np.zeros(len(block) + 1, object), 1
        primes = (p for p in count(2**60 - 1, -2) if fmpz(p).is_prime() and product % p)
        while modulus <= bound:
            prime = next(primes)
            matrix = nmod_mat(len(block), len(block), prime)
            inverses = [pow(divisor, -1, prime) for divisor in owner.divisor[pairs]]
            for row, index, weight in entries:
                matrix[row, index] = weight * inverses[row] % prime
            residues = [int(c) for c in (matrix.charpoly() * (product % prime)).coeffs()]
            lack = np.array(residues[::-1], object) - found
            found += lack * pow(modulus, -1, prime) % prime * modulus
            modulus *= prime
        return fmpz_poly([c - modulus if 2 * c > modulus else c for c in found])
