"""Using a second core, by forking. Threads don't serve: handing the GIL over costs more than they gain.

Only a program that owns its process may fork safely, so all work is done in place until `allow` is called.
A child is never relied on: whatever it doesn't finish, the parent does.
"""

import contextlib
import mmap
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NoReturn, TypeVar, cast

_T = TypeVar("_T")
_R = TypeVar("_R")
_WORTH_SHARING = 200
_WORTH_HALVING = 4_000
_UNKNOWN, _NO, _YES = 0, 1, 2

_allowed = False


def allow() -> None:
    global _allowed
    _allowed = sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


@contextlib.contextmanager
def _child(work: Callable[[], object]) -> Iterator[bool]:
    """Run `work` in a child if there may be one, and say so. It is stopped when the block ends."""
    pid = None
    try:
        if _allowed and threading.active_count() == 1:
            # A signal that came just after the fork would send the child up the parent's stack.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
            try:
                with contextlib.suppress(OSError):
                    pid = os.fork()
                if pid == 0:
                    _be_child(work, mask)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield bool(pid)
    finally:
        if pid:
            os.kill(pid, signal.SIGTERM)
            os.waitpid(pid, 0)


def _be_child(work: Callable[[], object], mask: Iterable[int]) -> NoReturn:
    try:
        # Told to stop, a child unwinds, and so stops the processes that it has started itself.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        work()
    finally:
        os._exit(0)


@contextlib.contextmanager
def ahead(work: Callable[[], _T]) -> Iterator[Callable[[], _T]]:
    """Start work whose result may be wanted. Yields the function that gives that result, once."""
    source, sink = os.pipe()
    with open(source, "rb") as reader, open(sink, "wb") as writer:

        def send() -> None:
            reader.close()
            writer.write(pickle.dumps(work()))
            writer.close()

        def result() -> _T:
            try:
                return cast(_T, pickle.load(reader))
            except (EOFError, pickle.UnpicklingError):
                return work()

        # The pipe closes before the child is waited for, which so can't be stuck writing to it.
        with _child(send), reader:
            writer.close()
            yield result


def each_holds(
    test: Callable[[_T], bool], items: Sequence[_T], meanwhile: Callable[[], object] = lambda: None
) -> list[bool]:
    """`test` of each item. This process starts from the first, and a child from the last, until they meet.

    If there is a child, this process first tries `meanwhile`: work that is worth a gamble, and may fail.
    """
    with mmap.mmap(-1, len(items) + 1) as verdicts:

        def judge(places: range) -> None:
            for place in places:
                if verdicts[place] == _UNKNOWN:
                    verdicts[place] = _YES if test(items[place]) else _NO

        places = range(len(items))
        shared = (
            _child(lambda: judge(places[::-1])) if len(items) >= _WORTH_SHARING else contextlib.nullcontext()
        )
        with shared as helped:
            if helped:
                with contextlib.suppress(Exception):
                    meanwhile()
            judge(places)
        return [verdict == _YES for verdict in verdicts[:-1]]


def mapped(function: Callable[[_T], _R], items: Sequence[_T]) -> list[_R]:
    """`function` of each item, with the later half in a child."""
    if len(items) < _WORTH_HALVING:
        return list(map(function, items))
    middle = len(items) // 2
    with ahead(lambda: list(map(function, items[middle:]))) as later:
        return [*map(function, items[:middle]), *later()]
