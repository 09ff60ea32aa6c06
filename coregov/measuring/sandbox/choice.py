"""The sandbox that a lane's programs get on this machine."""

import contextlib
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from coregov.findings import bad_input, refusal
from coregov.measuring.environment import resolved, without_keys
from coregov.measuring.sandbox import bubblewrap, canary, landlock
from coregov.measuring.sandbox.policy import Backend, Policy
from coregov.measuring.sandbox.reach import Reach, reach_of
from coregov.measuring.scratch import silently_removed
from coregov.measuring.started import Started
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.trials import Confinement

_BACKENDS: Mapping[str, Backend] = {landlock.NAME: landlock, bubblewrap.NAME: bubblewrap}
_GET_ONE = (
    "Use Linux 6.12 or later, or install bubblewrap (`apt install bubblewrap`). "
    "For a job that is isolated some "
    "other way, reviewers can register `sandbox = false`. See docs/sandbox.md."
)


@dataclass(frozen=True)
class Sandbox:
    """`passed` are the lane's variables, as they are set here. A harness leaves results in `shared`."""

    backend: Backend
    reach: Reach
    network: tuple[str, ...] = ()
    passed: Mapping[str, str] = field(default_factory=dict)
    shared: tuple[Path, ...] = ()

    def widened(self, readable: Iterable[Path] = (), shared: Iterable[Path] = ()) -> Self:
        reach = replace(self.reach, readable=(*self.reach.readable, *readable))
        return replace(self, reach=reach, shared=(*self.shared, *shared))

    @property
    def confinement(self) -> Confinement:
        return Confinement(self.backend.NAME, self.network, tuple(self.passed))

    def start(
        self,
        command: Sequence[str],
        folder: Path,
        temporary: Path,
        variables: Mapping[str, str],
        hidden: bool,
        building: bool,
    ) -> Started:
        """Only a build may write to `folder`.

        Each process has scratch of its own, so none can tell the next.
        """
        removal = contextlib.ExitStack()
        scratch = removal.enter_context(silently_removed(temporary))
        own = {"HOME": str(scratch), "TMPDIR": str(scratch), "LANG": "C.UTF-8"}
        environment = {**self.reach.variables, **self.passed, **variables, **own}
        readable, writable = [*self.reach.readable], [scratch, *self.shared]
        (writable if building else readable).append(folder)
        started = self.backend.start(
            command,
            Policy(folder, readable, writable, self.network, building, bool(self.shared)),
            environment,
            hidden,
        )
        endings = started.endings.pop_all()
        started.endings.push(removal)
        started.endings.push(endings)
        return started


def _backends() -> list[Backend]:
    chosen = os.environ.get("COREGOV_SANDBOX")
    if chosen and chosen not in (*_BACKENDS, "none"):
        raise bad_input(
            f"COREGOV_SANDBOX names no sandbox: {chosen[:80]}", "Use `sandlock`, `bubblewrap` or `none`."
        )
    return [
        each for name, each in _BACKENDS.items() if chosen in (None, "", name) and sys.platform == "linux"
    ]


def sandbox_for(
    lane: Lane, commands: Sequence[Sequence[str]], work_tree: Path, secrets: Sequence[Path], required: bool
) -> Sandbox | None:
    """The first sandbox that works here.

    Raises Refused if its canary gets out, or if a `required` one is lacking.
    """
    programs = [resolved(each)[0] for each in commands if each]
    reach, with_python = (reach_of([*programs, *more], work_tree, secrets) for more in ([], [sys.executable]))
    causes = []
    for backend in _backends():
        try:
            escapes = canary.escapes(backend, with_python, [each for each in secrets if each.is_file()])
        except OSError as error:
            causes.append(f"{backend.NAME}: {error.strerror}")
            continue
        if escapes:
            message = f"a test program got out of the sandbox, {backend.NAME}: it {', and '.join(escapes)}"
            raise refusal(
                "no-sandbox",
                f"{message}. Nothing was run",
                "Please report this. Choose the other sandbox, with COREGOV_SANDBOX.",
            )
        here = without_keys()
        return Sandbox(
            backend,
            with_python if lane.harness else reach,
            lane.network,
            {name: here[name] for name in lane.env if name in here},
        )
    if required:
        raise refusal(
            "no-sandbox", f"this machine has no sandbox{''.join(f'; {each}' for each in causes)}", _GET_ONE
        )
    return None
