"""What a verb that writes works with: the records as they stand, and the one way to add some.

A check holds only for the records that it saw. So every verb makes its checks inside `locked()`, which
reads the records again if anything changed, and `store` refuses to work outside it.
"""

import contextlib
import datetime
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, Unpack, cast

from msgspec.structs import replace

from coregov import limits
from coregov.commands import artifacts, journal, staging
from coregov.commands.keyfiles import SigningKey
from coregov.commands.row_files import detached
from coregov.commands.selection import Selection
from coregov.commands.settings import Options, Question, Settings, complete, off_the_pin
from coregov.commands.snapshot import Snapshot, Written
from coregov.findings import Finding, Refused, bad_input, refusal, warning
from coregov.leaks.match import match_texts
from coregov.verifier import subjects, trees
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.load import Checkout, load
from coregov.verifier.record_files import WorkTreeFiles
from coregov.verifier.records import envelope
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import B, Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access
from coregov.verifier.records.proposals import Ratification
from coregov.verifier.records.trials import Trial
from coregov.words import rows_in_words

_T = TypeVar("_T")
_Result = TypeVar("_Result", Evidence, Trial)
_FORMAT_UPGRADED = warning(
    "format-upgraded",
    "this is the repository's first record in format 2, which an older coregov refuses",
    "Upgrade everyone's coregov, and CI's, before `git push`. "
    "An older one advises deleting such records: don't. See docs/upgrading.md.",
)


class _Unanswered(Exception):
    """A question came up under the lock. It is the one argument."""


