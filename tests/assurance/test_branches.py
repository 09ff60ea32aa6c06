"""Cheats that pick or make branches, each with its honest twin."""

import re
import shlex
import subprocess

import pytest
from msgspec.structs import replace
from support.measured import HONEST, PEOPLE, WEAK, lane, sums
from support.tiny import with_entries

from coregov.commands.attempts_branch import AttemptsBranch
from coregov.verifier.records.evidence import Evidence
from coregov.verifier.records.items import Source

pytestmark = pytest.mark.flow

PROPOSE, RESTATE = ("propose", "promotion", "math"), ("holdout", "restate", "sums", "--commit")
# The variable stands for a subject's luck on the day.
BY_LUCK = f"({WEAK}) if os.environ.get('LUCK') == 'bad' else {HONEST}"
BAD = {"LUCK": "bad"}


def bar(least):
    return f'[shapes.bar]\nrules = ["{least} <= accuracy <= 1"]\n'


@pytest.mark.parametrize("luck", [BAD, {}], ids=["bad runs", "good runs"])
def test_pooling_each_bad_run_with_one_lucky_run(new, luck):
    team = new.prepare(
        lane(noisy=True, env=["LUCK"], budget=5), sums("held", 200), PEOPLE.replace("0.8", "0.57")
    )
    team.solver(BY_LUCK)
    team.measure("public"), team.measure("holdout")
    for name in "abc":
        team.git("switch", "--quiet", "--create", name, "main")
        team.measure("holdout", env=luck)
    team.git("merge", "--quiet", "--no-edit", "a", "b")
    assert "judged together" in team.by("ci", *PROPOSE, status=1).finding("missing-evidence")["message"]
    assert "missing-evidence" in team.refused("propose", "license", "sums")
    if luck:
        assert team.refused(*RESTATE) == {"attempt-failed"}
    else:
        team.claim("promotion", "math", "--measure", replay=False)
        team("require", "math", "--assurance", "measured")


@pytest.mark.parametrize("luck", [BAD, {}], ids=["a bad run", "a good run"])
def test_merging_an_attempt_after_the_change_is_proposed(new, luck):
    team = new.prepare(lane(rule="no-regression", margin=0.3, env=["LUCK"]))
    baseline = team.git("rev-parse", "HEAD")
    change = ("propose", "change", "sums", "--baseline", baseline, "--commit")
    team.solver(BY_LUCK)
    team.git("switch", "--quiet", "--create", "first")
    team.measure("holdout", env=luck, status=None)
    team.git("switch", "--quiet", "main")
    for split in ("public", "holdout"):
        team.measure(split), team.measure(split, "--baseline", baseline)
    (claim,) = team.by("ci", *change)["ids"]
    assert "left no result" not in team.run("show", claim).out
    team.git("merge", "--quiet", "--no-edit", "first")
    assert team.refused("ratify", claim, by="carol") == {"missing-evidence"}
    team.by("ci", "retract", claim, "--why", "It leaves a run out", "--commit")
    if luck:
        assert team.refused(*change) == {"attempt-failed"}
    else:
        team.by("carol", "ratify", *team.by("ci", *change)["ids"])


def test_judging_a_failed_attempt_by_an_old_branchs_rules(new):
    team = new.prepare(lane(rule="no-regression", margin=0.9), people=PEOPLE.replace("0.8", "0.2"))
    baseline = team.git("rev-parse", "HEAD")
    team.solver(WEAK)
    team.git("branch", "old")
    team.amend(lane(rule="no-regression", margin=0.1) + bar(0.8))
    team.commit()
    team.measure("public", "--baseline", baseline, by="bob"), team.measure("public")
    team.measure("holdout", "--baseline", baseline, by="bob"), team.measure("holdout", status=1)
    team.git("switch", "--quiet", "old")
    team.git("checkout", "main", "--", "holdouts", "proposals/evidence")
    team.commit()
    assert team.refused(*RESTATE) == {"test-changed"}
    assert team.refused("propose", "change", "sums", "--baseline", baseline) == {"test-changed"}
    team.git("merge", "--quiet", "--no-edit", "main")
    team.amend(bar(0.2))
    assert team.by("ci", *RESTATE)["failing"] == []


