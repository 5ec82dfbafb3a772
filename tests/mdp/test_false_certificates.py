"""False certificates, and wrong signs beneath them, that a slip of one token would let pass."""

import json
from fractions import Fraction
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from flint import fmpq, fmpq_mat, fmpz_poly

from theory import recheck
from theory.mdp.certificates.exact_checker import rows as screening
from theory.mdp.certificates.exact_checker.roots import compare, rational, roots
from theory.mdp.certificates.exact_checker.rows import integer_rows
from theory.mdp.certificates.files import write_certificate
from theory.mdp.floats.table import Table
from theory.mdp.model import Model, Transition
from theory.mdp.solvers.exact import solve
from theory.mdp.symbolic import Determinants


def model_of(rows):
    """From words `state,action,next state,probability,reward`. Play starts in the first state."""
    cells = [row.split(",") for row in rows.split()]
    states, actions = (tuple(dict.fromkeys(row[column] for row in cells)) for column in (0, 1))
    table = tuple({} for _ in states)
    for state, action, target, chance, reward in cells:
        onward = None if target == "end" else states.index(target)
        choices, index = table[states.index(state)], actions.index(action)
        outcome = Transition(Fraction(chance), onward, Fraction(reward))
        choices[index] = (*choices.get(index, ()), outcome)
    return Model(states, actions, table, {0: Fraction(1)})


@pytest.fixture
def judge(tmp_path):
    """Why the solver's certificate, which must pass, fails after an edit."""

    def reason(rows, edit):
        model, path = model_of(rows), tmp_path / "certificate.json"
        write_certificate(solve(model), path)
        assert recheck(model, path).reason is None
        document = json.loads(path.read_text())
        edit(document)
        path.write_text(json.dumps(document))
        result = recheck(model, path)
        assert not result.valid
        return result.reason

    return reason


def invent(gamma, changes):
    def edit(document):
        ends = {"lower": gamma, "upper": gamma}
        point = ends | {"kind": "touch", "on_path": bool(changes), "changes": changes}
        document["breakpoints"].append(point)
        document["intervals"].append({})
        document["blackwell"] = ends

    return edit


def relabel(document):
    document["breakpoints"][0]["on_path"] ^= True


def test_a_point_where_nothing_changes_is_no_break_point(judge):
    assert "no action changes" in judge("s,good,end,1,1 s,bad,end,1,0", invent("1/2", {}))


def test_a_tie_at_one_is_no_break_point(judge):
    rows = "s,now,end,1,1 s,later,u,1,0 u,go,end,1,1"
    assert "no action changes" in judge(rows, invent("1", {"s": ["now", "later"]}))


def test_an_action_that_ties_later_does_not_join_earlier(judge):
    def join_early(document):
        document["breakpoints"][0]["changes"]["s"].append("slow")

    for rivals in permutations(["s,slow,u,1,-1e-15", "s,fast,u,1,0"]):
        rows = " ".join(["s,worst,end,1,-9 s,now,end,1,1", *rivals, "u,go,end,1,3"])
        assert "'slow' in state 's' is not optimal" in judge(rows, join_early)


CHOICE = " u,now,end,1,1 u,later,v,1,0 v,go,end,1,2"


def test_the_path_goes_on_beyond_the_start(judge):
    assert "is on the path" in judge("s,go,u,1,0" + CHOICE, relabel)


def test_an_outcome_that_cannot_happen_is_off_the_path(tmp_path):
    model = model_of("s,good,end,1,9 s,good,u,0,0 s,bad,u,1,0" + CHOICE)
    path = tmp_path / "certificate.json"
    write_certificate(solve(model), path)
    document = json.loads(path.read_text())
    document["breakpoints"][0]["on_path"] = True
    path.write_text(json.dumps(document))
    assert "is off the path" in recheck(model, path).reason


