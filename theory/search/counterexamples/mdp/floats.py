"""Terms and formulas in floats, for a whole population of small MDPs at once.

The first axis runs over the population. A numeric term or a policy has the shape (n, states,
actions), and a kernel or distribution (n, states, actions, next states); an axis on which nothing
depends has length 1. NaN stands for "undefined".
"""

from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import Basic, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from theory.proof import mdp_terms as terms
from theory.proof.functions import Unsettled
from theory.proof.terms import outermost

Array = NDArray[Any]

LONGEST = 64  # the most terms of a sum, or applications of the Bellman operator
_TIE = 1e-11


def _power(base: Array, exponent: Array) -> Array:
    pole = (np.abs(base) < 1e-13) & (exponent < 0)
    return np.where(pole, np.nan, base**exponent + 0 * base)


_FUNCTIONS: Mapping[type, Callable[..., Array]] = {
    sympy.Add: lambda *parts: reduce(np.add, parts),
    sympy.Mul: lambda *parts: reduce(np.multiply, parts),
    sympy.Max: lambda *parts: reduce(np.maximum, parts),
    sympy.Min: lambda *parts: reduce(np.minimum, parts),
    sympy.Pow: _power,
    sympy.Abs: np.abs,
    sympy.exp: np.exp,
    sympy.log: lambda x: np.log(np.where(x > 1e-13, x, np.nan)),
    sympy.floor: lambda x: np.floor(x + _TIE),
    sympy.ceiling: lambda x: np.ceil(x - _TIE),
}


def fold(operation: np.ufunc, x: Array, axis: int) -> Array:
    """Reduces an axis to length 1. NumPy's own reductions are slow along so short an axis."""
    before = (slice(None),) * axis
    return reduce(operation, (x[(*before, slice(i, i + 1))] for i in range(x.shape[axis])))


def largest(x: Array) -> Array:
    """The largest value over the pairs."""
    return fold(np.maximum, fold(np.maximum, x, 2), 1)


def _mean(by: Array, x: Array) -> Array:
    if by.ndim == 3:
        return fold(np.add, by * x, 2)
    return fold(np.add, by * x[:, None, None, :, 0], 3)[..., 0]


