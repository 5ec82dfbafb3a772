"""Facts that the terms of a goal bring with them, for the search to average.

Each comes with the steps that show it. A proof takes those steps only if it needs the fact.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import combinations, islice, product

import sympy
from sympy import Abs, Basic, Derivative, Expr, Le, Limit, Max, Min, exp, log
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof import axioms
from theory.proof import mdp_rules as rules
from theory.proof import mdp_terms as terms
from theory.proof.derivative import above_and_below, derivative, is_rational_in
from theory.proof.language import Step, Steps, Use
from theory.proof.mdp_rules import Average, Define, Extremum, Jensen
from theory.proof.mdp_terms import MEANS, Advantage, Mean, Mix, Norm, Sort, Value, sort_of
from theory.proof.series import Squeeze
from theory.proof.terms import at_most, equal, rebuilt, unfold
from theory.search import library
from theory.search.proofs import terms as t
from theory.search.proofs.close import BOUNDS, close
from theory.search.proofs.mdp.averaging import LEVELS, by_averaging
from theory.search.proofs.mdp.problem import Known
from theory.search.proofs.position import Position, Tactic, established, first_of, in_turn, squeezed

# A mean over one of these is read as other means, so no row would couple it.
_READ_THROUGH = (terms.Mix, terms.NextState, terms.Restarting)


def by_facts(position: Position, goal: Boolean, *, nonlinear: bool) -> Steps | None:
    facts = _Facts(position, goal)
    linear, jensen = facts.linear(), list(dict.fromkeys(facts.jensen()))

    both, attempts = linear + jensen, list[Tactic]()
    if linear:
        attempts.append(partial(by_averaging, cited=linear, levels=LEVELS[:2]))
    if jensen:
        attempts.append(partial(by_averaging, cited=both, levels=LEVELS[:2]))
    if nonlinear and facts.means:
        attempts.append(partial(close, groups=[(lambda _: facts.averaged(both), *BOUNDS)]))
    if linear:
        attempts.append(partial(by_averaging, cited=linear, levels=LEVELS[2:4]))
    first, position = made_defined(position, sympy.Tuple(*(x.formula for x in both)), _briefly)
    rest = first_of(position, goal, *attempts)
    return None if rest is None else first + rest


def _by_linear_facts(position: Position, goal: Boolean) -> Steps | None:
    """The first and quickest of those attempts, for each part of the goal."""
    if isinstance(goal, sympy.And):
        return in_turn(position, goal.args, _by_linear_facts)
    return by_averaging(position, goal, _Facts(position, goal).linear(), LEVELS[:2])


def _briefly(position: Position, goal: Boolean) -> Steps | None:
    return by_averaging(position, goal, levels=LEVELS[:1])


class _Facts:
    def __init__(self, position: Position, goal: Boolean) -> None:
        self.position, self.goal = position, goal
        self.hypotheses = [fact for formula in position.assumed for fact in t.conjuncts(formula)]
        derivatives = (x for x in t.subterms(goal) if isinstance(x, Derivative))
        slopes = [derivative(unfold(x.expr), x.variables[0]) for x in derivatives]
        parts = t.subterms(sympy.Tuple(goal, *slopes, *self.hypotheses))
        self.parts = [part for part in parts if part.free_symbols <= position.scope.keys()]
        self.means = [mean.args for mean in self.of_kind(Mean)]
        # A total variation needs its definition only to be bounded above.
        relations = (part for part in t.subterms(goal) if isinstance(part, Relational))
        smaller = [part.lts if t.is_inequality(part) else part for part in relations]
        bounded = set(t.subterms(sympy.Tuple(*smaller)))
        self.exceeding = {
            part: (terms.Exceeds if len(part.args) > 1 else terms.RowsExceed)(*part.args)
            for part in self.of_kind(terms.Distance, terms.Dobrushin)
            if part in bounded
        }

    def of_kind(self, *kinds: type) -> list[Expr]:
        return [part for part in self.parts if isinstance(part, kinds)]

    def linear(self) -> list[Known]:
        families = (self._variations, self._flows, self._tilts, self._signs, self._alternatives)
        return list({x.formula: x for family in families for x in family()}.values())

    def averaged(self, known: Iterable[Known]) -> Iterator[Step]:
        """For z3, which can multiply: each fact and each product of bounds, and their means."""
        bounds = [Known(fact) for fact in self.hypotheses if isinstance(fact, Relational)]
        for top in self.of_kind(terms.Sup):
            bounds.append(Known(at_most(top.args[0], top), (Extremum(*top.args),)))
        bounds = [x for x in bounds if sort_of(x.formula) and x.formula.rel_op != "!="]
        products = [
            Known(at_most(0, t.slack(x.formula) * t.slack(y.formula)), x.needs + y.needs)
            for x, y in combinations(bounds, 2)
        ]
        for fact in (*known, *bounds, *products):
            if fact.needs:
                yield established(fact.formula, fact.needs)
            for by in dict.fromkeys(by for by, _ in self.means if _varies(fact.formula, by)):
                step = Average(fact.formula, (by,))
                yield established(step.conclusion, (*fact.needs, step)) if fact.needs else step

    def _functions(self) -> list[Expr]:
        """Those that a rule may be applied to."""
        found = [*self.of_kind(terms.Value, terms.Iterate), *self.exceeding.values()]
        found += [x for by, x in self.means if sort_of(by) is Sort.DISTRIBUTION]
        found += self.of_kind(terms.Values, terms.ActionValues)
        for visits, x in self.means:
            if isinstance(visits, terms.Occupancy) and not x.has(terms.Value, terms.Advantage):
                kernel, discount, _, policy = visits.args
                found.append(terms.Value(kernel, x, discount, policy))
        return list(dict.fromkeys(found))

    def _variations(self) -> Iterator[Known]:
        for variation, exceeds in self.exceeding.items():
            yield Known.of(Define(variation))
            yield from (Known(at_most(0, exceeds)), Known(at_most(exceeds, 1)))
        for distance in self.of_kind(terms.Distance):
            for first, second in (distance.args, distance.args[::-1]):
                if any(isinstance(side, _READ_THROUGH) for side in distance.args):
                    fitting = (x for x in self._functions() if _varies(x, first))
                    yield from (Known.of(rules.Coupling(first, second, x)) for x in fitting)
        for (kernel,) in (coefficient.args for coefficient in self.of_kind(terms.Dobrushin)):
            spans = [span.args[0] for span in self.of_kind(terms.Span)]
            fitting = (x for x in (*spans, *self._functions()) if _varies(x, kernel))
            yield from (Known.of(rules.Mixing(kernel, x)) for x in fitting)

    def _flows(self) -> Iterator[Known]:
        for visits in self.of_kind(terms.Occupancy):
            fitting = (x for x in self._functions() if _varies(x, visits))
            yield from (Known.of(Define(Mean(visits, x))) for x in fitting)

    def _tilts(self) -> Iterator[Known]:
        soft_maxima = (x.args[0] for x in self.of_kind(log) if isinstance(x.args[0], Mean))
        implied = [terms.Tilt(*x.args) for x in soft_maxima if sort_of(x) is not Sort.PAIRS]
        for tilt in dict.fromkeys([*self.of_kind(terms.Tilt), *implied]):
            yield from (Known.of(Define(Mean(by, x))) for by, x in self.means if by == tilt)
            before, weight = tilt.args
            if not (isinstance(weight, exp) or self.goal.has(log)):
                continue
            total, score = Mean(before, weight), rebuilt(log, (weight,))
            undone: Steps = ()
            if isinstance(weight, exp):
                undone = (Use(library.LOG_OF_EXP, {axioms.x: weight.args[0]}),)
                yield Known(equal(score, weight.args[0]), undone)
            yield Known.of(Jensen(before, score))
            # Gibbs' inequality, from log x ≤ x − 1.
            ratio = rebuilt(sympy.Mul, (total, rebuilt(sympy.Pow, (weight, -1))))
            steps = (
                Use(library.LOG_TANGENT, {axioms.x: ratio}),
                Use(axioms.LOG_OF_PRODUCT, {axioms.x: ratio, axioms.y: weight}),
                Average(at_most(log(total) + 1 - score, ratio), (tilt,)),
                Define(Mean(tilt, ratio)),
            )
            fact = at_most(log(total), Mean(tilt, score))
            yield Known(fact, (established(fact, steps),))

    def jensen(self) -> Iterator[Known]:
        for by, inside in self.means:
            for part in t.subterms(inside):
                if _is_curved(part) and _varies(part, by):
                    yield Known.of(Jensen(by, part))
        for part in self.parts:
            if _is_curved(part) and isinstance(mean := part.args[0], Mean):
                by, inside = mean.args
                yield Known.of(Jensen(by, rebuilt(part.func, (inside, *part.args[1:]))))

    def _signs(self) -> Iterator[Known]:
        """Under a mean, the sign of a power, and the branch that a maximum takes everywhere."""
        insides = t.subterms(sympy.Tuple(*(x for by, x in self.means if _varies(x, by))))
        for part in insides:
            if sort_of(part) not in (Sort.STATES, Sort.PAIRS) or part not in self.parts:
                continue
            if isinstance(part, exp | sympy.Pow):
                signs = (Known(rebuilt(order, (0, part))) for order in (sympy.Lt, Le))
                yield from islice(filter(self._follows, signs), 1)
            elif isinstance(part, Abs | Max | Min):
                pieces = (part.args[0], -part.args[0]) if isinstance(part, Abs) else part.args
                for fact in (equal(part, piece) for piece in pieces):
                    if (steps := first_of(self.position, fact, _briefly)) is not None:
                        yield Known(fact, (established(fact, steps),))

    def _alternatives(self) -> Iterator[Known]:
        """Alternatives cannot be averaged, but the inequalities that follow from them can."""
        choices = [x for x in self.hypotheses if isinstance(x, sympy.Or | sympy.Implies)]
        choices = [x for x in choices if sort_of(x) and self.means]
        relations = [x for x in t.subterms(sympy.Tuple(*choices)) if isinstance(x, Relational)]
        slacks = [t.slack(x) for x in relations] + [-t.slack(x) for x in relations if x.is_Equality]
        candidates = [Known(at_most(0, room)) for room in slacks]
        for by in dict.fromkeys(by for by, _ in self.means) if choices else ():
            inside = {Mean(by, x): x for over, x in self.means if over == by}
            if isinstance(self.goal, Relational):
                candidates.append(Known(self.goal.xreplace(inside)))
        yield from filter(self._follows, candidates)
        # A bound that holds where a flag is 0 fails by at most its worst excess elsewhere.
        flags = [x.lhs for x in relations if x.is_Equality and x.rhs == 0]
        excesses = [-t.slack(x) for x in relations if t.is_inequality(x)]
        for flag, excess, rare in product(
            flags, excesses, filter(t.is_inequality, self.hypotheses)
        ):
            worst = rebuilt(Max, (terms.Sup(excess), 0))
            fact = Known(at_most(excess, worst * flag), (Extremum(excess),))
            if isinstance(rare.lts, Mean) and rare.lts.args[1] == flag and self._follows(fact):
                step = Average(fact.formula, (by := rare.lts.args[0],))
                mean = at_most(Mean(by, excess), worst * rare.gts)
                yield Known(mean, (established(mean, (*fact.needs, step)),))

    def _follows(self, fact: Known) -> bool:
        with self.position.supposing():
            return self.position.take(*fact.needs) and self.position.shows(fact.formula)


def made_defined(position: Position, formula: Basic, prove: Tactic) -> tuple[Steps, Position]:
    """Proves the signs that the formula needs to be defined, such as that of a variance."""
    steps: Steps = ()
    for part in dict.fromkeys(sympy.postorder_traversal(sympy.Tuple(*t.subterms(formula)))):
        if isinstance(part, log | terms.Tilt):
            sign = rebuilt(sympy.Lt, (0, part.args[-1]))
        elif part.is_Pow and not (part.exp.is_Integer and part.exp >= 0):
            sign = rebuilt(Le if part.exp.is_positive else sympy.Lt, (0, part.base))
        else:
            continue
        if not sign.has(Mean) or position.defines(part) or not position.defines(mean := sign.rhs):
            continue
        inside = rebuilt(sign.func, (0, mean.args[-1]))
        if isinstance(mean, Mean) and position.shows(inside):
            found: Steps | None = (Average(inside, mean.args[:1]),)
        else:
            found = first_of(position, sign, prove)
        if found is not None:
            steps, position = (*steps, established(sign, found)), position.knowing(sign)
    return steps, position


def _is_curved(term: Basic) -> bool:
    """Whether Jensen's inequality applies to it."""
    return (term.func, *term.args[1:]) in (*rules.CONVEX, *rules.CONCAVE)


