"""The variables of a statement at one size of MDP, as a row of floats to draw and to change.

Bounds are tight at corners, so both the draws and the changes favour those.
"""

from collections.abc import Mapping
from fractions import Fraction
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import sympy
from numpy.random import Generator
from sympy import Basic, Symbol

from theory.proof.evaluate import Point
from theory.proof.mdp_terms import EpisodicKernel, Sort, sort_of
from theory.search.counterexamples.mdp.floats import LONGEST, Array, Floats, fold

Bounds = Mapping[Symbol, tuple[float, float]]

_FARTHEST = 1e4
_FRACTIONS = np.array([0, 1, 0.5, 0.5, 0.5, 0.9, 0.9, 0.1, 0.25, 0.75, 0.99, 0.01])
_FEW_STATES = 4  # With more, only chains have a fair chance of being a counterexample.
# A point's tables lack the axes on which a variable of their sort cannot depend.
_OWN_AXES: Mapping[Sort, Any] = {
    Sort.NUMBER: (0, 0),
    Sort.STATES: (..., 0),
    Sort.DISTRIBUTION: (0, 0),
}


class Layout:
    """A population is a matrix, with such a row for each member."""

    def __init__(self, bounds: Bounds, states: int, actions: int) -> None:
        self.bounds, self.states, self.actions = bounds, states, actions
        shapes = {
            Sort.NUMBER: (1, 1),
            Sort.STATES: (states, 1),
            Sort.PAIRS: (states, actions),
            Sort.POLICY: (states, actions),
            Sort.KERNEL: (states, actions, states),
            Sort.DISTRIBUTION: (1, 1, states),
        }
        self.sorts = {variable: sort_of(variable) for variable in bounds}
        self.columns: dict[Symbol, Array] = {}
        self.width = 0
        for variable, sort in self.sorts.items():
            size = prod(shapes[sort])
            self.columns[variable] = self.width + np.arange(size).reshape(shapes[sort])
            self.width += size
        self.low, self.high = np.zeros(self.width), np.ones(self.width)
        self.whole, self.scalar, self.chance = np.zeros((3, self.width), bool)
        self.row = np.arange(self.width)  # the first column of the distribution that it is part of
        self.twin = np.arange(self.width)  # the same entry of the next variable of the same sort
        for variable, columns in self.columns.items():
            sort, (low, high) = self.sorts[variable], bounds[variable]
            alike = [variable for variable in self.sorts if self.sorts[variable] is sort]
            self.twin[columns] = self.columns[alike[alike.index(variable) - 1]]
            self.scalar[columns] = sort is Sort.NUMBER
            if sort > Sort.PAIRS:
                self.chance[columns], self.row[columns] = True, columns[..., :1]
            elif variable.is_integer:
                low, high = np.ceil(low), np.floor(high)
                low = max(low, min(high, 0) - LONGEST // 2)
                self.low[columns], self.high[columns] = low, min(high, max(low, 0) + LONGEST // 2)
                self.whole[columns] = True
            else:
                low = max(low, min(high, 0) - _FARTHEST)
                self.low[columns], self.high[columns] = low, min(high, max(low, 0) + _FARTHEST)
        # Most draws come from here: the bounds, or a little way from 0 where there is none.
        wide = self.high - self.low > np.where(self.whole, 4, 1000)
        middle, reach = np.clip(0, self.low, self.high), np.where(self.whole, 4, 1)
        self.usual_low = np.where(wide, np.maximum(self.low, middle - reach), self.low)
        self.usual_high = np.where(wide, np.minimum(self.high, middle + reach), self.high)
        self.function = ~self.scalar & ~self.chance
        self.discount = self.scalar & ~self.whole & (self.low >= 0) & (self.high <= 1)

    def proper(self, population: Array) -> Array:
        """Within the bounds, with whole integers and with distributions that add up to 1."""
        population = np.clip(population, self.low, self.high)
        population[:, self.whole] = np.round(population[:, self.whole])
        for variable, columns in self.columns.items():
            if self.sorts[variable] > Sort.PAIRS:
                table = population[:, columns]
                if isinstance(variable, EpisodicKernel):
                    table[:, -1] = np.eye(self.states)[-1]
                table[..., :1] += fold(np.add, table, columns.ndim) == 0
                population[:, columns] = table / fold(np.add, table, columns.ndim)
        return population

    def floats(self, population: Array) -> Floats:
        tables = {variable: population[:, columns] for variable, columns in self.columns.items()}
        return Floats(tables, self.states, self.actions)

    def population(self, floats: Floats) -> Array:
        return np.hstack([floats.tables[x].reshape(-1, at.size) for x, at in self.columns.items()])

    def parts(self, member: Array, smaller: "Layout") -> Array:
        """The member with states and actions left out, in every way that fits the smaller size."""
        found = []
        for states, actions in product(
            combinations(range(self.states), smaller.states),
            combinations(range(self.actions), smaller.actions),
        ):
            part = np.empty(smaller.width)
            for variable, columns in self.columns.items():
                axes = zip((states, actions, states), columns.shape, strict=False)
                kept = [chosen if length > 1 else (0,) for chosen, length in axes]
                part[smaller.columns[variable]] = member[columns[np.ix_(*kept)]]
            found.append(part)
        return smaller.proper(np.array(found))

    def point(self, member: Array, tolerance: float) -> Point:
        """The member in the simplest fractions that lie within the tolerance."""
        fractions = np.array([_fraction(float(x), tolerance) for x in member], object)
        for first in np.unique(self.row[self.chance]):
            row = np.flatnonzero(self.row == first)
            fractions[row[member[row].argmax()]] += 1 - fractions[row].sum()
        point = {}
        for variable, columns in self.columns.items():
            point[variable] = _nested(fractions[columns[_OWN_AXES.get(self.sorts[variable], ...)]])
        return point


def _fraction(x: float, tolerance: float) -> Fraction:
    for digits in range(1, 16):
        if abs((near := Fraction(x).limit_denominator(10**digits)) - x) <= tolerance * (1 + abs(x)):
            break
    return near


def _nested(table: Array | Fraction) -> Basic:
    if isinstance(table, Fraction):
        return sympy.Rational(table.numerator, table.denominator)
    return sympy.Tuple(*map(_nested, table))


def draw(layout: Layout, count: int, random: Generator) -> Array:
    population = np.empty((count, layout.width))
    plain = random.random(count) < 0.5
    for variable, columns in layout.columns.items():
        sort, shape = layout.sorts[variable], (count, *columns.shape)
        per_member = (count, *(1,) * columns.ndim)
        corner = plain.reshape(per_member) | (random.random(per_member) < 0.5)
        low, high = layout.usual_low[columns], layout.usual_high[columns]
        anywhere = random.random(shape)
        if sort > Sort.PAIRS:
            certain = anywhere == anywhere.max(-1, keepdims=True)
            halves = random.random((*shape[:-1], 1)) < 0.1
            table = np.where(corner, certain | (halves & (anywhere > 0.3)), anywhere**3)
        elif layout.discount[columns].all():
            table = np.where(corner, random.choice(_FRACTIONS, shape), anywhere)
        else:
            table = low + (high - low) * np.where(
                corner, random.integers(3, size=shape) / 2, anywhere
            )
            table *= random.choice([1, 1, 1, 1, 1, 2, 2, 4, 10, 0.1], per_member)
        population[:, columns] = table
    if layout.states > 2:
        _make_chains(layout, population, random)
    population = layout.proper(population)
    _add_leaks(layout, population, random)
    # Some members get tables that are close to their twins.
    close = (random.random((count, 1)) < 0.25) & (layout.twin < np.arange(layout.width))
    share = random.choice([0, 0.01, 0.1, 0.5], (count, 1))
    near = share * population + (1 - share) * population[:, layout.twin]
    return layout.proper(np.where(close & ~layout.scalar, near, population))


def _make_chains(layout: Layout, population: Array, random: Generator) -> None:
    """In some members, the first action leads on to the next state, and little is not 0."""
    share = 0.1 if layout.states <= _FEW_STATES else 0.8
    chains = np.flatnonzero(random.random(len(population)) < share)
    states = np.arange(layout.states)
    onward = np.minimum(states + 1, states[-1])
    ways = np.array([onward, states, 0 * states, np.maximum(states - 1, 0), np.roll(states, -1)])
    for variable, columns in layout.columns.items():
        sort, table = layout.sorts[variable], population[chains][:, columns]
        if sort is Sort.KERNEL:
            way = random.integers(len(ways), size=(len(chains), layout.actions))
            way[:, 0] = random.choice([0, 0, -1], len(chains))
            table = np.eye(layout.states)[ways[way].transpose(0, 2, 1)]
        elif sort in (Sort.STATES, Sort.PAIRS):
            chance = np.where(states == states[-1], 1, np.where(states == 0, 0.4, 0.05))
            table = table * (random.random(table.shape) < chance[:, None])
        elif sort is not Sort.NUMBER:  # the first action, or the first state
            table[::2] = np.eye(columns.shape[-1])[0]
        population[np.ix_(chains, columns.ravel())] = table.reshape(len(chains), columns.size)


def _add_leaks(layout: Layout, population: Array, random: Generator) -> None:
    """In some members, rows leak to one entry with a chance near 1 − γ: once in a horizon."""
    if not layout.discount.any():
        return
    count = len(population)
    discount = population[np.arange(count), random.choice(np.flatnonzero(layout.discount), count)]
    leak = np.minimum((1 - discount) * random.choice([0] * 16 + [0.5, 1, 1, 2], count), 1)
    for variable, columns in layout.columns.items():
        if layout.sorts[variable] > Sort.PAIRS:
            table, size = population[:, columns], columns.shape[-1]
            to = np.eye(size)[random.integers(size, size=table.shape[:-1])]
            population[:, columns] += leak.reshape(-1, *(1,) * columns.ndim) * (to - table)


def mutate(layout: Layout, parents: Array, random: Generator) -> Array:
    """Each member with one entry changed, or a few."""
    children, count = parents.copy(), len(parents)
    scale = 10 ** random.uniform(-4, 0.3, count)
    weights = np.where(layout.scalar, 3.0, np.where(layout.chance, 1 / layout.states, 1.0))
    for share in (1, 0.5, 0.25):
        who = np.flatnonzero(random.random(count) < share)
        at = random.choice(layout.width, len(who), p=weights / weights.sum())
        old, noise = children[who, at], random.normal(size=len(who))
        low, high, twin = layout.usual_low[at], layout.usual_high[at], layout.twin[at]
        step = np.where(layout.whole[at], 2, scale[who]) * noise
        other = children[who, random.integers(layout.width, size=len(who))]
        options = [
            *(old + step, old + step, old + step, old + step * old),
            *(old * np.exp(noise), high - (high - old) * np.exp(noise)),
            *(low, high, 0 * old, other * np.sign(noise), children[who, twin]),
        ]
        kind = random.integers(len(options), size=len(who))
        new = np.choose(kind, options)
        both = random.random(len(who)) < 0.3
        # A chance that is set to 1 leaves nothing for the rest of its row.
        certain = layout.chance[at] & (new == 1)
        for columns, chosen in ((at, certain), (twin, certain & both)):
            children[who[chosen]] *= layout.row != layout.row[columns[chosen], None]
        children[who, twin] += both * np.where(certain, 1, new - old)
        children[who, at] = new
    # A ridge is followed by changing everything a little, or all functions in proportion.
    luck = random.random((count, 1))
    jitter = (
        scale[:, None] * random.normal(size=parents.shape) * (layout.function | (parents % 1 != 0))
    )
    children = np.where(luck < 0.1, parents + jitter, children)
    stretched = parents * np.where(layout.function, np.exp(random.normal(size=(count, 1))), 1)
    return layout.proper(np.where(luck > 0.98, stretched, children))
