import json
import struct
import tracemalloc

import pytest
from support import logs

from coregov import limits
from coregov.findings import BadInput
from coregov.importers.archives import zipfile
from coregov.importers.cases import parse_cases, read_cases

ROW = '{"id": 0, "correct": true}\n'


def nested(depth):
    return "[" * depth + "1" + "]" * depth


@pytest.mark.parametrize("start", ["", ROW + '{"id": "', '{"samples": [{"id": "', '[{"id": "'])
def test_a_long_line(fault, start):
    assert "is longer than 67,108,864" in fault(start.encode() + b"x" * (limits.ROW_CHARACTERS + 1))


@pytest.mark.parametrize("start", ["id,correct\n", ROW + '{"id": [', '{"accuracy": ['])
def test_a_line_of_many_small_values(fault, start):
    assert "commas and brackets" in fault(start + "1," * 2 * limits.ROW_VALUES)


def test_a_member_of_many_small_values(fault):
    member = b"[" + b"," * limits.LOG_MEMBER_VALUES
    assert "commas and brackets" in fault(logs.zipped({"header.json": member}, zipfile.ZIP_ZSTANDARD))


def test_a_long_tag(fault):
    assert "a tag is longer" in fault(b'<testsuite name="' + b"x" * 2 * limits.XML_TAG_BYTES)


@pytest.mark.parametrize("depth", [limits.ROW_NESTING + 1, 200_000])
@pytest.mark.parametrize(
    "form", ['{"input": %s, "correct": 1}', '{"accuracy": %s}', '[{"input": %s, "score": 1}]']
)
def test_deep_nesting(fault, form, depth):
    assert "nested" in fault(form % nested(depth))
    with pytest.raises(BadInput, match="nested"):
        parse_cases((form % nested(depth)).encode(), "cases")


def test_deep_nesting_elsewhere(fault):
    assert "nested" in fault(ROW + '{"note": ' + nested(200_000) + "}")
    assert "nested" in fault("<testsuite>" * 200_000)
    assert "nested" in fault(logs.zipped({"header.json": nested(200_000).encode()}))


def test_a_wide_table(fault):
    assert "too wide" in fault("correct" + ",x" * limits.CSV_COLUMNS + "\n1\n")


def test_an_object_with_too_many_members(fault):
    assert "members" in fault("{" + ",".join(f'"{n}":1' for n in range(limits.JSON_MEMBERS + 1)) + "}")


def test_a_large_file_of_cases_or_metrics(tmp_path, fault):
    with (tmp_path / "cases").open("wb") as file:
        file.truncate(limits.CASES_FILE_BYTES + 1)
    with pytest.raises(BadInput, match="larger than"):
        read_cases(tmp_path / "cases")
    assert "larger than" in fault(b'{"note": "' + b"x" * limits.METRICS_FILE_BYTES + b'"}')


def test_counts_that_would_make_millions_of_items(fault):
    assert "counts" in fault(logs.swebench_report(total_instances=10**12))
    assert "lacks samples" in fault(logs.inspect_log([logs.inspect_sample(1, "C")], [1], epochs=10**12))


def peak_of(action):
    tracemalloc.start()
    try:
        return action(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_an_archive_is_refused_before_it_is_expanded(fault):
    bomb = logs.zipped({"header.json": b" " * (limits.LOG_EXPANSION_FREE_BYTES + 1)}, zipfile.ZIP_ZSTANDARD)
    size_at = bomb.rindex(b"PK\1\2") + 24
    for declared, cause in (
        (limits.LOG_EXPANSION_FREE_BYTES + 1, "expands more than 1,000 times"),
        (limits.LOG_MEMBER_BYTES + 1, "a member expands"),
        (100, "damaged"),
    ):
        content = bomb[:size_at] + struct.pack("<I", declared) + bomb[size_at + 4 :]
        said, peak = peak_of(lambda content=content: fault(content))
        assert cause in said and peak < 8 * limits.MIB


def test_a_json_log_is_streamed(read):
    samples = [logs.inspect_sample(n, "C", events="x" * 100_000) for n in range(300)]
    content = json.dumps(logs.inspect_log(samples)).encode()
    results, peak = peak_of(lambda: read(content))
    assert results.metrics["correct"] == 300 and peak < len(content) / 3
