"""`when --bonus`: the rewards that make a given γ work."""

import json
from dataclasses import replace
from fractions import Fraction

import pytest
from typer.testing import CliRunner

import theory
from theory.cli import app
from theory.mdp import rational
from theory.mdp.solvers import bonus
from theory.mdp.solvers.bonus import BonusSpan

TREASURE = ("treasure:n=4,r_max=5", "--take", "[0,0]:right")
# Farming is worth 1/(1 − γ), and leaving 5.
FARM = "field,farm,field,1,1\nfield,leave,exit,1,5\n"


def when(*arguments):
    return CliRunner().invoke(app, ["when", *map(str, arguments)])


@pytest.fixture
def table(tmp_path):
    def saved(rows):
        path = tmp_path / "model.csv"
        path.write_text("state,action,next_state,probability,reward\n" + rows)
        return path

    return saved


def spans(model, target, gamma="0.99", **options):
    found = theory.when(model, gamma=gamma, bonus=target, **options)
    return [(span.low, span.high) for span in found.bonus]


def test_the_treasure_needs_a_bonus_above_565_256ths():
    asked = (*TREASURE, "--gamma", "4/5", "--bonus", "[4,0]:right")
    done = when(*asked, "--json")
    document = json.loads(done.stdout)
    assert done.exit_code == 0
    assert document["bonus"] == [
        {"from": "565/256", "to": None, "from_included": False, "to_included": False}
    ]
    assert (document["zero_works"], document["suggestion"]) == (False, "2.3")
    assert "x > 2.20703 (exactly 565/256)" in when(*asked).stdout


def test_each_kind_of_target_stops_the_farming(table):
    farm = table(FARM)
    assert spans(farm, "exit", ends=True) == [(95, None)]
    assert spans(farm, "field:farm", ends=True) == [(None, Fraction(-19, 20))]
    assert spans(farm, "step", ends=True) == [(None, Fraction(-95, 99))]


def test_staying_is_arriving_and_the_output_says_so(table):
    found = theory.when(table(FARM), gamma="0.99", bonus="field", ends=True)
    assert found.bonus == (BonusSpan(None, Fraction(-19, 20)),)
    assert "a step that stays in field arrives there again" in str(found)


def test_a_bonus_is_a_reward_even_if_the_table_holds_costs(table):
    found = theory.when(table(FARM), gamma="0.99", bonus="exit", ends=True, minimize=True)
    assert found.bonus == (BonusSpan(Fraction(-95), None),)
    assert "a positive x lowers the cost" in str(found)
    assert "x = 0 works" in str(found)


def test_a_bonus_tells_identical_actions_apart(table):
    twins = table("s,left,good,1,1\ns,right,bad,1,1\n")
    assert spans(twins, "good", avoid="bad") == [(0, None)]


def test_a_tie_at_one_bonus_splits_the_set(table):
    # `safe` is worth γ max(x, 0), and `risk` γx/2.
    choice = "s,safe,t,1,0\nt,take,coin,1,0\nt,skip,end,1,0\n"
    gamble = "s,risk,u,1,0\nu,toss,coin,1/2,0\nu,toss,end,1/2,0\n"
    assert spans(table(choice + gamble), "coin", take="s:safe") == [(None, 0), (0, None)]


def test_a_state_called_step(table):
    stairs = table(FARM.replace("exit", "step"))
    assert spans(stairs, "step:", ends=True) == [(95, None)]
    found = theory.when(stairs, gamma="0.99", bonus="step", ends=True)
    assert found.bonus == (BonusSpan(None, Fraction(-95, 99)),)
    assert "the reward of every step." in str(found)


def test_a_name_that_reads_two_ways_is_refused(table):
    model = table(FARM.replace("exit", "field:farm"))
    with pytest.raises(theory.FarsightedError, match="more than one target"):
        spans(model, "field:farm", ends=True)
    assert spans(model, "field:farm:", ends=True) == [(95, None)]


def test_a_bonus_that_changes_nothing():
    done = when("treasure-loop:n=4,r_max=5", "--take", "0:right", "--gamma", 0.5, "--bonus", "step")
    assert done.exit_code == 1
    assert "changes no optimal action" in done.stdout
    assert "no x" in done.stdout
    found = theory.when("treasure:n=4,r_max=50", take="[0,0]:right", gamma=0.9, bonus="[0,0]")
    assert found.bonus == (BonusSpan(None, None),)
    assert "changes no optimal action" in str(found)


