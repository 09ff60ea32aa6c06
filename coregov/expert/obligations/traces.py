"""The obligations about traces: they replay (3), they repeat (9), and they come from the pack (10)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from coregov.expert.domains import trace_checker
from coregov.expert.interface import TraceChecker
from coregov.expert.lemmas import cites_only_the_pack, new_lemma_ids
from coregov.expert.obligations.inputs import (
    FEWEST_CORRECT,
    SPLITS,
    CheckResult,
    ObligationInputs,
    Run,
    named,
)
from coregov.verifier.records.canonical import digest
from coregov.verifier.records.items import Item
from coregov.verifier.records.trials import Experiment
from coregov.words import counted

SAMPLE = 30

_ANSWER_MORE = "Have the subject answer more cases"


def sample(correct: Iterable[Item], subject: str) -> list[Item]:
    """The public cases that are run again in each fresh process. The subject's digest picks them."""
    return sorted(correct, key=lambda item: digest([subject, item.key]))[:SAMPLE]


def _trace(item: Item) -> Any:
    return item.work.trace if item.work else None


def _digest(items: Sequence[Item], renamed: Mapping[str, str] | None = None) -> str:
    traces = [_trace(item) for item in items]
    if renamed is not None:
        traces = [[{**step, "lemma": renamed[step["lemma"]]} for step in trace] for trace in traces]
    return digest(traces)


def _too_few(run: Run) -> str | None:
    if len(run.correct) >= FEWEST_CORRECT:
        return None
    return (
        f"{counted(len(run.correct), 'right answer')} on {run.held.body.split}; {FEWEST_CORRECT} are needed"
    )


def _replay_fault(checker: TraceChecker | None, run: Run, item: Item) -> str | None:
    note, work, pack = run.note(item), item.work, run.measurement.pack
    if run.held.body.split == "holdout" and not run.measurement.sealed:
        return "no traces are sealed with the rows"
    if work is not None and not work.trace:
        return "there is no trace"
    if work is not None and pack is not None and checker is not None:
        return checker.fault(work.input, work.gold, work.trace, note.truth, pack)
    return None if note.replayed else "the verifier didn't reach the answer"


def replayable_traces(inputs: ObligationInputs, result: CheckResult) -> None:
    checker = trace_checker(inputs.expert)
    for split in SPLITS:
        runs = [run for run in inputs.runs(split) if run.current]
        for run in runs:
            if split == "holdout" or checker is None:
                result.attested_by.add(run.held.signer)
            faults = [(item, fault) for item in run.correct if (fault := _replay_fault(checker, run, item))]
            if faults:
                result.fault(
                    f"{len(faults):,} of {len(run.correct):,} right answers on {split} have no trace that "
                    f"replays ({named(faults[0][0], split)}: {faults[0][1]})",
                    run.held,
                )
        favoring = [run for run in runs if run.favors]
        result.enough(f"measured traces on {split}", split, list(map(_too_few, favoring)), _ANSWER_MORE)
        result.seen += [f"{len(run.correct):,} replay on {split}" for run in favoring[:1]]


def _pairs(
    inputs: ObligationInputs, result: CheckResult, experiment: Experiment
) -> Iterable[tuple[Any, Run]]:
    """Each trial beside each public run whose traces it has to give again."""
    for held in inputs.trials_of(experiment):
        result.attested_by.add(held.signer)
        yield from ((held, run) for run in inputs.runs("public", held.body.cases) if run.current)


def determinism(inputs: ObligationInputs, result: CheckResult) -> None:
    needed = inputs.expert.minimum.runs
    shortfalls: list[str | None] = []
    for held, run in _pairs(inputs, result, "determinism"):
        chosen = sample(run.correct, inputs.subject)
        expected = {False: _digest(chosen), True: _digest(run.correct)}
        differing = [rerun for rerun in held.body.runs if rerun.traces != expected[rerun.rebuilt]]
        if any(not rerun.rebuilt for rerun in differing):
            result.fault(
                f"the traces differ in {len(differing):,} of {len(held.body.runs):,} fresh processes "
                f"(the first with PYTHONHASHSEED={differing[0].hash_seed})",
                held,
            )
        elif differing:
            result.fault("the traces differ after a rebuild", held)
        seeds = len({rerun.hash_seed for rerun in held.body.runs if not rerun.rebuilt})
        if held.favors and run.favors:
            shortfalls.append(
                _too_few(run)
                or (None if all(map(_trace, run.correct)) else "some right answers have no trace to compare")
                or (None if seeds >= needed else f"{counted(seeds, 'hash seed')} tried; {needed} are needed")
                or (None if any(rerun.rebuilt for rerun in held.body.runs) else "no run after a rebuild")
            )
            result.seen[:] = [f"{len(chosen)} traces equal in {seeds:,} processes, and all after a rebuild"]
    result.enough("runs in fresh processes", "public", shortfalls, "Have the subject answer, with traces")


def _unresolved(run: Run) -> list[Item]:
    pack = run.measurement.pack
    return [
        item
        for item in run.correct
        if not (pack and cites_only_the_pack(item.work.trace, pack) if item.work else run.note(item).resolved)
    ]


def provenance(inputs: ObligationInputs, result: CheckResult) -> None:
    for split in SPLITS:
        runs = [run for run in inputs.runs(split) if run.current]
        for run in runs:
            result.attested_by.add(run.held.signer)
            if unresolved := _unresolved(run):
                result.fault(
                    f"{len(unresolved):,} of {len(run.correct):,} right answers on {split} have no trace "
                    f"whose every step cites a lemma of the pack ({named(unresolved[0], split)})",
                    run.held,
                )
        favoring = [_too_few(run) for run in runs if run.favors]
        result.enough(f"measured traces on {split}", split, favoring, _ANSWER_MORE)
    shortfalls: list[str | None] = []
    for held, run in _pairs(inputs, result, "provenance"):
        if run.measurement.pack is None or _unresolved(run):
            continue
        expected = _digest(run.correct, new_lemma_ids(run.measurement.pack, inputs.subject))
        if any(rerun.traces != expected for rerun in held.body.runs):
            result.fault("with other lemma ids in the pack, the traces don't change to match", held)
        if held.favors and run.favors and held.body.runs:
            shortfalls.append(_too_few(run))
            result.seen[:] = [f"each step cites the pack; {len(run.correct):,} traces follow its ids"]
    result.enough("run on a pack with changed lemma ids", "public", shortfalls, _ANSWER_MORE)
