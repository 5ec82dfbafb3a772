"""Points for statements about sequences in an MDP, by way of statements that other searches know.

A sequence that stops changing is a few variables. One that never does, such as the run of value
iteration, is looked for in the MDP with one state and one action, where its terms are numbers.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

import sympy
from sympy import Basic, Expr, Symbol, Tuple

from theory.notation.substitution import put
from theory.proof import mdp_terms as terms
from theory.proof.evaluate import Point
from theory.proof.functions import Unsettled
from theory.proof.language import Statement
from theory.proof.mdp_terms import Sort, Variable, sort_of
from theory.proof.terms import Element, ForAll, Listing, Sequence, rebuilt, with_parts
from theory.search.counterexamples.mdp.search import search_mdps
from theory.search.counterexamples.probe import Counterexample, Probe
from theory.search.counterexamples.solving import sequence_points, simple_numbers, unrolled
from theory.search.proofs.terms import conjuncts

_WINDOW = 5  # the most terms of a sequence that may differ
_CHOICES = 4  # of values for the integers
_QUICK_CHOICES, _ONE_PAIR_CHOICES = 6, 60  # of values for all numbers
_AXES = {Sort.NUMBER: 0, Sort.STATES: 1, Sort.DISTRIBUTION: 1, Sort.KERNEL: 3}  # Others have 2.


class _StandIn(Probe):
    """A simpler statement. Its points count only if `lifted` makes them points of the original."""

    def __init__(
        self,
        original: Probe,
        simpler: Callable[[Basic], Basic],
        variables: list[Symbol],
        lifted: Callable[[Point], Point],
    ) -> None:
        given = conjuncts(rebuilt(sympy.And, [simpler(fact) for fact in original.given]))
        statement = Statement(tuple(given), simpler(original.then))
        super().__init__(
            statement, tuple(variables), original.budget, defined_only=original.defined_only
        )
        self.original, self.lifted = original, lifted

    def confirm(self, point: Point) -> Counterexample | None:
        return self.original.confirm(self.lifted(point))


def search_mdp_sequences(probe: Probe, *, quick: bool) -> Counterexample | None:
    """An example is constant if it can be."""
    return next(filter(None, _attempts(probe, quick)), None)


def _attempts(probe: Probe, quick: bool) -> Iterator[Counterexample | None]:
    counts = {x for part in probe.formulas.atoms(Element, ForAll, sympy.Sum) for x in part.atoms()}
    integers = [x for x in probe.variables if x.is_integer and x in counts]
    choices = list(islice(simple_numbers(probe, integers), _CHOICES))
    if probe.defined_only:
        yield from (search_mdps(_unrolled(probe, choice, 1), quick=True) for choice in choices)
    windows = [(choice, int(max([0, *choice.values()])) + 2) for choice in choices]
    stand_ins = [_unrolled(probe, choice, min(length, _WINDOW)) for choice, length in windows]
    for tried, count in ((stand_ins[:1], _QUICK_CHOICES), (stand_ins[1:], _ONE_PAIR_CHOICES)):
        yield from (search_mdps(stand_in, quick=True) for stand_in in tried)
        with suppress(Unsettled):
            yield (small := _at_one_pair(probe)).first_refutation(sequence_points(small, count))
        if quick:
            return
    yield from (search_mdps(stand_in, quick=False) for stand_in in stand_ins)


def _unrolled(probe: Probe, integers: Point, length: int) -> Probe:
    """With these integers, and a variable for each of a sequence's first terms. The ends repeat."""
    rows = {
        x: [terms.term_variable(x, f"{x.name}[{index}]") for index in range(length)]
        for x in probe.variables
        if isinstance(x, Sequence)
    }

    def element(sequence: Symbol, index: Expr) -> Symbol:
        return rows[sequence][min(max(int(index), 0), length - 1) if index.is_Integer else -1]

    def simpler(formula: Basic) -> Basic:
        return unrolled(put(formula, integers), element, range(-1, length + 1))

    def lifted(point: Point) -> Point:
        values = {x: [point[term] for term in row] for x, row in rows.items()}
        listings = {x: Listing(0, row[:-1], row[0], row[-1]) for x, row in values.items()}
        return {**point, **integers, **listings}

    variables = [y for x in probe.variables if x not in integers for y in rows.get(x, [x])]
    return _StandIn(probe, simpler, variables, lifted)


def _number_for(variable: Symbol) -> Symbol:
    if not isinstance(variable, Variable):
        return variable
    return (Sequence if isinstance(variable, Sequence) else Symbol)(variable.name, real=True)


def one_pair_term(term: Basic) -> Basic:
    """What the term is with one state and one action. Raises `Unsettled` if that is not plain."""
    match term:
        case Symbol():
            return _number_for(term)
        case terms.Mean() | terms.Sup():
            return one_pair_term(term.args[-1])
        case terms.Distance():
            return sympy.S.Zero
        case terms.Value():
            return one_pair_term(term.args[1]) / (1 - one_pair_term(term.args[2]))
        case terms.Iterate():
            reward, discount, start, times = map(one_pair_term, term.args[1:5])
            return discount**times * start + reward * (1 - discount**times) / (1 - discount)
        case terms.Operation():
            raise Unsettled
    return with_parts(term, [one_pair_term(part) for part in term.args])


def _at_one_pair(probe: Probe) -> Probe:
    def table(entry: Expr, sort: Sort) -> Basic:
        for _ in range(_AXES.get(sort, 2)):
            entry = Tuple(entry)
        return entry

    def value(variable: Symbol, point: Point) -> Basic:
        sort = sort_of(variable)
        certain = Listing(0, [], 1, 1) if isinstance(variable, Sequence) else sympy.S.One
        found = certain if sort > Sort.PAIRS else point[_number_for(variable)]
        if not isinstance(found, Listing):
            return table(found, sort)
        start, values, *ends = found.args
        return Listing(start, [table(x, sort) for x in values], *(table(x, sort) for x in ends))

    numbers = [_number_for(x) for x in probe.variables if sort_of(x) <= Sort.PAIRS]
    return _StandIn(
        probe, one_pair_term, numbers, lambda point: {x: value(x, point) for x in probe.variables}
    )
