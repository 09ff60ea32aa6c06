"""Which state of the registry is in force: amendments, forks and pins."""

from dataclasses import replace

import pytest
from support.simulator import NOWHERE, Simulator, but, codes, ids, key, member

from coregov.verifier.records import layout
from coregov.verifier.trust.establish import establish

TWO_KEEPERS = {"reviewers.bob": member("bob", "eval", "registry")}
TIGHTER = {"policy": {"quorum": 2}}
ADD_DAVE = {"reviewers.dave": member("dave", "eval")}


def in_force(sim):
    assert not sim.trust.blocking
    return sim.authority.state.id


@pytest.mark.parametrize(
    ("proposer", "ratifiers", "takes_force"),
    [
        pytest.param("alice", ["alice", "bob"], True, id="both keepers, the proposer among them"),
        pytest.param("alice", ["alice"], False, id="one of two"),
        pytest.param("alice", [], False, id="nobody"),
        pytest.param("alice", ["alice", "spare"], False, id="one person with two keys"),
        pytest.param("alice", ["alice", "carol"], False, id="a reviewer without the scope"),
        pytest.param("alice", ["alice", "ci"], False, id="an agent ratifies"),
        pytest.param("alice", ["alice", "dave"], False, id="the reviewer whom it adds"),
        pytest.param("carol", ["alice", "bob"], False, id="proposed without the scope"),
        pytest.param("ci", ["alice", "bob"], False, id="proposed by an agent"),
        pytest.param("dave", ["alice", "bob"], False, id="proposed by the reviewer whom it adds"),
    ],
)
def test_an_amendment_needs_its_parents_quorum(proposer, ratifiers, takes_force):
    sim = Simulator(TWO_KEEPERS | {"reviewers.alice": {"keys": [key("alice"), key("spare")]}})
    changes = {"reviewers.dave": member("dave", "eval", "registry"), "policy": {"amendment_quorum": 1}}
    amendment = sim.amend(changes, by=proposer, ratifiers=ratifiers, keep=False)
    assert in_force(sim) == (amendment.id if takes_force else sim.root.id)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({"lanes.sums": {"theta": {"serve": 0.5}}}, id="a theta"),
        pytest.param({"shapes.most": {"rules": ["accuracy >= 0"]}}, id="a threshold"),
        pytest.param({"reviewers.bob": {"keys": [key("ci2")]}}, id="a key"),
    ],
)
def test_no_agent_changes_a_theta_a_threshold_or_a_key(change):
    sim = Simulator()
    before = sim.authority.registry.digests
    sim.amend(change, by="ci", ratifiers=["ci"], keep=False)
    sim.amend(change, by="alice", ratifiers=["ci"], keep=False)
    assert sim.authority.registry.digests == before
    assert set(sim.findings()) == {"warning void"}


def test_no_later_record_undoes_an_amendment():
    sim = Simulator(TWO_KEEPERS)
    first = sim.amend(TIGHTER, by="bob", ratifiers=["alice", "bob"])
    sim.retract(first, by="bob")
    second = sim.compromise("bob", ratifiers=["alice", "bob"], void=ids(first))
    assert ids(*sim.authority.history) == ids(sim.root, first, second)
    assert sim.authority.registry.policy.quorum == 2
    assert sim.state(first) == "accepted"


def test_the_order_of_the_files_changes_nothing():
    sim = Simulator()
    sim.benchmarked()
    sim.amend(TIGHTER), sim.amend(ADD_DAVE)
    forwards = ids(*sim.authority.history), ids(*sim.authority.records)
    sim.records.reverse()
    assert (ids(*sim.authority.history), ids(*sim.authority.records)) == forwards


def test_an_amendment_of_a_pending_amendment_takes_no_force():
    sim = Simulator()
    sim.amend(ADD_DAVE, parents=[sim.amendment(TIGHTER)], keep=False)
    assert in_force(sim) == sim.root.id


