"""The rules by which every source's numbers and ends are read.

Arithmetic leaves noise in the last digits: 0.33333333333333337 means 1/3, and taking it literally
breaks ties that the model's author meant. A float is moved only by a few roundings, and only to a
number so simple that about one arbitrary float in a million lies as close to one by chance.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from functools import lru_cache
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import format_fraction, parse_fraction
from theory.mdp.model.sparse import Flags, exact_sum

NOISE = 1e-15
SINGLE_NOISE = 1.2e-7
_DELIBERATE_DIGITS = 12
CHANCE = 1e-7
_RESIDUE_DIGITS = 6
_PERMUTED = 5  # Of more chances than these, only two orders of subtraction are tried.
SUM_TOLERANCE = Fraction(1, 10**5)
DOUBLE_NOISE = Fraction(1, 10**12)  # A sum that misses 1 by more has some other cause.


class DeniedEnd(InputError):
    """A table says that play goes on, and does not say how."""


class Number(NamedTuple):
    """What a source says, and what that stands for without the noise of a double or a `single`."""

    printed: Fraction
    meant: Fraction
    single: bool = False


def single_number(value: Any) -> Number:
    """The number of a finite float32."""
    meant = read_single(float(value), printed=str(value))
    return Number(meant if meant == float(value) else Fraction(str(value)), meant, True)


class Reading:
    """Today's rules. A subclass gives an earlier release's, to recheck what that release stored."""

    # Beside a chance so small, 0.9999999999999999 may be meant, and be no noisy 1.
    tiny_chance = 2 * NOISE

    def number(self, value: object, name: str) -> Number:
        if isinstance(value, Number):
            return value
        if isinstance(value, float | np.float32):
            if not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value}")
            if isinstance(value, np.float32):
                return single_number(value)
            return Number(Fraction(repr(float(value))), read_float(float(value))[0])
        exact = parse_fraction(value, name=name)
        return Number(exact, exact)

    def reward(self, value: object) -> Number:
        number = self.number(value, "the reward")
        if is_widened(number.meant):
            return Number(number.printed, through_single(number.meant), True)
        return number

    def probability(self, value: object) -> Number:
        number = self.number(value, "the probability")
        if number.meant >= 0:
            return number
        if not is_residue(number.meant):
            raise InputError(f"the probability {format_fraction(number.printed)} is negative")
        return number._replace(meant=Fraction(0))

    def distribution(self, given: Sequence[Number]) -> list[Number]:
        """One distribution without the noise that only the whole of it shows, not yet scaled."""
        printed, chances = list(map(self.as_printed, given)), [number.meant for number in given]
        if abs((total := exact_sum(chances)) - 1) >= SUM_TOLERANCE:
            shown = f"{float(total):.10g}" if total < 10**300 else "over 1e300"
            raise InputError(f"the probabilities sum to {shown}, not 1")
        if (
            total != 1
            and exact_sum(printed) == 1
            and 0 < min(filter(None, printed)) <= self.tiny_chance
            and not any(number.single for number in given)
        ):
            chances = printed
        chances, as_singles = self.without_noise(chances)
        return [
            Number(number.printed, chance, number.single or as_singles)
            for number, chance in zip(given, chances, strict=True)
        ]

    def as_printed(self, number: Number) -> Fraction:
        """With its noise. A double is its shortest decimal, however many digits were printed."""
        changed = number.printed != number.meant
        return Fraction(repr(float(number.printed))) if changed else number.meant

    def without_noise(self, given: list[Fraction]) -> tuple[list[Fraction], bool]:
        """The chances without residues, and whether they were float32s in disguise."""
        chances = without_residues(given)
        coarse = abs(exact_sum(given) - 1) > DOUBLE_NOISE and exact_sum(chances) != 1
        if coarse or any(map(is_widened, chances)):
            singles = list(map(through_single, chances))
            if singles.count(Fraction(0)) == chances.count(Fraction(0)):  # None has underflowed.
                singles = without_residues(singles)
                if exact_sum(singles) == 1:
                    return singles, True
        return chances, False

    def ending_loops(self, loops: Flags, unmarked: Flags, begun_in: Flags) -> Flags:
        """Which states that only stay put with reward 0 are ends.

        In a source that marks its ends, none is that play may enter `unmarked`, or have `begun_in`.
        """
        return loops & ~unmarked & ~begun_in

    def shorthand(self, refusal: InputError) -> None:
        """A name in a table may be a ditto mark or a total."""
        raise refusal

    def denied_end(self, refusal: InputError) -> None:
        """A table says that play goes on in a state that has no outcomes."""
        raise DeniedEnd(str(refusal))


current_reading = ContextVar("current_reading", default=Reading())  # noqa: B039 (It holds no state.)


@contextmanager
def read_as(reading: Reading) -> Iterator[None]:
    token = current_reading.set(reading)
    try:
        yield
    finally:
        current_reading.reset(token)


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    """Puts a file, a line or a state before the errors of its reading."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{source}: {error}") from error.__cause__


