"""Which engine answers for which model."""

from fractions import Fraction
from pathlib import Path

import pytest

from theory import load_model, regions
from theory.errors import InputError
from theory.mdp.model import Model, Transition
from theory.mdp.solvers import method

MODELS = Path(__file__).parents[1] / "models"
ONE, HALF = Fraction(1), Fraction(1, 2)


def model_of(table, start):
    actions = tuple(map(str, range(max(map(len, table)))))
    return Model(tuple(map(str, range(len(table)))), actions, tuple(table), {start: ONE})


def gambler(goal, win):
    def bet(held, stake):
        lost = Transition(1 - win, held - stake, Fraction(0))
        return Transition(win, held + stake, Fraction(held + stake == goal)), lost

    stakes = (range(min(held, goal - held)) for held in range(goal + 1))
    return model_of([{a: bet(s, a + 1) for a in each} for s, each in enumerate(stakes)], goal // 2)


def ring(size, onward):
    """Stay for 1, or try to move on, which pays 3 just in the first state."""

    def move(state):
        paid = Fraction(3 * (state == 0))
        both = Transition(onward, (state + 1) % size, paid), Transition(1 - onward, state, paid)
        return tuple(outcome for outcome in both if outcome.probability)

    return model_of([{0: (Transition(ONE, s, ONE),), 1: move(s)} for s in range(size)], 0)


@pytest.mark.parametrize("name", ["sparse_500", "lake16", "dense_50"])
def test_the_larger_test_models_stay_exact(name):
    assert method.suits_exact(load_model(MODELS / f"{name}.csv"))


def test_switches_that_pile_up_at_one_need_the_certified_sweep():
    patient = gambler(100, Fraction(55, 100))
    assert not method.suits_exact(patient)
    assert method.solve(patient, low=Fraction(9, 10), high=Fraction(91, 100)).method == "certified"
    assert method.suits_exact(gambler(20, Fraction(55, 100)))


def test_a_large_model_is_exact_only_if_it_is_deterministic():
    assert method.solve(ring(3001, ONE)).method == "exact"
    assert not method.suits_exact(ring(3001, HALF))
    with pytest.raises(InputError, match="at most 3,000"):
        method.solve(ring(3001, HALF), exact=True)


def test_insisting_on_a_dense_model_with_long_numbers_is_refused():
    size, nudge = 300, Fraction(1, 10**45)
    chances = [Fraction(1, size) + nudge * (-1) ** state for state in range(size)]
    row = tuple(Transition(chance, state, ONE) for state, chance in enumerate(chances))
    with pytest.raises(InputError, match="so many outcomes"):
        method.solve(model_of([{0: row}] * size, 0), exact=True)


def test_the_exact_solver_gives_way_after_a_count_of_work(monkeypatch):
    model = load_model(MODELS / "frozenlake4.csv")
    monkeypatch.setattr(method, "MAX_WORK", 20_000)
    assert method.solve(model).method == "certified"
    assert method.solve(model, exact=True).method == "exact"


def test_a_range_of_a_model_that_is_screened_is_that_part_of_the_whole():
    model, low, high = load_model(MODELS / "frozenlake8.csv"), Fraction("0.9"), Fraction("0.99")
    inside = [p for p in method.solve(model).breakpoints if low < p.gamma < high]
    part = method.solve(model, low=low, high=high)
    assert inside
    assert [(p.lower, p.optimal) for p in part.breakpoints] == [
        (p.lower, p.optimal) for p in inside
    ]


def test_an_empty_range_is_refused():
    with pytest.raises(InputError, match="`low` must be below `high`"):
        regions(ring(3, HALF), low=HALF, high=HALF)
