"""The small environments that `check_learner` hands out, their Q*, and the Q to which each
known mistake converges in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from theory.mdp.model.sparse import Flags, Floats

TOLERANCE = 0.02
# Every case with a loop has γ ≤ 1/2, so this many sweeps reach a double's precision.
SWEEPS = 60
_MOST_SWEEPS = 1200  # for a mistaken γ


class Move(NamedTuple):
    """Where an action leads and what it pays. An action's moves are equally likely."""

    to: int
    reward: float
    ends: bool = False


@dataclass(frozen=True)
class Case:
    """An environment and a discount. `moves[s][a]` lists what action a can do in state s,
    and is equally long for every pair.

    A move that ends the episode may land in one more state, which has no moves.
    A case that is `only_for` a mistake is unfair to some right learners, so it can show nothing
    else. One that right and wrong learners can both pass by luck must be passed `runs` times.
    """

    moves: tuple[tuple[tuple[Move, ...], ...], ...]
    gamma: float
    time_limit: int
    starts: tuple[int, ...] = (0,)
    only_for: str | None = None
    runs: int = 1
    shift: float = 0  # what the environment adds to every reward, in a run that is not judged

    @cached_property
    def table(self) -> NDArray[Any]:
        """The moves, as an array of (states, actions, moves) with the fields of `Move`."""
        listed = [list(moves) for _, moves in self.pairs()]
        fields = [("to", int), ("reward", float), ("ends", bool)]
        return np.array(listed, fields).reshape(*self.shape, -1)

    @property
    def shape(self) -> tuple[int, int]:
        """The states in which the learner acts, and the actions."""
        return len(self.moves), len(self.moves[0])

    @property
    def observations(self) -> int:
        return max(len(self.moves), int(self.table["to"].max()) + 1)

    @property
    def stochastic(self) -> bool:
        return any(len(set(moves)) > 1 for _, moves in self.pairs())

    def pairs(self) -> Iterator[tuple[tuple[int, int], tuple[Move, ...]]]:
        for state, row in enumerate(self.moves):
            for action, moves in enumerate(row):
                yield (state, action), moves

    def targets(self, values: Floats) -> Floats:
        """The target of each move, if the states have these values."""
        later = np.where(self.table["ends"], 0, np.append(values, 0)[self.table["to"]])
        return np.asarray(self.table["reward"] + self.gamma * later)

    def limit(
        self,
        *,
        gamma: float | None = None,
        rewards: Floats | None = None,
        value: Callable[[Floats], Floats] = lambda q: q.max(axis=1),
        past_ends: bool = False,
    ) -> Floats:
        """Q* by value iteration, or the limit of an update with these parts replaced."""
        discount = self.gamma if gamma is None else gamma
        paid = self.table["reward"] if rewards is None else rewards
        goes_on = past_ends | ~self.table["ends"]
        q = np.zeros(self.shape)
        for _ in range(_MOST_SWEEPS):
            later = goes_on * np.append(value(q), 0)[self.table["to"]]
            before, q = q, (paid + discount * later).mean(axis=2)
            if (q == before).all():
                break
        return q

    @cached_property
    def q_star(self) -> Floats:
        return self.limit()

    @cached_property
    def tolerance(self) -> Floats:
        size = max(1.0, float(np.abs(self.q_star.max(axis=1)).max()))
        return TOLERANCE * np.maximum(np.abs(self.q_star), size)

    @cached_property
    def noise_range(self) -> tuple[Floats, Floats]:
        """The least and the most that runs of luck can make of Q*, with any step size up to 1.

        Double Q-learning may value a state by any action that luck can make look best.
        """
        low, high = self.q_star, self.q_star
        for _ in range(SWEEPS if self.stochastic else 0):
            may_look_best = high >= low.max(axis=1, keepdims=True)
            least, most = np.where(may_look_best, low, np.inf).min(axis=1), high.max(axis=1)
            low, high = self.targets(least).min(axis=2), self.targets(most).max(axis=2)
        return low, high

    def near(self, q: Floats) -> Flags:
        """Which entries are within the tolerance of what a right learner converges to."""
        low, high = self.noise_range
        return (low - self.tolerance <= q) & (q <= high + self.tolerance)

    def throughout(self, flags: Flags) -> Flags:
        """The flagged pairs that can lead only to states whose pairs are all flagged."""
        for _ in self.moves:
            onward = np.append(flags.all(axis=1), True)[self.table["to"]]
            flags = flags & (self.table["ends"] | onward).all(axis=2)
        return flags


@dataclass(frozen=True, eq=False)
class Run:
    """The Q of the states that have moves, and each pair's visits in the run's second half."""

    steps: int
    taken: int
    q: Floats
    visits: Floats


def _certain(*rows: tuple[Move, ...]) -> tuple[tuple[tuple[Move, ...], ...], ...]:
    return tuple(tuple((move,) for move in row) for row in rows)


# A learner that values its own exploration is far off here, but only after it explores.
CLIFF = Case(_certain((Move(0, 1), Move(0, -1000))), 0.5, 5, runs=12)

# In each, some mistakes settle on one wrong Q, where elsewhere they would only add noise.
# Those without a time-out come first, so that no other mistake is taken for that one.
PROBES = (
    # The actions are alike, so a misplaced reward is always the same reward.
    Case(_certain((Move(1, 3),) * 2, (Move(2, 5, True),) * 2), 0.75, 5),
    # A learner that drops an episode's last step when it times out learns nothing here.
    Case(_certain((Move(0, 3), Move(0, 2))), 0.4, 1, only_for="time-out"),
    # The end lands in a state that is also acted in. A right learner may blank such a row.
    Case(_certain((Move(0, 3, True), Move(0, 2, True))), 0.4, 5, only_for="past the end"),
    CLIFF,
    Case(_certain((Move(1, 0.5), Move(1, -2)), (Move(2, -7, True), Move(2, -2.5, True))), 0.99, 5),
)

