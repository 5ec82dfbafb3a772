"""A researcher's own learner, held against the Q* of small environments.

Only a deterministic case can refute: there Q* is the fixed point of every single right update,
whatever its step size, so an error that stays is not noise.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display.exhibits import Table
from theory.draws import current_seed, smallest_failure
from theory.errors import InputError, require_whole
from theory.mdp.model.sparse import Flags, Floats
from theory.witness import cases
from theory.witness.cases import CLIFF, LOTTERY, PROBES, TOLERANCE, Case, Mistake, Run

Trainer = Callable[[Case, int], Run]

_LEAST_VISITS = 20
# Of the error, between two budgets. Even step sizes of 0.01/t move a rare pair by more.
STILL = 1e-6
_NEAR, _MATCH = 0.1, 0.01  # of the distance between a mistake's limit and Q*
_SHIFT, _SAME = 40, 0.5  # in every reward, and the error allowed in Q's answer to it
_STANDARD_ERRORS = 4
DRAWN = 20
LEAST_STEPS, MOST_STEPS = 32_000, 100_000_000
_SHRINK_CALLS = 150
_NEARLY_STILL = 0.05

# pytest cuts a failed assertion to a line, but shows all that was logged. Nothing else prints it.
_log = logging.getLogger("theory.witness")
_log.addHandler(logging.NullHandler())


@dataclass(frozen=True, eq=False)
class Finding:
    """The last run at each budget, and why they do not pass, if they do not."""

    case: Case
    outcome: Outcome
    runs: Sequence[Run]
    why: str = ""
    mistakes: Sequence[Mistake] = ()


def examine(trainer: Trainer, case: Case, budgets: Sequence[int]) -> Finding:
    """Raises the budget until Q is right. Only an entry that has stopped at the end can refute."""
    runs = raise_budget(trainer, case, budgets)
    if case.near(runs[-1].q).all():
        return Finding(case, Outcome.HOLDS, runs)
    before, last = runs[-2:]
    if case.stochastic or not (wrong := stuck(case, before, last, STILL)).any():
        why = _why_undecided(case, before, last)
        return Finding(case, Outcome.UNDECIDED, runs, why, _resemblances(case, runs))
    state, action = pair = _worst(case, last.q, wrong)
    why = (
        f"Q[{state}, {action}] is {last.q[pair]:.5g} after {before.steps:,} steps and after "
        f"{last.steps:,}, but Q* is {case.q_star[pair]:.5g}."
    )
    settled = wrong | _tried(case, before, last) & (np.abs(last.q - before.q) <= case.tolerance)
    matches = _matches(case, last, settled)
    if excuse := _may_be_waiting(trainer, case, last):
        return Finding(case, Outcome.UNDECIDED, runs, f"{why} {excuse}", matches)
    return Finding(case, Outcome.REFUTED, runs, why, matches)


def examine_mean(trainer: Trainer, case: Case, budgets: Sequence[int]) -> Finding:
    """Whether Q is right on average over runs, as it is even with a constant step size.

    Slowness biases the mean too, so this never refutes.
    """
    means = []
    for steps in budgets:
        # The extra steps vary a learner that seeds itself.
        runs = [trainer(case, steps + 11 * extra) for extra in range(case.runs)]
        tables = np.array([run.q for run in runs])
        means.append(replace(runs[0], q=tables.mean(axis=0)))
        error = tables.std(axis=0, ddof=1) / np.sqrt(case.runs)
        wrong = ~(np.abs(means[-1].q - case.q_star) <= case.tolerance + _STANDARD_ERRORS * error)
        wrong &= case.q_star == case.q_star.max(axis=1, keepdims=True)  # The rest are certain.
        if not wrong.any():
            return Finding(case, Outcome.HOLDS, means)
    state, action = pair = _worst(case, means[-1].q, wrong)
    why = (
        f"Under chance, Q[{state}, {action}] averages {means[-1].q[pair]:.3g} (standard error "
        f"{error[pair]:.2g}) over {case.runs} runs of {budgets[-1]:,} steps, but Q* is "
        f"{case.q_star[pair]:.3g}. It weights the outcomes wrongly, or is slow to average them."
    )
    return Finding(case, Outcome.UNDECIDED, means, why)


def raise_budget(trainer: Trainer, case: Case, budgets: Sequence[int]) -> list[Run]:
    """One run for each budget, up to the first that passes: a failed one, where there is one."""
    runs = []
    for steps in budgets:
        for _ in range(case.runs):
            run = trainer(case, steps)
            if not (passed := case.near(run.q).all()):
                break
        runs.append(run)
        if passed:
            break
    return runs


def _tried(case: Case, before: Run, last: Run) -> Flags:
    """The pairs that the larger budget tried more, as it did all that they lead to."""
    return case.throughout(last.visits >= np.maximum(_LEAST_VISITS, 2 * before.visits))


def stuck(case: Case, before: Run, last: Run, still: float) -> Flags:
    """The wrong entries that more visits did not move, though their own targets are elsewhere."""
    off_target = np.abs(last.q - case.targets(last.q.max(axis=1)).mean(axis=2))
    unmoved = np.abs(last.q - before.q) <= still * off_target
    wrong = ~case.near(last.q) & (off_target > case.tolerance / 4)
    return np.asarray(_tried(case, before, last) & wrong & unmoved)


def _distance(case: Case, q: Floats, mistake: Mistake, among: Flags) -> float:
    """How far Q is from the mistake's limit, where Q* is at 1. Infinite if they look alike."""
    if case.near(mistake.q)[among].all():
        return np.inf
    away, gap = (np.abs(x - mistake.q) / case.tolerance for x in (q, case.q_star))
    return float(away[among].max() / gap[among].max())


