"""A goal as the checker reads it, with the facts that hold everywhere and might bear on it."""

import copy
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import sympy
from sympy import Abs, Basic, Eq, Expr, Implies, Le, Max, Min
from sympy.core.relational import Relational
from sympy.logic.boolalg import Boolean

from theory.proof import mdp_terms as terms
from theory.proof.language import ProofError, Steps
from theory.proof.mdp_rules import Bellman
from theory.proof.mdp_terms import Sort
from theory.proof.terms import Element, ForAll, at_most, equal, rebuilt
from theory.search.proofs.position import Position
from theory.search.proofs.terms import conjuncts, subterms

PIECEWISE = (Abs, Max, Min)
_NAMED = (terms.Value, terms.Iterate, terms.Greedy, terms.Sup, terms.Tilt, sympy.Sum, sympy.log)


@dataclass(frozen=True)
class Known:
    """A formula that holds everywhere after the steps that it `needs`."""

    formula: Boolean
    needs: Steps = ()

    @classmethod
    def of(cls, step: Any) -> Self:
        """What a rule about MDPs concludes."""
        return cls(step.conclusion, (step,))


@dataclass(frozen=True, eq=False)
class Fact:
    """What is `known` says `gap` `relation` 0.

    The `subject` of a Bellman step is the atom of its value, iterate or greedy policy.
    """

    known: Known
    gap: Expr
    relation: str
    subject: Expr | None = None


def by_age(value: Expr) -> list[Expr]:
    return sorted(value.free_symbols, key=lambda atom: atom.dummy_index)


