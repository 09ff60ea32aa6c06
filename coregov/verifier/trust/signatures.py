"""From files that look like records to records whose signatures hold.

This says nothing yet about whether a signer may sign. A key id is a digest of the key, so it is safe to
take the keys from any entry, in force or not.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from coregov.findings import Finding
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record, Unverified, remove_or_restore, signed_bytes
from coregov.verifier.records.keys import PublicKey, parse_public_key
from coregov.verifier.records.registry import Entry, Root

_Each = Callable[[Callable[[Record[Body]], bool], Sequence[Record[Body]]], list[bool]]


@dataclass(frozen=True)
class Checked:
    authentic: tuple[Record[Body], ...]
    findings: tuple[Finding, ...]


def unknown_signer(record: Record[Body]) -> Finding:
    return Finding(
        "unknown-signer",
        f"this {record.kind} is signed by the key {short(record.signer)}, which was never registered",
        "Delete the file. A key signs only after an amendment that adds it has been ratified.",
        record.path,
    )


def _keys_named(record: Record[Body]) -> Iterator[PublicKey]:
    body = record.body
    if isinstance(body, Root | Entry):
        for text in [body.key] if isinstance(body, Root) else body.value.get("keys", ()):
            with suppress(ValueError):
                yield parse_public_key(text)


def _in_turn(test: Callable[[Record[Body]], bool], records: Sequence[Record[Body]]) -> list[bool]:
    return list(map(test, records))


def authenticate(
    files: Sequence[Unverified], known: Sequence[Record[Body]] = (), each_holds: _Each = _in_turn
) -> Checked:
    """Check each file's signature, with the keys named in `files` and in `known`."""
    records = [file.claims for file in files]
    keys = {key.id: key for record in (*known, *records) for key in _keys_named(record)}

    def holds(record: Record[Body]) -> bool:
        key = keys.get(record.signer)
        return key is not None and key.signed(signed_bytes(record.payload), record.signature)

    authentic, findings = [], []
    for record, held in zip(records, each_holds(holds, records), strict=True):
        if held:
            authentic.append(record)
        elif record.signer not in keys:
            findings.append(unknown_signer(record))
        else:
            message = f"the signature of this {record.kind} doesn't match its content"
            findings.append(Finding("bad-signature", message, remove_or_restore(record.path), record.path))
    return Checked(tuple(authentic), tuple(findings))
