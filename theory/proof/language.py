"""Statements, and the steps that prove them. Nothing holds until `checker.check` replays it.

A proof is a sequence of steps. Each adds a fact to what is known, and at the end the conclusion
must follow from those facts by real arithmetic. A step's class is its rule. Those about numbers and
sequences are here, and the others in `series` and `mdp_rules`.

A rule shows its premises above a line, and its conclusion below it. "A ⊢ B" says that B follows
from A and from what is known, after the step's own inner steps. Every term in a premise or a
conclusion must be defined, which reading it proves. In the examples, `proves(then, *steps, given)`
says whether `check` accepts those steps; x, y and t are real, and k, m and n are integers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, dataclass_transform, get_type_hints

import sympy
import z3
from sympy import Basic, Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory.errors import ProofError as ProofError
from theory.proof.derivative import require_continuous
from theory.proof.evaluate import all_true
from theory.proof.functions import kind_of
from theory.proof.knowledge import Scope, conjunction
from theory.proof.mdp_terms import Variable
from theory.proof.terms import Sequence, free_symbols, opened, outermost, text, unfold

if TYPE_CHECKING:
    from theory.proof.checker import Checker

_FORMULAS = (Relational, sympy.And, sympy.Or, sympy.Not, sympy.Implies, sympy.Equivalent)


@dataclass(frozen=True)
class Statement:
    """For all values of the variables that meet `given`, `then` is defined and true.

    With `exists`, that one symbol is not a variable: some value of it makes `then` true.
    """

    given: tuple[Boolean, ...]
    then: Boolean
    exists: Symbol | None = None

    @property
    def variables(self) -> tuple[Symbol, ...]:
        symbols = free_symbols(sympy.Tuple(*self.given, self.then)) - {self.exists}
        return tuple(sorted(symbols, key=str))

    def unfolded(self) -> Statement:
        """The same statement with no abbreviation in it, as the searches need it."""
        return Statement(tuple(map(unfold, self.given)), unfold(self.then), self.exists)


@dataclass(frozen=True)
class Axiom:
    name: str
    statement: Statement


@dataclass(frozen=True)
class Lemma:
    """`example` meets the hypotheses, which shows that they do not contradict each other.

    `witness` is the value claimed for the statement's `exists`.
    """

    name: str
    statement: Statement
    example: Mapping[Symbol, Expr]
    steps: Steps = ()
    witness: Expr | None = None

    def __hash__(self) -> int:
        return hash(self.name)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
@dataclass(frozen=True)
class Step:
    """Each subclass is a frozen dataclass. The checker replays only those in its `RULES`."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def apply(self, checker: Checker, scope: Scope) -> Scope | None:
        """Adds the conclusion to what is known. Returns a scope only if it names a new variable."""
        raise NotImplementedError


Steps = tuple[Step, ...]
_type_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def field_types(step: Step) -> dict[str, Any]:
    """The declared type of each part of a step: a formula, a term, inner steps and so on."""
    return _type_hints(type(step))


class Derive(Step):
    """`fact` follows from what is known by real arithmetic.

    >>> proves(2**x < 2**y, Derive(2 ** (y - x) > 1), given=[x < y])
    True
    """

    fact: Boolean

    def apply(self, checker: Checker, scope: Scope) -> None:
        checker.show(self.fact, scope)


class Evaluate(Step):
    """`fact` has no variables, and exact or enclosed arithmetic shows it.

    >>> proves(log(2) * x < x, Evaluate(Lt(log(2), 1, evaluate=False)), given=[x > 0])
    True
    """

    fact: Boolean

    def apply(self, checker: Checker, scope: Scope) -> None:
        formula = checker.formula(self.fact, {})
        if not all_true((self.fact,), {}):
            raise ProofError(f"evaluation does not show that {text(self.fact)}")
        checker.add(formula)


class Use(Step):
    """An instance of an axiom or lemma whose hypotheses follow from what is known.

        for all x, if H(x) then C(x)      ⊢ H(t), in every state
        ────────────────────────────────────────────────────────
        C(t)

    A variable of the source that `values` leaves out stands for itself. A statement of plain
    arithmetic holds at each pair, so there t may be a function.

    >>> proves(Eq(log(x**2), 2 * log(x)), Use(LOG_OF_PRODUCT, {y: x}), given=[x > 0])
    True
    """

    source: Any  # A claim may stand here, but the checker must be given its lemma in its place.
    values: Mapping[Symbol, Expr | int] = field(default_factory=dict)

    def apply(self, checker: Checker, scope: Scope) -> None:
        if not isinstance(source := self.source, Axiom | Lemma):
            raise ProofError("only an axiom or a lemma can be used")
        checker.rely_on(source)
        statement = source.statement
        if statement.exists is not None:
            raise ProofError(f"{source.name} only says that something exists")
        if unknown := set(self.values) - set(statement.variables):
            raise ProofError(f"{source.name} has no variable {unknown.pop()}")
        pointwise = all(map(_is_arithmetic, (*statement.given, statement.then)))
        with checker.everywhere():
            instance = {}
            for variable in statement.variables:
                term = self.values.get(variable, variable)
                if pointwise and not variable.is_integer:
                    instance[variable] = checker.value(term, scope)
                else:
                    instance[variable] = checker.argument(variable, term, scope)
            for given in statement.given:
                checker.require(checker.formula(given, instance), "{}'s {}", source.name, given)
            checker.assume(statement.then, instance)


