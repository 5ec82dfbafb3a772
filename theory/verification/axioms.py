"""What every proof rests on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from theory.display.document import Line, Part
from theory.display.shown import Answer
from theory.notation import trust
from theory.notation.plain import spans


@dataclass(frozen=True, repr=False)
class Axioms(Answer):
    """The checker's `rules` of inference, its `terms` about MDPs and its `axioms`, each as text
    under its name."""

    rules: Mapping[str, str]
    terms: Mapping[str, str]
    axioms: Mapping[str, str]

    def headline(self) -> str:
        return f"{len(self.rules)} rules and {len(self.axioms)} axioms"

    def _parts(self) -> Iterator[Part]:
        for heading, entries in (("Rules", self.rules), ("Terms", self.terms)):
            yield from (heading, *(f"  {name}: {entries[name]}" for name in entries))
        yield "Axioms"
        for name, clauses in trust.axiom_clauses().items():
            if len(clauses) == 1:
                yield Line([f"  {name}: ", *spans(clauses[0])])
            else:
                yield f"  {name}:"
                yield from (Line(["    - ", *spans(clause)]) for clause in clauses)

    def to_dict(self) -> dict[str, Any]:
        return {"rules": dict(self.rules), "terms": dict(self.terms), "axioms": dict(self.axioms)}


def axioms() -> Axioms:
    """The rules and axioms that every proof rests on, listed from the checker itself."""
    return Axioms(**trust.trusted_base())
