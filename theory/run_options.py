"""The user's `examples`, `seed`, `seconds` and `fresh`, for every check while they are in force."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from theory.context import bound
from theory.errors import InputError, require_whole

MAX_EXAMPLES = 100_000
MAX_SEED = 2**32 - 1
MAX_SECONDS = 86_400


def require_seconds(seconds: float) -> None:
    if not isinstance(seconds, int | float) or not 0 < seconds <= MAX_SECONDS:
        raise InputError(f"`seconds` must be above 0 and at most {MAX_SECONDS}, not {seconds!r}")


@dataclass(frozen=True)
class RunOptions:
    """What the user asked for, where None leaves a check its default, and what the checks read."""

    examples: int | None = None
    seed: int | None = None
    seconds: float | None = None  # in place of each claim's own time limit
    fresh: bool = False  # whether nothing that is stored is replayed
    # Told the cases done and the cases wanted.
    progress: Callable[[int, int], None] = field(default=lambda *_: None, compare=False)
    # Each "examples" and "seed" that a check drew with.
    read: set[tuple[str, int]] = field(default_factory=set, compare=False)

    def __post_init__(self) -> None:
        if self.examples is not None:
            require_whole("`examples`", self.examples, 1, MAX_EXAMPLES)
        if self.seed is not None:
            require_whole("`seed`", self.seed, 0, MAX_SEED)
        if self.seconds is not None:
            require_seconds(self.seconds)
        if not isinstance(self.fresh, bool):
            raise InputError(f"`fresh` must be True or False, not {self.fresh!r}")

    def drawn_with(self) -> dict[str, Any]:
        """The "examples" and the "seed" that were read, each if all draws agree on it."""
        names = [name for name, _ in self.read]
        return {name: value for name, value in self.read if names.count(name) == 1}

    def idle_notes(self, read: Collection[str]) -> tuple[str, ...]:
        """A sentence for each option that was given, and whose name is not among those `read`."""
        notes = []
        if self.examples is not None and "examples" not in read:
            notes.append("The examples had nothing to act on: no claim drew cases.")
        if self.seed is not None and "seed" not in read:
            notes.append("The seed had nothing to act on: no claim sampled.")
        return tuple(notes)


_CURRENT: ContextVar[RunOptions | None] = ContextVar("options", default=None)


@contextmanager
def run_options(**options: Any) -> Iterator[RunOptions]:
    """Within the block, claims are checked with these options, which are those of `verify`.

    One that is None or False stays as in an enclosing block.
    """
    given = {name: x for name, x in options.items() if x is not None and x is not False}
    inner = replace(current(), **given, read=set())
    with bound(_CURRENT, inner):
        yield inner


def current() -> RunOptions:
    return _CURRENT.get() or RunOptions()


def current_seed() -> int:
    """The user's seed, or 0."""
    seed = int(current().seed or 0)
    current().read.add(("seed", seed))
    return seed


def current_seeds(count: int) -> range:
    """Seeds for `count` runs of a learner. Another seed of the user's shares none of them."""
    first = count * current_seed()
    return range(first, first + count)


def current_examples(default: int) -> int:
    """The user's number of cases, or `default`."""
    count = int(current().examples or default)
    current().read.add(("examples", count))
    return count
