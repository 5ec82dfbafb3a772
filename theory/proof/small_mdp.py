"""The terms of `mdp_terms` in one given MDP, in fractions.

A point gives each variable a table of rationals, as nested tuples: v[s], q[s][a], π[s][a], μ[s] and
P[s][a][s′]. Here a function is a column over the pairs, and all that is averaged over is a
stochastic matrix over the pairs, so that every mean is a product. Ties go to the first action.
A sequence has a `Listing` of such tables.
"""

from collections.abc import Callable, Mapping
from itertools import product
from operator import mul, sub
from typing import Any

from flint import arb, arb_mat, fmpq, fmpq_mat
from sympy import Basic, Dummy, Expr, Symbol, Tuple

from theory.proof import mdp_terms as terms
from theory.proof.functions import Number, Undefined, Unsettled, largest
from theory.proof.mdp_terms import Sort, Variable, sort_of
from theory.proof.terms import Element, Sequence, as_listing

MAX_ITERATES = 500
# In a point, the number of the pair of a state and an action at which terms are evaluated.
HERE = Dummy("here")
SMALL_MDP = Dummy("mdp")  # Among a point's numbers, the `SmallMDP` of its other variables.
_OF_ENCLOSURES = (
    *(terms.Mean, terms.Sup, terms.Distance),
    *(terms.Mix, terms.Tilt, terms.NextState, terms.Occupancy),
)

_AXES = {
    Sort.STATES: "s",
    Sort.PAIRS: "sa",
    Sort.POLICY: "sa",
    Sort.KERNEL: "sas",
    Sort.DISTRIBUTION: "s",
}


