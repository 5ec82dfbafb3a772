"""A sentence for each step of a proof."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import sympy
from sympy import Add, Basic, Expr, Mul, S

from theory.notation.argument import Argument
from theory.notation.facts import Line, Role, relation_key
from theory.notation.mdp_notation import Names, Words, alike, unsigned
from theory.notation.plain import everywhere
from theory.notation.substitution import instance, put, up_to
from theory.proof import language as rules
from theory.proof import mdp_rules, series
from theory.proof import mdp_terms as terms
from theory.proof.derivative import derivative
from theory.proof.mdp_rules import Average, Bellman, Define, Extremum, MDPStep
from theory.proof.mdp_terms import Mean, Sort, about_mdps, sort_of
from theory.proof.terms import at_most, equal, outermost, rebuilt, unfold, with_parts

_OPERATORS = (terms.Backup, terms.ActionBackup, terms.Lookahead, terms.Best)
_LINEAR = (*_OPERATORS, terms.ActionValue, terms.Advantage)
# By the rule, or by the term whose equation it gives.
_RULES = {
    terms.Value: "By the Bellman equation, ",
    terms.Greedy: "A greedy action is best, so ",
    terms.Iterate: "By the definition of the iterates, ",
    Mean: "The terminal state is never left, so ",
    terms.Occupancy: "By the flow equation of the occupancy, ",
    terms.Tilt: "By the definition of a tilt, ",
    terms.Distance: "By the definition of total variation, ",
    terms.Dobrushin: "By the definition of total variation, ",
    mdp_rules.Mixing: "Any two rows have a common part, so ",
    mdp_rules.Jensen: "By Jensen's inequality, ",
    Extremum: "No value or mean exceeds the maximum, so ",
    mdp_rules.Coupling: "By coupling, ",
}


class Proof(Argument):
    """The lines of a lemma's proof."""

    def __init__(self, lemma: rules.Lemma, names: Names) -> None:
        super().__init__()
        self._names = names
        self._rules: dict[Any, str] = {}  # the rule about MDPs that gave each fact
        self._places: dict[Basic, Basic] = {}  # each as it was first written
        # The sums whose largest value is taken, under both signs. Each gets a name.
        self.sums: dict[Basic, Basic] = {}
        statement, witnessed = lemma.statement, None
        for fact in statement.given:
            opening = "By hypothesis, ", everywhere(fact)
            self.add(Line((*opening, fact, "."), fact, role=Role.HYPOTHESIS))
        self._tell(lemma.steps)
        if lemma.witness is not None:
            self._say("Take ", equal(statement.exists, lemma.witness), ".")
            witnessed = put(statement.then, {statement.exists: lemma.witness})
        self.close(statement.then, witnessed)

    def _say(self, *parts: Any, fact: Basic | None = None) -> None:
        self.add(Line(parts, fact))

    def _show(self, goal: Basic, steps: Iterable[rules.Step]) -> None:
        self._tell(steps)
        self.close(goal)

    def _tell(self, steps: Iterable[Any]) -> None:
        for is_about_mdps, run in groupby(steps, lambda step: isinstance(step, MDPStep)):
            if is_about_mdps:
                self._tell_about_mdps(run)
            else:
                for step in run:
                    self._step(step)

    def _step(self, step: rules.Step) -> None:
        match step:
            case rules.Derive(fact):
                self.derive(fact)
            case rules.Evaluate(fact):
                self._say("By rigorous evaluation, ", fact, ".", fact=fact)
            case rules.Use(rules.Axiom() | rules.Lemma() as source, values):
                if any(map(about_mdps, source.statement.given)):
                    self.keep_facts()
                self.quote(("By ", source, ", "), instance(source.statement.then, values))
            case rules.Suppose(sympy.true, fact, inner):
                self._tell(inner)
                self.derive(fact)
            case rules.Suppose(assumption, fact, inner):
                with self.inside("Suppose that ", assumption, ".", assumed=assumption):
                    self._show(fact, inner)
                self._say(fact=rebuilt(sympy.Implies, (assumption, fact)))
            case rules.Induction():
                self._induction(step)
            case rules.Increasing():
                self._increasing(step)
            case rules.Root(variable, start, end, function):
                between = (" between ", S(start), " and ", S(end), " has ", equal(function, 0))
                self._say("By the intermediate value theorem, some ", variable, *between, ".")
            case rules.Instance(general, at):
                index, fact = general.args
                place = () if at == index else ("with ", S(at), " for ", index, ", ")
                opening = ("From ", self.stating(general) or "the above", ", ", *place)
                self.quote(opening, put(fact, {index: S(at)}))
            case rules.Generalize(general, inner):
                with self.inside("Let ", general.args[0], " be any integer."):
                    self._show(general.args[1], inner)
                self._say("So ", general, ".", fact=general)
            case rules.Substitute(variable, first, second, term):
                same = equal(*(put(term, {variable: S(value)}) for value in (first, second)))
                self._say("If ", equal(first, second), ", then ", same, ".")
            case rules.Unfold(total):
                self._unfold(total)
            case _:
                self.keep_facts()
                with self.inside(*_series_sentence(step)):
                    self._tell(getattr(step, "steps", ()))

    def _induction(self, step: rules.Induction) -> None:
        k, start, end, fact = step.variable, S(step.start), S(step.end), step.fact
        base = (
            replace(x, total=put(x.total, {k: start})) if isinstance(x, rules.Unfold) else x
            for x in step.base
        )
        with self.inside("By induction on ", k, " from ", start, " to ", end, ", ", fact, "."):
            with self.inside("For ", equal(k, start), ":"):
                self._show(put(fact, {k: start}), base)
            with self.inside("Assume that ", fact, ". For ", k + 1, ":", assumed=fact):
                self._say(fact=at_most(start, k))
                self._say(fact=rebuilt(sympy.Lt, (k, end)))
                self._show(put(fact, {k: k + 1}), step.step)
        reached = put(fact, {k: end})
        self._say("So ", reached, ".", fact=reached)

    def _increasing(self, step: rules.Increasing) -> None:
        x, start, end, function = step.variable, S(step.start), S(step.end), step.function
        trend, sign = (" rises", "positive") if step.strict else (" does not fall", "not negative")
        way = (f"{trend} as ", x, " goes from ", start, " to ", end)
        slope = rebuilt(sympy.Gt if step.strict else sympy.Ge, (derivative(function, x), 0))
        with self.inside(function, *way, f", because its derivative is {sign} in between:"):
            self._say(fact=rebuilt(sympy.Lt, (start, x)))
            self._say(fact=rebuilt(sympy.Lt, (x, end)))
            self._show(slope, step.steps)
        ends = [function.subs(x, point) for point in (start, end)]
        fact = at_most(*ends)
        parts = ["So ", fact]
        if step.strict:
            parts += [", strictly if ", apart := rebuilt(sympy.Lt, (start, end))]
            strictly = rebuilt(sympy.Implies, (apart, rebuilt(sympy.Lt, ends)))
            fact = rebuilt(sympy.And, (fact, strictly))
        for term in ends:
            if term.is_Rational or unfold(term).has(sympy.Sum, sympy.Limit):
                continue
            if (value := unfold(term).doit()).is_Rational:
                parts += [". Here ", equal(term, value)]
        self._say(*parts, ".", fact=fact)

    def _unfold(self, total: sympy.Sum) -> None:
        summand, index, first, last = outermost(total)
        parts = up_to(total, last - 1), put(summand, {index: last})
        empty, split = equal(total, 0), equal(total, rebuilt(sympy.Add, parts))
        if self.is_plain(some := rebuilt(sympy.Ge, (last, first))):
            self._say("Taking out the last term, ", split, ".", fact=split)
        elif self.is_plain(rebuilt(sympy.Lt, (last, first))):
            self._say("As the sum is empty, ", empty, ".", fact=empty)
        else:
            self._say("If ", some, ", then ", split, "; if not, the sum is 0.")

    def _tell_about_mdps(self, steps: Iterable[MDPStep]) -> None:
        """Steps that follow one another. Those that need none of the others are sorted by place."""
        run: list[MDPStep] = []
        for step in steps:
            if not isinstance(step, Average):
                for fact in (*sympy.And.make_args(step.conclusion), *_equations(step)):
                    self._rules.setdefault(relation_key(fact), _rule(step))
            elif not (relation_key(step.fact) in self._rules or self.stating(step.fact)):
                self._add_by_place(run)
                self.in_every_state(step.fact)
                run = []
            run.append(step)
        self._add_by_place(run)

    def _add_by_place(self, steps: Sequence[MDPStep]) -> None:
        places = [terms.Largest(step.term) for step in steps if isinstance(step, Extremum)]
        places += (by for step in steps if isinstance(step, Average) for by in step.over)
        for place in (x for x in places if isinstance(x, terms.Largest)):
            (term,) = self._places.setdefault(alike(place), place).args
            if self._names.refolded(unsigned(term)).is_Add:
                self.sums = dict.fromkeys((alike(term), -alike(term)), unsigned(term)) | self.sums
        blocks: dict[Any, list[Line]] = {None: []}
        for line in map(self._mdp_line, steps):
            blocks.setdefault(line.place, []).append(line)
        for place, lines in blocks.items():
            if place is not None:
                reached = equal(Mean(place, *place.args), terms.Sup(*place.args))
                self.add(Line((), reached, role=Role.FACT, place=place))
            for line in lines:
                if not ((same := self.stating(line.fact)) and same.parts == line.parts):
                    self.add(line)

    def _mdp_line(self, step: MDPStep) -> Line:
        if isinstance(step, Extremum):
            return Line((), at_most(step.term, terms.Sup(step.term)), role=Role.FACT)
        if not isinstance(step, Average):
            equations = _equations(step)
            said = linear(equations[0] if len(equations) == 1 else step.conclusion, self.sums)
            fact = step.conclusion if equations else said  # with the conditions left unsaid
            return Line((_rule(step), said, "."), fact, role=Role.FACT, rule=_rule(step))
        sides = [linear(side, self.sums) for side in step.fact.args]
        for by in step.over:
            sides = [_mean(by, side, self.sums) for side in sides]
        fact, source = rebuilt(step.fact.func, sides), self.stating(step.fact)
        rule = self._rules.get(relation_key(step.fact), "")
        reason: Words = (rule,) if rule else ("From ", source, ", ")
        if source is not None and source.role is Role.HYPOTHESIS:
            rule, reason = "", ("By hypothesis, ",)
        place = next((self._places[x] for x in map(alike, step.over) if x in self._places), None)
        return Line((*reason, fact, "."), fact, role=Role.FACT, place=place, rule=rule)


