"""The certified sweep against the exact solver, and its rounding bound against fractions."""

from dataclasses import replace
from fractions import Fraction as F
from itertools import product
from math import comb
from pathlib import Path

import numpy as np
import pytest
from flint import fmpq, fmpq_mat
from hypothesis import given, settings
from scipy.sparse import csr_array

from theory import load_model
from theory.errors import InputError
from theory.mdp.floats import linear
from theory.mdp.floats.graph import reachable_table
from theory.mdp.floats.series import Follower, cover
from theory.mdp.floats.table import Table
from theory.mdp.model import Model, Transition
from theory.mdp.regions import Interrupted, Interval
from theory.mdp.solvers import certified
from theory.mdp.solvers import exact as solver
from theory.mdp.solvers import method as choice
from theory.mdp.solvers.certified.check import Advantages, Proof, Unproved, on_cells
from theory.mdp.solvers.certified.sweep import widths
from theory.strategies import small_models

MODELS = Path(__file__).parents[1] / "models"
EITHER_SWEEP = pytest.mark.parametrize("precision", [F(0), F(1, 100)], ids=["switches", "tolerant"])
SLOW = {"dense_50", "lake16", "sparse_200", "sparse_500"}


def model_of(*states):
    """Each state is a list of actions, and each action is (reward, {next state: chance})."""
    transitions = tuple(
        {
            action: tuple(Transition(F(p), to, F(reward)) for to, p in law.items())
            for action, (reward, law) in enumerate(moves)
        }
        for moves in states
    )
    actions = tuple(map(str, range(max(map(len, states)))))
    return Model(tuple(map(str, range(len(states)))), actions, transitions, {0: F(1)})


def tangle(scale=1, rare=F(1, 7), apart=F(1, 3), end=None):
    """Three states with signed rewards. It never ends if `end` is a state."""
    return model_of(
        [(scale * F(1, 3), {0: F(1, 3), 1: F(2, 3)}), (scale * F(-1, 7), {2: 1 - rare, 1: rare})],
        [(scale * F(1, 10), {0: F(9, 10), end: F(1, 10)}), (-scale, {2: 1})],
        [(scale, {2: F(5, 7), 1: F(2, 7)}), (scale * (1 + apart), {2: F(5, 7), 0: F(2, 7)})],
    )


AWKWARD = {
    "plain": tangle(),
    "endless": tangle(end=2),
    "tiny": tangle(F(1, 10**250)),
    "subnormal": tangle(F(1, 10**315)),
    "huge": tangle(10**250, end=2),
    "chance underflows": tangle(10**200, rare=F(1, 10**400)),
    "near tie": model_of([(F(1, 3), {0: 1}), (F(1, 3) + F(1, 10**17), {0: 1})]),
    "only a lost chance pays": model_of(
        [(0, {None: 1 - F(1, 10**330), 1: F(1, 10**330)}), (F(1, 10**60), {None: 1})],
        [(10**280, {None: 1})],
    ),
}
HOPELESS = {"overflows": tangle(10**307, end=2), "infinite": tangle(10**400)}


def values(model, policy, gamma):
    size = len(model.states)
    rows, paid = [[F(s == t) for t in range(size)] for s in range(size)], [F(0)] * size
    for state, action in enumerate(policy):
        for o in model.transitions[state].get(action, ()):
            paid[state] += o.probability * o.reward
            if o.next_state is not None:
                rows[state][o.next_state] -= gamma * o.probability
    left, right = (
        fmpq_mat([[fmpq(*x.as_integer_ratio()) for x in row] for row in each])
        for each in (rows, [[x] for x in paid])
    )
    return [F(int(x.p), int(x.q)) for x in left.solve(right).entries()]


def worst_values(model, sets, gamma):
    """Of the worst policy within the sets, by policy iteration in fractions."""
    policy = [min(actions, default=0) for actions in sets]
    while True:
        worth, before = values(model, policy, gamma), list(policy)
        for state, actions in enumerate(sets):
            for action in actions:
                row = model.transitions[state][action]
                q = sum(p * (r + (0 if to is None else gamma * worth[to])) for p, to, r, _ in row)
                policy[state] = action if q < worth[state] else policy[state]
        if policy == before:
            return worth


