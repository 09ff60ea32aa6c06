"""The obligations about the holdout itself: the sealed holdout (1) and the baseline (7)."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from coregov.expert.obligations.inputs import CheckResult, CountedRecord, ObligationInputs, Run
from coregov.verifier.gates.metrics import exact
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Baseline
from coregov.words import counted

OUTCOMES = ("correct", "wrong", "refused", "error")


def _new_holdout_hint(lane: str) -> str:
    return f"Seal cases that nothing has seen: `coregov holdout seal {lane} FILE`."


def sealed_holdout(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 1: the holdout is unseen, and only this subject and the baseline were scored on it.

    Every score tells the developers something about the cases. If another version of the subject was
    scored, this one may have been chosen because of that result. The subject's own scorings have to go
    through `coregov run`, since nothing shows what code was scored in any other way.
    """
    holdout, expert = inputs.holdout, inputs.expert
    result.faults += holdout.faults
    if holdout.cases < expert.minimum.cases and not holdout.faults:
        cause = f"the holdout has {counted(holdout.cases, 'sealed case')}; {expert.minimum.cases} are needed"
        result.gaps.append((cause, _new_holdout_hint(expert.lane)))
    others = {
        "this subject, outside `coregov run`" if party.subject == inputs.subject else str(party)
        for party, through in holdout.scorings
        if party.system != expert.baseline.system and (party.subject, through) != (inputs.subject, "run")
    }
    if others:
        result.faults.append(
            (f"also scored on the holdout: {', '.join(sorted(others))}", _new_holdout_hint(expert.lane))
        )
    if inputs.pinned and not others and len(holdout.scorings) > 1:
        cause = (
            f"the subject has had {len(holdout.scorings)} attempts on the holdout, and `expert` allows one"
        )
        result.faults.append((cause, _new_holdout_hint(expert.lane)))
    result.summary.append(f"{holdout.cases:,} cases, clean; nothing scored but this subject and the baseline")
    # Nothing shows what ran under the baseline's name, so reviewers are told if it was scored repeatedly.
    if (times := sum(party.system is not None for party, _ in holdout.scorings)) > 1:
        result.summary.append(f"the baseline was scored {times} times")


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


def _matrix_outcome(outcome: str) -> str:
    return outcome if outcome in OUTCOMES else "error"


def matrices(inputs: ObligationInputs) -> Iterator[tuple[CountedRecord[Evidence], Run, Matrix]]:
    """One for each pairing of the baseline's rows with the subject's, on the same cases."""
    for record in inputs.baseline:
        theirs = {item.key: item.outcome for item in record.body.items or ()}
        for run in inputs.runs("holdout"):
            if record.case_set == run.record.case_set and theirs.keys() == run.outcomes.keys():
                pairs = Counter(
                    (_matrix_outcome(theirs[key]), _matrix_outcome(ours))
                    for key, ours in run.outcomes.items()
                )
                cells = {one: {other: pairs[one, other] for other in OUTCOMES} for one in OUTCOMES}
                yield record, run, Matrix(inputs.expert.baseline, cells)


def _baseline_shortfall(evidence: Evidence, cases: int) -> str | None:
    """Why the baseline's results can't be compared with the subject's, or None.

    A baseline with missing rows, or one that hardly answers, would make any subject look good.
    """
    if evidence.sealed:
        # Only the cells of the subject's run tell of these rows, and there are none yet.
        return None
    if evidence.items is None:
        return "the baseline's results are totals, with no row for each case"
    if {item.key for item in evidence.items} != set(map(str, range(cases))):
        return "the baseline's rows are not those of the sealed cases"
    answered = sum(item.outcome in ("correct", "wrong") for item in evidence.items)
    if 2 * answered < cases:
        return f"the baseline answered {answered:,} of {cases:,} cases, and a comparison needs half of them"
    return None


def baseline(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 7: the subject refuses few of the sealed cases that the baseline gets right.

    Refusing is the easy way to have no wrong answers. The cap limits how much the subject may refuse of
    what another system has shown to be solvable.
    """
    lane, registered = inputs.expert.lane, inputs.expert.baseline
    step = (
        f"Score it with `coregov holdout exec {lane} --system {registered.system} -- COMMAND`, "
        f"or import its rows with `coregov evidence add {lane} FILE --split holdout "
        f"--system {registered.system}`"
    )
    cases = inputs.holdout.cases
    shortfalls = {
        record.id: _baseline_shortfall(record.body, cases) for record in inputs.baseline if record.favors
    }
    usable = {record_id for record_id, shortfall in shortfalls.items() if not shortfall}
    if not usable:
        missing = f"no results of the baseline {registered.label} on the holdout"
        result.add_gap(next(filter(None, shortfalls.values()), missing), step)
    scored = any(run.favors for run in inputs.runs("holdout"))
    if scored and any(record.favors and record.body.sealed for record in inputs.baseline):
        cause = "the baseline's sealed rows haven't been set against the subject's"
        result.add_gap(cause, f"A key holder runs `coregov holdout restate {lane}`")
    for record, run, matrix in matrices(inputs):
        if matrix.conceded > registered.cap:
            result.add_fault(
                f"the subject refused {matrix.cells['correct']['refused']:,} of {matrix.total:,} cases that "
                f"{registered.label} got right: {matrix.conceded:.3f}, "
                f"over the cap of {registered.cap}",
                run.record,
            )
        if record.id in usable and run.favors:
            result.summary[:] = [
                f"{matrix.subject_correct:,} of {matrix.total:,} against {matrix.baseline_correct:,} for "
                f"{registered.label}; conceded {matrix.conceded:.3f}, cap {registered.cap}"
            ]
    if not result.summary:
        result.add_unmeasured("measured evidence on holdout to compare with the baseline's", "holdout")
