"""The checker's ways of judging an interval agree on true certificates and on false ones."""

import json
import random
from fractions import Fraction
from itertools import accumulate

import pytest
from flint import fmpq, fmpq_mat

from theory import InputError, recheck
from theory.mdp.certificates import exact_checker as statements
from theory.mdp.certificates.exact_checker import advantages, paths
from theory.mdp.certificates.exact_checker.rows import integer_rows
from theory.mdp.certificates.files import write_certificate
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
        monkeypatch.setattr(statements, "is_deterministic", lambda rows: False)
    if method == "rank one":
        monkeypatch.setattr(advantages, "_SMALL_COMPONENT", 0)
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


@pytest.mark.parametrize("small", [99, 0])
def test_exact_advantages_are_those_of_a_linear_solve(small, monkeypatch):
    monkeypatch.setattr(advantages, "_SMALL_COMPONENT", small)
    rng, gamma, size = random.Random(1), fmpq(7, 9), 7
    rows = list(integer_rows(random_model(rng, size, 3), range(size)).values())
    lines = [
        [row.scale * (row.state == t) - gamma * row.weights.get(t, 0) for t in range(size)]
        for row in rows
    ]
    found, policy = advantages.Advantages(rows), [3 * state for state in range(size)]
    for _ in range(20):
        for state in rng.sample(range(size), rng.randint(1, 2)):
            policy[state] = 3 * state + rng.randrange(3)
        found.follow(list(policy))
        rewards = fmpq_mat([[rows[index].reward] for index in policy])
        costs = fmpq_mat(lines) * fmpq_mat([lines[index] for index in policy]).solve(rewards)
        factor = found._determinant(gamma)
        assert factor > 0
        for index, row in enumerate(rows):
            assert found.exact(index)(gamma) == factor * (row.reward - costs[index, 0])


def test_a_path_past_the_limit_is_refused(monkeypatch, tmp_path):
    table = tuple(
        {0: (Transition(Fraction(1), state + 1 if state < 9 else None, Fraction(1)),)}
        for state in range(10)
    )
    model = Model(tuple("abcdefghij"), ("go",), table, {0: Fraction(1)})
    write_certificate(solve(model), tmp_path / "certificate.json")
    monkeypatch.setattr(paths, "MAX_STEPS", 5)
    with pytest.raises(InputError, match="at most 5 steps"):
        recheck(model, tmp_path / "certificate.json")
