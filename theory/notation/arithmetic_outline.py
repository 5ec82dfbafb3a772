"""Each step by real arithmetic as on paper: which facts are added, with which weights.

The facts are the printed ones, and the checker reads them. A sum is printed only with its
certificate (see `combination`). Where none is found, the line says that z3 decided the step.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

import sympy
from sympy import Add, Basic, Expr, Mul, S

from theory.arithmetic.combination import Combination, combine, factored
from theory.errors import ProofError
from theory.notation.lines import Goal, Line, Part, Role, relation_key
from theory.notation.mdp_notation import alike, everywhere, listing
from theory.notation.plain import Formula, formula_text
from theory.notation.polynomials import Premise, Reader
from theory.notation.symbols import Prime, as_prime
from theory.notation.trust import axiom_statements
from theory.proof.axioms import TERM_AXIOMS
from theory.proof.derivative import derivative
from theory.proof.knowledge import Z3_LOCK
from theory.proof.language import Axiom, Lemma
from theory.proof.mdp_terms import Largest, Norm, Sort, about_mdps, sort_of
from theory.proof.terms import Call, ForAll, rebuilt, unfold, with_parts

_BINDERS = (sympy.Sum, sympy.Limit, ForAll)
_AXIOMS = {name: Axiom(name, statement) for name, statement in axiom_statements().items()}
_SPENT = 30  # the cost of a fact at a place that a step has already drawn its conclusion from


def argued(lines: Sequence[Line]) -> list[Line]:
    """With each goal argued from the facts in force, and without the facts that nothing uses."""
    argument = _Argument()
    with Z3_LOCK:
        for line in lines:
            argument.add(line)
    return argument.printed()


class _Argument:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.in_force: list[Line] = []
        self.used: set[Line] = set()
        self.reader = Reader()

    def add(self, line: Line) -> None:
        self.in_force = [said for said in self.in_force if said.reach <= line.depth]
        same = self._stating(line.fact)
        if isinstance(line, Goal):
            last = next((x for x in reversed(self.lines) if x.parts and x.role is Role.STEP), line)
            is_just_said = last.reach == line.depth and _ends_with(last, line.fact)
            is_known = same is not None and same.role is Role.STEP and not line.closes
            if not (is_known or (last in self.in_force and is_just_said)):
                self._argue(line)
        elif not (same and same.parts == line.parts):
            if line.source is not None and (source := self._stating(line.source)):
                line.parts = ("From ", source, ", ", *line.parts[1:])
            if line.role is Role.STEP and _has_premises(line):
                self._keep_facts()
            if isinstance(line.fact, sympy.Implies) and line.parts[-2:] == (line.fact, "."):
                self._discharge(line)
            for single in _one_fact_each(line):
                self._insert(single, len(self.lines))

    def _discharge(self, line: Line) -> None:
        """States the consequence of an implication whose condition plainly holds."""
        condition, consequence = line.fact.args
        known = [said for said in self.in_force if said.fact is not None]
        with suppress(ProofError), self.reader.knowing(known):
            if line.role is Role.STEP and not line.is_assumed and self.reader.is_plain(condition):
                line.parts = (*line.parts[:-2], "as ", condition, ", we have ", consequence, ".")
                line.fact = consequence

    def printed(self) -> list[Line]:
        kept = {line for line in self.lines if line.role is Role.STEP} | self.used
        for line in reversed(self.lines):
            kept.update(part for part in line.parts if line in kept and isinstance(part, Line))
        facts = sympy.Tuple(*(line.fact for line in kept if line.fact is not None))
        places = {*map(alike, facts.atoms(Largest)), *(line.place for line in kept)}
        kept |= {line for line in self.lines if line.role is Role.HEADING and line.place in places}
        lines = [line for line in self.lines if line in kept and line.parts]
        following = zip(lines, [*lines[1:], lines[0]], strict=True)
        return [x for x, after in following if x.parts[0] != "Again in " or after.is_inset]

    def _stating(self, fact: Basic | None) -> Line | None:
        stated = (x for x in reversed(self.in_force) if x.parts and x.fact is not None)
        key = None if fact is None else relation_key(fact)
        found = (x for x in stated if key in map(relation_key, (x.fact, *_conjuncts(x.fact))))
        return next(found, None)

    def _insert(self, line: Line, at: int) -> None:
        self.lines.insert(at, line)
        self.in_force.append(line)

    def _keep_facts(self) -> None:
        """For a step of which it is not known which facts it takes."""
        self.used |= {line for line in self.in_force if line.role in (Role.FACT, Role.HEADING)}

    def _argue(self, goal: Goal) -> Line:
        known = [line for line in self.in_force if line.fact is not None]
        if goal.is_averaged:  # It must not rest on an assumption about one state.
            known = list(takewhile(lambda x: x.reach == x.depth or _is_number(x.fact), known))
        target = goal.fact if goal.instance is None else goal.instance
        if isinstance(target, sympy.Implies) and known and known[-1].fact == target:
            return self._conclude(target, goal, ("So ",))
        before = list(self.lines), list(self.in_force), set(self.used)
        with suppress(ProofError), self.reader.knowing(known):
            if line := self._derived(target, goal, known):
                if line not in before[0] and goal.instance is None and line.fact is goal.fact:
                    return line
                return self._conclude(goal.fact, goal, ("By ", line, ", "))
        self.lines, self.in_force, self.used = before
        self._keep_facts()
        written = _written_out(target, [x.fact for x in known if x.role is Role.STEP])
        reasons = listing([("the above",), *((axiom,) for axiom in _term_axioms(written))])
        spelled = () if _reads_alike(written, goal.fact) else (", that is, ", written)
        ending = (*spelled, ". z3 decided this step, from ", *reasons)
        return self._conclude(goal.fact, goal, ("Hence ",), ending)

    def _conclude(
        self, fact: Basic, goal: Goal, opening: Sequence[Part], ending: Sequence[Part] = ()
    ) -> Line:
        # Under an assumption, it holds only in the states where that does.
        where = f" {everywhere(fact)}".rstrip(", ") if goal.depth == 0 else ""
        line = Line(goal.depth, (*opening, fact, where, *ending, "."), fact=fact)
        self._insert(line, len(self.lines))
        return line

    def _derived(self, fact: Basic, goal: Goal, known: list[Line]) -> Line | None:
        """The line that states the fact, after those that lead to it."""
        if (same := self._stating(fact)) in known:
            return same
        if not (fact.is_Relational and (found := self._sum(fact, known))):
            cases = _cases(fact)
            shown = list(takewhile(bool, (self._derived(case, goal, known) for case in cases)))
            if not cases or len(shown) < len(cases):
                return None
            cited = listing([(line,) for line in dict.fromkeys(shown)])
            return self._conclude(fact, goal, ("By ", *cited, ", "))
        for place in dict.fromkeys(x.line.place for x in found[1] if x.line.place is not None):
            found = self._past(place, fact, known, found) or found
        opening, ending = self._words(fact, *found)
        places = {x.line.place for x in found[1][: len(found[0].weights)] if x.line.parts}
        last = next((line.place for line in reversed(self.lines) if line.parts), None)
        line = self._conclude(fact, goal, opening, ending)
        line.place = last if places == {last} and _is_number(fact) else None
        return line

    def _sum(self, fact: Basic, known: list[Line]) -> tuple[Combination, list[Premise]] | None:
        """Its weights and signs are numbered by the places of their premises in the list."""
        spent = {line.place for line in self.used if line.parts and line.role is not Role.STEP}
        goal, premises = self.reader.problem(fact, known)
        facts = [
            x.signed._replace(cost=_SPENT if _is_spent(x.line, spent) else 1) for x in premises
        ]
        if goal is None or not (found := combine(goal, facts, self.reader.variables)):
            return None
        order = [*sorted(found.weights), *sorted(found.signs)]
        weights = {at: found.weights[i] for at, i in enumerate(order) if i in found.weights}
        return replace(found, weights=weights), [premises[i] for i in order]

    def _past(
        self, place: Basic, fact: Basic, known: list[Line], found: tuple[Combination, list[Premise]]
    ) -> tuple[Combination, list[Premise]] | None:
        """Ends a place's block with what its facts add up to, and sums for the fact from that."""
        total, premises = found
        local = [
            (x, w)
            for x, w in zip(premises, total.weights.values(), strict=False)
            if _is_at(x.line, place)
        ]
        is_whole = len(local) == len(total.weights) and total.spare == 0
        if not local or (is_whole and _is_number(fact)):
            return None
        value = Add(*(x.signed.value * weight for x, weight in local))
        # The first fact there says that the term is largest, and is to have the weight ±1.
        value /= local[0][1] * (1 if local[0][1].xreplace(total.point) > 0 else -1)
        is_equation = all(x.signed.sign == "=" for x, _ in local)
        outcome = self.reader.relation(value, total.point, is_equation)
        if outcome is None or outcome.has(Largest):
            return None
        apart = [line for line in known if line.place is None or line.role is Role.STEP]
        block = self._sum(outcome, [x for x in known if _is_at(x, place) or _is_bound(x)])
        depth = max(x.line.depth for x, _ in local)
        line = Line(depth, (), fact=outcome, place=place)
        others = [x.line for x in premises if x.line.place not in (None, place)]
        if not (block and (rest := self._sum(fact, [*apart, *others, line]))):
            return None
        opening, ending = self._words(outcome, *block)
        line.parts = (*opening, outcome, *ending, ".")
        last = max(at for at, said in enumerate(self.lines) if said.place == place)
        self._insert(line, last + 1)
        known.append(line)
        return rest

    def _words(
        self, fact: Basic, found: Combination, premises: list[Premise]
    ) -> tuple[list[Part], list[Part]]:
        """What comes before the fact, and after it."""

        def shown(value: Expr) -> Any:
            return self.reader.term(factored(value, found.point))

        # That sup(f) ≤ ‖f‖, or the like, is put in where it fits, and needs no weight.
        weighed = zip(premises, found.weights.values(), strict=False)
        added = [(x, weight) for x, weight in weighed if x.line.parts or _is_bound(x.line)]
        lines = [x.line for x, _ in added]
        aside = [x.line for x in premises if x.line in lines or x.line.role is not Role.HYPOTHESIS]
        quoted = [(x if x.parts else x.fact,) for x in dict.fromkeys(aside) if x not in lines]
        spelled = _written_out(fact, [line.fact for line in lines])
        ending: list[Part] = [] if _reads_alike(spelled, fact) else [", that is, ", spelled]
        mirrored = {line.place for line in lines if line.role is Role.MIRRORED}
        is_likewise = len(mirrored) == 1 and mirrored.isdisjoint(x.place for x in self.used)
        self.used |= {x.line for x in premises if not x.line.parts}
        if is_likewise:
            given = [(x,) for x in lines if x.parts and x.role is not Role.MIRRORED]
            return ["The same steps", *_clause(", with ", given, ","), " give "], ending
        self.used |= set(lines)
        if any(x.parts == () and relation_key(x.fact) == relation_key(fact) for x in aside):
            axioms = [(axiom,) for axiom in _term_axioms(fact)]
            return [*_clause("By ", axioms, ", ")] or ["By definition, "], ending
        if len(aside) == 1 == len(added) and abs(added[0][1]) == 1 and found.spare == 0:
            return ["By ", *(lines if lines[0].parts else [lines[0].fact]), ", "], ending
        if found.spare != 0 and not _reads_alike(shown(found.spare), spelled.args[0]):
            ending += [", with ", shown(found.spare), " to spare"]
        is_divided = added and all(sympy.denom(sympy.cancel(w)).free_symbols for _, w in added)
        divisor = found.divisor if is_divided else S.One
        way = -1 if fact.rel_op in (">", ">=") else 1  # in which an equation is read
        terms = [(shown(w * divisor * (way if x.signed.sign == "=" else 1)), x) for x, w in added]
        total = _weighted([(weight, x.line) for weight, x in terms])
        *first, last = filter(
            None,
            (
                ("Adding " if len(added) > 1 else "Taking ", *total) if added else ("Rearranging",),
                _clause("using ", quoted, ""),
                ("dividing by ", shown(divisor)) if divisor != 1 else (),
            ),
        )
        phrases = [part for action in first for part in (*action, ", ")]
        return [*phrases, *(("and ", *last, ",") if first else last), " gives "], ending


