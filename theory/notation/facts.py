"""The lines of a printed proof, and their facts as polynomials in the checker's atoms."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import sympy
from sympy import Add, Basic, Expr, Mul, S
from sympy.core.relational import Relational

from theory.arithmetic.combination import Point, Signed, factored
from theory.errors import ProofError
from theory.notation.mdp_notation import Words, alike
from theory.proof.checker import Checker
from theory.proof.knowledge import Scope
from theory.proof.mdp_terms import Iterate, Mean, Norm, Operation, Sup, Value, about_mdps
from theory.proof.terms import at_most, free_symbols, rebuilt, with_parts

_EFFORT = 0.06  # one turn of z3: the questions here are about the signs of single terms
_SIGNS = {"<": ">", "<=": ">=", "==": "=", ">": ">", ">=": ">="}
_HAS_RANGE = (sympy.Pow, sympy.exp, sympy.log, Operation)
_UNBOUNDED = (Mean, Sup, Value, Iterate)


class Role(Enum):
    """When a line is printed. Any line is where a printed one cites it."""

    STEP = auto()  # always
    FACT = auto()  # where a step may use it without saying so
    HYPOTHESIS = auto()


@dataclass(eq=False)
class Line:
    """Its `parts` are words, formulas, lemmas, axioms and the lines that it cites. A line with
    none is not printed, and a step that uses its `fact` quotes that."""

    parts: Words
    fact: Any = None  # what it makes known
    _: KW_ONLY
    role: Role = Role.STEP
    depth: int = 0
    is_assumed: bool = False  # the fact holds only for the deeper lines that follow
    place: Basic | None = None  # the state where some term is largest, in whose block it stands
    rule: str = ""  # the rule about MDPs that gives the fact

    @property
    def cited(self) -> list["Line"]:
        return [part for part in self.parts if isinstance(part, Line)]


@lru_cache(maxsize=4096)
def relation_key(fact: Basic) -> Any:
    """The same for a relation however it is arranged."""
    if not isinstance(fact, Relational):
        return alike(fact)
    small, large = fact.args[:: -1 if fact.rel_op in (">", ">=") else 1]
    gap = alike(large) - alike(small)
    return fact.rel_op.replace(">", "<"), frozenset({gap, -gap} if fact.is_Equality else {gap})


class Premise(NamedTuple):
    line: Line
    signed: Signed


class Reader(Checker):
    """It remembers the term for which each atom stands."""

    def __init__(self) -> None:
        super().__init__(_EFFORT)
        self.scope: Scope = {}
        self.terms: dict[Expr, Any] = {}
        self._premises: dict[Line, list[Premise]] = {}

    def read(self, term: Expr | int, scope: Scope) -> Expr:
        value = super().read(term, scope)
        if value.is_Dummy and scope is self.scope:
            self.terms[value] = term if isinstance(term, Norm) else self.terms.get(value, term)
        return value

    @contextmanager
    def knowing(self, lines: Sequence[Line]) -> Iterator[None]:
        """Inside, the facts about numbers are known, which show that terms are defined."""
        with self.assuming():
            for line in lines:
                if not about_mdps(line.fact):
                    with suppress(ProofError):
                        self.assume(line.fact, self._scope_for(line.fact))
            yield

    def problem(self, goal: Basic, lines: Sequence[Line]) -> tuple[Signed | None, list[Premise]]:
        """The goal, and what the lines and the meaning of their terms offer for it."""
        premises = [premise for line in lines for premise in self._offered(line)]
        if (target := next(self._signed(goal), None)) is None:
            return None, []
        atoms = sympy.Tuple(target.value, *(x.signed.value for x in premises)).free_symbols
        evident = [fact for atom in sympy.ordered(atoms) for fact in self._evident(atom)]
        return target, premises + [x for f in evident for x in self._offered(Line((), f))]

    def term(self, value: Expr) -> Any:
        """The value with each atom's term, and nothing simplified."""
        if not value.is_Dummy:
            return with_parts(value, [self.term(part) for part in value.args])
        if value not in self.terms:
            head, *parts = next(key for key, atom in self.atoms.items() if atom == value)
            if not (isinstance(head, type) and all(isinstance(x, Expr) for x in parts)):
                raise ProofError("an atom has no term")
            self.terms[value] = rebuilt(head, [self.term(part) for part in parts])
        return self.terms[value]

    def relation(self, value: Expr, point: Point, is_equation: bool) -> Basic | None:
        """That the value is not negative, or is 0, with each term on the side where it is added."""
        numerator, denominator = sympy.fraction(sympy.cancel(value))
        if not (moving := list(sympy.ordered(numerator.free_symbols - set(point)))):
            return None
        sides: tuple[list[Expr], list[Expr]] = [], []
        for powers, coefficient in sympy.Poly(numerator, *moving).terms():
            is_large = bool((coefficient / denominator).xreplace(point).is_positive)
            size = factored(coefficient / (denominator if is_large else -denominator), point)
            monomial = Mul(*(x**power for x, power in zip(moving, powers, strict=True)))
            factors = [x for x in (size, monomial) if x != 1]
            sides[is_large].append(self.term(rebuilt(Mul, factors)))
        return rebuilt(sympy.Eq if is_equation else sympy.Le, [rebuilt(Add, x) for x in sides])

    def _scope_for(self, fact: Basic) -> Scope:
        for symbol in sympy.ordered(free_symbols(fact) - set(self.scope)):
            self.scope = self.declare(symbol, self.scope)
            self.terms[self.scope[symbol]] = symbol
        return self.scope

    def _offered(self, line: Line) -> list[Premise]:
        if line in self._premises:
            return self._premises[line]
        found: list[Premise] = []
        with suppress(ProofError):
            found += (Premise(line, signed) for signed in self._signed(line.fact))
        # How a power is read, and whether a condition holds, depend on what is known.
        if not line.fact.has(sympy.Pow, sympy.Implies, sympy.Equivalent):
            self._premises[line] = found
        return found

    def _signed(self, fact: Basic) -> Iterator[Signed]:
        """The comparisons that the fact plainly states."""
        scope = self._scope_for(fact)
        if isinstance(fact, sympy.And):
            for part in fact.args:
                yield from self._signed(part)
        elif isinstance(fact, sympy.Implies | sympy.Equivalent) and len(fact.args) == 2:
            ways = [fact.args] if isinstance(fact, sympy.Implies) else [fact.args, fact.args[::-1]]
            for condition, consequence in ways:
                if self.is_plain(condition):
                    yield from self._signed(consequence)
        elif fact.is_Relational and fact.rel_op in _SIGNS:
            left, right = (self.value(side, scope) for side in fact.args)
            yield Signed(left - right if ">" in fact.rel_op else right - left, _SIGNS[fact.rel_op])

    def _evident(self, atom: Expr) -> Iterator[Basic]:
        """What a maximum is no less than, and how a power or the like compares with 0 and 1."""
        is_power = any(key[0] is sympy.Pow for key, x in self.atoms.items() if x == atom)
        term: Any = self.term(atom) if is_power else self.terms.get(atom)
        whole = term.unfolded() if isinstance(term, Norm) else term
        if isinstance(whole, sympy.Max | sympy.Abs):
            others = [-whole.args[0]] if isinstance(whole, sympy.Abs) else []
            others += [S.Zero] if isinstance(term, Norm | sympy.Abs) else []
            yield from (at_most(part, term) for part in (*whole.args, *others))
        elif isinstance(whole, sympy.Min):
            yield from (at_most(term, part) for part in whole.args)
        elif isinstance(term, _HAS_RANGE) and not isinstance(term, _UNBOUNDED):
            for low, high in ((0, term), (term, 1), (1, term), (term, 0)):
                facts = (rebuilt(head, (low, high)) for head in (sympy.Lt, sympy.Le))
                yield from islice((x for x in facts if self.is_plain(x)), 1)

    def is_plain(self, fact: Basic) -> bool:
        """Whether it follows from the known facts that have no terms but its own."""
        return self.plainly_shows(self.formula(fact, self._scope_for(fact)))
