"""A study's per-seed results with what made them, and their file."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from theory.errors import InputError
from theory.files import write_bytes
from theory.studies.study import JSON, Piece, Preset, SeedResult

FORMAT = "farsighted-study"
VERSION = 1


@dataclass(frozen=True)
class FinishedPiece:
    """`versions` are those of the machine that ran the piece."""

    piece: Piece
    versions: Mapping[str, str]
    results: tuple[SeedResult, ...]


@dataclass(frozen=True)
class Record:
    study: str
    preset: Preset
    pieces: tuple[FinishedPiece, ...]

    @property
    def command(self) -> str:
        return f"farsighted study {self.study} --preset {self.preset}"

    @property
    def results(self) -> list[SeedResult]:
        return [result for finished in self.pieces for result in finished.results]


def result_as_json(result: SeedResult) -> dict[str, JSON]:
    """Without the arm, which is the piece's. A value that is not finite becomes null."""

    def number(value: float) -> float | None:
        return float(value) if math.isfinite(value) else None

    return {
        "seed": int(result.seed),
        "score": number(result.score),
        "curve": [number(value) for value in result.curve],
        "steps": int(result.steps),
        "extras": {name: number(value) for name, value in result.extras.items()},
    }


def finished_piece(piece: Piece, stored: Mapping[str, Any]) -> FinishedPiece:
    """From a mapping with `versions`, and `results` as `result_as_json` gives them."""

    def number(value: float | None) -> float:
        return math.nan if value is None else float(value)

    results = tuple(
        SeedResult(
            piece.arm,
            result["seed"],
            number(result["score"]),
            tuple(map(number, result["curve"])),
            result["steps"],
            {name: number(value) for name, value in result["extras"].items()},
        )
        for result in stored["results"]
    )
    return FinishedPiece(piece, stored["versions"], results)


def as_json(record: Record) -> dict[str, JSON]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "study": record.study,
        "preset": record.preset,
        "command": record.command,
        "pieces": [
            {
                "arm": finished.piece.arm,
                "settings": dict(finished.piece.settings),
                "versions": finished.versions,
                "results": [result_as_json(result) for result in finished.results],
            }
            for finished in record.pieces
        ],
    }


def write_record(record: Record, path: str | Path) -> None:
    text = json.dumps(as_json(record), ensure_ascii=False, allow_nan=False)
    write_bytes(path, f"{text}\n".encode())


def read_record(path: str | Path) -> Record:
    try:
        document = json.loads(Path(path).read_bytes())
        if (document["format"], document["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it is not a {FORMAT} file of version {VERSION}")
        pieces = []
        for stored in document["pieces"]:
            seeds = tuple(result["seed"] for result in stored["results"])
            pieces.append(finished_piece(Piece(stored["arm"], seeds, stored["settings"]), stored))
        return Record(document["study"], document["preset"], tuple(pieces))
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"cannot read {path} as a study's record: {cause}") from error
