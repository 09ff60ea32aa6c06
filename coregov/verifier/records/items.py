"""Per-item results, and the cases that they are about."""

from typing import Annotated, Any, Literal

import msgspec

from coregov import limits
from coregov.verifier.records.canonical import Strict

# No file or run gives `dropped`: it is how a gate sees an item whose holdout case has leaked.
# A `rated` item has values for the lane's metrics, and is neither right nor wrong.
ItemOutcome = Literal["correct", "wrong", "refused", "error", "unchecked", "dropped", "rated"]
# A metric's value in each repeat of an item.
Values = tuple[Annotated[float, msgspec.Meta(ge=-limits.VALUE, le=limits.VALUE)] | None, ...]
Split = Literal["dev", "public", "holdout", "practice"]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Checks(Strict, frozen=True):
    round_trip: bool = False
    units: bool = False
    no_contradiction: bool = False


class Work(Strict, frozen=True):
    """What a verifier needs to check an answer again. Never stored for a holdout."""

    input: str
    answer: str | None = None
    gold: str | None = None
    trace: Any = None
    checks: Checks | None = None
    derivations: tuple[Any, ...] = ()


class Item(Strict, frozen=True, gc=False):
    """One distinct item, with its repeats already joined.

    `key` is its identity. Fresh from a file that is the folded input, or the id where there is no
    input; in a record it is a digest of that, or the row number of a sealed case. `score` is the mean
    over repeats, given only where the outcome doesn't imply it (1 for correct, else 0). Items with one
    `group` belong together, and `values` go by metric.
    """

    key: str
    outcome: ItemOutcome
    id: str | None = None
    class_: str | None = msgspec.field(default=None, name="class")
    score: Share | None = None
    refusal: str | None = None
    work: Work | None = None
    group: str | None = None
    values: dict[str, Values] | None = None


class Source(Strict, frozen=True):
    """Where imported results came from. `sha256` is the digest of the file.

    `executed`: a harness wrote it under `holdout exec`. `matched`: how its rows were paired with the sealed
    cases. `expected`: the number of cases in the lane's file for the split.

    `served` are the names under which the model answered, and `graders` what scored it. `lower` are the
    metrics for which the log says that lower is better. `tasks` is their number, in a suite. `remarks` are
    what the reader had to say of its counts, for reviewers.
    """

    format: str
    sha256: str
    version: str | None = None
    model: str | None = None
    select: str | None = None
    executed: bool = False
    matched: Literal["input", "id", "row number"] | None = None
    expected: int | None = None
    served: tuple[str, ...] = ()
    graders: tuple[str, ...] = ()
    lower: tuple[str, ...] = ()
    tasks: int | None = None
    remarks: tuple[str, ...] = ()


# The member of a case's row that holds the files that it names: each one's content in base64, by its name.
FILES = "coregov:files"


class Case(msgspec.Struct, frozen=True):
    """One case of a split. `id` is its row number, from 0, unless `fields` (the whole row) has one.

    `input` is what it is known by: the text of the fields in `named`, and the digests of its files if FILES
    is among those. `own_id` is the id that a tool's log would give it, which may be a `task_id`.
    """

    id: str
    input: str
    answer: str | None
    fields: dict[str, Any]
    named: tuple[str, ...] = ()
    own_id: str | None = None
