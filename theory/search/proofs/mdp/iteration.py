"""Goals about the n-th step of an algorithm: Tⁿv, or a term of a sequence.

The goal itself may pass from one step to the next. If not, it may follow from an invariant: that
the run nears its fixed point at some rate, or stays on one side of it.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations, product

import sympy
from sympy import And, Basic, Expr, Implies, Le, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put
from theory.proof import axioms
from theory.proof import mdp_terms as terms
from theory.proof.language import ProofError, Steps, Suppose, Use
from theory.proof.limits import nearby
from theory.proof.mdp_rules import Coupling
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.series import Squeeze
from theory.proof.terms import (
    Abbreviation,
    Element,
    Unsettled,
    free_symbols,
    rebuilt,
    unfold,
    with_parts,
)
from theory.search.counterexamples.mdp.sequences import one_pair_term
from theory.search.counterexamples.sequences import growth_rates
from theory.search.library import HORIZON
from theory.search.proofs.goals import Guess, Tactic, conjuncts, induct, starts, used
from theory.search.proofs.mdp.citing import by_rules
from theory.search.proofs.mdp.problem import subterms
from theory.search.proofs.position import Position
from theory.search.proofs.sequences.closing import with_instances
from theory.search.proofs.sequences.tactics import by_multiples, inductions
from theory.search.proofs.sequences.terms import finite_sums, general_facts


@dataclass(frozen=True)
class _Approach:
    """From the step `start` on, `run` may come nearer to `target` by the factor `rate`."""

    run: Expr
    target: Expr
    rate: Expr
    start: Expr = sympy.S.Zero

    def bound(self, n: Symbol, measure: type = terms.Norm, sign: int = 1) -> Boolean:
        gap = sign * (self.run - self.target)
        first = put(gap, {n: self.start})
        first = first.xreplace({x: x.args[3] for x in _runs(first) if x.args[4:5] == (0,)})
        return rebuilt(Le, (measure(gap), self.rate ** (n - self.start) * measure(first)))


def _runs(formula: Basic) -> list[Expr]:
    return [part for part in subterms(formula) if isinstance(part, terms.Iterate | Element)]


def _count(run: Expr) -> Expr:
    return run.args[1 if isinstance(run, Element) else 4]


def counters(goal: Boolean) -> list[Symbol]:
    counts = sympy.Tuple(*map(_count, _runs(goal)))
    return sorted(counts.free_symbols & free_symbols(goal), key=str)


def one_step(position: Position, goal: Boolean, levels: int = 4) -> Steps | None:
    """A short search, with what the hypotheses say of the steps in sight."""
    close = partial(with_instances, prove=partial(_with_greedy_policies, levels=levels))
    steps = by_multiples(position, goal, close) if finite_sums(goal) else None
    return close(position, goal) if steps is None else steps


def _with_greedy_policies(position: Position, goal: Boolean, levels: int) -> Steps | None:
    """Of a policy at distance 0 from a greedy one, it is enough to know that it is greedy."""
    steps: Steps = ()
    assumed = list(position.assumed)
    for place, fact in enumerate(assumed):
        both = fact.args[0].args if fact.args[1:] == (0,) else ()
        for greedy in both if both and isinstance(fact.args[0], terms.Distance) else ():
            if isinstance(greedy, terms.Greedy) and fact.has(Element):
                same = rebuilt(sympy.Eq, [terms.Mean(policy, *greedy.args) for policy in both])
                couplings = tuple(Coupling(*pair, *greedy.args) for pair in permutations(both))
                if position.take((step := Suppose(sympy.true, same, couplings),)):
                    steps, assumed[place] = (*steps, step), same
    rest = by_rules(replace(position, assumed=tuple(assumed)), goal, levels)
    return None if rest is None else steps + rest


def _for_every(
    position: Position, fact: Boolean, n: Symbol, start: Expr = sympy.S.Zero
) -> Steps | None:
    """An induction on n: up from `start` or from n's lower bound, or down from its upper one."""
    index = position.fresh(fact, integer=True)
    guesses = [Guess(put(fact, {n: index}), start, n), *inductions(position, fact, index, [n])]

    def prove(inside: Position, goal: Boolean) -> Steps | None:
        steps = one_step(inside, goal, 1)
        steps = one_step(inside, goal) if steps is None else steps
        # No formula says "if so in every state, then so in every state".
        if steps is None and goal.has(index) and sort_of(goal) is Sort.NUMBER:
            inside.lacks(goal)
        return steps

    found = (induct(position, index, guess, prove) for guess in dict.fromkeys(guesses))
    return next(((step,) for step in found if step is not None), None)


