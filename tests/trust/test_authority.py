"""Who may sign what, and what becomes of a record when its signer's rights change."""

import pytest
from support.simulator import AGE, NOWHERE, SUBJECT, Simulator, ids, key, member, public

from coregov.verifier.records.body import Body
from coregov.verifier.records.evidence import Withdrawal
from coregov.verifier.records.proposals import Change, License, Pair, Party, Ratification, Retraction
from coregov.verifier.records.trials import Trial

STAFF = {
    "reviewers.keeper": member("keeper", "registry"),
    "reviewers.poet": member("poet", "eval", domains=["prose"]),
    "reviewers.adder": member("adder", "eval", domains=["logic", "math"]),
    "agents.bot": member("bot", domains=["prose"]),
    "domains.logic": {"lanes": ["words"]},
    "domains.sums_too": {"lanes": ["sums"]},
}
EVERYONE = {"alice", "bob", "carol", "keeper", "poet", "adder", "ci", "bot"}
IN_DOMAIN = EVERYONE - {"poet", "bot"}
RATIFIERS = {"alice", "bob", "carol", "adder"}
KEEPERS = {"alice", "keeper"}
SEALERS = {"alice", "bob", "keeper", "ci"}
LICENSE = License("sums", SUBJECT, "add", (NOWHERE,), 0, 0, 0, 0.0)
CHANGE = Change("sums", SUBJECT, Party(system="old"), {"public": Pair(NOWHERE, NOWHERE)}, "ELEVATE")

RIGHTS = {
    "evidence": (lambda sim: sim.evidence("public").body, IN_DOMAIN),
    "trial": (lambda sim: Trial("sums", SUBJECT, "adversarial", generator=NOWHERE), IN_DOMAIN),
    "promotion": (lambda sim: sim.draft(), IN_DOMAIN),
    "license": (lambda sim: LICENSE, IN_DOMAIN),
    "change": (lambda sim: CHANGE, IN_DOMAIN),
    "evidence on a lane of no domain": (
        lambda sim: sim.evidence("public", lane="loose").body,
        IN_DOMAIN - {"adder"},
    ),
    "ratification of a promotion": (lambda sim: Ratification(sim.benchmarked().id), RATIFIERS),
    "ratification of a license": (lambda sim: Ratification(sim.sign("ci", LICENSE).id), RATIFIERS),
    "ratification of an amendment": (lambda sim: Ratification(sim.amendment().id), KEEPERS),
    "ratification of nothing": (lambda sim: Ratification(NOWHERE), set()),
    "ratification of evidence": (lambda sim: Ratification(sim.evidence("public").id), set()),
    "retraction": (lambda sim: Retraction(sim.benchmarked().id, "why"), RATIFIERS | {"ci"}),
    "retraction of nothing": (lambda sim: Retraction(NOWHERE, "why"), set()),
    "withdrawal": (lambda sim: Withdrawal("sums", NOWHERE, "why"), RATIFIERS),
    "seal": (lambda sim: sim.seal().body, SEALERS),
    "drop": (lambda sim: sim.drop(sim.seal()).body, SEALERS),
    "access": (lambda sim: sim.access(sim.seal()).body, EVERYONE),
    "amendment": (lambda sim: sim.amendment().body, KEEPERS),
    "entry": (lambda sim: sim.records[1].body, KEEPERS),
    "an unknown kind": (lambda sim: Body(), set()),
}


@pytest.mark.parametrize("kind", RIGHTS)
def test_who_may_sign(kind):
    sim, (make, allowed) = Simulator(STAFF), RIGHTS[kind]
    body, authority = make(sim), sim.authority
    names = EVERYONE | {"mallory"}
    assert {name for name in names if authority.objection(public(name).id, body) is None} == allowed


def test_an_objection_names_its_cause():
    sim = Simulator(STAFF)
    body, authority = Ratification(sim.benchmarked().id), sim.authority
    assert [authority.objection(public(name).id, body) for name in ("ci", "keeper", "poet")] == [
        "ci is an agent, and only a reviewer may do that",
        "keeper lacks the `eval` scope",
        "the domain math is outside the domains of poet",
    ]


def counts(sim, record):
    authority = sim.authority
    return {way for way in ("authorized_now", "ever_authorized") if getattr(authority, way)(record)}


LOSSES = {
    "removed": {"reviewers.bob": None},
    "rotated": {"reviewers.bob": {"keys": [key("bob2")]}},
    "scope taken": {"reviewers.bob": {"scopes": ["holdout"]}},
    "domain taken": {"reviewers.bob": {"domains": ["prose"]}},
    "made an agent": {"reviewers.bob": None, "agents.bob": member("bob")},
}


