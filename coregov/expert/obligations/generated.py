"""The obligations about generated cases: surface variation (2), perturbations (5) and adversarial (8)."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from coregov.expert.domains import generator_id
from coregov.expert.obligations.inputs import (
    FEWEST_CORRECT,
    CheckResult,
    CountedRecord,
    ObligationInputs,
    Run,
)
from coregov.expert.transforms import CHANGE_THE_ANSWER, RENDERINGS, TRANSFORMS
from coregov.verifier.gates.scoring import matches, scorable
from coregov.verifier.records.expert import Command
from coregov.verifier.records.trials import Experiment, Probe, Trial
from coregov.words import counted

FEWEST_IN_A_FAMILY = 3
# The kinds of probe that only the hidden adversary has.
UNANSWERABLE, REVIEWERS_OWN = "invented.words", "reviewers.own"

_ADD_TEMPLATES = "Give the cases a `template` and a `graph` that allow it (docs/protocols.md)"


def check_command(inputs: ObligationInputs, result: CheckResult, role: str, command: Command | None) -> None:
    """Note a gap unless a domain's own command is bound by a digest and shares no path with the subject.

    Without a digest, the command could change after the reviewers approved it. With a shared path, the
    subject would be examined by its own code.
    """
    if command is None:
        return
    step = f"Amend `domains.{inputs.domain}.expert.{role}`"
    if command.digest is None:
        result.add_gap(f"the {role} command has no `digest` in the registry", step)
    for own in map(posixpath.normpath, command.paths):
        for other in map(posixpath.normpath, inputs.lane.subject):
            if "." in (own, other) or f"{own}/".startswith(f"{other}/") or other.startswith(f"{own}/"):
                result.add_gap(f"the {role} command shares {own} with the subject", step)


def _generated_trials(
    inputs: ObligationInputs, result: CheckResult, experiment: Experiment
) -> Iterator[tuple[CountedRecord[Trial], bool]]:
    """Each trial of an experiment, and whether it can suffice to meet the obligation.

    It can if it is in the subject's favor, and was made by the generator that the registry names now. The
    failures in any other trial still count.
    """
    role = "adversary" if experiment == "adversarial" else "variants"
    command: Command | None = getattr(inputs.expert, role)
    check_command(inputs, result, role, command)
    for record in inputs.trials_of(experiment):
        # `verify` can't run a command or open the holdout, so it has to take the signer's word for these.
        if command or record.body.split == "holdout":
            result.attested_by.add(record.signer)
        drawn_afresh = record.body.nonce is not None or not inputs.pinned
        yield record, record.favors and drawn_afresh and record.body.generator == generator_id(command)


def _real_variants(inputs: ObligationInputs, trial: Trial, run: Run) -> list[Probe]:
    """The probes that really vary one of the run's cases, each counted once.

    A probe needs a new text, and an answer that changed or stayed as its transform requires. Otherwise
    copies of the original could make up the minimum. A holdout's probes keep no text, so only their source
    is checked, where they have one.
    """
    if trial.split == "holdout":
        return [probe for probe in trial.probes if trial.nonce or probe.source in run.outcomes]
    items = {item.key: item for item in run.items}
    found: dict[tuple[str, str], Probe] = {}
    for probe in trial.probes:
        source = items.get(probe.source or "")
        if source is None or probe.key is None or probe.key == source.key:
            continue
        same = matches(inputs.lane.match, probe.gold, source.work.gold) if source.work else None
        if same != (probe.kind in CHANGE_THE_ANSWER):
            found[probe.kind, probe.key] = probe
    return list(found.values())


def _describe_failures(
    inputs: ObligationInputs, trial: Trial, allowed: Sequence[str], noun: str
) -> str | None:
    """A message about the probes whose outcome is not among `allowed`, or None if there are none."""
    failed = [probe for probe in trial.probes if inputs.probe_outcome(trial, probe) not in allowed]
    if not failed:
        return None
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in Counter(probe.kind for probe in failed).items())
    return f"{len(failed):,} of {len(trial.probes):,} {noun} fail ({kinds}){_example(failed)}"


def _example(failed: Sequence[Probe]) -> str:
    shown = next((probe for probe in failed if probe.input), None)
    if shown is None:
        return ""
    return f'; "{shown.input}" is {shown.gold}, and got: {shown.answer or shown.outcome}'


@dataclass(frozen=True)
class Rendering:
    """One transform of the public cases: `correct` of `cases` were right after it, and `original` before."""

    name: str
    cases: int
    correct: int
    original: int


def renderings(inputs: ObligationInputs, trial: Trial, run: Run) -> list[Rendering]:
    """The score under each rendering. A case is right only if all its variants of that kind are."""
    variants = _real_variants(inputs, trial, run)
    found = []
    for name in RENDERINGS:
        sources = {probe.source or "" for probe in variants if probe.kind == name}
        missed = {
            p.source for p in trial.probes if p.kind == name and inputs.probe_outcome(trial, p) != "correct"
        }
        original = sum(run.outcomes[source] == "correct" for source in sources)
        found.append(Rendering(name, len(sources), len(sources - missed), original))
    return found


def _surface_shortfall(
    inputs: ObligationInputs, trial: Trial, run: Run, found: Sequence[Rendering]
) -> str | None:
    """Why the renderings cover too few cases, or None. A case that is never varied could be memorized."""
    needed = max(inputs.expert.minimum.cases, (len(run.items) + 1) // 2)
    for rendering in found:
        if rendering.cases < needed:
            share = f"{rendering.cases:,} of {len(run.items):,} public cases"
            return f"{rendering.name} applies to {share}; it needs {needed:,}"
        if rendering.original < FEWEST_CORRECT:
            right = counted(rendering.original, "right answer")
            return f"{right} to compare {rendering.name} with; {FEWEST_CORRECT} are needed"
    untouched = run.outcomes.keys() - {probe.source for probe in _real_variants(inputs, trial, run)}
    return (
        f"{counted(len(untouched), 'public case')} can't be rendered in any other way" if untouched else None
    )


def surface_variation(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 2: the public score survives other names, units, numbers and sentence orders.

    Anyone can read the public cases, so a subject may have memorized them. If it has, its score drops when
    their wording changes.
    """
    ratio = inputs.expert.minimum.ratio
    shortfalls: list[str | None] = []
    for record, can_suffice in _generated_trials(inputs, result, "surface"):
        for run in inputs.runs("public", record.body.cases):
            found = renderings(inputs, record.body, run)
            kept = {each: Fraction(each.correct, each.original) for each in found if each.original}
            lowest = min(kept, key=kept.__getitem__, default=None)
            if lowest and kept[lowest] < Fraction(repr(ratio)):
                failed = [probe for probe in record.body.probes if probe.kind == lowest.name]
                result.add_fault(
                    f"under {lowest.name}, {lowest.correct:,} are right where {lowest.original:,} were: "
                    f"{float(kept[lowest]):.3f} of the public score, under {ratio}{_example(failed)}",
                    record,
                )
            if can_suffice and run.favors:
                shortfalls.append(_surface_shortfall(inputs, record.body, run, found))
                share = float(kept[lowest]) if lowest else 0
                result.summary[:] = [
                    f"the lowest of {len(found)} renderings keeps {share:.3f} of the public score"
                ]
    result.need_one_sufficient("other renderings of the public cases", "public", shortfalls, _ADD_TEMPLATES)


