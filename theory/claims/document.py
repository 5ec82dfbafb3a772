"""Claims and verdicts as documents, for the terminal, a notebook, the pages and LaTeX alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from theory.claims.claim import Claim, counted_kinds
from theory.claims.verdict import Verdict
from theory.display.document import Columns, Line, Marked, Part
from theory.display.exhibits import Table
from theory.display.text import as_text
from theory.notation.legend import legend
from theory.notation.outline import outline
from theory.notation.plain import TRUSTED, joined, names_of, statement_line
from theory.notation.symbols import symbol_text
from theory.notation.trust import rules_beneath
from theory.proof.checker import Theorem

if TYPE_CHECKING:
    from theory.claims.run import Result, Verification


class Prose(NamedTuple):
    """The target of an author's words, in which pages link whatever they refer to."""

    claim: Claim | None = None


def of_claim(claim: Claim) -> Iterator[Part]:
    yield Line([Marked(claim.id, "name")])
    yield from _stated(claim)
    yield from _remarks(claim)


def of_verdict(verdict: Verdict) -> Iterator[Part]:
    yield Line([Marked(outcome_text(verdict), verdict.outcome)])
    yield from _found(verdict)
    yield from _evidence(verdict)


def of_result(result: Result) -> Iterator[Part]:
    yield from (heading(result), *finding(result), *_evidence(result.verdict), *_replay(result))


def of_verification(verification: Verification) -> Iterator[Part]:
    """One claim, or a claim and its correction, is shown whole. Of more, each has a row."""
    claims = [result.claim for result in verification]
    if claims and claims[1:] in ([], [claims[0].correction]):
        for result in verification:
            yield from (*of_result(result), "")
    else:
        yield Columns(("Outcome", "Evidence", "Claim"), list(map(_row, verification)))
        for result in verification.surprises:
            yield from ("", *_surprising(result))
        yield ""
        if kinds := refuted_kinds(verification):
            yield Line([f"{kinds}."], "Refuted")
    yield Line([tally(verification)])
    yield from verification.notes


def heading(result: Result) -> Line:
    claim, verdict = result.claim, result.verdict
    words = [Marked(claim.id, "name"), ": ", _outcome(result)]
    words.append(f" ({verdict.evidence})" if verdict.evidence else "")
    if not result.as_expected:
        words += ", ", surprise(result) if verdict.ill_posed else f"expected {claim.expected}"
    return Line(words)


def finding(result: Result) -> Iterator[Part]:
    """What was claimed and what was found: all of a result but its proofs and its data."""
    claim, verdict = result.claim, result.verdict
    # A proof opens with its own statement.
    yield from _stated(claim, formally=not (verdict and verdict.theorems))
    yield from _found(verdict)
    if not verdict.theorems:
        yield from legend({key for statement in claim.formal for key in names_of(statement).used})
    if result.kind:
        yield Line([f"{result.kind.label}. {result.kind.meaning}"], "Kind")
    yield from _remarks(claim)


def proofs(verdict: Verdict) -> Iterator[Part]:
    for theorem in verdict.theorems:
        yield from ("", *proof(theorem, "Theorem" if verdict else "Proved instead"))


def proof(theorem: Theorem, lead: str = "Theorem") -> Iterator[Part]:
    yield from (statement_line(theorem.lemma.statement, lead), *outline(theorem.lemma))
    for kind, names in (("Rules", rules_beneath(theorem)), ("Axioms", sorted(theorem.axioms))):
        listed = joined([(Marked(name, target=TRUSTED),) for name in names], ", ")
        if listed or kind == "Axioms":
            yield Line(listed or ["none"], kind, "aside")


def failure(verdict: Verdict, *, tables: bool = False) -> Iterator[Part]:
    """The counterexample, and the values that the conclusion compares there."""
    if verdict.counterexample:
        yield Line([counterexample_text(verdict)], "Counterexample", "failure")
    if (mdp := verdict.mdp) and tables:
        yield from mdp.tables
        yield ""
    if mdp and mdp.state:
        action = f", for action {mdp.action}" if mdp.action else ""
        yield Line([f"It fails in state {mdp.state}{action}."])
    yield from (Line(sides.spans()) for sides in verdict.sides)


