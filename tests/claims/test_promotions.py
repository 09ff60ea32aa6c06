import json

import pytest
from support.team import HOLDOUT, PUBLIC, results

import coregov


def test_proposing_again_writes_nothing_and_the_same_key_gives_the_same_bytes(scored, tmp_path):
    twin = scored.copy(tmp_path / "twin")
    claim = scored.propose()
    assert twin.propose() == claim
    path = f"proposals/{claim}/proposal.json"
    assert (twin.path / path).read_bytes() == (scored.path / path).read_bytes()
    again = scored.by("bob", "propose")
    assert (again["ids"], again["new"]) == ([claim], [])


def test_bare_propose_takes_the_highest_tier_and_says_what_the_next_lacks(started):
    started.by("ci", "propose", status=1).finding("missing-evidence")
    started.add("public", results(PUBLIC, 18))
    proposed = started.by("ci", "propose")
    assert started.record(proposed["ids"][0]).body.tier == "benchmarked"
    assert "isn't audit-passed" in proposed.finding("holdout-unsealed")["message"]
    started.by("bob", "ratify")
    started("require", "math", "--tier", "benchmarked")
    started("require", "math", status=1).finding("not-accepted")


def test_options_may_stand_before_the_subcommand(scored):
    result = scored.run("propose", "--key", scored.key("ci"), "--json", "promotion", "math")
    assert len(result["ids"]) == 1


def test_running_again_does_not_wash_out_a_failure_and_a_withdrawal_helps_only_new_proposals(accepted):
    team = accepted
    failure = team.add("public", results(PUBLIC, 2))["id"]
    team.add("public", results(PUBLIC, 20))
    assert team.state(team.claim) == "lapsed"
    team.by("ci", "retract", failure, "--why", "Mine", status=1).finding("not-authorized")
    team.by("bob", "retract", failure, "--why", "The wrong file")
    team("verify", status=1).finding("threshold")
    assert (
        team.claim[:12]
        in team.by("ci", "propose", "promotion", "math", status=1).finding("threshold")["hint"]
    )
    team.by("ci", "retract", team.claim, "--why", "Lapsed")
    team("verify")
    second = team.propose()
    assert team.state(second) == "pending"
    shown = team.by("bob", "ratify", second).err
    assert "The wrong file" in shown
    assert "Lapsed" in shown
    team("require", "math")


def test_withdrawn_results_count_again_once_they_are_imported_again(started):
    first = started.add("public", results(PUBLIC, 18))["id"]
    started.by("bob", "retract", first, "--why", "In doubt")
    started.by("ci", "propose", status=1).finding("missing-evidence")
    assert started.add("public", results(PUBLIC, 18))["id"] != first
    started.by("ci", "propose")


def test_a_retraction_closes_every_proposal_of_the_claim(scored):
    team = scored
    for name, label in (("ci", "one"), ("alice", "other")):
        team.git("checkout", "--quiet", "-b", label, "main")
        [last] = team.by(name, "propose", "promotion", "math", "--revision", label, "--commit")["ids"]
        team.by("bob", "ratify", "--commit")
    team.git("merge", "--no-edit", "one")
    assert len(team.by("carol", "retract", last, "--why", "Doubts")["affects"]) == 2
    assert [each["state"] for each in team("status")["proposals"]] == ["retracted"] * 2
    team.by("carol", "ratify", last, status=1).finding("retracted")


@pytest.mark.parametrize("path", ["solver/solve.py", "solver/new.py"])
def test_evidence_is_refused_while_the_subject_has_uncommitted_changes(started, path):
    started.write(path, "VERSION = 3\n")
    assert started.add("public", results(PUBLIC, 18), status=1).finding("bad-subject")["path"] == path
    started.add("public", results(PUBLIC, 18), "--system", "another")


def test_a_subject_path_that_matches_nothing_is_refused(started):
    started.amend('[lanes.sums]\nshape = "half"\nsubject = ["solver/*.py", "prompts/"]')
    assert (
        "prompts/" in started.add("public", results(PUBLIC, 18), status=1).finding("bad-subject")["message"]
    )


def test_the_whole_tree_can_be_the_subject_and_the_run_command_is_part_of_it(started):
    started.amend('[lanes.sums]\nshape = "half"\nsubject = ["."]')
    file = started.write_rows("results.jsonl", results(PUBLIC, 18))
    started.by("ci", "evidence", "add", "sums", file, "--split", "public")
    started.propose("benchmarked")
    started.by("bob", "ratify", "--commit")
    started.git("commit", "--quiet", "--message", "The rest")
    assert started("require", "math", "--tier", "benchmarked").codes("warning") == {"untracked"}
    started.amend('[lanes.sums]\nshape = "half"\nsubject = ["."]\nrun = ["python", "other.py"]')
    started("require", "math", "--tier", "benchmarked", status=1).finding("stale")


def test_another_systems_results_earn_nothing(started):
    started.add("public", results(PUBLIC, 20), "--system", "frontier")
    started.by("ci", "propose", status=1).finding("missing-evidence")


