"""The obligations about traces: replayable traces (3), determinism (9) and provenance (10)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from coregov.expert.domains import trace_checker
from coregov.expert.interface import TraceChecker
from coregov.expert.lemmas import cites_only_the_pack, new_lemma_ids
from coregov.expert.obligations.inputs import (
    FEWEST_CORRECT,
    SPLITS,
    CheckResult,
    CountedRecord,
    ObligationInputs,
    Run,
    item_name,
)
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.items import Item
from coregov.verifier.records.trials import Experiment, Trial
from coregov.words import counted

_SAMPLE_SIZE = 30

_ANSWER_MORE = "Have the subject answer more cases"


def determinism_sample(correct: Iterable[Item], seed: str) -> list[Item]:
    """The public cases that are run again in each fresh process. The seed picks them."""
    return sorted(correct, key=lambda item: digest([seed, item.key]))[:_SAMPLE_SIZE]


def _trace(item: Item) -> Any:
    return item.work.trace if item.work else None


def _traces_digest(items: Sequence[Item], renamed: Mapping[str, str] | None = None) -> str:
    """The digest of the items' traces, as a `Rerun` records it. `renamed` maps lemma ids to new ones."""
    traces = [_trace(item) for item in items]
    if renamed is not None:
        traces = [[{**step, "lemma": renamed[step["lemma"]]} for step in trace] for trace in traces]
    return digest(traces)


def _too_few_correct(run: Run) -> str | None:
    if len(run.correct) >= FEWEST_CORRECT:
        return None
    return (
        f"{counted(len(run.correct), 'right answer')} on {run.record.body.split}; {FEWEST_CORRECT} are needed"
    )


def _replay_fault(checker: TraceChecker | None, run: Run, item: Item) -> str | None:
    """Why a right answer's trace doesn't replay, or None. The measurer's note is the last resort."""
    note, work, pack = run.note(item), item.work, run.measurement.pack
    if run.record.body.split == "holdout" and not run.measurement.sealed:
        return "no traces are sealed with the rows"
    if work is not None and not work.trace:
        return "there is no trace"
    if work is not None and pack is not None and checker is not None:
        return checker.fault(work.input, work.gold, work.trace, note.truth, pack)
    return None if note.replayed else "the verifier didn't reach the answer"


def replayable_traces(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 3: each right answer has a trace that leads to it from what the case states.

    A right answer alone could be recalled or guessed. A trace that an independent verifier can follow shows
    how it was derived.
    """
    checker = trace_checker(inputs.expert)
    for split in SPLITS:
        runs = [run for run in inputs.runs(split) if run.current]
        for run in runs:
            if split == "holdout" or checker is None:
                result.attested_by.add(run.record.signer)
            faults = [(item, fault) for item in run.correct if (fault := _replay_fault(checker, run, item))]
            if faults:
                result.add_fault(
                    f"{len(faults):,} of {len(run.correct):,} right answers on {split} have no trace that "
                    f"replays ({item_name(faults[0][0], split)}: {faults[0][1]})",
                    run.record,
                )
        favoring = [run for run in runs if run.favors]
        result.need_one_sufficient(
            f"measured traces on {split}", split, list(map(_too_few_correct, favoring)), _ANSWER_MORE
        )
        result.summary += [f"{len(run.correct):,} replay on {split}" for run in favoring[:1]]


def _trials_with_runs(
    inputs: ObligationInputs, result: CheckResult, experiment: Experiment
) -> Iterable[tuple[CountedRecord[Trial], Run]]:
    """Each trial, paired with each current public run on the same cases, whose traces it has to repeat.

    A trial records only digests of what it saw, so it always rests on its signer's word.
    """
    for record in inputs.trials_of(experiment):
        result.attested_by.add(record.signer)
        yield from ((record, run) for run in inputs.runs("public", record.body.cases) if run.current)


def determinism(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 9: the subject gives the same traces in fresh processes, and after a rebuild.

    If traces vary, the recorded run may be a lucky one, and a reviewer's replay can't confirm it. Each
    process has its own hash seed, which exposes any reliance on the order of a set.
    """
    needed = inputs.expert.minimum.runs
    shortfalls: list[str | None] = []
    for record, run in _trials_with_runs(inputs, result, "determinism"):
        chosen = determinism_sample(run.correct, record.body.nonce or inputs.subject)
        expected = {False: _traces_digest(chosen), True: _traces_digest(run.correct)}
        differing = [rerun for rerun in record.body.runs if rerun.traces != expected[rerun.rebuilt]]
        if any(not rerun.rebuilt for rerun in differing):
            result.add_fault(
                f"the traces differ in {len(differing):,} of {len(record.body.runs):,} fresh processes "
                f"(the first with PYTHONHASHSEED={differing[0].hash_seed})",
                record,
            )
        elif differing:
            result.add_fault("the traces differ after a rebuild", record)
        seeds = len({rerun.hash_seed for rerun in record.body.runs if not rerun.rebuilt})
        if record.favors and run.favors:
            shortfalls.append(
                _too_few_correct(run)
                or (None if all(map(_trace, run.correct)) else "some right answers have no trace to compare")
                or (None if seeds >= needed else f"{counted(seeds, 'hash seed')} tried; {needed} are needed")
                or (None if any(rerun.rebuilt for rerun in record.body.runs) else "no run after a rebuild")
            )
            result.summary[:] = [
                f"{len(chosen)} traces equal in {seeds:,} processes, and all after a rebuild"
            ]
    result.need_one_sufficient(
        "runs in fresh processes", "public", shortfalls, "Have the subject answer, with traces"
    )


def _not_from_the_pack(run: Run) -> list[Item]:
    """The right answers whose traces don't cite only the pack. For a holdout, the measurer's note says."""
    pack = run.measurement.pack
    return [
        item
        for item in run.correct
        if not (pack and cites_only_the_pack(item.work.trace, pack) if item.work else run.note(item).resolved)
    ]


def provenance(inputs: ObligationInputs, result: CheckResult) -> None:
    """Obligation 10: every step cites a lemma of the pack, and the subject really reads the pack.

    A subject could print lemma ids as decoration. So it is run again on a pack whose ids are changed, and
    its traces have to change to match.
    """
    for split in SPLITS:
        runs = [run for run in inputs.runs(split) if run.current]
        for run in runs:
            result.attested_by.add(run.record.signer)
            if unresolved := _not_from_the_pack(run):
                result.add_fault(
                    f"{len(unresolved):,} of {len(run.correct):,} right answers on {split} have no trace "
                    f"whose every step cites a lemma of the pack ({item_name(unresolved[0], split)})",
                    run.record,
                )
        favoring = [_too_few_correct(run) for run in runs if run.favors]
        result.need_one_sufficient(f"measured traces on {split}", split, favoring, _ANSWER_MORE)
    shortfalls: list[str | None] = []
    for record, run in _trials_with_runs(inputs, result, "provenance"):
        if run.measurement.pack is None or _not_from_the_pack(run):
            # Its traces can't be renamed. The loop above has already noted that as a fault.
            continue
        expected = _traces_digest(run.correct, new_lemma_ids(run.measurement.pack, inputs.subject))
        if any(rerun.traces != expected for rerun in record.body.runs):
            result.add_fault("with other lemma ids in the pack, the traces don't change to match", record)
        if record.favors and run.favors and record.body.runs:
            shortfalls.append(_too_few_correct(run))
            result.summary[:] = [f"each step cites the pack; {len(run.correct):,} traces follow its ids"]
    result.need_one_sufficient("run on a pack with changed lemma ids", "public", shortfalls, _ANSWER_MORE)
