"""Once the registry is in format 2, a claim in format 1 counts only if the move kept it."""

from support.simulator import Simulator, ids


def in_format(sim, version, make, *arguments, **options):
    sim.version = version
    return make(*arguments, **options)


def test_claims_in_either_format_count_while_the_registry_is_in_format_1():
    sim = Simulator(version=1)
    sim.amend({"policy": {"quorum": 1}})
    claims = [sim.benchmarked(), in_format(sim, 2, sim.benchmarked)]
    assert [sim.state(each) for each in claims] == ["accepted", "accepted"]


def test_a_registry_that_began_in_format_2_takes_no_claim_in_format_1():
    sim = Simulator()
    claim = in_format(sim, 1, sim.benchmarked)
    in_format(sim, 2, sim.amend, keep=False, keeps=ids(claim))
    assert sim.state(claim) is None
    assert "format 1" in sim.authority.why_not_authorized(claim)


def test_the_move_to_format_2_keeps_the_claims_before_it_and_no_later_amendment_adds_one():
    sim = Simulator(version=1)
    before = sim.benchmarked()
    assert in_format(sim, 2, sim.amend).body.keeps == ids(before)
    after = in_format(sim, 1, sim.accept, sim.draft(revision="late"))
    for version in (1, 2):
        in_format(sim, version, sim.amend, keep=False, keeps=ids(after))
    assert (sim.state(before), sim.state(after)) == ("accepted", None)


def test_what_an_amendment_in_format_1_kept_has_to_be_kept_again():
    sim = Simulator(version=1)
    claim = sim.benchmarked()
    sim.amend(keep=False, keeps=ids(claim))
    in_format(sim, 2, sim.amend, keep=False)
    assert sim.state(claim) is None


def test_other_records_in_format_1_still_count_for_a_claim_and_against_it():
    sim = Simulator()
    in_format(sim, 1, sim.evidence, "public")
    claim = in_format(sim, 2, sim.sign, "ci", sim.draft())
    in_format(sim, 1, sim.ratify, claim, "bob")
    assert sim.state(claim) == "accepted"
    sim.retract(claim)
    assert sim.state(claim) == "retracted"
