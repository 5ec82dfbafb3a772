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
from sympy import Basic, Eq, Expr, Implies, Symbol
from sympy.logic.boolalg import Boolean

from theory.notation.substitution import put, up_to
from theory.proof import axioms
from theory.proof import mdp_terms as terms
from theory.proof.functions import Unsettled
from theory.proof.language import ProofError, Step, Steps, Suppose, Use
from theory.proof.mdp_rules import Coupling
from theory.proof.mdp_terms import Sort, sort_of
from theory.proof.series import Squeeze
from theory.proof.terms import Element, at_most, equal, free_symbols, rebuilt, unfold
from theory.search.counterexamples.mdp.sequences import one_pair_term
from theory.search.counterexamples.solving import growth_rates
from theory.search.library import HORIZON
from theory.search.proofs import close
from theory.search.proofs import terms as t
from theory.search.proofs.induction import by_multiples, induct, inductions, starts
from theory.search.proofs.mdp.averaging import by_rules
from theory.search.proofs.position import Position, first_of, squeezed
from theory.search.proofs.sums import Guess

Told = tuple[Step, list[Boolean]]  # a step, and what it says


def one_step(position: Position, goal: Boolean, levels: int | None = 4) -> Steps | None:
    """Averaging at so many levels, with what the hypotheses say of the steps in sight."""
    finish = partial(_with_instances, levels=levels)
    related = [partial(by_multiples, finish=finish)] if t.finite_sums(goal) else []
    return first_of(position, goal, *related, finish)


def _with_instances(position: Position, goal: Boolean, levels: int | None) -> Steps | None:
    """The first try leaves out each instance that brings in another index, as most proofs can."""
    unfolds, seen = close.unfoldings(position, goal)
    indices = {sympy.expand(element.args[1]) for element in t.elements(*seen)}
    near: list[Told] = []
    wider: list[Told] = []
    for instance, fact in close.instances(position, seen).items():
        elements = t.elements(unfold(fact))
        is_near = {sympy.expand(element.args[1]) for element in elements} <= indices
        is_wanted = is_near or set(elements) & set(t.elements(seen[0]))
        if is_wanted and (facts := _asserted(position, fact)):
            (near if is_near else wider).append(_plainest(position, instance, facts))
    near += [(step, facts) for step in unfolds if (facts := _unfolded(position, step.total))]
    laws = close.power_laws(close.powers_in(*seen))
    near += [(law, [t.used(law)]) for law in laws if not position.shows(t.used(law))]
    for told in (near, near + wider) if wider else (near,):
        with position.supposing():
            taken = [(step, facts) for step, facts in told if position.take(step)]
            known = (fact for _, facts in taken for fact in facts)
            steps = by_rules(position.noting(*known), goal, levels)
        if steps is not None:
            return _needed(position, goal, [step for step, _ in taken], steps)
    return None


def _asserted(position: Position, fact: Boolean) -> list[Boolean]:
    """The parts of a fact whose conditions on the index are met."""
    if isinstance(fact, Implies) and not fact.args[0].has(Element):
        return _asserted(position, fact.args[1]) if position.shows(fact.args[0]) else []
    parts = t.conjuncts(fact)
    return parts if len(parts) == 1 else [x for part in parts for x in _asserted(position, part)]


def _plainest(position: Position, instance: Step, facts: list[Boolean]) -> Told:
    """The instance, or else a consequence that is all that matters and much lighter for z3."""
    for plain, steps in _consequences(facts[0]) if len(facts) == 1 else ():
        if position.accepts(step := Suppose(sympy.true, plain, (instance, *steps))):
            return step, [plain]
    return instance, facts


def _consequences(fact: Boolean) -> Iterator[tuple[Boolean, Steps]]:
    if isinstance(fact, Eq) and fact.has(sympy.Min, sympy.Max):  # past a schedule's corner
        for last in sorted((x for x in fact.rhs.free_symbols if type(x) is Symbol), key=str):
            yield equal(fact.lhs, last), ()
    elif fact.args[1:] == (0,) and isinstance(fact.args[0], terms.Distance):
        policies = fact.args[0].args  # One at distance 0 from a greedy policy is greedy.
        for (values,) in (policy.args for policy in policies if isinstance(policy, terms.Greedy)):
            same = equal(*(terms.Mean(policy, values) for policy in policies))
            yield same, tuple(Coupling(x, y, values) for x, y in permutations(policies))


def _unfolded(position: Position, total: sympy.Sum) -> list[Boolean]:
    first, last = t.ends(total)
    if position.shows(at_most(first, last)):
        return [equal(total, up_to(total, last - 1) + t.term_at(total, last))]
    return [equal(total, 0)] if position.shows(at_most(last + 1, first)) else []


def _needed(position: Position, goal: Boolean, first: list[Step], steps: Steps) -> Steps:
    """The steps, after those of the first ones that they cannot do without."""
    for step in first[::-1] if len(first) > 1 else ():
        others = [other for other in first if other != step]
        with position.supposing():
            if position.take(*others, *steps) and position.shows(goal):
                first = others
    return *first, *steps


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
        return at_most(measure(gap), self.rate ** (n - self.start) * measure(first))


def _runs(formula: Basic) -> list[Expr]:
    return [part for part in t.subterms(formula) if isinstance(part, terms.Iterate | Element)]


def _count(run: Expr) -> Expr:
    return run.args[1 if isinstance(run, Element) else 4]


def counters(goal: Boolean) -> list[Symbol]:
    counts = sympy.Tuple(*map(_count, _runs(goal)))
    return sorted(counts.free_symbols & free_symbols(goal), key=str)


