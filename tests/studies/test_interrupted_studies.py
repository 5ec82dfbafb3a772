"""Ctrl-C while the real learners train on two threads."""

import os
import subprocess
import sys

import pytest

# Sends Ctrl-C, twice, once both threads are well into their training.
PROGRAM = """
import os, signal, sys, threading, time
from collections import Counter
from theory.cli import main
from theory.sweeps import sweep
from theory.studies import dqn, ppo

calls, first = Counter(), threading.Lock()

def counted():
    calls[threading.get_ident()] += 1
    if len(calls) == 2 and min(calls.values()) > 3 and first.acquire(blocking=False):
        for _ in range(2):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
    sweep.stop_if_abandoned()

dqn.stop_if_abandoned = ppo.stop_if_abandoned = counted
signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@pytest.mark.parametrize("name", ["low-exploration", "gae-schedule"])
def test_ctrl_c_ends_a_study_cleanly(tmp_path, name):
    pytest.importorskip("jax", reason="needs the deep extra")
    pytest.importorskip("mujoco", reason="needs the sb3 extra")
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM, "study", name, "--preset", "full", "--threads", "2"],
        cwd=tmp_path,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.splitlines()[-1]) == (130, "Interrupted.")
    assert [path.name for path in tmp_path.iterdir()] == ["farsighted-studies.sqlite"]