def _one_fact_each(line: Line) -> list[Line]:
    """A sum cites facts by their numbers, so each that is quoted from elsewhere gets a line."""
    is_quoted = any(isinstance(part, Line | Lemma | Axiom) for part in line.parts)
    if not is_quoted or line.parts[-2:] != (line.fact, ".") or not _conjuncts(line.fact):
        return [line]
    first, *others = _conjuncts(line.fact)
    also = (replace(line, parts=("Also, ", fact, "."), fact=fact) for fact in others)
    return [replace(line, parts=(*line.parts[:-2], first, "."), fact=first), *also]


def _clause(opening: str, items: Sequence[Any], closing: str) -> tuple[Part, ...]:
    return (opening, *listing(items), closing) if items else ()


def _weighted(terms: list[tuple[Expr, Line]]) -> list[Part]:
    """Such as "(2) - (1) + γ·(3)", which opens with a term that is added."""
    first = next((at for at, (weight, _) in enumerate(terms) if weight.as_coeff_mul()[0] > 0), 0)
    parts: list[Part] = []
    for weight, line in (*terms[first : first + 1], *terms[:first], *terms[first + 1 :]):
        number, rest = weight.as_coeff_mul()
        sign = Formula("-" if number < 0 else "+")
        parts += [" ", sign, " "] if parts else [sign] if number < 0 else [""]
        below = [1 / x for x in rest if x.is_Pow and x.exp.is_negative]
        above = [x for x in (abs(number), *rest) if x != 1 and 1 / x not in below]
        if above:
            size = rebuilt(Mul, above)
            parts += ["(", size, ")·"] if size.is_Add or not number.is_Integer else [size, "·"]
        parts += [line] if line.parts else ["(", line.fact, ")"]
        if below:
            size = rebuilt(Mul, below)
            parts += ["/(", size, ")"] if size.is_Add or size.is_Mul else ["/", size]
    return parts


