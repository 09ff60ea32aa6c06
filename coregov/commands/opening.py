"""What a key holder checks: that each seal describes its ciphertext. Nobody is shown a case."""

import functools
import posixpath

from coregov.commands import sealing
from coregov.commands.age import Identities
from coregov.commands.keyring import open_keyring
from coregov.commands.subject_files import content_at
from coregov.findings import CoregovError, Finding, Refused
from coregov.importers.case_files import beside
from coregov.importers.cases import parse_cases, read_cases, sealed_cases
from coregov.verifier import trees
from coregov.verifier.evidence.holdout_validity import ciphertext_fault
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts, Opened
from coregov.verifier.git import Repository
from coregov.verifier.load import KeyHolderChecks
from coregov.verifier.record_files import Files, content_of
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Case


def cases_in_work_tree(repo: Repository, lane: Lane, path: str) -> list[Case]:
    """The files that they name have to be in git, so that nobody's case can name a key that lies there."""
    tracked = functools.cache(lambda: {repo.top / file.path for file in trees.files_in_index(repo)})
    fetch = beside((repo.top / path).parent, lambda file: file in tracked())
    return read_cases(repo.top / path, lane.input, lane.answer, fetch)


def cases_in_commit(repo: Repository, lane: Lane, path: str, commit: str) -> list[Case] | None:
    def fetch(name: str) -> bytes | None:
        inside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
        return content_at(repo, commit, inside) if inside in present() else None

    present = functools.cache(lambda: {file.path for file in trees.files_at(repo, commit, ())})
    data = content_at(repo, commit, path)
    return None if data is None else parse_cases(data, path, lane.input, lane.answer, fetch)


def open_cases(
    repo: Repository, lane: Lane | None, commit: str | None = None, only: str | None = None
) -> dict[str, list[Case]]:
    """The lane's case files: those of a commit, or else of the work tree.

    A file that the work tree lacks, as a sparse checkout may, is taken from HEAD.
    """
    if lane is None:
        return {}
    found: dict[str, list[Case]] = {}
    for split, path in (each for each in lane.cases.items() if only in (None, each[0])):
        if not commit and (repo.top / path).is_file():
            found[split] = cases_in_work_tree(repo, lane, path)
        elif (source := commit or repo.head()) and (cases := cases_in_commit(repo, lane, path, source)):
            found[split] = cases
    return found


def decrypted(seal: Record[Seal], ciphertext: bytes, identities: Identities) -> bytes:
    plaintext = identities.decrypt(ciphertext.replace(b"\r\n", b"\n"))
    if plaintext is None:
        raise sealing.untruthful(seal, "it doesn't open with the key of a listed recipient")
    open_keyring(seal, identities, plaintext)
    return plaintext


def cases_in(seal: Record[Seal], plaintext: bytes, answer_field: str) -> list[Case]:
    """The cases, which are those that the seal names. Raises Refused."""
    try:
        cases = sealed_cases(plaintext, layout.ciphertext_path(seal.body), seal.body.input, answer_field)
    except ValueError:
        raise sealing.untruthful(seal, "it holds no readable cases") from None
    if (
        canonical.digest([canonical.case_digest(seal.root, case.input) for case in cases])
        != seal.body.case_set
    ):
        raise sealing.untruthful(seal, "it holds other cases")
    return cases


def open_seals(
    repo: Repository, facts: Facts, files: Files, identities: Identities, commit: str | None
) -> KeyHolderChecks:
    """Check the seals that these identities open.

    Each set of cases is fingerprinted once, however often rekeyed.
    """
    assert facts.trust.authority
    seals, lanes, salt = (
        Seals(facts.trust.authority),
        facts.trust.authority.registry.lanes,
        facts.trust.authority.root,
    )
    mine = [seal for seal in seals.known.values() if identities.among(seal.body.recipients)]
    faults: list[Finding] = []
    indexes = {seal.id: seal.body.index for seal in seals.known.values() if seal.body.index}
    for seal in mine:
        try:
            indexes[seal.id] = sealing.open_index(seal, identities)
        except Refused as refused:
            faults += refused.findings if seal in seals.watched else ()
    opened = {seal.id: Opened(indexes[seal.id], {}) for seal in mine if seal.id in indexes}
    others = sealing.OtherSeals(salt, indexes)

    @functools.cache
    def others_of(lane: str) -> list[Case]:
        return [case for own in open_cases(repo, lanes.get(lane), commit).values() for case in own]

    checked: dict[object, tuple[str, ...]] = {}
    again = {}
    for seal in (seal for seal in mine if seal in seals.watched and seal.id in indexes):
        index = indexes[seal.id]
        if ciphertext_fault(facts, seal, needed=True):
            continue
        try:
            plaintext = decrypted(
                seal, content_of(files, layout.ciphertext_path(seal.body)) or b"", identities
            )
            content = (seal.body.lane, seal.body.input, canonical.sha256(plaintext), index)
            if content not in checked:
                cases = cases_in(seal, plaintext, "")
                checked[content] = sealing.true_fingerprints(seal, index, cases, others_of(seal.body.lane))
                opened[seal.id] = Opened(index, others.shared_rows(cases, index))
        except CoregovError as refused:
            faults += refused.findings
            continue
        if checked[content] != index.fingerprints and seals.serves(seal):
            again[f"{seal.id} again"] = checked[content]
    return KeyHolderChecks(opened, faults, again)
