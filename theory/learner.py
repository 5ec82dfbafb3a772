"""The one way into `sim`, whose name a user's own module may have too."""

import importlib
import importlib.util
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theory.errors import InputError

_ARGUMENT = re.compile(r"^(alpha|epsilon|ties|initial_q|threads|seeds|steps|episodes)\b")


class _LazySim:
    """Imports `sim` on first use. Another module of that name is reported without being run."""

    def __getattr__(self, name: str) -> Any:
        ours = Path(__file__).resolve().parent.parent / "sim" / "__init__.py"
        spec = importlib.util.find_spec("sim")
        if spec is not None and (spec.origin is None or Path(spec.origin).resolve() != ours):
            place = spec.origin or ", ".join(spec.submodule_search_locations or ())
            raise InputError(
                f"{place} shadows Farsighted's package `sim`, which holds the learner: "
                "rename it, or run from another folder"
            )
        return getattr(importlib.import_module("sim"), name)


if TYPE_CHECKING:
    import sim as sim
else:
    sim = _LazySim()


@contextmanager
def refusals(about: str = "") -> Iterator[None]:
    """Raises what `sim` refuses as an `InputError`, with the argument that it names marked."""
    try:
        yield
    except sim.SimError as error:
        message = f"{about}: {error}" if about else _ARGUMENT.sub(r"`\1`", str(error))
        raise InputError(message) from error