def assert_agrees(model, found, *, losses=True):
    exact = solver.solve(model)
    for piece in found.pieces():
        is_open = isinstance(piece, Interval)
        low, high = (piece.start.lower, piece.end.lower) if is_open else (piece.lower, piece.upper)
        assert low < high or (low == high and not is_open)
        points = [p for p in exact.breakpoints if p.gamma >= low and p.gamma <= high]
        points = [p for p in points if not is_open or (p.gamma > low and p.gamma < high)]
        for truth in (*points, *(i for i in exact.intervals if i.start < high and i.end > low)):
            assert all(a <= b for a, b in zip(truth.optimal, piece.optimal, strict=True))
            assert [bool(a) for a in truth.optimal] == [bool(b) for b in piece.optimal]
            if is_open and piece.decided:
                assert truth.optimal == piece.optimal
        if not is_open and piece.kind == "switch":
            assert any(p.kind == "switch" for p in points)
            assert piece.on_path or not any(p.on_path for p in points)
        if is_open and losses and not piece.decided:
            for gamma in (low + (high - low) * F(k, 1000) for k in (1, 999)):
                best = values(model, [min(s, default=0) for s in exact.optimal_at(gamma)], gamma)
                largest = max(abs(v) for v, live in zip(best, piece.optimal, strict=True) if live)
                assert piece.resolved or piece.loss <= found.precision * largest
                got = zip(
                    best, worst_values(model, piece.optimal, gamma), piece.optimal, strict=True
                )
                assert all(a - b <= piece.loss for a, b, live in got if live)
    return exact


@EITHER_SWEEP
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(model=small_models())
def test_drawn_models_agree_with_the_exact_solver(model, precision):
    assert_agrees(model, certified.solve(model, precision=precision))


@pytest.mark.parametrize("name", sorted({path.stem for path in MODELS.glob("*.csv")} - SLOW))
def test_stored_models_agree_with_the_exact_solver(name):
    model = load_model(MODELS / f"{name}.csv")
    found = certified.solve(model)
    assert_agrees(model, found, losses=len(model.states) < 12)
    assert_agrees(model, certified.solve(model, precision=F(1, 100)), losses=len(model.states) < 12)
    # A loss is stated for a whole interval, and values grow as 1/(1 − γ) towards its end.
    assert all(each.loss * (1 - each.end.lower) < 1e-5 for each in found.intervals)


@pytest.mark.parametrize("method", ["dense", "sparse", "iterative"])
@pytest.mark.parametrize("name", ["forest3", "russell_norvig_4x3"])
def test_each_method_proves_every_plain_switch(name, method, monkeypatch):
    monkeypatch.setattr(Table, "method", method)
    model = load_model(MODELS / f"{name}.csv")
    found = certified.solve(model, low=F(1, 10))
    exact = assert_agrees(model, found)
    assert [p.kind for p in found.breakpoints] == [
        "switch" for p in exact.breakpoints if p.gamma > F(1, 10)
    ]
    assert all(interval.decided for interval in found.intervals)
    assert_agrees(model, certified.solve(model, precision=F(1, 100)))


@EITHER_SWEEP
@pytest.mark.parametrize("name", [*AWKWARD, *HOPELESS])
def test_awkward_numbers_only_widen_the_sets(name, precision):
    model = (AWKWARD | HOPELESS)[name]
    found = certified.solve(model, high=1 - F(1, 10**10), precision=precision)
    assert (found.intervals[0].start, found.intervals[-1].end) == (0, 1 - F(1, 10**10))
    assert_agrees(model, found)


def bernstein(coefficients, x):
    m = len(coefficients) - 1
    return sum(F(c) * comb(m, k) * x**k * (1 - x) ** (m - k) for k, c in enumerate(coefficients))


def proposal(model, start, width=0.1, share=1e-13):
    table, end = reachable_table(model), start + width * (1 - start)
    series = Follower(table).series(start, end, share)
    return Advantages(table, series.guess(start, end), keep=True), series.at