def by_induction(position: Position, goal: Boolean) -> Steps | None:
    return next(filter(None, (_for_every(position, goal, n) for n in counters(goal))), None)


def by_invariant(position: Position, goal: Boolean) -> Steps | None:
    for n in counters(goal):
        for invariants, start, levels in _invariants(position, goal, n):
            if position.shows(rebuilt(sympy.Equivalent, (goal, rebuilt(And, invariants)))):
                continue
            # Whether they would help is quicker to see than whether they hold.
            with suppress(ProofError):
                with position.supposing(*invariants) as inside:
                    rest = one_step(inside, goal, levels)
                first = (
                    [] if rest is None else [_for_every(position, x, n, start) for x in invariants]
                )
                if rest is not None and all(first):
                    return *(step for steps in first for step in steps or ()), *rest
                if rest is not None:
                    position.checker.missing = rebuilt(And, invariants), position.assumed
    return None


def by_horizon(position: Position, goal: Boolean) -> Steps | None:
    """A hypothesis such as n ≥ log(y)/(1 − γ) is there to make γⁿ·y at most 1."""
    for n, hypothesis in product(counters(goal), position.assumed):
        logs = unfold(hypothesis).atoms(sympy.log) if n in free_symbols(hypothesis) else ()
        for logarithm, approach in product(sympy.ordered(logs), _approaches(position, goal, n)):
            values = {axioms.b: approach.rate, axioms.k: n, axioms.y: logarithm.args[0]}
            step, others = Use(HORIZON, values), (x for x in position.assumed if x != hypothesis)
            # The checker splits γⁿ into γ·γⁿ⁻¹ by itself only if γ is not 0.
            split = Use(axioms.POWER_STEP, {axioms.b: approach.rate, axioms.k: n - 1})
            steps = (step, split) if any(n - _count(run) == 1 for run in _runs(goal)) else (step,)
            with position.supposing():
                if position.take(steps):
                    inside = replace(position, assumed=(*others, *map(used, steps)))
                    rest = one_step(inside, goal, 1) or by_invariant(inside, goal)
                    return None if rest is None else steps + rest
    return None


def _invariants(
    position: Position, goal: Boolean, n: Symbol
) -> Iterator[tuple[list[Boolean], Expr, int]]:
    """Some facts, the step from which they may hold, and how hard to try the goal with them."""
    approaches = list(_approaches(position, goal, n))
    for approach in approaches:
        yield [approach.bound(n)], approach.start, 4
    for approach in approaches:
        yield [approach.bound(n, terms.Sup, sign) for sign in (1, -1)], approach.start, 4
    for pair in dict.fromkeys((x.run, x.target) for x in approaches):
        for sides in permutations(pair):
            yield [rebuilt(Le, sides)], sympy.S.Zero, 2


def _approaches(position: Position, formula: Basic, n: Symbol) -> Iterator[_Approach]:
    """A run nears its fixed point, another run, or its own next step."""
    runs = [run for run in _runs(formula) if _count(run).has(n)]
    iterates = [run for run in runs if isinstance(run, terms.Iterate)]
    pairs = [(x, terms.Value(*x.args[:3], *x.args[5:])) for x in iterates]
    pairs += [(x, y) for x, y in permutations(iterates, 2) if x.args[:3] == y.args[:3]]
    pairs += [(terms.Backup(*x.args[:3], x, *x.args[5:]), x) for x in iterates]
    yield from (_Approach(run, target, run.args[2]) for run, target in pairs)
    values = [x for x in subterms(formula) if isinstance(x, terms.Value) and not x.has(n)]
    for run in (run for run in runs if run not in iterates):
        for value in values:
            sides = {
                Sort.STATES: (run, value),
                Sort.PAIRS: (run, terms.ActionValue(*value.args)),
                Sort.POLICY: (terms.Value(*value.args[:3], run), value),
            }
            for rate in _rates(position, value.args[2]) if sort_of(run) in sides else ():
                yield _Approach(*sides[sort_of(run)], rate, _latest_start(position))


