"""Running what the ten obligations still lack. The holdout comes last, and only if all else holds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Unpack

from msgspec.structs import replace

from coregov.commands import access
from coregov.commands.run import (
    Cases,
    evidence_of,
    laboratory,
    may_record,
    measure_and_record,
    open_split,
    spend_holdout,
)
from coregov.commands.settings import Options
from coregov.commands.workspace import Workspace
from coregov.expert import experiments
from coregov.expert.domains import controls_id
from coregov.expert.laboratory import Laboratory
from coregov.expert.obligations.inputs import ObligationInputs
from coregov.findings import Answered, Finding, Refused, bad_input, errors
from coregov.verifier.claims import promotion as promotions
from coregov.verifier.claims.assurance import not_pinned
from coregov.verifier.claims.expert_tier import Assessment, assess, inputs_for, no_expert_table
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.items import Split
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import HIDDEN_TRIALS, Experiment, Trial

OPEN_SPLITS: tuple[Split, ...] = ("public", "dev")
_EXPERIMENTS: dict[str, tuple[Experiment, ...]] = {
    "public": ("surface", "determinism", "provenance", "controls"),
    "dev": ("perturbation",),
    "holdout": HIDDEN_TRIALS,
}


@dataclass(frozen=True)
class Proved(Answered):
    """`ran` names what was measured this time. `findings` has an error unless all ten hold."""

    subject: str
    assessment: Assessment
    ran: tuple[str, ...]
    findings: tuple[Finding, ...]


def title(body: Evidence | Trial) -> str:
    if isinstance(body, Evidence):
        return f"the {body.split} run"
    return f"the {body.experiment} trial" + f" on {body.split}" * (
        body.experiment == "perturbation" or body.split == "holdout"
    )


def experiments_on(lab: Laboratory, split: str) -> list[Experiment]:
    """A lane that isn't pinned is run only to replay a claim in format 1, which had no need of these two."""
    unneeded = {
        "adversarial": not lab.lane.pins,
        "controls": not (lab.lane.pins and controls_id(lab.expert_table)),
    }
    return [each for each in _EXPERIMENTS[split] if not unneeded.get(each)]


def trials_on(
    lab: Laboratory, cases: Cases, run: Evidence, lacks: Callable[[Experiment], bool] = lambda _: True
) -> Iterator[Trial]:
    """The trials that start from a split, given the subject's run on it."""
    by_key = experiments.by_key(lab, cases.cases, cases.split)
    correct = [item for item in run.items or () if item.outcome == "correct" and item.key in by_key]
    for experiment in filter(lacks, experiments_on(lab, cases.split)):
        if experiment == "surface":
            yield experiments.surface(lab, by_key, cases.digest)
        elif experiment == "perturbation":
            solved = {item.key: by_key[item.key] for item in correct}
            yield experiments.perturbation(
                lab, "dev" if cases.split == "dev" else "holdout", solved, cases.digest
            )
        elif experiment == "adversarial":
            yield experiments.hidden_adversarial(lab, cases.cases, cases.adversarial, cases.digest)
        elif experiment == "controls":
            yield experiments.controlled(lab, cases.cases, correct, cases.digest)
        else:
            repeat = experiments.determinism if experiment == "determinism" else experiments.provenance
            yield repeat(lab, correct, cases.digest)


