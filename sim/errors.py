"""The one exception of `sim`, and the checks of plain numbers that raise it."""

import numbers
import reprlib
from typing import Any

# One update adds at most one reward to the largest |Q|, so 1e18 of them stay below overflow.
MAX_VALUE = 1e280
MAX_BUDGET = 10**18


class SimError(ValueError):
    """A world or a setting that the learner cannot use. The message names the cause."""


def whole(name: str, value: Any, low: int, high: int) -> int:
    """`value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, numbers.Integral) and low <= int(value) <= high:
        return int(value)
    raise SimError(f"{name} must be an integer from {low} to {high}, not {_shown(value)}")


def real(name: str, value: Any, low: float, high: float) -> float:
    """`value` as a float, if it is a number from `low` to `high`. NaN never is."""
    if isinstance(value, float | numbers.Real):
        number: Any = value if isinstance(value, numbers.Rational) else float(value)
        if low <= number <= high:
            return float(number)
    raise SimError(f"{name} must be a number from {low:g} to {high:g}, not {_shown(value)}")


def _shown(value: object) -> str:
    try:
        return reprlib.repr(value)
    except ValueError:  # Python will not print an integer of thousands of digits.
        return "a number too long to print"
