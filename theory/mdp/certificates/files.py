"""The files of exact and of bounded certificates: what they state. They prove nothing."""

import hashlib
import json
import re
import reprlib
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec

from theory.errors import InputError
from theory.files import write_bytes
from theory.mdp.model import Model

if TYPE_CHECKING:
    from theory.mdp.regions import Piece, Regions

EXACT, BOUNDED = "farsighted-certificate", "farsighted-certified-regions"
MAX_BYTES = 64 * 2**20
MAX_DIGITS = 4000
_FRACTION = re.compile(rf"[0-9]{{1,{MAX_DIGITS}}}(/[1-9][0-9]{{0,{MAX_DIGITS - 1}}})?")
_LATEST = {EXACT: 2, BOUNDED: 1}

# The optimal actions of the states at which they differ from those in the interval before.
Changes = dict[str, frozenset[str]]


class Ends(msgspec.Struct, forbid_unknown_fields=True):
    """A further key, here or in the file itself, would be a statement that nothing checks."""

    lower: Fraction
    upper: Fraction


class StatedPoint(Ends):
    kind: str
    on_path: bool
    changes: Changes


class StatedInterval(Ends):
    loss: Fraction
    changes: Changes


class StatedGap(Ends):
    kind: Literal["switch", "undecided"]
    changes: Changes

    @property
    def switch(self) -> bool:
        return self.kind == "switch"


class _File(msgspec.Struct, forbid_unknown_fields=True, rename={"digest": "model"}):
    format: str
    version: Annotated[int, msgspec.Meta(ge=1)]
    digest: str


class Certificate(_File):
    """Version 1 is for all of (0, 1), and encloses the Blackwell factor. Version 2 has a range."""

    breakpoints: list[StatedPoint]
    intervals: list[Changes]
    blackwell: Ends | None = None
    range: Ends | None = None

    def __post_init__(self) -> None:
        if (self.blackwell is None, self.range is None) != (self.version == 2, self.version == 1):
            raise ValueError("version 1 has `blackwell`, and version 2 has `range` in its place")

    @property
    def low(self) -> Fraction:
        return self.range.lower if self.range else Fraction(0)

    @property
    def high(self) -> Fraction:
        return self.range.upper if self.range else Fraction(1)


class CertifiedCertificate(_File):
    intervals: list[StatedInterval]
    gaps: list[StatedGap]


def model_digest(model: Model) -> str:
    """Covers names, outcomes and the start, in any order. The time limit plays no part."""

    def exact(number: Fraction) -> str:
        return f"{number.numerator:x}/{number.denominator:x}"

    # Each fact is a JSON list, put together from parts that are quoted only once.
    states, actions = ([json.dumps(n) for n in names] for names in (model.states, model.actions))
    facts = [f'[{states[s]}, "{exact(p)}"]' for s, p in model.start.items() if p]
    for state, choices in zip(states, model.transitions, strict=True):
        for action, outcomes in choices.items():
            merged: dict[str, Fraction] = {}
            for chance, onward, reward, _ in outcomes:
                key = f'{"null" if onward is None else states[onward]}, "{exact(reward)}"'
                merged[key] = merged[key] + chance if key in merged else chance
            pair = f"{state}, {actions[action]}"
            facts += [f'[{pair}, {key}, "{exact(p)}"]' for key, p in merged.items() if p]
    return "sha256:" + hashlib.sha256("\n".join(sorted(facts)).encode()).hexdigest()


def table_digest(model: Model) -> str:
    """Covers the names, the start and all that defines the exact table, in its order."""
    return digest_of_parts(model, model.sparse.defining_bytes())


def digest_of_parts(model: Model, parts: Iterable[bytes]) -> str:
    start = [(s, f"{p.numerator:x}/{p.denominator:x}") for s, p in sorted(model.start.items())]
    digest = hashlib.sha256(json.dumps([model.states, model.actions, start]).encode())
    for part in parts:
        digest.update(len(part).to_bytes(8, "little"))
        digest.update(part)
    return f"sha256:{digest.hexdigest()}"


def write_certificate(regions: "Regions", path: str | Path) -> None:
    """Write the whole file, of the kind that suits the method, or leave `path` as it was."""
    if regions.model.counts is not None:
        raise InputError("a certificate is for a known model: keep an estimate's data with to_csv")
    model, points, intervals = regions.model, regions.breakpoints, regions.intervals
    low, high = intervals[0].start.as_fraction(), intervals[-1].end.as_fraction()
    if low is None or high is None:
        raise InputError("regions that stop short at an irrational γ have no certificate")

    def ends(lower: Fraction, upper: Fraction) -> dict[str, str]:
        return {"lower": str(lower), "upper": str(upper)}

    def named(piece: "Piece") -> dict[str, list[str]]:
        return {
            model.states[state]: [model.actions[action] for action in sorted(actions)]
            for state, actions in sorted(piece.changes.items())
        }

    document: dict[str, object]
    if regions.method == "certified":
        document = {"format": BOUNDED, "version": 1, "model": table_digest(model)}
        document["intervals"] = [
            {**ends(i.start.lower, i.end.lower), "loss": str(i.loss), "changes": named(i)}
            for i in intervals
        ]
        document["gaps"] = [
            {**ends(gap.lower, gap.upper), "kind": gap.kind, "changes": named(gap)}
            for gap in points
        ]
    else:
        whole = low == 0 and high == 1
        document = {"format": EXACT, "version": 1 if whole else 2, "model": model_digest(model)}
        last = (points[-1].lower, points[-1].upper) if points else (low, low)
        document |= {"blackwell": ends(*last)} if whole else {"range": ends(low, high)}
        document["breakpoints"] = [
            {**ends(p.lower, p.upper), "kind": p.kind, "on_path": p.on_path, "changes": named(p)}
            for p in points
        ]
        document["intervals"] = list(map(named, intervals))
    write_bytes(path, (json.dumps(document) + "\n").encode())


def read_certificate(path: str | Path) -> Certificate | CertifiedCertificate:
    """Checks the file's form alone, and raises `InputError` if it is not a certificate's."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES >> 20} MiB")
        document = json.loads(content, object_pairs_hook=_without_repeats)
        if not isinstance(document, dict) or document.get("format") not in (EXACT, BOUNDED):
            raise ValueError(f'it lacks "format": "{EXACT}"')
        version, latest = document.get("version"), _LATEST[document["format"]]
        if isinstance(version, int) and version > latest:
            raise ValueError(f"its version is past {latest}: upgrade Farsighted")
        if document["format"] == EXACT:
            return msgspec.convert(document, Certificate, dec_hook=_fraction)
        return msgspec.convert(document, CertifiedCertificate, dec_hook=_fraction)
    except OSError as error:
        problem = str(error.strerror or error)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        problem = f"it is not JSON ({error})"
    except RecursionError:
        problem = "it is nested too deeply"
    except (ValueError, msgspec.ValidationError) as error:
        problem = str(error)
    raise InputError(f"cannot read {path} as a certificate: {problem}")


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("an object has the same key twice")
    return found


def _fraction(_: type, value: object) -> Fraction:
    if not isinstance(value, str) or not _FRACTION.fullmatch(value):
        wanted = f'a fraction such as "1/3", of at most {MAX_DIGITS} digits'
        raise ValueError(f"{reprlib.repr(value)} is not {wanted}")
    return Fraction(value)
