"""What every verb starts from: a repository, a pin and perhaps a key. Nothing here writes."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from coregov.findings import BadInput, Finding, Refused, bad_input
from coregov.verifier.audit import Scan, scan_objects
from coregov.verifier.claims.states import Proposal
from coregov.verifier.evaluate import Verification
from coregov.verifier.facts import Facts
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, KeyHolderChecks, OpenSeals, load
from coregov.verifier.record_files import Files
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import B, Record

if TYPE_CHECKING:
    from coregov.commands.age import Identities
    from coregov.commands.keyfiles import SigningKey

PathName = str | os.PathLike[str]
_Choice = TypeVar("_Choice", bound=str)


@dataclass(frozen=True)
class Question:
    """Something to agree to. For a ratification, `proposals` are shown as `verification` has them.

    `notes` has further lines to show with a proposal, by its id.
    """

    text: str
    verification: Verification | None = None
    proposals: Sequence[Proposal[Any]] = ()
    notes: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def standing(self) -> Verification | None:
        """The name that scripts know `verification` by."""
        return self.verification


class Options(TypedDict, total=False):
    """What any verb takes. `key`, `identity` and `trust` fall back on the environment, then on git config.

    With no `confirm`, every question is taken as agreed to. `notify` is given warnings that belong to no
    one verb's result, such as that records are now in a newer format. Without it, they are logged.
    `artifact` names copies of artifacts that lie elsewhere, each as PATH or NAME=PATH.
    """

    directory: PathName
    key: PathName | None
    identity: PathName | None
    trust: str | None
    commit: bool
    artifact: PathName | Sequence[PathName] | None
    confirm: Callable[[Question], bool] | None
    notify: Callable[[Finding], object] | None


class Settings:
    def __init__(self, **options: Unpack[Options]) -> None:
        # A misspelled `trust` that was passed over would leave a check unpinned.
        if unknown := options.keys() - Options.__optional_keys__:
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        self.repo = Repository.discover(options.get("directory", "."))
        self.options = options
        self._identities: dict[object, Identities] = {}

    def file(self, name: str, given: PathName | None) -> Path | None:
        if chosen := given or os.environ.get(f"COREGOV_{name.upper()}"):
            return Path(chosen)
        configured = self.repo.config(f"coregov.{name}")
        return self.repo.top / os.path.expanduser(configured) if configured else None

    @cached_property
    def key(self) -> "SigningKey":
        file = self.file("key", self.options.get("key"))
        if file is None:
            hint = (
                "Pass `--key FILE`, or set COREGOV_KEY or git config coregov.key. "
                "`coregov keygen FILE` makes one."
            )
            raise bad_input("there is no signing key", hint)
        from coregov.commands.keyfiles import load_signing_key

        return load_signing_key(file)

    def key_if_any(self) -> "SigningKey | None":
        """For commands that need none: a key that wasn't named here is used only if it loads unasked."""
        if self.options.get("key"):
            return self.key
        if (file := self.file("key", None)) is None:
            return None
        from coregov.commands.keyfiles import load_signing_key

        try:
            return load_signing_key(file, ask=False)
        except BadInput:
            return None

    def identities(self, key: "SigningKey | None", plugins: bool = True) -> "Identities | None":
        """They are kept, since they remember what a plugin has opened, each time for a touch or a PIN."""
        file = self.file("identity", self.options.get("identity"))
        if key is None and file is None:
            return None
        from coregov.commands.age import Identities

        which = (key and key.public, plugins)
        if which not in self._identities:
            self._identities[which] = Identities.of(key, file, plugins)
        return self._identities[which]

    @cached_property
    def pin(self) -> str | None:
        pin = self.options.get("trust")
        if pin is None:
            pin = os.environ.get("COREGOV_TRUST") or self.repo.config("coregov.trust") or None
        if pin is not None and not re.fullmatch(r"[0-9a-f]{1,64}", pin := pin.strip().lower()):
            raise bad_input(f"the pin `{pin[:80]}` is not an id", "`coregov registry` prints the id to pin.")
        return pin

    def seal_opener(self, key: "SigningKey | None", plugins: bool = True) -> OpenSeals | None:
        """The checks that this key, or the identity in the settings, can add."""
        identities = self.identities(key, plugins)
        if identities is None:
            return None

        def open_seals(facts: Facts, files: Files, commit: str | None) -> KeyHolderChecks:
            from coregov.commands import opening

            return opening.open_seals(self.repo, facts, files, identities, commit)

        return open_seals

    def facts(self, checkout: Checkout, scan: Scan = scan_objects) -> Facts:
        """For a command that needs no key. With one at hand, the seals that it opens are checked too.

        It starts an age plugin only for an identity that was named here.
        """
        opener = self.seal_opener(self.key_if_any(), plugins=bool(self.options.get("identity")))
        return load(self.repo, checkout, self.pin, open_seals=opener, scan=scan)

    def without_history(self) -> Verification:
        """The work tree's records, to look something up in. It never serves to grant."""
        return complete(Verification(load(self.repo, Checkout(history=False), self.pin)))


def complete(verification: Verification) -> Verification:
    """Raises unless there is a registry, and the work tree has all of the records that git has."""
    if verification.facts.left_out:
        raise Refused(verification.facts.left_out)
    return governed(verification)


def off_the_pin(facts: Facts) -> list[Finding]:
    """Anyone can commit a registry that lists the team's keys. Nothing is run, signed or opened under one."""
    return [each for each in facts.trust.blocking if each.code == "root-changed"]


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
