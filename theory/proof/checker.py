"""The trusted checker. `check` replays a proof, and nothing else makes a `Theorem`. `failure_at`
confirms each point on which a verdict of "refuted" or "ill-posed" rests.

It searches for nothing. `RULES` has each kind of step, and `Checker.read` reads each kind of term
as a value (see `knowledge`) and proves that it is defined.

Terms are never substituted into, because SymPy would simplify the result. They are read in a
*scope*, which gives each variable its value.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import InitVar, dataclass
from functools import partial, reduce
from typing import Any
from weakref import WeakKeyDictionary

import sympy
import z3
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory.errors import InputError
from theory.proof import arithmetic, knowledge, language, mdp_rules, series, terms
from theory.proof.axioms import AXIOMS
from theory.proof.evaluate import Point, all_true, sign, truth
from theory.proof.functions import Undefined
from theory.proof.knowledge import Z3_LOCK, Formula, Knowledge, Scope, conjunction, is_whole, normal
from theory.proof.language import Axiom, Derive, Lemma, ProofError, Statement, Step, Steps
from theory.proof.mdp_terms import EpisodicKernel, Operation, Sort, Variable, require_sort, sort_of
from theory.proof.terms import PLACE, Element, ForAll, Sequence, text, unfold

EFFORT = 20.0  # the work for one question to z3 (see `Solver`); no answer by then is no proof
RULES: tuple[type[Step], ...] = (
    *language.ABOUT_NUMBERS,
    *language.ABOUT_SEQUENCES,
    *series.ABOUT_SERIES,
    *mdp_rules.ABOUT_MDPS,
)
_CONNECTIVES: Mapping[type, Callable[..., Formula]] = {
    sympy.And: conjunction,
    sympy.Or: z3.Or,
    sympy.Not: z3.Not,
    sympy.Equivalent: lambda first, *others: conjunction(*(first == other for other in others)),
}
_PLAIN_SYMBOLS = (Symbol("x", real=True).assumptions0, Symbol("x", integer=True).assumptions0)
_SEAL = object()


@dataclass(frozen=True)
class Theorem:
    """A checked lemma, the theorems that its proof cites, and every axiom beneath it."""

    lemma: Lemma
    uses: tuple["Theorem", ...]
    axioms: frozenset[str]
    seal: InitVar[object]

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise ProofError("only the checker makes theorems")


_checked: WeakKeyDictionary[Lemma, tuple[tuple[Theorem, ...], frozenset[str]]] = WeakKeyDictionary()


def check(lemma: Lemma, *, effort: float = EFFORT) -> Theorem:
    """Replays the proof, and those of the lemmas that it cites. Raises `ProofError` at a gap."""
    if (beneath := _checked.get(lemma)) is None:
        checker = Checker(effort)
        try:
            with Z3_LOCK:
                checker.prove(lemma)
        except ProofError as error:
            raise ProofError(f"{lemma.name}: {error}") from None
        uses = tuple(checker.uses.values())
        beneath = uses, frozenset(checker.axioms_used).union(*(use.axioms for use in uses))
        _checked[lemma] = beneath
    return Theorem(lemma, *beneath, _SEAL)


def check_contradiction(statement: Statement, steps: Steps) -> None:
    """Raises `ProofError` unless the steps show that no values meet the hypotheses."""
    checker = Checker(EFFORT)
    with Z3_LOCK:
        scope, _ = checker.open(statement)
        checker.run((*steps, Derive(sympy.false)), scope)


class Checker(Knowledge):
    """One proof, as far as it has been replayed."""

    def __init__(self, effort: float, before_turn: Callable[[], None] = lambda: None) -> None:
        super().__init__(effort, before_turn)
        self.uses: dict[Lemma, Theorem] = {}
        self.axioms_used: set[str] = set()
        # What the readers have worked out, each under a key that starts with its own kind.
        self.remembered: dict[tuple[object, ...], Any] = {}

    def prove(self, lemma: Lemma) -> None:
        statement = lemma.statement
        scope, waiting = self.open(statement)
        _check_example(lemma)
        inner = self.run(lemma.steps, scope)
        for hypothesis in waiting:
            self.assume(hypothesis, scope)
        if statement.exists is not None:
            if lemma.witness is None:
                raise ProofError(f"no witness is given for {statement.exists}")
            self.declare(statement.exists, scope)
            witness = self.argument(statement.exists, lemma.witness, inner)
            scope = {**scope, statement.exists: witness}
        self.show(statement.then, scope)

    def open(self, statement: Statement) -> tuple[Scope, list[Boolean]]:
        """Assumes each hypothesis that those before it show to be defined; returns the others."""
        scope: Scope = {}
        for variable in statement.variables:
            scope = self.declare(variable, scope)
        waiting = list(statement.given)
        for _ in statement.given:
            for hypothesis in list(waiting):
                with suppress(ProofError):
                    self.assume(hypothesis, scope)
                    waiting.remove(hypothesis)
        return scope, waiting

    def run(self, steps: Steps, scope: Scope) -> Scope:
        for step in steps:
            if type(step) not in RULES:
                raise ProofError(f"{step!r} is not a rule")
            scope = step.apply(self, scope) or scope
        return scope

    def rely_on(self, source: Axiom | Lemma) -> None:
        if isinstance(source, Lemma):
            self.cite(source)
        elif source in AXIOMS:
            self.axioms_used.add(source.name)
        else:
            raise ProofError(f"{source.name} is not one of the axioms")

    def cite(self, lemma: Lemma) -> None:
        self.uses[lemma] = check(lemma)

    def assume(self, fact: Boolean, scope: Scope) -> None:
        """Adds a hypothesis, or a rule's conclusion, once it is shown to be defined."""
        self.add(self.formula(fact, scope))

    def show(self, fact: Boolean, scope: Scope) -> None:
        """Adds a fact that is defined, and follows from the others by real arithmetic."""
        formula = self.formula(fact, scope)
        self.require(formula, "that {}", fact)
        self.add(formula)

    def declare(self, symbol: Symbol, scope: Scope) -> Scope:
        """The scope with a new variable, about which nothing is known."""
        if symbol.assumptions0 not in _PLAIN_SYMBOLS:
            raise ProofError(f"{symbol} must be declared as real or as integer, and nothing else")
        if symbol in scope:
            raise ProofError(f"{symbol} is already in use")
        if isinstance(symbol, Variable):
            return {**scope, symbol: self.atom(object(), sort=symbol.sort)}
        return {**scope, symbol: self.unknown("x", integer=bool(symbol.is_integer))}

    def formula(self, claim: Boolean, scope: Scope) -> Formula:
        if isinstance(claim, BooleanAtom | bool):
            return z3.BoolVal(bool(claim))
        if isinstance(claim, Relational):
            left, right = self.value(claim.lhs, scope), self.value(claim.rhs, scope)
            return self.compare(left, claim.rel_op, right)
        if isinstance(claim, sympy.Implies):
            premise = self.formula(claim.args[0], scope)
            with self.assuming(premise, keep=True):
                return z3.Implies(premise, self.formula(claim.args[1], scope))
        if isinstance(claim, ForAll):
            return self._for_all(*terms.opened(claim), scope)
        if type(claim) not in _CONNECTIVES:
            raise ProofError(f"the checker does not know the formula {text(claim)}")
        return _CONNECTIVES[type(claim)](*[self.formula(part, scope) for part in claim.args])

    def _for_all(self, index: Symbol, fact: Boolean, scope: Scope) -> Formula:
        """An unknown truth that depends on its fact, and so may differ from state to state. Only
        the steps `Instance` and `Generalize` look inside it."""
        with self.binding() as place, self.assuming():
            general = self.formula(fact, {**scope, index: place})
        # Holding the formula keeps z3 from giving its id to another.
        self.remembered[ForAll, general.get_id()] = general
        sort = Sort.PAIRS if knowledge.varies(general) else Sort.NUMBER
        return self.compare(self.atom(ForAll, place, general.get_id(), sort=sort), ">", 0)

    def read(self, term: Expr | int, scope: Scope) -> Expr:
        """The value of a term of any sort. A policy or a kernel is one atom."""
        match term:
            case Sequence():
                raise ProofError(f"the sequence {term} needs an index")
            case Symbol():
                if term not in scope:
                    raise ProofError(f"{text(term)} is not a variable here")
                return scope[term]
            case int() | sympy.Rational():
                return sympy.Rational(term)
            case sympy.Add() | sympy.Mul():
                return term.func(*[self.value(part, scope) for part in term.args])
            case terms.Abbreviation():
                return self.read(unfold(term), scope)
            case Operation():
                return mdp_rules.read_operation(self, term, scope)
            case Element(args=[sequence, index]):
                of = _sequence(sequence, scope)
                return self.atom(Element, of, self.whole(index, scope), sort=self.sort(of))
            case sympy.Pow() | sympy.exp():
                base, exponent = self.value(term.base, scope), self.value(term.exp, scope)
                return arithmetic.power(self, base, exponent, term)
            case sympy.Max() | sympy.Min():
                parts = [self.value(part, scope) for part in term.args]
                return reduce(partial(arithmetic.applied, self, type(term)), parts)
            case sympy.Derivative():
                return arithmetic.read_derivative(self, term, scope)
            case sympy.Sum():
                return series.read_sum(self, term, scope)
            case sympy.Limit():
                return self.convergent(arithmetic.limit_atom(self, term, scope), term)
        return arithmetic.read_function(self, term, scope)

    def value(self, term: Expr | int, scope: Scope, wanted: Sort = Sort.PAIRS) -> Expr:
        """The value of a term that has the sort `wanted`: by default, a number or a function."""
        try:
            value = self.read(term, scope)
            require_sort(term, self.sort(value), wanted)
        except InputError as error:
            raise ProofError(str(error)) from None
        return value

    def number(self, term: Expr | int, scope: Scope) -> Expr:
        return self.value(term, scope, Sort.NUMBER)

    def whole(self, term: Expr | int, scope: Scope) -> Expr:
        value = normal(self.value(term, scope))
        if not is_whole(value):
            raise ProofError(f"cannot show that {text(term)} is an integer")
        # An index may stand inside a mean, which would then average it too.
        if self.sort(value) is not Sort.NUMBER:
            raise ProofError(f"{text(term)} must be the same integer in every state")
        return value

    def argument(self, variable: Symbol, term: Expr | int, scope: Scope) -> Expr:
        """The value of a term that may take the variable's place."""
        if isinstance(variable, Sequence):
            sequence = _sequence(term, scope)
            if self.sort(sequence) is not sort_of(variable):
                raise ProofError(f"the terms of {text(term)} are not of the kind of {variable}'s")
            return sequence
        if isinstance(variable, EpisodicKernel) and not isinstance(term, EpisodicKernel):
            raise ProofError(f"{text(term)} is not episodic")
        value = self.value(term, scope, sort_of(variable))
        return self.whole(term, scope) if variable.is_integer else value


