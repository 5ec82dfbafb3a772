"""What all answers about an estimated model share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from fractions import Fraction
from typing import Any

from theory.display.document import Part
from theory.display.shown import Answer
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.mdp.estimates import ERROR, Confidence, Interval
from theory.mdp.model import Model
from theory.questions import wording

ROWS_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Answer):
    """An answer about an estimated model. All its intervals and verdicts hold together, but for a
    chance of at most 5%, if the state is Markov and the rewards stay within those seen."""

    name: str
    model: Model

    def _document(self, body: Sequence[Part]) -> list[Part]:
        doubted = self.model.counts is not None and self.model.counts.markov is False
        return [
            *wording.heading(self.name, self.model),
            *(["The state is not Markov, so no interval is guaranteed.", ""] if doubted else []),
            *body,
            "",
            f"The chance that any interval or verdict here is wrong is at most {ERROR:.0%}, if the",
            "state is Markov and all rewards, tried or not, stay within the ranges seen:",
            "one for the steps that end an episode, and one for the others.",
            *wording.notes(self.model),
        ]

    def _worth(self, gamma: Fraction, estimate: float, interval: Interval) -> str:
        mean = wording.mean_over(self.model)
        return (
            f"At γ = {format_fraction(gamma)} the start is worth about {estimate:.4g}: between "
            f"{interval_text(interval)}." + (f" That is the mean over {mean}." if mean else "")
        )

    def _json(self, body: Mapping[str, Any]) -> dict[str, Any]:
        model = self.model
        assert model.counts is not None
        return {
            "version": 1,
            "estimated": True,
            "chance_of_error": ERROR,
            "steps": sum(model.counts.tries),
            "untried": [[model.states[s], model.actions[a]] for s, a in model.counts.untried],
            "markov": model.counts.markov,
            "notes": list(model.notes),
            "time_limit": model.time_limit,
            **body,
        }


def interval_text(interval: Interval) -> str:
    """Its ends, rounded outwards."""
    low, high = (
        float(Context(4, rounding).create_decimal(repr(end))) + 0.0
        for end, rounding in zip(interval, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    )
    return f"{low:.4g} and {high:.4g}"


def require_rewards(data: Confidence) -> None:
    if not data.paid.any():
        raise InputError(
            "every reward that was seen is 0, so nothing bounds the values: give more steps"
        )


def discounts(method: Mapping[str, Any]) -> list[Fraction]:
    """The γ that are tried: 99 in the range of `method`, and two more if that ends at 1."""
    if method["exact"] or method["precision"]:
        name = "exact" if method["exact"] else "precision"
        raise InputError(f"`{name}` is not for an estimated model, whose answers have intervals")
    low, high = method["low"], method["high"]
    near_one = [Fraction(995, 1000), Fraction(999, 1000)] if high == 1 else []
    shares = [*(Fraction(step, 100) for step in range(1, 100)), *near_one]
    return [low + (high - low) * share for share in shares]
