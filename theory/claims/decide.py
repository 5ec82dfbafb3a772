"""Reaches a claim's verdict: from a proof or a point, from its parts, or from its function.

The author, the store and the searches only propose. `confirmed` asks `theory.proof`, and no other.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import sympy
from sympy import Basic, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from theory.claims import store
from theory.claims.claim import Claim
from theory.claims.counterexample import found_mdp, sides, value_text
from theory.claims.problem import Problem, Support, linked, unproved
from theory.claims.run import run_claim, with_draws
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.errors import InputError, ProofError
from theory.proof.checker import EFFORT, Theorem, check, check_contradiction, failure_at
from theory.proof.evaluate import Point, at_each_pair, truth
from theory.proof.functions import TERMS
from theory.proof.language import Lemma, Statement, Steps
from theory.proof.mdp_terms import Operation, Variable
from theory.proof.terms import Element, ForAll, text
from theory.run_options import current

_KNOWN = (
    *TERMS,
    *(Symbol, Operation, sympy.Rational, sympy.Tuple, Relational, BooleanAtom, Element, ForAll),
    *(sympy.And, sympy.Or, sympy.Not, sympy.Implies, sympy.Equivalent),
)


def decide(problem: Problem) -> Verdict:
    if current() not in problem.verdicts:
        problem.verdicts[current()] = with_draws(lambda: _decided(problem))
    return problem.verdicts[current()]


def _decided(problem: Problem) -> Verdict:
    statement, seconds = problem.statement, current().seconds or problem.seconds
    if problem.counterexample is not None:
        with suppress(ProofError):
            if (verdict := confirmed(statement, problem.counterexample)).outcome is Outcome.REFUTED:
                return verdict
    unfolded = statement.unfolded()
    for term in _unknown_terms(sympy.Tuple(*unfolded.given, unfolded.then)):
        return _undecided(
            f"Neither the checker nor exact evaluation knows the term {text(term)}. Try the claim "
            "with a new symbol in its place, and what you know of the term as hypotheses."
        )
    support = {claim: run_claim(claim).verdict for claim in problem.using}
    if problem.example is not None:
        return _written(problem, problem.example, support)
    for finding in () if current().fresh else store.stored(problem, support):
        with suppress(Exception):  # A damaged entry can fail in any way.
            return confirmed(statement, finding, seconds)
    return _searched(problem, support, seconds)


def _unknown_terms(term: Basic) -> Iterator[Basic]:
    if not isinstance(term, _KNOWN):
        yield term
    parts = term.args
    # Infinity may be where a sum or a limit goes, and nothing else.
    if isinstance(term, sympy.Sum):
        ends = (last for _, _, last in term.limits if last is not sympy.oo)
        parts = (term.function, *(first for _, first, _ in term.limits), *ends)
    elif isinstance(term, sympy.Limit) and parts[2] is sympy.oo:
        parts = parts[:1]
    for part in parts:
        yield from _unknown_terms(part)


def _written(problem: Problem, example: Point, support: Support) -> Verdict:
    if obstacles := unproved(support):
        return _undecided(*obstacles)
    steps = linked(problem.proof or (), support)
    try:
        lemma = Lemma(problem.id, problem.statement, example, steps, problem.witness)
        return confirmed(problem.statement, lemma)
    except ProofError as error:
        return _undecided(f"The checker rejected the proof. {error}.")


def _searched(problem: Problem, support: Support, seconds: float) -> Verdict:
    from theory.claims.attempt import Attempt  # The searches are slow to import.

    attempt = Attempt(problem, support, seconds)
    with closing(attempt.findings()) as findings:
        for finding, is_final in findings:
            try:
                verdict = confirmed(problem.statement, finding, seconds)
            except ProofError as error:
                attempt.notes.append(f"The checker rejected what a search found. {error}.")
                continue
            if is_final and not isinstance(finding, tuple):
                store.keep(problem, support, finding)
            return verdict
    return _undecided(*attempt.notes)


def confirmed(statement: Statement, finding: Lemma | Point | Steps, seconds: float = 0) -> Verdict:
    """What a proof, a point, or steps from the hypotheses to falsehood show of the statement.

    Raises `ProofError` unless that is proved, refuted or ill-posed.
    """
    if isinstance(finding, Lemma):
        # Whatever the finder says that they prove, the steps must prove our statement.
        return _proved([check(replace(finding, statement=statement), effort=max(seconds, EFFORT))])
    if isinstance(finding, tuple):
        check_contradiction(statement, finding)
        words = "The hypotheses are contradictory: no values meet them, so the claim says nothing."
        return Verdict(Outcome.UNDECIDED, None, words, ill_posed=True)
    if (failure := failure_at(statement, finding)) is None:
        raise ProofError("the point is no counterexample")
    if failure.undefined is not None:
        return _undefined(statement, finding, failure.undefined)
    summary = "At the counterexample the hypotheses certainly hold, and the conclusion fails."
    counterexample = {str(x): value_text(finding[x]) for x in statement.variables}
    there = next(pair for pair in at_each_pair(finding) if truth(statement.then, pair) is False)
    values, mdp = sides(statement, there), found_mdp(statement, there)
    return Verdict(Outcome.REFUTED, Evidence.EXACT, summary, counterexample, sides=values, mdp=mdp)


def _undefined(statement: Statement, point: Point, reason: str) -> Verdict:
    numbers = (x for x in statement.variables if not isinstance(x, Variable))
    values = ", ".join(f"{x} = {value_text(point[x])}" for x in numbers)
    mdp = found_mdp(statement, point)
    place = (f" at {values}" if values else "") + (f" in an MDP with {mdp.size()}" if mdp else "")
    summary = f"The statement is undefined{place}: {reason}. Add a hypothesis that rules this out."
    return Verdict(Outcome.UNDECIDED, None, summary, ill_posed=True, mdp=mdp)


def _proved(theorems: Sequence[Theorem]) -> Verdict:
    summary = "The checker accepted a proof for every value that meets the hypotheses."
    return Verdict(Outcome.HOLDS, Evidence.PROVED, summary, theorems=tuple(theorems))


def _undecided(*sentences: str) -> Verdict:
    return Verdict(Outcome.UNDECIDED, None, " ".join(sentences))


def all_proved(parts: Sequence[Claim]) -> Verdict:
    """Proved if every part is, and refuted if one is."""
    verdicts = {part: run_claim(part).verdict for part in parts}
    for part, verdict in verdicts.items():
        if verdict.outcome is Outcome.REFUTED or verdict.ill_posed:
            return replace(verdict, summary=f"Its part {part.id} fails. {verdict.summary}")
    if obstacles := unproved(verdicts):
        return _undecided(*obstacles)
    return _proved([theorem for verdict in verdicts.values() for theorem in verdict.theorems])


def computed(function: Callable[[], object]) -> Verdict:
    """The verdict of a `check` function, which cannot call its claim proved."""
    verdict = function()
    if not isinstance(verdict, Verdict):
        raise InputError(f"`check` must return a Verdict, not {verdict!r}")
    verdict = replace(
        verdict,
        outcome=Outcome(verdict.outcome),
        evidence=None if verdict.evidence is None else Evidence(verdict.evidence),
    )
    if not all(isinstance(theorem, Theorem) for theorem in verdict.theorems):
        raise InputError("`check` can cite only theorems from the verdict of a proved claim")
    opposite_is_proved = verdict.outcome is Outcome.REFUTED and verdict.theorems
    if verdict.evidence is Evidence.PROVED and not opposite_is_proved:
        raise InputError("`check` cannot call a claim proved: state it with `then` for the checker")
    unsupported = verdict.evidence is None and verdict.outcome in (Outcome.HOLDS, Outcome.REFUTED)
    if unsupported or (verdict.outcome is Outcome.HOLDS and verdict.theorems):
        raise InputError("`check` must say that its evidence is exact, sampled or measured")
    return verdict
