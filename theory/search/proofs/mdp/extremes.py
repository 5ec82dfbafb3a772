"""The functions at whose largest value a proof might look, from the likeliest to the least."""

from collections.abc import Iterator
from itertools import permutations

import sympy
from sympy import Expr
from sympy.core.relational import Relational

from theory.proof import mdp_terms as terms
from theory.proof.mdp_terms import Sort
from theory.proof.terms import Element
from theory.search.proofs.mdp.problem import PIECEWISE, Problem, by_age
from theory.search.proofs.terms import subterms

_MAX_OWN = 40


def branches(problem: Problem, value: Expr) -> list[Expr]:
    """Two functions without one of its absolute values or maxima. It is always one of them."""
    kinked = [
        atom
        for atom in by_age(value)
        if problem.atoms[atom][0] in PIECEWISE and problem.sort(atom) is not Sort.NUMBER
    ]

    def concave(atom: Expr) -> bool:
        negative = bool(value.coeff(atom).could_extract_minus_sign())
        return negative != (problem.atoms[atom][0] is sympy.Min)

    # Only where the function is the larger of the two is nothing lost.
    first = sorted(kinked, key=concave)[:1]
    return [value.xreplace({atom: piece}) for atom in first for piece in problem.pieces(atom)]


def _under_distributions(problem: Problem, value: Expr) -> list[Expr]:
    """For each distribution, the function whose mean under it is a part of the value."""
    functions: dict[Expr, Expr] = {}
    for atom in by_age(value):
        kind, *parts = problem.atoms[atom]
        if kind is terms.Mean and problem.sort(parts[0]) is Sort.DISTRIBUTION:
            functions[parts[0]] = functions.get(parts[0], 0) + value.diff(atom) * parts[1]
    return list(functions.values())


def own(problem: Problem) -> list[Expr]:
    """Those whose supremum is mentioned, and by how much the goal fails."""
    found = [problem.atoms[atom][1] for atom in problem.of_kind(terms.Sup)]
    for relation in subterms(problem.goal):
        if isinstance(relation, Relational):
            gap = problem.varying_part(problem.gaps[relation])
            plain = relation == problem.goal and relation.rel_op not in ("==", "!=")
            for function in (gap, *_under_distributions(problem, problem.gaps[relation])):
                found += [function] if plain else [function, -function]
    for value in found:
        if len(found) < _MAX_OWN:
            found += branches(problem, value)
    return found


def _functions(problem: Problem) -> list[Expr]:
    made = problem.of_kind(terms.Value, terms.Iterate, Element, None)
    return [atom for atom in made if problem.sort(atom) is Sort.STATES]


def _looked_ahead(problem: Problem) -> list[Expr]:
    """The functions, with Tv and whatever else is looked at in the next state."""
    parts = (x for known in problem.gaps for x in subterms(known) if isinstance(x, terms.Mean))
    later = [x.args[1] for x in parts if terms.sort_of(x.args[0]) is Sort.KERNEL]
    values = {problem.value(term): term for term in dict.fromkeys(later)}
    named = {**values, **{x: problem.written(x) for x in _functions(problem)}}
    problem.spelled |= {x - y: named[x] - named[y] for x, y in permutations(named, 2)}
    return list(dict.fromkeys([*_functions(problem), *values]))


def _in_step(problem: Problem, functions: list[Expr]) -> Iterator[Expr]:
    """The differences of those to which T was applied equally often. A value goes with any."""

    def stage(value: Expr) -> object:
        function, *parts = problem.atoms.get(value, (None,))
        if function is terms.Iterate:
            return parts[4]
        if function is Element:
            return parts[1]
        return None if function is terms.Value else len(value.free_symbols) - 1

    for x, y in permutations(functions, 2):
        if stage(x) is None or stage(y) is None or stage(x) == stage(y):
            yield x - y


def differences(problem: Problem) -> Iterator[Expr]:
    """The functions themselves and their differences, also with a reward's scale taken out."""
    functions = _functions(problem)
    yield from (sign * x for x in functions for sign in (1, -1))
    yield from _in_step(problem, functions)
    for first, second in permutations(problem.of_kind(terms.Value), 2):
        reward, other = problem.atoms[first][2], problem.atoms[second][2]
        scale = other.coeff(reward) if reward.is_Dummy else sympy.S.Zero
        if scale not in (0, 1) and problem.sort(scale) is Sort.NUMBER:
            yield from (second - scale * first, scale * first - second)


def backups(problem: Problem) -> Iterator[Expr]:
    yield from differences(problem)
    yield from _in_step(problem, _looked_ahead(problem))
