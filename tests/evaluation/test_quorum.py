"""A quorum counts people, and some claims want a key holder's audit or replay among them."""

import pytest
from support.simulator import ALONE, NOWHERE, OLDER, SUBJECT, Simulator, but, cases, ids, key, member

from coregov.verifier.records.trials import Trial

TWO = {"policy": {"quorum": 2}, "reviewers.bob": {"keys": [key("bob"), key("bob2")]}}
SELF = {"policy": {"self_ratify": True}}


@pytest.mark.parametrize(
    ("changes", "proposer", "ratifiers", "awaited"),
    [
        pytest.param({}, "ci", [], "alice bob carol", id="nobody yet"),
        pytest.param({}, "ci", ["bob"], None, id="one reviewer"),
        pytest.param({}, "ci", ["ci"], "alice bob carol", id="the agent"),
        pytest.param({}, "bob", ["bob"], "alice carol", id="the proposer"),
        pytest.param(SELF, "bob", [], "alice bob carol", id="the proposer is awaited where allowed"),
        pytest.param(SELF, "ci", ["ci"], "alice bob carol", id="an agent, even so"),
        pytest.param(
            {"reviewers.bob": {"domains": ["prose"]}}, "ci", ["bob"], "alice carol", id="an outsider"
        ),
        pytest.param(TWO, "ci", ["bob", "carol"], None, id="two people"),
        pytest.param(TWO, "ci", ["bob", "bob2"], "alice carol", id="two keys of one person"),
        pytest.param(TWO, "bob", ["bob2", "carol"], "alice", id="the proposer's other key"),
    ],
)
def test_who_makes_a_quorum(changes, proposer, ratifiers, awaited):
    sim = Simulator(changes)
    claim = sim.judged(sim.benchmarked(by=proposer, ratifiers=ratifiers))
    assert (claim.state, " ".join(claim.awaited)) == ("pending" if awaited else "accepted", awaited or "")
    assert not claim.quorum.self_ratified


@pytest.mark.parametrize(
    ("changes", "ratifiers", "marked"), [(ALONE, ["alice"], True), (SELF, ["alice", "bob"], False)]
)
def test_a_claim_that_needs_its_proposer_is_marked(changes, ratifiers, marked):
    sim = Simulator(changes)
    claim = sim.judged(sim.benchmarked(by="alice", ratifiers=ratifiers))
    assert (claim.state, claim.quorum.self_ratified) == ("accepted", marked)


def test_a_person_counts_once_across_a_rotation_and_a_new_name():
    sim = Simulator({"policy": {"quorum": 2}})
    claim = sim.benchmarked()
    sim.amend({"reviewers.bob": {"keys": [key("bob2")]}})
    sim.amend({"reviewers.bob": None, "reviewers.robert": member("bob2", "eval")})
    sim.ratify(claim, "bob2")
    assert (sim.state(claim), sim.judged(claim).quorum.people) == ("pending", ("robert",))


def wants(sim, claim):
    quorum = sim.judged(claim).quorum
    assert quorum.people
    assert quorum.met == (not quorum.wants)
    return len(quorum.wants)


@pytest.mark.parametrize(
    ("ratifier", "audited", "lacking"),
    [
        ("bob", "this", 0),
        ("bob", "rekeyed", 0),
        ("bob", "other this", 0),
        ("bob", "", 1),
        ("bob", "other", 1),
        ("bob", "missing", 1),
        ("carol", "this", 1),
    ],
)
def test_sealed_fingerprints_want_a_key_holders_audit(ratifier, audited, lacking):
    sim = Simulator()
    seals = {"other": sim.seal(cases("other"), hidden=True), "this": sim.seal(hidden=True)}
    seals |= {"rekeyed": sim.seal(hidden=True), "missing": sim.root}
    _, claim = sim.audited(seal=seals["this"], ratifiers=["alice"])
    sim.ratify(claim, ratifier, audited=ids(*map(seals.get, audited.split())))
    assert wants(sim, claim) == lacking
    assert sim.state(claim) == ("pending" if lacking else "accepted")
    assert ("alice" in sim.judged(claim).awaited) == bool(lacking)


