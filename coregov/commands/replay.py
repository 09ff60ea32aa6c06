"""Measuring again, and comparing with what is on record. Only a holdout's access record is written."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from msgspec.structs import replace

from coregov.commands import access, noisy_replay
from coregov.commands.prove import OPEN_SPLITS, title, trials_on
from coregov.commands.run import Cases, evidence_of, laboratory, open_split, spend_holdout
from coregov.commands.sealed_rows import RowOpener
from coregov.commands.settings import Options, find
from coregov.commands.workspace import Workspace
from coregov.expert import experiments
from coregov.expert.laboratory import Laboratory, Measured
from coregov.expert.obligations.inputs import SPLITS, CountedRecord, item_name
from coregov.expert.obligations.judgement import judge
from coregov.findings import Finding, Refused, refusal, warning
from coregov.verifier.claims.expert_tier import assess, inputs_for
from coregov.verifier.claims.states import Claim
from coregov.verifier.evidence.evidence_index import CountedEvidence
from coregov.verifier.evidence.sealed_runs import runs_on
from coregov.verifier.gates.repeats import pooled
from coregov.verifier.records import canonical
from coregov.verifier.records.body import short
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Item, Split
from coregov.verifier.records.proposals import ClaimBody, Promotion
from coregov.verifier.records.trials import Trial
from coregov.words import listed

Result = Record[Evidence] | Record[Trial]
_MOST_RUNS = 10


@dataclass(frozen=True)
class Replayed:
    """`same` are the records that came out the same, with their titles. `imported` can't be run again.

    Those in `varied` needn't be the same, and have passed their gate on the new results.
    """

    same: dict[str, str]
    imported: tuple[str, ...] = ()
    varied: tuple[str, ...] = ()


def _differs(record: Result, how: str) -> Refused:
    hint = (
        "If the subject's answers vary, its lane needs `noisy = true`. If the record is wrong, a reviewer "
        f"withdraws it: `coregov retract {short(record.id)} --why TEXT`."
    )
    return refusal(
        "replay-differs", f"{title(record.body)} {short(record.id)} doesn't replay: {how}", hint, record.path
    )


def _rows(evidence: Evidence, in_full: bool) -> dict[str, tuple[Item, str]]:
    """Each item by its key, with the digest of what is compared."""
    notes = evidence.measurement.notes if evidence.measurement else {}
    return {
        item.key: (item, digest([item, notes.get(item.key)] if in_full else replace(item, work=None)))
        for item in (replace(each, values=None) for each in evidence.items or ())
    }


def _compare_runs(record: Record[Evidence], again: Evidence) -> None:
    old, new = record.body.measurement, again.measurement
    assert old is not None and new is not None
    # A run that another verifier looked at, or none, has only its outcomes in common with this one.
    in_full = old.verifier == new.verifier or again.split not in SPLITS
    before, after = _rows(record.body, in_full), _rows(again, in_full)
    if before.keys() != after.keys():
        raise _differs(record, "its rows are not those of the cases")
    if changed := [key for key in before if before[key][1] != after[key][1]]:
        was, now = before[changed[0]][0], after[changed[0]][0]
        what = (
            f"was {was.outcome}, and is {now.outcome}"
            if was.outcome != now.outcome
            else "has another answer, trace or note"
        )
        raise _differs(
            record, f"{len(changed):,} of {len(before):,} rows differ; {item_name(was, again.split)} {what}"
        )
    if in_full and old.pack != new.pack:
        raise _differs(record, "its pack is not the subject's")


def _seal_for(workspace: Workspace, lane: str, case_set: str) -> Record[Seal] | None:
    """A seal of these cases: the one in service if it is, since that has the present key holders."""
    seals = workspace.evidence.holdouts.seals
    known = (*seals.in_service(lane), *seals.of_lane(lane))
    return next((seal for seal in known if seal.body.case_set == case_set), None)


class _Again:
    """One subject of one lane, measured again as far as is asked for, and each split only once."""

    def __init__(self, workspace: Workspace, lab: Laboratory) -> None:
        self.workspace, self.lab = workspace, lab
        self.fresh: dict[str, Sequence[Item]] = {}
        self._runs: dict[tuple[Split, str | None], tuple[Cases, Measured, Evidence]] = {}

    def run(self, split: Split, seal: Record[Seal] | None = None) -> tuple[Cases, Measured, Evidence]:
        key = (split, seal.id if seal else None)
        if key not in self._runs:
            sealed = split == "holdout"
            cases = (
                spend_holdout(self.workspace, self.lab, seal, "replay")
                if sealed
                else open_split(self.workspace, self.lab.name, split)
            )
            measured = self.lab.measure(split, cases.cases, cases.digest)
            self._runs[key] = cases, measured, evidence_of(self.lab, cases, measured)
        return self._runs[key]

    def _run_behind(self, record: Result, split: Split, cases: str) -> tuple[Cases, Measured, Evidence]:
        seal = _seal_for(self.workspace, self.lab.name, cases) if split == "holdout" else None
        if split == "holdout" and seal is None:
            raise _differs(record, "it is about cases that were never sealed here")
        if split != "holdout" and open_split(self.workspace, self.lab.name, split).digest != cases:
            message = f"the {split} cases have changed since {title(record.body)} {short(record.id)}"
            hint = "Put the file back as it was, or run `coregov propose --measure`."
            raise refusal("replay-differs", message, hint, self.lab.lane.cases.get(split))
        return self.run(split, seal)

    def check_run(self, record: Record[Evidence]) -> None:
        record = self.workspace.evidence.facts.rows.whole(record)
        measurement = record.body.measurement
        assert measurement is not None
        cases, measured, again = self._run_behind(record, record.body.split, measurement.cases)
        self._compare_logs(record, measured)
        noisy_replay.must_be_usable(self.lab.lane, cases.split, measured.items)
        if noisy_replay.varies(self.lab.lane):
            self.fresh[record.id] = self._pooled(record, cases, measured)
        if self.lab.lane.noisy:
            return
        if record.body.sealed:
            self._compare_sealed(record, measured)
            return
        _compare_runs(record, again)
        if measurement.sealed and measured.secret and cases.seal:
            identities = access.identities_for(self.workspace, cases.seal)
            opened = identities.decrypt(measurement.sealed.encode())
            under = self.workspace.evidence.authority.records.get(record.body.seal, Seal)
            # A later key holder can't open them, and has just had the verifier replay traces of their own.
            newcomer = under is not None and not identities.among(under.body.recipients)
            if opened != measured.secret and not (opened is None and newcomer):
                raise _differs(
                    record, "the traces that are sealed with it are not those that the subject gives"
                )

    def _pooled(self, record: Record[Evidence], cases: Cases, first: Measured) -> Sequence[Item]:
        """As many runs as the record was pooled from, so that the replay's interval is as narrow."""
        view, body = self.workspace.evidence, record.body
        earlier = (
            runs_on(view, cases.seal, body.party, True)
            if body.sealed and cases.seal
            else view.pieces(body.lane, body.party, body.split)
        )
        count = min(len(earlier), _MOST_RUNS) if self.lab.lane.noisy else 1
        more = [self.lab.measure(cases.split, cases.cases, cases.digest).items for _ in range(count - 1)]
        for items in more:
            noisy_replay.must_be_usable(self.lab.lane, cases.split, items)
        return pooled([first.items, *more]) if more else first.items

    def _compare_logs(self, record: Record[Evidence], measured: Measured) -> None:
        before, now = record.body.logged, measured.measurement.logs
        if before and now and before.graders and now.graders and before.graders != now.graders:
            raise _differs(
                record, f"it was graded by {listed(before.graders)}, and now by {listed(now.graders)}"
            )
        if before and now and before.served and now.served and before.served != now.served:
            message = (
                f"{title(record.body)} was served by {listed(before.served)}, and now by {listed(now.served)}"
            )
            self.workspace.notify(
                warning("model-changed", message, "Run `coregov ratify` only if both will do.")
            )

    def _compare_sealed(self, record: Record[Evidence], measured: Measured) -> None:
        """Which rows differ, or how many, would be news about the holdout."""
        before = RowOpener.of(self.workspace).open(
            CountedEvidence(record, True, self.workspace.evidence.facts.rows)
        )
        was, now = ([(item.outcome, item.score) for item in own] for own in (before.items, measured.items))
        same = was == now
        if record.body.measurement and record.body.measurement.verifier == measured.measurement.verifier:
            replies = canonical.sha256(measured.secret) if measured.secret else None
            same = same and (before.notes, before.replies) == (measured.measurement.notes, replies)
        if not same:
            raise _differs(record, "its sealed rows are not those that the subject gives")

    def check_trial(self, record: Record[Trial]) -> None:
        trial = record.body
        if self.lab.expert is None or not experiments.as_planned(trial, self.lab.expert):
            message = f"the registry's `expert` table has changed since {title(trial)} {short(record.id)}"
            raise refusal("replay-differs", message, "`coregov prove` runs it as the registry now has it.")
        if trial.split != "holdout":
            self.lab.nonce = trial.nonce
        if trial.split is None or trial.cases is None:
            again = experiments.adversarial(self.lab)
        else:
            cases, _, run = self._run_behind(record, trial.split, trial.cases)
            (again,) = trials_on(self.lab, cases, run, trial.experiment.__eq__)
        if not (trial.nonce and trial.split == "holdout"):
            _compare_trials(record, again)
        elif _failed(trial) != _failed(again):
            raise _differs(record, "it comes out otherwise with a new nonce")


