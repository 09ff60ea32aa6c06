"""Canonical JSON: what is written, and what is refused when it is read."""

import hashlib
from unittest import mock

import pytest

from coregov import limits
from coregov.verifier.records import canonical


def test_the_canonical_form():
    value = {"b": [1.0, 1, None], "a": "é"}
    assert canonical.encode(value) == b'{"a":"\\u00e9","b":[1.0,1,null]}'
    assert canonical.digest(value) == hashlib.sha256(canonical.encode(value)).hexdigest()
    assert canonical.decode('\ufeff{ "b": [1.0, 1, null],\r\n "a": "é" }'.encode()) == value
    with pytest.raises(ValueError, match="float"):
        canonical.encode(float("nan"))


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (b'{"a":1,"\\u0061":2}', "the same key twice"),
        (b"NaN", "not a finite number"),
        (b"-Infinity", "not a finite number"),
        (b"1e999", "not a finite number"),
        (b"[" * 100_000, "nested"),
    ],
    ids=["one key twice", "NaN", "infinity", "overflow", "past the stack"],
)
def test_json_with_no_canonical_form_is_refused(text, why):
    with pytest.raises(ValueError, match=why):
        canonical.decode(text)


@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"a":', b"}")])
def test_the_limit_on_nesting(opening, closing):
    deepest = opening * limits.NESTING + b"1" + closing * limits.NESTING
    assert canonical.encode(canonical.decode(deepest)) == deepest
    with pytest.raises(ValueError, match="nested"):
        canonical.decode(opening + deepest + closing)


@pytest.mark.parametrize("value", [[[], {"a": 1}, "text"] * 100, "[{" * 100])
def test_many_brackets_are_not_deep_nesting(value):
    assert canonical.decode(canonical.encode(value)) == value


def test_a_number_has_no_depth():
    assert not canonical.deeper_than(7, 1)


def test_the_limit_on_values():
    with mock.patch.object(limits, "RECORD_VALUES", 4):
        assert canonical.decode(b"[{},1,2]") == [{}, 1, 2]
        with pytest.raises(ValueError, match="more than 4 values"):
            canonical.decode(b"[{},1,2,3]")


def test_a_case_is_known_by_its_salted_text_whatever_its_white_space():
    assert canonical.case_digest("salt", " Two\n plus\ttwo ") == canonical.sha256(b"salt\nTwo plus two")[:32]
