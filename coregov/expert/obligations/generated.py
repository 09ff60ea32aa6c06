"""The obligations about generated cases: other surfaces (2), perturbations (5) and the adversary (8)."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

from coregov.expert.domains import generator_id
from coregov.expert.obligations.inputs import (
    FEWEST_CORRECT,
    CheckResult,
    Held,
    ObligationInputs,
    Run,
)
from coregov.expert.transforms import CHANGE_THE_ANSWER, RENDERINGS, TRANSFORMS
from coregov.verifier.gates.scoring import matches, scorable
from coregov.verifier.records.expert import Command
from coregov.verifier.records.trials import Experiment, Probe, Trial
from coregov.words import counted

FEWEST_IN_A_FAMILY = 3

_TEMPLATES = "Give the cases a `template` and a `graph` that allow it (docs/protocols.md)"


def check_command(inputs: ObligationInputs, result: CheckResult, role: str, command: Command | None) -> None:
    """A domain's own command has to be bound by its digest, and to lie apart from the subject."""
    if command is None:
        return
    step = f"Amend `domains.{inputs.domain}.expert.{role}`"
    if command.digest is None:
        result.lack(f"the {role} command has no `digest` in the registry", step)
    for own in map(posixpath.normpath, command.paths):
        for other in map(posixpath.normpath, inputs.lane.subject):
            if "." in (own, other) or f"{own}/".startswith(f"{other}/") or other.startswith(f"{own}/"):
                result.lack(f"the {role} command shares {own} with the subject", step)


def _trials(
    inputs: ObligationInputs, result: CheckResult, experiment: Experiment
) -> Iterator[tuple[Held[Trial], bool]]:
    """Each trial, and whether it can be enough: it is in favor, and of the generator now in force."""
    role = "adversary" if experiment == "adversarial" else "variants"
    command: Command | None = getattr(inputs.expert, role)
    check_command(inputs, result, role, command)
    for held in inputs.trials_of(experiment):
        if command or held.body.split == "holdout":
            result.attested_by.add(held.signer)
        yield held, held.favors and held.body.generator == generator_id(command)


def _true_variants(inputs: ObligationInputs, trial: Trial, run: Run) -> list[Probe]:
    """The probes that vary one of the run's cases: a new text, and the answer that the transform implies."""
    if trial.split == "holdout":
        return [probe for probe in trial.probes if probe.source in run.outcomes]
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


def _failures(inputs: ObligationInputs, trial: Trial, allowed: Sequence[str], noun: str) -> str | None:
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
    """`correct` of `cases` in this rendering, where `original` of the same cases were right as published."""

    name: str
    cases: int
    correct: int
    original: int


def renderings(inputs: ObligationInputs, trial: Trial, run: Run) -> list[Rendering]:
    variants = _true_variants(inputs, trial, run)
    found = []
    for name in RENDERINGS:
        sources = {probe.source or "" for probe in variants if probe.kind == name}
        missed = {
            p.source for p in trial.probes if p.kind == name and inputs.probe_outcome(trial, p) != "correct"
        }
        original = sum(run.outcomes[source] == "correct" for source in sources)
        found.append(Rendering(name, len(sources), len(sources - missed), original))
    return found


