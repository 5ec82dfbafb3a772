"""The order in which a goal about MDPs is attacked."""

from functools import partial

import sympy
from sympy import And, Expr
from sympy.logic.boolalg import Boolean

from theory.notation.plain import formula_text
from theory.proof.language import Steps
from theory.proof.mdp_terms import Sort, Terminal, sort_of
from theory.proof.terms import ForAll
from theory.search.proofs.close import by_bounds
from theory.search.proofs.mdp import iteration, mixtures
from theory.search.proofs.mdp.facts import by_facts
from theory.search.proofs.position import Position, Tactic, by_parts, first_of
from theory.search.proofs.terms import subterms


def prove(position: Position, goal: Boolean, again: Tactic) -> Steps | None:
    """`again` proves the goal's parts."""
    is_nonlinear = bool(beyond_the_rules(goal))
    tactics: list[Tactic] = [partial(_by_limits, prove=again)]
    if isinstance(goal, And):  # In an induction, each part may need the others.
        tactics.append(iteration.by_induction)
    tactics.append(partial(by_parts, prove=again))
    if isinstance(goal, ForAll):
        return first_of(position, goal, *tactics)
    tactics.append(mixtures.by_expansion)
    if is_nonlinear:  # That is beyond the rules, but not beyond arithmetic at one pair.
        tactics.append(by_bounds)
    if iteration.counters(goal):  # Induction is likelier than a long search.
        tactics += [iteration.by_horizon, partial(iteration.one_step, levels=1)]
        tactics += [iteration.by_induction, iteration.one_step, iteration.by_invariant]
    else:
        tactics += [partial(by_facts, nonlinear=is_nonlinear)]
        tactics += [partial(iteration.one_step, levels=None)]
    return first_of(position, goal, *tactics)


def _by_limits(position: Position, goal: Boolean, prove: Tactic) -> Steps | None:
    """Finds each limit along a run or a mixture, and then leaves the goal to `prove`."""
    limits = [part for part in subterms(goal) if isinstance(part, sympy.Limit)]
    found = (iteration.limit(position, x, goal) or mixtures.limit(position, x) for x in limits)
    steps = tuple(step for step in found if step is not None)
    if not steps:
        return None
    plain = goal.xreplace({step.limit: step.like for step in steps})
    rest = () if position.shows(plain) else prove(position, plain)
    return None if rest is None else steps + rest


def beyond_the_rules(*formulas: Boolean) -> str:
    """A sentence on the first term that a mean does not pass through, if there is one."""
    functions = (Sort.STATES, Sort.PAIRS)
    for part in subterms(sympy.Tuple(*formulas)):
        varying = [x for x in part.args if isinstance(x, Expr) and sort_of(x) in functions]
        if part.is_Mul and sum(not x.has(Terminal) for x in varying) > 1:
            return f"The rules do not reach inside {formula_text(part)}, a product of functions. "
        if varying and (part.is_Pow or isinstance(part, sympy.exp | sympy.log)):
            return f"The rules do not reach inside {formula_text(part)}, which is not linear. "
    return ""
