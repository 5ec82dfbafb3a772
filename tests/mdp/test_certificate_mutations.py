"""The solver's certificate passes, and none that says anything else does."""

import json
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import numpy as np
import pytest
from flint import fmpq
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from theory import InputError, recheck
from theory.mdp.certificates.exact_checker.roots import roots
from theory.mdp.certificates.exact_checker.rows import Screen, integer_rows
from theory.mdp.certificates.files import write_certificate
from theory.mdp.floats.table import Table
from theory.mdp.model import Model, Transition
from theory.mdp.solvers.exact import solve
from theory.mdp.symbolic import Determinants

seeded = settings(max_examples=40, derandomize=True, deadline=None, database=None)
ACTIONS = ("a", "b", "c")


@st.composite
def models(draw):
    size, most = draw(st.integers(2, 5)), draw(st.sampled_from([1, 3]))  # 1 is deterministic.
    targets = st.lists(st.sampled_from([*range(size), None]), min_size=1, max_size=most)

    def outcomes():
        found, reward = draw(targets), Fraction(draw(st.integers(-2, 4)))
        return tuple(Transition(Fraction(1, len(found)), target, reward) for target in found)

    table = tuple({a: outcomes() for a in range(draw(st.integers(2, 3)))} for _ in range(size))
    return Model(tuple("vwxyz"[:size]), ACTIONS, table, {0: Fraction(1)})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates") / "certificate.json"


def certified(model, path):
    write_certificate(solve(model), path)
    assert recheck(model, path).reason is None
    return json.loads(path.read_text())


def passes(model, document, path):
    path.write_text(json.dumps(document))
    return recheck(model, path).valid


@seeded
@given(models(), st.data())
def test_one_action_more_or_less_is_rejected(path, model, data):
    document = certified(model, path)
    sets = list(accumulate(document["intervals"], dict.__or__))
    for left, point in zip(sets, document["breakpoints"], strict=False):
        point["changes"] = left | point["changes"]
    document["intervals"] = sets
    assert passes(model, document, path)  # Spelt out in full, so one edit alters one piece.
    piece = data.draw(st.sampled_from(sets + [p["changes"] for p in document["breakpoints"]]))
    state = data.draw(st.sampled_from(sorted(piece)))
    other = st.sets(st.sampled_from(ACTIONS), min_size=1).filter(lambda s: s != set(piece[state]))
    piece[state] = sorted(data.draw(other))
    assert not passes(model, document, path)


@seeded
@given(models(), st.sampled_from(["up", "down", "drop", "kind", "on_path"]), st.data())
def test_a_changed_break_point_is_rejected(path, model, change, data):
    assume(solve(model).breakpoints)
    document = certified(model, path)
    points, intervals = document["breakpoints"], document["intervals"]
    index = data.draw(st.integers(0, len(points) - 1))
    point, tiny = points[index], Fraction(1, 10**30)
    if change == "up":
        point["lower"] = point["upper"] = str(Fraction(point["upper"]) + tiny)
    elif change == "down":
        point["lower"] = point["upper"] = str(Fraction(point["lower"]) - tiny)
    elif change == "drop":
        del points[index]
        lost = intervals.pop(index + 1)
        if index < len(points):
            intervals[index + 1] = lost | intervals[index + 1]
        document["blackwell"] = {k: points[-1][k] if points else "0" for k in ("lower", "upper")}
    elif change == "kind":
        point["kind"] = "touch" if point["kind"] == "switch" else "switch"
    else:
        point["on_path"] = not point["on_path"]
    assert not passes(model, document, path)


@seeded
@given(st.data())
def test_a_value_of_any_shape_gets_a_verdict_or_a_message(path, data):
    model = Path(__file__).parents[1] / "data" / "streams.csv"
    document = json.loads(model.with_name("streams-v1.json").read_text())
    holder = data.draw(st.sampled_from([document, document["blackwell"], *document["breakpoints"]]))
    key = data.draw(st.sampled_from(sorted(holder)))
    holder[key] = data.draw(
        st.recursive(
            st.none() | st.floats() | st.text("xyz", min_size=1),
            lambda inner: (
                st.lists(inner, min_size=1) | st.dictionaries(st.text(), inner, min_size=1)
            ),
            max_leaves=4,
        )
    )
    try:
        accepted = passes(model, document, path)
    except InputError:
        accepted = False
    assert not accepted


@seeded
@given(models(), st.integers(0, 99), st.integers(1, 100))
def test_the_quick_bound_clears_only_negative_advantages(model, start, length):
    model = replace(
        model, start=dict.fromkeys(range(len(model.states)), Fraction(1, len(model.states)))
    )
    rows = integer_rows(model)
    policy = [index for index, (_, action) in enumerate(rows) if action == 0]
    values = Determinants(Table(model, np.arange(len(rows))))
    values.follow(policy)
    low, high = fmpq(start, 100), min(fmpq(start + length, 100), fmpq(999, 1000))
    spans = Screen(list(rows.values())).suspects(policy, low, high)
    for index in set(range(len(rows))) - spans.keys():
        assert values.advantage(index)(low) < 0
        assert not list(roots(values.advantage(index), low, high))
