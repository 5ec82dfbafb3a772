"""Each step by real arithmetic as on paper: which facts are added, with which weights.

The facts are the printed ones, and the checker reads them. A sum is printed only with its
certificate (see `combination`). Where none is found, the line says that z3 decided the step.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

import sympy
from sympy import Add, And, Basic, Expr, Mul, S

from theory.arithmetic.combination import Combination, combine, factored
from theory.display.document import Marked
from theory.errors import ProofError
from theory.notation.facts import Line, Premise, Reader, Role, relation_key
from theory.notation.formula import row
from theory.notation.mdp_notation import Words
from theory.notation.plain import TRUSTED, everywhere, formula_text, joined, listing
from theory.notation.substitution import differentiated
from theory.notation.symbols import as_prime
from theory.proof.axioms import TERM_AXIOMS
from theory.proof.mdp_terms import Largest, Norm, Sort, about_mdps, sort_of
from theory.proof.terms import Call, ForAll, rebuilt, with_parts

# The weights of a combination, in order, belong to the first premises. The others give signs.
Sum = tuple[Combination, list[Premise]]


class Argument:
    """The `lines` of a proof so far. Those that are `used` are printed, with all that they cite."""

    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.used: set[Line] = set()
        self._known: list[Line] = []  # those whose facts are in force
        self._depth = 0
        self._reader = Reader()

    def add(self, line: Line, at: int | None = None) -> Line:
        line.depth = self._depth
        self.lines.insert(len(self.lines) if at is None else at, line)
        if line.fact is not None:
            self._known.append(line)
        if line.role is Role.STEP:
            self.used.add(line)
        return line

    @contextmanager
    def inside(self, *opening: Any, assumed: Basic | None = None) -> Iterator[None]:
        """A line, and deeper ones under it. What they assume or show is forgotten afterwards."""
        known = list(self._known)
        self.add(Line(opening, assumed, is_assumed=True))
        self._depth += 1
        yield
        self._depth, self._known = self._depth - 1, known

    def quote(self, opening: Words, fact: Basic) -> None:
        """A fact from elsewhere. A sum cites facts by number, so each part of it gets a line."""
        if (same := self.stating(fact)) and same.parts[:-2] == opening:
            return
        if isinstance(fact, sympy.Implies) and self.is_plain(fact.args[0]):
            opening, fact = (*opening, "as ", fact.args[0], ", we have "), fact.args[1]
        for place, part in enumerate(_conjuncts(fact)):
            self.add(Line((*(("Also, ",) if place else opening), part, "."), part))

    def stating(self, fact: Basic) -> Line | None:
        """The latest line in force that says this, or says it among other things."""
        for line in reversed(self._known):
            said = (line.fact, *_conjuncts(line.fact))
            if line.parts and relation_key(fact) in map(relation_key, said):
                return line
        return None

    def is_plain(self, fact: Basic) -> bool:
        with suppress(ProofError), self._reader.knowing(self._known):
            return self._reader.is_plain(fact)
        return False

    def keep_facts(self) -> None:
        """For a step of which it is not known which facts it takes."""
        self.used |= {line for line in self._known if line.role is Role.FACT}

    def derive(self, fact: Basic) -> None:
        if not ((same := self.stating(fact)) and same.role is Role.STEP):
            self.close(fact)

    def close(self, goal: Basic, instance: Basic | None = None) -> None:
        """Ends with the goal, unless it was just said. An `instance` of it has a witness in it."""
        last = next((x for x in reversed(self.lines) if x.parts and x.role is Role.STEP), None)
        is_just_said = last in self._known and last.depth == self._depth
        if not (is_just_said and last and _reads_alike(last.fact, goal)):
            self._argue(goal, goal if instance is None else instance, list(self._known))

    def in_every_state(self, fact: Basic) -> Line:
        """A fact that is to be averaged must not rest on an assumption about one state."""
        known = takewhile(lambda x: not x.is_assumed or _is_number(x.fact), self._known)
        return self._argue(fact, fact, list(known))

    def _argue(self, goal: Basic, target: Basic, known: list[Line]) -> Line:
        if isinstance(target, sympy.Implies) and known and known[-1].fact == target:
            return self._conclude(("So ",), target)
        before = list(self.lines), list(self._known), set(self.used)
        with suppress(ProofError), self._reader.knowing(known):
            if line := self._derived(target, known):
                is_new = line not in before[0] and line.fact is goal
                return line if is_new else self._conclude(("By ", line, ", "), goal)
        self.lines, self._known, self.used = before
        self.keep_facts()
        written = _written_out(target, [x.fact for x in known if x.role is Role.STEP])
        ending = (*_that_is(goal, written), ". z3 decided this step, from the above")
        return self._conclude(("Hence ",), goal, ending)

    def _conclude(self, opening: Words, fact: Basic, ending: Words = ()) -> Line:
        # Under an assumption, it holds only in the states where that does.
        where = f" {everywhere(fact)}".rstrip(", ") if self._depth == 0 else ""
        return self.add(Line((*opening, fact, where, *ending, "."), fact))

    def _derived(self, fact: Basic, known: list[Line]) -> Line | None:
        """The line that states the fact, after those that lead to it."""
        if (same := self.stating(fact)) in known:
            return same
        if not (fact.is_Relational and (found := self._sum(fact, known))):
            cases = _cases(fact)
            shown = list(takewhile(bool, (self._derived(case, known) for case in cases)))
            if not cases or len(shown) < len(cases):
                return None
            cited = listing([(line,) for line in dict.fromkeys(shown)])
            return self._conclude(("By ", *cited, ", "), fact)
        for place in dict.fromkeys(x.line.place for x in found[1] if x.line.place is not None):
            found = self._past(place, fact, known, found) or found
        opening, ending = self._words(fact, *found)
        places = {x.line.place for x in found[1][: len(found[0].weights)] if x.line.parts}
        last = next((line.place for line in reversed(self.lines) if line.parts), None)
        line = self._conclude(opening, fact, ending)
        line.place = last if places == {last} and _is_number(fact) else None
        return line

    def _sum(self, fact: Basic, known: list[Line]) -> Sum | None:
        goal, premises = self._reader.problem(fact, known)
        facts = [premise.signed for premise in premises]
        if goal is None or not (found := combine(goal, facts, set(self._reader.scope.values()))):
            return None
        weights = dict(sorted(found.weights.items()))
        order = [*weights, *sorted(found.signs)]
        return replace(found, weights=weights), [premises[i] for i in order]

    def _past(self, place: Basic, fact: Basic, known: list[Line], found: Sum) -> Sum | None:
        """Ends a place's block with what its facts add up to, and sums for the fact from that."""
        total, premises = found
        weighed = zip(premises, total.weights.values(), strict=False)
        local = [(x, weight) for x, weight in weighed if _is_at(x.line, place)]
        is_whole = len(local) == len(total.weights) and total.spare == 0
        if not local or (is_whole and _is_number(fact)):
            return None
        value = Add(*(x.signed.value * weight for x, weight in local))
        # The first fact there says that the term is largest, and is to have the weight ±1.
        value /= local[0][1] * (1 if local[0][1].xreplace(total.point) > 0 else -1)
        is_equation = all(x.signed.sign == "=" for x, _ in local)
        outcome = self._reader.relation(value, total.point, is_equation)
        if outcome is None or outcome.has(Largest):
            return None
        apart = [line for line in known if line.place is None or line.role is Role.STEP]
        block = self._sum(outcome, [x for x in known if _is_at(x, place) or _is_bound(x)])
        line = Line((), outcome, place=place)
        others = [x.line for x in premises if x.line.place not in (None, place)]
        if not (block and (rest := self._sum(fact, [*apart, *others, line]))):
            return None
        opening, ending = self._words(outcome, *block)
        line.parts = (*opening, outcome, *ending, ".")
        last = max(at for at, said in enumerate(self.lines) if said.place == place)
        known.append(self.add(line, last + 1))
        line.depth = max(x.line.depth for x, _ in local)
        return rest

    def _words(
        self, fact: Basic, found: Combination, premises: list[Premise]
    ) -> tuple[Words, Words]:
        """What comes before the fact, and after it."""

        def shown(value: Expr) -> Any:
            return self._reader.term(factored(value, found.point))

        # That sup(f) ≤ ‖f‖, or the like, is put in where it fits, and needs no weight.
        weighed = zip(premises, found.weights.values(), strict=False)
        added = [(x, weight) for x, weight in weighed if x.line.parts or _is_bound(x.line)]
        lines = [x.line for x, _ in added]
        aside = [x.line for x in premises if x.line in lines or x.line.role is not Role.HYPOTHESIS]
        quoted = [(x if x.parts else x.fact,) for x in dict.fromkeys(aside) if x not in lines]
        written = _written_out(fact, [line.fact for line in lines])
        ending = _that_is(fact, written)
        if any(x.parts == () and relation_key(x.fact) == relation_key(fact) for x in aside):
            kinds = [type(side) for side in fact.args if type(side) in TERM_AXIOMS]
            axiom = Marked(TERM_AXIOMS[kinds[0]].name, "name", TRUSTED) if kinds else "definition"
            return ("By ", axiom, ", "), ending
        if len(aside) == 1 == len(added) and abs(added[0][1]) == 1 and found.spare == 0:
            return ("By ", lines[0] if lines[0].parts else lines[0].fact, ", "), ending
        if found.spare != 0 and not _reads_alike(shown(found.spare), written.args[0]):
            ending += (", with ", shown(found.spare), " to spare")
        is_divided = added and all(sympy.denom(sympy.cancel(w)).free_symbols for _, w in added)
        divisor = found.divisor if is_divided else S.One
        way = -1 if fact.rel_op in (">", ">=") else 1  # in which an equation is read
        total = _weighted(
            [(shown(w * divisor * (way if x.signed.sign == "=" else 1)), x.line) for x, w in added]
        )
        verb = "Adding " if len(added) > 1 else "Taking " if added else "Rearranging"
        actions = [(verb, *total)]
        actions += [("using ", *listing(quoted))] if quoted else []
        actions += [("dividing by ", shown(divisor))] if divisor != 1 else []
        if len(actions) == 1:
            return (*actions[0], " gives "), ending
        return (*joined(actions[:-1], ", "), ", and ", *actions[-1], ", gives "), ending


