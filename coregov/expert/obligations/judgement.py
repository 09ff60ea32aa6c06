"""The ten obligations, in their order, and the figures that a report shows beside them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from coregov.expert.obligations import answers, controls, generated, sealed, traces
from coregov.expert.obligations.answers import Curve
from coregov.expert.obligations.generated import Rendering
from coregov.expert.obligations.inputs import SPLITS, CheckResult, ObligationInputs
from coregov.expert.obligations.sealed import Matrix
from coregov.findings import Finding
from coregov.verifier.records.expert import Expert
from coregov.verifier.records.trials import Probe


def _replayable_traces(inputs: ObligationInputs, result: CheckResult) -> None:
    generated.check_command(inputs, result, "verifier", inputs.expert.verifier)
    traces.replayable_traces(inputs, result)
    controls.verifier(inputs, result)


def _adversarial(inputs: ObligationInputs, result: CheckResult) -> None:
    generated.adversarial(inputs, result)
    controls.adversary(inputs, result)


_CHECKS: Mapping[str, Callable[[ObligationInputs, CheckResult], None]] = {
    "sealed holdout": sealed.sealed_holdout,
    "surface variation": generated.surface_variation,
    "replayable traces": _replayable_traces,
    "zero wrong": answers.zero_wrong,
    "perturbations": generated.perturbations,
    "depth curve": answers.depth_curve,
    "baseline": sealed.baseline,
    "adversarial": _adversarial,
    "determinism": traces.determinism,
    "provenance": traces.provenance,
}
NAMES = tuple(_CHECKS)


@dataclass(frozen=True)
class Obligation:
    """The verdict on one obligation. `detail` says why, and `hint` is the next step if it doesn't hold.

    If it isn't `recomputed`, it rests in part on the word of the signers in `attested_by`. `awaits_holdout`
    means that it doesn't hold yet, and that all it lacks is results on the holdout.
    """

    number: int
    name: str
    holds: bool
    detail: str
    recomputed: bool = True
    attested_by: tuple[str, ...] = ()
    awaits_holdout: bool = False
    hint: str = ""


@dataclass(frozen=True)
class Assessment:
    """The ten verdicts, and the figures that a report shows. The figures decide nothing.

    `counts` has each split's outcomes. If a split was measured twice, the figures are those of the worse
    run.
    """

    obligations: Sequence[Obligation]
    expert: Expert | None = None
    counts: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    curves: Sequence[Curve] = ()
    renderings: Sequence[Rendering] = ()
    matrix: Matrix | None = None
    samples: Sequence[Probe] = ()

    @property
    def findings(self) -> list[Finding]:
        return [
            Finding(f"obligation-{each.number}", f"{each.name}: {each.detail}", each.hint)
            for each in self.obligations
            if not each.holds
        ]


def none_hold(cause: str, hint: str) -> Assessment:
    """An assessment in which all ten fail for one cause, such as a domain with no `expert` table."""
    return Assessment(
        [Obligation(number, name, False, cause, hint=hint) for number, name in enumerate(NAMES, 1)]
    )


def _obligation(number: int, name: str, inputs: ObligationInputs) -> Obligation:
    result = CheckResult(inputs)
    _CHECKS[name](inputs, result)
    against = [*result.faults, *result.gaps] or result.awaiting_holdout
    return Obligation(
        number,
        name,
        holds=not against,
        detail="; ".join(dict.fromkeys(cause for cause, _ in against) if against else result.summary),
        recomputed=not result.attested_by,
        attested_by=tuple(sorted(result.attested_by)),
        awaits_holdout=bool(against) and against is result.awaiting_holdout,
        hint=against[0][1] if against else "",
    )


def judge(inputs: ObligationInputs) -> Assessment:
    """Check the ten obligations."""
    worst = {
        split: min(runs, key=lambda run: (not run.favors, len(run.correct) / len(run.items), -len(run.items)))
        for split in SPLITS
        if (runs := inputs.runs(split))
    }
    public = worst.get("public")
    surfaces = [
        generated.renderings(inputs, record.body, public)
        for record in inputs.trials_of("surface")
        if public and record.body.cases == public.measurement.cases
    ]
    return Assessment(
        [_obligation(number, name, inputs) for number, name in enumerate(NAMES, 1)],
        inputs.expert,
        counts={split: Counter(run.outcomes.values()) for split, run in worst.items()},
        curves=[answers.curve_of(run, inputs.expert.epsilon) for run in worst.values()],
        renderings=min(surfaces, key=lambda found: sum(each.correct for each in found), default=()),
        matrix=max(
            (each for *_, each in sealed.matrices(inputs)), key=lambda each: each.conceded, default=None
        ),
        samples=controls.samples(inputs),
    )