def test_results_of_another_model_than_the_lanes_are_refused(started, data):
    started.amend('[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\nmodel = "our-model"')
    add = ("ci", "evidence", "add", "sums", data / "results/inspect/data_arc_qwen.json", "--split", "public")
    started.by(*add, status=1).finding("wrong-model")
    source = started.record(started.by(*add, "--system", "qwen")["id"]).body.source
    assert (source.format.startswith("inspect"), "qwen" in source.model.lower()) == (True, True)


def test_one_case_in_two_splits_is_refused(scored):
    scored.add("practice", results(PUBLIC[5:], 15), status=1).finding("split-leak")
    scored.add("dev", results(HOLDOUT[:1], 1), "--system", "other", status=1).finding("split-leak")


def test_a_policy_can_require_shapes_for_audit_passed_alone(scored):
    scored.amend('[policy]\nrequired_shapes = ["refusal_shape"]')
    assert (
        "refusal_shape" in scored.by("ci", "propose", "promotion", "math", status=1)["findings"][0]["message"]
    )
    scored.propose("benchmarked")


def test_a_question_needs_an_answer(proposed):
    ask = ("ratify", "--key", proposed.key("bob"))
    proposed(*ask, status=2)
    proposed(*ask, input="n\n", status=1).finding("declined")
    assert proposed.git("status", "--porcelain") == ""
    assert "0.5 <= accuracy <= 1" in proposed.run(*ask, input="y\n").out
    assert proposed.state(proposed.claim) == "accepted"


def test_commit_takes_the_commands_files_alone(proposed):
    proposed.write("other.txt", "Staged by someone else\n")
    proposed.git("add", "other.txt")
    proposed.by("bob", "ratify", "--commit")
    assert "/ratifications/" in proposed.git("show", "--name-only", "--format=")
    assert proposed.git("status", "--porcelain") == "A  other.txt"


def test_verify_reports_every_fault_and_a_revision_ignores_the_work_tree(accepted):
    accepted.write("registry/one.json", "[]")
    accepted.write("proposals/two.json", json.dumps({"payload": {"format": 3}, "signature": ""}))
    assert [each["path"] for each in accepted("verify", status=1)["findings"]] == [
        "registry/one.json",
        "proposals/two.json",
    ]
    accepted("verify", "--rev", "HEAD")
    assert accepted("status")["verified"] is False


def test_the_python_api_takes_a_claim_to_acceptance(started):
    here = {"directory": started.path}
    file = started.beside(results(PUBLIC, 18))
    assert (
        coregov.add_evidence("sums", file, split="public", key=started.key("ci"), **here).metrics["correct"]
        == 18
    )
    [claim] = coregov.propose(key=started.key("ci"), **here).ids
    assert not coregov.require("math", tier="benchmarked", **here)
    with pytest.raises(coregov.Refused, match="agent"):
        coregov.ratify(claim, key=started.key("ci"), **here)
    assert coregov.ratify(key=started.key("bob"), **here).ids == [claim]
    assert coregov.require("math", tier="benchmarked", **here).claim.id == claim
    assert coregov.verify(**here)
    started.write("registry/junk.json", "{}")
    assert not coregov.verify(**here)
    assert all(getattr(coregov, name) for name in coregov.__all__)


def test_an_error_counts_as_wrong_in_a_shape(started):
    started.amend('[shapes.half]\nrules = ["wrong == 0"]')
    recorded = started.add("public", [{"outcome": "correct"}, {"outcome": "refused"}, {"outcome": "error"}])
    assert (recorded["metrics"]["wrong"], recorded["metrics"]["errors"]) == (0, 1)
    assert "wrong is 1" in started.by("ci", "propose", status=1).finding("threshold")["message"]


def test_a_domain_with_no_claim_shows_how_it_stands(scored):
    shown = scored.run("show", "math")
    assert (shown.status, "No claim" in shown.out, "18 of 20" in shown.out) == (0, True, True)


def test_replay_passes_over_imported_claims_unless_one_is_named(proposed):
    proposed.by("bob", "ratify", proposed.claim, "--replay", status=1).finding("not-measured")
    [ratification] = proposed.by("bob", "ratify", "--replay")["ratifications"]
    assert not proposed.record(ratification).body.replayed


def test_nothing_is_ratified_while_a_registered_key_is_in_history(proposed):
    proposed.write("deploy.key", proposed.key("carol").read_bytes())
    proposed.commit()
    proposed.by("bob", "ratify", status=1).finding("key-committed")


def test_naming_another_model_makes_a_claim_stale(accepted):
    accepted.amend('[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\nmodel = "the-next-model"')
    accepted("require", "math", status=1).finding("stale")


def test_a_retraction_names_the_other_tiers_that_stay_open(accepted):
    lower = accepted.propose("benchmarked")
    said = accepted.run("retract", lower, "--why", "Doubts", "--key", accepted.key("bob")).out
    assert f"still open: {accepted.claim[:12]}" in said


