"""What a key holder checks: that each seal describes its ciphertext. Nobody is shown a case."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from coregov.commands import sealing
from coregov.commands.age import Identities
from coregov.findings import CoregovError, Finding, Refused
from coregov.importers.cases import parse_cases, read_cases
from coregov.verifier import trees
from coregov.verifier.evidence.holdout_validity import ciphertext_fault
from coregov.verifier.evidence.seals import Seals
from coregov.verifier.facts import Facts, Opened
from coregov.verifier.git import Repository
from coregov.verifier.records import canonical, layout
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import CaseIndex, Seal
from coregov.verifier.records.items import Case


def other_splits(
    repo: Repository, lane: Lane | None, commit: str | None = None, only: str | None = None
) -> dict[str, list[str]]:
    """The inputs in those of the lane's case files that are in the commit, or else in the work tree."""
    if lane is None:
        return {}
    found: dict[str, list[str]] = {}
    for split, path in (each for each in lane.cases.items() if only in (None, each[0])):
        if commit and (data := trees.content_at(repo, commit, path)) is not None:
            found[split] = [case.input for case in parse_cases(data, path, lane.input)]
        elif not commit and (repo.top / path).is_file():
            found[split] = [case.input for case in read_cases(repo.top / path, lane.input)]
    return found


def open_cases(
    seal: Record[Seal], ciphertext: bytes, identities: Identities, answer_field: str
) -> tuple[bytes, list[Case]]:
    """The plaintext and its cases, which are those that the seal names. Raises Refused."""
    plaintext = identities.decrypt(ciphertext)
    if plaintext is None:
        raise sealing.untruthful(seal, "it doesn't open with the key of a listed recipient")
    try:
        cases = parse_cases(plaintext, layout.ciphertext_path(seal.body), seal.body.input, answer_field)
    except ValueError:
        raise sealing.untruthful(seal, "it holds no readable cases") from None
    if (
        canonical.digest([canonical.case_digest(seal.root, case.input) for case in cases])
        != seal.body.case_set
    ):
        raise sealing.untruthful(seal, "it holds other cases")
    return plaintext, cases


def open_seals(
    repo: Repository,
    facts: Facts,
    ciphertexts: Mapping[str, bytes],
    identities: Identities,
    commit: str | None,
) -> tuple[Facts, Mapping[str, Sequence[str]]]:
    """The facts with what these identities can add, and any further fingerprints to search history for."""
    assert facts.trust.authority
    seals, lanes = Seals(facts.trust.authority), facts.trust.authority.registry.lanes
    mine = [seal for seal in seals.known.values() if identities.among(seal.body.recipients)]
    faults: list[Finding] = []
    indexes: dict[str, CaseIndex] = {
        seal.id: seal.body.index for seal in seals.known.values() if seal.body.index
    }
    for seal in mine:
        try:
            indexes[seal.id] = sealing.open_index(seal, identities)
        except Refused as refused:
            faults += refused.findings if seal in seals.watched else ()
    opened = {seal.id: Opened(indexes[seal.id], {}) for seal in mine if seal.id in indexes}
    again = {}
    for seal in (seal for seal in mine if seal in seals.watched and seal.id in indexes):
        index = indexes[seal.id]
        if ciphertext_fault(facts, seal, needed=True):
            continue
        try:
            _, cases = open_cases(seal, ciphertexts[layout.ciphertext_path(seal.body)], identities, "")
            others = [
                text
                for texts in other_splits(repo, lanes.get(seal.body.lane), commit).values()
                for text in texts
            ]
            fingerprints = sealing.true_fingerprints(seal, index, cases, others)
        except CoregovError as refused:
            faults += refused.findings
            continue
        if fingerprints != index.fingerprints and seals.serves(seal):
            again[f"{seal.id} again"] = fingerprints
        rest = {name: each for name, each in indexes.items() if each.digests != index.digests}
        opened[seal.id] = Opened(index, sealing.shared_rows(seal.root, cases, rest))
    return replace(facts, opened=opened, faults=(*facts.faults, *faults)), again
