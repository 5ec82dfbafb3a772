"""Bounded certificates that the exact solver makes true pass, and false ones do not."""

import json
import random
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from math import comb

import numpy as np
import pytest
from typer.testing import CliRunner

from theory import InputError, load_model, recheck
from theory.cli import app
from theory.exact.algebraic import Algebraic
from theory.mdp.certificates.bounds_checker.proof import (
    Proof,
    Table,
    Unproved,
    residual_bounds,
)
from theory.mdp.certificates.files import write_certificate
from theory.mdp.model import Model, Transition
from theory.mdp.regions import Regions
from theory.mdp.solvers.exact import solve

LOW, HIGH, TRIM = Fraction(1, 100), 1 - Fraction(1, 10**6), Fraction(1, 10**7)
SEEDS = range(12)


def drawn(seed, scale=1):
    """Models of even seeds never end. Action d is an exact twin of a."""
    rng, size = random.Random(seed), 6
    places = [*range(size), *[None] * (seed % 2)]

    def outcomes():
        weights = [rng.randint(1, 9) for _ in range(2)]
        reward = Fraction(rng.randint(-999, 999), 7) * scale
        return tuple(
            Transition(Fraction(weight, sum(weights)), place, reward)
            for weight, place in zip(weights, rng.sample(places, 2), strict=True)
        )

    table = [{action: outcomes() for action in range(3)} for _ in range(size)]
    table[0][3] = table[0][0]
    return Model(tuple("uvwxyz"), tuple("abcd"), tuple(table), {0: Fraction(1)})


def widened(exact):
    """Certified regions with a narrow gap around each exact break point."""
    points = [point for point in exact.breakpoints if LOW < point.lower and point.upper < HIGH]
    ends = [LOW, *(end for p in points for end in (p.lower - TRIM, p.upper + TRIM)), HIGH]
    intervals = []
    for start, end in zip(ends[::2], ends[1::2], strict=True):
        piece = exact.piece_at(start)
        if not intervals:  # The first gives all the sets.
            flips = np.concatenate(piece.history.flips[: piece.left + 2])
            piece = replace(piece, left=-1, flipped=flips)
        intervals.append(
            replace(piece, start=Algebraic.rational(start), end=Algebraic.rational(end))
        )
    gaps = [replace(p, lower=p.lower - TRIM, upper=p.upper + TRIM) for p in points]
    return Regions(exact.model, tuple(gaps), tuple(intervals), method="certified")


@cache
def solved(seed):
    return solve(drawn(seed))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "certificate.json"


def stated(seed, path):
    write_certificate(widened(solved(seed)), path)
    return json.loads(path.read_text())


def verdict(model, document, path):
    path.write_text(json.dumps(document))
    result = recheck(model, path)
    return "valid" if result else "unconfirmed" if result.unconfirmed else "false"


def switching():
    return [seed for seed in SEEDS if widened(solved(seed)).breakpoints]


def test_true_certificates_are_valid_and_never_called_exact(path):
    assert {seed % 2 for seed in switching()} == {0, 1}
    for seed in SEEDS:
        stated(seed, path)
        result = recheck(drawn(seed), path)
        assert (result.reason, result.method) == (None, "certified")
        assert "exact" not in str(result)


@pytest.mark.parametrize("scale", [Fraction(10) ** -200, Fraction(10) ** 200])
def test_the_size_of_rewards_plays_no_part(scale, path):
    model = drawn(switching()[0], scale)
    write_certificate(widened(solve(model)), path)
    assert recheck(model, path).reason is None


@pytest.mark.parametrize("scale", [Fraction(10) ** -330, Fraction(10) ** 400])
def test_rewards_beyond_floats_are_unconfirmed(scale, path):
    model = drawn(switching()[0], scale)
    write_certificate(widened(solve(model)), path)
    assert recheck(model, path).unconfirmed


def drop_an_optimal_action(document):
    document["gaps"][0]["changes"] = {}


def replace_an_optimal_action(document):
    sets = document["intervals"][-1]["changes"]
    state = max(sets)
    sets[state] = ["c" if "b" in sets[state] else "b"]


def move_an_end_past_the_switch(document):
    gap = document["gaps"][0]
    past = Fraction(gap["upper"]) - TRIM / 2
    document["intervals"][0]["upper"] = gap["lower"] = str(past)


def move_a_start_before_the_switch(document):
    gap = document["gaps"][0]
    before = Fraction(gap["lower"]) + TRIM / 2
    document["intervals"][1]["lower"] = gap["upper"] = str(before)


def invent_a_switch(document, kind="switch"):
    first = document["intervals"][0]
    lower, upper = str(LOW + TRIM), str(LOW + 2 * TRIM)
    document["intervals"][:1] = [first | {"upper": lower}, first | {"lower": upper}]
    document["gaps"].insert(0, {"lower": lower, "upper": upper, "kind": kind, "changes": {}})


def leave_a_hole(document):
    document["gaps"][0]["upper"] = str(Fraction(document["gaps"][0]["upper"]) - TRIM / 2)


def lose_a_gap(document):
    document["gaps"].pop()


def omit_a_state(document):
    del document["intervals"][0]["changes"]["u"]


