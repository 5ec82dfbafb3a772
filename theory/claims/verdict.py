"""What checking a claim finds."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from theory.display.shown import Answer

if TYPE_CHECKING:
    from theory.claims.counterexample import FoundMDP
    from theory.display.document import Part
    from theory.display.exhibits import Plot, Table
    from theory.mdp.model import Model
    from theory.proof.checker import Theorem


class Outcome(StrEnum):
    """What a check found. Each member equals its text, such as "holds"."""

    HOLDS = "holds"
    REFUTED = "refuted"
    UNDECIDED = "undecided"
    NOT_RUN = "not-run"


class Evidence(StrEnum):
    """What an outcome rests on, from the strongest to the weakest."""

    PROVED = "proved"  # for every value, by the checker
    EXACT = "exact"  # these instances, in exact or enclosed arithmetic
    SAMPLED = "sampled"  # property tests
    MEASURED = "measured"  # statistics over seeds


@dataclass(frozen=True)
class Sides:
    """What a relation compares at a counterexample: a fraction, or "about" and certain digits."""

    relation: str
    left: str
    right: str

    def spans(self) -> tuple[str, ...]:
        values = f", the left side is {self.left} and the right is {self.right}."
        return "In ", self.relation, values

    def __str__(self) -> str:
        return "".join(self.spans())


@dataclass(frozen=True, repr=False)
class Verdict(Answer):
    """The outcome of one check, with its evidence.

    `summary` says in a sentence or two what was done and found; `exhibits` show the data.

    An `ill_posed` claim is undecided through a fault of its own: it is undefined somewhere, or no
    values meet its hypotheses.

    For a claim about every MDP, `mdp` is where it fails or is undefined.

    `examples` and `seed` are those that the check drew with, if it sampled.
    """

    outcome: Outcome
    evidence: Evidence | None
    summary: str
    counterexample: Mapping[str, str] | None = None
    exhibits: tuple[Table | Plot, ...] = ()
    theorems: tuple[Theorem, ...] = ()
    ill_posed: bool = False
    sides: tuple[Sides, ...] = ()
    mdp: FoundMDP | None = None
    examples: int | None = None
    seed: int | None = None

    _wrapped = True

    @property
    def models(self) -> Mapping[str, Model]:
        """Each MDP of the counterexample, by name."""
        return self.mdp.models if self.mdp else {}

    @property
    def model(self) -> Model | None:
        """The MDP of the counterexample; of several, the first of `models`."""
        return next(iter(self.models.values()), None)

    def __bool__(self) -> bool:
        """Whether the claim holds, so that `assert claim.check()` can fail."""
        return self.outcome is Outcome.HOLDS

    def drawn_with(self) -> dict[str, int]:
        used = {"examples": self.examples, "seed": self.seed}
        return {name: value for name, value in used.items() if value is not None}

    def headline(self) -> str:
        from theory.claims.document import counterexample_text, outcome_text

        place = f" at {counterexample_text(self)}" if self.counterexample else ""
        return outcome_text(self) + place

    def _parts(self) -> Iterable[Part]:
        from theory.claims.document import of_verdict  # It imports SymPy.

        return of_verdict(self)

    def to_dict(self) -> dict[str, Any]:
        from theory.notation.trust import rules_beneath

        return {
            "outcome": self.outcome,
            "evidence": self.evidence,
            "ill_posed": self.ill_posed,
            "counterexample": None if self.counterexample is None else dict(self.counterexample),
            "sides": [{key: str(text) for key, text in vars(x).items()} for x in self.sides],
            "mdp": self.mdp.to_dict() if self.mdp else None,
            "summary": self.summary,
            "examples": self.examples,
            "seed": self.seed,
            "rules": rules_beneath(*self.theorems),
            "axioms": sorted({name for theorem in self.theorems for name in theorem.axioms}),
        }


def decided(
    evidence: Evidence, summary: str, against: Mapping[str, str] | None, *exhibits: Table | Plot
) -> Verdict:
    """A claim that holds unless something was found `against` it, which is its counterexample."""
    outcome = Outcome.REFUTED if against else Outcome.HOLDS
    return Verdict(outcome, evidence, summary, against or None, exhibits)
