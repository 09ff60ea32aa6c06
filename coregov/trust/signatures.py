"""From files that look like records to records whose signatures hold.

This says nothing yet about whether a signer may sign. A key id is a digest of the key, so it is safe to
take the keys from any entry, in force or not.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from coregov.findings import Finding
from coregov.records.body import Body, short
from coregov.records.envelope import Record, Unverified, remove_or_restore, signed_bytes
from coregov.records.keys import PublicKey, parse_public_key
from coregov.records.registry import Entry, Root

_BATCH = 200
_THREADS = 4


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


def _keys_named(records: Sequence[Record[Body]]) -> Iterator[PublicKey]:
    for record in records:
        body = record.body
        if isinstance(body, Root | Entry):
            for text in [body.key] if isinstance(body, Root) else body.value.get("keys", ()):
                with suppress(ValueError):
                    yield parse_public_key(text)


def _verdicts(keys: Mapping[str, PublicKey], records: Sequence[Record[Body]]) -> list[bool]:
    return [
        record.signer in keys and keys[record.signer].signed(signed_bytes(record.payload), record.signature)
        for record in records
    ]


def authenticate(files: Sequence[Unverified], known: Sequence[Record[Body]] = ()) -> Checked:
    """Check each file's signature, with the keys named in `files` and in `known`."""
    records = [file.claims for file in files]
    keys = {key.id: key for key in _keys_named([*known, *records])}
    batches = [records[start : start + _BATCH] for start in range(0, len(records), _BATCH)]
    # cryptography releases the GIL while it verifies.
    with ThreadPoolExecutor(_THREADS) as pool:
        verdicts = [each for batch in pool.map(lambda some: _verdicts(keys, some), batches) for each in batch]
    authentic, findings = [], []
    for record, holds in zip(records, verdicts, strict=True):
        if holds:
            authentic.append(record)
        elif record.signer not in keys:
            findings.append(unknown_signer(record))
        else:
            message = f"the signature of this {record.kind} doesn't match its content"
            findings.append(Finding("bad-signature", message, remove_or_restore(record.path), record.path))
    return Checked(tuple(authentic), tuple(findings))
