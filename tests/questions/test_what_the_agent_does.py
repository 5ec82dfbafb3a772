"""Endings, routes, maps and Q*; and asking by parts of names, for aims that may conflict."""

import itertools
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import theory
from tests.mdp.small_models import anything, policies, random_model
from theory.errors import InputError
from theory.mdp.model import abridged
from theory.mdp.play.outlook import Outlook
from theory.mdp.play.requirements import find_conflict, verdicts
from theory.mdp.solvers import one_discount
from theory.questions.options import read_requirements

DATA = Path(__file__).parents[1] / "data"
EXITS, TORN = DATA / "two_exits.grid", DATA / "torn.csv"
ROOM, TAXI = (f"{DATA}/environments/{name}" for name in ("counter.py:Room", "taxi_pickup.py:make"))


@pytest.mark.parametrize(
    ("gamma", "endings", "last"),
    [(0.3, {"n": 1}, "r0c0"), (0.9, {"f": 0.895, "X": 0.105}, "r0c7"), (0.999, {"f": 1}, "r0c7")],
)
def test_which_exit_by_which_route(gamma, endings, last, tmp_path):
    theory.load_model(EXITS).to_csv(saved := tmp_path / "saved.csv")
    for result in (theory.solve(EXITS, gamma), theory.solve(saved, gamma)):
        found = {name: float(chance["low"]) for name, chance in result.to_dict()["endings"].items()}
        assert found == pytest.approx(endings, abs=5e-4)
        assert (result.route[0], result.route[-1]) == ("r0c3", last)
        assert ("S←" if last == "r0c0" else "S→") in str(result)


def test_regions_lead_with_the_main_behaviours_and_their_maps():
    result = theory.regions(EXITS, gamma=0.9)
    text, main = str(result), result.main
    assert len(main) == 5 < len(result.behaviours) / 3
    assert [row.span.end for row in main[:-1]] == [row.span.start for row in main[1:]]
    assert [list(Outlook(row.shown).endings()) for row in main[::2]] == [["n"], ["f", "X"], ["f"]]
    assert "left ×3, to r0c0" in text
    assert "f: 0.895, X: 0.105" in text
    assert text.count("S←") + text.count("S→") == 5
    assert result.full_text().count("γ ≈") >= 10 > text.count("γ ≈")
    curves, maps = result.plot().subfigs
    assert len(maps.axes) == 5
    assert curves.axes[0].child_axes[0].get_xticklabels()[0].get_text() == "γ = 0.377762"


def test_a_model_with_no_map_says_so():
    with pytest.raises(InputError, match="only a grid, a lake or a cliff"):
        theory.solve(TORN, 0.9).plot()


@pytest.mark.parametrize("seed", range(20))
def test_endings_against_backward_induction(seed):
    model = replace(random_model(seed), time_limit=5)
    result = theory.solve(model, 0.7)

    def chance(state, steps, exit, pick):
        if not steps:
            return 0
        return pick(
            sum(
                p
                * (chance(to, steps - 1, exit, pick) if to not in (None, 3) else exit == (to or at))
                for p, to, _, at in model.transitions[state][model.actions.index(action)]
            )
            for action in result.optimal[str(state)]
        )

    for exit in range(4):
        ends = [sum(p * chance(s, 5, exit, f) for s, p in model.start.items()) for f in (min, max)]
        assert result.endings.get(str(exit), (0, 0)) == pytest.approx(tuple(ends))


@pytest.mark.parametrize("exact_states", [1000, 0])
def test_q_star_is_one_backup_of_the_values(exact_states, monkeypatch):
    model = theory.load_model(EXITS)
    values = theory.solve(model, 0.9).values
    monkeypatch.setattr(one_discount, "MAX_EXACT_STATES", exact_states)
    for state, row in theory.solve(model, 0.9).q.items():
        for action, found in row.items():
            outcomes = model.transitions[model.states.index(state)][model.actions.index(action)]
            right = sum(
                p * (paid + (0 if to is None else Fraction(9, 10) * values[model.states[to]]))
                for p, to, paid, _ in outcomes
            )
            margin = 0 if exact_states else Fraction(10) ** found.as_tuple().exponent / 2
            assert abs(Fraction(found) - right) <= margin < 1e-9


