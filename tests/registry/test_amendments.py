import tomllib

import msgspec
import pytest
from support.team import PUBLIC, REGISTRY, Team, cases, results

from coregov.verifier.records.proposals import Ratification
from coregov.verifier.records.registry import Amendment


def propose(team, text, *more, by="alice", status=0):
    return team.by(by, "propose", "amendment", team.registry_file(text), "--why", "Why", *more, status=status)


def in_force(team):
    return tomllib.loads(team.run("registry").out)


def test_the_printed_registry_is_a_file_that_changes_nothing(started):
    assert propose(started, started.run("registry").out)["changes"] == []


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        ('[lanes.sums]\nshape = "half"\nsubjcet = ["x"]', 2, "nearest known key is `subject`"),
        ('[policy]\nremove = ["reviewers.bob"]', 2, "top of the file"),
        ('[lanes.sums]\nshape = "half"', 2, "missing required field `subject`"),
        ('[lanes.sums]\nshape = "whole"\nsubject = ["x"]', 1, "lane sums has no registered shape"),
        ('[lanes.sums]\nshape = "half"\nsubject = ["x"]\ntheta = { serve = 1.0 }', 2, "theta.serve"),
        ("[shapes.half]\nrules = [\"__import__('os') > 1\"]", 2, "column"),
        ('remove = ["lanes.sums"]', 1, "lane sums has no registered shape"),
        ('remove = ["reviewers.nobody"]', 2, "can't be removed"),
        ("[policy]\nquorum = 4", 1, "a quorum of 4, and 3 reviewers"),
        ('remove = ["reviewers.alice", "reviewers.bob"]', 1, "amendments need a quorum"),
        ('[agents.ci]\nkeys = ["ci.pem.pub"]\nscopes = ["registry"]', 2, "registry"),
        ('compromised = ["dave.pem.pub"]', 2, "never registered"),
    ],
)
def test_an_unsound_file_is_refused_and_writes_nothing(started, text, status, said):
    finding = propose(started, text, status=status)["findings"][0]
    assert said in f"{finding['message']} {finding['hint']}"
    assert started.git("status", "--porcelain") == ""


def test_two_keepers_need_each_other_unless_the_policy_says_otherwise(tmp_path):
    team = Team(tmp_path).start(REGISTRY.replace("amendment_quorum = 1", ""))
    amendment = team.amend("[policy]\nquorum = 2")
    assert team.state(amendment) == "pending"
    team.by("carol", "ratify", amendment, status=1).finding("not-authorized")
    team.by("bob", "ratify", amendment)
    assert in_force(team)["policy"] == {"quorum": 2}
    team.by("alice", "retract", amendment, "--why", "No", status=1).finding("not-authorized")


def test_it_says_what_it_weakens_and_which_claims_stop_or_start(accepted):
    team = accepted
    tighter = propose(team, '[shapes.half]\nrules = ["0.95 <= accuracy <= 1"]')
    assert (tighter["weakens"], len(tighter["stops"])) == ([], 1)
    assert "Stops standing: math is audit-passed" in team.by("bob", "ratify").err
    assert "has lapsed" in team("verify", status=1).finding("threshold")["message"]
    looser = propose(team, '[shapes.half]\nrules = ["0.6 <= accuracy <= 1"]')
    assert (len(looser["weakens"]), len(looser["starts"])) == (1, 1)
    team.by("bob", "ratify")
    assert "weakened shapes.half" in team.run("show", "math").out
    team("require", "math")


def test_a_tighter_quorum_keeps_past_decisions_and_binds_new_ones(accepted):
    accepted.amend("[policy]\nquorum = 2")
    assert accepted.state(accepted.claim) == "accepted"
    claim = accepted.propose("benchmarked")
    assert accepted.by("bob", "ratify", claim)["states"] == {claim: "pending"}


def test_a_superseded_amendment_is_not_ratified(started):
    first = started.amend("[policy]\nquorum = 2", ratifiers=[])
    started.amend("[policy]\nquorum = 3")
    started.by("bob", "ratify", first, status=1).finding("registry-fork")


def test_an_amendment_that_keeps_a_record_still_to_come_is_not_ratified(proposed):
    team = proposed
    future = team.forge("carol", Ratification(team.claim))
    (team.path / future.path).unlink()
    honest = team.record(team.amend('remove = ["reviewers.carol"]', ratifiers=[])).body
    crooked = team.forge("alice", msgspec.structs.replace(honest, keeps=(future.id,)))
    team.by("bob", "ratify", crooked.id, status=1).finding("not-authorized")


