"""Fixing a lane's test in the registry, holding a run to it, and showing reviewers how it changes.

An amendment pins again only the lanes that it names. A `build` has to leave the pinned paths as they are.
"""

import dataclasses
import os
import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from coregov.commands import registry_file
from coregov.commands.opening import cases_in_commit, cases_in_work_tree
from coregov.commands.subject_files import files_of
from coregov.findings import CoregovError, Finding, Refused, bad_input, warning
from coregov.measuring import rows
from coregov.verifier import subjects, trees
from coregov.verifier.evidence.sealed_runs import too_few
from coregov.verifier.gates.bounds import FEWEST_CASES
from coregov.verifier.git import Repository
from coregov.verifier.records.canonical import fold
from coregov.verifier.records.entries import Lane, OpenSplit, Pins
from coregov.verifier.records.items import Case
from coregov.verifier.records.registry import Entry
from coregov.verifier.trees import File
from coregov.verifier.trust.registry import Registry
from coregov.words import counted, listed, rows_in_words

_VERSIONS_SEARCHED = 200


@dataclasses.dataclass(frozen=True)
class Pinned:
    entries: dict[str, Entry]
    warnings: list[Finding]


def _files(repo: Repository, lane: Lane) -> list[File]:
    if not lane.pinned:
        return []
    if stray := subjects.stray_files(repo, lane.pinned):
        raise Refused(
            dataclasses.replace(stray, message=f"the pinned path {stray.path} has uncommitted changes")
        )
    # The files of cases have pins of their own, and are never given to a program.
    return without_cases(lane, files_of(repo, repo.head(), lane.pinned))


def without_cases(lane: Lane, files: Sequence[File]) -> list[File]:
    gold = set(map(posixpath.normpath, lane.cases.values()))
    return [file for file in files if file.path not in gold]


def _refuse_link_out(repo: Repository, path: str) -> None:
    """Anyone can commit a link to where a reviewer keeps a holdout, and an open run publishes its rows."""
    real = Path(os.path.realpath(repo.top / path))
    if real != repo.top / posixpath.normpath(path) and not any(
        real == repo.top / each.path for each in trees.files_in_index(repo)
    ):
        message = f"{path} leads by a link to a file that git doesn't have"
        raise bad_input(message, "Ask whoever committed the link why. Commit the cases themselves.", path)


def _pins(repo: Repository, name: str, lane: Lane, warnings: list[Finding]) -> Pins:
    digests = {}
    for split, path in lane.cases.items():
        if not (repo.top / path).is_file():
            message = f"lane {name} names {path} for its {split} cases, and there is no such file to pin"
            if lane.level != "reported":
                raise bad_input(message, "Add the file, or correct its path.", path)
            warnings.append(warning("test-changed", message, repin_hint(name), path))
            continue
        _refuse_link_out(repo, path)
        found = cases_in_work_tree(repo, lane, path)
        digests[split] = rows.cases_digest(found, with_files=True)
        kept = {id(case) for case in rows.without_copies(rows.distinct(found, split, lane), lane.match)}
        distinct, copies = len(kept), [row for row, case in enumerate(found) if id(case) not in kept]
        if distinct < FEWEST_CASES:
            warnings.append(too_few(name, path, distinct).as_warning())
        elif distinct < len(found):
            message = (
                f"{len(found) - distinct:,} of the cases in {path} are near copies of others, "
                f"and won't be run: {rows_in_words(copies)}, counting from 0"
            )
            warnings.append(
                warning(
                    "near-copies",
                    message,
                    "Each kind counts once. If you replace them, run `coregov propose amendment --pin LANE`.",
                    path,
                )
            )
    return Pins(digests, {file.path: file.oid for file in _files(repo, lane)})


def pin_lanes(repo: Repository, entries: Mapping[str, Entry], named: Collection[str]) -> Pinned:
    """Pin the lanes whose labels are `named`, and any lane that a named domain makes its expert lane."""
    registry, pinned = Registry(entries), Pinned(dict(entries), [])
    for name, lane in registry.lanes.items():
        expert, label = registry.expert_on(name), f"lanes.{name}"
        newly_expert = (
            expert
            and lane.pins is None
            and any(f"domains.{each}" in named for each in registry.domains_of(name))
        )
        if label not in named and not newly_expert:
            continue
        wanted = expert or lane.level != "reported"
        pins = _pins(repo, name, lane, pinned.warnings) if wanted else None
        pinned.entries[label] = registry_file.entry("lanes", name, replace(lane, pins=pins))
        if not wanted and lane.command and lane.assurance is None and lane.holdout == "sealed":
            message = (
                f"lane {name} is `reported`, so its claims rest on their signer's word, "
                "though coregov could measure it"
            )
            hint = (
                'Give it `assurance = "measured"`, with `coregov propose amendment`. '
                '`assurance = "reported"` ends this warning.'
            )
            pinned.warnings.append(warning("could-be-measured", message, hint))
    return pinned