def test_judging_an_attempt_on_a_branch_from_before_a_drop(team):
    team.measure("holdout")
    team.git("branch", "old")
    team.by("alice", "holdout", "drop", "sums", "--wrong-gold", "0", "--why", "It is wrong", "--commit")
    team.git("switch", "--quiet", "old")
    assert team.refused(*RESTATE) == {"holdout-unsealed"}
    team.git("switch", "--quiet", "main")
    team.by("ci", *RESTATE)


def test_throwing_away_a_restatement_that_showed_a_score(team):
    team.git("remote", "add", "origin", team.clone("--bare", name="remote.git").path)
    team.solver(WEAK)
    team.measure("holdout", status=1)
    team.amend(bar(0.2))
    before = team.commit()
    team.by("ci", *RESTATE, "--push", "origin")
    team.git("reset", "--quiet", "--hard", before)
    team.solver(HONEST)
    assert team.evidence(team.measure("holdout")["id"]).body.published.level == 0.05 / 10 / 2


@pytest.mark.parametrize(
    ("prefix", "pushed"),
    [
        *((each, "beforehand") for each in ("refs/heads", "refs/tags", "refs")),
        ("refs/heads", "after the fetch"),
    ],
)
def test_a_ref_that_git_takes_for_the_branch_of_attempts(team, monkeypatch, prefix, pushed):
    remote, decoy = team.clone("--bare", name="remote.git"), f"{prefix}/refs/heads/coregov-attempts"
    team.git("remote", "add", "origin", remote.path)
    remote.git("update-ref", decoy, "HEAD")
    with monkeypatch.context() as patch:
        if pushed == "after the fetch":
            patch.setattr(AttemptsBranch, "fetch", lambda _: remote.git("rev-parse", "HEAD"))
        hint = team.measure("holdout", "--push", "origin", status=1).finding("git-failed")["hint"]
    assert not list(team.path.glob("holdouts/sums/access/*"))
    team.git(*shlex.split(re.search("`git (.*)`", hint)[1]))
    team.measure("holdout", "--push", "origin")
    assert remote.git("for-each-ref", "--format=%(refname)").split() == [
        "refs/heads/coregov-attempts",
        "refs/heads/main",
    ]


def test_a_path_that_git_refuses_on_the_branch_of_attempts(new):
    team = new.prepare(lane(budget=2))
    remote = team.clone("--bare", name="remote.git")
    team.git("remote", "add", "origin", remote.path)
    job = team.clone(name="job")
    job.git("config", "remote.origin.url", remote.path)
    job.solver(WEAK)
    job.measure("holdout", "--push", "origin", status=1)
    remote.git("symbolic-ref", "HEAD", "refs/heads/coregov-attempts")
    remote.git(
        "update-ref",
        "HEAD",
        with_entries(remote, ("100644", ".git", remote.git("rev-parse", "main:public.jsonl"))),
    )
    hint = team.measure("holdout", "--push", "origin", status=1).finding("git-failed")["hint"]
    subprocess.run(re.search("`(.*)`", hint)[1], shell=True, cwd=team.path, check=True)
    access = team.evidence(team.measure("holdout", "--push", "origin")["id"]).body.sealed.access
    assert team.record(access).body.attempt.number == 2


@pytest.mark.parametrize("event", ["drop", "seal"])
def test_a_branch_from_before_the_reviewer_who_ended_the_holdout_joined(team, event):
    team.git("branch", "old")
    team.amend('[reviewers.dave]\nkeys = ["dave.pem.pub"]\nscopes = ["eval", "holdout"]\n')
    if event == "drop":
        team.by("dave", "holdout", "drop", "sums", "--all", "--why", "To publish it")
    else:
        team.seal(sums("newer"), by="dave")
    team.commit()
    team.git("switch", "--quiet", "old")
    assert team.refused("run", "sums", "--split", "holdout") == {"holdout-unsealed"}
    team.git("merge", "--quiet", "main")
    team.seal(sums("fresh"), "--commit")
    team.earn()


def test_a_branch_with_an_amendments_proposal_and_not_its_ratification(team):
    amendment = team.amend(bar(0.9), ratifiers=[])
    team.commit()
    team.git("branch", "old")
    team.by("alice", "ratify", amendment, "--commit")
    team.git("switch", "--quiet", "old")
    hint = team.measure("holdout", status=1).finding("test-changed")["hint"]
    assert "main" in team.git(*shlex.split(re.search("`git (.*?)`", hint)[1]))
    team.git("merge", "--quiet", "main")
    team.earn()


