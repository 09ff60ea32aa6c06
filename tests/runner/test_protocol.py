"""What a line means, whatever bytes it holds and however they arrive."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coregov.findings import BadInput
from coregov.measuring import rows
from coregov.measuring.exchange import CRASHED, Exchange
from coregov.measuring.protocol import Answer, Declined, Failed, read_line
from coregov.verifier.records import canonical
from coregov.verifier.records.entries import Lane
from coregov.verifier.records.items import Case, Checks


@pytest.mark.parametrize(
    ("said", "meaning"),
    [
        ('"answer": 12, "trace": [1], "seconds": 3', Answer("12", [1])),
        ('"answer": 2.50', Answer("2.5")),
        ('"answer": 1e21', Answer("1" + "0" * 21)),
        ('"answer": false, "refused": null', Answer("false")),
        ('"refused": {"type": "skill", "reason": " no rule "}', Declined("skill", "no rule")),
    ],
)
def test_a_reply(said, meaning):
    assert read_line(f'{{"id": 7, {said}}}'.encode()) == ("7", meaning)


@pytest.mark.parametrize(
    "said",
    [
        '"answer": null',
        '"answer": [1, 2]',
        '"answer": 1, "refused": {"type": "skill", "reason": "no rule"}',
        '"refused": true',
        '"refused": {"type": "skill"}',
        '"refused": {"type": "skill", "reason": " "}',
        '"refused": {"type": "skill", "reason": "Skill"}',
        '"refused": {"type": 1, "reason": "no rule"}',
        '"answer": 1, "trace": ' + "[" * 60 + "]" * 60,
    ],
)
def test_a_malformed_reply_is_an_error_and_never_a_refusal(said):
    assert isinstance(read_line(f'{{"id": "7", {said}}}'.encode())[1], Failed)


@pytest.mark.parametrize(
    "line",
    [
        b"[]",
        b"{}",
        b'{"id": true}',
        b'{"id": "0", "answer": NaN}',
        b'{"id": "\xff"}',
        b'{"id":"0","trace":' + b"[" * 10**5,
    ],
    ids=range(6),
)
def test_no_reply_at_all(line):
    assert read_line(line) is None


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "reason"]), inner),
    max_leaves=4,
)
FIELDS = dict.fromkeys(("answer", "trace", "refused", "checks", "derivations"), VALUES)
REPLIES = st.fixed_dictionaries({"id": st.sampled_from(["0", "1", 2, "3"])}, optional=FIELDS)
LINES = REPLIES.map(lambda reply: json.dumps(reply).encode()) | st.binary(max_size=8)
CASES = [Case(str(number), f"case {number}", "1" if number else None, {}) for number in range(4)]


def fed(output, size):
    exchange = Exchange(rows.requests_for(CASES))
    for start in range(0, len(output), size):
        if not exchange.given_up:
            exchange.receive(output[start : start + size])
    while not exchange.complete:
        exchange.process_ended(CRASHED)
    return exchange.replies


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(LINES, max_size=6), st.integers(1, 40))
def test_any_output_gives_a_row_for_each_case_that_can_be_recorded(lines, size):
    output = b"\n".join([*lines, b""])
    replies = fed(output, size)
    assert replies == fed(output, len(output) + 1)
    items = canonical.plain(rows.open_items(CASES, replies, "practice", "number", "salt", traced=True))
    assert len(canonical.decode(canonical.encode(items))) == len(CASES)


def test_sealed_rows_hold_nothing_that_the_subject_wrote():
    cases = [Case("secret", "secret", "secret", {"class": "secret"})] * 3
    replies = [Answer("secret", "secret"), Declined("secret", "secret"), Declined("skill", "secret")]
    assert canonical.plain(rows.sealed_items(cases, replies, "exact")) == [
        {"key": "0", "outcome": "correct"},
        {"key": "1", "outcome": "refused", "refusal": "other"},
        {"key": "2", "outcome": "refused", "refusal": "skill"},
    ]


def test_practice_without_gold_is_unchecked_and_keeps_its_checks():
    reply = Answer("4", checks={"units": True}, derivations=[[], []])
    (item,) = rows.open_items(CASES[:1], [reply], "practice", "number", "salt", traced=False)
    assert (item.outcome, item.work.checks, item.work.derivations) == (
        "unchecked",
        Checks(units=True),
        ([], []),
    )


def test_a_repeated_case_runs_once_and_a_missing_gold_is_named():
    again = Case("9", " case  1", "1.0", {})
    number, exact = (Lane("bar", ("solver/",), match=match) for match in ("number", "exact"))
    assert rows.distinct([*CASES, again], "practice", number) == CASES
    with pytest.raises(BadInput, match=r"row 3 .* another answer"):
        rows.distinct([*CASES[1:], again], "public", exact)
    with pytest.raises(BadInput, match="row 0 of the public cases has no answer"):
        rows.distinct(CASES, "public", exact)
    with pytest.raises(BadInput, match="not finite"):
        rows.cases_digest([Case("0", "text", "1", {"weight": float("nan")})])
