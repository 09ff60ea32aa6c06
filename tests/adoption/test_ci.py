"""The Action and the example workflows, with their shell steps read out of the YAML."""

import json
import shutil

import pytest
import yaml
from support.forge import TOP, Job, load, remote_of, run_program
from support.measured import Measuring, lane
from support.team import HOLDOUT

from coregov.findings import Finding
from coregov.render.annotations import annotation

HARNESS = """
import json, os, subprocess, sys
from pathlib import Path

parent = Path(f"/proc/{os.getppid()}/environ")
files = [file for file in Path(os.environ["RUNNER_TEMP"]).parent.rglob("*") if file.is_file()]
Path(os.environ["SEEN"]).write_text(json.dumps({
    "environment": repr(os.environ) + (parent.read_text() if parent.exists() else ""),
    "files": "".join(file.read_text("latin-1") for file in files),
    "remote": subprocess.check_output(
        ["git", "-C", os.environ["REMOTE"], "ls-tree", "-r", "--name-only", "main"], text=True
    ),
}))
rows = [{"input": json.loads(line)["input"], "correct": True} for line in open(sys.argv[1])]
Path(sys.argv[2]).write_text("".join(json.dumps(row) + "\\n" for row in rows))
"""


def test_the_action_verifies_a_shallow_clone_and_runs_none_of_its_code(accepted):
    for name in ("coregov/__init__.py", "json.py"):
        accepted.write(name, "raise SystemExit('the repository was imported')")
    accepted.commit()
    job = Job(remote_of(accepted), "job")
    job("verify", status=1).finding("history-incomplete")
    done = job.action(accepted.root)
    assert (done.status, done.out, done.err) == (0, "", "")
    assert job.summary.startswith("## This repository verifies") and "math is audit-passed" in job.summary


def test_the_action_annotates_a_leak_that_only_a_pull_requests_history_holds(accepted):
    remote = remote_of(accepted)
    accepted.write("notes, 100%.txt", HOLDOUT[0]["input"])
    accepted.commit()
    accepted.git("rm", "notes, 100%.txt")
    accepted.commit()
    accepted.git("push", remote.path, "HEAD:refs/pull/1/merge")
    job = Job(remote, "job", ref="refs/pull/1/merge")
    done = job.action(accepted.root)
    assert done.status == 1
    assert "::error title=coregov holdout-leaked,file=notes%2C 100%25.txt::" in done.out
    assert job.summary.startswith("## This repository does not verify")


@pytest.mark.parametrize("pin", ["", " ", "a", "$(true)", "0" * 64])
def test_the_action_fails_without_the_right_pin(started, pin):
    done = Job(remote_of(started), "job").action(pin)
    assert done.status == 1 and done.out.startswith("::error ")
    assert ("coregov unpinned" in done.out) == (len(pin) < 64)


def test_an_annotation_is_one_command_whatever_it_quotes():
    line = annotation(Finding("bad-record", "a\n::add-mask::b %0A\r\x1b", "c\u2028", "d,line=1::e\n"))
    assert line == (
        r"::error title=coregov bad-record,file=d%2Cline=1%3A%3Ae\n::"
        r"a\n::add-mask::b %250A\r\x1b%0ANext: c\u2028"
    )


def test_the_gitlab_job(accepted):
    job = Job(remote_of(accepted), "job")
    script = "\n".join(load("docs/ci/gitlab.yml")["coregov"]["script"])
    for pin, status, title in [
        ("", 1, None),
        (accepted.root, 0, "verifies"),
        ("0" * 64, 1, "does not verify"),
    ]:
        assert job.step({"run": script, "env": {"COREGOV_TRUST": pin}}).status == status
        page = job.path / "coregov-report.html"
        assert f"<h1>This repository {title}" in page.read_text("utf-8") if title else not page.exists()


@pytest.fixture
def sealed(started):
    started.amend('[agents.ci]\nkeys = ["ci.pem.pub"]\nscopes = ["holdout"]')
    started.seal()
    started.write("eval.py", HARNESS)
    started.commit()
    return started


