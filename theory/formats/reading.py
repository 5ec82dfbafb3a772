"""The rules by which every source's numbers and ends are read."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from theory.errors import InputError
from theory.exact.numbers import format_fraction, parse_fraction
from theory.formats import floats
from theory.mdp.model.sparse import Flags, exact_sum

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
    meant = floats.read_single(float(value), printed=str(value))
    return Number(meant if meant == float(value) else Fraction(str(value)), meant, True)


class Reading:
    """Today's rules. A subclass gives an earlier release's, to recheck what that release stored."""

    # Beside a chance so small, 0.9999999999999999 may be meant, and be no noisy 1.
    tiny_chance = 2 * floats.NOISE

    def number(self, value: object, name: str) -> Number:
        if isinstance(value, Number):
            return value
        if isinstance(value, float | np.float32):
            if not math.isfinite(value):
                raise InputError(f"{name} must be a finite number, not {value}")
            if isinstance(value, np.float32):
                return single_number(value)
            return Number(Fraction(repr(float(value))), floats.read_float(float(value))[0])
        exact = parse_fraction(value, name=name)
        return Number(exact, exact)

    def reward(self, value: object) -> Number:
        number = self.number(value, "the reward")
        if floats.is_widened(number.meant):
            return Number(number.printed, floats.through_single(number.meant), True)
        return number

    def probability(self, value: object) -> Number:
        number = self.number(value, "the probability")
        if number.meant >= 0:
            return number
        if not floats.is_residue(number.meant):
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
        chances = floats.without_residues(given)
        coarse = abs(exact_sum(given) - 1) > DOUBLE_NOISE and exact_sum(chances) != 1
        if coarse or any(map(floats.is_widened, chances)):
            singles = list(map(floats.through_single, chances))
            if singles.count(Fraction(0)) == chances.count(Fraction(0)):  # None has underflowed.
                singles = floats.without_residues(singles)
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