# Action 0 is the best whatever the luck, so neither a maximum nor a greedy choice biases Q.
# State 0 draws its reward and its next state, and state 1 its reward alone.
LOTTERY = Case(
    (
        ((Move(1, 1),) * 3 + (Move(2, 12, True),), (Move(2, -5, True),) * 4),
        ((Move(2, 0, True),) * 3 + (Move(2, 8, True),), (Move(2, -5, True),) * 4),
    ),
    0.5,
    5,
    starts=(0, 1),
    runs=32,
)

_REWARDS = (0, 1, -1, 2, -2, 0.5, 5, -5, 20)
# The error of step sizes 1/n falls as n^(γ − 1), too slowly to check at a higher γ.
_GAMMAS = (0.5, 0.4, 0.25)


@st.composite
def cases(draw: st.DrawFn) -> Case:
    """Up to three states and actions. Short episodes start anywhere, so all are often tried."""
    states, actions = draw(st.integers(1, 3)), draw(st.integers(2, 3))
    outcomes = draw(st.sampled_from((1, 1, 2)))

    def move() -> Move:
        to = draw(st.integers(0, states))
        return Move(to, draw(st.sampled_from(_REWARDS)), ends=to == states)

    gamma, time_limit = draw(st.sampled_from(_GAMMAS)), draw(st.integers(2, 3))
    moves = tuple(
        tuple(tuple(move() for _ in range(outcomes)) for _ in range(actions)) for _ in range(states)
    )
    return Case(moves, gamma, time_limit, starts=tuple(range(states)))


class Mistake(NamedTuple):
    """`does` completes "a learner that …". `matters` says when, where that is not plain."""

    name: str
    does: str
    q: Floats
    matters: str = ""


def on_policy(case: Case, visits: Floats) -> Mistake:
    """SARSA's mistake, for a learner that chose its actions this often."""
    policy = visits / np.maximum(visits.sum(axis=1, keepdims=True), 1)
    return Mistake(
        "on-policy",
        "values the actions that it takes, exploration included, as SARSA does; "
        "Q* needs the best next action",
        case.limit(value=lambda q: (q * policy).sum(axis=1)),
        "This matters while the learner explores, and most where a random action is costly.",
    )


def mistakes(case: Case, visits: Floats) -> Iterator[Mistake]:
    """The mistakes whose limits are known in this deterministic case."""
    gamma, rewards = case.gamma, case.table["reward"]
    if case.time_limit == 1:
        does = "takes a time-out for an end; bootstrap unless `terminated`, even if `truncated`"
        yield Mistake("time-out", does, case.limit(gamma=0))
        return
    yield Mistake(
        "past the end",
        "bootstraps past a real end; when `terminated`, the target is the reward alone",
        case.limit(past_ends=True),
        "This matters only where an episode ends in a state whose Q is not 0: a state that is also "
        "acted in, or any state if Q does not start at 0.",
    )
    for does, discount in (
        ("discounts twice, by γ²", gamma**2),
        ("never bootstraps, as if γ were 0", 0),
        ("does not discount", 1),
        ("discounts by 1 − γ", 1 - gamma),
    ):
        yield Mistake("discount", does, case.limit(gamma=discount))
    for usual in (0.9, 0.95, 0.99):
        does, matters = f"ignores `gamma` and uses {usual}", "This matters only at another γ."
        yield Mistake("discount", does, case.limit(gamma=usual), matters)

    changed = "This matters only where it changes a reward."
    scaled = "This scales Q, and leaves the greedy policy as it is."
    wrong_rewards = [
        ("clips rewards to [−1, 1]", rewards.clip(-1, 1), changed),
        ("keeps only the reward's sign", np.sign(rewards), changed),
        ("cuts rewards to whole numbers", np.trunc(rewards), changed),
        ("discounts the reward too, as γ(r + max Q)", gamma * rewards, scaled),
        ("drops the reward of an episode's last step", rewards * ~case.table["ends"], changed),
        ("negates rewards", -rewards, ""),
        ("doubles Q, as the sum of double Q-learning's tables does", 2 * rewards, scaled),
    ]
    if _is_corridor(case):
        padded = np.pad(rewards, [(1, 1), (0, 0), (0, 0)])
        late = "credits each reward to the step after it"
        wrong_rewards += [
            (late, padded[:-2], ""),
            (f"{late}, across episodes too", np.roll(rewards, 1, axis=0), ""),
            ("credits each reward to the step before it", padded[2:], ""),
        ]
    for does, paid, matters in wrong_rewards:
        yield Mistake("reward", does, case.limit(rewards=paid), matters)
    wrong_values: dict[str, Callable[[Floats], Floats]] = {
        "bootstraps from the worst next action": lambda q: q.min(axis=1),
        "bootstraps from the mean of the next actions": lambda q: q.mean(axis=1),
        "bootstraps from argmax, an action's number, for max": lambda q: q.argmax(axis=1) * 1.0,
    }
    for does, value in wrong_values.items():
        yield Mistake("next value", does, case.limit(value=value))
    yield Mistake(
        "next value",
        "starts its maximum over next actions at 0",
        case.limit(value=lambda q: q.max(axis=1, initial=0)),
        "This matters only where a state's value is negative.",
    )
    yield on_policy(case, visits)
    yield Mistake("no update", "leaves Q at 0", np.zeros(case.shape))


def _is_corridor(case: Case) -> bool:
    """Whether every episode visits the states in order and is paid alike, whatever it does."""
    return case.starts == (0,) and all(
        len(set(row)) == 1 and row[0][0].to == state + 1 for state, row in enumerate(case.moves)
    )
