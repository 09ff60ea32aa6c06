"""Which evidence, seals and drops count on a pinned lane: the first three conditions, and the sixth."""

import pytest
from support.pinned_simulator import LANE, PINS, RIGHT, Pinned
from support.simulator import (
    EXPERT,
    NOWHERE,
    OLDER,
    SUBJECT,
    Simulator,
    but,
    cases,
    codes,
    ids,
    member,
    public,
    registry,
)

from coregov.verifier.evidence.measured_runs import run_faults
from coregov.verifier.records.proposals import Party
from coregov.verifier.records.trials import Confinement
from coregov.verifier.trust.soundness import faults

MISSING = "missing-evidence"


def test_an_honest_claim_is_measured():
    sim = Pinned()
    sim.ready()
    assert sim.lacks() == []
    claim = sim.claim()
    assert (sim.state(claim), sim.level(claim), sim.findings()) == ("accepted", "measured", [])


@pytest.mark.parametrize(
    ("how", "code"),
    [
        ({"cases": NOWHERE}, "test-changed"),
        ({"scoring": NOWHERE}, "test-changed"),
        ({"scoring": None}, "test-changed"),
        ({"confined": None}, "no-sandbox"),
        ({"confined": Confinement("sandlock", network=("a:1", "b:1"))}, "no-sandbox"),
        ({"confined": Confinement("sandlock", env=("A", "B"))}, "no-sandbox"),
        ({"confined": Confinement("sandlock", ("a:1",), ("A",))}, None),
        ({}, None),
    ],
)
def test_a_run_counts_for_and_against_only_on_the_pinned_test_in_the_lanes_sandbox(how, code):
    sim = Pinned(network=["a:1"], env=["A"])
    sim.ran("public", how=how)
    assert sim.lacks(sim.draft()) == sorted([code, MISSING] if code else [])
    sim.ran("public", "c" * 41), sim.ran("public", "w" * 40, how=how)
    assert sim.lacks(sim.draft()) == ([] if code else ["threshold"])
    assert code not in sim.lacks()


def test_reviewers_may_do_without_the_sandbox_and_that_is_stated_with_the_level():
    sim = Pinned(sandbox=False)
    sim.ran("public", how={"confined": None})
    judged = sim.judged(claim := sim.accept(sim.draft()))
    assert (judged.level_in_words, judged.unsandboxed) == ("measured with no sandbox", ("sums",))
    sim.amend({"lanes.sums": {"sandbox": True}})
    assert sim.state(claim) == f"lapsed {MISSING} no-sandbox"
    assert sim.judged(claim).level_in_words == "reported"
    reported = Simulator({"lanes.sums": {"sandbox": False}})
    assert reported.judged(reported.benchmarked()).level_in_words == "reported"


@pytest.mark.parametrize(
    "change",
    [{"pins": PINS | {"files": {"a": "1"}}}, {"match": "number"}, {"answer": "gold"}, {"input": "text"}],
)
def test_new_pins_or_another_scoring_end_the_evidence(change):
    sim = Pinned()
    sim.ready()
    claim = sim.claim()
    sim.amend({"lanes.sums": {"timeout": 5}})
    assert sim.state(claim) == "accepted"
    sim.amend({"lanes.sums": change})
    assert "test-changed" in sim.state(claim)


def test_an_import_counts_for_no_claim():
    sim = Pinned()
    sim.evidence("public", RIGHT)
    assert sim.lacks(sim.draft()) == [MISSING, "not-measured"]
    sim.ran("public"), sim.evidence("public", "w" * 40)
    assert sim.lacks(sim.draft()) == []


def test_a_lane_that_is_only_pinned_takes_imports_and_no_run_on_other_pins():
    sim = Pinned(assurance=None)
    sim.evidence("public", RIGHT), sim.ran("public", "w" * 40, how={"cases": NOWHERE})
    assert sim.level(sim.accept(sim.draft())) == "reported"
    assert sim.lacks(sim.draft()) == []
    sim.ran("public", "w" * 40, how={"scoring": None, "cases": NOWHERE})
    assert sim.lacks(sim.draft()) == ["threshold"]


def test_a_lane_that_is_no_longer_pinned_or_registered_takes_every_run():
    sim = Pinned()
    sim.ran("public", how={"cases": NOWHERE})
    sim.amend({"lanes.sums": {"assurance": "reported", "pins": None}})
    assert sim.lacks(sim.draft()) == []
    sim.amend({"lanes.sums": None, "domains.math": None})
    assert len(sim.view.pieces("sums", Party(SUBJECT), "public")) == 1


@pytest.mark.parametrize(("count", "lacks"), [(29, ["too-few-cases"]), (30, [])])
def test_a_split_has_at_least_30_distinct_cases(count, lacks):
    sim = Pinned()
    sim.ran("public", "c" * count)
    assert sim.lacks(sim.draft()) == lacks
    sim = Pinned()
    seal, _ = sim.ready(copies=tuple(range(count, 40)))
    assert sim.lacks() == lacks
    sim = Pinned()
    seal = sim.sealed()
    sim.strike(seal, range(count, 40)), sim.ran("public"), sim.attempt(seal)
    assert sim.lacks() == lacks


