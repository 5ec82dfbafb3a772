"""The one normal form of a term in which a variable moves out for ever, in exact fractions.

For large t, the term is a quotient of two sums of parts c·tʲ·qᵗ. Such a sum takes the sign of its
fastest-growing part, from a place on that is computed here. That settles a `ForAll` at every index
past that place, and gives the values of series and limits. Other terms are `Unsettled`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from math import comb
from operator import add, mul
from typing import Any, Self

import sympy
from flint import arb, ctx, fmpq
from sympy import QQ, Basic, Expr, Symbol
from sympy.concrete.gosper import gosper_term
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanAtom, BooleanFunction

from theory.proof import terms
from theory.proof.functions import MAX_EXACT_BITS, Number, Undefined, Unsettled, power
from theory.proof.mdp_terms import Greedy, Mean, Operation, Sort, Sup, Variable, sort_of
from theory.proof.small_mdp import HERE, SMALL_MDP, entry_here
from theory.proof.terms import PLACE, Element

Values = Mapping[Symbol, Any]  # a number, a `Listing`, or the `Quotient` of a variable that moves
Evaluate = Callable[[Expr, Values], Number]
Part = tuple[fmpq, int]  # q and j
Parts = Mapping[Part, fmpq]  # each with its c. No c or q is zero

MAX_TERMS = 2048  # that are evaluated one by one
_MAX_DEGREE = 200
_ENCLOSED_TERMS = 300
_FIELD, _T = sympy.field("t", QQ)
_CONSTANT, _LINEAR = (fmpq(1), 0), (fmpq(1), 1)


@dataclass(frozen=True)
class Quotient:
    above: Parts
    below: Parts = field(default_factory=lambda: {_CONSTANT: fmpq(1)})

    @classmethod
    def line(cls, slope: Number, offset: Number) -> Self:
        """slope·t + offset, if both are exact."""
        if not all(isinstance(number, fmpq | int) for number in (slope, offset)):
            raise Unsettled
        return cls(_gathered([(_LINEAR, fmpq(slope)), (_CONSTANT, fmpq(offset))]))

    def slope_and_offset(self) -> tuple[fmpq, fmpq]:
        if set(self.below) != {_CONSTANT} or not set(self.above) <= {_CONSTANT, _LINEAR}:
            raise Unsettled
        slope, offset = (self.above.get(part, fmpq(0)) for part in (_LINEAR, _CONSTANT))
        return slope / self.below[_CONSTANT], offset / self.below[_CONSTANT]

    def __add__(self, other: Self) -> "Quotient":
        if self.below == other.below:
            return Quotient(_plus(self.above, other.above), self.below)
        above = _plus(_times(self.above, other.below), _times(other.above, self.below))
        return Quotient(above, _times(self.below, other.below))

    def __mul__(self, other: Self) -> "Quotient":
        return Quotient(_times(self.above, other.above), _times(self.below, other.below))

    def __neg__(self) -> "Quotient":
        return Quotient({part: -c for part, c in self.above.items()}, self.below)


class FarOut:
    """Reads terms as quotients. Each answer holds for every t ≥ `start`, which grows as needed.

    `at` evaluates a term in which nothing moves, and `whole` says whether t is an integer.
    """

    def __init__(self, at: Evaluate, *, whole: bool, start: int = 0) -> None:
        self.at, self.whole, self.start = at, whole, start

    def truth(self, formula: Basic, values: Values) -> bool:
        if isinstance(formula, BooleanAtom):
            return bool(formula)
        if isinstance(formula, Relational):
            left, right = (self.read(side, values) for side in formula.args)
            return bool(formula.func(self._sign(left + -right), 0))
        if isinstance(formula, sympy.Implies):
            return not self.truth(formula.args[0], values) or self.truth(formula.args[1], values)
        if not isinstance(formula, BooleanFunction):
            raise Unsettled
        return bool(formula.func(*[self.truth(part, values) for part in formula.args]))

    def read(self, term: Basic, values: Values) -> Quotient:
        if not _moves(term, values):
            return Quotient.line(0, self.at(term, values))
        if isinstance(term, Symbol):
            moving: Quotient = values[term]
            return moving
        if isinstance(term, Element):
            formula, index = self._far_term(term, values)
            return self.read(entry_here(term.args[0], formula, values), {PLACE: index})
        if isinstance(term, Operation) and SMALL_MDP in values:
            return self._operation(term, values)
        if isinstance(term, sympy.Sum) and len(term.limits) == 1:
            return self._sum(term, values)
        if type(term) not in (sympy.Add, sympy.Mul, sympy.Pow, sympy.Abs, sympy.Max, sympy.Min):
            raise Unsettled
        parts = [self.read(part, values) for part in term.args]
        if term.is_Add or term.is_Mul:
            return reduce(add if term.is_Add else mul, parts)
        if term.is_Pow:
            return self._power(parts[0], *parts[1].slope_and_offset())
        if isinstance(term, sympy.Abs):
            return Quotient(self._size(parts[0].above), self._size(parts[0].below))
        wanted = 1 if isinstance(term, sympy.Max) else -1
        return reduce(lambda a, b: b if self._sign(b + -a) == wanted else a, parts)

    def _pass(self, place: fmpq | int) -> None:
        self.start = max(self.start, int(fmpq(place).ceil()))

    def _leading(self, parts: Parts) -> Part:
        """The part that outweighs all the others together. There must be some part."""
        ratio, degree = top = max(parts, key=_growth)
        rest = [(abs(c / parts[top]), q / ratio, j - degree) for (q, j), c in parts.items()]
        rest.remove((fmpq(1), fmpq(1), 0))
        # From t on, no other part gains on the top one, and together they are smaller than it.
        t = 1
        while (
            any(j > 0 and abs(q) * fmpq(t + 1, t) ** j > 1 for _, q, j in rest)
            or sum(c * (1 if q == 1 else abs(q) ** t) * fmpq(t) ** j for c, q, j in rest) >= 1
        ):
            t *= 2
            if any(q != 1 and q.height_bits() * t > MAX_EXACT_BITS for _, q, _ in rest):
                raise Unsettled
        self._pass(t)
        return top

    def _sign(self, value: Quotient) -> int:
        if not value.above:
            return 0
        above, below = self._leading(value.above), self._leading(value.below)
        if above[0] * below[0] < 0:  # It alternates.
            raise Unsettled
        return 1 if value.above[above] * value.below[below] > 0 else -1

    def _size(self, parts: Parts) -> Parts:
        """The absolute value: the sum times the sign of its leading part, which may alternate."""
        if not parts:
            return parts
        ratio, _ = top = self._leading(parts)
        return _times(parts, {(ratio / abs(ratio), 0): parts[top] / abs(parts[top])})

    def _power(self, base: Quotient, slope: fmpq, offset: fmpq) -> Quotient:
        if not base.above:
            sign = self._sign(Quotient.line(slope, offset))
            return Quotient.line(0, power(fmpq(0), fmpq(sign)))
        if slope == 0 and offset.q == 1 and abs(offset) <= _MAX_DEGREE:
            if offset < 0:
                self._leading(base.above)  # From there on, it is not zero.
                base = Quotient(base.below, base.above)
            return reduce(mul, [base] * abs(int(offset.p)), Quotient.line(0, 1))
        if slope == 0 and offset.q > 1:
            return self._root(base, offset)
        moves, number = base.slope_and_offset()
        if moves != 0 or (number < 0 and not (self.whole and slope.q == offset.q == 1)):
            raise Unsettled
        ratio, factor = power(number, slope), power(number, offset)
        if not (isinstance(ratio, fmpq) and isinstance(factor, fmpq)):
            raise Unsettled
        return Quotient({(ratio, 0): factor})

    def _root(self, base: Quotient, exponent: fmpq) -> Quotient:
        """(c·tʲ)ᵖ = cᵖ·tʲᵖ, where that is exact and jp is whole."""
        if self._sign(base) < 0:
            raise Undefined("a fractional power of a negative number")
        if len(base.above) > 1 or len(base.below) > 1:
            raise Unsettled
        (((q, i), c),), (((r, j), d),) = base.above.items(), base.below.items()
        degree = (i - j) * exponent
        if q != r or degree.q != 1:
            raise Unsettled
        factor = Quotient.line(0, power(c / d, exponent))
        return factor * self._power(Quotient.line(1, 0), fmpq(0), degree)

    def _integers(self, term: Expr, values: Values) -> tuple[int, int]:
        """The slope and the offset of a term that is an integer for each t."""
        slope, offset = self.read(term, values).slope_and_offset()
        if slope.q != 1 or offset.q != 1 or (slope != 0 and not self.whole):
            raise Unsettled
        return int(slope.p), int(offset.p)

    def _far_term(self, element: Element, values: Values) -> tuple[Basic, Quotient]:
        """What the sequence's listing has for the element, and its index."""
        listing = terms.as_listing(element.args[0], values[element.args[0]])
        slope, offset = self._integers(element.args[1], values)
        first, listed, before, after = listing.args
        index = Quotient.line(slope, offset)
        if slope == 0:
            return listing.at(offset), index
        edge = int(first) + len(listed) if slope > 0 else int(first) - 1
        self._pass(fmpq(edge - offset, slope))
        return after if slope > 0 else before, index

    def _operation(self, term: Operation, values: Values) -> Quotient:
        """An operation whose arguments stop changing, or else one that has a single pair."""
        sort_of(term)
        if len(values[SMALL_MDP].pairs) == 1 and isinstance(term, Mean | Sup):
            *over, function = term.args
            for by in over:  # It is the only distribution there is, once it is defined.
                if isinstance(by, Greedy):
                    self.read(by.args[0], values)
                else:
                    self._require_constant(by, values)
            return self.read(function, values)
        self._require_constant(term, values)
        moving = (x for x in term.free_symbols if isinstance(values.get(x), Quotient))
        lines = {x: self._integers(x, values) for x in moving}
        fixed = {x: fmpq(slope * self.start + offset) for x, (slope, offset) in lines.items()}
        return Quotient.line(0, self.at(term, {**values, **fixed}))

    def _require_constant(self, term: Basic, values: Values) -> None:
        """Moves `start` to where the term no longer changes at any pair."""
        if isinstance(term, Operation):
            for part in term.args:
                self._require_constant(part, values)
        elif isinstance(term, Element) and sort_of(term) > Sort.PAIRS:
            self._far_term(term, values)  # Such a table holds no formula.
        elif not isinstance(term, Variable):
            for pair in range(len(values[SMALL_MDP].pairs)):
                slope, _ = self.read(term, {**values, HERE: fmpq(pair)}).slope_and_offset()
                if slope != 0:
                    raise Unsettled

    def _sum(self, total: sympy.Sum, values: Values) -> Quotient:
        summand, (index, first, last) = total.args
        slope, low = self._integers(first, values)
        if last is sympy.oo:
            return self._long_sum(summand, index, values, (slope, low), None)
        faster, high = self._integers(last, values)
        if faster > slope:
            self._pass(fmpq(low - high, faster - slope))
            return self._long_sum(summand, index, values, (slope, low), (faster, high + 1))
        if faster < slope or not -1 <= high - low <= MAX_TERMS:
            raise Unsettled
        places = (Quotient.line(slope, k) if slope else fmpq(k) for k in range(low, high + 1))
        terms = (self.read(summand, {**values, index: place}) for place in places)
        return reduce(add, terms, Quotient({}))

    def _long_sum(
        self,
        summand: Expr,
        index: Symbol,
        values: Values,
        first: tuple[int, int],
        past: tuple[int, int] | None,
    ) -> Quotient:
        """A sum of polynomials times powers, from the line `first` up to `past`, or for ever."""
        ends = [first] if past is None else [first, past]
        far = any(not 0 <= slope <= _MAX_DEGREE or abs(at) > _MAX_DEGREE for slope, at in ends)
        if far or _moves(summand, values):
            raise Unsettled
        inner = FarOut(self.at, whole=True)
        term = inner.read(summand, {**values, index: Quotient.line(1, 0)})
        if inner.start > MAX_TERMS:
            raise Unsettled
        total = Quotient({})
        if first[0] == 0:  # The terms before the summand's form holds are added one by one.
            places = range(first[1], inner.start)
            early = sum(self.at(summand, {**values, index: fmpq(k)}) for k in places)
            total, first = Quotient.line(0, early), (0, max(first[1], inner.start))
        ((ratio, degree), c), *others = term.below.items()
        parts = _times(term.above, {(1 / ratio, 0): 1 / c})
        if others or degree or (past is None and any(abs(q) >= 1 for q, _ in parts)):
            raise Unsettled
        for slope, offset in ends:
            if slope > 0:
                self._pass(fmpq(inner.start - offset, slope))
        running = _running_sum(parts)
        total += -Quotient(_at_line(running, *first))
        return total if past is None else total + Quotient(_at_line(running, *past))


