"""Goals about a small step from one policy towards another, by the values' expansion in the step.

With A the advantages of π, and U the discounted sum along π of their mean under the other policy,
the mixture with chance α has the values V^π + α·U, up to 2α²γ‖𝔼A‖/(1 − γ)².
"""

from sympy import Derivative, Expr, Limit
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof.derivative import above_and_below, derivative, is_rational_in
from theory.proof.language import Steps
from theory.proof.mdp_terms import Advantage, Mean, Mix, Norm, Value
from theory.proof.series import Squeeze
from theory.proof.terms import unfold
from theory.search.proofs.mdp.facts import by_linear_facts
from theory.search.proofs.position import Position, established, in_turn, squeezed
from theory.search.proofs.terms import at_most, subterms, within


class _Expansion:
    """V = `line` within `chance`²·`bend`. That is the `fact`, which the `lemmas` show in turn."""

    def __init__(self, value: Expr) -> None:
        kernel, reward, discount, mixture = value.args
        policy, chance, other = mixture.args
        start, horizon = Value(kernel, reward, discount, policy), 1 / (1 - discount)
        gain = Mean(other, Advantage(*start.args))
        self.chance, self.line = chance, start + chance * Value(kernel, gain, discount, policy)
        self.bend = 2 * discount * horizon**2 * Norm(gain)
        self.lemmas = (
            at_most(Norm(value - start), chance * horizon * Norm(gain)),
            within(value - self.line, 2 * chance * discount * horizon * Norm(value - start)),
        )
        self.fact = within(value - self.line, chance**2 * self.bend)

    def prove(self, position: Position, goal: Boolean, *shown: Boolean) -> Steps | None:
        # Whether it would help is quicker to see than why it holds.
        with position.supposing(self.fact, *shown) as inside:
            rest = by_linear_facts(inside, goal)
        if rest is not None and (first := in_turn(position, self.lemmas, by_linear_facts)):
            return established(self.fact, first), *rest
        return None


def _mixed_values(goal: Boolean) -> list[Expr]:
    return [x for x in subterms(goal) if isinstance(x, Value) and isinstance(x.args[-1], Mix)]


def by_expansion(position: Position, goal: Boolean) -> Steps | None:
    """For a goal that is of second order in the chance. It is shown at both ends of the error."""
    if not isinstance(goal, Relational) or goal.has(Limit, Derivative):
        return None
    for value in _mixed_values(goal):
        expansion = _Expansion(value)
        chance, error = expansion.chance, expansion.chance**2 * expansion.bend
        is_fixed = any(x.is_Equality and x.lhs == chance for x in position.assumed)
        if chance.is_Symbol and not is_fixed and goal.count(chance) < 3:
            continue  # A second order has it once in the mixture, and twice outside.
        ends = [goal.xreplace({value: expansion.line + sign * error}) for sign in (-1, 1)]
        first = in_turn(position, ends, by_linear_facts)
        if first and (rest := expansion.prove(position, goal, *ends)):
            return first + rest
    return None


def limit(position: Position, wanted: Limit) -> Squeeze | None:
    """The limit of a difference quotient as the chance falls to 0."""
    term, chance, point, _ = wanted.args
    (above, below), mixed = above_and_below(unfold(term)), _mixed_values(term)
    if len(mixed) != 1 or point != 0 or not is_rational_in(above, chance):
        return None
    expansion = _Expansion(mixed[0])
    linear = above.xreplace({unfold(mixed[0]): expansion.line})
    like = derivative(linear, chance) / derivative(below, chance)
    return squeezed(position, Squeeze(wanted, like, chance * expansion.bend), expansion.prove)
