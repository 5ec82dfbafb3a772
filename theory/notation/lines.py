"""The lines of a printed proof."""

from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from sympy import Basic
from sympy.core.relational import Relational

from theory.notation.mdp_notation import Words, alike


class Role(Enum):
    """When a line is printed. Any line is where a printed one cites it."""

    STEP = auto()  # always
    FACT = auto()  # where a step may use it without saying so
    HYPOTHESIS = auto()


@dataclass(eq=False)
class Line:
    """Its `parts` are words, formulas, lemmas, axioms and the lines that it cites. A line with
    none is not printed, and a step that uses its `fact` quotes that."""

    parts: Words
    fact: Any = None  # what it makes known
    _: KW_ONLY
    role: Role = Role.STEP
    depth: int = 0
    is_assumed: bool = False  # the fact holds only for the deeper lines that follow
    place: Basic | None = None  # the state where some term is largest, in whose block it stands
    rule: str = ""  # the rule about MDPs that gives the fact

    @property
    def cited(self) -> list["Line"]:
        return [part for part in self.parts if isinstance(part, Line)]


@lru_cache(maxsize=4096)
def relation_key(fact: Basic) -> Any:
    """The same for a relation however it is arranged."""
    if not isinstance(fact, Relational):
        return alike(fact)
    small, large = fact.args[:: -1 if fact.rel_op in (">", ">=") else 1]
    gap = alike(large) - alike(small)
    return fact.rel_op.replace(">", "<"), frozenset({gap, -gap} if fact.is_Equality else {gap})