def repin_hint(lane: str) -> str:
    return (
        f"To allow it, a reviewer runs `coregov propose amendment --pin {lane} --why TEXT`, "
        "and that is ratified."
    )


def _changed(name: str, what: str, path: str) -> Refused:
    message = f"{what} is not what reviewers pinned for lane {name}"
    return Refused(Finding("test-changed", message, f"Restore it. {repin_hint(name)}", path))


def pinned_cases(repo: Repository, name: str, lane: Lane, split: OpenSplit) -> list[Case]:
    """Raises Refused unless the work tree has the very cases that are pinned."""
    path = lane.cases[split]
    if lane.pins:
        _refuse_link_out(repo, path)
    found = cases_in_work_tree(repo, lane, path)
    if lane.pins and rows.cases_digest(found, with_files=True) != lane.pins.cases.get(split):
        raise _changed(name, f"the file of {split} cases", path)
    return found


def pinned_files(repo: Repository, name: str, lane: Lane) -> list[File]:
    """Raises Refused unless HEAD has the very files that are pinned."""
    if lane.pins is None:
        return []
    files = _files(repo, lane)
    if differing := {(file.path, file.oid) for file in files} ^ lane.pins.files.items():
        raise _changed(name, min(differing)[0], min(differing)[0])
    return files


def _cases_with(repo: Repository, lane: Lane | None, split: OpenSplit) -> list[Case] | None:
    """The cases that a lane has pinned, from the work tree or from history. None if the clone lacks them."""
    if not (lane and lane.pins and split in lane.pins.cases):
        return []
    path = lane.cases.get(split, "")

    commits = repo.text(
        "rev-list", "--all", "--full-history", f"--max-count={_VERSIONS_SEARCHED}", "--", path
    )
    for commit in (None, *commits.split()):
        with suppress(CoregovError, OSError):
            found = (
                cases_in_commit(repo, lane, path, commit) if commit else cases_in_work_tree(repo, lane, path)
            )
            if found and rows.cases_digest(found, with_files=True) == lane.pins.cases[split]:
                return found
    return None


def _case_changes(before: Sequence[Case], after: Sequence[Case]) -> Iterator[str]:
    old, new = ({fold(case.input): case for case in cases} for cases in (before, after))
    both = [text for text in new if text in old]
    kinds = {
        "added": [text for text in new if text not in old],
        "removed": [text for text in old if text not in new],
        "changed their answer": [text for text in both if old[text].answer != new[text].answer],
        "changed their class": [
            text for text in both if rows.class_of(old[text]) != rows.class_of(new[text])
        ],
    }
    for what, texts in kinds.items():
        if texts:
            yield f"{counted(len(texts), 'case')} {what}: {listed([repr(text[:60]) for text in texts], 3)}"
    if not any(kinds.values()):
        yield "the same cases, in another order or with other fields or files"


def pin_changes(repo: Repository, before: Registry, after: Registry) -> Iterator[str]:
    """In words, the files and the cases that differ between two states.

    Each is checked against its digest.
    """
    for name, lane in after.lanes.items():
        earlier = before.lanes.get(name)
        old, new = (earlier and earlier.pins) or Pins(), lane.pins or Pins()
        for path in sorted({path for path, _ in old.files.items() ^ new.files.items()} if lane.pins else ()):
            what = (
                "is pinned"
                if path not in old.files
                else "changes"
                if path in new.files
                else "is no longer pinned"
            )
            blobs = (
                f": see `git diff {old.files[path][:12]} {new.files[path][:12]}`" if what == "changes" else ""
            )
            yield f"lane {name}: {path} {what}{blobs}"
        for split in (split for split, digest in new.cases.items() if old.cases.get(split) != digest):
            where = f"lane {name}, {lane.cases.get(split)}"
            was, now = (_cases_with(repo, each, split) for each in (earlier, lane))
            if was is None or now is None:
                yield (
                    f"{where}: this clone lacks the {'new' if now is None else 'old'} cases, "
                    "so it CAN'T SHOW what changes"
                )
            else:
                yield from (f"{where}: {words}" for words in _case_changes(was, now))
