"""The few records that recording evidence needs, so that it slows down little as the years go by.

Where its path doesn't settle that, a file gets a glance at its header, unchecked, which decides only whether
it is loaded. Those that are go through the usual checks. Recording accepts no claim, so a wrong guess here
can at worst let someone record what `verify` then refuses. A scoring also goes on sparing the claims that its
signer spared before, even one that has since lost its quorum in a merge; `ratify` judges such a claim with no
sparing at all.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import get_args

from coregov.commands.headers import Header, Logs, cited_ids, header_of, item_keys
from coregov.commands.listing import PROPOSAL_FOLDER, Listing
from coregov.verifier.git import Repository
from coregov.verifier.record_files import Files
from coregov.verifier.records import layout
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.proposals import ClaimBody

_CLAIMS = [kind.__struct_config__.tag for kind in get_args(ClaimBody)]
_ALWAYS = ("root", "entry", "amendment", "withdrawal", "seal", "drop")
_PROPOSALS = len("proposals/")


def _stem(path: str) -> str:
    """The start of a record's id, as its path has it. A mark may follow it."""
    name = path.rpartition("/")[2]
    start = _PROPOSALS if name.startswith("proposal") else len(path) - len(name.removeprefix("seal."))
    return path[start : start + layout.STEM]


class Selection:
    """Always the registry, the seals and what takes away. The attributes ask for more.

    `evidence` is about to be recorded, and is compared with its party's other splits. `scorer` is the key
    that is about to sign an access.
    """

    def __init__(self, lane: str) -> None:
        self.lane = lane
        self.evidence: Evidence | None = None
        self.scorer: str | None = None
        # The scorer's last access, if the claims that it spares were left out.
        self.follows_stem: str | None = None
        self._listing: Listing | None = None
        self._glanced = set[str]()
        self._unreadable = set[str]()
        self._by_kind = defaultdict[str, dict[str, Header]](dict)

    def listing(self, repo: Repository) -> Listing:
        if not (self._listing and self._listing.is_current):
            self._listing = Listing(repo)
        return self._listing

    def __call__(self, files: Files) -> list[str]:
        listing = files if isinstance(files, Listing) else None
        if listing and self.scorer:
            listing.enter(folder for folder in listing.passed_over if folder.startswith("holdouts/"))
        self._glance(files)
        headers = self._of(*_ALWAYS) | {
            path: own for path, own in self._of("evidence").items() if self._is_compared(own)
        }
        headers |= self._for_scoring() if self.scorer else {}
        citing = [path for path, own in headers.items() if own.kind in (*_CLAIMS, "withdrawal")]
        if cited := {each[: layout.STEM] for _, data in files.read(citing) for each in cited_ids(data)}:
            headers |= {
                path: own for path, own in self._of("evidence", "trial").items() if _stem(path) in cited
            }
        chosen = headers.keys() | self._unreadable
        folders = {os.path.dirname(path) for path in chosen if layout.is_proposal(path)}
        rows = {
            layout.rows_path(own.lane, digest)
            for own in headers.values()
            if own.rows
            for digest in (own.rows.cases, own.rows.results)
        }
        if listing:
            listing.enter(folders)
        chosen |= rows
        return sorted(
            path
            for path in files.paths
            if path in chosen or path.endswith(".age") or (folders and path[:PROPOSAL_FOLDER] in folders)
        )

    def _glance(self, files: Files) -> None:
        """Bring the headers up to date. A record's file never changes, so each is read once."""
        listed = set(files.paths)
        for path in self._glanced - listed:
            self._unreadable.discard(path)
            for headers in self._by_kind.values():
                headers.pop(path, None)
        new = [path for path in listed - self._glanced if layout.is_record(path)]
        for path, data in files.read(sorted(new)):
            if header := header_of(data):
                self._by_kind[header.kind][path] = header
            else:
                self._unreadable.add(path)
        self._glanced = listed

    def _of(self, *kinds: str) -> dict[str, Header]:
        headers = dict[str, Header]()
        for kind in kinds:
            headers |= self._by_kind[kind]
        return headers

    def _runs(self) -> Iterable[Header]:
        return [own for own in self._by_kind["evidence"].values() if own.lane == self.lane]

    def _is_compared(self, header: Header) -> bool:
        body = self.evidence
        if body is None or header.lane != self.lane:
            return False
        same_party = header.subject == body.subject and header.system == body.system
        if same_party and (header.split != body.split or body.split == "practice"):
            return True
        return bool(body.source and header.source and header.source.sha256 == body.source.sha256)

    def _for_scoring(self) -> dict[str, Header]:
        accesses = {path: own for path, own in self._by_kind["access"].items() if own.lane == self.lane}
        by_turn = sorted(accesses, key=lambda path: (accesses[path].turn, path))
        # The scorer's own earlier word on who had a quorum stands, unless an amendment may have ended one.
        in_doubt = any(own.void or own.compromised for own in self._by_kind["amendment"].values())
        own_turns = (path for path in reversed(by_turn) if accesses[path].signer == self.scorer)
        last = None if in_doubt else next(own_turns, None)
        self.follows_stem = last and _stem(last)
        needed = {path: accesses[path] for path in (*by_turn[-1:], last) if path}
        entries = [own.value or {} for own in self._by_kind["entry"].values()]
        if any("budget" in value or "expert" in value for value in entries):
            # Who else was scored matters, on any lane that shares the cases.
            needed |= self._of("access", "trial")
            needed |= {path: own for path, own in self._of("evidence").items() if own.split == "holdout"}
        spared = set(self._spared_by(self.follows_stem or ""))
        return needed | {path: own for path, own in self._of(*_CLAIMS).items() if _stem(path) not in spared}

    def _spared_by(self, stem: str) -> Iterator[str]:
        events = {_stem(path): own for path, own in self._of("access", "drop", "seal").items()}
        while event := events.pop(stem[: layout.STEM], None):
            for claim in event.spares:
                yield claim[: layout.STEM]
            stem = event.follows or ""

    def logs_of(self, body: Evidence) -> list[Logs]:
        """What the logs of a party's runs on the lane say, unchecked. It is only for a warning."""
        runs = (own for own in self._runs() if own.subject == body.subject and own.system == body.system)
        return [logs for own in runs if (logs := own.measurement.logs if own.measurement else own.source)]

    def keys_in_format_1(self) -> set[str]:
        """The keys of all items in the lane's evidence in format 1, unchecked."""
        runs = self._by_kind["evidence"].items()
        paths = [path for path, own in runs if own.format == 1 and own.lane == self.lane]
        files = self._listing.read(paths) if self._listing else ()
        return {key for _, data in files for key in item_keys(data)}

    @property
    def saw_format_2(self) -> bool:
        return any(own.format > 1 for headers in self._by_kind.values() for own in headers.values())

    def usual_case_lists(self, split: str, most: int = 3) -> list[str]:
        """The digests of the lists of cases that the lane's runs on a split use most."""
        lists = Counter([own.rows.cases for own in self._runs() if own.split == split and own.rows])
        return [digest for digest, _ in lists.most_common(most)]
