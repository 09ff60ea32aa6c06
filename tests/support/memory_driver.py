"""A game with no git. coregov's own verbs sign real records, and a commit is a set of them.

Only what reads or writes the repository is replaced, in `without_git`.
"""

import contextlib
import functools
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from unittest import mock

from msgspec import inspect

import coregov
from coregov.commands import seal, staging
from coregov.commands.baselines import baseline_named
from coregov.commands.keyfiles import load_signing_key
from coregov.commands.workspace import Workspace, signed
from coregov.findings import CoregovError
from coregov.leaks.report import Audit, Sighting
from coregov.verifier import subjects, trees
from coregov.verifier.evaluate import evaluate
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts, RemovedRecord
from coregov.verifier.load import Checkout, watched_fingerprints
from coregov.verifier.records import canonical, envelope
from coregov.verifier.records.keys import PublicKey
from coregov.verifier.trust.establish import establish
from coregov.verifier.trust.signatures import authenticate
from support.driver import Driver, read_record, record_paths

_WORK_TREE = Checkout()
_signing_key = functools.cache(load_signing_key)


@dataclass(frozen=True)
class Tree:
    """Records by path, the version of the code, and the cases that lie about in the clear."""

    records: dict
    code: str
    notes: frozenset = frozenset()

    def changed(self, old, new):
        """With the changes from one tree to another. Where both changed the code, ours stays."""
        gone = old.records.keys() - new.records.keys()
        records = {path: each for path, each in self.records.items() if path not in gone}
        records |= {path: each for path, each in new.records.items() if path not in old.records}
        notes = (self.notes - (old.notes - new.notes)) | (new.notes - old.notes)
        return Tree(records, new.code if self.code == old.code else self.code, notes)


@dataclass(frozen=True)
class Commit:
    """`ever` has the records of its ancestry, and `leaks` the first commit of each case there."""

    id: str
    tree: Tree
    parent: "Commit | None" = None
    ever: dict = field(default_factory=dict)
    leaks: dict = field(default_factory=dict)