@pytest.mark.parametrize(
    "mutate",
    [
        drop_an_optimal_action,
        replace_an_optimal_action,
        move_an_end_past_the_switch,
        move_a_start_before_the_switch,
        invent_a_switch,
        leave_a_hole,
        lose_a_gap,
        omit_a_state,
    ],
)
def test_a_false_statement_is_shown_false(mutate, path):
    for seed in switching()[:4]:
        document = stated(seed, path)
        mutate(document)
        assert verdict(drawn(seed), document, path) == "false", seed


def test_a_gap_that_claims_nothing_is_valid(path):
    document = stated(0, path)
    invent_a_switch(document, "undecided")
    assert verdict(drawn(0), document, path) == "valid"


def test_another_model_is_false(path):
    assert verdict(drawn(0, scale=2), stated(0, path), path) == "false"


def test_an_optimal_action_needs_its_twin(path):
    seed = next(seed for seed in SEEDS if 0 in solved(seed).optimal_at(LOW)[0])
    document = stated(seed, path)
    document["intervals"][0]["changes"]["u"] = ["a"]
    assert verdict(drawn(seed), document, path) == "false"


def test_a_switch_is_proved_where_the_sets_overlap(path):
    seed = switching()[0]
    document = stated(seed, path)
    first = document["intervals"][0]
    first |= {"changes": first["changes"] | document["gaps"][0]["changes"], "loss": "10000000000"}
    assert verdict(drawn(seed), document, path) == "valid"


@pytest.mark.parametrize(
    ("loss", "expected"), [("21", "valid"), ("9", "unconfirmed"), ("1/2", "false")]
)
def test_the_loss_is_that_of_the_worst_policy(loss, expected, path):
    """Idling for ever loses 1/(1 − γ), which nears 10. Idling once loses 1."""
    moves = {action: (Transition(Fraction(1), 0, Fraction(action)),) for action in range(2)}
    model = Model(("s",), ("idle", "work"), (moves,), {0: Fraction(1)})
    write_certificate(widened(solve(model)), path)
    document = json.loads(path.read_text())
    document["intervals"][0] |= {"upper": "9/10", "loss": loss, "changes": {"s": ["idle", "work"]}}
    assert verdict(model, document, path) == expected


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [1e-320, 1e-150, 1.0, 1e290])
def test_the_rounding_bound_holds_in_fractions(seed, scale):
    model, rng = drawn(seed, Fraction(scale)), np.random.default_rng(seed)
    model = replace(model, start=dict.fromkeys(range(6), Fraction(1, 6)))
    table, (low, high) = Table(model), (0.999, 0.999 + 1e-13)
    # Nearly constant polynomials leave the bounds no room but the allowance.
    values = rng.normal(size=6) * scale * 1e4 * (1 + 1e-16 * rng.normal(size=(4, 6)))
    gain = np.full(4, scale * table.endless)
    lower, upper = residual_bounds(table, low, high, values, gain)
    for t in map(Fraction, (0, "1/3", 1)):
        gamma = Fraction(low) * (1 - t) + Fraction(high) * t
        weights = [comb(3, k) * t**k * (1 - t) ** (3 - k) for k in range(4)]
        shift = Fraction(gain[0]) / (1 - gamma)
        at = [shift + sum(map(Fraction.__mul__, weights, map(Fraction, h))) for h in values.T]
        named = list(product(model.states, "abc"))
        for (state, action), pair in zip(named, table.find(named), strict=True):
            s = model.states.index(state)
            worth = sum(
                p * (reward + (0 if to is None else gamma * at[to]))
                for p, to, reward, _ in model.transitions[s][model.actions.index(action)]
            )
            assert float(lower[pair]) <= worth - at[s] <= float(upper[pair])


@pytest.mark.parametrize("width", [0.0, -1e9, 1.0, np.nan, np.inf])
def test_a_bad_width_proves_nothing(width):
    table = Table(drawn(1))
    values = np.zeros((1, len(table.names)))
    proposal = (
        values,
        np.zeros(1),
        table.find([(s, "a") for s in table.names]),
        lambda *_: values[0] + width,
    )
    with pytest.raises(Unproved):
        Proof(table, 0.5, 0.6, *proposal)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d: d.update(version=2), "upgrade Farsighted"),
        (lambda d: d.update(blackwell="0"), "unknown field"),
        (lambda d: d["gaps"][0].update(kind="touch"), "value 'touch'"),
        (lambda d: d["intervals"][0].update(loss=0.0), "is not a fraction"),
        (lambda d: d["intervals"][0].update(loss="-1"), "is not a fraction"),
    ],
)
def test_a_malformed_file_is_bad_input(edit, message, path):
    document = stated(switching()[0], path)
    edit(document)
    with pytest.raises(InputError, match=message):
        verdict(drawn(0), document, path)


def test_the_command_tells_false_from_unconfirmed(path):
    source = path.with_name("model.csv")
    drawn(1).to_csv(source)
    write_certificate(widened(solve(load_model(source))), path)

    def run(*more):
        result = CliRunner().invoke(app, ["recheck", str(source), str(path), *more])
        return result.exit_code, result.stdout.split(":")[0]

    assert run() == (0, "Valid")
    assert run("--minimize") == (1, "Invalid")
    path.write_text(path.read_text().replace(str(HIGH), "1"))
    assert run() == (3, "Unconfirmed")


def test_a_later_certificate_may_replace_it(path):
    stated(0, path)
    result = CliRunner().invoke(
        app, ["regions", "treasure:n=2,r_max=5", "--certificate", str(path)]
    )
    assert result.exit_code == 0
    assert recheck("treasure:n=2,r_max=5", path).method == "exact"
