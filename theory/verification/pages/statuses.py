"""A result's status is what its badge says: the evidence if it holds, the kind if it is refuted."""

from collections import Counter
from collections.abc import Iterable

from theory.claims.claim import Kind
from theory.claims.run import Result
from theory.claims.verdict import Outcome

MEANINGS = {
    "proved": "For every value that meets the hypotheses, by the proof checker.",
    "exact": "For the stated instances only, in exact or enclosed arithmetic.",
    "sampled": "On the cases that property tests drew. This is no proof.",
    "measured": "By statistics over seeds. This is no proof.",
    "holds": "Its check says so, and names no evidence.",
    **{str(kind): f"Refuted. {kind.meaning}" for kind in Kind},
    "refuted": "There is a counterexample.",
    "undecided": "The check ran and could not tell.",
    "not-run": "The check could not run.",
}
LABELS = {name: name for name in MEANINGS} | {str(kind): kind.label for kind in Kind}


def status(result: Result) -> str:
    verdict = result.verdict
    evidence = verdict.evidence if verdict.outcome is Outcome.HOLDS else None
    return str(result.kind or evidence or verdict.outcome)


def by_status(results: Iterable[Result]) -> list[Result]:
    return sorted(results, key=lambda result: list(MEANINGS).index(status(result)))


def status_counts(results: Iterable[Result]) -> dict[str, int]:
    return Counter(map(status, by_status(results)))


def counted(name: str, count: int) -> str:
    return Kind(name).counted(count) if name in list(Kind) else f"{count} {name}"
