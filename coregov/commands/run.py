"""Measuring a lane's subject on one split."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

from msgspec.structs import replace

from coregov import limits
from coregov.commands import access
from coregov.commands.recording import Recorded, record
from coregov.commands.selection import Selection
from coregov.commands.settings import Options
from coregov.commands.subject_files import commit_with, export_files, files_of
from coregov.commands.workspace import Workspace
from coregov.expert.laboratory import Laboratory, Measured
from coregov.findings import bad_input, refusal
from coregov.importers.cases import read_cases
from coregov.measuring import rows
from coregov.measuring.program import Export
from coregov.verifier import subjects
from coregov.verifier.git import Repository
from coregov.verifier.records.body import short
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.envelope import Record
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.expert import Command, Expert
from coregov.verifier.records.holdouts import Seal
from coregov.verifier.records.items import Case, Source, Split
from coregov.verifier.records.proposals import Party
from coregov.verifier.trees import File


@dataclass(frozen=True)
class Cases:
    """The distinct cases of a split, ready to run. A holdout's come with their `seal`."""

    split: Split
    cases: Sequence[Case]
    digest: str
    seal: Record[Seal] | None = None


def _files_of(repo: Repository, lane: Lane, subject: str) -> list[File]:
    """The files of a subject: those in HEAD, or in the latest commit before it that has them."""

    if commit := commit_with(repo, lane, subject):
        return files_of(repo, commit, lane.subject)
    raise refusal(
        "bad-subject",
        f"the subject {short(subject)} is in none of the last {limits.COMMITS_SEARCHED:,} changes",
        "Check out a revision that has the measured code, and the lane's `run` and `build` as they were.",
    )


def _export_of(repo: Repository, role: str, command: Command) -> Export:
    files = files_of(repo, repo.head(), command.paths)
    if subjects.digest_of(files, command.run) != command.digest:
        raise refusal(
            "digest-mismatch",
            f"the files of the {role} command are not those that the registry binds",
            "Restore them, or bind the new ones: propose an amendment with the domain's entry again.",
        )
    return functools.partial(export_files, repo, files)


def laboratory(
    workspace: Workspace, lane: str, subject: str, workers: int, expert: Expert | None = None
) -> Laboratory:
    """With no `expert`, that of the first domain whose expert lane this is."""
    registry, repo = workspace.evidence.registry, workspace.repo
    entry = registry.lane(lane)
    if not entry.run:
        hint = "Give it one with `coregov propose amendment`, or import results with `coregov evidence add`."
        raise bad_input(f"lane {lane} has no `run` command", hint)
    tables = (registry.domains[name].expert for name in sorted(registry.domains))
    expert = expert or next((table for table in tables if table and table.lane == lane), None)
    export = functools.partial(export_files, repo, _files_of(repo, entry, subject))
    root = workspace.evidence.authority.root
    return Laboratory(
        lane, entry, subject, root, export, functools.partial(_export_of, repo), expert, workers
    )


def open_split(workspace: Workspace, lane: str, split: Split) -> Cases:
    """The cases of any split but the holdout, from the work tree."""
    entry = workspace.evidence.registry.lane(lane)
    if split == "holdout" or split not in entry.cases:
        hint = f'Add `cases = {{ {split} = "FILE" }}` to the lane, with `coregov propose amendment`.'
        raise bad_input(f"lane {lane} names no file of {split} cases", hint)
    found = read_cases(workspace.repo.top / entry.cases[split], entry.input, entry.answer)
    cases = rows.distinct(found, split, entry.match)
    return Cases(split, cases, rows.cases_digest(cases))


def spend_holdout(workspace: Workspace, lab: Laboratory, seal: Record[Seal] | None = None) -> Cases:
    """The sealed cases, once the subject is ready to run and the access is on record."""
    opened = access.unseal(workspace, lab.name, seal)
    cases = rows.distinct(opened.cases, "holdout", lab.lane.match)
    lab.get_ready()
    access.record_scoring(workspace, opened.seal, Party(lab.subject), "run")
    return Cases("holdout", cases, opened.seal.body.case_set, opened.seal)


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


def may_record(workspace: Workspace, lab: Laboratory) -> None:
    """Raises Refused now, and not after a long run, if the key may not record evidence on the lane."""
    stand_in = Source("", "")
    workspace.authorize(Evidence(lab.name, "public", lab.subject, metrics={"total": 0}, source=stand_in))


def run(lane: str, *, split: Split, workers: int = 1, **options: Unpack[Options]) -> Recorded:
    """Run the lane's committed subject on a split, score it, and record the evidence."""
    workspace = Workspace(Selection(lane), **options)
    with laboratory(workspace, lane, workspace.subject(lane), workers) as lab:
        may_record(workspace, lab)
        cases = spend_holdout(workspace, lab) if split == "holdout" else open_split(workspace, lane, split)
        body = evidence_of(lab, cases, lab.measure(split, cases.cases, cases.digest))
    return record(workspace, body, lab.warnings)
