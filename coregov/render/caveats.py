"""What a reader should know beside a claim's scores: where they came from, and how the holdout was used."""

import shlex
from collections.abc import Iterator, Sequence

from coregov.commands import registry_edits
from coregov.commands.caveats import caveats
from coregov.render.blocks import Block, Line, Table
from coregov.render.dates import run_date
from coregov.verifier.claims.states import Claim
from coregov.verifier.evidence.evidence_index import (
    CountedEvidence,
    EvidenceIndex,
    seals_under,
    why_uncounted,
)
from coregov.verifier.gates.metrics import as_judged
from coregov.verifier.gates.shapes import check_shape
from coregov.verifier.notices import about_logs
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence, Withdrawal
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.proposals import License, Party, Promotion, Retraction
from coregov.verifier.trust.authority import Authority
from coregov.words import counted, listed, rows_in_words


def origin(evidence: Evidence) -> str:
    logs, measurement = evidence.logged, evidence.measurement
    tool = (
        " ".join(filter(None, (logs.format, logs.version, logs.model and f"({logs.model})"))) if logs else ""
    )
    if measurement:
        confined = f", in {measurement.confined.sandbox}" if measurement.confined else ""
        return f"measured by coregov{f' with {tool}' * bool(tool)}{confined}"
    return f"{'scored under holdout exec, from' if logs and logs.executed else 'imported from'} {tool}"


def log_lines(evidence: Evidence) -> Iterator[str]:
    if evidence.measurement and evidence.measurement.harness:
        yield f"Its harness was: {shlex.join(evidence.measurement.harness)}"
    if (logs := evidence.logged) and (logs.served or logs.graders):
        said = {"served": logs.served, "graded": logs.graders}
        words = ", and ".join(f"{how} by {listed(own)}" for how, own in said.items() if own)
        yield f"Its logs say that it was {words}."


