"""The optimal actions and values of a finite MDP at one rational γ in [0, 1], exactly.

Policy iteration in floats proposes a policy, and a bound on the rounding rules out most other
actions. The rest are settled exactly, on the states that they can reach: by the graph where all
values are 0, in fractions where those are short, and otherwise by iterative refinement. No tie is
guessed: past a limit on work, its state is undecided.

An action is optimal if taking it, and playing optimally after, attains the state's value. Below
γ = 1, a policy is optimal just when it takes only such actions.

At γ = 1 a value is the greatest expected total, and a policy must also not put off its rewards for
ever. Where play can go on for ever with no reward, it may as well stop. So such states gain a stop,
and only policies that end are compared. That finds the value unless a loop pays, or cannot be left,
or has rewards that cancel and so never add up to a total.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from theory.errors import InputError
from theory.mdp.floats.bounds import Errors
from theory.mdp.floats.graph import (
    end_components,
    leading_to,
    marked,
    reachable,
    towards,
    visited,
)
from theory.mdp.floats.policy_iteration import Evaluation, optimise
from theory.mdp.floats.table import Table, distinct_pairs
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Floats, Indices
from theory.mdp.rational import (
    ROW_COST,
    RationalValues,
    TooLong,
    Unsettled,
    Work,
    to_fraction,
)
from theory.mdp.regions import ActionSets, action_sets
from theory.mdp.solvers.refinement import IterativeRefinement

MAX_EXACT_STATES = 1000
MAX_EXACT_OUTCOMES = 20_000
_WIDEST_ERROR = 1e-11  # of the largest value; past it, the floats are refined
_REFINED_BITS = 64
_FIRST_BITS = 192  # enough to tell most near-ties from ties
_MOST_SINGLE_TRIES = 100


class NoTotal(InputError):
    """The total reward, and so the value at γ = 1, is not defined."""

    def __init__(self, why: str) -> None:
        super().__init__(why)
        self.why = why

    def __str__(self) -> str:
        return f"values are not defined at γ = 1: {self.why}. Give a `gamma` below 1"


@dataclass(frozen=True, eq=False)
class Optimum:
    """A model solved at one γ, on the states that are `solved`. The others count as terminal."""

    errors: Errors
    pairs: Indices  # the optimal ones of `errors.table`, which has one for each set of twins
    regret: Floats  # how far a tie that is not settled may lift each value above the policy's
    solved: Flags

    @cached_property
    def optimal(self) -> ActionSets:
        """Each state's optimal actions. The set of an `undecided` state may hold others too."""
        table = self.errors.table
        chosen = np.isin(table.model.sparse.twin, table.pairs[self.pairs])
        return action_sets(table.model, np.flatnonzero(chosen))

    @cached_property
    def undecided(self) -> frozenset[int]:
        table = self.errors.table
        several = np.bincount(table.state[self.pairs], minlength=table.size) > 1
        return frozenset(np.flatnonzero(several & (self.regret > 0)).tolist())

    def idle_loop(self, played: Indices | None = None) -> int | None:
        """At γ = 1, a state in which optimal actions can loop for ever and forgo its value.

        With `played`, only those of the model's pairs are taken.
        """
        if self.errors.gamma < 1:
            return None
        table = self.errors.table
        optimal = marked(table, self.pairs)
        taken = played is None or np.isin(table.pairs, table.model.sparse.twin[played])
        looping = table.state[end_components(table, optimal & taken)[0]]
        # Stopping is optimal just where the value is 0, and then a loop forgoes nothing.
        worthless = table.state[optimal & table.is_stop]
        return min(np.setdiff1d(looping, worthless).tolist(), default=None)

    def exact_values(self) -> tuple[Fraction, ...]:
        """Each state's value. Raises `Unsettled` if the fractions would be too long."""
        table, policy, gamma = self.errors.table, self.errors.policy, self.errors.gamma
        if self.undecided:
            raise TooLong
        values = RationalValues(table, policy, gamma, self.solved)
        return tuple(to_fraction(values.value(state)) for state in range(table.size))

    @cached_property
    def start_value(self) -> tuple[Fraction, Fraction]:
        """The mean of `bounded_values` over the starts."""
        start, bounded = self.errors.table.model.start, self.bounded_values
        centre, error = (
            sum((p * Fraction(bounded[state][part]) for state, p in start.items()), Fraction(0))
            for part in (0, 1)
        )
        return centre, error

    @cached_property
    @np.errstate(all="ignore")
    def bounded_values(self) -> Sequence[tuple[Fraction | float, Fraction | float]]:
        """For each state, a number and a proved bound on its distance from the value.

        They are fractions with no error, if the model is small.
        """
        table, values = self.errors.table, self.errors.evaluation.values
        if table.size <= MAX_EXACT_STATES and len(table.model.sparse.ends) <= MAX_EXACT_OUTCOMES:
            with suppress(TooLong):
                return [(value, Fraction(0)) for value in self.exact_values()]
        # The graph tells 0 from what is merely tiny.
        errors, paying = self.errors.of_values, _paying_states(self.errors, np.arange(table.size))
        if errors.max() <= _WIDEST_ERROR * np.abs(values).max() < np.inf or not paying.any():
            values, errors = np.where(paying, [values, errors], 0.0)
            return list(zip(values.tolist(), (1.01 * (errors + self.regret)).tolist(), strict=True))
        refinement = IterativeRefinement(self.errors, paying, self.pairs[:0], "bound the values")
        refined, error = refinement.values(Work(), _REFINED_BITS)
        bounded = [(Fraction(0), Fraction(regret)) for regret in self.regret.tolist()]
        for state, value in zip(refinement.states.tolist(), refined, strict=True):
            bounded[state] = value, error + bounded[state][1]
        return bounded


