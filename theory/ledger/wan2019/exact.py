"""What the post says of optimal play, held against the exact regions of the mazes."""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from theory.claims.verdict import Evidence, Verdict, decided
from theory.display.exhibits import Table
from theory.learner import sim
from theory.ledger.wan2019 import post_claim
from theory.mdp.regions import ActionSets, Interval, Regions
from theory.witness import from_maze

LOW, HIGH = Fraction(1, 5), Fraction(99, 100)


class Play(NamedTuple):
    """The items of an episode in order, and its length: None if it never ends."""

    items: tuple[str, ...]
    steps: int | None

    def __str__(self) -> str:
        counts = [(item, len(list(run))) for item, run in groupby(self.items)]
        runs = (f"{n} {item}{'s' if n > 1 else ''}" for item, n in counts)
        taken = ", then ".join(runs) or "nothing"
        return f"{taken} in {self.steps} steps" if self.steps else f"{taken}, without end"


class Stretch(NamedTuple):
    """Optimal play on an open interval of γ, whose ends are rounded to 12 places."""

    start: str
    end: str
    plays: frozenset[Play]


COINS = frozenset({Play(("coin",) * 7, 15)})
DIAMOND = frozenset({Play(("diamond",), 14)})
BOTH = frozenset({Play(("coin",) * 6 + ("diamond",), 40)})
TWO_COINS = frozenset({Play(("coin",) * 2, 19)})
FIRST, SECOND = "0.698841308624", "0.997587147527"
_WAYS = Stretch("0", FIRST, COINS), Stretch(FIRST, SECOND, DIAMOND), Stretch(SECOND, "1", BOTH)


@cache
def solved(maze: sim.mazes.Maze) -> Regions:
    from theory.mdp.solvers.exact import solve

    return solve(from_maze(maze))


def plays(maze: sim.mazes.Maze, optimal: ActionSets) -> frozenset[Play]:
    """Every episode that these actions allow, without the time limit."""
    model = solved(maze).model
    names = {Fraction(getattr(maze, item)): (item,) for item in ("coin", "poison", "diamond")}
    known: dict[int | None, frozenset[Play]] = {None: frozenset({Play((), 0)})}

    def onward(state: int | None) -> frozenset[Play]:
        if state is not None and state not in known:
            known[state] = frozenset({Play((), None)})  # what a return to this state finds
            known[state] = frozenset(
                Play(names.get(move.reward, ()) + items, None if steps is None else steps + 1)
                for action in optimal[state]
                for move in model.transitions[state][action]
                for items, steps in onward(move.next_state)
            )
        return known[state]

    (start,) = model.start
    return onward(start)


@cache
def stretches(maze: sim.mazes.Maze) -> tuple[Stretch, ...]:
    """Neighbouring intervals are joined where play is the same on both and at the point between."""
    found = []
    for same, pieces in groupby(solved(maze).pieces(), lambda piece: plays(maze, piece.optimal)):
        if intervals := [piece for piece in pieces if isinstance(piece, Interval)]:
            ends = (intervals[0].start, intervals[-1].end)
            start, end = (f"{gamma.decimal(12):f}".rstrip("0").rstrip(".") or "0" for gamma in ends)
            found.append(Stretch(start, end, same))
    return tuple(found)


def _text(found: frozenset[Play]) -> str:
    return " or ".join(sorted(map(str, found)))


def _verdict(
    maze: sim.mazes.Maze, holds: bool, finding: str, counterexample: dict[str, str]
) -> Verdict:
    regions = solved(maze)
    on_path = sum(point.on_path for point in regions.breakpoints)
    summary = (
        f"{finding} The solver finds {len(regions.breakpoints)} break points in "
        f"{len(regions.model.states)} states, {on_path} of them on the optimal path."
    )
    rows = tuple((f"{start} < γ < {end}", _text(found)) for start, end, found in stretches(maze))
    table = Table("Optimal play, without the time limit", ("Discount", "Takes"), rows)
    return decided(Evidence.EXACT, summary, None if holds else counterexample, table)


