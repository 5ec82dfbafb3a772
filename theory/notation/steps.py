"""A sentence for each step of a proof."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import Any

import sympy
from sympy import Basic, Expr, S

from theory.notation.argument import Argument
from theory.notation.lines import Line, Role
from theory.notation.mdp_notation import Names, Words
from theory.notation.mdp_outline import Telling
from theory.notation.plain import everywhere
from theory.notation.substitution import instance, put, up_to
from theory.proof import language as rules
from theory.proof import series
from theory.proof.derivative import derivative
from theory.proof.mdp_rules import MDPStep
from theory.proof.mdp_terms import about_mdps
from theory.proof.terms import outermost, rebuilt, unfold


def equals(left: Expr | int, right: Expr | int) -> Basic:
    return rebuilt(sympy.Eq, (left, right))


class Proof(Argument):
    """The lines of a lemma's proof."""

    def __init__(self, lemma: rules.Lemma, names: Names) -> None:
        super().__init__()
        self.telling = Telling(self, names)
        statement, witnessed = lemma.statement, None
        for fact in statement.given:
            opening = "By hypothesis, ", everywhere(fact)
            self.add(Line((*opening, fact, "."), fact, role=Role.HYPOTHESIS))
        self._tell(lemma.steps)
        if lemma.witness is not None:
            self._say("Take ", equals(statement.exists, lemma.witness), ".")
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
                self.telling.tell(run)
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
                between = (" between ", S(start), " and ", S(end), " has ", equals(function, 0))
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
                same = equals(*(put(term, {variable: S(value)}) for value in (first, second)))
                self._say("If ", equals(first, second), ", then ", same, ".")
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
            with self.inside("For ", equals(k, start), ":"):
                self._show(put(fact, {k: start}), base)
            with self.inside("Assume that ", fact, ". For ", k + 1, ":", assumed=fact):
                self._say(fact=rebuilt(sympy.Le, (start, k)))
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
        fact = rebuilt(sympy.Le, ends)
        parts = ["So ", fact]
        if step.strict:
            parts += [", strictly if ", apart := rebuilt(sympy.Lt, (start, end))]
            strictly = rebuilt(sympy.Implies, (apart, rebuilt(sympy.Lt, ends)))
            fact = rebuilt(sympy.And, (fact, strictly))
        for term in ends:
            if term.is_Rational or unfold(term).has(sympy.Sum, sympy.Limit):
                continue
            if (value := unfold(term).doit()).is_Rational:
                parts += [". Here ", equals(term, value)]
        self._say(*parts, ".", fact=fact)

    def _unfold(self, total: sympy.Sum) -> None:
        summand, index, first, last = outermost(total)
        parts = up_to(total, last - 1), put(summand, {index: last})
        empty, split = equals(total, 0), equals(total, rebuilt(sympy.Add, parts))
        if self.is_plain(some := rebuilt(sympy.Ge, (last, first))):
            self._say("Taking out the last term, ", split, ".", fact=split)
        elif self.is_plain(rebuilt(sympy.Lt, (last, first))):
            self._say("As the sum is empty, ", empty, ".", fact=empty)
        else:
            self._say("If ", some, ", then ", split, "; if not, the sum is 0.")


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
            return "Split ", total, " before ", equals(total.variables[-1], at), "."
        case series.Termwise(fact):
            return "Term by term, ", fact, "."
        case series.Squeeze(limit, like, bound) if bound != 0:
            close = (" exists: its term is eventually within ", bound, " of ", like)
            return limit, *close, ", and that bound vanishes."
        case series.Squeeze(limit, like) if like != limit.args[0]:
            return limit, " is the limit of ", like, ", which its term eventually equals."
    return step.limit, " exists, and the rules of limits give its value."
