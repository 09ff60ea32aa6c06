"""The findings of a whole repository: about its history, its holdouts, its claims and its unused records."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from coregov.findings import Finding, Group, warning
from coregov.leaks.report import Sighting
from coregov.verifier.claims.states import Claim, Proposal
from coregov.verifier.evidence import holdout_validity
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.evidence.holdout_events import Leak
from coregov.verifier.facts import Facts, RemovedRecord
from coregov.verifier.gates.promotion import SCORED_SPLITS
from coregov.verifier.records import layout
from coregov.verifier.records.body import Body, short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.holdouts import Access, CaseIndex, Drop, Seal
from coregov.verifier.records.proposals import ClaimBody, Party, Ratification, Retraction
from coregov.verifier.records.registry import Amendment, Entry, Root
from coregov.verifier.trust.authority import Authority
from coregov.words import listed, rows_in_words

FAILING_CLAIMS = Group(
    "{count} faults keep claims from holding",
    "`coregov status --all` lists the claims. To close them all: `coregov retract --failing --why TEXT`.",
)


def about_history(facts: Facts) -> Iterator[Finding]:
    """These block every claim, since what is missing could be a retraction."""
    if facts.left_out:
        yield facts.left_out
    yield from _removed(facts.removed, facts.committed_in)
    authority = facts.trust.authority
    for gone in facts.former_roots if facts.pin is None or authority is None else ():
        hint = f"Restore the records: `git checkout {gone.commit} -- registry`."
        if authority:
            hint += (
                f" If the team really started again, confirm the new id, and pass `--trust {authority.root}`."
            )
        message = f"the root {short(gone.record.id)} of commit {short(gone.commit)} is no longer the root"
        yield Finding("root-changed", message, hint, gone.record.path)
    if facts.audit.incomplete:
        yield facts.audit.incomplete


def _removed(removed: Sequence[RemovedRecord], committed_in: Mapping[str, str]) -> Iterator[Finding]:
    together = [gone for gone in removed if gone.together_in]
    patterns = {f"{gone.record.path.partition('/')[0]}/*.json" for gone in together}
    patterns.update(
        layout.ciphertext_path(seal) for gone in together if isinstance(seal := gone.record.body, Seal)
    )
    for gone in removed:
        record = gone.record
        message = f"the {record.kind} {short(record.id)} was committed in {short(gone.commit)}, and is gone"
        paths = [
            record.path,
            *(path for path in layout.row_files(record.body) if committed_in.get(path) == gone.commit),
        ]
        hint = f"Records are only added. Restore it: `git checkout {gone.commit} -- {shlex.join(paths)}`."
        for_all = (
            "Records are only added. Restore them: "
            f"`git checkout {gone.together_in} -- {shlex.join(sorted(patterns))}`."
        )
        group = Group("{count} committed records are gone", for_all) if gone.together_in else None
        yield Finding("record-removed", message, hint, record.path, group=group)


def about_rows(view: EvidenceIndex) -> Iterator[Finding]:
    """Files of rows that are missing or altered.

    Withdrawing their evidence is the way out if they are lost.
    """
    facts, authority, named = view.facts, view.authority, {}
    for record in authority.records.of(Evidence):
        if record.format > 1 and authority.ever_authorized(record) and not view.withdrawals(record.id):
            for path, digest in layout.row_files(record.body).items():
                if facts.digests.get(path) != digest:
                    named[path] = record
    for path, digest in facts.digests.items():
        if layout.is_rows(path) and path not in named and not layout.is_named_for(path, digest):
            yield Finding(
                "bad-record", "this file of rows isn't named for its content", f"Delete {path}.", path
            )
    for path, record in named.items():
        message = (
            f"rows of the evidence {short(record.id)} are {'altered' if path in facts.digests else 'missing'}"
        )
        commit = facts.committed_in.get(path)
        hint = (
            f"{f'Restore them: `git checkout {commit} -- {path}`' if commit else 'Add the file'}. If "
            "they are lost, "
            f"a reviewer withdraws the evidence: `coregov retract {short(record.id)} --why TEXT`."
        )
        yield Finding("bad-record", message, hint, path)


def where(sighting: Sighting) -> str:
    return f"in commit {short(sighting.commit)}" if sighting.commit else "in the index, or behind a ref"


def leak_finding(leak: Leak) -> Finding:
    sighting, lane = leak.sighting, leak.seal.body.lane
    if sighting.partly_read and sighting.commit:
        message = (
            f"{rows_in_words(sighting.cases)} of the holdout of {lane} can be read {where(sighting)}. "
            "Some of that file can't be searched, so every case is in doubt"
        )
        retire = f"Retire it: `coregov holdout drop {lane} --all --why TEXT`."
        return Finding(
            "holdout-leaked", message, f"{retire} {holdout_validity.fresh_cases_hint(lane)}", sighting.path
        )
    rows = set(leak.rows) & set(sighting.cases) or set(sighting.cases)
    shares = [share for row, share in zip(sighting.cases, sighting.shares, strict=True) if row in rows]
    extent = f"{max(shares):.0%}" if min(shares) == max(shares) else f"{min(shares):.0%} to {max(shares):.0%}"
    message = (
        f"{rows_in_words(rows)} of the holdout of {lane} "
        f"({extent} of each{', in bulk' * sighting.bulk}) can be read {where(sighting)}"
    )
    hint = (
        f"Sign for them: `coregov holdout drop {lane} --why TEXT`. Deleting the file leaves them in history; "
        "but if the commit was never pushed, you can rewrite it away instead."
    )
    if sighting.commit is None:
        hint = (
            "Nothing is committed yet: take the cases out of the file, and `git add` it again, or "
            "unstage it. "
            "If a ref names it, delete that ref."
        )
    group = holdout_validity.leak_group(lane) if sighting.commit else None
    return Finding("holdout-leaked", message, hint, sighting.path, group=group)


def about_holdouts(view: EvidenceIndex, lane: str | None = None) -> Iterator[Finding]:
    holdouts, seals = view.holdouts, view.holdouts.seals
    yield from (leak_finding(leak) for leak in holdouts.leaks if lane in (None, leak.seal.body.lane))
    for key in holdouts.committed_keys:
        owner = view.authority.owners.get(key.public, "a holdout's recipient")
        hint = (
            f'Give `coregov propose amendment FILE` a new key for them and `compromised = ["{key.public}"]`.'
        )
        if key.commit is None:
            hint = f"Nothing is committed yet. Unstage it: `git rm --cached -- {shlex.quote(key.path)}`."
        place = f"in commit {short(key.commit)}" if key.commit else "in the index"
        yield Finding("key-committed", f"a private key of {owner} is {place}", hint, key.path)
    for event in holdouts.sparing.events:
        if (earlier := event.body.follows) and earlier not in view.authority.records.by_id:
            message = (
                f"this {event.kind} follows the event {short(earlier)}, which is not here, and so spares "
                "fewer claims"
            )
            yield warning("event-missing", message, "`git merge` the branch that has that event.", event.path)
    for seal in (seal for seal in seals.counted if lane in (None, seal.body.lane)):
        serves, index, name = seals.serves(seal), seals.index(seal), seal.body.lane
        if fault := holdout_validity.ciphertext_fault(view.facts, seal, needed=serves):
            yield fault
        if serves and index is None:
            message = f"the fingerprints of {name} are sealed, so history wasn't searched for its cases"
            yield warning("unscannable", message, "A key holder's `coregov verify --key FILE` searches it.")
        elif serves and index:
            yield from unscannable(name, index)


def unscannable(lane: str, index: CaseIndex) -> Iterator[Finding]:
    if rows := [row for row, fingerprint in enumerate(index.fingerprints) if not fingerprint]:
        message = f"history can't be searched for {rows_in_words(rows)} of the holdout of {lane}"
        yield warning(
            "unscannable",
            message,
            (
                "They are too short, or all boilerplate. Seal longer cases, "
                "with `coregov holdout seal LANE FILE`."
            ),
        )


def about_claims(claims: Sequence[Claim], blocking: Sequence[Finding]) -> Iterator[Finding]:
    fresh = {claim.body.target for claim in claims if claim.state == "accepted" and not claim.stale}
    for claim in claims:
        if claim.state == "accepted" and claim.body.target not in fresh:
            fresh.add(claim.body.target)
            message = f"the code has changed since `{claim.body.title}` was accepted as {short(claim.id)}"
            hint = "Record evidence for the present code, and run `coregov propose`. `--measure` does both."
            yield warning(
                "stale",
                message,
                hint,
                claim.record.path,
                Group("the code has changed since {count} accepted claims", hint),
            )
        elif claim.state == "lapsed" or (claim.state == "pending" and not claim.stale):
            for fault in (fault for fault in claim.faults if fault not in blocking):
                finding = about_claim(claim, fault)
                yield finding.as_warning() if claim.stale or claim.state == "pending" else finding


def about_claim(claim: Claim, fault: Finding) -> Finding:
    verb = "has lapsed" if claim.state == "lapsed" else "doesn't hold"
    return replace(
        fault,
        message=f"`{claim.body.title}` ({short(claim.id)}) {verb}: {fault.message}",
        hint=(
            f"{'It is about earlier code.' if claim.stale else fault.hint} To close this proposal: "
            f"`coregov retract {short(claim.id)} --why TEXT`."
        ),
        path=claim.record.path,
        group=fault.group or FAILING_CLAIMS,
    )


def unused_records(
    authority: Authority, proposals: Sequence[Proposal[Any]]
) -> Iterator[tuple[Record[Body], str]]:
    """Records of once-registered keys that grant nothing, each with why.

    An amendment may void or dismiss them.
    """
    in_use = {each.id for proposal in proposals for each in proposal.quorum.ratifications}
    in_use.update(
        each.id for each in proposals if isinstance(each.body, Amendment) and each.state != "lapsed"
    )
    states: list[Record[Root | Amendment]] = [*authority.records.of(Root), *authority.records.of(Amendment)]
    named = {pair for each in states for pair in each.body.entries.items()}
    settled = authority.void.union(*(amendment.dismissed for _, amendment in authority.amendments))
    for record in authority.records:
        if (
            record.id not in in_use
            and record.id not in settled
            and (reason := _why_unused(authority, record, named))
        ):
            yield record, reason


def about_unused_records(authority: Authority, proposals: Sequence[Proposal[Any]]) -> Iterator[Finding]:
    for record, reason in unused_records(authority, proposals):
        name = authority.name(record.signer)
        yield warning(
            "void",
            f"the {record.kind} {short(record.id)} by {name} grants nothing: {reason}",
            "Have someone who may sign it do so. "
            f'Or give `coregov propose amendment FILE` the line `void = ["{short(record.id)}"]`.',
            record.path,
            Group(
                f"{{count}} records by {name} grant nothing",
                "If that is as it should be, ratify "
                f"`coregov propose amendment --dismiss {name} --why TEXT`.",
            ),
        )


def _why_unused(authority: Authority, record: Record[Body], named: set[tuple[str, str]]) -> str | None:
    body = record.body
    if isinstance(body, Root):
        return None
    if isinstance(body, Entry):
        return None if (body.label, body.digest) in named else "no root or amendment names it"
    if isinstance(body, Amendment):
        return "it doesn't lead to the registry in force"
    if (
        authority.ever_authorized(record)
        if isinstance(body, Retraction | Access | Drop)
        else authority.authorized_now(record)
    ):
        if not isinstance(body, Ratification):
            return None
        proposal = authority.records.by_id.get(body.proposal)
        own = proposal is not None and authority.name(proposal.signer) == authority.name(record.signer)
        return (
            "a proposer doesn't count in their own quorum"
            if own and not authority.registry.self_ratify
            else None
        )
    return f"{authority.why_not_authorized(record)}, and no amendment keeps it"


def about_logs(view: EvidenceIndex, body: ClaimBody) -> Iterator[Finding]:
    """A hosted model, or a grader, can change behind its name while the subject stays the same."""
    for lane, subject in body.subjects.items():
        pieces = (each for split in SCORED_SPLITS for each in view.pieces(lane, Party(subject), split))
        logs = [each.body.logged for each in pieces if each.body.logged]
        for field, how in (("served", "served"), ("graders", "graded")):
            if len(kinds := sorted({own for each in logs if (own := getattr(each, field))})) > 1:
                both = f"by {listed(kinds[0])}, and by {listed(kinds[1])}"
                message = f"on lane {lane}, the subject's runs were {how} {both}"
                yield warning(
                    "model-changed",
                    message,
                    "If that matters, earn the claim again, with `coregov propose --measure`.",
                )
