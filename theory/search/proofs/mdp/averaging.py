"""Proves one goal by the rules about MDPs, looking at more places and further ahead each time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import sympy
import z3
from sympy import Expr
from sympy.logic.boolalg import Boolean

from theory.proof.language import Steps
from theory.proof.mdp_terms import about_mdps
from theory.proof.terms import unfold
from theory.search.proofs.close import close
from theory.search.proofs.instances import ADVANCED, EVERYDAY, special_terms
from theory.search.proofs.mdp import extremes, scalars
from theory.search.proofs.mdp.core import contradiction, in_order
from theory.search.proofs.mdp.forms import Forms
from theory.search.proofs.mdp.problem import Known, Problem
from theory.search.proofs.mdp.rows import Row, Rows
from theory.search.proofs.mdp.summaries import summed_up
from theory.search.proofs.position import Position

_EFFORT = 3.0
_ROUNDS = 8
_SHORT = 20  # z3 takes so many steps at once in its stride.

# The functions to guess, beside the statement's own, and how many steps to look ahead.
Level = tuple[Callable[[Problem], Iterable[Expr]], int]
LEVELS: tuple[Level, ...] = (
    (lambda _: (), 1),
    (extremes.differences, 1),
    (extremes.backups, 1),
    (lambda _: (), 2),
    (extremes.all_pairs, 1),
    (extremes.triples, 1),
    (extremes.backups, 2),
    (lambda _: (), 3),
)


def scalar_position(position: Position) -> Position:
    """The position as the tactics for numbers need it."""
    lemmas = tuple(x for x in position.lemmas if not about_mdps(x.statement.then))
    return replace(position, assumed=tuple(map(unfold, position.assumed)), lemmas=lemmas)


def by_averaging(
    position: Position, goal: Boolean, cited: Sequence[Known] = (), levels: Sequence[Level] = LEVELS
) -> Steps | None:
    """Rows that suffice at typical scalars usually do at all. If not, z3 says where to go on."""
    checker, context = position.checker, z3.Context()
    with position.supposing():
        problem = Problem(position, goal, cited)
        fixed = scalars.coefficients(problem)
        typical = scalars.typical_values(problem, fixed)
    chosen: list[Row] = []
    values, before = typical, None
    for _ in range(_ROUNDS):
        with position.supposing():
            core = _core(Forms(problem, values), levels, context)
            if core is None:
                return None
            chosen += core
            plain = in_order(chosen)
            long = len(plain) > _SHORT and plain != before
            brief = summed_up(problem, chosen, typical) if long else plain
        for steps in [brief] if plain == brief else [brief, plain]:
            with position.supposing():
                if not position.take(steps):
                    continue
                denial = z3.Not(checker.formula(goal, position.scope))
                known = [fact for fact, _ in checker.facts.values()]
                answer, solver = checker.solver.solve([*known, denial], _EFFORT)
                if answer == z3.unsat:
                    return steps
                if (rest := _by_scalar_lemmas(position, goal)) is not None:
                    return steps + rest
            if answer == z3.sat:
                values, before = scalars.values_in(solver.model(), fixed), plain
                break
        else:
            return None
    return None


def _core(forms: Forms, levels: Sequence[Level], context: z3.Context) -> list[Row] | None:
    tried = set()
    for guesses, depth in levels:
        functions = tuple(dict.fromkeys(guesses(forms.problem)))
        if (level := (frozenset(functions), depth)) in tried:
            continue
        tried.add(level)
        rows = Rows(forms, functions, depth).rows
        if (core := contradiction(forms, rows, context)) is not None:
            return core
    return None


def _by_scalar_lemmas(position: Position, goal: Boolean) -> Steps | None:
    position, goal = scalar_position(position), unfold(goal)
    if not position.lemmas and not special_terms(sympy.Tuple(goal, *position.assumed)):
        return None
    return close(position, goal, EVERYDAY + ADVANCED)
