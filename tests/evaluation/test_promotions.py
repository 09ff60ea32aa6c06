"""When a promotion's gate holds: the evidence that it cites, all the rest, and the digest."""

import datetime

import pytest
from support.simulator import NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, ids, member

from coregov.commands.drafts import best_evidence
from coregov.findings import Finding, Refused
from coregov.verifier.evidence.evidence_index import CountedEvidence
from coregov.verifier.gates.promotion import derive_evidence_digest
from coregov.verifier.records.evidence import Withdrawal
from coregov.verifier.records.items import Item, Source
from coregov.verifier.records.proposals import Party

BOTH = {"domains.math": {"lanes": ["sums", "words"]}}
BOT = {"agents.bot": member("bot", domains=["prose"])}
AT_THE_BAR, UNDER = "ccccccccww", "cccccccwww"
FAILS = "lapsed threshold"


@pytest.mark.parametrize(
    ("public", "holdout", "benchmarked", "audit_passed"),
    [
        (AT_THE_BAR, AT_THE_BAR, "accepted", "accepted"),
        (AT_THE_BAR, UNDER, "accepted", FAILS),
        (UNDER, AT_THE_BAR, FAILS, FAILS),
        ("cccccccrre", AT_THE_BAR, FAILS, FAILS),
        ({"accuracy": 0.8}, {"accuracy": 0.8}, "accepted", "accepted"),
        ({"score": 1}, AT_THE_BAR, FAILS, FAILS),
        (AT_THE_BAR, None, "accepted", "lapsed missing-evidence"),
        (None, AT_THE_BAR, "lapsed missing-evidence", "lapsed missing-evidence"),
    ],
)
def test_each_tier_needs_its_splits(public, holdout, benchmarked, audit_passed):
    sim = Simulator()
    seal = sim.seal()
    if public:
        sim.evidence("public", public)
    if holdout:
        sim.evidence("holdout", holdout, seal=seal)
    states = [sim.state(sim.accept(sim.draft(tier))) for tier in ("benchmarked", "audit-passed")]
    assert states == [benchmarked, audit_passed]


@pytest.mark.parametrize(("holdout", "unsealed"), [("sealed", " holdout-unsealed"), ("external", "")])
def test_a_lane_with_no_seal_is_told_to_seal_if_it_should(holdout, unsealed):
    sim = Simulator({"lanes.sums": {"holdout": holdout}})
    assert sim.state(sim.accept(sim.draft())) == "lapsed missing-evidence"
    sim.evidence("public")
    assert sim.state(sim.accept(sim.draft("audit-passed"))) == f"lapsed{unsealed} missing-evidence"


@pytest.mark.parametrize(
    ("results", "state"), [("cccr", "accepted"), ("cccw", FAILS), ("ccce", FAILS), ("ccwe", FAILS)]
)
def test_an_error_counts_as_wrong(results, state):
    sim = Simulator({"shapes.most": {"rules": ["wrong == 0"]}})
    sim.evidence("public", results)
    assert sim.state(sim.accept(sim.draft())) == state


def test_every_lane_of_the_domain_has_to_pass():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.amend(BOTH)
    assert sim.state(claim) == "lapsed missing-evidence"
    sim.evidence("public", UNDER, lane="words")
    assert sim.state(sim.accept(sim.draft())) == FAILS


@pytest.mark.parametrize(
    ("fields", "state"),
    [
        pytest.param({}, FAILS, id="the same subject"),
        pytest.param({"by": "bob"}, FAILS, id="by one who has left"),
        pytest.param({"by": "bot"}, "accepted", id="by an outsider"),
        pytest.param({"subject": OLDER}, "accepted", id="other code"),
        pytest.param({"system": "rival"}, "accepted", id="another system"),
        pytest.param({"lane": "words"}, "accepted", id="another lane"),
    ],
)
def test_evidence_that_is_not_cited_counts_too(fields, state):
    sim = Simulator(BOT)
    claim = sim.benchmarked()
    sim.amend({"reviewers.bob": None})
    sim.evidence("public", UNDER, **fields)
    assert sim.state(claim) == state


def test_a_withdrawal_helps_only_a_new_proposal_that_cites_it():
    sim = Simulator()
    claim, mistake = sim.benchmarked(), sim.evidence("public", UNDER)
    sim.withdraw(sim.evidence("public", subject=OLDER)), sim.withdraw(sim.evidence("public", lane="words"))
    withdrawal = sim.withdraw(mistake)
    assert sim.draft() == but(claim.body, after=ids(withdrawal))
    assert (sim.state(claim), sim.state(sim.accept(sim.draft()))) == (FAILS, "accepted")


