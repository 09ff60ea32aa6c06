"""Holding what was read against the count and the score that the tool itself states."""

from collections.abc import Iterator, Sequence

from coregov.findings import Finding, warning
from coregov.importers.contract import Reading, Stated
from coregov.verifier.gates.metrics import score_of
from coregov.verifier.records.items import Item
from coregov.words import counted

_HINT = (
    "`coregov evidence inspect FILE` shows what was read, and docs/tools.md how each tool's rows are "
    "counted. Reviewers are shown both figures."
)
_NO_REASON = "the file may be cut short or edited, or the tool's figure is no plain mean of its rows"
# Some tools round their figure to four digits.
_ROUNDING = 6e-5


def partial(run: int, whole: int, hint: str) -> tuple[Finding, ...]:
    return (
        (warning("partial", f"{run:,} of the task's {whole:,} items were run", hint),) if run < whole else ()
    )


def _reason(stated: Stated, reading: Reading, items: Sequence[Item]) -> str:
    errors = sum(item.outcome == "error" for item in reading.rows)
    reasons = (
        stated.reason,
        errors and f"an error, or no score, counts as 0 here ({counted(errors, 'row')})",
        not stated.reason and len(items) < len(reading.rows) and "an item's repeats count as one here",
    )
    return "; ".join(each for each in reasons if each) or _NO_REASON


def differences(reading: Reading, items: Sequence[Item]) -> Iterator[Finding]:
    stated = reading.stated
    if stated is None:
        return
    said = []
    if stated.total is not None and stated.total not in (len(items), len(reading.rows)):
        said.append(f"the tool counts {counted(stated.total, 'item')}, and coregov {len(items):,}")
    ours = sum(map(score_of, items)) / len(items)
    is_scored = all(item.outcome != "rated" for item in items)
    if stated.score is not None and is_scored and abs(stated.score - ours) > _ROUNDING:
        said.append(f"the tool's own score is {stated.score:.4g}, and coregov's is {ours:.4g}")
    if said:
        yield warning("differs", f"{'; '.join(said)}: {_reason(stated, reading, items)}", _HINT)
