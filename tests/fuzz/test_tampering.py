"""Any change to a record's content is caught, for each kind of record."""

import json
from typing import get_args

import pytest
from support.oddities import places, record_files
from support.records import unchecked

from coregov.verifier.records import envelope

KINDS = [kind.__struct_config__.tag for kind in get_args(envelope.AnyBody)]


@pytest.fixture(scope="module")
def records(varied):
    return [unchecked(path, data) for path, data in record_files(varied).items()]


def of_kind(records, kind):
    return sorted((each for each in records if each.kind == kind), key=lambda each: len(each.payload))


def passes(data, records):
    """The record that these bytes are, if its signature holds under any key of the repository."""
    try:
        claimed = envelope.parse("", data)
    except ValueError:
        return None
    entries = (envelope.Unverified(each) for each in records if each.kind == "entry")
    return claimed.check({key.id: key for entry in entries for key in entry.listed_keys()})


def near(value):
    """Values that could be taken for this one."""
    match value:
        case bool():
            return [not value, int(value)]
        case int() | float():
            return [value + 1, float(value) if isinstance(value, int) else value + 1e-15, str(value)]
        case str():
            return [value + " ", value.swapcase(), value[:-1] + "01"[value.endswith("0")]]
        case list():
            return [value[::-1], value + value[:1], [*value, None]]
    return [{**(value or {}), "more": None}, {**(value or {}), "after": []}]


def edits(record):
    document = json.loads(record.to_bytes())
    original = json.dumps(document, sort_keys=True)
    for parent, key in list(places(document)):
        old = parent[key]
        for parent[key] in [*near(old), None]:
            if (edited := json.dumps(document, sort_keys=True)) != original:
                yield edited.encode()
        del parent[key]
        yield json.dumps(document).encode()
        parent.insert(key, old) if isinstance(parent, list) else parent.update({key: old})


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_to_any_value_is_caught(records, kind):
    record = of_kind(records, kind)[0]
    assert passes(record.to_bytes(), records).id == record.id
    assert [data for data in edits(record) if passes(data, records)] == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("masks", [[1], pytest.param([2, 4, 8, 16, 32, 64, 128], marks=pytest.mark.slow)])
def test_a_flipped_bit_is_caught_unless_the_content_is_the_same(records, kind, masks):
    record = of_kind(records, kind)[0]
    data = record.to_bytes()
    for place in range(len(data)):
        for mask in masks:
            found = passes(data[:place] + bytes([data[place] ^ mask]) + data[place + 1 :], records)
            assert found is None or (found.payload, found.signature) == (record.payload, record.signature)


@pytest.mark.parametrize("kind", KINDS)
def test_verify_names_the_changed_file_and_nothing_ships(varied, records, kind, tmp_path):
    team, record = varied.copy(tmp_path), of_kind(records, kind)[0]
    for data in edits(record):
        try:
            if unchecked("", data).id != record.id:
                break
        except ValueError:
            continue
    team.write(record.path, data)
    refused = team("require", "math", status=1)
    assert record.path in {each["path"] for each in refused["findings"] if each["severity"] == "error"}


def test_the_untouched_records_ship(varied):
    varied("require", "math")


def test_a_second_value_for_a_key_is_refused_whichever_comes_first(records):
    data = of_kind(records, "retraction")[0].to_bytes()
    for old, new in (
        (b'"why":', b'"why":"x","why":'),
        (b'},"sig', b',"why":"x"},"sig'),
        (b'"why":', b'"wh\\u0079":"x","why":'),
    ):
        with pytest.raises(ValueError, match="twice"):
            envelope.parse("", data.replace(old, new))
