"""What Coq says of the proved claims of a run."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, get_args

from theory.claims.run import Verification
from theory.claims.verdict import Evidence, Outcome
from theory.coq.compiling import Status, compiled
from theory.coq.project import Key, Project, export, key_of
from theory.display.document import Part
from theory.display.shown import Answer
from theory.proof.language import Lemma

JSON_VERSION = 1
HOW_TO_GET_COQ = (
    "Coq did not run, because `coqc` was not found. On Debian and Ubuntu, "
    "`apt-get install --no-install-recommends coq` installs it."
)


@dataclass(frozen=True)
class CoqTheorem:
    """`reason` says why it is not accepted. One that is not exported has no file or statement."""

    status: Status
    reason: str | None = None
    file: str | None = None
    statement: str | None = None


@dataclass(frozen=True)
class CoqClaim:
    """A proved claim, with a theorem for each of its parts, and the `status` of the worst.

    The status "not-run" means that Coq is not installed, or did not finish.
    """

    id: str
    status: Status
    reason: str | None
    theorems: list[CoqTheorem]


@dataclass(frozen=True, repr=False)
class CoqCheck(Answer):
    """The result of `check_in_coq`. It is true if `accepted`, and the claims pass `verify`.

    `not_proved` has the ids of the other claims with a formula, for which Coq has nothing to check.
    The accepted theorems rest on the `axioms` of Coq's standard library. `files` is the project.
    """

    claims: tuple[CoqClaim, ...]
    not_proved: tuple[str, ...]
    coq_version: str | None
    axioms: tuple[str, ...]
    files: Mapping[str, bytes]
    _theorems: Mapping[Key, CoqTheorem]
    _verified: bool
    folder: Path | None = None

    @property
    def problems(self) -> list[str]:
        """A line for each claim that has a reason not to be accepted, and for a missing Coq."""
        found = [f"{x.id}: {x.status}. {x.reason}" for x in self.claims if x.reason]
        return found if self.coq_version else [*found, HOW_TO_GET_COQ]

    def theorem(self, lemma: Lemma) -> CoqTheorem | None:
        return self._theorems.get(key_of(lemma))

    @property
    def accepted(self) -> bool:
        """Whether Coq ran, and accepted every proved claim."""
        return bool(self.coq_version) and all(x.status == "accepted" for x in self.claims)

    def __bool__(self) -> bool:
        return self._verified and self.accepted

    def headline(self) -> str:
        total, counts = len(self.claims), Counter(claim.status for claim in self.claims)
        if not total:
            return "No claim is proved, so Coq has nothing to check."
        claims = f"{total} proved claim{'' if total == 1 else 's'}"
        if self.coq_version is None:
            return f"Exported {counts['not-run']} of {claims}. Coq has not checked them."
        rejected = f", and rejected {counts['rejected']}" if counts["rejected"] else ""
        return f"Coq {self.coq_version} accepted {counts['accepted']} of {claims}{rejected}."

    def _parts(self) -> Iterator[Part]:
        for claim in self.claims:
            if not claim.reason:
                files = ", ".join(str(theorem.file) for theorem in claim.theorems)
                yield f"{claim.id}: {claim.status} ({files})"
        if len(self.claims) == 1:
            for theorem in self.claims[0].theorems:
                yield from ["", *theorem.statement.splitlines()] if theorem.statement else ()
        yield from ("", self.headline()) if self.claims else (self.headline(),)
        if self.not_proved:
            more = f" and {len(self.not_proved) - 3} more" if len(self.not_proved) > 3 else ""
            yield f"Not proved, and so not exported: {', '.join(self.not_proved[:3])}{more}."
        if self.axioms:
            names = ", ".join(axiom.rpartition(".")[2] for axiom in self.axioms)
            yield f"The only axioms are those of Coq's real numbers: {names}."
        yield from self.problems
        if self.folder is not None:
            yield f"The project is in {self.folder}. There, `make` checks it without Farsighted."

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": JSON_VERSION,
            "passed": self.accepted,
            "coq_version": self.coq_version,
            "axioms": list(self.axioms),
            "folder": self.folder and str(self.folder),
            "claims": [asdict(claim) for claim in self.claims],
            "not_proved": list(self.not_proved),
            "notes": [] if self.coq_version else [HOW_TO_GET_COQ],
        }


def rechecked(
    verification: Verification,
    report: Callable[[str, float], None] = lambda stage, share: None,
    exported: Callable[[Project], None] = lambda project: None,
) -> CoqCheck:
    """Exports each proved claim, hands the project to `exported`, and runs Coq on it."""
    proved = {
        result.claim.id: result.verdict.theorems
        for result in verification
        if (result.verdict.outcome, result.verdict.evidence) == (Outcome.HOLDS, Evidence.PROVED)
    }
    theorems = [theorem for parts in proved.values() for theorem in parts]
    project = export(theorems, lambda stage, share: report(stage, share / 4))
    exported(project)
    found = compiled(project, lambda stage, share: report(stage, (1 + 3 * share) / 4))
    version, failures, axioms = found or (None, {}, [])
    usual: tuple[Status, None] = "accepted" if found else "not-run", None

    def checked(module: str) -> CoqTheorem:
        if module in project.obstacles:
            return CoqTheorem("not-exported", project.obstacles[module])
        status, reason = failures.get(module, usual)
        return CoqTheorem(status, reason, f"{module}.v", project.exported[module].statement)

    results, claims = {key: checked(module) for key, module in project.modules.items()}, []
    for id, parts in proved.items():
        own = [results[key_of(theorem.lemma)] for theorem in parts]
        worst = min(own, key=lambda theorem: get_args(Status).index(theorem.status))
        claims.append(CoqClaim(id, worst.status, worst.reason, own))
    others = tuple(x.claim.id for x in verification if x.claim.formal and x.claim.id not in proved)
    files = project.files()
    return CoqCheck(
        tuple(claims), others, version, tuple(axioms), files, results, verification.passed
    )
