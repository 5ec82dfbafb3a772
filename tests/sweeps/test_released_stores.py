"""Stores, records and saved runs that the releases wrote still open, whole.

Each test names the command that wrote its file. Never write these files again.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.mdp import released_sources as sources
from theory import InputError, advise
from theory.cli import app
from theory.studies.study import read_record
from theory.sweeps import Sweep
from theory.verification.folders import PAGES

RELEASED = Path(__file__).parents[1] / "data" / "released"
STUDIES = "low-exploration", "gae-schedule"
FRESH_SEEDS = "seeds 4 to 7"  # on which `advise` checks the winner of a race on seeds 0 to 3


def farsighted(line, *more):
    result = CliRunner().invoke(app, [*line.split(), *map(str, more), "--json"])
    assert result.exit_code in (0, 3), result.stderr  # 3: the race was too short to decide
    return json.loads(result.stdout)


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """Runs a command on a copy of a released store, and fails if any piece is run again."""

    def refuse(sweep, jobs):
        if not all(FRESH_SEEDS in name for name in jobs):
            pytest.fail(f"these pieces would run again: {list(jobs)}")
        return ((name, job()) for name, job in jobs.items())

    def run(line, name):
        store = shutil.copy(RELEASED / name, tmp_path)
        document = farsighted(line, "--store", store)
        if not document.get("check"):
            assert Path(store).read_bytes() == (RELEASED / name).read_bytes()
        with closing(sqlite3.connect(store)) as database:
            stored = database.execute("SELECT name, result FROM pieces ORDER BY name").fetchall()
        return document, [json.loads(found) for piece, found in stored if FRESH_SEEDS not in piece]

    monkeypatch.setattr(Sweep, "_start", refuse)
    return run


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("advise-treasure.sqlite", "treasure:n=4,r_max=20 --gamma 0.7,0.9 --steps 20000"),
        ("advise-ends.sqlite", "example:reward-hacking --ends --gamma 0.5,0.9 --steps 2000"),
    ],
)
def test_a_store_of_advise_resumes(resume, name, arguments):
    document, stored = resume(f"advise {arguments} --seeds 4", name)
    assert len(stored) == 2
    for measure in ("policy", "values"):
        shown = [candidate[f"steps_to_{measure}"]["runs"] for candidate in document["candidates"]]
        assert shown == [piece[measure] for piece in stored]


@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("advise-trial.sqlite", ""),
        (
            "advise-requirements.sqlite",
            "--take wait:go --reach end --at-least 0.5 --loses-at-most 50% --time-limit 20",
        ),
    ],
)
def test_a_store_of_advise_with_a_trial_resumes(name, asked, tmp_path, monkeypatch):
    """From the release 4c53a21, by the command below."""
    monkeypatch.setattr(
        Sweep, "_start", lambda _, jobs: pytest.fail(f"{jobs}") if jobs else iter(())
    )
    store = shutil.copy(RELEASED / "4c53a21" / name, tmp_path)
    line = f"advise {asked} --gamma 0.9,0.95 --steps 2000 --seeds 4 --store"
    document = farsighted(line, store, RELEASED / "4c53a21" / "small.csv")
    assert (document["learners_tried"], document["recommended"]) == (13, "0.9")
    if not asked:
        assert document["candidates"][0]["steps_to_policy"]["runs"] == [5, 22, 12, 79]


def pieces(store):
    with closing(sqlite3.connect(store)) as database:
        return dict(database.execute("SELECT name, result FROM pieces"))


RACE = {"gamma": [0.9, 0.95], "steps": 2000, "seeds": 2}
RACE |= {"alpha": 0.1, "epsilon": 0.5, "initial_q": 0}


@pytest.mark.parametrize(
    ("name", "source", "asked", "again"),
    [
        ("certified", sources.ring(2), {"start": "first"}, False),
        ("rare", sources.rare_arrays(), {"layout": "quantecon"}, False),
        # The best return was 1 in the solved range, and is 10 nearer to γ = 1.
        ("patient", sources.ring(10**8), {"start": "first", "loses_at_most": "95%"}, True),
        ("range", "treasure:n=4,r_max=20", {"loses_at_most": 1, "high": 0.5, "gamma": 0.3}, True),
        # Its best is too long for today's fractions, so the store's name cannot be compared.
        ("per-step", sources.ring(2, pay=1), {"start": "first"}, True),
        ("coins", RELEASED / "4c53a21" / "coins24.csv", {}, True),
    ],
)
def test_a_store_runs_again_only_what_answered_another_question(
    name, source, asked, again, tmp_path
):
    """From `theory.advise` of 4c53a21, with these arguments."""
    store = shutil.copy(RELEASED / "4c53a21" / f"advise-{name}.sqlite", tmp_path)
    released = pieces(store)
    first = advise(source, store=store, **(RACE | asked))
    assert released.items() <= (today := pieces(store)).items()
    assert len(today) == len(released) * (2 if again else 1)
    assert advise(source, store=store, **(RACE | asked)).to_dict() == first.to_dict()
    assert pieces(store) == today
    with pytest.raises(InputError, match="model is"):
        advise("treasure:n=3,r_max=20", store=store, **RACE)


def test_a_reports_manifest_still_tells_its_pages_from_the_users(tmp_path):
    """From `report` of 4c53a21. Two of its files are kept beside the manifest."""
    folder = Path(shutil.copytree(RELEASED / "4c53a21" / "report", tmp_path / "report"))
    assert PAGES.require_room(folder).keys() == {"index.html", "claim-square.html"}
    (folder / "index.html").write_text("edited")
    with pytest.raises(InputError, match="edited since"):
        PAGES.require_room(folder)


def test_a_store_of_studies_resumes_and_gives_the_released_records(resume):
    document, stored = resume(f"study {' '.join(STUDIES)} --preset smoke", "studies.sqlite")
    assert sum(len(study["pieces"]) for study in document["studies"]) == len(stored) == 6
    for name, study in zip(STUDIES, document["studies"], strict=True):
        record = json.loads((RELEASED / f"study-{name}.json").read_bytes())
        assert {key: study[key] for key in record} == record


@pytest.mark.parametrize("name", STUDIES)
def test_a_record_opens_whole(name):
    """From the same command as the store of studies, with --record."""
    path = RELEASED / f"study-{name}.json"
    assert json.loads(json.dumps(read_record(path).to_dict())) == json.loads(path.read_bytes())


def test_saved_runs_open_and_are_what_is_saved_today(tmp_path):
    # Saving over a copy also shows that the file is still known as saved runs.
    path = shutil.copy(RELEASED / "learn.npz", tmp_path)
    farsighted("learn treasure:n=4,r_max=20 --gamma 0.5,0.9 --seeds 2 --steps 1000 --save", path)
    with np.load(RELEASED / "learn.npz") as released, np.load(path) as today:
        assert released["q"].shape[:2] == (2, 2)
        for name in set(released) - {"settings", "notes"}:
            np.testing.assert_array_equal(today[name], released[name], err_msg=name)
        old, new = (json.loads(saved["settings"].item()) for saved in (released, today))
    assert old.items() <= new.items()
