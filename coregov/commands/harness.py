"""Scoring a holdout with the user's own harness."""

import dataclasses
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from msgspec.structs import replace

from coregov.commands import access, evidence
from coregov.commands.harness_output import as_one_unnamed, read_output, unnamed, with_rows
from coregov.commands.old_branches import must_be_current
from coregov.commands.recording import Recorded, record
from coregov.commands.sealing import hand_out
from coregov.commands.selection import Selection
from coregov.commands.settings import Options
from coregov.commands.workspace import Workspace
from coregov.findings import Finding, Refused, bad_input, refusal, warning
from coregov.importers import contract
from coregov.importers.contract import Results
from coregov.measuring.environment import caches_in, resolved, without_keys
from coregov.measuring.rows import class_is_gold
from coregov.measuring.scratch import Scratch, scratch
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Case, Source
from coregov.words import counted

_TRY_IT = (
    "Its output is hidden, so try the command on public cases first. "
    "The access is recorded, and scoring the same subject again takes no more of the budget."
)


def announce_scoring(lane: str, *, system: str | None = None, **options: Unpack[Options]) -> str:
    """Write the access record for a scoring that is still to come, so that it can be pushed first."""
    workspace = Workspace(Selection(lane), **options)
    seal = access.seal_in_service(workspace, lane)
    return access.record_scoring(workspace, seal, evidence.party_of(workspace, lane, system), "announce").id


def exec_holdout(
    lane: str,
    command: Sequence[str],
    *,
    system: str | None = None,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    results: str = "*",
    push: str | None = None,
    **options: Unpack[Options],
) -> Recorded:
    """Run `command` on the plaintext at `{cases}`, and import what it leaves in the folder `{out}`.

    `results` is a glob for the names of the files to read. Several of them are a suite.
    `push` is a remote that gets the access record first.
    """
    workspace = Workspace(Selection(lane), **options)
    party = evidence.party_of(workspace, lane, system)
    entry = workspace.evidence.registry.lane(lane)
    reading = evidence.reading_for(workspace, lane, select, columns, sealed=True)
    if party.subject and entry.level != "reported":
        message = (
            f"lane {lane} counts only what coregov ran, "
            "so a command of yours would spend an attempt for nothing"
        )
        raise refusal("not-measured", message, f"Use `coregov run {lane} --split holdout`.")
    if not results or results.startswith("/") or ".." in results.split("/") or "{out}" in results:
        hint = "Give a pattern for files inside that folder, such as `--results 'samples_*.jsonl'`."
        raise bad_input("`--results` has to name what the harness leaves in {out}", hint)
    workspace.authorize(
        Evidence(lane, "holdout", party.subject, party.system, {"total": 0}, source=Source("", ""))
    )
    must_be_current(workspace, lane)
    opened = access.unseal(workspace, lane)
    if not command or not shutil.which(resolved(command)[0]):
        raise bad_input(
            f"there is no program `{''.join(command[:1])}`", "Put your harness's command after `--`."
        )
    if entry.metrics and entry.cases:
        _try_on_open_cases(workspace, lane, command, reading, results)
    with scratch(workspace.repo.top) as private:
        used = access.record_scoring(workspace, opened.seal, party, "exec", push)
        status, out = _run(private, command, opened.cases)
        found = _results_in(out, results, status, reading, opened.seal.body.cases)
    if party.subject:
        workspace.artifacts(lane, "HEAD").must_be_unchanged()
    if party.subject not in (None, workspace.evidence.facts.subjects.get(lane)):
        raise refusal(
            "bad-subject", "the subject changed while it was being scored", "Leave it alone during a run."
        )
    found = dataclasses.replace(found, source=replace(found.source, executed=True))
    body = evidence.imported(workspace, lane, "holdout", party, found, opened.seal)
    if body.items and class_is_gold((item.class_ for item in body.items), opened.cases):
        body = replace(body, items=tuple(replace(item, class_=None) for item in body.items))
    # A test runner exits with 1 when a case fails, and those results count like any others.
    failed = [warning("harness-failed", f"the harness exited with {status}", _TRY_IT)] if status else []
    return record(
        workspace,
        body,
        [*map(unnamed, found.warnings), *evidence.merged_on_the_seal(found, body), *failed],
        made_under=used,
    )


def _run(private: Scratch, command: Sequence[str], given: Sequence[Case]) -> tuple[int, Path]:
    """The exit status, and the folder `{out}`."""
    cases, out, temporary = (private.folder / name for name in ("cases.jsonl", "out", "tmp"))
    out.mkdir()
    temporary.mkdir()
    hand_out(given, cases)
    words = [word.replace("{cases}", str(cases)).replace("{out}", str(out)) for word in resolved(command)]
    places = {"COREGOV_CASES": str(cases), "COREGOV_OUT": str(out), "TMPDIR": str(temporary)}
    return private.run(words, without_keys() | caches_in(temporary) | places), out


def _try_on_open_cases(
    workspace: Workspace, lane: str, command: Sequence[str], reading: contract.Options, pattern: str
) -> None:
    """Only the command's own logs can show whether they have the lane's metrics.

    A command that can't run on these cases shows nothing either way, and goes on to the holdout.
    """
    from coregov.commands.preflight import trial_cases
    from coregov.commands.run import open_split

    entry = workspace.evidence.registry.lane(lane)
    cases = trial_cases(open_split(workspace, lane, next(iter(entry.cases))).cases, entry)
    with scratch(workspace.repo.top) as private:
        status, out = _run(private, command, cases)
        read, faults = read_output(out, reading, pattern)
    if faults and not status and not any(results.items for results in read.values()):
        message = "tried on a few open cases, the harness left no results that the lane can read"
        hint = "Mend the command, or the lane with `coregov propose amendment`. The holdout wasn't used."
        raise Refused(Finding("harness-failed", message, hint), *faults[:3])


def _results_in(out: Path, pattern: str, status: int, reading: contract.Options, cases: int) -> Results:
    read, faults = read_output(out, reading, pattern)
    # Any JSON object passes for metrics, so one is believed only of a run that ended well and left no other
    # file.
    best = [results for results in read.values() if results.items] or (
        [] if faults or status else list(read.values())
    )
    if len(best) == 1:
        (file,) = (file for file, results in read.items() if results is best[0])
        return as_one_unnamed({file: best[0]}, reading)
    # The tasks of a suite share the cases out. Files that have more between them are versions of one run.
    if sum(len(results.items or ()) for results in best) <= cases and (suite := with_rows(read, reading)):
        return suite
    if best:
        narrower = "Pick one run's files" if pattern == "*" else "That pattern fits them all. Narrow it"
        hint = f"{narrower}, by their task or their folder: `--results 'samples_TASK_*.jsonl'`. {_TRY_IT}"
        raise bad_input(f"the harness left {len(best)} results files in {{out}}", hint)
    if not (read or faults) and (left := sum(path.is_file() for path in out.rglob("*"))):
        message = f"the harness left {counted(left, 'file')} in {{out}}, and `--results` fits none"
        raise refusal("harness-failed", message, f"Leave `--results` out, or correct it. {_TRY_IT}")
    hint = (
        f"If its metrics lie beside other files, name them: `--results NAME`. {_TRY_IT}"
        if read and faults
        else _TRY_IT
    )
    nothing = Finding(
        "harness-failed", f"the harness exited with {status}, and left no usable results in {{out}}", hint
    )
    raise Refused(nothing, *faults[:3])
