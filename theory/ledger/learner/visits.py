"""What the compiled learner does, against the exact law of ε-greedy play.

Q* does not depend on how actions are chosen, so a wrong ε or a bias among ties shows only in the
visits. With γ = 0, one reward for each pair and Q starting at those rewards, no update changes Q.
The policy is then fixed, and the episodes are independent. A pair's visits in one lie from 0 to the
time limit H, so their variance is at most m(H − m), where the mean m is worked out step by step.
Bernstein's inequality bounds each run's count, and the count over all runs.

Nor does Q* depend on α. So short runs start Q away from the rewards: with γ = 0, k visits leave
exactly (1 − α)ᵏ of a pair's distance, whatever was drawn.
"""

from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from hypothesis import strategies as st

from theory.claims.verdict import Verdict
from theory.learner import sim
from theory.ledger.learner import learner_claim, trials
from theory.ledger.learner.trials import RUNS, Shape, Trial, judge, shapes
from theory.mdp.model import Model
from theory.mdp.model.sparse import Flags, Floats
from theory.witness import to_world

CASES = 80
EPISODES = 20_000
_EPSILONS = (0.5, 0.0, 1.0, 0.1, 0.25, 0.9)
_TIES: tuple[Literal["random", "first"], ...] = ("random", "random", "first")
_STEP_ALPHA, _STEP_EPISODES, _STEP_START = 0.03, 50, -1.0
# An update rounds by less than 2⁻⁴⁹ here, and its effect lasts 1/α visits.
_STEP_ROUNDING = 1e-12


class Play(NamedTuple):
    shape: Shape
    time_limit: int
    epsilon: float
    ties: Literal["random", "first"]
    exploring_starts: bool
    runs: int


def mean_visits(model: Model, q: Floats, play: Play) -> Floats:
    """The mean visits of each pair in an episode, while Q stands still."""

    def uniform(actions: Flags) -> Floats:
        return np.asarray(actions / actions.sum(axis=1, keepdims=True))

    table, offered, greedy = model.sparse, np.isfinite(q), q == q.max(axis=1, keepdims=True)
    if play.ties == "first":
        greedy &= greedy.cumsum(axis=1) == 1
    policy = play.epsilon * uniform(offered) + (1 - play.epsilon) * uniform(greedy)
    start = np.array([[float(model.start.get(state, 0))] for state in range(len(q))])
    taken = [uniform(offered) / len(q) if play.exploring_starts else start * policy]
    while len(taken) < play.time_limit:
        here = taken[-1][table.state, table.action] @ table.chances
        taken.append(here[:, None] * policy)
    return np.asarray(np.sum(taken, axis=0)[table.state, table.action])


def attempt(play: Play) -> Trial:
    model, seeds = play.shape.model((0, 1), steady=True), trials.seeds_for(play, play.runs)
    table, limit = model.sparse, play.time_limit
    pairs = ..., table.state, table.action
    rewards = np.full((len(model.states), len(model.actions)), -np.inf)
    rewards[pairs] = table.outcome_rewards()[table.first_outcome[:-1]]
    learn = partial(
        sim.learn,
        replace(to_world(model), time_limit=limit),
        gammas=[0],
        seeds=seeds,
        epsilon=play.epsilon,
        ties=play.ties,
        exploring_starts=play.exploring_starts,
        threads=1,
    )

    # A row for each run, and one for all together.
    visits = learn(episodes=EPISODES, initial_q=rewards).visits[0][pairs]
    visits = np.vstack([visits, visits.sum(axis=0)])
    episodes = EPISODES * np.array([1] * play.runs + [play.runs])[:, None]
    means = mean_visits(model, rewards, play)
    variance = episodes * means * np.abs(limit - means)
    # The 1 covers chances that are rounded to 32 bits. What is certain has no leeway.
    bound = np.where(variance > 0, 1 + trials.deviation(variance, limit, 2 * len(means)), 0.5)
    miss = (np.abs(visits - episodes * means) / bound).max()

    short = learn(episodes=_STEP_EPISODES, alpha=_STEP_ALPHA, initial_q=_STEP_START)
    left = (_STEP_START - rewards[pairs]) * (1 - _STEP_ALPHA) ** short.visits[pairs]
    error = np.abs(short.q[pairs] - rewards[pairs] - left).max()
    report = {
        **trials.described(model),
        "start": "; ".join(f"{chance} at {model.states[s]}" for s, chance in model.start.items()),
        **{name: value for name, value in play._asdict().items() if name != "shape"},
        "seeds": seeds,
        "visits": visits[-1].tolist(),
        "expected": np.rint(episodes[-1] * means).astype(int).tolist(),
        "distance from the Q that α and the visits give": f"{error:.3g}",
    }
    return Trial(runs=play.runs, error_ratio=np.max([miss, error / _STEP_ROUNDING]), report=report)


def _check() -> Verdict:
    plays = st.builds(
        Play,
        shapes(max_pairs=27),
        st.integers(1, 4),
        st.sampled_from(_EPSILONS),
        st.sampled_from(_TIES),
        st.sampled_from((False, False, False, True)),
        st.sampled_from(RUNS),
    )
    return judge(plays, CASES, attempt, against="the law of its visits")


CLAIMS = (
    learner_claim(
        "learner/visits",
        title="Visits and step sizes",
        statement="While Q stands still, the learner visits each pair as often as ε, the rule for "
        "ties, the model's chances and the time limit say. Where Q moves, each visit moves it by "
        "the share α.",
        check=_check,
    ),
)
