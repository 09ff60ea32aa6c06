"""What coregov has to say about a fault, and the errors that carry it to a person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal, Self


@dataclass(frozen=True)
class Group:
    """One cause behind many findings. `summary` has `{count}` for their number, and `hint` mends them all."""

    summary: str
    hint: str


@dataclass(frozen=True)
class Finding:
    """One fault: `message` gives the cause, `hint` the next step, `path` the file at fault.

    People are shown the findings of one `group` together. It decides nothing, and isn't in the JSON.
    """

    code: str
    message: str
    hint: str
    path: str | None = None
    severity: Literal["error", "warning"] = "error"
    group: Group | None = field(default=None, compare=False, repr=False)

    def as_warning(self) -> Self:
        return replace(self, severity="warning")


def warning(
    code: str, message: str, hint: str, path: str | None = None, group: Group | None = None
) -> Finding:
    return Finding(code, message, hint, path, "warning", group)


def errors(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]


class Answered:
    """A result with `findings`. It is true only if none is an error, so that `if` means what it seems to."""

    findings: Sequence[Finding]

    @property
    def holds(self) -> bool:
        return not errors(self.findings)

    def __bool__(self) -> bool:
        return self.holds


class CoregovError(Exception):
    """A verb did not do its work. `findings` says why and what to do; `details` joins the JSON output."""

    exit_status: ClassVar[int] = 1

    def __init__(self, *findings: Finding, **details: object) -> None:
        super().__init__(*findings)
        self.findings = findings
        self.details = details

    def __str__(self) -> str:
        return "; ".join(finding.message for finding in self.findings)


class Refused(CoregovError):
    """The request was understood, and a rule forbids it."""


class BadInput(CoregovError, ValueError):
    """Wrong usage, or input that can't be read."""

    exit_status = 2


def bad_input(message: str, hint: str, path: str | None = None) -> BadInput:
    return BadInput(Finding("bad-input", message, hint, path))


def refusal(code: str, message: str, hint: str, path: str | None = None) -> Refused:
    return Refused(Finding(code, message, hint, path))
