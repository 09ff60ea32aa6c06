"""Measuring a lane's subject on one split."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from msgspec.structs import replace

from coregov import limits
from coregov.commands import access, pins, preflight
from coregov.commands.baselines import revision_named, subject_in
from coregov.commands.old_branches import must_be_current, must_be_safe_to_run
from coregov.commands.recording import Recorded, record
from coregov.commands.selection import Selection
from coregov.commands.settings import Options
from coregov.commands.subject_files import commit_with, export_files, files_of
from coregov.commands.workspace import Workspace
from coregov.expert.laboratory import Laboratory, Measured
from coregov.findings import bad_input, refusal, warning
from coregov.measuring import rows
from coregov.measuring.program import Export
from coregov.measuring.sandbox.choice import Sandbox, sandbox_for
from coregov.verifier import subjects, trees
from coregov.verifier.evidence import sealed_runs
from coregov.verifier.gates.bounds import FEWEST_CASES
from coregov.verifier.git import Repository
from coregov.verifier.records import canonical
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Command, Expert
from coregov.verifier.records.holdouts import Access, Seal, Through
from coregov.verifier.records.items import Case, Source, Split
from coregov.verifier.records.proposals import Party
from coregov.verifier.trees import File


@dataclass(frozen=True)
class Cases:
    """The distinct cases of a split, ready to run.

    A holdout's come with their `seal`, and the `access` to it.

    `adversarial` are the cases that reviewers sealed for the hidden adversary.
    """

    split: Split
    cases: Sequence[Case]
    digest: str
    seal: Record[Seal] | None = None
    access: Record[Access] | None = None
    adversarial: Sequence[Case] = ()


def _commit_of(repo: Repository, lane: Lane, subject: str) -> str:
    """The last commit that has a subject."""
    if commit := commit_with(repo, lane, subject):
        return commit
    raise refusal(
        "bad-subject",
        f"the subject {short(subject)} is in none of the last {limits.COMMITS_SEARCHED:,} changes",
        (
            "`git checkout` a revision that has the measured code, "
            "and the lane's `run` and `build` as they were."
        ),
    )


def _export_of(repo: Repository, role: str, command: Command) -> Export:
    files = files_of(repo, repo.head(), command.paths)
    if subjects.digest_of(files, command.run) != command.digest:
        raise refusal(
            "digest-mismatch",
            f"the files of the {role} command are not those that the registry binds",
            (
                "Restore them, or bind the new ones: "
                "give the domain's entry to `coregov propose amendment` again."
            ),
        )
    return functools.partial(export_files, repo, files)


def _sandbox(
    workspace: Workspace, lane: Lane, expert: Expert | None, artifacts: Iterable[Path]
) -> Sandbox | None:
    if not (lane.pins and lane.sandbox):
        return None
    repo, tools = workspace.repo, (expert.verifier, expert.variants, expert.adversary) if expert else ()
    keys = (
        workspace.file("key", workspace.options.get("key")),
        workspace.file("identity", workspace.options.get("identity")),
    )
    secrets = [
        repo.git_dir,
        repo.common_dir,
        *(repo.top / path for path in lane.cases.values()),
        *filter(None, keys),
    ]
    commands = [lane.command, lane.build, *(tool.run for tool in tools if tool)]
    found = sandbox_for(
        lane, commands, repo.top, [each.absolute() for each in secrets], required=lane.assurance is not None
    )
    if found is None:
        message = (
            "this machine has no sandbox, so the subject runs without one, "
            "and a claim on it is only `reported`"
        )
        workspace.notify(
            warning("no-sandbox", message, "`apt install bubblewrap` gets one. See docs/sandbox.md.")
        )
        return None
    _refuse_committed(repo, found.reach.readable)
    real, hidden = sorted({path.resolve() for path in artifacts}), [each.resolve() for each in secrets]
    for path in (path for path in real if path in hidden):
        message = f"an artifact is {path}, which no subject may read"
        raise refusal("artifact-mismatch", message, "Take it out, and run `coregov checksum` again.")
    return found.widened(real)


def _export(repo: Repository, files: Sequence[File], artifacts: Mapping[str, Path], folder: Path) -> None:
    """Artifacts are linked, file by file, so a subject sees only those that were checked."""
    export_files(repo, files, folder)
    for name, path in artifacts.items():
        link = folder / name
        if link.parent.resolve() != folder.resolve() / Path(name).parent:
            raise bad_input(
                f"the artifact's file {name} lies behind a link of the subject", "Remove the link."
            )
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path.resolve())


def _refuse_committed(repo: Repository, readable: Sequence[Path]) -> None:
    """git writes over ignored files, so a commit can add a package to a virtual environment, or a link."""
    inside = [path.relative_to(repo.top) for path in readable if path.is_relative_to(repo.top)]
    tracked = trees.files_in_index(repo, sorted({path.parts[0] for path in inside})) if inside else ()
    for file in tracked:
        if any(path.is_relative_to(file.path) or Path(file.path).is_relative_to(path) for path in inside):
            raise refusal(
                "no-sandbox",
                f"{file.path} is committed, and is part of an interpreter that the subject may read",
                "Ask whoever committed it why. Use a virtual environment outside the work tree.",
                file.path,
            )


def laboratory(
    workspace: Workspace,
    lane: str,
    subject: str,
    workers: int,
    expert: Expert | None = None,
    commit: str | None = None,
    any_copy: bool = False,
) -> Laboratory:
    """With no `expert`, that of the first domain whose expert lane this is.

    The canary has run when it returns.
    """
    registry, repo = workspace.evidence.registry, workspace.repo
    entry = registry.lane(lane)
    if not entry.command:
        hint = "Give it one with `coregov propose amendment`, or import results with `coregov evidence add`."
        raise bad_input(f"lane {lane} has no `run` command, and no `harness`", hint)
    must_be_safe_to_run(workspace, lane)
    expert, commit = expert or registry.expert_on(lane), commit or _commit_of(repo, entry, subject)
    files, artifacts = files_of(repo, commit, entry.paths), workspace.artifacts(lane, commit, any_copy)
    if entry.pins:
        # The harness is the pinned one, even beside an older revision. The gold stays behind.
        chosen = {file.path: file for file in (*files, *pins.pinned_files(repo, lane, entry))}
        files = pins.without_cases(entry, list(chosen.values()))
    elif entry.harness and entry.pinned:
        files = list(
            {each.path: each for each in (*files, *files_of(repo, repo.head(), entry.pinned))}.values()
        )
    # What git holds of an artifact is at most a pointer to it.
    files = [file for file in files if not subjects.within(file.path, entry.artifacts)]
    kind = Laboratory
    if entry.harness:
        from coregov.commands.harness_runs import HarnessLaboratory

        kind = HarnessLaboratory
    return kind(
        lane,
        entry,
        subject,
        workspace.evidence.authority.root,
        functools.partial(_export, repo, files, artifacts.files),
        functools.partial(_export_of, repo),
        expert,
        workers,
        _sandbox(workspace, entry, expert, artifacts.files.values()),
        artifacts.must_be_unchanged,
    )


def open_split(workspace: Workspace, lane: str, split: Split) -> Cases:
    """The cases of any split but the holdout, from the work tree."""
    entry = workspace.evidence.registry.lane(lane)
    if split == "holdout" or split not in entry.cases:
        hint = f'Add `cases = {{ {split} = "FILE" }}` to the lane, with `coregov propose amendment`.'
        raise bad_input(f"lane {lane} names no file of {split} cases", hint)
    found = pins.pinned_cases(workspace.repo, lane, entry, split)
    cases = rows.distinct(found, split, entry)
    if entry.pins:
        return Cases(split, rows.without_copies(cases, entry.match), entry.pins.cases[split])
    return Cases(split, cases, rows.cases_digest(cases))


def spend_holdout(
    workspace: Workspace,
    lab: Laboratory,
    seal: Record[Seal] | None = None,
    through: Through = "run",
    push: str | None = None,
) -> Cases:
    """The sealed cases, once the subject is ready to run and the access is on record."""
    must_be_current(workspace, lab.name)
    lab.get_ready()
    opened = access.unseal(workspace, lab.name, seal)
    cases = rows.distinct(opened.cases, "holdout", lab.lane)
    if lab.lane.pins and through != "replay":
        preflight.check_before_an_attempt(workspace, lab, opened, through)
    elif lab.lane.harness and through != "replay" and (split := next(iter(lab.lane.cases), None)):
        preflight.try_first(
            workspace.evidence, lab, open_split(workspace, lab.name, split).cases, opened.cases
        )
    used = access.record_scoring(
        workspace, opened.seal, Party(lab.subject), through if lab.lane.pins else "run", push
    )
    adversarial = opened.keyring.cases if opened.keyring else ()
    return Cases("holdout", cases, opened.seal.body.case_set, opened.seal, used, adversarial)


def evidence_of(lab: Laboratory, cases: Cases, measured: Measured) -> Evidence:
    measurement = measured.measurement
    place: dict[str, Any] = {"keyed": "row", "seal": cases.seal.id} if cases.seal else {"keyed": "input"}
    if cases.seal and measured.secret:
        from coregov.commands.age import encrypt

        measurement = replace(
            measurement, sealed=encrypt(measured.secret, cases.seal.body.recipients).decode()
        )
    return Evidence(
        lab.name, cases.split, lab.subject, items=tuple(measured.items), measurement=measurement, **place
    )


def measure_and_record(workspace: Workspace, lab: Laboratory, cases: Cases) -> tuple[Evidence, Recorded]:
    """The run with its `items`, and what was recorded of it."""
    measured = lab.measure(cases.split, cases.cases, cases.digest)
    body, warnings = evidence_of(lab, cases, measured), lab.warnings
    if lab.lane.pins and len(cases.cases) < FEWEST_CASES:
        warnings.append(sealed_runs.too_few(lab.name, cases.split, len(cases.cases)).as_warning())
    replies = measured.secret and canonical.sha256(measured.secret)
    return body, record(workspace, body, warnings, made_under=cases.access, replies=replies or None)


def may_record(workspace: Workspace, lab: Laboratory) -> None:
    """Raises Refused now, and not after a long run, if the key may not record evidence on the lane."""
    stand_in = Source("", "")
    workspace.authorize(Evidence(lab.name, "public", lab.subject, metrics={"total": 0}, source=stand_in))


def run(
    lane: str,
    *,
    split: Split,
    workers: int = 1,
    baseline: str | None = None,
    push: str | None = None,
    **options: Unpack[Options],
) -> Recorded:
    """Run the lane's committed subject on a split, score it, and record the evidence.

    `baseline` is a revision to run in its place. `push` is a remote that gets the holdout's access record
    first.
    """
    if push and split != "holdout":
        raise bad_input("only a run on the holdout has an access record to push", "Leave out `--push`.")
    return run_in(Workspace(Selection(lane), **options), lane, split, workers, baseline, push)


def run_in(
    workspace: Workspace,
    lane: str,
    split: Split,
    workers: int,
    baseline: str | None = None,
    push: str | None = None,
    any_copy: bool = False,
) -> Recorded:
    """With `any_copy`, `--artifact` may name the copies of two revisions at once."""
    commit = None
    if baseline is None:
        subject = workspace.subject(lane, any_copy=any_copy)
    else:
        commit = revision_named(workspace.repo, baseline) or trees.must_be_commit(workspace.repo, baseline)
        subject = subject_in(workspace.repo, workspace.evidence.registry.lane(lane), commit, baseline)
    with laboratory(workspace, lane, subject, workers, commit=commit, any_copy=any_copy) as lab:
        may_record(workspace, lab)
        if split == "holdout":
            cases = spend_holdout(workspace, lab, through="baseline" if commit else "run", push=push)
        else:
            cases = open_split(workspace, lane, split)
        return measure_and_record(workspace, lab, cases)[1]
