import csv
import importlib
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.sweeps.sweep_pieces import HELD, draw, drive
from theory.errors import InputError, MachineError
from theory.sweeps import Store, Sweep, write_csv
from theory.sweeps import sweep as workers

ROOT = Path(__file__).parents[2]
LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}
EXPECTED = {f"seed {n}": {"seed": n, "values": list(draw(n)["values"])} for n in range(8)}


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def starts(folder):
    return [tuple(map(int, line.split())) for line in lines(folder / "starts")]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def distributed():
    return pytest.importorskip("distributed", reason="needs the dask extra")


@pytest.fixture(scope="module")
def cluster(distributed):
    # A thread for every piece, so that a held one never keeps another waiting.
    with distributed.LocalCluster(n_workers=2, threads_per_worker=8, **LOCAL) as cluster:
        yield cluster


@pytest.mark.parametrize("threads", [1, 3, None])
def test_threads_give_every_result_in_order(tmp_path, threads):
    assert list(drive(tmp_path, threads=threads).items()) == list(EXPECTED.items())
    assert len(lines(tmp_path / "stored")) == 8


def test_pieces_run_at_once():
    barrier = threading.Barrier(3, timeout=60)
    with Sweep({}, threads=3) as sweep:
        arrivals = sweep.run(lambda _: barrier.wait(), dict.fromkeys("abc"))
    assert sorted(arrivals.values()) == [0, 1, 2]


def test_a_later_round_runs_only_what_is_new():
    ran = []
    with Sweep({}, threads=1) as sweep:
        sweep.run(ran.append, {"a": 1, "b": 2})
        assert sweep.run(ran.append, {"b": 2, "c": 3}) == {"b": None, "c": None}
    assert ran == [1, 2, 3]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failure_is_raised_and_loses_no_other_piece(tmp_path, threads):
    with Sweep({}, store=tmp_path / "store", threads=threads) as sweep:
        with pytest.raises(ZeroDivisionError):
            sweep.run(lambda n: 1 / n, {"a": 2, "b": 0})
        assert sweep.run(str, {"a": 2, "b": 0}) == {"a": 0.5, "b": "0"}


def test_other_settings_are_refused_by_name(tmp_path):
    store = tmp_path / "store"
    with Sweep({"alpha": 0.1, "seeds": (1, 2)}, store=store):
        pass
    with Sweep({"seeds": [1, 2], "alpha": 0.1}, store=store):
        before = store.read_bytes()
    with pytest.raises(InputError, match=r"settings: alpha is 0.1 there and 0.2 here\. "):
        Sweep({"alpha": 0.2, "seeds": [1, 2]}, store=store)
    with pytest.raises(InputError, match="there and not set here"):
        Sweep({"alpha": 0.1}, store=store)
    assert store.read_bytes() == before


@pytest.mark.parametrize("content", [b"\n", b"notes\n" * 100, None])
def test_another_file_is_left_alone(tmp_path, content):
    path = tmp_path / "mine"
    if content:
        path.write_bytes(content)
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE mine (x)")
    before = path.read_bytes()
    with pytest.raises(InputError, match="not a results store"):
        Sweep({}, store=path)
    assert path.read_bytes() == before


def test_unusable_stores_are_explained(tmp_path):
    store = tmp_path / "store"
    drive(tmp_path)
    with closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="version 99"):
        Sweep({}, store=store)
    store.write_bytes(store.read_bytes()[:200])
    for path in (store, tmp_path, tmp_path / "missing" / "store"):
        with pytest.raises(InputError, match="cannot use"):
            Sweep({}, store=path)


def test_dask_gives_the_same_results(tmp_path, distributed, cluster):
    assert drive(tmp_path, scheduler=cluster.scheduler_address) == EXPECTED
    assert os.getpid() not in {process for _, process in starts(tmp_path)}
    with distributed.Client(cluster) as client:
        with Sweep({}, scheduler=client) as sweep:
            assert sweep.run(draw, {"seed 1": 1}) == {"seed 1": EXPECTED["seed 1"]}
            with pytest.raises(ValueError, match="negative"):
                sweep.run(draw, {"bad": -1})
        assert client.status == "running"


def test_a_scheduler_that_has_gone_is_explained(tmp_path, distributed, monkeypatch):
    with distributed.LocalCluster(n_workers=0, **LOCAL) as gone:
        address = gone.scheduler_address
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="cannot reach"):
        drive(tmp_path, scheduler=address)


@pytest.mark.deep
def test_a_scheduler_without_workers_is_reported(tmp_path, distributed, monkeypatch, caplog):
    monkeypatch.setattr(workers, "NO_WORKERS_SECONDS", 2)
    with (
        distributed.LocalCluster(n_workers=0, **LOCAL) as empty,
        pytest.raises(MachineError, match="has no workers: start one"),
    ):
        drive(tmp_path, scheduler=empty.scheduler_address)
    assert caplog.text.count("has no workers. Waiting") == 1


