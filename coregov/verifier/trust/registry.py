"""One state of the registry: its entries, typed, and who holds which key."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from coregov.findings import Finding, Refused
from coregov.verifier.gates.promotion import unknown_lane
from coregov.verifier.records.entries import Agent, Domain, Lane, Policy, Reviewer, Shape
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.keys import parse_public_key
from coregov.verifier.records.registry import Entry


@dataclass(frozen=True)
class Member:
    """A reviewer or an agent, with the name that the registry gives them."""

    name: str
    entry: Reviewer | Agent

    @property
    def is_reviewer(self) -> bool:
        return isinstance(self.entry, Reviewer)

    def has(self, scope: str) -> bool:
        return scope in self.entry.scopes

    def covers(self, domains: Iterable[str]) -> bool:
        return "*" in self.entry.domains or any(domain in self.entry.domains for domain in domains)

    @property
    def recipients(self) -> list[str]:
        """Every key of theirs that age can encrypt to."""
        return [key for key in self.entry.keys if parse_public_key(key).opens_age] + [*self.entry.recipients]


@dataclass(frozen=True)
class Registry:
    """`entries` goes by label, such as `lanes.gsm8k`."""

    entries: Mapping[str, Entry]

    def _section(self, section: str) -> dict[str, Any]:
        entries = (entry for _, entry in sorted(self.entries.items()) if entry.section == section)
        return {entry.name: entry.typed() for entry in entries}

    @cached_property
    def policy(self) -> Policy:
        policy: Policy = self._section("policy").get("policy", Policy())
        return policy

    @cached_property
    def shapes(self) -> Mapping[str, Shape]:
        return self._section("shapes")

    @cached_property
    def lanes(self) -> Mapping[str, Lane]:
        return self._section("lanes")

    @cached_property
    def domains(self) -> Mapping[str, Domain]:
        return self._section("domains")

    @cached_property
    def members(self) -> list[Member]:
        return [
            Member(*each) for section in ("reviewers", "agents") for each in self._section(section).items()
        ]

    @cached_property
    def holders(self) -> Mapping[str, Member]:
        """Members by key id."""
        return {parse_public_key(key).id: member for member in self.members for key in member.entry.keys}

    @cached_property
    def _domains_by_lane(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, domain in self.domains.items():
            for lane in domain.lanes:
                found.setdefault(lane, []).append(name)
        return found

    def domains_of(self, lane: str) -> list[str]:
        return self._domains_by_lane.get(lane, [])

    def is_pinned(self, lane: str) -> bool:
        return lane in self.lanes and self.lanes[lane].pins is not None

    def expert_on(self, lane: str) -> Expert | None:
        """The table of the first domain whose expert lane this is."""
        tables = (self.domains[name].expert for name in self.domains_of(lane))
        return next((table for table in tables if table and table.lane == lane), None)

    def reviewers_with(self, scope: str) -> list[Member]:
        return [member for member in self.members if member.is_reviewer and member.has(scope)]

    @cached_property
    def self_ratify(self) -> bool:
        lone = sum(member.is_reviewer for member in self.members) == 1
        return lone if self.policy.self_ratify is None else self.policy.self_ratify

    @cached_property
    def amendment_quorum(self) -> int:
        return self.policy.amendment_quorum or (2 if len(self.reviewers_with("registry")) > 1 else 1)

    @property
    def digests(self) -> dict[str, str]:
        return {label: entry.digest for label, entry in self.entries.items()}

    def lane(self, name: str) -> Lane:
        """Raises Refused for a lane that isn't registered."""
        if name not in self.lanes:
            raise Refused(unknown_lane(name))
        return self.lanes[name]

    def domain(self, name: str) -> Domain:
        """Raises Refused for a domain that isn't registered."""
        if name not in self.domains:
            raise Refused(unknown_domain(name, self.domains))
        return self.domains[name]


def unknown_domain(name: str, known: Iterable[str]) -> Finding:
    import difflib

    near = "".join(f"Did you mean {each}? " for each in difflib.get_close_matches(name, known, 1))
    hint = f"{near}`coregov registry` lists the domains, and `coregov propose amendment` adds one."
    return Finding("unknown-domain", f"the registry has no domain {name}", hint)
