"""Goals about a small step from one policy towards another, by the values' expansion in the step.

With A the advantages of π, and U the discounted sum along π of their mean under the other policy,
the mixture with chance α has the values V^π + α·U, up to 2α²γ‖𝔼A‖/(1 − γ)².
"""

from contextlib import suppress
from dataclasses import dataclass

from sympy import And, Derivative, Expr, Le, Limit
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof.derivative import above_and_below, derivative, is_rational_in
from theory.proof.language import ProofError, Steps
from theory.proof.limits import nearby
from theory.proof.mdp_terms import Advantage, Mean, Mix, Norm, Value
from theory.proof.series import Squeeze
from theory.proof.terms import rebuilt, unfold
from theory.search.proofs.goals import established, in_turn
from theory.search.proofs.mdp.facts import by_linear_facts
from theory.search.proofs.mdp.problem import subterms
from theory.search.proofs.position import Position


@dataclass(frozen=True)
class _Expansion:
    """V = `start` + `chance`·`slope` within `chance`²·`bend`, as the `lemmas` show in turn."""

    chance: Expr
    start: Expr
    slope: Expr
    bend: Expr
    lemmas: tuple[Boolean, ...]
    fact: Boolean


def _within(term: Expr, bound: Expr) -> Boolean:
    return rebuilt(And, [rebuilt(Le, (sign * term, bound)) for sign in (1, -1)])


def _expansion(value: Expr) -> _Expansion:
    kernel, reward, discount, mixture = value.args
    policy, chance, other = mixture.args
    start, horizon = Value(kernel, reward, discount, policy), 1 / (1 - discount)
    gain = Mean(other, Advantage(*start.args))
    slope, bend = Value(kernel, gain, discount, policy), 2 * discount * horizon**2 * Norm(gain)
    change, error = value - start, value - start - chance * slope
    lemmas = (
        rebuilt(Le, (Norm(change), chance * horizon * Norm(gain))),
        _within(error, 2 * chance * discount * horizon * Norm(change)),
    )
    return _Expansion(chance, start, slope, bend, lemmas, _within(error, chance**2 * bend))


def _mixed_values(goal: Boolean) -> list[Expr]:
    return [x for x in subterms(goal) if isinstance(x, Value) and isinstance(x.args[-1], Mix)]


def by_expansion(position: Position, goal: Boolean) -> Steps | None:
    """For a goal that is of second order in the chance. It is shown at both ends of the error."""
    if not isinstance(goal, Relational) or goal.has(Limit, Derivative):
        return None
    for value in _mixed_values(goal):
        expansion = _expansion(value)
        chance = expansion.chance
        is_tuned = not chance.is_Symbol or any(
            x.is_Equality and x.lhs == chance for x in position.assumed
        )
        if not is_tuned and goal.count(chance) < 3:  # once in the mixture, and twice outside
            continue
        line = expansion.start + chance * expansion.slope
        ends = [
            goal.xreplace({value: line + sign * chance**2 * expansion.bend}) for sign in (-1, 1)
        ]
        first = in_turn(position, ends, by_linear_facts)
        if first and (rest := _using(expansion, position, goal, *ends)):
            return first + rest
    return None


def _using(
    expansion: _Expansion, position: Position, goal: Boolean, *shown: Boolean
) -> Steps | None:
    # Whether it would help is quicker to see than why it holds.
    with suppress(ProofError):
        with position.supposing(expansion.fact, *shown) as inside:
            rest = by_linear_facts(inside, goal)
        if rest is not None and (first := in_turn(position, expansion.lemmas, by_linear_facts)):
            return established(expansion.fact, first), *rest
    return None


def by_limit(position: Position, goal: Boolean) -> Steps | None:
    """For the limit of a difference quotient as the chance falls to 0."""
    for limit in (part for part in subterms(goal) if isinstance(part, Limit)):
        term, chance, point, _ = limit.args
        above, below = above_and_below(unfold(term))
        mixed = _mixed_values(term)
        if len(mixed) != 1 or point != 0 or not is_rational_in(above, chance):
            continue
        expansion = _expansion(mixed[0])
        linear = above.xreplace({unfold(mixed[0]): expansion.start + chance * expansion.slope})
        like = derivative(linear, chance) / derivative(below, chance)
        bound = chance * expansion.bend
        with suppress(ProofError), nearby(position.checker, limit, 1, position.scope) as way:
            near = Position(position.checker, way.scope, position.assumed, ())
            steps = _using(expansion, near, _within(term - like, bound))
            if steps is None:
                continue
            squeeze = Squeeze(limit, like, bound, 1, steps)
        with position.supposing():
            rest = by_linear_facts(position, goal.xreplace({limit: like}))
        return None if rest is None else (squeeze, *rest)
    return None