def _sequence(term: object, scope: Scope) -> Expr:
    if not (isinstance(term, Sequence) and term in scope):
        raise ProofError(f"{text(term)} is not a sequence here")
    return scope[term]


def _check_example(lemma: Lemma) -> None:
    example = {symbol: sympy.sympify(v, strict=True) for symbol, v in lemma.example.items()}
    if not is_proper(lemma.statement, example):
        raise ProofError("the example gives some variable no proper value")
    if not all_true(lemma.statement.given, example):
        raise ProofError("the example does not meet the hypotheses, which may be contradictory")


@dataclass(frozen=True)
class Failure:
    """The hypotheses hold at the point and the conclusion is false, unless `undefined` is set.

    Then each hypothesis is true or undefined there, and `undefined` says why a term has no value.
    """

    undefined: str | None = None


def failure_at(statement: Statement, point: Point) -> Failure | None:
    """None unless the statement certainly fails at the point, or is certainly undefined there.

    >>> x = Symbol("x", real=True)
    >>> statement = Statement(given=(x >= 0,), then=1 / x > 1)
    >>> [failure_at(statement, {x: sympy.Integer(value)}) for value in (2, 0, -1)]
    [Failure(undefined=None), Failure(undefined='division by zero'), None]
    """
    if statement.exists is not None:
        return None
    undefined = None
    for hypothesis in statement.given:
        try:
            if not truth(hypothesis, point):
                return None
        except Undefined as error:
            undefined = undefined or str(error)
    try:
        if undefined is None and truth(statement.then, point) is not False:
            return None
    except Undefined as error:
        undefined = str(error)
    return Failure(undefined) if is_proper(statement, point) else None


def is_proper(statement: Statement, point: Point) -> bool:
    """Whether the point gives each variable a value of its kind."""
    # Evaluation reads every table of an MDP, and finds `true` undefined if one is improper.
    proper = (variable in point and _is_value(variable, point) for variable in statement.variables)
    return all(proper) and all_true((sympy.true,), point)


def _is_value(variable: Symbol, point: Point) -> bool:
    value = point[variable]
    if value.free_symbols:
        return False
    if isinstance(variable, Sequence) and sort_of(variable) <= Sort.PAIRS:
        term = Element(variable, PLACE)
        has_terms = ForAll(PLACE, sympy.Eq(term, term, evaluate=False))
        return isinstance(value, terms.Listing) and all_true((has_terms,), {variable: value})
    if isinstance(variable, Variable):
        return True
    if variable.is_integer:
        return bool(value.is_Integer)
    try:
        return isinstance(value, Expr) and sign(value, {}) is not None
    except Undefined:
        return False
