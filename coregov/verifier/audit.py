"""The history audit: which cases, private keys and records a part of history holds.

Walking trees can cost far more than reading every file. So the audit reads all that the repository
stores, and then walks to learn where the finds are, and which of them are in scope at all.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from coregov.findings import Finding
from coregov.leaks.index import Index
from coregov.leaks.report import Audit, FoundKey, NotRead, Sighting
from coregov.leaks.rule import Rule
from coregov.leaks.scan import Scanned, scan_blocks, withheld
from coregov.verifier import gaps, history
from coregov.verifier.git import GitFailed, Repository
from coregov.verifier.history import Place, Scope, Snapshot
from coregov.verifier.objects import block_of
from coregov.verifier.stock import Stock, is_whole, take_stock


@dataclass
class _Survey:
    """The first place of each object of note, and of each submodule, oldest first."""

    places: list[Place] = field(default_factory=list)
    incomplete: Finding | None = None


def audit(
    repo: Repository,
    salt: str,
    holdouts: Mapping[str, Sequence[str]],
    scope: Scope,
    early: Stock | None = None,
) -> Audit:
    """Search `scope` for the cases of each holdout, which is given by its name and its fingerprints.

    `early` is the stock of this scope, if the caller has taken it already.
    """
    index = Index(salt, chain.from_iterable(holdouts.values()))

    def read(stock: Stock | None) -> tuple[Scanned, _Survey]:
        if not scope.has_history:
            return _read_index(repo, index, scope)
        return _read_history(repo, index, scope, stock or take_stock(repo, scope))

    try:
        scanned, survey = read(early)
        if survey.incomplete and not repo.shallow:
            # An object that git repacks meanwhile can look lost, so believe only a second look.
            scanned, survey = read(None)
    except GitFailed as failure:
        if scope == Scope(staged=True):
            raise
        return Audit(incomplete=gaps.lacking(repo, str(failure)))
    return _report(index, Rule(holdouts), scanned, survey)


def _read_index(repo: Repository, index: Index, scope: Scope) -> tuple[Scanned, _Survey]:
    places = list(history.in_index(repo, scope))
    blobs = dict.fromkeys(place.oid for place in places if place.kind == "blob")
    (scanned,) = scan_blocks(repo, index, [block_of(blobs)], lambda _: None)
    return scanned, _survey(repo, places, scanned, blobs)


def _read_history(repo: Repository, index: Index, scope: Scope, stock: Stock) -> tuple[Scanned, _Survey]:
    scanned, bytes_read = _scan_what_is_new(repo, index, stock)
    if stock.cheap_to_walk(bytes_read) or scanned.contents or gaps.promisors(repo):
        survey = _walk(repo, stock, scanned)
    else:
        # Listing the commits has shown that none is lost. That leaves the index, and present submodules.
        only_index = Stock(Snapshot(stock.seen.entries, b"", b""), stock.stored)
        survey = _walk(repo, only_index, scanned, _submodules(repo, scope))
    if repo.shallow:
        survey.incomplete = gaps.shallow()
    return scanned, survey


def _scan_what_is_new(repo: Repository, index: Index, stock: Stock) -> tuple[Scanned, int]:
    """What the stored objects hold, and how many bytes had to be read to learn it."""
    # The hook reads only what is staged, and shouldn't pay for loading these.
    from coregov.commands.audit_cache import Cache
    from coregov.verifier.sharing import scan_all

    cache = Cache(repo.common_dir, index.salt, index.fingerprints)
    known, scanned = cache.load()
    if known and known != stock.stored.ids:
        scanned.keep_only(stock.stored.as_set())
    new = stock.stored.without(known)
    scanned.update(scan_all(repo, index, new))
    if known != stock.stored.ids:
        cache.save(stock.stored.ids, scanned)
    return scanned, sum(new.sizes)


def _walk(repo: Repository, stock: Stock, scanned: Scanned, submodules: Iterable[Place] = ()) -> _Survey:
    if not scanned.contents and is_whole(repo, stock):
        return _survey(repo, submodules, scanned, ())
    return _survey(repo, chain(submodules, history.places(repo, stock.seen)), scanned, stock.stored.as_set())


def _submodules(repo: Repository, scope: Scope) -> Iterator[Place]:
    for commit in filter(None, scope.commits or [repo.commit_of("HEAD")]):
        yield from history.submodules_at(repo, commit)


def _survey(repo: Repository, places: Iterable[Place], scanned: Scanned, present: Container[str]) -> _Survey:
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
