"""A record: a readable payload and its signature, on one line of canonical JSON."""

import base64
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from coregov.verifier.records import canonical, layout, sshsig
from coregov.verifier.records.body import Body, Id
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.keys import PublicKey, parse_public_key
from coregov.verifier.records.proposals import ClaimBody, Ratification, Retraction
from coregov.verifier.records.registry import Amendment, Entry, Root
from coregov.verifier.records.trials import Trial

FORMAT = 2
PAYLOAD_TYPE = "application/vnd.coregov+json"

_SINCE_FORMAT_2 = {
    *("rows", "date", "follows", "dismissed", "sealed", "terms", "attempt"),
    *("wrong_gold", "action", "holdout", "public", "table", "reran", "nonce", "access"),
}
AnyBody = (
    Root
    | Entry
    | Amendment
    | Evidence
    | Trial
    | Withdrawal
    | ClaimBody
    | Ratification
    | Retraction
    | Seal
    | Access
    | Drop
)
B_co = TypeVar("B_co", bound=Body, covariant=True)
B = TypeVar("B", bound=Body)


def _line(payload: bytes, signature: bytes) -> bytes:
    return b'{"payload":%b,"signature":"%b"}\n' % (payload, base64.b64encode(signature))


def _is_sshsig(signature: bytes, version: int) -> bool:
    """Format 1 has only bare signatures."""
    return version > 1 and signature.startswith(sshsig.MAGIC)


def _home(body: Body, identifier: str, signature: bytes, version: int) -> str:
    """An agent or a token may sign one payload in many ways. Under one name, two of them wouldn't merge.

    Such files are copies of one record: its id is of the payload alone, and each id counts once.
    """
    path = layout.path_of(body, identifier)
    return layout.marked(path, canonical.sha256(signature)) if _is_sshsig(signature, version) else path


class _Parsed(msgspec.Struct):
    """Parsing through a struct compiles the union once, and not for each record."""

    signer: Id
    root: Id
    body: AnyBody


@dataclass(frozen=True, slots=True, eq=False)
class Record(Generic[B_co]):
    """`payload` is the canonical bytes, and `id` their SHA-256. A root's `root` is its own id.

    A record comes from `make`, which signs it, or from `Unverified.check`.
    """

    id: str
    path: str
    signer: str
    root: str
    body: B_co
    payload: bytes
    signature: bytes
    format: int = FORMAT

    @property
    def kind(self) -> str:
        return self.body.kind

    @property
    def home(self) -> str:
        """Where it belongs. `path` is where it was found."""
        return _home(self.body, self.id, self.signature, self.format)

    def to_bytes(self) -> bytes:
        return _line(self.payload, self.signature)

    def to_dsse(self) -> dict[str, Any]:
        return {
            "payload": base64.b64encode(self.payload).decode(),
            "payloadType": PAYLOAD_TYPE,
            "signatures": [{"keyid": self.signer, "sig": base64.b64encode(self.signature).decode()}],
        }


class Unverified:
    """A well-formed file. The only way to its record is through the check of its signature."""

    def __init__(self, record: Record[Body]) -> None:
        self._record = record
        self.path, self.kind, self.signer = record.path, record.kind, record.signer

    def listed_keys(self) -> Iterator[PublicKey]:
        """The public keys that it lists.

        A key's id is a digest of the key, so a forged list can't mislead.
        """
        body = self._record.body
        if isinstance(body, Root | Entry):
            for text in [body.key] if isinstance(body, Root) else body.value.get("keys", ()):
                with suppress(ValueError):
                    yield parse_public_key(text)

    def check(self, keys: Mapping[str, PublicKey]) -> Record[Body] | None:
        """The record, if the key that it names is among `keys` and signed it."""
        key, record = keys.get(self.signer), self._record
        if key is None:
            return None
        message = signed_bytes(record.payload)
        if _is_sshsig(record.signature, record.format):
            return record if key.ssh_fault(message, record.signature) is None else None
        return record if key.signed(message, record.signature) else None

    def same_as(self, checked: Record[Body]) -> Record[Body] | None:
        """The record, if it is one that was checked before. An id is a digest of all that was signed."""
        return self._record if self._record.id == checked.id else None


def remove_or_restore(path: str) -> str:
    return f"If it is a record that was changed, restore it from git history. If not, delete {path}."


def signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding of a payload."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _parts(data: bytes) -> tuple[dict[str, Any], bytes, bytes]:
    document = canonical.decode(data)
    if type(document) is not dict or document.keys() != {"payload", "signature"}:
        raise ValueError("a record is an object with exactly `payload` and `signature`")
    fields, written = document["payload"], document["signature"]
    if type(fields) is not dict or type(written) is not str:
        raise ValueError("`payload` is an object and `signature` a string")
    signature = base64.b64decode(written)
    if base64.b64encode(signature).decode() != written:
        raise ValueError("the signature is not plain base64")
    return fields, canonical.encode(fields), signature


def parse(path: str, data: bytes) -> Unverified:
    """Raises ValueError, saying why this is no record."""
    fields, payload, signature = _parts(data)
    identifier = canonical.sha256(payload)
    version = fields.pop("format", None)
    if type(version) is not int or version not in range(1, FORMAT + 1):
        raise ValueError(
            f"this version of coregov reads formats 1 to {FORMAT} only, so a newer one may be needed"
        )
    root = identifier if fields.get("kind") == "root" else fields.pop("root", None)
    try:
        parsed = msgspec.convert(
            {"signer": fields.pop("signer", None), "root": root, "body": fields}, _Parsed
        )
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("$.body", "$")[:300]) from None
    if foreign := _foreign_fields(version, fields):
        raise ValueError(f"format {version} has no field `{min(foreign)}`")
    return Unverified(
        Record(identifier, path, parsed.signer, parsed.root, parsed.body, payload, signature, version)
    )


def _foreign_fields(version: int, fields: Mapping[str, Any]) -> set[str]:
    """One type serves both formats, so it has fields that belong to only one of them."""
    if version == 1:
        return _SINCE_FORMAT_2 & fields.keys() - (
            {"rows", "nonce"} if fields["kind"] in ("drop", "root") else set()
        )
    return {"items"} & fields.keys() | {"notes", "sealed"} & (fields.get("measurement") or {}).keys()


def make(
    body: B, signer: str, root: str | None, sign: Callable[[bytes], bytes], version: int = FORMAT
) -> Record[B]:
    """Sign a body, and give it its place. `root` is None for the root itself."""
    header = {"format": version, "signer": signer} | ({} if root is None else {"root": root})
    payload = canonical.encode(canonical.plain(body) | header)
    identifier, signature = canonical.sha256(payload), sign(signed_bytes(payload))
    path = _home(body, identifier, signature, version)
    return Record(identifier, path, signer, root or identifier, body, payload, signature, version)


def unsigned(body: B, signer: str, root: str) -> Record[B]:
    """The record as it would be, to learn its id or its effect without a key."""
    return make(body, signer, root, lambda _: b"")
