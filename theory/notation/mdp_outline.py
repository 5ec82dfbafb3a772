"""The steps about MDPs as facts on paper: each mean taken term by term, and at its place."""

from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import Any

import sympy
from sympy import Add, Basic, Expr, Mul

from theory.notation.argument import Argument
from theory.notation.lines import Line, Role, relation_key
from theory.notation.mdp_notation import Names, Words, alike, unsigned
from theory.proof import mdp_terms as terms
from theory.proof.mdp_rules import Average, Bellman, Define, Extremum, Jensen, MDPStep, Mixing
from theory.proof.mdp_terms import Mean, Sort, sort_of
from theory.proof.terms import rebuilt, with_parts

_OPERATORS = (terms.Backup, terms.ActionBackup, terms.Lookahead, terms.Best)
_LINEAR = (*_OPERATORS, terms.ActionValue, terms.Advantage)


class Telling:
    """Adds the steps about MDPs to an argument."""

    def __init__(self, argument: Argument, names: Names) -> None:
        self._argument, self._names = argument, names
        self._rules: dict[Any, str] = {}  # the rule that gave each fact
        self._places: dict[Basic, Basic] = {}  # each as it was first written
        # The sums whose largest value is taken, under both signs. Each gets a name.
        self.sums: dict[Basic, Basic] = {}

    def tell(self, steps: Iterable[MDPStep]) -> None:
        """Steps that follow one another. Those that need none of the others are sorted by place."""
        run: list[MDPStep] = []
        for step in steps:
            if not isinstance(step, Average):
                for fact in (*sympy.And.make_args(step.conclusion), *_equations(step)):
                    self._rules.setdefault(relation_key(fact), _rule(step))
            elif not (relation_key(step.fact) in self._rules or self._argument.stating(step.fact)):
                self._add(run)
                self._argument.in_every_state(step.fact)
                run = []
            run.append(step)
        self._add(run)

    def _add(self, steps: Sequence[MDPStep]) -> None:
        places = [terms.Largest(step.term) for step in steps if isinstance(step, Extremum)]
        places += (by for step in steps if isinstance(step, Average) for by in step.over)
        for place in (x for x in places if isinstance(x, terms.Largest)):
            (term,) = self._places.setdefault(alike(place), place).args
            if self._names.refolded(unsigned(term)).is_Add:
                self.sums = dict.fromkeys((alike(term), -alike(term)), unsigned(term)) | self.sums
        blocks: dict[Any, list[Line]] = {None: []}
        for line in map(self._line, steps):
            blocks.setdefault(line.place, []).append(line)
        for place, lines in blocks.items():
            if place is not None:
                reached = rebuilt(sympy.Eq, (Mean(place, *place.args), terms.Sup(*place.args)))
                self._argument.add(Line((), reached, role=Role.FACT, place=place))
            for line in lines:
                if not ((same := self._argument.stating(line.fact)) and same.parts == line.parts):
                    self._argument.add(line)

    def _line(self, step: MDPStep) -> Line:
        if isinstance(step, Extremum):
            return Line((), rebuilt(sympy.Le, (step.term, terms.Sup(step.term))), role=Role.FACT)
        if not isinstance(step, Average):
            equations = _equations(step)
            said = linear(equations[0] if len(equations) == 1 else step.conclusion, self.sums)
            fact = step.conclusion if equations else said  # with the conditions left unsaid
            return Line((_rule(step), said, "."), fact, role=Role.FACT, rule=_rule(step))
        sides = [linear(side, self.sums) for side in step.fact.args]
        for by in step.over:
            sides = [_mean(by, side, self.sums) for side in sides]
        fact, source = rebuilt(step.fact.func, sides), self._argument.stating(step.fact)
        rule = self._rules.get(relation_key(step.fact), "")
        reason: Words = (rule,) if rule else ("From ", source, ", ")
        if source is not None and source.role is Role.HYPOTHESIS:
            rule, reason = "", ("By hypothesis, ",)
        place = next((self._places[x] for x in map(alike, step.over) if x in self._places), None)
        return Line((*reason, fact, "."), fact, role=Role.FACT, place=place, rule=rule)


def linear(term: Basic, whole: Container[Basic] = ()) -> Any:
    """With each Bellman operator written out, and each mean taken term by term, but for the sums
    that stay `whole`."""
    if isinstance(term, _LINEAR):
        return linear(term.unfolded(), whole)
    if isinstance(term, Mean):
        return _mean(term.args[0], linear(term.args[1], whole), whole)
    if isinstance(term, terms.Operation | terms.Notation) or (term.is_Add and alike(term) in whole):
        return term
    parts = [linear(part, whole) for part in term.args]
    return _sum(parts, whole) if term.is_Add else with_parts(term, parts)


def _sum(parts: Iterable[Expr], whole: Container[Basic]) -> Expr:
    def summands(term: Expr) -> Sequence[Expr]:
        if unsigned(term) is not term:
            return [rebuilt(Mul, (-1, summand)) for summand in summands(unsigned(term))]
        return term.args if term.is_Add and alike(term) not in whole else (term,)

    return rebuilt(Add, [summand for part in parts for summand in summands(part)])


def _mean(by: Expr, term: Expr, whole: Container[Basic]) -> Expr:
    mean = partial(_mean, whole=whole)
    fixed = Sort.STATES if sort_of(by) is Sort.POLICY else Sort.NUMBER
    if sort_of(term) <= fixed:
        return term
    if term.is_Add:
        is_whole = alike(term) in whole
        return Mean(by, term) if is_whole else _sum((mean(by, x) for x in term.args), whole)
    match by:
        case terms.Mix(args=[first, chance, second]):
            usual = rebuilt(Mul, (1 - chance, mean(first, term)))
            return _sum([usual, rebuilt(Mul, (chance, mean(second, term)))], whole)
        case terms.NextState(args=[kernel, start, policy]):
            return mean(start, mean(policy, mean(kernel, term)))
    moving = [part for part in Mul.make_args(term) if sort_of(part) > fixed]
    if term.is_Mul and len(moving) == 1:
        return rebuilt(Mul, [mean(by, part) for part in term.args])
    return Mean(by, term)


def _equations(step: MDPStep) -> list[Basic]:
    """What the step says of an iterate: that it is the start, or T of the one before, or either."""
    if not (isinstance(step, Bellman) and isinstance(term := step.term, terms.Iterate)):
        return []
    model, start, times, policy = term.args[:3], term.args[3], term.args[4], term.args[5:]
    before = terms.Iterate(*model, start, times - 1, *policy)
    sides = [start] if times.as_coeff_Add()[0] <= 0 else []
    if times != 0:
        sides.append(terms.Backup(*model, before, *policy))
    return [rebuilt(sympy.Eq, (term, side)) for side in sides]


def _rule(step: MDPStep) -> str:
    match step:
        case Bellman(terms.Value()):
            return "By the Bellman equation, "
        case Bellman(terms.Greedy()):
            return "A greedy action is best, so "
        case Bellman(terms.Iterate()):
            return "By the definition of the iterates, "
        case Bellman():
            return "The terminal state is never left, so "
        case Define(Mean(args=[terms.Occupancy(), _])):
            return "By the flow equation of the occupancy, "
        case Define(Mean()):
            return "By the definition of a tilt, "
        case Define():
            return "By the definition of total variation, "
        case Mixing():
            return "Any two rows have a common part, so "
        case Jensen():
            return "By Jensen's inequality, "
        case Extremum():
            return "No value or mean exceeds the maximum, so "
    return "By coupling, "