def unaccounted(sim, record):
    return [each.message.partition(record.id[:12] + " ")[2] for each in run_faults(sim.authority, record)]


def test_holdout_evidence_is_a_recipients_under_an_access_of_their_own():
    sim = Pinned()
    other, seal = sim.sealed("other"), sim.sealed(budget=99, to=("alice", "ci"))
    assert unaccounted(sim, sim.attempt(seal)) == []
    assert unaccounted(sim, sim.attempt(seal, access=sim.scoring(seal, through="announce"))) == []
    assert unaccounted(sim, sim.attempt(seal, by="bob")) == [
        "is signed by bob, who is no recipient of the seal"
    ]
    assert unaccounted(sim, sim.attempt(seal, access=sim.scoring(seal, by="alice"))) == [
        "names no access that its signer signed"
    ]
    for access in (
        sim.scoring(other),
        sim.scoring(seal, OLDER),
        *(sim.scoring(seal, through=each) for each in ("replay", "trials", "baseline", "exec")),
    ):
        assert unaccounted(sim, sim.attempt(seal, access=access)) == [
            "names an access that is for something else"
        ]
    assert unaccounted(sim, sim.attempt(seal, baseline=True, access=sim.scoring(seal))) == [
        "names an access that is for something else"
    ]
    assert (
        unaccounted(sim, sim.attempt(seal, baseline=True))
        == unaccounted(sim, sim.attempt(seal, party="rival", by="alice"))
        == []
    )
    gone, voided = sim.scoring(seal), sim.scoring(seal)
    runs = [sim.attempt(seal, access=each) for each in (gone, voided)]
    sim.records.remove(gone), sim.amend(void=ids(voided))
    assert [unaccounted(sim, each) for each in runs] == [["names no access that its signer signed"]] * 2
    plain = sim.evidence(
        "holdout", RIGHT, seal=seal, measured=True, measurement=sim.measurement(seal.body.case_set)
    )
    lost = sim.sign("ci", but(runs[0].body, seal=NOWHERE))
    assert unaccounted(sim, plain) == unaccounted(sim, lost) == ["doesn't have its rows sealed"]


def test_only_a_reviewer_adds_a_baseline_even_from_before_the_lane_was_pinned():
    sim = Simulator()
    early, reviewers = (
        sim.evidence("public", system="rival"),
        sim.evidence("public", system="rival", by="carol"),
    )
    sim.amend({"lanes.sums": LANE})
    assert sim.authority.authorized_now(early) and not sim.authority.authorized_now(
        sim.evidence("public", system="rival")
    )
    assert codes(run_faults(sim.authority, early)) == ["not-authorized"]
    assert [each.id for each in sim.view.pieces("sums", Party(system="rival"), "public")] == [reviewers.id]


def serving(sim):
    return list(sim.view.holdouts.seals.in_service("sums"))


def test_an_agent_may_rekey_and_change_nothing_else():
    sim = Pinned()
    other, seal = sim.sealed("other", lane="words"), sim.sealed()
    changed = [
        {"terms": but(seal.body.terms, budget=9)},
        {"terms": None, "keyring": None},
        {"input": "text"},
        {"left_out": 1},
    ]
    changed += [
        {"replaces": ()},
        {"replaces": ids(seal, other)},
        {"replaces": (NOWHERE,)},
        {"inherits": {other.id: ((0, 0),)}},
    ]
    for change in (*changed, {"index": but(seal.body.index, fingerprints=("",) * 40)}):
        sim.rekey(seal, **change)
    sim.sealed("easy", by="ci"), sim.rekey(seal, by="bot")
    assert serving(sim) == [seal]
    twice = sim.rekey(sim.rekey(seal))
    assert serving(sim) == [twice] and sim.view.holdouts.seals.origin(twice) == seal
    sim.ran("public"), sim.attempt(twice)
    assert sim.lacks() == []


def test_an_agent_may_not_rekey_a_seal_that_has_no_terms():
    sim = Pinned()
    seal = sim.seal()
    sim.rekey(seal)
    assert serving(sim) == [seal]
    again = sim.rekey(seal, by="alice")
    assert sim.view.holdouts.seals.origin(again) == seal
    raised = sim.rekey(again, by="alice", terms=sim.sealed("other", lane="words").body.terms, keyring="new")
    later = sim.seal(cases("later"))
    assert [sim.view.holdouts.seals.origin(each) for each in (raised, later)] == [raised, later]


def test_a_rekey_does_not_bring_back_a_seal_that_was_replaced():
    sim = Pinned()
    easy, hard = sim.sealed("easy"), sim.sealed("hard")
    sim.rekey(easy)
    assert serving(sim) == [hard]
    sim.drop(hard)
    assert serving(sim) == []


def test_an_agents_seal_over_a_reviewers_ends_nothing():
    sim = Pinned()
    seal = sim.sealed()
    sim.sealed("easy", by="ci")
    rekeyed = sim.rekey(seal)
    assert serving(sim) == [rekeyed]


