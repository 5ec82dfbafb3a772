"""The trusted checker: `check` replays a proof, and nothing else makes a `Theorem`.

It searches for nothing. `RULES` has the function for each kind of step, and `READERS` the one that
reads each kind of term as a value (see `knowledge`) and proves that it is defined.

Terms are never substituted into, because SymPy would simplify the result. They are read in a
*scope*, which gives each variable its value.
"""

from collections.abc import Callable, Mapping
from dataclasses import InitVar, dataclass
from typing import Any
from weakref import WeakKeyDictionary

import sympy
import z3
from sympy import Expr, Symbol
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory.proof import arithmetic, language, limits, means, rules, sequences, series
from theory.proof.abbreviations import Abbreviation, unfold
from theory.proof.evaluate import all_true
from theory.proof.knowledge import Knowledge, Scope, is_whole, normal
from theory.proof.language import Derive, Lemma, ProofError, Statement, Steps
from theory.proof.mdp_terms import (
    EpisodicKernel,
    Operation,
    Sort,
    SortError,
    Variable,
    require_sort,
    sort_of,
)
from theory.proof.points import is_proper
from theory.proof.reals import Z3_LOCK, Formula, conjunction, disjunction, implication
from theory.proof.sequence_terms import Element, ForAll, Sequence
from theory.proof.text import text

EFFORT = 20.0  # the work for one question to z3 (see `Solver`); no answer by then is no proof

# A rule adds its conclusion to what is known. It returns a scope only if it names a new variable.
RULES: Mapping[type, Callable[["Checker", Any, Scope], Scope | None]] = {
    language.Derive: rules.derive,
    language.Evaluate: rules.evaluate,
    language.Use: rules.use,
    language.Suppose: rules.suppose,
    language.Induction: rules.induction,
    language.Increasing: rules.increasing,
    language.Root: rules.root,
    language.Unfold: rules.unfold,
    language.Instance: sequences.instance,
    language.Generalize: sequences.generalize,
    language.Substitute: sequences.substitute,
    language.Telescope: series.telescope,
    language.Dominate: series.dominate,
    language.Split: series.split,
    language.Termwise: series.termwise,
    language.Squeeze: limits.squeeze,
    language.Bellman: means.conclude,
    language.Average: means.average,
    language.Extremum: means.conclude,
    language.Coupling: means.conclude,
    language.Define: means.conclude,
    language.Mixing: means.conclude,
    language.Jensen: means.conclude,
}

# A term is read by the entry of its nearest class.
READERS: Mapping[type, Callable[["Checker", Any, Scope], Expr]] = {
    int: lambda checker, number, scope: sympy.Integer(number),
    sympy.Rational: lambda checker, number, scope: number,
    Symbol: arithmetic.read_variable,
    Abbreviation: lambda checker, term, scope: checker.read(unfold(term), scope),
    sympy.Add: arithmetic.read_sum_or_product,
    sympy.Mul: arithmetic.read_sum_or_product,
    sympy.Pow: arithmetic.read_power,
    sympy.exp: arithmetic.read_exponential,
    sympy.Max: arithmetic.read_extreme,
    sympy.Min: arithmetic.read_extreme,
    sympy.Derivative: arithmetic.read_derivative,
    sympy.Sum: series.read_sum,
    sympy.Limit: limits.read_limit,
    Sequence: sequences.refuse_sequence,
    Element: sequences.read_element,
    Operation: means.read_operation,
    object: arithmetic.read_function,
}

_CONNECTIVES: Mapping[type, Callable[..., Formula]] = {
    sympy.And: conjunction,
    sympy.Or: disjunction,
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
        # What the readers have worked out, each under a key that starts with its own function.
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
            waiting = [hypothesis for hypothesis in waiting if not self._admit(hypothesis, scope)]
        return scope, waiting

    def _admit(self, hypothesis: Boolean, scope: Scope) -> bool:
        try:
            self.assume(hypothesis, scope)
        except ProofError:
            return False
        return True

    def run(self, steps: Steps, scope: Scope) -> Scope:
        for step in steps:
            if type(step) not in RULES:
                raise ProofError(f"{step!r} is not a rule")
            scope = RULES[type(step)](self, step, scope) or scope
        return scope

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
                return implication(premise, self.formula(claim.args[1], scope))
        if isinstance(claim, ForAll):
            return sequences.read_for_all(self, claim, scope)
        if type(claim) not in _CONNECTIVES:
            raise ProofError(f"the checker does not know the formula {text(claim)}")
        return _CONNECTIVES[type(claim)](*[self.formula(part, scope) for part in claim.args])

    def read(self, term: Expr | int, scope: Scope) -> Expr:
        """The value of a term of any sort. A policy or a kernel is one atom."""
        nearest = next(kind for kind in type(term).__mro__ if kind in READERS)
        return READERS[nearest](self, term, scope)

    def value(self, term: Expr | int, scope: Scope, wanted: Sort = Sort.PAIRS) -> Expr:
        """The value of a term that has the sort `wanted`: by default, a number or a function."""
        try:
            value = self.read(term, scope)
            require_sort(term, self.sort(value), wanted)
        except SortError as error:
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
            sequence = sequences.sequence(term, scope)
            if self.sort(sequence) is not sort_of(variable):
                raise ProofError(f"the terms of {text(term)} are not of the kind of {variable}'s")
            return sequence
        if isinstance(variable, EpisodicKernel) and not isinstance(term, EpisodicKernel):
            raise ProofError(f"{text(term)} is not episodic")
        value = self.value(term, scope, sort_of(variable))
        return self.whole(term, scope) if variable.is_integer else value


def _check_example(lemma: Lemma) -> None:
    example = {symbol: sympy.sympify(v, strict=True) for symbol, v in lemma.example.items()}
    if not is_proper(lemma.statement, example):
        raise ProofError("the example gives some variable no proper value")
    if not all_true(lemma.statement.given, example):
        raise ProofError("the example does not meet the hypotheses, which may be contradictory")
