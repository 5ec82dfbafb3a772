"""Hypothesis as a source of cases that are the same in every program.

Hypothesis mixes constants from the modules that happen to be imported into what it draws, and
caches them in a `.hypothesis` folder. Here it does neither, so the cases depend on the seed alone.
They must be hashable. The user's `examples` and `seed` come from `theory.run_options`.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, HypothesisProvider
from hypothesis.strategies import SearchStrategy, integers, one_of, sampled_from

from theory.context import bound
from theory.run_options import current, current_examples, current_seed

__all__ = ["current_seed", "drawn", "integers", "one_of", "sampled_from", "smallest_failure"]

T = TypeVar("T")

# A draw may repeat an earlier value.
_DRAWS_PER_VALUE = 4


class _Stop(BaseException):
    """Ends a run of Hypothesis, which would take an `Exception` for a failing case."""


class _Fails(Exception):
    """Tells Hypothesis to shrink this case."""


class _UniformProvider(HypothesisProvider):
    """Draws a bounded integer uniformly, where Hypothesis would favour small ones."""

    def draw_integer(
        self, min_value: int | None = None, max_value: int | None = None, **options: Any
    ) -> int:
        if min_value is None or max_value is None:
            return super().draw_integer(min_value, max_value, **options)
        assert self._random is not None
        return self._random.randint(min_value, max_value)


_running = ContextVar("running", default=False)
_draw_constant: Any = getattr(HypothesisProvider, "_maybe_draw_constant", None)


def _no_constant_while_running(*args: Any, **options: Any) -> Any:
    return None if _running.get() else _draw_constant(*args, **options)


# On Hypothesis's own provider, since shrinking draws from that one whatever the backend.
HypothesisProvider._maybe_draw_constant = _no_constant_while_running  # type: ignore[method-assign]
AVAILABLE_PROVIDERS["farsighted"] = f"{__name__}._UniformProvider"


def drawn(strategy: SearchStrategy[T], count: int) -> list[T]:
    """The first `count` different values that the strategy gives, or fewer if it has few.

    The user's `examples` replaces `count`.
    """
    values: list[T] = []
    smallest_failure(strategy, count, values.append)
    return values


def smallest_failure(
    strategy: SearchStrategy[T],
    count: int,
    fails: Callable[[T], object],
    *,
    shrink_calls: int = 300,
) -> T | None:
    """The simplest failing case that Hypothesis finds from the cases of `drawn`, or None.

    `fails` is called once for each different case, and at most `shrink_calls` times after the
    first failure. What it raises passes through.
    """
    count = allowed = current_examples(count)
    failed: dict[T, bool] = {}
    failures: list[T] = []
    raised: list[BaseException] = []

    def test(case: T) -> None:
        nonlocal allowed
        if case not in failed:
            if len(failed) >= allowed:
                raise _Stop
            try:
                failed[case] = bool(fails(case))
            except BaseException as error:
                raised.append(error)
                raise _Stop from None
            if not failures:
                current().progress(len(failed), count)
                if failed[case]:
                    allowed = len(failed) + shrink_calls
        if failed[case]:
            failures.append(case)
            raise _Fails

    # Hypothesis gives up shrinking after five minutes. A second run takes the same path, quickly
    # as far as the answers are known, so we repeat until one has nothing new to ask.
    while True:
        known = len(failed)
        _run(strategy, _DRAWS_PER_VALUE * count, test)
        if raised:
            raise raised[0]
        if not failures:
            return None
        if len(failed) == known:
            return failures[-1]


def _run(strategy: SearchStrategy[T], draws: int, test: Callable[[T], None]) -> None:
    # Hypothesis refuses to make a `given` on a thread that is inside one, as a user's test may be.
    with ThreadPoolExecutor(1) as thread:
        given_cases = thread.submit(lambda: given(strategy)).result()

    @seed(current_seed())
    @settings(
        max_examples=draws,
        backend="farsighted",
        database=None,
        deadline=None,
        phases=[Phase.generate, Phase.shrink],
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )
    @given_cases
    def run(case: T) -> None:
        test(case)

    with bound(_running, True), suppress(_Stop, _Fails):
        run()
