import gc
import os
import signal
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["theory.verification.pytest_plugin"]

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "repeatable",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("repeatable")

# Some tests run pytest as a user would, and must not inherit this run's options.
os.environ.pop("PYTEST_ADDOPTS", None)

# Without cached bytecode, each process that a test starts would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False

# The tests already use every core, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Tests make many terms and few cycles.
gc.set_threshold(50_000)

# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Started first, so that no core is left alone with one of them at the end.
LONGEST = [
    "test_ledger.py",
    "test_docs.py",
    "test_corpus.py",
    "test_store.py",
    "test_check_learner.py",
    "test_regions_answers.py",
]


LEDGER = Path(__file__).parent / "ledger" / "test_ledger.py"

# No run replays what an earlier one found. This serves the fixtures that several tests share.
_CACHE = tempfile.TemporaryDirectory()
os.environ["FARSIGHTED_CACHE"] = _CACHE.name


@pytest.fixture(autouse=True)
def _own_cache(request):
    """Nor does one test replay what another found."""
    os.environ["FARSIGHTED_CACHE"] = str(Path(_CACHE.name, str(id(request.node))))
    yield
    os.environ["FARSIGHTED_CACHE"] = _CACHE.name


def pytest_ignore_collect(collection_path, config):
    """`pytest -m theory` reads only the ledger, and so needs none of the other tests' packages."""
    if config.option.markexpr == "theory" and not LEDGER.is_relative_to(collection_path):
        return True
    return None


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in LONGEST)
    # What is imported by now stays for good, so the garbage collector need not walk through it.
    gc.freeze()