class MemoryDriver(Driver):
    """It starts from the records of a team, and stands in for the repository too."""

    bare = False

    def __init__(self, team):
        super().__init__(team)
        records = {
            path: read_record(path, (team.path / path).read_bytes()) for path in record_paths(team.path)
        }
        self.tree, self.pin, self.files = Tree(records, "v1"), team.root, {}
        self.head = Commit("0", self.tree, ever=records)
        self.commits, self.other, self.base, self.merging = {"0": self.head}, None, None, None
        self.top = _Folder(self.files)
        self._judged = {}

    @property
    def code(self):
        return self.tree.code

    def records(self):
        return self.tree.records.values()

    def leaked_cases(self):
        return self.tree.notes

    def write_code(self, version):
        self.tree = replace(self.tree, code=version)

    def leak(self, case):
        self.tree = replace(self.tree, notes=self.tree.notes | {case})

    def put(self, records):
        self.tree = replace(self.tree, records=self.tree.records | {each.path: each for each in records})

    restore = put

    def delete(self, records):
        self.tree = self.tree.changed(
            replace(self.tree, records={each.path: each for each in records}), replace(self.tree, records={})
        )

    def move_pin(self, identifier):
        self.pin = identifier

    def commit(self):
        head, tree, merged = self.head, self.tree, self.merging or self.head
        if tree != head.tree or self.merging:
            name = str(len(self.commits))
            leaks = dict.fromkeys(tree.notes, name) | merged.leaks | head.leaks
            self.head = Commit(name, tree, head, head.ever | merged.ever | tree.records, leaks)
            self.commits[name], self.merging = self.head, None
        return self.head.id

    def first_parents(self):
        line = [self.head]
        while line[-1].parent:
            line.append(line[-1].parent)
        return [each.id for each in line]

    def switch(self):
        self.base = self.base if self.other else self.head
        self.head, self.other = self.other or self.head, self.head
        self.tree = self.head.tree

    def merge(self, squash):
        self.tree = self.tree.changed(self.base.tree, self.other.tree)
        self.merging, self.other = None if squash else self.other, None

    def revert(self, commit):
        self.tree = self.tree.changed(self.commits[commit].tree, self.commits[commit].parent.tree)

    def run(self, signer, verb, *arguments, **options):
        try:
            getattr(coregov, verb)(*arguments, **options, directory=self, key=self.key_file(signer))
        except CoregovError as error:
            return {each.code for each in error.findings}
        return set()

    def forge(self, signer, body):
        record = signed(_signing_key(self.key_file(signer)), body, self.team.root)
        self.put([record])
        return record

    def baseline(self, view, name):
        return baseline_named(self, view, "sums", name)

    def status(self):
        verification = self.verification()
        return verification.holds, {each.id: each.state for each in verification.claims}

    def require(self, wanted):
        options = {
            "promotion": {"domain": "math", "tier": wanted.target},
            "license": {"license": f"sums/{wanted.target}", "action": wanted.action},
            "change": {"change": "sums", "baseline": wanted.target},
        }[wanted.kind]
        try:
            answer = coregov.require(**options, directory=self)
        except CoregovError:
            return None
        return answer.claim.id if answer else None

    def commit_of(self, name):
        return name if name in self.commits or name == "v1" else None

    def verification(self, view=_WORK_TREE):
        """What loading the checkout would give. Most commands find it as the last check left it."""
        leaks = self.head.leaks | (self.other.leaks if view.every_ref and self.other else {})
        gone = self.head.ever.keys() - self.tree.records.keys()
        if not view.history:
            leaks, gone = {}, ()
        key = frozenset(self.tree.records), self.code, self.pin, frozenset(leaks.items()), frozenset(gone)
        if key not in self._judged:
            self._judged[key] = evaluate(self._facts([self.head.ever[path] for path in sorted(gone)], leaks))
        return self._judged[key]

    def _facts(self, gone, leaks):
        checked = authenticate([envelope.Unverified(each) for _, each in sorted(self.tree.records.items())])
        records = checked.authentic
        if gone:
            gone = authenticate([envelope.Unverified(each) for each in gone], records).authentic
            whole = establish([*records, *gone], self.pin).authority
            gone = [each for each in gone if whole and each.id in whole.records.by_id]
            records = (*records, *gone)
        trust = establish(records, self.pin)
        return Facts(
            *(records, self.pin, trust, checked.findings, [RemovedRecord(each, "0") for each in gone]),
            subjects={"sums": _subject(self.code)},
            ciphertexts={path: canonical.sha256(data) for path, data in self.files.items()},
            audit=Audit(tuple(self._sightings(trust.authority, leaks) if leaks and trust.authority else ())),
        )

    def _sightings(self, authority, leaks):
        seals = Seals(authority, {})
        for name in watched_fingerprints(seals):
            digests = seals.index(seals.known[name]).digests
            for case, commit in leaks.items():
                if (digest := canonical.case_digest(self.team.root, case)) in digests:
                    yield Sighting(name, commit, "notes", (digests.index(digest),), (1.0,), True, False)


class _Folder:
    def __init__(self, files):
        self.files = files

    def __truediv__(self, path):
        return SimpleNamespace(read_bytes=lambda: self.files[path])


def _subject(version):
    return canonical.sha256(version.encode())


def _open(workspace, **options):
    workspace.repo, workspace.options, workspace._settings = options["directory"], options, {}
    if "key" in options:
        workspace.key = _signing_key(options["key"])


def _store(workspace, records, message, files=None):
    workspace.repo.put(records)
    workspace.repo.files.update(files or {})


def _files_at(repo, commit, folders):
    return [SimpleNamespace(path=path) for path in repo.commits[commit].tree.records]


@contextlib.contextmanager
def without_git():
    replacements = [
        (Workspace, "__init__", _open),
        (Workspace, "evaluate", lambda self, view, identities=None: self.repo.verification(view)),
        (Workspace, "subject", lambda self, lane, besides=None: self.evidence.subject(lane)),
        (Workspace, "store", _store),
        (Workspace, "refuse_leaks", lambda *_, **__: None),
        (trees, "files_at", _files_at),
        (trees, "must_be_commit", lambda repo, name: name),
        (trees, "branch_ahead_with", lambda *_: None),
        (subjects, "subjects_at", lambda repo, commit, lanes: {"sums": _subject(commit)}),
        (subjects, "stray_files", lambda *_, **__: None),
        (staging, "keep_out", lambda *_: None),
        (seal, "audit", lambda *_: Audit()),
        # These are pure and slow, and a game asks them the same again and again.
        (inspect, "type_info", functools.cache(inspect.type_info)),
        (PublicKey, "signed", functools.lru_cache(4096)(PublicKey.signed)),
    ]
    with contextlib.ExitStack() as stack:
        for owner, name, stand_in in replacements:
            stack.enter_context(mock.patch.object(owner, name, stand_in))
        yield