def exact_rows(table):
    """Each pair's state, reward and next states, in fractions."""
    model = table.model
    assert table.place.tolist() == list(range(len(model.states)))
    for pair, state in enumerate(table.state.tolist()):
        outcomes = model.transitions[state][model.sparse.action[table.pairs[pair]]]
        onward = [(o.probability, o.next_state) for o in outcomes if o.next_state is not None]
        yield state, sum(o.probability * o.reward for o in outcomes), onward


def exact_coefficients(found):
    guess = found.guess
    a, b, m = F(guess.start), F(guess.end), len(guess.level)

    def times(row, left, right):
        padded = [F(0), *row, F(0)]
        return [(left * (m - j) * padded[j + 1] + right * j * padded[j]) / m for j in range(m + 1)]

    H = [[F(x) for x in row] for row in guess.values]
    for state, reward, onward in exact_rows(found.table):
        ahead = times([sum((p * H[to][k] for p, to in onward), F(0)) for k in range(m)], a, b)
        own = times([h + F(k) for h, k in zip(H[state], guess.level, strict=True)], 1, 1)
        yield [reward + x - y for x, y in zip(ahead, own, strict=True)]


@pytest.mark.parametrize("method", ["dense", "sparse"])  # The kernels read rows in two ways.
@pytest.mark.parametrize(("width", "share"), [(1e-9, 1e-13), (0.1, 1e-13), (0.4, 1e-2)])
@pytest.mark.parametrize("start", [0.0, 0.3, 1 - 1e-6, 1 - 1e-10])
@pytest.mark.parametrize("name", AWKWARD)
def test_the_theorem_s_premises_hold_in_fractions(name, start, width, share, method, monkeypatch):
    monkeypatch.setattr(Table, "method", method)
    with np.errstate(all="ignore"):
        found, at = proposal(AWKWARD[name], start, max(width, 1e-15 / (1 - start)), share)
        exact = list(exact_coefficients(found))
        for pair, coefficients in enumerate(exact):
            off = zip(found.coefficients[:, pair], coefficients, strict=True)
            assert max(abs(F(x) - y) for x, y in off) <= found.error[pair]
            assert -found.shortfall[pair] <= min(coefficients)
            assert max(coefficients) <= found.upper[pair]
        proof = Proof(found, *widths(found, at, 0.1), margin=1)
        demand = np.where(proof.possible, found.shortfall, -np.inf)
        worst = cover(at, demand, found.guess.end, 0.1)
        loss = proof.loss(demand, worst)
    assert loss >= max(F(x) + F(y) for x, y in zip(proof.above, worst, strict=True))
    for pair, (state, _, onward) in enumerate(exact_rows(found.table)):

        def ahead(width, onward=onward):
            return F(found.guess.end) * sum(p * F(width[to]) for p, to in onward)

        assert F(proof.above[state]) >= max(exact[pair]) + ahead(proof.above)
        if pair in found.guess.policy:
            assert F(proof.below[state]) >= -min(exact[pair]) + ahead(proof.below)
        if proof.possible[pair]:
            assert F(worst[state]) >= -min(exact[pair]) + ahead(worst)
        else:
            assert max(exact[pair]) + ahead(proof.above) + F(proof.below[state]) < 0


@pytest.mark.parametrize("name", ["plain", "subnormal", "only a lost chance pays"])
def test_without_the_allowance_the_coefficients_would_be_wrong(name):
    with np.errstate(all="ignore"):
        found, _ = proposal(AWKWARD[name], 0.3)
    bounds = zip(found.bottom, exact_coefficients(found), found.top, strict=True)
    assert not all(low <= min(exact) and max(exact) <= high for low, exact, high in bounds)


def test_cutting_a_polynomial_stays_within_its_allowance():
    whole = np.random.default_rng(0).normal(size=(20, 1))
    a, b = 0.7, 0.7 + 1e-3
    cuts = np.array([a, a + 4e-10, a + 3e-4, b - 4e-10, b])
    parts = on_cells(whole, (cuts - a) / (b - a))
    allowance = 48 * 20 * 2.0**-53 * np.abs(whole).max()
    for cell, x in product(range(4), (F(0), F(1, 3), F(1))):
        gamma = F(cuts[cell]) + x * (F(cuts[cell + 1]) - F(cuts[cell]))
        truth = bernstein(whole[:, 0], (gamma - F(a)) / (F(b) - F(a)))
        assert abs(bernstein(parts[:, cell, 0], x) - truth) <= allowance


