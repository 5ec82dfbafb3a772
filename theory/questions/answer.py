"""What all answers about a model share: the frame of their text, and how facts become JSON."""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theory.display.document import Part
from theory.display.exhibits import Table
from theory.display.shown import Answer
from theory.display.text import as_text
from theory.exact.numbers import format_fraction
from theory.mdp.estimates import ERROR
from theory.mdp.model import Model
from theory.mdp.play.discounts import BestChance, Chance
from theory.mdp.play.figures import Range
from theory.mdp.play.requirements import Avoid, NearBest, Reach, Requirement, Take
from theory.mdp.play.sub_mdp import starts_anywhere
from theory.mdp.regions import ActionSets
from theory.questions.figures import counted
from theory.questions.wording import mean_over, wanted_text

if TYPE_CHECKING:
    from theory.display.plots import Figure

Cells = tuple[str, ...]

ROWS_SHOWN = 10
ALL = "--all (in Python, full_text())"
VERDICTS = {True: "passes", False: "fails", None: "is undecided"}
_NOT_MARKOV = "The state is not Markov, so no interval is guaranteed."
_CHANCE_OF_ERROR = (
    f"The chance that any interval or verdict here is wrong is at most {ERROR:.0%}, if the state\n"
    "is Markov and all rewards, tried or not, stay within the ranges seen: one for the steps\n"
    "that end an episode, and one for the others."
)


@dataclass(frozen=True, eq=False, repr=False)
class ModelAnswer(Answer):
    """An answer about a `model`, which it calls `name`. Its `notes` follow the model's own.

    About an estimate, all its intervals and verdicts hold together, but for a chance of at most 5%,
    if the state is Markov and the rewards stay within those seen.
    """

    model: Model
    _: KW_ONLY
    name: str = "model"
    notes: tuple[str, ...] = ()

    _has_intervals = True  # if the model is an estimate

    @property
    def verdict(self) -> bool | None:
        """What the command's exit status says: False if a check fails, None if it is undecided."""
        return True

    def __bool__(self) -> bool:
        return bool(self.verdict)

    def __getstate__(self) -> dict[str, object]:
        """A copy or a pickle leaves out what is cached, some of which is keyed by `id`."""
        return attributes(self, *(field.name for field in fields(self)))

    @abstractmethod
    def _body(self, everything: bool) -> Iterable[Part]:
        """The text between the heading and the notes: a summary, or `everything`."""

    def _facts(self) -> dict[str, object]:
        """The keys of its JSON, with values of any kind that `_plain` knows."""
        return attributes(self, *type(self).__annotations__)

    def full_text(self) -> str:
        """Everything, as the command prints it with `--all`."""
        return as_text(self._parts(everything=True))

    def plot(self, path: str | Path | None = None) -> "Figure":
        """What the command draws with `--plot`. With `path`, also as a PNG, SVG or PDF file."""
        from theory.display.plots import Figure, house_style, saved
        from theory.questions.plots import draw

        with house_style():
            draw(self, figure := Figure())
        return saved(figure, path)

    def _parts(self, everything: bool = False) -> Iterator[Part]:
        model = self.model
        limit = f", time limit {model.time_limit:,}" if model.time_limit else ""
        sizes = f"{counted(len(model.states), 'state')}, {counted(len(model.actions), 'action')}"
        yield from (f"{self.name}: {sizes}{limit}{model.basis()}", "")
        yield from self._body(everything)
        if model.counts is not None and self._has_intervals:
            yield from ("", _NOT_MARKOV if model.counts.markov is False else _CHANCE_OF_ERROR)
        if notes := (*model.notes, *self.notes):
            yield from ("", *(f"note: {note}" for note in notes))

    def _by_state(
        self, header: Cells, states: Collection[str], row: Callable[[str], Cells], everything: bool
    ) -> Iterator[Part]:
        """A table of the `states`. Past 20, a summary has ten, the starts first."""
        shown, starts = list(states), {self.model.states[state] for state in self.model.start}
        if not everything and len(shown) > 2 * ROWS_SHOWN:
            shown = sorted(states, key=lambda state: state not in starts)[:ROWS_SHOWN]
        yield from ("", Table("", header, tuple(map(row, shown))))
        if len(shown) < len(states):
            yield f"… and {len(states) - len(shown):,} more: {ALL} lists them."

    def to_dict(self) -> dict[str, Any]:
        model, counts = self.model, self.model.counts
        facts: dict[str, object] = {
            "version": 1,
            "notes": [*model.notes, *self.notes],
            "time_limit": model.time_limit,
            "mean_over": mean_over(model),
            "every_start": starts_anywhere(model),
            "estimated": counts is not None,
        }
        if counts is not None and self._has_intervals:
            facts["untried"] = [[model.states[s], model.actions[a]] for s, a in counts.untried]
            facts |= {"chance_of_error": ERROR, "steps": sum(counts.tries), "markov": counts.markov}
        return dict(self._plain(facts | self._facts()))

    def _plain(self, fact: Any) -> Any:
        """A fact as JSON. An exact or high-precision number is a string."""
        match fact:
            case str() | int() | float() | None:
                return None if fact == math.inf else fact
            case dict():
                return {key: self._plain(value) for key, value in fact.items()}
            case Decimal():
                return f"{fact:g}"
            case Fraction():
                return format_fraction(fact)
            case Take() | Reach() | Avoid() | NearBest():
                return wanted_text(self.model, fact)
            case BestChance(wanted, bounds, gamma):
                facts = {"wanted": wanted, "chance": fact.chance, "gamma": gamma}
                return self._plain(facts if bounds.settled else facts | bounds._asdict())
            case Range() if not fact.settled:
                return self._plain(fact._asdict() | {"settled": False})
        if hasattr(fact, "_facts"):
            return self._plain(fact._facts())
        if hasattr(fact, "_asdict"):
            return self._plain(fact._asdict())
        return self._plain(vars(fact)) if is_dataclass(fact) else list(map(self._plain, fact))


@dataclass(frozen=True)
class Gate:
    """The verdict at one γ, where the `optimal` actions are taken. Only one that passes is true.

    `failures` holds each requirement that is not met, with the chance of its event if it has one,
    and `instead` says what happens. `suggestion` is then a short decimal at which all are met, if
    there is any such γ. `undecided` holds those that were neither shown nor refuted. For an
    estimate, `needs_data` then has (state, action, tries), the most useful first.
    """

    gamma: Fraction
    undecided: tuple[Requirement, ...]
    failures: tuple[tuple[Requirement, Chance | None], ...] = ()
    instead: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()
    optimal: ActionSets = field(default=(), repr=False)
    suggestion: Fraction | None = None
    needs_data: tuple[tuple[str, str, int], ...] = ()

    @property
    def verdict(self) -> bool | None:
        return False if self.failures else None if self.undecided else True

    @property
    def passed(self) -> bool:
        return bool(self.verdict)

    def __bool__(self) -> bool:
        return self.passed

    def lines(self) -> list[str]:
        reasons = (f"  {text}" for text in (*self.instead, *self.remarks))
        return [f"γ = {format_fraction(self.gamma)} {VERDICTS[self.verdict]}.", *reasons]

    def _facts(self) -> dict[str, object]:
        names = "gamma", "passed", "instead", "undecided", "suggestion", "needs_data"
        return attributes(self, *names)


def attributes(result: object, *names: str) -> dict[str, object]:
    """The facts that have one name in Python and in JSON."""
    return {name: getattr(result, name) for name in names}