class Problem:
    """A *value* is a term as the checker reads it: a rational function of its atoms."""

    def __init__(self, position: Position, goal: Boolean, cited: Sequence[Known]) -> None:
        self.position, self.goal, self.sort = position, goal, position.checker.sort
        self.facts: list[Fact] = []
        self.known = [*(Known(fact) for fact in position.assumed if not fact.has(ForAll)), *cited]
        self.gaps: dict[Relational, Expr] = {}
        self.atoms: dict[Expr, tuple[Any, ...]] = {}  # each with its function and arguments
        self._written: dict[Expr, Expr] = {atom: x for x, atom in position.scope.items()}
        self.spelled: dict[Expr, Expr] = {}  # shorter terms for some values
        self._keys: dict[Expr, tuple[Any, ...]] = {}
        self._noted: set[Basic] = set()
        self._conditional: list[tuple[Boolean, Fact]] = []
        self.read(goal)
        for known in list(self.known):
            try:
                self._learn(known.formula, known.needs)
            except ProofError:  # defined only under its own premise
                self.known.remove(known)
        done = 0
        while done < len(self.atoms):
            self._apply_rules(list(self.atoms)[done])
            done += 1
        for ended in self.of_kind(terms.Terminal):
            self._split_at_the_end(ended)
        self.suprema = {self.atoms[atom][1]: atom for atom in self.of_kind(terms.Sup)}

    def of_kind(self, *kinds: type | None) -> list[Expr]:
        return [atom for atom, key in self.atoms.items() if key[0] in kinds]

    def written(self, value: Expr) -> Expr:
        """A term that the checker reads as this value."""
        if value in self.spelled:
            return self.spelled[value]
        for atom in value.free_symbols - self._written.keys():
            function, *parts = self.atoms[atom]
            written = [self.written(part) for part in parts]
            plain = issubclass(function, terms.Operation)
            self._written[atom] = function(*written) if plain else rebuilt(function, written)
        return value.xreplace(self._written)

    def as_written(self, value: Expr) -> Expr:
        """Like `written`, in the author's notation if the statement has this function."""
        if value in self.suprema:
            term = self.written(self.suprema[value]).args[0]
            return -term.args[1] if term.is_Mul and term.args[:-1] == (-1,) else term
        for relation in (part for part in subterms(self.goal) if isinstance(part, Relational)):
            gap = self.gaps[relation]
            for sign in (1, -1):
                if value == self.varying_part(sign * gap):
                    sign *= -1 if relation.rel_op in (">", ">=") else 1
                    parts = sympy.Add.make_args(sign * (relation.lhs - relation.rhs))
                    term = sympy.Add(*(part for part in parts if terms.sort_of(part)))
                    if self.value(term) == value:
                        return term
        return self.written(value)

    def varying_part(self, value: Expr) -> Expr:
        """Without its constant terms, a function is largest at the same place."""
        return sympy.Add(*(part for part in sympy.Add.make_args(value) if self.sort(part)))

    def pieces(self, atom: Expr) -> tuple[Expr, Expr]:
        """The two values of which an absolute value, a maximum or a minimum is one."""
        function, *parts = self.atoms[atom]
        return (parts[0], -parts[0]) if function is Abs else (parts[0], parts[1])

    def value(self, term: Expr) -> Expr:
        checker = self.position.checker
        value = checker.value(term, self.position.scope, terms.sort_of(term))
        if len(self._keys) != len(checker.atoms):
            self._keys = {atom: key for key, atom in checker.atoms.items()}
        self._meet(value)
        return value

    def gap(self, relation: Relational) -> Expr:
        """The smaller side minus the larger."""
        gap = self.value(relation.lhs) - self.value(relation.rhs)
        return -gap if relation.rel_op in (">", ">=") else gap

    def _meet(self, value: Expr) -> None:
        for atom in by_age(value):
            if atom not in self.atoms:
                key = self._keys.get(atom, (None,))
                self.atoms[atom] = key = key if isinstance(key[0], type) else (None,)
                for part in key[2:] if key[0] is Element else key[1:]:
                    if isinstance(part, Expr) and key[0] is not sympy.Sum:
                        self._meet(part)

    def copy(self) -> Self:
        """One that can read more terms without widening this one's search."""
        other = copy.copy(self)
        other.atoms, other.gaps = dict(self.atoms), dict(self.gaps)
        other._noted = set(self._noted)
        return other

    def read(self, formula: Basic) -> None:
        """Notes the gap of each relation, and how the author wrote each atom."""
        for part in subterms(formula):
            if part in self._noted:
                continue
            if isinstance(part, Relational):
                self.gaps[part] = self.gap(part)
            elif isinstance(part, _NAMED):
                with suppress(ProofError):
                    atom = self.value(part)
                    if atom.is_Dummy and self.atoms[atom][0] is type(part):
                        self._written.setdefault(atom, part)
            self._noted.add(part)

    def _facts(self, formula: Boolean, needs: Steps, subject: Expr | None = None) -> list[Fact]:
        usable = (x for x in conjuncts(formula) if isinstance(x, Relational) and x.rel_op != "!=")
        return [
            Fact(Known(x, needs), self.gaps[x], x.rel_op.replace(">", "<"), subject) for x in usable
        ]

    def _learn(self, formula: Boolean, needs: Steps, subject: Expr | None = None) -> None:
        self.read(formula)
        self.facts += self._facts(formula, needs, subject)
        for premise, then in (x.args for x in conjuncts(formula) if isinstance(x, Implies)):
            if not premise.has(terms.Terminal) and self.position.shows(premise):
                self._learn(then, needs, subject)
            else:
                self._conditional += [(premise, fact) for fact in self._facts(then, needs)]

    def _apply_rules(self, atom: Expr) -> None:
        function, *parts = self.atoms[atom]
        if function in (terms.Value, terms.Greedy):
            step = Bellman(self.written(atom))
            self._learn(step.conclusion, (step,), atom)
        elif function is terms.Iterate:
            self._unfold_iterate(atom)
        elif function is terms.Mean and isinstance(self.written(parts[0]), terms.EpisodicKernel):
            step = Bellman(self.written(atom))
            self._learn(step.conclusion, (step,))
        elif function in PIECEWISE and self.sort(atom) is not Sort.NUMBER:
            for piece in self.pieces(atom):
                low, high = (atom, piece) if function is Min else (piece, atom)
                written = at_most(self.written(low), self.written(high))
                self.facts.append(Fact(Known(written), low - high, "<="))

    def _unfold_iterate(self, atom: Expr) -> None:
        term = self.written(atom)
        times = term.args[4]
        if self.position.shows(at_most(1, times)):
            step = Bellman(term)
            earlier = terms.Iterate(*term.args[:4], times - 1, *term.args[5:])
            backup = terms.Backup(*term.args[:3], earlier, *term.args[5:])
            self._learn(equal(term, backup), (step,), atom)
        elif self.position.shows(equal(times, 0)):
            self._learn(equal(term, term.args[3]), (Bellman(term),))

    def _split_at_the_end(self, ended: Expr) -> None:
        """Each fact once for the terminal state and once for the others, in a form to average."""
        whole = [fact for fact in self.facts if self.sort(fact.gap) is not Sort.NUMBER]
        for flag, weight in ((1, ended), (0, 1 - ended)):
            case = equal(terms.Terminal(), flag)
            only = [
                fact
                for premise, fact in self._conditional
                if premise == case or self.position.shows(rebuilt(Implies, (case, premise)))
            ]
            for fact in (*only, *whole):
                gap = weight * fact.gap.xreplace({ended: sympy.Integer(flag)})
                if gap != 0:
                    kind, sign = (Eq, "==") if fact.relation == "==" else (Le, "<=")
                    written = rebuilt(kind, (self.written(gap), 0))
                    self.facts.append(
                        Fact(Known(written, fact.known.needs), gap, sign, fact.subject)
                    )
            self.facts.append(Fact(Known(at_most(0, self.written(weight))), -weight, "<="))
