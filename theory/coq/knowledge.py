"""What is known at one place in a proof, each fact with the Coq term that proves it.

Every small result is a Coq lemma of its own, about the variables and hypotheses that are in scope.
Only those that the theorem reaches are written out, and only they need a certificate.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from theory.arithmetic.formulas import (
    MAX_UNKNOWNS,
    RING,
    UNKNOWN,
    Formula,
    Quotient,
    denied,
    joined,
    unknowns,
)
from theory.arithmetic.oracle import QUICK, THOROUGH, UTMOST, Oracle
from theory.coq.certificates import Fact, refutation
from theory.coq.printing import ANY, PLACE_TYPES, stated, written
from theory.coq.terms import NUMBER, Kind, NotExported, Term, Variable, number

_ITEM = re.compile(r"\b(?:atom|step|arithmetic)\d+\b")


class NotShown(NotExported):
    """What a reading or a rule needs does not follow from what is known."""


@dataclass(frozen=True)
class Value:
    """The label of a term that has been read. Its `text` names unknowns."""

    value: Quotient | Formula
    text: str
    free: frozenset[str]
    kind: Kind


@dataclass
class _Frame:
    varies: bool = False  # whether its assumption is about one state or action
    hypotheses: dict[str, str] = field(default_factory=dict)
    facts: dict[Formula, str] = field(default_factory=dict)
    memory: dict[object, Any] = field(default_factory=dict)


class Knowledge:
    def __init__(self, about_mdps: bool) -> None:
        self.task = "the hypotheses"  # what is being exported, for a message
        self.oracle = Oracle()
        self.variables = dict(PLACE_TYPES) if about_mdps else {}  # those in scope, with their types
        self._frames = [_Frame()]
        self._atoms: list[Term] = []  # for x0, x1, ...: the term that it stands for
        self._texts: list[str] = []  # and how Coq calls that
        self._steps: dict[str, tuple[str, Callable[[], str]]] = {}  # by statement: name and text
        self._general: dict[str, tuple[str, str]] = {}  # the same of lemmas about any reals
        self._numbers = count()
        self._is_trying = False

    # Coq's items

    def filled(self, text: str) -> str:
        return UNKNOWN.sub(lambda found: self._texts[int(found[0][1:])], text)

    def lemma(self, statement: str, proof: str | Callable[[], str]) -> str:
        """A proof of the statement that is short to cite."""
        scope = self.variables.copy()
        for frame in self._frames:
            scope |= frame.hypotheses
        head, name = f"{_binders(scope)} :\n  {statement}", f"step{len(self._steps)}"

        def text() -> str:
            term = proof if isinstance(proof, str) else proof()
            return f"Lemma {name}{head}.\nProof. exact {term}. Qed."

        return f"({' '.join([self._steps.setdefault(head, (name, text))[0], *scope])})"

    def general(self, given: Mapping[str, str], goal: str, script: str | Callable[[], str]) -> str:
        """Applies a lemma about any reals to the unknowns, and to the proofs of what is `given`."""
        statement = " -> ".join([*given, goal])
        used = [f"x{x}" for x in sorted(unknowns(statement))]

        def renamed(text: str) -> str:
            return UNKNOWN.sub(lambda found: f"x{used.index(found[0])}", text)

        head = renamed(f"{_binders(dict.fromkeys(used, NUMBER.type))} :\n  {statement}")
        if head not in self._general:
            name, proof = (
                f"arithmetic{len(self._general)}",
                script if isinstance(script, str) else script(),
            )
            self._general[head] = name, f"Lemma {name}{head}.\nProof. {renamed(proof)} Qed."
        return f"({' '.join([self._general[head][0], *used, *given.values()])})"

    def items(self, proof: str) -> tuple[list[str], list[str]]:
        """Those that a proof rests on, in order: the lemmas about any reals, and the others."""
        needed, steps = set(_ITEM.findall(self.filled(proof))), []
        for name, text in reversed(self._steps.values()):
            if name in needed:
                steps.append(self.filled(text()))
                needed.update(_ITEM.findall(steps[-1]))
        return [text for name, text in self._general.values() if name in needed], steps[::-1]

    # Unknowns

    def atom(self, term: Term) -> Quotient:
        """The unknown that stands for a variable, or for a function of values."""
        if term not in self._atoms:
            if len(self._atoms) == MAX_UNKNOWNS:
                raise NotExported(f"the proof has more than {MAX_UNKNOWNS} different terms")
            text, name = written(term), f"atom{len(self._atoms)}"
            if term.head != "variable":
                scope = {x: type_ for x, type_ in self.variables.items() if x in term.free}
                definition = f"Definition {name}{_binders(scope)} := {written(term, ANY)}."
                self._steps[name] = name, lambda: definition
                text = f"({' '.join([name, *scope])})"
            self._atoms.append(term)
            self._texts.append(text)
        return Quotient(RING.gen(self._atoms.index(term)))

    def atoms(self, text: str) -> dict[int, Term]:
        """What each unknown in the text stands for."""
        return {x: self._atoms[x] for x in sorted(unknowns(text))}

    def term(self, value: Quotient | Formula) -> Term:
        text = stated(value) if isinstance(value, Formula) else value.text
        parts = list(self.atoms(text).values())
        if text.isdigit():
            return number(int(text))
        if UNKNOWN.fullmatch(text) and parts[0].head == "variable":
            return parts[0]
        kind = parts[0].kind if parts and not parts[0].kind.places else NUMBER
        free = frozenset[str]().union(*(part.free for part in parts))
        return Term("value", label=Value(value, text, free, kind))

    # Scopes

    def variable(self, whole: bool, bound: bool = False) -> tuple[Term, str]:
        """A new number, and the names that bind it.

        Each depth of nesting has one `bound` index, so that equal sums get one atom.
        """
        depth = sum(name.startswith("index") for name in self.variables)
        name = f"index{depth}" if bound else f"local{next(self._numbers)}"
        new = {name: NUMBER.type} | ({f"whole_{name}": f"whole {name}"} if whole else {})
        self.variables |= new
        return Variable(name, condition="whole" if whole else "").term, " ".join(new)

    def hypothesis(self, statement: str) -> str:
        name = f"hypothesis{next(self._numbers)}"
        self._frames[-1].hypotheses[name] = statement
        return name

    @contextmanager
    def inside(self) -> Iterator[None]:
        """What is declared, assumed or shown inside is forgotten afterwards."""
        variables = self.variables.copy()
        self._frames.append(_Frame())
        try:
            yield
        finally:
            self._frames.pop()
            self.variables = variables

    @contextmanager
    def assuming(self, premise: Formula, keep: Callable[[Formula], bool]) -> Iterator[str]:
        """Yields the hypothesis's name. Each new fact to `keep` is kept as following from it."""
        with self.inside():
            frame = self._frames[-1]
            frame.varies = any(atom.places for atom in self.atoms(premise.text).values())
            frame.facts[premise] = name = self.hypothesis(stated(premise))
            yield name
        for fact in filter(keep, list(frame.facts)[1:]):
            self.add(joined("implies", premise, fact), f"(fun {name} => {frame.facts[fact]})")

    @property
    def at_one_place(self) -> bool:
        return any(frame.varies for frame in self._frames)

    @contextmanager
    def everywhere(self) -> Iterator[None]:
        """Inside, only those facts are known that hold in every state and for every action."""
        if not self.at_one_place:
            yield
            return
        frames, own = self._frames, _Frame()
        self._frames = [*frames[: [frame.varies for frame in frames].index(True)], own]
        try:
            yield
        finally:
            self._frames = frames
        frames[-1].facts |= own.facts
        frames[-1].memory |= own.memory

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Gives up quietly if something is not shown. Elsewhere that comes out only at the end."""
        before, self._is_trying = self._is_trying, True
        try:
            yield
        except NotShown:
            pass
        finally:
            self._is_trying = before

    # Facts

    def recall(self, key: object) -> Any:
        return next((frame.memory[key] for frame in self._frames if key in frame.memory), None)

    def remember(self, key: object, value: Any) -> Any:
        self._frames[-1].memory[key] = value
        return value

    def add(self, fact: Formula, proof: str) -> None:
        is_idle = not unknowns(fact.text) and not self.oracle.contradictory([fact])
        if not is_idle and not any(fact in frame.facts for frame in self._frames):
            self._frames[-1].facts[fact] = proof

    def known(self, goal: Formula) -> str | None:
        """A proof, if one is at hand."""
        proofs = (frame.facts.get(goal) or frame.memory.get(goal) for frame in self._frames)
        return next(filter(None, proofs), None)

    def plainly(self, goal: Formula) -> str | None:
        """A proof from the facts that mention no atom but the goal's own, if there is one."""
        if proof := self.known(goal):
            return proof
        own, near, _ = self._premises(goal)
        if not self.oracle.contradictory([*near, denied(goal)], THOROUGH):
            return None
        return self._deduced(goal, [own, near])

    def require(self, goal: Formula) -> str:
        if proof := self.plainly(goal) if self._is_trying else self.known(goal):
            return proof
        own, near, facts = self._premises(goal)
        if self._is_trying and not self.oracle.contradictory([*facts, denied(goal)], THOROUGH):
            raise NotShown(f"{self.task} needs a fact that does not follow")
        return self._deduced(goal, [own, near, facts])

    def _premises(self, goal: Formula) -> list[dict[Formula, str]]:
        """The facts about the goal's unknowns, those that also mention variables, and all."""
        facts = {fact: proof for frame in self._frames for fact, proof in frame.facts.items()}
        numbers = {
            x
            for x, term in enumerate(self._atoms)
            if term.operator in ("variable", "root") and term.kind == NUMBER
        }
        own = unknowns(goal.text)
        near = {fact: facts[fact] for fact in facts if unknowns(fact.text) <= own | numbers}
        return [{fact: near[fact] for fact in near if unknowns(fact.text) <= own}, near, facts]

    def _deduced(self, goal: Formula, choices: Sequence[dict[Formula, str]]) -> str:
        task, denial = self.task, denied(goal)

        def script(premises: list[Formula]) -> str:
            facts = [Fact(x, f"given{i}") for i, x in enumerate([*premises, denial])]
            if (found := refutation(facts, self.oracle)) is None:
                raise NotExported(f"no certificate was found for the arithmetic of {task}")
            *names, last = (f"intro {fact.proof}" for fact in facts)
            return f"{'; '.join([*names, 'apply NNPP', last])}.\n{found}"

        def proof() -> str:
            for facts in choices:
                steps = UTMOST if facts is choices[-1] else QUICK
                if core := self.oracle.core([*facts, denial], steps):
                    premises = [fact for fact in core if fact != denial]
                    given = {stated(fact): facts[fact] for fact in premises}
                    return self.general(given, stated(goal), partial(script, premises))
            raise NotExported(f"{task} needs a fact that z3 does not confirm")

        return str(self.remember(goal, self.lemma(stated(goal), proof)))


def _binders(scope: Mapping[str, str]) -> str:
    return "".join(f" ({name} : {type_})" for name, type_ in scope.items())