@pytest.mark.parametrize("how", ["by an agent", "by a leaver", "on another lane", "voided"])
def test_a_withdrawal_that_does_not_count_sets_nothing_aside(how):
    sim = Simulator({"reviewers.poet": member("poet", "eval", domains=["prose"])})
    body, mistake = sim.benchmarked().body, sim.evidence("public", UNDER)
    sim.amend({"reviewers.bob": None})
    if how == "on another lane":
        withdrawal = sim.sign("poet", Withdrawal("words", mistake.id, "why"))
    else:
        withdrawal = sim.withdraw(mistake, by={"by an agent": "ci", "by a leaver": "bob"}.get(how, "carol"))
    if how == "voided":
        sim.amend(void=ids(withdrawal))
    assert sim.draft().after == ()
    assert sim.state(sim.accept(but(body, after=ids(withdrawal)), ratifiers=["carol"])) == FAILS


def test_only_evidence_is_withdrawn_and_only_by_a_reviewer():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.withdraw(sim.records[-3], by="ci")
    for target in (NOWHERE, claim.id):
        sim.sign("carol", Withdrawal("sums", target, "why"))
    assert (sim.state(claim), sim.draft()) == ("accepted", claim.body)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda sim: sim.withdraw(sim.evidence("public")).body.evidence, "was withdrawn (A mistake)"),
        (lambda sim: sim.withdraw(sim.evidence("public"), by="bob").body.evidence, "was withdrawn"),
        (lambda sim: NOWHERE, "is not here"),
        (lambda sim: sim.evidence("public", by="bob").id, "no longer counts"),
        (lambda sim: sim.evidence("public", by="bot").id, "doesn't count as that"),
        (lambda sim: sim.evidence("dev").id, "doesn't count as that"),
        (lambda sim: sim.evidence("public", subject=OLDER).id, "doesn't count as that"),
        (lambda sim: sim.evidence("public", system="rival").id, "doesn't count as that"),
        (lambda sim: sim.evidence("public", lane="words").id, "doesn't count as that"),
    ],
)
def test_cited_evidence_has_to_be_what_it_is_taken_for(make, cause):
    sim = Simulator(BOT)
    sim.amend({"reviewers.bob": None})
    good = sim.evidence("public")
    body = but(sim.draft(), evidence={"sums": {"public": make(sim)}})
    (fault,) = sim.judged(sim.accept(body, ratifiers=["carol"])).faults
    assert (fault.code, cause in fault.message) == ("missing-evidence", True)
    assert sim.draft().evidence == {"sums": {"public": good.id}}


def test_results_of_another_model_than_the_lanes_support_nothing():
    sim = Simulator({"lanes.sums": {"model": "large"}})
    sim.evidence("public", source=Source("rows", NOWHERE, model="large"))
    claim = sim.accept(sim.draft())
    assert sim.state(claim) == "accepted"
    sim.amend({"lanes.sums": {"model": "small"}})
    assert sim.state(claim) != "accepted"


@pytest.mark.parametrize(
    ("named", "logged", "fields"),
    [
        (None, "small", {}),
        ("large", None, {}),
        ("large", "small", {"system": "rival"}),
        ("large", "small", {"lane": "x"}),
    ],
)
def test_results_that_the_lanes_model_does_not_rule_out(named, logged, fields):
    sim = Simulator({"lanes.sums": {"model": named}})
    body = sim.evidence("public", source=Source("rows", NOWHERE, model=logged), **fields).body
    assert best_evidence(sim.view, body.lane, Party(body.subject, body.system), "public").favors


def test_a_draft_cites_the_best_evidence():
    sim = Simulator()
    old, seal = sim.seal(cases("old", 20)), sim.seal()
    sim.evidence("holdout", "c" * 20, seal=old, measured=True), sim.evidence("holdout", "c" * 30)
    for results, measured in (({"accuracy": 1}, False), ("c" * 9, False), ("c" * 10, False), ("c", True)):
        best = sim.evidence("holdout", results, seal=seal, measured=measured)
        assert sim.draft("audit-passed").evidence == {"sums": {"holdout": best.id}}
    assert sim.draft().evidence == {"sums": {}}
    assert sim.draft(revision="v1").revision == "v1"


def test_a_draft_cites_the_newest_run_that_counts_and_rows_before_totals():
    sim = Simulator()
    runs = [sim.evidence("public", "c", date=datetime.date(2030, 1, day)) for day in range(1, 9)]
    sim.evidence("public", {"accuracy": 1}, date=datetime.date(2031, 1, 1))
    sim.evidence("public", by="carol")
    sim.amend({"reviewers.carol": None}, keep=False)
    assert sim.draft().evidence == {"sums": {"public": runs[-1].id}}


def test_a_draft_needs_a_subject():
    sim = Simulator()
    sim.subjects["sums"] = Finding("uncommitted", "There are changes", "Commit them.")
    with pytest.raises(Refused, match="There are changes"):
        sim.draft()
    with pytest.raises(Refused, match="lane x has no registered shape"):
        sim.view.subject("x")


