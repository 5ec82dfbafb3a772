"""A finite Markov decision process in exact fractions. It holds no discount: γ is the unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from theory.display.shown import Shown
from theory.files import write_bytes
from theory.mdp.model.csv_text import csv_text

if TYPE_CHECKING:
    from theory.mdp.model.sparse import Flags, SparseTable

_NAMES_SHOWN = 8


class Transition(NamedTuple):
    """One outcome of an action. `next_state` is None when the outcome ends the episode.

    Such an outcome may still land somewhere, such as a goal or a hole: `arrives` is that state.
    """

    probability: Fraction
    next_state: int | None
    reward: Fraction
    arrives: int | None = None


class Counts(NamedTuple):
    """The data behind an estimated model, whose chances are only frequencies.

    `tries` has a number for each pair of a state and an action in the table. The `untried` pairs
    are not in it, and what they do is unknown. `starts` episodes gave the start, or 0 if it is
    known. `markov` is whether the state passed the test of that property, or None if untested.
    """

    tries: tuple[int, ...]
    starts: int
    untried: tuple[tuple[int, int], ...]
    markov: bool | None


@dataclass(frozen=True, repr=False)
class Model(Shown):
    """A finite Markov decision process, in exact fractions and without a discount.

    States and actions are numbered by their places in `states` and `actions`.
    `transitions[s]` maps each action available in state s to its outcomes. A state with no
    action is terminal. A loaded model makes those fractions only when they are asked for.
    `notes` says what was done to the source in order to read it.
    `groups` names sets of states, such as a grid's cells and symbols. `family` is "treasure" or
    "treasure-loop" for a built-in model of that name, whose goal and learning rate are known.
    `positional` says that a place in `actions` may stand for the name there. In a
    user's table it may not, since the order is an accident of the rows.
    Without `start_named`, the source gave no start, and `start` spreads evenly over those possible.
    A move onto a `passed_through` state is listed as going elsewhere, as off CliffWalking's cliff.
    With `holds_for`, an environment is known to act as this model for so many steps only.
    With `from_costs`, the source held costs, and the rewards are already their negatives.
    `paid_moves` gives a grid's symbol the moves (from, to) that earn the reward in its line.
    A grid, a lake or a cliff has a `map`, with a symbol for each cell. An explored environment has
    the `observations` of its states, which are None where they are not known.
    With `counts` the model is an estimate, and a state with `untried` pairs is not terminal.
    """

    states: tuple[str, ...]
    actions: tuple[str, ...]
    transitions: Sequence[Mapping[int, tuple[Transition, ...]]]
    start: Mapping[int, Fraction]
    time_limit: int | None = None
    notes: tuple[str, ...] = ()
    groups: Mapping[str, frozenset[int]] = field(default_factory=dict)
    start_named: bool = field(default=True, compare=False)
    family: str | None = field(default=None, compare=False)
    positional: bool = field(default=True, compare=False)
    passed_through: frozenset[int] = field(default=frozenset(), compare=False)
    holds_for: int | None = field(default=None, compare=False)
    from_costs: bool = field(default=False, compare=False)
    paid_moves: Mapping[str, frozenset[tuple[int, int | None]]] = field(
        default_factory=dict, compare=False
    )
    map: tuple[str, ...] = field(default=(), compare=False)
    observations: Sequence[object] = field(default=(), compare=False)
    counts: Counts | None = None

    @cached_property
    def sparse(self) -> "SparseTable":
        """The same table as arrays, with its floats."""
        from theory.mdp.model.sparse import SparseTable  # It brings NumPy.

        return SparseTable.of(self.transitions)

    @cached_property
    def may_start(self) -> "Flags":
        """For each state, whether play has a chance of starting there."""
        import numpy as np

        flags = np.zeros(len(self.states), bool)
        flags[[state for state, chance in self.start.items() if chance]] = True
        return flags

    def headline(self) -> str:
        sizes = {"state": len(self.states), "action": len(self.actions)}
        counted = (f"{size:,} {what}{'' if size == 1 else 's'}" for what, size in sizes.items())
        limit = "no time limit" if self.time_limit is None else f"time limit {self.time_limit:,}"
        return ", ".join((*counted, limit)) + self.basis()

    def basis(self) -> str:
        """For an estimate, the end of a heading that says what it rests on."""
        if self.counts is None:
            return ""
        steps, untried = sum(self.counts.tries), len(self.counts.untried)
        pairs = f"{untried:,} of {untried + len(self.counts.tries):,} pairs"
        return f"; estimated from {steps:,} steps" + (f", {pairs} never tried" if untried else "")

    def __str__(self) -> str:
        lines = [
            self.headline(),
            f"States: {abridged(self.states)}",
            f"Actions: {abridged(self.actions)}",
            f"Start: {abridged([self.states[state] for state in self.start])}",
        ]
        return "\n".join([*lines, *(f"Note: {note}" for note in self.notes)])

    def to_dict(self) -> dict[str, Any]:
        """The whole table by names, with a row for each outcome. Fractions are text, as "1/3"."""

        def name(state: int | None) -> str | None:
            return None if state is None else self.states[state]

        return {
            "states": list(self.states),
            "actions": list(self.actions),
            "start": {self.states[state]: str(chance) for state, chance in self.start.items()},
            "time_limit": self.time_limit,
            "notes": list(self.notes),
            **({"estimated": True, "counts": self.counts._asdict()} if self.counts else {}),
            "transitions": [
                {
                    "state": state,
                    "action": self.actions[action],
                    "next_state": name(to if to is not None else arrives),
                    "probability": str(probability),
                    "reward": str(reward),
                    "terminated": to is None,
                }
                for state, moves in zip(self.states, self.transitions, strict=True)
                for action, outcomes in moves.items()
                for probability, to, reward, arrives in outcomes
            ],
        }

    def to_csv(self, path: str | Path) -> None:
        """Saves the whole model as a table that `load_model` and every command read."""
        write_bytes(path, csv_text(self).encode())


def abridged(names: Sequence[str]) -> str:
    """The names for a message, with the middle of a long list left out."""
    short = len(names) <= _NAMES_SHOWN
    shown = names if short else (*names[: _NAMES_SHOWN - 1], "…", names[-1])
    return ("; " if any("," in name for name in shown) else ", ").join(shown)
