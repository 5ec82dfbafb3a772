"""A worker ends at its limit, on Ctrl-C and with its parent."""

import itertools
import os
import select
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from theory.claims import workers
from theory.claims.workers import Worker, WorkerFailed, limited
from theory.proof.axioms import AXIOMS
from theory.search.budget import OutOfTime
from theory.search.library import GENERAL_LEMMAS

HANGS = """
import itertools
from theory.claims.workers import limited
limited(lambda: print(flush=True) or sum(itertools.repeat(0)), 60)
"""


def test_lemmas_and_axioms_come_back_unchanged():
    assert limited(lambda: (GENERAL_LEMMAS, AXIOMS), 10) == (GENERAL_LEMMAS, AXIOMS)


@pytest.mark.parametrize(
    ("work", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os._exit(1), "died")]
)
def test_a_failure_is_reported(work, message):
    with pytest.raises(WorkerFailed, match=message):
        limited(work, 10)


def test_waiting_costs_nothing():
    assert limited(lambda: time.sleep(0.4) or "done", 0.2) == "done"


def test_a_loop_in_c_is_ended_and_paid_for_and_only_that_costs_a_new_fork():
    with closing(
        Worker(lambda hangs: sum(itertools.repeat(0)) if hangs else os.getpid())
    ) as worker:

        def ask(hangs, seconds):
            worker.start(hangs, seconds=seconds)
            return worker.result()

        first = ask(False, 10)
        assert ask(False, 10) == first
        with pytest.raises(OutOfTime):
            ask(True, 0.1)
        assert worker.spent >= 0.1
        assert ask(False, 10) != first


def test_a_worker_keeps_one_helper_and_ends_it():
    def helpers():
        for _ in range(2):
            with workers.helper() as helper:
                helper.start(os.getpid)
                yield helper.result()

    assert len(set(helpers())) == 2
    (kept,) = limited(lambda: set(helpers()), 10)
    with pytest.raises(ProcessLookupError):
        os.kill(kept, 0)


def test_a_worker_that_inherits_a_held_lock_is_replaced(monkeypatch):
    lock = threading.Lock()
    with closing(Worker(lock.acquire)) as worker:
        with lock, monkeypatch.context() as impatient:
            impatient.setattr(workers, "_STALL_SECONDS", 0.05)
            worker.start(seconds=10)
        assert worker.result() is True


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere an orphan lives to its limit")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_orphan(ending):
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){HANGS}"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as parent:
        assert parent.stdout.readline() == b"\n"
        parent.send_signal(ending)
        # The pipe closes only when the worker, which shares it, has gone too.
        assert select.select([parent.stdout], [], [], 20)[0]
        assert parent.stdout.read() == b""
