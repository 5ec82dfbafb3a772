"""The limits that can be seen from a term's form, by the checker's rules, and the step Squeeze."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import reduce

from theory.arithmetic.formulas import Formula, coefficients
from theory.coq.calculus import Proved, limit_of_parts, slope
from theory.coq.knowledge import NotShown
from theory.coq.printing import function, written
from theory.coq.quotients import Quotient
from theory.coq.reading import Reader, Reading, term_for
from theory.coq.terms import ONE, ZERO, Term, between, inverse
from theory.coq.translation import EXP, WORDS, Scope, binder, inlined
from theory.proof.series import Squeeze


@dataclass(frozen=True)
class Stretch:
    """The last stretch of a way: from `near` on, or within `near` of a point.

    `prepare` takes the steps that a proof has for a point there.
    """

    way: Term
    near: Term
    prepare: Callable[[Term], object] = lambda point: None

    def show(self, reader: Reader, fact: Term, prove: Callable[[Term], str] | None = None) -> str:
        """A proof that the body of the binder `fact` holds in the end."""
        ends = [written(part) for part in (*self.way.parts, self.near)]
        if self.way.parts:
            ends.append(reader.show(ZERO < self.near))
        with reader.inside():
            point, names = self.enter(reader)
            self.prepare(point)
            proof = f"(fun {names} => {(prove or reader.show)(fact.at(point))})"
        return f"(stretch_{self.way.operator} {function(fact)} {' '.join(ends)} {proof})"

    def enter(self, reader: Reader) -> tuple[Term, str]:
        """A point on the stretch, and the names that bind it."""
        x, names = reader.variable(self.way.operator == "integers_to_infinity")
        within = (self.near <= x) & (ONE <= x)
        for end in self.way.parts:
            low = end if self.way.operator == "from_above" else end - self.near
            high = end if self.way.operator == "from_below" else end + self.near
            within = (low < x) & (x < high)
            within = x.differs(end) & within if self.way.operator == "around" else within
        return x, f"{names} {reader.assume(within)}"


class Approach:
    """Finds the limits of terms in the variable of `f` that are defined on the `stretch`."""

    def __init__(self, reader: Reader, f: Term, stretch: Stretch) -> None:
        self.reader, self.stretch, self.way = reader, stretch, stretch.way
        self.f, self.x = f.with_parts(f.parts[0], self.way), f.label.term

    def moves(self, term: Term) -> bool:
        return self.x.label.name in term.free

    def function(self, term: Term) -> str:
        return function(self.f.with_parts(term))

    def limit(self, term: Term) -> Proved:
        at_infinity = (self._rational, self._geometric, self._partial_sum, self._falling_power)
        rules = (self._parts, self._slopes) if self.way.parts else (*at_infinity, self._parts)
        for rule in (*rules, self._compound) if self.moves(term) else (self._parts,):
            with self.reader.trying():
                if found := rule(term):
                    statement = (
                        f"tends {written(self.way)} {self.function(term)} {written(found[0])}"
                    )
                    return found[0], self.reader.lemma(statement, found[1])
        raise NotShown(f"{self.reader.task} needs a limit that has no rule")

    def limit_is(self, term: Term, wanted: Term) -> str:
        end, proof = self.limit(term)
        return f"(tends_to {written(wanted)} {proof} {self.reader.show(end.equals(wanted))})"

    def _like(self, term: Term, form: Term, end: Term, proof: str) -> Proved:
        """The term equals `form` in the end, which `proof` shows to tend to `end`."""
        same = self.stretch.show(self.reader, self.f.with_parts(term.equals(form)))
        return end, f"(tends_like (w := {written(self.way)}) {self.function(term)} {same} {proof})"

    def _parts(self, term: Term) -> Proved:
        return limit_of_parts(self.reader, self.f, term, self.limit)

    def _compound(self, term: Term) -> Proved | None:
        """Where b tends to 1, bˣ has the limit of e^((b − 1)·x)."""
        if term.head != "**":
            return None
        base, exponent = term.parts
        near_one, (end, rate) = self.limit_is(base, ONE), self.limit((base - 1) * exponent)
        return EXP(end), f"(tends_compound {self.function(exponent)} {near_one} {rate})"

    def _slopes(self, term: Term) -> Proved | None:
        """A quotient of two functions that vanish at the point tends to that of their slopes."""
        factors, (point,) = list(_factors(term)), self.way.parts
        above, below = (_product([x for x, side in factors if side == sign]) for sign in (1, -1))
        sides = [self.f.with_parts(side) for side in (above, below)]
        zeros = [side.at(point).equals(0) for side in sides]
        self.reader.show(zeros[0] & zeros[1])
        (rise, first), (run, second) = (slope(self.reader, side, point) for side in sides)
        facts = self.reader.show(zeros[0] & (zeros[1] & run.differs(0)))
        proof = (
            f"(tends_slopes (w := {written(self.way)}) {written(point)} {first} {second} {facts})"
        )
        return self._like(term, above / below, rise / run, proof)

    def _fraction(self, term: Term) -> tuple[list[Term], list[Term]]:
        """The coefficients above and below of a rational function, the constant ones first."""
        reader = self.reader
        self._read_fixed_parts(term)
        with reader.inside():
            point, _ = self.stretch.enter(reader)
            value = reader.read(self.f.with_parts(term).at(point)).value
            (x,) = reader.read(point).value.unknowns
        above, below = (
            [reader.term(Quotient(factor)) for factor in coefficients(side, x)]
            for side in (value.above, value.below)
        )
        return above, below

    def _read_fixed_parts(self, term: Term) -> None:
        """Their axioms must be known off the stretch too."""
        if not self.moves(term):
            self.reader.read(term)
        elif term.head in ("variable", "+", "-", "*", "/", "^", "opposite", "inverse"):
            for part in term.parts:
                self._read_fixed_parts(part)
        else:
            raise NotShown("this is no rational function")

    def _rational(self, term: Term) -> Proved | None:
        """Both sides are divided by the highest power, which leaves polynomials in 1/x."""
        above, below = self._fraction(term)
        if len(above) > len(below):
            return None
        small = inverse(self.x)
        padded = [*above, *[ZERO] * (len(below) - len(above))]
        top, bottom = (reduce(lambda rest, c: rest * small + c, side) for side in (padded, below))

        def limit(part: Term) -> Proved:
            if part == small:
                return ZERO, f"(tends_reciprocal (w := {written(self.way)}))"
            return limit_of_parts(self.reader, self.f, part, limit)

        return self._like(term, top / bottom, *limit(top / bottom))

    def _geometric(self, term: Term) -> Proved | None:
        """A rational function times powers bᵐˣ⁺ᶜ tends to 0 if the |b|ᵐ have a product below 1."""
        reader, way = self.reader, written(self.way)
        growing: list[tuple[Term, Term, str]] = []  # a factor, its ratio, and a proof of that
        rest = ONE
        for factor, sign in _factors(term):
            power = EXP(ONE) ** factor.parts[0] if factor.operator == "exp" else factor
            if power.head != "**" or self.moves(power.parts[0]) or not self.moves(power):
                rest = rest * factor if sign > 0 else rest / factor
                continue
            base, (above, below) = power.parts[0], self._fraction(power.parts[1] * sign)
            if (len(above), len(below)) != (2, 1):
                return None
            offset, rate = (part / below[0] for part in above)
            size = base if reader.plain(ZERO <= base) else WORDS["Rabs"](base)
            facts = WORDS["Rabs"](base).equals(size) & (base.differs(0) | (ZERO < rate))
            parts = " ".join(map(written, (base, size, rate, offset)))
            proof = f"(growth_of_power (w := {way}) {parts} {reader.show(facts)})"
            growing.append((base ** (rate * self.x + offset), size**rate, proof))
        if not growing:
            return None
        above, below = self._fraction(rest)
        for _ in range(len(above) - len(below)):
            growing.append((self.x, ONE, f"(growth_of_variable (w := {way}))"))
            rest /= self.x
        form, ratio, proof = rest, ONE, f"(growth_of_limit {self.limit(rest)[1]})"
        for factor, factor_ratio, growth in growing:
            form, ratio, proof = (
                form * factor,
                ratio * factor_ratio,
                f"(growth_times {proof} {growth})",
            )
        return self._like(term, form, ZERO, f"(tends_geometric {proof} {reader.show(ratio < 1)})")

    def _falling_power(self, term: Term) -> Proved | None:
        """A negative power of what grows without bound tends to 0."""
        factors = list(_factors(term))
        power, sign = factors[-1]
        if power.head != "**" or self.moves(power.parts[1]) or len(factors) > 1:
            return None
        base, exponent = power.parts[0], power.parts[1] * sign
        negative = self.reader.show(exponent < 0)
        nonzero = self.stretch.show(self.reader, self.f.with_parts(base.differs(0)))
        parts = f"{self.function(base)} {written(exponent)} {self.limit_is(inverse(base), ZERO)}"
        return self._like(
            term, base**exponent, ZERO, f"(tends_falling_power {parts} {nonzero} {negative})"
        )

    def _partial_sum(self, term: Term) -> Proved | None:
        if term.head != "Sum" or self.moves(series := Term("Series", term.parts[:2], term.label)):
            return None
        reader, (summand, low, high) = self.reader, term.parts
        offset = self.f.with_parts(high).at(ZERO)
        converges = reader.show(replace(series, head="summable"))
        ends = f"{written(low)} {written(offset)} {reader.whole(low)} {reader.whole(offset)}"
        proof = f"(tends_partial_sum {function(term)} {ends} {converges})"
        return self._like(term, term.with_parts(summand, low, self.x + offset), series, proof)


def _factors(term: Term, sign: int = 1) -> Iterator[tuple[Term, int]]:
    """Each with 1 if it multiplies, and with -1 if it divides."""
    if term.head in ("*", "/"):
        yield from _factors(term.parts[0], sign)
        yield from _factors(term.parts[1], sign if term.head == "*" else -sign)
    elif term.head == "inverse":
        yield from _factors(term.parts[0], -sign)
    elif term.head == "opposite":
        yield from ((-ONE, 1), *_factors(term.parts[0], sign))
    elif term.head == "^":
        yield from list(_factors(term.parts[0], sign)) * term.label
    elif term != ONE:
        yield term, sign


def _product(factors: list[Term]) -> Term:
    return reduce(Term.__mul__, factors, ONE)


def stretches(reader: Reader, limit: Term) -> Iterator[tuple[Term, Stretch]]:
    """Each limit in scope that a step has shown to exist on this one's way, with its stretch."""
    for known, stretch in sorted(reader.squeezed, key=lambda pair: pair[0] != limit):
        local = {x for x in known.free | stretch.near.free if not x.startswith("variable")}
        if stretch.way == limit.parts[1] and local <= set(reader.variables):
            yield known, Stretch(stretch.way, stretch.near)
            yield known, stretch