def _cases(fact: Basic) -> list[Basic]:
    """Facts that together give this one."""
    if isinstance(fact, sympy.And):
        return list(fact.args)
    if not fact.is_Relational:
        return []
    if fact.is_Equality:
        return [rebuilt(sympy.Le, fact.args), rebuilt(sympy.Ge, fact.args)]
    for at, side in enumerate(fact.args):
        if isinstance(side, Norm | sympy.Abs | sympy.Max | sympy.Min):
            whole = side.unfolded() if isinstance(side, Norm) else side
            values = (*whole.args, -whole.args[0]) if isinstance(side, sympy.Abs) else whole.args
            sides = ([*fact.args[:at], value, *fact.args[at + 1 :]] for value in values)
            return [rebuilt(fact.func, pair) for pair in sides]
    return []


def _conjuncts(fact: Basic) -> tuple[Basic, ...]:
    return fact.args if isinstance(fact, sympy.And) else ()


def _is_number(fact: Basic) -> bool:
    return sort_of(fact) is Sort.NUMBER


def _is_at(line: Line, place: Basic) -> bool:
    return line.place == place and (line.role is not Role.STEP or line.fact.has(Largest))


def _is_bound(line: Line) -> bool:
    """Whether it may give the sign of a weight."""
    return not about_mdps(line.fact)