def series_value(summand: Expr, index: Symbol, first: int, values: Values, at: Evaluate) -> Number:
    reader = FarOut(at, whole=True, start=first)
    term = reader.read(summand, {**values, index: Quotient.line(1, 0)})
    (ratio, below), *others = _polynomials(term.below).items()
    if others or reader.start - first > MAX_TERMS:
        raise Unsettled
    # The term is the sum of these rational functions of t, each times its xᵗ.
    parts = {q / ratio: above / below for q, above in _polynomials(term.above).items()}
    head = [at(summand, {**values, index: fmpq(k)}) for k in range(first, reader.start)]
    for x, part in parts.items():
        if abs(x) > 1 or (abs(x) == 1 and _degree(part) >= 0) or (x == 1 and _degree(part) == -1):
            raise Undefined("a series diverges")
    return sum([*head, *(_tail(part, x, reader.start) for x, part in parts.items())], fmpq(0))


def _polynomials(parts: Parts) -> dict[fmpq, Any]:
    """For each q, the polynomial in t that multiplies qᵗ."""
    found: dict[fmpq, Any] = defaultdict(lambda: _FIELD.zero)
    for (q, j), c in parts.items():
        found[q] += QQ(int(c.p), int(c.q)) * _T**j
    return found


def _fmpq(number: Any) -> Number:
    return fmpq(int(number.numerator), int(number.denominator))


