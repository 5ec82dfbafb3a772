"""Finds every break point of a finite MDP, exactly.

The method is parametric policy iteration (Smallwood 1966; Hordijk, Dekker and Kallenberg 1985).
A policy's advantages are rational functions of γ, so it stays optimal up to the next root of one
of their numerators. The certified sweep first proves most pairs not optimal. The others include an
optimal policy, so a policy that none of them improves is optimal, and only they need numerators.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np
from flint import fmpz_poly

from theory.exact.algebraic import Algebraic, between, roots, sign_at, simplest_dyadic
from theory.mdp.floats.policy_iteration import myopic_policy, optimal
from theory.mdp.floats.table import Indices, Mask, Table
from theory.mdp.model import Model
from theory.mdp.regions import Regions
from theory.mdp.solvers.assembly import Allowance, Progress, Sets, Stop, assemble
from theory.mdp.solvers.certified.sweep import by_switches
from theory.mdp.solvers.exact.advantages import Advantages
from theory.mdp.solvers.exact.part import Part, split

SCREEN_FROM = 2000  # states × pairs; below it, exact roots for every pair are quicker
LAST_SCREENED = 1 - 2.0**-24  # Nearer to 1, floats rule nothing out.
_STOP_WORK = 100  # for each pair and each outcome of the table


def solve(
    model: Model,
    *,
    low: Fraction = Fraction(0),
    high: Fraction = Fraction(1),
    progress: Progress | None = None,
    allowance: Allowance | None = None,
) -> Regions:
    """The model's regions between `low` and `high`. `progress` is told the γ reached.

    Ctrl-C raises `Interrupted`, and work past the `allowance` raises `TooMuchWork`.
    """
    allowed = allowance or Allowance()

    def sweeps() -> Iterator[Iterator[Stop]]:
        for part in split(model):
            yield _sweep(part, low, high, allowed)

    return assemble(model, sweeps(), high, progress)


@np.errstate(all="ignore")
def guessed_policy(table: Table, gamma: float) -> Indices:
    policy = myopic_policy(table)
    return optimal(table, policy, min(gamma, LAST_SCREENED)).policy if gamma else policy


def _sweep(part: Part, start: Fraction, end: Fraction, allowance: Allowance) -> Iterator[Stop]:
    """Stops at `start`, at every break point before `end`, and at some where nothing changes."""
    table = part.table
    current = Advantages(part, guessed_policy(table, float(start)))
    gamma = Algebraic.rational(start)
    cells = _cells(table, start, end, current.policy)
    cell_end, possible = next(cells)
    while gamma < end:
        while gamma >= cell_end:
            cell_end, possible = next(cells)
        # Roots are found sooner between short fractions, so these lie just outside the cell.
        spare = (1 - cell_end) / 128
        low = simplest_dyadic(max(gamma.lower - spare, Fraction(0)), gamma.lower)
        high = simplest_dyadic(cell_end, cell_end + spare)
        allowance.spend(_STOP_WORK * (len(table.state) + table.chances.nnz))
        following = Algebraic.rational(min(cell_end, end))
        tied_here: list[int] = []
        tied_after: list[int] = []
        better: list[int] = []
        arriving: list[int] = []
        for advantage, pairs in _by_advantage(current, possible):
            if advantage.is_zero():
                tied_after += pairs
                continue
            allowance.spend_on(advantage)
            ahead = [root for root in roots(advantage, low, high) if root >= gamma]
            if ahead and ahead[0] == gamma:
                tied_here += pairs
                del ahead[0]
            if sign_at(advantage, between(gamma, ahead[0]) if ahead else high) > 0:
                better += pairs
            elif ahead and ahead[0] <= following:
                arriving = [*arriving, *pairs] if ahead[0] == following else pairs
                following = ahead[0]
        if not better:
            after = [*current.policy, *tied_after]
            yield Stop(gamma, _sets(part, after + tied_here), _sets(part, after))
            # These tie with the policy at the next stop, and usually overtake it there.
            gamma, better = following, arriving
        if better:
            policy = current.policy.copy()
            policy[table.state[better]] = better
            current = Advantages(part, policy, current)


def _cells(
    table: Table, start: Fraction, end: Fraction, policy: Indices
) -> Iterator[tuple[Fraction, Mask]]:
    """Closed cells that cover the range in turn: each one's end, and the pairs that may be optimal.

    A cell goes on until another pair may be optimal, or half of the policy's rivals cannot be.
    """
    possible = everything = np.ones(len(table.state), bool)
    if table.size * len(table.state) >= SCREEN_FROM and start < LAST_SCREENED:
        low, high = math.nextafter(start, 0), min(math.nextafter(end, 1), LAST_SCREENED)
        for stretch in by_switches(table, low, high, policy):
            rivals, before = stretch.possible.sum() - table.size, possible.sum() - table.size
            if (stretch.possible & ~possible).any() or 2 * rivals < before:
                yield Fraction(stretch.start), possible
                possible = stretch.possible
        yield Fraction(high), possible
    yield Fraction(1), everything


def _by_advantage(current: Advantages, possible: Mask) -> list[tuple[fmpz_poly, list[int]]]:
    """The policy's rivals. Symmetry gives many one polynomial, whose roots are found only once."""
    alike: dict[object, list[tuple[fmpz_poly, list[int]]]] = defaultdict(list)
    for pair in np.setdiff1d(np.flatnonzero(possible), current.policy).tolist():
        advantage = current.of(pair)
        groups = alike[advantage(1), advantage(-1)]
        members = next((members for other, members in groups if other == advantage), None)
        if members is None:
            groups.append((advantage, [pair]))
        else:
            members.append(pair)
    return [group for groups in alike.values() for group in groups]


def _sets(part: Part, pairs: Iterable[int]) -> Sets:
    sets: Sets = {}
    for pair in pairs:
        state, actions = part.choices[pair]
        sets[state] = sets[state] | actions if state in sets else actions
    return sets