def _thin_surface(inputs: ObligationInputs, trial: Trial, run: Run, found: Sequence[Rendering]) -> str | None:
    needed = max(inputs.expert.minimum.cases, (len(run.items) + 1) // 2)
    for rendering in found:
        if rendering.cases < needed:
            share = f"{rendering.cases:,} of {len(run.items):,} public cases"
            return f"{rendering.name} applies to {share}; it needs {needed:,}"
        if rendering.original < FEWEST_CORRECT:
            right = counted(rendering.original, "right answer")
            return f"{right} to compare {rendering.name} with; {FEWEST_CORRECT} are needed"
    untouched = run.outcomes.keys() - {probe.source for probe in _true_variants(inputs, trial, run)}
    return (
        f"{counted(len(untouched), 'public case')} can't be rendered in any other way" if untouched else None
    )


def surface_variation(inputs: ObligationInputs, result: CheckResult) -> None:
    ratio = inputs.expert.minimum.ratio
    shortfalls: list[str | None] = []
    for held, favors in _trials(inputs, result, "surface"):
        for run in inputs.runs("public", held.body.cases):
            found = renderings(inputs, held.body, run)
            kept = {each: Fraction(each.correct, each.original) for each in found if each.original}
            lowest = min(kept, key=kept.__getitem__, default=None)
            if lowest and kept[lowest] < Fraction(repr(ratio)):
                failed = [probe for probe in held.body.probes if probe.kind == lowest.name]
                result.fault(
                    f"under {lowest.name}, {lowest.correct:,} are right where {lowest.original:,} were: "
                    f"{float(kept[lowest]):.3f} of the public score, under {ratio}{_example(failed)}",
                    held,
                )
            if favors and run.favors:
                shortfalls.append(_thin_surface(inputs, held.body, run, found))
                share = float(kept[lowest]) if lowest else 0
                result.seen[:] = [
                    f"the lowest of {len(found)} renderings keeps {share:.3f} of the public score"
                ]
    result.enough("other renderings of the public cases", "public", shortfalls, _TEMPLATES)


def perturbations(inputs: ObligationInputs, result: CheckResult) -> None:
    minimum = inputs.expert.minimum
    trials = list(_trials(inputs, result, "perturbation"))
    for split, needed in (("dev", minimum.variants), ("holdout", minimum.holdout_variants)):
        shortfalls: list[str | None] = []
        seen = []
        for held, favors in trials:
            if held.body.split != split:
                continue
            if failures := _failures(inputs, held.body, ["correct"], f"variants of {split} cases"):
                result.fault(failures, held)
            for run in inputs.runs(split, held.body.cases):
                if favors and run.held.favors:
                    variants = _true_variants(inputs, held.body, run)
                    counts = Counter(p.kind for p in variants if run.outcomes[p.source or ""] == "correct")
                    rarest = min(TRANSFORMS, key=counts.__getitem__)
                    short = (
                        f"{counted(counts[rarest], 'variant')} by {rarest} of {split} cases that the subject "
                        f"got right; {needed} are needed"
                    )
                    shortfalls.append(short if counts[rarest] < needed else None)
                    seen.append(f"{counts.total():,} of {split}")
        result.enough(f"variants of {split} cases", split, shortfalls, _TEMPLATES)
        result.seen += seen[:1]
    result.seen[:] = [f"all variants pass, in {len(TRANSFORMS)} classes: {' and '.join(result.seen)}"]


def adversarial(inputs: ObligationInputs, result: CheckResult) -> None:
    minimum = inputs.expert.minimum
    shortfalls: list[str | None] = []
    for held, favors in _trials(inputs, result, "adversarial"):
        if failures := _failures(inputs, held.body, ["correct", "refused"], "adversarial cases"):
            result.fault(failures, held)
        if not favors:
            continue
        known = {p.key: p for p in held.body.probes if p.key and scorable(inputs.lane.match, p.gold)}.values()
        families = sum(
            count >= FEWEST_IN_A_FAMILY for count in Counter(probe.kind for probe in known).values()
        )
        found = f"{counted(len(known), 'case')} with known answers, in {families} families"
        enough = len(known) >= minimum.adversarial and families >= minimum.families
        needs = f"it needs {minimum.adversarial}, in {minimum.families} of at least {FEWEST_IN_A_FAMILY} each"
        shortfalls.append(None if enough else f"{found}; {needs}")
        result.seen[:] = [
            f"{found}: none wrong, {sum(probe.outcome == 'refused' for probe in known):,} refused"
        ]
    result.enough("adversarial cases", None, shortfalls, "Name an adversary that makes more")
