"""From whatever names a model to the model itself."""

import os
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from theory.errors import InputError
from theory.exact.numbers import parse_count
from theory.formats import gym
from theory.formats.builder import check_start
from theory.formats.table import from_csv
from theory.formats.text import read_text
from theory.mdp.model import Model
from theory.mdp.names import find

FORMS = "treasure:n=4,r_max=20, treasure-loop:n=4,r_max=20 or gym:ID"


def load_model(
    spec: object,
    *,
    kw: Mapping[str, object] | None = None,
    start: str | int | None = None,
    time_limit: int | str | None = None,
) -> Model:
    """The exact model that `spec` names.

    `spec` is `treasure:n=4,r_max=20`, `treasure-loop:n=4,r_max=20`, `gym:ID`, a Gymnasium
    environment or a `Model`. `kw` goes to `gymnasium.make`. `start` names the one state in which
    episodes begin. `time_limit` replaces the model's own; "none" removes it.
    """
    model = _read(spec, kw or {})
    if start is not None:
        model = replace(model, start={find(model.states, start, what="state"): Fraction(1)})
        check_start(model)
    if time_limit is not None:
        unlimited = str(time_limit).lower() == "none"
        limit = None if unlimited else parse_count(time_limit, name="the time limit")
        model = replace(model, time_limit=limit)
    return model


def _read(spec: object, kw: Mapping[str, object]) -> Model:
    if isinstance(spec, str):
        kind, colon, rest = spec.partition(":")
        if colon and kind == "gym":
            return gym.from_id(rest, kw)
        if kind in ("treasure", "treasure-loop"):
            from theory.treasure.spec import from_spec  # It brings SymPy.

            return from_spec(rest, kw, loops=kind == "treasure-loop")
    if isinstance(spec, str | os.PathLike):
        return _read_file(Path(spec), kw)
    if kw:
        raise InputError("kw has no effect on a model or an environment that is already made")
    if isinstance(spec, Model):
        return spec
    if hasattr(spec, "unwrapped"):
        return gym.from_env(spec)
    raise InputError(f"a model is {FORMS}, an environment or a Model, not {reprlib.repr(spec)}")


def _read_file(path: Path, kw: Mapping[str, object]) -> Model:
    if kw:
        raise InputError("--kw is for gym: models, and has no effect on a file")
    try:
        return from_csv(read_text(path))
    except FileNotFoundError:
        raise InputError(f"there is no file {str(path)!r}: a model is {FORMS}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
