"""Which scalars to fix so that a problem is linear, and its linear forms at typical values of them.

The forms have exact coefficients, and their means are taken as the checker would read them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy
import z3
from flint import fmpq
from sympy import Expr, Rational

from theory.proof import mdp_terms as terms
from theory.proof.knowledge import polynomial, varies
from theory.proof.mdp_terms import MEANS, Sort
from theory.search.proofs.mdp.problem import PIECEWISE, Problem, by_age
from theory.search.proofs.position import value_in

Values = dict[Expr, Rational]

_EFFORT = 0.1
# No simple relation holds among these, so what suffices for them tends to suffice for all.
_REALS = [Rational(x) for x in ("5/7", "9/11", "3/17", "10/13", "2/19", "22/23", "17/5", "1/101")]
_REALS += [Rational(-4, 3), Rational(211, 2)]
_INTEGERS = [Rational(x) for x in (3, 12, 60, 400, 1, 0)]
_SMOOTH = (sympy.Pow, sympy.log, sympy.floor, sympy.ceiling)
ONE = fmpq(1)


def coefficients(problem: Problem) -> list[Expr]:
    """The scalar atoms that multiply or divide other unknowns, or lie under a power."""
    fixed: set[Expr] = set()
    values = [*problem.gaps.values(), *(fact.gap for fact in problem.facts)]
    for atom, (function, *parts) in problem.atoms.items():
        if function in (terms.Value, terms.Iterate):
            fixed |= parts[2].free_symbols
        elif function is terms.Restarting:
            fixed |= parts[1].free_symbols
        elif function in (terms.Distance, terms.Dobrushin):
            fixed.add(atom)
        elif function in _SMOOTH and problem.sort(atom) is Sort.NUMBER:
            fixed |= {atom} | sympy.Tuple(*parts).free_symbols
        elif function in (terms.Sup, *PIECEWISE):
            values += parts
    nodes = list(dict.fromkeys(x for value in values for x in sympy.preorder_traversal(value)))
    for power in (node for node in nodes if node.is_Pow):
        if problem.sort(power) is Sort.NUMBER:
            fixed |= power.free_symbols

    def freedom(factor: Expr) -> tuple[Sort, bool]:
        made = any(problem.atoms[atom][0] for atom in factor.free_symbols - fixed)
        return problem.sort(factor), made

    for product in (node for node in nodes if node.is_Mul):
        unknown = sorted((x for x in product.args if x.free_symbols - fixed), key=freedom)
        for factor in unknown[:-1]:
            if problem.sort(factor) is Sort.NUMBER:
                fixed |= factor.free_symbols
    return by_age(sympy.Tuple(*fixed))


def values_in(model: Any, atoms: list[Expr]) -> Values:
    numbers = (value_in(model, polynomial(atom)) for atom in atoms)
    exact = (x if z3.is_rational_value(x) else x.approx(12) for x in numbers)
    return {atom: Rational(x.as_fraction()) for atom, x in zip(atoms, exact, strict=True)}


def typical_values(problem: Problem, fixed: list[Expr]) -> Values:
    """Values that meet the hypotheses. z3 chooses those of powers and logarithms."""
    checker = problem.position.checker
    known = [fact for fact in checker.known() if not varies(fact)]
    free = [atom for atom in fixed if problem.atoms[atom][0] not in _SMOOTH]
    # Bounds in a total variation, or in the chance of a mixture, are tight only where it is small.
    small = [*problem.of_kind(terms.Distance)]
    small += [problem.atoms[mixture][2] for mixture in problem.of_kind(terms.Mix)]
    values: Values = {}

    def solve(trial: Values) -> tuple[Any, Any]:
        equal = [polynomial(atom) == polynomial(value) for atom, value in trial.items()]
        return checker.solver.solve([*known, *equal], _EFFORT)

    for atom in sorted(free, key=lambda atom: bool(atom.is_integer)):
        reals = sorted(_REALS, key=abs)[1:] if atom in small else _REALS
        numbers = (x for x in (_INTEGERS if atom.is_integer else reals) if x not in values.values())
        trials = ({**values, atom: number} for number in numbers)
        values = next((trial for trial in trials if solve(trial)[0] == z3.sat), values)
    if len(values) == len(fixed):
        return values
    answer, solver = solve(values)
    return values_in(solver.model(), fixed) if answer == z3.sat else dict.fromkeys(fixed, _REALS[0])


@dataclass(eq=False)
class Atom:
    """An unknown that is `written` so, or else the mean of the product `of` over `by`."""

    number: int
    sort: Sort
    written: Expr | None = None
    by: "Atom | None" = None
    of: "Product" = ()

    @cached_property
    def term(self) -> Expr:
        return self.written if self.by is None else terms.Mean(self.by.term, product_term(self.of))

    @cached_property
    def paths(self) -> tuple["Path", ...]:
        """The paths along which something is averaged in this atom."""
        if self.by is None:
            return ()
        return (self.by,), *((*path, self.by) for atom in self.of for path in atom.paths)


Product = tuple[Atom, ...]
Path = tuple[Atom, ...]  # things to average over, the innermost first
Form = dict[Product, fmpq]


def product_term(product: Product) -> Expr:
    return sympy.Mul(*(atom.term for atom in product))


def combined(*parts: tuple[fmpq, Form]) -> Form:
    total: Form = {}
    for weight, form in parts:
        for product, coefficient in form.items():
            total[product] = total.get(product, 0) + weight * coefficient
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def _times(first: Product, second: Product) -> Product:
    return tuple(sorted(first + second, key=lambda atom: atom.number))


class Forms:
    def __init__(self, problem: Problem, values: Values) -> None:
        self.problem, self.values = problem, values
        self._atoms: dict[object, Atom] = {}
        self._forms: dict[Expr, Form] = {}
        self._means: dict[tuple[Product, Path], Product] = {}

    def named(self, term: Expr, sort: Sort) -> Atom:
        if term not in self._atoms:
            self._atoms[term] = Atom(len(self._atoms), sort, term)
        return self._atoms[term]

    def atom(self, value: Expr) -> Atom:
        return self.named(self.problem.written(value), self.problem.sort(value))

    def of(self, value: Expr) -> Form:
        if value not in self._forms:
            self._forms[value] = self._of(value)
        return self._forms[value]

    def _of(self, value: Expr) -> Form:
        number = self.values.get(value, value)
        if number.is_Rational:
            return {(): fmpq(number.p, number.q)} if number else {}
        if value.is_Add:
            return combined(*((ONE, self.of(part)) for part in value.args))
        if value.is_Mul:
            return self._product([self.of(part) for part in value.args])
        if value.is_Pow:
            base = self.of(value.base)
            if value.exp > 0:
                return self._product([base] * int(value.exp))
            if list(base) == [()]:
                return {(): base[()] ** int(value.exp)}
        function, *parts = self.problem.atoms.get(value, (None,))
        if function is terms.Mean:
            return self.mean(self.of(parts[1]), (self.atom(parts[0]),))
        return {(self.atom(value),): ONE}

    def _product(self, factors: list[Form]) -> Form:
        total: Form = {(): ONE}
        for factor in factors:
            total = combined(
                *(
                    (weight, {_times(first, second): c for second, c in factor.items()})
                    for first, weight in total.items()
                )
            )
        return total

    def mean(self, form: Form, path: Path) -> Form:
        total: Form = {}
        for product, coefficient in form.items():
            mean = self.product_mean(product, path)
            total[mean] = total[mean] + coefficient if mean in total else coefficient
        return {product: coefficient for product, coefficient in total.items() if coefficient}

    def product_mean(self, product: Product, path: Path) -> Product:
        if not path or not product:
            return product
        if (product, path) not in self._means:
            self._means[product, path] = self.product_mean(self._step(product, path[0]), path[1:])
        return self._means[product, path]

    def _step(self, product: Product, by: Atom) -> Product:
        still = Sort.STATES if by.sort is Sort.POLICY else Sort.NUMBER
        moving = tuple(atom for atom in product if atom.sort > still)
        if not moving:
            return product
        if (by, moving) not in self._atoms:
            self._atoms[by, moving] = Atom(len(self._atoms), MEANS[by.sort][1], None, by, moving)
        rest = tuple(atom for atom in product if atom.sort <= still)
        return _times(rest, (self._atoms[by, moving],)) if rest else (self._atoms[by, moving],)
