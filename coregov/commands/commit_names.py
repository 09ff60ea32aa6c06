"""Claims and their subjects as people know them: by title, and by commit."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from coregov.commands.subject_files import commit_with, files_of, folders_with
from coregov.findings import Refused
from coregov.verifier.claims.quorum import quorum_of
from coregov.verifier.evaluate import Verification
from coregov.verifier.git import Repository
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane, checksums_of
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.proposals import TIERS, Change, ClaimBody, Promotion
from coregov.words import counted

_LISTED = 10
_LONGEST_TITLE = 72


def commit_message(verb: str, proposals: Sequence[Record[Any]]) -> str:
    """Titles in the subject line, and ids below it."""
    titles = [
        " ".join((each.body.title if isinstance(each.body, ClaimBody) else each.body.why).split())
        for each in proposals
    ]
    first = "".join(filter(str.isprintable, titles[0]))[:_LONGEST_TITLE]
    more = f", and {len(proposals) - 1:,} more" * (len(proposals) > 1)
    ids = "\n".join(f"{each.kind} {short(each.id)}" for each in proposals)
    return f"{verb}: {first}{more}\n\n{ids}"


def _commits(repo: Repository, folders: Sequence[str], *revisions: str, most: int) -> list[str]:
    """Those that touch the folders, newest first, each as its short id and its subject line."""
    ask = ("rev-list", f"--max-count={most}", "--format=%h %<(72,trunc)%s")
    return [line.rstrip() for line in repo.text(*ask, *revisions, "--", *folders).split("\n")[1::2]]


def name_of(repo: Repository, lane: Lane, commit: str) -> str:
    """The commit that last changed the subject, up to this one."""
    return next(iter(_commits(repo, folders_with(repo, lane, commit), commit, most=1)), short(commit))


def _changed_files(repo: Repository, lane: Lane, before: str, after: str) -> list[str]:
    """These come from the two subjects themselves. A commit's message is only its author's word."""
    old, new = (
        {each.path: each for each in files_of(repo, commit, lane.paths)} for commit in (before, after)
    )
    artifacts = {checksums_of(each): f"the artifact {each}" for each in lane.artifacts}
    differing = [path for path in old.keys() | new.keys() if old.get(path) != new.get(path)]

    def told(path: str) -> str:
        how = "added" if path not in old else "removed" if path not in new else "changed"
        return f"{how} {artifacts.get(path, path)}"

    return list(map(told, sorted(differing, key=lambda path: (path not in artifacts, os.fsencode(path)))))


def _difference(repo: Repository, lane: Lane, before: str, after: str) -> Iterator[str]:
    folders, files = folders_with(repo, lane, before, after), _changed_files(repo, lane, before, after)
    commits = _commits(repo, folders, after, f"^{before}", most=_LISTED + 1)
    yield from (f"  commit {each}" for each in commits[:_LISTED])
    yield from ["  and earlier commits"] * (len(commits) > _LISTED)
    yield from (f"  {each}" for each in files[:_LISTED])
    yield from [f"  and {counted(len(files) - _LISTED, 'more file')}"] * (len(files) > _LISTED)
    # A tag can stand in for a short id, and a `.gitattributes` can have git keep a file's lines back.
    command = ["git", "diff", "--text", "--no-textconv", "--no-ext-diff", before, after, "--"]
    yield f"  To read it: {shlex.join([*command, *(f':/{each}' for each in folders)])}"


def whereabouts(repo: Repository, name: str, lane: Lane, commit: str) -> Iterator[str]:
    """When a measured subject came about, and how HEAD's differs from it."""
    yield f"The last change to that code of {name} was commit {name_of(repo, lane, commit)}"
    if (head := repo.head()) and head != commit:
        yield "It has changed since, so the claim isn't about HEAD:"
        # HEAD may lack a path of the subject, and then `require` says which.
        with suppress(Refused):
            yield from _difference(repo, lane, commit, head)


class SubjectHistory:
    """What a reviewer is told of a claim's subjects. Many claims share one, so each is told once."""

    def __init__(self, repo: Repository, verification: Verification) -> None:
        self._repo, self._verification = repo, verification
        self._told: set[object] = set()

    def _last_accepted(self, body: ClaimBody, lane: str) -> Record[ClaimBody] | None:
        """Records have no order of their own, so this goes by the commits that added their ratifications."""
        authority = self._verification.authority
        ratified = {
            ratification.path: claim
            for claim in self._verification.claim_records
            if lane in claim.body.subjects
            and claim.body is not body
            and not authority.records.retractions.get(claim.id)
            for quorum in [quorum_of(authority, claim)]
            if quorum.met
            for ratification in quorum.ratifications
        }
        if not ratified:
            return None
        commits = self._repo.run("rev-list", "--topo-order", "HEAD", "--", "proposals")
        ask = ("diff-tree", "--stdin", "-r", "--root", "--no-commit-id", "--name-only", "--diff-filter=A")
        added = os.fsdecode(self._repo.run(*ask, "--", "proposals", input=commits)).split("\n")
        age = {path: place for place, path in enumerate(added)}
        subject = ratified[min(ratified, key=lambda path: age.get(path, -1))].body.subjects[lane]
        # One release may have had several claims.
        same = (each for each in ratified.values() if each.body.subjects[lane] == subject)
        return max(
            same, key=lambda each: TIERS.index(each.body.tier) if isinstance(each.body, Promotion) else -1
        )

    def _about(self, body: ClaimBody, name: str, subject: str) -> Iterator[str]:
        repo, lane = self._repo, self._verification.evidence.registry.lanes[name]
        if (commit := commit_with(repo, lane, subject)) is None:
            yield f"The subject of {name} is in no commit of this branch."
            return
        yield f"The subject of {name} is that of commit {name_of(repo, lane, commit)}"
        if isinstance(body, Change) and body.baseline.subject:
            earlier, what = body.baseline.subject, "the baseline"
        elif last := self._last_accepted(body, name):
            earlier, what = last.body.subjects[name], f"the last accepted claim, `{last.body.title}`"
        else:
            yield "No claim about it has been accepted before, other than retracted ones."
            return
        if earlier == subject:
            yield f"It is unchanged since {what}."
        elif before := commit_with(repo, lane, earlier):
            yield f"Since {what}, at commit {name_of(repo, lane, before)}"
            yield from _difference(repo, lane, before, commit)
        else:
            yield f"It differs from {what}, which had another command, or is in no commit of this branch."

    def of(self, body: ClaimBody) -> list[str]:
        lines: list[str] = []
        for lane, subject in body.subjects.items():
            if (told := (lane, subject, isinstance(body, Change) and body.baseline)) not in self._told:
                self._told.add(told)
                lines += self._about(body, lane, subject)
        return lines
