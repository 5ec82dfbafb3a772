"""Wan's 2019 post on the discount factor in deep reinforcement learning.

What it says of optimal play is held against the exact regions of the mazes. Its experimental
claims are decided by the studies' rules from the recorded results.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from theory import Source, claim
from theory.claims.verdict import Evidence, Outcome, Verdict, decided
from theory.display.exhibits import Plot, Table
from theory.learner import sim
from theory.ledger import pictures
from theory.mdp.regions import ActionSets, Interval, Regions
from theory.witness import from_maze

POST = Source(
    "wan2019",
    title="Wan (2019): the two roles of γ",
    citation="Yuhao Wan (2019), “Exploring Gamma: Discount of the Future, or Weight of the Past?”, "
    "a post, with code at github.com/Yuhao-Wan/time-varying-discount",
    setting="The post argues that γ has two roles in deep Q-learning: it states a preference for "
    "sooner rewards, and it says how far the learner trusts its own estimates. So it proposes "
    "initial myopia, and tries that with DQN in a maze with dense rewards and in one with sparse "
    "rewards. It opens with a corridor that has near coins and a far diamond, and closes with a "
    "schedule for PPO. We read its text, without its figures, and take its settings from its "
    "code. We solve the corridor and the sparse maze exactly, without their time limits. Our "
    "training runs are smaller than the post's, and the two mazes are our own maps, so compare the "
    "order of the results and not their levels.",
    main=["wan2019/corridor-preference", "wan2019/myopia-helps"],
    notation={
        "γ": "The discount.",
        "Blackwell factor": "The discount above which the optimal actions no longer change.",
        "DQN": "Deep Q-network: Q-learning with a neural network in place of a table.",
        "myopia": "Initial myopia raises γ linearly from 0.1 to its final value, over a fraction "
        "of the training.",
        "exploration": "The fraction of the training over which the chance of a random action "
        "falls to its final value.",
        "PPO": "Proximal policy optimisation, a policy-gradient learner.",
        "GAE, λ": "Generalised advantage estimation, and its weight on later rewards against the "
        "learner's own estimates.",
        "arm, arms": "One setting of an experiment, run with several seeds.",
        "IQM": "The interquartile mean: the mean of the middle half of the seeds' scores.",
        "recorded": "The package holds each seed's results, and the verdict is recomputed from "
        "them.",
        "reduced size": "Our runs are smaller than the post's.",
    },
    picture=pictures.mazes,
    caption="The corridor has the post's layout. The two mazes are ours, drawn to its description.",
)
post_claim = partial(claim, source=POST)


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


_FINDINGS = {
    Outcome.HOLDS: "They support the claim.",
    Outcome.REFUTED: "They show the opposite.",
    Outcome.UNDECIDED: "They cannot tell.",
}
_PLACES = {
    "gae-schedule": "HalfCheetah-v5",
    "low-exploration": "our own drawing of the post's corridor",
}
_AFTER_THE_CONTROL = (
    "With rewards × 0.01 the same rule is undecided. We chose to run at the post's scale after we "
    "had seen that and the control reward-scale, with fresh seeds. The curves are still rising "
    "when our runs end, at a fifth of the post's length, so this does not say where they end up."
)


def _recorded(name: str, *, scaled: str | None = None, control: str | None = None) -> Verdict:
    """The study `name` decides. `scaled` is judged beside it, and `control` is only shown."""
    from theory.studies import results  # They import SciPy.

    judgements = {}
    shown: list[Table | Plot] = []
    found = {
        study: results.study(study, recorded=True) for study in (name, scaled, control) if study
    }
    for study, result in found.items():
        if study != control:
            judgements[study] = results.RULES[study](result.record.results)
            shown.append(judgements[study].table(results.with_scale(result)))
        shown += [*results.tables(result), *results.plots(result)]
    outcome, counterexample = judgements[name].outcome, judgements[name].counterexample()
    summary = (
        f"Recomputed from the recorded results of {name}, at reduced size, on "
        f"{_PLACES.get(name, 'our own map')}: {found[name].arms[0].seeds} seeds an arm, of "
        f"{found[name].record.results[0].steps:,} steps. {_FINDINGS[outcome]}"
    )
    if scaled:
        beside = judgements[scaled].outcome
        summary += f" With rewards × 0.01 ({scaled}), the same rule says: {beside}."
    return Verdict(outcome, Evidence.MEASURED, summary, counterexample, tuple(shown))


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
    post_claim(
        "wan2019/low-exploration",
        title="Little exploration: the typical run",
        statement="With little exploration, DQN's final policy in the corridor typically earns "
        "less at γ = 0.99 than at γ = 0.2 (recorded, reduced size).",
        check=partial(_recorded, "low-exploration"),
        expected="refuted",
        kind="reading",
        note="This verdict is fragile: the rule needs the IQM at γ = 0.2 within a tenth of 700, "
        "and it is exactly at that edge. The post shows one run, to say that it can happen, and "
        "some of our runs earn nothing too: the rule asks about the typical run. How little "
        "exploration is our choice.",
    ),
    post_claim(
        "wan2019/dense-high-gamma",
        title="The dense maze: a high γ does worse",
        statement="In the dense maze, DQN does worse with γ = 0.99 than with 0.8, and than with "
        "0.5, at the post's reward scale (recorded, reduced size).",
        check=partial(_recorded, "fixed-gamma-unscaled", scaled="fixed-gamma-dense"),
        note=f"{_AFTER_THE_CONTROL} The post also has 0.8 ahead of 0.5, which these runs do not "
        "show. The claim holds if both intervals of the difference lie above zero.",
    ),
    post_claim(
        "wan2019/myopia-helps",
        title="The dense maze: initial myopia helps",
        statement="In the dense maze, raising γ from 0.1 to 0.99 beats a fixed 0.99, over any of "
        "four fractions of the training, at the post's reward scale (recorded, reduced size).",
        check=partial(_recorded, "myopia-unscaled", scaled="myopia-dense", control="reward-scale"),
        note=f"{_AFTER_THE_CONTROL} Scaling the rewards down gains more than myopia does. The "
        "claim holds if all four intervals of the difference lie above zero.",
    ),
    post_claim(
        "wan2019/myopia-harmless",
        title="The sparse maze: initial myopia does no harm",
        statement="In the sparse maze, raising γ from 0.1 ends as well as a fixed γ, at 0.99 and "
        "at 0.8 (recorded, reduced size).",
        check=partial(_recorded, "myopia-sparse", control="fixed-gamma-sparse"),
        note="It holds if both fixed arms reach 180 of 200, and all eight intervals of the "
        "difference lie above −20.",
    ),
    post_claim(
        "wan2019/not-exploration",
        title="The gain from myopia is not exploration",
        statement="In the dense maze, longer exploration does not explain what initial myopia "
        "gains, at the post's reward scale (recorded, reduced size).",
        check=partial(_recorded, "exploration-unscaled", scaled="myopia-or-exploration"),
        note=f"{_AFTER_THE_CONTROL} The claim holds if myopia beats both the baseline and longer "
        "exploration.",
    ),
    post_claim(
        "wan2019/gae-schedule",
        title="A rising λ gives PPO a faster start",
        statement="Raising GAE's λ from 0.1 to 0.95 improves PPO on HalfCheetah (recorded, "
        "reduced size).",
        check=partial(_recorded, "gae-schedule"),
        note="This shows only a faster start: our runs are 307,200 steps and the post's 7.2 "
        "million, so they do not say where the two end up. With five seeds the intervals are too "
        "narrow, so a one-sided Mann-Whitney test at the level 0.025 decides. In "
        "the post, 3 of 12 scheduled runs scored 3,700 to 3,970, and the rest 1,630 to 1,720.",
    ),
)