@pytest.mark.parametrize("loss", LOSSES)
def test_what_came_before_a_loss_of_rights_is_kept_and_what_comes_after_only_takes(loss):
    sim = Simulator()
    claim = sim.benchmarked(ratifiers=[])
    (before,) = sim.ratify(claim, "bob")
    amendment = sim.amend(LOSSES[loss])
    (backdated,) = sim.ratify(claim, "bob", replayed=True)
    sim.amend({"lanes.sums": {"budget": 9}})
    assert amendment.body.keeps == ids(before)
    assert (counts(sim, before), counts(sim, backdated)) == (
        {"authorized_now", "ever_authorized"},
        {"ever_authorized"},
    )


def test_a_keep_gives_no_right_that_the_signer_never_had():
    sim = Simulator()
    (by_agent,) = sim.ratify(sim.benchmarked(), "ci")
    sim.amend(keeps=(by_agent.id, NOWHERE), keep=False)
    assert counts(sim, by_agent) == set()


@pytest.mark.parametrize("kept", [False, True])
def test_a_void_record_neither_grants_nor_takes(kept):
    sim = Simulator()
    record, other = sim.evidence("public", by="bob"), sim.evidence("dev", by="bob")
    if kept:
        sim.amend(LOSSES["removed"])
    sim.amend(void=ids(record))
    assert (counts(sim, record), counts(sim, other)) == (set(), {"authorized_now", "ever_authorized"})


@pytest.mark.parametrize("rotated_first", [False, True])
def test_a_compromise_keeps_only_what_was_there_at_the_good_revision(rotated_first):
    sim = Simulator()
    early, good = sim.evidence("public", by="bob"), sim.paths()
    late, carols = sim.evidence("dev", by="bob"), sim.evidence("dev", by="carol")
    sim.amend({"reviewers.carol": None} | (LOSSES["rotated"] if rotated_first else {}))
    sim.compromise("bob", good=good)
    assert [counts(sim, each) for each in (early, late, carols)] == [
        {"authorized_now", "ever_authorized"},
        {"ever_authorized"},
        {"authorized_now", "ever_authorized"},
    ]


def test_a_keep_from_a_branch_that_did_not_know_of_a_compromise_falls():
    sim = Simulator()
    record = sim.evidence("public", by="bob")
    left, right = sim.compromise("bob"), sim.amend(LOSSES["rotated"], parents=[sim.root])
    assert right.body.keeps == ids(record)
    sim.amend(parents=[left, right])
    assert counts(sim, record) == {"ever_authorized"}


def test_a_proposer_retracts_with_a_newer_key():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.amend({"agents.ci": {"keys": [key("ci2")]}, "agents.bot": member("bot")})
    assert "ever_authorized" in counts(sim, sim.retract(claim, by="ci2"))
    assert counts(sim, sim.retract(claim, by="bot")) == set()
    assert counts(sim, sim.ratify(claim, "ci2")[0]) == set()


ROBERT = {"reviewers.bob": None, "reviewers.robert": member("bob2", "eval")}


@pytest.mark.parametrize(
    ("steps", "names"),
    [
        pytest.param([LOSSES["rotated"]], {"bob": "bob", "bob2": "bob"}, id="a new key"),
        pytest.param([LOSSES["removed"]], {"bob": "bob", "carol": "carol"}, id="a leaver"),
        pytest.param([LOSSES["rotated"], ROBERT], {"bob": "robert", "bob2": "robert"}, id="a new name"),
        pytest.param(
            [
                {"reviewers.bob": {"keys": [key("bob2"), key("bob")]}},
                {"reviewers.bob": {"keys": [key("bob3")]}, "reviewers.dave": member("bob2", "eval")},
            ],
            {"bob": "bob", "bob2": "dave", "bob3": "bob"},
            id="one key handed on",
        ),
    ],
)
def test_keys_belong_to_people(steps, names):
    sim = Simulator()
    for step in steps:
        sim.amend(step)
    authority = sim.authority
    assert {name: authority.name(public(name).id) for name in names} == names
    assert {name: authority.owners[key(name)] for name in names} == names
    assert authority.name(NOWHERE) == "key 000000000000"


def test_an_age_recipient_belongs_to_its_entry():
    assert Simulator({"reviewers.bob": {"recipients": [AGE]}}).authority.owners[AGE] == "bob"
