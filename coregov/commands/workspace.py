"""What every verb works with: a repository, a key, the standing of its records, and a way to add some."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

import msgspec

from coregov import limits
from coregov.commands import journal
from coregov.commands.keyfiles import SigningKey, load_signing_key
from coregov.findings import BadInput, Finding, Refused, bad_input, refusal
from coregov.verifier import subjects
from coregov.verifier.claims.states import Proposal
from coregov.verifier.evaluate import Verification, evaluate
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.holdout_validity import rows_in_words
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, gather, watched_fingerprints
from coregov.verifier.records import envelope
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import B, Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.trials import Trial

if TYPE_CHECKING:
    from coregov.commands.age import Identities

PathName = str | os.PathLike[str]
_Choice = TypeVar("_Choice", bound=str)
_Result = TypeVar("_Result", Evidence, Trial)


@dataclass(frozen=True)
class Question:
    """Something to agree to. For a ratification, `proposals` are to be shown as they are in `standing`."""

    text: str
    verification: Verification | None = None
    proposals: Sequence[Proposal[Any]] = ()


class Options(TypedDict, total=False):
    """What any verb takes. `key`, `identity` and `trust` fall back on the environment, then on git config.

    With no `confirm`, every question is taken as agreed to.
    """

    directory: PathName
    key: PathName | None
    identity: PathName | None
    trust: str | None
    commit: bool
    confirm: Callable[[Question], bool] | None


class Workspace:
    def __init__(self, **options: Unpack[Options]) -> None:
        # A misspelled `trust` that was passed over would leave a check unpinned.
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.repo = Repository.discover(options.get("directory", "."))
        self.options = options

    @cached_property
    def _settings(self) -> dict[str, str]:
        return self.repo.settings("coregov")

    def _file(self, name: str, given: PathName | None) -> Path | None:
        if chosen := given or os.environ.get(f"COREGOV_{name.upper()}"):
            return Path(chosen)
        configured = self._settings.get(f"coregov.{name}")
        return self.repo.top / os.path.expanduser(configured) if configured else None

    @cached_property
    def key(self) -> SigningKey:
        file = self._file("key", self.options.get("key"))
        if file is None:
            hint = (
                "Pass `--key FILE`, or set COREGOV_KEY or git config coregov.key. "
                "`coregov keygen FILE` makes one."
            )
            raise bad_input("there is no signing key", hint)
        return load_signing_key(file)

    def key_if_any(self) -> SigningKey | None:
        """For commands that need none: a key that wasn't named here is used only if it loads unasked."""
        if self.options.get("key"):
            return self.key
        try:
            return load_signing_key(file, ask=False) if (file := self._file("key", None)) else None
        except BadInput:
            return None

    def identities(self, key: SigningKey | None) -> "Identities | None":
        file = self._file("identity", self.options.get("identity"))
        if key is None and file is None:
            return None
        from coregov.commands.age import Identities

        return Identities.of(key, file)

    @cached_property
    def pin(self) -> str | None:
        pin = self.options.get("trust")
        if pin is None:
            pin = os.environ.get("COREGOV_TRUST") or self._settings.get("coregov.trust") or None
        if pin is not None and not re.fullmatch(r"[0-9a-f]{1,64}", pin := pin.strip().lower()):
            raise bad_input(f"the pin `{pin[:80]}` is not an id", "`coregov registry` prints the id to pin.")
        return pin

    def evaluate(self, view: Checkout, identities: "Identities | None" = None) -> Verification:
        return gather(self.repo, view, self.pin, identities, evaluate)

    @cached_property
    def audited(self) -> Verification:
        """The work tree's standing, with every ref audited, and the seals that the key opens checked."""
        return governed(self.evaluate(Checkout(every_ref=True), self.identities(self.key)))

    def checked(self, view: Checkout) -> Verification:
        """The standing for a command that needs no key.

        With one at hand, the seals that it opens are checked.
        """
        return self.evaluate(view, self.identities(self.key_if_any()))

    @cached_property
    def keyless(self) -> Verification:
        """The work tree's standing with no look at history.

        It serves to read and add records, never to grant.
        """
        return governed(self.evaluate(Checkout(history=False)))

    @cached_property
    def unaudited(self) -> Verification:
        """The same, with any sealed fingerprints that the key opens, so that no record quotes their cases."""
        hidden = any(seal.body.index is None for seal in self.keyless.evidence.holdouts.seals.watched)
        if hidden and self._file("key", self.options.get("key")):
            return self.evaluate(Checkout(history=False), self.identities(self.key))
        return self.keyless

    @property
    def verification(self) -> Verification:
        """The audited standing, if it is at hand."""
        return self.audited if "audited" in vars(self) else self.unaudited

    @property
    def evidence(self) -> EvidenceIndex:
        return self.verification.evidence

    def sound(self) -> Verification:
        """The audited standing. Raises Refused if records are damaged, or a key is exposed."""
        exposed = [finding for finding in self.audited.findings if finding.code == "key-committed"]
        if self.audited.damage or exposed:
            raise Refused(*self.audited.damage, *exposed)
        return self.audited

    def subject(self, lane: str, besides: PathName | None = None) -> str:
        """The lane's subject, to record results about. Raises Refused unless all of it is committed."""
        self.repo.must_have_work_tree()
        subject = self.evidence.subject(lane)
        exempt = Path(besides).resolve() if besides else None
        if stray := subjects.stray_files(self.repo, self.evidence.registry.lanes[lane].subject, exempt):
            raise Refused(stray)
        return subject

    def agree(self, question: Question) -> None:
        confirm = self.options.get("confirm")
        if confirm and not confirm(question):
            raise refusal("declined", "nothing was signed", "Run the command again when you are ready.")

    def authorize(self, body: Body) -> None:
        """Raises Refused unless the registry in force lets the key sign this."""
        authority, key = self.evidence.authority, self.key.public.id
        if key not in authority.people:
            raise Refused(unregistered(self.key))
        if reason := authority.objection(key, body):
            message = f"{authority.name(key)} may not sign this {body.__struct_config__.tag}: {reason}"
            raise refusal(
                "not-authorized", message, "`coregov registry` shows who may. Use their key, or amend it."
            )

    def unsigned(self, body: B) -> Record[B]:
        return envelope.unsigned(body, self.key.public.id, self.evidence.authority.root)

    def sign(self, body: B) -> Record[B]:
        """Sign without writing. What is signed always reads back as a record."""
        return signed(self.key, body, self.evidence.authority.root)

    def anew(self, body: _Result) -> _Result:
        """The body, citing any withdrawal of the same results, so that recording them again counts."""
        while found := self.evidence.withdrawals(self.unsigned(body).id):
            body = msgspec.structs.replace(body, again=(*body.again, found[0].id))
        return body

    def write(self, bodies: Sequence[B], message: str) -> list[Record[B]]:
        """Authorize, sign, write and stage. `message` is for the commit, if one is wanted."""
        for body in bodies:
            self.authorize(body)
        records = [self.sign(body) for body in bodies]
        self.store(records, message)
        return records

    def store(
        self, records: Sequence[Record[Body]], message: str, files: Mapping[str, bytes] | None = None
    ) -> None:
        """Write signed records, unless one would leak a case.

        A record that is there already stays as it is.
        """
        present = self.evidence.authority.records.by_id
        self.refuse_leaks({record.path: record.payload for record in records if record.id not in present})
        contents = {record.path: present.get(record.id, record).to_bytes() for record in records}
        journal.write(
            self.repo, {**(files or {}), **contents}, message if self.options.get("commit") else None
        )
        for name in ("audited", "unaudited", "keyless"):
            vars(self).pop(name, None)

    def refuse_leaks(self, texts: Mapping[str, bytes], fragments_too: bool = False) -> None:
        holdouts = self.evidence.holdouts
        if not (texts and (fingerprints := watched_fingerprints(holdouts.seals))):
            return
        from coregov.leaks.match import match_texts

        for sighting in match_texts(self.evidence.authority.root, fingerprints, texts):
            if (sighting.leak or fragments_too) and (rows := holdouts.unsigned(sighting)):
                message = (
                    f"the record would quote {rows_in_words(rows)} of a sealed holdout, and wasn't written"
                )
                raise refusal("holdout-leaked", message, "Take the text of cases out of what it records.")