@pytest.mark.deep
def test_a_scheduler_lost_on_the_way_is_reported(tmp_path, distributed, caplog):
    with ThreadPoolExecutor() as pool:
        with distributed.LocalCluster(n_workers=0, **LOCAL) as empty:
            results = pool.submit(drive, tmp_path, scheduler=empty.scheduler_address)
            wait_until(lambda: "has no workers" in caplog.text)
        with pytest.raises(MachineError, match="was lost"):
            results.result(120)


def test_only_the_workers_need_the_packages(tmp_path, cluster, distributed, monkeypatch):
    (tmp_path / "rare_package.py").write_text("def double(n):\n    return 2 * n\n")
    monkeypatch.syspath_prepend(tmp_path)
    double = importlib.import_module("rare_package").double
    dumps, real_submit = pytest.importorskip("cloudpickle").dumps, distributed.Client.submit

    def submit(client, *call, **options):
        # The scheduler unpickles the call. Here that is done where nothing of ours is installed.
        program = "import pickle, sys; sys.modules['theory'] = None; pickle.load(sys.stdin.buffer)"
        subprocess.run([sys.executable, "-c", program], input=dumps(call), check=True)
        return real_submit(client, *call, **options)

    monkeypatch.setattr(distributed.Client, "submit", submit)
    with distributed.Client(cluster) as client, Sweep({}, scheduler=client) as sweep:
        with pytest.raises(InputError, match=r"worker lacks a package.*rare_package"):
            sweep.run(double, {"a": 2})
        client.run(lambda: sys.path.append(str(tmp_path)))
        assert sweep.run(double, {"a": 2}) == {"a": 4}


def test_ctrl_c_waits_for_the_pieces_that_can_stop():
    started, ended = threading.Event(), []

    def piece(endless):
        if not endless:
            return started.wait(60)
        try:
            while True:
                workers.stop_if_abandoned()
                started.set()
                time.sleep(0.05)
        finally:
            ended.append(True)

    def interrupt():
        raise KeyboardInterrupt

    with Sweep({}, threads=2) as sweep, pytest.raises(KeyboardInterrupt):
        sweep.run(piece, {"quick": False, "endless": True}, progress=interrupt)
    assert ended == [True]


def test_a_full_disk_is_not_blamed_on_the_input(tmp_path):
    with closing(Store(tmp_path / "store", {})) as store:
        store.put("small", 1)
        store._database.execute("PRAGMA max_page_count = 1")
        with pytest.raises(MachineError, match="disk is full"):
            store.put("large", "x" * 100_000)
        assert store.names() == {"small"}


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("place", ["threads", "dask"])
def test_a_stopped_driver_resumes_without_loss_or_repeats(tmp_path, request, place, stop):
    options = {"threads": 2}
    if place == "dask":
        options = {"scheduler": request.getfixturevalue("cluster").scheduler_address}
    (tmp_path / "hold").touch()
    program = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"from tests.sweeps.sweep_pieces import drive; drive({str(tmp_path)!r}, **{options})"
    )
    driver = subprocess.Popen([sys.executable, "-c", program], cwd=ROOT)
    try:
        wait_until(lambda: len(lines(tmp_path / "stored")) == HELD)
        driver.send_signal(stop)
        assert driver.wait(60) == -stop
    finally:
        driver.kill()
        (tmp_path / "hold").unlink()
    assert drive(tmp_path, **options) == EXPECTED
    counts = Counter(seed for seed, _ in starts(tmp_path))
    assert [counts[seed] for seed in range(HELD)] == [1] * HELD


def test_a_killed_worker_loses_nothing(tmp_path, cluster):
    (tmp_path / "hold").touch()
    with ThreadPoolExecutor() as pool:
        results = pool.submit(drive, tmp_path, scheduler=cluster.scheduler_address)
        try:
            wait_until(lambda: len(starts(tmp_path)) == 8)
            wait_until(lambda: len(lines(tmp_path / "stored")) == HELD)
            os.kill(dict(starts(tmp_path))[HELD], signal.SIGKILL)
            wait_until(lambda: [seed for seed, _ in starts(tmp_path)].count(HELD) == 2)
        finally:
            (tmp_path / "hold").unlink()
        assert results.result(120) == EXPECTED
    assert len(lines(tmp_path / "stored")) == 8


def test_csv_keeps_text_as_text(tmp_path):
    path = tmp_path / "rows.csv"
    write_csv(path, [{"arm": "=1+1", "score": -2.5}, {"arm": 'γ, "high"', "@note": "1/2"}])
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["arm", "score", "'@note"],
            ["'=1+1", "-2.5", ""],
            ['γ, "high"', "", "'1/2"],
        ]


def test_a_missing_extra_is_not_blamed_on_the_scheduler(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"^a scheduler needs Dask"):
        workers.connect("unused")