class Floats:
    """Evaluates terms for these tables. Raises `Unsettled` for a term that it does not know."""

    def __init__(self, tables: Mapping[Symbol, Array], states: int, actions: int) -> None:
        self.tables, self.states, self.actions = tables, states, actions
        self._known: dict[Basic, Array] = dict(tables)

    def changed(self, variable: Symbol, table: Array) -> "Floats":
        other = Floats({**self.tables, variable: table}, self.states, self.actions)
        other._known |= {t: x for t, x in self._known.items() if variable not in _symbols(t)}
        return other

    def value(self, term: Basic) -> Array:
        if (known := self._known.get(term)) is None:
            known = self._known[term] = self._value(term)
        return known

    def failure(self, formula: Basic, noise: float, *, negated: bool = False) -> Array:
        """At each pair, a number in [−1, 1] that is positive where the formula is false.

        Its size is the gap between the sides, relative to them. Sides that agree to within `noise`
        count as equal, and then as far from any change, so that no search is drawn to 0 ≤ 0.
        """
        if isinstance(formula, BooleanAtom):
            return np.full((1, 1, 1), -1.0 if bool(formula) != negated else 1.0)
        if isinstance(formula, Relational):
            return self._comparison(formula, noise, negated)
        if isinstance(formula, sympy.Not):
            return self.failure(formula.args[0], noise, negated=not negated)
        if isinstance(formula, sympy.Implies):
            premise, then = (self.failure(part, noise) for part in formula.args)
            failure = np.where(premise > 0, -premise, np.minimum(then, 1 + 0 * premise))
            return -failure if negated else failure
        if isinstance(formula, sympy.And | sympy.Or):
            parts = (self.failure(part, noise, negated=negated) for part in formula.args)
            return reduce(
                np.maximum if isinstance(formula, sympy.And) != negated else np.minimum, parts
            )
        if isinstance(formula, sympy.Equivalent | sympy.Xor | sympy.ITE):
            return self.failure(formula.to_nnf(simplify=False), noise, negated=negated)
        raise Unsettled

    def _comparison(self, relation: Relational, noise: float, negated: bool) -> Array:
        left, right = map(self.value, relation.args)
        gap, size = left - right, np.abs(left) + np.abs(right)
        equal = np.abs(gap) <= noise * (1 + size)
        if 0 in relation.args:
            size = size + 1
        gap = gap / (size + 1e-4)
        failure = {"<": gap, ">": -gap, "=": np.abs(gap), "!": -np.abs(gap)}[relation.rel_op[0]]
        failure = np.where(equal, -1.0 if relation.rel_op in ("<=", ">=", "==") else 1e-6, failure)
        return -failure if negated else failure

    def _value(self, term: Basic) -> Array:
        if term.is_Rational or term.is_NumberSymbol:
            return np.full((1, 1, 1), float(term))
        if isinstance(term, terms.Operation):
            return self._operation(term, *map(self.value, term.args))
        if type(term) is sympy.Sum:
            return self._sum(term)
        if type(term) not in _FUNCTIONS:
            raise Unsettled
        return _FUNCTIONS[type(term)](*map(self.value, term.args))

    def _sum(self, term: sympy.Sum) -> Array:
        summand, index, *ends = outermost(term)
        first, endless = self.value(ends[0]), ends[1] is sympy.oo
        count = np.full((1, 1, 1), LONGEST) if endless else self.value(ends[1]) - first + 1
        added = [
            np.where(step < count, self.changed(index, first + step).value(summand), 0)
            for step in range(_most(count))
        ]
        if endless:  # The rest is taken to be geometric.
            ratio = np.nan_to_num(added[-1] / added[-2])
            added.append(np.where(np.abs(ratio) < 1, added[-1] * ratio / (1 - ratio), 0))
        return reduce(np.add, added, _whole(count) * 0)

    def _operation(self, term: terms.Operation, *parts: Array) -> Array:
        match term:
            case terms.Mean():
                return _mean(*parts)
            case terms.Value():
                return self._values(*parts)
            case terms.Iterate():
                kernel, reward, discount, values, times, *policy = parts
                for step in range(_most(times)):
                    ahead = reward + discount * _mean(kernel, values)
                    after = _mean(policy[0], ahead) if policy else fold(np.maximum, ahead, 2)
                    values = np.where(step < times, after, values)
                return np.where(np.isnan(_whole(times)), np.nan, values)
            case terms.Greedy():
                return self._greedy(parts[0])
            case terms.Sup():
                return largest(parts[0])
            case terms.Terminal():
                return np.eye(self.states)[None, :, -1:]
            case terms.Restarting() | terms.Mix():
                chance = np.where((parts[1] >= 0) & (parts[1] <= 1), parts[1], np.nan)
                chance = chance[..., None] if parts[0].ndim == 4 else chance
                return np.asarray((1 - chance) * parts[0] + chance * parts[2])
            case terms.Tilt():
                before, weight = parts[0], parts[1] + 0 * largest(_FUNCTIONS[sympy.log](parts[1]))
                weighted = before * (weight if before.ndim == 3 else weight[:, None, None, :, 0])
                return np.asarray(weighted / fold(np.add, weighted, before.ndim - 1))
            case terms.NextState():
                return np.asarray(parts[1][:, 0] @ _moves(parts[0], parts[2]))[:, None]
            case terms.Occupancy():
                kernel, discount, start, acting = parts
                backwards = _moves(kernel, acting).transpose(0, 2, 1)
                visits = self._summed(backwards, discount, start[:, 0, 0, :, None])
                return np.asarray((1 - discount) * visits)[:, None, None, :, 0]
            case terms.Dobrushin():
                rows = parts[0].reshape(len(parts[0]), -1, 1, self.states)
                return largest(np.abs(rows - rows.transpose(0, 2, 1, 3)).sum(3) / 2)
            case terms.Distance():
                apart = fold(np.add, np.abs(parts[0] - parts[1]), parts[0].ndim - 1) / 2
                return largest(apart.reshape(apart.shape[:3]))
        raise Unsettled

    def _greedy(self, q: Array) -> Array:
        """Ties go to the first action, as in exact evaluation."""
        best = fold(np.maximum, q, 2)
        first = (q >= best - _TIE * (1 + np.abs(best))).argmax(2)
        return (first[..., None] == np.arange(self.actions)) + 0 * best  # type: ignore[no-any-return]

    def _values(
        self, kernel: Array, reward: Array, discount: Array, policy: Array | None = None
    ) -> Array:
        if policy is None:
            policy = self._greedy(reward)
            for _ in range(2 * self.states):  # policy iteration
                values = self._values(kernel, reward, discount, policy)
                before, policy = policy, self._greedy(reward + discount * _mean(kernel, values))
                if not (np.abs(policy - before) > 0).any():
                    break
            return values
        return self._summed(_moves(kernel, policy), discount, _mean(policy, reward))

    def _summed(self, moves: Array, discount: Array, column: Array) -> Array:
        discount = np.where((discount >= 0) & (discount < 1), discount, np.nan)
        return np.linalg.solve(np.eye(self.states) - discount * moves, column)


def _moves(kernel: Array, policy: Array) -> Array:
    """The chance of each next state, in each state."""
    return fold(np.add, policy[..., None] * kernel, 2)[:, :, 0]


def _whole(count: Array) -> Array:
    return np.where((count >= 0) & (count == np.round(count)), count, np.nan)


def _most(count: Array) -> int:
    return int(min(LONGEST, np.nan_to_num(count).max()))


@lru_cache(maxsize=4096)
def _symbols(term: Basic) -> frozenset[Basic]:
    return frozenset([term] if term.is_Symbol else []).union(*map(_symbols, term.args))
