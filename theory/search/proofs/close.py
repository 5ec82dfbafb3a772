"""Closes a goal with small steps: it adds whichever one z3's latest countermodel violates."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import z3
from sympy.logic.boolalg import Boolean

from theory.proof.knowledge import Formula
from theory.proof.language import ProofError, Step, Steps
from theory.search.proofs.instances import BOUNDS, GAPS, IDENTITIES, LOGS, Group, Sight
from theory.search.proofs.position import Position, value_in

Candidate = tuple[Step, list[Formula]]  # a step, and the facts that it adds

_EFFORT = 0.25
_MAX_STALLS = 3


def close(position: Position, goal: Boolean, groups: Iterable[Group]) -> Steps | None:
    """The fewest steps found after which real arithmetic shows the goal."""
    checker = position.checker
    with position.supposing():
        try:
            denial = z3.Not(checker.formula(goal, position.scope))
        except ProofError:
            return None
        known = [*checker.known(), denial]
        answer, solver = checker.solver.solve(known, 4 * _EFFORT)
        if answer == z3.unsat:
            return ()
        model, sight = solver.model() if answer == z3.sat else None, Sight(position, goal)
        for group in groups:
            steps = (step for family in group for step in family(sight))
            if (found := _refined(position, known, model, steps)) is not None:
                return found
    return None


by_identities = partial(close, groups=[IDENTITIES])
by_bounds = partial(close, groups=[BOUNDS])
by_logarithms = partial(close, groups=[LOGS, GAPS])
by_any_lemma = partial(close, groups=[BOUNDS, LOGS, GAPS])


def _added(position: Position, step: Step) -> list[Formula]:
    inherited = len(position.checker.facts)
    with position.supposing():
        return position.checker.known()[inherited:] if position.take(step) else []


def _refined(
    position: Position, known: list[Formula], model: Any, steps: Iterable[Step]
) -> Steps | None:
    def solve(candidates: list[Candidate]) -> tuple[Any, Any]:
        added = (fact for _, facts in candidates for fact in facts)
        return position.checker.solver.solve([*known, *added], _EFFORT)

    def is_violated(candidate: Candidate) -> bool:
        return model is None or not z3.is_true(value_in(model, z3.And(candidate[1])))

    chosen: list[Candidate] = []
    unused: list[Candidate] = []
    stalls = 0
    for step in steps:
        if not (facts := _added(position, step)):
            continue
        unused.append((step, facts))
        candidate = next(filter(is_violated, unused[-1:]), None)
        while candidate is not None:
            unused = [other for other in unused if other is not candidate]
            answer, solver = solve([*chosen, candidate])
            if answer == z3.unsat:
                for dropped in chosen:
                    others = [other for other in chosen if other is not dropped]
                    chosen = others if solve([*others, candidate])[0] == z3.unsat else chosen
                return tuple(step for step, _ in (*chosen, candidate))
            if answer == z3.sat:
                chosen, model = [*chosen, candidate], solver.model()
            elif (stalls := stalls + 1) == _MAX_STALLS:
                return None
            candidate = next(filter(is_violated, unused), None)
    return None