def _failed(trial: Trial) -> bool:
    allowed = ("correct", "refused") if trial.experiment == "adversarial" else ("correct",)
    return any(probe.outcome not in allowed for probe in trial.probes)


def _compare_trials(record: Record[Trial], again: Trial) -> None:
    if replace(record.body, again=()) != again:
        raise _differs(record, "it gives other results now")


def _needs_the_key(workspace: Workspace, record: Result) -> None:
    """Refuse now, and not after the public runs, if the key can't open the holdout that a record is about."""
    body = record.body
    cases = body.cases if isinstance(body, Trial) else body.measurement and body.measurement.cases
    if seal := _seal_for(workspace, body.lane, cases or ""):
        access.identities_for(workspace, seal)
        _must_be_a_key_holders(workspace, record, seal)


def _must_be_a_key_holders(workspace: Workspace, record: Result, seal: Record[Seal]) -> None:
    """Anyone else made it up. Whether their guess replays would tell them the answers, at no cost."""
    authority = workspace.evidence.authority
    if seal.body.terms and not authority.ever_held_holdouts(record.signer):
        message = (
            f"{title(record.body)} {short(record.id)} is signed by {authority.name(record.signer)}, "
            "who couldn't have opened the holdout"
        )
        hint = f"Ask them why. A reviewer withdraws it with `coregov retract {short(record.id)} --why TEXT`."
        raise refusal("not-measured", message, hint, record.path)


