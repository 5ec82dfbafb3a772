"""What is known at one place in a proof, and what follows from it by real arithmetic.

A *value* is a rational function of unknowns. An unknown stands for a variable, or is an *atom*,
which stands for a power, a logarithm, a sum or the like: equal arguments give the same atom.
A *fact* is a formula that compares values. A limit or a series is defined only where its *mark*
is known to be 1, and only a rule that shows convergence adds that fact.

z3's answers depend on the questions alone. Effort is counted in its own units of work, and each
proof has a z3 context to itself, because z3's choices depend on all that a context has seen.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import count
from typing import Any

import sympy
import z3
from sympy import Dummy, Expr, Symbol

from theory.errors import ProofError
from theory.proof.evaluate import COMPARISONS
from theory.proof.mdp_terms import Sort
from theory.proof.terms import text

Formula = Any  # a z3 formula over real unknowns
Scope = Mapping[Symbol, Expr]  # each variable's value
Facts = dict[int, tuple[Formula, frozenset[str]]]  # by its id: each fact, and the atoms in it

# Formulas are built in z3's shared context, which serves one thread at a time.
Z3_LOCK = threading.RLock()
# The garbage collector may free a formula on any thread.
z3.Z3_enable_concurrent_dec_ref(z3.main_ctx().ref())

WORK_PER_SECOND = 2_000_000  # somewhat less than z3 does in a CPU second
_FIRST_TURN = 0.06
_MAX_WORK = 2**32 - 1
_OVERRUN = 4
_ATOM = "@"  # marks the name of an atom
_VARYING = "~"  # marks the name of an atom that depends on the state or the action
_QUICK_EFFORT = 1.0
_MARK = "converges"


class Knowledge:
    """`effort` and `before_turn` go to the `Solver`. A question left open is a fact not shown."""

    def __init__(self, effort: float, before_turn: Callable[[], None]) -> None:
        self.effort, self.solver = effort, Solver(before_turn)
        self.facts: Facts = {}
        self.atoms: dict[tuple[object, ...], Dummy] = {}
        self._sorts: dict[Expr, Sort] = {}
        self._numbers = count(1)
        self._indices: list[Dummy] = []
        self._depth = 0  # how many of `_indices` are bound
        # Under an assumption about one state or action: the facts from before it.
        self._universal: Facts | None = None
        # These two go by the ids of formulas, and hold them so that their ids stay theirs.
        self._shown: dict[int, Formula] = {}
        self._answers: dict[tuple[int, ...], tuple[bool, list[Formula]]] = {}

    def unknown(self, name: str, *, integer: bool = False) -> Dummy:
        """One that is new to this proof. SymPy's own numbering is random, and would sway z3."""
        number = next(self._numbers)
        kind = {"integer" if integer else "real": True}
        return Dummy(f"{name}{number}", dummy_index=number, **kind)

    def atom(self, *key: object, sort: Sort, integer: bool = False) -> Dummy:
        """The atom for a function and its arguments."""
        if key not in self.atoms:
            name = _ATOM if sort is Sort.NUMBER else _VARYING + _ATOM
            self.atoms[key] = self.unknown(name, integer=integer)
            self._sorts[self.atoms[key]] = sort
        return self.atoms[key]

    def sort(self, value: Expr) -> Sort:
        """What a value depends on. One that is no number or function is a single atom."""
        if value not in self._sorts:
            self._sorts[value] = max(map(self.sort, value.args), default=Sort.NUMBER)
        return self._sorts[value]

    @contextmanager
    def binding(self) -> Iterator[Dummy]:
        """A bound index's value. Each depth of nesting has one, so equal terms get one atom."""
        if self._depth == len(self._indices):
            self._indices.append(self.unknown("index", integer=True))
        self._depth += 1
        try:
            yield self._indices[self._depth - 1]
        finally:
            self._depth -= 1

    def compare(self, left: Expr, relation: str, right: Expr | int) -> Formula:
        """Compares two values. Their denominators were shown to be non-zero when they were read."""
        numerator, factors, gap = _difference(left, right)
        if gap is not None:
            self.add(gap)
        if relation in ("==", "!=") or not factors:
            return _against_zero(numerator, relation)
        signed = polynomial(numerator)
        for factor in factors:
            if not self.plainly_shows(_against_zero(factor, ">")):
                negative = self.plainly_shows(_against_zero(factor, "<"))
                signed = -signed if negative else signed * polynomial(factor)
        return COMPARISONS[relation](signed, 0)

    def between(self, start: Expr, low: str, value: Expr, high: str, end: Expr) -> Formula:
        return conjunction(self.compare(start, low, value), self.compare(value, high, end))

    def bounded(self, value: Expr, bound: Expr) -> Formula:
        return conjunction(self.compare(value, "<=", bound), self.compare(value, ">=", -bound))

    def converges(self, atom: Expr) -> Formula:
        return self.compare(self.atom(_MARK, atom, sort=Sort.NUMBER), "==", 1)

    def convergence(self) -> list[Formula]:
        """That each series and limit converges of which this is known."""
        marks = [self.converges(key[1]) for key in list(self.atoms) if key[0] == _MARK]
        return [mark for mark in marks if self.plainly_shows(mark)]

    def convergent(self, atom: Expr, term: Expr) -> Expr:
        """The atom of a series or a limit, if that is known to converge."""
        if (_MARK, atom) not in self.atoms or not self.shows(self.converges(atom)):
            above = isinstance(term, sympy.Limit) and term.args[3].name == "+"
            side = ' from above (for the limit from below, write dir="-")' if above else ""
            raise ProofError(f"cannot show that {text(term)} converges{side}")
        return atom

    def add(self, *facts: Formula) -> None:
        for fact in facts:
            if (identity := fact.get_id()) not in self.facts:
                self.facts[identity] = (fact, _atoms_in(fact))

    @contextmanager
    def assuming(self, assumption: Formula | None = None, *, keep: bool = False) -> Iterator[None]:
        """What is added inside is forgotten afterwards, or kept as following from `assumption`."""
        assumption = z3.BoolVal(True) if assumption is None else assumption
        facts, shown, universal = dict(self.facts), dict(self._shown), self._universal
        if universal is None and varies(assumption):
            self._universal = facts
        self.add(assumption)
        inherited = len(self.facts)
        try:
            yield
            added = [fact for fact, _ in list(self.facts.values())[inherited:]]
        finally:
            self.facts, self._shown, self._universal = facts, shown, universal
        if keep and added:
            self.add(z3.Implies(assumption, conjunction(*added)))

    @contextmanager
    def everywhere(self) -> Iterator[None]:
        """Inside, only those facts are known that hold in every state and for every action."""
        if self._universal is None:
            yield
            return
        facts, shown, universal = self.facts, self._shown, self._universal
        self.facts, self._shown, self._universal = dict(universal), {}, None
        try:
            yield
            facts |= self.facts
        finally:
            self.facts, self._shown, self._universal = facts, shown, universal

    def plainly_shows(self, goal: Formula) -> bool:
        """Whether `goal` follows from the facts that mention no atom but its own."""
        if goal.get_id() not in self._shown and goal.get_id() not in self.facts:
            atoms = _atoms_in(goal)
            near = {key: fact for key, (fact, named) in self.facts.items() if named <= atoms}
            if (question := (*near, goal.get_id())) not in self._answers:
                effort = min(_QUICK_EFFORT, self.effort)
                answer, _ = self.solver.solve([*near.values(), z3.Not(goal)], effort)
                self._answers[question] = answer == z3.unsat, [*near.values(), goal]
            if not self._answers[question][0]:
                return False
            self._shown[goal.get_id()] = goal
        return True

    def shows(self, goal: Formula) -> bool:
        if self.plainly_shows(goal):
            return True
        facts = [fact for fact, _ in self.facts.values()]
        return bool(self.solver.solve([*facts, z3.Not(goal)], self.effort)[0] == z3.unsat)

    def require(self, goal: Formula, what: str, *terms: object) -> None:
        """`terms` fill the braces in `what`. Printing them is slow, so it waits for a failure."""
        if not self.shows(goal):
            raise ProofError(f"cannot show {what.format(*map(text, terms))}")


