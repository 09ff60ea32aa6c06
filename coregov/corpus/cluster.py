"""The same tasks on a Ray cluster. Its workers get the fingerprints and the names of files, and no case."""

import functools
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any

from coregov.corpus import parts
from coregov.corpus.parts import Searched, Task
from coregov.findings import bad_input
from coregov.leaks.index import Index

_TRIES_AFTER_A_DEATH = 3


@functools.lru_cache(maxsize=1)
def _index(salt: str, fingerprints: tuple[str, ...]) -> Index:
    return Index(salt, fingerprints)


def _search(searched_for: tuple[str, tuple[str, ...]], task: Task) -> list[Searched]:
    return parts.search(_index(*searched_for), task)


def _connected(address: str) -> Any:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise bad_input("`--ray` needs Ray", "In coregov's clone, run `pip install '.[ray]'`.") from None
    own: dict[str, Any] = {"include_dashboard": False, "_node_ip_address": "127.0.0.1"} if not address else {}
    try:
        ray.init(address or "local", log_to_driver=False, logging_level=logging.ERROR, **own)
    except (ConnectionError, RuntimeError, ValueError) as error:
        hint = "On a node of the cluster, give its head's HOST:PORT. With no address, a local one is started."
        raise bad_input(f"there is no Ray cluster to use: {str(error)[:300]}", hint) from None
    return ray


def as_done(
    address: str, index: Index, tasks: Sequence[Task]
) -> Iterator[tuple[Task, list[Searched] | None]]:
    """An empty address starts a local cluster. A task that Ray can't get done has no result."""
    ray = _connected(address)
    try:
        remote = ray.remote(_search).options(max_retries=_TRIES_AFTER_A_DEATH, scheduling_strategy="SPREAD")
        searched_for = ray.put((index.salt, tuple(index.fingerprints)))
        waiting, running = list(tasks)[::-1], dict[Any, Task]()
        while waiting or running:
            # More wait than can run, so that a cluster which scales sees the demand.
            most = 4 * max(ray.cluster_resources().get("CPU", 1), 1)
            while waiting and len(running) < most:
                task = waiting.pop()
                running[remote.remote(searched_for, task)] = task
            (done,), _ = ray.wait(list(running))
            try:
                result = ray.get(done)
            except ray.exceptions.RayError:
                result = None
            yield running.pop(done), result
    finally:
        ray.shutdown()