def _stated(claim: Claim, *, formally: bool = True) -> Iterator[Line]:
    """The claim's words, and what is decided. Words that only spell that out stand once."""
    is_spelled_out = claim.statement == claim.formula
    if not is_spelled_out:
        yield Line([Marked(claim.statement, target=Prose(claim))], style="words")
    if formally:
        lead = "" if is_spelled_out else "Formally"
        yield from (statement_line(statement, lead) for statement in claim.formal)


def _found(verdict: Verdict) -> Iterator[Part]:
    yield from failure(verdict, tables=True)
    if verdict.summary:
        yield Line([Marked(verdict.summary, target=Prose())], style="aside")
    yield from sampling(verdict)


def _evidence(verdict: Verdict) -> Iterator[Part]:
    yield from proofs(verdict)
    yield from (exhibit for exhibit in verdict.exhibits if isinstance(exhibit, Table))


def _remarks(claim: Claim, *, cite: bool = True) -> Iterator[Part]:
    if claim.note:
        yield Line([Marked(claim.note, target=Prose(claim))], style="caveat")
    if claim.correction is not None:
        yield Line([Marked(claim.correction.id, "name", claim.correction)], "Correction", "aside")
    if claim.source and cite:
        yield Line([Marked(claim.source, target=Prose())], "Source", "aside")


def _row(result: Result) -> tuple[list[str], list[Part]]:
    claim, verdict = result.claim, result.verdict
    first, *stated = _stated(claim)
    parts: list[Part] = [Line([Marked(claim.id, "name"), "  ", *first.spans]), *stated]
    if result.kind:
        parts.append(Line([result.kind.label], "Kind"))
    parts += failure(verdict)
    if result.as_expected and not verdict.evidence:
        parts.append(Line([verdict.summary]))
    parts += (*sampling(verdict), *_remarks(claim, cite=False))
    return [_outcome(result), verdict.evidence or ""], parts


def _surprising(result: Result) -> Iterator[Part]:
    yield Line([f"{result.claim.id}: {surprise(result)}"])
    yield from (*_stated(result.claim), *_found(result.verdict), *_replay(result))


def _outcome(result: Result) -> Marked:
    outcome = result.verdict.outcome
    return Marked(outcome, outcome) if result.as_expected else Marked(f"{outcome} ✗", "surprise")


def _replay(result: Result) -> list[Line]:
    return [Line([result.replay], "Replay", "command")] if result.replay else []


def sampling(verdict: Verdict) -> list[Line]:
    """The examples and the seed that the check drew with, if it sampled."""
    parts = [f"{name} = {value}" for name, value in verdict.drawn_with().items()]
    return [Line([f"Drawn with {', '.join(parts)}."], style="aside")] if parts else []


def outcome_text(verdict: Verdict) -> str:
    reason = "ill-posed" if verdict.ill_posed else verdict.evidence
    return f"{verdict.outcome} ({reason})" if reason else str(verdict.outcome)


def counterexample_text(verdict: Verdict) -> str:
    """Each number of the counterexample, and the size of its MDP, whose tables hold the rest."""
    mdp, values = verdict.mdp, (verdict.counterexample or {}).items()
    tabled = mdp.variables if mdp else ()
    numbers = [f"{symbol_text(name)} = {value}" for name, value in values if name not in tabled]
    return ", ".join([*numbers, f"an MDP with {mdp.size()}"] if mdp else numbers)


def surprise(result: Result) -> str:
    if result.verdict.ill_posed:
        return "undefined or vacuous, which fails whatever is expected"
    return f"expected {result.claim.expected}, found {result.verdict.outcome}"


def surprise_text(result: Result) -> str:
    """Why a claim's test fails, in a few lines, and how to replay it."""
    return as_text(_surprising(result))


def refuted_kinds(results: Iterable[Result]) -> str:
    """How many of the refuted claims are of each kind; empty if none has a kind."""
    return counted_kinds(result.kind for result in results if result.is_refuted)


def tally(verification: Verification) -> str:
    verdicts = [result.verdict for result in verification]
    kinds = Counter(verdict.evidence if verdict else verdict.outcome for verdict in verdicts)
    counts = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    surprises = len(verification.surprises)
    ending = f"{surprises} not as expected" if surprises else "All as expected"
    return f"{len(verdicts)} claim{'' if len(verdicts) == 1 else 's'}: {counts}. {ending}."
