"""The truth of a formula at one point, in exact fractions where possible and Arb balls otherwise.

Nothing here rounds: an answer is either certain or withheld. A term that certainly has no value,
such as a series that diverges, is `Undefined`.
"""

import operator
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import sympy
from flint import arb, ctx, fmpq
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom

from theory.proof import terms
from theory.proof.derivative import above_and_below, derivative, is_rational_in
from theory.proof.far_out import FarOut, Quotient, Values, rational_limit, series_value
from theory.proof.functions import PRECISIONS, Number, Unsettled, kind_of
from theory.proof.functions import Undefined as Undefined
from theory.proof.mdp_terms import Mix, Operation, Variable
from theory.proof.precision import working_precision
from theory.proof.small_mdp import HERE as HERE
from theory.proof.small_mdp import SMALL_MDP, SmallMDP, as_index, entry_here
from theory.proof.terms import difference, rebuilt, unfold

Point = Mapping[Symbol, Expr]

MAX_SUM_TERMS = 100_000
_NEAR = 4  # A for_all is tried this far out even if the rest cannot be settled.
MAX_PLACE = 1024  # It is never tried index by index past this.
COMPARISONS: Mapping[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def truth(formula: Basic, point: Point) -> bool | None:
    """True or False for certain, or None. Raises `Undefined` where a term has no value.

    In an MDP, a formula is true if it is true at every pair.
    """
    if HERE not in point and any(isinstance(symbol, Variable) for symbol in point):
        found = [truth(formula, there) for there in at_each_pair(point)]
        return False if False in found else None if None in found else True
    if isinstance(formula, BooleanAtom):
        return bool(formula)
    if isinstance(formula, terms.ForAll):
        return _for_all(formula, point)
    if isinstance(formula, Relational):
        gap = difference(*formula.args)
        if (order := sign(gap, point)) is None:
            _require_divisors(unfold(gap), point)
        return None if order is None else bool(COMPARISONS[formula.rel_op](order, 0))
    if isinstance(formula, sympy.Implies):
        premise = truth(formula.args[0], point)
        if premise is None:
            return None
        return truth(formula.args[1], point) if premise else True
    parts = [truth(part, point) for part in formula.args]
    if isinstance(formula, sympy.And) and False in parts:
        return False
    if isinstance(formula, sympy.Or) and True in parts:
        return True
    if None in parts or not isinstance(formula, sympy.logic.boolalg.BooleanFunction):
        return None
    return bool(formula.func(*parts))


def _for_all(formula: terms.ForAll, point: Point) -> bool | None:
    """Far-out indices are settled all at once, and the nearer ones one by one."""
    index, fact = unfold(formula).args
    reach = _NEAR
    far: list[bool | None] = []
    for direction in (1, -1):
        side = FarOut(_value, whole=True)
        try:
            with working_precision(PRECISIONS[-1]):
                answer = side.truth(fact, {**_values(point), index: Quotient.line(direction, 0)})
        except Unsettled:
            answer = None
        far.append(answer if side.start <= MAX_PLACE else None)
        reach = max(reach, min(side.start, MAX_PLACE))
    # A failure at one index does not end the search: the fact may be undefined at another.
    places = sorted(range(-reach, reach + 1), key=abs)
    found = [*far, *(truth(fact, {**point, index: sympy.Integer(place)}) for place in places)]
    return False if False in found else None if None in found else True


def _require_divisors(term: Basic, point: Point) -> None:
    """No ball shows that an irrational divisor is zero, so each is asked about by itself."""
    if term.is_Pow and sign(term.exp, point) == -1 and sign(term.base, point) == 0:
        raise Undefined("division by zero")
    for part in () if isinstance(term, sympy.Sum | sympy.Limit) else term.args:
        _require_divisors(part, point)


def at_each_pair(point: Point) -> list[Point]:
    """The point of an MDP, set to each of its pairs in the order of `SmallMDP.pairs`."""
    return [{**point, HERE: sympy.Integer(pair)} for pair in range(len(SmallMDP(point).pairs))]


def all_true(formulas: tuple[Basic, ...], point: Point) -> bool:
    """Whether every formula is defined and certainly true at the point."""
    try:
        return all(truth(formula, point) for formula in formulas)
    except Undefined:
        return False


def sign(term: Expr, point: Point) -> int | None:
    """-1, 0 or 1 for certain, or None."""
    term = unfold(term)
    for precision in PRECISIONS:
        with working_precision(precision):
            try:
                number = enclose(term, point)
            except Unsettled:
                number = None
            if number is not None and (number > 0 or number < 0 or number == 0):
                return int(number > 0) - int(number < 0)
    if number is None or not number.is_finite():
        return None
    # No ball can show that an irrational expression is zero, but algebra may.
    with working_precision(PRECISIONS[-1]), suppress(Unsettled):
        if _cancels(term, point):
            return 0
    return None


def enclose(term: Expr, point: Point) -> Number:
    """The term's value to the precision of the `working_precision` around the call."""
    return _value(unfold(term), _values(point))


def _values(point: Point) -> Values:
    values = {
        x: given if isinstance(x, terms.Sequence) else _value(given, {})
        for x, given in point.items()
        if isinstance(x, terms.Sequence) or not isinstance(x, Variable)
    }
    return values | {SMALL_MDP: SmallMDP(point)} if HERE in point else values


def _cancels(term: Expr, point: Point) -> bool:
    if term.has(sympy.Sum, sympy.Limit, sympy.Derivative, terms.Element, Variable, Operation):
        return False
    if any(abs(enclose(raised.exp, point)) > 1000 for raised in term.atoms(sympy.Pow)):
        return False
    written = _without_branches(term, point).doit().xreplace(dict(point))
    number = sympy.expand_log(sympy.expand(written), factor=True)
    if number.has(sympy.CRootOf) and not number.has(sympy.exp, sympy.log, sympy.E):
        return bool(sympy.minimal_polynomial(number).is_Symbol)
    return bool(sympy.expand(number) == 0)


def _without_branches(term: Expr, point: Point) -> Expr:
    """The term with each choice made for certain. SymPy would choose by rounded numbers."""
    if kind_of(term).whole:
        return sympy.Integer(int(enclose(term, point).p))
    parts = [_without_branches(part, point) for part in term.args]
    if not isinstance(term, sympy.Abs | sympy.Max | sympy.Min):
        return terms.with_parts(term, parts)
    chosen, *others = [*parts, terms.negated(*parts)] if isinstance(term, sympy.Abs) else parts
    for other in others:
        if (order := sign(difference(other, chosen), point)) is None:
            raise Unsettled
        if order == (-1 if isinstance(term, sympy.Min) else 1):
            chosen = other
    return chosen


def _value(term: Expr, values: Values) -> Number:
    if isinstance(term, Variable | Operation):
        return _in_mdp(term, values)
    if isinstance(term, terms.Element):
        index = as_index(term, _value(term.args[1], values))
        listed = terms.as_listing(term.args[0], values[term.args[0]]).at(index)
        return _value(entry_here(term.args[0], listed, values), {terms.PLACE: fmpq(index)})
    if term.is_Symbol:
        return values[term]
    if term.is_Rational:
        return fmpq(term.p, term.q)
    if isinstance(term, sympy.CRootOf) and term.is_real:
        width = sympy.Rational(1, 2 ** min(ctx.prec, 256))
        middle = term.eval_rational(dx=width)
        return arb(_value(middle - width, {})).union(arb(_value(middle + width, {})))
    if isinstance(term, sympy.Sum):
        return _sum(term, values)
    if isinstance(term, sympy.Limit):
        return _limit_value(term, values)
    if isinstance(term, sympy.Derivative):
        return _derivative(term.expr, term.variables, values)
    if (operation := kind_of(term).value) is None:
        raise Unsettled
    return operation(*(_value(part, values) for part in term.args))


def _in_mdp(term: Expr, values: Values) -> Number:
    if SMALL_MDP not in values:
        raise Unsettled
    # Only an index can change. Its value is an integer, however its symbol was declared.
    indices = tuple(
        (x, int(n.p)) for x, n in values.items() if isinstance(n, fmpq) and n.q == 1 and x != HERE
    )
    return values[SMALL_MDP].at(
        term, int(values[HERE]), lambda part, pair: _value(part, {**values, HERE: pair}), indices
    )


def _sum(term: sympy.Sum, values: Values) -> Number:
    summand, index, first, last = terms.outermost(term)
    low = _value(first, values)
    high = low if last is sympy.oo else _value(last, values)
    if not (isinstance(low, fmpq) and isinstance(high, fmpq)) or high - low > MAX_SUM_TERMS:
        raise Unsettled
    if low.q != 1 or high.q != 1 or high < low - 1:
        raise Undefined(f"a sum runs from {low} to {high}")
    if last is sympy.oo:
        return series_value(summand, index, int(low.p), values, _value)
    total: Number = fmpq(0)
    for place in range(int(low.p), int(high.p) + 1):
        total += _value(summand, {**values, index: fmpq(place)})
        if isinstance(total, fmpq) and total.height_bits() > 4 * ctx.prec + 4096:
            total = arb(total)
    return total


def _derivative(function: Expr, variables: tuple[Symbol, ...], values: Values) -> Number:
    """By the usual rules. Where they fail, as for x·|x| at 0, by its definition as a limit."""
    if not variables:
        return _value(function, values)
    earlier, x = variables[:-1], variables[-1]
    height = _derivative(function, earlier, values)
    for chance in (mixture.args[1] for mixture in function.atoms(Mix)):
        if chance.has(x) and not 0 < _value(chance, values) < 1:
            if chance == x and isinstance(values[x], fmpq):
                raise Undefined("a derivative is taken where its function ends")
            raise Unsettled
    function = reduce(derivative, earlier, function)
    if not (slope := derivative(function, x)).has(sympy.Derivative):
        with suppress(Undefined, Unsettled):
            return _value(slope, values)
    here, there = sympy.Dummy(real=True), sympy.Dummy(real=True)
    slope = rebuilt(sympy.Mul, (difference(function, there), 1 / (x - here)))
    try:
        limit = sympy.Limit(slope, x, here, "+-")
        return _limit_value(limit, {**values, here: values[x], there: height})
    except Undefined:
        if earlier:  # It may be the rules that failed, for an earlier derivative.
            raise Unsettled from None
        raise Undefined("a derivative is taken at a corner, or where its function ends") from None


def _limit_value(limit: sympy.Limit, values: Values) -> Number:
    term, variable, point, sides = limit.args
    outwards = Quotient.line(1, 0)
    if point is sympy.oo:
        return _limit(term, variable, {**values, variable: outwards})
    if variable.is_integer:
        raise Unsettled
    if term.has(Mix) and (point, sides.name) == (0, "+"):
        with suppress(Unsettled):
            return _along_a_mixture(term, variable, {**values, variable: fmpq(0)})
    place, step = Quotient.line(0, _value(point, values)), Quotient(outwards.below, outwards.above)
    found = []
    for way in (place + (step if side == "+" else -step) for side in sides.name):
        with suppress(Unsettled):  # The other side may still show that there is no limit.
            found.append(_limit(term, variable, {**values, variable: way}))
    if len(found) < len(sides.name):
        raise Unsettled
    if found[0] < found[-1] or found[0] > found[-1]:
        raise Undefined("the limits from the two sides differ")
    if len(found) > 1 and not found[0] == found[1]:
        raise Unsettled
    return found[0]


def _along_a_mixture(term: Expr, x: Symbol, values: Values) -> Number:
    """The limit of a quotient of two rational functions, from their values or slopes at x."""
    above, below = above_and_below(term)
    if not (is_rational_in(above, x) and is_rational_in(below, x)):
        raise Unsettled
    top, bottom = _value(above, values), _value(below, values)
    if top == 0 and bottom == 0:
        top, bottom = (_value(derivative(side, x), values) for side in (above, below))
    if not (bottom > 0 or bottom < 0):
        raise Unsettled
    return top / bottom


def _limit(term: Expr, variable: Symbol, values: Values) -> Number:
    """As t grows. `values` gives the variable as a function of t."""
    if not term.has(variable):
        return _value(term, values)
    with suppress(Unsettled):
        return rational_limit(term, values, _value, whole=bool(variable.is_integer))
    try:
        return _limit_by_parts(term, variable, values)
    except Undefined:  # The whole may have a limit where a part has none.
        raise Unsettled from None


def _limit_by_parts(term: Expr, variable: Symbol, values: Values) -> Number:
    if isinstance(term, sympy.Sum) and len(term.limits) == 1 and variable.is_integer:
        index, first, last = term.limits[0]
        if not sympy.Tuple(term.function, first).has(variable) and (last - variable).is_Integer:
            endless = rebuilt(sympy.Sum, (term.function, sympy.Tuple(index, first, sympy.oo)))
            return _value(endless, values)
    operation = kind_of(term).value
    if operation is None or kind_of(term).whole:
        raise Unsettled
    if term.is_Pow:
        base, exponent = _limit(term.base, variable, values), term.exp
        if base == 1 and exponent.has(variable):  # log b is then as good as b − 1
            product = rebuilt(sympy.Mul, (rebuilt(sympy.Add, (term.base, -1)), exponent))
            rate = _limit(product, variable, values)
            return fmpq(1) if rate == 0 else arb(rate).exp()
        if not (base > 0 or exponent.is_Integer):
            raise Unsettled
    return operation(*(_limit(part, variable, values) for part in term.args))
