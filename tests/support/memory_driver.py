"""A game with no git. coregov's own verbs check, draft and sign real records, and its pure gate decides.

Only what reads or writes the repository is replaced, in `without_git`.
"""

import contextlib
import datetime
import functools
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

from msgspec import inspect

import coregov
from coregov.commands import journal, keyfiles, old_branches, seal, settings, staging, workspace
from coregov.commands.baselines import baseline_named
from coregov.findings import CoregovError
from coregov.leaks.report import Audit, Sighting
from coregov.verifier import subjects, trees
from coregov.verifier.claims import Requirement
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence.row_store import RowStore
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts, RemovedRecord
from coregov.verifier.load import Checkout
from coregov.verifier.other_refs import with_other_records
from coregov.verifier.records import canonical, layout
from coregov.verifier.require import decide
from coregov.verifier.trust import establish as establishing
from coregov.verifier.trust import lineage
from coregov.verifier.trust.establish import establish
from support.driver import Driver
from support.memory_git import MemoryGit


def _subject(version):
    return canonical.sha256(version.encode())


class _Facts(Facts):
    """The same facts are judged once, however many commands and requirements ask."""

    @functools.cached_property
    def verification(self):
        return Verification(self)


class MemoryDriver(Driver, MemoryGit):
    """It starts from the records of a team, and is also the repository that the verbs are given.

    `content` has every file that was ever written, by path. A record's signature is checked as it is written.
    """

    def __init__(self, team):
        Driver.__init__(self, team)
        MemoryGit.__init__(self, map(self.parse, self.paths_on_disk()))
        self.content = {each.path: each.to_bytes() for each in self.records()}
        self.pin, self.top, self.digests = team.root, self, {}
        self._rows, self._loaded = RowStore(self.content.get), {}

    def move_pin(self, identifier):
        self.pin = identifier

    def run(self, signer, verb, *arguments, **options):
        try:
            getattr(coregov, verb)(*arguments, **options, directory=self, key=self.key_file(signer))
        except CoregovError as error:
            return {each.code for each in error.findings}
        return set()

    def forge(self, signer, body):
        record = workspace.signed(keyfiles.load_signing_key(self.key_file(signer)), body, self.team.root)
        self.write({record.path: record.to_bytes()})
        return record

    def verification(self):
        return self.load(Checkout(), self.pin).verification

    def baseline(self, view, name):
        return baseline_named(self, view, "sums", name)

    def status(self):
        verification = self.verification()
        return verification.holds, {each.id: each.state for each in verification.claims}

    def require(self, wanted):
        verification, target = self.verification(), wanted.target
        if self.other and (here := verification.facts.trust.authority):
            found = {each.id: each for each in self.other.ever.values() if each.id not in here.records.by_id}
            beyond = with_other_records(verification.facts, dict.fromkeys(found.values(), "c" * 40))
            verification = Verification(replace(verification.facts, elsewhere=beyond))
        try:
            if wanted.kind == "promotion":
                asked = "math", target, "propose", None
            elif wanted.kind == "license":
                asked = f"sums/{target}", "audit-passed", wanted.action, None
            else:
                against = target and (target, self.baseline(verification.evidence, target))
                asked = "sums", "audit-passed", "propose", against
        except CoregovError:
            return None
        requirement = Requirement(wanted.kind, *asked, None)
        answer = decide(verification, requirement, verification.facts.subjects, datetime.date.today())
        return answer.claim.id if answer else None

    # From here on it stands in for a Repository, its top folder and its Files.

    def config(self, name):
        return self.pin if name == "coregov.trust" else None

    def must_have_work_tree(self):
        pass

    def text(self, *arguments):
        assert arguments == ("remote",)
        return ""

    def commit_of(self, name):
        return name if name == "v1" else None

    def __truediv__(self, path):
        return SimpleNamespace(read_bytes=lambda: self.content[path])

    @property
    def paths(self):
        return sorted([*self.tree.records, *self.digests])

    def read(self, paths):
        return ((path, self.content[path]) for path in paths)

    def write(self, files):
        self.content.update(files)
        self.put(self.parse(path, data) for path, data in files.items() if layout.is_record(path))
        for path in (each for each in files if not layout.is_record(each)):
            self.digests[path] = canonical.sha256(
                files[path].rstrip() if layout.is_rows(path) else files[path]
            )

    def load(self, checkout, pin, *, select=None, **_):
        """Most commands find the checkout as the last check left it."""
        paths = frozenset(self.tree.records.keys() & select(self) if select else self.tree.records)
        leaks, gone = {}, frozenset()
        if checkout.history:
            leaks = self.head.leaks | (self.other.leaks if checkout.every_ref and self.other else {})
            gone = frozenset(self.head.ever) - paths
        key = paths, gone, frozenset(leaks.items()), self.code, pin
        if key not in self._loaded:
            self._loaded[key] = self._facts(paths, gone, leaks, pin)
        return self._loaded[key]

    def _facts(self, paths, gone, leaks, pin):
        records = [self.tree.records[path] for path in sorted(paths)]
        removed = [self.head.ever[path] for path in sorted(gone)]
        if removed:
            registered = establish(records + removed, pin).authority.records.by_id
            removed = [each for each in removed if each.id in registered]
        trust = establish(records + removed, pin)
        return _Facts(
            *(records + removed, pin, trust),
            removed=[RemovedRecord(each, "0") for each in removed],
            subjects={"sums": _subject(self.code)},
            digests=self.digests,
            audit=Audit(tuple(self._sightings(trust.authority, leaks) if leaks else ())),
            rows=self._rows,
        )

    def _sightings(self, authority, leaks):
        seals = Seals(authority)
        for name in seals.fingerprints():
            digests = seals.index(seals.known[name]).digests
            for case, commit in leaks.items():
                if (digest := canonical.case_digest(self.team.root, case)) in digests:
                    yield Sighting(name, commit, "notes", (digests.index(digest),), (1.0,), True, False)