class SmallMDP:
    """The variables of a point that are no numbers. Raises `Undefined` if a table is improper."""

    def __init__(self, point: Mapping[Symbol, Basic]) -> None:
        self._sizes: dict[str, int] = {}
        self._tables: dict[Variable, Any] = {}
        for x, given in point.items():
            if isinstance(x, Variable) and isinstance(x, Sequence):
                self._tables[x] = as_listing(x, given)
                for table in (*given.args[1], *given.args[2:]):
                    self._read(x, table, _AXES[x.sort])
            elif isinstance(x, Variable):
                self._tables[x] = table = self._read(x, given, _AXES[x.sort])
                if isinstance(x, terms.EpisodicKernel) and any(row[-1] != 1 for row in table[-1]):
                    raise Undefined(f"{x} leaves the terminal state")
        self.states, self.actions = self._sizes.get("s", 1), self._sizes.get("a", 1)
        self.pairs = list(product(range(self.states), range(self.actions)))
        self._known: dict[tuple[Basic, object], Any] = {}

    def _read(self, variable: Variable, table: Basic, axes: str) -> Any:
        may_be_formula = isinstance(variable, Sequence) and variable.sort <= Sort.PAIRS
        if not axes and may_be_formula and isinstance(table, Expr):
            return table
        if not axes and table.is_Rational:
            return fmpq(table.p, table.q)
        shaped = axes and isinstance(table, Tuple) and len(table) > 0
        if not shaped or self._sizes.setdefault(axes[0], len(table)) != len(table):
            raise Undefined(f"{variable} is no table of fractions of the right shape")
        row = [self._read(variable, part, axes[1:]) for part in table]
        if len(axes) == 1 and variable.sort > Sort.PAIRS and (min(row) < 0 or sum(row) != 1):
            raise Undefined(f"a row of {variable} is no distribution")
        return row

    def at(
        self, term: Basic, pair: int, number: Callable[[Basic, int], Number], key: object
    ) -> Any:
        """A numeric term's value at a pair.

        `number` evaluates any term at a pair, and `key` stands for the numbers that it assumes.
        """

        def whole(part: Basic) -> Any:
            if (part, key) not in self._known:
                self._known[part, key] = of(part)
            return self._known[part, key]

        def of(part: Basic) -> Any:
            if isinstance(part, Variable):
                return self._variable(part.sort, self._tables[part])
            if isinstance(part, Element) and (sort := sort_of(part)) > Sort.PAIRS:
                sequence, index = part.args[0], as_index(part, number(part.args[1], 0))
                table = self._tables[sequence].at(index)
                return self._variable(sort, self._read(sequence, table, _AXES[sort]))
            if isinstance(part, terms.Operation):
                return self._operation(part, *map(whole, part.args))
            return self._column([number(part, place) for place in range(len(self.pairs))])

        return whole(term)[pair, 0]

    def _column(self, entries: list[Any]) -> Any:
        exact = not any(isinstance(entry, arb) for entry in entries)
        return (fmpq_mat if exact else arb_mat)([[entry] for entry in entries])

    def _matrix(self, entry: Callable[[int, int, int, int], Any]) -> Any:
        """`entry(s, a, t, b)` is the chance of going from the pair (s, a) to (t, b)."""
        return fmpq_mat([[entry(*pair, *then) for then in self.pairs] for pair in self.pairs])

    def _variable(self, sort: Sort, table: Any) -> Any:
        match sort:
            case Sort.STATES:
                return self._column([table[s] for s, _ in self.pairs])
            case Sort.PAIRS:
                return self._column([table[s][a] for s, a in self.pairs])
            case Sort.POLICY:
                return self._matrix(lambda s, a, t, b: table[s][b] * int(s == t))
            case Sort.KERNEL:  # It averages functions of states, so any next action will do.
                return self._matrix(lambda s, a, t, b: table[s][a][t] * int(b == 0))
        return self._matrix(lambda s, a, t, b: table[t] * int(b == 0))

    def _operation(self, term: terms.Operation, *parts: Any) -> Any:
        sort_of(term)
        size = len(self.pairs)
        if any(isinstance(part, arb_mat) for part in parts):  # enclosures, as of log v
            parts = _enclosures(term, parts)
        match term:
            case terms.Mean():
                return parts[0] * parts[1]
            case terms.Value():
                return self._value(parts[0], parts[1], parts[2][0, 0], *parts[3:])
            case terms.Iterate():
                kernel, reward, discount, values, times, *policy = parts
                if times[0, 0].q != 1 or times[0, 0] < 0:
                    raise Undefined(f"the Bellman operator is applied {times[0, 0]} times")
                if times[0, 0] > MAX_ITERATES:
                    raise Unsettled
                for _ in range(int(times[0, 0].p)):
                    ahead = reward + kernel * values * discount[0, 0]
                    values = (policy[0] if policy else self._greedy(ahead)) * ahead
                return values
            case terms.Greedy():
                return self._greedy(parts[0])
            case terms.Sup():
                return self._column([largest(*parts[0].entries())] * size)
            case terms.Largest():
                place = self.pairs[max(range(size), key=parts[0].entries().__getitem__)]
                return self._matrix(lambda s, a, t, b: int((t, b) == place))
            case terms.Terminal():
                return self._column([int(s == self.states - 1) for s, _ in self.pairs])
            case terms.Restarting() | terms.Mix():
                if not 0 <= (chance := parts[1][0, 0]) <= 1:
                    raise Undefined(f"the chance of a restart or a mixture is {chance}")
                return parts[0] * (1 - chance) + parts[2] * chance
            case terms.Tilt():
                return _tilted(parts[0], parts[1].entries())
            case terms.NextState():
                return parts[1] * parts[2] * parts[0]
            case terms.Occupancy():
                kernel, discount, start, policy = parts
                visits = self._summed(policy * kernel, discount[0, 0], self._identity())
                return start * visits * (1 - discount[0, 0])
            case terms.Distance() | terms.Dobrushin():
                return self._column([largest(*map(_variation, _differences(*parts)))] * size)
            case terms.Exceeds() if sort_of(term) is Sort.PAIRS:
                return self._column([int((parts[0] - parts[1])[i, i] > 0) for i in range(size)])
            case terms.Exceeds() | terms.RowsExceed():
                widest = max(_differences(*parts), key=_variation)
                return self._column([int(widest[s * self.actions] > 0) for s, _ in self.pairs])
        distance, common = _coupled(*parts)
        if isinstance(term, terms.Common) or distance == 0:
            return common
        return (parts[0] - common * (1 - distance)) / distance

    def _greedy(self, q: Any) -> Any:
        rows = [q.entries()[s * self.actions :][: self.actions] for s in range(self.states)]
        return self._matrix(lambda s, a, t, b: int(s == t and b == rows[s].index(max(rows[s]))))

    def _identity(self) -> Any:
        return self._matrix(lambda s, a, t, b: int((s, a) == (t, b)))

    def _summed(self, step: Any, discount: Any, columns: Any) -> Any:
        """(I − discount·step)⁻¹ times the columns."""
        if not 0 <= discount < 1:
            raise Undefined(f"values need a discount in [0, 1), not {discount}")
        kind = type(step)
        try:
            return (kind(self._identity()) - step * discount).solve(kind(columns))
        except ZeroDivisionError:  # The enclosures are too wide.
            raise Unsettled from None

    def _value(self, kernel: Any, reward: Any, discount: Any, policy: Any = None) -> Any:
        if policy is not None:
            return self._summed(policy * kernel, discount, policy * reward)
        policy = self._greedy(reward)
        while True:  # policy iteration
            values = self._value(kernel, reward, discount, policy)
            ahead = reward + kernel * values * discount
            policy = self._greedy(ahead)
            if policy * ahead == values:
                return values