def _for_every(
    position: Position, fact: Boolean, n: Symbol, start: Expr = sympy.S.Zero
) -> Steps | None:
    """An induction on n: up from `start` or from n's lower bound, or down from its upper one."""
    index = position.fresh(fact)
    guesses = [Guess(index, put(fact, {n: index}), start, n), *inductions(position, fact, n)]

    def prove(inside: Position, goal: Boolean) -> Steps | None:
        steps = first_of(inside, goal, partial(one_step, levels=1), one_step)
        # No formula says "if so in every state, then so in every state".
        if steps is None and goal.has(index) and sort_of(goal) is Sort.NUMBER:
            inside.lacks(goal)
        return steps

    found = (induct(position, guess, prove) for guess in dict.fromkeys(guesses))
    return next(((step,) for step in found if step is not None), None)


def by_induction(position: Position, goal: Boolean) -> Steps | None:
    return next(filter(None, (_for_every(position, goal, n) for n in counters(goal))), None)


def by_invariant(position: Position, goal: Boolean) -> Steps | None:
    for n in counters(goal):
        approaches = list(_approaches(position, goal, n))
        invariants = {approach.bound(n): approach.start for approach in approaches}
        for approach, sign in product(approaches, (1, -1)):
            invariants[approach.bound(n, terms.Sup, sign)] = approach.start
            invariants[at_most(*(approach.run, approach.target)[::sign])] = sympy.S.Zero
        for invariant, start in invariants.items():
            if position.shows(rebuilt(sympy.Equivalent, (goal, invariant))):
                continue
            # Whether it would help is quicker to see than whether it holds.
            rest = None
            with suppress(ProofError), position.supposing(invariant) as inside:
                rest = one_step(inside, goal)
            if rest is not None:
                if first := _for_every(position, invariant, n, start):
                    return first + rest
                position.checker.missing = invariant, position.case
    return None


def by_horizon(position: Position, goal: Boolean) -> Steps | None:
    """A hypothesis such as n ≥ log(y)/(1 − γ) is there to make γⁿ·y at most 1."""
    for n, hypothesis in product(counters(goal), position.assumed):
        logs = unfold(hypothesis).atoms(sympy.log) if n in free_symbols(hypothesis) else ()
        for logarithm, approach in product(sympy.ordered(logs), _approaches(position, goal, n)):
            steps = [
                Use(HORIZON, {axioms.b: approach.rate, axioms.k: n, axioms.y: logarithm.args[0]})
            ]
            # The checker splits γⁿ into γ·γⁿ⁻¹ by itself only if γ is not 0.
            if any(n - _count(run) == 1 for run in _runs(goal)):
                steps.append(Use(axioms.POWER_STEP, {axioms.b: approach.rate, axioms.k: n - 1}))
            if position.take(*steps):
                others = (fact for fact in position.assumed if fact != hypothesis)
                inside = replace(position, assumed=(*others, *map(t.used, steps)))
                rest = first_of(inside, goal, partial(one_step, levels=1), by_invariant)
                return None if rest is None else (*steps, *rest)
    return None


def _approaches(position: Position, formula: Basic, n: Symbol) -> Iterator[_Approach]:
    """A run nears its fixed point, or its own next step."""
    values = [x for x in t.subterms(formula) if isinstance(x, terms.Value) and not x.has(n)]
    for run in (run for run in _runs(formula) if _count(run).has(n)):
        if isinstance(run, terms.Iterate):
            model, policy = run.args[:3], run.args[5:]
            yield _Approach(run, terms.Value(*model, *policy), run.args[2])
            yield _Approach(terms.Backup(*model, run, *policy), run, run.args[2])
            continue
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
        general = [one_pair_term(unfold(fact)) for fact in t.general_facts(position.assumed)]
        rates = sympy.ordered({sympy.expand(rate) for rate in growth_rates(general)})
        numbers = {x for x in position.scope if type(x) is Symbol}
        if found := [x for x in rates if x.free_symbols and x.free_symbols <= numbers]:
            return found
    return [discount]


def _latest_start(position: Position) -> Expr:
    """The index from which every for_all applies, and a schedule with a corner has passed it."""
    latest = sympy.S.Zero
    for index, fact in (general.args for general in t.general_facts(position.assumed)):
        conditions = tuple(t.conjuncts(fact.args[0])) if isinstance(fact, Implies) else ()
        corners = sympy.Tuple(*fact.atoms(sympy.Min, sympy.Max)).free_symbols - {index}
        integers = sorted((x for x in corners if x.is_integer), key=str)
        for start in (*starts(replace(position, assumed=conditions), index), *integers):
            latest = start if position.shows(at_most(latest, start)) else latest
    return latest


def limit(position: Position, wanted: sympy.Limit, goal: Boolean) -> Squeeze | None:
    """The limit of a term in which a run nears its target."""
    term, n, point, _ = wanted.args

    def prove(inside: Position, is_close: Boolean, approach: _Approach) -> Steps | None:
        invariant = approach.bound(n)
        with inside.supposing(invariant) as knowing:
            if (rest := by_rules(knowing, is_close, 2)) is None:
                return None
        first = one_step(inside, invariant, 1) or _for_every(inside, invariant, n, approach.start)
        if first is None:
            position.checker.missing = invariant, (at_most(approach.start, n),)
        return None if first is None else first + rest

    for approach in _approaches(position, goal, n) if point is sympy.oo else ():
        like = unfold(term).xreplace({unfold(approach.run): approach.target})
        if not like.has(n):
            like = sympy.S.Zero if position.shows(equal(like, 0)) else like
            guess = Squeeze(wanted, like, approach.bound(n).rhs, approach.start)
            if step := squeezed(position, guess, partial(prove, approach=approach)):
                return step
    return None
