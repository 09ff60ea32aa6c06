"""Games that once went wrong, played again move by move."""

from support.team import PUBLIC, results


def test_a_hint_never_asks_to_withdraw_what_is_withdrawn(accepted):
    mistake = accepted.add("public", results(PUBLIC, 2))["id"]
    assert mistake[:12] in accepted("verify", status=1).finding("threshold")["hint"]
    accepted.by("bob", "retract", mistake, "--why", "The wrong file")
    hint = accepted("verify", status=1).finding("threshold")["hint"]
    assert f"retract {mistake[:12]}" not in hint and "coregov propose" in hint


def test_a_fork_across_a_rotation_is_merged_with_the_old_key_and_the_new(started):
    team, both = started, ["alice", "bob"]
    team.amend("[policy]\namendment_quorum = 2\n")
    team.commit()
    team.git("branch", "side")
    team.amend('[reviewers.bob]\nkeys = ["bob2.pem.pub"]\nscopes = ["eval", "registry"]\n', ratifiers=both)
    team.commit()
    team.git("switch", "--quiet", "side")
    team.amend("[policy]\nquorum = 2\n", ratifiers=both)
    team.commit()
    team.git("merge", "--quiet", "--no-edit", "main")
    [merge] = team.by("alice", "propose", "amendment", "--merge", "--why", "Join")["ids"]
    for name in ("alice", "bob2", "bob"):
        team.by(name, "ratify", merge)
    team("verify")
