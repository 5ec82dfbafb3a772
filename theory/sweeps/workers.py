"""The two places where pieces run. Both yield `(name, result)` in the order of finishing."""

import importlib
import queue
import threading
from collections.abc import Callable, Generator, Mapping
from typing import Any

from theory.errors import InputError
from theory.sweeps.store import JSON

Jobs = Mapping[str, Callable[[], JSON]]
Finished = Generator[tuple[str, JSON], None, None]

CONNECT_SECONDS = 10

_this_piece = threading.local()


def stop_if_abandoned() -> None:
    """A long piece calls this now and then, so that it ends when its sweep does."""
    abandoned = getattr(_this_piece, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise KeyboardInterrupt


def on_threads(jobs: Jobs, threads: int) -> Finished:
    """After a failure no piece starts, and those under way are yielded before it is raised."""
    if threads == 1 or len(jobs) == 1:
        yield from ((name, job()) for name, job in jobs.items())
        return

    finished: queue.SimpleQueue[tuple[str, JSON] | BaseException] = queue.SimpleQueue()
    abandoned = threading.Event()

    def work(name: str) -> None:
        _this_piece.abandoned = abandoned
        try:
            finished.put((name, jobs[name]()))
        except BaseException as error:
            finished.put(error)

    waiting, running, failure = list(reversed(list(jobs))), 0, None
    try:
        while waiting or running:
            while waiting and running < threads:
                # Not a ThreadPoolExecutor: after Ctrl-C, Python would wait for its pieces to end.
                threading.Thread(target=work, args=(waiting.pop(),), daemon=True).start()
                running += 1
            outcome = finished.get()
            running -= 1
            if isinstance(outcome, BaseException):
                failure = failure or outcome
                waiting.clear()
            else:
                yield outcome
    finally:
        abandoned.set()
    if failure:
        raise failure


def connect(address: str) -> Any:
    distributed = _distributed()
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error


def on_dask(jobs: Jobs, client: Any) -> Finished:
    """Dask itself gives the pieces of a lost worker to another."""
    distributed = _distributed()
    names = {client.submit(job, pure=False): name for name, job in jobs.items()}
    try:
        for future in distributed.as_completed(names, loop=client.loop):
            yield names[future], future.result()
            del names[future]
            future.release()
    except distributed.KilledWorker as error:
        raise InputError(f"one piece keeps killing its Dask worker: {error}") from error
    except distributed.CancelledError as error:
        raise InputError(f"the Dask scheduler was lost, or cancelled the sweep: {error}") from error
    finally:
        for future in names:
            future.release()


def _distributed() -> Any:
    try:
        return importlib.import_module("distributed")
    except ImportError as error:
        raise InputError(
            "a scheduler needs Dask: in Farsighted's folder, pip install '.[dask]'"
        ) from error
