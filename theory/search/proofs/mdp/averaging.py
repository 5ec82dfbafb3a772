"""Proves one goal by the rules about MDPs, looking at more places and further ahead each time.

z3 finds a few rows that contradict the goal's denial, and only those go to the checker.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import sympy
import z3
from flint import fmpq
from sympy import Expr, Min
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean, BooleanAtom

from theory.proof import mdp_terms as terms
from theory.proof.knowledge import WORK_PER_SECOND
from theory.proof.language import Steps
from theory.proof.terms import Element, unfold
from theory.search.proofs import citing
from theory.search.proofs.close import by_any_lemma
from theory.search.proofs.mdp import forms as linear
from theory.search.proofs.mdp.forms import Form, Forms, Product
from theory.search.proofs.mdp.problem import PIECEWISE, Known, Problem
from theory.search.proofs.mdp.rows import Row, Rows, backups, differences
from theory.search.proofs.mdp.summaries import in_order, summed_up
from theory.search.proofs.position import Position, first_of
from theory.search.proofs.terms import special_terms, used

_EFFORT = 3.0
_ROUNDS = 8
_SHORT = 20  # z3 takes so many steps at once in its stride.

# The functions to guess, beside the statement's own, and how many steps to look ahead.
Level = tuple[Callable[[Problem], Iterable[Expr]], int]
LEVELS: tuple[Level, ...] = (
    (lambda _: (), 1),
    (differences, 1),
    (backups, 1),
    (lambda _: (), 2),
    (lambda _: (), 3),
)
_WORK = 8 * WORK_PER_SECOND
_FEW = 100  # So few rows are dropped one by one, the least wanted first.
_RELATIONS = {"==": "=", "!=": "distinct", ">": "<", ">=": "<="}


def by_rules(position: Position, goal: Boolean, levels: int | None) -> Steps | None:
    """Averaging at so many levels, or at all, with the help of the lemmas that may be cited."""
    cited = [Known(used(step), (step,)) for step in citing.cited(position, goal)]
    classics = [Known(used(step), (step,)) for step in citing.classics(position, goal)]
    quick, rest = LEVELS[:levels][:2], LEVELS[2:levels]
    ways: list[tuple[Sequence[Known], Sequence[Level]]] = [(cited, LEVELS[:2])] if cited else []
    if classics and goal.has(Element):  # One step of an algorithm is plainest by its lemma.
        ways += [(classics, quick[:1])]
    ways += [((), quick), (classics, quick), ((), rest)] if classics else [((), LEVELS[:levels])]
    ways += [(cited, rest)] if cited else []
    tactics = (partial(by_averaging, cited=known, levels=tried) for known, tried in ways if tried)
    return first_of(position, goal, *tactics)


def by_averaging(
    position: Position, goal: Boolean, cited: Sequence[Known] = (), levels: Sequence[Level] = LEVELS
) -> Steps | None:
    """Rows that suffice at typical scalars usually do at all. If not, z3 says where to go on."""
    checker = position.checker
    with position.supposing():
        problem = Problem(position, goal, cited)
        fixed = linear.coefficients(problem)
        typical = linear.typical_values(problem, fixed)
    chosen: list[Row] = []
    values, before = typical, None
    for _ in range(_ROUNDS):
        with position.supposing():
            core = _core(Forms(problem, values), levels)
            if core is None:
                return None
            chosen += core
            plain = in_order(chosen)
            long = len(plain) > _SHORT and plain != before
            brief = summed_up(problem, chosen, typical) if long else plain
        for steps in [brief] if plain == brief else [brief, plain]:
            with position.supposing():
                if not position.take(*steps):
                    continue
                denial = z3.Not(checker.formula(goal, position.scope))
                answer, solver = checker.solver.solve([*checker.known(), denial], _EFFORT)
                if answer == z3.unsat:
                    return steps
                has_lemmas = special_terms(*map(unfold, (goal, *position.assumed)))
                if has_lemmas and (rest := by_any_lemma(position, goal)) is not None:
                    return steps + rest
            if answer == z3.sat:
                values, before = linear.values_in(solver.model(), fixed), plain
                break
        else:
            return None
    return None


def _core(forms: Forms, levels: Sequence[Level]) -> list[Row] | None:
    tried = set()
    for guesses, depth in levels:
        functions = tuple(dict.fromkeys(guesses(forms.problem)))
        if (level := (frozenset(functions), depth)) in tried:
            continue
        tried.add(level)
        rows = Rows(forms, functions, depth).rows
        if (core := contradiction(forms, rows)) is not None:
            return core
    return None


def _number(number: fmpq) -> str:
    size = f"{abs(number.p)}.0" if number.q == 1 else f"(/ {abs(number.p)}.0 {number.q}.0)"
    return size if number >= 0 else f"(- {size})"


class _Text:
    """Forms in SMT-LIB, which z3 reads far faster than Python can build them."""

    def __init__(self, forms: Forms) -> None:
        self.forms, self.problem = forms, forms.problem
        self.names: dict[Product, str] = {(): "1.0"}

    def form(self, form: Form) -> str:
        names = self.names
        parts = (
            f"(* {_number(c)} {names.setdefault(x, f'x{len(names)}')})" for x, c in form.items()
        )
        return f"(+ 0.0 {' '.join(parts)})"

    def value(self, value: Expr) -> str:
        return self.form(self.forms.of(value))

    def relation(self, relation: str, form: Form) -> str:
        return f"({_RELATIONS.get(relation, relation)} {self.form(form)} 0.0)"

    def row(self, row: Row) -> str:
        return f"(or {' '.join(self.relation(row.relation, form) for form in row.forms)})"

    def formula(self, formula: Boolean) -> str:
        if isinstance(formula, BooleanAtom):
            return str(bool(formula)).lower()
        if isinstance(formula, Relational):
            return self.relation(formula.rel_op, self.forms.of(self.problem.gaps[formula]))
        name = "=" if isinstance(formula, sympy.Equivalent) else type(formula).__name__.lower()
        return f"({name} {' '.join(map(self.formula, formula.args))})"

    def background(self) -> list[str]:
        """What the checker knows with no step, and the goal's denial."""
        problem = self.problem
        known = [self.formula(fact.formula) for fact in problem.known if not fact.needs]
        known.append(f"(not {self.formula(problem.goal)})")
        for atom in problem.of_kind(*PIECEWISE):
            first, second = map(self.value, problem.pieces(atom))
            order = "<=" if problem.atoms[atom][0] is Min else ">="
            known.append(
                f"(= {self.value(atom)} (ite ({order} {first} {second}) {first} {second}))"
            )
        for ended in problem.of_kind(terms.Terminal):
            flag, atom = self.value(ended), self.forms.atom(ended)
            known.append(f"(or (= {flag} 0.0) (= {flag} 1.0))")
            for product in [product for product in self.names if atom in product]:
                rest = self.form({tuple(x for x in product if x is not atom): fmpq(1)})
                known.append(f"(= {self.names[product]} (ite (= {flag} 1.0) {rest} 0.0))")
        return known


