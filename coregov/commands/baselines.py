"""What `--baseline` means, and any other name of a revision that decides a gate."""

import re
import shlex
from dataclasses import replace

from coregov.findings import Finding, Refused, bad_input, refusal
from coregov.verifier import subjects
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.gates.promotion import SCORED_SPLITS
from coregov.verifier.git import Repository
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.proposals import Party

_FETCH = "Get that revision with `git fetch`, or name its commit by its id."


def must_be_unambiguous(repo: Repository, revision: str, code: str) -> None:
    """git takes a tag before a branch or a short id of the same name, and whoever can push can make a tag."""
    name = re.split(r"[~^]|@\{", revision)[0]
    if name == "HEAD":
        # git takes the checkout's own before any ref of that name.
        return
    refs = [f"refs/{kind}/{name}" for kind in ("tags", "heads", "remotes")]
    if repo.commit_of(refs[0]):
        # Such a tag is refused even where this clone lacks the ref that it passes for.
        if name.partition("/")[0] in {"refs", "heads", "remotes", "origin", *repo.text("remote").split()}:
            message = f"{name} is the name of a tag, which passes for a remote or another ref"
            raise refusal(
                code, message, (f"Ask whoever pushed it why, and run `git tag --delete {shlex.quote(name)}`.")
            )
        # A job's clone often has a branch only as a remote's.
        refs += [f"refs/remotes/{remote}/{name}" for remote in repo.text("remote").split()]
    commits = {ref: commit for ref in refs if (commit := repo.commit_of(ref))}
    if commits and re.fullmatch("[0-9a-f]{7,}", name):
        commits |= {each: each for each in repo.text("rev-parse", f"--disambiguate={name}").split()}
    if len(set(commits.values())) > 1:
        message = f"{name} is the name of more than one revision"
        raise refusal(
            code,
            message,
            f"Give its whole name: {' or '.join(commits)}. Or delete the ref that doesn't belong.",
        )


def revision_named(repo: Repository, name: str) -> str | None:
    """The commit that a name means.

    Raises Refused where it is plainly a revision, and doesn't mean just one.
    """
    must_be_unambiguous(repo, name, "no-baseline")
    if commit := repo.commit_of(name):
        return commit
    # A clone may lack a revision that others have, and a system still mustn't stand in for it.
    remotes = {"origin", *repo.text("remote").split()}
    if name.startswith(("refs/", *(f"{each}/" for each in remotes))) or any(
        repo.commit_of(f"refs/remotes/{each}/{name}") for each in remotes
    ):
        raise bad_input(f"the baseline {name} is a revision that this clone doesn't have", _FETCH)
    return None


def subject_in(repo: Repository, lane: Lane, commit: str, name: str) -> str:
    subject = subjects.shipped_at(repo, commit, {"": lane})[""]
    if isinstance(subject, Finding):
        raise Refused(replace(subject, message=f"in {name}: {subject.message}"))
    return subject


def baseline_named(repo: Repository, view: EvidenceIndex, lane: str, name: str) -> Party:
    """The subject of a revision, wherever one has that name; or else a system with evidence on the lane."""
    entry = view.registry.lane(lane)
    system = Party(system=name) if name.strip() else None
    runs = [each for split in SCORED_SPLITS for each in (view.pieces(lane, system, split) if system else ())]
    if commit := revision_named(repo, name):
        # Whoever can push can make a tag. An agent's system is passed over, or it could block a gate.
        if any(view.authority.ever_reviewer(each.record.signer) for each in runs):
            message = f"{name} is both a revision, and a system whose results a reviewer added"
            hint = f"For the revision, give its id, {commit}. For the system, delete that tag or branch."
            raise refusal("no-baseline", message, hint)
        return Party(subject_in(repo, entry, commit, name))
    if system and runs:
        return system
    hint = (
        "Name a commit, or add a system's results: "
        f"`coregov evidence add {lane} FILE --split public --system NAME`."
    )
    raise bad_input(f"the baseline {name} is neither a revision nor a system with evidence on {lane}", hint)
