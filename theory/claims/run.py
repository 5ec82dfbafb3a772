"""Runs claims, and holds each outcome against the expected one."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from typing import Any

from rich.console import RenderableType

from theory.claims import document, workers
from theory.claims.claim import Claim, Kind, verify_command
from theory.claims.verdict import Outcome, Verdict
from theory.display.document import Part
from theory.display.shown import Answer
from theory.display.text import Coloured
from theory.errors import InputError
from theory.run_options import current, run_options

JSON_VERSION = 1


@dataclass(frozen=True, repr=False)
class Result(Answer):
    """A claim with its verdict. It is true if the outcome is the expected one.

    `replay` is the command that repeats a surprise, where examples or a seed play a part.
    """

    claim: Claim
    verdict: Verdict
    seconds: float
    replay: str | None = None

    _wrapped = True

    @property
    def as_expected(self) -> bool:
        """Never true of a claim that is undefined or vacuous, whatever it expects."""
        return self.verdict.outcome is self.claim.expected and not self.verdict.ill_posed

    @property
    def failed(self) -> bool:
        """Whether the claim is at fault, and did not merely stay open."""
        decided = self.verdict.outcome in (Outcome.HOLDS, Outcome.REFUTED)
        return self.verdict.ill_posed or (decided and not self.as_expected)

    @property
    def is_refuted(self) -> bool:
        return self.verdict.outcome is Outcome.REFUTED

    @property
    def kind(self) -> Kind | None:
        """The claim's kind, if this run did refute it."""
        return self.claim.kind if self.is_refuted else None

    def __bool__(self) -> bool:
        return self.as_expected

    def headline(self) -> str:
        surprise = "" if self.as_expected else f"; {document.surprise(self)}"
        return f"{self.claim.id} {self.verdict.headline()}{surprise}"

    def _parts(self) -> Iterable[Part]:
        return document.of_result(self)

    def to_dict(self) -> dict[str, Any]:
        claim = self.claim
        return {
            "id": claim.id,
            "title": claim.title,
            "statement": claim.statement,
            "formula": claim.formula,
            "expected": claim.expected,
            **self.verdict.to_dict(),
            "kind": self.kind,
            "note": claim.note,
            "source": claim.source,
            "correction": None if claim.correction is None else claim.correction.id,
            "seconds": round(self.seconds, 3),
            "replay": self.replay,
        }


@dataclass(frozen=True, repr=False)
class Verification(Answer):
    """The results of `verify`. It is true if every outcome is the expected one.

    Iterating gives each `Result`. `verification[id]` and `id in verification` take a claim's id.
    `notes` tell of an option that had nothing to act on.
    """

    results: tuple[Result, ...]
    notes: tuple[str, ...] = ()

    _wrapped = True

    @property
    def surprises(self) -> tuple[Result, ...]:
        return tuple(result for result in self.results if not result.as_expected)

    @property
    def passed(self) -> bool:
        return not self.surprises

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, id: str) -> Result:
        return {result.claim.id: result for result in self.results}[id]

    def __contains__(self, id: str) -> bool:
        return any(result.claim.id == id for result in self.results)

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def headline(self) -> str:
        return document.tally(self)

    def __rich__(self) -> RenderableType:
        return Coloured(self._parts())

    def _parts(self) -> Iterable[Part]:
        return document.of_verification(self)

    def to_dict(self) -> dict[str, Any]:
        claims = [result.to_dict() for result in self.results]
        notes = list(self.notes)
        return {"version": JSON_VERSION, "passed": self.passed, "claims": claims, "notes": notes}


def with_corrections(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """Each claim once, followed by its correction."""
    pairs = ((claim, claim.correction) for claim in claims)
    return tuple(dict.fromkeys(claim for pair in pairs for claim in pair if claim is not None))


def matching(prefix: str, claims: Sequence[Claim]) -> list[Claim]:
    """The claim with this id, or else those whose ids start with it."""
    named = [claim for claim in claims if claim.id == prefix]
    matches = named or [claim for claim in claims if claim.id.startswith(prefix)]
    if not matches:
        ids = [claim.id for claim in claims]
        close = [id for id in ids if prefix in id] or get_close_matches(prefix, ids)
        advice = f" Did you mean {' or '.join(close[:3])}?" if close else " Nor is it a FILE.py."
        raise InputError(f"no claim's id starts with {prefix!r}.{advice}")
    return matches


def run_claims(
    claims: Iterable[Claim], report: Callable[[str, float], None] = lambda stage, share: None
) -> Verification:
    """The results, in the order of the claims. `report` is told a stage, and the share done."""
    listed = with_corrections(claims)
    results: dict[Claim, Result] = {}

    def tell_case(claim: Claim, done: int, total: int) -> None:
        report(f"{claim.id}: case {done:,} of {total:,}", len(results) / len(listed))

    with closing(side_by_side(listed)) as finished:
        for result in finished:
            results[result.claim] = result
            report(result.claim.id, len(results) / len(listed))
    for claim in listed:
        if claim not in results:
            report(claim.id, len(results) / len(listed))
            with run_options(progress=partial(tell_case, claim)):
                results[claim] = run_claim(claim)
    drawn = {pair for result in results.values() for pair in result.verdict.drawn_with().items()}
    current().read.update(drawn)
    notes = current().idle_notes(dict(drawn))
    return Verification(tuple(results[claim] for claim in listed), notes)


def side_by_side(claims: Iterable[Claim]) -> Generator[Result, None, None]:
    """The results of those claims that gain from other cores, as they come. Closing ends all."""
    undone = (x for x in claims if x.problem is None or current() not in x.problem.verdicts)
    portable = [claim for claim in undone if claim.portable]
    if min(len(portable), workers.cores()) < 2:
        return
    with closing(workers.in_parallel(_timed_check, portable)) as finished:
        for claim, found in finished:
            if isinstance(found, workers.WorkerFailed):
                found = Verdict(Outcome.NOT_RUN, None, f"The check failed: {found}."), 0.0
            elif claim.problem is not None:
                claim.problem.verdicts[current()] = found[0]
            yield _result(claim, *found)


def run_claim(claim: Claim) -> Result:
    return _result(claim, *_timed_check(claim))


def with_draws(check: Callable[[], Verdict]) -> Verdict:
    """The verdict, with the examples and the seed that its check drew with."""
    with run_options() as used:
        verdict = check()
    return replace(verdict, **used.drawn_with())


def _timed_check(claim: Claim) -> tuple[Verdict, float]:
    def guarded() -> Verdict:
        try:
            return claim.check()
        except Exception as error:  # One broken check must not hide the other verdicts.
            return Verdict(Outcome.NOT_RUN, None, f"{type(error).__name__}: {error}")

    started = time.perf_counter()
    return with_draws(guarded), time.perf_counter() - started


def _result(claim: Claim, verdict: Verdict, seconds: float) -> Result:
    result, asked = Result(claim, verdict, seconds), current()
    seed = asked.seed if verdict.seed is None else verdict.seed
    if result.as_expected or (asked.examples, seed) == (None, None) or not claim.is_target:
        return result
    options = {"examples": asked.examples, "seed": seed, "seconds": asked.seconds}
    return replace(result, replay=verify_command(claim.file, claim.id, **options))
