"""Making the environment that `gym:ID`, `FILE.py:NAME` or `MODULE:NAME` names."""

import importlib
import inspect
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from theory.errors import InputError

_SPEC = re.compile(r"(.+\.py)(?::(\w*))?", re.DOTALL)
_IN_MODULE = re.compile(r"([^\W\d]\w*(?:\.\w+)*):([^\W\d]\w*)")


def split(spec: object) -> tuple[Path, str] | None:
    """The file and the name, which may be empty, if `spec` names a Python file."""
    found = _SPEC.fullmatch(str(spec)) if isinstance(spec, str | os.PathLike) else None
    return (Path(found[1]), found[2] or "") if found else None


def split_code(spec: object) -> tuple[Path | str, str] | None:
    """As `split`, or else the name of a module and a name in it."""
    found = _IN_MODULE.fullmatch(spec) if isinstance(spec, str) else None
    return split(spec) or ((found[1], found[2]) if found and not Path(found[0]).exists() else None)


@contextmanager
def failing_as(problem: str) -> Iterator[None]:
    """For the user's code, which may raise anything."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise failure(problem, error) from error


def failure(problem: str, error: BaseException) -> InputError:
    """An error in the user's code, with the last line outside this package that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if Path(f.filename).parent not in (Path(__file__).parent, Path())]
    place = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return InputError(f"{problem}: {type(error).__name__}: {error}{place}")


@contextmanager
def opened(source: Any, kw: Mapping[str, object], state: Any) -> Iterator[tuple[Any, ...]]:
    """The environment, the state function, and notes on how the environment was made.

    `source` may also be an environment or what makes one. Each file is run once, and its
    neighbours can be imported until the block ends. What is printed must not spoil a JSON document.
    """
    try:
        import gymnasium
    except ImportError:
        raise InputError(
            "environments need Gymnasium: in Farsighted's folder, pip install '.[gym]'"
        ) from None
    with ExitStack() as undo, redirect_stdout(sys.stderr):
        module, home = cache(partial(_module, undo)), None
        name = getattr(source, "__name__", type(source).__name__)
        if registered := isinstance(source, str) and source.startswith("gym:"):
            name, source = source[4:], partial(gymnasium.make, source[4:])
        elif named := split_code(source):
            (home, name), source = named, _defined(module, *named)
        env, notes = source, list[str]()
        if isinstance(source, type) or (callable(source) and not hasattr(source, "unwrapped")):
            env, notes = _made(source, name, kw)
        elif kw:
            raise InputError("`kw` has no effect on an environment that is already made")
        if isinstance(env, type) or not hasattr(env, "unwrapped"):
            raise InputError(
                f"{name} must be a gymnasium.Env, its class or a function that returns one, "
                f"but gives {type(env).__name__}"
            )
        if registered:
            undo.callback(env.close)
        if kw:
            _check_flags(type(env.unwrapped) if registered else source, kw)
        function = state
        if named := split_code(state):
            function = _defined(module, *named)
        elif isinstance(state, str) and home:  # A bare name is in the environment's own file.
            function = _defined(module, home, state)
        if state is not None and not callable(function):
            raise InputError(
                f"`state` must be a function, or name one as FILE.py:NAME, not {state!r}"
            )
        yield env, function, _random_map(env.unwrapped) + notes


def _made(make: Any, name: str, kw: Mapping[str, object]) -> tuple[Any, list[str]]:
    """What `make` returns, and a note if it drew at random."""
    from theory.formats.environment.outside import drew_unseeded, shared_positions  # with NumPy

    before, given = shared_positions(), "".join(f", {key}={kw[key]!r}" for key in kw)
    with failing_as(f"cannot make {name}{given}"), warnings.catch_warnings():
        # A retired version is announced twice, by a warning and by the error.
        warnings.filterwarnings("ignore", category=DeprecationWarning)
        warnings.filterwarnings("ignore", message=".*is out of date")
        env = make(**kw)
    attributes = getattr(getattr(env, "unwrapped", None), "__dict__", {})
    if shared_positions() == before and not any(map(drew_unseeded, attributes.values())):
        return env, []
    return env, [
        f"{name} drew at random while it was made: this is the model of that one draw, and unless "
        "the draw is seeded, another load may give another"
    ]


def _random_map(core: Any) -> list[str]:
    """A note for a FrozenLake that drew its own map."""
    given = getattr(getattr(core, "spec", None), "kwargs", {})
    if given.get("map_name", "") is None and given.get("desc") is None and hasattr(core, "desc"):
        rows = ",".join(row.tobytes().decode() for row in core.desc)
        return [f"map_name=None draws a map each time: to keep this one, give --kw 'desc=[{rows}]'"]
    return []


def _check_flags(make: Callable[..., Any], kw: Mapping[str, object]) -> None:
    """Any text is true to Python, so `is_slippery=no` would quietly mean yes."""
    for name, parameter in inspect.signature(make).parameters.items():
        if isinstance(parameter.default, bool) and isinstance(kw.get(name), str):
            raise InputError(f"{name} must be True or False, not the text {kw[name]!r}")


def _defined(load: Callable[[Path | str], ModuleType], where: Path | str, name: str) -> Any:
    module = load(where.resolve() if isinstance(where, Path) else where)
    if not hasattr(module, name):
        own = [
            defined
            for defined, value in vars(module).items()
            if getattr(value, "__module__", None) == module.__name__
            or (hasattr(value, "unwrapped") and not isinstance(value, type))
        ]
        problem = f"{where} has no {name}" if name else f"say what to take, as {where}:NAME"
        raise InputError(f"{problem}; it defines {', '.join(own) or 'nothing'}")
    return getattr(module, name)


def _module(undo: ExitStack, path: Path | str) -> ModuleType:
    """Runs a file, or imports the module of that name."""
    undo.callback(sys.path.__setitem__, slice(None), list(sys.path))
    if isinstance(path, str):
        sys.path.append(str(Path.cwd()))  # As `python -m` would find it.
        with failing_as(f"cannot import {path}"):
            return importlib.import_module(path)
    module, before = ModuleType(f"_environment_{path.stem}"), set(sys.modules)
    module.__file__, sys.modules[module.__name__] = str(path), module
    sys.path.insert(0, str(path.parent))
    # Relative imports need a package: the file's own, or else one that stands for its folder.
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    if packages and all(folder.name.isidentifier() for folder in packages):
        package = ".".join(folder.name for folder in reversed(packages))
        sys.path.insert(1, str(packages[-1].parent))
    else:
        package = f"{module.__name__}_folder"
        sys.modules.setdefault(package, ModuleType(package)).__path__ = sys.path[:1]
    module.__package__ = package

    @undo.callback
    def forget() -> None:  # The next load sees an edited neighbour.
        for name in set(sys.modules) - before:
            folder = Path(getattr(sys.modules[name], "__file__", None) or "").parent
            if name.partition(".")[0] == package.partition(".")[0] or folder == path.parent:
                del sys.modules[name]

    if not path.is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    with failing_as(f"cannot run {path.name}"):
        exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
