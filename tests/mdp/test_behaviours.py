"""The least and the greatest over all ways of breaking ties, against trying every policy."""

import itertools
from dataclasses import replace
from fractions import Fraction
from functools import partial

import pytest
import sympy

import theory
from tests.mdp.small_models import anything, anywhere, policies, random_model
from theory.mdp.model import Transition
from theory.mdp.play.behaviours import Play
from theory.mdp.play.figures import as_range, is_at_least
from theory.mdp.play.requirements import Avoid, Reach

SEEDS = range(60)
ALMOST_ONE = 1 - Fraction(1, 10**30)


def values(model, policy, gamma, worth=lambda outcome: outcome.reward, stop=()):
    size = len(policy)
    matrix, known = sympy.eye(size), sympy.zeros(size, 1)
    for state, action in enumerate(policy):
        for o in () if action is None or state in stop else model.transitions[state][action]:
            known[state] += o.probability * worth(o)
            if o.next_state is not None:
                matrix[state, o.next_state] -= gamma * o.probability
    return [Fraction(int(v.p), int(v.q)) for v in matrix.LUsolve(known)]


def at_start(model, worth):
    return sum(chance * worth[state] for state, chance in model.start.items())


def eventual_chance(model, policy, goal):
    """Discounting by 1 − 1e-30 is off by far less than the gaps between such small fractions."""

    def hits(o):
        return o.next_state in (None, 3) if goal is None else goal in (o.next_state, o.arrives)

    worth = values(model, policy, ALMOST_ONE, hits, stop=[goal])
    worth = [1 if state == goal else each for state, each in enumerate(worth)]
    return at_start(model, worth).limit_denominator(10**8)


def returns_within(model, allowed, steps):
    """Of every policy that may change from step to step, by following the distribution forwards."""
    for plan in itertools.product(policies(allowed), repeat=steps):
        where, total = dict(model.start), Fraction(0)
        for policy in plan:
            onward = {}
            for state, chance in where.items():
                for o in model.transitions[state].get(policy[state], ()):
                    total += chance * o.probability * o.reward
                    if o.next_state is not None:
                        onward[o.next_state] = onward.get(o.next_state, 0) + chance * o.probability
            where = onward
        yield total


def extremes(numbers):
    numbers = list(numbers)
    return pytest.approx((float(min(numbers)), float(max(numbers))), abs=1e-9)


def assert_extremes(sub_mdp, numbers, *, per_step=False):
    """Fractions give the least and the greatest, and floats enclose them narrowly."""
    for sign, truth in ((-1, min(numbers)), (1, max(numbers))):
        (rough,), (exact,) = (
            sub_mdp.bounds(sign, exactly=exactly, per_step=per_step) for exactly in (False, True)
        )
        assert exact == (truth, truth)
        assert rough.low <= truth <= rough.high
        assert rough.high - rough.low < 1e-9


