"""What one process may do, and the interface of a back end that holds it to that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from coregov.measuring.started import Started


@dataclass(frozen=True)
class Policy:
    """It starts in `folder`. `network` has the HOST:PORT pairs that it may connect to, over TCP.

    A `harness` is somebody else's large program. It may read coregov's own Python.
    """

    folder: Path
    readable: Sequence[Path]
    writable: Sequence[Path]
    network: Sequence[str] = ()
    building: bool = False
    harness: bool = False


class Backend(Protocol):
    NAME: str

    def start(
        self, command: Sequence[str], policy: Policy, environment: Mapping[str, str], hidden: bool
    ) -> Started:
        """Raises OSError if it can't. The error output of a `hidden` process is thrown away."""