def _replay_expert(again: _Again, body: Promotion, expert: Expert, claim: str | None) -> Iterator[Result]:
    """All ten have to hold on new measurements alone, and each record of the same ones has to equal them."""
    workspace, lab = again.workspace, again.lab
    view = workspace.evidence.seen_by(body, claim)
    inputs, resting = inputs_for(view, body.domain, expert, lab.subject), view.resting_seal(lab.name)
    runs: list[CountedRecord[Evidence]] = []
    trials = [experiments.adversarial(lab)]
    splits: tuple[Split, ...] = (*OPEN_SPLITS, "holdout")
    for split in splits:
        seal = (
            _seal_for(workspace, lab.name, resting.body.case_set) if resting and split == "holdout" else None
        )
        cases, _, run = again.run(split, seal)
        on_record = inputs.runs(split, cases.digest)
        if cases.seal and inputs.pinned:
            # The baseline's rows are known only beside the recorded run's, which have to equal the new ones.
            runs += [each.record for each in on_record]
        else:
            runs.append(CountedRecord("", "this replay", run, True, cases.digest if cases.seal else None))
        for recorded in on_record:
            if record := view.authority.records.get(recorded.record.id, Evidence):
                again.check_run(record)
                yield record
        trials += trials_on(lab, cases, run)
    new = {(each.experiment, each.split, each.cases): each for each in trials}
    for trial in view.trials(lab.name, lab.subject):
        same = new.get((trial.body.experiment, trial.body.split, trial.body.cases))
        # A trial with a nonce was drawn anew. It isn't the same one again, and only has to hold.
        if same and same.nonce == trial.body.nonce and experiments.as_planned(trial.body, expert):
            _compare_trials(trial, same)
            yield trial
    anew = dataclasses.replace(
        inputs, evidence=runs, trials=[CountedRecord("", "this replay", each) for each in trials]
    )
    if findings := judge(anew).findings:
        hint = (
            f"Run `coregov prove {body.domain}` to measure what isn't on record. If it finds no fault, the "
            "recorded results were luck or made up: close the claim with `coregov retract ID --why TEXT`."
        )
        raise Refused(*(Finding(each.code, f"in the replay, {each.message}", hint) for each in findings))


