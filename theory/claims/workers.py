"""Work in forks of this process: on several cores, and under a hard limit on CPU time.

z3, SymPy and FLINT can stay in C for ever, so only the end of its process is sure to stop a search.
"""

import ctypes
import gc
import io
import operator
import os
import pickle
import signal
import sys
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from contextvars import ContextVar
from multiprocessing import Pipe
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, NoReturn, TypeVar, cast

import sympy
from sympy.core.cache import clear_cache

from theory.context import usable_cores
from theory.errors import FarsightedError
from theory.proof.knowledge import Z3_LOCK
from theory.search.budget import OutOfTime

Item = TypeVar("Item")
T = TypeVar("T")

MAX_CORES = 8
# The only limit by the wall clock. A worker that uses no CPU time for so long waits for a lock that
# another thread held at the fork. It exits with the status `_STALLED`, and is replaced.
_STALL_SECONDS = 30.0
_STALLED = 3
_FORKS = 3
_PR_SET_PDEATHSIG = 1


class WorkerFailed(FarsightedError):
    """The work raised, or its process died."""


class Worker(Generic[T]):
    """A fork that calls `work` on request. It is made when needed, and anew after it has died."""

    def __init__(self, work: Callable[..., T]) -> None:
        self._work = work
        self._process = 0
        self._request: tuple[tuple[object, ...], float] | None = None  # None while it is idle
        self.spent = 0.0  # the CPU seconds of the last request

    def start(self, *arguments: object, seconds: float = 0) -> None:
        """The system ends the worker once it has spent `seconds` on this request, unless 0."""
        if not self._process:
            self._fork()
        self._request = arguments, seconds
        with suppress(OSError):  # `result` will say that it died.
            self.pipe.send_bytes(_pickled(self._request))

    def result(self) -> T:
        """Waits for it. Raises `OutOfTime` or `WorkerFailed`."""
        assert self._request is not None
        arguments, seconds = self._request
        self.spent = seconds  # One that dies is charged in full.
        for _ in range(_FORKS):
            try:
                failure, value, self.spent = _first_ready([self]).pipe.recv()
            except (EOFError, OSError):
                if (status := self.close()) == _STALLED:
                    self.start(*arguments, seconds=seconds)
                    continue
                if status == -signal.SIGPROF:
                    raise OutOfTime from None
                raise WorkerFailed("its process died, perhaps for lack of memory") from None
            self._request = None
            if failure:
                raise WorkerFailed(failure)
            return cast(T, value)
        self.close()
        raise WorkerFailed("its process stood still")

    def close(self) -> int | None:
        """Ends the fork, and gives its exit status. Where SIGCHLD is ignored, there is none."""
        process, self._process = self._process, 0
        if not process:
            return None
        with self.pipe, suppress(OSError):
            if self._request is None:  # An idle worker has time to end its own helper.
                self.pipe.send(None)
            else:
                os.kill(process, signal.SIGKILL)
        with suppress(ChildProcessError):
            return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
        return None

    def _fork(self) -> None:
        parent = os.getpid()
        clear_cache()  # SymPy's cache holds what earlier claims and other threads left there.
        # The lock keeps other threads out of z3, and their workers from inheriting the far end.
        with Z3_LOCK, warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # on forking beside threads
            self.pipe, far_end = Pipe()
            self._process = os.fork()
            (far_end if self._process else self.pipe).close()
        if not self._process:
            _serve(self._work, far_end, parent)


_kept_helper: ContextVar[Worker[Any] | None] = ContextVar("helper", default=None)


def helper() -> AbstractContextManager[Worker[Any]]:
    """A worker that is sent a function and its arguments. Forks are dear, so a worker keeps one."""
    return nullcontext(kept) if (kept := _kept_helper.get()) else closing(Worker(operator.call))


