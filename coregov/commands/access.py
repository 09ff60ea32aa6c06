"""Using a holdout: opening its seal, and the access record that is written before any use."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from coregov.commands.age import Identities
from coregov.commands.attempts_branch import AttemptsBranch
from coregov.commands.keyring import Keyring, open_keyring
from coregov.commands.opening import cases_in, decrypted
from coregov.commands.settings import Question
from coregov.commands.sparing import spared
from coregov.commands.workspace import Workspace
from coregov.findings import Refused, refusal
from coregov.verifier import trees
from coregov.verifier.evidence import holdout_validity, sealed_runs
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.git import Repository
from coregov.verifier.load import Checkout, load
from coregov.verifier.records import layout
from coregov.verifier.records.body import short
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.holdouts import Access, Seal, Through
from coregov.verifier.records.items import Case
from coregov.verifier.records.proposals import Party
from coregov.words import counted


@dataclass(frozen=True)
class Unsealed:
    """Cases in memory. Write an access record before they go anywhere else."""

    seal: Record[Seal]
    plaintext: bytes
    cases: list[Case]
    keyring: Keyring | None = None


def seal_in_service(workspace: Workspace, lane: str) -> Record[Seal]:
    workspace.evidence.registry.lane(lane)
    serving = workspace.evidence.holdouts.seals.in_service(lane)
    if fault := holdout_validity.service_fault(lane, serving):
        raise Refused(fault)
    return serving[0]


def identities_for(workspace: Workspace, seal: Record[Seal]) -> Identities:
    """Raises Refused if the seal is not encrypted to this run's key."""
    identities = workspace.identities(workspace.key)
    if identities and identities.among(seal.body.recipients):
        return identities
    owners = workspace.evidence.authority.owners
    names = ", ".join(sorted({owners.get(key, "an unregistered key") for key in seal.body.recipients}))
    skipped = "".join(f"; {each}" for each in identities.skipped) if identities else ""
    raise refusal(
        "wrong-key",
        f"the key in {workspace.key.file} can't decrypt the seal {short(seal.id)}, "
        f"which is encrypted to {names}{skipped}",
        "Use the key that it was sealed to. `--identity FILE` gives an age key, or a key that you have since "
        f"replaced. Then `coregov holdout rekey {seal.body.lane}` encrypts it to the present holders' keys.",
    )


def unseal(workspace: Workspace, lane: str, seal: Record[Seal] | None = None) -> Unsealed:
    """Decrypt a seal, by default the one in service. An altered ciphertext is told apart from a wrong key."""
    seal = seal or seal_in_service(workspace, lane)
    if fault := holdout_validity.ciphertext_fault(workspace.verification.facts, seal, needed=True):
        raise Refused(fault)
    return opened_with(workspace.repo, workspace.evidence, seal, identities_for(workspace, seal))


def opened_with(
    repo: Repository, view: EvidenceIndex, seal: Record[Seal], identities: Identities
) -> Unsealed:
    if fault := holdout_validity.ciphertext_fault(view.facts, seal, needed=True):
        raise Refused(fault)
    plaintext = decrypted(seal, (repo.top / layout.ciphertext_path(seal.body)).read_bytes(), identities)
    cases = cases_in(seal, plaintext, view.registry.lane(seal.body.lane).answer)
    return Unsealed(seal, plaintext, cases, open_keyring(seal, identities, plaintext))


def _turn(view: EvidenceIndex, lane: str, signer: str) -> int:
    """It is past the signer's turns on other refs too, or a fresh clone would sign the same access."""
    others = view.facts.elsewhere.authority.records.of(Access) if view.facts.elsewhere else ()
    known = (*view.authority.records.of(Access), *(each for each in others if each.signer == signer))
    return max((each.body.turn + 1 for each in known if each.body.lane == lane), default=0)


def expert_baselines(view: EvidenceIndex, lane: str) -> list[Party]:
    """The baseline of each domain whose expert lane this is."""
    tables = (domain.expert for domain in view.registry.domains.values())
    return [Party(system=table.baseline.system) for table in tables if table and table.lane == lane]