@lru_cache(maxsize=2**16)
def read_float(value: float) -> tuple[Fraction, bool]:
    """What a finite float stands for, and whether that differs from the decimal that it prints as.

    Nothing but zero is read as zero: a tiny probability may be a real one.
    """
    printed = Fraction(repr(value))
    if value.is_integer() or float(f"{value:.{_DELIBERATE_DIGITS}g}") == value:
        return printed, False
    # The noise of a small number may come from a subtraction such as 1 − 0.99, so it is absolute.
    noise = NOISE * max(1.0, abs(value))
    largest_denominator = max(1, math.isqrt(round(CHANCE / noise)))
    places = max(0, round(math.log10(CHANCE / noise)))
    for simple, tolerance in (
        (f"{value:.8g}", NOISE * abs(value)),
        (printed.limit_denominator(largest_denominator), noise),
        (f"{value:.{places}f}", noise),
    ):
        number = float(simple)
        if number and abs(number - value) <= min(tolerance, CHANCE):
            return Fraction(simple), Fraction(simple) != printed
    return printed, False


def read_single(value: float, *, printed: str) -> Fraction:
    """What a finite float32 stands for. With so few digits, only very simple numbers attract it."""
    exact, decimal = Fraction(value), Fraction(printed)
    if Fraction(f"{value:.5g}") == decimal:
        return decimal
    if value.is_integer() or abs(exact.numerator) < 2**12:
        return exact
    nearby = [(Fraction(f"{value:.3g}"), abs(value))]
    if abs(value) < 10:
        scale = max(1.0, abs(value))
        nearby += [(exact.limit_denominator(32), scale), (Fraction(f"{value:.3f}"), scale)]
    for simple, scale in nearby:
        if simple and abs(simple - exact) <= SINGLE_NOISE * scale:
            return simple
    return decimal


def through_single(number: Fraction) -> Fraction:
    """What `number` stands for if it was once a float32. It must lie in a float32's range."""
    value = to_single(float(number))
    prints = (f"{value:.{digits}g}" for digits in range(6, 10))
    return read_single(value, printed=next(p for p in prints if to_single(float(p)) == value))


def is_widened(number: Fraction) -> bool:
    """Whether `number` is a float32 as a double prints it, such as 0.10000000149011612.

    Of arbitrary doubles, two in a billion are.
    """
    if number.denominator < 10**_DELIBERATE_DIGITS or not 1e-30 < abs(number) < 1e30:
        return False
    value = float(number)
    return to_single(value) == value != number and Fraction(repr(value)) == number


def without_residues(chances: Sequence[Fraction]) -> list[Fraction]:
    """One distribution, with 0 for what rounding left of a difference such as 1 − 0.7 − 0.3.

    A positive chance goes only if the others sum to exactly 1, and subtracting them from 1 in
    floats leaves just that much. Any other may be real, however small it is.
    """
    chances = [Fraction(0) if chance < 0 and is_residue(chance) else chance for chance in chances]
    tiny = [is_residue(chance) for chance in chances]
    if any(tiny):
        others = [Fraction(0) if gone else p for p, gone in zip(chances, tiny, strict=True)]
        left = float(sum(chances) - 1)
        if sum(others) == 1 and min(others) >= 0 and _leaves(tuple(filter(None, others)), left):
            return others
    return chances


@lru_cache(maxsize=2**10)
def _leaves(chances: tuple[Fraction, ...], left: float) -> bool:
    """Whether 1 − a − b − … or 1 − (a + b + …) prints as `left`, in doubles or in float32s."""
    orders = permutations(chances) if len(chances) <= _PERMUTED else (chances, chances[::-1])
    for order in orders:
        for rounded in (float, to_single):
            rest, total = 1.0, 0.0
            for chance in map(rounded, map(float, order)):
                rest, total = rounded(rest - chance), rounded(total + chance)
            if any(math.isclose(found, left, rel_tol=1e-5) for found in (rest, 1 - total)):
                return True
    return False


def is_residue(number: Fraction) -> bool:
    """Whether `number` is a few units of the last binary place of 1, as a double or a float32.

    A typed 1e-16 is not: it is a round decimal.
    """
    if not 0 < abs(number) <= 2 * SINGLE_NOISE:
        return False
    unit = 2.0**-60 if abs(number) <= NOISE else 2.0**-28
    value = float(number)
    digits = len(repr(abs(value)).partition("e")[0].replace(".", ""))
    nearest = round(value / unit) * unit
    printed = format(nearest, f".{digits}g")
    return digits >= _RESIDUE_DIGITS and value in (nearest, float(printed))


def to_single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])