def _replay(
    workspace: Workspace, results: Sequence[Result], workers: int, claim: Claim | None = None
) -> Replayed:
    imported = [each.id for each in results if isinstance(each.body, Evidence) and not each.body.measurement]
    by_subject: dict[tuple[str, str], list[Record[Any]]] = {}
    for each in results:
        if each.id not in imported and each.body.subject:
            by_subject.setdefault((each.body.lane, each.body.subject), []).append(each)
    body: ClaimBody | None = claim.body if claim else None
    expert = None
    if isinstance(body, Promotion) and body.tier == "expert":
        expert = workspace.evidence.registry.domain(body.domain).expert
        if expert is None or expert.lane not in body.subjects:
            raise Refused(*assess(workspace.evidence, body.domain, "").findings[:1])
        by_subject.setdefault((expert.lane, body.subjects[expert.lane]), [])
    if not by_subject:
        message = "imported results are their signer's word, and there are no measured ones to run again"
        raise refusal("not-measured", message, "Ratify without `--replay`, or measure with `coregov run`.")
    for each in (each for records in by_subject.values() for each in records if each.body.split == "holdout"):
        _needs_the_key(workspace, each)
    same, fresh = dict[str, str](), dict[str, Sequence[Item]]()
    for (lane, subject), records in by_subject.items():
        own = expert if expert and expert.lane == lane else None
        with laboratory(workspace, lane, subject, workers, own, any_copy=True) as lab:
            again = _Again(workspace, lab)
            if own and claim and isinstance(body, Promotion):
                spared = claim.id if claim.quorum.met else None
                same |= {each.id: title(each.body) for each in _replay_expert(again, body, own, spared)}
            for record in sorted(records, key=lambda each: each.body.split == "holdout"):
                if record.id not in same:
                    (again.check_trial if isinstance(record.body, Trial) else again.check_run)(record)
                    same[record.id] = title(record.body)
            fresh |= again.fresh
    if fresh:
        noisy_replay.must_pass(workspace, body, claim.id if claim and claim.quorum.met else None, fresh)
    return Replayed(same, tuple(imported), tuple(fresh))


def replay_claim(workspace: Workspace, claim: Claim, workers: int = 1) -> Replayed:
    """Run again all that was measured for a claim. Raises Refused on any difference."""
    return _replay(workspace, workspace.evidence.authority.records.cited_by(claim.body), workers, claim)


def replay(record_id: str, *, workers: int = 1, **options: Unpack[Options]) -> Replayed:
    """Replay a claim, a piece of measured evidence or a trial. Only a holdout takes a key."""
    workspace = Workspace(**options)
    verification = workspace.verification
    claims = {claim.id: claim for claim in verification.claims}
    index = verification.authority.records
    known: list[Record[Any]] = [
        *index.of(Evidence),
        *index.of(Trial),
        *(each.record for each in claims.values()),
    ]
    record = find(known, record_id, "claim, evidence or trial")
    if record.id in claims:
        return replay_claim(workspace, claims[record.id], workers)
    return _replay(workspace, [record], workers)