class Workspace(Settings):
    """With a `selection`, only the records that recording evidence on its lane needs are read."""

    opens_seals = True

    def __init__(self, selection: Selection | None = None, /, **options: Unpack[Options]) -> None:
        super().__init__(**options)
        self.selection = selection
        self._today = datetime.datetime.now(datetime.UTC).date()
        self._loaded: dict[str, Verification] = {}
        self._seen: Snapshot | None = None
        self._earlier: tuple[Written, Mapping[str, Verification]] | None = None
        self._artifacts: dict[object, artifacts.Checked] = {}
        self._holds_lock = self._counts_attempts = False
        self._agreed: set[object] = set()
        if journal.is_unfinished(self.repo):
            # Taking the lock undoes it, before anything could be read from it.
            with self.locked():
                pass

    def notify(self, finding: Finding) -> None:
        if notify := self.options.get("notify"):
            notify(finding)
        else:
            logging.getLogger("coregov").warning("%s. %s", finding.message, finding.hint)

    def _snapshot(self) -> Snapshot:
        return Snapshot.of(self.repo)

    def _carry_over(self, written: Written, earlier: Mapping[str, Verification]) -> None:
        """An attempt writes twice, and reading all the years of every ref once is enough for it."""
        now, self._earlier = self._snapshot(), None
        if written.is_all_that_is_new(self.repo, now):
            self._seen = now
            self._loaded = {
                name: Verification(written.added_to(self.repo, own.facts)) for name, own in earlier.items()
            }

    def _load(self, name: str, checkout: Checkout, with_key: bool) -> Verification:
        if self._earlier:
            self._carry_over(*self._earlier)
        if name not in self._loaded:
            # A selection is quick to read again, so it simply is, each time that the lock is taken.
            self._seen = self._seen or (None if self.selection else self._snapshot())
            opener = self.seal_opener(self.key) if with_key else None
            select = None if checkout.history else self.selection
            listing = select.listing if select else WorkTreeFiles
            facts = load(self.repo, checkout, self.pin, open_seals=opener, select=select, listing=listing)
            verification = complete(Verification(facts))
            if moved := off_the_pin(facts):
                raise Refused(*moved)
            self._loaded[name] = verification
        return self._loaded[name]

    def forget(self) -> None:
        """Have the records read again when they are next needed."""
        self._loaded, self._seen = {}, None

    def refresh(self) -> None:
        """The same, but only if anything has changed."""
        if self._seen is None or self._seen != self._snapshot():
            self.forget()

    def read_everything(self) -> None:
        """Give up the selection.

        Attempts on a pinned lane's holdout are counted over all records of all refs.
        """
        self._counts_attempts = True
        if self.selection:
            self.selection = None
            self.forget()

    @property
    def audited(self) -> Verification:
        """The work tree's records, with every ref audited, and the seals that the key opens checked."""
        return self._load("audited", Checkout(every_ref=True, whole=True), with_key=True)

    @property
    def keyless(self) -> Verification:
        """The records with no audit of history, and no seal opened. They never grant."""
        return self._load("keyless", Checkout(history=False), with_key=False)

    @property
    def verification(self) -> Verification:
        """The audited records if they are at hand, or else those with no audit."""
        if "audited" in self._loaded:
            return self.audited
        keyless = self.keyless
        # Sealed fingerprints are opened if they can be, so that no record quotes their cases.
        hidden = any(seal.body.index is None for seal in keyless.evidence.holdouts.seals.watched)
        if hidden and self.opens_seals and self.file("key", self.options.get("key")):
            return self._load("opened", Checkout(history=False), with_key=True)
        return keyless

    @property
    def evidence(self) -> EvidenceIndex:
        return self.verification.evidence

    def sound(self) -> Verification:
        """The audited records. Raises Refused if any are damaged, or a key is exposed."""
        exposed = [finding for finding in self.audited.deciding if finding.code == "key-committed"]
        if self.audited.damage or exposed:
            raise Refused(*self.audited.damage, *exposed)
        return self.audited

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Inside, no other command writes, and what this one reads is current."""
        if self._holds_lock:
            yield
            return
        with journal.locked(self.repo):
            for finding in journal.undo_unfinished(self.repo):
                self.notify(finding)
            self.refresh()
            self._holds_lock = True
            try:
                yield
            finally:
                self._holds_lock = False

    def agree(self, question: Question) -> None:
        """Raises Refused if the answer is no. Under the lock, this has to be inside `asking`."""
        confirm, asked = (
            self.options.get("confirm"),
            (question.text, *(each.id for each in question.proposals)),
        )
        if confirm is None or asked in self._agreed:
            return
        if self._holds_lock:
            raise _Unanswered(question)
        if not confirm(question):
            raise refusal("declined", "nothing was signed", "Take the time that you need.")
        self._agreed.add(asked)

    def asking(self, work: Callable[[], _T]) -> _T:
        """Do work under the lock.

        A person may take hours, so a question lets go of it, and the work starts again.
        """
        while True:
            try:
                with self.locked():
                    return work()
            except _Unanswered as unanswered:
                self.agree(unanswered.args[0])

    def subject(self, lane: str, besides: Sequence[Path] = (), any_copy: bool = False) -> str:
        """The lane's subject, to record results about.

        Raises Refused unless all of it is committed, and its artifacts are those that it lists.
        """
        subject = self.committed_subject(lane, besides)
        self.artifacts(lane, "HEAD", any_copy)
        return subject

    def committed_subject(self, lane: str, besides: Sequence[Path] = ()) -> str:
        self.repo.must_have_work_tree()
        subject, entry = self.evidence.subject(lane), self.evidence.registry.lanes[lane]
        exempt = [path.resolve() for path in besides]
        if stray := subjects.stray_files(self.repo, entry.paths, exempt, artifacts=entry.artifacts):
            raise Refused(stray)
        if large := subjects.large_ignored(self.repo, entry):
            self.notify(large)
        return subject

    def artifacts(self, lane: str, commit: str, any_copy: bool = False) -> artifacts.Checked:
        """Raises Refused unless they are as a commit lists them. One command hashes them once."""
        registry = self.evidence.registry
        entry = registry.lane(lane)
        listing = (
            (lane, any_copy, *trees.files_at(self.repo, commit, entry.paths[len(entry.subject) :]))
            if entry.artifacts
            else ()
        )
        if listing not in self._artifacts:
            lanes = [lane] if entry.artifacts else list(registry.lanes)
            places = artifacts.places_given(self, registry, lanes)
            self._artifacts[listing] = artifacts.checked(self.repo, entry, commit, places, any_copy)
        return self._artifacts[listing]

    def pending_amendments(self) -> Iterator[Finding]:
        """Warnings to go with a refusal, which one of them may have been meant to prevent."""
        for each in self.verification.amendments:
            if each.state == "pending" and not each.stale:
                message = f"the amendment {short(each.id)} is pending, so its entries aren't in force"
                yield warning("not-accepted", message, f"See `coregov ratify {short(each.id)}`.")

    def authorize(self, body: Body) -> None:
        """Raises Refused unless the registry in force lets the key sign this."""
        authority, key = self.evidence.authority, self.key.public.id
        if key not in authority.people:
            raise Refused(unregistered(self.key))
        if reason := authority.objection(key, body):
            message = f"{authority.name(key)} may not sign this {body.kind}: {reason}"
            raise refusal(
                "not-authorized", message, "`coregov registry` shows who may. Use their key, or amend it."
            )

    def _dated(self, body: B) -> B:
        dated: Any = replace(body, date=self._today) if isinstance(body, Evidence | Ratification) else body
        return cast(B, dated)

    def unsigned(self, body: B) -> Record[B]:
        return envelope.unsigned(
            self._dated(detached(body)[0]), self.key.public.id, self.evidence.authority.root
        )

    def sign(self, body: B) -> Record[B]:
        """Sign without writing. The rows of evidence have to be `detached` first."""
        return signed(self.key, self._dated(body), self.evidence.authority.root)

    def anew(self, body: _Result) -> _Result:
        """The body, citing any withdrawal of the same results, so that recording them again counts."""
        while self.evidence.has_withdrawals and (found := self.evidence.withdrawals(self.unsigned(body).id)):
            body = replace(body, again=(*body.again, found[0].id))
        return body

    def write(self, body: B, message: str) -> Record[B]:
        """Authorize, sign, write and stage. `message` is for the commit, if one is wanted."""
        self.authorize(body)
        record = self.sign(body)
        self.store([record], message)
        return record

    def store(
        self, records: Sequence[Record[Body]], message: str, files: Mapping[str, bytes] | None = None
    ) -> None:
        """Write the files that records name, and then the records, unless one would leak a case.

        A record that is there already stays as it is.
        """
        assert self._holds_lock, "a verb checks and writes under the lock"
        present = self.evidence.authority.records
        self.refuse_leaks(
            {record.path: record.payload for record in records if record.id not in present.by_id}
        )
        kept = (present.by_id.get(each.id, each) for each in records)
        contents = {**(files or {}), **{each.home: each.to_bytes() for each in kept}}
        upgraded = any(each.format > 1 for each in present) or bool(
            self.selection and self.selection.saw_format_2
        )
        journal.write(self.repo, contents)
        own = self.key.public if self._counts_attempts and "audited" not in self._loaded else None
        is_plain = all(isinstance(each.body, Access | Evidence) for each in records)
        if own and self._seen and is_plain and all(each.signer == own.id for each in records):
            self._earlier = Written(contents, own, self._seen), self._loaded
        self.forget()
        if not upgraded:
            self.notify(_FORMAT_UPGRADED)
        if self.options.get("commit"):
            staging.commit(self.repo, contents, message)

    def refuse_leaks(self, texts: Mapping[str, bytes], fragments_too: bool = False) -> None:
        holdouts = self.evidence.holdouts
        if not (texts and (fingerprints := holdouts.seals.fingerprints())):
            return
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
