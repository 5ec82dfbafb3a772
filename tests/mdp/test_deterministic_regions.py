"""The engine for deterministic models, against the general solver and the certificate checker."""

import itertools
import random
from fractions import Fraction
from unittest import mock

import pytest

import theory
from tests.mdp.small_models import reached
from theory.mdp.certificates.files import write_certificate
from theory.mdp.model import Model, Transition
from theory.mdp.solvers import exact

ONE = Fraction(1)


def drawn(seed):
    """Few distinct rewards make ties, and few ends make cycles. The last state has no action."""
    draw = random.Random(seed)
    size, actions = draw.randint(2, 12), draw.randint(2, 3)
    rewards = draw.choice([[0, 1], [0, 0, 0, 1, 2], [-1, 0, 1], [-4, -1, 0, 1, 4], [1, "1/3", 9]])
    targets = [*range(size), *draw.choice([[], [None], [None, size]])]

    def move():
        return (Transition(ONE, draw.choice(targets), Fraction(draw.choice(rewards))),)

    table = [{a: move() for a in range(draw.randint(1, actions))} for _ in range(size)]
    return Model(tuple(map(str, range(size + 1))), tuple("abc"), (*table, {}), {0: ONE})


def paying(*rewards):
    """Stop at once for nothing, or go on and be paid these in turn."""
    steps = [{0: (Transition(ONE, t + 1, Fraction(r)),)} for t, r in enumerate(rewards)]
    steps[0][1] = (Transition(ONE, None, Fraction(0)),)
    return Model(tuple(map(str, range(len(steps) + 1))), ("go", "stop"), (*steps, {}), {0: ONE})


TOUCHES = [paying(-1, 4, -4), paying(1, 0, -4, 0, 4)]
MODELS = [*map(drawn, range(200)), *TOUCHES, paying(-1, 6, -12, 8), paying(0, 1, -1)]


def general(model, **limits):
    with mock.patch.object(exact, "is_deterministic", return_value=False):
        return exact.solve(model, **limits)


def test_certificates_are_those_of_the_general_solver(tmp_path):
    kinds = []
    for model in MODELS:
        regions = exact.solve(model)
        write_certificate(regions, tmp_path / "ours.json")
        write_certificate(general(model), tmp_path / "general.json")
        assert (tmp_path / "ours.json").read_bytes() == (tmp_path / "general.json").read_bytes()
        kinds += [(point.kind, point.on_path) for point in regions.breakpoints]
    assert {("switch", True), ("switch", False), ("touch", True)} <= set(kinds)


def test_recheck_accepts_the_certificates(tmp_path):
    for model in MODELS[-40:]:
        write_certificate(exact.solve(model), tmp_path / "ours.json")
        assert theory.recheck(model, tmp_path / "ours.json").valid


def test_on_path_is_what_playing_both_sides_gives():
    for model in MODELS:
        regions = exact.solve(model)
        sides = itertools.pairwise(reached(model, each.optimal) for each in regions.intervals)
        for point, (left, right) in zip(regions.breakpoints, sides, strict=True):
            assert point.on_path == bool((left | right) & set(point.states))


@pytest.mark.parametrize("engine", [exact.solve, general])
@pytest.mark.parametrize(("low", "high"), [("1/2", "9/10"), ("1/7", "1/2"), ("2/3", "1")])
def test_a_range_is_that_part_of_the_whole(engine, low, high):
    low, high = Fraction(low), Fraction(high)
    for model in MODELS[-40:]:
        whole, part = exact.solve(model), engine(model, low=low, high=high)
        inside = [p for p in whole.breakpoints if low < p.gamma < high]
        assert [(p.gamma, p.kind, p.on_path, p.optimal) for p in part.breakpoints] == [
            (p.gamma, p.kind, p.on_path, p.optimal) for p in inside
        ]
        assert (part.intervals[0].start, part.intervals[-1].end) == (low, high)
        assert [each.optimal for each in part.intervals] == [
            each.optimal for each in whole.intervals if each.end > low and each.start < high
        ]


def test_equal_streams_tie_however_their_cycles_are_written():
    """Rings of two, four and six states each pay 1 and 0 in turn."""
    table, firsts = [], {}
    for action, size in enumerate((2, 4, 6)):
        first = len(table) + 1
        firsts[action] = (Transition(ONE, first, ONE),)
        moves = (Transition(ONE, first + (k + 1) % size, Fraction(k % 2)) for k in range(size))
        table += [{0: (move,)} for move in moves]
    model = Model(tuple(map(str, range(13))), tuple("abc"), (firsts, *table), {0: ONE})
    (only,) = exact.solve(model).intervals
    assert only.optimal[0] == {0, 1, 2}
