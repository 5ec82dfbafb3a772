"""Section 6.2: how the discount sets the speed of learning in the continuing model."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from theory import claim
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.display.exhibits import Curve, Plot, Table
from theory.learner import sim
from theory.ledger.lin2022 import PAPER, printed
from theory.mdp.model.sparse import Floats
from theory.seeds import good_from, sign_test
from theory.treasure import models
from theory.treasure.models import DOWN, RIGHT

SEEDS = 48
SIGNIFICANCE = 0.001
SMALL_ERROR = 1e-6
SMALLEST_GAMMA = 0.568  # the least feasible discount with three decimals
RACE_STEPS = 200_000
CHECKPOINTS = 200


class _Training:
    """Arrays begin with (gammas, seeds). A time is infinite if the run did not get there."""

    def __init__(self, gammas: Sequence[float], steps: int) -> None:
        self.gammas, self.marks = gammas, range(0, steps + 1, steps // CHECKPOINTS)
        q = printed.train(
            sim.treasure.continuing(printed.N, printed.R_MAX),
            gammas,
            SEEDS,
            steps=steps,
            checkpoints=self.marks,
        ).snapshots
        exact = [models.continuing_q(printed.N, printed.R_MAX, Fraction(g)) for g in gammas]
        # The largest over the states, as (gammas, seeds, checkpoints, actions).
        self.errors = np.abs(q - np.array(exact, dtype=float)[:, None, None]).max(axis=-2)
        self.final_error = self.errors[:, :, -1].max(axis=-1)
        times = np.array([*self.marks, np.inf])
        self.to_policy = times[good_from(np.all(q[..., RIGHT] > q[..., DOWN], axis=-1))]
        self.to_values = times[good_from(np.all(self.errors < SMALL_ERROR, axis=-1))]


def _is_less(first: Floats, second: Floats) -> bool:
    """A one-sided sign test over the seeds. A tie counts against."""
    return sign_test(int((first < second).sum()), len(first)) < SIGNIFICANCE


def _verdict(
    pairs: Sequence[tuple[Floats, Floats]], summary: str, training: _Training, *plots: Plot
) -> Verdict:
    """Holds if the first of every pair is the less, and is refuted if a second is."""

    def steps(time: float) -> str:
        return f"{time:,.0f}" if time < np.inf else f"over {training.marks[-1]:,}"

    medians = np.median([training.to_policy, training.to_values, training.final_error], axis=2)
    rows = tuple(
        (str(gamma), steps(policy), steps(values), f"{error:.1e}")
        for gamma, (policy, values, error) in zip(training.gammas, medians.T, strict=True)
    )
    header = ("γ", "Steps to the policy", f"Steps to an error below {SMALL_ERROR:g}", "Final error")
    title = (
        f"Medians over {SEEDS} seeds, n = 4, R_max = 20. Runs of {training.marks[-1]:,} steps are "
        f"read every {training.marks.step:,}, so a time is rounded up to a multiple of that"
    )
    exhibits: tuple[Table | Plot, ...] = (Table(title, header, rows), *plots)
    summary += f" Each comparison is a sign test at the {SIGNIFICANCE} level."
    if any(_is_less(second, first) for first, second in pairs):
        found = {f"median steps to the policy at γ {gamma}": policy for gamma, policy, _, _ in rows}
        return Verdict(Outcome.REFUTED, Evidence.MEASURED, summary, found, exhibits)
    holds = all(_is_less(first, second) for first, second in pairs)
    outcome = Outcome.HOLDS if holds else Outcome.UNDECIDED
    return Verdict(outcome, Evidence.MEASURED, summary, exhibits=exhibits)


def _error_plot(training: _Training, action: int) -> Plot:
    medians = np.median(training.errors[..., action], axis=1)
    return Plot(
        f"Fig. 5, action {models.ACTIONS[action]}: median over {SEEDS} seeds",
        "steps",
        "largest |Q − Q*| over the states",
        tuple(
            Curve(f"γ = {gamma}", tuple(map(float, training.marks)), tuple(curve.tolist()))
            for gamma, curve in zip(training.gammas, medians, strict=True)
        ),
        log_y=True,
    )


def _check_fig5() -> Verdict:
    training = _Training(printed.FIGURE_5_GAMMAS, printed.FIGURE_5_STEPS)
    sooner, smaller = (
        int((measure[:-1] < measure[1:]).all(axis=0).sum())
        for measure in (training.to_values, training.final_error)
    )
    return _verdict(
        [*pairwise(training.to_values), *pairwise(training.final_error)],
        f"Of {SEEDS} seeds, {sooner} reach an error of {SMALL_ERROR:g} in the stated order, and "
        f"{smaller} end {printed.FIGURE_5_STEPS:,} steps with their errors in that order.",
        training,
        _error_plot(training, RIGHT),
        _error_plot(training, DOWN),
    )


def _race() -> tuple[_Training, str]:
    training = _Training((SMALLEST_GAMMA, *printed.FIGURE_5_GAMMAS), RACE_STEPS)
    last = int((training.to_policy[0] > training.to_policy[1:]).all(axis=0).sum())
    first = int((training.to_values[0] < training.to_values[1:]).all(axis=0).sum())
    return training, (
        f"Of {SEEDS} seeds, γ = {SMALLEST_GAMMA} is the last of the four discounts to find the "
        f"policy on {last}, and the first to reach an error of {SMALL_ERROR:g} on {first}."
    )


def _check_smallest_gamma() -> Verdict:
    training, summary = _race()
    smallest, *larger = training.to_policy
    return _verdict([(smallest, other) for other in larger], summary, training)


def _check_trade_off() -> Verdict:
    training, summary = _race()
    policy = [(other, training.to_policy[0]) for other in training.to_policy[1:]]
    values = [(training.to_values[0], other) for other in training.to_values[1:]]
    return _verdict(policy + values, summary, training)


CLAIMS = (
    claim(
        "lin2022/fig5",
        title="Figure 5: a smaller γ learns the values sooner",
        source=PAPER,
        statement="In the continuing model at n = 4, R_max = 20, γ = 0.8 reaches a smaller value "
        "error sooner than 0.9, and 0.9 than 0.99.",
        check=_check_fig5,
        note=f"{printed.EXTRACTED_TEXT} The floors that the errors reach are rounding. The paper "
        "describes an error that grows for action down, in its sixth panel; ours falls. "
        "Growth is what one sees on measuring against the 0 of (43) instead of "
        "Q*(s, down) = γ·V*(0).",
    ),
    claim(
        "lin2022/sec6.2-smallest-gamma",
        title="Section 6.2: the smallest γ, read as advice on the policy",
        source=PAPER,
        statement="The smallest feasible γ learns most efficiently, read as: it is the first to "
        "find the treasure-seeking policy.",
        check=_check_smallest_gamma,
        expected="refuted",
        kind="reading",
        note="The paper measures the error in the values, and for that its advice is borne out. "
        "It does not carry over to the policy, which is what an agent acts on.",
        correction=claim(
            "lin2022/sec6.2-smallest-gamma-corrected",
            title="Section 6.2: values sooner, but the policy later",
            source=PAPER,
            statement=f"In the continuing model at n = 4, R_max = 20, γ = {SMALLEST_GAMMA} learns "
            "the values sooner than 0.8, 0.9 and 0.99 do, and the policy later.",
            check=_check_trade_off,
        ),
    ),
)
