"""Whole columns of numbers, read by the rules of `Reading`.

Most floats stand for the decimal that they print as, and most distributions are plainly right.
Array arithmetic finds the few that may not be, and only those are read in fractions.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from itertools import count
from operator import is_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from theory.errors import InputError
from theory.formats.reading import (
    CHANCE,
    DOUBLE_NOISE,
    NOISE,
    SINGLE_NOISE,
    SUM_TOLERANCE,
    Number,
    Reading,
    is_residue,
    is_widened,
    single_number,
    through_single,
)
from theory.mdp.model.sparse import (
    Flags,
    Floats,
    Indices,
    Numbers,
    distribution_sums,
    exact_sum,
    nearest_float,
)

Refusal = Callable[[int, InputError], InputError]  # The error, with the place of an entry.
_BATCH = 30_000
_EXAMINED = 500  # the commonest chances, or the furthest sums, that are looked at in fractions


class Column(NamedTuple):
    """Entry i is `values[code[i]]`. The values are a list, or an array of doubles."""

    code: Indices
    values: Any

    @classmethod
    def of(cls, entries: Sequence[object]) -> "Column":
        """Each value once, in the order of first entries. 1, 1.0 and True stay apart."""
        codes: dict[tuple[type, object], int] = defaultdict(count().__next__)
        try:
            code = [codes[type(entry), entry] for entry in entries]
        except TypeError:  # A list or an array has no hash.
            return cls(np.arange(len(entries)), list(entries))
        return cls(np.array(code, np.int64), [entry for _, entry in codes])

    @classmethod
    def of_array(cls, vector: NDArray[Any]) -> "Column":
        if vector.dtype == object:
            return cls.of(vector.tolist())
        distinct, code = np.unique(vector, return_inverse=True)
        code = code.astype(np.int32)
        if vector.dtype == np.float64:
            return cls(code, distinct)
        if vector.dtype != np.float32:
            return cls(code, (distinct.astype(int) if vector.dtype == bool else distinct).tolist())
        decimals, doubtful = as_singles(distinct)
        values = decimals.tolist()
        for place in np.flatnonzero(doubtful & np.isfinite(distinct)).tolist():
            values[place] = single_number(distinct[place])
        return cls(code, values)

    def at(self, places: NDArray[Any]) -> "Column":
        return Column(self.code[places], self.values)

    def entries(self) -> list[Any]:
        return [self.values[code] for code in self.code.tolist()]

    def mapped(self, function: Callable[[Any], object]) -> "Column":
        if all(map(is_, results := list(map(function, self.values)), self.values)):
            return self
        return Column.of(results).at(self.code)

    def where(self, test: Callable[[Any], object]) -> Flags:
        passed = np.fromiter(map(bool, map(test, self.values)), bool, len(self.values))
        return passed[self.code]

    def holds(self, text: str) -> Flags:
        return np.asarray(self.code == (self.values.index(text) if text in self.values else -1))


def read_column(
    column: Column, read: Callable[[object], Number], refusal: Refusal, *, signed: bool
) -> tuple[Numbers, dict[int, Number]]:
    """The numbers, and by code those that were changed. Unless `signed`, `read` sees negatives."""
    values = column.values
    if not isinstance(values, np.ndarray):
        values = [value if type(value) is float else math.nan for value in values]
    nearest = np.array(values, float)
    present = np.bincount(column.code, minlength=len(nearest)) > 0
    doubtful = _may_move(nearest) | ((nearest < 0) & (not signed))
    fractions, changed = {}, {}
    for code in np.flatnonzero(present & doubtful).tolist():
        value = column.values[code]
        try:
            number = read(float(value) if isinstance(value, float) else value)
        except InputError as error:
            raise refusal(int((column.code == code).argmax()), error) from None
        fractions[code], nearest[code] = number.meant, nearest_float(number.meant)
        if number.meant != number.printed:
            changed[code] = number
    return Numbers(column.code, nearest, fractions), changed


def cleaned_distributions(
    weight: Numbers, changed: dict[int, Number], first: Indices, reading: Reading, refusal: Refusal
) -> Numbers:
    """`Reading.distribution` of the entries from each of `first` to the next. Updates `changed`."""
    code, fractions = weight.code.copy(), dict(weight.fractions)
    added: dict[Number, int] = {}
    known: dict[bytes, list[int]] = {}
    for pair in np.flatnonzero(_doubtful(weight, changed, first, reading)).tolist():
        codes = code[first[pair] : first[pair + 1]]
        if (key := codes.tobytes()) not in known:
            listed = zip(codes.tolist(), weight.exact(codes.tolist()), strict=True)
            given = [changed.get(old) or Number(exact, exact) for old, exact in listed]
            try:
                cleaned = reading.distribution(given)
            except InputError as error:
                raise refusal(first[pair], error) from None
            known[key] = [
                old
                if new.meant == before.meant
                else added.setdefault(new, len(weight.nearest) + len(added))
                for old, before, new in zip(codes.tolist(), given, cleaned, strict=True)
            ]
        codes[:] = known[key]
    fractions |= {new: number.meant for number, new in added.items()}
    changed |= {new: number for number, new in added.items() if number.meant != number.printed}
    return Numbers(code, np.append(weight.nearest, [float(n.meant) for n in added]), fractions)


def furthest_sum(weight: Numbers, first: Indices) -> tuple[int, Fraction] | None:
    """A distribution whose sum is furthest from 1 in floats, and its miss. None if all are right.

    The miss is 0 where too many sums lie within rounding of 1 to look at them all.
    """
    unsure = np.flatnonzero(~_surely_whole(weight, first))
    order = unsure[np.argsort(-_misses(weight, first)[unsure], kind="stable")]
    for pair in order[:_EXAMINED].tolist():
        total = exact_sum(weight.exact(weight.code[first[pair] : first[pair + 1]].tolist()))
        if total != 1:
            return pair, abs(total - 1)
    return (0, Fraction(0)) if len(order) > _EXAMINED else None


def _misses(weight: Numbers, first: Indices) -> Floats:
    with np.errstate(all="ignore"):
        return np.abs(distribution_sums(weight.floats(), first) - 1)


def _surely_whole(weight: Numbers, first: Indices) -> Flags:
    """Which distributions sum to exactly 1 over a denominator that the commonest chances share."""
    counts = np.bincount(weight.code).clip(max=2**15 - 1).astype(np.int16)  # which sort quickly
    common = np.argsort(-counts, kind="stable")[: min(_EXAMINED, np.count_nonzero(counts))].tolist()
    bottom, shares = 1, np.full(len(weight.nearest), math.nan)
    for code, number in zip(common, weight.exact(common), strict=True):
        if number <= 1 and (larger := math.lcm(bottom, number.denominator)) < 10**11:
            bottom, shares[code] = larger, weight.nearest[code]
    return np.asarray(np.add.reduceat(np.rint(shares * bottom)[weight.code], first[:-1]) == bottom)


def _doubtful(weight: Numbers, changed: Iterable[int], first: Indices, reading: Reading) -> Flags:
    """True of each distribution that `reading` may change or refuse, and of a few more."""

    def holds(of_code: Flags) -> Flags:
        return np.asarray(np.logical_or.reduceat(of_code[weight.code], first[:-1]))

    value, miss = weight.nearest, _misses(weight, first)
    unsure = ~_surely_whole(weight, first)
    moved = np.isin(np.arange(len(value)), list(changed))
    doubtful = ~(miss < 0.9 * float(SUM_TOLERANCE)) | holds(_odd(weight))
    doubtful |= holds(moved) & holds((value > 0) & (value <= reading.tiny_chance))
    if (coarse := unsure & ~doubtful & (miss > 0.9 * float(DOUBLE_NOISE))).any():
        used = np.unique(weight.code[np.repeat(coarse, np.diff(first))])
        meant = np.zeros(len(value))
        meant[used], may_move = as_singles(value[used])
        used = used[may_move]
        meant[used] = [float(through_single(n)) for n in weight.exact(used.tolist())]
        doubtful |= coarse & (_misses(Numbers(weight.code, meant, {}), first) < 1e-14)
    return doubtful & unsure


def _odd(weight: Numbers) -> Flags:
    """For each code, whether it looks like a residue of rounding or a widened float32."""
    value = weight.nearest
    with np.errstate(all="ignore"):
        unit = np.where(value <= 2 * NOISE, 2.0**-60, 2.0**-28)
        near_multiple = np.abs(np.rint(value / unit) * unit - value) <= 1e-4 * value
        residue = (value <= 3 * SINGLE_NOISE) & near_multiple
        odd = (value > 0) & (residue | (value.astype(np.float32) == value))
    numbers = weight.exact(np.flatnonzero(odd).tolist())
    odd[odd] = [is_residue(number) or is_widened(number) for number in numbers]
    return np.asarray(odd)


def as_singles(values: NDArray[Any]) -> tuple[Floats, Flags]:
    """The shortest decimal of each as a float32, and where `read_single` may say otherwise."""
    decimals, doubts = [], []
    for batch in np.array_split(values.astype(np.float32), 1 + len(values) // _BATCH):
        decimals.append(batch.astype(str).astype(float))
        with np.errstate(all="ignore"):
            size = np.abs(batch).astype(float)
            noise = SINGLE_NOISE / 2 * np.maximum(1, size)
            few_bits = np.frexp(size)[0] * 2**12 % 1 == 0
            doubt = ~(size > 1e-30) | (size == np.floor(size)) | few_bits
            three_digits = 10 ** (2 - np.floor(np.log10(size)))
            doubt |= _near_decimal(size, three_digits, SINGLE_NOISE / 2 * size)
            simple = _near_decimal(size, 1e3, noise)
            simple |= _near_fraction(size, np.full(len(size), 32.0), noise)
            doubts.append(doubt | (simple & (size < 10)))
    return np.concatenate(decimals), np.concatenate(doubts)


def _may_move(values: Floats) -> Flags:
    """True of each float that `read_float` or `is_widened` may take for another, and a few more."""
    batches = np.array_split(np.abs(values), 1 + len(values) // _BATCH)
    return np.concatenate([_near_simple(batch) for batch in batches])


def _near_simple(size: Floats) -> Flags:
    with np.errstate(all="ignore"):
        noise = NOISE * np.maximum(1, size)
        moves = ~((size < 1e7) & (size > 1e-290))
        moves |= _near_decimal(size, 10.0 ** (8 - np.floor(np.log10(size))), NOISE * size)
        moves |= _near_decimal(size, 1e8, noise)
        moves |= _near_fraction(size, np.sqrt(CHANCE / noise) + 1, noise)
        scale = 10.0 ** np.clip(10 - np.floor(np.log10(size)), 0, 22)  # Each of these is exact.
        short = (size < 1e4) & (np.rint(size * scale) / scale == size)
        return np.asarray((moves & ~short) | (size.astype(np.float32) == size))


def _near_decimal(size: Floats, scale: Floats | float, noise: Floats) -> Flags:
    whole = np.rint(size * scale)
    return np.asarray((whole > 0) & (np.abs(whole / scale - size) <= 3 * noise))


def _near_fraction(size: Floats, largest: Floats, noise: Floats) -> Flags:
    """A fraction so near, with a denominator up to `largest`, is one of the convergents."""
    near = np.zeros(len(size), bool)
    left = np.arange(len(size))
    rest, before, bottom = size, np.zeros(len(size)), np.ones(len(size))
    while len(left):
        near[left] |= _near_decimal(size[left], bottom, noise[left])
        rest = 1 / (rest - np.floor(rest))
        before, bottom = bottom, np.floor(rest) * bottom + before
        on = bottom <= largest[left]
        left, rest, before, bottom = left[on], rest[on], before[on], bottom[on]
    return near
