"""Chooses the engine for a model's regions, from the model alone and never from the clock."""

from contextlib import suppress
from fractions import Fraction

import numpy as np

from theory.errors import InputError
from theory.mdp.floats.policy_iteration import Evaluation
from theory.mdp.model import Model
from theory.mdp.rational import TooMuchWork
from theory.mdp.regions import CERTIFIED_HIGH, USUAL_PRECISION, Regions
from theory.mdp.solvers import certified, deterministic
from theory.mdp.solvers import exact as solver
from theory.mdp.solvers.assembly import Allowance, Progress
from theory.mdp.solvers.exact.part import bulk, connected_states, sampled_bits, split

MAX_SIZE = 3 * 10**9  # states³ × outcomes of a pair × binary digits of a denominator
MAX_LATE_WORK = 10**6  # switches too near 1 for floats × pairs × states
MAX_WORK = 4 * 10**9  # as `Allowance` counts it; the test model sparse_500 takes 1.3·10⁹
QUICK_WORK = 2 * 10**8


def solve(
    model: Model,
    *,
    low: Fraction | None = None,
    high: Fraction | None = None,
    exact: bool = False,
    precision: Fraction = USUAL_PRECISION,
    only_if_quick: bool = False,
    progress: Progress | None = None,
) -> Regions:
    """The model's regions from `low` to `high`: exact where that is quick, and else certified.

    With `exact` they are exact however long that takes, and a model past the limits is refused.
    Otherwise `only_if_quick` raises `TooMuchWork` unless they are exact within seconds.
    """
    low, high = Fraction(low or 0), Fraction(1 if high is None else high)
    if not 0 <= low < high <= 1:
        raise InputError(
            f"`low` must be below `high`, and both from 0 to 1, not {float(low):g} and "
            f"{float(high):g}"
        )
    certain_moves = deterministic.is_deterministic(model)
    engine = deterministic.solve if certain_moves else solver.solve
    if exact:
        return engine(model, low=low, high=high, progress=progress)
    if certain_moves or suits_exact(model):
        with suppress(TooMuchWork):
            allowance = Allowance(QUICK_WORK if only_if_quick else MAX_WORK)
            return engine(model, low=low, high=high, progress=progress, allowance=allowance)
    if only_if_quick:
        raise TooMuchWork
    if low >= CERTIFIED_HIGH:
        raise InputError(f"`low` must be below {float(CERTIFIED_HIGH)} for a model of this size")
    high = min(high, CERTIFIED_HIGH)
    return certified.solve(model, low=low, high=high, precision=precision, progress=progress)


def suits_exact(model: Model) -> bool:
    """Whether the general exact solver is likely to be quick."""
    return _size(model) <= MAX_SIZE and _late_work(model) <= MAX_LATE_WORK


def _size(model: Model) -> int:
    """There are about as many switches as states, and each multiplies long numbers by the table."""
    total = 0
    for states in connected_states(model):
        size = bulk(model, states)
        # The digits are read only where they matter, since that makes fractions.
        total += size if size > MAX_SIZE else size * sampled_bits(model, states)
    return total


@np.errstate(all="ignore")
def _late_work(model: Model) -> int:
    """Estimates the work on switches so near 1 that every pair needs its own exact roots.

    They pile up where a patient policy makes a risk exponentially small, as a gambler's does.
    """
    total = 0
    for table in (part.table for part in split(model)):
        if table.size**2 * len(table.state) > MAX_LATE_WORK:
            nearer = Evaluation(table, solver.guessed_policy(table, 1), 1 - 2**-40)
            late = np.count_nonzero(table.largest(nearer.advantages > 1e-11 * nearer.terms))
            total += int(late) * len(table.state) * table.size
    return total