def _matches(case: Case, run: Run, among: Flags) -> list[Mistake]:
    """The known mistakes that explain these entries best."""
    if case not in PROBES:  # The learner passed those, so any match here is a coincidence.
        return []
    known = [(_distance(case, run.q, m, among), m) for m in cases.mistakes(case, run.visits)]
    least = min(distance for distance, _ in known)
    return [
        mistake
        for distance, mistake in known
        # The on-policy limit is only estimated, from the visits.
        if distance <= min(_NEAR if mistake.name == "on-policy" else _MATCH, least + 1e-3)
    ]


def _may_be_waiting(trainer: Trainer, case: Case, last: Run) -> str:
    """Why a right learner may stand still here, if one may.

    Before its first update, Q ignores a shift in all rewards. Before the first update of its
    target table, Q moves by just that shift. No finite budget tells these from "never".
    """
    # Longer episodes let a learner that takes a time-out for an end show that it bootstraps.
    longer = replace(case, time_limit=5) if case.time_limit == 1 else case
    untouched = frozen = True
    for shift in (_SHIFT, -_SHIFT):
        run = trainer(replace(longer, shift=shift), last.steps)
        moved = (run.q - last.q)[np.minimum(run.visits, last.visits) >= _LEAST_VISITS]
        untouched &= bool((np.abs(moved) <= STILL).all())
        frozen &= bool((np.abs(moved - shift) <= _SAME).all())
        if not (untouched or frozen):
            return ""
    if untouched:
        return "Q ignores the rewards so far. If it is still warming up, raise `max_steps`."
    if case.table["ends"].all():
        return ""
    return (
        "Q ignores the next state's value so far. If its target table is yet to be updated, "
        "raise `max_steps`."
    )


def _resemblances(case: Case, runs: Sequence[Run]) -> list[Mistake]:
    """The known mistakes that a Q which still moves is like. They are hints, and refute nothing."""
    tried = _tried(case, *runs[-2:])
    if case == CLIFF and tried.all():
        # SARSA's Q never settles here. It swings far below Q*, about a limit that its visits give.
        sarsa = cases.on_policy(case, runs[-1].visits)
        shortfall = case.q_star - np.mean([run.q for run in runs], axis=0)
        if shortfall[0, 0] > _NEAR * (case.q_star - sarsa.q)[0, 0] > case.tolerance[0, 0]:
            return [sarsa]
    return _matches(case, runs[-1], tried)


def _worst(case: Case, q: Floats, among: Flags) -> tuple[int, int]:
    errors = np.nan_to_num(np.abs(q - case.q_star) / case.tolerance, nan=np.inf)
    state, action = np.unravel_index(np.where(among, errors, -1).argmax(), q.shape)
    return int(state), int(action)


def _why_undecided(case: Case, before: Run, last: Run) -> str:
    wrong = ~case.near(last.q)
    state, action = pair = _worst(case, last.q, wrong)
    fact = (
        f"Q[{state}, {action}] is {last.q[pair]:.5g} after {last.steps:,} steps, "
        f"but Q* is {case.q_star[pair]:.5g}."
    )
    if not last.taken:
        return f"{fact} `train` stepped neither `env` nor a copy, so what it tried is unknown."
    if last.taken < 2 * before.taken:
        return f"{fact} `train` took {last.taken:,} steps: make it train longer as `steps` grows."
    earlier, now = (abs(run.q[pair] - case.q_star[pair]) for run in (before, last))
    # Visits also fall when the greedy action changes, which is no neglect if Q improves.
    neglected = last.visits < np.maximum(_LEAST_VISITS, 2 * before.visits * (now >= earlier))
    if not case.throughout(~neglected)[pair]:
        if not neglected[pair]:
            state, action = pair = _worst(case, last.q, neglected)
        return (
            f"{fact} It tried action {action} in state {state} only {last.visits[pair]:,.0f} "
            "times in the second half: explore more."
        )
    if now < earlier:
        return f"{fact} The error fell from {earlier:.3g} to {now:.3g}: raise `max_steps`."
    return f"{fact} The error went from {earlier:.3g} to {now:.3g}, which may be noise."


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
        smallest = smallest_failure(cases.cases(), DRAWN, fails, shrink_calls=_SHRINK_CALLS)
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
    title = f"The environment: γ = {case.gamma}, starts in {starts}, time limit {case.time_limit}"
    rows = []
    for pair, moves in case.pairs():
        for (to, reward, ends), times in Counter(moves).items():
            numbers = (f"{number:g}" for number in (*pair, times / len(moves), to, reward))
            rows.append((*numbers, "yes" if ends else "no"))
    header = ("State", "Action", "Chance", "Next state", "Reward", "Terminated")
    return Table(title, header, tuple(rows))


def _q_tables(finding: Finding) -> Table:
    columns = {"Q*": finding.case.q_star}
    yours = "Your mean" if finding.case == LOTTERY else "Yours"
    columns |= {f"{yours}, {run.steps:,} steps": run.q for run in finding.runs[-2:]}
    if finding.mistakes:
        columns["With that mistake"] = finding.mistakes[0].q
    rows = tuple(
        (*map(str, pair), *(f"{q[pair]:.5g}" for q in columns.values()))
        for pair in np.ndindex(finding.case.shape)
    )
    return Table("The values", ("State", "Action", *columns), rows)
