"""Encrypting the rows of a run on a pinned lane's holdout, and opening them again with the seal's keyring."""

import math
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from coregov.commands import access, age
from coregov.commands.access import Unsealed
from coregov.commands.age import Identities
from coregov.commands.row_files import columns_of
from coregov.commands.workspace import Workspace
from coregov.expert.domains import depth_of
from coregov.findings import Refused, refusal
from coregov.measuring.rows import grouped, sealed_classes
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.git import Repository
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Seal, Terms
from coregov.verifier.records.items import Item, ItemOutcome, Share, Values
from coregov.verifier.records.rows import with_values
from coregov.verifier.records.sealed_rows import Ciphertext, SealedRows
from coregov.verifier.records.trials import Note

_OUTCOMES: Mapping[str, ItemOutcome] = {
    "c": "correct",
    "w": "wrong",
    "r": "refused",
    "e": "error",
    "u": "unchecked",
    "v": "rated",
}
_LETTERS = {outcome: letter for letter, outcome in _OUTCOMES.items()}
# Room for the salt, two digests and the names of the fields; for a score; and for age's header, whose size
# varies.
_FRAME, _SCORE, _HEADER = 384, 25, 2_000


class _Plain(msgspec.Struct, frozen=True):
    """A letter for each row's outcome, and a digit for what its note says of its trace."""

    salt: str
    outcomes: str
    traces: str
    replies: str | None
    scores: tuple[Share | None, ...]
    values: dict[str, tuple[Values, ...]] = {}
    graders: str | None = None


@dataclass(frozen=True)
class Opened:
    """A run's rows in the order of the seal.

    `replies` is the digest of an expert subject's answers and traces, and `graders` that of its graders.
    """

    items: Sequence[Item]
    notes: Mapping[str, Note]
    replies: str | None = None
    graders: str | None = None


def _room_for_repeats(columns: Mapping[str, Sequence[Values]]) -> int:
    """A power of two, and at least 2. An exact count would give the score of a harness that retries."""
    mean = max((math.ceil(sum(map(len, column)) / len(column)) for column in columns.values()), default=0)
    return max(2, 1 << (mean - 1).bit_length())


def seal_rows(
    body: Evidence, terms: Terms, access_id: str, baseline: bool, replies: str | None
) -> tuple[SealedRows, dict[str, bytes]]:
    """What the evidence signs of its `items`, and the file that holds them."""
    items, notes = body.items or (), body.measurement.notes if body.measurement else {}
    traced = (notes.get(item.key, Note()) for item in items)
    graded = bool(body.source or (body.measurement and body.measurement.harness))
    plain = _Plain(
        secrets.token_hex(16),
        "".join(_LETTERS[item.outcome] for item in items),
        "".join(str(note.replayed + 2 * note.resolved) for note in traced),
        replies,
        tuple(item.score for item in items) if graded else (),
        columns_of(items),
        canonical.digest(body.logged.graders) if body.logged and body.logged.graders else None,
    )
    size = _FRAME + len(items) * (2 + _SCORE * graded)
    size += len(plain.values) * (_FRAME + len(items) * (3 + _SCORE * _room_for_repeats(plain.values)))
    plaintext = msgspec.json.encode(plain).ljust(size)
    armored = age.encrypt(plaintext, [terms.rows_key]).decode()
    padding = _HEADER + 3 * size // 2 - len(canonical.encode(armored))
    content = canonical.encode(canonical.plain(Ciphertext(armored + " " * padding)))
    sealed = SealedRows(canonical.sha256(content), canonical.sha256(plaintext), access_id, baseline)
    return sealed, {layout.rows_path(body.lane, sealed.file): content + b"\n"}


def untrue(record: Record[Evidence], how: str) -> Refused:
    hint = f"A reviewer withdraws it: `coregov retract {short(record.id)} --why TEXT`. Ask its signer why."
    return refusal(
        "bad-record", f"the holdout evidence {short(record.id)} is untrue: {how}", hint, record.path
    )


