"""What every importer is asked, and what it gives back."""

import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

import msgspec

from coregov import limits
from coregov.findings import BadInput, Finding, bad_input
from coregov.importers.fields import Names, field_at, names_of
from coregov.importers.inputs import class_text, id_text
from coregov.verifier.gates.criteria import Specs
from coregov.verifier.records.items import Item, ItemOutcome, Source

Shape = TypeVar("Shape")
Keyed = Literal["input", "id", "row"]


@dataclass(frozen=True)
class Options:
    """`metrics` are those to read beside the score. With `any_errors`, a file in which nothing was scored is
    read too. `in_suite` says that `select` is for several tasks, and so may name what this one lacks.
    `totals` says that the rules are on a file's own metrics, so that those are read even where it has rows.
    `by_id` has plain rows known by their ids, or their order, whatever inputs they have.
    """

    select: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    input_field: Names = None
    metrics: Specs = field(default_factory=dict)
    any_errors: bool = False
    in_suite: bool = False
    totals: bool = False
    by_id: bool = False

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The fields that were named as a case's text."""
        return names_of(self.input_field)

    @cached_property
    def sources(self) -> dict[str, str]:
        """Where each metric is found."""
        return {name: spec.source or name for name, spec in self.metrics.items()}

    def class_among(self, fields: object) -> str | None:
        """An item's class, from the named fields that a tool keeps about its case."""
        if not isinstance(fields, dict):
            return None
        return class_text(field_at(fields, self.columns.get("class", "class")))

    def group_among(self, fields: object) -> str | None:
        return id_text(field_at(fields, self.columns["group"])) if "group" in self.columns else None

    def cells(self, *records: object) -> dict[str, Any]:
        """Each metric's cell, from the first of the records that has one."""
        return {
            name: next((cell for each in records if (cell := field_at(each, source)) is not None), None)
            for name, source in self.sources.items()
        }


@dataclass(frozen=True)
class Stated:
    """The tool's own count and score.

    `reason` is why its score may be another than ours, if that is known.
    """

    total: int | None = None
    score: float | None = None
    reason: str = ""

    @classmethod
    def of(cls, total: Any = None, score: Any = None, reason: str = "") -> "Stated":
        """From whatever a file has in those places."""
        count = total if type(total) is int and 0 <= total <= limits.VALUE else None
        return cls(
            count, score if type(score) in (int, float) and abs(score) <= limits.VALUE else None, reason
        )


@dataclass(frozen=True)
class Reading:
    """Aggregate `metrics`, or `rows`: an item for each row of the file, with repeats not yet joined.

    `lines` has each row's line, where the file has lines. `offered` are the metrics that its rows could give.
    `marks` has, for each row, what tells it from another item with the same key. `aliases` are the other
    texts by which a key's case may be known. `caps` is the most that an item may score, by its id.
    """

    format: str
    rows: Sequence[Item] = ()
    keyed: Keyed = "id"
    lines: Sequence[int] = ()
    metrics: dict[str, Any] | None = None
    version: str | None = None
    model: str | None = None
    select: str | None = None
    warnings: tuple[Finding, ...] = ()
    task: str | None = None
    served: Collection[str] = ()
    graders: Collection[str] = ()
    offered: Collection[str] = ()
    marks: Sequence[str] = ()
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    caps: Mapping[str, float] = field(default_factory=dict)
    stated: Stated | None = None
    lower: Collection[str] = ()
    by_guessed_id: bool = False


@dataclass(frozen=True)
class Results:
    """`items` is None for an aggregate file, whose `metrics` are its own; otherwise they are derived.

    An item's key is its folded input if `by_input`, its row number if `by_row`, and otherwise its id.
    That is `by_guessed_id` if it is from a field such as `task_id`, which nobody named, and no row repeats
    another. `specs` are the metrics that were read, with the directions that the log gives.
    """

    format: str
    items: Sequence[Item] | None
    metrics: dict[str, Any]
    source: Source
    by_input: bool
    warnings: tuple[Finding, ...] = ()
    by_row: bool = False
    task: str | None = None
    offered: tuple[str, ...] = ()
    specs: Specs = field(default_factory=dict)
    by_guessed_id: bool = False
    aliases: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


def aliases_of(texts: Iterable[Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """From each row's texts, of which the first is its key."""
    return {own[0]: tuple(own[1:]) for own in texts if len(own) > 1}


def shaped(value: Any, shape: type[Shape], tool: str) -> Shape:
    """The parts of a tool's file that an importer reads, with their types checked."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise bad_input(
            f"the file is not as {tool} writes it: {error}", f"Give the file that {tool} wrote, unedited."
        ) from None
    except UnicodeEncodeError:
        raise bad_input("a name in the file is not valid Unicode", "Give the file unedited.") from None


def graded(score: float, where: str) -> tuple[ItemOutcome, float | None]:
    """The outcome of a score, and the score where the outcome doesn't imply it. Only 1 is correct."""
    if not 0 <= score <= 1:
        raise bad_input(
            f"{where} has a score that is not from 0 to 1",
            "Put scores on a scale of 0 to 1, and leave an unscored item's empty. Or read it as a metric: "
            "`--metric NAME=1..5`, or the lane's `metrics`.",
        )
    return ("correct", None) if score == 1 else ("wrong", float(score) or None)


def nothing_scored(count: int, hint: str) -> BadInput:
    return bad_input(f"none of the file's {count} items has a score", hint)


def choose_for_task(
    choices: Iterable[tuple[str, ...]], options: Options, what: str, shared: str = ""
) -> tuple[str, ...]:
    """As `choose`. In a suite, only the parts of the selection that this task has are used."""
    every, select = list(choices), options.select
    if options.in_suite and select:
        parts = (part.strip() for part in select.split(","))
        select = ",".join(part for part in parts if any(part in choice for choice in every)) or None
    return choose(every, select, what, shared)


def choose(
    choices: Iterable[tuple[str, ...]], select: str | None, what: str, shared: str = ""
) -> tuple[str, ...]:
    """The one choice that `select` names: in full, or by any of its parts, with commas between them.

    `shared` is a name that fits every choice, such as that of a log's only task.
    """
    every = list(dict.fromkeys(choices))
    if not every:
        raise bad_input(f"the file has no {what}", "Check that the run that wrote it reached its end.")
    matching = every
    if select is not None:
        wanted = {part.strip() for part in select.split(",")} - {shared}
        matching = [choice for choice in every if ",".join(choice) == select]
        matching = matching or [choice for choice in every if select in choice or wanted <= set(choice)]
    if len(matching) == 1:
        return matching[0]
    names = sorted(",".join(choice) for choice in matching or every)
    shown = "; ".join(names[:30]) + (f"; and {len(names) - 30} more" if len(names) > 30 else "")
    cause = f"the file has several {what}" if matching else f"`{select}` is none of the file's {what}"
    error = bad_input(
        f"{cause}: {shown}",
        f"Pick one with `--select {shlex.quote(names[0])}`, or with the lane's `select`.",
    )
    error.details["choices"] = names
    raise error
