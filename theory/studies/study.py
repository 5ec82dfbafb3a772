"""What a study is made of, how it runs, and its record: per-seed results with what made them.

A piece is named by all that fixes its results, so studies share it.
"""

import json
import math
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from theory.errors import InputError
from theory.files import write_bytes
from theory.sweeps import JSON, Sweep
from theory.sweeps.store import canonical

Preset = Literal["full", "reduced", "smoke"]
FORMAT, VERSION = "farsighted-study", 1


@dataclass(frozen=True)
class Piece:
    """Some seeds of one arm. `arm` is only a label: `settings` and `seeds` fix the results."""

    arm: str
    seeds: tuple[int, ...]
    settings: Mapping[str, JSON]


@dataclass(frozen=True)
class SeedResult:
    """One run of an arm.

    `curve` is the mean training return in equal bins of steps, NaN where no episode ended.
    """

    arm: str
    seed: int
    score: float
    curve: tuple[float, ...]
    steps: int
    extras: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, arm: str, stored: Mapping[str, Any]) -> Self:
        def number(value: float | None) -> float:
            return math.nan if value is None else float(value)

        curve = tuple(map(number, stored["curve"]))
        extras = {name: number(value) for name, value in stored["extras"].items()}
        return cls(arm, stored["seed"], number(stored["score"]), curve, stored["steps"], extras)

    def to_dict(self) -> dict[str, JSON]:
        """Without the arm, which is the piece's. A value that is not finite becomes null."""
        encoded = msgspec.json.decode(msgspec.json.encode(self))
        return {name: value for name, value in encoded.items() if name != "arm"}


@dataclass(frozen=True)
class Study:
    """An experiment: a question, its pieces of work at each size, and the function that runs one.

    `run` is a module-level function, which needs `extra`. `packages` are distribution names.
    `stored_as` stands for `run` in the names of stored pieces. It stays when the function moves,
    since a new one would orphan every store.

    `baselines` gives the arm that each arm is held against; by default, the first.
    """

    name: str
    question: str
    presets: Mapping[Preset, tuple[Piece, ...]]
    run: Callable[[Piece], list[SeedResult]]
    extra: str
    packages: tuple[str, ...]
    stored_as: str
    baselines: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Record:
    """Each piece has its `arm`, `settings` and `results`, and the `versions` that it ran with."""

    study: str
    preset: Preset
    pieces: Sequence[Mapping[str, Any]]

    @cached_property
    def results(self) -> list[SeedResult]:
        return [
            SeedResult.from_dict(piece["arm"], stored)
            for piece in self.pieces
            for stored in piece["results"]
        ]

    def to_dict(self) -> dict[str, Any]:
        command = f"farsighted study {self.study} --preset {self.preset}"
        about = {"format": FORMAT, "version": VERSION, "study": self.study, "preset": self.preset}
        return {**about, "command": command, "pieces": list(self.pieces)}


def write_record(record: Record, path: str | Path) -> None:
    text = json.dumps(record.to_dict(), ensure_ascii=False, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def read_record(path: str | Path) -> Record:
    document = json.loads(Path(path).read_bytes())
    if (document["format"], document["version"]) != (FORMAT, VERSION):
        raise InputError(f"{path} is not a {FORMAT} file of version {VERSION}")
    return msgspec.convert(document, Record)


def run_study(study: Study, preset: Preset, progress: Callable[[], object], **where: Any) -> Record:
    """`progress` is called once for each piece, and `where` holds the options of a `Sweep`."""
    if preset not in study.presets:
        raise InputError(
            f"{study.name} has no preset {preset!r}; choose from {', '.join(study.presets)}"
        )
    run = study.stored_as
    named = [
        (canonical({"run": run, "seeds": piece.seeds, "settings": piece.settings}), piece)
        for piece in study.presets[preset]
    ]
    with Sweep({"sweep": "study"}, **where) as sweep:
        stored = sweep.run(partial(_run_piece, study), dict(named), progress=progress)
    finished = [
        {"arm": piece.arm, "settings": piece.settings, **stored[name]} for name, piece in named
    ]
    return Record(study.name, preset, finished)


def _run_piece(study: Study, piece: Piece) -> JSON:
    try:
        versions = {name: metadata.version(name) for name in ("farsighted", *study.packages)}
    except metadata.PackageNotFoundError as error:
        raise InputError(
            f"the study {study.name} needs {error.name}: "
            f"in Farsighted's folder, pip install '.[{study.extra}]'"
        ) from error
    return {
        "versions": versions | {"python": platform.python_version()},
        "results": [result.to_dict() for result in study.run(piece)],
    }
