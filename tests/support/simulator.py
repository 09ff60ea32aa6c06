"""A governed repository in memory. It signs real records on demand, whether or not the rules allow them.

People are named by their keys: `key("bob")` is bob's, and `key("bob2")` is just another one.
"""

import functools
import hashlib
from dataclasses import replace

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from coregov.commands import amendment_effects
from coregov.commands.drafts import draft_promotion
from coregov.commands.row_files import detached
from coregov.leaks.report import Audit, FoundKey, Sighting
from coregov.verifier.evaluate import evaluate
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.row_store import RowStore, digest_of_rows, without_rows
from coregov.verifier.facts import Facts, Opened, RemovedRecord
from coregov.verifier.records import canonical, envelope, layout
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Access, CaseIndex, Drop, Seal
from coregov.verifier.records.items import Item, Source
from coregov.verifier.records.keys import public_key
from coregov.verifier.records.proposals import Party, Ratification, Retraction
from coregov.verifier.records.registry import Amendment, Entry, Root
from coregov.verifier.records.trials import Measurement
from coregov.verifier.trust.establish import establish
from coregov.verifier.trust.registry import Registry
from support.records import unchecked

SUBJECT, OLDER, NOWHERE = "5" * 64, "4" * 64, "0" * 64
COMMIT = "c" * 40
AGE = "age1" + "q" * 58
OUTCOMES = {"c": "correct", "w": "wrong", "r": "refused", "e": "error", "u": "unchecked"}
ALL_RIGHT = "c" * 10


@functools.cache
def _private(name):
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())


@functools.cache
def public(name):
    return public_key(_private(name).public_key())


def key(name):
    return public(name).text


def member(name, *scopes, **fields):
    return {"keys": [key(name)], "scopes": list(scopes), **fields}


TEAM = {
    "policy": {},
    "reviewers.alice": member("alice", "eval", "registry", "holdout"),
    "reviewers.bob": member("bob", "eval", "holdout"),
    "reviewers.carol": member("carol", "eval"),
    "agents.ci": member("ci", "holdout"),
    "shapes.most": {"rules": ["0.8 <= accuracy <= 1"]},
    "lanes.sums": {"shape": "most", "subject": ["solver/"]},
    "lanes.words": {"shape": "most", "subject": ["writer/"]},
    "domains.math": {"lanes": ["sums"]},
    "domains.prose": {"lanes": ["words"]},
}
ALONE = {"reviewers.bob": None, "reviewers.carol": None}
EXPERT = {
    "lane": "sums",
    "pack": "solver/pack.json",
    "epsilon": 0.02,
    "justification": "A usual value",
    "baseline": {"system": "model", "citation": "Its report", "cap": 0.3},
}


def edited(values, changes):
    """`changes` has fields to set in each entry, or None for an entry to remove."""
    merged = {label: new if new is None else values.get(label, {}) | new for label, new in changes.items()}
    return {label: value for label, value in (values | merged).items() if value is not None}


def registry(changes=None, base=TEAM):
    values = edited(base, changes or {})
    parts = {label: label.partition(".") for label in values}
    return Registry(
        {label: Entry(section, name or section, values[label]) for label, (section, _, name) in parts.items()}
    )


def codes(findings):
    return sorted(finding.code for finding in findings)


def ids(*records):
    return tuple(record.id for record in records)


def but(body, **changes):
    return msgspec.structs.replace(body, **changes)


def rows(outcomes, keys, **fields):
    """Items from letters, as in `ccwr`: correct, wrong, refused, error, unchecked."""
    return tuple(Item(key, OUTCOMES[letter], **fields) for letter, key in zip(outcomes, keys, strict=False))


def cases(name, count=10):
    return [f"{name}-{row}" for row in range(count)]


