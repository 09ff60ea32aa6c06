"""From files that look like records to records whose signatures hold.

This says nothing yet about whether a signer may sign. A key id is a digest of the key, so it is safe to
take the keys from any entry, in force or not.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

from coregov.findings import Finding
from coregov.records.body import Body, short
from coregov.records.envelope import Record, Unverified, remove_or_restore, signed_bytes
from coregov.records.keys import PublicKey, parse_public_key
from coregov.records.registry import Entry, Root

_BATCH = 50
_THREADS = 3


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


class Checker:
    """Checks signatures on other threads, as files arrive.

    cryptography releases the GIL while it verifies.
    """

    def __init__(self, known: Sequence[Record[Body]] = ()) -> None:
        self._keys = {key.id: key for record in known for key in _keys_named(record)}
        self._records: list[Record[Body]] = []
        self._batches: list[Future[list[bool]]] = []
        self._pool = ThreadPoolExecutor(_THREADS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def add(self, file: Unverified) -> None:
        self._keys.update((key.id, key) for key in _keys_named(file.claims))
        self._records.append(file.claims)
        if len(self._records) % _BATCH == 0:
            self._batches.append(self._pool.submit(self._verdicts, self._records[-_BATCH:]))

    def _verdicts(self, records: Sequence[Record[Body]]) -> list[bool]:
        return list(map(self._holds, records))

    def _holds(self, record: Record[Body]) -> bool:
        key = self._keys.get(record.signer)
        return key is not None and key.signed(signed_bytes(record.payload), record.signature)

    def result(self) -> Checked:
        early = (verdict for batch in self._batches for verdict in batch.result())
        authentic, findings = [], []
        for record, held in zip_longest(self._records, early):
            # A record may have come before its key, so only a pass is final.
            if held or self._holds(record):
                authentic.append(record)
            elif record.signer not in self._keys:
                findings.append(unknown_signer(record))
            else:
                message = f"the signature of this {record.kind} doesn't match its content"
                findings.append(
                    Finding("bad-signature", message, remove_or_restore(record.path), record.path)
                )
        return Checked(tuple(authentic), tuple(findings))


def authenticate(files: Sequence[Unverified], known: Sequence[Record[Body]] = ()) -> Checked:
    """Check each file's signature, with the keys named in `files` and in `known`."""
    with Checker(known) as checker:
        for file in files:
            checker.add(file)
        return checker.result()
