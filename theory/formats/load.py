"""From whatever names a model to the model itself."""

import gc
import os
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from difflib import get_close_matches
from fractions import Fraction
from numbers import Integral
from pathlib import Path
from typing import Any, Protocol, TypedDict, Unpack

from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.formats.builder import check_start
from theory.formats.environment.source import opened, split_code
from theory.formats.grid import from_grid, is_grid
from theory.formats.reading import errors_naming
from theory.formats.tables.csv_file import read_csv, read_text
from theory.formats.tables.model import from_csv, from_records, schema_of
from theory.formats.tables.nested import from_nested, is_nested
from theory.formats.tables.records import Records, Schema, is_frame, read_frame
from theory.mdp.model import Model
from theory.mdp.model.names import find_states

FORMS = (
    "treasure:n=4,r_max=20, treasure-loop:n=4,r_max=20, gym:ID, FILE.py:NAME, MODULE:NAME, "
    "example:NAME or a .csv, .xlsx, .grid or .npz file"
)
EXAMPLES = Path(__file__).parent / "examples"
_WORKBOOKS = (".xlsx", ".xlsm")
_BUILT_IN = ("treasure", "treasure-loop", "example")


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
    check_keywords(options, ModelOptions)
    if options.get("seed") is not None and options.get("sample") is None:
        raise InputError("`seed` is that of `sample`, which is not given")
    with collector_paused() if options.get("sample") is None else nullcontext():
        model = _read(spec, options)
    if options.get("minimize") and not model.from_costs:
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


def check_keywords(options: Mapping[str, object], known: type) -> None:
    """Python alone lets any keyword through, whatever the `TypedDict` `known` says."""
    for name in options.keys() - known.__annotations__:
        close = get_close_matches(name, known.__annotations__, n=1)
        hint = f": did you mean `{close[0]}`?" if close else ""
        raise InputError(f"there is no argument `{name}`{hint}")


def is_environment(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        kind = str(source).partition(":")[0]
        return kind == "gym" or (kind not in _BUILT_IN and split_code(source) is not None)
    return callable(source) or hasattr(source, "unwrapped")


def _read(source: Any, options: ModelOptions) -> Model:
    """Each format has a branch here, which names the options that it takes."""
    kw, log = options.get("kw") or {}, bool(options.get("log"))
    minimize = options.get("minimize", False)
    kind, _, rest = source.partition(":") if isinstance(source, str) else ("", "", "")
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    schema = schema_of(log=log, minimize=minimize)

    def takes(format_name: str, *accepted: str) -> None:
        for option in ("kw", "layout", "state", "sample", "log"):
            if options.get(option) not in (None, {}, False) and option not in accepted:
                raise InputError(f"`{option}` has no effect on {format_name}")

    def arrays(given: object) -> Model:
        from theory.formats.arrays import from_arrays  # It brings SciPy.

        takes("arrays", "layout")
        return from_arrays(given, layout=options.get("layout"), minimize=minimize)

    if is_environment(source):
        takes("a Gymnasium environment", "kw", "state", "sample")
        return _from_environment(source, options)
    if kind == "example":
        examples = {path.stem: path for path in sorted(EXAMPLES.iterdir())}
        if rest not in examples:
            raise InputError(f"there is no example {rest!r}; there are {', '.join(examples)}")
        return _read(examples[rest], options)
    if kind in _BUILT_IN:
        from theory.treasure.models import from_spec  # It brings SymPy.

        takes("a treasure model", "kw")
        return from_spec(rest, kw, loops=kind == "treasure-loop")
    if suffix is not None:
        if not os.path.exists(path := Path(source)):  # noqa: PTH110 (It never raises.)
            raise InputError(f"there is no file {str(path)!r}: a model is {FORMS}")
        with errors_naming(path):
            if suffix == ".npz":
                return arrays(path)
            if suffix in (".xls", ".xlsb", ".ods", ".npy", ".mat", ".pkl"):
                raise InputError(f"{suffix} files are not read: save it as .csv, .xlsx or .npz")
            if suffix not in _WORKBOOKS:
                takes("a CSV or grid file", "log")
                text = read_text(path)
                if not log and (suffix == ".grid" or is_grid(text)):
                    return from_grid(text)
                return from_csv(read_csv(text, schema), path, log=log)
            takes("a workbook, but for sheet=NAME", "log", "kw" if kw.keys() == {"sheet"} else "")
            return from_records(read_table(path, schema, kw.get("sheet")), log=log)
    if is_frame(source):
        takes("a data frame", "log")
        return from_records(read_table(source, schema), log=log)
    if isinstance(model := getattr(source, "model", source), Model):
        takes("a Model")
        return model
    if is_nested(source):
        takes("a dict P")
        return from_nested(source)
    is_solver = hasattr(source, "R") and (hasattr(source, "P") or hasattr(source, "s_indices"))
    if is_solver or isinstance(source, tuple | list | Mapping):
        return arrays(source)
    raise InputError(
        f"a model is {FORMS}, an environment, a data frame, a dict P, arrays or a Model, "
        f"not {reprlib.repr(source)}"
    )


def read_table(source: Any, schema: Schema, sheet: object = None) -> Records:
    """`source` is a path or a data frame."""
    if not isinstance(source, Path):
        return read_frame(source, schema)
    if source.suffix.lower() not in _WORKBOOKS:
        return read_csv(read_text(source), schema)
    from theory.formats.tables.workbook import read_workbook  # It brings openpyxl.

    return read_workbook(source, schema, sheet)


def _from_environment(source: object, options: ModelOptions) -> Model:
    sample, seed = options.get("sample"), options.get("seed") or 0
    steps = None if sample is None else parse_count(sample, name="`sample`")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"`seed` must be a whole number of at least 0, not {seed!r}")
    with opened(source, options.get("kw") or {}, options.get("state")) as (env, state, notes):
        from theory.formats.environment.model import model_of  # It brings Gymnasium.

        model = model_of(env, state, steps, int(seed))
    return replace(model, notes=(*notes, *model.notes))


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
    if not (named := find_states(model, name)):
        raise InputError(f"`start` {name!r} was not explored: play never got there")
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
