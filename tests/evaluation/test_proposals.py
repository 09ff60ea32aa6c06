"""The state of a claim, and what `verify` says about it and about the repository."""

from dataclasses import replace

import pytest
from support.simulator import COMMIT, NOWHERE, OLDER, Simulator, but, codes, ids, key, member

from coregov.findings import Finding, Refused
from coregov.leaks.report import Audit, NotRead
from coregov.verifier.evaluate import evaluate, with_records
from coregov.verifier.facts import RemovedRecord
from coregov.verifier.records.registry import Entry

BOT = {"agents.bot": member("bot", domains=["prose"])}
FAILING = "w" * 10


@pytest.mark.parametrize(
    ("ratifiers", "fails", "stale", "state", "findings"),
    [
        ([], False, False, "pending", []),
        ([], False, True, "pending", []),
        ([], True, False, "pending threshold", ["warning threshold"]),
        ([], True, True, "pending threshold", []),
        (["bob"], False, False, "accepted", []),
        (["bob"], False, True, "accepted", ["warning stale"]),
        (["bob"], True, False, "lapsed threshold", ["error threshold"]),
        (["bob"], True, True, "lapsed threshold", ["warning threshold"]),
    ],
)
def test_each_state_and_its_findings(ratifiers, fails, stale, state, findings):
    sim = Simulator()
    claim = sim.benchmarked(ratifiers=ratifiers)
    if fails:
        sim.evidence("public", FAILING)
    if stale:
        sim.subjects["sums"] = OLDER
    assert (sim.state(claim), sim.judged(claim).stale, sim.findings()) == (state, stale, findings)
    assert bool(sim.verification) == (findings != ["error threshold"])
    assert sim.verification.damage == []
    sim.retract(claim)
    assert (sim.state(claim), sim.findings()) == ("retracted", [])


@pytest.mark.parametrize("subject", [OLDER, Finding("uncommitted", "There are changes", "Commit them.")])
def test_a_claim_is_stale_when_any_of_its_subjects_is_another(subject):
    sim = Simulator({"domains.math": {"lanes": ["sums", "words"]}})
    sim.evidence("public", lane="words")
    claim = sim.benchmarked()
    sim.subjects["words"] = subject
    assert sim.judged(claim).stale


def test_a_target_is_called_stale_once_and_only_until_a_fresh_claim_is_accepted():
    sim = Simulator()
    sim.benchmarked(), sim.accept(sim.draft(revision="2"))
    sim.subjects["sums"] = OLDER
    sim.evidence("public", subject=OLDER)
    fresh = sim.accept(sim.draft(), ratifiers=[])
    assert sim.findings() == ["warning stale"]
    sim.ratify(fresh, "bob")
    assert sim.findings() == []


def test_the_best_promotion_is_accepted_then_fresh_then_high():
    sim = Simulator()
    sim.evidence("public", lane="words")
    sim.accept(sim.draft(domain="prose"))
    low = sim.benchmarked(ratifiers=[])
    assert sim.verification.highest("math") is None
    sim.ratify(low, "bob")
    seal, high = sim.audited()
    assert ids(*sim.verification.promotions("math")) == ids(high, low)
    sim.subjects["sums"] = OLDER
    sim.evidence("public", subject=OLDER), sim.evidence("holdout", subject=OLDER, seal=seal)
    fresh, pending = sim.accept(sim.draft()), sim.accept(sim.draft("audit-passed"), ratifiers=[])
    assert ids(*sim.verification.promotions("math")) == ids(fresh, high, low, pending)
    assert sim.verification.highest("math").id == fresh.id


@pytest.mark.parametrize(
    ("by", "state"), [("carol", "retracted"), ("ci", "retracted"), ("bot", "accepted"), ("poet", "accepted")]
)
def test_who_closes_a_claim(by, state):
    sim = Simulator(BOT | {"reviewers.poet": member("poet", "eval", domains=["prose"])})
    claim = sim.benchmarked()
    sim.retract(claim, by=by)
    assert (sim.state(claim), sim.findings()) == (state, ["warning void"] * (state == "accepted"))


def test_an_outsider_cannot_close_a_claim_by_retracting_a_copy_of_it():
    sim = Simulator(BOT)
    claim = sim.benchmarked()
    sim.retract(sim.sign("bot", claim.body), by="bot")
    assert sim.state(claim) == "accepted"


def test_a_retraction_closes_every_proposal_of_the_claim_but_one_that_cites_it():
    sim = Simulator()
    first = sim.benchmarked()
    twin, (_, higher) = sim.accept(sim.draft(revision="2"), by="alice"), sim.audited()
    retraction = sim.retract(first)
    again = sim.accept(but(first.body, after=ids(retraction)), ratifiers=[])
    assert list(map(sim.state, (first, twin, again))) == ["retracted", "retracted", "pending"]
    sim.ratify(again, "bob")
    assert list(map(sim.state, (first, again))) == ["retracted", "accepted"]
    sim.retract(twin)
    assert sim.state(again) == "retracted"
    sim.retract(higher)
    assert len(sim.judged(first).retractions) == 2


