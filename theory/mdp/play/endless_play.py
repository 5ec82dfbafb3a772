"""The greatest that a table earns with no limit on its steps. `sign` = −1 negates its rewards.

Play that goes on for ever stays in an end component. Merge each into one state, which may stop:

- for the *total*, those that pay nothing, and stopping pays nothing;
- for the reward *per step*, all of them. Stopping pays the component's greatest reward per step,
  and nothing else pays.

Either figure is then the greatest total of a policy that ends, in floats or in fractions alike.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from theory.mdp import rational
from theory.mdp.floats import graph
from theory.mdp.floats.bounds import Errors
from theory.mdp.floats.linear import Equations
from theory.mdp.floats.policy_iteration import Evaluation, optimal, optimise
from theory.mdp.floats.table import UNDERFLOW, Table
from theory.mdp.model.sparse import END, Flags, Floats, Indices
from theory.mdp.rational import (
    ROW_COST,
    ExactMatrix,
    RationalValues,
    TooLong,
    Unsettled,
    Work,
    to_fmpq,
    to_fraction,
)

Numbers = NDArray[Any]  # all floats, or all fmpq
Solver = Callable[[Numbers], Numbers]

TASK = "work out a figure of play in fractions"
_NEARLY_ONE = 1 - 1e-12
_GOOD_ENOUGH = 1e-11  # the relative width of bounds that need no better proposal
_WIDE = 1e-8  # likewise, past which states of nearly equal value are merged
_LEVEL = 1e-10  # how nearly equal, relative to the largest value
_ROUNDS = 200  # of policy iteration for the reward per step, in floats
_MIXING_STEPS = 100


def total_bounds(table: Table, sign: int) -> tuple[Floats, Floats]:
    """For each state, bounds on the greatest total among the policies that have one."""
    low, high = _total_bounds(table, sign)
    size = np.abs(low).max()
    if table.has_choices and np.isfinite(size) and not (high - low <= _WIDE * size).all():
        # Play can linger among states of nearly equal value for longer than floats can count.
        # Merging those only adds choices, so it can only raise the greatest total.
        _, level = np.unique(np.round(low / (size * _LEVEL + UNDERFLOW)), return_inverse=True)
        relaxed = _merged(table, table.is_stop, level, np.zeros(table.size, bool))
        high = np.minimum(high, _total_bounds(relaxed, sign)[1][level])
    return low, high


def _total_bounds(table: Table, sign: int) -> tuple[Floats, Floats]:
    merged, label, live, trapped = _for_total(table)
    low, high = _ending_bounds(merged.paying(sign * merged.reward, merged.reward_error))
    unknown = np.where(trapped, np.inf, 0)
    return np.where(live, low[label], 0) - unknown, np.where(live, high[label], 0) + unknown


def exact_total(table: Table, sign: int, work: Work) -> Numbers:
    """Likewise the total itself, or None where no policy has one."""
    merged, label, _, trapped = _for_total(table)
    signed = merged.paying(sign * merged.reward, merged.reward_error)
    exact = _InFractions(signed, work)
    return np.where(trapped, np.array(None), _ending_values(exact, sign * exact.reward)[label])


def per_step_bounds(table: Table, sign: int) -> tuple[Floats, Floats]:
    """For each state, bounds on the greatest reward per step in the long run.

    Within an end component, that lies between the extremes of any values' Bellman residual.
    """
    inner, label = graph.end_components(table, ~table.ends)
    loops, part = _loops(table, inner, sign), label[table.largest(inner)]
    merged = _merged(table, inner, label, table.largest(inner))

    def gains(bias: Floats) -> Floats:
        """Rows of lower and of upper bounds, for each state of `merged`."""
        residual = loops.reward + loops.expected(bias) - bias[loops.state]
        sizes = np.abs(loops.reward) + loops.expected(np.abs(bias)) + np.abs(bias)[loops.state]
        error = loops.slack * sizes + 2 * loops.reward_error + UNDERFLOW * np.abs(bias).max()
        low, high, floor, ceiling = np.full((4, merged.size), -np.inf)
        np.maximum.at(low, part, -loops.largest(residual - error))
        np.maximum.at(high, part, loops.largest(residual + error))
        np.maximum.at(floor, part[loops.state], 2 * loops.reward_error - loops.reward)
        np.maximum.at(ceiling, part[loops.state], 2 * loops.reward_error + loops.reward)
        bounds = np.array([-np.fmin(low, floor), np.fmin(high, ceiling)])
        return np.where(merged.largest(merged.is_stop), bounds, 0.0)

    guess = _far_sighted(loops)
    low, high = gains(guess.values)
    if not (high - low <= _GOOD_ENOUGH * np.abs(high)).all():
        low, high = gains(_gain_and_bias(_InFloats(loops), loops.reward, guess.policy)[1])
    centre, error = (np.where(merged.is_stop, row[merged.state], 0) for row in (low, high - low))
    lower, upper = _ending_bounds(merged.paying(centre, error))
    return np.fmax(lower, min(low.min(), 0))[label], np.fmin(upper, max(high.max(), 0))[label]


def exact_per_step(table: Table, sign: int, work: Work) -> Numbers:
    inner, label = graph.end_components(table, ~table.ends)
    loops = _InFractions(_loops(table, inner, sign), work)
    gain = np.full(table.size, fmpq(0), object)
    found, _ = _gain_and_bias(loops, sign * loops.reward, _far_sighted(loops.table).policy)
    gain[label[table.largest(inner)]] = found
    merged = _merged(table, inner, label, table.largest(inner))
    reward = np.where(merged.is_stop, gain[merged.state], np.array(fmpq(0), object))
    return _ending_values(_InFractions(merged, work), reward)[label]


def _for_total(table: Table) -> tuple[Table, Indices, Flags, Flags]:
    """The merged table and each state's place there, the states that still lead to a reward, and
    those from which no policy is sure to end or to stop earning.
    """
    live = graph.leading_to(table, ~table.is_stop, table.state[table.pays])
    idle, label = graph.end_components(table, live[table.state] & ~table.pays)
    merged = _merged(table, idle | ~live[table.state], label, table.largest(idle))
    safe = graph.surely_ending(merged, np.ones(len(merged.state), bool))
    trapped = ~merged.largest(safe)[label]
    if not safe.all():
        merged = merged.only(safe, stopping=merged.largest(merged.is_stop))
    return merged, label, live, trapped


def _merged(table: Table, dropped: Flags, label: Indices, stopping: Flags) -> Table:
    """The states of each label as one, without the `dropped` pairs."""
    if not dropped.any() and np.array_equal(label, np.arange(table.size)):
        return table
    place = np.append(label, END)[table.place]
    stops = np.bincount(label, stopping | table.largest(table.is_stop)) > 0
    return Table(
        table.model, table.pairs[~dropped & ~table.is_stop], place, stopping=stops, hits=table.hits
    )


def _loops(table: Table, inner: Flags, sign: int) -> Table:
    """The end components alone."""
    states = np.append(table.largest(inner), False)[table.place]
    loops = Table.on(table.model, table.pairs[inner], states)
    return loops.paying(sign * loops.reward, loops.reward_error)


def _far_sighted(loops: Table) -> Evaluation:
    first = loops.best(loops.reward)
    return optimise(lambda policy: Evaluation(loops, policy, _NEARLY_ONE, anchor=0), first)


def _ending(table: Table, policy: Indices) -> Indices:
    """The policy, changed where it would never end."""
    ends = graph.can_end(table, policy) if table.has_choices else np.array(True)
    return policy if ends.all() else np.where(ends, policy, graph.towards(table, table.ends))


def _ending_bounds(table: Table) -> tuple[Floats, Floats]:
    """Bounds on the greatest total of a policy that ends. Some such policy must exist."""
    aim = (table.reward > 0) if (table.reward > 0).any() else table.ends
    found = optimal(table, _ending(table, graph.towards(table, aim)), 1.0)
    errors = Errors(found, Fraction(1))
    low, high = found.values - 1.1 * errors.of_values, found.values + 1.1 * errors.of_optimum
    low, high = (np.where(np.isfinite(ends), ends, np.nan) for ends in (low, high))
    return np.fmax(low, -_ceiling(table, -1)), np.fmin(high, _ceiling(table, 1))


def _ceiling(table: Table, sign: int) -> float:
    """If no pair pays more than c times its chance of ending, no play that ends earns more."""
    paid = sign * table.reward + 2 * table.reward_error
    ending = table.is_stop + table.summed(table.chance * (table.target == table.size))
    ratios = np.where(ending > 1e-200, paid / ending, np.where(paid > 0, np.inf, 0))
    ratios = ratios[table.ends | ~(paid <= 0)]
    padded = ratios + np.abs(ratios) * 2 * table.slack.max()
    return float(np.where(np.isnan(padded), np.inf, padded).max())


class _InFloats:
    """The arithmetic of `_gain_and_bias`. It only proposes."""

    noise, rounds = 1e-13, _ROUNDS

    def __init__(self, table: Table) -> None:
        self.table, self.expected = table, table.expected

    def solver(self, policy: Indices, anchors: Flags) -> Solver:
        """Gives what the policy gathers of some rewards until it is at an anchor."""
        step = self.table.chances[policy]
        step.data *= np.repeat(~anchors, np.diff(step.indptr))
        equations = Equations(step, 1.0, self.table.method)
        return lambda reward: equations.solve(np.where(anchors, 0, reward))


class _InFractions:
    """The same in fractions. It raises `Unsettled` or `TooLong` where that is too much work."""

    noise, rounds = 0, 10**9

    def __init__(self, table: Table, work: Work) -> None:
        work.spend(ROW_COST * len(table.target), TASK)
        # Where so many states that reach one another leave all to chance, no policy is tried.
        random = ~table.largest(np.diff(table.chances.indptr) <= 1)
        sizes = np.bincount(graph.components(table, ~table.is_stop), random)
        if sizes.max() ** 3 > rational.MAX_ELIMINATION:
            raise TooLong
        self.table, self._work = table, work
        rows = [table.row(pair) for pair in range(len(table.state))]
        self.reward = np.array([to_fmpq(row.reward) for row in rows], object)
        chances = [(row.states, [fmpq(w, row.scale) for w in row.weights]) for row in rows]
        self.expected = ExactMatrix(chances).__matmul__

    def solver(self, policy: Indices, anchors: Flags) -> Solver:
        def solve(reward: Numbers) -> Numbers:
            paid = {state: to_fraction(fmpq(earned)) for state, earned in enumerate(reward)}
            values = RationalValues(self.table, policy, Fraction(1), ~anchors, paid)
            self._work.spend(values.work + values.bits + ROW_COST * len(self.table.target), TASK)
            return np.array([values.value(state) for state in range(len(policy))], object)

        return solve


def _ending_values(exact: _InFractions, reward: Numbers) -> Numbers:
    """Policy iteration among the policies that end, from a far-sighted one that floats propose."""
    table = exact.table
    policy = table.best(table.reward)
    if table.has_choices:
        policy = _ending(table, optimal(table, policy, _NEARLY_ONE).policy)
    while graph.can_end(table, policy).all():
        values = exact.solver(policy, np.zeros(table.size, bool))(reward[policy])
        worth = reward + exact.expected(values)
        best = table.best(worth)
        if not (better := worth[best] > values).any():
            return values
        policy = np.where(better, best, policy)
    raise Unsettled("some loop earns more and more for ever")


def _gain_and_bias(
    numbers: _InFloats | _InFractions, reward: Numbers, policy: Indices
) -> tuple[Numbers, Numbers]:
    """Multichain policy iteration (Puterman 1994, section 9.2), on a table that never ends.

    A closed class's gain is what a lap between two visits to its anchor earns, over its length.
    """
    table, expected = numbers.table, numbers.expected
    for _ in range(numbers.rounds):
        anchors = _anchors(table, policy)
        solve, paid = numbers.solver(policy, anchors), reward[policy]
        earned, steps = (r + expected(solve(r))[policy] for r in (paid, 0 * paid + 1))
        at_anchors = np.where(anchors, earned / steps, 0 * paid)
        gain = at_anchors + solve(expected(at_anchors)[policy])
        bias = solve(paid - gain)
        # A better loop comes first. The bias chooses among the pairs that keep the gain.
        worth, noise = expected(gain), 100 * numbers.noise * np.abs(gain).max()
        if not (table.largest(worth) > worth[policy] + noise).any():
            keeps = worth >= worth[policy][table.state] - noise
            worth, noise = (
                reward + expected(bias),
                numbers.noise * (abs(reward).max() + abs(bias).max()),
            )
            worth = np.where(keeps, worth, worth[policy][table.state])
        best = table.best(worth)
        if not (better := worth[best] > worth[policy] + noise).any():
            break
        policy = np.where(better, best, policy)
    return gain, bias


def _anchors(table: Table, policy: Indices) -> Flags:
    """A state in each of the policy's closed classes.

    One that is often visited keeps the laps short, and so the equations well conditioned. A class
    that an improvement leaves as it was keeps its anchor, which ends the iteration.
    """
    part = graph.components(table, policy)
    sources, targets = graph.moves(table, policy)
    closed = np.bincount(part[sources], part[sources] != part[targets]) == 0
    visits, back = closed[part].astype(float), table.chances[policy].T
    for _ in range(min(table.size, _MIXING_STEPS)):
        visits = (visits + back @ visits) / 2
    order = np.lexsort((-visits, part))
    anchors = np.zeros(table.size, bool)
    anchors[order[np.searchsorted(part[order], np.flatnonzero(closed))]] = True
    return anchors
