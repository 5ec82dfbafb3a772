"""A model's table, kept in arrays: floats of known error, and fractions when they are asked for."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from numpy.typing import NDArray

from theory.mdp.model import Transition

if TYPE_CHECKING:
    from flint import fmpq
    from scipy.sparse import csr_array

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

END = -1  # the next state of an outcome that ends the episode
ROUNDING = 2.0**-53  # the most that one rounding changes a float, relative to its size
SMALLEST_NORMAL = 2.0**-1022  # Below this, floats have fewer digits.
_OUTCOMES_KEPT = 700_000
Moves = Mapping[int, tuple[Transition, ...]]


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column of exact numbers, of which entry i is the number `code[i]`.

    Number c is `fractions[c]` if it is there, and otherwise the decimal that `nearest[c]` prints
    as. Either way, `nearest[c]` is the float that is nearest to it.
    """

    code: Indices
    nearest: Floats
    fractions: Mapping[int, Fraction]

    @classmethod
    def of(cls, numbers: Iterable[Fraction]) -> "Numbers":
        codes: dict[tuple[int, int], int] = {}
        code = [codes.setdefault(number.as_integer_ratio(), len(codes)) for number in numbers]
        distinct = [Fraction(*ratio) for ratio in codes]
        nearest = np.array(list(map(nearest_float, distinct)), float)
        return cls(np.array(code, np.int64), nearest, dict(enumerate(distinct)))

    def exact(self, codes: Sequence[int]) -> list[Fraction]:
        known = self.fractions
        return [known[c] if c in known else _printed(self.nearest.item(c)) for c in codes]

    def floats(self) -> Floats:
        return self.nearest[self.code]

    def is_zero(self) -> Flags:
        """Which entries are exactly 0. A tiny number has the float 0 too."""
        zero = self.nearest == 0
        zero[zero] = [not self.fractions.get(code) for code in np.flatnonzero(zero).tolist()]
        return np.asarray(zero[self.code])

    def at(self, places: NDArray[Any]) -> "Numbers":
        return Numbers(self.code[places], self.nearest, self.fractions)

    def __neg__(self) -> "Numbers":
        return Numbers(self.code, 0.0 - self.nearest, {c: -n for c, n in self.fractions.items()})

    def defining_bytes(self) -> Iterator[bytes]:
        """The entries' values. Certificates rest on these bytes, so the codes play no part."""
        used = np.bincount(self.code, minlength=len(self.nearest)) > 0
        unprinted = {
            code: number
            for code, number in self.fractions.items()
            if used[code]
            and not (math.isfinite(near := self.nearest.item(code)) and number == _printed(near))
        }
        ranks = {number: rank for rank, number in enumerate(sorted(set(unprinted.values())), 1)}
        rank_of_code = np.zeros(len(self.nearest), "<i8")
        rank_of_code[list(unprinted)] = [ranks[number] for number in unprinted.values()]
        yield (self.floats() + 0.0).astype("<f8").tobytes()  # Adding 0 makes −0 into 0.
        yield rank_of_code[self.code].tobytes()
        yield "".join(f"{n.numerator:x}/{n.denominator:x};" for n in ranks).encode()


@lru_cache(maxsize=2**16)
def _printed(value: float) -> Fraction:
    return Fraction(Decimal(repr(value)))


def distribution_sums(weights: Floats, first_outcome: Indices) -> Floats:
    """Each pair's sum, within two roundings if it is near 1, however many its outcomes are."""
    coarse = np.rint(weights * 2.0**48) * 2.0**-48  # These add up with no rounding.
    starts = first_outcome[:-1]
    return np.add.reduceat(coarse, starts) + np.add.reduceat(weights - coarse, starts)


