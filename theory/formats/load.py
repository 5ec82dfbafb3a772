"""From whatever names a model to the model itself."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from fractions import Fraction
from numbers import Integral
from typing import Any, Protocol, TypedDict, Unpack

from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.formats.builder import check_start
from theory.formats.readers import Request, read
from theory.mdp.model import Model
from theory.mdp.model.names import find_states


class _Result(Protocol):
    @property
    def model(self) -> Model: ...


class _Environment(Protocol):
    @property
    def unwrapped(self) -> Any: ...


class _Solver(Protocol):
    """A `DiscreteDP` or a pymdptoolbox solver."""

    @property
    def R(self) -> Any: ...


class _Frame(Protocol):
    """A frame of pandas or Polars."""

    @property
    def columns(self) -> Any: ...


_Maker = Callable[..., _Environment]
_Arrays = tuple[Any, ...] | list[Any] | Mapping[Any, Any] | _Solver | _Frame
ModelSource = str | os.PathLike[str] | Model | _Result | _Environment | _Maker | _Arrays


class ModelOptions(TypedDict, total=False):
    """The keywords of `load_model`, which every question about a model takes too."""

    kw: Mapping[str, object] | None
    start: str | int | None
    time_limit: int | str | None
    layout: str | None
    minimize: bool
    state: Callable[..., object] | str | None
    sample: int | str | None
    seed: int | None
    log: bool


def load_model(spec: ModelSource, **options: Unpack[ModelOptions]) -> Model:
    """The model that `spec` names.

    `spec` is `treasure:n=4,r_max=20`, `treasure-loop:n=4,r_max=20`, `gym:ID`, `FILE.py:NAME`,
    `MODULE:NAME`, `example:NAME`, a table's, grid's or .npz file's path, an environment, a class or
    function that makes one, a data frame, arrays, a `Model`, or a result that has a `model`. Arrays
    are a pair (transitions, rewards), a dict of named arrays, a `DiscreteDP` or a pymdptoolbox
    solver; `layout` is "pymdptoolbox" or "quantecon". `kw` goes to whatever makes the environment.
    `state(env)` or `state(env, observation)` gives its state, where the observation does not.
    `start` names the one state in which episodes begin. `time_limit` replaces the model's own;
    "none" removes it. With `minimize` the source holds costs, and the model's rewards are their
    negatives.

    The model is exact unless an estimate is asked for: from `sample` steps of an environment, with
    a `seed` that is 0 by default, or with `log` from a table of steps. It then has `counts`.
    """
    for name in options:  # Python alone would let any keyword through.
        if name not in ModelOptions.__annotations__:
            known = ", ".join(ModelOptions.__annotations__)
            raise InputError(f"there is no argument `{name}`; a model's options are {known}")
    minimize = options.get("minimize", False)
    kw, state = options.get("kw") or {}, options.get("state")
    request = Request(kw, options.get("layout"), minimize, state, *_estimating(options))
    with collector_paused() if request.sample is None else nullcontext():
        model = read(spec, request)
    if minimize and not model.from_costs:
        model = _negated(model)
    if (start := options.get("start")) is not None:
        first = _one_state(model, start)
        if model.counts is None or all(first != untried for untried, _ in model.counts.untried):
            check_start([first], model.states, model.transitions)
        model = replace(model, counts=model.counts and model.counts._replace(starts=0))
        model = replace(model, start={first: Fraction(1)}, start_named=True)
    if (limit := options.get("time_limit")) is not None:
        unlimited = str(limit).lower() == "none"
        steps = None if unlimited else parse_count(limit, name="`time_limit`")
        if model.holds_for is not None and (steps is None or steps > model.holds_for):
            raise InputError(
                f"the environment is known to act as this model for {model.holds_for:,} steps "
                "only. Give a `time_limit` within that, or lengthen the environment's own"
            )
        model = replace(model, time_limit=steps)
    return model


def refuse_estimate(refusal: str, options: Mapping[str, Any], model: Model | None = None) -> None:
    """For what an estimate cannot answer. Call it before loading too, not to sample in vain."""
    if options.get("sample") is not None or options.get("log") or (model and model.counts):
        raise InputError(refusal)


def _estimating(options: ModelOptions) -> tuple[int | None, int, bool]:
    sample, seed = options.get("sample"), options.get("seed")
    if seed is not None and sample is None:
        raise InputError("`seed` is that of `sample`, which is not given")
    if seed is not None and (not isinstance(seed, Integral) or seed < 0):
        raise InputError(f"`seed` must be a whole number of at least 0, not {seed!r}")
    steps = None if sample is None else parse_count(sample, name="`sample`")
    return steps, int(seed or 0), bool(options.get("log"))


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and no cycles, where the search for cycles wastes time."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def _one_state(model: Model, name: str | int) -> int:
    """A grid's cell, or a symbol that marks one cell, means its state with no item taken."""
    if name in model.states:
        return model.states.index(str(name))
    named = find_states(model, name)
    first = min(named)
    if len(named) > 1 and named != model.groups.get(model.states[first]):
        raise InputError(
            f"`start` {name!r} is several states: name one, such as {model.states[first]}"
        )
    return first


def _negated(model: Model) -> Model:
    transitions = replace(model.sparse, paid=-model.sparse.paid)
    note = "minimizing: every reward and return is the negative of a cost"
    notes = (*model.notes, note)
    return replace(model, transitions=transitions, notes=notes, family=None, from_costs=True)
