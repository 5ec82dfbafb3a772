"""Chooses the engine for a model's regions, from the model alone and never from the clock."""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from theory.errors import InputError
from theory.mdp.floats.graph import is_deterministic, parts, reachable_table
from theory.mdp.floats.policy_iteration import Evaluation
from theory.mdp.floats.table import Table
from theory.mdp.model import Model
from theory.mdp.model.sparse import Indices
from theory.mdp.rational import TooMuchWork
from theory.mdp.regions import CERTIFIED_HIGH, USUAL_PRECISION, Progress, Regions
from theory.mdp.solvers import certified
from theory.mdp.solvers import exact as solver

# A part with chance has S states, K outcomes for a pair, and B binary digits in their denominator.
# There are about as many switches as states, and each multiplies long numbers by the table.
MAX_SIZE = 3 * 10**9  # S³·K·B, for exact regions by default
MAX_STATES = 3_000
MAX_BITS = 2**35  # S³·B, which bounds the size of the numerators
MAX_BULK = 2**40  # S³·K·B, which would take hours
MAX_LATE_WORK = 10**6  # switches too near 1 for floats × pairs × states
MAX_WORK = 4 * 10**9  # as the exact solver counts it
QUICK_WORK = 2 * 10**8
_SAMPLED_STATES = 5


def solve(
    model: Model,
    *,
    low: Fraction = Fraction(0),
    high: Fraction = Fraction(1),
    exact: bool = False,
    precision: Fraction = USUAL_PRECISION,
    only_if_quick: bool = False,
    progress: Progress | None = None,
) -> Regions:
    """The model's regions for 0 ≤ `low` < `high` ≤ 1: exact where that is quick, else certified.

    With `exact` they are exact however long that takes, and a model past the limits is refused.
    Otherwise `only_if_quick` raises `TooMuchWork` unless they are exact within seconds.
    """
    if exact and not is_deterministic(model):
        _check_limits(reachable_table(model))
    if exact or is_deterministic(model) or suits_exact(model):
        allowance = math.inf if exact else QUICK_WORK if only_if_quick else MAX_WORK
        with suppress(TooMuchWork):
            return solver.solve(model, low=low, high=high, progress=progress, allowance=allowance)
    if only_if_quick:
        raise TooMuchWork
    if low >= CERTIFIED_HIGH:
        raise InputError(f"`low` must be below {float(CERTIFIED_HIGH)} for a model of this size")
    high = min(high, CERTIFIED_HIGH)
    return certified.solve(model, low=low, high=high, precision=precision, progress=progress)


@np.errstate(all="ignore")
def suits_exact(model: Model) -> bool:
    """Whether exact regions are likely to be quick, even if the model has chance."""
    table, size, large = reachable_table(model), 0.0, []
    for pairs in parts(table):
        states = np.unique(table.state[pairs])
        bulk = len(states) ** 3 * table.outcomes[pairs].mean()
        # The digits are read only where they matter, since that makes fractions.
        size += bulk if bulk > MAX_SIZE else bulk * _bits(table, _sample(table, pairs))
        if size > MAX_SIZE:
            return False
        if len(states) ** 2 * len(pairs) > MAX_LATE_WORK:
            large.append((states, pairs))
    if not large:
        return True
    # Switches so near 1 that every pair needs its own exact roots pile up where a patient policy
    # makes a risk exponentially small, as a gambler's does.
    nearer = Evaluation(table, solver.guessed_policy(table, 1), 1 - 2**-40)
    late = table.largest(nearer.advantages > 1e-11 * nearer.terms)
    work = sum(late[states].sum() * len(pairs) * len(states) for states, pairs in large)
    return bool(work <= MAX_LATE_WORK)


def _check_limits(table: Table) -> None:
    for pairs in parts(table):
        states, outcomes = len(np.unique(table.state[pairs])), table.outcomes[pairs].mean()
        if states > MAX_STATES:
            raise InputError(
                f"{states:,} reachable states are connected, and exact regions take at most "
                f"{MAX_STATES:,}. A `start` from which fewer can be reached may help"
            )
        for read in (_sample(table, pairs), pairs):  # The sample refuses sooner.
            bits = _bits(table, read)
            if states**3 * bits > min(MAX_BITS, MAX_BULK / outcomes):
                raise InputError(
                    f"{states:,} connected states with so many outcomes, and probabilities of "
                    f"{bits} binary digits, are past the limit for exact regions. Round the "
                    "probabilities, or leave out `exact`"
                )


def _sample(table: Table, pairs: Indices) -> Indices:
    """The pairs of a few of their states."""
    states = np.unique(table.state[pairs])
    return pairs[np.isin(table.state[pairs], states[:: math.ceil(len(states) / _SAMPLED_STATES)])]


def _bits(table: Table, pairs: Indices) -> int:
    return max(table.row(pair).least_scale for pair in pairs.tolist()).bit_length()