def nearest_float(number: "Fraction | fmpq") -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def exact_sum(numbers: Sequence[Fraction]) -> Fraction:
    # Adding fractions one by one would take a gcd each time.
    bottom = math.lcm(*[number.denominator for number in numbers])
    return Fraction(sum(n.numerator * (bottom // n.denominator) for n in numbers), bottom)


@dataclass(frozen=True, eq=False, repr=False)
class SparseTable(Sequence[Moves]):
    """A *pair* is a state with one of its available actions. Pairs are in the order of states.

    Pair p is `state[p]` and `action[p]`. Its outcomes are those from `first_outcome[p]` up to
    `first_outcome[p + 1]`. Each `arrives` in a state or at END, may be one that `ends` the episode,
    and is `paid` a reward. Its chance is its `weight`, which is positive. In a `scaled` table that
    is divided by the sum of its pair's weights, which is near 1.

    Each float is near its fraction, as `relative_error` and `reward_error` say, so a tiny
    probability may be 0.0 and a huge reward infinite. As a sequence, this is `Model.transitions`.
    The arrays are shared by all users of the model: do not write to them.
    """

    first_pair: Indices
    action: Indices
    first_outcome: Indices
    arrives: Indices
    ends: Flags
    weight: Numbers
    paid: Numbers
    scaled: bool = False
    _kept: dict[int, tuple[Transition, ...]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, transitions: Sequence[Moves]) -> "SparseTable":
        """The table of transitions that were written out, without outcomes of chance 0."""
        if isinstance(transitions, SparseTable):
            return transitions
        rows = [
            [outcome for outcome in row if outcome.probability]
            for moves in transitions
            for row in moves.values()
        ]
        outcomes = [outcome for row in rows for outcome in row]
        places = (arrives if to is None else to for _, to, _, arrives in outcomes)
        return cls(
            np.cumsum([0, *map(len, transitions)]),
            np.array([action for moves in transitions for action in moves], np.int64),
            np.cumsum([0, *map(len, rows)]),
            np.array([END if place is None else place for place in places], np.int64),
            np.array([outcome.next_state is None for outcome in outcomes], bool),
            Numbers.of(outcome.probability for outcome in outcomes),
            Numbers.of(outcome.reward for outcome in outcomes),
        )

    def __len__(self) -> int:
        return len(self.first_pair) - 1

    @overload
    def __getitem__(self, state: int) -> Moves: ...
    @overload
    def __getitem__(self, state: slice) -> Sequence[Moves]: ...
    def __getitem__(self, state: int | slice) -> Moves | Sequence[Moves]:
        if isinstance(state, slice):
            return tuple(map(self.__getitem__, range(len(self))[state]))
        state = range(len(self))[state]
        first, last = self.first_pair[state : state + 2].tolist()
        actions = self.action[first:last].tolist()
        return _LazyMoves(self, dict(zip(actions, range(first, last), strict=True)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, SparseTable | tuple):
            return NotImplemented
        if isinstance(other, SparseTable):
            if self is other or all(
                map(bytes.__eq__, self.defining_bytes(), other.defining_bytes())
            ):
                return True
            if not np.array_equal(np.sort(self.paid.floats()), np.sort(other.paid.floats())):
                return False
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<table of {len(self):,} states and {len(self.arrives):,} outcomes>"

    def defining_bytes(self) -> Iterator[bytes]:
        """All that the fractions are made from. Certificates rest on these bytes."""
        for array in (self.first_pair, self.action, self.first_outcome, self.arrives, self.ends):
            yield array.astype("<i8").tobytes()
        yield from self.weight.defining_bytes()
        yield from self.paid.defining_bytes()

    def pair(self, state: int, action: int) -> int:
        first, last = self.first_pair[state : state + 2]
        return int(first) + int(self.action[first:last].tolist().index(action))

    def outcomes(self, pair: int) -> tuple[Transition, ...]:
        """The pair's outcomes in fractions."""
        if (row := self._kept.get(pair)) is None:
            if len(self._kept) * len(self.arrives) > _OUTCOMES_KEPT * len(self.action):
                self._kept.clear()
            row = self._kept[pair] = self._make(pair)
        return row

    def _make(self, pair: int) -> tuple[Transition, ...]:
        span = self._span(pair)
        chances = self.weight.exact(self.weight.code[span].tolist())
        if self.scaled and (total := exact_sum(chances)) != 1:
            chances = [chance / total for chance in chances]
        rewards = self.paid.exact(self.paid.code[span].tolist())
        places, endings = self.arrives[span].tolist(), self.ends[span].tolist()
        return tuple(
            Transition(chance, None, reward, None if to == END else to)
            if ends
            else Transition(chance, to, reward)
            for chance, to, reward, ends in zip(chances, places, rewards, endings, strict=True)
        )

    def _span(self, pair: int) -> slice:
        return slice(*self.first_outcome[pair : pair + 2].tolist())

    @cached_property
    def state(self) -> Indices:
        return np.repeat(np.arange(len(self)), np.diff(self.first_pair))

    @cached_property
    def next_state(self) -> Indices:
        """The state in which play goes on after each outcome, or END."""
        return np.where(self.ends, END, self.arrives) if self.ends.any() else self.arrives

    @cached_property
    def outcome_pair(self) -> Indices:
        """The pair to which each outcome belongs."""
        return np.repeat(np.arange(len(self.action)), np.diff(self.first_outcome))

    @cached_property
    def probability(self) -> Floats:
        weights = self.weight.floats()
        if not self.scaled:
            return weights
        sums = distribution_sums(weights, self.first_outcome)
        return weights / np.repeat(sums, np.diff(self.first_outcome))

    @cached_property
    def chances(self) -> "csr_array":
        """The chance of each next state, in a row for each pair. It lacks the chance of ending."""
        from scipy.sparse import csr_array  # Loading a model does without SciPy.

        on = ~self.ends
        firsts = np.append(0, np.cumsum(on, dtype=np.int32))[self.first_outcome].astype(np.int32)
        entries = self.probability[on], self.arrives[on].astype(np.int32), firsts
        chances = csr_array(entries, (len(self.action), len(self)))
        chances.sum_duplicates()
        return chances

    @cached_property
    def relative_error(self) -> float:
        """A bound on |float − exact| / exact, for each entry of `probability` and of `chances`."""
        if (self.probability < SMALLEST_NORMAL).any():
            return 1.0
        repeats = np.diff(self.first_outcome) - np.diff(self.chances.indptr)
        roundings = 6 if self.scaled else 1
        return 1.01 * ROUNDING * (roundings + int(repeats.max(initial=0)))

    @property
    def reward(self) -> Floats:
        """Each pair's expected reward."""
        return self._reward_and_error[0]

    @property
    def reward_error(self) -> Floats:
        """For each pair, a bound on |float − exact| of `reward`."""
        return self._reward_and_error[1]

    @cached_property
    def _reward_and_error(self) -> tuple[Floats, Floats]:
        starts, paid = self.first_outcome[:-1], self.outcome_rewards()
        sure = np.minimum.reduceat(paid, starts) == np.maximum.reduceat(paid, starts)
        with np.errstate(all="ignore"):
            reward = np.where(sure, paid[starts], np.add.reduceat(self.probability * paid, starts))
            size = np.add.reduceat(self.probability * np.abs(paid), starts)
            terms = np.add.reduceat(paid != 0, starts, dtype=np.int64)
            error = 1.01 * ROUNDING * np.where(sure, np.abs(reward), (terms + 8) * size)
            # A tiny probability has few digits, and a huge reward magnifies that.
            error += SMALLEST_NORMAL * (1 + np.add.reduceat(np.abs(paid) * 2.0**-48, starts))
        for pair in np.flatnonzero(~np.isfinite(error + np.abs(reward) / 2)).tolist():
            reward[pair] = nearest_float(expected_reward(self.outcomes(pair)))
            error[pair] = abs(reward[pair]) * ROUNDING + SMALLEST_NORMAL
        return reward, error

    def outcome_rewards(self) -> Floats:
        return self.paid.floats()

    def largest_reward(self) -> Fraction:
        """The largest size of any outcome's reward."""
        size = np.abs(self.outcome_rewards())
        largest = np.unique(self.paid.code[size == size.max(initial=0)])
        return max(map(abs, self.paid.exact(largest.tolist())), default=Fraction(0))

    @cached_property
    def pays(self) -> Flags:
        """Whether each pair's exact expected reward is other than 0, which a float may hide."""
        pays = np.abs(self.reward) > self.reward_error
        has_rewards = np.logical_or.reduceat(~self.paid.is_zero(), self.first_outcome[:-1])
        for pair in np.flatnonzero(~pays & has_rewards).tolist():
            pays[pair] = expected_reward(self.outcomes(pair)) != 0
        return pays

    @cached_property
    def twin(self) -> Indices:
        """For each pair, the first of its state with the very same chances and expected reward."""
        twin = np.arange(len(self.action))
        for group in self._lookalikes():
            as_listed: dict[object, int] = {}
            for pair in group:
                twin[pair] = as_listed.setdefault(self._listing(pair), pair)
            if len(as_listed) > 1:
                by_effect: dict[object, int] = {}
                for pair in as_listed.values():
                    twin[pair] = by_effect.setdefault(_effect(self.outcomes(pair)), pair)
        return twin[twin]

    def _lookalikes(self) -> list[list[int]]:
        """Groups of pairs of one state that the floats can hardly tell apart, each in order."""
        mark = self.chances @ np.random.default_rng(0).random(len(self))
        order = np.lexsort((mark, self.state))
        apart = (np.diff(self.state[order]) > 0) | (np.diff(mark[order]) > 1e-8)
        group = np.append(0, np.cumsum(apart))
        slack = np.maximum.reduceat(self.reward_error[order], np.flatnonzero(np.append(1, apart)))
        order = order[np.lexsort((self.reward[order], group))]
        with np.errstate(all="ignore"):
            apart |= np.diff(self.reward[order]) > 8 * slack[group[1:]]
        edges = np.flatnonzero(np.concatenate([[True], apart, [True]]))
        several = np.flatnonzero(np.diff(edges) > 1)
        return [sorted(order[edges[i] : edges[i + 1]].tolist()) for i in several.tolist()]

    def _listing(self, pair: int) -> bytes:
        """Equal only for pairs with the same list of outcomes."""
        span, columns = self._span(pair), (self.next_state, self.weight.code, self.paid.code)
        return b"".join(column[span].tobytes() for column in columns)


class _LazyMoves(Moves):
    """One state's actions. Listing them makes no fractions."""

    def __init__(self, table: SparseTable, pairs: dict[int, int]) -> None:
        self._table, self._pairs = table, pairs

    def __getitem__(self, action: int) -> tuple[Transition, ...]:
        return self._table.outcomes(self._pairs[action])

    def __contains__(self, action: object) -> bool:
        return action in self._pairs

    def __iter__(self) -> Iterator[int]:
        return iter(self._pairs)

    def __len__(self) -> int:
        return len(self._pairs)

    def __repr__(self) -> str:
        return repr(dict(self))


def _effect(outcomes: Sequence[Transition]) -> object:
    """The expected reward and the chance of each next state, which are all that values rest on."""
    chances: dict[int, Fraction] = {}
    for chance, to, _, _ in outcomes:
        if to is not None:
            chances[to] = chances[to] + chance if to in chances else chance
    onward = sorted((to, p.numerator, p.denominator) for to, p in chances.items())
    return expected_reward(outcomes).as_integer_ratio(), *onward


def expected_reward(outcomes: Sequence[Transition]) -> Fraction:
    # Adding fractions one by one would take a gcd each time.
    tops = [o.probability.numerator * o.reward.numerator for o in outcomes]
    bottoms = [o.probability.denominator * o.reward.denominator for o in outcomes]
    bottom = math.lcm(*bottoms)
    top = sum(part * (bottom // under) for part, under in zip(tops, bottoms, strict=True))
    return Fraction(top, bottom)