def _varies(term: Basic, by: Expr) -> bool:
    """Whether the term can be averaged over this, and depends on what that draws."""
    return sort_of(term) is MEANS[sort_of(by)][0]


class _Expansion:
    """The values of a mixture, which takes a small step from π towards another policy.

    With A the advantages of π, and U the discounted sum along π of their mean under the other, the
    mixture with chance α has the values V^π + α·U, up to 2α²γ‖𝔼A‖/(1 − γ)². So V = `line` within
    `chance`²·`bend`. That is the `fact`, which the `lemmas` show in turn.
    """

    def __init__(self, value: Expr) -> None:
        kernel, reward, discount, mixture = value.args
        policy, chance, other = mixture.args
        start, horizon = Value(kernel, reward, discount, policy), 1 / (1 - discount)
        gain = Mean(other, Advantage(*start.args))
        self.chance, self.line = chance, start + chance * Value(kernel, gain, discount, policy)
        self.bend = 2 * discount * horizon**2 * Norm(gain)
        self.lemmas = (
            at_most(Norm(value - start), chance * horizon * Norm(gain)),
            t.within(value - self.line, 2 * chance * discount * horizon * Norm(value - start)),
        )
        self.fact = t.within(value - self.line, chance**2 * self.bend)

    def prove(self, position: Position, goal: Boolean, *shown: Boolean) -> Steps | None:
        # Whether it would help is quicker to see than why it holds.
        with position.supposing(self.fact, *shown) as inside:
            rest = _by_linear_facts(inside, goal)
        if rest is not None and (first := in_turn(position, self.lemmas, _by_linear_facts)):
            return established(self.fact, first), *rest
        return None


def _mixed_values(goal: Boolean) -> list[Expr]:
    return [x for x in t.subterms(goal) if isinstance(x, Value) and isinstance(x.args[-1], Mix)]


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
        first = in_turn(position, ends, _by_linear_facts)
        if first and (rest := expansion.prove(position, goal, *ends)):
            return first + rest
    return None


def mixture_limit(position: Position, wanted: Limit) -> Squeeze | None:
    """The limit of a difference quotient as the chance falls to 0."""
    term, chance, point, _ = wanted.args
    (above, below), mixed = above_and_below(unfold(term)), _mixed_values(term)
    if len(mixed) != 1 or point != 0 or not is_rational_in(above, chance):
        return None
    expansion = _Expansion(mixed[0])
    linear = above.xreplace({unfold(mixed[0]): expansion.line})
    like = derivative(linear, chance) / derivative(below, chance)
    return squeezed(position, Squeeze(wanted, like, chance * expansion.bend), expansion.prove)
