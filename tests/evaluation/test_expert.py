"""What the ten obligations are shown of a repository. tests/expert has the obligations themselves."""

import pytest
from support.simulator import EXPERT, NOWHERE, OLDER, SUBJECT, Simulator, but, cases, codes, ids, member

from coregov.verifier.claims.expert_tier import assess, inputs_for
from coregov.verifier.claims.states import gate_faults
from coregov.verifier.records.trials import Probe, Trial

HELD = cases("held", 30)
TEN = sorted(f"obligation-{number}" for number in range(1, 11))
TRIAL = Trial("sums", SUBJECT, "adversarial", generator=NOWHERE)


def experts(**lane):
    bot = member("bot", domains=["prose"])
    return Simulator({"domains.math": {"expert": EXPERT}, "lanes.sums": lane, "agents.bot": bot})


def scored(sim):
    seal = sim.seal(HELD)
    sim.access(seal, SUBJECT), sim.access(seal, "model", through="import")
    sim.evidence("public"), sim.evidence("holdout", "c" * 30, seal=seal, measured=True)
    return seal


def first(view):
    obligation = assess(view, "math", SUBJECT).obligations[0]
    return None if obligation.holds else obligation.detail


def test_the_obligations_bear_on_expert_and_on_no_lower_tier():
    for sim, failing in ((Simulator(), TEN), (experts(), TEN[1:])):
        scored(sim)
        assert gate_faults(sim.view, sim.draft("audit-passed")) == ()
        assert codes(gate_faults(sim.view, sim.draft("expert"))) == failing + ["test-changed"] * (
            failing != TEN
        )


def test_a_claim_that_leaves_out_the_expert_lane_meets_none():
    sim = experts()
    scored(sim)
    assert codes(assess(sim.view, "math", "").findings) == TEN


def shared(sim, seal):
    other = sim.seal([HELD[0], "other"], lane="words")
    sim.drop(other, [1])


SPOILERS = {
    "a leak": (lambda sim, seal: sim.sight(seal, [4]), "leaked, in row 4"),
    "a drop": (lambda sim, seal: sim.drop(seal, [4]), "were dropped"),
    "a drop from a seal that shares a case": (shared, "were dropped"),
    "a retirement of such a seal": (
        lambda sim, seal: sim.drop(sim.seal(HELD[:1], lane="words")),
        "were dropped",
    ),
    "a reading": (lambda sim, seal: sim.access(seal), "is spent"),
    "no ciphertext": (lambda sim, seal: sim.ciphertexts.clear(), "is missing"),
    "an external holdout": (lambda sim, seal: sim.amend({"lanes.sums": {"holdout": "external"}}), "somebody"),
    "a budget": (lambda sim, seal: sim.amend({"lanes.sums": {"budget": 1}}), "past its budget"),
    "a second seal": (lambda sim, seal: sim.seal(replaces=()), "2 seals in service"),
    "other code": (lambda sim, seal: sim.access(seal, OLDER), "subject 4444"),
    "other code, announced": (lambda sim, seal: sim.access(seal, OLDER, through="announce"), "subject 4444"),
    "other code's results": (
        lambda sim, seal: sim.evidence("holdout", seal=seal, subject=OLDER),
        "subject 4444",
    ),
    "another system": (lambda sim, seal: sim.access(seal, "rival"), "system rival"),
    "a harness": (lambda sim, seal: sim.access(seal, SUBJECT, through="exec"), "outside `coregov run`"),
    "an import": (lambda sim, seal: sim.evidence("holdout", seal=seal), "outside `coregov run`"),
}


@pytest.mark.parametrize("name", SPOILERS)
def test_what_spoils_a_holdout_for_expert(name):
    sim, (spoil, cause) = experts(), SPOILERS[name]
    seal = scored(sim)
    assert first(sim.view) is None
    spoil(sim, seal)
    assert cause in first(sim.view)


