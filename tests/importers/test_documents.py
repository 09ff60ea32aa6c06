"""A JSON document that is read in pieces, with a piece ending inside a string."""

import io
import json

import pytest

from coregov.findings import BadInput
from coregov.importers import documents


def read(text):
    return [record for _, record in documents.array_records(io.StringIO(text))]


@pytest.mark.parametrize("chunk", range(1, 80))
def test_a_piece_may_end_anywhere_in_a_name_or_a_string(monkeypatch, chunk):
    monkeypatch.setattr(documents, "_CHUNK", chunk)
    rows = [{"n" * 30: 'a long text with a " and a \\ and an é and a 😀 in it' * 2}] * 2
    assert read(json.dumps(rows)) == rows


@pytest.mark.parametrize("rest", ['"' + "x" * 40, '"a" "' + "x" * 40 + '"}]', '"\\q' + "x" * 40 + '"}]'])
def test_a_string_that_is_unclosed_misplaced_or_badly_escaped_is_refused(rest):
    with pytest.raises(BadInput, match="line 1 is not JSON"):
        read('[{"input": ' + rest)
