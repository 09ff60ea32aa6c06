"""Whatever a file holds, a reader gives a sound result or a finding that quotes no case."""

import csv
import io
import json
from unittest import mock

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from support import logs
from support.practice import convergent_row

from coregov.expert.domains import converges
from coregov.findings import BadInput
from coregov.importers import documents
from coregov.importers.cases import parse_cases
from coregov.importers.results import read_results
from coregov.render.scores import metrics_blocks
from coregov.verifier.gates.reliability import tally
from coregov.verifier.records import canonical
from coregov.verifier.records.items import Item

SECRET = "a secret question?"
DOCUMENTS = [
    [{**convergent_row(3), "id": 1, "outcome": "unchecked"}, {"input": SECRET, "score": 0.5, "class": "c"}],
    [
        {"id": SECRET, "outcome": "refused", "refusal": {"type": "skill"}},
        {"id": 2, "correct": True, "gold": 1},
    ],
    [logs.lm_eval_row(0, SECRET, 1), logs.lm_eval_row(1, "b", 0)],
    [
        {
            "results": {"t": {"acc,none": 0.5}},
            "n-shot": {},
            "n-samples": {"t": {"original": 2, "effective": 1}},
        }
    ],
    [logs.inspect_log([logs.inspect_sample(1, "C", input=[{"content": [{"text": SECRET}]}])], [1, 2], 2)],
    [logs.promptfoo_output([logs.promptfoo_row(SECRET, True), logs.promptfoo_row("b", False)])],
    [
        logs.promptfoo_row(SECRET, True, testCase={"assert": [], "metadata": {}}),
        logs.promptfoo_row("b", False),
    ],
    [logs.swebench_report()],
    [{"metrics": {"accuracy": 1.0}, "by_class": {"a": {"n": 1}}}],
]
FILES = [
    *("".join(json.dumps(row) + "\n" for row in rows).encode() for rows in DOCUMENTS),
    json.dumps(DOCUMENTS[0]).encode(),
    f'Title\nid;input;score;class\n1;"{SECRET}";0,5;c\n2;b;1;c\n'.encode(),
    b'<?xml version="1.0" encoding="utf-8"?><testsuite><testcase name="a"><failure/></testcase></testsuite>',
    *(logs.inspect_archive(DOCUMENTS[4][0], method) for method in (0, 8, 93)),
]
SCALARS = st.one_of(
    st.sampled_from([None, True, "", " ", "C", "correct", "unchecked", "\ud800", "\0", SECRET, 10**400]),
    st.integers(-2, 3),
    st.floats(),
    st.text(max_size=4),
)
NAMES = st.sampled_from(["id", "ID", "input", "content", "text", "value", "results", "samples", "\ud800", ""])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=5,
)


def check(path, content):
    path.write_bytes(content)
    try:
        parse_cases(content, "cases")
    except BadInput as error:
        assert SECRET not in repr(error.findings)
    try:
        results = read_results(path)
    except BadInput as error:
        assert SECRET not in str(error) or "Pick one" in error.findings[0].hint
        return
    # What was read has to fit in a record, and come back from it the same.
    for value in (results.metrics, results.source, results.items):
        stored = canonical.plain(value)
        assert canonical.encode(canonical.decode(canonical.encode(stored))) == canonical.encode(stored)
    assert metrics_blocks(results.metrics)
    if results.items is not None:
        assert 0 <= results.metrics["accuracy"] <= 1
        assert len({item.key for item in results.items}) == results.metrics["total"] > 0
        assert (
            sum(own.correct for own in tally(results.items, converges).values()) == results.metrics["correct"]
        )


def changed(draw, value):
    """The value with one part of it replaced or removed."""
    if not isinstance(value, dict | list) or not value or draw(st.integers(0, 5)) == 5:
        return draw(VALUES)
    copy = value.copy()
    place = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy[place] = changed(draw, value[place])
    if draw(st.integers(0, 9)) == 9:
        del copy[place]
    return copy


@st.composite
def damaged_files(draw):
    if draw(st.booleans()):
        rows = draw(st.sampled_from(DOCUMENTS))
        for _ in range(draw(st.integers(1, 3))):
            rows = changed(draw, rows)
        return "\n".join(map(json.dumps, rows if isinstance(rows, list) else [rows])).encode()
    content = draw(st.sampled_from(FILES))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        patch = draw(st.binary(max_size=2) | st.sampled_from([bytes([sign]) for sign in b'",;\n\r{[<\xff']))
        content = content[:at] + patch + content[at + draw(st.integers(0, 2)) :]
    return content


@pytest.mark.parametrize("examples", [400, pytest.param(60_000, marks=pytest.mark.slow)])
def test_damaged_files(tmp_path, examples):
    @settings(max_examples=examples, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
    @given(damaged_files())
    def run(content):
        check(tmp_path / "file", content)

    run()


@settings(max_examples=100, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(VALUES, st.integers(1, 9), st.sampled_from([None, 1]))
@example({"results": [-float("inf"), 1.25e-10, "\U0001f600" * 9, {"id": 10**40}]}, 1, None)
def test_the_streaming_parser_agrees_with_json_wherever_a_chunk_ends(value, chunk, indent):
    text = json.dumps(value, indent=indent)
    with mock.patch.object(documents, "_CHUNK", chunk):
        document = documents.Document(io.StringIO(text))
        read = document.value({("results",): lambda each: each, ("samples", "id"): lambda each: each})
        document.end()
    assert json.dumps(read, indent=indent) == text


@settings(max_examples=100, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(st.lists(st.text('ab ,;"\n|{', min_size=1).filter(str.strip), min_size=1), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_is_read_back(tmp_path, inputs, separator):
    with (tmp_path / "file").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(
            [("input", "correct"), *((text, 1) for text in inputs)]
        )
    keys = dict.fromkeys(map(canonical.fold, inputs))
    assert read_results(tmp_path / "file").items == [Item(key, "correct") for key in keys]
