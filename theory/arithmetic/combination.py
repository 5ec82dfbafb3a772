"""The certificate that a reader can follow: a goal as one weighted sum of facts.

The facts are linear but for a few *parameters*, such as γ. A linear program at one value of those
proposes which facts to add. Their weights, as fractions in the parameters, are then solved for
exactly, and each factor of a weight gets a certificate of its sign.

>>> g, h, f = sympy.symbols("g h f")
>>> facts = [Signed(g, ">="), Signed(1 - g, ">"), Signed(g * h + f - h, ">=")]
>>> found = combine(Signed(f / (1 - g) - h, ">="), facts, {g})
>>> factored(found.weights[2], found.point), found.spare
(1/(1 - g), 0)
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import combinations_with_replacement
from random import Random
from typing import Any, NamedTuple

import sympy
from sympy import QQ, Expr, Rational, S, Symbol
from sympy.polys.matrices import DomainMatrix

from theory.proof.terms import rebuilt

_MAX_FACTS, _MAX_PARAMETERS, _MAX_DEGREE = 150, 6, 8
_STRICT = sympy.Dummy()  # counts the weight of the strict inequalities in a sum
_DRAWS = 200
_SHORT = 5  # operations in a weight that is not worth a search for shorter ones

Point = Mapping[Symbol, Rational]


class Signed(NamedTuple):
    """A rational function, and how it compares with 0. A higher `cost` is avoided in a sum."""

    value: Expr
    sign: str  # ">", ">=" or "="
    cost: int = 1


@dataclass(frozen=True)
class Combination:
    """The goal is the sum of the facts times their `weights`, plus `spare`.

    Only an equation's weight may be negative, and the common denominator `divisor` is positive.
    The facts numbered `signs` show that.
    """

    weights: dict[int, Expr]
    divisor: Expr
    spare: Expr
    signs: set[int]
    point: Point  # values of the parameters at which no factor is negative


def combine(
    goal: Signed, facts: Sequence[Signed], variables: Collection[Symbol]
) -> Combination | None:
    """None if none is found. Of the unknowns, the `variables` are preferred as parameters."""
    if len(facts) > _MAX_FACTS:
        return None
    found: list[Combination] = []
    for parameters in dict.fromkeys(_parameters([goal, *facts], variables)):
        bounds = {i: x for i, x in enumerate(facts) if x.value.free_symbols <= set(parameters)}
        rows = {i: _row(x.value, parameters) for i, x in enumerate(facts) if i not in bounds}
        rows[-1], target = _row(S.One, parameters), _row(goal.value, parameters)
        signed = {**dict(enumerate(facts)), -1: Signed(S.One, ">", 0)}  # -1 is what is to spare
        usable = {i: row for i, row in rows.items() if goal.sign != "=" or signed[i].sign == "="}
        for point in _points(parameters, bounds.values()):
            if (weights := _weights(target, usable, signed, parameters, point)) is None:
                break
            if combination := _with_signs(weights, goal, signed, bounds, point):
                found.append(combination)
                break
        if found and _length(found[-1]) <= _SHORT:
            break
    return min(found, key=_length, default=None)


def _length(found: Combination) -> int:
    """The operations in its longest weight."""
    weights = (*found.weights.values(), found.spare)
    return max(int(sympy.count_ops(factored(weight, found.point))) for weight in weights)


def factored(value: Expr, point: Point) -> Expr:
    """As a product whose factors, but for the first, are positive at the point."""
    constant, factors = _factors(value, point)
    powers = [factor**power for factor, power in factors.items()]
    return rebuilt(sympy.Mul, powers if constant == 1 and powers else [constant, *powers])


def _factors(value: Expr, point: Point) -> tuple[Rational, dict[Expr, int]]:
    constant, factors = S.One, {}
    for part, side in zip(sympy.fraction(sympy.cancel(value)), (1, -1), strict=True):
        content, found = sympy.factor_list(part)
        constant *= content**side
        for factor, power in found:
            sign = -1 if factor.xreplace(point) < 0 else 1
            constant *= sign**power
            factors[sign * factor] = side * power
    return constant, factors


def _parameters(
    facts: Sequence[Signed], variables: Collection[Symbol]
) -> Iterator[tuple[Any, ...]]:
    """Few unknowns in whose absence the facts are linear; and then just some variables."""
    fractions = [_fraction(fact.value) for fact in facts]
    below = {x for _, denominator in fractions for x in denominator.free_symbols}
    monomials = [
        [x for x, power in term.as_powers_dict().items() if x.is_Symbol for _ in range(power)]
        for numerator, _ in fractions
        for term in sympy.Add.make_args(numerator)
    ]
    present = {x for monomial in monomials for x in monomial} & set(variables)

    def cover(preferred: Collection[Symbol]) -> set[Symbol]:
        chosen = set(below)
        while True:
            free = ([x for x in monomial if x not in chosen] for monomial in monomials)
            if not (counts := Counter(x for product in free if len(product) > 1 for x in product)):
                return chosen
            chosen.add(max(sympy.ordered(counts), key=lambda x: (x in preferred, counts[x])))

    reals = {x for x in cover(present) & present if not x.is_integer}
    for parameters in (cover(present), below | reals, cover(()), below | present):
        if len(parameters) <= _MAX_PARAMETERS and max(map(len, monomials)) <= _MAX_DEGREE:
            yield tuple(sympy.ordered(parameters))


@lru_cache(maxsize=4096)
def _fraction(value: Expr) -> tuple[Expr, Expr]:
    numerator, denominator = value.as_numer_denom()
    return sympy.expand(numerator), denominator


@lru_cache(maxsize=4096)
def _row(value: Expr, parameters: tuple[Symbol, ...]) -> dict[Expr, Expr]:
    """The coefficient of each monomial in the other unknowns."""
    numerator, denominator = _fraction(value)
    row: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(numerator) if numerator != 0 else ():
        factors = sympy.Mul.make_args(term)
        monomial = sympy.Mul(*(x for x in factors if not x.free_symbols <= set(parameters)))
        row[monomial] = row.get(monomial, S.Zero) + term / monomial / denominator
    return row


def _points(parameters: Sequence[Symbol], bounds: Collection[Signed]) -> Iterator[Point]:
    """Values that meet the inequalities strictly. They are drawn, so that they are not special."""
    draw = Random(0)
    positive = [x.value for x in bounds if x.sign != "=" and _fraction(x.value)[0] != 0]
    for unit in (1009, 50021):  # Near 0, a sum is avoided that divides by a parameter.
        for _ in range(_DRAWS):
            scales = draw.choices((1, 1, 1, 1, 8, 60, -1), k=len(parameters))
            values = (Rational(scale * draw.randint(50, 950), unit) for scale in scales)
            point = dict(zip(parameters, values, strict=True))
            if all(value.xreplace(point).is_positive for value in positive):
                yield point
                break


def _weights(
    target: Mapping[Expr, Expr],
    rows: Mapping[int, Mapping[Expr, Expr]],
    facts: Mapping[int, Signed],
    parameters: Sequence[Symbol],
    point: Point,
) -> dict[int, Expr] | None:
    """Weights with which the rows add up to the target, for all values of the parameters."""
    from scipy.optimize import linprog

    monomials = list(dict.fromkeys(x for row in (target, *rows.values()) for x in row))
    columns = [(i, side) for i in rows for side in ((1, -1) if facts[i].sign == "=" else (1,))]
    if not (target and columns):
        return None if target else {}
    try:
        at = {i: {x: float(c.xreplace(point)) for x, c in row.items()} for i, row in rows.items()}
        wanted = [float(target.get(x, S.Zero).xreplace(point)) for x in monomials]
        matrix = [[side * at[i].get(x, 0) for i, side in columns] for x in monomials]
        costs = [facts[i].cost * (1 if facts[i].sign == ">" else 2) for i, _ in columns]
        found = linprog(costs, A_eq=matrix, b_eq=wanted, method="highs-ds")
    except (TypeError, ValueError):  # A pole, or a number that no float holds.
        return None
    if found.status != 0:
        return None
    used = list(dict.fromkeys(i for (i, _), x in zip(columns, found.x, strict=True) if x > 0))
    if not used:
        return None
    field = QQ.frac_field(*parameters) if parameters else QQ
    sides = [*(rows[i] for i in used), target]
    entries = [[field.from_sympy(row.get(x, S.Zero)) for row in sides] for x in monomials]
    system = DomainMatrix(entries, (len(monomials), len(sides)), field).to_sparse()
    reduced, pivots = system.rref(method="GJ")
    weights = reduced[: len(used), -1]
    error = system[:, :-1] * weights - system[:, -1]
    if pivots != tuple(range(len(used))) or not error.is_zero_matrix:
        return None
    return {i: weight for i, weight in zip(used, weights.to_Matrix(), strict=True) if weight != 0}


def _with_signs(
    weights: Mapping[int, Expr],
    goal: Signed,
    facts: Mapping[int, Signed],
    bounds: Mapping[int, Signed],
    point: Point,
) -> Combination | None:
    """The combination, if the `bounds` on the parameters give each weight its sign."""
    signs: set[int] = set()

    def show(factors: Collection[Expr], sign: str) -> bool:
        found = [_sign_from(Signed(factor, sign), bounds) for factor in factors]
        signs.update(*(numbers for numbers in found if None not in found and numbers))
        return None not in found

    divisor = reduce(sympy.lcm, (sympy.denom(sympy.cancel(w)) for w in weights.values()), S.One)
    below = _factors(divisor, point)[1]
    divisor, holds = sympy.Mul(*(x**n for x, n in below.items())), goal.sign != ">"
    if not show(below, ">"):
        return None
    for i, weight in weights.items():
        constant, factors = _factors(weight * divisor, point)
        if facts[i].sign != "=":
            if constant < 0 or not show([x for x in factors if factors[x] % 2], ">="):
                return None
            holds = holds or (facts[i].sign == ">" and show(factors, ">"))
    added = {i: weight for i, weight in weights.items() if i >= 0}
    return Combination(added, divisor, weights.get(-1, S.Zero), signs, point) if holds else None


def _sign_from(goal: Signed, bounds: Mapping[int, Signed]) -> set[int] | None:
    """The numbers of the bounds whose products of one or two, with its denial, add up to 0 > 0."""
    usable = {i: x for i, x in bounds.items() if _fraction(x.value)[1].is_Integer}
    usable[-1] = Signed(-goal.value, ">=" if goal.sign == ">" else ">")
    choices: list[tuple[int, ...]] = [()]
    for degree in (1, 2):
        choices += combinations_with_replacement(usable, degree)
        products, rows = {}, {}
        for place, choice in enumerate(choices):
            sign = min((usable[i].sign for i in choice), key=("=", ">=", ">").index, default=">")
            products[place] = Signed(
                sympy.Mul(*(usable[i].value for i in choice)), sign, 1 + len(choice)
            )
            rows[place] = _row(products[place].value, ()) | {_STRICT: sympy.Integer(sign == ">")}
        weights = _weights({_STRICT: S.One}, rows, products, (), {})
        if weights and all(x > 0 or products[place].sign == "=" for place, x in weights.items()):
            return {i for place in weights for i in choices[place]} - {-1}
    return None