@np.errstate(all="ignore")  # A float that overflows proves nothing, and is caught for that.
def optimum(model: Model, gamma: Fraction, *, everywhere: bool = False) -> Optimum:
    """Solves the states that some policy can reach from the start, or with `everywhere` all."""
    if not 0 <= gamma <= 1:
        raise InputError(f"`gamma` must be from 0 to 1, not {gamma}")
    solved = np.ones(len(model.states), bool) if everywhere else visited(model)
    pairs = distinct_pairs(model)
    table, work = Table(model, pairs[solved[model.sparse.state[pairs]]]), Work()
    if gamma == 1:
        idle, _ = end_components(table, ~table.pays)
        table = table.only(~table.is_stop, stopping=table.largest(idle))

    def evaluate(policy: Indices) -> Evaluation:
        work.spend(10**5 + 10 * table.chances.nnz + 200 * table.size, "find an optimal policy")
        return Evaluation(table, policy, float(gamma))

    def refuse_loops(pairs: Indices, why: str) -> None:
        if gamma == 1:
            loops, _ = end_components(table, marked(table, pairs))
            if len(states := table.state[loops & table.pays]):
                raise NoTotal(why.format(model.states[states[0]]))

    # Heading for the best reward saves a round for each step of the way there.
    paying = (table.reward == table.reward.max()) & (table.reward > 0)
    policy = towards(table, paying if gamma < 1 and paying.any() else table.ends)
    refuse_loops(policy, "from state {}, no policy ever ends or stops gaining or losing reward")
    evaluation = optimise(evaluate, policy)
    while (signs := _Signs(Errors(evaluation, gamma), work)).any_gain:
        best = table.best(np.where(signs.sign > 0, np.fmax(evaluation.advantages, 0), -1))
        policy = np.where(signs.sign[best] > 0, best, evaluation.policy)
        # A strict improvement on a policy that ends has no loop, unless that loop gains.
        refuse_loops(policy, "a loop through state {} earns more and more for ever")
        evaluation = evaluate(policy)
    found = Optimum(signs.errors, *signs.conclusion(), solved)
    why = "gains and losses cancel on a loop through state {}, so they have no total"
    refuse_loops(found.pairs, why)
    return found


