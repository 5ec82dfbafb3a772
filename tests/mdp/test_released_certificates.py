"""Certificates, grids and tables that the releases wrote or read. Never write them again."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.mdp import released_sources as sources
from theory import InputError, load_model, recheck

DATA = Path(__file__).parents[1] / "data" / "released"
SECOND = DATA / "4c53a21"


@pytest.mark.parametrize(
    ("source", "literal"),
    [
        ("ordinary.csv", False),
        ("vault.grid", False),
        ("island.grid", False),
        ("loop.csv", True),
        ("dash.csv", True),
        ("residue.csv", True),
        ("corners.npz", True),
        ("corridor.npz", True),
    ],
)
def test_a_stored_certificate_rechecks(source, literal):
    result = recheck(DATA / source, (DATA / source).with_suffix(".json"))
    assert (result.reason, result.literal) == (None, literal)


def test_with_a_start():
    assert recheck(DATA / "corridor.npz", DATA / "corridor-from-0.json", start=0)
    assert not recheck(DATA / "corridor.npz", DATA / "corridor-from-0.json", start=1)
    with pytest.raises(InputError, match="state 2 is terminal"):
        recheck(DATA / "corridor.npz", DATA / "corridor-from-0.json", start=2)


def test_of_gymnasium():
    pytest.importorskip("gymnasium")
    result = recheck("gym:FrozenLake-v1", DATA / "lake.json")
    assert (result.valid, result.literal) == (True, False)
    kw = {"success_rate": np.float32(1 / 3)}
    assert recheck("gym:FrozenLake-v1", DATA / "lake-float32.json", kw=kw).valid


def test_the_literal_reading_is_checked_as_strictly(tmp_path):
    document = json.loads((DATA / "loop.json").read_text())
    document["intervals"][0]["end"] = ["stay"]
    (tmp_path / "false.json").write_text(json.dumps(document))
    assert "omits the tied" in recheck(DATA / "loop.csv", tmp_path / "false.json").reason
    assert "another model" in recheck(DATA / "ordinary.csv", DATA / "loop.json").reason


def test_a_stored_grid_keeps_its_settings():
    vault = load_model(DATA / "vault.grid")
    assert (vault.time_limit, [vault.states[state] for state in vault.start]) == (50, ["r0c0"])


@pytest.mark.parametrize(
    ("source", "certificate", "method"),
    [
        (SECOND / "small.csv", "small-exact", "exact"),
        (SECOND / "small.csv", "small-range", "exact"),
        (SECOND / "small.csv", "small-certified", "certified"),
        ("example:russell-norvig", "grid-certified", "certified"),
        (sources.long_table, "long-exact", "exact"),
        (sources.long_table, "long-certified", "certified"),
        (sources.dense_arrays, "dense-certified", "certified"),
    ],
)
def test_a_certificate_of_the_second_release_rechecks(source, certificate, method, tmp_path):
    source = source(tmp_path) if callable(source) else source
    result = recheck(source, SECOND / f"{certificate}.json")
    assert (result.reason, result.method, result.literal) == (None, method, False)
    assert "another model" in recheck(source, SECOND / f"{certificate}.json", minimize=True).reason


@pytest.mark.parametrize("certificate", ["rare-exact", "rare-certified"])
def test_of_arrays_whose_last_digit_was_cleaned_away(certificate):
    assert recheck(sources.rare_arrays(), SECOND / f"{certificate}.json", layout="quantecon")


@pytest.mark.parametrize(
    ("saved", "source"),
    [("saved-grid.csv", "example:russell-norvig"), ("saved-treasure.csv", "treasure:n=2,r_max=5")],
)
def test_a_saved_table_opens_whole(saved, source):
    def by_name(model):
        whole = model.to_dict()
        return whole["start"], sorted(map(str, whole["transitions"]))

    assert by_name(load_model(SECOND / saved)) == by_name(load_model(source))


def test_a_saved_table_with_false_before_a_terminal_state_opens_whole():
    model = load_model(SECOND / "saved-mixed.csv")
    assert [tuple(row.values()) for row in model.to_dict()["transitions"]] == [
        ("hall", "leave", "out", "1", "1", False),
        ("hall", "jump", "pit", "1/2", "3", True),
        ("hall", "jump", "hall", "1/2", "0", False),
    ]
    assert not model.transitions[model.states.index("out")]
    assert "version 1" in model.notes[-1]


@pytest.mark.parametrize(
    ("written", "edited"),
    [
        ("state,", "\ufeffstate,"),
        ("\n", "\r\n"),
        ("terminated", "done"),
        ("False", "false"),
        ("True", "False"),
        ("out,1,", "out,1.0,"),
        ("out", '"out"'),
        ("True,", "True,1"),
        ("hall,0.5,0,False,", "hall,0.5,0,False,\nhall,leave,hall,0,0,False,"),
    ],
)
def test_a_table_that_to_csv_did_not_write_may_not_deny_an_end(written, edited, tmp_path):
    text = (SECOND / "saved-mixed.csv").read_text().replace(written, edited)
    (tmp_path / "table.csv").write_bytes(text.encode())
    with pytest.raises(InputError, match="what follows is unknown"):
        load_model(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("source", "certificate", "cause"),
    [
        (SECOND / "coins24.csv", "coins24-exact", "was wrong: that mistook a rare chance"),
        (SECOND / "coins24.csv", "coins24-certified", "was wrong: that mistook a rare chance"),
        (sources.near_twins, "near-twins-certified", "may have misread this source"),
        (SECOND / "unexplored.csv", "unexplored-exact", "assumed an end that the source denies"),
    ],
)
def test_a_certificate_of_a_wrong_reading_fails_and_says_so(source, certificate, cause):
    result = recheck(source() if callable(source) else source, SECOND / f"{certificate}.json")
    assert not result.valid
    assert cause in result.reason