def _series_sentence(step: Any) -> Words:
    match step:
        case series.Telescope(total, tail):
            _, index, start, _ = outermost(total)
            first, last = put(S(tail), {index: start}), sympy.Limit(tail, index, S.Infinity)
            fall = (" converges: it telescopes, as each term is what ", tail, " loses from ", index)
            return total, *fall, " to ", index + 1, ". So its sum is ", first, " minus ", last, "."
        case series.Dominate(total, bound):
            return total, " converges by comparison: no term is larger in size than ", bound, "."
        case series.Split(total, at):
            return "Split ", total, " before ", equal(total.variables[-1], at), "."
        case series.Termwise(fact):
            return "Term by term, ", fact, "."
        case series.Squeeze(limit, like, bound) if bound != 0:
            close = (" exists: its term is eventually within ", bound, " of ", like)
            return limit, *close, ", and that bound vanishes."
        case series.Squeeze(limit, like) if like != limit.args[0]:
            return limit, " is the limit of ", like, ", which its term eventually equals."
    return step.limit, " exists, and the rules of limits give its value."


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
    return [equal(term, side) for side in sides]


def _rule(step: MDPStep) -> str:
    if not isinstance(step, Bellman | Define):
        return _RULES[type(step)]
    is_defining_mean = isinstance(step, Define) and isinstance(step.term, Mean)
    return _RULES[type(step.term.args[0] if is_defining_mean else step.term)]