def signed(key: SigningKey, body: B, root: str | None) -> Record[B]:
    record = envelope.make(body, key.public.id, root, key.sign)
    data = record.to_bytes()
    try:
        if len(data) > limits.RECORD_BYTES:
            raise ValueError(f"it is larger than {limits.RECORD_BYTES // limits.MIB} MiB")
        envelope.parse(record.path, data)
    except ValueError as error:
        hint = (
            f"Texts can't be blank, and have at most {limits.REASON_LENGTH:,} characters. See docs/limits.md."
        )
        raise bad_input(f"this {record.kind} can't be recorded: {error}", hint) from None
    return record


def unregistered(key: SigningKey) -> Finding:
    hint = "Use a registered key. To add this one, a reviewer lists it in `coregov propose amendment FILE`."
    return Finding(
        "unknown-signer", f"the key in {key.file} ({short(key.public.id)}) is not in the registry", hint
    )


def one_of(value: _Choice, choices: Sequence[str], what: str) -> _Choice:
    if value not in choices:
        raise bad_input(f"there is no {what} {value}", f"Use one of {', '.join(choices)}.")
    return value


def governed(verification: Verification) -> Verification:
    """Raises if there is no registry to work with: as wrong usage where there never was one."""
    if verification.facts.trust.authority is None:
        never = {finding.code for finding in verification.findings} == {"no-registry"}
        raise (BadInput if never else Refused)(*verification.findings)
    return verification


def find(records: Iterable[Record[B]], prefix: str, what: str) -> Record[B]:
    """The one record whose id starts with `prefix`."""
    start = prefix.strip().lower()
    found = [record for record in records if start and record.id.startswith(start)]
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(short(record.id) for record in found[:5])
        raise bad_input(f"{prefix} fits more than one {what}: {ids}", "Give more of the id.")
    raise bad_input(
        f"there is no {what} {prefix[:80]}",
        "`coregov status` lists this branch's proposals. It may be on another.",
    )