def _rates(position: Position, discount: Expr) -> list[Expr]:
    """Those that the recurrences have with one state and one action, or else the discount."""
    with suppress(Unsettled):
        general = [one_pair_term(unfold(fact)) for fact in general_facts(position.assumed)]
        rates = sympy.ordered({sympy.expand(rate) for rate in growth_rates(general)})
        numbers = {x for x in position.scope if type(x) is Symbol}
        if found := [x for x in rates if x.free_symbols and x.free_symbols <= numbers]:
            return found
    return [discount]


def _latest_start(position: Position) -> Expr:
    """The index from which every for_all applies, and a schedule with a corner has passed it."""
    latest = sympy.S.Zero
    for index, fact in (general.args for general in general_facts(position.assumed)):
        conditions = tuple(conjuncts(fact.args[0])) if isinstance(fact, Implies) else ()
        corners = sympy.Tuple(*fact.atoms(sympy.Min, sympy.Max)).free_symbols - {index}
        integers = sorted((x for x in corners if x.is_integer), key=str)
        for start in (*starts(replace(position, assumed=conditions), index), *integers):
            latest = start if position.shows(rebuilt(Le, (latest, start))) else latest
    return latest


def by_squeezing(position: Position, goal: Boolean, prove: Tactic) -> Steps | None:
    """Finds each limit of a run, and then leaves the goal to `prove`."""
    limits = [x for x in subterms(goal) if isinstance(x, sympy.Limit) and x.args[2] is sympy.oo]
    found = (_squeezed(position, limit, goal) for limit in limits)
    steps = tuple(step for step in found if step is not None)
    with position.supposing():
        if steps and position.take(steps):
            known = [rebuilt(sympy.Eq, (step.limit, step.like)) for step in steps]
            plain = goal.xreplace({fact.lhs: fact.rhs for fact in known})
            rest = () if position.shows(goal) else prove(position, plain)
            return None if rest is None else steps + rest
    return None


def _squeezed(position: Position, limit: sympy.Limit, goal: Boolean) -> Squeeze | None:
    term, n = limit.args[:2]
    outer = tuple(fact for fact in position.assumed if n not in free_symbols(fact))
    for approach in _approaches(position, goal, n):
        like = _with_target(term, approach)
        if like.has(n):
            continue
        like = sympy.S.Zero if position.shows(rebuilt(sympy.Eq, (like, 0))) else like
        invariant = approach.bound(n)
        low, high = like - invariant.rhs, like + invariant.rhs
        close = rebuilt(And, (rebuilt(Le, (low, term)), rebuilt(Le, (term, high))))
        with (
            suppress(ProofError),
            nearby(position.checker, limit, approach.start, position.scope) as way,
        ):
            inside = replace(position, scope=way.scope, assumed=outer)
            with inside.supposing(invariant) as knowing:
                rest = by_rules(knowing, close, 2)
            if rest is None:
                continue
            first = one_step(inside, invariant, 1)
            if first or (first := _for_every(inside, invariant, n, approach.start)):
                return Squeeze(limit, like, invariant.rhs, approach.start, (*first, *rest))
            position.checker.missing = invariant, (rebuilt(Le, (approach.start, n)),)
    return None


def _with_target(term: Basic, approach: _Approach) -> Basic:
    if term == approach.run:
        return approach.target
    if not term.has(approach.run) and isinstance(term, Abbreviation):
        return _with_target(term.unfolded(), approach)
    return with_parts(term, [_with_target(part, approach) for part in term.args])