def _preference() -> Verdict:
    maze = sim.mazes.MAZES["corridor"]
    low, high = (plays(maze, solved(maze).optimal_at(gamma)) for gamma in (LOW, HIGH))
    finding = f"Optimal play takes {_text(low)} at γ = 0.2, and {_text(high)} at γ = 0.99."
    gamma, found = (LOW, low) if low != COINS else (HIGH, high)
    counterexample = {"gamma": str(gamma), "optimal": _text(found)}
    return _verdict(maze, (low, high) == (COINS, DIAMOND), finding, counterexample)


def _blackwell_between(name: str, low: Fraction | int, high: Fraction) -> Verdict:
    maze = sim.mazes.MAZES[name]
    threshold = solved(maze).blackwell
    assert threshold is not None, "the regions are exact and cover (0, 1)"
    text = str(threshold.decimal(12)) if threshold > 0 else "0"
    finding = f"The Blackwell factor, the last break point of any state, is {text}."
    return _verdict(maze, low < threshold < high, finding, {"threshold": text})


def _plays_as(name: str, stated: Sequence[Stretch]) -> Verdict:
    maze = sim.mazes.MAZES[name]
    found = stretches(maze)
    text = "; ".join(f"{_text(stretch.plays)} above {stretch.start}" for stretch in found)
    return _verdict(maze, found == tuple(stated), f"Optimal play takes {text}.", {"optimal": text})


CLAIMS = (
    post_claim(
        "wan2019/corridor-preference",
        title="The corridor: γ chooses between coins and diamond",
        statement="In the corridor, optimal play takes the coins at γ = 0.2 and the diamond at "
        "γ = 0.99.",
        check=_preference,
        note="A coin is worth 100 and the diamond 10,000, as in the post's code. Its text says 1 "
        "and 5,000, which moves the thresholds and leaves the verdict.",
    ),
    post_claim(
        "wan2019/corridor-blackwell",
        title="The corridor: is 0.99 above the Blackwell factor?",
        statement="In the corridor, γ = 0.99 is above the Blackwell factor.",
        check=partial(_blackwell_between, "corridor", -1, HIGH),
        expected="refuted",
        kind="reading",
        note="The post never states this: we infer it from its calling the corridor a "
        "counterexample, and we drop the time limit. The seventh coin ends the episode, so a "
        "patient agent takes six and turns back. The post's point, that DQN can miss the optimal "
        "policy at γ = 0.99, does not need it.",
        correction=post_claim(
            "wan2019/corridor-blackwell-corrected",
            title="The corridor: three ways to play",
            statement=f"In the corridor, optimal play takes the coins below γ ≈ {FIRST}, the "
            f"diamond from there to γ ≈ {SECOND}, and six coins and then the diamond above.",
            check=partial(_plays_as, "corridor", _WAYS),
        ),
    ),
    post_claim(
        "wan2019/sparse-threshold",
        title="The sparse maze: is there a Blackwell factor?",
        statement="The sparse maze (our own map) has a Blackwell factor between 0.5 and 0.8.",
        check=partial(_blackwell_between, "sparse", Fraction(1, 2), Fraction(4, 5)),
        expected="refuted",
        kind="reading",
        note="The post says only that there seems to be a threshold, in DQN's scores on its own "
        "map. Our runs show one too, between 0.2 and 0.5. Where optimal play does not depend on γ, "
        "such a threshold is the learner's.",
        correction=post_claim(
            "wan2019/sparse-threshold-corrected",
            title="The sparse maze: one way to play",
            statement="In the sparse maze (our own map), optimal play takes both coins in 19 steps "
            "at every γ in (0,1).",
            check=partial(_plays_as, "sparse", [Stretch("0", "1", TWO_COINS)]),
        ),
    ),
)
