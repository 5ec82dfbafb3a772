"""Runs the pieces that a store lacks, on threads or on Dask."""

import importlib
import logging
import pickle
import queue
import threading
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from theory.context import usable_cores
from theory.errors import InputError, MachineError
from theory.sweeps.store import JSON, Store

if TYPE_CHECKING:
    from distributed import Client

PieceT = TypeVar("PieceT")
Jobs = Mapping[str, Callable[[], JSON]]
Finished = Generator[tuple[str, JSON], None, None]  # names and results, in the order of finishing

MAX_THREADS = 1024
CONNECT_SECONDS = 10
# A cluster that grows on demand has no workers at first, so their absence is borne for a while.
NO_WORKERS_SECONDS = 300

_LOST = "the Dask scheduler was lost, or cancelled the sweep"

_this_piece = threading.local()


class Sweep:
    """A store and a place to run, for any number of rounds. Use it in a `with` block.

    A result must follow from `settings` and the piece's name alone. `scheduler` is the address of
    a Dask scheduler or a client, which is left open; without it, pieces run on `threads` threads
    (default: one a core).
    """

    def __init__(
        self,
        settings: Mapping[str, JSON],
        *,
        store: str | Path | None = None,
        threads: int | None = None,
        scheduler: "str | Client | None" = None,
    ) -> None:
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise InputError(f"`threads` must be from 1 to {MAX_THREADS}, not {threads}")
        if threads is not None and scheduler is not None:
            raise InputError(
                "`threads` has no effect with `scheduler`, whose workers set their own"
            )
        self._threads = threads or usable_cores()
        self._scheduler = scheduler
        self._resources = ExitStack()
        self._store = self._resources.enter_context(closing(Store(store, settings)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def stored(self) -> set[str]:
        """The names of the pieces that are finished."""
        return self._store.names()

    def run(
        self,
        work: Callable[[PieceT], JSON],
        pieces: Mapping[str, PieceT],
        *,
        progress: Callable[[], object] = lambda: None,
    ) -> dict[str, Any]:
        """`work(piece)` for each name, in the order given, as read back from JSON.

        `progress` is called once for each piece, whether it was stored or has just finished.
        """
        stored = self.stored()
        jobs = {name: partial(work, piece) for name, piece in pieces.items() if name not in stored}
        for _ in range(len(pieces) - len(jobs)):
            progress()
        if jobs:
            with closing(self._start(jobs)) as finished:
                for name, result in finished:
                    self._store.put(name, result)
                    progress()
        return {name: self._store.get(name) for name in pieces}

    def _start(self, jobs: Jobs) -> Finished:
        if self._scheduler is None:
            return on_threads(jobs, self._threads)
        if isinstance(self._scheduler, str):
            self._scheduler = self._resources.enter_context(closing(connect(self._scheduler)))
        return on_dask(jobs, self._scheduler)


def stop_if_abandoned() -> None:
    """Ends the calling piece if its sweep has ended. A long piece calls this first, and often.

    The sweep waits for such a piece, because Python aborts if it exits while a thread is in JAX.
    """
    if hasattr(_this_piece, "abandoned"):
        _this_piece.stoppable.add(threading.current_thread())
        if _this_piece.abandoned.is_set():
            raise KeyboardInterrupt


def on_threads(jobs: Jobs, threads: int) -> Finished:
    """After a failure no piece starts, and those under way are yielded before it is raised."""
    if threads == 1 or len(jobs) == 1:
        yield from ((name, job()) for name, job in jobs.items())
        return

    abandoned = threading.Event()
    stoppable: set[threading.Thread] = set()
    failures: list[BaseException] = []

    def work(name: str) -> tuple[str, JSON] | None:
        _this_piece.abandoned, _this_piece.stoppable = abandoned, stoppable
        try:
            return None if failures else (name, jobs[name]())
        except BaseException as error:
            failures.append(error)
            return None
        finally:
            stoppable.discard(threading.current_thread())

    try:
        # Not a ThreadPoolExecutor: after Ctrl-C, Python would wait for its pieces to end.
        with ThreadPool(min(threads, len(jobs))) as pool:
            yield from filter(None, pool.imap_unordered(work, jobs))
    finally:
        abandoned.set()
        while stoppable:
            with suppress(KeyboardInterrupt):  # an impatient second Ctrl-C
                time.sleep(0.01)
    if failures:
        raise failures[0]


def connect(address: str) -> Any:
    distributed = _distributed()
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error


def on_dask(jobs: Jobs, client: Any) -> Finished:
    """Dask itself gives the pieces of a lost worker to another."""
    distributed = _distributed()
    dumps = importlib.import_module("cloudpickle").dumps

    # A scheduler unpickles what it is given. A local function travels by value and the job as
    # bytes, so only the workers need the job's packages.
    def run_piece(job: bytes) -> Any:
        return pickle.loads(job)()

    names = {client.submit(run_piece, dumps(job), pure=False): name for name, job in jobs.items()}
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        for future in names:
            future.add_done_callback(done.put)
        while names:
            future = _next_done(done, client)
            yield names[future], future.result()
            del names[future]
            future.release()
    except ImportError as error:
        raise InputError(
            f"a Dask worker lacks a package ({error}). Install Farsighted, and whatever else "
            "the work imports, on every worker"
        ) from error
    except distributed.KilledWorker as error:
        raise MachineError(f"one piece keeps killing its Dask worker: {error}") from error
    except distributed.CancelledError as error:
        raise MachineError(f"{_LOST}: {error}") from error
    finally:
        for future in names:
            future.release()


def _next_done(done: "queue.SimpleQueue[Any]", client: Any) -> Any:
    """Waits for the next finished future, but not for ever or in silence if no worker is there."""
    seconds_without = 0
    while True:
        with suppress(queue.Empty):
            return done.get(timeout=1)
        try:
            address, workers = client.scheduler.address, client.nthreads()
        except (OSError, AttributeError, RuntimeError) as error:  # a closed client has no scheduler
            raise MachineError(_LOST) from error
        seconds_without = 0 if workers else seconds_without + 1
        if seconds_without == 1:
            logging.getLogger(__name__).warning(
                "The Dask scheduler at %s has no workers. Waiting up to %d seconds for one.",
                address,
                NO_WORKERS_SECONDS,
            )
        if seconds_without >= NO_WORKERS_SECONDS:
            raise MachineError(
                f"the Dask scheduler at {address} has no workers: start one with "
                f"`dask worker {address}`"
            )


def _distributed() -> Any:
    try:
        return importlib.import_module("distributed")
    except ImportError as error:
        raise InputError(
            "a scheduler needs Dask: in Farsighted's folder, pip install '.[dask]'"
        ) from error