@pytest.mark.parametrize("seed", SEEDS)
def test_chances(seed):
    model = random_model(seed)
    play, allowed = Play.of(model), anything(model)
    for goal in (None, 1, 3):
        chances = [eventual_chance(model, policy, goal) for policy in policies(allowed)]
        wish = Reach("", goal and frozenset({goal}), Fraction(1), None)
        sub_mdp = wish.sub_mdp(play)
        assert_extremes(sub_mdp, chances)
        assert sub_mdp.chance_range() == extremes(chances)
        assert wish.verdict(play) == (min(chances) == 1)
        assert sub_mdp.may_miss(every=True) == (max(chances) < 1)
        assert sub_mdp.may_hit(every=True) == (min(chances) > 0)
        if goal:
            assert Avoid("", wish.states, None).verdict(play) == (max(chances) == 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_returns(seed):
    model = random_model(seed)
    play, allowed = Play.of(model), anything(model)
    totals = [at_start(model, values(model, policy, ALMOST_ONE)) for policy in policies(allowed)]
    gains = [(total * (1 - ALMOST_ONE)).limit_denominator(10**8) for total in totals]
    assert_extremes(play.sub_mdp(None), gains, per_step=True)
    if play.has_total:
        assert_extremes(play.sub_mdp(None), [total.limit_denominator(10**8) for total in totals])
        assert play.total_reward == extremes(totals)
    else:
        assert any(eventual_chance(model, policy, None) < 1 for policy in policies(allowed))
        assert play.reward_per_step == extremes(gains)

    limited, play = list(returns_within(model, allowed, 3)), Play.of(replace(model, time_limit=3))
    assert_extremes(play.sub_mdp(3), limited)
    assert play.total_reward == extremes(limited)
    least = partial(play.earned, -1, False)
    assert is_at_least(least, min(limited))
    assert is_at_least(least, min(limited) + Fraction(1, 10**40)) is False


@pytest.mark.parametrize("seed", SEEDS[:30])
def test_sets_of_discounts(seed):
    model = replace(random_model(seed), time_limit=2)
    analysis = theory.regions(model)
    endless = replace(model, time_limit=None)
    ending, goal = theory.when(endless, ends=True), theory.when(endless, reach=3, at_least="1/2")
    both = theory.when(endless, take="0:a", avoid=2)
    best = max(each.total_reward.low for each in analysis.behaviours)
    best_spans = theory.when(analysis, loses_at_most=0).intervals
    for gamma in map(Fraction, ("1/10", "1/3", "1/2", "2/3", "99/100")):
        worth = {policy: values(model, policy, gamma) for policy in policies(anything(model))}
        optimal = [policy for policy, each in worth.items() if each == max(worth.values(), key=sum)]
        expected = [
            all(eventual_chance(model, policy, None) == 1 for policy in optimal),
            all(eventual_chance(model, policy, 3) >= 0.5 for policy in optimal),
            all(policy[0] == 0 and eventual_chance(model, policy, 2) == 0 for policy in optimal),
        ]
        assert [any(gamma in s for s in a.intervals) for a in (ending, goal, both)] == expected
        allowed = [{policy[state] for policy in optimal} - {None} for state in range(4)]
        limited = list(returns_within(model, allowed, 2))
        (behaviour,) = (each for each in analysis.behaviours if gamma in each.span)
        assert behaviour.total_reward == extremes(limited)
        assert any(gamma in span for span in best_spans) == (min(limited) == pytest.approx(best))


def paid_on_ending(model):
    def paid(o):
        return o._replace(reward=Fraction(o.next_state in (None, 3)))

    table = ({a: tuple(map(paid, row)) for a, row in moves.items()} for moves in model.transitions)
    return replace(model, transitions=tuple(table))


@pytest.mark.parametrize("seed", SEEDS[:30])
@pytest.mark.parametrize("limit", [None, 2])
def test_with_no_start_the_worst_state_decides(seed, limit):
    named = replace(random_model(seed), time_limit=limit)
    model = anywhere(named)
    singles = [replace(named, start={state: Fraction(1)}) for state in range(3)]
    optimal = theory.regions(model).optimal_at(Fraction(9, 10))
    if limit is None:
        chances = [
            eventual_chance(m, policy, None) for m in singles for policy in policies(optimal)
        ]
    else:
        chances = [c for m in singles for c in returns_within(paid_on_ending(m), optimal, limit)]
    least = min(chances)
    for wanted in {least, least + Fraction(1, 10**30), Fraction(1, 2), Fraction(1)}:
        if 0 < wanted <= 1:
            answer = theory.when(model, ends=True, at_least=wanted, gamma="0.9")
            assert bool(answer) == (least >= wanted)
            for _, chance in answer.gate.failures:
                assert chance.range.low == pytest.approx(float(least))
                assert answer.best_chances[0].chance >= chance.range.low


@pytest.mark.parametrize("seed", range(8))
def test_tiny_rewards_keep_their_range_per_step(seed):
    def per_step(unit):
        table = (
            {
                a: tuple(Transition(p, (to or 0) % 60, unit * r) for p, to, r, _ in row)
                for a, row in moves.items()
            }
            for moves in model.transitions
        )
        return [
            end / unit for end in Play.of(replace(model, transitions=tuple(table))).reward_per_step
        ]

    model = random_model(seed, size=60)
    assert per_step(Fraction(1, 2**70)) == pytest.approx(per_step(1))


@pytest.mark.parametrize("seed", range(8))
def test_floats_enclose_fractions_on_larger_models(seed):
    play = Play.of(random_model(seed, size=200))
    for sub_mdp, per_step in (
        (play.sub_mdp(None, frozenset(range(2, 8))), False),
        (play.sub_mdp(70), False),
        (play.sub_mdp(None), True),
    ):
        for sign in (-1, 1):
            (rough,), (exact,) = (
                sub_mdp.bounds(sign, exactly=exactly, per_step=per_step)
                for exactly in (False, True)
            )
            assert rough.low <= exact.low == exact.high <= rough.high
            assert as_range(rough, rough, size=1).settled