def test_the_time_limit_counts_for_the_behaviour(table):
    roads = table("s,short,goal,1,0\ns,long,t,1,1\nt,on,goal,1,0\n")
    assert spans(roads, "s:short", reach="goal", start="s") == [(None, None)]
    assert spans(roads, "s:short", reach="goal", start="s", time_limit=1) == [(1, None)]


def test_a_group_of_terminal_states_agrees_with_the_gate_either_side_of_each_end():
    pytest.importorskip("gymnasium")
    lake = theory.load_model("gym:FrozenLake-v1")
    holes = frozenset({5, 7, 11, 12})
    lake = replace(lake, groups={**lake.groups, "holes": holes, "goal": frozenset({15})})
    wanted = {"reach": "goal", "at_least": "0.7", "gamma": "0.7"}
    found = theory.when(lake, bonus="holes", **wanted)

    def paid(outcomes, x):
        return tuple(o._replace(reward=o.reward + x * (o.arrives in holes)) for o in outcomes)

    ends = [end for span in found.bonus for end in (span.low, span.high) if end is not None]
    assert ends
    for x in (end + Fraction(side, 10**30) for end in ends for side in (-1, 0, 1)):
        rows = tuple({a: paid(os, x) for a, os in row.items()} for row in lake.transitions)
        assert bool(theory.when(replace(lake, transitions=rows), **wanted)) == (x in found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--bonus step", "give --gamma"),
        ("--bonus step --gamma 1", "strictly between 0 and 1"),
        ("--bonus step --gamma 0", "strictly between 0 and 1"),
        ("--bonus step --gamma 0.5 --exact", "none of --from, --to, --exact"),
        ("--bonus step --gamma 0.5 --from 0.1", "none of --from"),
        ("--bonus step --gamma 0.5 --to 0.9", "none of --from, --to"),
        ("--bonus step --gamma 0.5 --loses-at-most 5%", "and --loses-at-most"),
        ("--bonus nowhere --gamma 0.5", "no state 'nowhere'"),
        ("--bonus [0,0]:up --gamma 0.5", "no action 'up'"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    done = when(*TREASURE, *arguments.split())
    assert done.exit_code == 2
    assert message in " ".join(done.stderr.split())


def test_targets_that_the_table_cannot_pay_are_refused(table):
    model = theory.load_model(table(FARM))
    with pytest.raises(theory.FarsightedError, match="state exit has no action farm"):
        spans(model, "exit:farm", ends=True)
    with pytest.raises(theory.FarsightedError, match="never shows an arrival"):
        spans(replace(model, passed_through=frozenset({0})), model.states[0], ends=True)


@pytest.mark.parametrize(
    ("module", "limit", "size"), [(bonus, "MAX_OUTCOMES", 1), (rational, "MAX_WORK", 300_000)]
)
def test_past_a_limit_there_is_no_answer(monkeypatch, table, module, limit, size):
    monkeypatch.setattr(module, limit, size)
    with pytest.raises(theory.FarsightedError, match=f" {size:,} o"):
        spans(table(FARM), "exit", ends=True)


def test_progress_is_given_each_break_point(table):
    reached = []
    spans(table(FARM), "exit", ends=True, progress=reached.append)
    assert set(reached) == {0, 95}


def test_a_failure_points_to_the_option():
    assert "add --bonus STATE" in when(*TREASURE, "--gamma", 0.5).stdout
    assert "add --gamma G --bonus" in when("treasure:n=4,r_max=4", *TREASURE[1:]).stdout
    assert "--bonus" not in when(*TREASURE, "--gamma", 0.99).stdout


@pytest.mark.parametrize(
    ("target", "wanted"),
    [("k", {"reach": "k"}), ("c", {"ends": True}), ("G", {"ends": True}), ("step", {"ends": True})],
)
@pytest.mark.parametrize("exits", ["on entering", "on leaving"])
def test_a_grids_bonus_is_the_change_to_its_line(tmp_path, target, wanted, exits):
    def grid(x):
        pays = {"step": 0, "k": -2, "c": 1, "G": 3}
        pays[target] += x
        (tmp_path / "my.grid").write_text(
            "farsighted grid 1\nstep: {step}\nk: item {k}\nc: reward {c}\nG: exit {G}\n".format(
                **pays
            )
            + f"exits pay: {exits}\nmap:\nk.S.G\n..c..\n"
        )
        return tmp_path / "my.grid"

    found = theory.when(grid(0), gamma="9/10", bonus=target, **wanted)
    (span,) = found.bonus
    end = span.high if span.low is None else span.low
    for x in (end - Fraction(1, 1000), end, end + Fraction(1, 1000)):
        assert bool(theory.when(grid(x), gamma="9/10", **wanted).gate) == (x in found)