def test_an_announcement_and_an_import_on_other_cases_spoil_nothing():
    sim = experts()
    sim.evidence("holdout", seal=sim.seal(cases("old")))
    sim.access(sim.seal(HELD), SUBJECT, through="announce")
    assert first(sim.view) is None


def test_results_with_no_access_record_spoil_it():
    sim = experts()
    seal = sim.seal(HELD)
    sim.access(seal, "model", through="import")
    sim.evidence("holdout", "c" * 30, seal=seal, measured=True)
    assert "outside `coregov run`" in first(sim.view)


def test_a_claim_is_judged_on_its_own_seal_and_by_the_events_that_do_not_spare_it():
    sim = experts()
    seal = scored(sim)
    claim = sim.accept(sim.draft("expert"), replayed=True)
    (
        sim.access(seal, spares=[claim]),
        sim.access(seal, OLDER, spares=[claim]),
        sim.drop(seal, [0], spares=[claim]),
    )
    sim.ciphertexts.clear(), sim.seal(spares=ids(claim))
    view = sim.view
    assert first(view.seen_by(claim.body, claim.id)) is None
    assert "were dropped" in first(view.seen_by(claim.body))
    assert "cites no evidence" in first(view.seen_by(but(claim.body, evidence={})))


def test_the_dossier_has_all_that_counts_and_says_what_favors():
    sim = experts()
    sim.amend({"reviewers.bob": None})
    old, seal = sim.seal(), sim.seal(HELD)
    favoring = [sim.evidence("dev"), sim.evidence("public"), sim.evidence("holdout", seal=seal)]
    favoring += [sim.evidence("holdout", seal=seal, system="model"), sim.sign("ci", TRIAL)]
    against = [sim.evidence("public", by="bob"), sim.evidence("holdout", seal=old), sim.evidence("holdout")]
    against += [sim.evidence("holdout", seal=old, system="model"), sim.sign("bob", TRIAL)]
    against.append(withdrawn := sim.sign("alice", TRIAL))
    body, withdrawal = sim.draft("expert"), sim.withdraw(withdrawn)
    (
        sim.sign("bot", TRIAL),
        sim.sign("ci", but(TRIAL, subject=OLDER)),
        sim.sign("ci", but(TRIAL, lane="words")),
    )

    def held(view):
        inputs = inputs_for(view, "math", view.registry.domains["math"].expert, SUBJECT)
        return {each.id: each for each in (*inputs.evidence, *inputs.trials, *inputs.baseline)}

    found = held(sim.view.seen_by(body))
    expected = dict.fromkeys(ids(*favoring), True) | dict.fromkeys(ids(*against), False)
    assert {name: each.favors for name, each in found.items()} == expected
    assert found[against[1].id].case_set == old.body.case_set
    assert found.keys() - held(sim.view) == {withdrawn.id}
    assert sim.draft("expert").after == ids(withdrawal)
    sim.drop(seal)
    assert not held(sim.view)[against[2].id].favors


@pytest.mark.parametrize(
    "record",
    [
        pytest.param(lambda sim, seal: sim.evidence("public", "w"), id="evidence"),
        pytest.param(
            lambda sim, seal: sim.sign("ci", but(TRIAL, probes=(Probe("a", "wrong"),))), id="a trial"
        ),
        pytest.param(
            lambda sim, seal: sim.evidence("holdout", "c" * 30, seal=seal, system="model"), id="a baseline"
        ),
    ],
)
def test_claims_that_see_different_records_share_no_assessment(record):
    sim = experts()
    seal = scored(sim)
    body = sim.draft("expert")
    sim.withdraw(record(sim, seal))
    view = sim.view
    assert assess(view, "math", SUBJECT) != assess(view.seen_by(body), "math", SUBJECT)


def test_no_obligation_holds_on_rows_that_cannot_be_read():
    sim = experts()
    scored(sim)
    sim.files.clear()
    assert codes(assess(sim.view, "math", SUBJECT).findings) == TEN
    assert "can't be used" in first(sim.view)
