"""A Coq project: the prelude, a file for each theorem and each lemma beneath, and a Makefile."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from theory.claims.workers import WorkerFailed, in_parallel, limited
from theory.coq.terms import NotExported
from theory.coq.theorem import CoqFile, coq_file
from theory.proof.checker import Theorem
from theory.proof.language import Lemma, Statement
from theory.search.budget import OutOfTime

LIBRARY = "Farsighted"
AUDIT = "Assumptions"
# Steps bound every search, but one of z3's can take very long. This limit never changes a file.
MAX_SECONDS = 120

# Two lemmas with the same name and statement are one theorem, whichever proof is exported.
Key = tuple[str, Statement]


@dataclass(frozen=True)
class Project:
    """Each lemma has a module, which is `exported` or else has an obstacle."""

    modules: Mapping[Key, str]
    exported: Mapping[str, CoqFile]
    obstacles: Mapping[str, str]

    @property
    def needs(self) -> dict[str, list[str]]:
        """For each module, those that it requires."""
        required = re.compile(rf"^From {LIBRARY} Require (?:Import |Export )?(.*)\.$", re.MULTILINE)
        return {
            name: " ".join(required.findall(text)).split() for name, text in self._sources().items()
        }

    def files(self) -> dict[str, bytes]:
        texts = {f"{name}.v": text for name, text in self._sources().items()}
        texts[f"{AUDIT}.v"] = audit(self.exported)
        texts["_CoqProject"] = "".join(f"{line}\n" for line in (f"-Q . {LIBRARY}", *texts))
        texts["Makefile"] = _makefile(self.needs | {AUDIT: ["Rules", *self.exported]})
        return {name: text.encode() for name, text in texts.items()}

    def _sources(self) -> dict[str, str]:
        return prelude() | {name: file.text for name, file in self.exported.items()}


def export(theorems: Iterable[Theorem], report: Callable[[str, float], None]) -> Project:
    """`report` is told what is being done, and the share that is done."""
    lemmas: dict[Key, Lemma] = {}
    for theorem in theorems:
        _gather(theorem, lemmas)
    modules = dict(zip(lemmas, _module_names(name for name, _ in lemmas), strict=True))
    found: dict[Key, CoqFile | str | WorkerFailed] = {}
    with closing(
        in_parallel(lambda key: _in_worker(lemmas[key], modules), list(lemmas))
    ) as results:
        for key, result in results:
            found[key] = result
            report(f"Exported {key[0]}", len(found) / len(lemmas))
    exported: dict[str, CoqFile] = {}
    obstacles: dict[str, str] = {}
    for key, module in modules.items():
        if not isinstance(file := found[key], CoqFile):
            obstacles[module] = f"{key[0]}: {file}"
        elif missing := [needed for needed in file.needs if needed in obstacles]:
            obstacles[module] = obstacles[missing[0]]
        else:
            exported[module] = file
    return Project(modules, exported, obstacles)


def prelude() -> dict[str, str]:
    """The text of each of its modules."""
    paths = sorted((Path(__file__).parent / "prelude").glob("*.v"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


def audit(modules: Collection[str]) -> str:
    """A module that lists every axiom beneath the theorems of these."""
    lines = [
        "(* Lists every axiom that any of the theorems rests on. *)",
        *(f"From {LIBRARY} Require {name}." for name in modules),
        "Definition theorems :=",
        *(f"  let _ := {name}.theorem in" for name in modules),
        "  tt.",
        "Print Assumptions theorems.",
    ]
    return "\n".join(lines) + "\n"


def key_of(lemma: Lemma) -> Key:
    return lemma.name, lemma.statement


def _gather(theorem: Theorem, found: dict[Key, Lemma]) -> None:
    if key_of(theorem.lemma) not in found:
        for used in theorem.uses:
            _gather(used, found)
        found.setdefault(key_of(theorem.lemma), theorem.lemma)


def _module_names(names: Iterable[str]) -> Iterator[str]:
    """Plain names that differ even where a file system ignores case."""
    taken: set[str] = set()
    for name in names:
        stem = module = f"Theorem_{re.sub('[^A-Za-z0-9]+', '_', name)[:80]}"
        number = 1
        while module.lower() in taken:
            number += 1
            module = f"{stem}_{number}"
        taken.add(module.lower())
        yield module


def _in_worker(lemma: Lemma, modules: Mapping[Key, str]) -> CoqFile | str:
    """The lemma's file, or why it has none."""

    def work() -> CoqFile | str:
        try:
            return coq_file(lemma, lambda cited: modules[key_of(cited)])
        except NotExported as error:
            return str(error)

    try:
        return limited(work, MAX_SECONDS)
    except OutOfTime:
        return f"its certificates were not found in {MAX_SECONDS} s of CPU time"
    except WorkerFailed as error:
        return f"the export failed: {error}"


def _makefile(needs: Mapping[str, list[str]]) -> str:
    lines = [
        "# `make` has Coq check every theorem, and prints the axioms that they rest on.",
        f"COQC = coqc -q -noglob -Q . {LIBRARY}",
        "",
        f"all: {AUDIT}.vo",
        "",
        "# `make coqchk` has Coq's independent checker read the compiled files again.",
        "coqchk: all",
        f"\tcoqchk -silent -Q . {LIBRARY} {' '.join(f'-norec {LIBRARY}.{name}' for name in needs)}",
        "",
        "%.vo: %.v",
        "\t$(COQC) $<",
        "",
        ".PHONY: all coqchk",
        "",
        *(f"{name}.vo:{''.join(f' {x}.vo' for x in needed)}" for name, needed in needs.items()),
    ]
    return "\n".join(lines) + "\n"