def _is_arithmetic(term: Basic) -> bool:
    """Whether it is made of numbers and their functions, with no sum, limit or other binder."""
    if not term.args:
        return type(term) is Symbol or bool(term.is_number) or isinstance(term, BooleanAtom)
    known = isinstance(term, _FORMULAS) or kind_of(term).value is not None
    return known and all(map(_is_arithmetic, term.args))


class Suppose(Step):
    """`assumption` implies `fact`, as `steps` show. Several of these make a proof by cases.

        assumption ⊢ fact
        ─────────────────
        assumption → fact, and the series and limits that were shown to converge under it

    >>> case = Suppose(x > 1, log(x) < x, (Increasing(t, 1, x, t - log(t)),))
    >>> proves(log(x) < x, case, given=[x > 0])
    True
    """

    assumption: Boolean
    fact: Boolean
    steps: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        premise = checker.formula(self.assumption, scope)
        with checker.assuming(premise):
            checker.run(self.steps, scope)
            checker.show(self.fact, scope)
            convergence = checker.convergence()
        with checker.assuming(premise, keep=True):
            checker.add(*convergence)
            checker.assume(self.fact, scope)
        # Without the assumption, the fact's powers may be read as other atoms. Cases join on those.
        with suppress(ProofError):
            checker.add(z3.Implies(premise, checker.formula(self.fact, scope)))


class _OverInterval(Step):
    variable: Symbol
    start: Expr | int
    end: Expr | int

    def interval(self, checker: Checker, scope: Scope) -> tuple[Expr, Expr, Scope]:
        """The two ends, shown to be in order, and the scope with the variable."""
        start, end = _numbers(checker, self.variable, (self.start, self.end), scope)
        checker.require(checker.compare(start, "<=", end), "that {} <= {}", self.start, self.end)
        return start, end, checker.declare(self.variable, scope)

    def continuous(self, f: Expr, checker: Checker, scope: Scope) -> tuple[Expr, Expr, Scope]:
        """The same, once f is shown to be continuous from one end to the other."""
        require_continuous(f, self.variable)
        start, end, inner = self.interval(checker, scope)
        with checker.assuming(checker.between(start, "<=", inner[self.variable], "<=", end)):
            checker.number(f, inner)
        return start, end, inner


def _numbers(checker: Checker, variable: Symbol, terms: tuple[Any, ...], scope: Scope) -> Any:
    """The values of terms that may take the place of a variable that is a number."""
    if isinstance(variable, Variable | Sequence):
        raise ProofError(f"{variable} is not a number")
    return [checker.argument(variable, term, scope) for term in terms]


class Induction(_OverInterval):
    """`fact` holds at `start` and passes from `variable` to the next, so it holds at `end`.

        ⊢ start ≤ end      ⊢ P(start)      start ≤ k < end, P(k) ⊢ P(k + 1), for a new integer k
        ────────────────────────────────────────────────────────────────────────────────────────
        P(end)

    >>> proves(2**n > n, Induction(k, 0, n, 2**k >= k + 1), given=[n >= 0])
    True
    """

    fact: Boolean
    base: Steps = ()
    step: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        k = self.variable
        if not k.is_integer:
            raise ProofError(f"induction needs an integer, and {k} is not one")
        start, end, inner = self.interval(checker, scope)
        with checker.assuming():
            checker.run(self.base, {**scope, k: start})
            checker.show(self.fact, {**scope, k: start})
        with checker.assuming(checker.between(start, "<=", inner[k], "<", end)):
            checker.assume(self.fact, inner)
            checker.run(self.step, inner)
            checker.show(self.fact, {**scope, k: inner[k] + 1})
        checker.assume(self.fact, {**scope, k: end})


class Increasing(_OverInterval):
    """The derivative of `function` is positive between `start` and `end`, so the function rises.

        ⊢ a ≤ b      f is continuous on [a, b]      a < t < b ⊢ f′(t) ≥ 0, or if `strict`, f′(t) > 0
        ────────────────────────────────────────────────────────────────────────────────────────────
        f(a) ≤ f(b)      a = b → f(a) = f(b)      if `strict`, a < b → f(a) < f(b)

    >>> proves(log(x) < x - 1, Increasing(t, 1, x, t - log(t)), given=[x > 1])
    True
    """

    function: Expr
    steps: Steps = ()
    strict: bool = True

    def apply(self, checker: Checker, scope: Scope) -> None:
        t, f, compare = self.variable, self.function, checker.compare
        a, b, inner = self.continuous(f, checker, scope)
        with checker.assuming(checker.between(a, "<", inner[t], "<", b)):
            checker.run(self.steps, inner)
            slope = checker.value(sympy.Derivative(f, t), inner)
            rising = compare(slope, ">" if self.strict else ">=", 0)
            checker.require(rising, "that {} increases in {}", f, t)
        at_a, at_b = (checker.value(f, {**scope, t: end}) for end in (a, b))
        checker.add(compare(at_a, "<=", at_b))
        checker.add(z3.Implies(compare(a, "==", b), compare(at_a, "==", at_b)))
        if self.strict:
            checker.add(z3.Implies(compare(a, "<", b), compare(at_a, "<", at_b)))