@lru_cache(maxsize=20_000)
def normal(value: Expr) -> Expr:
    """One fraction in lowest terms. A sum of monomials is that already, and `cancel` is slow."""
    factors = (x for term in sympy.Add.make_args(value) for x in sympy.Mul.make_args(term))
    bases = (x.base if x.is_Pow and x.exp.is_Integer and x.exp > 0 else x for x in factors)
    return value if all(x.is_Rational or x.is_Dummy for x in bases) else sympy.cancel(value)


def is_whole(value: Expr) -> bool:
    """Whether a value is a polynomial in integer unknowns with integer coefficients."""
    if value.is_Add or value.is_Mul:
        return all(is_whole(part) for part in value.args)
    if value.is_Pow:
        return bool(value.exp > 0) and is_whole(value.base)
    return bool(value.is_Integer or (value.is_Dummy and value.is_integer))


def varies(formula: Formula) -> bool:
    """Whether it mentions an atom that depends on the state or the action."""
    return any(name.startswith(_VARYING) for name in _atoms_in(formula))


def _atoms_in(formula: Formula) -> frozenset[str]:
    return _names(_Held(formula.get_id(), formula))


@dataclass(frozen=True)
class _Held:
    """A formula as a key. Holding it keeps z3 from giving its id to another."""

    identity: int
    formula: Formula = field(compare=False)


