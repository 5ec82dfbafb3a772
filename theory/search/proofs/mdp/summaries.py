"""Writes rows as steps, in the order of a proof on paper.

In a long proof, what was read at each place is summed up as an inequality between suprema. The
checker then forgets the rest, so that z3 gets several small questions for one large one.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
from sympy import And, Eq, Expr, Le, Lt
from sympy.logic.boolalg import Boolean
from sympy.polys.matrices import DomainMatrix

from theory.proof import mdp_terms as terms
from theory.proof.language import Step, Steps, Suppose
from theory.proof.mdp_rules import Average, Coupling, Extremum
from theory.proof.terms import equal, rebuilt
from theory.search.proofs.mdp.forms import Values
from theory.search.proofs.mdp.problem import Problem, by_age
from theory.search.proofs.mdp.rows import Row
from theory.search.proofs.terms import is_strict

_MAX_SUMMARY = 6
_FEW_COUPLINGS = 2


def in_order(rows: Sequence[Row]) -> Steps:
    """First what holds everywhere; then each extremum, followed by what is read at its place."""
    done: list[Step] = []
    rows = sorted(rows, key=lambda row: len(row.path))
    steps = {row: row.steps for row in rows}
    read_at: dict[Expr, list[Row]] = defaultdict(list)
    for row in rows:
        if row.place is not None:
            read_at[row.place.args[0]].append(row)

    def take(step: Step) -> None:
        if step not in done:
            done.append(step)

    def visit(function: Expr) -> None:
        there = read_at.pop(function, [])
        for step in (step for row in there for step in steps[row]):
            if isinstance(step, Extremum) and step.term in read_at:
                visit(step.term)
        needed = [step for row in there for step in steps[row]]
        bounds = [x for x in needed if isinstance(x, Extremum) and x.term != function]
        for step in (*bounds, Extremum(function), *needed):
            take(step)

    everything = [step for row in rows for step in steps[row]]
    for step in everything:
        if not isinstance(step, Average | Extremum | Coupling):
            take(step)
    while read_at:
        visit(next(iter(read_at)))
    for step in everything:
        take(step)
    return tuple(done)


def summed_up(problem: Problem, rows: Sequence[Row], values: Values) -> Steps:
    """The signs that the elimination needs are those at `values`, so the checker may object."""
    problem = problem.copy()
    read_at: dict[Expr, list[Row]] = {}
    for row in rows:
        if row.place is not None:
            read_at.setdefault(row.place, []).append(row)
    rest = [row for row in rows if row.place is None]
    done: list[Suppose] = []
    order = [step.term for step in in_order(rows) if isinstance(step, Extremum)]
    for place in sorted(read_at, key=lambda place: order.index(place.args[0])):
        steps = in_order(read_at[place])
        if (summary := _summary(problem, place, steps, values)) is None:
            rest += read_at[place]
            continue
        if sum(isinstance(step, Coupling) for step in steps) > _FEW_COUPLINGS:
            # The products with a distance are too much for z3, unless the equations go first.
            equations = in_order([row for row in read_at[place] if row.relation == "=="])
            others = in_order([row for row in read_at[place] if row.relation != "=="])
            if (joined := _summary(problem, place, equations, values, others)) is not None:
                steps = Suppose(sympy.true, joined, equations), *others
        done.append(Suppose(sympy.true, summary, steps))
    return *done, *in_order(rest)


def _summary(
    problem: Problem, place: Expr, steps: Steps, values: Values, later: Steps = ()
) -> Boolean | None:
    """What the steps say without the values at the place, except those that `later` ones need."""
    averages = [step for step in steps if isinstance(step, Average)]
    if not averages:
        return None
    needed = [problem.gap(step.conclusion) for step in later if isinstance(step, Average)]
    kept = sympy.Tuple(*needed).free_symbols
    (function,) = place.args
    reached = equal(terms.Mean(place, function), terms.Sup(function))
    problem.read(sympy.Tuple(terms.Sup(function), *(step.fact for step in averages)))
    facts = [reached, *(step.conclusion for step in averages)]
    gaps = [problem.gap(fact).as_numer_denom() for fact in facts]
    atoms = by_age(sympy.Tuple(*(top for top, _ in gaps)))
    there = problem.value(place)
    local = [atom for atom in atoms if problem.atoms[atom][:2] == (terms.Mean, there)]
    ring = sympy.ring(atoms, sympy.QQ)[0]
    with suppress(ArithmeticError):
        polynomials = [ring(top) * _sign(bottom, values) for top, bottom in gaps]
        slopes = [[gap.diff(ring(x)) for gap in polynomials] for x in local if x not in kept]
        matrix = DomainMatrix(slopes, (len(slopes), len(facts)), ring.to_domain())
        sums = (_added(row, polynomials, facts, values) for row in matrix.nullspace().to_list())
        found = [_written(problem, gap, relation, values) for gap, relation in sums if gap]
        return rebuilt(And, found) if 0 < len(found) <= _MAX_SUMMARY else None
    return None


def _sign(coefficient: Expr, values: Values) -> int:
    number = coefficient.xreplace(values)
    if not number.is_Rational or number == 0:
        raise ArithmeticError
    return 1 if number > 0 else -1


def _added(weights: list[Any], gaps: list[Any], facts: list[Boolean], values: Values) -> Any:
    """The weighted sum of the facts' gaps, which are polynomials, and its relation to 0."""
    common = reduce(lambda first, second: first.gcd(second), weights)
    weights = [weight.exquo(common) for weight in weights]
    used = [(weight, fact) for weight, fact in zip(weights, facts, strict=True) if weight]
    signs = {_sign(weight.as_expr(), values) for weight, fact in used if not fact.is_Equality}
    if len(signs) > 1:  # Inequalities cannot be subtracted.
        raise ArithmeticError
    total = sum(weight * gap for weight, gap in zip(weights, gaps, strict=True))
    relation = Lt if any(is_strict(fact) for _, fact in used) else Le if signs else Eq
    return total * min(signs, default=1), relation


def _written(problem: Problem, polynomial: Any, relation: type, values: Values) -> Boolean:
    """With each term on the side where its coefficient is positive."""
    gap = polynomial.primitive()[1].as_expr()
    unknowns = [atom for atom in by_age(gap) if atom not in values]
    coefficients = sympy.Poly(gap, *unknowns).as_dict() if unknowns else {(): gap}
    sides = {1: sympy.S.Zero, -1: sympy.S.Zero}
    for powers, coefficient in coefficients.items():
        number, factors = sympy.factor_list(coefficient)
        positive = [(_sign(factor, values) * factor) ** power for factor, power in factors]
        atoms = (atom**power for atom, power in zip(unknowns, powers, strict=True))
        sides[_sign(coefficient, values)] += sympy.Mul(abs(number), *positive, *atoms)
    return rebuilt(relation, [problem.written(side) for side in sides.values()])
