"""The `farsighted` command. Nothing slow is imported until `main` can catch Ctrl-C."""

import gc
import os
import signal
import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submod_attrs={"commands": ["app"]})


def main() -> None:
    """SIGTERM unwinds as Ctrl-C does, which removes half-written files, and then takes effect."""
    terminated = False

    def unwind(*_: object) -> None:
        nonlocal terminated
        terminated = True
        raise KeyboardInterrupt

    def restore() -> None:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

    # OpenBLAS starts its threads as it loads, and they spin even if they are never used.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Imports make many objects and no garbage.
    try:
        if signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            signal.signal(signal.SIGTERM, unwind)
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=restore)
        from theory.cli.commands import app
        from theory.cli.common import prepare_streams

        prepare_streams()
        app(prog_name="farsighted")
    except KeyboardInterrupt:
        sys.stderr.write("Interrupted.\n")
        sys.exit(128 + signal.SIGINT)
    finally:
        gc.freeze()  # or Python would search every module for cycles as it exits
        if terminated:
            restore()
            signal.raise_signal(signal.SIGTERM)