@pytest.mark.parametrize("sealer", ["ci", "alice"])
def test_the_cases_are_a_reviewers_whoever_rekeyed_them(sealer):
    """An agent may seal on a lane that isn't pinned yet, and an amendment keeps that."""
    sim = Pinned(assurance=None, pins=None)
    seal = sim.sealed(by=sealer)
    sim.amend({"lanes.sums": LANE})
    sim.ran("public"), sim.attempt(sim.rekey(seal, by="bob"))
    assert sim.lacks() == (["not-authorized"] if sealer == "ci" else [])


def test_a_reviewers_seal_that_copies_an_agents_terms_for_other_cases_is_their_own():
    sim = Pinned(assurance=None, pins=None)
    first = sim.sealed(by="ci")
    second = sim.rekey(first, by="alice", input="text")
    assert sim.view.holdouts.seals.origin(second) == second


def test_a_rekey_does_not_stand_for_a_sealer_who_no_longer_counts():
    sim = Pinned()
    sim.ran("public"), sim.attempt(sim.rekey(sim.sealed(by="bob", to=("alice", "ci"))))
    assert sim.lacks() == []
    sim.compromise("bob")
    assert sim.lacks() == ["not-authorized"]


def test_only_a_reviewer_drops_even_if_the_lane_was_once_not_pinned():
    sim = Pinned(assurance=None, pins=None)
    old = sim.seal(cases("old"))
    assert sim.authority.authorized_now(sim.drop(old, [0], by="ci"))
    assert not sim.authority.ever_authorized(sim.strike(old, [1], by="ci"))
    sim.amend({"lanes.sums": LANE})
    seal = sim.sealed()
    assert not sim.authority.authorized_now(sim.drop(seal, [0], by="ci"))
    sim.drop(seal, by="ci"), sim.sign("ci", but(sim.drop(old, [2]).body, rows={NOWHERE: (0,)}))
    assert (serving(sim), sim.view.holdouts.dropped(seal), sim.view.holdouts.dropped(old)) == (
        [seal],
        set(),
        {0, 2},
    )
    sim.drop(seal, [3])
    assert sim.view.holdouts.dropped(seal) == {3}


def test_a_seal_from_before_the_lane_was_pinned_bears_no_measured_claim():
    sim = Pinned()
    modern = sim.sealed("other", lane="words")
    seal = sim.seal(cases("held", 40), to=("ci",))
    access = sim.scoring(seal, attempt=False)
    sim.ran("public"), sim.sign("ci", but(sim.attempt(modern, access=access).body, seal=seal.id))
    assert sim.lacks() == ["holdout-accessed", "holdout-unsealed"]


@pytest.mark.parametrize(("scored", "place"), [(False, False), (True, False), (True, (1, 0))])
def test_cases_that_were_scored_before_the_lane_was_pinned_stay_spent_under_a_new_seal(scored, place):
    sim = Pinned()
    old = sim.seal(cases("held", 40), to=("ci",))
    if scored:
        sim.scoring(old, OLDER, attempt=place)
    seal = sim.sealed(replaces=ids(old))
    sim.ran("public"), sim.attempt(seal)
    assert sim.lacks() == (["holdout-accessed"] if scored else [])


@pytest.mark.parametrize(
    ("change", "sound"),
    [
        ({"network": ["a.example.com:1", "10.0.0.1:65535"], "env": ["TOKEN", "_a1"]}, True),
        *(({"network": [host]}, False) for host in ("a", "a:0", "a:65536", "*:1", "a:1,2", "-a:1")),
        *(({"env": [name]}, False) for name in ("A=b", "1a", "COREGOV_KEY", "SSH_AUTH_SOCK")),
        *(
            (change, False)
            for change in ({"run": []}, {"holdout": "external"}, {"pins": None}, {"pinned": ["/a"]})
        ),
        ({"assurance": "reported", "run": [], "pins": None}, True),
    ],
)
def test_what_makes_a_lane_unsound(change, sound):
    assert (faults(registry({"lanes.sums": LANE | change})) == []) == sound


def test_the_expert_table_of_a_lane_is_that_of_a_domain_which_names_it():
    state = registry(
        {"domains.math": {"lanes": ["sums", "words"], "expert": EXPERT}, "domains.early": {"lanes": ["sums"]}}
    )
    assert (state.expert_on("sums").lane, state.expert_on("words")) == ("sums", None)
    assert [registry({"lanes.sums": LANE}).is_pinned(name) for name in ("sums", "words", "none")] == [
        True,
        False,
        False,
    ]


def test_someone_who_was_once_a_reviewer_stays_one_for_what_they_signed():
    sim = Simulator()
    sim.amend({"reviewers.carol": None, "agents.bot": member("bot")})
    signers = {name: public(name).id for name in ("carol", "bot", "stranger")}
    assert [name for name, signer in signers.items() if sim.authority.ever_reviewer(signer)] == ["carol"]