class Root(_OverInterval):
    """`function` goes from negative at `start` to positive at `end`; `variable` names a zero.

        ⊢ a ≤ b      f is continuous on [a, b]      ⊢ f(a) < 0 < f(b)
        ─────────────────────────────────────────────────────────────
        a < t < b and f(t) = 0, for a new variable t

    >>> proves(Eq(y**3 + y, 1), Root(t, 0, 1, t**3 + t - 1), exists=y, witness=t)
    True
    """

    function: Expr

    def apply(self, checker: Checker, scope: Scope) -> Scope:
        t, f = self.variable, self.function
        a, b, inner = self.continuous(f, checker, scope)
        at_a, at_b = (checker.value(f, {**scope, t: end}) for end in (a, b))
        crossing = conjunction(checker.compare(at_a, "<", 0), checker.compare(at_b, ">", 0))
        checker.require(crossing, "that {} goes from negative to positive", f)
        checker.add(checker.between(a, "<", inner[t], "<", b))
        checker.add(checker.compare(checker.value(f, inner), "==", 0))
        return inner


class Unfold(Step):
    """An empty sum is 0, and any other is its last term plus the sum of the rest.

        S(n) is the sum of a(k) for k from m to n
        ─────────────────────────────────────────────────────
        n < m → S(n) = 0      n ≥ m → S(n) = S(n − 1) + a(n)

    >>> total, rest = Sum(k, (k, 1, n)), Sum(k, (k, 1, n - 1))
    >>> proves(total > rest, Unfold(total), given=[n >= 1])
    True
    """

    total: sympy.Sum

    def apply(self, checker: Checker, scope: Scope) -> None:
        summand, index, first, last = outermost(self.total)
        total = checker.value(self.total, scope)
        m, n = checker.whole(first, scope), checker.whole(last, scope)
        checker.add(z3.Implies(checker.compare(n, "<", m), checker.compare(total, "==", 0)))
        if not checker.plainly_shows(checker.compare(n, "<", m)):
            with checker.assuming(checker.compare(n, ">=", m), keep=True):
                rest = checker.value(sympy.Sum(summand, (index, first, last - 1)), scope)
                last_term = checker.value(summand, {**scope, index: n})
                checker.add(checker.compare(total, "==", rest + last_term))


class Instance(Step):
    """`general` is a `for_all` that is known, so its fact holds `at` this integer.

    >>> positive = for_all(k, Element(r, k) > 0)
    >>> proves(Element(r, n) > 0, Instance(positive, n), given=[positive])
    True
    """

    general: Boolean
    at: Expr | int

    def apply(self, checker: Checker, scope: Scope) -> None:
        index, fact = opened(self.general)
        checker.show(self.general, scope)
        checker.assume(fact, {**scope, index: checker.argument(index, self.at, scope)})


class Generalize(Step):
    """`steps` show the fact of the `for_all` for an index of which nothing is known.

    >>> proves(for_all(k, k**2 >= k), Generalize(for_all(k, k**2 >= k), (Derive(Ne(2 * k, 1)),)))
    True
    """

    general: Boolean
    steps: Steps = ()

    def apply(self, checker: Checker, scope: Scope) -> None:
        index, fact = opened(self.general)
        inner = checker.declare(index, scope)
        with checker.assuming():
            checker.run(self.steps, inner)
            checker.show(fact, inner)
        checker.assume(self.general, scope)


class Substitute(Step):
    """If `first` equals `second`, then `term` is the same with either in place of `variable`.

    >>> same = Eq(Element(r, m), Element(r, n))
    >>> proves(same, Substitute(k, m, n, Element(r, k)), given=[Eq(m, n)])
    True
    """

    variable: Symbol
    first: Expr | int
    second: Expr | int
    term: Expr

    def apply(self, checker: Checker, scope: Scope) -> None:
        a, b = _numbers(checker, self.variable, (self.first, self.second), scope)
        with checker.assuming(checker.compare(a, "==", b), keep=True):
            at_a, at_b = (checker.value(self.term, {**scope, self.variable: x}) for x in (a, b))
            checker.add(checker.compare(at_a, "==", at_b))


ABOUT_NUMBERS = (Derive, Evaluate, Use, Suppose, Induction, Increasing, Root, Unfold)
ABOUT_SEQUENCES = (Instance, Generalize, Substitute)
