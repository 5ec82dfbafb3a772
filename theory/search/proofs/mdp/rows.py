"""Averages the facts along the paths that occur, which gives the rows of a linear problem.

The paths start where some function is largest: one that the goal has, or one that is guessed.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import permutations

import sympy
from sympy import Expr, Max
from sympy.core.relational import Relational

from theory.proof import mdp_terms as terms
from theory.proof.knowledge import normal
from theory.proof.language import Steps
from theory.proof.mdp_rules import Average, Coupling, Extremum
from theory.proof.mdp_terms import MEANS, Sort
from theory.proof.terms import Element, at_most, rebuilt
from theory.search.proofs.mdp.forms import ONE, Atom, Form, Forms, Path, combined, product_term
from theory.search.proofs.mdp.problem import PIECEWISE, Fact, Known, Problem, by_age
from theory.search.proofs.terms import subterms

_MAX_OWN = 40
MAX_ROWS = 12_000


def _branches(problem: Problem, value: Expr) -> list[Expr]:
    """Two functions without one of its absolute values or maxima. It is always one of them."""
    kinked = [
        atom
        for atom in by_age(value)
        if problem.atoms[atom][0] in PIECEWISE and problem.sort(atom) is not Sort.NUMBER
    ]

    def concave(atom: Expr) -> bool:
        negative = bool(value.coeff(atom).could_extract_minus_sign())
        return negative != (problem.atoms[atom][0] is sympy.Min)

    # Only where the function is the larger of the two is nothing lost.
    first = sorted(kinked, key=concave)[:1]
    return [value.xreplace({atom: piece}) for atom in first for piece in problem.pieces(atom)]


def _under_distributions(problem: Problem, value: Expr) -> list[Expr]:
    """For each distribution, the function whose mean under it is a part of the value."""
    functions: dict[Expr, Expr] = {}
    for atom in by_age(value):
        kind, *parts = problem.atoms[atom]
        if kind is terms.Mean and problem.sort(parts[0]) is Sort.DISTRIBUTION:
            functions[parts[0]] = functions.get(parts[0], 0) + value.diff(atom) * parts[1]
    return list(functions.values())


def _own(problem: Problem) -> list[Expr]:
    """Those whose supremum is mentioned, and by how much the goal fails."""
    found = [problem.atoms[atom][1] for atom in problem.of_kind(terms.Sup)]
    for relation in subterms(problem.goal):
        if isinstance(relation, Relational):
            gap = problem.varying_part(problem.gaps[relation])
            plain = relation == problem.goal and relation.rel_op not in ("==", "!=")
            for function in (gap, *_under_distributions(problem, problem.gaps[relation])):
                found += [function] if plain else [function, -function]
    for value in found:
        if len(found) < _MAX_OWN:
            found += _branches(problem, value)
    return found


def _functions(problem: Problem) -> list[Expr]:
    made = problem.of_kind(terms.Value, terms.Iterate, Element, None)
    return [atom for atom in made if problem.sort(atom) is Sort.STATES]


def _in_step(problem: Problem, functions: Iterable[Expr]) -> Iterator[Expr]:
    """The differences of those to which T was applied equally often. A value goes with any."""

    def stage(value: Expr) -> object:
        function, *parts = problem.atoms.get(value, (None,))
        if function in (terms.Iterate, Element):
            return parts[1 if function is Element else 4]
        return None if function is terms.Value else len(value.free_symbols) - 1

    for x, y in permutations(functions, 2):
        if None in (stage(x), stage(y)) or stage(x) == stage(y):
            yield x - y


def backups(problem: Problem) -> Iterator[Expr]:
    """Also the differences with Tv, and whatever else is looked at in the next state."""
    parts = (x for known in problem.gaps for x in subterms(known) if isinstance(x, terms.Mean))
    later = [x.args[1] for x in parts if terms.sort_of(x.args[0]) is Sort.KERNEL]
    values = {problem.value(term): term for term in dict.fromkeys(later)}
    named = {**values, **{x: problem.written(x) for x in _functions(problem)}}
    problem.spelled |= {x - y: named[x] - named[y] for x, y in permutations(named, 2)}
    yield from differences(problem)
    yield from _in_step(problem, named)


def differences(problem: Problem) -> Iterator[Expr]:
    """The functions themselves, and their differences."""
    functions = _functions(problem)
    yield from (sign * x for x in functions for sign in (1, -1))
    yield from _in_step(problem, functions)


@dataclass(frozen=True, eq=False)
class Row:
    """One of the `forms` is in this `relation` to 0. It is the `source`, averaged along `path`."""

    forms: tuple[Form, ...]
    relation: str
    source: Callable[[], Known]  # Few rows ever need to say how they are written.
    path: Path = ()
    guessed: bool = False
    reaches: Atom | None = None  # the place, if it says that a supremum is reached there

    @property
    def place(self) -> Expr | None:
        last = self.path[-1] if self.path else self.reaches
        return last.term if last is not None and last.sort is Sort.PLACE else None

    @property
    def steps(self) -> Steps:
        known, over = self.source(), tuple(by.term for by in self.path)
        return (*known.needs, Average(known.formula, over)) if over else known.needs


@dataclass(frozen=True, eq=False)
class _Peak:
    """A function, its supremum, and the place where it reaches that."""

    term: Expr
    form: Form
    top: Form
    place: Atom

    def bound(self) -> Known:
        return Known(at_most(self.term, terms.Sup(self.term)), (Extremum(self.term),))


def _coupled(by: Atom, other: Atom, atom: Atom) -> Known:
    return Known.of(Coupling(by.term, other.term, product_term(atom.of)))


def _either(whole: _Peak, parts: list[_Peak]) -> Known:
    larger = rebuilt(Max, [terms.Sup(part.term) for part in parts])
    return Known(at_most(whole.term, larger), tuple(Extremum(x.term) for x in (*parts, whole)))


def _sort(form: Form) -> Sort:
    return max((atom.sort for product in form for atom in product), default=Sort.NUMBER)


def _depth(path: Path) -> int:
    return sum(by.sort is Sort.KERNEL for by in path)


def _changes(sort: Sort, path: Path) -> bool:
    """Whether a fact of this sort can be averaged along the path, and then says something new."""
    if not path:
        return True
    lowest = Sort.PAIRS if path[0].sort is Sort.POLICY else Sort.STATES
    return lowest <= sort <= MEANS[path[0].sort][0]


class Rows:
    """All rows that look at most `depth` steps ahead of where some function is largest."""

    def __init__(self, forms: Forms, guesses: Iterable[Expr], depth: int) -> None:
        self.forms, self.problem, self.depth = forms, forms.problem, depth
        self.rows: list[Row] = []
        self._met: set[Atom] = set()
        self._guessed: set[Atom] = set()
        self._paths: dict[Path, None] = {(): None}
        self._waiting: list[Path | Atom] = [()]
        self._peaks: dict[Expr, _Peak] = {}
        self._facts = [self._stated(fact) for fact in self.problem.facts]
        self._partners: dict[Atom, list[tuple[Atom, Expr]]] = {}
        for distance in self.problem.of_kind(terms.Distance):
            first, second = map(forms.atom, self.problem.atoms[distance][1:])
            self._partners.setdefault(first, []).append((second, distance))
            self._partners.setdefault(second, []).append((first, distance))
        pieces = (x for atom in self.problem.of_kind(*PIECEWISE) for x in self.problem.pieces(atom))
        for value in (*self.problem.gaps.values(), *pieces):
            self._meet(forms.of(value))
        guessed = self._look_at(guesses)
        self._saturate()
        for bound in guessed:
            self._bound_what_occurs(bound)

    def _stated(self, fact: Fact) -> tuple[Row, Atom | None]:
        row = Row((self.forms.of(fact.gap),), fact.relation, lambda: fact.known)
        return row, fact.subject and self.forms.atom(fact.subject)

    def _look_at(self, guesses: Iterable[Expr]) -> list[Row]:
        """Adds the places to look at. Returns the bounds on the functions that are only guesses."""
        for value, whole in [(value, self._peak(value)) for value in _own(self.problem)]:
            if parts := [self._peak(branch) for branch in _branches(self.problem, value)]:
                gaps = tuple(combined((ONE, whole.top), (-ONE, part.top)) for part in parts)
                self.rows.append(Row(gaps, "<=", partial(_either, whole, parts), (whole.place,)))
        count = len(self._peaks)
        for value in guesses:
            self._peak(value, guessed=True)
        bounds = [
            Row((combined((ONE, x.form), (-ONE, x.top)),), "<=", x.bound, guessed=place >= count)
            for place, x in enumerate(self._peaks.values())
        ]
        self._facts += [(bound, None) for bound in bounds[:count]]
        return bounds[count:]

    def _peak(self, value: Expr, guessed: bool = False) -> _Peak:
        forms, problem, value = self.forms, self.problem, normal(value)
        if value in self._peaks:
            return self._peaks[value]
        form, mentioned = forms.of(value), problem.suprema.get(value)
        term = problem.written(value) if guessed else problem.as_written(value)
        place = forms.named(terms.Largest(term), Sort.PLACE)
        if mentioned is None and _sort(form) is Sort.NUMBER:
            return _Peak(term, form, form, place)
        top: Form = {(forms.named(terms.Sup(term), Sort.NUMBER),): ONE}
        top = top if mentioned is None else forms.of(mentioned)
        self._peaks[value] = peak = _Peak(term, form, top, place)
        self._guessed |= {place} if guessed else set()
        reached = combined((ONE, forms.mean(form, (place,))), (-ONE, top))
        self._add(Row((reached,), "==", peak.bound, (), guessed, place))
        return peak

    def _add(self, row: Row) -> None:
        self.rows.append(row)
        self._meet(row.forms[0])

    def _meet(self, form: Form) -> None:
        for atom in (atom for product in form for atom in product if atom not in self._met):
            self._met.add(atom)
            if self._partners and atom.paths and self._near(atom.paths[-1]):
                self._waiting.append(atom)
            for path in atom.paths:
                if path not in self._paths and self._near(path):
                    self._paths[path] = None
                    self._waiting.append(path)

    def _averaged(self, row: Row, path: Path) -> Row:
        form = self.forms.mean(row.forms[0], path)
        return Row((form,), row.relation, row.source, path, row.guessed)

    def _saturate(self) -> None:
        sort = cache(lambda row: _sort(row.forms[0]))
        offered: list[tuple[Row, Atom | None, Path]] = []
        while self._waiting and len(self.rows) <= MAX_ROWS:
            self.problem.position.checker.budget.step()
            waiting, self._waiting = self._waiting, []
            for item in waiting:
                if isinstance(item, Atom):
                    self._couple(item)
                else:
                    offered += [(*x, item) for x in self._facts if _changes(sort(x[0]), item)]
            unused = []
            for row, subject, path in offered:
                if not self._bears_on(subject, path):
                    unused.append((row, subject, path))
                elif len(self.rows) <= MAX_ROWS:
                    self._add(self._averaged(row, path))
            offered = unused

    def _bears_on(self, subject: Atom | None, path: Path) -> bool:
        """Where the place is a guess, only what occurs there is unfolded."""
        if subject is None:
            return True
        if subject.sort is not Sort.POLICY and _depth(path) == self.depth:
            return False
        if not path or path[-1] not in self._guessed:
            return True
        if subject.sort is Sort.POLICY:
            return (subject, *path[path[0].sort is Sort.POLICY :]) in self._paths
        return self._met.issuperset(self.forms.product_mean((subject,), path))

    def _near(self, path: Path) -> bool:
        moves = sum(by.sort in (Sort.POLICY, Sort.KERNEL) for by in path)
        return _depth(path) <= self.depth and moves <= 2 * self.depth

    def _couple(self, atom: Atom) -> None:
        outer: Path = ()
        while (by := atom.by) is not None:
            for other, distance in self._partners.get(by, ()):
                apart = self.forms.of(distance).get((), 0 * ONE)
                both = sorted((by, other), key=lambda side: side.number)
                common = self.forms.named(terms.Common(*(side.term for side in both)), by.sort)
                rest = self.forms.named(terms.Rest(by.term, other.term), by.sort)
                form = combined(
                    (-ONE, {(atom,): ONE}),
                    (1 - apart, self.forms.mean({atom.of: ONE}, (common,))),
                    (apart, self.forms.mean({atom.of: ONE}, (rest,))),
                )
                row = Row((form,), "==", partial(_coupled, by, other, atom))
                self._add(self._averaged(row, outer))
            if len(atom.of) != 1:
                return
            atom, outer = atom.of[0], (by, *outer)

    def _bound_what_occurs(self, bound: Row) -> None:
        """Averages a guessed bound only if that adds no unknown."""
        self.problem.position.checker.budget.step()
        sort = _sort(bound.forms[0])
        varying = [product for product in bound.forms[0] if _sort({product: ONE})]
        for path in self._paths:
            if len(self.rows) <= MAX_ROWS and _changes(sort, path):
                means = (self.forms.product_mean(product, path) for product in varying)
                if all(atom in self._met for mean in means for atom in mean):
                    self.rows.append(self._averaged(bound, path))