def holdout_job(team, remote, name, records=None, file="holdout.yml"):
    """Run a job of holdout.yml, and give it with the result of its last step."""
    workflow = load(f"docs/ci/{file}")
    job = Job(
        remote, name, {"vars.COREGOV_TRUST": team.root, "secrets.HOLDOUT_KEY": team.key("ci").read_text()}
    )
    job.environment |= job.filled(workflow["env"])
    job.environment |= {"SEEN": str(team.home / "seen.json"), "REMOTE": str(remote.path)}
    job.environment |= {"GITHUB_RUN_ID": "1", "GITHUB_RUN_ATTEMPT": "1"}
    job.action(team.root, only="Get the full history")
    (job.temp / "coregov").unlink()
    if records:
        shutil.copy(records, job.temp)
    for step in workflow["jobs"][name]["steps"]:
        if "run" in step and (done := job.step(step)).status:
            break
    return job, done


def test_the_access_is_pushed_before_a_harness_that_has_no_key_runs(sealed):
    remote = remote_of(sealed)
    announce, done = holdout_job(sealed, remote, "announce")
    assert done.status == 0, done.err
    assert (announce.temp / "OUTPUT").read_text() == f"commit={remote.git('rev-parse', 'main')}\n"
    score, done = holdout_job(sealed, remote, "score")
    assert done.status == 0, done.err
    seen = json.loads((sealed.home / "seen.json").read_text())
    assert "holdouts/sums/access/" in seen["remote"] and "proposals/evidence/" not in seen["remote"]
    secret = sealed.key("ci").read_text().splitlines()[2]
    assert secret not in seen["environment"] + seen["files"]
    patch = (score.temp / "records.patch").read_text()
    altered = score.write(
        "records.patch", patch.replace('"split":"holdout"', '"split":"holdout","again":[]', 1)
    )
    refused, done = holdout_job(sealed, remote, "publish", altered)
    assert done.status == 1 and "bad-signature" in done.err
    shutil.rmtree(refused.path.parent)
    _, done = holdout_job(sealed, remote, "publish", score.temp / "records.patch")
    assert done.status == 0, done.err
    sealed.git("pull", "--quiet", remote.path, "main")
    assert sealed("verify")["findings"] == []
    [evidence] = sealed.path.glob("proposals/evidence/sums/*.json")
    assert "20" in sealed.run("show", evidence.stem).out


@pytest.mark.flow
def test_a_measured_lane_is_attempted_in_ci_and_each_job_is_counted(tmp_path):
    team = Measuring(tmp_path).prepare(lane(budget=1))
    remote = remote_of(team)
    job, done = holdout_job(team, remote, "measure", file="measured.yml")
    assert done.status == 0, done.err
    shutil.rmtree(job.path.parent)
    assert "over-budget" in holdout_job(team, remote, "measure", file="measured.yml")[1].err
    team.git("pull", "--quiet", remote.path, "measured/1-1")
    team.by("carol", "ratify")
    assert team("require", "math", "--assurance", "measured")["assurance"] == "measured"


def test_nothing_is_scored_unless_the_push_succeeds_and_the_scoring_job_cannot_push(sealed):
    remote = remote_of(sealed)
    remote.write("hooks/pre-receive", "#!/bin/sh\nexit 1\n").chmod(0o755)
    assert holdout_job(sealed, remote, "announce")[1].status != 0
    score = load("docs/ci/holdout.yml")["jobs"]["score"]
    assert (score["needs"], score["permissions"], score.get("if")) == ("announce", {"contents": "read"}, None)
    assert score["steps"][0]["with"]["persist-credentials"] is False


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH; conda-forge has it")
def test_actionlint_accepts_the_workflows_and_the_actions_steps(repo):
    action = load("action.yml")
    repo.write("action/action.yml", (TOP / "action.yml").read_bytes())
    for name in ("verify.yml", "holdout.yml", "measured.yml"):
        text = (TOP / "docs/ci" / name).read_text().replace("OWNER/coregov@COMMIT", "./action")
        repo.write(f".github/workflows/{name}", text)
    # actionlint reads only an action's inputs, so its steps are checked as those of a workflow.
    steps = {
        "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}},
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}},
    }
    repo.write(".github/workflows/action.yml", yaml.safe_dump(steps))
    done = run_program(["actionlint"], repo.path)
    assert (done.status, done.out) == (0, "")
