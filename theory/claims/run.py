"""Runs claims, and holds each outcome against the expected one."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from theory.claims.claim import Claim
from theory.claims.verdict import Outcome, Verdict


@dataclass(frozen=True)
class Result:
    claim: Claim
    verdict: Verdict
    seconds: float

    @property
    def as_expected(self) -> bool:
        return self.verdict.outcome is self.claim.expected


@dataclass(frozen=True)
class Verification:
    results: tuple[Result, ...]

    @property
    def surprises(self) -> tuple[Result, ...]:
        return tuple(result for result in self.results if not result.as_expected)

    @property
    def passed(self) -> bool:
        return not self.surprises

    def __getitem__(self, id: str) -> Result:
        return {result.claim.id: result for result in self.results}[id]


def with_corrections(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """Each claim once, followed by its correction."""
    listed = (one for claim in claims for one in (claim, claim.correction) if one is not None)
    return tuple(dict.fromkeys(listed))


def run_claim(claim: Claim) -> Result:
    started = time.perf_counter()
    try:
        verdict = claim.check()
    except Exception as error:  # One broken check must not hide the other verdicts.
        verdict = Verdict(Outcome.NOT_RUN, None, f"{type(error).__name__}: {error}")
    return Result(claim, verdict, time.perf_counter() - started)


def run_claims(
    claims: Iterable[Claim], *, on_start: Callable[[Claim], None] | None = None
) -> Verification:
    results = []
    for claim in with_corrections(claims):
        if on_start is not None:
            on_start(claim)
        results.append(run_claim(claim))
    return Verification(tuple(results))
