"""Running what a claim still lacks. A holdout comes last, and only if nothing else is in the claim's way."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec.structs import replace as replace_struct

from coregov.commands.baselines import baseline_named
from coregov.commands.drafts import draft_change, draft_licenses, draft_promotion
from coregov.commands.lacking import (
    attempt_is_due,
    can_run,
    lacks,
    needs_restating,
    obstacles,
    seal_faults,
    unmerged,
)
from coregov.commands.prove import prove_in
from coregov.commands.publishing import restate_in
from coregov.commands.run import run_in
from coregov.commands.workspace import Workspace
from coregov.findings import Finding, Refused, errors, warning
from coregov.verifier.claims import change, promotion
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.evidence.evidence_index import EvidenceIndex
from coregov.verifier.gates.comparison import Comparison
from coregov.verifier.gates.promotion import missing_evidence
from coregov.verifier.gates.verdict import Verdict, verdict_of
from coregov.verifier.records.canonical import composed
from coregov.verifier.records.items import Split
from coregov.verifier.records.proposals import TIERS, Party, Tier
from coregov.words import listed


class Measurer:
    """Each run is recorded as soon as it ends. `ran` names them, and `findings` has what they had to say."""

    def __init__(self, workspace: Workspace, workers: int, push: str | None) -> None:
        self.workspace, self.workers, self.push = workspace, workers, push
        self.ran: list[str] = []
        self.findings: list[Finding] = []
        workspace.sound()

    @property
    def _view(self) -> EvidenceIndex:
        return self.workspace.evidence

    def _run(self, lane: str, split: Split, baseline: str | None = None, any_copy: bool = False) -> bool:
        """Whether it gave a result that counts."""
        push = self.push if split == "holdout" else None
        try:
            found = run_in(self.workspace, lane, split, self.workers, baseline, push, any_copy).findings
            self.ran.append(f"{'the baseline of ' * bool(baseline)}{lane} on {split}")
        except Refused as refused:
            found = refused.findings
        self.findings += found
        failed = any(each.code == "attempt-failed" for each in found)
        if failed and self._view.registry.lanes[lane].max_errors is not None:
            message = f"a failure on the holdout of {lane} looks the same if its cause was an outage"
            hint = "If there was one, merge these records, and run `coregov propose --measure` again."
            self.findings.append(warning("too-many-errors", message, hint))
        return not errors(found)

    def _open(self, lanes: Sequence[str], *splits: Split) -> None:
        for lane in lanes:
            entry, has_subject = (
                self._view.registry.lane(lane),
                isinstance(self._view.facts.subjects[lane], str),
            )
            if has_subject and not (entry.command and entry.cases) and lacks(self._view, lane, splits[0]):
                message = f"lane {lane} has no command or no file of cases, so coregov can't measure it"
                hint = "Give it `run` and `cases` with `coregov propose amendment`, or import its results."
                self.findings.append(warning("not-measured", message, hint))
            for split in splits:
                if can_run(self._view, lane, split) and lacks(self._view, lane, split):
                    self._run(lane, split)

    def _await_no_merge(self, lanes: Sequence[str]) -> bool:
        """This is asked first, since that branch has the open runs too, and they may cost money."""
        due = [lane for lane in lanes if attempt_is_due(self._view, lane)]
        return self._is_clear(due, [each for lane in due for each in unmerged(self._view, lane)])

    def _is_clear(self, lanes: Sequence[str], faults: Sequence[Finding]) -> bool:
        if faults:
            message = f"the holdout of {listed(lanes)} is left alone, because {faults[0].message}"
            self.findings.append(warning("holdout-not-run", message, faults[0].hint))
            # A lane may simply have no holdout yet. Anything else has to fail a release's job.
            self.findings += (
                each for each in faults if each.code not in ("holdout-unsealed", "missing-evidence")
            )
        return not faults

    def for_everything(self) -> None:
        registry = self._view.registry
        alone = [lane for lane in registry.lanes if not registry.domains_of(lane)]
        claimed = [lane for lane in registry.lanes if lane not in alone]
        if not self._await_no_merge(claimed):
            return
        self._open(claimed, "public", "practice")
        for name, domain in registry.domains.items():
            self._above_benchmarked(name, "expert" if domain.expert else "audit-passed")
        for lane in (lane for lane in alone if can_run(self._view, lane, "practice")):
            self.for_licenses(lane)

    def for_promotion(self, domain: str, tier: Tier) -> None:
        lanes = self._view.registry.domain(domain).lanes
        if tier == "benchmarked":
            self._open(lanes, "public")
        elif self._await_no_merge(lanes):
            self._open(lanes, "public")
            self._above_benchmarked(domain, tier)

    def _above_benchmarked(self, domain: str, tier: Tier) -> None:
        try:
            for lane in self._view.registry.domains[domain].lanes:
                if needs_restating(self._view, lane):
                    restate_in(self.workspace, lane, self.push)
            # A claim that was accepted before new cases were sealed stands, and needs no attempt on them.
            best = self.workspace.sound().highest(domain)
            stands = best.body.tier if best and best.state == "accepted" and not best.stale else None
            if stands not in TIERS[TIERS.index(tier) :]:
                self._on_the_holdouts(domain, tier)
        except Refused as refused:
            self.findings += refused.findings

    def _on_the_holdouts(self, domain: str, tier: Tier) -> None:
        entry = self._view.registry.domains[domain]
        runnable = [lane for lane in entry.lanes if can_run(self._view, lane, "holdout")]

        def is_clear(lanes: Sequence[str]) -> bool:
            view = self.workspace.sound().evidence
            draft = draft_promotion(view, domain, "benchmarked")
            self.workspace.authorize(draft)
            return self._is_clear(lanes, list(obstacles(view, draft)))

        if not (runnable and is_clear(runnable)):
            return
        if tier == "expert" and entry.expert:
            proved = prove_in(self.workspace, domain, self.workers, self.push)
            self.ran += (f"{each} of {domain}" for each in proved.ran)
            self.findings += proved.findings
            if not proved.holds:
                return
        for lane in runnable:
            if attempt_is_due(self._view, lane) and not (is_clear([lane]) and self._run(lane, "holdout")):
                return

    def for_licenses(self, lane: str, class_name: str | None = None, provisional: bool = False) -> None:
        self._view.registry.lane(lane)
        self._open([lane], "practice", "public")
        view = self.workspace.sound().evidence
        if not (view.is_measured(lane) and attempt_is_due(view, lane)):
            return
        drafts = [
            draft
            for draft in draft_licenses(view, lane, provisional)
            if class_name is None or composed(class_name) == composed(draft.class_)
        ]
        for draft in drafts[:1]:
            self.workspace.authorize(draft)
        awaited = missing_evidence(lane, "holdout")
        faults = (
            [each for each in gate_faults(view, replace_struct(draft, holdout=None)) if each != awaited]
            for draft in drafts
        )
        fewest = min(faults, key=len, default=[missing_evidence(lane, "practice")])
        # An attempt that misses the lane's bars publishes nothing, of any class.
        public = view.pieces(lane, Party(view.subject(lane)), "public")
        below = (fault for piece in public for fault in promotion.shape_faults(view, piece))
        if self._is_clear([lane], [*fewest, *below, *seal_faults(view, lane)]):
            self._run(lane, "holdout")

    def for_change(self, lane: str, name: str) -> None:
        baseline = baseline_named(self.workspace.repo, self._view, lane, name)
        if baseline == Party(self._view.subject(lane)):
            return

        def complete(split: Split) -> bool:
            if not can_run(self._view, lane, split):
                return True
            # Another system can't be run here, and without its results an attempt would be wasted.
            if lacks(self._view, lane, split, baseline) and not (
                baseline.subject and self._run(lane, split, name, True)
            ):
                return False
            return not lacks(self._view, lane, split) or self._run(lane, split, None, True)

        if complete("public") and self._needs_the_holdout(lane, baseline):
            complete("holdout")

    def _needs_the_holdout(self, lane: str, baseline: Party) -> bool:
        """Whether the change can't be proposed without a run on the holdout, and could be with a good one."""
        view = self.workspace.sound().evidence
        try:
            draft = draft_change(view, lane, baseline)
            if "holdout" in draft.evidence and not lacks(self._view, lane, "holdout"):
                return False
            draft = replace_struct(draft, evidence={"public": draft.evidence["public"]})
            judged = change.judgement(view, draft)
        except Refused:
            # Proposing is refused for the same reason, and says so.
            return False
        self.workspace.authorize(draft)
        first = judged.runs[0]
        if judged.verdict is Verdict.REPLICATION_MISSING:
            at_best = [Comparison([first, *judged.others]), Comparison([replace(first, significant=True)])]
            judged = verdict_of(at_best, change.criteria_of(view, draft))
        elif not (view.is_measured(lane) and view.holdouts.seals.in_service(lane)):
            return False
        failed = Finding(
            "threshold",
            f"on `public`, {judged.reason}",
            f"Improve the subject, and compare with `coregov verdict {lane} --baseline REV`.",
        )
        return self._is_clear([lane], list(seal_faults(view, lane)) if judged.passes else [failed])
