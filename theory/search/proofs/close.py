"""Closes a goal with lemma instances: it adds whichever one z3's latest countermodel violates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import z3
from sympy.logic.boolalg import Boolean

from theory.proof.knowledge import Formula
from theory.proof.language import ProofError, Step, Steps
from theory.search.proofs.instances import Family, Terms
from theory.search.proofs.position import Position, value_in

_EFFORT = 0.25
_MAX_STALLS = 3


@dataclass(frozen=True, eq=False)
class _Candidate:
    step: Step
    facts: list[Formula]


def close(position: Position, goal: Boolean, groups: Sequence[Sequence[Family]]) -> Steps | None:
    """The fewest steps found after which real arithmetic shows the goal."""
    with position.supposing():
        try:
            denial = z3.Not(position.checker.formula(goal, position.scope))
        except ProofError:
            return None
        known = [*(fact for fact, _ in position.checker.facts.values()), denial]
        answer, solver = position.checker.solver.solve(known, 4 * _EFFORT)
        if answer == z3.unsat:
            return ()
        terms = Terms.of(goal, position.assumed, position.lemmas)
        pools: dict[Family, list[_Candidate]] = {}

        def pool(family: Family) -> list[_Candidate]:
            if family not in pools:
                pools[family] = list(_accepted(position, family(terms)))
            return pools[family]

        for families in groups:
            refinement = _Refinement(position, known, solver.model() if answer == z3.sat else None)
            for count in range(len(families)):
                if refinement.succeeds(
                    [candidate for family in families[: count + 1] for candidate in pool(family)]
                ):
                    return refinement.fewest_steps()
    return None


def _accepted(position: Position, steps: Iterator[Step]) -> Iterator[_Candidate]:
    for step in steps:
        inherited = len(position.checker.facts)
        with position.supposing():
            accepted = position.take((step,))
            added = list(position.checker.facts.values())[inherited:]
        if accepted:
            yield _Candidate(step, [fact for fact, _ in added])


class _Refinement:
    def __init__(self, position: Position, known: list[Formula], model: Any) -> None:
        self.position, self.known, self.model = position, known, model
        self.chosen: list[_Candidate] = []
        self.stalled: list[_Candidate] = []

    def _solve(self, chosen: list[_Candidate]) -> tuple[Any, Any]:
        facts = [*self.known, *(fact for candidate in chosen for fact in candidate.facts)]
        return self.position.checker.solver.solve(facts, _EFFORT)

    def _violated(self, candidate: _Candidate) -> bool:
        if self.model is None:
            return True
        return not z3.is_true(value_in(self.model, z3.And(candidate.facts)))

    def succeeds(self, pool: list[_Candidate]) -> bool:
        while len(self.stalled) < _MAX_STALLS:
            unused = (step for step in pool if step not in self.chosen and step not in self.stalled)
            candidate = next(filter(self._violated, unused), None)
            if candidate is None:
                break
            answer, solver = self._solve([*self.chosen, candidate])
            if answer == z3.unknown:
                self.stalled.append(candidate)
                continue
            self.chosen.append(candidate)
            if answer == z3.unsat:
                return True
            self.model = solver.model()
        return False

    def fewest_steps(self) -> Steps:
        needed = self.chosen
        for candidate in self.chosen[:-1]:
            without = [other for other in needed if other is not candidate]
            if self._solve(without)[0] == z3.unsat:
                needed = without
        return tuple(candidate.step for candidate in needed)
