"""A hard time limit. z3, SymPy and FLINT can stay in C for ever, so the work runs in a fork."""

import ctypes
import gc
import io
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Mapping
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any, NoReturn, TypeVar, cast

import sympy

from theory.claims.reading import rebuilt
from theory.errors import FarsightedError
from theory.proof.language import Axiom, Lemma

T = TypeVar("T")
Shared = Mapping[int, object]

_PR_SET_PDEATHSIG = 1


class OutOfTime(FarsightedError):
    """The worker was killed at its limit."""


class WorkerFailed(FarsightedError):
    """The work raised, or its process died."""


def existing_lemmas() -> Shared:
    """Lemmas and axioms compare by identity, so those that exist now must come back uncopied."""
    return {id(thing): thing for thing in gc.get_objects() if type(thing) in (Lemma, Axiom)}


def limited(work: Callable[[], T], *, seconds: float, shared: Shared | None = None) -> T:
    """What `work` returns in a forked process. `shared` objects, by `id`, return as themselves."""
    if seconds <= 0:
        raise OutOfTime
    parent = os.getpid()
    receiver, sender = Pipe(duplex=False)
    with receiver, sender:
        with warnings.catch_warnings():
            # The worker needs no lock that another thread may hold, and is killed if it hangs.
            warnings.simplefilter("ignore", DeprecationWarning)
            worker = os.fork()
        if worker == 0:
            _serve(work, sender, shared or {}, parent, seconds)
        try:
            sender.close()
            if not receiver.poll(seconds):
                raise OutOfTime
            message = receiver.recv_bytes()
        except (EOFError, OSError):
            raise WorkerFailed("its process died, perhaps for lack of memory") from None
        finally:
            os.kill(worker, signal.SIGKILL)
            os.waitpid(worker, 0)
    failure, value = _Unpickler(message, shared or {}).load()
    if failure:
        raise WorkerFailed(failure)
    return cast(T, value)


def _serve(
    work: Callable[[], object], sender: Connection, shared: Shared, parent: int, seconds: float
) -> NoReturn:
    try:
        _die_with(parent, seconds)
        gc.freeze()  # or each collection would copy the parent's whole heap
        try:
            message = _pickled((None, work()), shared)
        except Exception as error:
            message = _pickled((f"{type(error).__name__}: {error}", None), shared)
        sender.send_bytes(message)
    finally:
        os._exit(0)


def _die_with(parent: int, seconds: float) -> None:
    """Linux ends the worker with its parent. Elsewhere the alarm ends it soon after its limit."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C the parent kills it
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds + 2)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(0)


def _pickled(value: object, shared: Shared) -> bytes:
    class Pickler(pickle.Pickler):
        def persistent_id(self, thing: object) -> int | None:
            return id(thing) if id(thing) in shared else None

        def reducer_override(self, thing: Any) -> Any:
            # SymPy's own pickles simplify a formula as they load it.
            if isinstance(thing, sympy.Basic) and thing.args and not thing.is_Atom:
                return rebuilt, (thing.func, thing.args)
            return NotImplemented

    stream = io.BytesIO()
    Pickler(stream).dump(value)
    return stream.getvalue()


class _Unpickler(pickle.Unpickler):
    """Reads only what this process's own fork wrote."""

    def __init__(self, message: bytes, shared: Shared) -> None:
        super().__init__(io.BytesIO(message))
        self.shared = shared

    def persistent_load(self, identity: int) -> object:
        return self.shared[identity]
