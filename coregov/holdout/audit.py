"""The history audit: which cases, private keys and records a part of history holds.

Walking trees can cost far more than reading every file. So the audit reads all that the repository
stores, and then walks to learn where the finds are, and which of them are in scope at all.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from coregov import limits
from coregov.findings import Finding
from coregov.fingerprints.index import Index
from coregov.fingerprints.report import Audit, FoundKey, NotRead, Sighting
from coregov.fingerprints.rule import Rule
from coregov.holdout import gaps
from coregov.holdout.scan import Scanned, scan_blocks, withheld
from coregov.vcs import history, objects
from coregov.vcs.history import Place, Scope
from coregov.vcs.repository import GitFailed, Repository

# With nothing to place, trees are walked only to notice lost objects and undeclared submodules. That
# is done while they add up to no more than this, or than a few times what had to be read anyway.
CHEAP_TREE_BYTES = 64 * limits.MIB
_TREE_BYTES_PER_BYTE_READ = 4


@dataclass
class _Survey:
    """The first place of each object of note, and of each submodule, oldest first."""

    places: list[Place] = field(default_factory=list)
    incomplete: Finding | None = None


def audit(repo: Repository, salt: str, holdouts: Mapping[str, Sequence[str]], scope: Scope) -> Audit:
    """Search `scope` for the cases of each holdout, which is given by its name and its fingerprints."""
    index = Index(salt, chain.from_iterable(holdouts.values()))
    read = _read_history if scope.has_history else _read_index
    try:
        scanned, survey = read(repo, index, scope)
        if survey.incomplete and not repo.shallow:
            # A commit made meanwhile looks like a lost one, so believe only a second look.
            scanned, survey = read(repo, index, scope)
    except GitFailed as failure:
        if scope == Scope(staged=True):
            raise
        return Audit(incomplete=gaps.lacking(repo, str(failure)))
    return _report(index, Rule(holdouts), scanned, survey)


def _read_index(repo: Repository, index: Index, scope: Scope) -> tuple[Scanned, _Survey]:
    places = list(history.in_index(repo, scope))
    blobs = dict.fromkeys(place.oid for place in places if place.kind == "blob")
    (scanned,) = scan_blocks(repo, index, [list(blobs)], lambda _: None)
    return scanned, _survey(repo, places, scanned, blobs)


def _read_history(repo: Repository, index: Index, scope: Scope) -> tuple[Scanned, _Survey]:
    # The hook reads only what is staged, and shouldn't pay for loading these.
    from coregov.holdout.cache import Cache
    from coregov.holdout.sharing import scan_all

    sizes, tree_bytes = objects.stored(repo)
    cache = Cache(repo.common_dir, index.salt, index.fingerprints)
    scanned = cache.load()
    new = {oid: size for oid, size in sizes.items() if oid not in scanned.oids} if scanned.oids else sizes
    new_bytes = sum(new.values())
    scanned.update(scan_all(repo, index, new))
    scanned.oids &= sizes.keys()
    scanned.records &= sizes.keys()
    scanned.contents = {oid: found for oid, found in scanned.contents.items() if oid in sizes}
    if new:
        cache.save(scanned)

    cheap = tree_bytes <= max(CHEAP_TREE_BYTES, _TREE_BYTES_PER_BYTE_READ * new_bytes)
    walk = cheap or scanned.contents or gaps.promisors(repo)
    survey = _survey(repo, history.places(repo, scope) if walk else _tips(repo, scope), scanned, sizes)
    if repo.shallow:
        survey.incomplete = gaps.shallow()
    return scanned, survey


def _tips(repo: Repository, scope: Scope) -> Iterator[Place]:
    """What can be had without a walk: proof that no commit is lost, the present submodules, the index."""
    history.commits_in(repo, scope)
    for commit in filter(None, scope.commits or [repo.commit_of("HEAD")]):
        yield from history.submodules_at(repo, commit)
    yield from history.in_index(repo, scope)


def _survey(
    repo: Repository, places: Iterable[Place], scanned: Scanned, present: Mapping[str, object]
) -> _Survey:
    survey, firsts, lost = _Survey(), dict[str, Place](), None
    try:
        for place in places:
            if place.kind == "submodule":
                firsts.setdefault(f"/{place.path}", place)
            elif place.oid in scanned.contents:
                firsts.setdefault(place.oid, place)
            elif place.oid not in present:
                lost = f"object {place.oid} is missing"
    except GitFailed as failure:
        lost = str(failure)
    survey.places = list(firsts.values())
    survey.incomplete = gaps.lacking(repo, lost) if lost else None
    return survey


def _report(index: Index, rule: Rule, scanned: Scanned, survey: _Survey) -> Audit:
    hidden = withheld(index, (place.path for place in survey.places))
    sightings, not_read, keys = list[Sighting](), list[NotRead](), list[FoundKey]()
    for place in survey.places:
        path = f"(a name that quotes a case, object {place.oid[:12]})" if place.path in hidden else place.path
        if place.kind == "submodule":
            not_read.append(NotRead(place.commit, path, "a submodule"))
            continue
        found = scanned.contents[place.oid]
        if found.tiles:
            more = f" (and {len(found.members) - 1:,} more in the archive)" if found.members[1:] else ""
            sightings += rule.judge(found.tiles, place.commit, path + found.members[0] + more)
        not_read += [NotRead(place.commit, path + member, reason) for member, reason in found.unread]
        keys += [FoundKey(public, place.commit, path + member) for member, public in found.keys]
    return Audit(
        tuple(sightings), tuple(not_read), tuple(keys), tuple(sorted(scanned.records)), survey.incomplete
    )