def limited(work: Callable[[], T], seconds: float) -> T:
    """What `work` returns within so much CPU time. Raises `OutOfTime` or `WorkerFailed`."""
    with closing(Worker(work)) as worker:
        worker.start(seconds=seconds)
        return worker.result()


def cores() -> int:
    return min(usable_cores(), MAX_CORES)


def in_parallel(
    function: Callable[[Item], T], items: Sequence[Item]
) -> Generator[tuple[Item, T | WorkerFailed], None, None]:
    """Each item with its result, as they come from a worker on each core. Closing ends those.

    Neighbours often share imports and lemmas, so a worker has a stretch of the items. Once that is
    done, it takes from the end of the longest.
    """
    count = min(cores(), len(items))
    stretches = {
        Worker(lambda place: function(items[place])): deque(
            range(len(items) * number // count, len(items) * (number + 1) // count)
        )
        for number in range(count)
    }
    busy: dict[Worker[T], int] = {}

    def start_next(worker: Worker[T]) -> None:
        own, longest = stretches[worker], max(stretches.values(), key=len)
        if longest:
            busy[worker] = own.popleft() if own else longest.pop()
            worker.start(busy[worker])

    with ExitStack() as workers:
        for worker in stretches:
            start_next(workers.enter_context(closing(worker)))
        while busy:
            worker = _first_ready(busy)
            item = items[busy.pop(worker)]
            try:
                result: T | WorkerFailed = worker.result()
            except WorkerFailed as failure:
                result = failure
            start_next(worker)
            yield item, result


def _first_ready(workers: Iterable[Worker[T]]) -> Worker[T]:
    """It keeps waking, since with some signal handlers Ctrl-C ends no wait."""
    pipes = {worker.pipe: worker for worker in workers}
    while not (ready := wait(pipes, timeout=0.1)):
        pass
    return pipes[cast(Connection, ready[0])]


def _serve(work: Callable[..., object], pipe: Connection, parent: int) -> NoReturn:
    _kept_helper.set(kept := Worker(operator.call))
    try:
        if sys.platform == "linux":  # Elsewhere an orphan ends with its request.
            ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent ends it.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGPROF, signal.SIGALRM])
        gc.freeze()  # or each collection would copy the parent's whole heap
        gc.set_threshold(50_000)  # Terms are many, and seldom in cycles.
        while os.getppid() == parent and (request := pipe.recv()):
            arguments, seconds = request
            began = _watch_for_stall()
            signal.setitimer(signal.ITIMER_PROF, seconds)
            try:
                message = _pickled((None, work(*arguments), time.process_time() - began))
            except Exception as error:
                failure = f"{type(error).__name__}: {error}"
                message = _pickled((failure, None, time.process_time() - began))
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.alarm(0)
            pipe.send_bytes(message)
        kept.close()
    finally:
        os._exit(0)


def _watch_for_stall(before: float = -1) -> float:
    """Gives the CPU time so far. Exits if that was `before` too, or else looks again later."""
    now = time.process_time()
    if now - before < 0.001:
        os._exit(_STALLED)
    signal.signal(signal.SIGALRM, lambda *_: _watch_for_stall(now))
    signal.setitimer(signal.ITIMER_REAL, _STALL_SECONDS)
    return now


class _Pickler(pickle.Pickler):
    def reducer_override(self, thing: Any) -> Any:
        # SymPy's own pickles simplify a formula as they load it.
        if isinstance(thing, sympy.Basic) and thing.args and not thing.is_Atom:
            attributes, slots = cast(Any, object.__getstate__(thing))
            del slots["_assumptions"]  # a cache
            return _restored, (type(thing), {**(attributes or {}), **slots})
        return NotImplemented


def _restored(kind: type, state: dict[str, object]) -> sympy.Basic:
    term = sympy.Basic.__new__(kind)
    for name, value in state.items():
        setattr(term, name, value)
    return term


def _pickled(value: object) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream).dump(value)
    return stream.getvalue()