def caveat_blocks(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    """Where the evidence came from, how the holdouts were used, and what happened to the bars."""
    authority, body = view.authority, claim.body
    for lane, subject in body.subjects.items():
        when = "as it is now" if view.facts.subjects.get(lane) == subject else "as it was before it changed"
        yield (
            f"On {lane} it is about {', '.join(view.registry.lanes[lane].paths)} {when} (subject "
            f"{short(subject)})."
        )
    cited = authority.records.cited_by(body)
    yield Table(
        ("evidence", "lane", "split", "about", "origin", "signed by", "on"),
        [
            (
                short(each.id),
                e.lane,
                e.split,
                str(Party(e.subject, e.system)),
                origin(e),
                authority.name(each.signer),
                str(run_date(view, CountedEvidence(each, True, view.facts.rows)) or "no date"),
            )
            for each in cited
            for e in [each.body]
        ],
    )
    yield from dict.fromkeys(line for each in cited if each.body.subject for line in log_lines(each.body))
    yield from (
        Line(f"{each.message.capitalize()[0]}{each.message[1:]}.", "warn") for each in about_logs(view, body)
    )
    yield from _outages(view, claim)
    yield from (Line(doubt, "warn") for each in cited for doubt in caveats(view, each))
    domain = (
        view.registry.domains.get(body.domain)
        if isinstance(body, Promotion) and body.tier == "expert"
        else None
    )
    if domain and domain.expert and domain.expert.baseline.stand_in:
        yield Line(f"Its baseline is {domain.expert.baseline.label}.", "warn")
    for lane in sorted(
        {each.body.lane for each in cited if each.body.split == "holdout" and not each.body.seal}
    ):
        yield Line(
            f"The holdout of {lane} is external: somebody else keeps it, and history wasn't searched for it.",
            "warn",
        )
    yield from _about_lanes(view, claim)
    seals = seals_under(authority, body)
    for seal in seals:
        yield from holdout_lines(view, seal)
        if seal.body.lane in view.registry.lanes:
            yield from _earlier_subjects(view, seal, body.subjects.get(seal.body.lane))
    sealers = {authority.name(view.holdouts.seals.origin(each).signer) for each in seals if each.body.terms}
    if claim.quorum.people and sealers >= set(claim.quorum.people):
        yield Line(
            ("Whoever approved it also chose the held-out cases, so nobody else has vouched for the test."),
            "warn",
        )
    if seals and (unread := view.facts.audit.not_read):
        yield Line(
            f"The audit couldn't read {counted(len(unread), 'thing')} in history, such as {unread[0].path}.",
            "warn",
        )
    for earlier in filter(None, map(authority.records.by_id.get, body.after)):
        if isinstance(earlier.body, Retraction | Withdrawal):
            what = (
                "It follows a retraction"
                if isinstance(earlier.body, Retraction)
                else f"It sets aside the evidence {short(earlier.body.evidence)}, withdrawn"
            )
            yield Line(f"{what} by {authority.name(earlier.signer)}: {earlier.body.why}", "warn")
    yield from _retractions_of_its_code(view, claim)
    yield from _amended_bars(view, claim)


def _retractions_of_its_code(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    """A change to one lane of a domain makes a new claim, though the fault may lie in another lane."""
    authority, body = view.authority, claim.body
    for proposal, retractions in authority.records.retractions.items():
        other = authority.records.get(proposal, Promotion)
        if other and other.body.target == body.target and other.body.subjects != body.subjects:
            lanes = [lane for lane, own in body.subjects.items() if other.body.subjects.get(lane) == own]
            for each in filter(authority.ever_authorized, retractions if lanes else ()):
                yield Line(
                    f"A claim on the same code of {listed(lanes)} was retracted "
                    f"by {authority.name(each.signer)}: {each.body.why}",
                    "warn",
                )


def _outages(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    for lane, subject in claim.body.subjects.items():
        if view.registry.lanes[lane].max_errors is None:
            continue
        runs = (
            each
            for each in view.authority.records.of(Evidence)
            if (each.body.lane, each.body.subject) == (lane, subject)
        )
        if aside := [
            short(each.id)
            for each in runs
            if any(fault.code == "too-many-errors" for fault in why_uncounted(view.authority, each))
        ]:
            yield Line(
                f"On {lane}, {counted(len(aside), 'run')} had too many errors to count: {listed(aside)}.",
                "warn",
            )


def _about_lanes(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    body = claim.body
    if isinstance(body, Promotion) and body.tier == "benchmarked":
        yield Line("Its cases were open, so the subject may have been fitted to them.", "warn")
    for name in body.subjects:
        lane = view.registry.lanes[name]
        if lane.pins and not lane.sandbox:
            yield Line(
                f"Reviewers registered `sandbox = false` for {name}, so coregov didn't confine the subject.",
                "warn",
            )
        elif lane.pins and lane.network:
            yield Line(
                f"On {name} the subject may reach {', '.join(lane.network)}, which sees the cases.", "warn"
            )
        if isinstance(body, License) and not lane.zero_wrong:
            yield Line(
                f"Lane {name} has `zero_wrong = false`, so the license allows some wrong answers.", "warn"
            )


def _earlier_subjects(view: EvidenceIndex, seal: Record[Seal], own: str | None) -> Iterator[Block]:
    """The other subjects that were tried on this lane's holdouts, this one or another, and didn't pass."""
    lane, passed, failed, covered = seal.body.lane, set[str](), set[str](), set[str]()
    shape = view.registry.shapes[view.registry.lanes[lane].shape]
    for record in filter(view.authority.ever_authorized, view.authority.records.of(Evidence)):
        body = record.body
        # Anyone can sign that a subject passed, and so hide that it didn't.
        is_attempt = not body.sealed or (
            not body.sealed.baseline and view.attempts.held_the_key(record.signer)
        )
        if (body.lane, body.split) == (lane, "holdout") and body.subject and is_attempt:
            metrics = CountedEvidence(record, False, view.facts.rows).metrics
            holds = (
                bool(body.published)
                if body.sealed
                else all(
                    each.holds or (each.missing and not body.metrics)
                    for each in check_shape(shape, metrics if body.metrics else as_judged(metrics))
                )
            )
            (passed if holds else failed).add(body.subject)
            if body.published and body.published.covers:
                covered.add(body.subject)
    # A pass that covers a subject's other attempts has judged them too, or found them to be outages.
    failed -= covered
    results = [each.body for each in view.attempts.results_of(seal, view.attempts.on(seal))]
    baselines = {each.sealed.access for each in results if each.sealed and each.sealed.baseline}
    if seal.body.terms:
        passed &= {each.subject for each in results}
    attempts = (each.body for each in view.attempts.on(seal) if each.id not in baselines)
    tried = {each.scored.subject or "" for each in attempts if each.scored}
    for subjects, what in (
        (failed, "failed on the holdout"),
        (tried - passed - failed - {""}, "left no result here"),
    ):
        if others := sorted(map(short, subjects - {own})):
            yield Line(f"  {counted(len(others), 'other subject')} {what}: {listed(others)}.", "warn")


def _sealing(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Block]:
    seals, name = view.holdouts.seals, view.authority.name
    origin = seals.origin(seal)
    yield (
        "  Sealed by "
        f"{name(origin.signer)}{'' if view.authority.ever_reviewer(origin.signer) else ', an agent'}."
    )
    earlier, queue = dict[str, str](), [origin]
    for later in queue:
        for each in filter(None, (view.authority.records.get(older, Seal) for older in later.body.replaces)):
            if each not in queue:
                queue.append(each)
                first = seals.origin(each)
                earlier[first.id] = (
                    f"{short(first.id)} ({counted(first.body.cases, 'case')}, by {name(first.signer)})"
                )
    if earlier:
        yield Line(
            f"  It replaced {counted(len(earlier), 'seal')}: {listed(list(earlier.values()))}.", "warn"
        )
    if seal.body.terms:
        yield f"  Attempts, on every ref here: {len(view.attempts.on(seal))} of {view.attempts.budget(seal)}."
        if copies := seal.body.terms.copies:
            yield f"  Not counted, as near copies of other cases: {copies:,}."


def holdout_lines(view: EvidenceIndex, seal: Record[Seal]) -> Iterator[Block]:
    holdouts, body = view.holdouts, seal.body
    holders = {view.authority.owners.get(key, "an unregistered key") for key in holdouts.recipients(seal)}
    scored = holdouts.scored(seal)
    systems, accesses = sum(party.system is not None for party in scored), holdouts.accesses(seal)
    replays = sum(each.body.through == "replay" for each in accesses)
    replayed = counted(replays, "replay")
    yield (
        f"The holdout of {body.lane} has {body.cases:,} sealed cases, "
        f"which {', '.join(sorted(holders))} can decrypt."
    )
    yield (
        f"  Scored on them: {counted(len(scored) - systems, 'subject')} and "
        f"{counted(systems, 'other system')}, "
        f"in {counted(len(accesses), 'access', 'accesses')}"
        f"{f', counting {replayed}' * bool(replays)}."
    )
    yield from _sealing(view, seal)
    struck = holdouts.struck(seal, view.claim)
    dropped, costly = holdouts.dropped(seal) - struck, holdouts.dropped(seal, view.claim) - struck
    index = holdouts.seals.index(seal)
    blind = index.fingerprints.count("") if index else 0
    notes = [
        body.left_out
        and f"Left out at sealing, as leaked or too like an open case: {counted(body.left_out, 'case')}.",
        *(
            f"{view.authority.name(drop.signer)} struck out {rows_in_words(rows)}, for wrong gold: "
            f"{drop.body.why}"
            for drop in holdouts.drops(seal, view.claim)
            if drop.body.wrong_gold and (rows := holdouts.bearing_drops(seal).get(drop.id, set()) & struck)
        ),
        costly and f"Dropped, and earning no credit: {counted(len(costly), 'case')}.",
        dropped - costly
        and f"Dropped after this claim had its quorum: {counted(len(dropped - costly), 'case')}.",
        blind and f"{counted(blind, 'case')} can't be searched for in history.",
        body.index is None and "Its fingerprints are sealed, so only a key holder can audit it.",
        *(f"{reading}." for reading in holdouts.readings(seal)),
    ]
    yield from (Line(f"  {note}", "warn") for note in notes if note)


def _amended_bars(view: EvidenceIndex, claim: Claim) -> Iterator[Block]:
    lanes = claim.body.subjects
    labels = {
        "policy",
        *(f"lanes.{lane}" for lane in lanes),
        *(f"shapes.{view.registry.lanes[n].shape}" for n in lanes),
    }
    labels |= {f"domains.{claim.body.domain}"} if isinstance(claim.body, Promotion) else set()
    lines = [
        line for label, line in view.once("amended", lambda: _bar_history(view.authority)) if label in labels
    ]
    yield from lines or [Line("Its bars haven't been amended since they were registered.")]


def _bar_history(authority: Authority) -> Sequence[tuple[str, Line]]:
    states, lines = {state.id: state for state in authority.history}, []
    for state, amendment in authority.amendments:
        for before in (states[parent].registry for parent in amendment.parents):
            said = f"Amendment {short(state.id)} ({amendment.why})"
            weaker = list(registry_edits.weakenings(before, state.registry))
            lines += [(label, Line(f"{said} weakened {label}: {words}", "warn")) for label, words in weaker]
            lines += [
                (label, Line(f"{said} changed {words}"))
                for label in sorted(before.entries.keys() & state.registry.entries.keys())
                for words in registry_edits.differences(
                    label, before.entries[label].value, state.registry.entries[label].value
                )
            ]
    return list(dict.fromkeys(lines))
