"""A statement to decide, with the help that its author gives, and the claims that it rests on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from sympy import Expr
from sympy.logic.boolalg import Boolean

from theory.claims import classics
from theory.claims.claim import Claim
from theory.claims.verdict import Evidence, Outcome, Verdict
from theory.errors import InputError
from theory.notation.trust import every_step, inner_steps
from theory.proof.evaluate import Point
from theory.proof.language import Axiom, Lemma, Statement, Step, Steps, Use
from theory.run_options import RunOptions

Support = Mapping[Claim, Verdict]


@dataclass(frozen=True)
class Problem:
    """The arguments of `claim`, once they are read."""

    id: str
    statement: Statement
    hints: tuple[Boolean | Step, ...]
    proof: Steps | None
    using: tuple[Claim, ...]
    example: Point | None
    counterexample: Point | None
    witness: Expr | None
    seconds: float
    doubted: bool  # whether the author expects a counterexample
    # Remembered, so that a claim is decided once however many others rest on it.
    verdicts: dict[RunOptions, Verdict] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.example is not None and self.proof is None:
            raise InputError(
                "`example` goes with a `proof`. If arithmetic suffices, write proof=[]"
            )
        if self.witness is not None and (self.example is None or self.counterexample is not None):
            raise InputError(
                "`exists` needs a `proof` and an `example`, and no point can refute it"
            )

    def citable(self, support: Support) -> list[Axiom | Lemma]:
        """The lemmas of the claims that it rests on, and then those that its own steps name."""
        written = sources((*self.hints, *(self.proof or ())))
        named = (source for source in written if isinstance(source, Axiom | Lemma))
        return [*lemmas_of(support), *named]


def lemmas_of(support: Support) -> list[Lemma]:
    return [theorem.lemma for verdict in support.values() for theorem in verdict.theorems]


def linked(
    steps: Sequence[Any], support: Support, offered: Sequence[Lemma] = ()
) -> tuple[Any, ...]:
    """The steps, with a lemma and its proof for each cited claim and each `offered` classic."""
    done = []
    for step in steps:
        if isinstance(step, Use) and isinstance(step.source, Claim):
            step = replace(step, source=support[step.source].theorems[0].lemma)
        elif isinstance(step, Use) and isinstance(step.source, Lemma) and step.source in offered:
            step = replace(step, source=classics.proved(step.source.name))
        elif inner := inner_steps(step):
            parts = {name: linked(part, support, offered) for name, part in inner.items()}
            step = replace(step, **parts)
        done.append(step)
    return tuple(done)


def unproved(support: Support) -> list[str]:
    """A sentence for each of these claims that a proof cannot rest on."""
    return [
        f"It rests on {claim.id}, which is not proved: its outcome is {verdict.outcome}"
        + (f" ({verdict.evidence})." if verdict.outcome is Outcome.HOLDS else ".")
        for claim, verdict in support.items()
        if (verdict.outcome, verdict.evidence) != (Outcome.HOLDS, Evidence.PROVED)
    ]


def sources(steps: Sequence[Any]) -> Iterator[object]:
    """What `Use` steps name, at any depth."""
    return (step.source for step in every_step(steps) if isinstance(step, Use))
