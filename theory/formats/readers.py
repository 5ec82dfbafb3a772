"""The table of formats: how each is recognised and read, and which options it accepts."""

import os
import reprlib
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from theory.errors import InputError
from theory.formats.environment.source import opened, split_code
from theory.formats.grid import from_grid, is_grid
from theory.formats.npz import read_npz
from theory.formats.reading import DeniedEnd
from theory.formats.tables.first_saved import first_saved_table
from theory.formats.tables.frames import from_pandas, from_polars, is_frame, refuse_frames_dict
from theory.formats.tables.model import from_csv
from theory.formats.tables.nested import from_nested, is_nested
from theory.formats.tables.records import reading_log
from theory.mdp.model import Model

FORMS = (
    "treasure:n=4,r_max=20, treasure-loop:n=4,r_max=20, gym:ID, FILE.py:NAME, MODULE:NAME, "
    "example:NAME or a .csv, .xlsx, .grid or .npz file"
)
EXAMPLES = Path(__file__).parent / "examples"
MAX_TEXT_BYTES = 500_000_000


class Request(NamedTuple):
    """What a reader is told. It leaves the signs alone, whether or not they are to `minimize`."""

    kw: Mapping[str, object]
    layout: str | None
    minimize: bool
    state: object = None
    sample: int | None = None
    seed: int = 0
    log: bool = False


class Reader(NamedTuple):
    """One format. `options` lists what it takes of `kw`, `layout`, `state`, `sample` and `log`."""

    name: str
    recognises: Callable[[Any], bool]
    read: Callable[[Any, Request], Model]
    options: tuple[str, ...] = ()


def read(source: object, request: Request) -> Model:
    """The model of `source`, by the first reader that recognises it."""
    refuse_frames_dict(source)
    reader = next((known for known in READERS if known.recognises(source)), None)
    if reader is None:
        raise InputError(
            f"a model is {FORMS}, an environment, a data frame, a dict P, arrays or a Model, "
            f"not {reprlib.repr(source)}"
        )
    for option in ("kw", "layout", "state", "sample", "log"):
        if getattr(request, option) not in (None, {}, False) and option not in reader.options:
            raise InputError(f"`{option}` has no effect on {reader.name}")
    before = reading_log.set(request.log)
    try:
        return reader.read(source, request)
    finally:
        reading_log.reset(before)


def _file(
    name: str, suffixes: str, read_path: Callable[[Path, Request], Model], *options: str
) -> Reader:
    """The reader of files with one of the `suffixes`, or of any file. Its errors name the file."""

    def recognises(source: object) -> bool:
        return isinstance(source, str | os.PathLike) and (
            not suffixes or Path(source).suffix.lower() in suffixes.split()
        )

    def read_file(source: str, request: Request) -> Model:
        path = Path(source)
        try:
            return read_path(path, request)
        except FileNotFoundError:
            raise InputError(f"there is no file {str(path)!r}: a model is {FORMS}") from None
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror or error}") from None
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    return Reader(name, recognises, read_file, options)


def _is_treasure(source: object) -> bool:
    return isinstance(source, str) and source.partition(":")[0] in ("treasure", "treasure-loop")


def _treasure(spec: str, request: Request) -> Model:
    from theory.treasure.models import from_spec  # It brings SymPy.

    kind, _, settings = spec.partition(":")
    return from_spec(settings, request.kw, loops=kind == "treasure-loop")


def _example(spec: str, request: Request) -> Model:
    name = spec.removeprefix("example:")
    examples = {path.stem: path for path in sorted(EXAMPLES.iterdir())}
    if name not in examples:
        raise InputError(f"there is no example {name!r}; the examples are {', '.join(examples)}")
    return read(examples[name], request)


def _is_arrays(source: object) -> bool:
    solver = hasattr(source, "R") and (hasattr(source, "P") or hasattr(source, "s_indices"))
    return solver or isinstance(source, tuple | list | Mapping)


def _arrays(source: object, request: Request) -> Model:
    from theory.formats.arrays import from_arrays  # It brings SciPy.

    return from_arrays(source, layout=request.layout, minimize=request.minimize)


def _unsupported(path: Path, request: Request) -> Model:
    suffix = path.suffix.lower()
    raise InputError(f"{suffix} files are not read: save the model as .csv, .xlsx or .npz")


def _workbook(path: Path, request: Request) -> Model:
    from theory.formats.tables.workbook import from_workbook  # It brings openpyxl.

    return from_workbook(path, request.kw, minimize=request.minimize)


def _frame(library: str, convert: Callable[[Any, bool], Model]) -> Reader:
    recognises = partial(is_frame, library=library)
    return Reader(
        "a data frame", recognises, lambda frame, ask: convert(frame, ask.minimize), ("log",)
    )


def read_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"the file is past the limit of {MAX_TEXT_BYTES:,} bytes")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: this is not UTF-8 text: save the file as UTF-8") from None
    if "\0" in text:
        raise InputError("this is not UTF-8 text: save the file as UTF-8")
    return unicodedata.normalize("NFC", text)


def _text(path: Path, request: Request) -> Model:
    text = read_text(path)
    if not request.log and (path.suffix.lower() == ".grid" or is_grid(text)):
        return from_grid(text)
    try:
        return from_csv(text, minimize=request.minimize)
    except DeniedEnd:
        if saved := first_saved_table(path.read_bytes()):
            return saved
        raise


def _environment(source: object, request: Request) -> Model:
    with opened(source, request.kw, request.state) as (env, state, notes):
        from theory.formats.environment.model import model_of  # It brings Gymnasium.

        model = model_of(env, state, request.sample, request.seed)
    return replace(model, notes=(*notes, *model.notes))


def is_environment(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        built_in = _is_treasure(source) or str(source).startswith("example:")
        return str(source).startswith("gym:") or not (built_in or split_code(source) is None)
    return callable(source) or hasattr(source, "unwrapped")


READERS = (
    Reader("a Gymnasium environment", is_environment, _environment, ("kw", "state", "sample")),
    Reader("a treasure model", _is_treasure, _treasure, ("kw",)),
    Reader(
        "an example", lambda spec: isinstance(spec, str) and spec.startswith("example:"), _example
    ),
    _file("an .npz file", ".npz", lambda path, ask: _arrays(read_npz(path), ask), "layout"),
    _file("a workbook", ".xlsx .xlsm", _workbook, "kw", "log"),
    _file("this file", ".xls .xlsb .ods .npy .mat .pkl", _unsupported, "layout"),
    _file("a CSV or grid file", "", _text, "log"),
    _frame("pandas", from_pandas),
    _frame("polars", from_polars),
    Reader("a Model", lambda source: isinstance(source, Model), lambda model, _: model),
    Reader(
        "the model of a result",
        lambda source: isinstance(getattr(source, "model", None), Model),
        lambda result, _: result.model,
    ),
    Reader("a dict P", is_nested, lambda table, _: from_nested(table)),
    Reader("arrays", _is_arrays, _arrays, ("layout",)),
)
