"""The compiled learner on drawn stochastic models: its values, its greedy policy and its visits.

With a constant step α, chance keeps Q moving about Q*.
Split the error Q − Q* of each pair into N + D, where N starts at 0 and a visit to the pair sets

    N ← (1 − α)N + αw,   with w = r + γV*(s′) − Q*(s, a),
    D ← (1 − α)D + αγ(V − V*)(s′).

A pair's w are independent with mean 0, and N is their sum with weights of at most α whose squares
add to at most α/(2 − α). Bernstein's inequality, summed over the pairs and the numbers of visits,
gives an η that no |N| ever exceeds. As |V − V*| ≤ η + max |D|, the excess E of |D| over γη/(1 − γ)
obeys E ← (1 − α)E + αγ·max E at worst. So max E never grows, and an epoch in which each pair has k
visits multiplies it by at most γ + (1 − γ)(1 − α)ᵏ. Chernoff's bound gives k. In the end

    |Q − Q*| ≤ η/(1 − γ) + `SHRINK`·(the largest error at the start),

unless one of the two bounds fails, for which each is allowed half of `FAILURE_PROBABILITY`.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from hypothesis import strategies as st

from theory.claims.verdict import Verdict
from theory.learner import sim
from theory.ledger.learner import learner_claim, trials
from theory.ledger.learner.trials import RUNS, Shape, Trial, judge, shapes
from theory.mdp.model import Model, Transition
from theory.mdp.model.sparse import Flags, Floats
from theory.witness import to_world
from theory.witness.comparison import FAILURE_PROBABILITY

VALUE_CASES, BREAK_POINT_CASES = 60, 30
_VALUE_VISITS, _BREAK_POINT_VISITS = 15_000, 8_000
_GAMMAS = tuple(Fraction(tenths, 10) for tenths in (5, 1, 2, 3, 4, 6, 7, 8, 9))
_AIMS = tuple(Fraction(tenths, 10) for tenths in (5, 2, 3, 4, 6, 7))
_DISTANCE = Fraction(1, 20)

SHRINK = 1 / 32
_KEPT = 0.6  # (1 − α)ᵏ
# Covers chances that are rounded to 32 bits and values to 53, for |Q| < 1000 and γ ≤ 0.9.
_ROUNDING = 1e-4

VISIT_CASES = 80
EPISODES = 20_000
_EPSILONS = (0.5, 0.0, 1.0, 0.1, 0.25, 0.9)
_TIES: tuple[Literal["random", "first"], ...] = ("random", "random", "first")
_STEP_ALPHA, _STEP_EPISODES, _STEP_START = 0.03, 50, -1.0
# An update rounds by less than 2⁻⁴⁹ here, and its effect lasts 1/α visits.
_STEP_ROUNDING = 1e-12


class Plan(NamedTuple):
    """One-step episodes from exploring starts, which do for any γ up to the one planned for."""

    steps: int
    alpha: float


def plan(model: Model, gamma: Fraction, visits: int) -> Plan:
    """The steps and α that give `SHRINK` when the rarest pair can expect this many visits."""
    rarity = len(model.states) * max(map(len, model.transitions))
    epochs = math.ceil(math.log(SHRINK) / math.log(gamma + (1 - gamma) * _KEPT))
    mean = math.ceil(visits / epochs)
    exponent = math.log(2 * epochs * rarity / FAILURE_PROBABILITY)
    least = math.floor(mean - math.sqrt(2 * mean * exponent))
    return Plan(steps=epochs * mean * rarity, alpha=1 - _KEPT ** (1 / least))


def _optimal_values(model: Model, gamma: Fraction) -> Floats:
    from theory.mdp.solvers.one_discount import optimum  # The solvers import SciPy.

    return np.array(optimum(model, gamma, everywhere=True).exact_values(), float)


def _q_star_and_noise(model: Model, gamma: Fraction, planned: Plan) -> tuple[Floats, float]:
    """Q*, with -inf for an action that is not offered, and η/(1 − γ) with a little for rounding."""
    table, alpha = model.sparse, planned.alpha
    firsts, values = table.first_outcome[:-1], np.append(_optimal_values(model, gamma), 0)
    targets = table.outcome_rewards() + float(gamma) * values[table.next_state]
    means = np.add.reduceat(table.probability * targets, firsts)
    luck = np.abs(targets - means[table.outcome_pair])
    variance = np.add.reduceat(table.probability * luck**2, firsts) * alpha / (2 - alpha)
    largest = alpha * np.maximum.reduceat(luck, firsts)
    eta = trials.deviation(variance, largest, len(means) * planned.steps).max()
    q_star = np.full((len(model.states), len(model.actions)), -np.inf)
    q_star[table.state, table.action] = means
    return q_star, eta / float(1 - gamma) + _ROUNDING


def _learn(model: Model, time_limit: int, **settings: Any) -> "sim.Runs":
    return sim.learn(replace(to_world(model), time_limit=time_limit), threads=1, **settings)


def _learned(
    model: Model, gammas: Sequence[Fraction], seeds: range, planned: Plan, initial_q: Floats
) -> Floats:
    settings = {"seeds": seeds, "initial_q": initial_q, **planned._asdict()}
    return _learn(model, 1, gammas=list(map(float, gammas)), exploring_starts=True, **settings).q


def _distance(q: Floats, q_star: Floats) -> float:
    offered = np.isfinite(q_star)
    return float(abs(q[..., offered] - q_star[offered]).max())


def try_values(case: tuple[Shape, Fraction, int, bool]) -> Trial:
    shape, gamma, runs, from_above = case
    model, seeds = shape.model(range(-2, 5)), trials.seeds_for(case, runs)
    planned = plan(model, gamma, _VALUE_VISITS)
    q_star, noise = _q_star_and_noise(model, gamma, planned)
    # The start is over four bounds away, so a learner that stays put fails in any model.
    offset = (1 + 5 * noise) * (1 if from_above else -1)
    error = _distance(_learned(model, [gamma], seeds, planned, q_star + offset), q_star)
    ratio = error / (noise + SHRINK * abs(offset))
    report = {**trials.described(model), "gamma": gamma, **planned._asdict(), "seeds": seeds}
    report |= {"Q starts at": f"Q* {offset:+.6g}", "error ÷ bound": f"{ratio:.3g}"}
    return Trial(runs=runs, error_ratio=ratio, report=report)


def _with_quitting(shape: Shape, aim: Fraction) -> Model:
    """An endless model, and an action at its start that ends it for about its worth at γ = `aim`.

    The rewards are positive, so quitting is optimal up to one break point and not past it. They
    are large beside their spread, so that the runs can tell the two sides apart.
    """
    model = shape.model(range(50, 54), ends=False)
    price = Fraction(round(_optimal_values(model, aim)[0]))
    first = {**model.transitions[0], shape.actions: (Transition(Fraction(1), None, price),)}
    return Model(
        states=model.states,
        actions=(*model.actions, "quit"),
        transitions=(first, *model.transitions[1:]),
        start={0: Fraction(1)},
    )


def try_break_point(case: tuple[Shape, Fraction, int]) -> Trial:
    from theory.mdp.solvers.exact import solve

    shape, aim, count = case
    model, seeds = _with_quitting(shape, aim), trials.seeds_for(case, count)
    regions = solve(model)
    point = next(i.start for i in regions.intervals if shape.actions not in i.optimal[0])
    middle = round(Fraction(point.decimal(6)), 3)
    gammas = middle - _DISTANCE, middle + _DISTANCE
    planned = plan(model, gammas[1], _BREAK_POINT_VISITS)
    sides = [_q_star_and_noise(model, gamma, planned) for gamma in gammas]
    # Both sides start from one table, so a learner that keeps its first policy fails on one.
    initial_q = np.mean([q_star for q_star, _ in sides], axis=0)
    learned = _learned(model, gammas, seeds, planned, initial_q)

    ratios, too_close, wrong = [], False, set()
    for gamma, (q_star, noise), q in zip(gammas, sides, learned, strict=True):
        bound, optimal = noise + SHRINK * _distance(initial_q, q_star), regions.optimal_at(gamma)
        ratios.append(_distance(q, q_star) / bound)
        # Errors within the bound cannot undo a lead, or a lag, of more than two bounds.
        clear = [
            (state, action)
            for state, row in enumerate(q_star)
            for action in model.transitions[state]
            if optimal[state] and abs(row[action] - np.delete(row, action).max()) > 2 * bound
        ]
        too_close |= (0, shape.actions) not in clear
        greedy = q.argmax(axis=2)
        wrong |= {s for s, a in clear if ((greedy[:, s] == a) != (a in optimal[s])).any()}
    report = {**trials.described(model), "break point": point.decimal(6), **planned._asdict()}
    report |= {"seeds": seeds, "error ÷ bound": f"{np.max(ratios):.3g}"}
    report["wrong greedy action in"] = ", ".join(model.states[s] for s in wrong) or "no state"
    return Trial(
        runs=2 * count,
        error_ratio=np.max(ratios),
        report=report,
        wrong_policy=bool(wrong),
        too_close=too_close,
    )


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


def try_visits(play: Play) -> Trial:
    """The visits against the exact law of ε-greedy play.

    Q* does not depend on how actions are chosen, so a wrong ε or a bias among ties shows only in
    the visits. With γ = 0, one reward for each pair and Q starting at those rewards, no update
    changes Q. The policy is then fixed, and the episodes are independent. A pair's visits in one
    lie from 0 to the time limit H, so their variance is at most m(H − m), where the mean m is
    worked out step by step. Bernstein's inequality bounds each run's count, and the count over all
    runs.

    Nor does Q* depend on α. So short runs start Q away from the rewards: with γ = 0, k visits leave
    exactly (1 − α)ᵏ of a pair's distance, whatever was drawn.
    """
    model, seeds = play.shape.model((0, 1), steady=True), trials.seeds_for(play, play.runs)
    table, limit = model.sparse, play.time_limit
    pairs = ..., table.state, table.action
    rewards = np.full((len(model.states), len(model.actions)), -np.inf)
    rewards[pairs] = table.outcome_rewards()[table.first_outcome[:-1]]
    acting = {"epsilon": play.epsilon, "ties": play.ties, "exploring_starts": play.exploring_starts}
    learn = partial(_learn, model, limit, gammas=[0], seeds=seeds, **acting)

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


def _visits() -> Verdict:
    plays = st.builds(
        Play,
        shapes(max_pairs=27),
        st.integers(1, 4),
        st.sampled_from(_EPSILONS),
        st.sampled_from(_TIES),
        st.sampled_from((False, False, False, True)),
        st.sampled_from(RUNS),
    )
    return judge(plays, VISIT_CASES, try_visits, against="the law of its visits")


def _values() -> Verdict:
    cases = st.tuples(
        shapes(max_pairs=14), st.sampled_from(_GAMMAS), st.sampled_from(RUNS), st.booleans()
    )
    return judge(cases, VALUE_CASES, try_values, against="the exact Q*")


def _break_points() -> Verdict:
    # Four seeds for each of the two discounts fill the eight lanes.
    cases = st.tuples(shapes(max_pairs=6), st.sampled_from(_AIMS), st.sampled_from((4, 4, 4, 1)))
    return judge(cases, BREAK_POINT_CASES, try_break_point, against="the exact regions")


CLAIMS = (
    learner_claim(
        "learner/stochastic",
        title="Q-learning in stochastic models",
        statement="In a stochastic model Q-learning comes as near the exact solver's Q* as the "
        "noise of its updates allows.",
        check=_values,
    ),
    learner_claim(
        "learner/break-point",
        title="Q-learning either side of a break point",
        statement=f"At {float(_DISTANCE)} either side of a stochastic model's break point, "
        "Q-learning's greedy policy follows the exact regions, in the action that changes there "
        "and in every other whose lead or lag is more than noise.",
        check=_break_points,
    ),
    learner_claim(
        "learner/visits",
        title="Visits and step sizes",
        statement="While Q stands still, the learner visits each pair as often as ε, the rule for "
        "ties, the model's chances and the time limit say. Where Q moves, each visit moves it by "
        "the share α.",
        check=_visits,
    ),
)
