"""The checker's ways of judging an interval agree on true certificates and on false ones."""

import json
import random
from fractions import Fraction
from itertools import accumulate

import pytest
from flint import fmpq, fmpq_mat, fmpz_poly

from theory import InputError, recheck
from theory.mdp import symbolic
from theory.mdp.certificates import exact_checker
from theory.mdp.certificates.files import write_certificate
from theory.mdp.floats.graph import reachable_table
from theory.mdp.model import Model, Transition
from theory.mdp.solvers.exact import solve


def random_model(rng, size, outcomes):
    def action():
        reward = Fraction(rng.randint(-2, 3))
        targets = rng.choices([*range(size), None], k=rng.randint(1, outcomes))
        return tuple(Transition(Fraction(1, len(targets)), to, reward) for to in targets)

    table = tuple({a: action() for a in range(3)} for _ in range(size))
    return Model(tuple(map(str, range(size))), tuple("abc"), table, {0: Fraction(1)})


def altered(document, rng):
    """Copies that each say something else about one piece, or lose the last break point."""
    text = json.dumps(document)
    sets = list(accumulate(document["intervals"], dict.__or__))
    for place in range(len(sets)):
        copy, state = json.loads(text), rng.choice(sorted(sets[place]))
        other = set(sets[place][state]) ^ {rng.choice("abc")}
        copy["intervals"][place][state] = sorted(other or set("abc") - set(sets[place][state]))
        yield copy
    for place, point in enumerate(document["breakpoints"]):
        copy = json.loads(text)
        del copy["breakpoints"][place]["changes"][rng.choice(sorted(point["changes"]))]
        yield copy
        copy = json.loads(text)
        del copy["breakpoints"][place:], copy["intervals"][place + 1 :]
        ends = copy["breakpoints"][-1] if place else {"lower": "0", "upper": "0"}
        yield copy | {"blackwell": {key: ends[key] for key in ("lower", "upper")}}


@pytest.mark.parametrize("method", ["paths", "components", "rank one"])
def test_each_method_passes_only_the_truth(method, monkeypatch, tmp_path):
    if method != "paths":
        monkeypatch.setattr(exact_checker, "is_deterministic", lambda rows: False)
    if method == "rank one":
        monkeypatch.setattr(symbolic, "_STATES_PER_STEP", 0)
    path, points = tmp_path / "certificate.json", 0
    for seed in range(20 if method == "paths" else 3):
        rng = random.Random(seed)
        model = random_model(rng, 9, 1 if method == "paths" else 2)
        write_certificate(solve(model), path)
        assert recheck(model, path).reason is None
        document = json.loads(path.read_text())
        points += len(document["breakpoints"])
        for copy in altered(document, rng):
            path.write_text(json.dumps(copy))
            assert not recheck(model, path).valid
    assert points >= 4


@pytest.mark.parametrize("per_step", [99, 0], ids=["afresh", "rank one"])
def test_exact_values_are_those_of_a_linear_solve(per_step, monkeypatch):
    monkeypatch.setattr(symbolic, "_STATES_PER_STEP", per_step)
    rng, gamma = random.Random(1), fmpq(7, 9)
    table = reachable_table(random_model(rng, 7, 3))
    found, policy = symbolic.Determinants(table), table.first_pair[:-1].tolist()
    for _ in range(20):
        for pair in rng.sample(range(len(table.state)), rng.randint(1, 2)):
            policy[table.state[pair]] = pair
        found.follow(policy)
        matrix, rewards = fmpq_mat(table.size, table.size), fmpq_mat(table.size, 1)
        for state, row in enumerate(map(table.row, policy)):
            matrix[state, state], rewards[state, 0] = 1, fmpq(*row.reward.as_integer_ratio())
            for weight, onward in zip(row.weights, row.states, strict=True):
                matrix[state, onward] -= gamma * weight / row.scale
        for state, value in enumerate(matrix.solve(rewards).entries()):
            above, below = (part(gamma / found.gamma_unit) for part in found.value(state))
            assert below > 0
            assert above / below == value * found.reward_unit


@pytest.mark.parametrize("outcomes", [1, 2])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda above, below: (above + below, below),
        lambda above, below: (-above, -below),
        lambda above, below: (0 * above, 0 * below),
        lambda above, below: (above * fmpz_poly([1, -9]), below * fmpz_poly([1, -9])),
    ],
    ids=["another value", "negative", "zero", "a root inside"],
)
def test_wrong_proposals_give_no_verdict(spoil, outcomes, monkeypatch, tmp_path):
    model = random_model(random.Random(0), 9, outcomes)
    write_certificate(solve(model), tmp_path / "certificate.json")
    for proposer in (symbolic.Paths, symbolic.Determinants):
        monkeypatch.setattr(proposer, "value", lambda *a, right=proposer.value: spoil(*right(*a)))
    with pytest.raises(ArithmeticError, match="proposed"):
        recheck(model, tmp_path / "certificate.json")


def test_a_path_past_the_limit_is_refused(monkeypatch, tmp_path):
    table = tuple(
        {0: (Transition(Fraction(1), state + 1 if state < 9 else None, Fraction(1)),)}
        for state in range(10)
    )
    model = Model(tuple("abcdefghij"), ("go",), table, {0: Fraction(1)})
    write_certificate(solve(model), tmp_path / "certificate.json")
    monkeypatch.setattr(exact_checker, "MAX_STEPS", 5)
    with pytest.raises(InputError, match="at most 5 steps"):
        recheck(model, tmp_path / "certificate.json")
