"""The compiled learner against the exact solvers, on stochastic models that Hypothesis draws.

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
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st

from theory.claims.verdict import Verdict
from theory.learner import sim
from theory.ledger.learner import learner_claim, trials
from theory.ledger.learner.trials import RUNS, Shape, Trial, judge, shapes
from theory.mdp.model import Model, Transition
from theory.mdp.model.sparse import Floats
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


def _learned(
    model: Model, gammas: Sequence[Fraction], seeds: range, planned: Plan, initial_q: Floats
) -> Floats:
    return sim.learn(
        replace(to_world(model), time_limit=1),
        gammas=[float(gamma) for gamma in gammas],
        seeds=seeds,
        steps=planned.steps,
        alpha=planned.alpha,
        exploring_starts=True,
        initial_q=initial_q,
        threads=1,
    ).q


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
)
