"""Points for statements about sequences.

The numbers take simple values, small lengths first. For each choice, a few plain sequences are
tried. Then the sums are unrolled, and z3 chooses the terms near the start and a formula for the
rest. Exact evaluation confirms every point, and each for_all at every integer.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, product

import sympy
from sympy import Expr, Rational, Symbol
from sympy.logic.boolalg import Boolean

from theory.proof.evaluate import Point, Undefined, all_true, truth
from theory.proof.language import Statement
from theory.proof.terms import (
    PLACE,
    Element,
    ForAll,
    Listing,
    Sequence,
    about_sequences,
    free_symbols,
)
from theory.search.budget import Budget, OutOfTime
from theory.search.counterexamples.probe import Counterexample, Probe
from theory.search.counterexamples.unrolling import solved

_REALS = [Rational(x) for x in ("1/2", 1, 0, 2, "9/10", "1/10", -1, "-1/2", 10, "999/1000")]
_INTEGERS = [sympy.Integer(n) for n in (1, 2, 0, 3, 4, 12, -1, 6, 30)]
_PLAIN = (Listing(0, []), Listing(0, [1]), Listing(0, [0, 1]), Listing(0, [], 0, 1))
_MAX_CHOICES = 400
_MAX_PLAIN = 16


def search_sequences(probe: Probe, choices: int = _MAX_CHOICES) -> Counterexample | None:
    """A point where the statement fails, or where it is undefined if that is of interest."""
    statement, variables, budget = probe.statement, probe.variables, probe.budget
    sequences = [x for x in variables if isinstance(x, Sequence)]
    plain = [fact for fact in statement.given if not about_sequences(fact)]
    denial = sympy.Not(statement.then, evaluate=False)
    formulas = [*(fact for fact in statement.given if fact not in plain), denial]
    with suppress(OutOfTime):
        numbers = simple_numbers([x for x in variables if x not in sequences], plain, budget)
        for count, choice in enumerate(islice(numbers, choices)):
            listings = islice(_by_size([_PLAIN] * len(sequences)), _MAX_PLAIN)
            points = [choice | dict(zip(sequences, chosen, strict=True)) for chosen in listings]
            tails = _tails(statement, choice)[: None if count < 8 or count % 4 == 0 else 2]
            unrolled = (solved(formulas, choice, sequences, tail, budget) for tail in tails)
            for group in (points, unrolled):
                for point in filter(None, group):
                    budget.step()
                    if (found := probe.confirm(point)) is not None:
                        return found
    return None


def _by_size(options: list[tuple[Expr, ...]]) -> Iterator[tuple[Expr, ...]]:
    """Every choice of one of each, those from the front of the lists first."""

    def of_size(size: int, rest: list[tuple[Expr, ...]]) -> Iterator[tuple[Expr, ...]]:
        if not rest:
            if size == 0:
                yield ()
            return
        for place, option in enumerate(rest[0][: size + 1]):
            yield from ((option, *others) for others in of_size(size - place, rest[1:]))

    for size in range(sum(map(len, options)) + 1):
        yield from of_size(size, options)


def simple_numbers(
    variables: list[Symbol], given: list[Boolean], budget: Budget
) -> Iterator[dict[Symbol, Expr]]:
    """Values that the hypotheses about numbers alone do not rule out."""
    defined = {
        fact.lhs: fact.rhs for fact in given if isinstance(fact, sympy.Eq) and fact.lhs in variables
    }
    free = [x for x in variables if x not in defined or defined[x].has(*defined)]

    def allowed(x: Symbol, value: Expr) -> bool:
        return all_true(tuple(fact for fact in given if free_symbols(fact) == {x}), {x: value})

    options = []
    for x in free:
        own = sympy.Tuple(*(fact for fact in given if free_symbols(fact) == {x}))
        edges = [e + step for e in sympy.ordered(own.atoms(Rational)) for step in (0, 1, -1)]
        values = (
            [*_INTEGERS, *(e for e in edges if e.is_Integer)] if x.is_integer else _REALS + edges
        )
        options.append(tuple(value for value in dict.fromkeys(values) if allowed(x, value)))
    for chosen in _by_size(options):
        budget.step()
        choice = dict(zip(free, chosen, strict=True))
        choice |= {x: value.subs(choice).doit() for x, value in defined.items() if x not in free}
        whole = all(value.is_Integer for x, value in choice.items() if x.is_integer)
        with suppress(Undefined):
            if not whole or False in (truth(fact, choice) for fact in given):
                continue
        yield choice


def growth_rates(general: Iterable[ForAll]) -> set[Expr]:
    """The bases of the powers in these facts, and the factors from one term to the next."""
    rates = set()
    for index, fact in (for_all.args for for_all in general):
        rates |= {power.base for power in fact.atoms(sympy.Pow) if power.exp.has(index)}
        for relation in fact.atoms(sympy.core.relational.Relational):
            names = {element: sympy.Dummy(real=True) for element in relation.atoms(Element)}
            gap = (relation.lhs - relation.rhs).replace(sympy.Abs, lambda x: x).xreplace(names)
            for now, later in product(names, repeat=2):
                if now.args[0] == later.args[0] and later.args[1] - now.args[1] == 1:
                    rates.add(-gap.diff(names[now]) / gap.diff(names[later]))
    return rates


def _tails(statement: Statement, choice: Point) -> list[tuple[Expr, ...]]:
    """The functions of the index that, with a constant, may make up the rest of a sequence."""
    general = sympy.Tuple(*statement.given).atoms(ForAll)
    values = {rate.xreplace(dict(choice)).doit() for rate in growth_rates(general)}
    powers = [rate**PLACE for rate in sympy.ordered(values) if rate.is_Rational and 0 < rate != 1]
    others = [(PLACE,), (sympy.S.Half**PLACE,)] if general else []
    return [(), *([tuple(powers)] if powers else []), *others]