def fork(team, one, other):
    for branch, text in (("one", one), ("other", other)):
        team.git("checkout", "--quiet", "-b", branch, "main")
        team.amend(text)
        team.commit()
    team.git("merge", "--no-edit", "one")


def test_a_fork_is_mended_by_a_merge_that_needs_each_quorum(accepted):
    team = accepted
    fork(team, "[policy]\namendment_quorum = 2", '[policy]\nquorum = 2\n[agents.bot]\nkeys = ["bot.pem.pub"]')
    assert "--merge" in team("verify", status=1).finding("registry-fork")["hint"]
    team("require", "math", status=1)
    propose(team, "[policy]\nquorum = 1", status=1).finding("registry-fork")
    [merge] = team.by("alice", "propose", "amendment", "--merge", "--why", "Join")["ids"]
    assert team.by("alice", "ratify", merge)["states"] == {merge: "pending"}
    team.by("bob", "ratify", merge)
    assert in_force(team)["policy"] == {"quorum": 2, "amendment_quorum": 2}
    assert "bot" in in_force(team)["agents"]
    team("require", "math")


def test_a_conflict_in_a_fork_is_settled_by_a_file(started):
    fork(started, "[policy]\nquorum = 2", "[policy]\nquorum = 3")
    refused = started.by("alice", "propose", "amendment", "--merge", "--why", "Join", status=1)
    assert "policy" in refused.finding("registry-fork")["message"]
    started.amend("[policy]\nquorum = 3", "--merge")
    assert in_force(started)["policy"]["quorum"] == 3


def test_moving_the_pin_ends_a_fork_signed_with_an_old_key(accepted):
    team = accepted
    true_state = team.amend('remove = ["reviewers.bob"]')
    rogue = team.forge("bob", Amendment((team.root,), team.record(team.root).body.entries, "Stay"))
    team.forge("bob", Ratification(rogue.id))
    team.commit()
    assert (
        f"git config coregov.trust {true_state}" in team("verify", status=1).finding("registry-fork")["hint"]
    )
    team("require", "math", "--trust", true_state)


def test_a_pin_defeats_a_rolled_back_registry(started):
    newest = started.amend("[policy]\nquorum = 2")
    started.git("reset", "--quiet", "--hard")
    started("verify")
    assert "rolled back" in started("verify", "--trust", newest, status=1).finding("root-changed")["message"]


@pytest.mark.parametrize("good", [True, False])
def test_a_compromised_key_keeps_only_what_was_there_at_the_good_revision(accepted, good):
    team, revision = accepted, accepted.git("rev-parse", "HEAD")
    later = team.propose("benchmarked")
    team.by("bob", "ratify", later)
    team.amend('remove = ["reviewers.bob"]')
    assert team.state(later) == "accepted"
    team.amend('compromised = ["bob.pem.pub"]', *["--good", revision] * good)
    assert team.state(team.claim) == ("accepted" if good else "pending")
    assert team.state(later) == "pending"
    propose(team, '[reviewers.bob]\nkeys = ["bob.pem.pub"]', status=1).finding("bad-registry")


def test_a_leavers_retraction_counts_until_an_amendment_voids_it(accepted):
    team = accepted
    team.amend('remove = ["reviewers.carol"]')
    retraction = team.by("carol", "retract", team.claim, "--why", "Spite")["id"]
    assert team.state(team.claim) == "retracted"
    team.amend(f'void = ["{retraction[:10]}"]')
    assert team.state(team.claim) == "accepted"


def test_a_ratified_amendment_that_cannot_take_force_blocks_until_it_is_voided(accepted):
    team = accepted
    broken = team.forge("bob", Amendment((team.root,), {"lanes.ghost": "0" * 64}, "Oops"))
    team.forge("bob", Ratification(broken.id))
    team.commit()
    assert broken.id[:12] in team("require", "math", status=1).finding("bad-registry")["hint"]
    team.amend(f'void = ["{broken.id[:12]}"]')
    team("require", "math")


def test_a_second_reviewer_ends_self_ratification_and_the_first_claim_stays(tmp_path):
    team = Team(tmp_path).start(REGISTRY[REGISTRY.index("[shapes") :])
    team.add("public", results(PUBLIC, 18), by="alice")
    claim = team.propose("benchmarked", by="alice")
    team.by("alice", "ratify")
    team.amend('[reviewers.bob]\nkeys = ["bob.pem.pub"]')
    assert team("require", "math", "--tier", "benchmarked")["self_ratified"]
    assert team.state(claim) == "accepted"
    team.write("solver/solve.py", "VERSION = 2\n")
    team.commit()
    team.add("public", results(cases(20, 1), 18), by="alice")
    team.by("alice", "ratify", team.propose("benchmarked", by="alice"), status=1).finding("not-authorized")