class _Proof:
    """Knows what was on record when it began, and writes each result as soon as it has it."""

    def __init__(
        self, workspace: Workspace, lab: Laboratory, inputs: ObligationInputs, push: str | None
    ) -> None:
        self.workspace, self.lab, self.inputs, self.push = workspace, lab, inputs, push
        self.ran: list[str] = []

    def _run_on(self, split: str, digest: str) -> Evidence | None:
        runs = self.inputs.runs(split, digest)
        usable = (run for run in runs if run.record.favors and run.measurement.scoring)
        return next((run.record.body for run in usable if run.current or split == "dev"), None)

    def _lacks(self, experiment: Experiment, split: str | None, digest: str | None) -> bool:
        wanted = experiments.plan(self.inputs.expert, experiment)
        return not any(
            held.favors
            and (held.body.split, held.body.cases, held.body.generator) == (split, digest, wanted.generator)
            and held.body.size >= wanted.size
            and (held.body.nonce or not wanted.generator)
            for held in self.inputs.trials_of(experiment)
        )

    def _keep(self, trial: Trial) -> None:
        with self.workspace.locked():
            self.workspace.write(self.workspace.anew(trial), f"Record {title(trial)} for {trial.lane}")
        self.ran.append(title(trial))

    def _measure(self, cases: Cases) -> Evidence:
        run, recorded = measure_and_record(self.workspace, self.lab, cases)
        self.ran.append(title(run))
        if failed := errors(recorded.findings):
            raise Refused(*failed)
        return run

    def complete(self, cases: Cases) -> None:
        run = self._run_on(cases.split, cases.digest) or self._measure(cases)
        for trial in trials_on(
            self.lab, cases, run, lambda each: self._lacks(each, cases.split, cases.digest)
        ):
            self._keep(trial)

    def without_the_holdout(self) -> None:
        for cases in [
            open_split(self.workspace, self.lab.name, split)
            for split in OPEN_SPLITS
            if split in self.lab.lane.cases
        ]:
            self.complete(cases)
        if self._lacks("adversarial", None, None):
            self._keep(experiments.adversarial(self.lab))

    def on_the_holdout(self) -> None:
        digest = access.seal_in_service(self.workspace, self.lab.name).body.case_set
        scored = self._run_on("holdout", digest) is not None
        if scored and not any(self._lacks(each, "holdout", digest) for each in HIDDEN_TRIALS):
            return
        self.lab.get_ready("variants")
        cases = spend_holdout(self.workspace, self.lab, None, "trials" if scored else "run", self.push)
        assert cases.seal and cases.access
        if scored:
            used = cases.access
            # Its rows are sealed, and the variants are of the cases that it gets right.
            run = evidence_of(self.lab, cases, self.lab.measure(cases.split, cases.cases, cases.digest))
        else:
            run = self._measure(cases)
            # The trials have an access of their own, so that other clones can tell that they were drawn.
            party = Party(self.lab.subject)
            used = access.record_scoring(self.workspace, cases.seal, party, "trials", self.push)
        for trial in trials_on(self.lab, cases, run):
            self._keep(replace(trial, access=used.id))


def _obstacles(workspace: Workspace, expert: Expert, subject: str) -> list[Finding]:
    """What rules out `expert` apart from the ten: a missing case file, or a score under the lane's bar."""
    view, lane = workspace.sound().evidence, expert.lane
    missing = [
        Finding(
            "missing-evidence",
            f"lane {lane} names no file of {split} cases",
            f'Add `{split} = "FILE"` to the lane\'s `cases`, with `coregov propose amendment`.',
        )
        for split in OPEN_SPLITS
        if split not in view.registry.lanes[lane].cases
    ]
    pieces = (piece for split in ("public", "holdout") for piece in view.pieces(lane, Party(subject), split))
    return missing + [fault for piece in pieces for fault in promotions.shape_faults(view, piece)]


def prove(domain: str, *, workers: int = 1, push: str | None = None, **options: Unpack[Options]) -> Proved:
    """Measure what is lacking, and assess the ten. Look at `holds`: a failing obligation is not raised.

    `push` is a remote that gets the holdout's access record first.
    """
    return prove_in(Workspace(**options), domain, workers, push)


def prove_in(workspace: Workspace, domain: str, workers: int, push: str | None) -> Proved:
    expert = workspace.evidence.registry.domain(domain).expert
    if expert is None:
        raise bad_input(*no_expert_table(domain))
    if not workspace.evidence.registry.is_pinned(expert.lane):
        raise Refused(not_pinned(expert.lane))
    subject = workspace.subject(expert.lane)
    stopped: list[Finding] = []
    with laboratory(workspace, expert.lane, subject, workers, expert) as lab:
        may_record(workspace, lab)
        proof = _Proof(workspace, lab, inputs_for(workspace.evidence, domain, expert, subject), push)
        try:
            proof.without_the_holdout()
            so_far = assess(workspace.sound().evidence, domain, subject).obligations
            if all(each.holds or each.awaits_holdout for each in so_far) and not _obstacles(
                workspace, expert, subject
            ):
                proof.on_the_holdout()
        except Refused as refused:
            stopped += refused.findings
    assessment = assess(workspace.sound().evidence, domain, subject)
    awaiting = {f"obligation-{each.number}" for each in assessment.obligations if each.awaits_holdout}
    causes = [*stopped, *_obstacles(workspace, expert, subject)]
    causes += [finding for finding in assessment.findings if finding.code not in awaiting]
    return Proved(
        subject,
        assessment,
        tuple(proof.ran),
        tuple(dict.fromkeys([*(causes or assessment.findings), *lab.warnings])),
    )
