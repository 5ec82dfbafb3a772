"""Known mistakes in Q-learning, each with the Q to which it converges."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from theory.mdp.model.sparse import Floats
from theory.witness.cases import Case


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
