"""The verbs that judge results files as they are, with no repository."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import msgspec

from coregov.expert.domains import converges
from coregov.findings import Finding, bad_input, refusal, warning
from coregov.importers.contract import Results
from coregov.importers.fields import Names
from coregov.importers.identity import as_known
from coregov.importers.results import read_results
from coregov.importers.suites import Paths, files_in
from coregov.verifier.gates.comparison import Pair, compare
from coregov.verifier.gates.criteria import Criteria, Margins, Specs
from coregov.verifier.gates.logs import by_the_logs, must_share_graders, remarks_on
from coregov.verifier.gates.reliability import ClassTally, tally
from coregov.verifier.gates.splits import validate_splits
from coregov.verifier.gates.verdict import Judgement, check_settings, verdict_of
from coregov.verifier.records.entries import VerdictRule
from coregov.verifier.records.items import Item

File = Paths


@dataclass(frozen=True)
class _Side:
    path: str
    results: Results
    items: Sequence[Item]


def inspect_results(
    path: File,
    *,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    input_field: Names = None,
    metrics: Specs | None = None,
) -> Results:
    """What `evidence add` would read from a file, or from a suite."""
    return read_results(path, select=select, columns=columns, input_field=input_field, metrics=metrics)


def _with_items(
    path: File,
    select: str | None,
    columns: Mapping[str, str] | None,
    input_field: Names,
    metrics: Specs | None = None,
) -> _Side:
    results = read_results(path, select=select, columns=columns, input_field=input_field, metrics=metrics)
    name = os.fspath(path if isinstance(path, str | os.PathLike) else path[0])
    if results.items is None:
        raise bad_input(
            "the file has aggregate metrics, and this needs a row for each item",
            "Give the per-item log. For lm-eval that is `samples_*.jsonl`, which `--log_samples` writes.",
            name,
        )
    return _Side(name, results, results.items)


def ledger_of_file(
    path: File,
    *,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    input_field: Names = None,
    warnings: list[Finding] | None = None,
) -> dict[str, ClassTally]:
    """The reliability ledger of a file's items. What the reader has to say is added to `warnings`."""
    side = _with_items(path, select, columns, input_field)
    if warnings is not None:
        warnings += side.results.warnings
        if side.results.by_row:
            message = "the rows have no `input` or `id`, so a case that was repeated counts each time"
            warnings.append(warning("unidentified", message, "Give each row its `input`.", side.path))
    return tally(side.items, converges)


def verdict_of_files(
    runs: Sequence[tuple[File, File]],
    *,
    rule: VerdictRule = "replicate",
    min_effect: float = 0.05,
    alpha: float = 0.05,
    margin: Margins | None = None,
    metrics: Specs | None = None,
    by_class: bool = False,
    select: str | None = None,
    columns: Mapping[str, str] | None = None,
    input_field: Names = None,
    baseline_select: str | None = None,
    baseline_columns: Mapping[str, str] | None = None,
    warnings: list[Finding] | None = None,
) -> Judgement:
    """Judge runs, each a (baseline, candidate) pair of files or suites. The first is the primary.

    One file can hold both sides: `baseline_select` and `baseline_columns` then pick the baseline's.
    """
    criteria = Criteria(rule, min_effect, alpha, margin, metrics or {}, by_class)
    check_settings(len(runs), criteria)
    own_columns = {**(columns or {}), **(baseline_columns or {})}
    sides, remarks = dict[str, tuple[_Side, _Side]](), list[str]()
    for number, (base, candidate) in enumerate(runs, 1):
        before = _with_items(base, baseline_select or select, own_columns, input_field, metrics)
        after = _with_items(candidate, select, columns, input_field, metrics)
        picked_alike = before.results.source == after.results.source and own_columns == (columns or {})
        if picked_alike and all(map(os.path.samefile, files_in(base), files_in(candidate))):
            raise bad_input(
                f"run {number} compares a file with itself",
                "Give two files, or pick the baseline with `--baseline-select` or `--baseline-column`.",
                before.path,
            )
        sides[f"run {number}"] = _as_in(before, after), _as_in(after, before)
        logs = before.results.source, after.results.source
        if not baseline_select:
            must_share_graders(f"run {number}", logs)
        remarks += remarks_on(f"run {number}", logs[:1], logs[1:])
        if warnings is not None:
            warnings += (*before.results.warnings, *after.results.warnings)
    every = [side for pair in sides.values() for side in pair]
    by_input = all(side.results.by_input for side in every)
    if not by_input:
        sides = {name: (_by_id(before), _by_id(after)) for name, (before, after) in sides.items()}
    pairs: dict[str, Pair] = {name: (before.items, after.items) for name, (before, after) in sides.items()}
    if len(pairs) > 1:
        _check_disjoint(pairs, every, by_input)
    criteria = by_the_logs(criteria, [side.results.source for side in every])
    comparisons = [compare(name, *pair, criteria, alpha) for name, pair in pairs.items()]
    return replace(verdict_of(comparisons, criteria), remarks=tuple(remarks))


def _as_in(side: _Side, other: _Side) -> _Side:
    """One file may have each question with its choices, and the other the question alone."""
    if not side.results.aliases:
        return side
    return replace(
        side, items=as_known(side.results, {item.key for item in other.items}.__contains__).items or ()
    )


def _by_id(side: _Side) -> _Side:
    """Where some files have no inputs, ids are all that the files have in common."""
    if not side.results.by_input:
        return side
    if any(item.id is None for item in side.items):
        raise refusal(
            "items-differ",
            "this file knows its items by input alone, and another by id or row number",
            "Give every file's rows an `input`, or every file's rows an `id`.",
            side.path,
        )
    items = [msgspec.structs.replace(item, key=item.id or "", id=None) for item in side.items]
    return replace(side, items=items)


def _check_disjoint(pairs: Mapping[str, Pair], sides: Sequence[_Side], by_input: bool) -> None:
    for side in sides:
        if side.results.by_row:
            raise refusal(
                "split-leak",
                "the rows are known by number alone (id 0, 1, …), so nothing shows that the runs differ",
                "Give each row its `input`, or an `id` that no other run uses.",
                side.path,
            )

    def id_of(name: str, key: str) -> str | None:
        return next(item.id for item in pairs[name][0] if item.key == key) if by_input else key

    validate_splits({name: map(attrgetter("key"), pair[0]) for name, pair in pairs.items()}, id_of=id_of)