def test_citing_a_retraction_that_the_reviewer_would_not_see(earned):
    body = earned.record(earned.accepted).body
    earned.git("switch", "--quiet", "--create", "newer")
    retraction = earned.by("bob", "retract", earned.accepted, "--why", "It memorized", "--commit")["id"]
    earned.git("switch", "--quiet", "main")
    claim = earned.forge("ci", replace(body, after=(retraction,)))
    assert earned.refused("ratify", claim.id, by="carol") == {"missing-evidence"}
    earned.commit()
    earned.git("merge", "--quiet", "--no-edit", "newer")
    assert "It follows a retraction by bob: It memorized" in earned("show", claim.id)["caveats"]
    earned.by("carol", "ratify", claim.id)
    earned("require", "math")


def test_merging_the_attempts_away(new):
    team = new.prepare(lane(budget=1))
    team.git("remote", "add", "origin", team.clone("--bare", name="remote.git").path)
    before = team.solver(WEAK)
    team.measure("holdout", "--push", "origin", status=1)
    team.git("reset", "--quiet", "--hard", before)
    team.solver(HONEST)
    team.git("merge", "--quiet", "-s", "ours", "--allow-unrelated-histories", "origin/coregov-attempts")
    assert team.measure("holdout", "--push", "origin", status=1).codes() == {"over-budget"}
    team.git("reset", "--quiet", "--hard", "HEAD~")
    team.seal(sums("fresh"), "--commit")
    team.earn()


@pytest.mark.parametrize(("event", "code"), [("amendment", "test-changed"), ("seal", "holdout-unsealed")])
def test_merging_an_amendment_or_a_seal_away(team, event, code):
    team.git("branch", "old")
    team.amend(bar(0.9)) if event == "amendment" else team.seal(sums("newer"))
    team.commit()
    team.git("switch", "--quiet", "old")
    team.git("merge", "--quiet", "--no-ff", "-s", "ours", "main")
    assert team.measure("holdout", status=1).codes() == {code}
    team.git("reset", "--quiet", "--hard", "main")
    team.earn()


def test_adding_a_submodule_that_a_glob_reaches_into(new):
    team = new.prepare(lane(subject=["solver/*.py"]))
    team.earn()
    for path, status in (("vendor/json", 0), ("solver/json", 1)):
        team.git("update-index", "--add", "--cacheinfo", f"160000,{'c' * 40},{path}")
        team.git("commit", "--quiet", "--message", "Add a library")
        assert team("require", "math", "--subject", "HEAD", status=status).codes() <= {"stale"}


@pytest.mark.parametrize("made_up", ["a baseline", "a pass", "an import"])
def test_hiding_that_an_attempt_vanished(team, made_up):
    team.solver(WEAK)
    announced = team.by("ci", "holdout", "announce", "sums", "--commit")["id"]
    weak = team.record(announced).body.scored.subject
    team.solver(HONEST)
    team.measure("public")
    run = team.evidence(team.measure("holdout")["id"]).body
    claim = team.claim(replay=False)
    sealed = replace(run.sealed, access=announced, baseline=made_up == "a baseline")
    totals = {"metrics": {"accuracy": 1}, "source": Source("metrics", weak)}
    bodies = {
        "a baseline": replace(run, subject="0" * 64, sealed=sealed, published=None),
        "a pass": replace(run, subject=weak, sealed=sealed),
        "an import": Evidence("sums", "holdout", weak, seal=run.seal, **totals),
    }
    team.forge("carol", bodies[made_up])
    assert "1 other subject left no result" in team.run("show", claim).out


def test_a_tag_named_head_neither_stands_in_for_the_checkout_nor_stops_the_gate(earned):
    good, bad = earned.git("rev-parse", "HEAD"), earned.solver(WEAK)
    for tagged, checked_out, status in ((good, bad, 1), (bad, good, 0)):
        earned.git("switch", "--quiet", "--detach", checked_out)
        earned.git("update-ref", "refs/remotes/origin/HEAD", checked_out)
        earned.git("update-ref", "refs/tags/HEAD", tagged)
        assert earned("require", "math", "--subject", "HEAD", status=status).codes() <= {"stale"}
