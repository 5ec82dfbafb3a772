"""How near each member of a population comes to refuting a statement, and the climb towards it.

Hypotheses are met by construction: bounds by clipping, and others by moving a variable.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import sympy
from sympy import Basic, Expr, Symbol

from theory.proof.functions import Unsettled
from theory.proof.mdp_terms import Sort, Sup, Terminal, sort_of
from theory.proof.terms import difference, negated
from theory.search.counterexamples.mdp.floats import Array, Floats, fold, largest
from theory.search.counterexamples.mdp.population import Layout, draw, mutate
from theory.search.counterexamples.probe import Probe

UNDEFINED = 2.0  # the height where a term has no value; a false conclusion gives at most 1
_MARGIN = 1e-4  # by which a strict inequality is met
_CHILDREN = 24
_PATIENCE = 12


@dataclass(frozen=True)
class Limit:
    """`excess` ≤ 0, < 0 or = 0 at every pair."""

    excess: Expr
    relation: str

    def miss(self, floats: Floats) -> Array:
        """How much the excess has to fall."""
        excess = floats.value(self.excess)
        if self.relation == "==":
            return excess
        return np.maximum(excess + _MARGIN * (self.relation == "<"), 0)

    def met(self, floats: Floats) -> Array:
        return largest(np.abs(self.miss(floats)))[:, 0, 0] < 1e-9


def limits(formulas: Iterable[Basic]) -> Iterator[Limit]:
    """What the formulas require, with a bound on a norm as bounds at each pair."""
    for formula in formulas:
        if isinstance(formula, sympy.And):
            yield from limits(formula.args)
        elif isinstance(formula, sympy.Eq):
            yield Limit(difference(formula.lhs, formula.rhs), "==")
            if isinstance(formula.lhs, sympy.Max | Sup) and formula.rhs.is_Rational:
                yield from (Limit(excess, "<=") for excess in _below(*formula.args))
        elif isinstance(formula, sympy.Le | sympy.Lt | sympy.Ge | sympy.Gt):
            relation = "<=" if "=" in formula.rel_op else "<"
            yield from (Limit(excess, relation) for excess in _below(formula.lts, formula.gts))


def _below(low: Expr, high: Expr) -> Iterator[Expr]:
    if isinstance(low, sympy.Max | Sup):
        for part in low.args:
            yield from _below(part, high)
    elif isinstance(low, sympy.Abs):
        yield from _below(low.args[0], high)
        yield from _below(negated(low.args[0]), high)
    else:
        yield difference(low, high)


def orders(limits: list[Limit]) -> list[tuple[Symbol, Symbol, float]]:
    """The limits that only put one variable below another, each with its margin."""
    return [
        (small, large, _MARGIN * (limit.relation == "<"))
        for limit in limits
        for small, large in permutations(limit.excess.free_symbols, 2)
        if limit.excess == difference(small, large)
    ]


def bounds(variables: Iterable[Symbol], limits: list[Limit]) -> dict[Symbol, tuple[float, float]]:
    """The range of each variable. It passes along orders, as in 0 ≤ γ ≤ γ′ < 1."""
    low, high = dict.fromkeys(variables, -np.inf), dict.fromkeys(variables, np.inf)
    for variable, least, most in filter(None, map(bound, limits)):
        low[variable], high[variable] = max(low[variable], least), min(high[variable], most)
    for small, large, margin in orders(limits) * len(limits):
        low[large] = max(low[large], low[small] + margin)
        high[small] = min(high[small], high[large] - margin)
    return {variable: (low[variable], high[variable]) for variable in low}


def bound(limit: Limit) -> tuple[Symbol, float, float] | None:
    """The variable and its least and greatest value, if the limit says no more than that."""
    excess = limit.excess.xreplace({Terminal(): sympy.S.Zero})
    if len(excess.free_symbols) != 1 or not all(
        part.is_Add or part.is_Mul or part.is_Atom for part in sympy.preorder_traversal(excess)
    ):
        return None
    (variable,) = excess.free_symbols
    rest, slope = (excess := sympy.expand(excess.doit())).coeff(variable, 0), excess.coeff(variable)
    if slope == 0 or excess != rest + slope * variable:
        return None
    end = float(-rest / slope)
    if limit.relation == "==":
        return variable, end, end
    margin = _MARGIN * (limit.relation == "<")
    return (variable, -np.inf, end - margin) if slope > 0 else (variable, end + margin, np.inf)


@dataclass(frozen=True)
class Repair:
    """Meets a limit by one step of Newton's method in one variable.

    The step is the same at every pair if `evenly`. So v ≥ Tv is met by raising all of v, or by
    lowering the rewards of the states where it fails.
    """

    limit: Limit
    variable: Symbol
    evenly: bool

    def __call__(self, floats: Floats, spare: float = 0) -> Floats:
        """With `spare`, an inequality is met by so much more, which survives rounding."""
        miss, table = self.limit.miss(floats), floats.tables[self.variable]
        if spare and self.limit.relation == "<=":
            miss = np.maximum(floats.value(self.limit.excess) + spare, 0)
        if not miss.any():
            return floats
        raised = floats.changed(self.variable, table + 1).value(self.limit.excess)
        step = miss / (floats.value(self.limit.excess) - raised)
        step = np.where(np.abs(step) < 1e9, step, 0)
        for axis in (1, 2):
            if self.evenly or table.shape[axis] == 1:
                up, down = fold(np.maximum, step, axis), fold(np.minimum, step, axis)
                step = np.where(up > -down, up, down)
        if self.variable.is_integer:
            step = np.sign(step) * np.ceil(np.abs(step) - 1e-9)
        return floats.changed(self.variable, table + step)


class Landscape:
    """A member's height is positive if, in floats, it refutes the statement.

    A member is repaired before it is judged but keeps its own numbers, so that a hypothesis such as
    ‖v − V*‖ ≤ ε stays tight while v moves.
    """

    def __init__(self, probe: Probe, seed: int = 0) -> None:
        self.probe = probe
        self.random = np.random.default_rng(seed)
        required = list(limits(probe.given))
        self.bounds = bounds(probe.variables, required)
        self._orders = [(a, b) for a, b, _ in orders(required) if sort_of(a) is sort_of(b)]
        others = [limit for limit in required if bound(limit) is None]
        self.blind = False  # whether floats could not evaluate some formula
        self.repairs: list[Repair] = []
        for limit in sorted(others, key=lambda limit: limit.relation != "=="):
            with suppress(Unsettled), np.errstate(all="ignore"):
                self._choose_repair(limit)

    def draw(self, layout: Layout, count: int) -> Array:
        """Ordered variables are sorted, since a repair would make them equal."""
        population = draw(layout, count, self.random)
        for order in self._orders * len(self._orders):
            columns = np.array([layout.columns[variable] for variable in order])
            population[:, columns] = np.sort(population[:, columns], axis=1)
        return layout.proper(population)

    def _choose_repair(self, limit: Limit) -> None:
        """Tries each way to meet the limit on a sample, and keeps what disturbs the rest least."""
        layout = Layout(self.bounds, 2, 2)
        before = self.repaired(layout, self.draw(layout, 48))
        movable = [x for x in self.bounds if sort_of(x) <= Sort.PAIRS and limit.excess.has(x)]
        movable.sort(key=lambda x: (limit.excess.count(x), sort_of(x)))
        ways = [Repair(limit, x, evenly=False) for x in movable]
        ways += [Repair(limit, x, evenly=True) for x in movable if sort_of(x) > Sort.NUMBER]

        def merit(floats: Floats) -> float:
            moved = layout.population(floats)
            inside = np.abs(moved - np.clip(moved, layout.low, layout.high)).max(1) < 1e-9
            settled = [repair.limit for repair in self.repairs]
            for wanted in (limit, *settled):
                inside &= wanted.met(floats)
            return float(inside.mean())

        best, chosen = merit(before), None
        for way in ways:
            self.probe.budget.step()
            if best < 0.95 and limit.met(after := way(before)).mean() > 0.7 and merit(after) > best:
                best, chosen = merit(after), way
        self.repairs += [chosen] if chosen else []

    def repaired(self, layout: Layout, population: Array, spare: float = 0) -> Floats:
        floats = layout.floats(population)
        for repair in self.repairs:
            floats = repair(floats, spare)
        return floats

    def heights(self, layout: Layout, population: Array) -> Array:
        self.probe.budget.step()
        floats = self.repaired(layout, population)
        missed, undefined = np.zeros(len(population)), np.zeros(len(population), bool)
        for hypothesis in self.probe.given:
            failure = self._failure(floats, hypothesis, 1e-10, unknown=-1)
            missed += np.fmax(failure, 0)
            undefined |= np.isnan(failure)
        failure = self._failure(floats, self.probe.then, 1e-8, unknown=1)
        undefined |= np.isnan(failure)
        height = np.where(undefined, -1.5 if self.probe.defined_only else UNDEFINED, failure)
        return np.where(missed > 0, -2 - missed, height)

    def _failure(self, floats: Floats, formula: Basic, noise: float, unknown: float) -> Array:
        try:
            return largest(floats.failure(formula, noise))[:, 0, 0]
        except Unsettled:
            self.blind = True
            return np.full(1, unknown)

    def climb(self, layout: Layout, starts: Array, rounds: int) -> Iterator[tuple[Array, Array]]:
        """Climbs from each start, and yields the climbers and their heights after each round.

        A climber that stalls starts afresh.
        """
        climbers, heights = starts.copy(), self.heights(layout, starts)
        stalled, rows = np.zeros(len(starts)), np.arange(len(starts))
        stride = np.zeros_like(starts)
        for _ in range(rounds):
            children = mutate(layout, np.repeat(climbers, _CHILDREN, 0), self.random)
            for place, length in enumerate((0.5, 2)):  # Go on as of late.
                children[place::_CHILDREN] = layout.proper(climbers + length * stride)
            if (afresh := stalled > _PATIENCE).any():
                fresh = np.repeat(afresh, _CHILDREN)
                children[fresh] = self.draw(layout, fresh.sum())
                heights[afresh], stalled[afresh] = -np.inf, 0
            found = self.heights(layout, children).reshape(-1, _CHILDREN)
            best = found.argmax(1)
            top, winners = found[rows, best], children[rows * _CHILDREN + best]
            stalled = np.where(top > heights + 0.03 * np.abs(top), 0, stalled + 1)
            moved = top >= heights
            stride = 0.8 * stride + moved[:, None] * (winners - climbers)
            climbers[moved], heights[moved] = winners[moved], top[moved]
            yield climbers, heights
