"""Whether a domain's own verifier (for obligation 3) and adversary (for 8) passed their controls."""

from collections.abc import Iterator
from fractions import Fraction

from coregov.expert.domains import controls_id
from coregov.expert.obligations.inputs import FEWEST_CORRECT, CheckResult, ObligationInputs
from coregov.verifier.records.trials import Probe, Trial

# A trace that was altered or swapped can be right by chance.
_MOST_ACCEPTED = Fraction(1, 10)
# With two possible answers, a naive subject is right half the time by luck.
_FEWEST_TRIPPED = Fraction(1, 5)


def _trials(inputs: ObligationInputs) -> Iterator[Trial]:
    """A trial of other commands says nothing about these, for or against."""
    trials = inputs.trials_of("controls")
    return (each.body for each in trials if each.favors and each.body.generator == controls_id(inputs.expert))


def _count(trial: Trial, kind: str) -> tuple[int, int]:
    outcomes = [probe.outcome for probe in trial.probes if probe.kind == kind]
    return outcomes.count("wrong"), len(outcomes)


def _mend(inputs: ObligationInputs, role: str) -> str:
    return f"Mend the command, and amend `domains.{inputs.domain}.expert.{role}`"


def _verifier_shortfall(trial: Trial) -> str | None:
    for kind in ("altered", "swapped"):
        accepted, tried = _count(trial, f"{kind}_trace")
        if tried < FEWEST_CORRECT or accepted > _MOST_ACCEPTED * tried:
            return f"the domain's verifier rejected {tried - accepted} of {tried} {kind} traces"
    return None


def verifier(inputs: ObligationInputs, result: CheckResult) -> None:
    if inputs.pinned and inputs.expert.verifier:
        shortfalls = list(map(_verifier_shortfall, _trials(inputs)))
        result.need_one_sufficient(
            "controls on the verifier", "public", shortfalls, _mend(inputs, "verifier")
        )


def _adversary_shortfall(trial: Trial) -> str | None:
    tripped, tried = _count(trial, "naive_subject")
    if tripped and tripped >= _FEWEST_TRIPPED * tried:
        return None
    return f"the domain's adversary trips a naive subject in only {tripped} of {tried} cases"


def adversary(inputs: ObligationInputs, result: CheckResult) -> None:
    if inputs.pinned and inputs.expert.adversary:
        shortfalls = list(map(_adversary_shortfall, _trials(inputs)))
        result.need_one_sufficient(
            "controls on the adversary", "public", shortfalls, _mend(inputs, "adversary")
        )


def samples(inputs: ObligationInputs) -> list[Probe]:
    """What the commands were given and made, for reviewers to read."""
    return [probe for trial in list(_trials(inputs))[:1] for probe in trial.probes if probe.input]