def benchmarked(team, subject):
    team.commit()
    team.amend(f'[lanes.sums]\nshape = "half"\nsubject = ["{subject}"]')
    team.add("public", results(PUBLIC, 18))
    team.by("bob", "ratify", team.propose("benchmarked"))
    team("require", "math", "--tier", "benchmarked")


@pytest.mark.parametrize(
    ("subject", "changed"),
    [
        ("solver/**/*.py", "solver/solve.py"),
        ("solver/**/*.py", "solver/lib/more.py"),
        ("sol?er", "solver/solve.py"),
        ("solver/", "prompts/v1.txt"),
        ("model/", "solver/solve.py"),
        ("model/", "prompts/v1.txt"),
    ],
)
def test_a_change_behind_a_glob_or_a_link_makes_a_claim_stale(started, subject, changed):
    for name in ("solver/lib/more.py", "prompts/v1.txt"):
        started.write(name, "First\n")
    for link, target in (
        ("solver/prompt.txt", "../current/v1.txt"),
        ("current", "prompts"),
        ("model", "solver"),
    ):
        (started.path / link).symlink_to(target)
    (started.path / "solver/outside").symlink_to("/nowhere")
    benchmarked(started, subject)
    started.write(changed, "Second\n")
    started("require", "math", "--tier", "benchmarked", status=1).finding("stale")
    started.commit()
    started("require", "math", "--tier", "benchmarked", status=1).finding("stale")


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_makes_a_claim_stale(accepted, mark):
    accepted.git("update-index", mark, "solver/solve.py")
    accepted("require", "math")
    accepted.write("solver/solve.py", "VERSION = 2\n")
    accepted("require", "math", status=1).finding("stale")


def test_a_verb_refuses_a_keyword_or_a_tier_that_it_does_not_know(accepted):
    with pytest.raises(TypeError, match="pin"):
        coregov.verify(directory=accepted.path, pin="0" * 64)
    with pytest.raises(coregov.BadInput, match="Expert"):
        coregov.require("math", tier="Expert", directory=accepted.path)


def test_bare_ratify_passes_over_a_claim_that_its_amendment_would_lapse(proposed):
    amendment = proposed.amend('[shapes.half]\nrules = ["accuracy >= 0.95"]', ratifiers=[])
    ratified = proposed.by("bob", "ratify")
    assert (ratified["ids"], ratified.codes("warning")) == ([amendment], {"threshold"})
    proposed("verify")


def test_another_label_for_a_live_claim_is_not_passed_over_in_silence(proposed):
    proposed.by("ci", "propose", "promotion", "math", "--revision", "v2").finding("no-change")


def test_a_sparse_checkout_is_told_how_to_get_the_records(accepted):
    accepted.git("status")
    accepted.git("sparse-checkout", "set", "solver", "registry")
    hint = accepted("verify", status=1).finding("history-incomplete")["hint"]
    accepted.git(*hint.split("`")[1].split()[1:])
    accepted("require", "math")


def caveats(result):
    return [each["message"] for each in result["findings"] if each["code"] == "doubtful"]


def test_an_old_file_a_partial_run_and_unmatched_holdout_rows_are_caveats_on_the_claim(accepted):
    team, old = accepted, accepted.git("rev-parse", "HEAD~4")
    team.write("solver/solve.py", "VERSION = 2\n")
    team.write_rows("public.jsonl", [*PUBLIC, {"input": "One more"}])
    team.commit()
    assert team("show", team.claim)["commits"] == {"sums": old}
    team.amend('[lanes.sums]\nshape = "half"\nsubject = ["solver/"]\ncases = { public = "public.jsonl" }')
    said = caveats(team.add("public", results(PUBLIC, 18))) + caveats(
        team.add("holdout", [{"correct": 1}] * 20)
    )
    for doubt, words in zip(
        said, ("for other code", "20 items, and the set has 21", "by row number"), strict=True
    ):
        assert words in doubt
    shown = team.by("bob", "ratify", team.propose()).err
    assert all(doubt in shown for doubt in said)
    assert "for other code" in team("report", "--markdown")["markdown"]


def test_commit_says_when_earlier_records_are_left_staged(scored):
    scored.propose()
    assert scored.by("bob", "ratify", "--commit").codes("warning") == {"uncommitted"}


def test_a_squash_merge_is_judged_with_its_own_code_and_may_bring_a_fork(started):
    started.git("checkout", "--quiet", "-b", "work")
    started.write("solver/solve.py", "VERSION = 2\n")
    benchmarked(started, "solver")
    started.commit()
    started.git("checkout", "--quiet", "main")
    started.git("merge", "--squash", "work")
    assert started("verify", "--staged")["findings"] == []
    started.git("reset", "--quiet", "--hard")
    started.amend("[policy]\nquorum = 2")
    started.commit()
    started.git("merge", "--squash", "work")
    assert "registry-fork" in started("verify", "--staged").codes("warning")
