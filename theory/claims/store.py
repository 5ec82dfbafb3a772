"""Keeps what the searches found, so that the next run only replays it.

An entry is a JSON file, named by a digest of the statement and of the help that its author gives.
Nothing in it is believed: a proof goes through the checker, and a point through exact evaluation.
So an entry that is missing, stale or damaged costs only a new search.

A term is text in the claim language, over the entry's `let`. A step is an object with its `rule`
and its fields. It `cites` an axiom, a general lemma or a classic by name, and a lemma of the
claim's own by its place in their list.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from sympy import Basic, CRootOf, Tuple

from theory.claims import classics
from theory.claims.claim import Claim
from theory.claims.problem import Problem, Support, unproved
from theory.errors import FarsightedError
from theory.files import write_bytes
from theory.proof.axioms import AXIOMS
from theory.proof.checker import RULES
from theory.proof.evaluate import Point
from theory.proof.language import Axiom, Lemma, Statement, Step
from theory.proof.terms import Definition, Listing, text
from theory.syntax.parser import Names, declared, parse
from theory.syntax.printer import Printer

VERSION = 1
SHIPPED = Path(__file__).resolve().parents[1] / "ledger" / "proofs"

_RULES = {rule.__name__: rule for rule in RULES}
# The values of points for which the claim language has no word.
_VALUES = {kind.__name__: kind for kind in (Tuple, Listing, CRootOf)}


def cache_folder() -> Path:
    return Path(os.environ.get("FARSIGHTED_CACHE") or ".farsighted_cache")


def file_name(problem: Problem) -> str:
    """The same for claims that differ only in id, words or time limit."""

    def shape(term: Basic) -> list[object]:
        parts = term.__getnewargs__() if isinstance(term, Definition) else term.args
        return [type(term).__name__, *(parts or (text(term), getattr(term, "is_integer", None)))]

    asked = _data((problem.statement, problem.hints, problem.proof, problem.using), ())
    return hashlib.sha256(json.dumps(asked, default=shape).encode()).hexdigest()[:24] + ".json"


def stored(problem: Problem, support: Support) -> Iterator[Lemma | Point]:
    """The entry that ships with the package, and then the user's, if they can be read."""
    for folder in (SHIPPED, cache_folder()):
        try:
            entry = json.loads((folder / file_name(problem)).read_bytes())
            names, citable = declared(entry["let"]), problem.citable(support)
            values, steps = (_value(entry[part], names, citable) for part in ("point", "steps"))
            point = dict(zip(problem.statement.variables, values, strict=True))
            usable = entry["version"] == VERSION and (steps is None or not unproved(support))
        except Exception:  # A damaged file can fail in any way.
            continue
        if usable:
            yield point if steps is None else Lemma(problem.id, problem.statement, point, steps)


def keep(problem: Problem, support: Support, finding: Lemma | Point) -> None:
    """Writes an entry to the cache folder, if that can be done."""
    point, steps = (
        (finding.example, finding.steps) if isinstance(finding, Lemma) else (finding, None)
    )
    parts = {
        "point": _data([point[variable] for variable in problem.statement.variables], ()),
        "steps": _data(steps, problem.citable(support)),
    }
    terms: list[Basic] = []
    json.dumps(parts, default=terms.append)
    with suppress(OSError, FarsightedError):
        printer, folder = Printer(*terms), cache_folder()
        entry = {"version": VERSION, "claim": problem.id, "let": printer.let, **parts}
        content = json.dumps(entry, default=cache(printer.text), ensure_ascii=False)
        with suppress(FileExistsError):  # A folder that is not ours gets no .gitignore.
            folder.mkdir(parents=True)
            write_bytes(folder / ".gitignore", b"# Stored proofs. Safe to delete.\n*\n")
        write_bytes(folder / file_name(problem), f"{content}\n".encode())


def _data(value: Any, citable: Sequence[Axiom | Lemma]) -> Any:
    """The value as lists and dictionaries, with its terms still in them."""
    match value:
        case Tuple() | Listing() | CRootOf():
            return {"value": type(value).__name__, "of": _data(value.args, citable)}
        case tuple() | list():
            return [_data(part, citable) for part in value]
        case Mapping():
            return {"pairs": _data(sorted(value.items(), key=lambda pair: pair[0].name), citable)}
        case Statement():
            return [*value.given, value.then, value.exists]
        case Claim():
            return _data(value.formal, citable)
        case Axiom() | Lemma():
            return {"cites": citable.index(value) if value in citable else value.name}
        case Step():
            fields = {name: _data(part, citable) for name, part in vars(value).items()}
            return {"rule": type(value).__name__, **fields}
    return value


def _value(data: Any, names: Names, citable: Sequence[Axiom | Lemma]) -> Any:
    """The reverse of `_data`. What that did not make may raise any error."""
    match data:
        case str():
            return parse(data, names)
        case list():
            return tuple(_value(part, names, citable) for part in data)
        case {"value": kind, "of": arguments}:
            return _VALUES[kind](*_value(arguments, names, citable))
        case {"pairs": pairs}:
            return dict(_value(pairs, names, citable))
        case {"cites": source}:
            return citable[source] if isinstance(source, int) else _general(source)
        case {"rule": rule, **fields}:
            parts = {str(name): _value(part, names, citable) for name, part in fields.items()}
            return _RULES[rule](**parts)
        case bool() | int() | None:
            return data
    raise ValueError(f"{data!r} is no part of a proof")


def _general(name: str) -> Axiom | Lemma:
    from theory.search.library import GENERAL_LEMMAS  # slow to build, and often not needed

    sources: list[Axiom | Lemma] = [*AXIOMS, *GENERAL_LEMMAS]
    return classics.proved(name) if name in classics.CITED else {x.name: x for x in sources}[name]