def _degree(part: Any) -> Any:
    return part.numer.degree() - part.denom.degree()


def _at(part: Any, place: int) -> Number:
    return _fmpq(part.numer(place) / part.denom(place))


def _tail(part: Any, x: Number, start: int) -> Number:
    """The sum of part(k)·xᵏ from `start` on. It converges, and no pole lies there."""
    degree = _degree(part)
    if part.denom.degree() == 0:
        running = _running_sum({(x, j): _fmpq(c / part.denom.LC) for (j,), c in part.numer.terms()})
        return -sum(c * start**j for (_, j), c in running.items()) * power(x, fmpq(start))
    if x == 1 and (rest := _antidifference(part)) is not None:
        return _at(rest, start)
    # From `end` on, |part(k)| ≤ size·(k/end)^degree.
    end = max(start, 1) + min(_ENCLOSED_TERMS, ctx.prec)
    above, below = (
        [abs(_fmpq(c)) * fmpq(end) ** n for (n,), c in side.terms()]
        for side in (part.numer, part.denom)
    )
    least = below[0] - sum(below[1:])
    shrink = abs(x) * (1 + fmpq(1, end)) ** max(degree, 0)
    if least <= 0 or not (shrink < 1 or degree < -1):
        raise Unsettled
    count = 1 / (1 - shrink) if shrink < 1 else 1 + fmpq(end, -degree - 1)
    error = power(abs(x), fmpq(end)) * sum(above) / least * count
    head = sum(arb(_at(part, k)) * power(x, fmpq(k)) for k in range(start, end))
    return head + arb(error).union(-arb(error))


