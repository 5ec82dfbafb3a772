"""Points suggested by z3. It sees powers and logarithms as unknowns, so many are spurious.

For sequences, the numbers take simple values and the sums are written out. Then z3 chooses the
terms near the start, and a formula for the rest.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice, product
from typing import Any

import sympy
import z3
from flint import fmpq
from sympy import Add, And, Basic, Expr, Integer, Rational, Symbol
from sympy.core.relational import Relational

from theory.notation.substitution import put
from theory.proof.evaluate import Point, Undefined, truth
from theory.proof.knowledge import Z3_LOCK, Formula, polynomial
from theory.proof.language import ProofError, Statement
from theory.proof.mdp_terms import Operation
from theory.proof.terms import (
    PLACE,
    Element,
    ForAll,
    Listing,
    Sequence,
    outermost,
    rebuilt,
    with_parts,
)
from theory.search.budget import Budget
from theory.search.counterexamples.probe import Probe, about_sequences, exactly
from theory.search.counterexamples.space import Space, by_rank, rules_out, singularities
from theory.search.proofs.position import Draft, value_in

_EFFORT = 0.1
_LONGEST_SUM, _SERIES_TERMS = 32, 12
_FAR = 40  # an index that stands for all the late ones
_PLAIN = [Listing(0, []), Listing(0, [1]), Listing(0, [0, 1]), Listing(0, [], 0, 1)]
_MAX_PLAIN = 16
_SIMPLEST = 6
_TELLING = [Rational(x) for x in (-1, "-1/2", "3/2", "999/1000", 10, 25)]


class _Hopeful(Draft):
    """Assumes that each term is defined, where the checker would have to show it."""

    def require(self, goal: Formula, what: str, *terms: object) -> None:
        self.add(goal)


def solutions(space: Space, *, assignments: int) -> Iterator[Point]:
    """Points that seem to deny the conclusion or to lie on a pole, with the integers free and then
    fixed at their least values."""
    probe = space.probe
    poles = [] if probe.defined_only else singularities(probe.formulas)
    targets = [sympy.Not(probe.then), *(sympy.Eq(pole, 0) for pole in poles)]
    integers = [variable for variable in space.free if variable.is_integer]
    least = islice(by_rank([space.trial_values[x] for x in integers]), assignments * len(integers))
    choices = [{}, *(dict(zip(integers, values, strict=True)) for values in least)]
    for fixed, wanted in product(choices, targets):
        formulas = [unrolled(put(formula, fixed)) for formula in (*probe.given, wanted)]
        model = _model(formulas, [x for x in probe.variables if x not in fixed], probe.budget)
        if model is not None:
            for rounded in (sympy.ceiling, sympy.floor):
                yield fixed | {x: rounded(v) if x.is_integer else v for x, v in model.items()}


def _model(
    formulas: list[Basic], unknowns: list[Symbol], budget: Budget, *, plain: bool = False
) -> Point | None:
    """If `plain`, each unknown in turn is 0, 1, −1 or 1/2 where it can be."""
    checker = _Hopeful(budget)
    with Z3_LOCK:
        scope = {x: checker.unknown("x", integer=bool(x.is_integer)) for x in unknowns}
        for formula in formulas:
            with suppress(ProofError):  # what cannot be read is left to evaluation
                checker.assume(formula, scope)
        facts, atoms = checker.known(), [polynomial(atom) for atom in scope.values()]
        answer, solver = checker.solver.solve(facts, _EFFORT)
        if answer != z3.sat:
            return None
        for atom in atoms if plain else ():
            for wish in (atom == simple for simple in (0, 1, -1, 0.5)):
                if not z3.is_true(value_in(solver.model(), wish)):
                    answer, other = checker.solver.solve([*facts, wish], _EFFORT)
                    if answer != z3.sat:
                        continue
                    solver = other
                facts.append(wish)
                break
        values = [_number(value_in(solver.model(), atom)) for atom in atoms]
    return dict(zip(unknowns, values, strict=True))


def _number(value: Any) -> Expr:
    if z3.is_rational_value(value):
        fraction = fmpq(value.as_string())  # `int` would refuse a long one
        return Rational(int(fraction.p), int(fraction.q))
    coefficients = [_number(coefficient) for coefficient in reversed(value.poly())]
    roots = sympy.Poly(coefficients, sympy.Symbol("x")).real_roots()
    near = _number(value.approx(40))
    return min(roots, key=lambda root: abs(root.evalf(45) - near))


def unrolled(
    term: Basic, element: Callable[[Symbol, Expr], Basic] = Element, places: Iterable[int] = ()
) -> Basic:
    """The term with short sums written out, each for_all at these `places`, and what `element`
    gives for each term of a sequence. Of a series over sequences, only the first terms are kept."""

    def at(body: Basic, index: Symbol, values: Iterable[int]) -> list[Basic]:
        return [unrolled(put(body, {index: Integer(x)}), element, places) for x in values]

    if isinstance(term, ForAll):
        return rebuilt(And, at(term.args[1], term.args[0], places))
    if isinstance(term, sympy.Limit) and term.args[2] is sympy.oo and term.has(Element):
        return at(term.args[0], term.args[1], [_FAR])[0]
    if isinstance(term, sympy.Sum):
        summand, index, *ends = outermost(term)
        first, last = map(unrolled, ends)
        last = first + _SERIES_TERMS if last is sympy.oo and term.has(Element) else last
        if first.is_Integer and last.is_Integer and last - first < _LONGEST_SUM:
            return rebuilt(Add, [0, *at(summand, index, range(first, last + 1))])
    if isinstance(term, sympy.Implies) and unrolled(term.args[0]) is sympy.false:
        return sympy.true
    parts = [unrolled(part, element, places) for part in term.args]
    if isinstance(term, Element):
        return element(*parts)
    if isinstance(term, sympy.Implies) and parts[0] is sympy.true:
        return parts[1]
    return _folded(with_parts(term, parts))


def _folded(term: Basic) -> Basic:
    """Its value, if it is made of fractions or truth values alone."""
    is_closed = all(part.is_Rational or part in (sympy.true, sympy.false) for part in term.args)
    if not (term.args and is_closed) or isinstance(term, Operation):
        return term
    with suppress(Undefined):
        value = exactly(term, {}) if isinstance(term, Expr) else truth(term, {})
        return term if value is None else sympy.S(value)
    return term


def simple_numbers(probe: Probe, numbers: list[Symbol]) -> Iterator[Point]:
    """Values that the hypotheses about these numbers alone do not rule out."""
    plain = (fact for fact in probe.given if not about_sequences(fact))
    given = tuple(fact for fact in plain if fact.free_symbols <= set(numbers))
    space = Space(Probe(Statement(given, sympy.false), tuple(numbers), probe.budget))
    for values in space.trial_values.values():  # Each choice is costly, so few are kept.
        values[_SIMPLEST:] = [value for value in values[_SIMPLEST:] if value in _TELLING]
    for point in space.grid():
        is_whole = all(point[x].is_Integer for x in numbers if x.is_integer)
        if is_whole and not rules_out(given, point):
            yield point


def sequence_points(probe: Probe, choices: int) -> Iterator[Point]:
    """For so many choices of the numbers, a few plain sequences and then those that z3 finds."""
    sequences = [x for x in probe.variables if isinstance(x, Sequence)]
    numbers = simple_numbers(probe, [x for x in probe.variables if x not in sequences])
    general = sympy.Tuple(*probe.given).atoms(ForAll)
    others = [(PLACE,), (sympy.S.Half**PLACE,)] if general else []
    for count, choice in enumerate(islice(numbers, choices)):
        for listings in islice(by_rank([_PLAIN] * len(sequences)), _MAX_PLAIN):
            yield {**choice, **dict(zip(sequences, listings, strict=True))}
        rates = sympy.ordered({x.xreplace(dict(choice)).doit() for x in growth_rates(general)})
        powers = tuple(rate**PLACE for rate in rates if rate.is_Rational and 0 < rate != 1)
        for tail in dict.fromkeys([(), powers, *(others if count < 8 or count % 4 == 0 else ())]):
            if (found := _sequences(probe, choice, sequences, (sympy.S.One, *tail))) is not None:
                yield {**choice, **found}


def _sequences(
    probe: Probe, numbers: Point, sequences: list[Symbol], tail: tuple[Expr, ...]
) -> Point | None:
    """Beyond its listed terms, each sequence is a sum of multiples of the functions in `tail`."""
    formulas = [put(x, numbers) for x in (*probe.given, sympy.Not(probe.then, evaluate=False))]
    read = sympy.Tuple(*(unrolled(x) for x in formulas if not x.has(ForAll))).atoms(Element)
    places = [0, 1, *(int(x.args[1]) for x in read if x.args[1].is_Integer)]
    listed = range(min(places), max(places) + 1)
    if len(listed) > 2 * _LONGEST_SUM:
        return None
    # The formulas come first and the early terms last, as they are to be plain in that order.
    keys = [*product(("after", "before"), range(len(tail))[::-1]), *product(["at"], listed[::-1])]
    unknowns = {(x, *key): Symbol(f"{x} {key}", real=True) for key in keys for x in sequences}

    def formula(sequence: Symbol, side: str) -> Expr:
        return Add(*(unknowns[sequence, side, n] * shape for n, shape in enumerate(tail)))

    def element(sequence: Symbol, place: Expr) -> Expr:
        if not place.is_Integer:
            return Element(sequence, place)
        if int(place) in listed:
            return unknowns[sequence, "at", int(place)]
        return formula(sequence, "before" if place < listed.start else "after").subs(PLACE, place)

    around = (listed.start - _FAR, *range(listed.start - 3, listed.stop + 3), listed.stop + _FAR)
    written = [unrolled(fact, element, around) for fact in formulas]
    if (model := _model(written, list(unknowns.values()), probe.budget, plain=True)) is None:
        return None
    found = {}
    for x in sequences:
        before, after = (formula(x, side).xreplace(model) for side in ("before", "after"))
        values = [model[unknowns[x, "at", place]] for place in listed]
        while values and values[-1] == after.subs(PLACE, listed.start + len(values) - 1):
            values.pop()
        found[x] = Listing(listed.start, values, before, after)
    return found


def growth_rates(general: Iterable[ForAll]) -> set[Expr]:
    """The bases of the powers in these facts, and the factors from one term to the next."""
    rates = set()
    for index, fact in (for_all.args for for_all in general):
        rates |= {power.base for power in fact.atoms(sympy.Pow) if power.exp.has(index)}
        for relation in fact.atoms(Relational):
            names = {element: sympy.Dummy(real=True) for element in relation.atoms(Element)}
            gap = (relation.lhs - relation.rhs).replace(sympy.Abs, lambda x: x).xreplace(names)
            for now, later in product(names, repeat=2):
                if now.args[0] == later.args[0] and later.args[1] - now.args[1] == 1:
                    rates.add(-gap.diff(names[now]) / gap.diff(names[later]))
    return rates
