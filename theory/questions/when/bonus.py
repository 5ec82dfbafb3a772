"""The bonuses with which optimal play at one γ is as wanted, as text and as JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from itertools import count
from typing import Any

from theory.display.document import Part
from theory.display.shown import Answer
from theory.errors import InputError
from theory.exact.numbers import format_fraction
from theory.mdp.model import Model
from theory.mdp.model.sparse import nearest_float
from theory.mdp.play.requirements import Conflict, NearBest, Requirement, find_conflict
from theory.mdp.solvers.bonus import BonusSpan, Target, bonuses_meeting
from theory.questions import wording
from theory.questions.labels import decimal_places
from theory.questions.requirements import EVERY_STEP, read_target

_SHORT = 5  # characters of a fraction that needs no decimal beside it
_LONGEST = 24  # characters of a fraction that text still shows
_SPANS_SHOWN = 12


@dataclass(frozen=True, repr=False)
class Bonus(Answer):
    """`bonus` holds exactly the x that, added to the reward of `target`, give the wanted play.

    With such an x, every policy that is optimal at `gamma` meets all the `requirements`. With any
    other, some optimal policy does not. `x in result` tells which, and the result is false if no
    x works. The optimal actions change at so many `break_points` in x. A `conflict` holds
    requirements that no policy at all meets.
    """

    bonus: tuple[BonusSpan, ...]
    gamma: Fraction
    target: Target
    requirements: tuple[Requirement, ...]
    break_points: int
    notes: tuple[str, ...]
    model: Model
    name: str
    conflict: Conflict | None = None

    def __bool__(self) -> bool:
        return bool(self.bonus)

    def __contains__(self, x: Fraction | float) -> bool:
        return any(x in span for span in self.bonus)

    @property
    def suggestion(self) -> Fraction | None:
        """A short decimal that works, as near to 0 as such decimals get."""
        inside = (span.short_decimal() for span in self.bonus)
        return min(inside, key=lambda x: (decimal_places(x), abs(x)), default=None)

    def headline(self) -> str:
        spans = wording.first_few(_span_texts(self.bonus), 3) or "no x"
        return f"Wanted play at γ = {format_fraction(self.gamma)} for {spans}"

    def _parts(self) -> Sequence[Part]:
        spans = wording.first_few(_span_texts(self.bonus), _SPANS_SHOWN, "\n  ") or "no x"
        wanted = wording.all_wanted_text(self.model, self.requirements)
        lines = [
            *wording.heading(self.name, self.model),
            f"Add x to the reward of {self._paid_for()}.",
            f"Every optimal policy {wanted} for",
            f"  {spans}",
        ]
        if any(len(_ratio(end)) > _LONGEST for end in _ends(self.bonus)):
            lines.append("Ends with ≈ are rounded: --json has the fractions.")
        if self.suggestion is None:
            advice = "No such bonus would work. Try another target, or another γ."
        elif 0 in self:
            advice = "x = 0 works: the rewards need no change."
        else:
            advice = f"x = 0 fails. x = {format_fraction(self.suggestion)} would work."
        lines += ["", *(wording.conflict_lines(self.model, self.conflict) or [advice])]
        lines.append(f"Method: exact, for every real x, at γ = {format_fraction(self.gamma)}.")
        return [*lines, *wording.notes(self.model, *self.notes)]

    def _paid_for(self) -> str:
        if self.target.states is None:
            return "every step but the one out of an exit" if self.target.unpaid else "every step"
        if self.target.moves is not None:
            return f"{self.target.name}, in its line of the grid's file"
        if self.target.action is None:
            return f"each step that arrives in {self.target.name}"
        return f"taking {self.model.actions[self.target.action]} in {self.target.name}"

    def to_dict(self) -> dict[str, Any]:
        aims, best = self.conflict or ((), None)
        return {
            **wording.common_json(self.model, *self.notes),
            **wording.aims_json(self.model, self.requirements, self.conflict),
            "method": "exact",
            "gamma": format_fraction(self.gamma),
            "target": self._paid_for(),
            "bonus": [
                {
                    "from": None if span.low is None else _ratio(span.low),
                    "to": None if span.high is None else _ratio(span.high),
                    "from_included": False,
                    "to_included": False,
                }
                for span in self.bonus
            ],
            "zero_works": 0 in self,
            "suggestion": None if self.suggestion is None else format_fraction(self.suggestion),
            "out_of_reach": [wording.chance_json(self.model, aims[0], best)] if best else [],
            "break_points": self.break_points,
        }


def check_options(gamma: Fraction | None, options: Mapping[str, object]) -> None:
    """A bonus needs one γ, and none of the options that are about a range of them."""
    if gamma is None:
        raise InputError("`bonus` is found for one discount: give `gamma` too")
    for name in ("low", "high"):
        if options.get(name) is not None:
            raise InputError(f"`{name}` limits the range of γ, and `bonus` is found at one γ")
    for name in ("exact", "precision"):
        if options.get(name):
            raise InputError(f"`{name}` has no effect with `bonus`, which is always exact")
    if options.get("loses_at_most") is not None:
        raise InputError(
            "`loses_at_most` compares discounts by their return, and `bonus` keeps to one γ and "
            "changes the return. Say what is wanted with `take`, `reach`, `avoid` or `ends`"
        )


def find_bonus(
    model: Model,
    name: str,
    requirements: Sequence[Requirement],
    gamma: Fraction,
    bonus: str | int,
    progress: Callable[[float], None] | None,
) -> Bonus:
    target = read_target(model, bonus)
    wanted = tuple(aim for aim in requirements if not isinstance(aim, NearBest))
    report = None if progress is None else lambda x: progress(nearest_float(x))
    found = bonuses_meeting(model, gamma, target, wanted, report)
    notes = wording.unused_limit(model, wanted)
    if model.from_costs:
        notes.append("x is a reward: a positive x lowers the cost by x")
    if target.states is None and (EVERY_STEP in model.states or EVERY_STEP in model.groups):
        notes.append(f"for arrivals in the state called {EVERY_STEP}, write '{EVERY_STEP}:'")
    if target.states is not None and target.action is None and found.earned_by_staying:
        notes.append(f"a step that stays in {target.name} arrives there again, and earns x too")
    if not found.earned:
        notes.append("no policy ever earns this bonus, so it changes nothing")
    elif not found.break_points:
        notes.append("this bonus changes no optimal action, whatever its size")
    cause = None if found.spans else find_conflict(model, wanted)
    return Bonus(
        found.spans, gamma, target, wanted, found.break_points, tuple(notes), model, name, cause
    )


def _ends(spans: Sequence[BonusSpan]) -> set[Fraction]:
    return {end for span in spans for end in (span.low, span.high) if end is not None}


def _ratio(number: Fraction) -> str:
    # Unlike `int`, `Decimal` prints any number of digits.
    top, bottom = Decimal(number.numerator), Decimal(number.denominator)
    return str(top) if bottom == 1 else f"{top}/{bottom}"


def _span_texts(spans: Sequence[BonusSpan]) -> list[str]:
    ends = _ends(spans)
    for digits in count(6):  # as many as tell the ends apart
        divide = Context(prec=digits).divide
        decimals = {end: divide(end.numerator, end.denominator) for end in ends}
        if len(set(decimals.values())) == len(ends):
            break

    def shown(end: Fraction) -> str:
        ratio, decimal = _ratio(end), decimals[end]
        if len(ratio) > _LONGEST:
            return f"≈{decimal:g}"
        if len(ratio) <= _SHORT or end.denominator == 1:
            return ratio
        return f"{decimal:g} (exactly {ratio})"

    def inequality(span: BonusSpan) -> str:
        if span.low is None:
            return "every x" if span.high is None else f"x < {shown(span.high)}"
        if span.high is None:
            return f"x > {shown(span.low)}"
        return f"{shown(span.low)} < x < {shown(span.high)}"

    return list(map(inequality, spans))
