"""Settings of the whole process, which are the command's to make and not the library's."""

import contextlib
import gc
import io
import os
import signal
import sys
from collections.abc import Callable

from coregov import parallel


def prepare() -> None:
    # Records make many objects and no cycles, so a frequent search for cycles is wasted.
    gc.set_threshold(500_000)
    parallel.allow()
    # A Windows console or pipe may lack the letters of a class's name.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A polite kill unwinds like Ctrl-C, so that subjects are stopped and plaintext is wiped.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)


def one_numpy_thread() -> None:
    """For commands that only search: numpy's idle threads would spin on the cores that the search needs.

    A command that runs a subject mustn't call this, since the subject would inherit the setting.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def finish(run: Callable[[], int]) -> int:
    """Run the command, and give its status. Output that can't be written makes that 2, never a traceback."""
    try:
        status = run()
    except OSError as error:
        # `run` reports every other failure itself, so it is the report that failed.
        status = 2
        with contextlib.suppress(OSError):
            print(f"error [bad-input] the output can't be written: {error.strerror}", file=sys.stderr)
    for stream in filter(None, (sys.__stdout__, sys.__stderr__)):
        try:
            stream.flush()
        except OSError:
            # The interpreter would try again as it exits, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            status = status or 2
    # Spare the interpreter a last walk over every record.
    gc.freeze()
    return status
