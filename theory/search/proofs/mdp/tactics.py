"""Takes a goal about MDPs apart: conjunctions, implications, for_all and facts about numbers."""

from contextlib import suppress
from functools import partial

import sympy
from sympy import And, Expr, Implies
from sympy.logic.boolalg import Boolean

from theory.notation.plain import formula_text
from theory.notation.substitution import put
from theory.proof import mdp_terms as terms
from theory.proof.language import (
    Derive,
    Generalize,
    Induction,
    Instance,
    Lemma,
    ProofError,
    Step,
    Steps,
    Suppose,
    Use,
)
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.terms import ForAll, is_infinite, rebuilt, unfold
from theory.search.proofs.close import close
from theory.search.proofs.goals import Tactic, by_parts, used
from theory.search.proofs.instances import EVERYDAY
from theory.search.proofs.mdp import citing, facts, iteration, mixtures
from theory.search.proofs.mdp.averaging import scalar_position
from theory.search.proofs.mdp.problem import subterms
from theory.search.proofs.position import Position
from theory.search.proofs.sequences.closing import with_instances
from theory.search.proofs.sequences.tactics import generalized

TRIED = "Bellman equations, averaged where a difference of values is largest"


def prove(position: Position, goal: Boolean, scalar: Tactic) -> Steps | None:
    """`scalar` proves what is about numbers alone."""
    if not terms.about_mdps(goal) and not any(map(terms.about_mdps, position.assumed)):
        return scalar(scalar_position(position), unfold(goal))
    with suppress(ProofError):
        again = partial(prove, scalar=scalar)
        if isinstance(goal, ForAll):
            return generalized(position, goal, again)
        if is_infinite(goal) and (found := iteration.by_squeezing(position, goal, again)):
            return found
        # In an induction, each part may need the others.
        if isinstance(goal, And) and (found := iteration.by_induction(position, goal)):
            return found
        parts = partial(by_parts, prove=partial(_part, prove=again))
        of_mixtures = (mixtures.by_limit, mixtures.by_expansion)
        for tactic in (parts, *of_mixtures, _pair_by_pair, _by_facts, _by_rules):
            if (steps := tactic(position, goal)) is not None:
                return steps
    return None if terms.about_mdps(goal) else scalar(scalar_position(position), unfold(goal))


def stated_by(step: Step) -> tuple[Boolean, ...]:
    """What a step adds, for the search to average."""
    match step:
        case Derive(fact) | Suppose(sympy.true, fact):
            return (fact,)
        case Suppose(assumption, fact):
            return (rebuilt(Implies, (assumption, fact)),)
        case Generalize(general):
            return (general,)
        case Instance(general, at):
            return (put(general.args[1], {general.args[0]: sympy.S(at)}),)
        case Induction():
            return (put(step.fact, {step.variable: sympy.S(step.end)}),)
        case Use(Lemma()):
            return (used(step),)
    return (step.conclusion,) if hasattr(step, "conclusion") else ()


def _part(position: Position, goal: Boolean, prove: Tactic) -> Steps | None:
    if (steps := prove(position, goal)) is None:
        position.lacks(goal)
    return steps


def _pair_by_pair(position: Position, goal: Boolean) -> Steps | None:
    """A product of functions is beyond the rules, but not beyond arithmetic at one pair."""
    if not beyond_the_rules(goal, ()):
        return None
    return close(scalar_position(position), unfold(goal), EVERYDAY)


def _by_facts(position: Position, goal: Boolean) -> Steps | None:
    if iteration.counters(goal):
        return None
    return facts.by_facts(position, goal, nonlinear=bool(beyond_the_rules(goal, ())))


def _by_rules(position: Position, goal: Boolean) -> Steps | None:
    if not iteration.counters(goal):
        return with_instances(position, goal, citing.by_rules)
    # Induction is likelier than a long search.
    glance = partial(iteration.one_step, levels=1)
    tactics = (iteration.by_horizon, glance, iteration.by_induction, iteration.one_step)
    found = (tactic(position, goal) for tactic in (*tactics, iteration.by_invariant))
    return next((steps for steps in found if steps is not None), None)


def beyond_the_rules(goal: Boolean, assumed: tuple[Boolean, ...]) -> str:
    """A sentence on the first term that a mean does not pass through, if there is one."""
    for part in subterms(sympy.Tuple(goal, *assumed)):
        varying = [x for x in part.args if isinstance(x, Expr) and sort_of(x) in _FUNCTIONS]
        if part.is_Mul and sum(not x.has(terms.Terminal) for x in varying) > 1:
            return f"The rules do not reach inside {formula_text(part)}, a product of functions. "
        if varying and (part.is_Pow or isinstance(part, sympy.exp | sympy.log)):
            return f"The rules do not reach inside {formula_text(part)}, which is not linear. "
    return ""


_FUNCTIONS = (Sort.STATES, Sort.PAIRS)
