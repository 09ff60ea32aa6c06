"""`verify` and `require`: the settings and the clock in, the verifier's answer out.

Neither needs a key, writes anything, reads a cache, or runs anything from the repository.
"""

import datetime
from collections.abc import Iterator
from typing import Unpack

from coregov.commands.baselines import baseline_named
from coregov.commands.settings import Options, Settings, one_of
from coregov.findings import Finding, bad_input, warning
from coregov.verifier import subjects, trees
from coregov.verifier.claims import Requirement
from coregov.verifier.claims.states import Claim
from coregov.verifier.evaluate import Verification, evaluate
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout
from coregov.verifier.records.entries import Action
from coregov.verifier.records.proposals import TIERS, Tier
from coregov.verifier.require import Required, decide


def verify(*, revision: str | None = None, **options: Unpack[Options]) -> Verification:
    """Check the work tree, or a revision. Look at `holds` and `findings`: faults are not raised."""
    settings = Settings(**options)
    commit = trees.must_be_commit(settings.repo, revision) if revision is not None else None
    return evaluate(settings.facts(Checkout(commit)))


def require(
    domain: str | None = None,
    *,
    tier: Tier = "audit-passed",
    license: str | None = None,
    action: Action = "propose",
    change: str | None = None,
    baseline: str | None = None,
    subject: str | None = None,
    max_age: int | None = None,
    all_findings: bool = True,
    **options: Unpack[Options],
) -> Required:
    """The deploy gate, for a `domain`, a `license` written LANE/CLASS, or a `change` on a lane.

    `subject` is a revision whose code is judged by today's records. With no `baseline`, a change against
    any baseline will do. `max_age` is in days. Without `all_findings`, warnings that don't bear on the
    answer are left out, and claims about earlier code needn't be judged.
    """
    named = [
        pair
        for pair in (("promotion", domain), ("license", license), ("change", change))
        if pair[1] is not None
    ]
    if len(named) != 1:
        raise bad_input(
            "name one thing to require", "Give a DOMAIN, `--license LANE/CLASS` or `--change LANE`."
        )
    if license is not None and not all(license.partition("/")):
        raise bad_input(f"`{license}` is not LANE/CLASS", "Write it like `--license gsm8k/additive`.")
    if baseline is not None and change is None:
        raise bad_input("a baseline goes with a change", "Add `--change LANE`.")
    if max_age is not None and max_age < 0:
        raise bad_input(f"an age of {max_age} days is less than none", "Give a number of days, such as 30.")
    one_of(tier, TIERS, "tier")
    one_of(action, ("propose", "serve"), "action")
    settings = Settings(**options)
    repo, (kind, target) = settings.repo, named[0]
    commit = trees.must_be_commit(repo, subject) if subject is not None else None
    verification = Verification(settings.facts(Checkout()))
    view = verification.evidence
    shipped = (
        subjects.subjects_at(repo, commit, view.registry.lanes) if commit else verification.facts.subjects
    )
    against = None if baseline is None else (baseline, baseline_named(repo, view, target or "", baseline))
    requirement = Requirement(kind, target or "", tier, action, against, max_age)
    required = decide(verification, requirement, shipped, datetime.datetime.now(datetime.UTC).date())
    findings = (
        [*required.findings, *(each for each in verification.findings if each.code != "stale")]
        if all_findings
        else [*required.findings]
    )
    if required.claim:
        findings += _cautions(repo, verification, required.claim, from_work_tree=not (commit or repo.bare))
    return Required(required.claim, tuple(dict.fromkeys(findings)))


def _cautions(
    repo: Repository, verification: Verification, claim: Claim, from_work_tree: bool
) -> Iterator[Finding]:
    lanes = verification.evidence.registry.lanes
    paths = [path for lane in claim.body.subjects for path in lanes[lane].subject]
    if from_work_tree and (stray := subjects.stray_files(repo, paths, submodules=False)):
        message = f"{stray.path} is in no commit, so the claim says nothing about it"
        yield warning("untracked", message, "Ship from a clean checkout.", stray.path)
    if branch := trees.branch_ahead_with(repo, f"proposals/{claim.id}/retractions"):
        message = f"{branch} is ahead of this checkout, and has a retraction of this claim"
        hint = "Gate from the newest records: check that branch out, and name this revision with `--subject`."
        yield warning("retracted", message, hint)
