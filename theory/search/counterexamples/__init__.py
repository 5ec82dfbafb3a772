"""Looks for points, the cheap and fruitful first. `theory.proof.checker` confirms each one.

Each tactic has a fixed amount of work, so more time only lets the same sequence run further.
The search for MDPs needs NumPy, and so is imported only when it is needed.
"""

from collections.abc import Iterator
from itertools import islice

import sympy

from theory.proof.evaluate import MAX_SUM_TERMS, Point
from theory.proof.language import Statement
from theory.proof.mdp_terms import Variable
from theory.proof.terms import Listing, Sequence, about_sequences
from theory.search.budget import Budget, OutOfTime
from theory.search.counterexamples.probe import Counterexample, Probe
from theory.search.counterexamples.shrinking import shrink
from theory.search.counterexamples.solving import sequence_points, solutions
from theory.search.counterexamples.space import DRAWS, Space, samples

_SEARCH_SHARE = 0.8  # the rest of the time is kept for shrinking
_MEDIUM_SUM, _LONG_SUM = 250, 10_001
# In each round: the most terms of a sum, the simple points, and the points to move away from.
_ROUNDS = ((30, 100, 1), (_MEDIUM_SUM, 1500, 6), (_LONG_SUM, 6000, 1))
_SEQUENCE_CHOICES = 400


def find_counterexample(
    statement: Statement, budget: Budget, *, quick: bool = False
) -> Counterexample | None:
    """A confirmed, shrunk point where the statement fails or is undefined.

    None shows nothing. No single point refutes a statement that something exists. A `quick`
    search for an MDP ends after its first, fixed amount of work.
    """
    if statement.exists is not None:
        return None
    return _search(Probe(statement, statement.variables, budget), quick=quick)


def usual_samples(statement: Statement) -> int:
    """How many random points the search draws for such a statement: for some kinds, none."""
    is_plain = statement.exists is None and not about_sequences(*statement.given, statement.then)
    if not (is_plain and statement.variables):
        return 0
    if any(isinstance(variable, Variable) for variable in statement.variables):
        from theory.search.counterexamples.mdp.search import USUAL_MDPS

        return USUAL_MDPS
    return DRAWS


def sample_counterexample(
    statement: Statement, budget: Budget, count: int, seed: int
) -> Counterexample | None:
    """`find_counterexample` on `count` random points alone. It may raise `OutOfTime`."""
    probe = Probe(statement, statement.variables, budget)
    if any(isinstance(variable, Variable) for variable in probe.variables):
        from theory.search.counterexamples.mdp.search import sample_mdps

        return sample_mdps(probe, count, seed)
    space = Space(probe)
    probe.max_terms = _MEDIUM_SUM
    found = probe.first_refutation(samples(space, count, seed))
    return None if found is None else shrink(space, found)


def find_example(statement: Statement, budget: Budget) -> Point | None:
    """A simple point that certainly meets the hypotheses."""
    impossible = Statement(statement.given, sympy.false)
    found = _search(Probe(impossible, statement.variables, budget, defined_only=True))
    if found is None:
        return None
    free = (x for x in statement.variables if x not in impossible.variables)
    real = (x for x in free if isinstance(x, Sequence) and not isinstance(x, Variable))
    return {**found.point, **{x: Listing(0, []) for x in real}}


def _search(probe: Probe, *, quick: bool = False) -> Counterexample | None:
    if any(isinstance(variable, Variable) for variable in probe.variables):
        from theory.search.counterexamples.mdp.search import search_mdps
        from theory.search.counterexamples.mdp.sequences import search_mdp_sequences

        search = search_mdp_sequences if about_sequences(probe.formulas) else search_mdps
        return search(probe, quick=quick)
    budget = probe.budget
    whole = budget.seconds
    budget.seconds *= _SEARCH_SHARE
    try:
        if about_sequences(probe.formulas):
            return probe.first_refutation(sequence_points(probe, _SEQUENCE_CHOICES))
        found = probe.first_refutation(_candidates(space := Space(probe)))
    except OutOfTime:
        return None
    finally:
        budget.seconds = whole
    return None if found is None else shrink(space, found)


def _candidates(space: Space) -> Iterator[Point]:
    for longest, simple_points, width in _ROUNDS:
        space.probe.max_terms = longest
        yield from islice(space.grid(), simple_points)
        starts = space.starts(3 * width)
        yield from space.sweeps(starts)
        yield from space.boundaries(starts[:width])
        yield from solutions(space, assignments=width)
        yield from space.turns(starts[:width])
        yield from samples(space) if longest == _MEDIUM_SUM else ()
        space.probe.max_terms = _LONG_SUM
        yield from space.sweeps(starts[:width])
    space.probe.max_terms = MAX_SUM_TERMS
    yield from space.sweeps(starts[:1])
