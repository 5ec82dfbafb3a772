"""Claims run side by side."""

import os
import select
import signal
import threading
import time

import pytest

from theory import claim, verify
from theory.claims import workers
from theory.claims.claim import Claim
from theory.claims.run import run_claims
from theory.claims.verdict import Evidence, Outcome, Verdict


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(workers, "cores", lambda: 2)


@pytest.fixture
def pipe():
    ends = os.pipe()
    yield ends
    for end in ends:
        os.close(end)


def portable(id, work):
    def check():
        return Verdict(Outcome.HOLDS if work() else Outcome.REFUTED, Evidence.EXACT, "")

    return Claim(id=id, statement="Made up.", check=check, portable=True)


def above(low, **more):
    return claim(f"c{low}", let="x: real", then=f"x**2 - 2*x >= {low}", **more)


def test_workers_overlap_and_results_keep_their_order(pipe):
    waits = portable("waits", lambda: select.select([pipe[0]], [], [], 20)[0])
    signals = portable("signals", lambda: os.write(pipe[1], b"."))
    found = verify(waits, signals)
    assert found.passed
    assert [result.claim for result in found] == [waits, signals]


@pytest.mark.parametrize("count", [0, 1, 2, 3, 17])
def test_each_item_is_done_once(count):
    done = workers.in_parallel(lambda item: item**2, range(count))
    assert sorted(done) == [(item, item**2) for item in range(count)]


def test_the_verdicts_are_those_of_one_core(monkeypatch):
    def verdicts():
        return [result.verdict for result in verify(map(above, (0, -1, -2)), fresh=True)]

    together = verdicts()
    monkeypatch.setattr(workers, "cores", lambda: 1)
    assert together == verdicts()
    assert [verdict.outcome for verdict in together] == ["refuted", "holds", "holds"]


def test_what_two_workers_prove_is_one_lemma_and_is_remembered_here(monkeypatch):
    base = above(-1)
    first, second = (claim(id, parts=[base]) for id in "ab")
    found = verify(first, second, base)
    assert len({result.verdict.theorems[0].lemma for result in found}) == 1
    assert found["a"].verdict.theorems[0].lemma.statement == base.formal[0]
    monkeypatch.delattr(os, "fork")
    assert base.check() is found["c-1"].verdict


def test_a_claim_whose_worker_dies_is_not_run():
    found = verify(
        portable("dies", lambda: os._exit(1)), *(portable(id, os.getpid) for id in "abc")
    )
    assert [result.verdict.outcome for result in found] == ["not-run", "holds", "holds", "holds"]


def test_a_check_function_stays_on_the_callers_thread():
    places = []

    def check():
        places.append((os.getpid(), threading.current_thread()))
        return Verdict(Outcome.HOLDS, Evidence.EXACT, "Checked.")

    own = [claim(id, statement="Made up.", check=check) for id in "ab"]
    assert verify(*own, above(-1), above(-2), above(-3, using=own[0], expected="undecided"))
    assert places == [(os.getpid(), threading.current_thread())] * 3


def test_ctrl_c_ends_the_workers(pipe):
    def spin():
        os.write(pipe[1], b"%10d" % os.getpid())
        while True:
            pass

    spinning = []

    def interrupt(*_):
        spinning.extend(int(os.read(pipe[0], 10)) for _ in range(2))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_claims([portable("quick", os.getpid), *(portable(id, spin) for id in "abc")], interrupt)
    assert not select.select([pipe[0]], [], [], 0)[0]
    for worker in spinning:
        with pytest.raises(ChildProcessError):
            os.waitpid(worker, os.WNOHANG)


def test_ctrl_c_ends_a_wait_that_the_system_would_resume():
    """Polars installs such a handler. The signal then ends no wait that has no timeout."""

    def interrupts():
        time.sleep(0.2)  # until the parent waits
        os.kill(os.getppid(), signal.SIGINT)
        time.sleep(20)
        os.kill(os.getppid(), signal.SIGUSR1)

    late = []
    before = signal.signal(signal.SIGUSR1, lambda *_: late.append(True))
    signal.siginterrupt(signal.SIGINT, False)
    try:
        with pytest.raises(KeyboardInterrupt):
            workers.limited(interrupts, 10)
    finally:
        signal.siginterrupt(signal.SIGINT, True)
        signal.signal(signal.SIGUSR1, before)
    assert not late
