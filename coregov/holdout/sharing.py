"""A long scan, shared with a second process.

The objects are cut into blocks. This process reads them from the first, and a helper from the last,
until they meet. So the work is even without being planned, and if the helper dies or can't start,
this process simply reads everything.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Mapping

import msgspec

from coregov import limits, progress
from coregov.fingerprints.index import Index
from coregov.holdout.scan import Scanned, scan_blocks
from coregov.vcs.repository import Repository

BLOCK_BYTES = 2 * limits.MIB
# Less than this is read before a helper has finished starting.
WORTH_SHARING = 32 * limits.MIB
_BYTES_PER_OBJECT = 512
# The helper imports from where this process does, and never from the folder that it is started in.
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__name__} as sharing; sharing.serve()"


def scan_all(repo: Repository, index: Index, sizes: Mapping[str, int]) -> Scanned:
    """Scan the objects, which are given with their sizes."""
    blocks, scanned = _blocks(sizes), Scanned()
    total = sum(sizes.values())
    share = bool(index) and len(blocks) > 1 and total >= WORTH_SHARING and _cores() > 1
    with (
        _helper(repo, index, blocks[::-1]) if share else contextlib.nullcontext(deque[Scanned]()) as arrived,
        progress.task("Reading history", total) as advance,
        contextlib.closing(scan_blocks(repo, index, blocks, advance)) as ours,
    ):
        for block in ours:
            scanned.update(block)
            while arrived:
                theirs = arrived.popleft()
                advance(sum(sizes[oid] for oid in theirs.oids - scanned.oids))
                scanned.update(theirs)
            if len(scanned.oids) == len(sizes):
                break
    return scanned


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _blocks(sizes: Mapping[str, int]) -> list[list[str]]:
    blocks: list[list[str]] = []
    room = 0
    for oid, size in sizes.items():
        if room <= 0:
            blocks.append([])
            room = BLOCK_BYTES
        blocks[-1].append(oid)
        room -= size + _BYTES_PER_OBJECT
    return blocks


@contextlib.contextmanager
def _helper(repo: Repository, index: Index, blocks: list[list[str]]) -> Iterator[deque[Scanned]]:
    """Start a helper. The outcome of each block that it finishes arrives in the queue."""
    arrived = deque[Scanned]()
    try:
        process = subprocess.Popen(
            [sys.executable or "", "-P", "-c", _START, *filter(None, map(str, sys.path))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        )
    except OSError:
        yield arrived
        return

    def converse() -> None:
        assert process.stdin and process.stdout
        with contextlib.suppress(OSError, msgspec.MsgspecError):
            with process.stdin:
                process.stdin.write(pickle.dumps((repo, index.salt, index.fingerprints, blocks)))
            for line in process.stdout:
                arrived.append(msgspec.json.decode(line, type=Scanned))

    listener = threading.Thread(target=converse, daemon=True)
    with process:
        listener.start()
        try:
            yield arrived
        finally:
            process.terminate()
            listener.join()


def serve() -> None:
    """Be the helper: read a job, and write a line for each block."""
    repo, salt, fingerprints, oids = pickle.load(sys.stdin.buffer)
    blocks = scan_blocks(repo, Index(salt, fingerprints), oids, lambda _: None)
    # When told to stop, stop git too, and then leave without keeping the audit waiting.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.closing(blocks):
        for block in blocks:
            sys.stdout.buffer.write(msgspec.json.encode(block) + b"\n")
            sys.stdout.buffer.flush()
    os._exit(0)
