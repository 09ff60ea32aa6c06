"""The obligations about the holdout itself: who was scored on it (1), and how the baseline did (7)."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from coregov.expert.obligations.inputs import CheckResult, Held, ObligationInputs, Run
from coregov.verifier.gates.metrics import exact
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Baseline
from coregov.words import counted

OUTCOMES = ("correct", "wrong", "refused", "error")


def new_holdout(lane: str) -> str:
    return f"Seal cases that nothing has seen: `coregov holdout seal {lane} FILE`."


def sealed_holdout(inputs: ObligationInputs, result: CheckResult) -> None:
    holdout, expert = inputs.holdout, inputs.expert
    result.faults += holdout.faults
    if holdout.cases < expert.minimum.cases and not holdout.faults:
        cause = f"the holdout has {counted(holdout.cases, 'sealed case')}; {expert.minimum.cases} are needed"
        result.lacks.append((cause, new_holdout(expert.lane)))
    others = {
        "this subject, outside `coregov run`" if party.subject == inputs.subject else str(party)
        for party, through in holdout.scorings
        if party.system != expert.baseline.system and (party.subject, through) != (inputs.subject, "run")
    }
    if others:
        result.faults.append(
            (f"also scored on the holdout: {', '.join(sorted(others))}", new_holdout(expert.lane))
        )
    result.seen.append(f"{holdout.cases:,} cases, clean; nothing scored but this subject and the baseline")
    # Nothing shows what ran under the baseline's name, so reviewers are told when that was done often.
    if (times := sum(party.system is not None for party, _ in holdout.scorings)) > 1:
        result.seen.append(f"the baseline was scored {times} times")


@dataclass(frozen=True)
class Matrix:
    """`cells` counts the holdout's cases by the baseline's outcome, then the subject's."""

    baseline: Baseline
    cells: Mapping[str, Mapping[str, int]]

    @property
    def total(self) -> int:
        return sum(sum(row.values()) for row in self.cells.values())

    @property
    def baseline_correct(self) -> int:
        return sum(self.cells["correct"].values())

    @property
    def subject_correct(self) -> int:
        return sum(row["correct"] for row in self.cells.values())

    @property
    def conceded(self) -> float:
        """The share of the cases that the baseline got right and the subject refused."""
        return exact(self.cells["correct"]["refused"] / self.total)


def _known(outcome: str) -> str:
    return outcome if outcome in OUTCOMES else "error"


def matrices(inputs: ObligationInputs) -> Iterator[tuple[Held[Evidence], Run, Matrix]]:
    """One for each pairing of the baseline's rows with the subject's, on the same cases."""
    for held in inputs.baseline:
        theirs = {item.key: item.outcome for item in held.body.items or ()}
        for run in inputs.runs("holdout"):
            if held.case_set == run.held.case_set and theirs.keys() == run.outcomes.keys():
                pairs = Counter((_known(theirs[key]), _known(ours)) for key, ours in run.outcomes.items())
                cells = {one: {other: pairs[one, other] for other in OUTCOMES} for one in OUTCOMES}
                yield held, run, Matrix(inputs.expert.baseline, cells)


def _baseline_shortfall(evidence: Evidence, cases: int) -> str | None:
    if evidence.items is None:
        return "the baseline's results are totals, with no row for each case"
    if {item.key for item in evidence.items} != set(map(str, range(cases))):
        return "the baseline's rows are not those of the sealed cases"
    answered = sum(item.outcome in ("correct", "wrong") for item in evidence.items)
    if 2 * answered < cases:
        return f"the baseline answered {answered:,} of {cases:,} cases, and a comparison needs half of them"
    return None


def baseline(inputs: ObligationInputs, result: CheckResult) -> None:
    lane, named = inputs.expert.lane, inputs.expert.baseline
    step = (
        f"Score it with `coregov holdout exec {lane} --system {named.system} -- COMMAND`, or import its rows "
        f"with `coregov evidence add {lane} FILE --split holdout --system {named.system}`"
    )
    cases = inputs.holdout.cases
    shortfalls = {held.id: _baseline_shortfall(held.body, cases) for held in inputs.baseline if held.favors}
    usable = {piece for piece, shortfall in shortfalls.items() if not shortfall}
    if not usable:
        missing = f"no results of the baseline {named.label} on the holdout"
        result.lack(next(filter(None, shortfalls.values()), missing), step)
    for held, run, matrix in matrices(inputs):
        if matrix.conceded > named.cap:
            result.fault(
                f"the subject refused {matrix.cells['correct']['refused']:,} of {matrix.total:,} cases that "
                f"{named.label} got right: {matrix.conceded:.3f}, over the cap of {named.cap}",
                run.held,
            )
        if held.id in usable and run.favors:
            result.seen[:] = [
                f"{matrix.subject_correct:,} of {matrix.total:,} against {matrix.baseline_correct:,} for "
                f"{named.label}; conceded {matrix.conceded:.3f}, cap {named.cap}"
            ]
    if not result.seen:
        result.unmeasured("measured evidence on holdout to compare with the baseline's", "holdout")
