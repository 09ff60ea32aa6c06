import json

import pytest

from coregov.findings import BadInput
from coregov.importers.results import read_results


@pytest.fixture
def read(tmp_path):
    """Read bytes, text, a JSON document, or a list of rows as JSONL. The file's name says nothing."""

    def read(content, **options):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif isinstance(content, dict):
            content = json.dumps(content, indent=1)
        path = tmp_path / "file"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_results(path, **options)

    return read


@pytest.fixture
def fault(read):
    """The message and hint with which a file is refused. Neither may quote the word `secret`."""

    def fault(content, **options):
        with pytest.raises(BadInput) as caught:
            read(content, **options)
        (finding,) = caught.value.findings
        said = f"{finding.message}. {finding.hint}"
        assert finding.path and finding.hint and "secret" not in said.lower()
        return said

    return fault