def test_a_bonus_on_one_action_in_every_state_that_has_it():
    # Waiting twice earns x + x/2 + 8/4, and waiting once x + 1/2, against 3 at once.
    rows = {
        "a": {"wait": [(1, "b", 0, False)], "go": [(1, "end", 3, True)]},
        "b": {"wait": [(1, "c", 0, False)], "go": [(1, "end", 1, True)]},
        "c": {"go": [(1, "end", 8, True)]},
    }
    (span,) = theory.when(rows, start="a", reach="c", gamma=0.5, bonus="*:wait").bonus
    assert (span.low, span.high) == (Fraction(2, 3), None)


@pytest.mark.deep
def test_a_bonus_on_one_action_everywhere():
    pytest.importorskip("gymnasium")
    found = theory.when(TAXI, ends=True, gamma=0.99, bonus="*:pickup")
    assert -2.7743 in found
    assert -2.7742 not in found
    # A pickup that costs this much is never made, so the episode never ends.
    assert (-114.61 in found, -114.63 in found) == (True, False)
    assert -115 not in found  # Then the agent never picks up.


def test_a_state_is_named_by_some_of_its_parts_in_any_order():
    pytest.importorskip("gymnasium")
    solved = theory.regions(ROOM)
    for name in ("row=0,col=2", "col=2, row=0", "row=0,key=1,col=2"):
        assert theory.when(solved, reach=name).headline() == "0.707107 < γ < 1"
    assert abridged(solved.model.states[:2]).count("; ") == 1
    assert theory.when("example:key-detour", reach="k+r2c2")


@pytest.mark.parametrize(
    ("model", "asked"),
    [
        (ROOM, {"reach": "rwo=0"}),
        (TAXI, {"reach": "goal"}),
        (TAXI, {"take": "1:pikup"}),
        (TAXI, {"ends": True, "gamma": 0.9, "bonus": "*:pikup"}),
    ],
)
def test_a_mistyped_name_fails_before_exploring(model, asked, monkeypatch):
    pytest.importorskip("gymnasium")
    monkeypatch.setattr("theory.formats.environment.search.Explorer.run", pytest.fail)
    with pytest.raises(InputError, match="the model has no"):
        theory.when(model, **asked)


@pytest.mark.parametrize(
    "asked",
    [
        {"avoid": ["pit", "lava"]},
        {"avoid": ["pit", "lava"], "ends": True, "gamma": 0.9, "bonus": "pit"},
        {"reach": ["pit", "lava"], "gamma": 0.9},
        {"take": "fork:left", "avoid": "pit"},
        {"take": ["fork:left", "fork:right"]},
    ],
)
def test_aims_that_exclude_each_other(asked):
    result = theory.when(TORN, **asked)
    assert "No target and no γ helps" in str(result)
    assert "--bonus" not in str(result)
    assert len(result.to_dict()["conflict"]) == 2


@pytest.mark.parametrize("seed", range(12))
def test_no_policy_meets_a_conflict(seed):
    model = random_model(seed)
    for goal, hazard, within in itertools.product("23", "12", (None, 2)):
        aims = read_requirements(
            model, {"reach": goal, "avoid": hazard, "within": within, "at_least": 0.6}
        )
        if conflict := find_conflict(model, aims):
            for policy in policies(anything(model)):
                sets = tuple(frozenset({action} - {None}) for action in policy)
                assert not all(verdicts(conflict.aims, model, sets))


def test_a_bonus_lists_each_aim_that_is_out_of_reach():
    table = {"a": {"go": [(0.25, "b", 0), (0.75, "c", 0)], "stop": [(1, "d", 0)]}}
    found = theory.when(table, reach=["b", "c", "d"], gamma=0.5, bonus="b")
    assert [(aim.name, best) for aim, best in found.out_of_reach] == [("b", 0.25), ("c", 0.75)]
    assert [entry["chance"] for entry in found.to_dict()["out_of_reach"]] == [0.25, 0.75]


def test_a_bonus_on_the_wrong_target_is_no_conflict():
    result = theory.when(TORN, avoid="pit", gamma=0.9, bonus="step")
    assert "Try another target" in str(result)


def test_the_rows_of_a_stochastic_map_fit_a_terminal():
    pytest.importorskip("gymnasium")
    text = str(theory.regions("gym:FrozenLake8x8-v1"))
    assert max(map(len, text.split("\n"))) <= 120
    assert "63 (G): 0.894," in text
