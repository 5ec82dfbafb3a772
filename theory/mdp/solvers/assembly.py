"""Puts `Regions` together from what a sweep finds, from low γ to high."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from theory.exact.algebraic import Algebraic
from theory.mdp.floats.graph import visited
from theory.mdp.floats.table import Mask, Table
from theory.mdp.regions import BreakPoint, History, Interval, Kind, Method, Regions

Progress = Callable[[float], None]


class Assembly:
    """Sets of actions are given as masks of the pairs of a table that has one of each twin."""

    def __init__(self, table: Table, method: Method, precision: Fraction = Fraction(0)) -> None:
        self._table, self._method, self._precision = table, method, precision
        # For each of the model's pairs, that of its twin in the table, or else one past the last.
        places = np.full(len(table.model.sparse.state), len(table.pairs))
        places[table.pairs] = np.arange(len(table.pairs))
        self._places = places[table.model.sparse.twin]
        self._history = History(table.model)
        self._points: list[BreakPoint] = []
        self.intervals: list[Interval] = []
        self.allowed = np.zeros(len(table.pairs), bool)  # on the last interval

    def continues(self, between: Mask, inside: Mask) -> bool:
        """Whether a break point and an interval with these sets would change nothing."""
        same = (np.array_equal(pairs, self.allowed) for pairs in (between, inside))
        return bool(self.intervals) and all(same)

    def extend(self, end: Algebraic, loss: Fraction = Fraction(0)) -> None:
        self.intervals[-1] = replace(self.intervals[-1], end=end, loss=loss)

    def append(
        self, start: Algebraic, end: Algebraic, between: Mask, inside: Mask, **facts: Any
    ) -> None:
        """Adds an interval with these `facts` and, unless it is the first, the point before it."""
        table, model, place = self._table, self._table.model, len(self.intervals)
        before, at, after = (
            np.append(pairs, False)[self._places] for pairs in (self.allowed, between, inside)
        )
        flipped, flipped_at = np.flatnonzero(before != after), np.flatnonzero(before != at)
        self._history.flips.append(flipped)
        if place:
            moving = np.zeros(len(model.states), bool)
            moving[model.sparse.state[np.append(flipped, flipped_at)]] = True
            # Play that meets none of those on the left is the same on the right.
            on_path = bool((visited(model, before, until=moving) & moving).any())
            lower, upper, gamma = self.intervals[-1].end.lower, start.upper, start
            kind: Kind = "switch" if len(flipped) else "touch"
            if self._method == "certified":
                gamma = Algebraic.rational((lower + upper) / 2)
                kind = "undecided" if table.largest(self.allowed & inside).all() else "switch"
            states = tuple(np.flatnonzero(moving).tolist())
            point = BreakPoint(
                self._history, place - 1, flipped_at, gamma, lower, upper, kind, on_path, states
            )
            self._points.append(point)
        self.intervals.append(Interval(self._history, place - 1, flipped, start, end, **facts))
        self.allowed = inside

    def regions(self) -> Regions:
        """Up to the end of the last interval, even if Ctrl-C came in the middle of a step."""
        pieces = tuple(self._points[: len(self.intervals) - 1]), tuple(self.intervals)
        return Regions(self._table.model, *pieces, method=self._method, precision=self._precision)
