"""Findings as GitHub's workflow commands: `coregov verify --json | python -m coregov.render.annotations`."""

import json
import sys

from coregov.findings import Finding
from coregov.render.blocks import printable

_MESSAGE = str.maketrans({"%": "%25"})
_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def annotation(finding: Finding) -> str:
    """One line, whatever the finding quotes, so that no text in it can start a command of its own."""
    properties = {"title": f"coregov {finding.code}", "file": finding.path}
    listed = ",".join(
        f"{name}={printable(value).translate(_PROPERTY)}" for name, value in properties.items() if value
    )
    lines = (printable(line).translate(_MESSAGE) for line in (finding.message, f"Next: {finding.hint}"))
    return f"::{finding.severity} {listed}::{'%0A'.join(lines)}"


if __name__ == "__main__":
    for each in json.load(sys.stdin)["findings"]:
        print(annotation(Finding(**each)))