class Simulator:
    """The root has TEAM with `changes`, and is pinned. The attributes are what a repository would show."""

    def __init__(self, changes=None, founder="alice", nonce="1", version=envelope.FORMAT):
        self.version, self.files, self.row_digests = version, {}, {}
        self.records, self.removed, self.former_roots, self.faults = [], [], [], []
        self.ciphertexts, self.opened, self.audit = {}, {}, Audit()
        self.subjects = {"sums": SUBJECT, "words": SUBJECT}
        first = registry(changes)
        self.root = None
        self.root = self.sign(founder, Root(key(founder), nonce, first.digests))
        self.pin = self.root.id
        self._registries = {self.root.id: first}
        self._add_entries(founder, first)

    def sign(self, by, body):
        """In the format `self.version`. The rows of evidence go to `self.files`."""
        body, files = detached(body) if self.version > 1 else (body, {})
        made = envelope.make(body, public(by).id, self.root and self.root.id, _private(by).sign, self.version)
        self.files |= files | {made.path: made.to_bytes()}
        self.row_digests |= {path: digest_of_rows(path, data) for path, data in files.items()}
        # Reading it back holds a test to the records that a file could really hold.
        record = without_rows(unchecked(made.path, made.to_bytes()))
        self.records.append(record)
        return record

    def _add_entries(self, by, state):
        there = {(each.body.label, each.body.digest) for each in self.records if each.kind == "entry"}
        for entry in state.entries.values():
            if (entry.label, entry.digest) not in there:
                self.sign(by, entry)

    @property
    def trust(self):
        return establish(self.records, self.pin)

    @property
    def authority(self):
        return self.trust.authority

    @property
    def facts(self):
        return Facts(
            *(tuple(self.records), self.pin, self.trust, self.faults, self.removed, self.former_roots),
            *(self.subjects, self.ciphertexts | self.row_digests, self.opened, self.audit),
            RowStore(self.files.get),
        )

    @property
    def verification(self):
        return evaluate(self.facts)

    @property
    def view(self):
        facts = self.facts
        return EvidenceIndex.of(facts, facts.trust.authority)

    def judged(self, record):
        """The proposal as it stands, or None if it doesn't count."""
        return next((each for each in self.verification.proposals if each.id == record.id), None)

    def state(self, record):
        """Its state, then the code of each fault: `accepted`, or `lapsed threshold`."""
        proposal = self.judged(record)
        return proposal and " ".join([proposal.state, *codes(proposal.faults)])

    def findings(self):
        return sorted(f"{each.severity} {each.code}" for each in self.verification.findings)

    def paths(self):
        """The records so far, as `--good REV` would list them."""
        return {record.path for record in self.records}

    def amendment(self, changes=None, *, by="alice", parents=None, keep=True, good=(), **fields):
        """Propose `changes` to the first parent. With `keep`, it keeps what the command would."""
        parents = ids(*(parents or self.trust.tips))
        base = {label: entry.value for label, entry in self._registries[parents[0]].entries.items()}
        state = registry(changes, base)
        self._add_entries(by, state)
        body = Amendment(parents, state.digests, **{"why": "A reason", **fields})
        record = self.sign(
            by,
            amendment_effects.with_keeps(self.verification, body, {}, good, self.version) if keep else body,
        )
        self._registries[record.id] = state
        return record

    def amend(self, changes=None, *, ratifiers=("alice",), **options):
        record = self.amendment(changes, **options)
        self.ratify(record, *ratifiers)
        return record

    def compromise(self, name, **options):
        """Give someone the key `NAME2`, and list the old one as compromised."""
        label = f"agents.{name}" if name == "ci" else f"reviewers.{name}"
        return self.amend({label: {"keys": [key(f"{name}2")]}}, compromised=(key(name),), **options)

    def ratify(self, proposal, *names, **fields):
        return [self.sign(name, Ratification(proposal.id, **fields)) for name in names]

    def retract(self, proposal, by="carol"):
        return self.sign(by, Retraction(proposal.id, "A doubt"))

    def withdraw(self, evidence, by="carol"):
        return self.sign(by, Withdrawal(evidence.body.lane, evidence.id, "A mistake"))

    def seal(self, digests=None, *, lane="sums", by="alice", hidden=False, to=("bob", "ci"), **fields):
        """A seal that replaces the lane's earlier ones. `hidden` seals its fingerprints."""
        digests = tuple(digests or cases("held"))
        fingerprints = fields.pop("fingerprints", ("tiles",) * len(digests))
        index = CaseIndex(digests, fingerprints, fields.pop("case_ids", ()))
        earlier = [each for each in self.records if each.kind == "seal" and each.body.lane == lane]
        body = Seal(
            *(lane, canonical.digest(len(self.records)), tuple(map(key, to)), "input"),
            *(len(digests), index.case_set),
            **({"sealed_index": "an age file"} if hidden else {"index": index}),
            **{"replaces": ids(*earlier), **fields},
        )
        self.ciphertexts[layout.ciphertext_path(body)] = body.ciphertext
        return self.sign(by, body)

    def open(self, seal, digests, shares=None):
        """What a run with a key finds in a seal whose fingerprints are sealed."""
        self.opened[seal.id] = Opened(CaseIndex(tuple(digests), ("tiles",) * len(digests)), shares or {})

    def evidence(self, split, results=ALL_RIGHT, *, by="ci", seal=None, keys=None, measured=False, **fields):
        """`results` are letters as for `rows`, items, or aggregate metrics."""
        if isinstance(results, str):
            count = len(results)
            results = rows(results, keys or (map(str, range(count)) if seal else cases(split, count)))
        if isinstance(results, dict):
            given = {"metrics": results}
        else:
            given = {"items": results, "keyed": "row" if seal else "input"}
        if measured:
            given["measurement"] = Measurement(NOWHERE)
        else:
            given["source"] = Source("rows", canonical.digest(len(self.records)))
        given |= {"lane": "sums", "subject": None if "system" in fields else SUBJECT}
        return self.sign(by, Evidence(split=split, seal=seal and seal.id, **(given | fields)))

    def drop(self, seal, dropped=None, *, by="alice", spares=()):
        """Sign for some rows, or retire the seal."""
        lost = {"retires": ids(seal)} if dropped is None else {"rows": {seal.id: tuple(dropped)}}
        return self.sign(by, Drop(seal.body.lane, "A leak", spares=ids(*spares), **lost))

    def strike(self, seal, struck, by="alice", spares=()):
        return self.sign(
            by, Drop("sums", "A typo", {seal.id: tuple(struck)}, spares=ids(*spares), wrong_gold=True)
        )

    def access(self, seal, scored=None, *, through="run", by="ci", spares=()):
        """A scoring of a subject, of a system or, with neither, a reading."""
        party = scored and (Party(scored) if len(scored) == len(SUBJECT) else Party(system=scored))
        use = ("score", len(self.records), party, through) if party else ("read", len(self.records))
        return self.sign(by, Access(seal.body.lane, seal.id, *use, why="A look", spares=ids(*spares)))

    def sight(self, seal, found, *, leak=True, commit=COMMIT):
        sighting = Sighting(seal.id, commit, "notes.md", tuple(found), (1.0,) * len(found), leak, False)
        self.audit = replace(self.audit, sightings=(*self.audit.sightings, sighting))

    def commit_key(self, text, commit=COMMIT):
        self.audit = replace(self.audit, keys=(*self.audit.keys, FoundKey(text, commit, "key.pem")))

    def remove(self, record):
        self.removed.append(RemovedRecord(record, COMMIT))

    def draft(self, tier="benchmarked", domain="math", revision=None):
        return draft_promotion(self.view, domain, tier, revision)

    def accept(self, body, *, by="ci", ratifiers=("bob",), **fields):
        """Propose a claim and ratify it, whether or not it holds."""
        claim = self.sign(by, body)
        self.ratify(claim, *ratifiers, **fields)
        return claim

    def benchmarked(self, **options):
        self.evidence("public")
        return self.accept(self.draft(), **options)

    def audited(self, results=ALL_RIGHT, *, seal=None, **options):
        """A seal, and an `audit-passed` claim with these results on it."""
        seal = seal or self.seal()
        self.evidence("public")
        self.evidence("holdout", results, seal=seal)
        return seal, self.accept(self.draft("audit-passed"), **options)
