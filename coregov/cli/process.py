"""Settings of the whole process, which are the command's to make and not the library's."""

import gc
import signal

from coregov import parallel


def prepare() -> None:
    # Records make many objects and no cycles, so a frequent search for cycles is wasted.
    gc.set_threshold(500_000)
    parallel.allow()
    # A polite kill unwinds like Ctrl-C, so that subjects are stopped and plaintext is wiped.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.default_int_handler)


def finish() -> None:
    """Spare the interpreter a last walk over every record as it exits."""
    gc.freeze()
