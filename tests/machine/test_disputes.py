"""The states that support/disputes.py keeps out of the games, each as the docs have it."""

import pytest
from support.simulator import Simulator, cases, ids

disputed = pytest.mark.xfail(
    strict=True, reason="seals in service are counted alike for spared claims and others"
)


@disputed
def test_a_claim_that_two_rekeys_spare_outlives_their_merge():
    sim = Simulator()
    seal, claim = sim.audited()
    for _ in range(2):
        sim.seal(replaces=ids(seal), spares=ids(claim))
    assert sim.state(claim) == "accepted"


@disputed
def test_a_seal_that_spares_a_claim_does_not_hide_one_that_does_not():
    sim = Simulator()
    seal, claim = sim.audited()
    sim.seal(cases("parallel"), replaces=())
    sim.seal(cases("later"), replaces=ids(seal), spares=ids(claim))
    assert sim.state(claim) == "lapsed holdout-unsealed"
