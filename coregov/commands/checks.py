"""`verify` and `require`. Neither needs a key, and neither runs anything from the repository."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

from coregov.commands.baselines import baseline_named
from coregov.commands.workspace import Options, Workspace, one_of
from coregov.findings import Answered, Finding, bad_input, warning
from coregov.verifier import notices, subjects, trees
from coregov.verifier.claims.states import Claim
from coregov.verifier.evaluate import Verification
from coregov.verifier.load import Checkout
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Action
from coregov.verifier.records.proposals import TIERS, Change, License, Tier


def verify(*, revision: str | None = None, **options: Unpack[Options]) -> Verification:
    """Check the work tree, or a revision. Look at `holds` and `findings`: faults are not raised."""
    workspace = Workspace(**options)
    commit = trees.must_be_commit(workspace.repo, revision) if revision is not None else None
    return workspace.checked(Checkout(commit))


@dataclass(frozen=True)
class Required(Answered):
    """`claim` is the accepted claim that meets the requirement, if any does."""

    claim: Claim | None
    findings: tuple[Finding, ...]


def require(
    domain: str | None = None,
    *,
    tier: Tier = "audit-passed",
    license: str | None = None,
    action: Action = "propose",
    change: str | None = None,
    baseline: str | None = None,
    subject: str | None = None,
    **options: Unpack[Options],
) -> Required:
    """The deploy gate, for a `domain`, a `license` written LANE/CLASS, or a `change` on a lane.

    `subject` is a revision whose code is judged by today's records. With no `baseline`, a change against
    any baseline will do.
    """
    if [domain, license, change].count(None) != 2:
        raise bad_input(
            "name one thing to require", "Give a DOMAIN, `--license LANE/CLASS` or `--change LANE`."
        )
    if license is not None and not all(license.partition("/")):
        raise bad_input(f"`{license}` is not LANE/CLASS", "Write it like `--license gsm8k/additive`.")
    one_of(tier, TIERS, "tier")
    one_of(action, ("propose", "serve"), "action")
    workspace = Workspace(**options)
    commit = trees.must_be_commit(workspace.repo, subject) if subject is not None else None
    verification = workspace.checked(Checkout())
    lanes = verification.evidence.registry.lanes
    present = subjects.subjects_at(workspace.repo, commit, lanes) if commit else verification.facts.subjects
    wanted, candidates, make = _candidates(verification, domain, tier, license, change)
    if baseline is not None:
        if change is None:
            raise bad_input("a baseline goes with a change", "Add `--change LANE`.")
        against = baseline_named(workspace.repo, verification.evidence, change, baseline)
        candidates = [
            each for each in candidates if isinstance(each.body, Change) and each.body.baseline == against
        ]
        wanted += f" against {baseline}"
    fresh = [claim for claim in candidates if _is_about(claim, present)]
    findings = [finding for finding in verification.findings if finding.code != "stale"]
    judged = [
        (claim, _serving_faults(verification, claim, action)) for claim in fresh if claim.state == "accepted"
    ]
    if not judged:
        return Required(None, (*_why_not(wanted, candidates, fresh, present, make), *findings))
    claim, faults = min(judged, key=lambda pair: len(pair[1]))
    if not commit and not workspace.repo.bare:
        paths = [path for lane in claim.body.subjects for path in lanes[lane].subject]
        if stray := subjects.stray_files(workspace.repo, paths, submodules=False):
            message = f"{stray.path} is in no commit, so the claim says nothing about it"
            findings.append(warning("untracked", message, "Ship from a clean checkout.", stray.path))
    if branch := trees.branch_ahead_with(workspace.repo, f"proposals/{claim.id}/retractions"):
        message = f"{branch} is ahead of this checkout, and has a retraction of this claim"
        hint = "Gate from the newest records: check that branch out, and name this revision with `--subject`."
        findings.append(warning("retracted", message, hint))
    return Required(claim, (*faults, *findings))


def _serving_faults(verification: Verification, claim: Claim, action: Action) -> list[Finding]:
    if not isinstance(claim.body, License):
        return []
    from coregov.verifier.claims import license as licenses

    return list(licenses.serving_faults(verification.view(claim), claim.body, action))


def _is_about(claim: Claim, present: Mapping[str, str | Finding]) -> bool:
    return all(present.get(lane) == subject for lane, subject in claim.body.subjects.items())


def _candidates(
    verification: Verification, domain: str | None, tier: Tier, license: str | None, change: str | None
) -> tuple[str, Sequence[Claim], str]:
    """What is wanted, in words; the claims that would do; and the command that proposes one."""
    registry = verification.evidence.registry
    if domain is not None:
        registry.domain(domain)
        enough = [
            each
            for each in verification.promotions(domain)
            if TIERS.index(each.body.tier) >= TIERS.index(tier)
        ]
        return f"{domain} is {tier}", enough, f"promotion {domain} --tier {tier}"
    lane, _, name = (license or change or "").partition("/")
    registry.lane(lane)
    if change is not None:
        found = [
            each for each in verification.claims if isinstance(each.body, Change) and each.body.lane == change
        ]
        return f"a change on {lane} holds", found, f"change {lane} --baseline REV"
    found = [each for each in verification.claims if each.body.target == ("license", lane, name)]
    return f"{license} is licensed", found, f"license {lane}"


def _why_not(
    wanted: str,
    candidates: Sequence[Claim],
    fresh: Sequence[Claim],
    present: Mapping[str, str | Finding],
    make: str,
) -> Iterator[Finding]:
    again = f"Record evidence for this code, and run `coregov propose {make}`."
    for claim in fresh:
        if claim.state == "pending":
            message = (
                f"`{claim.body.title}` ({short(claim.id)}) is pending, "
                "and grants nothing until it is ratified"
            )
            hint = f"{' or '.join(claim.awaited) or 'A reviewer'} can run `coregov ratify {short(claim.id)}`."
            yield Finding("not-accepted", message, hint, claim.record.path)
        elif claim.state == "lapsed":
            yield notices.about_claim(claim, claim.faults[0])
        else:
            message = (
                f"`{claim.body.title}` ({short(claim.id)}) was retracted: {claim.retractions[0].body.why}"
            )
            yield Finding("not-accepted", message, again, claim.record.path)
    if fresh:
        return
    if older := [claim for claim in candidates if claim.state == "accepted"]:
        causes = [
            found.message
            for lane in older[0].body.subjects
            if isinstance(found := present.get(lane), Finding)
        ]
        yield Finding(
            "stale",
            f"`{wanted}` was accepted for other code: {causes[0] if causes else 'the subject has changed'}",
            again,
        )
    else:
        yield Finding("not-accepted", f"there is no accepted claim that {wanted}", again)
