"""An event spares the claims that it lists, and those of the events that it follows."""

import pytest
from support.simulator import NOWHERE, SUBJECT, Simulator, but, cases, ids

from coregov.commands.sparing import Spared, listed_by, spared
from coregov.verifier.records.holdouts import Access, Drop
from coregov.verifier.records.proposals import Party

SPENT = "lapsed holdout-accessed"


def scoring(sim, seal, *claims, follows=None, by="ci"):
    """An event that lapses nothing, whomever it spares."""
    fields = {"scored": Party(SUBJECT), "spares": ids(*claims), "follows": follows and follows.id}
    return sim.sign(by, Access("sums", seal.id, "score", len(sim.records), **fields))


def reading(sim, seal, follows, by="ci"):
    return sim.sign(by, Access("sums", seal.id, "read", len(sim.records), follows=follows))


def again(sim, revision, **options):
    return sim.accept(sim.draft("audit-passed", revision=revision), **options)


@pytest.mark.parametrize(
    "listing",
    [
        lambda sim, seal, claim: scoring(sim, seal, claim),
        lambda sim, seal, claim: sim.seal(spares=ids(claim)),
        lambda sim, seal, claim: sim.sign("alice", Drop("sums", "A leak", spares=ids(claim))),
    ],
    ids=["an access", "a seal", "a drop"],
)
def test_sparing_passes_down_a_chain_of_events(listing):
    sim = Simulator()
    seal, claim = sim.audited()
    between = scoring(sim, seal, follows=listing(sim, seal, claim))
    reading(sim, seal, between.id)
    assert (sim.state(claim), sim.state(again(sim, "later"))) == ("accepted", SPENT)


def test_sparing_passes_neither_up_a_chain_nor_from_an_event_that_is_not_here():
    sim = Simulator()
    seal, claim = sim.audited()
    scoring(sim, seal, claim, follows=reading(sim, seal, NOWHERE))
    assert sim.state(claim) == SPENT


@pytest.mark.parametrize(("first", "second", "state"), [("carol", "ci", "accepted"), ("ci", "carol", SPENT)])
def test_it_is_the_signer_of_the_later_event_who_has_to_count(first, second, state):
    sim = Simulator()
    seal, claim = sim.audited()
    reading(sim, seal, scoring(sim, seal, claim, by=first).id, by=second)
    sim.amend({"reviewers.carol": None}, keep=False)
    assert sim.state(claim) == state


def test_a_new_event_spares_the_open_claims_on_its_cases_that_have_their_quorum():
    sim = Simulator()
    seal, closed = sim.audited()
    retraction = sim.retract(closed)
    sim.accept(sim.draft())
    again(sim, "closed with the first")
    draft = sim.draft("audit-passed")
    reopened = sim.accept(but(draft, after=ids(retraction)))
    sim.accept(but(draft, after=ids(retraction), revision="pending"), ratifiers=())
    assert spared(sim.verification, [seal]) == Spared(ids(reopened), ids(reopened), None)
    apart, overlapping = sim.seal(cases("other")), sim.seal(["held-0", "new"])
    assert spared(sim.verification, [apart]).claims == ()
    assert spared(sim.verification, [overlapping]).claims == ids(reopened)


def test_as_of_a_revision_both_the_claim_and_its_ratification_have_to_be_there():
    sim = Simulator()
    seal, claim = sim.audited()
    ratification, paths = sim.records[-1], sim.paths()
    assert spared(sim.verification, [seal], paths).claims == ids(claim)
    for later in (claim, ratification):
        assert spared(sim.verification, [seal], paths - {later.path}).claims == ()


def test_a_new_event_lists_only_what_the_best_earlier_one_does_not():
    sim = Simulator()
    seal, first = sim.audited()
    second, third, fourth, fifth = (again(sim, name) for name in ("2", "3", "4", "5"))
    start = scoring(sim, seal, first)
    best = scoring(sim, seal, third, follows=scoring(sim, seal, second, follows=start))
    scoring(sim, seal, follows=best)
    scoring(sim, seal, fourth, fifth)
    found = spared(sim.verification, [seal])
    assert (set(found.listed), found.follows) == ({fourth.id, fifth.id}, best.id)
    assert listed_by(sim.verification, best) == {first.id, second.id, third.id} < set(found.claims)


def test_a_new_event_follows_an_event_for_one_claim_but_none_that_would_spare_a_pending_one():
    sim = Simulator()
    seal, claim = sim.audited()
    scoring(sim, seal, claim, follows=scoring(sim, seal, claim, again(sim, "pending", ratifiers=())))
    assert spared(sim.verification, [seal]) == Spared(ids(claim), ids(claim), None)
    honest = scoring(sim, seal, claim)
    assert spared(sim.verification, [seal]) == Spared(ids(claim), (), honest.id)


def test_an_event_that_follows_one_which_is_not_here_is_warned_of():
    sim = Simulator()
    seal = sim.seal()
    first = scoring(sim, seal)
    scoring(sim, seal, follows=first)
    assert sim.findings() == []
    sim.records.remove(first)
    assert sim.findings() == ["warning event-missing"]