def perturbations(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 5: the subject gets every variant right, of the `dev` and `holdout` cases that it solved.

    If it derived the original's answer, it can derive the variant's. So here even a refusal is a failure.
    Each transform has to reach the minimum, or easy transforms could make up for a missing hard one.
    """
    minimum = inputs.expert.minimum
    trials = list(_generated_trials(inputs, result, "perturbation"))
    for split, needed in (("dev", minimum.variants), ("holdout", minimum.holdout_variants)):
        shortfalls: list[str | None] = []
        totals = []
        for record, can_suffice in trials:
            if record.body.split != split:
                continue
            if failures := _describe_failures(inputs, record.body, ["correct"], f"variants of {split} cases"):
                result.add_fault(failures, record)
            for run in inputs.runs(split, record.body.cases):
                if can_suffice and run.record.favors:
                    variants = _real_variants(inputs, record.body, run)
                    counts = Counter(
                        p.kind for p in variants if not p.source or run.outcomes[p.source] == "correct"
                    )
                    rarest = min(TRANSFORMS, key=counts.__getitem__)
                    short = (
                        f"{counted(counts[rarest], 'variant')} by {rarest} of {split} cases that the subject "
                        f"got right; {needed} are needed"
                    )
                    shortfalls.append(short if counts[rarest] < needed else None)
                    totals.append(f"{counts.total():,} of {split}")
        result.need_one_sufficient(f"variants of {split} cases", split, shortfalls, _ADD_TEMPLATES)
        result.summary += totals[:1]
    result.summary[:] = [f"all variants pass, in {len(TRANSFORMS)} classes: {' and '.join(result.summary)}"]


def adversarial(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 8: no case that is built to mislead gets a wrong answer.

    These cases catch a subject that acts on keywords, such as one that adds up every number in the text.
    They may go beyond what the subject can read, so refusing them is allowed. Several families are needed,
    because a single trick is easy to guard against.
    """
    minimum = inputs.expert.minimum
    shortfalls: list[str | None] = []
    hidden: list[str | None] = []
    for record, can_suffice in _generated_trials(inputs, result, "adversarial"):
        if failures := _describe_failures(inputs, record.body, ["correct", "refused"], "adversarial cases"):
            result.add_fault(failures, record)
        on_these_cases = record.body.split == "holdout" and record.body.cases == inputs.holdout.case_set
        if can_suffice and on_these_cases and record.body.size >= minimum.adversarial:
            hidden.append(_hidden_shortfall(inputs, record.body))
        if not can_suffice or record.body.split == "holdout":
            continue
        known = {
            p.key: p for p in record.body.probes if p.key and scorable(inputs.lane.match, p.gold)
        }.values()
        families = sum(
            count >= FEWEST_IN_A_FAMILY for count in Counter(probe.kind for probe in known).values()
        )
        found = f"{counted(len(known), 'case')} with known answers, in {families} families"
        enough = len(known) >= minimum.adversarial and families >= minimum.families
        needs = f"it needs {minimum.adversarial}, in {minimum.families} of at least {FEWEST_IN_A_FAMILY} each"
        shortfalls.append(None if enough else f"{found}; {needs}")
        result.summary[:] = [
            f"{found}: none wrong, {sum(probe.outcome == 'refused' for probe in known):,} refused"
        ]
    result.need_one_sufficient("adversarial cases", None, shortfalls, "Name an adversary that makes more")
    if inputs.pinned:
        result.need_one_sufficient("hidden adversarial cases", "holdout", hidden, "Leave the trial whole")
        result.summary.append("none wrong in the hidden part")


def _hidden_shortfall(inputs: ObligationInputs, trial: Trial) -> str | None:
    """The open part shows its failures, so a subject can be taught to refuse just those.

    This part doesn't.
    """
    refused = sum(probe.kind == UNANSWERABLE and probe.outcome == "refused" for probe in trial.probes)
    if refused < inputs.expert.minimum.adversarial:
        return (
            f"{counted(refused, 'case')} with invented words were refused; "
            f"it needs {inputs.expert.minimum.adversarial}"
        )
    own = sum(probe.kind == REVIEWERS_OWN for probe in trial.probes)
    return None if own == inputs.holdout.adversarial else "the reviewers' sealed cases weren't all run"