def _spoils(view: EvidenceIndex, seal: Record[Seal], party: Party, through: Through) -> bool:
    """Whether this scoring is the one that costs the holdout its use for `expert`."""
    baselines = expert_baselines(view, seal.body.lane)
    if not baselines or party in baselines:
        return False
    if seal.body.terms:
        return party.subject is not None and through in ("exec", "import")
    others = view.holdouts.scored(seal) - set(baselines)
    if len(others) > 1 or any(other.system for other in others):
        return False
    return party.subject is None or through in ("exec", "import") or bool(others - {party})


def scoring(workspace: Workspace, seal: Record[Seal], party: Party, through: Through) -> Access:
    """The record of scoring a party, to be written first, under the same lock.

    Checks the budget, and asks if this costs `expert`.
    """
    pinned = workspace.evidence.registry.is_pinned(seal.body.lane)
    if pinned:
        workspace.read_everything()
    selection = workspace.selection
    if selection and not selection.scorer:
        selection.scorer = workspace.key.public.id
        workspace.forget()
    view, lane = workspace.evidence, seal.body.lane
    if fault := holdout_validity.budget_fault(view, seal, also=party):
        raise Refused(fault)
    spares = spared(workspace.verification, [seal])
    listed, follows = spares.listed, spares.follows
    if selection and selection.follows_stem:
        # The claims that this key's last access spares weren't loaded, so all that were are new since.
        last = (
            each for each in view.authority.records.of(Access) if each.id.startswith(selection.follows_stem)
        )
        listed, follows = spares.claims, next((each.id for each in last), None)
    body = Access(
        lane,
        seal.id,
        "score",
        _turn(view, lane, workspace.key.public.id),
        party,
        through,
        spares=listed,
        follows=follows,
    )
    workspace.authorize(body)
    if pinned:
        body = _counted(view, seal, body, workspace.key.public.id)
    if _spoils(view, seal, party, through):
        workspace.agree(
            Question(
                f"After {party} is scored this way, "
                f"no new `expert` claim can rest on the holdout of {lane}. Score it?"
            )
        )
    return body


def _check_replay(view: EvidenceIndex, seal: Record[Seal], body: Access, signer: str) -> None:
    """A subject can answer otherwise each time, and then "the same again" gives a case's answer away."""
    is_reviewer = view.authority.ever_reviewer
    if seal.body.terms is None:
        return
    if body.scored not in {
        each.body.scored for each in (*view.attempts.on(seal), *view.attempts.baselines(seal))
    }:
        message = f"{body.scored} has never run on these sealed cases, so there is nothing to replay"
        raise refusal("not-measured", message, f"`coregov run {body.lane} --split holdout` makes an attempt.")
    if is_reviewer(signer):
        return
    results = view.attempts.results_of(seal, view.attempts.on(seal))
    passed = any(
        each.body.published and each.body.party == body.scored and view.attempts.held_the_key(each.signer)
        for each in results
    )
    replays = (each for each in view.attempts.holdouts.accesses(seal) if not is_reviewer(each.signer))
    if not passed or any(
        (each.body.through, each.body.scored) == ("replay", body.scored) for each in replays
    ):
        message = "on a pinned lane's holdout, an agent may replay only an attempt that passed, and only once"
        raise refusal(
            "not-authorized", message, "Have a reviewer with the `holdout` scope run `coregov replay ID`."
        )


def _check_baseline(view: EvidenceIndex, seal: Record[Seal]) -> None:
    """The subject's author wrote the baseline too, and can ask a question about the answers with it."""
    lane, runs = seal.body.lane, len(view.attempts.baselines(seal))
    if runs >= view.attempts.budget(seal):
        message = (
            f"the holdout of {lane} has had {counted(runs, 'baseline run')}, and its budget allows no more"
        )
        hint = f"Compare with a revision that has run on it. Or: {holdout_validity.fresh_cases_hint(lane)}"
        raise refusal("over-budget", message, hint)


def _check_trials(view: EvidenceIndex, seal: Record[Seal]) -> None:
    """`--push` may just have fetched an access that `prove` hadn't seen."""
    from coregov.verifier.claims.expert_tier import missing_trials

    if faults := list(missing_trials(view, seal)):
        raise Refused(*faults)