def test_evidence_about_to_be_written_can_be_tried():
    sim = Simulator()
    first, view = sim.evidence("public"), sim.view
    second = CountedEvidence(sim.evidence("public", UNDER), True, view.facts.rows)
    tried = view.with_piece(second).with_piece(second)
    assert ids(*tried.pieces("sums", Party(SUBJECT), "public")) == ids(first, second)


def inflated(body):
    metrics = {"sums": {"public": body.metrics["sums"]["public"] | {"correct": 11}}}
    return {"metrics": metrics, "digest": derive_evidence_digest("math", body.revision, ["sums"], metrics)}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda body: {"digest": NOWHERE}, "it gives"),
        (lambda body: {"revision": "another"}, "it gives"),
        (lambda body: {"metrics": inflated(body)["metrics"]}, "sums.public.correct was 11 and is 10"),
        (inflated, "sums.public.correct was 11 and is 10"),
    ],
)
def test_the_digest_and_the_metrics_have_to_reproduce(edit, cause):
    sim = Simulator()
    body = sim.benchmarked().body
    (fault,) = sim.judged(sim.accept(but(body, **edit(body)))).faults
    assert (fault.code, cause in fault.message) == ("digest-mismatch", True)


def test_an_amendment_changes_what_is_accepted_and_never_a_digest():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.amend({"shapes.most": {"rules": ["total > 10"]}})
    assert (sim.state(claim), sim.draft().digest) == (FAILS, claim.body.digest)


@pytest.mark.parametrize(("lane", "cause"), [("x", "has no registered shape"), ("words", "is not attached")])
@pytest.mark.parametrize(("field", "value"), [("subjects", SUBJECT), ("evidence", {}), ("metrics", {})])
def test_a_promotion_names_no_other_lane(lane, cause, field, value):
    sim = Simulator()
    body = sim.benchmarked().body
    claim = sim.judged(sim.accept(but(body, **{field: getattr(body, field) | {lane: value}})))
    assert [cause in fault.message for fault in claim.faults if fault.code == "unknown-lane"] == [True]


def test_a_promotion_falls_with_its_domain():
    sim = Simulator()
    claim = sim.benchmarked()
    sim.amend({"domains.math": None})
    assert sim.state(claim) == "lapsed unknown-domain"


@pytest.mark.parametrize(("required", "state"), [("most", "accepted"), ("other", "lapsed missing-evidence")])
def test_required_shapes_bear_on_audit_passed_and_not_below(required, state):
    changes = {"shapes.other": {"rules": ["total > 0"]}, "lanes.words": {"shape": "other"}}
    sim = Simulator(changes | {"policy": {"required_shapes": [required]}})
    assert (sim.state(sim.benchmarked()), sim.state(sim.audited()[1])) == ("accepted", state)


@pytest.mark.parametrize(
    ("one", "other"), [("dev", "public"), ("practice", "public"), ("public", "holdout"), ("dev", "holdout")]
)
def test_a_case_is_in_one_split(one, other):
    sim = Simulator()
    _, claim = sim.audited()
    shared = cases("held" if other == "holdout" else other)[3]
    sim.evidence(one, "cc", keys=["new", shared], keyed="id")
    assert sim.state(claim) == "accepted"
    sim.evidence(one, "cc", keys=["new", shared])
    (fault,) = sim.judged(claim).faults
    assert codes([fault]) == ["split-leak"]
    assert f"item 1 (from 0) of {one} is also in {other}; they share 1" in fault.message


def test_a_split_leak_bears_on_its_own_subject_alone():
    sim = Simulator()
    _, clean = sim.audited()
    sim.subjects["sums"] = OLDER
    for split in ("public", "dev"):
        sim.evidence(split, (Item("k", "correct", id="q7"),), subject=OLDER)
    leaky = sim.judged(sim.accept(sim.draft()))
    assert (sim.state(clean), sim.state(leaky)) == ("accepted", "lapsed split-leak")
    assert "id q7 of dev" in leaky.faults[0].message


def test_only_a_fault_that_a_withdrawal_has_mended_asks_for_a_new_proposal():
    sim = Simulator()
    sim.withdraw(sim.evidence("public", "w"))
    claim = sim.benchmarked()
    sim.withdraw(sim.evidence("public", UNDER)), sim.evidence("public", "cw")
    hints = {
        "is 0.7" in each.message: "only a new proposal" in each.hint for each in sim.judged(claim).faults
    }
    assert hints == {True: True, False: False}


def test_evidence_that_is_here_has_to_be_cited():
    sim = Simulator()
    citing_nothing = sim.draft()
    sim.evidence("public")
    assert sim.state(sim.accept(citing_nothing)) == "lapsed missing-evidence"
