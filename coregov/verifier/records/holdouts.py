"""Seals, and the events that follow their cases.

Each of them spares the claims that had their quorum before it. `spares` lists some. In format 2, `follows`
may name an earlier event, and all that it spares is spared too: so a claim is listed once, not every night.
"""

from operator import attrgetter
from typing import Annotated, Literal

from coregov.verifier.records.body import Body, Count, Id, Name, Text
from coregov.verifier.records.canonical import Strict, digest
from coregov.verifier.records.entries import Quorum, Some
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.sealed_rows import Cases

Through = Literal["run", "exec", "import", "announce", "replay", "trials", "baseline", "compare"]


class CaseIndex(Strict, frozen=True):
    """For each row: the digest of its input, its fingerprint, and the digest of its id if rows have ids."""

    digests: tuple[str, ...]
    fingerprints: tuple[str, ...]
    ids: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.fingerprints) != len(self.digests) or len(self.ids) not in (0, len(self.digests)):
            raise ValueError("the lists of an index have one member for each case")

    @property
    def case_set(self) -> str:
        return digest(self.digests)


class Terms(Strict, frozen=True):
    """What a reviewer fixes in sealing a pinned lane's cases. No rekey changes it.

    `content` is a digest of the whole plaintext, salted with the seal's keyring. Rows are encrypted to
    `rows_key`. `copies` is how many rows nearly repeat another, and so aren't counted. Near copies share an
    answer, so only the keyring says which they are.
    `adversarial` is how many cases the keyring has for the hidden adversary.
    """

    content: Id
    rows_key: Text
    budget: Quorum
    copies: Count = 0
    adversarial: Count = 0


class Seal(Body, frozen=True, tag="seal"):
    """A ciphertext and its cases. Seals with one `case_set` hold the same inputs in the same order.

    The index is public, or else encrypted as `sealed_index`. `inherits` maps other seals to the pairs
    (row here, row there) that are one case by the leak rule. It replaces the seals in `replaces`, and
    those that they replace. The `keyring` is an age file for the recipients, with the key to the rows.

    `input` names the fields that make a case's input. One name, not in a list, is that field just as it is.
    """

    lane: Name
    ciphertext: Id
    recipients: Annotated[tuple[str, ...], Some]
    input: Text | Annotated[tuple[Text, ...], Some]
    cases: Cases
    case_set: Id
    index: CaseIndex | None = None
    sealed_index: str | None = None
    left_out: Count = 0
    replaces: tuple[Id, ...] = ()
    inherits: dict[Id, tuple[tuple[Count, Count], ...]] = {}
    spares: tuple[Id, ...] = ()
    follows: Id | None = None
    terms: Terms | None = None
    keyring: str | None = None

    def __post_init__(self) -> None:
        if (self.terms is None) != (self.keyring is None):
            raise ValueError("`terms` and `keyring` go together")
        if (self.index is None) == (self.sealed_index is None):
            raise ValueError("a seal has exactly one of `index` and `sealed_index`")
        if self.sealed_index is not None and len(self.sealed_index) < self.cases:
            raise ValueError("the sealed index is too short for the seal's cases")
        if self.index is not None and not self.is_indexed_by(self.index):
            raise ValueError("the index is not that of the seal's cases")

    @property
    def distinct(self) -> int:
        return self.cases - (self.terms.copies if self.terms else 0)

    def rekeys(self, other: "Seal") -> bool:
        """Whether this is the other seal again, and differs only in who can open it."""
        fixed = attrgetter("lane", "input", "cases", "case_set", "index", "left_out", "inherits", "terms")
        return self.terms is not None and bool(fixed(self) == fixed(other))

    def is_indexed_by(self, index: CaseIndex) -> bool:
        return len(index.digests) == self.cases and index.case_set == self.case_set


class Attempt(Strict, frozen=True):
    """Its place among the attempts on these cases that its signer knew of, on any ref.

    `after_totals` is how many of the earlier ones, and of the baselines, may have published their totals.
    """

    number: Quorum
    after_totals: Count = 0


class Access(Body, frozen=True, tag="access"):
    """Cases were decrypted, or scored. `turn` rises with each access, so that each is a new record.

    On a pinned lane a scoring is an `attempt`, unless it is a replay, the trials that follow a scoring, or a
    reviewer's baseline. `compare` says that a change's table is about to give a subject's score away.
    """

    lane: Name
    seal: Id
    purpose: Literal["score", "read"]
    turn: Count
    scored: Party | None = None
    through: Through | None = None
    why: Text | None = None
    spares: tuple[Id, ...] = ()
    follows: Id | None = None
    attempt: Attempt | None = None

    def __post_init__(self) -> None:
        if (self.purpose == "score") != (self.scored is not None):
            raise ValueError("an access names who was scored exactly when its purpose is `score`")


class Drop(Body, frozen=True, tag="drop"):
    """`rows` of these seals earn no more credit; the seals that it `retires` lose every row.

    Rows with `wrong_gold` leave the count altogether.
    """

    lane: Name
    why: Text
    rows: dict[Id, tuple[Count, ...]] = {}
    retires: tuple[Id, ...] = ()
    spares: tuple[Id, ...] = ()
    follows: Id | None = None
    wrong_gold: bool = False


Event = Seal | Access | Drop