def _counted(view: EvidenceIndex, seal: Record[Seal], body: Access, signer: str) -> Access:
    """The access with its place among the attempts, if it is one. Raises Refused past the budget."""
    if body.through == "replay":
        _check_replay(view, seal, body, signer)
        return body
    if seal.body.terms is None:
        raise Refused(next(sealed_runs.seal_faults(view, seal)))
    if not view.attempts.is_attempt(body, signer):
        if body.through == "baseline":
            _check_baseline(view, seal)
        elif body.through == "trials":
            _check_trials(view, seal)
        return body
    place = view.attempts.next(seal)
    if fault := sealed_runs.over_budget(view, seal, place):
        raise Refused(fault)
    return replace(body, attempt=place)


def _announcement_file(workspace: Workspace, access: str) -> Path:
    return workspace.repo.git_dir / "coregov-announced" / access


def _announced(workspace: Workspace, seal: Record[Seal], party: Party) -> Record[Access] | None:
    """An attempt that this very clone announced, and hasn't made. Any other job could make it many times."""
    for access in workspace.evidence.holdouts.accesses(seal):
        file = _announcement_file(workspace, access.id)
        own = (access.signer, access.body.seal, access.body.scored) == (
            workspace.key.public.id,
            seal.id,
            party,
        )
        if own and file.exists():
            file.unlink()
            return access
    return None


def _take_in(workspace: Workspace, lane: str, attempts: str) -> None:
    """Copy a lane's scorings from a commit of the branch of attempts.

    A lane that isn't pinned counts only its checkout's. So a job that was cancelled would count for nothing,
    and the same job run again would sign the very same record.
    """
    pushed = {
        layout.unmarked(file.path) for file in trees.files_at(workspace.repo, attempts, [f"holdouts/{lane}"])
    }
    facts = load(workspace.repo, Checkout(history=False, other_refs=True), workspace.pin)
    if not (facts.elsewhere and (here := facts.trust.authority)):
        return
    lacking = [
        each
        for each in facts.elsewhere.authority.records.of(Access)
        if layout.unmarked(each.path) in pushed
        and each.id not in here.records.by_id
        and each.body.scored
        and here.ever_authorized(each)
        and here.records.get(each.body.seal, Seal)
    ]
    if lacking:
        workspace.store(lacking, f"Record other jobs' access to the holdout of {lane}")


def record_scoring(
    workspace: Workspace, seal: Record[Seal], party: Party, through: Through, push: str | None = None
) -> Record[Access]:
    """With `push`, the record is on that remote's branch of attempts before this returns."""
    branch = AttemptsBranch(workspace.repo, push) if push else None
    if pinned := workspace.evidence.registry.is_pinned(seal.body.lane):
        workspace.read_everything()

    def record() -> Record[Access]:
        if through == "run" and not branch and (announced := _announced(workspace, seal, party)):
            return announced
        while True:
            onto = branch.fetch() if branch else None
            if branch:
                workspace.refresh()
            if onto and not pinned:
                _take_in(workspace, seal.body.lane, onto)
            access = workspace.sign(scoring(workspace, seal, party, through))
            if not branch or branch.push(access, onto):
                break
        workspace.store([access], f"Record access to the holdout of {seal.body.lane}")
        if through == "announce" and access.body.attempt:
            _announcement_file(workspace, access.id).parent.mkdir(exist_ok=True)
            _announcement_file(workspace, access.id).touch()
        return access

    return workspace.asking(record)


def record_reading(
    workspace: Workspace, seal: Record[Seal], why: str
) -> tuple[Record[Access], tuple[str, ...]]:
    """The record, and the claims that it spares."""
    lane = seal.body.lane

    def record() -> tuple[Record[Access], tuple[str, ...]]:
        spares, turn = (
            spared(workspace.verification, [seal]),
            _turn(workspace.evidence, lane, workspace.key.public.id),
        )
        body = Access(lane, seal.id, "read", turn, why=why, spares=spares.listed, follows=spares.follows)
        workspace.authorize(body)
        workspace.agree(
            Question(
                f"Once read, the cases of {lane} support no later claim, `expert` or other. "
                f"This spares {counted(len(spares.claims), 'claim')} with a quorum now. Open them?"
            )
        )
        return workspace.write(body, f"Record a reading of the holdout of {lane}"), spares.claims

    return workspace.asking(record)