def test_a_retraction_outlasts_its_signer_and_the_proposer_until_it_is_voided():
    sim = Simulator()
    first = sim.benchmarked(by="carol")
    retraction = sim.retract(first, by="carol")
    twin = sim.accept(first.body)
    sim.compromise("carol")
    assert (sim.state(first), sim.state(twin)) == (None, "retracted")
    sim.amend(void=ids(retraction))
    assert sim.state(twin) == "accepted"


def test_a_proposal_by_one_who_may_not_propose_is_no_claim():
    sim = Simulator(BOT)
    assert (sim.state(sim.benchmarked(by="bot")), sim.findings()) == (None, ["warning void"])


INCOMPLETE = Finding("history-incomplete", "The clone is shallow", "Fetch the rest.")


@pytest.mark.parametrize("code", ["record-removed", "root-changed", "history-incomplete"])
def test_doubt_about_history_blocks_every_claim(code):
    sim = Simulator()
    claim = sim.benchmarked()
    if code == "record-removed":
        sim.remove(sim.evidence("dev"))
    elif code == "root-changed":
        sim.former_roots, sim.pin = [RemovedRecord(Simulator(nonce="2").root, COMMIT)], None
    else:
        sim.audit = Audit(incomplete=INCOMPLETE)
    assert sim.state(claim) == f"lapsed {code}"
    assert [each for each in sim.findings() if each != "warning unpinned"] == [f"error {code}"]
    assert (sim.verification.findings[0].code, codes(sim.verification.damage)) == (code, [code])


def test_a_pin_settles_a_change_of_root_if_the_new_one_is_there():
    sim = Simulator()
    sim.former_roots = [RemovedRecord(Simulator(nonce="2").root, COMMIT)]
    assert sim.findings() == []
    sim.records.clear()
    assert sim.findings() == ["error no-registry", "error root-changed"]
    with pytest.raises(Refused, match="no valid root"):
        sim.verification.evidence  # noqa: B018


def test_faults_of_reading_fail_and_what_was_not_read_is_a_warning():
    sim = Simulator()
    sim.faults = [Finding("bad-signature", "It doesn't match", "Restore it.")]
    sim.audit = Audit(not_read=(NotRead(COMMIT, "big.bin", "too large"),))
    assert sim.findings() == ["error bad-signature", "warning not-read"]
    assert codes(sim.verification.damage) == ["bad-signature"]


def test_records_about_to_be_written_can_be_tried():
    sim = Simulator()
    claim = sim.benchmarked(ratifiers=[])
    facts = sim.facts
    assert [each.state for each in evaluate(with_records(facts, sim.ratify(claim, "bob"))).claims] == [
        "accepted"
    ]


def leaver(sim):
    sim.amend({"reviewers.bob": {"keys": [key("bob2")]}})
    return "bob"


IDLE = {
    "a leaver's evidence": (lambda sim, claim: sim.evidence("dev", by=leaver(sim)), "no amendment keeps it"),
    "a leaver's ratification": (lambda sim, claim: sim.ratify(claim, leaver(sim))[0], "not in the registry"),
    "a leaver's retraction": (lambda sim, claim: sim.retract(claim, by=leaver(sim)), None),
    "a leaver's access": (lambda sim, claim: sim.access(sim.seal(), by=leaver(sim)), None),
    "a leaver's drop": (lambda sim, claim: sim.drop(sim.seal(), [0], by=leaver(sim)), None),
    "a drop without the scope": (lambda sim, claim: sim.drop(sim.seal(), [0], by="carol"), "neither"),
    "the proposer's ratification": (lambda sim, claim: sim.ratify(claim, "alice")[0], "their own quorum"),
    "an unnamed entry": (
        lambda sim, claim: sim.sign("alice", Entry("reviewers", "dave", member("dave"))),
        "no root or amendment names it",
    ),
    "an amendment of nothing": (
        lambda sim, claim: sim.sign("alice", but(sim.amendment().body, parents=(NOWHERE,))),
        "doesn't lead to the registry in force",
    ),
    "a pending amendment": (lambda sim, claim: sim.amendment({"policy": {"quorum": 2}}), None),
}


@pytest.mark.parametrize("name", IDLE)
def test_a_record_that_does_nothing_is_a_warning_until_it_is_voided(name):
    sim, (make, cause) = Simulator(), IDLE[name]
    record = make(sim, sim.benchmarked(by="alice", ratifiers=["carol"]))
    found = [replace(each, message=cause in each.message, hint="") for each in sim.verification.findings]
    assert found == ([Finding("void", True, "", record.path, "warning")] if cause else [])
    sim.amend(void=ids(record))
    assert sim.findings() == []


def test_a_ratification_of_a_proposal_that_does_not_count_is_not_called_the_proposers_own():
    sim = Simulator({"policy": {"self_ratify": True}})
    claim = sim.benchmarked(by="bob")
    sim.amend(void=ids(claim))
    assert sim.findings() == []


def test_the_root_outlasts_its_founder():
    sim = Simulator()
    sim.amend({"reviewers.alice": {"keys": [key("alice2")]}})
    assert sim.findings() == []