def forked():
    """After `base`, one side gives bob the scope `registry` and takes it from alice; the other adds dave."""
    sim = Simulator()
    base = sim.amend({"lanes.sums": {"budget": 9}})
    left = sim.amend(TWO_KEEPERS | {"reviewers.alice": {"scopes": ["eval"]}})
    return sim, base, left, sim.amend(ADD_DAVE, parents=[base])


def test_a_fork_blocks_and_leaves_the_common_base_in_force():
    sim, base, left, right = forked()
    assert codes(sim.trust.blocking) == ["registry-fork"]
    assert all(f"coregov.trust {tip.id}" in sim.trust.blocking[0].hint for tip in (left, right))
    assert (sim.authority.state.id, set(ids(*sim.trust.tips))) == (base.id, {left.id, right.id})
    assert set(ids(*sim.authority.history)) == set(ids(sim.root, base, left, right))
    assert sim.state(sim.benchmarked()) == "lapsed registry-fork"
    assert sim.findings() == ["error registry-fork"]


@pytest.mark.parametrize(
    ("ratifiers", "joined"), [(["alice", "bob"], True), (["alice"], False), (["bob"], False)]
)
@pytest.mark.parametrize("proposer", ["alice", "bob"])
def test_a_merge_needs_the_quorum_of_each_parent(proposer, ratifiers, joined):
    sim, _, left, right = forked()
    merge = sim.amend(ADD_DAVE, by=proposer, parents=[left, right], ratifiers=ratifiers)
    assert codes(sim.trust.blocking) == ([] if joined else ["registry-fork"])
    assert (sim.authority.state.id == merge.id) == joined
    assert len(sim.authority.history) == (5 if joined else 4)


def test_a_merge_waits_for_a_parent_that_is_not_ratified():
    sim = Simulator()
    left, right = sim.amend(TIGHTER), sim.amendment(ADD_DAVE, parents=[sim.root])
    merge = sim.amend(ADD_DAVE, parents=[left, right], keep=False)
    assert in_force(sim) == left.id
    sim.ratify(right, "alice")
    assert in_force(sim) == merge.id


def test_moving_the_pin_ends_a_fork_and_disowns_the_other_side():
    sim, _, left, right = forked()
    by_dave = sim.evidence("public", by="dave")
    sim.pin = left.id
    assert in_force(sim) == left.id
    assert right.id not in ids(*sim.authority.history)
    assert [(each.code, each.path) for each in sim.trust.findings] == [("unknown-signer", by_dave.path)]
    assert sim.state(right) == "lapsed"
    assert sim.findings() == ["error unknown-signer", "warning void"]


def test_the_newest_state_is_sought_past_the_pin():
    sim = Simulator()
    sim.pin = sim.amend(TIGHTER).id
    newest = sim.amend(ADD_DAVE)
    assert in_force(sim) == newest.id


@pytest.mark.parametrize("pinned", ["another root", "a pending amendment", "a state that was rolled back"])
def test_the_pinned_state_has_to_be_here(pinned):
    sim = Simulator()
    if pinned == "another root":
        sim.pin = Simulator(nonce="2").root.id
    else:
        sim.pin = sim.amendment(TIGHTER).id if "pending" in pinned else NOWHERE
    assert codes(sim.trust.blocking) == ["root-changed"]
    assert f"coregov.trust {sim.root.id}" in sim.trust.blocking[0].hint
    assert sim.state(sim.benchmarked()) == "lapsed root-changed"


def test_a_pin_that_fits_two_states_blocks():
    sim = Simulator()
    firsts = [sim.root.id[0]]
    while len(set(firsts)) == len(firsts):
        firsts.append(sim.amend(keep=False).id[0])
    sim.pin = firsts[-1]
    assert codes(sim.trust.blocking) == ["root-changed"]
    assert "fits 2 registry states" in sim.trust.blocking[0].message


