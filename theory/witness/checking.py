"""A researcher's own learner, held against the exact Q* of small environments."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any

from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display.exhibits import Table
from theory.draws import current_seed, smallest_failure
from theory.errors import InputError, require_whole
from theory.witness.cases import LOTTERY, PROBES, TOLERANCE, Case, cases
from theory.witness.judging import Finding, Trainer, examine, examine_mean, raise_budget, stuck

DRAWN = 20
LEAST_STEPS, MOST_STEPS = 32_000, 100_000_000
_SHRINK_CALLS = 150
_NEARLY_STILL = 0.05

# pytest cuts a failed assertion to a line, but shows all that was logged. Nothing else prints it.
_log = logging.getLogger("theory.witness")
_log.addHandler(logging.NullHandler())


class _Undecided(Exception):
    """Ends the drawing of cases without shrinking."""


@dataclass(frozen=True, repr=False)
class LearnerVerdict(Verdict):
    """A verdict whose headline, which a failed `assert` shows, gives the reason."""

    reason: str = ""

    def headline(self) -> str:
        return f"{super().headline()}. {self.reason}"


def check_learner(
    train: Callable[[Any, float, int], object], *, max_steps: int = 128_000
) -> Verdict:
    """Whether `train(env, gamma, steps)` converges to Q* in small Gymnasium environments.

    `train` returns Q as an array of shape (states, actions), or as a dict of rows. Its budget rises
    to `max_steps`. It is refuted only by a wrong entry that has stopped moving, and is undecided if
    it is still off in any other way. Only a verdict that holds is true. An exception in `train`,
    or a result that is no such table, raises `InputError`.
    """
    if not callable(train):
        raise InputError(f"`train` must be a function of (env, gamma, steps), not {train!r}")
    require_whole("`max_steps`", max_steps, LEAST_STEPS, MOST_STEPS)
    from theory.witness.training import run  # It needs the extra.

    budgets = [max_steps]
    while len(budgets) < 4 or budgets[0] >= 8_000:
        budgets.insert(0, budgets[0] // 4)
    seeds = count(current_seed() << 32)
    findings = _findings(lambda case, steps: run(train, case, steps, next(seeds)), budgets)
    if not (failed := [finding for finding in findings if finding.outcome is not Outcome.HOLDS]):
        return _success(findings)
    verdict = _failure(max(failed, key=lambda finding: finding.outcome is Outcome.REFUTED))
    _log.warning("check_learner: %s", verdict)
    return verdict


def _findings(trainer: Trainer, budgets: Sequence[int]) -> list[Finding]:
    findings = []
    for case in PROBES:
        finding = examine(trainer, case, budgets)
        shown = {mistake.name for mistake in finding.mistakes}
        if finding.outcome is Outcome.HOLDS or case.only_for in (None, *shown):
            findings.append(finding)
            if finding.outcome is Outcome.REFUTED:
                return findings
    if any(finding.outcome is Outcome.UNDECIDED for finding in findings):
        return findings
    findings += _drawn_findings(trainer, budgets)
    if all(finding.outcome is Outcome.HOLDS for finding in findings):
        # It takes many runs, so it gets only the budget that was needed so far, and the next.
        needed = budgets.index(max(finding.runs[-1].steps for finding in findings))
        findings.append(examine_mean(trainer, LOTTERY, budgets[needed : needed + 2]))
    return findings


def _drawn_findings(trainer: Trainer, budgets: Sequence[int]) -> list[Finding]:
    """Every case up to the first that does not pass, which is shrunk if it refutes."""
    findings: list[Finding] = []

    def fails(case: Case) -> bool:
        if not findings or findings[-1].outcome is Outcome.HOLDS:
            findings.append(examine(trainer, case, budgets))
            if findings[-1].outcome is Outcome.UNDECIDED:
                raise _Undecided
            return findings[-1].outcome is Outcome.REFUTED
        if case.stochastic:
            return False
        # Shrinking tries many cases, so it goes by short runs, and its result is examined in full.
        runs = raise_budget(trainer, case, budgets[:2])
        return len(runs) == 2 and bool(stuck(case, runs[0], runs[1], _NEARLY_STILL).any())

    with suppress(_Undecided):
        smallest = smallest_failure(cases(), DRAWN, fails, shrink_calls=_SHRINK_CALLS)
        if smallest is not None and smallest != findings[-1].case:
            findings.insert(0, examine(trainer, smallest, budgets))
    return findings


def _success(findings: Sequence[Finding]) -> Verdict:
    noisy = sum(finding.case.stochastic for finding in findings)
    most = max(finding.runs[-1].steps for finding in findings)
    summary = (
        f"Q came within {TOLERANCE:.0%} of Q* in {len(findings) - noisy} deterministic "
        f"environments, with budgets up to {most:,} steps. In {noisy} stochastic ones it lay "
        f"between the worst and the best luck or, in one, was right on average over "
        f"{LOTTERY.runs} runs. That it settles under chance was not checked."
    )
    return LearnerVerdict(Outcome.HOLDS, Evidence.SAMPLED, summary, reason=summary)


def _failure(finding: Finding) -> Verdict:
    refuted = finding.outcome is Outcome.REFUTED
    lines = [finding.why]
    if finding.mistakes:
        does = ", or that ".join(mistake.does for mistake in finding.mistakes)
        lines.insert(0, f"Q {'matches' if refuted else 'resembles'} a learner that {does}.")
        if len(matters := {mistake.matters for mistake in finding.mistakes}) == 1:
            lines += filter(None, matters)
    elif refuted:
        lines.append(
            "It matches no known mistake. Rounding, or a step size that dies away, can do this."
        )
    return LearnerVerdict(
        finding.outcome,
        Evidence.SAMPLED if refuted else None,
        "\n".join(lines),
        exhibits=(_environment(finding.case), _q_tables(finding)),
        reason=lines[0] if refuted else " ".join(lines[:2]),
    )


def _environment(case: Case) -> Table:
    starts = " or ".join(map(str, case.starts))
    return Table(
        f"The environment: γ = {case.gamma}, starts in {starts}, time limit {case.time_limit}",
        ("State", "Action", "Chance", "Next state", "Reward", "Terminated"),
        tuple(
            (
                *map(str, pair),
                f"{moves.count(move) / len(moves):g}",
                str(move.to),
                f"{move.reward:g}",
                "yes" if move.ends else "no",
            )
            for pair, moves in case.pairs()
            for move in dict.fromkeys(moves)
        ),
    )


def _q_tables(finding: Finding) -> Table:
    columns = {"Q*": finding.case.q_star}
    yours = "Your mean" if finding.case == LOTTERY else "Yours"
    columns |= {f"{yours}, {run.steps:,} steps": run.q for run in finding.runs[-2:]}
    if finding.mistakes:
        columns["With that mistake"] = finding.mistakes[0].q
    return Table(
        "The values",
        ("State", "Action", *columns),
        tuple(
            (*map(str, pair), *(f"{q[pair]:.5g}" for q in columns.values()))
            for pair, _ in finding.case.pairs()
        ),
    )
