from dataclasses import replace

import pytest
from support.simulator import Simulator, member

from coregov.findings import Finding
from coregov.verifier.records.envelope import Unverified
from coregov.verifier.records.registry import Entry
from coregov.verifier.trust.signatures import authenticate


def checked(records, known=()):
    keys = {key.id: key for record in (*known, *records) for key in Unverified(record).listed_keys()}
    found = authenticate([Unverified(record) for record in records], keys)
    faults = [each for each in found if isinstance(each, Finding)]
    return [each for each in found if each not in faults], [(each.code, each.path) for each in faults]


@pytest.mark.parametrize("place", [0, 1, -1])
def test_one_bad_signature_is_found_whatever_the_order(place):
    sim = Simulator()
    sim.benchmarked()
    for records in (sim.records.copy(), sim.records[::-1]):
        bad = records[place] = replace(records[place], signature=sim.records[2].signature)
        good = [each for each in records if each is not bad]
        assert checked(records) == (good, [("bad-signature", bad.path)])


def test_a_signature_holds_for_one_payload_and_one_signer():
    sim = Simulator()
    known = sim.records.copy()
    one, other = sim.evidence("public"), sim.evidence("dev", by="bob")
    for forged in (replace(one, payload=other.payload), replace(one, signer=other.signer)):
        assert checked([forged, other], known) == ([other], [("bad-signature", one.path)])


def test_a_key_has_to_be_named_somewhere():
    sim = Simulator()
    record = sim.evidence("public", by="dave")
    assert checked([record], sim.records) == ([], [("unknown-signer", record.path)])
    entry = sim.sign("alice", Entry("reviewers", "dave", member("dave") | {"keys": ["junk"]}))
    assert checked([sim.root, entry, record]) == ([sim.root, entry], [("unknown-signer", record.path)])
    entry = sim.sign("alice", Entry("reviewers", "dave", member("dave")))
    assert checked([record, entry, sim.root]) == ([record, entry, sim.root], [])