def test_roots_are_all_found_and_rightly_ordered():
    """Roots lie at the ends and at points of bisection, and polynomials share other factors."""
    factors = {0: [0, 1], 1 / 3: [-1, 3], 1 / 2: [-1, 2], 0.5**0.5: [-1, 0, 2], 1: [-1, 1]}
    found = []
    for first, second in [(v, v) for v in factors] + [(0, 1 / 3), (1 / 2, 0.5**0.5), (1 / 3, 1)]:
        polynomial = fmpz_poly(factors[first]) * fmpz_poly(factors[second]) * fmpz_poly([-2, 1])
        values = []
        for root in roots(polynomial, fmpq(0), fmpq(1)):
            (value,) = (v for v in {first, second} if holds(root, v))
            values.append(value)
            found.append((value, root))
        assert set(values) == {first, second}
    found += [(0, rational(fmpq(0))), (1, rational(fmpq(1)))]
    for (a, first), (b, second) in product(found, repeat=2):
        fresh = (type(root)(root.polynomial, root.low, root.high) for root in (first, second))
        assert compare(*fresh) == (a > b) - (a < b)


def holds(root, value):
    low, high = float(root.low), float(root.high)
    return low == value == high or low < value < high


def true_advantages(model, gamma):
    """Q − V of the policy that takes each state's first action, by one linear solve."""
    size = len(model.states)

    def equation(state, outcomes):
        row, reward = [Fraction(target == state) for target in range(size)], 0
        for outcome in outcomes:
            reward += outcome.probability * outcome.reward
            if outcome.next_state is not None:
                row[outcome.next_state] -= gamma * outcome.probability
        return [fmpq(*number.as_integer_ratio()) for number in (*row, reward)]

    table = [[equation(s, o) for o in model.transitions[s].values()] for s in range(size)]
    matrix = fmpq_mat([rows[0][:-1] for rows in table])
    values = matrix.solve(fmpq_mat([rows[0][-1:] for rows in table]))
    return [row[-1] - (fmpq_mat([row[:-1]]) * values)[0, 0] for rows in table for row in rows]


def first_actions(model):
    return model.sparse.first_pair[:-1].tolist()


def suspects(model, low, high):
    screen = screening.Screen(list(integer_rows(model).values()))
    return screen.suspects(first_actions(model), fmpq(low, 100), fmpq(high, 100))


def test_exact_advantages_beside_a_cycle_without_reward():
    """Some powers of γ are missing from these values, which is not yet their end."""
    model = model_of("s,quit,end,1,1 s,wait,s,1,1/10 a,go,b,1,0 a,leave,s,1,-1/2 b,go,a,1,0")
    found = Determinants(Table(model, np.arange(len(model.sparse.state))))
    found.follow(first_actions(model))
    for tenths in range(1, 10):
        for index, true in enumerate(true_advantages(model, Fraction(tenths, 10))):
            value = found.advantage(index)(fmpq(tenths, 10))
            assert (value > 0, value < 0) == (true > 0, true < 0)


# A leap from the worst state to the best gains all that the bound allows for, at its own γ.
LEAPS = " ".join(f"bad,leap{cost},good,1,-{cost}" for cost in [*range(1, 40), 99, 199, 10**5])


@cache
def leaping(reward):
    """A model, and at each hundredth the rows whose advantage is not negative."""
    stay = " ".join(["bad,stay,bad,1/3,-1"] * 3)  # In thirds, so that its row has a scale.
    model = model_of(f"{stay} {LEAPS} good,stay,good,1,{reward} good,quit,end,1,-7")
    rows = (true_advantages(model, Fraction(count, 100)) for count in range(100))
    return model, [[index for index, value in enumerate(row) if value >= 0] for row in rows]


@pytest.mark.parametrize("terms", [(1,), (1, 2), (4, 17)])
@pytest.mark.parametrize("skew", [0, 0.5, 1, 1.5, -1])
@pytest.mark.parametrize("reward", [1, -1])
def test_the_quick_bound_holds_however_wrong_the_floats_are(reward, skew, terms, monkeypatch):
    propose = screening._propose

    def skewed(*arguments):
        return (values * int(2 * skew) // 2 for values in propose(*arguments))

    monkeypatch.setattr(screening, "_propose", skewed)
    monkeypatch.setattr(screening, "_TAYLOR_TERMS", terms)
    model, ahead = leaping(reward)
    for low, high in [(0, 99), (33, 34), (50, 50), (61, 87), (90, 100)]:
        spans = suspects(model, low, high)
        for count in range(low, min(high, 99) + 1):
            for index in ahead[count]:
                assert spans[index][0] <= fmpq(count, 100) <= spans[index][1]


def test_the_quick_bound_clears_what_is_well_behind():
    model, ahead = leaping(1)
    spans = suspects(model, 47, 48)
    assert sorted(spans) == ahead[48]
