"""A record: a readable payload and its signature, on one line of canonical JSON."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from coregov import limits
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.body import Body, Id
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Access, Drop, Seal
from coregov.verifier.records.proposals import Change, License, Promotion, Ratification, Retraction
from coregov.verifier.records.registry import Amendment, Entry, Root
from coregov.verifier.records.trials import Trial

FORMAT = 1
PAYLOAD_TYPE = "application/vnd.coregov+json"

AnyBody = (
    Root
    | Entry
    | Amendment
    | Evidence
    | Trial
    | Withdrawal
    | Promotion
    | License
    | Change
    | Ratification
    | Retraction
    | Seal
    | Access
    | Drop
)
B_co = TypeVar("B_co", bound=Body, covariant=True)
B = TypeVar("B", bound=Body)


class _Written(msgspec.Struct):
    payload: dict[str, Any]
    signature: bytes


_WRITTEN = msgspec.json.Decoder(_Written)
_SMALL = 1 << 16


def _line(payload: bytes, signature: bytes) -> bytes:
    return b'{"payload":%b,"signature":"%b"}\n' % (payload, base64.b64encode(signature))


class _Parsed(msgspec.Struct):
    """Parsing through a struct compiles the union once, and not for each record."""

    signer: Id
    root: Id
    body: AnyBody


@dataclass(frozen=True, slots=True, eq=False)
class Record(Generic[B_co]):
    """`payload` is the canonical bytes, and `id` their SHA-256. A root's `root` is its own id."""

    id: str
    path: str
    signer: str
    root: str
    body: B_co
    payload: bytes
    signature: bytes

    @property
    def kind(self) -> str:
        return str(self.body.__struct_config__.tag)

    def to_bytes(self) -> bytes:
        return _line(self.payload, self.signature)

    def to_dsse(self) -> dict[str, Any]:
        return {
            "payload": base64.b64encode(self.payload).decode(),
            "payloadType": PAYLOAD_TYPE,
            "signatures": [{"keyid": self.signer, "sig": base64.b64encode(self.signature).decode()}],
        }


class Unverified(NamedTuple):
    """A well-formed file. Nothing that it `claims` holds until its signature has been checked."""

    claims: Record[Body]


def remove_or_restore(path: str) -> str:
    return f"If it is a record that was changed, restore it from git history. If not, delete {path}."


def signed_bytes(payload: bytes) -> bytes:
    """DSSE's pre-authentication encoding of a payload."""
    return b"DSSEv1 %d %b %d %b" % (len(PAYLOAD_TYPE), PAYLOAD_TYPE.encode(), len(payload), payload)


def _as_written(data: bytes) -> tuple[dict[str, Any], bytes, bytes] | None:
    """The parts of a file that is exactly as coregov writes it, which is far quicker to tell.

    Whatever parser gave the fields, bytes that equal their canonical form have no other reading.
    """
    if len(data) > _SMALL or data.count(b"{") + data.count(b"[") > limits.NESTING:
        return None
    try:
        document = _WRITTEN.decode(data)
        payload = canonical.encode(document.payload)
    except ValueError:
        return None
    return (
        (document.payload, payload, document.signature)
        if data == _line(payload, document.signature)
        else None
    )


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
    fields, payload, signature = _as_written(data) or _parts(data)
    identifier = canonical.sha256(payload)
    version = fields.pop("format", None)
    if type(version) is not int or version != FORMAT:
        raise ValueError(f"this version of coregov reads format {FORMAT} only")
    root = identifier if fields.get("kind") == "root" else fields.pop("root", None)
    try:
        parsed = msgspec.convert(
            {"signer": fields.pop("signer", None), "root": root, "body": fields}, _Parsed
        )
    except msgspec.ValidationError as error:
        raise ValueError(str(error).replace("$.body", "$")[:300]) from None
    return Unverified(Record(identifier, path, parsed.signer, parsed.root, parsed.body, payload, signature))


def make(body: B, signer: str, root: str | None, sign: Callable[[bytes], bytes]) -> Record[B]:
    """Sign a body, and give it its place. `root` is None for the root itself."""
    header = {"format": FORMAT, "signer": signer} | ({} if root is None else {"root": root})
    payload = canonical.encode(canonical.plain(body) | header)
    identifier = canonical.sha256(payload)
    path = layout.path_of(body, identifier)
    return Record(identifier, path, signer, root or identifier, body, payload, sign(signed_bytes(payload)))


def unsigned(body: B, signer: str, root: str) -> Record[B]:
    """The record as it would be, to learn its id or its effect without a key."""
    return make(body, signer, root, lambda _: b"")