@pytest.mark.parametrize(("length", "warnings"), [(None, ["unpinned"]), (31, ["short-pin"]), (32, [])])
def test_no_pin_and_a_short_pin_are_warned_of(length, warnings):
    sim = Simulator()
    sim.pin = length and sim.root.id[:length]
    assert in_force(sim) == sim.root.id
    assert sim.findings() == [f"warning {code}" for code in warnings]


@pytest.mark.parametrize("founder", ["ci", "mallory"])
def test_the_root_is_signed_by_one_of_its_reviewers(founder):
    trust = Simulator(founder=founder).trust
    assert (trust.authority, codes(trust.blocking)) == (None, ["not-authorized"])


def test_the_root_is_the_record_in_its_place():
    sim = Simulator()
    trust = establish([replace(sim.root, path="registry/moved.json"), *sim.records[1:]], sim.pin)
    assert (trust.authority, codes(trust.blocking)) == (None, ["no-registry"])


@pytest.mark.parametrize("fault", ["unsound", "an entry is missing", "an entry is of another repository"])
def test_a_root_that_cannot_take_force_gives_no_registry(fault):
    sim = Simulator({"policy": {"amendment_quorum": 2}} if fault == "unsound" else {})
    if fault != "unsound":
        sim.records.pop()
    if "another" in fault:
        sim.records.append(Simulator(nonce="2").records[-1])
    assert sim.authority is None
    assert [(each.code, each.path) for each in sim.trust.blocking] == [("bad-registry", layout.ROOT)]


UNSOUND = {"policy": {"quorum": 9}}


def test_a_ratified_amendment_that_cannot_take_force_blocks_until_it_is_voided():
    sim = Simulator()
    broken = sim.amend(UNSOUND, keep=False)
    assert {(each.code, each.path) for each in sim.trust.blocking} == {("bad-registry", broken.path)}
    assert sim.state(broken) == "lapsed"
    mended = sim.amend(void=ids(broken))
    assert in_force(sim) == mended.id
    assert sim.judged(broken) is None


def test_a_broken_amendment_from_before_the_pin_does_not_block():
    sim = Simulator()
    sim.pin = sim.amend(TIGHTER).id
    sim.amend(UNSOUND, parents=[sim.root], keep=False)
    assert in_force(sim) == sim.pin


def test_a_broken_merge_blocks_if_one_parent_is_past_the_pin():
    sim, _, left, right = forked()
    sim.amend(UNSOUND, parents=[left, right], ratifiers=["alice", "bob"], keep=False)
    sim.pin = left.id
    assert set(codes(sim.trust.blocking)) == {"bad-registry"}


@pytest.mark.parametrize("between", [0, 1, 2])
def test_a_compromised_key_never_comes_back(between):
    sim = Simulator()
    if between:
        sim.compromise("bob")
    if between == 2:
        sim.amend(TIGHTER)
    listed = () if between else (key("bob"),)
    sim.amend({"reviewers.bob": {"keys": [key("bob")]}}, compromised=listed, keep=False)
    assert codes(sim.trust.blocking) == ["bad-registry"]


def test_records_that_do_not_belong_are_errors():
    sim, other = Simulator(), Simulator(nonce="2")
    claim = sim.benchmarked(ratifiers=[])
    sim.records.append(foreign := other.ratify(claim, "bob")[0])
    (unknown,) = sim.ratify(claim, "mallory")
    sim.records.append(replace(sim.sign("ci", but(claim.body, revision="2")), path="proposals/copy.json"))
    assert {each.path: each.code for each in sim.trust.findings} == {
        foreign.path: "bad-record",
        unknown.path: "unknown-signer",
        "proposals/copy.json": "bad-record",
    }
    assert "another repository" in sim.trust.findings[0].message
    assert sim.state(claim) == "pending"
    assert not sim.verification
    assert codes(sim.verification.damage) == ["bad-record", "bad-record", "unknown-signer"]


def test_another_repository_cannot_ratify_an_amendment():
    sim = Simulator()
    sim.records += Simulator(nonce="2").ratify(sim.amendment(TIGHTER), "alice")
    assert in_force(sim) == sim.root.id
