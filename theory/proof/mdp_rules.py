"""The rules about MDPs, and the reading of their terms as atoms, which proves each to be defined.

Every fact speaks of one arbitrary pair of a state and an action. An operation looks at other pairs,
so its arguments are read with only the facts that hold everywhere. A mean is pushed through sums
and past the factors that it does not average over, and never through anything else.

Each step adds its `conclusion`, which is read like any other formula, so its terms must be defined
and of the right sorts. Only `Average` has a premise. In the examples, P is a kernel, q a reward,
v a function of states, and pi and other are policies.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy
import z3
from sympy import Add, Dummy, Expr, Implies, Mul
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof import mdp_terms as terms
from theory.proof.knowledge import Formula, Scope, conjunction, is_whole, normal
from theory.proof.language import ProofError, Step
from theory.proof.mdp_terms import MEANS, Mean, Operation, Sort
from theory.proof.terms import at_most, difference, equal, rebuilt, text

if TYPE_CHECKING:
    from theory.proof.checker import Checker

# Functions of their first argument, each with its other arguments.
CONVEX = ((sympy.Pow, 2), (sympy.exp,))
CONCAVE = ((sympy.Pow, sympy.S.Half), (sympy.log,))


class MDPStep(Step):
    @property
    def conclusion(self) -> Boolean:
        raise NotImplementedError

    def apply(self, checker: Checker, scope: Scope) -> None:
        checker.assume(self.conclusion, scope)


class Bellman(MDPStep):
    """The equation that defines `term`. With T the Bellman operator, optimal or of a policy:
    V = TV; T⁰v = v and Tⁿv = T Tⁿ⁻¹v for n ≥ 1; q is at most its mean under a greedy policy;
    and Pv = v in the terminal state of an episodic MDP.

    >>> V = Value(P, q, x, pi)
    >>> proves(Eq(V, Mean(pi, q + x * Mean(P, V))), Bellman(V), given=[x >= 0, x < 1])
    True
    """

    term: Expr

    @property
    def conclusion(self) -> Boolean:
        term, parts = self.term, self.term.args
        if isinstance(term, terms.Value):
            return equal(term, terms.Backup(*parts[:3], term, *parts[3:]))
        if isinstance(term, terms.Greedy):
            return at_most(parts[0], terms.Best(*parts))
        if isinstance(term, terms.Iterate):
            start, times, policy = parts[3], parts[4], parts[5:]
            before = terms.Iterate(*parts[:4], rebuilt(Add, (times, -1)), *policy)
            later = equal(term, terms.Backup(*parts[:3], before, *policy))
            first = rebuilt(Implies, (equal(times, 0), equal(term, start)))
            return rebuilt(sympy.And, (first, rebuilt(Implies, (at_most(1, times), later))))
        if isinstance(term, Mean) and isinstance(parts[0], terms.EpisodicKernel):
            return rebuilt(Implies, (equal(terms.Terminal(), 1), equal(term, parts[1])))
        raise ProofError(f"{text(term)} has no Bellman equation")


class Average(MDPStep):
    """`fact` is an equation or inequality that holds everywhere, so it holds on average `over`
    each of these in turn. Means are linear.

    >>> proves(Mean(P, v) >= 0, Average(v >= 0, over=(P,)), given=[v >= 0])
    True
    """

    fact: Boolean
    over: tuple[Expr, ...]

    @property
    def conclusion(self) -> Boolean:
        if not isinstance(self.fact, Relational) or self.fact.rel_op == "!=":
            raise ProofError(f"{text(self.fact)} cannot be averaged")
        sides = self.fact.args
        for by in self.over:
            sides = [Mean(by, side) for side in sides]
        return rebuilt(self.fact.func, sides)

    def apply(self, checker: Checker, scope: Scope) -> None:
        with checker.everywhere():
            checker.show(self.fact, scope)
            checker.assume(self.conclusion, scope)


class Extremum(MDPStep):
    """`term` is nowhere above its supremum, and equals it at the place where it is largest.

    >>> proves(v <= Sup(v), Extremum(v))
    True
    """

    term: Expr

    @property
    def conclusion(self) -> Boolean:
        top = terms.Sup(self.term)
        reached = equal(Mean(terms.Largest(self.term), self.term), top)
        return rebuilt(sympy.And, (at_most(self.term, top), reached))


class Coupling(MDPStep):
    """Two policies or kernels at total variation d have a common part of weight 1 − d, so the
    mean of `term` over the `first` splits in two: (1 − d)·common + d·rest.

    >>> same = Eq(Mean(pi, q), Mean(other, q))
    >>> both = Coupling(pi, other, q), Coupling(other, pi, q)
    >>> proves(same, *both, given=[Eq(Distance(pi, other), 0)])
    True
    """

    first: Expr
    second: Expr
    term: Expr

    @property
    def conclusion(self) -> Boolean:
        both = self.first, self.second
        distance = terms.Distance(*both)
        common = rebuilt(Mul, (difference(1, distance), Mean(terms.Common(*both), self.term)))
        rest = rebuilt(Mul, (distance, Mean(terms.Rest(*both), self.term)))
        return equal(Mean(self.first, self.term), rebuilt(Add, (common, rest)))


class Define(MDPStep):
    """What defines `term`. The mean of x under an occupancy d is (1 − γ)·𝔼_μ[x] + γ·𝔼_d[P^π x].
    Under p tilted by w it is 𝔼_p[w·x]/𝔼_p[w]. A total variation is at most the largest
    difference in the chance of the set where one row exceeds the other.

    >>> weighted = Mean(Tilt(pi, q), 1 / q)
    >>> proves(Eq(weighted * Mean(pi, q), 1), Define(weighted), given=[q > 0])
    True
    """

    term: Expr

    @property
    def conclusion(self) -> Boolean:
        match term := self.term:
            case Mean(args=[terms.Occupancy(args=[kernel, discount, start, policy]) as visits, x]):
                first = rebuilt(Mul, (difference(1, discount), Mean(start, x)))
                later = rebuilt(Mul, (discount, Mean(visits, Mean(policy, Mean(kernel, x)))))
                return equal(term, rebuilt(Add, (first, later)))
            case Mean(args=[terms.Tilt(args=[before, weight]), x]):
                weighted = Mean(before, rebuilt(Mul, (weight, x)))
                return equal(rebuilt(Mul, (Mean(before, weight), term)), weighted)
            case terms.Distance(args=[first, second]):
                exceeds = terms.Exceeds(first, second)
                apart = difference(Mean(first, exceeds), Mean(second, exceeds))
                return at_most(term, terms.Sup(apart))
            case terms.Dobrushin(args=[kernel]):
                return at_most(term, terms.Span(Mean(kernel, terms.RowsExceed(kernel))))
        raise ProofError(f"{text(term)} has no defining equation")


class Mixing(MDPStep):
    """Any two rows of the `kernel` have a common part, so a step shrinks the span of `term` by
    the factor of Dobrushin's coefficient.

    >>> proves(Span(Mean(P, v)) <= 0, Mixing(P, v), given=[Eq(Dobrushin(P), 0)])
    True
    """

    kernel: Expr
    term: Expr

    @property
    def conclusion(self) -> Boolean:
        shrunk = rebuilt(Mul, (terms.Dobrushin(self.kernel), terms.Span(self.term)))
        return at_most(terms.Span(Mean(self.kernel, self.term)), shrunk)


class Jensen(MDPStep):
    """Jensen's inequality. If `term` is x² or exp(x), its mean `over` a policy, kernel or
    distribution is at least that function of the mean of x. If it is log(x) or √x, at most.

    >>> proves(Mean(P, v) ** 2 <= Mean(P, v**2), Jensen(P, v**2))
    True
    """

    over: Expr
    term: Expr

    @property
    def conclusion(self) -> Boolean:
        shape = self.term.func, *self.term.args[1:]
        if shape not in (*CONVEX, *CONCAVE):
            raise ProofError(f"{text(self.term)} is no square, exponential, logarithm or root")
        if isinstance(self.over, terms.Largest):
            raise ProofError("Jensen's inequality is for a policy, a kernel or a distribution")
        of_mean = rebuilt(self.term.func, (Mean(self.over, self.term.args[0]), *shape[1:]))
        mean = Mean(self.over, self.term)
        return at_most(of_mean, mean) if shape in CONVEX else at_most(mean, of_mean)


ABOUT_MDPS = (Bellman, Average, Extremum, Coupling, Define, Mixing, Jensen)


def read_operation(checker: Checker, term: Operation, scope: Scope) -> Expr:
    with checker.everywhere():
        parts = [normal(checker.read(part, scope)) for part in term.args]
        sort = term.signature([checker.sort(part) for part in parts])[-1]
        if isinstance(term, terms.Mean):
            return _mean(checker, *parts)
        if isinstance(term, terms.Sup) and checker.sort(parts[0]) is Sort.NUMBER:
            return parts[0]
        if isinstance(term, terms.Distance | terms.Common):  # Their order does not matter.
            parts = sorted(parts, key=_age)
        atom = checker.atom(type(term), *parts, sort=sort)
        _define(checker, term, parts, atom)
        checker.remembered[read_operation, atom] = type(term), *parts
        return atom


def _define(checker: Checker, term: Operation, parts: list[Expr], atom: Expr) -> None:
    """Requires what the term needs to be defined, and adds what is known of its range."""
    compare = checker.compare
    match term:
        case terms.Value() | terms.Occupancy():
            at = term.signatures[0].index(Sort.NUMBER)
            discount = conjunction(compare(parts[at], ">=", 0), compare(parts[at], "<", 1))
            checker.require(discount, "that the discount {} is in [0, 1)", term.args[at])
        case terms.Iterate():
            counts = z3.And(is_whole(parts[4]), compare(parts[4], ">=", 0))
            checker.require(counts, "that {} is a whole number of times", term.args[4])
        case terms.Restarting() | terms.Mix():
            checker.require(_is_chance(checker, parts[1]), "that {} is in [0, 1]", term.args[1])
        case terms.Tilt():
            checker.require(compare(parts[1], ">", 0), "that the weight {} > 0", term.args[1])
        case terms.Distance() | terms.Dobrushin() | terms.Exceeds() | terms.RowsExceed():
            checker.add(_is_chance(checker, atom))
        case terms.Terminal():
            checker.add(z3.Or(compare(atom, "==", 0), compare(atom, "==", 1)))


def _is_chance(checker: Checker, value: Expr) -> Formula:
    return conjunction(checker.compare(value, ">=", 0), checker.compare(value, "<=", 1))


def _mean(checker: Checker, by: Expr, value: Expr) -> Expr:
    match checker.remembered.get((read_operation, by)):
        case terms.Restarting | terms.Mix, usual, chance, other:
            means = _mean(checker, usual, value), _mean(checker, other, value)
            return (1 - chance) * means[0] + chance * means[1]
        case terms.NextState, kernel, start, policy:
            for over in (kernel, policy, start):
                value = normal(_mean(checker, over, value))
            return value
    if (key := (_mean, by, value)) not in checker.remembered:
        checker.remembered[key] = _plain_mean(checker, by, value)
    return checker.remembered[key]


def _plain_mean(checker: Checker, by: Expr, value: Expr) -> Expr:
    result = MEANS[checker.sort(by)][1]
    # A policy averages over the action alone, so to it a function of states is a constant.
    fixed = Sort.STATES if checker.sort(by) is Sort.POLICY else Sort.NUMBER
    moving = sorted((x for x in value.free_symbols if checker.sort(x) > fixed), key=_age)
    if not moving:
        return value
    numerator, denominator = value.as_numer_denom()
    if denominator.has(*moving):
        return checker.atom(terms.Mean, by, value, sort=result)
    total = sympy.S.Zero
    for powers, constant in sympy.Poly(numerator, *moving).terms():
        rest = sympy.Mul(*(x**power for x, power in zip(moving, powers, strict=True)))
        total += constant * (1 if rest == 1 else checker.atom(terms.Mean, by, rest, sort=result))
    return total / denominator


def _age(atom: Dummy) -> int:
    return int(atom.dummy_index)