# The same values and formulas recur throughout a proof, and z3 builds and prints them slowly.
@lru_cache(maxsize=20_000)
def _names(held: _Held) -> frozenset[str]:
    return frozenset(re.findall(rf"{_VARYING}?{_ATOM}\d+", held.formula.sexpr()))


@lru_cache(maxsize=20_000)
def _difference(left: Expr, right: Expr | int) -> tuple[Expr, tuple[Expr, ...], Formula | None]:
    """Its numerator, its denominator's factors of unknown sign, and the gaps if it is whole."""
    difference = left - right
    numerator, denominator = difference.as_numer_denom()
    factors = tuple(f for f in sympy.Mul.make_args(denominator) if not (f.is_Rational and f > 0))
    if not is_whole(difference) or difference.is_Integer:
        return numerator, factors, None
    whole = polynomial(numerator)
    return numerator, factors, z3.Or(whole <= -1, whole == 0, whole >= 1)


@lru_cache(maxsize=20_000)
def _against_zero(term: Expr, relation: str) -> Formula:
    return COMPARISONS[relation](polynomial(term), 0)


@lru_cache(maxsize=20_000)
def polynomial(term: sympy.Expr) -> Any:
    """A SymPy polynomial over dummy symbols, as a z3 term. z3 never sees a division."""
    if term.is_Rational:
        return z3.RealVal(text(term))
    if term.is_Dummy:
        return z3.Real(f"{term.name}{term.dummy_index}")
    if term.is_Add:
        return z3.Sum([polynomial(part) for part in term.args])
    if term.is_Mul:
        return z3.Product([polynomial(part) for part in term.args])
    if term.is_Pow and term.exp.is_Integer and term.exp > 0:
        return z3.Product([polynomial(term.base)] * int(term.exp))
    raise TypeError(f"not a polynomial: {term}")


def conjunction(*parts: Formula) -> Formula:
    """What `z3.And` makes, without its slow casts. z3 still checks the sorts."""
    array = (z3.Ast * len(parts))(*(part.as_ast() for part in parts))
    return z3.BoolRef(z3.Z3_mk_and(z3.main_ctx().ref(), len(parts), array))


class Solver:
    """z3, for one proof. It calls `before_turn` often, and a search may end it by raising there."""

    def __init__(self, before_turn: Callable[[], None]) -> None:
        self._before_turn = before_turn
        # By the id of a formula, which is held so that z3 does not give its id to another.
        self._simplified: dict[int, tuple[Formula, Formula]] = {}

    @cached_property
    def _context(self) -> Any:
        context = z3.Context()
        z3.Z3_enable_concurrent_dec_ref(context.ref())
        return context

    @cached_property
    def _strategies(self) -> tuple[Any, ...]:
        nlsat = z3.Tactic("qfnra-nlsat", self._context)
        smt = z3.Then("simplify", "propagate-values", "solve-eqs", "smt", ctx=self._context)
        return nlsat, smt, *(z3.With(nlsat, shuffle_vars=True, seed=seed) for seed in (1, 2))

    def simplified(self, formula: Formula) -> Formula:
        if formula.get_id() not in self._simplified:
            simple = z3.simplify(formula.translate(self._context)).translate(formula.ctx)
            self._simplified[formula.get_id()] = simple, formula
        return self._simplified[formula.get_id()][0]

    def solve(self, formulas: list[Formula], effort: float) -> tuple[Any, Any]:
        """z3's answer and its solver, after at most `effort` times `WORK_PER_SECOND`.

        No strategy is always fast, so they take lengthening turns.
        """
        question = conjunction(*formulas).translate(self._context)
        turn = _FIRST_TURN
        while True:
            for strategy in self._strategies:
                self._before_turn()
                solver = strategy.solver()
                solver.set(rlimit=min(round(turn * WORK_PER_SECOND), _MAX_WORK), ctrl_c=False)
                solver.add(question)
                with _interrupted(solver, after=_OVERRUN * turn):
                    answer = solver.check()
                effort -= turn
                if answer != z3.unknown or effort <= 0:
                    return answer, solver
            turn *= 3


@contextmanager
def _interrupted(solver: Any, *, after: float) -> Iterator[None]:
    """A limit in CPU seconds as well: on huge numbers, one unit of z3's work can take very long."""
    clock = time.process_time
    if hasattr(time, "pthread_getcpuclockid"):
        clock = partial(time.clock_gettime, time.pthread_getcpuclockid(threading.get_ident()))
    end, done = clock() + after, threading.Event()

    def watch() -> None:
        while not done.wait(max(end - clock(), 0.01)):
            if clock() >= end:
                solver.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