def same_limit(reader: Reader, limit: Term) -> tuple[Term, str]:
    """A limit that a step has shown, and a proof that this one exists too and is the same."""
    for known, stretch in stretches(reader, limit):
        with reader.trying():
            exists = reader.show(replace(known, head="has_limit"))
            if known == limit:
                return known, f"(conj {exists} (eq_refl {written(known)}))"
            x = replace(limit.label, name="point")
            equal = Term("function", (limit.at(x.term).equals(known.at(x.term)),), x)
            parts = f"{function(limit)} {function(known)} {stretch.show(reader, equal)} {exists}"
            return known, f"(same_Limit (w := {written(stretch.way)}) {parts})"
    raise NotShown(f"{reader.task} has a limit that no step has shown to exist")


def _read_limit(reader: Reader, limit: Term) -> Reading:
    known, proof = same_limit(reader, limit)
    return Reading.of(reader.atom(known), f"(proj2 {proof})")


def _read_has_limit(reader: Reader, formula: Term) -> tuple[Formula, str]:
    mark, proof = reader.opaque(formula)
    reader.marks.append(mark)
    return mark, proof


def _squeeze(reader: Reader, step: Squeeze, scope: Scope) -> None:
    limit, symbol = term_for(step.limit, scope), step.limit.args[1]
    stretch = Stretch(
        limit.parts[1],
        term_for(step.near, scope),
        lambda point: reader.run(step.steps, {**scope, symbol: point}),
    )
    like, bound = (inlined(binder("function", symbol, x, scope)) for x in (step.like, step.bound))
    x = replace(limit.label, name="point")
    size, gap = bound.at(x.term), limit.at(x.term) - like.at(x.term)
    close = stretch.show(reader, Term("function", (between(-size, gap, size),), x))
    end, tends = Approach(reader, like, stretch).limit(like.parts[0])
    vanishes = Approach(reader, bound, stretch).limit_is(bound.parts[0], ZERO)
    proof = f"(Limit_is (tends_squeezed {function(limit)} {tends} {vanishes} {close}))"
    reader.squeezed.append((limit, stretch))
    reader.know(replace(limit, head="has_limit") & limit.equals(end), proof)


TERMS = {"Limit": _read_limit}
FORMULAS = {"has_limit": _read_has_limit}
RULES = {Squeeze: _squeeze}
