"""The verbs that only look."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Unpack

from coregov.commands import registry_file
from coregov.commands.amend import cases_changed_by
from coregov.commands.artifacts import model_digests
from coregov.commands.audit_cache import cached_scan
from coregov.commands.commit_names import whereabouts
from coregov.commands.drafts import draft_promotion
from coregov.commands.settings import Options, Settings, find, governed, off_the_pin
from coregov.commands.subject_files import commit_with
from coregov.findings import Finding, Refused, warning
from coregov.verifier.claims import license as licenses
from coregov.verifier.evaluate import Verification, evaluate
from coregov.verifier.evidence.evidence_index import CountedEvidence, EvidenceIndex
from coregov.verifier.evidence.holdout_validity import fresh_cases_hint
from coregov.verifier.gates.criteria import Specs
from coregov.verifier.gates.reliability import ClassTally
from coregov.verifier.load import Checkout
from coregov.verifier.records.body import Body
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Item
from coregov.verifier.records.proposals import Change, ClaimBody, Promotion, Tier
from coregov.verifier.records.registry import Amendment
from coregov.words import listed


def status(**options: Unpack[Options]) -> Verification:
    """Every proposal's state, as `verify` finds it, but with the audit's cache. Never gate on it."""
    return governed(evaluate(Settings(**options).facts(Checkout(), cached_scan)))


def former_holders(view: EvidenceIndex) -> Iterator[Finding]:
    """A warning for each seal in service that is encrypted to a key which no holder has any more."""
    holders = {each.name: each.recipients for each in view.registry.members if each.has("holdout")}
    present, seals = {key for keys in holders.values() for key in keys}, view.holdouts.seals
    members = {each.name for each in view.registry.members}

    def whose(key: str) -> str:
        name = view.authority.owners.get(key)
        if name is None:
            return "an unregistered key"
        if name in holders:
            return f"a former key of {name}"
        return f"{name} (who {'no longer has the `holdout` scope' if name in members else 'has left'})"

    for seal in filter(seals.serves, seals.watched):
        if former := sorted(set(map(whose, set(seal.body.recipients) - present))):
            yield warning(
                "old-ciphertext",
                f"the holdout of {seal.body.lane} is still encrypted to {listed(former)}",
                f"Run `coregov holdout rekey {seal.body.lane}`. The old ciphertext stays in git history, so "
                f"if that matters: {fresh_cases_hint(seal.body.lane)}",
                seal.path,
            )


def checked(**options: Unpack[Options]) -> Verification:
    """The same with no cache, for what is shown as verified."""
    return governed(evaluate(Settings(**options).facts(Checkout())))


def _whole(verification: Verification, record: Record[Body]) -> Record[Body]:
    """Evidence comes with its `items`, if they can be read."""
    evidence = verification.authority.records.get(record.id, Evidence)
    try:
        return verification.facts.rows.whole(evidence) if evidence else record
    except Refused:
        if record.format == 1:
            raise
        return record


@dataclass(frozen=True)
class Shown:
    """For a domain with no claim there is no `record`, and `draft` is its highest tier as it would stand.

    For a claim, `commits` has a commit with each lane's measured code, if there is one. `notes` are
    how an amendment changes pinned cases. `opened` has sealed rows, for a reviewer who has the key.
    `artifacts` has model-signing's digest of each artifact of the measured code. `history` says when that
    code came about, and what has changed since.
    """

    verification: Verification
    record: Record[Body] | None
    draft: Promotion | None = None
    commits: Mapping[str, str | None] = field(default_factory=dict)
    notes: Sequence[str] = ()
    opened: Sequence[Item] = ()
    artifacts: Mapping[str, str] = field(default_factory=dict)
    history: Sequence[str] = ()

    @property
    def standing(self) -> Verification:
        """The name that scripts know `verification` by."""
        return self.verification

    @property
    def specs(self) -> Specs:
        """The metrics of the lane that the record is on."""
        lane = self.verification.evidence.registry.lanes.get(
            getattr(self.record and self.record.body, "lane", "")
        )
        return lane.metrics if lane else {}


def show(name: str, **options: Unpack[Options]) -> Shown:
    """A record by its id, or a domain's best claim."""
    settings = Settings(**options)
    verification = governed(evaluate(settings.facts(Checkout())))
    domain = verification.evidence.registry.domains.get(name)
    record: Record[Body]
    if domain is None:
        record = find(verification.authority.records, name, "domain or record")
    elif claims := verification.promotions(name):
        record = claims[0].record
    else:
        tier: Tier = "expert" if domain.expert else "audit-passed"
        return Shown(verification, None, draft_promotion(verification.evidence, name, tier))
    repo, lanes = settings.repo, verification.evidence.registry.lanes
    measured = record.body.subjects if isinstance(record.body, ClaimBody) else {}
    commits = {
        lane: commit_with(repo, lanes[lane], subject) for lane, subject in measured.items() if lane in lanes
    }
    body, digests, history = record.body, dict[str, str](), list[str]()
    for lane, commit in commits.items():
        history += whereabouts(repo, lane, lanes[lane], commit) if commit else ()
        with suppress(Refused):
            digests |= model_digests(repo, lanes[lane], commit) if commit else {}
    if isinstance(body, Change) and body.baseline.subject and body.lane in lanes:
        commits["its baseline"] = commit_with(repo, lanes[body.lane], body.baseline.subject)
    notes = cases_changed_by(repo, verification, body) if isinstance(body, Amendment) else ()
    sealed = (
        verification.authority.records.get(record.id, Evidence)
        if isinstance(body, Evidence) and body.sealed
        else None
    )
    opened = _opened(settings, verification.evidence, sealed) if sealed else ()
    return Shown(verification, _whole(verification, record), None, commits, notes, opened, digests, history)


def _opened(settings: Settings, view: EvidenceIndex, record: Record[Evidence]) -> Sequence[Item]:
    """An agent with the key is shown no more than anyone else, since it may be the subject's author."""
    from coregov.commands.sealed_rows import RowOpener

    key = settings.key_if_any()
    member = view.registry.holders.get(key.public.id) if key else None
    identities = settings.identities(key) if member and member.is_reviewer else None
    # Anyone has a reviewer's public key, so it is the identity that has to be theirs.
    if not (member and identities and identities.among((*member.entry.keys, *member.entry.recipients))):
        return ()
    if off_the_pin(view.facts):
        return ()
    opener, piece = RowOpener(settings.repo, view, identities), CountedEvidence(record, True, view.facts.rows)
    return opener.open(piece).items if opener.can_open(piece) else ()


def export(record_id: str, **options: Unpack[Options]) -> dict[str, Any]:
    """A record as a DSSE envelope."""
    verification = Settings(**options).without_history()
    return _whole(verification, find(verification.authority.records, record_id, "record")).to_dsse()


@dataclass(frozen=True)
class InForce:
    """`id` is the newest state's, and `text` the registry as TOML."""

    id: str
    root: str
    text: str
    verification: Verification

    @property
    def standing(self) -> Verification:
        """The name that scripts know `verification` by."""
        return self.verification


def registry(**options: Unpack[Options]) -> InForce:
    verification = checked(**options)
    authority = verification.authority
    return InForce(authority.state.id, authority.root, registry_file.dumps(authority.registry), verification)


def lane_ledger(lane: str, **options: Unpack[Options]) -> tuple[dict[str, ClassTally], Lane]:
    """The ledger of the lane's present subject, and the lane, which has its θ."""
    view = Settings(**options).without_history().evidence
    return dict(licenses.ledger(view, lane, view.subject(lane))), view.registry.lane(lane)