def contradiction(forms: Forms, rows: Sequence[Row]) -> list[Row] | None:
    """Rows that prove the goal at these scalars, none of which can be left out."""
    text, checker = _Text(forms), forms.problem.position.checker
    budget, context = checker.budget, checker.linear_context
    background = "".join(f"(assert {fact})" for fact in text.background())
    lines = {row: text.row(row) for row in rows}
    unknowns = "".join(f"(declare-const {x} Real)" for x in list(text.names.values())[1:])

    def switched(offered: Sequence[Row]) -> tuple[z3.Solver, dict[Row, z3.BoolRef]]:
        guarded = (
            f"(declare-const on{i} Bool)(assert (=> on{i} {lines[row]}))"
            for i, row in enumerate(offered)
        )
        solver, truth = z3.SimpleSolver(ctx=context), z3.BoolSort(context)
        solver.set(rlimit=_WORK, ctrl_c=False)
        solver.from_string(unknowns + background + "".join(guarded))
        # What `z3.Bool` makes, with one sort for all.
        names = (z3.to_symbol(f"on{i}", context) for i in range(len(offered)))
        made = (z3.BoolRef(z3.Z3_mk_const(context.ref(), x, truth.ast), context) for x in names)
        return solver, dict(zip(offered, made, strict=True))

    def core_of(offered: Sequence[Row]) -> list[Row] | None:
        budget.step()
        array = (z3.Ast * len(offered))(*(switches[row].as_ast() for row in offered))
        answer = z3.Z3_solver_check_assumptions(context.ref(), solver.solver, len(offered), array)
        if answer != z3.Z3_L_FALSE:
            return None
        used = {switch.get_id() for switch in solver.unsat_core()}
        return [row for row in offered if switches[row].get_id() in used]

    solver, switches = switched(rows)
    # A proof that needs no extremum is the plainest.
    core = core_of([row for row in rows if row.place is None])
    if core is None and (core := core_of(rows)) is None:
        return None
    # Among the rows about the same unknowns there is often a shorter way.
    near = {product for row in core for form in row.forms for product in form}
    core = [row for row in rows if all(near.issuperset(form) for form in row.forms)]
    core.sort(key=lambda row: (bool(row.path) and row.place is None, row.guessed, len(row.path)))
    solver, switches = switched(core)
    for row in core[::-1]:
        if row in core:
            others = [other for other in core if other is not row]
            if (smaller := core_of(others)) is not None:
                core = smaller if len(core) > _FEW else others
    return core
