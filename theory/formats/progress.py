"""Where slow work says how far it is. Whoever shows a bar sets `listener`."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

# It is told what is being done, or None once that is over, and perhaps the share that is done.
listener: ContextVar[Callable[..., None]] = ContextVar("listener", default=lambda *_: None)

# Refuses a name that no state can have. It gives False if the form of the states is not known.
StateCheck = Callable[[str], bool]
# Is told the actions' names, and whether their places serve too, before an environment is explored.
before_exploring: ContextVar[Callable[[Sequence[str], bool, StateCheck], None]] = ContextVar(
    "before_exploring", default=lambda *_: None
)
