"""Which files are records, in which format, and whose signature they bear."""

import base64
import datetime
import json

import pytest
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, key, public

from coregov.verifier.records import canonical, envelope
from coregov.verifier.records.entries import Policy
from coregov.verifier.records.proposals import Retraction
from coregov.verifier.records.registry import Entry
from coregov.verifier.records.trials import Measurement, Note

KEYS = {public(name).id: public(name) for name in ("alice", "carol")}


def parsed(document):
    return envelope.parse("a/path", canonical.encode(document))


def written(sim, record, **changes):
    document = json.loads(sim.files[record.path])
    return document | {"payload": document["payload"] | changes}


@pytest.mark.parametrize("version", [1, 2])
def test_a_record_is_read_as_it_was_made_however_it_is_laid_out(version):
    sim = Simulator(version=version)
    made = sim.sign("carol", Retraction(NOWHERE, "A doubt"))
    read = envelope.parse(made.path, json.dumps(written(sim, made), indent=2).encode()).check(KEYS)
    assert (read.id, read.root, read.body, read.format) == (made.id, sim.root.id, made.body, version)
    assert read.to_bytes() == sim.files[made.path]
    assert parsed(written(sim, sim.root)).check(KEYS).root == sim.root.id


def test_a_record_can_be_known_before_it_is_signed():
    sim = Simulator()
    made = sim.sign("carol", Retraction(NOWHERE, "A doubt"))
    draft = envelope.unsigned(made.body, made.signer, sim.root.id)
    assert (draft.id, draft.root, draft.format) == (made.id, sim.root.id, 2)
    root = envelope.make(sim.root.body, sim.root.signer, None, lambda _: b"")
    assert root.root == root.id == sim.root.id


def test_only_the_named_key_over_the_same_payload_gives_the_record():
    sim = Simulator()
    made = sim.sign("carol", Retraction(NOWHERE, "A doubt"))
    assert parsed(written(sim, made)).check({}) is None
    assert parsed(written(sim, made)).same_as(made).body == made.body
    for changes in ({"why": "Another"}, {"signer": public("alice").id}, {"root": OLDER}, {"format": 1}):
        file = parsed(written(sim, made, **changes))
        assert (file.check(KEYS), file.same_as(made)) == (None, None)


def test_the_dsse_form_has_the_signed_payload():
    root = Simulator().root
    dsse = root.to_dsse()
    payload, signature = (base64.b64decode(each) for each in (dsse["payload"], dsse["signatures"][0]["sig"]))
    message = b"DSSEv1 28 application/vnd.coregov+json %d %b" % (len(payload), payload)
    assert public("alice").signed(message, signature)


@pytest.mark.parametrize(
    ("document", "why"),
    [
        ([], "exactly `payload` and `signature`"),
        ({"payload": {}}, "exactly `payload` and `signature`"),
        ({"payload": {}, "signature": "", "note": ""}, "exactly `payload` and `signature`"),
        ({"payload": [], "signature": ""}, "`payload` is an object"),
        ({"payload": {}, "signature": 1}, "`signature` a string"),
        ({"payload": {}, "signature": "AA!AA"}, "plain base64"),
        *(({"payload": {"format": each}, "signature": ""}, "formats 1 to 2") for each in (0, 3, True, 2.0)),
        ({"payload": {"format": 2, "kind": "root"}, "signature": ""}, "signer"),
    ],
)
def test_what_is_no_record(document, why):
    with pytest.raises(ValueError, match=why):
        parsed(document)


def test_a_root_names_no_root_and_every_other_record_does():
    sim = Simulator()
    for record, root in ((sim.root, NOWHERE), (sim.seal(), None)):
        with pytest.raises(ValueError, match="root"):
            parsed(written(sim, record, root=root))


@pytest.mark.parametrize(
    ("field", "make"),
    [
        ("rows", lambda sim: sim.evidence("public")),
        ("date", lambda sim: sim.evidence("public", {"accuracy": 1}, date=datetime.date(2030, 1, 1))),
        ("follows", lambda sim: sim.seal(follows=NOWHERE)),
        ("dismissed", lambda sim: sim.amendment(dismissed=(NOWHERE,))),
    ],
)
def test_format_1_has_none_of_the_newer_fields(field, make):
    sim = Simulator()
    with pytest.raises(ValueError, match=f"format 1 has no field `{field}`"):
        parsed(written(sim, make(sim), format=1))


def test_a_drop_has_rows_in_either_format():
    sim = Simulator(version=1)
    seal = sim.seal()
    assert sim.drop(seal, [3]).body.rows == {seal.id: (3,)}


def test_format_2_signs_no_rows():
    old, sim = Simulator(version=1), Simulator()
    with pytest.raises(ValueError, match="format 2 has no field `items`"):
        parsed(written(old, old.evidence("public"), format=2))
    measured = sim.evidence("public", measured=True)
    for field, value in (("notes", {"0": Note(depth=1)}), ("sealed", "an age file")):
        measurement = canonical.plain(Measurement(SUBJECT, **{field: value}))
        with pytest.raises(ValueError, match=f"format 2 has no field `{field}`"):
            parsed(written(sim, measured, measurement=measurement))


def test_the_keys_that_a_file_lists():
    sim = Simulator()

    def listed(record):
        return [each.text for each in parsed(written(sim, record)).listed_keys()]

    assert listed(sim.root) == [key("alice")]
    entry = Entry("agents", "bot", {"keys": [key("bot"), "no key", key("bot2")]})
    assert listed(sim.sign("alice", entry)) == [key("bot"), key("bot2")]
    assert listed(sim.sign("alice", Entry("policy", "policy", canonical.plain(Policy())))) == []
    assert listed(sim.seal()) == []