@pytest.mark.parametrize("spoil", [np.nan, np.inf, 1e-3])
def test_a_spoilt_guess_or_bound_is_refused(spoil):
    good, at = proposal(tangle(), 0.3)
    (above, below), wrong = widths(good, at, 0.1), good.guess.values.copy()
    wrong[1, 1] += spoil
    Proof(good, above, below, margin=1)
    with np.errstate(all="ignore"):
        for spoilt in ((above * spoil, below), (above, below * spoil), (-above, below)):
            with pytest.raises(Unproved):
                Proof(good, *spoilt, margin=1)
        with pytest.raises(Unproved):
            Proof(Advantages(good.table, replace(good.guess, values=wrong)), above, below, 1)


def test_twins_are_decided_together_and_unreachable_states_are_empty():
    model = model_of([(1, {0: 1}), (0, {0: 1}), (1, {0: 1})], [(5, {0: 1})])
    (only,) = certified.solve(model, low=F(1, 3), high=F(2, 3)).intervals
    assert (only.start, only.end, only.decided) == (F(1, 3), F(2, 3), True)
    assert only.optimal == ({0, 2}, set())


def test_a_near_tie_in_a_short_episode_loses_little_however_far_sighted():
    model = model_of([(1 + k * F(1, 10**15), {0: F(1, 2), None: F(1, 2)}) for k in range(2)])
    found = certified.solve(model)
    assert_agrees(model, found)
    assert [each.optimal for each in found.intervals] == [({0, 1},)]
    assert found.intervals[0].loss < 1e-7
    assert certified.solve(model, low=F(99999, 100000)).intervals[0].loss < 1e-10


def test_a_terminal_start_has_no_actions():
    (only,) = choice.solve(model_of([], [(1, {0: F(1, 2), 1: F(1, 2)})])).intervals
    assert only.optimal == (set(), set())


@EITHER_SWEEP
def test_ctrl_c_keeps_what_is_certain(precision):
    def stop(gamma):
        if gamma > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stopped:
        certified.solve(tangle(), precision=precision, progress=stop)
    assert F(1, 2) < stopped.value.certain.intervals[-1].end.lower < F(9, 10)
    assert_agrees(tangle(), stopped.value.certain)


def test_a_range_past_the_floats_is_refused(monkeypatch):
    monkeypatch.setattr(choice, "MAX_SIZE", 0)
    with pytest.raises(InputError, match=r"must be below 0\.999999"):
        choice.solve(tangle(), low=1 - F(1, 10**7))


def walk(onward):
    size, ways = onward.shape
    return csr_array(
        (np.full(onward.size, 1 / ways), (np.arange(size).repeat(ways), onward.ravel()))
    )


def test_the_method_follows_the_links():
    draw, state = np.random.default_rng(0), np.arange(2500)
    torus = np.column_stack([(state + step) % 2500 for step in (1, -1, 50, -50)])
    assert linear.method_for(walk(torus)) == "sparse"
    assert linear.method_for(walk(np.column_stack([torus, 0 * state]))) == "sparse"
    assert linear.method_for(walk(draw.integers(2500, size=(2500, 4)))) == "iterative"
    assert linear.method_for(walk(draw.integers(300, size=(300, 40)))) == "dense"


@pytest.mark.parametrize("method", ["dense", "sparse", "iterative"])
def test_totals_and_gains(method):
    chances, reward = csr_array([[0.5, 0.5], [0.25, 0.75]]), np.array([3.0, 6.0])
    nearly, bias, gain = linear.Equations(chances, 1 - 1e-9, method), np.zeros(2), 0.0
    for _ in range(4):
        more, higher = nearly.relative(reward - gain - bias + chances @ bias, 0)
        bias, gain = bias + more, gain + higher
    assert gain == pytest.approx(5, abs=1e-12)
    totals = linear.Equations(chances / 2, 1.0, method).solve(reward)
    assert totals == pytest.approx([54 / 7, 78 / 7])
