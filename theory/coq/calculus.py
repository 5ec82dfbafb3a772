"""Derivatives by the usual rules, proofs that terms are defined, and the limits that can be seen
from a term's form."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import reduce

from theory.arithmetic.formulas import Quotient, coefficients
from theory.coq.knowledge import NotShown
from theory.coq.printing import arguments, function, row, written
from theory.coq.reading import ARITHMETIC, Proved, Reader, for_each
from theory.coq.statement import requirements
from theory.coq.terms import ONE, ZERO, Term, Variable, between, inverse, mean
from theory.coq.translation import EULER, EXP, LN, POWER, WHOLE, WORDS, meaning

X = Variable("moving").term  # the variable of a limit or a derivative
_NAMES = {"+": "plus", "*": "times"}
# Each from the values of its parts, and then their slopes.
_SLOPES: Mapping[str, Callable[..., Term]] = {
    "+": lambda u, v, du, dv: du + dv,
    "*": lambda u, v, du, dv: du * v + u * dv,
    "opposite": lambda u, du: -du,
    "inverse": lambda u, du: -du / (u * u),
    "exp": lambda u, du: EXP(u) * du,
    "ln": lambda u, du: du / u,
    "power": lambda u, v, du, dv: POWER(u, v) * (dv * LN(u) + v * (du / u)),
}
_CONTINUOUS = (*_SLOPES, "Rabs", "Rmax", "Rmin")


def _rule(reader: Reader, stem: str, value: Term, proofs: tuple[str, ...]) -> str:
    """Cites the rule for a slope or a limit, where the function's parts have come to this value."""
    needs = [ZERO < value.parts[0]] if value.operator == "power" else requirements(value)
    return reader.cite(f"{stem}_{_NAMES.get(value.operator, value.operator)}", *proofs, *needs)


def slope(reader: Reader, body: Term, point: Term) -> Proved:
    """The derivative at the point of a term in `X`."""

    def of(term: Term) -> Proved:
        if not _moves(term):
            return ZERO, reader.cite("slope_constant", term, point)
        if term.head == "variable":
            return ONE, reader.cite("slope_variable", point)
        value = _at(term, point)
        if term.operator == "power" and not _moves(term.parts[1]):
            (u, c), (du, proof) = value.parts, of(term.parts[0])
            smooth = (ZERO < u) | (WHOLE(c - 1) & (u.differs(0) | (ZERO <= c - 1)))
            return c * POWER(u, c - 1) * du, reader.cite("slope_fixed_power", c, proof, smooth)
        if term.operator in _SLOPES:
            slopes, proofs = zip(*map(of, term.parts), strict=True)
            result = _SLOPES[term.operator](*value.parts, *slopes)
            return result, _rule(reader, "slope", value, proofs)
        if (unfolded := meaning(term)) is not None:
            return of(unfolded)
        if term.head == "mean":
            return of_mean(term, *value.parts)
        if term.operator == "value":
            return of_value(value)
        raise NotShown(f"{reader.task} needs the derivative of {term.operator}")

    def of_mean(term: Term, by: Term, inside: Term) -> Proved:
        inner, proof = of(term.parts[1])
        each = for_each(by.kind.drawn, proof)
        if not _moves(term.parts[0]):
            return mean(by, inner), reader.cite("slope_mean", row(by), "_ _", each)
        usual, _, other = by.parts
        proof = reader.cite("slope_mixed_mean", row(usual), row(other), "_ _", each, within)
        return mean(by, inner) + (mean(other, inside) - mean(usual, inside)), proof

    def of_value(value: Term) -> Proved:
        kernel, _, discount, mixed = value.parts
        (usual, _, other), q = mixed.parts, WORDS["action_value"](*value.parts)
        model = arguments(WORDS["optimal_value"](*value.parts[:3]))
        proof = reader.cite("slope_value", model, usual, other, "s", *requirements(value), within)
        return value.label(kernel, mean(other, q) - mean(usual, q), discount, mixed), proof

    within = (ZERO < point) & (point < 1)  # where the variable is the chance of a mixture
    result, proof = of(body)
    return result, reader.lemma(reader.cite("slope", _function(body), point, result), proof)


def read_derivative(reader: Reader, term: Term) -> None:
    result, proof = slope(reader, term.at(X), term.parts[1])
    reader.rewrite(term, result, f"(Derivative_is {proof})")


def established(reader: Reader, formula: Term) -> str:
    """A proof that goes by the formula's structure, where `show` leaves it all to arithmetic."""
    parts = formula.parts
    match formula.head:
        case "and":
            return f"(conj {established(reader, parts[0])} {established(reader, parts[1])})"
        case "implies":
            premise, same = reader.formula(parts[0])
            with reader.assuming(premise, keep=lambda fact: False) as name:
                return f"(suppose {same} (fun {name} => {established(reader, parts[1])}))"
        case "everywhere":
            with reader.everywhere():
                return for_each(parts[0].places, established(reader, parts[0]))
        case "for_all":
            with reader.any_number() as (index, for_all):
                return for_all(established(reader, formula.at(index)))
        case "differentiable":
            return f"(ex_intro _ _ {slope(reader, formula.at(X), parts[1])[1]})"
    return reader.show(formula)


