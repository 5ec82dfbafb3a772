"""Machine-checked claims about the discount factor. Each name is imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from theory.claims.ledger import verify as verify
    from theory.errors import FarsightedError as FarsightedError
    from theory.errors import InputError as InputError
    from theory.treasure.threshold import Threshold as Threshold
    from theory.treasure.threshold import threshold as threshold

_HOMES = {
    "FarsightedError": "theory.errors",
    "InputError": "theory.errors",
    "Threshold": "theory.treasure.threshold",
    "threshold": "theory.treasure.threshold",
    "verify": "theory.claims.ledger",
}

if not TYPE_CHECKING:  # Hidden from type checkers, so that they still catch a misspelt name.
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