def _is_spent(line: Line, spent: set[Basic | None]) -> bool:
    return line.place is not None and line.place in spent and line.role is not Role.STEP


def _has_premises(line: Line) -> bool:
    """Whether the step may take facts about MDPs that it does not name."""
    cited = [part.statement for part in line.parts if isinstance(part, Lemma)]
    given = [hypothesis for statement in cited for hypothesis in statement.given]
    limits = any(isinstance(part, sympy.Sum | sympy.Limit) for part in line.parts)
    return limits or any(map(about_mdps, given))


def _ends_with(line: Line, fact: Basic) -> bool:
    return line.fact is not None and not line.is_assumed and _reads_alike(line.fact, fact)


def _reads_alike(first: Basic, other: Basic) -> bool:
    return formula_text(first) == formula_text(other)


def _written_out(goal: Basic, known: Sequence[Basic]) -> Basic:
    """The goal, with the meaning of each name and derivative of which nothing is known."""
    if about_mdps(goal):
        return goal
    mentioned = {_plain(part) for fact in known for part in sympy.preorder_traversal(fact)}

    def written(term: Basic) -> Basic:
        if isinstance(term, Call | sympy.Derivative) and _plain(term) in mentioned:
            return term
        if isinstance(term, sympy.Derivative):
            return derivative(unfold(term.expr), term.variables[0])
        if isinstance(term, Call):
            return written(term.unfolded())
        if isinstance(term, _BINDERS):
            return term
        return with_parts(term, [written(part) for part in term.args])

    result = written(goal)
    return goal if any(_is_trivial(part) for part in sympy.And.make_args(result)) else result


def _plain(term: Basic) -> Basic:
    return as_prime(term) or term


def _is_trivial(formula: Basic) -> bool:
    return bool(formula.is_Relational and len(set(map(formula_text, formula.args))) == 1)


def _term_axioms(goal: Basic) -> list[Axiom]:
    """The axioms that the checker adds as it reads the terms that an inequality shows."""
    if goal.is_Equality or about_mdps(goal):
        return []
    return [_AXIOMS[name] for name in sorted(set(_axiom_names(goal)))]


def _axiom_names(term: Basic) -> Iterator[str]:
    if isinstance(term, (Call, Prime, sympy.Derivative, *_BINDERS)):
        return
    is_product = term.is_Pow and (term.base == 1 or sympy.cancel(term.exp.doit()).is_Integer)
    if type(term) in TERM_AXIOMS and not is_product:
        yield TERM_AXIOMS[type(term)].name
    for part in term.args:
        yield from _axiom_names(part)
