"""Why an environment has no exact model. Real play of it would still be possible."""

from contextvars import ContextVar

USE_NP_RANDOM = "Draw from self.np_random, and seed it only by super().reset(seed=seed)"


class Interruption(BaseException):
    """Raised within the user's code. It is kept as `pending`, since a bare `except` may hide it."""

    def __init__(self, *args: str) -> None:
        super().__init__(*args)
        pending.set(pending.get() or self)


class Refusal(Interruption):
    """(cause, way out). The cause is worded to follow the environment's name."""


pending: ContextVar[Interruption | None] = ContextVar("pending", default=None)


def raise_pending() -> None:
    if interruption := pending.get():
        raise interruption


def not_followed(what: str) -> Refusal:
    return Refusal(
        f"{what}, so its outcomes cannot be listed",
        "Draw one value at a time, by np_random.random() < p, integers or choice(values, "
        "p=chances). Cap a count, with its whole tail in the last chance; noise that only adds to "
        "the reward can be replaced by its mean",
    )


def irregular_truncation() -> Refusal:
    return Refusal(
        "truncates episodes, but not after a fixed number of steps, so that is no time limit",
        "Return terminated=True where the episode is over, and truncated=True only when the steps "
        "run out",
    )