def test_an_audit_outlasts_the_auditors_scope():
    sim = Simulator()
    seal = sim.seal(hidden=True)
    _, claim = sim.audited(seal=seal, audited=ids(seal))
    amendment = sim.amend({"reviewers.bob": None})
    assert (sim.state(claim), amendment.body.decisions) == ("accepted", {})


def expert_claim(sim, measurer="ci"):
    sim.evidence("public", by=measurer, measured=True)
    sim.evidence("holdout", by="ci", seal=sim.seal(), measured=True)
    return sim.sign("ci", sim.draft("expert"))


def trial(sim, by, **fields):
    return sim.sign(by, but(Trial("sums", SUBJECT, "adversarial", generator=NOWHERE), **fields))


@pytest.mark.parametrize(
    ("changes", "measurer", "ratifier", "replayed", "lacking"),
    [
        pytest.param({}, "ci", "bob", True, 0, id="a key holder replays"),
        pytest.param({}, "ci", "bob", False, 1, id="no replay"),
        pytest.param({}, "ci", "carol", True, 1, id="no key holder"),
        pytest.param({}, "bob", "bob", True, 1, id="the measurer"),
        pytest.param(SELF, "bob", "bob", True, 0, id="the measurer, where allowed"),
        pytest.param(SELF, "bob", "bob", False, 1, id="no replay, even there"),
    ],
)
def test_expert_wants_a_replay(changes, measurer, ratifier, replayed, lacking):
    sim = Simulator(changes)
    claim = expert_claim(sim, measurer)
    sim.ratify(claim, ratifier, replayed=replayed)
    assert wants(sim, claim) == lacking


def test_importing_or_citing_what_is_missing_is_not_measuring():
    sim = Simulator()
    public = sim.evidence("public", by="bob")
    body = but(sim.draft("expert"), evidence={"sums": {"public": public.id, "holdout": NOWHERE}})
    assert wants(sim, sim.accept(body, replayed=True)) == 0


DEV = {"experiment": "perturbation", "split": "dev", "cases": NOWHERE}


@pytest.mark.parametrize(
    ("trials", "lacking"),
    [
        pytest.param([("bob", {})], 1, id="the replayer's word alone"),
        pytest.param([("bob", {}), ("ci", {})], 0, id="a second witness"),
        pytest.param([("bob", {}), ("bot", {})], 1, id="a witness who may not sign"),
        pytest.param([("bob", {}), ("ci", {"subject": OLDER})], 1, id="a witness of other code"),
        pytest.param([("bob", {}), ("ci", DEV)], 1, id="a witness of another experiment"),
        pytest.param([("bob", DEV), ("ci", DEV | {"split": "holdout"})], 1, id="a witness of another split"),
        pytest.param([("bob", {"subject": OLDER})], 0, id="the replayer tried other code"),
    ],
)
def test_no_trial_rests_on_the_replayer_alone(trials, lacking):
    sim = Simulator({"agents.bot": member("bot", domains=["prose"])})
    claim = expert_claim(sim)
    for by, fields in trials:
        trial(sim, by, **fields)
    sim.ratify(claim, "bob", replayed=True)
    assert wants(sim, claim) == lacking


def test_a_withdrawn_trial_is_no_second_witness():
    sim = Simulator()
    trial(sim, "bob")
    sim.withdraw(trial(sim, "ci"))
    claim = expert_claim(sim)
    sim.ratify(claim, "bob", replayed=True)
    assert wants(sim, claim) == 1


def test_a_withdrawal_that_does_not_count_hides_no_trial_of_the_replayer():
    sim = Simulator()
    sim.amend({"reviewers.dave": member("dave", "eval", "holdout")})
    sim.withdraw(trial(sim, "dave"), by="ci")
    claim = expert_claim(sim)
    sim.ratify(claim, "dave", replayed=True)
    assert wants(sim, claim) == 1
