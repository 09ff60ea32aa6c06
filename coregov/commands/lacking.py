"""Which runs a claim lacks, and what else is in its way. It only looks; `measurer` does the running."""

from collections.abc import Iterator

from coregov.commands.drafts import best_evidence
from coregov.findings import Finding
from coregov.verifier.claims import promotion
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.pools import pools_of
from coregov.verifier.evidence.sealed_runs import unpooled
from coregov.verifier.gates.promotion import missing_evidence
from coregov.verifier.records.body import short
from coregov.verifier.records.items import Split
from coregov.verifier.records.proposals import Party, Promotion


def can_run(view: EvidenceIndex, lane: str, split: Split) -> bool:
    entry = view.registry.lane(lane)
    has_cases = entry.holdout == "sealed" if split == "holdout" else split in entry.cases
    return bool(entry.command) and has_cases and isinstance(view.facts.subjects[lane], str)


def lacks(view: EvidenceIndex, lane: str, split: Split, baseline: Party | None = None) -> bool:
    """Whether the present subject, or the baseline, has no run that counts on the cases in service."""
    party = baseline or Party(view.subject(lane))
    pieces = [each for each in view.pieces(lane, party, split, baselines=bool(baseline)) if each.favors]
    if split == "holdout" and view.registry.lanes[lane].holdout == "sealed":
        serving = {seal.body.case_set for seal in view.holdouts.seals.in_service(lane)}
        return not any(seal and seal.body.case_set in serving for seal in map(view.seal_of, pieces))
    return not pieces


def _passes(view: EvidenceIndex, lane: str) -> set[bool]:
    """Whether each of the subject's attempts passed, but for those that a pass covers."""
    pieces = view.pieces(lane, Party(view.subject(lane)), "holdout")
    return {bool(each.body.published) for each in pieces if each.body.sealed}


def attempt_is_due(view: EvidenceIndex, lane: str) -> bool:
    """A failure never says whether it was an outage. So where it may have been, it is tried again."""
    if not can_run(view, lane, "holdout"):
        return False
    allows_outages = view.registry.lanes[lane].max_errors is not None
    return lacks(view, lane, "holdout") or (allows_outages and _passes(view, lane) == {False})


def needs_restating(view: EvidenceIndex, lane: str) -> bool:
    """An attempt that was merged after a pass lapses it, until the pass is judged again with it."""
    entry = view.registry.lanes[lane]
    if not ((entry.noisy or entry.max_errors is not None) and can_run(view, lane, "holdout")):
        return False
    pieces = view.pieces(lane, Party(view.subject(lane)), "holdout")
    return _passes(view, lane) == {True, False} or any(any(unpooled(view, each)) for each in pieces)


def unmerged(view: EvidenceIndex, lane: str) -> Iterator[Finding]:
    """Another attempt would be wasted if that one passed, and lapsed by the merge if it failed."""
    commits = view.facts.elsewhere.commits if view.facts.elsewhere else {}
    for seal in view.holdouts.seals.in_service(lane):
        for result in view.attempts.results_of(seal, view.attempts.on(seal)):
            if result.body.subject == view.subject(lane) and (commit := commits.get(result.id)):
                message = f"this subject's attempt {short(result.id)} on {lane} is on an unmerged branch"
                hint = (
                    f"Merge it: `git branch --all --contains {short(commit)}` names it. "
                    f"To make another attempt all the same: `coregov run {lane} --split holdout`."
                )
                yield Finding("unmerged-attempt", message, hint)


def seal_faults(view: EvidenceIndex, lane: str) -> Iterator[Finding]:
    """Why no run on the lane's holdout would help. `view` has to be audited."""
    serving = view.holdouts.seals.in_service(lane)
    if fault := holdout_validity.service_fault(lane, serving):
        yield fault
    else:
        yield from holdout_validity.faults_of_cases(view, serving[0])
        yield from unmerged(view, lane)


def obstacles(view: EvidenceIndex, benchmarked: Promotion) -> Iterator[Finding]:
    """All that would keep a domain from `audit-passed`, even if the attempts that are due went well."""
    registry = view.registry
    yield from gate_faults(view, benchmarked)
    yield from promotion.required_shapes(registry, benchmarked.domain, registry.domains[benchmarked.domain])
    for lane, subject in benchmarked.subjects.items():
        party, due = Party(subject), attempt_is_due(view, lane)
        own = None if lacks(view, lane, "holdout") else best_evidence(view, lane, party, "holdout")
        # The failures that a new attempt is to cover aren't held against it.
        for pool in pools_of(view, () if due and own else view.pieces(lane, party, "holdout")):
            yield from promotion.scored_run(view, *pool).faults(registry.shapes[registry.lanes[lane].shape])
        if due:
            yield from seal_faults(view, lane)
        elif own:
            yield from holdout_validity.holdout_faults(view, own)
        else:
            yield missing_evidence(lane, "holdout")