def entry_here(sequence: Symbol, listed: Basic, values: Mapping[Symbol, Any]) -> Expr:
    """One term of a listing. For a sequence of functions, its entry at the current pair."""
    if not isinstance(sequence, Variable):
        return listed
    if SMALL_MDP not in values or sequence.sort > Sort.PAIRS:
        raise Unsettled
    state, action = values[SMALL_MDP].pairs[int(values[HERE])]
    return listed[state] if sequence.sort is Sort.STATES else listed[state][action]


def as_index(element: Element, index: Number) -> int:
    if not isinstance(index, fmpq):
        raise Unsettled
    if index.q != 1:
        raise Undefined(f"{element.args[0]} has no term at {index}")
    return int(index.p)


def _enclosures(term: terms.Operation, parts: tuple[Any, ...]) -> tuple[Any, ...]:
    """The parts as enclosures, if the operation compares none. Discounts and chances stay exact."""
    linear = isinstance(term, terms.Value) and len(parts) == 4
    if not (linear or isinstance(term, _OF_ENCLOSURES)):
        raise Unsettled
    *takes, _ = term.signature([sort_of(part) for part in term.args])
    converted = []
    for part, sort in zip(parts, takes, strict=True):
        if sort is Sort.NUMBER and isinstance(part, arb_mat):
            raise Unsettled
        converted.append(part if sort is Sort.NUMBER else arb_mat(part))
    return tuple(converted)


def _tilted(matrix: Any, weights: list[Any]) -> Any:
    if any(weight <= 0 for weight in weights):
        raise Undefined("a weight of a tilt is not positive")
    if not all(weight > 0 for weight in weights):
        raise Unsettled
    rows = [list(map(mul, row, weights)) for row in matrix.tolist()]
    return type(matrix)([[chance / sum(row) for chance in row] for row in rows])


def _differences(first: Any, second: Any = None) -> list[Any]:
    """Of corresponding rows of two matrices, or of any two rows of one."""
    if second is not None:
        return list((first - second).tolist())
    return [list(map(sub, *rows)) for rows in product(first.tolist(), repeat=2)]


def _variation(difference: list[Any]) -> Any:
    return sum(map(abs, difference)) / 2


def _coupled(first: Any, second: Any) -> tuple[Any, Any]:
    """The distance of two stochastic matrices, and their common part."""
    overlaps = [list(map(min, *rows)) for rows in zip(first.tolist(), second.tolist(), strict=True)]
    # Where rows do not overlap the distance is 1, and the common part has no weight.
    middle = ((first + second) / 2).tolist()
    common = [
        [chance / sum(row) for chance in row] if sum(row) else other
        for row, other in zip(overlaps, middle, strict=True)
    ]
    return 1 - min(map(sum, overlaps)), fmpq_mat(common)