@lru_cache(maxsize=256)
def _antidifference(part: Any) -> Any:
    """A T that tends to 0, with part(t) = T(t) − T(t + 1). SymPy only proposes it."""
    t = _FIELD.symbols[0]
    if (factor := gosper_term(part.as_expr(), t)) is None:
        return None
    rest = -_FIELD.from_expr(factor) * part
    if _degree(rest) == 0:
        rest -= rest.numer.LC / rest.denom.LC
    following = _FIELD.from_expr(rest.as_expr().subs(t, t + 1))
    return rest if _degree(rest) < 0 and not rest - following - part else None


def rational_limit(term: Expr, values: Values, at: Evaluate, *, whole: bool) -> Number:
    """The limit as t grows, if the term has the normal form."""
    value = FarOut(at, whole=whole).read(term, values)
    top, *others = sorted(value.below, key=_growth, reverse=True)
    if others and _growth(others[0]) == _growth(top):
        raise Unsettled
    if any(part != top and _growth(part) >= _growth(top) for part in value.above):
        raise Undefined("a limit does not exist, or is infinite")
    return value.above.get(top, fmpq(0)) / value.below[top]


def _growth(part: Part) -> tuple[fmpq, int]:
    return abs(part[0]), part[1]


def _running_sum(parts: Parts) -> Parts:
    """The F with F(t + 1) − F(t) = the sum of the parts, that has no constant part."""
    found: Parts = {}
    while parts:
        (q, j), c = max(parts.items())
        term = {(q, j + 1): c / (j + 1)} if q == 1 else {(q, j): c / (q - 1)}
        found = _plus(found, term)
        parts = _plus(parts, term, (-Quotient(_at_line(term, 1, 1))).above)
    return found


def _at_line(parts: Parts, slope: int, offset: int) -> Parts:
    """The parts with slope·t + offset in place of t."""
    return _gathered(
        ((q**slope, i), c * q**offset * comb(j, i) * slope**i * offset ** (j - i))
        for (q, j), c in parts.items()
        for i in range(j + 1)
    )


def _moves(term: Basic, values: Values) -> bool:
    return bool(term.has(*(x for x, value in values.items() if isinstance(value, Quotient))))


def _gathered(terms: Iterable[tuple[Part, fmpq]]) -> Parts:
    total: dict[Part, fmpq] = defaultdict(fmpq)
    for part, c in terms:
        total[part] += c
    return {part: c for part, c in total.items() if c != 0}


def _plus(*sums: Parts) -> Parts:
    return _gathered(term for parts in sums for term in parts.items())


def _times(left: Parts, right: Parts) -> Parts:
    pairs = ((a, b) for a in left.items() for b in right.items())
    return _gathered(((q * r, i + j), c * d) for ((q, i), c), ((r, j), d) in pairs)
