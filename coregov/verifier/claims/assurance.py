"""The level of a claim. docs/assurance.md has the seven conditions that `measured` takes.

Each kind's gate applies the bounds, and `require` checks what ships. The other conditions are here.
"""

from collections.abc import Iterator, Sequence

from coregov.findings import Finding
from coregov.verifier.evidence import sealed_runs
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.measured_runs import original_of, run_faults
from coregov.verifier.gates.bounds import FEWEST_CASES
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.proposals import ClaimBody, Promotion, Ratification
from coregov.verifier.trust.authority import Authority


def not_pinned(lane: str) -> Finding:
    hint = f"A reviewer runs `coregov propose amendment --pin {lane} --why TEXT`, and that is ratified."
    return Finding("test-changed", f"lane {lane} has no pinned cases", hint)


def expert_lane(view: EvidenceIndex, body: ClaimBody) -> str | None:
    """The lane that has to meet the conditions whatever its level, because the claim is `expert`."""
    if not (isinstance(body, Promotion) and body.tier == "expert") or view.is_format_1:
        return None
    domain = view.registry.domains.get(body.domain)
    return domain.expert.lane if domain and domain.expert else None


def held_lanes(view: EvidenceIndex, body: ClaimBody) -> list[str]:
    """The lanes on which this claim has to meet the conditions."""
    lanes = (lane for lane in body.subjects if lane in view.registry.lanes)
    return [lane for lane in lanes if view.is_measured(lane) or lane == expert_lane(view, body)]


def faults(view: EvidenceIndex, body: ClaimBody) -> Iterator[Finding]:
    for lane in held_lanes(view, body):
        entry = view.registry.lanes[lane]
        if entry.pins is None:
            yield not_pinned(lane)
            continue
        # So that `expert` can be earned on a machine with no sandbox. The claim is then `reported`.
        lenient = not view.is_measured(lane)
        for record in (each for each in view.authority.records.cited_by(body) if each.body.lane == lane):
            found = run_faults(view.authority, record)
            yield from (fault for fault in found if not (lenient and fault.code == "no-sandbox"))
            yield from _piece_faults(view, CountedEvidence(record, True, view.facts.rows))


def _piece_faults(view: EvidenceIndex, piece: CountedEvidence) -> Iterator[Finding]:
    if seal := view.seal_of(piece):
        yield from sealed_runs.seal_faults(view, seal)
        yield from sealed_runs.attempt_faults(view, piece)
    if piece.body.measurement and (total := piece.metrics.get("total", FEWEST_CASES)) < FEWEST_CASES:
        yield sealed_runs.too_few(piece.body.lane, piece.body.split, total)


def reproducers(authority: Authority, body: ClaimBody, given: Sequence[Record[Ratification]]) -> set[str]:
    """The ratifiers who ran the subject again on all that the claim cites, and had measured none of it."""
    own = [each for each in authority.records.cited_by(body) if each.body.subject in body.subjects.values()]
    measurers = {
        authority.name(run.signer) for each in own for run in (each, original_of(authority, each) or each)
    }
    needs_key = any(each.body.seal for each in own)
    return {
        authority.name(each.signer)
        for each in given
        if each.body.replayed
        and each.format > 1
        and (authority.ever_held_holdouts(each.signer) or not needs_key)
    } - measurers


def quorum_lacks(
    authority: Authority, body: ClaimBody, given: Sequence[Record[Ratification]]
) -> Iterator[str]:
    """This goes by the registry in force, so that no kept decision stands in for a level."""
    lanes = filter(None, map(authority.registry.lanes.get, body.subjects))
    if any(lane.level == "reproduced" for lane in lanes) and not reproducers(authority, body, given):
        yield "`ratify --replay` by a reviewer who didn't measure it"
