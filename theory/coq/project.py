"""A Coq project: the prelude, a file for each theorem and each lemma beneath, and a Makefile."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.resources import files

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
    """Each lemma has a module, which is `exported` or else has an `obstacle`."""

    modules: Mapping[Key, str]
    exported: Mapping[str, CoqFile]
    obstacles: Mapping[str, str]

    def module(self, lemma: Lemma) -> str:
        return self.modules[_key(lemma)]

    @property
    def needs(self) -> dict[str, tuple[str, ...]]:
        """Each module to compile, after those that it needs."""
        own = {name: ("Rules", *file.needs) for name, file in self.exported.items()}
        return {name: _requires(text) for name, text in prelude().items()} | own

    def files(self) -> dict[str, bytes]:
        sources = prelude() | {name: file.text for name, file in self.exported.items()}
        sources[AUDIT] = audit(self.exported)
        texts = {f"{name}.v": text for name, text in sources.items()}
        texts["_CoqProject"] = "".join(f"{line}\n" for line in (f"-Q . {LIBRARY}", *texts))
        texts["Makefile"] = _makefile(self.needs | {AUDIT: ("Rules", *self.exported)})
        return {name: text.encode() for name, text in texts.items()}


def export(theorems: Iterable[Theorem], report: Callable[[str, float], None]) -> Project:
    """`report` is told what is being done, and the share that is done."""
    import_module("scipy.optimize")  # once, and not in each worker
    beneath: dict[Key, Theorem] = {}
    for theorem in theorems:
        _gather(theorem, beneath)
    modules = dict(zip(beneath, _module_names(name for name, _ in beneath), strict=True))
    exported: dict[str, CoqFile] = {}
    obstacles: dict[str, str] = {}
    found: dict[Key, CoqFile | str] = {}
    results = in_parallel(lambda key: _in_worker(beneath[key].lemma, modules), list(beneath))
    with closing(results):
        for key, result in results:
            found[key] = str(result) if isinstance(result, WorkerFailed) else result
            report(f"Exported {key[0]}", len(found) / len(beneath))
    for key, module in modules.items():
        if isinstance(file := found[key], str):
            obstacles[module] = f"{key[0]}: {file}"
        elif missing := [needed for needed in file.needs if needed in obstacles]:
            obstacles[module] = obstacles[missing[0]]
        else:
            exported[module] = file
    return Project(modules, exported, obstacles)


@cache
def prelude() -> dict[str, str]:
    """The text of each of its modules, after those that it needs."""
    texts: dict[str, str] = {}

    def add(name: str) -> None:
        if name in texts:
            return
        text = (files("theory.coq") / "prelude" / f"{name}.v").read_text(encoding="utf-8")
        for needed in _requires(text):
            add(needed)
        texts[name] = text

    add("Rules")
    return texts


def audit(modules: Iterable[str]) -> str:
    """A module that lists every axiom beneath the theorems of these."""
    names = list(modules)
    lines = [
        "(* Lists every axiom that any of the theorems rests on. *)",
        *(f"From {LIBRARY} Require {name}." for name in names),
        "Definition theorems :=",
        *(f"  let _ := {name}.theorem in" for name in names),
        "  tt.",
        "Print Assumptions theorems.",
    ]
    return "\n".join(lines) + "\n"


def _key(lemma: Lemma) -> Key:
    return lemma.name, lemma.statement


def _gather(theorem: Theorem, found: dict[Key, Theorem]) -> None:
    if _key(theorem.lemma) not in found:
        for used in theorem.uses:
            _gather(used, found)
        found.setdefault(_key(theorem.lemma), theorem)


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
            return coq_file(lemma, lambda cited: modules[_key(cited)])
        except NotExported as error:
            return str(error)

    try:
        return limited(work, MAX_SECONDS)
    except OutOfTime:
        return f"its certificates were not found in {MAX_SECONDS} s of CPU time"
    except WorkerFailed as error:
        return f"the export failed: {error}"


def _requires(text: str) -> tuple[str, ...]:
    lines = re.findall(rf"^From {LIBRARY} Require (?:Import|Export) (.*)\.$", text, re.MULTILINE)
    return tuple(name for line in lines for name in line.split())


def _makefile(needs: Mapping[str, tuple[str, ...]]) -> str:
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
