"""From files that look like records to records whose signatures hold.

This says nothing yet about whether a signer may sign: that is for `establish` and `Authority`.
"""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from coregov.findings import Finding
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record, Unverified, remove_or_restore
from coregov.verifier.records.keys import PublicKey

# A check lets other threads run. Past a few threads they mostly wait for each other.
_THREADS = 2


def unknown_signer(file: Unverified | Record[Body]) -> Finding:
    return Finding(
        "unknown-signer",
        f"this {file.kind} is signed by the key {short(file.signer)}, which was never registered",
        "Delete the file. A key signs only after an amendment that adds it has been ratified.",
        file.path,
    )


def authenticate(files: Sequence[Unverified], keys: Mapping[str, PublicKey]) -> list[Record[Body] | Finding]:
    """For each file in turn: its record if its signature holds, or else why it doesn't."""

    def check(file: Unverified) -> Record[Body] | Finding:
        if record := file.check(keys):
            return record
        if file.signer not in keys:
            return unknown_signer(file)
        message = f"the signature of this {file.kind} doesn't match its content"
        return Finding("bad-signature", message, remove_or_restore(file.path), file.path)

    size = len(files) // _THREADS + 1
    shares = (files[start : start + size] for start in range(0, len(files), size))
    with ThreadPoolExecutor(_THREADS) as threads:
        return [each for share in threads.map(lambda own: list(map(check, own)), shares) for each in share]
