"""The records that make up the registry: the root, its entries, and amendments."""

from typing import Annotated, Any

import msgspec

from coregov.verifier.records.body import Body, Id, Name, Text
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.entries import SECTIONS, EntryValue, Some


class Entry(Body, frozen=True, tag="entry"):
    """One value for one name. It is in force only while the newest state names its digest."""

    section: str
    name: Name
    value: dict[str, Any]

    def __post_init__(self) -> None:
        if self.section not in SECTIONS or (self.section == "policy" and self.name != "policy"):
            raise ValueError("the registry has no such section")
        try:
            self.typed()
        except msgspec.ValidationError as error:
            raise ValueError(str(error)) from None

    @property
    def label(self) -> str:
        return label_of(self.section, self.name)

    @property
    def digest(self) -> str:
        return digest(self.value)

    def typed(self) -> EntryValue:
        value: EntryValue = msgspec.convert(self.value, SECTIONS[self.section])
        return value


def label_of(section: str, name: str) -> str:
    return "policy" if section == "policy" else f"{section}.{name}"


class Root(Body, frozen=True, tag="root"):
    """The first state. `entries` maps labels to digests; `nonce` sets two equal registries apart."""

    key: str
    nonce: str
    entries: dict[str, Id]


class Amendment(Body, frozen=True, tag="amendment"):
    """A later state, with its complete set of entries.

    `keeps` are records that go on counting although their signers lose the right to sign them, and
    `decisions` are proposals that keep their quorum, each with the ratifications that made it.
    `spares` are the claims that had their quorum before a `compromised` key could open a holdout.
    `dismissed` are records that grant nothing and need no more warning. It changes nothing that counts.
    """

    parents: Annotated[tuple[Id, ...], Some]
    entries: dict[str, Id]
    why: Text
    keeps: tuple[Id, ...] = ()
    decisions: dict[Id, tuple[Id, ...]] = {}
    compromised: tuple[str, ...] = ()
    void: tuple[Id, ...] = ()
    spares: tuple[Id, ...] = ()
    dismissed: tuple[Id, ...] = ()
