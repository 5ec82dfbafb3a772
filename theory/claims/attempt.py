"""Searches for what would settle a statement. The searches run in a worker, and only propose.

The order is a quick search for a counterexample, a point that meets the hypotheses, a proof, and
then a search for a counterexample with the time that is left. All time is CPU time.
Where the author expects a counterexample, the first search is a thorough one.
The user's `examples` and `seed` add a last stage, so they change only a verdict that is undecided.
"""

from collections.abc import Callable, Generator
from dataclasses import replace
from functools import partial

from sympy.core.cache import clear_cache

from theory.claims import classics
from theory.claims.problem import Problem, Support, lemmas_of, linked, unproved
from theory.claims.workers import WorkerFailed, helper
from theory.proof.checker import check
from theory.proof.evaluate import Point
from theory.proof.language import Lemma, ProofError, Steps
from theory.proof.mdp_terms import Variable
from theory.run_options import current, current_examples, current_seed
from theory.search.budget import Budget, OutOfTime
from theory.search.counterexamples import (
    find_counterexample,
    find_example,
    sample_counterexample,
    usual_samples,
)
from theory.search.counterexamples.probe import Counterexample
from theory.search.proofs.prover import find_contradiction, find_proof

QUICK_SECONDS = 0.15
# A stage is asked to stop early enough to answer before it is killed.
_ANSWER_SHARE = 0.85

# What a stage gives: steps show that no point meets the hypotheses, and words are for the summary.
Found = Counterexample | Lemma | Steps | str | None
# Each comes with whether it is final: a point that more time would make simpler is not.
Findings = Generator[tuple[Lemma | Point | Steps, bool], None, None]


class Attempt:
    """It is sent to the worker, so it holds the lemmas of other claims and not those claims."""

    def __init__(self, problem: Problem, support: Support, seconds: float) -> None:
        self.id, self.doubted, self.seconds = problem.id, problem.doubted, seconds
        self.statement, self.unfolded = problem.statement, problem.statement.unfolded()
        self.obstacles, self.lemmas = unproved(support), lemmas_of(support)
        self.is_written = problem.proof is not None
        self.steps = () if self.obstacles else linked(problem.proof or problem.hints, support)
        self.about_mdps = any(isinstance(x, Variable) for x in self.statement.variables)
        self.classics = classics.offered(self.statement) if self.about_mdps else ()
        self.notes: list[str] = []  # why the claim is undecided, once the findings have ended

    def findings(self) -> Findings:
        yield from self._in_turn(
            ("The first search for a counterexample", 0.3, self._first_counterexample),
            ("The proof", 0.75, self._argument),
            ("The last search for a counterexample", 1, self._counterexample),
        )
        asked = (current().examples, current().seed) != (None, None)
        if asked and (usual := usual_samples(self.unfolded)):
            count, seed = current_examples(usual), current_seed()
            name = f"The search of {count:,} random points"
            yield from self._in_turn((name, 1, partial(self._sampled, name, count, seed)))
        ran_out = any(note.endswith("ran out of time.") for note in self.notes)
        self.notes.append(
            f"No counterexample was found. The limit was {self.seconds:g} s of CPU time"
            + (": try more `seconds`." if ran_out else ".")
        )

    def _in_turn(self, *stages: tuple[str, float, Callable[[float], Found]]) -> Findings:
        """Each stage has a name, and a share of the time left. One that hangs stops no other."""
        left = self.seconds
        with helper() as worker:
            for name, share, search in stages:
                try:
                    if (seconds := share * left) <= 0:
                        raise OutOfTime
                    worker.start(search, _ANSWER_SHARE * seconds, seconds=seconds)
                    try:
                        found = worker.result()
                    finally:
                        left -= worker.spent
                    if isinstance(found, Lemma):
                        found = replace(found, steps=linked(found.steps, {}, self.classics))
                except OutOfTime:
                    found = f"{name} ran out of time."
                except (WorkerFailed, ProofError) as error:
                    found = f"{name} failed: {error}."
                if isinstance(found, str):
                    self.notes.append(found)
                elif isinstance(found, Counterexample):
                    yield found.point, found.shrunk
                elif found is not None:
                    yield found, True

    def _first_counterexample(self, seconds: float) -> Counterexample | None:
        clear_cache()  # No search may depend on what earlier claims left in SymPy's cache.
        quick = not self.doubted
        first = min(seconds, QUICK_SECONDS) if quick and not self.about_mdps else seconds
        found = find_counterexample(self.unfolded, Budget(first), quick=quick)
        if found is not None and not found.shrunk and seconds > first:
            return self._counterexample(seconds - first) or found
        return found

    def _counterexample(self, seconds: float) -> Counterexample | None:
        return find_counterexample(self.unfolded, Budget(seconds))

    def _sampled(self, name: str, count: int, seed: int, seconds: float) -> Counterexample | str:
        try:
            found = sample_counterexample(self.unfolded, Budget(seconds), count, seed)
        except OutOfTime:
            return f"{name} ran out of time."
        # Stored as final, it would change the verdict of a run without these options.
        return f"{name} finished." if found is None else replace(found, shrunk=False)

    def _argument(self, seconds: float) -> Lemma | Steps | str:
        budget, obstacles = Budget(seconds), list(self.obstacles)
        example = find_example(self.unfolded, Budget(seconds / 4))
        if example is None:
            if (steps := find_contradiction(self.unfolded, Budget(seconds / 4))) is not None:
                return steps
            obstacles.append(
                "No values were found that meet the hypotheses, as a proof needs. "
                "Try simpler hypotheses, with an equation solved for one of its symbols."
            )
        if example is None or obstacles:
            return " ".join(obstacles)
        return self._proof(example, budget.left())

    def _proof(self, example: Point, seconds: float) -> Lemma | str:
        """A lemma for the checker, or why there is none."""
        if self.is_written:  # Its author's steps are tried under the time limit first.
            lemma = Lemma(self.id, self.statement, example, self.steps)
            try:
                return check(lemma, effort=self.seconds / 4).lemma
            except ProofError as error:
                return f"The checker rejected the proof. {error}. Try a step for that first."
        search = find_proof(
            self.id,
            self.statement,
            example,
            lemmas=self.lemmas,
            classics=self.classics,
            hints=self.steps,
            budget=Budget(seconds),
        )
        tried = f" Tried: {'; '.join(search.tried)}." if search.tried else ""
        return search.lemma or f"No proof was found. {search.stuck}{tried}"
