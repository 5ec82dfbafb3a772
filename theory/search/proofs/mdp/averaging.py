"""Proves one goal by the rules about MDPs, looking at more places and further ahead each time."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import z3
from sympy import Expr
from sympy.logic.boolalg import Boolean

from theory.proof.language import Steps
from theory.proof.terms import Element, unfold
from theory.search.proofs import citing
from theory.search.proofs.close import by_any_lemma
from theory.search.proofs.mdp import extremes, scalars
from theory.search.proofs.mdp.core import contradiction, in_order
from theory.search.proofs.mdp.forms import Forms
from theory.search.proofs.mdp.problem import Known, Problem
from theory.search.proofs.mdp.rows import Row, Rows
from theory.search.proofs.mdp.summaries import summed_up
from theory.search.proofs.position import Position, first_of
from theory.search.proofs.terms import special_terms, used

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
    (lambda _: (), 3),
)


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
        fixed = scalars.coefficients(problem)
        typical = scalars.typical_values(problem, fixed)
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
                values, before = scalars.values_in(solver.model(), fixed), plain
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
