"""A model's reachable states, split into parts that no transition joins, in integers."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from theory.errors import InputError
from theory.mdp.model import Model, Transition
from theory.mdp.regions import reached

MAX_STATES = 3_000
MAX_BITS = 2**35  # states³ × the bits of a denominator, which bounds the size of the numerators

Integers = NDArray[Any]  # of exact integers, as objects
Policy = NDArray[np.int64]  # a pair for each state
_Law = tuple[tuple[int, Fraction], ...]


class Rows:
    """A sparse integer matrix, for exact products. Every row holds at least one entry."""

    def __init__(self, rows: Sequence[tuple[Sequence[int], Sequence[int]]]) -> None:
        self.rows = rows
        self.columns = np.array([column for columns, _ in rows for column in columns])
        self.weights = np.array([weight for _, weights in rows for weight in weights], object)
        self.starts = np.cumsum([0, *(len(columns) for columns, _ in rows)])

    def __matmul__(self, other: Integers) -> Integers:
        weights = self.weights if other.ndim == 1 else self.weights[:, None]
        return np.add.reduceat(weights * other[self.columns], self.starts[:-1])

    def pattern(self) -> csr_array:
        """Where the entries of a square matrix are."""
        return csr_array(
            (np.ones(len(self.columns)), self.columns, self.starts), (len(self.rows),) * 2
        )

    def floats(self, divisors: Sequence[int], width: int) -> csr_array:
        data = self.weights / np.repeat(np.array(divisors, object), np.diff(self.starts))
        return csr_array((data.astype(float), self.columns, self.starts), (len(self.rows), width))


@dataclass(frozen=True, eq=False, kw_only=True)
class Part:
    """A *pair* is a state with those of its actions that agree in expected reward and next states.

    Pair p leads to each state with chance laws[law[p]] / (common·divisor[p]), and earns a fixed
    positive multiple of reward[p] / divisor[p]. Where one small denominator serves every pair it is
    `common`, and the divisors are 1. Pairs are in the order of their states.
    """

    states: tuple[int, ...]
    owner: NDArray[np.int64]
    actions: tuple[frozenset[int], ...]
    law: NDArray[np.int64]
    laws: Rows
    law_divisor: Integers
    reward: Integers
    common: int

    @cached_property
    def divisor(self) -> Integers:
        return self.law_divisor[self.law]

    @cached_property
    def first_pairs(self) -> NDArray[np.int64]:
        return np.searchsorted(self.owner, np.arange(len(self.states)))

    @cached_property
    def chances(self) -> csr_array:
        """The laws in floats, for proposals."""
        return self.laws.floats(list(self.law_divisor * self.common), len(self.states))

    @cached_property
    def reward_bits(self) -> int:
        return int(max(abs(self.reward) // self.divisor)).bit_length()

    @cached_property
    def float_reward(self) -> NDArray[np.float64]:
        """In units of 2^reward_bits, so that no float overflows."""
        return np.asarray(self.reward / (self.divisor * 2**self.reward_bits), float)

    def rows_of(self, policy: Policy) -> Rows:
        return Rows([self.laws.rows[law] for law in self.law[policy]])


def split(model: Model) -> list[Part]:
    live = sorted(state for state in reached(model) if model.transitions[state])
    place = {state: index for index, state in enumerate(live)}
    links = {
        (place[state], place[outcome.next_state])
        for state in live
        for outcomes in model.transitions[state].values()
        for outcome in outcomes
        if outcome.next_state in place
    }
    ends = np.array(sorted(links), np.int64).reshape(-1, 2).T
    graph = csr_array((np.ones(len(links)), tuple(ends)), (len(live), len(live)))
    groups = defaultdict(list)
    for state, label in zip(live, connected_components(graph, directed=False)[1], strict=True):
        groups[label].append(state)
    largest = max(map(len, groups.values()))
    if largest > MAX_STATES:
        raise InputError(
            f"{largest:,} reachable states are connected, and exact regions take at most "
            f"{MAX_STATES:,}. A start state from which fewer can be reached may help"
        )
    return [_part(model, states) for states in groups.values()]


def _summary(outcomes: Sequence[Transition], place: Mapping[Any, int]) -> tuple[_Law, Fraction]:
    chances: dict[int, Fraction] = {}
    for outcome in outcomes:
        if (after := place.get(outcome.next_state)) is not None:
            known = chances.get(after)
            chances[after] = outcome.probability + known if known else outcome.probability
    # Adding fractions one by one would take a gcd each time.
    tops = [o.probability.numerator * o.reward.numerator for o in outcomes]
    bottoms = [o.probability.denominator * o.reward.denominator for o in outcomes]
    bottom = math.lcm(*bottoms)
    top = sum(one * (bottom // under) for one, under in zip(tops, bottoms, strict=True))
    return tuple(sorted(chances.items())), Fraction(top, bottom)


def _part(model: Model, states: list[int]) -> Part:
    place = {state: index for index, state in enumerate(states)}
    laws: dict[_Law, int] = {}
    pairs = defaultdict(set)
    for state in states:
        for action, outcomes in model.transitions[state].items():
            law, reward = _summary(outcomes, place)
            pairs[place[state], laws.setdefault(law, len(laws)), reward].add(action)
    denominators = [math.lcm(*(chance.denominator for _, chance in law)) for law in laws]
    common = math.lcm(*denominators)
    if common <= 64 * max(denominators):
        denominators = [common] * len(laws)
    else:
        common = 1
    bits = max(denominators).bit_length()
    if len(states) ** 3 * bits > MAX_BITS:
        raise InputError(
            f"{len(states):,} connected states with probabilities of {bits}"
            " binary digits are past the limit for exact regions. Round the probabilities"
        )
    rows = [
        ([after for after, _ in law] or [0], [int(chance * scale) for _, chance in law] or [0])
        for law, scale in zip(laws, denominators, strict=True)
    ]
    rewards = [reward * (denominators[law] // common) for _, law, reward in pairs]
    unit = math.lcm(*(reward.denominator for reward in rewards))
    return Part(
        states=tuple(states),
        owner=np.array([owner for owner, _, _ in pairs]),
        actions=tuple(map(frozenset, pairs.values())),
        law=np.array([law for _, law, _ in pairs]),
        laws=Rows(rows),
        law_divisor=np.array([scale // common for scale in denominators], object),
        reward=np.array([int(reward * unit) for reward in rewards], object),
        common=common,
    )
