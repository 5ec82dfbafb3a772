"""The one place where numbers are read: `0.8` is 4/5, `5e3` is 5000, `5e` is five times e."""

import re
import reprlib
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from numbers import Rational, Real

from theory.errors import InputError

# Well beyond the range of doubles, and small enough that no number takes long to build.
MAX_DIGITS = 1000
MAX_EXPONENT = 1000

_TOO_LARGE = 10 ** (MAX_DIGITS + MAX_EXPONENT)
_LIMITS = f"at most {MAX_DIGITS} digits and an exponent within ±{MAX_EXPONENT}"
_DECIMAL = re.compile(r"([+-]?)(?=\.?[0-9])([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?[0-9]+))?")
_MULTIPLE_OF_E = re.compile(r"([+-]?)(?:([0-9.]+(?:[eE][+-]?[0-9]+)?)\s*\*?\s*)?e(\s*/.*)?")


@dataclass(frozen=True)
class ExactReal:
    """`coefficient`, or `coefficient` times Euler's number."""

    coefficient: Fraction
    times_e: bool = False

    def __str__(self) -> str:
        numerator, slash, denominator = format_fraction(self.coefficient).partition("/")
        if self.times_e:
            numerator = {"1": "e", "-1": "-e"}.get(
                numerator, numerator + ("*e" if "e" in numerator else "e")
            )
        return numerator + slash + denominator


class _OutOfRange(ValueError):
    """A well-formed number beyond the limits of size."""


def parse_fraction(value: object, *, name: str) -> Fraction:
    """Read a rational number exactly. `name` says in an error which input was wrong.

    Text is a decimal (`0.8`, `5e3`) or a ratio (`1845/256`). A float stands for the shortest
    decimal that identifies it, so 0.8 is 4/5.
    """
    if isinstance(value, str):
        return _parse_text(value, name, shown=value, examples="20, 0.8, 1e-3 or 4/5")
    if isinstance(value, Rational) and not isinstance(value, bool):
        numerator, denominator = int(value.numerator), int(value.denominator)
        if abs(numerator) > _TOO_LARGE or denominator > _TOO_LARGE:
            raise InputError(f"{name} is out of range: a number has {_LIMITS}")
        return Fraction(numerator, denominator)
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return parse_fraction(str(value), name=name)
    raise InputError(f"{name} must be a number, not {reprlib.repr(value)}")


def parse_count(value: object, *, name: str) -> int:
    """Read a whole number of at least 1, in any spelling: `1e6` is a million."""
    number = parse_fraction(value, name=name)
    if number.denominator != 1 or number < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {reprlib.repr(value)}")
    return int(number)


def parse_real(value: object, *, name: str) -> ExactReal:
    """Read what `parse_fraction` reads, or a multiple of e: `e`, `5e`, `2.5*e`, `5e/2`."""
    if isinstance(value, ExactReal):
        return value
    if not isinstance(value, str):
        return ExactReal(parse_fraction(value, name=name))
    multiple = _MULTIPLE_OF_E.fullmatch(value.strip())
    text = multiple[1] + (multiple[2] or "1") + (multiple[3] or "") if multiple else value
    coefficient = _parse_text(text, name, shown=value, examples="20, 7.5, 1e6, 1845/256 or 5e")
    return ExactReal(coefficient, times_e=bool(multiple and coefficient))


def format_fraction(value: Fraction) -> str:
    """Exact text that `parse_fraction` reads back: a decimal if there is one, else a ratio."""
    places = value.denominator.bit_length()
    if places > MAX_DIGITS or 10**places % value.denominator:
        return f"{Decimal(value.numerator)}/{Decimal(value.denominator)}"
    # Unlike `int`, `Decimal` prints any number of digits.
    scaled = str(Decimal(value.numerator * 10**places // value.denominator))
    digits = scaled.rstrip("0")
    if not digits:
        return "0"
    decimal = Decimal(f"{digits}e{len(scaled) - len(digits) - places}")
    plain, scientific = f"{decimal:f}", f"{decimal:e}".replace("+", "")
    return plain if len(plain) <= len(scientific) + 6 else scientific


def _parse_text(text: str, name: str, *, shown: str, examples: str) -> Fraction:
    try:
        return _read(text)
    except _OutOfRange:
        problem = f"is out of range: a number has {_LIMITS}; got"
    except ZeroDivisionError:
        problem = "divides by zero:"
    except ValueError:
        problem = f"must be a number such as {examples}, not"
    raise InputError(f"{name} {problem} {reprlib.repr(shown)}")


# Tables repeat a few probabilities and rewards many times.
@lru_cache(maxsize=4096)
def _read(text: str) -> Fraction:
    numerator, slash, denominator = text.partition("/")
    value = _read_decimal(numerator)
    return value / _read_decimal(denominator) if slash else value


def _read_decimal(text: str) -> Fraction:
    match = _DECIMAL.fullmatch(text.strip().replace("−", "-"))
    if match is None:
        raise ValueError(text)
    sign, whole, decimals, exponent = match.groups("")
    if len(whole) + len(decimals) > MAX_DIGITS or len(exponent) > MAX_DIGITS:
        raise _OutOfRange
    power = int(exponent or 0)
    if abs(power) > MAX_EXPONENT:
        raise _OutOfRange
    digits, power = int(sign + whole + decimals), power - len(decimals)
    return Fraction(digits * 10**power) if power >= 0 else Fraction(digits, 10**-power)
