"""What is shown of a point at which a claim fails: the values compared, and its MDP as tables."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from typing import Any

import sympy
from flint import arb, fmpq
from sympy import Basic, Expr, Tuple
from sympy.core.relational import Relational

from theory.claims.diagram import diagram
from theory.claims.verdict import Sides
from theory.display.exhibits import Table
from theory.mdp.model import Model, Transition
from theory.mdp.model.csv_text import COLUMNS
from theory.notation.formula import phrase
from theory.notation.mdp_notation import own_reward
from theory.notation.plain import names_of
from theory.notation.substitution import put
from theory.proof import mdp_terms as terms
from theory.proof.evaluate import HERE, MAX_PLACE, Point, at_each_pair, enclose, sign, truth
from theory.proof.functions import PRECISIONS, Unsettled
from theory.proof.language import Statement
from theory.proof.mdp_terms import Sort, Variable, model_name, sort_of
from theory.proof.precision import working_precision
from theory.proof.small_mdp import SmallMDP
from theory.proof.terms import (
    PLACE,
    Abbreviation,
    Element,
    ForAll,
    Listing,
    Sequence,
    free_symbols,
    text,
)

_REPEATS = "A sequence repeats its first and its last term for ever"
_HEADER = tuple(name.replace("_", " ") for name in COLUMNS)
_OF_AN_MDP = (terms.Value, terms.Iterate, terms.Lookahead)  # They begin with a kernel and a reward.
_DIGITS = (6, 12, 24, 48)
_SHORT_BITS = 40  # a fraction with a longer numerator or denominator is shown in digits


def value_text(value: Basic) -> str:
    """A sequence is written as "1, 0, 0, …". Its earlier terms are 0 unless a note says more."""
    if not isinstance(value, Listing):
        return text(value)
    start, values, before, after = value.args
    before, after = _only_entry(before), _only_entry(after)
    first, end = min(int(start), 0), max(int(start) + len(values), 0)
    shown = (_only_entry(value.at(index)).subs(PLACE, index) for index in range(first, end + 2))
    notes = [f"from k = {first}"] if first < 0 else []
    if after.has(PLACE):
        notes.append(f"{text(after)} for k ≥ {end}")
    if before.atoms() != {sympy.S.Zero}:
        notes.append(f"{text(before)} for k < {first}")
    listed = ", ".join([*map(text, shown), "…"])
    return f"{listed} ({'; '.join(notes)})" if notes else listed


def _only_entry(term: Basic) -> Basic:
    """A table with one entry prints as that entry."""
    return _only_entry(term[0]) if isinstance(term, Tuple) and len(term) == 1 else term


def sides(statement: Statement, point: Point) -> tuple[Sides, ...]:
    """Both sides of each relation that makes the conclusion false at the point."""
    found, names = [], names_of(statement)
    for relation in _deciding(statement.then, point):
        with suppress(ArithmeticError):  # A side may lie in a branch that does not count here.
            is_tie = truth(sympy.Eq(*relation.args, evaluate=False), point)
            for digits in _DIGITS:  # as many as tell the sides apart
                if is_tie or len({_digits(side, point, digits) for side in relation.args}) > 1:
                    break
            left, right = (_number(side, point, digits) for side in relation.args)
            found.append(Sides(names.formula(relation), left, right))
    return tuple(found)


def _deciding(formula: sympy.Basic, point: Point) -> Iterator[Relational]:
    if isinstance(formula, Relational):
        yield formula
    elif isinstance(formula, ForAll):
        index, fact = formula.args
        for place in sorted(range(-MAX_PLACE, MAX_PLACE + 1), key=abs):
            if truth(fact, {**point, index: sympy.Integer(place)}) is False:
                yield from _deciding(put(fact, {index: sympy.Integer(place)}), point)
                break
    elif isinstance(formula, sympy.Implies) and truth(formula, point) is False:
        yield from _deciding(formula.args[1], point)
    elif isinstance(formula, sympy.Implies) and not truth(formula.args[0], point):
        yield from _deciding(formula.args[0], point)
    else:
        failing = isinstance(formula, sympy.And) and truth(formula, point) is False
        for part in formula.args:
            if not failing or truth(part, point) is False:
                yield from _deciding(part, point)


def _number(term: sympy.Expr, point: Point, digits: int) -> str:
    with working_precision(PRECISIONS[0]), suppress(Unsettled):
        number = enclose(term, point)
        if isinstance(number, fmpq) and number.height_bits() <= _SHORT_BITS:
            return str(number)
    return "0" if sign(term, point) == 0 else f"about {_digits(term, point, digits)}"


def _digits(term: sympy.Expr, point: Point, digits: int) -> str:
    """Leading digits from an enclosure: the last is off by at most one."""
    for precision in PRECISIONS:
        with working_precision(precision), suppress(Unsettled):
            ball = arb(enclose(term, point))
            if ball.rel_accuracy_bits() > 4 * digits:
                return str(ball.str(digits, radius=False))
    if sign(term, point) == 0:
        return "0"
    raise Unsettled


@dataclass(frozen=True)
class FoundMDP:
    """The states, actions and tables of a counterexample.

    `models` has each MDP of the claim by name, those that it declares before those that it derives.
    `tables` has one for each model, in that order, and then those of the other terms. `variables`
    names the variables that they show. The conclusion fails in `state` and for `action`;
    each is None if the conclusion does not depend on it.
    """

    states: tuple[str, ...]
    actions: tuple[str, ...]
    models: Mapping[str, Model]
    variables: tuple[str, ...]
    tables: tuple[Table, ...]
    state: str | None = None
    action: str | None = None

    def size(self) -> str:
        counts = {"state": len(self.states), "action": len(self.actions)}
        return " and ".join(f"{n} {what}{'' if n == 1 else 's'}" for what, n in counts.items())

    def to_dict(self) -> dict[str, Any]:
        return {
            "states": list(self.states),
            "actions": list(self.actions),
            "state": self.state,
            "action": self.action,
            "models": {name: model.to_dict() for name, model in self.models.items()},
            "tables": [
                {
                    "title": str(table.title),
                    "header": tuple(map(str, table.header)),
                    "rows": table.rows,
                }
                for table in self.tables
            ],
        }


def found_mdp(statement: Statement, point: Point) -> FoundMDP | None:
    """None for a point of numbers alone. The point may name the pair where the conclusion fails."""
    variables = [variable for variable in statement.variables if isinstance(variable, Variable)]
    if not variables:
        return None
    reader = _Reader(point)
    depends = sort_of(statement.then) if HERE in point else Sort.NUMBER
    here = reader.pairs[int(point.get(HERE, 0))]
    state = here[0] if depends >= Sort.STATES else None
    action = here[1] if depends >= Sort.PAIRS else None
    parts = [
        part
        for part in dict.fromkeys(_parts(Tuple(statement.then, *statement.given)))
        if isinstance(part, terms.Operation | terms.Lookahead)
        and free_symbols(part) <= point.keys()
    ]
    listed = [term for variable in variables for term in _listed(variable, point)]
    declared = [(x, own_reward(x)) for x in listed if sort_of(x) is Sort.KERNEL]
    derived = [part.args[:2] for part in parts if isinstance(part, _OF_AN_MDP)]
    names, models, tables = names_of(statement), dict[str, Model](), []
    for kernel, reward in dict.fromkeys(declared + derived):
        is_declared, symbol = (kernel, reward) in declared, names.mdp(kernel, reward)
        name = text(kernel).removeprefix("P_") if is_declared else model_name(kernel, reward, text)
        # The statement need not have named it.
        meaning = [part for x in names.clauses() if x[0] == symbol for part in (", which", *x[1:])]
        # A reward of which the claim does not speak is 0.
        paid = reward if free_symbols(reward) <= point.keys() else sympy.S.Zero
        with suppress(ArithmeticError):  # A derived MDP may be undefined here.
            if name not in models:
                models[name] = reader.model(kernel, paid)
                title = phrase("The MDP ", symbol, *meaning)
                rows = (tuple(x[c] for c in COLUMNS) for x in models[name].to_dict()["transitions"])
                picture = diagram(name, models[name], state)
                tables.append(Table(title, _HEADER, tuple(rows), picture=picture))
    shown = Tuple(*declared).free_symbols
    others = [term for term in listed if not term.free_symbols <= shown]
    values = [part for part in parts if isinstance(part, terms.Value)]
    computed = [*values, *(policy for value in values for policy in value.args[3:])]
    tables += reader.tables({term: names.formula(term) for term in (*others, *computed)})
    if any(isinstance(x, Sequence) and not _has_formula(x, point) for x in variables):
        tables[-1] = replace(tables[-1], title=f"{tables[-1].title}. {_REPEATS}")
    tabled = tuple(str(x) for x in variables if not _has_formula(x, point))
    return FoundMDP(reader.states, reader.actions, models, tabled, tuple(tables), state, action)


def _parts(term: Basic) -> Iterator[Basic]:
    """Every part, the innermost first."""
    for part in (term.unfolded(),) if isinstance(term, Abbreviation) else term.args:
        yield from _parts(part)
    yield term


def _has_formula(variable: Variable, point: Point) -> bool:
    """No table shows the whole of a sequence that never stops changing."""
    return bool(point[variable].has(PLACE))


def _listed(variable: Variable, point: Point) -> list[Expr]:
    """The variable, or a sequence's terms from the last that is like all before it, to the first
    that is like all after it."""
    if not isinstance(variable, Sequence):
        return [variable]
    listing = point[variable]
    start, values, before, _ = listing.args
    first = start if before == listing.at(int(start)) else start - 1
    return [Element(variable, index) for index in range(first, start + len(values) + 1)]


class _Reader:
    """Reads terms off a point by the exact evaluation that confirmed it."""

    def __init__(self, point: Point) -> None:
        self._points, small = at_each_pair(point), SmallMDP(point)
        self.states = tuple(f"s{state + 1}" for state in range(small.states))
        if any(isinstance(variable, terms.EpisodicKernel) for variable in point):
            self.states = (*self.states[:-1], "end")
        self.actions = tuple(f"a{action + 1}" for action in range(small.actions))
        self.pairs = list(product(self.states, self.actions))

    def column(self, term: Basic, more: Point | None = None) -> list[Fraction]:
        """The term's value at each pair."""
        with working_precision(PRECISIONS[-1]):
            found = [enclose(term, {**point, **(more or {})}) for point in self._points]
        if not all(isinstance(number, fmpq) for number in found):
            raise Unsettled
        return [Fraction(int(number.p), int(number.q)) for number in found]

    def chances(self, by: Basic) -> list[tuple[Fraction, ...]]:
        """At each pair, the chance of each action under a policy, or else of each state."""
        policy = sort_of(by) is Sort.POLICY
        names = self.actions if policy else self.states
        indicator = (terms.ActionValues if policy else terms.Values)("\0indicator")
        rows = [Tuple(*(int(name == chosen) for name in names)) for chosen in names]
        tables = [Tuple(*[row] * len(self.states)) for row in rows] if policy else rows
        columns = (self.column(terms.Mean(by, indicator), {indicator: table}) for table in tables)
        return list(zip(*columns, strict=True))

    def model(self, kernel: Basic, reward: Basic) -> Model:
        outcomes = (
            tuple(Transition(chance, to, paid) for to, chance in enumerate(row) if chance)
            for row, paid in zip(self.chances(kernel), self.column(reward), strict=True)
        )
        transitions = tuple(
            {a: next(outcomes) for a in range(len(self.actions))} for _ in self.states
        )
        start = dict.fromkeys(range(len(self.states)), Fraction(1, len(self.states)))
        return Model(self.states, self.actions, transitions, start, start_named=False)

    def tables(self, names: Mapping[Basic, str]) -> Iterator[Table]:
        by_state, by_pair = {}, {}
        for term, name in names.items():
            with suppress(ArithmeticError):
                if sort_of(term) is Sort.PAIRS:
                    by_pair[name] = list(map(str, self.column(term)))
                else:
                    by_state[name] = self._by_state(term)
        if by_state:
            rows = zip(self.states, *by_state.values(), strict=True)
            yield Table("In each state", ("state", *by_state), tuple(rows))
        if by_pair:
            cells = zip(self.pairs, *by_pair.values(), strict=True)
            header = ("state", "action", *by_pair)
            yield Table("For each action", header, tuple((*pair, *rest) for pair, *rest in cells))

    def _by_state(self, term: Basic) -> list[str]:
        firsts = slice(None, None, len(self.actions))
        if sort_of(term) is Sort.DISTRIBUTION:
            return list(map(str, self.chances(term)[0]))
        if sort_of(term) is Sort.STATES:
            return list(map(str, self.column(term)[firsts]))
        return [
            ", ".join(
                action if chance == 1 else f"{action}: {chance}"
                for action, chance in zip(self.actions, row, strict=True)
                if chance
            )
            for row in self.chances(term)[firsts]
        ]
