"""The kinds of claim, behind one interface; and their quorums and states. No I/O.

To add a kind: add its body to `ClaimBody`, in `records/proposals.py`. Then write a module that fits
ClaimKind, and list it in `_MODULES`.
"""

import functools
import importlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

from coregov.findings import Finding
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.records.entries import Action, Assurance
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.proposals import Party, Ratification, Tier
from coregov.verifier.trust.authority import Authority
from coregov.verifier.trust.registry import Registry

# A kind's module loads only where a repository has such a claim, so an auditor can skip the others.
_MODULES = {"promotion": ".promotion", "license": ".license", "change": ".change"}


@dataclass(frozen=True)
class Requirement:
    """What `require` is asked for. `target` is a domain, LANE/CLASS, or a lane.

    `tier` is for a promotion, `action` for a license, and `baseline` (with the name that the user gave it)
    for a change. `max_age` is in days, and `assurance` is the least level.
    """

    kind: str
    target: str
    tier: Tier = "audit-passed"
    action: Action = "propose"
    baseline: tuple[str, Party] | None = None
    max_age: int | None = None
    assurance: Assurance | None = None


class ClaimKind(Protocol):
    """`body` is always of the kind's own type."""

    def faults(self, view: EvidenceIndex, body: Any) -> Iterable[Finding]:
        """Every reason why the claim's gate doesn't hold. It may raise Refused with one more."""

    def quorum_lacks(
        self, authority: Authority, registry: Registry, body: Any, given: Sequence[Record[Ratification]]
    ) -> Iterable[str]:
        """In words, what its quorum needs besides enough people."""

    def wanted(self, registry: Registry, requirement: Requirement) -> tuple[str, str]:
        """The requirement in words, and the `propose` command for it.

        Raises Refused for an unknown target.
        """

    def meets(self, body: Any, requirement: Requirement) -> bool:
        """Whether the claim says what is required, or more."""

    def use_faults(self, view: EvidenceIndex, body: Any, requirement: Requirement) -> Iterable[Finding]:
        """What keeps an accepted claim from being used as required."""


@functools.cache
def kind_named(kind: str) -> ClaimKind:
    return cast(ClaimKind, importlib.import_module(_MODULES[kind], __name__))
