"""The worker ends at its limit, on Ctrl-C and with its parent."""

import os
import select
import signal
import subprocess
import sys

import pytest

from theory.claims.worker import WorkerFailed, existing_lemmas, limited
from theory.proof.axioms import POWER_STEP
from theory.proof.library import BERNOULLI

HANGS = """
import itertools
from theory.claims.worker import limited
limited(lambda: print(flush=True) or sum(itertools.repeat(0)), seconds=60)
"""


def test_lemmas_and_axioms_come_back_as_themselves():
    back = limited(lambda: [BERNOULLI, POWER_STEP], seconds=10, shared=existing_lemmas())
    assert back[0] is BERNOULLI
    assert back[1] is POWER_STEP


@pytest.mark.parametrize(
    ("work", "message"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: os._exit(1), "died")]
)
def test_a_failure_is_reported(work, message):
    with pytest.raises(WorkerFailed, match=message):
        limited(work, seconds=10)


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