def _paying_states(errors: Errors, states: Indices) -> Flags:
    """Those that the policy can reach from `states` and that still lead to a reward.

    Any other state that it reaches is worth exactly 0.
    """
    table, policy = errors.table, errors.policy
    reached = reachable(table, policy, states)
    return reached & leading_to(table, policy, np.flatnonzero(reached & table.pays[policy]))


class _Signs:
    """The `sign` of each pair's advantage, and a `ceiling` over each that is not positive.

    A sign is left as NaN if another is positive, or if it is too much work to find.
    """

    def __init__(self, errors: Errors, work: Work) -> None:
        self.errors, self._work = errors, work
        advantages = errors.evaluation.advantages
        clear = (np.abs(advantages) > errors.of_advantages) & np.isfinite(advantages)
        self.sign = np.where(clear, np.sign(advantages), np.nan)
        self.sign[errors.policy] = 0
        self.ceiling = advantages + errors.of_advantages
        try:
            for most_bits in (_FIRST_BITS, math.inf):
                self._settle(self._open(), most_bits)
        except Unsettled as error:
            self._obstacle = error
            # One hard tie must not keep the easy ones open.
            for pair in self._open()[:_MOST_SINGLE_TRIES, None]:
                with suppress(Unsettled):
                    self._settle(pair, most_bits=0)

    @property
    def any_gain(self) -> bool:
        return bool((self.sign > 0).any())

    def conclusion(self) -> tuple[Indices, Floats]:
        """The optimal pairs, and the regret: with no advantage above δ, it is at most δ/(1 − γ)."""
        errors, table, unsettled = self.errors, self.errors.table, self._open()
        if not len(unsettled):
            return np.flatnonzero(self.sign == 0), np.zeros(table.size)
        regret = 1.01 * np.abs(self.ceiling[unsettled]).max() * errors.horizon
        if errors.gamma == 1 or not math.isfinite(regret):
            raise self._obstacle
        possible = ~((self.sign < 0) & (self.ceiling + regret < 0))
        affected = leading_to(table, possible, table.state[unsettled])
        pairs = np.where(affected[table.state], possible, self.sign == 0)
        return np.flatnonzero(pairs), np.where(affected, regret, 0.0)

    def _open(self) -> Indices:
        return np.flatnonzero(np.isnan(self.sign))

    def _settle(self, pairs: Indices, most_bits: float) -> None:
        """By the graph, by fractions if they are short, or by so many bits of refinement."""
        if self.any_gain or not len(pairs):
            return
        errors, table, work = self.errors, self.errors.table, self._work
        onward = table.target[np.isin(table.owner, pairs) & (table.target < table.size)]
        among = _paying_states(errors, np.union1d(onward, table.state[pairs]))
        earning = among[table.state] | table.may_enter(among) | table.pays
        self.sign[pairs[~earning[pairs]]] = 0
        pairs = pairs[np.isnan(self.sign[pairs])]
        if not len(pairs):
            return
        state = table.model.states[table.state[pairs[0]]]
        task = f"tell whether the best actions tie in state {state}"
        cost = ROW_COST * int(table.outcomes[np.append(errors.policy[among], pairs)].sum())
        work.afford(cost, task)
        with suppress(TooLong):
            values = RationalValues(table, errors.policy, errors.gamma, among)
            work.spend(cost + values.bits, task)
            self.sign[pairs] = [values.sign(pair) for pair in pairs.tolist()]
            return
        if most_bits:
            work.spend(cost, task)
            refinement = IterativeRefinement(errors, among, pairs, task)
            self.sign[pairs] = refinement.signs(work, most_bits)
            self.ceiling[pairs] = np.fmin(self.ceiling[pairs], refinement.ceilings)