def _weighted(terms: list[tuple[Expr, Line]]) -> list[Any]:
    """Such as "(2) - (1) + γ·(3)", which opens with a term that is added."""
    first = next((at for at, (weight, _) in enumerate(terms) if weight.as_coeff_mul()[0] > 0), 0)
    parts: list[Any] = []
    for weight, line in (*terms[first : first + 1], *terms[:first], *terms[first + 1 :]):
        number, rest = weight.as_coeff_mul()
        sign = row("-" if number < 0 else "+")
        parts += [" ", sign, " "] if parts else [sign] if number < 0 else []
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
    if not fact.is_Relational:
        return list(fact.args) if isinstance(fact, And) else []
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
    return fact.args if isinstance(fact, And) else (fact,)


def _is_number(fact: Basic) -> bool:
    return sort_of(fact) is Sort.NUMBER


def _is_at(line: Line, place: Basic) -> bool:
    return line.place == place and (line.role is not Role.STEP or line.fact.has(Largest))


def _is_bound(line: Line) -> bool:
    """Whether it may give the sign of a weight."""
    return not about_mdps(line.fact)


def _reads_alike(first: Basic, other: Basic) -> bool:
    return formula_text(first) == formula_text(other)


def _that_is(fact: Basic, written: Basic) -> Words:
    return () if _reads_alike(written, fact) else (", that is, ", written)


def _written_out(goal: Basic, known: Sequence[Basic]) -> Basic:
    """The goal, with the meaning of each name and derivative of which nothing is known."""
    if about_mdps(goal):
        return goal
    mentioned = {as_prime(x) or x for fact in known for x in sympy.preorder_traversal(fact)}

    def written(term: Basic) -> Basic:
        if isinstance(term, Call | sympy.Derivative) and (as_prime(term) or term) in mentioned:
            return term
        if isinstance(term, sympy.Derivative):
            return differentiated(term)
        if isinstance(term, Call):
            return written(term.unfolded())
        if isinstance(term, sympy.Sum | sympy.Limit | ForAll):
            return term
        return with_parts(term, [written(part) for part in term.args])

    result = written(goal)
    is_trivial = any(x.is_Relational and _reads_alike(*x.args) for x in _conjuncts(result))
    return goal if is_trivial else result
