"""Which seal is in service, which took its place, and what history is searched for."""

import pytest
from support.simulator import NOWHERE, Simulator, but, cases, ids

from coregov.verifier.records.holdouts import Drop

UNSEALED = "lapsed holdout-unsealed"


@pytest.mark.parametrize(("spared", "state"), [(True, "accepted"), (False, UNSEALED)])
@pytest.mark.parametrize(
    "between",
    [lambda sim: sim.seal(), lambda sim: sim.seal(cases("forged"), by="carol")],
    ids=["a rekey", "a seal that doesn't count"],
)
def test_a_seal_replaces_those_that_its_forerunner_replaced(between, spared, state):
    sim = Simulator()
    _, claim = sim.audited()
    last = sim.seal(cases("new"), replaces=ids(between(sim)), spares=ids(claim) * spared)
    assert (list(sim.view.holdouts.seals.in_service("sums")), sim.state(claim)) == ([last], state)


def test_an_event_may_name_a_seal_that_is_not_here():
    sim = Simulator()
    seal, claim = sim.audited()
    sim.seal(cases("new"), replaces=(NOWHERE, seal.id), spares=ids(claim))
    sim.sign("alice", Drop("sums", "A leak", retires=(NOWHERE,)))
    assert sim.state(claim) == "accepted"


def test_cases_that_were_retired_through_a_voided_seal_bear_no_claim():
    sim = Simulator()
    _, claim = sim.audited({"accuracy": 1})
    rekeyed = sim.seal()
    sim.drop(rekeyed)
    sim.amend(void=ids(rekeyed))
    assert sim.state(claim) == "lapsed holdout-leaked holdout-unsealed"


def test_the_signed_count_has_to_be_that_of_the_seal_even_while_the_rows_are_unread():
    sim = Simulator()
    sim.evidence("public")
    honest = sim.evidence("holdout", seal=sim.seal())
    sim.records.remove(honest)
    sim.sign("ci", but(honest.body, rows=but(honest.body.rows, counts=but(honest.body.rows.counts, total=9))))
    claim = sim.accept(sim.draft("audit-passed"))
    sim.subjects["sums"] = NOWHERE
    assert sim.state(claim) == "lapsed missing-evidence"


def test_history_is_searched_once_for_each_set_of_cases_that_is_known_and_not_retired():
    sim = Simulator()
    sim.drop(sim.seal(cases("retired")))
    old, _, rekeyed = sim.seal(cases("old")), sim.seal(), sim.seal()
    hidden = sim.seal(cases("hidden"), lane="words", hidden=True)
    assert sim.view.holdouts.seals.fingerprints() == dict.fromkeys(ids(old, rekeyed), ("tiles",) * 10)
    sim.open(hidden, cases("hidden"))
    assert sim.view.holdouts.seals.fingerprints().keys() == set(ids(old, rekeyed, hidden))
    assert sim.view.holdouts.seals.of_lane("words") == [hidden]