def _files_at(repo, commit, folders):
    return [SimpleNamespace(path=path) for path in repo.commits[commit].tree.records]


def _once_for_each_record(build_state):
    """A record's id fixes its parents and its entries, so its state is the same whenever those are there."""
    built = {}

    def remembering(record, parents, entries):
        if not all(each in entries for each in record.body.entries.items()):
            return build_state(record, parents, entries)
        if record.id not in built:
            built[record.id] = build_state(record, parents, entries)
        return built[record.id]

    return remembering


def _nothing(*_, **__):
    return None


@contextlib.contextmanager
def without_git():
    replacements = [
        (settings, "Repository", SimpleNamespace(discover=lambda directory: directory)),
        (settings.Settings, "seal_opener", _nothing),
        (workspace, "load", MemoryDriver.load),
        (workspace, "Verification", lambda facts: facts.verification),
        (workspace.Workspace, "_snapshot", lambda self: self.repo.tree),
        (workspace.Workspace, "refuse_leaks", _nothing),
        (old_branches, "other_registries", _nothing),
        (old_branches, "ever_had_pins", _nothing),
        (journal, "is_unfinished", _nothing),
        (journal, "undo_unfinished", lambda repo: []),
        (journal, "locked", contextlib.nullcontext),
        (journal, "write", MemoryDriver.write),
        (staging, "keep_out", _nothing),
        (trees, "files_at", _files_at),
        (trees, "must_be_commit", lambda repo, name: name),
        (subjects, "subjects_at", lambda repo, commit, lanes: dict.fromkeys(lanes, _subject(commit))),
        (subjects, "shipped_at", lambda repo, commit, lanes: dict.fromkeys(lanes, _subject(commit))),
        (subjects, "stray_files", _nothing),
        (subjects, "large_ignored", _nothing),
        (seal, "read_history", _nothing),
        (seal, "audit", lambda *_: Audit()),
        # These are slow, and a game asks them the same again and again.
        (keyfiles, "load_signing_key", functools.cache(keyfiles.load_signing_key)),
        *(
            (module, "build_state", _once_for_each_record(lineage.build_state))
            for module in (lineage, establishing)
        ),
        (inspect, "type_info", functools.cache(inspect.type_info)),
    ]
    with contextlib.ExitStack() as stack:
        for owner, name, stand_in in replacements:
            stack.enter_context(mock.patch.object(owner, name, stand_in))
        yield
