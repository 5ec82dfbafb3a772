"""The steps about MDPs as on paper: "Take the state s₁ where f is largest. There: …"."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import Add, Basic, Expr, Mul

from theory.notation.lines import Goal, Line, Role, relation_key
from theory.notation.mdp_notation import Names, Words, alike
from theory.notation.plain import names_of
from theory.proof import mdp_terms as terms
from theory.proof.language import Statement
from theory.proof.mdp_rules import Average, Bellman, Define, Extremum, Jensen, MDPStep, Mixing
from theory.proof.mdp_terms import Mean, Sort, sort_of
from theory.proof.terms import rebuilt, with_parts

_KNOWN = _BY_HYPOTHESIS, _FROM_ABOVE = "By hypothesis, ", "From the above, "
_LINEAR = (
    terms.Backup,
    terms.ActionBackup,
    terms.Lookahead,
    terms.ActionValue,
    terms.Advantage,
    terms.Best,
)


@dataclass(frozen=True)
class _Fact:
    reason: str
    formula: Basic
    place: Basic | None = None
    is_averaged: bool = False  # a later step takes a mean of it
    source: Basic | None = None  # what it is a mean of
    exactly: Basic | None = None  # with the conditions that the formula leaves out


class Telling:
    """Tells the steps of one proof, in the notation of its statement."""

    def __init__(self, statement: Statement) -> None:
        self.names: Names = names_of(statement)
        self._goal = statement.then
        self._reasons: dict[Any, str] = {}
        self.places: list[Basic] = []  # in the order in which they are taken
        self.sums: dict[Basic, Basic] = {}  # those that have a name, under both signs
        self._rules: dict[Basic, tuple[int, Counter[str]]] = {}  # used at each place, and its depth
        self._depth = 0
        for hypothesis in statement.given:
            self._learn(hypothesis, _BY_HYPOTHESIS)

    def move_to(self, depth: int) -> None:
        """What was said deeper than this is no longer in force."""
        self._depth = depth
        self._rules = {place: used for place, used in self._rules.items() if used[0] <= depth}

    def know(self, fact: Basic) -> None:
        """A fact that an earlier line has stated."""
        self._learn(fact, _FROM_ABOVE)

    def tell(self, steps: Sequence[MDPStep], later: Sequence[MDPStep]) -> Iterator[Line]:
        """Steps that follow one another. Those that need none of the others are sorted by place."""
        ahead = [*steps, *later]
        part: list[MDPStep] = []
        for step in steps:
            if isinstance(step, Average) and relation_key(step.fact) not in self._reasons:
                yield from self._grouped(part, ahead, step.fact)
                yield Goal(self._depth, (), fact=step.fact, is_averaged=True)
                self.know(step.fact)
                part, ahead = [], ahead[len(part) :]
            reason = (
                self._reasons[relation_key(step.fact)]
                if isinstance(step, Average)
                else _reason(step)
            )
            for fact in (step.conclusion, *_equations(step)):
                self._learn(fact, reason)
            part.append(step)
        yield from self._grouped(part, ahead, self._goal)

    def _learn(self, fact: Basic, reason: str) -> None:
        for part in sympy.And.make_args(fact):
            self._reasons.setdefault(relation_key(part), reason)

    def _grouped(
        self, steps: Sequence[MDPStep], ahead: Sequence[MDPStep], goal: Basic
    ) -> Iterator[Line]:
        """`ahead` are these steps and all after them."""
        for place in _places(steps):
            self.names.abbreviate(term := place.args[0])
            self.sums = {alike(term): term, -alike(term): term} | self.sums
        coming = [self._fact(step, ahead[at + 1 :]) for at, step in enumerate(ahead)]
        needed = _needed([fact for fact in coming if fact.place is None], self.linear(goal))
        facts = coming[: len(steps)]
        for fact in facts:
            if fact.place is None:
                yield self._line(fact, Role.FACT if fact in needed else Role.AVERAGED)
        for key, place in {alike(fact.place): fact.place for fact in facts if fact.place}.items():
            yield from self._at(place, [x for x in facts if x.place and alike(x.place) == key])

    def _line(self, fact: _Fact, role: Role) -> Line:
        parts = (fact.reason, fact.formula, ".") if fact.reason else ()
        known = fact.formula if fact.exactly is None else fact.exactly
        line = Line(self._depth, parts, fact=known, role=role)
        line.place = fact.place and alike(fact.place)
        line.source = fact.source if fact.reason == _FROM_ABOVE else None
        return line

    def _at(self, place: Basic, facts: Sequence[_Fact]) -> Iterator[Line]:
        """The facts at one place. If the same rules were used for the other sign, it says so."""
        (term,), key = place.args, alike(place)
        rules = Counter(fact.reason for fact in facts if fact.reason not in _KNOWN)
        _, mirrored = self._rules.get(alike(terms.Largest(-term)), (0, None))
        self._rules.setdefault(key, (self._depth, rules))
        is_mirrored = key not in self.places and bool(rules) and rules == mirrored
        state, action = self.names.place(place)
        pair = sort_of(term) is Sort.PAIRS or any(_reads_action(fact.formula) for fact in facts)
        which = ("the state ", state, *((" and action ", action) if pair else ()))
        heading: Words = ("Take ", *which, " where ", term, " is largest. There:")
        if key in self.places:
            heading = ("Again in ", *which, ":")
        elif is_mirrored:
            heading = ("Likewise in ", *which, " where ", term, " is largest.")
        self.places.append(key)
        yield Line(self._depth, heading, role=Role.HEADING, place=key)
        reached = rebuilt(sympy.Eq, (Mean(place, term), terms.Sup(term)))
        yield self._line(_Fact("", reached, place), Role.AVERAGED)
        for fact in facts:
            is_alike = is_mirrored and fact.reason not in _KNOWN
            yield self._line(fact, Role.MIRRORED if is_alike else Role.FACT)

    def _fact(self, step: MDPStep, after: Sequence[MDPStep]) -> _Fact:
        averages = [later for later in after if isinstance(later, Average)]
        said = _equations(step) or [step.conclusion]
        keys = {relation_key(part) for formula in said for part in sympy.And.make_args(formula)}
        is_averaged = any(relation_key(later.fact) in keys for later in averages)
        if isinstance(step, Extremum):
            is_averaged |= alike(terms.Largest(step.term)) in map(alike, _places(averages))
            bound = rebuilt(sympy.Le, (step.term, terms.Sup(step.term)))
            return _Fact("", bound, None, is_averaged)
        if not isinstance(step, Average):
            formula = said[0] if len(said) == 1 else step.conclusion
            exactly = step.conclusion if _equations(step) else None
            return _Fact(_reason(step), self.linear(formula), None, is_averaged, None, exactly)
        sides = [self.linear(side) for side in step.fact.args]
        for by in step.over:
            sides = [self._mean(by, side) for side in sides]
        paths = (later.over[:-1] for later in averages if later.fact == step.fact)
        is_averaged |= any(path[: len(step.over)] == step.over for path in paths)
        place = next((by for by in step.over if isinstance(by, terms.Largest)), None)
        formula = rebuilt(step.fact.func, sides)
        reason = self._reasons.get(relation_key(step.fact), _FROM_ABOVE)
        return _Fact(reason, formula, place, is_averaged, step.fact)

    def linear(self, term: Basic) -> Any:
        """With each Bellman operator written out, and each mean taken term by term."""
        if self.names.is_named(term):
            return term
        if isinstance(term, _LINEAR):
            return self.linear(term.unfolded())
        if isinstance(term, Mean):
            return self._mean(term.args[0], self.linear(term.args[1]))
        if isinstance(term, terms.Operation | terms.Notation):
            return term
        parts = [self.linear(part) for part in term.args]
        return self._sum(parts) if term.is_Add else with_parts(term, parts)

    def _sum(self, parts: Iterable[Expr]) -> Expr:
        return rebuilt(Add, [summand for part in parts for summand in self._summands(part)])

    def _summands(self, term: Expr) -> Sequence[Expr]:
        if term.is_Mul and len(term.args) == 2 and term.args[0] == -1:
            return [rebuilt(Mul, (-1, summand)) for summand in self._summands(term.args[1])]
        return (term,) if self.names.is_named(term) else Add.make_args(term)

    def _mean(self, by: Expr, term: Expr) -> Expr:
        fixed = Sort.STATES if sort_of(by) is Sort.POLICY else Sort.NUMBER
        if sort_of(term) <= fixed:
            return term
        if self.names.is_named(term):
            return Mean(by, term)
        if term.is_Add:
            return self._sum(self._mean(by, part) for part in term.args)
        match by:
            case terms.Mix(args=[first, chance, second]):
                usual = rebuilt(Mul, (1 - chance, self._mean(first, term)))
                return self._sum([usual, rebuilt(Mul, (chance, self._mean(second, term)))])
            case terms.NextState(args=[kernel, start, policy]):
                return self._mean(start, self._mean(policy, self._mean(kernel, term)))
        moving = [part for part in Mul.make_args(term) if sort_of(part) > fixed]
        if term.is_Mul and len(moving) == 1:
            return rebuilt(Mul, [self._mean(by, part) for part in term.args])
        return Mean(by, term)


def _needed(facts: Sequence[_Fact], goal: Basic) -> set[_Fact]:
    """The facts, less those that are averaged later and share no mean with the others."""
    kept = {fact for fact in facts if not fact.is_averaged}
    means = {fact: _moving(fact.formula) for fact in facts}
    used = _moving(goal).union(*(means[fact] for fact in kept))
    while more := {fact for fact in facts if used & means[fact]} - kept:
        kept |= more
        used = used.union(*(means[fact] for fact in more))
    return kept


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


def _reason(step: MDPStep) -> str:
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


def _places(steps: Sequence[MDPStep]) -> Iterator[Basic]:
    for step in steps:
        if isinstance(step, Extremum):
            yield terms.Largest(step.term)
        elif isinstance(step, Average):
            yield from (by for by in step.over if isinstance(by, terms.Largest))


def _reads_action(formula: Basic) -> bool:
    at_places = (mean for mean in formula.atoms(Mean) if isinstance(mean.args[0], terms.Largest))
    return any(sort_of(mean.args[1]) is Sort.PAIRS for mean in at_places)


def _moving(*formulas: Basic) -> set[Basic]:
    """The means in the formulas whose value depends on the state."""
    found = set()
    for formula in formulas:
        if isinstance(formula, Mean) and sort_of(formula) is not Sort.NUMBER:
            found.add(alike(formula))
        elif not isinstance(formula, terms.Operation | terms.Notation):
            found |= _moving(*formula.args)
    return found