class Approach:
    """Finds the limits of terms in `X` that are defined on the last stretch of the `way`: from
    `near` on, or within `near` of a point."""

    def __init__(self, reader: Reader, way: Term, near: Term = ONE) -> None:
        self.reader, self.way, self.near = reader, way, near
        self.is_whole = way.operator == "integers_to_infinity"

    def in_the_end(self, fact: Term, prepare: Callable[[Term], object] = lambda point: None) -> str:
        """A proof of a fact about `X` on the stretch. `prepare` takes steps for a point there."""
        with self.reader.any_number(self._within, self.is_whole) as (point, for_all):
            prepare(point)
            proof = for_all(established(self.reader, _at(fact, point)))
        ends = [*self.way.parts, self.near, ZERO < self.near] if self.way.parts else [self.near]
        return self.reader.cite(f"stretch_{self.way.operator}", _function(fact), *ends, proof)

    def _within(self, x: Term) -> Term:
        if not self.way.parts:
            return (self.near <= x) & (ONE <= x)
        (end,), side = self.way.parts, self.way.operator
        low = end if side == "from_above" else end - self.near
        high = end if side == "from_below" else end + self.near
        within = (low < x) & (x < high)
        return x.differs(end) & within if side == "around" else within

    def cite(self, lemma: str, *parts: Term | str) -> str:
        return self.reader.cite(lemma, f"(w := {written(self.way)})", *parts)

    def limit(self, term: Term) -> Proved:
        at_infinity = (self._rational, self._geometric, self._partial_sum, self._falling_power)
        rules = (self._parts, self._slopes) if self.way.parts else (*at_infinity, self._parts)
        for rule in (*rules, self._compound) if _moves(term) else (self._parts,):
            with self.reader.trying():
                if found := rule(term):
                    statement = self.reader.cite("tends", self.way, _function(term), found[0])
                    return found[0], self.reader.lemma(statement, found[1])
        raise NotShown(f"{self.reader.task} needs a limit that has no rule")

    def limit_is(self, term: Term, wanted: Term) -> str:
        end, proof = self.limit(term)
        return self.cite("tends_to", wanted, proof, end.equals(wanted))

    def continuous(self, term: Term) -> Proved:
        """The limit of a continuous function of x at a point, or of 1/x at infinity."""
        if term == inverse(X) and not self.way.parts:
            return ZERO, self.cite("tends_reciprocal")
        return self._parts(term, self.continuous)

    def _parts(self, term: Term, limit: Callable[[Term], Proved] | None = None) -> Proved:
        """The limit of a continuous function of its parts."""
        limit, parts = limit or self.limit, term.parts
        if not _moves(term):
            return term, self.cite("tends_constant", term)
        if term == X and self.way.parts:
            return self.way.parts[0], self.cite("tends_variable", *self.way.parts)
        if term.head == "^" and (product := meaning(term)):
            return limit(product)
        if term.head == "Sum" and not any(map(_moves, parts[1:])):
            return self._sum(term, limit)
        if term.operator not in _CONTINUOUS:
            raise NotShown(f"{self.reader.task} needs a limit that has no rule")
        ends, proofs = zip(*map(limit, parts), strict=True)
        end = term.with_parts(*ends)
        if term.operator == "power" and not _moves(parts[1]):
            return end, self.cite("tends_fixed_power", parts[1], proofs[0], *requirements(end))
        return end, _rule(self.reader, "tends", end, proofs)

    def _sum(self, term: Term, limit: Callable[[Term], Proved]) -> Proved:
        _, low, high = term.parts
        with self.reader.any_number(lambda k: between(low, k, high)) as (index, for_all):
            summand, proof = limit(term.at(index))
        total = term.with_parts(summand.substituted({index.label.name: term.label.term}), low, high)
        functions = f"(fun {X.label.name} => {function(term)}) {function(total)}"
        return total, self.cite("tends_Sum", functions, WHOLE(low), WHOLE(high), for_all(proof))

    def _like(self, term: Term, form: Term, end: Term, proof: str) -> Proved:
        """The term equals `form` in the end, which `proof` shows to tend to `end`."""
        same = self.in_the_end(term.equals(form))
        return end, self.cite("tends_like", _function(term), same, proof)

    def _compound(self, term: Term) -> Proved | None:
        """Where b tends to 1, bˣ has the limit of e^((b − 1)·x)."""
        if term.operator != "power":
            return None
        base, exponent = term.parts
        near_one, (end, rate) = self.limit_is(base, ONE), self.limit((base - 1) * exponent)
        return EXP(end), self.cite("tends_compound", _function(exponent), near_one, rate)

    def _slopes(self, term: Term) -> Proved:
        """A quotient of two functions that vanish at the point tends to that of their slopes."""
        factors, (point,) = list(_factors(term)), self.way.parts
        above, below = (
            reduce(Term.__mul__, [x for x, side in factors if side == sign], ONE)
            for sign in (1, -1)
        )
        zeros = self.reader.show(_at(above, point).equals(0) & _at(below, point).equals(0))
        (rise, first), (run, second) = (slope(self.reader, side, point) for side in (above, below))
        proof = self.cite("tends_slopes", point, first, second, zeros, run.differs(0))
        return self._like(term, above / below, rise / run, proof)

    def _fraction(self, term: Term) -> list[list[Term]]:
        """The coefficients above and below of a rational function, the constant ones first."""
        reader = self.reader
        self._read_fixed_parts(term)
        with reader.any_number(self._within, self.is_whole) as (point, _):
            value, (x,) = reader.read(_at(term, point)), reader.read(point).unknowns
        sides = (value.above, value.below)
        return [[reader.term(Quotient(c)) for c in coefficients(side, x)] for side in sides]

    def _read_fixed_parts(self, term: Term) -> None:
        """Their axioms must be known off the stretch too."""
        if not _moves(term):
            self.reader.read(term)
        elif term.head in (*ARITHMETIC, "^", "inverse", "variable"):
            for part in term.parts:
                self._read_fixed_parts(part)
        else:
            raise NotShown("this is no rational function")

    def _rational(self, term: Term) -> Proved | None:
        """Both sides are divided by the highest power, which leaves polynomials in 1/x."""
        above, below = self._fraction(term)
        if len(above) > len(below):
            return None
        padded = [*above, *[ZERO] * (len(below) - len(above))]
        top, bottom = (reduce(lambda rest, c: rest / X + c, side) for side in (padded, below))
        return self._like(term, top / bottom, *self.continuous(top / bottom))

    def _geometric(self, term: Term) -> Proved | None:
        """A rational function times powers bᵐˣ⁺ᶜ tends to 0 if the |b|ᵐ have a product below 1."""
        growing: list[tuple[Term, Term, str]] = []  # a factor, its ratio, and a proof of that
        rest = ONE
        for factor, sign in _factors(term):
            power = POWER(EULER, *factor.parts) if factor.operator == "exp" else factor
            if power.operator != "power" or _moves(power.parts[0]) or not _moves(power):
                rest = rest * factor if sign > 0 else rest / factor
                continue
            base, (above, below) = power.parts[0], self._fraction(power.parts[1] * sign)
            if (len(above), len(below)) != (2, 1):
                return None
            offset, rate = (part / below[0] for part in above)
            size = base if self.reader.is_plain(ZERO <= base) else WORDS["Rabs"](base)
            facts = WORDS["Rabs"](base).equals(size) & (base.differs(0) | (ZERO < rate))
            proof = self.cite("growth_of_power", base, size, rate, offset, facts)
            growing.append((POWER(base, rate * X + offset), POWER(size, rate), proof))
        if not growing:
            return None
        above, below = self._fraction(rest)
        for _ in range(len(above) - len(below)):
            growing.append((X, ONE, self.cite("growth_of_variable")))
            rest /= X
        form, ratio, proof = rest, ONE, f"(growth_of_limit {self.limit(rest)[1]})"
        for factor, factor_ratio, growth in growing:
            form, ratio = form * factor, ratio * factor_ratio
            proof = f"(growth_times {proof} {growth})"
        return self._like(term, form, ZERO, self.cite("tends_geometric", proof, ratio < 1))

    def _falling_power(self, term: Term) -> Proved | None:
        """A negative power of what grows without bound tends to 0."""
        (power, sign), *others = _factors(term)
        if others or power.operator != "power" or _moves(power.parts[1]):
            return None
        base, exponent = power.parts[0], power.parts[1] * sign
        nonzero = self.in_the_end(base.differs(0))
        given = self.limit_is(inverse(base), ZERO), nonzero, exponent < 0
        proof = self.cite("tends_falling_power", _function(base), exponent, *given)
        return self._like(term, POWER(base, exponent), ZERO, proof)

    def _partial_sum(self, term: Term) -> Proved | None:
        if term.head != "Sum" or _moves(series := Term("Series", term.parts[:2], term.label)):
            return None
        summand, low, high = term.parts
        offset = _at(high, ZERO)
        given = WHOLE(low), WHOLE(offset), replace(series, head="summable")
        proof = self.reader.cite("tends_partial_sum", function(term), low, offset, *given)
        return self._like(term, term.with_parts(summand, low, X + offset), series, proof)


def _factors(term: Term, sign: int = 1) -> Iterator[tuple[Term, int]]:
    """Each with 1 if it multiplies, and with -1 if it divides."""
    if term.head in ("*", "^", "inverse"):
        for part in term.parts * term.label if term.head == "^" else term.parts:
            yield from _factors(part, -sign if term.head == "inverse" else sign)
    elif term.head == "opposite":
        yield from ((-ONE, 1), *_factors(term.parts[0], sign))
    elif term != ONE:
        yield term, sign


def _moves(term: Term) -> bool:
    return X.label.name in term.free


def _function(term: Term) -> Term:
    return Term("function", (term,), X.label)


def _at(term: Term, point: Term) -> Term:
    return term.substituted({X.label.name: point})
