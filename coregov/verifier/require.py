"""The deploy gate: a verification and a requirement in, findings out. No I/O, and no clock."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from coregov.findings import Answered, Finding, Refused, errors
from coregov.verifier import notices
from coregov.verifier.claims import Requirement, assurance, kind_named, states
from coregov.verifier.claims.states import Claim
from coregov.verifier.evaluate import Verification
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex, other_model
from coregov.verifier.evidence.holdout_validity import stated_count
from coregov.verifier.evidence.measured_runs import original_of
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import LEVELS, Assurance, Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.proposals import TIERS, ClaimBody, Party, Promotion, claim_key

Subjects = Mapping[str, str | Finding]
# Names a file of a lane's subject that is in no commit. Told True, it also looks among ignored ones.
Untracked = Callable[[Lane, bool], Finding | None]
# What is to be said of some lanes' artifacts, as they lie on disk.
Artifacts = Callable[[Sequence[str]], Iterable[Finding]]
_PIN_DIGITS = 16
# A signer's clock may be a little ahead. A later date would keep evidence young for as long as they liked.
DAYS_AHEAD = 1


@dataclass(frozen=True)
class Required(Answered):
    """`claim` is the accepted claim that meets the requirement, if any does."""

    claim: Claim | None
    findings: tuple[Finding, ...]

    @property
    def assurance(self) -> Assurance | None:
        return self.claim.assurance if self.claim else None


def decide(
    verification: Verification,
    requirement: Requirement,
    subjects: Subjects,
    today: datetime.date,
    untracked: Untracked = lambda lane, ignored: None,
    artifacts: Artifacts = lambda lanes: (),
) -> Required:
    """`subjects` is the code to be shipped, but for any `untracked` file.

    The result holds only if it has a claim and no error.
    """
    kind = kind_named(requirement.kind)
    wanted, command = kind.wanted(verification.evidence.registry, requirement)
    candidates = sorted(
        (
            each
            for each in verification.claim_records
            if each.kind == requirement.kind and kind.meets(each.body, requirement)
        ),
        key=lambda each: -TIERS.index(each.body.tier) if isinstance(each.body, Promotion) else 0,
    )
    fresh = [verification.judge(each) for each in candidates if states.is_about(each.body, subjects)]
    judged = [
        _in_use(verification, claim, requirement, today, untracked)
        for claim in fresh
        if claim.state == "accepted"
    ]
    if judged:
        claim, found = min(judged, key=lambda pair: (len(errors(pair[1])), -LEVELS.index(pair[0].assurance)))
        # Hashing takes long, so it is left for last, and skipped where the answer is no anyway.
        found += [] if errors(found) else artifacts(list(claim.body.subjects))
        return Required(
            claim,
            tuple(dict.fromkeys([*found, *_pin_faults(verification, requirement), *verification.deciding])),
        )
    again = (
        f"Record evidence for this code, and run `{command}`. If coregov runs the lane, "
        "`--measure` does both."
    )
    reasons = [_not_accepted(claim, verification.blocking, again) for claim in fresh] or [
        _no_claim(verification, wanted, candidates, subjects, again)
    ]
    return Required(None, tuple(dict.fromkeys([*reasons, *verification.deciding])))


def _pin_faults(verification: Verification, requirement: Requirement) -> Iterator[Finding]:
    """Whoever can choose the root can choose the reviewers, and then no level means anything."""
    if requirement.assurance and len(verification.facts.pin or "") < _PIN_DIGITS:
        message = f"`--assurance` takes a pin of {_PIN_DIGITS} digits or more"
        yield Finding(
            "unpinned", message, "Confirm the registry's id with the team, and pass it as `--trust ID`."
        )


def _in_use(
    verification: Verification,
    claim: Claim,
    requirement: Requirement,
    today: datetime.date,
    untracked: Untracked,
) -> tuple[Claim, list[Finding]]:
    """An accepted claim, at the level that it has for the code to be shipped; and what bears on its use."""
    view, body = verification.view(claim), claim.body
    found = [*_retracted_elsewhere(view, claim.record), *_use_faults(view, body, requirement, today)]
    found += notices.about_logs(view, body)
    held = assurance.held_lanes(view, body)
    beyond_its_lanes = claim.assurance != "reported" and not all(map(view.is_measured, body.subjects))
    if beyond_its_lanes and _use_faults(replace(view, as_measured=True), body, requirement, today):
        claim = replace(claim, assurance="reported")
    for lane in body.subjects:
        strict = lane in held or claim.assurance != "reported"
        if stray := untracked(view.registry.lanes[lane], strict):
            message = f"{stray.path} is in no commit as it is on disk, so the claim says nothing about it"
            hint = (
                "Ship from a clean checkout in which git converts no file, such as by its line ends. "
                "Or ship the commit itself, and pass `--subject HEAD`."
            )
            found.append(
                Finding("untracked", message, hint, stray.path, "error" if lane in held else "warning")
            )
            claim = claim if lane in held else replace(claim, assurance="reported")
    if LEVELS.index(claim.assurance) < LEVELS.index(requirement.assurance or "reported"):
        message = f"`{body.title}` ({short(claim.id)}) is {claim.assurance}, and not {requirement.assurance}"
        hint = (
            f"A reviewer who didn't measure it runs `coregov ratify {short(claim.id)} --replay`."
            if claim.assurance == "measured"
            else 'Give its lanes `assurance = "measured"` with `coregov propose amendment FILE`, '
            "and earn it again. See docs/assurance.md."
        )
        found.append(Finding("low-assurance", message, hint, claim.record.path))
    return claim, found


def _retracted_elsewhere(view: EvidenceIndex, record: Record[ClaimBody]) -> Iterator[Finding]:
    """An old tag would otherwise hold for ever."""
    if (other := view.facts.elsewhere) is None:
        return
    for each in states.retractions_by_claim(other.authority).get(claim_key(record.body), ()):
        if each.id not in record.body.after:
            where, find_it = other.where(each.id)
            yield Finding(
                "retracted",
                f"`{record.body.title}` was retracted in {where}: {each.body.why}",
                f"{find_it} Gate from the newest records, with this revision as `--subject`. "
                "If the retraction was a mistake that never landed, delete that ref.",
                each.path,
            )


def _use_faults(
    view: EvidenceIndex, body: ClaimBody, requirement: Requirement, today: datetime.date
) -> list[Finding]:
    try:
        return [
            *states.row_faults(view, body),
            *kind_named(body.kind).use_faults(view, body, requirement),
            *(() if requirement.max_age is None else _too_old(view, body, requirement.max_age, today)),
        ]
    except Refused as refused:
        return list(refused.findings)


def _too_old(view: EvidenceIndex, body: ClaimBody, days: int, today: datetime.date) -> Iterator[Finding]:
    """Each run of its subject that the claim cites has to be recent, or to have been made again since on the
    same cases.

    A later run needs no new proposal, because the gate has to hold on every run of the subject anyway.
    On a noisy lane old runs could carry the new ones, so those have to pass by themselves.
    """
    since = today - datetime.timedelta(min(days, (today - datetime.date.min).days))
    for fault in kind_named(body.kind).faults(replace(view, since=since), body):
        yield Finding("too-old", f"in the runs of the last {days} days, {fault.message}", fault.hint)
    for record in view.authority.records.cited_by(body):
        lane, split = record.body.lane, record.body.split
        party = Party(record.body.subject, record.body.system)
        if party.subject != body.subjects.get(lane):
            continue
        cited = CountedEvidence(record, True, view.facts.rows)
        # A restatement runs nothing, so it makes nothing younger.
        runs = (
            original_of(view.authority, each.record) or each.record
            for each in view.pieces(lane, party, split)
        )
        same = (
            piece
            for piece in (CountedEvidence(each, view.favors(each), view.facts.rows) for each in runs)
            if piece.favors
            and not other_model(view.registry, piece.body)
            and piece.body.date
            and (today - piece.body.date).days >= -DAYS_AHEAD
            and view.same_cases(piece, cited)
            # Totals don't say which cases they are of. The most that they can show is how many.
            and (piece.body.sealed or stated_count(piece.metrics) == stated_count(cited.metrics))
        )
        latest = max(same, key=lambda piece: str(piece.body.date), default=None)
        newest = latest.body.date if latest else None
        if latest:
            # The claim now rests on this run too, so its rows have to give its counts. This raises if not.
            view.facts.rows.whole(latest.record)
        if newest is None or (today - newest).days > days:
            when = f"is from {newest}" if newest else "has no date, or one in the future"
            yield Finding(
                "too-old",
                f"the {split} evidence of {party} on lane {lane} {when}, and `--max-age` is {days}",
                f"Measure it again on the same cases: `coregov run {lane} --split {split}`, "
                f"or `coregov evidence add {lane} FILE --split {split}`. "
                "If the cases have changed, retract the claim, and propose it again on the new ones.",
                record.path,
            )


def _not_accepted(claim: Claim, blocking: Sequence[Finding], again: str) -> Finding:
    named = f"`{claim.body.title}` ({short(claim.id)})"
    if claim.state == "lapsed":
        # What blocks every claim is no fault of this one, and closing this one wouldn't mend it.
        return blocking[0] if blocking else notices.about_claim(claim, claim.faults[0])
    if claim.state == "retracted":
        return Finding(
            "not-accepted",
            f"{named} was retracted: {claim.retractions[0].body.why}",
            again,
            claim.record.path,
        )
    hint = f"{' or '.join(claim.awaited) or 'A reviewer'} can run `coregov ratify {short(claim.id)}`."
    hint += "".join(f" It needs {each}." for each in claim.quorum.wants)
    return Finding(
        "not-accepted",
        f"{named} is pending, and grants nothing until it is ratified",
        hint,
        claim.record.path,
    )


def _no_claim(
    verification: Verification,
    wanted: str,
    candidates: Sequence[Record[ClaimBody]],
    subjects: Subjects,
    again: str,
) -> Finding:
    older = next((claim for claim in map(verification.judge, candidates) if claim.state == "accepted"), None)
    if older is None:
        return Finding("not-accepted", f"there is no accepted claim that {wanted}", again)
    causes = (
        found.message for lane in older.body.subjects if isinstance(found := subjects.get(lane), Finding)
    )
    message = f"`{wanted}` was accepted for other code: {next(causes, 'the subject has changed')}"
    return Finding("stale", message, f"`coregov show {short(older.id)}` says what has changed. {again}")
