"""Finds a Coq script which shows that facts about polynomials contradict each other.

Each case of it ends in products of facts that Coq's `lra` adds up to 0 > 0. z3 prunes each case to
a core, on which these are tried in turn: a sum of the facts, substitution of a linear equation,
sums of short products, cases on the sign of a factor, elimination of an unknown that occurs
linearly, and longer products with squares.

The search is incomplete. It counts cases and z3's steps, so its answer does not depend on the load.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations_with_replacement, count, product
from math import comb, prod

from theory.arithmetic.formulas import (
    RING,
    SIGNS,
    Formula,
    Polynomial,
    cases,
    coefficients,
    parsed,
    primitive,
    unknowns,
)
from theory.arithmetic.oracle import Oracle
from theory.coq.printing import RELATIONS, stated

MAX_CASES, MAX_PRODUCTS = 1500, 3000
_MAX_LRA_CASES = 3  # `lra` opens this many connectives at once, with no pruning.


class _Stuck(Exception):
    pass


@dataclass(frozen=True)
class Fact:
    """A formula, and a Coq term that proves it."""

    formula: Formula
    proof: str

    @property
    def sign(self) -> str:
        return self.formula.head

    @property
    def value(self) -> Polynomial:
        return parsed(self.formula.polynomial)

    def has(self, x: int) -> bool:
        return x in unknowns(self.formula.polynomial)

    def __mul__(self, other: Fact) -> Fact:
        """The `other` is no equation."""
        sign = other.sign if self.sign == ">" else self.sign
        lemma = f"{RELATIONS[self.sign]}_times_{RELATIONS[other.sign]}"
        formula = Formula(sign, str(self.value * other.value))
        return Fact(formula, f"({lemma} {self.proof} {other.proof})")

    def times(self, factor: Polynomial) -> Fact:
        """Any multiple of an equation."""
        return Fact(Formula("=", str(self.value * factor)), f"(eq_times ({factor}) {self.proof})")


_ONE = Fact(Formula(">", "1"), "Rlt_0_1")


def refutation(facts: Sequence[Fact], oracle: Oracle) -> str | None:
    """A script that shows False from the facts.

    >>> facts = [Fact(Formula(">", "x0"), "H"), Fact(Formula(">=", "-x0^2"), "G")]
    >>> refutation(facts, Oracle())
    'generalize G (gt_times_gt H H); clear; lra.'
    """
    search = _Search(oracle)
    try:
        search.refute(list(facts))
    except _Stuck:
        return None
    return "\n".join(search.script)


class _Search:
    """Each way to refute facts says whether it applies. If so, it has added to the `script`."""

    def __init__(self, oracle: Oracle) -> None:
        self.oracle, self.cases_left, self.numbers = oracle, MAX_CASES, count()
        self.script: list[str] = []

    def refute(self, facts: list[Fact]) -> None:
        self.cases_left -= 1
        if self.cases_left < 0:
            raise _Stuck
        if self.by_sum(facts):
            return
        proofs = {fact.formula: fact for fact in facts}
        core = self.oracle.core(list(proofs)) or proofs
        facts = [fact for formula, fact in proofs.items() if formula in core]
        if not (
            self.by_cases(facts)
            or self.by_substitution(facts)
            or self.by_products(facts, 2, most=700)
            or self.by_products(facts, 3, most=130)
            or self.by_factors(facts)
            or self.by_elimination(facts)
            or self.by_long_products(facts)
        ):
            raise _Stuck

    def named(self, formula: Formula) -> Fact:
        return Fact(formula, f"h{next(self.numbers)}")

    def split(self, proof: str, ways: list[list[Formula]]) -> list[list[Fact]]:
        """The facts of each case, which must then be refuted in this order."""
        facts = [[self.named(formula) for formula in way] for way in ways]
        patterns = [f"({' & '.join(fact.proof for fact in way)})" for way in facts]
        patterns = [x if "&" in x else x.strip("()") for x in patterns]
        pattern = reduce(lambda later, first: f"[{first} | {later}]", reversed(patterns))
        self.script.append(f"pose proof ({proof}) as {pattern}.")
        return facts

    def signs(self, facts: list[Fact], polynomial: Polynomial) -> list[Fact]:
        """The cases that the polynomial is positive, zero or negative, unless one is known."""
        ways = [Formula(">", str(polynomial)), Formula("=", str(polynomial))]
        ways.append(Formula(">", str(-polynomial)))
        if known := [fact for fact in facts if fact.formula in ways[::2]]:
            return known[:1]
        return [case for (case,) in self.split(f"sign_cases ({polynomial})", [[x] for x in ways])]

    def derive(self, sign: str, parts: list[Fact], divisor: Fact = _ONE) -> Fact:
        """The sum of the parts over a positive divisor."""
        _, quotient = primitive(sum(part.value for part in parts) / divisor.value)
        fact = self.named(Formula(sign, str(quotient)))
        script = f"apply ({RELATIONS[sign]}_quotient {divisor.proof}); {_added(parts)}"
        self.script.append(f"assert ({fact.proof} : {stated(fact.formula)}) by ({script}).")
        return fact

    def by_sum(self, facts: list[Fact]) -> bool:
        used = [facts[i] for i in self.oracle.linear_core([x.formula for x in facts]) or ()]
        if sum(max(_size(fact.formula) - 1, 0) for fact in used) > _MAX_LRA_CASES:
            return self.by_cases(used)
        if used:
            self.script.append(f"{_added(used)}.")
        return bool(used)

    def by_cases(self, facts: list[Fact]) -> bool:
        """Opens each formula that has one case, and then the shortest that has more."""
        if not (compound := [fact for fact in facts if fact.sign not in SIGNS]):
            return False
        opened = min(compound, key=lambda x: (len(cases(x.formula)), len(x.formula.text)))
        inner = opened.formula.parts[0].head
        lemma = (
            f"not_{RELATIONS.get(inner, inner)}" if opened.sign == "not" else f"by_{opened.sign}"
        )
        for case in self.split(f"{lemma} {opened.proof}", cases(opened.formula)):
            now = [*_without(facts, opened), *case]
            if any(x.sign not in SIGNS and len(cases(x.formula)) == 1 for x in now):
                self.by_cases(now)
            else:
                self.refute(now)
        return True

    def by_products(
        self, facts: list[Fact], degree: int, most: int, squares: Sequence[Fact] = ()
    ) -> bool:
        """A sum of products of at most `degree` facts, of which one may be a square."""
        equations = [fact for fact in facts if fact.sign == "="]
        signed = _without(facts, *equations)
        if comb(len(signed) + degree, degree) * (1 + len(squares)) > most:
            return False
        products = [*facts, *squares]
        for length in range(1, degree + 1):
            for factors in combinations_with_replacement(signed, length):
                plain = reduce(Fact.__mul__, factors)
                products += [plain, *(plain * square for square in squares if length < degree)]
        for length in range(1, min(degree, 3)):
            for factors in combinations_with_replacement(map(RING.gen, _unknowns(facts)), length):
                products += [equation.times(prod(factors)) for equation in equations]
        return self.by_sum(list(dict.fromkeys(products)))

    def by_long_products(self, facts: list[Fact]) -> bool:
        """The squares are of each unknown of a degree above 1, and of the factors of its slope."""
        bases = {
            str(base)
            for fact in facts
            for x in _unknowns(facts)
            if fact.value.degrees()[x] > 1
            for base, _ in (RING.gen(x) * fact.value.derivative(x)).factor()[1]
        }
        squares = [
            Fact(Formula(">=", str(parsed(x) ** 2)), f"(ge_square ({x}))") for x in sorted(bases)
        ]
        return any(
            self.by_products(facts, degree, MAX_PRODUCTS, allowed)
            for degree in range(1, 9)
            for allowed in (squares, [])
        )

    def by_substitution(self, facts: list[Fact]) -> bool:
        equations = [fact for fact in facts if fact.sign == "="]
        for equation in sorted(equations, key=lambda fact: len(fact.formula.text)):
            for x in _unknowns([equation]):
                if equation.value.derivative(x).is_constant():
                    self.substitute(_without(facts, equation), equation, x, _ONE)
                    return True
        return False

    def substitute(self, facts: list[Fact], equation: Fact, x: int, slope: Fact) -> None:
        """Removes x by an equation in which its coefficient is a multiple of a positive `slope`."""
        above = -equation.value.subs({x: 0}) / (equation.value.derivative(x) / slope.value)

        def without_x(fact: Fact) -> Fact:
            factors = coefficients(fact.value, x)
            degree = len(factors) - 1
            result = sum(c * above**k * slope.value ** (degree - k) for k, c in enumerate(factors))
            scaled = reduce(Fact.__mul__, [slope] * degree, fact)
            multiple = equation.times((result - scaled.value) / equation.value)
            return self.derive(fact.sign, [scaled, multiple])

        self.refute([without_x(fact) if fact.has(x) else fact for fact in facts])

    def by_factors(self, facts: list[Fact]) -> bool:
        for fact in sorted(facts, key=lambda fact: fact.sign != "="):
            factors = fact.value.factor()[1]
            if sum(power for _, power in factors) > 1:
                factor, power = min(factors, key=lambda pair: len(str(pair[0])))
                for case in self.signs(facts, factor):
                    if case.sign == "=":
                        rest = self.derive(fact.sign, [fact, case.times(-fact.value / factor)])
                    else:
                        rest = self.derive(fact.sign, [fact], reduce(Fact.__mul__, [case] * power))
                    self.refute([*_without(facts, fact), case, rest])
                return True
        return False

    def by_elimination(self, facts: list[Fact]) -> bool:
        """Fourier–Motzkin elimination of the unknown with the simplest coefficients."""
        options = []
        for x in _unknowns(facts):
            slopes = {fact: fact.value.derivative(x) for fact in facts if fact.has(x)}
            linear = [fact for fact, slope in slopes.items() if slope.derivative(x) == 0]
            solving = [fact for fact in linear if fact.sign == "="]
            options += [((0, len(str(slopes[fact]))), x, [fact]) for fact in solving]
            if len(linear) == len(slopes) and not solving:
                cost = sum(len(str(slope)) for slope in slopes.values() if not slope.is_constant())
                options.append(((1, cost + 5 * len(linear)), x, linear))
        if options:
            _, x, waiting = min(options, key=lambda option: option[0])
            self.eliminate(_without(facts, *waiting), x, waiting, {})
        return bool(options)

    def eliminate(
        self, rest: list[Fact], x: int, waiting: list[Fact], sizes: dict[Fact, Fact]
    ) -> None:
        """Settles the sign of x's coefficient in each `waiting` fact, and then pairs the bounds.

        `sizes` gives for each settled fact the size of that coefficient, as a positive fact.
        """
        without_x = [fact for fact in rest if not fact.has(x)]
        if self.oracle.contradictory([fact.formula for fact in without_x]):
            return self.refute(without_x)
        if not waiting:
            lower = [fact for fact in sizes if fact.value.derivative(x) == sizes[fact].value]
            for a, b in product(lower, _without(list(sizes), *lower)):
                sign = ">" if ">" in (a.sign, b.sign) else ">="
                rest = [*rest, self.derive(sign, [a * sizes[b], b * sizes[a]])]
            return self.refute(rest)
        fact, *later = waiting
        content, slope = primitive(fact.value.derivative(x))
        for case in [_ONE] if slope.is_constant() else self.signs(rest, slope):
            if case.sign == "=":
                level = self.derive(fact.sign, [fact, case.times(-content * RING.gen(x))])
                self.eliminate([*rest, case, level], x, later, sizes)
            elif fact.sign == "=":
                self.substitute([*rest, case], fact, x, case)
            else:
                size = case * Fact(Formula(">", str(content)), f"(gt_number {content})")
                self.eliminate([*rest, case], x, later, sizes | {fact: size})
        return None


def _added(facts: Sequence[Fact]) -> str:
    return f"generalize {' '.join(fact.proof for fact in facts)}; clear; lra"


def _size(formula: Formula) -> int:
    return sum(map(_size, formula.parts)) or 1


def _without(facts: Sequence[Fact], *left_out: Fact) -> list[Fact]:
    return [fact for fact in facts if fact not in left_out]


def _unknowns(facts: Sequence[Fact]) -> list[int]:
    return sorted(unknowns(" ".join(fact.formula.text for fact in facts)))
