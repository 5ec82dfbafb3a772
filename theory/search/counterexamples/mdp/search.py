"""The order in which MDPs are tried and made plain. The work is fixed and seeded, so it repeats."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice, product

import numpy as np
from numpy.random import Generator

from theory.proof.mdp_terms import Sort, sort_of
from theory.search.budget import OutOfTime
from theory.search.counterexamples.mdp.floats import LONGEST, Array
from theory.search.counterexamples.mdp.landscape import UNDEFINED, Landscape
from theory.search.counterexamples.mdp.population import Layout, mutate
from theory.search.counterexamples.probe import Counterexample, Probe

Size = tuple[int, int]  # states and actions

# Sizes, each with its number of rounds of climbing.
_QUICK = (((1, 1), 0), ((1, 2), 0), ((2, 1), 0), ((2, 2), 6), ((3, 2), 0))
_HARD = (
    *(((2, 2), 80), ((1, 2), 20), ((2, 1), 30), ((3, 2), 80), ((2, 3), 40), ((4, 2), 40)),
    *(((6, 1), 0), ((8, 1), 10), ((6, 2), 10), ((8, 2), 0)),
    *(((2, 2), 200), ((3, 1), 40), ((3, 2), 200), ((3, 3), 60), ((4, 2), 120), ((4, 1), 40)),
)
_DRAWS, _CLIMBERS = 400, 16
USUAL_MDPS = _DRAWS * len(_HARD)
_ROUNDS_TO_BE_PLAINER = 15
_FALSE_ALARMS = 4  # in one visit to a size
_DISCOUNTS = (0.5, 0.75, 0.25, 0.9, 0.99)
_DENOMINATORS = np.array([1, 2, 4, 3, 5, 10, 8, 20, 50, 100, 200, 1e3, 1e4, 1e5, 1e6, 1e8])
_PLAIN = np.array([0, 1, -1, 0.5, 2, -2])
_MAX_CHANGES = 120


def search_mdps(probe: Probe, *, quick: bool) -> Counterexample | None:
    """A smallest MDP that exact evaluation confirms. A `quick` search does only the first work."""
    return _Search(probe, 0, _DRAWS).run(_QUICK if quick else _QUICK + _HARD)


def sample_mdps(probe: Probe, count: int, seed: int) -> Counterexample | None:
    """The same search from about `count` random MDPs."""
    visits = min(count, max(len(_HARD), math.ceil(count / _DRAWS)))
    return _Search(probe, seed, math.ceil(count / visits)).run(islice(cycle(_HARD), visits))


class _Search:
    def __init__(self, probe: Probe, seed: int, draws: int) -> None:
        probe.max_terms = LONGEST**2
        self.probe, self.draws, self.landscape = probe, draws, Landscape(probe, seed)
        self.best: Counterexample | None = None
        self._source: tuple[Layout, Array] | None = None  # the best one, in floats
        sorts = set(map(sort_of, probe.variables))
        self.has_actions = bool(sorts & {Sort.PAIRS, Sort.POLICY, Sort.KERNEL})

    @np.errstate(all="ignore")
    def run(self, plan: Iterable[tuple[Size, int]]) -> Counterexample | None:
        try:
            for (states, actions), rounds in plan:
                layout = Layout(self.landscape.bounds, states, actions if self.has_actions else 1)
                if self._visit(layout, rounds):
                    if not self.probe.defined_only:
                        self._narrow(layout)
                    break
        except OutOfTime:
            if self.best is None:
                raise
            return replace(self.best, shrunk=False)
        return self.best

    def _narrow(self, layout: Layout) -> None:
        """Fewer states or a plainer discount may fail only with other rewards, so searches anew."""
        sizes = product(range(1, layout.states + 1), range(1, layout.actions + 1))
        smaller = [Layout(layout.bounds, *size) for size in sizes][:-1]
        layout = next(filter(self._visit, smaller), layout)
        for variable, columns in layout.columns.items():
            low, high = layout.bounds[variable]
            for value in _DISCOUNTS if layout.discount[columns].all() else ():
                if self._source and self._source[1][columns] == value:
                    break
                fixed = {**layout.bounds, variable: (value, value)}
                narrower = Layout(fixed, layout.states, layout.actions)
                if low <= value <= high and self._visit(narrower):
                    layout = narrower
                    break

    def _visit(self, layout: Layout, rounds: int = _ROUNDS_TO_BE_PLAINER) -> bool:
        suspects = islice(self._suspects(layout, rounds), _FALSE_ALARMS + rounds // 4)
        return any(self._settle(layout, member) for member in suspects)

    def _suspects(self, layout: Layout, rounds: int) -> Iterator[Array]:
        landscape = self.landscape
        population = landscape.draw(layout, self.draws)
        if self._source is not None:
            larger, member = self._source
            population = np.vstack([larger.parts(member, layout), population])
        heights = landscape.heights(layout, population)
        suspects = np.flatnonzero(heights > 0)
        costs = _complexity(layout, population[suspects]) - 100 * (heights[suspects] > 1)
        plainest = suspects[np.argsort(costs, kind="stable")]
        # Where floats cannot judge, exact evaluation gets a spread of members.
        yield from population[plainest[::12] if landscape.blind else plainest[:2]]
        starts = population[np.argsort(-heights, kind="stable")[: 2 * _CLIMBERS : 2]]
        for climbers, heights in landscape.climb(layout, starts, rounds) if rounds else ():
            if heights.max() > 0:
                best = heights.argmax()
                yield climbers[best].copy()
                # It was a false alarm, so this climber starts afresh.
                climbers[best], heights[best] = landscape.draw(layout, 1)[0], -np.inf

    def _settle(self, layout: Layout, member: Array) -> bool:
        """Keeps the simplest form of the member that is confirmed, if any is."""
        confirmed = self._confirm(layout, member)
        # Only plain numbers may survive rounding where a hypothesis is an equation.
        solved = any(repair.limit.relation == "==" for repair in self.landscape.repairs)
        if not (confirmed or solved):
            return confirmed
        trail = list(_simpler(self.landscape, layout, member))
        tried = (trail[-back] for back in (1, 2, 4, 8, 16) if back <= len(trail))
        return any(self._confirm(layout, simpler) for simpler in tried) or confirmed

    def _confirm(self, layout: Layout, member: Array) -> bool:
        for spare, tolerance in ((0, 1e-12), (1e-9, 1e-14))[: 1 + bool(self.landscape.repairs)]:
            repaired = layout.population(self.landscape.repaired(layout, member[None], spare))[0]
            if not np.isfinite(repaired).all():
                return False
            if found := self.probe.refutation(layout.point(repaired, tolerance)):
                self.best, self._source = found, (layout, repaired)
                return True
        return False


def _complexity(layout: Layout, population: Array) -> Array:
    """For each member, about the number of digits that it takes. A discount is simplest at 1/2."""
    cost = np.full(population.shape, 25.0)
    for denominator in _DENOMINATORS[::-1]:
        scaled = population * denominator
        cost[np.abs(scaled - np.round(scaled)) < 1e-12 * denominator] = np.log(denominator)
    cost += np.log1p(np.abs(population)) * ~layout.chance + 0.1 * (population < 0)
    ends = (population == 0) | (population == 1)
    return np.asarray(np.where(layout.discount, 3 * np.where(ends, 3.5, cost), cost).sum(1))


def _simpler(landscape: Landscape, layout: Layout, member: Array) -> Iterator[Array]:
    """Ever simpler members with the same kind of failure: a false conclusion, or no value."""
    is_undefined, idle = landscape.heights(layout, member[None])[0] == UNDEFINED, 0

    def shown(population: Array) -> Array:
        return layout.population(landscape.repaired(layout, population))

    for _ in range(_MAX_CHANGES):
        candidates = _one_change(layout, member, shown(member[None])[0])
        if idle:
            candidates = _several_changes(layout, member, candidates, landscape.random)
        heights = landscape.heights(layout, candidates)
        failing = np.vstack([member, candidates[(heights > 0) & ((heights > 1) == is_undefined)]])
        costs = _complexity(layout, shown(failing)) + 0.01 * _complexity(layout, failing)
        if costs.min() < costs[0] - 1e-6:
            member, idle = failing[costs.argmin()], 0
            yield member
        elif (idle := idle + 1) > (0 if landscape.probe.defined_only else 4):
            return


def _one_change(layout: Layout, member: Array, shown: Array) -> Array:
    """The member with one entry made plainer, alone or with its twin; or all; or rescaled."""
    scaled = shown * _DENOMINATORS[:, None]
    rounded = (way(scaled) / _DENOMINATORS[:, None] for way in (np.floor, np.ceil))
    values = np.vstack([*rounded, np.tile(_PLAIN[:, None], layout.width)])
    found = [np.round(scaled) / _DENOMINATORS[:, None]]
    for size in np.unique(np.abs(shown[layout.function & (shown != 0)])):
        found.append(np.where(layout.function, shown / size, shown))
    for column in range(layout.width):
        options = np.unique(values[:, column])
        changed = np.tile(member, (len(options), 1))
        changed[:, column] = options
        row = np.flatnonzero(layout.row == layout.row[column])
        if len(rest := row[row != column]):  # A chance is taken from the rest of its row.
            changed[:, rest[shown[rest].argmax()]] += shown[column] - options
            changed[np.ix_(options == 1, rest)] = 0
        found.append(changed)
        if layout.twin[column] != column:
            found.append(changed + (changed - member)[:, layout.twin])
    return layout.proper(np.vstack(found))


def _several_changes(layout: Layout, member: Array, singles: Array, random: Generator) -> Array:
    first, second = singles[random.integers(len(singles), size=(2, 600))]
    paired = np.where(first != member, first, second)
    grid = random.choice(_DENOMINATORS[:8], (len(first), 1))
    moved = mutate(layout, first, random)
    moved = np.where(moved != first, np.round(moved * grid) / grid, first)
    return layout.proper(np.vstack([paired, moved]))