class RowOpener:
    """Opens sealed rows with some identities. Each seal is decrypted once, and only in memory."""

    def __init__(self, repo: Repository, view: EvidenceIndex, identities: Identities | None) -> None:
        self._repo, self._view, self._identities = repo, view, identities or Identities({})
        self._unsealed: dict[Terms, Unsealed] = {}

    @classmethod
    def of(cls, workspace: Workspace) -> "RowOpener":
        return cls(workspace.repo, workspace.evidence, workspace.identities(workspace.key))

    def _mine(self, seal: Record[Seal]) -> Record[Seal] | None:
        """This seal or a rekey of it, whichever the identities open."""
        seals = self._view.holdouts.seals
        same = (
            each
            for each in (*seals.in_service(seal.body.lane), seal, *seals.counted)
            if each.body.terms == seal.body.terms
        )
        return next((each for each in same if self._identities.among(each.body.recipients)), None)

    def _unseal(self, seal: Record[Seal], terms: Terms) -> Unsealed:
        if (mine := self._mine(seal)) is None:
            message = (
                f"the rows on the holdout of {seal.body.lane} are sealed, and this key doesn't open them"
            )
            hint = "Have someone with the `holdout` scope do this. `coregov registry` lists them."
            raise refusal("wrong-key", message, hint)
        if terms not in self._unsealed:
            self._unsealed[terms] = access.opened_with(self._repo, self._view, mine, self._identities)
        return self._unsealed[terms]

    def copies(self, seal: Record[Seal]) -> dict[int, int]:
        """Each row that isn't counted, with the one that counts for it. Raises Refused for the wrong key."""
        terms = seal.body.terms
        keyring = self._unseal(seal, terms).keyring if terms and terms.copies else None
        return dict(keyring.copies if keyring else ())

    def can_open(self, piece: CountedEvidence) -> bool:
        seal = self._view.seal_of(piece)
        return bool(piece.body.sealed and seal and seal.body.terms and self._mine(seal))

    def open(self, piece: CountedEvidence) -> Opened:
        """Raises Refused for the wrong key, or for rows that aren't those that were signed."""
        record, sealed, seal = piece.record, piece.body.sealed, self._view.seal_of(piece)
        if sealed is None:
            return Opened(piece.items, {})
        if not (seal and seal.body.terms):
            raise untrue(record, "its seal has no key for rows")
        unsealed = self._unseal(seal, seal.body.terms)
        assert unsealed.keyring
        plaintext = unsealed.keyring.identities.decrypt(piece.store.ciphertext(record, sealed).rstrip(b" "))
        if plaintext is None or canonical.sha256(plaintext) != sealed.digest:
            raise untrue(record, "its rows are not those that it names")
        lane = self._view.registry.lane(piece.body.lane)
        try:
            return _rows_of(msgspec.json.decode(plaintext, type=_Plain), unsealed, piece.body, lane)
        except (ValueError, KeyError):
            raise untrue(record, "its rows are not one for each sealed case") from None


def _rows_of(plain: _Plain, unsealed: Unsealed, body: Evidence, lane: Lane) -> Opened:
    cases = unsealed.cases
    columns = zip(
        plain.outcomes, sealed_classes(cases, lane), plain.scores or [None] * len(cases), strict=True
    )
    bare = [
        Item(str(row), _OUTCOMES[letter], None, name, score)
        for row, (letter, name, score) in enumerate(columns)
    ]
    items = grouped(with_values(bare, plain.values), cases, lane)
    if not (body.measurement and body.measurement.verifier):
        return Opened(items, {}, graders=plain.graders)
    notes = {
        str(row): Note(depth_of(case), replayed=bool(flags & 1), resolved=bool(flags & 2))
        for row, (case, flags) in enumerate(zip(cases, map(int, plain.traces), strict=True))
    }
    return Opened(items, notes, plain.replies)
